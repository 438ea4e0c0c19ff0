//! `set` and `frozenset`.

mod algebra;
mod constant;
mod table;

use super::iterators::{ITERATOR, Next, TABLE_CURSOR, TableCursor};
use super::tuple::sequence::{GENERIC, comparisons, join_reprs, repr_once, sole_argument};
use crate::prelude::*;
pub use algebra::{Change, QUICK_KEYS, add_quickly, compare_by_inclusion, compare_quickly, exclude, include, toggle};
use algebra::{difference, filled_like, holds, intersection, is_within, restrict, symmetric_difference, union};
pub use constant::frozen_constant;
pub(crate) use table::Place;
pub use table::Set;

const FLAGS: TypeFlags = TypeFlags::MATCH_SELF.and(TypeFlags::WEAKREFABLE);

pub const SET: TypeSpec = TypeSpec::new::<Set>("set")
    .doc("A mutable collection of distinct, hashable items.")
    .subclassable()
    .flags(FLAGS.and(TypeFlags::UNHASHABLE))
    .defs(&[&MUTABLE, &COMMON, &OPERATORS, &INCLUSION, &GENERIC]);
pub const FROZENSET: TypeSpec = TypeSpec::new::<Set>("frozenset")
    .doc("An immutable collection of distinct, hashable items.")
    .subclassable()
    .flags(FLAGS)
    .defs(&[&FROZEN, &COMMON, &OPERATORS, &INCLUSION, &GENERIC]);
pub const SET_ITERATOR: TypeSpec =
    TypeSpec::new::<TableCursor>("set_iterator").defs(&[&ITERATOR, &KEYS, &TABLE_CURSOR]);

type NewSet<'h> = Res<'h, Handle<'h, Set<'h>>>;
type Combine<'h> = fn(&mut Vm<'h>, &Obj<'h, Set<'h>>, &Obj<'h>) -> NewSet<'h>;

/// A set display.
pub fn from_items<'h>(vm: &mut Vm<'h>, items: &[Obj<'h>]) -> Res<'h> {
    let set = vm.alloc::<Set>(0)?;
    items.iter().try_for_each(|item| Mutable::add(vm, &set, item)).map(|()| set.erase())
}

fn expect_set<'a, 'h>(set: &'a Obj<'h>) -> &'a Obj<'h, Set<'h>> {
    set.cast().expect("the caller made this set")
}

pub fn add<'h>(vm: &mut Vm<'h>, set: &Obj<'h>, item: &Obj<'h>) -> Res<'h, ()> {
    Mutable::add(vm, expect_set(set), item)
}

pub fn update<'h>(vm: &mut Vm<'h>, set: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h, ()> {
    include(vm, expect_set(set), iterable)
}

/// A hash of the keys that does not depend on their order.
fn content_hash(set: &Set<'_>) -> i64 {
    let scramble = |hash: u64| (hash ^ 89_869_747 ^ hash << 16).wrapping_mul(3_644_798_167);
    let keys = set.entries().fold(0, |mixed, (hash, _)| mixed ^ scramble(hash as u64));
    let mixed = keys ^ (set.len() as u64 + 1).wrapping_mul(1_927_868_237);
    match (mixed ^ mixed >> 11 ^ mixed >> 25).wrapping_mul(69_069).wrapping_add(907_133_923) as i64 {
        -1 => 590_923_713,
        hash => hash,
    }
}

/// The hash to search for `key` with. A `set` stands for the equal `frozenset`.
fn search_hash<'h>(vm: &mut Vm<'h>, key: &Obj<'h>) -> Res<'h, i64> {
    vm.hash_as(key, "set element").or_else(|error| match key.view::<Set>(vm) {
        Some(set) if error.is(vm, Builtin::TypeError) => Ok(content_hash(set)),
        _ => Err(error),
    })
}

fn inclusion<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some((a, b)) = this.view::<Set>(vm).zip(other.view::<Set>(vm)) else { return Ok(Answer(None)) };
    compare_by_inclusion(op, [this, other], [a.len(), b.len()], |part, whole| is_within(vm, part, whole))
}

comparisons!(INCLUSION, Inclusion, inclusion);

fn operate<'h>(vm: &mut Vm<'h>, left: &Obj<'h>, right: &Obj<'h>, combine: Combine<'h>) -> Res<'h> {
    Answer(left.cast().filter(|_| right.is::<Set>()).map(|left| combine(vm, left, right))).into_obj(vm)
}

macro_rules! operators {
    ($($plain:ident $reflected:ident $combine:ident;)*) => {
        #[natives(OPERATORS)]
        impl<'h> Set<'h> {$(
            #[slot]
            fn $plain(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                operate(vm, this, other, $combine)
            }

            #[slot]
            fn $reflected(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                operate(vm, other, this, $combine)
            }
        )*}
    };
}

operators! {
    __or__ __ror__ union;
    __and__ __rand__ intersection;
    __sub__ __rsub__ difference;
    __xor__ __rxor__ symmetric_difference;
}

/// A new set from `this` and the first of `others`, which the rest then change.
fn fold<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Set<'h>>,
    others: &[Obj<'h>],
    first: Combine<'h>,
    rest: Change<'h>,
) -> NewSet<'h> {
    let Some((other, others)) = others.split_first() else { return filled_like(vm, this, this) };
    let result = first(vm, this, other)?;
    others.iter().try_for_each(|other| rest(vm, &result, other)).map(|()| result)
}

#[natives(COMMON)]
impl<'h> Set<'h> {
    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let name = vm.type_name(this);
        let (start, end) =
            if vm.is_exact(this, Builtin::Set) { ("{".into(), "}") } else { (format!("{name}({{"), "})") };
        if this.get(vm).is_empty() {
            return Ok(format!("{name}()").into());
        }
        let items = vm.new_list(this.get(vm).entries().map(|(_, key)| key).collect::<Vec<_>>())?;
        repr_once(vm, this, &format!("{name}(...)"), |vm| join_reprs(vm, &items, [&start, end]))
    }

    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.len()
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, bool> {
        let hash = search_hash(vm, key)?;
        holds(vm, this, hash, key)
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, TableCursor<'h>>> {
        TableCursor::start(vm, Builtin::SetIterator, self.as_any(), self.len())
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        (vm.class_of(this), (vm.to_list(this)?,), vm.call_method(this, "__getstate__", &[])?).into_obj(vm)
    }

    /// A set of the same items.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> NewSet<'h> {
        if vm.is_exact(this, Builtin::FrozenSet) { Ok(this.own(vm)) } else { filled_like(vm, this, this) }
    }

    /// The items that are in this set or in any of the others.
    fn union(vm: &mut Vm<'h>, this: &Obj<'h, Self>, others: &[Obj<'h>]) -> NewSet<'h> {
        fold(vm, this, others, union, include)
    }

    /// The items that are in this set and in all of the others.
    fn intersection(vm: &mut Vm<'h>, this: &Obj<'h, Self>, others: &[Obj<'h>]) -> NewSet<'h> {
        fold(vm, this, others, intersection, restrict)
    }

    /// The items that are in this set and in none of the others.
    fn difference(vm: &mut Vm<'h>, this: &Obj<'h, Self>, others: &[Obj<'h>]) -> NewSet<'h> {
        fold(vm, this, others, difference, exclude)
    }

    /// The items that are in just one of the two.
    fn symmetric_difference(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> NewSet<'h> {
        symmetric_difference(vm, this, other)
    }

    /// Whether the other has every item of this set.
    fn issubset(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, bool> {
        is_within(vm, this, other)
    }

    /// Whether this set has every item of the other.
    fn issuperset(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, bool> {
        is_within(vm, other, this)
    }

    /// Whether the two have no item in common.
    fn isdisjoint(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, bool> {
        let longer = other.cast::<Self>().filter(|other| other.get(vm).len() > this.get(vm).len());
        let (walked, searched) = longer.map_or((other, this), |longer| (this.any(), longer));
        let absorb = |vm: &Vm<'h>, hash, key: Ref<'_, 'h>| searched.get(vm).has(vm, hash, key) == Some(false);
        algebra::all_hashed(vm, walked, absorb, |vm, hash, key| Ok(!holds(vm, searched, hash, key)?))
    }
}

struct Frozen;

#[natives(FROZEN)]
impl<'h> Frozen {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let iterable = sole_argument(vm, cls.get(vm), TypeSlot::Init, args)?;
        if let Some(same) = iterable.filter(|set| vm.is_exact(set, Builtin::FrozenSet) && vm.type_of(set).same(cls)) {
            return Ok(same.own(vm));
        }
        let set = vm.instantiate::<Set>(cls, 0)?;
        iterable.map_or(Ok(()), |iterable| include(vm, &set, iterable)).map(|()| set.erase())
    }

    #[slot]
    fn __hash__(_vm: &Vm<'h>, this: &Set<'h>) -> i64 {
        if this.hash.get() == 0 {
            this.hash.set(content_hash(this));
        }
        this.hash.get()
    }
}

fn change_in_place<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>, change: Change<'h>) -> Res<'h> {
    Answer(other.is::<Set>().then(|| change(vm, this, other).map(|()| this))).into_obj(vm)
}

struct Mutable;

#[natives(MUTABLE)]
impl<'h> Mutable {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> NewSet<'h> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let iterable = sole_argument(vm, vm.class(Builtin::Set).get(vm), TypeSlot::New, args)?;
        this.get(vm).clear(vm);
        iterable.map_or(Ok(()), |iterable| include(vm, this, iterable))
    }

    /// Adds an item, unless an equal one is there.
    fn add(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, object: &Obj<'h>) -> Res<'h, ()> {
        if add_quickly(vm, this.get(vm), object.peek(vm)) {
            return Ok(());
        }
        let hash = vm.hash_as(object, "set element")?;
        Set::insert(vm, this, hash, object)
    }

    /// Takes out an item, if it is there.
    fn discard(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, object: &Obj<'h>) -> Res<'h, ()> {
        let hash = search_hash(vm, object)?;
        algebra::discard(vm, this, hash, object).map(drop)
    }

    /// Takes out an item, which must be there.
    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, object: &Obj<'h>) -> Res<'h, ()> {
        let hash = search_hash(vm, object)?;
        if algebra::discard(vm, this, hash, object)? { Ok(()) } else { Err(vm.key_error(object)) }
    }

    /// Takes out some item, and returns it.
    fn pop(vm: &Vm<'h>, this: &Set<'h>) -> Res<'h> {
        this.remove_any(vm).ok_or_else(|| vm.error(Builtin::KeyError, "pop from an empty set"))
    }

    /// Takes out every item.
    fn clear(vm: &Vm<'h>, this: &Set<'h>) {
        this.clear(vm);
    }

    /// Adds the items of the others.
    fn update(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, others: &[Obj<'h>]) -> Res<'h, ()> {
        others.iter().try_for_each(|other| include(vm, this, other))
    }

    /// Keeps only the items that all of the others have.
    fn intersection_update(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, others: &[Obj<'h>]) -> Res<'h, ()> {
        others.iter().try_for_each(|other| restrict(vm, this, other))
    }

    /// Takes out the items of the others.
    fn difference_update(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, others: &[Obj<'h>]) -> Res<'h, ()> {
        others.iter().try_for_each(|other| exclude(vm, this, other))
    }

    /// Keeps the items that are in just one of the two.
    fn symmetric_difference_update(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h, ()> {
        toggle(vm, this, other)
    }

    #[slot]
    fn __ior__(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h> {
        change_in_place(vm, this, other, include)
    }

    #[slot]
    fn __iand__(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h> {
        change_in_place(vm, this, other, restrict)
    }

    #[slot]
    fn __isub__(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h> {
        change_in_place(vm, this, other, exclude)
    }

    #[slot]
    fn __ixor__(vm: &mut Vm<'h>, this: &Obj<'h, Set<'h>>, other: &Obj<'h>) -> Res<'h> {
        change_in_place(vm, this, other, toggle)
    }
}

struct Keys;

#[natives(KEYS)]
impl<'h> Keys {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &TableCursor<'h>) -> Next<'h> {
        let Some(set) = this.source().view::<Set>() else { return Ok(None) };
        this.check(vm, set.len(), "Set changed size during iteration")?;
        let Some((place, _, key)) = set.next_entry(this.position.get()) else { return this.finish(vm) };
        this.advance(place + 1);
        Ok(Some(key.root(vm)))
    }
}
