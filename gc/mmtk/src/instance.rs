//! The process's one MMTk, and the policy that tells it the heap's size.

use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use mmtk::plan::Plan;
use mmtk::util::constants::BYTES_IN_PAGE;
use mmtk::util::heap::vm_layout::VMLayout;
use mmtk::util::heap::{GCTriggerPolicy, SpaceStats};
use mmtk::util::options::{DEFAULT_MIN_NURSERY, GCTriggerSelector, NurserySize};
use mmtk::util::{Address, OpaquePointer, VMMutatorThread, VMThread};
use mmtk::{MMTK, MMTKBuilder, Mutator, memory_manager};
use tenure_gc::{MAX_HEAP_BYTES, Object, Slot};

use crate::binding::Tenure;

/// The program's thread. Only workers have a pointer.
pub(crate) const PROGRAM: VMMutatorThread = VMMutatorThread(VMThread(OpaquePointer::UNINITIALIZED));

/// Sixteen spaces of 64 GiB. MMTk's default has them from 2 TiB up, where mimalloc asks for its memory.
pub(crate) const LAYOUT: VMLayout = VMLayout {
    log_address_space: 47,
    // SAFETY: these only bound a range.
    heap_start: unsafe { Address::from_usize(1 << 36) },
    // SAFETY: likewise.
    heap_end: unsafe { Address::from_usize(17 << 36) },
    log_space_extent: 36,
    force_use_contiguous_spaces: true,
};

static STARTED: Mutex<Option<(&str, &MMTK<Tenure>)>> = Mutex::new(None);
static MUTATOR: AtomicPtr<Mutator<Tenure>> = AtomicPtr::new(std::ptr::null_mut());
static HEAP_PAGES: AtomicUsize = AtomicUsize::new(0);
static ANCHOR: AtomicU64 = AtomicU64::new(0);

/// A root for one object that is no heap's. `MarkCompact` needs it, since that plan fails when nothing survives.
pub(crate) fn anchor() -> Option<Slot> {
    // SAFETY: the static holds a live object.
    (ANCHOR.load(Relaxed) != 0).then(|| unsafe { Slot::at(ANCHOR.as_ptr().cast()) })
}

pub(crate) fn set_anchor(object: Object) {
    ANCHOR.store(object.value().bits(), Relaxed);
}

/// The one mutator.
///
/// # Safety
/// The caller has the [`Instance`], or is a worker while that waits; and does not keep this across a collection.
pub(crate) unsafe fn mutator<'a>() -> &'a mut Mutator<Tenure> {
    // SAFETY: it is leaked before the first instance exists.
    unsafe { &mut *MUTATOR.load(Relaxed) }
}

/// The use of MMTk, by one heap at a time.
pub(crate) struct Instance {
    pub(crate) mmtk: &'static MMTK<Tenure>,
    /// Whether an earlier heap has had it.
    pub(crate) is_used: bool,
    /// The most, or zero for MMTk's default.
    pub(crate) nursery_bytes: usize,
    _turn: MutexGuard<'static, Option<(&'static str, &'static MMTK<Tenure>)>>,
}

fn start(plan: &str, threads: usize, nursery_bytes: usize) -> &'static MMTK<Tenure> {
    let mut builder = MMTKBuilder::new_no_env_vars();
    builder.set_vm_layout(LAYOUT);
    let options = &mut builder.options;
    let accepted = [
        options.set_from_string("plan", plan),
        options.threads.set(threads.min(std::thread::available_parallelism().map_or(1, usize::from))),
        options.gc_trigger.set(GCTriggerSelector::Delegated),
        // As the arena has for all but a small heap.
        options.transparent_hugepages.set(cfg!(target_os = "linux")),
        options.no_finalizer.set(true),
        options.no_reference_types.set(true),
        nursery_bytes == 0
            || options
                .nursery
                .set(NurserySize::Bounded { min: nursery_bytes.min(DEFAULT_MIN_NURSERY), max: nursery_bytes }),
    ];
    assert!(!accepted.contains(&false), "MMTk has refused an option: {accepted:?}");
    let mmtk = Box::leak(memory_manager::mmtk_init(&builder));
    MUTATOR.store(Box::leak(memory_manager::bind_mutator(mmtk, PROGRAM)), Relaxed);
    memory_manager::initialize_collection(mmtk, PROGRAM.0);
    mmtk
}

impl Instance {
    /// Waits until no other heap has it. The first heap's settings stand for the process.
    pub(crate) fn take(plan: &'static str, threads: usize, nursery_bytes: usize) -> Self {
        let mut turn = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        let is_used = turn.is_some();
        let (running, mmtk) = *turn.get_or_insert_with(|| (plan, start(plan, threads, nursery_bytes)));
        assert_eq!(running, plan, "MMTk can run only one plan in a process");
        Self { mmtk, is_used, nursery_bytes, _turn: turn }
    }

    pub(crate) fn plan(&self) -> &'static dyn Plan<VM = Tenure> {
        self.mmtk.get_plan()
    }

    pub(crate) fn is_generational(&self) -> bool {
        self.plan().constraints().generational
    }

    /// What the plan uses, and keeps for its copies.
    pub(crate) fn reserved_bytes(&self) -> usize {
        self.plan().get_reserved_pages() * BYTES_IN_PAGE
    }

    pub(crate) fn set_heap_bytes(&self, bytes: usize) {
        HEAP_PAGES.store(bytes / BYTES_IN_PAGE, Relaxed);
    }

    /// MMTk's rule for when the next collection is a full one. It keeps its answer to itself, but the program's
    /// callbacks are told beforehand.
    pub(crate) fn lacks_room_for_nursery(&self) -> bool {
        let least = match self.nursery_bytes {
            0 => (self.plan().get_total_pages() * BYTES_IN_PAGE / 4).max(DEFAULT_MIN_NURSERY),
            most => most.min(DEFAULT_MIN_NURSERY),
        };
        self.plan().get_available_pages() * BYTES_IN_PAGE < least
    }
}

/// Never has MMTk start a collection, which could not run in the middle of an allocation.
pub(crate) struct Trigger;

impl GCTriggerPolicy<Tenure> for Trigger {
    fn is_gc_required(
        &self,
        _space_full: bool,
        _space: Option<SpaceStats<Tenure>>,
        _plan: &dyn Plan<VM = Tenure>,
    ) -> bool {
        false
    }

    fn is_heap_full(&self, plan: &dyn Plan<VM = Tenure>) -> bool {
        plan.get_reserved_pages() > HEAP_PAGES.load(Relaxed)
    }

    fn get_current_heap_size_in_pages(&self) -> usize {
        HEAP_PAGES.load(Relaxed)
    }

    fn get_max_heap_size_in_pages(&self) -> usize {
        MAX_HEAP_BYTES / BYTES_IN_PAGE
    }

    fn can_heap_size_grow(&self) -> bool {
        true
    }
}
