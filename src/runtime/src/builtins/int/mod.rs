//! `int` and `bool`.

pub mod arithmetic;
mod digits;
pub mod long;
pub mod slots;
pub mod text;

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};
use smallvec::SmallVec;

use self::slots::operator_slots;
use super::bytes::{self, Bytes};
use super::format;
use crate::object::hash::{hash_big, hash_i64};
use crate::object::{FromArg, Int, Site, as_i64, is_int, layout_arg};
use crate::prelude::*;

pub const INT: TypeSpec = TypeSpec::new::<Int>("int")
    .doc("An integer of any size, made from a number or from digits in a base.")
    .subclassable()
    .flags(TypeFlags::MATCH_SELF)
    .defs(&[&METHODS, &IDENTITIES, &arithmetic::OPERATORS, &arithmetic::COMPARISONS]);
pub const BOOL: TypeSpec =
    TypeSpec::derived("bool", Builtin::Int).doc("The truth of an object.").defs(&[&BOOL_METHODS, &BOOL_OPERATORS]);

/// The number in `int`, which is an `int`.
pub fn big<'h>(vm: &Vm<'h>, int: &Obj<'h>) -> BigInt {
    let Some(int) = int.view::<Int>(vm) else { return as_i64(int.peek(vm)).unwrap_or(0).into() };
    if let (false, Ok(digit)) = (int.is_negative(), int.bytes().try_into()) {
        return u64::from_le_bytes(digit).into();
    }
    let halves = int.bytes().as_chunks().0.iter().map(|&half| u32::from_le_bytes(half)).collect();
    BigInt::new(if int.is_negative() { Sign::Minus } else { Sign::Plus }, halves)
}

/// An argument with `__index__`, of any size.
impl<'h> FromArg<'_, 'h> for BigInt {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        let index = vm.index(arg)?;
        // Arithmetic on it takes a few more copies.
        vm.reserve(3 * index.peek(vm).size())?;
        Ok(big(vm, &index))
    }
}

pub fn bit_length(int: Ref<'_, '_>) -> u64 {
    match int.view::<Int>() {
        Some(int) => int.digits().len() as u64 * 64 - u64::from(int.digits().next_back().map_or(0, u64::leading_zeros)),
        None => (64 - as_i64(int).unwrap_or(0).unsigned_abs().leading_zeros()).into(),
    }
}

#[inline]
pub fn to_float<'h>(vm: &Vm<'h>, int: Ref<'_, 'h>) -> Res<'h, f64> {
    let float = as_i64(int)
        .map(|n| n as f64)
        .or_else(|| arithmetic::as_u128(int).map(|n| n as f64))
        .or_else(|| big(vm, &int.root(vm)).to_f64().filter(|x| x.is_finite()));
    float.ok_or_else(|| vm.error(Builtin::OverflowError, "int too large to convert to float"))
}

/// The number in `int` as an instance of `int` itself.
#[inline]
pub fn plain<'h>(vm: &Vm<'h>, int: &Obj<'h>) -> Res<'h> {
    if vm.is_exact(int, Builtin::Int) { Ok(int.own(vm)) } else { vm.new_bigint(&big(vm, int)) }
}

/// `int(value)`.
pub fn convert<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h> {
    if let Some(x) = value.value().as_float() {
        return super::float::truncate(vm, x);
    }
    let spelled = || vm.exact::<Str>(value).and_then(|text| text::short_decimal(text.as_bytes()));
    if let Some(n) = value.as_int().or(value.as_bool().map(i64::from)).or_else(spelled) {
        return vm.new_int(n);
    }
    match vm.try_unary(TypeSlot::Int, value)? {
        Some(int) if is_int(&int) => {
            vm.check_strict(const { TypeSlot::Int.name() }, &int, Builtin::Int).and_then(|()| plain(vm, &int))
        }
        Some(other) => Err(vm.type_error(format!("__int__ returned non-int (type {})", vm.type_name(&other)))),
        None if vm.slot(value, TypeSlot::Index).is_some() => vm.index(value).and_then(|index| plain(vm, &index)),
        None if value.is::<Str>() || vm.is_bytes_like(value) => from_text(vm, value, 10),
        None => Err(vm.type_error(format!(
            "int() argument must be a string, a bytes-like object or a real number, not '{}'",
            vm.type_name(value)
        ))),
    }
}

fn from_text<'h>(vm: &mut Vm<'h>, source: &Obj<'h>, base: u32) -> Res<'h> {
    let (parsed, shown) = match source.view::<Str>(vm) {
        Some(digits) => {
            let digits = SmallVec::<[u8; 32]>::from_slice(&text::numeral(digits.text()));
            (text::parse(vm, &digits, base)?, source.own(vm))
        }
        None => {
            let digits = vm.with_buffer(source, |_, digits| SmallVec::<[u8; 32]>::from_slice(digits))?;
            (text::parse(vm, text::trim(&digits), base)?, vm.new_bytes(&digits)?.erase())
        }
    };
    parsed.map(Ok).unwrap_or_else(|| {
        let shown = vm.repr_string(&shown)?;
        Err(vm.value_error(format!("invalid literal for int() with base {base}: {shown:.200}")))
    })
}

/// The `byteorder` argument.
#[derive(PartialEq)]
enum ByteOrder {
    Big,
    Little,
}

impl<'h> FromArg<'_, 'h> for ByteOrder {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        match layout_arg::<Str>(vm, arg, site)?.get(vm).as_bytes() {
            b"big" => Ok(Self::Big),
            b"little" => Ok(Self::Little),
            _ => Err(vm.value_error("byteorder must be either 'little' or 'big'")),
        }
    }
}

/// Defines methods that give the number back as a plain `int`.
macro_rules! identities {
    ($($(#[$role:ident])? $method:ident),*) => {
        #[natives(IDENTITIES)]
        impl<'h> Int<'h> {$(
            $(#[$role])?
            fn $method(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
                plain(vm, this)
            }
        )*}
    };
}
identities!(
    #[slot]
    __index__,
    #[slot]
    __int__,
    #[slot]
    __pos__,
    #[getter]
    real,
    #[getter]
    numerator,
    conjugate,
    __trunc__,
    __floor__,
    __ceil__
);

#[natives(METHODS)]
impl<'h> Int<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, x: Option<&Obj<'h>>, #[kw] base: Option<&Obj<'h>>) -> Res<'h> {
        let int = match (x, base) {
            (None, None) => Handle::small(0),
            (None, Some(_)) => return Err(vm.type_error("int() missing string argument")),
            (Some(x), None) => convert(vm, x)?,
            (Some(x), Some(base)) => match vm.to_i64_clamped(base)? {
                base @ (0 | 2..=36) if x.is::<Str>() || bytes::is_byte_string(vm, x) => from_text(vm, x, base as u32)?,
                0 | 2..=36 => return Err(vm.type_error("int() can't convert non-string with explicit base")),
                _ => return Err(vm.value_error("int() base must be >= 2 and <= 36, or 0")),
            },
        };
        if cls.same(vm.class(Builtin::Bool)) {
            return Err(vm.type_error("int.__new__(bool) is not safe, use bool.__new__()"));
        }
        if cls.same(vm.class(Builtin::Int)) { Ok(int) } else { vm.new_int_of(cls, &big(vm, &int)) }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        if let Some(n) = as_i64(this.peek(vm)) {
            return vm.new_str(itoa::Buffer::new().format(n));
        }
        let (is_negative, digits) = text::digits(vm, this, 10)?;
        vm.new_str(if is_negative { format!("-{digits}") } else { digits })
    }

    #[slot]
    fn __hash__(vm: &Vm<'h>, this: &Obj<'h>) -> i64 {
        as_i64(this.peek(vm)).map_or_else(|| hash_big(this.peek(vm).expect()), hash_i64)
    }

    #[slot]
    fn __bool__(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        as_i64(this.peek(vm)) != Some(0)
    }

    #[slot]
    fn __float__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h, f64> {
        to_float(vm, this.peek(vm))
    }

    #[slot]
    fn __neg__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        if let Some(n) = this.as_int() {
            return vm.new_int(-n);
        }
        if let Some(int) = this.view::<Self>(vm).filter(|int| int.digits().len() > 1) {
            return vm.new_long_int(vm.class(Builtin::Int), !int.is_negative(), int.digits());
        }
        digits::operate(vm, BinaryOp::Sub, Ref::int(0), this.peek(vm)).unwrap_or_else(|| vm.new_bigint(&-big(vm, this)))
    }

    #[slot]
    fn __abs__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        match (this.as_int(), this.view::<Int>(vm)) {
            (Some(n), _) => vm.new_int(n.abs()),
            (_, Some(int)) if int.is_negative() => Self::__neg__(vm, this),
            _ => plain(vm, this),
        }
    }

    #[slot]
    fn __invert__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        digits::operate(vm, BinaryOp::Sub, Ref::int(-1), this.peek(vm))
            .unwrap_or_else(|| vm.new_bigint(&!big(vm, this)))
    }

    #[slot]
    fn __divmod__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        arithmetic::divmod(vm, this, other)
    }

    #[slot]
    fn __rdivmod__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        arithmetic::divmod(vm, other, this)
    }

    #[slot]
    fn __pow__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h> {
        arithmetic::power(vm, this, other, modulus)
    }

    #[slot]
    fn __rpow__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulus: &Obj<'h>) -> Res<'h> {
        arithmetic::power(vm, other, this, modulus)
    }

    fn __round__(vm: &mut Vm<'h>, this: &Obj<'h>, ndigits: Nullable<&Obj<'h>>) -> Res<'h> {
        let places = ndigits.0.map_or(Ok(0), |ndigits| vm.to_i64_clamped(ndigits))?;
        if places >= 0 {
            return plain(vm, this);
        }
        if let (Some(n), -18..) = (this.as_int(), places) {
            let unit = 10_i64.pow(-places as u32);
            return vm.new_int(arithmetic::round_quotient(n.div_mod_floor(&unit), &unit) * unit);
        }
        let count = places.unsigned_abs().min(bit_length(this.peek(vm)) + 1);
        let (n, unit) = (big(vm, this), long::power(vm, &10_u8.into(), count)?.into());
        let units = arithmetic::round_quotient(long::divide_floor(vm, &n, &unit)?, &unit);
        long::multiply(vm, &units, &unit).into_obj(vm)
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, spec: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        format::apply(vm, this, spec, format::number::int)
    }

    fn __getnewargs__(vm: &Vm<'h>, this: &Obj<'h>) -> (Res<'h>,) {
        (plain(vm, this),)
    }

    #[getter]
    fn imag(_vm: &Vm<'h>, _this: &Obj<'h>) -> i32 {
        0
    }

    #[getter]
    fn denominator(_vm: &Vm<'h>, _this: &Obj<'h>) -> i32 {
        1
    }

    /// The number of binary digits in the magnitude.
    fn bit_length(vm: &Vm<'h>, this: &Obj<'h>) -> u64 {
        bit_length(this.peek(vm))
    }

    /// The number of ones among the binary digits of the magnitude.
    fn bit_count(vm: &Vm<'h>, this: &Obj<'h>) -> u64 {
        this.as_int().map_or_else(|| big(vm, this).magnitude().count_ones(), |n| n.unsigned_abs().count_ones().into())
    }

    fn as_integer_ratio(vm: &Vm<'h>, this: &Obj<'h>) -> (Res<'h>, i32) {
        (plain(vm, this), 1)
    }

    fn is_integer(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        true
    }

    /// The number in `length` bytes; in two's complement if `signed`.
    fn to_bytes(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw]
        #[default = "1"]
        length: Option<i64>,
        #[default = "'big'"] byteorder: Option<ByteOrder>,
        #[kw_only]
        #[default = "False"]
        signed: Option<bool>,
    ) -> Res<'h, Handle<'h, Bytes<'h>>> {
        let length =
            usize::try_from(length.unwrap_or(1)).map_err(|_| vm.value_error("length argument must be non-negative"))?;
        if let (Some(n), 1..=16) = (as_i64(this.peek(vm)).map(i128::from), length) {
            let unused = 128 - length * 8;
            if if signed == Some(true) {
                n << unused >> unused == n
            } else {
                n >= 0 && n.leading_zeros() as usize >= unused
            } {
                let bytes =
                    if byteorder == Some(ByteOrder::Little) { n.to_le_bytes() } else { (n << unused).to_be_bytes() };
                return vm.new_bytes(&bytes[..length]);
            }
        }
        let needed = (bit_length(this.peek(vm)) + u64::from(signed == Some(true))).div_ceil(8) as usize;
        if needed <= length && this.view::<Self>(vm).is_some_and(|int| !int.is_negative()) {
            vm.reserve_in_heap(length)?;
            let digits = this.peek(vm).expect::<Self>().bytes();
            let digits = &digits[..digits.len().min(length)];
            return Ok(vm.allocate_bytes(vm.class(Builtin::Bytes), length, 0, |room| {
                room[..digits.len()].copy_from_slice(digits);
                if byteorder != Some(ByteOrder::Little) {
                    room.reverse();
                }
            })?);
        }
        let n = big(vm, this);
        let mut digits = match n.sign() {
            Sign::NoSign => Vec::new(),
            _ if signed == Some(true) => n.to_signed_bytes_le(),
            Sign::Minus => return Err(vm.error(Builtin::OverflowError, "can't convert negative int to unsigned")),
            Sign::Plus => n.magnitude().to_bytes_le(),
        };
        if digits.len() > length {
            return Err(vm.error(Builtin::OverflowError, "int too big to convert"));
        }
        vm.reserve(length)?;
        digits.resize(length, if n.is_negative() { 0xFF } else { 0 });
        if byteorder != Some(ByteOrder::Little) {
            digits.reverse();
        }
        vm.new_bytes(&digits)
    }

    /// The number that `bytes` stand for; in two's complement if `signed`.
    #[classmethod]
    fn from_bytes(
        vm: &mut Vm<'h>,
        cls: &Obj<'h>,
        #[kw] bytes: &Obj<'h>,
        #[default = "'big'"] byteorder: Option<ByteOrder>,
        #[kw_only]
        #[default = "False"]
        signed: Option<bool>,
    ) -> Res<'h> {
        let bytes =
            vm.exact::<Bytes>(bytes).map(|bytes| bytes.root(vm)).map_or_else(|| bytes::convert(vm, bytes), Ok)?;
        vm.reserve(3 * bytes.get(vm).bytes().len())?;
        let (bytes, is_little) = (bytes.get(vm).bytes(), byteorder == Some(ByteOrder::Little));
        let int = match (signed == Some(true), is_little) {
            (is_signed, _) if (1..=8).contains(&bytes.len()) => {
                let append = |word: u64, &byte| word << 8 | u64::from(byte);
                let word = if is_little { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) };
                let unused = 64 - bytes.len() * 8;
                if is_signed { vm.new_int((word << unused) as i64 >> unused) } else { word.into_obj(vm) }
            }
            (true, true) => vm.new_bigint(&BigInt::from_signed_bytes_le(bytes)),
            (true, false) => vm.new_bigint(&BigInt::from_signed_bytes_be(bytes)),
            (false, true) => vm.new_bigint(&BigInt::from_bytes_le(Sign::Plus, bytes)),
            (false, false) => vm.new_bigint(&BigInt::from_bytes_be(Sign::Plus, bytes)),
        }?;
        if cls.same(vm.class(Builtin::Int)) { Ok(int) } else { vm.call(cls, &[&int]) }
    }
}

operator_slots!(BOOL_OPERATORS, logic, __and__ __rand__ And, __or__ __ror__ Or, __xor__ __rxor__ Xor);

fn logic<'h>(vm: &mut Vm<'h>, op: BinaryOp, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    let Answer(result) = arithmetic::operate(vm, op, a, b)?;
    let are_bools = a.as_bool().and(b.as_bool()).is_some();
    Ok(Answer(result.map(|result| if are_bools { Handle::bool(result.as_int() == Some(1)) } else { result })))
}

struct Bool;

#[natives(BOOL_METHODS)]
impl<'h> Bool {
    #[slot]
    fn __new__(_vm: &Vm<'h>, _cls: &Obj<'h, Type<'h>>, object: Option<bool>) -> bool {
        object == Some(true)
    }

    #[slot]
    fn __invert__(vm: &mut Vm<'h>, this: bool) -> Res<'h, i32> {
        let message = "Bitwise inversion '~' on bool is deprecated and will be removed in Python 3.16. \
            Use 'not' to negate it, or ~int(x) to invert its bits.";
        vm.warn(Builtin::DeprecationWarning, message).map(|()| !i32::from(this))
    }

    #[slot]
    fn __repr__(_vm: &Vm<'h>, this: bool) -> &'static str {
        if this { "True" } else { "False" }
    }
}
