//! The lab's figures, on programs whose answers are known by construction.

mod against;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod explain;
mod heap_size;
mod latency;
mod lifetimes;
mod memory;
mod outputs;
mod page;
mod report;
mod statistics;

use std::path::PathBuf;
use std::process::Command;

use common::{Run, tenure_in};
use serde_json::Value;

/// A folder to work in.
struct Bench(tempfile::TempDir);

impl Bench {
    fn with(source: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.write("program.py", source);
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn run(&self, command_line: &str) -> Run {
        tenure_in(&self.0, &command_line.split_whitespace().collect::<Vec<_>>())
    }

    /// Runs a script in which `$TENURE` is the binary, and temporary files go to this folder.
    fn shell(&self, script: &str) -> Run {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&self.0).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        shell.env("TENURE", common::command().get_program()).env("TMPDIR", self.0.path());
        let output = shell.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The runs of each cell of a results file.
    fn runs(&self, name: &str) -> Vec<Vec<Value>> {
        let results = self.json(name);
        results["cells"].as_array().unwrap().iter().map(|cell| cell["runs"].as_array().unwrap().clone()).collect()
    }
}

/// The cells of the first row of `tables` that has this `label`, less the label.
#[track_caller]
fn row<'t>(tables: &'t str, label: &str) -> Vec<&'t str> {
    let rest = tables.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix("  ")).expect(tables);
    rest.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

/// What follows the line `title` in `tables`.
#[track_caller]
fn section<'t>(tables: &'t str, title: &str) -> &'t str {
    let rest = &tables[tables.find(title).expect(tables)..];
    rest.split_once("\n\n").map_or(rest, |(section, _)| section)
}
