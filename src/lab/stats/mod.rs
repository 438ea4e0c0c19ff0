//! What one run cost: `--gc-stats`, `--gc-trace`, and the figures of the module `tenure`.

mod log;
mod timeline;
mod trace;
mod utilization;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tenure_gc::{Event, Heap, Observer};

use super::{format_bytes, format_table};
pub use log::Log;
use trace::Trace;

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pauses {
    pub total: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// The content of a statistics file; `docs/lab.md` explains each field.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Statistics {
    pub format: u32,
    pub collector: String,
    /// The figures cover only the regions that the program marked.
    pub is_region: bool,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub allocated_objects: u64,
    pub allocated_bytes: u64,
    pub peak_heap_bytes: u64,
    pub peak_rss_bytes: u64,
    pub collections: BTreeMap<String, u64>,
    pub cascades: u64,
    pub visited_objects: u64,
    /// What collections found dead: under counting, that is only the cyclic garbage.
    pub collected_objects: u64,
    pub freed_bytes: u64,
    pub promoted_bytes: u64,
    pub pause_ms: Pauses,
    pub phase_ms: BTreeMap<String, f64>,
    /// Percentiles, each with its pause in milliseconds.
    pub pause_distribution: Vec<(f64, f64)>,
    /// Windows in milliseconds, each with the least share of it that the program got.
    pub minimum_utilization: Vec<(f64, f64)>,
    /// Seconds, each with the heap's bytes.
    pub heap_timeline: Vec<(f64, u64)>,
    /// Imports that were compiled and written to the cache, as a later run's will not be.
    #[serde(default)]
    pub modules_cached: u64,
}

impl Statistics {
    pub fn describe_collections(&self) -> String {
        let mut counts: Vec<_> = self.collections.iter().collect();
        counts.sort_by_key(|&(kind, _)| ["young", "middle"].iter().position(|known| known == kind).unwrap_or(2));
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
            ("long cascades of frees", self.cascades.to_string()),
            ("freed by collections", format_bytes(self.freed_bytes)),
            ("promoted", format_bytes(self.promoted_bytes)),
            ("total pause", format!("{total:.3} ms")),
            ("pause p50, p99, max", format!("{p50:.3}, {p99:.3}, {max:.3} ms")),
        ];
        format_table(&rows.map(|(label, value)| vec![label.into(), value]))
    }
}

/// Where the events of a heap go.
#[derive(Clone)]
struct Sinks {
    log: Rc<RefCell<Log>>,
    trace: Option<Rc<RefCell<Trace>>>,
}

impl Observer for Sinks {
    fn paused(&mut self, event: &Event<'_>) {
        self.log.borrow_mut().note(event);
        self.trace.iter().for_each(|trace| trace.borrow_mut().note(event));
    }

    fn resized(&mut self, before: usize, after: usize) {
        let now = Instant::now();
        self.log.borrow_mut().note_size(now, before, after);
        self.trace.iter().for_each(|trace| trace.borrow_mut().note_size(now, after));
    }
}

/// Gathers the figures of a run, and writes them at its end.
pub struct Recorder {
    /// Where the statistics go, if they were asked for: a file, or with `None` standard error.
    destination: Option<Option<File>>,
    sinks: Sinks,
}

/// Opens `path` at once, so that a long run does not end with nowhere to write.
pub fn create(path: &Path) -> Result<File, String> {
    File::create(path).map_err(|error| format!("cannot write '{}': {error}", path.display()))
}

impl Recorder {
    /// `None` if neither is asked for, so that nothing is measured.
    pub fn new(statistics: Option<&Path>, trace: Option<&Path>) -> Result<Option<Self>, String> {
        if statistics.is_none() && trace.is_none() {
            return Ok(None);
        }
        let destination =
            statistics.map(|path| (path.as_os_str() != "-").then(|| create(path)).transpose()).transpose()?;
        let trace = trace.map(create).transpose()?.map(|file| Rc::new(RefCell::new(Trace::new(file))));
        Ok(Some(Self { destination, sinks: Sinks { log: Rc::default(), trace } }))
    }

    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(self.sinks.clone())
    }

    /// An observer for a program that asks for figures though the command line did not.
    pub fn standalone() -> (Box<dyn Observer>, Rc<RefCell<Log>>) {
        let log = Rc::default();
        (Box::new(Sinks { log: Rc::clone(&log), trace: None }), log)
    }

    pub fn log(&self) -> Rc<RefCell<Log>> {
        Rc::clone(&self.sinks.log)
    }

    pub fn finish(self, heap: &Heap<'_>) -> Result<(), String> {
        let statistics = self.sinks.log.borrow().summarize(heap);
        let written = match self.destination {
            Some(Some(file)) => write_json(file, &statistics),
            Some(None) => std::io::stderr().write_all(statistics.table().as_bytes()),
            None => Ok(()),
        };
        written.map_err(|error| format!("cannot write the statistics: {error}"))?;
        self.sinks
            .trace
            .map_or(Ok(()), |trace| trace.borrow_mut().finish())
            .map_err(|error| format!("cannot write the trace: {error}"))
    }
}

pub fn write_json(file: File, content: &impl Serialize) -> std::io::Result<()> {
    let mut writer = BufWriter::new(file);
    serde_json::to_writer(&mut writer, content)?;
    writeln!(writer).and_then(|()| writer.flush())
}

/// What this process has used.
#[expect(unsafe_code, reason = "no safe wrapper among our dependencies")]
fn own_usage() -> libc::rusage {
    // SAFETY: zero is a valid `rusage`, and the call only fills it.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    }
}

pub(super) fn resident_bytes(usage: &libc::rusage) -> u64 {
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}

pub(super) fn cpu_seconds(usage: &libc::rusage) -> f64 {
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}
