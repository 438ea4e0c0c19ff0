//! The built-in iterators.

mod adapters;
mod callback;
mod cursors;
mod steps;

use crate::prelude::*;
pub(crate) use adapters::Zip;
pub use adapters::{CALLABLE_ITERATOR, CallableIterator, ENUMERATE, FILTER, MAP, ZIP, iterators_over};
pub use callback::Callback;
pub use cursors::{LIST_ITERATOR, LIST_REVERSE_ITERATOR, REVERSED, SEQUENCE_ITERATOR, TUPLE_ITERATOR, TableCursor};
pub use cursors::{TABLE_CURSOR, next_in_place, take_in_place};
pub use steps::{Item, expected_length, step_in_place, step_of_source, steps_in_place};

/// What `__next__` returns.
pub type Next<'h> = Res<'h, Option<Handle<'h>>>;

struct AnyIterator;

#[natives(ITERATOR)]
impl<'h> AnyIterator {
    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }
}

/// The `__reduce__` of an iterator that the built-in `function` makes from `source`.
pub fn reduce_to<'h>(vm: &Vm<'h>, function: &str, source: impl IntoObj<'h>, state: Option<Handle<'h>>) -> Res<'h> {
    let function = vm.builtins.get(vm).get_name(vm.name(function).get(vm));
    match state {
        Some(state) => (function, (source,), state).into_obj(vm),
        None => (function, (source,)).into_obj(vm),
    }
}

impl<'h> Vm<'h> {
    /// The next item of the iterator that `field` picks out of `owner`; none if that is empty.
    #[inline]
    pub fn next_of<T: Layout<'h>>(
        &mut self,
        owner: &Obj<'h, T>,
        field: impl for<'a> FnOnce(&'a T) -> Field<'a, 'h>,
    ) -> Next<'h> {
        let Some(iterator) = field(owner.get(self)).filled() else { return Ok(None) };
        if !self.needs_safe_point()
            && let Some(item) = next_in_place(self, iterator)
        {
            return Ok(Some(item.root(self)));
        }
        self.next(&iterator.root(self))
    }

    /// As [`next_of`](Self::next_of), for an iterator that is at hand.
    #[inline(always)]
    pub fn next_from(&mut self, iterator: &Obj<'h>) -> Next<'h> {
        if !self.needs_safe_point()
            && let Some(item) = next_in_place(self, iterator.peek(self))
        {
            return Ok(Some(item.root(self)));
        }
        self.next(iterator)
    }

    /// Whether `predicate`, or with `None` the item itself, says yes to `item`.
    #[inline]
    pub fn satisfies(&mut self, predicate: &Obj<'h>, item: &Obj<'h>) -> Res<'h, bool> {
        if predicate.is_none() {
            return self.is_true(item);
        }
        let verdict = Callback::new(self, predicate).call(self, item)?;
        self.is_true(&verdict)
    }
}
