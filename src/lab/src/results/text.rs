//! Figures in words: each program's table and remarks, and the verdict on them all.

use super::Run;
use super::analysis::{Figures, Program, Standing};
use super::estimate::{Estimate, Ratio};
use crate::{NO_FIGURE, NOISE, format_bytes};

const HEADING: [&str; 10] =
    ["", "time", "ratio [95%]", "cpu", "peak memory", "collections", "pause p50", "p99", "longest pause", "cost [95%]"];

/// A run was contended if it had to wait for a processor for more than this share of its time,
const CONTENDED_SHARE: f64 = 0.05;
/// and for longer than it takes to be woken on an idle machine.
const CONTENDED_SECONDS: f64 = 1e-3;

/// A heading, then a row for each configuration. That of a fault has only two cells.
pub fn table(program: &Program<'_>) -> Vec<Vec<String>> {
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

fn describe_standing(standing: Standing) -> String {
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
            format!(">= {value:.0}% [{low:.0}, {high:.0}]")
        }
        Some(Ratio { interval: Some(_), .. }) => NOISE.into(),
        _ => NO_FIGURE.into(),
    }
}

/// What a reader of the table must also know.
pub fn remarks(program: &Program<'_>) -> Vec<String> {
    let incomparable = program.sound_rows().filter(|(_, figures)| !figures.is_comparable()).map(|(row, _)| {
        let scope = if row.cell.is_region() { "in the program's regions" } else { "as a whole process" };
        format!("{} has no ratio: unlike the first row, it was timed {scope}.", row.label)
    });
    incomparable
        .chain(contention(&program.sound_rows().flat_map(|(row, _)| &row.cell.runs).collect::<Vec<_>>()))
        .collect()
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

/// The outcome in a sentence: the configuration that is fastest over the programs that all have
/// run, against the next.
pub fn verdict(programs: &[Program<'_>]) -> String {
    let faults = programs.iter().flat_map(|program| &program.rows).filter(|row| row.figures.is_err()).count();
    let marked = match faults {
        0 => "Every run printed the same.".into(),
        _ => format!("{faults} marked cell{} left out.", if faults == 1 { " is" } else { "s are" }),
    };
    let ranking = ranking(programs);
    let [(best, best_time), (next, next_time), rest @ ..] = &ranking[..] else {
        return format!("Fewer than two configurations can be compared on every program. {marked}");
    };

    let ratio = Ratio::of(next_time.over(*best_time));
    let scope = if programs.len() > 1 { format!(" over {} programs", programs.len()) } else { String::new() };
    let outcome = match ratio.interval {
        Some((low, high)) if ratio.is_significant() => {
            format!(
                "{best} is fastest{scope}: {:.2} times as fast as {next} (95% interval {low:.2} to {high:.2}).",
                ratio.value
            )
        }
        Some(_) => {
            let loses = |time: &Estimate| {
                [best_time, next_time].iter().all(|&&ahead| Ratio::of(time.over(ahead)).is_significant())
            };
            let losers: Vec<_> = rest.iter().filter(|(_, time)| loses(time)).map(|(label, _)| *label).collect();
            let behind =
                if losers.is_empty() { String::new() } else { format!(" Both are faster than {}.", losers.join(", ")) };
            format!("No winner{scope}: the difference between {best} and {next} is inside the noise.{behind}")
        }
        None => format!("No winner{scope}: one run cannot tell {best} from {next}."),
    };
    format!("{outcome} {marked}")
}

/// The configurations that have a time for every program, with the geometric mean of those; the fastest first.
fn ranking<'p>(programs: &'p [Program<'_>]) -> Vec<(&'p str, Estimate)> {
    let time = |program: &Program<'_>, label: &str| {
        program
            .sound_rows()
            .find(|(row, figures)| row.label == label && figures.is_comparable())
            .map(|(_, figures)| figures.time)
    };
    let labels = programs.iter().take(1).flat_map(|program| &program.rows).map(|row| row.label.as_str());
    let mut ranking: Vec<_> = labels
        .filter_map(|label| {
            let times: Option<Vec<_>> = programs.iter().map(|program| time(program, label)).collect();
            Some((label, Estimate::mean_of(&times?)))
        })
        .collect();
    ranking.sort_by(|a, b| a.1.value().total_cmp(&b.1.value()));
    ranking
}
