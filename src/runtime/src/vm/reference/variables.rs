//! Globals, namespaces and cells.

use tenure_compile::Reg;

use crate::object::{CellObject, Module};
use crate::prelude::*;

/// `mapping[name]`, or `None` for a `KeyError`.
pub(super) fn find<'h>(vm: &mut Vm<'h>, mapping: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
    if let Some(dict) = vm.exact::<Dict>(mapping) {
        return Ok(dict.get_name(name.get(vm)).map(|value| value.root(vm)));
    }
    let found = vm.get_item(mapping, name);
    vm.catch(found, Builtin::KeyError)
}

impl<'h> Vm<'h> {
    /// The namespace that the innermost frame takes built-in names from.
    pub fn current_builtins(&self) -> Handle<'h> {
        self.builtins_of(self.current_globals())
    }

    /// The namespace that code with these `globals` takes built-in names from.
    pub fn builtins_of(&self, globals: Option<&Dict<'h>>) -> Handle<'h> {
        match globals.and_then(|globals| globals.get_name(self.names.builtins.get(self))) {
            Some(builtins) => builtins.view::<Module>().map_or(builtins, |module| module.dict().get()).root(self),
            None => self.root(self.builtins),
        }
    }
}

pub(in crate::vm) fn load_global<'h>(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
    if let Some(value) = find(vm, &vm.activation().function(vm).globals().root(vm), name)? {
        return Ok(value);
    }
    find(vm, &vm.current_builtins(), name)?.ok_or_else(|| not_defined(vm, name))
}

pub(in crate::vm) fn load_name<'h>(vm: &mut Vm<'h>, namespace: &Obj<'h>, name: Name<'h>) -> Res<'h> {
    find(vm, namespace, name)?.map_or_else(|| load_global(vm, name), Ok)
}

pub(super) fn store_global<'h>(vm: &Vm<'h>, name: Name<'h>, value: Option<Handle<'h>>) -> Res<'h, ()> {
    store_in(vm, vm.activation().function(vm).namespace(), name, value)
}

fn store_in<'h>(vm: &Vm<'h>, dict: &Dict<'h>, name: Name<'h>, value: Option<Handle<'h>>) -> Res<'h, ()> {
    match value {
        Some(value) => dict.set_name(vm, name.get(vm), value),
        None => dict.remove_name(vm, name.get(vm)).map(drop).ok_or_else(|| not_defined(vm, name)),
    }
}

pub(super) fn store_name<'h>(
    vm: &mut Vm<'h>,
    namespace: &Obj<'h>,
    name: Name<'h>,
    value: Option<Handle<'h>>,
) -> Res<'h, ()> {
    match (vm.exact::<Dict>(namespace), value) {
        (Some(dict), value) => store_in(vm, dict, name, value),
        (None, Some(value)) => vm.set_item(namespace, name, &value),
        (None, None) => vm.delete_item(namespace, name).map_err(|_| not_defined(vm, name)),
    }
}

pub(super) fn load_cell<'h>(vm: &Vm<'h>, cell: Ref<'_, 'h>) -> Option<Handle<'h>> {
    cell.expect::<CellObject>().contents().load(vm)
}

/// Stores or deletes. `None` if there was nothing to delete.
pub(super) fn store_cell<'h>(vm: &Vm<'h>, cell: Ref<'_, 'h>, value: Option<Handle<'h>>) -> Option<()> {
    let contents = cell.expect::<CellObject>().contents();
    match value {
        Some(value) => contents.set(vm, value),
        None => drop(contents.take(vm)?),
    }
    Some(())
}

fn not_defined<'h>(vm: &Vm<'h>, name: &Obj<'h, Str<'h>>) -> Raised<'h> {
    vm.error(Builtin::NameError, format!("name '{}' is not defined", name.get(vm))).with(vm, "name", name)
}

pub(super) fn unbound_local<'h>(vm: &Vm<'h>, register: Reg) -> Raised<'h> {
    let activation = vm.activation();
    let name = activation
        .linked(vm)
        .source
        .variable(register, activation.index(vm) as u32)
        .map_or("", |variable| &variable.name);
    vm.error(
        Builtin::UnboundLocalError,
        format!("cannot access local variable '{name}' where it is not associated with a value"),
    )
}

pub(super) fn unbound_free<'h>(vm: &Vm<'h>, cell: u16) -> Raised<'h> {
    unbound_free_named(vm, &vm.activation().linked(vm).source.free[usize::from(cell)].0)
}

pub(super) fn unbound_free_named<'h>(vm: &Vm<'h>, name: &str) -> Raised<'h> {
    let message =
        format!("cannot access free variable '{name}' where it is not associated with a value in enclosing scope");
    vm.error(Builtin::NameError, message).with(vm, "name", vm.name(name))
}
