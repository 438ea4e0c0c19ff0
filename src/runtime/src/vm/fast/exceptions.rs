//! Going into and out of `except` clauses.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{InFrame, Machine, OrSlow, Step, require};
use crate::prelude::*;

impl<C: Collector, const TIER: u8> Machine<'_, '_, C, TIER> {
    /// Swaps the exception being handled. Both are owned references, or empty.
    #[inline(always)]
    unsafe fn replace_handled(&mut self, exception: Value) -> Value {
        // The caller has a count of it.
        let new = (exception != Value::EMPTY).then(|| self.vm.adopt(exception));
        std::mem::replace(&mut self.vm.thread.handled, new).map_or(Value::EMPTY, |old| self.vm.surrender(old))
    }

    #[inline(always)]
    pub unsafe fn enter_except(&mut self, exception: Reg) -> Step {
        let previous = self.replace_handled(self.retain(self.get(exception)));
        self.finish(exception.after(1), previous)
    }

    #[inline(always)]
    pub unsafe fn leave_except(&mut self, exception: Reg) -> Step {
        let handled = self.replace_handled(self.take(exception.after(1)));
        self.release(handled);
        self.finish(exception, Value::EMPTY)
    }

    /// Whether the clause for the one `class` catches `exception`.
    #[inline(always)]
    pub unsafe fn catches(&mut self, exception: Reg, class: Src) -> Step<bool> {
        let wanted = self.view::<Type>(self.read(class)).or_slow()?;
        require(wanted.is_subtype(self.vm.class(Builtin::BaseException).get(self.vm)))?;
        let matches = self.vm.type_of(self.peek(self.get(exception))).is_subtype(wanted);
        self.consume(class);
        Ok(matches)
    }
}
