//! The functions of `posix` that concern this process, and its group and session.

use rustix::process;
use rustix::rand::GetRandomFlags;

use super::arguments::Count;
use super::record;
use crate::_io::DroppedWriters;
use crate::support::Output;
use crate::support::descriptor::{File, grow};
use crate::support::system::{OrRaise, describe, numeric_call};
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

struct Process;

#[natives(FUNCTIONS)]
impl<'h> Process {
    fn getpid(_vm: &Vm<'h>) -> u32 {
        std::process::id()
    }

    fn getppid(_vm: &Vm<'h>) -> u32 {
        std::os::unix::process::parent_id()
    }

    /// The group of this process.
    fn getpgrp(vm: &mut Vm<'h>) -> Res<'h, i32> {
        Self::getpgid(vm, 0)
    }

    /// The group of a process; zero stands for this one.
    fn getpgid(vm: &mut Vm<'h>, #[kw] pid: i32) -> Res<'h, i32> {
        numeric_call!(getpgid(pid)).or_raise(vm)
    }

    /// Makes this process the leader of a new group.
    fn setpgrp(vm: &mut Vm<'h>) -> Res<'h, ()> {
        Self::setpgid(vm, 0, 0)
    }

    fn setpgid(vm: &mut Vm<'h>, pid: i32, pgrp: i32) -> Res<'h, ()> {
        numeric_call!(setpgid(pid, pgrp)).map(drop).or_raise(vm)
    }

    /// The session of a process.
    fn getsid(vm: &mut Vm<'h>, pid: i32) -> Res<'h, i32> {
        numeric_call!(getsid(pid)).or_raise(vm)
    }

    /// Makes this process the leader of a new session.
    fn setsid(vm: &mut Vm<'h>) -> Res<'h, ()> {
        process::setsid().map(drop).or_raise(vm)
    }

    /// Gives this thread namespaces and other resources of its own.
    fn unshare(vm: &mut Vm<'h>, #[kw] flags: i32) -> Res<'h, ()> {
        vm.system_call(&[], || numeric_call!(unshare(flags))).map(drop)
    }

    /// Moves this thread into a namespace.
    fn setns(vm: &mut Vm<'h>, #[kw] fd: File, #[default = "0"] nstype: Option<i32>) -> Res<'h, ()> {
        vm.system_call(&[], || numeric_call!(setns(fd.0.0, nstype.unwrap_or(0)))).map(drop)
    }

    /// Sets the permissions that new files do not get, and returns the old ones.
    fn umask(_vm: &Vm<'h>, mask: u32) -> u32 {
        process::umask(rustix::fs::Mode::from_bits_retain(mask)).bits()
    }

    /// Sends a signal to a process.
    fn kill(vm: &mut Vm<'h>, pid: i32, signal: i32) -> Res<'h, ()> {
        numeric_call!(kill(pid, signal)).or_raise(vm)?;
        vm.handle_signals()
    }

    /// Sends a signal to a group of processes.
    fn killpg(vm: &mut Vm<'h>, pgid: i32, signal: i32) -> Res<'h, ()> {
        numeric_call!(killpg(pgid, signal)).or_raise(vm)?;
        vm.handle_signals()
    }

    /// Ends the process at once: no file that is still in use is flushed.
    #[expect(unsafe_code, reason = "a forked child must not run its parent's exit handlers")]
    fn _exit(vm: &mut Vm<'h>, #[kw] status: i32) {
        vm.flush_all_dropped();
        vm.notify(tenure_runtime::vm::Event::Exiting);
        // SAFETY: it is given no pointer.
        unsafe { libc::_exit(status) }
    }

    /// Ends the process with SIGABRT.
    fn abort(vm: &mut Vm<'h>) {
        vm.flush_all_dropped();
        std::process::abort()
    }

    /// The seconds of processor time that this process and its children have used, and the seconds elapsed.
    #[expect(unsafe_code, reason = "rustix has no such call")]
    fn times(vm: &mut Vm<'h>) -> Res<'h> {
        let mut used = libc::tms { tms_utime: 0, tms_stime: 0, tms_cutime: 0, tms_cstime: 0 };
        // SAFETY: it only writes the structure.
        let elapsed = unsafe { libc::times(&mut used) };
        let ticks = [used.tms_utime, used.tms_stime, used.tms_cutime, used.tms_cstime, elapsed];
        let rate = rustix::param::clock_ticks_per_second() as f64;
        record(vm, "times_result", Vec::from(ticks.map(|ticks| ticks as f64 / rate)))
    }

    /// What an error number means.
    fn strerror(_vm: &Vm<'h>, code: i32) -> String {
        describe(code)
    }

    /// Random bytes that are fit for cryptography.
    fn urandom(vm: &mut Vm<'h>, size: i64) -> Res<'h> {
        let size = usize::try_from(size).map_err(|_| vm.value_error("negative argument not allowed"))?;
        vm.reserve_in_heap(size)?;
        let (bytes, mut filled) = (vm.allocate::<Bytes>(vm.class(Builtin::Bytes), size, 0)?, 0);
        while filled < size {
            match rustix::rand::getrandom(&mut vm.bytes_mut(&bytes)[filled..], GetRandomFlags::empty()) {
                Ok(count) => filled += count,
                Err(rustix::io::Errno::INTR) => {}
                Err(errno) => return Err(vm.os_error(&errno.into(), &[])),
            }
            vm.handle_signals()?;
        }
        Ok(bytes.erase())
    }

    /// Up to so many random bytes.
    fn getrandom(vm: &mut Vm<'h>, #[kw] size: Count, #[default = "0"] flags: Option<u32>) -> Res<'h, Output> {
        let (mut bytes, flags) = (Vec::new(), GetRandomFlags::from_bits_retain(flags.unwrap_or(0)));
        grow(vm, &mut bytes, size.0)?;
        bytes.resize(size.0, 0);
        let count = vm.system_call(&[], || rustix::rand::getrandom(&mut bytes[..], flags))?;
        bytes.truncate(count);
        Ok(Output(bytes))
    }
}
