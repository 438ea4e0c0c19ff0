//! Generational tracing with short pauses: `gen`, with the old space marked and swept in slices.
//!
//! **A cycle** begins with a *snapshot*: the nursery is emptied, and the roots are shaded. Each later young
//! collection marks a slice. When nothing is grey, one more pause settles the deaths, and later ones free the
//! empty blocks a batch at a time.
//!
//! **Invariant** (Yuasa's). All that was reachable at the snapshot gets marked, and all that is born later is
//! black. The program can hide an object from the marker in only two ways, and each has a barrier:
//!
//! - It overwrites the last path to it. So while marking, a store into an old object shades what it replaces.
//! - It gets an object that was not reachable, from a weak reference or a walk of the heap. That is shaded too.
//!
//! Roots and young objects need no barrier and no second scan, since they can only get what one of the rules covers.
//! The price is floating garbage: what dies during a cycle waits for the next.
//!
//! **Pacing.** Each byte promoted is a debt of `pace` bytes of marking, so a cycle ends before the heap has grown
//! by more than a fraction. A pause pays a part of the debt, and so follows recent allocation, not the heap's size.
//! What still grows with the program is the scan of its roots, and of its weak references and finalizers at the end.
//!
//! **`gc.collect()`**, and a heap at its limit, abandon the cycle and collect as `gen` does.

use std::ops::Range;

use tenure_gc::space::{Growth, MarkSpace, Marked, Nursery};
use tenure_gc::{
    Cause, Collector, Context, Depth, Descriptor, FastPaths, Language, Object, Outcome, Request, Setting, Settings,
    Slot, Unit, Value, Volume,
};

use crate::generational::{Generational, Schedule, Sequel};

const SLICE: Setting = Setting {
    name: "slice",
    unit: Unit::Bytes,
    default: 1 << 20,
    least: 16,
    help: "the least bytes marked in one pause",
};

const PACE: Setting =
    Setting { name: "pace", unit: Unit::Count, default: 3, least: 1, help: "bytes marked for each byte promoted" };

/// A pause pays this fraction of the debt, which spreads the cost of one huge array over many.
const INSTALMENTS: usize = 8;
/// Sorting a block after marking takes as long as marking this many bytes.
const BYTES_PER_BLOCK_SORTED: usize = 1024;
/// Under stress a cycle is always running, and takes about this many pauses.
const STRESS_SLICES: usize = 6;

/// The `incgen` collector.
pub struct Incremental<L> {
    base: Generational<L>,
    slice: usize,
    pace: usize,
    /// The work that is owed, in bytes of marking.
    debt: usize,
    /// What has been promoted since the snapshot.
    born_black: Volume,
    /// The heap's size when the last cycle ended.
    settled_bytes: usize,
    is_heap_fixed: bool,
}

impl<L: Language> Incremental<L> {
    fn is_cycle_due(&self, cx: &Context) -> bool {
        let old_bytes = self.base.old_bytes(cx);
        // A fixed heap is used up to where marking at its pace would just finish.
        let needed = self.settled_bytes.max(old_bytes) / self.pace + 2 * self.base.nursery.budget();
        self.base.schedule.is_due(old_bytes)
            || self.is_heap_fixed && old_bytes > self.settled_bytes && old_bytes + needed > cx.arena.capacity()
    }

    fn is_ready_to_finish(&self) -> bool {
        self.base.old.is_marking() && !self.base.old.has_grey()
    }

    /// Adds to the debt for what has been `promoted`, and returns the part of it that this pause is to pay.
    fn instalment(&mut self, promoted: Volume) -> usize {
        let debt = self.debt.saturating_add(self.pace.saturating_mul(promoted.bytes));
        let instalment = self.slice.max(debt / INSTALMENTS);
        self.debt = debt.saturating_sub(instalment);
        instalment
    }

    /// A young collection, and the next step of the cycle.
    fn step(&mut self, cx: &mut Context, cause: Cause) -> Outcome {
        let is_idle = !self.base.old.is_marking() && !self.base.old.is_sweeping();
        let begins = is_idle && (cause == Cause::Stress || self.is_cycle_due(cx));
        let (promoted, aged) = self.base.scavenge(cx, cause, if begins { Sequel::OldWork } else { Sequel::Nothing });
        let outcome = cx.scavenged(promoted, aged);
        if begins {
            self.base.old.begin_marking(cx);
            (self.debt, self.born_black) = (0, Volume::default());
        } else if self.base.old.is_marking() {
            self.born_black += promoted;
            let budget = self.instalment(promoted);
            let stressed = (cause == Cause::Stress).then(|| self.base.old.bytes() / STRESS_SLICES);
            self.base.old.mark_slice::<L>(cx, stressed.unwrap_or(budget));
        } else if self.base.old.is_sweeping() {
            self.sweep(cx, promoted);
        } else {
            return Outcome { kind: "young", ..outcome };
        }
        Outcome { kind: "slice", ..outcome }
    }

    fn finish(&mut self, cx: &mut Context, cause: Cause) -> Outcome {
        let (promoted, _) = self.base.scavenge(cx, cause, Sequel::OldWork);
        let Marked { reachable, kept } = self.base.old.finish_marking::<L>(cx, false);
        let (reachable, kept) = (reachable + self.born_black + promoted, kept + self.born_black + promoted);
        self.sweep(cx, promoted);
        Outcome {
            kind: "full",
            promoted_bytes: promoted.bytes,
            ..cx.survived(reachable.objects, kept.objects, kept.bytes)
        }
    }

    fn sweep(&mut self, cx: &mut Context, promoted: Volume) {
        cx.phase("release");
        let blocks = self.instalment(promoted).div_ceil(BYTES_PER_BLOCK_SORTED);
        self.base.old.sweep(cx, blocks);
        if !self.base.old.is_sweeping() {
            // What was born black may be garbage, so the heap does not get to grow in proportion to it.
            self.settled_bytes = self.base.old_bytes(cx);
            self.base.schedule.restart(cx, self.settled_bytes.saturating_sub(self.born_black.bytes));
        }
    }
}

// SAFETY: see the invariants at the top of this file, and of `generational`.
unsafe impl<L: Language> Collector for Incremental<L> {
    type Language = L;
    const NAME: &'static str = "incgen";
    const SUMMARY: &'static str = "gen, with the old space marked and swept in slices";
    const SETTINGS: &'static [Setting] = &[
        Nursery::BYTES,
        Generational::<L>::AGEING,
        Growth::PERCENT,
        Growth::FLOOR,
        Schedule::PATIENCE,
        SLICE,
        PACE,
        MarkSpace::THREADS,
        MarkSpace::PARALLEL_FROM,
    ];
    const KINDS: &'static [&'static str] = &["young", "slice", "full"];
    const WATCHES: bool = true;
    const WATCHES_WEAK_LOADS: bool = true;

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        Self {
            base: Generational::new(settings, cx),
            slice: settings.of(&SLICE),
            pace: settings.of(&PACE),
            debt: 0,
            born_black: Volume::default(),
            settled_bytes: 0,
            is_heap_fixed: settings.is_heap_fixed,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        self.base.allocate(cx, descriptor, size)
    }

    fn fast_paths(&mut self) -> FastPaths {
        self.base.nursery.fast_paths().addresses_below(Nursery::LEAST_STATE.into())
    }

    #[inline(always)]
    fn is_notable(new: Option<Object>) -> bool {
        Generational::<L>::is_notable(new)
    }

    #[inline(always)]
    fn is_remembered(old: Object) -> bool {
        Generational::<L>::is_remembered(old)
    }

    #[inline(always)]
    fn watches_deletions(&self) -> bool {
        self.base.old.is_marking()
    }

    #[inline(always)]
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        if let Some(deleted) = slot.object().filter(|_| self.base.old.is_marking()) {
            self.base.old.shade(deleted);
        }
        self.base.barrier(cx, holder, slot, new);
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        if self.base.old.is_marking() {
            self.base.old.shade_words(holder, words.clone(), || self.base.nursery.filter());
        }
        self.base.bulk_barrier(cx, holder, words);
    }

    fn weak_barrier(&mut self, object: Object) {
        if self.base.old.is_marking() {
            self.base.old.shade(object);
        }
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.base.note_external(cx, bytes);
    }

    fn choose_depth(&mut self, _cx: &Context, request: Request) -> Option<Depth> {
        let finishes = request.cause != Cause::Explicit && self.is_ready_to_finish();
        Some(if request.depth == Depth::Full || finishes { Depth::Full } else { Depth::Young })
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        self.base.generation(object)
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.depth != Depth::Full {
            Some(self.step(cx, request.cause))
        } else if self.base.old.is_marking() && !request.is_thorough() {
            Some(self.finish(cx, request.cause))
        } else {
            Some(self.base.collect_fully(cx, request)).inspect(|_| self.settled_bytes = self.base.old_bytes(cx))
        }
    }

    #[inline]
    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        self.base.identity(cx, object)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.base.walk(visit);
    }

    fn verify(&self) -> Result<(), String> {
        self.base.verify()
    }

    fn verify_roots(&self, roots: &[Slot]) -> Result<(), String> {
        if !self.base.old.is_marking() {
            return Ok(());
        }
        let mut slots = roots.to_vec();
        self.base.nursery.walk(&mut |young| slots.extend(young.slots_in(0..usize::MAX)));
        self.base.old.verify_snapshot(slots.into_iter().filter_map(Slot::object))
    }
}
