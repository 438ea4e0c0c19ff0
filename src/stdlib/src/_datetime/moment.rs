//! What dates, times and datetimes have in common: their storage, making, comparison and pickling.

use std::cell::Cell;
use std::cmp::Ordering;

use smallvec::SmallVec;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::tuple::sequence::comparisons;
use tenure_runtime::object::hash::TupleHasher;
use tenure_runtime::prelude::*;

use super::calendar::{Clock, DAY, Day, END};
use super::delta::Delta;
use super::zone::{self, Question};
use super::{date, datetime, time};

/// Which of the three types a [`Moment`] was made as.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Date,
    DateTime,
    Time,
}

impl Sort {
    pub fn spec(self) -> &'static TypeSpec {
        match self {
            Self::Date => &date::DATE,
            Self::DateTime => &datetime::DATETIME,
            Self::Time => &time::TIME,
        }
    }
}

/// What a calendar and a clock show.
#[derive(Clone, Copy)]
pub struct Reading {
    pub sort: Sort,
    /// Below [`END`]. A date is its midnight, and a time is on the first day.
    pub micros: i64,
    /// It is the second time that a clock that was set back shows this.
    pub fold: bool,
}

layout! {
    /// A `date`, `datetime` or `time`: a [`Reading`], packed, and a `zone` that is absent if it is naive.
    pub struct Moment<'h> { plain: { packed: Cell<u64> }, refs: { zone } }
}

impl Moment<'_> {
    #[inline]
    pub fn reading(&self) -> Reading {
        let packed = self.packed.get();
        let sort = match packed & 3 {
            0 => Sort::Date,
            1 => Sort::DateTime,
            _ => Sort::Time,
        };
        Reading { sort, micros: (packed >> 3) as i64, fold: packed & 4 != 0 }
    }
}

/// `value`, if it is of this `sort`.
#[inline]
pub fn of_sort<'a, 'h>(vm: &Vm<'h>, value: &'a Obj<'h>, sort: Sort) -> Option<&'a Obj<'h, Moment<'h>>> {
    value.cast::<Moment>().filter(|moment| moment.get(vm).reading().sort == sort)
}

pub fn checked_fold<'h>(vm: &Vm<'h>, fold: i32) -> Res<'h, bool> {
    match fold {
        0 | 1 => Ok(fold == 1),
        _ => Err(vm.value_error(format!("fold must be either 0 or 1, not {fold}"))),
    }
}

impl Reading {
    #[inline]
    pub fn new(sort: Sort, micros: i64) -> Self {
        Self { sort, micros, fold: false }
    }

    #[inline]
    pub fn day_number(self) -> i64 {
        self.micros / DAY
    }

    #[inline]
    pub fn day(self) -> Day {
        Day::from_number(self.day_number())
    }

    #[inline]
    pub fn clock(self) -> Clock {
        Clock::at(self.micros)
    }

    /// So much later, with no fold.
    #[inline]
    pub fn shifted<'h>(self, vm: &Vm<'h>, micros: i128) -> Res<'h, Self> {
        match i64::try_from(micros + i128::from(self.micros)) {
            Ok(micros @ 0..END) => Ok(Self::new(self.sort, micros)),
            _ => Err(vm.error(Builtin::OverflowError, "date value out of range")),
        }
    }

    /// The fields that the constructor takes first.
    pub fn fields(self) -> SmallVec<[i32; 8]> {
        let (Day { year, month, day }, Clock { hour, minute, second, microsecond }) = (self.day(), self.clock());
        let all = [year, month, day, hour, minute, second, microsecond];
        match self.sort {
            Sort::Date => all[..3].into(),
            Sort::DateTime => all[..].into(),
            Sort::Time => all[3..].into(),
        }
    }

    /// An instance of `class`, as `__new__` makes it. `zone` may be `None`.
    #[inline]
    pub fn create<'h>(self, vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, zone: &Obj<'h>) -> Res<'h> {
        let moment = vm.instantiate::<Moment>(class, 0)?;
        moment.get(vm).packed.set((self.micros as u64) << 3 | u64::from(self.fold) << 2 | self.sort as u64);
        if !zone.is_none() {
            zone::check(vm, zone)?;
            moment.get(vm).zone().set(vm, zone);
        }
        Ok(moment.erase())
    }

    /// An instance of the native type.
    pub fn plain<'h>(self, vm: &Vm<'h>, zone: &Obj<'h>) -> Res<'h> {
        self.create(vm, vm.class(self.sort.spec()), zone)
    }

    /// What calling `class` makes of it, which for a subclass may be anything.
    #[inline]
    pub fn construct<'h>(self, vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, zone: &Obj<'h>) -> Res<'h> {
        match class.get(vm).is_heap_type() {
            true => self.call(vm, class, zone),
            false if *class.get(vm).nearest_native() == datetime::DATETIME => {
                Self { sort: Sort::DateTime, ..self }.create(vm, class, zone)
            }
            false => self.create(vm, class, zone),
        }
    }

    fn call<'h>(self, vm: &mut Vm<'h>, class: &Obj<'h>, zone: &Obj<'h>) -> Res<'h> {
        let fields: SmallVec<[_; 8]> = self.fields().into_iter().map(Handle::small).collect();
        let zone = (self.sort != Sort::Date).then_some(zone);
        let args: SmallVec<[&Obj<'h>; 8]> = fields.iter().map(|field| &**field).chain(zone).collect();
        if self.fold { vm.call_keywords(class, &args, &[("fold", &Handle::small(1))]) } else { vm.call(class, &args) }
    }

    /// The bytes that CPython pickles: two for the year, three for the microsecond, and one for each other field.
    fn state(self, keeps_fold: bool) -> SmallVec<[u8; 10]> {
        let mut state = SmallVec::new();
        for (field, width) in self.fields().into_iter().zip(state_widths(self.sort)) {
            state.extend_from_slice(&field.to_be_bytes()[4 - width..]);
        }
        state[marked_byte(self.sort)] |= u8::from(self.fold && keeps_fold) << 7;
        state
    }

    /// The inverse of [`state`](Self::state), if `state` looks like one. Python 2's pickles give it as text.
    #[inline]
    pub fn from_state<'h>(vm: &Vm<'h>, sort: Sort, state: &Obj<'h>) -> Res<'h, Option<Self>> {
        if state.as_int().is_some() { Ok(None) } else { Self::decode(vm, sort, state) }
    }

    fn decode<'h>(vm: &Vm<'h>, sort: Sort, state: &Obj<'h>) -> Res<'h, Option<Self>> {
        let (widths, marked) = (state_widths(sort), marked_byte(sort));
        let mut units: SmallVec<[u32; 11]> = match (state.view::<Bytes>(vm), state.view::<Str>(vm)) {
            (Some(bytes), _) => bytes.bytes().iter().take(11).map(|&byte| byte.into()).collect(),
            (_, Some(text)) => text.text().code_points().take(11).map(CodePoint::to_u32).collect(),
            _ => return Ok(None),
        };
        if units.len() != widths.iter().sum::<usize>() {
            return Ok(None);
        }
        let fold = sort != Sort::Date && units[marked] & 0x80 != 0;
        units[marked] ^= u32::from(fold) << 7;
        if !(if sort == Sort::Time { 0..=23 } else { 1..=12 }).contains(&units[marked]) {
            return Ok(None);
        }
        if units.iter().any(|&unit| unit > 0xff) {
            let name = sort.spec().short_name();
            return Err(vm.value_error(format!(
                "Failed to encode latin1 string when unpickling a {name} object. pickle.load(data, encoding='latin1') is assumed."
            )));
        }
        let (mut units, mut widths) = (units.into_iter(), widths.iter());
        let mut next = || units.by_ref().take(widths.next().map_or(0, |&n| n)).fold(0, |n, unit| n << 8 | unit as i32);
        let start = if sort == Sort::Time { 0 } else { Day { year: next(), month: next(), day: next() }.start(vm)? };
        let clock = Clock { hour: next(), minute: next(), second: next(), microsecond: next() };
        Ok(Some(Self { sort, micros: start + clock.checked(vm)?, fold }))
    }

    /// An instance of `class` for a pickle, which has given this `zone`.
    pub fn restore<'h>(self, vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, zone: Option<&Obj<'h>>) -> Res<'h> {
        let zone = zone.into_obj(vm)?;
        zone::check(vm, &zone).map_err(|_| vm.type_error("bad tzinfo state arg"))?;
        self.create(vm, class, &zone)
    }
}

fn state_widths(sort: Sort) -> &'static [usize] {
    match sort {
        Sort::Date => &[2, 1, 1],
        Sort::DateTime => &[2, 1, 1, 1, 1, 1, 3],
        Sort::Time => &[1, 1, 1, 3],
    }
}

/// The byte of a state that is checked before it counts as one, and whose top bit is the fold: the month or hour.
fn marked_byte(sort: Sort) -> usize {
    if sort == Sort::Time { 0 } else { 2 }
}

pub fn reduce<'h>(vm: &Vm<'h>, this: &Moment<'h>, reading: Reading, protocol: i64) -> Res<'h> {
    let state = vm.new_bytes(&reading.state(protocol > 3))?;
    match this.zone().filled().filter(|_| reading.sort != Sort::Date) {
        Some(zone) => (vm.class_of(this), (state, zone)).into_obj(vm),
        None => (vm.class_of(this), (state,)).into_obj(vm),
    }
}

/// Whether `op` holds between two things in this `order`.
#[inline]
pub fn holds(op: Comparison, order: Ordering) -> bool {
    match op {
        Comparison::Lt => order.is_lt(),
        Comparison::Le => order.is_le(),
        Comparison::Gt => order.is_gt(),
        Comparison::Ge => order.is_ge(),
        Comparison::Eq => order.is_eq(),
        _ => order.is_ne(),
    }
}

/// A hash that is an immediate, and is keyed by that of a string. Round times differ only in their high
/// bits, so those are mixed down.
#[inline]
pub fn hash_of(vm: &Vm<'_>, micros: i64) -> i64 {
    let mut hasher = TupleHasher::default();
    hasher.add(vm.names.doc.get(vm).hash().into());
    hasher.add(micros);
    (hasher.finish() as u64 >> 2) as i64
}

impl<'h> Moment<'h> {
    /// What the zone of `this` answers about it, in microseconds.
    #[inline]
    pub fn ask(vm: &mut Vm<'h>, this: &Obj<'h, Self>, question: Question) -> Res<'h, Option<i64>> {
        let Some(zone) = this.get(vm).zone().load(vm) else { return Ok(None) };
        let answer = zone::ask(vm, &zone, question, &this.get(vm).subject(vm))?;
        Ok(answer.view::<Delta>(vm).map(|delta| delta.micros() as i64))
    }

    /// What a zone is told that a question is about.
    fn subject(&self, vm: &Vm<'h>) -> Handle<'h> {
        if self.reading().sort == Sort::Time { Handle::none() } else { vm.root(self) }
    }

    /// The offset from UTC that `this` would have with this `fold`.
    fn offset_with(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fold: bool) -> Res<'h, Option<i64>> {
        let view = this.get(vm);
        let (reading, zone) = (view.reading(), view.zone().root(vm));
        if reading.fold == fold || reading.sort == Sort::Time || zone.is_none() || zone.is::<zone::Fixed>() {
            return Self::ask(vm, this, Question::Offset);
        }
        let twin = Reading { fold, ..reading }.create(vm, &vm.class_of(this), &zone)?;
        twin.cast().map_or(Ok(None), |twin| Self::ask(vm, twin, Question::Offset))
    }

    /// How much later `a` is than `b`, unless only one is naive. Within one zone, the offsets do not count.
    #[inline(always)]
    pub fn lead(vm: &mut Vm<'h>, a: &Obj<'h, Self>, b: &Obj<'h, Self>) -> Res<'h, Option<i64>> {
        let lead = a.get(vm).reading().micros - b.get(vm).reading().micros;
        if a.get(vm).zone().get().same(b.get(vm).zone().get()) {
            return Ok(Some(lead));
        }
        Self::lead_across_zones(vm, a, b, lead)
    }

    #[inline(never)]
    fn lead_across_zones(vm: &mut Vm<'h>, a: &Obj<'h, Self>, b: &Obj<'h, Self>, lead: i64) -> Res<'h, Option<i64>> {
        Ok(match (Self::ask(vm, a, Question::Offset)?, Self::ask(vm, b, Question::Offset)?) {
            (Some(a), Some(b)) => Some(lead - a + b),
            (None, None) => Some(lead),
            _ => None,
        })
    }

    /// Whether `this` is in an hour that its zone repeats or skips. It then equals nothing in another zone.
    fn is_ambiguous(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        Ok(this.get(vm).reading().sort == Sort::DateTime
            && Self::offset_with(vm, this, false)? != Self::offset_with(vm, this, true)?)
    }
}

#[inline(always)]
fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some(this) = this.cast::<Moment>() else { return Ok(Answer(None)) };
    let sort = this.get(vm).reading().sort;
    let Some(other) = of_sort(vm, other, sort) else { return Ok(Answer(None)) };
    let is_equality = matches!(op, Comparison::Eq | Comparison::Ne);
    let order = match Moment::lead(vm, this, other)? {
        Some(0) if is_equality && !this.get(vm).zone().get().same(other.get(vm).zone().get()) => {
            (Moment::is_ambiguous(vm, this)? || Moment::is_ambiguous(vm, other)?).cmp(&false)
        }
        Some(lead) => lead.cmp(&0),
        None if is_equality => Ordering::Greater,
        None => {
            let name = sort.spec().short_name();
            return Err(vm.type_error(format!("can't compare offset-naive and offset-aware {name}s")));
        }
    };
    Ok(Answer(Some(holds(op, order))))
}

comparisons!(ORDER, Order, compare);

struct WithClock;

/// What `time` and `datetime` share.
#[natives(WITH_CLOCK)]
impl<'h> WithClock {
    #[getter]
    fn hour(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().clock().hour
    }

    #[getter]
    fn minute(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().clock().minute
    }

    #[getter]
    fn second(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().clock().second
    }

    #[getter]
    fn microsecond(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().clock().microsecond
    }

    /// 1 for the second time that a clock that was set back shows this, and else 0.
    #[getter]
    fn fold(_vm: &Vm<'h>, this: &Moment<'h>) -> i32 {
        this.reading().fold.into()
    }

    #[getter]
    fn tzinfo<'a>(_vm: &Vm<'h>, this: &'a Moment<'h>) -> Field<'a, 'h> {
        this.zone()
    }

    /// How far the zone is ahead of UTC, or None.
    fn utcoffset(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        zone::ask(vm, &this.get(vm).zone().root(vm), Question::Offset, &this.get(vm).subject(vm))
    }

    /// How much of the offset is for summer time, or None.
    fn dst(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        zone::ask(vm, &this.get(vm).zone().root(vm), Question::Summer, &this.get(vm).subject(vm))
    }

    /// The name of the zone, or None.
    fn tzname(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
        zone_name(vm, this)
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h, i64> {
        // Those that differ only in their fold are equal.
        let offset = if this.get(vm).zone().filled().is_some() { Moment::offset_with(vm, this, false)? } else { None };
        Ok(hash_of(vm, this.get(vm).reading().micros - offset.unwrap_or(0)))
    }

    fn __reduce_ex__(vm: &Vm<'h>, this: &Moment<'h>, protocol: i64) -> Res<'h> {
        reduce(vm, this, this.reading(), protocol)
    }

    fn __reduce__(vm: &Vm<'h>, this: &Moment<'h>) -> Res<'h> {
        reduce(vm, this, this.reading(), 2)
    }
}

/// `this.tzname()`.
pub fn zone_name<'h>(vm: &mut Vm<'h>, this: &Obj<'h, Moment<'h>>) -> Res<'h> {
    let Some(zone) = this.get(vm).zone().load(vm) else { return Ok(Handle::none()) };
    let name = vm.call_method(&zone, "tzname", &[&this.get(vm).subject(vm)])?;
    if !name.is_none() && !name.is::<Str>() {
        return Err(
            vm.type_error(format!("tzinfo.tzname() must return None or a string, not '{}'", vm.type_name(&name)))
        );
    }
    Ok(name)
}

/// `class.strptime(text, format)`, for a class of this `sort`.
pub fn parse<'h>(vm: &mut Vm<'h>, sort: Sort, args: [&Obj<'h>; 3]) -> Res<'h> {
    let function = ["_strptime_datetime_date", "_strptime_datetime_datetime", "_strptime_datetime_time"][sort as usize];
    vm.call_library("_strptime", function, &args)
}
