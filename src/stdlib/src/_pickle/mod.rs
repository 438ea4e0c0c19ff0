//! `_pickle`.

mod common;
mod globals;
mod input;
mod instances;
mod op;
mod output;
mod pickler;
mod plain;
mod read;
mod recipe;
mod unpickler;
mod write;

use crate::support::Failure;
use pickler::PICKLER;
use tenure_runtime::object::{Module, NativeFunction};
use tenure_runtime::prelude::*;
use unpickler::UNPICKLER;

/// The module with the exception classes, and with the steps that are rare enough for Python.
const HELPER: &str = "_tenure_pickle";
const PICKLING_ERROR: Failure = Failure { module: HELPER, name: "PicklingError" };
const UNPICKLING_ERROR: Failure = Failure { module: HELPER, name: "UnpicklingError" };

const HIGHEST_PROTOCOL: u8 = 5;

pub static MODULE: NativeModule = NativeModule::new("_pickle", initialize).state::<pickler::SpareMemo>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&PICKLER, &UNPICKLER])?;
    module.get(vm).add_types(vm, &[&PICKLER, &UNPICKLER])?;
    [pickler::FUNCTIONS, unpickler::FUNCTIONS]
        .into_iter()
        .try_for_each(|defs| module.get(vm).add_functions(vm, defs))?;
    vm.complete_from(module, HELPER)
}

/// The method `name` of `object`, unless it is still the one that the native class has.
fn overriding<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, name: &str) -> Res<'h, Option<Handle<'h>>> {
    let is_own = |vm: &Vm<'h>, method: &Handle<'h>| {
        method.view::<NativeFunction>(vm).is_some_and(|method| method.receiver().get().same(object))
    };
    Ok(vm.get_optional_attr(object, vm.name(name))?.filter(|method| !is_own(vm, method)))
}

/// The dict that a new value for `memo` stands for.
fn memo_contents<'h>(vm: &mut Vm<'h>, memo: Option<&Obj<'h>>, noun: &str) -> Res<'h, Handle<'h, Dict<'h>>> {
    let memo = memo.ok_or_else(|| vm.type_error("attribute deletion is not supported"))?;
    let contents = vm.call_library(HELPER, "memo_contents", &[memo, &*vm.new_str(noun)?])?;
    contents.downcast().map_err(|_| vm.type_error("a memo must be a dict"))
}
