//! `math`.

mod integers;
mod sums;

use std::f64::consts;
use std::sync::LazyLock;

use num_traits::{Signed, ToPrimitive};
// It gives the digits that CPython gives, where Rust and the `libm` crate differ in the last.
use pymath::math as exact;

use tenure_runtime::builtins::float::{self, text::repr};
use tenure_runtime::builtins::int;
use tenure_runtime::object::{Module, is_int};
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("math", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    add_constants(vm, module.get(vm))?;
    [ELEMENTARY, FUNCTIONS, integers::FUNCTIONS, sums::FUNCTIONS]
        .into_iter()
        .try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

pub fn add_constants<'h>(vm: &Vm<'h>, module: &Module<'h>) -> Res<'h, ()> {
    let constants =
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)];
    constants.into_iter().try_for_each(|(name, value)| module.add(vm, name, value))
}

#[cold]
fn domain_error<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.value_error("math domain error")
}

#[cold]
fn range_error<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::OverflowError, "math range error")
}

/// A result of `pymath`, with its error as an exception.
#[inline]
pub fn lift<'h, T>(vm: &Vm<'h>, result: pymath::Result<T>) -> Res<'h, T> {
    result.map_err(|error| if error == pymath::Error::EDOM { domain_error(vm) } else { range_error(vm) })
}

#[cold]
fn unexpected<'h>(vm: &Vm<'h>, expected: &str, x: f64) -> Raised<'h> {
    vm.value_error(format!("expected {expected}, got {}", repr(x)))
}

/// `result`, unless it is a NaN or an infinity that none of the `inputs` explains.
#[inline]
fn checked<'h>(vm: &Vm<'h>, result: f64, inputs: &[f64]) -> Res<'h, f64> {
    if result.is_nan() && !inputs.iter().any(|x| x.is_nan()) {
        Err(domain_error(vm))
    } else if result.is_infinite() && inputs.iter().all(|x| x.is_finite()) {
        Err(range_error(vm))
    } else {
        Ok(result)
    }
}

/// Whether two numbers of these sizes are close, when `distance` apart.
pub fn is_close<'h>(
    vm: &Vm<'h>,
    distance: f64,
    sizes: [f64; 2],
    relative: Option<f64>,
    absolute: Option<f64>,
) -> Res<'h, bool> {
    let (relative, absolute) = (relative.unwrap_or(1e-9), absolute.unwrap_or(0.0));
    if relative < 0.0 || absolute < 0.0 {
        return Err(vm.value_error("tolerances must be non-negative"));
    }
    Ok(sizes.iter().all(|size| size.is_finite()) && distance <= (relative * sizes[0].max(sizes[1])).max(absolute))
}

/// The C library's, which CPython calls. Linking by name would find the one in Rust's own runtime.
#[expect(unsafe_code, reason = "looks up a function of the C library")]
fn cbrt(x: f64) -> f64 {
    type Function = extern "C" fn(f64) -> f64;
    // SAFETY: the result is null, or the function of that name, which has this type.
    static SYSTEM: LazyLock<Option<Function>> = LazyLock::new(|| unsafe {
        std::mem::transmute::<*mut libc::c_void, Option<Function>>(libc::dlsym(libc::RTLD_DEFAULT, c"cbrt".as_ptr()))
    });
    SYSTEM.map_or_else(|| x.cbrt(), |cbrt| cbrt(x))
}

fn is_pole(x: f64) -> bool {
    x <= 0.0 && x.fract() == 0.0
}

struct Math;

/// Defines functions of one float, each with the inputs that it refuses and what it expects instead.
macro_rules! elementary {
    ($vm:ident, $x:ident: $($name:ident => $value:expr $(, unless $is_outside:expr => $expected:literal)?;)*) => {
        #[natives(ELEMENTARY)]
        impl<'h> Math {$(
            fn $name($vm: &Vm<'h>, $x: f64) -> Res<'h, f64> {
                $(if $is_outside {
                    return Err(unexpected($vm, $expected, $x));
                })?
                checked($vm, $value, &[$x])
            }
        )*}
    };
}

elementary! { vm, x:
    sqrt => x.sqrt(), unless x < 0.0 => "a nonnegative input";
    cbrt => cbrt(x);
    exp => x.exp();
    exp2 => x.exp2();
    expm1 => x.exp_m1();
    log1p => x.ln_1p(), unless x <= -1.0 => "argument value > -1";
    sin => x.sin(), unless x.is_infinite() => "a finite input";
    cos => x.cos(), unless x.is_infinite() => "a finite input";
    tan => x.tan(), unless x.is_infinite() => "a finite input";
    asin => x.asin(), unless x.abs() > 1.0 => "a number in range from -1 up to 1";
    acos => x.acos(), unless x.abs() > 1.0 => "a number in range from -1 up to 1";
    atan => x.atan();
    sinh => x.sinh();
    cosh => x.cosh();
    tanh => x.tanh();
    asinh => lift(vm, exact::asinh(x))?;
    acosh => lift(vm, exact::acosh(x))?, unless x < 1.0 => "argument value not less than 1";
    atanh => lift(vm, exact::atanh(x))?, unless x.abs() >= 1.0 => "a number between -1 and 1";
    erf => lift(vm, exact::erf(x))?;
    erfc => lift(vm, exact::erfc(x))?;
    gamma => lift(vm, exact::gamma(x))?, unless is_pole(x) || x == f64::NEG_INFINITY => "a noninteger or positive integer";
    lgamma => lift(vm, exact::lgamma(x))?, unless is_pole(x) => "a noninteger or positive integer";
    fabs => x.abs();
}

fn logarithm<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, log: fn(f64) -> f64) -> Res<'h, f64> {
    if !is_int(value) {
        let x = vm.to_f64(value)?;
        return if x <= 0.0 { Err(unexpected(vm, "a positive input", x)) } else { Ok(log(x)) };
    }
    vm.reserve(3 * value.peek(vm).size())?;
    let n = int::big(vm, value);
    if !n.is_positive() {
        return Err(vm.value_error("expected a positive input"));
    }
    let in_parts = || {
        log(int::arithmetic::ratio(&n, &(num_bigint::BigInt::from(1) << n.bits())).unwrap_or(1.0))
            + log(2.0) * n.bits() as f64
    };
    Ok(n.to_f64().filter(|x| x.is_finite()).map_or_else(in_parts, log))
}

#[inline]
fn to_whole<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, method: &str, round: fn(f64) -> f64) -> Res<'h> {
    if !vm.is_exact(value, Builtin::Float)
        && let Some(whole) = vm.call_special(value, vm.name(method), &[])?
    {
        return Ok(whole);
    }
    vm.to_f64(value).and_then(|x| float::truncate(vm, round(x)))
}

#[natives(FUNCTIONS)]
impl<'h> Math {
    fn floor(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h> {
        to_whole(vm, x, "__floor__", f64::floor)
    }

    fn ceil(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h> {
        to_whole(vm, x, "__ceil__", f64::ceil)
    }

    fn trunc(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h> {
        let whole = vm.call_special(x, vm.name("__trunc__"), &[])?;
        whole.ok_or_else(|| vm.type_error(format!("type {} doesn't define __trunc__ method", vm.type_name(x))))
    }

    fn log(vm: &mut Vm<'h>, x: &Obj<'h>, base: Option<&Obj<'h>>) -> Res<'h, f64> {
        let natural = logarithm(vm, x, f64::ln)?;
        match base.map_or(Ok(1.0), |base| logarithm(vm, base, f64::ln))? {
            0.0 => Err(int::arithmetic::division_by_zero(vm)),
            scale => Ok(natural / scale),
        }
    }

    fn log2(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h, f64> {
        logarithm(vm, x, f64::log2)
    }

    fn log10(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h, f64> {
        logarithm(vm, x, f64::log10)
    }

    fn pow(vm: &Vm<'h>, x: f64, y: f64) -> Res<'h, f64> {
        if x == 0.0 && y < 0.0 && y.is_finite() { Err(domain_error(vm)) } else { checked(vm, x.powf(y), &[x, y]) }
    }

    fn atan2(_vm: &Vm<'h>, y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    fn copysign(_vm: &Vm<'h>, x: f64, y: f64) -> f64 {
        x.copysign(y)
    }

    fn fmod(vm: &Vm<'h>, x: f64, y: f64) -> Res<'h, f64> {
        checked(vm, x % y, &[x, y])
    }

    fn remainder(vm: &Vm<'h>, x: f64, y: f64) -> Res<'h, f64> {
        checked(vm, libm::remainder(x, y), &[x, y])
    }

    fn fma(vm: &Vm<'h>, x: f64, y: f64, z: f64) -> Res<'h, f64> {
        let result = x.mul_add(y, z);
        checked(vm, result, &[x, y, z]).map_err(|_| match result.is_nan() {
            true => vm.value_error("invalid operation in fma"),
            false => vm.error(Builtin::OverflowError, "overflow in fma"),
        })
    }

    fn degrees(_vm: &Vm<'h>, x: f64) -> f64 {
        x * (180.0 / consts::PI)
    }

    fn radians(_vm: &Vm<'h>, x: f64) -> f64 {
        x * (consts::PI / 180.0)
    }

    fn frexp(_vm: &Vm<'h>, x: f64) -> (f64, i32) {
        libm::frexp(x)
    }

    fn ldexp(vm: &mut Vm<'h>, x: f64, i: &Obj<'h>) -> Res<'h, f64> {
        if !is_int(i) {
            return Err(vm.type_error("Expected an int as second argument to ldexp."));
        }
        let exponent = vm.to_i64_clamped(i)?.clamp(-4000, 4000);
        checked(vm, libm::scalbn(x, exponent as i32), &[x])
    }

    fn modf(_vm: &Vm<'h>, x: f64) -> (f64, f64) {
        libm::modf(x)
    }

    fn isfinite(_vm: &Vm<'h>, x: f64) -> bool {
        x.is_finite()
    }

    fn isinf(_vm: &Vm<'h>, x: f64) -> bool {
        x.is_infinite()
    }

    fn isnan(_vm: &Vm<'h>, x: f64) -> bool {
        x.is_nan()
    }

    fn isclose(
        vm: &Vm<'h>,
        #[kw] a: f64,
        b: f64,
        #[kw_only]
        #[default = "1e-09"]
        rel_tol: Option<f64>,
        #[default = "0.0"] abs_tol: Option<f64>,
    ) -> Res<'h, bool> {
        Ok(is_close(vm, (a - b).abs(), [a.abs(), b.abs()], rel_tol, abs_tol)? || a == b)
    }

    /// The float that is `steps` after `x`, towards `y`.
    fn nextafter(vm: &mut Vm<'h>, x: f64, y: f64, #[kw_only] steps: Nullable<num_bigint::BigInt>) -> Res<'h, f64> {
        let steps = steps.0.unwrap_or(1.into());
        if steps.is_negative() {
            return Err(vm.value_error("steps must be a non-negative integer"));
        }
        // Floats in order are consecutive integers, with both zeros at zero.
        let rank = |x: f64| i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 };
        let (steps, distance) = (i128::from(steps.to_u64().unwrap_or(u64::MAX)), rank(y) - rank(x));
        let reached = rank(x) + steps * distance.signum();
        Ok(match () {
            () if steps == 0 || x.is_nan() => x,
            () if y.is_nan() || steps > distance.abs() => y,
            () => f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 { x } else { reached as f64 }),
        })
    }

    /// The value of the last digit of `x`.
    fn ulp(_vm: &Vm<'h>, x: f64) -> f64 {
        match x.abs() {
            f64::INFINITY => f64::INFINITY,
            f64::MAX => f64::MAX - f64::MAX.next_down(),
            x => x.next_up() - x,
        }
    }
}
