//! Module objects.

use super::Def;
use crate::prelude::*;

layout! {
    /// A module.
    pub struct Module<'h> { kind: Builtin::Module as u8, refs: { dict } }
}

impl<'h> Module<'h> {
    pub fn namespace(&self) -> &Dict<'h> {
        self.dict().expect()
    }

    pub fn name(&self, vm: &Vm<'h>) -> Option<&Str<'h>> {
        self.namespace().get_name(vm.names.name.get(vm))?.view()
    }

    pub fn attribute(&self, vm: &Vm<'h>, name: &str) -> Option<Ref<'_, 'h>> {
        self.namespace().get_name(vm.name(name).get(vm))
    }

    pub fn add(&self, vm: &Vm<'h>, name: &str, value: impl IntoObj<'h>) -> Res<'h, ()> {
        self.namespace().set_name(vm, vm.name(name).get(vm), value.into_obj(vm)?)
    }

    pub fn add_functions(&self, vm: &Vm<'h>, defs: &'static [Def]) -> Res<'h, ()> {
        defs.iter().try_for_each(|def| self.add(vm, def.name, vm.bind_native(def, self)))
    }

    pub fn add_types(&self, vm: &Vm<'h>, types: &[impl NativeType]) -> Res<'h, ()> {
        types.iter().try_for_each(|&native| self.add(vm, native.spec().short_name(), vm.class(native)))
    }

    /// Sets the attributes that every module starts with.
    pub fn initialize(&self, vm: &Vm<'h>, name: &Str<'h>) -> Res<'h, ()> {
        self.add(vm, "__name__", name.as_any())?;
        ["__doc__", "__package__", "__loader__", "__spec__"].into_iter().try_for_each(|name| self.add(vm, name, ()))
    }
}

impl<'h> Vm<'h> {
    pub fn new_module(&self, name: &str) -> Res<'h, Handle<'h, Module<'h>>> {
        let module = self.alloc::<Module>(0)?;
        module.get(self).dict().set(self, self.new_dict()?);
        module.get(self).initialize(self, self.new_str(name)?.get(self))?;
        Ok(module)
    }

    /// The `__getattr__` function that `module` defines.
    pub(crate) fn module_getattr_hook(&self, module: &Obj<'h>) -> Option<Handle<'h>> {
        let name = self.names.slots[TypeSlot::GetAttr as usize].get(self);
        module.view::<Module>(self)?.namespace().get_name(name).map(|hook| hook.root(self))
    }
}
