//! `_tenure_decimal`: the native bases of `decimal.Decimal` and `Context`.
//!
//! It stores the number, and does everyday work on finite ones: in a `u128` if that is wide enough, and else in a
//! `BigUint`. Whatever it declines, such as a NaN, an overflow or a trap, goes to the *general* method of the same
//! name, which is `_pydecimal`'s. `amend__pydecimal.py` joins the two.

mod context;
mod finite;
mod format;
mod link;
mod settings;

use std::cell::Cell;

use num_bigint::BigUint;
use num_traits::ToPrimitive;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use context::{Context, Operation};
use finite::{Finite, MAX_DIGITS, Rounding};
use format::Fixed;
use link::{Link, Links};
use settings::SETTINGS;

static NUMBER: TypeSpec = TypeSpec::new::<Number>("_tenure_decimal.Number")
    .doc("The storage and the everyday operations of a Decimal.")
    .subclassable()
    .defs(&[&PARTS, &METHODS, &ARITHMETIC, &COMPARISONS]);
static OPERAND: TypeSpec = TypeSpec::new::<Number>("_tenure_decimal.Operand")
    .doc("A Number whose operators fill slots, and so take no context.")
    .extends(&NUMBER)
    .subclassable()
    .defs(&[&UNARY_SLOTS, &BINARY_SLOTS]);

pub static MODULE: NativeModule = NativeModule::new("_tenure_decimal", initialize).state::<Links>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&NUMBER, &OPERAND, &SETTINGS])?;
    module.get(vm).add_functions(vm, link::FUNCTIONS)?;
    module.get(vm).add_types(vm, &[&NUMBER, &OPERAND, &SETTINGS])
}

layout! {
    /// A `Decimal`. If `is_narrow`, the coefficient is in `low` and `high`, and `digits` at most caches its text.
    /// `exponent` is an `int`, or the letter by which `_pydecimal` knows a special value.
    pub struct Number<'h> {
        plain: { low: Cell<u64>, high: Cell<u64>, is_narrow: Cell<bool>, is_negative: Cell<bool> },
        refs: { digits, exponent }
    }
}

/// Calls `_pydecimal`'s own method `name`, for `class`.
#[inline(never)]
fn call_general<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, name: &str, args: &[&Obj<'h>]) -> Res<'h> {
    let general = Link::of(vm, class.get(vm))?.general.own(vm);
    let method = vm.get_attr(&general, vm.name(name))?;
    vm.call(&method, args)
}

/// Leaves the operation to `_pydecimal`. The receiver is the first of `args`.
fn decline<'h>(vm: &mut Vm<'h>, name: &str, args: &[&Obj<'h>]) -> Res<'h> {
    call_general(vm, &vm.class_of(args[0]), name, args)
}

impl<'h> Number<'h> {
    #[inline]
    fn create(
        vm: &Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        is_negative: bool,
        exponent: &Obj<'h>,
    ) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(class, 0)?;
        this.get(vm).is_negative.set(is_negative);
        this.get(vm).exponent().set(vm, exponent);
        Ok(this)
    }

    #[inline]
    fn from_narrow(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, value: Finite<u128>) -> Res<'h> {
        let this = Self::create(vm, class, value.is_negative, &*vm.new_int(value.exponent)?)?;
        this.get(vm).set_coefficient(value.coefficient);
        Ok(this.erase())
    }

    fn from_wide(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, value: Finite<BigUint>) -> Res<'h> {
        let this = Self::create(vm, class, value.is_negative, &*vm.new_int(value.exponent)?)?;
        match value.coefficient.to_u128() {
            Some(coefficient) => this.get(vm).set_coefficient(coefficient),
            None => this.get(vm).digits().set(vm, &vm.new_str(value.coefficient.to_string())?),
        }
        Ok(this.erase())
    }

    fn from_parts(
        vm: &Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        is_negative: bool,
        digits: &Obj<'h>,
        exponent: &Obj<'h>,
    ) -> Res<'h> {
        let this = Self::create(vm, class, is_negative, exponent)?;
        this.get(vm).digits().set(vm, digits);
        if let Some(coefficient) = digits.view::<Str>(vm).and_then(|digits| digits.as_str()?.parse().ok()) {
            this.get(vm).set_coefficient(coefficient);
        }
        Ok(this.erase())
    }

    #[inline]
    fn coefficient(&self) -> u128 {
        u128::from(self.high.get()) << 64 | u128::from(self.low.get())
    }

    #[inline]
    fn set_coefficient(&self, coefficient: u128) {
        self.low.set(coefficient as u64);
        self.high.set((coefficient >> 64) as u64);
        self.is_narrow.set(true);
    }

    #[inline]
    fn with<C>(&self, coefficient: C) -> Option<Finite<C>> {
        let exponent = self.exponent().get().as_int().filter(|exponent| exponent.abs() < 1 << 60)?;
        Some(Finite { is_negative: self.is_negative.get(), coefficient, exponent })
    }

    #[inline]
    fn narrow(&self) -> Option<Finite<u128>> {
        self.with(self.coefficient()).filter(|_| self.is_narrow.get())
    }

    /// The value of a number that is stored as text.
    fn spelled_out(&self) -> Option<Finite<BigUint>> {
        let digits = self.digits().view::<Str>().filter(|digits| digits.len() <= MAX_DIGITS as usize)?;
        self.with(BigUint::parse_bytes(digits.as_bytes(), 10)?)
    }

    fn to_int(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &str, rounding: Rounding) -> Res<'h> {
        match this.get(vm).narrow().and_then(|value| value.to_int(rounding)) {
            Some(n) => vm.new_int(n),
            None => decline(vm, name, &[this.any()]),
        }
    }

    /// `+this` or `-this`.
    fn unary(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &str, op: Operation, context: Option<&Obj<'h>>) -> Res<'h> {
        let result = Link::of(vm, vm.type_of(this))?.compute_unary(vm, op, this, context)?;
        result.map_or_else(|| decline(vm, name, &[this.any(), &*context.into_obj(vm)?]), Ok)
    }

    #[inline]
    fn compare(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, op: Comparison, name: &str) -> Res<'h> {
        let link = Link::of(vm, vm.type_of(this))?;
        let narrow = || link.narrow(vm, this)?.compare(link.narrow(vm, other)?);
        match narrow().or_else(|| link.wide(vm, this)?.compare(link.wide(vm, other)?)) {
            Some(ordering) => Ok(Handle::bool(op.holds(ordering))),
            None => decline(vm, name, &[this, other]),
        }
    }
}

/// The number as `_pydecimal`'s methods read and make it.
#[natives(PARTS)]
impl<'h> Number<'h> {
    #[getter]
    fn _sign(&self, _vm: &Vm<'h>) -> i64 {
        self.is_negative.get().into()
    }

    #[getter]
    fn _int(&self, vm: &Vm<'h>) -> Res<'h> {
        if self.digits().filled().is_none() {
            self.digits().set(vm, &vm.new_str(itoa::Buffer::new().format(self.coefficient()))?);
        }
        Ok(self.digits().root(vm))
    }

    #[getter]
    fn _exp(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.exponent()
    }

    #[getter]
    fn _is_special(&self, _vm: &Vm<'h>) -> bool {
        self.exponent().get().is::<Str>()
    }

    #[classmethod]
    fn _from_triple(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        sign: bool,
        digits: &Obj<'h>,
        exponent: &Obj<'h>,
        _special: Option<&Obj<'h>>,
    ) -> Res<'h> {
        Self::from_parts(vm, cls, sign, digits, exponent)
    }
}

#[natives(METHODS)]
impl<'h> Number<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] value: Option<&Obj<'h>>,
        context: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let Some(value) = value else { return Self::from_narrow(vm, cls, Finite::from_int(0)) };
        let link = Link::of(vm, cls.get(vm))?;
        let literal = || Finite::parse(value.view::<Str>(vm)?.as_str()?);
        if let Some(value) = literal().or_else(|| link.narrow(vm, value)) {
            return Self::from_narrow(vm, cls, value);
        }
        let (general, none) = (link.general.own(vm), Handle::none());
        let model = call_general(vm, cls, "__new__", &[&general, value, context.unwrap_or(&none)])?;
        let [sign, digits, exponent] = ["_sign", "_int", "_exp"].map(|part| vm.get_attr(&model, vm.name(part)));
        let (is_negative, digits, exponent) = (vm.is_true(&*sign?)?, digits?, exponent?);
        Self::from_parts(vm, cls, is_negative, &digits, &exponent)
    }

    #[slot]
    fn __bool__(&self, _vm: &Vm<'h>) -> bool {
        !self.is_narrow.get() || self.coefficient() != 0 || self.exponent().get().is::<Str>()
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        match this.get(vm).narrow() {
            Some(value) => vm.new_int(value.hash()),
            None => decline(vm, "__hash__", &[this.any()]),
        }
    }

    #[slot]
    fn __int__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::to_int(vm, this, "__int__", Rounding::Down)
    }

    #[slot]
    fn __float__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        match this.get(vm).narrow().and_then(Finite::to_f64) {
            Some(x) => vm.new_float(x),
            None => decline(vm, "__float__", &[this.any()]),
        }
    }

    /// The number as text, as a format specification asks.
    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        let link = Link::of(vm, vm.type_of(this))?;
        let text = |spec: &Str<'h>| match (spec.as_bytes(), this.get(vm).narrow()?, Context::of(vm, link, None)?) {
            (b"", value, context) => value.to_text(|| context.exponent_marker()),
            (spec, value, context) => Fixed::parse(spec)?.apply(value, context.rounding()?),
        };
        if let ([spec], false) = (args.values, args.has_keywords())
            && let Some(text) = spec.view(vm).and_then(text)
        {
            return text.into_obj(vm);
        }
        let general = vm.get_attr(&link.general.own(vm), vm.names.format)?;
        vm.call_args_on(&general, this, args)
    }

    /// The number as text, in engineering notation if eng is true.
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] eng: Option<bool>, context: Option<&Obj<'h>>) -> Res<'h> {
        let eng = eng.unwrap_or(false);
        let value = this.get(vm).narrow().filter(|_| !eng);
        if let Some(text) = value.and_then(|value| value.to_text(|| None)) {
            return text.into_obj(vm);
        }
        let link = Link::of(vm, vm.type_of(this))?;
        match value.and_then(|value| value.to_text(|| Context::of(vm, link, context)?.exponent_marker())) {
            Some(text) => text.into_obj(vm),
            None => decline(vm, "__str__", &[this.any(), &Handle::bool(eng), &*context.into_obj(vm)?]),
        }
    }

    /// The nearest int, ties going to the even one; or, given n, a Decimal rounded to n places.
    fn __round__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] n: Option<&Obj<'h>>) -> Res<'h> {
        let Some(n) = n.filter(|n| !n.is_none()) else {
            return Self::to_int(vm, this, "__round__", Rounding::HalfEven);
        };
        let Some(places) = n.as_int() else { return decline(vm, "__round__", &[this.any(), n]) };
        let unit = Finite { is_negative: false, coefficient: 1, exponent: -places };
        let unit = Self::from_narrow(vm, &Link::of(vm, vm.type_of(this))?.decimal, unit)?;
        Self::quantize(vm, this.any(), &unit, None, None)
    }

    /// The number, rounded or padded so that it has the exponent of exp.
    fn quantize(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] exp: &Obj<'h>,
        #[default = "None"] rounding: Option<&Obj<'h>>,
        #[default = "None"] context: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let (link, none) = (Link::of(vm, vm.type_of(this))?, Handle::none());
        let rounding = rounding.unwrap_or(&none);
        let mode = rounding.view::<Str>(vm).and_then(|name| Rounding::named(name.as_bytes())).copied();
        if (mode.is_some() || rounding.is_none())
            && let Some(result) = link.compute(vm, Operation::Quantize(mode), [this, exp], context)?
        {
            return Ok(result);
        }
        decline(vm, "quantize", &[this, exp, rounding, context.unwrap_or(&none)])
    }

    /// The number, rounded under the context and without zeros at its end.
    fn normalize(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw]
        #[default = "None"]
        context: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let result = Link::of(vm, vm.type_of(this))?.compute(vm, Operation::Normalize, [this, this], context)?;
        result.map_or_else(|| decline(vm, "normalize", &[this, &*context.into_obj(vm)?]), Ok)
    }

    /// The number, rounded to an integer. It raises no flag.
    fn to_integral_value(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] rounding: Nullable<&Obj<'h>>,
        context: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let link = Link::of(vm, vm.type_of(this))?;
        let mode = || match rounding.0 {
            Some(name) => Rounding::named(name.view::<Str>(vm)?.as_bytes()).copied(),
            None => Context::of(vm, link, context.0)?.rounding(),
        };
        match this.get(vm).narrow().and_then(|value| value.rescale(value.exponent.max(0), mode()?)) {
            Some((whole, _)) => Self::from_narrow(vm, &link.decimal, whole),
            None => {
                decline(vm, "to_integral_value", &[this.any(), &*rounding.0.into_obj(vm)?, &*context.0.into_obj(vm)?])
            }
        }
    }

    /// -self, rounded under the context.
    fn __neg__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] context: Option<&Obj<'h>>) -> Res<'h> {
        Self::unary(vm, this, "__neg__", Operation::Subtract, context)
    }

    /// +self, rounded under the context.
    fn __pos__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] context: Option<&Obj<'h>>) -> Res<'h> {
        Self::unary(vm, this, "__pos__", Operation::Add, context)
    }

    /// abs(self), rounded under the context unless round is false.
    fn __abs__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] round: Option<bool>, context: Option<&Obj<'h>>) -> Res<'h> {
        match round {
            Some(false) => decline(vm, "copy_abs", &[this.any()]),
            _ if this.get(vm).is_negative.get() => Self::__neg__(vm, this, context),
            _ => Self::__pos__(vm, this, context),
        }
    }
}

struct Operand;

#[natives(UNARY_SLOTS)]
impl<'h> Operand {
    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h, Number<'h>>) -> Res<'h> {
        Number::__str__(vm, this, None, None)
    }

    #[slot]
    fn __neg__(vm: &mut Vm<'h>, this: &Obj<'h, Number<'h>>) -> Res<'h> {
        Number::__neg__(vm, this, None)
    }

    #[slot]
    fn __pos__(vm: &mut Vm<'h>, this: &Obj<'h, Number<'h>>) -> Res<'h> {
        Number::__pos__(vm, this, None)
    }

    #[slot]
    fn __abs__(vm: &mut Vm<'h>, this: &Obj<'h, Number<'h>>) -> Res<'h> {
        Number::__abs__(vm, this, None, None)
    }
}

/// Each binary operator, as a method and as a slot.
macro_rules! arithmetic {
    ($($name:ident: $operation:ident, $is_reflected:literal;)*) => {
        #[natives(ARITHMETIC)]
        impl<'h> Number<'h> {$(
            fn $name(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, #[kw] context: Option<&Obj<'h>>) -> Res<'h> {
                let operands = if $is_reflected { [other, this] } else { [this, other] };
                let result = Link::of(vm, vm.type_of(this))?.compute(vm, Operation::$operation, operands, context)?;
                result.map_or_else(|| decline(vm, stringify!($name), &[this, other, &*context.into_obj(vm)?]), Ok)
            })*

            fn __divmod__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, #[kw] context: Option<&Obj<'h>>) -> Res<'h> {
                let link = Link::of(vm, vm.type_of(this))?;
                if let Some(whole) = link.compute(vm, Operation::DivideWhole, [this, other], context)?
                    && let Some(rest) = link.compute(vm, Operation::Remainder, [this, other], context)?
                {
                    return (whole, rest).into_obj(vm);
                }
                decline(vm, "__divmod__", &[this, other, &*context.into_obj(vm)?])
            }

            fn __pow__(
                vm: &mut Vm<'h>,
                this: &Obj<'h>,
                other: &Obj<'h>,
                #[kw] modulo: Nullable<&Obj<'h>>,
                context: Option<&Obj<'h>>,
            ) -> Res<'h> {
                if modulo.0.is_none()
                    && let Some(power) = Link::of(vm, vm.type_of(this))?.compute(vm, Operation::Power, [this, other], context)?
                {
                    return Ok(power);
                }
                decline(vm, "__pow__", &[this, other, &*modulo.0.into_obj(vm)?, &*context.into_obj(vm)?])
            }
        }

        #[natives(BINARY_SLOTS)]
        impl<'h> Operand {$(
            #[slot]
            fn $name(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                Number::$name(vm, this, other, None)
            })*

            #[slot]
            fn __divmod__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                Number::__divmod__(vm, this, other, None)
            }

            #[slot]
            fn __pow__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>, modulo: Nullable<&Obj<'h>>) -> Res<'h> {
                Number::__pow__(vm, this, other, modulo, None)
            }
        }
    };
}

arithmetic! {
    __add__: Add, false;
    __radd__: Add, true;
    __sub__: Subtract, false;
    __rsub__: Subtract, true;
    __mul__: Multiply, false;
    __rmul__: Multiply, true;
    __truediv__: Divide, false;
    __rtruediv__: Divide, true;
    __floordiv__: DivideWhole, false;
    __rfloordiv__: DivideWhole, true;
    __mod__: Remainder, false;
    __rmod__: Remainder, true;
}

macro_rules! comparisons {
    ($($name:ident: $op:ident),*) => {
        #[natives(COMPARISONS)]
        impl<'h> Number<'h> {$(
            #[slot]
            fn $name(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                Self::compare(vm, this, other, Comparison::$op, stringify!($name))
            }
        )*}
    };
}

comparisons!(__eq__: Eq, __lt__: Lt, __le__: Le, __gt__: Gt, __ge__: Ge);
