//! Products, permutations and combinations. Each is a row of indices that counts upwards.

use std::cell::Cell;

use smallvec::SmallVec;
use tenure_gc::PlainItems;

use super::tool;
use tenure_runtime::builtins::iterators::Next;
use tenure_runtime::prelude::*;

tool!(PRODUCT, Chooser, "product", "Every tuple of one item from each iterable.", MULTIPLYING);
tool!(PERMUTATIONS, Chooser, "permutations", "Every ordering of r of the items.", PERMUTING);
tool!(COMBINATIONS, Chooser, "combinations", "Every choice of r of the items.", COMBINING);
tool!(MULTISETS, Chooser, "combinations_with_replacement", "Every choice of r items, which may repeat.", COMBINING);

/// No tuple has more items than 32 bits can count.
type Indices = [Cell<u32>];

layout! {
    /// `pools` has a tuple to choose from for each place of the result, and is empty after the last result.
    pub struct Chooser<'h> { refs: { pools, row } }
}

layout! {
    /// The indices of the next result, perhaps with spare ones after them.
    pub struct Row<'h> { items: cells }
}

impl<'h> Chooser<'h> {
    /// One that chooses from each of `pools`, `repeat` times over. Its `count` indices start `gap` apart, from zero.
    fn start(
        vm: &mut Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        (pools, repeat): (&[Handle<'h, Tuple<'h>>], usize),
        count: usize,
        gap: u32,
    ) -> Res<'h> {
        vm.reserve_in_heap(count.saturating_mul(12))?;
        let (this, row) =
            (vm.instantiate::<Self>(class, 0)?, vm.allocate::<Row>(Ref::EMPTY, count * size_of::<u32>(), 0)?);
        let mut cycle = pools.iter().cycle();
        let pools = (0..pools.len() * repeat).map(|_| cycle.next().map_or(Ref::NONE, |pool| pool.peek(vm)));
        this.get(vm).pools().set(vm, vm.new_tuple(pools)?);
        row.get(vm).cells().iter().zip(0..).for_each(|(index, place)| index.set(place * gap));
        this.get(vm).row().set(vm, row);
        Ok(this.erase())
    }

    /// One that has nothing to give.
    fn ended(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h> {
        vm.instantiate::<Self>(class, 0).map(Handle::erase)
    }

    /// The current tuple. `advance` gets the indices and the pools, and says whether more follow.
    #[inline(always)]
    fn step(&self, vm: &Vm<'h>, advance: impl FnOnce(&Indices, Fields<'_, 'h>) -> bool) -> Next<'h> {
        let Some(pools) = self.pools().view::<Tuple>().map(Tuple::items) else { return Ok(None) };
        let indices = self.row().expect::<Row>().cells();
        let chosen = pools.iter().zip(indices);
        let row =
            vm.new_tuple(chosen.map(|(pool, index)| pool.expect::<Tuple>().items().at(index.get() as usize).get()))?;
        if !advance(indices, pools) {
            self.pools().clear(vm);
        }
        Ok(Some(row.erase()))
    }
}

#[inline(always)]
fn pool_size(pools: Fields<'_, '_>, place: usize) -> u32 {
    pools.at(place).expect::<Tuple>().len() as u32
}

#[inline(always)]
fn reverse(indices: &Indices) {
    let (front, back) = indices.split_at(indices.len() / 2);
    front.iter().zip(back.iter().rev()).for_each(|(a, b)| b.set(a.replace(b.get())));
}

fn read_count<'h>(vm: &Vm<'h>, count: i64, complaint: &str) -> Res<'h, usize> {
    count.try_into().map_err(|_| vm.value_error(complaint))
}

struct Product;

#[natives(MULTIPLYING)]
impl<'h> Product {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        iterables: &[Obj<'h>],
        #[kw_only] repeat: Option<i64>,
    ) -> Res<'h> {
        let repeat = read_count(vm, repeat.unwrap_or(1), "repeat argument cannot be negative")?;
        let mut pools = SmallVec::<[_; 4]>::new();
        for iterable in iterables {
            pools.push(vm.to_tuple(iterable)?);
        }
        let width = pools.len().saturating_mul(repeat);
        if repeat > 0 && pools.iter().any(|pool| pool.get(vm).is_empty()) {
            return vm.reserve_in_heap(width.saturating_mul(12)).and_then(|()| Chooser::ended(vm, cls));
        }
        Chooser::start(vm, cls, (&pools, repeat), width, 0)
    }

    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        this.step(vm, |indices, pools| {
            indices.iter().enumerate().rev().any(|(place, index)| {
                index.update(|index| if index + 1 < pool_size(pools, place) { index + 1 } else { 0 });
                index.get() != 0
            })
        })
    }
}

struct Permutations;

#[natives(PERMUTING)]
impl<'h> Permutations {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] iterable: &Obj<'h>, r: Nullable<i64>) -> Res<'h> {
        let pool = vm.to_tuple(iterable)?;
        let size = pool.get(vm).len();
        let width = r.0.map_or(Ok(size), |r| read_count(vm, r, "r must be non-negative"))?;
        if width <= size { Chooser::start(vm, cls, (&[pool], width), size, 1) } else { Chooser::ended(vm, cls) }
    }

    /// With the spare indices in falling order, the next ordering of them all changes a chosen one.
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        this.step(vm, |indices, pools| {
            reverse(&indices[pools.len()..]);
            let Some(pivot) = indices.windows(2).rposition(|pair| pair[0] < pair[1]) else { return false };
            let successor = indices.iter().rposition(|index| *index > indices[pivot]).unwrap_or(pivot);
            indices[pivot].set(indices[successor].replace(indices[pivot].get()));
            reverse(&indices[pivot + 1..]);
            true
        })
    }
}

/// The least difference between one index and the next, for instances of `class`.
fn gap(class: &Type<'_>) -> u32 {
    u32::from(class.nearest_native() == &COMBINATIONS)
}

struct Combinations;

#[natives(COMBINING)]
impl<'h> Combinations {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] iterable: &Obj<'h>, r: i64) -> Res<'h> {
        let (pool, width, gap) =
            (vm.to_tuple(iterable)?, read_count(vm, r, "r must be non-negative")?, gap(cls.get(vm)));
        let is_possible = width == 0 || (width - 1) * (gap as usize) < pool.get(vm).len();
        if is_possible { Chooser::start(vm, cls, (&[pool], width), width, gap) } else { Chooser::ended(vm, cls) }
    }

    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        let gap = gap(vm.type_of(this));
        this.step(vm, |indices, pools| {
            // The highest that the last index can be, and then each before it.
            let mut most = pools.get(0).map_or(0, |_| pool_size(pools, 0) - 1);
            let has_room = |index: &Cell<u32>| {
                let has_room = index.get() < most;
                most = most.wrapping_sub(gap);
                has_room
            };
            let Some(place) = indices.iter().rposition(has_room) else { return false };
            let start = indices[place].get() + 1;
            indices[place..].iter().zip(0..).for_each(|(index, offset)| index.set(start + offset * gap));
            true
        })
    }
}
