//! A stack that is a part of another object.

use std::cell::Cell;

use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;

layout! {
    /// Unlike a list it never shrinks, so going up and down costs nothing. [`Vm::alloc_part`] makes one.
    pub struct Stack<'h> { plain: { length: Cell<usize> }, refs: { array } }
}

impl<'h> Stack<'h> {
    #[inline]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn places(&self) -> Fields<'_, 'h> {
        self.array().view::<Array>().map_or(Fields::NONE, Array::items)
    }

    /// From the bottom up.
    #[inline]
    pub fn items(&self) -> Fields<'_, 'h> {
        self.places().slice(..self.len())
    }

    /// The top `count` items, if there are so many.
    #[inline]
    pub fn top(&self, count: usize) -> Option<Fields<'_, 'h>> {
        Some(self.places().slice(self.len().checked_sub(count)?..self.len()))
    }

    #[cold]
    fn grow(&self, vm: &Vm<'h>, capacity: usize) -> Res<'h, ()> {
        let array = vm.new_array(capacity)?;
        array.get(vm).items().slice(..self.len()).swap_with(vm, self.items());
        self.array().set(vm, array);
        Ok(())
    }

    #[inline]
    pub fn push<const N: usize>(&self, vm: &Vm<'h>, items: [Ref<'_, 'h>; N]) -> Res<'h, ()> {
        let end = self.len() + N;
        if end > self.places().len() {
            self.grow(vm, (2 * end).max(4 * N))?;
        }
        let places = self.places().slice(self.len()..end);
        items.into_iter().enumerate().for_each(|(index, item)| places.at(index).set(vm, item));
        self.length.set(end);
        Ok(())
    }

    #[inline]
    pub fn pop(&self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        self.length.set(self.len().checked_sub(1)?);
        self.places().at(self.len()).take(vm)
    }

    /// Drops the top `count` items, of which there are so many.
    #[inline]
    pub fn discard(&self, vm: &Vm<'h>, count: usize) {
        let (places, end) = (self.places(), self.len());
        (end - count..end).for_each(|index| places.at(index).clear(vm));
        self.length.set(end - count);
    }

    /// Empties the stack, and gives its only item or else the strings on it joined.
    #[inline]
    pub fn take_joined(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        if self.len() <= 1 { Ok(self.pop(vm)) } else { self.join(vm).map(Some) }
    }

    fn join(&self, vm: &Vm<'h>) -> Res<'h> {
        if let Some((index, other)) = self.items().iter().enumerate().find(|(_, item)| !item.is::<Str>()) {
            let name = vm.type_name(other);
            return Err(vm.type_error(format!("sequence item {index}: expected str instance, {name} found")));
        }
        let text = vm.concat_strs(self.items().iter().map(Ref::expect))?;
        self.discard(vm, self.len());
        Ok(text.erase())
    }
}
