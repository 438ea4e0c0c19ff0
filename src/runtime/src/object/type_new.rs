//! Making a class.

use smallvec::SmallVec;
use tenure_gc::Descriptor;

use super::instance::MAX_INLINE;
use super::mro::{best_base, calculate_metaclass, update_mro};
use super::{CellObject, Exception, Function};
use crate::builtins::{descriptors, superclass};
use crate::prelude::*;

/// `type.__new__(metaclass, name, bases, namespace, **keywords)`; `args` is all but the first.
pub fn type_new<'h>(vm: &mut Vm<'h>, metaclass: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
    let (name, bases, namespace) = unpack_arguments(vm, args)?;
    reject_mro_entries(vm, bases)?;
    let winner = calculate_metaclass(vm, metaclass.get(vm), bases.get(vm))?.root(vm);
    if !winner.same(metaclass) && !vm.inherits_slot(winner.get(vm), TypeSlot::New, Builtin::Type) {
        return vm.call_new(&winner, args);
    }
    let bases = if bases.get(vm).is_empty() { vm.new_tuple([vm.class(Builtin::Object)])? } else { bases.own(vm) };
    let base = best_base(vm, bases.get(vm))?.root(vm);
    let dict = namespace.get(vm).copy(vm)?;
    let additions = Additions::from_slots(vm, name, &base, &bases, &dict)?;

    let class = vm.instantiate::<Type>(&winner, 0)?;
    let view = class.get(vm);
    view.dict().set(vm, &dict);
    view.bases().set(vm, &bases);
    inherit(vm, view, base.get(vm));
    set_names(vm, view, name.get(vm))?;
    fill_cell(vm, view, vm.names.class_cell, view.as_any())?;
    fill_cell(vm, view, vm.names.class_dict_cell, dict.peek(vm))?;
    lay_out(vm, view, &additions)?;
    set_defaults(vm, view)?;
    wrap_implicit_methods(vm, view)?;

    update_mro(vm, &class)?;
    estimate_inline_capacity(vm, class.get(vm));
    fill_slots(vm, &class);
    class.get(vm).direct_bases().try_for_each(|base| base.add_subclass(vm, class.get(vm)))?;
    if !dict.get(vm).iter().all(|entry| entry.key.is::<Str>()) {
        vm.warn(Builtin::RuntimeWarning, format!("non-string key in the __dict__ of class {}", name.get(vm)))?;
    }
    call_set_name(vm, &class)?;
    call_init_subclass(vm, &class, args.skip(3))?;
    Ok(class.erase())
}

type Arguments<'a, 'h> = (&'a Obj<'h, Str<'h>>, &'a Obj<'h, Tuple<'h>>, &'a Obj<'h, Dict<'h>>);

fn unpack_arguments<'a, 'h>(vm: &Vm<'h>, args: Args<'a, 'h>) -> Res<'h, Arguments<'a, 'h>> {
    let [name, bases, namespace] = args.positional() else {
        return Err(
            vm.type_error(format!("type.__new__() takes exactly 3 arguments ({} given)", args.positional().len()))
        );
    };
    let wrong = |n, expected, arg| {
        vm.type_error(format!("type.__new__() argument {n} must be {expected}, not {}", vm.type_name(arg)))
    };
    Ok((
        name.cast().ok_or_else(|| wrong(1, "str", name))?,
        bases.cast().ok_or_else(|| wrong(2, "tuple", bases))?,
        namespace.cast().ok_or_else(|| wrong(3, "dict", namespace))?,
    ))
}

fn reject_mro_entries<'h>(vm: &mut Vm<'h>, bases: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
    let others: Vec<_> =
        bases.get(vm).items().iter().filter(|base| !base.is::<Type>()).map(|base| base.root(vm)).collect();
    for other in others {
        if vm.get_optional_attr(&other, vm.name("__mro_entries__"))?.is_some() {
            return Err(vm.type_error("type() doesn't support MRO entry resolution; use types.new_class()"));
        }
    }
    Ok(())
}

/// What a class adds to the instances of its base.
struct Additions<'h> {
    /// The names in `__slots__`, mangled and sorted.
    slots: Vec<Handle<'h, Str<'h>>>,
    dict: bool,
    weak_references: bool,
}

impl<'h> Additions<'h> {
    fn from_slots(
        vm: &mut Vm<'h>,
        class_name: &Obj<'h, Str<'h>>,
        base: &Obj<'h, Type<'h>>,
        bases: &Obj<'h, Tuple<'h>>,
        dict: &Obj<'h, Dict<'h>>,
    ) -> Res<'h, Self> {
        let view = base.get(vm);
        let is_variable_size = matches!(
            view.layout_owner().builtin(),
            Some(Builtin::Int | Builtin::Tuple | Builtin::Bytes | Builtin::Type)
        );
        let (may_add_dict, may_add_weak) =
            (view.dict_word.get() == 0, !view.has(TypeFlags::WEAKREFABLE) && !is_variable_size);
        let names = match dict.get(vm).get_name(vm.names.slots_attribute.get(vm)).map(|slots| slots.root(vm)) {
            None => return Ok(Self { slots: Vec::new(), dict: may_add_dict, weak_references: may_add_weak }),
            Some(name) if name.is::<Str>() => vec![name],
            Some(names) => vm.collect(&names)?,
        };
        if is_variable_size && !names.is_empty() && !base.same(vm.class(Builtin::Record)) {
            return Err(vm.type_error(format!(
                "nonempty __slots__ not supported for subtype of '{}'",
                base.get(vm).display_name()
            )));
        }

        let mut additions = Self { slots: Vec::new(), dict: false, weak_references: false };
        for name in names {
            let name = name.view::<Str>(vm).ok_or_else(|| {
                vm.type_error(format!("__slots__ items must be strings, not '{}'", vm.type_name(&name)))
            })?;
            match name.as_str().filter(|name| crate::builtins::str::is_identifier(name)) {
                None => return Err(vm.type_error("__slots__ must be identifiers")),
                Some("__dict__") if may_add_dict && !additions.dict => additions.dict = true,
                Some("__dict__") => return Err(vm.type_error("__dict__ slot disallowed: we already got one")),
                Some("__weakref__") if may_add_weak && !additions.weak_references => additions.weak_references = true,
                Some("__weakref__") => return Err(vm.type_error("__weakref__ slot disallowed: we already got one")),
                Some(name) => additions.slots.push(mangle(vm, class_name.get(vm), name)?),
            }
        }
        let is_exempt = |name: &Handle<'h, Str<'h>>| {
            [vm.names.qualname, vm.names.class_cell, vm.names.class_dict_cell].iter().any(|other| other.same(name))
        };
        if let Some(name) =
            additions.slots.iter().find(|name| dict.get(vm).get_name(name.get(vm)).is_some() && !is_exempt(name))
        {
            return Err(vm.value_error(format!("'{}' in __slots__ conflicts with class variable", name.get(vm))));
        }
        additions.slots.sort_by_key(|name| name.get(vm).as_bytes());

        // Secondary bases may bring what the primary one lacks.
        for other in bases.get(vm).items().iter().map(Ref::expect::<Type>) {
            additions.dict |= may_add_dict && other.dict_word.get() != 0;
            additions.weak_references |= may_add_weak && other.has(TypeFlags::WEAKREFABLE);
        }
        Ok(additions)
    }
}

/// The name is not interned unless it already is, since it would then outlive the class.
fn mangle<'h>(vm: &Vm<'h>, class_name: &Str<'h>, name: &str) -> Res<'h, Handle<'h, Str<'h>>> {
    let is_private = name.starts_with("__") && !name.ends_with("__");
    let name = match class_name.as_str().map(|class| class.trim_start_matches('_')) {
        Some(class) if is_private && !class.is_empty() => vm.new_str(format!("_{class}{name}"))?,
        _ => vm.new_str(name)?,
    };
    Ok(vm.interned(name.get(vm)).map_or(name, |interned| interned.own(vm)))
}

fn inherit<'h>(vm: &Vm<'h>, class: &Type<'h>, base: &Type<'h>) {
    class.base().set(vm, base);
    let inherited = base.flags.get() & (TypeFlags::INHERITED.0 | TypeFlags::INLINE_ATTRIBUTES.0);
    let collections = TypeFlags::SEQUENCE.0 | TypeFlags::MAPPING.0;
    let collection = class.direct_bases().map(|base| base.flags.get() & collections).find(|&flags| flags != 0);
    class
        .flags
        .set(inherited & !collections | collection.unwrap_or(0) | TypeFlags::HEAP_TYPE.0 | TypeFlags::BASE_TYPE.0);
    class.native.set(base.native.get());
    class.layout.set(base.layout.get());
    class.basic_words.set(base.basic_words.get());
    class.dict_word.set(base.dict_word.get());
    vm.set_table(class, base.table.get());
}

fn set_names<'h>(vm: &Vm<'h>, class: &Type<'h>, name: &Str<'h>) -> Res<'h, ()> {
    class.name().set(vm, name);
    class.qualname().set(vm, name);
    if name.as_bytes().contains(&0) {
        return Err(vm.value_error("type name must not contain null characters"));
    }
    match class.namespace().remove_name(vm, vm.names.qualname.get(vm)) {
        Some(other) if !other.is::<Str>() => {
            Err(vm.type_error(format!("type __qualname__ must be a str, not {}", vm.type_name(&other))))
        }
        qualname => {
            qualname.into_iter().for_each(|qualname| class.qualname().set(vm, qualname));
            Ok(())
        }
    }
}

/// Puts `value` in the class's dict, unless the class statement gave that name another.
fn set_default<'h>(vm: &Vm<'h>, class: &Type<'h>, name: &Obj<'h, Str<'h>>, value: impl AsValue<'h>) -> Res<'h, ()> {
    if class.namespace().get_name(name.get(vm)).is_some() {
        Ok(())
    } else {
        class.namespace().set_name(vm, name.get(vm), value)
    }
}

fn lay_out<'h>(vm: &Vm<'h>, class: &Type<'h>, additions: &Additions<'h>) -> Res<'h, ()> {
    if let Some(module) = vm.current_globals().and_then(|globals| globals.get_name(vm.names.name.get(vm))) {
        set_default(vm, class, vm.names.module, module)?;
    }
    let first = usize::from(class.basic_words.get());
    let words = first + additions.slots.len() + usize::from(additions.dict);
    if words > Descriptor::MAX_FIXED_WORDS {
        return Err(
            vm.type_error(format!("too many __slots__: an instance has at most {} words", Descriptor::MAX_FIXED_WORDS))
        );
    }
    class.basic_words.set(words as u16);
    class.slot_names().set(vm, vm.new_tuple(&additions.slots)?);
    class.namespace().reserve(vm, additions.slots.len() + 3)?;
    for (name, word) in additions.slots.iter().zip(first..) {
        set_default(vm, class, name, vm.new_member(class, name.get(vm), word)?)?;
    }
    if additions.dict {
        class.dict_word.set(words as u16 - 1);
        class.set_flags(TypeFlags::INLINE_ATTRIBUTES, class.item_size() == 0);
        set_default(vm, class, vm.names.dict, descriptors::instance_attribute(vm, class, descriptors::INSTANCE_DICT)?)?;
    }
    if additions.weak_references {
        class.set_flags(TypeFlags::WEAKREFABLE, true);
        set_default(
            vm,
            class,
            vm.names.weakref,
            descriptors::instance_attribute(vm, class, descriptors::INSTANCE_WEAKREF)?,
        )?;
    }
    Ok(())
}

fn set_defaults<'h>(vm: &Vm<'h>, class: &Type<'h>) -> Res<'h, ()> {
    set_default(vm, class, vm.names.doc, Ref::NONE)?;
    match class.namespace().get_name(vm.names.slots[TypeSlot::Eq as usize].get(vm)) {
        Some(_) => set_default(vm, class, vm.names.slots[TypeSlot::Hash as usize], Ref::NONE),
        None => Ok(()),
    }
}

/// `__new__` is a static method, and two hooks are class methods, without being declared so.
fn wrap_implicit_methods<'h>(vm: &Vm<'h>, class: &Type<'h>) -> Res<'h, ()> {
    let new = (vm.names.slots[TypeSlot::New as usize], Builtin::StaticMethod);
    for (name, wrapper) in
        [new, (vm.names.init_subclass, Builtin::ClassMethod), (vm.names.class_getitem, Builtin::ClassMethod)]
    {
        if let Some(function) = class.namespace().get_name(name.get(vm)).filter(|method| method.is::<Function>()) {
            class.namespace().set_name(vm, name.get(vm), vm.wrap_callable(wrapper, &function.root(vm))?)?;
        }
    }
    Ok(())
}

fn fill_cell<'h>(vm: &Vm<'h>, class: &Type<'h>, name: Name<'h>, value: Ref<'_, 'h>) -> Res<'h, ()> {
    let Some(cell) = class.namespace().remove_name(vm, name.get(vm)) else { return Ok(()) };
    let complaint = || format!("{} must be a nonlocal cell, not <class '{}'>", name.get(vm), vm.type_name(&cell));
    cell.view::<CellObject>(vm).ok_or_else(|| vm.type_error(complaint()))?.contents().set(vm, value);
    Ok(())
}

/// Even the first instance gets room for what the methods of the class and its bases assign on `self`.
fn estimate_inline_capacity<'h>(vm: &Vm<'h>, class: &Type<'h>) {
    if class.has(TypeFlags::INLINE_ATTRIBUTES) {
        let assigned = class
            .ancestors()
            .filter_map(|class| class.namespace().get_name(vm.names.static_attributes.get(vm))?.view::<Tuple>());
        let names = assigned.flat_map(|names| names.items().iter()).filter_map(Ref::view::<Str>);
        let names = names.filter(|name| !vm.find_in_mro(class, name).is_some_and(|found| vm.is_data_descriptor(found)));
        let count = names.map(Str::value).collect::<rustc_hash::FxHashSet<_>>().len();
        class.is_learning_names.set(true);
        class
            .inline_capacity
            .set(count.min(MAX_INLINE).min(Descriptor::MAX_FIXED_WORDS - usize::from(class.basic_words.get())) as u16);
    }
}

/// With one base, only the special methods that the class itself defines can change a slot.
fn fill_slots<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) {
    let view = class.get(vm);
    let extends_base = view
        .base()
        .view::<Type>()
        .is_some_and(|base| view.ancestors().skip(1).map(Type::value).eq(base.ancestors().map(Type::value)));
    if !extends_base {
        return vm.fixup_slot_dispatchers(class, TypeSlot::ALL);
    }
    let mut slots = SmallVec::<[TypeSlot; 16]>::new();
    for name in view.namespace().iter().filter_map(|entry| entry.key.view::<Str>()) {
        slots.extend_from_slice(vm.slots_named(name));
    }
    vm.fixup_slot_dispatchers(class, &slots);
}

fn call_set_name<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, ()> {
    let hooked = class
        .get(vm)
        .namespace()
        .iter()
        .filter(|entry| vm.resolve(vm.type_of(entry.value), vm.names.set_name).position != 0);
    for (name, value) in hooked.map(|entry| (entry.key.root(vm), entry.value.root(vm))).collect::<Vec<_>>() {
        if let Err(error) = vm.call_special(&value, vm.names.set_name, &[class, &name]) {
            let (name, kind, owner) = (vm.repr_string(&name)?, vm.type_name(&value), class.get(vm).display_name());
            let note = vm.new_str(format!("Error calling __set_name__ on '{kind}' instance {name} in '{owner}'"))?;
            let exception: Handle<'h, Exception<'h>> = error.into_exception(vm);
            vm.call_method(&exception, "add_note", &[&note])?;
            return Err(Raised::new(exception));
        }
    }
    Ok(())
}

fn call_init_subclass<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, keywords: Args<'_, 'h>) -> Res<'h, ()> {
    let found = superclass::find_after(class.get(vm), class.get(vm), vm.names.init_subclass.get(vm));
    let Some(hook) = found.map(|hook| hook.root(vm)) else { return Ok(()) };
    let hook = vm.bind_descriptor(hook, None, class)?;
    vm.call_args(&hook, keywords).map(drop)
}
