//! `_datetime`.
//!
//! Dates, times and datetimes share one layout, a [`Moment`](moment::Moment): a count of microseconds and a zone.
//! Arithmetic, comparison and hashing work on the count, and the fields are computed when they are asked for.

mod calendar;
mod date;
mod datetime;
mod delta;
mod format;
mod iso;
mod local;
mod moment;
mod time;
mod zone;

use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use calendar::{DAY, END, MAX_YEAR, MINUTE};
use delta::{Delta, MAX_DAYS};
use moment::{Reading, Sort};
use zone::Fixed;

static PUBLIC: [&TypeSpec; 6] =
    [&delta::TIMEDELTA, &date::DATE, &datetime::DATETIME, &time::TIME, &zone::TZINFO, &zone::TIMEZONE];

pub static MODULE: NativeModule = NativeModule::new("_datetime", initialize).state::<Utc>();

/// The result of an operator.
type Outcome<'h> = Res<'h, Answer<Handle<'h>>>;

/// `timezone.utc`, once the types have been made.
struct Utc;

impl ModuleState for Utc {
    type Data<'h> = Option<Handle<'h>>;
}

fn utc<'h>(vm: &Vm<'h>) -> Handle<'h> {
    vm.state::<Utc>().clone().unwrap_or(Handle::none())
}

fn define_constants<'h>(vm: &mut Vm<'h>) -> Res<'h, ()> {
    let zone = Fixed::create(vm, &*Delta::of(vm, 0)?, None)?;
    let define = |class: &'static TypeSpec, name: &str, value: Res<'h>| {
        let class = vm.class(class).get(vm);
        class.namespace().set_name(vm, vm.name(name).get(vm), value?).map(|()| vm.type_modified(class))
    };
    for (sort, last, step) in [(Sort::Date, END - DAY, DAY), (Sort::DateTime, END - 1, 1), (Sort::Time, DAY - 1, 1)] {
        for (name, micros) in [("min", 0), ("max", last)] {
            define(sort.spec(), name, Reading::new(sort, micros).plain(vm, &Handle::none()))?;
        }
        define(sort.spec(), "resolution", Delta::of(vm, step.into()))?;
    }
    let longest = i128::from(MAX_DAYS) * i128::from(DAY);
    for (name, micros) in [("min", -longest), ("max", longest + i128::from(DAY - 1)), ("resolution", 1)] {
        define(&delta::TIMEDELTA, name, Delta::of(vm, micros))?;
    }
    for (name, offset) in [("min", MINUTE - DAY), ("max", DAY - MINUTE)] {
        define(&zone::TIMEZONE, name, Fixed::create(vm, &*Delta::of(vm, offset.into())?, None))?;
    }
    define(&zone::TIMEZONE, "utc", Ok(zone.clone()))?;
    *vm.state_mut::<Utc>() = Some(zone);
    Ok(())
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    if vm.state::<Utc>().is_none() {
        vm.make_types(&PUBLIC)?;
        vm.make_types(&[&date::WEEK_DATE])?;
        define_constants(vm)?;
    }
    let module = module.get(vm);
    module.add_types(vm, &PUBLIC)?;
    module.add(vm, "MINYEAR", 1)?;
    module.add(vm, "MAXYEAR", MAX_YEAR)?;
    module.add(vm, "UTC", utc(vm))
}
