//! `list.sort`. It finds the order of the keys' places first, and moves the items once.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::object::{as_f64, quick_eq};
use crate::prelude::*;

/// Runs shorter than this are lengthened by insertion.
const MIN_RUN: usize = 32;

/// Sorts `list`, which looks empty to the code that this runs.
pub fn sort<'h>(vm: &mut Vm<'h>, list: &Obj<'h, List<'h>>, key: Option<&Obj<'h>>, reverse: bool) -> Res<'h, ()> {
    // The order, half of it again for merging, and the sorted items.
    vm.reserve(list.get(vm).len() * 20)?;
    if key.is_none() && list.get(vm).len() < 2 {
        return Ok(());
    }
    let items = vm.alloc::<List>(0)?;
    items.get(vm).swap(vm, list.get(vm));
    let sorted = sort_detached(vm, &items, key, reverse);
    items.get(vm).swap(vm, list.get(vm));
    sorted?;
    if items.get(vm).capacity() == 0 { Ok(()) } else { Err(vm.value_error("list modified during sort")) }
}

fn sort_detached<'h>(vm: &mut Vm<'h>, items: &Obj<'h, List<'h>>, key: Option<&Obj<'h>>, reverse: bool) -> Res<'h, ()> {
    let keys = match key {
        None => items.own(vm),
        Some(key) => {
            let keys = vm.alloc::<List>(0)?;
            keys.get(vm).reserve(vm, items.get(vm).len())?;
            vm.for_each(items, |vm, item| vm.call(key, &[&item]).and_then(|key| keys.get(vm).push(vm, key)))?;
            keys
        }
    };
    // Reversing before and after keeps equal items in their order.
    let mut order: SmallVec<[usize; 16]> = (0..keys.get(vm).len()).collect();
    if reverse {
        order.reverse();
    }
    if !sort_uniform(vm, keys.get(vm).items(), &mut order) {
        merge_sort(&mut order, &mut |a, b| is_less(vm, &keys, a, b))?;
    }
    if reverse {
        order.reverse();
    }
    if key.is_some() {
        // A list lets go of its last item first, but CPython releases keys from the first.
        keys.get(vm).items().reverse(vm);
    }
    let old = items.get(vm).items();
    let sorted = vm.new_list(order.iter().map(|&at| old.get(at).unwrap_or(Ref::NONE)))?;
    items.get(vm).swap(vm, sorted.get(vm));
    Ok(())
}

/// Sorts `order` if the keys are all of one simple type, whose order is total, and there is room to copy them.
fn sort_uniform<'h>(vm: &Vm<'h>, keys: Fields<'_, 'h>, order: &mut [usize]) -> bool {
    fn by<K>(order: &mut [usize], key: impl Fn(usize) -> Option<K>, compare: impl Fn(&K, &K) -> Ordering) -> bool {
        let Some(mut pairs) = order.iter().map(|&at| Some((key(at)?, at))).collect::<Option<SmallVec<[_; 16]>>>()
        else {
            return false;
        };
        pairs.sort_by(|a, b| compare(&a.0, &b.0));
        order.iter_mut().zip(pairs).for_each(|(place, (_, at))| *place = at);
        true
    }
    // It takes up to three words for each key, and as many again for merging.
    let bytes = order.len() * 48;
    if !vm.has_room(bytes) || !vm.system_has(2 * bytes) {
        return false;
    }
    // Adding zero makes the two zeros one.
    let float = |key| as_f64(key).filter(|x| !x.is_nan() && vm.is_exact(key, Builtin::Float)).map(|x| x + 0.0);
    by(order, |at| keys.at(at).get().as_int(), Ord::cmp)
        || by(order, |at| vm.exact::<Str>(keys.at(at).get()).map(Str::as_bytes), Ord::cmp)
        || by(order, |at| float(keys.at(at).get()), f64::total_cmp)
        || by(order, |at| record(vm, keys.at(at).get(), keys.at(0).get()), |a, b| order_records(a, b))
}

/// The items of `key`, if it is a tuple with a small integer or a string in each place where `model` has one.
fn record<'a, 'h>(vm: &Vm<'h>, key: Ref<'a, 'h>, model: Ref<'_, 'h>) -> Option<&'a Tuple<'h>> {
    let (tuple, model) = (key.view::<Tuple>().filter(|_| vm.is_exact(key, Builtin::Tuple))?, model.view::<Tuple>()?);
    let are_alike = |(a, b): (Ref<'_, 'h>, Ref<'_, 'h>)| {
        a.as_int().and(b.as_int()).is_some() || vm.exact::<Str>(a).and(vm.exact::<Str>(b)).is_some()
    };
    (tuple.len() == model.len() && tuple.items().iter().zip(model.items().iter()).all(are_alike)).then_some(tuple)
}

#[inline]
fn order_records<'h>(a: &Tuple<'h>, b: &Tuple<'h>) -> Ordering {
    let order = |(a, b): (Ref<'_, 'h>, Ref<'_, 'h>)| match a.as_int().zip(b.as_int()) {
        Some((a, b)) => a.cmp(&b),
        None => a.expect::<Str>().as_bytes().cmp(b.expect::<Str>().as_bytes()),
    };
    a.items().iter().zip(b.items().iter()).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[inline]
fn is_less<'h>(vm: &mut Vm<'h>, keys: &Obj<'h, List<'h>>, a: usize, b: usize) -> Res<'h, bool> {
    let keys = keys.get(vm).items();
    let (a, b) = (keys.get(a).unwrap_or(Ref::NONE), keys.get(b).unwrap_or(Ref::NONE));
    match vm.quick_less(a, b) {
        Some(answer) => Ok(answer),
        None => vm.compare_bool(Comparison::Lt, &a.root(vm), &b.root(vm)),
    }
}

impl<'h> Vm<'h> {
    /// `a < b`, for simple values and flat tuples of them.
    #[inline]
    pub fn quick_less(&self, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> Option<bool> {
        let (Some(a), Some(b)) = (self.exact::<Tuple>(a), self.exact::<Tuple>(b)) else {
            return self.quick_compare(Comparison::Lt, a, b);
        };
        for (a, b) in a.items().iter().zip(b.items().iter()) {
            let are_integers = a.as_int().and(b.as_int()).is_some();
            if !a.same(b)
                && (are_integers || !self.quick_compare(Comparison::Eq, a, b).or_else(|| quick_eq(self, a, b))?)
            {
                return self.quick_compare(Comparison::Lt, a, b);
            }
        }
        Some(a.len() < b.len())
    }
}

/// A stable natural merge sort. Whatever `less` answers, `order` stays a permutation.
fn merge_sort<E>(order: &mut [usize], less: &mut impl FnMut(usize, usize) -> Result<bool, E>) -> Result<(), E> {
    let mut ends = vec![0];
    let least = if order.len() < 2 * MIN_RUN { order.len() } else { MIN_RUN };
    while let Some(&start) = ends.last().filter(|&&start| start < order.len()) {
        ends.push(start + make_run(&mut order[start..], least, less)?);
    }
    let mut left = Vec::new();
    while ends.len() > 2 {
        for bounds in ends.windows(3).step_by(2) {
            merge(&mut order[bounds[0]..bounds[2]], bounds[1] - bounds[0], &mut left, less)?;
        }
        ends = ends.iter().copied().step_by(2).chain(ends.len().is_multiple_of(2).then_some(order.len())).collect();
    }
    Ok(())
}

/// Puts the rising or falling stretch at the start of `order` in rising order, and returns its
/// length. It asks what CPython asks, so that keys with no total order, such as NaN, end up alike.
fn natural_run<E>(order: &mut [usize], less: &mut impl FnMut(usize, usize) -> Result<bool, E>) -> Result<usize, E> {
    let mut length = end_of_rise(order, 1, less)?;
    if length == order.len() || length > 1 && less(order[0], order[length - 1])? {
        return Ok(length);
    }
    // It falls. Each stretch of equal keys is reversed twice, and so keeps its order.
    order[..length].reverse();
    let mut equals_from = length;
    length += 1;
    while length < order.len() {
        if less(order[length], order[length - 1])? {
            order[std::mem::replace(&mut equals_from, length)..length].reverse();
        } else if less(order[length - 1], order[length])? {
            break;
        }
        length += 1;
    }
    order[equals_from..length].reverse();
    order[..length].reverse();
    end_of_rise(order, length, less)
}

/// The first place from `start` on whose key is less than the one before, or else the end.
fn end_of_rise<E>(
    order: &[usize],
    mut start: usize,
    less: &mut impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<usize, E> {
    while start < order.len() && !less(order[start], order[start - 1])? {
        start += 1;
    }
    Ok(start)
}

/// Sorts the start of `order`: its natural run, or `least` places if that is more. Returns how many.
fn make_run<E>(
    order: &mut [usize],
    least: usize,
    less: &mut impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<usize, E> {
    let mut length = natural_run(order, less)?;
    while length < least.min(order.len()) {
        let (mut low, mut high) = (0, length);
        while low < high {
            let middle = (low + high) / 2;
            if less(order[length], order[middle])? { high = middle } else { low = middle + 1 }
        }
        length += 1;
        order[low..length].rotate_right(1);
    }
    Ok(length)
}

fn merge<E>(
    order: &mut [usize],
    middle: usize,
    left: &mut Vec<usize>,
    less: &mut impl FnMut(usize, usize) -> Result<bool, E>,
) -> Result<(), E> {
    if !less(order[middle], order[middle - 1])? {
        return Ok(());
    }
    left.clear();
    left.extend_from_slice(&order[..middle]);
    let (mut to, mut right) = (0, middle);
    for &next in left.iter() {
        while right < order.len() && less(order[right], next)? {
            order[to] = order[right];
            (to, right) = (to + 1, right + 1);
        }
        order[to] = next;
        to += 1;
    }
    Ok(())
}
