//! Forking the interpreter.

use std::io;

use crate::_io::DroppedWriters;
use tenure_runtime::import::ModuleState;
use tenure_runtime::prelude::*;

/// Names what `register_at_fork` has been given: for before a fork, for the parent and for the child.
pub struct Hooks;

impl ModuleState for Hooks {
    type Data<'h> = [Vec<Handle<'h>>; 3];
}

fn run_hooks<'h>(vm: &mut Vm<'h>, hooks: impl IntoIterator<Item = Handle<'h>>) {
    for hook in hooks {
        if let Err(error) = vm.call(&hook, &[]) {
            vm.report_unraisable(error, "in atfork callback", &hook);
        }
    }
}

/// Forks by `call`, which returns what `fork(2)` does, so that both processes can go on running Python.
pub fn fork_with<'h>(vm: &mut Vm<'h>, call: impl FnOnce() -> libc::pid_t) -> Res<'h, libc::pid_t> {
    if vm.is_finalizing() {
        return Err(vm.error(Builtin::PythonFinalizationError, "can't fork at interpreter shutdown"));
    }
    let [before, in_parent, in_child] = vm.state::<Hooks>().clone();
    run_hooks(vm, before.into_iter().rev());
    // Or both processes would write what those files hold.
    vm.flush_all_dropped();
    let mut child = -1;
    let forked = vm.fork(|| {
        child = call();
        if child < 0 { Err(io::Error::last_os_error()) } else { Ok(child == 0) }
    });
    run_hooks(vm, if child == 0 { in_child } else { in_parent });
    forked.map(|()| child).map_err(|error| vm.os_error(&error, &[]))
}

/// In the parent, after `function` has forked.
pub fn warn_of_threads<'h>(vm: &mut Vm<'h>, function: &str) -> Res<'h, ()> {
    if !vm.has_other_threads() {
        return Ok(());
    }
    let process = std::process::id();
    let message = format!(
        "This process (pid={process}) is multi-threaded, use of {function}() may lead to deadlocks in the child."
    );
    let warned = vm.warn(Builtin::DeprecationWarning, message);
    // The caller must learn the child's number, even if warnings are errors.
    vm.catch(warned, Builtin::DeprecationWarning).map(drop)
}

struct Fork;

#[natives(FUNCTIONS)]
impl<'h> Fork {
    /// Copies this process. Returns 0 in the copy, and its process number here.
    #[expect(unsafe_code, reason = "rustix has no fork for a program that uses the C library")]
    fn fork(vm: &mut Vm<'h>) -> Res<'h, i32> {
        // SAFETY: the other threads are outside the interpreter, and the child uses nothing of theirs.
        let child = fork_with(vm, || unsafe { libc::fork() })?;
        warn_of_threads(vm, "fork").map(|()| child)
    }

    /// Has functions called around each fork: those for before it the latest first, the others in order.
    fn register_at_fork(
        vm: &mut Vm<'h>,
        #[kw_only] before: Option<&Obj<'h>>,
        after_in_child: Option<&Obj<'h>>,
        after_in_parent: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let hooks = [("before", before), ("after_in_parent", after_in_parent), ("after_in_child", after_in_child)];
        if hooks.iter().all(|(_, hook)| hook.is_none()) {
            return Err(vm.type_error("At least one argument is required."));
        }
        if let Some((name, Some(hook))) = hooks.iter().find(|(_, hook)| hook.is_some_and(|hook| !vm.is_callable(hook)))
        {
            return Err(vm.type_error(format!("'{name}' must be callable, not {}", vm.type_name(hook))));
        }
        let hooks = hooks.map(|(_, hook)| hook.map(|hook| hook.own(vm)));
        vm.state_mut::<Hooks>().iter_mut().zip(hooks).for_each(|(list, hook)| list.extend(hook));
        Ok(())
    }
}
