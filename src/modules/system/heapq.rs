//! `_heapq` and `_bisect`: keeping lists in order.

use crate::object::Module;
use crate::prelude::*;

pub fn initialize_heapq<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, HEAPS)
}

pub fn initialize_bisect<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, BISECTIONS)
}

type Heap<'h> = Obj<'h, List<'h>>;

/// Whether item `a` is less than item `b`. The heap keeps its length, or this fails.
#[inline]
fn is_less<'h>(vm: &mut Vm<'h>, heap: &Heap<'h>, a: usize, b: usize) -> Res<'h, bool> {
    let items = heap.get(vm).items();
    let (a, b, length) = (items.at(a).get(), items.at(b).get(), items.len());
    if let Some(answer) = vm.quick_less(a, b) {
        return Ok(answer);
    }
    let answer = vm.compare_bool(Comparison::Lt, &a.root(vm), &b.root(vm))?;
    if heap.get(vm).len() == length {
        Ok(answer)
    } else {
        Err(vm.error(Builtin::RuntimeError, "list changed size during iteration"))
    }
}

#[inline]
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

/// A search in a sorted sequence.
struct Search<'a, 'h> {
    sequence: &'a Obj<'h>,
    low: Option<i64>,
    high: Option<i64>,
    key: Option<&'a Obj<'h>>,
    /// It ends after the items that equal the value, and not before them.
    passes_equals: bool,
}

impl<'h> Search<'_, 'h> {
    fn rank(&self, vm: &mut Vm<'h>, item: Handle<'h>) -> Res<'h> {
        if let Some(key) = self.key { vm.call(key, &[&item]) } else { Ok(item) }
    }

    fn locate(&self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, i64> {
        let mut low = self.low.unwrap_or(0);
        if low < 0 {
            return Err(vm.value_error("lo must be non-negative"));
        }
        let mut high =
            self.high.filter(|&high| high != -1).map_or_else(|| vm.len(self.sequence).map(|n| n as i64), Ok)?;
        while low < high {
            let middle = low.midpoint(high);
            let known =
                vm.exact_items(self.sequence).and_then(|items| items.get(middle as usize)).map(|item| item.root(vm));
            let item = known.map_or_else(|| vm.get_item(self.sequence, &*vm.new_int(middle)?), Ok)?;
            let rank = self.rank(vm, item)?;
            let (a, b) = if self.passes_equals { (value, &*rank) } else { (&*rank, value) };
            if vm.compare_bool(Comparison::Lt, a, b)? == self.passes_equals { high = middle } else { low = middle + 1 }
        }
        Ok(low)
    }

    fn insert(&self, vm: &mut Vm<'h>, item: &Obj<'h>) -> Res<'h, ()> {
        let rank = self.rank(vm, item.own(vm))?;
        let place = self.locate(vm, &rank)?;
        vm.call_method(self.sequence, "insert", &[&*vm.new_int(place)?, item]).map(drop)
    }
}

macro_rules! bisections {
    ($(#[doc = $doc:literal] $name:ident $action:ident $passes_equals:literal;)*) => {
        struct Bisections;

        #[natives(BISECTIONS)]
        impl<'h> Bisections {$(
            #[doc = $doc]
            fn $name(
                vm: &mut Vm<'h>,
                #[kw] a: &Obj<'h>,
                x: &Obj<'h>,
                lo: Option<i64>,
                hi: Nullable<i64>,
                #[kw_only] key: Nullable<&Obj<'h>>,
            ) -> Res<'h> {
                let search = Search { sequence: a, low: lo, high: hi.0, key: key.0, passes_equals: $passes_equals };
                search.$action(vm, x).into_obj(vm)
            }
        )*}
    };
}

bisections! {
    /// The first place where x could go and keep the order.
    bisect_left locate false;
    /// The last place where x could go and keep the order.
    bisect_right locate true;
    /// Puts x in the first place that keeps the order.
    insort_left insert false;
    /// Puts x in the last place that keeps the order.
    insort_right insert true;
}
