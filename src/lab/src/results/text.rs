//! Figures in words: each program's tables and remarks.

use super::analysis::{Figures, Program, Standing};
use super::estimate::Ratio;
use super::{Run, explanation, latency};
use crate::publish::Section;
use crate::{NO_FIGURE, NOISE, format_bytes};

const HEADING: [&str; 10] =
    ["", "time", "ratio [95%]", "cpu", "peak memory", "collections", "pause p50", "p99", "longest pause", "cost [95%]"];

/// A run was contended if it had to wait for a processor for more than this share of its time,
const CONTENDED_SHARE: f64 = 0.05;
/// and for longer than it takes to be woken on an idle machine.
const CONTENDED_SECONDS: f64 = 1e-3;

pub fn sections(program: &Program<'_>) -> Vec<Section> {
    let main = Section { title: String::new(), rows: table(program), remarks: remarks(program) };
    std::iter::once(main).chain(latency::section(program)).chain(explanation::sections(program)).collect()
}

/// A heading, then a row for each configuration. That of a fault has only two cells.
fn table(program: &Program<'_>) -> Vec<Vec<String>> {
    let rows = program.rows.iter().map(|row| {
        let cells = row.figures.as_ref().map_or_else(|fault| vec![format!("! {fault}")], cells);
        std::iter::once(row.label.clone()).chain(cells).collect()
    });
    std::iter::once(HEADING.map(String::from).into()).chain(rows).collect()
}

fn cells(figures: &Figures<'_>) -> Vec<String> {
    let run = figures.typical;
    let process = [
        format!("{:.3} s", figures.time.value()),
        describe_standing(figures.standing),
        format!("{:.3} s", run.cpu_seconds),
        format!("{}{}", if run.is_peak_upper_bound { "<= " } else { "" }, format_bytes(run.peak_rss_bytes)),
    ];
    let pauses = run.pauses().map_or([NO_FIGURE; 4].map(String::from), |pauses| {
        let ms = |ms| format!("{ms:.2} ms");
        [pauses.describe_collections(), ms(pauses.pause_ms.p50), ms(pauses.pause_ms.p99), ms(pauses.pause_ms.max)]
    });
    process.into_iter().chain(pauses).chain([describe_cost(figures.cost)]).collect()
}

pub fn describe_standing(standing: Standing) -> String {
    match standing {
        Standing::First => "1".into(),
        Standing::Incomparable => NO_FIGURE.into(),
        Standing::Ratio(Ratio { value, interval: None }) => format!("{value:.2} (one run)"),
        Standing::Ratio(ratio @ Ratio { value, interval: Some((low, high)) }) => {
            let remark = if ratio.is_significant() { String::new() } else { format!(" {NOISE}") };
            format!("{value:.2} [{low:.2}, {high:.2}]{remark}")
        }
    }
}

fn describe_cost(cost: Option<Ratio>) -> String {
    match cost {
        Some(cost @ Ratio { value, interval: Some((low, high)) }) if cost.is_significant() => {
            let [value, low, high] = [value, low, high].map(|ratio| (ratio - 1.0) * 100.0);
            // With few runs of many rows, the interval has no useful end.
            let high = if high > 999.0 && high > 2.0 * value { "more".into() } else { format!("{high:.0}") };
            format!(">= {value:.0}% [{low:.0}, {high}]")
        }
        Some(Ratio { interval: Some(_), .. }) => NOISE.into(),
        _ => NO_FIGURE.into(),
    }
}

/// What a reader of the table must also know.
fn remarks(program: &Program<'_>) -> Vec<String> {
    let incomparable = program.sound_rows().filter(|(_, figures)| !figures.is_comparable()).map(|(row, _)| {
        let scope = if row.cell.is_region() { "in the program's regions" } else { "as a whole process" };
        format!("{} has no ratio: unlike the first row, it was timed {scope}.", row.label)
    });
    incomparable
        .chain(variation(program))
        .chain(contention(&program.sound_rows().flat_map(|(row, _)| &row.cell.runs).collect::<Vec<_>>()))
        .collect()
}

fn variation(program: &Program<'_>) -> Option<String> {
    let (row, _) = program.sound_rows().find(|(row, _)| row.cell.varies())?;
    let steady: Vec<_> =
        program.sound_rows().filter(|(row, _)| row.cell.runs.len() > 1 && !row.cell.varies()).collect();
    let example = row.cell.varying_line.as_ref().map(|line| format!(": under {}, {line}", row.label));
    let exception = steady.first().map(|(row, _)| format!(" Under {} it did not vary.", row.label));
    Some(format!("The output varies from run to run{}.{}", example.unwrap_or_default(), exception.unwrap_or_default()))
}

fn contention(runs: &[&Run]) -> Option<String> {
    let shares: Vec<_> = runs
        .iter()
        .filter_map(|run| {
            run.queued_share.filter(|share| *share > CONTENDED_SHARE && share * run.wall_seconds > CONTENDED_SECONDS)
        })
        .collect();
    let worst = shares.iter().copied().reduce(f64::max)? * 100.0;
    Some(format!(
        "The machine was contended: {} of {} runs waited for a processor, for up to {worst:.0}% of their time.",
        shares.len(),
        runs.len()
    ))
}
