//! `_types`: names for the built-in types that `builtins` leaves out.

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const TYPES: [(&str, Builtin); 24] = [
    ("AsyncGeneratorType", Builtin::AsyncGenerator),
    ("BuiltinFunctionType", Builtin::NativeFunction),
    ("BuiltinMethodType", Builtin::NativeFunction),
    ("CellType", Builtin::Cell),
    ("ClassMethodDescriptorType", Builtin::ClassMethodDescriptor),
    ("CodeType", Builtin::Code),
    ("CoroutineType", Builtin::Coroutine),
    ("EllipsisType", Builtin::EllipsisType),
    ("FrameType", Builtin::Frame),
    ("FunctionType", Builtin::Function),
    ("GeneratorType", Builtin::Generator),
    ("GetSetDescriptorType", Builtin::GetSetDescriptor),
    ("LambdaType", Builtin::Function),
    ("MappingProxyType", Builtin::MappingProxy),
    ("MemberDescriptorType", Builtin::Member),
    ("MethodDescriptorType", Builtin::NativeDescriptor),
    ("MethodType", Builtin::Method),
    ("MethodWrapperType", Builtin::MethodWrapper),
    ("ModuleType", Builtin::Module),
    ("NoneType", Builtin::NoneType),
    ("NotImplementedType", Builtin::NotImplementedType),
    ("SimpleNamespace", Builtin::Namespace),
    ("TracebackType", Builtin::Traceback),
    ("WrapperDescriptorType", Builtin::WrapperDescriptor),
];

pub static MODULE: NativeModule = NativeModule::new("_types", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    TYPES.into_iter().try_for_each(|(name, class)| module.get(vm).add(vm, name, vm.class(class)))?;
    let in_python = vm.import("_tenure_types")?;
    for (name, own_name) in [("GenericAlias", "GenericAlias"), ("UnionType", "Union")] {
        let class = vm.get_attr(&in_python, vm.name(own_name))?;
        module.get(vm).add(vm, name, class)?;
    }
    Ok(())
}
