//! `tenure compare`: the same programs under several collectors, each run in a fresh process.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Args;

use super::stats::Statistics;
use super::{format_bytes, format_table};
use crate::{Collectors, cli};

#[derive(Args)]
pub struct Options {
    /// The programs
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The collectors
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "rc,gen")]
    gc: Vec<String>,
    /// How often to run each; the median run is shown
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

struct Run {
    seconds: f64,
    output: Vec<u8>,
    statistics: Statistics,
}

/// The runs under one collector, or what went wrong with the first that failed.
type Cell = Result<Vec<Run>, String>;

pub fn run(collectors: &Collectors, options: &Options) -> Result<ExitCode, String> {
    options.gc.iter().try_for_each(|name| collectors.find(name).map(drop))?;
    options.files.iter().try_for_each(|file| cli::read(file).map(drop))?;
    let mut all_agree = true;
    for file in &options.files {
        let mut cells: Vec<Cell> = options.gc.iter().map(|_| Ok(Vec::new())).collect();
        // Rounds are interleaved, so that a drift in the machine's speed falls on all alike.
        for _ in 0..options.runs {
            for (name, cell) in options.gc.iter().zip(&mut cells) {
                if let Ok(runs) = cell
                    && let Err(fault) = run_once(name, file)?.map(|run| runs.push(run))
                {
                    *cell = Err(fault);
                }
            }
        }
        mark_differences(&options.gc, &mut cells);
        all_agree &= cells.iter().all(Result::is_ok);
        cli::print(&describe(file, &options.gc, &mut cells))?;
    }
    Ok(if all_agree { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The outer error is ours, and the inner one the program's.
fn run_once(collector: &str, file: &Path) -> Result<Result<Run, String>, String> {
    let failed = |error: std::io::Error| format!("cannot run '{}': {error}", file.display());
    let statistics = tempfile::NamedTempFile::new().map_err(failed)?;
    let mut command = Command::new(std::env::current_exe().map_err(failed)?);
    command
        .args(["--gc", collector, "--gc-stats"])
        .arg(statistics.path())
        .arg(Path::new(".").join(file))
        .stdin(Stdio::null());
    let start = Instant::now();
    let output = command.output().map_err(failed)?;
    let seconds = start.elapsed().as_secs_f64();
    if !output.status.success() {
        let last_words = String::from_utf8_lossy(&output.stderr).lines().next_back().map(|line| format!(": {line}"));
        return Ok(Err(format!("ended with {}{}", output.status, last_words.unwrap_or_default())));
    }
    let statistics = serde_json::from_reader(statistics).map_err(|_| "left no statistics".to_owned());
    Ok(statistics.map(|statistics| Run { seconds, output: output.stdout, statistics }))
}

/// Fails each cell with a run that printed something other than the very first run did.
fn mark_differences(names: &[String], cells: &mut [Cell]) {
    let first =
        names.iter().zip(&*cells).find_map(|(name, cell)| Some((name, cell.as_ref().ok()?.first()?.output.clone())));
    let Some((first, expected)) = first else { return };
    for cell in cells {
        let Some(other) = cell.iter().flatten().find(|run| run.output != expected) else { continue };
        let same = expected.iter().zip(&other.output).take_while(|(a, b)| a == b);
        let line = 1 + same.filter(|(byte, _)| **byte == b'\n').count();
        *cell = Err(format!("printed something else than the first run under {first}, from line {line} on"));
    }
}

fn describe(file: &Path, names: &[String], cells: &mut [Cell]) -> String {
    cells.iter_mut().flatten().for_each(|runs| runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds)));
    let row = |label: &str, show: fn(&Run) -> String| {
        let values = cells.iter().map(|cell| cell.as_ref().map_or("failed".into(), |runs| show(&runs[runs.len() / 2])));
        std::iter::once(format!("  {label}")).chain(values).collect()
    };
    let table = format_table(&[
        std::iter::once(String::new()).chain(names.iter().cloned()).collect(),
        row("time", |run| format!("{:.3} s", run.seconds)),
        row("peak memory", |run| format_bytes(run.statistics.peak_rss_bytes)),
        row("collections", |run| run.statistics.describe_collections()),
        row("longest pause", |run| format!("{:.2} ms", run.statistics.pause_ms.max)),
    ]);
    let faults: String = names
        .iter()
        .zip(&*cells)
        .filter_map(|(name, cell)| Some(format!("  {name} {}\n", cell.as_ref().err()?)))
        .collect();
    format!(
        "{}\n{table}{}\n",
        file.display(),
        if faults.is_empty() { "  Every run printed the same.\n" } else { &faults }
    )
}
