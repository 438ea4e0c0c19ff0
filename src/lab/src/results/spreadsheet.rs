//! Results as CSV.

use std::io::Write;

use super::Run;
use super::analysis::Program;

const FIGURES: [&str; 9] = [
    "wall_seconds",
    "cpu_seconds",
    "peak_rss_bytes",
    "peak_heap_bytes",
    "collections",
    "pause_total_ms",
    "pause_p50_ms",
    "pause_p99_ms",
    "pause_max_ms",
];

/// One row for each run, and one for each fault.
pub fn write(programs: &[Program<'_>], to: &mut dyn Write) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(["program", "configuration", "heap_limit_bytes", "fault"].iter().chain(&FIGURES))?;
    for row in programs.iter().flat_map(|program| &program.rows) {
        let mut write = |fault: &str, figures: [Option<f64>; FIGURES.len()]| {
            let limit = number(row.cell.heap_limit_bytes.map(|limit| limit as f64));
            let names = [text(&row.cell.program), text(&row.label), limit, text(fault)];
            writer.write_record(names.into_iter().chain(figures.map(number)))
        };
        match &row.figures {
            Ok(_) => row.cell.runs.iter().try_for_each(|run| write("", figures(run)))?,
            Err(fault) => write(fault, Default::default())?,
        }
    }
    Ok(writer.flush()?)
}

fn figures(run: &Run) -> [Option<f64>; FIGURES.len()] {
    let pause_ms = run.pauses().map(|pauses| pauses.pause_ms);
    [
        Some(run.wall_seconds),
        Some(run.cpu_seconds),
        (!run.is_peak_upper_bound).then_some(run.peak_rss_bytes as f64),
        run.statistics.as_ref().map(|statistics| statistics.peak_heap_bytes as f64),
        run.pauses().map(|pauses| pauses.collection_count() as f64),
        pause_ms.map(|ms| ms.total),
        pause_ms.map(|ms| ms.p50),
        pause_ms.map(|ms| ms.p99),
        pause_ms.map(|ms| ms.max),
    ]
}

fn number(figure: Option<f64>) -> String {
    figure.map(|figure| figure.to_string()).unwrap_or_default()
}

/// Keeps a spreadsheet from taking `text` for a formula.
fn text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}
