//! `_signal`.

mod mask;

use std::ptr::null_mut;

use crate::support::Failure;
use crate::support::descriptor::Fd;
use crate::support::system::{
    Constants, OrRaise, SECOND, c_bytes, check, check_code, constants, describe, nanoseconds, numeric_call,
};
pub use mask::SignalSet;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::signals::{Disposition, is_ignored, set_disposition, set_wakeup_fd};

/// The module's dict of the handlers that have been set, by signal.
const HANDLERS: &str = "_handlers";
const SIGNAL_LIMIT: i32 = 65;
const DEFAULT: i32 = 0;
const IGNORE: i32 = 1;
const TIMER_ERROR: Failure = Failure { module: "_signal", name: "ItimerError" };
const CONSTANTS: Constants = constants!(libc:
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGSTKFLT SIGCHLD SIGCLD = 17 SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM
    SIGPROF SIGWINCH SIGIO SIGPOLL SIGPWR SIGSYS SIG_BLOCK SIG_UNBLOCK SIG_SETMASK ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF
);

pub static MODULE: NativeModule = NativeModule::new("_signal", initialize).on_signal(deliver);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let details = mask::SIGINFO.create(vm)?;
    TIMER_ERROR.define(vm, module, Builtin::OSError, "signal")?;
    CONSTANTS.add_to(vm, module)?;
    let (view, handlers) = (module.get(vm), vm.new_dict()?);
    let others = [("NSIG", SIGNAL_LIMIT), ("SIG_DFL", DEFAULT), ("SIG_IGN", IGNORE)];
    let real_time = [("SIGRTMIN", libc::SIGRTMIN()), ("SIGRTMAX", libc::SIGRTMAX())];
    others.into_iter().chain(real_time).try_for_each(|(name, number)| view.add(vm, name, number))?;
    [FUNCTIONS, mask::FUNCTIONS].into_iter().try_for_each(|defs| view.add_functions(vm, defs))?;
    view.add(vm, mask::SIGINFO.name, details)?;
    view.add(vm, HANDLERS, &handlers)?;
    let on_interrupt = view.attribute(vm, "default_int_handler").into_obj(vm)?;
    vm.dict_set(&handlers, &Handle::small(libc::SIGINT), &on_interrupt)?;
    let mut ignored = (1..SIGNAL_LIMIT).filter(|&signal| is_ignored(signal));
    ignored.try_for_each(|signal| vm.dict_set(&handlers, &Handle::small(signal), &Handle::small(IGNORE)))
}

fn handlers<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    let module = vm.import("_signal")?;
    vm.get_attr(&module, vm.name(HANDLERS))
}

/// Runs the program's handler for `signal`.
pub fn deliver<'h>(vm: &mut Vm<'h>, signal: i32) -> Res<'h, ()> {
    let handler = Signals::getsignal(vm, signal)?;
    if vm.is_callable(&handler) {
        vm.call(&handler, &[&Handle::small(signal), &*vm.frame_object(0).into_obj(vm)?])?;
    }
    Ok(())
}

fn check_number<'h>(vm: &Vm<'h>, signal: i32) -> Res<'h, ()> {
    if (1..SIGNAL_LIMIT).contains(&signal) { Ok(()) } else { Err(vm.value_error("signal number out of range")) }
}

fn check_thread<'h>(vm: &Vm<'h>, function: &str) -> Res<'h, ()> {
    let complaint = || vm.value_error(format!("{function} only works in main thread of the main interpreter"));
    if vm.is_main_thread() { Ok(()) } else { Err(complaint()) }
}

/// Sets a timer if there are `new` times, and returns the seconds that were left of it and its interval.
#[expect(unsafe_code, reason = "rustix has no interval timers")]
fn exchange_timer<'h>(vm: &mut Vm<'h>, which: i32, new: Option<[i64; 2]>) -> Res<'h, (f64, f64)> {
    let timer = |nanoseconds: [i64; 2]| {
        let micros = nanoseconds.map(|time| num_integer::div_ceil(time, 1000));
        let [it_value, it_interval] =
            micros.map(|it| libc::timeval { tv_sec: it / 1_000_000, tv_usec: it % 1_000_000 });
        libc::itimerval { it_value, it_interval }
    };
    let mut old = timer([0; 2]);
    // SAFETY: the calls read the new timer, and write the old.
    let exchanged = check(unsafe {
        match new.map(timer) {
            Some(new) => libc::syscall(libc::SYS_setitimer, which, &raw const new, &raw mut old),
            None => libc::syscall(libc::SYS_getitimer, which, &raw mut old),
        }
    });
    exchanged
        .map_err(rustix::io::Errno::raw_os_error)
        .map_err(|code| TIMER_ERROR.raise_numbered(vm, code, &describe(code)))?;
    Ok([old.it_value, old.it_interval].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).into())
}

struct Signals;

#[natives(FUNCTIONS)]
impl<'h> Signals {
    /// Sets the handler of a signal, and returns the one before.
    fn signal(vm: &mut Vm<'h>, signalnum: i32, handler: &Obj<'h>) -> Res<'h> {
        check_thread(vm, "signal")?;
        // A signal that has already come belongs to the old handler.
        vm.handle_signals()?;
        let previous = Self::getsignal(vm, signalnum)?;
        let disposition = match handler.as_int().map(i32::try_from) {
            Some(Ok(DEFAULT)) => Disposition::Default,
            Some(Ok(IGNORE)) => Disposition::Ignore,
            _ if vm.is_callable(handler) => Disposition::Report,
            _ => {
                return Err(
                    vm.type_error("signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object")
                );
            }
        };
        set_disposition(signalnum, disposition).map_err(|error| vm.os_error(&error, &[]))?;
        let handlers = handlers(vm)?;
        vm.set_item(&handlers, &Handle::small(signalnum), handler).map(|()| previous)
    }

    /// The handler of a signal.
    fn getsignal(vm: &mut Vm<'h>, signalnum: i32) -> Res<'h> {
        check_number(vm, signalnum)?;
        let handlers = handlers(vm)?;
        vm.call_method(&handlers, "get", &[&Handle::small(signalnum), &Handle::small(DEFAULT)])
    }

    /// Raises KeyboardInterrupt.
    fn default_int_handler(vm: &Vm<'h>, _signalnum: &Obj<'h>, _frame: &Obj<'h>) -> Res<'h> {
        Err(vm.error_with(Builtin::KeyboardInterrupt, &[]))
    }

    /// What a signal means; None if the system does not know it.
    #[expect(unsafe_code, reason = "the texts are the C library's")]
    fn strsignal(vm: &Vm<'h>, signalnum: i32) -> Res<'h, Option<String>> {
        check_number(vm, signalnum)?;
        // SAFETY: the result is null or a C string, which lasts until this thread's next call.
        let text = String::from_utf8_lossy(&unsafe { c_bytes(libc::strsignal(signalnum)) }).into_owned();
        Ok(Some(text).filter(|text| !text.is_empty() && !text.starts_with("Unknown signal")))
    }

    /// Says whether a signal interrupts system calls, or the system restarts them.
    #[expect(unsafe_code, reason = "rustix has no signal actions")]
    fn siginterrupt(vm: &mut Vm<'h>, signalnum: i32, flag: i32) -> Res<'h, ()> {
        check_number(vm, signalnum)?;
        // SAFETY: zero is a valid `sigaction`, and the handler that is set is the one that was there.
        let changed = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signalnum, null_mut(), &mut action);
            action.sa_flags = action.sa_flags & !libc::SA_RESTART | if flag == 0 { libc::SA_RESTART } else { 0 };
            libc::sigaction(signalnum, &action, null_mut())
        };
        check(changed).map(drop).or_raise(vm)
    }

    /// Has the number of each signal written to a non-blocking descriptor, or to none with -1. Returns the one before.
    fn set_wakeup_fd(
        vm: &mut Vm<'h>,
        fd: Fd,
        #[kw_only]
        #[default = "True"]
        _warn_on_full_buffer: Option<bool>,
    ) -> Res<'h, i32> {
        check_thread(vm, "set_wakeup_fd")?;
        if fd.0 != -1 && fd.is_blocking().or_raise(vm)? {
            return Err(vm.value_error(format!("the fd {} must be in non-blocking mode", fd.0)));
        }
        Ok(set_wakeup_fd(fd.0))
    }

    /// Sends a signal to this thread.
    fn raise_signal(vm: &mut Vm<'h>, signalnum: i32) -> Res<'h, ()> {
        numeric_call!(raise(signalnum)).or_raise(vm)?;
        vm.handle_signals()
    }

    /// Sends a signal to a thread of this process.
    #[expect(unsafe_code, reason = "rustix has no such call")]
    fn pthread_kill(vm: &mut Vm<'h>, thread_id: usize, signalnum: i32) -> Res<'h, ()> {
        let thread = vm.threads().map(|thread| thread.ident()).find(|&ident| ident == thread_id as u64);
        // SAFETY: a thread that the interpreter lists cannot end without its lock.
        let code = thread.map_or(libc::ESRCH, |thread| unsafe { libc::pthread_kill(thread, signalnum) });
        check_code(code).or_raise(vm)?;
        vm.handle_signals()
    }

    /// Sends a signal to the process that a descriptor stands for.
    fn pidfd_send_signal(
        vm: &mut Vm<'h>,
        pidfd: Fd,
        signalnum: i32,
        siginfo: Nullable<&Obj<'h>>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h, ()> {
        if siginfo.0.is_some() {
            return Err(vm.type_error("siginfo must be None"));
        }
        numeric_call!(syscall(libc::SYS_pidfd_send_signal, pidfd.0, signalnum, 0_usize, flags.unwrap_or(0)))
            .or_raise(vm)?;
        vm.handle_signals()
    }

    /// Waits until a signal has been handled.
    fn pause(vm: &mut Vm<'h>) -> Res<'h, ()> {
        vm.unlocked(rustix::event::pause);
        vm.handle_signals()
    }

    /// Has SIGALRM sent after so many seconds, and returns how many were left of the last alarm.
    fn alarm(vm: &mut Vm<'h>, seconds: u32) -> Res<'h, u32> {
        numeric_call!(alarm(seconds)).or_raise(vm)
    }

    /// Starts a timer, or stops it with zero, and returns what getitimer() would have.
    fn setitimer(
        vm: &mut Vm<'h>,
        which: i32,
        seconds: &Obj<'h>,
        #[default = "0.0"] interval: Option<&Obj<'h>>,
    ) -> Res<'h, (f64, f64)> {
        let times = [nanoseconds(vm, seconds, SECOND)?, interval.map_or(Ok(0), |time| nanoseconds(vm, time, SECOND))?];
        exchange_timer(vm, which, Some(times))
    }

    /// The seconds that are left of a timer, and its interval.
    fn getitimer(vm: &mut Vm<'h>, which: i32) -> Res<'h, (f64, f64)> {
        exchange_timer(vm, which, None)
    }
}
