//! `tenure compare --against`: another Python is measured as we are.

use crate::{Bench, row};

const COMPARE: &str = "compare program.py --gc rc --against python3 --runs 1 --json results.json";

#[test]
fn regions_mean_the_same_in_another_python() {
    let bench = Bench::with(
        "import time, tenure
time.sleep(1.5)
with tenure.measure():
    with tenure.measure(): time.sleep(.05)
    time.sleep(.05)
with tenure.measure(): time.sleep(.05)",
    );
    bench.run(COMPARE).printed();
    for run in bench.runs("results.json").concat() {
        assert!((0.15..1.5).contains(&run["wall_seconds"].as_f64().unwrap()), "{run}");
    }
}

#[test]
fn another_pythons_regions_outlast_an_abrupt_exit() {
    let bench = Bench::with("import os, time, tenure\ntime.sleep(1)\nwith tenure.measure(): pass\nos._exit(0)");
    bench.run(COMPARE);
    let run = &bench.runs("results.json")[1][0];
    assert!(run["wall_seconds"].as_f64().unwrap() < 1.0, "{run}");
}

#[test]
fn another_pythons_pauses_are_those_in_the_regions() {
    let bench = Bench::with(
        "import gc, tenure
gc.disable(); gc.collect()
with tenure.measure():
    for generation in 0, 0, 0, 2, 2: gc.collect(generation)
gc.collect()",
    );
    let tables = bench.run(&format!("{COMPARE} --csv runs.csv")).printed();
    assert_eq!(["rc", "python3"].map(|label| row(&tables, label)[4]), ["3 young, 0 middle, 2 full"; 2]);
    let run = &bench.runs("results.json")[1][0];
    let paused = run["foreign_statistics"]["pauses"]["pause_ms"]["total"].as_f64().unwrap() / 1e3;
    assert!(paused > 0.0 && paused < run["wall_seconds"].as_f64().unwrap(), "{run}");
    let rows = bench.read("runs.csv");
    assert_eq!(rows.lines().last().unwrap().split(',').collect::<Vec<_>>()[7..9], ["", "5"]);
}

#[test]
fn pauses_that_were_not_all_seen_are_not_given() {
    let tables = Bench::with("import gc\ngc.collect(); gc.callbacks.clear(); gc.collect()").run(COMPARE).printed();
    assert_eq!(row(&tables, "python3")[4..], ["-"; 5]);
}

#[test]
fn a_whole_process_is_not_set_against_a_region() {
    let bench = Bench::with("try: import tenure\nexcept ImportError: pass\nelse:\n    with tenure.measure(): pass");
    let tables = bench.shell("$TENURE compare program.py --gc rc --against 'python3 -I' --runs 2").printed();
    assert_eq!(row(&tables, "python3 -I")[1], "-");
    assert!(tables.contains("timed as a whole process") && !tables.contains("fastest"), "{tables}");
}

#[test]
fn the_users_path_and_sitecustomize_still_apply() {
    let bench = Bench::with("import mine");
    std::fs::create_dir(bench.path("site")).unwrap();
    bench.write("site/mine.py", "");
    bench.write("site/sitecustomize.py", "open('customized', 'w').close()");
    bench.shell(&format!("PYTHONPATH=site $TENURE {COMPARE}")).printed();
    assert!(bench.path("customized").exists());
}

#[test]
fn no_timed_run_has_to_compile_an_import() {
    let bench = Bench::with(
        "import glob, tenure
pattern = '*.tenure' if tenure.collector == 'rc' else '*.pyc'
print(len(glob.glob('__pycache__/' + pattern)))
import helper",
    );
    bench.write("helper.py", "");
    // A first run that counted would print 0, and the second 1.
    bench.shell("$TENURE compare program.py --gc rc --against python3 --runs 2").printed();
}
