//! The heap as a runtime sees it: everything that can be done under `&Heap`.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::dynamic::DynCollector;
use crate::handle::Brand;
use crate::journal::Record;
use crate::layout::{byte_items, object_of};
use crate::meter::{Meter, ObserverState};
use crate::shared::Shared;
use crate::verify::Verifier;
use crate::{
    Arena, AsValue, ByteItems, Collector, Context, Depth, Descriptor, Flags, Handle, Items, Kind, Layout, Lifetimes,
    Obj, Object, Observer, Ref, Settings, Slot, Totals, Value, Volume,
};

/// The largest heap. It holds too few references to overflow a 32-bit count.
pub const MAX_HEAP_BYTES: usize = 32 << 30;

/// Under stress, every this many collections one is full.
const STRESS_FULL_PERIOD: u64 = 1000;

/// How often the bytes allocated are compared with [`Collector::period_bytes`], in allocations.
const BYTE_CHECK_PERIOD: u64 = 256;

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
        immortals: Default::default(),
        phase_starts: Vec::new(),
        journal: None,
        runtime_roots: None,
        due: None,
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
    let heap = Heap {
        shared: &shared,
        collector: NonNull::from(&mut collector as &mut dyn DynCollector),
        cx: NonNull::from(&mut cx),
        counts: C::COUNTS,
        only_counts: C::COUNTS && !C::WATCHES,
        watches: C::WATCHES,
        slow_stores: if C::COUNTS { Flags::ANY_OBJECT } else { Flags::WATCHED },
        watches_weak_loads: C::WATCHES_WEAK_LOADS,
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
    counts: bool,
    watches: bool,
    /// With these, a store tests for counts and then for the barrier, and no collector that has only one of them
    /// pays for the other. One that has both takes the barrier's slow path for every holder.
    only_counts: bool,
    slow_stores: Flags,
    watches_weak_loads: bool,
    /// The gross bytes allocated when the present [`Collector::period_bytes`] began.
    period_start: Cell<u64>,
    pub(crate) meter: Meter,
    name: &'static str,
    kinds: &'static [&'static str],
    pub(crate) settings: Settings,
    stress: Option<u64>,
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
        self.retain(value.value());
        // SAFETY: the caller's promise.
        self.release(unsafe { root.replace(value.value()) });
    }

    #[inline(always)]
    pub(crate) fn retain(&self, value: Value) {
        if self.counts
            // SAFETY: callers pass live values.
            && let Some(object) = unsafe { value.object() }
        {
            object.checked_retain();
        }
    }

    #[inline(always)]
    pub(crate) fn release(&self, value: Value) {
        if self.counts
            // SAFETY: callers pass a value whose count they own.
            && let Some(object) = unsafe { value.object() }
            && !object.release_unless_last()
        {
            self.shared.defer_release(object);
        }
    }

    #[inline]
    pub(crate) fn store(&self, holder: Object, slot: Slot, new: Value) {
        let old = slot.get();
        if self.only_counts {
            // SAFETY: the heap counts.
            unsafe { std::hint::assert_unchecked(self.counts) };
            self.retain(new);
            self.release(old);
        } else if holder.has(self.slow_stores) {
            self.before_store(holder, slot, new);
        }
        slot.set(new);
    }

    #[inline(never)]
    fn before_store(&self, holder: Object, slot: Slot, new: Value) {
        self.retain(new);
        self.release(slot.get());
        if holder.has(Flags::WATCHED) && (new.is_object() || slot.get().is_object()) {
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

    /// A new object of the layout `T`, with `count` items and `extra` more fields at its end.
    /// Plain data and bytes are zero, and fields are empty.
    #[inline(always)]
    pub fn allocate<T: Layout<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        extra: usize,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        self.allocate_as(class.value(), count, extra)
    }

    /// As [`allocate`](Self::allocate), with the bytes written by `fill`. Until that returns, the object
    /// has [`Descriptor::UNFILLED_KIND`].
    #[inline]
    pub fn allocate_bytes<T: ByteItems<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        extra: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let handle = self.allocate::<T>(class, count, extra)?;
        // SAFETY: the object is new, so nothing else views its bytes.
        unsafe { fill_bytes(handle.get(self), fill) };
        Ok(handle)
    }

    /// Not inlined, but generic: with the layout known, the size and the clearing are mostly constant.
    #[inline(never)]
    fn allocate_as<T: Layout<'h>>(
        &self,
        class: Value,
        count: usize,
        extra: usize,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let descriptor = T::DESCRIPTOR.extended(extra);
        let size = T::DESCRIPTOR.size(count.min(MAX_HEAP_BYTES)) + extra * 8;
        if T::DESCRIPTOR.items() != Items::None && size > crate::BLOCK_BYTES {
            if self.can_never_fit(size) {
                return Err(OutOfMemory);
            }
            self.meter.interrupt();
        }
        // SAFETY: the class is a live value.
        let mortal_class = unsafe { class.object() }.is_some_and(|class| !class.has(Flags::IMMORTAL));
        let descriptor = if mortal_class { descriptor.with(Flags::MORTAL_CLASS) } else { descriptor };
        if mortal_class {
            // This may panic, so it comes before there is a half-written object.
            self.retain(class);
        }
        let object = if self.meter.tick(size) {
            self.allocate_slow(descriptor, T::KIND, size)
        } else {
            let (collector, cx) = self.parts();
            collector.allocate(cx, descriptor, size)
        };
        let Some(object) = object else {
            if mortal_class {
                self.release(class);
            }
            return Err(OutOfMemory);
        };
        blank(object, T::DESCRIPTOR, class, count, size);
        T::KIND.stamp(object);
        // SAFETY: a new object has one count, which is ours.
        Ok(unsafe { self.adopt(object.value()) }.retype())
    }

    /// Whether no collection could make room for `size` bytes: they exceed the limit on their own,
    /// or so does what has been allocated since the last safe point.
    fn can_never_fit(&self, size: usize) -> bool {
        let arena = &self.parts().1.arena;
        size > arena.limit() || arena.used() + size > 2 * arena.limit()
    }

    /// The slow path of allocation, taken when a period of the [`Meter`] ends. It does the periodic work:
    /// stress and periodic collections, recounting the tables, and the journal.
    #[cold]
    pub(crate) fn allocate_slow(&self, descriptor: Descriptor, kind: Kind, size: usize) -> Option<Object> {
        let (allocations, _) = self.meter.read();
        if let Some(period) = self.stress
            && allocations.is_multiple_of(period)
        {
            let depth =
                if (allocations / period).is_multiple_of(STRESS_FULL_PERIOD) { Depth::Full } else { Depth::Young };
            self.stress_due.set(self.stress_due.get().max(Some(depth)));
            self.shared.request_safe_point();
        }
        self.request_if_period_is_over();
        self.restart_meter();
        self.charge_tables();
        let (can_never_fit, (collector, cx)) = (self.can_never_fit(0), self.parts());
        let object = (!can_never_fit).then(|| collector.allocate(cx, descriptor, size))??;
        if let Some(journal) = &mut cx.journal {
            journal.push(Record::Born(object, kind, size));
            self.shared.request_safe_point();
        }
        Some(object)
    }

    fn request_if_period_is_over(&self) {
        let (collector, cx) = self.parts();
        let elapsed = self.meter.read().1 + cx.external_allocated - self.period_start.get();
        if let Some(period) = collector.period_bytes().filter(|&period| elapsed >= period) {
            self.period_start.update(|start| start + elapsed - elapsed % period.max(1));
            cx.request(Depth::Young);
        }
    }

    pub(crate) fn restart_meter(&self) {
        let (collector, cx) = self.parts();
        let until_stress = self.stress.map(|period| period - self.meter.read().0 % period);
        let periods =
            [until_stress, cx.journal.as_ref().map(|_| 1), collector.period_bytes().map(|_| BYTE_CHECK_PERIOD)];
        self.meter.restart(periods.into_iter().flatten().min().unwrap_or(Meter::MAX_PERIOD));
    }

    /// A new object that lives as long as the heap. Its class must be immortal too, or empty.
    pub fn allocate_immortal<T: Layout<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
    ) -> Result<&'h Obj<'h, T>, OutOfMemory> {
        assert!(!class.value().is_object() || self.immortal(&class).is_some(), "an immortal's class is immortal");
        let (size, cx) = (T::DESCRIPTOR.size(count.min(MAX_HEAP_BYTES)), self.parts().1);
        if size > MAX_HEAP_BYTES {
            return Err(OutOfMemory);
        }
        let object = cx.immortals.allocate(&mut cx.arena, T::DESCRIPTOR, size).ok_or(OutOfMemory)?;
        blank(object, T::DESCRIPTOR, class.value(), count, size);
        T::KIND.stamp(object);
        // SAFETY: it has just been made one.
        Ok(unsafe { Obj::of_immortal(object.value()) })
    }

    /// As [`allocate_immortal`](Self::allocate_immortal), with the bytes written by `fill`.
    pub fn allocate_immortal_bytes<T: ByteItems<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<&'h Obj<'h, T>, OutOfMemory> {
        let object = self.allocate_immortal::<T>(class, count)?;
        // SAFETY: the object is new, so nothing else views its bytes.
        unsafe { fill_bytes(object.get(self), fill) };
        Ok(object)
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
        self.store(object, object.class(), new.value());
    }

    /// A number that no other live value has, and that never changes.
    #[inline]
    pub fn identity(&self, value: impl AsValue<'h>) -> u64 {
        let (collector, cx) = self.parts();
        // SAFETY: the value is live.
        match unsafe { value.value().object() } {
            Some(object) if !object.has(Flags::IMMORTAL) => collector.identity(cx, object) as u64,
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

/// Lends the bytes of `new` to `fill`, which may find the object again, as through [`Heap::objects`].
/// So the object has a kind that no layout has meanwhile, and `fill` can get no second view of them.
///
/// # Safety
/// Nothing views the bytes yet.
#[inline(always)]
unsafe fn fill_bytes<'h, T: ByteItems<'h>>(new: &T, fill: impl FnOnce(&mut [u8])) {
    /// Puts the kind back even if `fill` panics, so that no collection meets the reserved one.
    struct RestoreKind(Object, u8);

    impl Drop for RestoreKind {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.set_kind(self.1);
        }
    }

    let _restore = RestoreKind(object_of(new), T::DESCRIPTOR.kind());
    object_of(new).set_kind(Descriptor::UNFILLED_KIND);
    // SAFETY: the caller's promise; and a new view needs the layout, which the kind now hides.
    fill(unsafe { &mut *byte_items(new) });
}

/// Writes everything but the first word of a new object.
#[inline(always)]
fn blank(object: Object, descriptor: Descriptor, class: Value, count: usize, size: usize) {
    let bytes = if descriptor.items() == Items::Bytes { count.div_ceil(8) } else { 0 };
    let fields = descriptor.raw_end() + bytes;
    object.class().set(class);
    fill(object, 2..fields, Value::from_bits(0));
    fill(object, fields..size / 8, Value::EMPTY);
    if descriptor.items() != Items::None {
        object.word(2).set(Value::from_bits(count as u64));
    }
}

/// Sets `words` of `object`. Up to eight are written without a loop, so most objects need no `memset`.
#[inline(always)]
pub(crate) fn fill(object: Object, words: Range<usize>, value: Value) {
    let Range { start, end } = words;
    match end - start {
        0 => {}
        1..=2 => [start, end - 1].into_iter().for_each(|index| object.word(index).set(value)),
        3..=4 => [start, start + 1, end - 2, end - 1].into_iter().for_each(|index| object.word(index).set(value)),
        5..=8 => [start, end - 4].into_iter().for_each(|from| (0..4).for_each(|n| object.word(from + n).set(value))),
        _ => words.for_each(|index| object.word(index).set(value)),
    }
}
