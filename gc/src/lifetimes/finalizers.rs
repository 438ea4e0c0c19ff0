//! The objects whose finalizers have yet to run, in the order of their registration.

use rustc_hash::FxHashMap;

use super::{KEPT_ENTRIES, Scope};
use crate::{Flags, Object};

/// A cancelled finalizer may stay until a collection comes to it.
#[derive(Default)]
pub(super) struct Finalizers {
    /// The oldest, each with a serial number. Only a collector that takes out one at a time has any.
    indexed: FxHashMap<Object, u64>,
    last_serial: u64,
    old: Vec<Object>,
    /// Those that a young collection can find dead.
    young: Vec<Object>,
}

impl Finalizers {
    #[inline]
    pub(super) fn add_young(&mut self, object: Object) {
        self.young.push(object);
    }

    #[inline]
    pub(super) fn add_indexed(&mut self, object: Object) {
        self.last_serial += 1;
        self.indexed.insert(object, self.last_serial);
    }

    /// Takes out `object`, unless it is young.
    #[inline]
    pub(super) fn remove(&mut self, object: Object) {
        if !self.old.is_empty() {
            std::mem::take(&mut self.old).into_iter().for_each(|old| self.add_indexed(old));
        }
        self.indexed.remove(&object);
    }

    pub(super) fn serial(&self, object: Object) -> Option<u64> {
        self.indexed.get(&object).copied()
    }

    pub(super) fn objects(&self, scope: Scope) -> impl Iterator<Item = Object> {
        let old = (scope == Scope::All).then(|| self.indexed.keys().chain(&self.old));
        old.into_iter().flatten().chain(&self.young).copied()
    }

    /// A hash table is taken to be half full.
    pub(super) fn table_bytes(&self) -> usize {
        size_of_val(&*self.young) + size_of_val(&*self.old) + 2 * self.indexed.len() * size_of::<(Object, u64)>()
    }

    pub(super) fn shrink(&mut self) {
        [&mut self.young, &mut self.old].into_iter().for_each(|list| list.shrink_to(2 * list.len() + KEPT_ENTRIES));
        self.indexed.shrink_to(2 * self.indexed.len() + KEPT_ENTRIES);
    }

    /// Takes out those in `scope` that are dead or cancelled, and returns the dead, the oldest first.
    pub(super) fn take_dead(&mut self, is_live: impl Fn(Object) -> bool, scope: Scope) -> Vec<Object> {
        let is_over = |object: Object| !object.has(Flags::FINALIZABLE) || !is_live(object);
        let mut dead = Vec::new();
        if scope == Scope::All {
            let mut indexed: Vec<_> = self.indexed.extract_if(|&object, _| is_over(object)).collect();
            indexed.sort_unstable_by_key(|&(_, serial)| serial);
            dead.extend(indexed.into_iter().map(|(object, _)| object));
            dead.extend(self.old.extract_if(.., |object| is_over(*object)));
            // The dead are about to take twice the room in the queue.
            self.shrink();
        }
        dead.extend(self.young.extract_if(.., |object| is_over(*object)));
        dead.retain(|object| object.has(Flags::FINALIZABLE));
        dead
    }

    /// Follows the moves of those in `scope`, and forgets any that has no `survivor`.
    pub(super) fn update(
        &mut self,
        survivor: impl Fn(Object) -> Option<Object>,
        is_young: impl Fn(Object) -> bool,
        scope: Scope,
    ) {
        let follow = |object: &mut Object| survivor(*object).map(|moved| *object = moved).is_some();
        if scope == Scope::All {
            // Remove every old key before inserting any new one: an object may move to where another was.
            let moved: Vec<_> = self.indexed.extract_if(|&object, _| survivor(object) != Some(object)).collect();
            self.indexed.extend(moved.into_iter().filter_map(|(object, serial)| Some((survivor(object)?, serial))));
            self.old.retain_mut(follow);
        }
        self.young.retain_mut(follow);
        self.old.extend(self.young.extract_if(.., |object| !is_young(*object)));
    }
}
