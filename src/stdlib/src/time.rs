//! `time`.

use std::ffi::{CStr, CString};
use std::time::{Duration, Instant};

use rustix::thread::NanosleepRelativeResult;
use rustix::time::{ClockId, clock_getres, clock_gettime};
use smallvec::SmallVec;

use crate::support::record;
use tenure_runtime::builtins::namespace::{RecordSpec, new_namespace};
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

const STRUCT_TIME: RecordSpec = RecordSpec {
    module: "time",
    name: "struct_time",
    items: "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst",
    extras: "tm_zone tm_gmtoff",
};
const HALF_A_YEAR: i64 = 183 * 86_400;

pub static MODULE: NativeModule = NativeModule::new("time", initialize);

/// Sets the attributes of `module` that describe the local time zone.
fn describe_zone<'h>(vm: &Vm<'h>, module: &Module<'h>) -> Res<'h, ()> {
    let now = clock_gettime(ClockId::Realtime).tv_sec;
    let mut seasons = [Calendar::at(vm, now, true)?, Calendar::at(vm, now + HALF_A_YEAR, true)?];
    seasons.sort_by_key(|season| season.fields.tm_gmtoff);
    let [winter, summer] = seasons;
    module.add(vm, "timezone", -winter.fields.tm_gmtoff)?;
    module.add(vm, "altzone", -summer.fields.tm_gmtoff)?;
    module.add(vm, "daylight", i32::from(winter.fields.tm_gmtoff != summer.fields.tm_gmtoff))?;
    module.add(vm, "tzname", (winter.zone_name(), summer.zone_name()))
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let (class, module) = (STRUCT_TIME.create(vm)?, module.get(vm));
    module.add(vm, "struct_time", class)?;
    module.add(vm, "_STRUCT_TM_ITEMS", 11)?;
    describe_zone(vm, module)?;
    NUMBERED_CLOCKS.into_iter().try_for_each(|(name, clock)| module.add(vm, name, clock as i32))?;
    [CLOCKS, FUNCTIONS].into_iter().try_for_each(|functions| module.add_functions(vm, functions))
}

/// A time as the C library breaks it down. `fields.tm_zone` is null: `zone` stands for it.
pub struct Calendar {
    pub fields: libc::tm,
    zone: Option<CString>,
}

#[expect(unsafe_code, reason = "time zones and locales are the C library's")]
impl Calendar {
    fn blank() -> Self {
        // SAFETY: zero is a valid `tm`.
        Self { fields: unsafe { std::mem::zeroed() }, zone: None }
    }

    /// Its `tm_zone` is the C library's.
    pub fn fields_at<'h>(vm: &Vm<'h>, seconds: i64, is_local: bool) -> Res<'h, libc::tm> {
        let (mut fields, convert) = (Self::blank().fields, if is_local { libc::localtime_r } else { libc::gmtime_r });
        // SAFETY: both pointers are to live values.
        match unsafe { convert(&seconds, &mut fields) }.is_null() {
            true => Err(vm.error(Builtin::OverflowError, "timestamp out of range for platform time_t")),
            false => Ok(fields),
        }
    }

    pub fn at<'h>(vm: &Vm<'h>, seconds: i64, is_local: bool) -> Res<'h, Self> {
        let fields = Self::fields_at(vm, seconds, is_local)?;
        // SAFETY: a conversion that has succeeded names the zone with a C string.
        let zone = if is_local { unsafe { CStr::from_ptr(fields.tm_zone) } } else { c"UTC" };
        Ok(Self { fields: libc::tm { tm_zone: std::ptr::null(), ..fields }, zone: Some(zone.into()) })
    }

    fn local_seconds(mut self) -> i64 {
        // SAFETY: the pointer is to a live value.
        unsafe { libc::mktime(&mut self.fields) }
    }

    /// `format` is ASCII, and has no NUL.
    fn format(&self, format: &[u8], out: &mut Wtf8Buf) {
        let mut format = SmallVec::<[u8; 64]>::from_slice(format);
        format.push(0);
        let fields = libc::tm { tm_zone: self.zone.as_deref().map_or(std::ptr::null(), CStr::as_ptr), ..self.fields };
        let mut write = |text: &mut [u8]| {
            // SAFETY: the length is the buffer's, and the zone and the format are live C strings.
            let length =
                unsafe { libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast(), &fields) };
            out.push_str(&String::from_utf8_lossy(&text[..length]));
            length
        };
        // A text that does not fit is as one that is empty.
        if write(&mut [0; 128]) == 0 {
            write(&mut vec![0; 1024 + format.len() * 32]);
        }
    }
}

impl Calendar {
    /// From the items of a `struct_time`.
    pub fn from_numbers([year, month, day, hour, minute, second, weekday, yearday, is_summer]: [i32; 9]) -> Self {
        let fields = libc::tm {
            tm_year: year.saturating_sub(1900),
            tm_mon: month.saturating_sub(1),
            tm_mday: day,
            tm_hour: hour,
            tm_min: minute,
            tm_sec: second,
            tm_wday: weekday.saturating_add(1) % 7,
            tm_yday: yearday.saturating_sub(1),
            tm_isdst: is_summer.clamp(-1, 1),
            ..Self::blank().fields
        };
        Self { fields, zone: None }
    }

    /// As `strftime`, for any text.
    pub fn lay_out(&self, format: &Wtf8) -> Wtf8Buf {
        let mut text = Wtf8Buf::new();
        let is_plain = |byte: &u8| (1..0x80).contains(byte);
        for run in format.as_bytes().chunk_by(|a, b| is_plain(a) == is_plain(b)) {
            match is_plain(&run[0]) {
                true => self.format(run, &mut text),
                false => text.push_wtf8(Wtf8::from_bytes(run).unwrap_or_default()),
            }
        }
        text
    }

    fn at_or_now<'h>(vm: &Vm<'h>, seconds: Option<f64>, is_local: bool) -> Res<'h, Self> {
        match seconds.unwrap_or_else(|| read_seconds(ClockId::Realtime)) {
            seconds if seconds.is_nan() => Err(vm.value_error("Invalid value NaN (not a number)")),
            seconds => Self::at(vm, seconds.floor() as i64, is_local),
        }
    }

    pub fn zone_name(&self) -> Option<String> {
        self.zone.as_ref().map(|zone| zone.to_string_lossy().into_owned())
    }

    fn to_record<'h>(&self, vm: &mut Vm<'h>) -> Res<'h> {
        let t = &self.fields;
        let [year, month, day] = [t.tm_year.saturating_add(1900), t.tm_mon + 1, t.tm_mday].map(Handle::small);
        let [hour, minute, second] = [t.tm_hour, t.tm_min, t.tm_sec].map(Handle::small);
        let [weekday, yearday, is_summer] = [(t.tm_wday + 6) % 7, t.tm_yday + 1, t.tm_isdst].map(Handle::small);
        let zone = self.zone.as_deref().map(CStr::to_string_lossy).as_deref().into_obj(vm)?;
        let offset = t.tm_gmtoff.into_obj(vm)?;
        let values =
            vm.new_tuple([year, month, day, hour, minute, second, weekday, yearday, is_summer, zone, offset])?;
        record(vm, "time", "struct_time", values)
    }

    /// The given time, with its fields in range, or else the local time now.
    pub fn checked<'h>(vm: &Vm<'h>, given: Option<Self>) -> Res<'h, Self> {
        let Some(mut this) = given else { return Self::at_or_now(vm, None, true) };
        let t = &mut this.fields;
        // A zero for a field that counts from one stands for the first.
        let fields = [
            ("month", &mut t.tm_mon, -1, 0..=11),
            ("day of month", &mut t.tm_mday, 0, 1..=31),
            ("hour", &mut t.tm_hour, 0, 0..=23),
            ("minute", &mut t.tm_min, 0, 0..=59),
            ("seconds", &mut t.tm_sec, 0, 0..=61),
            ("day of week", &mut t.tm_wday, 0, 0..=6),
            ("day of year", &mut t.tm_yday, -1, 0..=365),
        ];
        for (name, value, blank, range) in fields {
            if *value != blank && !range.contains(value) {
                return Err(vm.value_error(format!("{name} out of range")));
            }
            *value = (*value).max(*range.start());
        }
        Ok(this)
    }
}

impl<'h> FromArg<'_, 'h> for Calendar {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        let tuple = arg.cast::<Tuple>().ok_or_else(|| vm.type_error("Tuple or struct_time argument required"))?;
        let mut numbers = [0; 9];
        if tuple.get(vm).len() != numbers.len() {
            return Err(vm.type_error(format!("{}(): illegal time tuple argument", site.function)));
        }
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = i32::from_arg(vm, &tuple.get(vm).items().at(index).root(vm), site)?;
        }
        let (zone, offset) =
            (vm.get_optional_attr(arg, vm.name("tm_zone"))?, vm.get_optional_attr(arg, vm.name("tm_gmtoff"))?);
        let tm_gmtoff = offset.and_then(|offset| offset.as_int()).unwrap_or(0);
        let fields = libc::tm { tm_gmtoff, ..Self::from_numbers(numbers).fields };
        Ok(Self { fields, zone: zone.and_then(|zone| CString::new(zone.view::<Str>(vm)?.as_bytes()).ok()) })
    }
}

const NUMBERED_CLOCKS: [(&str, ClockId); 6] = [
    ("CLOCK_REALTIME", ClockId::Realtime),
    ("CLOCK_MONOTONIC", ClockId::Monotonic),
    ("CLOCK_MONOTONIC_RAW", ClockId::MonotonicRaw),
    ("CLOCK_BOOTTIME", ClockId::Boottime),
    ("CLOCK_PROCESS_CPUTIME_ID", ClockId::ProcessCPUTime),
    ("CLOCK_THREAD_CPUTIME_ID", ClockId::ThreadCPUTime),
];

fn numbered_clock<'h>(vm: &mut Vm<'h>, number: i32) -> Res<'h, ClockId> {
    let found = NUMBERED_CLOCKS.into_iter().find(|&(_, clock)| clock as i32 == number);
    found.map_or_else(|| vm.system_call(&[], || Err(rustix::io::Errno::INVAL)), |(_, clock)| Ok(clock))
}

fn read_nanoseconds(clock: ClockId) -> i64 {
    let now = clock_gettime(clock);
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

fn read_seconds(clock: ClockId) -> f64 {
    read_nanoseconds(clock) as f64 / 1e9
}

macro_rules! clocks {
    ($(#[doc = $doc:literal] $seconds:ident $nanoseconds:ident $clock:ident;)*) => {
        const CLOCK_IDS: &[(&str, ClockId)] = &[$((stringify!($seconds), ClockId::$clock)),*];

        struct Clocks;

        #[natives(CLOCKS)]
        impl<'h> Clocks {$(
            #[doc = $doc]
            fn $seconds(_vm: &Vm<'h>) -> f64 {
                read_seconds(ClockId::$clock)
            }

            #[doc = $doc]
            fn $nanoseconds(_vm: &Vm<'h>) -> i64 {
                read_nanoseconds(ClockId::$clock)
            }
        )*}
    };
}

clocks! {
    /// The time since the start of 1970.
    time time_ns Realtime;
    /// A clock that never goes back.
    monotonic monotonic_ns Monotonic;
    /// The finest clock for measuring how long something takes.
    perf_counter perf_counter_ns Monotonic;
    /// The processor time that the process has used.
    process_time process_time_ns ProcessCPUTime;
    /// The processor time that the thread has used.
    thread_time thread_time_ns ThreadCPUTime;
}

struct Time;

#[natives(FUNCTIONS)]
impl<'h> Time {
    /// Waits for so many seconds.
    fn sleep(vm: &mut Vm<'h>, seconds: f64) -> Res<'h, ()> {
        if seconds.is_nan() || seconds < 0.0 {
            return Err(vm.value_error("sleep length must be non-negative"));
        }
        let end = Duration::try_from_secs_f64(seconds).ok().and_then(|length| Instant::now().checked_add(length));
        let end = end.ok_or_else(|| vm.error(Builtin::OverflowError, "timestamp out of range for platform time_t"))?;
        vm.system_call(&[], || {
            let remaining = end.saturating_duration_since(Instant::now());
            match rustix::thread::nanosleep(&remaining.try_into().map_err(|_| rustix::io::Errno::INVAL)?) {
                NanosleepRelativeResult::Ok => Ok(()),
                NanosleepRelativeResult::Interrupted(_) => Err(rustix::io::Errno::INTR),
                NanosleepRelativeResult::Err(errno) => Err(errno),
            }
        })
    }

    /// Takes the local time zone from the environment again.
    fn tzset(vm: &mut Vm<'h>) -> Res<'h, ()> {
        // Unlike `localtime_r`, `mktime` acts as if it called `tzset`.
        Calendar::blank().local_seconds();
        let module = vm.import("time")?;
        module.view(vm).map_or(Ok(()), |module| describe_zone(vm, module))
    }

    /// The time of the clock that has this number.
    fn clock_gettime(vm: &mut Vm<'h>, clk_id: i32) -> Res<'h, f64> {
        numbered_clock(vm, clk_id).map(read_seconds)
    }

    /// The same in nanoseconds.
    fn clock_gettime_ns(vm: &mut Vm<'h>, clk_id: i32) -> Res<'h, i64> {
        numbered_clock(vm, clk_id).map(read_nanoseconds)
    }

    /// The resolution, in seconds, of the clock that has this number.
    fn clock_getres(vm: &mut Vm<'h>, clk_id: i32) -> Res<'h, f64> {
        numbered_clock(vm, clk_id).map(|clock| clock_getres(clock).tv_nsec as f64 / 1e9)
    }

    /// What is known of the clock that the function of this name reads.
    fn get_clock_info(vm: &Vm<'h>, name: String) -> Res<'h> {
        let &(_, clock) =
            CLOCK_IDS.iter().find(|(known, _)| *known == name).ok_or_else(|| vm.value_error("unknown clock"))?;
        let facts = [
            ("adjustable", Handle::bool(clock == ClockId::Realtime)),
            ("implementation", "clock_gettime()".into_obj(vm)?),
            ("monotonic", Handle::bool(clock != ClockId::Realtime)),
            ("resolution", vm.new_float(clock_getres(clock).tv_nsec as f64 / 1e9)?),
        ];
        new_namespace(vm, &facts)
    }

    /// A time, by default now, as a date and time of day in UTC.
    fn gmtime(vm: &mut Vm<'h>, seconds: Nullable<f64>) -> Res<'h> {
        Calendar::at_or_now(vm, seconds.0, false)?.to_record(vm)
    }

    /// A time, by default now, as a local date and time of day.
    fn localtime(vm: &mut Vm<'h>, seconds: Nullable<f64>) -> Res<'h> {
        Calendar::at_or_now(vm, seconds.0, true)?.to_record(vm)
    }

    /// The inverse of localtime().
    fn mktime(_vm: &Vm<'h>, tuple: Calendar) -> f64 {
        tuple.local_seconds() as f64
    }

    /// A date and time, by default now, as the format lays it out.
    fn strftime(vm: &Vm<'h>, format: &Str<'h>, tuple: Option<Calendar>) -> Res<'h, Wtf8Buf> {
        Ok(Calendar::checked(vm, tuple)?.lay_out(format.text()))
    }

    /// The date and time that a text has in a format.
    fn strptime(vm: &mut Vm<'h>, args: &[Obj<'h>]) -> Res<'h> {
        vm.call_library("_strptime", "_strptime_time", &args.iter().collect::<Vec<_>>())
    }

    /// A date and time, by default now, in a fixed format.
    fn asctime(vm: &Vm<'h>, tuple: Option<Calendar>) -> Res<'h, String> {
        Ok(Calendar::checked(vm, tuple)?.lay_out("%a %b %e %H:%M:%S %Y".as_ref()).to_string())
    }

    /// The same as asctime(localtime(seconds)).
    fn ctime(vm: &Vm<'h>, seconds: Nullable<f64>) -> Res<'h, String> {
        Self::asctime(vm, Some(Calendar::at_or_now(vm, seconds.0, true)?))
    }
}
