//! `_heapq`: lists as binary heaps.

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_heapq", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, HEAPS)
}

type Heap<'h> = Obj<'h, List<'h>>;

/// Whether item `a` belongs above item `b`, in a heap that has its greatest item on top if `MAX`. The heap keeps its
/// length, or this fails.
#[inline(always)]
fn precedes<'h, const MAX: bool>(vm: &mut Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) -> Res<'h, bool> {
    let (items, (a, b)) = (heap.get(vm).items(), if MAX { (b, a) } else { (a, b) });
    match vm.quick_less(items.at(a).get(), items.at(b).get()) {
        Some(answer) => Ok(answer),
        None => is_less(vm, heap, a, b),
    }
}

#[inline(never)]
fn is_less<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) -> Res<'h, bool> {
    let (items, length) = (heap.get(vm).items(), heap.get(vm).len());
    let answer = vm.compare_by_slots(Comparison::Lt, &items.at(a).root(vm), &items.at(b).root(vm))?;
    let answer = vm.is_true(&answer)?;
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

/// Moves the item at `place` up while it precedes its parent, but not above `top`.
#[inline]
fn raise<'h, const MAX: bool>(vm: &mut Vm<'h>, heap: &Heap<'h>, top: usize, mut place: usize) -> Res<'h, ()> {
    while place > top && precedes::<MAX>(vm, heap, place, (place - 1) / 2)? {
        swap(vm, heap, place, (place - 1) / 2);
        place = (place - 1) / 2;
    }
    Ok(())
}

/// Moves the item at `top` down to a leaf and then back up, which takes the fewest comparisons.
fn sink<'h, const MAX: bool>(vm: &mut Vm<'h>, heap: &Heap<'h>, top: usize) -> Res<'h, ()> {
    let (length, mut place) = (heap.get(vm).len(), top);
    while place < length / 2 {
        let left = place * 2 + 1;
        let child = left + usize::from(left + 1 < length && !precedes::<MAX>(vm, heap, left, left + 1)?);
        swap(vm, heap, place, child);
        place = child;
    }
    raise::<MAX>(vm, heap, top, place)
}

fn empty_heap<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::IndexError, "index out of range")
}

/// The functions for each kind of heap. `$top` is the docstring of the one that pops.
macro_rules! heaps {
    ($($max:literal $top:literal: $push:ident $pop:ident $replace:ident $push_pop:ident $heapify:ident;)*) => {
        struct Heaps;

        #[natives(HEAPS)]
        impl<'h> Heaps {$(
            /// Adds an item to a heap.
            fn $push(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h, ()> {
                vm.list_append(heap, item)?;
                raise::<$max>(vm, heap, 0, heap.get(vm).len() - 1)
            }

            #[doc = $top]
            fn $pop(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>) -> Res<'h> {
                let end = heap.get(vm).len().checked_sub(1).ok_or_else(|| empty_heap(vm))?;
                let last = heap.get(vm).remove_at(vm, end)?;
                if end == 0 { Ok(last) } else { Self::$replace(vm, heap, &last) }
            }

            /// Pops an item, and then pushes this one.
            fn $replace(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h> {
                let top = heap.get(vm).items().get(0).ok_or_else(|| empty_heap(vm))?.root(vm);
                heap.get(vm).items().at(0).set(vm, item);
                sink::<$max>(vm, heap, 0).map(|()| top)
            }

            /// Pushes this item, and then pops one.
            fn $push_pop(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h> {
                let Some(top) = heap.get(vm).items().get(0).map(|top| top.root(vm)) else { return Ok(item.own(vm)) };
                let (a, b) = if $max { (item, &*top) } else { (&*top, item) };
                if vm.compare_bool(Comparison::Lt, a, b)? { Self::$replace(vm, heap, item) } else { Ok(item.own(vm)) }
            }

            /// Makes a list into a heap.
            fn $heapify(vm: &mut Vm<'h>, heap: &Obj<'h, List<'h>>) -> Res<'h, ()> {
                (0..heap.get(vm).len() / 2).rev().try_for_each(|top| sink::<$max>(vm, heap, top))
            }
        )*}
    };
}

heaps! {
    false "Takes out the least item of a heap, and returns it.": heappush heappop heapreplace heappushpop heapify;
    true "Takes out the greatest item of a max-heap, and returns it.":
        heappush_max heappop_max heapreplace_max heappushpop_max heapify_max;
}
