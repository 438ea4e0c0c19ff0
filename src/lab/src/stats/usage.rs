//! What the system has counted for this process.

use std::io;

use procfs_core::FromRead;
use procfs_core::process::Status;

/// The bytes of this process that are in memory.
pub struct Resident {
    pub now: u64,
    /// Since `exec`. The figure of `getrusage` would start from the parent's.
    pub peak: u64,
}

pub fn resident() -> io::Result<Resident> {
    let status = Status::from_file("/proc/self/status").map_err(io::Error::other)?;
    let (now, peak) =
        status.vmrss.zip(status.vmhwm).ok_or_else(|| io::Error::other("no sizes in /proc/self/status"))?;
    Ok(Resident { now: now * 1024, peak: peak * 1024 })
}

#[expect(unsafe_code, reason = "no safe wrapper among our dependencies")]
pub fn own_cpu_seconds() -> f64 {
    // SAFETY: zero is a valid `rusage`, and the call only fills it.
    cpu_seconds(&unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    })
}

pub fn cpu_seconds(usage: &libc::rusage) -> f64 {
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}
