//! Rich comparison and truth.

use std::cmp::Ordering;

use super::hash::QUICK_TUPLES;
use super::{FEW, Int, as_f64, is_int};
use crate::builtins::bytes::Bytes;
use crate::builtins::int;
use crate::builtins::set::{self, Set};
use crate::prelude::*;

/// `a == b` as containers ask it, where the same object is equal, if no Python code is needed.
#[inline(always)]
pub fn quick_eq<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
    #[inline(never)]
    fn by_value<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        if let (Some(a), Some(b)) = (a.value().as_float(), b.value().as_float()) {
            return Some(a == b);
        }
        match vm.exact::<Str>(a).zip(vm.exact::<Str>(b)) {
            Some((a, b)) => Some(a.has_text_of(b)),
            None if a.class_word().view::<Type>().is_some_and(|class| {
                b.class_word().same(class) && vm.inherits_slot(class, TypeSlot::Eq, Builtin::Object)
            }) =>
            {
                Some(false)
            }
            None => by_parts(vm, a, b),
        }
    }
    #[inline(never)]
    fn by_parts<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        quick_eq_within(vm, a, b, &mut { QUICK_TUPLES })
    }
    eq_by_word(a, b).or_else(|| by_value(vm, a, b))
}

#[inline(always)]
fn eq_by_word<'h>(a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
    (a.same(b) || a.as_int().is_some() && b.as_int().is_some()).then(|| a.same(b))
}

/// As [`quick_eq`], for two values that are not the same.
fn quick_eq_within<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>, tuples_left: &mut u32) -> Option<bool> {
    let text =
        |value| Ref::view::<Str>(value).filter(|_| vm.inherits_slot(vm.type_of(value), TypeSlot::Eq, Builtin::Str));
    let (text_a, text_b) = (text(a), text(b));
    if let (Some(a), Some(b)) = (text_a, text_b) {
        return Some(a.has_text_of(b));
    }
    if let (Some(a), Some(b)) = (vm.tuple_with_own(a, TypeSlot::Eq), vm.tuple_with_own(b, TypeSlot::Eq)) {
        *tuples_left = tuples_left.checked_sub(1)?;
        for (a, b) in a.items().iter().zip(b.items().iter()) {
            if !eq_by_word(a, b).or_else(|| quick_eq_within(vm, a, b, tuples_left))? {
                return Some(false);
            }
        }
        return Some(a.len() == b.len());
    }
    let is_simple =
        |value: Ref<'_, 'h>, text: Option<&Str<'h>>| value.as_int().is_some() || value.is_none() || text.is_some();
    if is_simple(a, text_a) && is_simple(b, text_b) {
        return Some(false);
    }
    if let (Some(a), Some(b)) = (a.value().as_float(), b.value().as_float()) {
        return Some(a == b);
    }
    if let (Some(a), Some(b)) = (vm.exact::<Bytes>(a), vm.exact::<Bytes>(b)) {
        return Some(a.bytes() == b.bytes());
    }
    if let Some(order) = order_long_ints(vm, a, b) {
        return Some(order.is_eq());
    }
    let has_identity = |value| vm.inherits_slot(vm.type_of(value), TypeSlot::Eq, Builtin::Object);
    ((has_identity(a) || is_simple(a, text_a)) && (has_identity(b) || is_simple(b, text_b)) && !is_int(a) && !is_int(b))
        .then_some(false)
}

/// Tuples may share their parts, so going deeper could take exponential time with nothing to interrupt it.
const QUICK_NESTING: u8 = 2;

#[inline(always)]
fn order_within<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>, depth: u8) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
        return Some(a.cmp(&b));
    }
    if !a.value().is_object() {
        let number = |value: Ref<'_, 'h>| {
            let whole = || value.as_int().filter(|n| n.unsigned_abs() < 1 << 53).or(value.as_bool().map(i64::from));
            value.value().as_float().or_else(|| whole().map(|n| n as f64))
        };
        return number(a)?.partial_cmp(&number(b)?);
    }
    if let Some(a) = vm.exact::<Str>(a) {
        let (a, b) = (a.as_bytes(), vm.exact::<Str>(b)?.as_bytes());
        return Some(a.first().cmp(&b.first()).then_with(|| a.cmp(b)));
    }
    match vm.exact::<Tuple>(a) {
        Some(a) => order_items(vm, a.items(), vm.exact::<Tuple>(b)?.items(), depth.checked_sub(1)?),
        None => order_long_ints(vm, a, b),
    }
}

#[inline(always)]
fn order_long_ints<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Ordering> {
    let are_plain = vm.exact::<Int>(a).is_some() && (b.as_int().is_some() || vm.exact::<Int>(b).is_some());
    are_plain.then(|| int::arithmetic::order(a, b))
}

#[inline(never)]
fn order_items<'h>(vm: &Vm<'h>, a: Fields<'_, 'h>, b: Fields<'_, 'h>, depth: u8) -> Option<Ordering> {
    for (a, b) in a.iter().zip(b.iter()).filter(|(a, b)| !a.same(b)) {
        match order_within(vm, a, b, depth)? {
            Ordering::Equal => {}
            order => return Some(order),
        }
    }
    Some(a.len().cmp(&b.len()))
}

/// The slot for `op`, the slot for the operands the other way round, and the operator.
#[inline]
fn slots_for(op: Comparison) -> (TypeSlot, TypeSlot, &'static str) {
    match op {
        Comparison::Lt => (TypeSlot::Lt, TypeSlot::Gt, "<"),
        Comparison::Le => (TypeSlot::Le, TypeSlot::Ge, "<="),
        Comparison::Eq => (TypeSlot::Eq, TypeSlot::Eq, "=="),
        Comparison::Ne => (TypeSlot::Ne, TypeSlot::Ne, "!="),
        Comparison::Gt => (TypeSlot::Gt, TypeSlot::Lt, ">"),
        Comparison::Ge => (TypeSlot::Ge, TypeSlot::Le, ">="),
    }
}

impl<'h> Vm<'h> {
    /// The comparison, if it takes no Python code and no slot.
    #[inline]
    pub fn quick_compare(&self, op: Comparison, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
            return Some(op.holds(a.cmp(&b)));
        }
        if a.is::<List>() || a.is::<Set>() {
            return self.compare_containers(op, a, b);
        }
        if matches!(op, Comparison::Eq | Comparison::Ne) && a.value().is_object() {
            if let (Some(a), Some(b)) = (self.exact::<Str>(a), self.exact::<Str>(b)) {
                return Some(a.has_text_of(b) == (op == Comparison::Eq));
            }
            if let (Some(a), Some(b)) = (self.exact::<Bytes>(a), self.exact::<Bytes>(b)) {
                return Some((a.bytes() == b.bytes()) == (op == Comparison::Eq));
            }
            return if a.is::<Dict>() { None } else { self.quick_equality(op, a, b) };
        }
        match self.quick_order(a, b) {
            None if matches!(op, Comparison::Eq | Comparison::Ne) => self.quick_equality(op, a, b),
            order => order.map(|order| op.holds(order)),
        }
    }

    /// The comparison of two plain lists or sets, if their lengths or simple items decide it.
    #[inline(never)]
    fn compare_containers(&self, op: Comparison, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        let plain_set = |value| Ref::view::<Set>(value).filter(|_| !self.type_of(value).is_heap_type());
        if let (Some(a), Some(b)) = (plain_set(a), plain_set(b)) {
            return set::compare_quickly(self, op, a, b);
        }
        let (a, b) = (self.exact::<List>(a)?.items(), self.exact::<List>(b)?.items());
        if matches!(op, Comparison::Eq | Comparison::Ne) && a.len() != b.len() {
            return Some(op == Comparison::Ne);
        }
        (a.len() < FEW).then(|| order_items(self, a, b, QUICK_NESTING - 1))?.map(|order| op.holds(order))
    }

    /// How `a` compares with `b`, if both are simple numbers or plain strings, or plain tuples that such items decide.
    #[inline(always)]
    pub fn quick_order(&self, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Ordering> {
        order_within(self, a, b, QUICK_NESTING)
    }

    /// `a < b`, as [`quick_compare`](Self::quick_compare) would answer.
    #[inline(always)]
    pub fn quick_less(&self, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        self.quick_order(a, b).map(Ordering::is_lt)
    }

    #[inline(never)]
    fn quick_equality(&self, op: Comparison, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        let slot = if op == Comparison::Eq { TypeSlot::Eq } else { TypeSlot::Ne };
        if self.type_of(a).is_heap_type() && !self.inherits_slot(self.type_of(a), slot, Builtin::Object) {
            return None;
        }
        if op == Comparison::Eq && !a.same(b) {
            return quick_eq(self, a, b);
        }
        (self.compares_by_identity(a) && self.compares_by_identity(b)).then(|| a.same(b) == (op == Comparison::Eq))
    }

    fn compares_by_identity(&self, value: Ref<'_, 'h>) -> bool {
        [TypeSlot::Eq, TypeSlot::Ne]
            .into_iter()
            .all(|slot| self.inherits_slot(self.type_of(value), slot, Builtin::Object))
    }

    /// `a op b`.
    pub fn compare(&mut self, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        if let Some(answer) = self.quick_compare(op, a.peek(self), b.peek(self)) {
            return Ok(Handle::bool(answer));
        }
        self.compare_by_slots(op, a, b)
    }

    /// As [`compare`](Self::compare), for a caller that [`quick_compare`](Self::quick_compare) has failed.
    pub fn compare_by_slots(&mut self, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        self.check_stack(" in comparison")?;
        // Containers that share their parts can take exponential time.
        self.handle_signals()?;
        let (slot, reflected, symbol) = slots_for(op);
        let mut attempts = [(slot, a, b), (reflected, b, a)];
        if !self.type_of(a).same(self.type_of(b)) && self.type_of(b).is_subtype(self.type_of(a)) {
            attempts.reverse();
        }
        for (slot, this, other) in attempts {
            if let Some(answer) = self.try_binary(slot, this, other)?.filter(|answer| !self.is_not_implemented(answer))
            {
                return Ok(answer);
            }
        }
        if matches!(op, Comparison::Eq | Comparison::Ne) {
            if self.warns_of_bytes {
                crate::builtins::bytes::warn_of_comparison(self, a, b)?;
            }
            return Ok(Handle::bool(a.same(b) == (op == Comparison::Eq)));
        }
        Err(self.type_error(format!(
            "'{symbol}' not supported between instances of '{}' and '{}'",
            self.type_name(a),
            self.type_name(b)
        )))
    }

    /// The truth of `a op b`.
    #[inline]
    pub fn compare_bool(&mut self, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        if let Some(answer) = self.quick_compare(op, a.peek(self), b.peek(self)) {
            return Ok(answer);
        }
        let answer = self.compare_by_slots(op, a, b)?;
        self.is_true(&answer)
    }

    /// `a is b or a == b`, as containers ask it.
    #[inline]
    pub fn equals(&mut self, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        if a.same(b) { Ok(true) } else { self.compare_bool(Comparison::Eq, a, b) }
    }

    #[inline(always)]
    pub fn is_not_implemented(&self, value: impl AsValue<'h>) -> bool {
        value.same(self.not_implemented)
    }

    /// The truth of `value`, if no Python code is needed.
    #[inline]
    pub fn quick_truth(&self, value: Ref<'_, 'h>) -> Option<bool> {
        if !value.value().is_object() {
            return Some(
                value.as_bool().or(value.as_int().map(|n| n != 0)).or(as_f64(value).map(|x| x != 0.0)).unwrap_or(false),
            );
        }
        self.quick_len(value)
            .map(|length| length != 0)
            .or_else(|| self.type_of(value).has(TypeFlags::ALWAYS_TRUE).then_some(true))
    }

    /// `bool(value)`.
    #[inline]
    pub fn is_true(&mut self, value: &Obj<'h>) -> Res<'h, bool> {
        value.as_bool().or_else(|| self.quick_truth(value.peek(self))).map_or_else(|| self.truth_by_slot(value), Ok)
    }

    fn truth_by_slot(&mut self, value: &Obj<'h>) -> Res<'h, bool> {
        if self.is_switched_off(value, TypeSlot::Bool) {
            return Err(self.type_error(format!("'{}' cannot be interpreted as a boolean", self.type_name(value))));
        }
        let Some(truth) = self.try_unary(TypeSlot::Bool, value)? else { return Ok(self.len(value)? != 0) };
        truth
            .as_bool()
            .ok_or_else(|| self.type_error(format!("__bool__ should return bool, returned {}", self.type_name(&truth))))
    }
}
