//! A young collection: copying the objects that are reached out of the nursery.

use std::marker::PhantomData;
use std::ops::Range;

use super::nursery::{HAS_OLD_CELL, NEWBORN};
use super::{BumpSpace, LargeSpace, Nursery};
use crate::barrier::RememberedSet;
use crate::trace::{Trace, Visitor};
use crate::{Arena, BLOCK_BYTES, Context, Descriptor, Flags, Language, Object, Scope, Slot, Tracer, Volume};

/// A young object that has been copied. Its class word points to the copy.
const FORWARDED: Flags = Flags::PRIVATE_A;

/// A space to which a [`Nursery`] promotes. Its objects' states stay below the nursery's.
///
/// # Safety
/// A cell has the size asked for, and is nothing else's until the space finds it dead.
pub unsafe trait OldSpace {
    /// A cell for a small object. A promotion cannot fail, so this takes the arena's
    /// [reserves](Arena::with_reserves) if it must.
    fn promotion_cell(&mut self, arena: &mut Arena, size: usize) -> Option<Object>;

    /// Writes the first word of a promoted object.
    fn admit(&mut self, cell: Object, descriptor: Descriptor);

    /// Where its large objects are.
    fn large(&mut self) -> &mut LargeSpace;

    /// Keeps `cell`, which holds no object, until the next scavenge.
    fn reserve(&mut self, cell: Object);

    /// Takes back a reserved cell whose object has died, unless a sweep will.
    fn unreserve(&mut self, _arena: &mut Arena, _cell: Object) {}

    /// Hears of each reference that a scavenge visits, once it leads to where `object` stays.
    #[inline(always)]
    fn note_reference(&mut self, _object: Object) {}

    /// Whether [`note_reference`](Self::note_reference) does anything.
    const NOTES_REFERENCES: bool = false;
}

/// What a scavenge found alive.
#[derive(Default)]
pub struct Survivors {
    /// Those that are now old.
    pub promoted: Volume,
    /// The bytes of those among them that the scavenge before had left young.
    pub promoted_again: usize,
    /// Those that are still young.
    pub aged: Volume,
    /// The old slots that point to the aged.
    pub remembered: RememberedSet,
}

/// One scavenge in progress. [Visit](Self::visit) every slot outside the nursery that may point into it, then
/// [`finish`](Self::finish). The dead are never read, so the cost follows the survivors alone.
pub struct Scavenger<'a, L, S> {
    cx: &'a mut Context,
    copier: Copier<'a, L, S>,
}

impl<'a, L: Language, S: OldSpace> Scavenger<'a, L, S> {
    /// Up to `ageing_bytes` of the objects that survive for the first time stay young. The rest go to `old`.
    pub fn new(cx: &'a mut Context, nursery: &'a mut Nursery, old: &'a mut S, ageing_bytes: usize) -> Self {
        cx.phase("promote");
        let (to_space, survivors, large_bytes, long_arrays, holder) = Default::default();
        let to_state = nursery.next_survivor_state();
        let heaps =
            Heaps { nursery, old, to_space, to_state, ageing_bytes, survivors, large_bytes, long_arrays, holder };
        Self { cx, copier: Copier { heaps, trace: Trace::default(), language: PhantomData } }
    }

    /// Updates `slot`, which is a root or, if nothing is to age, any slot.
    #[inline(always)]
    pub fn visit(&mut self, slot: Slot) {
        self.copier.visit(&mut self.cx.arena, slot);
    }

    /// Updates the slots in `remembered`.
    pub fn visit_remembered(&mut self, remembered: RememberedSet) {
        let (slots, ranges) = remembered.into_parts();
        self.cx.work.remembered_slots += slots.len() as u64;
        for slot in slots {
            // A slot may be listed twice, and is to be listed again only once.
            let before = slot.get();
            self.visit(slot);
            if slot.get() != before && slot.object().is_some_and(Nursery::holds) {
                self.copier.heaps.survivors.remembered.push_slot(slot);
            }
        }
        let is_young = self.copier.heaps.nursery.filter();
        for (holder, words) in ranges {
            self.cx.work.remembered_slots += (words.end.min(holder.size() / 8).saturating_sub(words.start)) as u64;
            self.copier.scan_words(&mut self.cx.arena, holder, words, &is_young);
        }
    }

    /// Copies all that the visited slots lead to, deals with the dead, and empties eden. If a `full_follows`,
    /// every death that a program could notice is [left to that](crate::Lifetimes::postpone).
    pub fn finish(self, full_follows: bool) -> Survivors {
        let Self { cx, mut copier } = self;
        copier.run(&mut cx.arena);
        cx.phase("weak");
        if full_follows {
            cx.lifetimes.postpone(&mut cx.arena, &mut copier, Scope::Young);
        } else {
            cx.lifetimes.settle(&mut cx.arena, &mut copier, Scope::Young, false);
        }
        let Heaps { nursery, old, to_space, survivors, large_bytes, .. } = copier.heaps;
        cx.work.copied_bytes += (survivors.promoted.bytes + survivors.aged.bytes - large_bytes) as u64;
        let unclaimed = nursery.shadows.iter().filter(|(object, _)| !object.has(FORWARDED));
        unclaimed.for_each(|(_, &cell)| old.unreserve(&mut cx.arena, cell));
        nursery.reset(cx, to_space);
        survivors
    }
}

struct Copier<'a, L, S> {
    heaps: Heaps<'a, S>,
    trace: Trace,
    language: PhantomData<L>,
}

impl<L: Language, S: OldSpace> Copier<'_, L, S> {
    #[inline(always)]
    fn visit(&mut self, arena: &mut Arena, slot: Slot) {
        self.trace.visit(&mut (&mut self.heaps, arena), slot);
    }

    fn scan_words(
        &mut self,
        arena: &mut Arena,
        holder: Object,
        words: Range<usize>,
        is_young: &impl Fn(Object) -> bool,
    ) {
        self.heaps.holder = Some(holder);
        for slot in holder.slots_in(words) {
            if slot.object().is_some_and(|object| S::NOTES_REFERENCES || is_young(object)) {
                self.visit(arena, slot);
            }
        }
        self.heaps.holder = None;
    }

    #[inline(never)]
    fn run(&mut self, arena: &mut Arena) {
        loop {
            self.trace.run::<L>(&mut (&mut self.heaps, &mut *arena));
            if self.heaps.long_arrays.is_empty() {
                self.heaps.holder = None;
                return;
            }
            let is_young = self.heaps.nursery.filter();
            for array in std::mem::take(&mut self.heaps.long_arrays) {
                self.scan_words(arena, array, 0..usize::MAX, &is_young);
            }
        }
    }
}

impl<L: Language, S: OldSpace> Tracer for Copier<'_, L, S> {
    #[inline]
    fn survivor(&self, object: Object) -> Option<Object> {
        match self.heaps.is_in_from_space(object) {
            true => object.has(FORWARDED).then(|| forwarding_address(object)),
            false => Some(object),
        }
    }

    fn keep(&mut self, arena: &mut Arena, object: Object) -> Object {
        self.keep_all(arena, std::iter::once(object));
        self.survivor(object).expect("it has been kept")
    }

    fn keep_all(&mut self, arena: &mut Arena, objects: impl Iterator<Item = Object>) {
        for object in objects {
            if self.survivor(object).is_none()
                && let (copy, true) = self.heaps.evacuate(arena, object)
            {
                self.trace.push(copy);
            }
        }
        self.run(arena);
    }

    #[inline]
    fn is_young(&self, survivor: Object) -> bool {
        Nursery::holds(survivor)
    }
}

/// Where objects are copied from and to.
struct Heaps<'a, S> {
    nursery: &'a mut Nursery,
    old: &'a mut S,
    /// The copies that stay young, and their state.
    to_space: BumpSpace,
    to_state: u32,
    ageing_bytes: usize,
    survivors: Survivors,
    /// The part of the survivors that was promoted in place.
    large_bytes: usize,
    /// Promoted large objects that are yet to be scanned.
    long_arrays: Vec<Object>,
    /// The object being scanned, if any.
    holder: Option<Object>,
}

impl<S: OldSpace> Heaps<'_, S> {
    #[inline(always)]
    fn is_in_from_space(&self, object: Object) -> bool {
        Nursery::holds(object) && object.state() != self.to_state
    }

    /// Moves `object`, which has not been forwarded. Returns where to, and whether it is for the trace to scan.
    #[inline(always)]
    fn evacuate(&mut self, arena: &mut Arena, object: Object) -> (Object, bool) {
        let (descriptor, size) = (object.descriptor(), object.size());
        let is_unusual = object.has(HAS_OLD_CELL) | (object.state() != NEWBORN) | (size <= self.ageing_bytes);
        let copy = if is_unusual {
            match self.evacuate_unusual(arena, object, size) {
                Some(copy) => copy,
                None => return (object, false),
            }
        } else {
            let cell = self.old_cell(arena, size);
            self.promote(object, cell, size)
        };
        object.change_flags(Flags::NONE, FORWARDED);
        object.class().set(copy.value());
        (copy, descriptor.holds_references())
    }

    /// Copies an object that is to age, has aged, or has a shadow. A large one is promoted where it is.
    #[inline(never)]
    fn evacuate_unusual(&mut self, arena: &mut Arena, object: Object, size: usize) -> Option<Object> {
        if object.has(HAS_OLD_CELL) {
            object.change_flags(HAS_OLD_CELL, Flags::NONE);
            let Some(&shadow) = self.nursery.shadows.get(&object) else {
                self.nursery.large.transfer(object, self.old.large());
                self.old.admit(object, object.descriptor());
                self.survivors.promoted += Volume::of(object);
                self.large_bytes += size;
                self.long_arrays.push(object);
                return None;
            };
            Some(self.promote(object, shadow, size))
        } else if object.state() == NEWBORN {
            let extend = |space: &mut BumpSpace, arena: &mut Arena| {
                arena.with_reserves(|arena| space.extend(arena, size, BLOCK_BYTES))
            };
            let copy = self.to_space.bump(size).or_else(|| extend(&mut self.to_space, arena));
            let copy = copy.expect("the system had granted the copy reserve");
            object.copy_to(copy, size);
            copy.set_state(self.to_state);
            self.ageing_bytes -= size;
            self.survivors.aged += Volume { objects: 1, bytes: size };
            Some(copy)
        } else {
            self.survivors.promoted_again += size;
            let cell = self.old_cell(arena, size);
            Some(self.promote(object, cell, size))
        }
    }

    /// It may take the heap past its limit, which the next safe point then reports.
    #[inline(always)]
    fn old_cell(&mut self, arena: &mut Arena, size: usize) -> Object {
        self.old.promotion_cell(arena, size).expect("the system had granted the copy reserve")
    }

    #[inline(always)]
    fn promote(&mut self, object: Object, cell: Object, size: usize) -> Object {
        object.copy_to(cell, size);
        self.old.admit(cell, object.descriptor());
        self.survivors.promoted += Volume { objects: 1, bytes: size };
        cell
    }

    #[inline(never)]
    fn remember_if_old(&mut self, slot: Slot) {
        if let Some(holder) = self.holder.filter(|&holder| !Nursery::holds(holder)) {
            self.survivors.remembered.push(holder, slot);
        }
    }
}

impl<S: OldSpace> Visitor for (&mut Heaps<'_, S>, &mut Arena) {
    #[inline(always)]
    fn reach(&mut self, slot: Slot, object: Object) -> Option<Object> {
        let (heaps, arena) = self;
        if !heaps.is_in_from_space(object) {
            heaps.old.note_reference(object);
            return None;
        }
        let (copy, is_grey) =
            if object.has(FORWARDED) { (forwarding_address(object), false) } else { heaps.evacuate(arena, object) };
        slot.set(copy.value());
        heaps.old.note_reference(copy);
        if Nursery::holds(copy) {
            heaps.remember_if_old(slot);
        }
        is_grey.then_some(copy)
    }

    #[inline(always)]
    fn enter(&mut self, object: Object) -> bool {
        self.0.holder = Some(object);
        true
    }
}

#[inline(always)]
fn forwarding_address(object: Object) -> Object {
    // SAFETY: the class word of a forwarded object points to its copy.
    unsafe { Object::at(object.class().get().bits() as *mut u8) }
}
