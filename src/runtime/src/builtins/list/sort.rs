//! `list.sort`. It finds the order outside the heap, and moves the items once.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::builtins::iterators::Callback;
use crate::object::{Function, as_f64, as_i64};
use crate::prelude::*;

/// Runs shorter than this are lengthened by insertion.
const MIN_RUN: usize = 32;

/// Sorts `list`, which looks empty to the code that this runs.
pub fn sort<'h>(vm: &mut Vm<'h>, list: &Obj<'h, List<'h>>, key: Option<&Obj<'h>>, reverse: bool) -> Res<'h, ()> {
    // The order, half of it again for merging, and the sorted items.
    vm.reserve(list.get(vm).len() * 20)?;
    let unsorted = list.get(vm).items();
    if key.is_none() && (unsorted.len() < 2 || sort_uniform(vm, unsorted, unsorted, reverse)) {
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
            let key = Callback::new(vm, key);
            while let Some(item) = items.get(vm).items().get(keys.get(vm).len()).map(|item| item.root(vm)) {
                let key = key.call(vm, &item)?;
                keys.get(vm).push(vm, key)?;
                vm.poll()?;
            }
            keys
        }
    };
    if key.is_none() || !sort_uniform(vm, keys.get(vm).items(), items.get(vm).items(), reverse) {
        let mut order: SmallVec<[usize; 16]> = (0..keys.get(vm).len()).collect();
        in_direction(&mut order, reverse, |order| match CommonClass::of(vm, keys.get(vm).items()) {
            Some(class) => merge_sort(order, &mut |a, b| class.is_less(vm, &keys, a, b)),
            None => merge_sort(order, &mut |a, b| is_less(vm, &keys, a, b)),
        })?;
        let old = items.get(vm).items();
        let sorted = vm.new_list(order.iter().map(|&at| old.get(at).unwrap_or(Ref::NONE)))?;
        items.get(vm).swap(vm, sorted.get(vm));
    }
    if key.is_some() && vm.counts() {
        // A list lets go of its last item first, but CPython releases keys from the first.
        keys.get(vm).items().reverse(vm);
    }
    Ok(())
}

/// Reversing before and after keeps equal items in their order.
#[inline]
fn in_direction<T, R>(items: &mut [T], reverse: bool, sort: impl FnOnce(&mut [T]) -> R) -> R {
    if reverse {
        items.reverse();
    }
    let outcome = sort(items);
    if reverse {
        items.reverse();
    }
    outcome
}

/// Sorts `items` if their `keys` are all of one simple type, whose order is total, and there is room to copy them.
fn sort_uniform<'h>(vm: &Vm<'h>, keys: Fields<'_, 'h>, items: Fields<'_, 'h>, reverse: bool) -> bool {
    #[inline(never)]
    fn by<'a, 'h, K>(
        vm: &Vm<'h>,
        (keys, items, reverse): (Fields<'a, 'h>, Fields<'_, 'h>, bool),
        read: impl Fn(Ref<'a, 'h>) -> Option<K>,
        compare: impl Fn(&K, &K) -> Ordering,
    ) -> bool {
        let mut pairs = SmallVec::<[_; 16]>::with_capacity(items.len());
        for (key, item) in keys.iter().zip(items.iter()) {
            let Some(key) = read(key) else { return false };
            pairs.push((key, item));
        }
        if !reverse && pairs.is_sorted_by(|a, b| compare(&a.0, &b.0).is_le()) {
            return true;
        }
        in_direction(&mut pairs, reverse, |pairs| pairs.sort_by(|a, b| compare(&a.0, &b.0)));
        pairs.iter().enumerate().for_each(|(at, &(_, item))| items.at(at).set(vm, item));
        true
    }
    // It takes up to three words for each key, and as many again for merging.
    let (bytes, all) = (items.len() * 48, (keys, items, reverse));
    let has_room = items.len() < 2 * MIN_RUN || vm.has_room(bytes) && vm.system_has(2 * bytes);
    let Some(first) = keys.get(0).filter(|_| has_room && keys.len() == items.len()) else { return false };
    if first.as_int().is_some() {
        by(vm, all, |key| key.as_int(), Ord::cmp)
    } else if first.is::<Str>() {
        let read = |key| vm.exact::<Str>(key).map(|text| (leading_word(text.as_bytes()), text));
        by(vm, all, read, |a, b| a.0.cmp(&b.0).then_with(|| a.1.as_bytes().cmp(b.1.as_bytes())))
    } else if let Some(model) = first.view::<Tuple>() {
        let read = |key| Some((leading_rank(as_record(vm, key, model)?.items().get(0)?), key));
        by(vm, all, read, |a, b| a.0.cmp(&b.0).then_with(|| vm.quick_order(a.1, b.1).unwrap_or(Ordering::Equal)))
    } else {
        // Adding zero makes the two zeros one.
        let read = |key| as_f64(key).filter(|x| !x.is_nan() && vm.is_exact(key, Builtin::Float)).map(|x| rank(x + 0.0));
        as_f64(first).is_some() && by(vm, all, read, Ord::cmp)
    }
}

/// An integer that is in order with those of other floats.
fn rank(x: f64) -> i64 {
    let bits = x.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// The first bytes as a number, which decides most comparisons.
#[inline]
fn leading_word(bytes: &[u8]) -> u64 {
    let padded = || bytes.iter().rfold(0, |word, &byte| word >> 8 | u64::from(byte) << 56);
    bytes.first_chunk().map_or_else(padded, |&chunk| u64::from_be_bytes(chunk))
}

/// An integer that is in order with those of other items of its type, and differs from most.
#[inline]
fn leading_rank(item: Ref<'_, '_>) -> i64 {
    let of_text = || item.view::<Str>().map(|text| leading_word(text.as_bytes()) as i64 ^ i64::MIN);
    as_i64(item).or_else(of_text).or_else(|| as_f64(item).map(|x| rank(x + 0.0))).unwrap_or(0)
}

/// `key`, if it is a tuple that has a small integer, a bool, a float or a string in each place where `model` has one.
#[inline]
fn as_record<'a, 'h>(vm: &'a Vm<'h>, key: Ref<'_, 'h>, model: &Tuple<'h>) -> Option<&'a Tuple<'h>> {
    let float = |value: Ref<'_, 'h>| value.value().as_float().filter(|x| !x.is_nan());
    let are_alike = |(a, b): (Ref<'_, 'h>, Ref<'_, 'h>)| {
        a.as_int().and(b.as_int()).is_some()
            || vm.exact::<Str>(a).and(vm.exact::<Str>(b)).is_some()
            || a.as_bool().and(b.as_bool()).is_some()
            || float(a).and(float(b)).is_some()
    };
    vm.exact::<Tuple>(key)
        .filter(|tuple| tuple.len() == model.len() && tuple.items().iter().zip(model.items().iter()).all(are_alike))
}

#[inline]
fn is_less<'h>(vm: &mut Vm<'h>, keys: &Obj<'h, List<'h>>, a: usize, b: usize) -> Res<'h, bool> {
    let keys = keys.get(vm).items();
    let (a, b) = (keys.get(a).unwrap_or(Ref::NONE), keys.get(b).unwrap_or(Ref::NONE));
    if let Some(answer) = vm.quick_less(a, b) {
        return Ok(answer);
    }
    let answer = vm.compare_by_slots(Comparison::Lt, &a.root(vm), &b.root(vm))?;
    vm.is_true(&answer)
}

/// The class of all the keys, where only its `__lt__` can order them.
struct CommonClass<'h> {
    class: Handle<'h, Type<'h>>,
    /// That method, if it is in Python, and the version of the class that has it.
    method: Option<(Handle<'h>, u32)>,
}

impl<'h> CommonClass<'h> {
    fn of(vm: &Vm<'h>, keys: Fields<'_, 'h>) -> Option<Self> {
        let class = keys.get(0)?.class_word().view::<Type>()?;
        let is_opaque = class.is_heap_type() || class.nearest_builtin().is_none();
        (is_opaque && keys.iter().all(|key| key.class_word().same(class))).then(|| {
            let method = vm.lookup_slot_method(keys.at(0).get(), TypeSlot::Lt).filter(|method| method.is::<Function>());
            let version = Some(class.version.get()).filter(|&version| version != 0);
            Self { class: class.root(vm), method: method.map(|method| method.root(vm)).zip(version) }
        })
    }

    /// As [`is_less`]. A comparison may change the class, or give a key another.
    #[inline(always)]
    fn is_less(&self, vm: &mut Vm<'h>, keys: &Obj<'h, List<'h>>, a: usize, b: usize) -> Res<'h, bool> {
        let (items, class) = (keys.get(vm).items(), self.class.get(vm));
        let key = |at| items.get(at).filter(|key| key.class_word().same(class));
        if let (Some(x), Some(y)) = (key(a), key(b)) {
            let (x, y) = (x.root(vm), y.root(vm));
            let answer = match &self.method {
                Some((method, version)) if *version == class.version.get() => vm.call_on(method, &x, &[&y])?,
                _ => {
                    vm.check_stack(" in comparison")?;
                    vm.handle_signals()?;
                    vm.try_binary(TypeSlot::Lt, &x, &y)?.unwrap_or_else(|| vm.root(vm.not_implemented))
                }
            };
            if let Some(answer) = answer.as_bool() {
                return Ok(answer);
            }
            // CPython too asks again when the answer is NotImplemented.
            if !vm.is_not_implemented(&answer) {
                return vm.is_true(&answer);
            }
        }
        Self::ask_again(vm, keys, a, b)
    }

    #[cold]
    fn ask_again(vm: &mut Vm<'h>, keys: &Obj<'h, List<'h>>, a: usize, b: usize) -> Res<'h, bool> {
        is_less(vm, keys, a, b)
    }
}

/// A stable natural merge sort. Whatever `less` answers, `order` stays a permutation.
fn merge_sort<E>(order: &mut [usize], less: &mut impl FnMut(usize, usize) -> Result<bool, E>) -> Result<(), E> {
    if (1..2 * MIN_RUN).contains(&order.len()) {
        return make_run(order, order.len(), less).map(drop);
    }
    let mut ends = vec![0];
    while let Some(&start) = ends.last().filter(|&&start| start < order.len()) {
        ends.push(start + make_run(&mut order[start..], MIN_RUN, less)?);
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
        let next = order[length];
        order.copy_within(low..length, low + 1);
        order[low] = next;
        length += 1;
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
