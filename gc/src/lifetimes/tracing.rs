//! The steps of a death under a tracing collector, which learns of many deaths at once.
//!
//! There are two steps, with more tracing between them. [`Lifetimes::find_dead`] decides, and gives the
//! objects that must be kept for their finalizers. [`Lifetimes::update`] then forgets the dead and follows
//! the moves. Neither traces, so a collector can run them in rounds of its own, on any thread.
//! [`Lifetimes::settle`] does it all in one call.

use super::{Lifetimes, Task, order};
use crate::{Arena, Object};

/// Which registrations a tracing collection can have changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scope {
    /// Those made since the last collection, and those of objects that it [left young](Tracer::is_young).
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

    /// Traces from each of `objects`.
    fn keep_all(&mut self, arena: &mut Arena, objects: impl Iterator<Item = Object>) {
        objects.for_each(|object| _ = self.keep(arena, object));
    }

    /// Whether `survivor`, at its new address, can still die or move in a young collection.
    fn is_young(&self, _survivor: Object) -> bool {
        false
    }
}

/// The dead objects that a collection must keep for now.
type Kept<'a> = std::iter::Chain<std::iter::Copied<std::slice::Iter<'a, Object>>, std::vec::IntoIter<Object>>;

impl Lifetimes {
    /// Deals with the objects that `tracer` has not reached, and updates the tables for those that moved.
    /// Call it last; it may trace more.
    ///
    /// If `thorough`, a second collection will follow any finalizers and callbacks, and so weak
    /// references without callbacks keep their targets until then.
    pub fn settle(&mut self, arena: &mut Arena, tracer: &mut impl Tracer, scope: Scope, thorough: bool) {
        let kept = self.find_dead(|object| tracer.survivor(object).is_some(), scope, thorough);
        tracer.keep_all(arena, kept);
        self.update(arena, |object| tracer.survivor(object), |object| tracer.is_young(object), scope);
    }

    /// For a young collection that is only tidying up before a full one: keeps every registered object in
    /// `scope`, so that the full collection alone decides who is dead.
    pub fn postpone(&mut self, arena: &mut Arena, tracer: &mut impl Tracer, scope: Scope) {
        self.finalizers.take_dead(|_| true, scope);
        tracer.keep_all(arena, self.finalizers.objects(scope).chain(self.weak.targets(scope)));
        self.update(arena, |object| tracer.survivor(object), |object| tracer.is_young(object), scope);
    }

    /// The first step of [`settle`](Self::settle): decides which callbacks and finalizers are to run. Returns
    /// the dead objects that the collector must trace from all the same. The dead must still be intact.
    pub fn find_dead(&mut self, is_live: impl Fn(Object) -> bool, scope: Scope, thorough: bool) -> Kept<'_> {
        self.due_callbacks = self.weak.clear_callbacks_of_dead(&is_live, scope);
        self.due_finalizers = order::referrers_first(self.finalizers.take_dead(&is_live, scope), &is_live);
        let keeps_targets = thorough && self.due_callbacks.len() + self.due_finalizers.len() > 0;
        let targets = keeps_targets.then(|| self.weak.reprieve(&is_live, scope));
        self.due_finalizers.iter().copied().chain(targets.unwrap_or(Vec::new()))
    }

    /// The second step: queues those callbacks and finalizers, forgets the objects that have no `survivor`,
    /// and follows the others there. See [`Tracer`] for the two functions.
    ///
    /// A collector that learns addresses only later, as a compacting one does, calls it twice: first with each
    /// live object as its own survivor, and again when it knows where they go.
    pub fn update(
        &mut self,
        arena: &mut Arena,
        survivor: impl Fn(Object) -> Option<Object>,
        is_young: impl Fn(Object) -> bool,
        scope: Scope,
    ) {
        let floor = self.floor();
        let callbacks = std::mem::take(&mut self.due_callbacks).into_iter().map(|holder| (Task::Callback, holder));
        let finalizers = std::mem::take(&mut self.due_finalizers).into_iter().map(|object| (Task::Finalize, object));
        for (task, object) in callbacks.chain(finalizers) {
            self.queue_notice(task, survivor(object).expect("the collector keeps what `find_dead` gives"));
        }
        self.order_queue(floor);
        self.finalizers.update(&survivor, &is_young, scope);
        self.weak.update(&survivor, &is_young, scope);
        self.externals.update(arena, &survivor, &is_young, scope);
    }
}
