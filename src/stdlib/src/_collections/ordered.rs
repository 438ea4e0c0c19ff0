//! `collections.OrderedDict`. A dict has an order already, so this adds only the ways to change and compare that,
//! and iterators that notice when it changes.

use std::cell::Cell;

use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::builtins::dict::{self, views};
use tenure_runtime::builtins::iterators::{ITERATOR, Next, reduce_to};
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
static WALK: TypeSpec = TypeSpec::new::<Walk>("odict_iterator").defs(&[&ITERATOR, &STEPS]);
pub static TYPES: [&TypeSpec; 5] = [&ORDERED_DICT, &KEYS, &VALUES, &ITEMS, &WALK];

layout! {
    /// An iterator. `position` is that of the next entry to try, or if it goes backwards, one more.
    pub struct Walk<'h> {
        plain: {
            position: Cell<u32>,
            is_backwards: Cell<bool>,
            gives_keys: Cell<bool>,
            gives_values: Cell<bool>,
            stamp: Cell<i64>,
        },
        refs: { dict },
    }
}

/// Sums up the length of `dict`, its end and its room. A key that comes, goes or moves changes that.
#[inline]
fn stamp(dict: &Dict<'_>) -> i64 {
    let mut hasher = TupleHasher::default();
    [dict.len() << 32 | dict.end(), dict.spare_room()].into_iter().for_each(|part| hasher.add(part as i64));
    hasher.finish()
}

fn mutated<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::RuntimeError, "OrderedDict mutated during iteration")
}

impl<'h> Walk<'h> {
    /// An iterator over what a `view` of this type shows of `dict`.
    fn start(vm: &Vm<'h>, dict: &Dict<'h>, view: &TypeSpec, is_backwards: bool) -> Res<'h, Handle<'h, Self>> {
        let walk = vm.alloc::<Self>(0)?;
        // `last` may move the end, so it comes before the stamp.
        let (this, end) = (walk.get(vm), dict.last().map_or(0, |(number, _)| number + 1));
        this.position.set(if is_backwards { end } else { dict.first(vm) } as u32);
        this.is_backwards.set(is_backwards);
        this.gives_keys.set(*view != VALUES);
        this.gives_values.set(*view != KEYS);
        this.stamp.set(stamp(dict));
        if !dict.is_empty() {
            this.dict().set(vm, dict);
        }
        Ok(walk)
    }
}

#[natives(STEPS)]
impl<'h> Walk<'h> {
    #[slot]
    fn __next__(&self, vm: &Vm<'h>) -> Next<'h> {
        let Some(dict) = self.dict().view::<Dict>() else { return Ok(None) };
        if stamp(dict) != self.stamp.get() {
            self.dict().clear(vm);
            return Err(mutated(vm));
        }
        let (position, is_backwards) = (self.position.get() as usize, self.is_backwards.get());
        let found = match is_backwards {
            true => (0..position).rev().find_map(|number| Some((number, dict.entry(number)?))),
            false => dict.next_entry(position),
        };
        let Some((number, entry)) = found else { return Ok(None) };
        self.position.set((number + usize::from(!is_backwards)) as u32);
        let item = match (self.gives_keys.get(), self.gives_values.get()) {
            (true, true) => vm.new_tuple([entry.key, entry.value])?.erase(),
            (true, false) => entry.key.root(vm),
            (false, _) => entry.value.root(vm),
        };
        // Once the last item is out, the dict may change.
        let last = if is_backwards { dict.first(vm) } else { dict.end() - 1 };
        if number == last {
            self.dict().clear(vm);
        }
        Ok(Some(item))
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        let (dict, position) = (self.dict().load(vm), self.position.get());
        let rest = std::iter::from_fn(|| self.__next__(vm).transpose()).collect::<Res<'h, Vec<_>>>();
        dict.into_iter().for_each(|dict| self.dict().set(vm, dict));
        self.position.set(position);
        reduce_to(vm, "iter", rest?, None)
    }
}

struct Views;

#[natives(VIEW)]
impl<'h> Views {
    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &views::View<'h>) -> Res<'h, Handle<'h, Walk<'h>>> {
        Walk::start(vm, this.dict().expect(), vm.type_of(this).nearest_native(), false)
    }

    fn __reversed__(vm: &Vm<'h>, this: &views::View<'h>) -> Res<'h, Handle<'h, Walk<'h>>> {
        Walk::start(vm, this.dict().expect(), vm.type_of(this).nearest_native(), true)
    }
}

fn have_same_order<'h>(vm: &mut Vm<'h>, a: &Obj<'h, Dict<'h>>, b: &Obj<'h, Dict<'h>>) -> Res<'h, bool> {
    let (these, those) = (Walk::start(vm, a.get(vm), &KEYS, false)?, Walk::start(vm, b.get(vm), &KEYS, false)?);
    loop {
        let (this, that) = match (these.get(vm).__next__(vm)?, those.get(vm).__next__(vm)?) {
            (Some(this), Some(that)) => (this, that),
            (this, that) => return Ok(this.is_none() && that.is_none()),
        };
        let is_equal = vm.equals(&this, &that)?;
        if [(a, &these), (b, &those)].iter().any(|(dict, walk)| stamp(dict.get(vm)) != walk.get(vm).stamp.get()) {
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
    fn __iter__(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h, Handle<'h, Walk<'h>>> {
        Walk::start(vm, this, &KEYS, false)
    }

    fn __reversed__(vm: &Vm<'h>, this: &Dict<'h>) -> Res<'h, Handle<'h, Walk<'h>>> {
        Walk::start(vm, this, &KEYS, true)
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
