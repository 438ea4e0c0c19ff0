//! The lab's figures, on programs whose answers are known by construction.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod heap_size;
mod lifetimes;
mod memory;
mod report;
mod statistics;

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

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn run(&self, command_line: &str) -> Run {
        tenure_in(&self.0, &command_line.split_whitespace().collect::<Vec<_>>())
    }
}
