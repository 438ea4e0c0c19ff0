//! The detector that PEP 848 proposes, as of its draft of 16 September 2026.
//!
//! A round runs every `threshold0` kB of allocation, old and young in turn.
//!
//! A **young round** examines only the oldest of a queue of *aging spaces*, and then the nursery joins that queue
//! unexamined. So an object is examined once while young, after it has had time to die. Each survivor is a unit of
//! work owed.
//!
//! An **old round** pays that work off within a [pass](super::pass). It first scans the objects that are known to
//! be alive, and then examines the closure of one pending object after another. Each death found adds two units, so
//! that garbage speeds the pass up.
//!
//! **Where the draft leaves a choice:**
//!
//! - Scanning stops when the work is paid. Its pseudocode has no bound, but its text intends one.
//! - The queue fills to `threshold1 / 2` spaces, rounded up, before any is examined, as in its text.
//! - A survivor adds one unit, as in its pseudocode, and not the two of the Language Summit report.
//! - A pass is seeded with the stack and the fields of immortals, in place of `sys`.
//! - The bytes that objects own outside the heap count as allocated.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tenure_gc::counting::{Examined, Group, PromptSpace, Suspects};
use tenure_gc::{Context, Depth, Language, Object, Slot};

use super::pass::{Pass, resolve};
use super::{Detector, for_each_new};

const AGING: Group = Group::FREE[2];

pub(super) struct Pep848 {
    pass: Pass,
    /// The aging spaces, the oldest first, each with its number.
    aging: VecDeque<(u64, Vec<Object>)>,
    /// The last space to have had an entry for each address. Cells are reused so soon that earlier entries
    /// would often stand for younger objects.
    latest_space: FxHashMap<Object, u64>,
    spaces_made: u64,
    /// Visited objects whose fields have yet to be scanned.
    alive: Vec<Object>,
    work: isize,
    is_young_next: bool,
}

impl Default for Pep848 {
    fn default() -> Self {
        let (pass, aging, latest_space, alive) = Default::default();
        Self { pass, aging, latest_space, spaces_made: 0, alive, work: -100_000, is_young_next: false }
    }
}

impl Pep848 {
    fn young_round<L: Language>(&mut self, cx: &mut Context, space: &mut PromptSpace<L>, spaces: usize) -> Examined {
        cx.phase("gather");
        let (mut suspects, mut examined, mut nursery) = (Suspects::default(), Examined::default(), Vec::new());
        self.spaces_made += 1;
        for_each_new(space, 0, |object| {
            AGING.add(object);
            self.latest_space.insert(object, self.spaces_made);
            nursery.push(object);
        });
        space.cells.large.take_recent();
        space.cells.pools.age(0, 0);
        self.aging.push_back((self.spaces_made, nursery));
        for (number, entries) in self.aging.drain(..self.aging.len().saturating_sub(spaces)) {
            for entry in entries {
                if self.latest_space.get(&entry) == Some(&number) {
                    self.latest_space.remove(&entry);
                    resolve(space, &cx.arena, entry, AGING).into_iter().for_each(|object| suspects.add(object));
                }
            }
        }
        cx.phase("trial deletion");
        self.pass.examine(space, suspects, &mut examined);
        self.work += (examined.candidates - examined.dead) as isize;
        examined
    }

    fn old_round<L: Language>(&mut self, cx: &mut Context, space: &mut PromptSpace<L>) -> Examined {
        cx.phase("increment");
        let mut examined = Examined::default();
        while self.work > 0 {
            if let Some(entry) = self.alive.pop() {
                if let Some(object) = resolve(space, &cx.arena, entry, self.pass.visited_group) {
                    L::traverse(object, |slot| self.note_alive(slot));
                    self.work -= isize::from(L::is_container(object.descriptor()));
                }
            } else if let Some(seed) = self.pass.first_pending(space, &cx.arena) {
                let (mut closure, dead_before) = (Suspects::default(), examined.dead);
                closure.add_closure(seed, |object| self.pass.is_pending(object));
                let size = closure.containers() as isize;
                self.pass.examine(space, closure, &mut examined);
                let dead = (examined.dead - dead_before) as isize;
                self.work += 2 * dead - (size - dead);
            } else {
                self.pass.end();
                self.begin_pass(cx);
            }
        }
        examined
    }

    fn begin_pass(&mut self, cx: &mut Context) {
        self.alive.clear();
        cx.roots().into_iter().for_each(|root| self.note_alive(root));
        self.work = 0;
    }

    fn note_alive(&mut self, slot: Slot) {
        if let Some(object) = slot.object().filter(|&object| self.pass.is_pending(object)) {
            self.pass.visit(object);
            self.alive.push(object);
        }
    }
}

impl<L: Language> Detector<L> for Pep848 {
    fn trigger(&self, _thresholds: [usize; 3]) -> usize {
        usize::MAX
    }

    fn period_bytes(&self, thresholds: [usize; 3]) -> Option<u64> {
        Some((thresholds[0] as u64).saturating_mul(1000))
    }

    fn choose_depth(&mut self, _space: &mut PromptSpace<L>, _thresholds: [usize; 3]) -> Option<Depth> {
        Some(Detector::<L>::stress_depth(self))
    }

    fn stress_depth(&self) -> Depth {
        if self.is_young_next { Depth::Young } else { Depth::Middle }
    }

    fn detect(
        &mut self,
        cx: &mut Context,
        space: &mut PromptSpace<L>,
        depth: Depth,
        thresholds: [usize; 3],
    ) -> Examined {
        space.containers.restart();
        self.is_young_next = depth == Depth::Middle;
        self.pass.compact(space, &cx.arena);
        match depth {
            Depth::Young => self.young_round(cx, space, thresholds[1].div_ceil(2)),
            Depth::Middle => self.old_round(cx, space),
            Depth::Full => {
                (self.aging, self.latest_space) = Default::default();
                space.cells.pools.age(0, 0);
                let examined = self.pass.examine_all(space);
                self.begin_pass(cx);
                examined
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
        if group == Group::NEW || group == AGING { Depth::Young } else { Depth::Full }
    }

    fn table_bytes(&self) -> usize {
        let entries = self.alive.capacity() + self.aging.iter().map(|(_, entries)| entries.capacity()).sum::<usize>();
        self.pass.table_bytes()
            + entries * size_of::<Object>()
            + self.latest_space.capacity() * size_of::<(Object, u64)>()
    }
}
