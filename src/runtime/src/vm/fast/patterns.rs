//! The questions of `match` that a subject's type answers by itself. Most cases fail on these.

use tenure_compile::{Intrinsic, Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{Machine, Step};
use crate::prelude::*;

impl<C: Collector, const TIER: u8> Machine<'_, '_, C, TIER> {
    #[inline(always)]
    pub unsafe fn sequence_length(&mut self, dst: Reg, subject: Src, any_will_do: Src) -> Step {
        let length = match self.exact_sequence(self.read(subject)) {
            Some((_, length)) => length as i64,
            None if !self.vm.type_of(self.peek(self.read(subject))).has(TypeFlags::SEQUENCE) => -1,
            None => return self.intrinsic(Intrinsic::SequenceLength, dst, [subject, any_will_do, Src::ABSENT]),
        };
        self.consume(subject);
        self.finish(dst, Value::wrapping_int(length))
    }

    #[inline(always)]
    pub unsafe fn match_class(&mut self, dst: Reg, subject: Src, class: Src, shape: Src) -> Step {
        let verdict = match self.vm.exact::<Type>(self.peek(self.read(class))) {
            Some(class) => self.vm.quick_is_real_instance(self.peek(self.read(subject)), class),
            None => None,
        };
        let values = match verdict {
            Some(false) => Value::NONE,
            Some(true) if shape == Src::ABSENT => Value::bool(true),
            _ => {
                self.warm()?;
                return self.intrinsic(Intrinsic::MatchClass, dst, [subject, class, shape]);
            }
        };
        self.consume_if_present(shape);
        self.consume_all([class, subject]);
        self.finish(dst, values)
    }
}
