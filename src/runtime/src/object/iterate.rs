//! Iteration.

use std::cell::Cell;

use super::Body;
use crate::builtins::iterators::{Callback, Item, TableCursor, Zip, steps_in_place};
use crate::prelude::*;

/// So many items may be absorbed between two safe points.
const STRETCH: usize = 256;

layout! {
    /// An iterator that is a place in something. Many built-in iterators have this layout. The
    /// source is empty once it has run out.
    pub struct Cursor<'h> { kind: Builtin::Cursor as u8, plain: { pub position: Cell<usize> }, refs: { source } }
}

/// An iteration in progress in native code.
pub enum Iter<'h> {
    /// A plain list or tuple, and the next index.
    Sequence(Handle<'h>, usize),
    Iterator(Handle<'h>),
}

impl<'h> Iter<'h> {
    /// The next item. This is a safe point, so a long native loop can collect and be interrupted.
    #[inline]
    pub fn next(&mut self, vm: &mut Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        match self {
            Self::Sequence(sequence, index) => {
                vm.poll()?;
                *index += 1;
                Ok(super::sequence_items(sequence.peek(vm))
                    .and_then(|items| items.get(*index - 1))
                    .map(|item| item.root(vm)))
            }
            Self::Iterator(iterator) => vm.next(iterator),
        }
    }

    /// Offers items to `absorb` until it refuses one, and returns that. Since `absorb` runs no Python code, the items
    /// need no roots, and a generator need not be suspended for each. It may be offered a refused item again.
    #[inline]
    pub fn next_unabsorbed(
        &mut self,
        vm: &mut Vm<'h>,
        mut absorb: impl FnMut(&Vm<'h>, Ref<'_, 'h>) -> bool,
    ) -> Res<'h, Option<Handle<'h>>> {
        loop {
            let item = match self {
                Self::Sequence(sequence, index) => {
                    let items = super::sequence_items(sequence.peek(vm)).unwrap_or(Fields::NONE);
                    let rest = items.slice(items.len().min(*index)..).iter();
                    *index += rest.take(STRETCH).take_while(|&item| absorb(vm, item)).count();
                    self.next(vm)?
                }
                Self::Iterator(iterator)
                    if let Some(generator) =
                        iterator.cast().filter(|_| vm.is_exact(&*iterator, Builtin::Generator)) =>
                {
                    vm.resume_absorbing(generator, &mut absorb)?
                }
                Self::Iterator(iterator) if let Some((function, source)) = Zip::as_simple_map(vm, iterator) => {
                    let mapped = map_absorbing(vm, &function, &source, &mut absorb);
                    return vm.catch(mapped, Builtin::StopIteration).map(Option::flatten);
                }
                Self::Iterator(iterator) => {
                    let mut left = STRETCH;
                    let refused = steps_in_place(vm, iterator.peek(vm), |item| {
                        left -= 1;
                        let refused = match item {
                            Item::One(item) => (!absorb(vm, item)).then(|| Ok(item.root(vm))),
                            pair => Some(pair.into_obj(vm))
                                .filter(|pair| !pair.as_ref().is_ok_and(|pair| absorb(vm, pair.peek(vm)))),
                        };
                        (refused.is_some() || left == 0).then_some(refused)
                    });
                    if let Some(refused) = refused.flatten() {
                        return refused.map(Some);
                    }
                    vm.next(iterator)?
                }
            };
            if !item.as_ref().is_some_and(|item| absorb(vm, item.peek(vm))) {
                return Ok(item);
            }
        }
    }
}

/// The first result of `function`, on the items of `source`, that `absorb` refuses.
#[inline(never)]
fn map_absorbing<'h>(
    vm: &mut Vm<'h>,
    function: &Obj<'h>,
    source: &Obj<'h>,
    absorb: &mut impl FnMut(&Vm<'h>, Ref<'_, 'h>) -> bool,
) -> Res<'h, Option<Handle<'h>>> {
    let function = Callback::new(vm, function);
    while let Some(item) = vm.next_from(source)? {
        let result = function.call(vm, &item)?;
        drop(item);
        if !absorb(vm, result.peek(vm)) {
            return Ok(Some(result));
        }
        drop(result);
        vm.poll()?;
    }
    Ok(None)
}

impl<'h> Vm<'h> {
    /// An iterator of the built-in `class`, at the start of `source`.
    pub fn new_cursor(&self, class: impl NativeType, source: impl AsValue<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        let cursor = self.allocate::<Cursor>(self.class(class), 0, 0)?;
        cursor.get(self).source().set(self, source);
        Ok(cursor)
    }

    pub fn is_iterable(&self, value: &Obj<'h>) -> bool {
        self.slot(value, TypeSlot::Iter).is_some()
            || self.slot(value, TypeSlot::GetItem).is_some() && !self.is_exact(value, Builtin::Union)
    }

    /// `iter(iterable)`.
    pub fn iter(&mut self, iterable: &Obj<'h>) -> Res<'h> {
        let iterator = match self.slot(iterable, TypeSlot::Iter) {
            Some(def) if !matches!(def.body, Body::Dispatcher) || !self.is_switched_off(iterable, TypeSlot::Iter) => {
                Some(self.call_unary(def, TypeSlot::Iter, iterable)?)
            }
            None if self.is_iterable(iterable) => None,
            _ => return Err(self.type_error(format!("'{}' object is not iterable", self.type_name(iterable)))),
        };
        match iterator {
            Some(iterator) if self.slot(&iterator, TypeSlot::Next).is_some() => Ok(iterator),
            Some(other) => {
                Err(self.type_error(format!("iter() returned non-iterator of type '{}'", self.type_name(&other))))
            }
            None => self.new_cursor(Builtin::Cursor, iterable).map(Handle::erase),
        }
    }

    /// The next item of `iterator`, or `None` at the end. This is a safe point, unless it walks a dict, set or deque:
    /// programs take `list(table.values())` for a snapshot that no finalizer or callback can break into.
    #[inline]
    pub fn next(&mut self, iterator: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        if self.needs_safe_point() && !iterator.is::<TableCursor>() {
            self.poll()?;
        }
        self.check_stack("")?;
        let item = match self.slot(iterator, TypeSlot::Next).map(|def| def.body) {
            Some(Body::Next(next)) => next(self, iterator),
            Some(_) => self.dispatch(TypeSlot::Next, iterator, &[]).map(Some),
            None => return Err(self.type_error(format!("'{}' object is not an iterator", self.type_name(iterator)))),
        };
        item.or_else(|error| if error.is(self, Builtin::StopIteration) { Ok(None) } else { Err(error) })
    }

    #[inline]
    pub fn iterate(&mut self, iterable: &Obj<'h>) -> Res<'h, Iter<'h>> {
        if self.exact_items(iterable).is_some() {
            Ok(Iter::Sequence(iterable.own(self), 0))
        } else {
            self.iter(iterable).map(Iter::Iterator)
        }
    }

    #[inline]
    pub fn for_each(
        &mut self,
        iterable: &Obj<'h>,
        mut visit: impl FnMut(&mut Self, Handle<'h>) -> Res<'h, ()>,
    ) -> Res<'h, ()> {
        let mut items = self.iterate(iterable)?;
        while let Some(item) = items.next(self)? {
            visit(self, item)?;
        }
        Ok(())
    }

    /// Every item of `iterable`. They pass through a list, so the heap limit holds.
    pub fn collect(&mut self, iterable: &Obj<'h>) -> Res<'h, Vec<Handle<'h>>> {
        let list =
            if self.exact_items(iterable).is_some() { iterable.own(self) } else { self.to_list(iterable)?.erase() };
        Ok(self.exact_items(&list).unwrap_or(Fields::NONE).iter().map(|item| item.root(self)).collect())
    }
}
