//! Making the instances that a pickle describes, and giving them their state.

use super::UNPICKLING_ERROR as ERROR;
use super::plain::has_usual_dict;
use tenure_runtime::object::Instance;
use tenure_runtime::prelude::*;

/// `class.__new__(class)`.
pub(super) fn blank<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h> {
    if is_made_by_object(vm, class.get(vm)) {
        return vm.instantiate::<Instance>(class, 0).map(Handle::erase);
    }
    vm.call_new(class, Args::positional_only(&[]))
}

/// Whether that does no more than allocate.
fn is_made_by_object<'h>(vm: &Vm<'h>, class: &Type<'h>) -> bool {
    class.nearest_native() == Builtin::Object.spec()
        && !class.has(TypeFlags::ABSTRACT)
        && vm.inherits_slot(class, TypeSlot::New, Builtin::Object)
        && vm.inherits_slot(vm.type_of(class), TypeSlot::GetAttribute, Builtin::Type)
}

/// Gives `object` its `state`, through the `method` for that if it has one.
pub(super) fn restore<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, state: &Obj<'h>, method: Name<'h>) -> Res<'h, ()> {
    if let Some(restorer) = vm.get_optional_attr(object, method)? {
        return vm.call(&restorer, &[state]).map(drop);
    }
    let pair = state.view::<Tuple>(vm).and_then(|pair| pair.items().chunk(0).filter(|_| pair.len() == 2));
    let [attributes, slots] = pair.unwrap_or([state.peek(vm), Ref::NONE]).map(|part| part.root(vm));
    if let Some((_, noun)) =
        [(&attributes, "state"), (&slots, "slot state")].iter().find(|(part, _)| !part.is_none() && !part.is::<Dict>())
    {
        return Err(ERROR.raise(vm, format!("{noun} is not a dictionary")));
    }
    if let Some(attributes) = attributes.cast::<Dict>() {
        let class = vm.type_of(object);
        let is_inline = class.has(TypeFlags::INLINE_ATTRIBUTES) && has_usual_dict(vm, class);
        let (mut namespace, mut next) = (None, 0);
        while let Some((number, entry)) = attributes.get(vm).next_entry(next) {
            // Names are shared with the code that uses them, but data cannot add to those that are kept for good.
            let name = vm.exact::<Str>(entry.key).and_then(|name| vm.interned(name));
            let (key, value) = (name.map_or(entry.key.root(vm), |name| vm.root(name)), entry.value.root(vm));
            // With nothing of that name in the class, a store goes to the instance, and leaves its attributes inline.
            match name.filter(|&name| is_inline && vm.type_lookup(vm.type_of(object), name).is_none()) {
                Some(name) => vm.generic_setattr(object, name, Some(&value))?,
                None => {
                    let namespace = match &namespace {
                        Some(namespace) => namespace,
                        None => namespace.insert(vm.get_attr(object, vm.names.dict)?),
                    };
                    vm.set_item(namespace, &key, &value)?;
                }
            }
            next = number + 1;
        }
    }
    if !slots.is_none() {
        vm.for_each_item(&slots, |vm, name, value| vm.set_attr(object, vm.attribute_name(&name)?, &value))?;
    }
    Ok(())
}
