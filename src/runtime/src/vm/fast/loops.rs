//! `for` loops.
//!
//! A loop's three registers hold a range as its next number, its length and its step; a list, tuple or ASCII string and
//! an index; a dict and a [`DictLoop`]; or an iterator and nothing.

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Value};

use super::Form;
use super::machine::{InFrame, Machine, OrSlow, Step, Stop, require};
use crate::builtins::dict::views::{DictLoop, Part};
use crate::builtins::iterators::{Item, step_in_place};
use crate::builtins::range;
use crate::object::Body;
use crate::prelude::*;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn get_iter(&mut self, iter: Reg, src: Src, is_prepared: bool) -> Step {
        let iterable = self.read(src);
        let is_sequence = self.sequence_for(iterable, TypeSlot::Iter).is_some() || self.ascii(iterable).is_some();
        if is_sequence
            || self.vm.is_exact(self.peek(iterable), Builtin::Generator)
            || is_prepared && self.vm.slot(self.peek(iterable), TypeSlot::Next).is_some()
        {
            self.slot(iter.after(1)).set(if is_sequence { Value::wrapping_int(0) } else { Value::EMPTY });
            return self.mov(iter, src);
        }
        if let Some(steps) = range::small_steps(self.peek(iterable)) {
            self.consume(src);
            self.start_counting(iter, steps);
            return Ok(());
        }
        if let Some(state) = self.vm.exact(self.peek(iterable)).and_then(|dict| self.start_of_dict(dict, Part::Key)) {
            self.set_loop_state(iter, state.words());
            return self.mov(iter, src);
        }
        self.stay_warm()?;
        self.slot(iter.after(1)).set(Value::EMPTY);
        self.save_pc();
        let iterable = self.rooted(src.reg());
        let iterator = self.vm.iter(iterable);
        self.deliver_result(iter, iterator, [src])
    }

    #[inline(always)]
    pub unsafe fn start_counting(&self, iter: Reg, [first, length, step]: [i64; 3]) {
        self.slot(iter).set(Value::wrapping_int(first));
        self.set_loop_state(iter, [length, step]);
    }

    /// The start of a loop over `dict`, unless that has to be searched for.
    #[inline(always)]
    pub unsafe fn start_of_dict(&self, dict: &Dict<'h>, part: Part) -> Option<DictLoop> {
        let start = DictLoop { part, position: 0, length: dict.len(), remaining: dict.len() };
        (dict.end() == 0 || dict.entry(0).is_some()).then_some(start)
    }

    #[inline(always)]
    pub unsafe fn set_loop_state(&self, iter: Reg, [second, third]: [i64; 2]) {
        self.slot(iter.after(1)).set(Value::wrapping_int(second));
        self.slot(iter.after(2)).set(Value::wrapping_int(third));
    }

    #[inline(always)]
    pub unsafe fn for_iter(&mut self, dst: Reg, iter: Reg, to: i32) -> Step {
        self.burn()?;
        let (source, state) = (self.get(iter), self.get(iter.after(1)));
        let item = if source.as_int().is_some() {
            if state == Value::wrapping_int(0) {
                return Ok(());
            }
            self.slot(iter).set(Value::from_bits(source.bits().wrapping_add(self.get(iter.after(2)).bits() - 1)));
            self.slot(iter.after(1)).set(Value::from_bits(state.bits() - 2));
            source
        } else if let Some(index) = state.as_int() {
            let Some((items, length)) = self.sequence(source) else {
                return match self.view::<Dict>(source) {
                    Some(dict) => self.for_entry(dst, iter, dict, to),
                    None => self.for_character(dst, iter, to),
                };
            };
            if index as usize >= length {
                return Ok(());
            }
            self.slot(iter.after(1)).set(Value::from_bits(state.bits() + 2));
            self.retain(items.at(index as usize).get())
        } else if self.view::<crate::vm::Generator>(source).is_some() {
            self.expect_if(Self::does(Form::Generator), Form::Generator)?;
            return self.resume(dst, iter);
        } else {
            return self.for_next(dst, iter, to);
        };
        self.finish(dst, item)?;
        self.jump_if(true, to)
    }

    #[inline(always)]
    unsafe fn for_entry(&mut self, dst: Reg, iter: Reg, dict: &'h Dict<'h>, to: i32) -> Step {
        self.expect_if(Self::does(Form::Dict), Form::Dict)?;
        let state = DictLoop::from_words([1, 2].map(|n| self.get(iter.after(n)).bits() as i64 >> 1));
        require(dict.len() == state.length)?;
        let Some((number, entry)) = dict.next_entry(state.position) else { return Ok(()) };
        let remaining = state.remaining.checked_sub(1).or_slow()?;
        self.set_loop_state(iter, DictLoop { position: number + 1, remaining, ..state }.words());
        let item = match state.part {
            Part::Key => Item::One(entry.key),
            Part::Value => Item::One(entry.value),
            Part::Item => Item::Pair(entry.key, entry.value),
        };
        self.start_iteration(dst, item, to)
    }

    #[inline(always)]
    unsafe fn for_character(&mut self, dst: Reg, iter: Reg, to: i32) -> Step {
        self.expect_if(Self::does(Form::Text), Form::Text)?;
        let (text, index) = (self.known::<Str>(self.peek(self.get(iter))), self.get(iter.after(1)).bits() >> 1);
        let Some(&byte) = text.bytes().get(index as usize) else { return Ok(()) };
        self.slot(iter.after(1)).set(Value::wrapping_int(index as i64 + 1));
        self.finish_shared(dst, self.vm.latin1_char(byte).value())?;
        self.jump_if(true, to)
    }

    #[inline(always)]
    unsafe fn for_next(&mut self, dst: Reg, iter: Reg, to: i32) -> Step {
        self.expect_if(Self::does(Form::Steps), Form::Steps)?;
        let source = self.peek(self.get(iter));
        // Nothing moves or dies during an instruction.
        if let Some(item) = step_in_place(&*std::ptr::from_ref(self.vm), source) {
            return self.start_iteration(dst, item, to);
        }
        self.save_pc();
        let iterator = self.rooted(iter);
        let item = match self.vm.slot(source, TypeSlot::Next).or_slow()?.body {
            Body::Next(next) => self.vm.step_with(next, iterator),
            _ => self.vm.step_by_method(iterator),
        };
        let item = self.outcome(item)?;
        if item == Value::EMPTY {
            return self.poll();
        }
        self.finish(dst, item)?;
        self.jump_if(true, to)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }

    /// Starts an iteration with `item`. A pair that the body would only unpack is never allocated.
    #[inline(always)]
    unsafe fn start_iteration(&mut self, dst: Reg, item: Item<'_, 'h>, to: i32) -> Step {
        let (a, b) = match item {
            Item::One(item) => return self.finish_shared(dst, item.value()).and_then(|()| self.jump_if(true, to)),
            Item::Pair(a, b) => (a.value(), b.value()),
        };
        // The jump leads to an instruction.
        if let Op::Unpack { first, count: 2, src } = (*self.pc.offset(to as isize)).op.get()
            && src == dst.take()
        {
            self.retain(b);
            self.finish_shared(first, a)?;
            self.finish(first.after(1), b)?;
            return self.jump_if(true, to + 1);
        }
        let (pair, items) = self.allocate_tuple(2)?;
        items.at(0).set(self.retain(a));
        items.at(1).set(self.retain(b));
        self.finish(dst, pair.value())?;
        self.jump_if(true, to)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }
}

/// These give an empty value at the end, so that the result fits in machine registers.
impl<'h> Vm<'h> {
    #[inline(never)]
    fn step_with(&mut self, next: crate::object::NextFn, iterator: &Obj<'h>) -> Res<'h> {
        let item = next(self, iterator);
        self.end_of_steps(item)
    }

    #[inline(never)]
    fn step_by_method(&mut self, iterator: &Obj<'h>) -> Res<'h> {
        let item = self.dispatch(TypeSlot::Next, iterator, &[]).map(Some);
        self.end_of_steps(item)
    }

    #[inline(always)]
    fn end_of_steps(&self, item: Res<'h, Option<Handle<'h>>>) -> Res<'h> {
        Ok(self.catch(item, Builtin::StopIteration)?.flatten().unwrap_or_else(|| self.root(Ref::EMPTY)))
    }
}
