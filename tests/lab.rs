//! The lab's figures, on programs whose answers are known by construction.

mod common;

use common::{COLLECTORS, Run, tenure, tenure_in};
use serde_json::Value;

/// A folder to work in.
struct Bench(tempfile::TempDir);

impl Bench {
    fn with(source: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.write("program.py", source);
        bench
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn run(&self, command_line: &str) -> Run {
        tenure_in(&self.0, &command_line.split(' ').collect::<Vec<_>>())
    }
}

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
fn lifetimes_finds_the_cycles_the_leak_and_the_prompt_finalizers() {
    let bench = Bench::with(
        "class Request:
    def __init__(self): self.response = Response(self)
class Response:
    def __init__(self, request): self.request = request
class Lock:
    def __del__(self): pass
class Entry: pass
cache = []
def serve():
    Request()
    Lock()
    cache.append(Entry())
for _ in range(3000): serve()
",
    );
    bench.run("lifetimes program.py --json profile.json").printed();
    let profile = bench.json("profile.json");
    let site = |name: &str| profile["sites"].as_array().unwrap().iter().find(|site| site["type"] == name).unwrap();
    let figures = |name| ["line", "objects", "cyclic_objects", "surviving_objects"].map(|key| site(name)[key].clone());
    assert_eq!(figures("Request"), [10, 3000, 3000, 0]);
    assert_eq!(figures("Lock"), [11, 3000, 0, 0]);
    assert_eq!(figures("Entry"), [12, 3000, 0, 3000]);
    assert_eq!(site("Request")["sample_cycle"], "Request.response -> Response.request");
    assert_eq!(site("Lock")["prompt"]["finalizer"], 3000);
    assert!(site("Entry")["held_by"].as_str().unwrap().starts_with("__main__.cache"));
}

#[test]
fn minheap_finds_the_live_size() {
    let report = Bench::with("held = [bytes(1 << 20) for _ in range(40)]").run("minheap program.py").printed();
    assert_eq!(report.lines().count(), 2);
    for line in report.lines() {
        let bytes: usize = line.rsplit(' ').next().unwrap().parse().unwrap();
        assert!((40 << 20..50 << 20).contains(&bytes), "{line}");
    }
}

#[test]
fn a_run_that_fails_or_disagrees_is_marked_and_not_timed() {
    let programs = [
        ("import tenure\nprint(tenure.collector)", "printed something else"),
        ("import tenure\nassert tenure.collector == 'rc'", "AssertionError"),
    ];
    for (source, mark) in programs {
        let run = Bench::with(source).run("compare program.py --runs 2");
        let row = run.out.lines().find(|line| line.starts_with("gen")).unwrap();
        assert!(run.status == Some(1) && row.contains(mark) && !row.contains("MiB"), "{run:#?}");
    }
}

#[test]
fn results_merge_and_names_stay_text() {
    let bench = Bench::with("");
    bench.write("=<b>.py", "print(1)");
    for collector in ["rc", "gen"] {
        bench.run(&format!("compare =<b>.py --gc {collector} --runs 2 --json {collector}.json")).printed();
    }
    bench.run("report rc.json gen.json --html report.html --csv runs.csv").printed();
    let (page, rows) = (bench.read("report.html"), bench.read("runs.csv"));
    assert!(page.contains("=&lt;b&gt;.py") && !page.contains("<b>.py"));
    assert_eq!(rows.lines().filter(|row| row.starts_with("'=<b>.py,")).count(), 4, "{rows}");
}

#[test]
fn damaged_and_newer_results_are_refused() {
    let bench = Bench::with("");
    for (text, cause) in [(r#"{"format": 1, "ru"#, "damaged"), (r#"{"format": 99}"#, "upgrade")] {
        bench.write("results.json", text);
        let run = bench.run("report results.json");
        assert!(run.status == Some(2) && run.err.contains(cause) && run.err.contains("results.json"), "{run:?}");
    }
}

#[test]
fn frozen_garbage_waits_for_unfreeze() {
    let source = "import gc
class Cycle:
    def __del__(self): print('dead')
held = Cycle(); held.me = held
gc.freeze(); del held; gc.collect(); print(gc.get_freeze_count() > 0)
gc.unfreeze(); gc.collect(); print(gc.get_freeze_count())";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True\ndead\n0\n");
    }
}

#[test]
fn appending_text_allocates_in_proportion_to_the_result() {
    let source = "import tenure
def allocated(count):
    before, text = tenure.heap()['allocated'], ''
    for _ in range(count): text += 'piece'
    return tenure.heap()['allocated'] - before
print(allocated(400_000) < 6 * allocated(100_000))";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True\n", "{collector}");
    }
}

#[test]
fn memory_goes_back_to_the_system_after_a_peak() {
    let source = "import gc, tenure
held = [[n] for n in range(2_000_000)]
peak = tenure.heap()['resident']
del held
gc.collect(); gc.collect()
print(peak > 100 << 20, tenure.heap()['resident'] < peak // 3)";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True True\n", "{collector}");
    }
}

#[test]
fn old_garbage_dies_though_nothing_more_is_promoted() {
    let source = "import gc
class Old:
    def __del__(self): print('dead')
old = Old(); gc.collect(); del old
for _ in range(400_000): bytes(1000)
print('end')";
    assert_eq!(tenure(&["--gc", "gen", "-c", source]).printed(), "dead\nend\n");
}
