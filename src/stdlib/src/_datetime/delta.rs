//! `timedelta`.

use std::cell::Cell;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use tenure_runtime::builtins::float;
use tenure_runtime::builtins::int::arithmetic::{divide_nearest, division_by_zero, ratio};
use tenure_runtime::builtins::tuple::sequence::comparisons;
use tenure_runtime::object::{as_f64, as_i64, is_int, to_bigint};
use tenure_runtime::prelude::*;

use super::Outcome;
use super::calendar::{Clock, DAY, HOUR, MINUTE, SECOND};
use super::format::{Precision, push_clock};
use super::moment::{hash_of, holds};

pub static TIMEDELTA: TypeSpec = TypeSpec::new::<Delta>("datetime.timedelta")
    .doc("A length of time, to the microsecond.")
    .subclassable()
    .defs(&[&METHODS, &ARITHMETIC, &ORDER]);

pub const MAX_DAYS: i32 = 999_999_999;

layout! {
    /// A `timedelta`: so many days, which may be negative, and less than a day of microseconds more.
    pub struct Delta<'h> { plain: { whole_days: Cell<i32>, rest: Cell<i64> } }
}

#[cold]
fn too_long<'h>(vm: &Vm<'h>, days: Option<i128>) -> Raised<'h> {
    let message = match days.and_then(|days| i32::try_from(days).ok()) {
        Some(days) => format!("days={days}; must have magnitude <= {MAX_DAYS}"),
        None => "Python int too large to convert to C int".into(),
    };
    vm.error(Builtin::OverflowError, message)
}

/// Dividing 128 bits takes a call, and few lengths need them.
#[inline(always)]
fn divide_floor(a: i128, b: i128) -> (i128, i128) {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b @ 1..)) => (a.div_euclid(b).into(), a.rem_euclid(b).into()),
        _ => a.div_mod_floor(&b),
    }
}

/// `a / b`, correctly rounded. `b` is not zero.
pub fn quotient(a: i128, b: i128) -> f64 {
    match a.abs().max(b.abs()) < 1 << f64::MANTISSA_DIGITS {
        true => a as i64 as f64 / b as i64 as f64,
        false => ratio(&a.into(), &b.into()).unwrap_or(f64::INFINITY),
    }
}

impl<'h> Delta<'h> {
    #[inline]
    fn create(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, micros: i128) -> Res<'h> {
        let (days, rest) = divide_floor(micros, DAY.into());
        if days.abs() > MAX_DAYS.into() {
            return Err(too_long(vm, Some(days)));
        }
        let delta = vm.instantiate::<Self>(class, 0)?;
        delta.get(vm).whole_days.set(days as i32);
        delta.get(vm).rest.set(rest as i64);
        Ok(delta.erase())
    }

    pub fn of(vm: &Vm<'h>, micros: i128) -> Res<'h> {
        Self::create(vm, vm.class(&TIMEDELTA), micros)
    }

    fn of_big(vm: &Vm<'h>, micros: &BigInt) -> Res<'h> {
        Self::of(vm, micros.to_i128().ok_or_else(|| too_long(vm, None))?)
    }

    #[inline]
    pub fn micros(&self) -> i128 {
        i128::from(self.whole_days.get()) * i128::from(DAY) + i128::from(self.rest.get())
    }

    /// The microseconds of its whole days.
    pub fn micros_of_days(&self) -> i128 {
        self.micros() - i128::from(self.rest.get())
    }

    /// The result of `operation` on the microseconds of this and of `other`, if that is a `timedelta` too.
    #[inline]
    fn combine(&self, vm: &Vm<'h>, other: &Obj<'h>, operation: impl FnOnce(i128, i128) -> Res<'h>) -> Outcome<'h> {
        other.view::<Self>(vm).map(|other| operation(self.micros(), other.micros())).transpose().map(Answer)
    }

    /// As [`combine`](Self::combine), for a division.
    fn divide(&self, vm: &Vm<'h>, other: &Obj<'h>, operation: impl FnOnce(i128, i128) -> Res<'h>) -> Outcome<'h> {
        self.combine(vm, other, |a, b| if b == 0 { Err(division_by_zero(vm)) } else { operation(a, b) })
    }

    /// `this * factor`, or `this / factor`, to the nearest microsecond.
    fn scale(vm: &mut Vm<'h>, this: &Obj<'h, Self>, factor: &Obj<'h>, is_dividing: bool) -> Outcome<'h> {
        let micros = this.get(vm).micros();
        let product = as_i64(factor.peek(vm)).filter(|_| !is_dividing).and_then(|n| micros.checked_mul(n.into()));
        if let Some(product) = product {
            return Self::of(vm, product).map(Some).map(Answer);
        }
        let Some((above, below)) = fraction(vm, factor)? else { return Ok(Answer(None)) };
        let (above, below) = if is_dividing { (below, above) } else { (above, below) };
        if below.is_zero() {
            return Err(division_by_zero(vm));
        }
        Self::of_big(vm, &divide_nearest(&(above * below.signum() * micros), &below.abs())).map(Some).map(Answer)
    }
}

/// The numerator and denominator of `number`, if it is an `int` or a `float`.
fn fraction<'h>(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h, Option<(BigInt, BigInt)>> {
    if as_f64(number.peek(vm)).is_none() {
        return Ok(to_bigint(number.peek(vm)).map(|n| (n, 1.into())));
    }
    let pair = vm.call_method(number, "as_integer_ratio", &[])?;
    let complaint =
        || format!("unexpected return type from as_integer_ratio(): expected tuple, not '{}'", vm.type_name(&pair));
    let parts = pair.view::<Tuple>(vm).ok_or_else(|| vm.type_error(complaint()))?.items();
    let [above, below] = (parts.chunk(0).filter(|_| parts.len() == 2))
        .ok_or_else(|| vm.value_error("as_integer_ratio() must return a 2-tuple"))?;
    let parts = to_bigint(above).zip(to_bigint(below));
    parts.map(Some).ok_or_else(|| vm.type_error("as_integer_ratio() must return integers"))
}

/// A sum of microseconds. Only fractions of one are added up inexactly.
#[derive(Default)]
struct Sum {
    narrow: i128,
    wide: Option<BigInt>,
    fraction: f64,
}

impl Sum {
    fn add<'h>(&mut self, vm: &Vm<'h>, name: &str, count: &Obj<'h>, unit: i64) -> Res<'h, ()> {
        let count = count.peek(vm);
        let wide = if let Some(count) = as_i64(count) {
            self.narrow += i128::from(count) * i128::from(unit);
            None
        } else if let Some(count) = as_f64(count) {
            if !count.is_finite() {
                float::truncate(vm, count)?;
            }
            let (part, whole) = (count.fract() * unit as f64, count.to_i64());
            self.narrow += i128::from(whole.unwrap_or(0)) * i128::from(unit) + i128::from(part as i64);
            self.fraction += part.fract();
            if whole.is_some() { None } else { BigInt::from_f64(count) }
        } else if is_int(count) {
            to_bigint(count)
        } else {
            return Err(
                vm.type_error(format!("unsupported type for timedelta {name} component: {}", vm.type_name(count)))
            );
        };
        if let Some(wide) = wide {
            *self.wide.get_or_insert_default() += wide * unit;
        }
        Ok(())
    }

    /// The nearest whole number, or of two the even one.
    fn rounded(self) -> Option<i128> {
        let whole = self.wide.map_or(Some(self.narrow), |wide| (wide + self.narrow).to_i128())?;
        if self.fraction == 0.0 {
            return Some(whole);
        }
        let nearest = whole.checked_add((self.fraction.round() as i64).into())?;
        let is_odd_tie = self.fraction.fract().abs() == 0.5 && nearest & 1 != 0;
        Some(nearest - i128::from(is_odd_tie) * i128::from(self.fraction.signum() as i64))
    }
}

fn compare<'h>(vm: &Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Answer<bool> {
    Answer(this.view::<Delta>(vm).zip(other.view::<Delta>(vm)).map(|(a, b)| holds(op, a.micros().cmp(&b.micros()))))
}

comparisons!(ORDER, Order, compare);

#[natives(METHODS)]
impl<'h> Delta<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] days: Option<&Obj<'h>>,
        seconds: Option<&Obj<'h>>,
        microseconds: Option<&Obj<'h>>,
        milliseconds: Option<&Obj<'h>>,
        minutes: Option<&Obj<'h>>,
        hours: Option<&Obj<'h>>,
        weeks: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let mut sum = Sum::default();
        let mut add =
            |name, count: Option<&Obj<'h>>, unit| count.map_or(Ok(()), |count| sum.add(vm, name, count, unit));
        add("microseconds", microseconds, 1)?;
        add("milliseconds", milliseconds, 1000)?;
        add("seconds", seconds, SECOND)?;
        add("minutes", minutes, MINUTE)?;
        add("hours", hours, HOUR)?;
        add("days", days, DAY)?;
        add("weeks", weeks, 7 * DAY)?;
        Self::create(vm, cls, sum.rounded().ok_or_else(|| too_long(vm, None))?)
    }

    #[getter]
    fn days(&self, _vm: &Vm<'h>) -> i32 {
        self.whole_days.get()
    }

    /// The seconds beyond the days.
    #[getter]
    fn seconds(&self, _vm: &Vm<'h>) -> i32 {
        (self.rest.get() / SECOND) as i32
    }

    /// The microseconds beyond the seconds.
    #[getter]
    fn microseconds(&self, _vm: &Vm<'h>) -> i32 {
        (self.rest.get() % SECOND) as i32
    }

    /// The whole length, in seconds.
    fn total_seconds(&self, _vm: &Vm<'h>) -> f64 {
        quotient(self.micros(), SECOND.into())
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let parts = [("days", self.days(vm)), ("seconds", self.seconds(vm)), ("microseconds", self.microseconds(vm))];
        let parts: Vec<_> = parts.iter().filter(|part| part.1 != 0).map(|(name, n)| format!("{name}={n}")).collect();
        format!("{}({})", vm.type_name(self), if parts.is_empty() { "0".into() } else { parts.join(", ") })
    }

    #[slot]
    fn __str__(&self, vm: &Vm<'h>) -> String {
        let (mut text, clock) = (Wtf8Buf::with_capacity(16), Clock::at(self.rest.get()));
        push_clock(&mut text, clock, Precision::Auto, ":");
        let text = text.to_string_lossy();
        let text = text.strip_prefix('0').unwrap_or(&text);
        match self.days(vm) {
            0 => text.into(),
            days => format!("{days} day{}, {text}", if days.abs() == 1 { "" } else { "s" }),
        }
    }

    #[slot]
    fn __hash__(&self, vm: &Vm<'h>) -> i64 {
        hash_of(vm, self.micros() as i64)
    }

    #[slot]
    fn __bool__(&self, _vm: &Vm<'h>) -> bool {
        self.micros() != 0
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), (self.days(vm), self.seconds(vm), self.microseconds(vm))).into_obj(vm)
    }
}

#[natives(ARITHMETIC)]
impl<'h> Delta<'h> {
    #[slot]
    fn __neg__(&self, vm: &Vm<'h>) -> Res<'h> {
        Self::of(vm, -self.micros())
    }

    #[slot]
    fn __pos__(&self, vm: &Vm<'h>) -> Res<'h> {
        Self::of(vm, self.micros())
    }

    #[slot]
    fn __abs__(&self, vm: &Vm<'h>) -> Res<'h> {
        Self::of(vm, self.micros().abs())
    }

    #[slot]
    fn __add__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.combine(vm, other, |a, b| Self::of(vm, a + b))
    }

    #[slot]
    fn __radd__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.__add__(vm, other)
    }

    #[slot]
    fn __sub__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.combine(vm, other, |a, b| Self::of(vm, a - b))
    }

    #[slot]
    fn __rsub__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.combine(vm, other, |a, b| Self::of(vm, b - a))
    }

    #[slot]
    fn __mul__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Outcome<'h> {
        Self::scale(vm, this, other, false)
    }

    #[slot]
    fn __rmul__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Outcome<'h> {
        Self::scale(vm, this, other, false)
    }

    #[slot]
    fn __truediv__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Outcome<'h> {
        match other.is::<Self>() {
            true => this.get(vm).divide(vm, other, |a, b| vm.new_float(quotient(a, b))),
            false => Self::scale(vm, this, other, true),
        }
    }

    #[slot]
    fn __floordiv__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        let result = match as_i64(other.peek(vm)) {
            Some(0) => Err(division_by_zero(vm)),
            Some(n) => Self::of(vm, divide_floor(self.micros(), n.into()).0),
            None => match to_bigint(other.peek(vm)) {
                Some(n) => Self::of_big(vm, &BigInt::from(self.micros()).div_floor(&n)),
                None => return self.divide(vm, other, |a, b| divide_floor(a, b).0.into_obj(vm)),
            },
        };
        result.map(Some).map(Answer)
    }

    #[slot]
    fn __mod__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.divide(vm, other, |a, b| Self::of(vm, divide_floor(a, b).1))
    }

    #[slot]
    fn __divmod__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Outcome<'h> {
        self.divide(vm, other, |a, b| {
            let (times, rest) = divide_floor(a, b);
            (times, Self::of(vm, rest)?).into_obj(vm)
        })
    }
}
