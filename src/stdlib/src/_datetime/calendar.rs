//! The proleptic Gregorian calendar. Days and microseconds are counted from the start of the year 1.

use tenure_runtime::prelude::*;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
pub const MAX_YEAR: i32 = 9999;
/// The first microsecond that is out of range.
pub const END: i64 = Day::first_of(MAX_YEAR + 1).number() * DAY;
/// The start of 1970.
pub const EPOCH: i64 = Day::first_of(1970).number() * DAY;

/// The days in 400 years, after which the calendar repeats.
const ERA: i64 = 146_097;
/// The days from March to December. The conversions start the year in March, so that a leap day comes last.
const MARCH_ON: i64 = 306;

#[cold]
fn out_of_range<'h>(vm: &Vm<'h>, name: &str, [least, most]: [i32; 2], value: i32) -> Raised<'h> {
    vm.value_error(format!("{name} must be in {least}..{most}, not {value}"))
}

#[inline]
fn check<'h>(vm: &Vm<'h>, name: &str, range: [i32; 2], value: i32) -> Res<'h, ()> {
    if (range[0]..=range[1]).contains(&value) { Ok(()) } else { Err(out_of_range(vm, name, range, value)) }
}

pub fn check_year<'h>(vm: &Vm<'h>, year: i32) -> Res<'h, ()> {
    check(vm, "year", [1, MAX_YEAR], year)
}

/// Monday is 0, as the first day of the year 1 was.
pub fn weekday(number: i64) -> i64 {
    number.rem_euclid(7)
}

/// The number of the Monday that starts the first ISO week of `year`, which is the week of January 4.
pub fn first_monday(year: i32) -> i64 {
    let fourth = Day::first_of(year).number() + 3;
    fourth - weekday(fourth)
}

/// The ISO year, week and weekday of the day of this `number`. A week belongs to the year of its Thursday.
pub fn week_date(number: i64) -> [i32; 3] {
    let year = Day::from_number(number - weekday(number) + 3).year;
    [year, (number - first_monday(year)) as i32 / 7 + 1, weekday(number) as i32 + 1]
}

pub fn weeks_in(year: i32) -> i32 {
    (first_monday(year + 1) - first_monday(year)) as i32 / 7
}

/// The inverse of [`week_date`].
pub fn from_week_date([year, week, weekday]: [i32; 3]) -> Day {
    Day::from_number(first_monday(year) + i64::from((week - 1) * 7 + weekday - 1))
}

/// The fields of a date.
#[derive(Clone, Copy)]
pub struct Day {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Day {
    pub const fn first_of(year: i32) -> Self {
        Self { year, month: 1, day: 1 }
    }

    #[inline]
    pub fn from_number(number: i64) -> Self {
        let (era, rest) = ((number + MARCH_ON).div_euclid(ERA), (number + MARCH_ON).rem_euclid(ERA) as u32);
        let year = (rest - rest / 1460 + rest / 36_524 - rest / 146_096) / 365;
        let day = rest - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        Self {
            year: (era * 400 + i64::from(year) + i64::from(month >= 10)) as i32,
            month: ((month + 2) % 12 + 1) as i32,
            day: (day - (153 * month + 2) / 5 + 1) as i32,
        }
    }

    #[inline]
    pub const fn number(self) -> i64 {
        let (year, month) = (self.year as i64 - (self.month <= 2) as i64, (self.month as i64 + 9) % 12);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * month + 2) / 5 + self.day as i64 - 1 - MARCH_ON
    }

    /// The microsecond at which it starts, if there is such a day.
    #[inline]
    pub fn start<'h>(self, vm: &Vm<'h>) -> Res<'h, i64> {
        let Self { year, month, day } = self;
        check_year(vm, year)?;
        check(vm, "month", [1, 12], month)?;
        let length = match month {
            2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if !(1..=length).contains(&day) {
            return Err(
                vm.value_error(format!("day {day} must be in range 1..{length} for month {month} in year {year}"))
            );
        }
        Ok(self.number() * DAY)
    }
}

/// The fields of a time of day.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
    pub microsecond: i32,
}

impl Clock {
    /// The time of day at a microsecond that is not negative.
    #[inline]
    pub fn at(micros: i64) -> Self {
        let (seconds, microsecond) = ((micros % DAY / SECOND) as i32, (micros % SECOND) as i32);
        Self { hour: seconds / 3600, minute: seconds / 60 % 60, second: seconds % 60, microsecond }
    }

    /// The same, but for the fields that are given.
    #[inline]
    pub fn with(self, [hour, minute, second, microsecond]: [Option<i32>; 4]) -> Self {
        Self {
            hour: hour.unwrap_or(self.hour),
            minute: minute.unwrap_or(self.minute),
            second: second.unwrap_or(self.second),
            microsecond: microsecond.unwrap_or(self.microsecond),
        }
    }

    #[inline]
    pub fn micros(self) -> i64 {
        let [hour, minute, second] = [self.hour, self.minute, self.second].map(i64::from);
        hour * HOUR + minute * MINUTE + second * SECOND + i64::from(self.microsecond)
    }

    /// The microseconds since midnight, if there is such a time.
    #[inline]
    pub fn checked<'h>(self, vm: &Vm<'h>) -> Res<'h, i64> {
        check(vm, "hour", [0, 23], self.hour)?;
        check(vm, "minute", [0, 59], self.minute)?;
        check(vm, "second", [0, 59], self.second)?;
        check(vm, "microsecond", [0, 999_999], self.microsecond).map(|()| self.micros())
    }
}
