//! `tenure lifetimes`.

use serde_json::Value;

use crate::{Bench, row, section};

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

fn profile(source: &str) -> Value {
    let bench = Bench::with(source);
    bench.run("lifetimes program.py --gc rc --json profile.json");
    bench.json("profile.json")
}

fn leaks(source: &str) -> Vec<String> {
    let leaks = profile(source)["leaks"].as_array().cloned().unwrap_or_default();
    leaks.iter().map(|leak| leak["holding"]["path"].as_str().unwrap().to_owned()).collect()
}

/// Each call of `handle` keeps a kilobyte.
const SERVER: &str = "class Server:
    def __init__(self): self.seen, self.table = [], {n: bytes(100) for n in range(1000)}
    def handle(self): self.seen.append(bytes(1000)); bytes(5000)
";

#[test]
fn a_leak_through_a_local_is_found_however_the_run_ends() {
    for (ending, status) in [("pass", 0), ("raise KeyError", 1), ("exit(1)", 1), ("import os; os._exit(3)", 1)] {
        let bench = Bench::with(&format!(
            "{SERVER}def main():\n    server = Server()\n    for _ in range(10_240): server.handle()\n    {ending}\nmain()"
        ));
        let run = bench.run("lifetimes program.py");
        let verdict = "Leak: main(): server.seen holds 10.2 MiB, mostly from program.py:3, and is growing under every collector.\n";
        assert!(run.status == Some(status) && run.out.contains(verdict), "{ending}: {}", run.out);
        assert_eq!(
            row(section(&run.out, "Live at the peak"), "main(): server.seen")[..3],
            ["list", "10.2 MiB", "10.2 MiB"]
        );
    }
}

#[test]
fn a_leak_is_named_by_its_holder() {
    let holders = [
        ("seen = []\nkeep = seen.append", "__main__.seen"),
        (
            "last = None\ndef keep(item):\n    global last\n    before = last\n    last = lambda: (before, item)",
            "__main__.last",
        ),
        ("class Cache: entries = {}\ndef keep(item): Cache.entries[id(item)] = item", "__main__.Cache.entries"),
        (
            "tables = {'small': [], 'large': []}\ndef keep(item): tables['large'].append(item)",
            "__main__.tables['large']",
        ),
        ("def keep(item, seen=[]): seen.append(item)", "__main__.keep.__defaults__[0]"),
        (
            "def make():\n    seen = []\n    return lambda item: seen.append(item)\nkeep = make()",
            "__main__.keep -> make.<locals>.<lambda>(): seen",
        ),
        (
            "class Link: pass\nhead = None\ndef keep(item):\n    global head\n    link = Link(); link.item, link.next = item, head; head = link",
            "__main__.head",
        ),
        (
            "def sink():\n    seen = []\n    while True: seen.append((yield))\ntask = sink(); next(task)\ndef keep(item): task.send(item)",
            "sink(): seen",
        ),
    ];
    for (setup, path) in holders {
        assert_eq!(leaks(&format!("{setup}\nfor _ in range(5000): keep(bytes(1000))")), [path]);
    }
}

#[test]
fn a_leak_that_grows_in_leaps_is_found_wherever_the_run_ends() {
    let leaps = [
        ("log = ''", "log += 'x' * 200", "__main__.log"),
        ("seen = set()", "seen.update(range(20 * n, 20 * n + 20))", "__main__.seen"),
        ("seen = {}", "for key in range(5 * n, 5 * n + 5): seen[key] = True", "__main__.seen"),
        ("dumps = []", "if n % 1000 == 0: dumps.append(bytes(1 << 20))", "__main__.dumps"),
    ];
    for (setup, step, path) in leaps {
        for count in [3500, 4000, 4500, 5000, 6000] {
            let source = format!("{setup}\nfor n in range({count}):\n    bytes(10_000)\n    {step}");
            assert_eq!(leaks(&source), [path], "{source}");
        }
    }
}

#[test]
fn tasks_that_never_end_are_a_leak_though_asyncio_cancels_them() {
    let source = "import asyncio
async def wait(event, data): await event.wait()
async def main():
    event = asyncio.Event()
    for _ in range(2000): asyncio.create_task(wait(event, bytes(500))); await asyncio.sleep(0)
asyncio.run(main())";
    assert_eq!(leaks(source)[0], "main(): event._waiters");
}

#[test]
fn the_line_that_fills_a_leak_is_named_beside_the_one_that_allocates() {
    let run = Bench::with("seen = []\nfor _ in range(5000):\n    item = bytes(1000)\n    seen.append(item)");
    let verdict = run.run("lifetimes program.py --gc rc").printed();
    assert!(verdict.contains(", added at program.py:4, mostly from program.py:3, and is growing"), "{verdict}");
}

#[test]
fn what_stops_growing_is_no_leak() {
    let work = "for n in range(20_000): bytes(1000)";
    let programs = [
        format!("import html.entities, email.message\nTABLE = {{}}\nfor n in range(20_000): TABLE[n] = bytes(1000)\n{work}"),
        "TABLE = [bytes(1000) for _ in range(20_000)]".into(),
        "TABLE = []\nfor n in range(2000): TABLE.append(bytes(1000))\nimport time\nend = 4 * time.process_time()\nwhile time.process_time() < end: pass".into(),
        "import functools\n@functools.lru_cache(2000)\ndef load(n): return bytes(1000)\nfor n in range(20_000): load(n)".into(),
        "def batch():\n    rows = []\n    for n in range(5000): rows.append(bytes(1000))\nfor _ in range(5): batch()".into(),
        "seen = set()\nfor n in range(20_000): seen.add(n % 12_000); bytes(1000)".into(),
        "dumps = []\nfor n in range(9000):\n    bytes(10_000)\n    if n % 1000 == 0: dumps = [*dumps[-5:], bytes(1 << 20)]".into(),
        "dumps = []\nfor n in range(9000):\n    bytes(10_000)\n    if n % 1000 == 0 and n < 6000: dumps.append(bytes(1 << 20))".into(),
        "for n in range(50_000): cycle = [bytes(1000)]; cycle.append(cycle)".into(),
    ];
    programs.iter().for_each(|source| assert_eq!(leaks(source), [""; 0], "{source}"));
}

#[test]
fn the_peak_is_shared_among_its_holders_and_only_sole_holders_retain() {
    let profile = profile(
        "def main():
    first, own = [], []
    for _ in range(2000): own.append(bytes(1000))
    second = []
    for _ in range(8000): first.append(bytes(1000)); second.append(first[-1])
main()
for _ in range(100_000): bytes(1000)",
    );
    let holdings = profile["peak"]["holdings"].as_array().unwrap();
    let megabytes = |holding: &Value| ["bytes", "retained_bytes"].map(|key| holding[key].as_u64().unwrap() / 1_000_000);
    assert_eq!((&holdings[0]["path"], megabytes(&holdings[0])), (&"main(): first".into(), [8, 0]));
    assert_eq!((&holdings[1]["path"], megabytes(&holdings[1])), (&"main(): own".into(), [2, 2]));
}

#[test]
fn a_run_that_is_interrupted_or_killed_is_reported() {
    for (stop, status) in [("os.kill(os.getppid(), signal.SIGINT)", 130), ("os.kill(os.getpid(), signal.SIGKILL)", 1)] {
        let bench = Bench::with(&format!(
            "import os, signal, time
seen = []
for n in range(10**6):
    seen.append(bytes(1000)); time.sleep(.001)
    if n == 2000: {stop}"
        ));
        let run = bench.run("lifetimes program.py --gc rc");
        assert!(run.status == Some(status) && run.out.contains("Leak: __main__.seen"), "{run:#?}");
    }
}

#[test]
fn a_failure_under_tracing_is_a_finding() {
    let run = Bench::with(
        "busy = [1]\nclass Lease:\n    def __del__(self): busy.pop()\nLease()\nexit('still busy' if busy else 0)",
    )
    .run("lifetimes program.py --gc gen");
    let finding = "It runs under rc, but under gen it failed with status 1: still busy. It may rely on clean-up that only \
        counting runs at once: 1 x finalizer, of the Lease from program.py:4.";
    assert_eq!((run.status, run.out.lines().next()), (Some(1), Some(finding)));
}

#[test]
fn what_a_library_allocates_is_charged_to_the_users_line() {
    let bench = Bench::with(
        "import sys; sys.path.append('packages')\nimport maker\ndef mine(): maker.make()\nfor _ in range(3000): mine()",
    );
    std::fs::create_dir_all(bench.path("packages/maker-1.0.dist-info")).unwrap();
    bench.write("packages/maker.py", "def make():\n    return bytes(1000)");
    let tables = bench.run("lifetimes program.py --gc rc --top 1 --json profile.json --html page.html").printed();
    let lines = section(&tables, "Allocation by line");
    assert_eq!(
        (row(lines, "program.py:3"), lines.lines().count()),
        (vec!["bytes", "3000", "3.0 MiB", "< 1 B", "packages/maker.py:2"], 4)
    );

    let stacks = bench.json("profile.json")["stacks"].as_array().unwrap()[..3].to_vec();
    let frames = stacks.iter().map(|call| {
        (call["function"].as_str().unwrap(), call["depth"].as_u64().unwrap(), call["bytes"].as_u64().unwrap() / 100_000)
    });
    assert_eq!(Vec::from_iter(frames), [("<module>", 0, 30), ("mine", 1, 30), ("make", 2, 30)]);
    assert!(bench.read("page.html").contains("<title>make at packages/maker.py:2: 3.0 MiB"));
}

#[test]
fn cyclic_garbage_is_grouped_by_cycle() {
    let bench = Bench::with(
        "class Parent: __slots__ = 'child', 'load'
class Child: __slots__ = 'parent',
for _ in range(1024):
    parent = Parent()
    parent.child, parent.load = Child(), bytes(944)
    parent.child.parent = parent
for _ in range(500): ring = []; ring.append(ring)
del parent, ring",
    );
    let tables = bench.run("lifetimes program.py --gc rc").printed();
    let cycles = section(&tables, "Cyclic garbage");
    assert_eq!(row(cycles, "program.py:4"), ["Parent", "1024", "3072", "1.0 MiB", "Parent.child -> Child.parent"]);
    assert_eq!([0, 1, 4].map(|column| row(cycles, "program.py:7")[column]), ["list", "500", "list[0]"]);
}

#[test]
fn each_check_fails_on_its_own_finding_alone() {
    let programs = [
        (
            "",
            "import argparse, dataclasses, json\nargparse.ArgumentParser().parse_args()\nwith open(__file__) as file: file.read()",
        ),
        ("leak", "seen = []\nfor _ in range(5000): seen.append(bytes(1000))"),
        ("cycles", "ring = []; ring.append(ring); del ring"),
        ("prompt", "import pathlib\npathlib.Path(__file__).open().read()"),
    ];
    for (finding, source) in programs {
        let bench = Bench::with(source);
        let run = bench.run("lifetimes program.py --gc rc --fail-on leak,cycles,prompt --json profile.json");
        let failed: Vec<_> =
            run.err.lines().filter_map(|line| line.strip_prefix("tenure: --fail-on ")?.split(':').next()).collect();
        assert_eq!((failed.concat(), run.status), (finding.into(), Some(i32::from(!finding.is_empty()))));
        let again = bench.run("report profile.json --fail-on leak,cycles,prompt");
        assert_eq!((again.out, again.status), (run.out, run.status));
    }
}

#[test]
fn a_check_passes_over_what_is_allowed() {
    let bench = Bench::with("ring = []; ring.append(ring)\nloop = {}; loop[0] = loop\ndel ring, loop");
    let run = bench.run("lifetimes program.py --gc rc --json profile.json --fail-on cycles --allow program.py:1");
    assert_eq!(
        (run.status, &*run.err),
        (Some(1), "tenure: --fail-on cycles: 1 x a cycle of the dict from program.py:2\n")
    );
    assert_eq!(bench.run("report profile.json --fail-on cycles --allow list --allow dict").status, Some(0));
    bench.run("compare program.py --runs 1 --json results.json");
    assert!(bench.run("report results.json --fail-on leak").err.contains("needs a profile from `tenure lifetimes`"));
}

#[test]
fn unclosed_readers_are_counted() {
    let tables =
        Bench::with("for _ in range(300): open(__file__).read()").run("lifetimes program.py --gc rc").printed();
    assert_eq!(row(section(&tables, "Clean-up"), "program.py:1"), ["TextIOWrapper", "300 x unclosed file"]);
    assert!(tables.contains("Files dropped unclosed: 300, mostly from program.py:1.\n"), "{tables}");
}

#[test]
fn garbage_is_seen_to_wait_under_tracing() {
    let tables =
        Bench::with("for _ in range(100_000): bytes(1000)").run("lifetimes program.py --gc gen:nursery=4M").printed();
    assert_eq!(
        ["rc", "gen:nursery=4M"].map(|label| row(&tables, label)[..2].join(" ")),
        ["0 B bounded", "4.0 MiB bounded"]
    );
}
