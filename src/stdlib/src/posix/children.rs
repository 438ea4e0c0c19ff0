//! The functions of `posix` that wait for child processes, and read their statuses.
#![expect(non_snake_case, reason = "the tests of a status have the names of C's macros")]

use std::time::Duration;

use super::record;
use crate::_io::DroppedWriters;
use crate::support::system::check;
use tenure_runtime::prelude::*;

/// For so many naps a child is left to end by itself, before a collection looks for a pipe that keeps it waiting.
const NAPS: usize = 100;
const NAP: Duration = Duration::from_micros(250);

/// Runs `wait` with the `options`. It gives `None` if it was not to block, and no child had news.
fn wait_with<'h, T: Send>(
    vm: &mut Vm<'h>,
    options: i32,
    wait: impl Fn(i32) -> rustix::io::Result<Option<T>> + Sync,
) -> Res<'h, Option<T>> {
    // Under a tracing collector, the child may be reading a pipe whose dropped writer has yet to be closed.
    if options & libc::WNOHANG == 0 && vm.writers().has_pipes() {
        for _ in 0..NAPS {
            match vm.system_call(&[], || wait(options | libc::WNOHANG))? {
                None => vm.unlocked(|| std::thread::sleep(NAP)),
                news => return Ok(news),
            }
        }
        vm.finalize_dropped();
        vm.handle_signals()?;
    }
    vm.system_call(&[], || wait(options))
}

/// A child's number, status and use of resources.
#[expect(unsafe_code, reason = "rustix does not report the use of resources")]
fn wait4<'h>(vm: &mut Vm<'h>, pid: i32, options: i32) -> Res<'h, (i32, i32, libc::rusage)> {
    let nothing = (0, 0, crate::resource::no_usage());
    let news = wait_with(vm, options, |options| {
        let (_, mut status, mut usage) = nothing;
        // SAFETY: it only writes the status and the usage.
        let pid = check(unsafe { libc::wait4(pid, &mut status, options, &mut usage) })?;
        Ok((pid != 0).then_some((pid, status, usage)))
    });
    Ok(news?.unwrap_or(nothing))
}

struct Children;

#[natives(FUNCTIONS)]
impl<'h> Children {
    /// Waits for any child to end, and returns its number and status.
    fn wait(vm: &mut Vm<'h>) -> Res<'h, (i32, i32)> {
        Self::waitpid(vm, -1, 0)
    }

    /// Waits for a child to end, and returns its number and status.
    fn waitpid(vm: &mut Vm<'h>, pid: i32, options: i32) -> Res<'h, (i32, i32)> {
        wait4(vm, pid, options).map(|(pid, status, _)| (pid, status))
    }

    /// As wait4(), for any child.
    fn wait3(vm: &mut Vm<'h>, #[kw] options: i32) -> Res<'h> {
        Self::wait4(vm, -1, options)
    }

    /// As waitpid(), with the resources that the child used.
    fn wait4(vm: &mut Vm<'h>, #[kw] pid: i32, options: i32) -> Res<'h> {
        let (pid, status, usage) = wait4(vm, pid, options)?;
        (pid, status, crate::resource::show_usage(vm, &usage)).into_obj(vm)
    }

    /// Waits for news of a child; None if there is none, and the options say not to wait.
    #[expect(unsafe_code, reason = "rustix does not say which child it was")]
    fn waitid(vm: &mut Vm<'h>, idtype: u32, id: i32, options: i32) -> Res<'h, Option<Handle<'h>>> {
        // SAFETY: zero is a valid `siginfo_t`, and what the call writes there describes a child.
        let news = wait_with(vm, options, |options| unsafe {
            let mut news: libc::siginfo_t = std::mem::zeroed();
            check(libc::waitid(idtype, id as u32, &mut news, options))?;
            let fields = (news.si_pid(), news.si_uid(), news.si_signo, news.si_status(), news.si_code);
            Ok((fields.0 != 0).then_some(fields))
        })?;
        news.map(|fields| record(vm, "waitid_result", fields)).transpose()
    }

    /// The exit code in a status, or the negative of the signal that ended the process.
    fn waitstatus_to_exitcode(vm: &Vm<'h>, #[kw] status: i32) -> Res<'h, i32> {
        if libc::WIFEXITED(status) {
            Ok(libc::WEXITSTATUS(status))
        } else if libc::WIFSIGNALED(status) {
            Ok(-libc::WTERMSIG(status))
        } else if libc::WIFSTOPPED(status) {
            Err(vm.value_error(format!("process stopped by delivery of signal {}", libc::WSTOPSIG(status))))
        } else {
            Err(vm.value_error(format!("unknown wait status: {status}")))
        }
    }
}

macro_rules! status_tests {
    ($($name:ident -> $result:ty, $doc:literal;)*) => {
        #[natives(STATUS_TESTS)]
        impl<'h> Children {$(
            #[doc = $doc]
            fn $name(_vm: &Vm<'h>, #[kw] status: i32) -> $result {
                libc::$name(status)
            }
        )*}
    };
}

status_tests! {
    WIFEXITED -> bool, "Whether the process ended by itself.";
    WIFSIGNALED -> bool, "Whether a signal ended the process.";
    WIFSTOPPED -> bool, "Whether a signal stopped the process.";
    WIFCONTINUED -> bool, "Whether the process has gone on after a stop.";
    WCOREDUMP -> bool, "Whether the process left a core file.";
    WEXITSTATUS -> i32, "The exit code of a process that ended by itself.";
    WTERMSIG -> i32, "The signal that ended the process.";
    WSTOPSIG -> i32, "The signal that stopped the process.";
}
