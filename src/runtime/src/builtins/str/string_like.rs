//! What `str`, `bytes` and `bytearray` have in common: a run of units, stored as bytes.
//!
//! UTF-8 never matches in the middle of a code point, so searching, splitting and joining work on
//! the bytes of all three. An *index* counts units, and an *offset* counts bytes.

use std::ops::Range;

use memchr::memmem;
use rustpython_unicode::classify;
use tenure_gc::ByteItems;

use crate::builtins::buffer::{BytesLike, contents};
use crate::builtins::bytes::Bytes;
use crate::builtins::slice::Bound;
use crate::object::are_equal;
use crate::prelude::*;

const SHORT: usize = 128;
const LOW_BITS: u64 = u64::from_ne_bytes([1; 8]);

/// The bytes of a new string that are still to be written.
pub struct Room<'a>(pub &'a mut [u8]);

impl<'a> Room<'a> {
    /// The next `length` bytes, for the caller to write.
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &'a mut [u8] {
        let (taken, rest) = std::mem::take(&mut self.0).split_at_mut(length);
        self.0 = rest;
        taken
    }

    /// Most pieces are so short that calling `memcpy` would take longer than copying them.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        #[inline(always)]
        fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
            let last = from.len() - N;
            to[..N].copy_from_slice(&from[..N]);
            to[last..last + N].copy_from_slice(&from[last..last + N]);
        }
        let place = self.take(bytes.len());
        // A `match` would try the ranges one after another.
        let length = bytes.len();
        if length < 8 {
            if length >= 4 {
                copy_ends::<4>(place, bytes);
            } else if length >= 2 {
                copy_ends::<2>(place, bytes);
            } else if length == 1 {
                place[0] = bytes[0];
            }
        } else if length > 32 {
            place.copy_from_slice(bytes);
        } else if length <= 16 {
            copy_ends::<8>(place, bytes);
        } else {
            copy_ends::<16>(place, bytes);
        }
    }
}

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
        self.text.filter(|text| text.len() != self.bytes.len()).map(Str::text)
    }

    /// Whether some of its units take more than a byte.
    #[inline(always)]
    fn is_wide(self) -> bool {
        self.len() != self.bytes.len()
    }

    /// The offsets between two optional bounds; `None` if they cross.
    #[inline]
    pub fn window(self, start: Nullable<Bound>, end: Nullable<Bound>) -> Option<Range<usize>> {
        if start.0.is_none() && end.0.is_none() {
            return Some(0..self.bytes.len());
        }
        let resolve =
            |Bound(index)| if index < 0 { index.saturating_add(self.len() as i64).max(0) } else { index } as usize;
        let (start, end) = (start.0.map_or(0, resolve), end.0.map_or(usize::MAX, resolve).min(self.len()));
        (start <= end).then(|| self.offset(start)..if end == self.len() { self.bytes.len() } else { self.offset(end) })
    }

    /// The offset of the first unit in `range` that `accepts` does not, or else the end.
    #[inline(always)]
    pub fn skip(self, range: Range<usize>, accepts: impl Fn(u32) -> bool) -> usize {
        if !self.is_wide() {
            return self.bytes[range.clone()]
                .iter()
                .position(|&byte| !accepts(byte.into()))
                .map_or(range.end, |at| range.start + at);
        }
        let mut at = range.start;
        while at < range.end && accepts(self.unit_at(at)) {
            at = self.after(at);
        }
        at
    }

    /// The offset of the first unit from `at` on that `stops`, or else the end. No ASCII from `least` up may.
    #[inline(always)]
    pub fn find_rare(self, mut at: usize, least: u8, stops: impl Fn(u32) -> bool) -> usize {
        loop {
            at += ascii_run(&self.bytes[at..], least);
            if at == self.bytes.len() || stops(self.unit_at(at)) {
                return at;
            }
            at = self.after(at);
        }
    }

    #[inline(always)]
    fn unit_at(self, offset: usize) -> u32 {
        let byte = self.bytes[offset];
        if byte.is_ascii() || self.text.is_none() { byte.into() } else { wide_code(&self.bytes[offset..]).0 }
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
        offset + if self.is_wide() { self.bytes[offset].leading_ones().max(1) as usize } else { 1 }
    }

    #[inline(always)]
    pub fn is_space(self, unit: u32) -> bool {
        if (0x21..0x85).contains(&unit) {
            return false;
        }
        match unit {
            0x20 | 0x09..=0x0D => true,
            ..0x80 => unit >= 0x1C && self.text.is_some(),
            0xA1..0x1680 => false,
            _ => self.text.is_some() && char::from_u32(unit).is_some_and(classify::is_space),
        }
    }

    /// The part at these offsets, as an object of the same built-in type.
    #[inline(always)]
    pub fn piece(self, vm: &Vm<'h>, range: Range<usize>) -> Res<'h> {
        match self.text {
            _ if range.len() == self.bytes.len() && self.is_shareable(vm) => Ok(self.object.root(vm)),
            Some(text)
                if range.len() > 1 && (self.bytes.len() == text.len() || self.bytes[range.clone()].is_ascii()) =>
            {
                vm.new_ascii(&self.bytes[range]).map(Handle::erase)
            }
            Some(text) if range.len() > 4 * SHORT => {
                let units = text.char_index(range.end) - text.char_index(range.start);
                self.assemble(vm, range.len(), units, |mut room| room.put(&self.bytes[range]))
            }
            Some(text) => text.text()[range].into_obj(vm),
            None if self.object.is::<Bytes>() => vm.new_bytes(&self.bytes[range]).map(Handle::erase),
            None => vm.new_bytearray(&self.bytes[range]).map(Handle::erase),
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

    /// As [`build`](Self::build), with no copy on the way: `fill` writes `size` bytes, which must be so many `units`.
    #[inline]
    pub(crate) fn assemble(self, vm: &Vm<'h>, size: usize, units: usize, fill: impl FnOnce(Room<'_>)) -> Res<'h> {
        let fill = |room: &mut [u8]| fill(Room(room));
        if self.text.is_some() {
            return vm.fill_str(size, units, fill).map(Handle::erase);
        }
        self.binary_over(vm, vm.allocate_bytes(vm.class(Builtin::Bytes), size, 0, fill)?)
    }

    /// The new `bytes`, or if this is a `bytearray` another that takes them over.
    #[inline]
    pub(crate) fn binary_over(self, vm: &Vm<'h>, bytes: Handle<'h, Bytes<'h>>) -> Res<'h> {
        if self.object.is::<Bytes>() { Ok(bytes.erase()) } else { vm.bytearray_over(bytes).map(Handle::erase) }
    }
}

impl<'h> Vm<'h> {
    /// An instance of the built-in `class`, with `size` bytes: the `parts`, and then zeros.
    #[inline(always)]
    pub(crate) fn new_joined<T: ByteItems<'h>, const N: usize>(
        &self,
        class: Builtin,
        size: usize,
        parts: [&[u8]; N],
    ) -> Res<'h, Handle<'h, T>> {
        /// Fewer bytes take no time to clear before they are written.
        const LONG: usize = 512;
        if size >= LONG {
            return Ok(self.allocate_joined(self.class(class), size, &parts)?);
        }
        Ok(self.allocate_bytes(
            self.class(class),
            size,
            0,
            #[inline(always)]
            |room| {
                let mut room = Room(room);
                for part in parts {
                    room.put(part);
                }
            },
        )?)
    }

    /// What `measure` gives, once the heap has room for that many bytes. A finalizer may change a `bytearray` or a list
    /// while this waits, so it then measures again.
    #[inline]
    pub(crate) fn reserve_measured<T>(&mut self, measure: impl Fn(&Self) -> (usize, T)) -> Res<'h, (usize, T)> {
        const SHORT_BYTES: usize = 4096;
        let mut has_waited = false;
        loop {
            let (size, details) = measure(self);
            if size < SHORT_BYTES || has_waited || self.has_room(size) && self.system_has(size) {
                return Ok((size, details));
            }
            self.reserve_in_heap(size)?;
            has_waited = true;
        }
    }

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

/// How many bytes at the start are ASCII, and no less than `least`. It tests a word at a time.
#[inline(always)]
pub fn ascii_run(bytes: &[u8], least: u8) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, &word) in words.iter().enumerate() {
        // A borrow spoils only the bytes after the first that is too small.
        let word = u64::from_le_bytes(word);
        let others = (word | word.wrapping_sub(LOW_BITS * u64::from(least))) & LOW_BITS << 7;
        if others != 0 {
            return number * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&byte| (least..0x80).contains(byte)).count()
}

/// The code point of several bytes that `text` starts with, and how many they are.
#[inline(always)]
pub fn wide_code(text: &[u8]) -> (u32, usize) {
    let low = |byte: u8| u32::from(byte & 0x3F);
    match *text {
        [a @ 0..0xE0, b, ..] => (low(a) << 6 | low(b), 2),
        [a @ 0..0xF0, b, c, ..] => (low(a & 0xF) << 12 | low(b) << 6 | low(c), 3),
        [a, b, c, d, ..] => (low(a & 7) << 18 | low(b) << 12 | low(c) << 6 | low(d), 4),
        _ => panic!("the text has whole code points"),
    }
}

/// The offset of each code point of the UTF-8 `text` that takes several bytes. It tests 64 bytes at a time.
#[inline(always)]
pub fn wide_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    #[inline(always)]
    fn lead_bits(block: &[u8]) -> u64 {
        let (words, rest) = block.as_chunks();
        let last = rest.iter().rfold(0, |later, &byte| later << 1 | u64::from(byte >= 0xC0));
        words.iter().rfold(last, |later, &word| {
            let word = u64::from_le_bytes(word);
            // The product gathers the top bit of each byte in its own top byte.
            later << 8 | (word & word << 1 & LOW_BITS << 7).wrapping_mul(0x0002_0408_1020_4081) >> 56
        })
    }
    let (mut end, mut leads) = (0, 0_u64);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while leads == 0 {
                let rest = text.get(end..)?;
                (end, leads) =
                    (end + 64, rest.first_chunk::<64>().map_or_else(|| lead_bits(rest), |block| lead_bits(block)));
            }
            let at = end - 64 + leads.trailing_zeros() as usize;
            leads &= leads - 1;
            Some(at)
        },
    )
}

/// It tests the first bytes a word at a time, since most searches end before `memchr` has got going.
#[inline(always)]
pub fn find_byte(haystack: &[u8], byte: u8) -> Option<usize> {
    let within = |chunk: &[u8; 8]| {
        let differences = u64::from_le_bytes(*chunk) ^ (LOW_BITS * u64::from(byte));
        let zeros = differences.wrapping_sub(LOW_BITS) & !differences & LOW_BITS << 7;
        (zeros != 0).then(|| zeros.trailing_zeros() as usize / 8)
    };
    let Some((first, rest)) = haystack.split_first_chunk() else {
        return haystack.iter().position(|&other| other == byte);
    };
    within(first).or_else(|| match rest.len() {
        ..=8 => Some(rest.len() + within(haystack.last_chunk()?)?),
        _ => Some(8 + memchr::memchr(byte, rest)?),
    })
}

#[inline(always)]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    if let [byte] = *needle { find_byte(haystack, byte) } else { find_several(haystack, needle) }
}

/// Whether `needle` is like the UTF-8 of one code point that is not ASCII.
#[inline(always)]
fn is_wide_letter(needle: &[u8]) -> bool {
    matches!(needle, [0xC2..0xE0, 0x80..0xC0] | [0xE0..0xF0, _, 0x80..0xC0] | [0xF0..0xF5, _, _, 0x80..0xC0])
}

fn find_several(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    if is_wide_letter(needle) {
        // The last byte is the one that most letters of a script differ in.
        let mut end = needle.len() - 1;
        loop {
            end += find_byte(haystack.get(end..)?, needle[needle.len() - 1])? + 1;
            if are_equal(&haystack[end - needle.len()..end], needle) {
                return Some(end - needle.len());
            }
        }
    }
    // A short search is over before a clever one has been set up.
    let Some(&first) = needle.first().filter(|_| haystack.len() <= SHORT) else {
        return memmem::find(haystack, needle);
    };
    let (starts, mut at) = (&haystack[..=haystack.len().checked_sub(needle.len())?], 0);
    loop {
        at += find_byte(&starts[at..], first)?;
        if are_equal(&haystack[at..at + needle.len()], needle) {
            return Some(at);
        }
        at += 1;
    }
}

#[inline]
pub fn rfind(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [byte] => memchr::memrchr(byte, haystack),
        [first, ..] if haystack.len() <= SHORT => {
            let starts = &haystack[..=haystack.len().checked_sub(needle.len())?];
            memchr::memrchr_iter(first, starts).find(|&at| haystack[at..].starts_with(needle))
        }
        _ => memmem::rfind(haystack, needle),
    }
}

/// The offsets of the occurrences of `needle`, which is not empty, that do not overlap.
#[inline]
pub fn occurrences<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> {
    // A finder is large, and would make every search slow to set up if it were not boxed.
    let is_long = needle.len() > 1 && haystack.len() > SHORT;
    let (finder, mut from) = (is_long.then(|| Box::new(memmem::Finder::new(needle))), 0);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let rest = &haystack[from..];
            let at = from + finder.as_ref().map_or_else(|| find(rest, needle), |finder| finder.find(rest))?;
            from = at + needle.len();
            Some(at)
        },
    )
}
