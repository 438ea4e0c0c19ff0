//! All that the command line asks to be measured inside one run, from its start to however it ends.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clap::Args;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Event, Observer};

use crate::console;
use crate::lifetimes::Profiling;
use crate::output::Claims;
use crate::stats::{ProbeKind, Recorder};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// Write statistics as JSON at exit; `-` prints a table to standard error
    #[arg(long, value_name = "FILE")]
    gc_stats: Option<PathBuf>,
    /// Write a timeline of pauses in Chrome's trace format, for Perfetto
    #[arg(long, value_name = "FILE")]
    gc_trace: Option<PathBuf>,
    /// Where a run for `tenure lifetimes` leaves what it found
    #[arg(long, hide = true)]
    gc_profile: Option<PathBuf>,
    /// What a run for `tenure compare --explain` adds to its statistics
    #[arg(long, hide = true)]
    gc_probe: Option<ProbeKind>,
}

pub struct Measurement {
    recorder: RefCell<Option<Recorder>>,
    profiling: Option<Rc<Profiling>>,
    /// A forked child leaves the figures to this, its parent.
    process: u32,
}

impl Measurement {
    pub fn new(options: &Options, program: Option<&Path>) -> Result<Rc<Self>, String> {
        let Options { gc_stats, gc_trace, gc_profile, gc_probe } = options;
        let recorder = Recorder::new(gc_stats.as_deref(), gc_trace.as_deref(), *gc_probe, program)?;
        let profile = gc_profile.as_deref().map(|name| Claims::new(None).output(name, "json")).transpose()?;
        let profiling = profile.map(|output| Rc::new(Profiling::new(output)));
        Ok(Rc::new(Self { recorder: recorder.into(), profiling, process: std::process::id() }))
    }

    /// What the heap is to tell of its pauses, if anything is measured.
    pub fn heap_observer(&self) -> Option<Box<dyn tenure_gc::Observer>> {
        self.recorder.borrow().as_ref().map(Recorder::observer)
    }

    pub fn start(self: &Rc<Self>, vm: &mut Vm<'_>) {
        self.recorder.borrow_mut().iter_mut().for_each(|recorder| recorder.attach(vm));
        self.profiling.iter().for_each(|profiling| profiling.start(vm));
        vm.add_observer(self.clone());
    }

    /// Call it when the program has ended, while all that it left is still there.
    pub fn inspect(&self, vm: &mut Vm<'_>) -> Result<(), String> {
        self.profiling.iter().filter(|_| self.is_ours()).try_for_each(|profiling| profiling.finish(vm))
    }

    /// Call it after the interpreter has shut down.
    pub fn finish(&self, vm: &Vm<'_>) -> Result<(), String> {
        self.recorder.borrow_mut().take_if(|_| self.is_ours()).map_or(Ok(()), |recorder| recorder.finish(vm))
    }

    fn is_ours(&self) -> bool {
        std::process::id() == self.process
    }
}

impl Observer for Measurement {
    fn on_event<'h>(&self, vm: &mut Vm<'h>, event: Event<'_, 'h>) {
        if let Event::Exiting = event {
            self.inspect(vm).and(self.finish(vm)).unwrap_or_else(|problem| console::complain(&problem));
        }
    }
}
