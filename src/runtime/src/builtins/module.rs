//! `types.ModuleType`.

use super::function::{check_annotate, evaluate_annotations};
use crate::object::Module;
use crate::prelude::*;

pub const MODULE: TypeSpec = TypeSpec::new::<Module>("module")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS]);

#[natives(METHODS)]
impl<'h> Module<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let module = vm.instantiate::<Self>(cls, 0)?;
        module.get(vm).dict().set(vm, vm.new_dict()?);
        Ok(module)
    }

    #[slot]
    fn __init__(&self, vm: &Vm<'h>, #[kw] name: &Str<'h>, doc: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.initialize(vm, name)?;
        self.add(vm, "__doc__", doc)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let [name, file] = ["__name__", "__file__"]
            .map(|name| this.get(vm).attribute(vm, name).filter(|text| text.is::<Str>()).map(|text| text.root(vm)));
        let is_built_in = name
            .as_ref()
            .and_then(|name| name.view::<Str>(vm)?.as_str())
            .is_some_and(|name| vm.library.native_names().any(|native| native == name));
        let name = name.map_or(Ok("'?'".into()), |name| vm.repr_string(&name))?;
        Ok(match file {
            Some(file) => format!("<module {name} from {}>", vm.repr_string(&file)?),
            None if is_built_in => format!("<module {name} (built-in)>"),
            None => match this.get(vm).attribute(vm, "__loader__").filter(|loader| !loader.is_none()) {
                Some(loader) => format!("<module {name} ({})>", vm.repr_string(&loader.root(vm))?),
                None => format!("<module {name}>"),
            },
        })
    }

    fn __dir__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let namespace = vm.get_attr(this, vm.names.dict)?;
        let namespace =
            namespace.view::<Dict>(vm).ok_or_else(|| vm.type_error("<module>.__dict__ is not a dictionary"))?;
        match namespace.get_name(vm.name("__dir__").get(vm)).map(|hook| hook.root(vm)) {
            Some(hook) => vm.call(&hook, &[]),
            None => namespace.iter().map(|entry| entry.key).collect::<Vec<_>>().into_obj(vm),
        }
    }

    #[getter]
    fn __dict__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.dict()
    }

    #[getter]
    fn __annotate__(&self, vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        self.attribute(vm, "__annotate__")
    }

    #[setter]
    #[name = "__annotate__"]
    fn set_annotate(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let annotate = check_annotate(vm, value)?;
        if !annotate.is_none() {
            self.namespace().remove_name(vm, vm.name("__annotations__").get(vm));
        }
        self.add(vm, "__annotate__", annotate)
    }

    #[getter]
    fn __annotations__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        if let Some(known) = this.get(vm).attribute(vm, "__annotations__") {
            return Ok(known.root(vm));
        }
        let annotations = evaluate_annotations(vm, &*this.get(vm).attribute(vm, "__annotate__").into_obj(vm)?)?;
        this.get(vm).add(vm, "__annotations__", &annotations).map(|()| annotations)
    }

    #[setter]
    #[name = "__annotations__"]
    fn set_annotations(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let remove = |name| self.namespace().remove_name(vm, vm.name(name).get(vm));
        remove("__annotate__");
        match value {
            Some(value) => self.add(vm, "__annotations__", value),
            None => {
                remove("__annotations__").map(drop).ok_or_else(|| vm.error(Builtin::AttributeError, "__annotations__"))
            }
        }
    }
}
