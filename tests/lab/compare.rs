//! `tenure compare`: what its runs are given, and what is taken from them.

use crate::Bench;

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
