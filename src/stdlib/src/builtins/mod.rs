//! `builtins`.

mod console;
mod evaluation;
mod numbers;
mod objects;
mod reductions;

use tenure_runtime::prelude::*;

/// `builtins` is made before any import, so this only declares its state.
pub static MODULE: NativeModule = NativeModule::new("builtins", |_, _| Ok(())).state::<crate::support::Failures>();

/// The types other than exceptions that programs can name without an import.
const PUBLIC_TYPES: &str = "bool bytearray bytes classmethod complex dict enumerate filter float frozenset int list \
    map memoryview object property range reversed set slice staticmethod str super tuple type zip";

fn is_public(vm: &Vm<'_>, builtin: Builtin) -> bool {
    let name = builtin.spec().name;
    let is_exception = || vm.class(builtin).get(vm).is_subtype(vm.class(Builtin::BaseException).get(vm));
    !name.contains(['.', '_']) && (is_exception() || PUBLIC_TYPES.split(' ').any(|public| public == name))
}

/// Makes the modules `builtins` and `sys`.
pub fn start<'h>(vm: &mut Vm<'h>, config: &crate::Config) -> Res<'h, ()> {
    vm.optimize = config.flag("optimize").clamp(0, 2) as u8;
    let module = vm.adopt_namespace("builtins", vm.builtins)?;
    tenure_runtime::import::describe(vm, &module, "builtins", None)?;
    let module = module.get(vm);
    [console::FUNCTIONS, evaluation::FUNCTIONS, numbers::FUNCTIONS, objects::FUNCTIONS, reductions::FUNCTIONS]
        .into_iter()
        .chain([tenure_runtime::import::FUNCTIONS, crate::_io::OPEN])
        .try_for_each(|functions| module.add_functions(vm, functions))?;
    module
        .add_types(vm, &Builtin::ALL.iter().copied().filter(|&builtin| is_public(vm, builtin)).collect::<Vec<_>>())?;
    ["IOError", "EnvironmentError"]
        .into_iter()
        .try_for_each(|alias| module.add(vm, alias, vm.class(Builtin::OSError)))?;
    module.add(vm, "None", ())?;
    module.add(vm, "True", true)?;
    module.add(vm, "False", false)?;
    module.add(vm, "Ellipsis", vm.ellipsis)?;
    module.add(vm, "NotImplemented", vm.not_implemented)?;
    module.add_types(vm, &[Builtin::IncompleteInputError])?;
    module.add(vm, "__debug__", config.flag("optimize") == 0)?;
    crate::sys::start(vm, config)
}
