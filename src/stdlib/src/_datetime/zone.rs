//! `tzinfo` and `timezone`.

use tenure_runtime::builtins::tuple::sequence::{comparisons, push_repr};
use tenure_runtime::object::Instance;
use tenure_runtime::prelude::*;

use super::calendar::DAY;
use super::datetime;
use super::delta::Delta;
use super::format::push_offset;
use super::moment::{Moment, Sort, hash_of, of_sort};

pub static TZINFO: TypeSpec = TypeSpec::derived("datetime.tzinfo", Builtin::Object)
    .doc("The abstract base of time zones.")
    .subclassable()
    .defs(&[&ABSTRACT]);
pub static TIMEZONE: TypeSpec = TypeSpec::new::<Fixed>("datetime.timezone")
    .doc("A time zone with a fixed offset from UTC.")
    .extends(&TZINFO)
    .defs(&[&FIXED, &EQUALITY]);

layout! {
    /// A `timezone`. `offset` is a `timedelta`, and `name` may be absent.
    pub struct Fixed<'h> { refs: { offset, name } }
}

/// The methods of a zone that answer with a `timedelta`.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Offset,
    Summer,
}

/// Fails unless `zone` is a `tzinfo` or `None`.
pub fn check<'h>(vm: &Vm<'h>, zone: &Obj<'h>) -> Res<'h, ()> {
    if zone.is_none() || zone.is::<Fixed>() || vm.is_a(zone, &TZINFO) {
        return Ok(());
    }
    Err(vm
        .type_error(format!("tzinfo argument must be None or of a tzinfo subclass, not type '{}'", vm.type_name(zone))))
}

fn check_offset<'h>(vm: &mut Vm<'h>, offset: &Obj<'h, Delta<'h>>) -> Res<'h, ()> {
    if offset.get(vm).micros().abs() < DAY.into() {
        return Ok(());
    }
    let offset = vm.repr_string(offset)?;
    Err(vm.value_error(format!(
        "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {offset}"
    )))
}

/// What `zone`, which may be `None`, answers about `subject`: `None`, or a `timedelta` of less than a day.
pub fn ask<'h>(vm: &mut Vm<'h>, zone: &Obj<'h>, question: Question, subject: &Obj<'h>) -> Res<'h> {
    if zone.is_none() || zone.is::<Fixed>() {
        return zone.view::<Fixed>(vm).filter(|_| question == Question::Offset).map(Fixed::offset).into_obj(vm);
    }
    let method = if question == Question::Offset { "utcoffset" } else { "dst" };
    let answer = vm.call_method(zone, method, &[subject])?;
    if let Some(offset) = answer.cast() {
        check_offset(vm, offset)?;
    } else if !answer.is_none() {
        let actual = vm.type_name(&answer);
        return Err(vm.type_error(format!("tzinfo.{method}() must return None or timedelta, not '{actual}'")));
    }
    Ok(answer)
}

/// The argument of `zone.fromutc`.
fn in_zone<'a, 'h>(vm: &Vm<'h>, zone: &Obj<'h>, dt: &'a Obj<'h>) -> Res<'h, &'a Obj<'h, Moment<'h>>> {
    let dt = of_sort(vm, dt, Sort::DateTime).ok_or_else(|| vm.type_error("fromutc: argument must be a datetime"))?;
    if dt.get(vm).zone().get().same(zone) { Ok(dt) } else { Err(vm.value_error("fromutc: dt.tzinfo is not self")) }
}

fn unanswered<'h>(vm: &Vm<'h>, method: &str) -> Res<'h> {
    Err(vm.error(Builtin::NotImplementedError, format!("a tzinfo subclass must implement {method}()")))
}

struct Abstract;

#[natives(ABSTRACT)]
impl<'h> Abstract {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Instance<'h>>> {
        vm.instantiate(cls, 0)
    }

    /// How far the zone is ahead of UTC at a local time.
    fn utcoffset(vm: &Vm<'h>, _this: &Obj<'h>, _dt: &Obj<'h>) -> Res<'h> {
        unanswered(vm, "utcoffset")
    }

    /// How much of the offset is for summer time, at a local time.
    fn dst(vm: &Vm<'h>, _this: &Obj<'h>, _dt: &Obj<'h>) -> Res<'h> {
        unanswered(vm, "dst")
    }

    /// The name of the zone at a local time.
    fn tzname(vm: &Vm<'h>, _this: &Obj<'h>, _dt: &Obj<'h>) -> Res<'h> {
        unanswered(vm, "tzname")
    }

    /// The local time for a datetime that has this zone but shows the time in UTC.
    fn fromutc(vm: &mut Vm<'h>, this: &Obj<'h>, dt: &Obj<'h>) -> Res<'h> {
        let require = |vm: &mut Vm<'h>, dt: &Obj<'h, Moment<'h>>, question, complaint| {
            Moment::ask(vm, dt, question)?.ok_or_else(|| vm.value_error(format!("fromutc: {complaint}")))
        };
        let dt = in_zone(vm, this, dt)?;
        let offset = require(vm, dt, Question::Offset, "non-None utcoffset() result required")?;
        let summer = require(vm, dt, Question::Summer, "non-None dst() result required")?;
        let standard = datetime::shift(vm, dt, (offset - summer).into())?;
        let complaint = "tz.dst() gave inconsistent results; cannot convert";
        let dt = in_zone(vm, this, &standard)?;
        match require(vm, dt, Question::Summer, complaint)? {
            0 => Ok(standard),
            summer => datetime::shift(vm, dt, summer.into()),
        }
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let args = match vm.get_optional_attr(this, vm.name("__getinitargs__"))? {
            Some(method) => vm.call(&method, &[])?,
            None => vm.empty_tuple.into_obj(vm)?,
        };
        (vm.class_of(this), args, vm.call_method(this, "__getstate__", &[])?).into_obj(vm)
    }
}

impl<'h> Fixed<'h> {
    /// `offset` is a `timedelta` of less than a day.
    pub fn create(vm: &Vm<'h>, offset: &Obj<'h>, name: Option<&Obj<'h, Str<'h>>>) -> Res<'h> {
        let zone = vm.alloc::<Self>(0)?;
        zone.get(vm).offset().set(vm, offset);
        name.into_iter().for_each(|name| zone.get(vm).name().set(vm, name));
        Ok(zone.erase())
    }

    pub fn of(vm: &mut Vm<'h>, micros: i64, name: Option<&Obj<'h, Str<'h>>>) -> Res<'h> {
        let offset = Delta::of(vm, micros.into())?;
        Self::__new__(vm, &Handle::none(), offset.cast().expect("it was made as one"), name)
    }

    pub fn micros(&self) -> i64 {
        self.offset().expect::<Delta>().micros() as i64
    }
}

fn check_subject<'h>(vm: &Vm<'h>, method: &str, dt: &Obj<'h>) -> Res<'h, ()> {
    if dt.is_none() || of_sort(vm, dt, Sort::DateTime).is_some() {
        return Ok(());
    }
    Err(vm.type_error(format!("{method}(dt) argument must be a datetime instance or None, not {}", vm.type_name(dt))))
}

fn equality<'h>(vm: &Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Answer<bool> {
    let pair = this.view::<Fixed>(vm).zip(other.view::<Fixed>(vm));
    Answer(pair.map(|(a, b)| (a.micros() == b.micros()) == (op == Comparison::Eq)))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

#[natives(FIXED)]
impl<'h> Fixed<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        _cls: &Obj<'h>,
        #[kw] offset: &Obj<'h, Delta<'h>>,
        name: Option<&Obj<'h, Str<'h>>>,
    ) -> Res<'h> {
        check_offset(vm, offset)?;
        if name.is_none() && offset.get(vm).micros() == 0 { Ok(super::utc(vm)) } else { Self::create(vm, offset, name) }
    }

    /// The offset.
    fn utcoffset(&self, vm: &Vm<'h>, dt: &Obj<'h>) -> Res<'h, Field<'_, 'h>> {
        check_subject(vm, "utcoffset", dt).map(|()| self.offset())
    }

    /// None.
    fn dst(&self, vm: &Vm<'h>, dt: &Obj<'h>) -> Res<'h, ()> {
        check_subject(vm, "dst", dt)
    }

    /// The name that it was given, or else one that shows the offset.
    fn tzname(&self, vm: &Vm<'h>, dt: &Obj<'h>) -> Res<'h> {
        check_subject(vm, "tzname", dt).and_then(|()| self.__str__(vm))
    }

    /// The datetime plus the offset.
    fn fromutc(vm: &mut Vm<'h>, this: &Obj<'h, Self>, dt: &Obj<'h>) -> Res<'h> {
        datetime::shift(vm, in_zone(vm, this, dt)?, this.get(vm).micros().into())
    }

    #[slot]
    fn __str__(&self, vm: &Vm<'h>) -> Res<'h> {
        if let Some(name) = self.name().load(vm) {
            return Ok(name);
        }
        let mut text = Wtf8Buf::from("UTC");
        push_offset(&mut text, Some(self.micros()).filter(|&offset| offset != 0), ":");
        text.into_obj(vm)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        if this.same(super::utc(vm)) {
            return Ok("datetime.timezone.utc".into());
        }
        let mut text = Wtf8Buf::from("datetime.timezone(");
        push_repr(vm, &mut text, &this.get(vm).offset().root(vm))?;
        if let Some(name) = this.get(vm).name().load(vm) {
            text.push_str(", ");
            push_repr(vm, &mut text, &name)?;
        }
        text.push_str(")");
        Ok(text)
    }

    #[slot]
    fn __hash__(&self, vm: &Vm<'h>) -> i64 {
        hash_of(vm, self.micros())
    }

    fn __getinitargs__(&self, vm: &Vm<'h>) -> Res<'h> {
        match self.name().filled() {
            Some(name) => (self.offset(), name).into_obj(vm),
            None => (self.offset(),).into_obj(vm),
        }
    }
}
