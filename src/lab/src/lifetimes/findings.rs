//! What `tenure lifetimes` has found, as its file holds it. Time is counted in bytes allocated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::is_default;

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;
/// One of the keys of [`Site::prompt`].
pub const UNCLOSED_FILE: &str = "unclosed file";

#[derive(Serialize, Deserialize)]
pub struct Findings {
    format: u32,
    pub(super) program: String,
    /// The `PYTHONHASHSEED` of every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    hash_seed: Option<u32>,
    /// The run that followed the objects was stopped before its end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_interrupted: bool,
    #[serde(flatten)]
    pub(super) objects: Objects,
    pub(super) waiting: Vec<Waiting>,
}

impl Findings {
    pub(super) fn new(program: String, hash_seed: u32) -> Self {
        let (is_interrupted, objects, waiting) = Default::default();
        Self { format: FORMAT, program, hash_seed: Some(hash_seed), is_interrupted, objects, waiting }
    }
}

/// What one run leaves for the command.
#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    pub objects: Objects,
    pub collections: Collections,
}

/// What a run under counting learns by following every object.
#[derive(Default, Serialize, Deserialize)]
pub struct Objects {
    /// The largest first, here and below.
    pub sites: Vec<Site>,
    /// Files from before there were surveys have none, nor any of what follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak: Option<Peak>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaks: Vec<Leak>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycles: Vec<Cycle>,
    /// A tree of calls, in the order of a walk from its top.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<Call>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

/// Where objects of one type come from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    #[serde(flatten)]
    pub place: Place,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Whether that line is a library's, and if so the nearest of the user's own among its callers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_library: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Place>,
    /// They were made while a library was being imported, by that line if it is the user's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_import: bool,
}

/// The objects of one origin.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    #[serde(flatten)]
    pub origin: Origin,
    pub objects: u64,
    pub bytes: u64,
    /// Entry `n` has the bytes of those that died within 2^n bytes of allocation, and no earlier entry.
    pub died_within: Vec<u64>,
    /// Those that died in a collection: in a cycle, or held by one.
    pub cyclic_objects: u64,
    pub cyclic_bytes: u64,
    pub sample_cycle: Option<String>,
    /// Those that were reachable when the program ended, and what held most of them.
    pub surviving_objects: u64,
    pub surviving_bytes: u64,
    pub held_by: Option<String>,
    /// How often each sort of clean-up ran because a count ran out.
    pub prompt: BTreeMap<String, u64>,
}

/// A variable, attribute or container, with the objects that it is the nearest way to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Holding {
    pub path: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub bytes: u64,
    /// The part of that which no other holder leads to.
    pub retained_bytes: u64,
    /// Where most of the bytes come from.
    pub origin: Option<Origin>,
}

/// The moment at which most had been allocated and not freed.
#[derive(Serialize, Deserialize)]
pub struct Peak {
    pub bytes: u64,
    pub holdings: Vec<Holding>,
}

/// A holder that was still growing at the end of the run.
#[derive(Serialize, Deserialize)]
pub struct Leak {
    /// At the last survey that found it or, if it grew to the peak and died before the next, at the peak.
    pub holding: Holding,
    /// If it is a container, where the user's code last had to enlarge it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_at: Option<Origin>,
    /// Bytes allocated outside imports, each with what it then held, less spare room.
    pub series: Vec<(u64, u64)>,
    /// The part that it kept of all that was allocated in the second half of its time.
    pub kept_share: f64,
}

/// The dead cycles whose oldest instances have one origin.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cycle {
    pub origin: Origin,
    /// The way round one of them.
    pub sample: Option<String>,
    pub count: u64,
    /// With what they held.
    pub objects: u64,
    pub bytes: u64,
}

/// A line that is reached by way of the nearest call before it with less `depth`.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub depth: usize,
    pub function: String,
    pub place: Place,
    pub is_library: bool,
    /// What it and its callees allocated, from samples.
    pub bytes: u64,
}

/// What a run under any collector learns from its collections. Each figure is paired with the bytes allocated by then.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Collections {
    /// The garbage that each found.
    pub garbage: Vec<(u64, u64)>,
    /// The reachable bytes, after some of them.
    pub live: Vec<(u64, u64)>,
}

/// How the program fares under one collector.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub collector: String,
    /// See [`Collections::garbage`].
    pub series: Vec<(u64, u64)>,
    pub peak_bytes: u64,
    /// Whether the garbage that waits for a collection does.
    pub is_growing: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub live: Vec<(u64, u64)>,
    /// How the run failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl Waiting {
    /// Garbage grows if the second half of the run sees a peak half again as high as the first half's,
    /// and one that a nursery or a threshold would not explain.
    pub(super) fn new(collector: &str, Collections { garbage, live }: Collections, fault: Option<String>) -> Self {
        let (early, late) = peaks_of_halves(&garbage);
        let is_growing = late > early + early / 2 && late > 16 << 20;
        Self { collector: collector.into(), peak_bytes: early.max(late), is_growing, series: garbage, live, fault }
    }

    /// Whether more was reachable in the second half of the run than ever in the first.
    pub(super) fn has_live_growth(&self) -> bool {
        let (early, late) = peaks_of_halves(&self.live);
        late > early
    }
}

fn peaks_of_halves(series: &[(u64, u64)]) -> (u64, u64) {
    let half = series.last().map_or(0, |&(allocated, _)| allocated / 2);
    let peak = |points: &[(u64, u64)]| points.iter().map(|&(_, bytes)| bytes).max().unwrap_or(0);
    let (early, late) = series.split_at(series.partition_point(|&(allocated, _)| allocated <= half));
    (peak(early), peak(late))
}
