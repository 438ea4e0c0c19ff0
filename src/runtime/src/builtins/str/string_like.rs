//! What `str`, `bytes` and `bytearray` have in common: a run of units, stored as bytes.
//!
//! UTF-8 never matches in the middle of a code point, so searching, splitting and joining work on
//! the bytes of all three. An *index* counts units, and an *offset* counts bytes.

use std::ops::Range;

use memchr::memmem;
use rustpython_unicode::classify;

use crate::builtins::buffer::{BytesLike, contents};
use crate::builtins::bytes::Bytes;
use crate::builtins::slice::Bound;
use crate::prelude::*;

const SHORT: usize = 64;

/// A view of a `str`, or of anything with [`contents`].
#[derive(Clone, Copy)]
pub struct StringLike<'a, 'h> {
    pub object: Ref<'a, 'h>,
    pub text: Option<&'a Str<'h>>,
    pub bytes: &'a [u8],
}

impl<'a, 'h> StringLike<'a, 'h> {
    #[inline(always)]
    pub fn of(vm: &'a Vm<'h>, object: &Obj<'h>) -> Self {
        Self::new(object.peek(vm))
    }

    #[inline(always)]
    pub fn new(object: Ref<'a, 'h>) -> Self {
        let text = object.view::<Str>();
        Self { object, text, bytes: text.map_or_else(|| contents(object).unwrap_or_default(), Str::as_bytes) }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.text.map_or(self.bytes.len(), Str::len)
    }

    pub fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn offset(self, index: usize) -> usize {
        self.text.map_or(index, |text| text.byte_offset(index))
    }

    #[inline]
    pub fn index(self, offset: usize) -> usize {
        self.text.map_or(offset, |text| text.char_index(offset))
    }

    /// The text, if some of its units take more than a byte.
    #[inline]
    pub fn wide(self) -> Option<&'a Wtf8> {
        self.text.filter(|text| !text.is_ascii()).map(Str::text)
    }

    /// The offsets between two optional bounds; `None` if they cross.
    #[inline]
    pub fn window(self, start: Nullable<Bound>, end: Nullable<Bound>) -> Option<Range<usize>> {
        let resolve =
            |Bound(index)| if index < 0 { index.saturating_add(self.len() as i64).max(0) } else { index } as usize;
        let (start, end) = (start.0.map_or(0, resolve), end.0.map_or(usize::MAX, resolve).min(self.len()));
        (start <= end).then(|| self.offset(start)..if end == self.len() { self.bytes.len() } else { self.offset(end) })
    }

    /// The offset of the first unit in `range` that `accepts` does not, or else the end.
    #[inline]
    pub fn skip(self, range: Range<usize>, accepts: impl Fn(u32) -> bool) -> usize {
        let found = match self.wide() {
            Some(text) => {
                text[range.clone()].code_point_indices().find(|(_, point)| !accepts(point.to_u32())).map(|(at, _)| at)
            }
            None => self.bytes[range.clone()].iter().position(|&byte| !accepts(byte.into())),
        };
        found.map_or(range.end, |at| range.start + at)
    }

    /// The offset after the last unit in `range` that `accepts` does not, or else the start.
    #[inline]
    pub fn skip_back(self, range: Range<usize>, accepts: impl Fn(u32) -> bool) -> usize {
        let skipped = match self.wide() {
            Some(text) => text[range.clone()]
                .code_points()
                .rev()
                .take_while(|point| accepts(point.to_u32()))
                .map(|point| point.len_wtf8())
                .sum(),
            None => self.bytes[range.clone()].iter().rev().take_while(|&&byte| accepts(byte.into())).count(),
        };
        range.end - skipped
    }

    /// The offset of the unit after the one at `offset`.
    #[inline]
    pub fn after(self, offset: usize) -> usize {
        offset + self.wide().map_or(1, |_| self.bytes[offset].leading_ones().max(1) as usize)
    }

    #[inline]
    pub fn is_space(self, unit: u32) -> bool {
        match unit {
            0x09..=0x0D | 0x20 => true,
            0x1C..=0x1F => self.text.is_some(),
            ..0x80 => false,
            _ => self.text.is_some() && char::from_u32(unit).is_some_and(classify::is_space),
        }
    }

    /// The part at these offsets, as an object of the same built-in type.
    #[inline]
    pub fn piece(self, vm: &Vm<'h>, range: Range<usize>) -> Res<'h> {
        match self.text {
            _ if range.len() == self.bytes.len() && self.is_shareable(vm) => Ok(self.object.root(vm)),
            Some(text) if range.len() > 1 && self.bytes.len() == text.len() => {
                vm.new_ascii(&self.bytes[range]).map(Handle::erase)
            }
            Some(text) => text.text()[range].into_obj(vm),
            None => self.build(vm, &self.bytes[range]),
        }
    }

    pub fn whole(self, vm: &Vm<'h>) -> Res<'h> {
        self.piece(vm, 0..self.bytes.len())
    }

    #[inline]
    pub fn is_shareable(self, vm: &Vm<'h>) -> bool {
        vm.exact::<Str>(self.object).is_some() || vm.exact::<Bytes>(self.object).is_some()
    }

    /// An object of the same built-in type, from whole units.
    #[inline]
    pub fn build(self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        match self.text {
            Some(_) if bytes.len() > 1 && bytes.is_ascii() => vm.new_ascii(bytes).map(Handle::erase),
            Some(_) => Wtf8::from_bytes(bytes).expect("the bytes are whole code points").into_obj(vm),
            None if self.object.is::<Bytes>() => vm.new_bytes(bytes).map(Handle::erase),
            None => vm.new_bytearray(bytes).map(Handle::erase),
        }
    }
}

impl<'h> Vm<'h> {
    /// Reserves room for `text`, a `str` or bytes, with escapes for all but its printable ASCII.
    #[inline]
    pub fn reserve_escaped(&mut self, text: &Obj<'h>) -> Res<'h, ()> {
        const SHORT_BYTES: usize = 4096;
        let width = |byte: &u8| match byte {
            b'\\' | b'\'' | b'"' => 2,
            b' '..=b'~' => 1,
            0x80.. => 4,
            _ => "\\u0000".len(),
        };
        match StringLike::of(self, text).bytes {
            bytes if bytes.len() < SHORT_BYTES => Ok(()),
            bytes => self.reserve(bytes.iter().map(width).sum()),
        }
    }
}

/// An argument of a method of `this`: a `str` for a `str`, and otherwise anything bytes-like.
/// `complaint` starts the error for the former.
#[inline]
pub fn operand<'a, 'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h>,
    arg: &'a Obj<'h>,
    complaint: &str,
) -> Res<'h, BytesLike<'a, 'h>> {
    match (this.is::<Str>(), arg.is::<Str>()) {
        (true, true) => Ok(BytesLike::Direct(arg)),
        (true, false) => Err(vm.type_error(format!("{complaint}, not {}", vm.type_name(arg)))),
        _ => vm.bytes_like(arg),
    }
}

#[inline]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [byte] if haystack.len() < 16 => haystack.iter().position(|&other| other == byte),
        [byte] => memchr::memchr(byte, haystack),
        // A short search is over before a clever one has been set up.
        [first, ..] if haystack.len() <= SHORT => {
            haystack.windows(needle.len()).position(|window| window[0] == first && window == needle)
        }
        _ => memmem::find(haystack, needle),
    }
}

#[inline]
pub fn rfind(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [byte] => memchr::memrchr(byte, haystack),
        _ => memmem::rfind(haystack, needle),
    }
}

/// The offsets of the occurrences of `needle`, which is not empty, that do not overlap.
#[inline]
pub fn occurrences<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> {
    let (finder, mut from) = ((needle.len() > 1 && haystack.len() > SHORT).then(|| memmem::Finder::new(needle)), 0);
    std::iter::from_fn(move || {
        let rest = &haystack[from..];
        let at = from + finder.as_ref().map_or_else(|| find(rest, needle), |finder| finder.find(rest))?;
        from = at + needle.len();
        Some(at)
    })
}
