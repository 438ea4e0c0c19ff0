//! The opcodes that make up most of any pickle. They run no Python code, so a loop over them borrows its input once.

use tenure_runtime::prelude::*;

use super::op;
use super::read::Reader;
use crate::support::keys;

/// So many bytes are read between two safe points.
const STRETCH_BYTES: usize = 4096;

/// Why the loop has stopped, before an opcode.
pub(super) enum Pause {
    SafePoint,
    /// It takes so many bytes with its operand, which are not at hand.
    Short(usize),
    /// It is for [`Reader::execute`].
    Other,
}

/// The first so many bytes of an operand, or else a pause.
macro_rules! operand {
    ($rest:expr, $count:literal) => {
        match $rest.first_chunk::<$count>() {
            Some(&bytes) => bytes,
            None => break Pause::Short(1 + $count),
        }
    };
}

impl<'h> Reader<'_, 'h> {
    /// Whether the next value will be a key of the dict under the last mark.
    #[inline(always)]
    fn is_at_key(&self) -> bool {
        let is_on_dict = |mark: usize| self.stack.get(mark.wrapping_sub(1)).is_some_and(|under| under.is::<Dict>());
        self.marks.last().is_some_and(|&mark| (self.stack.len() ^ mark) & 1 == 0 && is_on_dict(mark))
    }

    pub(super) fn run_common(&mut self, vm: &Vm<'h>) -> Res<'h, Pause> {
        let (bytes, mut at) = (&self.input.bytes[..], self.input.at);
        let (memo, limit) = (self.memo.dense.get(vm), at + STRETCH_BYTES);
        let is_dense = self.memo.sparse.get(vm).is_empty();
        let pause = loop {
            let Some((&opcode, rest)) = bytes.get(at..).and_then(<[u8]>::split_first) else { break Pause::Other };
            let recall = |number: usize| memo.items().get(number).map(|value| value.root(vm));
            let (value, length) = match opcode {
                _ if at > limit => break Pause::SafePoint,
                op::MARK => {
                    self.marks.push(self.stack.len());
                    at += 1;
                    continue;
                }
                op::MEMOIZE if is_dense && self.stack.len() > self.marks.last().copied().unwrap_or(0) => {
                    memo.push(vm, &self.stack[self.stack.len() - 1])?;
                    at += 1;
                    continue;
                }
                op::NONE => (Handle::none(), 0),
                op::NEWTRUE | op::NEWFALSE => (Handle::bool(opcode == op::NEWTRUE), 0),
                op::BININT1 => (Handle::small(operand!(rest, 1)[0].into()), 1),
                op::BININT2 => (Handle::small(u16::from_le_bytes(operand!(rest, 2)).into()), 2),
                op::BININT => (Handle::small(i32::from_le_bytes(operand!(rest, 4))), 4),
                op::BINFLOAT => (vm.new_float(f64::from_be_bytes(operand!(rest, 8)))?, 8),
                op::EMPTY_TUPLE => (vm.root(vm.empty_tuple), 0),
                op::EMPTY_LIST => (vm.alloc::<List>(0)?.erase(), 0),
                op::EMPTY_DICT => (vm.new_dict()?.erase(), 0),
                op::BINGET => match recall(operand!(rest, 1)[0].into()) {
                    Some(value) => (value, 1),
                    None => break Pause::Other,
                },
                op::LONG_BINGET => match recall(u32::from_le_bytes(operand!(rest, 4)) as usize) {
                    Some(value) => (value, 4),
                    None => break Pause::Other,
                },
                op::SHORT_BINUNICODE => {
                    let length = 1 + usize::from(operand!(rest, 1)[0]);
                    let Some(text) = rest.get(1..length) else { break Pause::Short(1 + length) };
                    let make = || vm.str_from_utf8(text);
                    let string = if self.is_at_key() && text.is_ascii() {
                        keys::recall(vm, self.keys.get(vm), text, || make().expect("ASCII is UTF-8"))
                    } else {
                        let Some(string) = make() else { break Pause::Other };
                        string
                    };
                    (string?.erase(), length)
                }
                _ => break Pause::Other,
            };
            at += 1 + length;
            // Most objects are remembered at once, and that need not take another turn of the loop.
            if bytes.get(at) == Some(&op::MEMOIZE) && is_dense {
                memo.push(vm, &value)?;
                at += 1;
            }
            self.stack.push(value);
        };
        self.input.at = at;
        Ok(pause)
    }
}
