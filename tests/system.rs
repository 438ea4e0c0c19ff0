//! What the system refuses, what the process inherits, and how it ends.

mod common;

use std::path::Path;
use std::process::Command;

use common::{COLLECTORS, Run, tenure, tenure_in};

/// Runs `source` in `folder`, from a shell that has run `setup`.
fn run_after(setup: &str, folder: &Path, options: &[&str], source: &str) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).arg(common::binary());
    shell.current_dir(folder).env_remove("PYTHONUNBUFFERED").env_remove("PYTHONHASHSEED");
    shell.args(options).args(["-c", source]).output().unwrap().into()
}

fn run_each_after(setup: &str, options: &[&str], source: &str) -> [Run; COLLECTORS.len()] {
    let run = |collector| {
        run_after(setup, tempfile::tempdir().unwrap().path(), &[&["--gc", collector], options].concat(), source)
    };
    COLLECTORS.map(run)
}

#[track_caller]
fn assert_prints_after(setup: &str, options: &[&str], source: &str, expected: &str) {
    run_each_after(setup, options, source).into_iter().for_each(|run| assert_eq!(run.printed(), expected));
}

#[test]
fn a_write_past_the_size_limit_is_an_error() {
    let source = "
import errno, signal
try: open('large', 'wb').write(bytes(1 << 20))
except OSError as error: print(errno.errorcode[error.errno], signal.getsignal(signal.SIGXFSZ).name)
";
    assert_prints_after("ulimit -f 8", &[], source, "EFBIG SIG_IGN\n");
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let source = "
from signal import *
for number in SIGINT, SIGHUP:
    raise_signal(number)
    signal(number, signal(number, print))
    raise_signal(number)
print(getsignal(SIGINT).name, getsignal(SIGHUP).name, getsignal(SIGUSR1).name)
";
    assert_prints_after("trap '' INT HUP", &[], source, "SIG_IGN SIG_IGN SIG_DFL\n");
}

#[test]
fn dropped_files_give_their_descriptors_to_any_call() {
    let source = "
import gc, os
with open('local.py', 'w') as file: file.write('answer = 42')
def exhaust():
    cycle = []
    cycle.append(cycle)
    try:
        while True: cycle.append(open('local.py'))
    except OSError: pass
gc.disable()
exhaust(); import local
exhaust(); os.listdir()
exhaust(); list(os.scandir())
exhaust(); os.pipe()
exhaust(); os.dup(1)
exhaust(); os.open('.', os.O_RDONLY)
exhaust(); open(os.__file__).close()
print(local.answer)
";
    assert_prints_after("ulimit -n 40", &[], source, "42\n");
}

#[test]
fn a_huge_read_succeeds_or_is_a_memory_error() {
    let source = "
import io, os
print(os.read(0, 2 << 30), open('small', 'rb', 0).read(1 << 50), open('small', 'rb', 1 << 40).read(1 << 50))
zeros = lambda *options: open('/dev/zero', *options)
for read in (lambda: os.read(os.open('/dev/zero', 0), 1 << 40), lambda: zeros('rb').read(), lambda: zeros('rb').readline(),
             lambda: zeros('r').read(), lambda: zeros('rb', 0).read(), lambda: os.urandom(1 << 40)):
    try: read()
    except MemoryError: print('caught', end=' ')
";
    let expected = format!("b'abc' b'abc' b'abc'\n{}", "caught ".repeat(6));
    assert_prints_after("printf abc > small; exec < small", &["--heap-limit", "32M"], source, &expected);
}

#[test]
fn buffers_and_backtracking_count_against_the_heap_limit() {
    let source = "
import io, re
def hold(make):
    held = [make() for _ in range(400)]
def writer():
    file = open('/dev/null', 'wb', 1 << 20)
    file.write(bytes(500_000))
    return file
def reader(mode):
    file = open('/dev/zero', mode)
    file.read(1)
    return file
for action in (lambda: hold(writer), lambda: hold(lambda: reader('rb')), lambda: hold(lambda: reader('r')),
               lambda: hold(lambda: io.StringIO('a' * 100_000)), lambda: re.match('(a|bc)*$', 'a' * 2_000_000),
               lambda: re.match('(?:(a))*+$', 'a' * 2_000_000), lambda: re.match('(?:){4000000000}', '')):
    try: action()
    except MemoryError: print('caught', end=' ')
for _ in range(400): writer(), reader('r')
print(re.match('(a|bc)*$', 'a' * 20_000).end())
";
    assert_prints_after(":", &["--heap-limit", "32M"], source, &format!("{}20000\n", "caught ".repeat(7)));
}

#[test]
fn a_flush_that_fails_at_exit_is_reported() {
    for source in ["print(1)", "print(1); raise SystemExit(3)"] {
        for run in run_each_after("exec > /dev/full", &[], source) {
            let report = "Exception ignored while flushing sys.stdout:\nOSError: [Errno 28] No space left on device\n";
            assert_eq!((run.status, run.err.as_str()), (Some(120), report));
        }
    }
    for holder in ["file", "sys.file"] {
        for run in
            run_each_after(":", &[], &format!("import sys; {holder} = open('/dev/full', 'w'); {holder}.write('x')"))
        {
            assert!(run.err.starts_with("Exception ignored while finalizing file <_io."), "{run:?}");
            assert!(run.err.matches("No space left").count() == 1 && run.status == Some(0), "{run:?}");
        }
    }
}

#[test]
fn no_way_of_ending_loses_a_dropped_file() {
    let folder = tempfile::tempdir().unwrap();
    let read = "import gzip; print(open('plain').read(), gzip.open('packed', 'rt').read())";
    for collector in COLLECTORS.into_iter().chain(["nogc"]) {
        for ending in ["pass", "os._exit(0)"].into_iter().filter(|&ending| collector != "nogc" || ending == "pass") {
            let text = format!("{collector} {ending}");
            let write = format!(
                "import gzip, os; open('plain', 'w').write('{text}'); gzip.open('packed', 'wt').write('{text}')"
            );
            tenure_in(&folder, &["--gc", collector, "-c", &format!("{write}; {ending}")]).printed();
            assert_eq!(tenure_in(&folder, &["-c", read]).printed(), format!("{text} {text}\n"));
        }
    }
}

#[test]
fn a_loop_over_one_file_causes_few_collections() {
    let source = "
import gc, gzip, os
full = lambda: gc.get_stats()[2]['collections']
start, ballast = full(), bytes(16 << 20)
with open('live', 'w') as live, gzip.open('packed', 'wb') as packed:
    for n in range(300):
        open('log', 'a').write('x')
        live.write('x')
        packed.write(b'x')
        os.stat('live'), os.stat('packed')
print(os.path.getsize('log'), full() - start < 40)
";
    assert_prints_after(":", &[], source, "300 True\n");
}

#[test]
fn the_hash_of_text_follows_its_seed() {
    let source = "import sys; print(hash('a'), hash(b'a'), sys.flags.hash_randomization)";
    let run = |seed: &str| run_after(&format!("export PYTHONHASHSEED='{seed}'"), Path::new("/"), &[], source);
    // The low halves of CPython's.
    assert_eq!(run("0").printed(), "3097171987 3097171987 0\n");
    assert_eq!(run("5").printed(), "2678808299 2678808299 1\n");
    for seed in ["", "random"] {
        assert_ne!(run(seed).printed(), run(seed).printed());
    }
    for refused in ["-1", "4294967296", "five"].map(run) {
        assert!(refused.status == Some(1) && refused.err.contains("PYTHONHASHSEED must be"), "{refused:?}");
    }
}

#[test]
fn a_signal_ends_work_that_would_take_minutes() {
    let setup = "
import itertools, math, re, signal, sys
sys.set_int_max_str_digits(0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
huge, large, long, other = (1 << 10**8) // 7, (1 << 10**8 // 2) // 11, 3**1_000_000, 5**600_000
def tree(leaf):
    for _ in range(60): leaf = (leaf, leaf)
    return leaf
";
    let expressions = [
        "huge * huge",
        "divmod(huge, large)",
        "3**10**8",
        "pow(3, long, long + 2)",
        "pow(other, -1, long)",
        "str(huge)",
        "int('7' * 30_000_000)",
        "round(huge, -20_000_000)",
        "math.factorial(20_000_000)",
        "math.comb(40_000_000, 20_000_000)",
        "math.isqrt(huge)",
        "math.gcd(long, other)",
        "tree(1) == tree(1)",
        "isinstance(1, tree(str))",
        "sum(itertools.repeat(1))",
        "None in itertools.count()",
        "re.search('a.*b', 'a' * 5_000_000)",
    ];
    for expression in expressions {
        // The result is never bound if the signal is heard in the middle.
        let attempt = format!("signal.setitimer(0, 0.02); result = {expression}");
        let source = format!("{setup}try: {attempt}\nexcept KeyboardInterrupt: print('result' in globals())");
        assert_eq!(tenure(&["-c", &source]).printed(), "False\n", "{expression}");
    }
}

#[test]
fn special_functions_are_those_of_the_c_library() {
    for name in [c"cbrt", c"erf", c"erfc", c"asinh", c"acosh"] {
        // SAFETY: each is a function of this type, in a library that stays loaded.
        let function = unsafe {
            let library = libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW);
            std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn(f64) -> f64>>(libc::dlsym(
                library,
                name.as_ptr(),
            ))
        };
        let source = format!("import math\nfor n in range(7, 200): print(math.{}(n / 7))", name.to_str().unwrap());
        let printed: Vec<f64> = tenure(&["-c", &source]).printed().lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(printed, Vec::from_iter((7..200).map(|n| function.unwrap()(f64::from(n) / 7.0))), "{name:?}");
    }
}

#[test]
fn the_n_format_follows_the_locale() {
    let folder = tempfile::tempdir().unwrap();
    let characters: String = (0..128).map(|code| format!("<U{code:04X}> \\x{code:02x}\n")).collect();
    let numeric = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"'\"\ngrouping 3;2\nEND LC_NUMERIC\n";
    std::fs::write(folder.path().join("map"), format!("<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n"))
        .unwrap();
    std::fs::write(folder.path().join("numeric"), numeric).unwrap();
    let source = "
import locale
print(f'{1234567:n} {1234.5:n}', locale.strxfrm('a') < locale.strxfrm('b'), locale.strcoll('b', 'a') > 0)
locale.setlocale(locale.LC_NUMERIC, 'odd')
print(f'{1234567:n} {-1234.5:012n} {1234.5j:n} {1234567:,} {1e999:05n}', locale.localeconv()['grouping'], locale.atof('1,5'))
try: locale.setlocale(locale.LC_ALL, 'absent')
except locale.Error as error: print(error)
";
    // It warns of the categories that are left out.
    let run = run_after(
        "localedef -c -f ./map -i ./numeric ./odd 2> /dev/null; export LOCPATH=$PWD",
        folder.path(),
        &[],
        source,
    );
    let local = "12'34'567 -00'01'234,5 0+1'234,5j 1,234,567 00inf [3, 2, 0] 1.5";
    assert_eq!(run.printed(), format!("1234567 1234.5 True True\n{local}\nunsupported locale setting\n"));
}
