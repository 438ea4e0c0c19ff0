//! `super`.

use crate::prelude::*;

pub const SUPER: TypeSpec =
    TypeSpec::new::<Super>("super").doc("Looks attributes up in the rest of an MRO.").subclassable().defs(&[&METHODS]);

layout! {
    /// A `super`.
    pub struct Super<'h> {
        kind: Builtin::Super as u8,
        refs: {
            /// The class after which the search starts.
            start,
            receiver,
            /// The class whose MRO is searched.
            receiver_class,
        },
    }
}

/// `name` as the classes after `start` in the MRO of `class` have it.
pub fn find_after<'a, 'h>(start: &Type<'h>, class: &'a Type<'h>, name: &Str<'h>) -> Option<Ref<'a, 'h>> {
    class
        .ancestors()
        .skip_while(|ancestor| !ancestor.same(start))
        .skip(1)
        .find_map(|owner| owner.namespace().get_name(name))
}

/// The class whose MRO `super(start, receiver)` searches.
fn receiver_class<'h>(vm: &mut Vm<'h>, start: &Obj<'h, Type<'h>>, receiver: &Obj<'h>) -> Res<'h, Handle<'h, Type<'h>>> {
    let fits = |vm: &Vm<'h>, class: Option<&Type<'h>>| {
        class.filter(|class| class.is_subtype(start.get(vm))).map(|class| class.root(vm))
    };
    if let Some(class) = fits(vm, receiver.view(vm)).or_else(|| fits(vm, Some(vm.type_of(receiver)))) {
        return Ok(class);
    }
    let claimed = vm.get_optional_attr(receiver, vm.names.class)?;
    fits(vm, claimed.and_then(|claimed| claimed.view(vm))).ok_or_else(|| {
        let actual = receiver.view::<Type>(vm).map_or_else(
            || format!("instance of {}", vm.type_name(receiver)),
            |class| format!("type {}", class.display_name()),
        );
        vm.type_error(format!(
            "super(type, obj): obj ({actual}) is not an instance or subtype of type ({}).",
            start.get(vm).display_name()
        ))
    })
}

#[natives(METHODS)]
impl<'h> Super<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        start: Option<&Obj<'h>>,
        receiver: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (start, receiver) =
            start.map_or_else(|| vm.implicit_super_arguments(), |start| Ok((start.own(vm), receiver.into_obj(vm)?)))?;
        let start = start
            .cast::<Type>()
            .ok_or_else(|| vm.type_error(format!("super() argument 1 must be a type, not {}", vm.type_name(&start))))?;
        let class = (!receiver.is_none()).then(|| receiver_class(vm, start, &receiver)).transpose()?;
        let view = this.get(vm);
        view.start().set(vm, start);
        view.receiver().set(vm, receiver);
        view.receiver_class().set(vm, class.into_obj(vm)?);
        Ok(())
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h> {
        let (name, view) = (vm.attribute_name(name)?, this.get(vm));
        if let Some((start, class)) = view.start().view::<Type>().zip(view.receiver_class().view::<Type>())
            && name.get(vm).as_bytes() != b"__class__"
            && let Some(found) = find_after(start, class, name.get(vm))
        {
            let instance = view.receiver().load(vm).filter(|receiver| !receiver.same(class));
            return vm.bind_descriptor(found.root(vm), instance.as_deref(), &class.root(vm));
        }
        vm.generic_getattr(this, name)?.ok_or_else(|| vm.no_attribute(this, name))
    }

    #[slot]
    fn __get__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, instance: &Obj<'h>, _class: &Obj<'h>) -> Res<'h> {
        if instance.is_none() || !this.get(vm).receiver().get().is_none() {
            return this.into_obj(vm);
        }
        vm.call(&vm.class_of(this), &[&this.get(vm).start().root(vm), instance])
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> String {
        let start = self.start().view::<Type>().map_or("NULL".into(), Type::display_name);
        let receiver = self
            .receiver_class()
            .view::<Type>()
            .map_or("NULL".into(), |class| format!("<{} object>", class.display_name()));
        format!("<super: <class '{start}'>, {receiver}>")
    }

    #[getter]
    fn __thisclass__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.start()
    }

    #[getter]
    fn __self__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.receiver()
    }

    #[getter]
    fn __self_class__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.receiver_class()
    }
}
