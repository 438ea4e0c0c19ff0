//! `int` and `bool`.

use crate::prelude::*;

pub static INT: TypeSpec = TypeSpec::new::<crate::object::Int>("int").subclassable().defs(&[&METHODS]);
pub static BOOL: TypeSpec = TypeSpec::derived("bool", Builtin::Int);

use crate::object::Int;
#[natives(METHODS)]
impl<'h> Int<'h> {
    #[slot]
    fn __index__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    #[slot]
    fn __repr__(vm: &Vm<'h>, this: &Obj<'h>) -> Option<String> {
        crate::object::to_bigint(this.peek(vm)).map(|n| n.to_string())
    }
}
