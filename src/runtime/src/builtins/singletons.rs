//! `None`, `NotImplemented` and `Ellipsis`.

use crate::object::Instance;
use crate::object::hash::NONE_HASH;
use crate::prelude::*;

pub const NONE: TypeSpec = TypeSpec::new::<Instance>("NoneType").defs(&[&SHARED, &NONE_METHODS]);
pub const NOT_IMPLEMENTED: TypeSpec =
    TypeSpec::new::<Instance>("NotImplementedType").defs(&[&SHARED, &NAMED, &NOT_IMPLEMENTED_METHODS]);
pub const ELLIPSIS: TypeSpec = TypeSpec::new::<Instance>("ellipsis").defs(&[&SHARED, &NAMED]);

struct Singleton;

fn name<'h>(vm: &Vm<'h>, singleton: &Obj<'h>) -> &'static str {
    if singleton.is_none() {
        "None"
    } else if vm.is_not_implemented(singleton) {
        "NotImplemented"
    } else {
        "Ellipsis"
    }
}

#[natives(SHARED)]
impl<'h> Singleton {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Type<'h>, args: Args<'_, 'h>) -> Res<'h, Option<&'h Obj<'h>>> {
        if !args.is_empty() {
            return Err(vm.type_error(format!("{} takes no arguments", cls.display_name())));
        }
        Ok([vm.not_implemented, vm.ellipsis].into_iter().find(|singleton| vm.type_of(singleton).same(cls)))
    }

    #[slot]
    fn __repr__(vm: &Vm<'h>, this: &Obj<'h>) -> &'static str {
        name(vm, this)
    }
}

#[natives(NAMED)]
impl<'h> Singleton {
    fn __reduce__(vm: &Vm<'h>, this: &Obj<'h>) -> &'static str {
        name(vm, this)
    }
}

#[natives(NONE_METHODS)]
impl<'h> Singleton {
    #[slot]
    fn __bool__(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        false
    }

    #[slot]
    fn __hash__(_vm: &Vm<'h>, _this: &Obj<'h>) -> i64 {
        NONE_HASH
    }
}

#[natives(NOT_IMPLEMENTED_METHODS)]
impl<'h> Singleton {
    #[slot(Bool)]
    fn refuse_truth(vm: &Vm<'h>, _this: &Obj<'h>) -> Res<'h, bool> {
        Err(vm.type_error("NotImplemented should not be used in a boolean context"))
    }
}
