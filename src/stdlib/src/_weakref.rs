//! `_weakref`.

use tenure_runtime::builtins::weakref::{refer, references_to};
use tenure_runtime::object::{Module, WeakRef};
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_weakref", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    module.add_types(vm, &[Builtin::WeakRef, Builtin::WeakProxy, Builtin::CallableWeakProxy])?;
    module.add(vm, "ref", vm.class(Builtin::WeakRef))?;
    module.add_functions(vm, FUNCTIONS)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// An object that stands for `target` without keeping it alive.
    fn proxy(vm: &Vm<'h>, target: &Obj<'h>, callback: Nullable<&Obj<'h>>) -> Res<'h, Handle<'h, WeakRef<'h>>> {
        refer(
            vm,
            vm.class(if vm.is_callable(target) { Builtin::CallableWeakProxy } else { Builtin::WeakProxy }),
            target,
            callback.0,
        )
    }

    fn getweakrefs(vm: &Vm<'h>, target: &Obj<'h>) -> Res<'h> {
        references_to(vm, target.peek(vm)).into_obj(vm)
    }

    fn getweakrefcount(vm: &Vm<'h>, target: &Obj<'h>) -> usize {
        references_to(vm, target.peek(vm)).len()
    }

    fn _remove_dead_weakref(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>) -> Res<'h, ()> {
        let (entry, dict) = (vm.dict_find(dict, key)?, dict.get(vm));
        let is_dead = |&entry: &usize| {
            dict.value_at(entry).view::<WeakRef>().is_some_and(|reference| reference.target(vm).is_none())
        };
        entry.filter(is_dead).map(|entry| dict.remove_at(vm, entry));
        Ok(())
    }
}
