//! What sets each collector and detector apart, by counts that do not depend on time.

mod common;
#[path = "common/variants.rs"]
mod variants;

use common::{COLLECTORS, tenure};
use serde_json::Value;

/// What `source` prints, and its statistics.
fn measure(options: &[&str], source: &str) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stats.json");
    let printed = tenure(&[options, &["--gc-stats", path.to_str().unwrap(), "-c", source]].concat()).printed();
    (printed, serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn figure(collector: &str, source: &str, name: &str) -> u64 {
    measure(&["--gc", collector], source).1[name].as_u64().unwrap()
}

fn most_waiting(detector: &str, live: &str, iterations: &str) -> f64 {
    let printed = tenure(&["--gc", detector, "benches/cycle_queue.py", live, iterations]).printed();
    printed.split(' ').next().unwrap().parse().unwrap()
}

/// The figures are those of CPython 3.14.8, 3.14.0 and 3.14.4.
#[test]
fn as_much_garbage_waits_as_in_the_real_detectors() {
    for (live, theirs) in [("100000", [27_025.0, 126_124.0, 117_057.0]), ("500000", [27_025.0, 199_999.0, 337_167.0])] {
        for (detector, theirs) in ["rc", "rc:cycles=3.14.0", "rc:cycles=3.14.4"].into_iter().zip(theirs) {
            let ours = most_waiting(detector, live, "400000");
            assert!((ours / theirs - 1.0).abs() < 0.05, "{detector} with {live} live: {ours}");
        }
    }
}

/// CPython's issue 139951, which 3.14.1 fixed.
#[test]
fn tuples_of_atoms_cause_rounds_only_in_3_14_0() {
    let rounds = |detector| {
        let (_, statistics) = measure(&["--gc", detector], "table = {(n, n): n for n in range(200_000)}");
        statistics["collections"]["middle"].as_u64().unwrap()
    };
    assert!(rounds("rc:cycles=3.14.0") >= 99 && rounds("rc:cycles=3.14.4") <= 2);
}

/// CPython's issue 142516. The nursery and the aging spaces span 24 MB.
#[test]
fn only_pep848_hurries_for_cycles_that_own_much() {
    let source = "
for _ in range(3000):
    cycle = [bytes(100_000)]
    cycle.append(cycle)
";
    let peak = |detector| figure(detector, source, "peak_heap_bytes") >> 20;
    assert!((24..40).contains(&peak("rc:cycles=pep848")), "{}", peak("rc:cycles=pep848"));
    assert!(peak("rc:cycles=3.14.4") > 250);
}

/// Each cycle outlives the aging spaces or the young generation, and so is left to the increments.
#[test]
fn every_detector_comes_to_old_cycles() {
    let source = "
import gc
from collections import deque
gc.set_threshold(100, 2)
window = deque(maxlen=20_000)
for _ in range(400_000):
    cycle = []
    cycle.append(cycle)
    window.append(cycle)
";
    for detector in variants::DETECTORS {
        let (_, statistics) = measure(&["--gc", detector], source);
        assert!(
            statistics["collected_objects"].as_u64() > Some(200_000),
            "{detector}: {}",
            statistics["collected_objects"]
        );
    }
}

const WINDOW: &str = "
from collections import deque
window = deque(maxlen=2000)
for n in range(500_000): window.append([n, n])
";

#[test]
fn ageing_keeps_a_sliding_window_out_of_the_old_space() {
    let (aged, unaged) = (figure("gen", WINDOW, "promoted_bytes"), figure("gen:ageing=0", WINDOW, "promoted_bytes"));
    assert!(aged * 4 < unaged, "{aged} against {unaged}");
}

#[test]
fn a_fixed_heap_gives_objects_time_to_die_young() {
    let promoted = |collector| {
        let source = "for _ in range(200): batch = [[n] for n in range(15_000)]";
        measure(&["--gc", collector, "--heap-size", "40M"], source).1["promoted_bytes"].as_u64().unwrap()
    };
    assert!(2 * promoted("gen") < promoted("gen:nursery_share=0"));
}

/// One object in eight stays, so no block ever empties.
#[test]
fn growth_follows_the_survivors_and_not_their_blocks() {
    let source = "
import gc, tenure
kept = [(n, n) for n in range(800_000)][::8]
gc.collect()
before, batch = tenure.heap()['live'], None
with tenure.measure():
    for _ in range(40): batch = [(n, n) for n in range(60_000)]
print(before)
";
    let (printed, statistics) = measure(&["--gc", "gen"], source);
    let (live, promoted) = (printed.trim().parse::<u64>().unwrap(), statistics["promoted_bytes"].as_u64().unwrap());
    assert!(statistics["collections"]["full"].as_u64() >= Some(promoted / live / 3), "{statistics}");
}

const OLD_GARBAGE: &str = "
import weakref
class Node:
    def __del__(self): deaths.append('finalizer')
deaths, node = [], Node()
node.link = node if CYCLIC else None
watcher = weakref.ref(node, lambda _: deaths.append('callback'))
def churn(kept):
    for n in range(400_000): kept.append([n])
churn([])
del node
churn([]), churn([])
print(*deaths)
";

#[test]
fn deferred_counts_free_old_objects_but_for_cycles() {
    let options = ["--gc", "drc:min_growth=1G:patience=1000"];
    assert_eq!(measure(&options, &OLD_GARBAGE.replace("CYCLIC", "False")).0, "callback finalizer\n");
    assert_eq!(measure(&options, &OLD_GARBAGE.replace("CYCLIC", "True")).0, "\n");
    assert_eq!(measure(&["--gc", "drc:patience=1"], &OLD_GARBAGE.replace("CYCLIC", "True")).0, "callback finalizer\n");
}

#[test]
fn a_cycle_of_slices_finds_old_garbage() {
    let (printed, statistics) =
        measure(&["--gc", "incgen:growth=10:slice=64K"], &OLD_GARBAGE.replace("CYCLIC", "True"));
    let count = |kind: &str| statistics["collections"][kind].as_u64().unwrap();
    assert!(printed == "callback finalizer\n" && count("slice") > 3 * count("full"), "{printed} {statistics}");
}

#[test]
fn a_cycle_keeps_up_however_small_its_slices() {
    let source = "
from collections import deque
window = deque(maxlen=50_000)
for n in range(2_000_000): window.append([n, n])
";
    assert!(figure("incgen:slice=1K", source, "peak_heap_bytes") < 2 * figure("gen", source, "peak_heap_bytes"));
}

#[test]
fn statistics_that_start_at_an_import_leave_out_all_that_came_before() {
    let source =
        "kept = [[n] for n in range(100_000)]; import tenure; print(tenure.stats()['allocated_objects'] < 10_000)";
    assert_eq!(tenure(&["-c", source]).printed(), "True\n");
}

/// Its layers are made from the inside out, so the oldest is the one to close last.
#[test]
fn a_dropped_wrapper_is_finalized_before_what_it_wraps() {
    let source = "
import _pyio, gc, os, tempfile, warnings
warnings.simplefilter('ignore')
with tempfile.TemporaryDirectory() as folder:
    _pyio.open(folder + '/file', 'w').write('kept')
    gc.collect()
    with open(folder + '/file') as file: print(file.read())
";
    for collector in COLLECTORS.into_iter().chain(["mmtk"]) {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "kept\n", "{collector}");
    }
}

#[test]
fn every_plan_keeps_a_heap_limit_and_counts_what_it_frees() {
    let source = "
import gc
kept = []
try:
    while True: kept.append([bytes(500) for _ in range(100)])
except MemoryError:
    count, kept = len(kept), None
gc.collect()
print(count > 100)
";
    for plan in variants::plans() {
        let (printed, statistics) = measure(&["--gc", plan, "--heap-limit", "32M"], source);
        let [peak, freed] = ["peak_heap_bytes", "freed_bytes"].map(|name| statistics[name].as_u64().unwrap());
        assert!(printed == "True\n" && peak < 34 << 20 && freed > 5 << 20, "{plan}: {printed} {peak} {freed}");
        assert!(statistics["collections"]["full"].as_u64() < Some(40), "{plan}: {}", statistics["collections"]);
    }
}

#[test]
fn settings_label_their_rows_and_statistics() {
    let table =
        tenure(&["compare", "examples/python2_classes.py", "--runs", "2", "--gc", "rc,rc:cycles=pep848"]).printed();
    assert!(table.contains("rc cycles=pep848"), "{table}");
    let (_, statistics) = measure(&["--gc", "gen:nursery=8M:threads=2"], "pass");
    assert_eq!(statistics["settings"], serde_json::json!(["nursery=8388608", "threads=2"]));
}
