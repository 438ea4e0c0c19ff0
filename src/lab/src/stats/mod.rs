//! What one run cost: `--gc-stats`, `--gc-trace`, and the figures of the module `tenure`.

pub(super) mod charts;
mod latency;
mod log;
mod pauses;
mod probe;
mod recorder;
mod sampler;
mod timeline;
mod trace;
pub mod usage;
mod utilization;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::page::{Key, Page};
use super::publish::Document;
use super::{format_bytes, format_table};
pub use latency::{Latency, Percentiles, RequestLog};
pub use log::Log;
use pauses::Pauses;
pub use pauses::{PauseFigures, PauseLog};
pub use probe::{Counters, ProbeKind, counter};
pub use recorder::Recorder;

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;

/// The content of a statistics file; `docs/lab.md` explains each field.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Statistics {
    pub format: u32,
    pub collector: String,
    /// `KEY=VALUE` for each of its settings that did not have its default at the end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
    /// The figures cover only the regions that the program marked.
    pub is_region: bool,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub allocated_objects: u64,
    pub allocated_bytes: u64,
    pub peak_heap_bytes: u64,
    pub peak_rss_bytes: u64,
    #[serde(flatten)]
    pub pauses: PauseFigures,
    pub cascades: u64,
    pub visited_objects: u64,
    /// What collections found dead: under counting, that is only the cyclic garbage.
    pub collected_objects: u64,
    pub freed_bytes: u64,
    pub promoted_bytes: u64,
    pub phase_ms: BTreeMap<String, f64>,
    /// Seconds, each with the heap's bytes.
    pub heap_timeline: Vec<(f64, u64)>,
    /// Imports that were compiled and written to the cache, as a later run's will not be.
    #[serde(default)]
    pub modules_cached: u64,
    /// If the program marked any requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    /// From a run for `compare --explain`.
    #[serde(default, skip_serializing_if = "Counters::is_empty")]
    pub counters: Counters,
}

impl Statistics {
    /// The collector and its settings, as `--gc` takes them.
    fn configuration(&self) -> String {
        [std::slice::from_ref(&self.collector), &self.settings].concat().join(":")
    }

    fn table(&self) -> Vec<Vec<String>> {
        let Pauses { total, p50, p99, max } = self.pauses.pause_ms;
        let rows = [
            ("collector", self.configuration()),
            ("wall time", format!("{:.3} s", self.wall_seconds)),
            ("allocated", format!("{} objects, {}", self.allocated_objects, format_bytes(self.allocated_bytes))),
            ("peak heap", format_bytes(self.peak_heap_bytes)),
            ("peak resident", format_bytes(self.peak_rss_bytes)),
            ("collections", self.pauses.describe_collections()),
            ("long cascades of frees", self.cascades.to_string()),
            ("freed by collections", format_bytes(self.freed_bytes)),
            ("promoted", format_bytes(self.promoted_bytes)),
            ("total pause", format!("{total:.3} ms")),
            ("pause p50, p99, max", format!("{p50:.3}, {p99:.3}, {max:.3} ms")),
        ];
        let tail = |Percentiles { p50, p99, p999, .. }| format!("{p50:.3}, {p99:.3}, {p999:.3} ms");
        let latency = self.latency.into_iter().flat_map(|latency| {
            [
                ("requests", latency.requests.to_string()),
                ("latency p50, p99, p99.9", tail(latency.plain_ms)),
                ("metered p50, p99, p99.9", tail(latency.metered_ms)),
            ]
        });
        rows.into_iter().chain(latency).map(|(label, value)| vec![label.into(), value]).collect()
    }
}

impl Document for Statistics {
    fn text(&self) -> String {
        format_table(&self.table())
    }

    fn page(&self) -> Page {
        let scope = if self.is_region { "The marked regions of one run" } else { "One run" };
        let mut page = Page::new("Statistics", &format!("{scope} under {}.", self.configuration()));
        page.table(&self.table());
        let key = Key { name: self.configuration(), family: self.collector.clone() };
        charts::heap(&mut page, &[(key.clone(), self)]);
        charts::pauses(&mut page, &[(key, &self.pauses)]);
        page
    }
}
