//! Bound methods, and the descriptors that the interpreter itself provides.

use std::cell::Cell;

use super::instance::field_at;
use super::{Body, Def};
use crate::prelude::*;

layout! {
    /// A callable bound to its first argument.
    pub struct Method<'h> { kind: Builtin::Method as u8, refs: { function, receiver } }
}

layout! {
    /// A built-in function, or a built-in method or slot bound to its receiver.
    pub struct NativeFunction<'h> {
        kind: Builtin::NativeFunction as u8,
        plain: {
            def: Cell<Option<&'static Def>>,
            /// The receiver goes first among the arguments, as a module does not.
            pub takes_receiver: Cell<bool>,
        },
        refs: { receiver },
    }
}

layout! {
    /// A method, class method, slot or attribute in a built-in type's dict.
    pub struct NativeDescriptor<'h> {
        kind: Builtin::NativeDescriptor as u8,
        plain: { def: Cell<Option<&'static Def>>, setter: Cell<Option<&'static Def>>, owner: Cell<Option<&'static TypeSpec>> },
    }
}

layout! {
    /// The descriptor of one field of an instance.
    pub struct Member<'h> { kind: Builtin::Member as u8, plain: { pub word: Cell<u16> }, refs: { owner, name } }
}

layout! {
    /// A `property`.
    pub struct Property<'h> {
        kind: Builtin::Property as u8,
        plain: { pub doc_is_getters: Cell<bool> },
        refs: { getter, setter, deleter, doc, name },
    }
}

layout! {
    /// A `staticmethod` or `classmethod`.
    pub struct Wrapper<'h> { kind: Builtin::StaticMethod as u8, refs: { dict, wrapped } }
}

impl NativeFunction<'_> {
    #[inline(always)]
    pub fn def(&self) -> &'static Def {
        self.def.get().expect("set on creation")
    }
}

impl NativeDescriptor<'_> {
    pub(crate) fn describe(&self, owner: &'static TypeSpec, def: &'static Def, setter: Option<&'static Def>) {
        self.def.set(Some(def));
        self.setter.set(setter);
        self.owner.set(Some(owner));
    }

    #[inline(always)]
    pub fn def(&self) -> &'static Def {
        self.def.get().expect("set on creation")
    }

    pub fn setter(&self) -> Option<&'static Def> {
        self.setter.get()
    }

    #[inline(always)]
    pub fn owner(&self) -> &'static TypeSpec {
        self.owner.get().expect("set on creation")
    }
}

impl<'h> Member<'h> {
    /// Whether it comes from `__slots__`, and so is missing, not `None`, until it is set.
    pub fn is_slot(&self) -> bool {
        self.owner().expect::<Type>().is_heap_type()
    }

    pub fn field_of<'a>(&self, vm: &Vm<'h>, object: Ref<'a, 'h>) -> Res<'h, Field<'a, 'h>> {
        let (owner, name) = (self.owner().expect::<Type>(), self.name().expect::<Str>());
        let field = vm.type_of(object).is_subtype(owner).then(|| field_at(object, self.word.get())).flatten();
        field.ok_or_else(|| vm.wrong_receiver(name, owner, object))
    }
}

impl<'h> Vm<'h> {
    pub fn new_method(&self, function: &Obj<'h>, receiver: &Obj<'h>) -> Res<'h, Handle<'h, Method<'h>>> {
        let method = self.alloc::<Method>(0)?;
        method.get(self).function().set(self, function);
        method.get(self).receiver().set(self, receiver);
        Ok(method)
    }

    pub(crate) fn new_member(&self, owner: &Type<'h>, name: &Str<'h>, word: usize) -> Res<'h, Handle<'h, Member<'h>>> {
        let member = self.alloc::<Member>(0)?;
        let view = member.get(self);
        view.word.set(word as u16);
        view.owner().set(self, owner);
        view.name().set(self, name);
        Ok(member)
    }

    /// A `staticmethod` or `classmethod`, as `class` says.
    pub fn wrap_callable(&self, class: Builtin, callable: &Obj<'h>) -> Res<'h> {
        let wrapper = self.instantiate::<Wrapper>(self.class(class), 0)?;
        wrapper.get(self).wrapped().set(self, callable);
        Ok(wrapper.erase())
    }

    /// A built-in function that belongs to `owner`, such as a module, but is not passed it.
    pub fn bind_native(&self, def: &'static Def, owner: impl AsValue<'h>) -> Res<'h, Handle<'h, NativeFunction<'h>>> {
        let class = if def.slot.is_some_and(|slot| slot != TypeSlot::New) {
            Builtin::MethodWrapper
        } else {
            Builtin::NativeFunction
        };
        let function = self.allocate::<NativeFunction>(self.class(class), 0, 0)?;
        function.get(self).def.set(Some(def));
        function.get(self).receiver().set(self, owner);
        Ok(function)
    }

    /// A built-in method that gets `receiver` as its first argument.
    pub fn bind_native_method(&self, def: &'static Def, receiver: impl AsValue<'h>) -> Res<'h> {
        let method = self.bind_native(def, receiver)?;
        method.get(self).takes_receiver.set(true);
        Ok(method.erase())
    }

    pub(crate) fn bind_native_descriptor(
        &mut self,
        descriptor: &Obj<'h, NativeDescriptor<'h>>,
        instance: Option<&Obj<'h>>,
        class: &Obj<'h, Type<'h>>,
    ) -> Res<'h> {
        let view = descriptor.get(self);
        let def = view.def();
        match (def.body, instance) {
            (Body::ClassMethod(_), _) => {
                self.check_receiver(view, class).and_then(|()| self.bind_native_method(def, class))
            }
            (_, None) => Ok(self.root(descriptor)),
            (Body::Getter(get), Some(instance)) => {
                self.check_receiver(view, instance).and_then(|()| get(self, instance))
            }
            (_, Some(instance)) => {
                self.check_receiver(view, instance).and_then(|()| self.bind_native_method(def, instance))
            }
        }
    }

    /// Checks that `receiver` is an instance of the descriptor's type or, for a class method, a subclass.
    #[inline]
    pub(crate) fn check_receiver(&self, descriptor: &NativeDescriptor<'h>, receiver: &Obj<'h>) -> Res<'h, ()> {
        let (def, owner) = (descriptor.def(), self.class(descriptor.owner()).get(self));
        let class =
            if let Body::ClassMethod(_) = def.body { receiver.view(self) } else { Some(self.type_of(receiver)) };
        if class.is_some_and(|class| class.is_subtype(owner)) {
            Ok(())
        } else {
            Err(self.wrong_receiver(def.name, owner, receiver.peek(self)))
        }
    }

    #[cold]
    pub(crate) fn wrong_receiver(
        &self,
        name: impl std::fmt::Display,
        owner: &Type<'h>,
        receiver: Ref<'_, 'h>,
    ) -> Raised<'h> {
        let (owner, actual) = (owner.display_name(), self.type_name(receiver));
        self.type_error(format!("descriptor '{name}' for '{owner}' objects doesn't apply to a '{actual}' object"))
    }
}
