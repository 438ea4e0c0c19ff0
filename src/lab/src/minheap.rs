//! `tenure minheap`: the smallest heap limit under which a program runs.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use tenure_gc::MAX_HEAP_BYTES;

use super::agreement::Agreement;
use super::child::Child;
use super::conditions::{self, Conditions};
use super::invocation::{self, Invocation};
use super::{format_bytes, format_table, progress_bar, stop};
use crate::console;
use tenure_runtime::Engine;
use tenure_runtime::MIN_HEAP_BYTES;

/// The search stops once its bounds are within one part in so many.
const PRECISION: u64 = 50;
/// A run this many times slower than with no limit does little but collect, and counts as failed.
const THRASHING: f64 = 20.0;
/// The most runs with no limit that are made to learn which lines of the output vary.
const FREE_RUNS: usize = 5;

#[derive(Args)]
pub struct Options {
    /// The program. Its arguments follow `--`
    #[arg(group = "program")]
    file: Vec<String>,
    /// The collectors, each as NAME or NAME:KEY=VALUE
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "rc,gen")]
    gc: Vec<String>,
    #[command(flatten)]
    conditions: conditions::Options,
    #[command(flatten)]
    invocation: invocation::Options,
}

/// The nearest limit that `--heap-limit` takes.
pub fn clamp(bytes: f64) -> u64 {
    (bytes as u64).clamp(MIN_HEAP_BYTES as u64, MAX_HEAP_BYTES as u64)
}

/// The smallest limit under which `program` ends well and prints what it does with none, but for the lines that
/// vary anyway. The inner error says why it cannot run at all.
pub fn search(
    program: &Invocation,
    conditions: &Conditions,
    collector: &str,
    timeout: Duration,
) -> Result<Result<u64, String>, String> {
    let run = |limit: Option<u64>, timeout: Duration| {
        let options: Vec<_> = std::iter::once(format!("--gc={collector}"))
            .chain(limit.map(|limit| format!("--heap-limit={limit}")))
            .collect();
        conditions.apply(Child::tenure(&options)?, program).timeout(Some(timeout)).run()
    };
    let free = match run(None, timeout)? {
        Ok(free) => free,
        Err(fault) => return Ok(Err(fault)),
    };
    let peak = free.statistics.as_ref().map_or(0, |statistics| statistics.peak_heap_bytes);
    let (short_timeout, mut agreement) =
        (timeout.min(Duration::from_secs_f64(free.seconds * THRASHING + 2.0)), Agreement::default());
    agreement.note(0, free.output)?;
    let mut fits = |limit: u64| {
        let Ok(limited) = run(Some(limit), short_timeout)? else { return Ok::<_, String>(false) };
        while agreement.difference(0, &limited.output)?.is_some() {
            let again = if agreement.runs(0) < FREE_RUNS { run(None, timeout)?.ok() } else { None };
            let Some(again) = again else { return Ok(false) };
            agreement.note(0, again.output)?;
        }
        Ok(true)
    };

    let (mut too_small, mut enough) = (MIN_HEAP_BYTES as u64 - 1, clamp(peak as f64 * 1.1));
    for attempt in 0.. {
        if fits(enough)? {
            break;
        }
        if attempt == 3 {
            return Ok(Err("printed something else, or failed, under every limit tried".into()));
        }
        (too_small, enough) = (enough, clamp(enough as f64 * 2.0));
    }
    while enough - too_small > enough / PRECISION {
        let middle = clamp((too_small as f64 * enough as f64).sqrt());
        if fits(middle)? { enough = middle } else { too_small = middle }
    }
    Ok(Ok(enough))
}

pub fn run(collectors: &[Engine], options: &Options) -> Result<ExitCode, String> {
    options.gc.iter().try_for_each(|name| Engine::configure(collectors, name, &[]).map(drop))?;
    let program = options.invocation.invocation(&options.file)?;
    let conditions = Conditions::new(&options.conditions)?;
    stop::listen()?;
    let (mut found, bar) = (Vec::new(), progress_bar(options.gc.len() as u64, "collectors"));
    let searched = options.gc.iter().try_for_each(|name| {
        found.push(search(&program, &conditions, name, Duration::MAX)?);
        bar.inc(1);
        Ok(())
    });
    bar.finish_and_clear();
    let describe = |(name, found): (&String, &Result<u64, String>)| match found {
        Ok(bytes) => vec![name.clone(), format_bytes(*bytes), format!("--heap-limit {bytes}")],
        Err(fault) => vec![name.clone(), format!("! {fault}")],
    };
    console::print(&format_table(&options.gc.iter().zip(&found).map(describe).collect::<Vec<_>>()))?;
    stop::exit_status(searched, if found.iter().all(Result::is_ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
