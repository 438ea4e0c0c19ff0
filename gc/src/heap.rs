//! The heap as a runtime sees it: everything that can be done under `&Heap`.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::dynamic::DynCollector;
use crate::handle::Brand;
use crate::layout::object_of;
use crate::meter::{Meter, ObserverState};
use crate::shared::Shared;
use crate::verify::Verifier;
use crate::{
    Arena, AsValue, Collector, Context, Depth, FastPaths, Flags, Handle, Layout, Lifetimes, Obj, Object, Observer, Ref,
    Settings, Slot, Totals, Value, Volume,
};

/// The largest heap. It holds too few references to overflow a 32-bit count.
pub const MAX_HEAP_BYTES: usize = 32 << 30;

/// The heap cannot hold what was asked for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct OutOfMemory;

/// How to set up a heap.
#[derive(Default)]
pub struct Config {
    /// The collector's settings, if not its defaults.
    pub settings: Option<Settings>,
    /// The most bytes to use. The default is the machine's memory, up to [`MAX_HEAP_BYTES`].
    pub limit: Option<usize>,
    /// Collect at the first safe point after every so many allocations.
    pub stress: Option<u64>,
    /// Check the heap around each collection, and poison freed memory.
    pub verify: bool,
    /// Is told of each collection.
    pub observer: Option<Box<dyn Observer>>,
}

/// Makes a heap under the collector `C`, and lends it to `body`.
///
/// `'h` is a brand: no handle can leave `body`, or meet another heap.
pub fn with_heap<C: Collector, R>(config: Config, body: impl for<'h> FnOnce(Heap<'h>) -> R) -> R {
    let shared = Shared::default();
    let limit = config.limit.or_else(crate::system::physical_memory).unwrap_or(usize::MAX).min(MAX_HEAP_BYTES);
    let settings = config.settings.unwrap_or_else(|| Settings::new(C::SETTINGS));
    let mut cx = Context {
        arena: Arena::new(&raw const shared, limit),
        lifetimes: Lifetimes::new(C::COUNTS),
        poison: config.verify,
        work: Default::default(),
        counts_work: false,
        counts_releases: false,
        is_probed: false,
        immortals: Default::default(),
        phase_starts: Vec::new(),
        journal: None,
        has_slow_frees: config.verify,
        runtime_roots: None,
        due: None,
        holds: 0,
        is_urgent: false,
        allocated: Volume::default(),
        past_youth: Volume::default(),
        found_dead: Volume::default(),
        external_allocated: 0,
        is_heap_fixed: settings.is_heap_fixed,
        survived_bytes: 0,
        charged: 0,
        table_bytes: 0,
    };
    cx.arena.observer = config.observer.map(ObserverState::new);
    let mut collector = C::new(&settings, &mut cx);
    let (fast_paths, collector) = (collector.fast_paths(), NonNull::from(&mut collector));
    let heap = Heap {
        shared: &shared,
        collector,
        fast_paths: fast_paths.through(collector),
        cx: NonNull::from(&mut cx),
        counts: C::COUNTS,
        only_counts: C::COUNTS && !C::WATCHES,
        watches: C::WATCHES,
        slow_stores: if C::COUNTS { Flags::ANY_OBJECT } else { Flags::WATCHED },
        watches_weak_loads: C::WATCHES_WEAK_LOADS,
        release_bound: 1,
        last_count: 1,
        time_fast_paths: crate::probe::time_fast_paths::<C>,
        period_start: Cell::new(0),
        meter: Meter::default(),
        name: C::NAME,
        kinds: C::KINDS,
        settings,
        stress: config.stress.map(|period| period.max(1)),
        stress_due: Cell::new(None),
        verify: config.verify,
        verifier: Verifier::default(),
        brand: PhantomData,
    };
    heap.restart_meter();
    body(heap)
}

/// A heap. Under `&Heap` objects are made and changed; only under `&mut Heap` do they die or move.
pub struct Heap<'h> {
    pub(crate) shared: &'h Shared,
    pub(crate) collector: NonNull<dyn DynCollector>,
    pub(crate) cx: NonNull<Context>,
    pub(crate) fast_paths: FastPaths,
    counts: bool,
    watches: bool,
    /// With these, a store tests for counts and then for the barrier, and no collector that has only one of them
    /// pays for the other. One that has both takes the barrier's slow path for every holder.
    pub(crate) only_counts: bool,
    slow_stores: Flags,
    watches_weak_loads: bool,
    /// A release that finds no more than this count leaves it to a safe point. It is 1, but for a [probe](crate::probe).
    pub(crate) release_bound: u32,
    /// The count with which an object goes straight to [`Collector::reclaim`]. Likewise.
    pub(crate) last_count: u64,
    pub(crate) time_fast_paths: unsafe fn(&Heap<'_>, crate::Descriptor, crate::Kind) -> crate::UnitCosts,
    /// The gross bytes allocated when the present [`Collector::period_bytes`] began.
    pub(crate) period_start: Cell<u64>,
    pub(crate) meter: Meter,
    name: &'static str,
    kinds: &'static [&'static str],
    pub(crate) settings: Settings,
    pub(crate) stress: Option<u64>,
    pub(crate) stress_due: Cell<Option<Depth>>,
    pub(crate) verify: bool,
    pub(crate) verifier: Verifier,
    brand: Brand<'h>,
}

impl<'h> Heap<'h> {
    /// The collector and its context. No caller keeps them across a call that fetches them again,
    /// and collectors never call the heap, so the borrows are exclusive.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "see above")]
    pub(crate) fn parts(&self) -> (&mut dyn DynCollector, &mut Context) {
        // SAFETY: see above; `with_heap` keeps both for longer than `'h`.
        unsafe { (&mut *self.collector.as_ptr(), &mut *self.cx.as_ptr()) }
    }

    /// The collector's name.
    pub fn collector_name(&self) -> &'static str {
        self.name
    }

    /// The collector's names for its kinds of collection.
    pub fn collection_kinds(&self) -> &'static [&'static str] {
        self.kinds
    }

    /// Whether the collector counts references.
    #[inline(always)]
    pub fn counts(&self) -> bool {
        self.counts
    }

    /// The collector's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How far each generation is on its way to a collection, the youngest first.
    pub fn progress(&self) -> [usize; 3] {
        self.parts().0.progress()
    }

    /// See [`Collector::allows_address_limit`].
    pub fn allows_address_limit(&self) -> bool {
        self.parts().0.allows_address_limit()
    }

    /// See [`Collector::set_frozen`].
    pub fn set_frozen(&self, frozen: bool) -> bool {
        self.parts().0.set_frozen(frozen)
    }

    /// See [`Collector::is_frozen`].
    pub fn is_frozen(&self, value: Ref<'_, 'h>) -> bool {
        value.object().is_some_and(|object| self.parts().0.is_frozen(object))
    }

    /// See [`Collector::generation`]. Immediates and immortals are in none.
    pub fn generation(&self, value: Ref<'_, 'h>) -> Option<Depth> {
        value
            .object()
            .filter(|object| !object.has(Flags::IMMORTAL))
            .and_then(|object| self.parts().0.generation(object))
    }

    /// The most bytes that the heap may use.
    pub fn limit(&self) -> usize {
        self.parts().1.arena.limit()
    }

    /// Figures since the heap was made.
    pub fn totals(&self) -> Totals {
        let ((allocated_objects, allocated_bytes), arena) = (self.meter.read(), &self.parts().1.arena);
        Totals { allocated_objects, allocated_bytes, heap_bytes: arena.used(), peak_heap_bytes: arena.peak() }
    }

    /// The flag that asks for a safe point. The runtime may raise it too, from a signal handler.
    #[inline(always)]
    pub fn safe_point_flag(&self) -> &'h AtomicBool {
        &self.shared.safe_point_requested
    }

    /// Asks for a safe point.
    pub fn request_safe_point(&self) {
        self.shared.request_safe_point();
    }

    /// Whether a safe point has been asked for.
    #[inline(always)]
    pub fn is_safe_point_requested(&self) -> bool {
        self.shared.safe_point_requested.load(Ordering::Relaxed)
    }

    /// Whether a handle or a field has given up a last count since the last safe point.
    #[inline(always)]
    pub fn has_pending_releases(&self) -> bool {
        self.shared.has_pending()
    }

    /// Whether a safe point would have anything to do.
    #[inline(always)]
    pub fn needs_safe_point(&self) -> bool {
        self.is_safe_point_requested() | self.has_pending_releases()
    }

    /// `value`, for as long as the heap is borrowed.
    #[inline(always)]
    pub fn peek(&self, value: impl AsValue<'h>) -> Ref<'_, 'h> {
        // SAFETY: the value is live now, and nothing is freed or moved under `&Heap`.
        unsafe { Ref::new(value.value()) }
    }

    /// A root for `value`.
    #[inline(always)]
    pub fn root(&self, value: impl AsValue<'h>) -> Handle<'h> {
        let value = value.value();
        if value.is_object() { self.root_object(value) } else { Handle::from_word(value) }
    }

    #[inline]
    fn root_object(&self, value: Value) -> Handle<'h> {
        self.retain(value);
        // SAFETY: the count, if any, was just added.
        unsafe { self.adopt(value) }
    }

    /// A root for `value` that takes over one of its counts.
    ///
    /// # Safety
    /// `value` is an immediate or a live object of this heap, and the caller owns that count.
    #[inline(always)]
    pub unsafe fn adopt(&self, value: Value) -> Handle<'h> {
        Handle::from_word(if self.counts || !value.is_object() { value } else { self.shared.new_root(value) })
    }

    /// The inverse of [`adopt`](Self::adopt): the caller owns the count, and must root the value
    /// before the next safe point.
    #[inline(always)]
    pub fn surrender(&self, handle: Handle<'h>) -> Value {
        if self.counts { handle.into_word() } else { handle.value() }
    }

    /// Stores `value` in a root of the runtime's own.
    ///
    /// # Safety
    /// `root` is such a root, and owns a count of what it holds.
    #[inline(always)]
    pub unsafe fn store_root(&self, root: *mut Value, value: impl AsValue<'h>) {
        // SAFETY: the caller's promise.
        self.release(unsafe { root.replace(self.take_count(value)) });
    }

    /// Stores `value` in a root of the runtime's own that holds no pointer.
    ///
    /// # Safety
    /// `root` is such a root, or is about to become one.
    #[inline(always)]
    pub unsafe fn fill_root(&self, root: *mut Value, value: impl AsValue<'h>) {
        // SAFETY: the caller's promise.
        unsafe { root.write(self.take_count(value)) };
    }

    /// Empties `count` roots of the runtime's own, from the last to the first.
    ///
    /// # Safety
    /// They are such roots, and own the counts of what they hold.
    #[inline(never)]
    pub unsafe fn clear_roots(&self, first: *mut Value, count: usize) {
        // SAFETY: the caller's promise.
        let roots = unsafe { std::slice::from_raw_parts_mut(first, count) };
        if self.counts {
            roots.iter_mut().rev().for_each(|root| self.release_count(std::mem::replace(root, Value::EMPTY)));
        } else {
            roots.fill(Value::EMPTY);
        }
    }

    #[inline(always)]
    pub(crate) fn retain(&self, value: Value) {
        if self.counts {
            self.retain_count(value);
        }
    }

    #[inline(always)]
    pub(crate) fn release(&self, value: Value) {
        if self.counts {
            self.release_count(value);
        }
    }

    /// As [`retain`](Self::retain), in a heap that is known to count.
    #[inline(always)]
    pub(crate) fn retain_count(&self, value: Value) {
        // SAFETY: callers pass live values.
        unsafe { value.object() }.into_iter().for_each(Object::checked_retain);
    }

    /// As [`release`](Self::release), in a heap that is known to count.
    #[inline(always)]
    pub(crate) fn release_count(&self, value: Value) {
        // SAFETY: callers pass a value whose count they own.
        if let Some(object) = unsafe { value.object() }
            && !object.release_above(self.release_bound)
        {
            self.shared.defer_release(object);
        }
    }

    /// `value`, with a count that the caller now owns. A handle gives up its own.
    #[inline(always)]
    pub(crate) fn take_count<V: AsValue<'h>>(&self, value: V) -> Value {
        let word = value.value();
        if V::OWNS_COUNT && self.counts {
            std::mem::forget(value)
        } else {
            self.retain(word)
        }
        word
    }

    #[inline(always)]
    pub(crate) fn store<V: AsValue<'h>>(&self, holder: Object, slot: Slot, new: V) {
        if V::OWNS_COUNT && self.only_counts {
            let old = slot.get();
            slot.set(std::mem::ManuallyDrop::new(new).value());
            self.release_count(old);
        } else {
            self.store_borrowed(holder, slot, new.value());
        }
    }

    #[inline]
    fn store_borrowed(&self, holder: Object, slot: Slot, new: Value) {
        let old = slot.get();
        if self.only_counts {
            self.retain_count(new);
            self.release_count(old);
        } else if self.has_slow_stores(holder) {
            self.before_store(holder, slot, new);
        }
        slot.set(new);
    }

    /// Unless the heap only counts: whether a store into `holder` is more than a write.
    #[inline(always)]
    pub(crate) fn has_slow_stores(&self, holder: Object) -> bool {
        holder.has(self.slow_stores)
    }

    #[inline(never)]
    fn before_store(&self, holder: Object, slot: Slot, new: Value) {
        if self.counts || self.fast_paths.is_notable(slot.get(), new) {
            self.count_and_call_barrier(holder, slot, new);
        }
    }

    #[inline(never)]
    fn count_and_call_barrier(&self, holder: Object, slot: Slot, new: Value) {
        self.retain(new);
        self.release(slot.get());
        if holder.has(Flags::WATCHED) && self.fast_paths.is_notable(slot.get(), new) {
            let (collector, cx) = self.parts();
            collector.barrier(cx, holder, slot, new);
        }
    }

    #[inline]
    pub(crate) fn before_bulk_store(&self, holder: Object, words: Range<usize>) {
        if self.watches && holder.has(Flags::WATCHED) && !words.is_empty() {
            let (collector, cx) = self.parts();
            collector.bulk_barrier(cx, holder, words);
        }
    }

    /// Gives the program `object`, which it may have been unable to reach.
    ///
    /// # Safety
    /// The collector has not found it dead. Then it is intact, and so is all that it refers to.
    #[inline(always)]
    pub(crate) unsafe fn expose(&self, object: Object) -> Ref<'_, 'h> {
        if self.watches_weak_loads {
            self.parts().0.weak_barrier(object);
        }
        // SAFETY: the caller's promise.
        unsafe { Ref::new(object.value()) }
    }

    /// The permanent root of `value`, if it is an immortal object.
    #[inline]
    pub fn immortal(&self, value: impl AsValue<'h>) -> Option<&'h Obj<'h>> {
        // SAFETY: the value is live.
        unsafe {
            let object = value.value().object().filter(|object| object.has(Flags::IMMORTAL))?;
            Some(Obj::of_immortal(object.value()))
        }
    }

    /// Points the class word of `object` at `class`.
    ///
    /// # Panics
    /// If `object` is an immediate, or is immortal while `class` is not.
    pub fn set_class<T: Layout<'h>>(&self, object: Ref<'_, 'h>, class: &T) {
        let (object, new) = (object.object().expect("an immediate has no class word"), object_of(class));
        if !object.has(Flags::MORTAL_CLASS) {
            if new.has(Flags::IMMORTAL) {
                return object.class().set(new.value());
            }
            assert!(!object.has(Flags::IMMORTAL), "an immortal's class is immortal");
            object.change_flags(Flags::NONE, Flags::MORTAL_CLASS);
            object.class().set(Value::EMPTY);
        }
        self.store(object, object.class(), class);
    }

    /// A number that no other live value has, and that never changes.
    #[inline]
    pub fn identity(&self, value: impl AsValue<'h>) -> u64 {
        let (collector, cx) = self.parts();
        // SAFETY: the value is live.
        match unsafe { value.value().object() } {
            Some(object) if !self.fast_paths.is_identified_by_address(object) => collector.identity(cx, object) as u64,
            _ => value.value().bits(),
        }
    }

    /// The number of references to `value`, if the collector counts and it is an object.
    pub fn count_of(&self, value: Ref<'_, 'h>) -> Option<u32> {
        value.object().filter(|_| self.counts).map(Object::state)
    }

    /// Every object not yet found dead, the immortals included.
    pub fn objects(&self) -> Vec<Ref<'_, 'h>> {
        let (collector, cx) = self.parts();
        let mut objects = cx.immortals.all().to_vec();
        collector.walk(&mut |object| objects.push(object));
        // SAFETY: a walk gives no object that has been found dead.
        objects.into_iter().map(|object| unsafe { self.expose(object) }).collect()
    }

    /// How many [`objects`](Self::objects) there are.
    pub fn object_count(&self) -> usize {
        let (collector, cx) = self.parts();
        let mut count = cx.immortals.all().len();
        collector.walk(&mut |_| count += 1);
        count
    }

    /// What `value` refers to, as the collector sees it.
    pub fn referents<'a>(&'a self, value: Ref<'a, 'h>) -> Vec<Ref<'a, 'h>> {
        let mut referents = Vec::new();
        if let Some(object) = value.object() {
            // SAFETY: a live object's slots hold live values.
            self.parts().0.traverse(object, &mut |slot| referents.extend(unsafe { Ref::new(slot.get()) }.filled()));
        }
        referents
    }
}
