//! `tenure compare`: what its runs are given, and what is taken from them.

use crate::{Bench, row};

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
fn peak_memory_is_the_runs_own() {
    let bench = Bench::with("print(1)");
    bench.write("loud.py", "for _ in range(100): print('x' * 10**6)");
    bench.run("compare loud.py program.py --gc rc --against python3 --runs 1 --json results.json").printed();
    for run in bench.runs("results.json").concat() {
        assert!((1 << 20..50 << 20).contains(&run["peak_rss_bytes"].as_u64().unwrap()), "{run}");
    }
}

#[test]
fn a_program_that_collects_nothing_has_no_cost() {
    let tables = Bench::with("print(1)").run("compare program.py --runs 3").printed();
    assert_eq!(["rc", "gen"].map(|label| row(&tables, label)[8]), ["-", "-"]);
}

#[test]
fn a_failed_run_quotes_its_cause() {
    let at_exit = "import atexit, warnings
class Noisy:
    def __del__(self): raise KeyError('in a finalizer')
noisy = Noisy()
atexit.register(warnings.warn, 'a warning at exit')
";
    let failures = [
        ("raise ValueError('the cause\\nand more')", "failed with status 1: ValueError: the cause"),
        (
            "error = OSError('the cause'); error.add_note('a note'); raise error",
            "failed with status 1: OSError: the cause",
        ),
        ("try: 1 / 0\nexcept Exception: raise TypeError('the cause')", "failed with status 1: TypeError: the cause"),
        ("raise ExceptionGroup('all', [KeyError()])", "failed with status 1: ExceptionGroup: all (1 sub-exception)"),
        ("raise SystemExit('the cause')", "failed with status 1: the cause"),
        ("raise SystemExit(3)", "failed with status 3"),
        ("raise MemoryError", "ran out of heap"),
    ];
    for (failure, mark) in failures {
        let run = Bench::with(&format!("{at_exit}{failure}")).run("compare program.py --gc rc --against python3");
        for label in ["rc", "python3"] {
            assert_eq!(row(&run.out, label), [format!("! {mark}")], "{label}: {failure}");
        }
    }
}

#[test]
fn every_run_gets_the_input_that_is_asked_for() {
    let bench = Bench::with("import sys\nassert sys.stdin.read() == 'piped\\n'");
    bench.write("input.txt", "piped\n");
    for command in ["compare --runs 2 --against python3", "minheap --gc rc", "lifetimes"] {
        bench.shell(&format!("echo piped | $TENURE {command} program.py --input -")).printed();
        let unasked = bench.shell(&format!("$TENURE {command} program.py < input.txt"));
        assert_eq!(unasked.err.matches("`--input -`").count(), 1, "{unasked:#?}");
    }
    bench.run("compare program.py --runs 1 --input input.txt").printed();
}

#[test]
fn every_run_gets_the_same_hash_seed() {
    let bench =
        Bench::with("import os\nwith open('seeds', 'a') as seeds: print(os.environ['PYTHONHASHSEED'], file=seeds)");
    for (setting, seed) in [("", 1), ("PYTHONHASHSEED=random", 1), ("PYTHONHASHSEED=77", 77)] {
        for command in ["compare --runs 2 --against python3 --json results.json", "minheap --gc rc", "lifetimes"] {
            bench.write("seeds", "");
            bench.shell(&format!("{setting} $TENURE {command} program.py")).printed();
            let seeds = bench.read("seeds");
            assert!(
                seeds.lines().count() > 1 && seeds.lines().all(|line| line == seed.to_string()),
                "{command}: {seeds}"
            );
        }
        assert_eq!(bench.json("results.json")["origins"][0]["hash_seed"], seed);
    }
    assert!(bench.shell("PYTHONHASHSEED=many $TENURE compare program.py").err.contains("not 'many'"));
}

#[test]
fn runs_that_share_a_processor_with_a_busy_loop_are_called_contended() {
    let bench = Bench::with("import time\nwhile time.process_time() < 0.2: pass");
    let script = r#"cpu=$(grep Cpus_allowed_list /proc/self/status | grep -o '[0-9]*$')
        taskset -c $cpu sh -c 'while :; do :; done' & busy=$!
        taskset -c $cpu $TENURE compare program.py --runs 1
        kill $busy"#;
    assert!(bench.shell(script).out.contains("The machine was contended: 2 of 2 runs"));
}
