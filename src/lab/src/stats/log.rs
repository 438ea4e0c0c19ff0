//! Adding up the pauses of a run, or of the regions that it marks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tenure_gc::{CASCADE, Event, Heap};

use super::pauses::{PauseLog, milliseconds};
use super::probe::Probe;
use super::timeline::Timeline;
use super::{Counters, FORMAT, RequestLog, Statistics, usage};

/// The part of a collection before the first phase that its collector marks. For most, that is finding the roots.
const UNMARKED_PHASE: &str = "prepare";

/// The clocks and counters that a region's figures are differences of.
struct Reading {
    instant: Instant,
    cpu_seconds: f64,
    objects: u64,
    bytes: u64,
    counters: Counters,
}

impl Reading {
    fn take(heap: Option<&Heap<'_>>, probe: Option<&Probe>) -> Self {
        let totals = heap.map(Heap::totals).unwrap_or_default();
        Self {
            counters: probe.zip(heap).map(|(probe, heap)| probe.read(heap)).unwrap_or_default(),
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
    requests: RequestLog,
    probe: Option<Probe>,
}

impl Default for Log {
    fn default() -> Self {
        let (sums, phases, pauses, timeline, requests, probe) = Default::default();
        Self { sums, open: Some(Reading::take(None, None)), nesting: 0, phases, pauses, timeline, requests, probe }
    }
}

impl Log {
    /// For a log that starts late, and so has missed the collections: leaves out what has been allocated too.
    pub fn start_from(&mut self, heap: &Heap<'_>) {
        self.open = Some(self.read(heap));
    }

    pub(super) fn add_probe(&mut self, probe: Probe, heap: &Heap<'_>) {
        self.open.iter_mut().for_each(|start| start.counters = probe.read(heap));
        self.probe = Some(probe);
    }

    pub(super) fn take_probe(&mut self) -> Option<Probe> {
        self.probe.take()
    }

    fn read(&self, heap: &Heap<'_>) -> Reading {
        Reading::take(Some(heap), self.probe.as_ref())
    }

    /// The measured time up to `instant`, if that is being measured.
    fn seconds_at(&self, instant: Instant) -> Option<f64> {
        Some(self.sums.wall_seconds + instant.saturating_duration_since(self.open.as_ref()?.instant).as_secs_f64())
    }

    pub(super) fn note(&mut self, event: &Event<'_>) {
        let (Some(start), sums) = (self.seconds_at(event.start), &mut self.sums) else { return };
        self.pauses.note(event.outcome.kind, start, event.pause);
        event.phases().for_each(|(name, _, duration)| *self.phases.entry(name).or_default() += duration);
        if event.outcome.kind != CASCADE {
            let first_phase = event.phases().next().map(|(_, start, _)| start - event.start);
            *self.phases.entry(UNMARKED_PHASE).or_default() += first_phase.unwrap_or(event.pause);
        }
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

    /// Returns the request's number, unless it starts between regions.
    pub fn begin_request(&mut self) -> Option<u64> {
        self.seconds_at(Instant::now()).map(|start| self.requests.begin(start))
    }

    /// A request that outlasts its region ends with that.
    pub fn end_request(&mut self, number: u64) {
        self.requests.end(number, self.seconds_at(Instant::now()).unwrap_or(self.sums.wall_seconds));
    }

    /// Opens a marked region. The first one discards all that came before.
    pub fn begin_region(&mut self, heap: &Heap<'_>) {
        if !self.sums.is_region {
            let sums = Statistics { is_region: true, ..Statistics::default() };
            *self = Self { sums, requests: self.requests.successor(), probe: self.probe.take(), ..Self::default() };
        }
        self.nesting += 1;
        if self.nesting == 1 {
            self.timeline.add(self.sums.wall_seconds, heap.totals().heap_bytes as u64);
            self.open = Some(self.read(heap));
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
        let (mut sums, now) = (self.sums.clone(), self.read(heap));
        let start = self.open.as_ref().unwrap_or(&now);
        for (name, figure) in &now.counters {
            let growth = figure.wrapping_sub(start.counters.get(name).copied().unwrap_or(0));
            *sums.counters.entry(name.clone()).or_default() += growth;
        }
        sums.wall_seconds += (now.instant - start.instant).as_secs_f64();
        sums.cpu_seconds += now.cpu_seconds - start.cpu_seconds;
        sums.allocated_objects += now.objects - start.objects;
        sums.allocated_bytes += now.bytes - start.bytes;
        sums
    }

    pub fn summarize(&self, heap: &Heap<'_>) -> std::io::Result<Statistics> {
        let (sums, totals) = (self.sums_until_now(heap), heap.totals());
        let now = self.open.as_ref().map(|_| (sums.wall_seconds, totals.heap_bytes as u64));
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
            latency: self.requests.summarize(),
            ..sums
        })
    }
}
