//! Iterators that put items together, or share them out.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{create, steps, tool};
use tenure_runtime::builtins::iterators::{Callback, Next, next_in_place, step_of_source, take_in_place};
use tenure_runtime::object::{Array, SHORT, quick_eq};
use tenure_runtime::prelude::*;

tool!(BATCHED, Batched, "batched", "Tuples of so many items each; the last may have fewer.", BATCHING);
tool!(PAIRWISE, Pairwise, "pairwise", "Each item but the last, with the one after it.", PAIRING);
tool!(ZIP_LONGEST, ZipLongest, "zip_longest", "As zip, but it goes on until every iterable has ended.", ZIPPING);
tool!(GROUP_BY, GroupBy, "groupby", "Pairs of a key and an iterator over a run of items that have it.", GROUPING);
tool!(GROUP, Group, "_grouper", "One run of a groupby.", MEMBERS);
tool!(TEE, Tee, "_tee", "One of several readers of an iterator.", TEEING; flags(TypeFlags::WEAKREFABLE); steps(steps!(Relay, Tee)));

/// The items in each link of a `tee`.
const LINK_ITEMS: usize = 28;

layout! {
    pub struct Batched<'h> {
        plain: { size: Cell<usize>, strict: Cell<bool> },
        refs: { iterator },
    }
}

layout! {
    pub struct Pairwise<'h> { refs: { iterator, previous } }
}

layout! {
    /// The array of iterators is empty for those that have ended.
    pub struct ZipLongest<'h> { refs: { iterators, filler } }
}

layout! {
    /// It reads one item ahead. Only the group with the latest `serial` may take that.
    pub struct GroupBy<'h> {
        plain: { serial: Cell<u64> },
        refs: { iterator, function, group_key, next_key, next_item },
    }
}

layout! {
    pub struct Group<'h> { plain: { serial: Cell<u64> }, refs: { parent } }
}

layout! {
    /// The readers share a chain of links. A link is an array of the next link, once it is full, and then of items.
    pub struct Tee<'h> { plain: { taken: Cell<usize> }, refs: { iterator, link } }
}

#[natives(BATCHING)]
impl<'h> Batched<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] iterable: &Obj<'h>,
        n: i64,
        #[kw_only] strict: Option<bool>,
    ) -> Res<'h> {
        if n < 1 {
            return Err(vm.value_error("n must be at least one"));
        }
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            this.size.set(n as usize);
            this.strict.set(strict == Some(true));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let (iterator, size) = (this.get(vm).iterator().get(), this.get(vm).size.get());
        if size <= SHORT
            && let Some(items) = take_in_place(vm, iterator, size)
        {
            return Ok(Some(vm.new_tuple(items.iter())?.erase()));
        }
        let mut batch = SmallVec::<[_; 8]>::new();
        while batch.len() < size
            && let Some(item) = vm.next_of(this, Self::iterator)?
        {
            if batch.len() == batch.capacity() {
                vm.reserve(batch.len() * 32)?;
            }
            batch.push(item);
        }
        match batch.len() {
            0 => Ok(None),
            count if count < size && this.get(vm).strict.get() => Err(vm.value_error("batched(): incomplete batch")),
            _ => Ok(Some(vm.new_tuple(&batch)?.erase())),
        }
    }
}

#[natives(PAIRING)]
impl<'h> Pairwise<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, iterable: &Obj<'h>) -> Res<'h> {
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| this.iterator().set(vm, iterator))
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let view = this.get(vm);
        if let Some(previous) = view.previous().filled()
            && let Some(item) = next_in_place(vm, view.iterator().get())
        {
            let pair = vm.new_tuple([previous, item]);
            view.previous().set(vm, item);
            return Ok(Some(pair?.erase()));
        }
        while let Some(item) = vm.next_of(this, Self::iterator)? {
            let previous = this.get(vm).previous().take(vm);
            this.get(vm).previous().set(vm, &item);
            if let Some(previous) = previous {
                return Ok(Some(vm.new_tuple([previous, item])?.erase()));
            }
        }
        this.get(vm).iterator().clear(vm);
        this.get(vm).previous().clear(vm);
        Ok(None)
    }
}

impl<'h> ZipLongest<'h> {
    #[inline]
    fn sources(&self) -> Fields<'_, 'h> {
        self.iterators().expect::<Array>().items()
    }
}

#[natives(ZIPPING)]
impl<'h> ZipLongest<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        iterables: &[Obj<'h>],
        #[kw_only] fillvalue: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let iterators = vm.new_array(iterables.len())?;
        for (index, iterable) in iterables.iter().enumerate() {
            let iterator = vm.iter(iterable)?;
            iterators.get(vm).items().at(index).set(vm, iterator);
        }
        create(vm, cls, |this: &Self| {
            this.iterators().set(vm, iterators);
            fillvalue.into_iter().for_each(|filler| this.filler().set(vm, filler));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let (mut row, mut has_any) = (SmallVec::<[_; 4]>::new(), false);
        for index in 0..this.get(vm).sources().len() {
            let end_all =
                |vm: &Vm<'h>| (0..this.get(vm).sources().len()).for_each(|at| this.get(vm).sources().at(at).clear(vm));
            let item = vm.next_of(this, |this| this.sources().at(index)).inspect_err(|_| end_all(vm))?;
            has_any |= item.is_some();
            row.push(item.unwrap_or_else(|| {
                let source = this.get(vm).sources().at(index);
                if source.filled().is_some() {
                    source.clear(vm);
                }
                this.get(vm).filler().root(vm)
            }));
        }
        has_any.then(|| vm.new_tuple(&row).map(Handle::erase)).transpose()
    }
}

impl<'h> GroupBy<'h> {
    /// Drops the items of a list or tuple for as long as they plainly belong to the current group, and reads one ahead.
    fn skip_run(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let function = this.get(vm).function().load(vm);
        let function = function.as_ref().map(|function| Callback::new(vm, function));
        while this.get(vm).next_item().filled().is_none()
            && !vm.needs_safe_point()
            && let Some(item) = next_in_place(vm, this.get(vm).iterator().get()).map(|item| item.root(vm))
        {
            let key = function.as_ref().map_or_else(|| Ok(item.clone()), |function| function.call(vm, &item))?;
            let view = this.get(vm);
            if view.group_key().filled().and_then(|known| quick_eq(vm, known, key.peek(vm))) != Some(true) {
                view.next_key().set(vm, key);
                view.next_item().set(vm, item);
            }
        }
        Ok(())
    }

    /// Whether the next item belongs to the current group; `None` if there is no next item.
    fn continues(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<bool>> {
        if this.get(vm).next_item().filled().is_none() {
            let Some(item) = vm.next_of(this, Self::iterator)? else { return Ok(None) };
            let function = this.get(vm).function().load(vm);
            let key =
                function.map_or_else(|| Ok(item.clone()), |function| Callback::new(vm, &function).call(vm, &item))?;
            this.get(vm).next_key().set(vm, key);
            this.get(vm).next_item().set(vm, item);
        }
        let view = this.get(vm);
        if let Some(is_equal) =
            view.group_key().filled().zip(view.next_key().filled()).and_then(|(a, b)| quick_eq(vm, a, b))
        {
            return Ok(Some(is_equal));
        }
        let (group_key, next_key) = (this.get(vm).group_key().load(vm), this.get(vm).next_key().root(vm));
        group_key.map_or(Ok(false), |group_key| vm.equals(&group_key, &next_key)).map(Some)
    }
}

#[natives(GROUPING)]
impl<'h> GroupBy<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] iterable: &Obj<'h>, key: Nullable<&Obj<'h>>) -> Res<'h> {
        let iterator = vm.iter(iterable)?;
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            key.0.into_iter().for_each(|function| this.function().set(vm, function));
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        this.get(vm).serial.update(|serial| serial + 1);
        loop {
            Self::skip_run(vm, this)?;
            match Self::continues(vm, this)? {
                None => return Ok(None),
                Some(true) => this.get(vm).next_item().clear(vm),
                Some(false) => break,
            }
        }
        let this = this.get(vm);
        this.group_key().set(vm, this.next_key().get());
        let group = create(vm, vm.class(&GROUP), |group: &Group<'h>| {
            group.parent().set(vm, this);
            group.serial.set(this.serial.get());
        });
        (this.group_key(), group).into_obj(vm).map(Some)
    }
}

#[natives(MEMBERS)]
impl<'h> Group<'h> {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let parent = this.get(vm).parent().expect::<GroupBy>().root(vm);
        let is_current = parent.get(vm).serial == this.get(vm).serial;
        let has_more = is_current && GroupBy::continues(vm, &parent)? == Some(true);
        Ok(has_more.then(|| parent.get(vm).next_item().take(vm)).flatten())
    }
}

#[natives(TEEING)]
impl<'h> Tee<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, iterable: &Obj<'h>) -> Res<'h> {
        let iterator = vm.iter(iterable)?;
        if let Some(tee) = iterator.view::<Self>(vm) {
            return tee.__copy__(vm);
        }
        let link = vm.new_array(1 + LINK_ITEMS)?;
        create(vm, cls, |this: &Self| {
            this.iterator().set(vm, iterator);
            this.link().set(vm, link);
        })
    }

    fn __copy__(&self, vm: &Vm<'h>) -> Res<'h> {
        create(vm, vm.class(&TEE), |copy: &Self| {
            copy.iterator().set(vm, self.iterator().get());
            copy.link().set(vm, self.link().get());
            copy.taken.set(self.taken.get());
        })
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let view = this.get(vm);
        if view.places().at(1 + view.taken.get()).filled().is_none() && !Self::read_ahead(vm, this)? {
            return Ok(None);
        }
        let view = this.get(vm);
        let (places, taken) = (view.places(), view.taken.get() + 1);
        let item = places.at(taken).load(vm);
        view.taken.set(taken % LINK_ITEMS);
        if taken == LINK_ITEMS {
            view.link().set(vm, places.at(0).get());
        }
        Ok(item)
    }
}

impl<'h> Tee<'h> {
    #[inline]
    fn places(&self) -> Fields<'_, 'h> {
        self.link().expect::<Array>().items()
    }

    /// The next item, unless it is the last of its link, or the source has it not ready.
    #[inline(always)]
    fn step<'a>(&'a self, vm: &'a Vm<'h>) -> Option<Ref<'a, 'h>> {
        let (places, taken) = (self.places(), Some(self.taken.get() + 1).filter(|&taken| taken < LINK_ITEMS)?);
        let item = places.get(taken)?.filled().or_else(|| {
            let is_idle = places.at(0).filled().is_none();
            is_idle.then(|| step_of_source(vm, self.iterator().get()))?.inspect(|&item| places.at(taken).set(vm, item))
        })?;
        self.taken.set(taken);
        Some(item)
    }

    /// Adds the source's next item to the last link, which this reader has used up. Returns whether there is one.
    #[inline]
    fn read_ahead(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        // While the source is being asked, the place for the next link says so.
        let next_link = this.get(vm).places().at(0);
        if next_link.filled().is_some() {
            return Err(vm.error(Builtin::RuntimeError, "cannot re-enter the tee iterator"));
        }
        next_link.set(vm, Ref::NONE);
        let item = vm.next_of(this, Self::iterator);
        let (places, place) = (this.get(vm).places(), 1 + this.get(vm).taken.get());
        places.at(0).clear(vm);
        let Some(item) = item? else { return Ok(false) };
        if place == LINK_ITEMS {
            places.at(0).set(vm, vm.new_array(1 + LINK_ITEMS)?);
        }
        places.at(place).set(vm, item);
        Ok(true)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// So many independent iterators over one iterable.
    fn tee(vm: &mut Vm<'h>, iterable: &Obj<'h>, #[default = "2"] n: Option<i64>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        let count = usize::try_from(n.unwrap_or(2)).map_err(|_| vm.value_error("n must be >= 0"))?;
        vm.reserve(count.saturating_mul(48))?;
        let first = Tee::__new__(vm, vm.class(&TEE), iterable)?;
        let copies = (0..count).map(|_| first.peek(vm).expect::<Tee>().__copy__(vm));
        vm.new_tuple(&copies.collect::<Res<'h, SmallVec<[_; 4]>>>()?)
    }
}
