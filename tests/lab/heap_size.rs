//! Heaps of a given size, and the search for the smallest.

use crate::Bench;
use crate::common::COLLECTORS;

#[test]
fn minheap_finds_the_live_size() {
    let report = Bench::with("held = [bytes(1 << 20) for _ in range(40)]").run("minheap program.py").printed();
    assert_eq!(report.lines().count(), 2);
    for line in report.lines() {
        let bytes: usize = line.rsplit(' ').next().unwrap().parse().unwrap();
        assert!((40 << 20..50 << 20).contains(&bytes), "{line}");
    }
}

/// Makes some 100 MiB of cycles, each of which outlives the young generations.
const OLD_GARBAGE: &str = "for _ in range(24):
    ring = [[None] * 5 for _ in range(40_000)]
    for link in ring: link[0] = link";

#[test]
fn a_heap_size_is_filled_and_a_heap_limit_is_only_a_cap() {
    let bench = Bench::with(OLD_GARBAGE);
    for collector in COLLECTORS {
        let peak = |option: &str| {
            bench.run(&format!("--gc {collector} {option} --gc-stats stats.json program.py")).printed();
            bench.json("stats.json")["peak_heap_bytes"].as_u64().unwrap() >> 20
        };
        let (filled, capped, free) = (peak("--heap-size 64M"), peak("--heap-limit 1G"), peak(""));
        // Marking in slices starts while there is room to finish.
        let least = if collector == "incgen" { 48 } else { 60 };
        assert!(
            (least..=66).contains(&filled) && capped.abs_diff(free) <= 1,
            "{collector}: {filled}, {capped}, {free}"
        );
    }
}

#[test]
fn compare_gives_each_run_a_heap_to_fill() {
    let bench = Bench::with("for _ in range(400):\n    link = [bytes(1 << 18)]; link.append(link)");
    bench.run("compare program.py --gc marksweep --heap 4x,12x --runs 1 --json results.json").printed();
    for cell in bench.json("results.json")["cells"].as_array().unwrap() {
        let peak = cell["runs"][0]["statistics"]["peak_heap_bytes"].as_f64().unwrap();
        assert!((0.9..1.1).contains(&(peak / cell["heap_limit_bytes"].as_f64().unwrap())), "{cell}");
    }
}
