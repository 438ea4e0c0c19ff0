//! Arithmetic under a `decimal.Context`, for results in its normal range that spring no trap.

use std::cell::Cell;

use tenure_runtime::prelude::*;

use super::Link;
use super::finite::{Coefficient, Finite, Loss, Rounding};

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// With this rounding, or else the context's.
    Quantize(Option<Rounding>),
}

/// The name of an attribute, and the entry where it was last found. All contexts set theirs in the same order.
struct Attribute<'h> {
    name: Name<'h>,
    entry: Cell<usize>,
}

pub struct Attributes<'h> {
    prec: Attribute<'h>,
    rounding: Attribute<'h>,
    emin: Attribute<'h>,
    emax: Attribute<'h>,
    clamp: Attribute<'h>,
    capitals: Attribute<'h>,
    flags: Attribute<'h>,
    traps: Attribute<'h>,
    ignored: Attribute<'h>,
}

impl<'h> Attributes<'h> {
    pub fn new(vm: &Vm<'h>) -> Self {
        let named = |name: &str| Attribute { name: vm.name(name), entry: Cell::new(0) };
        Self {
            prec: named("prec"),
            rounding: named("rounding"),
            emin: named("Emin"),
            emax: named("Emax"),
            clamp: named("clamp"),
            capitals: named("capitals"),
            flags: named("flags"),
            traps: named("traps"),
            ignored: named("_ignored_flags"),
        }
    }
}

/// A view of a context. Its attributes are read as they are needed, since a program may change any at any time.
pub struct Context<'a, 'h> {
    vm: &'a Vm<'h>,
    link: &'a Link<'h>,
    names: &'a Attributes<'h>,
    dict: &'a Dict<'h>,
}

impl<'a, 'h> Context<'a, 'h> {
    #[inline]
    pub fn of(vm: &'a Vm<'h>, link: &'a Link<'h>, context: &Obj<'h>) -> Option<Self> {
        Some(Self { vm, link, names: &link.attributes, dict: vm.instance_dict(context.peek(vm)).ok()?? })
    }

    #[inline]
    fn get(&self, attribute: &Attribute<'h>) -> Option<Ref<'a, 'h>> {
        let number = attribute.entry.get();
        if number < self.dict.end()
            && let Some(entry) = self.dict.entry(number)
            && entry.key.same(attribute.name)
        {
            return Some(entry.value);
        }
        attribute.entry.set(self.dict.find_name(attribute.name.get(self.vm))?);
        Some(self.dict.value_at(attribute.entry.get()).get())
    }

    #[inline]
    fn int(&self, attribute: &Attribute<'h>) -> Option<i64> {
        self.get(attribute)?.as_int()
    }

    fn rounding(&self) -> Option<Rounding> {
        Rounding::named(self.get(&self.names.rounding)?.view::<Str>()?.as_bytes())
    }

    pub fn exponent_marker(&self) -> Option<char> {
        Some(if self.int(&self.names.capitals)? == 0 { 'e' } else { 'E' })
    }

    /// Does the operation and sets the flags. If it gives `None`, it has changed nothing.
    #[inline]
    pub fn apply<C: Coefficient>(&self, operation: Operation, a: Finite<C>, b: Finite<C>) -> Option<Finite<C>> {
        let precision = self.int(&self.names.prec).filter(|precision| (1..1 << 60).contains(precision))?;
        let (mut result, mut loss) = match operation {
            Operation::Add => (a.plus(b, || self.rounding())?, Loss::Nothing),
            Operation::Subtract => (a.plus(b.negated(), || self.rounding())?, Loss::Nothing),
            Operation::Multiply => (a.times(b, precision)?, Loss::Nothing),
            Operation::Divide => (a.over(b, precision)?, Loss::Nothing),
            Operation::Quantize(rounding) => a.rescale(b.exponent, rounding.or_else(|| self.rounding())?)?,
        };
        let digits = result.coefficient.digits()?;
        // Whether a number is subnormal is settled before it is rounded, and whether it overflows after.
        let mut leading = result.exponent + digits - 1;
        if leading < self.int(&self.names.emin)? {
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
        let highest = self.int(&self.names.emax)?;
        if leading > highest || result.exponent + precision - 1 > highest && self.int(&self.names.clamp)? != 0 {
            return None;
        }
        if loss != Loss::Nothing {
            self.signal(loss)?;
        }
        Some(result)
    }

    /// Sets the flags for `loss`, unless one of them is trapped or the context is ignoring some.
    fn signal(&self, loss: Loss) -> Option<()> {
        let vm = self.vm;
        let (flags, traps) = (self.get(&self.names.flags)?, self.get(&self.names.traps)?);
        let entry = |table, signal| {
            let table = vm.exact::<Dict>(table)?;
            Some(table.value_at(table.find_identical(vm.identity_hash(signal), signal)?))
        };
        let flag = |signal| if vm.quick_truth(entry(traps, signal)?.get())? { None } else { entry(flags, signal) };
        if vm.quick_truth(self.get(&self.names.ignored)?)? {
            return None;
        }
        let rounded = flag(self.link.rounded.peek(vm))?;
        if loss == Loss::Value {
            flag(self.link.inexact.peek(vm))?.set(vm, Ref::int(1));
        }
        rounded.set(vm, Ref::int(1));
        Some(())
    }
}
