//! The heap limit covers all that grows with a program's data, and a refusal by the system is a `MemoryError` too.

mod common;

use std::os::unix::process::CommandExt;

use common::{COLLECTORS, Run, command, tenure};
use rustix::process::{Resource, Rlimit, setrlimit};

const MIB: u64 = 1 << 20;

/// Each function of `GREEDY` takes memory until it is refused. Then the program must still work.
const GREEDY: &str = "
import struct, sys, unicodedata, weakref, zlib
class Plain: pass
class Mortal:
    def __del__(self): pass
def grow(make):
    held = []
    while True: held.append(make())
def lists(): grow(list)
def cycles(): grow(lambda: (ring := []).append(ring) or ring)
def chain():
    link = None
    while True: link = [link]
def weak_references(): grow(lambda: (each := Plain(), weakref.ref(each), weakref.ref(each, id)))
def finalizers(): grow(Mortal)
def compressors(): grow(zlib.compressobj)
def code(): grow(lambda: compile(repr('x' * 50_000), '', 'eval'))
def compiler(): compile('[' + 'a, ' * 3_000_000 + ']', '', 'eval')
def stack(): stack()
def one_object(): b'x' * (2 << 30)
def escapes(): grow(lambda size=[1 << 20]: size.append(size[-1] * 2) or repr(bytes(size[-1])))
def digits(): bin(1 << (200 << 20))
def formats(): struct.Struct('bh' * 10_000_000)
def unpacked(): struct.unpack('30000000B', bytes(30_000_000))
def normalized(): unicodedata.normalize('NFKD', chr(0xfdfa) * 8_000_000)
sys.setrecursionlimit(10**9)
for name in sys.argv[1:]:
    try: globals()[name]()
    except (MemoryError, RecursionError): pass
    print(len(b'x' * (8 << 20)) >> 20, end=' ')
print(next(int(line.split()[1]) for line in open('/proc/self/status') if line.startswith('VmHWM')) >> 10)
";

const WAYS: [&str; 15] = [
    "lists",
    "cycles",
    "chain",
    "weak_references",
    "finalizers",
    "compressors",
    "code",
    "compiler",
    "stack",
    "one_object",
    "escapes",
    "digits",
    "formats",
    "unpacked",
    "normalized",
];

/// The most MiB that were resident, in a run that survived so many `ways`.
#[track_caller]
fn peak_of(run: Run, ways: usize) -> u64 {
    let printed = run.printed();
    printed.strip_prefix(&"8 ".repeat(ways)).and_then(|peak| peak.trim().parse().ok()).expect(&printed)
}

fn run_within(resource: Resource, bytes: u64, arguments: &[&str]) -> Run {
    let (mut tenure, limit) = (command(), Rlimit { current: Some(bytes), maximum: Some(bytes) });
    // SAFETY: the closure makes one system call.
    unsafe { tenure.pre_exec(move || Ok(setrlimit(resource, limit)?)) };
    tenure.args(arguments).output().unwrap().into()
}

#[test]
fn nothing_escapes_the_heap_limit() {
    for (collector, way) in COLLECTORS.into_iter().flat_map(|collector| WAYS.map(|way| (collector, way))) {
        let peak = peak_of(tenure(&["--gc", collector, "--heap-limit", "48M", "-c", GREEDY, way]), 1);
        // The binary takes some, and so do the work lists of a collection.
        assert!(peak < 105, "{way} took {peak} MiB under {collector}");
    }
}

#[test]
fn a_refusal_by_the_system_can_be_survived() {
    for (collector, resource) in
        COLLECTORS.into_iter().zip([Resource::As, Resource::As, Resource::Data].into_iter().cycle())
    {
        peak_of(run_within(resource, 280 * MIB, &[&["--gc", collector, "-c", GREEDY], &WAYS[..]].concat()), WAYS.len());
    }
}

#[test]
fn a_full_heap_can_be_inspected() {
    let source = "
import gc, sys, tenure
def fill():
    held = []
    try:
        while True: held.append([])
    except MemoryError:
        for _ in range(100_000): held.pop()
    return held
held = fill()
sys.unraisablehook = id
for look in (gc.get_objects, lambda: gc.get_referrers(held), lambda: gc.get_referents(held), tenure.heap,
             lambda: sys.getobjects(0), sys.getallocatedblocks, gc.freeze, gc.get_freeze_count):
    try: look()
    except MemoryError: pass
gc.unfreeze(); gc.set_debug(gc.DEBUG_SAVEALL); held.append(held); del held; gc.collect()
gc.set_debug(0); gc.garbage.clear(); gc.collect()
print(8, next(int(line.split()[1]) for line in open('/proc/self/status') if line.startswith('VmHWM')) >> 10)
";
    for collector in COLLECTORS {
        peak_of(run_within(Resource::As, 280 * MIB, &["--gc", collector, "-c", source]), 1);
        let peak = peak_of(tenure(&["--gc", collector, "--heap-limit", "48M", "-c", source]), 1);
        // As above, and a survey of the heap takes about half its size.
        assert!(peak < 120, "{peak} MiB under {collector}");
    }
}

#[test]
fn repetition_makes_no_copy() {
    for piece in ["b'xy'", "'xy'", "chr(233)"] {
        let source = format!(
            "x = {piece} * (50 << 20)
print(next(int(line.split()[1]) for line in open('/proc/self/status') if line.startswith('VmHWM')) >> 10)"
        );
        assert!(peak_of(tenure(&["-c", &source]), 0) < 160, "{piece}");
    }
}

#[test]
fn promotion_is_never_refused() {
    let arguments = ["--gc", "gen", "--gc-set", "nursery=48M", "-c", GREEDY, "chain", "lists"];
    peak_of(run_within(Resource::As, 400 * MIB, &arguments), 2);
}

#[test]
fn any_address_space_gives_a_result_or_one_line() {
    for mib in [70, 100, 130, 160, 250, 600, 1172, 2000] {
        let run = run_within(Resource::As, mib * MIB, &["-c", "print(1)"]);
        let is_refused = mib < 200 && run.status == Some(2) && run.err.ends_with("not enough memory to start\n");
        assert!(is_refused || run.printed() == "1\n");
    }
}

#[test]
fn garbage_with_outside_memory_is_collected_in_time() {
    let source = "
import tenure, zlib
for _ in range(3000): zlib.compressobj(), compile(repr('x' * 100_000), '', 'eval')
print(tenure.stats()['peak_heap_bytes'] < 32 << 20)
";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "--gc-stats", "/dev/null", "-c", source]).printed(), "True\n");
    }
}

#[test]
fn a_finalizer_can_collect_its_own_garbage_at_the_limit() {
    let source = "
import gc
closed = 0
class Ring:
    def __init__(self): self.me, self.load = self, bytes(1000)
class Mortal(Ring):
    def __del__(self):
        global closed
        closed += 1
class Busy(Ring):
    def __del__(self):
        for n in range(50_000): Ring() if n % 100 else Mortal()
Busy()
gc.collect(), gc.collect()
print(closed)
";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "--heap-limit", "16M", "-c", source]).printed(), "500\n");
    }
}

#[test]
fn a_past_crowd_leaves_nothing_charged() {
    let source = "
import gc, sys, tenure, weakref
class Plain: pass
def descend(n): return n and descend(n - 1)
sys.setrecursionlimit(10**6)
gc.collect(); before = tenure.heap()['heap']
descend(200_000)
crowd = [Plain() for _ in range(200_000)]
references = [weakref.ref(each, id) for each in crowd] + [weakref.ref(each) for each in crowd[-3:]]
crowd, references = crowd[-2:], references[-6:]
gc.collect(); gc.collect()
print(tenure.heap()['heap'] - before < 2 << 20, [each() in crowd for each in references], weakref.ref(crowd[1]) is references[5])
";
    for collector in COLLECTORS {
        let printed = tenure(&["--gc", collector, "--gc-verify", "-c", source]).printed();
        assert_eq!(printed, "True [False, True, True, False, True, True] True\n", "{collector}");
    }
}
