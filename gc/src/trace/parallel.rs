//! Tracing on several threads.
//!
//! Each worker has a private stack. While another is idle, it puts the older half of that
//! stack, which leads to the most work, on its deque as one packet for the other to steal.

use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_deque::{Steal, Stealer, Worker};
use crossbeam_utils::Backoff;

use super::{Trace, Visitor};
use crate::{Language, Object};

type Packet = Vec<Object>;

struct Team {
    stealers: Vec<Stealer<Packet>>,
    /// Workers that have started, and have work. Only these have anything on their deques.
    busy: AtomicUsize,
}

impl Team {
    fn work<L: Language, V: Visitor>(&self, deque: &Worker<Packet>, mut trace: Trace, mut visitor: V) -> V {
        trace.resume(&mut visitor, usize::MAX);
        loop {
            while let Some(object) = trace.grey.pop() {
                if !visitor.enter(object) {
                    continue;
                }
                trace.scan::<L>(&mut visitor, object);
                if self.busy.load(Ordering::Relaxed) < self.stealers.len() && trace.grey.len() > 1 && deque.is_empty() {
                    deque.push(trace.grey.drain(..trace.grey.len() / 2).collect());
                }
            }
            let Some(packet) = deque.pop().or_else(|| self.steal()) else { return visitor };
            trace.grey = packet;
        }
    }

    /// Waits as an idle worker until there is a packet to take, or all are idle.
    fn steal(&self) -> Option<Packet> {
        let backoff = Backoff::new();
        self.busy.fetch_sub(1, Ordering::SeqCst);
        while self.busy.load(Ordering::SeqCst) > 0 {
            if let Some(stealer) = self.stealers.iter().find(|stealer| !stealer.is_empty()) {
                self.busy.fetch_add(1, Ordering::SeqCst);
                if let Steal::Success(packet) = stealer.steal() {
                    return Some(packet);
                }
                self.busy.fetch_sub(1, Ordering::SeqCst);
            }
            backoff.snooze();
        }
        None
    }
}

impl Trace {
    /// As [`run`](Self::run), on this thread and up to `threads - 1` more, each with a visitor from `new_visitor`.
    /// Returns the visitors. Two of them may reach or enter one object at the same time.
    pub fn run_parallel<L: Language, V: Visitor + Send>(
        &mut self,
        threads: usize,
        new_visitor: impl Fn() -> V,
    ) -> Vec<V> {
        let (own, others): (_, Vec<_>) = (Worker::new_lifo(), (1..threads).map(|_| Worker::new_lifo()).collect());
        let stealers = others.iter().chain([&own]).map(Worker::stealer).collect();
        let team = &Team { stealers, busy: AtomicUsize::new(1) };
        std::thread::scope(|scope| {
            let help = |deque: Worker<Packet>| {
                let visitor = new_visitor();
                let work = move || {
                    team.busy.fetch_add(1, Ordering::SeqCst);
                    team.work::<L, V>(&deque, Self::default(), visitor)
                };
                // If the system refuses a thread, the others do its share.
                crate::system::without_signals(|| std::thread::Builder::new().spawn_scoped(scope, work).ok())
            };
            let helpers: Vec<_> = others.into_iter().filter_map(help).collect();
            let first = team.work::<L, V>(&own, std::mem::take(self), new_visitor());
            helpers.into_iter().map(|helper| helper.join().expect("a visitor does not panic")).chain([first]).collect()
        })
    }
}
