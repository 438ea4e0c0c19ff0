//! Sets of signals: blocking them, and waiting for them.
#![expect(unsafe_code, reason = "the C library keeps some signals for itself, so masks must go through it")]

use rustix::io::Errno;

use super::SIGNAL_LIMIT;
use crate::posix::Id;
use crate::support::record;
use crate::support::system::{Deadline, OrRaise, SECOND, check, check_code, nanoseconds, pointer_to};
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

pub const SIGINFO: RecordSpec = RecordSpec {
    module: "signal",
    name: "struct_siginfo",
    items: "si_signo si_code si_errno si_pid si_uid si_status si_band",
    extras: "",
};

#[derive(Clone, Copy)]
pub struct SignalSet(pub libc::sigset_t);

impl Default for SignalSet {
    fn default() -> Self {
        // SAFETY: on Linux, zero is the empty set.
        Self(unsafe { std::mem::zeroed() })
    }
}

impl SignalSet {
    pub fn full() -> Self {
        let mut set = Self::default();
        // SAFETY: it only writes the set.
        unsafe { libc::sigfillset(&mut set.0) };
        set
    }

    /// Changes which signals this thread blocks, and returns those that it blocked before.
    pub fn apply(&self, how: i32) -> rustix::io::Result<Self> {
        let mut old = Self::default();
        // SAFETY: it reads one set, and writes the other.
        check_code(unsafe { libc::pthread_sigmask(how, &self.0, &mut old.0) }).map(|()| old)
    }

    /// As a Python set.
    fn show<'h>(&self, vm: &mut Vm<'h>) -> Res<'h> {
        // SAFETY: it only reads the set.
        let members: Vec<_> = (1..SIGNAL_LIMIT).filter(|&it| unsafe { libc::sigismember(&self.0, it) } == 1).collect();
        vm.call(vm.class(Builtin::Set), &[&*members.into_obj(vm)?])
    }

    /// Takes one of the signals once it is pending, unless the time runs out.
    fn take<'h>(&self, vm: &mut Vm<'h>, deadline: Deadline) -> Res<'h, Option<Arrival>> {
        // SAFETY: zero is a valid `siginfo_t`, whose union is all numbers.
        vm.system_call(&[], || unsafe {
            let (mut it, left) = (std::mem::zeroed(), deadline.c_left());
            match check(libc::sigtimedwait(&self.0, &mut it, pointer_to(left.as_ref()))) {
                Err(Errno::AGAIN) => return Ok(None),
                taken => taken?,
            };
            // The band of a `SIGPOLL` lies where the process and the user of other signals do.
            let band = std::mem::transmute::<[u32; 2], i64>([it.si_pid() as u32, it.si_uid()]);
            Ok(Some(Arrival(
                [it.si_signo, it.si_code, it.si_errno, it.si_pid()],
                Id(it.si_uid()),
                it.si_status(),
                band,
            )))
        })
    }
}

/// The items of a `struct_siginfo`.
struct Arrival([i32; 4], Id, i32, i64);

impl Arrival {
    fn show<'h>(self, vm: &mut Vm<'h>) -> Res<'h> {
        let mut values = Vec::from(self.0.map(|number| number.into_obj(vm)));
        values.extend([self.1.into_obj(vm), self.2.into_obj(vm), self.3.into_obj(vm)]);
        record(vm, "_signal", SIGINFO.name, values)
    }
}

impl<'h> FromArg<'_, 'h> for SignalSet {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        let mut set = Self::default();
        for signal in vm.collect(arg)? {
            let number = vm.to_i64_clamped(&signal)?;
            if !(1..SIGNAL_LIMIT.into()).contains(&number) {
                return Err(vm.value_error(format!("signal number {number} out of range [1; {}]", SIGNAL_LIMIT - 1)));
            }
            // SAFETY: it only writes the set.
            if unsafe { libc::sigaddset(&mut set.0, number as i32) } != 0 {
                vm.warn(
                    Builtin::RuntimeWarning,
                    format!("invalid signal number {number}, please use valid_signals()"),
                )?;
            }
        }
        Ok(set)
    }
}

struct Masks;

#[natives(FUNCTIONS)]
impl<'h> Masks {
    /// The set of the numbers that signals can have.
    fn valid_signals(vm: &mut Vm<'h>) -> Res<'h> {
        SignalSet::full().show(vm)
    }

    /// Changes which signals this thread blocks, and returns those that it blocked before.
    fn pthread_sigmask(vm: &mut Vm<'h>, how: i32, mask: SignalSet) -> Res<'h> {
        let old = mask.apply(how).or_raise(vm)?;
        vm.handle_signals()?;
        old.show(vm)
    }

    /// The signals that have come while they were blocked.
    fn sigpending(vm: &mut Vm<'h>) -> Res<'h> {
        let mut pending = SignalSet::default();
        // SAFETY: it only writes the set.
        check(unsafe { libc::sigpending(&mut pending.0) }).or_raise(vm)?;
        pending.show(vm)
    }

    /// Waits for one of some blocked signals, and returns its number.
    fn sigwait(vm: &mut Vm<'h>, sigset: SignalSet) -> Res<'h, Option<i32>> {
        Ok(sigset.take(vm, Deadline::after(-1))?.map(|arrival| arrival.0[0]))
    }

    /// As sigwait(), but returns what is known of the signal.
    fn sigwaitinfo(vm: &mut Vm<'h>, sigset: SignalSet) -> Res<'h, Option<Handle<'h>>> {
        sigset.take(vm, Deadline::after(-1))?.map(|arrival| arrival.show(vm)).transpose()
    }

    /// As sigwaitinfo(), but returns None after so many seconds.
    fn sigtimedwait(vm: &mut Vm<'h>, sigset: SignalSet, timeout: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        let wait @ 0.. = nanoseconds(vm, timeout, SECOND)? else {
            return Err(vm.value_error("timeout must be non-negative"));
        };
        sigset.take(vm, Deadline::after(wait))?.map(|arrival| arrival.show(vm)).transpose()
    }
}
