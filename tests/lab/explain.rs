//! `tenure compare --explain`.

use serde_json::{Value, json};

use crate::report::{cell, report};
use crate::{Bench, row, section};

/// What a thousand more turns of `body` add to the counters of a run under `collector`.
fn added<const N: usize>(collector: &str, setup: &str, body: &str, counters: [&str; N]) -> [i64; N] {
    let bench = Bench::with(&format!(
        "import gc, sys, tenure
class Box: __slots__ = 'item',
def work(turns):
    {setup}
    gc.collect()
    with tenure.measure():
        for turn in range(turns):
            {body}
        gc.collect(0)
work(int(sys.argv[1]))"
    ));
    let [fewer, more] = [1000, 2000].map(|turns| {
        bench
            .run(&format!("compare program.py --explain --runs 1 --gc {collector} --json out.json -- {turns}"))
            .printed();
        bench.json("out.json")["cells"][0]["counted_run"]["statistics"]["counters"].clone()
    });
    counters.map(|name| more[name].as_i64().unwrap() - fewer[name].as_i64().unwrap())
}

const COUNTS: [&str; 3] = ["retains", "releases", "releases_by_dead"];

#[test]
fn retains_and_releases_are_exact() {
    let setup = "box, item, items = Box(), object(), [object() for _ in range(10)]";
    assert_eq!(added("rc", setup, "pass", COUNTS), [0, 0, 0]);
    assert_eq!(added("rc", setup, "box.item = item", COUNTS), [1000, 1000, 0]);
    // The tuple's own count is the one that it is born with.
    assert_eq!(added("rc", setup, "pair = item, item", COUNTS), [2000, 3000, 2000]);
    assert_eq!(added("gen", setup, "pair = item, item", COUNTS), [0, 0, 0]);
}

#[test]
fn the_librarys_counts_and_those_of_long_frees_are_counted_too() {
    let with_items = |count: i64| added("rc", &format!("items = (object(),) * {count}"), "items + items", COUNTS);
    for (few, many) in [(10, 20), (5000, 6000)] {
        let [few_counts, many_counts] = [few, many].map(with_items);
        assert_eq!([0, 1, 2].map(|index| many_counts[index] - few_counts[index]), [2000 * (many - few); 3]);
    }
}

#[test]
fn a_barrier_hears_of_each_young_object_that_is_stored_in_an_old_one() {
    let (setup, counters) =
        ("boxes, old = [Box() for _ in range(2000)], object()", ["barrier_hits", "remembered_slots", "copied_bytes"]);
    // A pair takes six words: two of header, its length, its hash and its items.
    let store = "boxes[turn].item = turn, turn";
    assert_eq!(added("gen", setup, store, counters), [1000, 1000, 48_000]);
    assert_eq!(added("gen", setup, "boxes[turn].item = old", counters), [0, 0, 0]);
    assert_eq!(added("marksweep", setup, store, counters), [0, 0, 0]);
    assert_eq!(added("mmtk:plan=GenCopy", setup, store, counters), [1000, 1000, 48_000]);
    assert_eq!(added("drc", setup, store, ["barrier_hits", "retains", "copied_bytes"]), [1000, 1000, 48_000]);
}

#[test]
fn samples_find_freeing_only_where_there_are_counts() {
    let bench = Bench::with(
        "import time
while time.process_time() < 0.5: [[] for _ in range(100_000)]",
    );
    bench.run("compare program.py --explain --runs 1 --json out.json").printed();
    let freeing = |cell: usize| {
        bench.json("out.json")["cells"][cell]["sampled_runs"][0]["statistics"]["counters"]["freeing_ns"].as_u64()
    };
    assert!(freeing(0) > Some(0) && freeing(1) == Some(0));
}

#[test]
fn timed_runs_have_no_probe() {
    let bench = Bench::with("");
    bench.run("compare program.py --explain --runs 2 --json out.json").printed();
    assert!(bench.runs("out.json").concat().iter().all(|run| run["statistics"]["counters"].is_null()));
}

/// Its timed runs take a second, and its sampled ones `seconds`.
fn explained(seconds: f64) -> Value {
    let (mut explained, run) = (cell("a", &[1.0; 2], 0.0), cell("a", &[seconds], 0.0)["runs"][0].clone());
    let (mut counted, mut sampled) = (run.clone(), run);
    counted["statistics"]["counters"] =
        json!({"retains": 30_000_000, "releases": 50_000_000, "releases_by_dead": 20_000_000, "copied_bytes": 2048});
    counted["statistics"]["visited_objects"] = json!(300);
    counted["statistics"]["collected_objects"] = json!(200);
    sampled["statistics"]["allocated_objects"] = json!(20_000_000);
    sampled["statistics"]["phase_ms"] = json!({"mark": 150.0, "sweep": 50.0});
    sampled["statistics"]["counters"] = json!({
        "allocation_ns": 10_000_000, "barrier_ns": 4_000_000, "freeing_ns": 100_000_000,
        "unit_allocation_ps": 2000, "unit_count_ps": 500, "instructions": 7,
    });
    (explained["counted_run"], explained["sampled_runs"]) = (counted, json!([sampled]));
    explained
}

#[test]
fn the_parts_follow_from_samples_counts_and_unit_costs() {
    let tables = report(&[explained(1.0)]);
    let parts = ["616.0", "50.0", "34.0", "100.0", "200.0", "100%", "mark 150.0, sweep 50.0"];
    assert_eq!(row(section(&tables, "Where the time goes"), "a"), parts);
    assert_eq!(
        row(section(&tables, "Work done"), "a")[1..],
        ["30000000", "50000000", "0", "0", "1.50", "2.0 KiB", "7"]
    );
    assert!(!tables.contains("no hardware") && !tables.contains("10%"), "{tables}");
}

#[test]
fn sampled_runs_that_are_unlike_the_timed_ones_get_a_remark() {
    let tables = report(&[explained(2.0)]);
    assert_eq!(row(section(&tables, "Where the time goes"), "a")[3..6], ["50.0", "100.0", "200%"]);
    assert!(tables.contains("The sampled runs of a are more than 10% from the timed ones"), "{tables}");
}
