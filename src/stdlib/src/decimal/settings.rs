//! The native base of `decimal.Context`: its attributes, its copies and its everyday operations.

use std::cell::Cell;
use std::ops::RangeInclusive;

use tenure_runtime::object::is_int;
use tenure_runtime::prelude::*;

use super::context::Operation;
use super::finite::Rounding;
use super::link::Link;

pub static SETTINGS: TypeSpec = TypeSpec::new::<Settings>("_tenure_decimal.Settings")
    .doc("The attributes and the everyday operations of a Context.")
    .subclassable()
    .defs(&[&ATTRIBUTES, &COPIES, &OPERATIONS]);

layout! {
    pub struct Settings<'h> {
        plain: {
            /// What `rounding` names.
            pub mode: Cell<Option<&'static Rounding>>,
        },
        refs: {
            prec, rounding, emin, emax, capitals, clamp,
            /// Dicts of a truth value for each signal.
            flags, traps,
            /// A list of the signals that `_pydecimal` is ignoring for the moment.
            ignored,
        },
    }
}

fn check_integer<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, range: RangeInclusive<i64>, complaint: &str) -> Res<'h, ()> {
    if !is_int(value) {
        return Err(vm.type_error("an integer is required"));
    }
    if range.contains(&vm.to_i64_clamped(value)?) { Ok(()) } else { Err(vm.value_error(complaint)) }
}

impl<'h> Settings<'h> {
    fn choose_rounding(&self, vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let mode = value.view::<Str>(vm).and_then(|name| Rounding::named(name.as_bytes())).ok_or_else(|| {
            vm.type_error(
                "valid values for rounding are:\n  [ROUND_CEILING, ROUND_FLOOR, ROUND_UP, ROUND_DOWN,\n   \
                 ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN,\n   ROUND_05UP]",
            )
        })?;
        self.mode.set(Some(mode));
        Ok(())
    }

    fn take_settings(&self, vm: &Vm<'h>, other: &Self) {
        let numbers = [Self::prec, Self::emin, Self::emax, Self::capitals, Self::clamp];
        for part in numbers.into_iter().chain([Self::rounding, Self::flags, Self::traps, Self::ignored]) {
            part(self).set(vm, part(other).get());
        }
        self.mode.set(other.mode.get());
    }

    /// New flags or traps, from a dict of them or a list of the signals that are set.
    fn signal_table(&self, vm: &Vm<'h>, given: Option<Ref<'_, 'h>>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let chosen = match given {
            None => Fields::NONE,
            Some(given) if let Some(list) = given.view::<List>() => list.items(),
            Some(given) => {
                return self.check_signals(vm, &given.root(vm)).and_then(|()| given.expect::<Dict>().copy(vm));
            }
        };
        let signals = Link::of_context(vm, self)?.signals.get(vm).items();
        if !chosen.iter().all(|one| signals.iter().any(|signal| signal.same(one))) {
            return Err(vm.error(Builtin::KeyError, "invalid signal dict"));
        }
        let table = vm.new_dict_for(signals.len())?;
        for signal in signals.iter() {
            let is_set = Ref::int(chosen.iter().any(|one| one.same(signal)).into());
            table.get(vm).add(vm, vm.identity_hash(signal), signal, is_set)?;
        }
        Ok(table)
    }

    fn check_signals(&self, vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let table = value.view::<Dict>(vm).ok_or_else(|| vm.type_error("argument must be a signal dict"))?;
        let signals = Link::of_context(vm, self)?.signals.get(vm).items();
        let is_signal = |key: Ref<'_, 'h>| signals.iter().any(|signal| signal.same(key));
        if table.len() == signals.len() && table.iter().all(|entry| is_signal(entry.key)) {
            return Ok(());
        }
        Err(vm.error(Builtin::KeyError, "invalid signal dict"))
    }
}

/// Each attribute, with what is done to a new value before it is stored.
macro_rules! attributes {
    ($($field:ident $getter:ident $setter:ident $name:literal: $check:expr;)*) => {
        #[natives(ATTRIBUTES)]
        impl<'h> Settings<'h> {$(
            #[getter]
            #[name = $name]
            fn $getter(&self, vm: &Vm<'h>) -> Handle<'h> {
                self.$field().root(vm)
            }

            #[setter]
            #[name = $name]
            fn $setter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
                let value = value.ok_or_else(|| vm.error(Builtin::AttributeError, "context attributes cannot be deleted"))?;
                let check: fn(&mut Vm<'h>, &Obj<'h, Self>, &Obj<'h>) -> Res<'h, ()> = $check;
                check(vm, this, value).map(|()| this.get(vm).$field().set(vm, value))
            }
        )*}
    };
}

attributes! {
    prec get_prec set_prec "prec":
        |vm, _, value| check_integer(vm, value, 1..=i64::MAX, "valid range for prec is [1, MAX_PREC]");
    emin get_emin set_emin "Emin":
        |vm, _, value| check_integer(vm, value, i64::MIN..=0, "valid range for Emin is [MIN_EMIN, 0]");
    emax get_emax set_emax "Emax":
        |vm, _, value| check_integer(vm, value, 0..=i64::MAX, "valid range for Emax is [0, MAX_EMAX]");
    capitals get_capitals set_capitals "capitals":
        |vm, _, value| check_integer(vm, value, 0..=1, "valid values for capitals are 0 or 1");
    clamp get_clamp set_clamp "clamp":
        |vm, _, value| check_integer(vm, value, 0..=1, "valid values for clamp are 0 or 1");
    rounding get_rounding set_rounding "rounding": |vm, this, value| this.get(vm).choose_rounding(vm, value);
    flags get_flags set_flags "flags": |vm, this, value| this.get(vm).check_signals(vm, value);
    traps get_traps set_traps "traps": |vm, this, value| this.get(vm).check_signals(vm, value);
    ignored get_ignored set_ignored "_ignored_flags": |_, _, _| Ok(());
}

#[natives(COPIES)]
impl<'h> Settings<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    /// What is left out is as in `DefaultContext`, except that no flag is set.
    #[slot]
    #[expect(non_snake_case, reason = "they are the keywords")]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] prec: Nullable<&Obj<'h>>,
        rounding: Nullable<&Obj<'h>>,
        Emin: Nullable<&Obj<'h>>,
        Emax: Nullable<&Obj<'h>>,
        capitals: Nullable<&Obj<'h>>,
        clamp: Nullable<&Obj<'h>>,
        flags: Nullable<&Obj<'h>>,
        traps: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (link, view) = (Link::of_context(vm, this)?, this.get(vm));
        let default = link.namespace.get(vm).get_name(vm.name("DefaultContext").get(vm)).and_then(Ref::view::<Self>);
        let traps = traps.0.map(|traps| traps.peek(vm)).or_else(|| default?.traps().filled());
        let tables = [view.signal_table(vm, flags.0.map(|flags| flags.peek(vm)))?, view.signal_table(vm, traps)?];
        let ignored = vm.alloc::<List>(0)?;
        default.into_iter().for_each(|default| view.take_settings(vm, default));
        view.flags().set(vm, &tables[0]);
        view.traps().set(vm, &tables[1]);
        view.ignored().set(vm, ignored);
        let setters =
            [Self::set_prec, Self::set_rounding, Self::set_emin, Self::set_emax, Self::set_capitals, Self::set_clamp];
        for (set, value) in setters.into_iter().zip([prec, rounding, Emin, Emax, capitals, clamp]) {
            value.0.map_or(Ok(()), |value| set(vm, this, Some(value)))?;
        }
        Ok(())
    }

    /// A context with the same settings, which shares the flags and the traps.
    fn _shallow_copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let copy = vm.instantiate::<Self>(&Link::of_context(vm, self)?.context, 0)?;
        copy.get(vm).take_settings(vm, self);
        Ok(copy)
    }

    /// A context with the same settings, and with flags and traps of its own.
    fn copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let copy = self._shallow_copy(vm)?;
        for table in [copy.get(vm).flags(), copy.get(vm).traps()] {
            table.view::<Dict>().map_or(Ok(()), |shared| shared.copy(vm).map(|own| table.set(vm, own)))?;
        }
        Ok(copy)
    }

    fn __copy__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        self.copy(vm)
    }
}

/// Leaves the operation to `_pydecimal`. The context is the first of `args`.
fn decline<'h>(vm: &mut Vm<'h>, name: &str, args: &[&Obj<'h>]) -> Res<'h> {
    let general = Link::of_context(vm, args[0])?.general_context.own(vm);
    vm.call_method(&general, name, args)
}

fn binary<'h>(vm: &mut Vm<'h>, name: &str, operation: Operation, [this, a, b]: [&Obj<'h>; 3]) -> Res<'h> {
    let result = Link::of_context(vm, this)?.compute(vm, operation, [a, b], Some(this))?;
    result.map_or_else(|| decline(vm, name, &[this, a, b]), Ok)
}

fn unary<'h>(vm: &mut Vm<'h>, name: &str, operation: Operation, [this, a]: [&Obj<'h>; 2]) -> Res<'h> {
    let result = Link::of_context(vm, this)?.compute_unary(vm, operation, a, Some(this))?;
    result.map_or_else(|| decline(vm, name, &[this, a]), Ok)
}

#[natives(OPERATIONS)]
impl<'h> Settings<'h> {
    /// a + b, rounded under the context.
    fn add(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        binary(vm, "add", Operation::Add, [this, a, b])
    }

    /// a - b, rounded under the context.
    fn subtract(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        binary(vm, "subtract", Operation::Subtract, [this, a, b])
    }

    /// a * b, rounded under the context.
    fn multiply(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        binary(vm, "multiply", Operation::Multiply, [this, a, b])
    }

    /// a / b, rounded under the context.
    fn divide(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        binary(vm, "divide", Operation::Divide, [this, a, b])
    }

    /// a, rounded or padded so that it has the exponent of b.
    fn quantize(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        binary(vm, "quantize", Operation::Quantize(None), [this, a, b])
    }

    /// +a, rounded under the context.
    fn plus(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>) -> Res<'h> {
        unary(vm, "plus", Operation::Add, [this, a])
    }

    /// -a, rounded under the context.
    fn minus(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw] a: &Obj<'h>) -> Res<'h> {
        unary(vm, "minus", Operation::Subtract, [this, a])
    }
}
