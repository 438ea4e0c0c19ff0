//! Nothing is lost: neither finished runs, nor the files that were there.

use std::os::unix::fs::PermissionsExt;

use crate::Bench;

/// The first `count` runs end well, and the next does `then`.
fn after_runs(count: usize, then: &str) -> Bench {
    Bench::with(&format!(
        "import os, signal, time
with open('count', 'a') as count: count.write('.')
if os.path.getsize('count') > {count}: {then}"
    ))
}

fn run_counts(bench: &Bench, name: &str) -> Vec<usize> {
    bench.runs(name).iter().map(Vec::len).collect()
}

#[test]
fn a_signal_keeps_the_finished_runs_and_stops_the_running_one() {
    for then in ["time.sleep(3600)", "os.kill(os.getpid(), signal.SIGTERM)"] {
        let bench = after_runs(4, &format!("os.kill(os.getppid(), signal.SIGTERM); {then}"));
        let run = bench.run("compare program.py --runs 9 --json results.json");
        assert!(run.status == Some(143) && run.out.contains("MiB") && !run.out.contains('!'), "{run:#?}");
        assert_eq!(run_counts(&bench, "results.json"), [2, 2]);
    }
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let bench = after_runs(1, "os.kill(os.getppid(), signal.SIGHUP)");
    bench.shell("trap '' HUP; $TENURE compare program.py --runs 2 --json results.json").printed();
    assert_eq!(run_counts(&bench, "results.json"), [2, 2]);
}

#[test]
fn finished_rounds_outlast_sigkill() {
    let bench = after_runs(1, "os.kill(os.getppid(), signal.SIGKILL)\nelse: time.sleep(1.1)");
    assert_eq!(bench.run("compare program.py --gc rc --json results.json").status, None);
    assert_eq!(run_counts(&bench, "results.json"), [1]);
}

#[test]
fn one_output_that_fails_stops_no_other() {
    for failing in ["--html /dev/full", "> /dev/full"] {
        let bench = Bench::with("");
        let run =
            bench.shell(&format!("$TENURE compare program.py --runs 2 --json results.json --csv runs.csv {failing}"));
        assert!(run.status == Some(2) && run.err.contains("No space left"), "{run:#?}");
        assert_eq!((run_counts(&bench, "results.json"), bench.read("runs.csv").lines().count()), (vec![2, 2], 5));
    }
}

#[test]
fn what_could_be_stored_nowhere_goes_to_a_temporary_file() {
    let bench = Bench::with("");
    for command in ["compare --runs 1 --json /dev/full", "compare --runs 1 > /dev/full", "lifetimes > /dev/full"] {
        let run = bench.shell(&format!("$TENURE {command} program.py"));
        let (_, rest) = run.err.split_once("saved in ").expect(&run.err);
        assert!(bench.run(&format!("report {}", rest.split(", ").next().unwrap())).printed().contains("program.py"));
    }
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let bench = Bench::with("");
    bench.write("old.json", "the old content");
    bench.write("results.json", include_str!("formats/1/results.json"));
    let run = bench.shell("trap '' XFSZ; ulimit -f 4; $TENURE report results.json --json old.json");
    assert!(run.status == Some(2) && run.err.contains("old.json"), "{run:#?}");
    assert_eq!((bench.read("old.json").as_str(), std::fs::read_dir(&bench.0).unwrap().count()), ("the old content", 3));
}

#[test]
fn a_command_that_measures_nothing_leaves_the_old_file() {
    let bench = Bench::with("import os\nos.execlp('true', 'true')");
    bench.write("old.json", "the old content");
    assert!(bench.run("compare program.py --against ./absent --json old.json").err.contains("cannot run ./absent"));
    bench.run("--gc-stats old.json program.py").printed();
    assert_eq!(bench.read("old.json"), "the old content");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let bench = Bench::with("print(1)");
    let files =
        [("other.py", "print(2)"), ("script", "print(3)"), ("results.json", include_str!("formats/1/results.json"))];
    files.iter().for_each(|(name, text)| bench.write(name, text));
    std::os::unix::fs::symlink("script", bench.path("link")).unwrap();
    let mistakes = [
        "compare program.py --json program.py",
        "compare --json other.py program.py",
        "compare script --csv ./link",
        "compare program.py --input script --html script",
        "compare program.py --json same --html same",
        "lifetimes script --html script",
        "report results.json --csv results.json",
        "report results.json --json results.json --html results.json",
        "--gc-stats script script",
        "--gc-stats other.py",
        "--gc-trace other.py program.py",
        "--gc-stats same --gc-trace same program.py",
        "compare program.py --json absent/results.json",
    ];
    for mistake in mistakes {
        let run = bench.run(mistake);
        assert!(run.status == Some(2) && run.out.is_empty() && run.err.contains("cannot write"), "{mistake}: {run:#?}");
    }
    assert_eq!(bench.read("program.py"), "print(1)");
    files.iter().for_each(|(name, text)| assert_eq!(bench.read(name), *text));
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let bench = Bench::with("import os\nos.chdir('/')");
    bench.write("stats.json", "");
    std::fs::set_permissions(bench.path("stats.json"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("stats.json", bench.path("link")).unwrap();
    bench.run("--gc-stats link program.py").printed();
    assert!(bench.path("link").is_symlink() && bench.json("stats.json")["format"] == 1);
    assert_eq!(bench.path("stats.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn standard_output_is_added_to_and_not_replaced() {
    let bench = Bench::with("print('first')");
    bench.shell("$TENURE --gc-stats /dev/stdout program.py > both.txt").printed();
    assert!(bench.read("both.txt").starts_with("first\n{\"format\":1,"));
}

#[test]
fn statistics_are_written_though_the_program_takes_every_descriptor() {
    let bench = Bench::with("import os\ntry:\n    while True: os.dup(1)\nexcept OSError: pass");
    bench.shell("ulimit -n 64; $TENURE --gc-stats stats.json program.py").printed();
    assert_eq!(bench.json("stats.json")["collector"], "rc");
}
