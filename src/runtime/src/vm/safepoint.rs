//! Safe points: where objects die, collections run, and finalizers and signals are seen to.

use tenure_gc::{Cause, Census, Depth, Floor, Notice, OutOfMemory, Request, Settings};

use super::{Event, Generator, Tally};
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
        self.report_progress();
        self.release_pending();
        if !self.is_safe_point_requested() {
            return Ok(());
        }
        let due = self.heap.due();
        if self.has_deferred_stores() || self.is_switch_wanted() || self.thread.tracing.is_on {
            self.request_safe_point();
        }
        if let Some(request) = due {
            self.run_due_collection(request)?;
        }
        self.handle_signals()
    }

    /// Frees what has lost its last reference, and runs the finalizers and callbacks of that.
    #[inline]
    pub fn release_pending(&mut self) {
        self.run_notices(self.heap.floor());
    }

    /// As [`release_pending`](Self::release_pending), for a cascade of frees that has paused.
    #[inline(never)]
    pub fn finish_cascade(&mut self, floor: Floor) {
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
        if !self.is_collecting() {
            self.notify(Event::PromptNotice(&notice));
        }
        match notice {
            Notice::Finalize(object) => {
                if let Err(error) = self.try_unary(TypeSlot::Del, &object) {
                    let method = self.lookup_slot_method(&object, TypeSlot::Del).map(|method| method.root(self));
                    let context = match object.view::<Generator>(self) {
                        _ if method.is_some() => "while calling deallocator",
                        Some(_) if self.is_exact(&object, Builtin::Coroutine) => "while finalizing coroutine",
                        Some(_) => "while closing generator",
                        None => "while finalizing",
                    };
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
        self.release_pending();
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

    pub fn take_census(&mut self) -> Result<Census, OutOfMemory> {
        self.release_pending();
        self.heap.census(&self.threads.roots(&self.thread))
    }

    /// Changes the collector's settings.
    pub fn configure_collector<R>(&mut self, change: impl FnOnce(&mut Settings) -> R) -> R {
        self.heap.configure(change)
    }
}
