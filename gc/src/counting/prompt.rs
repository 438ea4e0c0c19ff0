//! Objects that are freed when their last count goes.
//!
//! Freeing goes depth first, in CPython's order. It recurses for a short way, and where it must stop, as it must at a
//! finalizer, what is left of each object on the way goes into the queue.

use std::marker::PhantomData;

use super::Group;
use crate::space::{FreeListSpace, LargeSpace, MAX_CELL_BYTES};
use crate::{Context, Descriptor, Flags, Floor, Items, Language, Lifetimes, Object, Value};

/// With any of these, an object's death takes more than releasing its fields and its cell.
const NEEDS_SLOW_FREE: Flags = Lifetimes::NEEDS_PREPARING.and(Flags::IMMORTAL);

/// What an object counts for besides its size in words. It bounds the depth of the recursion.
const OBJECT_WORDS: isize = 8;
/// Recursion stops after so many words, which is enough for any small object and for no large one. The rest of the
/// cascade is timed. Timing shorter ones would cost more than they do.
const RECURSION_WORDS: isize = MAX_CELL_BYTES as isize / 8 + OBJECT_WORDS;
/// An object with so many items would use that up, and have the rest queued. So it starts a timed cascade.
const WIDE_ITEMS: usize = 128;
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
    /// What is left of [`RECURSION_WORDS`].
    budget: isize,
    language: PhantomData<L>,
}

impl<L> Default for PromptSpace<L> {
    fn default() -> Self {
        let (cells, containers, held, nested_starts) = Default::default();
        Self { cells, containers, held, nested_starts, budget: 0, language: PhantomData }
    }
}

/// [`PromptSpace::free_or_queue`], for objects of one kind.
type Deallocator<L> = fn(&mut PromptSpace<L>, &mut Context, Object) -> bool;

impl<L: Language> PromptSpace<L> {
    /// By kind. Each of [`Language::COMMON_SHAPES`] has code of its own, in which its layout is constant.
    const DEALLOCATORS: &'static [Deallocator<L>; 256] = &{
        macro_rules! shapes {
            ($($index:literal)*) => { [$(Self::dealloc_common::<$index> as Deallocator<L>),*] };
        }
        let (common, mut table) =
            (shapes!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19), [Self::dealloc_any as Deallocator<L>; 256]);
        let mut index = 0;
        while index < L::COMMON_SHAPES.len() {
            table[L::COMMON_SHAPES[index].kind() as usize] = common[index];
            index += 1;
        }
        table
    };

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
        self.budget = RECURSION_WORDS;
        if !self.free_or_queue(cx, object) {
            self.resume_cascade(cx, floor);
        }
    }

    #[inline(always)]
    pub(super) fn free(&mut self, cx: &mut Context, object: Object, descriptor: Descriptor, is_large: bool) {
        let is_left_out =
            || L::is_immutable(descriptor) && self.containers.skips_untracked && Group::of(object) == Group::UNTRACKED;
        if L::is_container(descriptor) && !is_left_out() {
            self.containers.remove();
        }
        self.cells.free(cx, object, is_large);
    }

    /// Frees the dead `object` and what only it held. Returns false if it has queued any of that instead, in the
    /// order in which it is to be released.
    #[inline(always)]
    fn free_or_queue(&mut self, cx: &mut Context, object: Object) -> bool {
        Self::DEALLOCATORS[usize::from(object.descriptor().kind())](self, cx, object)
    }

    fn dealloc_common<const INDEX: usize>(&mut self, cx: &mut Context, object: Object) -> bool {
        match L::COMMON_SHAPES.get(INDEX) {
            Some(&shape) if object.descriptor().has_shape(shape, NEEDS_SLOW_FREE) => self.dealloc_if_short(cx, object),
            _ => self.dealloc_any(cx, object),
        }
    }

    #[inline(never)]
    fn dealloc_any(&mut self, cx: &mut Context, object: Object) -> bool {
        if object.has(NEEDS_SLOW_FREE) { queue(cx, object) } else { self.dealloc_if_short(cx, object) }
    }

    #[inline(always)]
    fn dealloc_if_short(&mut self, cx: &mut Context, object: Object) -> bool {
        let is_wide = object.descriptor().items() == Items::Values && object.item_count() >= WIDE_ITEMS;
        self.budget -= OBJECT_WORDS + if is_wide { RECURSION_WORDS } else { object.field_words().end as isize };
        if self.budget < 0 { queue(cx, object) } else { self.dealloc::<false>(cx, object, false) }
    }

    /// As [`free_or_queue`](Self::free_or_queue), for an object that is ready to be freed.
    #[inline(always)]
    fn dealloc<const IS_TIMED: bool>(&mut self, cx: &mut Context, object: Object, is_large: bool) -> bool {
        let (descriptor, mut is_done) = (object.descriptor(), true);
        L::dealloc(
            object,
            #[inline(always)]
            |child| self.release_in_order::<IS_TIMED>(cx, child, &mut is_done),
        );
        self.free(cx, object, descriptor, is_large);
        is_done
    }

    /// Gives up a dead object's count of `child` if all before it `is_done`, and otherwise queues that. In a cascade
    /// that `IS_TIMED`, each child starts a recursion of its own.
    #[inline(always)]
    fn release_in_order<const IS_TIMED: bool>(&mut self, cx: &mut Context, child: Object, is_done: &mut bool) {
        if !*is_done {
            queue(cx, child);
        } else if !child.release_unless_last() {
            if IS_TIMED {
                self.budget = RECURSION_WORDS;
            }
            *is_done = self.free_or_queue(cx, child);
        }
    }

    /// Releases a slice of the fields of a large `object`, so that the queue stays short however long
    /// an array is. `object` is to be released again after them.
    fn release_slice(&mut self, cx: &mut Context, object: Object, start: usize) {
        let (words, is_backwards) = (object.field_words(), L::releases_backwards(object.descriptor()));
        let (mut is_done, mut released) = (true, 0);
        for index in start..start + SLICE_WORDS {
            let slot = object.word(if is_backwards { words.end - 1 - index } else { words.start + index });
            if let Some(child) = slot.object() {
                released += 1;
                slot.set(Value::EMPTY);
                self.release_in_order::<true>(cx, child, &mut is_done);
            }
        }
        cx.count_releases_by_dead(released);
        LargeSpace::finish_slice(object);
        queue(cx, object);
    }

    /// Goes on with what the recursion has queued above `floor`.
    #[inline(never)]
    fn resume_cascade(&mut self, cx: &mut Context, floor: Floor) {
        cx.lifetimes.order_queue(floor);
        if self.cascade(cx, floor, false) == Some(Long) {
            cx.time_cascade(|cx| {
                self.cascade(cx, floor, true);
                cx.lifetimes.trim_queue();
            });
        }
    }

    /// Releases what is queued above `floor`, up to the first finalizer. Unless it `is_timed`, it
    /// stops where the cascade turns out to be long.
    fn cascade(&mut self, cx: &mut Context, floor: Floor, is_timed: bool) -> Option<Long> {
        loop {
            let object = cx.lifetimes.next_release(floor)?;
            if object.release_unless_last() {
                continue;
            }
            if object.has(Flags::IMMORTAL) {
                // An immortal's count has drifted down to its last. Let it wrap, and free nothing.
                object.set_state(0);
                continue;
            }
            let is_large = LargeSpace::holds(object);
            if !is_timed && (is_large || self.budget < 0) {
                queue(cx, object);
                return Some(Long);
            }
            if object.has(NEEDS_SLOW_FREE) && !cx.lifetimes.prepare_to_free(&mut cx.arena, object) {
                return None;
            }
            let height = cx.lifetimes.floor();
            if !is_timed {
                self.dealloc::<false>(cx, object, false);
            } else if is_large && let Some(start) = next_slice(object) {
                self.release_slice(cx, object, start);
            } else {
                self.dealloc::<true>(cx, object, is_large);
            }
            cx.lifetimes.order_queue(height);
        }
    }
}

/// A cascade that is worth timing.
#[derive(PartialEq)]
struct Long;

/// Puts off the release of `object`. Returns false, for not done.
#[cold]
#[inline(never)]
fn queue(cx: &mut Context, object: Object) -> bool {
    cx.lifetimes.queue_release(object);
    false
}

/// Where the next slice of the dead, large `object` starts, unless that is its last or there is nothing to release.
fn next_slice(object: Object) -> Option<usize> {
    let start = LargeSpace::slices_done(object) * SLICE_WORDS;
    (start + SLICE_WORDS < object.field_words().len() && (start > 0 || object.has_children())).then_some(start)
}
