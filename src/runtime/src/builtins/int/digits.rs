//! The linear operations on long integers, done on their digits where they lie.

use smallvec::SmallVec;

use crate::object::{Int, as_i64};
use crate::prelude::*;

/// The least significant first.
type Digits = SmallVec<[u64; 8]>;

/// An integer's sign and magnitude.
struct Parts<'a> {
    is_negative: bool,
    long: &'a [[u8; 8]],
    /// The one digit of an integer that has no `long` ones.
    short: [[u8; 8]; 1],
}

impl<'a> Parts<'a> {
    fn of(value: Ref<'a, '_>) -> Option<Self> {
        Some(match value.view::<Int>() {
            Some(int) => Self { is_negative: int.is_negative(), long: int.bytes().as_chunks().0, short: [[0; 8]] },
            None => as_i64(value).map(|n| Self {
                is_negative: n < 0,
                long: &[],
                short: [n.unsigned_abs().to_le_bytes()],
            })?,
        })
    }

    fn digits(&self) -> &[[u8; 8]] {
        if self.long.is_empty() { &self.short } else { self.long }
    }
}

fn words(digits: &[[u8; 8]]) -> impl DoubleEndedIterator<Item = u64> {
    digits.iter().map(|&digit| u64::from_le_bytes(digit))
}

/// `long` and `short` combined by `step`, which passes on a carry or a borrow. That is the last digit.
#[inline(always)]
fn ripple(long: &[[u8; 8]], short: &[[u8; 8]], step: impl Fn(u64, u64, bool) -> (u64, bool)) -> Digits {
    let (mut result, mut carry) = (Digits::from_elem(0, long.len() + 1), false);
    let (low, high) = result.split_at_mut(short.len());
    for (digit, (a, b)) in low.iter_mut().zip(words(long).zip(words(short))) {
        (*digit, carry) = step(a, b, carry);
    }
    for (digit, a) in high.iter_mut().zip(words(&long[short.len()..])) {
        (*digit, carry) = step(a, 0, carry);
    }
    result[long.len()] = carry.into();
    result
}

fn scale(long: &[[u8; 8]], factor: u64) -> Digits {
    let (mut result, mut carry) = (Digits::from_elem(0, long.len() + 1), 0);
    for (digit, a) in result.iter_mut().zip(words(long)) {
        (*digit, carry) = a.carrying_mul(factor, carry);
    }
    result[long.len()] = carry;
    result
}

/// The quotient, if it is small and the leading digits decide it.
fn small_quotient(a: &[[u8; 8]], b: &[[u8; 8]]) -> Option<u64> {
    let start = a.len().checked_sub(2).filter(|&start| start < b.len() && b.len() <= a.len())?;
    let [a, b] =
        [a, b].map(|digits| words(&digits[start..]).rev().fold(0, |high: u128, low| high << 64 | u128::from(low)));
    let (least, most) = (a / b.checked_add(1)?, a.checked_add(1)?.checked_div(b)?);
    least.try_into().ok().filter(|_| least == most)
}

fn build<'h>(vm: &Vm<'h>, is_negative: bool, digits: &[u64]) -> Res<'h> {
    match &digits[..digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1)] {
        [] => Ok(Handle::small(0)),
        &[digit] if let Ok(n) = i64::try_from(digit) => vm.new_int(if is_negative { -n } else { n }),
        digits => vm.new_long_int(vm.class(Builtin::Int), is_negative, digits.iter().copied()),
    }
}

/// `a op b`, if it is a sum, a difference, a product with one digit, or an evident quotient.
pub(super) fn operate<'h>(vm: &Vm<'h>, op: BinaryOp, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Res<'h>> {
    let (a, mut b) = (Parts::of(a)?, Parts::of(b)?);
    b.is_negative ^= op == BinaryOp::Sub;
    let (x, y, signs_differ) = (a.digits(), b.digits(), a.is_negative != b.is_negative);
    let is_less = x.len().cmp(&y.len()).then_with(|| words(x).rev().cmp(words(y).rev())).is_lt();
    let (long, short, long_is_negative) = if is_less { (y, x, b.is_negative) } else { (x, y, a.is_negative) };
    let (is_negative, digits) = match (op, short) {
        (BinaryOp::Add | BinaryOp::Sub, _) if signs_differ => {
            (long_is_negative, ripple(long, short, u64::borrowing_sub))
        }
        (BinaryOp::Add | BinaryOp::Sub, _) => (long_is_negative, ripple(long, short, u64::carrying_add)),
        (BinaryOp::Mul, &[factor]) => (signs_differ, scale(long, u64::from_le_bytes(factor))),
        (BinaryOp::FloorDiv, _) if !signs_differ => (false, Digits::from_elem(small_quotient(x, y)?, 1)),
        _ => return None,
    };
    Some(build(vm, is_negative, &digits))
}
