//! The lab on commands as they are: modules, code, output that varies, and sweeps that were stopped.

use crate::{Bench, row};

#[test]
fn a_module_or_code_gets_all_that_follows_it() {
    let bench = Bench::with("import sys\nassert sys.argv[1:] == ['-q', '--runs', 'x'], sys.argv");
    let code = r#"-c 'import program'"#;
    for command in ["compare --runs 1 --against python3", "minheap --gc gen", "lifetimes --gc gen"] {
        for program in ["-m program", "-mprogram", "-m program --", code] {
            bench.shell(&format!("$TENURE {command} {program} -q --runs x")).printed();
        }
    }
    assert!(bench.run("compare --runs 1 -m program -q --runs x").printed().starts_with("-m program -q --runs x\n"));
    for (command, cause) in [
        ("compare", "no program"),
        ("lifetimes program.py -m program", "cannot be used with"),
        ("compare program.py 1000", "arguments follow `--`"),
        ("minheap program.py 1000", "arguments follow `--`"),
        ("lifetimes program.py 1000", "arguments follow `--`"),
    ] {
        let run = bench.run(command);
        assert!(run.status == Some(2) && run.err.contains(cause), "{run:?}");
    }
}

#[test]
fn a_program_that_leaves_by_os_exit_is_measured() {
    let bench = Bench::with("import gc, os\nkept = [bytes(1000) for _ in range(1000)]\ngc.collect()\nos._exit(0)");
    assert!(row(&bench.run("compare program.py --runs 1").printed(), "rc")[4].ends_with("1 full"));
    assert!(bench.run("lifetimes program.py --gc rc").printed().contains("__main__.kept"));
}

#[test]
fn output_that_varies_is_timed_with_a_remark() {
    let bench = Bench::with("import os\nprint('steady')\nprint('process', os.getpid())");
    for runs in [1, 3] {
        let tables = bench.run(&format!("compare program.py --runs {runs} --json results.json")).printed();
        assert!(tables.contains("varies from run to run: under rc, line 2 was \"process "), "{tables}");
        assert_eq!(bench.run("report results.json").printed(), tables);
    }
    bench.run("minheap program.py").printed();
}

#[test]
fn a_true_difference_is_shown_by_its_line() {
    let programs = [
        ("print('same'); print(tenure.collector)", r#"line 2 is "gen", not "rc""#.into()),
        ("print(os.getpid()); print(tenure.collector)", r#"line 2 is "gen", not "rc""#.into()),
        ("if tenure.collector == 'rc': print('more')", r#"line 1 is missing, not "more""#.into()),
        ("print('.' * 500 + tenure.collector)", format!(r#"line 1 is …"{0}gen", not …"{0}rc""#, ".".repeat(20))),
    ];
    for (source, line) in programs {
        let run = Bench::with(&format!("import os, tenure\n{source}")).run("compare program.py --runs 1");
        assert_eq!(
            (run.status, row(&run.out, "gen")[0]),
            (Some(1), &*format!("! printed something else than rc: {line}"))
        );
    }
}

/// It counts its runs in the file `runs`, and stops the lab at the fourth.
const STOPS_THE_LAB: &str = "import os, signal, time
with open('runs', 'a') as runs: runs.write('.')
if os.path.getsize('runs') == 4: os.kill(os.getppid(), signal.SIGTERM); time.sleep(60)";

#[test]
fn a_stopped_sweep_is_resumed_with_only_the_runs_that_it_lacks() {
    for resume in ["--resume results.json", "--resume results.json --gc rc,drc --runs 3 program.py"] {
        let bench = Bench::with(STOPS_THE_LAB);
        let stopped = bench.run("compare --gc rc,drc --runs 3 --json results.json --csv runs.csv program.py");
        let before = bench.runs("results.json");
        assert_eq!((stopped.status, before.concat().len()), (Some(143), 3), "{stopped:?}");
        for _ in 0..2 {
            bench.run(&format!("compare {resume}")).printed();
            let after = bench.runs("results.json");
            assert_eq!((after[0].len(), after[1].len(), bench.read("runs").len()), (3, 3, 7));
            assert!(after[0].starts_with(&before[0]) && after[1].starts_with(&before[1]));
        }
        assert_eq!(bench.read("runs.csv").lines().count(), if resume.ends_with(".py") { 4 } else { 7 });
    }
}

#[test]
fn a_resumed_sweep_keeps_its_heaps() {
    let bench = Bench::with("with open('runs', 'a') as runs: runs.write('.')");
    bench.run("compare program.py --gc gen --heap 2x --runs 1 --resume results.json").printed();
    bench.write("runs", "");
    bench.run("compare program.py --gc gen --heap 2x,4x --runs 1 --resume results.json").printed();
    let heap = |cell: usize| bench.json("results.json")["cells"][cell]["heap_limit_bytes"].as_u64().unwrap();
    assert_eq!((bench.read("runs").len(), heap(1)), (1, 2 * heap(0)));
}

#[test]
fn a_spreadsheet_has_a_column_for_the_collector_each_setting_and_the_heap() {
    let bench = Bench::with("");
    bench.run("compare program.py --gc rc,gen:ageing=0 --sweep nursery=1M --heap 3x --runs 1 --csv runs.csv").printed();
    let text = bench.read("runs.csv");
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').skip(13).collect()).collect();
    assert_eq!(
        rows,
        [["collector", "heap_multiple", "ageing", "nursery"], ["rc", "3", "", ""], ["gen", "3", "0", "1M"]]
    );
}
