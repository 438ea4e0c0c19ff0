//! Starting a process, and learning what it used.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use procfs_core::FromRead;
use procfs_core::process::Schedstat;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use crate::stats::usage;
use crate::stop;

/// How often the watchdog looks for a reason to kill.
const PATROL: Duration = Duration::from_millis(100);
/// A terminal sends Ctrl-C to the child too. One that is still there after so long is sent it by us,
const FORWARDING_DELAY: Duration = Duration::from_millis(500);
/// and is killed after so long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Ended {
    pub status: ExitStatus,
    pub timed_out: bool,
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// How long its main thread was ready to run and had no processor, if the kernel keeps count.
    pub queued_seconds: Option<f64>,
    /// Its peak of resident memory or, if that is more, ours when it started: the kernel carries
    /// the figure over `fork` and `exec`.
    pub max_rss_bytes: u64,
}

/// Runs `command` to its end, or until `timeout` or a request to stop. That kills it at once, unless it `is_interruptible`.
pub fn run(command: &mut Command, timeout: Option<Duration>, is_interruptible: bool) -> io::Result<Ended> {
    let start = Instant::now();
    let child = Pid::from_child(&command.spawn()?);
    let (alive, ended) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let (mut stopped, mut is_forwarded) = (None, false);
        while ended.recv_timeout(PATROL) == Err(RecvTimeoutError::Timeout) {
            let is_late = timeout.is_some_and(|timeout| start.elapsed() >= timeout);
            let waited = stop::requested().map(|_| stopped.get_or_insert_with(Instant::now).elapsed());
            if is_late || waited.is_some_and(|waited| !is_interruptible || waited > PATIENCE) {
                return kill_process(child, Signal::KILL).is_ok() && is_late;
            }
            if waited > Some(FORWARDING_DELAY) && !std::mem::replace(&mut is_forwarded, true) {
                _ = kill_process(child, Signal::INT);
            }
        }
        false
    });
    // Until it is reaped, the child keeps its number and its files under /proc.
    rustix::io::retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT))?;
    let seconds = start.elapsed().as_secs_f64();
    drop(alive);
    let timed_out = watchdog.join().unwrap_or(false);
    let scheduling = Schedstat::from_file(format!("/proc/{}/schedstat", child.as_raw_pid()));
    let (status, resources) = reap(child)?;
    Ok(Ended {
        status,
        timed_out,
        seconds,
        cpu_seconds: usage::cpu_seconds(&resources),
        queued_seconds: scheduling.ok().map(|scheduling| Duration::from_nanos(scheduling.run_delay).as_secs_f64()),
        max_rss_bytes: resources.ru_maxrss as u64 * 1024,
    })
}

/// Takes the status of `child`, which has ended, and what it used.
#[expect(unsafe_code, reason = "only `wait4` gives one child's use of resources")]
fn reap(child: Pid) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: zero is a valid `rusage`, and the call only fills that and the status.
    unsafe {
        let (mut status, mut resources) = (0, std::mem::zeroed());
        if libc::wait4(child.as_raw_pid(), &mut status, 0, &mut resources) < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((ExitStatus::from_raw(status), resources))
    }
}
