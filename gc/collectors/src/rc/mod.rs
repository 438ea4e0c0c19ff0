//! Immediate reference counting, with CPython's generational cycle detector.
//!
//! **Invariant.** An object's state is the number of fields, registers, handles and queued tasks
//! that refer to it.
//!
//! **Freeing** starts when a last count is given up, and goes depth first from an explicit stack,
//! in the order in which CPython's recursion would go. It pauses at each finalizer.
//!
//! **Cycles** are found by trial deletion over one or more of three generations (see `cycles`).
//! Two flag bits give an object's generation. There are no lists: the pools know which blocks
//! have been allocated from lately, and a young collection reads the headers in those. Objects
//! that hold no references are never examined.
//!
//! **Tracking** is CPython's. Only containers count towards a collection, once each, whatever parts
//! they have. An immutable container that survives one, and holds no container, is untracked.

mod cycles;
mod policy;

use std::marker::PhantomData;

use tenure_gc::space::{LargeSpace, MAX_CELL_BYTES, Pools};
use tenure_gc::{
    Collector, Context, Depth, Descriptor, Flags, Floor, Language, Lifetimes, Object, Outcome, Request, Setting,
    Settings, Value,
};

use policy::Policy;

/// With neither of these, an object is young.
const MIDDLE: Flags = Flags::PRIVATE_A;
const OLD: Flags = Flags::PRIVATE_B;
/// Under examination by the cycle detector, and not yet known to be reachable.
const SUSPECT: Flags = Flags::WATCHED;
/// Exempted by `gc.freeze`, and never examined.
const FROZEN: Flags = OLD.and(SUSPECT);
/// Can be in no cycle, and is never examined. Immortals have the same bits.
const UNTRACKED: Flags = SUSPECT;
/// The bits that together give one of the states above.
const TRACKING: Flags = MIDDLE.and(OLD).and(SUSPECT);
/// With any of these, an object's death takes more than releasing its fields and its cell.
const NEEDS_SLOW_FREE: Flags = Lifetimes::NEEDS_PREPARING.and(Flags::IMMORTAL);

/// A cascade is timed once it has released this many references, or comes to a large object. Timing
/// shorter ones would cost more than they do.
const LONG_CASCADE: usize = 1024;
/// How many fields of a large object are released at a time.
const SLICE_WORDS: usize = 4096;

/// The `rc` collector.
pub struct RefCount<L> {
    pools: Pools,
    large: LargeSpace,
    policy: Policy,
    /// Garbage whose finalizers are running. The list owns a count of each.
    unreachable: Vec<Object>,
    /// A finalizer may cause a nested collection. For each: where its garbage starts in `unreachable`.
    nested_starts: Vec<usize>,
    language: PhantomData<L>,
}

impl<L: Language> RefCount<L> {
    #[inline(always)]
    fn free(&mut self, cx: &mut Context, object: Object, is_large: bool) {
        if L::is_container(object.descriptor()) {
            self.policy.note_free();
        }
        if cx.poison | cx.is_journaling() | is_large {
            self.free_slow(cx, object);
        } else {
            self.pools.free(&mut cx.arena, object);
        }
    }

    #[cold]
    fn free_slow(&mut self, cx: &mut Context, object: Object) {
        cx.record_death(object);
        if cx.poison {
            object.poison(object.size());
        }
        if LargeSpace::holds(object) {
            self.large.free(&mut cx.arena, object);
        } else {
            self.pools.free(&mut cx.arena, object);
        }
    }

    /// Frees `object`. Returns the first of its referents to die; the releases that are to come
    /// after that death are queued. It adds the references that `object` held to `released`.
    #[inline(always)]
    fn dealloc(&mut self, cx: &mut Context, object: Object, is_large: bool, released: &mut usize) -> Option<Object> {
        let (mut dying, floor) = (None, cx.lifetimes.floor());
        L::dealloc(
            object,
            #[inline(always)]
            |child| {
                *released += 1;
                self.release_in_order(cx, child, &mut dying);
            },
        );
        if dying.is_some() {
            cx.lifetimes.order_queue(floor);
        }
        self.free(cx, object, is_large);
        dying
    }

    /// Gives up a dead object's count of `child`, or queues that if it must wait for `dying` to be freed.
    #[inline(always)]
    fn release_in_order(&mut self, cx: &mut Context, child: Object, dying: &mut Option<Object>) {
        if dying.is_some() && !is_release_unobservable(child) {
            cx.lifetimes.queue_release(child);
        } else if child.release_unless_last() {
        } else if child.has(NEEDS_SLOW_FREE) || child.descriptor().holds_references() || LargeSpace::holds(child) {
            match dying {
                None => *dying = Some(child),
                Some(_) => cx.lifetimes.queue_release(child),
            }
        } else {
            self.free(cx, child, false);
        }
    }

    /// As [`dealloc`](Self::dealloc), a slice at a time, so that the queue stays short however long
    /// an array is. Until its last slice, `object` goes back into the queue.
    #[inline(never)]
    fn dealloc_large(&mut self, cx: &mut Context, object: Object) -> Option<Object> {
        let (words, start) = (object.field_words(), LargeSpace::slices_done(object) * SLICE_WORDS);
        if words.len() <= start + SLICE_WORDS {
            return self.dealloc(cx, object, true, &mut 0);
        }
        LargeSpace::finish_slice(object);
        cx.lifetimes.queue_release(object);
        let (mut dying, floor, is_backwards) = (None, cx.lifetimes.floor(), L::releases_backwards(object.descriptor()));
        for index in start..start + SLICE_WORDS {
            let slot = object.word(if is_backwards { words.end - 1 - index } else { words.start + index });
            if let Some(child) = slot.object() {
                slot.set(Value::EMPTY);
                self.release_in_order(cx, child, &mut dying);
            }
        }
        cx.lifetimes.order_queue(floor);
        dying
    }

    /// Frees `object` and what only it held, up to the first finalizer. Unless it `is_timed`, it
    /// stops where the cascade turns out to be long, and returns the next to be freed.
    #[inline(always)]
    fn cascade(&mut self, cx: &mut Context, mut object: Object, floor: Floor, is_timed: bool) -> Option<Object> {
        let mut released = 0;
        loop {
            let mut next = None;
            if object.has(NEEDS_SLOW_FREE) && object.has(Flags::IMMORTAL) {
                // An immortal's count has drifted down to its last. Let it wrap, and free nothing.
                object.set_state(0);
            } else if !is_timed && (released >= LONG_CASCADE || LargeSpace::holds(object)) {
                return Some(object);
            } else if !object.has(NEEDS_SLOW_FREE) || cx.lifetimes.prepare_to_free(&mut cx.arena, object) {
                next = match is_timed && LargeSpace::holds(object) {
                    true => self.dealloc_large(cx, object),
                    false => self.dealloc(cx, object, false, &mut released),
                };
            } else {
                return None;
            }
            while next.is_none() {
                next = Some(cx.lifetimes.next_release(floor)?).filter(|queued| !queued.release_unless_last());
            }
            object = next?;
        }
    }

    #[inline(never)]
    fn continue_cascade(&mut self, cx: &mut Context, object: Object, floor: Floor) {
        if let Some(next) = self.cascade(cx, object, floor, false) {
            self.long_cascade(cx, next, floor);
        }
    }

    #[inline(never)]
    fn long_cascade(&mut self, cx: &mut Context, object: Object, floor: Floor) {
        cx.time_cascade(|cx| {
            self.cascade(cx, object, floor, true);
            cx.lifetimes.trim_queue();
        });
    }
}

/// Whether no program can tell when `object` is released, so that it may be released out of order.
#[inline(always)]
fn is_release_unobservable(object: Object) -> bool {
    object.has(Flags::IMMORTAL) || !object.has(NEEDS_SLOW_FREE) && !object.descriptor().holds_references()
}

// SAFETY: an object is freed when its count runs out, or when trial deletion shows that only
// garbage refers to it. Cells come from `Pools` and `LargeSpace`, and `free` records each death.
unsafe impl<L: Language> Collector for RefCount<L> {
    type Language = L;
    const NAME: &'static str = "rc";
    const SUMMARY: &'static str = "immediate reference counts, with a three-generation cycle detector";
    const SETTINGS: &'static [Setting] = &policy::THRESHOLDS;
    const KINDS: &'static [&'static str] = &["young", "middle", "full"];
    const COUNTS: bool = true;

    fn new(settings: &Settings, _cx: &mut Context) -> Self {
        let (pools, large) = Default::default();
        Self {
            pools,
            large,
            policy: Policy::new(settings),
            unreachable: Vec::new(),
            nested_starts: Vec::new(),
            language: PhantomData,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let object = if size <= MAX_CELL_BYTES {
            self.pools.allocate(&mut cx.arena, size)?
        } else {
            self.large.allocate(&mut cx.arena, size)?
        };
        object.initialize(descriptor, 1);
        if L::is_container(descriptor) && self.policy.note_allocation() {
            cx.request(Depth::Young);
        }
        Some(object)
    }

    #[inline(always)]
    fn reclaim(&mut self, cx: &mut Context, object: Object) {
        let floor = cx.lifetimes.floor();
        // Usually nothing else dies with the object, so that case is inline.
        let is_plain = !object.has(NEEDS_SLOW_FREE) && !LargeSpace::holds(object);
        let next = if is_plain { self.dealloc(cx, object, false, &mut 0) } else { Some(object) };
        if let Some(next) = next {
            self.continue_cascade(cx, next, floor);
        }
    }

    fn choose_depth(&self, _cx: &Context, request: Request) -> Option<Depth> {
        self.policy.choose(request)
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        Some(self.detect_cycles(cx, request.depth))
    }

    fn conclude(&mut self, cx: &mut Context, _request: Request) -> Option<Outcome> {
        self.free_unrevived(cx)
    }

    fn garbage(&self) -> &[Object] {
        &self.unreachable
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.pools.for_each(&mut *visit);
        self.large.objects().for_each(visit);
    }

    fn configure(&mut self, settings: &Settings) {
        self.policy.configure(settings);
    }

    fn progress(&self) -> [usize; 3] {
        self.policy.progress()
    }

    fn set_frozen(&mut self, frozen: bool) -> bool {
        self.walk(&mut |object| match frozen {
            _ if object.flags(TRACKING) == UNTRACKED => {}
            true => object.change_flags(MIDDLE, FROZEN),
            false => object.change_flags(SUSPECT, Flags::NONE),
        });
        true
    }

    fn is_frozen(&self, object: Object) -> bool {
        object.flags(TRACKING) == FROZEN
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        match object.flags(TRACKING) {
            UNTRACKED => None,
            Flags::NONE => Some(Depth::Young),
            MIDDLE => Some(Depth::Middle),
            _ => Some(Depth::Full),
        }
    }
}
