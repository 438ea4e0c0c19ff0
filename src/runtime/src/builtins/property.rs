//! `property`, `staticmethod` and `classmethod`.

use super::descriptors::{INSTANCE_DICT, get_operands};
use crate::object::{Property, Wrapper};
use crate::prelude::*;

pub const PROPERTY: TypeSpec = TypeSpec::new::<Property>("property")
    .doc("An attribute that calls functions.")
    .subclassable()
    .defs(&[&PROPERTY_METHODS]);
pub const STATICMETHOD: TypeSpec = wrapper("staticmethod").defs(&[&WRAPPER_METHODS, &STATIC_METHODS, &INSTANCE_DICT]);
pub const CLASSMETHOD: TypeSpec = wrapper("classmethod").defs(&[&WRAPPER_METHODS, &CLASS_METHODS, &INSTANCE_DICT]);

const fn wrapper(name: &'static str) -> TypeSpec {
    TypeSpec::new::<Wrapper>(name).subclassable().flags(TypeFlags::DECLARES_DICT)
}

fn is_abstract<'h>(vm: &mut Vm<'h>, function: &Obj<'h>) -> Res<'h, bool> {
    vm.get_optional_attr(function, vm.name("__isabstractmethod__"))?.map_or(Ok(false), |flag| vm.is_true(&flag))
}

impl<'h> Property<'h> {
    fn functions(&self) -> [Field<'_, 'h>; 3] {
        [self.getter(), self.setter(), self.deleter()]
    }

    fn find_name(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        let (name, getter) = (this.get(vm).name().load(vm), this.get(vm).getter().root(vm));
        if name.is_some() { Ok(name) } else { vm.get_optional_attr(&getter, vm.names.name) }
    }

    /// Calls the getter, setter or deleter, as `role` counts them.
    fn run(vm: &mut Vm<'h>, this: &Obj<'h, Self>, role: usize, args: &[&Obj<'h>]) -> Res<'h> {
        if let Some(function) = this.get(vm).functions()[role].load(vm) {
            return vm.call(&function, args);
        }
        let name = Self::find_name(vm, this)?
            .map(|name| vm.repr_string(&name).map(|name| name + " "))
            .transpose()?
            .unwrap_or_default();
        let (owner, role) = (vm.type_of(args[0]).qualname().expect::<Str>(), ["getter", "setter", "deleter"][role]);
        Err(vm.error(Builtin::AttributeError, format!("property {name}of '{owner}' object has no {role}")))
    }

    fn copy_with(vm: &mut Vm<'h>, this: &Obj<'h, Self>, role: usize, function: &Obj<'h>) -> Res<'h> {
        let view = this.get(vm);
        let mut functions = view.functions().map(|field| field.root(vm));
        if !function.is_none() {
            functions[role] = function.own(vm);
        }
        let doc = if view.doc_is_getters.get() { Handle::none() } else { view.doc().root(vm) };
        let copy = vm.call(&vm.class_of(this), &[&functions[0], &functions[1], &functions[2], &doc])?;
        copy.view::<Self>(vm).into_iter().for_each(|copy| copy.name().set(vm, this.get(vm).name().get()));
        Ok(copy)
    }
}

#[natives(PROPERTY_METHODS)]
impl<'h> Property<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] fget: Nullable<&Obj<'h>>,
        fset: Nullable<&Obj<'h>>,
        fdel: Nullable<&Obj<'h>>,
        doc: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        for (field, function) in this.get(vm).functions().into_iter().zip([fget.0, fset.0, fdel.0]) {
            field.set(vm, function.map_or(Ref::EMPTY, |function| function.peek(vm)));
        }
        let inherited = fget
            .0
            .filter(|_| doc.0.is_none())
            .map(|getter| vm.get_optional_attr(getter, vm.names.doc))
            .transpose()?
            .flatten();
        let inherited = inherited.filter(|doc| !doc.is_none());
        this.get(vm).doc_is_getters.set(inherited.is_some());
        let text = doc.0.map(|doc| doc.own(vm)).or(inherited).unwrap_or(Handle::none());
        this.get(vm).doc().set(vm, &text);
        // A subclass's own `__doc__` would hide the field.
        match (!vm.is_exact(this, Builtin::Property)).then(|| vm.set_attr(this, vm.names.doc, &text)) {
            Some(Err(error)) if this.get(vm).doc_is_getters.get() || !error.is(vm, Builtin::AttributeError) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    #[slot]
    fn __get__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, class: &Obj<'h>) -> Res<'h> {
        get_operands(vm, instance, class)?.0.map_or(Ok(vm.root(this)), |instance| Self::run(vm, this, 0, &[instance]))
    }

    #[slot]
    fn __set__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        Self::run(vm, this, 1, &[instance, value]).map(drop)
    }

    #[slot]
    fn __delete__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>) -> Res<'h, ()> {
        Self::run(vm, this, 2, &[instance]).map(drop)
    }

    fn __set_name__(&self, vm: &Vm<'h>, _owner: &Obj<'h>, name: &Obj<'h>) {
        self.name().set(vm, name);
    }

    #[name = "getter"]
    fn with_getter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, function: &Obj<'h>) -> Res<'h> {
        Self::copy_with(vm, this, 0, function)
    }

    #[name = "setter"]
    fn with_setter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, function: &Obj<'h>) -> Res<'h> {
        Self::copy_with(vm, this, 1, function)
    }

    #[name = "deleter"]
    fn with_deleter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, function: &Obj<'h>) -> Res<'h> {
        Self::copy_with(vm, this, 2, function)
    }

    #[getter]
    fn fget(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.getter()
    }

    #[getter]
    fn fset(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.setter()
    }

    #[getter]
    fn fdel(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.deleter()
    }

    #[getter]
    fn __doc__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.doc()
    }

    #[setter]
    #[name = "__doc__"]
    fn set_doc(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) {
        self.doc().set(vm, value.unwrap_or(&Handle::none()));
    }

    #[getter]
    fn __name__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::find_name(vm, this)?.ok_or_else(|| vm.no_attribute(this, vm.names.name))
    }

    #[setter]
    #[name = "__name__"]
    fn set_name(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) {
        self.name().set(vm, value.map_or(Ref::EMPTY, |value| value.peek(vm)));
    }

    #[getter]
    fn __isabstractmethod__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        this.get(vm)
            .functions()
            .map(|field| field.root(vm))
            .iter()
            .try_fold(false, |found, function| Ok(found || is_abstract(vm, function)?))
    }
}

impl<'h> Wrapper<'h> {
    fn callable(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        this.get(vm)
            .wrapped()
            .load(vm)
            .ok_or_else(|| vm.error(Builtin::RuntimeError, format!("uninitialized {} object", vm.type_name(this))))
    }

    /// An attribute that the wrapper has been given, or else that of what it wraps.
    fn forward(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &str) -> Res<'h> {
        let own = this
            .get(vm)
            .dict()
            .view::<Dict>()
            .and_then(|dict| dict.get_name(vm.name(name).get(vm)))
            .map(|own| own.root(vm));
        let value = own.map_or_else(|| vm.get_attr(&*Self::callable(vm, this)?, vm.name(name)), Ok)?;
        this.get(vm).shadow(vm, name, Some(&value)).map(|()| value)
    }

    fn shadow(&self, vm: &Vm<'h>, name: &str, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let Some(dict) = vm.instance_dict(self.as_any())? else { return Ok(()) };
        match value {
            Some(value) => dict.set_name(vm, vm.name(name).get(vm), value)?,
            None => drop(
                dict.remove_name(vm, vm.name(name).get(vm))
                    .ok_or_else(|| vm.no_attribute(&vm.root(self), vm.name(name)))?,
            ),
        }
        Ok(())
    }
}

#[natives(WRAPPER_METHODS)]
impl<'h> Wrapper<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, function: &Obj<'h>) -> Res<'h, ()> {
        this.get(vm).wrapped().set(vm, function);
        for name in [vm.names.module, vm.names.name, vm.names.qualname, vm.names.doc] {
            if let Some(value) = vm.get_optional_attr(function, name)? {
                vm.set_attr(this, name, &value)?;
            }
        }
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        Ok(format!(
            "<{}({})>",
            vm.type_of(this).nearest_native().name,
            vm.repr_string(&this.get(vm).wrapped().root(vm))?
        ))
    }

    #[getter]
    fn __func__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.wrapped()
    }

    #[getter]
    fn __wrapped__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.wrapped()
    }

    #[getter]
    fn __isabstractmethod__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        is_abstract(vm, &this.get(vm).wrapped().root(vm))
    }

    #[getter]
    fn __annotations__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::forward(vm, this, "__annotations__")
    }

    #[setter]
    #[name = "__annotations__"]
    fn set_annotations(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.shadow(vm, "__annotations__", value)
    }

    #[getter]
    fn __annotate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::forward(vm, this, "__annotate__")
    }

    #[setter]
    #[name = "__annotate__"]
    fn set_annotate(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.shadow(vm, "__annotate__", value)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, arguments)
    }
}

#[natives(STATIC_METHODS)]
impl<'h> Wrapper<'h> {
    #[slot(Get)]
    fn get_unbound(vm: &Vm<'h>, this: &Obj<'h, Self>, _instance: &Obj<'h>, _class: &Obj<'h>) -> Res<'h> {
        Self::callable(vm, this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        vm.call_args(&*Self::callable(vm, this)?, args)
    }
}

#[natives(CLASS_METHODS)]
impl<'h> Wrapper<'h> {
    #[slot(Get)]
    fn get_bound_to_class(vm: &Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, class: &Obj<'h>) -> Res<'h> {
        vm.new_method(&*Self::callable(vm, this)?, &get_operands(vm, instance, class)?.1).into_obj(vm)
    }
}
