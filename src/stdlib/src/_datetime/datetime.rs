//! `datetime`.

use tenure_runtime::object::Site;
use tenure_runtime::prelude::*;

use super::calendar::{Clock, DAY, EPOCH, SECOND};
use super::date::{DATE, date_of, day_with, given_day, replace_as, struct_time};
use super::delta::{Delta, quotient};
use super::format::{self, Precision};
use super::moment::{self, Moment, ORDER, Reading, Sort, WITH_CLOCK, checked_fold, of_sort};
use super::time::{TIME, replace_clock};
use super::zone::{self, Fixed, Question};
use super::{Outcome, iso, local};

pub static DATETIME: TypeSpec = TypeSpec::new::<Moment>("datetime.datetime")
    .doc("A date and a time of day, to the microsecond, and perhaps their zone.")
    .extends(&DATE)
    .subclassable()
    .defs(&[&CONSTRUCTORS, &METHODS, &WITH_CLOCK, &ORDER]);

/// `this`, so much later by its own clock.
pub fn shift<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, micros: i128) -> Res<'h> {
    let view = this.get(vm);
    view.reading().shifted(vm, micros)?.construct(vm, &vm.class_of(this), &view.zone().root(vm))
}

/// The instance of `class` for the time `utc` in `zone`.
fn from_utc<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, utc: Reading, zone: &Obj<'h>) -> Res<'h> {
    if let Some(fixed) = zone.view::<Fixed>(vm) {
        return utc.shifted(vm, fixed.micros().into())?.construct(vm, class, zone);
    }
    let unconverted = utc.construct(vm, class, zone)?;
    vm.call_method(zone, "fromutc", &[&unconverted])
}

/// The instance of `class` for `instant` in `zone`, or else for the naive local time.
fn from_instant<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, instant: i64, zone: Option<&Obj<'h>>) -> Res<'h> {
    if let Some(zone) = zone {
        zone::check(vm, zone)?;
        return from_utc(vm, class, Reading::new(Sort::DateTime, local::in_range(vm, instant)?), zone);
    }
    let micros = local::wall_time(vm, instant)?;
    let fold = local::is_repeated(vm, instant, micros)?;
    Reading { sort: Sort::DateTime, micros, fold }.construct(vm, class, &Handle::none())
}

fn warn_of<'h>(vm: &mut Vm<'h>, method: &str, successor: &str) -> Res<'h, ()> {
    let message = format!(
        "datetime.datetime.{method}() is deprecated and scheduled for removal in a future version. \
         Use timezone-aware objects to represent datetimes in UTC: datetime.datetime.{successor}."
    );
    vm.warn(Builtin::DeprecationWarning, message)
}

fn naive_utc<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, instant: i64) -> Res<'h> {
    Reading::new(Sort::DateTime, local::in_range(vm, instant)?).construct(vm, class, &Handle::none())
}

fn time_of(this: &Moment<'_>) -> Reading {
    let reading = this.reading();
    Reading { sort: Sort::Time, micros: reading.micros % DAY, ..reading }
}

struct DateTime;

#[natives(CONSTRUCTORS)]
impl<'h> DateTime {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] year: &Obj<'h>,
        month: Option<&Obj<'h>>,
        day: Option<i32>,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<&Obj<'h>>,
        #[kw_only] fold: Option<i32>,
    ) -> Res<'h> {
        if day.is_none()
            && let Some(pickled) = Reading::from_state(vm, Sort::DateTime, year)?
        {
            return pickled.restore(vm, cls, month);
        }
        let start = given_day(vm, year, month, day)?.start(vm)?;
        let micros = start + Clock::default().with([hour, minute, second, microsecond]).checked(vm)?;
        let fold = checked_fold(vm, fold.unwrap_or(0))?;
        Reading { sort: Sort::DateTime, micros, fold }.create(vm, cls, &*tzinfo.into_obj(vm)?)
    }

    /// The time now in a zone, or else the naive local time.
    #[classmethod]
    fn now(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] tz: Nullable<&Obj<'h>>) -> Res<'h> {
        from_instant(vm, cls, local::now(), tz.0)
    }

    /// The time at a POSIX timestamp in a zone, or else the naive local time.
    #[classmethod]
    fn fromtimestamp(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] timestamp: &Obj<'h>,
        tz: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let instant = local::instant_of(vm, timestamp, f64::round_ties_even)?;
        from_instant(vm, cls, instant, tz.0)
    }

    /// The naive time in UTC now. Deprecated.
    #[classmethod]
    fn utcnow(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>) -> Res<'h> {
        warn_of(vm, "utcnow", "now(datetime.UTC)")?;
        naive_utc(vm, cls, local::now())
    }

    /// The naive time in UTC at a POSIX timestamp. Deprecated.
    #[classmethod]
    fn utcfromtimestamp(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, timestamp: &Obj<'h>) -> Res<'h> {
        warn_of(vm, "utcfromtimestamp", "fromtimestamp(timestamp, datetime.UTC)")?;
        let instant = local::instant_of(vm, timestamp, f64::round_ties_even)?;
        naive_utc(vm, cls, instant)
    }

    /// A date and a time as one, in the time's zone unless another is given.
    #[classmethod]
    fn combine(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] date: &Obj<'h>,
        time: &Obj<'h>,
        tzinfo: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let part = |value: &Obj<'h>, class: &'static TypeSpec| {
            let site = Site { function: "combine", parameter: class.short_name() };
            value
                .view::<Moment>(vm)
                .filter(|_| vm.is_a(value, class))
                .ok_or_else(|| site.mismatch(vm, class.name, value))
        };
        let (date, time) = (part(date, &DATE)?, part(time, &TIME)?);
        let zone = tzinfo.map_or_else(|| time.zone().root(vm), |zone| zone.own(vm));
        let Reading { micros, fold, .. } = time_of(time);
        Reading { sort: Sort::DateTime, micros: date_of(date).micros + micros, fold }.construct(vm, cls, &zone)
    }

    /// The datetime that a text gives in a form of ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, string: &Obj<'h>) -> Res<'h> {
        iso::parse(vm, Sort::DateTime, cls, string)
    }

    /// The datetime that a text gives in a format.
    #[classmethod]
    fn strptime(vm: &mut Vm<'h>, cls: &Obj<'h>, string: &Obj<'h, Str<'h>>, format: &Obj<'h, Str<'h>>) -> Res<'h> {
        moment::parse(vm, Sort::DateTime, [cls, string, format])
    }
}

#[natives(METHODS)]
impl<'h> DateTime {
    /// The date alone.
    fn date(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        date_of(this).plain(vm, &Handle::none())
    }

    /// The time alone, without its zone.
    fn time(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        time_of(this).plain(vm, &Handle::none())
    }

    /// The time alone, with its zone.
    fn timetz(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        time_of(this).plain(vm, &this.zone().root(vm))
    }

    /// The POSIX timestamp. A naive time is taken to be local.
    fn timestamp(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h, f64> {
        let Reading { micros, fold, .. } = this.get(vm).reading();
        if this.get(vm).zone().filled().is_none() {
            let since = local::instant_at(vm, micros, fold)? - EPOCH;
            return Ok(since.div_euclid(SECOND) as f64 + since.rem_euclid(SECOND) as f64 / 1e6);
        }
        let offset = Moment::ask(vm, this, Question::Offset)?.ok_or_else(|| mixed_subtraction(vm))?;
        Ok(quotient((micros - offset - EPOCH).into(), SECOND.into()))
    }

    /// The time in UTC as a struct_time. A naive time is taken to be in UTC.
    fn utctimetuple(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        let offset = Moment::ask(vm, this, Question::Offset)?.unwrap_or(0);
        struct_time(vm, this.get(vm).reading().shifted(vm, (-offset).into())?, 0)
    }

    /// The same instant in another zone, by default the system's. A naive time is taken to be local.
    fn astimezone(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, #[kw] tz: Nullable<&Obj<'h>>) -> Res<'h> {
        tz.0.map_or(Ok(()), |zone| zone::check(vm, zone))?;
        if tz.0.is_some_and(|zone| this.get(vm).zone().get().same(zone)) {
            return Ok(vm.root(this));
        }
        let (offset, reading) = (Moment::ask(vm, this, Question::Offset)?, this.get(vm).reading());
        let offset = offset.map_or_else(|| local::offset_of(vm, reading.micros, reading.fold), Ok)?;
        let utc = reading.shifted(vm, (-offset).into())?;
        let zone = match tz.0 {
            Some(zone) => zone.own(vm),
            None => local::zone_at(vm, utc.micros)?,
        };
        from_utc(vm, &vm.class_of(this), utc, &zone)
    }

    /// The date, the separator, and the time as its own isoformat() gives it.
    fn isoformat(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Moment<'h>>,
        #[kw]
        #[default = "'T'"]
        sep: Option<CodePoint>,
        #[default = "'auto'"] timespec: Option<Precision>,
    ) -> Res<'h, Wtf8Buf> {
        format::iso(vm, this, Some(sep.unwrap_or('T'.into())), timespec)
    }

    /// A copy with other values for some fields.
    fn replace(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Moment<'h>>,
        #[kw] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<&Obj<'h>>,
        #[kw_only] fold: Option<i32>,
    ) -> Res<'h> {
        let start = day_with(this.get(vm).reading(), [year, month, day]).start(vm)?;
        replace_clock(vm, this, start, [hour, minute, second, microsecond], tzinfo, fold)
    }

    fn __replace__(vm: &mut Vm<'h>, this: &Obj<'h>, changes: Args<'_, 'h>) -> Res<'h> {
        replace_as(vm, &DATETIME, this, changes)
    }

    #[slot]
    fn __add__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        let micros = other.view(vm).map(Delta::micros);
        micros.map(|micros| shift(vm, this, micros)).transpose().map(Answer)
    }

    #[slot]
    fn __radd__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        Self::__add__(vm, this, other)
    }

    #[slot]
    fn __sub__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        let Some(other) = of_sort(vm, other, Sort::DateTime) else {
            let micros = other.view(vm).map(Delta::micros);
            return micros.map(|micros| shift(vm, this, -micros)).transpose().map(Answer);
        };
        let lead = Moment::lead(vm, this, other)?.ok_or_else(|| mixed_subtraction(vm))?;
        Delta::of(vm, lead.into()).map(Some).map(Answer)
    }
}

fn mixed_subtraction<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.type_error("can't subtract offset-naive and offset-aware datetimes")
}
