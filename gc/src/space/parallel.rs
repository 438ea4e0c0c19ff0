//! Marking on several threads.
//!
//! Each marker works from a private stack. While another is idle, it puts the older half of that
//! stack, which leads to the most work, on its deque as one packet for the other to steal.

use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_deque::{Steal, Stealer, Worker};
use crossbeam_utils::Backoff;

use super::Block;
use super::mark::MarkStats;
use crate::{Language, Object};

/// Objects reached, which may have been marked since.
struct Packet(Vec<Object>);

// SAFETY: the program is stopped. Markers only read an object, except for its state and its block's
// count, which they change atomically.
unsafe impl Send for Packet {}

struct Team {
    epoch: u32,
    stealers: Vec<Stealer<Packet>>,
    /// Markers that have started, and have work. Only these have anything on their deques.
    busy: AtomicUsize,
}

impl Team {
    fn mark<L: Language>(&self, deque: &Worker<Packet>, Packet(mut stack): Packet) -> MarkStats {
        let (mut stats, mut run) = (MarkStats::default(), None::<(Block, i32)>);
        loop {
            while let Some(object) = stack.pop() {
                // Most are marked already, and a plain load is the cheaper way to see that.
                let state = object.shared_state();
                if state.load(Ordering::Relaxed) >= self.epoch
                    || state.swap(self.epoch, Ordering::Relaxed) == self.epoch
                {
                    continue;
                }
                stats += MarkStats::of(object);
                // Consecutive objects often share a block, so its count is updated once for all of them.
                match &mut run {
                    Some((block, marked)) if *block == Block::of(object) => *marked += 1,
                    _ => run.replace((Block::of(object), 1)).into_iter().for_each(Block::count_marked),
                }
                // Testing a child here would miss the cache once now, and once more when it is popped.
                L::traverse(object, |slot| stack.extend(slot.object()));
                if self.busy.load(Ordering::Relaxed) < self.stealers.len() && stack.len() > 1 && deque.is_empty() {
                    deque.push(Packet(stack.drain(..stack.len() / 2).collect()));
                }
            }
            let Some(packet) = deque.pop().or_else(|| self.steal()) else { break };
            stack = packet.0;
        }
        run.into_iter().for_each(Block::count_marked);
        stats
    }

    /// Waits as an idle marker until there is a packet to take, or all are idle.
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

/// Marks all that `roots` reach, on this thread and up to `threads - 1` more.
pub(super) fn mark<L: Language>(roots: Vec<Object>, epoch: u32, threads: usize) -> MarkStats {
    let (own, others): (_, Vec<_>) = (Worker::new_lifo(), (1..threads).map(|_| Worker::new_lifo()).collect());
    let stealers = others.iter().chain([&own]).map(Worker::stealer).collect();
    let team = &Team { epoch, stealers, busy: AtomicUsize::new(1) };
    std::thread::scope(|scope| {
        let help = |deque: Worker<Packet>| {
            let work = move || {
                team.busy.fetch_add(1, Ordering::SeqCst);
                team.mark::<L>(&deque, Packet(Vec::new()))
            };
            // If the system refuses a thread, the others do its share.
            std::thread::Builder::new().spawn_scoped(scope, work).ok()
        };
        let helpers: Vec<_> = others.into_iter().filter_map(help).collect();
        let mut stats = team.mark::<L>(&own, Packet(roots));
        helpers.into_iter().for_each(|helper| stats += helper.join().expect("a marker does not panic"));
        stats
    })
}
