//! `collections.OrderedDict`. A dict has an order already, so this adds only the ways to change and compare that,
//! and iterators that notice when it changes.

use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::builtins::dict::{self, views};
use tenure_runtime::builtins::iterators::{ITERATOR, Next, TABLE_CURSOR, TableCursor};
use tenure_runtime::builtins::tuple::sequence::{comparisons, repr_once};
use tenure_runtime::object::hash::TupleHasher;
use tenure_runtime::prelude::*;

pub static ORDERED_DICT: TypeSpec = TypeSpec::derived("collections.OrderedDict", Builtin::Dict)
    .doc("A dict whose order matters, and can be changed.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE).and(TypeFlags::UNHASHABLE))
    .defs(&[&METHODS, &EQUALITY, &INSTANCE_DICT]);
static KEYS: TypeSpec = TypeSpec::derived("odict_keys", Builtin::DictKeys).defs(&[&VIEW]);
static VALUES: TypeSpec = TypeSpec::derived("odict_values", Builtin::DictValues).defs(&[&VIEW]);
static ITEMS: TypeSpec = TypeSpec::derived("odict_items", Builtin::DictItems).defs(&[&VIEW]);
static WALK: TypeSpec = TypeSpec::new::<TableCursor>("odict_iterator").defs(&[&ITERATOR, &STEPS, &TABLE_CURSOR]);
pub static TYPES: [&TypeSpec; 5] = [&ORDERED_DICT, &KEYS, &VALUES, &ITEMS, &WALK];

// An iterator's stamp has these bits for what it gives, and the dict's stamp above them.
const GIVES_KEYS: usize = 1;
const GIVES_VALUES: usize = 2;
const GOES_BACKWARDS: usize = 4;
const MANNER: usize = GIVES_KEYS | GIVES_VALUES | GOES_BACKWARDS;

/// Sums up the length of `dict`, its end and its room. A key that comes, goes or moves changes that.
#[inline]
fn stamp(dict: &Dict<'_>) -> usize {
    let mut hasher = TupleHasher::default();
    [dict.len() << 32 | dict.end(), dict.spare_room()].into_iter().for_each(|part| hasher.add(part as i64));
    hasher.finish() as usize & !MANNER
}

fn mutated<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::RuntimeError, "OrderedDict mutated during iteration")
}

/// An iterator over what a `view` of this type shows of `dict`.
fn walk<'h>(vm: &Vm<'h>, dict: &Dict<'h>, view: &TypeSpec, is_backwards: bool) -> Res<'h, Handle<'h, TableCursor<'h>>> {
    let cursor = TableCursor::start(vm, &WALK, dict.as_any(), dict.len())?;
    // `last` may move the end, so it comes before the stamp.
    let end = dict.last().map_or(0, |(number, _)| number + 1);
    let manner = [(*view != VALUES, GIVES_KEYS), (*view != KEYS, GIVES_VALUES), (is_backwards, GOES_BACKWARDS)];
    let manner: usize = manner.into_iter().map(|(is_so, bit)| usize::from(is_so) * bit).sum();
    cursor.get(vm).position.set(if is_backwards { end } else { dict.first(vm) });
    cursor.get(vm).stamp.set(stamp(dict) | manner);
    Ok(cursor)
}

struct Steps;

#[natives(STEPS)]
impl<'h> Steps {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &TableCursor<'h>) -> Next<'h> {
        // Once the last item is out, the dict may change.
        let Some(dict) = this.source().view::<Dict>().filter(|_| this.remaining.get() > 0) else {
            return this.finish(vm);
        };
        let (position, manner) = (this.position.get(), this.stamp.get() & MANNER);
        if stamp(dict) | manner != this.stamp.get() {
            return this.finish::<()>(vm).and(Err(mutated(vm)));
        }
        let found = match manner & GOES_BACKWARDS {
            0 => dict.next_entry(position).map(|(number, entry)| (number + 1, entry)),
            _ => (0..position).rev().find_map(|number| Some((number, dict.entry(number)?))),
        };
        let Some((position, entry)) = found else { return this.finish(vm) };
        this.advance(position);
        Ok(Some(match manner & !GOES_BACKWARDS {
            GIVES_KEYS => entry.key.root(vm),
            GIVES_VALUES => entry.value.root(vm),
            _ => vm.new_tuple([entry.key, entry.value])?.erase(),
        }))
    }
}

struct Views;

#[natives(VIEW)]
impl<'h> Views {
    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &views::View<'h>) -> Res<'h, Handle<'h, TableCursor<'h>>> {
        walk(vm, this.dict().expect(), vm.type_of(this).nearest_native(), false)
    }

    fn __reversed__(vm: &Vm<'h>, this: &views::View<'h>) -> Res<'h, Handle<'h, TableCursor<'h>>> {
        walk(vm, this.dict().expect(), vm.type_of(this).nearest_native(), true)
    }
}

fn have_same_order<'h>(vm: &mut Vm<'h>, a: &Obj<'h, Dict<'h>>, b: &Obj<'h, Dict<'h>>) -> Res<'h, bool> {
    let (these, those) = (walk(vm, a.get(vm), &KEYS, false)?, walk(vm, b.get(vm), &KEYS, false)?);
    loop {
        let (this, that) = match (vm.next(&these)?, vm.next(&those)?) {
            (Some(this), Some(that)) => (this, that),
            (this, that) => return Ok(this.is_none() && that.is_none()),
        };
        let is_equal = vm.equals(&this, &that)?;
        if [(a, &these), (b, &those)]
            .iter()
            .any(|(dict, walk)| stamp(dict.get(vm)) != walk.get(vm).stamp.get() & !MANNER)
        {
            return Err(mutated(vm));
        }
        if !is_equal {
            return Ok(false);
        }
    }
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some((this, other)) = this.cast().zip(other.cast()) else { return Ok(Answer(None)) };
    let is_equal =
        dict::are_equal(vm, this, other)? && (!vm.is_a(other, &ORDERED_DICT) || have_same_order(vm, this, other)?);
    Ok(Answer(Some(is_equal == (op == Comparison::Eq))))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

fn add_pair<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, pair: &Obj<'h>) -> Res<'h, ()> {
    if let Some([key, value]) = vm.exact_items(pair).filter(|parts| parts.len() == 2).and_then(|parts| parts.chunk(0)) {
        return vm.set_item(this, &key.root(vm), &value.root(vm));
    }
    let mut parts = vm.iterate(pair)?;
    let key = parts.next(vm)?.ok_or_else(|| vm.value_error("need more than 0 values to unpack"))?;
    let value = parts.next(vm)?.ok_or_else(|| vm.value_error("need more than 1 value to unpack"))?;
    match parts.next(vm)? {
        Some(_) => Err(vm.value_error("too many values to unpack (expected 2)")),
        None => vm.set_item(this, &key, &value),
    }
}

/// Adds the items of `source`. Unlike `dict.update`, it respects a subclass's `__setitem__`.
fn update<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, source: &Obj<'h>) -> Res<'h, ()> {
    let is_plain = vm.is_exact(source, Builtin::Dict) || vm.is_exact(source, &ORDERED_DICT);
    if is_plain
        && vm.inherits_slot(vm.type_of(this), TypeSlot::SetItem, Builtin::Dict)
        && let Some((this, source)) = this.cast::<Dict>().zip(source.cast::<Dict>())
    {
        vm.reserve_in_heap(source.get(vm).len() * 32)?;
        if this.get(vm).merge_quickly(vm, source.get(vm))? {
            return Ok(());
        }
    }
    let mut pairs = source.own(vm);
    if vm.exact_items(source).is_none() {
        if let Some(keys) = vm.get_optional_attr(source, vm.name("keys"))? {
            let keys = vm.call(&keys, &[])?;
            return vm.for_each(&keys, |vm, key| {
                vm.get_item(source, &key).and_then(|value| vm.set_item(this, &key, &value))
            });
        }
        if let Some(items) = vm.get_optional_attr(source, vm.name("items"))? {
            pairs = vm.call(&items, &[])?;
        }
    }
    vm.for_each(&pairs, |vm, pair| add_pair(vm, this, &pair))
}

/// A dict of the class of `this`, with the items of `left` and then those of `right`.
fn union<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, left: &Obj<'h>, right: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if !left.is::<Dict>() || !right.is::<Dict>() {
        return Ok(Answer(None));
    }
    let union = vm.call(&vm.class_of(if vm.is_a(left, &ORDERED_DICT) { left } else { this }), &[left])?;
    update(vm, &union, right).map(|()| Answer(Some(union)))
}

struct OrderedDict;

#[natives(METHODS)]
impl<'h> OrderedDict {
    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        Self::update(vm, this, args)
    }

    /// Adds the items of a mapping or of an iterable of pairs, then the keyword arguments.
    fn update(vm: &mut Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        match args.positional() {
            [] => {}
            [source] => update(vm, this, source)?,
            all => return Err(vm.type_error(format!("expected at most 1 argument, got {}", all.len()))),
        }
        if args.has_keywords() { update(vm, this, &*args.keyword_dict(vm)?) } else { Ok(()) }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        repr_once(vm, this, "...", |vm| {
            let (mut text, items) = (Wtf8Buf::from(vm.short_type_name(this) + "("), vm.new_dict()?);
            if vm.len(this)? > 0 {
                dict::update(vm, &items, this)?;
                text.push_wtf8(&dict::repr(vm, &items)?);
            }
            text.push_str(")");
            Ok(text)
        })
    }

    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h, Handle<'h, TableCursor<'h>>> {
        walk(vm, this, &KEYS, false)
    }

    fn __reversed__(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h, Handle<'h, TableCursor<'h>>> {
        walk(vm, this, &KEYS, true)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union(vm, this, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union(vm, this, other, this)
    }

    #[slot]
    fn __ior__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        update(vm, this, other).map(|()| this.own(vm))
    }

    /// Makes a key the last, or else the first.
    fn move_to_end(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Dict<'h>>,
        #[kw] key: &Obj<'h>,
        #[default = "True"] last: Option<bool>,
    ) -> Res<'h, ()> {
        vm.make_room_for_key(this)?;
        let (number, this) = (vm.dict_find(this, key)?.ok_or_else(|| vm.key_error(key))?, this.get(vm));
        if last == Some(false) { this.move_to_front(vm, number) } else { this.move_to_end(vm, number) }
    }

    /// Takes out the last key, or else the first, and returns it with its value.
    fn popitem(
        vm: &Vm<'h>,
        this: &Dict<'h>,
        #[kw]
        #[default = "True"]
        last: Option<bool>,
    ) -> Res<'h> {
        let number = if last == Some(false) { this.first(vm) } else { this.last().map_or(0, |(number, _)| number) };
        let entry = this.entry(number).ok_or_else(|| vm.error(Builtin::KeyError, "dictionary is empty"))?;
        vm.new_tuple([entry.key, entry.value]).map(Handle::erase).inspect(|_| drop(this.remove_at(vm, number)))
    }

    /// Takes out the key and returns its value, or else the default.
    fn pop(vm: &mut Vm<'h>, this: &Obj<'h, Dict<'h>>, #[kw] key: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        vm.dict_remove(this, key)?.or_else(|| default.map(|default| default.own(vm))).ok_or_else(|| vm.key_error(key))
    }

    /// The value for the key, which becomes the default if there is none.
    fn setdefault(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] key: &Obj<'h>,
        #[default = "None"] default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        if let Some(this) = this.cast().filter(|_| vm.is_exact(this, &ORDERED_DICT)) {
            return Dict::setdefault(vm, this, key, default);
        }
        if vm.contains(this, key)? {
            return vm.get_item(this, key);
        }
        let default = default.into_obj(vm)?;
        vm.set_item(this, key, &default).map(|()| default)
    }

    /// A new ordered dict of each item of the iterable to one value.
    #[classmethod]
    fn fromkeys(
        vm: &mut Vm<'h>,
        cls: &Obj<'h>,
        #[kw] iterable: &Obj<'h>,
        #[default = "None"] value: Option<&Obj<'h>>,
    ) -> Res<'h> {
        Dict::fromkeys(vm, cls, iterable, value)
    }

    /// A new ordered dict of the same class and items.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let copy = vm.call(&vm.class_of(this), &[])?;
        update(vm, &copy, this).map(|()| copy)
    }

    /// A live view of the keys.
    fn keys(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h> {
        views::new(vm, &KEYS, this)
    }

    /// A live view of the values.
    fn values(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h> {
        views::new(vm, &VALUES, this)
    }

    /// A live view of the pairs of key and value.
    fn items(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h> {
        views::new(vm, &ITEMS, this)
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let (state, items) = (vm.call_method(this, "__getstate__", &[])?, vm.call_method(this, "items", &[])?);
        (vm.class_of(this), vm.empty_tuple, state, (), vm.iter(&items)?).into_obj(vm)
    }
}
