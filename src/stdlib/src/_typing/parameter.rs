//! `TypeVar`, `ParamSpec` and `TypeVarTuple`.

use std::cell::Cell;

use super::{HELPER, calling_module, evaluator, force, iterate_unpacked, no_default};
use tenure_runtime::prelude::*;

const FLAGS: TypeFlags = TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE);

pub static TYPE_VAR: TypeSpec = TypeSpec::new::<Parameter>("typing.TypeVar")
    .doc("A parameter that stands for one type.")
    .flags(FLAGS)
    .defs(&[&COMMON, &VARIANT, &ONE_TYPE]);
pub static PARAM_SPEC: TypeSpec = TypeSpec::new::<Parameter>("typing.ParamSpec")
    .doc("A parameter that stands for the parameters of a callable.")
    .flags(FLAGS)
    .defs(&[&COMMON, &VARIANT, &SIGNATURE]);
pub static TYPE_VAR_TUPLE: TypeSpec = TypeSpec::new::<Parameter>("typing.TypeVarTuple")
    .doc("A parameter that stands for any number of types.")
    .flags(FLAGS)
    .defs(&[&COMMON, &MANY_TYPES]);

layout! {
    /// Any of the three. The bound, the constraints and the default are each a lazy attribute.
    pub struct Parameter<'h> {
        plain: { is_covariant: Cell<bool>, is_contravariant: Cell<bool>, infers_variance: Cell<bool> },
        refs: { dict, name, bound, bound_source, constraints, constraints_source, default, default_source },
    }
}

impl<'h> Parameter<'h> {
    fn lazy_bound(&self) -> [Field<'_, 'h>; 2] {
        [self.bound(), self.bound_source()]
    }

    fn lazy_constraints(&self) -> [Field<'_, 'h>; 2] {
        [self.constraints(), self.constraints_source()]
    }

    fn lazy_default(&self) -> [Field<'_, 'h>; 2] {
        [self.default(), self.default_source()]
    }

    /// One that a generic definition declares.
    fn declared(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, name: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(class, 0)?;
        this.get(vm).name().set(vm, name);
        this.get(vm).infers_variance.set(true);
        Ok(this)
    }

    /// One that a program makes by calling `class`. It is pickled as a global of that program's module.
    fn called(
        vm: &Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        name: &Obj<'h, Str<'h>>,
        default: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let (this, attributes) = (Self::declared(vm, class, name)?, vm.new_dict_for(1)?);
        attributes.get(vm).set_name(vm, vm.names.module.get(vm), calling_module(vm))?;
        this.get(vm).dict().set(vm, attributes);
        this.get(vm).default().set(vm, default.map_or_else(|| no_default(vm), |default| default.own(vm)));
        Ok(this)
    }

    /// `variance` is `covariant`, `contravariant` and `infer_variance`.
    fn constrain(
        vm: &Vm<'h>,
        this: &Obj<'h, Self>,
        bound: Option<&Obj<'h>>,
        variance: [Option<bool>; 3],
    ) -> Res<'h, ()> {
        let [is_covariant, is_contravariant, infers] = variance.map(|flag| flag == Some(true));
        if is_covariant && is_contravariant {
            return Err(vm.value_error("Bivariant types are not supported."));
        }
        if infers && (is_covariant || is_contravariant) {
            return Err(vm.value_error("Variance cannot be specified with infer_variance."));
        }
        let view = this.get(vm);
        bound.into_iter().for_each(|bound| view.bound().set(vm, bound));
        view.is_covariant.set(is_covariant);
        view.is_contravariant.set(is_contravariant);
        view.infers_variance.set(infers);
        Ok(())
    }
}

#[natives(COMMON)]
impl<'h> Parameter<'h> {
    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    /// The default, or NoDefault.
    #[getter]
    fn __default__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Ok(force(vm, this, Self::lazy_default)?.unwrap_or_else(|| no_default(vm)))
    }

    #[getter]
    fn evaluate_default(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        evaluator(vm, this, Self::lazy_default)
    }

    /// Whether it has a default.
    pub fn has_default(&self, vm: &Vm<'h>) -> bool {
        self.default_source().filled().is_some() || self.default().filled().is_some_and(|it| !it.same(no_default(vm)))
    }

    fn __reduce__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.name()
    }

    fn __mro_entries__(&self, vm: &Vm<'h>, _bases: &Obj<'h>) -> Res<'h> {
        let class = vm.type_of(self).nearest_native().short_name();
        Err(vm.type_error(format!("Cannot subclass an instance of {class}")))
    }
}

#[natives(VARIANT)]
impl<'h> Parameter<'h> {
    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> Wtf8Buf {
        let mut text = Wtf8Buf::new();
        text.push_str(match () {
            () if self.infers_variance.get() => "",
            () if self.is_covariant.get() => "+",
            () if self.is_contravariant.get() => "-",
            () => "~",
        });
        text.push_wtf8(self.name().expect::<Str>().text());
        text
    }

    #[getter]
    fn __bound__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        force(vm, this, Self::lazy_bound)
    }

    #[getter]
    fn __covariant__(&self, _vm: &Vm<'h>) -> bool {
        self.is_covariant.get()
    }

    #[getter]
    fn __contravariant__(&self, _vm: &Vm<'h>) -> bool {
        self.is_contravariant.get()
    }

    #[getter]
    fn __infer_variance__(&self, _vm: &Vm<'h>) -> bool {
        self.infers_variance.get()
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        vm.get_item(vm.class(Builtin::Union), &*vm.new_tuple([this, other])?)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        Self::__or__(vm, other, this)
    }
}

struct TypeVar;

#[natives(ONE_TYPE)]
impl<'h> TypeVar {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] name: &Obj<'h, Str<'h>>,
        constraints: &[Obj<'h>],
        #[kw_only] bound: Nullable<&Obj<'h>>,
        default: Option<&Obj<'h>>,
        covariant: Option<bool>,
        contravariant: Option<bool>,
        infer_variance: Option<bool>,
    ) -> Res<'h, Handle<'h, Parameter<'h>>> {
        let this = Parameter::called(vm, cls, name, default)?;
        let check = |bound| vm.call_library("typing", "_type_check", &[bound, vm.name("Bound must be a type.")]);
        let checked = bound.0.map(check).transpose()?;
        Parameter::constrain(vm, &this, checked.as_deref(), [covariant, contravariant, infer_variance])?;
        match constraints {
            [] => {}
            [_] => return Err(vm.type_error("A single constraint is not allowed")),
            _ if bound.0.is_some() => return Err(vm.type_error("Constraints cannot be combined with bound=...")),
            _ => this.get(vm).constraints().set(vm, vm.new_tuple(constraints)?),
        }
        Ok(this)
    }

    #[getter]
    fn evaluate_bound(vm: &mut Vm<'h>, this: &Obj<'h, Parameter<'h>>) -> Res<'h> {
        evaluator(vm, this, Parameter::lazy_bound)
    }

    #[getter]
    fn __constraints__(vm: &mut Vm<'h>, this: &Obj<'h, Parameter<'h>>) -> Res<'h> {
        Ok(force(vm, this, Parameter::lazy_constraints)?.unwrap_or_else(|| vm.root(vm.empty_tuple)))
    }

    #[getter]
    fn evaluate_constraints(vm: &mut Vm<'h>, this: &Obj<'h, Parameter<'h>>) -> Res<'h> {
        evaluator(vm, this, Parameter::lazy_constraints)
    }

    fn __typing_subst__(vm: &mut Vm<'h>, this: &Obj<'h>, arg: &Obj<'h>) -> Res<'h> {
        vm.call_library("typing", "_typevar_subst", &[this, arg])
    }

    fn __typing_prepare_subst__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Parameter<'h>>,
        alias: &Obj<'h>,
        args: &Obj<'h>,
    ) -> Res<'h> {
        let parameters = vm.get_attr(alias, vm.name("__parameters__"))?;
        let index = vm.call_method(&parameters, "index", &[this]).and_then(|index| vm.to_i64(&index))?;
        let count = vm.len(args)? as i64;
        if index < count {
            return Ok(args.own(vm));
        }
        if index == count && this.get(vm).has_default(vm) {
            let default = Parameter::__default__(vm, this)?;
            return vm.binary(BinaryOp::Add, args, &*vm.new_tuple([default])?);
        }
        let (alias, least) = (vm.to_string(alias)?, index.saturating_add(1));
        Err(vm.type_error(format!("Too few arguments for {alias}; actual {count}, expected at least {least}")))
    }
}

struct ParamSpec;

#[natives(SIGNATURE)]
impl<'h> ParamSpec {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] name: &Obj<'h, Str<'h>>,
        #[kw_only] bound: Nullable<&Obj<'h>>,
        default: Option<&Obj<'h>>,
        covariant: Option<bool>,
        contravariant: Option<bool>,
        infer_variance: Option<bool>,
    ) -> Res<'h, Handle<'h, Parameter<'h>>> {
        let this = Parameter::called(vm, cls, name, default)?;
        Parameter::constrain(vm, &this, bound.0, [covariant, contravariant, infer_variance]).map(|()| this)
    }

    /// The annotation of `*args`.
    #[getter]
    fn args(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_library(HELPER, "ParamSpecArgs", &[this])
    }

    /// The annotation of `**kwargs`.
    #[getter]
    fn kwargs(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_library(HELPER, "ParamSpecKwargs", &[this])
    }

    fn __typing_subst__(vm: &mut Vm<'h>, this: &Obj<'h>, arg: &Obj<'h>) -> Res<'h> {
        vm.call_library("typing", "_paramspec_subst", &[this, arg])
    }

    fn __typing_prepare_subst__(vm: &mut Vm<'h>, this: &Obj<'h>, alias: &Obj<'h>, args: &Obj<'h>) -> Res<'h> {
        vm.call_library("typing", "_paramspec_prepare_subst", &[this, alias, args])
    }
}

struct TypeVarTuple;

#[natives(MANY_TYPES)]
impl<'h> TypeVarTuple {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] name: &Obj<'h, Str<'h>>,
        #[kw_only] default: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Parameter<'h>>> {
        Parameter::called(vm, cls, name, default)
    }

    #[slot]
    fn __repr__<'a>(_vm: &Vm<'h>, this: &'a Parameter<'h>) -> Field<'a, 'h> {
        this.name()
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        iterate_unpacked(vm, this)
    }

    fn __typing_subst__(vm: &Vm<'h>, _this: &Obj<'h>, _arg: &Obj<'h>) -> Res<'h> {
        Err(vm.type_error("Substitution of bare TypeVarTuple is not supported"))
    }

    fn __typing_prepare_subst__(vm: &mut Vm<'h>, this: &Obj<'h>, alias: &Obj<'h>, args: &Obj<'h>) -> Res<'h> {
        vm.call_library("typing", "_typevartuple_prepare_subst", &[this, alias, args])
    }
}

/// What the code of a generic definition calls.
#[natives(FUNCTIONS)]
impl<'h> Parameter<'h> {
    fn _make_type_var(
        vm: &Vm<'h>,
        name: &Obj<'h, Str<'h>>,
        evaluate: Nullable<&Obj<'h>>,
        are_constraints: Option<bool>,
    ) -> Res<'h, Handle<'h, Self>> {
        let this = Self::declared(vm, vm.class(&TYPE_VAR), name)?;
        let source = if are_constraints == Some(true) { Self::constraints_source } else { Self::bound_source };
        evaluate.0.into_iter().for_each(|evaluate| source(this.get(vm)).set(vm, evaluate));
        Ok(this)
    }

    fn _make_param_spec(vm: &Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Self>> {
        Self::declared(vm, vm.class(&PARAM_SPEC), name)
    }

    fn _make_type_var_tuple(vm: &Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Self>> {
        Self::declared(vm, vm.class(&TYPE_VAR_TUPLE), name)
    }

    fn _set_lazy_default(vm: &Vm<'h>, parameter: &Obj<'h, Self>, evaluate: &Obj<'h>) -> Handle<'h> {
        parameter.get(vm).default_source().set(vm, evaluate);
        vm.root(parameter)
    }
}
