//! `tenure compare`: programs across collectors, settings and heap sizes.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use sha2::{Digest, Sha256};

use super::child::{Child, Finished, Invocation, split_command};
use super::report::Destinations;
use super::results::{Cell, Configuration, FORMAT, Origin, Results, Run};
use super::{minheap, progress_bar};
use crate::Collectors;
use crate::vm::signals::{self, Disposition};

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
    /// Heap limits, as multiples of the smallest heap in which any of the collectors runs the program
    #[arg(long, value_name = "1.5x,3x", value_delimiter = ',', value_parser = parse_multiple)]
    heap: Vec<f64>,
    /// Another interpreter to time, such as python3.14; may be repeated
    #[arg(long, value_name = "COMMAND")]
    against: Vec<String>,
    /// Seconds after which a run is stopped and marked
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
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

fn configurations(collectors: &Collectors, options: &Options) -> Result<Vec<Configuration>, String> {
    let mut all = options
        .gc
        .iter()
        .map(|name| Configuration { name: name.trim().into(), ..Configuration::default() })
        .collect::<Vec<_>>();
    all.iter().try_for_each(|configuration| collectors.find(&configuration.name).map(drop))?;
    for sweep in &options.sweep {
        let (key, values) =
            sweep.split_once('=').ok_or_else(|| format!("'{sweep}' is not a sweep: write KEY=VALUE,VALUE"))?;
        let keys = |configuration: &Configuration| {
            collectors
                .find(&configuration.name)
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
        collectors.find(&configuration.name)?.settings_from(&configuration.settings).map(drop)
    })?;
    if !options.heap.is_empty() {
        all = all
            .iter()
            .flat_map(|base| {
                options.heap.iter().map(|&multiple| Configuration { heap_multiple: Some(multiple), ..base.clone() })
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

fn child(cell: &Cell) -> Result<Child, String> {
    let configuration = &cell.configuration;
    if configuration.is_foreign {
        return Ok(Child::other(&split_command(&configuration.name)?));
    }
    let settings = configuration.settings.iter().map(|setting| format!("--gc-set={setting}"));
    let limit = cell.heap_limit_bytes.map(|limit| format!("--heap-limit={limit}"));
    Child::tenure(
        &std::iter::once(format!("--gc={}", configuration.name)).chain(settings).chain(limit).collect::<Vec<_>>(),
    )
}

/// A program that marks a region is timed by that alone.
fn record(finished: Finished) -> Run {
    let region = finished.statistics.as_ref().filter(|statistics| statistics.is_region);
    let (wall_seconds, cpu_seconds) =
        region.map_or((finished.seconds, finished.cpu_seconds), |region| (region.wall_seconds, region.cpu_seconds));
    let output = Sha256::digest(&finished.output).iter().map(|byte| format!("{byte:02x}")).collect();
    Run { wall_seconds, cpu_seconds, peak_rss_bytes: finished.peak_rss_bytes, output, statistics: finished.statistics }
}

pub fn run(collectors: &Collectors, options: &Options) -> Result<ExitCode, String> {
    let configurations = configurations(collectors, options)?;
    let programs =
        options.files.iter().map(|text| Invocation::parse(text, &options.arguments)).collect::<Result<Vec<_>, _>>()?;
    options.destinations.check()?;
    signals::set_disposition(libc::SIGINT, Disposition::Report)
        .map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;

    let mut results = Results { format: FORMAT, origins: vec![Origin::here()], cells: Vec::new() };
    let bar = progress_bar((programs.len() * configurations.len()) as u64 * u64::from(options.runs), "runs");
    let measured = programs.iter().take_while(|_| !signals::is_pending(libc::SIGINT)).try_for_each(|program| {
        bar.set_message(program.to_string());
        measure(program, &configurations, options, &mut results.cells, &bar)
    });
    bar.finish_and_clear();
    if signals::is_pending(libc::SIGINT) {
        eprintln!("Interrupted. These are the runs that had finished.");
        return options.destinations.publish(&results).map(|_| (128 + libc::SIGINT as u8).into());
    }
    // What has been measured is kept, even if something then went wrong with a command.
    let has_runs = results.cells.iter().any(|cell| cell.runs.len() > 1);
    measured.inspect_err(|_| drop(has_runs.then(|| options.destinations.publish(&results))))?;
    options.destinations.publish(&results)
}

fn measure(
    program: &Invocation,
    configurations: &[Configuration],
    options: &Options,
    cells: &mut Vec<Cell>,
    bar: &indicatif::ProgressBar,
) -> Result<(), String> {
    let timeout = Duration::from_secs(options.timeout);
    let searches = options
        .gc
        .iter()
        .filter(|_| !options.heap.is_empty())
        .map(|name| minheap::search(program, name.trim(), timeout));
    // Any size comes before any failure.
    let smallest = searches.collect::<Result<Vec<_>, _>>()?.into_iter().min();
    let first = cells.len();
    for configuration in configurations {
        let limit = configuration
            .heap_multiple
            .zip(smallest.clone())
            .map(|(multiple, smallest)| smallest.map(|bytes| minheap::clamp(bytes as f64 * multiple)));
        let (heap_limit_bytes, fault) = limit.map_or((None, None), |limit| (limit.clone().ok(), limit.err()));
        cells.push(Cell {
            program: program.to_string(),
            configuration: configuration.clone(),
            heap_limit_bytes,
            runs: Vec::new(),
            fault,
        });
    }
    // Rounds are interleaved, and each starts one further on, so that neither a drift in the
    // machine's speed nor a place in the order favours anyone.
    for turn in (0..options.runs as usize).flat_map(|round| (0..configurations.len()).map(move |place| round + place)) {
        let cell = &mut cells[first + turn % configurations.len()];
        if cell.fault.is_none() {
            let child = child(cell)?.program(&program.file, &program.arguments).timeout(Some(timeout));
            match child.run_warm()? {
                _ if signals::is_pending(libc::SIGINT) => break,
                Ok(finished) => cell.runs.push(record(finished)),
                Err(fault) => cell.fault = Some(fault),
            }
        }
        bar.inc(1);
    }
    Ok(())
}
