//! Room at the end of a long string, so that `text += piece` in a loop takes linear time.
//!
//! CPython grows a string in place when its count shows that nothing else holds it, which a tracing
//! collector cannot tell. Here the sum of two strings may instead be a prefix of a shared buffer.
//! Adding to the longest prefix writes past its end, which changes no string, whoever holds them.

use std::cell::Cell;

use tenure_gc::{OutOfMemory, PlainItems};

use super::str::STRIDE;
use crate::prelude::*;

/// A shorter string is copied.
pub const LEAST_BYTES: usize = 512;

layout! {
    /// `capacity` bytes of text, then the index that a string has after its own.
    pub struct TextBuffer<'h> {
        kind: Builtin::TextBuffer as u8,
        items: cells,
        plain: { capacity: Cell<u32>, used: Cell<u32>, chars: Cell<u32> },
    }
}

#[expect(unsafe_code, reason = "strings borrow the start of the buffer while its end is written")]
impl<'h> TextBuffer<'h> {
    fn written(&self, start: usize, length: usize) -> &[u8] {
        assert!(start + length <= self.cells().len() * 4);
        // SAFETY: the bytes are in the buffer, and callers ask only for those that never change again.
        unsafe { std::slice::from_raw_parts(self.cells().as_ptr().cast::<u8>().add(start), length) }
    }

    /// The first `length` bytes.
    pub(super) fn text(&self, length: usize) -> &[u8] {
        self.written(0, length.min(self.used.get() as usize))
    }

    /// The index of the first `chars` code points.
    pub(super) fn index(&self, chars: usize) -> &[u8] {
        self.written(self.capacity.get() as usize, chars.min(self.chars.get() as usize) / STRIDE * 4)
    }

    fn room(&self) -> usize {
        (self.capacity.get() - self.used.get()) as usize
    }

    fn push(&self, piece: &Str<'h>) {
        let (bytes, used, chars) = (piece.as_bytes(), self.used.get() as usize, self.chars.get() as usize);
        assert!(bytes.len() <= self.room());
        // SAFETY: the bytes past `used` are cells that nothing has borrowed, and `piece` lies elsewhere.
        unsafe { self.cells().as_ptr().cast::<u8>().cast_mut().add(used).copy_from(bytes.as_ptr(), bytes.len()) };
        let index = &self.cells()[self.capacity.get() as usize / 4..];
        let (first, end) = (chars / STRIDE, (chars + piece.len()) / STRIDE);
        let (entries, offsets) = (index[first..end].iter(), (first + 1..).map(|strides| strides * STRIDE - chars));
        if bytes.len() == piece.len() {
            entries.zip(offsets).for_each(|(entry, offset)| entry.set((used + offset) as u32));
        } else if chars == 0 {
            entries.zip(piece.text_and_index().1).for_each(|(entry, &offset)| entry.set(u32::from_ne_bytes(offset)));
        } else {
            entries.zip(offsets).for_each(|(entry, index)| entry.set((used + piece.byte_offset(index)) as u32));
        }
        self.used.set((used + bytes.len()) as u32);
        self.chars.set((chars + piece.len()) as u32);
    }
}

impl<'h> Str<'h> {
    /// The buffer of which this is the longest prefix.
    #[inline]
    fn open_buffer(&self) -> Option<&TextBuffer<'h>> {
        self.shared().filter(|(buffer, length)| buffer.used.get() as usize == *length).map(|(buffer, _)| buffer)
    }
}

impl<'h> Vm<'h> {
    /// `a + b`.
    #[inline]
    pub fn add_strs(&mut self, a: &Obj<'h, Str<'h>>, b: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        let added = b.get(self).as_bytes().len();
        if let Some(buffer) = a.get(self).open_buffer().filter(|buffer| (1..=buffer.room()).contains(&added)) {
            return self.append_to(buffer, b.get(self));
        }
        let (first, second) = (a.get(self).as_bytes().len(), added);
        let sole = if second == 0 { Some(a) } else { (first == 0).then_some(b) };
        if let Some(sole) = sole.filter(|&sole| self.is_exact(sole, Builtin::Str)) {
            return Ok(sole.own(self));
        }
        if first >= LEAST_BYTES {
            return self.extend_str(a, b);
        }
        self.reserve_in_heap(first + second)?;
        self.concat_strs([a.get(self), b.get(self)].into_iter())
    }

    /// The sum in a new buffer.
    fn extend_str(&mut self, a: &Obj<'h, Str<'h>>, b: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        let length = a.get(self).as_bytes().len() + b.get(self).as_bytes().len();
        // Only a string that is growing for the second time gets room to grow again.
        let has_grown = a.get(self).open_buffer().is_some();
        let spare = Some(length / 2).filter(|spare| has_grown && self.has_room(2 * (length + spare)));
        let buffer = self.new_text_buffer(length, spare.unwrap_or(0))?;
        buffer.get(self).push(a.get(self));
        self.append_to(buffer.get(self), b.get(self))
    }

    /// All that `buffer` holds, once `piece` is added to it.
    fn append_to(&self, buffer: &TextBuffer<'h>, piece: &Str<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        buffer.push(piece);
        self.new_prefix(buffer, buffer.used.get() as usize, buffer.chars.get() as usize)
    }

    fn new_text_buffer(&mut self, length: usize, spare: usize) -> Res<'h, Handle<'h, TextBuffer<'h>>> {
        const MAX_BYTES: usize = u32::MAX as usize / 9 * 8 - 8;
        let capacity = (length + spare).min(MAX_BYTES).next_multiple_of(4);
        if length > capacity {
            return Err(OutOfMemory.into());
        }
        let bytes = capacity + capacity / STRIDE * 4;
        self.reserve_in_heap(bytes)?;
        let buffer = self.allocate::<TextBuffer>(Ref::EMPTY, bytes, 0)?;
        buffer.get(self).capacity.set(capacity as u32);
        Ok(buffer)
    }
}
