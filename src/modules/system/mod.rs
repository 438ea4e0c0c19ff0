//! Modules for containers, files and the process.

pub mod builtins;
mod descriptor;
pub mod io;
pub mod signal;
mod sys;

use super::Initializer;
use crate::prelude::*;
pub use io::flush_all;

pub static MODULES: &[(&str, Initializer)] = &[("_io", io::initialize)];

/// The attribute that `sys` has once the exit callbacks have run.
const FINALIZING: &str = "_finalizing";

/// Runs the callbacks that the program has registered with `atexit`.
pub fn shut_down(vm: &mut Vm<'_>) {
    let is_in_use = vm.modules.get(vm).get_name(vm.name("atexit").get(vm)).is_some();
    let ran = is_in_use.then(|| vm.call_library("atexit", "_run_exitfuncs", &[])).transpose();
    if let Err(error) = ran.and(vm.sys.get(vm).set_name(vm, vm.name(FINALIZING).get(vm), Ref::bool(true))) {
        vm.report_unraisable(error, "in atexit callback", &Handle::none());
    }
}
