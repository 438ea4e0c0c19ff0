//! The lock that a thread holds while it has the interpreter.
//!
//! A free lock goes to whoever comes first, so a short system call seldom costs a switch. A thread that has waited
//! for an interval in which the lock did not change hands asks for it. The holder then lets go, and does not compete
//! until another has taken it. These are CPython's rules.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Where the interpreter lies while no thread has it.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// On the stack of the thread that had it last, which waits or is in a blocking call.
    Lent(*mut ()),
    /// In a box, because that thread has ended.
    Boxed(*mut ()),
}

struct State {
    free: Option<Place>,
    /// How often it has been taken.
    turns: u64,
    waiting: usize,
    yielding: usize,
    /// The heap's request for a safe point, until the lock is closed.
    attention: Option<*const AtomicBool>,
}

// SAFETY: only the thread that takes the lock follows the place, and the flag is atomic.
unsafe impl Send for State {}

pub(super) struct Lock {
    state: Mutex<State>,
    freed: Condvar,
    taken: Condvar,
    is_wanted: AtomicBool,
    interval_micros: AtomicU64,
}

impl Lock {
    pub const DEFAULT_INTERVAL: Duration = Duration::from_millis(5);

    /// A lock that the caller holds. It must be [closed](Self::close) before `attention` goes.
    pub fn new(attention: &AtomicBool, interval: Duration) -> Self {
        let state = State { free: None, turns: 0, waiting: 0, yielding: 0, attention: Some(attention) };
        let (freed, taken, is_wanted, interval_micros) = Default::default();
        let lock = Self { state: Mutex::new(state), freed, taken, is_wanted, interval_micros };
        lock.set_interval(interval);
        lock
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn interval(&self) -> Duration {
        Duration::from_micros(self.interval_micros.load(Relaxed))
    }

    pub fn set_interval(&self, interval: Duration) {
        self.interval_micros.store(interval.as_micros().clamp(1, u32::MAX.into()) as u64, Relaxed);
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Relaxed)
    }

    /// The holder keeps it for good.
    pub fn close(&self) {
        self.state().attention = None;
        self.is_wanted.store(false, Relaxed);
    }

    pub fn release(&self, place: Place) {
        let mut state = self.state();
        state.free = Some(place);
        let is_awaited = state.waiting > 0;
        drop(state);
        if is_awaited {
            self.freed.notify_one();
        }
    }

    /// Releases it, and returns once a thread that was waiting has taken it.
    pub fn pass(&self, place: Place) {
        let mut state = self.state();
        let turns = state.turns;
        (state.free, state.yielding) = (Some(place), state.yielding + 1);
        self.freed.notify_one();
        let waited = self.taken.wait_while(state, |state| state.turns == turns && state.waiting > 0);
        waited.unwrap_or_else(PoisonError::into_inner).yielding -= 1;
    }

    pub fn acquire(&self) -> Place {
        let mut state = self.state();
        state.waiting += 1;
        let place = loop {
            if let Some(place) = state.free.take() {
                break place;
            }
            let (turns, interval) = (state.turns, state.attention.map_or(Duration::MAX, |_| self.interval()));
            let waited;
            (state, waited) = self.freed.wait_timeout(state, interval).unwrap_or_else(PoisonError::into_inner);
            if let Some(attention) = state.attention.filter(|_| waited.timed_out() && state.turns == turns) {
                self.is_wanted.store(true, Relaxed);
                // SAFETY: the lock is not closed, and cannot be while we hold its state.
                unsafe { &*attention }.store(true, Relaxed);
            }
        };
        (state.waiting, state.turns) = (state.waiting - 1, state.turns + 1);
        self.is_wanted.store(false, Relaxed);
        if state.yielding > 0 {
            self.taken.notify_all();
        }
        place
    }
}
