//! The storage of deques.

use std::cell::Cell;

use tenure_runtime::object::DictEntries;
use tenure_runtime::prelude::*;

const MIN_CAPACITY: usize = 8;

layout! {
    /// A `deque`: a ring in an array whose size is a power of two.
    pub struct Deque<'h> {
        plain: {
            first: Cell<usize>,
            length: Cell<usize>,
            /// `usize::MAX` for no limit.
            pub limit: Cell<usize>,
            /// What iterators check.
            pub changes: Cell<usize>,
        },
        refs: {
            /// It has the layout of a dict's entries, which are released from the first to the last.
            array,
        },
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Left,
    Right,
}

impl End {
    pub fn opposite(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

impl<'h> Deque<'h> {
    #[inline]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline]
    fn places(&self) -> Fields<'_, 'h> {
        self.array().view::<DictEntries>().map_or(Fields::NONE, DictEntries::items)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() == self.places().len()
    }

    /// The place of item `index`, which is in range.
    #[inline]
    pub fn at(&self, index: usize) -> Field<'_, 'h> {
        let places = self.places();
        places.at((self.first.get() + index) & (places.len() - 1))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Ref<'_, 'h>> {
        self.between(0, self.len())
    }

    /// The items from `start` and before `stop`, which is at most the length.
    #[inline]
    pub fn between(&self, start: usize, stop: usize) -> impl ExactSizeIterator<Item = Ref<'_, 'h>> {
        let (places, first) = (self.places(), self.first.get());
        (start..stop).map(move |index| places.at((first + index) & (places.len() - 1)).get())
    }

    /// Another of the same class, with the same items and limit.
    pub fn duplicate(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let (twin, places) = (vm.allocate::<Self>(vm.type_of(self), 0, 0)?, self.places());
        let view = twin.get(vm);
        view.array().set(vm, vm.allocate_copy::<DictEntries>(Ref::EMPTY, places.len(), places)?);
        view.first.set(self.first.get());
        view.length.set(self.len());
        view.limit.set(self.limit.get());
        Ok(twin)
    }

    /// The items, moved to the start of the array.
    pub fn straightened(&self, vm: &Vm<'h>) -> Fields<'_, 'h> {
        self.places().rotate_left(vm, self.first.take());
        self.changes.update(|changes| changes + 1);
        self.places().slice(..self.len())
    }

    /// Makes room for `more` items.
    #[inline(never)]
    pub fn reserve(&self, vm: &Vm<'h>, more: usize) -> Res<'h, ()> {
        let needed = self.len() + more;
        if needed <= self.places().len() {
            Ok(())
        } else {
            self.reallocate(vm, needed.next_power_of_two().max(MIN_CAPACITY))
        }
    }

    #[inline(never)]
    fn reallocate(&self, vm: &Vm<'h>, capacity: usize) -> Res<'h, ()> {
        let array = vm.allocate::<DictEntries>(Ref::EMPTY, capacity, 0)?;
        array.get(vm).items().slice(..self.len()).swap_with(vm, self.straightened(vm));
        self.array().set(vm, array);
        Ok(())
    }

    /// Adds `item` at `end`, if there is room and that does not pass the limit.
    #[inline(always)]
    pub fn try_push(&self, vm: &Vm<'h>, end: End, item: Ref<'_, 'h>) -> bool {
        let places = self.places();
        let fits = self.len() < places.len().min(self.limit.get());
        if fits {
            self.put(vm, places, end, item);
        }
        fits
    }

    #[inline(always)]
    fn put(&self, vm: &Vm<'h>, places: Fields<'_, 'h>, end: End, item: Ref<'_, 'h>) {
        let at = if end == End::Left { self.first.get().wrapping_sub(1) } else { self.first.get() + self.len() };
        let at = at & (places.len() - 1);
        if end == End::Left {
            self.first.set(at);
        }
        self.length.update(|length| length + 1);
        self.changes.update(|changes| changes + 1);
        places.at(at).set(vm, item);
    }

    /// Adds `item` at `end`. If that passes the limit, one goes at the other.
    pub fn push(&self, vm: &Vm<'h>, end: End, item: &Obj<'h>) -> Res<'h, ()> {
        if self.is_full() {
            self.reserve(vm, 1)?;
        }
        self.put(vm, self.places(), end, item.peek(vm));
        if self.len() > self.limit.get() {
            self.pop(vm, end.opposite());
        }
        Ok(())
    }

    #[inline(always)]
    pub fn pop(&self, vm: &Vm<'h>, end: End) -> Option<Handle<'h>> {
        let last = self.len().checked_sub(1)?;
        let item = self.at(if end == End::Left { 0 } else { last }).take(vm);
        if end == End::Left {
            self.first.update(|first| (first + 1) & (self.places().len() - 1));
        }
        self.length.set(last);
        self.changes.update(|changes| changes + 1);
        if self.places().len() > 8 * MIN_CAPACITY && last < self.places().len() / 8 {
            // With no room for a smaller array, the larger one will do.
            drop(self.reallocate(vm, self.places().len() / 4));
        }
        item
    }

    /// Moves `steps` items from the right end to the left, or if that is negative the other way.
    pub fn rotate(&self, vm: &Vm<'h>, steps: i64) {
        let (places, length) = (self.places(), self.len());
        let steps = if (0..length as i64).contains(&steps) { steps } else { steps.rem_euclid(length.max(1) as i64) };
        let (steps, mask) = (steps as usize, places.len().wrapping_sub(1));
        let (is_rightward, count) = if steps <= length / 2 { (true, steps) } else { (false, length - steps) };
        for _ in 0..count {
            // An item crosses the gap between the ends, in one direction or the other.
            let before = self.first.get().wrapping_sub(usize::from(is_rightward)) & mask;
            let after = (before + length) & mask;
            let (from, to) = if is_rightward { (after, before) } else { (before, after) };
            if from != to {
                places.at(to).set(vm, places.at(from).get());
                places.at(from).clear(vm);
            }
            self.first.set((before + usize::from(!is_rightward)) & mask);
        }
        self.changes.update(|changes| changes + count);
    }

    pub fn remove_at(&self, vm: &Vm<'h>, index: usize) {
        self.rotate(vm, -(index as i64));
        self.pop(vm, End::Left);
        self.rotate(vm, index as i64);
    }

    /// Lets go of the items from the left.
    pub fn clear(&self, vm: &Vm<'h>) {
        self.straightened(vm);
        self.length.set(0);
        self.array().clear(vm);
    }
}
