//! The storage of the integers and floats that are not immediates.

use std::cell::Cell;

use num_bigint::{BigInt, Sign};
use tenure_gc::Value;

use crate::prelude::*;

layout! {
    /// An `int` beyond 63 bits, or an instance of a subclass. The bytes are its magnitude, in
    /// little-endian 64-bit digits.
    pub struct Int<'h> { kind: Builtin::Int as u8, items: bytes, plain: { negative: Cell<bool> } }
}

layout! {
    /// A `float` with no immediate, or an instance of a subclass.
    pub struct Float<'h> { kind: Builtin::Float as u8, plain: { pub number: Cell<f64> } }
}

impl Int<'_> {
    pub fn is_negative(&self) -> bool {
        self.negative.get()
    }

    /// The magnitude, least significant digit first.
    pub fn digits(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.bytes().as_chunks().0.iter().map(|&digit| u64::from_le_bytes(digit))
    }

    #[inline]
    fn to_i64(&self) -> Option<i64> {
        let magnitude = i128::from(if self.digits().len() > 1 { None } else { self.digits().next().or(Some(0)) }?);
        i64::try_from(if self.is_negative() { -magnitude } else { magnitude }).ok()
    }
}

/// Whether `value` is an `int`: of any size, a `bool`, or of another subclass.
#[inline]
pub fn is_int<'h>(value: impl AsValue<'h>) -> bool {
    value.as_int().is_some() || value.as_bool().is_some() || value.is::<Int>()
}

/// The number, if `value` is an `int` that fits.
#[inline]
pub fn as_i64(value: Ref<'_, '_>) -> Option<i64> {
    value.as_int().or_else(|| value.as_bool().map(i64::from)).or_else(|| value.view::<Int>()?.to_i64())
}

/// The number, if `value` is an `int`.
pub fn to_bigint(value: Ref<'_, '_>) -> Option<BigInt> {
    match value.view::<Int>() {
        Some(int) => Some(BigInt::from_bytes_le(if int.is_negative() { Sign::Minus } else { Sign::Plus }, int.bytes())),
        None => as_i64(value).map(BigInt::from),
    }
}

/// The number, if `value` is a `float`.
#[inline]
pub fn as_f64(value: Ref<'_, '_>) -> Option<f64> {
    value.value().as_float().or_else(|| value.view::<Float>().map(|float| float.number.get()))
}

impl<'h> Vm<'h> {
    #[inline]
    pub fn new_int(&self, n: i64) -> Res<'h> {
        Value::int(n).and_then(Handle::immediate).map_or_else(|| self.new_one_digit_int(n), Ok)
    }

    fn new_one_digit_int(&self, n: i64) -> Res<'h> {
        self.new_long_int(self.class(Builtin::Int), n < 0, [n.unsigned_abs()].into_iter())
    }

    pub fn new_bigint(&self, n: &BigInt) -> Res<'h> {
        let small = i64::try_from(n).ok().and_then(Value::int).and_then(Handle::immediate);
        small.map_or_else(|| self.new_int_of(self.class(Builtin::Int), n), Ok)
    }

    /// An instance of `class` in the heap, however small the number: for subclasses of `int`.
    pub fn new_int_of(&self, class: &Obj<'h, Type<'h>>, n: &BigInt) -> Res<'h> {
        self.new_long_int(class, n.sign() == Sign::Minus, n.iter_u64_digits())
    }

    /// The same, from its `digits`, of which the last is the most significant and is not zero.
    pub(crate) fn new_long_int(
        &self,
        class: &Obj<'h, Type<'h>>,
        is_negative: bool,
        digits: impl ExactSizeIterator<Item = u64>,
    ) -> Res<'h> {
        let size = digits.len() * 8;
        let fill = |bytes: &mut [u8]| {
            bytes.as_chunks_mut().0.iter_mut().zip(digits).for_each(|(bytes, digit)| *bytes = digit.to_le_bytes());
        };
        let int = match class.same(self.class(Builtin::Int)) {
            true => self.allocate_bytes::<Int>(class, size, 0, fill)?,
            false => self.instantiate_bytes(class, size, fill)?,
        };
        int.get(self).negative.set(is_negative);
        Ok(int.erase())
    }

    /// A plain `int` of `count` digits that `fill` writes. A program must not see one that could do with fewer.
    #[inline(always)]
    pub(crate) fn new_int_with(
        &self,
        is_negative: bool,
        count: usize,
        fill: impl FnOnce(&mut [[u8; 8]]),
    ) -> Res<'h, Handle<'h, Int<'h>>> {
        let int =
            self.allocate_bytes::<Int>(self.class(Builtin::Int), count * 8, 0, |room| fill(room.as_chunks_mut().0))?;
        int.get(self).negative.set(is_negative);
        Ok(int)
    }

    #[inline]
    pub fn new_float(&self, x: f64) -> Res<'h> {
        Value::float(x).and_then(Handle::immediate).map_or_else(|| self.new_float_of(self.class(Builtin::Float), x), Ok)
    }

    /// An instance of `class` in the heap: for subclasses of `float`.
    pub fn new_float_of(&self, class: &Obj<'h, Type<'h>>, x: f64) -> Res<'h> {
        let float = self.instantiate::<Float>(class, 0)?;
        float.get(self).number.set(x);
        Ok(float.erase())
    }
}
