//! Everything that needs `&mut Heap`: freeing, collecting, and handing out finalizers.
//!
//! The heap never runs the program's code. A safe point is a short dialogue:
//!
//! 1. take a [`Floor`];
//! 2. act on each [`Heap::next_notice`] above it;
//! 3. if [`Heap::due`] gives a request and [`Heap::plan`] accepts it, [`Heap::collect`], act on the
//!    notices, [`Heap::conclude`], and act on the notices again.

use std::sync::atomic::Ordering;

use crate::dynamic::DynCollector;
use crate::lifetimes::Task;
use crate::meter::ObserverState;
use crate::{
    Activity, Cause, Context, Depth, Floor, Handle, Heap, Observer, OutOfMemory, Outcome, Overdraft, Request, Roots,
    Settings, Volume,
};

/// A run of at least this many queued releases, as after `del items[:]`, is timed as one cascade.
pub(crate) const MANY_RELEASES: usize = 64;

/// Code that the runtime is to run.
pub enum Notice<'h> {
    /// The finalizer of this object.
    Finalize(Handle<'h>),
    /// The callback of this weak reference, which has been cleared.
    Callback(Handle<'h>),
}

impl<'h> Heap<'h> {
    /// The present height of the queue.
    #[inline]
    pub fn floor(&self) -> Floor {
        self.parts().1.lifetimes.floor()
    }

    /// Frees what has lost its last count, up to the next finalizer or callback above `floor`.
    #[inline]
    pub fn next_notice(&mut self, floor: Floor) -> Option<Notice<'h>> {
        let (mut releases, mut pause) = (0, None);
        let notice = self.release_until_notice(floor, |cx| {
            releases += 1;
            if releases == MANY_RELEASES {
                pause = cx.begin_cascade();
            }
        });
        pause.into_iter().for_each(|pause| self.parts().1.end_cascade(pause));
        notice
    }

    #[inline(always)]
    fn release_until_notice(&mut self, floor: Floor, mut count: impl FnMut(&mut Context)) -> Option<Notice<'h>> {
        loop {
            let (collector, cx) = self.parts();
            let (task, object) = match self.shared.take_pending() {
                Some(mut oldest) => {
                    cx.work.releases += 1;
                    while let Some(older) = self.shared.take_pending() {
                        cx.work.releases += 1;
                        cx.lifetimes.queue_release(std::mem::replace(&mut oldest, older));
                        count(cx);
                    }
                    (Task::Release, oldest)
                }
                None => cx.lifetimes.dequeue(floor).inspect(|_| count(cx))?,
            };
            match task {
                Task::Release if object.release_unless_last() => {}
                Task::Release => {
                    let _showing = cx.arena.show(Activity::Freeing);
                    collector.reclaim(cx, object);
                }
                // SAFETY: the task held a count of the object, which is live.
                Task::Finalize => return Some(Notice::Finalize(unsafe { self.adopt(object.value()) })),
                // SAFETY: likewise.
                Task::Callback => return Some(Notice::Callback(unsafe { self.adopt(object.value()) })),
            }
        }
    }

    /// Clears the request for a safe point, and tells which collection is due, if any.
    #[inline]
    pub fn due(&mut self) -> Option<Request> {
        self.shared.safe_point_requested.store(false, Ordering::Relaxed);
        let cx = self.parts().1;
        let may_wait = cx.holds > 0 && !cx.is_urgent && !cx.arena.needs_full_collection();
        if may_wait { None } else { self.take_due() }
    }

    /// The collection that is due, if any, even while collections are held off.
    #[inline]
    pub fn take_due(&mut self) -> Option<Request> {
        let cx = self.parts().1;
        cx.is_urgent = false;
        match (cx.due.take(), self.stress_due.take()) {
            _ if cx.arena.needs_full_collection() => Some(Request { depth: Depth::Full, cause: Cause::Limit }),
            (policy, Some(depth)) if Some(depth) > policy => Some(Request { depth, cause: Cause::Stress }),
            (policy, _) => policy.map(|depth| Request { depth, cause: Cause::Policy }),
        }
    }

    /// Puts off the collections that the collector asks for, until each such hold has been
    /// [released](Self::release_collections). Those for the heap's limit still run.
    pub fn hold_collections(&self) {
        self.parts().1.holds += 1;
    }

    /// Ends a hold, if there is one.
    pub fn release_collections(&self) {
        let cx = self.parts().1;
        cx.holds = cx.holds.saturating_sub(1);
        self.request_safe_point();
    }

    /// The collection that the collector wants to run for `request`, if any.
    pub fn plan(&self, request: Request) -> Option<Request> {
        let (collector, cx) = self.parts();
        collector.choose_depth(cx, request).map(|depth| Request { depth, ..request })
    }

    /// Runs a collection. Returns what it did, unless the collector declined.
    pub fn collect(&mut self, request: Request, roots: &dyn Roots) -> Option<Outcome> {
        let cx = self.parts().1;
        cx.lifetimes.trim_queue();
        // This one serves for a collection that was being held off.
        cx.due.take_if(|due| cx.holds > 0 && *due <= request.depth);
        self.pause(request, roots, |collector, cx| collector.collect(cx, request))
    }

    /// Lets a collection's finalizers pass the limit a little. Their garbage is not freed until they have
    /// run, so in a full heap they would otherwise fail.
    pub fn begin_overdraft(&mut self) -> Overdraft {
        self.parts().1.arena.begin_overdraft()
    }

    /// Ends what [`begin_overdraft`](Self::begin_overdraft) began.
    pub fn end_overdraft(&mut self, overdraft: Overdraft) {
        self.parts().1.arena.end_overdraft(overdraft);
    }

    /// Ends a collection whose notices have been acted on.
    pub fn conclude(&mut self, request: Request, roots: &dyn Roots) -> Option<Outcome> {
        self.pause(request, roots, |collector, cx| collector.conclude(cx, request))
    }

    /// Whether the collection that began at `floor` has queued work, or holds garbage.
    pub fn needs_conclusion(&self, floor: Floor) -> bool {
        self.floor() > floor || !self.parts().0.garbage().is_empty()
    }

    /// Reports each pause to `observer` from now on.
    pub fn observe(&mut self, observer: Box<dyn Observer>) {
        self.parts().1.arena.observer = Some(ObserverState::new(observer));
    }

    fn pause(
        &mut self,
        request: Request,
        roots: &dyn Roots,
        work: impl FnOnce(&mut dyn DynCollector, &mut Context) -> Option<Outcome>,
    ) -> Option<Outcome> {
        self.verify_if_asked(roots, "before");
        let (collector, cx) = self.parts();
        cx.journal.iter_mut().filter(|_| !self.counts()).for_each(Vec::clear);
        let (_showing, pause) = (cx.arena.show(Activity::Collection), cx.begin_pause());
        if request.depth == Depth::Full {
            self.shared.shrink_roots();
        }
        let (objects, bytes) = self.meter.read();
        cx.allocated = Volume { objects: objects as usize, bytes: bytes as usize };
        cx.arena.is_collecting = true;
        let outcome = cx.with_roots(roots, |cx| work(collector, cx));
        cx.arena.is_collecting = false;
        cx.lifetimes.drop_dead_externals();
        let outcome = outcome?;
        if request.depth == Depth::Full {
            cx.lifetimes.shrink_tables();
        }
        self.charge_tables();
        let cx = self.parts().1;
        cx.survived_bytes = cx.arena.used();
        pause.into_iter().for_each(|pause| cx.end_pause(pause, request.cause, outcome));
        cx.arena.lower_trigger();
        self.verify_if_asked(roots, "after");
        Some(outcome)
    }

    fn verify_if_asked(&mut self, roots: &dyn Roots, moment: &str) {
        if self.verify
            && let Err(fault) = self.verify(roots)
        {
            panic!("the heap is corrupt {moment} a collection: {fault}");
        }
    }

    /// Whether `bytes` more fit without a collection.
    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        self.parts().1.arena.has_room(bytes)
    }

    /// Whether the system would grant `bytes` more, in or outside the heap.
    pub fn system_has(&self, bytes: usize) -> bool {
        self.parts().1.arena.system_has(bytes)
    }

    /// After a full collection, tells whether `bytes` more fit under the limit.
    pub fn check_room(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        self.charge_tables();
        let arena = &mut self.parts().1.arena;
        if arena.reset_trigger() && arena.used().saturating_add(bytes) <= arena.capacity() {
            Ok(())
        } else {
            Err(OutOfMemory)
        }
    }

    /// Calls `fork`, which may fork the process, while the collector has no threads.
    pub fn around_fork<R>(&mut self, fork: impl FnOnce() -> R) -> R {
        self.parts().0.before_fork();
        let result = fork();
        self.parts().0.after_fork();
        result
    }

    /// Changes the collector's settings.
    pub fn configure<R>(&mut self, change: impl FnOnce(&mut Settings) -> R) -> R {
        let result = change(&mut self.settings);
        self.parts().0.configure(&self.settings);
        result
    }
}
