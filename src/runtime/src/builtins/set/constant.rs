//! Frozensets of constants, which are made without running Python code.

use num_traits::ToPrimitive;

use super::table::{Place, Set};
use crate::builtins::bytes::Bytes;
use crate::builtins::complex::Complex;
use crate::object::hash::{TupleHasher, hash_big, hash_f64};
use crate::object::{Int, as_f64, quick_eq, to_bigint};
use crate::prelude::*;

/// A frozenset of constants: numbers, strings, bytes, `None`, `...`, and tuples and frozensets of them,
/// perhaps repeated.
pub fn frozen_constant<'h>(vm: &Vm<'h>, items: &[Handle<'h>]) -> Res<'h> {
    // CPython's compiler builds the set twice, which shows in the order of keys that collide.
    let draft = freeze(vm, items.iter().map(|item| item.peek(vm)))?;
    freeze(vm, draft.get(vm).entries().map(|(_, key)| key)).map(Handle::erase)
}

fn freeze<'a, 'h: 'a>(vm: &Vm<'h>, keys: impl Iterator<Item = Ref<'a, 'h>>) -> Res<'h, Handle<'h, Set<'h>>> {
    let set = vm.allocate::<Set>(vm.class(Builtin::FrozenSet), 0, 0)?;
    for key in keys {
        let hash = hash_of(vm, key);
        if let Some(Place::Vacant(place)) = set.get(vm).search(hash, |other| Some(are_equal(vm, key, other))) {
            set.get(vm).occupy(vm, place, hash, key)?;
        }
    }
    Ok(set)
}

/// The real and imaginary parts of a number, to a float's precision.
fn parts(value: Ref<'_, '_>) -> Option<(f64, f64)> {
    let real = as_f64(value).or_else(|| to_bigint(value)?.to_f64()).map(|real| (real, 0.0));
    real.or_else(|| value.view::<Complex>().map(|complex| (complex.real.get(), complex.imag.get())))
}

fn hash_of<'h>(vm: &Vm<'h>, value: Ref<'_, 'h>) -> i64 {
    if let Some(tuple) = value.view::<Tuple>() {
        let mut hasher = TupleHasher::default();
        tuple.items().iter().for_each(|item| hasher.add(hash_of(vm, item)));
        return hasher.finish();
    }
    vm.quick_hash(value)
        .or_else(|| value.view::<Set>().map(super::content_hash))
        .or_else(|| value.view::<Int>().map(hash_big))
        .or_else(|| {
            parts(value).map(|(real, imag)| hash_f64(real).wrapping_add(hash_f64(imag).wrapping_mul(1_000_003)))
        })
        .unwrap_or_default()
}

/// For two constants with the same hash, which tells apart the numbers that round to one float.
fn are_equal<'h>(vm: &Vm<'h>, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> bool {
    if let (Some(a), Some(b)) = (a.view::<Tuple>(), b.view::<Tuple>()) {
        return a.len() == b.len() && a.items().iter().zip(b.items().iter()).all(|(a, b)| are_equal(vm, a, b));
    }
    if let (Some(a), Some(b)) = (a.view::<Set>(), b.view::<Set>()) {
        let is_in_b =
            |(hash, key)| b.entries().any(|(other_hash, other)| hash == other_hash && are_equal(vm, key, other));
        return a.len() == b.len() && a.entries().all(is_in_b);
    }
    quick_eq(vm, a, b)
        .or_else(|| Some(parts(a)? == parts(b)?))
        .or_else(|| Some(a.view::<Bytes>()?.bytes() == b.view::<Bytes>()?.bytes()))
        .unwrap_or(false)
}
