//! `_operator`. What it leaves out, the library's `operator` has in Python.

mod callers;

use tenure_compile::UnaryOp;

use callers::{ATTRIBUTE_GETTER, ITEM_GETTER, METHOD_CALLER};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const TYPES: &[&TypeSpec] = &[&ITEM_GETTER, &ATTRIBUTE_GETTER, &METHOD_CALLER];

pub static MODULE: NativeModule = NativeModule::new("_operator", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(TYPES)?;
    let module = module.get(vm);
    module.add_types(vm, TYPES)?;
    [OPERATORS, FUNCTIONS].into_iter().try_for_each(|functions| module.add_functions(vm, functions))
}

macro_rules! operators {
    (
        arithmetic: $($plain:ident $in_place:ident $op:ident,)*;
        comparisons: $($comparison:ident $relation:ident,)*;
        unary: $($unary:ident $unary_op:ident,)*
    ) => {
        struct Operators;

        #[natives(OPERATORS)]
        impl<'h> Operators {
            $(fn $plain(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.binary(BinaryOp::$op, a, b)
            }

            fn $in_place(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.in_place(BinaryOp::$op, a, b)
            })*

            $(fn $comparison(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.compare(Comparison::$relation, a, b)
            })*

            $(fn $unary(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
                vm.unary(UnaryOp::$unary_op, a)
            })*
        }
    };
}

operators! {
    arithmetic: add iadd Add, sub isub Sub, mul imul Mul, matmul imatmul MatMul, truediv itruediv TrueDiv,
        floordiv ifloordiv FloorDiv, r#mod imod Mod, pow ipow Pow, lshift ilshift LShift, rshift irshift RShift,
        and_ iand And, or_ ior Or, xor ixor Xor,;
    comparisons: lt Lt, le Le, eq Eq, ne Ne, gt Gt, ge Ge,;
    unary: neg Neg, pos Pos, inv Invert, invert Invert,
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    fn truth(_vm: &Vm<'h>, a: bool) -> bool {
        a
    }

    fn not_(_vm: &Vm<'h>, a: bool) -> bool {
        !a
    }

    fn is_(_vm: &Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> bool {
        a.same(b)
    }

    fn is_not(_vm: &Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> bool {
        !a.same(b)
    }

    fn is_none(_vm: &Vm<'h>, a: &Obj<'h>) -> bool {
        a.is_none()
    }

    fn is_not_none(_vm: &Vm<'h>, a: &Obj<'h>) -> bool {
        !a.is_none()
    }

    /// `obj(*args, **kwargs)`.
    fn call(vm: &mut Vm<'h>, obj: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        vm.call_args(obj, args)
    }

    fn abs(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
        vm.try_unary(TypeSlot::Abs, a)?.map_or_else(|| vm.call_library("builtins", "abs", &[a]), Ok)
    }

    /// The argument as a plain int, if it can stand for one without loss.
    fn index(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
        vm.index(a).and_then(|index| tenure_runtime::builtins::int::plain(vm, &index))
    }

    fn contains(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        vm.contains(a, b)
    }

    fn getitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        vm.get_item(a, b)
    }

    fn setitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>, c: &Obj<'h>) -> Res<'h, ()> {
        vm.set_item(a, b, c)
    }

    fn delitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, ()> {
        vm.delete_item(a, b)
    }

    /// Whether two ASCII strings or buffers are equal, in a time that does not depend on where they differ.
    fn _compare_digest(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        let [a, b] = match a.view::<Str>(vm).zip(b.view::<Str>(vm)) {
            Some((a, b)) if a.is_ascii() && b.is_ascii() => [a, b].map(|text| text.as_bytes().to_vec()),
            Some(_) => return Err(vm.type_error("comparing strings with non-ASCII characters is not supported")),
            None => [vm.with_buffer(a, |_, bytes| bytes.to_vec())?, vm.with_buffer(b, |_, bytes| bytes.to_vec())?],
        };
        let difference = a.iter().zip(&b).fold(0, |difference, (a, b)| std::hint::black_box(difference | a ^ b));
        Ok(a.len() == b.len() && difference == 0)
    }
}
