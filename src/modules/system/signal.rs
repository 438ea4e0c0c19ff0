//! `_signal`.

use crate::prelude::*;

/// Runs the program's handler for `signal`.
pub fn deliver<'h>(vm: &mut Vm<'h>, _signal: i32) -> Res<'h, ()> {
    Err(vm.error_with(Builtin::KeyboardInterrupt, &[]))
}
