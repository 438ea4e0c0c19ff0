//! One collection. The program's thread lends its [`Context`] to MMTk's workers, and waits.
//!
//! When the trace from the roots is done, MMTk calls for weak processing until that makes no more work. The first
//! round [decides](tenure_gc::Lifetimes::find_dead) who is dead, and traces from those with finalizers. The second
//! [updates](tenure_gc::Lifetimes::update) the tables. A compacting plan knows no addresses yet, and has a third.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;

use mmtk::scheduler::GCWorker;
use mmtk::util::heap::GCTriggerPolicy;
use mmtk::util::{Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::{
    ActivePlan, Collection, GCThreadContext, ObjectTracer, ObjectTracerContext, RootsWorkFactory, Scanning, SlotVisitor,
};
use mmtk::{MMTK, Mutator, memory_manager};
use tenure_gc::{Context, Depth, Flags, Language, Object, Scope, Slot, Uniform, Volume};

use crate::OLD;
use crate::binding::{Edge, Tenure, is_mortal, object, reference};
use crate::instance::{self, Instance, PROGRAM, Trigger};

/// How many roots make one packet of work.
const ROOTS_PER_PACKET: usize = 4096;

/// What a collection found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Found {
    pub(crate) is_full: bool,
    /// What the roots reached: of a young collection, only the young.
    pub(crate) reachable: Volume,
    /// That, and what was kept for finalizers.
    pub(crate) kept: Volume,
}

struct Pause {
    mmtk: &'static MMTK<Tenure>,
    /// It is borrowed until the pause is over.
    cx: &'static mut Context,
    is_thorough: bool,
    /// The dead that the first round has kept, once that has run.
    kept: Option<Vec<Object>>,
    found: Found,
    is_over: bool,
}

static PAUSE: Mutex<Option<Pause>> = Mutex::new(None);
static PAUSE_OVER: Condvar = Condvar::new();
/// What scanning needs to know of the pause, with no lock.
static IS_GENERATIONAL: AtomicBool = AtomicBool::new(false);
static IS_FULL: AtomicBool = AtomicBool::new(false);
static COUNTS_COPIES: AtomicBool = AtomicBool::new(false);
static COPIED_BYTES: AtomicUsize = AtomicUsize::new(0);
static TALLIES: Mutex<Vec<Arc<Tally>>> = Mutex::new(Vec::new());
static WORKERS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// What one worker has scanned. A worker's thread pointer leads to its own, which has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct Tally {
    objects: AtomicUsize,
    bytes: AtomicUsize,
}

/// What all the workers have scanned since the last call. None may be scanning now.
fn take_tallies() -> Volume {
    let take =
        |tally: &Arc<Tally>| Volume { objects: tally.objects.swap(0, Relaxed), bytes: tally.bytes.swap(0, Relaxed) };
    lock(&TALLIES).iter().map(take).fold(Volume::default(), std::ops::Add::add)
}

/// Hears that a worker has moved an object of `size` bytes.
#[inline(always)]
pub(crate) fn note_copy(size: usize) {
    if COUNTS_COPIES.load(Relaxed) {
        COPIED_BYTES.fetch_add(size, Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no worker has panicked")
}

fn with_pause<R>(work: impl FnOnce(&mut Pause) -> R) -> R {
    work(lock(&PAUSE).as_mut().expect("only `collect` starts a collection"))
}

/// Collects at least to `depth`.
pub(crate) fn collect(instance: &Instance, cx: &mut Context, depth: Depth, is_thorough: bool) -> Found {
    // SAFETY: the pause is taken back before this returns.
    let cx = unsafe { &mut *std::ptr::from_mut(cx) };
    cx.phase("trace");
    COUNTS_COPIES.store(cx.counts_work(), Relaxed);
    *lock(&PAUSE) =
        Some(Pause { mmtk: instance.mmtk, cx, is_thorough, kept: None, found: Found::default(), is_over: false });
    instance.mmtk.handle_user_collection_request(PROGRAM, true, depth == Depth::Full);
    take_tallies();
    let Pause { cx, found, .. } = lock(&PAUSE).take().expect("it was put there");
    cx.work.copied_bytes += COPIED_BYTES.swap(0, Relaxed) as u64;
    found
}

/// Ends the workers, and waits until they have gone.
pub(crate) fn stop_workers(instance: &Instance) {
    instance.mmtk.prepare_to_fork();
    let workers = std::mem::take(&mut *lock(&WORKERS));
    workers.into_iter().for_each(|worker| worker.join().expect("a worker that panics aborts"));
    lock(&TALLIES).clear();
}

impl Pause {
    fn scope(&self) -> Scope {
        if self.found.is_full { Scope::All } else { Scope::Young }
    }

    fn is_compacting(&self) -> bool {
        self.mmtk.get_plan().constraints().needs_forward_after_liveness
    }

    /// Where an object is that has been reached. Under a compacting plan, that is where it was.
    fn survivor(&self) -> impl Fn(Object) -> Option<Object> + use<> {
        let (is_full, is_compacting) = (self.found.is_full, self.is_compacting());
        move |former| {
            if !is_mortal(former) {
                return Some(former);
            }
            let moved = if is_compacting { None } else { reference(former).get_forwarded_object() };
            // In a young collection, MMTk takes every large object for reachable.
            let is_live = if is_full { reference(former).is_reachable() } else { moved.is_some() || former.has(OLD) };
            is_live.then(|| moved.map_or(former, object))
        }
    }
}

impl Scanning<Self> for Tenure {
    #[inline(always)]
    fn scan_object<V: SlotVisitor<Edge>>(worker: VMWorkerThread, scanned: ObjectReference, visitor: &mut V) {
        let scanned = object(scanned);
        // A young collection also scans the logged objects.
        if !scanned.has(OLD) || IS_FULL.load(Relaxed) {
            // SAFETY: `spawn_gc_thread` made the pointer.
            let tally = unsafe { worker.0.0.to_address().as_ref::<Tally>() };
            tally.objects.store(tally.objects.load(Relaxed) + 1, Relaxed);
            tally.bytes.store(tally.bytes.load(Relaxed) + scanned.size(), Relaxed);
        }
        if IS_GENERATIONAL.load(Relaxed) && scanned.flags(OLD | Flags::WATCHED) != OLD | Flags::WATCHED {
            scanned.change_flags(Flags::NONE, OLD | Flags::WATCHED);
        }
        Uniform::traverse(scanned, |slot| {
            if slot.object().is_some_and(is_mortal) {
                visitor.visit_slot(Edge(slot));
            }
        });
    }

    fn scan_vm_specific_roots(_worker: VMWorkerThread, mut factory: impl RootsWorkFactory<Edge>) {
        let mut roots =
            with_pause(|pause| if pause.found.is_full { pause.cx.roots() } else { pause.cx.changed_roots() });
        roots.extend(instance::anchor());
        for packet in roots.chunks(ROOTS_PER_PACKET) {
            factory.create_process_roots_work(packet.iter().copied().map(Edge).collect());
        }
    }

    fn process_weak_refs(worker: &mut GCWorker<Self>, context: impl ObjectTracerContext<Self>) -> bool {
        with_pause(|pause| {
            let (survivor, scope) = (pause.survivor(), pause.scope());
            pause.found.kept += take_tallies();
            if pause.kept.is_none() {
                pause.cx.phase("weak");
                pause.found.kept = pause
                    .found
                    .kept
                    .less(instance::anchor().and_then(Slot::object).map_or_else(Volume::default, Volume::of));
                pause.found.reachable = pause.found.kept;
                let is_live = |object| survivor(object).is_some();
                let kept: Vec<_> = pause.cx.lifetimes.find_dead(is_live, scope, pause.is_thorough).collect();
                context.with_tracer(worker, |tracer| {
                    kept.iter().for_each(|&dead| _ = tracer.trace_object(reference(dead)))
                });
                if !pause.kept.insert(kept).is_empty() {
                    return true;
                }
            }
            pause.cx.lifetimes.update(&mut pause.cx.arena, survivor, |_| false, scope);
            pause.cx.phase("release");
            false
        })
    }

    fn forward_weak_refs(worker: &mut GCWorker<Self>, context: impl ObjectTracerContext<Self>) {
        with_pause(|pause| {
            context.with_tracer(worker, |tracer| {
                let tracer = RefCell::new(tracer);
                let forward = |former: Object| match is_mortal(former) {
                    true => object(tracer.borrow_mut().trace_object(reference(former))),
                    false => former,
                };
                // The fields of every marked object must be forwarded, even if no table leads to it any more.
                pause.kept.iter().flatten().for_each(|&kept| _ = forward(kept));
                pause.cx.lifetimes.update(&mut pause.cx.arena, |former| Some(forward(former)), |_| false, Scope::All);
            });
        });
    }

    /// The context has the roots of the program's thread too.
    fn scan_roots_in_mutator_thread(_: VMWorkerThread, _: &'static mut Mutator<Self>, _: impl RootsWorkFactory<Edge>) {}

    fn notify_initial_thread_scan_complete(_is_partial: bool, _worker: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

impl Collection<Self> for Tenure {
    /// The program has stopped already. By now the plan has chosen its kind of collection.
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Self>)>(_worker: VMWorkerThread, visit: F) {
        with_pause(|pause| {
            let generations = pause.mmtk.get_plan().generational();
            pause.found.is_full = generations.is_none_or(|plan| !plan.is_current_gc_nursery());
            IS_GENERATIONAL.store(generations.is_some(), Relaxed);
            IS_FULL.store(pause.found.is_full, Relaxed);
        });
        Self::mutators().for_each(visit);
    }

    fn resume_mutators(_worker: VMWorkerThread) {
        with_pause(|pause| pause.is_over = true);
        PAUSE_OVER.notify_one();
    }

    fn block_for_gc(_program: VMMutatorThread) {
        let is_running = |pause: &mut Option<Pause>| pause.as_ref().is_some_and(|pause| !pause.is_over);
        drop(PAUSE_OVER.wait_while(lock(&PAUSE), is_running));
    }

    fn spawn_gc_thread(_program: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Self>) {
        let tally = Arc::<Tally>::default();
        lock(&TALLIES).push(Arc::clone(&tally));
        let work = move || {
            let thread = VMWorkerThread(VMThread(OpaquePointer::from_address(Address::from_ref(&*tally))));
            let run = std::panic::AssertUnwindSafe(|| memory_manager::start_worker(worker.mmtk, thread, worker));
            // Otherwise the program would wait for ever.
            std::panic::catch_unwind(run).unwrap_or_else(|_| std::process::abort());
        };
        let spawned =
            tenure_gc::system::without_signals(|| std::thread::Builder::new().name("mmtk".into()).spawn(work));
        lock(&WORKERS).push(spawned.expect("the system grants MMTk its threads"));
    }

    fn create_gc_trigger() -> Box<dyn GCTriggerPolicy<Self>> {
        Box::new(Trigger)
    }
}

impl ActivePlan<Self> for Tenure {
    fn is_mutator(thread: VMThread) -> bool {
        thread == PROGRAM.0
    }

    fn mutator(_program: VMMutatorThread) -> &'static mut Mutator<Self> {
        // SAFETY: MMTk asks only during a collection.
        unsafe { instance::mutator() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Self>> + 'a> {
        // SAFETY: likewise.
        Box::new(std::iter::once(unsafe { instance::mutator() }))
    }

    fn number_of_mutators() -> usize {
        1
    }
}
