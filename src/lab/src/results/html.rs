//! Results as a page.

use super::analysis::{Program, Row};
use super::estimate::{Estimate, Ratio};
use super::overall::{Mean, Overall};
use super::{Origin, explanation, latency, text};
use crate::page::{Axis, Bar, Page, Point, Series, Span};
use crate::publish::Section;
use crate::stats::charts;
use crate::{MIB, NO_FIGURE, join_command, with_heading};

const METHOD: &str = "Each run is a fresh process. Time and latency are geometric means over the runs, as is memory in \
    the charts and over programs. Brackets and error bars are 95% confidence intervals, for these programs on this \
    machine. Cost is a lower bound on what memory management adds: the share by which a row's time exceeds the least \
    time less pauses of any of Tenure's rows. The other figures, and the charts without error bars, come from the run \
    with the median time.";

pub fn page(origins: &[Origin], programs: &[Program<'_>]) -> Page {
    let overall = Overall::of(programs);
    let mut page = Page::new("Collectors compared", &overall.verdict());
    if let Some(section) = overall.section() {
        page.heading(&section.title);
        relative_times(&mut page, &overall.means);
        time_against_memory(&mut page, overall.means.iter().map(|mean| (mean.row, mean.time, mean.memory)));
        page.section(&Section { title: String::new(), ..section });
    }
    for program in programs {
        page.heading(program.name);
        text::sections(program).iter().for_each(|section| page.section(section));
        if programs.len() > 1 {
            time_against_memory(&mut page, program.sound_rows().map(|(row, each)| (row, each.time, each.memory)));
        }
        time_against_heap(&mut page, program);
        explanation::chart(&mut page, program);
        latency::charts(&mut page, program);
        let runs = || program.sound_rows().map(|(row, figures)| (row.key(), figures.typical));
        charts::heap(&mut page, &Vec::from_iter(runs().filter_map(|(key, run)| Some((key, run.statistics.as_ref()?)))));
        charts::pauses(&mut page, &Vec::from_iter(runs().filter_map(|(key, run)| Some((key, run.pauses()?)))));
    }
    page.heading("Method");
    page.paragraph(METHOD);
    let origins = origins.iter().map(|origin| {
        let seed = origin.hash_seed.map_or(NO_FIGURE.into(), |seed| seed.to_string());
        vec![join_command(&origin.command), seed, origin.build.clone(), origin.machine.clone()]
    });
    page.table(&with_heading(&["command", "PYTHONHASHSEED", "build", "machine"], origins));
    page
}

fn relative_times(page: &mut Page, means: &[Mean<'_>]) {
    let Some(first) = means.first() else { return };
    let bar = |mean: &Mean<'_>| {
        let ratio =
            if std::ptr::eq(mean, first) { Span::exact(1.0) } else { Ratio::of(mean.time.over(first.time)).span() };
        Bar { key: mean.row.key(), lengths: vec![ratio.value], interval: ratio.interval }
    };
    page.bars("Time", Axis::linear("relative to the first row"), &[], &Vec::from_iter(means.iter().map(bar)));
}

/// Joins the points of rows that differ only in their heap.
fn curves<'r>(points: impl Iterator<Item = (&'r Row<'r>, Point)>) -> Vec<Series> {
    let mut curves: Vec<Series> = Vec::new();
    for (row, point) in points {
        let key = row.key_named(&row.cell.configuration.series());
        match curves.iter_mut().find(|curve| curve.key == key) {
            Some(curve) => curve.points.push(point),
            None => curves.push(Series { key, points: vec![point] }),
        }
    }
    curves.iter_mut().for_each(|curve| curve.points.sort_by(|a, b| a.x.value.total_cmp(&b.x.value)));
    curves
}

fn time_against_memory<'r>(page: &mut Page, rows: impl Iterator<Item = (&'r Row<'r>, Estimate, Option<Estimate>)>) {
    let points = rows
        .filter_map(|(row, time, memory)| Some((row, Point { x: memory?.span().scaled(1.0 / MIB), y: time.span() })));
    page.scatter("Time against memory", Axis::fitted("peak memory (MiB)"), Axis::fitted("time (s)"), &curves(points));
}

/// Only if some row was given a heap. A limit that was only a cap says nothing of the heap's size.
fn time_against_heap(page: &mut Page, program: &Program<'_>) {
    let points = program.sound_rows().filter_map(|(row, figures)| {
        let bytes = row.cell.heap_limit_bytes.filter(|_| row.cell.configuration.is_heap_fixed)?;
        Some((row, Point { x: Span::exact(bytes as f64 / MIB), y: figures.time.span() }))
    });
    page.scatter("Time against heap size", Axis::linear("heap given (MiB)"), Axis::linear("time (s)"), &curves(points));
}
