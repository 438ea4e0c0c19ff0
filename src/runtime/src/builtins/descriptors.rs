//! Built-in functions, and the descriptors of built-in types and of `__slots__`.

use crate::object::{Body, Def, Member, Module, NativeDescriptor, NativeFunction};
use crate::prelude::*;

pub const BUILTIN_FUNCTION: TypeSpec =
    TypeSpec::new::<NativeFunction>("builtin_function_or_method").flags(TypeFlags::WEAKREFABLE).defs(&[&BOUND, &CALL]);
pub const METHOD_WRAPPER: TypeSpec = TypeSpec::new::<NativeFunction>("method-wrapper").defs(&[&BOUND, &CALL]);
pub const METHOD_DESCRIPTOR: TypeSpec = TypeSpec::new::<NativeDescriptor>("method_descriptor").defs(&[&UNBOUND, &CALL]);
pub const CLASSMETHOD_DESCRIPTOR: TypeSpec =
    TypeSpec::new::<NativeDescriptor>("classmethod_descriptor").defs(&[&UNBOUND, &CALL]);
pub const WRAPPER_DESCRIPTOR: TypeSpec =
    TypeSpec::new::<NativeDescriptor>("wrapper_descriptor").defs(&[&UNBOUND, &CALL]);
pub const GETSET_DESCRIPTOR: TypeSpec =
    TypeSpec::new::<NativeDescriptor>("getset_descriptor").defs(&[&UNBOUND, &SETTABLE]);
pub const MEMBER_DESCRIPTOR: TypeSpec = TypeSpec::new::<Member>("member_descriptor").defs(&[&MEMBER]);

/// `__call__` for the callables that the call path knows without a slot.
pub struct Callable;

#[natives(CALL)]
impl<'h> Callable {
    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        vm.call_args(this, args)
    }
}

/// Checks the operands of `__get__`. Returns the instance, if there is one, and the class.
pub fn get_operands<'a, 'h>(
    vm: &Vm<'h>,
    instance: &'a Obj<'h>,
    class: &Obj<'h>,
) -> Res<'h, (Option<&'a Obj<'h>>, Handle<'h>)> {
    match (instance.is_none(), class.is_none()) {
        (true, true) => Err(vm.type_error("__get__(None, None) is invalid")),
        (false, true) => Ok((Some(instance), vm.class_of(instance).erase())),
        (is_absent, false) => Ok(((!is_absent).then_some(instance), class.own(vm))),
    }
}

fn docstring(def: &Def) -> Option<&'static str> {
    Some(def.doc).filter(|doc| !doc.is_empty())
}

#[natives(BOUND)]
impl<'h> NativeFunction<'h> {
    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let (name, receiver) = (self.def().name, self.receiver().get());
        let object = format!("{} object at {:#x}", vm.type_name(receiver), vm.identity(receiver));
        match receiver.is::<Module>() && !self.takes_receiver.get() {
            true => format!("<built-in function {name}>"),
            false if vm.is_exact(self, Builtin::MethodWrapper) => format!("<method-wrapper '{name}' of {object}>"),
            false => format!("<built-in method {name} of {object}>"),
        }
    }

    #[slot]
    fn __eq__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Answer<bool> {
        Answer(
            other.view::<Self>(vm).map(|other| {
                std::ptr::eq(self.def(), other.def()) && self.receiver().get().same(other.receiver().get())
            }),
        )
    }

    #[slot]
    fn __hash__(&self, vm: &Vm<'h>) -> i64 {
        vm.identity_hash(self.receiver().get()) ^ (std::ptr::from_ref(self.def()) as i64 >> 3)
    }

    #[getter]
    fn __self__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.receiver()
    }

    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> &'static str {
        self.def().name
    }

    #[getter]
    fn __objclass__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let (method, name) = (this.get(vm), vm.name("__objclass__"));
        let defines = |class: &&Type<'h>| {
            let found =
                class.namespace().get_name(vm.name(method.def().name).get(vm)).and_then(Ref::view::<NativeDescriptor>);
            found.is_some_and(|found| std::ptr::eq(found.def(), method.def()) && found.def().slot.is_some())
        };
        let owner = vm.type_of(method.receiver().get()).ancestors().find(defines);
        owner.map(|owner| vm.root(owner)).ok_or_else(|| vm.no_attribute(this, name))
    }

    #[getter]
    fn __qualname__(&self, vm: &Vm<'h>) -> String {
        let receiver = Some(self.receiver().get()).filter(|receiver| !receiver.is::<Module>() && !receiver.is_none());
        let owner =
            receiver.map(|receiver| receiver.view::<Type>().unwrap_or(vm.type_of(receiver)).qualname().expect::<Str>());
        owner.map_or(self.def().name.into(), |owner| format!("{owner}.{}", self.def().name))
    }

    #[getter]
    fn __module__(&self, vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        self.receiver().view::<Module>()?.name(vm).map(Str::as_any)
    }

    #[getter]
    fn __doc__(&self, _vm: &Vm<'h>) -> Option<&'static str> {
        docstring(self.def())
    }

    #[getter]
    fn __text_signature__(&self, _vm: &Vm<'h>) -> Option<String> {
        self.def().text_signature(self.takes_receiver.get() || self.def().slot.is_some())
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        if self.receiver().get().is::<Module>() {
            self.def().name.into_obj(vm)
        } else {
            reduce_to_getattr(vm, self.receiver().get(), self.def().name)
        }
    }
}

/// Pickles as `getattr(owner, name)`.
pub fn reduce_to_getattr<'h>(vm: &Vm<'h>, owner: Ref<'_, 'h>, name: impl IntoObj<'h>) -> Res<'h> {
    (vm.builtins.get(vm).get_name(vm.name("getattr").get(vm)), (owner, name)).into_obj(vm)
}

#[natives(UNBOUND)]
impl<'h> NativeDescriptor<'h> {
    #[slot]
    fn __get__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, owner: &Obj<'h>) -> Res<'h> {
        let (instance, class) = get_operands(vm, instance, owner)?;
        let complaint = || {
            format!("descriptor '{}' needs a type, not a '{}', as arg 2", this.get(vm).def().name, vm.type_name(&class))
        };
        vm.bind_native_descriptor(this, instance, class.cast().ok_or_else(|| vm.type_error(complaint()))?)
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> String {
        let noun = match self.def() {
            Def { slot: Some(_), .. } => "slot wrapper",
            Def { body: Body::Getter(_), .. } => "attribute",
            _ => "method",
        };
        format!("<{noun} '{}' of '{}' objects>", self.def().name, self.owner().name)
    }

    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> &'static str {
        self.def().name
    }

    #[getter]
    fn __qualname__(&self, _vm: &Vm<'h>) -> String {
        format!("{}.{}", self.owner().short_name(), self.def().name)
    }

    #[getter]
    fn __objclass__(&self, vm: &Vm<'h>) -> Handle<'h> {
        let own_class = self.as_any().fields().and_then(|fields| fields.get(0));
        own_class.unwrap_or(vm.class(self.owner()).peek(vm)).root(vm)
    }

    #[getter]
    fn __doc__(&self, _vm: &Vm<'h>) -> Option<&'static str> {
        docstring(self.def())
    }

    #[getter]
    fn __text_signature__(&self, _vm: &Vm<'h>) -> Option<String> {
        self.def().text_signature(true)
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        reduce_to_getattr(vm, vm.class(self.owner()).peek(vm), self.def().name)
    }
}

fn change<'h>(
    vm: &mut Vm<'h>,
    descriptor: &Obj<'h, NativeDescriptor<'h>>,
    instance: &Obj<'h>,
    value: Option<&Obj<'h>>,
) -> Res<'h> {
    let view = descriptor.get(vm);
    vm.check_receiver(view, instance)?;
    if let Some(Body::Setter(set)) = view.setter().map(|def| def.body) {
        return set(vm, instance, value);
    }
    Err(vm.error(
        Builtin::AttributeError,
        match view.owner().builtin() {
            // In CPython these types have members, not properties.
            Some(Builtin::Property | Builtin::Slice | Builtin::Range | Builtin::Complex | Builtin::Method) => {
                "readonly attribute".into()
            }
            _ => format!("attribute '{}' of '{}' objects is not writable", view.def().name, view.owner().name),
        },
    ))
}

#[natives(SETTABLE)]
impl<'h> NativeDescriptor<'h> {
    #[slot]
    fn __set__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, value: &Obj<'h>) -> Res<'h> {
        change(vm, this, instance, Some(value))
    }

    #[slot]
    fn __delete__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>) -> Res<'h> {
        change(vm, this, instance, None)
    }
}

#[natives(MEMBER)]
impl<'h> Member<'h> {
    #[slot]
    fn __get__(&self, vm: &Vm<'h>, instance: &Obj<'h>, class: &Obj<'h>) -> Res<'h> {
        let (Some(instance), _) = get_operands(vm, instance, class)? else { return self.as_any().into_obj(vm) };
        match self.field_of(vm, instance.peek(vm))?.load(vm) {
            None if self.is_slot() => {
                let name = self.name().expect::<Str>();
                let message = format!("'{}' object has no attribute '{name}'", vm.type_of(instance).full_name(vm));
                Err(vm.attribute_error(instance, &name.root(vm), message))
            }
            value => value.into_obj(vm),
        }
    }

    #[slot]
    fn __set__(&self, vm: &Vm<'h>, instance: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        self.field_of(vm, instance.peek(vm)).map(|field| field.set(vm, value))
    }

    #[slot]
    fn __delete__(&self, vm: &Vm<'h>, instance: &Obj<'h>) -> Res<'h, ()> {
        match self.field_of(vm, instance.peek(vm))?.take(vm) {
            None if self.is_slot() => Err(vm.error(Builtin::AttributeError, self.name().expect::<Str>().text())),
            _ => Ok(()),
        }
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> String {
        format!(
            "<member '{}' of '{}' objects>",
            self.name().expect::<Str>(),
            self.owner().expect::<Type>().display_name()
        )
    }

    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    #[getter]
    fn __qualname__(&self, _vm: &Vm<'h>) -> String {
        format!("{}.{}", self.owner().expect::<Type>().qualname().expect::<Str>(), self.name().expect::<Str>())
    }

    #[getter]
    fn __objclass__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.owner()
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        reduce_to_getattr(vm, self.owner().get(), self.name())
    }
}

/// The attributes that a class gets when it gives its instances a dict or weak references.
pub struct Extras;

#[natives(INSTANCE_DICT)]
impl<'h> Extras {
    /// The instance's attributes.
    #[getter]
    fn __dict__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        // A class's own dict must change only through the class.
        if let Some(class) = this.view::<Type>(vm) {
            return super::mapping_proxy::new(vm, &class.dict().root(vm));
        }
        vm.instance_dict(this.peek(vm))?
            .map(|dict| vm.root(dict))
            .ok_or_else(|| vm.error(Builtin::AttributeError, "This object has no __dict__"))
    }

    #[setter]
    #[name = "__dict__"]
    fn set_dict(vm: &Vm<'h>, this: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        if this.is::<Type>() || this.is::<Module>() || vm.dict_field(this.peek(vm)).is_none() {
            return Err(vm.error(
                Builtin::AttributeError,
                format!("attribute '__dict__' of '{}' objects is not writable", vm.type_name(this)),
            ));
        }
        match value {
            None if this.is::<crate::object::Function>() => Err(vm.type_error("cannot delete __dict__")),
            Some(other) if !other.is::<Dict>() => {
                Err(vm.type_error(format!("__dict__ must be set to a dictionary, not a '{}'", vm.type_name(other))))
            }
            value => {
                vm.replace_instance_dict(this.peek(vm), value.map_or(Ref::EMPTY, |value| value.peek(vm)));
                Ok(())
            }
        }
    }
}

#[natives(INSTANCE_WEAKREF)]
impl<'h> Extras {
    /// A weak reference to the instance.
    #[getter]
    fn __weakref__(vm: &Vm<'h>, this: &Obj<'h>) -> Option<Handle<'h>> {
        super::weakref::references_to(vm, this.peek(vm)).first().map(|reference| reference.root(vm))
    }
}

/// A descriptor for any instance, from a getter and perhaps a setter. An extra field holds its `class`.
pub fn instance_attribute<'h>(
    vm: &Vm<'h>,
    class: &Type<'h>,
    defs: &'static [Def],
) -> Res<'h, Handle<'h, NativeDescriptor<'h>>> {
    let descriptor = vm.allocate::<NativeDescriptor>(vm.class(Builtin::GetSetDescriptor), 0, 1)?;
    descriptor.peek(vm).fields().into_iter().for_each(|fields| fields.fill(vm, class));
    descriptor.get(vm).describe(Builtin::Object.spec(), &defs[0], defs.get(1));
    Ok(descriptor)
}
