//! Charts of single runs, each of which is a line.

use super::{PauseFigures, Statistics};
use crate::MIB;
use crate::page::{Axis, Key, Page, Series};

pub fn heap(page: &mut Page, runs: &[(Key, &Statistics)]) {
    let lines =
        lines(runs, |run| run.heap_timeline.iter().map(|&(seconds, bytes)| (seconds, bytes as f64 / MIB)).collect());
    page.lines("Heap over time", Axis::linear("time (s)"), Axis::linear("heap (MiB)"), &lines);
}

pub fn pauses(page: &mut Page, runs: &[(Key, &PauseFigures)]) {
    page.lines(
        "Pause distribution",
        Axis::linear("percentile (%)"),
        Axis::logarithmic("pause (ms)"),
        &lines(runs, |run| run.pause_distribution.clone()),
    );
    page.lines(
        "Minimum mutator utilization",
        Axis::logarithmic("window (ms)"),
        Axis::linear("least share for the program (%)"),
        &lines(runs, |run| run.minimum_utilization.iter().map(|&(window, share)| (window, share * 100.0)).collect()),
    );
}

fn lines<R>(runs: &[(Key, &R)], points: fn(&R) -> Vec<(f64, f64)>) -> Vec<Series> {
    runs.iter().map(|(key, run)| Series::exact(key.clone(), points(run))).collect()
}
