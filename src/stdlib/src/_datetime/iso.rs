//! Reading the forms of ISO 8601 that `fromisoformat` accepts.

use tenure_runtime::prelude::*;

use super::calendar::{Clock, DAY, Day, from_week_date, weeks_in};
use super::moment::{Reading, Sort};
use super::zone::Fixed;

/// What is left of a text.
struct Input<'a>(&'a [u8]);

impl Input<'_> {
    #[inline(always)]
    fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    /// Takes `byte`, if the text is in the form that has separators.
    #[inline(always)]
    fn separator(&mut self, is_extended: bool, byte: u8) -> Option<()> {
        (!is_extended || self.skip(byte)).then_some(())
    }

    #[inline(always)]
    fn number(&mut self, width: usize) -> Option<i32> {
        let (digits, rest) = self.0.split_at_checked(width)?;
        self.0 = rest;
        digits.iter().try_fold(0, |n, digit| digit.is_ascii_digit().then(|| n * 10 + i32::from(digit - b'0')))
    }

    #[inline(always)]
    fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// Whether a weekday follows a week. Any character can part a date from a time, even a hyphen or a digit, and a
    /// time starts with an even number of digits.
    fn has_weekday(&self, is_extended: bool) -> bool {
        match self.0 {
            [b'-', rest @ ..] if is_extended => Input(rest).digits_ahead() < 2,
            _ => {
                !is_extended
                    && (self.digits_ahead() == 1 || self.digits_ahead() > 0 && self.digits_ahead().is_multiple_of(2))
            }
        }
    }

    #[inline(always)]
    fn day(&mut self) -> Option<Day> {
        let (year, is_extended) = (self.number(4)?, self.skip(b'-'));
        if !self.skip(b'W') {
            let month = self.number(2)?;
            return self.separator(is_extended, b'-').and_then(|()| Some(Day { year, month, day: self.number(2)? }));
        }
        let (week, mut weekday) = (self.number(2)?, 1);
        if self.has_weekday(is_extended) {
            weekday = self.separator(is_extended, b'-').and_then(|()| self.number(1))?;
        }
        let exists = year > 0 && (1..=weeks_in(year)).contains(&week) && (1..=7).contains(&weekday);
        exists.then(|| from_week_date([year, week, weekday]))
    }

    #[inline(always)]
    fn clock(&mut self) -> Option<Clock> {
        let mut clock = Clock { hour: self.number(2)?, ..Clock::default() };
        let is_extended = self.0.starts_with(b":");
        let has_more = |input: &mut Self| if is_extended { input.skip(b':') } else { input.digits_ahead() > 0 };
        if !has_more(self) {
            return Some(clock);
        }
        clock.minute = self.number(2)?;
        if !has_more(self) {
            return Some(clock);
        }
        clock.second = self.number(2)?;
        if self.skip(b'.') || self.skip(b',') || !is_extended && self.digits_ahead() > 1 {
            let width = Some(self.digits_ahead()).filter(|&width| width > 0)?;
            clock.microsecond = self.number(width.min(6))? * 10_i32.pow(6 - width.min(6) as u32);
            self.0 = &self.0[width.saturating_sub(6)..];
            // Only a fraction that has all its digits may have a space after it.
            if width < 6 && self.0.starts_with(b" ") {
                return None;
            }
        }
        Some(clock)
    }

    /// A time of day, and its offset from UTC if it has one.
    #[inline(always)]
    fn time(&mut self) -> Option<(Clock, Option<i64>)> {
        let clock = self.clock()?;
        if self.0.is_empty() {
            return Some((clock, None));
        }
        self.skip(b' ');
        let offset = match self.0.split_off_first()? {
            b'Z' => 0,
            b'+' => self.clock()?.micros(),
            b'-' => -self.clock()?.micros(),
            _ => return None,
        };
        Some((clock, Some(offset)))
    }

    fn all(mut self, sort: Sort) -> Option<(Day, Clock, Option<i64>)> {
        let day = if sort == Sort::Time { Day::first_of(1) } else { self.day()? };
        let (clock, offset) = match sort {
            Sort::Time => {
                self.skip(b'T');
                self.time()?
            }
            Sort::DateTime if !self.0.is_empty() => {
                self.0 = &self.0[(self.0[0].leading_ones() as usize).max(1)..];
                self.time()?
            }
            _ => (Clock::default(), None),
        };
        self.0.is_empty().then_some((day, clock, offset))
    }
}

/// `class.fromisoformat(text)`, for a class of this `sort`.
pub fn parse<'h>(vm: &mut Vm<'h>, sort: Sort, class: &Obj<'h, Type<'h>>, text: &Obj<'h>) -> Res<'h> {
    let view = text.view::<Str>(vm).ok_or_else(|| vm.type_error("fromisoformat: argument must be str"))?;
    let Some((day, clock, offset)) = Input(view.as_bytes()).all(sort) else {
        let text = vm.repr_string(text)?;
        return Err(vm.value_error(format!("Invalid isoformat string: {text}")));
    };
    let zone = offset.map_or(Ok(Handle::none()), |offset| Fixed::of(vm, offset, None))?;
    let start = day.start(vm)?;
    let micros = match clock.hour {
        24 if clock.micros() != DAY => {
            return Err(vm.value_error("minute, second, and microsecond must be 0 when hour is 24"));
        }
        24 if sort == Sort::Time => 0,
        24 => super::local::in_range(vm, start + DAY)?,
        _ => start + clock.checked(vm)?,
    };
    Reading::new(sort, micros).construct(vm, class, &zone)
}
