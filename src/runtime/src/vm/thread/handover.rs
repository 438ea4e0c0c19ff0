//! Moving the interpreter between threads: when one starts, blocks, is asked to, or ends.

use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::lock::{Lock, Place};
use super::{Thread, ThreadId};
use crate::prelude::*;
use crate::vm::stack::Stack;
use crate::vm::{NATIVE_STACK_BYTES, native_stack_address, share_of_address_space};

/// The native stack beyond what recursion may use. The compiler gets more for itself, and the C library reuses only
/// small stacks.
const RESERVE_BYTES: usize = 2 << 20;

pub(super) fn own_ident() -> u64 {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}

/// A thread that unwound would drop an interpreter that is elsewhere, or leave the others waiting for ever.
fn abort_on_panic<T>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort())
}

/// Waits for `lock`, and brings the interpreter to `home`.
///
/// # Safety
/// `home` has room for the interpreter that `lock` guards, and holds nothing that is to be dropped.
unsafe fn fetch(lock: &Lock, id: ThreadId, home: *mut Vm<'_>) {
    // SAFETY: whoever left it there does not touch it, and writes over it without dropping it.
    unsafe {
        match lock.acquire() {
            Place::Lent(place) if place == home.cast() => return,
            Place::Lent(place) => home.copy_from_nonoverlapping(place.cast(), 1),
            Place::Boxed(place) => home.write(*Box::from_raw(place.cast())),
        }
        (*home).resume_thread(id);
    }
}

/// The whole life of a thread. Its native code may recurse through `usable_bytes` of its stack.
fn run_thread(lock: &Lock, id: ThreadId, usable_bytes: usize) {
    let mut home = MaybeUninit::<Vm<'_>>::uninit();
    // SAFETY: nothing is there before, and the interpreter is after.
    let vm = unsafe {
        fetch(lock, id, home.as_mut_ptr());
        home.assume_init_mut()
    };
    vm.thread.native_stack_limit = native_stack_address() - usable_bytes;
    vm.thread.start.take().expect("it has not run yet")(vm);
    vm.release_pending();
    vm.collect_if_stalled();
    // Only in a forked process can this be the last thread. A collector's own must not keep that alive.
    if vm.threads.parked.is_empty() {
        std::process::exit(0);
    }
    vm.thread.stack.trim();
    vm.thread.has_ended = true;
    let lock = Arc::clone(&vm.threads.lock);
    // SAFETY: this thread still has it.
    lock.release(Place::Boxed(Box::into_raw(Box::new(unsafe { home.assume_init() })).cast()));
}

impl<'h> Vm<'h> {
    /// Starts a thread that runs `body`, with at least `stack_bytes` for native code.
    pub fn spawn(&mut self, stack_bytes: usize, body: impl FnOnce(&mut Self) + 'h) -> io::Result<&Thread<'h>> {
        self.threads.last.0 += 1;
        let (id, lock) = (self.threads.last, Arc::clone(&self.threads.lock));
        let stack = self.threads.spare_stacks.pop().or_else(|| Stack::new(self, false));
        let mut thread = Thread::new(stack.ok_or(io::ErrorKind::OutOfMemory)?, id);
        thread.stack.set_recursion_limit(self.recursion_limit());
        thread.start = Some(Box::new(body));
        let usable_bytes = share_of_address_space(NATIVE_STACK_BYTES / 3, 512).max(stack_bytes);
        let builder = std::thread::Builder::new().stack_size(usable_bytes + RESERVE_BYTES);
        thread.ident = builder.spawn(move || abort_on_panic(|| run_thread(&lock, id, usable_bytes)))?.as_pthread_t();
        thread.tracing.is_on = self.monitor.is_some();
        self.threads.parked.insert(id, thread);
        self.choose_runner();
        Ok(&self.threads.parked[&id])
    }

    /// Lets other threads run while `work` does. It is `Send`, so it can touch nothing in the heap.
    #[inline]
    pub fn unlocked<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        if self.has_other_threads() { self.lend(Lock::release, work) } else { work() }
    }

    /// Gives another thread its turn, if one has asked for it.
    #[inline]
    pub fn switch_if_wanted(&mut self) {
        if self.is_switch_wanted() {
            self.lend(Lock::pass, || ());
        }
    }

    #[inline(never)]
    fn lend<T>(&mut self, release: fn(&Lock, Place), work: impl FnOnce() -> T) -> T {
        let (lock, id, home) = (Arc::clone(&self.threads.lock), self.thread.id, std::ptr::from_mut(self));
        abort_on_panic(|| {
            release(&lock, Place::Lent(home.cast()));
            let result = work();
            // SAFETY: the interpreter is still there, or another thread has moved it away.
            unsafe { fetch(&lock, id, home) };
            result
        })
    }
}

/// A thread's time away from the interpreter, in foreign code that may call back.
pub struct Absence<'a, 'h> {
    home: *mut Vm<'h>,
    id: ThreadId,
    /// The lock, while other threads may take it.
    lent: Option<Arc<Lock>>,
    borrow: PhantomData<&'a mut Vm<'h>>,
}

impl<'h> Absence<'_, 'h> {
    fn leave(&mut self) {
        // SAFETY: the interpreter is at home, and its borrow is ours.
        let vm = unsafe { &*self.home };
        self.lent = vm.has_other_threads().then(|| Arc::clone(&vm.threads.lock));
        self.lent.iter().for_each(|lock| lock.release(Place::Lent(self.home.cast())));
    }

    fn come_back(&mut self) {
        if let Some(lock) = self.lent.take() {
            // SAFETY: the interpreter is still there, or another thread has moved it away.
            unsafe { fetch(&lock, self.id, self.home) };
        }
    }

    /// Takes the interpreter back while `work` runs.
    pub fn visit<T: Send>(&mut self, work: impl FnOnce(&mut Vm<'h>) -> T + Send) -> T {
        self.come_back();
        // SAFETY: as in `leave`.
        let result = work(unsafe { &mut *self.home });
        self.leave();
        result
    }
}

impl<'h> Vm<'h> {
    /// As [`unlocked`](Self::unlocked), for work that needs the interpreter now and then.
    pub fn absent<T: Send>(&mut self, work: impl FnOnce(&mut Absence<'_, 'h>) -> T + Send) -> T {
        let mut absence = Absence { id: self.thread.id, home: self, lent: None, borrow: PhantomData };
        abort_on_panic(|| {
            absence.leave();
            let result = work(&mut absence);
            absence.come_back();
            result
        })
    }
}
