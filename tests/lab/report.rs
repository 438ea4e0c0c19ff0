//! `tenure report`: stored files, merging, and the figures that follow from given runs.

use crate::Bench;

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
