//! When a heap is due for a full collection.

use crate::{Context, Setting, Settings, Unit};

/// The policy for full collections: run one when the heap has grown by so much since the last.
/// In a heap of fixed size, none is ever due.
pub struct Growth {
    percent: usize,
    floor: usize,
    base: usize,
    /// The part of `base` that earns no growth.
    exempt: usize,
}

impl Growth {
    /// How much growth calls for a full collection.
    pub const PERCENT: Setting = Setting {
        name: "growth",
        unit: Unit::Count,
        default: 100,
        least: 1,
        help: "percent by which the heap grows between full collections",
    };
    /// The least growth, in bytes, that calls for a full collection.
    pub const FLOOR: Setting = Setting {
        name: "min_growth",
        unit: Unit::Bytes,
        default: 2 << 20,
        least: 0,
        help: "least growth between full collections",
    };

    /// The policy that `settings` describe.
    pub fn new(settings: &Settings) -> Self {
        let floor = if settings.is_heap_fixed { usize::MAX } else { settings.of(&Self::FLOOR) };
        Self { percent: settings.of(&Self::PERCENT), floor, base: 0, exempt: 0 }
    }

    /// The size past which the heap is due for a full collection.
    pub fn threshold(&self) -> usize {
        self.base
            .saturating_add((self.base.saturating_sub(self.exempt) / 100).saturating_mul(self.percent).max(self.floor))
    }

    /// Whether a heap of `bytes` is due for a full collection.
    pub fn is_due(&self, bytes: usize) -> bool {
        bytes > self.threshold()
    }

    /// Notes the size that a full collection left.
    pub fn restart(&mut self, bytes: usize) {
        self.base = bytes;
    }

    /// As [`restart`](Self::restart), for `bytes` that include what objects own outside the heap, such as code. Growth is
    /// there to pay for a trace, which reads none of that.
    pub fn restart_in(&mut self, cx: &Context, bytes: usize) {
        (self.base, self.exempt) = (bytes, cx.lifetimes.external_bytes());
    }
}
