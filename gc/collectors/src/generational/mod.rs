//! Generational tracing: a copying nursery over a marked old space.
//!
//! **Invariants.** An object is old exactly if it is flagged `OLD`. Every slot of an old object
//! that points to a young one is in the remembered set, or under a dirty card. After a
//! collection nothing is young, so both are empty.
//!
//! **Allocation** bumps a pointer through the nursery. A large object is born young in the
//! large-object space, where it stays.
//!
//! **A young collection** promotes what the roots and the remembered set reach, by copying it into
//! the old space (Ungar's generation scavenging, with no survivor space). The dead are never
//! read, so its cost follows the survivors alone.
//!
//! **A full collection** is a young one, then marking. Blocks are swept as promotion needs them.
//! One is due when the old space has grown enough, or has gone unexamined for long.
//!
//! **Identity** is an object's old-space address. A young object that is asked for it gets its
//! old-space cell at once, and is later copied there, as with PyPy's shadows.

mod nursery;
mod remembered;
mod scavenge;

use std::marker::PhantomData;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tenure_gc::space::{Growth, MAX_CELL_BYTES, MarkSpace};
use tenure_gc::{
    Cause, Collector, Context, Depth, Descriptor, Flags, Language, Object, Outcome, Request, Scope, Setting, Settings,
    Slot, Unit, Value,
};

use nursery::Nursery;
use remembered::RememberedSet;
use scavenge::Scavenger;

const OLD: Flags = Flags::WATCHED;
/// A young object that has been copied. Its class word points to the copy.
const FORWARDED: Flags = Flags::PRIVATE_A;
/// A young object whose old-space cell is already chosen: it is large, or it has a shadow.
const HAS_OLD_CELL: Flags = Flags::PRIVATE_B;

const NURSERY: Setting = Setting {
    name: "nursery",
    unit: Unit::Bytes,
    default: 1 << 20,
    least: 64,
    help: "bytes allocated between young collections; at most an eighth of the heap limit",
};

const PATIENCE: Setting = Setting {
    name: "patience",
    unit: Unit::Count,
    default: 16,
    least: 1,
    help: "times the heap's size that may be allocated before a full collection, if the heap does not grow",
};
/// `PATIENCE` treats a smaller heap as having this size, since collecting it would free little.
const SMALL_HEAP_BYTES: usize = 16 << 20;

/// The `gen` collector.
pub struct Generational<L> {
    nursery: Nursery,
    remembered: RememberedSet,
    old: MarkSpace,
    /// The old-space cells reserved for young objects whose identity has been taken.
    shadows: FxHashMap<Object, Object>,
    growth: Growth,
    patience: usize,
    /// The bytes that have passed through a full nursery since the last full collection.
    allocated_since_full: usize,
    language: PhantomData<L>,
}

impl<L: Language> Generational<L> {
    #[cold]
    fn allocate_slow(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        if size > MAX_CELL_BYTES {
            let object = self.old.large.allocate(&mut cx.arena, size)?;
            object.initialize(descriptor.with(HAS_OLD_CELL), 0);
            self.nursery.count_large(size);
            if self.nursery.is_over_budget() {
                cx.request(Depth::Young);
            }
            return Some(object);
        }
        if self.nursery.is_started() {
            cx.request(Depth::Young);
        }
        let object = self.nursery.extend(&mut cx.arena, size)?;
        object.initialize(descriptor, 0);
        Some(object)
    }

    /// Empties the nursery. Returns the objects and bytes promoted.
    fn scavenge(&mut self, cx: &mut Context, full_follows: bool) -> (usize, usize) {
        cx.phase("promote");
        let roots = cx.changed_roots();
        let mut scavenger = Scavenger::<L>::new(&mut self.old, &self.shadows);
        roots.into_iter().for_each(|slot| scavenger.visit(&mut cx.arena, slot));
        self.remembered.drain(|slot| scavenger.visit(&mut cx.arena, slot));
        scavenger.drain(&mut cx.arena);
        cx.phase("weak");
        if full_follows {
            cx.lifetimes.postpone(&mut cx.arena, &mut scavenger, Scope::Young);
        } else {
            cx.lifetimes.settle(&mut cx.arena, &mut scavenger, Scope::Young, false);
        }
        let promoted = scavenger.promoted;
        for object in self.old.large.take_recent().into_iter().filter(|object| !object.has(OLD)) {
            self.old.large.free(&mut cx.arena, object);
        }
        self.shadows.clear();
        self.nursery.reset(&mut cx.arena, cx.poison);
        promoted
    }
}

// SAFETY: see the invariants at the top of this file.
unsafe impl<L: Language> Collector for Generational<L> {
    type Language = L;
    const NAME: &'static str = "gen";
    const SUMMARY: &'static str = "a copying nursery over a lazily swept old space";
    const SETTINGS: &'static [Setting] =
        &[NURSERY, Growth::PERCENT, Growth::FLOOR, PATIENCE, MarkSpace::THREADS, MarkSpace::PARALLEL_FROM];
    const KINDS: &'static [&'static str] = &["young", "full"];
    const WATCHES: bool = true;

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        Self {
            nursery: Nursery::new(settings.of(&NURSERY).min(cx.arena.limit() / 8)),
            remembered: RememberedSet::default(),
            old: MarkSpace::new(settings),
            shadows: FxHashMap::default(),
            growth: Growth::new(settings),
            patience: if settings.is_heap_fixed { usize::MAX } else { settings.of(&PATIENCE) },
            allocated_since_full: 0,
            language: PhantomData,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES
            && let Some(object) = self.nursery.bump(size)
        {
            object.initialize(descriptor, 0);
            return Some(object);
        }
        self.allocate_slow(cx, descriptor, size)
    }

    #[inline(always)]
    fn is_notable(new: Option<Object>) -> bool {
        new.is_some_and(|object| !object.has(OLD))
    }

    #[inline(always)]
    fn is_remembered(old: Object) -> bool {
        !old.has(OLD)
    }

    #[inline(always)]
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        // A slot that already points to a young object is already remembered.
        if is_young(new) && !is_young(slot.get()) {
            self.remembered.add_slot(cx, holder, slot);
        }
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        self.remembered.add_words(cx, holder, words);
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.nursery.count_external(bytes);
        if self.nursery.is_over_budget() {
            cx.request(Depth::Young);
        }
    }

    fn choose_depth(&self, cx: &Context, request: Request) -> Option<Depth> {
        let old_bytes = cx.arena.used().saturating_sub(self.nursery.bytes() + self.nursery.external_bytes());
        let is_overdue = self.allocated_since_full / self.patience > old_bytes.max(SMALL_HEAP_BYTES);
        let full = request.depth == Depth::Full || self.growth.is_due(old_bytes) || is_overdue;
        Some(if full { Depth::Full } else { Depth::Young })
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Some(if object.has(OLD) { Depth::Full } else { Depth::Young })
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.cause == Cause::Policy {
            self.allocated_since_full += self.nursery.bytes();
        }
        let full = request.depth == Depth::Full;
        let (objects, promoted_bytes) = self.scavenge(cx, full);
        if !full {
            return Some(Outcome { kind: "young", ..cx.promoted(objects, promoted_bytes) });
        }
        let outcome = self.old.collect::<L>(cx, request);
        self.growth.restart(cx.arena.used() - self.nursery.bytes());
        self.allocated_since_full = 0;
        Some(Outcome { promoted_bytes, ..outcome })
    }

    #[inline]
    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        if object.has(OLD) || object.size() > MAX_CELL_BYTES {
            return object.address() as usize;
        }
        let shadow = self.shadows.entry(object).or_insert_with(|| {
            object.change_flags(Flags::NONE, HAS_OLD_CELL);
            let cell = scavenge::old_cell(&mut self.old, &mut cx.arena, object.size());
            // Marked, so that no sweep takes it, but with no descriptor, so that no walk finds it.
            cell.set_state(self.old.epoch());
            cell
        });
        shadow.address() as usize
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.old.objects().for_each(&mut *visit);
        self.nursery.walk(visit);
    }

    fn verify(&self) -> Result<(), String> {
        if self.nursery.is_empty() {
            return Ok(());
        }
        let remembered = self.remembered.slots();
        for holder in self.old.objects().filter(|object| object.has(OLD)) {
            let is_lost = |slot: &Slot| is_young(slot.get()) && !remembered.contains(slot);
            if let Some(slot) = Some(holder.class()).filter(is_lost).or_else(|| holder.fields().find(is_lost)) {
                return Err(format!(
                    "the old slot at {:?} points to a young object and is not remembered",
                    slot.address()
                ));
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn is_young(value: Value) -> bool {
    // SAFETY: the collector looks only at live values.
    unsafe { value.object() }.is_some_and(|object| !object.has(OLD))
}
