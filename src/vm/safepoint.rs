//! Safe points: where objects die, collections run, and finalizers and signals are seen to.

use std::cell::RefCell;
use std::rc::Rc;

use tenure_gc::{Cause, Census, Depth, Floor, Notice, Observer, OutOfMemory, Request, Settings};

use super::Tally;
use crate::lab::lifetimes::{Profile, Profiler};
use crate::lab::stats::Log;
use crate::object::WeakRef;
use crate::prelude::*;

/// A request for less than this never calls for a collection of its own.
const RESERVE_THRESHOLD: usize = 8 << 10;

/// The interpreter's side of collection.
pub struct Collections<'h> {
    /// `gc.callbacks`.
    pub callbacks: Handle<'h, List<'h>>,
    /// `gc.garbage`.
    pub garbage: Handle<'h, List<'h>>,
    pub tallies: [Tally; 3],
    /// After `gc.freeze`: what is held here because the collector cannot exempt it.
    pub frozen: Option<Vec<Handle<'h>>>,
    /// What the program has asked `gc` to remember, where the collector has no use for it.
    pub thresholds: [usize; 3],
    pub debug_flags: i32,
    /// The figures of the run, if anyone has asked for them.
    pub log: Option<Rc<RefCell<Log>>>,
    profiler: Option<Box<Profiler>>,
    pub(super) in_progress: bool,
    /// Whether callbacks and debug flags take effect, as they do until the modules are torn down.
    pub(super) is_observed: bool,
    /// How much must have been allocated before the debug flags have garbage looked for again.
    pub(super) next_debug_bytes: u64,
}

impl<'h> Collections<'h> {
    pub(super) fn new([callbacks, garbage]: [Handle<'h, List<'h>>; 2]) -> Self {
        Self {
            callbacks,
            garbage,
            tallies: Default::default(),
            frozen: None,
            thresholds: [2000, 10, 10],
            debug_flags: 0,
            log: None,
            profiler: None,
            in_progress: false,
            is_observed: true,
            next_debug_bytes: 0,
        }
    }
}

impl<'h> Vm<'h> {
    /// A safe point. Native code that loops for long without calling anything should pass one.
    #[inline(always)]
    pub fn poll(&mut self) -> Res<'h, ()> {
        if self.needs_safe_point() { self.attend() } else { Ok(()) }
    }

    #[inline(never)]
    fn attend(&mut self) -> Res<'h, ()> {
        self.update_profile();
        self.settle();
        if !self.is_safe_point_requested() {
            return Ok(());
        }
        let due = self.heap.due();
        if self.has_deferred_stores() {
            self.request_safe_point();
        }
        if let Some(request) = due {
            self.run_collection(request);
            if request.cause == Cause::Limit {
                self.heap.check_room(0)?;
            }
        }
        self.handle_signals()
    }

    /// Frees what has lost its last reference, and runs the finalizers and callbacks of that.
    #[inline]
    pub fn settle(&mut self) {
        self.run_notices(self.heap.floor());
    }

    /// As [`settle`](Self::settle), for a cascade of frees that has paused.
    #[inline(never)]
    pub(crate) fn finish_cascade(&mut self, floor: Floor) {
        self.run_notices(floor);
        self.make_deferred_stores();
    }

    #[inline]
    pub(super) fn run_notices(&mut self, floor: Floor) {
        while let Some(notice) = self.heap.next_notice(floor) {
            self.run_notice(notice);
        }
    }

    #[inline(never)]
    fn run_notice(&mut self, notice: Notice<'h>) {
        if self.collections.profiler.is_some() && !self.collections.in_progress {
            self.profile_notice(&notice);
        }
        match notice {
            Notice::Finalize(object) => {
                if let Err(error) = self.try_unary(Slot::Del, &object) {
                    let method = self.lookup_slot_method(&object, Slot::Del).map(|method| method.root(self));
                    let context = if method.is_some() { "while calling deallocator" } else { "while finalizing" };
                    self.report_unraisable(error, context, &method.unwrap_or(object));
                }
            }
            Notice::Callback(reference) => {
                let Some(callback) =
                    reference.view::<WeakRef>(self).and_then(|reference| reference.callback().take(self))
                else {
                    return;
                };
                if let Err(error) = self.call(&callback, &[&reference]) {
                    self.report_unraisable(error, "while calling weakref callback", &callback);
                }
            }
        }
    }

    /// Makes sure that `bytes` more fit under the heap limit, collecting if they do not. Call it
    /// before making something whose size the program chose, in the heap or on the way there.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Res<'h, ()> {
        // The system must also have room for a vector that doubles, since that cannot fail.
        self.reserve_with(bytes, bytes.saturating_mul(2))
    }

    /// As [`reserve`](Self::reserve), for something that is made in the heap with no copy on the way.
    #[inline]
    pub fn reserve_in_heap(&mut self, bytes: usize) -> Res<'h, ()> {
        self.reserve_with(bytes, bytes)
    }

    #[inline]
    fn reserve_with(&mut self, bytes: usize, system_bytes: usize) -> Res<'h, ()> {
        if bytes < RESERVE_THRESHOLD { Ok(()) } else { self.make_room(bytes, system_bytes) }
    }

    #[inline(never)]
    fn make_room(&mut self, bytes: usize, system_bytes: usize) -> Res<'h, ()> {
        let fits = |vm: &Self| vm.has_room(bytes) && vm.system_has(system_bytes);
        if fits(self) {
            return Ok(());
        }
        self.settle();
        if !fits(self) {
            self.run_collection(Request { depth: Depth::Full, cause: Cause::Limit });
        }
        self.heap.check_room(bytes)?;
        if self.system_has(system_bytes) { Ok(()) } else { Err(OutOfMemory.into()) }
    }

    pub fn unfreeze(&mut self) {
        if self.collections.frozen.take().is_some() {
            self.heap.set_frozen(false);
        }
    }

    /// Has `observer` hear of each pause from now on.
    pub fn observe(&mut self, observer: Box<dyn Observer>) {
        self.heap.observe(observer);
    }

    pub fn take_census(&mut self) -> Result<Census, OutOfMemory> {
        self.settle();
        self.heap.census(&self.stack.memory)
    }

    pub fn start_profile(&mut self) {
        self.heap.start_journal();
        self.collections.profiler = Some(Box::default());
    }

    pub fn finish_profile(&mut self) -> Profile {
        self.collect_garbage(Depth::Full);
        self.collections.profiler.take().map(|profiler| profiler.finish(self)).unwrap_or_default()
    }

    /// Charges what has been allocated to the line that is running.
    pub fn update_profile(&mut self) {
        self.profile(|profiler, vm| _ = profiler.catch_up(vm, vm.collections.in_progress));
    }

    #[inline]
    pub(super) fn profile(&mut self, work: impl FnOnce(&mut Profiler, &Self)) {
        if let Some(mut profiler) = self.collections.profiler.take() {
            work(&mut profiler, self);
            self.collections.profiler = Some(profiler);
        }
    }

    #[cold]
    fn profile_notice(&mut self, notice: &Notice<'h>) {
        let (object, what) = match notice {
            Notice::Callback(reference) => (reference, Some("weak-reference callback")),
            Notice::Finalize(object) if self.lookup_slot_method(object, Slot::Del).is_some() => {
                (object, Some("finalizer"))
            }
            Notice::Finalize(object) if let Some(generator) = object.view::<super::Generator>(self) => (
                object,
                (generator.current_state() == super::GeneratorState::Suspended).then_some("abandoned generator"),
            ),
            Notice::Finalize(file) => {
                let closed = self.get_optional_attr(file, self.name("closed")).ok().flatten();
                (file, (closed.and_then(|closed| closed.as_bool()) == Some(false)).then_some("unclosed file"))
            }
        };
        what.into_iter().for_each(|what| self.profile(|profiler, vm| profiler.note_prompt(vm, object, what)));
    }

    /// Changes the collector's settings.
    pub fn configure_collector<R>(&mut self, change: impl FnOnce(&mut Settings) -> R) -> R {
        self.heap.configure(change)
    }
}
