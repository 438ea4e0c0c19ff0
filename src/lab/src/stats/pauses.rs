//! From single pauses to their figures, for our collectors and for another interpreter's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::utilization::minimum_utilization;

/// Utilization covers the first so many pauses.
const MAX_SPANS: usize = 1 << 20;
const PERCENTILES: [f64; 12] = [0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 100.0];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pauses {
    pub total: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PauseFigures {
    pub collections: BTreeMap<String, u64>,
    pub pause_ms: Pauses,
    /// Percentiles, each with its pause in milliseconds.
    pub pause_distribution: Vec<(f64, f64)>,
    /// Windows in milliseconds, each with the least share of it that the program got.
    pub minimum_utilization: Vec<(f64, f64)>,
}

impl PauseFigures {
    pub fn collection_count(&self) -> u64 {
        self.collections.values().sum()
    }

    pub fn describe_collections(&self) -> String {
        let mut counts: Vec<_> = self.collections.iter().collect();
        counts.sort_by_key(|&(kind, _)| ["young", "middle"].iter().position(|known| known == kind).unwrap_or(2));
        let counts: Vec<_> = counts.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        if counts.is_empty() { "none".into() } else { counts.join(", ") }
    }
}

pub struct PauseLog {
    kinds: BTreeMap<&'static str, u64>,
    total: Duration,
    longest: Duration,
    /// In nanoseconds, to three digits.
    histogram: Histogram<u64>,
    /// In seconds of measured time.
    spans: Vec<Range<f64>>,
}

impl Default for PauseLog {
    fn default() -> Self {
        let (kinds, total, longest, spans) = Default::default();
        Self { kinds, total, longest, histogram: Histogram::new(3).expect("three digits are allowed"), spans }
    }
}

pub(super) fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

impl PauseLog {
    /// Adds a pause that began after `start` seconds of measured time.
    pub fn note(&mut self, kind: &'static str, start: f64, length: Duration) {
        *self.kinds.entry(kind).or_default() += 1;
        (self.total, self.longest) = (self.total + length, self.longest.max(length));
        // It grows to fit any value.
        _ = self.histogram.record(length.as_nanos() as u64);
        if self.spans.len() < MAX_SPANS {
            self.spans.push(start..start + length.as_secs_f64());
        }
    }

    pub(super) fn count(&self, kind: &str) -> u64 {
        self.kinds.get(kind).copied().unwrap_or(0)
    }

    /// The figures for `wall_seconds` of measured time. Pauses of these `kinds` are collections.
    pub fn summarize(&self, kinds: &[&str], wall_seconds: f64) -> PauseFigures {
        let (total, max) = (milliseconds(self.total), milliseconds(self.longest));
        let percentile = |percent| (self.histogram.value_at_percentile(percent) as f64 / 1e6).min(max);
        let windows =
            (-2..=8).map(|step| 10_f64.powf(f64::from(step) / 2.0)).filter(|window| window / 1e3 <= wall_seconds);
        PauseFigures {
            collections: kinds.iter().map(|&kind| (kind.into(), self.count(kind))).collect(),
            pause_ms: Pauses { total, p50: percentile(50.0), p99: percentile(99.0), max },
            pause_distribution: PERCENTILES
                .iter()
                .filter(|_| !self.histogram.is_empty())
                .map(|&percent| (percent, percentile(percent)))
                .collect(),
            minimum_utilization: windows
                .map(|window| (window, minimum_utilization(&self.spans, window / 1e3)))
                .collect(),
        }
    }
}
