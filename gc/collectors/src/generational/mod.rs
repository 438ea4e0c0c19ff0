//! Generational tracing: a copying nursery with ageing, over a marked old space.
//!
//! **Invariants.** An object is old exactly if it is flagged `WATCHED`. Every slot of an old object
//! that points to a young one is in the remembered set, or under a dirty card.
//!
//! **Allocation** bumps a pointer through the nursery. A large object is born young in a run of its own,
//! where it stays. In a heap of fixed size, the nursery [may grow](sizing).
//!
//! **A young collection** copies what the roots and the remembered set reach (Ungar's generation
//! scavenging). The dead are never read, so its cost follows the survivors alone. An object is promoted at its
//! second collection, or at its first while [`ageing`] does not pay.
//!
//! **A full collection** promotes every survivor, and then marks. Blocks are swept as promotion needs them.
//! [`schedule`] says when one is due.
//!
//! **Identity** is an object's old-space address, which a young object reserves when it is asked.

mod ageing;
mod schedule;
mod sizing;

use std::marker::PhantomData;
use std::ops::Range;

use tenure_gc::barrier::RememberedSet;
use tenure_gc::space::{Growth, MarkSpace, Nursery, Scavenger};
use tenure_gc::{
    Cause, Collector, Context, Depth, Descriptor, FastPaths, Language, Object, Outcome, Request, Setting, Settings,
    Slot, Value, Volume,
};

use ageing::Ageing;
pub(crate) use schedule::Schedule;
use sizing::Sizing;

/// The `gen` collector.
pub struct Generational<L> {
    pub(crate) nursery: Nursery,
    remembered: RememberedSet,
    pub(crate) old: MarkSpace,
    ageing: Ageing,
    sizing: Sizing,
    pub(crate) schedule: Schedule,
    language: PhantomData<L>,
}

/// What follows a scavenge in the same pause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sequel {
    /// Nothing that minds young objects.
    Nothing,
    /// Work on the old space that needs the nursery empty.
    OldWork,
    /// A full collection, which is to decide every death that a program could notice.
    Full,
}

impl<L: Language> Generational<L> {
    pub(crate) const AGEING: Setting = Ageing::PERCENT;

    /// Empties eden. Returns what it promoted, and what it left young.
    pub(crate) fn scavenge(&mut self, cx: &mut Context, cause: Cause, sequel: Sequel) -> (Volume, Volume) {
        if cause == Cause::Policy {
            self.schedule.note_allocation(self.nursery.bytes());
        }
        let budget = self.nursery.budget();
        let ageing_bytes = if sequel == Sequel::Nothing { self.ageing.allowance(budget) } else { 0 };
        // A root that has not changed may still point to an object that was left young.
        let roots = if self.nursery.has_survivors() { cx.roots() } else { cx.changed_roots() };
        let mut scavenger = Scavenger::<L, _>::new(cx, &mut self.nursery, &mut self.old, ageing_bytes);
        roots.iter().for_each(|&root| scavenger.visit(root));
        scavenger.visit_remembered(std::mem::take(&mut self.remembered));
        let survivors = scavenger.finish(sequel == Sequel::Full);
        self.ageing.note_collection(&survivors, roots.len(), budget);
        self.remembered = survivors.remembered;
        (survivors.promoted, survivors.aged)
    }

    pub(crate) fn collect_fully(&mut self, cx: &mut Context, request: Request) -> Outcome {
        let (promoted, _) = self.scavenge(cx, request.cause, Sequel::Full);
        let outcome = self.old.collect::<L>(cx, request);
        self.schedule.restart(cx, self.old_bytes(cx));
        Outcome { promoted_bytes: promoted.bytes, ..outcome }
    }

    /// The bytes of the heap that are in use, and that only a full collection can free.
    pub(crate) fn old_bytes(&self, cx: &Context) -> usize {
        self.nursery.bytes_elsewhere(&cx.arena).saturating_sub(self.old.free_bytes())
    }
}

// SAFETY: see the invariants at the top of this file.
unsafe impl<L: Language> Collector for Generational<L> {
    type Language = L;
    const NAME: &'static str = "gen";
    const SUMMARY: &'static str = "a copying nursery with ageing, over a lazily swept old space";
    const SETTINGS: &'static [Setting] = &[
        Nursery::BYTES,
        Sizing::SHARE,
        Self::AGEING,
        Growth::PERCENT,
        Growth::FLOOR,
        Schedule::PATIENCE,
        MarkSpace::THREADS,
        MarkSpace::PARALLEL_FROM,
    ];
    const KINDS: &'static [&'static str] = &["young", "full"];
    const WATCHES: bool = true;

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        let nursery = Nursery::new(settings, cx);
        Self {
            sizing: Sizing::new(settings, nursery.budget()),
            nursery,
            remembered: RememberedSet::default(),
            old: MarkSpace::new(settings),
            ageing: Ageing::new(settings),
            schedule: Schedule::new(settings),
            language: PhantomData,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        self.nursery.allocate(cx, descriptor, size)
    }

    fn fast_paths(&mut self) -> FastPaths {
        self.nursery.fast_paths().barrier_from(Nursery::LEAST_STATE).addresses_below(Nursery::LEAST_STATE.into())
    }

    #[inline(always)]
    fn is_notable(new: Option<Object>) -> bool {
        new.is_some_and(Nursery::holds)
    }

    #[inline(always)]
    fn is_remembered(old: Object) -> bool {
        Nursery::holds(old)
    }

    #[inline(always)]
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        // SAFETY: the program stores only live values.
        if Self::is_notable(unsafe { new.object() }) && !slot.object().is_some_and(Self::is_remembered) {
            self.remembered.add_slot(cx, holder, slot);
        }
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        self.remembered.add_words(cx, holder, words);
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.nursery.note_external(cx, bytes);
    }

    fn choose_depth(&mut self, cx: &Context, request: Request) -> Option<Depth> {
        let is_full = request.depth == Depth::Full || self.schedule.is_due(self.old_bytes(cx));
        Some(if is_full { Depth::Full } else { Depth::Young })
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Some(if Nursery::holds(object) { Depth::Young } else { Depth::Full })
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        let outcome = if request.depth == Depth::Full {
            self.collect_fully(cx, request)
        } else {
            let (promoted, aged) = self.scavenge(cx, request.cause, Sequel::Nothing);
            self.sizing.note_young(promoted.bytes + aged.bytes, self.nursery.budget());
            Outcome { kind: "young", ..cx.scavenged(promoted, aged) }
        };
        if request.cause == Cause::Limit {
            self.sizing.note_full(outcome.freed_bytes, self.old_bytes(cx));
        }
        let room = cx.arena.capacity().saturating_sub(self.nursery.bytes_elsewhere(&cx.arena));
        self.nursery.set_budget(&mut cx.arena, self.sizing.budget(room));
        Some(outcome)
    }

    #[inline]
    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        self.nursery.identity(&mut cx.arena, &mut self.old, object)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.old.objects().for_each(&mut *visit);
        self.nursery.walk(visit);
    }

    fn verify(&self) -> Result<(), String> {
        if self.nursery.is_empty() { Ok(()) } else { self.remembered.verify(self.old.objects()) }
    }
}
