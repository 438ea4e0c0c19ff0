//! One trip of an incremental detector through the old objects.
//!
//! An old object is *pending* until the pass has dealt with it, and then *visited*. Its group says which, and
//! the two groups exchange meanings when a pass ends.
//!
//! CPython keeps each set in a list that is linked through the objects. Ours are vectors beside the heap, from
//! which a freed object is not removed: an entry counts only if the object now at its address is in the right
//! group. So freeing costs the same under every detector, and an object can come up earlier than its turn.

use std::collections::VecDeque;

use tenure_gc::counting::{Examined, Group, PromptSpace, Suspects};
use tenure_gc::space::push_work;
use tenure_gc::{Arena, Language, Object};

pub(super) struct Pass {
    pending: VecDeque<Object>,
    visited: Vec<Object>,
    pending_group: Group,
    pub(super) visited_group: Group,
    /// The length of `visited` when it last had no stale entry.
    compact_length: usize,
}

impl Default for Pass {
    fn default() -> Self {
        let [pending_group, visited_group, _] = Group::FREE;
        Self { pending: VecDeque::new(), visited: Vec::new(), pending_group, visited_group, compact_length: 0 }
    }
}

/// The object that the entry `former` stands for, if that is in `group`.
pub(super) fn resolve<L>(space: &PromptSpace<L>, arena: &Arena, former: Object, group: Group) -> Option<Object> {
    space.cells.successor(arena, former).filter(|&object| Group::of(object) == group)
}

impl Pass {
    #[inline(always)]
    pub(super) fn is_pending(&self, object: Object) -> bool {
        Group::of(object) == self.pending_group
    }

    #[inline(always)]
    pub(super) fn visit(&mut self, object: Object) {
        self.visited_group.add(object);
        push_work(&mut self.visited, object);
    }

    /// The first pending object.
    pub(super) fn first_pending<L>(&mut self, space: &PromptSpace<L>, arena: &Arena) -> Option<Object> {
        loop {
            if let Some(object) = resolve(space, arena, *self.pending.front()?, self.pending_group) {
                return Some(object);
            }
            self.pending.pop_front();
        }
    }

    /// Visits those of `roots` that are pending or in a `wanted` group, and all such that they lead to, breadth
    /// first. Returns how many containers that was.
    pub(super) fn flood<L: Language>(
        &mut self,
        roots: impl Iterator<Item = Object>,
        wanted: impl Fn(Group) -> bool,
    ) -> usize {
        let reach = |pass: &mut Self, object: Object| {
            let group = Group::of(object);
            if (group == pass.pending_group || wanted(group)) && object.descriptor().holds_references() {
                pass.visit(object);
            }
        };
        let (mut next, mut containers) = (self.visited.len(), 0);
        roots.for_each(|root| reach(self, root));
        while let Some(&object) = self.visited.get(next) {
            L::traverse(object, |slot| slot.object().into_iter().for_each(|child| reach(self, child)));
            (next, containers) = (next + 1, containers + usize::from(L::is_container(object.descriptor())));
        }
        containers
    }

    /// Examines `suspects`, and visits the survivors.
    pub(super) fn examine<L: Language>(
        &mut self,
        space: &mut PromptSpace<L>,
        suspects: Suspects<L>,
        examined: &mut Examined,
    ) {
        space.examine(suspects, examined, |survivor| self.visit(survivor));
    }

    /// A full collection, which ends the pass.
    pub(super) fn examine_all<L: Language>(&mut self, space: &mut PromptSpace<L>) -> Examined {
        let (suspects, mut examined) = (super::all_tracked(space), Examined::default());
        self.visited.clear();
        self.examine(space, suspects, &mut examined);
        self.end();
        examined
    }

    /// Makes every visited object pending. None may be pending now.
    pub(super) fn end(&mut self) {
        (self.pending, self.compact_length) = (std::mem::take(&mut self.visited).into(), 0);
        std::mem::swap(&mut self.pending_group, &mut self.visited_group);
    }

    /// Drops the stale entries of `visited`, if it may have many.
    pub(super) fn compact<L>(&mut self, space: &PromptSpace<L>, arena: &Arena) {
        if self.visited.len() > 2 * self.compact_length.max(2 * space.containers.total()) {
            // An object that has been kept is out of the group meanwhile, so that it is kept once.
            let keep = |entry: &Object| {
                resolve(space, arena, *entry, self.visited_group).map(|object| self.pending_group.add(object))
            };
            self.visited.retain(|entry| keep(entry).is_some());
            self.visited.iter().for_each(|&object| self.visited_group.add(object));
            self.visited.shrink_to_fit();
            self.compact_length = self.visited.len();
        }
    }

    pub(super) fn table_bytes(&self) -> usize {
        (self.pending.capacity() + self.visited.capacity()) * size_of::<Object>()
    }
}
