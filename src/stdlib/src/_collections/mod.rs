//! `_collections`.

mod deque;
mod ordered;
pub mod ring;

use deque::{DEQUE, DEQUE_ITERATOR, DEQUE_REVERSE_ITERATOR};
use tenure_runtime::builtins::dict;
use tenure_runtime::builtins::set::Set;
use tenure_runtime::builtins::tuple::sequence::{push_repr, repr_once};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const FACTORY: &str = "default_factory";

pub static DEFAULT_DICT: TypeSpec = TypeSpec::derived("collections.defaultdict", Builtin::Dict)
    .doc("A dict that calls a function for the value of a missing key.")
    .subclassable()
    .members(&[FACTORY])
    .defs(&[&DEFAULTING]);

pub static MODULE: NativeModule = NativeModule::new("_collections", initialize).types(&[
    &DEQUE,
    &DEQUE_ITERATOR,
    &DEQUE_REVERSE_ITERATOR,
    &DEFAULT_DICT,
]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_types(vm, &[&DEQUE, &DEQUE_ITERATOR, &DEFAULT_DICT])?;
    module.get(vm).add_types(vm, &[Builtin::TupleGetter])?;
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    vm.make_types(&ordered::TYPES)?;
    module.get(vm).add_types(vm, &[&ordered::ORDERED_DICT])
}

fn factory<'h>(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
    vm.builtin_member(this.peek(vm), FACTORY).root(vm)
}

/// A `defaultdict` like `this`, with the items of `left` and then those of `right`.
fn union<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, left: &Obj<'h>, right: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if !left.is::<Dict>() || !right.is::<Dict>() {
        return Ok(Answer(None));
    }
    let union = vm.call(&vm.class_of(this), &[&factory(vm, this), left])?;
    union.cast().map_or(Ok(()), |union| dict::update(vm, union, right)).map(|()| Answer(Some(union)))
}

struct DefaultDict;

#[natives(DEFAULTING)]
impl<'h> DefaultDict {
    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Dict<'h>>,
        factory: Nullable<&Obj<'h>>,
        rest: Args<'_, 'h>,
    ) -> Res<'h, ()> {
        if factory.0.is_some_and(|factory| !vm.is_callable(factory)) {
            return Err(vm.type_error("first argument must be callable or None"));
        }
        vm.builtin_member(this.peek(vm), FACTORY).set(vm, factory.0.into_obj(vm)?);
        dict::update_from(vm, this, "dict", rest)
    }

    /// Gives the key a value from the factory, and returns that.
    fn __missing__(vm: &mut Vm<'h>, this: &Obj<'h, Dict<'h>>, key: &Obj<'h>) -> Res<'h> {
        let factory = Some(factory(vm, this)).filter(|factory| !factory.is_none()).ok_or_else(|| vm.key_error(key))?;
        let value = match factory.view::<Type>(vm).filter(|class| !class.is_heap_type()).and_then(Type::nearest_builtin)
        {
            Some(Builtin::Int) => Handle::small(0),
            Some(Builtin::List) => vm.alloc::<List>(0)?.erase(),
            Some(Builtin::Dict) => vm.new_dict()?.erase(),
            Some(Builtin::Set) => vm.alloc::<Set>(0)?.erase(),
            _ => vm.call(&factory, &[])?,
        };
        // The factory, or another thread, may have given the key a value meanwhile.
        let hash = vm.hash_as(key, "dict key")?;
        vm.make_room_for_key(this)?;
        if let Some(number) = vm.dict_find_hashed(this, hash, key)? {
            return Ok(this.get(vm).value_at(number).root(vm));
        }
        this.get(vm).add(vm, hash, key.peek(vm), value.peek(vm)).map(|()| value)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Dict<'h>>) -> Res<'h, Wtf8Buf> {
        let (mut text, factory) = (Wtf8Buf::from(vm.short_type_name(this) + "("), factory(vm, this));
        text.push_wtf8(&repr_once(vm, &factory, "...", |vm| {
            let mut text = Wtf8Buf::new();
            push_repr(vm, &mut text, &factory).map(|()| text)
        })?);
        text.push_str(", ");
        text.push_wtf8(&dict::repr(vm, this)?);
        text.push_str(")");
        Ok(text)
    }

    /// A new defaultdict with the same factory and items.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call(&vm.class_of(this), &[&factory(vm, this), this])
    }

    fn __copy__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        Self::copy(vm, this)
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let (items, factory) = (vm.call_method(this, "items", &[])?, Some(factory(vm, this)));
        let arguments = vm.new_tuple(factory.filter(|factory| !factory.is_none()))?;
        (vm.class_of(this), arguments, (), (), vm.iter(&items)?).into_obj(vm)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union(vm, this, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union(vm, this, other, this)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Adds one to the mapping's count for each item of the iterable.
    fn _count_elements(vm: &mut Vm<'h>, mapping: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h, ()> {
        let is_inherited = |name| {
            let method = |class| vm.type_lookup(class, vm.name(name)).map(|method| method.value());
            method(vm.type_of(mapping)) == method(vm.class(Builtin::Dict).get(vm))
        };
        let dict = mapping.cast::<Dict>().filter(|_| is_inherited("get") && is_inherited("__setitem__"));
        let increment = |count: Option<Ref<'_, 'h>>| {
            count
                .map_or(Some(0), |count| count.as_int())
                .filter(|&count| count < 1 << 61)
                .map(|count| Ref::int(count + 1))
        };
        let absorb = |vm: &Vm<'h>, key: Ref<'_, 'h>| {
            dict.is_some_and(|dict| dict::change_quickly(vm, dict.get(vm), key, increment))
        };
        let mut keys = vm.iterate(iterable)?;
        while let Some(key) = keys.next_unabsorbed(vm, absorb)? {
            let count = match dict {
                Some(dict) => vm.dict_get(dict, &key)?.unwrap_or(Handle::small(0)),
                None => vm.call_method(mapping, "get", &[&key, &Handle::small(0)])?,
            };
            let count = match count.as_int() {
                Some(count) => vm.new_int(count + 1)?,
                None => vm.binary(BinaryOp::Add, &count, &Handle::small(1))?,
            };
            vm.set_item(mapping, &key, &count)?;
        }
        Ok(())
    }
}
