//! Arithmetic, comparison and truth. Immediate operands need no releasing, nor even emptying.

use tenure_compile::{Reg, Src, UnaryOp};
use tenure_gc::{Collector, Flags, Value};

use super::Form;
use super::machine::{Machine, OrSlow, Step, Stop, WARM, require};
use crate::object::{BinaryFn, Body, Function};
use crate::prelude::*;
use crate::vm::stack::Exit;

/// Integers up to this size convert to floats exactly.
const EXACT_IN_FLOAT: u64 = 1 << 53;

#[inline(always)]
fn both_ints(a: Value, b: Value) -> bool {
    a.bits() & b.bits() & 1 != 0
}

/// Only for numbers that are not NaN. An immediate float never is.
#[inline(always)]
fn satisfies<T: PartialOrd>(op: Comparison, a: T, b: T) -> bool {
    let bit = |comparison: Comparison| op as u8 & comparison as u8 != 0;
    (bit(Comparison::Lt) & (a < b)) | (bit(Comparison::Eq) & (a == b)) | (bit(Comparison::Gt) & (a > b))
}

/// `a op b` for two immediate integers, if that is one too. It works on the tagged words where it can.
#[inline(always)]
fn integer(op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (tagged_a, tagged_b) = (a.bits() as i64, b.bits() as i64);
    let (x, y) = (tagged_a >> 1, tagged_b >> 1);
    let tagged = match op {
        BinaryOp::Add => tagged_a.checked_add(tagged_b - 1)?,
        BinaryOp::Sub => tagged_a.checked_sub(tagged_b - 1)?,
        BinaryOp::Mul => x.checked_mul(tagged_b - 1)? | 1,
        BinaryOp::And => tagged_a & tagged_b,
        BinaryOp::Or => tagged_a | tagged_b,
        BinaryOp::Xor => (tagged_a ^ tagged_b) | 1,
        BinaryOp::FloorDiv if y > 0 => x.div_euclid(y) << 1 | 1,
        BinaryOp::Mod if y > 0 => x.rem_euclid(y) << 1 | 1,
        BinaryOp::RShift if y >= 0 => tagged_a >> y.min(63) | 1,
        BinaryOp::LShift if (0..62).contains(&y) => x.checked_mul(2 << y)? | 1,
        BinaryOp::Pow => return Value::int(x.checked_pow(y.try_into().ok()?)?),
        BinaryOp::TrueDiv => return real(op, as_real(a)?, as_real(b)?),
        _ => return None,
    };
    Some(Value::from_bits(tagged as u64))
}

#[inline(always)]
fn as_real(value: Value) -> Option<f64> {
    value.as_float().or_else(|| value.as_int().filter(|n| n.unsigned_abs() <= EXACT_IN_FLOAT).map(|n| n as f64))
}

#[inline(always)]
fn real(op: BinaryOp, a: f64, b: f64) -> Option<Value> {
    Value::float(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::TrueDiv if b != 0.0 => a / b,
        BinaryOp::Pow if a > 0.0 || b == 2.0 => Some(a.powf(b)).filter(|power| power.is_finite())?,
        _ => return None,
    })
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn arithmetic(&mut self, op: BinaryOp, dst: Reg, a: Value, b: Value) -> Step {
        let result =
            if both_ints(a, b) { integer(op, a, b) } else { real(op, as_real(a).or_slow()?, as_real(b).or_slow()?) };
        self.finish(dst, result.or_slow()?)
    }

    #[inline(always)]
    pub unsafe fn binary(&mut self, op: BinaryOp, in_place: bool, dst: Reg, a: Src, b: Src) -> Step {
        let step = self.plain_binary(op, in_place, dst, a, b);
        if !Self::does(Form::Native) || !matches!(step, Err(Stop::Slow)) {
            return step;
        }
        self.save_pc();
        let (left, right) = (self.rooted(a.reg()), self.rooted(b.reg()));
        if let Some(function) = self.native_operator(op, in_place, left, right) {
            self.expect(Form::Native);
            let result = match function(self.vm, left, right) {
                Ok(answer) if self.vm.is_not_implemented(&answer) => self.vm.ask_reflected(op, in_place, left, right),
                result => result,
            };
            return self.deliver_result(dst, result, [b, a]);
        }
        self.warm()?;
        let result = if in_place { self.vm.in_place(op, left, right) } else { self.vm.binary(op, left, right) };
        self.deliver_result(dst, result, [b, a])
    }

    /// The slot of the object `left` that is the first to be asked, if that is written in Rust.
    #[inline(always)]
    unsafe fn native_operator(
        &self,
        op: BinaryOp,
        in_place: bool,
        left: &Obj<'h>,
        right: &Obj<'h>,
    ) -> Option<BinaryFn> {
        let (class, [slot, _, updating]) = (self.class_of(left.value().object()?), TypeSlot::of_operator(op));
        let is_alike = right.value().is_object() && self.class_of(self.object(right.value())).same(class);
        let fills = |slot| self.vm.slot_of(class, slot).is_some();
        let slot = match op {
            _ if right.value().is_object() && !is_alike || in_place && fills(updating) => return None,
            _ if fills(slot) => slot,
            BinaryOp::Add if is_alike && in_place && fills(TypeSlot::InPlaceConcat) => TypeSlot::InPlaceConcat,
            BinaryOp::Add if is_alike => TypeSlot::Concat,
            BinaryOp::Mul if right.as_int().is_some() && !in_place => TypeSlot::Repeat,
            _ => return None,
        };
        if let Body::Binary(function) = self.vm.slot_of(class, slot)?.body { Some(function) } else { None }
    }

    /// As [`arithmetic`](Self::arithmetic), and also for a special method that alone has a say.
    #[inline(always)]
    unsafe fn plain_binary(&mut self, op: BinaryOp, in_place: bool, dst: Reg, a: Src, b: Src) -> Step {
        let (left, right) = (self.read(a), self.read(b));
        if TIER < WARM {
            return self.arithmetic(op, dst, left, right);
        }
        if !left.is_object() {
            self.warm()?;
            self.expect(Form::Plain);
            let number = |value: Value| value.as_bool().map_or(value, |b| Value::wrapping_int(b.into()));
            return match (op, left.as_bool().zip(right.as_bool())) {
                (BinaryOp::And, Some((a, b))) => self.finish(dst, Value::bool(a & b)),
                (BinaryOp::Or, Some((a, b))) => self.finish(dst, Value::bool(a | b)),
                (BinaryOp::Xor, Some((a, b))) => self.finish(dst, Value::bool(a ^ b)),
                _ => self.arithmetic(op, dst, number(left), number(right)),
            };
        }
        if Self::does(Form::Sequence) && op == BinaryOp::Add && !self.object(left).has(Flags::MORTAL_CLASS) {
            require(!in_place || self.view::<List>(left).is_none())?;
            match self.concatenate(left, right) {
                Err(Stop::Slow) => {}
                sum => {
                    self.expect(Form::Sequence);
                    return self.deliver(dst, sum?, [a, b]);
                }
            }
            if self.view_builtin::<Str>(right).is_some()
                && let (Some(left), Some(right)) = (self.rooted(a.reg()).cast(), self.rooted(b.reg()).cast())
            {
                self.expect(Form::Sequence);
                self.save_pc();
                let sum = self.vm.add_strs(left, right).map(Handle::erase);
                return self.deliver_result(dst, sum, [a, b]);
            }
        }
        require(Self::does(Form::Special))?;
        let [slot, reflected, updating] = TypeSlot::of_operator(op);
        let method = self.special_method(left, slot)?;
        let (class, other) = (self.class_of(self.object(left)), self.vm.type_of(self.peek(right)));
        let function = self.view::<Function>(method).and_then(|function| self.linked(function)).or_slow()?;
        require(!in_place || self.vm.slot_of(class, updating).is_none())?;
        require(other.same(class) || !other.is_heap_type() || self.vm.slot_of(other, reflected).is_none())?;
        // If it declines, the operands must still be there for the others to be asked.
        require(function.keeps_operands)?;
        self.expect(Form::Special);
        self.call_special(dst, method, [a, b], Exit::OPERATOR)
    }

    /// The same, where the right operand is part of the instruction.
    #[inline(always)]
    pub unsafe fn binary_int(&mut self, op: BinaryOp, in_place: bool, dst: Reg, a: Src, b: i32) -> Step {
        if TIER != WARM {
            return self.arithmetic(op, dst, self.read(a), Value::wrapping_int(b.into()));
        }
        self.save_pc();
        let (left, right) = (self.rooted(a.reg()), Handle::small(b));
        let result = if in_place { self.vm.in_place(op, left, &right) } else { self.vm.binary(op, left, &right) };
        self.deliver_result(dst, result, [a])
    }

    #[inline(always)]
    pub unsafe fn unary(&mut self, op: UnaryOp, dst: Reg, src: Src) -> Step {
        if TIER == WARM {
            self.save_pc();
            let operand = self.rooted(src.reg());
            let result = self.vm.unary(op, operand);
            return self.deliver_result(dst, result, [src]);
        }
        let value = self.read(src);
        let result = match (op, value.as_int()) {
            (UnaryOp::Neg, Some(n)) => Value::int(-n),
            (UnaryOp::Neg, None) => value.as_float().and_then(|x| Value::float(-x)),
            (UnaryOp::Invert, Some(n)) => Value::int(!n),
            _ => None,
        };
        self.finish(dst, result.or_slow()?)
    }

    #[inline(always)]
    pub unsafe fn compare_into(&mut self, op: Comparison, dst: Reg, a: Src, b: Src) -> Step {
        let holds = self.compare(op, a, b);
        if !self.is_for_library(&holds) {
            return self.finish(dst, Value::bool(holds?));
        }
        let (left, right) = (self.rooted(a.reg()), self.rooted(b.reg()));
        let result = self.vm.compare_by_slots(op, left, right);
        self.deliver_result(dst, result, [b, a])
    }

    #[inline(always)]
    pub unsafe fn jump_on_comparison(&mut self, when: bool, op: Comparison, a: Src, b: Src, to: i32) -> Step {
        let holds = self.compare(op, a, b);
        if !self.is_for_library(&holds) {
            return self.jump_if(holds? == when, to);
        }
        let (left, right) = (self.rooted(a.reg()), self.rooted(b.reg()));
        let verdict = self.vm.compare_by_slots(op, left, right).and_then(|answer| self.vm.is_true(&answer));
        self.branch(verdict, when, to, [b, a])
    }

    #[inline(always)]
    pub unsafe fn jump_on_truth(&mut self, when: bool, src: Src, to: i32) -> Step {
        let value = self.read(src);
        if value == Value::bool(when) {
            return self.jump_if(true, to);
        }
        if value == Value::bool(!when) {
            return Ok(());
        }
        let truth = self.truth(src);
        if !self.is_for_library(&truth) {
            return self.jump_if(truth? == when, to);
        }
        let value = self.rooted(src.reg());
        let verdict = self.vm.is_true(value);
        self.branch(verdict, when, to, [src])
    }

    #[inline(always)]
    unsafe fn compare(&mut self, op: Comparison, a: Src, b: Src) -> Step<bool> {
        let (left, right) = (self.read(a), self.read(b));
        if both_ints(left, right) {
            return Ok(satisfies(op, left.bits() as i64, right.bits() as i64));
        }
        if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
            return Ok(satisfies(op, left, right));
        }
        if matches!(op, Comparison::Eq | Comparison::Ne) && self.is_interned(left) && self.is_interned(right) {
            return self.identical(a, b).map(|same| same == (op == Comparison::Eq));
        }
        require(Self::does(Form::Text))?;
        let holds = match (op, self.view_builtin::<Str>(left), self.view_builtin::<Str>(right)) {
            (Comparison::Eq | Comparison::Ne, Some(left), Some(right)) => {
                self.expect(Form::Text);
                left.has_text_of(right) == (op == Comparison::Eq)
            }
            _ => {
                self.warm()?;
                self.vm.quick_compare(op, self.peek(left), self.peek(right)).or_slow()?
            }
        };
        self.consume(a);
        self.consume(b);
        Ok(holds)
    }

    /// As [`jump_on_comparison`](Self::jump_on_comparison), where the right operand is part of the instruction.
    #[inline(always)]
    pub unsafe fn jump_on_int(&mut self, when: bool, op: Comparison, a: Src, b: i32, to: i32) -> Step {
        let holds = match self.read(a) {
            left if let Some(n) = left.as_int() => satisfies(op, n, b.into()),
            left if let Some(x) = left.as_float() => satisfies(op, x, b.into()),
            _ => {
                self.warm()?;
                self.save_pc();
                let left = self.rooted(a.reg());
                let verdict = self.vm.compare_bool(op, left, &Handle::small(b));
                return self.branch(verdict, when, to, [a]);
            }
        };
        self.jump_if(holds == when, to)
    }

    #[inline(always)]
    pub unsafe fn is_none(&mut self, src: Src) -> Step<bool> {
        let is_none = self.read(src) == Value::NONE;
        self.consume(src);
        Ok(is_none)
    }

    #[inline(always)]
    pub unsafe fn identical(&mut self, a: Src, b: Src) -> Step<bool> {
        let same = self.read(a) == self.read(b);
        self.consume(a);
        self.consume(b);
        Ok(same)
    }

    #[inline(always)]
    pub unsafe fn truth(&mut self, src: Src) -> Step<bool> {
        let value = self.read(src);
        if !value.is_object() {
            let truth = value.as_bool().or_else(|| value.as_int().map(|n| n != 0));
            return Ok(truth.unwrap_or_else(|| value != Value::NONE && value.as_float() != Some(0.0)));
        }
        let truth = if self.class_of(self.object(value)).has(TypeFlags::ALWAYS_TRUE) {
            true
        } else if let Some((_, length)) = self.exact_sequence(value) {
            length != 0
        } else {
            self.length(value).or_slow()? != 0
        };
        self.consume(src);
        Ok(truth)
    }
}
