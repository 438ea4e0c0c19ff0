//! The functions of `posix` for the environment, and for the limits and options of the system.

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

use super::arguments::Target;
use super::record;
use crate::support::descriptor::{File, FsBytes, decode_name};
use crate::support::system::{Constants, OrRaise, check, constants, last_errno, numeric_call};
use tenure_runtime::object::{FromArg, Module, Site, is_int};
use tenure_runtime::prelude::*;

/// Programs know each of these without its leading underscore.
const SYSTEM_NAMES: Constants = constants!(libc:
    _SC_ARG_MAX _SC_ATEXIT_MAX _SC_AVPHYS_PAGES _SC_CHILD_MAX _SC_CLK_TCK _SC_DELAYTIMER_MAX _SC_FSYNC
    _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX _SC_HOST_NAME_MAX _SC_IOV_MAX _SC_JOB_CONTROL _SC_LINE_MAX
    _SC_LOGIN_NAME_MAX _SC_MAPPED_FILES _SC_MINSIGSTKSZ = 249 _SC_MQ_OPEN_MAX _SC_MQ_PRIO_MAX _SC_NGROUPS_MAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PHYS_PAGES _SC_RE_DUP_MAX
    _SC_RTSIG_MAX _SC_SAVED_IDS _SC_SEMAPHORES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_SIGQUEUE_MAX _SC_STREAM_MAX
    _SC_THREADS _SC_THREAD_KEYS_MAX _SC_THREAD_STACK_MIN _SC_THREAD_THREADS_MAX _SC_TIMERS _SC_TIMER_MAX
    _SC_TTY_NAME_MAX _SC_TZNAME_MAX _SC_VERSION _SC_XOPEN_VERSION
);
const PATH_NAMES: Constants = constants!(libc:
    _PC_ALLOC_SIZE_MIN _PC_ASYNC_IO _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT
    _PC_NAME_MAX _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_PRIO_IO _PC_REC_INCR_XFER_SIZE _PC_REC_MAX_XFER_SIZE
    _PC_REC_MIN_XFER_SIZE _PC_REC_XFER_ALIGN _PC_SOCK_MAXBUF _PC_SYMLINK_MAX _PC_SYNC_IO _PC_VDISABLE
);
const TEXT_NAMES: Constants = constants!(libc: _CS_PATH _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION);

pub fn add_names<'h>(vm: &Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let tables = [("sysconf_names", SYSTEM_NAMES), ("pathconf_names", PATH_NAMES), ("confstr_names", TEXT_NAMES)];
    for (title, names) in tables {
        let dict = vm.new_dict_for(names.values.len())?;
        names.iter().try_for_each(|(name, n)| dict.get(vm).set_name(vm, vm.name(&name[1..]).get(vm), Ref::int(n)))?;
        module.get(vm).add(vm, title, dict)?;
    }
    Ok(())
}

/// The environment of the process, as a dict of bytes.
pub fn environment<'h>(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
    let environment = vm.new_dict()?;
    for (name, value) in std::env::vars_os() {
        vm.dict_set(&environment, &*vm.new_bytes(name.as_bytes())?, &*vm.new_bytes(value.as_bytes())?)?;
    }
    Ok(environment)
}

fn read_name<'h>(vm: &mut Vm<'h>, name: &Obj<'h>, names: &Constants) -> Res<'h, i32> {
    match name.view::<Str>(vm) {
        Some(text) => {
            let known = names.iter().find(|(known, _)| &known.as_bytes()[1..] == text.as_bytes());
            known.map(|(_, number)| number as i32).ok_or_else(|| vm.value_error("unrecognized configuration name"))
        }
        None if is_int(name) => i32::from_arg(vm, name, &Site { function: "sysconf", parameter: "name" }),
        None => Err(vm.type_error("configuration names must be strings or integers")),
    }
}

/// The result of `ask`, where `none` means a failure only if `errno` has been set.
#[expect(unsafe_code, reason = "`errno` must be cleared")]
fn setting<T: PartialEq>(none: T, ask: impl FnOnce() -> T) -> rustix::io::Result<T> {
    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *libc::__errno_location() = 0 };
    let value = ask();
    if value == none && std::io::Error::last_os_error().raw_os_error() != Some(0) {
        Err(last_errno())
    } else {
        Ok(value)
    }
}

struct Configuration;

#[natives(FUNCTIONS)]
#[expect(unsafe_code, reason = "the environment and the settings are the C library's")]
impl<'h> Configuration {
    fn _create_environ(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        environment(vm)
    }

    /// Sets a variable for child processes. `os.environ` does not show it.
    fn putenv(vm: &mut Vm<'h>, name: FsBytes, value: FsBytes) -> Res<'h, ()> {
        if name.0.as_bytes().contains(&b'=') {
            return Err(vm.value_error("illegal environment variable name"));
        }
        // SAFETY: it copies both strings. The interpreter's lock keeps changes apart, and glibc frees no old value.
        check(unsafe { libc::setenv(name.0.as_ptr(), value.0.as_ptr(), 1) }).map(drop).or_raise(vm)
    }

    fn unsetenv(vm: &mut Vm<'h>, name: FsBytes) -> Res<'h, ()> {
        // SAFETY: as in `putenv`.
        check(unsafe { libc::unsetenv(name.0.as_ptr()) }).map(drop).or_raise(vm)
    }

    /// A limit or option of the system; -1 if it has none.
    fn sysconf(vm: &mut Vm<'h>, name: &Obj<'h>) -> Res<'h, i64> {
        let name = read_name(vm, name, &SYSTEM_NAMES)?;
        // SAFETY: it is given no pointer.
        setting(-1, || unsafe { libc::sysconf(name) }).or_raise(vm)
    }

    /// A limit or option of a file; -1 if it has none.
    fn pathconf(vm: &mut Vm<'h>, #[kw] path: Target<'h>, name: &Obj<'h>) -> Res<'h, i64> {
        let name = read_name(vm, name, &PATH_NAMES)?;
        // SAFETY: it only reads the path.
        let on_path = |path: &CString| setting(-1, || unsafe { libc::pathconf(path.as_ptr(), name) });
        // SAFETY: it is given no pointer.
        path.call(vm, on_path, |fd| setting(-1, || unsafe { libc::fpathconf(fd.as_raw_fd(), name) }))
    }

    fn fpathconf(vm: &mut Vm<'h>, fd: File, name: &Obj<'h>) -> Res<'h, i64> {
        Self::pathconf(vm, Target::Open(fd.0), name)
    }

    /// A setting of the system that is text; None if it has none.
    fn confstr(vm: &mut Vm<'h>, name: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        let (name, mut room) = (read_name(vm, name, &TEXT_NAMES)?, Vec::<u8>::new());
        // SAFETY: the size is the room's. The result is the size that the text needs, with its terminator.
        let ask =
            |room: &mut Vec<u8>| setting(0, || unsafe { libc::confstr(name, room.as_mut_ptr().cast(), room.len()) });
        let size = ask(&mut room).or_raise(vm)?;
        room.resize(size, 0);
        ask(&mut room).or_raise(vm)?;
        room.split_last().map(|(_, text)| decode_name(vm, text)).transpose()
    }

    /// The number of processors in the machine.
    fn cpu_count(vm: &Vm<'h>) -> Option<i64> {
        crate::sys::chosen_cpu_count(vm)
            .map(i64::from)
            .or_else(|| numeric_call!(sysconf(libc::_SC_NPROCESSORS_ONLN)).ok())
    }

    /// How many processes were ready to run, on average over the last 1, 5 and 15 minutes.
    fn getloadavg(_vm: &Vm<'h>) -> (f64, f64, f64) {
        rustix::system::sysinfo().loads.map(|load| load as f64 / f64::from(1 << libc::SI_LOAD_SHIFT)).into()
    }

    /// The names of the system and the machine.
    fn uname(vm: &mut Vm<'h>) -> Res<'h> {
        let system = rustix::system::uname();
        let names = [system.sysname(), system.nodename(), system.release(), system.version(), system.machine()];
        record(vm, "uname_result", Vec::from(names.map(|name| name.to_string_lossy().into_owned())))
    }
}
