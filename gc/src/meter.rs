//! Statistics: the counts of allocation, and the observer that is told of pauses.

use std::cell::Cell;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::unwind::abort_on_panic;
use crate::{Cause, Outcome};

/// The kind of a pause in which counting frees a long chain of objects.
pub const CASCADE: &str = "cascade";

/// A cascade shorter than this is not reported as a pause.
pub(crate) const SHORTEST_CASCADE: Duration = Duration::from_micros(20);

/// One pause: a collection, or a long cascade of frees.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// Why it ran.
    pub cause: Cause,
    /// What it did.
    pub outcome: Outcome,
    /// When it began.
    pub start: Instant,
    /// How long the program stood still.
    pub pause: Duration,
    /// The heap's size before, in bytes.
    pub heap_before: usize,
    /// The heap's size after, in bytes.
    pub heap_after: usize,
    pub(crate) phase_starts: &'a [(&'static str, Instant)],
}

impl Event<'_> {
    /// The name, start and length of each phase that the collector marked.
    pub fn phases(&self) -> impl Iterator<Item = (&'static str, Instant, Duration)> {
        let ends = self.phase_starts.iter().skip(1).map(|&(_, start)| start).chain([self.start + self.pause]);
        self.phase_starts.iter().zip(ends).map(|(&(name, start), end)| (name, start, end - start))
    }
}

/// Listens to a heap. It is called in the middle of collections, so if it panics the process aborts.
pub trait Observer {
    /// Hears of a pause that has just ended.
    fn paused(&mut self, event: &Event<'_>);

    /// Hears that the heap's size has just gone from `before` bytes to `after`. It is told often
    /// enough to know the size within 128 KiB or a 64th, whichever is more.
    fn resized(&mut self, before: usize, after: usize);
}

/// An observer, with the state that the heap keeps only while it has one.
pub(crate) struct ObserverState {
    observer: Box<dyn Observer>,
    /// The heap's size as the observer last heard it.
    reported_bytes: usize,
    /// Whether a cascade is being timed. One that starts inside it is part of it.
    pub(crate) in_cascade: bool,
    /// The thread that has the heap. What a collector's workers acquire is reported with the next change on this one.
    thread: ThreadId,
}

impl ObserverState {
    pub(crate) fn new(observer: Box<dyn Observer>) -> Self {
        Self { observer, reported_bytes: 0, in_cascade: false, thread: thread::current().id() }
    }

    pub(crate) fn move_to_this_thread(&mut self) {
        self.thread = thread::current().id();
    }

    pub(crate) fn paused(&mut self, event: &Event<'_>) {
        abort_on_panic(|| self.observer.paused(event));
    }

    pub(crate) fn note_size(&mut self, before: usize, after: usize) {
        if after.abs_diff(self.reported_bytes) >= (after / 64).max(128 << 10) && thread::current().id() == self.thread {
            self.reported_bytes = after;
            abort_on_panic(|| self.observer.resized(before, after));
        }
    }
}

/// Figures since the heap was made.
#[derive(Clone, Copy, Default, Debug)]
pub struct Totals {
    /// Objects allocated, parts such as a list's array included.
    pub allocated_objects: u64,
    /// Their bytes.
    pub allocated_bytes: u64,
    /// The bytes that count against the heap limit now.
    pub heap_bytes: usize,
    /// The most that `heap_bytes` has been.
    pub peak_heap_bytes: usize,
}

/// Counts objects and bytes, and interrupts every so many allocations, with one addition: bytes
/// in the low bits of a word, objects in the high bits, and the carry as the interrupt.
#[derive(Default)]
pub(crate) struct Meter {
    word: Cell<u64>,
    start: Cell<u64>,
    objects: Cell<u64>,
    bytes: Cell<u64>,
}

const OBJECT_SHIFT: u32 = 48;

impl Meter {
    /// The longest period. The bytes of this many objects cannot overflow into the count of objects.
    pub(crate) const MAX_PERIOD: u64 = 1 << 12;

    /// Counts an allocation. Returns whether the period is over.
    #[inline(always)]
    pub(crate) fn tick(&self, size: usize) -> bool {
        let (word, carry) = self.word.get().overflowing_add((1 << OBJECT_SHIFT) + size as u64);
        self.word.set(word);
        carry
    }

    /// What counting an allocation would lead to, unless that would end the period.
    #[inline(always)]
    pub(crate) fn ticked(&self, size: usize) -> Option<u64> {
        self.word.get().checked_add((1 << OBJECT_SHIFT) + size as u64)
    }

    /// Counts the allocation that has just been [`ticked`](Self::ticked).
    #[inline(always)]
    pub(crate) fn commit(&self, ticked: u64) {
        self.word.set(ticked);
    }

    /// Starts a period of `allocations`.
    pub(crate) fn restart(&self, allocations: u64) {
        let (objects, bytes) = self.read();
        self.objects.set(objects);
        self.bytes.set(bytes);
        self.start.set((allocations.clamp(1, Self::MAX_PERIOD) << OBJECT_SHIFT).wrapping_neg());
        self.word.set(self.start.get());
    }

    /// Ends the period at the next allocation.
    pub(crate) fn interrupt(&self) {
        self.restart(1);
    }

    /// The objects and bytes so far.
    pub(crate) fn read(&self) -> (u64, u64) {
        let period = self.word.get().wrapping_sub(self.start.get());
        (self.objects.get() + (period >> OBJECT_SHIFT), self.bytes.get() + (period & ((1 << OBJECT_SHIFT) - 1)))
    }
}
