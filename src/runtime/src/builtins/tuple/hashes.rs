//! The hashes of tuples, which are remembered where they took long to find.
//!
//! A word for it in every tuple would cost the many short ones. So the hash is kept in a weak reference to
//! the tuple, which no program can make.

use crate::object::WeakRef;
use crate::object::hash::TupleHasher;
use crate::prelude::*;

/// A hash that took so many items, those of inner tuples included, is remembered.
pub const LONG_HASH: usize = 128;

#[derive(Default)]
pub struct TupleHashes<'h> {
    /// How many items have been hashed.
    work: usize,
    references: Vec<Handle<'h, WeakRef<'h>>>,
}

impl<'h> Vm<'h> {
    pub fn remembered_hash(&self, tuple: &Tuple<'h>) -> Option<i64> {
        let reference = self.weak_references(tuple.as_any()).next()?.view::<WeakRef>()?;
        reference.is_hashed.get().then(|| reference.hash.get())
    }

    pub(super) fn hash_tuple(&mut self, tuple: &Obj<'h, Tuple<'h>>) -> Res<'h, i64> {
        let is_private = !self.type_of(tuple).has(TypeFlags::WEAKREFABLE);
        if let Some(hash) = self.remembered_hash(tuple.get(self)).filter(|_| is_private) {
            return Ok(hash);
        }
        let (mut hasher, start) = (TupleHasher::default(), self.tuple_hashes.work);
        self.tuple_hashes.work += tuple.get(self).len();
        for index in 0..tuple.get(self).len() {
            hasher.add(self.hash(&tuple.get(self).items().at(index).root(self))?);
        }
        let hash = hasher.finish();
        if is_private && self.tuple_hashes.work - start >= LONG_HASH {
            self.remember_hash(tuple, hash)?;
        }
        Ok(hash)
    }

    fn remember_hash(&mut self, tuple: &Obj<'h, Tuple<'h>>, hash: i64) -> Res<'h, ()> {
        let reference = self.new_weak_reference(tuple.peek(self))?;
        reference.get(self).hash.set(hash);
        reference.get(self).is_hashed.set(true);
        let mut references = std::mem::take(&mut self.tuple_hashes.references);
        if references.len() == references.capacity() {
            references.retain(|reference| reference.get(self).target(self).is_some());
            references.shrink_to_fit();
            references.reserve(references.len().max(64));
        }
        references.push(reference);
        self.tuple_hashes.references = references;
        Ok(())
    }
}
