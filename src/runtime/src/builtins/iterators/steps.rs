//! Steps of the commonest iterators that call nothing and allocate nothing.

use super::TableCursor;
use super::adapters::{Enumerate, Zip};
use super::cursors::{next_in_place, peek_in_place};
use crate::builtins::bytes::Bytes;
use crate::builtins::range::RangeIterator;
use crate::builtins::set::Set;
use crate::object::Cursor;
use crate::prelude::*;

/// An iterator's item, or the two halves of the tuple that would be it.
#[derive(Clone, Copy)]
pub enum Item<'a, 'h> {
    One(Ref<'a, 'h>),
    Pair(Ref<'a, 'h>, Ref<'a, 'h>),
}

impl<'h> IntoObj<'h> for Item<'_, 'h> {
    #[inline]
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        match self {
            Self::One(item) => Ok(item.root(vm)),
            Self::Pair(a, b) => vm.new_tuple([a, b]).map(Handle::erase),
        }
    }
}

/// Takes the next item of `iterator`. `None` leaves it as it was, for its `__next__`.
#[inline(always)]
pub fn step_in_place<'a, 'h>(vm: &'a Vm<'h>, iterator: Ref<'a, 'h>) -> Option<Item<'a, 'h>> {
    let is_a = |class| iterator.class_word().same(vm.class(class));
    if let Some(cursor) = iterator.view::<TableCursor>() {
        if let Some(set) = cursor.source().view::<Set>().filter(|set| set.len() == cursor.stamp.get()) {
            let (place, _, key) = set.next_entry(cursor.position.get())?;
            cursor.advance(place + 1);
            return Some(Item::One(key));
        }
        let dict = cursor.source().view::<Dict>().filter(|dict| dict.len() == cursor.stamp.get())?;
        let entry = dict.entry(cursor.position.get()).filter(|_| cursor.remaining.get() > 0)?;
        let item = match () {
            () if is_a(Builtin::DictItemIterator) => Item::Pair(entry.key, entry.value),
            () if is_a(Builtin::DictKeyIterator) => Item::One(entry.key),
            () => is_a(Builtin::DictValueIterator).then_some(Item::One(entry.value))?,
        };
        cursor.advance(cursor.position.get() + 1);
        Some(item)
    } else if let Some(enumerate) = iterator.view::<Enumerate>().filter(|_| is_a(Builtin::Enumerate)) {
        let count = enumerate.count().get().as_int().filter(|&count| count < i32::MAX.into())?;
        let item = next_in_place(vm, enumerate.iterator().get())?;
        enumerate.count().set(vm, Ref::int(count + 1));
        Some(Item::Pair(Ref::int(count), item))
    } else if let Some(zip) = iterator.view::<Zip>().filter(|_| is_a(Builtin::Zip)) {
        let iterators = zip.iterators().view::<Tuple>().filter(|iterators| iterators.len() == 2)?;
        let [a, b] = iterators.items().chunk(0).filter(|[a, b]| !a.same(b))?;
        let (first, second) = peek_in_place(vm, a).zip(peek_in_place(vm, b))?;
        [first.1, second.1].into_iter().for_each(|position| position.update(|position| position + 1));
        Some(Item::Pair(first.0, second.0))
    } else if let Some(numbers) = iterator.view::<RangeIterator>() {
        numbers.advance().map(|number| Item::One(Ref::int(number)))
    } else {
        match next_in_place(vm, iterator) {
            None => next_unit_or_previous(vm, iterator.view()?).map(Item::One),
            item => item.map(Item::One),
        }
    }
}

/// Takes the next item of a cursor over ASCII text or bytes, or of one that walks a list backwards.
#[inline(always)]
fn next_unit_or_previous<'a, 'h>(vm: &'a Vm<'h>, cursor: &'a Cursor<'h>) -> Option<Ref<'a, 'h>> {
    let (is_a, at) = (|class| cursor.as_any().class_word().same(vm.class(class)), cursor.position.get());
    let (item, next) = if is_a(Builtin::AsciiIterator) {
        let byte = *cursor.source().view::<Str>()?.as_bytes().get(at)?;
        (vm.shared_char(byte.into())?.peek(vm), at + 1)
    } else if is_a(Builtin::BytesIterator) {
        (Ref::int((*cursor.source().view::<Bytes>()?.bytes().get(at)?).into()), at + 1)
    } else {
        let list = vm.exact::<List>(cursor.source().get()).filter(|_| is_a(Builtin::ListReverseIterator))?;
        (list.items().get(at.checked_sub(1)?)?, at - 1)
    };
    cursor.position.set(next);
    Some(item)
}
