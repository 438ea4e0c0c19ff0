//! From one instruction to the next: the frame around each handler's work.

use std::mem::MaybeUninit;

use tenure_compile::Op;
use tenure_gc::{Collector, Direct, Object, Value};

use super::machine::{Machine, Step, Stop, WARM};
use super::{Handler, Instruction};
use crate::prelude::*;

/// Objects whose last count an instruction has given up, in order. They are freed when it is done,
/// so no finalizer sees it half done.
pub(in crate::vm) struct Dying {
    /// Never grows: an instruction releases at most a frame's registers and a few operands, and
    /// the list is empty again before any other runs.
    objects: Box<[MaybeUninit<Object>]>,
    count: usize,
}

impl Dying {
    /// # Safety
    /// An instruction is in progress, and owns the last count of `object`.
    #[inline(always)]
    pub(super) unsafe fn push(&mut self, object: Object) {
        // SAFETY: see `objects`.
        unsafe { self.objects.get_unchecked_mut(self.count) }.write(object);
        self.count += 1;
    }
}

impl Default for Dying {
    fn default() -> Self {
        Self { objects: Box::new_uninit_slice(usize::from(u16::MAX) + 8), count: 0 }
    }
}

/// What an instruction does.
pub(super) trait Work {
    /// Whether its warm tier lends its stack to helpers, after which no call can be a jump.
    const LENDS_STACK: bool;

    /// It gets a copy of the instruction, which it may rewrite.
    ///
    /// # Safety
    /// As for [`Machine`], and `op` is of this work's form.
    unsafe fn run<C: Collector, const TIER: u8>(machine: &mut Machine<'_, '_, C, TIER>, op: Op) -> Step;

    /// Only calls [`handler`], so that a profile names each by its instruction.
    ///
    /// # Safety
    /// The same as that function's.
    unsafe fn handle<C: Collector, const TIER: u8>(
        vm: &mut Vm<'_>,
        pc: *const Instruction,
        base: *mut Value,
        fuel: usize,
    ) -> Stop;

    /// Only calls [`apart`], so that a profile names that by its instruction too.
    ///
    /// # Safety
    /// The same as that function's.
    unsafe fn handle_apart<C: Collector>(
        vm: &mut Vm<'_>,
        pc: *const Instruction,
        base: *mut Value,
        fuel: usize,
    ) -> Onward;
}

/// The next instruction and its frame's first register; or nulls, with `Vm::stop` set.
pub(super) type Onward = (*const Instruction, *mut Value);

/// Runs the instruction at `pc`, and goes on to the next.
///
/// # Safety
/// `C` is the collector of `vm`, `pc` and `base` belong to the innermost frame, and `W` is the
/// work of that instruction.
#[inline(always)]
pub(super) unsafe fn handler<C: Collector, W: Work, const TIER: u8>(
    vm: &mut Vm<'_>,
    pc: *const Instruction,
    base: *mut Value,
    fuel: usize,
) -> Stop {
    // SAFETY: the caller's promise, which holds of the next instruction as the work leaves it.
    unsafe {
        if TIER == WARM && W::LENDS_STACK {
            let (pc, base) = W::handle_apart::<C>(vm, pc, base, fuel);
            return if pc.is_null() { vm.stop } else { go_on(vm, pc, base, fuel - usize::from(fuel > 1)) };
        }
        let mut m = Machine::<C, TIER>::new(vm, pc, base, fuel);
        let Err(stop) = W::run(&mut m, (*pc).op.get()) else {
            return match m.has_dying {
                true => free_and_go_on::<C>(m.vm, m.pc, m.base, m.fuel),
                false => go_on(m.vm, m.pc, m.base, m.fuel),
            };
        };
        std::hint::cold_path();
        match stop {
            Stop::Slow if TIER != WARM => W::handle::<C, WARM>(m.vm, pc, base, fuel),
            Stop::Warm if TIER != WARM => {
                (*pc).handler.set(W::handle::<C, WARM> as Handler);
                W::handle::<C, WARM>(m.vm, pc, base, fuel)
            }
            stop => {
                m.save_pc();
                if m.has_dying { free_and_stop::<C>(m.vm, stop) } else { stop }
            }
        }
    }
}

/// Runs the warm tier of the instruction at `pc` in a native frame of its own, which is gone before
/// the next instruction starts.
///
/// # Safety
/// As for [`handler`].
#[inline(always)]
pub(super) unsafe fn apart<C: Collector, W: Work>(
    vm: &mut Vm<'_>,
    pc: *const Instruction,
    base: *mut Value,
    fuel: usize,
) -> Onward {
    let mut m = Machine::<C, WARM>::new(vm, pc, base, fuel);
    match W::run(&mut m, (*pc).op.get()) {
        // Nothing has changed.
        Err(Stop::Bind) => bind_apart::<C>(m.vm, pc, base, fuel),
        step => leave(m, step),
    }
}

/// As [`apart`], for any call that has stopped with [`Stop::Bind`].
///
/// # Safety
/// As for [`handler`].
#[inline(never)]
unsafe fn bind_apart<C: Collector>(vm: &mut Vm<'_>, pc: *const Instruction, base: *mut Value, fuel: usize) -> Onward {
    let mut m = Machine::<C, WARM>::new(vm, pc, base, fuel);
    let step = m.bind_and_call();
    leave(m, step)
}

/// # Safety
/// As for [`Machine`].
#[inline(always)]
unsafe fn leave<C: Collector>(mut m: Machine<'_, '_, C, WARM>, step: Step) -> Onward {
    if step.is_err() || m.has_dying {
        m.save_pc();
    }
    if m.has_dying {
        free_dying::<C>(m.vm);
    }
    let Err(stop) = step else { return (m.pc, m.base) };
    m.vm.stop = stop;
    (std::ptr::null(), std::ptr::null_mut())
}

/// # Safety
/// As for [`handler`].
#[inline(always)]
unsafe fn go_on(vm: &mut Vm<'_>, pc: *const Instruction, base: *mut Value, fuel: usize) -> Stop {
    // SAFETY: the caller's promise.
    unsafe {
        if cfg!(debug_assertions) {
            // A development build may make no tail calls at all.
            (*vm.thread.stack.memory.frame).pc = pc;
            return Stop::Next;
        }
        (*pc).handler.get()(vm, pc, base, fuel)
    }
}

/// # Safety
/// As for [`handler`].
#[inline(never)]
unsafe fn free_and_go_on<C: Collector>(vm: &mut Vm<'_>, pc: *const Instruction, base: *mut Value, fuel: usize) -> Stop {
    // SAFETY: the caller's promise.
    unsafe {
        (*vm.thread.stack.memory.frame).pc = pc;
        reclaim_dying::<C>(vm);
        go_on(vm, pc, base, fuel)
    }
}

/// # Safety
/// As for [`free_dying`].
#[inline(never)]
unsafe fn free_and_stop<C: Collector>(vm: &mut Vm<'_>, stop: Stop) -> Stop {
    free_dying::<C>(vm);
    stop
}

/// Frees what the last instruction has let go of.
///
/// # Safety
/// `C` is the collector of `vm`, and no handler is in progress.
#[inline(never)]
pub(super) unsafe fn free_dying<C: Collector>(vm: &mut Vm<'_>) {
    reclaim_dying::<C>(vm);
}

/// # Safety
/// As for [`free_dying`].
#[inline(always)]
unsafe fn reclaim_dying<C: Collector>(vm: &mut Vm<'_>) {
    let count = std::mem::take(&mut vm.dying.count);
    // SAFETY: so many have been written, each with its last count, and no handler is in progress.
    let paused = unsafe {
        Direct::<C>::reclaim(&mut vm.heap, std::slice::from_raw_parts(vm.dying.objects.as_ptr().cast(), count))
    };
    if let Some(floor) = paused {
        vm.finish_cascade(floor);
    } else if vm.has_pending_releases() && vm.thread.in_flight.is_none() {
        vm.finish_cascade(vm.floor());
    }
}
