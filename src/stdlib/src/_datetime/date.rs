//! `date`.

use tenure_runtime::builtins::tuple::sequence::comparisons;
use tenure_runtime::prelude::*;

use super::calendar::{DAY, Day, check_year, from_week_date, week_date, weekday, weeks_in};
use super::delta::Delta;
use super::format::{self, FORMATS};
use super::moment::{self, Moment, Reading, Sort, hash_of, holds, of_sort};
use super::{Outcome, iso, local};
use crate::support::record;

pub static DATE: TypeSpec = TypeSpec::new::<Moment>("datetime.date")
    .doc("A day in the Gregorian calendar, by its year, month and day.")
    .subclassable()
    .defs(&[&METHODS, &ORDER, &FORMATS]);
pub static WEEK_DATE: TypeSpec = TypeSpec::derived("datetime.IsoCalendarDate", Builtin::Tuple)
    .doc("A day by its ISO year, week and weekday.")
    .defs(&[&WEEK_METHODS]);

/// The date of `this`, which may be a datetime.
pub fn date_of(this: &Moment<'_>) -> Reading {
    Reading::new(Sort::Date, this.reading().day_number() * DAY)
}

/// The fields that a constructor was given. Only a pickle may leave any out.
#[inline]
pub fn given_day<'h>(vm: &mut Vm<'h>, year: &Obj<'h>, month: Option<&Obj<'h>>, day: Option<i32>) -> Res<'h, Day> {
    let year = field(vm, year)?;
    let missing = |name| vm.type_error(format!("function missing required argument {name}"));
    let month = month.ok_or_else(|| missing("'month' (pos 2)"))?;
    let day = day.ok_or_else(|| missing("'day' (pos 3)"))?;
    Ok(Day { year, month: field(vm, month)?, day })
}

#[inline]
pub fn field<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, i32> {
    vm.to_i64(value)?
        .try_into()
        .map_err(|_| vm.error(Builtin::OverflowError, "Python int too large to convert to C int"))
}

/// The fields of `this`, but for those that are given.
pub fn day_with(this: Reading, [year, month, day]: [Option<i32>; 3]) -> Day {
    let old = this.day();
    Day { year: year.unwrap_or(old.year), month: month.unwrap_or(old.month), day: day.unwrap_or(old.day) }
}

pub fn struct_time<'h>(vm: &mut Vm<'h>, reading: Reading, is_summer: i32) -> Res<'h> {
    let numbers = vm.new_tuple(format::time_tuple(reading, is_summer).map(Handle::small))?;
    record(vm, "time", "struct_time", numbers)
}

fn construct<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, day: Day) -> Res<'h> {
    Reading::new(Sort::Date, day.start(vm)?).construct(vm, class, &Handle::none())
}

fn shift<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, by: &Obj<'h>, sign: i128) -> Outcome<'h> {
    let Some((this, by)) = of_sort(vm, this, Sort::Date).zip(by.view::<Delta>(vm)) else { return Ok(Answer(None)) };
    let shifted = this.get(vm).reading().shifted(vm, sign * by.micros_of_days())?;
    shifted.construct(vm, &vm.class_of(this), &Handle::none()).map(Some).map(Answer)
}

fn compare<'h>(vm: &Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Answer<bool> {
    let pair = this.view::<Moment>(vm).zip(of_sort(vm, other, Sort::Date));
    Answer(pair.map(|(a, b)| holds(op, date_of(a).micros.cmp(&b.get(vm).reading().micros))))
}

comparisons!(ORDER, Order, compare);

struct Date;

#[natives(METHODS)]
impl<'h> Date {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] year: &Obj<'h>,
        month: Option<&Obj<'h>>,
        day: Option<i32>,
    ) -> Res<'h> {
        if month.is_none()
            && let Some(pickled) = Reading::from_state(vm, Sort::Date, year)?
        {
            return pickled.restore(vm, cls, None);
        }
        Reading::new(Sort::Date, given_day(vm, year, month, day)?.start(vm)?).create(vm, cls, &Handle::none())
    }

    /// The local date, or datetime, now.
    #[classmethod]
    fn today(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>) -> Res<'h> {
        if cls.same(vm.class(&DATE)) {
            return Reading::new(Sort::Date, local::wall_time(vm, local::now())? / DAY * DAY)
                .plain(vm, &Handle::none());
        }
        let now = vm.call_library("time", "time", &[])?;
        vm.call_method(cls, "fromtimestamp", &[&now])
    }

    /// The local date at a POSIX timestamp.
    #[classmethod]
    fn fromtimestamp(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, timestamp: &Obj<'h>) -> Res<'h> {
        let instant = local::instant_of(vm, timestamp, f64::floor)?;
        construct(vm, cls, Day::from_number(local::wall_time(vm, instant)? / DAY))
    }

    /// The inverse of toordinal().
    #[classmethod]
    fn fromordinal(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, ordinal: i32) -> Res<'h> {
        if ordinal < 1 {
            return Err(vm.value_error("ordinal must be >= 1"));
        }
        construct(vm, cls, Day::from_number(i64::from(ordinal) - 1))
    }

    /// The inverse of isocalendar().
    #[classmethod]
    fn fromisocalendar(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] year: &Obj<'h>,
        week: &Obj<'h>,
        day: &Obj<'h>,
    ) -> Res<'h> {
        let mut component = |value| {
            vm.to_i64_clamped(value)?.try_into().map_err(|_| vm.value_error("ISO calendar component out of range"))
        };
        let [year, week, day]: [i32; 3] = [component(year)?, component(week)?, component(day)?];
        check_year(vm, year)?;
        if !(1..=weeks_in(year)).contains(&week) {
            return Err(vm.value_error(format!("Invalid week: {week}")));
        }
        if !(1..=7).contains(&day) {
            return Err(vm.value_error(format!("Invalid weekday: {day} (range is [1, 7])")));
        }
        construct(vm, cls, from_week_date([year, week, day]))
    }

    /// The date that a text gives in a form of ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, string: &Obj<'h>) -> Res<'h> {
        iso::parse(vm, Sort::Date, cls, string)
    }

    /// The date that a text gives in a format.
    #[classmethod]
    fn strptime(vm: &mut Vm<'h>, cls: &Obj<'h>, string: &Obj<'h, Str<'h>>, format: &Obj<'h, Str<'h>>) -> Res<'h> {
        moment::parse(vm, Sort::Date, [cls, string, format])
    }

    #[getter]
    fn year(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().day().year
    }

    #[getter]
    fn month(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().day().month
    }

    #[getter]
    fn day(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().day().day
    }

    /// The number of the day, counted from 1 for the first of the year 1.
    fn toordinal(_vm: &Vm<'h>, this: &Moment<'h>) -> i64 {
        this.reading().day_number() + 1
    }

    /// The day of the week, from 0 for Monday.
    fn weekday(_vm: &Vm<'h>, this: &Moment<'h>) -> i64 {
        weekday(this.reading().day_number())
    }

    /// The day of the week, from 1 for Monday.
    fn isoweekday(vm: &Vm<'h>, this: &Moment<'h>) -> i64 {
        Self::weekday(vm, this) + 1
    }

    /// The ISO year, week and weekday.
    fn isocalendar(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        let [year, week, weekday] = week_date(this.reading().day_number());
        WeekDate::__new__(vm, vm.class(&WEEK_DATE), year, week, weekday)
    }

    /// The same as a struct_time.
    fn timetuple(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        let is_summer = format::is_summer(vm, this)?;
        struct_time(vm, this.get(vm).reading(), is_summer)
    }

    /// The date as YYYY-MM-DD.
    fn isoformat(_vm: &Vm<'h>, this: &Moment<'h>) -> Wtf8Buf {
        let mut text = Wtf8Buf::with_capacity(10);
        format::push_day(&mut text, this.reading().day());
        text
    }

    /// The text that time.ctime() would give.
    fn ctime(_vm: &Vm<'h>, this: &Moment<'h>) -> String {
        format::ctime(this.reading())
    }

    /// A copy with other values for some fields.
    fn replace(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Moment<'h>>,
        #[kw] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
    ) -> Res<'h> {
        construct(vm, &vm.class_of(this), day_with(this.get(vm).reading(), [year, month, day]))
    }

    fn __replace__(vm: &mut Vm<'h>, this: &Obj<'h>, changes: Args<'_, 'h>) -> Res<'h> {
        replace_as(vm, &DATE, this, changes)
    }

    #[slot]
    fn __add__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        shift(vm, this, other, 1)
    }

    #[slot]
    fn __radd__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        shift(vm, this, other, 1)
    }

    #[slot]
    fn __sub__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, other: &Obj<'h>) -> Outcome<'h> {
        let Some((this, other)) = of_sort(vm, this, Sort::Date).zip(of_sort(vm, other, Sort::Date)) else {
            return shift(vm, this, other, -1);
        };
        Delta::of(vm, (this.get(vm).reading().micros - other.get(vm).reading().micros).into()).map(Some).map(Answer)
    }

    #[slot]
    fn __hash__(vm: &Vm<'h>, this: &Moment<'h>) -> i64 {
        hash_of(vm, date_of(this).micros)
    }

    fn __reduce__(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        moment::reduce(vm, this, date_of(this), 2)
    }
}

/// Calls the `replace` of the native `class`, whatever a subclass has made of it.
pub fn replace_as<'h>(vm: &mut Vm<'h>, class: &'static TypeSpec, this: &Obj<'h>, changes: Args<'_, 'h>) -> Res<'h> {
    let method = vm.get_attr(vm.class(class), vm.name("replace"))?;
    vm.call_args_on(&method, this, changes)
}

struct WeekDate;

#[natives(WEEK_METHODS)]
impl<'h> WeekDate {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] year: i32, week: i32, weekday: i32) -> Res<'h> {
        let this = vm.instantiate::<Tuple>(cls, 3)?;
        for (index, number) in [year, week, weekday].into_iter().enumerate() {
            this.get(vm).items().at(index).set(vm, Ref::int(number.into()));
        }
        Ok(this.erase())
    }

    #[getter]
    fn year<'a>(_vm: &Vm<'h>, this: &'a Tuple<'h>) -> Option<Ref<'a, 'h>> {
        this.items().get(0)
    }

    #[getter]
    fn week<'a>(_vm: &Vm<'h>, this: &'a Tuple<'h>) -> Option<Ref<'a, 'h>> {
        this.items().get(1)
    }

    #[getter]
    fn weekday<'a>(_vm: &Vm<'h>, this: &'a Tuple<'h>) -> Option<Ref<'a, 'h>> {
        this.items().get(2)
    }

    #[slot]
    fn __repr__(_vm: &Vm<'h>, this: &Tuple<'h>) -> String {
        let [year, week, weekday] =
            [0, 1, 2].map(|index| this.items().get(index).and_then(|n| n.as_int()).unwrap_or(0));
        format!("{}(year={year}, week={week}, weekday={weekday})", WEEK_DATE.name)
    }

    /// The type has no public name, so it is pickled as a tuple.
    fn __reduce__(vm: &Vm<'h>, this: &Tuple<'h>) -> Res<'h> {
        (vm.class(Builtin::Tuple), (vm.new_tuple(this.items().iter())?,)).into_obj(vm)
    }
}
