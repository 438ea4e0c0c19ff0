//! `str`, `bytes` and `bytearray` as sequences, and their iterators.

use super::string_like::{StringLike, wide_starts};
use crate::builtins::buffer::contents;
use crate::builtins::bytes::Bytes;
use crate::builtins::format::percent;
use crate::builtins::int::slots::comparison_slots;
use crate::builtins::slice::{Bounds, Subscript, position};
use crate::object::{Cursor, SHORT, fill_with_copies};
use crate::prelude::*;

pub const STR_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("str_iterator").defs(&[&ITERATOR_METHODS]);
pub const ASCII_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("str_ascii_iterator").defs(&[&ITERATOR_METHODS]);
pub const BYTES_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("bytes_iterator").defs(&[&ITERATOR_METHODS]);
pub const BYTEARRAY_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("bytearray_iterator").defs(&[&ITERATOR_METHODS]);

comparison_slots!(COMPARISONS, compare);

#[inline]
fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Option<bool>> {
    let is_comparable = match () {
        () if this.is::<Str>() => other.is::<Str>(),
        () if this.is::<Bytes>() => other.is::<Bytes>(),
        () => contents(other.peek(vm)).is_some(),
    };
    Ok(is_comparable.then(|| match (op, StringLike::of(vm, this).bytes, StringLike::of(vm, other).bytes) {
        (Comparison::Eq | Comparison::Ne, a, b) => (this.same(other) || a == b) == (op == Comparison::Eq),
        (_, a, b) => op.holds(a.cmp(b)),
    }))
}

#[cold]
pub fn bad_index<'h>(vm: &Vm<'h>, this: &Obj<'h>, key: Option<&Obj<'h>>) -> Raised<'h> {
    let (is_text, is_bytes) = (this.is::<Str>(), this.is::<Bytes>());
    let Some(actual) = key.map(|key| vm.type_name(key)) else {
        let kind = if is_text {
            "string "
        } else if is_bytes {
            ""
        } else {
            "bytearray "
        };
        return vm.error(Builtin::IndexError, format!("{kind}index out of range"));
    };
    vm.type_error(if is_text {
        format!("string indices must be integers, not '{actual}'")
    } else {
        format!("{} indices must be integers or slices, not {actual}", if is_bytes { "byte" } else { "bytearray" })
    })
}

/// Copies `bytes` from the last to the first, a word at a time.
fn reverse_bytes(bytes: &[u8], reversed: &mut [u8]) {
    let ((first, words), (places, last)) = (bytes.as_rchunks(), reversed.as_chunks_mut());
    places.iter_mut().zip(words.iter().rev()).for_each(|(to, &word)| *to = u64::from_le_bytes(word).to_be_bytes());
    last.iter_mut().zip(first.iter().rev()).for_each(|(to, &byte)| *to = byte);
}

fn reverse_code_points(text: &[u8], reversed: &mut [u8]) {
    reverse_bytes(text, reversed);
    // The bytes of each longer code point are now the wrong way round.
    for at in wide_starts(text) {
        let end = text.len() - at;
        match text[at..] {
            [a @ 0xC0..0xE0, b, ..] => reversed[end - 2..end].copy_from_slice(&[a, b]),
            [a @ 0xE0..0xF0, b, c, ..] => reversed[end - 3..end].copy_from_slice(&[a, b, c]),
            [a @ 0xF0..=0xFF, b, c, d, ..] => reversed[end - 4..end].copy_from_slice(&[a, b, c, d]),
            _ => {}
        }
    }
}

/// Whether `value` is a `str`, `bytes` or `bytearray`, and of no subclass.
#[inline(always)]
pub(crate) fn is_plain_string<'h>(vm: &Vm<'h>, value: Ref<'_, 'h>) -> bool {
    [Builtin::Str, Builtin::Bytes, Builtin::ByteArray].into_iter().any(|class| value.class_word().same(vm.class(class)))
}

#[inline(never)]
pub(crate) fn slice<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, bounds: Bounds) -> Res<'h> {
    let string = StringLike::of(vm, this);
    match bounds.fit(string.len()).range() {
        Some(range) if range.len() < SHORT && string.len() == string.bytes.len() => string.piece(vm, range),
        _ => long_or_wide_slice(vm, this, bounds),
    }
}

#[inline(never)]
fn long_or_wide_slice<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, bounds: Bounds) -> Res<'h> {
    vm.reserve(bounds.fit(StringLike::of(vm, this).len()).count)?;
    let string = StringLike::of(vm, this);
    let stride = bounds.fit(string.len());
    match (stride.range(), string.text.filter(|text| !text.is_ascii())) {
        (Some(range), Some(text)) if (2..text.len()).contains(&range.len()) => {
            let part = text.slice(range.clone()).as_bytes();
            string.assemble(vm, part.len(), range.len(), |mut room| room.put(part))
        }
        (Some(range), _) => string.piece(vm, string.offset(range.start)..string.offset(range.end)),
        (_, Some(text)) if stride.step == -1 && stride.count > 0 => {
            let part = text.slice(stride.start + 1 - stride.count..stride.start + 1).as_bytes();
            string.assemble(vm, part.len(), stride.count, |room| reverse_code_points(part, room.0))
        }
        (_, Some(text)) => stride.positions().filter_map(|index| text.char_at(index)).collect::<Wtf8Buf>().into_obj(vm),
        _ => string.assemble(vm, stride.count, stride.count, |room| match stride.step {
            -1 if stride.count > 0 => {
                room.0.copy_from_slice(&string.bytes[stride.start + 1 - stride.count..=stride.start]);
                room.0.reverse();
            }
            _ => room.0.iter_mut().zip(stride.positions()).for_each(|(to, index)| *to = string.bytes[index]),
        }),
    }
}

fn repeated_size<'h>(vm: &Vm<'h>, this: &Obj<'h>, count: i64) -> Res<'h, usize> {
    let size = (StringLike::of(vm, this).bytes.len() as i64).checked_mul(count.max(0));
    let size = size.ok_or_else(|| match () {
        () if this.is::<Str>() => vm.error(Builtin::OverflowError, "repeated string is too long"),
        () if this.is::<Bytes>() => vm.error(Builtin::OverflowError, "repeated bytes are too long"),
        () => tenure_gc::OutOfMemory.into(),
    })?;
    Ok(size as usize)
}

/// The bytes of `count` copies of `this`.
pub fn repeated<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, count: i64) -> Res<'h, Vec<u8>> {
    let size = repeated_size(vm, this, count)?;
    vm.reserve(size)?;
    Ok(if size == 0 { Vec::new() } else { StringLike::of(vm, this).bytes.repeat(count as usize) })
}

pub struct Sequence;

#[natives(METHODS)]
impl<'h> Sequence {
    #[slot]
    fn __len__(vm: &Vm<'h>, this: &Obj<'h>) -> i64 {
        StringLike::of(vm, this).len() as i64
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h> {
        let bounds = match Subscript::read(vm, key)?.ok_or_else(|| bad_index(vm, this, Some(key)))? {
            Subscript::Slice(bounds) => bounds,
            Subscript::Index(index) => {
                let string = StringLike::of(vm, this);
                let index = position(index, string.len()).ok_or_else(|| bad_index(vm, this, None))?;
                return match string.text.and_then(|text| text.char_at(index)) {
                    Some(point) => vm.new_char(point).map(Handle::erase),
                    None => string.bytes[index].into_obj(vm),
                };
            }
        };
        slice(vm, this, bounds)
    }

    #[slot(Repeat)]
    fn __mul__(vm: &mut Vm<'h>, this: &Obj<'h>, count: i64) -> Res<'h> {
        if count == 1 {
            return StringLike::of(vm, this).whole(vm);
        }
        let size = repeated_size(vm, this, count)?;
        if size == 0 || !(this.is::<Str>() || this.is::<Bytes>()) {
            let bytes = repeated(vm, this, count)?;
            return StringLike::of(vm, this).build(vm, &bytes);
        }
        // The result is written in place: a copy on the way would double the peak.
        vm.reserve_in_heap(size)?;
        let string = StringLike::of(vm, this);
        string.assemble(vm, size, string.len() * count as usize, |room| fill_with_copies(room.0, string.bytes))
    }

    #[slot]
    fn __mod__(vm: &mut Vm<'h>, this: &Obj<'h>, values: &Obj<'h>) -> Res<'h> {
        percent::interpolate(vm, this, values)
    }

    #[slot]
    fn __rmod__(vm: &mut Vm<'h>, this: &Obj<'h>, template: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        let is_alike = vm.is_a(template, vm.type_of(this).nearest_native());
        is_alike.then(|| percent::interpolate(vm, template, this)).transpose().map(Answer)
    }

    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        let class = match this.view::<Str>(vm).map(Str::is_ascii) {
            Some(true) => Builtin::AsciiIterator,
            Some(false) => Builtin::StrIterator,
            None if this.is::<Bytes>() => Builtin::BytesIterator,
            None => Builtin::ByteArrayIterator,
        };
        vm.new_cursor(class, this)
    }
}

/// The cursor's position is an offset.
struct StringIterator;

#[natives(ITERATOR_METHODS)]
impl<'h> StringIterator {
    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Cursor<'h>) -> Res<'h, Option<Handle<'h>>> {
        let (string, at) = (StringLike::new(this.source().get()), this.position.get());
        let Some(&byte) = string.bytes.get(at) else {
            this.source().clear(vm);
            return Ok(None);
        };
        this.position.set(string.after(at));
        match string.text {
            None => byte.into_obj(vm),
            Some(_) if byte.is_ascii() => vm.latin1_char(byte).into_obj(vm),
            Some(text) => text.text()[at..].code_points().next().map(|point| vm.new_char(point)).into_obj(vm),
        }
        .map(Some)
    }

    fn __length_hint__(_vm: &Vm<'h>, this: &Cursor<'h>) -> usize {
        let string = StringLike::new(this.source().get());
        string.len().saturating_sub(string.index(this.position.get()))
    }

    fn __reduce__(vm: &Vm<'h>, this: &Cursor<'h>) -> Res<'h> {
        let iter = vm.builtins.get(vm).get_name(vm.name("iter").get(vm));
        match this.source().filled() {
            Some(source) => (iter, (source,), StringLike::new(source).index(this.position.get())).into_obj(vm),
            None => (iter, (vm.empty_tuple,)).into_obj(vm),
        }
    }

    fn __setstate__(_vm: &Vm<'h>, this: &Cursor<'h>, index: i64) {
        let string = StringLike::new(this.source().get());
        this.position.set(string.offset((index.max(0) as usize).min(string.len())));
    }
}
