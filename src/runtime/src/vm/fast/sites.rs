//! What an instruction remembers of what it has met: its form, and an index for each of two versions of classes.

use std::cell::Cell;

use tenure_compile::Op;

use super::{Form, Instruction};
use crate::prelude::*;
use crate::vm::code::UNFILLED;

/// A site learns from the first so many of every 256 misses. One that meets many classes would gain nothing by changing
/// its mind each time.
const LEARNING_MISSES: u8 = 8;
/// A site that has a form takes on another after so many misses.
const PATIENCE: u8 = 16;

/// The part of a site's state for which its `Op` has no room.
pub(super) struct Second {
    pub version: Cell<u32>,
    index: Cell<u16>,
    guard: Cell<u8>,
    /// It wraps around.
    misses: Cell<u8>,
}

impl Default for Second {
    fn default() -> Self {
        Self { version: Cell::new(UNFILLED), index: Cell::new(0), guard: Cell::new(0), misses: Cell::new(0) }
    }
}

impl Second {
    /// The guard and the index.
    #[inline(always)]
    pub fn place(&self) -> (u8, u16) {
        (self.guard.get(), self.index.get())
    }

    /// Counts a miss, and gives how many came before.
    #[inline(always)]
    fn miss(&self) -> u8 {
        self.misses.replace(self.misses.get().wrapping_add(1))
    }
}

impl Instruction {
    #[cold]
    pub(super) fn set_form(&self, vm: &Vm<'_>, form: Form) {
        self.handler.set((vm.select)(self.op.get(), form));
    }

    /// Notes that a site with no cache has met a case of `form`. It keeps its form in the place of a guard.
    #[inline(always)]
    pub(super) fn expect(&self, vm: &Vm<'_>, form: Form) {
        let present = self.second.guard.get();
        if present != form.tier() && (present == Form::Plain.tier() || self.second.miss() % PATIENCE == PATIENCE - 1) {
            self.second.guard.set(form.tier());
            self.set_form(vm, form);
        }
    }

    /// Counts a miss of a site's cache. Returns whether it is to remember `class`.
    #[inline(always)]
    pub(super) fn is_receptive(&self, class: &Type<'_>) -> bool {
        self.second.miss() < LEARNING_MISSES && class.version.get() != 0
    }

    /// As [`is_receptive`](Self::is_receptive), for a load. Once that has stopped learning, it takes the form
    /// `general`, which must be one that suits this case.
    #[inline(always)]
    pub(super) fn is_load_receptive(&self, vm: &Vm<'_>, class: &Type<'_>, general: Form) -> bool {
        match self.second.misses.get() {
            0 if !matches!(self.op.get(), Op::LoadHeld { .. }) => self.set_form(vm, Form::Plain),
            LEARNING_MISSES => {
                self.let_go();
                self.set_form(vm, general);
            }
            LEARNING_MISSES.. if general == Form::Lookup => self.set_form(vm, general),
            _ => {}
        }
        self.is_receptive(class)
    }

    /// Counts a turn in a general form, where each is a miss. Returns false, and does not, if it is time to learn again.
    #[inline(always)]
    pub(super) fn keeps_looking_up(&self) -> bool {
        self.second.misses.get() != 0 && self.second.miss() != 0
    }

    /// Makes a `LoadHeld` what it was at first. The caller must then set its form.
    fn let_go(&self) {
        if let Op::LoadHeld { method, dst, obj, name, .. } = self.op.get() {
            self.second.version.set(UNFILLED);
            self.op.set(match method {
                true => Op::LoadMethod { guard: 0, dst, obj, index: 0, name, version: UNFILLED },
                false => Op::LoadAttr { dst, obj, index: 0, name, version: UNFILLED },
            });
        }
    }

    /// Has a receptive load expect a value at `index` of what `form` says, unless it has remembered something else.
    #[inline(never)]
    pub(super) fn hold(&self, vm: &Vm<'_>, form: Form, index: u16, [version, second_version]: [u32; 2]) {
        let (method, dst, obj, name) = match self.op.get() {
            _ if version == 0 || second_version == 0 => return,
            Op::LoadAttr { dst, obj, name, version: UNFILLED, .. } => (false, dst, obj, name),
            Op::LoadMethod { dst, obj, name, version: UNFILLED, .. } => (true, dst, obj, name),
            Op::LoadHeld { method, dst, obj, name, .. } => (method, dst, obj, name),
            _ => return,
        };
        if !(method && matches!(form, Form::Bound | Form::Native | Form::Property | Form::Item | Form::Getter)) {
            self.op.set(Op::LoadHeld { method, dst, obj, index, name, version });
            self.second.version.set(second_version);
            self.set_form(vm, form);
        }
    }

    /// Has a receptive site remember `class`.
    #[inline(never)]
    pub(super) fn fill(&self, vm: &Vm<'_>, class: &Type<'_>, new_guard: u8, new_index: u16) {
        if let Op::LoadHeld { .. } = self.op.get() {
            // A class's first instance often has a real dict, and the later ones none.
            self.let_go();
            self.set_form(vm, Form::Plain);
        }
        let (mut op, mut no_guard) = (self.op.get(), 0);
        let (version, index, guard) = match &mut op {
            Op::LoadAttr { version, index, .. } | Op::LoadSuper { version, index, .. } => {
                (version, index, &mut no_guard)
            }
            Op::StoreAttr { version, index, guard, .. } | Op::LoadMethod { version, index, guard, .. } => {
                (version, index, guard)
            }
            _ => return,
        };
        if class.version.get() != *version {
            self.second.version.set(std::mem::replace(version, class.version.get()));
            self.second.index.set(std::mem::replace(index, new_index));
            self.second.guard.set(std::mem::replace(guard, new_guard));
            self.op.set(op);
        }
    }
}
