//! Sampling what the heap is doing, by `SIGPROF`.
//!
//! That timer runs on the processor's time, so it interrupts the thread that is working, and none that waits. The
//! kernel looks at it once in each of its ticks, of which there are 100 to 1,000 in a second.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::time::{ClockId, clock_gettime};
use tenure_gc::{Activity, ActivityFlag};

const PERIOD: libc::timeval = libc::timeval { tv_sec: 0, tv_usec: 1000 };

pub static FLAG: ActivityFlag = ActivityFlag::new();
/// By [`Activity`].
static SAMPLED_NS: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];
/// The processor's time at the last sample.
static LAST_NS: AtomicU64 = AtomicU64::new(0);

/// The time that has been charged to `activity`.
pub fn nanoseconds(activity: Activity) -> u64 {
    SAMPLED_NS[activity as usize].load(Relaxed)
}

fn since_last_sample() -> u64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    let now = time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64;
    now.saturating_sub(LAST_NS.fetch_max(now, Relaxed))
}

extern "C" fn sample(_signal: i32) {
    SAMPLED_NS[FLAG.get() as usize].fetch_add(since_last_sample(), Relaxed);
}

/// Samples until the process ends.
#[expect(unsafe_code, reason = "installs a signal handler")]
pub fn start() -> io::Result<()> {
    since_last_sample();
    // SAFETY: zero is a valid `sigaction`, and the handler only reads a clock and uses atomics.
    let is_started = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (sample as *const () as usize, libc::SA_RESTART);
        let timer = libc::itimerval { it_interval: PERIOD, it_value: PERIOD };
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut()) == 0
            && libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) == 0
    };
    if is_started { Ok(()) } else { Err(io::Error::last_os_error()) }
}
