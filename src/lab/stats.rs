//! `--gc-stats`: what one run cost.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use tenure_gc::{Event, Heap, Observer};

use super::{format_bytes, format_table};

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pauses {
    pub total: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// The content of a statistics file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Statistics {
    pub format: u32,
    pub collector: String,
    pub wall_seconds: f64,
    pub allocated_objects: u64,
    pub allocated_bytes: u64,
    pub peak_heap_bytes: u64,
    pub peak_rss_bytes: u64,
    pub collections: BTreeMap<String, u64>,
    pub pause_ms: Pauses,
}

impl Statistics {
    pub fn describe_collections(&self) -> String {
        let mut counts: Vec<_> = self.collections.iter().collect();
        counts.sort_by_key(|&(kind, count)| (kind == "full", std::cmp::Reverse(count)));
        let counts: Vec<_> = counts.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        if counts.is_empty() { "none".into() } else { counts.join(", ") }
    }

    fn table(&self) -> String {
        let Pauses { total, p50, p99, max } = self.pause_ms;
        let rows = [
            ("collector", self.collector.clone()),
            ("wall time", format!("{:.3} s", self.wall_seconds)),
            ("allocated", format!("{} objects, {}", self.allocated_objects, format_bytes(self.allocated_bytes))),
            ("peak heap", format_bytes(self.peak_heap_bytes)),
            ("peak resident", format_bytes(self.peak_rss_bytes)),
            ("collections", self.describe_collections()),
            ("total pause", format!("{total:.3} ms")),
            ("pause p50, p99, max", format!("{p50:.3}, {p99:.3}, {max:.3} ms")),
        ];
        format_table(&rows.map(|(label, value)| vec![label.into(), value]))
    }
}

struct Log {
    collections: BTreeMap<&'static str, u64>,
    /// In nanoseconds, to three digits.
    pauses: Histogram<u64>,
    total_ns: u64,
    longest_ns: u64,
}

struct Listener(Rc<RefCell<Log>>);

impl Observer for Listener {
    fn collected(&mut self, event: &Event) {
        let (mut log, pause) = (self.0.borrow_mut(), event.pause.as_nanos() as u64);
        *log.collections.entry(event.outcome.kind).or_default() += 1;
        log.pauses.saturating_record(pause);
        (log.total_ns, log.longest_ns) = (log.total_ns + pause, log.longest_ns.max(pause));
    }
}

/// Gathers the statistics of a run.
pub struct Recorder {
    /// `None` for a table on standard error.
    file: Option<File>,
    log: Rc<RefCell<Log>>,
    start: Instant,
}

impl Recorder {
    /// Opens `path` now, so that a long run does not end with nowhere to write.
    pub fn create(path: &Path) -> Result<Self, String> {
        let file = (path.as_os_str() != "-").then(|| File::create(path)).transpose();
        let file = file.map_err(|error| format!("cannot write '{}': {error}", path.display()))?;
        let pauses = Histogram::new_with_max(3600 * 1_000_000_000, 3).map_err(|error| error.to_string())?;
        let log = Log { collections: BTreeMap::new(), pauses, total_ns: 0, longest_ns: 0 };
        Ok(Self { file, log: Rc::new(RefCell::new(log)), start: Instant::now() })
    }

    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(Listener(Rc::clone(&self.log)))
    }

    pub fn finish(self, heap: &Heap<'_>) -> Result<(), String> {
        let (log, totals) = (self.log.borrow(), heap.totals());
        let ms = |ns: u64| ns as f64 / 1e6;
        let quantile = |q| ms(log.pauses.value_at_quantile(q).min(log.longest_ns));
        let statistics = Statistics {
            format: FORMAT,
            collector: heap.collector_name().into(),
            wall_seconds: self.start.elapsed().as_secs_f64(),
            allocated_objects: totals.allocated_objects,
            allocated_bytes: totals.allocated_bytes,
            peak_heap_bytes: totals.peak_heap_bytes as u64,
            peak_rss_bytes: peak_resident_bytes(),
            collections: heap
                .collection_kinds()
                .iter()
                .map(|&kind| (kind.into(), log.collections.get(kind).copied().unwrap_or(0)))
                .collect(),
            pause_ms: Pauses {
                total: ms(log.total_ns),
                p50: quantile(0.5),
                p99: quantile(0.99),
                max: ms(log.longest_ns),
            },
        };
        let written = match self.file {
            Some(mut file) => {
                serde_json::to_string_pretty(&statistics).map_err(Into::into).and_then(|json| writeln!(file, "{json}"))
            }
            None => std::io::stderr().write_all(statistics.table().as_bytes()),
        };
        written.map_err(|error| format!("cannot write the statistics: {error}"))
    }
}

#[expect(unsafe_code, reason = "no safe wrapper among our dependencies")]
fn peak_resident_bytes() -> u64 {
    // SAFETY: zero is a valid `rusage`, and the call only fills it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}
