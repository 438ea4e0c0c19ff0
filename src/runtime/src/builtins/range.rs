//! `range` and its iterators.

use std::cell::Cell;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use super::iterators::{ITERATOR, reduce_to};
use super::namespace::field_getters;
use super::slice::{Slice, position, wrong_bound_count};
use super::tuple::sequence::{comparisons, join_reprs};
use crate::object::to_bigint;
use crate::prelude::*;

pub const RANGE: TypeSpec = TypeSpec::new::<Range>("range")
    .doc("The integers from a start to before a stop, a step apart.")
    .flags(TypeFlags::SEQUENCE)
    .defs(&[&METHODS, &PARTS, &EQUALITY]);
pub const RANGE_ITERATOR: TypeSpec = TypeSpec::new::<RangeIterator>("range_iterator").defs(&[&ITERATOR, &STEPS]);
pub const LONG_RANGE_ITERATOR: TypeSpec =
    TypeSpec::new::<LongRangeIterator>("longrange_iterator").defs(&[&ITERATOR, &LONG_STEPS]);

layout! {
    /// A `range`. Each field is a plain `int`.
    pub struct Range<'h> { kind: Builtin::Range as u8, refs: { start, stop, step, length } }
}

layout! {
    /// An iterator over a range whose numbers are immediates.
    pub struct RangeIterator<'h> {
        kind: Builtin::RangeIterator as u8,
        plain: { next: Cell<i64>, remaining: Cell<i64>, step: Cell<i64> },
    }
}

layout! {
    /// An iterator over any other range.
    pub struct LongRangeIterator<'h> { kind: Builtin::LongRangeIterator as u8, refs: { next, remaining, step } }
}

/// The first number, length and step of `value`, if it is a range whose numbers are all immediates.
#[inline]
pub fn small_steps(value: Ref<'_, '_>) -> Option<[i64; 3]> {
    let range = value.view::<Range>()?;
    range.stop().get().as_int()?;
    Some([range.start().get().as_int()?, range.length().get().as_int()?, range.step().get().as_int()?])
}

/// As [`small_steps`], for the range between these bounds, if its length is an immediate too.
#[inline(always)]
pub fn steps_between([start, stop, step]: [i64; 3]) -> Option<[i64; 3]> {
    let length = match step {
        0 => return None,
        1 => stop - start,
        _ => Integer::div_ceil(&(stop - start), &step),
    };
    tenure_gc::Value::int(length).map(|_| [start, length.max(0), step])
}

/// `operator.index(value)`.
pub fn read_integer<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, BigInt> {
    Ok(to_bigint(vm.index(value)?.peek(vm)).unwrap_or_default())
}

fn number(field: Field<'_, '_>) -> BigInt {
    to_bigint(field.get()).unwrap_or_default()
}

fn store<'h, N: IntoObj<'h>>(
    vm: &Vm<'h>,
    fields: &[Field<'_, 'h>],
    numbers: impl IntoIterator<Item = N>,
) -> Res<'h, ()> {
    fields.iter().zip(numbers).try_for_each(|(field, n)| n.into_obj(vm).map(|n| field.set(vm, n)))
}

impl<'h> Range<'h> {
    fn between(vm: &Vm<'h>, [start, stop, step]: [BigInt; 3]) -> Res<'h> {
        if step.is_zero() {
            return Err(vm.value_error("range() arg 3 must not be zero"));
        }
        let length = (&stop - &start).div_ceil(&step).max(BigInt::ZERO);
        let range = vm.alloc::<Self>(0)?;
        let view = range.get(vm);
        store(vm, &[view.start(), view.stop(), view.step(), view.length()], [start, stop, step, length])?;
        Ok(range.erase())
    }

    /// As [`between`](Self::between), for bounds that have immediates.
    #[inline]
    fn between_small(vm: &Vm<'h>, bounds @ [start, stop, step]: [i64; 3]) -> Res<'h> {
        let Some([_, length, _]) = steps_between(bounds) else { return Self::between(vm, bounds.map(BigInt::from)) };
        let range = vm.alloc::<Self>(0)?;
        let fields = range.peek(vm).fields().unwrap_or(Fields::NONE);
        fields.set_chunk(vm, 0, [start, stop, step, length].map(Ref::int));
        Ok(range.erase())
    }

    fn steps(&self) -> [BigInt; 3] {
        [self.start(), self.length(), self.step()].map(number)
    }

    /// What decides which numbers it has: the length, then the start and step if they matter.
    fn essence(&self, vm: &Vm<'h>) -> Res<'h> {
        let length = self.length().get().as_int().unwrap_or(i64::MAX);
        (self.length(), (length > 0).then(|| self.start()), (length > 1).then(|| self.step())).into_obj(vm)
    }

    fn place_of(&self, value: &BigInt) -> Option<BigInt> {
        let [start, length, step] = self.steps();
        let (place, excess) = (value - start).div_rem(&step);
        (excess.is_zero() && !place.is_negative() && place < length).then_some(place)
    }

    /// The places of the first `most` numbers that equal `value`.
    fn search(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>, most: usize) -> Res<'h, Vec<BigInt>> {
        let is_plain = vm.is_exact(value, Builtin::Int) || value.as_bool().is_some();
        if let Some(value) = to_bigint(value.peek(vm)).filter(|_| is_plain) {
            return Ok(this.get(vm).place_of(&value).into_iter().collect());
        }
        let (mut numbers, mut places, mut place) = (vm.iterate(this)?, Vec::new(), 0_u64);
        while places.len() < most
            && let Some(candidate) = numbers.next(vm)?
        {
            places.extend(vm.equals(&candidate, value)?.then(|| BigInt::from(place)));
            place += 1;
        }
        Ok(places)
    }
}

pub(crate) fn small_iterator<'h>(vm: &Vm<'h>, [first, length, step]: [i64; 3]) -> Res<'h> {
    let iterator = vm.alloc::<RangeIterator>(0)?;
    let view = iterator.get(vm);
    view.next.set(first);
    view.remaining.set(length);
    view.step.set(step);
    Ok(iterator.erase())
}

fn long_iterator<'h>(vm: &Vm<'h>, steps: [BigInt; 3]) -> Res<'h> {
    let iterator = vm.alloc::<LongRangeIterator>(0)?;
    store(vm, &iterator.get(vm).fields(), steps).map(|()| iterator.erase())
}

/// How to make an iterator over `length` numbers from `first` again.
fn reduce_steps<'h>(vm: &Vm<'h>, [first, length, step]: [BigInt; 3]) -> Res<'h> {
    let stop = &first + length * &step;
    reduce_to(vm, "iter", Range::between(vm, [first, stop, step])?, Some(Handle::none()))
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    let (Some(this), Some(other)) = (this.view::<Range>(vm), other.view::<Range>(vm)) else { return Ok(Answer(None)) };
    let (this, other) = (this.essence(vm)?, other.essence(vm)?);
    Ok(Answer(Some(vm.compare(op, &this, &other)?)))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);
field_getters!(PARTS, Range { start, stop, step });

#[natives(METHODS)]
impl<'h> Range<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, _cls: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        let (zero, one) = (Handle::small(0), Handle::small(1));
        let bounds: [&Obj<'h>; 3] = match args.positional() {
            _ if args.has_keywords() => return Err(vm.type_error("range() takes no keyword arguments")),
            [stop] => [&zero, stop, &one],
            [start, stop] => [start, stop, &one],
            [start, stop, step] => [start, stop, step],
            all => return Err(wrong_bound_count(vm, "range", all.len())),
        };
        if let [Some(start), Some(stop), Some(step)] = bounds.map(Obj::as_int) {
            return Self::between_small(vm, [start, stop, step]);
        }
        let numbers = [read_integer(vm, bounds[0])?, read_integer(vm, bounds[1])?, read_integer(vm, bounds[2])?];
        Self::between(vm, numbers)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let view = this.get(vm);
        let shown = if view.step().get().as_int() == Some(1) { 2 } else { 3 };
        let parts = vm.new_tuple([view.start(), view.stop(), view.step()][..shown].iter().map(|field| field.get()))?;
        join_reprs(vm, &parts, ["range(", ")"])
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        vm.hash(&*this.get(vm).essence(vm)?)
    }

    #[slot]
    fn __len__(&self, vm: &Vm<'h>) -> Res<'h, i64> {
        crate::object::as_i64(self.length().get())
            .ok_or_else(|| vm.error(Builtin::OverflowError, "Python int too large to convert to C ssize_t"))
    }

    #[slot]
    fn __bool__(&self, _vm: &Vm<'h>) -> bool {
        self.length().get().as_int() != Some(0)
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        if let (Some([start, length, step]), Some(index)) = (small_steps(this.peek(vm)), key.as_int())
            && let Some(place) = position(index, length as usize)
        {
            return vm.new_int(start + place as i64 * step);
        }
        if let (Some([start, length, step]), Some(slice)) = (small_steps(this.peek(vm)), key.view::<Slice>(vm))
            && slice.step().get().is_none()
            && let [Some(first), Some(last)] = [(slice.start(), 0), (slice.stop(), length)].map(|(bound, default)| {
                let index = bound.get().as_int().or(bound.get().is_none().then_some(default))?;
                let place = if index < 0 { index + length } else { index }.clamp(0, length);
                place.checked_mul(step)?.checked_add(start).filter(|number| number.unsigned_abs() < 1 << 61)
            })
        {
            return Self::between_small(vm, [first, last, step]);
        }
        let [start, length, step] = this.get(vm).steps();
        if let Some(slice) = key.cast::<Slice>() {
            let [first, last, stride] = Slice::long_indices(vm, slice, &length)?;
            return Self::between(vm, [&start + first * &step, &start + last * &step, stride * step]);
        }
        if vm.slot(key, TypeSlot::Index).is_none() {
            return Err(vm.type_error(format!("range indices must be integers or slices, not {}", vm.type_name(key))));
        }
        let index = read_integer(vm, key)?;
        let place = if index.is_negative() { index + &length } else { index };
        if place.is_negative() || place >= length {
            return Err(vm.error(Builtin::IndexError, "range object index out of range"));
        }
        vm.new_bigint(&(start + place * step))
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, bool> {
        if let (Some([start, length, step]), Some(n)) = (small_steps(this.peek(vm)), value.as_int()) {
            return Ok((n - start) % step == 0 && (0..length).contains(&((n - start) / step)));
        }
        Ok(!Self::search(vm, this, value, 1)?.is_empty())
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h> {
        small_steps(self.as_any()).map_or_else(|| long_iterator(vm, self.steps()), |steps| small_iterator(vm, steps))
    }

    fn __reversed__(&self, vm: &Vm<'h>) -> Res<'h> {
        if let Some([start, length, step]) = small_steps(self.as_any()) {
            return small_iterator(vm, [start + (length - 1) * step, length, -step]);
        }
        let [start, length, step] = self.steps();
        long_iterator(vm, [start + (&length - 1) * &step, length, -step])
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class(Builtin::Range), (self.start(), self.stop(), self.step())).into_obj(vm)
    }

    /// How many of its numbers equal the value.
    fn count(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, usize> {
        Ok(Self::search(vm, this, value, usize::MAX)?.len())
    }

    /// The place of the number that equals the value.
    fn index(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, BigInt> {
        Self::search(vm, this, value, 1)?.pop().ok_or_else(|| vm.value_error("range.index(x): x not in range"))
    }
}

impl RangeIterator<'_> {
    pub fn remaining(&self) -> usize {
        self.remaining.get() as usize
    }

    /// Takes the next number, which has an immediate.
    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        self.remaining.set(Some(self.remaining.get() - 1).filter(|&remaining| remaining >= 0)?);
        Some(self.next.replace(self.next.get() + self.step.get()))
    }
}

#[natives(STEPS)]
impl<'h> RangeIterator<'h> {
    #[slot]
    fn __next__(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        self.advance().map(|number| vm.new_int(number)).transpose()
    }

    fn __length_hint__(&self, _vm: &Vm<'h>) -> i64 {
        self.remaining.get()
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        reduce_steps(vm, [&self.next, &self.remaining, &self.step].map(|n| n.get().into()))
    }

    fn __setstate__(&self, _vm: &Vm<'h>, skipped: i64) {
        let skipped = skipped.clamp(0, self.remaining.get());
        self.next.update(|next| next.wrapping_add(skipped.wrapping_mul(self.step.get())));
        self.remaining.update(|remaining| remaining - skipped);
    }
}

impl<'h> LongRangeIterator<'h> {
    fn fields(&self) -> [Field<'_, 'h>; 3] {
        [self.next(), self.remaining(), self.step()]
    }
}

#[natives(LONG_STEPS)]
impl<'h> LongRangeIterator<'h> {
    #[slot]
    fn __next__(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        let ([next, remaining, step], item) = (self.fields().map(number), self.next().load(vm));
        if remaining.is_zero() {
            Ok(None)
        } else {
            store(vm, &self.fields(), [next + step, remaining - 1]).map(|()| item)
        }
    }

    fn __length_hint__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.remaining()
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        reduce_steps(vm, self.fields().map(number))
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, skipped: &Obj<'h>) -> Res<'h, ()> {
        let (skipped, fields) = (read_integer(vm, skipped)?, this.get(vm).fields());
        let [next, remaining, step] = fields.map(number);
        let skipped = skipped.clamp(BigInt::ZERO, remaining.clone());
        store(vm, &fields, [next + &skipped * step, remaining - skipped])
    }
}
