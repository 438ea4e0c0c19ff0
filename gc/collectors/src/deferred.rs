//! Deferred, coalesced reference counting, with young objects born dead and a backup trace.
//!
//! It drops the three costs of `rc`, and with them the promise of when an object dies:
//!
//! - **Roots are not counted** while the program runs (Deutsch and Bobrow). A collection counts each once, and the
//!   next takes that count away again.
//! - **Fields are counted once per collection** (Levanoni and Petrank). The barrier logs an old object at its first
//!   change. A collection compares it with the log, and adjusts the counts only for the slots that differ.
//! - **Young objects are born dead** (Shahriyar, Blackburn and Frampton). One comes alive at its first increment, and
//!   only then are its own fields counted. It is copied out of the nursery at that moment, as in RC Immix, so those
//!   that never come alive cost nothing.
//!
//! **Invariant.** After a collection, an object's state is the number of old fields and of roots that refer to it.
//! Every increment of a collection comes before its decrements, so a count reaches zero only in garbage.
//!
//! **Cycles** in the old space wait for a backup trace, which is due when that space has grown enough.
//!
//! **Deaths** are announced as by a tracing collector. An old object with a finalizer is a root until that has run,
//! and is freed by a later collection.

use std::ops::Range;

use tenure_gc::barrier::ModifiedLog;
use tenure_gc::counting::DeferredSpace;
use tenure_gc::space::{Growth, Nursery, Scavenger};
use tenure_gc::{
    Cause, Collector, Context, Depth, Descriptor, FastPaths, Flags, Language, Object, Outcome, Request, Setting,
    Settings, Slot, Value, Volume,
};

use crate::generational::Schedule;

/// Every collection counts every root, so the nursery grows to this many bytes for each.
const NURSERY_BYTES_PER_ROOT: usize = 64;

/// The `drc` collector.
pub struct Deferred<L> {
    nursery: Nursery,
    log: ModifiedLog,
    old: DeferredSpace<L>,
    schedule: Schedule,
    least_nursery_bytes: usize,
}

impl<L: Language> Deferred<L> {
    /// Makes all of a collection's increments, which promotes the young objects that get one.
    fn increment(&mut self, cx: &mut Context, full_follows: bool) -> Volume {
        let (roots, floor, mut deleted) = (cx.roots(), cx.lifetimes.floor(), Vec::new());
        cx.work.remembered_slots += self.log.slots() as u64;
        let mut scavenger = Scavenger::<L, _>::new(cx, &mut self.nursery, &mut self.old, 0);
        roots.iter().for_each(|&root| scavenger.visit(root));
        // The queue of finalizers has roots too, which move when it grows.
        let held: Vec<_> = roots.iter().filter_map(|root| root.object()).collect();
        self.log.drain(|slot, before| {
            scavenger.visit(slot);
            deleted.extend(before);
        });
        let promoted = scavenger.finish(full_follows).promoted;

        held.into_iter().for_each(|root| self.old.hold_counted(root));
        cx.lifetimes.queued_above(floor).for_each(|root| self.old.hold(root));
        deleted.into_iter().for_each(|object| self.old.decrement_later(object));
        let wanted = (roots.len() * NURSERY_BYTES_PER_ROOT).next_power_of_two().min(cx.arena.limit() / 8);
        self.nursery.set_budget(&mut cx.arena, wanted.max(self.least_nursery_bytes));
        promoted
    }
}

// SAFETY: see the invariant at the top of this file.
unsafe impl<L: Language> Collector for Deferred<L> {
    type Language = L;
    const NAME: &'static str = "drc";
    const SUMMARY: &'static str = "deferred, coalesced reference counts, with a backup trace";
    const SETTINGS: &'static [Setting] = &[Nursery::BYTES, Growth::PERCENT, Growth::FLOOR, Schedule::PATIENCE];
    const KINDS: &'static [&'static str] = &["young", "full"];
    const WATCHES: bool = true;

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        let nursery = Nursery::new(settings, cx);
        Self {
            least_nursery_bytes: nursery.budget(),
            nursery,
            log: ModifiedLog::default(),
            old: DeferredSpace::default(),
            schedule: Schedule::new(settings),
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        self.nursery.allocate(cx, descriptor, size)
    }

    fn fast_paths(&mut self) -> FastPaths {
        self.nursery.fast_paths().addresses_below(Nursery::LEAST_STATE.into())
    }

    #[inline(always)]
    fn is_notable(new: Option<Object>) -> bool {
        new.is_some()
    }

    #[inline(always)]
    fn watches_deletions(&self) -> bool {
        true
    }

    #[inline(always)]
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        if (new.is_object() || slot.get().is_object()) && !holder.has(Flags::IMMORTAL) {
            self.log.add_slot(cx, holder, slot);
        }
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        self.log.add_words(cx, holder, words);
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.nursery.note_external(cx, bytes);
    }

    fn choose_depth(&mut self, cx: &Context, request: Request) -> Option<Depth> {
        let is_full = request.depth == Depth::Full || self.schedule.is_due(self.nursery.bytes_elsewhere(&cx.arena));
        Some(if is_full { Depth::Full } else { Depth::Young })
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Some(if Nursery::holds(object) { Depth::Young } else { Depth::Full })
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.cause == Cause::Policy {
            self.schedule.note_allocation(self.nursery.bytes());
        }
        let promoted = self.increment(cx, request.depth == Depth::Full);
        if request.depth == Depth::Full {
            let outcome = self.old.trace(cx, request);
            self.schedule.restart(cx, self.nursery.bytes_elsewhere(&cx.arena));
            return Some(Outcome { promoted_bytes: promoted.bytes, ..outcome });
        }
        let (outcome, freed) = (cx.promoted(promoted.objects, promoted.bytes), self.old.apply_decrements(cx));
        Some(Outcome { kind: "young", ..cx.add_dead(outcome, freed) })
    }

    #[inline]
    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        self.nursery.identity(&mut cx.arena, &mut self.old, object)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.old.cells.for_each(&mut *visit);
        self.nursery.walk(visit);
    }

    fn verify(&self) -> Result<(), String> {
        self.old.verify(&self.log)
    }
}
