//! Modules for containers, files and the process.

pub mod builtins;
pub mod collections;
pub mod descriptor;
pub mod functools;
mod heapq;
pub mod io;
pub mod itertools;
pub mod operator;
mod posix;
pub mod signal;
mod sys;
mod time;
mod types;

use super::Initializer;
use crate::prelude::*;
pub use io::flush_all;

pub static MODULES: &[(&str, Initializer)] = &[
    ("_bisect", heapq::initialize_bisect),
    ("_collections", collections::initialize),
    ("_functools", functools::initialize),
    ("_heapq", heapq::initialize_heapq),
    ("_io", io::initialize),
    ("_operator", operator::initialize),
    ("_signal", signal::initialize),
    ("_types", types::initialize),
    ("errno", posix::initialize_errno),
    ("itertools", itertools::initialize),
    ("posix", posix::initialize),
    ("time", time::initialize),
];

/// The names and values of constants of the C library.
macro_rules! c_constants {
    ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
}
pub(super) use c_constants;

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
