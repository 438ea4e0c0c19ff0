//! Requests to stop, which a command hears so that it can keep what it has measured.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::console;
use tenure_runtime::vm::signals::{self, Disposition};

/// From Ctrl-C, from a job scheduler, and from a terminal that has closed.
const SIGNALS: [i32; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
/// How long after one of our children we may be sent the same signal.
const GRACE: Duration = Duration::from_millis(500);

/// Has those signals noted instead of ending the process, unless they are ignored, as under `nohup`.
pub fn listen() -> Result<(), String> {
    // With SIGXFSZ caught, a file that outgrows `ulimit -f` is one that cannot be written.
    let mut caught = SIGNALS.into_iter().chain([libc::SIGXFSZ]).filter(|&signal| !signals::is_ignored(signal));
    caught
        .try_for_each(|signal| signals::set_disposition(signal, Disposition::Report))
        .map_err(|error| format!("cannot listen for signals: {error}"))
}

/// If a stop has been asked for, the status to exit with.
pub fn requested() -> Option<ExitCode> {
    SIGNALS.into_iter().find(|&signal| signals::is_pending(signal)).map(|signal| (128 + signal as u8).into())
}

/// The outcome of a command whose `work` may have been cut short, and which otherwise ends with `status`.
pub fn exit_status(work: Result<(), String>, status: ExitCode) -> Result<ExitCode, String> {
    let Some(interrupted) = requested() else { return work.map(|()| status) };
    console::complain("interrupted; only what had finished is reported");
    Ok(interrupted)
}

/// Hears that a child died of `signal`. Slurm signals a job's processes one by one, so if that one
/// asks for a stop, ours may be on its way: this waits for it, lest the child be taken to have crashed.
pub fn expect_after(signal: i32) {
    let start = Instant::now();
    while SIGNALS.contains(&signal) && requested().is_none() && start.elapsed() < GRACE {
        std::thread::sleep(GRACE / 50);
    }
}
