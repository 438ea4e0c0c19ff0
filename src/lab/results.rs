//! Results files: every run of a comparison, with what it ran on.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::stats::Statistics;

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
    /// How many times the same configuration has been asked for before.
    pub repetition: usize,
}

/// One program in one configuration.
#[derive(Serialize, Deserialize)]
pub struct Cell {
    /// With its arguments.
    pub program: String,
    pub configuration: Configuration,
    pub heap_limit_bytes: Option<u64>,
    pub runs: Vec<Run>,
    /// What went wrong with the run that ended the series.
    pub fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub peak_rss_bytes: u64,
    /// The SHA-256 of what it printed.
    pub output: String,
    pub statistics: Option<Statistics>,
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
        self.series() + &self.heap_multiple.map(|multiple| format!(" at {multiple}x")).unwrap_or_default()
    }
}

impl Origin {
    pub fn here() -> Self {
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
        }
    }
}

impl Results {
    pub fn read(path: &Path) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let bytes = crate::cli::read(path)?;
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        let damaged = |error: serde_json::Error| {
            format!("'{}' is damaged, or is not from `tenure compare --json`: {error}", path.display())
        };
        match serde_json::from_slice::<Version>(bytes).map_err(damaged)?.format {
            newer if newer > FORMAT => Err(format!(
                "'{}' has format {newer}, and this Tenure reads up to {FORMAT}: upgrade Tenure",
                path.display()
            )),
            _ => serde_json::from_slice(bytes).map_err(damaged),
        }
    }

    /// Adds the runs of `other`, unless they are here already.
    pub fn merge(&mut self, other: Self) {
        let same_runs = |a: &Cell, b: &Cell| {
            a.runs.iter().any(|run| b.runs.first().is_some_and(|first| first.wall_seconds == run.wall_seconds))
        };
        for cell in other.cells {
            match self
                .cells
                .iter_mut()
                .find(|known| known.program == cell.program && known.configuration == cell.configuration)
            {
                Some(known) if same_runs(known, &cell) => {}
                Some(known) => {
                    known.runs.extend(cell.runs);
                    known.fault = known.fault.take().or(cell.fault);
                }
                None => self.cells.push(cell),
            }
        }
        let new: Vec<_> = other.origins.into_iter().filter(|origin| !self.origins.contains(origin)).collect();
        self.origins.extend(new);
    }

    /// One row for each run, and one for each fault.
    pub fn write_csv(&self, file: std::fs::File) -> csv::Result<()> {
        // A spreadsheet takes a cell that starts with one of these for a formula.
        let text = |text: &str| {
            if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
        };
        let mut writer = csv::Writer::from_writer(file);
        let figures = [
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
        writer.write_record(["program", "configuration", "heap_limit_bytes", "fault"].iter().chain(&figures))?;
        for (cell, fault) in
            super::analysis::programs(self).iter().flat_map(|program| &program.rows).map(|row| (row.cell, &row.figures))
        {
            let limit = cell.heap_limit_bytes.map(|limit| limit.to_string()).unwrap_or_default();
            let mut write = |fault: &str, numbers: &[f64]| {
                let numbers =
                    (0..figures.len()).map(|index| numbers.get(index).map(f64::to_string).unwrap_or_default());
                writer.write_record(
                    [text(&cell.program), text(&cell.configuration.label()), limit.clone(), text(fault)]
                        .into_iter()
                        .chain(numbers),
                )
            };
            if let Err(fault) = fault {
                write(fault, &[])?;
                continue;
            }
            for run in &cell.runs {
                let heap = run.statistics.iter().flat_map(|all| {
                    let pauses = all.pause_ms;
                    [
                        all.peak_heap_bytes as f64,
                        all.collections.values().sum::<u64>() as f64,
                        pauses.total,
                        pauses.p50,
                        pauses.p99,
                        pauses.max,
                    ]
                });
                write(
                    "",
                    &[run.wall_seconds, run.cpu_seconds, run.peak_rss_bytes as f64]
                        .into_iter()
                        .chain(heap)
                        .collect::<Vec<_>>(),
                )?;
            }
        }
        Ok(writer.flush()?)
    }
}
