//! The functions of `posix` for priorities, policies and processors.

use crate::support::system::{OrRaise, check, numeric_call};
use tenure_runtime::builtins::tuple;
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

pub static SCHED_PARAM: TypeSpec = TypeSpec::derived("posix.sched_param", Builtin::Tuple)
    .doc("The parameters of a scheduling policy.")
    .defs(&[&PARAMETER_METHODS]);

/// No kernel has more processors than this.
const MOST_PROCESSORS: usize = 1 << 16;

/// A `sched_param`.
pub struct Parameters(pub libc::sched_param);

impl<'h> FromArg<'_, 'h> for Parameters {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        let given = arg.cast().filter(|_| vm.is_exact(arg, &SCHED_PARAM));
        let given = given.ok_or_else(|| vm.type_error("must have a sched_param object"))?;
        let priority = Self::sched_priority(vm, given)?;
        i32::from_arg(vm, &priority, site).map(|sched_priority| Self(libc::sched_param { sched_priority }))
    }
}

#[natives(PARAMETER_METHODS)]
impl<'h> Parameters {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] sched_priority: &Obj<'h>) -> Res<'h> {
        tuple::instance_with(vm, cls, vm.new_tuple([sched_priority])?.get(vm).items())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Tuple<'h>>) -> Res<'h, String> {
        let priority = Self::sched_priority(vm, this)?;
        Ok(format!("posix.sched_param(sched_priority={})", vm.repr_string(&priority)?))
    }

    fn __reduce__(vm: &Vm<'h>, this: &Obj<'h, Tuple<'h>>) -> Res<'h> {
        (vm.class_of(this), (Self::sched_priority(vm, this),)).into_obj(vm)
    }

    fn __replace__(vm: &Vm<'h>, this: &Obj<'h, Tuple<'h>>, #[kw_only] sched_priority: Option<&Obj<'h>>) -> Res<'h> {
        Self::__new__(vm, &vm.class_of(this), sched_priority.unwrap_or(&*Self::sched_priority(vm, this)?))
    }

    #[getter]
    fn sched_priority(vm: &Vm<'h>, this: &Obj<'h, Tuple<'h>>) -> Res<'h> {
        this.get(vm).items().get(0).into_obj(vm)
    }
}

struct Scheduling;

#[natives(FUNCTIONS)]
#[expect(unsafe_code, reason = "rustix has no policies, and no more than 1,024 processors")]
impl<'h> Scheduling {
    /// Adds to the niceness of the process, and returns the sum.
    fn nice(vm: &mut Vm<'h>, increment: i32) -> Res<'h, i32> {
        rustix::process::nice(increment).or_raise(vm)
    }

    /// The niceness of a process, a group of processes or a user.
    fn getpriority(vm: &mut Vm<'h>, #[kw] which: i32, who: i32) -> Res<'h, i64> {
        // The kernel counts down from 20, so that no niceness looks like a failure.
        Ok(20 - numeric_call!(syscall(libc::SYS_getpriority, which, who)).or_raise(vm)?)
    }

    fn setpriority(vm: &mut Vm<'h>, #[kw] which: i32, who: i32, priority: i32) -> Res<'h, ()> {
        numeric_call!(setpriority(which as _, who as u32, priority)).map(drop).or_raise(vm)
    }

    /// Lets other threads and processes run.
    fn sched_yield(vm: &mut Vm<'h>) {
        vm.unlocked(rustix::thread::sched_yield);
    }

    fn sched_get_priority_max(vm: &mut Vm<'h>, #[kw] policy: i32) -> Res<'h, i32> {
        numeric_call!(sched_get_priority_max(policy)).or_raise(vm)
    }

    fn sched_get_priority_min(vm: &mut Vm<'h>, #[kw] policy: i32) -> Res<'h, i32> {
        numeric_call!(sched_get_priority_min(policy)).or_raise(vm)
    }

    /// The scheduling policy of a process; zero stands for this one.
    fn sched_getscheduler(vm: &mut Vm<'h>, pid: i32) -> Res<'h, i32> {
        numeric_call!(sched_getscheduler(pid)).or_raise(vm)
    }

    fn sched_setscheduler(vm: &mut Vm<'h>, pid: i32, policy: i32, param: Parameters) -> Res<'h, ()> {
        // SAFETY: it only reads the parameters.
        check(unsafe { libc::sched_setscheduler(pid, policy, &param.0) }).map(drop).or_raise(vm)
    }

    fn sched_getparam(vm: &mut Vm<'h>, pid: i32) -> Res<'h> {
        let mut parameters = libc::sched_param { sched_priority: 0 };
        // SAFETY: it only writes the parameters.
        check(unsafe { libc::sched_getparam(pid, &mut parameters) }).or_raise(vm)?;
        Parameters::__new__(vm, vm.class(&SCHED_PARAM), &Handle::small(parameters.sched_priority))
    }

    fn sched_setparam(vm: &mut Vm<'h>, pid: i32, param: Parameters) -> Res<'h, ()> {
        // SAFETY: it only reads the parameters.
        check(unsafe { libc::sched_setparam(pid, &param.0) }).map(drop).or_raise(vm)
    }

    /// The seconds that a process runs for at a time.
    fn sched_rr_get_interval(vm: &mut Vm<'h>, pid: i32) -> Res<'h, f64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it only writes the time.
        check(unsafe { libc::sched_rr_get_interval(pid, &mut time) }).or_raise(vm)?;
        Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
    }

    /// The set of the processors that a process may run on.
    fn sched_getaffinity(vm: &mut Vm<'h>, pid: i32) -> Res<'h> {
        let mut mask = vec![0_u64; MOST_PROCESSORS / 64];
        // SAFETY: the size is the mask's.
        check(unsafe { libc::sched_getaffinity(pid, size_of_val(&mask[..]), mask.as_mut_ptr().cast()) })
            .or_raise(vm)?;
        let end = mask.iter().rposition(|&word| word != 0).map_or(0, |last| 64 * (last + 1));
        let processors: Vec<_> = (0..end).filter(|number| mask[number / 64] >> (number % 64) & 1 != 0).collect();
        vm.call(vm.class(Builtin::Set), &[&*processors.into_obj(vm)?])
    }

    fn sched_setaffinity(vm: &mut Vm<'h>, pid: i32, mask: &Obj<'h>) -> Res<'h, ()> {
        let mut bits = vec![0_u64; MOST_PROCESSORS / 64];
        for processor in vm.collect(mask)? {
            match usize::try_from(i32::from_arg(
                vm,
                &processor,
                &Site { function: "sched_setaffinity", parameter: "mask" },
            )?) {
                Ok(number) => bits.get_mut(number / 64).into_iter().for_each(|word| *word |= 1 << (number % 64)),
                Err(_) => return Err(vm.value_error("negative CPU number")),
            }
        }
        // SAFETY: the size is the mask's.
        let set = check(unsafe { libc::sched_setaffinity(pid, size_of_val(&bits[..]), bits.as_ptr().cast()) });
        set.map(drop).or_raise(vm)
    }
}
