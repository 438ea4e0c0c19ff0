//! The stores like `self.x = argument` or `self.x = 0` with which an `__init__` opens. A call of the
//! class does them itself: they need no frame and, into a new object, no barrier.

use tenure_compile::{Op, Reg};
use tenure_gc::Value;

use super::code::Linked;
use super::fast::Instruction;
use crate::prelude::*;

/// A class has a byte for each in [`Type::opening_words`].
const MAX_STORES: usize = size_of::<u64>();

pub(super) struct OpeningStore {
    /// An immediate or an immortal; or nothing, if the value is the `argument`.
    pub constant: Value,
    pub argument: Reg,
    /// The instruction after it.
    pub next: u16,
    name: u32,
}

/// The opening stores of `ops`, the code of a function with so many positional `parameters`.
pub(super) fn find_stores(ops: &[Instruction], parameters: u16) -> Box<[OpeningStore]> {
    let (mut ops, this) = (ops.iter().map(|instruction| instruction.op.get()).zip(1..), Reg(0).read());
    let next_store = || match ops.next()? {
        (Op::StoreAttr { obj, src, name, .. }, next) if obj == this && !src.is_taken() && src.reg().0 < parameters => {
            Some(OpeningStore { constant: Value::EMPTY, argument: src.reg(), next, name })
        }
        (Op::LoadWord { dst, word }, _) => match ops.next()? {
            (Op::StoreAttr { obj, src, name, .. }, next) if obj == this && src == dst.take() => {
                Some(OpeningStore { constant: Value::from_bits(word), argument: Reg(0), next, name })
            }
            _ => None,
        },
        _ => None,
    };
    std::iter::from_fn(next_store).take(MAX_STORES).collect()
}

impl<'h> Vm<'h> {
    /// Finds the words of an instance of `class` for the opening stores of its `__init__`, as far as
    /// each fills a word of its own, and the inline ones do so in order.
    pub(super) fn plan_opening(&self, class: &Type<'h>, init: &Linked) {
        let (mut words, mut last_inline) = ([0; MAX_STORES], 0);
        for (n, store) in init.opening.iter().enumerate().filter(|_| init.serial != 0) {
            let lookup = self.resolve(class, init.name(store.name));
            let is_inline = lookup.word() >= class.basic_words();
            match u8::try_from(lookup.word()) {
                Ok(word) if lookup.is_settable() && !words.contains(&word) && (!is_inline || word > last_inline) => {
                    (words[n], last_inline) = (word, if is_inline { word } else { last_inline });
                }
                _ => break,
            }
        }
        class.opening_words.set(u64::from_le_bytes(words));
        class.opening_last_inline.set(last_inline);
        class.opening_serial.set(init.serial);
    }
}
