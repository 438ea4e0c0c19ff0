//! Finding an attribute when an instruction's cache has missed, and filling that. These ask the
//! lookup cache that all instructions share, so one that meets many classes is still quick.

use tenure_gc::{Items, Value};

use super::machine::{class_attribute, entry_word};
use super::{Form, Instruction};
use crate::builtins::namespace::TupleGetter;
use crate::object::{Access, Body, Function, Lookup, NativeDescriptor, Property, Wrapper, field_at};
use crate::prelude::*;
use crate::vm::code::UNFILLED;

pub(super) enum Found<'h> {
    Value(Value),
    /// What to call, and its first argument.
    Method {
        function: Value,
        first: Value,
    },
    /// A property's function to call.
    Property(Value),
    Native(fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>),
}

#[inline(always)]
fn has_items(object: Ref<'_, '_>) -> bool {
    object.descriptor().is_some_and(|descriptor| descriptor.items() != Items::None)
}

/// The `__dict__` of `object`, if it has a real one.
#[inline(always)]
fn real_dict<'a, 'h>(vm: &Vm<'h>, object: Ref<'a, 'h>, class: &Type<'h>) -> Option<&'a Dict<'h>> {
    let word = Some(usize::from(class.dict_word.get())).filter(|&word| word != 0)?;
    if has_items(object) {
        return vm.dict_field(object)?.view();
    }
    // SAFETY: with no items before it, the field is at the word that the class gives.
    unsafe { Ref::new(*(object.value().bits() as *const Value).add(word)) }.view()
}

/// What `found`, an attribute of `class`, is when got from `instance` or from the class itself, if
/// no `__get__` of the program's has a say.
#[inline(always)]
fn bind<'h>(vm: &Vm<'h>, found: Ref<'_, 'h>, instance: Option<Ref<'_, 'h>>, class: &Type<'h>) -> Option<Found<'h>> {
    let kind = vm.type_of(found.filled()?);
    if !kind.has(TypeFlags::DESCRIPTOR) {
        return Some(Found::Value(found.value()));
    }
    if found.is::<Function>() || vm.is_method_of(found, class) {
        let method = |instance: Ref<'_, 'h>| Found::Method { function: found.value(), first: instance.value() };
        return Some(instance.map_or(Found::Value(found.value()), method));
    }
    if let Some(native) = found.view::<NativeDescriptor>() {
        let is_class_method = matches!(native.def().body, Body::ClassMethod(_));
        let applies = is_class_method && class.is_subtype(vm.class(native.owner()).get(vm));
        return applies.then_some(Found::Method { function: found.value(), first: class.value() });
    }
    unwrap(vm, found, class)
}

/// As [`bind`] with no instance, if `found` binds to nothing or is a class method.
#[inline(always)]
pub(super) fn got_from_class<'h>(vm: &Vm<'h>, found: Ref<'_, 'h>, class: &Type<'h>) -> Option<Found<'h>> {
    // A closure here may not be inlined, and would then borrow a handler's stack.
    match vm.unbound(found) {
        Some(value) => Some(Found::Value(value.value())),
        None => unwrap(vm, found, class),
    }
}

/// As [`bind`], if `found` is a static or class method.
#[inline(always)]
pub(super) fn unwrap<'h>(vm: &Vm<'h>, found: Ref<'_, 'h>, class: &Type<'h>) -> Option<Found<'h>> {
    let (wrapped, kind) = (found.view::<Wrapper>()?.wrapped().filled()?, found.class_word());
    if kind.same(vm.class(Builtin::StaticMethod)) {
        return Some(Found::Value(wrapped.value()));
    }
    (kind.same(vm.class(Builtin::ClassMethod)) && wrapped.is::<Function>())
        .then(|| Found::Method { function: wrapped.value(), first: class.value() })
}

#[inline(always)]
fn class_ref<'a, 'h>(class: &'a Type<'h>, lookup: Lookup) -> Option<Ref<'a, 'h>> {
    // SAFETY: the class holds the value.
    (lookup.position != 0).then(|| unsafe { Ref::new(class_attribute(class, lookup.indices())) })?.filled()
}

/// `object.name`, for which its class has `lookup`, unless that takes the general path. A `site` learns from it.
#[inline(always)]
pub(super) fn find<'h>(
    vm: &Vm<'h>,
    site: Option<&Instruction>,
    object: Ref<'_, 'h>,
    name: Name<'h>,
    lookup: Lookup,
) -> Option<Found<'h>> {
    let class = vm.type_of(object);
    match lookup.access() {
        Access::General => None,
        Access::Field if lookup.word() < class.basic_words() => None,
        Access::Unsure if vm.is_data_descriptor(class_ref(class, lookup)?) => None,
        Access::Field | Access::Method | Access::Plain | Access::Unsure => {
            let dict = real_dict(vm, object, class);
            let site = site.filter(|_| class.dict_word.get() == 0 || !has_items(object));
            if let Some(dict) = dict
                && let Some(entry) = dict.find_name(name.get(vm))
            {
                if let (Some(site), Ok(entry), false) = (site, entry.try_into(), lookup.access() == Access::Unsure) {
                    site.hold(vm, Form::OfDict, entry, [class.version.get(), UNFILLED]);
                }
                return Some(Found::Value(entry_word(dict, entry * Dict::ENTRY_WORDS + 2)));
            }
            if dict.is_none()
                && lookup.word() != 0
                && let Some(own) = vm.own_attribute(object, name.get(vm), lookup)
            {
                return Some(Found::Value(own.value()));
            }
            let found = class_ref(class, lookup)?;
            let bound = match lookup.access() {
                Access::Plain => Found::Value(found.value()),
                _ => bind(vm, found, Some(object), class)?,
            };
            if let (Some(site), Some(place), None, 0) = (site, lookup.place(), dict, lookup.word()) {
                let form = match lookup.access() {
                    Access::Method if found.is::<Function>() => Form::Bound,
                    Access::Method => Form::Native,
                    Access::Plain => Form::Shared,
                    _ => Form::Unsure,
                };
                site.hold(vm, form, place, [class.version.get(), UNFILLED]);
            }
            Some(bound)
        }
        Access::OfClass => {
            let target = object.view::<Type>()?;
            let lookup = vm.resolve(target, name);
            let value = class_ref(target, lookup)?;
            let Some(found) = got_from_class(vm, value, target) else { return bind(vm, value, None, target) };
            if let (Some(site), Some(place)) = (site, lookup.place()) {
                site.hold(vm, Form::OfClass, place, [target.version.get(), class.version.get()]);
            }
            Some(found)
        }
        Access::Item => {
            let index = class_ref(class, lookup)?.view::<TupleGetter>()?.index.get();
            if let (Some(site), Ok(index)) = (site, index.try_into()) {
                site.hold(vm, Form::Item, index, [class.version.get(), UNFILLED]);
            }
            Some(Found::Value(object.view::<Tuple>()?.items().get(index)?.value()))
        }
        Access::PastItems => Some(Found::Value(field_at(object, lookup.word())?.filled()?.value())),
        Access::Property => {
            let getter = class_ref(class, lookup)?.view::<Property>()?.getter().get();
            if let (Some(site), Some(place), true) = (site, lookup.place(), getter.is::<Function>()) {
                site.hold(vm, Form::Property, place, [class.version.get(), UNFILLED]);
            }
            Some(Found::Property(getter.value()))
        }
        Access::Getter => match class_ref(class, lookup)?.view::<NativeDescriptor>()?.def().body {
            Body::Getter(getter) => {
                if let (Some(site), Some(place)) = (site, lookup.place()) {
                    site.hold(vm, Form::Getter, place, [class.version.get(), UNFILLED]);
                }
                Some(Found::Native(getter))
            }
            _ => None,
        },
    }
}

#[inline(never)]
pub(super) fn find_settable<'h>(
    vm: &Vm<'h>,
    site: &Instruction,
    class: &Type<'h>,
    name: Name<'h>,
) -> Option<(u8, u16)> {
    let word = Some(vm.resolve(class, name)).filter(|lookup| lookup.is_settable() && lookup.word() != 0)?.word();
    let guard = if word < class.basic_words() { 0 } else { class.dict_word.get().try_into().ok()? };
    if site.is_receptive(class) {
        site.fill(vm, class, guard, word);
    }
    Some((guard, word))
}

/// The real `__dict__` of `object` and its entry for `name`, if setting the attribute only replaces that.
#[inline(never)]
pub(super) fn find_replaceable<'a, 'h>(
    vm: &Vm<'h>,
    object: Ref<'a, 'h>,
    name: Name<'h>,
) -> Option<(&'a Dict<'h>, usize)> {
    let class = vm.type_of(object);
    let dict = settable_dict(vm, object, class, vm.resolve(class, name))?;
    Some((dict, dict.find_name(name.get(vm))?))
}

/// The real `__dict__` of `object`, if that is where the attribute goes that its `class` has `lookup` for.
#[inline(always)]
pub(super) fn settable_dict<'a, 'h>(
    vm: &Vm<'h>,
    object: Ref<'a, 'h>,
    class: &Type<'h>,
    lookup: Lookup,
) -> Option<&'a Dict<'h>> {
    let is_slot = lookup.word() != 0 && lookup.word() < class.basic_words();
    real_dict(vm, object, class).filter(|_| lookup.is_settable() && !is_slot)
}

/// What to call and its first argument, either of which may be empty. The class of `object` has `lookup` for `name`.
#[inline(never)]
pub(super) fn find_method<'h>(
    vm: &Vm<'h>,
    site: Option<&Instruction>,
    object: Ref<'_, 'h>,
    name: Name<'h>,
    lookup: Lookup,
) -> (Value, Value) {
    let class = vm.type_of(object);
    let dict = real_dict(vm, object, class);
    if lookup.access() == Access::Method && dict.is_none_or(|dict| dict.find_name(name.get(vm)).is_none()) {
        let Some(method) = class_ref(class, lookup) else { return (Value::EMPTY, Value::EMPTY) };
        if let Some(site) = site
            && let Ok(guard) = class.dict_word.get().try_into()
            && (guard == 0 || !has_items(object))
            && let Some(index) = vm.index_method(class, method)
        {
            match dict {
                None => site.fill(vm, class, guard, index),
                Some(dict) => site.hold(vm, Form::PastDict, index, [class.version.get(), spare_version(vm, dict)]),
            }
        }
        return (method.value(), object.value());
    }
    match find(vm, site, object, name, lookup) {
        Some(Found::Value(callee)) => (callee, Value::EMPTY),
        Some(Found::Method { function, first }) => (function, first),
        _ => (Value::EMPTY, Value::EMPTY),
    }
}

/// The version of an instance's `dict`, given now if there are some to spare; or zero.
fn spare_version(vm: &Vm<'_>, dict: &Dict<'_>) -> u32 {
    if dict.version.get() == 0 && vm.lookup_cache.has_spare_versions() {
        dict.version.set(vm.lookup_cache.new_version());
    }
    dict.version.get()
}

/// Only an instance's method in the very next class is cached, so that one position says both where
/// to start and where it is.
#[inline(never)]
pub(super) fn find_super_method<'h>(
    vm: &Vm<'h>,
    site: &Instruction,
    receiver: Ref<'_, 'h>,
    start: Ref<'_, 'h>,
    name: Name<'h>,
) -> Option<(Value, Value)> {
    let as_class = receiver.view::<Type>().filter(|class| class.ancestors().any(|ancestor| ancestor.same(start)));
    let (class, instance) = as_class.map_or((vm.type_of(receiver), Some(receiver)), |class| (class, None));
    let next = class.ancestors().position(|ancestor| ancestor.same(start))? + 1;
    let (position, entry) = (class.ancestors().zip(1..u16::MAX).skip(next))
        .find_map(|(owner, position)| Some((position, owner.namespace().find_name(name.get(vm))?)))?;
    let lookup = Lookup::at(position, entry as u32);
    let found = class_ref(class, lookup)?;
    match bind(vm, found, instance, class)? {
        Found::Method { function, first } => {
            if let Some(place) =
                lookup.place().filter(|_| usize::from(position) == next + 1 && function == found.value())
            {
                vm.resolve(class, name);
                if site.is_receptive(class) {
                    site.fill(vm, class, 0, place);
                }
            }
            Some((function, first))
        }
        Found::Value(callee) => Some((callee, Value::EMPTY)),
        _ => None,
    }
}
