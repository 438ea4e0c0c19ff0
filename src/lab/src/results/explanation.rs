//! `compare --explain`: where each row's time goes, and the work that it does. `docs/lab.md` has the method.

use std::collections::BTreeSet;

use super::analysis::{Program, Row};
use super::estimate::{Estimate, Ratio, mean};
use crate::page::{Axis, Bar, Page, Span};
use crate::publish::Section;
use crate::stats::{Statistics, counter};
use crate::{NO_FIGURE, format_bytes, with_heading};

pub const PARTS: [&str; 5] = ["program", "allocation", "counts or barriers", "freeing", "collection"];

/// Sampled runs that are further than this from the timed ones' time get a remark.
const TOLERANCE: f64 = 0.1;

pub struct Explanation<'r> {
    /// In the order of [`PARTS`]: its share of the sampled runs, times the seconds of the timed ones.
    pub parts: [Span; PARTS.len()],
    timed: Span,
    /// The sum of the parts as they were measured, over the time of the timed runs.
    fit: Ratio,
    /// The seconds of each phase of collection, the longest first.
    phases: Vec<(&'r str, f64)>,
    pub counted: &'r Statistics,
    sampled: Vec<&'r Statistics>,
}

fn figure(statistics: &Statistics, name: &str) -> f64 {
    statistics.counters.get(name).map_or(0.0, |&figure| figure as f64)
}

/// The [`PARTS`] of a `sampled` run that took `seconds`. What is inline is charged at its unit cost.
fn split(seconds: f64, sampled: &Statistics, counted: &Statistics) -> [f64; PARTS.len()] {
    let inline_counts = figure(counted, counter::RETAINS) + figure(counted, counter::RELEASES)
        - figure(counted, counter::RELEASES_BY_DEAD);
    let cost = |sampled_ns, operations: f64, unit_ps| {
        figure(sampled, sampled_ns) / 1e9 + operations * figure(sampled, unit_ps) / 1e12
    };
    let allocation = cost(counter::ALLOCATION_NS, sampled.allocated_objects as f64, counter::UNIT_ALLOCATION_PS);
    let stores = cost(counter::BARRIER_NS, inline_counts, counter::UNIT_COUNT_PS);
    let (freeing, collection) =
        (figure(sampled, counter::FREEING_NS) / 1e9, sampled.phase_ms.values().sum::<f64>() / 1e3);
    [(seconds - allocation - stores - freeing - collection).max(0.0), allocation, stores, freeing, collection]
}

impl<'r> Explanation<'r> {
    pub fn of(row: &Row<'r>) -> Option<Self> {
        let (cell, timed) = (row.cell, row.figures.as_ref().ok()?.time);
        let counted = cell.counted_run.as_ref()?.statistics.as_ref()?;
        let runs = cell.sampled_runs.iter().filter_map(|run| Some((run.wall_seconds, run.statistics.as_ref()?)));
        let runs: Vec<_> = runs.map(|(seconds, run)| (split(seconds, run, counted), run)).collect();
        // Shares do not follow the machine's speed from one run to the next, as seconds would.
        let scaled = |seconds: &dyn Fn(&[f64], &Statistics) -> f64| {
            mean(runs.iter().map(|(split, run)| seconds(split, run) / split.iter().sum::<f64>())).scaled(timed.value())
        };
        let names: BTreeSet<_> = runs.iter().flat_map(|(_, run)| run.phase_ms.keys()).collect();
        let phase = |name| scaled(&|_, run| run.phase_ms.get(name).map_or(0.0, |ms| ms / 1e3)).value;
        let mut phases: Vec<_> = names.into_iter().map(|name| (name.as_str(), phase(name))).collect();
        phases.sort_by(|a, b| b.1.total_cmp(&a.1));
        (!runs.is_empty()).then(|| Self {
            parts: std::array::from_fn(|part| scaled(&|split, _| split[part])),
            timed: timed.span(),
            fit: Ratio::of(Estimate::of(runs.iter().map(|(split, _)| split.iter().sum())).over(timed)),
            phases,
            counted,
            sampled: runs.iter().map(|&(_, run)| run).collect(),
        })
    }

    /// The mean over the sampled runs, if the machine counts these events.
    pub fn events(&self, name: &str) -> Option<Span> {
        let counts: Option<Vec<_>> = self.sampled.iter().map(|run| Some(*run.counters.get(name)? as f64)).collect();
        counts.map(|counts| mean(counts.into_iter()))
    }
}

type Explained<'p> = (&'p Row<'p>, Explanation<'p>);

fn explained<'p>(program: &'p Program<'p>) -> Vec<Explained<'p>> {
    program.rows.iter().filter_map(|row| Some((row, Explanation::of(row)?))).collect()
}

pub fn sections(program: &Program<'_>) -> Vec<Section> {
    let rows = explained(program);
    let failures: Vec<_> = program
        .sound_rows()
        .filter_map(|(row, _)| {
            Some(format!("{} is not explained: a run for that {}.", row.label, row.cell.probe_fault.as_ref()?))
        })
        .collect();
    if rows.is_empty() && failures.is_empty() {
        return Vec::new();
    }
    let remarks = difference(&rows).into_iter().chain(rows.iter().filter_map(misfit)).chain(failures).collect();
    vec![Section { remarks, ..times(&rows) }, work(&rows)]
}

fn with_reach(Span { value, interval }: Span, scale: f64, decimals: usize) -> String {
    let reach = interval.map(|(_, high)| format!(" ±{:.decimals$}", (high - value) * scale));
    format!("{:.decimals$}{}", value * scale, reach.unwrap_or_default())
}

fn times(rows: &[Explained<'_>]) -> Section {
    let table = rows.iter().map(|(row, explanation)| {
        let parts = explanation.parts.map(|span| with_reach(span, 1e3, 1));
        let phases = explanation.phases.iter().map(|(name, seconds)| format!("{name} {:.1}", seconds * 1e3));
        let rest = [format!("{:.0}%", explanation.fit.value * 100.0), Vec::from_iter(phases).join(", ")];
        std::iter::once(row.label.clone()).chain(parts).chain(rest).collect()
    });
    let heading = [&[""][..], &PARTS, &["sampled / timed", "phases of collection"]].concat();
    Section {
        title: "Where the time goes, in ms (±95%)".into(),
        rows: with_heading(&heading, table),
        remarks: Vec::new(),
    }
}

fn work(rows: &[Explained<'_>]) -> Section {
    let is_counted = |name: &&str| rows.iter().any(|(_, explanation)| explanation.events(name).is_some());
    let events: Vec<_> = counter::EVENTS.into_iter().filter(is_counted).collect();
    let table = rows.iter().map(|(row, explanation)| {
        let counted = explanation.counted;
        let counts = [counter::RETAINS, counter::RELEASES, counter::BARRIER_HITS, counter::REMEMBERED_SLOTS];
        let visits = match counted.collected_objects {
            0 => NO_FIGURE.into(),
            freed => format!("{:.2}", counted.visited_objects as f64 / freed as f64),
        };
        let events = events
            .iter()
            .map(|name| explanation.events(name).map_or(NO_FIGURE.into(), |span| with_reach(span, 1.0, 0)));
        [row.label.clone(), counted.allocated_objects.to_string()]
            .into_iter()
            .chain(counts.map(|name| figure(counted, name).to_string()))
            .chain([visits, format_bytes(figure(counted, counter::COPIED_BYTES) as u64)])
            .chain(events)
            .collect()
    });
    let titles: Vec<_> = events.iter().map(|name| name.replace('_', " ")).collect();
    let heading =
        ["", "objects", "retains", "releases", "barrier hits", "remembered slots", "visited per freed", "copied"];
    let heading: Vec<_> = heading.into_iter().chain(titles.iter().map(String::as_str)).collect();
    let lacks_hardware = !rows.is_empty() && !events.contains(&counter::EVENTS[0]);
    let remarks = lacks_hardware.then(|| "The machine gave no hardware counters.".into()).into_iter().collect();
    Section { title: "Work done".into(), rows: with_heading(&heading, table), remarks }
}

/// What sets the first row apart from the fastest of the others.
fn difference(rows: &[Explained<'_>]) -> Option<String> {
    let ((first_row, first), others) = rows.split_first()?;
    let (row, other) = others.iter().min_by(|a, b| a.1.timed.value.total_cmp(&b.1.timed.value))?;
    let mut changes: Vec<_> =
        (0..PARTS.len()).map(|part| (PARTS[part], (other.parts[part].value - first.parts[part].value) * 1e3)).collect();
    changes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let changes: Vec<_> = changes.iter().map(|(name, ms)| format!("{name} {ms:+.1}")).collect();
    Some(format!("From {} to {}, in ms: {}.", first_row.label, row.label, changes.join(", ")))
}

fn misfit((row, explanation): &Explained<'_>) -> Option<String> {
    let cause =
        if explanation.fit.is_significant() { "so its parts are no closer" } else { "which more runs may settle" };
    ((explanation.fit.value - 1.0).abs() > TOLERANCE)
        .then(|| format!("The sampled runs of {} are more than 10% from the timed ones, {cause}.", row.label))
}

pub fn chart(page: &mut Page, program: &Program<'_>) {
    let bar = |(row, explanation): &Explained<'_>| Bar {
        key: row.key(),
        lengths: explanation.parts.map(|part| part.value).into(),
        interval: explanation.timed.interval,
    };
    page.bars(
        "Where the time goes",
        Axis::linear("time (s)"),
        &PARTS,
        &Vec::from_iter(explained(program).iter().map(bar)),
    );
}
