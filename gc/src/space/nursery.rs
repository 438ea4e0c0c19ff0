//! The space in which objects are born, for a collector that moves the survivors out.

use rustc_hash::FxHashMap;

use super::{BumpSpace, LargeSpace, MAX_CELL_BYTES, OldSpace};
use crate::{Arena, BLOCK_BYTES, Context, Depth, Descriptor, FastPaths, Flags, Object, Setting, Settings, Unit};

/// A young object's state is one of the three highest: this until it has survived a scavenge, and then
/// one of the two below, which scavenges use in turn.
pub(super) const NEWBORN: u32 = u32::MAX;
const LEAST_STATE: u32 = NEWBORN - 2;
/// A young object whose old-space cell is already chosen: it is large, or it has a shadow.
pub(super) const HAS_OLD_CELL: Flags = Flags::PRIVATE_B;

/// Young objects. It owns their states and both private flags.
///
/// A small object is born by bumping a pointer through *eden*, one run that is reused after every scavenge. A large
/// one gets a run of its own, and never moves.
pub struct Nursery {
    pub(super) eden: BumpSpace,
    /// The objects that the last scavenge left young.
    pub(super) survivors: BumpSpace,
    pub(super) survivor_state: u32,
    pub(super) large: LargeSpace,
    /// The old-space cells reserved for young objects whose identity has been taken.
    pub(super) shadows: FxHashMap<Object, Object>,
    pub(super) budget: usize,
    /// What objects have come to own outside the heap. It shares a second budget with the large objects.
    external_bytes: usize,
}

impl Nursery {
    /// How much is allocated between scavenges.
    pub const BYTES: Setting = Setting {
        name: "nursery",
        unit: Unit::Bytes,
        default: 1 << 20,
        least: 64,
        help: "bytes allocated between young collections; at most an eighth of the heap limit",
    };

    /// The least state of a young object.
    pub const LEAST_STATE: u32 = LEAST_STATE;

    /// An empty nursery.
    pub fn new(settings: &Settings, cx: &Context) -> Self {
        let (eden, survivors, large, shadows) = Default::default();
        let budget = settings.of(&Self::BYTES).min(cx.arena.limit() / 8);
        Self { eden, survivors, survivor_state: LEAST_STATE, large, shadows, budget, external_bytes: 0 }
    }

    /// Whether `object` is in a nursery.
    #[inline(always)]
    pub fn holds(object: Object) -> bool {
        object.state() >= LEAST_STATE
    }

    /// A new object. If the nursery is full, this asks for a young collection and finds room anyway.
    #[inline(always)]
    pub fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES
            && let Some(object) = self.eden.bump(size)
        {
            object.initialize(descriptor, NEWBORN);
            return Some(object);
        }
        self.allocate_slow(cx, descriptor, size)
    }

    /// Those of [`allocate`](Self::allocate).
    pub fn fast_paths(&mut self) -> FastPaths {
        FastPaths::bump(&mut self.eden.pointer, 0, NEWBORN)
    }

    #[cold]
    #[inline(never)]
    fn allocate_slow(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let _showing = cx.arena.show(crate::Activity::Allocation);
        if size > MAX_CELL_BYTES {
            let object = self.large.allocate(&mut cx.arena, size)?;
            object.initialize(descriptor.with(HAS_OLD_CELL), NEWBORN);
            self.note_external(cx, 0);
            return Some(object);
        }
        let is_full = self.eden.bytes() > 0;
        if is_full {
            cx.request(Depth::Young);
        }
        let room = if is_full { BLOCK_BYTES } else { self.budget };
        self.set_copy_reserve(&mut cx.arena, room.max(size));
        self.eden.extend(&mut cx.arena, size, room).inspect(|object| object.initialize(descriptor, NEWBORN))
    }

    /// Reserves what promoting every small object can take, and `more` bytes of them. Up to a third of a cell is wasted.
    fn set_copy_reserve(&self, arena: &mut Arena, more: usize) {
        arena.set_copy_reserve((self.eden.bytes() + self.survivors.bytes() + more) / 2 * 3);
    }

    /// See [`Collector::note_external`](crate::Collector::note_external).
    pub fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.external_bytes += bytes;
        if self.large.bytes() + self.external_bytes > self.budget {
            cx.request(Depth::Young);
        }
    }

    /// The size of eden.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// Changes the size of eden, which a scavenge has just emptied.
    pub fn set_budget(&mut self, arena: &mut Arena, bytes: usize) {
        if std::mem::replace(&mut self.budget, bytes) != bytes {
            assert!(self.eden.is_empty());
            self.eden.release(arena, false);
        }
    }

    /// The bytes that young objects take from the arena.
    pub fn bytes(&self) -> usize {
        self.eden.bytes() + self.survivors.bytes() + self.large.bytes()
    }

    /// The bytes of the heap that no young collection can free.
    pub fn bytes_elsewhere(&self, arena: &Arena) -> usize {
        arena.used().saturating_sub(self.bytes() + self.external_bytes)
    }

    /// Whether it has no object.
    pub fn is_empty(&self) -> bool {
        self.large.bytes() == 0 && self.eden.is_empty() && !self.has_survivors()
    }

    /// Whether the last scavenge left any object young.
    pub fn has_survivors(&self) -> bool {
        self.survivors.bytes() > 0
    }

    /// A test like [`holds`](Self::holds) that reads few headers of other objects, and so seldom misses the
    /// cache. It is for scanning long arrays, and is good until the next allocation or scavenge.
    pub fn filter(&self) -> impl Fn(Object) -> bool + use<> {
        let bit = |address: usize| (address / BLOCK_BYTES / 64 % 64, 1_u64 << (address / BLOCK_BYTES % 64));
        let mut blocks = [0_u64; 64];
        let large = self.large.objects().map(|object| (object.address(), 1));
        for (start, bytes) in self.eden.used_ranges().chain(self.survivors.used_ranges()).chain(large) {
            for (word, mask) in (start as usize..start as usize + bytes).step_by(BLOCK_BYTES).map(bit) {
                blocks[word] |= mask;
            }
        }
        move |object| {
            let (word, mask) = bit(object.address() as usize);
            blocks[word] & mask != 0 && Self::holds(object)
        }
    }

    /// An identity for `object`, of any age: its address in the `old` space, which must not move objects. A young
    /// object that is asked gets its cell there at once, and is later copied to it, as with PyPy's shadows.
    #[inline]
    pub fn identity(&mut self, arena: &mut Arena, old: &mut impl OldSpace, object: Object) -> usize {
        if !Self::holds(object) || object.size() > MAX_CELL_BYTES {
            return object.address() as usize;
        }
        let shadow = self.shadows.entry(object).or_insert_with(|| {
            object.change_flags(Flags::NONE, HAS_OLD_CELL);
            let cell = old.promotion_cell(arena, object.size()).expect("the system had granted the copy reserve");
            old.reserve(cell);
            cell
        });
        shadow.address() as usize
    }

    /// Visits every object.
    pub fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.large.objects().for_each(&mut *visit);
        self.survivors.walk(visit);
        self.eden.walk(visit);
    }

    /// The state for the next scavenge's survivors.
    pub(super) fn next_survivor_state(&self) -> u32 {
        if self.survivor_state == LEAST_STATE { LEAST_STATE + 1 } else { LEAST_STATE }
    }

    /// Forgets every object, and takes `survivors` in their place.
    pub(super) fn reset(&mut self, cx: &mut Context, survivors: BumpSpace) {
        for object in Vec::from_iter(self.large.objects()) {
            self.large.free(&mut cx.arena, object);
        }
        self.eden.reset(&mut cx.arena, cx.poison, self.budget);
        std::mem::replace(&mut self.survivors, survivors).release(&mut cx.arena, cx.poison);
        (self.survivor_state, self.external_bytes) = (self.next_survivor_state(), 0);
        self.shadows.clear();
        self.set_copy_reserve(&mut cx.arena, 0);
    }
}
