//! `collections.deque`.

use super::ring::{Deque, End};
use tenure_runtime::builtins::iterators::{ITERATOR, Next, TABLE_CURSOR, TableCursor};
use tenure_runtime::builtins::slice::{Bound, position};
use tenure_runtime::builtins::tuple::sequence::{
    GENERIC, comparisons, join_reprs, repetitions, repr_once, search_limit,
};
use tenure_runtime::object::{Steps, quick_eq};
use tenure_runtime::prelude::*;

pub static DEQUE: TypeSpec = TypeSpec::new::<Deque>("collections.deque")
    .doc("A sequence that is quick to change at both ends.")
    .subclassable()
    .flags(TypeFlags::SEQUENCE.and(TypeFlags::UNHASHABLE).and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS, &ORDER, &GENERIC]);
pub static DEQUE_ITERATOR: TypeSpec = TypeSpec::new::<TableCursor>("collections._deque_iterator")
    .steps(Steps::Source(|_, this| step(this.view()?, End::Left)))
    .defs(&[&ITERATOR, &ITEMS, &TABLE_CURSOR]);
pub static DEQUE_REVERSE_ITERATOR: TypeSpec = TypeSpec::new::<TableCursor>("collections._deque_reverse_iterator")
    .steps(Steps::Source(|_, this| step(this.view()?, End::Right)))
    .defs(&[&ITERATOR, &ITEMS, &TABLE_CURSOR]);

const MUTATED: &str = "deque mutated during iteration";

/// `a == b`, if no Python code is needed.
fn quick_equals<'h>(vm: &Vm<'h>, a: &Deque<'h>, b: &Deque<'h>) -> Option<bool> {
    if a.same(b) || a.len() != b.len() {
        return Some(a.same(b));
    }
    a.iter().zip(b.iter()).map(|(a, b)| quick_eq(vm, a, b)).find(|&answer| answer != Some(true)).unwrap_or(Some(true))
}

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    let Some((this, other)) = this.view::<Deque>(vm).zip(other.view::<Deque>(vm)) else { return Ok(Answer(None)) };
    if matches!(op, Comparison::Eq | Comparison::Ne)
        && let Some(are_equal) = quick_equals(vm, this, other)
    {
        return Ok(Answer(Some(Handle::bool(are_equal == (op == Comparison::Eq)))));
    }
    let (these, others) = (vm.root(this), vm.root(other));
    let (mut these, mut others) = (vm.iterate(&these)?, vm.iterate(&others)?);
    loop {
        match (these.next(vm)?, others.next(vm)?) {
            (Some(a), Some(b)) if vm.equals(&a, &b)? => {}
            (Some(_), Some(_)) if matches!(op, Comparison::Eq | Comparison::Ne) => {
                return Ok(Answer(Some(Handle::bool(op == Comparison::Ne))));
            }
            (Some(a), Some(b)) => return Ok(Answer(Some(vm.compare(op, &a, &b)?))),
            // The one that has an item left is the greater.
            (a, b) => {
                return Ok(Answer(Some(vm.compare(op, &Handle::bool(a.is_some()), &Handle::bool(b.is_some()))?)));
            }
        }
    }
}

comparisons!(ORDER, Order, compare);

impl<'h> Deque<'h> {
    #[inline(always)]
    fn add(vm: &mut Vm<'h>, this: &Obj<'h, Self>, end: End, item: &Obj<'h>) -> Res<'h, ()> {
        if this.get(vm).try_push(vm, end, item.peek(vm)) { Ok(()) } else { Self::make_way_for(vm, this, end, item) }
    }

    #[inline(never)]
    fn make_way_for(vm: &mut Vm<'h>, this: &Obj<'h, Self>, end: End, item: &Obj<'h>) -> Res<'h, ()> {
        if this.get(vm).is_full() {
            vm.reserve_in_heap(this.get(vm).len() * 16)?;
        }
        this.get(vm).push(vm, end, item)
    }

    fn add_all(vm: &mut Vm<'h>, this: &Obj<'h, Self>, end: End, iterable: &Obj<'h>) -> Res<'h, ()> {
        let other = iterable.view::<Self>(vm).filter(|other| other.same(this) || !vm.type_of(*other).is_heap_type());
        let source =
            other.map_or_else(|| Ok(iterable.own(vm)), |other| vm.new_list(other.iter()).map(Handle::erase))?;
        let mut items = vm.iterate(&source)?;
        if this.get(vm).len() == 0 {
            let count = vm.exact_items(&source).map_or(0, Fields::len).min(this.get(vm).limit.get());
            vm.reserve_in_heap(count * 16)?;
            this.get(vm).reserve(vm, count)?;
        }
        // An item that passes the limit lets another go, whose finalizer must run before the next is asked for.
        while let Some(item) = items.next_unabsorbed(vm, |vm, item| this.get(vm).try_push(vm, end, item))? {
            Self::add(vm, this, end, &item)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn take(&self, vm: &Vm<'h>, end: End) -> Res<'h> {
        self.pop(vm, end).ok_or_else(|| vm.error(Builtin::IndexError, "pop from an empty deque"))
    }

    fn place(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: &Obj<'h>) -> Res<'h, usize> {
        if index.as_int().is_none() && vm.slot(index, TypeSlot::Index).is_none() {
            return Err(vm.type_error(format!("sequence index must be integer, not '{}'", vm.type_name(index))));
        }
        position(vm.to_i64_clamped(index)?, this.get(vm).len())
            .ok_or_else(|| vm.error(Builtin::IndexError, "deque index out of range"))
    }

    fn find(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        value: &Obj<'h>,
        mut start: usize,
        stop: usize,
        if_mutated: Builtin,
    ) -> Res<'h, Option<usize>> {
        let changes = this.get(vm).changes.get();
        let stop = stop.min(this.get(vm).len());
        loop {
            let wanted = value.peek(vm);
            let mut verdicts =
                this.get(vm).between(start, stop).map(|item| (item, quick_eq(vm, item, wanted))).enumerate();
            let Some((offset, (item, verdict))) = verdicts.find(|(_, (_, verdict))| *verdict != Some(false)) else {
                return Ok(None);
            };
            drop(verdicts);
            let is_equal = verdict.is_some() || vm.equals(&item.root(vm), value)?;
            if this.get(vm).changes.get() != changes {
                return Err(vm.error(if_mutated, MUTATED));
            }
            if is_equal {
                return Ok(Some(start + offset));
            }
            start += offset + 1;
        }
    }

    fn cursor(&self, vm: &Vm<'h>, class: &'static TypeSpec) -> Res<'h> {
        let cursor = TableCursor::start(vm, class, self.as_any(), self.len())?;
        cursor.get(vm).stamp.set(self.changes.get());
        Ok(cursor.erase())
    }
}

#[natives(METHODS)]
impl<'h> Deque<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate::<Self>(cls, 0).inspect(|this| this.get(vm).limit.set(usize::MAX))
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] iterable: Option<&Obj<'h>>,
        maxlen: Nullable<i64>,
    ) -> Res<'h, ()> {
        let limit = maxlen.0.map_or(Ok(usize::MAX), usize::try_from);
        this.get(vm).limit.set(limit.map_err(|_| vm.value_error("maxlen must be non-negative"))?);
        this.get(vm).clear(vm);
        iterable.map_or(Ok(()), |iterable| Self::extend(vm, this, iterable))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let start = vm.short_type_name(this) + "([";
        let end = this.get(vm).maxlen(vm).map_or("])".into(), |limit| format!("], maxlen={limit})"));
        repr_once(vm, this, "[...]", |vm| join_reprs(vm, this, [&start, &end]))
    }

    /// The most items that it keeps, or None.
    #[getter]
    fn maxlen(&self, _vm: &Vm<'h>) -> Option<usize> {
        Some(self.limit.get()).filter(|&limit| limit != usize::MAX)
    }

    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.len()
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: &Obj<'h>) -> Res<'h> {
        Self::place(vm, this, index).map(|index| this.get(vm).at(index).root(vm))
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        Self::place(vm, this, index).map(|index| this.get(vm).at(index).set(vm, value))
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: &Obj<'h>) -> Res<'h, ()> {
        Self::place(vm, this, index).map(|index| this.get(vm).remove_at(vm, index))
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, bool> {
        Ok(Self::find(vm, this, value, 0, usize::MAX, Builtin::RuntimeError)?.is_some())
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.cursor(vm, &DEQUE_ITERATOR)
    }

    fn __reversed__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.cursor(vm, &DEQUE_REVERSE_ITERATOR)
    }

    #[slot(Concat)]
    fn concat(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h> {
        if !other.is::<Self>() {
            return Err(vm.type_error(format!("can only concatenate deque (not \"{}\") to deque", vm.type_name(other))));
        }
        Self::copy(vm, this).and_then(|copy| Self::grow_by(vm, &copy, other))
    }

    #[slot(InPlaceConcat)]
    fn grow_by(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h> {
        Self::extend(vm, this, other).map(|()| vm.root(this))
    }

    #[slot(Repeat)]
    fn repeat(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: &Obj<'h>) -> Res<'h> {
        Self::copy(vm, this).and_then(|copy| Self::multiply(vm, &copy, count))
    }

    #[slot(InPlaceRepeat)]
    fn multiply(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: &Obj<'h>) -> Res<'h> {
        let (times, view) = (repetitions(vm, count)?, this.get(vm));
        let (items, length) = (vm.new_list(view.iter())?, view.len());
        let times = if length == 0 { 0 } else { times.min(view.limit.get().div_ceil(length)) };
        vm.reserve_in_heap(length.saturating_mul(times).saturating_mul(8))?;
        this.get(vm).clear(vm);
        (0..times).try_for_each(|_| Self::extend(vm, this, &items)).map(|()| vm.root(this))
    }

    /// Adds an item at the right end.
    fn append(vm: &mut Vm<'h>, this: &Obj<'h, Self>, item: &Obj<'h>) -> Res<'h, ()> {
        Self::add(vm, this, End::Right, item)
    }

    /// Adds an item at the left end.
    fn appendleft(vm: &mut Vm<'h>, this: &Obj<'h, Self>, item: &Obj<'h>) -> Res<'h, ()> {
        Self::add(vm, this, End::Left, item)
    }

    /// Adds each item of an iterable at the right end.
    fn extend(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterable: &Obj<'h>) -> Res<'h, ()> {
        Self::add_all(vm, this, End::Right, iterable)
    }

    /// Adds each item of an iterable at the left end.
    fn extendleft(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterable: &Obj<'h>) -> Res<'h, ()> {
        Self::add_all(vm, this, End::Left, iterable)
    }

    /// Takes out the rightmost item, and returns it.
    #[name = "pop"]
    fn pop_right(&self, vm: &Vm<'h>) -> Res<'h> {
        self.take(vm, End::Right)
    }

    /// Takes out the leftmost item, and returns it.
    fn popleft(&self, vm: &Vm<'h>) -> Res<'h> {
        self.take(vm, End::Left)
    }

    /// Puts an item before the one at the index.
    fn insert(&self, vm: &Vm<'h>, index: i64, value: &Obj<'h>) -> Res<'h, ()> {
        if self.len() == self.limit.get() {
            return Err(vm.error(Builtin::IndexError, "deque already at its maximum size"));
        }
        let index = search_limit(index, self.len()).min(self.len()) as i64;
        self.reserve(vm, 1)?;
        self.rotate(vm, -index);
        self.push(vm, End::Left, value).map(|()| self.rotate(vm, index))
    }

    /// Takes out the first item that equals the value.
    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, ()> {
        let index = Self::find(vm, this, value, 0, usize::MAX, Builtin::IndexError)?;
        index
            .map(|index| this.get(vm).remove_at(vm, index))
            .ok_or_else(|| vm.value_error("deque.remove(x): x not in deque"))
    }

    /// The place of the first item that equals the value.
    fn index(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        value: &Obj<'h>,
        start: Option<Bound>,
        stop: Option<Bound>,
    ) -> Res<'h, usize> {
        let limit = |Bound(bound)| search_limit(bound, this.get(vm).len());
        let (start, stop) = (start.map_or(0, limit), stop.map_or(usize::MAX, limit));
        Self::find(vm, this, value, start, stop, Builtin::RuntimeError)?
            .ok_or_else(|| vm.value_error("deque.index(x): x not in deque"))
    }

    /// How many items equal the value.
    fn count(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(at) = Self::find(vm, this, value, start, usize::MAX, Builtin::RuntimeError)? {
            (count, start) = (count + 1, at + 1);
        }
        Ok(count)
    }

    /// Moves so many items from the right end to the left, or if that is negative the other way.
    #[name = "rotate"]
    fn rotate_by(&self, vm: &Vm<'h>, #[default = "1"] n: Option<i64>) {
        self.rotate(vm, n.unwrap_or(1));
    }

    /// Turns the order of the items round.
    fn reverse(&self, vm: &Vm<'h>) {
        // As in CPython, its iterators go on.
        let changes = self.changes.get();
        self.straightened(vm).reverse(vm);
        self.changes.set(changes);
    }

    /// Takes out every item.
    #[name = "clear"]
    fn remove_all(&self, vm: &Vm<'h>) {
        self.clear(vm);
    }

    /// A new deque of the same items.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        if !vm.type_of(this).is_heap_type() {
            vm.reserve_in_heap(this.get(vm).len() * 16)?;
            return this.get(vm).duplicate(vm);
        }
        let limit = this.get(vm).maxlen(vm).into_obj(vm)?;
        let arguments: &[&Obj<'h>] = if limit.is_none() { &[this] } else { &[this, &limit] };
        vm.call(&vm.class_of(this), arguments)?.downcast().map_err(|other| {
            vm.type_error(format!("{}() must return a deque, not {}", vm.type_name(this), vm.type_name(&other)))
        })
    }

    fn __copy__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        Self::copy(vm, this)
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let limit = this.get(vm).maxlen(vm);
        let arguments =
            limit.map_or_else(|| vm.empty_tuple.into_obj(vm), |limit| (vm.empty_tuple, limit).into_obj(vm))?;
        (vm.class_of(this), arguments, vm.call_method(this, "__getstate__", &[])?, vm.iter(this)?).into_obj(vm)
    }
}

struct Items;

#[natives(ITEMS)]
impl<'h> Items {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &TableCursor<'h>) -> Next<'h> {
        let Some(deque) = this.source().view::<Deque>() else { return Ok(None) };
        this.check(vm, deque.changes.get(), MUTATED)?;
        let start = if vm.type_of(this).nearest_native() == &DEQUE_ITERATOR { End::Left } else { End::Right };
        step(this, start).map_or_else(|| this.finish(vm), |item| Ok(Some(item.root(vm))))
    }
}

/// The next item for a `cursor` that began at `start`, unless the deque has changed or has no more.
#[inline(always)]
fn step<'a, 'h>(cursor: &'a TableCursor<'h>, start: End) -> Option<Ref<'a, 'h>> {
    let deque = cursor.source().view::<Deque>().filter(|deque| deque.changes.get() == cursor.stamp.get())?;
    let after = cursor.remaining.get().checked_sub(1)?;
    cursor.remaining.set(after);
    Some(deque.at(if start == End::Left { deque.len() - 1 - after } else { after }).get())
}
