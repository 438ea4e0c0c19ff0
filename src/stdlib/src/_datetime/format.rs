//! Dates and times as text.

use tenure_runtime::builtins::tuple::sequence::push_repr;
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

use super::calendar::{Clock, DAY, Day, MINUTE, week_date, weekday};
use super::moment::{Moment, Reading, Sort, zone_name};
use super::zone::Question;
use crate::time::Calendar;

/// The `timespec` of `isoformat`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precision {
    Hours,
    Minutes,
    Seconds,
    Milliseconds,
    Microseconds,
    /// Microseconds if there are any, and else seconds.
    Auto,
}

impl<'h> FromArg<'_, 'h> for Precision {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        Ok(match <&Obj<'h, Str<'h>>>::from_arg(vm, arg, site)?.get(vm).as_bytes() {
            b"hours" => Self::Hours,
            b"minutes" => Self::Minutes,
            b"seconds" => Self::Seconds,
            b"milliseconds" => Self::Milliseconds,
            b"microseconds" => Self::Microseconds,
            b"auto" => Self::Auto,
            _ => return Err(vm.value_error("Unknown timespec value")),
        })
    }
}

/// Appends `before`, and the last `WIDTH` digits of `n`.
#[inline]
fn push_number<const WIDTH: usize>(text: &mut Wtf8Buf, before: &str, n: i32) {
    let digit = |place: usize| b'0' + (n as u32 / 10_u32.pow((WIDTH - 1 - place) as u32) % 10) as u8;
    text.push_str(before);
    (0..WIDTH).for_each(|place| text.push_char(digit(place).into()));
}

pub fn push_day(text: &mut Wtf8Buf, day: Day) {
    push_number::<4>(text, "", day.year);
    push_number::<2>(text, "-", day.month);
    push_number::<2>(text, "-", day.day);
}

pub fn push_clock(text: &mut Wtf8Buf, clock: Clock, precision: Precision, separator: &str) {
    push_number::<2>(text, "", clock.hour);
    for (field, least) in [(clock.minute, Precision::Minutes), (clock.second, Precision::Seconds)] {
        if precision >= least {
            push_number::<2>(text, separator, field);
        }
    }
    match precision {
        Precision::Milliseconds => push_number::<3>(text, ".", clock.microsecond / 1000),
        Precision::Auto if clock.microsecond == 0 => {}
        Precision::Microseconds | Precision::Auto => push_number::<6>(text, ".", clock.microsecond),
        _ => {}
    }
}

/// Appends an offset from UTC, if there is one.
pub fn push_offset(text: &mut Wtf8Buf, offset: Option<i64>, separator: &str) {
    let Some(offset) = offset else { return };
    text.push_str(if offset < 0 { "-" } else { "+" });
    let precision = if offset % MINUTE == 0 { Precision::Minutes } else { Precision::Auto };
    push_clock(text, Clock::at(offset.abs()), precision, separator);
}

/// `isoformat` of a time, or with a `separator`, of a datetime.
pub fn iso<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Moment<'h>>,
    separator: Option<CodePoint>,
    precision: Option<Precision>,
) -> Res<'h, Wtf8Buf> {
    let (mut text, reading) = (Wtf8Buf::with_capacity(48), this.get(vm).reading());
    if let Some(separator) = separator {
        push_day(&mut text, reading.day());
        text.push(separator);
    }
    push_clock(&mut text, reading.clock(), precision.unwrap_or(Precision::Auto), ":");
    push_offset(&mut text, Moment::ask(vm, this, Question::Offset)?, ":");
    Ok(text)
}

/// The nine numbers of a `struct_time`. A time of day is put on the first day of 1900.
pub fn time_tuple(reading: Reading, is_summer: i32) -> [i32; 9] {
    let start = if reading.sort == Sort::Time { Day::first_of(1900).number() * DAY } else { 0 };
    let reading = Reading { micros: start + reading.micros, ..reading };
    let (Day { year, month, day }, clock, number) = (reading.day(), reading.clock(), reading.day_number());
    let yearday = (number - Day::first_of(year).number()) as i32 + 1;
    [year, month, day, clock.hour, clock.minute, clock.second, weekday(number) as i32, yearday, is_summer]
}

/// The last number of the `timetuple()` of `this`.
pub fn is_summer<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h, i32> {
    Ok(Moment::ask(vm, this, Question::Summer)?.map_or(-1, |summer| i32::from(summer != 0)))
}

fn calendar_of<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h, Calendar> {
    let reading = this.get(vm).reading();
    if reading.sort == Sort::Time {
        return Ok(Calendar::from_numbers(time_tuple(reading, -1)));
    }
    if !vm.type_of(this).is_heap_type() {
        return Ok(Calendar::from_numbers(time_tuple(reading, is_summer(vm, this)?)));
    }
    let tuple = vm.call_method(this, "timetuple", &[])?;
    let calendar = Calendar::from_arg(vm, &tuple, &Site { function: "strftime", parameter: "tuple" })?;
    Calendar::checked(vm, Some(calendar))
}

/// Fills in the directives that the C library lacks, or pads in another way, and the commonest others. It is left
/// with the rest, if there are any.
fn strftime<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, format: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
    let calendar = calendar_of(vm, this)?;
    vm.reserve(format.get(vm).as_bytes().len() * 16)?;
    let (t, format) = (&calendar.fields, format.get(vm).text().to_owned());
    let day = Day { year: t.tm_year.saturating_add(1900), month: t.tm_mon + 1, day: t.tm_mday };
    let (mut text, mut is_complete) = (Wtf8Buf::with_capacity(format.len() + 32), true);
    let mut points = format.code_points();
    while let Some(point) = points.next() {
        let Some(directive) = (point == '%').then(|| points.next()).flatten() else {
            text.push(point);
            continue;
        };
        match directive.to_char_lossy() {
            'Y' => push_number::<4>(&mut text, "", day.year),
            'G' => push_number::<4>(&mut text, "", week_date(day.number())[0]),
            'C' => push_number::<2>(&mut text, "", day.year / 100),
            'F' => push_day(&mut text, day),
            'm' => push_number::<2>(&mut text, "", day.month),
            'd' => push_number::<2>(&mut text, "", day.day),
            'H' => push_number::<2>(&mut text, "", t.tm_hour),
            'M' => push_number::<2>(&mut text, "", t.tm_min),
            'S' => push_number::<2>(&mut text, "", t.tm_sec),
            'f' => push_number::<6>(&mut text, "", this.get(vm).reading().clock().microsecond),
            'z' => push_offset(&mut text, Moment::ask(vm, this, Question::Offset)?, ""),
            ':' if points.clone().next().is_some_and(|next| next == 'z') => {
                points.next();
                push_offset(&mut text, Moment::ask(vm, this, Question::Offset)?, ":");
            }
            'Z' => {
                let name = zone_name(vm, this)?;
                vm.reserve(text.len())?;
                let name = name.view::<Str>(vm).map(Str::text).unwrap_or_default();
                is_complete &= !name.as_bytes().contains(&b'%');
                text.push_wtf8(&name.replace("%".as_ref(), "%%".as_ref()));
            }
            _ => {
                text.extend([point, directive]);
                is_complete = false;
            }
        }
    }
    Ok(if is_complete { text } else { calendar.lay_out(&text) })
}

struct Formats;

/// What all three types share.
#[natives(FORMATS)]
impl<'h> Formats {
    /// The text that a format lays out.
    fn strftime(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>, #[kw] format: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        strftime(vm, this, format)
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, format: &Obj<'h, Str<'h>>) -> Res<'h> {
        if format.get(vm).is_empty() { vm.str(this).into_obj(vm) } else { vm.call_method(this, "strftime", &[format]) }
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        match this.get(vm).reading().sort {
            Sort::DateTime => vm.call_method(this, "isoformat", &[vm.name(" ")]),
            _ => vm.call_method(this, "isoformat", &[]),
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h, Wtf8Buf> {
        let (reading, mut text) = (this.get(vm).reading(), Wtf8Buf::from(vm.type_name(this)));
        let fields = reading.fields();
        let zeros = fields.iter().rev().take(2).take_while(|&&field| field == 0).count();
        for (index, &field) in fields[..fields.len() - zeros].iter().enumerate() {
            text.push_str(if index == 0 { "(" } else { ", " });
            text.push_str(itoa::Buffer::new().format(field));
        }
        let fold = |sort| if reading.fold && reading.sort == sort { ", fold=1" } else { "" };
        text.push_str(fold(Sort::DateTime));
        if let Some(zone) = this.get(vm).zone().load(vm) {
            text.push_str(", tzinfo=");
            push_repr(vm, &mut text, &zone)?;
        }
        text.push_str(fold(Sort::Time));
        text.push_str(")");
        Ok(text)
    }
}

/// The form of C's `ctime`, which no locale changes.
pub fn ctime(reading: Reading) -> String {
    let name = |names: &'static str, index: usize| &names[index * 3..][..3];
    let (Day { year, month, day }, Clock { hour, minute, second, .. }) = (reading.day(), reading.clock());
    let weekday = name("MonTueWedThuFriSatSun", weekday(reading.day_number()) as usize);
    let month = name("JanFebMarAprMayJunJulAugSepOctNovDec", month as usize - 1);
    format!("{weekday} {month} {day:2} {hour:02}:{minute:02}:{second:02} {year:04}")
}
