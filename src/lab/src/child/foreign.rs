//! Measuring another Python from inside, through `sitecustomize.py`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tempfile::TempDir;

use crate::stats::{Latency, PauseFigures, PauseLog, RequestLog};

/// The environment variable that says where to report.
pub(super) const REPORT_VARIABLE: &str = "TENURE_REPORT";
/// CPython's generations, by the names that `rc` has for them.
const GENERATIONS: [&str; 3] = ["young", "middle", "full"];

/// A folder that holds the module, for as long as this lives.
pub struct Shim {
    _folder: TempDir,
    pub(super) file: PathBuf,
    /// The user's `PYTHONPATH`, after that folder.
    pub(super) search_path: OsString,
}

impl Shim {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("sitecustomize.py");
        std::fs::write(&file, include_str!("sitecustomize.py"))?;
        let users = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
        let folders = std::iter::once(folder.path().into()).chain(users.iter().flat_map(std::env::split_paths));
        Ok(Self { search_path: std::env::join_paths(folders).map_err(io::Error::other)?, _folder: folder, file })
    }
}

/// What the module leaves at exit.
#[derive(Deserialize)]
pub struct Report {
    pub is_region: bool,
    wall_ns: u64,
    cpu_ns: u64,
    pub peak_rss_bytes: u64,
    /// The generation, start and length of each collection, in nanoseconds; `None` if not all were seen.
    pauses: Option<Vec<(usize, u64, u64)>>,
    /// The start and end of each, in the order of ending.
    requests: Vec<(u64, u64)>,
}

impl Report {
    /// The wall and processor time.
    pub fn seconds(&self) -> (f64, f64) {
        (Duration::from_nanos(self.wall_ns).as_secs_f64(), Duration::from_nanos(self.cpu_ns).as_secs_f64())
    }

    pub fn latency(mut self) -> Option<Latency> {
        let (mut log, seconds) = (RequestLog::default(), |ns| Duration::from_nanos(ns).as_secs_f64());
        self.requests.sort_unstable();
        for (start, end) in self.requests {
            let number = log.begin(seconds(start));
            log.end(number, seconds(end));
        }
        log.summarize()
    }

    pub fn pauses(&self) -> Option<PauseFigures> {
        let mut log = PauseLog::default();
        for &(generation, start, length) in self.pauses.as_ref()? {
            log.note(
                GENERATIONS.get(generation)?,
                Duration::from_nanos(start).as_secs_f64(),
                Duration::from_nanos(length),
            );
        }
        Some(log.summarize(&GENERATIONS, self.seconds().0))
    }
}
