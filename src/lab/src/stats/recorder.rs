//! Listening to a run's heap, and writing what the command line asked for.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use tenure_gc::{Event, Heap, Observer};
use tenure_runtime::prelude::Vm;

use super::probe::Probe;
use super::trace::Trace;
use super::{Log, ProbeKind};
use crate::output::{Claims, Output};
use crate::publish::{Document, all_of};

/// Where the events of a heap go.
#[derive(Clone)]
struct Sinks {
    log: Rc<RefCell<Log>>,
    trace: Option<Rc<RefCell<Trace>>>,
}

impl Observer for Sinks {
    fn paused(&mut self, event: &Event<'_>) {
        self.log.borrow_mut().note(event);
        self.trace.iter().for_each(|trace| trace.borrow_mut().note(event));
    }

    fn resized(&mut self, before: usize, after: usize) {
        let now = Instant::now();
        self.log.borrow_mut().note_size(now, before, after);
        self.trace.iter().for_each(|trace| trace.borrow_mut().note_size(now, after));
    }
}

enum Destination {
    File(Output),
    StandardError,
}

/// Gathers the figures of a run, and writes them at its end.
pub struct Recorder {
    /// Where the statistics go, if they were asked for.
    destination: Option<Destination>,
    sinks: Sinks,
    /// A descriptor to write them with, though the program takes all the others.
    spare: File,
    /// Until there is a heap to attach it to.
    probe: Option<Probe>,
}

impl Recorder {
    /// `None` if neither is asked for, so that nothing is measured.
    pub fn new(
        statistics: Option<&Path>,
        trace: Option<&Path>,
        probe: Option<ProbeKind>,
        program: Option<&Path>,
    ) -> Result<Option<Self>, String> {
        if statistics.is_none() && trace.is_none() {
            return Ok(None);
        }
        let mut claims = Claims::new(program);
        let destination = statistics.map(|name| match name.as_os_str() == "-" {
            true => Ok(Destination::StandardError),
            false => claims.output(name, "json").map(Destination::File),
        });
        let destination = destination.transpose()?;
        let trace = trace.map(|name| claims.output(name, "json").and_then(Trace::new)).transpose()?;
        let sinks = Sinks { log: Rc::default(), trace: trace.map(|trace| Rc::new(RefCell::new(trace))) };
        let spare = File::open("/dev/null").map_err(|error| format!("cannot open '/dev/null': {error}"))?;
        let probe = probe.map(Probe::new).transpose().map_err(|error| format!("cannot start a sampler: {error}"))?;
        Ok(Some(Self { destination, sinks, spare, probe }))
    }

    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(self.sinks.clone())
    }

    /// An observer for a program that asks for figures though the command line did not.
    pub fn standalone() -> (Box<dyn Observer>, Rc<RefCell<Log>>) {
        let log = Rc::default();
        (Box::new(Sinks { log: Rc::clone(&log), trace: None }), log)
    }

    /// Makes its figures those that the program sees.
    pub fn attach(&mut self, vm: &mut Vm<'_>) {
        crate::module::attach_log(vm, Rc::clone(&self.sinks.log));
        if let Some(probe) = self.probe.take() {
            probe.attach(vm);
            self.sinks.log.borrow_mut().add_probe(probe, vm);
        }
    }

    pub fn finish(self, heap: &Heap<'_>) -> Result<(), String> {
        drop(self.spare);
        let failed = |error| format!("cannot write the statistics: {error}");
        let statistics = self.destination.map(|destination| {
            let mut statistics = self.sinks.log.borrow().summarize(heap).map_err(failed)?;
            let probe = self.sinks.log.borrow_mut().take_probe();
            statistics.counters.extend(probe.into_iter().flat_map(|probe| probe.calibrate(heap)));
            match destination {
                Destination::File(output) => output.write_json(&statistics),
                Destination::StandardError => std::io::stderr().write_all(statistics.text().as_bytes()).map_err(failed),
            }
        });
        all_of(statistics.into_iter().chain(self.sinks.trace.map(|trace| trace.borrow_mut().finish())))
    }
}
