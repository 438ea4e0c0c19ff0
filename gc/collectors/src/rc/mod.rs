//! Immediate reference counting, with a choice of CPython's cycle detectors.
//!
//! **Invariant.** An object's state is the number of fields, registers, handles and queued tasks
//! that refer to it.
//!
//! **Freeing** starts when a last count is given up, and goes in CPython's order (see [`PromptSpace`]).
//!
//! **Cycles** are found by trial deletion over a set of objects. A *detector* is the policy that picks the set,
//! and the moment. None needs a barrier, since the counts reveal every reference from outside the set:
//!
//! | `cycles=` | Picks | Module |
//! | --- | --- | --- |
//! | `generational` | One or more of three generations | `generations` |
//! | `3.14.0`, `3.14.4` | The young objects, and an increment of the old | `increments` |
//! | `pep848` | In turn, objects that have had time to die, and an increment of the old | `pep848` |
//!
//! Young objects are on no list: the pools know which blocks have been allocated from lately, and a detector
//! reads the headers in those. Objects that hold no references are never examined.
//!
//! **Tracking** is CPython's. Only containers count towards a collection, once each, whatever parts
//! they have. An immutable container that survives one, and holds no container, is untracked.

mod generations;
mod increments;
mod pass;
mod pep848;

use tenure_gc::counting::{Examined, Group, PromptSpace, Suspects};
use tenure_gc::{
    Cause, Choices, Collector, Context, Depth, Descriptor, FastPaths, Language, Object, Outcome, Request, Setting,
    Settings, Unit,
};

const CYCLES: Setting = Setting {
    name: "cycles",
    unit: Unit::Choice(&Choices { names: &["generational", "3.14.0", "3.14.4", "pep848"], refused: &[] }),
    default: 0,
    least: 0,
    help: "the cycle detector",
};

const fn threshold(name: &'static str, default: usize, help: &'static str) -> Setting {
    Setting { name, unit: Unit::Count, default, least: 0, help }
}

const THRESHOLDS: [Setting; 3] = [
    threshold("threshold0", 2000, "net new containers between young collections, or kB under pep848; 0 for none"),
    threshold("threshold1", 10, "young collections between middle ones; under the other detectors, larger is slower"),
    threshold("threshold2", 10, "middle collections between full ones"),
];

/// A policy over trial deletion. `thresholds` are those of `gc.set_threshold`.
trait Detector<L> {
    /// How many net new containers call for a collection.
    fn trigger(&self, thresholds: [usize; 3]) -> usize {
        thresholds[0]
    }

    /// See [`Collector::period_bytes`].
    fn period_bytes(&self, _thresholds: [usize; 3]) -> Option<u64> {
        None
    }

    /// The depth of the collection that its trigger has asked for, if one is still due.
    fn choose_depth(&mut self, space: &mut PromptSpace<L>, thresholds: [usize; 3]) -> Option<Depth>;

    /// The depth of a collection under `--gc-stress`, which is to exercise the policy.
    fn stress_depth(&self) -> Depth;

    /// Picks suspects, and examines them.
    fn detect(
        &mut self,
        cx: &mut Context,
        space: &mut PromptSpace<L>,
        depth: Depth,
        thresholds: [usize; 3],
    ) -> Examined;

    /// The group of the objects that have just been found alive and old.
    fn old_group(&self) -> Group;

    /// Makes `object` one of those.
    fn make_old(&mut self, object: Object) {
        self.old_group().add(object);
    }

    /// The shallowest collection that examines the members of `group`.
    fn generation(&self, group: Group) -> Depth;

    /// The second and third numbers of `gc.get_count`.
    fn progress(&self) -> [usize; 2] {
        [0; 2]
    }

    /// The bytes of its lists.
    fn table_bytes(&self) -> usize {
        0
    }
}

/// Every object that is neither frozen nor untracked.
fn all_tracked<L: Language>(space: &mut PromptSpace<L>) -> Suspects<L> {
    let mut suspects = Suspects::default();
    space.cells.for_each(|object| {
        if !matches!(Group::of(object), Group::FROZEN | Group::UNTRACKED) {
            suspects.add(object);
        }
    });
    space.cells.large.take_recent();
    suspects
}

/// Visits the objects that no detector has dealt with, in the blocks of at most `age`.
#[inline(always)]
fn for_each_new<L>(space: &PromptSpace<L>, age: u8, mut visit: impl FnMut(Object)) {
    let mut consider = |object: Object| {
        if Group::of(object) == Group::NEW && object.descriptor().holds_references() {
            visit(object);
        }
    };
    space.cells.large.recent().for_each(&mut consider);
    space.cells.pools.for_each_recent(age, consider);
}

/// The `rc` collector.
pub struct RefCount<L> {
    space: PromptSpace<L>,
    /// The detector's, or `usize::MAX` when automatic collection is off.
    trigger: usize,
    detector: Box<dyn Detector<L>>,
    thresholds: [usize; 3],
    is_automatic: bool,
    /// What the arena has been charged for the detector's lists.
    table_bytes: usize,
}

// SAFETY: an object is freed when its count runs out, or when trial deletion shows that only
// garbage refers to it. That holds for any set of suspects.
unsafe impl<L: Language> Collector for RefCount<L> {
    type Language = L;
    const NAME: &'static str = "rc";
    const SUMMARY: &'static str = "immediate reference counts, with a cycle detector";
    const SETTINGS: &'static [Setting] = &[CYCLES, THRESHOLDS[0], THRESHOLDS[1], THRESHOLDS[2]];
    const KINDS: &'static [&'static str] = &["young", "middle", "full"];
    const COUNTS: bool = true;

    fn new(settings: &Settings, _cx: &mut Context) -> Self {
        let mut space = PromptSpace::default();
        let detector: Box<dyn Detector<L>> = match settings.of(&CYCLES) {
            0 => Box::new(generations::Generations::new(settings)),
            1 => Box::new(increments::Increments::new(increments::Release::First, &mut space)),
            2 => Box::new(increments::Increments::new(increments::Release::Patched, &mut space)),
            _ => Box::new(pep848::Pep848::default()),
        };
        let mut collector =
            Self { space, trigger: 0, detector, thresholds: [0; 3], is_automatic: true, table_bytes: 0 };
        collector.configure(settings);
        collector
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        self.space.allocate(cx, descriptor, size, self.trigger)
    }

    fn fast_paths(&mut self) -> FastPaths {
        FastPaths::counted(&mut self.space, &self.trigger)
    }

    #[inline(always)]
    fn reclaim(&mut self, cx: &mut Context, object: Object) {
        self.space.reclaim(cx, object);
    }

    fn period_bytes(&self) -> Option<u64> {
        self.detector.period_bytes(self.thresholds).filter(|_| self.is_automatic)
    }

    fn choose_depth(&mut self, _cx: &Context, request: Request) -> Option<Depth> {
        match request.cause {
            Cause::Explicit | Cause::Limit => Some(request.depth),
            _ if !self.is_automatic => None,
            Cause::Stress => Some(request.depth.max(self.detector.stress_depth())),
            Cause::Policy => {
                let depth = self.detector.choose_depth(&mut self.space, self.thresholds);
                self.trigger = self.detector.trigger(self.thresholds);
                depth
            }
        }
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        let examined = self.detector.detect(cx, &mut self.space, request.depth, self.thresholds);
        let outcome = self.space.dispose(cx, examined, self.detector.old_group());
        cx.arena.refund(std::mem::replace(&mut self.table_bytes, self.detector.table_bytes()));
        cx.arena.charge(self.table_bytes);
        if self.is_automatic {
            self.trigger = self.detector.trigger(self.thresholds);
        }
        Some(Outcome { kind: Self::KINDS[request.depth as usize], ..outcome })
    }

    fn conclude(&mut self, cx: &mut Context, _request: Request) -> Option<Outcome> {
        self.space.free_unrevived(cx, |revived| self.detector.make_old(revived))
    }

    fn garbage(&self) -> &[Object] {
        self.space.held_garbage()
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.space.cells.for_each(visit);
    }

    fn configure(&mut self, settings: &Settings) {
        self.thresholds = THRESHOLDS.map(|setting| settings.of(&setting));
        self.is_automatic = settings.automatic && self.thresholds[0] > 0;
        self.trigger = if self.is_automatic { self.detector.trigger(self.thresholds) } else { usize::MAX };
    }

    fn progress(&self) -> [usize; 3] {
        let [middle, old] = self.detector.progress();
        [self.space.containers.net_new, middle, old]
    }

    fn set_frozen(&mut self, frozen: bool) -> bool {
        self.space.cells.for_each(|object| match Group::of(object) {
            Group::UNTRACKED => {}
            _ if frozen => Group::FROZEN.add(object),
            Group::FROZEN => self.detector.make_old(object),
            _ => {}
        });
        true
    }

    fn is_frozen(&self, object: Object) -> bool {
        Group::of(object) == Group::FROZEN
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Some(Group::of(object)).filter(|&group| group != Group::UNTRACKED).map(|group| self.detector.generation(group))
    }
}
