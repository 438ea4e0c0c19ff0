//! Families of operator slots that one function answers.

/// Defines `$defs`, with the six comparisons. `$compare(vm, op, this, other)` gives
/// `Res<Option<bool>>`, where `None` declines.
#[macro_export]
macro_rules! comparison_slots {
    ($defs:ident, $compare:ident) => {
        comparison_slots!($defs, $compare, __lt__ Lt, __le__ Le, __eq__ Eq, __ne__ Ne, __gt__ Gt, __ge__ Ge);
    };
    ($defs:ident, $compare:ident, $($method:ident $op:ident),*) => {
        struct Comparisons;

        #[natives($defs)]
        impl<'h> Comparisons {$(
            #[slot]
            fn $method(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
                $compare(vm, Comparison::$op, this, other).map(Answer)
            }
        )*}
    };
}

/// Defines `$defs`, with the plain and reflected slot of each operator. `$operate(vm, op, a, b)`
/// gives `Res<Answer<_>>`.
macro_rules! operator_slots {
    ($defs:ident, $operate:ident, $($method:ident $reflected:ident $op:ident),*) => {
        struct Operators;

        #[natives($defs)]
        impl<'h> Operators {$(
            #[slot]
            fn $method(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                $operate(vm, BinaryOp::$op, this, other).into_obj(vm)
            }

            #[slot]
            fn $reflected(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                $operate(vm, BinaryOp::$op, other, this).into_obj(vm)
            }
        )*}
    };
}

pub use comparison_slots;
pub(crate) use operator_slots;
