//! Classes, functions and whatever else is pickled by its name.

use super::write::Writer;
use super::{HELPER, op};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

/// What the module `module` has under `name`, if it has been imported and that takes no Python code to tell.
pub(super) fn quick_find<'v, 'h>(vm: &'v Vm<'h>, module: &Obj<'h>, name: &Obj<'h>) -> Option<Ref<'v, 'h>> {
    let module = vm.modules.get(vm).get_name(vm.exact::<Str>(module)?)?;
    let name = vm.exact::<Str>(name).filter(|name| !name.as_bytes().contains(&b'.'))?;
    vm.exact::<Module>(module)?.namespace().get_name(name)
}

impl<'h> Writer<'h> {
    /// Writes a reference to `value`, whose dotted `name` is its qualified one unless it is given.
    pub(super) fn global(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, name: Option<Handle<'h>>) -> Res<'h, ()> {
        let name = name.map_or_else(|| vm.get_attr(value, vm.names.qualname), Ok)?;
        let module = match vm.get_optional_attr(value, vm.names.module)? {
            Some(module) if quick_find(vm, &module, &name).is_some_and(|found| found.same(value)) => module,
            _ => vm.call_library(HELPER, "module_of", &[value, &name])?,
        };
        if self.settings.protocol >= 2 && self.extension(vm, &module, &name)? {
            return Ok(());
        }
        if self.settings.protocol >= 4 {
            [&module, &name].into_iter().try_for_each(|part| self.save(vm, part))?;
            self.out.push(op::STACK_GLOBAL);
        } else {
            self.global_as_text(vm, &module, &name)?;
        }
        self.remember(vm, value)
    }

    /// Writes the code that `copyreg.add_extension` gave the name, if it gave one.
    fn extension(&mut self, vm: &mut Vm<'h>, module: &Obj<'h>, name: &Obj<'h>) -> Res<'h, bool> {
        let registry = copyreg(vm, "_extension_registry")?;
        let Some(registry) = registry.cast::<Dict>().filter(|registry| !registry.get(vm).is_empty()) else {
            return Ok(false);
        };
        let Some(code) = vm.dict_get(registry, &*(module, name).into_obj(vm)?)? else { return Ok(false) };
        match vm.to_i64(&code)? {
            code @ 1..=0x7FFF_FFFF => {
                Ok(self.out.length(&[(op::EXT1, 1), (op::EXT2, 2), (op::EXT4, 4)], code as usize))
            }
            code => Err(vm.error(Builtin::RuntimeError, format!("extension code {code} is out of range"))),
        }
    }

    /// `GLOBAL` takes no dotted name, so each further part is a call of `getattr`.
    fn global_as_text(&mut self, vm: &mut Vm<'h>, module: &Obj<'h>, name: &Obj<'h>) -> Res<'h, ()> {
        let path = vm.call_method(name, "split", &[vm.name(".")]).and_then(|path| vm.collect(&path))?;
        let Some((first, further)) = path.split_first() else { return Err(vm.value_error("a global needs a name")) };
        let has_short_tuples = self.settings.protocol >= 2;
        for _ in further {
            let getattr = vm.get_item(vm.builtins, vm.name("getattr"))?;
            self.save(vm, &getattr)?;
            if !has_short_tuples {
                self.out.push(op::MARK);
            }
        }
        let settings = [self.settings.protocol.into_obj(vm)?, Handle::bool(self.settings.fixes_imports)];
        let lines = vm.call_library(HELPER, "global_lines", &[module, first, &settings[0], &settings[1]])?;
        vm.with_buffer(&lines, |_, lines| self.out.emit(op::GLOBAL, lines))?;
        further.iter().try_for_each(|part| {
            self.save(vm, part)
                .map(|()| self.out.emit(if has_short_tuples { op::TUPLE2 } else { op::TUPLE }, &[op::REDUCE]))
        })
    }
}

pub(super) fn copyreg<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h> {
    let (module, name) = (vm.name("copyreg"), vm.name(name));
    match quick_find(vm, module, name) {
        Some(found) => Ok(found.root(vm)),
        None => vm.import("copyreg").and_then(|module| vm.get_attr(&module, name)),
    }
}
