//! What a heap should hold: a plain graph that shares no code with any collector.

use std::collections::BTreeSet;

use super::ROOTS;

pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Node {
    pub class: Option<Id>,
    pub fields: Vec<Option<Id>>,
    pub bytes: usize,
    /// If it is a weak reference: its target, and whether it has a callback.
    pub weak: Option<(Id, bool)>,
    /// If it has a finalizer that has yet to run: the root that revives it, if any.
    pub finalizer: Option<Option<usize>>,
    pub is_finalized: bool,
    pub is_called_back: bool,
    /// It has at some time been out of the program's reach.
    pub was_garbage: bool,
    pub identity: Option<u64>,
}

#[derive(Default)]
pub(super) struct Model {
    pub nodes: Vec<Node>,
    pub roots: [Option<Id>; ROOTS],
}

impl Model {
    fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        self.nodes[id].fields.iter().flatten().copied().chain(self.nodes[id].class)
    }

    pub fn closure(&self, from: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(from));
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                waiting.extend(self.children(id));
            }
        }
        found
    }

    pub fn reachable(&self) -> BTreeSet<Id> {
        self.closure(self.roots.into_iter().flatten())
    }

    pub fn note_garbage(&mut self) {
        let reachable = self.reachable();
        self.nodes.iter_mut().enumerate().for_each(|(id, node)| node.was_garbage |= !reachable.contains(&id));
    }

    /// A member of `present` that neither a root nor another member refers to.
    pub fn unreferenced(&self, present: &BTreeSet<Id>) -> Option<Id> {
        let referenced: BTreeSet<_> =
            present.iter().flat_map(|&id| self.children(id)).chain(self.roots.into_iter().flatten()).collect();
        present.difference(&referenced).next().copied()
    }
}
