//! Whether the survivors of a young collection get a second chance to die.
//!
//! Ageing keeps an object that was in use at the moment of a collection out of the old space. It costs a second
//! copy of each object that lives on, and a scan of all the roots. So it rests while it does not pay, for twice as
//! long after each failed try.

use tenure_gc::space::Survivors;
use tenure_gc::{Setting, Settings, Unit};

const SHORTEST_REST: usize = 4;
const LONGEST_REST: usize = 128;
/// A scan of this many roots is made up for by resting for one collection.
const ROOTS_PER_REST: usize = 8192;

pub(super) struct Ageing {
    percent: usize,
    /// The collections left before the next try, and the length of the next rest.
    rest: usize,
    next_rest: usize,
    /// The bytes that the last collection left young.
    aged_bytes: usize,
}

impl Ageing {
    pub(super) const PERCENT: Setting = Setting {
        name: "ageing",
        unit: Unit::Count,
        default: 50,
        least: 0,
        help: "percent of the nursery's size that may survive a collection and stay young; 0 promotes all at once",
    };

    pub(super) fn new(settings: &Settings) -> Self {
        Self { percent: settings.of(&Self::PERCENT), rest: 0, next_rest: SHORTEST_REST, aged_bytes: 0 }
    }

    /// How many bytes the next collection may leave young, of a nursery of `budget`.
    pub(super) fn allowance(&self, budget: usize) -> usize {
        if self.rest == 0 { budget.saturating_mul(self.percent) / 100 } else { 0 }
    }

    /// Learns from a collection that scanned so many `roots`.
    pub(super) fn note_collection(&mut self, survivors: &Survivors, roots: usize, budget: usize) {
        let aged_before = std::mem::replace(&mut self.aged_bytes, survivors.aged.bytes);
        let wasted = survivors.promoted_again;
        if self.rest > 0 {
            self.rest -= 1;
        } else if wasted > aged_before / 2 && wasted > budget / 32 {
            (self.rest, self.next_rest) = (self.next_rest, LONGEST_REST.min(2 * self.next_rest));
        } else if aged_before > 0 {
            self.next_rest = SHORTEST_REST;
        }
        if aged_before > 0 {
            self.rest = self.rest.max(roots / ROOTS_PER_REST);
        }
    }
}
