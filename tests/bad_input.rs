//! Bad input gets a clear error, and no program crashes the process.

mod common;

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use common::{COLLECTORS, Run, command, tenure, tenure_in};

/// Runs a file with these bytes under each collector.
fn run_source(source: impl AsRef<[u8]>, options: &[&str]) -> [Run; COLLECTORS.len()] {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("program.py"), source).unwrap();
    COLLECTORS.map(|collector| tenure_in(&folder, &[&["--gc", collector], options, &["program.py"]].concat()))
}

#[track_caller]
fn assert_prints(source: impl AsRef<[u8]>, options: &[&str], expected: &str) {
    run_source(source, options).into_iter().for_each(|run| assert_eq!(run.printed(), expected));
}

/// After `setup`, each statement raises `error`, and the program goes on.
#[track_caller]
fn assert_each_raises(setup: &str, statements: &[&str], error: &str, options: &[&str]) {
    let attempts = statements.iter().map(|statement| format!("try: {statement}\nexcept {error}: print('caught')\n"));
    assert_prints(format!("{setup}\n{}", attempts.collect::<String>()), options, &"caught\n".repeat(statements.len()));
}

#[test]
fn a_syntax_error_gives_file_line_and_caret() {
    for run in run_source("x = 1\ny = 2 +* 3\n", &[]) {
        assert_eq!(run.status, Some(1));
        assert!(run.err.contains("program.py\", line 2\n    y = 2 +* 3\n           ^"), "{}", run.err);
        assert!(run.err.contains("\nSyntaxError: "), "{}", run.err);
    }
}

#[test]
fn a_traceback_gives_file_line_and_source() {
    for run in run_source("def f():\n    return 1 / 0\nf()\n", &[]) {
        assert_eq!(run.status, Some(1));
        assert!(run.err.contains("program.py\", line 2, in f\n    return 1 / 0\n"), "{}", run.err);
        assert!(run.err.ends_with("ZeroDivisionError: division by zero\n"), "{}", run.err);
    }
}

#[test]
fn a_wrong_command_line_gets_one_line_with_the_choices() {
    let mistakes: [(&[&str], &str); _] = [
        (&["absent.py"], "absent.py"),
        (&["--gc", "boehm", "-c", "pass"], "rc, drc, gen, incgen, marksweep, mmtk, nogc"),
        (&["--gc", "rc:cycles=3.13", "-c", "pass"], "generational, 3.14.0, 3.14.4, pep848"),
        (&["--gc", "rc:pep848", "-c", "pass"], "KEY=VALUE"),
        (&["--gc", "gen:plan=Immix", "-c", "pass"], "nursery_share, ageing"),
        (&["--gc", "mmtk:nursery=1M", "-c", "pass"], "StickyImmix, GenImmix, GenCopy"),
        (&["--gc", "mmtk:plan=GenImmix:nursery=4K", "-c", "pass"], "from 128K to 32G"),
        (&["--gc", "mmtk:plan=NoGC", "-c", "pass"], "because it runs no finalizer"),
        (&["compare", "--gc", "rc,mmtk:plan=G1", "examples/python2_classes.py"], "Immix, StickyImmix"),
        (&["--gc", "gen", "--gc-set", "nursury=1M", "-c", "pass"], "nursery"),
        (&["--gc", "gen", "--gc-set", "nursery=big", "-c", "pass"], "big"),
        (&["--heap-limit", "12Q", "-c", "pass"], "64M"),
        (&["compare", "absent.py"], "absent.py"),
    ];
    for (arguments, hint) in mistakes {
        let run = tenure(arguments);
        assert!(run.status == Some(2) && run.err.lines().count() == 1 && run.err.contains(hint), "{run:?}");
    }
}

#[test]
fn endless_recursion_is_a_recursion_error() {
    let setup = "
def f(): f()
class Proxy:
    def __getattr__(self, name): return getattr(self, name + '_')
    def __repr__(self): return repr(self)
a = b = ()
for _ in range(1_000_000): a, b = (a,), (b,)
b = (b, 1)[:1]
";
    let statements = ["f()", "Proxy().x", "repr(Proxy())", "repr(a)", "a == b", "hash(a)"];
    assert_each_raises(setup, &statements, "RecursionError", &[]);
}

#[test]
fn a_chain_of_ten_million_is_dropped_and_collected() {
    let source = "
import gc
class Link:
    __slots__ = ('next',)
    def __init__(self, next): self.next = next
def chain(is_ring):
    first = last = Link(None)
    for _ in range(10_000_000): first = Link(first)
    if is_ring: last.next = first
gc.disable()
for is_ring in False, True:
    chain(is_ring)
    gc.collect()
    print(sum(type(each) is Link for each in gc.get_objects()))
";
    assert_prints(source, &[], "0\n0\n");
}

#[test]
fn huge_requests_are_memory_errors() {
    assert_each_raises("", &["'a' * 10**12", "[0] * 10**12", "1 << 10**13", "bytes(10**12)"], "MemoryError", &[]);
}

#[test]
fn outgrowing_the_heap_limit_can_be_survived() {
    let setup = "
def grow(make):
    held = []
    while True: held.append(make())
";
    let statements = ["grow(list)", "grow(lambda: 'x' * 5000)", "list(map(str, range(10**9)))", "grow(object)"];
    assert_each_raises(setup, &statements, "MemoryError", &["--heap-limit", "16M"]);
}

#[test]
fn source_past_the_nesting_limit_is_refused() {
    let n = 1_000_000;
    for source in
        ["(".repeat(n) + &")".repeat(n), "1+".repeat(n) + "1", "-".repeat(n) + "1", "a".to_owned() + &".b".repeat(n)]
    {
        for run in run_source(source, &[]) {
            let last = run.err.lines().last().unwrap_or_default();
            assert!(run.status == Some(1) && last.starts_with("SyntaxError: ") && last.contains("nest"), "{last}");
        }
    }
}

#[test]
fn source_runs_as_people_save_it() {
    let sources: [&[u8]; 6] = [
        b"\xEF\xBB\xBFprint('\xC3\xA9')\n",
        b"if True:\r\n    print('''\xC3\xA9\r\n''', end='')\r\n",
        b"if True:\n\tprint('\xC3\xA9')\n",
        b"if True:\n    print('\xC3\xA9')",
        b"# -*- coding: latin-1 -*-\nprint('\xE9')\n",
        "größe = 'é'\nprint(größe)\n".as_bytes(),
    ];
    sources.into_iter().for_each(|source| assert_prints(source, &[], "é\n"));
}

/// Starts `source`, waits for its first line, and closes the pipe from it.
/// A loop body in which every instruction that allocates also jumps.
const CATCH: &str = "try: raise ValueError\n  except ValueError: pass";

fn start(collector: &str, source: &str) -> Child {
    let mut child = command()
        .args(["--gc", collector, "-c", source])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn ctrl_c_interrupts_any_loop() {
    for (collector, body) in COLLECTORS.into_iter().flat_map(|collector| ["pass", CATCH].map(|body| (collector, body)))
    {
        let child = start(collector, &format!("print(flush=True)\nwhile True:\n  {body}"));
        // A signal that came at once would be seen at the end of `print`, before the loop.
        std::thread::sleep(std::time::Duration::from_millis(100));
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.stderr.ends_with(b"KeyboardInterrupt\n"), "{output:?}");
        assert_eq!(output.status.signal(), Some(libc::SIGINT));
    }
}

#[test]
fn a_loop_that_only_raises_and_catches_is_collected() {
    let source = format!("for n in range(300_000):\n  {CATCH}\nprint(n)");
    assert_prints(source, &["--heap-limit", "8M"], "299999\n");
}

#[test]
fn a_closed_pipe_is_an_exception() {
    for collector in COLLECTORS {
        let output = start(collector, "while True: print('line')").wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code().is_some() && complaint.contains("BrokenPipeError"), "{complaint}");
    }
}

#[test]
fn a_wrapper_in_a_dead_cycle_is_closed_before_its_parts() {
    let source = "
import gc, gzip
for n in range(20):
    gzip.open(f'{n}.gz', 'wb').write(b'a')
    cycle = [gzip.open(f'{n}.txt.gz', 'wt')]; cycle.append(cycle); cycle[0].write('b'); del cycle
    gc.collect()
print({gzip.open(f'{n}.gz').read() + gzip.open(f'{n}.txt.gz').read() for n in range(20)})
";
    assert_prints(source, &[], "{b'ab'}\n");
}

#[test]
fn a_file_never_closed_is_whole_after_exit() {
    for (collector, ending) in COLLECTORS.into_iter().flat_map(|name| [(name, "pass"), (name, "1 / 0")]) {
        let folder = tempfile::tempdir().unwrap();
        let source = format!(
            "held = open('held', 'w'); held.write('a' * 10)
cycle = [open('cycle', 'w')]; cycle.append(cycle); cycle[0].write('b' * 20_000); del cycle
open('dropped', 'w').write('c')
{ending}"
        );
        tenure_in(&folder, &["--gc", collector, "-c", &source]);
        let sizes = ["held", "cycle", "dropped"].map(|name| std::fs::read(folder.path().join(name)).unwrap().len());
        assert_eq!(sizes, [10, 20_000, 1], "{collector}, {ending}");
    }
}

#[test]
fn hostile_calls_of_native_code_only_raise() {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hostile_calls.py");
    for (collector, seed) in COLLECTORS.into_iter().zip(["1", "2", "3", "4", "5"]) {
        let run =
            tenure_in(tempfile::tempdir().unwrap(), &["--gc", collector, "--heap-limit", "128M", program, seed, "20"]);
        let answered = run.out.rsplit(' ').nth(2).and_then(|count| count.parse::<u32>().ok());
        assert!(run.status == Some(0) && answered > Some(10_000), "{collector}: {:?}", run.err.lines().last());
    }
}
