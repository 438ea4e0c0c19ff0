//! `cmath`.

use num_complex::Complex64;
use pymath::cmath;

use super::math::{add_constants, is_close, lift};
use tenure_runtime::builtins::complex::Pair;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("cmath", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    add_constants(vm, module)?;
    module.add(vm, "infj", Pair(0.0, f64::INFINITY))?;
    module.add(vm, "nanj", Pair(0.0, f64::NAN))?;
    [ELEMENTARY, FUNCTIONS].into_iter().try_for_each(|defs| module.add_functions(vm, defs))
}

fn lift_complex<'h>(vm: &Vm<'h>, result: pymath::Result<Complex64>) -> Res<'h, Pair> {
    lift(vm, result).map(|z| Pair(z.re, z.im))
}

struct Cmath;

macro_rules! elementary {
    ($($name:ident)*) => {
        #[natives(ELEMENTARY)]
        impl<'h> Cmath {$(
            fn $name(vm: &Vm<'h>, z: Pair) -> Res<'h, Pair> {
                lift_complex(vm, cmath::$name(z.into()))
            }
        )*}
    };
}

elementary!(sqrt exp log10 sinh cosh tanh sin cos tan asinh acosh atanh asin acos atan);

#[natives(FUNCTIONS)]
impl<'h> Cmath {
    fn log(vm: &Vm<'h>, z: Pair, base: Option<Pair>) -> Res<'h, Pair> {
        lift_complex(vm, cmath::log(z.into(), base.map(Into::into)))
    }

    fn phase(_vm: &Vm<'h>, z: Pair) -> f64 {
        z.1.atan2(z.0)
    }

    fn polar(vm: &Vm<'h>, z: Pair) -> Res<'h, (f64, f64)> {
        lift(vm, cmath::polar(z.into()))
    }

    fn rect(vm: &Vm<'h>, r: f64, phi: f64) -> Res<'h, Pair> {
        lift_complex(vm, cmath::rect(r, phi))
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
        #[kw_only]
        #[default = "1e-09"]
        rel_tol: Option<f64>,
        #[default = "0.0"] abs_tol: Option<f64>,
    ) -> Res<'h, bool> {
        Ok(is_close(vm, (a.0 - b.0).hypot(a.1 - b.1), [a, b].map(|z| z.0.hypot(z.1)), rel_tol, abs_tol)? || a == b)
    }
}
