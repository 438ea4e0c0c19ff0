//! `types.GenericAlias` and `typing.Union`. Substituting for their type variables is left to `_tenure_types`.

pub mod union;

use std::cell::Cell;

use super::iterators::{ITERATOR, Next, reduce_to};
use super::tuple::sequence::{comparisons, items_of, push_repr};
use crate::object::Cursor;
use crate::prelude::*;

pub const GENERIC_ALIAS: TypeSpec = TypeSpec::new::<GenericAlias>("types.GenericAlias")
    .doc("A class with type arguments, such as list[int].")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &EQUALITY, &union::OPERATORS]);
pub const ALIAS_ITERATOR: TypeSpec = TypeSpec::new::<Cursor>("generic_alias_iterator").defs(&[&ITERATOR, &UNPACKING]);

/// What an alias answers itself. It passes any other attribute on to its origin.
const OWN_ATTRIBUTES: [&str; 9] = [
    "__args__",
    "__class__",
    "__mro_entries__",
    "__origin__",
    "__parameters__",
    "__reduce__",
    "__reduce_ex__",
    "__typing_unpacked_tuple_args__",
    "__unpacked__",
];
/// The origin's would make an alias pass for a class, or be copied as an instance is.
const HIDDEN_ATTRIBUTES: [&str; 3] = ["__bases__", "__copy__", "__deepcopy__"];

layout! {
    /// `origin[args]`. `parameters` is absent until it is asked for.
    pub struct GenericAlias<'h> {
        kind: Builtin::GenericAlias as u8,
        plain: { is_unpacked: Cell<bool> },
        refs: { origin, args, parameters },
    }
}

impl<'h> Vm<'h> {
    /// `types.GenericAlias(origin, arguments)`.
    pub fn generic_alias(&self, origin: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        GenericAlias::__new__(self, self.class(Builtin::GenericAlias), origin, arguments).map(Handle::erase)
    }
}

/// The type variables in `args`, which is a tuple or list: each once, in order.
pub fn parameters_of<'h>(vm: &mut Vm<'h>, args: &Obj<'h>) -> Res<'h> {
    let mut found = Vec::new();
    gather_parameters(vm, args, &mut found)?;
    vm.new_tuple(found).map(Handle::erase)
}

fn gather_parameters<'h>(vm: &mut Vm<'h>, args: &Obj<'h>, found: &mut Vec<Handle<'h>>) -> Res<'h, ()> {
    vm.check_stack(" in __parameters__")?;
    vm.for_each(args, |vm, arg| {
        let variables = if arg.is::<Type>() {
            return Ok(());
        } else if vm.get_optional_attr(&arg, vm.name("__typing_subst__"))?.is_some() {
            vec![arg]
        } else if arg.is::<Tuple>() || arg.is::<List>() {
            return gather_parameters(vm, &arg, found);
        } else {
            let inner = vm.get_optional_attr(&arg, vm.name("__parameters__"))?.filter(|inner| inner.is::<Tuple>());
            inner.map_or(Ok(Vec::new()), |inner| vm.collect(&inner))?
        };
        for variable in variables {
            if !found.iter().any(|known| known.same(&variable)) {
                found.push(variable);
            }
        }
        Ok(())
    })
}

/// The `__parameters__` of `this`, whose arguments and whose cache of those are the `fields`.
fn cached_parameters<'h, T: Layout<'h>>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, T>,
    fields: for<'a> fn(&'a T) -> [Field<'a, 'h>; 2],
) -> Res<'h> {
    let [args, cache] = fields(this.get(vm));
    if let Some(known) = cache.load(vm) {
        return Ok(known);
    }
    parameters_of(vm, &args.root(vm)).inspect(|found| fields(this.get(vm))[1].set(vm, found))
}

/// The arguments of `generic[item]`.
fn substitute<'h>(vm: &mut Vm<'h>, generic: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
    vm.call_library("_tenure_types", "substitute", &[generic, item])
}

/// Appends `value` as an annotation would spell it.
fn push_type<'h>(vm: &mut Vm<'h>, text: &mut Wtf8Buf, value: &Obj<'h>) -> Res<'h, ()> {
    if vm.is_exact(value, Builtin::List) {
        text.push_str("[");
        return push_types(vm, text, value, ", ").map(|()| text.push_str("]"));
    }
    if vm.is_exact(value, Builtin::EllipsisType) || value.same(vm.class(Builtin::NoneType)) {
        text.push_str(if value.is::<Type>() { "None" } else { "..." });
        return Ok(());
    }
    let mut attribute = |name| vm.get_optional_attr(value, vm.name(name));
    if (attribute("__origin__")?.is_none() || attribute("__args__")?.is_none())
        && let Some(name) = attribute("__qualname__")?
        && let Some(module) = attribute("__module__")?.filter(|module| !module.is_none())
    {
        let (module, name) = (vm.str(&module)?, vm.str(&name)?);
        if module.get(vm).as_bytes() != b"builtins" {
            text.push_wtf8(module.get(vm).text());
            text.push_str(".");
        }
        text.push_wtf8(name.get(vm).text());
        return Ok(());
    }
    push_repr(vm, text, value)
}

fn push_types<'h>(vm: &mut Vm<'h>, text: &mut Wtf8Buf, values: &Obj<'h>, separator: &str) -> Res<'h, ()> {
    vm.check_stack(" while getting the repr of an object")?;
    let mut before = "";
    vm.for_each(values, |vm, value| {
        text.push_str(std::mem::replace(&mut before, separator));
        push_type(vm, text, &value)
    })
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some((a, b)) = this.view::<GenericAlias>(vm).zip(other.view::<GenericAlias>(vm)) else {
        return Ok(Answer(None));
    };
    let is_alike = a.is_unpacked.get() == b.is_unpacked.get();
    let [origin, args, other_origin, other_args] =
        [a.origin(), a.args(), b.origin(), b.args()].map(|part| part.root(vm));
    let is_equal = is_alike && vm.equals(&origin, &other_origin)? && vm.equals(&args, &other_args)?;
    Ok(Answer(Some(is_equal == (op == Comparison::Eq))))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

impl<'h> GenericAlias<'h> {
    /// A plain alias of the same origin.
    fn variant(&self, vm: &Vm<'h>, args: &Obj<'h>, is_unpacked: bool) -> Res<'h> {
        let alias = Self::__new__(vm, vm.class(Builtin::GenericAlias), &self.origin().root(vm), args)?;
        alias.get(vm).is_unpacked.set(is_unpacked);
        Ok(alias.erase())
    }
}

#[natives(METHODS)]
impl<'h> GenericAlias<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, origin: &Obj<'h>, args: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let args = if args.is::<Tuple>() { args.own(vm) } else { vm.new_tuple([args])?.erase() };
        let alias = vm.instantiate::<Self>(cls, 0)?;
        alias.get(vm).origin().set(vm, origin);
        alias.get(vm).args().set(vm, args);
        Ok(alias)
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h> {
        let name = vm.attribute_name(name)?;
        let text = name.get(vm).as_bytes();
        if OWN_ATTRIBUTES.iter().chain(&HIDDEN_ATTRIBUTES).any(|own| own.as_bytes() == text) {
            return vm.generic_getattr(this, name)?.ok_or_else(|| vm.no_attribute(this, name));
        }
        vm.get_attr(&this.get(vm).origin().root(vm), name)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let view = this.get(vm);
        let (origin, args) = (view.origin().root(vm), view.args().root(vm));
        let mut text = Wtf8Buf::from(if view.is_unpacked.get() { "*" } else { "" });
        push_type(vm, &mut text, &origin)?;
        text.push_str(if items_of(vm, &args).is_empty() { "[()" } else { "[" });
        push_types(vm, &mut text, &args, ", ")?;
        text.push_str("]");
        Ok(text)
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        let (origin, args) = (this.get(vm).origin().root(vm), this.get(vm).args().root(vm));
        // Halved, it is an immediate.
        Ok((vm.hash(&origin)? ^ vm.hash(&args)?) >> 1)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        let instance = vm.call_args(&this.get(vm).origin().root(vm), args)?;
        let class = vm.type_of(&instance);
        let takes_attributes = class.is_heap_type()
            || vm.dict_field(instance.peek(vm)).is_some()
            || !vm.inherits_slot(class, TypeSlot::SetAttr, Builtin::Object);
        if takes_attributes
            && let Err(error) = vm.set_attr(&instance, vm.name("__orig_class__"), this)
            && !error.is(vm, Builtin::AttributeError)
            && !error.is(vm, Builtin::TypeError)
        {
            return Err(error);
        }
        Ok(instance)
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, item: &Obj<'h>) -> Res<'h> {
        let args = substitute(vm, this, item)?;
        this.get(vm).variant(vm, &args, this.get(vm).is_unpacked.get())
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        vm.new_cursor(Builtin::GenericAliasIterator, self)
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        if !self.is_unpacked.get() {
            return (vm.class_of(self), (self.origin(), self.args())).into_obj(vm);
        }
        let packed = self.variant(vm, &self.args().root(vm), false)?;
        reduce_to(vm, "next", vm.new_cursor(Builtin::GenericAliasIterator, packed), None)
    }

    fn __dir__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let names = vm.call_library("builtins", "dir", &[&this.get(vm).origin().root(vm)])?;
        let names = vm.to_list(&names)?;
        for own in OWN_ATTRIBUTES {
            if !vm.contains(&names, vm.name(own))? {
                vm.list_append(&names, vm.name(own))?;
            }
        }
        let is_hidden = |name: &Str<'h>| HIDDEN_ATTRIBUTES.iter().any(|hidden| hidden.as_bytes() == name.as_bytes());
        names.get(vm).retain(vm, |name| !name.view().is_some_and(is_hidden));
        Ok(names.erase())
    }

    fn __mro_entries__(&self, vm: &Vm<'h>, _bases: &Obj<'h>) -> Res<'h> {
        (self.origin(),).into_obj(vm)
    }

    fn __instancecheck__(&self, vm: &Vm<'h>, _instance: &Obj<'h>) -> Res<'h> {
        Err(vm.type_error("isinstance() argument 2 cannot be a parameterized generic"))
    }

    fn __subclasscheck__(&self, vm: &Vm<'h>, _subclass: &Obj<'h>) -> Res<'h> {
        Err(vm.type_error("issubclass() argument 2 cannot be a parameterized generic"))
    }

    #[getter]
    fn __origin__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.origin()
    }

    #[getter]
    fn __args__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.args()
    }

    #[getter]
    fn __unpacked__(&self, _vm: &Vm<'h>) -> bool {
        self.is_unpacked.get()
    }

    /// The type variables in the arguments.
    #[getter]
    fn __parameters__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        cached_parameters(vm, this, |alias| [alias.args(), alias.parameters()])
    }

    #[getter]
    fn __typing_unpacked_tuple_args__(&self, vm: &Vm<'h>) -> Option<Field<'_, 'h>> {
        (self.is_unpacked.get() && self.origin().get().same(vm.class(Builtin::Tuple))).then(|| self.args())
    }
}

struct Unpacking;

/// An iterator whose one item is the starred form of its source.
#[natives(UNPACKING)]
impl<'h> Unpacking {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &Cursor<'h>) -> Next<'h> {
        let source = this.source().take(vm);
        let alias = source.as_ref().and_then(|source| source.view::<GenericAlias>(vm));
        alias.map(|alias| alias.variant(vm, &alias.args().root(vm), true)).transpose()
    }

    fn __reduce__(vm: &Vm<'h>, this: &Cursor<'h>) -> Res<'h> {
        reduce_to(vm, "iter", this.source().filled().unwrap_or(vm.empty_tuple.peek(vm)), None)
    }
}
