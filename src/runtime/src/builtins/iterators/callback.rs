//! A function that native code calls once for each item.

use crate::builtins::{float, int};
use crate::object::{Body, NativeFn, NativeFunction};
use crate::prelude::*;

/// The shortest way to call something with one argument, found once for many calls.
#[derive(Clone, Copy)]
enum Route {
    Native(NativeFn),
    /// What a built-in class does with one argument.
    Conversion(for<'h> fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>),
    General,
}

/// The function of a `map`, or the key of a sort.
pub struct Callback<'a, 'h> {
    callee: &'a Obj<'h>,
    route: Route,
}

impl<'a, 'h> Callback<'a, 'h> {
    #[inline]
    pub fn new(vm: &Vm<'h>, callee: &'a Obj<'h>) -> Self {
        let is = |class| callee.same(vm.class(class));
        let route = match callee.view::<NativeFunction>(vm).map(|native| (native.def(), native.takes_receiver.get())) {
            Some((def, false)) if let (Body::Function(function), None) = (def.body, def.slot) => {
                Route::Native(function)
            }
            _ if !callee.is::<Type>() => Route::General,
            _ if is(Builtin::Int) => Route::Conversion(int::convert),
            _ if is(Builtin::Float) => Route::Conversion(|vm, value| match vm.is_exact(value, Builtin::Float) {
                true => Ok(value.own(vm)),
                false => float::convert(vm, value).into_obj(vm),
            }),
            _ if is(Builtin::Str) => Route::Conversion(|vm, value| vm.str(value).map(Handle::erase)),
            _ if is(Builtin::Bool) => Route::Conversion(|vm, value| vm.is_true(value).map(Handle::bool)),
            _ => Route::General,
        };
        Self { callee, route }
    }

    #[inline(always)]
    pub fn call(&self, vm: &mut Vm<'h>, argument: &Obj<'h>) -> Res<'h> {
        match self.route {
            Route::General => vm.call(self.callee, &[argument]),
            Route::Native(function) => {
                vm.check_stack("").and_then(|()| function(vm, std::slice::from_ref(argument), None))
            }
            Route::Conversion(convert) => vm.check_stack("").and_then(|()| convert(vm, argument)),
        }
    }
}
