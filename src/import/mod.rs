//! The import system.

use crate::prelude::*;

impl<'h> Vm<'h> {
    /// The module of this absolute name, imported if need be.
    pub fn import(&mut self, name: &str) -> Res<'h> {
        let found = self.modules.get(self).get_name(self.name(name).get(self)).map(|module| module.root(self));
        found.ok_or_else(|| self.error(Builtin::ModuleNotFoundError, format!("No module named '{name}'")))
    }
}

/// The `import` statement, through `builtins.__import__`.
pub fn statement<'h>(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>, _from_list: &Obj<'h>, _level: &Obj<'h>) -> Res<'h> {
    vm.import(&name.get(vm).to_string())
}

/// One name of `from module import name`.
pub fn attribute<'h>(vm: &mut Vm<'h>, module: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
    vm.get_attr(module, name)
}

/// `from module import *`.
pub fn star<'h>(_vm: &mut Vm<'h>, _module: &Obj<'h>, _namespace: &Obj<'h>) -> Res<'h, ()> {
    todo!()
}
