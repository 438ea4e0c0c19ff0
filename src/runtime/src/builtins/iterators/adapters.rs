//! Iterators that draw on other iterators, or on a function.

use std::cell::Cell;

use smallvec::SmallVec;

use super::cursors::{next_in_place, peek_in_place};
use super::{ITERATOR, Next, step_in_place};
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

/// Whether `iterators` are a few distinct ones, each over a list or tuple and not at its end.
#[inline]
fn have_items_in_place<'h>(vm: &Vm<'h>, iterators: Fields<'_, 'h>) -> bool {
    let is_ready = |(place, iterator): (usize, Ref<'_, 'h>)| {
        peek_in_place(vm, iterator).is_some() && !iterators.iter().take(place).any(|earlier| earlier.same(iterator))
    };
    (1..=8).contains(&iterators.len()) && iterators.iter().enumerate().all(is_ready)
}

/// An item from each of the tuple `iterators`, up to the first that has none.
#[inline]
fn next_row<'h>(vm: &mut Vm<'h>, iterators: &Obj<'h>) -> Res<'h, SmallVec<[Handle<'h>; 4]>> {
    let mut row = SmallVec::new();
    items_of(vm, iterators)
        .iter()
        .map_while(|iterator| next_in_place(vm, iterator))
        .for_each(|item| row.push(item.root(vm)));
    while let Some(iterator) = items_of(vm, iterators).get(row.len()).map(|iterator| iterator.root(vm))
        && let Some(item) = vm.next_from(&iterator)?
    {
        row.push(item);
    }
    Ok(row)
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

    #[inline]
    fn full_row(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<SmallVec<[Handle<'h>; 4]>>> {
        let iterators = this.get(vm).iterators().root(vm);
        let row = next_row(vm, &iterators)?;
        if !row.is_empty() && row.len() == items_of(vm, &iterators).len() {
            return Ok(Some(row));
        }
        if this.get(vm).strict.get() {
            Self::check_all_ended(vm, this, &iterators, row.len())?;
        }
        Ok(None)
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
        if let Some(item) = step_in_place(vm, this.peek(vm)) {
            return item.into_obj(vm).map(Some);
        }
        let iterators = this.get(vm).iterators().expect::<Tuple>().items();
        if have_items_in_place(vm, iterators) {
            let row = iterators.iter().map(|iterator| next_in_place(vm, iterator).unwrap_or(Ref::NONE));
            return Ok(Some(vm.new_tuple(row)?.erase()));
        }
        Self::full_row(vm, this)?.map(|row| vm.new_tuple(&row).map(Handle::erase)).transpose()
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
        let iterators = this.get(vm).iterators().expect::<Tuple>().items();
        if iterators.len() == 1
            && let Some(item) = next_in_place(vm, iterators.at(0).get())
        {
            return vm.call(&this.get(vm).function().root(vm), &[&item.root(vm)]).map(Some);
        }
        let Some(row) = Zip::full_row(vm, this)? else { return Ok(None) };
        let arguments: SmallVec<[&Obj<'h>; 4]> = row.iter().map(|item| &**item).collect();
        vm.call(&this.get(vm).function().root(vm), &arguments).map(Some)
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
