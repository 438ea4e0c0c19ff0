//! The heap's operations with the collector known at compile time, for an interpreter's hot paths.

use std::marker::PhantomData;
use std::ops::Range;

use crate::safepoint::MANY_RELEASES;
use crate::{Activity, Collector, Context, Descriptor, Flags, Floor, Handle, Heap, Kind, Object, Slot, Value};

/// Direct calls to the collector `C`. Tracing pays here for no count, and counting for no barrier.
///
/// Every function is `unsafe` for one reason: `C` must be the collector of `heap`, and each value
/// passed must be an immediate or a live object of it.
pub struct Direct<C>(PhantomData<C>);

#[expect(clippy::missing_safety_doc, reason = "stated once, on the type")]
impl<C: Collector> Direct<C> {
    #[inline(always)]
    unsafe fn parts<'a>(heap: &Heap<'_>) -> (&'a mut C, &'a mut Context) {
        // SAFETY: the collector is a `C`, and is borrowed as in `Heap::parts`.
        unsafe { (heap.collector.cast().as_mut(), &mut *heap.cx.as_ptr()) }
    }

    /// A new object of `size` bytes, fewer than a block has, with only its first word written. The caller
    /// writes the rest before the next safe point, and owns its one count.
    #[inline(always)]
    pub unsafe fn allocate(heap: &Heap<'_>, descriptor: Descriptor, size: usize) -> Option<Object> {
        if heap.meter.tick(size) {
            return heap.allocate_slow(descriptor, Kind::Fixed(descriptor.kind()), size);
        }
        // SAFETY: the type's contract.
        let (collector, cx) = unsafe { Self::parts(heap) };
        collector.allocate(cx, descriptor, size)
    }

    /// Empties the `words` of a new object.
    #[inline(always)]
    pub fn blank(object: Object, words: Range<usize>) {
        crate::allocation::fill(object, words, Value::EMPTY);
    }

    /// Adds a count to `value`, and returns it. Overflow is not checked: the caller must keep each count
    /// with a reference in memory, and leak none.
    #[inline(always)]
    pub unsafe fn retain(value: Value) -> Value {
        if C::COUNTS
            // SAFETY: the type's contract.
            && let Some(object) = unsafe { value.object() }
        {
            object.retain();
        }
        value
    }

    /// Gives up a count of `value`, unless it may be the last: then the caller gets the object, and
    /// must pass it to [`reclaim`](Self::reclaim).
    #[inline(always)]
    pub unsafe fn release(heap: &Heap<'_>, value: Value) -> Option<Object> {
        // SAFETY: the type's contract.
        C::COUNTS.then(|| unsafe { value.object() })?.filter(|object| !object.release_above(heap.release_bound))
    }

    /// As [`Heap::surrender`].
    #[inline(always)]
    pub unsafe fn surrender(handle: Handle<'_>) -> Value {
        if C::COUNTS { handle.into_word() } else { handle.into_rooted_value() }
    }

    /// Frees `objects`, in order, and what only they held. What handles and fields have let go of comes first, unless
    /// that is much. If it stops at a finalizer or callback, returns the floor above which the rest is queued.
    #[inline(always)]
    pub unsafe fn reclaim(heap: &mut Heap<'_>, objects: &[Object]) -> Option<Floor> {
        // SAFETY: the type's contract.
        let (collector, cx) = unsafe { Self::parts(heap) };
        let floor = cx.lifetimes.floor();
        let has_pending = (1..MANY_RELEASES).contains(&heap.shared.pending_count());
        // SAFETY: a collector has no handles, so the list does not change until it is cleared.
        let mut rest = if has_pending { unsafe { heap.shared.pending_followed_by(objects) } } else { objects };
        let mut paused = None;
        while let Some(&object) = rest.split_off_first() {
            if u64::from(object.state()) == heap.last_count {
                collector.reclaim(cx, object);
            } else {
                Self::release_probed(collector, cx, object);
            }
            if cx.lifetimes.floor() > floor {
                cx.work.releases += rest.len() as u64;
                cx.lifetimes.queue_below(floor, rest);
                paused = Some(floor);
                break;
            }
        }
        if has_pending {
            heap.shared.clear_pending();
        }
        paused
    }

    /// Gives up a count of `object` that is not its last after all, or any while a probe is on.
    #[cold]
    #[inline(never)]
    fn release_probed(collector: &mut C, cx: &mut Context, object: Object) {
        cx.work.releases += 1;
        if !object.release_unless_last() {
            let _showing = cx.arena.show(Activity::Freeing);
            collector.reclaim(cx, object);
        }
    }

    /// Whether the barrier needs to hear of `new` being stored over `old` in a watched object.
    #[inline(always)]
    pub unsafe fn is_notable(heap: &Heap<'_>, old: Value, new: Value) -> bool {
        // SAFETY: the type's contract.
        unsafe { is_notable(Self::parts(heap).0, old, new) }
    }

    /// Whether the barrier needs to hear of a watched object's fields being emptied.
    #[inline(always)]
    pub unsafe fn is_emptying_notable(heap: &Heap<'_>) -> bool {
        // SAFETY: the type's contract.
        C::is_notable(None) || unsafe { Self::parts(heap) }.0.watches_deletions()
    }

    /// Runs the write barrier. Call it before a store of `new` into `slot` of `holder`.
    #[inline(always)]
    pub unsafe fn barrier(heap: &Heap<'_>, holder: Object, slot: Slot, new: Value) {
        if C::WATCHES && holder.has(Flags::WATCHED) {
            // SAFETY: the type's contract.
            unsafe {
                let (collector, cx) = Self::parts(heap);
                run_barrier(collector, cx, holder, slot, new);
            }
        }
    }

    /// Runs the bulk barrier. Call it before `words` of the watched `holder` are overwritten.
    #[inline(always)]
    pub unsafe fn bulk_barrier(heap: &Heap<'_>, holder: Object, words: Range<usize>) {
        // SAFETY: the type's contract.
        let (collector, cx) = unsafe { Self::parts(heap) };
        run_bulk_barrier(collector, cx, holder, words);
    }
}

/// # Safety
/// Both values are live.
#[inline(always)]
unsafe fn is_notable<C: Collector>(collector: &C, old: Value, new: Value) -> bool {
    // SAFETY: the caller's promise.
    let (old, new) = unsafe { (old.object(), new.object()) };
    C::is_notable(new) && !old.is_some_and(C::is_remembered) || collector.watches_deletions() && old.is_some()
}

/// Calls the barrier, if the store is notable.
///
/// # Safety
/// `new` is live, and so is the watched `holder`.
#[inline(always)]
pub(crate) unsafe fn run_barrier<C: Collector>(
    collector: &mut C,
    cx: &mut Context,
    holder: Object,
    slot: Slot,
    new: Value,
) {
    #[cold]
    #[inline(never)]
    fn probed<C: Collector>(collector: &mut C, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        let _showing = cx.arena.show(Activity::Barrier);
        cx.work.barrier_hits += 1;
        collector.barrier(cx, holder, slot, new);
    }

    // SAFETY: the caller's promise.
    if !C::WATCHES || !unsafe { is_notable(collector, slot.get(), new) } {
    } else if cx.is_probed {
        probed(collector, cx, holder, slot, new);
    } else {
        collector.barrier(cx, holder, slot, new);
    }
}

#[inline(always)]
pub(crate) fn run_bulk_barrier<C: Collector>(collector: &mut C, cx: &mut Context, holder: Object, words: Range<usize>) {
    #[cold]
    #[inline(never)]
    fn probed<C: Collector>(collector: &mut C, cx: &mut Context, holder: Object, words: Range<usize>) {
        let _showing = cx.arena.show(Activity::Barrier);
        cx.work.barrier_hits += 1;
        collector.bulk_barrier(cx, holder, words);
    }

    if cx.is_probed { probed(collector, cx, holder, words) } else { collector.bulk_barrier(cx, holder, words) }
}
