//! Iterators that are a place in a container.

use std::cell::Cell;

use super::{ITERATOR, Next, reduce_to};
use crate::object::{Cursor, sequence_items};
use crate::prelude::*;

pub const SEQUENCE_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("iterator").defs(&[&ITERATOR, &BY_INDEX, &FORWARD]);
pub const LIST_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("list_iterator").defs(&[&ITERATOR, &IN_PLACE, &FORWARD]);
pub const TUPLE_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("tuple_iterator").defs(&[&ITERATOR, &IN_PLACE, &FORWARD]);
pub const LIST_REVERSE_ITERATOR: TypeSpec =
    TypeSpec::new::<Cursor>("list_reverseiterator").defs(&[&ITERATOR, &BACKWARD]);
pub const REVERSED: TypeSpec = TypeSpec::new::<Cursor>("reversed")
    .doc("The items of a sequence, from the last to the first.")
    .subclassable()
    .defs(&[&ITERATOR, &BACKWARD, &REVERSAL]);

layout! {
    /// An iterator over a dict, set or deque, which notices when that changes.
    pub struct TableCursor<'h> {
        kind: Builtin::DictKeyIterator as u8,
        plain: {
            pub position: Cell<usize>,
            pub remaining: Cell<usize>,
            /// What the source's length, or count of changes, must stay.
            pub stamp: Cell<usize>,
        },
        refs: { source },
    }
}

impl<'h> TableCursor<'h> {
    /// An iterator of `class` over the `length` items of `source`.
    pub fn start(vm: &Vm<'h>, class: impl NativeType, source: Ref<'_, 'h>, length: usize) -> Res<'h, Handle<'h, Self>> {
        let cursor = vm.allocate::<Self>(vm.class(class), 0, 0)?;
        let view = cursor.get(vm);
        view.source().set(vm, source);
        view.remaining.set(length);
        view.stamp.set(length);
        Ok(cursor)
    }

    /// Fails, now and from now on, unless the source still has the stamp `current`.
    #[inline]
    pub fn check(&self, vm: &Vm<'h>, current: usize, complaint: &str) -> Res<'h, ()> {
        if self.stamp.get() == current {
            return Ok(());
        }
        self.stamp.set(usize::MAX);
        self.remaining.set(0);
        Err(vm.error(Builtin::RuntimeError, complaint))
    }

    /// Counts one item, and goes on from `position`.
    #[inline]
    pub fn advance(&self, position: usize) {
        self.position.set(position);
        self.remaining.update(|remaining| remaining.saturating_sub(1));
    }

    pub fn finish<T>(&self, vm: &Vm<'h>) -> Res<'h, Option<T>> {
        self.source().clear(vm);
        self.remaining.set(0);
        Ok(None)
    }
}

#[natives(TABLE_CURSOR)]
impl<'h> TableCursor<'h> {
    fn __length_hint__(&self, _vm: &Vm<'h>) -> usize {
        self.remaining.get()
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let view = this.get(vm);
        let twin = Self::start(vm, vm.type_of(this).nearest_native(), view.source().get(), view.remaining.get())?;
        twin.get(vm).position.set(view.position.get());
        twin.get(vm).stamp.set(view.stamp.get());
        let rest = vm.to_list(&twin)?;
        reduce_to(vm, "iter", rest, None)
    }
}

/// The next item of `iterator` and its position, if it walks a list or tuple and is not at the end.
/// The caller that takes the item must move the position on.
#[inline(always)]
pub fn peek_in_place<'a, 'h>(vm: &Vm<'h>, iterator: Ref<'a, 'h>) -> Option<(Ref<'a, 'h>, &'a Cell<usize>)> {
    let is_a = |class| iterator.class_word().same(vm.class(class));
    let cursor = iterator.view::<Cursor>().filter(|_| is_a(Builtin::ListIterator) || is_a(Builtin::TupleIterator))?;
    Some((sequence_items(cursor.source().get())?.get(cursor.position.get())?, &cursor.position))
}

/// Takes the item that [`peek_in_place`] would show.
#[inline(always)]
pub fn next_in_place<'a, 'h>(vm: &Vm<'h>, iterator: Ref<'a, 'h>) -> Option<Ref<'a, 'h>> {
    let (item, position) = peek_in_place(vm, iterator)?;
    position.update(|position| position + 1);
    Some(item)
}

/// As [`next_in_place`], for `count` items, if there are so many.
pub fn take_in_place<'a, 'h>(vm: &Vm<'h>, iterator: Ref<'a, 'h>, count: usize) -> Option<Fields<'a, 'h>> {
    let (_, position) = peek_in_place(vm, iterator)?;
    let rest = sequence_items(iterator.view::<Cursor>()?.source().get())?.slice(position.get()..);
    let items = (count <= rest.len()).then(|| rest.slice(..count))?;
    position.update(|position| position + count);
    Some(items)
}

/// Item `index` of the source of `cursor`, through `__getitem__`. If there is none, the cursor is done.
/// A native sequence ends at its length, which spares making an `IndexError`.
fn is_past_native_end<'h>(vm: &mut Vm<'h>, source: &Obj<'h>, index: usize) -> bool {
    let is_sized = !vm.type_of(source).is_heap_type() && vm.slot(source, TypeSlot::Len).is_some();
    is_sized && vm.len(source).is_ok_and(|length| index == length)
}

fn item_by_index<'h>(vm: &mut Vm<'h>, cursor: &Obj<'h, Cursor<'h>>, index: Option<usize>) -> Next<'h> {
    let item = match cursor.get(vm).source().load(vm).zip(index) {
        Some((source, index)) if is_past_native_end(vm, &source, index) => None,
        Some((source, index)) => match vm.get_item(&source, &*index.into_obj(vm)?) {
            Err(end) if end.is(vm, Builtin::IndexError) || end.is(vm, Builtin::StopIteration) => None,
            item => Some(item?),
        },
        None => None,
    };
    if item.is_none() {
        cursor.get(vm).source().clear(vm);
    }
    Ok(item)
}

/// The length of the source of `cursor`; zero once it is done.
fn source_length<'h>(vm: &mut Vm<'h>, cursor: &Obj<'h, Cursor<'h>>) -> Res<'h, usize> {
    cursor.get(vm).source().load(vm).map_or(Ok(0), |source| vm.len(&source))
}

fn reduce<'h>(vm: &Vm<'h>, function: &str, cursor: &Cursor<'h>, index: i64) -> Res<'h> {
    match cursor.source().filled() {
        Some(source) => reduce_to(vm, function, source, Some(vm.new_int(index)?)),
        None => reduce_to(vm, function, vm.empty_tuple, None),
    }
}

struct ByIndex;

#[natives(BY_INDEX)]
impl<'h> ByIndex {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Next<'h> {
        let item = item_by_index(vm, this, Some(this.get(vm).position.get()))?;
        this.get(vm).position.update(|position| position + 1);
        Ok(item)
    }
}

struct InPlace;

#[natives(IN_PLACE)]
impl<'h> InPlace {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Cursor<'h>) -> Next<'h> {
        let item = sequence_items(this.source().get()).and_then(|items| items.get(this.position.get()));
        match item {
            Some(_) => this.position.update(|position| position + 1),
            None => this.source().clear(vm),
        }
        Ok(item.map(|item| item.root(vm)))
    }
}

struct Forward;

#[natives(FORWARD)]
impl<'h> Forward {
    fn __length_hint__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Res<'h, Answer<usize>> {
        if this.get(vm).source().filled().is_some_and(|source| vm.slot(source, TypeSlot::Len).is_none()) {
            return Ok(Answer(None));
        }
        Ok(Answer(Some(source_length(vm, this)?.saturating_sub(this.get(vm).position.get()))))
    }

    fn __reduce__(vm: &Vm<'h>, this: &Cursor<'h>) -> Res<'h> {
        reduce(vm, "iter", this, this.position.get() as i64)
    }

    fn __setstate__(_vm: &Vm<'h>, this: &Cursor<'h>, index: i64) {
        this.position.set(index.max(0) as usize);
    }
}

/// The position of these cursors is one past the next index.
struct Backward;

#[natives(BACKWARD)]
impl<'h> Backward {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Next<'h> {
        let cursor = this.get(vm);
        let index = cursor.position.get().checked_sub(1);
        cursor.position.set(index.unwrap_or(0));
        match cursor.source().filled().and_then(|source| vm.exact_items(source)?.get(index?)) {
            Some(item) => Ok(Some(item.root(vm))),
            None => item_by_index(vm, this, index),
        }
    }

    fn __length_hint__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Res<'h, usize> {
        let (length, remaining) = (source_length(vm, this)?, this.get(vm).position.get());
        Ok(if remaining > length { 0 } else { remaining })
    }

    fn __reduce__(vm: &Vm<'h>, this: &Cursor<'h>) -> Res<'h> {
        reduce(vm, "reversed", this, this.position.get() as i64 - 1)
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>, index: i64) -> Res<'h, ()> {
        let length = source_length(vm, this)?;
        this.get(vm).position.set((index.saturating_add(1).max(0) as usize).min(length));
        Ok(())
    }
}

struct Reversal;

#[natives(REVERSAL)]
impl<'h> Reversal {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, sequence: &Obj<'h>) -> Res<'h> {
        if let Some(list) = vm.exact::<List>(sequence) {
            return list.backward_iterator(vm);
        }
        let is_plain = vm.is_exact(sequence, Builtin::Tuple) || vm.is_exact(sequence, Builtin::Str);
        match if is_plain { None } else { vm.lookup_special(sequence, vm.name("__reversed__"))? } {
            Some(method) if !method.is_none() => vm.call(&method, &[]),
            None if vm.slot(sequence, TypeSlot::GetItem).is_some() => {
                let (length, cursor) = (vm.len(sequence)?, vm.instantiate::<Cursor>(cls, 0)?);
                cursor.get(vm).source().set(vm, sequence);
                cursor.get(vm).position.set(length);
                Ok(cursor.erase())
            }
            _ => Err(vm.type_error(format!("'{}' object is not reversible", vm.type_name(sequence)))),
        }
    }
}
