//! Shows that the checks can fail. Each fault is planted in a wrapper around a collector or around
//! Python's object model, and `tenure stress` must catch it.
//!
//! A faulty collector may crash, so this file is also the interpreter that the checks run: with
//! `TENURE_FAULT` set, it is the command line with the wrappers registered.

use std::ops::Range;
use std::process::{Command, ExitCode, Output};
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Trial};
use tenure::{Collectors, Python};
use tenure_collectors::deferred::Deferred;
use tenure_collectors::generational::Generational;
use tenure_collectors::incremental::Incremental;
use tenure_collectors::rc::RefCount;
use tenure_gc::space::Nursery;
use tenure_gc::{
    Arena, Cause, Collector, Context, Depth, Descriptor, Flags, Language, Object, Outcome, Request, Scope, Setting,
    Settings, Slot, Tracer, Value,
};

static FAULT: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("TENURE_FAULT").ok());

const SWAPPED_STORES: &str = "a fast handler that stores arguments in the wrong fields";
const MISSED_SNAPSHOT: &str = "a missed snapshot barrier";
const UNSEEN_WEAK_LOAD: &str = "a weak reference loaded unseen during marking";
const LOST_DECREMENT: &str = "a lost logged decrement";

fn is_planted(fault: &str) -> bool {
    FAULT.as_deref() == Some(fault)
}

struct FaultyPython;

// SAFETY: it is not safe, on purpose, and runs only in processes that are expected to fail.
unsafe impl Language for FaultyPython {
    fn traverse(object: Object, mut visit: impl FnMut(Slot)) {
        Python::traverse(object, |slot| {
            if !(slot == object.class() && is_planted("subtype_traverse forgets the class")) {
                visit(slot);
            }
        });
    }

    fn dealloc(object: Object, mut release: impl FnMut(Object)) {
        let last = object.fields().filter_map(Slot::object).next_back().filter(|_| object.has(Flags::MORTAL_CLASS));
        Python::dealloc(object, |child| {
            if !(Some(child) == last && is_planted("subtype_clear forgets a slot")) {
                release(child);
            }
        });
        last.filter(|_| is_planted("an extra release")).into_iter().for_each(release);
    }
}

struct Faulty<C> {
    inner: C,
    /// Each class, with the last version that it had.
    versions: Vec<(Object, u32)>,
    /// Counts down from the first `gc.collect()`; at zero an allocation fails.
    allocations_left: Option<u64>,
    /// The allocations since a collection was chosen, which are those of its "start" callbacks.
    made_by_callbacks: u64,
}

/// Puts weak references back where their targets were before they moved.
struct Unmove(Vec<(usize, Object)>);

impl Tracer for Unmove {
    fn survivor(&self, object: Object) -> Option<Object> {
        Some(
            self.0
                .iter()
                .find(|(identity, _)| *identity == object.address() as usize)
                .map_or(object, |&(_, before)| before),
        )
    }

    fn keep(&mut self, _arena: &mut Arena, object: Object) -> Object {
        object
    }
}

impl<C: Collector> Faulty<C> {
    fn objects(&self, wanted: impl Fn(Object) -> bool) -> Vec<Object> {
        let mut objects = Vec::new();
        self.inner.walk(&mut |object| objects.extend(wanted(object).then_some(object)));
        objects
    }

    /// The handler that constructs instances reads, from a class's sixth plain word, where the first
    /// arguments of its `__init__` go. The reference interpreter does not.
    fn swap_opening_stores(&self) {
        for (class, _) in &self.versions {
            let mut words = class.word(7).get().bits().to_le_bytes();
            words[..2].sort_unstable_by_key(|&word| std::cmp::Reverse(word));
            class.word(7).set(Value::from_bits(u64::from_le_bytes(words)));
        }
    }

    /// A class's version is the low half of its first plain word, and invalidation zeroes it.
    fn undo_invalidation(&mut self) {
        for (class, last) in &mut self.versions {
            let word = class.word(2).get().bits();
            *last = Some(word as u32).filter(|&version| version != 0).unwrap_or(*last);
            class.word(2).set(Value::from_bits(word | u64::from(*last)));
        }
    }
}

// SAFETY: as for `FaultyPython`.
unsafe impl<C: Collector> Collector for Faulty<C> {
    type Language = C::Language;
    const NAME: &'static str = match C::NAME.as_bytes() {
        b"rc" => "faulty-rc",
        b"drc" => "faulty-drc",
        b"incgen" => "faulty-incgen",
        _ => "faulty-gen",
    };
    const SUMMARY: &'static str = "has a planted fault";
    const SETTINGS: &'static [Setting] = C::SETTINGS;
    const KINDS: &'static [&'static str] = C::KINDS;
    const COUNTS: bool = C::COUNTS;
    const WATCHES: bool = C::WATCHES;
    const WATCHES_WEAK_LOADS: bool = C::WATCHES_WEAK_LOADS;

    fn new(settings: &Settings, cx: &mut Context) -> Self {
        Self { inner: C::new(settings, cx), versions: Vec::new(), allocations_left: None, made_by_callbacks: 0 }
    }

    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        if is_planted(SWAPPED_STORES) {
            self.swap_opening_stores()
        } else {
            self.undo_invalidation()
        }
        self.made_by_callbacks += 1;
        self.allocations_left = self.allocations_left.map(|left| left.wrapping_sub(1));
        if self.allocations_left == Some(0) { None } else { self.inner.allocate(cx, descriptor, size) }
    }

    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        let (old, is_instance) = (slot.get(), holder.has(Flags::MORTAL_CLASS));
        let hides_old = is_planted(MISSED_SNAPSHOT) || is_planted(LOST_DECREMENT) && is_instance;
        if hides_old && slot != holder.class() && slot.object().is_some_and(|old| !Nursery::holds(old)) {
            slot.set(Value::EMPTY);
        }
        if !(is_instance && is_planted("a skipped write barrier")) {
            self.inner.barrier(cx, holder, slot, new);
        }
        slot.set(old);
    }

    fn weak_barrier(&mut self, object: Object) {
        if !(object.has(Flags::WEAKLY_HELD) && is_planted(UNSEEN_WEAK_LOAD)) {
            self.inner.weak_barrier(object);
        }
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        self.inner.bulk_barrier(cx, holder, words);
    }

    fn reclaim(&mut self, cx: &mut Context, object: Object) {
        if !(object.has(Flags::MORTAL_CLASS) && is_planted("a missed release")) {
            self.inner.reclaim(cx, object);
        }
    }

    fn choose_depth(&mut self, cx: &Context, request: Request) -> Option<Depth> {
        self.made_by_callbacks = 0;
        self.inner.choose_depth(cx, request)
    }

    fn garbage(&self) -> &[Object] {
        self.inner.garbage()
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.cause == Cause::Explicit && self.allocations_left.is_none() {
            self.allocations_left = FAULT.as_deref().and_then(|fault| fault.strip_prefix("allocation ")?.parse().ok());
        }
        if is_planted("a finalizer run twice") {
            self.objects(|object| object.has(Flags::FINALIZED))
                .into_iter()
                .for_each(|object| object.change_flags(Flags::NONE, Flags::FINALIZABLE));
        }
        if is_planted("finalizers lost while a callback allocates") && self.made_by_callbacks > 100 {
            self.objects(|object| object.has(Flags::FINALIZABLE) && object.has(Flags::MORTAL_CLASS))
                .into_iter()
                .for_each(|object| object.change_flags(Flags::FINALIZABLE, Flags::FINALIZED));
        }
        let is_watched_youngster = |object: Object| {
            object.flags(Flags::WEAKLY_HELD | Flags::WATCHED | Flags::FINALIZABLE) == Flags::WEAKLY_HELD
        };
        let moving = if is_planted("a weak reference not updated after a move") {
            self.objects(is_watched_youngster)
        } else {
            Vec::new()
        };
        let mut unmove = Unmove(moving.into_iter().map(|object| (self.inner.identity(cx, object), object)).collect());
        let hidden = cx.roots().pop().filter(|_| is_planted("a missed root")).map(|root| (root, root.get()));
        hidden.iter().for_each(|(root, _)| root.set(Value::NONE));

        let outcome = self.inner.collect(cx, request);

        hidden.iter().for_each(|&(root, value)| root.set(value));
        if !unmove.0.is_empty() {
            cx.lifetimes.settle(&mut cx.arena, &mut unmove, Scope::All, false);
        }
        self.find_classes();
        outcome
    }

    fn conclude(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        self.inner.conclude(cx, request).inspect(|_| self.find_classes())
    }

    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        self.inner.identity(cx, object)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.inner.walk(visit);
    }

    fn verify(&self) -> Result<(), String> {
        self.inner.verify()
    }

    fn verify_roots(&self, roots: &[Slot]) -> Result<(), String> {
        self.inner.verify_roots(roots)
    }
}

impl<C: Collector> Faulty<C> {
    /// A class is of the same kind as its own class.
    fn find_classes(&mut self) {
        if is_planted("a cache not invalidated") || is_planted(SWAPPED_STORES) {
            let is_class = |object: Object| {
                object.class().object().is_some_and(|class| class.descriptor().kind() == object.descriptor().kind())
            };
            self.versions = self.objects(is_class).into_iter().map(|class| (class, 0)).collect();
        }
    }
}

fn run_with(fault: &str, arguments: &[&str]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    Command::new(std::env::current_exe().unwrap())
        .env("TENURE_FAULT", fault)
        .args(arguments)
        .current_dir(&directory)
        .output()
        .unwrap()
}

fn stress(fault: &str, collectors: &str, cases: &str) -> (bool, String) {
    let output = run_with(
        fault,
        &["stress", "--seed", "1", "--jobs", "1", "--cases", cases, "--shrinks", "5", "--gc", collectors],
    );
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

const ALLOCATING: &str = "
import gc
def work():
    class Point:
        def __init__(self, x): self.x, self.rest = x, [x, (x, {'x': x})]
        def __del__(self): pass
    def numbers(n):
        try: yield from range(n)
        finally: pass
    points = {f'p{n}': Point(2 ** 70 + n) for n in numbers(12)}
    try: points['absent']
    except KeyError as error: points['error'] = error
    return ' '.join(sorted(points, key=lambda name: (len(name), name))), {*points}
expected = work()
try:
    gc.collect()
    work(), work()
except MemoryError:
    print('MemoryError', end=' ')
gc.collect()
print(work() == expected)
";

fn survives_failed_allocations(collector: &str) {
    for n in (1..200).step_by(3) {
        let output = run_with(&format!("allocation {n}"), &["--gc", collector, "--gc-verify", "-c", ALLOCATING]);
        let (printed, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        // A failure in a finalizer is only reported. One for a traceback goes unseen, but none of the first few is.
        let may_go_uncaught = n > 20 || complaints.ends_with("MemoryError\n");
        let is_right = printed == "MemoryError True\n" || may_go_uncaught && printed == "True\n";
        assert!(output.status.success() && is_right, "allocation {n}: {printed}{complaints}");
    }
}

fn main() -> ExitCode {
    if FAULT.is_some() {
        return tenure::cli::main(
            &Collectors::built_in()
                .with::<Faulty<RefCount<FaultyPython>>>()
                .with::<Faulty<Deferred<FaultyPython>>>()
                .with::<Faulty<Incremental<FaultyPython>>>()
                .with::<Faulty<Generational<FaultyPython>>>(),
        );
    }
    let planted = [
        ("a skipped write barrier", "faulty-gen"),
        ("a missed root", "faulty-gen"),
        ("a missed release", "faulty-rc"),
        ("an extra release", "faulty-rc"),
        ("subtype_traverse forgets the class", "faulty-rc"),
        ("subtype_clear forgets a slot", "faulty-rc"),
        ("a finalizer run twice", "faulty-rc"),
        ("finalizers lost while a callback allocates", "faulty-rc"),
        ("a weak reference not updated after a move", "faulty-gen"),
        ("a cache not invalidated", "faulty-rc"),
        (SWAPPED_STORES, "faulty-rc"),
        (MISSED_SNAPSHOT, "faulty-incgen"),
        (UNSEEN_WEAK_LOAD, "faulty-incgen"),
        (LOST_DECREMENT, "faulty-drc"),
    ];
    let trial = |name: String, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, || {
            test();
            Ok(())
        })
    };
    let mut trials = Vec::new();
    for (fault, collector) in planted {
        trials.push(trial(
            format!("catches {fault}"),
            Box::new(move || {
                // With no other collector, only the reference interpreter can disagree.
                let collectors =
                    if fault == SWAPPED_STORES { collector.into() } else { format!("marksweep,{collector}") };
                let (is_clean, report) = stress(fault, &collectors, "1000");
                assert!(
                    !is_clean && report.starts_with(&format!("{collector} failed")) && report.contains("To replay it"),
                    "{report}"
                );
            }),
        ));
    }
    for collector in ["faulty-rc", "faulty-drc", "faulty-gen", "faulty-incgen"] {
        trials.push(trial(
            format!("{collector} is sound with no fault planted"),
            Box::new(move || assert!(stress("none", &format!("marksweep,{collector}"), "100").0)),
        ));
        trials.push(trial(
            format!("{collector} survives failed allocations"),
            Box::new(move || survives_failed_allocations(collector)),
        ));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
