//! POSIX timestamps, and the system's time zone.
//!
//! An *instant* is a time in UTC, and a *wall* time is what a local clock shows. Both are in microseconds from the
//! start of the year 1. The C library only converts one way, from an instant.

use rustix::time::{ClockId, clock_gettime};
use tenure_runtime::object::{as_f64, as_i64};
use tenure_runtime::prelude::*;

use super::calendar::{Clock, DAY, Day, END, EPOCH, SECOND, check_year};
use super::zone::Fixed;
use crate::time::Calendar;

pub fn now() -> i64 {
    let now = clock_gettime(ClockId::Realtime);
    EPOCH + now.tv_sec * SECOND + now.tv_nsec / 1000
}

/// The instant of `timestamp`. `round` makes a whole number of its microseconds.
pub fn instant_of<'h>(vm: &mut Vm<'h>, timestamp: &Obj<'h>, round: fn(f64) -> f64) -> Res<'h, i64> {
    let (seconds, micros) = match as_f64(timestamp.peek(vm)) {
        Some(x) if x.is_nan() => return Err(vm.value_error("Invalid value NaN (not a number)")),
        Some(x) => (num_traits::ToPrimitive::to_i64(&x), round(x.fract() * 1e6) as i64),
        None => (as_i64(vm.index(timestamp)?.peek(vm)), 0),
    };
    let seconds =
        seconds.ok_or_else(|| vm.error(Builtin::OverflowError, "timestamp out of range for platform time_t"))?;
    if seconds.unsigned_abs() > (2 * END / SECOND) as u64 {
        let year = Calendar::fields_at(vm, seconds, false)?.tm_year;
        check_year(vm, year.saturating_add(1900))?;
    }
    Ok(EPOCH + seconds * SECOND + micros)
}

/// Fails unless `micros` is in the range of years.
pub fn in_range<'h>(vm: &Vm<'h>, micros: i64) -> Res<'h, i64> {
    if !(0..END).contains(&micros) {
        check_year(vm, Day::from_number(micros.div_euclid(DAY)).year)?;
    }
    Ok(micros)
}

fn timestamp(instant: i64) -> i64 {
    (instant - EPOCH).div_euclid(SECOND)
}

pub fn wall_time<'h>(vm: &Vm<'h>, instant: i64) -> Res<'h, i64> {
    let t = Calendar::fields_at(vm, timestamp(instant), true)?;
    let day = Day { year: t.tm_year + 1900, month: t.tm_mon + 1, day: t.tm_mday };
    // A leap second is shown as the one before.
    let clock = Clock { hour: t.tm_hour, minute: t.tm_min, second: t.tm_sec.min(59), microsecond: 0 };
    in_range(vm, day.number() * DAY + clock.micros() + instant.rem_euclid(SECOND))
}

fn offset_at<'h>(vm: &Vm<'h>, instant: i64) -> Res<'h, i64> {
    wall_time(vm, instant).map(|wall| wall - instant)
}

/// Whether the clock, which shows `wall` at `instant`, showed the same within the day before.
pub fn is_repeated<'h>(vm: &Vm<'h>, instant: i64, wall: i64) -> Res<'h, bool> {
    let earlier = wall - offset_at(vm, instant - DAY)?;
    Ok(earlier < instant && wall_time(vm, earlier)? == wall)
}

/// The instant at which the clock shows `wall`. Near a change of offset there may be two, or none: then the offset
/// is the one from before the change, or with a `fold` the one from after.
pub fn instant_at<'h>(vm: &Vm<'h>, wall: i64, fold: bool) -> Res<'h, i64> {
    let first = wall - offset_at(vm, wall)?;
    let corrected = wall - offset_at(vm, first)?;
    let is_first_right = corrected == first;
    let second = if is_first_right { wall - offset_at(vm, first + if fold { DAY } else { -DAY })? } else { corrected };
    Ok(if second == first || wall_time(vm, second)? == wall {
        second
    } else if is_first_right {
        first
    } else if fold {
        first.min(second)
    } else {
        first.max(second)
    })
}

/// The offset of a naive time that is taken to be local.
pub fn offset_of<'h>(vm: &Vm<'h>, wall: i64, fold: bool) -> Res<'h, i64> {
    // In a gap, each fold's instant lies on the side that has the other's offset.
    let (one, other) = (instant_at(vm, wall, fold)?, instant_at(vm, wall, !fold)?);
    let instant = if fold { one.max(other) } else { one.min(other) };
    Ok(Calendar::fields_at(vm, timestamp(instant), true)?.tm_gmtoff * SECOND)
}

/// A `timezone` with the offset and the name that hold at `instant`.
pub fn zone_at<'h>(vm: &mut Vm<'h>, instant: i64) -> Res<'h> {
    let calendar = Calendar::at(vm, timestamp(instant), true)?;
    let name = vm.new_str(calendar.zone_name().unwrap_or_default())?;
    Fixed::of(vm, calendar.fields.tm_gmtoff * SECOND, Some(&name))
}
