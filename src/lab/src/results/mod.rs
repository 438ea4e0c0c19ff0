//! Results files: every run of a comparison, with what it ran on.

mod analysis;
mod estimate;
mod explanation;
mod html;
mod latency;
mod overall;
mod spreadsheet;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::page::Page;
use super::publish::{Document, Section};
use super::stats::{Latency, PauseFigures, Statistics};

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    /// One for each comparison that has been merged into these.
    pub origins: Vec<Origin>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub command: Vec<String>,
    pub build: String,
    pub machine: String,
    /// In seconds since 1970.
    pub started: u64,
    /// The `PYTHONHASHSEED` of every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash_seed: Option<u32>,
}

/// One way to run a program.
#[derive(Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Configuration {
    /// A collector, or another interpreter's command.
    pub name: String,
    pub is_foreign: bool,
    /// `KEY=VALUE`.
    pub settings: Vec<String>,
    /// The heap limit, as a multiple of the program's smallest heap.
    pub heap_multiple: Option<f64>,
    /// Whether that limit was a size to fill, as by `--heap-size`. If not, it was only a cap.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_heap_fixed: bool,
    /// How many times the same configuration has been asked for before.
    pub repetition: usize,
}

/// One program in one configuration.
#[derive(Default, Serialize, Deserialize)]
pub struct Cell {
    /// With its arguments.
    pub program: String,
    pub configuration: Configuration,
    pub heap_limit_bytes: Option<u64>,
    pub runs: Vec<Run>,
    /// What went wrong with the run that ended the series.
    pub fault: Option<String>,
    /// The first line that differed between two of its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varying_line: Option<String>,
    /// The first line that is not what the first sound cell printed, of those that never varied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differing_line: Option<String>,
    /// The runs for `--explain`, and what went wrong with one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sampled_runs: Vec<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_run: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe_fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub peak_rss_bytes: u64,
    /// The true peak may be lower, since that one may have been inherited from the lab's process.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_peak_upper_bound: bool,
    /// The share of the process's time in which it was ready to run and had no processor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued_share: Option<f64>,
    /// The SHA-256 of what it printed.
    pub output: String,
    /// From a run of Tenure.
    pub statistics: Option<Statistics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_statistics: Option<ForeignStatistics>,
}

/// What can be learned inside another interpreter.
#[derive(Serialize, Deserialize)]
pub struct ForeignStatistics {
    pub is_region: bool,
    pub pauses: Option<PauseFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
}

impl Run {
    fn pauses(&self) -> Option<&PauseFigures> {
        self.statistics.as_ref().map(|ours| &ours.pauses).or_else(|| self.foreign_statistics.as_ref()?.pauses.as_ref())
    }

    fn latency(&self) -> Option<Latency> {
        self.statistics.as_ref().and_then(|ours| ours.latency).or_else(|| self.foreign_statistics.as_ref()?.latency)
    }

    fn is_region(&self) -> bool {
        self.statistics.as_ref().is_some_and(|ours| ours.is_region)
            || self.foreign_statistics.as_ref().is_some_and(|theirs| theirs.is_region)
    }

    /// What no two runs share, and every copy of one keeps. Times are rounded to the clocks' nanoseconds,
    /// since a tool that rewrites JSON may change a float's last digit.
    fn fingerprint(&self) -> ([u64; 2], u64, &str) {
        let times = [self.wall_seconds, self.cpu_seconds].map(|seconds| (seconds * 1e9).round() as u64);
        (times, self.peak_rss_bytes, &self.output)
    }
}

impl Cell {
    /// Whether its times are those of the program's marked regions, and not of the whole process.
    fn is_region(&self) -> bool {
        self.runs.iter().any(Run::is_region)
    }

    /// Whether the runs of both are samples of one thing.
    fn is_like(&self, other: &Self) -> bool {
        (&self.program, &self.configuration, self.heap_limit_bytes)
            == (&other.program, &other.configuration, other.heap_limit_bytes)
    }

    /// Whether its runs did not all print the same.
    fn varies(&self) -> bool {
        self.runs.iter().any(|run| run.output != self.runs[0].output)
    }

    fn merge(&mut self, other: Self) {
        for (known, mut more) in [(&mut self.runs, other.runs), (&mut self.sampled_runs, other.sampled_runs)] {
            more.retain(|run| known.iter().all(|known| known.fingerprint() != run.fingerprint()));
            known.append(&mut more);
        }
        self.counted_run = self.counted_run.take().or(other.counted_run);
        self.fault = self.fault.take().or(other.fault);
        self.probe_fault = self.probe_fault.take().or(other.probe_fault);
        self.varying_line = self.varying_line.take().or(other.varying_line);
        self.differing_line = self.differing_line.take().or(other.differing_line);
    }
}

impl Configuration {
    /// The label, less the heap size.
    pub fn series(&self) -> String {
        let repetition = (self.repetition > 0).then(|| format!("#{}", self.repetition + 1));
        std::iter::once(self.name.clone())
            .chain(self.settings.iter().cloned())
            .chain(repetition)
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn label(&self) -> String {
        let kind = if self.is_heap_fixed { "" } else { " (cap)" };
        self.series() + &self.heap_multiple.map(|multiple| format!(" at {multiple}x{kind}")).unwrap_or_default()
    }
}

impl Origin {
    pub fn here(hash_seed: u32) -> Self {
        let system = rustix::system::uname();
        let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = processors
            .lines()
            .find_map(|line| line.strip_prefix("model name")?.split_once(':'))
            .map_or("", |(_, model)| model.trim());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            command: std::iter::once("tenure".into())
                .chain(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()))
                .collect(),
            build: format!(
                "tenure {}, {}",
                env!("CARGO_PKG_VERSION"),
                if cfg!(debug_assertions) { "debug" } else { "release" }
            ),
            machine: format!(
                "{cores} cores, {model} {}, {} {}",
                std::env::consts::ARCH,
                system.sysname().to_string_lossy(),
                system.release().to_string_lossy()
            ),
            started: std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()),
            hash_seed: Some(hash_seed),
        }
    }
}

impl Results {
    pub fn new(origins: Vec<Origin>) -> Self {
        Self { format: FORMAT, origins, cells: Vec::new() }
    }

    /// Adds each run of `other` that is not here already.
    pub fn merge(&mut self, mut other: Self) {
        for cell in other.cells {
            match self.cells.iter_mut().find(|known| known.is_like(&cell)) {
                Some(known) => known.merge(cell),
                None => self.cells.push(cell),
            }
        }
        other.origins.retain(|origin| !self.origins.contains(origin));
        self.origins.append(&mut other.origins);
    }

    /// The heap, in bytes, that those of `program` are multiples of, if it has been found.
    pub fn smallest_heap(&self, program: &str) -> Option<f64> {
        let cells = self.cells.iter().filter(|cell| cell.program == program && cell.configuration.is_heap_fixed);
        // The least is the one that was not raised to the smallest limit that there can be.
        cells
            .filter_map(|cell| Some(cell.heap_limit_bytes? as f64 / cell.configuration.heap_multiple?))
            .reduce(f64::min)
    }

    /// Failure, if any cell is marked.
    pub fn status(&self) -> ExitCode {
        let is_whole = analysis::programs(self).iter().flat_map(|program| &program.rows).all(|row| row.figures.is_ok());
        if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

impl Document for Results {
    fn text(&self) -> String {
        let programs = analysis::programs(self);
        let overall = overall::Overall::of(&programs);
        let each = programs.iter().map(|program| {
            let sections: String = text::sections(program).iter().map(Section::text).collect();
            format!("{}\n{sections}", program.name)
        });
        each.chain(overall.section().filter(|_| programs.len() > 1).map(|section| section.text()))
            .chain([overall.verdict() + "\n"])
            .collect()
    }

    fn page(&self) -> Page {
        html::page(&self.origins, &analysis::programs(self))
    }

    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()> {
        Ok(spreadsheet::write(&analysis::programs(self), writer)?)
    }
}
