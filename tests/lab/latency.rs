//! `tenure.request`, and holding collections off.

use serde_json::json;

use crate::report::{cell, report};
use crate::{Bench, row, section};

#[test]
fn requests_mean_the_same_in_another_python() {
    let bench = Bench::with(
        "import time, tenure
with tenure.request(): pass
with tenure.measure():
    with tenure.request():
        with tenure.request(): time.sleep(.3)
    for _ in range(198):
        with tenure.request(): pass
with tenure.request(): pass",
    );
    bench.run("compare program.py --gc gen --against python3 --runs 1 --json results.json").printed();
    for (runs, kind) in bench.runs("results.json").iter().zip(["statistics", "foreign_statistics"]) {
        let latency = &runs[0][kind]["latency"];
        let ms = |kind: &str, percentile: &str| latency[kind][percentile].as_f64().unwrap();
        assert_eq!(latency["requests"], 200);
        // The hundredth would have arrived halfway through the slow ones.
        assert!(ms("plain_ms", "p999") >= 300.0 && ms("metered_ms", "p50") >= 149.0, "{latency}");
        assert!(ms("plain_ms", "p50") < ms("metered_ms", "p50"), "{latency}");
    }
}

#[test]
fn latency_is_a_geometric_mean_over_the_runs() {
    let mut cell = cell("a", &[1.0; 3], 0.0);
    for (run, factor) in [0.904_837_418, 1.0, 1.105_170_918].into_iter().enumerate() {
        let ms = |p50: f64| json!({"p50": p50 * factor, "p90": 0.0, "p99": 2.0 * p50, "p999": 3.0 * p50, "max": 0.0});
        cell["runs"][run]["statistics"]["latency"] =
            json!({"requests": 50, "plain_ms": ms(2.0), "metered_ms": ms(20.0)});
    }
    let tables = report(&[cell]);
    // The logarithms have a standard error of 0.0577 and two degrees of freedom, for which t = 4.303.
    let figures = ["50", "2.00 [1.56, 2.56]", "4.00 [4.00, 4.00]", "6.00 [6.00, 6.00]", "20.0 [15.6, 25.6]"];
    assert_eq!(row(section(&tables, "Latency"), "a")[..5], figures);
    assert!(tables.contains("With only 50 requests"));
}

const COLLECTORS: &str = "rc,rc:cycles=3.14.0,rc:cycles=pep848,drc,gen,incgen,marksweep,mmtk,mmtk:plan=GenImmix";

#[test]
fn collections_wait_for_the_end_of_a_hold_or_for_a_call() {
    let bench = Bench::with(
        "import gc, tenure
class Node:
    def __init__(self): self.me, self.load = self, [None] * 40
def churn():
    for _ in range(60_000): Node()
seen = []
gc.callbacks.append(lambda phase, info: seen.append(phase))
with tenure.hold_collections():
    del seen[:]
    with tenure.hold_collections(): churn()
    assert not seen
    assert tenure.collect_if_due() and seen == ['start', 'stop'], seen
    gc.collect(0)
    assert len(seen) == 4
    churn()
    assert len(seen) == 4
Node(), Node()
assert len(seen) >= 6 and gc.isenabled()",
    );
    bench.run(&format!("compare program.py --gc {COLLECTORS} --against python3 --runs 1")).printed();
}

#[test]
fn a_hold_gives_way_to_the_heaps_limit_and_to_a_barriers_record() {
    let bench = Bench::with(
        "import tenure
with tenure.hold_collections():
    for _ in range(2000): cycle = [bytes(100_000)]; cycle.append(cycle)",
    );
    for collector in COLLECTORS.split(',') {
        bench.run(&format!("--gc {collector} --heap-limit 32M program.py")).printed();
    }
    bench.write(
        "stores.py",
        "import gc, tenure
def store(old):
    gc.collect()
    with tenure.hold_collections(), tenure.measure():
        young = []
        for _ in range(9_000_000): old[0] = young; old[0] = None
    print(tenure.stats()['collections']['young'])
store([None])",
    );
    assert_eq!(bench.run("--gc gen stores.py").printed(), "1\n");
}
