//! Arithmetic that may take long, and that a signal can end.
//!
//! A call of `num_bigint` cannot be interrupted. So each function here halves its operands until that
//! takes only some milliseconds, and handles signals between the pieces.

use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;
use num_traits::{One, Pow, Signed, ToPrimitive, Zero};

use crate::prelude::*;

/// Operands of up to so many bits are multiplied or divided in one piece.
const PIECE_BITS: u64 = 1 << 21;
/// With one operand this short, the time is linear in the other.
const SHORT_BITS: u64 = 1 << 10;
/// A modular power of up to so many products of two words is taken in one piece.
const PIECE_PRODUCTS: u64 = 1 << 26;
/// Up to so many digits are converted in one piece, which takes quadratic time.
const PIECE_DIGITS: usize = 1 << 12;

/// The bits of `n` from `at` up, and those below.
fn split(n: &BigUint, at: u64) -> (BigUint, BigUint) {
    (n >> at, n & ((BigUint::one() << at) - 1_u8))
}

/// `a * b`, by Karatsuba's method.
pub fn product<'h>(vm: &mut Vm<'h>, a: &BigUint, b: &BigUint) -> Res<'h, BigUint> {
    vm.handle_signals()?;
    let (long, short) = if a.bits() < b.bits() { (b, a) } else { (a, b) };
    if long.bits() <= PIECE_BITS || short.bits() <= SHORT_BITS {
        return Ok(a * b);
    }
    let half = long.bits() / 2;
    let (long_high, long_low) = split(long, half);
    if short.bits() <= half {
        return Ok((product(vm, &long_high, short)? << half) + product(vm, &long_low, short)?);
    }
    let (short_high, short_low) = split(short, half);
    let (high, low) = (product(vm, &long_high, &short_high)?, product(vm, &long_low, &short_low)?);
    let middle = product(vm, &(long_high + long_low), &(short_high + short_low))? - &high - &low;
    Ok((((high << half) + middle) << half) + low)
}

pub fn multiply<'h>(vm: &mut Vm<'h>, a: &BigInt, b: &BigInt) -> Res<'h, BigInt> {
    Ok(BigInt::from_biguint(a.sign() * b.sign(), product(vm, a.magnitude(), b.magnitude())?))
}

/// The quotient and the remainder, where `b` is not zero.
pub fn divide<'h>(vm: &mut Vm<'h>, a: &BigUint, b: &BigUint) -> Res<'h, (BigUint, BigUint)> {
    vm.handle_signals()?;
    if a.bits() <= PIECE_BITS || b.bits() <= SHORT_BITS || a < b {
        return Ok(a.div_rem(b));
    }
    let quotient_bits = a.bits() - b.bits();
    if quotient_bits + 128 < b.bits() {
        // The leading bits give a quotient that is right, or one too large.
        let dropped = b.bits() - quotient_bits - 64;
        let (estimate, _) = divide(vm, &(a >> dropped), &(b >> dropped))?;
        let taken = product(vm, &estimate, b)?;
        return Ok(if &taken > a { (estimate - 1_u8, a + b - taken) } else { (estimate, a - taken) });
    }
    let half = quotient_bits / 2;
    let (high, low) = split(a, half);
    let (upper, carried) = divide(vm, &high, b)?;
    let (lower, remainder) = divide(vm, &((carried << half) + low), b)?;
    Ok(((upper << half) + lower, remainder))
}

/// `divmod(a, b)`, where `b` is not zero.
pub fn divide_floor<'h>(vm: &mut Vm<'h>, a: &BigInt, b: &BigInt) -> Res<'h, (BigInt, BigInt)> {
    let (quotient, remainder) = divide(vm, a.magnitude(), b.magnitude())?;
    let (quotient, remainder) =
        (BigInt::from_biguint(a.sign() * b.sign(), quotient), BigInt::from_biguint(a.sign(), remainder));
    Ok(if remainder.sign() == -b.sign() { (quotient - 1_u8, remainder + b) } else { (quotient, remainder) })
}

pub fn power<'h>(vm: &mut Vm<'h>, base: &BigUint, exponent: u64) -> Res<'h, BigUint> {
    if exponent <= 1 || base.bits().saturating_mul(exponent) <= PIECE_BITS {
        return Ok(Pow::pow(base, exponent));
    }
    let root = power(vm, base, exponent / 2)?;
    let square = product(vm, &root, &root)?;
    if exponent.is_odd() { product(vm, &square, base) } else { Ok(square) }
}

/// `base ** exponent % modulus`, where `base` is less than `modulus`.
pub fn modular_power<'h>(vm: &mut Vm<'h>, base: &BigUint, exponent: &BigUint, modulus: &BigUint) -> Res<'h, BigUint> {
    if let Some((base, modulus)) = base.to_u64().zip(modulus.to_u64()) {
        let multiply = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(modulus)) as u64;
        let residue = (0..exponent.bits()).rev().try_fold(1 % modulus, |result, bit| {
            let square = multiply(result, result);
            vm.handle_signals().map(|()| if exponent.bit(bit) { multiply(square, base) } else { square })
        });
        return residue.map(BigUint::from);
    }
    // Setting up costs as much as some bits of the exponent, and a short product as much as one of some words.
    if (exponent.bits() + 64).saturating_mul((modulus.bits() / 64 + 8).saturating_pow(2)) <= PIECE_PRODUCTS {
        return Ok(base.modpow(exponent, modulus));
    }
    let mut multiply =
        |a: &BigUint, b: &BigUint| product(vm, a, b).and_then(|whole| Ok(divide(vm, &whole, modulus)?.1));
    let (digits, mut powers) = (exponent.to_radix_be(16), vec![BigUint::one()]);
    for below in 0..digits.iter().copied().max().map_or(0, usize::from) {
        powers.push(multiply(&powers[below], base)?);
    }
    digits.into_iter().try_fold(BigUint::one(), |result, digit| {
        let raised = (0..4).try_fold(result, |result, _| multiply(&result, &result))?;
        multiply(&raised, &powers[usize::from(digit)])
    })
}

/// The `x` for which `n * x % modulus` is 1, if there is one, by Euclid's algorithm. `modulus` is positive.
pub fn modular_inverse<'h>(vm: &mut Vm<'h>, n: BigInt, modulus: &BigInt) -> Res<'h, Option<BigInt>> {
    let (mut remainders, mut factors) = ((n, modulus.clone()), (BigInt::one(), BigInt::ZERO));
    while remainders.1.is_positive() {
        let (quotient, remainder) = divide_floor(vm, &remainders.0, &remainders.1)?;
        let factor = factors.0 - multiply(vm, &quotient, &factors.1)?;
        (remainders, factors) = ((remainders.1, remainder), (factors.1, factor));
    }
    Ok(remainders.0.is_one().then(|| factors.0.mod_floor(modulus)))
}

/// The whole part of the square root: one step of Newton's method from the root of the leading half.
pub fn square_root<'h>(vm: &mut Vm<'h>, n: &BigUint) -> Res<'h, BigUint> {
    if n.bits() <= SHORT_BITS {
        return Ok(n.sqrt());
    }
    let shift = n.bits() / 4 - 2;
    let estimate = square_root(vm, &(n >> (2 * shift)))? << shift;
    let root = (divide(vm, n, &estimate)?.0 + estimate) >> 1;
    Ok(if &product(vm, &root, &root)? > n { root - 1_u8 } else { root })
}

/// `radix` to the powers `PIECE_DIGITS`, twice that, four times that and so on, while they are less than `digits`.
fn units<'h>(vm: &mut Vm<'h>, radix: u32, digits: usize) -> Res<'h, Vec<BigUint>> {
    let mut units: Vec<BigUint> = Vec::new();
    while PIECE_DIGITS << units.len() < digits {
        units.push(
            units.last().map_or_else(|| Ok(BigUint::from(radix).pow(PIECE_DIGITS)), |last| product(vm, last, last))?,
        );
    }
    Ok(units)
}

/// The lower-case digits of `n`.
pub fn to_digits<'h>(vm: &mut Vm<'h>, n: &BigUint, radix: u32) -> Res<'h, String> {
    /// Appends the digits of `n`, which is less than the square of the last unit.
    fn write<'h>(vm: &mut Vm<'h>, n: &BigUint, radix: u32, units: &[BigUint], out: &mut String) -> Res<'h, ()> {
        if let Some((unit, smaller)) = units.split_last() {
            let (high, low) = divide(vm, n, unit)?;
            return [high, low].iter().try_for_each(|half| write(vm, half, radix, smaller, out));
        }
        if !(out.is_empty() && n.is_zero()) {
            let digits = n.to_str_radix(radix);
            out.extend(std::iter::repeat_n('0', if out.is_empty() { 0 } else { PIECE_DIGITS - digits.len() }));
            out.push_str(&digits);
        }
        Ok(())
    }
    let most = (n.bits() as f64 / f64::from(radix).log2()) as usize + 2;
    vm.reserve(most)?;
    if radix.is_power_of_two() || most <= PIECE_DIGITS {
        return Ok(n.to_str_radix(radix));
    }
    let (units, mut out) = (units(vm, radix, most)?, String::new());
    write(vm, n, radix, &units, &mut out).map(|()| out)
}

/// The number that valid `digits` spell.
pub fn from_digits<'h>(vm: &mut Vm<'h>, sign: Sign, digits: &[u8], radix: u32) -> Res<'h, BigInt> {
    fn read<'h>(vm: &mut Vm<'h>, digits: &[u8], radix: u32, units: &[BigUint]) -> Res<'h, BigUint> {
        let Some((unit, smaller)) = units.split_last().filter(|_| !digits.is_empty()) else {
            return Ok(BigUint::parse_bytes(digits, radix).unwrap_or_default());
        };
        let (high, low) = digits.split_at(digits.len().saturating_sub(PIECE_DIGITS << smaller.len()));
        let high = read(vm, high, radix, smaller)?;
        Ok(product(vm, &high, unit)? + read(vm, low, radix, smaller)?)
    }
    let units = if radix.is_power_of_two() { Vec::new() } else { units(vm, radix, digits.len())? };
    Ok(BigInt::from_biguint(sign, read(vm, digits, radix, &units)?))
}
