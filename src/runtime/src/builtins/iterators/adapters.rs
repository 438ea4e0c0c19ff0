//! Iterators that draw on other iterators, or on a function.

use std::cell::Cell;

use smallvec::SmallVec;

use super::cursors::next_in_place;
use super::steps::single_step;
use super::{Callback, ITERATOR, Next, step_in_place};
use crate::builtins::range::read_integer;
use crate::builtins::tuple::sequence::{GENERIC, items_of};
use crate::prelude::*;

pub const ENUMERATE: TypeSpec = TypeSpec::new::<Enumerate>("enumerate")
    .doc("Pairs of a count and an item of an iterable.")
    .subclassable()
    .defs(&[&ITERATOR, &ENUMERATE_METHODS, &GENERIC]);
pub const ZIP: TypeSpec = TypeSpec::new::<Zip>("zip")
    .doc("Tuples of one item from each iterable.")
    .subclassable()
    .defs(&[&ITERATOR, &ZIP_METHODS, &STRICTNESS]);
pub const MAP: TypeSpec = TypeSpec::new::<Zip>("map")
    .doc("What a function makes of one item from each iterable.")
    .subclassable()
    .defs(&[&ITERATOR, &MAP_METHODS, &STRICTNESS]);
pub const FILTER: TypeSpec = TypeSpec::new::<Filter>("filter")
    .doc("The items of an iterable that a function accepts, or with None those that are true.")
    .subclassable()
    .defs(&[&ITERATOR, &FILTER_METHODS]);
pub const CALLABLE_ITERATOR: TypeSpec =
    TypeSpec::new::<CallableIterator>("callable_iterator").defs(&[&ITERATOR, &CALLABLE_METHODS]);

layout! {
    /// An `enumerate`.
    pub struct Enumerate<'h> { kind: Builtin::Enumerate as u8, refs: { iterator, count } }
}

layout! {
    /// A `zip`, or with a function a `map`.
    pub struct Zip<'h> { kind: Builtin::Zip as u8, plain: { strict: Cell<bool> }, refs: { iterators, function } }
}

layout! {
    /// A `filter`.
    pub struct Filter<'h> { kind: Builtin::Filter as u8, refs: { predicate, iterator } }
}

layout! {
    /// What `iter(function, sentinel)` makes. The function is empty once the sentinel has come.
    pub struct CallableIterator<'h> { kind: Builtin::CallableIterator as u8, refs: { function, sentinel } }
}

#[natives(ENUMERATE_METHODS)]
impl<'h> Enumerate<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] iterable: &Obj<'h>, start: Option<&Obj<'h>>) -> Res<'h> {
        let count = start.map_or(Ok(Handle::small(0)), |start| read_integer(vm, start).into_obj(vm))?;
        let (iterator, this) = (vm.iter(iterable)?, vm.instantiate::<Self>(cls, 0)?);
        this.get(vm).iterator().set(vm, iterator);
        this.get(vm).count().set(vm, count);
        Ok(this.erase())
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        if let Some(item) = step_in_place(vm, this.peek(vm)) {
            return item.into_obj(vm).map(Some);
        }
        let Some(item) = vm.next_of(this, Self::iterator)? else { return Ok(None) };
        let count = this.get(vm).count().root(vm);
        let next = match count.as_int() {
            Some(count) => vm.new_int(count + 1)?,
            None => vm.binary(BinaryOp::Add, &count, &Handle::small(1))?,
        };
        this.get(vm).count().set(vm, next);
        Ok(Some(vm.new_tuple([count, item])?.erase()))
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), (self.iterator(), self.count())).into_obj(vm)
    }
}

/// A tuple of an iterator for each of `iterables`.
pub fn iterators_over<'h>(vm: &mut Vm<'h>, iterables: &[Obj<'h>]) -> Res<'h, Handle<'h, Tuple<'h>>> {
    let iterators = iterables.iter().map(|iterable| vm.iter(iterable)).collect::<Res<'h, SmallVec<[_; 4]>>>()?;
    vm.new_tuple(iterators)
}

/// The items of one step of a `zip` or a `map`.
type Row<'h> = SmallVec<[Handle<'h>; 4]>;

/// Puts an item of each of `iterators` in `row`, up to the first that has none ready. Returns how many.
#[inline(always)]
fn take_ready<'a, 'h>(vm: &'a Vm<'h>, iterators: Fields<'a, 'h>, row: &mut [Ref<'a, 'h>]) -> usize {
    let mut count = 0;
    while let (Some(place), Some(iterator)) = (row.get_mut(count), iterators.get(count))
        && let Some(item) = next_in_place(vm, iterator).or_else(|| single_step(vm, iterator))
    {
        *place = item;
        count += 1;
    }
    count
}

impl<'h> Zip<'h> {
    fn new(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        iterables: &[Obj<'h>],
        strict: Option<bool>,
    ) -> Res<'h, Handle<'h, Self>> {
        let (iterators, this) = (iterators_over(vm, iterables)?, vm.instantiate::<Self>(cls, 0)?);
        this.get(vm).iterators().set(vm, iterators);
        this.get(vm).strict.set(strict == Some(true));
        Ok(this)
    }

    /// Adds to `row` an item of each iterator that has given it none. Returns false at the end.
    fn complete_row(vm: &mut Vm<'h>, this: &Obj<'h, Self>, row: &mut Row<'h>) -> Res<'h, bool> {
        let iterators = this.get(vm).iterators().root(vm);
        row.reserve(items_of(vm, &iterators).len() - row.len());
        while let Some(iterator) = items_of(vm, &iterators).get(row.len()) {
            let item = match next_in_place(vm, iterator) {
                Some(item) => Some(item.root(vm)),
                None => vm.next(&iterator.root(vm))?,
            };
            match item {
                Some(item) => row.push(item),
                None if this.get(vm).strict.get() => {
                    return Self::check_all_ended(vm, this, &iterators, row.len()).map(|()| false);
                }
                None => return Ok(false),
            }
        }
        Ok(!row.is_empty())
    }

    /// The function and the iterator of `iterator`, if it is a plain `map` over one iterable.
    #[inline]
    pub(crate) fn as_simple_map(vm: &Vm<'h>, iterator: &Obj<'h>) -> Option<(Handle<'h>, Handle<'h>)> {
        let map = iterator.view::<Self>(vm).filter(|_| vm.is_exact(iterator, Builtin::Map))?;
        let iterators = map.iterators().view::<Tuple>().filter(|iterators| iterators.len() == 1)?;
        Some((map.function().root(vm), iterators.items().at(0).root(vm)))
    }

    fn check_all_ended(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterators: &Obj<'h>, first_ended: usize) -> Res<'h, ()> {
        let complain = |vm: &Vm<'h>, index: usize, how: &str| {
            let name = vm.type_of(this).nearest_native().name;
            let others = if index == 1 { "argument 1".into() } else { format!("arguments 1-{index}") };
            Err(vm.value_error(format!("{name}() argument {} is {how} than {others}", index + 1)))
        };
        if first_ended > 0 {
            return complain(vm, first_ended, "shorter");
        }
        for index in 1..items_of(vm, iterators).len() {
            if vm.next(&items_of(vm, iterators).at(index).root(vm))?.is_some() {
                return complain(vm, index, "longer");
            }
        }
        Ok(())
    }
}

#[natives(ZIP_METHODS)]
impl<'h> Zip<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        iterables: &[Obj<'h>],
        #[kw_only] strict: Option<bool>,
    ) -> Res<'h, Handle<'h, Self>> {
        Self::new(vm, cls, iterables, strict)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let (iterators, mut ready) = (this.get(vm).iterators().expect::<Tuple>().items(), [Ref::NONE; 12]);
        let count = take_ready(vm, iterators, &mut ready);
        if count == iterators.len() && count > 0 {
            return Ok(Some(vm.new_tuple(ready[..count].iter().copied())?.erase()));
        }
        let mut row = Row::new();
        ready[..count].iter().for_each(|item| row.push(item.root(vm)));
        Self::complete_row(vm, this, &mut row)?.then(|| vm.new_tuple(&row).map(Handle::erase)).transpose()
    }
}

#[natives(STRICTNESS)]
impl<'h> Zip<'h> {
    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        let iterators = self.iterators().expect::<Tuple>().items().iter();
        let arguments = vm.new_tuple(self.function().filled().into_iter().chain(iterators).collect::<Vec<_>>());
        match self.strict.get() {
            true => (vm.class_of(self), arguments, true).into_obj(vm),
            false => (vm.class_of(self), arguments).into_obj(vm),
        }
    }

    fn __setstate__(&self, _vm: &Vm<'h>, strict: bool) {
        self.strict.set(strict);
    }
}

struct Map;

#[natives(MAP_METHODS)]
impl<'h> Map {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        operands: &[Obj<'h>],
        #[kw_only] strict: Option<bool>,
    ) -> Res<'h> {
        let [function, _, ..] = operands else { return Err(vm.type_error("map() must have at least two arguments.")) };
        let this = Zip::new(vm, cls, &operands[1..], strict)?;
        this.get(vm).function().set(vm, function);
        Ok(this.erase())
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Zip<'h>>) -> Next<'h> {
        let function = this.get(vm).function().root(vm);
        if this.get(vm).iterators().expect::<Tuple>().len() == 1 {
            let item = vm.next_of(this, |map| map.iterators().expect::<Tuple>().items().at(0))?;
            return item.map(|item| Callback::new(vm, &function).call(vm, &item)).transpose();
        }
        let (iterators, mut ready) = (this.get(vm).iterators().expect::<Tuple>().items(), [Ref::NONE; 2]);
        let count = take_ready(vm, iterators, &mut ready);
        if count == iterators.len() {
            let (a, b) = (ready[0].root(vm), ready[1].root(vm));
            return Callback::new(vm, &function).call_with_two(vm, &a, &b).map(Some);
        }
        let mut row = Row::new();
        ready[..count].iter().for_each(|item| row.push(item.root(vm)));
        if !Zip::complete_row(vm, this, &mut row)? {
            return Ok(None);
        }
        let arguments: SmallVec<[&Obj<'h>; 4]> = row.iter().map(|item| &**item).collect();
        vm.call(&function, &arguments).map(Some)
    }
}

#[natives(FILTER_METHODS)]
impl<'h> Filter<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, function: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h> {
        let (iterator, this) = (vm.iter(iterable)?, vm.instantiate::<Self>(cls, 0)?);
        this.get(vm).predicate().set(vm, function);
        this.get(vm).iterator().set(vm, iterator);
        Ok(this.erase())
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let predicate = this.get(vm).predicate().root(vm);
        while let Some(item) = vm.next_of(this, Self::iterator)? {
            if vm.satisfies(&predicate, &item)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), (self.predicate(), self.iterator())).into_obj(vm)
    }
}

#[natives(CALLABLE_METHODS)]
impl<'h> CallableIterator<'h> {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let Some(function) = this.get(vm).function().load(vm) else { return Ok(None) };
        let called = vm.call(&function, &[]);
        if let Some(item) = vm.catch(called, Builtin::StopIteration)?
            && this.get(vm).function().filled().is_some()
            && !vm.equals(&this.get(vm).sentinel().root(vm), &item)?
        {
            return Ok(Some(item));
        }
        this.get(vm).function().clear(vm);
        this.get(vm).sentinel().clear(vm);
        Ok(None)
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        let iter = vm.builtins.get(vm).get_name(vm.name("iter").get(vm));
        match self.function().filled() {
            Some(function) => (iter, (function, self.sentinel())).into_obj(vm),
            None => (iter, (vm.empty_tuple,)).into_obj(vm),
        }
    }
}
