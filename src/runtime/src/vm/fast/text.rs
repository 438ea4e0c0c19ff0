//! Making short ASCII strings, which most strings are.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{InFrame, Machine, OrSlow, Step, require};
use crate::prelude::*;

/// A longer sum may be growing, which the library sees to. So it does to strings of under two
/// characters, which are shared.
const LENGTHS: std::ops::Range<usize> = 2..crate::object::text_buffer::LEAST_BYTES;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// The text of a plain string, if it is ASCII and has bytes of its own.
    #[inline(always)]
    pub unsafe fn ascii(&self, value: Value) -> Option<&'h [u8]> {
        self.view_builtin::<Str>(value).filter(|text| text.bytes().len() == text.len()).map(Str::bytes)
    }

    /// Joins the ASCII `parts` into a new string, which the caller owns.
    #[inline(always)]
    pub unsafe fn join_ascii<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]> + Clone) -> Step<Value> {
        let length = parts.clone().map(<[u8]>::len).sum();
        require(LENGTHS.contains(&length))?;
        let object = self.allocate_builtin::<Str>(Some(length))?;
        self.known::<Str>(self.peek(object.value())).count_characters(length as u32);
        let mut cursor = object.word(Str::DESCRIPTOR.raw_end()).address().cast::<u8>();
        for part in parts {
            // The new string has room for all the parts.
            cursor.copy_from_nonoverlapping(part.as_ptr(), part.len());
            cursor = cursor.wrapping_add(part.len());
        }
        Ok(object.value())
    }

    /// `str(value)`, with a count, for a plain string or a small integer.
    #[inline(always)]
    pub unsafe fn text_of(&mut self, value: Value) -> Step<Value> {
        match value.as_int() {
            Some(n @ 0..10) => Ok(self.retain(self.vm.latin1_char(b'0' + n as u8).value())),
            Some(n) => {
                let digits = self.vm.int_to_str(n).map(Handle::erase);
                self.outcome(digits)
            }
            None => self.view_builtin::<Str>(value).or_slow().map(|_| self.retain(value)),
        }
    }

    /// A field of an f-string that has no specification.
    #[inline(always)]
    pub unsafe fn format(&mut self, dst: Reg, src: Src) -> Step {
        let text = self.text_of(self.read(src))?;
        self.deliver(dst, text, [src])
    }

    #[inline(always)]
    pub unsafe fn format_repr(&mut self, dst: Reg, src: Src) -> Step {
        self.save_pc();
        let value = self.rooted(src.reg());
        let text = self.vm.repr(value).and_then(|text| self.vm.format(&text, self.vm.names.empty)).map(Handle::erase);
        self.deliver_result(dst, text, [src])
    }

    #[inline(always)]
    pub unsafe fn format_by_spec(&mut self, dst: Reg, src: Src, spec: Src) -> Step {
        let (value, how) = (self.rooted(src.reg()), self.rooted(spec.reg()).cast().or_slow()?);
        self.save_pc();
        let text = self.vm.format(value, how).map(Handle::erase);
        self.deliver_result(dst, text, [spec, src])
    }

    #[inline(always)]
    pub unsafe fn build_string(&mut self, dst: Reg, first: Reg, count: u16) -> Step {
        require((0..count).all(|n| self.ascii(self.get(first.after(n))).is_some()))?;
        let row = self.row(first, count.into());
        // Nothing moves or dies during an instruction.
        let parts = row.objects().iter().map(|part| Ref::new(part.value()).expect::<Str>().bytes());
        let text = self.join_ascii(parts)?;
        self.end_call(dst, first, usize::from(count) - 1, text)
    }
}
