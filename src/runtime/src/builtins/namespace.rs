//! `types.SimpleNamespace`, and tuples with named fields.

use std::cell::Cell;

use super::descriptors::INSTANCE_DICT;
use super::tuple::sequence::{comparisons, items_of, push_repr, repr_once};
use super::{dict, tuple};
use crate::object::{Access, field_at};
use crate::prelude::*;

pub const NAMESPACE: TypeSpec = TypeSpec::new::<Namespace>("types.SimpleNamespace")
    .doc("An object that is only its attributes.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::UNHASHABLE))
    .defs(&[&NAMESPACE_METHODS, &EQUALITY, &INSTANCE_DICT]);
pub const RECORD: TypeSpec = TypeSpec::derived("structseq", Builtin::Tuple).subclassable().defs(&[&RECORD_METHODS]);
pub const TUPLE_GETTER: TypeSpec =
    TypeSpec::new::<TupleGetter>("collections._tuplegetter").members(&["__doc__"]).defs(&[&GETTER_METHODS]);

/// Defines read-only attributes that show the fields of the same names.
#[macro_export]
macro_rules! field_getters {
    ($defs:ident, $layout:ident { $($field:ident),* }) => {
        struct FieldGetters;

        #[natives($defs)]
        impl<'h> FieldGetters {$(
            #[getter]
            fn $field<'a>(_vm: &Vm<'h>, this: &'a $layout<'h>) -> Field<'a, 'h> {
                this.$field()
            }
        )*}
    };
}
pub use field_getters;

layout! {
    /// A `SimpleNamespace`.
    pub struct Namespace<'h> { kind: Builtin::Namespace as u8, refs: { dict } }
}

layout! {
    /// The descriptor of one named item of a tuple.
    pub struct TupleGetter<'h> { kind: Builtin::TupleGetter as u8, plain: { pub index: Cell<usize> } }
}

fn attributes<'h>(vm: &Vm<'h>, object: &Obj<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
    vm.instance_dict(object.peek(vm))?.map_or_else(|| vm.new_dict(), |dict| Ok(dict.root(vm)))
}

/// A `SimpleNamespace` with these attributes.
pub fn new_namespace<'h>(vm: &Vm<'h>, values: &[(&str, Handle<'h>)]) -> Res<'h> {
    let namespace = vm.alloc::<Namespace>(0)?;
    let dict = attributes(vm, &namespace)?;
    values.iter().try_for_each(|(name, value)| dict.get(vm).set_name(vm, vm.name(*name).get(vm), value))?;
    Ok(namespace.erase())
}

/// `name(key=value, ...)`.
fn keyword_repr<'h>(vm: &mut Vm<'h>, name: &str, pairs: Vec<(String, Handle<'h>)>) -> Res<'h, Wtf8Buf> {
    let mut text = Wtf8Buf::from(format!("{name}("));
    for (index, (key, value)) in pairs.into_iter().enumerate() {
        text.push_str(&format!("{}{key}=", if index == 0 { "" } else { ", " }));
        push_repr(vm, &mut text, &value)?;
    }
    text.push_str(")");
    Ok(text)
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if !other.is::<Namespace>() {
        return Ok(Answer(None));
    }
    let (this, other) = (attributes(vm, this)?, attributes(vm, other)?);
    Ok(Answer(Some(vm.compare(op, &this, &other)?)))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

#[natives(NAMESPACE_METHODS)]
impl<'h> Namespace<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let given = vm.new_dict()?;
        dict::update_from(vm, &given, "SimpleNamespace", args)?;
        if !given.get(vm).iter().all(|entry| entry.key.is::<Str>()) {
            return Err(vm.type_error("keywords must be strings"));
        }
        let own = this.peek(vm).expect::<Self>().dict();
        if own.filled().is_none() && vm.is_exact(this, Builtin::Namespace) {
            own.set(vm, given);
            return Ok(());
        }
        dict::update(vm, &*attributes(vm, this)?, &given)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        let name = if vm.is_exact(this, Builtin::Namespace) { "namespace".into() } else { vm.type_name(this) };
        let entries = attributes(vm, this)?.get(vm).iter();
        let pairs =
            entries.filter_map(|entry| Some((entry.key.view::<Str>()?.to_string(), entry.value.root(vm)))).collect();
        repr_once(vm, this, &format!("{name}(...)"), |vm| keyword_repr(vm, &name, pairs))
    }

    fn __reduce__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        (vm.class_of(this), vm.empty_tuple, attributes(vm, this)).into_obj(vm)
    }

    fn __replace__(vm: &mut Vm<'h>, this: &Obj<'h>, changes: Args<'_, 'h>) -> Res<'h> {
        if !changes.positional().is_empty() {
            return Err(vm.type_error("__replace__() takes no positional arguments"));
        }
        let copy = vm.call(&vm.class_of(this), &[])?;
        let (dict, original) = (attributes(vm, &copy)?, attributes(vm, this)?);
        dict::update(vm, &dict, &original)?;
        dict::update_from(vm, &dict, "__replace__", changes).map(|()| copy)
    }
}

#[natives(GETTER_METHODS)]
impl<'h> TupleGetter<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, index: usize, doc: &Obj<'h>) -> Res<'h> {
        let getter = vm.instantiate::<Self>(cls, 0)?;
        getter.get(vm).index.set(index);
        vm.builtin_member(getter.peek(vm), "__doc__").set(vm, doc);
        Ok(getter.erase())
    }

    #[slot]
    fn __get__(&self, vm: &Vm<'h>, instance: &Obj<'h>, _class: &Obj<'h>) -> Res<'h> {
        let index = self.index.get();
        match instance.view::<Tuple>(vm).map(|tuple| tuple.items().get(index)) {
            Some(item) => item.ok_or_else(|| vm.error(Builtin::IndexError, "tuple index out of range")).into_obj(vm),
            None if instance.is_none() => Ok(vm.root(self)),
            None => Err(vm.type_error(format!(
                "descriptor for index '{index}' for tuple subclasses doesn't apply to a '{}' object",
                vm.type_name(instance)
            ))),
        }
    }

    #[slot]
    fn __set__(&self, vm: &Vm<'h>, _instance: &Obj<'h>, _value: &Obj<'h>) -> Res<'h> {
        Err(vm.error(Builtin::AttributeError, "can't set attribute"))
    }

    #[slot]
    fn __delete__(&self, vm: &Vm<'h>, _instance: &Obj<'h>) -> Res<'h> {
        Err(vm.error(Builtin::AttributeError, "can't delete attribute"))
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), (self.index.get(), vm.builtin_member(self.as_any(), "__doc__"))).into_obj(vm)
    }
}

/// A kind of tuple with named items, such as `os.stat_result`: CPython's struct sequence.
pub struct RecordSpec {
    pub module: &'static str,
    pub name: &'static str,
    /// The names of the items, with spaces between.
    pub items: &'static str,
    /// Likewise the attributes that are not items. One that has an item's name hides it.
    pub extras: &'static str,
}

impl RecordSpec {
    pub fn create<'h>(&self, vm: &mut Vm<'h>) -> Res<'h> {
        let namespace = vm.new_dict()?;
        let define = |name: &str, value| namespace.get(vm).set_name(vm, vm.name(name).get(vm), value?);
        let names = |names: &str| vm.new_tuple(names.split_whitespace().map(|name| vm.name(name)).collect::<Vec<_>>());
        let count = self.items.split_whitespace().count();
        define("__module__", self.module.into_obj(vm))?;
        define("__match_args__", names(self.items).into_obj(vm))?;
        define("_extra_fields", names(self.extras).into_obj(vm))?;
        define("__slots__", names(self.extras).into_obj(vm))?;
        define("n_sequence_fields", count.into_obj(vm))?;
        define("n_fields", (count + self.extras.split_whitespace().count()).into_obj(vm))?;
        for (index, name) in self.items.split_whitespace().enumerate() {
            if !self.extras.split_whitespace().any(|extra| extra == name) {
                define(name, TupleGetter::__new__(vm, vm.class(Builtin::TupleGetter), index, &Handle::none()))?;
            }
        }
        let bases = vm.new_tuple([vm.class(Builtin::Record)])?;
        let class = vm.call(vm.class(Builtin::Type), &[vm.name(self.name), &bases, &namespace])?;
        // It has made the slots. Code that walks an object's `__slots__` expects none here.
        vm.delete_attr(&class, vm.names.slots_attribute).map(|()| class)
    }
}

/// An instance of `class`, which a [`RecordSpec`] made, from its items and then its extras.
pub fn new_record<'h>(vm: &mut Vm<'h>, class: &Obj<'h>, values: impl IntoObj<'h>) -> Res<'h> {
    let values = values.into_obj(vm)?;
    match class.cast::<Type>().filter(|class| class.get(vm).is_subtype(vm.class(Builtin::Record).get(vm))) {
        Some(class) => Record::__new__(vm, class, &values, None),
        None => vm.call(class, &[&values]),
    }
}

fn field_names<'a, 'h>(vm: &Vm<'h>, class: &'a Type<'h>, attribute: &str) -> Fields<'a, 'h> {
    vm.type_lookup(class, vm.name(attribute)).and_then(Ref::view::<Tuple>).map_or(Fields::NONE, Tuple::items)
}

struct Record;

#[natives(RECORD_METHODS)]
impl<'h> Record {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] sequence: &Obj<'h>,
        dict: Option<&Obj<'h, Dict<'h>>>,
    ) -> Res<'h> {
        let listed = if vm.exact_items(sequence).is_some() { sequence.own(vm) } else { vm.to_tuple(sequence)?.erase() };
        let values = items_of(vm, &listed);
        let [names, extras] = ["__match_args__", "_extra_fields"].map(|names| field_names(vm, cls.get(vm), names));
        let (least, most, given) = (names.len(), names.len() + extras.len(), values.len());
        if !(least..=most).contains(&given) {
            let wanted = match given < least {
                _ if least == most => format!("a {least}"),
                true => format!("an at least {least}"),
                false => format!("an at most {most}"),
            };
            let name = cls.get(vm).full_name(vm);
            return Err(vm.type_error(format!("{name}() takes {wanted}-sequence ({given}-sequence given)")));
        }
        let record = tuple::instance_with(vm, cls, values.slice(..least))?;
        for (index, extra) in extras.iter().filter_map(Ref::view::<Str>).enumerate() {
            let hidden = || values.get(names.iter().position(|name| name.same(extra))?);
            let value = values.get(least + index).or_else(|| dict?.get(vm).get_name(extra)).or_else(hidden);
            let lookup = vm.resolve_str(cls.get(vm), extra);
            if let Some(field) =
                field_at(record.peek(vm), lookup.word()).filter(|_| lookup.access() == Access::PastItems)
            {
                field.set(vm, value.unwrap_or(Ref::NONE));
            }
        }
        Ok(record)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        let names =
            field_names(vm, vm.type_of(this), "__match_args__").iter().filter_map(Ref::view).map(Str::to_string);
        let pairs = names.zip(items_of(vm, this).iter().map(|item| item.root(vm))).collect();
        keyword_repr(vm, &vm.type_of(this).full_name(vm), pairs)
    }

    /// The extras are slots, but as fixed as the items.
    #[slot]
    fn __setattr__(vm: &Vm<'h>, _this: &Obj<'h>, _name: &Obj<'h>, _value: &Obj<'h>) -> Res<'h> {
        Err(vm.error(Builtin::AttributeError, "readonly attribute"))
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let (class, extras) = (vm.class_of(this), vm.new_dict()?);
        let names: Vec<_> = field_names(vm, class.get(vm), "_extra_fields").iter().map(|name| name.root(vm)).collect();
        for name in names.iter().filter_map(|name| name.cast()) {
            let value = vm.get_attr(this, name)?;
            extras.get(vm).set_name(vm, name.get(vm), value)?;
        }
        (class, (vm.new_tuple(items_of(vm, this).iter()), extras)).into_obj(vm)
    }
}
