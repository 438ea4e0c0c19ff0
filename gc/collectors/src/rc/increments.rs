//! The incremental detector that CPython shipped in 3.14.0, patched in 3.14.1, and withdrew in 3.14.5.
//!
//! A [pass](super::pass) opens with one *marking* round, which visits all that the roots reach, in a pause with
//! no bound. Each later round examines the young objects together with an *increment*: pending objects, each with
//! all the pending ones that it leads to. So a dead cycle is never split.
//!
//! The size of an increment follows a balance of work. Allocation adds to it, and objects marked or examined
//! are taken from it. These faults are the originals', and are reproduced on purpose:
//!
//! - Marked objects are credited twice, so a large live heap puts off every increment for long.
//! - From 3.14.1, a round with a balance in credit does nothing, and leaves even the young cycles.
//! - Only objects are counted, so a small cycle that owns a large buffer is in no more hurry.
//!
//! **Differences.** Young objects are taken in the order of their blocks. Marking starts from the stack and the
//! fields of immortals. 3.14.1 never tracks a tuple of atoms; here one is untracked when the count of new
//! containers reaches the threshold, and the round waits if that brings the count below it.

use tenure_gc::counting::{Examined, Group, PromptSpace, Suspects};
use tenure_gc::{Context, Depth, Language, Object, Slot};

use super::pass::Pass;
use super::{Detector, for_each_new};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    /// 3.14.0.
    First,
    /// 3.14.1 to 3.14.4.
    Patched,
}

pub(super) struct Increments {
    release: Release,
    pass: Pass,
    /// CPython's `work_to_do`: containers owed if positive, and credit if negative.
    work: isize,
    is_marked: bool,
    /// How far past the threshold the count of new containers may go before tuples are looked at again.
    slack: usize,
}

/// Untracks the new tuples of atoms in the blocks of at most `age`.
fn untrack_tuples<L: Language>(space: &mut PromptSpace<L>, age: u8) {
    let mut tuples = Vec::new();
    for_each_new(space, age, |object| tuples.extend(L::is_immutable(object.descriptor()).then_some(object)));
    tuples.into_iter().filter(|&tuple| Group::can_untrack::<L>(tuple)).for_each(|tuple| space.untrack(tuple));
}

/// Every young object. Rounds that did nothing have left some in blocks of age one.
fn take_young<L: Language>(space: &mut PromptSpace<L>) -> Suspects<L> {
    let mut young = Suspects::default();
    for_each_new(space, 1, |object| young.add(object));
    space.cells.large.take_recent();
    space.cells.pools.age(1, 0);
    young
}

impl Increments {
    pub(super) fn new<L>(release: Release, space: &mut PromptSpace<L>) -> Self {
        space.containers.skips_untracked = release == Release::Patched;
        Self { release, pass: Pass::default(), work: -5000, is_marked: false, slack: 0 }
    }

    fn mark<L: Language>(&mut self, roots: Vec<Slot>) -> isize {
        self.pass.flood::<L>(roots.into_iter().filter_map(Slot::object), |group| group == Group::NEW) as isize
    }

    fn round<L: Language>(
        &mut self,
        cx: &mut Context,
        space: &mut PromptSpace<L>,
        new: usize,
        slowness: usize,
    ) -> Examined {
        let (share, mut examined) = (|containers: usize| containers / 10 / slowness.max(2), Examined::default());
        let most = if self.release == Release::First { new * 3 / 2 } else { new * 2 };
        self.work += (new + share(space.containers.total()).min(most)) as isize;
        if self.release == Release::Patched && self.work < 0 {
            return examined;
        }
        untrack_tuples(space, 1);

        cx.phase("mark");
        if !std::mem::replace(&mut self.is_marked, true) {
            self.work -= 2 * self.mark::<L>(cx.roots());
            return examined;
        }
        self.work -= self.mark::<L>(cx.changed_roots());

        cx.phase("gather");
        let mut increment = take_young(space);
        while (increment.containers() as isize) < self.work
            && let Some(seed) = self.pass.first_pending(space, &cx.arena)
        {
            increment.add_closure(seed, |object| self.pass.is_pending(object));
        }
        cx.phase("trial deletion");
        self.pass.examine(space, increment, &mut examined);
        if self.release == Release::First {
            self.work += share(space.containers.total() - examined.dead) as isize;
        }
        self.work -= examined.candidates as isize;
        if self.pass.first_pending(space, &cx.arena).is_none() {
            self.pass.end();
            (self.work, self.is_marked) = (0, false);
        }
        examined
    }
}

impl<L: Language> Detector<L> for Increments {
    fn trigger(&self, thresholds: [usize; 3]) -> usize {
        thresholds[0].saturating_add(self.slack)
    }

    fn choose_depth(&mut self, space: &mut PromptSpace<L>, thresholds: [usize; 3]) -> Option<Depth> {
        if self.release == Release::Patched && space.containers.net_new > thresholds[0] {
            untrack_tuples(space, 0);
            space.cells.pools.age(0, 1);
            self.slack = (space.containers.net_new + thresholds[0] / 8).saturating_sub(thresholds[0]);
        }
        (space.containers.net_new > thresholds[0]).then_some(Depth::Middle)
    }

    fn stress_depth(&self) -> Depth {
        Depth::Middle
    }

    fn detect(
        &mut self,
        cx: &mut Context,
        space: &mut PromptSpace<L>,
        depth: Depth,
        thresholds: [usize; 3],
    ) -> Examined {
        let new = space.containers.restart();
        self.slack = 0;
        self.pass.compact(space, &cx.arena);
        match depth {
            Depth::Young => {
                let (young, mut examined) = (take_young(space), Examined::default());
                self.pass.examine(space, young, &mut examined);
                examined
            }
            Depth::Middle => self.round(cx, space, new, thresholds[1]),
            Depth::Full => {
                space.cells.pools.age(1, 0);
                (self.work, self.is_marked) = (0, false);
                self.pass.examine_all(space)
            }
        }
    }

    fn old_group(&self) -> Group {
        self.pass.visited_group
    }

    fn make_old(&mut self, object: Object) {
        self.pass.visit(object);
    }

    fn generation(&self, group: Group) -> Depth {
        if group == Group::NEW { Depth::Young } else { Depth::Full }
    }

    fn table_bytes(&self) -> usize {
        self.pass.table_bytes()
    }
}
