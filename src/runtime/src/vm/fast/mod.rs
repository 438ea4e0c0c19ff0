//! The dispatch loop, compiled once for each collector.
//!
//! Each instruction carries the address of its handler, and each handler ends by jumping to the
//! next. A handler has tiers. The *hot* one calls nothing, so it saves no machine registers,
//! and knows which operands it takes. The *warm* one is the same code with its calls to helpers
//! allowed. An instruction that keeps needing it comes to start there, or in a [`Form`]: the same code again, cut down
//! to one case. What the warm tier cannot finish either goes, with nothing changed, to `reference`.
//!
//! Rust does not promise that those jumps are tail calls, so handlers burn fuel at each backward
//! jump, call and return, and unwind to [`run`] when it is spent. That is also when signals are seen,
//! and when another thread may get its turn.
//!
//! # Safety
//! The methods of [`Machine`](machine::Machine) are all `unsafe`, under one contract, which is stated there.
//! Each line of them rests on it, so they are not divided into blocks.
#![allow(unsafe_op_in_unsafe_fn)]

mod attributes;
mod bind;
mod calls;
mod construct;
mod containers;
mod dispatch;
mod exceptions;
mod forms;
mod generators;
mod loops;
mod machine;
mod natives;
mod numbers;
mod patterns;
mod search;
mod shortcuts;
mod sites;
mod slices;
mod subscripts;
mod table;
mod text;
mod variables;

use std::cell::Cell;

use tenure_compile::Op;
use tenure_gc::{Collector, Value};

use super::reference::{self, Flow};
use super::unwind::Thrown;
use crate::prelude::*;
pub(super) use dispatch::Dying;
pub(super) use forms::Form;
pub(super) use generators::wake;
pub(super) use machine::Stop;
pub(super) use shortcuts::Shortcuts;
pub(super) use table::select;

const FUEL: usize = 256;

/// Takes the instruction, the frame's first register, and the fuel.
pub(super) type Handler = for<'h> unsafe fn(&mut Vm<'h>, *const Instruction, *mut Value, usize) -> Stop;

/// An instruction that is ready to run.
pub(super) struct Instruction {
    pub handler: Cell<Handler>,
    pub op: Cell<Op>,
    second: sites::Second,
}

impl Instruction {
    pub fn new(handler: Handler, op: Op) -> Self {
        Self { handler: Cell::new(handler), op: Cell::new(op), second: sites::Second::default() }
    }
}

/// Runs the innermost frame, and those that it calls, until one returns to native code.
pub(super) fn run<'h, C: Collector>(vm: &mut Vm<'h>) -> Res<'h> {
    if C::COUNTS && vm.has_pending_releases() {
        vm.release_pending();
    }
    let mut fuel = FUEL;
    loop {
        // SAFETY: a frame is running, and its code was linked with the handlers for this collector.
        let stop = unsafe {
            let (pc, base) = ((*vm.thread.stack.memory.frame).pc, (*vm.thread.stack.memory.frame).base);
            (*pc).handler.get()(vm, pc, base, fuel)
        };
        match stop {
            // SAFETY: the frame gave up its count of the value.
            Stop::Exit(value) => return Ok(unsafe { vm.adopt(value) }),
            Stop::Next => {}
            // What a signal raises must go to the innermost of a chain of generators, so it waits for the next unit.
            Stop::Refuel if matches!(vm.current_op(), Op::Send { .. }) => {
                vm.activation().jump(vm, -1);
                fuel = 2;
                continue;
            }
            stop if let Some(result) = recover(vm, stop) => return result,
            _ => {}
        }
        // A loop that stops in every turn would never spend its fuel, so a safe point that is still
        // due comes at the next unit. Never twice running, for a safe point can itself ask for another.
        fuel = if vm.is_safe_point_requested() && !matches!(stop, Stop::Refuel) { 1 } else { FUEL };
    }
}

impl<'h> Vm<'h> {
    /// Pushes the frame of `generator` for native code to run, with `None` sent, if a handler can.
    #[inline(always)]
    pub(super) fn try_wake(
        &mut self,
        generator: &Obj<'h, super::Generator<'h>>,
        absorber: Option<&mut super::Absorber<'_, 'h>>,
    ) -> bool {
        // SAFETY: it was chosen for this heap's collector. Callers run the frame while they hold the absorber.
        unsafe { (self.wake)(self, generator, absorber.map_or(std::ptr::null_mut(), std::ptr::from_mut)) }
    }
}

/// Does what a handler has stopped for. Gives a result if control goes back to native code.
#[inline(never)]
fn recover<'h>(vm: &mut Vm<'h>, stop: Stop) -> Option<Res<'h>> {
    let flow = match stop {
        Stop::Slow => reference::execute(vm, vm.current_op()),
        Stop::Refuel => vm.poll().map_err(Thrown::Fresh).map(|()| {
            vm.switch_if_wanted();
            vm.activation().jump(vm, -1);
            Flow::Moved
        }),
        Stop::Raised => Err(Thrown::Fresh(vm.thread.in_flight.take().expect("the handler left it there"))),
        Stop::Poll => Ok(Flow::Next),
        Stop::PollAfterJump | Stop::Warm | Stop::Bind | Stop::Next | Stop::Exit(_) => Ok(Flow::Moved),
    };
    reference::proceed(vm, flow).or_else(|| if vm.thread.tracing.is_on { super::trace::run(vm) } else { None })
}
