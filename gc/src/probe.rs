//! Seeing the work that a collector does between its pauses: counting it, or showing a sampler what is going on.
//!
//! The hot paths have no test for a probe. A release compares the count with a bound that it loads, and to count
//! releases that bound is raised, so that each takes the way of a last one. Retains are then the difference, since
//! every count that is added is either given up or still there.

use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, compiler_fence};
use std::time::{Duration, Instant};

use crate::{Arena, Collector, Context, Descriptor, Direct, Heap, Kind, Layout, Object, Value};

/// A handle that is dropped has no heap to load the bound from. Other heaps are slower for it, and no less right.
pub(crate) static HANDLES_RELEASE_BOUND: AtomicU32 = AtomicU32::new(1);

/// How many objects are timed together, and how often.
const BATCH: usize = 128;
const ROUNDS: usize = 32;

/// What a collector has done since the heap was made. It is whole only in a heap that
/// [counts its work](Heap::count_work).
#[derive(Clone, Copy, Default, Debug)]
pub struct Work {
    /// Counts added, but for the one that an object is born with.
    pub retains: u64,
    /// Counts given up.
    pub releases: u64,
    /// Those of them that objects gave up as they were freed, if the collector [`COUNTS`](Collector::COUNTS).
    pub releases_by_dead: u64,
    /// Stores that the barrier's inline test did not dismiss. A bulk store is one.
    pub barrier_hits: u64,
    /// The slots that the barrier gave collections to read.
    pub remembered_slots: u64,
    /// The bytes of the objects that were moved, once for each move.
    pub copied_bytes: u64,
}

/// What the heap's thread is doing, as far as that takes a call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Activity {
    /// Anything else.
    Program,
    /// Finding memory when no cell is ready, which includes lazy sweeping.
    Allocation,
    /// Recording a store.
    Barrier,
    /// Freeing what has lost its last count.
    Freeing,
    /// Collecting.
    Collection,
}

/// Where a heap shows its [`Activity`] to a signal handler. Another processor would miss the short ones, since stores
/// to one place are merged on their way to the cache.
#[derive(Default)]
pub struct ActivityFlag(AtomicU8);

impl ActivityFlag {
    /// One that shows [`Activity::Program`].
    pub const fn new() -> Self {
        Self(AtomicU8::new(Activity::Program as u8))
    }

    /// The compiler moves no work across this.
    #[inline(always)]
    fn set(&self, activity: Activity) {
        compiler_fence(SeqCst);
        self.0.store(activity as u8, Relaxed);
        compiler_fence(SeqCst);
    }

    /// The present activity.
    pub fn get(&self) -> Activity {
        use Activity::*;
        [Program, Allocation, Barrier, Freeing, Collection][usize::from(self.0.load(Relaxed))]
    }
}

/// An [`Activity`] that lasts until this is dropped.
#[must_use]
pub struct Showing(Option<&'static ActivityFlag>);

impl Drop for Showing {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.into_iter().for_each(|flag| flag.set(Activity::Program));
    }
}

impl Arena {
    /// Shows `activity` to a sampler, if there is one. What happens inside another activity belongs to that.
    #[inline(always)]
    pub fn show(&self, activity: Activity) -> Showing {
        let flag = self.activity.filter(|flag| flag.0.load(Relaxed) == Activity::Program as u8);
        Showing(flag.inspect(|flag| flag.set(activity)))
    }
}

impl Context {
    /// Whether the heap [counts its work](Heap::count_work). A collector need add to [`work`](Self::work) only then.
    #[inline(always)]
    pub fn counts_work(&self) -> bool {
        self.counts_work
    }

    pub(crate) fn count_releases_by_dead(&mut self, count: usize) {
        self.work.releases += count as u64;
        self.work.releases_by_dead += count as u64;
    }
}

/// The time of the operations that are inline, and so cannot be sampled, when all that they touch is in the cache.
#[derive(Clone, Copy, Default, Debug)]
pub struct UnitCosts {
    /// To take a ready cell and write its first word, in seconds.
    pub allocation: f64,
    /// To add a count or to take one away; zero unless the collector [`COUNTS`](Collector::COUNTS).
    pub count: f64,
}

impl<'h> Heap<'h> {
    /// Counts all [`Work`] from now on. A collector that [`COUNTS`](Collector::COUNTS) is then several times slower.
    pub fn count_work(&mut self) {
        let cx = self.parts().1;
        (cx.counts_work, cx.is_probed) = (true, true);
        if self.counts() {
            (cx.counts_releases, cx.has_slow_frees) = (true, true);
            (self.release_bound, self.last_count) = (u32::MAX, u64::MAX);
            HANDLES_RELEASE_BOUND.store(u32::MAX, Relaxed);
        }
    }

    /// Shows each [`Activity`] in `flag` from now on.
    pub fn show_activity(&mut self, flag: &'static ActivityFlag) {
        let cx = self.parts().1;
        (cx.arena.activity, cx.is_probed) = (Some(flag), true);
        self.last_count = u64::MAX;
    }

    /// The work so far, if it is being counted. Only the difference of two readings has a meaning, and is to be taken
    /// with wrapping. Under counting, this walks the heap.
    pub fn work(&self) -> Option<Work> {
        let (collector, cx) = self.parts();
        let mut work = cx.counts_work.then_some(cx.work)?;
        if self.counts() {
            let drift = |immortal: &Object| immortal.state().wrapping_sub(Object::IMMORTAL_STATE) as i32 as u64;
            let mut held = cx.immortals.all().iter().map(drift).fold(0, u64::wrapping_add);
            collector.walk(&mut |object| held = held.wrapping_add(object.state().into()));
            work.retains = work.releases.wrapping_add(held).wrapping_sub(self.totals().allocated_objects);
        }
        Some(work)
    }

    /// Times the fast paths on some thousands of objects of the layout `T`, which it then drops.
    pub fn unit_costs<T: Layout<'h>>(&self) -> UnitCosts {
        // SAFETY: the function is that of this heap's collector.
        unsafe { (self.time_fast_paths)(self, T::DESCRIPTOR, T::KIND) }
    }
}

/// # Safety
/// `C` is the collector of `heap`, and `descriptor` is that of the layout of `kind`.
pub(crate) unsafe fn time_fast_paths<C: Collector>(heap: &Heap<'_>, descriptor: Descriptor, kind: Kind) -> UnitCosts {
    fn time(work: impl FnOnce()) -> Duration {
        let start = Instant::now();
        work();
        start.elapsed()
    }
    let (size, mut batch) = (descriptor.size(0), [None; BATCH]);
    let rounds = [(); ROUNDS].map(|()| {
        // SAFETY: the caller's promise. The objects are filled before any safe point, and nothing else has seen them.
        unsafe {
            let allocating = time(|| batch.fill_with(|| Direct::<C>::allocate(black_box(heap), descriptor, size)));
            for &object in batch.iter().flatten() {
                crate::allocation::blank(object, descriptor, Value::EMPTY, 0, size, crate::allocation::fill);
                kind.stamp(object);
            }
            let values = batch.map(|object| object.map_or(Value::EMPTY, Object::value));
            let counting = time(|| {
                black_box(&values).iter().for_each(|&value| _ = Direct::<C>::retain(value));
                black_box(&values).iter().for_each(|&value| _ = Direct::<C>::release(heap, value));
            });
            let (collector, cx) = heap.parts();
            batch.iter().flatten().filter(|_| C::COUNTS).for_each(|&object| collector.reclaim(cx, object));
            [time(|| {}), allocating, counting]
        }
    });
    // The quickest round is one that had no block to fetch.
    let [clock, allocating, counting] =
        [0, 1, 2].map(|index| rounds.iter().map(|round| round[index]).min().unwrap_or_default());
    let each = |time: Duration, operations: usize| time.saturating_sub(clock).as_secs_f64() / operations as f64;
    UnitCosts { allocation: each(allocating, BATCH), count: if C::COUNTS { each(counting, 2 * BATCH) } else { 0.0 } }
}
