//! When the cycle detector runs, and how deep: CPython's rules.

use tenure_gc::{Cause, Depth, Request, Setting, Settings, Unit};

const fn threshold(name: &'static str, default: usize, help: &'static str) -> Setting {
    Setting { name, unit: Unit::Count, default, least: 0, help }
}

pub(super) const THRESHOLDS: [Setting; 3] = [
    threshold("threshold0", 2000, "net new containers between young collections; 0 for none"),
    threshold("threshold1", 10, "young collections between middle ones"),
    threshold("threshold2", 10, "middle collections between full ones"),
];

#[derive(Default)]
pub(super) struct Policy {
    /// Net new containers, young collections, and middle collections, since the next deeper one.
    counts: [usize; 3],
    thresholds: [usize; 3],
    /// `thresholds[0]`, or `usize::MAX` when automatic collection is off.
    trigger: usize,
    /// The survivors of the last full collection, and the objects that have grown old since.
    long_lived: usize,
    newly_old: usize,
}

impl Policy {
    pub(super) fn new(settings: &Settings) -> Self {
        let mut policy = Self::default();
        policy.configure(settings);
        policy
    }

    pub(super) fn configure(&mut self, settings: &Settings) {
        self.thresholds = THRESHOLDS.map(|setting| settings.of(&setting));
        if settings.is_heap_fixed {
            self.thresholds[2] = usize::MAX;
        }
        self.trigger = if settings.automatic && self.thresholds[0] > 0 { self.thresholds[0] } else { usize::MAX };
    }

    pub(super) fn progress(&self) -> [usize; 3] {
        self.counts
    }

    /// Returns whether a collection is due.
    #[inline(always)]
    pub(super) fn note_allocation(&mut self) -> bool {
        self.counts[0] += 1;
        self.counts[0] > self.trigger
    }

    #[inline(always)]
    pub(super) fn note_free(&mut self) {
        self.counts[0] = self.counts[0].saturating_sub(1);
    }

    /// The depth to collect to, if any. A full collection waits until the old generation has grown
    /// by a quarter, which keeps the total work linear while a heap grows.
    pub(super) fn choose(&self, request: Request) -> Option<Depth> {
        match request.cause {
            Cause::Stress if self.trigger == usize::MAX => None,
            Cause::Policy if self.counts[0] <= self.trigger => None,
            Cause::Policy if self.counts[2] > self.thresholds[2] && self.newly_old >= self.long_lived / 4 => {
                Some(Depth::Full)
            }
            Cause::Policy if self.counts[1] > self.thresholds[1] => Some(Depth::Middle),
            _ => Some(request.depth),
        }
    }

    pub(super) fn note_collection(&mut self, depth: Depth, survivors: usize) {
        self.counts[..=depth as usize].fill(0);
        match depth {
            Depth::Young => self.counts[1] += 1,
            Depth::Middle => (self.counts[2], self.newly_old) = (self.counts[2] + 1, self.newly_old + survivors),
            Depth::Full => (self.long_lived, self.newly_old) = (survivors, 0),
        }
    }
}
