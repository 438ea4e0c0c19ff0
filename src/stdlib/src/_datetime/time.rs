//! `time`.

use tenure_runtime::prelude::*;

use super::calendar::Clock;
use super::date::{field, replace_as};
use super::format::{self, FORMATS, Precision};
use super::iso;
use super::moment::{self, Moment, ORDER, Reading, Sort, WITH_CLOCK, checked_fold};

pub static TIME: TypeSpec = TypeSpec::new::<Moment>("datetime.time")
    .doc("A time of day, to the microsecond, and perhaps its zone.")
    .subclassable()
    .defs(&[&METHODS, &WITH_CLOCK, &ORDER, &FORMATS]);

struct Time;

#[natives(METHODS)]
impl<'h> Time {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] hour: Option<&Obj<'h>>,
        minute: Option<&Obj<'h>>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<&Obj<'h>>,
        #[kw_only] fold: Option<i32>,
    ) -> Res<'h> {
        if let Some(state) = hour.filter(|_| second.is_none())
            && let Some(pickled) = Reading::from_state(vm, Sort::Time, state)?
        {
            return pickled.restore(vm, cls, minute);
        }
        let mut convert = |value: Option<&Obj<'h>>| value.map(|value| field(vm, value)).transpose();
        let micros = Clock::default().with([convert(hour)?, convert(minute)?, second, microsecond]).checked(vm)?;
        let fold = checked_fold(vm, fold.unwrap_or(0))?;
        Reading { sort: Sort::Time, micros, fold }.create(vm, cls, &*tzinfo.into_obj(vm)?)
    }

    /// The time that a text gives in a form of ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, string: &Obj<'h>) -> Res<'h> {
        iso::parse(vm, Sort::Time, cls, string)
    }

    /// The time that a text gives in a format.
    #[classmethod]
    fn strptime(vm: &mut Vm<'h>, cls: &Obj<'h>, string: &Obj<'h, Str<'h>>, format: &Obj<'h, Str<'h>>) -> Res<'h> {
        moment::parse(vm, Sort::Time, [cls, string, format])
    }

    /// The time as HH:MM:SS, with any microseconds and offset, or to the precision that timespec names.
    fn isoformat(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Moment<'h>>,
        #[kw]
        #[default = "'auto'"]
        timespec: Option<Precision>,
    ) -> Res<'h, Wtf8Buf> {
        format::iso(vm, this, None, timespec)
    }

    /// A copy with other values for some fields.
    fn replace(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Moment<'h>>,
        #[kw] hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<&Obj<'h>>,
        #[kw_only] fold: Option<i32>,
    ) -> Res<'h> {
        replace_clock(vm, this, 0, [hour, minute, second, microsecond], tzinfo, fold)
    }

    fn __replace__(vm: &mut Vm<'h>, this: &Obj<'h>, changes: Args<'_, 'h>) -> Res<'h> {
        replace_as(vm, &TIME, this, changes)
    }
}

/// A copy of `this` on the day of this `start`, with whichever of the other parts are given.
pub fn replace_clock<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Moment<'h>>,
    start: i64,
    fields: [Option<i32>; 4],
    zone: Option<&Obj<'h>>,
    fold: Option<i32>,
) -> Res<'h> {
    let old = this.get(vm).reading();
    let micros = start + old.clock().with(fields).checked(vm)?;
    let fold = checked_fold(vm, fold.unwrap_or(old.fold.into()))?;
    let zone = zone.map_or_else(|| this.get(vm).zone().root(vm), |zone| zone.own(vm));
    Reading { micros, fold, ..old }.construct(vm, &vm.class_of(this), &zone)
}
