//! `TypeAliasType`.

use super::parameter::Parameter;
use super::{Functions, calling_module, evaluator, force, iterate_unpacked};
use tenure_runtime::builtins::alias::union::union_of;
use tenure_runtime::prelude::*;

pub static TYPE_ALIAS: TypeSpec =
    TypeSpec::new::<Alias>("typing.TypeAliasType").doc("What a `type` statement makes.").defs(&[&METHODS]);

layout! {
    /// The value is a lazy attribute.
    pub struct Alias<'h> { refs: { name, module, parameters, value, value_source } }
}

impl<'h> Alias<'h> {
    fn lazy_value(&self) -> [Field<'_, 'h>; 2] {
        [self.value(), self.value_source()]
    }

    fn new(vm: &Vm<'h>, name: &Obj<'h, Str<'h>>, parameters: Option<&Obj<'h, Tuple<'h>>>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.alloc::<Self>(0)?;
        this.get(vm).name().set(vm, name);
        this.get(vm).module().set(vm, calling_module(vm));
        this.get(vm).parameters().set(vm, parameters.unwrap_or(vm.empty_tuple));
        Ok(this)
    }
}

/// Fails unless they are all type parameters, with those that have a default last.
fn check_parameters<'h>(vm: &mut Vm<'h>, parameters: &Obj<'h>) -> Res<'h, ()> {
    let mut has_seen_default = false;
    vm.for_each(parameters, |vm, parameter| {
        let has_default = parameter.view::<Parameter>(vm).map(|parameter| parameter.has_default(vm));
        let message = match has_default {
            None => format!("Expected a type param, got {}", vm.repr_string(&parameter)?),
            Some(false) if has_seen_default => {
                format!("non-default type parameter '{}' follows default type parameter", vm.repr_string(&parameter)?)
            }
            Some(has_default) => {
                has_seen_default = has_default;
                return Ok(());
            }
        };
        Err(vm.type_error(message))
    })
}

#[natives(METHODS)]
impl<'h> Alias<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        _cls: &Obj<'h, Type<'h>>,
        #[kw] name: &Obj<'h, Str<'h>>,
        value: &Obj<'h>,
        #[kw_only] type_params: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let as_tuple =
            type_params.map(|given| given.cast().ok_or_else(|| vm.type_error("type_params must be a tuple")));
        let parameters = as_tuple.transpose()?;
        type_params.map_or(Ok(()), |parameters| check_parameters(vm, parameters))?;
        Self::new(vm, name, parameters).inspect(|this| this.get(vm).value().set(vm, value))
    }

    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    #[getter]
    fn __module__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.module()
    }

    #[getter]
    fn __type_params__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.parameters()
    }

    #[getter]
    fn __parameters__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        Functions::_unpacked(vm, &this.get(vm).parameters().root(vm))
    }

    #[getter]
    fn __value__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        force(vm, this, Self::lazy_value)
    }

    #[getter]
    fn evaluate_value(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        evaluator(vm, this, Self::lazy_value)
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    fn __reduce__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: &Obj<'h>) -> Res<'h> {
        if this.get(vm).parameters().expect::<Tuple>().is_empty() {
            return Err(vm.type_error("Only generic type aliases are subscriptable"));
        }
        vm.generic_alias(this, args)
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        iterate_unpacked(vm, this)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union_of(vm, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union_of(vm, other, this)
    }
}

/// What the `type` statement calls.
#[natives(FUNCTIONS)]
impl<'h> Alias<'h> {
    fn _make_type_alias(
        vm: &Vm<'h>,
        name: &Obj<'h, Str<'h>>,
        parameters: &Obj<'h>,
        evaluate: &Obj<'h>,
    ) -> Res<'h, Handle<'h, Self>> {
        Self::new(vm, name, parameters.cast()).inspect(|this| this.get(vm).value_source().set(vm, evaluate))
    }
}
