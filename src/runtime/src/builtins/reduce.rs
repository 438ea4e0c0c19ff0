//! How `object` takes itself apart for `pickle` and `copy`.

use crate::object::NativeDescriptor;
use crate::object::mro::solid_base;
use crate::prelude::*;

/// Whether the type of `object` has its method `name` from `object`.
pub fn inherits<'h>(vm: &Vm<'h>, object: &Obj<'h>, name: &str) -> bool {
    let found = vm.type_lookup(vm.type_of(object), vm.name(name)).and_then(Ref::view::<NativeDescriptor>);
    found.is_some_and(|method| method.owner() == Builtin::Object.spec())
}

/// `object.__getstate__`: the instance's dict, with its slots if any are set.
pub fn default_state<'h>(vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h> {
    let state = vm.get_optional_attr(object, vm.names.dict)?.into_obj(vm)?;
    let (state, class) = (if vm.is_true(&state)? { state } else { Handle::none() }, vm.class_of(object));
    let names = match class.get(vm).namespace().get_name(vm.name("__slotnames__").get(vm)).and_then(Ref::view::<List>) {
        Some(names) if names.is_empty() => return Ok(state),
        _ => vm.call_library("copyreg", "_slotnames", &[&class])?,
    };
    let slots = vm.new_dict()?;
    vm.for_each(&names, |vm, name| {
        let value = vm.get_optional_attr(object, vm.attribute_name(&name)?)?;
        value.map_or(Ok(()), |value| vm.dict_set(&slots, &name, &value))
    })?;
    if slots.get(vm).is_empty() { Ok(state) } else { (state, slots).into_obj(vm) }
}

type NewArguments<'h> = (Handle<'h, Tuple<'h>>, Option<Handle<'h, Dict<'h>>>);

/// What `object` wants passed to `__new__`, if it says.
fn new_arguments<'h>(vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h, Option<NewArguments<'h>>> {
    let mut ask = |method: &str| {
        let answer = vm.call_special(object, vm.name(method), &[])?.map(Handle::downcast::<Tuple>).transpose();
        answer.map_err(|other| vm.type_error(format!("{method} should return a tuple, not '{}'", vm.type_name(&other))))
    };
    let Some(pair) = ask("__getnewargs_ex__")? else { return Ok(ask("__getnewargs__")?.map(|args| (args, None))) };
    let items = pair.get(vm).items();
    let Some([args, keywords]) = items.chunk(0).filter(|_| items.len() == 2) else {
        return Err(vm.value_error(format!("__getnewargs_ex__ should return a tuple of len 2, not {}", items.len())));
    };
    let wrong = |ordinal: &str, kind: &str, part| {
        let actual = vm.type_name(part);
        vm.type_error(format!(
            "{ordinal} item of the tuple returned by __getnewargs_ex__ must be a {kind}, not '{actual}'"
        ))
    };
    let args = args.view::<Tuple>().ok_or_else(|| wrong("first", "tuple", args))?;
    let keywords = keywords.view::<Dict>().ok_or_else(|| wrong("second", "dict", keywords))?;
    Ok(Some((args.root(vm), (!keywords.is_empty()).then(|| keywords.root(vm)))))
}

/// Whether instances of `class` have state that no attribute shows.
fn is_opaque<'h>(vm: &Vm<'h>, class: &Type<'h>) -> bool {
    let base = solid_base(vm.class(class.nearest_native()).get(vm));
    !matches!(base.nearest_builtin(), Some(Builtin::Object | Builtin::List | Builtin::Dict))
}

/// `object.__reduce_ex__` from protocol 2 on.
pub fn reduce_to_new<'h>(vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h> {
    let (class, arguments) = (vm.class_of(object), new_arguments(vm, object)?);
    let (maker, arguments) = match arguments {
        Some((args, Some(keywords))) => ("__newobj_ex__", (class, args, keywords).into_obj(vm)?),
        Some((args, None)) => {
            let all = Vec::from_iter([class.peek(vm)].into_iter().chain(args.get(vm).items().iter()));
            ("__newobj__", vm.new_tuple(all)?.erase())
        }
        None if is_opaque(vm, class.get(vm)) && inherits(vm, object, "__getstate__") => {
            return Err(vm.type_error(format!("cannot pickle '{}' object", vm.type_name(object))));
        }
        None => ("__newobj__", (class,).into_obj(vm)?),
    };
    let copyreg = vm.import("copyreg")?;
    let (maker, state) = (vm.get_attr(&copyreg, vm.name(maker))?, vm.call_method(object, "__getstate__", &[])?);
    let items = object.is::<List>().then(|| vm.iter(object)).transpose()?;
    let pairs = object.is::<Dict>().then(|| vm.call_method(object, "items", &[]).and_then(|items| vm.iter(&items)));
    vm.new_tuple([maker, arguments, state, items.into_obj(vm)?, pairs.transpose()?.into_obj(vm)?]).map(Handle::erase)
}
