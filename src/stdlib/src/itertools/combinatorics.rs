//! Products, permutations and combinations. Each is a row of indices that counts upwards.

use std::cell::RefCell;

use tenure_gc::External;

use super::{create, tool};
use tenure_runtime::builtins::iterators::Next;
use tenure_runtime::prelude::*;

tool!(PRODUCT, Chooser, "product", "Every tuple of one item from each iterable.", MULTIPLYING);
tool!(PERMUTATIONS, Chooser, "permutations", "Every ordering of r of the items.", PERMUTING);
tool!(COMBINATIONS, Chooser, "combinations", "Every choice of r of the items.", COMBINING);
tool!(MULTISETS, Chooser, "combinations_with_replacement", "Every choice of r items, which may repeat.", COMBINING);

/// The indices of the next tuple, perhaps with spare ones after them; `None` after the last.
type Indices = RefCell<Option<Vec<usize>>>;

layout! {
    /// `pools` has a tuple to choose from for each place of the result.
    pub struct Chooser<'h> { plain: { indices: External<Indices> }, refs: { pools } }
}

impl<'h> Chooser<'h> {
    /// One that chooses from each of `pools`, `repeat` times over. `first` gives the first indices.
    fn start(
        vm: &mut Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        pools: &[Handle<'h, Tuple<'h>>],
        repeat: usize,
        first: impl FnOnce(usize) -> Option<Vec<usize>>,
    ) -> Res<'h> {
        let width = pools.len().saturating_mul(repeat);
        vm.reserve(width.saturating_mul(16))?;
        let (pools, indices) = (vm.new_tuple((0..width).map(|place| &pools[place % pools.len()]))?, first(width));
        create(vm, class, |this: &Self| {
            let bytes = indices.as_ref().map_or(0, |indices| indices.len() * 8);
            vm.attach(this, &this.indices, RefCell::new(indices), bytes);
            this.pools().set(vm, pools);
        })
    }

    /// The current tuple. `advance` gets the indices and the size of each pool, and says whether more follow.
    #[inline(always)]
    fn step(&self, vm: &Vm<'h>, advance: impl FnOnce(&mut [usize], Fields<'_, 'h>) -> bool) -> Next<'h> {
        let Some(mut state) = self.indices.get().map(RefCell::borrow_mut) else { return Ok(None) };
        let (Some(indices), pools) = (state.as_mut(), self.pools().expect::<Tuple>().items()) else { return Ok(None) };
        let row = vm.new_tuple(
            pools.iter().zip(&*indices).map(|(pool, &index)| pool.expect::<Tuple>().items().at(index).get()),
        )?;
        if !advance(indices, pools) {
            *state = None;
        }
        Ok(Some(row.erase()))
    }
}

fn pool_size(pools: Fields<'_, '_>, place: usize) -> usize {
    pools.at(place).expect::<Tuple>().len()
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
        let pools = iterables.iter().map(|iterable| vm.to_tuple(iterable)).collect::<Res<'h, Vec<_>>>()?;
        let is_possible = repeat == 0 || pools.iter().all(|pool| !pool.get(vm).is_empty());
        Chooser::start(vm, cls, &pools, repeat, |width| is_possible.then(|| vec![0; width]))
    }

    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        this.step(vm, |indices, pools| {
            indices.iter_mut().enumerate().rev().any(|(place, index)| {
                *index = if *index + 1 < pool_size(pools, place) { *index + 1 } else { 0 };
                *index != 0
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
        Chooser::start(vm, cls, &[pool], width.min(size), |_| (width <= size).then(|| (0..size).collect()))
    }

    /// With the spare indices in falling order, the next ordering of them all changes a chosen one.
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        this.step(vm, |indices, pools| {
            indices[pools.len()..].reverse();
            let Some(pivot) = indices.windows(2).rposition(|pair| pair[0] < pair[1]) else { return false };
            let successor = indices.iter().rposition(|&index| index > indices[pivot]).unwrap_or(pivot);
            indices.swap(pivot, successor);
            indices[pivot + 1..].reverse();
            true
        })
    }
}

/// The least difference between one index and the next, for instances of `class`.
fn gap(class: &Type<'_>) -> usize {
    usize::from(class.nearest_native() == &COMBINATIONS)
}

struct Combinations;

#[natives(COMBINING)]
impl<'h> Combinations {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] iterable: &Obj<'h>, r: i64) -> Res<'h> {
        let (pool, width, gap) =
            (vm.to_tuple(iterable)?, read_count(vm, r, "r must be non-negative")?, gap(cls.get(vm)));
        let is_possible = width == 0 || (width - 1) * gap < pool.get(vm).len();
        let first = |width| is_possible.then(|| (0..width).map(|place| place * gap).collect());
        Chooser::start(vm, cls, &[pool], if is_possible { width } else { 0 }, first)
    }

    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Chooser<'h>) -> Next<'h> {
        let gap = gap(vm.type_of(this));
        this.step(vm, |indices, pools| {
            let has_room =
                |&place: &usize| indices[place] + (pools.len() - 1 - place) * gap + 1 < pool_size(pools, place);
            let Some(place) = (0..indices.len()).rev().find(has_room) else { return false };
            let start = indices[place] + 1;
            indices[place..].iter_mut().zip(0..).for_each(|(index, offset)| *index = start + offset * gap);
            true
        })
    }
}
