//! Promotion: copying the young objects that are reached into the old space.

use std::marker::PhantomData;

use rustc_hash::FxHashMap;
use tenure_gc::space::MarkSpace;
use tenure_gc::{Arena, Flags, Language, Object, Slot, Tracer};

use super::{FORWARDED, HAS_OLD_CELL, OLD};

/// An old-space cell for a promotion, which cannot fail. It may take the heap past its limit, which the next
/// safe point then reports. The nursery's copy reserve keeps the system from refusing it.
#[inline(always)]
pub(super) fn old_cell(old: &mut MarkSpace, arena: &mut Arena, size: usize) -> Object {
    old.ready_cell(size)
        .or_else(|| arena.with_reserves(|arena| old.cell(arena, size)))
        .expect("the system had granted the copy reserve")
}

pub(super) struct Scavenger<'a, L> {
    old: &'a mut MarkSpace,
    shadows: &'a FxHashMap<Object, Object>,
    /// Promoted objects whose fields have yet to be visited.
    grey: Vec<Object>,
    /// Objects and bytes.
    pub(super) promoted: (usize, usize),
    language: PhantomData<L>,
}

impl<'a, L: Language> Scavenger<'a, L> {
    pub(super) fn new(old: &'a mut MarkSpace, shadows: &'a FxHashMap<Object, Object>) -> Self {
        Self { old, shadows, grey: Vec::new(), promoted: (0, 0), language: PhantomData }
    }

    #[inline(always)]
    pub(super) fn visit(&mut self, arena: &mut Arena, slot: Slot) {
        if let Some(object) = slot.object()
            && !object.has(OLD)
        {
            slot.set(self.promote(arena, object).value());
        }
    }

    #[inline(always)]
    fn promote(&mut self, arena: &mut Arena, object: Object) -> Object {
        if object.has(FORWARDED) {
            return forwarding_address(object);
        }
        let (descriptor, size) = (object.descriptor(), object.size());
        let copy = if object.has(HAS_OLD_CELL) {
            self.shadows.get(&object).copied().unwrap_or(object)
        } else {
            old_cell(self.old, arena, size)
        };
        if copy != object {
            object.copy_to(copy, size);
            object.change_flags(Flags::NONE, FORWARDED);
            object.class().set(copy.value());
        }
        self.old.occupy(copy, descriptor.with(OLD));
        self.promoted = (self.promoted.0 + 1, self.promoted.1 + size);
        if descriptor.holds_references() {
            self.grey.push(copy);
        }
        copy
    }

    pub(super) fn drain(&mut self, arena: &mut Arena) {
        while let Some(object) = self.grey.pop() {
            L::traverse(
                object,
                #[inline(always)]
                |slot| self.visit(arena, slot),
            );
        }
    }
}

#[inline(always)]
fn forwarding_address(object: Object) -> Object {
    // SAFETY: the class word of a forwarded object points to its copy.
    unsafe { Object::at(object.class().get().bits() as *mut u8) }
}

impl<L: Language> Tracer for Scavenger<'_, L> {
    fn survivor(&self, object: Object) -> Option<Object> {
        if object.has(OLD) { Some(object) } else { object.has(FORWARDED).then(|| forwarding_address(object)) }
    }

    fn keep(&mut self, arena: &mut Arena, object: Object) -> Object {
        let survivor = if object.has(OLD) { object } else { self.promote(arena, object) };
        self.drain(arena);
        survivor
    }
}
