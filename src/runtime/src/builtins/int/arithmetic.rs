//! The operators of `int`: in machine words where the operands fit, and otherwise on big integers.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::slots::{comparison_slots, operator_slots};
use super::{big, bit_length, digits, long, to_float};
use crate::builtins::float;
use crate::object::{Int, as_i64, is_int};
use crate::prelude::*;

operator_slots!(
    OPERATORS, operate, __add__ __radd__ Add, __sub__ __rsub__ Sub, __mul__ __rmul__ Mul,
    __truediv__ __rtruediv__ TrueDiv, __floordiv__ __rfloordiv__ FloorDiv, __mod__ __rmod__ Mod,
    __lshift__ __rlshift__ LShift, __rshift__ __rrshift__ RShift, __and__ __rand__ And, __or__ __ror__ Or,
    __xor__ __rxor__ Xor
);
comparison_slots!(COMPARISONS, compare);

fn compare<'h>(vm: &Vm<'h>, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Option<bool>> {
    Ok(is_int(b).then(|| op.holds(order(a.peek(vm), b.peek(vm)))))
}

pub(crate) fn order<'h>(a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Ordering {
    let sign = |int: &Int<'h>| if int.is_negative() { Ordering::Less } else { Ordering::Greater };
    match (as_i64(a), as_i64(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        (None, Some(_)) => sign(a.expect()),
        (Some(_), None) => sign(b.expect()).reverse(),
        (None, None) => {
            let (a, b) = (a.expect::<Int>(), b.expect::<Int>());
            let magnitudes =
                a.digits().len().cmp(&b.digits().len()).then_with(|| a.digits().rev().cmp(b.digits().rev()));
            sign(a).cmp(&sign(b)).then(if a.is_negative() { magnitudes.reverse() } else { magnitudes })
        }
    }
}

#[cold]
pub fn division_by_zero<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::ZeroDivisionError, "division by zero")
}

#[inline(always)]
pub(crate) fn in_words(op: BinaryOp, a: i64, b: i64) -> Option<i128> {
    let (x, y) = (i128::from(a), i128::from(b));
    Some(match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::FloorDiv if !matches!(b, 0 | -1) => Integer::div_floor(&a, &b).into(),
        BinaryOp::Mod if !matches!(b, 0 | -1) => a.mod_floor(&b).into(),
        BinaryOp::LShift if (0..64).contains(&b) => x << b,
        BinaryOp::RShift if b >= 0 => x >> b.min(127),
        _ => return None,
    })
}

/// The number, if `value` is an `int` that is not negative and has at most two digits.
#[inline(always)]
pub(super) fn as_u128(value: Ref<'_, '_>) -> Option<u128> {
    let Some(int) = value.view::<Int>() else { return as_i64(value)?.try_into().ok() };
    match *int.bytes().as_chunks().0 {
        _ if int.is_negative() => None,
        [] => Some(0),
        [low] => Some(u64::from_le_bytes(low).into()),
        [low, high] => Some(u128::from(u64::from_le_bytes(high)) << 64 | u128::from(u64::from_le_bytes(low))),
        _ => None,
    }
}

/// Hashes and generators of random numbers multiply two words, and then cut the product down.
#[inline]
fn in_double_words(op: BinaryOp, a: u128, b: u128) -> Option<u128> {
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::FloorDiv => a.checked_div(b),
        BinaryOp::Mod => a.checked_rem(b),
        BinaryOp::LShift if b < a.leading_zeros().into() => Some(a << b),
        BinaryOp::RShift if b < 128 => Some(a >> b),
        _ => None,
    }
}

#[inline]
fn from_u128<'h>(vm: &Vm<'h>, n: u128) -> Res<'h> {
    if n < 1 << 62 {
        return vm.new_int(n as i64);
    }
    #[inline(always)]
    fn boxed<'h, const N: usize>(vm: &Vm<'h>, digits: [u8; N]) -> Res<'h> {
        Ok(vm.allocate_bytes::<Int>(vm.class(Builtin::Int), N, 0, |room| room[..N].copy_from_slice(&digits))?.erase())
    }
    u64::try_from(n).map_or_else(|_| boxed(vm, n.to_le_bytes()), |digit| boxed(vm, digit.to_le_bytes()))
}

#[inline]
pub(super) fn operate<'h>(vm: &mut Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    (is_int(a) && is_int(b)).then(|| operate_on_ints(vm, op, a, b)).transpose().map(Answer)
}

/// `a op b`, where both are integers and `op` is one of those that [`OPERATORS`] has.
pub(crate) fn operate_on_ints<'h>(vm: &mut Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
    let (x, y) = (a.peek(vm), b.peek(vm));
    if let Some(n) = as_u128(x).and_then(|x| in_double_words(op, x, as_u128(y)?)) {
        from_u128(vm, n)
    } else if let Some(n) = as_i64(x).and_then(|x| in_words(op, x, as_i64(y)?)) {
        n.into_obj(vm)
    } else if matches!(op, BinaryOp::Add | BinaryOp::Sub) {
        add(vm, a, b, op == BinaryOp::Sub)
    } else {
        operate_big(vm, op, a, b)
    }
}

#[inline(never)]
fn add<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>, subtracts: bool) -> Res<'h> {
    reserve_for(vm, a, b)?;
    digits::add(vm, a.peek(vm), b.peek(vm), subtracts)
}

/// Makes room for as many digits as both operands have.
#[inline(always)]
fn reserve_for<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, ()> {
    let size = |int: &Obj<'h>| int.view::<Int>(vm).map_or(0, |int| int.bytes().len());
    vm.reserve(size(a) + size(b))
}

/// The results that do not depend on the digits of a long operand, in a time that does not depend on how many they are.
fn evident<'h>(vm: &Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Option<Res<'h>> {
    let is_natural =
        |int: &Obj<'h>| int.view::<Int>(vm).map_or_else(|| int.as_int() >= Some(0), |int| !int.is_negative());
    let is_less = || is_natural(a) && order(a.peek(vm), b.peek(vm)).is_lt();
    match op {
        BinaryOp::Mul if a.as_int() == Some(0) || b.as_int() == Some(0) => Some(Ok(Handle::small(0))),
        BinaryOp::FloorDiv if is_less() => Some(Ok(Handle::small(0))),
        BinaryOp::Mod if is_less() => Some(super::plain(vm, a)),
        _ => None,
    }
}

#[inline(never)]
fn operate_big<'h>(vm: &mut Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
    if let Some(result) = evident(vm, op, a, b) {
        return result;
    }
    // These read only a part of a long operand, and need no room for the rest.
    if matches!(op, BinaryOp::And | BinaryOp::RShift)
        && let Some(result) = digits::operate_on_bits(vm, op, a.peek(vm), b.peek(vm))
    {
        return result;
    }
    if op == BinaryOp::TrueDiv
        && let Some(quotient) = ratio_in_words(a.peek(vm), b.peek(vm))
    {
        return vm.new_float(quotient);
    }
    reserve_for(vm, a, b)?;
    let in_place = if matches!(op, BinaryOp::Or | BinaryOp::Xor | BinaryOp::LShift) {
        digits::operate_on_bits
    } else {
        digits::operate
    };
    if let Some(result) = in_place(vm, op, a.peek(vm), b.peek(vm)) {
        return result;
    }
    let (a, b) = (big(vm, a), big(vm, b));
    let result = match op {
        BinaryOp::Mul => long::multiply(vm, &a, &b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::LShift | BinaryOp::RShift if b.is_negative() => return Err(vm.value_error("negative shift count")),
        BinaryOp::LShift if a.is_zero() => a,
        BinaryOp::LShift => {
            let count = b.to_u64().ok_or_else(|| vm.error(Builtin::OverflowError, "too many digits in integer"))?;
            vm.reserve((count / 8) as usize)?;
            a << count
        }
        BinaryOp::RShift => {
            let count = b.to_u64().unwrap_or(u64::MAX).min(a.bits());
            a >> count
        }
        _ if b.is_zero() => return Err(division_by_zero(vm)),
        BinaryOp::FloorDiv => long::divide_floor(vm, &a, &b)?.0,
        BinaryOp::Mod => long::divide_floor(vm, &a, &b)?.1,
        _ => {
            let complaint = "integer division result too large for a float";
            return ratio(&a, &b).ok_or_else(|| vm.error(Builtin::OverflowError, complaint)).into_obj(vm);
        }
    };
    vm.new_bigint(&result)
}

/// As [`ratio`], if both are positive, `a` has at most two digits and `b` has one.
fn ratio_in_words(a: Ref<'_, '_>, b: Ref<'_, '_>) -> Option<f64> {
    let (a, b) = (as_u128(a).filter(|&a| a > 0)?, as_u128(b).filter(|b| (1..1 << 64).contains(b))?);
    // The quotient gets at least 64 bits, so its last can stand for the remainder when it is rounded.
    let shift = a.leading_zeros();
    let (quotient, remainder) = (a << shift).div_rem(&b);
    Some(libm::scalbn((quotient | u128::from(remainder != 0)) as f64, -(shift as i32)))
}

/// The float nearest to `a / b`, where `b` is not zero; `None` if that is too large.
pub fn ratio(a: &BigInt, b: &BigInt) -> Option<f64> {
    let exponent = a.bits() as i64 - b.bits() as i64;
    // The quotient gets two or three bits more than the result has, even a subnormal one.
    let shift = exponent.max(f64::MIN_EXP.into()) - 55;
    let (top, bottom) = (a.magnitude() << (-shift).max(0), b.magnitude() << shift.max(0));
    let (quotient, remainder) = top.div_rem(&bottom);
    let bits = quotient.to_u64()? | u64::from(!remainder.is_zero());
    let spare = (quotient.bits() as u32).max(55) - 53;
    let (half, kept) = (1 << (spare - 1), bits >> spare);
    let rounded = kept + u64::from(bits & half != 0 && (bits & (half - 1) != 0 || kept & 1 != 0));
    let magnitude = libm::scalbn(rounded as f64, (shift + i64::from(spare)).min(2000) as i32);
    magnitude.is_finite().then_some(if a.is_negative() == b.is_negative() { magnitude } else { -magnitude })
}

pub(super) fn divmod<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
    match (as_i64(a.peek(vm)), as_i64(b.peek(vm))) {
        _ if !is_int(a) || !is_int(b) => vm.not_implemented.into_obj(vm),
        (_, Some(0)) => Err(division_by_zero(vm)),
        (Some(a), Some(b)) if b != -1 => a.div_mod_floor(&b).into_obj(vm),
        _ if let Some(both) = digits::divmod(vm, a.peek(vm), b.peek(vm)) => both,
        _ => long::divide_floor(vm, &big(vm, a), &big(vm, b)).into_obj(vm),
    }
}

pub(super) fn power<'h>(vm: &mut Vm<'h>, base: &Obj<'h>, exponent: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h> {
    if !is_int(base) || !is_int(exponent) || !(modulus.is_none() || is_int(modulus)) {
        return vm.not_implemented.into_obj(vm);
    }
    if !modulus.is_none() {
        return modular_power(vm, &big(vm, base), &big(vm, exponent), &big(vm, modulus)).into_obj(vm);
    }
    if let Some(n) =
        base.as_int().zip(exponent.as_int()).and_then(|(base, count)| base.checked_pow(count.try_into().ok()?))
    {
        return vm.new_int(n);
    }
    if let Some(n) =
        as_u128(base.peek(vm)).zip(exponent.as_int()).and_then(|(base, count)| base.checked_pow(count.try_into().ok()?))
    {
        return from_u128(vm, n);
    }
    let count = big(vm, exponent);
    if count.is_negative() {
        return float::power(vm, to_float(vm, base.peek(vm))?, to_float(vm, exponent.peek(vm))?);
    }
    let (bits, base) = (bit_length(base.peek(vm)), big(vm, base));
    if bits <= 1 && !count.is_zero() {
        return (if count.is_odd() { base } else { base.abs() }).into_obj(vm);
    }
    let count = count.to_u64().unwrap_or(u64::MAX);
    vm.reserve((bits.saturating_mul(count) / 8) as usize)?;
    let (sign, twos) = (if count.is_odd() { base.sign() } else { Sign::Plus }, base.trailing_zeros().unwrap_or(0));
    let odd_part = long::power(vm, &(base.magnitude() >> twos), count)?;
    vm.new_bigint(&BigInt::from_biguint(sign, odd_part << (twos * count)))
}

fn modular_power<'h>(vm: &mut Vm<'h>, base: &BigInt, exponent: &BigInt, modulus: &BigInt) -> Res<'h, BigInt> {
    if modulus.is_zero() {
        return Err(vm.value_error("pow() 3rd argument cannot be 0"));
    }
    let size = modulus.abs();
    let mut base = long::divide_floor(vm, base, &size)?.1;
    if exponent.is_negative() && !size.is_one() {
        base = long::modular_inverse(vm, base, &size)?
            .ok_or_else(|| vm.value_error("base is not invertible for the given modulus"))?;
    }
    let residue = long::modular_power(vm, base.magnitude(), exponent.magnitude(), size.magnitude())?;
    Ok(BigInt::from_biguint(Sign::Plus, residue).mod_floor(modulus))
}

/// The integer nearest to `a / b`, for a positive `b`; the even one at a tie.
pub fn divide_nearest(a: &BigInt, b: &BigInt) -> BigInt {
    round_quotient(a.div_mod_floor(b), b)
}

/// The same, from the floor of the quotient and its remainder.
pub(super) fn round_quotient<N: Integer + Clone>((quotient, remainder): (N, N), b: &N) -> N {
    let rounds_up = match (remainder.clone() + remainder).cmp(b) {
        Ordering::Equal => quotient.is_odd(),
        ordering => ordering.is_gt(),
    };
    if rounds_up { quotient + N::one() } else { quotient }
}
