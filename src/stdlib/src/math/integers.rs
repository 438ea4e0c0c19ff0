//! The functions of `math` on integers.

use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use tenure_runtime::builtins::int::{big, long};
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

/// An argument with `__index__` that should not be negative, and is seldom long.
enum Natural {
    Word(u64),
    Other(BigInt),
}

impl<'h> FromArg<'_, 'h> for Natural {
    #[inline]
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        match arg.as_int() {
            Some(n @ 0..) => Ok(Self::Word(n as u64)),
            _ => BigInt::from_arg(vm, arg, site).map(Self::Other),
        }
    }
}

impl From<Natural> for BigInt {
    fn from(n: Natural) -> Self {
        match n {
            Natural::Word(n) => n.into(),
            Natural::Other(n) => n,
        }
    }
}

/// `first * (first + 1) * ...`, with `count` factors, multiplied in balanced halves.
fn rising<'h>(vm: &mut Vm<'h>, first: &BigUint, count: u64) -> Res<'h, BigUint> {
    if let Some(first) = first.to_u32().map(u64::from).filter(|_| count <= 256) {
        // As many factors as fit are gathered in a word.
        let (mut product, mut word) = (BigUint::from(1_u8), 1_u64);
        for factor in first..first + count {
            word = word.checked_mul(factor).unwrap_or_else(|| {
                product *= word;
                factor
            });
        }
        return Ok(product * word);
    }
    if count <= 1 || count <= 16 && first.bits() <= 128 {
        return Ok((0..count).map(|step| first + step).product());
    }
    let (lower, upper) = (rising(vm, first, count / 2)?, rising(vm, &(first + count / 2), count - count / 2)?);
    long::product(vm, &lower, &upper)
}

/// `n * (n - 1) * ...`, with `count` factors, which is at most `n`. `role` names the count in an error.
fn falling<'h>(vm: &mut Vm<'h>, n: &BigInt, count: &BigInt, role: &str) -> Res<'h, BigInt> {
    let complaint = || format!("{role} not exceed {}", i64::MAX);
    let count = count.to_i64().ok_or_else(|| vm.error(Builtin::OverflowError, complaint()))? as u64;
    vm.reserve((count.saturating_mul(n.bits()) / 8) as usize)?;
    Ok(rising(vm, &(n.magnitude() + 1_u8 - count), count)?.into())
}

fn factorial<'h>(vm: &mut Vm<'h>, n: &BigInt) -> Res<'h, BigInt> {
    if n.is_negative() {
        return Err(vm.value_error("factorial() not defined for negative values"));
    }
    falling(vm, n, n, "factorial() argument should")
}

fn require_natural<'h>(vm: &Vm<'h>, n: &BigInt, k: &BigInt) -> Res<'h, ()> {
    let negative = [("n", n), ("k", k)].into_iter().find(|(_, number)| number.is_negative());
    negative.map_or(Ok(()), |(name, _)| Err(vm.value_error(format!("{name} must be a non-negative integer"))))
}

/// Lehmer's method: Euclid's runs on the leading words for as long as those decide its quotients, and the
/// whole numbers then catch up in one step. The binary method of `num_integer` is several times slower.
fn gcd<'h>(vm: &mut Vm<'h>, a: &BigInt, b: &BigInt) -> Res<'h, BigInt> {
    let (mut a, mut b) = if a.magnitude() < b.magnitude() { (b.abs(), a.abs()) } else { (a.abs(), b.abs()) };
    while b.bits() > 64 {
        let [mut x, mut y] = [&a, &b].map(|n| (n >> (a.bits() - 62)).to_i64().unwrap_or(0));
        let (mut p, mut q, mut r, mut s) = (1, 0, 0, 1);
        while y + r != 0 && y + s != 0 && (x + p) / (y + r) == (x + q) / (y + s) {
            let quotient = (x + p) / (y + r);
            (x, y, p, q, r, s) = (y, x - quotient * y, r, s, p - quotient * r, q - quotient * s);
        }
        (a, b) = if q == 0 { (b.clone(), long::divide_floor(vm, &a, &b)?.1) } else { (&a * p + &b * q, a * r + b * s) };
        vm.handle_signals()?;
    }
    Ok(match b.to_u64() {
        Some(word @ 1..) => word.gcd(&(a % word).to_u64().unwrap_or(0)).into(),
        _ => a,
    })
}

fn lcm<'h>(vm: &mut Vm<'h>, a: &BigInt, b: &BigInt) -> Res<'h, BigInt> {
    if b.is_zero() {
        return Ok(BigInt::ZERO);
    }
    let common = gcd(vm, a, b)?;
    let (rest, _) = long::divide(vm, a.magnitude(), common.magnitude())?;
    Ok(long::product(vm, &rest, b.magnitude())?.into())
}

type Combine<'h> = fn(&mut Vm<'h>, &BigInt, &BigInt) -> Res<'h, BigInt>;

fn fold<'h>(vm: &mut Vm<'h>, integers: &[Obj<'h>], start: u8, combine: Combine<'h>) -> Res<'h> {
    let step = |result, n| vm.index(n).and_then(|n| combine(vm, &result, &big(vm, &n)));
    integers.iter().try_fold(start.into(), step).into_obj(vm)
}

struct Integers;

#[natives(FUNCTIONS)]
impl<'h> Integers {
    fn gcd(vm: &mut Vm<'h>, integers: &[Obj<'h>]) -> Res<'h> {
        match integers {
            [a, b] if let Some((a, b)) = a.as_int().zip(b.as_int()) => vm.new_int(a.gcd(&b)),
            _ => fold(vm, integers, 0, gcd),
        }
    }

    fn lcm(vm: &mut Vm<'h>, integers: &[Obj<'h>]) -> Res<'h> {
        fold(vm, integers, 1, lcm)
    }

    /// The whole part of the square root.
    fn isqrt(vm: &mut Vm<'h>, n: Natural) -> Res<'h> {
        match n {
            Natural::Word(n) => n.isqrt().into_obj(vm),
            Natural::Other(n) if n.is_negative() => Err(vm.value_error("isqrt() argument must be nonnegative")),
            Natural::Other(n) => long::square_root(vm, n.magnitude()).map(BigInt::from).into_obj(vm),
        }
    }

    fn factorial(vm: &mut Vm<'h>, n: Natural) -> Res<'h> {
        match n {
            Natural::Word(n @ ..=20) => (1..=n).product::<u64>().into_obj(vm),
            n => factorial(vm, &n.into()).into_obj(vm),
        }
    }

    /// The number of ways to pick `k` of `n` things, in order.
    fn perm(vm: &mut Vm<'h>, n: BigInt, k: Nullable<BigInt>) -> Res<'h, BigInt> {
        let Some(k) = k.0 else { return factorial(vm, &n) };
        require_natural(vm, &n, &k)?;
        if k > n { Ok(BigInt::ZERO) } else { falling(vm, &n, &k, "k must") }
    }

    /// The number of ways to pick `k` of `n` things, in any order.
    fn comb(vm: &mut Vm<'h>, n: Natural, k: Natural) -> Res<'h> {
        // Each step gives the next coefficient of the row, so its division is exact.
        if let (&Natural::Word(n), &Natural::Word(k)) = (&n, &k)
            && let Some(rest) = n.checked_sub(k)
            && let Some(ways) =
                (0..k.min(rest)).try_fold(1_u64, |ways, step| Some(ways.checked_mul(n - step)? / (step + 1)))
        {
            return ways.into_obj(vm);
        }
        let (n, k) = (BigInt::from(n), BigInt::from(k));
        require_natural(vm, &n, &k)?;
        if k > n {
            return Ok(Handle::small(0));
        }
        let k = (&n - &k).min(k);
        let (ordered, orders) = (falling(vm, &n, &k, "min(n - k, k) must")?, factorial(vm, &k)?);
        long::divide_floor(vm, &ordered, &orders)?.0.into_obj(vm)
    }
}
