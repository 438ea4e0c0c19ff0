//! `dict`.

pub mod views;

use super::iterators::{Item, TableCursor, steps_in_place};
use super::tuple::sequence::{GENERIC, comparisons, items_of, push_repr, repr_once};
use crate::object::{Iter, Probe, SHORT, quick_eq};
use crate::prelude::*;
pub use views::{ITEMS, KEYS, VALUES, iterator_spec};

pub const DICT: TypeSpec = TypeSpec::new::<Dict>("dict")
    .doc("A mapping that keeps its keys in the order they came.")
    .subclassable()
    .flags(TypeFlags::MAPPING.and(TypeFlags::MATCH_SELF).and(TypeFlags::UNHASHABLE))
    .defs(&[&METHODS, &EQUALITY, &GENERIC]);

/// Adds the items of `source`. Returns false if that is no mapping.
pub fn merge<'h>(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>, source: &Obj<'h>) -> Res<'h, bool> {
    vm.reserve_in_heap(vm.exact::<Dict>(source).map_or(0, Dict::len) * 32)?;
    match vm.exact::<Dict>(source) {
        Some(other) if dict.get(vm).merge_quickly(vm, other)? => Ok(true),
        _ => vm.for_each_item(source, |vm, key, value| vm.dict_set(dict, &key, &value)),
    }
}

/// Gives `key` what `change` makes of the value that it has, if any. Returns false, with nothing changed, if `change`
/// gives nothing, or if that would take Python code or large tables.
#[inline]
pub fn change_quickly<'a, 'h>(
    vm: &Vm<'h>,
    dict: &Dict<'h>,
    key: Ref<'_, 'h>,
    change: impl FnOnce(Option<Ref<'_, 'h>>) -> Option<Ref<'a, 'h>>,
) -> bool
where
    'h: 'a,
{
    let Some(hash) = vm.quick_hash(key) else { return false };
    match dict.probe(vm, hash, key) {
        Probe::Found(number) => {
            change(Some(dict.value_at(number).get())).map(|new| dict.value_at(number).set(vm, new)).is_some()
        }
        Probe::Missing if dict.has_room() || dict.len() < SHORT => {
            change(None).is_some_and(|new| dict.add(vm, hash, key, new).is_ok())
        }
        _ => false,
    }
}

/// Spares a new dict its first growths. The `keys` may repeat, so it does not make room for many.
fn prepare_for<'h>(vm: &Vm<'h>, dict: &Dict<'h>, keys: &Iter<'h>) -> Res<'h, ()> {
    if dict.is_empty() { dict.reserve(vm, keys.expected_length(vm).min(32)) } else { Ok(()) }
}

/// `dict.update(source)`: from a mapping, or from pairs.
pub fn update<'h>(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>, source: &Obj<'h>) -> Res<'h, ()> {
    if vm.exact_items(source).is_none() && merge(vm, dict, source)? {
        return Ok(());
    }
    let (mut pairs, mut number) = (vm.iterate(source)?, 0);
    prepare_for(vm, dict.get(vm), &pairs)?;
    loop {
        let mut absorb = |vm: &Vm<'h>, item: Item<'_, 'h>| {
            let halves = match item {
                Item::Pair(key, value) => Some([key, value]),
                Item::One(pair) => {
                    vm.exact_items(pair).filter(|parts| parts.len() == 2).and_then(|parts| parts.chunk(0))
                }
            };
            let is_set = halves.is_some_and(|[key, value]| change_quickly(vm, dict.get(vm), key, |_| Some(value)));
            number += usize::from(is_set);
            is_set
        };
        let pair = match &mut pairs {
            // The pairs of a `zip` or an `enumerate` are never made.
            Iter::Iterator(iterator) if !vm.is_exact(&*iterator, Builtin::Generator) => {
                // It may have no end, so now and then a pair goes the long way, past a safe point.
                let mut turns = 1_u8..;
                let is_refused = |item| (turns.next() == Some(250) || !absorb(vm, item)).then_some(item);
                match steps_in_place(vm, iterator.peek(vm), is_refused) {
                    Some(refused) => {
                        let refused = refused.into_obj(vm)?;
                        if !iterator.is::<TableCursor>() {
                            vm.poll()?;
                        }
                        Some(refused)
                    }
                    None => vm.next(iterator)?,
                }
            }
            pairs => pairs.next_unabsorbed(vm, |vm, pair| absorb(vm, Item::One(pair)))?,
        };
        let Some(pair) = pair else { return Ok(()) };
        let pair = match vm.exact_items(&pair) {
            Some(_) => Ok(pair),
            None if vm.is_iterable(&pair) => vm.to_list(&pair).map(Handle::erase),
            None => Err(vm.type_error("object is not iterable")),
        };
        if let Some(error) = pair.as_ref().err().filter(|error| error.is(vm, Builtin::TypeError)) {
            let note =
                vm.new_str(format!("Cannot convert dictionary update sequence element #{number} to a sequence"))?;
            vm.call_method(error.exception(), "add_note", &[&note])?;
        }
        let pair = pair?;
        let parts = items_of(vm, &pair);
        if parts.len() != 2 {
            return Err(vm.value_error(format!(
                "dictionary update sequence element #{number} has length {}; 2 is required",
                parts.len()
            )));
        }
        number += 1;
        vm.dict_set(dict, &parts.at(0).root(vm), &parts.at(1).root(vm))?;
    }
}

/// Updates `dict` from what a call such as `dict(source, name=value)` to `function` was given.
pub fn update_from<'h>(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>, function: &str, args: Args<'_, 'h>) -> Res<'h, ()> {
    match args.positional() {
        [] => {}
        [source] => update(vm, dict, source)?,
        all => return Err(vm.type_error(format!("{function} expected at most 1 argument, got {}", all.len()))),
    }
    args.keywords(vm).try_for_each(|(name, value)| dict.get(vm).set_name(vm, name, value))
}

/// What `dict.__repr__` gives.
pub fn repr<'h>(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>) -> Res<'h, Wtf8Buf> {
    repr_once(vm, dict, "{...}", |vm| {
        let (mut text, mut next) = (Wtf8Buf::from("{"), 0);
        while let Some((number, entry)) = dict.get(vm).next_entry(next) {
            let (key, value) = (entry.key.root(vm), entry.value.root(vm));
            text.push_str(if next == 0 { "" } else { ", " });
            push_repr(vm, &mut text, &key)?;
            text.push_str(": ");
            push_repr(vm, &mut text, &value)?;
            next = number + 1;
        }
        text.push_str("}");
        Ok(text)
    })
}

/// Whether the two have the same items, in any order.
pub fn are_equal<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Dict<'h>>, other: &Obj<'h, Dict<'h>>) -> Res<'h, bool> {
    if this.get(vm).len() != other.get(vm).len() {
        return Ok(false);
    }
    let mut next = 0;
    while let Some((number, entry)) = this.get(vm).next_entry(next) {
        next = number + 1;
        if let Probe::Found(found) = other.get(vm).probe(vm, entry.hash, entry.key)
            && quick_eq(vm, entry.value, other.get(vm).value_at(found).get()) == Some(true)
        {
            continue;
        }
        let (hash, key, value) = (entry.hash, entry.key.root(vm), entry.value.root(vm));
        let Some(found) = vm.dict_find_hashed(other, hash, &key)? else { return Ok(false) };
        if !vm.equals(&value, &other.get(vm).value_at(found).root(vm))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some((this, other)) = this.cast().zip(other.cast()) else { return Ok(Answer(None)) };
    Ok(Answer(Some(are_equal(vm, this, other)? == (op == Comparison::Eq))))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

fn union<'h>(vm: &mut Vm<'h>, left: &Obj<'h>, right: &Obj<'h>) -> Res<'h, Answer<Handle<'h, Dict<'h>>>> {
    if !left.is::<Dict>() || !right.is::<Dict>() {
        return Ok(Answer(None));
    }
    let union = vm.new_dict()?;
    update(vm, &union, left)?;
    update(vm, &union, right).map(|()| Answer(Some(union)))
}

#[natives(METHODS)]
impl<'h> Dict<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h, ()> {
        update_from(vm, this, "dict", args)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        repr(vm, this)
    }

    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.len()
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        let found = match vm.dict_get(this, key)? {
            None if !vm.is_exact(this, Builtin::Dict) => vm.call_special(this, vm.names.missing, &[key])?,
            found => found,
        };
        found.ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.dict_set(this, key, value)
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        vm.dict_remove(this, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, bool> {
        Ok(vm.dict_find(this, key)?.is_some())
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h> {
        views::iterate(vm, Builtin::DictKeyIterator, self)
    }

    fn __reversed__(&self, vm: &Vm<'h>) -> Res<'h> {
        views::iterate(vm, Builtin::DictReverseKeyIterator, self)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h, Self>>> {
        union(vm, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h, Self>>> {
        union(vm, other, this)
    }

    #[slot]
    fn __ior__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        update(vm, this, other).map(|()| this.own(vm))
    }

    /// The value for the key, or else the default.
    fn get(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        key: &Obj<'h>,
        #[default = "None"] default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        vm.dict_get(this, key)?.map_or_else(|| default.into_obj(vm), Ok)
    }

    /// The value for the key, which becomes the default if there is none.
    pub fn setdefault(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        key: &Obj<'h>,
        #[default = "None"] default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let hash = vm.hash_as(key, "dict key")?;
        vm.make_room_for_key(this)?;
        if let Some(number) = vm.dict_find_hashed(this, hash, key)? {
            return Ok(this.get(vm).value_at(number).root(vm));
        }
        let default = default.into_obj(vm)?;
        this.get(vm).put(vm, None, hash, key.peek(vm), default.peek(vm)).map(|()| default)
    }

    /// Takes out the key and returns its value, or else the default.
    fn pop(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        let removed = if this.get(vm).is_empty() { None } else { vm.dict_remove(this, key)? };
        removed.or_else(|| default.map(|default| default.own(vm))).ok_or_else(|| vm.key_error(key))
    }

    /// Takes out the newest key, and returns it with its value.
    fn popitem(&self, vm: &Vm<'h>) -> Res<'h> {
        let (number, last) =
            self.last().ok_or_else(|| vm.error(Builtin::KeyError, "popitem(): dictionary is empty"))?;
        let pair = (last.key, last.value).into_obj(vm)?;
        self.remove_at(vm, number);
        Ok(pair)
    }

    /// Adds the items of a mapping or of an iterable of pairs, then the keyword arguments.
    fn update(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h, ()> {
        update_from(vm, this, "update", args)
    }

    /// Takes out every key.
    #[name = "clear"]
    fn remove_all(&self, vm: &Vm<'h>) {
        self.clear(vm);
    }

    /// A new dict of the same items.
    #[name = "copy"]
    fn shallow_copy(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        vm.reserve_in_heap(this.get(vm).len() * 32)?;
        if let Some(plain) = vm.exact::<Self>(this) {
            return plain.copy(vm);
        }
        let copy = vm.new_dict()?;
        update(vm, &copy, this).map(|()| copy)
    }

    /// A new mapping of each item of the iterable to one value.
    #[classmethod]
    pub fn fromkeys(
        vm: &mut Vm<'h>,
        cls: &Obj<'h>,
        iterable: &Obj<'h>,
        #[default = "None"] value: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let value = value.into_obj(vm)?;
        if !cls.same(vm.class(Builtin::Dict)) {
            let mapping = vm.call(cls, &[])?;
            return vm.for_each(iterable, |vm, key| vm.set_item(&mapping, &key, &value)).map(|()| mapping);
        }
        let (dict, mut keys) = (vm.new_dict()?, vm.iterate(iterable)?);
        prepare_for(vm, dict.get(vm), &keys)?;
        while let Some(key) =
            keys.next_unabsorbed(vm, |vm, key| change_quickly(vm, dict.get(vm), key, |_| Some(value.peek(vm))))?
        {
            vm.dict_set(&dict, &key, &value)?;
        }
        Ok(dict.erase())
    }

    /// A live view of the keys.
    fn keys(&self, vm: &Vm<'h>) -> Res<'h> {
        views::new(vm, Builtin::DictKeys, self)
    }

    /// A live view of the values.
    fn values(&self, vm: &Vm<'h>) -> Res<'h> {
        views::new(vm, Builtin::DictValues, self)
    }

    /// A live view of the pairs of key and value.
    fn items(&self, vm: &Vm<'h>) -> Res<'h> {
        views::new(vm, Builtin::DictItems, self)
    }
}
