//! What `sys` has for threads, and keeps for each.

use std::time::Duration;

use tenure_runtime::builtins::namespace::{RecordSpec, new_record};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::Thread;

/// A dict of what `find` has for each thread, by the thread's identifier.
fn by_thread<'h>(vm: &mut Vm<'h>, find: impl Fn(&Vm<'h>, &Thread<'h>) -> Option<Res<'h>>) -> Res<'h> {
    let pairs: Vec<_> = vm.threads().filter_map(|thread| Some((thread.ident(), find(vm, thread)?))).collect();
    vm.call(vm.class(Builtin::Dict), &[&*pairs.into_obj(vm)?])
}

struct Threads;

#[natives(FUNCTIONS)]
impl<'h> Threads {
    /// How many seconds a thread waits before the running one has to give way.
    fn getswitchinterval(vm: &Vm<'h>) -> f64 {
        vm.switch_interval().as_secs_f64()
    }

    /// Sets how many seconds a thread waits before the running one has to give way.
    fn setswitchinterval(vm: &Vm<'h>, interval: f64) -> Res<'h, ()> {
        if interval <= 0.0 {
            return Err(vm.value_error("switch interval must be strictly positive"));
        }
        vm.set_switch_interval(Duration::try_from_secs_f64(interval).unwrap_or(Duration::MAX));
        Ok(())
    }

    /// The innermost frame of each thread.
    fn _current_frames(vm: &mut Vm<'h>) -> Res<'h> {
        by_thread(vm, |vm, thread| vm.frame_of(thread).transpose().map(|frame| frame.into_obj(vm)))
    }

    /// The exception that each thread is handling.
    fn _current_exceptions(vm: &mut Vm<'h>) -> Res<'h> {
        by_thread(vm, |vm, thread| Some(vm.exception_of(thread).into_obj(vm)))
    }

    /// What set_asyncgen_hooks() has set in this thread.
    fn get_asyncgen_hooks(vm: &mut Vm<'h>) -> Res<'h> {
        let class = vm.import("sys").and_then(|sys| vm.get_attr(&sys, vm.name(HOOKS.name)))?;
        new_record(vm, &class, vm.thread.async_generator_hooks.to_vec())
    }

    /// Has this thread call one function when an asynchronous generator starts, and one to finalize it.
    fn set_asyncgen_hooks(
        vm: &mut Vm<'h>,
        #[kw] firstiter: Option<&Obj<'h>>,
        finalizer: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let mut hooks = vm.thread.async_generator_hooks.clone();
        for ((name, new), hook) in HOOKS.items.split(' ').zip([firstiter, finalizer]).zip(&mut hooks) {
            match new {
                Some(new) if new.is_none() => *hook = None,
                Some(new) if vm.is_callable(new) => *hook = Some(new.own(vm)),
                Some(new) => return Err(vm.type_error(format!("callable {name} expected, got {}", vm.type_name(new)))),
                None => {}
            }
        }
        vm.thread.async_generator_hooks = hooks;
        Ok(())
    }
}

pub const HOOKS: RecordSpec =
    RecordSpec { module: "sys", name: "asyncgen_hooks", items: "firstiter finalizer", extras: "" };
