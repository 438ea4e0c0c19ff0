//! Floats to and from decimal and hexadecimal digits.

use num_bigint::BigInt;
use num_traits::float::FloatCore;

use crate::builtins::int::arithmetic::ratio;
use crate::builtins::int::text::{split_sign, without_underscores};

/// No float has a digit other than zero further than this from the point.
const EXACT_DIGITS: usize = 1100;

/// How to write a float.
#[derive(Clone, Copy)]
pub struct Style {
    /// `e`, `f` or `g`, as in `%` formatting; `r` for the shortest digits that read back exactly.
    pub notation: u8,
    pub precision: usize,
    /// Keep the point, and the trailing zeros of `g`.
    pub alternate: bool,
    /// Never look like an integer.
    pub point_zero: bool,
}

impl Style {
    pub const REPR: Self = Self { notation: b'r', precision: 0, alternate: false, point_zero: true };

    /// The magnitude of `x`.
    pub fn magnitude(self, x: f64) -> String {
        let x = x.abs();
        if !x.is_finite() {
            return if x.is_nan() { "nan" } else { "inf" }.into();
        }
        if self.notation == b'f' {
            let exact = self.precision.min(EXACT_DIGITS);
            let mut text = short_fixed(x, exact).unwrap_or_else(|| format!("{x:.exact$}"));
            text.extend(std::iter::repeat_n('0', self.precision - exact));
            text.extend((self.alternate && self.precision == 0).then_some('.'));
            return text;
        }
        let count = match self.notation {
            b'r' => None,
            b'e' => Some(self.precision + 1),
            _ => Some(self.precision.max(1)),
        };
        let (mut digits, exponent) = significant_digits(x, count.map(|count| count.min(EXACT_DIGITS)));
        match count.filter(|_| self.notation == b'e' || self.alternate) {
            Some(count) => digits.extend(std::iter::repeat_n('0', count - digits.len())),
            None => digits.truncate(digits.trim_end_matches('0').len().max(1)),
        }
        let limit = count.map_or(16, |count| count as i64 - i64::from(self.point_zero));
        if self.notation == b'e' || !(-4..limit).contains(&exponent) {
            if digits.len() > 1 || self.alternate {
                digits.insert(1, '.');
            }
            digits += &(if exponent < 0 { "e-0" } else { "e+0" })[..if exponent.abs() < 10 { 3 } else { 2 }];
            return digits + itoa::Buffer::new().format(exponent.abs());
        }
        match usize::try_from(exponent) {
            Err(_) => digits.insert_str(0, &"0.000"[..(1 - exponent) as usize]),
            Ok(last) if last + 1 < digits.len() => digits.insert(last + 1, '.'),
            Ok(last) => {
                digits.extend(std::iter::repeat_n('0', last + 1 - digits.len()));
                digits += &".0"[..if self.point_zero { 2 } else { usize::from(self.alternate) }];
            }
        }
        digits
    }

    pub fn signed(self, x: f64) -> String {
        let mut text = self.magnitude(x);
        if is_negative(x) {
            text.insert(0, '-');
        }
        text
    }
}

/// A positive `x` times ten to the power `decimals`: rounded down, and to the nearest. Only if two words can tell exactly.
fn scaled(x: f64, decimals: usize) -> Option<(u64, u64)> {
    let (mantissa, exponent, _) = FloatCore::integer_decode(x);
    let shift = Some(-exponent).filter(|shift| (1..128).contains(shift))?;
    let scaled = u128::from(mantissa) * u128::from(10_u64.checked_pow(decimals as u32)?);
    let rounded = (scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    Some(((scaled >> shift) as u64, rounded.try_into().ok()?))
}

/// As [`significant_digits`], if they reach the units and [`scaled`] can round them.
fn short_significant(x: f64, count: usize) -> Option<(String, i64)> {
    let exponent = (x > 0.0).then(|| x.log10().floor() as i64)?;
    let (floor, rounded) = scaled(x, (count as i64 - 1 - exponent).try_into().ok()?)?;
    // The logarithm may be one too large, just below a power of ten.
    let mut text = (floor.checked_ilog10()? as usize + 1 == count).then(|| String::with_capacity(32))?;
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(rounded);
    text += &digits[..count];
    Some((text, exponent + i64::from(digits.len() > count)))
}

/// A positive `x` with so many decimals, if [`scaled`] can round it.
fn short_fixed(x: f64, decimals: usize) -> Option<String> {
    let (_, rounded) = scaled(x, decimals)?;
    let (mut buffer, mut text) = (itoa::Buffer::new(), String::with_capacity(24));
    let digits = buffer.format(rounded);
    text.extend(std::iter::repeat_n('0', (decimals + 1).saturating_sub(digits.len())));
    text += digits;
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    Some(text)
}

/// Whether `x` is written with a minus.
pub fn is_negative(x: f64) -> bool {
    x.is_sign_negative() && !x.is_nan()
}

/// `count` digits of `x`, or the fewest that identify it, and the power of ten of the first.
fn significant_digits(x: f64, count: Option<usize>) -> (String, i64) {
    if let Some(short) = count.and_then(|count| short_significant(x, count)) {
        return short;
    }
    // Of two shortest forms that are equally near, Ryū picks the even one, as Python does.
    let (mut shortest, rounded) = (ryu::Buffer::new(), count.map(|count| format!("{x:.*e}", count - 1)));
    let text = rounded.as_deref().unwrap_or_else(|| shortest.format_finite(x));
    let (number, exponent) =
        text.split_once('e').map_or((text, 0), |(number, power)| (number, power.parse().unwrap_or(0)));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut digits = String::with_capacity(number.len() + 8);
    digits.extend([whole, fraction]);
    let zeros = if x == 0.0 { 0 } else { digits.bytes().take_while(|&digit| digit == b'0').count() };
    digits.drain(..zeros);
    (digits, exponent + whole.len() as i64 - 1 - zeros as i64)
}

pub fn repr(x: f64) -> String {
    // In this range Ryū's own notation is Python's.
    if (1e-4..1e16).contains(&x.abs()) { ryu::Buffer::new().format_finite(x).into() } else { Style::REPR.signed(x) }
}

/// The float that a trimmed numeral spells.
pub fn parse(text: &[u8]) -> Option<f64> {
    str::from_utf8(&without_underscores(text, u8::is_ascii_digit)?).ok()?.parse().ok()
}

pub fn to_hex(x: f64) -> String {
    let (fraction, biased) = (x.to_bits() & ((1 << 52) - 1), (x.to_bits() >> 52 & 0x7FF) as i32);
    let sign = if x.is_sign_negative() { "-" } else { "" };
    match biased {
        0x7FF => repr(x),
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        _ => format!("{sign}0x{}.{fraction:013x}p{:+}", biased.min(1), biased.max(1) - 1023),
    }
}

/// `None` if the trimmed `text` is malformed; `Some(None)` if its number is too large.
pub fn from_hex(text: &[u8]) -> Option<Option<f64>> {
    let lowered = text.to_ascii_lowercase();
    let (is_negative, body) = split_sign(&lowered);
    if matches!(body, b"inf" | b"infinity" | b"nan") {
        return parse(text).map(Some);
    }
    let body = str::from_utf8(body).ok().filter(|body| !body.contains('_'))?;
    let (digits, exponent) = body.strip_prefix("0x").unwrap_or(body).split_once('p').unwrap_or((body, "0"));
    let digits = if body.contains('p') { digits } else { digits.strip_prefix("0x").unwrap_or(digits) };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits =
        Some([whole, fraction].concat()).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    let mantissa = BigInt::parse_bytes(digits.as_bytes(), 16)?;
    let reach = BigInt::from(mantissa.bits() + 2 * EXACT_DIGITS as u64);
    let exponent = (exponent.parse::<BigInt>().ok()? - 4 * fraction.len()).clamp(-&reach, reach);
    let exponent = i64::try_from(exponent).ok()?;
    let magnitude = ratio(&(mantissa << exponent.max(0)), &(BigInt::from(1) << (-exponent).max(0)));
    Some(magnitude.map(|x| if is_negative { -x } else { x }))
}

/// A finite `x` as a fraction in lowest terms.
pub fn fraction(x: f64) -> (BigInt, BigInt) {
    let (mantissa, exponent, sign) = FloatCore::integer_decode(x);
    if mantissa == 0 {
        return (0.into(), 1.into());
    }
    let (odd, exponent) = (mantissa >> mantissa.trailing_zeros(), exponent + mantissa.trailing_zeros() as i16);
    (BigInt::from(odd as i64 * i64::from(sign)) << exponent.max(0), BigInt::from(1) << (-exponent).max(0))
}
