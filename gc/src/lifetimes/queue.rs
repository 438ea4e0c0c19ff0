//! The work that waits for a safe point: counts to release, finalizers and callbacks to run.
//!
//! The queue is a stack, so that freeing goes depth first, as recursion would. To have several tasks
//! done in order, take a [`Floor`], queue them, and call [`Lifetimes::order_queue`]. Each thread has a queue of its own.

use super::Lifetimes;
use crate::space::push_work;
use crate::{Heap, Object, Slot, Value};

pub(super) type Queue = Vec<(Value, Task)>;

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
        self.parked_queues
            .iter()
            .flat_map(|(_, queue)| queue)
            .chain(&self.queue)
            .filter_map(|&(value, task)| Some((task, unsafe { value.object() }?)))
    }

    pub(crate) fn queued_slots(&mut self) -> impl Iterator<Item = Slot> {
        // SAFETY: the entries hold live objects, and nothing is queued while roots are traced.
        self.parked_queues
            .iter_mut()
            .flat_map(|(_, queue)| queue)
            .chain(&mut self.queue)
            .map(|(value, _)| unsafe { Slot::at(value) })
    }
}

/// Stands for the work of a thread that is not running. If it is dropped, that work is never done.
#[derive(Default)]
pub struct ParkedWork {
    /// What finds the queue, unless that is empty.
    key: Option<u64>,
    /// How many of its last entries are releases that no safe point had seen yet.
    pending: usize,
}

impl Heap<'_> {
    /// Puts aside the work of the thread that has had the heap, and takes up `own`, that of the calling thread.
    pub fn switch_thread(&mut self, own: ParkedWork) -> ParkedWork {
        let cx = self.parts().1;
        cx.arena.observer.iter_mut().for_each(|observer| observer.move_to_this_thread());
        let (Lifetimes { queue, parked_queues, .. }, mut parked) = (&mut cx.lifetimes, ParkedWork::default());
        while let Some(object) = self.shared.take_pending() {
            queue.push((object.value(), Task::Release));
            parked.pending += 1;
        }
        if !queue.is_empty() {
            let key = parked_queues.last().map_or(0, |(last, _)| last + 1);
            parked_queues.push((*parked.key.insert(key), std::mem::take(queue)));
        }
        if let Some(index) = parked_queues.iter().position(|(key, _)| Some(*key) == own.key) {
            *queue = parked_queues.remove(index).1;
            // SAFETY: each entry has kept its object alive.
            let pending = queue
                .drain(queue.len().saturating_sub(own.pending)..)
                .rev()
                .filter_map(|(value, _)| unsafe { value.object() });
            pending.for_each(|object| self.shared.defer_release(object));
        }
        parked
    }
}
