//! The functions of `posix` that concern the process and the machine.

use rustix::process;
use rustix::time::{ClockId, clock_gettime};

use super::record;
use crate::_io::DroppedWriters;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

#[expect(unsafe_code, reason = "rustix takes only the signals that it has names for")]
pub fn send_signal<'h>(vm: &mut Vm<'h>, process: i32, signal: i32) -> Res<'h, ()> {
    // SAFETY: it touches no memory.
    if unsafe { libc::kill(process, signal) } != 0 {
        return Err(vm.os_error(&std::io::Error::last_os_error(), &[]));
    }
    vm.handle_signals()
}

struct Process;

#[natives(FUNCTIONS)]
impl<'h> Process {
    fn getpid(_vm: &Vm<'h>) -> u32 {
        std::process::id()
    }

    fn getppid(_vm: &Vm<'h>) -> u32 {
        std::os::unix::process::parent_id()
    }

    fn getuid(_vm: &Vm<'h>) -> u32 {
        process::getuid().as_raw()
    }

    fn geteuid(_vm: &Vm<'h>) -> u32 {
        process::geteuid().as_raw()
    }

    fn getgid(_vm: &Vm<'h>) -> u32 {
        process::getgid().as_raw()
    }

    fn getegid(_vm: &Vm<'h>) -> u32 {
        process::getegid().as_raw()
    }

    /// Sets the permissions that new files do not get, and returns the old ones.
    fn umask(_vm: &Vm<'h>, mask: u32) -> u32 {
        process::umask(rustix::fs::Mode::from_bits_retain(mask)).bits()
    }

    /// Sends a signal to a process.
    fn kill(vm: &mut Vm<'h>, pid: i32, signal: i32) -> Res<'h, ()> {
        send_signal(vm, pid, signal)
    }

    /// Ends the process at once: no file that is still in use is flushed.
    fn _exit(vm: &mut Vm<'h>, #[kw] status: i32) {
        vm.flush_all_dropped();
        std::process::exit(status)
    }

    /// Ends the process with SIGABRT.
    fn abort(vm: &mut Vm<'h>) {
        vm.flush_all_dropped();
        std::process::abort()
    }

    /// The number of processors that the process can use.
    fn cpu_count(_vm: &Vm<'h>) -> Option<usize> {
        std::thread::available_parallelism().ok().map(usize::from)
    }

    /// The names of the system and the machine.
    fn uname(vm: &mut Vm<'h>) -> Res<'h> {
        let system = rustix::system::uname();
        let names = [system.sysname(), system.nodename(), system.release(), system.version(), system.machine()];
        record(vm, "uname_result", Vec::from(names.map(|name| name.to_string_lossy().into_owned())))
    }

    /// The processor time used, all of it counted as the user's, and the time elapsed.
    fn times(vm: &mut Vm<'h>) -> Res<'h> {
        let [used, elapsed] = [ClockId::ProcessCPUTime, ClockId::Monotonic]
            .map(clock_gettime)
            .map(|time| time.tv_sec as f64 + time.tv_nsec as f64 / 1e9);
        record(vm, "times_result", (used, 0.0, 0.0, 0.0, elapsed))
    }

    /// What an error number means.
    fn strerror(_vm: &Vm<'h>, code: i32) -> Option<String> {
        std::io::Error::from_raw_os_error(code).to_string().split(" (os error").next().map(String::from)
    }

    /// Random bytes that are fit for cryptography.
    fn urandom(vm: &mut Vm<'h>, size: i64) -> Res<'h> {
        let size = usize::try_from(size).map_err(|_| vm.value_error("negative argument not allowed"))?;
        vm.reserve_in_heap(size)?;
        let (bytes, mut filled) = (vm.allocate::<Bytes>(vm.class(Builtin::Bytes), size, 0)?, 0);
        while filled < size {
            match rustix::rand::getrandom(&mut vm.bytes_mut(&bytes)[filled..], rustix::rand::GetRandomFlags::empty()) {
                Ok(count) => filled += count,
                Err(rustix::io::Errno::INTR) => {}
                Err(errno) => return Err(vm.os_error(&errno.into(), &[])),
            }
            vm.handle_signals()?;
        }
        Ok(bytes.erase())
    }
}
