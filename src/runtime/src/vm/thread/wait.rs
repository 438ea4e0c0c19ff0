//! Waiting for other threads. The interpreter's lock guards all the state, so a lock of the program's is a plain
//! word in its object, and only a thread that has to wait takes anything outside the heap.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::thread::futex;
use tenure_gc::Plain;

use crate::prelude::*;

/// A mutex goes straight to a thread that has waited so long. Before that, whoever is running may take it again,
/// which saves a switch for each use.
const STARVATION: Duration = Duration::from_millis(1);

struct Waiter {
    /// The word that it sleeps on: zero until it is woken.
    is_woken: Arc<AtomicU32>,
    ident: u64,
    since: Instant,
    has_deadline: bool,
}

/// The waiting threads, by what they wait for.
#[derive(Default)]
pub(super) struct Waiters {
    queues: RefCell<FxHashMap<u64, VecDeque<Waiter>>>,
    /// How many have no deadline.
    indefinite: Cell<usize>,
}

impl Waiters {
    /// A thread that has waited before keeps its place.
    fn add(&self, key: u64, waiter: Waiter) {
        self.indefinite.update(|count| count + usize::from(!waiter.has_deadline));
        let mut queues = self.queues.borrow_mut();
        let queue = queues.entry(key).or_default();
        queue.insert(queue.partition_point(|other| other.since <= waiter.since), waiter);
    }

    fn remove(&self, key: u64, select: impl Fn(&Waiter) -> bool) -> Option<Waiter> {
        let mut queues = self.queues.borrow_mut();
        let queue = queues.get_mut(&key)?;
        let waiter = queue.remove(queue.iter().position(select)?)?;
        if queue.is_empty() {
            queues.remove(&key);
        }
        self.indefinite.update(|count| count - usize::from(!waiter.has_deadline));
        Some(waiter)
    }

    fn wake(&self, key: u64) -> Option<Waiter> {
        self.remove(key, |_| true).inspect(|waiter| {
            waiter.is_woken.store(1, Relaxed);
            // It fails only for a word that is not ours.
            _ = futex::wake(&waiter.is_woken, futex::Flags::PRIVATE, 1);
        })
    }
}

/// A lock that lies in an object of the heap.
pub struct Mutex {
    /// The `ident` of the thread that took it, or zero.
    pub owner: Cell<u64>,
    may_have_waiters: Cell<bool>,
}

// SAFETY: zeros are a free mutex, and it refers to nothing.
unsafe impl Plain for Mutex {}

/// A layout that has a [`Mutex`].
pub trait Guarded<'h>: Layout<'h> {
    fn mutex(&self) -> &Mutex;
}

impl<'h> Vm<'h> {
    /// Waits until another thread [wakes](Self::wake_one) this one by `key`, or until `deadline`. It may return
    /// sooner. An object's key is its identity.
    pub fn wait(&mut self, key: u64, deadline: Option<Instant>) -> Res<'h, ()> {
        if self.sleep_in_queue(key, Instant::now(), deadline) { Ok(()) } else { self.handle_signals() }
    }

    /// Returns whether it was woken.
    fn sleep_in_queue(&mut self, key: u64, since: Instant, deadline: Option<Instant>) -> bool {
        let (word, ident) = (Arc::<AtomicU32>::default(), self.thread.ident);
        self.threads
            .waiters
            .add(key, Waiter { is_woken: Arc::clone(&word), ident, since, has_deadline: deadline.is_some() });
        self.collect_if_stalled();
        if !(self.is_main_thread() && crate::vm::signals::is_any_pending()) {
            let timeout =
                deadline.and_then(|deadline| deadline.saturating_duration_since(Instant::now()).try_into().ok());
            // Whichever way it ends, the queue tells whether we were woken.
            _ = self.unlocked(|| futex::wait(&word, futex::Flags::PRIVATE, 0, timeout.as_ref()));
        }
        self.threads.waiters.remove(key, |waiter| Arc::ptr_eq(&waiter.is_woken, &word)).is_none()
    }

    /// When no thread can go on, they may be waiting for a finalizer that counting would have run by now.
    pub(super) fn collect_if_stalled(&mut self) {
        let is_ending = self.depth() == 0 && !self.is_main_thread();
        if !self.counts() && self.threads.waiters.indefinite.get() + usize::from(is_ending) >= self.thread_count() {
            self.collect_garbage(tenure_gc::Depth::Full);
        }
    }

    /// Wakes the thread that has waited longest by `key`. Returns whether there was one.
    pub fn wake_one(&self, key: u64) -> bool {
        self.threads.waiters.wake(key).is_some()
    }

    pub fn wake_all(&self, key: u64) {
        while self.wake_one(key) {}
    }

    /// Takes the mutex of `object`, unless that needs longer than `timeout`.
    #[inline]
    pub fn acquire<T: Guarded<'h>>(&mut self, object: &Obj<'h, T>, timeout: Option<Duration>) -> Res<'h, bool> {
        let owner = &object.get(self).mutex().owner;
        if owner.get() == 0 {
            owner.set(self.thread.ident);
            return Ok(true);
        }
        self.acquire_contended(object, timeout)
    }

    #[cold]
    fn acquire_contended<T: Guarded<'h>>(&mut self, object: &Obj<'h, T>, timeout: Option<Duration>) -> Res<'h, bool> {
        let since = Instant::now();
        let deadline = timeout.and_then(|timeout| since.checked_add(timeout));
        loop {
            let mutex = object.get(self).mutex();
            if [0, promised_to(self.thread.ident)].contains(&mutex.owner.get()) {
                mutex.owner.set(self.thread.ident);
                return Ok(true);
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(false);
            }
            mutex.may_have_waiters.set(true);
            if !self.sleep_in_queue(self.identity(object), since, deadline) {
                self.handle_signals()?;
            }
        }
    }

    #[inline]
    pub fn release_mutex<T: Guarded<'h>>(&self, object: &T) {
        let mutex = object.mutex();
        mutex.owner.set(0);
        if mutex.may_have_waiters.get() {
            match self.threads.waiters.wake(self.identity(object.as_any())) {
                Some(waiter) if waiter.since.elapsed() >= STARVATION => mutex.owner.set(promised_to(waiter.ident)),
                Some(_) => {}
                None => mutex.may_have_waiters.set(false),
            }
        }
    }

    /// Runs `work` while no other thread is inside such a call for `object`. One that can never leave it, because of
    /// a fork or of the program's end, is passed over.
    #[inline]
    pub fn exclusively<T: Guarded<'h>, R>(
        &mut self,
        object: &Obj<'h, T>,
        work: impl FnOnce(&mut Self) -> Res<'h, R>,
    ) -> Res<'h, R> {
        let owner = object.get(self).mutex().owner.get();
        if owner == self.thread.ident {
            return work(self);
        }
        let is_running =
            |ident| self.threads().any(|thread| [thread.ident, promised_to(thread.ident)].contains(&ident));
        if owner != 0 && !(self.has_other_threads() && is_running(owner)) {
            object.get(self).mutex().owner.set(0);
        }
        self.acquire(object, None)?;
        let result = work(self);
        self.release_mutex(object.get(self));
        result
    }
}

/// The owner of a mutex that is being handed to a thread. An `ident` is an aligned address, so none looks like this.
fn promised_to(ident: u64) -> u64 {
    ident | 1
}
