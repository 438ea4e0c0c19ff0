//! `_heapq`: lists as binary heaps.

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_heapq", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, HEAPS)
}

type Heap<'h> = Obj<'h, List<'h>>;

/// Whether item `a` is less than item `b`. The heap keeps its length, or this fails.
#[inline(always)]
fn is_less<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) -> Res<'h, bool> {
    let items = heap.get(vm).items();
    vm.quick_less(items.at(a).get(), items.at(b).get()).map_or_else(|| is_less_by_slots(vm, heap, a, b), Ok)
}

#[inline(never)]
fn is_less_by_slots<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) -> Res<'h, bool> {
    let items = heap.get(vm).items();
    let (a, b, length) = (items.at(a).root(vm), items.at(b).root(vm), items.len());
    let answer = vm.compare_by_slots(Comparison::Lt, &a, &b).and_then(|answer| vm.is_true(&answer))?;
    if heap.get(vm).len() == length {
        Ok(answer)
    } else {
        Err(vm.error(Builtin::RuntimeError, "list changed size during iteration"))
    }
}

#[inline(always)]
fn swap<'h>(vm: &Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) {
    let items = heap.get(vm).items();
    items.slice(a..=a).swap_with(vm, items.slice(b..=b));
}

/// Moves the item at `place` up while it is less than its parent, but not above `top`.
fn raise<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, top: usize, mut place: usize) -> Res<'h, ()> {
    while place > top && is_less(vm, heap, place, (place - 1) / 2)? {
        swap(vm, heap, place, (place - 1) / 2);
        place = (place - 1) / 2;
    }
    Ok(())
}

/// Moves the item at `top` down to a leaf and then back up, which takes the fewest comparisons.
fn sink<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, top: usize) -> Res<'h, ()> {
    let (length, mut place) = (heap.get(vm).len(), top);
    while place < length / 2 {
        let left = place * 2 + 1;
        let child = left + usize::from(left + 1 < length && !is_less(vm, heap, left, left + 1)?);
        swap(vm, heap, place, child);
        place = child;
    }
    raise(vm, heap, top, place)
}

fn empty_heap<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::IndexError, "index out of range")
}

struct Heaps;

#[natives(HEAPS)]
impl<'h> Heaps {
    /// Adds an item to a heap.
    fn heappush(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h, ()> {
        vm.list_append(heap, item)?;
        raise(vm, heap, 0, heap.get(vm).len() - 1)
    }

    /// Takes out the least item of a heap, and returns it.
    fn heappop(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>) -> Res<'h> {
        let end = heap.get(vm).len().checked_sub(1).ok_or_else(|| empty_heap(vm))?;
        let last = heap.get(vm).remove_at(vm, end)?;
        if end == 0 { Ok(last) } else { Self::heapreplace(vm, heap, &last) }
    }

    /// As heappop() and then heappush().
    fn heapreplace(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h> {
        let least = heap.get(vm).items().get(0).ok_or_else(|| empty_heap(vm))?.root(vm);
        heap.get(vm).items().at(0).set(vm, item);
        sink(vm, heap, 0).map(|()| least)
    }

    /// As heappush() and then heappop().
    fn heappushpop(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h> {
        match heap.get(vm).items().get(0).map(|least| least.root(vm)) {
            Some(least) if vm.compare_bool(Comparison::Lt, &least, item)? => Self::heapreplace(vm, heap, item),
            _ => Ok(item.own(vm)),
        }
    }

    /// Makes a list into a heap.
    fn heapify(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>) -> Res<'h, ()> {
        (0..heap.get(vm).len() / 2).rev().try_for_each(|top| sink(vm, heap, top))
    }
}
