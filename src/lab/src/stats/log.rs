//! Adding up the pauses of a run, or of the regions that it marks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tenure_gc::{CASCADE, Event, Heap};

use super::pauses::{PauseLog, milliseconds};
use super::timeline::Timeline;
use super::{FORMAT, Statistics, usage};

/// The clocks and counters that a region's figures are differences of.
#[derive(Clone, Copy)]
struct Reading {
    instant: Instant,
    cpu_seconds: f64,
    objects: u64,
    bytes: u64,
}

impl Reading {
    fn take(heap: Option<&Heap<'_>>) -> Self {
        let totals = heap.map(Heap::totals).unwrap_or_default();
        Self {
            instant: Instant::now(),
            cpu_seconds: usage::own_cpu_seconds(),
            objects: totals.allocated_objects,
            bytes: totals.allocated_bytes,
        }
    }
}

pub struct Log {
    /// The sums of the closed regions and, for pauses, of the open one too.
    sums: Statistics,
    /// The start of the region that is open: at first, the whole run.
    open: Option<Reading>,
    /// How many marked regions are open, one inside another.
    nesting: usize,
    phases: BTreeMap<&'static str, Duration>,
    pauses: PauseLog,
    timeline: Timeline,
}

impl Default for Log {
    fn default() -> Self {
        let (sums, phases, pauses, timeline) = Default::default();
        Self { sums, open: Some(Reading::take(None)), nesting: 0, phases, pauses, timeline }
    }
}

impl Log {
    /// For a log that starts late, and so has missed the collections: leaves out what has been allocated too.
    pub fn start_from(&mut self, heap: &Heap<'_>) {
        self.open = Some(Reading::take(Some(heap)));
    }

    /// The measured time up to `instant`, if that is being measured.
    fn seconds_at(&self, instant: Instant) -> Option<f64> {
        Some(self.sums.wall_seconds + instant.saturating_duration_since(self.open?.instant).as_secs_f64())
    }

    pub(super) fn note(&mut self, event: &Event<'_>) {
        let (Some(start), sums) = (self.seconds_at(event.start), &mut self.sums) else { return };
        self.pauses.note(event.outcome.kind, start, event.pause);
        event.phases().for_each(|(name, _, duration)| *self.phases.entry(name).or_default() += duration);
        sums.visited_objects += event.outcome.visited as u64;
        sums.collected_objects += event.outcome.dead as u64;
        sums.freed_bytes += event.outcome.freed_bytes as u64;
        sums.promoted_bytes += event.outcome.promoted_bytes as u64;
    }

    pub(super) fn note_size(&mut self, at: Instant, before: usize, after: usize) {
        if let Some(seconds) = self.seconds_at(at) {
            [before, after].into_iter().for_each(|bytes| self.timeline.add(seconds, bytes as u64));
        }
    }

    pub fn note_cached_module(&mut self) {
        self.sums.modules_cached += 1;
    }

    /// Opens a marked region. The first one discards all that came before.
    pub fn begin_region(&mut self, heap: &Heap<'_>) {
        if !self.sums.is_region {
            *self = Self { sums: Statistics { is_region: true, ..Statistics::default() }, ..Self::default() };
        }
        self.nesting += 1;
        if self.nesting == 1 {
            self.timeline.add(self.sums.wall_seconds, heap.totals().heap_bytes as u64);
            self.open = Some(Reading::take(Some(heap)));
        }
    }

    pub fn end_region(&mut self, heap: &Heap<'_>) {
        if self.nesting == 1 {
            (self.sums, self.open) = (self.sums_until_now(heap), None);
            self.timeline.add(self.sums.wall_seconds, heap.totals().heap_bytes as u64);
        }
        self.nesting = self.nesting.saturating_sub(1);
    }

    fn sums_until_now(&self, heap: &Heap<'_>) -> Statistics {
        let (mut sums, now) = (self.sums.clone(), Reading::take(Some(heap)));
        let start = self.open.unwrap_or(now);
        sums.wall_seconds += (now.instant - start.instant).as_secs_f64();
        sums.cpu_seconds += now.cpu_seconds - start.cpu_seconds;
        sums.allocated_objects += now.objects - start.objects;
        sums.allocated_bytes += now.bytes - start.bytes;
        sums
    }

    pub fn summarize(&self, heap: &Heap<'_>) -> std::io::Result<Statistics> {
        let (sums, totals) = (self.sums_until_now(heap), heap.totals());
        let now = self.open.map(|_| (sums.wall_seconds, totals.heap_bytes as u64));
        Ok(Statistics {
            format: FORMAT,
            collector: heap.collector_name().into(),
            settings: heap.settings().changes(),
            peak_heap_bytes: totals.peak_heap_bytes as u64,
            peak_rss_bytes: usage::resident()?.peak,
            pauses: self.pauses.summarize(heap.collection_kinds(), sums.wall_seconds),
            cascades: self.pauses.count(CASCADE),
            phase_ms: self.phases.iter().map(|(&name, &duration)| (name.into(), milliseconds(duration))).collect(),
            heap_timeline: self.timeline.points().chain(now).collect(),
            ..sums
        })
    }
}
