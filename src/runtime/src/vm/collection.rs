//! One collection, as a program sees it: callbacks, finalizers, tallies and the debug flags.
//!
//! A collection runs Python code, and that code allocates. It may then need another collection, to
//! empty a nursery or to stay under the limit. No callback hears of such a *nested* collection. Unless
//! the heap is at its limit, its finalizers wait for the collection around it, so that they do not recurse.
//!
//! That code may also let other threads run. Under counting their collections are nested ones, as in CPython. Under
//! tracing they have no other way to finalize anything, so theirs are complete, except that no callback hears of them.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use tenure_gc::{Cause, Depth, Floor, OutOfMemory, Outcome, Reachability, Request};

use super::Event;
use crate::prelude::*;

/// The most that the debug flags take outside the heap for each object of garbage: a root, a notice, a line of text.
const DEBUG_BYTES_PER_OBJECT: usize = 128;

/// How long after another thread began a collection `gc.collect` still waits for it. Its finalizers may be waiting
/// for the caller.
const PATIENCE: Duration = Duration::from_secs(1);

/// The bits of `gc.set_debug`.
pub struct DebugFlags;

impl DebugFlags {
    pub const STATS: i32 = 1;
    pub const COLLECTABLE: i32 = 2;
    pub const UNCOLLECTABLE: i32 = 4;
    pub const SAVEALL: i32 = 32;
    pub const LEAK: i32 = Self::COLLECTABLE | Self::UNCOLLECTABLE | Self::SAVEALL;
}

/// What one collection has done, or all those of a generation.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub collections: usize,
    pub collected: usize,
    pub candidates: usize,
    pub duration: Duration,
}

impl Tally {
    /// The dict that `gc.get_stats` and callbacks get, which opens with `first`.
    pub fn to_dict<'h>(self, vm: &Vm<'h>, first: (&str, usize)) -> Res<'h> {
        let counts = [first, ("collected", self.collected), ("uncollectable", 0), ("candidates", self.candidates)];
        let (dict, duration) = (vm.record(&counts)?, self.duration.as_secs_f64().into_obj(vm)?);
        dict.peek(vm).expect::<Dict>().set_name(vm, vm.name("duration").get(vm), duration)?;
        Ok(dict)
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.collections += other.collections;
        self.collected += other.collected;
        self.candidates += other.candidates;
        self.duration += other.duration;
    }
}

impl<'h> Vm<'h> {
    /// `gc.collect`: returns the number of objects found dead. Inside a collection it does nothing.
    pub fn collect_garbage(&mut self, depth: Depth) -> usize {
        self.release_pending();
        if self.is_collecting() {
            return 0;
        }
        self.await_other_collections();
        self.run_collection(Request { depth, cause: Cause::Explicit })
    }

    /// Runs the collection that has come due while collections were held off. Returns whether there was one.
    pub fn collect_if_due(&mut self) -> Res<'h, bool> {
        self.release_pending();
        let Some(request) = self.heap.take_due() else { return Ok(false) };
        let count = |vm: &Self| vm.collections.tallies.iter().map(|tally| tally.collections).sum::<usize>();
        let before = count(self);
        self.run_due_collection(request).map(|()| count(self) > before)
    }

    pub(super) fn run_due_collection(&mut self, request: Request) -> Res<'h, ()> {
        self.run_collection(request);
        if request.cause == Cause::Limit { Ok(self.heap.check_room(0)?) } else { Ok(()) }
    }

    /// Whether this thread is inside a collection.
    pub fn is_collecting(&self) -> bool {
        self.thread.collecting_since.is_some()
    }

    /// When the other threads that are inside a collection began it.
    fn other_collections(&self) -> impl Iterator<Item = Instant> {
        self.threads.parked.values().filter_map(|thread| thread.collecting_since)
    }

    /// They may have found dead what the caller has dropped, and not yet finalized it.
    fn await_other_collections(&mut self) {
        while self.other_collections().any(|start| start.elapsed() < PATIENCE) && !self.is_finalizing() {
            self.unlocked(|| std::thread::sleep(Duration::from_micros(200)));
        }
    }

    /// Has a tracing collector finalize all that counting would have by now, even if it is frozen or a collection
    /// is in progress.
    pub fn finalize_dropped(&mut self) {
        self.release_dropped_frozen();
        if self.is_collecting() {
            self.collect_and_finalize(Request { depth: Depth::Full, cause: Cause::Explicit });
        } else {
            self.collect_garbage(Depth::Full);
        }
    }

    /// Lets go of the frozen objects that have lost their last reference. Frozen cycles stay, as under counting.
    fn release_dropped_frozen(&mut self) {
        let Some(held) = self.collections.frozen.take() else { return };
        // While the handles exist, the survey finds all of these reachable.
        let frozen: Vec<_> = held.into_iter().map(|object| object.peek(self)).collect();
        let dead =
            self.heap.survey(&self.threads.roots(&self.thread), Depth::Full, |_, found| found == Reachability::Dead);
        let dead: FxHashSet<_> = dead.unwrap_or_default().iter().map(|object| object.value()).collect();
        let kept = frozen.into_iter().filter(|object| !dead.contains(&object.value()));
        self.collections.frozen = Some(kept.map(|object| object.root(self)).collect());
    }

    /// Ends the program's watch over collections, before its modules are torn down. As in CPython, its
    /// callbacks hear of one last collection.
    pub fn end_observed_collections(&mut self) {
        if !self.collections.callbacks.get(self).is_empty() && self.settings().automatic {
            self.collect_garbage(Depth::Full);
        }
        self.collections.is_observed = false;
        [&self.collections.callbacks, &self.collections.garbage]
            .into_iter()
            .for_each(|list| list.get(self).clear(self));
    }

    pub(super) fn run_collection(&mut self, asked: Request) -> usize {
        let is_alone = self.other_collections().next().is_none() || self.is_finalizing();
        if self.is_collecting() || self.counts() && !is_alone {
            self.run_nested_collection(asked);
            return 0;
        }
        let Some(request) = self.plan_collection(asked) else { return 0 };
        let (generation, floor) =
            (if asked.cause == Cause::Explicit { asked.depth } else { request.depth }, self.floor());
        self.thread.collecting_since = Some(Instant::now());
        if is_alone {
            self.run_callbacks("start", generation, Tally::default(), floor);
        }
        if self.is_debugging(DebugFlags::STATS) {
            self.describe_generations(generation);
        }

        let start = Instant::now();
        let saved = self.debug_garbage(request.depth, floor).unwrap_or_else(|error| {
            self.report_unraisable(error, "while saving garbage", &Handle::none());
            0
        });
        let Outcome { visited, candidates, dead, revived, .. } = self.collect_and_finalize(request).unwrap_or_default();
        let (collected, candidates) = (saved + dead.saturating_sub(revived), candidates.unwrap_or(visited + dead));
        let tally = Tally { collections: 1, collected, candidates, duration: start.elapsed() };
        self.collections.tallies[generation as usize] += tally;

        if self.is_debugging(DebugFlags::STATS) {
            let seconds = tally.duration.as_secs_f64();
            self.write_error(&format!("gc: done, {collected} unreachable, 0 uncollectable, {seconds:.4}s elapsed\n"));
        }
        if is_alone {
            self.run_callbacks("stop", generation, tally, floor);
        }
        self.thread.collecting_since = None;
        collected
    }

    fn plan_collection(&self, asked: Request) -> Option<Request> {
        let planned = self.heap.plan(asked);
        match asked.cause {
            // Callbacks hear of the program's own call, even if the collector does nothing.
            Cause::Explicit => planned.or(Some(asked)),
            // Looking for garbage takes the whole heap's time, so it waits until as much has been allocated.
            Cause::Policy | Cause::Stress if self.is_debugging(DebugFlags::COLLECTABLE | DebugFlags::SAVEALL) => {
                let is_due = self.totals().allocated_bytes >= self.collections.next_debug_bytes;
                planned.filter(|_| is_due).map(|_| Request { depth: Depth::Full, ..asked })
            }
            _ => planned,
        }
    }

    fn run_nested_collection(&mut self, asked: Request) {
        match self.plan_collection(asked) {
            Some(request) if request.cause == Cause::Limit => _ = self.collect_and_finalize(request),
            // Counting frees most garbage with no collection, so it waits for its turn, as in CPython.
            Some(request) if !self.counts() => _ = self.heap.collect(request, &self.threads.roots(&self.thread)),
            _ => {}
        }
    }

    fn collect_and_finalize(&mut self, request: Request) -> Option<Outcome> {
        self.notify(Event::Progress { in_collection: false });
        if request.depth == Depth::Full {
            self.thread.stack.trim();
        }
        let floor = self.floor();
        let mut outcome = self.heap.collect(request, &self.threads.roots(&self.thread));
        self.notify(Event::GarbageFound);
        if self.heap.needs_conclusion(floor) {
            let overdraft = self.heap.begin_overdraft();
            self.run_notices(floor);
            let conclusion = self.heap.conclude(request, &self.threads.roots(&self.thread));
            outcome = outcome.map(|first| Outcome { revived: conclusion.unwrap_or_default().revived, ..first });
            self.run_notices(floor);
            self.heap.end_overdraft(overdraft);
        }
        self.notify(Event::CollectionEnded(outcome));
        outcome
    }

    fn run_callbacks(&mut self, phase: &str, generation: Depth, tally: Tally, floor: Floor) {
        // A callback may add or remove callbacks, and sees what those before it did to the dict.
        let (mut index, mut shared_info) = (0, None);
        while let Some(callback) = self.collections.callbacks.get(self).items().get(index)
            && self.collections.is_observed
        {
            let callback = callback.root(self);
            let info = shared_info.take().map_or_else(|| tally.to_dict(self, ("generation", generation as usize)), Ok);
            if let Err(error) =
                info.and_then(|info| self.call(&callback, &[self.name(phase), shared_info.insert(info)]))
            {
                self.report_unraisable(error, "while calling GC callback", &callback);
            }
            index += 1;
        }
        drop(shared_info);
        self.run_notices(floor);
    }

    fn is_debugging(&self, flags: i32) -> bool {
        self.collections.debug_flags & flags != 0 && self.collections.is_observed
    }

    fn describe_generations(&mut self, generation: Depth) {
        let mut counts = [0; 4];
        let Ok(tracked) = self.visible_objects(|object| self.is_tracked(object)) else { return };
        for object in tracked {
            counts[if self.is_frozen(object) { 3 } else { self.generation(object).map_or(2, |age| age as usize) }] += 1;
        }
        let [young, middle, old, frozen] = counts;
        self.write_error(&format!(
            "gc: collecting generation {}...\ngc: objects in each generation: {young} {middle} {old}\n\
             gc: objects in permanent generation: {frozen}\n",
            generation as usize
        ));
    }

    /// The containers that a cycle detector would find dead at `depth`.
    fn cyclic_garbage(&self, depth: Depth) -> Result<Vec<Ref<'_, 'h>>, OutOfMemory> {
        let is_cyclic = |object, reachability| reachability == Reachability::Cyclic && self.is_tracked(object);
        let garbage = self.heap.survey(&self.threads.roots(&self.thread), depth, is_cyclic)?;
        let bytes = garbage.len() * DEBUG_BYTES_PER_OBJECT;
        (bytes <= self.limit() && self.system_has(bytes)).then_some(garbage).ok_or(OutOfMemory)
    }

    /// Does what `DEBUG_COLLECTABLE` and `DEBUG_SAVEALL` ask, and returns how many objects it has saved.
    /// It does not ask the collector, since a tracing one cannot tell cycles from other garbage.
    fn debug_garbage(&mut self, depth: Depth, floor: Floor) -> Res<'h, usize> {
        if !self.is_debugging(DebugFlags::COLLECTABLE | DebugFlags::SAVEALL) {
            return Ok(0);
        }
        let totals = self.totals();
        self.collections.next_debug_bytes = totals.allocated_bytes + totals.heap_bytes as u64;
        let (garbage, saves) = (self.cyclic_garbage(depth)?, self.is_debugging(DebugFlags::SAVEALL));
        let line = |&object: &Ref<'_, 'h>| {
            format!("gc: collectable <{} {:#x}>\n", self.type_name(object), self.identity(object))
        };
        let report: String = garbage.iter().filter(|_| self.is_debugging(DebugFlags::COLLECTABLE)).map(line).collect();
        let held: Vec<_> = garbage.iter().filter(|_| saves).map(|object| object.root(self)).collect();
        self.announce_deaths(if saves { &garbage } else { &[] }, false);
        if !report.is_empty() {
            self.write_error(&report);
        }
        if held.is_empty() {
            return Ok(0);
        }

        // What the finalizers revive is garbage no more.
        self.run_notices(floor);
        drop(held);
        self.run_notices(floor);
        let (garbage, list) = (self.cyclic_garbage(depth)?, self.collections.garbage.get(self));
        garbage.iter().try_for_each(|&object| list.push(self, object))?;
        self.announce_deaths(&garbage, true);
        let saved = garbage.len();
        self.run_notices(floor);
        Ok(saved)
    }
}
