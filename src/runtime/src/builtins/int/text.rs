//! Integers to and from digits.

use std::borrow::Cow;

use num_bigint::Sign;
use rustpython_unicode::{Ucd, classify};

use super::{big, bit_length, long};
use crate::object::{Int, as_i64};
use crate::prelude::*;

const DEFAULT_MAX_DIGITS: usize = 4300;
/// No limit can be lower, so shorter numbers need no check.
const LEAST_MAX_DIGITS: usize = 640;
const LIMIT_ATTRIBUTE: &str = "_int_max_str_digits";

impl<'h> Vm<'h> {
    /// The most decimal digits that an `int` converts to or from; zero for no limit.
    pub fn int_max_str_digits(&self) -> usize {
        let limit = self.sys_attribute(LIMIT_ATTRIBUTE).and_then(|limit| limit.as_int());
        limit.map_or(DEFAULT_MAX_DIGITS, |limit| limit as usize)
    }

    pub fn set_int_max_str_digits(&self, limit: i64) -> Res<'h, ()> {
        if limit != 0 && limit < LEAST_MAX_DIGITS as i64 {
            return Err(self.value_error(format!("maxdigits must be >= {LEAST_MAX_DIGITS} or 0")));
        }
        self.sys.get(self).set_name(self, self.name(LIMIT_ATTRIBUTE).get(self), self.new_int(limit)?)
    }
}

fn check_digits<'h>(vm: &Vm<'h>, count: usize, is_parsing: bool) -> Res<'h, ()> {
    let limit = if count > LEAST_MAX_DIGITS { vm.int_max_str_digits() } else { 0 };
    if limit == 0 || count <= limit {
        return Ok(());
    }
    let detail = if is_parsing { format!(": value has {count} digits") } else { String::new() };
    Err(vm.value_error(format!(
        "Exceeds the limit ({limit} digits) for integer string conversion{detail}; \
         use sys.set_int_max_str_digits() to increase the limit"
    )))
}

/// Writes the digits of `n` at the end of `buffer`, and returns where they start. `radix` is a power of two.
fn write_bit_groups(buffer: &mut [u8], mut n: u64, radix: u32) -> usize {
    let mut start = buffer.len();
    loop {
        start -= 1;
        buffer[start] = b"0123456789abcdef"[n as usize & (radix as usize - 1) & 15];
        n >>= radix.trailing_zeros();
        if n == 0 {
            return start;
        }
    }
}

/// The literal for an `int` in a `radix` that is a power of two, whose prefix ends with `letter`.
pub fn literal<'h>(vm: &mut Vm<'h>, int: &Obj<'h>, letter: u8, radix: u32) -> Res<'h, Handle<'h, Str<'h>>> {
    let Some(n) = as_i64(int.peek(vm)) else {
        let (is_negative, mut text) = digits(vm, int, radix)?;
        text.insert_str(0, &format!("{}0{}", if is_negative { "-" } else { "" }, char::from(letter)));
        return vm.new_str(text);
    };
    let mut buffer = [0; 67];
    let start = write_bit_groups(&mut buffer, n.unsigned_abs(), radix) - 3;
    buffer[start..start + 3].copy_from_slice(&[b'-', b'0', letter]);
    vm.new_ascii(&buffer[start + usize::from(n >= 0)..])
}

/// Whether the `int` is negative, and the lower-case digits of its magnitude.
pub fn digits<'h>(vm: &mut Vm<'h>, int: &Obj<'h>, radix: u32) -> Res<'h, (bool, String)> {
    if let Some(n) = as_i64(int.peek(vm)) {
        let digits = match radix {
            10 => itoa::Buffer::new().format(n.unsigned_abs()).into(),
            _ => {
                let mut buffer = [0; 64];
                let start = write_bit_groups(&mut buffer, n.unsigned_abs(), radix);
                str::from_utf8(&buffer[start..]).unwrap_or_default().into()
            }
        };
        return Ok((n < 0, digits));
    }
    if let Some(int) = int.view::<Int>(vm).filter(|_| radix == 10)
        && let Some(digits) = super::digits::decimal(int)
    {
        return Ok((int.is_negative(), digits));
    }
    let check = |vm: &Vm<'h>, count| if radix == 10 { check_digits(vm, count, false) } else { Ok(()) };
    check(vm, bit_length(int.peek(vm)) as usize * 3 / 10)?;
    vm.reserve(2 * (bit_length(int.peek(vm)) / u64::from(radix.ilog2())) as usize)?;
    let n = big(vm, int);
    let digits = long::to_digits(vm, n.magnitude(), radix)?;
    check(vm, digits.len())?;
    Ok((n.sign() == Sign::Minus, digits))
}

/// `text` without the space around it, and with ASCII digits for all decimal ones.
pub fn numeral(text: &Wtf8) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        return trim(text.as_bytes()).into();
    }
    let ascii = |point: CodePoint| match Ucd::new(true).decimal(point) {
        _ if point.is_ascii() => point.to_u32() as u8,
        Some(digit) => b'0' + digit as u8,
        None if point.is_char_and(classify::is_space) => b' ',
        None => b'?',
    };
    trim(&text.code_points().map(ascii).collect::<Vec<_>>()).to_vec().into()
}

pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// `text` without its underscores, if each stands between two of what `is_digit` accepts.
pub fn without_underscores(text: &[u8], is_digit: fn(&u8) -> bool) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(text.into());
    }
    let is_between = |at: usize| at > 0 && is_digit(&text[at - 1]) && text.get(at + 1).is_some_and(is_digit);
    memchr::memchr_iter(b'_', text).all(is_between).then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}

/// Whether `text` starts with a minus, and what follows any sign.
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The number, if `text` is a sign and a few decimal digits and no more.
#[inline]
pub fn short_decimal(text: &[u8]) -> Option<i64> {
    let (is_negative, digits) = Some(split_sign(text)).filter(|(_, digits)| (1..=18).contains(&digits.len()))?;
    let n = digits.iter().try_fold(0, |n, digit| digit.is_ascii_digit().then(|| n * 10 + i64::from(digit - b'0')))?;
    Some(if is_negative { -n } else { n })
}

/// The integer that a [`numeral`] spells in `base`, or with zero in the base of its prefix.
pub fn parse<'h>(vm: &mut Vm<'h>, text: &[u8], base: u32) -> Res<'h, Option<Handle<'h>>> {
    let (is_negative, text) = split_sign(text);
    let prefix = match text {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (radix, text) = match prefix.filter(|&prefix| base == 0 || base == prefix) {
        Some(radix) => (radix, text[2..].strip_prefix(b"_").unwrap_or(&text[2..])),
        None if base != 0 => (base, text),
        None if text.starts_with(b"0") && text.iter().any(|byte| !b"0_".contains(byte)) => return Ok(None),
        None => (10, text),
    };
    let digits = match radix >= 10 && text.iter().fold(true, |all, byte| all & byte.is_ascii_digit()) {
        true => Some(text.into()),
        false => without_underscores(text, u8::is_ascii_alphanumeric)
            .filter(|digits| digits.iter().all(|&byte| char::from(byte).is_digit(radix))),
    };
    let Some(digits) = digits.filter(|digits| !digits.is_empty()) else { return Ok(None) };
    if !radix.is_power_of_two() {
        check_digits(vm, digits.len(), true)?;
    }
    if let Some(int) = super::digits::parse(vm, is_negative, &digits, radix) {
        return int.map(Some);
    }
    long::from_digits(vm, if is_negative { Sign::Minus } else { Sign::Plus }, &digits, radix).into_obj(vm).map(Some)
}
