//! The latency of a program's requests, over the runs of each row.

use super::analysis::{Program, Row};
use super::estimate::Estimate;
use crate::page::{Axis, Page, Point, Series, Span};
use crate::publish::Section;
use crate::stats::{Latency, Percentiles};
use crate::with_heading;

/// With fewer requests than this, the 99.9th percentile is the slowest of them.
const ENOUGH_REQUESTS: u64 = 1000;

type Kind = fn(&Latency) -> Percentiles;
const KINDS: [(&str, Kind); 2] = [("Latency", |each| each.plain_ms), ("Metered latency", |each| each.metered_ms)];

/// The sound rows in which every run had requests, with the figures of those runs.
fn rows<'p>(program: &'p Program<'p>) -> impl Iterator<Item = (&'p Row<'p>, Vec<Latency>)> {
    program
        .sound_rows()
        .filter_map(|(row, _)| Some((row, row.cell.runs.iter().map(|run| run.latency()).collect::<Option<_>>()?)))
}

/// The 50th, 90th, 99th and 99.9th percentiles, each as its geometric mean over `runs`.
fn percentiles(runs: &[Latency], kind: Kind) -> [Span; 4] {
    let all = || runs.iter().map(kind).map(|each| [each.p50, each.p90, each.p99, each.p999]);
    [0, 1, 2, 3].map(|index| Estimate::of(all().map(|each| each[index])).span())
}

pub fn section(program: &Program<'_>) -> Option<Section> {
    let fewest = rows(program).flat_map(|(_, runs)| runs).map(|run| run.requests).min()?;
    let table = rows(program).map(|(row, runs)| {
        let tails = KINDS.map(|(_, kind)| percentiles(&runs, kind)).map(|[p50, _, p99, p999]| [p50, p99, p999]);
        let figures = tails.into_iter().flatten().map(describe);
        [row.label.clone(), runs[0].requests.to_string()].into_iter().chain(figures).collect()
    });
    let few = (fewest < ENOUGH_REQUESTS).then(|| format!("With only {fewest} requests, p99.9 is the slowest of them."));
    Some(Section {
        title: "Latency in ms [95%]".into(),
        rows: with_heading(
            &["", "requests", "p50", "p99", "p99.9", "metered p50", "metered p99", "metered p99.9"],
            table,
        ),
        remarks: few.into_iter().collect(),
    })
}

/// To three digits.
fn describe(Span { value, interval }: Span) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    let interval = interval.map(|(low, high)| format!(" [{low:.decimals$}, {high:.decimals$}]"));
    format!("{value:.decimals$}{}", interval.unwrap_or_default())
}

pub fn charts(page: &mut Page, program: &Program<'_>) {
    for (title, kind) in KINDS {
        let line = |(row, runs): (&Row<'_>, Vec<Latency>)| {
            let points = [2.0, 10.0, 100.0, 1000.0].into_iter().zip(percentiles(&runs, kind));
            Series { key: row.key(), points: points.map(|(rarity, y)| Point { x: Span::exact(rarity), y }).collect() }
        };
        let (x, y) = (Axis::logarithmic("exceeded by one request in"), Axis::logarithmic("latency (ms)"));
        page.lines(title, x, y, &Vec::from_iter(rows(program).map(line)));
    }
}
