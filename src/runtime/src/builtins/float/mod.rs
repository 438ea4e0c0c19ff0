//! `float`.

pub mod text;

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::int::arithmetic::{divide_nearest, division_by_zero, ratio};
use super::int::slots::{comparison_slots, operator_slots};
use super::int::text::{numeral, trim};
use super::{complex, format, int};
use crate::object::hash::hash_f64;
use crate::object::{Float, Int, as_f64, as_i64, is_int};
use crate::prelude::*;

/// An `int` with more 64-bit digits than this is beyond every finite float.
const FLOAT_DIGITS: usize = f64::MAX_EXP as usize / 64;

pub const FLOAT: TypeSpec = TypeSpec::new::<Float>("float")
    .doc("A double-precision floating-point number, made from a number or from text.")
    .subclassable()
    .flags(TypeFlags::MATCH_SELF)
    .defs(&[&METHODS, &OPERATORS, &COMPARISONS]);

operator_slots!(
    OPERATORS, operate, __add__ __radd__ Add, __sub__ __rsub__ Sub, __mul__ __rmul__ Mul,
    __truediv__ __rtruediv__ TrueDiv, __floordiv__ __rfloordiv__ FloorDiv, __mod__ __rmod__ Mod
);
comparison_slots!(COMPARISONS, compare);

/// The number, if `value` is a `float` or an `int`.
#[inline]
pub fn operand<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<f64>> {
    if is_int(value) { int::to_float(vm, value.peek(vm)).map(Some) } else { Ok(as_f64(value.peek(vm))) }
}

#[inline]
fn with_operands<'h, T>(
    vm: &Vm<'h>,
    a: &Obj<'h>,
    b: &Obj<'h>,
    compute: impl FnOnce(f64, f64) -> Res<'h, T>,
) -> Res<'h, Answer<T>> {
    operand(vm, a)?.zip(operand(vm, b)?).map(|(a, b)| compute(a, b)).transpose().map(Answer)
}

#[inline]
fn operate<'h>(vm: &Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Answer<f64>> {
    with_operands(vm, a, b, |a, b| match op {
        BinaryOp::Add => Ok(a + b),
        BinaryOp::Sub => Ok(a - b),
        BinaryOp::Mul => Ok(a * b),
        BinaryOp::TrueDiv if b != 0.0 => Ok(a / b),
        BinaryOp::Mod => Ok(divmod(vm, a, b)?.1),
        _ => Ok(divmod(vm, a, b)?.0),
    })
}

fn divmod<'h>(vm: &Vm<'h>, a: f64, b: f64) -> Res<'h, (f64, f64)> {
    if b == 0.0 {
        return Err(division_by_zero(vm));
    }
    let mut remainder = a % b;
    let mut quotient = (a - remainder) / b;
    if remainder == 0.0 {
        remainder = 0_f64.copysign(b);
    } else if (b < 0.0) != (remainder < 0.0) {
        (quotient, remainder) = (quotient - 1.0, remainder + b);
    }
    let floor = quotient.floor() + if quotient - quotient.floor() > 0.5 { 1.0 } else { 0.0 };
    Ok((if quotient == 0.0 { 0_f64.copysign(a / b) } else { floor }, remainder))
}

/// `base ** exponent`, which is complex for a fractional power of a negative number.
pub fn power<'h>(vm: &Vm<'h>, base: f64, exponent: f64) -> Res<'h> {
    let result = base.powf(exponent);
    if result.is_finite() || !base.is_finite() || !exponent.is_finite() {
        vm.new_float(result)
    } else if base == 0.0 {
        Err(vm.error(Builtin::ZeroDivisionError, "zero to a negative power"))
    } else if result.is_nan() {
        complex::power(vm, base.into(), exponent.into()).into_obj(vm)
    } else {
        let message = vm.new_str("Numerical result out of range")?;
        Err(vm.error_with(Builtin::OverflowError, &[&Handle::small(libc::ERANGE), &message]))
    }
}

fn power_slot<'h>(vm: &Vm<'h>, a: &Obj<'h>, b: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if !modulus.is_none() {
        return Err(vm.type_error("pow() 3rd argument not allowed unless all arguments are integers"));
    }
    with_operands(vm, a, b, |a, b| power(vm, a, b))
}

/// How `x` compares with `other`, exactly, if that is a `float` or an `int`.
pub fn order<'h>(vm: &Vm<'h>, x: f64, other: &Obj<'h>) -> Option<Option<Ordering>> {
    let exact = as_i64(other.peek(vm)).filter(|n| n.unsigned_abs() <= 1 << 53).map(|n| n as f64);
    match as_f64(other.peek(vm)).or(exact) {
        Some(y) => Some(x.partial_cmp(&y)),
        None if let Some(int) =
            other.view::<Int>(vm).filter(|int| x.is_finite() && int.digits().len() > FLOAT_DIGITS) =>
        {
            Some(Some(if int.is_negative() { Ordering::Greater } else { Ordering::Less }))
        }
        // Any float near an integer this large is whole.
        None => is_int(other)
            .then(|| BigInt::from_f64(x).map_or(x.partial_cmp(&0.0), |n| Some(n.cmp(&int::big(vm, other))))),
    }
}

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Option<bool>> {
    let x = vm.to_f64(a)?;
    Ok(order(vm, x, b).map(|ordering| ordering.map_or(op == Comparison::Ne, |ordering| op.holds(ordering))))
}

fn require_finite<'h>(vm: &Vm<'h>, x: f64, target: &str) -> Res<'h, f64> {
    match (x.is_nan(), x.is_infinite(), target) {
        (true, _, "integer") => Err(vm.value_error("cannot convert float NaN to integer")),
        (true, ..) => Err(vm.value_error(format!("cannot convert NaN to {target}"))),
        (_, true, "integer") => Err(vm.error(Builtin::OverflowError, "cannot convert float infinity to integer")),
        (_, true, _) => Err(vm.error(Builtin::OverflowError, format!("cannot convert Infinity to {target}"))),
        _ => Ok(x),
    }
}

/// The whole part of `x`, as an `int`.
#[inline]
pub fn truncate<'h>(vm: &Vm<'h>, x: f64) -> Res<'h> {
    if x.abs() < 9e18 { vm.new_int(x as i64) } else { BigInt::from_f64(require_finite(vm, x, "integer")?).into_obj(vm) }
}

/// The float nearest to `x` rounded to `places` decimals; `None` if that is too large.
fn round_decimal(x: f64, places: i64) -> Option<f64> {
    match places {
        _ if !x.is_finite() => Some(x),
        324.. => Some(x),
        0..=22 => {
            let scale = 10_f64.powi(places as i32);
            let (scaled, whole) = (x * scale, (x * scale).round());
            // Away from a tie the product's own rounding cannot matter, and the quotient is exact.
            let is_clear = scaled.abs() < 1e12 && (scaled - whole).abs() < 0.499;
            if is_clear { Some(whole / scale) } else { format!("{x:.*}", places as usize).parse().ok() }
        }
        23.. => format!("{x:.*}", places as usize).parse().ok(),
        _ => {
            let ((top, bottom), unit) =
                (text::fraction(x), BigInt::from(10).pow(places.max(-400).unsigned_abs() as u32));
            ratio(&(divide_nearest(&top, &(bottom * &unit)) * unit), &1.into()).map(|rounded| rounded.copysign(x))
        }
    }
}

/// `float(value)`.
pub fn convert<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, f64> {
    if let Some(n) = value.as_int() {
        return Ok(n as f64);
    }
    if value.is::<Float>() && !vm.inherits_slot(vm.type_of(value), TypeSlot::Float, Builtin::Float) {
        let float = vm.try_unary(TypeSlot::Float, value)?.unwrap_or(Handle::none());
        let complaint =
            || format!("{}.__float__ returned non-float (type {})", vm.type_name(value), vm.type_name(&float));
        let number = as_f64(float.peek(vm)).ok_or_else(|| vm.type_error(complaint()))?;
        return vm.check_strict(const { TypeSlot::Float.name() }, &float, Builtin::Float).map(|()| number);
    }
    if vm.slot(value, TypeSlot::Float).or(vm.slot(value, TypeSlot::Index)).is_some() {
        return vm.to_f64(value);
    }
    let parsed = match value.view::<Str>(vm) {
        Some(digits) => text::parse(&numeral(digits.text())),
        None if vm.is_bytes_like(value) => vm.with_buffer(value, |_, digits| text::parse(trim(digits)))?,
        None => {
            let name = vm.type_name(value);
            return Err(vm.type_error(format!("float() argument must be a string or a real number, not '{name}'")));
        }
    };
    parsed.map(Ok).unwrap_or_else(|| {
        let shown = vm.repr_string(value)?;
        Err(vm.value_error(format!("could not convert string to float: {shown}")))
    })
}

fn construct<'h>(vm: &mut Vm<'h>, class: &Obj<'h>, x: f64) -> Res<'h> {
    let float = vm.new_float(x)?;
    if class.same(vm.class(Builtin::Float)) { Ok(float) } else { vm.call(class, &[&float]) }
}

#[natives(METHODS)]
impl<'h> Float<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, x: Option<&Obj<'h>>, rest: Args<'_, 'h>) -> Res<'h> {
        if !rest.positional().is_empty() {
            return Err(
                vm.type_error(format!("float expected at most 1 argument, got {}", rest.positional().len() + 1))
            );
        }
        if rest.has_keywords() && vm.inherits_slot(cls.get(vm), TypeSlot::Init, Builtin::Float) {
            return Err(vm.type_error("float() takes no keyword arguments"));
        }
        match (x, cls.same(vm.class(Builtin::Float))) {
            (Some(x), true) if vm.is_exact(x, Builtin::Float) => Ok(x.own(vm)),
            (_, is_plain) => {
                let x = x.map_or(Ok(0.0), |x| convert(vm, x))?;
                if is_plain { vm.new_float(x) } else { vm.new_float_of(cls, x) }
            }
        }
    }

    #[slot]
    fn __repr__(_vm: &Vm<'h>, this: f64) -> String {
        text::repr(this)
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, i64> {
        vm.to_f64(this).map(|x| if x.is_nan() { vm.identity_hash(this) } else { hash_f64(x) })
    }

    #[slot]
    fn __bool__(_vm: &Vm<'h>, this: f64) -> bool {
        this != 0.0
    }

    #[slot]
    fn __int__(vm: &Vm<'h>, this: f64) -> Res<'h> {
        truncate(vm, this)
    }

    #[slot]
    fn __float__(_vm: &Vm<'h>, this: f64) -> f64 {
        this
    }

    #[slot]
    fn __pos__(_vm: &Vm<'h>, this: f64) -> f64 {
        this
    }

    #[slot]
    fn __neg__(_vm: &Vm<'h>, this: f64) -> f64 {
        -this
    }

    #[slot]
    fn __abs__(_vm: &Vm<'h>, this: f64) -> f64 {
        this.abs()
    }

    #[slot]
    fn __divmod__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<(f64, f64)>> {
        with_operands(vm, this, other, |a, b| divmod(vm, a, b))
    }

    #[slot]
    fn __rdivmod__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<(f64, f64)>> {
        Self::__divmod__(vm, other, this)
    }

    #[slot]
    fn __pow__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        power_slot(vm, this, other, modulus)
    }

    #[slot]
    fn __rpow__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        power_slot(vm, other, this, modulus)
    }

    fn __trunc__(vm: &Vm<'h>, this: f64) -> Res<'h> {
        truncate(vm, this)
    }

    fn __floor__(vm: &Vm<'h>, this: f64) -> Res<'h> {
        truncate(vm, this.floor())
    }

    fn __ceil__(vm: &Vm<'h>, this: f64) -> Res<'h> {
        truncate(vm, this.ceil())
    }

    fn __round__(vm: &mut Vm<'h>, this: f64, ndigits: Nullable<&Obj<'h>>) -> Res<'h> {
        let Some(ndigits) = ndigits.0 else { return truncate(vm, this.round_ties_even()) };
        let rounded = round_decimal(this, vm.to_i64_clamped(ndigits)?);
        vm.new_float(rounded.ok_or_else(|| vm.error(Builtin::OverflowError, "rounded value too large to represent"))?)
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, spec: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        format::apply(vm, this, spec, format::number::float)
    }

    fn __getnewargs__(_vm: &Vm<'h>, this: f64) -> (f64,) {
        (this,)
    }

    #[classmethod]
    fn __getformat__(vm: &Vm<'h>, _cls: &Obj<'h>, typestr: String) -> Res<'h, &'static str> {
        match typestr.as_str() {
            "double" | "float" if cfg!(target_endian = "little") => Ok("IEEE, little-endian"),
            "double" | "float" => Ok("IEEE, big-endian"),
            _ => Err(vm.value_error("__getformat__() argument 1 must be 'double' or 'float'")),
        }
    }

    #[getter]
    fn real(_vm: &Vm<'h>, this: f64) -> f64 {
        this
    }

    #[getter]
    fn imag(_vm: &Vm<'h>, _this: f64) -> f64 {
        0.0
    }

    fn conjugate(_vm: &Vm<'h>, this: f64) -> f64 {
        this
    }

    fn is_integer(_vm: &Vm<'h>, this: f64) -> bool {
        this.fract() == 0.0
    }

    /// The exact value, as a numerator and a positive denominator in lowest terms.
    fn as_integer_ratio(vm: &Vm<'h>, this: f64) -> Res<'h, (BigInt, BigInt)> {
        require_finite(vm, this, "integer ratio").map(text::fraction)
    }

    /// The exact value in hexadecimal, with a binary exponent.
    fn hex(_vm: &Vm<'h>, this: f64) -> String {
        text::to_hex(this)
    }

    #[classmethod]
    fn fromhex(vm: &mut Vm<'h>, cls: &Obj<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h> {
        match text::from_hex(trim(string.get(vm).as_bytes())) {
            Some(Some(x)) => construct(vm, cls, x),
            Some(None) => Err(vm.error(Builtin::OverflowError, "hexadecimal value too large to represent as a float")),
            None => Err(vm.value_error("invalid hexadecimal floating-point string")),
        }
    }

    #[classmethod]
    fn from_number(vm: &mut Vm<'h>, cls: &Obj<'h>, number: f64) -> Res<'h> {
        construct(vm, cls, number)
    }
}
