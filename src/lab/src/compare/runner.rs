//! Making the runs of a comparison, round by round.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::Options;
use crate::agreement::Agreement;
use crate::child::{Child, Finished, Printed, Shim, split_command};
use crate::conditions::Conditions;
use crate::invocation::Invocation;
use crate::publish::Publisher;
use crate::results::{Cell, Configuration, ForeignStatistics, Results, Run};
use crate::{minheap, progress_bar};

/// The runs so far are stored between rounds, at most this often.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
/// A run that counts work may take this many times as long as `--timeout`.
const COUNTING_SLOWDOWN: u32 = 10;

pub(super) struct Runner<'o> {
    options: &'o Options,
    configurations: Vec<Configuration>,
    conditions: Conditions,
    shim: Shim,
    publisher: &'o Publisher,
    bar: ProgressBar,
    last_checkpoint: Instant,
}

/// A program that marks regions is timed by those alone.
fn record(finished: Finished) -> (Run, Printed) {
    let Finished { seconds, statistics, report, .. } = finished;
    let ours = statistics.as_ref().filter(|ours| ours.is_region).map(|ours| (ours.wall_seconds, ours.cpu_seconds));
    let theirs = report.as_ref().filter(|theirs| theirs.is_region).map(|theirs| theirs.seconds());
    let (wall_seconds, cpu_seconds) = ours.or(theirs).unwrap_or((seconds, finished.cpu_seconds));
    let run = Run {
        wall_seconds,
        cpu_seconds,
        peak_rss_bytes: finished.peak_rss_bytes,
        is_peak_upper_bound: finished.is_peak_upper_bound,
        queued_share: finished.queued_seconds.map(|queued| queued / seconds),
        output: finished.output.digest.clone(),
        statistics,
        foreign_statistics: report.map(|theirs| ForeignStatistics {
            is_region: theirs.is_region,
            pauses: theirs.pauses(),
            latency: theirs.latency(),
        }),
    };
    (run, finished.output)
}

impl<'o> Runner<'o> {
    pub(super) fn new(
        options: &'o Options,
        configurations: Vec<Configuration>,
        conditions: Conditions,
        publisher: &'o Publisher,
    ) -> Result<Self, String> {
        let shim = Shim::new().map_err(|error| format!("cannot write a temporary file: {error}"))?;
        let (bar, last_checkpoint) = (progress_bar(0, "runs"), Instant::now());
        Ok(Self { options, configurations, conditions, shim, publisher, bar, last_checkpoint })
    }

    /// Adds to `results` the runs of `programs` that it lacks.
    pub(super) fn measure(mut self, programs: &[Invocation], results: &mut Results) -> Result<(), String> {
        self.bar.set_length((programs.len() * self.configurations.len()) as u64 * u64::from(self.options.runs));
        // This also shows a mistyped command before any work is done.
        let mut foreign = self.configurations.iter().filter(|configuration| configuration.is_foreign);
        let measured = foreign
            .try_for_each(|foreign| self.child(foreign, None, None)?.compile(&self.shim))
            .and_then(|()| programs.iter().try_for_each(|program| self.measure_program(program, results)));
        self.bar.finish_and_clear();
        measured
    }

    fn measure_program(&mut self, program: &Invocation, results: &mut Results) -> Result<(), String> {
        self.bar.set_message(crate::elide(&program.to_string(), 60));
        let (indices, mut agreement) = (self.find_cells(program, results)?, Agreement::default());
        for round in 0..self.options.runs as usize {
            self.checkpoint(results);
            // Each round starts one further on, so that neither a drift in the machine's speed nor a place in the
            // order favours anyone.
            for &index in indices.iter().cycle().skip(round % indices.len()).take(indices.len()) {
                let cell = &mut results.cells[index];
                if cell.runs.len() <= round {
                    self.time(program, cell, index, &mut agreement)?;
                }
                if cell.sampled_runs.len() <= round {
                    let sampled = self.probe(program, cell, "samples", self.timeout())?;
                    cell.sampled_runs.extend(sampled);
                }
                self.bar.inc(1);
            }
            judge(&indices, &mut results.cells, &agreement)?;
        }
        for index in judge(&indices, &mut results.cells, &agreement)? {
            self.time(program, &mut results.cells[index], index, &mut agreement)?;
        }
        judge(&indices, &mut results.cells, &agreement)?;
        for &index in &indices {
            self.checkpoint(results);
            let cell = &mut results.cells[index];
            if cell.counted_run.is_none() {
                cell.counted_run =
                    self.probe(program, cell, "counts", self.timeout().saturating_mul(COUNTING_SLOWDOWN))?;
            }
        }
        Ok(())
    }

    fn checkpoint(&mut self, results: &Results) {
        if self.last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL
            && results.cells.iter().any(|cell| !cell.runs.is_empty())
        {
            self.publisher.checkpoint(results);
            self.last_checkpoint = Instant::now();
        }
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.options.timeout)
    }

    /// Where `results` has the cell of each configuration. Those that it lacks are added, with their heaps worked out.
    fn find_cells(&self, program: &Invocation, results: &mut Results) -> Result<Vec<usize>, String> {
        let (name, mut smallest, mut indices) = (program.to_string(), None, Vec::new());
        for configuration in &self.configurations {
            let known =
                results.cells.iter().rposition(|cell| cell.program == name && cell.configuration == *configuration);
            indices.push(known.unwrap_or(results.cells.len()));
            if known.is_some() {
                continue;
            }
            let mut cell = Cell { program: name.clone(), configuration: configuration.clone(), ..Cell::default() };
            if let Some(multiple) = configuration.heap_multiple {
                let found = match smallest.take().or_else(|| results.smallest_heap(&name).map(Ok)) {
                    Some(found) => found,
                    None => self.smallest_heap(program)?,
                };
                match smallest.insert(found) {
                    Ok(bytes) => cell.heap_limit_bytes = Some(minheap::clamp(*bytes * multiple)),
                    Err(fault) => cell.fault = Some(fault.clone()),
                }
            }
            results.cells.push(cell);
        }
        Ok(indices)
    }

    /// The inner error says why no collector runs `program`.
    fn smallest_heap(&self, program: &Invocation) -> Result<Result<f64, String>, String> {
        let search = |name: &String| minheap::search(program, &self.conditions, name.trim(), self.timeout());
        let sizes = self.options.gc.iter().map(search).collect::<Result<Vec<_>, _>>()?;
        // Any size comes before any failure.
        Ok(sizes.into_iter().min().expect("there is a collector").map(|bytes| bytes as f64))
    }

    /// Adds a timed run to `cell`, which `agreement` knows by `index`.
    fn time(
        &self,
        program: &Invocation,
        cell: &mut Cell,
        index: usize,
        agreement: &mut Agreement,
    ) -> Result<(), String> {
        if cell.fault.is_some() {
            return Ok(());
        }
        let child = self.child(&cell.configuration, cell.heap_limit_bytes, None)?;
        match self.conditions.apply(child, program).run_warm(agreement.runs(index) == 0)?.map(record) {
            Ok((run, output)) => {
                cell.runs.push(run);
                let variation = agreement.note(index, output)?;
                cell.varying_line = cell.varying_line.take().or(variation);
            }
            Err(fault) => cell.fault = Some(fault),
        }
        Ok(())
    }

    /// A run with the probe of this `kind`, if `cell` is to be explained. Its failure leaves the timed runs as they are.
    fn probe(
        &self,
        program: &Invocation,
        cell: &mut Cell,
        kind: &str,
        timeout: Duration,
    ) -> Result<Option<Run>, String> {
        if !self.options.explain || cell.configuration.is_foreign || cell.fault.is_some() || cell.probe_fault.is_some()
        {
            return Ok(None);
        }
        let child = self.child(&cell.configuration, cell.heap_limit_bytes, Some(kind))?.timeout(Some(timeout));
        let outcome = self.conditions.apply(child, program).run()?;
        Ok(outcome.map(|finished| record(finished).0).map_err(|fault| cell.probe_fault = Some(fault)).ok())
    }

    fn child(
        &self,
        configuration: &Configuration,
        heap_bytes: Option<u64>,
        probe: Option<&str>,
    ) -> Result<Child, String> {
        let child = if configuration.is_foreign {
            Child::other(&split_command(&configuration.name)?).shim(&self.shim)
        } else {
            let mut options = vec![format!("--gc={}", configuration.name)];
            options.extend(configuration.settings.iter().map(|setting| format!("--gc-set={setting}")));
            options.extend(heap_bytes.map(|bytes| format!("--heap-size={bytes}")));
            options.extend(probe.map(|kind| format!("--gc-probe={kind}")));
            Child::tenure(&options)?
        };
        Ok(child.timeout(Some(self.timeout())))
    }
}

/// Marks the cells at `indices` that print something else than the first sound one. It takes two runs of each to tell
/// that from output that varies anyway, so this returns those that need another.
fn judge(indices: &[usize], cells: &mut [Cell], agreement: &Agreement) -> Result<Vec<usize>, String> {
    let sound: Vec<_> = indices.iter().copied().filter(|&index| cells[index].fault.is_none()).collect();
    let mut undecided = Vec::new();
    let Some((&reference, others)) = sound.split_first().filter(|(first, _)| agreement.runs(**first) > 0) else {
        return Ok(undecided);
    };
    for &index in others.iter().filter(|&&index| agreement.runs(index) > 0) {
        let difference = agreement.difference_of(reference, index)?;
        let lacking = [reference, index].into_iter().filter(|&each| difference.is_some() && agreement.runs(each) < 2);
        let lacking: Vec<_> = lacking.collect();
        cells[index].differing_line = difference.filter(|_| lacking.is_empty());
        undecided.extend(lacking);
    }
    undecided.sort_unstable();
    undecided.dedup();
    Ok(undecided)
}
