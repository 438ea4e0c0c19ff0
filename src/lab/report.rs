//! Showing results, and `tenure report`, which merges them first.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::analysis::{self, Program};
use super::page::{Axis, Page, Series};
use super::results::{FORMAT, Results};
use super::stats::{self, Statistics};
use super::{MIB, format_table};
use crate::cli;

/// The files to write.
#[derive(Args)]
pub struct Outputs {
    /// Write everything as JSON
    #[arg(long, value_name = "OUT")]
    pub json: Option<PathBuf>,
    /// Write a report that opens in a browser, offline
    #[arg(long, value_name = "OUT")]
    pub html: Option<PathBuf>,
}

/// Checks that `path` can be written, and leaves what it holds alone until there is more to put there.
pub fn check_writable(path: &PathBuf) -> Result<(), String> {
    let is_new = !path.exists();
    let opened = File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|_| if is_new { std::fs::remove_file(path) } else { Ok(()) });
    opened.map_err(|error| format!("cannot write '{}': {error}", path.display()))
}

fn write_to<E: std::fmt::Display>(
    path: Option<&PathBuf>,
    write: impl FnOnce(File) -> Result<(), E>,
) -> Result<(), String> {
    path.map_or(Ok(()), |path| {
        write(stats::create(path)?).map_err(|error| format!("cannot write '{}': {error}", path.display()))
    })
}

impl Outputs {
    pub fn check(&self) -> Result<(), String> {
        self.json.iter().chain(&self.html).try_for_each(check_writable)
    }

    pub fn write(&self, content: &impl serde::Serialize, page: impl FnOnce() -> Page) -> Result<(), String> {
        write_to(self.json.as_ref(), |file| stats::write_json(file, content))?;
        write_to(self.html.as_ref(), |mut file| file.write_all(page().finish().as_bytes()))
    }
}

#[derive(Args)]
pub struct Destinations {
    #[command(flatten)]
    outputs: Outputs,
    /// Write every run as a row of CSV
    #[arg(long, value_name = "OUT")]
    csv: Option<PathBuf>,
}

impl Destinations {
    pub fn check(&self) -> Result<(), String> {
        self.outputs.check().and_then(|()| self.csv.iter().try_for_each(check_writable))
    }

    /// Prints the tables and the verdict, and writes the files. It fails if any cell is marked.
    pub fn publish(&self, results: &Results) -> Result<ExitCode, String> {
        let programs = analysis::programs(results);
        let tables: String =
            programs.iter().map(|program| format!("{}\n{}\n", program.name, format_table(&program.table()))).collect();
        cli::print(&format!("{tables}{}\n", analysis::verdict(&programs)))?;
        self.outputs.write(results, || page(results, &programs))?;
        write_to(self.csv.as_ref(), |file| results.write_csv(file))?;
        let is_whole = programs.iter().flat_map(|program| &program.rows).all(|row| row.figures.is_ok());
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

#[derive(Args)]
pub struct Options {
    /// Files from `tenure compare --json`
    #[arg(required = true)]
    results: Vec<PathBuf>,
    #[command(flatten)]
    destinations: Destinations,
}

pub fn run(options: &Options) -> Result<ExitCode, String> {
    let mut all = Results { format: FORMAT, origins: Vec::new(), cells: Vec::new() };
    options.results.iter().try_for_each(|path| Results::read(path).map(|results| all.merge(results)))?;
    options.destinations.check()?;
    options.destinations.publish(&all)
}

fn page(results: &Results, programs: &[Program<'_>]) -> Page {
    let mut page = Page::new("Collectors compared", &analysis::verdict(programs));
    for program in programs {
        page.heading(program.name);
        page.table(&program.table(), false);
        page.chart(
            "Time against heap size",
            Axis::linear("heap limit, or else peak heap (MiB)"),
            Axis::linear("time (s)"),
            &time_against_heap(program),
        );
        let lines = |points: fn(&Statistics) -> Vec<(f64, f64)>| -> Vec<Series> {
            program
                .sound_rows()
                .filter_map(|(cell, figures)| {
                    Some((cell.configuration.label(), points(figures.typical.statistics.as_ref()?)))
                })
                .collect()
        };
        let heap = lines(|statistics| {
            statistics.heap_timeline.iter().map(|&(seconds, bytes)| (seconds, bytes as f64 / MIB)).collect()
        });
        page.chart("Heap over time", Axis::linear("time (s)"), Axis::linear("heap (MiB)"), &heap);
        let pauses = lines(|statistics| statistics.pause_distribution.clone());
        page.chart("Pause distribution", Axis::linear("percentile (%)"), Axis::logarithmic("pause (ms)"), &pauses);
        let utilization = lines(|statistics| {
            statistics.minimum_utilization.iter().map(|&(window, share)| (window, share * 100.0)).collect()
        });
        page.chart(
            "Minimum mutator utilization",
            Axis::logarithmic("window (ms)"),
            Axis::linear("least share for the program (%)"),
            &utilization,
        );
    }
    page.heading("Method");
    page.paragraph(
        "Each run is a fresh process. Time is a geometric mean, and its ratio to the first row has a 95% confidence interval. \
         The other figures come from the run with the median time. Cost is a lower bound: the time over that of the cheapest row \
         less its pauses.",
    );
    let origins = results
        .origins
        .iter()
        .map(|origin| vec![origin.command.join(" "), origin.build.clone(), origin.machine.clone()]);
    page.table(
        &std::iter::once(["command", "build", "machine"].map(String::from).into()).chain(origins).collect::<Vec<_>>(),
        true,
    );
    page
}

fn time_against_heap(program: &Program<'_>) -> Vec<Series> {
    let mut series: Vec<Series> = Vec::new();
    for (cell, figures) in program.sound_rows() {
        let Some(bytes) =
            cell.heap_limit_bytes.or(figures.typical.statistics.as_ref().map(|statistics| statistics.peak_heap_bytes))
        else {
            continue;
        };
        let (name, point) = (cell.configuration.series(), (bytes as f64 / MIB, figures.seconds()));
        match series.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push(point),
            None => series.push((name, vec![point])),
        }
    }
    series.iter_mut().for_each(|(_, points)| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    series
}
