//! A space that is collected by marking: swept blocks for small objects, runs for large ones.

use std::marker::PhantomData;

use super::swept::SweptSpace;
use super::{Block, LargeSpace, MAX_CELL_BYTES, parallel};
use crate::{Arena, Context, Descriptor, Language, Object, Outcome, Request, Scope, Setting, Settings, Tracer, Unit};

/// The policy for full collections: run one when the heap has grown by so much since the last.
/// In a heap of fixed size, none is ever due.
pub struct Growth {
    percent: usize,
    floor: usize,
    base: usize,
}

impl Growth {
    /// How much growth calls for a full collection.
    pub const PERCENT: Setting = Setting {
        name: "growth",
        unit: Unit::Count,
        default: 100,
        least: 1,
        help: "percent by which the heap grows between full collections",
    };
    /// The least growth, in bytes, that calls for a full collection.
    pub const FLOOR: Setting = Setting {
        name: "min_growth",
        unit: Unit::Bytes,
        default: 2 << 20,
        least: 0,
        help: "least growth between full collections",
    };

    /// The policy that `settings` describe.
    pub fn new(settings: &Settings) -> Self {
        let floor = if settings.is_heap_fixed { usize::MAX } else { settings.of(&Self::FLOOR) };
        Self { percent: settings.of(&Self::PERCENT), floor, base: 0 }
    }

    /// Whether a heap of `bytes` is due for a full collection.
    pub fn is_due(&self, bytes: usize) -> bool {
        bytes.saturating_sub(self.base) > (self.base / 100).saturating_mul(self.percent).max(self.floor)
    }

    /// Notes the size that a full collection left.
    pub fn restart(&mut self, bytes: usize) {
        self.base = bytes;
    }
}

/// How many objects have been marked, and their bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct MarkStats {
    objects: usize,
    bytes: usize,
}

impl MarkStats {
    #[inline(always)]
    pub(super) fn of(object: Object) -> Self {
        Self { objects: 1, bytes: object.size() }
    }
}

impl std::ops::AddAssign for MarkStats {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

/// Objects that do not move. An object's state is the epoch in which it was last known live.
pub struct MarkSpace {
    small: SweptSpace,
    /// The large objects.
    pub large: LargeSpace,
    epoch: u32,
    threads: usize,
    parallel_from: usize,
    /// The bytes that survived the last collection: an estimate of the next one's work.
    live_bytes: usize,
}

impl MarkSpace {
    /// States below this one are free for a collector to give to objects of its other spaces.
    pub const FIRST_EPOCH: u32 = 16;
    /// How many threads mark.
    pub const THREADS: Setting = Setting {
        name: "threads",
        unit: Unit::Count,
        default: 2,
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
            epoch: Self::FIRST_EPOCH,
            threads: settings.of(&Self::THREADS),
            parallel_from: settings.of(&Self::PARALLEL_FROM),
            live_bytes: 0,
        }
    }

    /// The state of a live object.
    #[inline(always)]
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// A cell for `size` bytes, if one is ready.
    #[inline(always)]
    pub fn ready_cell(&mut self, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES { self.small.pop(size) } else { None }
    }

    /// A cell for `size` bytes. The caller gives it the current [`epoch`](Self::epoch).
    #[inline(never)]
    pub fn cell(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES {
            self.small.refill(arena, size, self.epoch)
        } else {
            self.large.allocate(arena, size)
        }
    }

    /// Writes the first word of a new object in `cell`.
    #[inline(always)]
    pub fn occupy(&self, cell: Object, descriptor: Descriptor) -> Object {
        cell.initialize(descriptor, self.epoch);
        cell
    }

    /// The bytes taken from the arena.
    pub fn bytes(&self) -> usize {
        self.small.bytes() + self.large.bytes()
    }

    /// Every object not yet found dead.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.small.objects(self.epoch).chain(self.large.objects())
    }

    /// Marks from the roots and frees the rest. Every mortal object must be in this space.
    pub fn collect<L: Language>(&mut self, cx: &mut Context, request: Request) -> Outcome {
        cx.phase("mark");
        self.epoch = next_epoch(self.epoch);
        self.small.begin_marking();
        let mut marker =
            Marker::<L> { epoch: self.epoch, stack: Vec::new(), stats: MarkStats::default(), language: PhantomData };
        marker.stack.extend(cx.roots().into_iter().filter_map(|slot| slot.object()));
        if self.threads > 1 && self.live_bytes >= self.parallel_from {
            let threads = self.threads.min(std::thread::available_parallelism().map_or(1, usize::from));
            marker.stats = parallel::mark::<L>(std::mem::take(&mut marker.stack), self.epoch, threads);
        }
        marker.drain();
        let reachable = marker.stats;
        cx.phase("weak");
        cx.lifetimes.settle(&mut cx.arena, &mut marker, Scope::All, request.is_thorough());

        cx.phase("release");
        self.small.end_marking(&mut cx.arena, self.epoch, cx.poison);
        for object in self.large.objects().filter(|object| object.state() != self.epoch).collect::<Vec<_>>() {
            self.large.free(&mut cx.arena, object);
        }
        self.live_bytes = marker.stats.bytes;
        Outcome { kind: "full", ..cx.survived(reachable.objects, marker.stats.objects, marker.stats.bytes) }
    }
}

/// Marking skips immortals because their state is later than every epoch, so epochs must stay below it.
fn next_epoch(epoch: u32) -> u32 {
    assert!(epoch + 1 < Object::IMMORTAL_STATE, "too many full collections");
    epoch + 1
}

struct Marker<L> {
    epoch: u32,
    /// Objects reached, which may have been marked since.
    stack: Vec<Object>,
    stats: MarkStats,
    language: PhantomData<L>,
}

impl<L: Language> Marker<L> {
    fn drain(&mut self) {
        let (epoch, mut stats) = (self.epoch, self.stats);
        while let Some(object) = self.stack.pop() {
            if object.state() >= epoch {
                continue;
            }
            object.set_state(epoch);
            Block::of(object).used += 1;
            stats += MarkStats::of(object);
            L::traverse(object, |slot| self.stack.extend(slot.object().filter(|child| child.state() < epoch)));
        }
        self.stats = stats;
    }
}

impl<L: Language> Tracer for Marker<L> {
    fn survivor(&self, object: Object) -> Option<Object> {
        (object.state() >= self.epoch).then_some(object)
    }

    fn keep(&mut self, _arena: &mut Arena, object: Object) -> Object {
        self.stack.push(object);
        self.drain();
        object
    }
}

#[cfg(test)]
mod tests {
    use super::{Object, next_epoch};

    #[test]
    #[should_panic(expected = "too many full collections")]
    fn no_epoch_is_the_state_of_an_immortal() {
        next_epoch(Object::IMMORTAL_STATE - 1);
    }
}
