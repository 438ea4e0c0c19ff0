//! Adding up the pauses of a run, or of the regions that it marks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use tenure_gc::{CASCADE, Event, Heap};

use super::timeline::Timeline;
use super::utilization::minimum_utilization;
use super::{FORMAT, Pauses, Statistics, cpu_seconds, own_usage, resident_bytes};

/// Utilization covers the first so many pauses.
const MAX_PAUSES: usize = 1 << 20;
const PERCENTILES: [f64; 12] = [0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 100.0];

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
            cpu_seconds: cpu_seconds(&own_usage()),
            objects: totals.allocated_objects,
            bytes: totals.allocated_bytes,
        }
    }
}

struct Pause {
    /// In seconds of measured time.
    start: f64,
    end: f64,
}

pub struct Log {
    /// The sums of the closed regions and, for pauses, of the open one too.
    sums: Statistics,
    /// The start of the region that is open: at first, the whole run.
    open: Option<Reading>,
    /// How many marked regions are open, one inside another.
    nesting: usize,
    kinds: BTreeMap<&'static str, u64>,
    phases: BTreeMap<&'static str, Duration>,
    /// In nanoseconds, to three digits.
    histogram: Histogram<u64>,
    pauses: Vec<Pause>,
    timeline: Timeline,
}

impl Default for Log {
    fn default() -> Self {
        let (histogram, open) = (Histogram::new(3).expect("three digits are allowed"), Some(Reading::take(None)));
        let (sums, kinds, phases, pauses) = Default::default();
        Self { sums, open, nesting: 0, kinds, phases, histogram, pauses, timeline: Timeline::default() }
    }
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

impl Log {
    pub(super) fn note(&mut self, event: &Event<'_>) {
        let (Some(open), sums) = (self.open, &mut self.sums) else { return };
        *self.kinds.entry(event.outcome.kind).or_default() += 1;
        event.phases().for_each(|(name, _, duration)| *self.phases.entry(name).or_default() += duration);
        sums.visited_objects += event.outcome.visited as u64;
        sums.collected_objects += event.outcome.dead as u64;
        sums.freed_bytes += event.outcome.freed_bytes as u64;
        sums.promoted_bytes += event.outcome.promoted_bytes as u64;
        sums.pause_ms.total += milliseconds(event.pause);
        sums.pause_ms.max = sums.pause_ms.max.max(milliseconds(event.pause));
        // It grows to fit any value.
        _ = self.histogram.record(event.pause.as_nanos() as u64);
        if self.pauses.len() < MAX_PAUSES {
            let start = sums.wall_seconds + event.start.saturating_duration_since(open.instant).as_secs_f64();
            self.pauses.push(Pause { start, end: start + event.pause.as_secs_f64() });
        }
    }

    pub(super) fn note_size(&mut self, at: Instant, before: usize, after: usize) {
        if let Some(open) = self.open {
            let seconds = self.sums.wall_seconds + at.saturating_duration_since(open.instant).as_secs_f64();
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

    pub fn summarize(&self, heap: &Heap<'_>) -> Statistics {
        let (sums, count) = (self.sums_until_now(heap), |kind| self.kinds.get(kind).copied().unwrap_or(0));
        let percentile = |percent| (self.histogram.value_at_percentile(percent) as f64 / 1e6).min(sums.pause_ms.max);
        let windows =
            (-2..=8).map(|step| 10_f64.powf(f64::from(step) / 2.0)).filter(|window| window / 1e3 <= sums.wall_seconds);
        let spans: Vec<_> = self.pauses.iter().map(|pause| pause.start..pause.end).collect();
        Statistics {
            format: FORMAT,
            collector: heap.collector_name().into(),
            peak_heap_bytes: heap.totals().peak_heap_bytes as u64,
            peak_rss_bytes: resident_bytes(&own_usage()),
            collections: heap.collection_kinds().iter().map(|&kind| (kind.into(), count(kind))).collect(),
            cascades: count(CASCADE),
            pause_ms: Pauses { p50: percentile(50.0), p99: percentile(99.0), ..sums.pause_ms },
            phase_ms: self.phases.iter().map(|(&name, &duration)| (name.into(), milliseconds(duration))).collect(),
            pause_distribution: PERCENTILES
                .iter()
                .filter(|_| !self.histogram.is_empty())
                .map(|&percent| (percent, percentile(percent)))
                .collect(),
            minimum_utilization: windows.map(|window| (window, minimum_utilization(&spans, window / 1e3))).collect(),
            heap_timeline: self
                .timeline
                .points()
                .chain([(sums.wall_seconds, heap.totals().heap_bytes as u64)])
                .collect(),
            ..sums
        }
    }
}
