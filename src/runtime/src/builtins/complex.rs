//! `complex`.

use std::cell::Cell;
use std::ops::{Div, Mul};

use super::float::text::{Style, is_negative};
use super::int::arithmetic::division_by_zero;
use super::int::slots::operator_slots;
use super::int::text::{numeral, trim};
use super::{float, format};
use crate::object::hash::hash_f64;
use crate::object::{FromArg, Site};
use crate::prelude::*;

pub const COMPLEX: TypeSpec = TypeSpec::new::<Complex>("complex")
    .doc("A complex number, made from a number, from text, or from its two parts.")
    .subclassable()
    .defs(&[&METHODS, &OPERATORS]);

layout! {
    /// A `complex`.
    pub struct Complex<'h> { kind: Builtin::Complex as u8, plain: { pub real: Cell<f64>, pub imag: Cell<f64> } }
}

impl<'h> Vm<'h> {
    pub fn new_complex(&self, real: f64, imag: f64) -> Res<'h, Handle<'h, Complex<'h>>> {
        self.alloc::<Complex>(0).inspect(|complex| complex.get(self).set(Pair(real, imag)))
    }
}

/// The real and the imaginary part of a number.
#[derive(Clone, Copy, PartialEq)]
pub struct Pair(pub f64, pub f64);

impl From<f64> for Pair {
    fn from(real: f64) -> Self {
        Self(real, 0.0)
    }
}

impl<'h> IntoObj<'h> for Pair {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        vm.new_complex(self.0, self.1).map(Handle::erase)
    }
}

/// Any number.
impl<'h> FromArg<'_, 'h> for Pair {
    #[inline]
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        match arg.view::<Complex>(vm) {
            Some(complex) => Ok(complex.pair()),
            None => by_hook(vm, arg)?.map_or_else(|| vm.to_f64(arg).map(Self::from), Ok),
        }
    }
}

impl Pair {
    pub fn is_infinite(self) -> bool {
        self.0.is_infinite() || self.1.is_infinite()
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite() && self.1.is_finite()
    }

    fn is_lost(self) -> bool {
        self.0.is_nan() && self.1.is_nan()
    }

    /// Which way an infinite number lies; a finite one with zeros for its NaNs.
    fn direction(self) -> Self {
        let part = |x: f64| match (self.is_infinite(), x.is_nan()) {
            (true, _) => f64::from(u8::from(x.is_infinite())).copysign(x),
            (_, true) => 0_f64.copysign(x),
            _ => x,
        };
        Self(part(self.0), part(self.1))
    }

    fn product(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    pub fn conjugate(self) -> Self {
        Self(self.0, -self.1)
    }

    pub fn abs<'h>(self, vm: &Vm<'h>) -> Res<'h, f64> {
        let length = Some(self.0.hypot(self.1)).filter(|length| length.is_finite() || !self.is_finite());
        length.ok_or_else(|| vm.error(Builtin::OverflowError, "absolute value too large"))
    }
}

/// Recovers the infinities that the plain formula turns into NaNs, as annex G of C11 asks.
impl Mul for Pair {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.product(other);
        let overflows = || self.scaled(other.0).is_infinite() || self.scaled(other.1).is_infinite();
        if product.is_lost() && (self.is_infinite() || other.is_infinite() || overflows()) {
            self.direction().product(other.direction()).scaled(f64::INFINITY)
        } else {
            product
        }
    }
}

/// Smith's method, with the same recovery.
impl Div for Pair {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let (Self(a, b), Self(c, d)) = (self, other);
        let quotient = if c.abs() >= d.abs() {
            let (ratio, scale) = (d / c, c + d * (d / c));
            Self((a + b * ratio) / scale, (b - a * ratio) / scale)
        } else {
            let (ratio, scale) = (c / d, c * (c / d) + d);
            Self((a * ratio + b) / scale, (b * ratio - a) / scale)
        };
        match quotient.is_lost() {
            true if self.is_infinite() && other.is_finite() => {
                self.direction().product(other.conjugate()).scaled(f64::INFINITY)
            }
            true if other.is_infinite() && self.is_finite() => self.product(other.direction().conjugate()).scaled(0.0),
            _ => quotient,
        }
    }
}

pub fn power<'h>(vm: &Vm<'h>, base: Pair, exponent: Pair) -> Res<'h, Pair> {
    let one = Pair::from(1.0);
    let fail = || Err(vm.error(Builtin::ZeroDivisionError, "zero to a negative or complex power"));
    let result = if exponent.1 == 0.0 && exponent.0.fract() == 0.0 && exponent.0.abs() <= 100.0 {
        let count = exponent.0.abs() as u32;
        let squares = std::iter::successors(Some(base), |&square| Some(square * square)).zip(0..7);
        let product =
            squares.filter(|(_, bit)| count >> bit & 1 != 0).fold(one, |product, (square, _)| product * square);
        match exponent.0 < 0.0 {
            true if product == 0.0.into() => return fail(),
            true => one / product,
            false => product,
        }
    } else if base == 0.0.into() {
        return if exponent.1 != 0.0 || exponent.0 < 0.0 { fail() } else { Ok(0.0.into()) };
    } else {
        let (radius, angle) = (base.0.hypot(base.1), base.1.atan2(base.0));
        let (mut length, mut phase) = (radius.powf(exponent.0), angle * exponent.0);
        if exponent.1 != 0.0 {
            (length, phase) = (length * (-angle * exponent.1).exp(), phase + exponent.1 * radius.ln());
        }
        Pair(phase.cos(), phase.sin()).scaled(length)
    };
    if result.is_infinite() { Err(vm.error(Builtin::OverflowError, "complex exponentiation")) } else { Ok(result) }
}

fn operand<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<Pair>> {
    value.view::<Complex>(vm).map_or_else(|| Ok(float::operand(vm, value)?.map(Pair::from)), |z| Ok(Some(z.pair())))
}

operator_slots!(
    OPERATORS, operate, __add__ __radd__ Add, __sub__ __rsub__ Sub, __mul__ __rmul__ Mul,
    __truediv__ __rtruediv__ TrueDiv
);

/// A real operand has no imaginary part at all, which keeps the other's signed zeros and infinities.
fn operate<'h>(vm: &Vm<'h>, op: BinaryOp, left: &Obj<'h>, right: &Obj<'h>) -> Res<'h, Answer<Pair>> {
    let Some((a, b)) = operand(vm, left)?.zip(operand(vm, right)?) else { return Ok(Answer(None)) };
    Ok(Answer(Some(match (op, left.is::<Complex>(), right.is::<Complex>()) {
        (BinaryOp::Add, false, _) => Pair(a.0 + b.0, b.1),
        (BinaryOp::Add, _, false) => Pair(a.0 + b.0, a.1),
        (BinaryOp::Add, ..) => Pair(a.0 + b.0, a.1 + b.1),
        (BinaryOp::Sub, false, _) => Pair(a.0 - b.0, -b.1),
        (BinaryOp::Sub, ..) => Pair(a.0 - b.0, a.1 - b.1),
        (BinaryOp::Mul, false, _) => b.scaled(a.0),
        (BinaryOp::Mul, _, false) => a.scaled(b.0),
        (BinaryOp::Mul, ..) => a * b,
        (BinaryOp::Pow, ..) => power(vm, a, b)?,
        _ if b == 0.0.into() => return Err(division_by_zero(vm)),
        (_, _, false) => Pair(a.0 / b.0, a.1 / b.0),
        _ => a / b,
    })))
}

fn by_hook<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<Pair>> {
    let Some(result) = vm.call_special(value, vm.name("__complex__"), &[])? else { return Ok(None) };
    let complaint = || format!("__complex__ returned non-complex (type {})", vm.type_name(&result));
    let pair = result.view::<Complex>(vm).map(Complex::pair).ok_or_else(|| vm.type_error(complaint()))?;
    vm.check_strict("__complex__", &result, Builtin::Complex).map(|()| Some(pair))
}

/// An argument of the constructor, and whether it has an imaginary part.
fn part<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, requirement: &str) -> Res<'h, (Pair, bool)> {
    match by_hook(vm, value)? {
        Some(pair) => Ok((pair, true)),
        None if vm.slot(value, TypeSlot::Float).or(vm.slot(value, TypeSlot::Index)).is_some() => {
            Ok((float::convert(vm, value)?.into(), false))
        }
        None => Err(vm.type_error(format!("complex() argument {requirement}, not {}", vm.type_name(value)))),
    }
}

/// As [`part`], for one of two arguments.
fn real_part<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, requirement: &str) -> Res<'h, (Pair, bool)> {
    let (pair, is_complex) = part(vm, value, requirement)?;
    if is_complex && vm.slot(value, TypeSlot::Float).or(vm.slot(value, TypeSlot::Index)).is_none() {
        vm.warn(Builtin::DeprecationWarning, format!("complex() argument {requirement}, not {}", vm.type_name(value)))?;
    }
    Ok((pair, is_complex))
}

fn parse(text: &[u8]) -> Option<Pair> {
    let text = text.strip_prefix(b"(").and_then(|text| text.strip_suffix(b")")).map_or(text, trim);
    let [body @ .., b'j' | b'J'] = text else { return float::text::parse(text).map(Pair::from) };
    let is_sign = |&at: &usize| matches!(body[at], b'+' | b'-') && !matches!(body[at - 1], b'e' | b'E');
    let (real, imag) = body.split_at((1..body.len()).rfind(is_sign).unwrap_or(0));
    let imag = match imag {
        b"" | b"+" => 1.0,
        b"-" => -1.0,
        _ => float::text::parse(imag)?,
    };
    Some(Pair(if real.is_empty() { 0.0 } else { float::text::parse(real)? }, imag))
}

impl Complex<'_> {
    fn set(&self, Pair(real, imag): Pair) {
        self.real.set(real);
        self.imag.set(imag);
    }

    pub fn pair(&self) -> Pair {
        Pair(self.real.get(), self.imag.get())
    }
}

#[natives(METHODS)]
impl<'h> Complex<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] real: Option<&Obj<'h>>,
        imag: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let pair = match (real, imag) {
            (None, None) => 0.0.into(),
            (Some(only), None) => match (only.view::<Str>(vm), vm.exact::<Self>(only)) {
                (Some(text), _) => {
                    parse(&numeral(text.text())).ok_or_else(|| vm.value_error("complex() arg is a malformed string"))?
                }
                (_, Some(complex)) if cls.same(vm.class(Builtin::Complex)) => return Ok(complex.root(vm)),
                _ => part(vm, only, "must be a string or a number")?.0,
            },
            (_, Some(imag)) => {
                let (a, a_is_complex) =
                    real_part(vm, real.unwrap_or(&Handle::small(0)), "'real' must be a real number")?;
                let (b, b_is_complex) = real_part(vm, imag, "'imag' must be a real number")?;
                Pair(if b_is_complex { a.0 - b.1 } else { a.0 }, if a_is_complex { b.0 + a.1 } else { b.0 })
            }
        };
        vm.instantiate::<Self>(cls, 0).inspect(|complex| complex.get(vm).set(pair))
    }

    #[slot]
    fn __repr__(_vm: &Vm<'h>, this: Pair) -> String {
        let style = Style { point_zero: false, ..Style::REPR };
        if this.0.to_bits() == 0 {
            return style.signed(this.1) + "j";
        }
        format!("({}{}{}j)", style.signed(this.0), if is_negative(this.1) { '-' } else { '+' }, style.magnitude(this.1))
    }

    #[slot]
    fn __hash__(&self, vm: &Vm<'h>) -> i64 {
        let hash = |x: f64| if x.is_nan() { vm.identity_hash(self) } else { hash_f64(x) };
        match hash(self.real.get()).wrapping_add(hash(self.imag.get()).wrapping_mul(1_000_003)) {
            -1 => -2,
            hash => hash,
        }
    }

    #[slot]
    fn __eq__(vm: &Vm<'h>, this: Pair, other: &Obj<'h>) -> Answer<bool> {
        let as_real =
            || float::order(vm, this.0, other).map(|order| this.1 == 0.0 && order.is_some_and(|order| order.is_eq()));
        Answer(other.view::<Self>(vm).map(|other| this == other.pair()).or_else(as_real))
    }

    #[slot]
    fn __ne__(vm: &Vm<'h>, this: Pair, other: &Obj<'h>) -> Answer<bool> {
        Answer(Self::__eq__(vm, this, other).0.map(|is_equal| !is_equal))
    }

    #[slot]
    fn __bool__(_vm: &Vm<'h>, this: Pair) -> bool {
        this != 0.0.into()
    }

    #[slot]
    fn __pos__(_vm: &Vm<'h>, this: Pair) -> Pair {
        this
    }

    #[slot]
    fn __neg__(_vm: &Vm<'h>, this: Pair) -> Pair {
        Pair(-this.0, -this.1)
    }

    #[slot]
    fn __abs__(vm: &Vm<'h>, this: Pair) -> Res<'h, f64> {
        this.abs(vm)
    }

    #[slot]
    fn __pow__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h, Answer<Pair>> {
        if modulus.is_none() { operate(vm, BinaryOp::Pow, this, other) } else { Err(vm.value_error("complex modulo")) }
    }

    #[slot]
    fn __rpow__(vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h, Answer<Pair>> {
        Self::__pow__(vm, other, this, modulus)
    }

    fn __complex__(_vm: &Vm<'h>, this: Pair) -> Pair {
        this
    }

    fn __getnewargs__(_vm: &Vm<'h>, this: Pair) -> (f64, f64) {
        (this.0, this.1)
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, spec: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        format::apply(vm, this, spec, format::number::complex)
    }

    #[getter]
    fn real(_vm: &Vm<'h>, this: Pair) -> f64 {
        this.0
    }

    #[getter]
    fn imag(_vm: &Vm<'h>, this: Pair) -> f64 {
        this.1
    }

    fn conjugate(_vm: &Vm<'h>, this: Pair) -> Pair {
        this.conjugate()
    }

    #[classmethod]
    fn from_number(vm: &mut Vm<'h>, cls: &Obj<'h>, number: Pair) -> Res<'h> {
        vm.call(cls, &[&*number.into_obj(vm)?])
    }
}

impl From<Pair> for num_complex::Complex64 {
    fn from(Pair(real, imag): Pair) -> Self {
        Self::new(real, imag)
    }
}
