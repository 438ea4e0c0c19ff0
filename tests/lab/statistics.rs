//! The figures of one run: `--gc-stats`, `--gc-trace` and the module `tenure`.

use crate::Bench;
use crate::common::COLLECTORS;

#[test]
fn a_region_counts_its_own_objects_alike_under_every_collector() {
    let bench = Bench::with(
        "import tenure
class Point:
    def __init__(self): self.x = self.y = self.z = 0
def make(count):
    for _ in range(count): Point()
make(5000)
with tenure.measure(): make(100_000)
",
    );
    for collector in COLLECTORS {
        bench.run(&format!("--gc {collector} --gc-stats stats.json program.py")).printed();
        let stats = bench.json("stats.json");
        let [objects, bytes] = ["allocated_objects", "allocated_bytes"].map(|key| stats[key].as_u64().unwrap());
        assert!((100_000..100_020).contains(&objects) && bytes / objects <= 48, "{collector}: {objects}, {bytes}");
    }
}

#[test]
fn the_trace_has_each_collection() {
    let bench = Bench::with("import gc\nfor _ in range(7): gc.collect()");
    for collector in COLLECTORS {
        bench.run(&format!("--gc {collector} --gc-trace trace.json --gc-stats stats.json program.py")).printed();
        assert_eq!(bench.json("stats.json")["collections"]["full"], 7);
        let trace = bench.json("trace.json");
        let events = trace.get("traceEvents").unwrap_or(&trace).as_array().unwrap();
        assert_eq!(events.iter().filter(|event| event["name"] == "full").count(), 7);
    }
}

#[test]
fn the_timeline_has_peaks_that_no_collection_saw() {
    let bench = Bench::with(
        "import time
for _ in range(3):
    held = [bytes(1000) for _ in range(30_000)]
    time.sleep(.05); del held; time.sleep(.05)",
    );
    bench.run("--gc rc --gc-trace trace.json --gc-stats stats.json program.py").printed();
    let (stats, trace) = (bench.json("stats.json"), bench.json("trace.json"));
    let timeline = stats["heap_timeline"].as_array().unwrap().iter().map(|point| &point[1]).collect();
    let counters = trace["traceEvents"].as_array().unwrap().iter().map(|event| &event["args"]["bytes"]).collect();
    for sizes in [timeline, counters] as [Vec<_>; 2] {
        let mut extremes: Vec<_> = sizes
            .iter()
            .filter_map(|bytes| bytes.as_u64())
            .filter(|bytes| !(5 << 20..28 << 20).contains(bytes))
            .map(|bytes| if bytes < 5 << 20 { "low" } else { "high" })
            .collect();
        extremes.dedup();
        assert_eq!(extremes, ["low", "high", "low", "high", "low", "high", "low"]);
    }
}

/// The heap's counters show what a pause covered, whatever the machine's speed.
#[test]
fn a_long_free_is_one_pause_from_its_start_to_its_end() {
    let shapes = [
        ("[str(i) * 20 for i in range(200_000)]", "del held"),
        ("[[i] for i in range(200_000)]", "del held"),
        ("{i: str(i) * 20 for i in range(200_000)}", "held.clear()"),
        ("[tuple(str(i) * 20 for i in range(500)) for _ in range(400)]", "del held"),
        ("[bytes(1 << 20) for _ in range(60)]", "del held"),
        ("bytes(60 << 20)", "del held"),
        ("[str(i) * 20 for i in range(200_000)]", "del held[1:]"),
    ];
    for (shape, release) in shapes {
        let bench = Bench::with(&format!("import tenure\nheld = {shape}\nwith tenure.measure(): {release}"));
        bench.run("--gc rc --gc-trace trace.json --gc-stats stats.json program.py").printed();
        let (stats, trace) = (bench.json("stats.json"), bench.json("trace.json"));
        let events = trace["traceEvents"].as_array().unwrap();
        let cascades = events.iter().filter(|event| event["name"] == "cascade");
        let shrinkage = |event: &serde_json::Value| {
            event["args"]["heap_before"].as_i64().unwrap() - event["args"]["heap_after"].as_i64().unwrap()
        };
        let timeline = stats["heap_timeline"].as_array().unwrap();
        let freed = timeline[0][1].as_i64().unwrap() - timeline.last().unwrap()[1].as_i64().unwrap();
        let covered = cascades.map(shrinkage).max().unwrap_or(0);
        assert!(freed > 10 << 20 && covered > freed / 10 * 9, "{shape}; {release}: {covered} of {freed}");
        assert!(stats["cascades"].as_u64() > Some(0) && stats["visited_objects"] == 0, "{shape}; {release}: {stats}");
    }
}

/// The program's clock and the pause's differ only by the few instructions around the free. To
/// fail by chance, every attempt would have to lose the processor just there.
#[test]
fn a_long_free_pauses_for_as_long_as_the_program_sees() {
    let bench = Bench::with(
        "import time, tenure
def share():
    held = [[i] for i in range(300_000)]
    with tenure.measure():
        before = tenure.stats()['pause_ms']['total']
        start = time.perf_counter(); del held; seconds = time.perf_counter() - start
        return (tenure.stats()['pause_ms']['total'] - before) / 1000 / seconds
print(any(0.9 < share() <= 1 for _ in range(10)))",
    );
    assert_eq!(bench.run("--gc rc program.py").printed(), "True\n");
}
