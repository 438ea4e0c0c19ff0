//! Calls to the C library, and the time that they may take.
//!
//! Programs give flags, signals and process numbers as plain integers, which the system is to judge. rustix's types
//! rule many of those out, so such calls go through `libc`.

use std::ffi::{CStr, c_char};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::time::Timespec;

use tenure_runtime::object::{Module, as_f64};
use tenure_runtime::prelude::*;

pub const SECOND: i64 = 1_000_000_000;
pub const MILLISECOND: i64 = 1_000_000;
const MOST_ROOM: usize = 64 << 20;

/// What a call to the C library takes or gives by value.
pub trait Number: Copy + PartialEq {
    const FAILURE: Self;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(impl Number for $type { const FAILURE: Self = !0; })*};
}
numbers!(i32 u32 i64 u64 isize usize);

pub fn last_errno() -> Errno {
    Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)
}

/// What an error number means.
pub fn describe(code: i32) -> String {
    std::io::Error::from_raw_os_error(code).to_string().split(" (os error").next().unwrap_or_default().into()
}

/// The result of a call that returns -1 and sets `errno` when it fails.
pub fn check<T: Number>(result: T) -> rustix::io::Result<T> {
    if result == T::FAILURE { Err(last_errno()) } else { Ok(result) }
}

/// The result of a call that returns the number of its error.
pub fn check_code(code: i32) -> rustix::io::Result<()> {
    if code == 0 { Ok(()) } else { Err(Errno::from_raw_os_error(code)) }
}

pub fn number<T: Number>(value: T) -> T {
    value
}

/// Calls a function of the C library whose arguments are all numbers, and [`check`]s the result.
macro_rules! numeric_call {
    ($function:ident($($argument:expr),*)) => {{
        #[expect(unsafe_code, reason = "a call to the C library")]
        // SAFETY: it is given no pointer, and no Rust value owns a descriptor while Python code runs.
        let result = unsafe { libc::$function($($crate::support::system::number($argument)),*) };
        $crate::support::system::check(result)
    }};
}
pub(crate) use numeric_call;

/// Names and their values, in a form that the loader need not relocate.
pub struct Constants {
    /// With white space between.
    pub names: &'static str,
    pub values: &'static [i64],
}

/// [`Constants`] from the module `$from`, but for those that are given a value.
macro_rules! constants {
    ($from:ident: $($name:ident $(= $value:literal)?)*) => {
        $crate::support::system::Constants {
            names: stringify!($($name)*),
            values: &[$($crate::support::system::constants!(@value $from $name $($value)?)),*],
        }
    };
    (@value $from:ident $name:ident) => { $from::$name as i64 };
    (@value $from:ident $name:ident $value:literal) => { $value };
}
pub(crate) use constants;

impl Constants {
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, i64)> + use<> {
        self.names.split_whitespace().zip(self.values.iter().copied())
    }

    pub fn add_to<'h>(&self, vm: &Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
        self.iter().try_for_each(|(name, value)| module.get(vm).add(vm, name, value))
    }
}

#[easy_ext::ext(OrRaise)]
pub impl<T> rustix::io::Result<T> {
    /// For a call that neither blocks nor makes a descriptor: its failure is an `OSError`.
    fn or_raise<'h>(self, vm: &mut Vm<'h>) -> Res<'h, T> {
        self.map_err(|errno| vm.os_error(&errno.into(), &[]))
    }
}

/// The nanoseconds in `time`, which counts in units of so many, rounded away from zero.
pub fn nanoseconds<'h>(vm: &mut Vm<'h>, time: &Obj<'h>, unit: i64) -> Res<'h, i64> {
    let total = match as_f64(time.peek(vm)) {
        Some(time) if time.is_nan() => return Err(vm.value_error("Invalid value NaN (not a number)")),
        Some(time) => i64::try_from((time * unit as f64).abs().ceil().copysign(time) as i128).ok(),
        None => vm.to_i64_clamped(time)?.checked_mul(unit),
    };
    total.ok_or_else(|| vm.error(Builtin::OverflowError, "timestamp out of range for C PyTime_t"))
}

pub fn timespec(nanoseconds: i64) -> Timespec {
    Timespec { tv_sec: nanoseconds.div_euclid(SECOND), tv_nsec: nanoseconds.rem_euclid(SECOND) }
}

/// When a wait is to end, however often a signal interrupts it.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// A wait of so many nanoseconds, or an endless one if that is negative.
    pub fn after(nanoseconds: i64) -> Self {
        Self(u64::try_from(nanoseconds).ok().and_then(|wait| Instant::now().checked_add(Duration::from_nanos(wait))))
    }

    /// This, or so long from now if that is sooner.
    pub fn within(self, time: Duration) -> Self {
        Self(self.0.into_iter().chain(Instant::now().checked_add(time)).min())
    }

    pub fn left(self) -> Option<Timespec> {
        self.0.map(|end| timespec(end.saturating_duration_since(Instant::now()).as_nanos() as i64))
    }

    /// As [`left`](Self::left), for the C library.
    pub fn c_left(self) -> Option<libc::timespec> {
        self.left().map(|left| libc::timespec { tv_sec: left.tv_sec, tv_nsec: left.tv_nsec })
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|end| end <= Instant::now())
    }
}

/// The pointer for a structure that a call may go without.
pub fn pointer_to<T>(value: Option<&T>) -> *const T {
    value.map_or(std::ptr::null(), std::ptr::from_ref)
}

/// A copy of a C string; empty for a null pointer.
///
/// # Safety
/// `text` is null or a C string.
#[expect(unsafe_code, reason = "it reads the C library's memory")]
pub unsafe fn c_bytes(text: *const c_char) -> Vec<u8> {
    // SAFETY: the caller's promise.
    if text.is_null() { Vec::new() } else { unsafe { CStr::from_ptr(text) }.to_bytes().into() }
}

/// The pointers in an array, up to the null one that ends it.
///
/// # Safety
/// `list` is null or such an array, and outlives the iterator.
#[expect(unsafe_code, reason = "it reads the C library's memory")]
pub unsafe fn c_list(list: *const *mut c_char) -> impl Iterator<Item = *mut c_char> {
    // SAFETY: the caller's promise. A packed database entry need not align the array.
    let item = move |index| (!list.is_null()).then(|| unsafe { list.add(index).read_unaligned() });
    (0..).map_while(item).take_while(|item| !item.is_null())
}

/// Runs a lookup such as `getpwnam_r`, which also returns its error number, with ever more room until that is enough.
pub fn with_room<T>(mut search: impl FnMut(&mut [c_char]) -> (i32, T)) -> T {
    let mut room = vec![0; 1024];
    loop {
        match search(&mut room) {
            (libc::ERANGE, _) if room.len() < MOST_ROOM => room.resize(2 * room.len(), 0),
            (_, found) => return found,
        }
    }
}
