//! What the heap asks of a collector, and a collector of the language.

use std::ops::Range;
use std::time::Instant;

use crate::immortal::Immortals;
use crate::journal::Record;
use crate::meter::SHORTEST_CASCADE;
use crate::{Arena, CASCADE, Descriptor, Event, Flags, Lifetimes, Object, Scope, Setting, Settings, Slot, Value};

/// The default [`Collector::note_external`] treats a smaller heap as having this size.
const LEAST_GROWTH_BYTES: usize = 2 << 20;

/// How a language's objects refer to others.
///
/// # Safety
/// Both methods report every reference to a mortal object, once.
pub unsafe trait Language: 'static {
    /// Visits the slots of `object` that may hold a reference.
    fn traverse(object: Object, visit: impl FnMut(Slot));

    /// Gives up the references of the dead `object`, in the order that programs should observe.
    #[inline(always)]
    fn dealloc(object: Object, mut release: impl FnMut(Object)) {
        Self::traverse(object, |slot| slot.object().into_iter().for_each(&mut release));
    }

    /// Whether [`dealloc`](Self::dealloc) starts with the last field of such an object.
    #[inline(always)]
    fn releases_backwards(_descriptor: Descriptor) -> bool {
        false
    }

    /// Whether such an object is a container in CPython's sense: one that programs can see, and that can be
    /// in a cycle. The array behind a list is not one, but part of one.
    #[inline(always)]
    fn is_container(descriptor: Descriptor) -> bool {
        descriptor.holds_references()
    }

    /// Whether the fields of such a container never change once they are filled.
    #[inline(always)]
    fn is_immutable(_descriptor: Descriptor) -> bool {
        false
    }
}

/// The language that the descriptors alone define.
pub struct Uniform;

// SAFETY: an object's references are its class and its fields.
unsafe impl Language for Uniform {
    #[inline(always)]
    fn traverse(object: Object, mut visit: impl FnMut(Slot)) {
        if object.has(Flags::MORTAL_CLASS) {
            visit(object.class());
        }
        object.fields().for_each(visit);
    }
}

/// Roots that the runtime keeps for itself, such as a stack of registers.
///
/// # Safety
/// Every slot visited holds an immediate or a live object, and is visited once.
pub unsafe trait Roots: 'static {
    /// Visits each root.
    fn for_each(&self, visit: &mut dyn FnMut(Slot));

    /// Visits at least the roots that have been written since the last call of this method.
    fn for_each_changed(&self, visit: &mut dyn FnMut(Slot)) {
        self.for_each(visit);
    }
}

// SAFETY: there are none.
unsafe impl Roots for () {
    fn for_each(&self, _visit: &mut dyn FnMut(Slot)) {}
}

/// How much of the heap a collection is to examine.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Depth {
    /// The youngest objects.
    Young,
    /// All but the oldest generation.
    Middle,
    /// Everything.
    Full,
}

/// Why a collection runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    /// The collector's own policy asked for it.
    Policy,
    /// The heap is at its limit.
    Limit,
    /// The program called for it. All garbage must be dealt with, and counted.
    Explicit,
    /// [`Config::stress`](crate::Config::stress) asked for it.
    Stress,
}

/// A collection to run.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The least to examine.
    pub depth: Depth,
    /// The reason.
    pub cause: Cause,
}

impl Request {
    /// Whether garbage that finalizers kept must be gone by the end, not left for next time.
    pub fn is_thorough(self) -> bool {
        self.depth == Depth::Full && matches!(self.cause, Cause::Explicit | Cause::Limit)
    }
}

/// What a collection did.
#[derive(Clone, Copy, Default, Debug)]
pub struct Outcome {
    /// The collector's name for this kind of collection; one of [`Collector::KINDS`].
    pub kind: &'static str,
    /// The objects examined.
    pub visited: usize,
    /// The objects that could have been found dead, if the collector counts them.
    pub candidates: Option<usize>,
    /// The objects found dead.
    pub dead: usize,
    /// The bytes of objects found dead.
    pub freed_bytes: usize,
    /// The bytes of objects that moved to an older generation.
    pub promoted_bytes: usize,
}

/// The services that the heap gives its collector.
pub struct Context {
    /// The source of memory.
    pub arena: Arena,
    /// Weak references, finalizers and outside resources.
    pub lifetimes: Lifetimes,
    /// Whether freed memory is to be poisoned.
    pub poison: bool,
    pub(crate) immortals: Immortals,
    pub(crate) phase_starts: Vec<(&'static str, Instant)>,
    pub(crate) journal: Option<Vec<Record>>,
    pub(crate) runtime_roots: Option<*const dyn Roots>,
    pub(crate) due: Option<Depth>,
    /// The objects and bytes allocated so far, as of this collection.
    pub(crate) allocated: (u64, u64),
    /// The same, as of the collection before.
    pub(crate) previously_allocated: (u64, u64),
    /// The objects and bytes that earlier collections found dead.
    pub(crate) found_dead: (u64, u64),
    pub(crate) is_heap_fixed: bool,
    /// What the arena had in use after the last collection.
    pub(crate) survived_bytes: usize,
    /// The sum of the runtime's [`Charge`](crate::Charge)s.
    pub(crate) charged: usize,
    /// What the heap's own tables are charged.
    pub(crate) table_bytes: usize,
}

impl Context {
    /// Asks for a collection at the next safe point.
    pub fn request(&mut self, depth: Depth) {
        self.due = self.due.max(Some(depth));
        self.arena.shared().request_safe_point();
    }

    /// Marks the start of a phase of this collection, for whoever is measuring.
    pub fn phase(&mut self, name: &'static str) {
        if self.arena.observer.is_some() {
            self.phase_starts.push((name, Instant::now()));
        }
    }

    /// The time and the heap's size, if anyone is measuring pauses.
    pub(crate) fn begin_pause(&self) -> Option<(Instant, usize)> {
        self.arena.observer.as_ref().map(|_| (Instant::now(), self.arena.used()))
    }

    #[cold]
    pub(crate) fn end_pause(&mut self, (start, heap_before): (Instant, usize), cause: Cause, outcome: Outcome) {
        let (pause, heap_after, phase_starts) = (start.elapsed(), self.arena.used(), &self.phase_starts);
        self.arena.observer.iter_mut().for_each(|observer| {
            observer.paused(&Event { cause, outcome, start, pause, heap_before, heap_after, phase_starts })
        });
        self.phase_starts.clear();
    }

    /// For a counting collector: runs `free`, and reports it as a pause of the kind [`CASCADE`] if it
    /// takes long. That reads the clock twice, so it is for a chain of frees that is known to be long.
    #[inline]
    pub fn time_cascade(&mut self, free: impl FnOnce(&mut Self)) {
        let pause = self.begin_cascade();
        free(self);
        pause.into_iter().for_each(|pause| self.end_cascade(pause));
    }

    /// As [`begin_pause`](Self::begin_pause), unless a cascade of frees is already being timed.
    #[cold]
    pub(crate) fn begin_cascade(&mut self) -> Option<(Instant, usize)> {
        let is_nested = std::mem::replace(&mut self.arena.observer.as_mut()?.in_cascade, true);
        if is_nested { None } else { self.begin_pause() }
    }

    #[cold]
    pub(crate) fn end_cascade(&mut self, pause: (Instant, usize)) {
        self.arena.observer.iter_mut().for_each(|observer| observer.in_cascade = false);
        if pause.0.elapsed() >= SHORTEST_CASCADE {
            self.end_pause(pause, Cause::Policy, Outcome { kind: CASCADE, ..Outcome::default() });
        }
    }

    /// The figures of a whole-heap trace that reached `reachable` objects from the roots, and kept
    /// `objects` of `bytes` in all. What died follows from what has been allocated.
    pub fn survived(&mut self, reachable: usize, objects: usize, bytes: usize) -> Outcome {
        let before = ((self.allocated.0 - self.found_dead.0) as usize, (self.allocated.1 - self.found_dead.1) as usize);
        self.found_dead =
            (self.allocated.0.saturating_sub(objects as u64), self.allocated.1.saturating_sub(bytes as u64));
        let (dead, freed_bytes) = (before.0.saturating_sub(reachable), before.1.saturating_sub(bytes));
        Outcome { visited: objects, dead, freed_bytes, ..Outcome::default() }
    }

    /// The figures of a young collection that promoted `objects` of `bytes`, and so found all else
    /// dead that was allocated since the last collection.
    pub fn promoted(&mut self, objects: usize, bytes: usize) -> Outcome {
        let dead = (self.allocated.0 - self.previously_allocated.0).saturating_sub(objects as u64);
        let freed = (self.allocated.1 - self.previously_allocated.1).saturating_sub(bytes as u64);
        self.found_dead = (self.found_dead.0 + dead, self.found_dead.1 + freed);
        let (dead, freed_bytes) = (dead as usize, freed as usize);
        Outcome { visited: objects, dead, freed_bytes, promoted_bytes: bytes, ..Outcome::default() }
    }

    pub(crate) fn with_roots<R>(&mut self, roots: &dyn Roots, work: impl FnOnce(&mut Self) -> R) -> R {
        self.runtime_roots = Some(roots);
        let result = work(self);
        self.runtime_roots = None;
        result
    }

    /// The slots through which the program reaches the heap. Under a counting collector, handles
    /// are counts and not among them.
    pub fn roots(&mut self) -> Vec<Slot> {
        self.roots_in(Scope::All)
    }

    /// The [`roots`](Self::roots), less some that have not been written since the last call of this
    /// method. It suits a collector whose every collection calls it, and leaves nothing young.
    pub fn changed_roots(&mut self) -> Vec<Slot> {
        self.roots_in(Scope::Young)
    }

    fn roots_in(&mut self, scope: Scope) -> Vec<Slot> {
        let mut roots = Vec::with_capacity(1024);
        let mut add = |slot: Slot| {
            if slot.object().is_some_and(|object| !object.has(Flags::IMMORTAL)) {
                roots.push(slot);
            }
        };
        self.arena.shared().for_each_root(scope, &mut add);
        self.lifetimes.queued_slots().for_each(&mut add);
        self.for_each_stored_root(scope, &mut add);
        roots
    }

    /// Visits the fields of immortals, and the runtime's own roots.
    pub(crate) fn for_each_stored_root(&self, scope: Scope, visit: &mut dyn FnMut(Slot)) {
        self.immortals.holders().iter().flat_map(|object| object.fields()).for_each(&mut *visit);
        // SAFETY: the heap sets them only while it holds a borrow of them.
        match (self.runtime_roots.map(|roots| unsafe { &*roots }), scope) {
            (Some(roots), Scope::Young) => roots.for_each_changed(visit),
            (Some(roots), Scope::All) => roots.for_each(visit),
            (None, _) => {}
        }
    }
}

/// A memory-management strategy.
///
/// The heap does the part of each operation that is the same for all collectors. If
/// [`COUNTS`](Self::COUNTS), it retains and releases on every store and root, and calls
/// [`reclaim`](Self::reclaim) for a last count. Otherwise it calls the barriers for holders that
/// the collector has flagged [`Flags::WATCHED`], and nothing else.
///
/// # Safety
/// A collector keeps every reachable object intact, frees and moves objects only in `reclaim`,
/// `collect` and `conclude`, and updates every slot when it moves one. It leaves objects flagged
/// [`Flags::IMMORTAL`] alone. A counting collector never moves an object, allocates from
/// [`Pools`](crate::space::Pools) and [`LargeSpace`](crate::space::LargeSpace), and calls
/// [`Context::record_death`] for each object that it frees while [`Context::is_journaling`].
pub unsafe trait Collector: Sized + 'static {
    /// The language whose objects it manages.
    type Language: Language;
    /// The name by which users choose it.
    const NAME: &'static str;
    /// One line on what it is.
    const SUMMARY: &'static str;
    /// What users may tune.
    const SETTINGS: &'static [Setting] = &[];
    /// The names of its kinds of collection, from the cheapest to the full one.
    const KINDS: &'static [&'static str] = &["full"];
    /// Whether an object's state is a reference count.
    const COUNTS: bool = false;
    /// Whether it ever flags an object [`Flags::WATCHED`] to hear of stores.
    const WATCHES: bool = false;

    /// A collector with no objects.
    fn new(settings: &Settings, cx: &mut Context) -> Self;

    /// Finds `size` bytes and writes their first word. It cannot collect; it calls
    /// [`Context::request`] and finds room anyway. `None` means that the system has no more.
    /// Until the next safe point, stores into the new object may skip the barrier.
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object>;

    /// Whether [`barrier`](Self::barrier) could care about a store of `new`, which is `None` for an
    /// immediate. If not, hot paths skip the call.
    #[inline(always)]
    fn is_notable(_new: Option<Object>) -> bool {
        true
    }

    /// Whether [`barrier`](Self::barrier) can be skipped for any store over a reference to `old`.
    #[inline(always)]
    fn is_remembered(_old: Object) -> bool {
        false
    }

    /// Hears that `slot` of the watched `holder` is about to get `new`.
    #[inline(always)]
    fn barrier(&mut self, _cx: &mut Context, _holder: Object, _slot: Slot, _new: Value) {}

    /// Hears that the `words` of the watched `holder` are about to be overwritten.
    fn bulk_barrier(&mut self, _cx: &mut Context, _holder: Object, _words: Range<usize>) {}

    /// Takes the last count of `object`, and frees it and what only it held. It may stop at a
    /// finalizer, leaving the rest queued in [`Context::lifetimes`].
    fn reclaim(&mut self, _cx: &mut Context, _object: Object) {}

    /// Hears that an object has come to own `bytes` more outside the heap. Only its death frees those,
    /// so they should bring a collection nearer, as if they had been allocated.
    fn note_external(&mut self, cx: &mut Context, _bytes: usize) {
        if !Self::COUNTS && !cx.is_heap_fixed && cx.arena.used() > 2 * cx.survived_bytes.max(LEAST_GROWTH_BYTES) {
            cx.request(Depth::Full);
        }
    }

    /// How deep it wants to collect for `request`, which is at least as deep as that asks; `None` if it
    /// declines. It is a step of its own, so that the program can be told before the collection starts.
    fn choose_depth(&self, _cx: &Context, request: Request) -> Option<Depth> {
        match Self::KINDS.len() {
            0 => None,
            1 => Some(Depth::Full),
            _ => Some(request.depth),
        }
    }

    /// Collects, and queues the finalizers and callbacks of the dead. `None` if it declines. A
    /// finalizer may cause another collection, which is concluded before this one is.
    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome>;

    /// Runs after the finalizers and callbacks that `collect` queued, to free what they did not
    /// revive.
    fn conclude(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.is_thorough() { self.collect(cx, request) } else { None }
    }

    /// The garbage that it holds whole between `collect` and `conclude`, if it keeps a list of that.
    fn garbage(&self) -> &[Object] {
        &[]
    }

    /// A multiple of eight that is the object's alone while it lives, and never changes.
    fn identity(&mut self, _cx: &mut Context, object: Object) -> usize {
        object.address() as usize
    }

    /// Visits every object not yet found dead.
    fn walk(&self, visit: &mut dyn FnMut(Object));

    /// Checks the collector's own invariants.
    fn verify(&self) -> Result<(), String> {
        Ok(())
    }

    /// Applies settings that have changed.
    fn configure(&mut self, _settings: &Settings) {}

    /// How far each generation is on its way to a collection, the youngest first.
    fn progress(&self) -> [usize; 3] {
        [0; 3]
    }

    /// The shallowest collection that examines `object`; `None` if it can be in no cycle, and none does.
    fn generation(&self, _object: Object) -> Option<Depth> {
        Some(Depth::Full)
    }

    /// Exempts every present object from collections, or none, as `gc.freeze` asks. If it returns false,
    /// the language holds them as roots instead, which would keep a counting collector from freeing them.
    fn set_frozen(&mut self, _frozen: bool) -> bool {
        false
    }

    /// Whether [`set_frozen`](Self::set_frozen) has exempted `object`.
    fn is_frozen(&self, _object: Object) -> bool {
        false
    }
}

/// [`Collector`] for code that is compiled once.
pub(crate) trait DynCollector {
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object>;
    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value);
    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>);
    fn reclaim(&mut self, cx: &mut Context, object: Object);
    fn note_external(&mut self, cx: &mut Context, bytes: usize);
    fn choose_depth(&self, cx: &Context, request: Request) -> Option<Depth>;
    fn generation(&self, object: Object) -> Option<Depth>;
    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome>;
    fn conclude(&mut self, cx: &mut Context, request: Request) -> Option<Outcome>;
    fn identity(&mut self, cx: &mut Context, object: Object) -> usize;
    fn garbage(&self) -> &[Object];
    fn walk(&self, visit: &mut dyn FnMut(Object));
    fn verify(&self) -> Result<(), String>;
    fn configure(&mut self, settings: &Settings);
    fn progress(&self) -> [usize; 3];
    fn set_frozen(&mut self, frozen: bool) -> bool;
    fn is_frozen(&self, object: Object) -> bool;
    fn traverse(&self, object: Object, visit: &mut dyn FnMut(Slot));
}

impl<C: Collector> DynCollector for C {
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        Collector::allocate(self, cx, descriptor, size)
    }

    fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
        Collector::barrier(self, cx, holder, slot, new);
    }

    fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        Collector::bulk_barrier(self, cx, holder, words);
    }

    fn reclaim(&mut self, cx: &mut Context, object: Object) {
        Collector::reclaim(self, cx, object);
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        Collector::note_external(self, cx, bytes);
    }

    fn choose_depth(&self, cx: &Context, request: Request) -> Option<Depth> {
        Collector::choose_depth(self, cx, request)
    }

    fn generation(&self, object: Object) -> Option<Depth> {
        Collector::generation(self, object)
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        Collector::collect(self, cx, request)
    }

    fn conclude(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        Collector::conclude(self, cx, request)
    }

    fn identity(&mut self, cx: &mut Context, object: Object) -> usize {
        Collector::identity(self, cx, object)
    }

    fn garbage(&self) -> &[Object] {
        Collector::garbage(self)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        Collector::walk(self, visit);
    }

    fn verify(&self) -> Result<(), String> {
        Collector::verify(self)
    }

    fn configure(&mut self, settings: &Settings) {
        Collector::configure(self, settings);
    }

    fn progress(&self) -> [usize; 3] {
        Collector::progress(self)
    }

    fn set_frozen(&mut self, frozen: bool) -> bool {
        Collector::set_frozen(self, frozen)
    }

    fn is_frozen(&self, object: Object) -> bool {
        Collector::is_frozen(self, object)
    }

    fn traverse(&self, object: Object, visit: &mut dyn FnMut(Slot)) {
        C::Language::traverse(object, visit);
    }
}
