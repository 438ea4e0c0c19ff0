//! What Python's basic operations on objects cost under each collector.

use std::process::Command;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

const SETUP: &str = "
class Plain:
    def __init__(self): self.x = self.y = self.z = 0
    def method(self): pass
class Slotted:
    __slots__ = 'x', 'y', 'z'
    def __init__(self): self.x = self.y = self.z = 0
class Row(tuple): pass
";

const OPERATIONS: [(&str, &str); 8] = [
    ("empty loop", "pass"),
    ("plain instance", "Plain()"),
    ("slotted instance", "Slotted()"),
    ("variable-size instance", "Row((1, 2, 3))"),
    ("class", "class Made(Plain): pass"),
    ("bound method", "held = plain.method"),
    ("get attribute", "held = plain.x"),
    ("set attribute", "plain.x = plain"),
];

/// The time that `count` runs of `statement` take, by the interpreter's own clock.
fn time(collector: &str, statement: &str, count: u64) -> Duration {
    let program = format!(
        "{SETUP}
from time import perf_counter_ns
def run(plain):
    start = perf_counter_ns()
    for _ in range({count}):
        {statement}
    print(perf_counter_ns() - start, end='')
run(Plain())"
    );
    let output = Command::new(env!("CARGO_BIN_EXE_tenure")).args(["--gc", collector, "-c", &program]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Duration::from_nanos(String::from_utf8(output.stdout).unwrap().parse().unwrap())
}

fn objects(criterion: &mut Criterion) {
    for (name, statement) in OPERATIONS {
        for collector in ["rc", "gen", "marksweep", "drc", "incgen", "nogc"] {
            criterion.bench_function(&format!("{name}/{collector}"), |bencher| {
                bencher.iter_custom(|count| time(collector, statement, count));
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(1));
    targets = objects
}
criterion_main!(benches);
