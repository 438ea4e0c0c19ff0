//! `tenure compare`: programs across collectors, settings and heap sizes.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::ProgressBar;

use super::child::{Child, Finished, Invocation, Shim, split_command};
use super::conditions::{self, Conditions};
use super::publish::{Destinations, Publisher};
use super::results::{Cell, Configuration, ForeignStatistics, Origin, Results, Run};
use super::{minheap, progress_bar, stop};
use tenure_runtime::Engine;

/// The runs so far are stored between rounds, at most this often.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Options {
    /// The programs. Quote one to give it arguments: "sort.py 1000"
    #[arg(required = true)]
    files: Vec<String>,
    /// The collectors
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "rc,gen")]
    gc: Vec<String>,
    /// How often to run each configuration
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Try each value of a setting, for the collectors that have it; may be repeated
    #[arg(long, value_name = "KEY=V,V")]
    sweep: Vec<String>,
    /// Heap sizes to fill, as multiples of the smallest heap in which any of the collectors runs the program
    #[arg(long, value_name = "1.5x,3x", value_delimiter = ',', value_parser = parse_multiple)]
    heap: Vec<f64>,
    /// Another interpreter to time, such as python3.14; may be repeated
    #[arg(long, value_name = "COMMAND")]
    against: Vec<String>,
    /// Seconds after which a run is stopped and marked
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    #[command(flatten)]
    conditions: conditions::Options,
    #[command(flatten)]
    destinations: Destinations,
    /// Arguments for every program
    #[arg(last = true)]
    arguments: Vec<String>,
}

fn parse_multiple(text: &str) -> Result<f64, String> {
    let multiple =
        text.trim().trim_end_matches(['x', 'X', '×']).parse().ok().filter(|multiple| (0.01..=1e4).contains(multiple));
    multiple.ok_or_else(|| "write a multiple from 0.01x to 10000x, as in 1.5x".into())
}

fn configurations(collectors: &[Engine], options: &Options) -> Result<Vec<Configuration>, String> {
    let mut all = options
        .gc
        .iter()
        .map(|configuration| Engine::split(configuration))
        .map(|(name, settings)| Configuration { name: name.into(), settings, ..Configuration::default() })
        .collect::<Vec<_>>();
    all.iter().try_for_each(|configuration| Engine::find(collectors, &configuration.name).map(drop))?;
    for sweep in &options.sweep {
        let (key, values) =
            sweep.split_once('=').ok_or_else(|| format!("'{sweep}' is not a sweep: write KEY=VALUE,VALUE"))?;
        let keys = |configuration: &Configuration| {
            Engine::find(collectors, &configuration.name)
                .into_iter()
                .flat_map(|entry| entry.settings)
                .map(|setting| setting.name)
        };
        if !all.iter().flat_map(keys).any(|known| known == key) {
            let choices: std::collections::BTreeSet<_> = all.iter().flat_map(keys).collect();
            return Err(format!(
                "none of these collectors has a setting '{key}': choose from {}",
                Vec::from_iter(choices).join(", ")
            ));
        }
        let with = |base: &Configuration, value: &str| Configuration {
            settings: [&base.settings[..], &[format!("{key}={}", value.trim())]].concat(),
            ..base.clone()
        };
        all = all
            .iter()
            .flat_map(|base| {
                if keys(base).any(|known| known == key) {
                    values.split(',').map(|value| with(base, value)).collect()
                } else {
                    vec![base.clone()]
                }
            })
            .collect();
    }
    all.iter().try_for_each(|configuration| {
        Engine::configure(collectors, &configuration.name, &configuration.settings).map(drop)
    })?;
    if !options.heap.is_empty() {
        all = all
            .iter()
            .flat_map(|base| {
                options.heap.iter().map(|&multiple| Configuration {
                    heap_multiple: Some(multiple),
                    is_heap_fixed: true,
                    ..base.clone()
                })
            })
            .collect();
    }
    options.against.iter().try_for_each(|command| split_command(command).map(drop))?;
    all.extend(options.against.iter().map(|command| Configuration {
        name: command.clone(),
        is_foreign: true,
        ..Configuration::default()
    }));
    let repetitions: Vec<_> =
        (0..all.len()).map(|index| all[..index].iter().filter(|earlier| **earlier == all[index]).count()).collect();
    Ok(all
        .into_iter()
        .zip(repetitions)
        .map(|(configuration, repetition)| Configuration { repetition, ..configuration })
        .collect())
}

/// A program that marks regions is timed by those alone.
fn record(finished: Finished) -> Run {
    let Finished { seconds, statistics, report, .. } = finished;
    let ours = statistics.as_ref().filter(|ours| ours.is_region).map(|ours| (ours.wall_seconds, ours.cpu_seconds));
    let theirs = report.as_ref().filter(|theirs| theirs.is_region).map(|theirs| theirs.seconds());
    let (wall_seconds, cpu_seconds) = ours.or(theirs).unwrap_or((seconds, finished.cpu_seconds));
    Run {
        wall_seconds,
        cpu_seconds,
        peak_rss_bytes: finished.peak_rss_bytes,
        is_peak_upper_bound: finished.is_peak_upper_bound,
        queued_share: finished.queued_seconds.map(|queued| queued / seconds),
        output: finished.output.digest,
        statistics,
        foreign_statistics: report
            .map(|theirs| ForeignStatistics { is_region: theirs.is_region, pauses: theirs.pauses() }),
    }
}

pub fn run(collectors: &[Engine], options: &Options) -> Result<ExitCode, String> {
    let configurations = configurations(collectors, options)?;
    let programs =
        options.files.iter().map(|text| Invocation::parse(text, &options.arguments)).collect::<Result<Vec<_>, _>>()?;
    let Destinations { outputs, csv } = &options.destinations;
    let publisher = Publisher::new(outputs, csv.as_deref(), options.conditions.claims(&programs))?;
    let conditions = Conditions::new(&options.conditions)?;
    stop::listen()?;

    let comparison = Comparison {
        options,
        shim: Shim::new().map_err(|error| format!("cannot write a temporary file: {error}"))?,
        bar: progress_bar((programs.len() * configurations.len()) as u64 * u64::from(options.runs), "runs"),
        configurations,
        conditions,
        publisher,
    };
    let mut results = Results::new(vec![Origin::here(comparison.conditions.hash_seed)]);
    let measured = comparison.measure(&programs, &mut results);
    comparison.bar.finish_and_clear();
    // What has been measured is kept, whatever ended the work. With nothing, older files stay as they are.
    if results.cells.iter().any(|cell| !cell.runs.is_empty() || cell.fault.is_some()) {
        comparison.publisher.publish_new(&results)?;
    }
    stop::exit_status(measured, results.status())
}

struct Comparison<'o> {
    options: &'o Options,
    configurations: Vec<Configuration>,
    conditions: Conditions,
    shim: Shim,
    publisher: Publisher,
    bar: ProgressBar,
}

impl Comparison<'_> {
    fn measure(&self, programs: &[Invocation], results: &mut Results) -> Result<(), String> {
        // This also shows a mistyped command before any work is done.
        for foreign in self.configurations.iter().filter(|configuration| configuration.is_foreign) {
            self.child(foreign, None)?.compile(&self.shim)?;
        }
        let mut last_checkpoint = Instant::now();
        for program in programs {
            self.bar.set_message(program.to_string());
            let first = results.cells.len();
            results.cells.extend(self.cells(program)?);
            for round in 0..self.options.runs as usize {
                if last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL
                    && results.cells.iter().any(|cell| !cell.runs.is_empty())
                {
                    self.publisher.checkpoint(results);
                    last_checkpoint = Instant::now();
                }
                self.run_round(program, round, &mut results.cells[first..])?;
            }
        }
        Ok(())
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.options.timeout)
    }

    /// A cell for each configuration, with its heap worked out.
    fn cells(&self, program: &Invocation) -> Result<Vec<Cell>, String> {
        let searches = self
            .options
            .gc
            .iter()
            .filter(|_| !self.options.heap.is_empty())
            .map(|name| minheap::search(program, &self.conditions, name.trim(), self.timeout()));
        // Any size comes before any failure.
        let smallest = searches.collect::<Result<Vec<_>, _>>()?.into_iter().min();
        let cell = |configuration: &Configuration| {
            let size = configuration
                .heap_multiple
                .zip(smallest.clone())
                .map(|(multiple, smallest)| smallest.map(|bytes| minheap::clamp(bytes as f64 * multiple)));
            let (heap_limit_bytes, fault) = size.map_or((None, None), |size| (size.clone().ok(), size.err()));
            Cell {
                program: program.to_string(),
                configuration: configuration.clone(),
                heap_limit_bytes,
                runs: Vec::new(),
                fault,
            }
        };
        Ok(self.configurations.iter().map(cell).collect())
    }

    /// Runs each cell once. Each round starts one further on, so that neither a drift in the
    /// machine's speed nor a place in the order favours anyone.
    fn run_round(&self, program: &Invocation, round: usize, cells: &mut [Cell]) -> Result<(), String> {
        let (later, sooner) = cells.split_at_mut(round % cells.len());
        for cell in sooner.iter_mut().chain(later) {
            if cell.fault.is_none() {
                let child = self.child(&cell.configuration, cell.heap_limit_bytes)?;
                match self.conditions.apply(child, program).run_warm(cell.runs.is_empty())? {
                    Ok(finished) => cell.runs.push(record(finished)),
                    Err(fault) => cell.fault = Some(fault),
                }
            }
            self.bar.inc(1);
        }
        Ok(())
    }

    fn child(&self, configuration: &Configuration, heap_bytes: Option<u64>) -> Result<Child, String> {
        let child = if configuration.is_foreign {
            Child::other(&split_command(&configuration.name)?).shim(&self.shim)
        } else {
            let settings = configuration.settings.iter().map(|setting| format!("--gc-set={setting}"));
            let size = heap_bytes.map(|bytes| format!("--heap-size={bytes}"));
            Child::tenure(&Vec::from_iter(
                std::iter::once(format!("--gc={}", configuration.name)).chain(settings).chain(size),
            ))?
        };
        Ok(child.timeout(Some(self.timeout())))
    }
}
