//! The functions of `posix` for Linux's descriptors of counters, timers, memory and processes.

use std::os::fd::IntoRawFd;

use rustix::fs::MemfdFlags;
use rustix::time::{self, Itimerspec, TimerfdTimerFlags, Timespec};

use crate::support::descriptor::{File, FsBytes};
use crate::support::system::{OrRaise, SECOND, nanoseconds, numeric_call, timespec};
use crate::support::unsigned;
use tenure_runtime::prelude::*;

/// The time until a timer expires and its interval, in nanoseconds.
fn show_timer(timer: &Itimerspec) -> (i128, i128) {
    let total = |time: Timespec| i128::from(time.tv_sec) * i128::from(SECOND) + i128::from(time.tv_nsec);
    (total(timer.it_value), total(timer.it_interval))
}

fn in_seconds((left, interval): (i128, i128)) -> (f64, f64) {
    (left as f64 / 1e9, interval as f64 / 1e9)
}

/// The `times` are the first and the interval, in units of so many nanoseconds.
fn set_timer<'h>(
    vm: &mut Vm<'h>,
    File(fd): File,
    flags: Option<u32>,
    times: [Option<&Obj<'h>>; 2],
    unit: i64,
) -> Res<'h, (i128, i128)> {
    let [first, interval] = times.map(|time| time.map_or(Ok(0), |time| nanoseconds(vm, time, unit)).map(timespec));
    let (timer, flags) = (Itimerspec { it_value: first?, it_interval: interval? }, flags.unwrap_or(0));
    let old = fd.borrow().and_then(|fd| time::timerfd_settime(fd, TimerfdTimerFlags::from_bits_retain(flags), &timer));
    old.map(|old| show_timer(&old)).or_raise(vm)
}

struct Events;

#[natives(FUNCTIONS)]
impl<'h> Events {
    /// The descriptor of a new counter.
    fn eventfd(vm: &mut Vm<'h>, #[kw] initval: u32, #[default = "524288"] flags: Option<i32>) -> Res<'h, i32> {
        vm.system_call(&[], || numeric_call!(eventfd(initval, flags.unwrap_or(libc::EFD_CLOEXEC))))
    }

    /// Waits until a counter is not zero, and takes its value, or one if it is a semaphore.
    fn eventfd_read(vm: &mut Vm<'h>, #[kw] fd: File) -> Res<'h, u64> {
        let mut value = [0; 8];
        vm.system_call(&[], || rustix::io::read(fd.0.borrow()?, &mut value)).map(|_| u64::from_ne_bytes(value))
    }

    /// Adds to a counter.
    fn eventfd_write(vm: &mut Vm<'h>, #[kw] fd: File, value: &Obj<'h>) -> Res<'h, ()> {
        let value: u64 = unsigned(vm, value)?;
        vm.system_call(&[], || rustix::io::write(fd.0.borrow()?, &value.to_ne_bytes())).map(drop)
    }

    /// The descriptor of a new file that is only in memory.
    fn memfd_create(vm: &mut Vm<'h>, #[kw] name: FsBytes, #[default = "1"] flags: Option<u32>) -> Res<'h, i32> {
        let flags = flags.map_or(MemfdFlags::CLOEXEC, MemfdFlags::from_bits_retain);
        vm.system_call(&[], || rustix::fs::memfd_create(&name.0, flags)).map(IntoRawFd::into_raw_fd)
    }

    /// A descriptor for a process, which is readable once that has ended.
    fn pidfd_open(vm: &mut Vm<'h>, #[kw] pid: i32, #[default = "0"] flags: Option<u32>) -> Res<'h, i64> {
        vm.system_call(&[], || numeric_call!(syscall(libc::SYS_pidfd_open, pid, flags.unwrap_or(0))))
    }

    /// The descriptor of a new timer.
    fn timerfd_create(
        vm: &mut Vm<'h>,
        clockid: i32,
        #[kw_only]
        #[default = "0"]
        flags: Option<i32>,
    ) -> Res<'h, i32> {
        vm.system_call(&[], || numeric_call!(timerfd_create(clockid, flags.unwrap_or(0) | libc::TFD_CLOEXEC)))
    }

    /// Starts a timer, or stops it with zero, and returns what timerfd_gettime() would have.
    fn timerfd_settime(
        vm: &mut Vm<'h>,
        fd: File,
        #[kw_only]
        #[default = "0"]
        flags: Option<u32>,
        #[default = "0.0"] initial: Option<&Obj<'h>>,
        #[default = "0.0"] interval: Option<&Obj<'h>>,
    ) -> Res<'h, (f64, f64)> {
        set_timer(vm, fd, flags, [initial, interval], SECOND).map(in_seconds)
    }

    /// As timerfd_settime(), in nanoseconds.
    fn timerfd_settime_ns(
        vm: &mut Vm<'h>,
        fd: File,
        #[kw_only]
        #[default = "0"]
        flags: Option<u32>,
        #[default = "0"] initial: Option<&Obj<'h>>,
        #[default = "0"] interval: Option<&Obj<'h>>,
    ) -> Res<'h, (i128, i128)> {
        set_timer(vm, fd, flags, [initial, interval], 1)
    }

    /// The seconds until a timer expires, and its interval.
    fn timerfd_gettime(vm: &mut Vm<'h>, fd: File) -> Res<'h, (f64, f64)> {
        Self::timerfd_gettime_ns(vm, fd).map(in_seconds)
    }

    /// As timerfd_gettime(), in nanoseconds.
    fn timerfd_gettime_ns(vm: &mut Vm<'h>, fd: File) -> Res<'h, (i128, i128)> {
        fd.0.borrow().and_then(time::timerfd_gettime).map(|timer| show_timer(&timer)).or_raise(vm)
    }
}
