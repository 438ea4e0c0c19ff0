//! System threads under one lock.
//!
//! The lock guards the whole [`Vm`]. Each thread has room for one on its own stack, and the thread that takes the
//! lock moves the interpreter there, so no two ever hold a reference to the same. The others' [`Thread`]s are
//! *parked* inside it, where their stacks are roots.
//!
//! A thread gives up the lock in a blocking call, and when another has waited for a switch interval. The latter
//! happens only at a loop, call or return of Python code, so a built-in operation that calls none is atomic.

#[expect(unsafe_code, reason = "hands the interpreter from thread to thread")]
mod handover;
#[expect(unsafe_code, reason = "shares a flag that outlives its users")]
mod lock;
#[expect(unsafe_code, reason = "a mutex is plain data of the heap")]
mod wait;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use tenure_gc::{Heap, OutOfMemory, ParkedWork, Roots, Slot};

use super::stack::{Activation, Memory, Stack};
use super::trace::Tracing;
use super::{FrameObject, native_stack_address, native_stack_bytes};
use crate::object::WeakRef;
use crate::prelude::*;
pub use handover::Absence;
use lock::Lock;
pub use wait::{Guarded, Mutex};

/// Names a thread. Unlike the system's identifier, it is never used again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u64);

type Start<'h> = Box<dyn FnOnce(&mut Vm<'h>) + 'h>;

/// What belongs to one thread.
pub struct Thread<'h> {
    pub(super) stack: Stack<'h>,
    pub(super) native_stack_limit: usize,
    /// The exception that the running frames are handling, down to the innermost generator.
    pub(super) handled: Option<Handle<'h>>,
    /// The same for what lies under each running generator, where there is one.
    pub(super) handled_below: Vec<Handle<'h>>,
    /// An exception on its way from a fast path to the unwinder.
    pub(super) in_flight: Option<Raised<'h>>,
    pub(super) tracing: Tracing<'h>,
    pub(super) collecting_since: Option<Instant>,
    pub(crate) reprs_in_progress: FxHashSet<u64>,
    /// The values of context variables, once there is a context.
    pub context: Option<Handle<'h>>,
    /// What `sys.set_asyncgen_hooks` has set: `firstiter` and `finalizer`.
    pub async_generator_hooks: [Option<Handle<'h>>; 2],
    /// The `threading.local` objects that have attributes for this thread.
    pub locals: Vec<Handle<'h, WeakRef<'h>>>,
    id: ThreadId,
    ident: u64,
    /// While it is parked: its frees and finalizers.
    work: ParkedWork,
    /// What it is to run, until it does.
    start: Option<Start<'h>>,
    has_ended: bool,
}

impl<'h> Thread<'h> {
    fn new(stack: Stack<'h>, id: ThreadId) -> Self {
        Self {
            stack,
            native_stack_limit: 0,
            handled: None,
            handled_below: Vec::new(),
            in_flight: None,
            tracing: Tracing::default(),
            collecting_since: None,
            reprs_in_progress: FxHashSet::default(),
            context: None,
            async_generator_hooks: [None, None],
            locals: Vec::new(),
            id,
            ident: 0,
            work: ParkedWork::default(),
            start: None,
            has_ended: false,
        }
    }

    /// That of the thread which makes the interpreter.
    pub(super) fn first(heap: &Heap<'h>) -> Result<Self, OutOfMemory> {
        let thread = Self::new(Stack::new(heap, true).ok_or(OutOfMemory)?, Threads::FIRST);
        Ok(Self {
            native_stack_limit: native_stack_address() - native_stack_bytes(),
            ident: handover::own_ident(),
            ..thread
        })
    }

    #[inline]
    pub fn id(&self) -> ThreadId {
        self.id
    }

    /// Its `pthread_t`, by which programs know it.
    #[inline]
    pub fn ident(&self) -> u64 {
        self.ident
    }
}

/// What an interpreter knows of its threads, but for the running one.
pub(super) struct Threads<'h> {
    pub parked: BTreeMap<ThreadId, Thread<'h>>,
    /// Those that a fork has left behind. Their frames may still have objects.
    orphans: Vec<Thread<'h>>,
    /// Those of threads that have ended, for the next to start.
    spare_stacks: Vec<Stack<'h>>,
    lock: Arc<Lock>,
    waiters: wait::Waiters,
    main: ThreadId,
    last: ThreadId,
    is_finalizing: bool,
}

impl<'h> Threads<'h> {
    const FIRST: ThreadId = ThreadId(1);
    const SPARE_STACKS: usize = 4;

    pub fn new(heap: &Heap<'h>) -> Self {
        Self {
            parked: BTreeMap::new(),
            orphans: Vec::new(),
            spare_stacks: Vec::new(),
            lock: Arc::new(Lock::new(heap.safe_point_flag(), Lock::DEFAULT_INTERVAL)),
            waiters: wait::Waiters::default(),
            main: Self::FIRST,
            last: Self::FIRST,
            is_finalizing: false,
        }
    }

    pub fn stacks(&self) -> impl Iterator<Item = &Memory> {
        self.parked.values().chain(&self.orphans).map(|thread| &thread.stack.memory)
    }

    pub fn roots<'a>(&'a self, running: &'a Thread<'h>) -> AllStacks<'a, 'h> {
        AllStacks(&running.stack.memory, self)
    }
}

impl Drop for Threads<'_> {
    fn drop(&mut self) {
        self.lock.close();
    }
}

/// The roots of every thread.
pub(super) struct AllStacks<'a, 'h>(&'a Memory, &'a Threads<'h>);

#[expect(unsafe_code, reason = "the promise that collections rest on")]
// SAFETY: each stack gives its own roots, and there are no other stacks.
unsafe impl Roots for AllStacks<'_, '_> {
    fn for_each(&self, visit: &mut dyn FnMut(Slot)) {
        self.1.stacks().chain([self.0]).for_each(|stack| stack.for_each(visit));
    }

    fn for_each_changed(&self, visit: &mut dyn FnMut(Slot)) {
        self.1.stacks().chain([self.0]).for_each(|stack| stack.for_each_changed(visit));
    }
}

impl<'h> Vm<'h> {
    /// Every thread that has not ended, the running one first.
    pub fn threads(&self) -> impl Iterator<Item = &Thread<'h>> {
        std::iter::once(&self.thread).chain(self.threads.parked.values())
    }

    pub fn thread_count(&self) -> usize {
        self.threads.parked.len() + 1
    }

    /// Whether any other thread could run.
    #[inline]
    pub fn has_other_threads(&self) -> bool {
        !self.threads.parked.is_empty() && !self.threads.is_finalizing
    }

    pub fn is_alive(&self, thread: ThreadId) -> bool {
        thread == self.thread.id || self.threads.parked.contains_key(&thread)
    }

    /// The thread that hears signals.
    pub fn main_thread(&self) -> &Thread<'h> {
        self.threads.parked.get(&self.threads.main).unwrap_or(&self.thread)
    }

    pub fn is_main_thread(&self) -> bool {
        self.thread.id == self.threads.main
    }

    /// The innermost frame of `thread`, if it has one.
    pub fn frame_of(&self, thread: &Thread<'h>) -> Res<'h, Option<Handle<'h, FrameObject<'h>>>> {
        let stack = &thread.stack.memory;
        Activation::at(stack, stack.depth()).map(|activation| self.object_of(activation)).transpose()
    }

    /// The exception that `thread` is handling.
    pub fn exception_of(&self, thread: &Thread<'h>) -> Option<Handle<'h>> {
        thread.handled.as_ref().or(thread.handled_below.last()).cloned()
    }

    /// How long a thread waits for the lock before it asks for it.
    pub fn switch_interval(&self) -> Duration {
        self.threads.lock.interval()
    }

    pub fn set_switch_interval(&self, interval: Duration) {
        self.threads.lock.set_interval(interval);
    }

    /// From now on no other thread runs. One that asks for the lock waits until the process ends.
    pub fn begin_finalizing(&mut self) {
        self.threads.is_finalizing = true;
        self.threads.lock.close();
    }

    pub fn is_finalizing(&self) -> bool {
        self.threads.is_finalizing
    }

    #[inline]
    pub(super) fn is_switch_wanted(&self) -> bool {
        self.threads.lock.is_wanted()
    }

    /// Takes up this thread's state, after another has had the interpreter.
    fn resume_thread(&mut self, id: ThreadId) {
        let mut own = self.threads.parked.remove(&id).expect("a thread that is not running is parked");
        self.thread.work = self.heap.switch_thread(std::mem::take(&mut own.work));
        let other = std::mem::replace(&mut self.thread, own);
        if !other.has_ended {
            self.threads.parked.insert(other.id, other);
        } else if self.threads.spare_stacks.len() < Threads::SPARE_STACKS {
            self.threads.spare_stacks.push(other.stack);
        }
        self.choose_runner();
        // The other thread may have passed over a request that was meant for this one.
        self.request_safe_point();
    }

    /// Calls `fork`, which forks the process and returns whether this is the child. Only the calling thread is
    /// left there, and it is the main one.
    pub fn fork<E>(&mut self, fork: impl FnOnce() -> Result<bool, E>) -> Result<(), E> {
        if self.heap.around_fork(fork)? {
            let lock = Arc::new(Lock::new(self.safe_point_flag(), self.switch_interval()));
            // One of the other threads may have been inside it.
            std::mem::forget(std::mem::replace(&mut self.threads.lock, lock));
            let Threads { parked, orphans, waiters, main, .. } = &mut self.threads;
            orphans.extend(std::mem::take(parked).into_values());
            (*waiters, *main) = (wait::Waiters::default(), self.thread.id);
            self.choose_runner();
            super::signals::forget_pending();
        }
        Ok(())
    }
}
