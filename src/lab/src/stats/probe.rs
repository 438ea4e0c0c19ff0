//! The extra figures of a run for `compare --explain`, which is never one that is timed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use clap::ValueEnum;
use perf_event::events::{Hardware, Software};
use perf_event::{Builder, Counter};
use tenure_gc::{Activity, Heap};
use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;

use super::sampler;

/// Figures by their names in [`counter`].
pub type Counters = BTreeMap<String, u64>;

/// The names of the figures.
pub mod counter {
    pub const RETAINS: &str = "retains";
    pub const RELEASES: &str = "releases";
    pub const RELEASES_BY_DEAD: &str = "releases_by_dead";
    pub const BARRIER_HITS: &str = "barrier_hits";
    pub const REMEMBERED_SLOTS: &str = "remembered_slots";
    pub const COPIED_BYTES: &str = "copied_bytes";
    pub const ALLOCATION_NS: &str = "allocation_ns";
    pub const BARRIER_NS: &str = "barrier_ns";
    pub const FREEING_NS: &str = "freeing_ns";
    /// See [`UnitCosts`](tenure_gc::UnitCosts).
    pub const UNIT_ALLOCATION_PS: &str = "unit_allocation_ps";
    pub const UNIT_COUNT_PS: &str = "unit_count_ps";
    /// What the processor and the kernel count, where they do.
    pub const EVENTS: [&str; 4] = ["instructions", "cycles", "cache_misses", "page_faults"];
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ProbeKind {
    /// Count the collector's work, which slows the run
    Counts,
    /// Sample what the run is doing, which hardly does
    Samples,
}

pub struct Probe {
    kind: ProbeKind,
    events: RefCell<Vec<(&'static str, Counter)>>,
}

impl Probe {
    /// Call it before the heap is made, so that the events of a collector's threads are counted too.
    pub fn new(kind: ProbeKind) -> std::io::Result<Self> {
        let mut events = Vec::new();
        if kind == ProbeKind::Samples {
            sampler::start()?;
            let builders = [
                Builder::new(Hardware::INSTRUCTIONS),
                Builder::new(Hardware::CPU_CYCLES),
                Builder::new(Hardware::CACHE_MISSES),
                Builder::new(Software::PAGE_FAULTS),
            ];
            for (name, mut builder) in counter::EVENTS.into_iter().zip(builders) {
                events.extend(builder.inherit(true).enabled(true).build().ok().map(|counter| (name, counter)));
            }
        }
        Ok(Self { kind, events: events.into() })
    }

    pub(super) fn attach(&self, vm: &mut Vm<'_>) {
        match self.kind {
            ProbeKind::Counts => vm.count_work(),
            ProbeKind::Samples => vm.show_activity(&sampler::FLAG),
        }
    }

    /// The figures that grow as the run goes on, with wrapping.
    pub(super) fn read(&self, heap: &Heap<'_>) -> Counters {
        let mut figures = match heap.work() {
            Some(work) => vec![
                (counter::RETAINS, work.retains),
                (counter::RELEASES, work.releases),
                (counter::RELEASES_BY_DEAD, work.releases_by_dead),
                (counter::BARRIER_HITS, work.barrier_hits),
                (counter::REMEMBERED_SLOTS, work.remembered_slots),
                (counter::COPIED_BYTES, work.copied_bytes),
            ],
            None => vec![
                (counter::ALLOCATION_NS, sampler::nanoseconds(Activity::Allocation)),
                (counter::BARRIER_NS, sampler::nanoseconds(Activity::Barrier)),
                (counter::FREEING_NS, sampler::nanoseconds(Activity::Freeing)),
            ],
        };
        let mut events = self.events.borrow_mut();
        figures.extend(events.iter_mut().filter_map(|(name, counter)| Some((*name, counter.read().ok()?))));
        figures.into_iter().map(|(name, figure)| (name.into(), figure)).collect()
    }

    /// The figures that are taken once the run is over.
    pub(super) fn calibrate(&self, heap: &Heap<'_>) -> Counters {
        let costs = (self.kind == ProbeKind::Samples).then(|| heap.unit_costs::<Array>());
        let seconds = costs
            .into_iter()
            .flat_map(|costs| [(counter::UNIT_ALLOCATION_PS, costs.allocation), (counter::UNIT_COUNT_PS, costs.count)]);
        seconds.map(|(name, seconds)| (name.into(), (seconds * 1e12) as u64)).collect()
    }
}
