//! CPython's cycle detector up to 3.13, and again from 3.14.5: three generations.
//!
//! A collection examines one generation and those younger, and its survivors move up by one. A full collection
//! waits until the oldest has grown by a quarter, which keeps the total work linear while a heap grows.

use tenure_gc::counting::{Examined, Group, PromptSpace, Suspects};
use tenure_gc::{Context, Depth, Language, Object, Settings};

use super::{Detector, all_tracked, for_each_new};

const MIDDLE: Group = Group::FREE[0];
const OLD: Group = Group::FREE[1];

#[derive(Default)]
pub(super) struct Generations {
    /// Young collections since the last deeper one, and middle ones since the last full one.
    counts: [usize; 2],
    /// The survivors of the last full collection, and the objects that have grown old since.
    long_lived: usize,
    newly_old: usize,
    is_heap_fixed: bool,
}

impl Generations {
    pub(super) fn new(settings: &Settings) -> Self {
        Self { is_heap_fixed: settings.is_heap_fixed, ..Self::default() }
    }
}

fn gather<L: Language>(space: &mut PromptSpace<L>, depth: Depth) -> Suspects<L> {
    let mut suspects = Suspects::default();
    match depth {
        Depth::Young => for_each_new(space, 0, |object| suspects.add(object)),
        Depth::Middle => {
            let mut consider = |object: Object| {
                if Group::of(object) == Group::NEW || Group::of(object) == MIDDLE {
                    suspects.add(object);
                }
            };
            space.cells.large.objects().for_each(&mut consider);
            space.cells.pools.for_each_recent(1, consider);
        }
        Depth::Full => suspects = all_tracked(space),
    }
    space.cells.large.take_recent();
    space.cells.pools.age(depth.min(Depth::Middle) as u8, 1);
    suspects
}

impl<L: Language> Detector<L> for Generations {
    fn choose_depth(&mut self, space: &mut PromptSpace<L>, thresholds: [usize; 3]) -> Option<Depth> {
        let has_grown = self.newly_old >= self.long_lived / 4 && !self.is_heap_fixed;
        (space.containers.net_new > thresholds[0]).then_some(match self.counts {
            [_, middle] if middle > thresholds[2] && has_grown => Depth::Full,
            [young, _] if young > thresholds[1] => Depth::Middle,
            _ => Depth::Young,
        })
    }

    fn stress_depth(&self) -> Depth {
        Depth::Young
    }

    fn detect(&mut self, cx: &mut Context, space: &mut PromptSpace<L>, depth: Depth, _: [usize; 3]) -> Examined {
        cx.phase("gather");
        let (suspects, mut examined) = (gather(space, depth), Examined::default());
        cx.phase("trial deletion");
        let next_generation = if depth == Depth::Young { MIDDLE } else { OLD };
        space.examine(suspects, &mut examined, |survivor| next_generation.add(survivor));
        space.containers.restart();
        let survivors = examined.candidates - examined.dead;
        match depth {
            Depth::Young => self.counts[0] += 1,
            Depth::Middle => (self.counts, self.newly_old) = ([0, self.counts[1] + 1], self.newly_old + survivors),
            Depth::Full => (self.counts, self.long_lived, self.newly_old) = ([0, 0], survivors, 0),
        }
        examined
    }

    fn old_group(&self) -> Group {
        OLD
    }

    fn generation(&self, group: Group) -> Depth {
        match group {
            Group::NEW => Depth::Young,
            MIDDLE => Depth::Middle,
            _ => Depth::Full,
        }
    }

    fn progress(&self) -> [usize; 2] {
        self.counts
    }
}
