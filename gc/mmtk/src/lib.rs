//! The collectors of [MMTk](https://www.mmtk.io), behind Tenure's trait.
//!
//! MMTk owns the memory and does the tracing, on threads of its own. The rest is as for any other collector:
//!
//! - **Allocation** bumps a copy of MMTk's pointer inline ([`allocator`]). MMTk never starts a collection: when
//!   its plan wants one, the heap is asked for a safe point.
//! - **The barrier** of a generational plan is MMTk's, which logs an object at its first change, behind the inline
//!   tests that `gen` has. An object is flagged `OLD` once a trace has scanned it, and `WATCHED` while it is also
//!   unlogged. A long array is remembered by the slot.
//! - **Weak references and finalizers** are the heap's, in MMTk's rounds of weak processing ([`pause`]).
//! - **Identity** is a serial number in the header ([`identity`]).
//! - **The heap's size** is what the plan has reserved, its room for copies included, as in the literature.
//!   With no `--heap-size`, it follows the same [`Growth`] as ours.
//!
//! MMTk keeps its spaces in statics. So a process has one plan, and its heaps take turns.
#![warn(missing_docs)]

mod allocator;
mod binding;
mod identity;
mod instance;
mod pause;

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use mmtk::memory_manager;
use tenure_gc::space::{Growth, MAX_CELL_BYTES};
use tenure_gc::{
    Choices, Collector, Context, Depth, Descriptor, FastPaths, Flags, Language, MAX_HEAP_BYTES, Object, Outcome,
    Request, Setting, Settings, Slot, Unit, Value, Volume,
};

use allocator::Allocator;
use binding::{Edge, Words, reference};
use identity::Identities;
use instance::Instance;

/// A trace of a generational plan has scanned the object.
const OLD: Flags = Flags::PRIVATE_A;

/// The plans that keep the contract, and those that cannot.
pub const PLANS: Choices = Choices {
    names: &["Immix", "StickyImmix", "GenImmix", "SemiSpace", "GenCopy", "MarkCompact", "Compressor", "MarkSweep"],
    refused: &[
        ("NoGC", "it runs no finalizer (`--gc nogc` is that baseline)"),
        ("ConcurrentImmix", "it reads objects while the program changes them, with stores that are not atomic"),
        ("PageProtect", "it aborts when its mapping for each object passes the system's limit"),
    ],
};

const GENERATIONAL_PLANS: [&str; 3] = ["StickyImmix", "GenImmix", "GenCopy"];
/// MMTk hands out its nursery in blocks of 32 KiB, and needs several.
const NURSERY_RANGE: RangeInclusive<usize> = 128 << 10..=MAX_HEAP_BYTES;

const PLAN: Setting = Setting { name: "plan", unit: Unit::Choice(&PLANS), default: 0, least: 0, help: "MMTk's plan" };

const THREADS: Setting = Setting {
    name: "threads",
    unit: Unit::Count,
    default: 1,
    least: 1,
    help: "threads that collect; at most one for each core",
};

const NURSERY: Setting = Setting {
    name: "nursery",
    unit: Unit::Bytes,
    default: 0,
    least: 0,
    help: "the most bytes allocated between young collections; 0 for all the room there is, as is MMTk's default",
};

/// The least that a generational plan gets for its nursery and the copies of it, besides the heap's growth.
const NURSERY_ALLOWANCE_BYTES: usize = 8 << 20;
/// This many remembered words of long arrays call for a young collection, even if the program allocates nothing.
const MAX_REMEMBERED_WORDS: usize = 1 << 18;

/// The `mmtk` collector.
pub struct Mmtk<L> {
    allocator: Allocator,
    identities: Identities,
    growth: Growth,
    /// What the arena has been charged for MMTk's pages.
    charged: usize,
    /// The heap's size after the last full collection.
    survived_bytes: usize,
    remembered_words: usize,
    /// The plan found too little room for a nursery after the last collection.
    is_full_next: bool,
    instance: Instance,
    language: PhantomData<L>,
}

#[inline(always)]
fn is_young(object: Object) -> bool {
    !object.has(OLD | Flags::IMMORTAL)
}

impl<L> Mmtk<L> {
    #[cold]
    #[inline(never)]
    fn allocate_slow(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let _showing = cx.arena.show(tenure_gc::Activity::Allocation);
        // MMTk aborts if the system refuses it.
        cx.arena.system_has(size).then_some(())?;
        let object = self.allocator.allocate_slow(descriptor, size)?;
        if self.instance.reserved_bytes() != self.charged {
            self.update(cx);
        }
        Some(object)
    }

    /// Brings the arena's charge and MMTk's idea of the heap's size up to date, and asks for a collection if the
    /// plan wants one.
    fn update(&mut self, cx: &mut Context) {
        self.resize(cx);
        if self.instance.plan().collection_required(false, None) {
            cx.request(Depth::Young);
        }
    }

    fn resize(&mut self, cx: &mut Context) {
        let reserved = self.instance.reserved_bytes();
        let before = std::mem::replace(&mut self.charged, reserved);
        if reserved > before {
            cx.arena.charge(reserved - before)
        } else {
            cx.arena.refund(before - reserved)
        }

        // The plan must ask before the heap's limit does, or each of its collections would be a full one. When the
        // survivors leave it no room to, it would ask at every allocation, so the limit takes over.
        let margin = cx.arena.capacity() / 32;
        let has_room = self.survived_bytes + 2 * margin < cx.arena.capacity();
        let capacity = if has_room { cx.arena.capacity() - margin } else { 2 * cx.arena.limit() };
        let allowance =
            NURSERY_ALLOWANCE_BYTES.max(2 * self.instance.nursery_bytes) * usize::from(self.instance.is_generational());
        let size = self.growth.threshold().saturating_add(allowance).min(capacity);
        self.instance.set_heap_bytes(size.saturating_sub(cx.arena.used() - reserved));
    }

    fn remember(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        let mutator = self.allocator.mutator();
        if holder.has(Flags::IMMORTAL) {
            // Its fields are roots.
        } else if holder.size() <= MAX_CELL_BYTES || words.len() * 64 > holder.size() {
            cx.work.remembered_slots += holder.field_words().len() as u64;
            holder.change_flags(Flags::WATCHED, Flags::NONE);
            memory_manager::object_reference_write_post(mutator, reference(holder), Edge(holder.class()), None);
        } else {
            cx.work.remembered_slots += words.len() as u64;
            self.remembered_words += words.len();
            let words = Words { holder, words };
            memory_manager::memory_region_copy_post(mutator, words.clone(), words);
            if self.remembered_words > MAX_REMEMBERED_WORDS {
                cx.request_for_barrier(self.remembered_words, MAX_REMEMBERED_WORDS);
            }
        }
    }
}

// SAFETY: MMTk keeps what the roots and the heap's tables lead to, and updates those and every field. The barrier
// tells it of each old object or slot that may point to a young object.
unsafe impl<L: Language> Collector for Mmtk<L> {
    type Language = L;
    const NAME: &'static str = "mmtk";
    const SUMMARY: &'static str = "the Memory Management Toolkit's collectors";
    const SETTINGS: &'static [Setting] = &[PLAN, NURSERY, Growth::PERCENT, Growth::FLOOR, THREADS];
    const KINDS: &'static [&'static str] = &["young", "full"];
    const WATCHES: bool = true;

    fn check(settings: &Settings) -> Result<(), String> {
        let (plan, nursery) = (PLANS.names[settings.of(&PLAN)], settings.of(&NURSERY));
        if nursery != 0 && !GENERATIONAL_PLANS.contains(&plan) {
            return Err(format!("{plan} has no nursery: choose the plan from {}", GENERATIONAL_PLANS.join(", ")));
        }
        if nursery != 0 && !NURSERY_RANGE.contains(&nursery) {
            return Err(format!(
                "nursery must be from {}K to {}G",
                NURSERY_RANGE.start() >> 10,
                NURSERY_RANGE.end() >> 30
            ));
        }
        match tenure_gc::system::address_space_limit() {
            Some(_) => Err("MMTk reserves terabytes of addresses, and cannot start under `ulimit -v`".into()),
            None => Ok(()),
        }
    }

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        let instance = Instance::take(PLANS.names[settings.of(&PLAN)], settings.of(&THREADS), settings.of(&NURSERY));
        if instance.is_used {
            // With no roots yet, this frees what the last heap left.
            pause::collect(&instance, cx, Depth::Full, false);
        }
        let mut collector = Self {
            allocator: Allocator::new(&instance),
            identities: Identities::default(),
            growth: Growth::new(settings),
            charged: 0,
            survived_bytes: 0,
            remembered_words: 0,
            is_full_next: false,
            instance,
            language: PhantomData,
        };
        collector.resize(cx);
        collector
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        self.allocator.bump(descriptor, size).or_else(|| self.allocate_slow(cx, descriptor, size))
    }

    fn fast_paths(&mut self) -> FastPaths {
        self.allocator.fast_paths()
    }

    #[inline(always)]
    fn is_notable(new: Option<Object>) -> bool {
        new.is_some_and(is_young)
    }

    #[inline(always)]
    fn is_remembered(old: Object) -> bool {
        is_young(old)
    }

    #[inline(always)]
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        // SAFETY: the program stores only live values.
        if Self::is_notable(unsafe { new.object() }) && !slot.object().is_some_and(is_young) {
            self.remember(cx, holder, holder.word_of(slot)..holder.word_of(slot) + 1);
        }
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        self.remember(cx, holder, words);
    }

    fn note_external(&mut self, cx: &mut Context, _bytes: usize) {
        self.update(cx);
    }

    fn choose_depth(&mut self, _cx: &Context, request: Request) -> Option<Depth> {
        let is_full = request.depth == Depth::Full || self.is_full_next || !self.instance.is_generational();
        Some(if is_full { Depth::Full } else { Depth::Young })
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Some(if self.instance.is_generational() && is_young(object) { Depth::Young } else { Depth::Full })
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        let found = self.allocator.lend(|| pause::collect(&self.instance, cx, request.depth, request.is_thorough()));
        let (Volume { objects, bytes }, reachable) = (found.kept, found.reachable.objects);
        self.resize(cx);
        if found.is_full {
            self.survived_bytes = cx.arena.used();
            self.growth.restart(self.survived_bytes);
            self.resize(cx);
        }
        (self.remembered_words, self.is_full_next) = (0, self.instance.lacks_room_for_nursery());
        Some(match found.is_full {
            true => Outcome { kind: "full", ..cx.survived(reachable, objects, bytes) },
            false => Outcome { kind: "young", ..cx.promoted(objects, bytes) },
        })
    }

    fn identity(&mut self, _cx: &mut Context, object: Object) -> usize {
        self.identities.of(object, |visit| self.allocator.walk(visit))
    }

    fn allows_address_limit(&self) -> bool {
        false
    }

    fn before_fork(&mut self) {
        pause::stop_workers(&self.instance);
    }

    fn after_fork(&mut self) {
        self.instance.mmtk.after_fork(instance::PROGRAM.0);
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.allocator.walk(visit);
    }
}
