//! `cmath`. The inverse functions follow Kahan's "Branch Cuts for Complex Elementary Functions".

use std::f64::consts::{LN_2, LN_10};

use super::math::{add_constants, domain_error, is_close, range_error};
use crate::builtins::complex::Pair;
use crate::object::Module;
use crate::prelude::*;

/// Beyond this, squares may overflow.
const LARGE: f64 = 1e150;

pub fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    add_constants(vm, module)?;
    module.add(vm, "infj", Pair(0.0, f64::INFINITY))?;
    module.add(vm, "nanj", Pair(0.0, f64::NAN))?;
    [ELEMENTARY, FUNCTIONS].into_iter().try_for_each(|defs| module.add_functions(vm, defs))
}

/// `a * b`, where an exact zero wins over an infinity or a NaN.
fn times(a: f64, b: f64) -> f64 {
    match (a, b) {
        (zero @ 0.0, other) | (other, zero @ 0.0) if !other.is_finite() => zero * 1_f64.copysign(other),
        _ => a * b,
    }
}

fn is_large(z: Pair) -> bool {
    z.0.abs() > LARGE || z.1.abs() > LARGE
}

/// `-i * function(i * z)`, which turns a hyperbolic function into a circular one.
fn rotated(function: fn(Pair) -> Pair, z: Pair) -> Pair {
    let Pair(real, imag) = function(Pair(-z.1, z.0));
    Pair(imag, -real)
}

fn sqrt(z @ Pair(x, y): Pair) -> Pair {
    if y.is_infinite() || z == 0.0.into() {
        return Pair(y.abs(), y);
    }
    let scale = if x.abs().max(y.abs()) < 1.0 / LARGE { 2_f64.powi(54) } else { 0.25 };
    let root = ((x.abs() * scale + (x * scale).hypot(y * scale)) / 2.0).sqrt() / scale.sqrt();
    let other = y.abs() / (2.0 * root);
    if x >= 0.0 { Pair(root, other.copysign(y)) } else { Pair(other, root.copysign(y)) }
}

fn log(Pair(x, y): Pair) -> Pair {
    let (length, large, small) = (x.hypot(y), x.abs().max(y.abs()), x.abs().min(y.abs()));
    let real = match length {
        0.71..=1.73 => ((large - 1.0) * (large + 1.0) + small * small).ln_1p() / 2.0,
        f64::INFINITY => (x / 2.0).hypot(y / 2.0).ln() + LN_2,
        _ => length.ln(),
    };
    Pair(real, y.atan2(x))
}

/// The logarithm of twice the length, which is what the inverse functions approach.
fn far(z: Pair) -> f64 {
    log(z).0 + LN_2
}

fn rect(length: f64, angle: f64) -> Pair {
    Pair(times(length, angle.cos()), times(length, angle.sin()))
}

fn sinh(Pair(x, y): Pair) -> Pair {
    Pair(times(x.sinh(), y.cos()), times(x.cosh(), y.sin()))
}

fn cosh(Pair(x, y): Pair) -> Pair {
    Pair(times(x.cosh(), y.cos()), times(x.sinh(), y.sin()))
}

fn tanh(Pair(x, y): Pair) -> Pair {
    if x.abs() > 700.0 {
        return Pair(1_f64.copysign(x), times(y.sin() * y.cos(), 0.0));
    }
    let (a, b, secant) = (x.tanh(), y.tan(), 1.0 / x.cosh());
    let scale = 1.0 + (a * b) * (a * b);
    Pair(a * (1.0 + b * b) / scale, if y == 0.0 { y } else { b / scale * secant * secant })
}

fn asinh(z @ Pair(x, y): Pair) -> Pair {
    if is_large(z) {
        return Pair(far(z).copysign(x), y.atan2(x.abs()));
    }
    let (a, b) = (sqrt(Pair(1.0 + y, -x)), sqrt(Pair(1.0 - y, x)));
    Pair(libm::asinh(a.0 * b.1 - b.0 * a.1), y.atan2(a.0 * b.0 - a.1 * b.1))
}

fn acosh(z @ Pair(x, y): Pair) -> Pair {
    if is_large(z) {
        return Pair(far(z), y.atan2(x));
    }
    let (a, b) = (sqrt(Pair(x - 1.0, y)), sqrt(Pair(x + 1.0, y)));
    Pair(libm::asinh(a.0 * b.0 + a.1 * b.1), 2.0 * a.1.atan2(b.0))
}

fn acos(z: Pair) -> Pair {
    let Pair(real, imag) = acosh(z);
    Pair(imag.abs(), real.copysign(-z.1))
}

fn atanh(z @ Pair(x, y): Pair) -> Pair {
    if x < 0.0 {
        return atanh(z.scaled(-1.0)).scaled(-1.0);
    }
    if is_large(z) {
        let length = (x / 2.0).hypot(y / 2.0);
        return Pair(
            if z.is_finite() { x / 4.0 / length / length } else { 0_f64.copysign(x) },
            std::f64::consts::FRAC_PI_2.copysign(y),
        );
    }
    Pair(
        (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p() / 4.0,
        -(-2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0,
    )
}

/// `result`, unless it is a NaN or an infinity that `z` does not explain. `on_infinity` makes the latter's error.
fn checked<'h>(vm: &Vm<'h>, result: Pair, z: Pair, on_infinity: fn(&Vm<'h>) -> Raised<'h>) -> Res<'h, Pair> {
    let has_nan = |z: Pair| z.0.is_nan() || z.1.is_nan();
    if result.is_infinite() && z.is_finite() {
        Err(on_infinity(vm))
    } else if has_nan(result) && !has_nan(z) {
        Err(domain_error(vm))
    } else {
        Ok(result)
    }
}

struct Cmath;

macro_rules! elementary {
    ($z:ident: $($name:ident => $value:expr, $on_infinity:ident;)*) => {
        #[natives(ELEMENTARY)]
        impl<'h> Cmath {$(
            fn $name(vm: &Vm<'h>, $z: Pair) -> Res<'h, Pair> {
                checked(vm, $value, $z, $on_infinity)
            }
        )*}
    };
}

elementary! { z:
    sqrt => sqrt(z), range_error;
    exp => rect(z.0.exp(), z.1), range_error;
    log10 => Pair(log(z).0 / LN_10, log(z).1 / LN_10), domain_error;
    sinh => sinh(z), range_error;
    cosh => cosh(z), range_error;
    tanh => tanh(z), range_error;
    sin => rotated(sinh, z), range_error;
    cos => cosh(Pair(-z.1, z.0)), range_error;
    tan => rotated(tanh, z), range_error;
    asinh => asinh(z), range_error;
    acosh => acosh(z), range_error;
    atanh => atanh(z), domain_error;
    asin => rotated(asinh, z), range_error;
    acos => acos(z), range_error;
    atan => rotated(atanh, z), domain_error;
}

#[natives(FUNCTIONS)]
impl<'h> Cmath {
    fn log(vm: &Vm<'h>, z: Pair, base: Option<Pair>) -> Res<'h, Pair> {
        checked(vm, base.map_or(log(z), |base| log(z) / log(base)), z, domain_error)
    }

    fn phase(_vm: &Vm<'h>, z: Pair) -> f64 {
        z.1.atan2(z.0)
    }

    fn polar(vm: &Vm<'h>, z: Pair) -> Res<'h, (f64, f64)> {
        Ok((z.abs(vm).map_err(|_| range_error(vm))?, Self::phase(vm, z)))
    }

    fn rect(vm: &Vm<'h>, r: f64, phi: f64) -> Res<'h, Pair> {
        checked(vm, rect(r, phi), Pair(r, phi), range_error)
    }

    fn isfinite(_vm: &Vm<'h>, z: Pair) -> bool {
        z.is_finite()
    }

    fn isinf(_vm: &Vm<'h>, z: Pair) -> bool {
        z.is_infinite()
    }

    fn isnan(_vm: &Vm<'h>, z: Pair) -> bool {
        z.0.is_nan() || z.1.is_nan()
    }

    fn isclose(
        vm: &Vm<'h>,
        #[kw] a: Pair,
        b: Pair,
        #[kw_only] rel_tol: Option<f64>,
        abs_tol: Option<f64>,
    ) -> Res<'h, bool> {
        Ok(is_close(vm, (a.0 - b.0).hypot(a.1 - b.1), [a, b].map(|z| z.0.hypot(z.1)), rel_tol, abs_tol)? || a == b)
    }
}
