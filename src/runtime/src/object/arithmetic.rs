//! The number protocol, and the sequence arithmetic that it falls back on.

use num_traits::ToPrimitive;
use tenure_compile::UnaryOp;

use super::{Int, as_f64, as_i64, is_int, to_bigint};
use crate::builtins::int::arithmetic::{in_words, operate_on_ints};
use crate::prelude::*;

const SYMBOLS: [&str; 13] = ["+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"];

impl TypeSlot {
    /// The plain, reflected and in-place slots of `op`.
    #[inline]
    pub fn of_operator(op: BinaryOp) -> [Self; 3] {
        std::array::from_fn(|form| Self::ALL[Self::Add as usize + op as usize * 3 + form])
    }
}

impl<'h> Vm<'h> {
    /// `a op b`.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        self.immediate_arithmetic(op, a, b).unwrap_or_else(|| self.arithmetic(op, false, a, b))
    }

    /// The commonest operators on immediates, which the handlers keep to themselves but native code meets too.
    #[inline(always)]
    fn immediate_arithmetic(&self, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Option<Res<'h>> {
        if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
            return Some(self.new_int(in_words(op, a, b)?.try_into().ok()?));
        }
        let real = |number: &Obj<'h>| number.value().as_float().or_else(|| number.as_int().map(|n| n as f64));
        let (a, b) = (real(a)?, real(b)?);
        Some(self.new_float(match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            _ => return None,
        }))
    }

    /// `a op= b`.
    pub fn in_place(&mut self, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        let answer =
            self.try_binary(TypeSlot::of_operator(op)[2], a, b)?.filter(|answer| !self.is_not_implemented(answer));
        answer.map_or_else(|| self.arithmetic(op, true, a, b), Ok)
    }

    fn arithmetic(&mut self, op: BinaryOp, in_place: bool, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        let is_plain_int = |value: &Obj<'h>| value.as_int().is_some() || self.exact::<Int>(value).is_some();
        if is_plain_int(a) && is_plain_int(b) && !matches!(op, BinaryOp::MatMul | BinaryOp::Pow) {
            return operate_on_ints(self, op, a, b);
        }
        let [slot, reflected, _] = TypeSlot::of_operator(op);
        self.ask_both(slot, reflected, a, b, None)?.map_or_else(|| self.sequence_arithmetic(op, in_place, a, b), Ok)
    }

    /// Finishes `a op b`, where `a` was the first to be asked and has declined.
    #[inline(never)]
    pub(crate) fn ask_reflected(&mut self, op: BinaryOp, in_place: bool, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        let reflected = if self.type_of(a).same(self.type_of(b)) {
            None
        } else {
            self.try_binary(TypeSlot::of_operator(op)[1], b, a)?
        };
        reflected
            .filter(|answer| !self.is_not_implemented(answer))
            .map_or_else(|| self.sequence_arithmetic(op, in_place, a, b), Ok)
    }

    /// The last resort of `a op b`, once the number slots have declined.
    fn sequence_arithmetic(&mut self, op: BinaryOp, in_place: bool, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        let fallbacks: &[_] = match op {
            BinaryOp::Add => &[(TypeSlot::InPlaceConcat, a, b), (TypeSlot::Concat, a, b)],
            BinaryOp::Mul => &[(TypeSlot::InPlaceRepeat, a, b), (TypeSlot::Repeat, a, b), (TypeSlot::Repeat, b, a)],
            _ => &[],
        };
        for &(slot, sequence, other) in fallbacks.iter().skip(usize::from(!in_place)) {
            let Some(def) = self.slot(sequence, slot) else { continue };
            if op == BinaryOp::Mul && self.slot(other, TypeSlot::Index).is_none() {
                return Err(
                    self.type_error(format!("can't multiply sequence by non-int of type '{}'", self.type_name(other)))
                );
            }
            return self.call_binary(def, slot, sequence, other);
        }
        let suffix = if in_place {
            "="
        } else if op == BinaryOp::Pow {
            " or pow()"
        } else {
            ""
        };
        Err(self.unsupported_operands(&format!("{}{suffix}", SYMBOLS[op as usize]), a, b))
    }

    /// Asks `a` through `slot` and `b` through `reflected`. A subclass of the type of `a` that has
    /// its own reflected method goes first. `None` if both decline.
    #[inline]
    pub fn ask_both(
        &mut self,
        slot: TypeSlot,
        reflected: TypeSlot,
        a: &Obj<'h>,
        b: &Obj<'h>,
        third: Option<&Obj<'h>>,
    ) -> Res<'h, Option<Handle<'h>>> {
        let (left, right) = (self.type_of(a), self.type_of(b));
        // Between instances of one class, or with a small integer that declines all but integers, only `a` has a say.
        let is_one_sided = left.same(right) || b.as_int().is_some() && a.value().is_object() && !is_int(a);
        if !is_one_sided || third.is_some() {
            if self.slot_of(left, slot).is_none() && self.slot_of(right, reflected).is_none() {
                return Ok(None);
            }
            return self.ask_in_turn(slot, reflected, a, b, third);
        }
        Ok(self.try_binary(slot, a, b)?.filter(|answer| !self.is_not_implemented(answer)))
    }

    #[inline(never)]
    fn ask_in_turn(
        &mut self,
        slot: TypeSlot,
        reflected: TypeSlot,
        a: &Obj<'h>,
        b: &Obj<'h>,
        third: Option<&Obj<'h>>,
    ) -> Res<'h, Option<Handle<'h>>> {
        let (left, right) = (self.type_of(a), self.type_of(b));
        let mut attempts = [
            (self.slot_of(left, slot), slot, a, b),
            (self.slot_of(right, reflected).filter(|_| !left.same(right)), reflected, b, a),
        ];
        let method = |class| self.type_lookup(class, self.names.slots[reflected as usize]).map(|method| method.value());
        if attempts[1].0.is_some() && right.is_subtype(left) && method(left) != method(right) {
            attempts.reverse();
        }
        for (def, slot, this, other) in attempts {
            let answer = match (def, third) {
                (Some(def), None) => self.call_binary(def, slot, this, other)?,
                (Some(def), Some(third)) => self.call_ternary(def, slot, this, other, third)?,
                (None, _) => continue,
            };
            if !self.is_not_implemented(&answer) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    #[cold]
    pub fn unsupported_operands(&self, operator: &str, a: &Obj<'h>, b: &Obj<'h>) -> Raised<'h> {
        self.type_error(format!(
            "unsupported operand type(s) for {operator}: '{}' and '{}'",
            self.type_name(a),
            self.type_name(b)
        ))
    }

    pub fn unary(&mut self, op: UnaryOp, value: &Obj<'h>) -> Res<'h> {
        let (slot, symbol) = [(TypeSlot::Neg, '-'), (TypeSlot::Pos, '+'), (TypeSlot::Invert, '~')][op as usize];
        self.try_unary(slot, value)?
            .ok_or_else(|| self.type_error(format!("bad operand type for unary {symbol}: '{}'", self.type_name(value))))
    }

    /// `operator.index(value)`, but that an `int` of a subclass stays one.
    pub fn index(&mut self, value: &Obj<'h>) -> Res<'h> {
        if is_int(value) {
            return Ok(value.own(self));
        }
        match self.try_unary(TypeSlot::Index, value)? {
            Some(index) if is_int(&index) => {
                self.check_strict(const { TypeSlot::Index.name() }, &index, Builtin::Int).map(|()| index)
            }
            Some(other) => {
                Err(self.type_error(format!("__index__ returned non-int (type {})", self.type_name(&other))))
            }
            None => {
                Err(self.type_error(format!("'{}' object cannot be interpreted as an integer", self.type_name(value))))
            }
        }
    }

    /// Warns if the `result` of a conversion belongs to a subclass of the type that was asked for.
    pub fn check_strict(&mut self, method: &str, result: &Obj<'h>, wanted: Builtin) -> Res<'h, ()> {
        if self.is_exact(result, wanted) {
            return Ok(());
        }
        let (wanted, actual) = (wanted.spec().name, self.type_name(result));
        let message = format!(
            "{method} returned non-{wanted} (type {actual}). Returning a strict subclass of {wanted} is deprecated."
        );
        self.warn(Builtin::DeprecationWarning, message)
    }

    /// The index of `value`; an `OverflowError` if it does not fit.
    #[inline]
    pub fn to_i64(&mut self, value: &Obj<'h>) -> Res<'h, i64> {
        value.as_int().map_or_else(|| self.to_i64_or(value, Builtin::OverflowError), Ok)
    }

    /// The index of `value`; an error of the class `overflow` if it does not fit.
    pub fn to_i64_or(&mut self, value: &Obj<'h>, overflow: Builtin) -> Res<'h, i64> {
        let index = self.index(value)?;
        as_i64(index.peek(self)).ok_or_else(|| self.error(overflow, "cannot fit 'int' into an index-sized integer"))
    }

    /// The index of `value`, or the nearest that fits.
    #[inline]
    pub fn to_i64_clamped(&mut self, value: &Obj<'h>) -> Res<'h, i64> {
        value.as_int().map_or_else(|| self.clamp_index(value), Ok)
    }

    fn clamp_index(&mut self, value: &Obj<'h>) -> Res<'h, i64> {
        let index = self.index(value)?;
        Ok(as_i64(index.peek(self))
            .unwrap_or_else(|| if index.view::<Int>(self).is_some_and(Int::is_negative) { i64::MIN } else { i64::MAX }))
    }

    /// `value` as a real number, through `__float__` or `__index__`.
    #[inline]
    pub fn to_f64(&mut self, value: &Obj<'h>) -> Res<'h, f64> {
        as_f64(value.peek(self)).or(value.as_int().map(|n| n as f64)).map_or_else(|| self.to_f64_by_slot(value), Ok)
    }

    fn to_f64_by_slot(&mut self, value: &Obj<'h>) -> Res<'h, f64> {
        if let Some(float) = self.try_unary(TypeSlot::Float, value)? {
            let complaint =
                || format!("{}.__float__ returned non-float (type {})", self.type_name(value), self.type_name(&float));
            let number = as_f64(float.peek(self)).ok_or_else(|| self.type_error(complaint()))?;
            return self.check_strict(const { TypeSlot::Float.name() }, &float, Builtin::Float).map(|()| number);
        }
        if self.slot(value, TypeSlot::Index).is_none() {
            return Err(self.type_error(format!("must be real number, not {}", self.type_name(value))));
        }
        let number = to_bigint(self.index(value)?.peek(self)).and_then(|n| n.to_f64()).filter(|x| x.is_finite());
        number.ok_or_else(|| self.error(Builtin::OverflowError, "int too large to convert to float"))
    }
}
