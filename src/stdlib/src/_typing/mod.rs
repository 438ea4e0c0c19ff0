//! `_typing`: type parameters and aliases, and what the `type` statement and generic definitions call.

mod alias;
mod parameter;

use alias::TYPE_ALIAS;
use parameter::{PARAM_SPEC, TYPE_VAR, TYPE_VAR_TUPLE};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{Instance, Module};
use tenure_runtime::prelude::*;

const HELPER: &str = "_tenure_typing";
const TYPES: &[&TypeSpec] = &[&TYPE_VAR, &PARAM_SPEC, &TYPE_VAR_TUPLE, &TYPE_ALIAS];

static NO_DEFAULT: TypeSpec = TypeSpec::derived("NoDefaultType", Builtin::Object)
    .doc("The type of the default of a type parameter that has none.")
    .defs(&[&ABSENCE]);

pub static MODULE: NativeModule = NativeModule::new("_typing", initialize).state::<NoDefault>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(TYPES)?;
    vm.make_types(&[&NO_DEFAULT])?;
    if vm.state::<NoDefault>().is_none() {
        *vm.state_mut::<NoDefault>() = Some(vm.instantiate::<Instance>(vm.class(&NO_DEFAULT), 0)?.erase());
    }
    // A parameter that a definition declares has no module of its own.
    for class in [&TYPE_VAR, &PARAM_SPEC, &TYPE_VAR_TUPLE].map(|spec| vm.class(spec).get(vm)) {
        class.namespace().set_name(vm, vm.names.module.get(vm), vm.name("typing"))?;
        vm.type_modified(class);
    }
    let view = module.get(vm);
    view.add_types(vm, TYPES)?;
    view.add(vm, "NoDefault", no_default(vm))?;
    view.add(vm, "Union", vm.class(Builtin::Union))?;
    [FUNCTIONS, parameter::FUNCTIONS, alias::FUNCTIONS]
        .into_iter()
        .try_for_each(|defs| view.add_functions(vm, defs))?;
    vm.complete_from(module, HELPER)
}

struct NoDefault;

impl ModuleState for NoDefault {
    type Data<'h> = Option<Handle<'h>>;
}

fn no_default<'h>(vm: &Vm<'h>) -> Handle<'h> {
    vm.state::<NoDefault>().clone().unwrap_or(Handle::none())
}

/// The name of the module whose code is running.
fn calling_module<'h>(vm: &Vm<'h>) -> Handle<'h> {
    let name = vm.current_globals().and_then(|globals| globals.get_name(vm.names.name.get(vm)));
    name.map_or(Handle::none(), |name| name.root(vm))
}

/// Picks the two fields of an attribute that may be computed on first use: its value, and the function that gives it.
type Lazy<'h, T> = for<'a> fn(&'a T) -> [Field<'a, 'h>; 2];

/// The value of a lazy attribute, unless it has neither field.
fn force<'h, T: Layout<'h>>(vm: &mut Vm<'h>, owner: &Obj<'h, T>, pick: Lazy<'h, T>) -> Res<'h, Option<Handle<'h>>> {
    let [None, Some(evaluate)] = pick(owner.get(vm)).map(|field| field.load(vm)) else {
        return Ok(pick(owner.get(vm))[0].load(vm));
    };
    let value = vm.call(&evaluate, &[])?;
    pick(owner.get(vm))[0].set(vm, &value);
    Ok(Some(value))
}

/// The function that gives a lazy attribute in any format, or `None`.
fn evaluator<'h, T: Layout<'h>>(vm: &mut Vm<'h>, owner: &Obj<'h, T>, pick: Lazy<'h, T>) -> Res<'h> {
    match pick(owner.get(vm)).map(|field| field.load(vm)) {
        [Some(value), None] => vm.call_library(HELPER, "constant_evaluator", &[&value]),
        [_, evaluate] => evaluate.into_obj(vm),
    }
}

/// `Unpack[parameter]`.
fn unpack<'h>(vm: &mut Vm<'h>, parameter: &Obj<'h>) -> Res<'h> {
    let form = vm.import("typing").and_then(|typing| vm.get_attr(&typing, vm.name("Unpack")))?;
    vm.get_item(&form, parameter)
}

/// The `__iter__` that makes `*this` mean `Unpack[this]`.
fn iterate_unpacked<'h>(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
    let unpacked = unpack(vm, this)?;
    vm.iter(&*vm.new_tuple([unpacked])?)
}

#[natives(ABSENCE)]
impl<'h> NoDefault {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h, Type<'h>>) -> Handle<'h> {
        no_default(vm)
    }

    #[slot]
    fn __repr__(_vm: &Vm<'h>, _this: &Obj<'h>) -> &'static str {
        "typing.NoDefault"
    }

    fn __reduce__(_vm: &Vm<'h>, _this: &Obj<'h>) -> &'static str {
        "NoDefault"
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The argument itself.
    fn _idfunc(vm: &Vm<'h>, x: &Obj<'h>) -> Handle<'h> {
        x.own(vm)
    }

    /// The parameters, with each `TypeVarTuple` unpacked.
    fn _unpacked(vm: &mut Vm<'h>, parameters: &Obj<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        let mut parameters = vm.collect(parameters)?;
        for parameter in &mut parameters {
            if vm.is_exact(&*parameter, &TYPE_VAR_TUPLE) {
                *parameter = unpack(vm, parameter)?;
            }
        }
        vm.new_tuple(parameters)
    }
}
