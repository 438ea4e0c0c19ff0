//! Steps of the commonest iterators that call nothing and allocate nothing.

use super::TableCursor;
use super::adapters::{Enumerate, Zip};
use super::cursors::{next_in_place, peek_in_place};
use crate::builtins::buffer::scalar::Scalar;
use crate::builtins::bytearray::ByteArray;
use crate::builtins::bytes::Bytes;
use crate::builtins::range::RangeIterator;
use crate::builtins::set::Set;
use crate::object::{Cursor, Iter, Steps, sequence_items};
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
    steps_in_place(vm, iterator, Some)
}

/// Takes items of `iterator` until `visit` gives an answer, or else the next one is for its `__next__`. It finds out
/// once what sort of iterator that is. `visit` may change the source, so each step looks at that afresh.
#[inline(always)]
pub fn steps_in_place<'a, 'h, R>(
    vm: &'a Vm<'h>,
    iterator: Ref<'a, 'h>,
    mut visit: impl FnMut(Item<'a, 'h>) -> Option<R>,
) -> Option<R> {
    macro_rules! each {
        ($step:expr) => {
            loop {
                if let Some(answer) = visit($step) {
                    return Some(answer);
                }
            }
        };
    }
    macro_rules! by_its_type {
        () => {{
            let (Steps::Source(step) | Steps::Relay(step)) = steps_of(iterator)?;
            each!(Item::One(step(vm, iterator)?))
        }};
    }
    let is_a = |class| iterator.class_word().same(vm.class(class));
    if let Some(cursor) = iterator.view::<TableCursor>() {
        if let Some(set) = cursor.source().view::<Set>() {
            each!({
                let (place, _, key) =
                    set.next_entry(cursor.position.get()).filter(|_| set.len() == cursor.stamp.get())?;
                cursor.advance(place + 1);
                Item::One(key)
            })
        }
        let Some(dict) = cursor.source().view::<Dict>() else { by_its_type!() };
        let (gives_items, gives_keys) = (is_a(Builtin::DictItemIterator), is_a(Builtin::DictKeyIterator));
        if !gives_items && !gives_keys && !is_a(Builtin::DictValueIterator) {
            if !is_a(Builtin::DictReverseKeyIterator) {
                return None;
            }
            each!(Item::One(previous_key(cursor, dict)?))
        }
        each!({
            let is_intact = dict.len() == cursor.stamp.get() && cursor.remaining.get() > 0;
            let entry = dict.entry(cursor.position.get()).filter(|_| is_intact)?;
            cursor.advance(cursor.position.get() + 1);
            match gives_items {
                true => Item::Pair(entry.key, entry.value),
                false => Item::One(if gives_keys { entry.key } else { entry.value }),
            }
        })
    } else if let Some(enumerate) = iterator.view::<Enumerate>().filter(|_| is_a(Builtin::Enumerate)) {
        each!({
            let count = enumerate.count().get().as_int().filter(|&count| count < i32::MAX.into())?;
            let source = enumerate.iterator().get();
            let item = next_in_place(vm, source).or_else(|| single_step(vm, source))?;
            enumerate.count().set(vm, Ref::int(count + 1));
            Item::Pair(Ref::int(count), item)
        })
    } else if let Some(zip) = iterator.view::<Zip>().filter(|_| is_a(Builtin::Zip)) {
        let iterators = zip.iterators().view::<Tuple>().filter(|iterators| iterators.len() == 2)?;
        let [a, b] = iterators.items().chunk(0).filter(|[a, b]| !a.same(b))?;
        each!(match peek_in_place(vm, a).zip(peek_in_place(vm, b)) {
            Some((first, second)) => {
                [first.1, second.1].into_iter().for_each(|position| position.update(|position| position + 1));
                Item::Pair(first.0, second.0)
            }
            None => step_both(vm, a, b).map(|(first, second)| Item::Pair(first, second))?,
        })
    } else if let Some(numbers) = iterator.view::<RangeIterator>() {
        each!(Item::One(Ref::int(numbers.advance()?)))
    }
    let Some(cursor) = iterator.view::<Cursor>() else { by_its_type!() };
    let (source, at) = (cursor.source().get(), || cursor.position.get());
    let moving_to = |position, item| {
        cursor.position.set(position);
        Item::One(item)
    };
    if is_a(Builtin::ListIterator) || is_a(Builtin::TupleIterator) {
        each!(moving_to(at().wrapping_add(1), sequence_items(source)?.get(at())?))
    } else if is_a(Builtin::AsciiIterator) || is_a(Builtin::StrIterator) {
        let text = source.view::<Str>()?.as_bytes();
        // Only the strings of code points below 256 exist already.
        each!(match *text.get(at()..)? {
            [code @ ..0x80, ..] => moving_to(at() + 1, vm.latin1_char(code).peek(vm)),
            [high @ (0xC2 | 0xC3), low, ..] => moving_to(at() + 2, vm.latin1_char(high << 6 | low & 0x3F).peek(vm)),
            _ => return None,
        })
    } else if is_a(Builtin::BytesIterator) {
        let bytes = source.view::<Bytes>()?.bytes();
        each!(moving_to(at().wrapping_add(1), Ref::int((*bytes.get(at())?).into())))
    } else if is_a(Builtin::ListReverseIterator) {
        let list = vm.exact::<List>(source)?;
        each!(moving_to(at().wrapping_sub(1), list.items().get(at().checked_sub(1)?)?))
    } else if is_a(Builtin::Reversed) {
        let (items, text) = (vm.exact::<Tuple>(source).map(Tuple::items), vm.exact::<Str>(source));
        let letters = text.filter(|text| text.is_ascii()).map(Str::as_bytes);
        each!({
            let index = at().checked_sub(1)?;
            let letter = || Some(vm.latin1_char(*letters?.get(index)?).peek(vm));
            moving_to(index, items.map_or_else(letter, |items| items.get(index))?)
        })
    } else {
        let array = source.view::<ByteArray>()?;
        let is_typed = is_a(Builtin::Cursor) && array.code.get() != 0 && !vm.type_of(array).is_heap_type();
        if !is_typed && !is_a(Builtin::ByteArrayIterator) {
            return None;
        }
        each!(moving_to(at().wrapping_add(1), machine_value(vm, array, at())?))
    }
}

#[inline(never)]
fn previous_key<'a, 'h>(cursor: &TableCursor<'h>, dict: &'a Dict<'h>) -> Option<Ref<'a, 'h>> {
    let number = cursor.position.get().checked_sub(1).filter(|&number| number < dict.end())?;
    let entry = dict.entry(number).filter(|_| dict.len() == cursor.stamp.get() && cursor.remaining.get() > 0)?;
    cursor.advance(number);
    Some(entry.key)
}

/// A subclass may have its own `__next__`.
#[inline(always)]
fn steps_of(iterator: Ref<'_, '_>) -> Option<Steps> {
    iterator.class_word().view::<Type>().filter(|class| !class.is_heap_type())?.nearest_native().steps
}

/// As [`step_in_place`], for an iterator that gives no pairs.
#[inline(always)]
pub(super) fn single_step<'a, 'h>(vm: &'a Vm<'h>, iterator: Ref<'a, 'h>) -> Option<Ref<'a, 'h>> {
    match steps_of(iterator) {
        Some(Steps::Source(step) | Steps::Relay(step)) => step(vm, iterator),
        None => built_in_step(vm, iterator),
    }
}

/// As [`step_in_place`], for an iterator that draws on no other. So this never recurses, and moves only `iterator`.
#[inline(always)]
pub fn step_of_source<'a, 'h>(vm: &'a Vm<'h>, iterator: Ref<'a, 'h>) -> Option<Ref<'a, 'h>> {
    next_in_place(vm, iterator).or_else(|| match steps_of(iterator) {
        Some(Steps::Source(step)) => step(vm, iterator),
        Some(Steps::Relay(_)) => None,
        None => built_in_step(vm, iterator),
    })
}

#[inline(never)]
fn built_in_step<'a, 'h>(vm: &'a Vm<'h>, iterator: Ref<'a, 'h>) -> Option<Ref<'a, 'h>> {
    if iterator.is::<Zip>()
        || iterator.is::<Enumerate>()
        || iterator.class_word().same(vm.class(Builtin::DictItemIterator))
    {
        return None;
    }
    let (Item::One(item) | Item::Pair(item, _)) = step_in_place(vm, iterator)?;
    Some(item)
}

/// Takes an item of each of two iterators, or of neither. One of them must be of a sort that can show that it has one.
#[inline(never)]
fn step_both<'a, 'h>(vm: &'a Vm<'h>, a: Ref<'a, 'h>, b: Ref<'a, 'h>) -> Option<(Ref<'a, 'h>, Ref<'a, 'h>)> {
    let has_item = |iterator: Ref<'a, 'h>| match iterator.view::<RangeIterator>() {
        Some(numbers) => numbers.remaining() > 0,
        None => peek_in_place(vm, iterator).is_some(),
    };
    let step = |iterator| step_of_source(vm, iterator);
    if has_item(a) {
        let second = step(b)?;
        return Some((step(a)?, second));
    }
    has_item(b).then(|| Some((step(a)?, step(b)?)))?
}

/// Item `index` of a `bytearray` or an `array.array`, if it has an immediate.
#[inline(never)]
fn machine_value<'a, 'h>(vm: &'a Vm<'h>, array: &ByteArray<'h>, index: usize) -> Option<Ref<'a, 'h>> {
    let scalar = Scalar::native(array.code.get()).unwrap_or(Scalar::BYTE);
    scalar.read_immediate(vm, array.contents().get(index.checked_mul(scalar.size)?..)?)
}

/// How many items `iterator` will probably give, if it walks containers that exist. So it is safe to make room for them.
pub fn expected_length<'h>(vm: &Vm<'h>, iterator: Ref<'_, 'h>) -> Option<usize> {
    /// A range takes no memory, and what draws on a long one may well stop early.
    const LONG_RANGE: usize = 4096;
    let of_source = |iterator: Ref<'_, 'h>| {
        if let Some(cursor) = iterator.view::<TableCursor>() {
            return Some(cursor.remaining.get());
        }
        if let Some(numbers) = iterator.view::<RangeIterator>() {
            return Some(numbers.remaining().min(LONG_RANGE));
        }
        let cursor = iterator.view::<Cursor>()?;
        let (source, at) = (cursor.source().filled()?, cursor.position.get());
        let length = vm.quick_len(source)?;
        let is_backward = vm.is_exact(cursor, Builtin::ListReverseIterator) || vm.is_exact(cursor, Builtin::Reversed);
        Some(if is_backward { length.min(at) } else { length.saturating_sub(at) })
    };
    if let Some(zip) = iterator.view::<Zip>() {
        return zip.iterators().view::<Tuple>()?.items().iter().map(of_source).min()?;
    }
    of_source(iterator.view::<Enumerate>().map_or(iterator, |enumerate| enumerate.iterator().get()))
}

impl<'h> Iter<'h> {
    /// As [`expected_length`], and zero if that cannot tell.
    pub fn expected_length(&self, vm: &Vm<'h>) -> usize {
        match self {
            Self::Sequence(items, at) => sequence_items(items.peek(vm)).map_or(0, Fields::len).saturating_sub(*at),
            Self::Iterator(iterator) => expected_length(vm, iterator.peek(vm)).unwrap_or(0),
        }
    }
}
