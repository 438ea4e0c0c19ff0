//! Iterators that pick from, or transform, the items of another.

use std::cell::Cell;

use super::{create, steps, tool};
use crate::support::spread::call_spread;
use tenure_runtime::builtins::iterators::{Callback, Item, Next, step_in_place, step_of_source};
use tenure_runtime::prelude::*;

tool!(TAKE_WHILE, Applier, "takewhile", "The items before the first that a predicate rejects.", APPLYING, TAKING);
tool!(DROP_WHILE, Applier, "dropwhile", "The items from the first that a predicate rejects.", APPLYING, DROPPING);
tool!(FILTER_FALSE, Applier, "filterfalse", "The items that a predicate rejects.", APPLYING, REJECTING);
tool!(STAR_MAP, Applier, "starmap", "What a function makes of each item's items.", APPLYING, SPREADING);
tool!(COMPRESS, Compress, "compress", "The data whose selectors are true.", COMPRESSING);
tool!(ACCUMULATE, Accumulate, "accumulate", "Running totals, by addition or by a function.", ACCUMULATING);
tool!(ISLICE, ISlice, "islice", "The items that a slice would pick.", SLICING; steps(steps!(Relay, ISlice)));

layout! {
    /// An iterator that calls a function on the items of another.
    pub struct Applier<'h> {
        plain: { has_rejected: Cell<bool> },
        refs: { function, iterator },
    }
}

layout! {
    pub struct Compress<'h> { refs: { data, selectors } }
}

layout! {
    pub struct Accumulate<'h> { refs: { iterator, function, initial, total } }
}

layout! {
    pub struct ISlice<'h> {
        plain: { consumed: Cell<usize>, wanted: Cell<usize>, stop: Cell<usize>, stride: Cell<usize> },
        refs: { iterator },
    }
}

#[natives(APPLYING)]
impl<'h> Applier<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, function: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h> {
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| {
            this.function().set(vm, function);
            this.iterator().set(vm, iterator);
        })
    }
}

struct TakeWhile;

#[natives(TAKING)]
impl<'h> TakeWhile {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Applier<'h>>) -> Next<'h> {
        match vm.next_of(this, Applier::iterator)? {
            Some(item) if !vm.satisfies(&this.get(vm).function().root(vm), &item)? => {
                this.get(vm).iterator().clear(vm);
                Ok(None)
            }
            item => Ok(item),
        }
    }
}

struct DropWhile;

#[natives(DROPPING)]
impl<'h> DropWhile {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Applier<'h>>) -> Next<'h> {
        if this.get(vm).has_rejected.get() {
            return vm.next_of(this, Applier::iterator);
        }
        FilterFalse::__next__(vm, this).inspect(|_| this.get(vm).has_rejected.set(true))
    }
}

struct FilterFalse;

#[natives(REJECTING)]
impl<'h> FilterFalse {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Applier<'h>>) -> Next<'h> {
        loop {
            match vm.next_of(this, Applier::iterator)? {
                Some(item) if vm.satisfies(&this.get(vm).function().root(vm), &item)? => {}
                item => return Ok(item),
            }
        }
    }
}

struct StarMap;

#[natives(SPREADING)]
impl<'h> StarMap {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Applier<'h>>) -> Next<'h> {
        let ready = if vm.needs_safe_point() { None } else { step_in_place(vm, this.get(vm).iterator().get()) };
        let item = match ready {
            Some(Item::Pair(a, b)) => {
                let (function, a, b) = (this.get(vm).function().root(vm), a.root(vm), b.root(vm));
                return Callback::new(vm, &function).call_with_two(vm, &a, &b).map(Some);
            }
            Some(Item::One(item)) => Some(item.root(vm)),
            None => vm.next_of(this, Applier::iterator)?,
        };
        let Some(item) = item else { return Ok(None) };
        let arguments = vm.to_tuple(&item)?;
        call_spread(vm, &this.get(vm).function().root(vm), &arguments, &[]).map(Some)
    }
}

#[natives(COMPRESSING)]
impl<'h> Compress<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] data: &Obj<'h>, selectors: &Obj<'h>) -> Res<'h> {
        let (data, selectors) = (vm.iter(data)?, vm.iter(selectors)?);
        create(vm, cls, |this: &Self| {
            this.data().set(vm, data);
            this.selectors().set(vm, selectors);
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        while let Some(item) = vm.next_of(this, Self::data)?
            && let Some(selector) = vm.next_of(this, Self::selectors)?
        {
            if vm.is_true(&selector)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

#[natives(ACCUMULATING)]
impl<'h> Accumulate<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] iterable: &Obj<'h>,
        func: Nullable<&Obj<'h>>,
        #[kw_only] initial: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            func.0.into_iter().for_each(|function| this.function().set(vm, function));
            initial.0.into_iter().for_each(|initial| this.initial().set(vm, initial));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        if let Some(initial) = this.get(vm).initial().load(vm) {
            this.get(vm).initial().clear(vm);
            this.get(vm).total().set(vm, &initial);
            return Ok(Some(initial));
        }
        let Some(item) = vm.next_of(this, Self::iterator)? else { return Ok(None) };
        let total = match (this.get(vm).total().load(vm), this.get(vm).function().load(vm)) {
            (None, _) => item,
            (Some(total), None) => vm.binary(BinaryOp::Add, &total, &item)?,
            (Some(total), Some(function)) => Callback::new(vm, &function).call_with_two(vm, &total, &item)?,
        };
        this.get(vm).total().set(vm, &total);
        Ok(Some(total))
    }
}

/// One argument of `islice`, which must be `None` or at least `least`.
fn read_bound<'h>(vm: &mut Vm<'h>, bound: Option<&Obj<'h>>, least: i64, complaint: &str) -> Res<'h, Option<usize>> {
    let read = |bound| {
        vm.to_i64(bound).ok().filter(|&n| n >= least).map(|n| n as usize).ok_or_else(|| vm.value_error(complaint))
    };
    bound.filter(|bound| !bound.is_none()).map(read).transpose()
}

#[natives(SLICING)]
impl<'h> ISlice<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        iterable: &Obj<'h>,
        first: &Obj<'h>,
        second: Option<&Obj<'h>>,
        step: Option<&Obj<'h>>,
    ) -> Res<'h> {
        const BAD_STOP: &str = "Stop argument for islice() must be None or an integer: 0 <= x <= sys.maxsize.";
        const BAD_START: &str = "Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.";
        let stop = read_bound(vm, second.or(Some(first)), 0, BAD_STOP)?;
        let start = read_bound(vm, second.map(|_| first), 0, BAD_START)?;
        let step = read_bound(vm, step, 1, "Step for islice() must be a positive integer or None.")?;
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            this.wanted.set(start.unwrap_or(0));
            this.stop.set(stop.unwrap_or(usize::MAX));
            this.stride.set(step.unwrap_or(1));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        while this.get(vm).consumed.get() < this.get(vm).wanted.get().max(this.get(vm).stop.get())
            && let Some(item) = vm.next_of(this, Self::iterator)?
        {
            if this.get(vm).count_item() {
                return Ok(Some(item));
            }
        }
        this.get(vm).iterator().clear(vm);
        Ok(None)
    }
}

impl<'h> ISlice<'h> {
    /// Notes that the source has given an item, and tells whether that is wanted.
    #[inline(always)]
    fn count_item(&self) -> bool {
        let index = self.consumed.replace(self.consumed.get() + 1);
        let is_wanted = index >= self.wanted.get();
        if is_wanted {
            self.wanted.set(index.saturating_add(self.stride.get()).min(self.stop.get()));
        }
        is_wanted
    }

    /// The source's next item, if that is wanted.
    #[inline(always)]
    fn step<'a>(&'a self, vm: &'a Vm<'h>) -> Option<Ref<'a, 'h>> {
        let is_due = (self.wanted.get()..self.stop.get()).contains(&self.consumed.get());
        is_due.then(|| step_of_source(vm, self.iterator().get()))?.filter(|_| self.count_item())
    }
}
