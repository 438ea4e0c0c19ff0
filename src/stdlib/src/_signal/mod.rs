//! `_signal`.

use crate::support::c_constants;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::signals::{Disposition, is_ignored, set_disposition};

/// The module's dict of the handlers that have been set, by signal.
const HANDLERS: &str = "_handlers";
const SIGNAL_LIMIT: i32 = 65;
const DEFAULT: i32 = 0;
const IGNORE: i32 = 1;

pub static MODULE: NativeModule = NativeModule::new("_signal", initialize).on_signal(deliver);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let signals = c_constants!(
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH
        SIGIO SIGPWR SIGSYS ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF
    );
    let (view, handlers) = (module.get(vm), vm.new_dict()?);
    let others = [("NSIG", SIGNAL_LIMIT), ("SIG_DFL", DEFAULT), ("SIG_IGN", IGNORE)];
    signals.into_iter().chain(others).try_for_each(|(name, number)| view.add(vm, name, number))?;
    view.add_functions(vm, FUNCTIONS)?;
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

struct Signals;

#[natives(FUNCTIONS)]
impl<'h> Signals {
    /// Sets the handler of a signal, and returns the one before.
    fn signal(vm: &mut Vm<'h>, signalnum: i32, handler: &Obj<'h>) -> Res<'h> {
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
        if !(1..SIGNAL_LIMIT).contains(&signalnum) {
            return Err(vm.value_error("signal number out of range"));
        }
        let handlers = handlers(vm)?;
        vm.call_method(&handlers, "get", &[&Handle::small(signalnum), &Handle::small(DEFAULT)])
    }

    /// Raises KeyboardInterrupt.
    fn default_int_handler(vm: &Vm<'h>, _signalnum: &Obj<'h>, _frame: &Obj<'h>) -> Res<'h> {
        Err(vm.error_with(Builtin::KeyboardInterrupt, &[]))
    }

    /// Sends a signal to this process.
    fn raise_signal(vm: &mut Vm<'h>, signalnum: i32) -> Res<'h, ()> {
        crate::posix::send_signal(vm, std::process::id() as i32, signalnum)
    }

    /// Has SIGALRM sent after so many seconds, and returns how many were left of the last alarm.
    #[expect(unsafe_code, reason = "rustix has no alarm")]
    fn alarm(_vm: &Vm<'h>, seconds: u32) -> u32 {
        // SAFETY: it touches no memory.
        unsafe { libc::alarm(seconds) }
    }

    /// Starts a timer, or stops it with zero, and returns what was left of the last and its interval.
    #[expect(unsafe_code, reason = "rustix has no interval timers")]
    fn setitimer(
        vm: &mut Vm<'h>,
        which: i32,
        seconds: f64,
        #[default = "0.0"] interval: Option<f64>,
    ) -> Res<'h, (f64, f64)> {
        let to_time = |seconds: f64| {
            let micros = (seconds * 1e6).ceil() as i64;
            libc::timeval { tv_sec: micros / 1_000_000, tv_usec: micros % 1_000_000 }
        };
        let new = libc::itimerval { it_value: to_time(seconds), it_interval: to_time(interval.unwrap_or(0.0)) };
        let mut old = new;
        // SAFETY: both are timers that outlive the call.
        if unsafe { libc::syscall(libc::SYS_setitimer, which, &raw const new, &raw mut old) } != 0 {
            return Err(vm.os_error(&std::io::Error::last_os_error(), &[]));
        }
        let to_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        Ok((to_seconds(old.it_value), to_seconds(old.it_interval)))
    }

    /// The set of the numbers that signals can have.
    fn valid_signals(vm: &mut Vm<'h>) -> Res<'h> {
        let numbers: Vec<_> = (1..32).chain(libc::SIGRTMIN()..SIGNAL_LIMIT).collect();
        vm.call(vm.class(Builtin::Set), &[&*numbers.into_obj(vm)?])
    }
}
