//! The work that waits for a safe point: counts to release, finalizers and callbacks to run.
//!
//! The queue is a stack, so that freeing goes depth first, as recursion would. To have several tasks
//! done in order, take a [`Floor`], queue them, and call [`Lifetimes::order_queue`].

use super::Lifetimes;
use crate::space::push_work;
use crate::{Object, Slot};

/// What is to be done with a queued object.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Task {
    Release,
    Finalize,
    Callback,
}

/// A height of the stack of queued work. What lies below belongs to a cascade of frees that is
/// waiting for a finalizer to return.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Floor(usize);

impl Lifetimes {
    /// The present height of the queue. It is higher than an earlier one if work has been queued since.
    #[inline(always)]
    pub fn floor(&self) -> Floor {
        Floor(self.queue.len())
    }

    /// Hands a count of `object` to the queue. The next safe point releases it, unless
    /// [`next_release`](Self::next_release) takes it back first.
    #[inline(always)]
    pub fn queue_release(&mut self, object: Object) {
        self.queue(Task::Release, object);
    }

    /// Takes back the count that was queued last, if it is above `floor`. No finalizer or callback may
    /// be queued above `floor`.
    #[inline(always)]
    pub fn next_release(&mut self, floor: Floor) -> Option<Object> {
        let (task, object) = self.dequeue(floor)?;
        debug_assert_eq!(task, Task::Release);
        Some(object)
    }

    /// Makes what was queued above `floor` come out in the order it went in.
    #[inline(always)]
    pub fn order_queue(&mut self, Floor(floor): Floor) {
        if self.queue.len() > floor + 1 {
            self.queue[floor..].reverse();
        }
    }

    /// The objects that have been queued since the queue was at `floor`.
    pub fn queued_above(&self, Floor(floor): Floor) -> impl Iterator<Item = Object> {
        // SAFETY: each entry keeps its object alive.
        self.queue[floor..].iter().filter_map(|&(value, _)| unsafe { value.object() })
    }

    /// Shrinks the queue if it is large and mostly empty, as it is after a huge structure was freed.
    pub fn trim_queue(&mut self) {
        if self.queue.capacity() > (1 << 18).max(4 * self.queue.len()) {
            self.queue.shrink_to_fit();
            crate::system::trim_work_lists();
        }
    }

    #[inline(always)]
    pub(crate) fn queue(&mut self, task: Task, object: Object) {
        push_work(&mut self.queue, (object.value(), task));
    }

    #[inline(always)]
    pub(crate) fn dequeue(&mut self, Floor(floor): Floor) -> Option<(Task, Object)> {
        let (value, task) = if self.queue.len() > floor { self.queue.pop()? } else { return None };
        // SAFETY: the entry kept its object alive.
        unsafe { value.object() }.map(|object| (task, object))
    }

    /// Queues the release of `objects`, in order, to follow all the work that is above `floor`.
    #[cold]
    pub(crate) fn queue_below(&mut self, Floor(floor): Floor, objects: &[Object]) {
        self.queue.splice(floor..floor, objects.iter().rev().map(|object| (object.value(), Task::Release)));
    }

    pub(crate) fn queued_tasks(&self) -> impl Iterator<Item = (Task, Object)> {
        // SAFETY: each entry keeps its object alive.
        self.queue.iter().filter_map(|&(value, task)| Some((task, unsafe { value.object() }?)))
    }

    pub(crate) fn queued_slots(&mut self) -> impl Iterator<Item = Slot> {
        // SAFETY: the entries hold live objects, and nothing is queued while roots are traced.
        self.queue.iter_mut().map(|(value, _)| unsafe { Slot::at(value) })
    }
}
