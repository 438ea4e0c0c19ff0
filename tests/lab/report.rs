//! `tenure report`: stored files, merging, and the figures that follow from given runs.

use serde_json::{Value, json};

use crate::{Bench, row, section};

/// Files as the first version wrote them.
const FORMAT_1: [(&str, &str); 3] = [
    ("results.json", include_str!("formats/1/results.json")),
    ("stats.json", include_str!("formats/1/stats.json")),
    ("lifetimes.json", include_str!("formats/1/lifetimes.json")),
];

fn with_format_1() -> Bench {
    let bench = Bench::with(include_str!("formats/1/churn.py"));
    FORMAT_1.iter().for_each(|(name, text)| bench.write(name, text));
    bench
}

/// A cell with a run for each of `times`, of which `paused` seconds went to one collection.
pub fn cell(name: &str, times: &[f64], paused: f64) -> Value {
    let mut statistics: Value = serde_json::from_str(FORMAT_1[1].1).unwrap();
    statistics["collections"] = json!({"full": u8::from(paused > 0.0)});
    statistics["pause_ms"]["total"] = json!(paused * 1e3);
    let run = |time| json!({"wall_seconds": time, "cpu_seconds": time, "peak_rss_bytes": 1, "output": "", "statistics": statistics});
    json!({
        "program": "program.py",
        "configuration": {"name": name, "is_foreign": false, "settings": [], "repetition": 0},
        "runs": times.iter().map(run).collect::<Vec<_>>(),
    })
}

impl Bench {
    pub fn store(&self, name: &str, cells: &[Value]) {
        self.write(name, &json!({"format": 1, "origins": [], "cells": cells}).to_string());
    }
}

pub fn report(cells: &[Value]) -> String {
    let bench = Bench::with("");
    bench.store("results.json", cells);
    bench.run("report results.json").printed()
}

#[test]
fn files_of_format_1_open_whole() {
    let bench = with_format_1();
    for (name, _) in FORMAT_1 {
        bench.run(&format!("report {name} --json copy.json --html page.html")).printed();
        assert_eq!(bench.json("copy.json"), bench.json(name));
        assert!(bench.read("page.html").contains("<svg"));
    }
}

#[test]
fn files_of_format_1_give_their_figures() {
    let bench = with_format_1();
    let rows = [
        ("results", "rc at 2x (cap)", "0.009 s|1|0.010 s|11.0 MiB|33 young, 2 middle, 1 full|0.02 ms|0.53 ms|0.53 ms|"),
        (
            "results",
            "gen nursery=256K at 2x (cap)",
            "0.008 s|0.84 [0.16, 4.34] noise|0.009 s|12.2 MiB|8 young, 3 full|",
        ),
        ("results", "gen nursery=1M at 2x (cap)", "0.008 s|0.88 [0.34, 2.31] noise|0.008 s|12.7 MiB|2 young, 3 full|"),
        ("results", "python3.14", "0.018 s|1.89 [0.84, 4.24] noise|0.018 s|11.9 MiB|"),
        ("stats", "allocated", "71583 objects, 2.9 MiB"),
        ("stats", "peak resident", "12.6 MiB"),
        ("stats", "collections", "1 young, 3 full"),
        ("stats", "pause p50, p99, max", "0.559, 1.420, 1.420 ms"),
        ("lifetimes", "Node", "30000|937.5 KiB|< 32.0 KiB"),
        ("lifetimes", "churn.py:4", "(items)|20020|1.2 MiB|outlives the run"),
        ("lifetimes", "marksweep", "819.0 KiB|bounded"),
    ];
    for (kind, label, figures) in rows {
        let tables = bench.run(&format!("report {kind}.json")).printed();
        assert!(row(&tables, label).join("|").starts_with(figures), "{label} in {tables}");
    }
}

#[test]
fn only_results_are_merged() {
    let run = with_format_1().run("report results.json stats.json");
    assert!(run.status == Some(2) && run.err.contains("'stats.json'") && run.err.contains("alone"), "{run:?}");
}

#[test]
fn overlapping_files_give_each_run_once() {
    let bench = Bench::with("");
    let parts: [(&str, &[f64]); 4] =
        [("a", &[1.0, 2.0]), ("b", &[3.0, 4.0]), ("ab", &[1.0, 2.0, 3.0, 4.0]), ("bc", &[5.0, 4.0, 3.0])];
    parts.iter().for_each(|(name, times)| bench.store(name, &[cell("rc", times, 0.0)]));
    for (files, count) in [("a a", 2), ("a ab", 4), ("b ab", 4), ("ab b a", 4), ("ab bc", 5), ("a bc ab b", 5)] {
        bench.run(&format!("report {files} --json all.json")).printed();
        let mut times: Vec<_> =
            bench.runs("all.json")[0].iter().map(|run| run["wall_seconds"].as_f64().unwrap() as u8).collect();
        times.sort();
        assert_eq!(times, Vec::from_iter(1..=count), "{files}");
    }
    bench.run("report a b --json a").printed();
    assert_eq!(bench.runs("a")[0].len(), 4);
}

#[test]
fn runs_in_different_heaps_are_not_pooled() {
    let in_heap = |bytes: u64, time| {
        let mut cell = cell("rc", &[time], 0.0);
        cell["configuration"]["heap_multiple"] = json!(2.0);
        cell["configuration"]["is_heap_fixed"] = json!(true);
        cell["heap_limit_bytes"] = json!(bytes);
        cell
    };
    let tables = report(&[in_heap(100, 1.0), in_heap(300, 4.0)]);
    assert_eq!(["rc at 2x = 100 B", "rc at 2x = 300 B"].map(|label| row(&tables, label)[0]), ["1.000 s", "4.000 s"]);
}

/// The logarithms are -0.1, 0 and 0.1 about each mean. So the difference has a standard error of
/// 0.0816 and four degrees of freedom, for which tables give t = 2.776, and 3.495 for half the risk.
const SPREAD: [f64; 3] = [0.904_837_418, 1.0, 1.105_170_918];

#[test]
fn a_ratio_has_welchs_interval() {
    let slower = SPREAD.map(|time| 2.0 * time);
    assert_eq!(row(&report(&[cell("a", &SPREAD, 0.0), cell("b", &slower, 0.0)]), "b")[1], "2.00 [1.59, 2.51]");
}

#[test]
fn cost_is_the_excess_over_the_least_time_less_pauses() {
    let tables = report(&[cell("a", &[1.5; 3], 0.5), cell("b", &[2.0; 3], 0.1)]);
    assert_eq!(["a", "b"].map(|label| row(&tables, label)[8]), [">= 50% [50, 50]", ">= 100% [100, 100]"]);
}

#[test]
fn cost_is_given_only_as_far_as_the_runs_show_it() {
    let costs = |factor: f64, paused: f64, runs: usize| {
        let slower = SPREAD.map(|time| time * factor);
        row(&report(&[cell("a", &SPREAD[..runs], 0.0), cell("b", &slower[..runs], paused)]), "b")[8].to_owned()
    };
    assert_eq!(costs(1.08, 1e-6, 3), "noise");
    assert_eq!(costs(2.0, 0.0, 3), "-");
    assert_eq!(costs(2.0, 1e-6, 1), "-");
    assert_eq!(costs(2.0, 1e-6, 3), ">= 100% [50, 166]");
}

#[test]
fn contention_is_told_only_if_runs_waited() {
    let waiting = |shares: [f64; 2]| {
        let mut cell = cell("rc", &[1.0, 1.1], 0.0);
        (0..2).for_each(|run| cell["runs"][run]["queued_share"] = json!(shares[run]));
        report(&[cell])
    };
    assert!(waiting([0.01, 0.4]).contains("contended: 1 of 2 runs waited for a processor, for up to 40%"));
    assert!(!waiting([0.01, 0.02]).contains("contended"));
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
fn means_over_programs_are_geometric() {
    let of = |program: &str, name: &str, time: f64, bytes: u64| {
        let mut cell = cell(name, &SPREAD.map(|factor| factor * time), 0.0);
        cell["program"] = json!(program);
        (0..3).for_each(|run| cell["runs"][run]["peak_rss_bytes"] = json!(bytes));
        cell
    };
    let tables = report(&[
        of("p", "a", 1.0, 100),
        of("p", "b", 8.0, 900),
        of("p", "c", 1.0, 1),
        of("q", "a", 4.0, 100),
        of("q", "b", 2.0, 100),
    ]);
    // Four means with two degrees of freedom each: a standard error of 0.0577 with eight, for which t = 2.306.
    let means = section(&tables, "Geometric means over 2 programs");
    assert_eq!([0, 1, 3].map(|column| row(means, "b")[column]), ["4.000 s", "2.00 [1.75, 2.28]", "3.00 [3.00, 3.00]"]);
    assert!(means.ends_with("some program: c."), "{means}");
}
