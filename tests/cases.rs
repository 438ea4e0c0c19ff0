//! Runs each `X.py` under `tests/cases` and `tests/programs`, and compares what it prints with `X.out`, which CPython 3.14 printed.
//! It also runs the benchmarks of `benches/pyperformance.txt`, which must finish, and those of `benches/applications`.

#[path = "common/binary.rs"]
mod binary;
#[path = "common/variants.rs"]
mod variants;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

const COLLECTORS: &[&str] = &["rc", "gen", "marksweep", "drc", "incgen"];

fn programs(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Where `tests/programs/requirements.txt` is installed, if it is.
fn packages() -> Option<OsString> {
    std::env::var_os("TENURE_TEST_PACKAGES")
}

fn check(options: &[&str], program: &Path, arguments: &[&str], expected: &str) -> Result<(), Failed> {
    let mut tenure = Command::new(binary::binary());
    tenure.env("PYTHONPATH", packages().unwrap_or_default()).env("PYTHONDONTWRITEBYTECODE", "1");
    tenure.env("PYTHONHASHSEED", "0");
    let output = tenure.args(options).arg(program).args(arguments).output()?;
    if !output.status.success() || !output.stderr.is_empty() {
        return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
    }
    let printed = String::from_utf8(output.stdout)?;
    match printed.split('\n').zip(expected.split('\n')).enumerate().find(|(_, (printed, expected))| printed != expected)
    {
        Some((line, (printed, expected))) => {
            Err(format!("line {}: printed {printed:?}, not {expected:?}", line + 1).into())
        }
        None if printed.len() != expected.len() => Err("the output has another length".into()),
        None => Ok(()),
    }
}

fn pyperformance() -> impl Iterator<Item = Trial> {
    let benchmarks = include_str!("../benches/pyperformance.txt").lines().map(|line| line.split_once(' ').unwrap());
    benchmarks.flat_map(|(name, loops)| {
        COLLECTORS.iter().map(move |collector| {
            let runner = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/run_pyperformance.py");
            let run = move || check(&["--gc", collector], &runner, &[name, loops], &format!("ran {loops} loops\n"));
            Trial::test(format!("pyperformance/{name} --gc {collector}"), run).with_ignored_flag(packages().is_none())
        })
    })
}

/// They find the packages that `benches/applications/setup` has installed. A development build would take minutes.
fn applications() -> impl Iterator<Item = Trial> {
    let all = programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/applications"));
    let all = all.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "py"));
    let mut others = COLLECTORS[1..].iter().copied().chain(["mmtk"]).cycle();
    all.flat_map(move |program| {
        ["rc", others.next().unwrap()].map(|collector| {
            let (name, program) =
                (format!("applications/{} --gc {collector}", program.file_stem().unwrap().display()), program.clone());
            let expected = std::fs::read_to_string(program.with_extension("out")).unwrap();
            Trial::test(name, move || check(&["--gc", collector], &program, &["quick"], &expected))
                .with_ignored_flag(true)
        })
    })
}

fn main() -> ExitCode {
    let mut trials: Vec<_> = pyperformance().chain(applications()).collect();
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    // Each program also runs under one of these, in turn, and a concurrent one under all.
    let (mut detectors, mut plans) = (variants::DETECTORS.into_iter().cycle(), variants::plans().cycle());
    for folder in programs(&tests.join("cases")).into_iter().chain([tests.join("programs")]) {
        let group = folder.file_name().unwrap().to_str().unwrap().to_owned();
        // Only counting promises the moment at which an object dies, and has a cycle detector.
        let collectors: &[_] = if matches!(&*group, "prompt" | "detector") { &["rc"] } else { COLLECTORS };
        let variants: &[&[_]] = match group.as_str() {
            "programs" | "reported" | "detector" => &[&[]],
            "hard" => &[&["--heap-limit", "400M"]],
            "object_model" | "language" | "prompt" | "concurrent" => &[&[], &["--gc-stress", "200", "--gc-verify"]],
            "lifetimes" => &[&[], &["--gc-stress", "2000", "--gc-verify"]],
            _ => &[&["--gc-stress", "20000", "--gc-verify"]],
        };
        for program in
            programs(&folder).into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "py"))
        {
            let sampled = match group.as_str() {
                "detector" => vec![],
                "prompt" => detectors.next().into_iter().collect(),
                "concurrent" => variants::DETECTORS.into_iter().chain(variants::plans()).collect(),
                _ => detectors.next().into_iter().chain(plans.next()).collect(),
            };
            let fast = collectors.iter().copied().chain(sampled);
            let fast = fast.flat_map(|gc| variants.iter().map(move |variant| [&["--gc", gc], *variant].concat()));
            let reference = [&["--gc", "rc", "--reference"], variants[0]].concat();
            // Counting work changes the way of every release, and must not change when anything dies.
            let counted = (group == "prompt").then(|| vec!["--gc-probe=counts", "--gc-stats=/dev/null"]);
            for options in fast.chain([reference]).chain(counted) {
                let program = program.clone();
                let name = format!("{group}/{} {}", program.file_stem().unwrap().display(), options.join(" "));
                let is_ignored = group == "programs" && packages().is_none();
                let run =
                    move || check(&options, &program, &[], &std::fs::read_to_string(program.with_extension("out"))?);
                trials.push(Trial::test(name, run).with_ignored_flag(is_ignored));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
