//! Weak references, finalizers and outside resources: the order of events at an object's death.
//!
//! Every collector follows one order. First the weak references that have callbacks are cleared,
//! and the callbacks of those that are themselves alive are queued. Then the finalizers are
//! queued. The other weak references are cleared last, once it is known what was revived.

mod external;
mod weak;

pub use external::External;
pub use weak::{WeakKind, WeakLink};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Arena, AsValue, Flags, Heap, Object, Ref, Slot, Value};
use external::Externals;
use weak::WeakTable;

/// A table keeps room for so many more entries when it shrinks.
const KEPT_ENTRIES: usize = 1 << 16;

/// What is to be done with a queued object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Release,
    Finalize,
    Callback,
}

/// Which registrations a tracing collection can have changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scope {
    /// Those made since the last collection. Every object that survived that one is now old.
    Young,
    /// All of them.
    All,
}

/// A tracing collection whose roots have been traced.
pub trait Tracer {
    /// Where `object` is now, or `None` if the trace has not reached it.
    fn survivor(&self, object: Object) -> Option<Object>;

    /// Traces from `object`, and returns where it is now.
    fn keep(&mut self, arena: &mut Arena, object: Object) -> Object;
}

/// The objects whose death needs more than their memory back.
pub struct Lifetimes {
    counts: bool,
    weak: WeakTable,
    externals: Externals,
    /// Kept only for tracing; counting sees the flag when it frees.
    finalizable: Vec<Object>,
    old_finalizable: usize,
    /// Kept only for counting: the order in which the same objects were registered. A cycle is
    /// finalized in that order, so that an object can still use the parts that it made.
    serials: FxHashMap<Object, u64>,
    last_serial: u64,
    /// The finalizers that have been registered and not yet queued.
    armed: usize,
    /// A stack of work. An entry owns a count of its object, or is a root.
    queue: Vec<(Value, Task)>,
}

impl Lifetimes {
    pub(crate) fn new(counts: bool) -> Self {
        let (weak, externals) = (WeakTable::new(!counts), Externals::new(!counts));
        Self {
            counts,
            weak,
            externals,
            finalizable: Vec::new(),
            old_finalizable: 0,
            serials: FxHashMap::default(),
            last_serial: 0,
            armed: 0,
            queue: Vec::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn queued(&self) -> usize {
        self.queue.len()
    }

    #[inline(always)]
    pub(crate) fn queue(&mut self, task: Task, object: Object) {
        crate::space::push_work(&mut self.queue, (object.value(), task));
    }

    pub(crate) fn queued_tasks(&self) -> impl Iterator<Item = (Task, Object)> {
        // SAFETY: each entry keeps its object alive.
        self.queue.iter().filter_map(|&(value, task)| Some((task, unsafe { value.object() }?)))
    }

    #[inline(always)]
    pub(crate) fn dequeue(&mut self, floor: usize) -> Option<(Task, Object)> {
        let (value, task) = if self.queue.len() > floor { self.queue.pop()? } else { return None };
        // SAFETY: the entry kept its object alive.
        unsafe { value.object() }.map(|object| (task, object))
    }

    /// Queues the release of `objects`, in order, for after all that is above `floor`.
    #[cold]
    pub(crate) fn queue_below(&mut self, floor: usize, objects: &[Object]) {
        self.queue.splice(floor..floor, objects.iter().rev().map(|object| (object.value(), Task::Release)));
    }

    /// Makes what was queued above `floor` come out in the order it went in.
    #[inline(always)]
    pub(crate) fn order_queue(&mut self, floor: usize) {
        if self.queue.len() > floor + 1 {
            self.queue[floor..].reverse();
        }
    }

    /// Gives back the room that the death of something huge has left in the queue.
    pub(crate) fn trim_queue(&mut self) {
        if self.queue.capacity() > (1 << 18).max(4 * self.queue.len()) {
            self.queue.shrink_to_fit();
            crate::system::trim_work_lists();
        }
    }

    pub(crate) fn queued_slots(&mut self) -> impl Iterator<Item = Slot> {
        // SAFETY: the entries hold live objects, and the queue rests while roots are traced.
        self.queue.iter_mut().map(|(value, _)| unsafe { Slot::at(value) })
    }

    pub(crate) fn external_bytes(&self) -> usize {
        self.externals.bytes()
    }

    /// The bytes of the entries in use. A hash table is taken to be half full.
    pub(crate) fn table_bytes(&self) -> usize {
        let finalizers = size_of_val(&*self.finalizable) + 2 * self.serials.len() * size_of::<(Object, u64)>();
        self.weak.table_bytes() + self.externals.table_bytes() + finalizers
    }

    /// Gives back the room that a past crowd has left in the tables.
    pub(crate) fn shrink_tables(&mut self) {
        self.finalizable.shrink_to(2 * self.finalizable.len() + KEPT_ENTRIES);
        self.serials.shrink_to(2 * self.serials.len() + KEPT_ENTRIES);
        self.weak.shrink();
    }

    /// Every object that a table points to.
    pub(crate) fn registered(&self) -> impl Iterator<Item = Object> {
        self.weak.objects().chain(self.externals.owners()).chain(self.finalizable.iter().copied())
    }

    fn queue_notice(&mut self, task: Task, object: Object) {
        if task == Task::Finalize {
            object.change_flags(Flags::FINALIZABLE, Flags::FINALIZED);
            self.armed = self.armed.saturating_sub(1);
            if self.counts {
                self.serials.remove(&object);
            }
        }
        if self.counts {
            object.retain();
        }
        self.queue(task, object);
    }

    /// For a tracing collector: deals with the objects that `tracer` has not reached, and updates
    /// the tables for those that moved. Call it last; it may trace more.
    ///
    /// If `thorough`, a second collection will follow any finalizers and callbacks, and so weak
    /// references without callbacks keep their targets until then.
    pub fn settle(&mut self, arena: &mut Arena, tracer: &mut impl Tracer, scope: Scope, thorough: bool) {
        let floor = self.queued();
        for holder in self.weak.clear_callbacks_of_dead(tracer, scope) {
            self.queue_notice(Task::Callback, holder);
        }
        let start = self.prune_finalizable(scope);
        let dead: Vec<_> = self.finalizable.extract_if(start.., |object| tracer.survivor(*object).is_none()).collect();
        for object in dead {
            self.queue_notice(Task::Finalize, tracer.keep(arena, object));
        }
        if thorough && self.queued() > floor {
            self.weak.keep_targets(arena, tracer, scope);
        }
        self.order_queue(floor);
        self.update(arena, tracer, scope);
    }

    /// For a tracing collector that is only tidying up before a full collection: keeps every
    /// registered object in `scope`, so that the full collection alone decides who is dead.
    pub fn postpone(&mut self, arena: &mut Arena, tracer: &mut impl Tracer, scope: Scope) {
        let start = self.prune_finalizable(scope);
        for &object in &self.finalizable[start..] {
            tracer.keep(arena, object);
        }
        self.weak.keep_targets(arena, tracer, scope);
        self.update(arena, tracer, scope);
    }

    fn first_finalizable(&self, scope: Scope) -> usize {
        if scope == Scope::Young { self.old_finalizable } else { 0 }
    }

    /// Forgets the finalizers in `scope` that have been cancelled, and returns where the others start.
    fn prune_finalizable(&mut self, scope: Scope) -> usize {
        let start = self.first_finalizable(scope);
        self.finalizable.extract_if(start.., |object| !object.has(Flags::FINALIZABLE)).for_each(drop);
        start
    }

    fn update(&mut self, arena: &mut Arena, tracer: &impl Tracer, scope: Scope) {
        let start = self.first_finalizable(scope);
        for object in &mut self.finalizable[start..] {
            *object = tracer.survivor(*object).expect("the dead have been taken out");
        }
        self.old_finalizable = self.finalizable.len();
        self.weak.update(tracer, scope);
        self.externals.update(arena, tracer, scope);
    }

    /// For counting: takes the next step in the death of `object`, whose last count the caller
    /// owns. Returns whether it may now be freed; if not, the queue has taken that count.
    #[cold]
    pub(crate) fn prepare_to_free(&mut self, arena: &mut Arena, object: Object) -> bool {
        if object.has(Flags::FINALIZABLE) {
            self.queue(Task::Release, object);
            self.queue_notice(Task::Finalize, object);
            return false;
        }
        // A dying weak reference must not be found again. What an object owns stays until it is freed.
        if object.has(Flags::ANNEXED) && object.word(2).get().as_int().is_some() {
            self.detach(arena, object);
        }
        let floor = self.queued();
        self.queue(Task::Release, object);
        self.clear_weak_references(object, |_| true, |_| true);
        if self.queued() > floor + 1 {
            self.order_queue(floor + 1);
            return false;
        }
        self.queue.pop();
        self.detach(arena, object);
        true
    }

    /// The first steps in the death of a cycle.
    pub(crate) fn announce(&mut self, garbage: &[Object], is_garbage: impl Fn(Object) -> bool) {
        let floor = self.queued();
        for &object in garbage {
            self.clear_weak_references(object, |has_callback| has_callback, |holder| !is_garbage(holder));
        }
        let mut finalizable: Vec<_> = garbage.iter().copied().filter(|object| object.has(Flags::FINALIZABLE)).collect();
        finalizable.sort_by_cached_key(|object| self.serials.get(object).copied());
        finalizable.into_iter().for_each(|object| self.queue_notice(Task::Finalize, object));
        self.order_queue(floor);
    }

    /// Clears the weak references to `object` that `select` picks, newest first, and queues the
    /// callbacks of those that `is_alive` accepts.
    #[inline]
    pub(crate) fn clear_weak_references(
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
                    holder.retain();
                }
                queue.push((holder.value(), Task::Callback));
            }
        });
    }

    /// For counting: forgets the dead `object` as a weak reference or as an owner.
    #[inline]
    pub(crate) fn detach(&mut self, arena: &mut Arena, object: Object) {
        if object.has(Flags::ANNEXED) {
            object.change_flags(Flags::ANNEXED, Flags::NONE);
            let annex = object.word(2).get();
            match annex.as_int() {
                Some(link) => self.weak.remove(link as u32),
                None => self.externals.remove_at(arena, annex.bits() as *const usize),
            }
        }
    }
}

/// Flags `holder` as having `annex`, which must be unused and its first plain field.
fn annex(holder: Object, annex: *const u64) {
    assert!(holder.word(2).address().cast_const().cast() == annex, "the annex is the first plain field");
    assert!(!holder.has(Flags::ANNEXED | Flags::IMMORTAL), "the object can have no annex, or has one");
    holder.change_flags(Flags::NONE, Flags::ANNEXED);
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

    /// Takes back a [`register_cleanup`](Self::register_cleanup), for good.
    #[inline]
    pub fn cancel_cleanup(&self, value: impl AsValue<'h>) {
        if let Some(object) = self.peek(value).object().filter(|object| object.has(Flags::FINALIZABLE)) {
            object.change_flags(Flags::FINALIZABLE, Flags::FINALIZED);
            self.parts().1.lifetimes.armed -= 1;
        }
    }

    /// Takes back a [`register_finalizer`](Self::register_finalizer), for good.
    pub fn cancel_finalizer(&self, value: Ref<'_, 'h>) {
        self.cancel_cleanup(value);
        value.object().into_iter().for_each(|object| _ = self.parts().1.lifetimes.serials.remove(&object));
    }

    #[inline(always)]
    fn register(&self, value: impl AsValue<'h>, is_ordered: bool) {
        // SAFETY: the value is live, and collectors keep the list up to date.
        if let Some(object) = unsafe { value.value().object() }
            && !object.has(Flags::FINALIZABLE | Flags::FINALIZED | Flags::IMMORTAL)
        {
            object.change_flags(Flags::NONE, Flags::FINALIZABLE);
            let lifetimes = &mut self.parts().1.lifetimes;
            lifetimes.armed += 1;
            if !lifetimes.counts {
                lifetimes.finalizable.push(object);
            } else if is_ordered {
                lifetimes.last_serial += 1;
                lifetimes.serials.insert(object, lifetimes.last_serial);
            }
        }
    }

    /// Queues the callbacks and finalizers of `garbage`, as a collection that found it would, and
    /// frees nothing. If `is_final`, the weak references without callbacks are cleared too.
    pub fn announce_deaths(&self, garbage: &[Ref<'_, 'h>], is_final: bool) {
        let objects: Vec<_> = garbage.iter().filter_map(|value| value.object()).collect();
        let (members, lifetimes) = (FxHashSet::from_iter(objects.iter().copied()), &mut self.parts().1.lifetimes);
        lifetimes.announce(&objects, |object| members.contains(&object));
        for &object in objects.iter().filter(|_| is_final) {
            lifetimes.clear_weak_references(object, |_| true, |_| false);
        }
    }

    /// How many finalizers and weak-reference callbacks may yet be handed out.
    pub fn pending_notices(&self) -> usize {
        let lifetimes = &self.parts().1.lifetimes;
        lifetimes.armed + lifetimes.weak.pending_callbacks()
    }

    /// For the end of a run under a collector that neither counts nor collects: queues every finalizer, the
    /// oldest first.
    pub fn queue_all_finalizers(&self) {
        let lifetimes = &mut self.parts().1.lifetimes;
        let floor = lifetimes.queued();
        lifetimes.prune_finalizable(Scope::All);
        lifetimes.finalizable.clone().into_iter().for_each(|object| lifetimes.queue_notice(Task::Finalize, object));
        lifetimes.order_queue(floor);
    }

    /// Whether the finalizer of `value` has been handed out.
    pub fn is_finalized(&self, value: Ref<'_, 'h>) -> bool {
        value.object().is_some_and(|object| object.has(Flags::FINALIZED))
    }
}
