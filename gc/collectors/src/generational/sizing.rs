//! The nursery's size in a heap of fixed size.
//!
//! A small nursery stays in the cache, and is best while little survives it. But if objects die soon after they
//! are promoted, a large one gives them time to die young, and a fixed heap has the room for it (Appel). So the
//! nursery grows after a full collection that frees much of the heap, and shrinks back if that does not pay.

use tenure_gc::{Setting, Settings, Unit};

pub(super) struct Sizing {
    least_bytes: usize,
    percent: usize,
    is_grown: bool,
}

impl Sizing {
    pub(super) const SHARE: Setting = Setting {
        name: "nursery_share",
        unit: Unit::Count,
        default: 50,
        least: 0,
        help: "under --heap-size, percent of the free room to which the nursery may grow; 0 keeps its size",
    };

    pub(super) fn new(settings: &Settings, least_bytes: usize) -> Self {
        let percent = if settings.is_heap_fixed { settings.of(&Self::SHARE).min(100) } else { 0 };
        Self { least_bytes, percent, is_grown: false }
    }

    /// Learns from a young collection of a nursery of `budget`.
    pub(super) fn note_young(&mut self, surviving_bytes: usize, budget: usize) {
        self.is_grown &= surviving_bytes < budget / 2;
    }

    /// Learns from a full collection that the heap's limit called for.
    pub(super) fn note_full(&mut self, freed_bytes: usize, kept_bytes: usize) {
        self.is_grown = freed_bytes > kept_bytes / 2;
    }

    /// The size for a heap with so much `room` besides its old objects.
    pub(super) fn budget(&self, room: usize) -> usize {
        let share = if self.is_grown { room / 100 * self.percent } else { 0 };
        // In steps, so that eden is seldom moved.
        self.least_bytes.max(share - share % self.least_bytes.max(1))
    }
}
