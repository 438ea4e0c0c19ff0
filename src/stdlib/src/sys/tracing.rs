//! `sys.settrace` and its kin.

use tenure_runtime::prelude::*;
use tenure_runtime::vm::trace::Hook;

struct Tracing;

#[natives(FUNCTIONS)]
impl<'h> Tracing {
    /// Has the function hear of each call in this thread. What it returns hears of that call's lines, exceptions and end.
    fn settrace(vm: &mut Vm<'h>, function: &Obj<'h>) {
        vm.set_hook(Hook::Trace, Some(function), false);
    }

    fn _settraceallthreads(vm: &mut Vm<'h>, function: &Obj<'h>) {
        vm.set_hook(Hook::Trace, Some(function), true);
    }

    /// What settrace() has set.
    fn gettrace(vm: &Vm<'h>) -> Option<Handle<'h>> {
        vm.hook(Hook::Trace)
    }

    /// Has the function hear of each call and return in this thread, those of built-in functions too.
    fn setprofile(vm: &mut Vm<'h>, function: &Obj<'h>) {
        vm.set_hook(Hook::Profile, Some(function), false);
    }

    fn _setprofileallthreads(vm: &mut Vm<'h>, function: &Obj<'h>) {
        vm.set_hook(Hook::Profile, Some(function), true);
    }

    /// What setprofile() has set.
    fn getprofile(vm: &Vm<'h>) -> Option<Handle<'h>> {
        vm.hook(Hook::Profile)
    }

    /// Calls the function with tracing on, even from a trace function.
    fn call_tracing(vm: &mut Vm<'h>, func: &Obj<'h>, args: &Obj<'h, Tuple<'h>>) -> Res<'h> {
        vm.with_tracing(|vm| vm.call_unpacked(func, args, None))
    }
}
