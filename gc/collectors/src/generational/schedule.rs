//! When an old space is due for a trace.

use tenure_gc::space::Growth;
use tenure_gc::{Context, Setting, Settings, Unit};

/// `PATIENCE` treats a smaller heap as having this size, since collecting it would free little.
const SMALL_HEAP_BYTES: usize = 16 << 20;

/// A trace is due when the old space has grown enough, or has gone unexamined for long.
pub(crate) struct Schedule {
    growth: Growth,
    patience: usize,
    /// The bytes that have passed through a full nursery since the last trace.
    allocated: usize,
}

impl Schedule {
    pub(crate) const PATIENCE: Setting = Setting {
        name: "patience",
        unit: Unit::Count,
        default: 16,
        least: 1,
        help: "times the heap's size that may be allocated before a full collection, if the heap does not grow",
    };

    pub(crate) fn new(settings: &Settings) -> Self {
        let patience = if settings.is_heap_fixed { usize::MAX } else { settings.of(&Self::PATIENCE) };
        Self { growth: Growth::new(settings), patience, allocated: 0 }
    }

    pub(crate) fn note_allocation(&mut self, bytes: usize) {
        self.allocated += bytes;
    }

    pub(crate) fn is_due(&self, old_bytes: usize) -> bool {
        self.growth.is_due(old_bytes) || self.allocated / self.patience > old_bytes.max(SMALL_HEAP_BYTES)
    }

    /// Notes the size that a trace left.
    pub(crate) fn restart(&mut self, cx: &Context, old_bytes: usize) {
        self.growth.restart_in(cx, old_bytes);
        self.allocated = 0;
    }
}
