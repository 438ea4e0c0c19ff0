//! What joins the native bases to `_pydecimal`.

use num_bigint::BigUint;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::as_i64;
use tenure_runtime::prelude::*;

use super::context::{Context, Operation, Signal};
use super::finite::Finite;
use super::settings::SETTINGS;
use super::{BINARY_SLOTS, NUMBER, Number, OPERAND, UNARY_SLOTS};
use crate::_contextvars::Variable;

/// One for each time that `_pydecimal` has been imported afresh.
pub struct Links;

impl ModuleState for Links {
    type Data<'h> = Vec<Link<'h>>;
}

/// What the native code needs of `_pydecimal`.
pub struct Link<'h> {
    pub decimal: Handle<'h, Type<'h>>,
    pub context: Handle<'h, Type<'h>>,
    /// The library's own two classes.
    pub general: Handle<'h>,
    pub general_context: Handle<'h>,
    /// It holds the current context.
    pub variable: Handle<'h, Variable<'h>>,
    /// The module's globals, among which is `DefaultContext`.
    pub namespace: Handle<'h, Dict<'h>>,
    pub signals: Handle<'h, Tuple<'h>>,
    pub inexact: Signal<'h>,
    pub rounded: Signal<'h>,
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Makes decimal, a subclass of Operand, and context, one of Settings, the classes of results. The general
    /// classes are the source of the other methods.
    fn link(
        vm: &mut Vm<'h>,
        decimal: &Obj<'h, Type<'h>>,
        general: &Obj<'h>,
        context: &Obj<'h, Type<'h>>,
        general_context: &Obj<'h>,
        variable: &Obj<'h, Variable<'h>>,
        namespace: &Obj<'h, Dict<'h>>,
        signals: &Obj<'h, Tuple<'h>>,
        inexact: &Obj<'h>,
        rounded: &Obj<'h>,
    ) -> Res<'h, ()> {
        let class = decimal.get(vm);
        let extends = |class: &Type<'h>, base| class.is_heap_type() && class.is_subtype(vm.class(base).get(vm));
        if !extends(class, &OPERAND) || !extends(context.get(vm), &SETTINGS) {
            return Err(vm.type_error("expected subclasses of Operand and Settings"));
        }
        // `_pydecimal` calls operators by name, with a context. So the names get `Number`'s methods, while the
        // slots keep `Operand`'s, which mean the same and are quicker to call.
        for def in UNARY_SLOTS.iter().chain(BINARY_SLOTS) {
            let name = vm.name(def.name);
            let method = vm.type_lookup(vm.class(&NUMBER).get(vm), name).expect("each slot has its method");
            class.namespace().set_name(vm, name.get(vm), method)?;
        }
        vm.type_modified(class);
        let link = Link {
            decimal: decimal.own(vm),
            context: context.own(vm),
            general: general.own(vm),
            general_context: general_context.own(vm),
            variable: variable.own(vm),
            namespace: namespace.own(vm),
            signals: signals.own(vm),
            inexact: Signal::new(inexact.own(vm)),
            rounded: Signal::new(rounded.own(vm)),
        };
        vm.state_mut::<Links>().push(link);
        Ok(())
    }
}

impl<'h> Link<'h> {
    /// That of a class of numbers.
    #[inline(always)]
    pub fn of<'a>(vm: &'a Vm<'h>, class: &Type<'h>) -> Res<'h, &'a Self> {
        let link = vm.state::<Links>().iter().find(|link| link.covers(vm, class));
        link.ok_or_else(|| vm.type_error("expected a subclass of Decimal"))
    }

    #[inline]
    pub fn of_context<'a>(vm: &'a Vm<'h>, context: impl AsValue<'h>) -> Res<'h, &'a Self> {
        let class = vm.type_of(context);
        let link =
            vm.state::<Links>().iter().find(|link| link.context.same(class) || class.is_subtype(link.context.get(vm)));
        link.ok_or_else(|| vm.type_error("expected a subclass of Context"))
    }

    #[inline(always)]
    fn covers(&self, vm: &Vm<'h>, class: &Type<'h>) -> bool {
        self.decimal.same(class) || class.is_subtype(self.decimal.get(vm))
    }

    /// `value`, if it is a `Decimal`.
    #[inline(always)]
    pub fn number<'a>(&self, vm: &'a Vm<'h>, value: &Obj<'h>) -> Option<&'a Number<'h>> {
        value.view(vm).filter(|_| self.covers(vm, vm.type_of(value)))
    }

    #[inline(always)]
    pub fn narrow(&self, vm: &Vm<'h>, value: &Obj<'h>) -> Option<Finite<u128>> {
        self.number(vm, value).map_or_else(|| as_i64(value.peek(vm)).map(Finite::from_int), Number::narrow)
    }

    pub fn wide(&self, vm: &Vm<'h>, value: &Obj<'h>) -> Option<Finite<BigUint>> {
        let Some(Finite { is_negative, coefficient, exponent }) = self.narrow(vm, value) else {
            return self.number(vm, value)?.spelled_out();
        };
        Some(Finite { is_negative, coefficient: coefficient.into(), exponent })
    }

    /// The result of an operation under `context` or the current one, unless it is one to decline.
    #[inline]
    pub fn compute(
        &self,
        vm: &Vm<'h>,
        operation: Operation,
        [a, b]: [&Obj<'h>; 2],
        context: Option<&Obj<'h>>,
    ) -> Res<'h, Option<Handle<'h>>> {
        let Some(context) = Context::of(vm, self, context) else { return Ok(None) };
        let narrow = || context.apply(operation, self.narrow(vm, a)?, self.narrow(vm, b)?);
        match narrow() {
            Some(result) => Number::from_narrow(vm, &self.decimal, result).map(Some),
            None => self.compute_wide(vm, operation, [a, b], &context),
        }
    }

    #[inline(never)]
    fn compute_wide(
        &self,
        vm: &Vm<'h>,
        operation: Operation,
        [a, b]: [&Obj<'h>; 2],
        context: &Context<'_, 'h>,
    ) -> Res<'h, Option<Handle<'h>>> {
        let result = self.wide(vm, a).zip(self.wide(vm, b)).and_then(|(a, b)| context.apply(operation, a, b));
        result.map(|result| Number::from_wide(vm, &self.decimal, result)).transpose()
    }

    /// `+value` or `-value`, which are `0 + value` and `0 - value` for a zero with the same exponent.
    pub fn compute_unary(
        &self,
        vm: &Vm<'h>,
        operation: Operation,
        value: &Obj<'h>,
        context: Option<&Obj<'h>>,
    ) -> Res<'h, Option<Handle<'h>>> {
        let Some(number) = self.number(vm, value) else { return Ok(None) };
        let zero = Number::create(vm, &self.decimal, false, &number.exponent().root(vm))?;
        zero.get(vm).set_coefficient(0);
        self.compute(vm, operation, [&zero, value], context)
    }
}
