//! Iterators that make a sequence of their own, or string others together.

use std::cell::Cell;

use super::{create, steps, tool};
use tenure_runtime::builtins::iterators::Next;
use tenure_runtime::builtins::tuple::sequence::GENERIC;
use tenure_runtime::object::as_i64;
use tenure_runtime::object::sequence_items;
use tenure_runtime::prelude::*;

tool!(COUNT, Count, "count", "Numbers from a start on, a step apart, without end.", COUNTING; steps(steps!(Source, Count)));
tool!(CYCLE, Cycle, "cycle", "The items of an iterable, over and over.", CYCLING; steps(steps!(Source, Cycle)));
tool!(REPEAT, Repeat, "repeat", "One object, so many times or without end.", REPEATING; steps(steps!(Source, Repeat)));
tool!(CHAIN, Chain, "chain", "The items of each iterable in turn.", CHAINING, GENERIC; steps(steps!(Source, Chain)));

layout! {
    pub struct Count<'h> { refs: { next, increment } }
}

layout! {
    /// The iterator is empty after the first round.
    pub struct Cycle<'h> { plain: { position: Cell<usize> }, refs: { iterator, seen } }
}

layout! {
    /// A negative number remaining means no end.
    pub struct Repeat<'h> { plain: { remaining: Cell<i64> }, refs: { object } }
}

layout! {
    /// It walks a plain list or tuple in place, as `sequence`, and anything else through the iterator `current`.
    pub struct Chain<'h> { plain: { position: Cell<usize> }, refs: { iterables, sequence, current } }
}

impl<'h> Count<'h> {
    #[inline(always)]
    fn step(&self, vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        let current = self.next().get();
        let next = current.as_int()? + self.increment().get().as_int()?;
        (next.unsigned_abs() < 1 << 62).then(|| self.next().set(vm, Ref::int(next))).and(Some(current))
    }

    #[inline(never)]
    fn advance(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let (current, step) = (this.get(vm).next().root(vm), this.get(vm).increment().root(vm));
        vm.binary(BinaryOp::Add, &current, &step).map(|next| this.get(vm).next().set(vm, next)).map(|()| current)
    }
}

#[natives(COUNTING)]
impl<'h> Count<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] start: Option<&Obj<'h>>, step: Option<&Obj<'h>>) -> Res<'h> {
        let is_number = |value| {
            vm.is_a(value, Builtin::Complex)
                || [TypeSlot::Index, TypeSlot::Int, TypeSlot::Float].iter().any(|&slot| vm.slot(value, slot).is_some())
        };
        if !start.into_iter().chain(step).all(is_number) {
            return Err(vm.type_error("a number is required"));
        }
        // A count by ones is of plain integers.
        let is_by_ones = step.is_none_or(|step| as_i64(step.peek(vm)) == Some(1));
        let first = start.map_or(Ref::int(0), |start| start.peek(vm));
        let first = as_i64(first).filter(|_| is_by_ones).map_or_else(|| Ok(first.root(vm)), |n| vm.new_int(n))?;
        create(vm, cls, |this: &Self| {
            this.next().set(vm, first);
            this.increment().set(vm, step.map_or(Ref::int(1), |step| step.peek(vm)));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        this.get(vm).step(vm).map(|item| item.root(vm)).map_or_else(|| Self::advance(vm, this), Ok).map(Some)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (next, step) = (this.get(vm).next().root(vm), this.get(vm).increment().root(vm));
        let step =
            if as_i64(step.peek(vm)) == Some(1) { String::new() } else { format!(", {}", vm.repr_string(&step)?) };
        Ok(format!("{}({}{step})", vm.short_type_name(this), vm.repr_string(&next)?))
    }
}

#[natives(CYCLING)]
impl<'h> Cycle<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, iterable: &Obj<'h>) -> Res<'h> {
        let (iterator, seen) = (vm.iter(iterable)?, vm.alloc_part::<List>()?);
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            this.seen().set(vm, seen);
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let (fresh, this) = (vm.next_of(this, Self::iterator)?, this.get(vm));
        let seen = this.seen().expect::<List>();
        if let Some(item) = fresh {
            return seen.push(vm, &item).map(|()| Some(item));
        }
        if this.iterator().filled().is_some() {
            this.iterator().clear(vm);
        }
        Ok(this.step(vm).map(|item| item.root(vm)))
    }
}

impl<'h> Cycle<'h> {
    /// An item of a later round than the first.
    #[inline(always)]
    fn step(&self, _vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        let seen = self.seen().view::<List>().filter(|_| self.iterator().filled().is_none())?;
        let position = self.position.get();
        self.position.set(if position + 1 < seen.len() { position + 1 } else { 0 });
        seen.items().get(position)
    }
}

impl<'h> Repeat<'h> {
    #[inline(always)]
    fn step(&self, _vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        let remaining = self.remaining.get();
        self.remaining.set(remaining - i64::from(remaining > 0));
        (remaining != 0).then(|| self.object().get())
    }
}

#[natives(REPEATING)]
impl<'h> Repeat<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] object: &Obj<'h>, times: Option<i64>) -> Res<'h> {
        create(vm, cls, |this: &Self| {
            this.object().set(vm, object);
            this.remaining.set(times.map_or(-1, |times| times.max(0)));
        })
    }

    #[slot]
    fn __next__(&self, vm: &Vm<'h>) -> Next<'h> {
        Ok(self.step(vm).map(|item| item.root(vm)))
    }

    fn __length_hint__(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        self.remaining.get().try_into().map_err(|_| vm.type_error("len() of unsized object"))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (object, remaining) = (this.get(vm).object().root(vm), this.get(vm).remaining.get());
        let times = if remaining < 0 { String::new() } else { format!(", {remaining}") };
        Ok(format!("{}({}{times})", vm.short_type_name(this), vm.repr_string(&object)?))
    }
}

#[natives(CHAINING)]
impl<'h> Chain<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, iterables: &[Obj<'h>]) -> Res<'h> {
        Self::from_iterable(vm, cls, &*vm.new_tuple(iterables)?)
    }

    /// A chain of the iterables that one iterable gives.
    #[classmethod]
    fn from_iterable(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, iterable: &Obj<'h>) -> Res<'h> {
        let iterables = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| this.iterables().set(vm, iterables))
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        match this.get(vm).step(vm) {
            Some(item) => Ok(Some(item.root(vm))),
            None => Self::next_by_iterating(vm, this),
        }
    }
}

impl<'h> Chain<'h> {
    #[inline(always)]
    fn step(&self, _vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        let item = sequence_items(self.sequence().get())?.get(self.position.get())?;
        self.position.update(|position| position + 1);
        Some(item)
    }

    #[inline(never)]
    fn next_by_iterating(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        loop {
            if let Some(item) = vm.next_of(this, Self::current)? {
                return Ok(Some(item));
            }
            this.get(vm).current().clear(vm);
            this.get(vm).sequence().clear(vm);
            let opened = Self::open_next(vm, this);
            if !matches!(opened, Ok(true)) {
                this.get(vm).iterables().clear(vm);
                return opened.map(|_| None);
            }
            if let Some(item) = this.get(vm).step(vm) {
                return Ok(Some(item.root(vm)));
            }
        }
    }

    /// Goes on to the next iterable. Returns whether there is one.
    #[inline]
    fn open_next(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        let Some(iterable) = vm.next_of(this, Self::iterables)? else { return Ok(false) };
        if vm.exact_items(&iterable).is_some() {
            this.get(vm).position.set(0);
            this.get(vm).sequence().set(vm, iterable);
        } else {
            let iterator = vm.iter(&iterable)?;
            this.get(vm).current().set(vm, iterator);
        }
        Ok(true)
    }
}
