//! `for` loops.

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Value};

use super::containers::FIRST_ITEM;
use super::machine::{Machine, Step, Stop};
use crate::builtins::iterators::{Item, step_in_place};
use crate::builtins::range;
use crate::object::Body;
use crate::prelude::*;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// A loop's registers hold a range as its next number, its length and its step; a list, tuple
    /// or ASCII string and an index; or an iterator and nothing.
    #[inline(always)]
    pub unsafe fn get_iter(&mut self, iter: Reg, src: Src, is_prepared: bool) -> Step {
        let iterable = self.read(src);
        let is_sequence = self.sequence_for(iterable, TypeSlot::Iter).is_some() || self.ascii(iterable).is_some();
        if is_sequence
            || self.vm.is_exact(self.peek(iterable), Builtin::Generator)
            || is_prepared && self.vm.slot(self.peek(iterable), TypeSlot::Next).is_some()
        {
            self.slot(iter.plus(1)).set(if is_sequence { Value::wrapping_int(0) } else { Value::EMPTY });
            return self.mov(iter, src);
        }
        self.warm()?;
        let Some(numbers) = range::small_steps(self.peek(iterable)) else {
            self.slot(iter.plus(1)).set(Value::EMPTY);
            self.save_pc();
            let iterable = self.rooted(src.reg());
            let iterator = self.vm.iter(iterable);
            return self.deliver_result(iter, iterator, [src]);
        };
        self.consume(src);
        numbers.into_iter().zip(0..).for_each(|(number, n)| self.slot(iter.plus(n)).set(Value::wrapping_int(number)));
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn for_iter(&mut self, dst: Reg, iter: Reg, to: i32) -> Step {
        self.burn()?;
        let (source, state) = (self.get(iter), self.get(iter.plus(1)));
        let item = if source.as_int().is_some() {
            if state == Value::wrapping_int(0) {
                return Ok(());
            }
            self.slot(iter).set(Value::from_bits(source.bits().wrapping_add(self.get(iter.plus(2)).bits() - 1)));
            self.slot(iter.plus(1)).set(Value::from_bits(state.bits() - 2));
            source
        } else if let Some(index) = state.as_int() {
            let Some((holder, length)) = self.sequence(source) else { return self.for_character(dst, iter, to) };
            if index as usize >= length {
                return Ok(());
            }
            self.slot(iter.plus(1)).set(Value::from_bits(state.bits() + 2));
            self.retain(holder.word(FIRST_ITEM + index as usize).get())
        } else {
            if self.view::<crate::vm::Generator>(source).is_some() {
                return self.resume(dst, iter, None);
            }
            self.stay_warm()?;
            // Nothing moves or dies during an instruction.
            if let Some(item) = step_in_place(&*std::ptr::from_ref(self.vm), self.peek(source)) {
                return self.start_iteration(dst, item, to);
            }
            let Some(Body::Next(next)) = self.vm.slot(self.peek(source), TypeSlot::Next).map(|def| def.body) else {
                return Err(Stop::Slow);
            };
            self.save_pc();
            let iterator = self.rooted(iter);
            let item = match next(self.vm, iterator).transpose() {
                Some(Err(stop)) if stop.is(self.vm, Builtin::StopIteration) => None,
                item => item,
            };
            let Some(item) = item else { return self.poll() };
            let item = self.outcome(item)?;
            self.finish(dst, item)?;
            self.jump_if(true, to)?;
            return self.poll().map_err(|_| Stop::PollAfterJump);
        };
        self.finish(dst, item)?;
        self.jump_if(true, to)
    }

    #[inline(always)]
    unsafe fn for_character(&mut self, dst: Reg, iter: Reg, to: i32) -> Step {
        self.stay_warm()?;
        let (text, index) = (self.known::<Str>(self.peek(self.get(iter))), self.get(iter.plus(1)).bits() >> 1);
        let Some(&byte) = text.bytes().get(index as usize) else { return Ok(()) };
        let character = self.vm.new_char(char::from(byte).into()).map(Handle::erase);
        let character = self.outcome(character)?;
        self.slot(iter.plus(1)).set(Value::wrapping_int(index as i64 + 1));
        self.finish(dst, character)?;
        self.jump_if(true, to)
    }

    /// Starts an iteration with `item`. A pair that the body would only unpack is never allocated.
    #[inline(always)]
    unsafe fn start_iteration(&mut self, dst: Reg, item: Item<'_, 'h>, to: i32) -> Step {
        // The jump leads to an instruction.
        let opening = (*self.pc.offset(to as isize)).op.get();
        match (item, opening) {
            (Item::One(item), _) => self.finish_shared(dst, item.value())?,
            (Item::Pair(a, b), Op::Unpack { first, count: 2, src }) if src == dst.take() => {
                self.finish_shared(first, a.value())?;
                self.finish_shared(first.plus(1), b.value())?;
                return self.jump_if(true, to + 1);
            }
            (Item::Pair(a, b), _) => {
                let pair = self.allocate_builtin::<Tuple>(Some(2))?;
                pair.word(FIRST_ITEM).set(self.retain(a.value()));
                pair.word(FIRST_ITEM + 1).set(self.retain(b.value()));
                self.finish(dst, pair.value())?;
            }
        }
        self.jump_if(true, to)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }
}
