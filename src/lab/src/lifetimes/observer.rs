//! The half of `tenure lifetimes` that runs inside the program: it hears the interpreter's events, and leaves a profile.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tenure_gc::{Depth, Notice, Outcome};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Event, Generator, GeneratorState, Observer};

use super::findings::{Collections, Profile, UNCLOSED_FILE};
use super::profiler::Profiler;
use crate::output::Output;

/// The series of garbage is thinned to stay under this length.
const MAX_POINTS: usize = 512;
/// The reachable bytes are counted after a collection if half as much again has been allocated.
const CENSUS_PARTS: u64 = 2;
/// In case the run is killed, the profile is also written as it goes: this often at most, and for one part in so many
/// of the time.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
const CHECKPOINT_PARTS: u32 = 30;

pub struct Profiling {
    output: Output,
    /// A forked child leaves the file to this, its parent.
    process: u32,
    /// Until the program has ended.
    state: RefCell<Option<State>>,
}

struct State {
    /// Under a collector that counts.
    profiler: Option<Profiler>,
    collections: Collections,
    next_checkpoint: Instant,
    /// The collection in progress is ours, after the program's end.
    is_ending: bool,
}

impl Profiling {
    pub fn new(output: Output) -> Self {
        Self { output, process: std::process::id(), state: None.into() }
    }

    pub fn start(self: &Rc<Self>, vm: &mut Vm<'_>) {
        let (profiler, next_checkpoint) = (vm.counts().then(Profiler::default), Instant::now() + CHECKPOINT_INTERVAL);
        let mut state = State { profiler, collections: Collections::default(), next_checkpoint, is_ending: false };
        state.take_census(vm, vm.totals().allocated_bytes);
        self.state.replace(Some(state));
        vm.follow_objects(vm.counts());
        vm.add_observer(self.clone());
    }

    pub fn finish(&self, vm: &mut Vm<'_>) -> Result<(), String> {
        self.update(|state| state.is_ending = true);
        self.profile(|profiler| profiler.stop(vm, true));
        let allocated = vm.totals().allocated_bytes;
        vm.collect_garbage(Depth::Full);
        let Some(mut state) = self.state.take() else { return Ok(()) };
        if let Some(profiler) = &mut state.profiler {
            profiler.catch_up(vm, false);
            profiler.survey(vm);
            vm.follow_objects(false);
        }
        state.take_census(vm, allocated);
        self.output.write_json(&state.profile())
    }

    fn update(&self, work: impl FnOnce(&mut State)) {
        _ = self.state.borrow_mut().as_mut().map(work);
    }

    fn profile(&self, work: impl FnOnce(&mut Profiler)) {
        self.update(|state| _ = state.profiler.as_mut().map(work));
    }

    /// A failure will show when the profile is finished.
    fn checkpoint(&self, state: &mut State) {
        let start = Instant::now();
        if start >= state.next_checkpoint && std::process::id() == self.process {
            _ = self.output.write_json(&state.profile());
            state.next_checkpoint = Instant::now() + CHECKPOINT_INTERVAL.max(start.elapsed() * CHECKPOINT_PARTS);
        }
    }
}

impl State {
    fn profile(&self) -> Profile {
        let objects = self.profiler.as_ref().map(Profiler::summarize).unwrap_or_default();
        Profile { objects, collections: self.collections.clone() }
    }

    fn take_census(&mut self, vm: &Vm<'_>, allocated: u64) {
        let live =
            vm.reachable_objects().map(|objects| objects.iter().flatten().map(|object| object.size() as u64).sum());
        self.collections.live.extend(live.map(|live| (allocated, live)));
    }

    fn take_census_if_due(&mut self, vm: &Vm<'_>) {
        let last = self.collections.live.last().map_or(0, |&(allocated, _)| allocated);
        let allocated = vm.totals().allocated_bytes;
        if allocated > last + last / CENSUS_PARTS && !vm.is_importing() {
            self.take_census(vm, allocated);
        }
    }

    fn end_collection(&mut self, vm: &Vm<'_>, outcome: Option<Outcome>) {
        let died = self.profiler.as_mut().map(|profiler| profiler.catch_up(vm, true));
        // What ours finds is all that the program dropped as it ended, and has not waited.
        let Some(outcome) = outcome.filter(|_| !self.is_ending) else { return };
        let (allocated, garbage) = (vm.totals().allocated_bytes, &mut self.collections.garbage);
        garbage.push((allocated, died.unwrap_or(outcome.freed_bytes as u64)));
        if garbage.len() >= MAX_POINTS {
            // Of the points close together, the highest stays.
            let spacing = allocated / (MAX_POINTS as u64 / 4) + 1;
            *garbage = garbage
                .chunk_by(|a, b| a.0 / spacing == b.0 / spacing)
                .filter_map(|close| close.iter().copied().max_by_key(|point| point.1))
                .collect();
        }
        self.take_census_if_due(vm);
    }
}

impl Observer for Profiling {
    fn on_event<'h>(&self, vm: &mut Vm<'h>, event: Event<'_, 'h>) {
        match event {
            Event::Progress { in_collection } => self.update(|state| {
                let Some(profiler) = &mut state.profiler else { return };
                profiler.catch_up(vm, in_collection);
                if !in_collection && !state.is_ending && profiler.wants_survey() {
                    profiler.survey(vm);
                    state.take_census_if_due(vm);
                    self.checkpoint(state);
                }
            }),
            Event::GarbageFound => self.profile(|profiler| profiler.note_garbage(vm)),
            Event::CollectionEnded(outcome) => self.update(|state| {
                state.end_collection(vm, outcome);
                self.checkpoint(state);
            }),
            Event::PromptNotice(notice) if self.state.borrow().is_some() => {
                let (Notice::Callback(object) | Notice::Finalize(object)) = notice;
                if let Some(what) = clean_up(vm, notice) {
                    self.profile(|profiler| profiler.note_prompt(vm, object, what));
                }
            }
            Event::Reporting(is_reporting) => self.profile(|profiler| profiler.stop(vm, is_reporting)),
            Event::PromptNotice(_) | Event::Exiting | Event::ModuleCached => {}
        }
    }
}

/// What sort of clean-up `notice` is, unless it will do nothing.
fn clean_up<'h>(vm: &mut Vm<'h>, notice: &Notice<'h>) -> Option<&'static str> {
    match notice {
        Notice::Callback(_) => Some("weak-reference callback"),
        Notice::Finalize(object) if vm.lookup_slot_method(object, TypeSlot::Del).is_some() => Some("finalizer"),
        Notice::Finalize(object) if let Some(generator) = object.view::<Generator>(vm) => {
            (generator.current_state() == GeneratorState::Suspended).then_some("abandoned generator")
        }
        Notice::Finalize(file) => {
            let closed = vm.get_optional_attr(file, vm.name("closed")).ok().flatten();
            let is_native = vm.immortal(file.peek(vm).class_word()).is_some();
            let what = if is_native { UNCLOSED_FILE } else { "unclosed stream" };
            (closed.and_then(|closed| closed.as_bool()) == Some(false)).then_some(what)
        }
    }
}
