//! The steps of a death under a counting collector, which learns of deaths one object or one cycle at a time.

use super::{Lifetimes, Task};
use crate::{Arena, Flags, Object};

impl Lifetimes {
    /// An object with none of these flags can be freed without [`prepare_to_free`](Self::prepare_to_free).
    pub const NEEDS_PREPARING: Flags = Flags::FINALIZABLE.and(Flags::WEAKLY_HELD).and(Flags::HAS_TABLE_ENTRY);

    /// Takes the next step in the death of `object`, whose last count the caller owns: queues its
    /// finalizer, or else clears the weak references to it and queues their callbacks.
    ///
    /// Returns whether it may now be freed. If not, the queue has taken that count and the caller must
    /// stop freeing. The object comes back to [`reclaim`](crate::Collector::reclaim) after the queued
    /// code has run, unless that revives it.
    #[cold]
    pub fn prepare_to_free(&mut self, arena: &mut Arena, object: Object) -> bool {
        if object.has(Flags::FINALIZABLE) {
            self.queue_release(object);
            self.queue_notice(Task::Finalize, object);
            return false;
        }
        // A dying weak reference must not be found again. What an object owns stays until it is freed.
        if object.has(Flags::HAS_TABLE_ENTRY) && object.word(2).get().as_int().is_some() {
            self.remove_table_entry(arena, object);
        }
        self.queue_release(object);
        let floor = self.floor();
        self.clear_weak_references(object, |_| true, |_| true);
        if self.floor() > floor {
            self.order_queue(floor);
            return false;
        }
        self.queue.pop();
        self.remove_table_entry(arena, object);
        true
    }

    /// An object with none of these flags can be freed without [`announce_death`](Self::announce_death).
    pub const NEEDS_ANNOUNCING: Flags = Self::NEEDS_PREPARING.and(Flags::FINALIZED);

    /// For a collector that does not set [`COUNTS`](crate::Collector::COUNTS): deals with the death of one old
    /// `object`, in the order of a tracing collection. No registration may be in [`Scope::Young`](super::Scope).
    ///
    /// Returns whether it may now be freed. If not, its finalizer has been queued, and it dies again later. Either
    /// way, what this has [queued](Self::queued_above) are new roots.
    pub fn announce_death(&mut self, arena: &mut Arena, object: Object) -> bool {
        let (floor, has_finalizer) = (self.floor(), object.has(Flags::FINALIZABLE));
        self.finalizers.remove(object);
        if has_finalizer {
            self.clear_weak_references(object, |has_callback| has_callback, |holder| holder != object);
            self.queue_notice(Task::Finalize, object);
        } else {
            self.remove_table_entry(arena, object);
            self.clear_weak_references(object, |_| true, |_| true);
        }
        self.order_queue(floor);
        !has_finalizer
    }

    /// The first step in the death of cyclic `garbage`, whose members `is_garbage` accepts: queues the
    /// callbacks of the live weak references to it, then its finalizers. If that raises the
    /// [`floor`](Self::floor), the garbage must stay intact until they have run.
    pub fn announce_deaths(&mut self, garbage: &[Object], is_garbage: impl Fn(Object) -> bool) {
        let floor = self.floor();
        for &object in garbage {
            self.clear_weak_references(object, |has_callback| has_callback, |holder| !is_garbage(holder));
        }
        let mut finalizable: Vec<_> = garbage.iter().copied().filter(|object| object.has(Flags::FINALIZABLE)).collect();
        finalizable.sort_by_cached_key(|object| self.finalizers.serial(*object));
        finalizable.into_iter().for_each(|object| self.queue_notice(Task::Finalize, object));
        self.order_queue(floor);
    }

    /// The last step for a member of cyclic garbage that was not revived: drops what it owns outside
    /// the heap, and clears the remaining weak references from and to it. It may then be freed.
    #[inline]
    pub fn unregister_garbage(&mut self, arena: &mut Arena, object: Object, is_garbage: impl Fn(Object) -> bool) {
        self.remove_table_entry(arena, object);
        self.clear_weak_references(object, |_| true, |holder| !is_garbage(holder));
    }

    /// Removes the dead `object` from the table of weak references or of externals, if it is in one.
    #[inline]
    fn remove_table_entry(&mut self, arena: &mut Arena, object: Object) {
        if object.has(Flags::HAS_TABLE_ENTRY) {
            object.change_flags(Flags::HAS_TABLE_ENTRY, Flags::NONE);
            let entry = object.word(2).get();
            match entry.as_int() {
                Some(link) => self.weak.remove(link as u32),
                None => self.externals.remove_at(arena, entry.bits() as *const usize),
            }
        }
    }
}
