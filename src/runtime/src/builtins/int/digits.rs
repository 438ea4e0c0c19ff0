//! The operations on long integers that take less time than copying them out would, done on their digits where they lie.

use smallvec::SmallVec;

use crate::object::{Int, as_i64};
use crate::prelude::*;

/// The least significant first.
type Digits = SmallVec<[u64; 16]>;

/// Operands of up to so many digits are multiplied and divided here, as at school.
const SCHOOL_DIGITS: usize = 24;

/// The most decimal digits that always fit in one of ours.
const GROUP: usize = 19;

/// An integer's sign and magnitude.
struct Parts<'a> {
    is_negative: bool,
    long: &'a [[u8; 8]],
    /// The one digit of an integer that has no `long` ones.
    short: [[u8; 8]; 1],
}

impl<'a> Parts<'a> {
    #[inline(always)]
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

/// `long` and `short` combined by `step`, which passes on a carry or a borrow. Returns the last of those.
#[inline(always)]
fn ripple(
    result: &mut [[u8; 8]],
    long: &[[u8; 8]],
    short: &[[u8; 8]],
    step: impl Fn(u64, u64, bool) -> (u64, bool),
) -> bool {
    let mut carry = false;
    let mut digit = |a, b| {
        let digit;
        (digit, carry) = step(a, b, carry);
        digit.to_le_bytes()
    };
    let (low, high) = result.split_at_mut(short.len());
    low.iter_mut().zip(words(long).zip(words(short))).for_each(|(to, (a, b))| *to = digit(a, b));
    high.iter_mut().zip(words(&long[short.len()..])).for_each(|(to, a)| *to = digit(a, 0));
    carry
}

#[inline(always)]
fn zeros(length: usize) -> Digits {
    if length <= 16 { Digits::from_buf_and_len([0; 16], length) } else { Digits::from_vec(vec![0; length]) }
}

/// `result` starts as zeros.
fn multiply(result: &mut [u64], long: &[[u8; 8]], short: &[[u8; 8]]) {
    for (row, factor) in words(short).enumerate() {
        let (row, mut carry) = (&mut result[row..], 0);
        for (digit, a) in row.iter_mut().zip(words(long)) {
            (*digit, carry) = a.carrying_mul_add(factor, *digit, carry);
        }
        row[long.len()] = carry;
    }
}

#[inline(always)]
fn double(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// Divides `digits` by one that is not zero, and returns the remainder.
fn divide_short(digits: &mut [u64], divisor: u64) -> u64 {
    digits.iter_mut().rfold(0, |remainder, digit| {
        let low = *digit;
        *digit = (double(remainder, low) / u128::from(divisor)) as u64;
        low.wrapping_sub(digit.wrapping_mul(divisor))
    })
}

/// `digits` moved up by less than 64 bits, with one more digit.
#[inline(always)]
fn shifted(digits: &[[u8; 8]], shift: u32) -> Digits {
    let mut result = zeros(digits.len() + 1);
    shift_into(&mut result, digits, shift);
    result
}

#[inline(always)]
fn shift_into(result: &mut [u64], digits: &[[u8; 8]], shift: u32) {
    let mut below = 0;
    for (to, digit) in result.iter_mut().zip(words(digits)) {
        *to = (double(digit, std::mem::replace(&mut below, digit)) << shift >> 64) as u64;
    }
    result[digits.len()] = (u128::from(below) << shift >> 64) as u64;
}

/// The remainder in as many digits as `b` has, and then the quotient, by Knuth's algorithm D. `b` is no longer than `a`,
/// and its last digit is not zero.
#[inline(always)]
fn divide(a: &[[u8; 8]], b: &[[u8; 8]]) -> Digits {
    let &[divisor] = b else { return divide_long(a, b) };
    let mut both = zeros(a.len() + 1);
    let (remainder, quotient) = both.split_at_mut(1);
    quotient.iter_mut().zip(words(a)).for_each(|(to, digit)| *to = digit);
    remainder[0] = divide_short(quotient, u64::from_le_bytes(divisor));
    both
}

fn divide_long(a: &[[u8; 8]], b: &[[u8; 8]]) -> Digits {
    // With the divisor's top bit set, an estimate from the leading digits is at most two too large.
    let (length, shift) = (b.len(), u64::from_le_bytes(b[b.len() - 1]).leading_zeros());
    let (mut all, divisor) = (shifted(a, shift), shifted(b, shift));
    for place in (0..=a.len() - length).rev() {
        let window = &mut all[place..=place + length];
        let estimate = double(window[length], window[length - 1]) / u128::from(divisor[length - 1]);
        let (mut estimate, mut carry, mut is_negative) = (estimate.try_into().unwrap_or(u64::MAX), 0, false);
        for (digit, &factor) in window.iter_mut().zip(&divisor) {
            let taken;
            (taken, carry) = factor.carrying_mul(estimate, carry);
            (*digit, is_negative) = digit.borrowing_sub(taken, is_negative);
        }
        while is_negative {
            let mut overflows = false;
            for (digit, &term) in window.iter_mut().zip(&divisor) {
                (*digit, overflows) = digit.carrying_add(term, overflows);
            }
            (estimate, is_negative) = (estimate - 1, !overflows);
        }
        // The top digit has become zero, so the quotient can grow down in its place.
        window[length] = estimate;
    }
    all[..length].iter_mut().rfold(0, |above, digit| std::mem::replace(digit, (double(above, *digit) >> shift) as u64));
    all
}

/// The decimal digits of the magnitude of `int`, unless it is long enough for a cleverer method.
pub(super) fn decimal(int: &Int<'_>) -> Option<String> {
    let mut rest = (int.digits().len() <= SCHOOL_DIGITS).then(|| shifted(int.bytes().as_chunks().0, 0))?;
    let mut groups = Digits::new();
    while let Some(last) = rest.iter().rposition(|&digit| digit != 0) {
        groups.push(divide_short(&mut rest[..=last], 10_u64.pow(GROUP as u32)));
    }
    let (mut text, mut buffer) = (String::with_capacity(groups.len() * GROUP), itoa::Buffer::new());
    text.push_str(buffer.format(groups.pop()?));
    for &group in groups.iter().rev() {
        let digits = buffer.format(group);
        text.extend(std::iter::repeat_n('0', GROUP - digits.len()));
        text.push_str(digits);
    }
    Some(text)
}

/// The quotient, if it is small and the leading digits decide it.
fn small_quotient(a: &[[u8; 8]], b: &[[u8; 8]]) -> Option<u64> {
    let start = a.len().checked_sub(2).filter(|&start| start < b.len() && b.len() <= a.len())?;
    let [a, b] =
        [a, b].map(|digits| words(&digits[start..]).rev().fold(0, |high: u128, low| high << 64 | u128::from(low)));
    let (least, most) = (a / b.checked_add(1)?, a.checked_add(1)?.checked_div(b)?);
    least.try_into().ok().filter(|_| least == most)
}

#[inline(never)]
fn build<'h>(vm: &Vm<'h>, is_negative: bool, digits: &[u64]) -> Res<'h> {
    match &digits[..digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1)] {
        [] => Ok(Handle::small(0)),
        &[digit] if let Ok(n) = i64::try_from(digit) => vm.new_int(if is_negative { -n } else { n }),
        digits => {
            let copy =
                |room: &mut [[u8; 8]]| room.iter_mut().zip(digits).for_each(|(to, digit)| *to = digit.to_le_bytes());
            vm.new_int_with(is_negative, digits.len(), copy).map(Handle::erase)
        }
    }
}

/// The sum or the difference of two integers. Nearly always that has as many digits as the longer, and so is written
/// where it will stay.
#[inline]
pub(super) fn add<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>, subtracts: bool) -> Res<'h> {
    let (a, mut b) = Parts::of(a).zip(Parts::of(b)).expect("both are integers");
    b.is_negative ^= subtracts;
    let (x, y, signs_differ) = (a.digits(), b.digits(), a.is_negative != b.is_negative);
    let is_less = x.len() < y.len() || signs_differ && x.len() == y.len() && words(x).rev().lt(words(y).rev());
    let (long, short, is_negative) = if is_less { (y, x, b.is_negative) } else { (x, y, a.is_negative) };
    let mut carry = false;
    let sum = vm.new_int_with(is_negative, long.len(), |sum| {
        carry = match signs_differ {
            true => ripple(sum, long, short, u64::borrowing_sub),
            false => ripple(sum, long, short, u64::carrying_add),
        };
    })?;
    match sum.get(vm).bytes().as_chunks().0 {
        [_, .., top] if !carry && *top != [0; 8] => Ok(sum.erase()),
        digits => build(vm, is_negative, &words(digits).chain([carry.into()]).collect::<Digits>()),
    }
}

/// `a op b`, if it is a product or quotient with a short operand, or an evident quotient.
pub(super) fn operate<'h>(vm: &Vm<'h>, op: BinaryOp, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Res<'h>> {
    let (a, b) = (Parts::of(a)?, Parts::of(b)?);
    let (x, y, signs_differ) = (a.digits(), b.digits(), a.is_negative != b.is_negative);
    let (long, short) = if x.len() < y.len() { (y, x) } else { (x, y) };
    Some(match op {
        BinaryOp::Mul if short.len() == 1 || long.len() <= SCHOOL_DIGITS => {
            let product = &mut zeros(long.len() + short.len())[..];
            multiply(product, long, short);
            build(vm, signs_differ, product)
        }
        BinaryOp::FloorDiv if !signs_differ && let Some(quotient) = small_quotient(x, y) => {
            build(vm, false, &[quotient])
        }
        BinaryOp::FloorDiv | BinaryOp::Mod if !signs_differ && suits_division(x, y) => {
            let both = divide(x, y);
            let (remainder, quotient) = both.split_at(y.len());
            if op == BinaryOp::Mod { build(vm, a.is_negative, remainder) } else { build(vm, false, quotient) }
        }
        _ => return None,
    })
}

/// Whether [`divide`] can take these, and is the quickest way.
fn suits_division(a: &[[u8; 8]], b: &[[u8; 8]]) -> bool {
    b.len() <= a.len() && b.last().is_some_and(|&top| top != [0; 8]) && (b.len() == 1 || a.len() <= 2 * SCHOOL_DIGITS)
}

/// `divmod(a, b)`, if their signs agree and `a` is not very long.
pub(super) fn divmod<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Res<'h>> {
    let (a, b) = (Parts::of(a)?, Parts::of(b)?);
    let (x, y) = (a.digits(), b.digits());
    let both = (a.is_negative == b.is_negative && x.len() <= 2 * SCHOOL_DIGITS && suits_division(x, y))
        .then(|| divide(x, y))?;
    let (remainder, quotient) = both.split_at(y.len());
    Some((build(vm, false, quotient), build(vm, a.is_negative, remainder)).into_obj(vm))
}

/// The number that valid `text` spells in `radix`, unless it is long enough for a cleverer method.
pub(super) fn parse<'h>(vm: &Vm<'h>, is_negative: bool, text: &[u8], radix: u32) -> Option<Res<'h>> {
    let group = if radix == 10 { GROUP } else { (63 / radix.next_power_of_two().ilog2()) as usize };
    let value = |letter: u8| u64::from(if letter <= b'9' { letter - b'0' } else { (letter | 0x20) - b'a' + 10 });
    let read = |letters: &[u8]| match radix {
        10 => letters.iter().fold(0, |n, &letter| n * 10 + u64::from(letter & 0xF)),
        _ => letters.iter().fold(0, |n, &letter| n * u64::from(radix) + value(letter)),
    };
    if text.len() <= group {
        return Some(build(vm, is_negative, &[read(text)]));
    }
    let mut digits = (text.len() <= group * SCHOOL_DIGITS).then(Digits::new)?;
    let unit = if radix == 10 { const { 10_u64.pow(GROUP as u32) } } else { u64::from(radix).pow(group as u32) };
    for mut carry in text.rchunks(group).rev().map(read) {
        digits.iter_mut().for_each(|digit| (*digit, carry) = digit.carrying_mul(unit, carry));
        digits.push(carry);
    }
    Some(build(vm, is_negative, &digits))
}

/// `a op b`, if neither is negative and it is a bitwise operation, or a shift that does not make `a` much longer.
pub(super) fn operate_on_bits<'h>(vm: &Vm<'h>, op: BinaryOp, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<Res<'h>> {
    let count = as_i64(b).and_then(|count| usize::try_from(count).ok());
    let (a, b) = (Parts::of(a).filter(|a| !a.is_negative)?, Parts::of(b).filter(|b| !b.is_negative)?);
    let (x, y) = (a.digits(), b.digits());
    let (long, short) = if x.len() < y.len() { (y, x) } else { (x, y) };
    let length = match op {
        BinaryOp::And => short.len(),
        BinaryOp::Or | BinaryOp::Xor => long.len(),
        BinaryOp::LShift => x.len() + count.filter(|&count| count < 64 * SCHOOL_DIGITS)? / 64 + 1,
        BinaryOp::RShift => x.len().saturating_sub(count? / 64),
        _ => return None,
    };
    let (result, count) = (&mut zeros(length)[..], count.unwrap_or(0));
    match op {
        BinaryOp::LShift => shift_into(&mut result[count / 64..], x, count as u32 % 64),
        BinaryOp::RShift => {
            let mut above = 0;
            for (to, digit) in result.iter_mut().rev().zip(words(x).rev()) {
                *to = (double(std::mem::replace(&mut above, digit), digit) >> (count % 64)) as u64;
            }
        }
        _ => {
            result.iter_mut().zip(words(long)).for_each(|(to, digit)| *to = digit);
            result.iter_mut().zip(words(short)).for_each(|(to, digit)| match op {
                BinaryOp::And => *to &= digit,
                BinaryOp::Or => *to |= digit,
                _ => *to ^= digit,
            });
        }
    }
    Some(build(vm, false, result))
}
