//! Signals. They belong to the process, so this is the one place with process-wide state: the
//! handler notes the signal, and asks the interpreter that listens for a safe point.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU64, Ordering};

use crate::prelude::*;

static PENDING: AtomicU64 = AtomicU64::new(0);
static LISTENER: AtomicPtr<AtomicBool> = AtomicPtr::new(std::ptr::null_mut());
static WAKEUP_FD: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note(signal: libc::c_int) {
    PENDING.fetch_or(1 << (signal - 1), Ordering::SeqCst);
    // SAFETY: a `Listener` takes the pointer away before the flag goes.
    if let Some(attention) = unsafe { LISTENER.load(Ordering::SeqCst).as_ref() } {
        attention.store(true, Ordering::SeqCst);
    }
    if let fd @ 0.. = WAKEUP_FD.load(Ordering::SeqCst) {
        // SAFETY: the call is safe in a handler, only reads the byte, and the interrupted code gets its `errno` back.
        unsafe {
            let errno = *libc::__errno_location();
            libc::write(fd, [signal as u8].as_ptr().cast(), 1);
            *libc::__errno_location() = errno;
        }
    }
}

/// Acts as if `signal` had come.
pub fn simulate(signal: i32) {
    note(signal);
}

/// Has the number of each signal written to `fd`, or to nothing if that is -1. Returns the one before.
pub fn set_wakeup_fd(fd: i32) -> i32 {
    WAKEUP_FD.swap(fd, Ordering::SeqCst)
}

/// What the process does on a signal.
#[derive(Clone, Copy)]
pub enum Disposition {
    Default,
    Ignore,
    /// The interpreter that listens hears of it at its next safe point.
    Report,
}

pub fn set_disposition(signal: i32, disposition: Disposition) -> std::io::Result<()> {
    // SAFETY: zero is a valid `sigaction`, and the handler touches only atomics.
    let failed = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = match disposition {
            Disposition::Default => libc::SIG_DFL,
            Disposition::Ignore => libc::SIG_IGN,
            Disposition::Report => note as extern "C" fn(libc::c_int) as usize,
        };
        libc::sigaction(signal, &action, std::ptr::null_mut()) != 0
    };
    if failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}

/// Whether the process ignores `signal`, as it may have done from its start.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: zero is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Whether `signal` has come, and no interpreter has acted on it.
pub fn is_pending(signal: i32) -> bool {
    PENDING.load(Ordering::SeqCst) & 1 << (signal - 1) != 0
}

/// Whether any has.
#[inline(always)]
pub fn is_any_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// In a forked process: those that have come were meant for its parent.
pub(super) fn forget_pending() {
    PENDING.store(0, Ordering::SeqCst);
}

/// While it lives, signals go to one interpreter, and Ctrl-C raises `KeyboardInterrupt` there.
pub struct Listener<'h>(std::marker::PhantomData<&'h AtomicBool>);

impl<'h> Listener<'h> {
    pub fn new(vm: &Vm<'h>) -> std::io::Result<Self> {
        LISTENER.store(std::ptr::from_ref(vm.safe_point_flag()).cast_mut(), Ordering::SeqCst);
        let listener = Self(std::marker::PhantomData);
        // Then a write past the limit on a file's size fails, as one to a closed pipe does.
        set_disposition(libc::SIGXFSZ, Disposition::Ignore)?;
        // A shell starts a background job with Ctrl-C ignored.
        if !is_ignored(libc::SIGINT) {
            set_disposition(libc::SIGINT, Disposition::Report)?;
        }
        Ok(listener)
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        LISTENER.store(std::ptr::null_mut(), Ordering::SeqCst);
    }
}

impl<'h> Vm<'h> {
    /// Acts on the signals that have come, if this is the main thread. Call it also when a system call is interrupted.
    #[inline]
    pub fn handle_signals(&mut self) -> Res<'h, ()> {
        while let pending @ 1.. = PENDING.load(Ordering::Relaxed)
            && self.is_main_thread()
            && std::ptr::eq(LISTENER.load(Ordering::Relaxed), self.safe_point_flag())
        {
            PENDING.fetch_and(!(1 << pending.trailing_zeros()), Ordering::SeqCst);
            let mut hooks = self.library.modules().filter_map(|module| module.on_signal);
            hooks.try_for_each(|hook| hook(self, pending.trailing_zeros() as i32 + 1))?;
        }
        Ok(())
    }
}
