//! `slice`.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::namespace::field_getters;
use super::tuple::sequence::{GENERIC, comparisons, join_reprs};
use crate::object::{FromArg, Site, to_bigint};
use crate::prelude::*;

pub const SLICE: TypeSpec = TypeSpec::new::<Slice>("slice")
    .doc("What `sequence[start:stop:step]` passes.")
    .defs(&[&METHODS, &PARTS, &ORDER, &GENERIC]);

layout! {
    /// A `slice`.
    pub struct Slice<'h> { kind: Builtin::Slice as u8, refs: { start, stop, step } }
}

pub fn new<'h>(vm: &Vm<'h>, start: &Obj<'h>, stop: &Obj<'h>, step: &Obj<'h>) -> Res<'h> {
    let slice = vm.alloc::<Slice>(0)?;
    let view = slice.get(vm);
    [(view.start(), start), (view.stop(), stop), (view.step(), step)]
        .into_iter()
        .for_each(|(field, value)| field.set(vm, value));
    Ok(slice.erase())
}

impl<'h> Slice<'h> {
    fn parts(&self, vm: &Vm<'h>) -> Res<'h> {
        (self.start(), self.stop(), self.step()).into_obj(vm)
    }

    /// Its start, stop and step within `length` items, however large the numbers.
    pub fn long_indices(vm: &mut Vm<'h>, this: &Obj<'h, Self>, length: &BigInt) -> Res<'h, [BigInt; 3]> {
        let view = this.get(vm);
        let [start, stop, step] = [view.start(), view.stop(), view.step()].map(|field| field.root(vm));
        let mut read = |part: &Obj<'h>| match vm.slot(part, TypeSlot::Index) {
            Some(_) => vm.index(part).map(|index| to_bigint(index.peek(vm))),
            None if part.is_none() => Ok(None),
            None => Err(not_an_index(vm)),
        };
        let (step, start, stop) = (read(&step)?.unwrap_or(1.into()), read(&start)?, read(&stop)?);
        if step.is_zero() {
            return Err(vm.value_error("slice step cannot be zero"));
        }
        let (low, high) = if step.is_positive() { (BigInt::ZERO, length.clone()) } else { ((-1).into(), length - 1) };
        let clamp =
            |index: BigInt| if index.is_negative() { index + length } else { index }.clamp(low.clone(), high.clone());
        let (first, last) = if step.is_positive() { (&low, &high) } else { (&high, &low) };
        Ok([start.map_or_else(|| first.clone(), clamp), stop.map_or_else(|| last.clone(), clamp), step])
    }
}

fn not_an_index<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.type_error("slice indices must be integers or None or have an __index__ method")
}

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    let (Some(this), Some(other)) = (this.view::<Slice>(vm), other.view::<Slice>(vm)) else { return Ok(Answer(None)) };
    let (this, other) = (this.parts(vm)?, other.parts(vm)?);
    Ok(Answer(Some(vm.compare(op, &this, &other)?)))
}

comparisons!(ORDER, Order, compare);

#[natives(METHODS)]
impl<'h> Slice<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, bounds: &[Obj<'h>]) -> Res<'h> {
        let none = Handle::none();
        match bounds {
            [stop] => new(vm, &none, stop, &none),
            [start, stop] => new(vm, start, stop, &none),
            [start, stop, step] => new(vm, start, stop, step),
            _ => Err(wrong_bound_count(vm, "slice", bounds.len())),
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        join_reprs(vm, &*this.get(vm).parts(vm)?, ["slice(", ")"])
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        vm.hash(&*this.get(vm).parts(vm)?)
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class(Builtin::Slice), self.parts(vm)).into_obj(vm)
    }

    /// The start, stop and step that the slice has in a sequence of this length.
    fn indices(vm: &mut Vm<'h>, this: &Obj<'h, Self>, length: &Obj<'h>) -> Res<'h, (BigInt, BigInt, BigInt)> {
        let length = super::range::read_integer(vm, length)?;
        if length.is_negative() {
            return Err(vm.value_error("length should not be negative"));
        }
        Self::long_indices(vm, this, &length).map(Into::into)
    }
}

field_getters!(PARTS, Slice { start, stop, step });

/// The error of `slice` or `range` when it gets `given` arguments, and not one to three.
pub fn wrong_bound_count<'h>(vm: &Vm<'h>, name: &str, given: usize) -> Raised<'h> {
    let expected = if given == 0 { "at least 1 argument" } else { "at most 3 arguments" };
    vm.type_error(format!("{name} expected {expected}, got {given}"))
}

/// A subscript of a sequence. Reading one may run Python code, which may change the sequence, so
/// fit it to the length only afterwards.
pub enum Subscript {
    Index(i64),
    Slice(Bounds),
}

impl Subscript {
    /// `None` if `key` is neither a slice nor has `__index__`.
    #[inline]
    pub fn read<'h>(vm: &mut Vm<'h>, key: &Obj<'h>) -> Res<'h, Option<Self>> {
        match (key.as_int(), key.cast()) {
            (Some(index), _) => Ok(Some(Self::Index(index))),
            (_, Some(slice)) => Bounds::read(vm, slice).map(|bounds| Some(Self::Slice(bounds))),
            _ => vm
                .slot(key, TypeSlot::Index)
                .map(|_| vm.to_i64_or(key, Builtin::IndexError).map(Self::Index))
                .transpose(),
        }
    }
}

/// The place that `index`, counted from either end, has among `length` items.
#[inline]
pub fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&index| index < length)
}

/// One end of a slice, or of the stretch that a method such as `find` searches.
pub struct Bound(pub i64);

impl<'h> FromArg<'_, 'h> for Bound {
    #[inline]
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        match arg.as_int() {
            Some(index) => Ok(Self(index)),
            None if vm.slot(arg, TypeSlot::Index).is_some() => vm.to_i64_clamped(arg).map(Self),
            None => Err(not_an_index(vm)),
        }
    }
}

/// The numbers in a slice.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    pub step: i64,
}

impl Bounds {
    pub fn read<'h>(vm: &mut Vm<'h>, slice: &Obj<'h, Slice<'h>>) -> Res<'h, Self> {
        let view = slice.get(vm);
        let plain = |bound: Ref<'_, 'h>| bound.as_int().map(Some).or_else(|| bound.is_none().then_some(None));
        if let [Some(start), Some(stop), Some(step)] =
            [view.start(), view.stop(), view.step()].map(|field| plain(field.get()))
            && step != Some(0)
        {
            return Ok(Self { start, stop, step: step.unwrap_or(1) });
        }
        let parts = [view.start(), view.stop(), view.step()].map(|field| field.root(vm));
        let mut read =
            |part| crate::object::nullable_arg(vm, Some(part), &Site { function: "slice", parameter: "index" });
        let [step, start, stop] =
            [read(&parts[2])?, read(&parts[0])?, read(&parts[1])?].map(|bound| bound.0.map(|Bound(n)| n));
        if step == Some(0) {
            Err(vm.value_error("slice step cannot be zero"))
        } else {
            Ok(Self { start, stop, step: step.unwrap_or(1).max(-i64::MAX) })
        }
    }

    /// The items that it picks out of `length`.
    #[inline(always)]
    pub fn fit(self, length: usize) -> Stride {
        let (length, step) = (length as i64, self.step);
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        let (start, stop) = (place(self.start, first, length, low, high), place(self.stop, last, length, low, high));
        let span = ((stop - start) * step.signum()).max(0) as u64;
        Stride {
            start: start.max(0) as usize,
            step,
            count: if step.unsigned_abs() == 1 { span } else { span.div_ceil(step.unsigned_abs()) } as usize,
        }
    }
}

/// Where `bound` falls between `low` and `high`, counted from either end of `length` items.
#[inline(always)]
fn place(bound: Option<i64>, default: i64, length: i64, low: i64, high: i64) -> i64 {
    match bound {
        Some(index @ ..0) => (index + length).max(low),
        Some(index) => index.min(high),
        None => default,
    }
}

/// `count` positions, `step` apart.
#[derive(Clone, Copy)]
pub struct Stride {
    pub start: usize,
    pub step: i64,
    pub count: usize,
}

impl Stride {
    /// The positions as a range, if the step is one.
    pub fn range(self) -> Option<std::ops::Range<usize>> {
        (self.step == 1).then_some(self.start..self.start + self.count)
    }

    pub fn positions(self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        (0..self.count).map(move |n| (self.start as i64 + n as i64 * self.step) as usize)
    }
}
