//! Weak references, finalizers and outside resources: the order of events at an object's death.
//!
//! Every collector follows one order. First the weak references that have callbacks are cleared,
//! and the callbacks of those that are themselves alive are queued. Then the finalizers are
//! queued. The other weak references are cleared last, once it is known what was revived.

mod counting;
mod external;
mod finalizers;
mod order;
mod queue;
mod tracing;
mod weak;

pub use external::External;
pub(crate) use queue::Task;
pub use queue::{Floor, ParkedWork};
pub use tracing::{Scope, Tracer};
pub use weak::{WeakKind, WeakLink};

use rustc_hash::FxHashSet;

use crate::unwind::abort_on_panic;
use crate::{AsValue, Flags, Heap, Object, Ref};
use external::Externals;
use finalizers::Finalizers;
use queue::Queue;
use weak::WeakTable;

/// The spare entries that a table keeps when it shrinks.
const KEPT_ENTRIES: usize = 1 << 16;

/// The objects whose death needs more than their memory back.
pub struct Lifetimes {
    counts: bool,
    weak: WeakTable,
    externals: Externals,
    finalizers: Finalizers,
    /// The finalizers that have been registered and not yet queued.
    pending_finalizers: usize,
    /// The notices that [`find_dead`](Self::find_dead) has decided on, for [`update`](Self::update) to queue.
    due_callbacks: Vec<Object>,
    due_finalizers: Vec<Object>,
    /// A stack of work. An entry owns a count of its object, or is a root.
    queue: Queue,
    /// The queues of the threads that are not running, unless they are empty.
    parked_queues: Vec<(u64, Queue)>,
}

impl Lifetimes {
    pub(crate) fn new(counts: bool) -> Self {
        let (weak, externals) = (WeakTable::new(!counts), Externals::new(!counts));
        Self {
            counts,
            weak,
            externals,
            finalizers: Finalizers::default(),
            due_callbacks: Vec::new(),
            due_finalizers: Vec::new(),
            pending_finalizers: 0,
            queue: Vec::new(),
            parked_queues: Vec::new(),
        }
    }

    pub(crate) fn external_bytes(&self) -> usize {
        self.externals.bytes()
    }

    /// The bytes of the entries in use. A hash table is taken to be half full.
    pub(crate) fn table_bytes(&self) -> usize {
        self.weak.table_bytes() + self.externals.table_bytes() + self.finalizers.table_bytes()
    }

    /// Shrinks the tables that were once much fuller than they are now.
    pub(crate) fn shrink_tables(&mut self) {
        self.finalizers.shrink();
        self.weak.shrink();
    }

    pub(crate) fn drop_dead_externals(&mut self) {
        self.externals.drop_dead();
    }

    /// Every object that a table points to.
    pub(crate) fn registered(&self) -> impl Iterator<Item = Object> {
        self.weak.objects().chain(self.externals.owners()).chain(self.finalizers.objects(Scope::All))
    }

    fn queue_notice(&mut self, task: Task, object: Object) {
        if task == Task::Finalize {
            object.change_flags(Flags::FINALIZABLE, Flags::FINALIZED);
            self.pending_finalizers = self.pending_finalizers.saturating_sub(1);
            if self.counts {
                self.finalizers.remove(object);
            }
        }
        if self.counts {
            retain_for_queue(object);
        }
        self.queue(task, object);
    }

    /// Clears the weak references to `object` that `select` picks, newest first, and queues the
    /// callbacks of those that `is_alive` accepts.
    #[inline]
    fn clear_weak_references(
        &mut self,
        object: Object,
        select: impl Fn(bool) -> bool,
        is_alive: impl Fn(Object) -> bool,
    ) {
        if !object.has(Flags::WEAKLY_HELD) {
            return;
        }
        let (queue, counts) = (&mut self.queue, self.counts);
        self.weak.clear_where(object, select, |holder| {
            if is_alive(holder) {
                if counts {
                    retain_for_queue(holder);
                }
                queue.push((holder.value(), Task::Callback));
            }
        });
    }
}

/// Adds the count that a queued notice owns. This happens in the middle of a death, so an overflow cannot unwind.
#[inline]
fn retain_for_queue(object: Object) {
    abort_on_panic(|| object.checked_retain());
}

/// Flags `holder` as having an entry in the table of weak references or of externals. `field` is to
/// lead to that entry. It must be the first plain field, where the entry is looked up at death.
fn flag_table_entry(holder: Object, field: *const u64) {
    assert!(holder.word(2).address().cast_const().cast() == field, "the field is not the object's first plain one");
    assert!(!holder.has(Flags::HAS_TABLE_ENTRY | Flags::IMMORTAL), "the object is immortal, or its field is in use");
    holder.change_flags(Flags::NONE, Flags::HAS_TABLE_ENTRY);
}

impl<'h> Heap<'h> {
    /// Asks for a [`Notice::Finalize`](crate::Notice::Finalize) when `value` dies. An object gets
    /// one at most, however often it is registered or revived.
    #[inline]
    pub fn register_finalizer(&self, value: impl AsValue<'h>) {
        self.register(value, true);
    }

    /// As [`register_finalizer`](Self::register_finalizer), for one that is likely to be
    /// [cancelled](Self::cancel_cleanup). It costs less, and in a cycle comes before the others.
    #[inline]
    pub fn register_cleanup(&self, value: impl AsValue<'h>) {
        self.register(value, false);
    }

    /// Undoes a [`register_cleanup`](Self::register_cleanup). The object cannot be registered again.
    #[inline]
    pub fn cancel_cleanup(&self, value: impl AsValue<'h>) {
        if let Some(object) = self.peek(value).object().filter(|object| object.has(Flags::FINALIZABLE)) {
            object.change_flags(Flags::FINALIZABLE, Flags::FINALIZED);
            self.parts().1.lifetimes.pending_finalizers -= 1;
        }
    }

    /// Undoes a [`register_finalizer`](Self::register_finalizer). The object cannot be registered again.
    pub fn cancel_finalizer(&self, value: Ref<'_, 'h>) {
        self.cancel_cleanup(value);
        value.object().into_iter().for_each(|object| self.parts().1.lifetimes.finalizers.remove(object));
    }

    #[inline(always)]
    fn register(&self, value: impl AsValue<'h>, is_ordered: bool) {
        // SAFETY: the value is live, and collectors keep the list up to date.
        if let Some(object) = unsafe { value.value().object() }
            && !object.has(Flags::FINALIZABLE | Flags::FINALIZED | Flags::IMMORTAL)
        {
            object.change_flags(Flags::NONE, Flags::FINALIZABLE);
            let lifetimes = &mut self.parts().1.lifetimes;
            lifetimes.pending_finalizers += 1;
            if !lifetimes.counts {
                lifetimes.finalizers.add_young(object);
            } else if is_ordered {
                lifetimes.finalizers.add_indexed(object);
            }
        }
    }

    /// Queues the callbacks and finalizers of `garbage`, as a collection that found it would, and
    /// frees nothing. If `is_final`, the weak references without callbacks are cleared too.
    pub fn announce_deaths(&self, garbage: &[Ref<'_, 'h>], is_final: bool) {
        let objects: Vec<_> = garbage.iter().filter_map(|value| value.object()).collect();
        let (members, lifetimes) = (FxHashSet::from_iter(objects.iter().copied()), &mut self.parts().1.lifetimes);
        lifetimes.announce_deaths(&objects, |object| members.contains(&object));
        for &object in objects.iter().filter(|_| is_final) {
            lifetimes.clear_weak_references(object, |_| true, |_| false);
        }
    }

    /// Under a tracing collector, the objects whose finalizers are yet to be queued. Some may be unreachable.
    pub fn finalizable(&self) -> Vec<Ref<'_, 'h>> {
        let pending =
            self.parts().1.lifetimes.finalizers.objects(Scope::All).filter(|object| object.has(Flags::FINALIZABLE));
        let pending: Vec<_> = pending.collect();
        // SAFETY: an object leaves the table when it is found dead.
        pending.into_iter().map(|object| unsafe { self.expose(object) }).collect()
    }

    /// How many finalizers and weak-reference callbacks may yet be handed out.
    pub fn pending_notices(&self) -> usize {
        let lifetimes = &self.parts().1.lifetimes;
        lifetimes.pending_finalizers + lifetimes.weak.pending_callbacks()
    }

    /// For the end of a run under a collector that neither counts nor collects: queues every finalizer, the
    /// oldest first.
    pub fn queue_all_finalizers(&self) {
        let lifetimes = &mut self.parts().1.lifetimes;
        let floor = lifetimes.floor();
        for object in lifetimes.finalizers.take_dead(|_| false, Scope::All) {
            lifetimes.queue_notice(Task::Finalize, object);
        }
        lifetimes.order_queue(floor);
    }

    /// Whether the finalizer of `value` has been handed out.
    pub fn is_finalized(&self, value: Ref<'_, 'h>) -> bool {
        value.object().is_some_and(|object| object.has(Flags::FINALIZED))
    }
}
