//! How the collectors use memory, as a program sees it.

use crate::Bench;
use crate::common::{COLLECTORS, tenure};

#[test]
fn frozen_garbage_waits_for_unfreeze() {
    let source = "import gc
class Cycle:
    def __del__(self): print('dead')
held = Cycle(); held.me = held
gc.freeze(); del held; gc.collect(); print(gc.get_freeze_count() > 0)
gc.unfreeze(); gc.collect(); print(gc.get_freeze_count())";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True\ndead\n0\n");
    }
}

#[test]
fn appending_text_allocates_in_proportion_to_the_result() {
    let source = "import tenure
def allocated(count):
    before, text = tenure.heap()['allocated'], ''
    for _ in range(count): text += 'piece'
    return tenure.heap()['allocated'] - before
print(allocated(400_000) < 6 * allocated(100_000))";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True\n", "{collector}");
    }
}

#[test]
fn memory_goes_back_to_the_system_after_a_peak() {
    let source = "import gc, tenure
held = [[n] for n in range(2_000_000)]
peak = tenure.heap()['resident']
del held
gc.collect(); gc.collect()
print(peak > 100 << 20, tenure.heap()['resident'] < peak // 3)";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "True True\n", "{collector}");
    }
}

#[test]
fn old_garbage_dies_though_nothing_more_is_promoted() {
    let source = "import gc
class Old:
    def __del__(self): print('dead')
old = Old(); gc.collect(); del old
for _ in range(400_000): bytes(1000)
print('end')";
    assert_eq!(tenure(&["--gc", "gen", "-c", source]).printed(), "dead\nend\n");
}

#[test]
fn reading_a_socket_by_lines_allocates_no_buffer_for_each() {
    let bench = Bench::with(
        r"import socket, tenure
ours, theirs = socket.socketpair()
lines = theirs.makefile('rb')
with tenure.measure():
    for _ in range(1000): ours.sendall(b'x\n'); assert lines.readline() == b'x\n'
assert tenure.stats()['allocated_bytes'] < 1 << 20",
    );
    bench.run("program.py").printed();
}
