//! A space that is collected by marking: swept blocks for small objects, runs for large ones.
//!
//! An object's state is its colour. Each cycle takes a new *epoch*: an object is black if its state is that
//! epoch, grey if it is one less, and white otherwise. So marks never need clearing.
//!
//! A cycle is [`begin_marking`](MarkSpace::begin_marking), [`finish_marking`](MarkSpace::finish_marking) and
//! [`sweep`](MarkSpace::sweep). The program may run between them, if the collector [shades](MarkSpace::shade)
//! every reference that it deletes meanwhile. New objects are black.
//!
//! The space may hold only a part of the heap. Marking passes over an object whose state is at least
//! [`Object::IMMORTAL_STATE`], as a [`Nursery`](super::Nursery)'s is; shade what such objects refer to.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::swept::SweptSpace;
use super::{Block, LargeSpace, MAX_CELL_BYTES, OldSpace};
use crate::side_table::SideTable;
use crate::trace::{Trace, Visitor};
use crate::{
    Arena, Context, Descriptor, Flags, Language, Object, Outcome, Request, Scope, Setting, Settings, Slot, Unit, Volume,
};

/// What a cycle has marked, less the objects that were born black.
#[derive(Clone, Copy, Debug)]
pub struct Marked {
    /// What the roots reached.
    pub reachable: Volume,
    /// That, and what was kept for finalizers.
    pub kept: Volume,
}

/// Objects that do not move.
pub struct MarkSpace {
    small: SweptSpace,
    /// The large objects.
    pub large: LargeSpace,
    /// The large objects that were there when marking finished, and have not been looked at since.
    unswept_large: Vec<Object>,
    marker: Marker,
    trace: Trace,
    /// The epoch of the last cycle to finish. An object from before it is dead.
    live_epoch: u32,
    threads: usize,
    parallel_from: usize,
    /// The bytes that the last cycle marked: an estimate of the next one's work.
    live_bytes: usize,
}

impl MarkSpace {
    /// States below this one are free for a collector to give to objects of its other spaces.
    pub const FIRST_EPOCH: u32 = 16;
    /// How many threads mark. With more than one each mark is an atomic operation, and two are slower than one.
    pub const THREADS: Setting = Setting {
        name: "threads",
        unit: Unit::Count,
        default: 1,
        least: 1,
        help: "threads that mark a large heap; at most one for each core",
    };
    /// The live bytes from which marking uses more than one thread.
    pub const PARALLEL_FROM: Setting = Setting {
        name: "parallel_from",
        unit: Unit::Bytes,
        default: 8 << 20,
        least: 0,
        help: "live bytes from which marking is parallel",
    };

    /// An empty space.
    pub fn new(settings: &Settings) -> Self {
        Self {
            small: SweptSpace::new(),
            large: LargeSpace::default(),
            unswept_large: Vec::new(),
            marker: Marker { epoch: Self::FIRST_EPOCH, marked: Volume::default() },
            trace: Trace::default(),
            live_epoch: Self::FIRST_EPOCH,
            threads: settings.of(&Self::THREADS),
            parallel_from: settings.of(&Self::PARALLEL_FROM),
            live_bytes: 0,
        }
    }

    /// The state of a new object.
    #[inline(always)]
    pub fn epoch(&self) -> u32 {
        self.marker.epoch
    }

    /// A cell for `size` bytes, if one is ready.
    #[inline(always)]
    pub fn ready_cell(&mut self, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES { self.small.pop(size) } else { None }
    }

    /// A cell for `size` bytes. The caller gives it the current [`epoch`](Self::epoch).
    #[inline(never)]
    pub fn cell(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        let _showing = arena.show(crate::Activity::Allocation);
        if size <= MAX_CELL_BYTES {
            self.small.refill(arena, size, self.live_epoch, self.is_marking())
        } else {
            self.large.allocate(arena, size)
        }
    }

    /// Writes the first word of a new object in `cell`.
    #[inline(always)]
    pub fn occupy(&self, cell: Object, descriptor: Descriptor) -> Object {
        cell.initialize(descriptor, self.epoch());
        cell
    }

    /// The bytes taken from the arena.
    pub fn bytes(&self) -> usize {
        self.small.bytes() + self.large.bytes()
    }

    /// Those of its [`bytes`](Self::bytes) that are free cells, waiting to be swept. A policy of growth should leave
    /// them out, or a heap whose survivors are scattered would get room in proportion to its holes.
    pub fn free_bytes(&self) -> usize {
        self.small.free_bytes
    }

    /// Every object not yet found dead.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.small.objects().chain(self.large.objects()).filter(|object| object.state() >= self.live_epoch)
    }

    /// A whole cycle, for a heap whose every mortal object is in this space. It abandons one in progress.
    pub fn collect<L: Language>(&mut self, cx: &mut Context, request: Request) -> Outcome {
        self.begin_marking(cx);
        let Marked { reachable, kept } = self.finish_marking::<L>(cx, request.is_thorough());
        cx.phase("release");
        self.sweep(cx, usize::MAX);
        Outcome { kind: "full", ..cx.survived(reachable.objects, kept.objects, kept.bytes) }
    }

    /// Whether a cycle has begun marking and not finished.
    #[inline(always)]
    pub fn is_marking(&self) -> bool {
        self.epoch() != self.live_epoch
    }

    /// Makes every object white, and shades the roots.
    pub fn begin_marking(&mut self, cx: &mut Context) {
        self.sweep(cx, usize::MAX);
        cx.phase("mark");
        self.small.begin_marking(self.is_marking());
        (self.marker, self.trace) =
            (Marker { epoch: next_epoch(self.epoch()), marked: Volume::default() }, Trace::default());
        cx.roots().into_iter().for_each(|root| self.trace.visit(&mut self.marker, root));
    }

    /// While marking: makes `object` grey, if it is white.
    #[inline(always)]
    pub fn shade(&mut self, object: Object) {
        if self.marker.shade(object) {
            self.trace.push(object);
        }
    }

    /// While marking: shades what `words` of `holder` refer to, unless it has been scanned. Most of a long
    /// array is only copied, and looked at in later slices. That takes a quick test for the objects that may move
    /// meanwhile, which `filter` makes.
    pub fn shade_words<F: Fn(Object) -> bool>(
        &mut self,
        holder: Object,
        words: Range<usize>,
        filter: impl FnOnce() -> F,
    ) {
        let is_black = holder.state() >= self.epoch();
        if is_black && self.trace.unfinished() != Some(holder) {
        } else if words.len() * 16 > holder.size().max(MAX_CELL_BYTES) {
            let is_elsewhere = filter();
            self.marker.enter(holder);
            self.trace.forget_unfinished(holder);
            let children = holder.slots_in(0..usize::MAX).filter_map(Slot::object);
            children.filter(|&child| !is_elsewhere(child)).for_each(|child| self.trace.push(child));
        } else {
            holder.slots_in(words).for_each(|slot| self.trace.visit(&mut self.marker, slot));
        }
    }

    /// Scans about `budget` bytes of grey objects.
    pub fn mark_slice<L: Language>(&mut self, cx: &mut Context, budget: usize) {
        cx.phase("mark");
        self.trace.run_slice::<L>(&mut self.marker, budget);
    }

    /// Whether any object is grey.
    pub fn has_grey(&self) -> bool {
        !self.trace.is_done()
    }

    /// Scans all that is grey, and [settles](crate::Lifetimes::settle) the white objects' deaths.
    pub fn finish_marking<L: Language>(&mut self, cx: &mut Context, thorough: bool) -> Marked {
        let epoch = self.epoch();
        if self.threads > 1 && self.live_bytes >= self.parallel_from && self.has_grey() {
            let threads = self.threads.min(std::thread::available_parallelism().map_or(1, usize::from));
            let new_marker = || SharedMarker { epoch, marked: Volume::default(), counts: [None; CACHED_COUNTS] };
            for marker in self.trace.run_parallel::<L, _>(threads, new_marker) {
                marker.counts.into_iter().flatten().for_each(Block::count_marked);
                self.marker.marked += marker.marked;
            }
        }
        self.trace.run::<L>(&mut self.marker);
        let reachable = self.marker.marked;

        cx.phase("weak");
        let is_black = |object: Object| object.state() >= epoch;
        for object in cx.lifetimes.find_dead(is_black, Scope::All, thorough) {
            self.shade(object);
            self.trace.run::<L>(&mut self.marker);
        }
        let is_young = super::Nursery::holds;
        cx.lifetimes.update(&mut cx.arena, |object| is_black(object).then_some(object), is_young, Scope::All);

        (self.trace, self.live_epoch, self.live_bytes) = (Trace::default(), epoch, self.marker.marked.bytes);
        self.small.end_marking();
        self.unswept_large.extend(self.large.objects());
        Marked { reachable, kept: self.marker.marked }
    }

    /// Whether [`sweep`](Self::sweep) has work left.
    pub fn is_sweeping(&self) -> bool {
        self.small.has_unsorted() || !self.unswept_large.is_empty()
    }

    /// Frees the dead among up to `count` large objects, and the empty among as many blocks. The other
    /// blocks are swept as allocation comes to them.
    pub fn sweep(&mut self, cx: &mut Context, count: usize) {
        self.small.sort_blocks(&mut cx.arena, count, self.live_epoch, cx.poison);
        for object in self.unswept_large.drain(self.unswept_large.len().saturating_sub(count)..) {
            if object.state() < self.live_epoch {
                self.large.free(&mut cx.arena, object);
            }
        }
    }

    /// Checks the invariant of marking from a snapshot: each white object that a black one or one of
    /// `references` leads to can be reached from a grey one, through white ones.
    pub fn verify_snapshot(&self, references: impl Iterator<Item = Object>) -> Result<(), String> {
        let is_unscanned = |object: Object| object.state() < self.epoch();
        let (mut covered, mut waiting) = (SideTable::<16>::default(), Vec::from_iter(self.trace.grey()));
        while let Some(object) = waiting.pop() {
            if (is_unscanned(object) || self.trace.unfinished() == Some(object))
                && std::mem::replace(covered.entry(object), 1) == 0
            {
                waiting.extend(object.children());
            }
        }
        let from_black = self.objects().filter(|&object| !is_unscanned(object)).flat_map(Object::children);
        match references.chain(from_black).find(|object| is_unscanned(*object) && *covered.entry(*object) == 0) {
            Some(lost) => Err(format!("marking will miss the object at {:?}, which is in use", lost.address())),
            None => Ok(()),
        }
    }
}

// SAFETY: the cells are the space's own, and a black one is not swept before the end of the next cycle.
unsafe impl OldSpace for MarkSpace {
    #[inline(always)]
    fn promotion_cell(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        self.ready_cell(size).or_else(|| arena.with_reserves(|arena| self.cell(arena, size)))
    }

    #[inline(always)]
    fn admit(&mut self, cell: Object, descriptor: Descriptor) {
        self.occupy(cell, descriptor.with(Flags::WATCHED));
    }

    fn large(&mut self) -> &mut LargeSpace {
        &mut self.large
    }

    fn reserve(&mut self, cell: Object) {
        cell.initialize(Descriptor::FREE, self.epoch());
    }
}

/// Marking skips immortals because their state is later than every epoch, so epochs must stay below it.
fn next_epoch(epoch: u32) -> u32 {
    assert!(epoch + 2 < Object::IMMORTAL_STATE, "too many full collections");
    epoch + 2
}

struct Marker {
    epoch: u32,
    marked: Volume,
}

impl Marker {
    #[inline(always)]
    fn shade(&self, object: Object) -> bool {
        let is_white = object.state() < self.epoch - 1;
        if is_white {
            object.set_state(self.epoch - 1);
        }
        is_white
    }
}

impl Visitor for Marker {
    #[inline(always)]
    fn reach(&mut self, _slot: Slot, object: Object) -> Option<Object> {
        self.shade(object).then_some(object)
    }

    #[inline(always)]
    fn enter(&mut self, object: Object) -> bool {
        let is_new = object.state() < self.epoch;
        if is_new {
            object.set_state(self.epoch);
            Block::of(object).used += 1;
            self.marked += Volume::of(object);
        }
        is_new
    }
}

const CACHED_COUNTS: usize = 256;

/// One of several markers at work together.
struct SharedMarker {
    epoch: u32,
    marked: Volume,
    /// Counts that have yet to be added to their blocks, by the low bits of a block's number. Most objects lie in a
    /// block that was met lately, so markers seldom contend for a header.
    counts: [Option<(Block, i32)>; CACHED_COUNTS],
}

// SAFETY: markers change only an object's state and its block's count, and both atomically.
unsafe impl Send for SharedMarker {}

impl Visitor for SharedMarker {
    /// Testing the object here would miss the cache once now, and once more when it is entered.
    #[inline(always)]
    fn reach(&mut self, _slot: Slot, object: Object) -> Option<Object> {
        Some(object)
    }

    #[inline(always)]
    fn enter(&mut self, object: Object) -> bool {
        // Most are marked already, and a plain load is the cheaper way to see that.
        let state = object.shared_state();
        if state.load(Ordering::Relaxed) >= self.epoch || state.swap(self.epoch, Ordering::Relaxed) == self.epoch {
            return false;
        }
        self.marked += Volume::of(object);
        match &mut self.counts[object.address() as usize / crate::BLOCK_BYTES % CACHED_COUNTS] {
            Some((block, marked)) if *block == Block::of(object) => *marked += 1,
            other => other.replace((Block::of(object), 1)).into_iter().for_each(Block::count_marked),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::{Object, next_epoch};

    #[test]
    #[should_panic(expected = "too many full collections")]
    fn no_epoch_is_the_state_of_an_immortal() {
        next_epoch(Object::IMMORTAL_STATE - 2);
    }
}
