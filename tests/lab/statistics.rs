//! The figures of one run: `--gc-stats`, `--gc-trace` and the module `tenure`.

use serde_json::Value;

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
        assert_eq!(full_collections(&bench.json("trace.json")["traceEvents"]), 7);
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
        let shrinkage = |event: &Value| {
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

#[test]
fn peak_memory_is_not_that_of_the_process_before_exec() {
    let bench = Bench::with("import tenure\nprint(tenure.heap()['peak_resident'] < 100 << 20)");
    bench.write("large.py", "import os, sys\nheld = b'x' * (200 << 20)\nos.execv(sys.argv[1], sys.argv[1:])");
    assert_eq!(bench.shell("python3 large.py $TENURE --gc-stats stats.json program.py").printed(), "True\n");
    assert!((1 << 20..100 << 20).contains(&bench.json("stats.json")["peak_rss_bytes"].as_u64().unwrap()));
}

fn full_collections(events: &Value) -> usize {
    events.as_array().unwrap().iter().filter(|event| event["name"] == "full").count()
}

#[test]
fn a_trace_that_is_cut_short_opens_and_has_every_pause() {
    for (ending, closing) in [("os._exit(0)", ""), ("os.kill(os.getpid(), 9)", "]")] {
        let bench = Bench::with(&format!("import gc, os\nfor _ in range(300): gc.collect()\n{ending}"));
        bench.run("--gc-trace trace.json program.py");
        assert_eq!(full_collections(&bench.json("trace.json")["traceEvents"]), 300);
        // Viewers supply the bracket that closes a bare array.
        let piped = bench.run("--gc-trace /dev/stdout program.py").out + closing;
        assert_eq!(full_collections(&serde_json::from_str(&piped).unwrap()), 300);
    }
}

#[test]
fn a_trace_that_runs_out_of_room_opens() {
    let bench = Bench::with("import gc\nfor _ in range(300): gc.collect()");
    let run =
        bench.shell("trap '' XFSZ; ulimit -f 32; $TENURE --gc-trace trace.json --gc-stats /dev/stdout program.py");
    assert!(run.status == Some(2) && run.err.contains("trace.json") && run.out.contains(r#""full":300"#), "{run:#?}");
    assert!((1..300).contains(&full_collections(&bench.json("trace.json")["traceEvents"])));
}
