//! `resource`.
#![expect(unsafe_code, reason = "rustix has no usage, and takes only the limits that it has names for")]

use rustix::io::Errno;

use crate::support::system::{Constants, OrRaise, check, constants, pointer_to};
use crate::support::{record, unsigned};
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

const USAGE: RecordSpec = RecordSpec {
    module: "resource",
    name: "struct_rusage",
    items: "ru_utime ru_stime ru_maxrss ru_ixrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap ru_inblock ru_oublock \
        ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw",
    extras: "",
};
const CONSTANTS: Constants = constants!(libc:
    RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA RLIMIT_FSIZE RLIMIT_MEMLOCK RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_NOFILE
    RLIMIT_NPROC RLIMIT_OFILE = 7 RLIMIT_RSS RLIMIT_RTPRIO RLIMIT_RTTIME RLIMIT_SIGPENDING RLIMIT_STACK RLIM_INFINITY
    RUSAGE_CHILDREN RUSAGE_SELF RUSAGE_THREAD
);

pub static MODULE: NativeModule = NativeModule::new("resource", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let class = USAGE.create(vm)?;
    CONSTANTS.add_to(vm, module)?;
    module.get(vm).add(vm, USAGE.name, class)?;
    module.get(vm).add(vm, "error", vm.class(Builtin::OSError))?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

pub fn no_usage() -> libc::rusage {
    // SAFETY: it is all numbers.
    unsafe { std::mem::zeroed() }
}

pub fn show_usage<'h>(vm: &mut Vm<'h>, it: &libc::rusage) -> Res<'h> {
    let times = [it.ru_utime, it.ru_stime].map(|time| vm.new_float(time.tv_sec as f64 + time.tv_usec as f64 / 1e6));
    let memory = [it.ru_maxrss, it.ru_ixrss, it.ru_idrss, it.ru_isrss, it.ru_minflt, it.ru_majflt, it.ru_nswap];
    let events = [it.ru_inblock, it.ru_oublock, it.ru_msgsnd, it.ru_msgrcv, it.ru_nsignals, it.ru_nvcsw, it.ru_nivcsw];
    let values: Vec<_> = times.into_iter().chain(memory.into_iter().chain(events).map(|n| vm.new_int(n))).collect();
    record(vm, USAGE.module, USAGE.name, values)
}

/// A soft and a hard limit.
struct Limits(libc::rlimit);

impl<'h> FromArg<'_, 'h> for Limits {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        let pair =
            <[_; 2]>::try_from(vm.collect(arg)?).map_err(|_| vm.value_error("expected a tuple of 2 integers"))?;
        let [soft, hard] = pair.map(|limit| {
            let limit = vm.index(&limit)?;
            if limit.as_int() == Some(-1) { Ok(libc::RLIM_INFINITY) } else { unsigned(vm, &limit) }
        });
        Ok(Self(libc::rlimit { rlim_cur: soft?, rlim_max: hard? }))
    }
}

impl<'h> IntoObj<'h> for Limits {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        let show = |limit| if limit == libc::RLIM_INFINITY { -1 } else { i128::from(limit) };
        (show(self.0.rlim_cur), show(self.0.rlim_max)).into_obj(vm)
    }
}

/// Sets the limits of a process if there are `new` ones, and returns the old.
fn exchange<'h>(vm: &Vm<'h>, pid: i32, resource: i32, new: Option<Limits>) -> Res<'h, rustix::io::Result<Limits>> {
    if !(0..=libc::RLIMIT_RTTIME as i32).contains(&resource) {
        return Err(vm.value_error("invalid resource specified"));
    }
    let (new, mut old) = (new.map(|new| new.0), libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    let limits_addresses = matches!(resource as _, libc::RLIMIT_AS | libc::RLIMIT_DATA)
        && new.is_some_and(|new| new.rlim_cur != libc::RLIM_INFINITY)
        && (pid == 0 || pid as u32 == std::process::id());
    if limits_addresses && !vm.allows_address_limit() {
        let collector = vm.collector_name();
        return Err(vm.value_error(format!("{collector} cannot run in a limited address space: use --heap-limit")));
    }
    // SAFETY: it reads the new limits, if any, and writes the old.
    match check(unsafe { libc::prlimit(pid, resource as _, pointer_to(new.as_ref()), &mut old) }) {
        Err(Errno::INVAL) => Err(vm.value_error("current limit exceeds maximum limit")),
        exchanged => Ok(exchanged.map(|_| Limits(old))),
    }
}

struct Resource;

#[natives(FUNCTIONS)]
impl<'h> Resource {
    /// The resources that this process, this thread or the children have used.
    fn getrusage(vm: &mut Vm<'h>, who: i32) -> Res<'h> {
        let mut usage = no_usage();
        // SAFETY: it only writes the structure.
        check(unsafe { libc::getrusage(who, &mut usage) }).map_err(|_| vm.value_error("invalid who parameter"))?;
        show_usage(vm, &usage)
    }

    /// The soft and the hard limit on a resource.
    fn getrlimit(vm: &mut Vm<'h>, resource: i32) -> Res<'h, Limits> {
        Self::prlimit(vm, 0, resource, Nullable(None))
    }

    fn setrlimit(vm: &mut Vm<'h>, resource: i32, limits: Limits) -> Res<'h, ()> {
        match exchange(vm, 0, resource, Some(limits))? {
            Err(Errno::PERM) => Err(vm.value_error("not allowed to raise maximum limit")),
            exchanged => exchanged.map(drop).or_raise(vm),
        }
    }

    /// The limits of any process, before they are changed to those given.
    fn prlimit(vm: &mut Vm<'h>, pid: i32, resource: i32, limits: Nullable<Limits>) -> Res<'h, Limits> {
        exchange(vm, pid, resource, limits.0)?.or_raise(vm)
    }

    fn getpagesize(_vm: &Vm<'h>) -> usize {
        rustix::param::page_size()
    }
}
