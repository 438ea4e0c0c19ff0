//! Exact arithmetic and rounding of finite decimal numbers. It knows no Python.
//!
//! A function gives `None` if a coefficient outgrows its type, so that the caller can try a wider one.

use std::cmp::Ordering;
use std::fmt::Write;

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{CheckedAdd, CheckedMul};
use tenure_runtime::object::hash::MODULUS;

/// The longest operand or shift, in digits. It keeps scratch numbers small, however far apart two exponents are.
pub const MAX_DIGITS: i64 = 10_000;

static POWERS_OF_TEN: [u128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// An unsigned integer type.
pub trait Coefficient: Integer + CheckedAdd + CheckedMul + Clone + From<u8> {
    /// Every number with this many digits fits.
    const CAPACITY: i64;

    fn power_of_ten(exponent: i64) -> Option<Self>;

    fn bit_length(&self) -> i64;

    /// The number of digits. Zero has one.
    #[inline]
    fn digits(&self) -> Option<i64> {
        // The factor is log10(2), so this is the answer or one short of it.
        let estimate = (self.bit_length() * 1_292_913_986) >> 32;
        Some((estimate + i64::from(*self >= Self::power_of_ten(estimate)?)).max(1))
    }

    /// With one more digit, which tells rounding whether `rest`, all that would follow, is zero.
    fn with_sticky_digit(self, rest: &Self) -> Option<Self> {
        self.padded(1)?.checked_add(&u8::from(!rest.is_zero()).into())
    }

    /// For a product that overflows: more than `precision` of its digits, a sticky one, and their exponent.
    fn shortened_product(&self, _other: &Self, _precision: i64) -> Option<(Self, i64)> {
        None
    }

    /// With `count` zeros appended.
    #[inline]
    fn padded(self, count: i64) -> Option<Self> {
        if count == 0 { Some(self) } else { self.checked_mul(&Self::power_of_ten(count)?) }
    }
}

impl Coefficient for u128 {
    const CAPACITY: i64 = 38;

    #[inline]
    fn power_of_ten(exponent: i64) -> Option<Self> {
        POWERS_OF_TEN.get(usize::try_from(exponent).ok()?).copied()
    }

    #[inline]
    fn bit_length(&self) -> i64 {
        (Self::BITS - self.leading_zeros()).into()
    }

    fn shortened_product(&self, other: &Self, precision: i64) -> Option<(Self, i64)> {
        const KEPT: i64 = u128::CAPACITY - 1;
        if precision >= KEPT || *self.max(other) >= POWERS_OF_TEN[38] {
            return None;
        }
        // Long multiplication in base 10^19 gives the product as `high × 10^38 + low`.
        let base = POWERS_OF_TEN[19];
        let ((a1, a0), (b1, b0)) = (self.div_rem(&base), other.div_rem(&base));
        let (carry, last) = (a0 * b0).div_rem(&base);
        let (carry, middle) = (a1 * b0 + a0 * b1 + carry).div_rem(&base);
        let (high, low) = (a1 * b1 + carry, middle * base + last);
        let wanted = KEPT - high.digits()?;
        let (more, rest) = low.div_rem(&Self::power_of_ten(38 - wanted)?);
        Some(((high.padded(wanted)? + more).with_sticky_digit(&rest)?, 38 - wanted - 1))
    }
}

impl Coefficient for BigUint {
    const CAPACITY: i64 = i64::MAX;

    fn power_of_ten(exponent: i64) -> Option<Self> {
        let large = || (0..=MAX_DIGITS).contains(&exponent).then(|| Self::from(10_u8).pow(exponent as u32));
        u128::power_of_ten(exponent).map(Self::from).or_else(large)
    }

    fn bit_length(&self) -> i64 {
        self.bits() as i64
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Down,
    Up,
    Floor,
    Ceiling,
    HalfDown,
    HalfUp,
    HalfEven,
    ZeroFiveUp,
}

impl Rounding {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        Some(match name {
            b"ROUND_DOWN" => &Self::Down,
            b"ROUND_UP" => &Self::Up,
            b"ROUND_FLOOR" => &Self::Floor,
            b"ROUND_CEILING" => &Self::Ceiling,
            b"ROUND_HALF_DOWN" => &Self::HalfDown,
            b"ROUND_HALF_UP" => &Self::HalfUp,
            b"ROUND_HALF_EVEN" => &Self::HalfEven,
            b"ROUND_05UP" => &Self::ZeroFiveUp,
            _ => return None,
        })
    }
}

/// What rounding took from a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Nothing,
    Zeros,
    Value,
}

/// `±coefficient × 10^exponent`. The exponent is far enough from the ends of `i64` for a few to be added.
#[derive(Clone, Copy)]
pub struct Finite<C> {
    pub is_negative: bool,
    pub coefficient: C,
    pub exponent: i64,
}

impl<C: Coefficient> Finite<C> {
    pub fn negated(self) -> Self {
        Self { is_negative: !self.is_negative, ..self }
    }

    /// Both coefficients at the lower of the exponents, and that exponent.
    #[inline]
    fn align(self, other: Self) -> Option<(C, C, i64)> {
        let lower = self.exponent.min(other.exponent);
        Some((
            self.coefficient.padded(self.exponent - lower)?,
            other.coefficient.padded(other.exponent - lower)?,
            lower,
        ))
    }

    /// The exact sum. `rounding` is asked only for the sign of a zero.
    #[inline]
    pub fn plus(self, other: Self, rounding: impl FnOnce() -> Option<Rounding>) -> Option<Self> {
        let signs = (self.is_negative, other.is_negative);
        let (a, b, exponent) = self.align(other)?;
        let (is_negative, coefficient) = match a.cmp(&b) {
            _ if signs.0 == signs.1 => (signs.0, a.checked_add(&b)?),
            Ordering::Greater => (signs.0, a - b),
            Ordering::Less => (signs.1, b - a),
            Ordering::Equal => (rounding()? == Rounding::Floor, C::zero()),
        };
        Some(Self { is_negative, coefficient, exponent })
    }

    /// The exact product, or a number that rounds to `precision` digits as that would.
    #[inline]
    pub fn times(self, other: Self, precision: i64) -> Option<Self> {
        let (coefficient, shift) = match self.coefficient.checked_mul(&other.coefficient) {
            Some(product) => (product, 0),
            None => self.coefficient.shortened_product(&other.coefficient, precision)?,
        };
        let exponent = self.exponent + other.exponent + shift;
        Some(Self { is_negative: self.is_negative != other.is_negative, coefficient, exponent })
    }

    /// The exact quotient, or a number that rounds to `precision` digits as that would. `None` for a zero divisor.
    pub fn over(self, divisor: Self, precision: i64) -> Option<Self> {
        if divisor.coefficient.is_zero() {
            return None;
        }
        let (length, divisor_length) = (self.coefficient.digits()?, divisor.coefficient.digits()?);
        let wanted = (precision + 1 + divisor_length - length).max(0);
        let mut extra = wanted.min(C::CAPACITY - length);
        let (mut coefficient, mut remainder) = self.coefficient.padded(extra)?.div_rem(&divisor.coefficient);
        // Long division, bringing down as many zeros at a time as fit.
        while extra < wanted && !remainder.is_zero() {
            let step = (wanted - extra).min(C::CAPACITY - divisor_length).max(1);
            let (more, rest) = remainder.padded(step)?.div_rem(&divisor.coefficient);
            (coefficient, remainder, extra) = (coefficient.padded(step)?.checked_add(&more)?, rest, extra + step);
        }
        if remainder.is_zero() {
            for step in [16, 8, 4, 2, 1] {
                let unit = C::power_of_ten(step)?;
                while extra >= step
                    && let (shorter, tail) = coefficient.div_rem(&unit)
                    && tail.is_zero()
                {
                    (coefficient, extra) = (shorter, extra - step);
                }
            }
        } else {
            (coefficient, extra) = (coefficient.with_sticky_digit(&remainder)?, extra + 1);
        }
        let exponent = self.exponent - divisor.exponent - extra;
        Some(Self { is_negative: self.is_negative != divisor.is_negative, coefficient, exponent })
    }

    /// With the shortest coefficient. `None` for a zero whose exponent is positive, and so may be out of range.
    pub fn without_zeros(mut self) -> Option<Self> {
        if self.coefficient.is_zero() {
            return (self.exponent <= 0).then_some(Self { exponent: 0, ..self });
        }
        while let (shorter, last) = self.coefficient.div_rem(&C::from(10))
            && last.is_zero()
        {
            (self.coefficient, self.exponent) = (shorter, self.exponent + 1);
        }
        Some(self)
    }

    /// The exact power, for a base that is not zero and a positive `count` that is written as an integer.
    pub fn power(self, count: Self) -> Option<Self> {
        if count.is_negative || count.exponent != 0 || count.coefficient.is_zero() || self.coefficient.is_zero() {
            return None;
        }
        let times = |a: &Self, b: &Self| {
            let coefficient = a.coefficient.checked_mul(&b.coefficient).filter(|it| it.bit_length() < MAX_DIGITS)?;
            let exponent = Some(a.exponent + b.exponent).filter(|exponent| exponent.abs() < 1 << 60)?;
            Some(Self { is_negative: a.is_negative != b.is_negative, coefficient, exponent })
        };
        let (mut base, mut count) = (self, count.coefficient);
        let mut result = Self { is_negative: false, coefficient: C::one(), exponent: 0 };
        while !count.is_one() {
            if count.is_odd() {
                result = times(&result, &base)?;
            }
            (base, count) = (times(&base, &base)?, count / C::from(2));
        }
        times(&result, &base)
    }

    /// The quotient, cut towards zero, and the remainder. `None` for a zero divisor or more than `precision` digits.
    pub fn divide_whole(self, divisor: Self, precision: i64) -> Option<(Self, Self)> {
        let (is_negative, signs_differ) = (self.is_negative, self.is_negative != divisor.is_negative);
        let (a, b, exponent) = self.align(divisor).filter(|(_, b, _)| !b.is_zero())?;
        let (whole, rest) = a.div_rem(&b);
        (whole.digits()? <= precision).then_some((
            Self { is_negative: signs_differ, coefficient: whole, exponent: 0 },
            Self { is_negative, coefficient: rest, exponent },
        ))
    }

    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        let signs = [&self, &other].map(|number| number.is_negative && !number.coefficient.is_zero());
        let (a, b, _) = self.align(other)?;
        Some(signs[1].cmp(&signs[0]).then(if signs[0] { b.cmp(&a) } else { a.cmp(&b) }))
    }

    /// Padded or rounded so as to have this exponent.
    #[inline]
    pub fn rescale(self, exponent: i64, rounding: Rounding) -> Option<(Self, Loss)> {
        if exponent <= self.exponent || self.coefficient.is_zero() {
            let coefficient = self.coefficient.padded((self.exponent - exponent).max(0))?;
            return Some((Self { coefficient, exponent, ..self }, Loss::Nothing));
        }
        let unit = C::power_of_ten(exponent - self.exponent)?;
        let (kept, dropped) = self.coefficient.div_rem(&unit);
        if dropped.is_zero() {
            return Some((Self { coefficient: kept, exponent, ..self }, Loss::Zeros));
        }
        let against_half = dropped.cmp(&(unit - dropped.clone()));
        let goes_up = match rounding {
            Rounding::Down => false,
            Rounding::Up => true,
            Rounding::Floor => self.is_negative,
            Rounding::Ceiling => !self.is_negative,
            Rounding::HalfDown => against_half.is_gt(),
            Rounding::HalfUp => against_half.is_ge(),
            Rounding::HalfEven => against_half.is_gt() || against_half.is_eq() && kept.is_odd(),
            Rounding::ZeroFiveUp => kept.is_multiple_of(&C::from(5)),
        };
        let coefficient = if goes_up { kept + C::one() } else { kept };
        Some((Self { coefficient, exponent, ..self }, Loss::Value))
    }
}

impl Finite<u128> {
    pub fn from_int(n: i64) -> Self {
        Self { is_negative: n < 0, coefficient: n.unsigned_abs().into(), exponent: 0 }
    }

    /// Reads a literal that has only ASCII digits, and no spaces or underscores.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mut coefficient, mut count, mut point, mut exponent) = (0_u128, 0_i64, None, 0_i32);
        for (index, byte) in unsigned.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => {
                    coefficient = coefficient.checked_mul(10)?.checked_add((byte - b'0').into())?;
                    count += 1;
                }
                b'.' if point.is_none() => point = Some(count),
                b'e' | b'E' => {
                    exponent = unsigned[index + 1..].parse().ok()?;
                    break;
                }
                _ => return None,
            }
        }
        let exponent = i64::from(exponent) - point.map_or(0, |point| count - point);
        (count > 0).then_some(Self { is_negative: text.starts_with('-'), coefficient, exponent })
    }

    pub fn to_int(self, rounding: Rounding) -> Option<i64> {
        let magnitude = i64::try_from(self.rescale(0, rounding)?.0.coefficient).ok()?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// The nearest float.
    pub fn to_f64(self) -> Option<f64> {
        // If both operands are exact, one operation rounds once.
        let magnitude = match (self.coefficient, POWERS_OF_TEN[..=22].get(self.exponent.unsigned_abs() as usize)) {
            (exact @ ..0x20_0000_0000_0000, Some(&unit)) if self.exponent < 0 => exact as u64 as f64 / unit as f64,
            (exact @ ..0x20_0000_0000_0000, Some(&unit)) => exact as u64 as f64 * unit as f64,
            _ => format!("{}e{}", self.coefficient, self.exponent).parse().ok()?,
        };
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// The hash of any Python number with this value.
    pub fn hash(self) -> i64 {
        /// Ten times this leaves a remainder of one.
        const TENTH: u64 = MODULUS - (MODULUS - 1) / 10;
        let multiply = |a: u64, b: u64| {
            // 2^61 leaves a remainder of one too, so the high bits can be added to the low.
            let product = u128::from(a) * u128::from(b);
            ((product as u64 & MODULUS) + (product >> 61) as u64) % MODULUS
        };
        let mut residue = (self.coefficient % u128::from(MODULUS)) as u64;
        let (mut base, mut power) = (if self.exponent < 0 { TENTH } else { 10 }, self.exponent.unsigned_abs());
        while power > 0 {
            if power & 1 == 1 {
                residue = multiply(residue, base);
            }
            (base, power) = (multiply(base, base), power >> 1);
        }
        let hash = if self.is_negative { -(residue as i64) } else { residue as i64 };
        if hash == -1 { -2 } else { hash }
    }

    /// The text that `str` gives. `marker` is asked for the letter before an exponent, if one is shown.
    pub fn to_text(self, marker: impl FnOnce() -> Option<char>) -> Option<String> {
        let mut buffer = itoa::Buffer::new();
        let digits = match u64::try_from(self.coefficient) {
            Ok(small) => buffer.format(small),
            Err(_) => buffer.format(self.coefficient),
        };
        let leading = self.exponent + digits.len() as i64 - 1;
        let is_plain = self.exponent <= 0 && leading >= -6;
        let (whole, fraction) = digits.split_at(if is_plain { (leading + 1).max(0) as usize } else { 1 });
        let mut text = String::with_capacity(48);
        text.push_str(if self.is_negative { "-" } else { "" });
        if whole.is_empty() {
            text.push_str(&"0.00000"[..(1 - leading) as usize]);
        } else {
            text.push_str(whole);
            text.push_str(if fraction.is_empty() { "" } else { "." });
        }
        text.push_str(fraction);
        if !is_plain {
            write!(text, "{}{leading:+}", marker()?).ok()?;
        }
        Some(text)
    }
}
