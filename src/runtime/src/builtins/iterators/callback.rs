//! A function that native code calls once for each item.

use crate::builtins::{float, int};
use crate::object::{ApplyFn, Body, NativeDescriptor, NativeFn, NativeFunction};
use crate::prelude::*;

/// The shortest way to call something with one argument or two, found once for many calls.
#[derive(Clone, Copy)]
enum Route {
    Native(NativeFn),
    /// A native method that has its receiver.
    Bound(NativeFn),
    /// A native method whose receiver is the argument, if that is of this type.
    Unbound(NativeFn, &'static TypeSpec),
    Applied(ApplyFn),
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
    #[inline(always)]
    pub fn new(vm: &Vm<'h>, callee: &'a Obj<'h>) -> Self {
        let is = |class| callee.same(vm.class(class));
        let route = match () {
            () if let Some(native) = callee.view::<NativeFunction>(vm) => {
                match (native.def().body, native.def().slot) {
                    (Body::Function(function), None) if native.takes_receiver.get() => Route::Bound(function),
                    (Body::Function(function), None) => Route::Native(function),
                    _ => Route::General,
                }
            }
            () if let Some(method) = callee.view::<NativeDescriptor>(vm) => match method.def().body {
                Body::Function(function) => Route::Unbound(function, method.owner()),
                _ => Route::General,
            },
            () if !callee.is::<Type>() => {
                let class = vm.type_of(callee);
                class.nearest_native().apply.filter(|_| !class.is_heap_type()).map_or(Route::General, Route::Applied)
            }
            () if is(Builtin::Int) => Route::Conversion(int::convert),
            () if is(Builtin::Float) => Route::Conversion(|vm, value| match vm.is_exact(value, Builtin::Float) {
                true => Ok(value.own(vm)),
                false => float::convert(vm, value).into_obj(vm),
            }),
            () if is(Builtin::Str) => Route::Conversion(|vm, value| vm.str(value).map(Handle::erase)),
            () if is(Builtin::Bool) => Route::Conversion(|vm, value| vm.is_true(value).map(Handle::bool)),
            () => Route::General,
        };
        Self { callee, route }
    }

    #[inline(always)]
    pub fn call(&self, vm: &mut Vm<'h>, argument: &Obj<'h>) -> Res<'h> {
        let alone = std::slice::from_ref(argument);
        match self.route {
            Route::Native(function) => vm.check_stack("").and_then(|()| function(vm, alone, None)),
            Route::Unbound(function, owner) if vm.type_of(argument).nearest_native() == owner => {
                vm.check_stack("").and_then(|()| function(vm, alone, None))
            }
            Route::Bound(function) => self.call_bound(vm, function, &[argument]),
            Route::Applied(apply) => vm.check_stack("").and_then(|()| apply(vm, self.callee, argument)),
            Route::Conversion(convert) => vm.check_stack("").and_then(|()| convert(vm, argument)),
            Route::General | Route::Unbound(..) => vm.call(self.callee, &[argument]),
        }
    }

    #[inline(always)]
    pub fn call_with_two(&self, vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        match self.route {
            Route::Native(function) => {
                vm.check_stack("").and_then(|()| vm.call_native_on(function, a, [b].into_iter(), None))
            }
            Route::Bound(function) => self.call_bound(vm, function, &[a, b]),
            _ => vm.call(self.callee, &[a, b]),
        }
    }

    #[inline(never)]
    fn call_bound<const N: usize>(&self, vm: &mut Vm<'h>, function: NativeFn, args: &[&Obj<'h>; N]) -> Res<'h> {
        vm.check_stack("")?;
        let receiver = self.callee.peek(vm).expect::<NativeFunction>().receiver().root(vm);
        vm.call_native_on(function, &receiver, args.iter().copied(), None)
    }
}
