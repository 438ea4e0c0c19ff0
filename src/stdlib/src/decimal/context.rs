//! Arithmetic under a `decimal.Context`, for results in its normal range that spring no trap.

use std::cell::Cell;

use tenure_runtime::prelude::*;

use super::finite::{Coefficient, Finite, Loss, Rounding};
use super::link::Link;
use super::settings::Settings;

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The whole part of the quotient, and what that leaves.
    DivideWhole,
    Remainder,
    /// Takes the zeros from the end of the first operand.
    Normalize,
    /// To a positive integer.
    Power,
    /// With this rounding, or else the context's.
    Quantize(Option<Rounding>),
}

/// One of the classes that are the keys of a context's flags and traps.
pub struct Signal<'h> {
    class: Handle<'h>,
    /// The entry where it was last found. Nearly all such dicts have the same order.
    entry: Cell<usize>,
}

impl<'h> Signal<'h> {
    pub fn new(class: Handle<'h>) -> Self {
        Self { class, entry: Cell::new(0) }
    }

    #[inline(always)]
    fn find<'a>(&self, vm: &Vm<'h>, table: &'a Dict<'h>) -> Option<Field<'a, 'h>> {
        let number = self.entry.get();
        if number >= table.end() || !table.entry(number).is_some_and(|entry| entry.key.same(&self.class)) {
            self.entry.set(table.find_identical(vm.identity_hash(&self.class), self.class.peek(vm))?);
        }
        Some(table.value_at(self.entry.get()))
    }
}

pub struct Context<'a, 'h> {
    vm: &'a Vm<'h>,
    link: &'a Link<'h>,
    settings: &'a Settings<'h>,
}

/// A setting, unless it is too large to work with.
#[inline]
fn int(setting: Field<'_, '_>) -> Option<i64> {
    setting.get().as_int()
}

impl<'a, 'h> Context<'a, 'h> {
    /// `given` unless that is `None`, or else the current context if there is one yet.
    #[inline(always)]
    pub fn of(vm: &'a Vm<'h>, link: &'a Link<'h>, given: Option<&Obj<'h>>) -> Option<Self> {
        let given = given.filter(|context| !context.is_none()).map(|context| context.peek(vm));
        Some(Self { vm, link, settings: given.or_else(|| link.variable.get(vm).value_here(vm))?.view()? })
    }

    #[inline]
    pub fn rounding(&self) -> Option<Rounding> {
        self.settings.mode.get().copied()
    }

    pub fn exponent_marker(&self) -> Option<char> {
        Some(if int(self.settings.capitals())? == 0 { 'e' } else { 'E' })
    }

    /// Does the operation and sets the flags. If it gives `None`, it has changed nothing.
    #[inline]
    pub fn apply<C: Coefficient>(&self, operation: Operation, a: Finite<C>, b: Finite<C>) -> Option<Finite<C>> {
        let precision = int(self.settings.prec()).filter(|precision| (1..1 << 60).contains(precision))?;
        let (mut result, mut loss) = match operation {
            Operation::Add => (a.plus(b, || self.rounding())?, Loss::Nothing),
            Operation::Subtract => (a.plus(b.negated(), || self.rounding())?, Loss::Nothing),
            Operation::Multiply => (a.times(b, precision)?, Loss::Nothing),
            Operation::Divide => (a.over(b, precision)?, Loss::Nothing),
            Operation::DivideWhole => (a.divide_whole(b, precision)?.0, Loss::Nothing),
            Operation::Remainder => (a.divide_whole(b, precision)?.1, Loss::Nothing),
            Operation::Normalize if a.coefficient.digits()? > precision || a.exponent < int(self.settings.emin())? => {
                return None;
            }
            Operation::Normalize => (a.without_zeros()?, Loss::Nothing),
            Operation::Power => (a.power(b)?, Loss::Nothing),
            Operation::Quantize(rounding) => a.rescale(b.exponent, rounding.or_else(|| self.rounding())?)?,
        };
        let digits = result.coefficient.digits()?;
        // Whether a number is subnormal is settled before it is rounded, and whether it overflows after.
        let mut leading = result.exponent + digits - 1;
        if leading < int(self.settings.emin())? {
            return None;
        }
        if digits > precision {
            if matches!(operation, Operation::Quantize(_)) {
                return None;
            }
            (result, loss) = result.rescale(leading + 1 - precision, self.rounding()?)?;
            if result.coefficient.digits()? > precision {
                leading += 1;
                result = result.rescale(leading + 1 - precision, Rounding::Down)?.0;
            }
        }
        let highest = int(self.settings.emax())?;
        if leading > highest || result.exponent + precision - 1 > highest && int(self.settings.clamp())? != 0 {
            return None;
        }
        if loss != Loss::Nothing {
            self.signal(loss)?;
        }
        Some(result)
    }

    /// Sets the flags for `loss`, unless one of them is trapped or the context is ignoring some.
    #[inline]
    fn signal(&self, loss: Loss) -> Option<()> {
        let (vm, settings) = (self.vm, self.settings);
        let (flags, traps) = (vm.exact::<Dict>(settings.flags().get())?, vm.exact::<Dict>(settings.traps().get())?);
        let flag = |signal: &Signal<'h>| match vm.quick_truth(signal.find(vm, traps)?.get())? {
            true => None,
            false => signal.find(vm, flags),
        };
        if !settings.ignored().view::<List>()?.is_empty() {
            return None;
        }
        let rounded = flag(&self.link.rounded)?;
        if loss == Loss::Value {
            flag(&self.link.inexact)?.set(vm, Ref::int(1));
        }
        rounded.set(vm, Ref::int(1));
        Some(())
    }
}
