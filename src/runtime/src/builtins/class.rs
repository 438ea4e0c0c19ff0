//! `type`.

use crate::object::mro::{best_base, linearize, set_mro, update_mro};
use crate::object::type_new::type_new;
use crate::prelude::*;

pub const TYPE: TypeSpec = TypeSpec::new::<Type>("type")
    .doc("type(object) -> the object's type\ntype(name, bases, dict, **kwds) -> a new type")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS, &ATTRIBUTES, &super::alias::union::OPERATORS]);

/// The qualified name, after the module's unless that is `builtins`.
pub fn dotted_name<'h>(vm: &Vm<'h>, class: &Type<'h>) -> String {
    let module = class.module_name(vm).filter(|module| module != "builtins");
    module.map_or_else(|| class.display_name(), |module| format!("{module}.{}", class.qualname().expect::<Str>()))
}

/// The keys of `names` and of the dicts of `class` and its ancestors.
pub(super) fn list_attributes<'h>(
    vm: &mut Vm<'h>,
    names: &Obj<'h, Dict<'h>>,
    class: Option<&Obj<'h, Type<'h>>>,
) -> Res<'h> {
    let ancestors = class.into_iter().flat_map(|class| class.get(vm).ancestors());
    for name in ancestors.flat_map(|class| class.namespace().iter()).map(|entry| entry.key.root(vm)).collect::<Vec<_>>()
    {
        vm.dict_set(names, &name, &name)?;
    }
    names.get(vm).iter().map(|entry| entry.key).collect::<Vec<_>>().into_obj(vm)
}

#[natives(METHODS)]
impl<'h> Type<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        type_new(vm, cls, args)
    }

    #[slot]
    fn __init__(vm: &Vm<'h>, _this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        match args.positional().len() {
            1 if args.has_keywords() => Err(vm.type_error("type.__init__() takes no keyword arguments")),
            1 | 3 => Ok(()),
            _ => Err(vm.type_error("type.__init__() takes 1 or 3 arguments")),
        }
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        let class = args.values[0].cast::<Type>().expect("a slot gets an instance of its type");
        match args.positional() {
            _ if !class.same(vm.class(Builtin::Type)) => vm.type_call(class, args),
            [_, _] if args.has_keywords() => Err(vm.type_error("type() takes no keyword arguments")),
            [_, object] => vm.class_of(object).into_obj(vm),
            [_, _, _, _] => vm.type_call(class, args),
            _ => Err(vm.type_error("type() takes 1 or 3 arguments")),
        }
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        format!("<class '{}'>", dotted_name(vm, self))
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h> {
        let name = vm.attribute_name(name)?;
        vm.type_getattr(this, name)?.ok_or_else(|| vm.no_attribute(this, name))
    }

    #[slot]
    fn __setattr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.type_setattr(this, vm.attribute_name(name)?, Some(value))
    }

    #[slot]
    fn __delattr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h, ()> {
        vm.type_setattr(this, vm.attribute_name(name)?, None)
    }

    /// The class's method resolution order.
    #[name = "mro"]
    fn linearization(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        vm.new_list(linearize(vm, self)?)
    }

    fn __subclasses__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        vm.new_list(self.live_subclasses(vm).collect::<Vec<_>>())
    }

    #[classmethod]
    fn __prepare__(vm: &Vm<'h>, _cls: &Obj<'h>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        vm.new_dict_for(8)
    }

    fn __instancecheck__(vm: &mut Vm<'h>, this: &Obj<'h>, instance: &Obj<'h>) -> Res<'h, bool> {
        vm.is_real_instance(instance, this)
    }

    fn __subclasscheck__(vm: &mut Vm<'h>, this: &Obj<'h>, subclass: &Obj<'h>) -> Res<'h, bool> {
        vm.is_real_subclass(subclass, this)
    }

    fn __dir__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        list_attributes(vm, &*vm.new_dict()?, Some(this))
    }
}

/// The new value of a special attribute, which cannot be deleted.
fn replacement<'a, 'h>(vm: &Vm<'h>, class: &Type<'h>, name: &str, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    let verb = if value.is_some() { "set" } else { "delete" };
    let refusal =
        || vm.type_error(format!("cannot {verb} '{name}' attribute of immutable type '{}'", class.display_name()));
    value.filter(|_| !class.has(TypeFlags::IMMUTABLE)).ok_or_else(refusal)
}

fn rename<'h>(vm: &Vm<'h>, class: &Type<'h>, name: &str, field: Field<'_, 'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    let value = replacement(vm, class, name, value)?;
    if !value.is::<Str>() {
        return Err(vm.type_error(format!(
            "can only assign string to {}.{name}, not '{}'",
            class.display_name(),
            vm.type_name(value)
        )));
    }
    field.set(vm, value);
    Ok(())
}

/// An entry of the class's own dict. Built-in types have none of those that `type` describes.
fn own_entry<'h>(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, name: &str) -> Option<Handle<'h>> {
    let class = Some(class.get(vm)).filter(|class| class.is_heap_type())?;
    class.namespace().get_name(vm.name(name).get(vm)).map(|value| value.root(vm))
}

fn set_entry<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, name: &str, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    let value = replacement(vm, class.get(vm), name, value)?;
    vm.set_class_attribute(class, vm.name(name), Some(value))
}

fn forget_entries<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, names: &[&str]) -> Res<'h, ()> {
    names.iter().try_for_each(|name| {
        own_entry(vm, class, name).map_or(Ok(()), |_| vm.set_class_attribute(class, vm.name(name), None))
    })
}

#[natives(ATTRIBUTES)]
impl<'h> Type<'h> {
    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    #[setter]
    #[name = "__name__"]
    fn set_name(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        if value.and_then(|value| value.view::<Str>(vm)).is_some_and(|name| name.as_bytes().contains(&0)) {
            return Err(vm.value_error("type name must not contain null characters"));
        }
        rename(vm, self, "__name__", self.name(), value)
    }

    #[getter]
    fn __qualname__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.qualname()
    }

    #[setter]
    #[name = "__qualname__"]
    fn set_qualname(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        rename(vm, self, "__qualname__", self.qualname(), value)
    }

    #[getter]
    fn __module__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        match this.get(vm).is_heap_type() {
            true => own_entry(vm, this, "__module__").ok_or_else(|| vm.error(Builtin::AttributeError, "__module__")),
            false => this.get(vm).module_name(vm).into_obj(vm),
        }
    }

    #[setter]
    #[name = "__module__"]
    fn set_module(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        set_entry(vm, this, "__module__", value)?;
        forget_entries(vm, this, &["__firstlineno__"])
    }

    #[getter]
    fn __doc__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        match own_entry(vm, this, "__doc__") {
            Some(doc) => vm.bind_descriptor(doc, None, this),
            None => Some(this.get(vm))
                .filter(|class| !class.is_heap_type())
                .map(|class| class.nearest_native().doc)
                .into_obj(vm),
        }
    }

    #[setter]
    #[name = "__doc__"]
    fn set_doc(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        set_entry(vm, this, "__doc__", value)
    }

    #[getter]
    fn __text_signature__(&self, vm: &Vm<'h>) -> Option<&'static str> {
        self.same(vm.class(Builtin::Object)).then_some("()")
    }

    #[getter]
    fn __dict__(vm: &Vm<'h>, this: &Type<'h>) -> Res<'h> {
        super::mapping_proxy::new(vm, &this.dict().root(vm))
    }

    #[getter]
    fn __base__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.base()
    }

    #[getter]
    fn __mro__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.mro()
    }

    #[getter]
    fn __bases__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.bases()
    }

    #[setter]
    #[name = "__bases__"]
    fn set_bases(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let bases = check_new_bases(vm, this.get(vm), replacement(vm, this.get(vm), "__bases__", value)?)?;
        replace_bases(vm, this, bases)
    }

    #[getter]
    fn __flags__(&self, _vm: &Vm<'h>) -> u32 {
        self.flags.get() as u32
    }

    #[getter]
    fn __basicsize__(&self, _vm: &Vm<'h>) -> usize {
        self.basic_size()
    }

    #[getter]
    fn __itemsize__(&self, _vm: &Vm<'h>) -> usize {
        self.item_size()
    }

    #[getter]
    fn __dictoffset__(&self, _vm: &Vm<'h>) -> usize {
        usize::from(self.dict_word.get()) * 8
    }

    /// Negative where instances can be weakly referenced, since that takes no field.
    #[getter]
    fn __weakrefoffset__(&self, _vm: &Vm<'h>) -> i32 {
        -i32::from(self.has(TypeFlags::WEAKREFABLE))
    }

    #[getter]
    fn __abstractmethods__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        own_entry(vm, this, "__abstractmethods__")
            .ok_or_else(|| vm.error(Builtin::AttributeError, "__abstractmethods__"))
    }

    #[setter]
    #[name = "__abstractmethods__"]
    fn set_abstract_methods(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        replacement(vm, this.get(vm), "__abstractmethods__", Some(this))?;
        let is_abstract = value.map_or(Ok(false), |value| vm.is_true(value))?;
        vm.set_class_attribute(this, vm.name("__abstractmethods__"), value)?;
        this.get(vm).set_flags(TypeFlags::ABSTRACT, is_abstract);
        vm.type_modified(this.get(vm));
        Ok(())
    }

    #[getter]
    fn __type_params__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Handle<'h> {
        own_entry(vm, this, "__type_params__").unwrap_or_else(|| vm.root(vm.empty_tuple))
    }

    #[setter]
    #[name = "__type_params__"]
    fn set_type_params(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        set_entry(vm, this, "__type_params__", value)
    }

    #[getter]
    fn __annotate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        if !this.get(vm).is_heap_type() {
            return Err(vm.no_attribute(this, vm.name("__annotate__")));
        }
        let annotate = own_entry(vm, this, "__annotate__").or_else(|| own_entry(vm, this, "__annotate_func__"));
        vm.bind_descriptor(annotate.unwrap_or(Handle::none()), None, this)
    }

    #[setter]
    #[name = "__annotate__"]
    fn set_annotate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let annotate = super::function::check_annotate(vm, value)?;
        set_entry(vm, this, "__annotate_func__", value)?;
        if annotate.is_none() { Ok(()) } else { forget_entries(vm, this, &["__annotations_cache__"]) }
    }

    #[getter]
    fn __annotations__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        if !this.get(vm).is_heap_type() {
            return Err(vm.no_attribute(this, vm.name("__annotations__")));
        }
        if let Some(known) =
            own_entry(vm, this, "__annotations__").or_else(|| own_entry(vm, this, "__annotations_cache__"))
        {
            return vm.bind_descriptor(known, None, this);
        }
        let annotate = vm.get_attr(this, vm.name("__annotate__"))?;
        let annotations = super::function::evaluate_annotations(vm, &annotate)?;
        set_entry(vm, this, "__annotations_cache__", Some(&annotations)).map(|()| annotations)
    }

    #[setter]
    #[name = "__annotations__"]
    fn set_annotations(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        replacement(vm, this.get(vm), "__annotations__", Some(this))?;
        let name =
            if own_entry(vm, this, "__annotations__").is_some() { "__annotations__" } else { "__annotations_cache__" };
        vm.set_class_attribute(this, vm.name(name), value)?;
        forget_entries(vm, this, &["__annotate__", "__annotate_func__"])
    }
}

fn check_new_bases<'a, 'h>(vm: &Vm<'h>, class: &Type<'h>, bases: &'a Obj<'h>) -> Res<'h, &'a Obj<'h, Tuple<'h>>> {
    let name = class.display_name();
    let bases = bases.cast::<Tuple>().ok_or_else(|| {
        vm.type_error(format!("can only assign tuple to {name}.__bases__, not {}", vm.type_name(bases)))
    })?;
    if bases.get(vm).is_empty() {
        return Err(vm.type_error(format!("can only assign non-empty tuple to {name}.__bases__, not ()")));
    }
    for base in bases.get(vm).items().iter() {
        let complaint = || format!("{name}.__bases__ must be tuple of classes, not '{}'", vm.type_name(base));
        let base = base.view::<Type>().ok_or_else(|| vm.type_error(complaint()))?;
        if base.is_subtype(class) || base.base_chain().any(|ancestor| ancestor.same(class)) {
            return Err(vm.type_error("a __bases__ item causes an inheritance cycle"));
        }
    }
    super::object::check_same_layout(vm, class.base().expect(), best_base(vm, bases.get(vm))?, "__bases__")?;
    Ok(bases)
}

/// Sets the bases and every MRO below them, or, if one of those cannot be made, nothing.
fn replace_bases<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, bases: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
    let link = |vm: &Vm<'h>, bases: &Tuple<'h>| {
        let class = class.get(vm);
        class.direct_bases().for_each(|base| base.remove_subclass(vm, class));
        class.base().set(vm, best_base(vm, bases)?);
        class.bases().set(vm, bases);
        class.direct_bases().try_for_each(|base| base.add_subclass(vm, class))
    };
    let old_bases = class.get(vm).bases().expect::<Tuple>().root(vm);
    link(vm, bases.get(vm))?;

    let (mut waiting, mut old_orders, mut outcome) = (vec![class.own(vm)], Vec::new(), Ok(()));
    while outcome.is_ok()
        && let Some(next) = waiting.pop()
    {
        old_orders.extend(next.get(vm).mro().view::<Tuple>().map(|mro| (next.clone(), mro.root(vm))));
        outcome = update_mro(vm, &next);
        waiting.extend(
            next.get(vm).live_subclasses(vm).map(|subclass| subclass.root(vm)).collect::<Vec<_>>().into_iter().rev(),
        );
    }
    // A custom `mro` may have set the bases again meanwhile, and that stands.
    if outcome.is_err() && class.get(vm).bases().get().same(bases) {
        link(vm, old_bases.get(vm))?;
        old_orders.iter().rev().for_each(|(class, mro)| set_mro(vm, class.get(vm), mro.get(vm)));
    }
    vm.update_slots(class, TypeSlot::ALL);
    outcome
}
