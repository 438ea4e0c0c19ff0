//! `list`.

mod sort;

use super::slice::{Bounds, Subscript, position};
use super::tuple::sequence::{
    GENERIC, ORDER, SEQUENCE, find, items_of, join_reprs, read_subscript, repetitions, repr_once, search_limit,
    sole_argument, tile,
};
use crate::prelude::*;
pub use sort::sort;

pub const LIST: TypeSpec = TypeSpec::new::<List>("list")
    .doc("A mutable sequence.")
    .subclassable()
    .flags(TypeFlags::SEQUENCE.and(TypeFlags::MATCH_SELF).and(TypeFlags::UNHASHABLE))
    .defs(&[&METHODS, &SEQUENCE, &ORDER, &GENERIC]);

/// `list.extend(iterable)`. As in CPython, an instance of a class is also asked for its length.
pub fn extend<'h>(vm: &mut Vm<'h>, list: &Obj<'h, List<'h>>, iterable: &Obj<'h>) -> Res<'h, ()> {
    if !vm.type_of(iterable).is_heap_type() || list.same(iterable) {
        return vm.list_extend(list, iterable);
    }
    let mut items = vm.iterate(iterable)?;
    let hint = match vm.slot(iterable, TypeSlot::Len) {
        Some(_) => vm.len(iterable).map(drop),
        None => vm.call_special(iterable, vm.name("__length_hint__"), &[]).map(drop),
    };
    vm.catch(hint, Builtin::TypeError)?;
    while let Some(item) = items.next(vm)? {
        vm.list_append(list, &item)?;
    }
    Ok(())
}

impl<'h> List<'h> {
    pub(super) fn backward_iterator(&self, vm: &Vm<'h>) -> Res<'h> {
        let cursor = vm.new_cursor(Builtin::ListReverseIterator, self)?;
        cursor.get(vm).position.set(self.len());
        Ok(cursor.erase())
    }

    fn place_to_assign(&self, vm: &Vm<'h>, index: i64) -> Res<'h, usize> {
        position(index, self.len()).ok_or_else(|| vm.error(Builtin::IndexError, "list assignment index out of range"))
    }

    pub(crate) fn assign_slice(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        bounds: Bounds,
        iterable: &Obj<'h>,
    ) -> Res<'h, ()> {
        if !vm.is_iterable(iterable) {
            return Err(vm.type_error("must assign iterable to extended slice"));
        }
        let is_usable = vm.exact_items(iterable).is_some() && !this.same(iterable);
        let source = if is_usable { iterable.own(vm) } else { vm.to_list(iterable)?.erase() };
        vm.reserve_in_heap(items_of(vm, &source).len() * 8)?;
        let (list, new) = (this.get(vm), items_of(vm, &source));
        let stride = bounds.fit(list.len());
        match stride.range() {
            Some(range) if range.len() == new.len() => list.items().slice(range).copy_from(vm, new),
            Some(range) => list.splice(vm, range, new.len())?.copy_from(vm, new),
            None if stride.count == new.len() => {
                stride.positions().zip(new.iter()).for_each(|(at, item)| list.items().at(at).set(vm, item));
            }
            None => {
                let (given, wanted) = (new.len(), stride.count);
                return Err(vm.value_error(format!(
                    "attempt to assign sequence of size {given} to extended slice of size {wanted}"
                )));
            }
        }
        Ok(())
    }

    fn delete_slice(&self, vm: &Vm<'h>, bounds: Bounds) -> Res<'h, ()> {
        let stride = bounds.fit(self.len());
        if let Some(range) = stride.range() {
            return self.splice(vm, range, 0).map(drop);
        }
        let mut doomed = vec![false; self.len()];
        stride.positions().for_each(|at| doomed[at] = true);
        let mut doomed = doomed.into_iter();
        self.retain(vm, |_| doomed.next() == Some(false));
        Ok(())
    }
}

#[natives(METHODS)]
impl<'h> List<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let iterable = sole_argument(vm, vm.type_of(this), TypeSlot::New, args)?;
        this.get(vm).clear(vm);
        iterable.map_or(Ok(()), |iterable| extend(vm, this, iterable))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        repr_once(vm, this, "[...]", |vm| join_reprs(vm, this, ["[", "]"]))
    }

    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.new_cursor(Builtin::ListIterator, this).map(Handle::erase)
    }

    fn __reversed__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.backward_iterator(vm)
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        match read_subscript(vm, this, key)? {
            Subscript::Index(index) => {
                let list = this.get(vm);
                list.place_to_assign(vm, index).map(|at| list.items().at(at).set(vm, value))
            }
            Subscript::Slice(bounds) => Self::assign_slice(vm, this, bounds, value),
        }
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        let (subscript, list) = (read_subscript(vm, this, key)?, this.get(vm));
        match subscript {
            Subscript::Index(index) => list.remove_at(vm, list.place_to_assign(vm, index)?).map(drop),
            Subscript::Slice(bounds) => list.delete_slice(vm, bounds),
        }
    }

    #[slot(InPlaceConcat)]
    fn grow_by(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterable: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        extend(vm, this, iterable).map(|()| this.own(vm))
    }

    #[slot(InPlaceRepeat)]
    fn multiply(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let times = repetitions(vm, count)?;
        vm.reserve_in_heap(this.get(vm).len().saturating_mul(times).saturating_mul(8))?;
        let (list, length) = (this.get(vm), this.get(vm).len());
        if times == 0 {
            list.clear(vm);
        } else {
            list.splice(vm, length..length, length.saturating_mul(times - 1))?;
            tile(vm, list.items(), length);
        }
        Ok(this.own(vm))
    }

    /// Adds an item at the end.
    fn append(vm: &mut Vm<'h>, this: &Obj<'h, Self>, object: &Obj<'h>) -> Res<'h, ()> {
        vm.list_append(this, object)
    }

    /// Adds the items of an iterable at the end.
    fn extend(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterable: &Obj<'h>) -> Res<'h, ()> {
        extend(vm, this, iterable)
    }

    /// Puts an item before the one at the index.
    fn insert(&self, vm: &Vm<'h>, index: i64, object: &Obj<'h>) -> Res<'h, ()> {
        let at = search_limit(index, self.len()).min(self.len());
        self.splice(vm, at..at, 1).map(|place| place.at(0).set(vm, object))
    }

    /// Takes out the item at the index, by default the last, and returns it.
    fn pop(&self, vm: &Vm<'h>, #[default = "-1"] index: Option<i64>) -> Res<'h> {
        let complaint = || if self.is_empty() { "pop from empty list" } else { "pop index out of range" };
        let at = position(index.unwrap_or(-1), self.len()).ok_or_else(|| vm.error(Builtin::IndexError, complaint()))?;
        self.remove_at(vm, at)
    }

    /// Takes out the first item that equals the value.
    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, ()> {
        let at =
            find(vm, this, value, 0, usize::MAX)?.ok_or_else(|| vm.value_error("list.remove(x): x not in list"))?;
        let list = this.get(vm);
        if at < list.len() { list.remove_at(vm, at).map(drop) } else { Ok(()) }
    }

    /// Takes out every item.
    #[name = "clear"]
    fn remove_all(&self, vm: &Vm<'h>) {
        self.clear(vm);
    }

    /// A new list of the same items.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        vm.reserve_in_heap(this.get(vm).len() * 8)?;
        vm.list_of(this.get(vm).items())
    }

    /// Turns the order of the items round.
    fn reverse(&self, vm: &Vm<'h>) {
        self.items().reverse(vm);
    }

    /// Puts the items in order. Equal ones keep theirs.
    fn sort(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw_only] key: Nullable<&Obj<'h>>,
        #[default = "False"] reverse: Option<bool>,
    ) -> Res<'h, ()> {
        sort(vm, this, key.0, reverse == Some(true))
    }
}
