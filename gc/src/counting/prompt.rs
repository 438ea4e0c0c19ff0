//! Objects that are freed when their last count goes.
//!
//! Freeing goes depth first from an explicit stack, in the order in which CPython's recursion would go.
//! It pauses at each finalizer.

use std::marker::PhantomData;

use super::Group;
use crate::space::{FreeListSpace, LargeSpace};
use crate::{Context, Descriptor, Flags, Floor, Language, Lifetimes, Object, Value};

/// With any of these, an object's death takes more than releasing its fields and its cell.
const NEEDS_SLOW_FREE: Flags = Lifetimes::NEEDS_PREPARING.and(Flags::IMMORTAL);

/// A cascade is timed once it has released this many references, or comes to a large object. Timing
/// shorter ones would cost more than they do.
const LONG_CASCADE: usize = 1024;
/// How many fields of a large object are released at a time.
const SLICE_WORDS: usize = 4096;

/// How many [containers](Language::is_container) there are, as CPython counts them.
#[derive(Default)]
pub struct ContainerCount {
    /// Those made since the last [`restart`](Self::restart), less those freed. It stops at zero.
    pub net_new: usize,
    /// The rest of the total.
    older: usize,
    /// Whether [untracked](Group::UNTRACKED) ones are left out. The detector [removes](Self::remove) each that it untracks.
    pub skips_untracked: bool,
}

impl ContainerCount {
    /// All that exist.
    pub fn total(&self) -> usize {
        self.older + self.net_new
    }

    /// Sets [`net_new`](Self::net_new) to zero, and returns what it was.
    pub fn restart(&mut self) -> usize {
        self.older += self.net_new;
        std::mem::take(&mut self.net_new)
    }

    /// Counts one less.
    #[inline(always)]
    pub fn remove(&mut self) {
        match self.net_new.checked_sub(1) {
            Some(fewer) => self.net_new = fewer,
            None => self.older = self.older.wrapping_sub(1),
        }
    }
}

/// Objects whose state is the number of fields, roots and queued tasks that refer to them.
pub struct PromptSpace<L> {
    /// Where the objects are.
    pub cells: FreeListSpace,
    /// How many are containers.
    pub containers: ContainerCount,
    /// Garbage whose finalizers are running. The list owns a count of each.
    pub(super) held: Vec<Object>,
    /// A finalizer may cause a nested collection. For each: where its garbage starts in `held`.
    pub(super) nested_starts: Vec<usize>,
    language: PhantomData<L>,
}

impl<L> Default for PromptSpace<L> {
    fn default() -> Self {
        let (cells, containers, held, nested_starts) = Default::default();
        Self { cells, containers, held, nested_starts, language: PhantomData }
    }
}

impl<L: Language> PromptSpace<L> {
    /// A new object with one count. If it is a container, and makes more than `threshold` net new ones, this asks
    /// for a young collection.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        cx: &mut Context,
        descriptor: Descriptor,
        size: usize,
        threshold: usize,
    ) -> Option<Object> {
        let object = self.cells.allocate(&mut cx.arena, size)?;
        object.initialize(descriptor, 1);
        if L::is_container(descriptor) {
            self.containers.net_new += 1;
            if self.containers.net_new > threshold {
                cx.request(crate::Depth::Young);
            }
        }
        Some(object)
    }

    /// See [`Collector::reclaim`](crate::Collector::reclaim).
    #[inline(always)]
    pub fn reclaim(&mut self, cx: &mut Context, object: Object) {
        let floor = cx.lifetimes.floor();
        if is_small_leaf(object) && !cx.has_slow_frees() {
            self.cells.pools.free(&mut cx.arena, object);
        } else if let Some(next) = self.cascade(cx, object, floor, false) {
            self.long_cascade(cx, next, floor);
        }
    }

    #[inline(always)]
    pub(super) fn free(&mut self, cx: &mut Context, object: Object, is_large: bool) {
        let descriptor = object.descriptor();
        let is_left_out =
            || L::is_immutable(descriptor) && self.containers.skips_untracked && Group::of(object) == Group::UNTRACKED;
        if L::is_container(descriptor) && !is_left_out() {
            self.containers.remove();
        }
        self.cells.free(cx, object, is_large);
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
        } else if is_small_leaf(child) {
            self.cells.free(cx, child, false);
        } else if dying.is_none() {
            *dying = Some(child);
        } else {
            cx.lifetimes.queue_release(child);
        }
    }

    /// As [`dealloc`](Self::dealloc), a slice at a time, so that the queue stays short however long
    /// an array is. Until its last slice, `object` goes back into the queue.
    #[inline(never)]
    fn dealloc_large(&mut self, cx: &mut Context, object: Object) -> Option<Object> {
        let (words, start) = (object.field_words(), LargeSpace::slices_done(object) * SLICE_WORDS);
        if words.len() <= start + SLICE_WORDS || start == 0 && !object.has_children() {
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
    fn long_cascade(&mut self, cx: &mut Context, object: Object, floor: Floor) {
        cx.time_cascade(|cx| {
            self.cascade(cx, object, floor, true);
            cx.lifetimes.trim_queue();
        });
    }
}

/// Whether freeing `object` is no more than taking back its cell.
#[inline(always)]
fn is_small_leaf(object: Object) -> bool {
    !object.has(NEEDS_SLOW_FREE) && !object.descriptor().holds_references() && !LargeSpace::holds(object)
}

/// Whether no program can tell when `object` is released, so that it may be released out of order.
#[inline(always)]
fn is_release_unobservable(object: Object) -> bool {
    object.has(Flags::IMMORTAL) || !object.has(NEEDS_SLOW_FREE) && !object.descriptor().holds_references()
}
