//! Objects whose counts are brought up to date only when the program stands still.

use std::marker::PhantomData;

use crate::barrier::ModifiedLog;
use crate::side_table::SideTable;
use crate::space::{FreeListSpace, LargeSpace, OldSpace, push_work};
use crate::trace::{Trace, Visitor};
use crate::{Arena, Context, Descriptor, Flags, Language, Lifetimes, Object, Outcome, Request, Scope, Slot, Volume};

/// The backup trace has reached the object.
const MARKED: Flags = Flags::PRIVATE_A;

/// Objects whose state is a count that may lag: an increment is made at once, and a decrement waits in a buffer.
///
/// A collection first [increments](Self::increment) for every reference made since the last, [holds](Self::hold)
/// the roots, and only then [applies the decrements](Self::apply_decrements). So no count reaches zero while a
/// reference remains. Cycles are left to a [backup trace](Self::trace).
pub struct DeferredSpace<L> {
    /// Where the objects are.
    pub cells: FreeListSpace,
    decrements: Vec<Object>,
    /// The objects that this collection has counted for the roots. The next takes those counts away.
    held: Vec<Object>,
    /// Those that the heap has yet to be told of.
    increments: u64,
    language: PhantomData<L>,
}

impl<L> Default for DeferredSpace<L> {
    fn default() -> Self {
        let (cells, decrements, held, increments) = Default::default();
        Self { cells, decrements, held, increments, language: PhantomData }
    }
}

impl<L: Language> DeferredSpace<L> {
    /// Adds a count to `object`, unless it is immortal.
    #[inline(always)]
    pub fn increment(&mut self, object: Object) {
        if !object.has(Flags::IMMORTAL) {
            self.increments += 1;
            object.retain();
        }
    }

    /// Has this collection, or the next if none is running, take a count from `object`.
    #[inline(always)]
    pub fn decrement_later(&mut self, object: Object) {
        push_work(&mut self.decrements, object);
    }

    /// Counts a root's reference to `object`, until the next collection.
    #[inline]
    pub fn hold(&mut self, object: Object) {
        self.increment(object);
        self.hold_counted(object);
    }

    /// As [`hold`](Self::hold), for a reference that has been counted already.
    #[inline]
    pub fn hold_counted(&mut self, object: Object) {
        push_work(&mut self.held, object);
    }

    /// Takes the waiting counts away, and frees what that leaves with none. Returns what it freed.
    pub fn apply_decrements(&mut self, cx: &mut Context) -> Volume {
        cx.phase("decrement");
        // Deaths are announced one by one, so the tables must list nothing as young.
        cx.lifetimes.update(&mut cx.arena, Some, |_| false, Scope::Young);
        let (mut freed, mut noticed) = (Volume::default(), Vec::new());
        loop {
            while let Some(object) = self.decrements.pop() {
                cx.work.releases += u64::from(!object.has(Flags::IMMORTAL));
                if object.has(Flags::IMMORTAL) || object.release_unless_last() {
                } else if object.has(Lifetimes::NEEDS_ANNOUNCING) {
                    // A weak reference that dies in the same cascade as its target is to get no callback.
                    noticed.push(object);
                } else {
                    freed += self.free(cx, object);
                }
            }
            if noticed.is_empty() {
                break;
            }
            noticed.sort_by_key(|object| object.has(Flags::FINALIZABLE | Flags::WEAKLY_HELD));
            for object in noticed.drain(..).filter(|object| !object.release_unless_last()) {
                let floor = cx.lifetimes.floor();
                object.set_state(0);
                let can_free = cx.lifetimes.announce_death(&mut cx.arena, object);
                cx.lifetimes.queued_above(floor).for_each(|root| self.hold(root));
                if can_free {
                    freed += self.free(cx, object);
                }
            }
        }
        cx.work.retains += std::mem::take(&mut self.increments);
        self.next_epoch();
        freed
    }

    #[inline(always)]
    fn free(&mut self, cx: &mut Context, object: Object) -> Volume {
        let volume = Volume::of(object);
        L::traverse(object, |slot| slot.object().into_iter().for_each(|child| self.decrement_later(child)));
        self.cells.free(cx, object, volume.bytes > crate::space::MAX_CELL_BYTES);
        volume
    }

    fn next_epoch(&mut self) {
        self.decrements = std::mem::take(&mut self.held);
    }

    /// The backup trace: counts every reachable object anew, and frees the rest. Every mortal object must be in
    /// this space, and all that is logged must have been drained.
    pub fn trace(&mut self, cx: &mut Context, request: Request) -> Outcome {
        cx.phase("mark");
        let (mut trace, mut counter) = (Trace::default(), Recounter(Volume::default()));
        (self.held, self.decrements) = Default::default();
        for root in cx.roots() {
            trace.visit(&mut counter, root);
            self.held.extend(root.object());
        }
        trace.run::<L>(&mut counter);
        let reachable = counter.0;

        cx.phase("weak");
        let (floor, is_live) = (cx.lifetimes.floor(), |object: Object| object.has(MARKED | Flags::IMMORTAL));
        for object in cx.lifetimes.find_dead(is_live, Scope::All, request.is_thorough()) {
            counter.count(object).into_iter().for_each(|object| trace.push(object));
            // No reference has led here.
            object.set_state(object.state() - 1);
            trace.run::<L>(&mut counter);
        }
        cx.lifetimes.update(&mut cx.arena, |object| is_live(object).then_some(object), |_| false, Scope::All);
        cx.lifetimes.queued_above(floor).for_each(|root| self.hold(root));
        self.next_epoch();

        cx.work.retains += std::mem::take(&mut self.increments);
        cx.phase("sweep");
        self.cells.retain(cx, |object| {
            let is_marked = object.has(MARKED);
            object.change_flags(MARKED, Flags::NONE);
            is_marked
        });
        Outcome { kind: "full", ..cx.survived(reachable.objects, counter.0.objects, counter.0.bytes) }
    }

    /// Checks that each count is exactly the references that the last collection left, by `log`, and the
    /// decrements that wait. It suits a collector that counts every object of this space when it collects.
    pub fn verify(&self, log: &ModifiedLog) -> Result<(), String> {
        let mut expected = SideTable::<16>::default();
        let mut add = |object: Option<Object>, count: i32| {
            object
                .into_iter()
                .for_each(|object| *expected.entry(object) = expected.entry(object).wrapping_add_signed(count));
        };
        self.decrements.iter().for_each(|&object| add(Some(object), 1));
        self.cells.for_each(|holder| L::traverse(holder, |slot| add(slot.object(), 1)));
        for (slot, before) in log.entries() {
            add(slot.object(), -1);
            add(before, 1);
        }
        let mut verdict = Ok(());
        self.cells.for_each(|object| match *expected.entry(object) {
            references if references == object.state() => {}
            references => {
                let (address, count) = (object.address(), object.state());
                verdict = Err(format!(
                    "the object at {address:?} has {references} counted references and a count of {count}"
                ));
            }
        });
        verdict
    }
}

// SAFETY: a cell is freed only by its count, by the backup trace, or by `unreserve`.
unsafe impl<L: Language> OldSpace for DeferredSpace<L> {
    const NOTES_REFERENCES: bool = true;

    #[inline(always)]
    fn promotion_cell(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        self.cells
            .pools
            .ready_cell(size)
            .or_else(|| arena.with_reserves(|arena| self.cells.pools.allocate(arena, size)))
    }

    #[inline(always)]
    fn admit(&mut self, cell: Object, descriptor: Descriptor) {
        cell.initialize(descriptor.with(Flags::WATCHED), 0);
    }

    fn large(&mut self) -> &mut LargeSpace {
        &mut self.cells.large
    }

    fn reserve(&mut self, cell: Object) {
        cell.initialize(Descriptor::FREE, 0);
    }

    fn unreserve(&mut self, arena: &mut Arena, cell: Object) {
        self.cells.pools.free(arena, cell);
    }

    #[inline(always)]
    fn note_reference(&mut self, object: Object) {
        self.increment(object);
    }
}

/// Marks, and counts the references that it follows.
struct Recounter(Volume);

impl Recounter {
    #[inline(always)]
    fn count(&mut self, object: Object) -> Option<Object> {
        if object.has(Flags::IMMORTAL) {
            None
        } else if object.has(MARKED) {
            object.retain();
            None
        } else {
            object.initialize(object.descriptor().with(MARKED), 1);
            self.0 += Volume::of(object);
            object.descriptor().holds_references().then_some(object)
        }
    }
}

impl Visitor for Recounter {
    #[inline(always)]
    fn reach(&mut self, _slot: Slot, object: Object) -> Option<Object> {
        self.count(object)
    }
}
