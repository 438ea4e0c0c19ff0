//! `builtins`.

use crate::prelude::*;

pub struct Builtins;

#[natives(FUNCTIONS)]
impl<'h> Builtins {
    fn __build_class__(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        crate::builtins::build_class::build_class(vm, args)
    }

    fn len(vm: &mut Vm<'h>, obj: &Obj<'h>) -> Res<'h, usize> {
        vm.len(obj)
    }

    fn print(vm: &mut Vm<'h>, values: &[Obj<'h>]) -> Res<'h, ()> {
        println!("{}", values.iter().map(|value| vm.to_string(value)).collect::<Res<'h, Vec<_>>>()?.join(" "));
        Ok(())
    }
}

/// Makes the modules `builtins` and `sys`.
pub fn start<'h>(vm: &mut Vm<'h>, argv: &[String]) -> Res<'h, ()> {
    let builtins = vm.adopt_namespace("builtins", &vm.builtins)?;
    builtins.get(vm).add_functions(vm, FUNCTIONS)?;
    builtins.get(vm).add_types(vm, Builtin::ALL)?;
    vm.adopt_namespace("sys", &vm.sys)?.get(vm).add(vm, "argv", argv.to_vec())
}
