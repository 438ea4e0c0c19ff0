//! The storage of strings: UTF-8 in which surrogates may appear, with an index for long ones.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use tenure_gc::{Heap, OutOfMemory};

use super::hash::hash_bytes;
use super::text_buffer::TextBuffer;
use crate::builtins::str::string_like::Room;
use crate::prelude::*;

/// A string that is not ASCII is followed by the byte offset of every so many code points, which
/// makes indexing take constant time.
pub(super) const STRIDE: usize = 32;

layout! {
    /// A `str`, of less than 4 GiB. One that is a prefix of a [`TextBuffer`] has no bytes of its own,
    /// but two added fields: the buffer, and its length in bytes.
    pub struct Str<'h> {
        kind: Builtin::Str as u8,
        items: bytes,
        plain: {
            /// Zero until it is needed.
            hash: Cell<u32>,
            chars: Cell<u32>,
        },
    }
}

/// Rust's own strings, and those that may hold surrogates.
pub trait Text {
    fn as_text(&self) -> &Wtf8;
}

macro_rules! texts {
    ($($type:ty, |$this:ident| $text:expr;)*) => {$(
        impl Text for $type {
            #[inline(always)]
            fn as_text(&self) -> &Wtf8 {
                let $this = self;
                $text
            }
        }
    )*};
}

texts! {
    str, |text| Wtf8::new(text);
    String, |text| Wtf8::new(text.as_str());
    Wtf8, |text| text;
    Wtf8Buf, |text| text;
}

impl<T: Text + ?Sized> Text for &T {
    #[inline(always)]
    fn as_text(&self) -> &Wtf8 {
        (**self).as_text()
    }
}

#[inline(always)]
fn stride_offset(starts: &[[u8; 4]], stride: usize) -> usize {
    stride.checked_sub(1).map_or(0, |entry| u32::from_ne_bytes(starts[entry]) as usize)
}

fn is_boundary(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

const LOW_BITS: u64 = u64::from_ne_bytes([1; 8]);

/// A one in each byte that starts a code point.
#[inline(always)]
fn start_bits(chunk: [u8; 8]) -> u64 {
    let word = u64::from_le_bytes(chunk);
    (!word >> 7 | word >> 6) & LOW_BITS
}

/// The offset of the code point that is `count` after the one at `at`, or else the end. It counts eight bytes at a time.
#[inline]
fn advance(text: &[u8], mut at: usize, mut count: usize) -> usize {
    while let Some(&chunk) = text[at..].first_chunk() {
        // Each byte of this has the number of code points that start up to there.
        let starts = start_bits(chunk).wrapping_mul(LOW_BITS);
        let Some(rest) = count.checked_sub((starts >> 56) as usize) else {
            let exceeds_count = (starts + (0x7F - count as u64) * LOW_BITS) & LOW_BITS << 7;
            return at + exceeds_count.trailing_zeros() as usize / 8;
        };
        (at, count) = (at + 8, rest);
    }
    (at..text.len()).filter(|&at| is_boundary(text[at])).nth(count).unwrap_or(text.len())
}

/// Most keys and names are so short that calling `memcmp` would take longer than comparing them.
#[inline]
pub(crate) fn are_equal(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8]) -> [Option<&[u8; N]>; 2] {
        [bytes.first_chunk(), bytes.last_chunk()]
    }
    match a.len() {
        length if length != b.len() => false,
        0..2 => a.first() == b.first(),
        2..4 => ends::<2>(a) == ends(b),
        4..8 => ends::<4>(a) == ends(b),
        8..=16 => ends::<8>(a) == ends(b),
        _ => a == b,
    }
}

/// Fails unless a string of so many bytes, with its index, takes less than 4 GiB.
#[inline]
fn check_length(bytes: usize) -> Result<(), OutOfMemory> {
    if bytes.saturating_add(bytes / 8) < u32::MAX as usize { Ok(()) } else { Err(OutOfMemory) }
}

/// The code points in `text`, and the bytes that a string of it takes.
#[inline]
fn measure(text: &[u8]) -> Result<(usize, usize), OutOfMemory> {
    check_length(text.len())?;
    if text.is_ascii() {
        return Ok((text.len(), text.len()));
    }
    // Sums that fit in a byte can be taken sixteen at once.
    let count = |stretch: &[u8]| stretch.iter().fold(0_u8, |count, &byte| count + u8::from(is_boundary(byte)));
    let chars = text.chunks(192).map(|stretch| usize::from(count(stretch))).sum::<usize>();
    Ok((chars, text.len() + chars / STRIDE * 4))
}

#[inline]
fn write(text: &[u8], storage: &mut [u8]) {
    let (copy, index) = storage.split_at_mut(text.len());
    Room(copy).put(text);
    if !index.is_empty() {
        write_index(text, index);
    }
}

/// A block of [`STRIDE`] bytes has the start of at most one stride. Each block is searched with no branch and no regard to
/// what was found in the last, so the processor works on several at once.
fn write_index(text: &[u8], index: &mut [u8]) {
    let (entries, (blocks, _)) = (index.as_chunks_mut::<4>().0, text.as_chunks::<STRIDE>());
    // How many entries are done, and how many code points come before the next is due.
    let (mut done, mut due) = (0, STRIDE as u64);
    for (number, block) in blocks.iter().enumerate() {
        let Some(entry) = entries.get_mut(done) else { return };
        let (mut count, mut beyond) = (0, 0);
        for &chunk in block.as_chunks().0 {
            // Each byte of this has the number of code points that start in the block up to there.
            let starts = (start_bits(chunk) + count).wrapping_mul(LOW_BITS);
            beyond += (starts + (0x7F - due) * LOW_BITS) >> 7 & LOW_BITS;
            count = starts >> 56;
        }
        // If the stride starts in a later block, that writes the entry again.
        let start = (number + 1) * STRIDE - (beyond.wrapping_mul(LOW_BITS) >> 56) as usize;
        *entry = (start as u32).to_ne_bytes();
        done += usize::from(count > due);
        due = if count > due { due + STRIDE as u64 } else { due } - count;
    }
    if let Some(entry) = entries.get_mut(done) {
        *entry = (advance(text, blocks.len() * STRIDE, due as usize) as u32).to_ne_bytes();
    }
}

/// Fills `storage`, whose length is a multiple of that of `piece`, with copies of it.
pub fn fill_with_copies(storage: &mut [u8], piece: &[u8]) {
    if let [byte] = *piece {
        return storage.fill(byte);
    }
    let mut filled = piece.len().min(storage.len());
    storage[..filled].copy_from_slice(&piece[..filled]);
    while filled < storage.len() {
        let count = filled.min(storage.len() - filled);
        storage.copy_within(..count, filled);
        filled += count;
    }
}

impl<'h> Str<'h> {
    pub(super) fn immortal(heap: &Heap<'h>, class: &Obj<'h, Type<'h>>, text: &Wtf8) -> Result<Name<'h>, OutOfMemory> {
        let (chars, size) = measure(text.as_bytes())?;
        let name = heap.allocate_immortal_bytes::<Self>(class, size, |storage| write(text.as_bytes(), storage))?;
        name.get(heap).chars.set(chars as u32);
        Ok(name)
    }

    /// Starts a new string, whose maker writes the bytes.
    #[inline(always)]
    pub fn count_characters(&self, count: u32) {
        self.hash.set(0);
        self.chars.set(count);
    }

    /// The length in code points.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.chars.get() as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.as_bytes().len() == self.len()
    }

    #[inline]
    pub(super) fn shared(&self) -> Option<(&TextBuffer<'h>, usize)> {
        if !self.bytes().is_empty() || self.is_empty() {
            return None;
        }
        let fields = self.as_any().fields()?;
        Some((fields.get(0)?.view()?, fields.get(1)?.as_int()? as usize))
    }

    /// The encoded text.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        if self.bytes().len() == self.len() { self.bytes() } else { self.indexed_bytes() }
    }

    #[inline(never)]
    fn indexed_bytes(&self) -> &[u8] {
        match self.bytes() {
            [] => self.shared_bytes(),
            own => &own[..own.len() - self.len() / STRIDE * 4],
        }
    }

    #[inline(never)]
    fn shared_bytes(&self) -> &[u8] {
        self.shared().map_or(&[], |(buffer, length)| buffer.text(length))
    }

    /// For a string that is not ASCII, or is a prefix of a buffer.
    #[inline(always)]
    pub(super) fn text_and_index(&self) -> (&[u8], &[[u8; 4]]) {
        let (text, index) = match self.shared() {
            Some((buffer, length)) if length == self.len() => (buffer.text(length), &[][..]),
            Some((buffer, length)) => (buffer.text(length), buffer.index(self.len())),
            None => self.bytes().split_at(self.bytes().len() - self.len() / STRIDE * 4),
        };
        (text, index.as_chunks().0)
    }

    /// The text, and where code point `index` starts in it.
    #[inline(always)]
    fn locate(&self, index: usize) -> (&[u8], usize) {
        if self.bytes().len() == self.len() {
            return (self.bytes(), index);
        }
        let ((text, starts), stride) = (self.text_and_index(), index / STRIDE);
        if text.len() == self.len() {
            return (text, index);
        }
        let start = stride_offset(starts, stride);
        let is_ascii = starts.get(stride).is_some_and(|&end| u32::from_ne_bytes(end) as usize == start + STRIDE);
        (text, if is_ascii { start + index % STRIDE } else { advance(text, start, index % STRIDE) })
    }

    #[inline(always)]
    #[expect(unsafe_code, reason = "validating on every access would make each string operation linear")]
    pub fn text(&self) -> &Wtf8 {
        // SAFETY: the bytes were copied from a `Wtf8`, and strings are never written to.
        unsafe { Wtf8::from_bytes_unchecked(self.as_bytes()) }
    }

    /// The text, unless it has a surrogate.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        simdutf8::basic::from_utf8(self.as_bytes()).ok()
    }

    #[inline(always)]
    pub fn hash(&self) -> u32 {
        if self.hash.get() == 0 { self.compute_hash() } else { self.hash.get() }
    }

    /// The hash, if it has been asked for before.
    #[inline(always)]
    pub fn known_hash(&self) -> Option<u32> {
        Some(self.hash.get()).filter(|&hash| hash != 0)
    }

    #[inline(never)]
    fn compute_hash(&self) -> u32 {
        self.hash.set(hash_bytes(self.as_bytes()));
        self.hash.get()
    }

    #[inline(always)]
    pub fn has_text_of(&self, other: &Self) -> bool {
        self.same(other) || self.len() == other.len() && are_equal(self.as_bytes(), other.as_bytes())
    }

    /// Where code point `index`, at most the length, starts among the bytes.
    #[inline]
    pub fn byte_offset(&self, index: usize) -> usize {
        self.locate(index).1
    }

    /// The inverse of [`byte_offset`](Self::byte_offset).
    pub fn char_index(&self, offset: usize) -> usize {
        if self.is_ascii() {
            return offset;
        }
        let (text, starts) = self.text_and_index();
        let stride = starts.partition_point(|&start| u32::from_ne_bytes(start) as usize <= offset);
        stride * STRIDE + text[stride_offset(starts, stride)..offset].iter().filter(|&&byte| is_boundary(byte)).count()
    }

    /// The code points in `range`.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> &Wtf8 {
        let text = self.text();
        let start = if range.start == 0 { 0 } else { self.byte_offset(range.start) };
        let end = match range.len() {
            _ if range.end == self.len() => text.len(),
            count @ ..STRIDE if text.len() != self.len() => advance(text.as_bytes(), start, count),
            _ => self.byte_offset(range.end),
        };
        &text[start..end]
    }

    #[inline]
    pub fn char_at(&self, index: usize) -> Option<CodePoint> {
        match (index < self.len()).then(|| self.locate(index))? {
            (text, at) if text[at].is_ascii() => Some(char::from(text[at]).into()),
            (_, at) => self.text()[at..].code_points().next(),
        }
    }
}

/// Shows a surrogate as U+FFFD.
impl fmt::Display for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => f.pad(text),
            None => self.text().to_string_lossy().fmt(f),
        }
    }
}

impl<'h> Vm<'h> {
    #[inline]
    pub fn new_str(&self, text: impl Text) -> Res<'h, Handle<'h, Str<'h>>> {
        self.copy_str(text.as_text())
    }

    fn copy_str(&self, text: &Wtf8) -> Res<'h, Handle<'h, Str<'h>>> {
        let (chars, size) = match *text.as_bytes() {
            [] => return Ok(self.names.empty.own(self)),
            [byte] => return self.new_char(char::from(byte).into()),
            _ => measure(text.as_bytes())?,
        };
        if chars == size {
            return self.new_ascii(text.as_bytes());
        }
        let string =
            self.allocate_bytes::<Str>(self.class(Builtin::Str), size, 0, |storage| write(text.as_bytes(), storage))?;
        string.get(self).chars.set(chars as u32);
        Ok(string)
    }

    /// The string of `bytes`, if they are UTF-8. Short ASCII is checked much sooner than by `str::from_utf8`.
    #[inline]
    pub fn str_from_utf8(&self, bytes: &[u8]) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
        if bytes.len() >= 2 && bytes.is_ascii() {
            return Some(self.new_ascii(bytes));
        }
        simdutf8::basic::from_utf8(bytes).ok().map(|text| self.new_str(text))
    }

    /// A string of at least two `bytes`, which the caller has seen to be ASCII.
    #[inline(always)]
    pub(crate) fn new_ascii(&self, bytes: &[u8]) -> Res<'h, Handle<'h, Str<'h>>> {
        let length = u32::try_from(bytes.len()).map_err(|_| OutOfMemory)?;
        let string = self.new_joined::<Str, _>(Builtin::Str, bytes.len(), [bytes])?;
        string.get(self).chars.set(length);
        Ok(string)
    }

    /// A string of `length` bytes, which `fill` must make `chars` whole code points.
    #[inline]
    pub(crate) fn fill_str(
        &self,
        length: usize,
        chars: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Res<'h, Handle<'h, Str<'h>>> {
        check_length(length)?;
        let size = if chars == length { length } else { length + chars / STRIDE * 4 };
        let string = self.allocate_bytes::<Str>(self.class(Builtin::Str), size, 0, |storage| {
            let (text, index) = storage.split_at_mut(length);
            fill(text);
            if !index.is_empty() {
                write_index(text, index);
            }
        })?;
        string.get(self).chars.set(chars as u32);
        // The shortest strings are shared.
        if length < 2 { self.copy_str(string.get(self).text()) } else { Ok(string) }
    }

    /// The digits of `n`.
    #[inline(never)]
    pub fn int_to_str(&self, n: i64) -> Res<'h, Handle<'h, Str<'h>>> {
        match itoa::Buffer::new().format(n).as_bytes() {
            &[digit] => Ok(self.latin1_char(digit).own(self)),
            digits => self.new_ascii(digits),
        }
    }

    /// An instance of `class`, a subclass of `str`.
    pub fn new_str_of(&self, class: &Obj<'h, Type<'h>>, text: &Wtf8) -> Res<'h, Handle<'h, Str<'h>>> {
        let (chars, size) = measure(text.as_bytes())?;
        let string = self.instantiate_bytes::<Str>(class, size, |storage| write(text.as_bytes(), storage))?;
        string.get(self).chars.set(chars as u32);
        Ok(string)
    }

    /// The first `length` bytes of `buffer`, which are `chars` code points.
    pub(super) fn new_prefix(
        &self,
        buffer: &TextBuffer<'h>,
        length: usize,
        chars: usize,
    ) -> Res<'h, Handle<'h, Str<'h>>> {
        let string = self.allocate::<Str>(self.class(Builtin::Str), 0, 2)?;
        let fields = string.peek(self).fields().unwrap_or(Fields::NONE);
        fields.at(0).set(self, buffer);
        fields.at(1).set(self, Ref::int(length as i64));
        string.get(self).chars.set(chars as u32);
        Ok(string)
    }

    /// The `parts` one after another.
    pub fn concat_strs<'a>(&self, parts: impl Iterator<Item = &'a Str<'h>> + Clone) -> Res<'h, Handle<'h, Str<'h>>>
    where
        'h: 'a,
    {
        let (chars, size) =
            parts.clone().fold((0, 0), |(chars, size), part| (chars + part.len(), size + part.as_bytes().len()));
        if size > self.limit().min(u32::MAX as usize) {
            return Err(OutOfMemory.into());
        }
        self.fill_str(size, chars, |room| {
            let mut room = Room(room);
            parts.for_each(|part| room.put(part.as_bytes()));
        })
    }
}
