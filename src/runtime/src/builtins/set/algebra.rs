//! Union, intersection and difference. Each visits keys in CPython's order, which decides the result's.

use super::table::{Hashed, Place, Set};
use crate::builtins::range::small_steps;
use crate::object::hash::hash_i64;
use crate::prelude::*;

/// A set of more keys grows where the heap's room is checked.
pub const QUICK_KEYS: usize = 4096;

/// Changes a set by the items of an iterable.
pub type Change<'h> = fn(&mut Vm<'h>, &Obj<'h, Set<'h>>, &Obj<'h>) -> Res<'h, ()>;

/// Whether `visit` says yes to every item of `iterable`. It gets each with its hash, but for those that `absorb` has dealt
/// with, as in [`Iter::next_unabsorbed`](crate::object::Iter::next_unabsorbed).
#[inline]
pub fn all_hashed<'h>(
    vm: &mut Vm<'h>,
    iterable: &Obj<'h>,
    absorb: impl Fn(&Vm<'h>, i64, Ref<'_, 'h>) -> bool,
    mut visit: impl FnMut(&mut Vm<'h>, i64, &Obj<'h>) -> Res<'h, bool>,
) -> Res<'h, bool> {
    let has_hashes = iterable.is::<Set>() || vm.is_exact(iterable, Builtin::Dict);
    let (mut items, mut next) = (if has_hashes { None } else { Some(vm.iterate(iterable)?) }, 0);
    loop {
        let (hash, item) = if let Some(items) = &mut items {
            let item = items.next_unabsorbed(
                vm,
                #[inline(always)]
                |vm, key| vm.quick_hash(key).is_some_and(|hash| absorb(vm, hash, key)),
            )?;
            let Some(item) = item else { return Ok(true) };
            (vm.hash_as(&item, "set element")?, item)
        } else {
            let (set, dict) = (iterable.view::<Set>(vm), iterable.view::<Dict>(vm));
            loop {
                let entry = match set {
                    Some(set) => set.next_entry(next),
                    None => dict.and_then(|dict| dict.next_entry(next)).map(|(at, entry)| (at, entry.hash, entry.key)),
                };
                let Some((place, hash, key)) = entry else { return Ok(true) };
                next = place + 1;
                if !absorb(vm, hash, key) {
                    break (hash, key.root(vm));
                }
            }
        };
        if !visit(vm, hash, &item)? {
            return Ok(false);
        }
    }
}

#[inline]
fn each_hashed<'h>(
    vm: &mut Vm<'h>,
    iterable: &Obj<'h>,
    absorb: impl Fn(&Vm<'h>, i64, Ref<'_, 'h>) -> bool,
    mut visit: impl FnMut(&mut Vm<'h>, i64, &Obj<'h>) -> Res<'h, ()>,
) -> Res<'h, ()> {
    all_hashed(vm, iterable, absorb, |vm, hash, item| visit(vm, hash, item).map(|()| true)).map(drop)
}

#[inline]
pub fn holds<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, hash: i64, key: &Obj<'h>) -> Res<'h, bool> {
    Ok(matches!(Set::find(vm, set, hash, key)?, Place::Found(_)))
}

/// Returns whether the key was there.
pub fn discard<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, hash: i64, key: &Obj<'h>) -> Res<'h, bool> {
    let Place::Found(place) = Set::find(vm, set, hash, key)? else { return Ok(false) };
    set.get(vm).vacate(vm, place);
    Ok(true)
}

/// An empty `set` or `frozenset`, as `model` is.
pub fn empty_like<'h>(vm: &Vm<'h>, model: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    Ok(vm.allocate(vm.class(vm.type_of(model).nearest_native()), 0, 0)?)
}

/// The items of `iterable` in a new `set` or `frozenset`, as `model` is.
pub fn filled_like<'h>(vm: &mut Vm<'h>, model: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    let set = empty_like(vm, model)?;
    include(vm, &set, iterable).map(|()| set)
}

/// `iterable` if it is a set, and otherwise a new one of its items.
pub fn as_set<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    if let Some(set) = iterable.cast::<Set>() {
        return Ok(set.own(vm));
    }
    let set = vm.alloc::<Set>(0)?;
    include(vm, &set, iterable).map(|()| set)
}

/// The length of a set or a plain dict.
fn known_length<'h>(vm: &Vm<'h>, table: &Obj<'h>) -> Option<usize> {
    table.view::<Set>(vm).map(Set::len).or_else(|| vm.exact::<Dict>(table).map(Dict::len))
}

pub fn include<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, ()> {
    let count = |vm: &Vm<'h>| known_length(vm, other);
    if set.same(other) || count(vm) == Some(0) {
        return Ok(());
    }
    vm.reserve(count(vm).unwrap_or(0) * 32)?;
    if other.view::<Set>(vm).map_or(Ok(false), |other| set.get(vm).adopt(vm, other))? {
        return Ok(());
    }
    if let Some(count) = count(vm) {
        set.get(vm).reserve(vm, count)?;
    }
    // Adding a key twice does no harm, so the general way may start again.
    if include_quickly(vm, set.get(vm), other) {
        return Ok(());
    }
    let absorb = |vm: &Vm<'h>, hash, key: Ref<'_, 'h>| add_hashed(vm, set.get(vm), hash, key);
    each_hashed(vm, other, absorb, |vm, hash, key| Set::insert(vm, set, hash, key))
}

/// Adds the items of a built-in container, up to the first that needs Python code. Returns whether that was all.
fn include_quickly<'h>(vm: &Vm<'h>, set: &Set<'h>, other: &Obj<'h>) -> bool {
    let is_small = |count: usize| set.len() + count < QUICK_KEYS;
    if let Some(other) = other.view::<Set>(vm) {
        set.add_all(vm, other.entries().map(Some))
    } else if let Some(dict) = vm.exact::<Dict>(other) {
        set.add_all(vm, dict.iter().map(|entry| Some((entry.hash, entry.key))))
    } else if let Some(items) = vm.exact_items(other).filter(|items| is_small(items.len())) {
        set.add_all(vm, hashed(vm, items))
    } else if let Some([first, count, step]) = small_steps(other.peek(vm)).filter(|steps| is_small(steps[1] as usize)) {
        set.add_all(vm, (0..count).map(|n| first + n * step).map(|n| Some((hash_i64(n), Ref::int(n)))))
    } else if let Some(text) = vm.exact::<Str>(other).filter(|text| text.is_ascii() && is_small(128)) {
        let mut is_seen = [false; 256];
        let fresh =
            text.as_bytes().iter().filter(|&&letter| !std::mem::replace(&mut is_seen[usize::from(letter)], true));
        set.add_all(
            vm,
            fresh.map(|&letter| vm.latin1_char(letter).get(vm)).map(|key| Some((key.hash().into(), key.as_any()))),
        )
    } else {
        false
    }
}

#[inline(always)]
fn hashed<'a, 'h>(vm: &Vm<'h>, items: Fields<'a, 'h>) -> impl Iterator<Item = Hashed<'a, 'h>> {
    items.iter().map(|key| Some((vm.quick_hash(key)?, key)))
}

/// Adds `key`, unless that takes Python code or a large table.
#[inline]
pub fn add_quickly<'h>(vm: &Vm<'h>, set: &Set<'h>, key: Ref<'_, 'h>) -> bool {
    vm.quick_hash(key).is_some_and(|hash| add_hashed(vm, set, hash, key))
}

#[inline(always)]
fn add_hashed<'h>(vm: &Vm<'h>, set: &Set<'h>, hash: i64, key: Ref<'_, 'h>) -> bool {
    match set.probe(vm, hash, key) {
        Some(Place::Vacant(place)) => occupy_quickly(vm, set, place, hash, key),
        found => found.is_some(),
    }
}

#[inline(always)]
fn occupy_quickly<'h>(vm: &Vm<'h>, set: &Set<'h>, place: usize, hash: i64, key: Ref<'_, 'h>) -> bool {
    (set.len() < QUICK_KEYS || !set.is_crowded(1)) && set.occupy(vm, place, hash, key).is_ok()
}

pub fn exclude<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, ()> {
    let other = match other.view::<Set>(vm) {
        Some(large) if large.len() / 8 > set.get(vm).len() => intersection(vm, set, other)?.erase(),
        _ => other.own(vm),
    };
    let absorb = |vm: &Vm<'h>, hash, key: Ref<'_, 'h>| match set.get(vm).probe(vm, hash, key) {
        Some(Place::Found(place)) => {
            set.get(vm).vacate(vm, place);
            true
        }
        vacant => vacant.is_some(),
    };
    each_hashed(vm, &other, absorb, |vm, hash, key| discard(vm, set, hash, key).map(drop))?;
    set.get(vm).tidy(vm)
}

/// Takes out the items of `other` that are there, and adds those that are not.
pub fn toggle<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, ()> {
    let other = if vm.is_exact(other, Builtin::Dict) { other.own(vm) } else { as_set(vm, other)?.erase() };
    each_hashed(
        vm,
        &other,
        #[inline(always)]
        |vm, hash, key| match set.get(vm).probe(vm, hash, key) {
            Some(Place::Found(place)) => {
                set.get(vm).vacate(vm, place);
                true
            }
            Some(Place::Vacant(place)) => occupy_quickly(vm, set.get(vm), place, hash, key),
            None => false,
        },
        |vm, hash, key| if discard(vm, set, hash, key)? { Ok(()) } else { Set::insert(vm, set, hash, key) },
    )
}

/// Keeps only what is also in `other`.
pub fn restrict<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, ()> {
    intersection(vm, set, other).map(|common| set.get(vm).replace_with(vm, common.get(vm)))
}

/// The items of `walked` whose presence in the set or dict `searched` is `wanted`, in a set like `model`.
fn select<'h>(
    vm: &mut Vm<'h>,
    model: &Obj<'h>,
    walked: &Obj<'h>,
    searched: &Obj<'h>,
    wanted: bool,
) -> Res<'h, Handle<'h, Set<'h>>> {
    if let Some(searched) = searched.view::<Set>(vm) {
        let result = if let Some(walked) = walked.view::<Set>(vm).filter(|walked| walked.len() < QUICK_KEYS) {
            select_quickly(vm, model, walked.entries().map(Some), searched, wanted)?
        } else if let Some(items) = vm.exact_items(walked).filter(|items| items.len() < QUICK_KEYS) {
            select_quickly(vm, model, hashed(vm, items), searched, wanted)?
        } else {
            None
        };
        if let Some(result) = result {
            return Ok(result);
        }
    }
    let result = empty_like(vm, model)?;
    let absorb = |vm: &Vm<'h>, hash, key: Ref<'_, 'h>| {
        let is_present = searched.view::<Set>(vm).and_then(|set| set.has(vm, hash, key));
        is_present.is_some_and(|is_present| is_present != wanted || add_hashed(vm, result.get(vm), hash, key))
    };
    each_hashed(vm, walked, absorb, |vm, hash, key| {
        let is_present = match searched.cast::<Set>() {
            Some(set) => holds(vm, set, hash, key)?,
            None => vm.contains(searched, key)?,
        };
        if is_present == wanted { Set::insert(vm, &result, hash, key) } else { Ok(()) }
    })?;
    Ok(result)
}

/// As [`select`], unless a key needs Python code.
fn select_quickly<'a, 'h: 'a>(
    vm: &Vm<'h>,
    model: &Obj<'h>,
    walked: impl Iterator<Item = Hashed<'a, 'h>>,
    searched: &Set<'h>,
    wanted: bool,
) -> Res<'h, Option<Handle<'h, Set<'h>>>> {
    let result = empty_like(vm, model)?;
    let chosen = walked.filter_map(
        #[inline(always)]
        |entry| match entry.and_then(
            #[inline(always)]
            |(hash, key)| searched.has(vm, hash, key),
        ) {
            Some(is_present) => (is_present == wanted).then_some(entry),
            None => Some(None),
        },
    );
    Ok(result.get(vm).add_all(vm, chosen).then_some(result))
}

pub fn union<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    let result = filled_like(vm, set, set)?;
    if set.same(other) { Ok(result) } else { include(vm, &result, other).map(|()| result) }
}

pub fn intersection<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    match other.cast::<Set>() {
        Some(same) if same.same(set) => filled_like(vm, set, set),
        Some(longer) if longer.get(vm).len() > set.get(vm).len() => select(vm, set, set, longer, true),
        _ => select(vm, set, other, set, true),
    }
}

pub fn difference<'h>(vm: &mut Vm<'h>, set: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, Handle<'h, Set<'h>>> {
    if known_length(vm, other).is_some_and(|length| set.get(vm).len() / 4 <= length) {
        return select(vm, set, set, other, false);
    }
    let result = filled_like(vm, set, set)?;
    exclude(vm, &result, other).map(|()| result)
}

pub fn symmetric_difference<'h>(
    vm: &mut Vm<'h>,
    set: &Obj<'h, Set<'h>>,
    other: &Obj<'h>,
) -> Res<'h, Handle<'h, Set<'h>>> {
    let result = filled_like(vm, set, other)?;
    toggle(vm, &result, set).map(|()| result)
}

/// Whether every item of `part` is in `whole`.
pub fn is_within<'h>(vm: &mut Vm<'h>, part: &Obj<'h>, whole: &Obj<'h>) -> Res<'h, bool> {
    if let (Some(part), Some(whole)) = (part.view::<Set>(vm), whole.view::<Set>(vm))
        && let Some(verdict) = is_within_quickly(vm, part, whole)
    {
        return Ok(verdict);
    }
    is_within_by_eq(vm, part, whole)
}

/// As [`is_within`], unless a key needs Python code.
#[inline(always)]
fn is_within_quickly<'h>(vm: &Vm<'h>, part: &Set<'h>, whole: &Set<'h>) -> Option<bool> {
    if part.len() > whole.len() {
        return Some(false);
    }
    for (hash, key) in part.entries() {
        if !whole.has(vm, hash, key)? {
            return Some(false);
        }
    }
    Some(true)
}

#[inline(never)]
fn is_within_by_eq<'h>(vm: &mut Vm<'h>, part: &Obj<'h>, whole: &Obj<'h>) -> Res<'h, bool> {
    let whole = as_set(vm, whole)?;
    if part.view::<Set>(vm).is_some_and(|part| part.len() > whole.get(vm).len()) {
        return Ok(false);
    }
    let absorb = |vm: &Vm<'h>, hash, key: Ref<'_, 'h>| whole.get(vm).has(vm, hash, key) == Some(true);
    all_hashed(vm, part, absorb, |vm, hash, key| holds(vm, &whole, hash, key))
}

/// `a op b`, if their lengths decide it, or keys that need no Python code.
#[inline]
pub fn compare_quickly<'h>(vm: &Vm<'h>, op: Comparison, a: &Set<'h>, b: &Set<'h>) -> Option<bool> {
    let is_within = |part: &Set<'h>, whole| {
        (part.len() < QUICK_KEYS).then(|| is_within_quickly(vm, part, whole)).flatten().ok_or(())
    };
    compare_by_inclusion(op, [a, b], [a.len(), b.len()], is_within).ok()?.0
}

/// Compares two collections of these `lengths` as sets.
#[inline]
pub fn compare_by_inclusion<T, E>(
    op: Comparison,
    [this, other]: [T; 2],
    lengths: [usize; 2],
    is_within: impl FnOnce(T, T) -> Result<bool, E>,
) -> Result<Answer<bool>, E> {
    let (part, whole) = if matches!(op, Comparison::Gt | Comparison::Ge) { (other, this) } else { (this, other) };
    let positive = if op == Comparison::Ne { Comparison::Eq } else { op };
    let holds = positive.holds(lengths[0].cmp(&lengths[1])) && is_within(part, whole)?;
    Ok(Answer(Some(holds != (op == Comparison::Ne))))
}
