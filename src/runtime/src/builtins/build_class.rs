//! The class statement.

use crate::object::mro::calculate_metaclass;
use crate::object::{CellObject, Function};
use crate::prelude::*;

/// `builtins.__build_class__`.
pub fn build_class<'h>(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
    let [body, name, given @ ..] = args.positional() else {
        return Err(vm.type_error("__build_class__: not enough arguments"));
    };
    let body = body.cast::<Function>().ok_or_else(|| vm.type_error("__build_class__: func must be a function"))?;
    if !name.is::<Str>() {
        return Err(vm.type_error("__build_class__: name is not a string"));
    }
    let original = vm.new_tuple(given)?;
    let bases = resolve_bases(vm, &original)?;
    let keywords = args.keyword_dict(vm)?;
    let metaclass = choose_metaclass(vm, keywords.get(vm).remove_name(vm, vm.names.metaclass.get(vm)), bases.get(vm))?;
    let namespace = prepare_namespace(vm, &metaclass, name, &bases, &keywords)?;

    let cell = vm.run_in_namespace(body, &namespace)?;
    if !bases.same(&original) {
        vm.set_item(&namespace, vm.name("__orig_bases__"), &original)?;
    }
    let class = call(vm, &metaclass, &[name, &bases, &namespace], &keywords)?;
    check_class_cell(vm, &cell, name, &class).map(|()| class)
}

fn call<'h>(vm: &mut Vm<'h>, callee: &Obj<'h>, args: &[&Obj<'h>], keywords: &Obj<'h, Dict<'h>>) -> Res<'h> {
    if keywords.get(vm).is_empty() {
        vm.call(callee, args)
    } else {
        vm.call_unpacked(callee, &*vm.new_tuple(args)?, Some(keywords))
    }
}

/// Replaces each base that is no class by its `__mro_entries__`.
fn resolve_bases<'h>(vm: &mut Vm<'h>, original: &Obj<'h, Tuple<'h>>) -> Res<'h, Handle<'h, Tuple<'h>>> {
    if original.get(vm).items().iter().all(|base| base.is::<Type>()) {
        return Ok(original.own(vm));
    }
    let (mut bases, mut has_changed) = (Vec::new(), false);
    for base in vm.collect(original)? {
        let Some(hook) =
            (if base.is::<Type>() { None } else { vm.get_optional_attr(&base, vm.name("__mro_entries__"))? })
        else {
            bases.push(base);
            continue;
        };
        let entries = vm.call(&hook, &[original])?;
        let entries = entries.view::<Tuple>(vm).ok_or_else(|| vm.type_error("__mro_entries__ must return a tuple"))?;
        bases.extend(entries.items().iter().map(|entry| entry.root(vm)));
        has_changed = true;
    }
    if has_changed { vm.new_tuple(bases) } else { Ok(original.own(vm)) }
}

fn choose_metaclass<'h>(vm: &Vm<'h>, explicit: Option<Handle<'h>>, bases: &Tuple<'h>) -> Res<'h> {
    let implied =
        || bases.items().get(0).map_or(vm.class(Builtin::Type).get(vm), |first| vm.type_of(first)).as_any().root(vm);
    let metaclass = explicit.unwrap_or_else(implied);
    metaclass
        .view::<Type>(vm)
        .map_or(Ok(metaclass.clone()), |metaclass| Ok(calculate_metaclass(vm, metaclass, bases)?.as_any().root(vm)))
}

fn prepare_namespace<'h>(
    vm: &mut Vm<'h>,
    metaclass: &Obj<'h>,
    name: &Obj<'h>,
    bases: &Obj<'h>,
    keywords: &Obj<'h, Dict<'h>>,
) -> Res<'h> {
    let Some(prepare) = vm.get_optional_attr(metaclass, vm.names.prepare)? else { return vm.new_dict().into_obj(vm) };
    let namespace = call(vm, &prepare, &[name, bases], keywords)?;
    if vm.slot(&namespace, TypeSlot::GetItem).is_none() {
        let owner = metaclass.view::<Type>(vm).map_or("<metaclass>".into(), Type::display_name);
        return Err(
            vm.type_error(format!("{owner}.__prepare__() must return a mapping, not {}", vm.type_name(&namespace)))
        );
    }
    Ok(namespace)
}

fn check_class_cell<'h>(vm: &mut Vm<'h>, cell: &Obj<'h>, name: &Obj<'h>, class: &Obj<'h>) -> Res<'h, ()> {
    let content = match cell.view::<CellObject>(vm) {
        Some(cell) if class.is::<Type>() && !cell.contents().get().same(class) => cell.contents().load(vm),
        _ => return Ok(()),
    };
    let defining = format!("defining {} as {}", vm.repr_string(name)?, vm.repr_string(class)?);
    Err(match content.map(|other| vm.repr_string(&other)).transpose()? {
        Some(other) => vm.type_error(format!("__class__ set to {other} {defining}")),
        None => vm.error(
            Builtin::RuntimeError,
            format!("__class__ not set {defining}. Was __classcell__ propagated to type.__new__?"),
        ),
    })
}
