//! Arithmetic, comparison and truth. Immediate operands need no releasing, nor even emptying.

use tenure_compile::{Reg, Src, UnaryOp};
use tenure_gc::{Collector, Value};

use super::machine::{Machine, OrSlow, Step};
use crate::prelude::*;

/// Integers up to this size convert to floats exactly.
const EXACT_IN_FLOAT: u64 = 1 << 53;

#[inline(always)]
fn both_ints(a: Value, b: Value) -> bool {
    a.bits() & b.bits() & 1 != 0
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
        BinaryOp::Pow if a > 0.0 => Some(a.powf(b)).filter(|power| power.is_finite())?,
        _ => return None,
    })
}

impl<C: Collector> Machine<'_, '_, C> {
    #[inline(always)]
    pub fn arithmetic(&mut self, op: BinaryOp, dst: Reg, a: Value, b: Value) -> Step {
        let result =
            if both_ints(a, b) { integer(op, a, b) } else { real(op, as_real(a).or_slow()?, as_real(b).or_slow()?) };
        self.finish(dst, result.or_slow()?)
    }

    #[inline(always)]
    pub fn unary(&mut self, op: UnaryOp, dst: Reg, src: Src) -> Step {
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
    pub fn compare(&mut self, op: Comparison, a: Src, b: Src) -> Step<bool> {
        let (left, right) = (self.read(a), self.read(b));
        if both_ints(left, right) {
            return Ok(op.holds((left.bits() as i64).cmp(&(right.bits() as i64))));
        }
        if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
            return left.partial_cmp(&right).map(|ordering| op.holds(ordering)).or_slow();
        }
        let holds = self.vm.quick_compare(op, self.peek(left), self.peek(right)).or_slow()?;
        self.consume(a);
        self.consume(b);
        Ok(holds)
    }

    #[inline(always)]
    pub fn compare_int(&mut self, op: Comparison, a: Src, b: i32) -> Step<bool> {
        let left = self.read(a);
        let ordering = left.as_int().map(|n| n.cmp(&b.into())).or_else(|| left.as_float()?.partial_cmp(&b.into()));
        Ok(op.holds(ordering.or_slow()?))
    }

    #[inline(always)]
    pub fn identical(&mut self, a: Src, b: Src) -> bool {
        let same = self.read(a) == self.read(b);
        self.consume(a);
        self.consume(b);
        same
    }

    #[inline(always)]
    pub fn truth(&mut self, src: Src) -> Step<bool> {
        let value = self.read(src);
        if let Some(truth) = value.as_bool().or(value.as_int().map(|n| n != 0)) {
            return Ok(truth);
        }
        let truth = self.vm.quick_truth(self.peek(value)).or_slow()?;
        self.consume(src);
        Ok(truth)
    }
}
