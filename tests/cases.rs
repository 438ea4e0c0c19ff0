//! Runs each `X.py` under `tests/cases`, and compares what it prints with `X.out`, which CPython 3.14 printed.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

fn programs(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn check(program: &Path, options: &[&str]) -> Result<(), Failed> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_tenure")).args(options).arg(program).env_remove("PYTHONPATH").output()?;
    if !output.status.success() || !output.stderr.is_empty() {
        return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
    }
    let (printed, expected) =
        (String::from_utf8(output.stdout)?, std::fs::read_to_string(program.with_extension("out"))?);
    match printed.split('\n').zip(expected.split('\n')).enumerate().find(|(_, (printed, expected))| printed != expected)
    {
        Some((line, (printed, expected))) => {
            Err(format!("line {}: printed {printed:?}, not {expected:?}", line + 1).into())
        }
        None if printed.len() != expected.len() => Err("the output has another length".into()),
        None => Ok(()),
    }
}

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for folder in programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")) {
        let group = folder.file_name().unwrap().to_str().unwrap().to_owned();
        // Only counting promises the moment at which an object dies.
        let collectors: &[_] = if group == "prompt" { &["rc"] } else { &["rc", "gen", "marksweep"] };
        let variants: &[&[_]] = match group.as_str() {
            "hard" => &[&["--heap-limit", "400M"]],
            "object_model" | "language" | "prompt" => &[&[], &["--gc-stress", "200", "--gc-verify"]],
            _ => &[&[], &["--gc-stress", "2000", "--gc-verify"]],
        };
        for program in
            programs(&folder).into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "py"))
        {
            for (collector, variant) in
                collectors.iter().flat_map(|collector| variants.iter().map(move |variant| (*collector, *variant)))
            {
                let (options, program) = ([&["--gc", collector], variant].concat(), program.clone());
                let name = format!("{group}/{} {}", program.file_stem().unwrap().display(), options.join(" "));
                trials.push(Trial::test(name, move || check(&program, &options)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
