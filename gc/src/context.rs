//! The services that the heap gives its collector.

use std::time::Instant;

use crate::immortal::Immortals;
use crate::journal::Record;
use crate::meter::SHORTEST_CASCADE;
use crate::{Arena, CASCADE, Cause, Depth, Event, Flags, Lifetimes, Outcome, Roots, Scope, Slot, Volume, Work};

/// While collections are held off, a barrier may record this many times as much as usual.
const BARRIER_OVERFLOW: usize = 64;

/// The services that the heap gives its collector.
///
/// During a collection it may be lent to a worker thread, or to several behind a lock.
pub struct Context {
    /// The source of memory.
    pub arena: Arena,
    /// Weak references, finalizers and outside resources.
    pub lifetimes: Lifetimes,
    /// Whether freed memory is to be poisoned.
    pub poison: bool,
    /// What `tenure compare --explain` shows. The heap and the toolkit add to it, and a collector may.
    pub work: Work,
    pub(crate) counts_work: bool,
    pub(crate) counts_releases: bool,
    /// Whether work is counted or activity shown.
    pub(crate) is_probed: bool,
    pub(crate) immortals: Immortals,
    pub(crate) phase_starts: Vec<(&'static str, Instant)>,
    pub(crate) journal: Option<Vec<Record>>,
    pub(crate) has_slow_frees: bool,
    pub(crate) runtime_roots: Option<*const dyn Roots>,
    pub(crate) due: Option<Depth>,
    /// How many [holds](crate::Heap::hold_collections) there are.
    pub(crate) holds: usize,
    /// Whether the collection that is due runs in spite of them.
    pub(crate) is_urgent: bool,
    /// All that has been allocated, as of this collection.
    pub(crate) allocated: Volume,
    /// The part of that which the last collection had made old, or found dead.
    pub(crate) past_youth: Volume,
    /// The part of that which collections have found dead.
    pub(crate) found_dead: Volume,
    /// All that objects have come to own outside the heap.
    pub(crate) external_allocated: u64,
    pub(crate) is_heap_fixed: bool,
    /// What the arena had in use after the last collection.
    pub(crate) survived_bytes: usize,
    /// The sum of the runtime's [`Charge`](crate::Charge)s.
    pub(crate) charged: usize,
    /// What the heap's own tables are charged.
    pub(crate) table_bytes: usize,
}

// SAFETY: only a collector has a context, and the heap's thread waits while it collects. What belongs to that
// thread stays there: the observer hears from no other, and a collection's dead externals are dropped after it.
unsafe impl Send for Context {}

impl Context {
    /// Asks for a collection at the next safe point at which the program is not holding collections off.
    pub fn request(&mut self, depth: Depth) {
        self.due = self.due.max(Some(depth));
        if self.holds == 0 || self.is_urgent {
            self.arena.shared().request_safe_point();
        }
    }

    /// For a barrier whose record has grown to `entries`, and is full at `most`: asks for a young collection. The
    /// record is outside the heap's limit, so a hold puts that off only so far.
    #[cold]
    pub fn request_for_barrier(&mut self, entries: usize, most: usize) {
        self.is_urgent |= entries / BARRIER_OVERFLOW >= most;
        self.request(Depth::Young);
    }

    /// Marks the start of a phase of this collection, for whoever is measuring.
    pub fn phase(&mut self, name: &'static str) {
        if self.arena.observer.is_some() {
            self.phase_starts.push((name, Instant::now()));
        }
    }

    /// The time and the heap's size, if anyone is measuring pauses.
    pub(crate) fn begin_pause(&self) -> Option<(Instant, usize)> {
        self.arena.observer.as_ref().map(|_| (Instant::now(), self.arena.used()))
    }

    #[cold]
    pub(crate) fn end_pause(&mut self, (start, heap_before): (Instant, usize), cause: Cause, outcome: Outcome) {
        let (pause, heap_after, phase_starts) = (start.elapsed(), self.arena.used(), &self.phase_starts);
        self.arena.observer.iter_mut().for_each(|observer| {
            observer.paused(&Event { cause, outcome, start, pause, heap_before, heap_after, phase_starts })
        });
        self.phase_starts.clear();
    }

    /// For a counting collector: runs `free`, and reports it as a pause of the kind [`CASCADE`] if it
    /// takes long. That reads the clock twice, so it is for a chain of frees that is known to be long.
    #[inline]
    pub fn time_cascade(&mut self, free: impl FnOnce(&mut Self)) {
        let pause = self.begin_cascade();
        free(self);
        pause.into_iter().for_each(|pause| self.end_cascade(pause));
    }

    /// As [`begin_pause`](Self::begin_pause), unless a cascade of frees is already being timed.
    #[cold]
    pub(crate) fn begin_cascade(&mut self) -> Option<(Instant, usize)> {
        let is_nested = std::mem::replace(&mut self.arena.observer.as_mut()?.in_cascade, true);
        if is_nested { None } else { self.begin_pause() }
    }

    #[cold]
    pub(crate) fn end_cascade(&mut self, pause: (Instant, usize)) {
        self.arena.observer.iter_mut().for_each(|observer| observer.in_cascade = false);
        if pause.0.elapsed() >= SHORTEST_CASCADE {
            self.end_pause(pause, Cause::Policy, Outcome { kind: CASCADE, ..Outcome::default() });
        }
    }

    /// The figures of a whole-heap trace that reached `reachable` objects from the roots, and kept
    /// `objects` of `bytes` in all. What died follows from what has been allocated.
    pub fn survived(&mut self, reachable: usize, objects: usize, bytes: usize) -> Outcome {
        let before = self.allocated.less(self.found_dead);
        (self.found_dead, self.past_youth) = (self.allocated.less(Volume { objects, bytes }), self.allocated);
        let dead = before.less(Volume { objects: reachable, bytes });
        Outcome { visited: objects, dead: dead.objects, freed_bytes: dead.bytes, ..Outcome::default() }
    }

    /// The figures of a young collection that promoted `objects` of `bytes`, and so found all else
    /// dead that was young.
    pub fn promoted(&mut self, objects: usize, bytes: usize) -> Outcome {
        self.scavenged(Volume { objects, bytes }, Volume::default())
    }

    /// As [`promoted`](Self::promoted), for one that left the `aged` survivors young.
    pub fn scavenged(&mut self, promoted: Volume, aged: Volume) -> Outcome {
        let dead = self.allocated.less(self.past_youth).less(promoted + aged);
        self.past_youth = self.allocated.less(aged);
        let outcome =
            Outcome { visited: promoted.objects + aged.objects, promoted_bytes: promoted.bytes, ..Outcome::default() };
        self.add_dead(outcome, dead)
    }

    /// Adds to `outcome` some `dead` objects that were found one at a time, as by their counts.
    pub fn add_dead(&mut self, outcome: Outcome, dead: Volume) -> Outcome {
        self.found_dead += dead;
        Outcome { dead: outcome.dead + dead.objects, freed_bytes: outcome.freed_bytes + dead.bytes, ..outcome }
    }

    pub(crate) fn with_roots<R>(&mut self, roots: &dyn Roots, work: impl FnOnce(&mut Self) -> R) -> R {
        // SAFETY: only the lifetime changes, and the pointer is taken away before the borrow ends.
        self.runtime_roots = Some(unsafe { std::mem::transmute::<&dyn Roots, *const dyn Roots>(roots) });
        let result = work(self);
        self.runtime_roots = None;
        result
    }

    /// The slots through which the program reaches the heap. Under a collector that
    /// [`COUNTS`](crate::Collector::COUNTS), handles are counts and not among them.
    pub fn roots(&mut self) -> Vec<Slot> {
        self.roots_in(Scope::All)
    }

    /// The [`roots`](Self::roots), less some that have not been written since the last call of this
    /// method. It suits a young collection if the one before left nothing young.
    pub fn changed_roots(&mut self) -> Vec<Slot> {
        self.roots_in(Scope::Young)
    }

    fn roots_in(&mut self, scope: Scope) -> Vec<Slot> {
        let mut roots = Vec::with_capacity(1024);
        let mut add = |slot: Slot| {
            if slot.object().is_some_and(|object| !object.has(Flags::IMMORTAL)) {
                roots.push(slot);
            }
        };
        self.arena.shared().for_each_root(scope, &mut add);
        self.lifetimes.queued_slots().for_each(&mut add);
        self.for_each_stored_root(scope, &mut add);
        roots
    }

    /// Visits the fields of immortals, and the runtime's own roots.
    pub(crate) fn for_each_stored_root(&self, scope: Scope, visit: &mut dyn FnMut(Slot)) {
        self.immortals.holders().iter().flat_map(|object| object.fields()).for_each(&mut *visit);
        // SAFETY: the heap sets them only while it holds a borrow of them.
        match (self.runtime_roots.map(|roots| unsafe { &*roots }), scope) {
            (Some(roots), Scope::Young) => roots.for_each_changed(visit),
            (Some(roots), Scope::All) => roots.for_each(visit),
            (None, _) => {}
        }
    }
}
