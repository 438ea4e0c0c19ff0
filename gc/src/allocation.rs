//! Making objects. Allocation takes `&Heap`, so it never collects.

use std::ops::Range;

use crate::fast_paths::MAX_INLINE_BYTES;
use crate::journal::Record;
use crate::layout::{byte_items, object_of};
use crate::meter::Meter;
use crate::{
    AsValue, ByteItems, Depth, Descriptor, Fields, Flags, Handle, Heap, Items, Kind, Layout, MAX_HEAP_BYTES, Obj,
    Object, OutOfMemory, Value, ValueItems,
};

/// Under stress, every this many collections one is full.
const STRESS_FULL_PERIOD: u64 = 1000;

/// How often the bytes allocated are compared with [`Collector::period_bytes`], in allocations.
const BYTE_CHECK_PERIOD: u64 = 256;

impl<'h> Heap<'h> {
    /// A new object of the layout `T`, with `count` items and `extra` more fields at its end.
    /// Plain data and bytes are zero, and fields are empty.
    #[inline(always)]
    pub fn allocate<T: Layout<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        extra: usize,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        // Most callers have a constant here.
        if extra == 0 {
            self.allocate_as(class.value(), count)
        } else {
            self.allocate_extended(class.value(), count, extra)
        }
    }

    /// As [`allocate`](Self::allocate), with the bytes written by `fill`. Until that returns, the object
    /// has [`Descriptor::UNFILLED_KIND`].
    #[inline(always)]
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

    /// As [`allocate`](Self::allocate), with `items` for its items. Any that they promise and do not give are empty.
    #[inline]
    pub fn allocate_values<T: ValueItems<'h>, V: AsValue<'h>>(
        &self,
        class: impl AsValue<'h>,
        items: impl ExactSizeIterator<Item = V>,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let (count, first) = (items.len(), T::DESCRIPTOR.fixed_words());
        let handle = self.allocate::<T>(class, count, 0)?;
        let object = object_of(handle.get(self));
        // Stores into a new object need no barrier, and have nothing to release.
        (first..first + count).zip(items).for_each(|(word, item)| object.word(word).set(self.take_count(item)));
        Ok(handle)
    }

    /// As [`allocate`](Self::allocate), with `count` bytes that start with the `parts`. It clears only the rest, which
    /// makes it the quicker way to a long object.
    pub fn allocate_joined<T: ByteItems<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        parts: &[&[u8]],
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let length = parts.iter().fold(0, |length: usize, part| length.saturating_add(part.len()));
        assert!(length <= count);
        let handle = self.allocate_unwritten::<T>(class.value(), count, length / 8)?;
        let mut next = byte_items(handle.get(self)).cast::<u8>();
        for part in parts {
            // SAFETY: the parts fit, and nothing else views the bytes of a new object.
            unsafe { next.copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            next = next.wrapping_add(part.len());
        }
        Ok(handle)
    }

    /// As [`allocate_joined`](Self::allocate_joined), for `count` items that start with those of `source`.
    #[inline]
    pub fn allocate_copy<T: ValueItems<'h>>(
        &self,
        class: impl AsValue<'h>,
        count: usize,
        source: Fields<'_, 'h>,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        assert!(source.len() <= count);
        // A count that would overflow panics, so all are taken before there is a half-written object.
        let is_counted = self.counts() && source.has_objects();
        if is_counted {
            source.iter().for_each(|item| self.retain_count(item.value()));
        }
        let handle = match count <= MAX_INLINE_BYTES / 8 {
            true => self.allocate_as::<T>(class.value(), count),
            false => self.allocate_unwritten(class.value(), count, source.len()),
        };
        match &handle {
            Ok(handle) => {
                let first = object_of(handle.get(self)).word(T::DESCRIPTOR.fixed_words()).address();
                // SAFETY: the items fit, and those of a new object are not the source.
                unsafe { first.cast::<Value>().copy_from_nonoverlapping(source.as_ptr(), source.len()) };
            }
            Err(_) => source.iter().for_each(|item| self.release(item.value())),
        }
        handle
    }

    /// A new object whose first `words` of items hold anything, until the caller writes them.
    #[inline(never)]
    fn allocate_unwritten<T: Layout<'h>>(
        &self,
        class: Value,
        count: usize,
        words: usize,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let (descriptor, first) = (self.retain_class(T::DESCRIPTOR, class), T::DESCRIPTOR.fixed_words());
        let around = |object, Range { start, end }: Range<usize>, value| {
            fill_long(object, start..end.min(first), value);
            fill_long(object, start.max(first + words)..end, value);
        };
        self.allocate_by_call(descriptor, &const { T::KIND }, class, count, around).map(Handle::retype)
    }

    /// Takes the count of `class` that an instance needs, and gives the instance's descriptor. This may panic, so it
    /// comes before there is a half-written object.
    #[inline(always)]
    fn retain_class(&self, descriptor: Descriptor, class: Value) -> Descriptor {
        // SAFETY: the class is a live value.
        let is_mortal = unsafe { class.object() }.is_some_and(|class| !class.has(Flags::IMMORTAL));
        self.retain(if is_mortal { class } else { Value::EMPTY });
        descriptor.with(if is_mortal { Flags::MORTAL_CLASS } else { Flags::NONE })
    }

    /// Not inlined, but generic: with the layout known, the size and the clearing are mostly constant. It calls
    /// nothing for a small instance of a built-in type.
    #[inline(never)]
    fn allocate_as<T: Layout<'h>>(&self, class: Value, count: usize) -> Result<Handle<'h, T>, OutOfMemory> {
        // SAFETY: the class is a live value.
        if unsafe { class.object() }.is_none_or(|class| class.has(Flags::IMMORTAL))
            && let Some(handle) = self.allocate_inline(T::DESCRIPTOR, class, count)
        {
            return Ok(handle);
        }
        self.allocate_extended(class, count, 0)
    }

    #[inline(never)]
    fn allocate_extended<T: Layout<'h>>(
        &self,
        class: Value,
        count: usize,
        extra: usize,
    ) -> Result<Handle<'h, T>, OutOfMemory> {
        let descriptor = self.retain_class(T::DESCRIPTOR.extended(extra), class);
        match self.allocate_inline(descriptor, class, count) {
            Some(handle) => Ok(handle),
            None => self.allocate_by_call(descriptor, &const { T::KIND }, class, count, fill_long).map(Handle::retype),
        }
    }

    /// A new object from the collector's [`FastPaths`](crate::FastPaths), if they have one. It takes over any count of
    /// `class` that it needs.
    #[inline(always)]
    fn allocate_inline<T: Layout<'h>>(
        &self,
        descriptor: Descriptor,
        class: Value,
        count: usize,
    ) -> Option<Handle<'h, T>> {
        let added = descriptor.fixed_words() - T::DESCRIPTOR.fixed_words();
        let room = MAX_INLINE_BYTES.checked_sub(descriptor.fixed_words() * 8)?;
        let fits = match T::DESCRIPTOR.items() {
            Items::None => true,
            Items::Bytes => count <= room,
            Items::Values => count <= room / 8,
        };
        let size = fits.then(|| T::DESCRIPTOR.size(count) + added * 8)?;
        let ticked = self.meter.ticked(size)?;
        let complete = |object| {
            self.meter.commit(ticked);
            blank(object, T::DESCRIPTOR, class, count, size, fill);
            T::KIND.stamp(object);
            object.value()
        };
        // SAFETY: only the heap borrows the collector, and the size has been checked. The one count of a new object, or
        // its root, is ours.
        Some(Handle::from_word(unsafe {
            if self.counts() {
                complete(self.fast_paths.allocate_counted(descriptor, size)?)
            } else {
                let root = self.shared.next_root()?;
                self.shared.fill_root(root, complete(self.fast_paths.allocate_traced(descriptor, size)?))
            }
        }))
    }

    /// It takes over any count of `class` that the object needs.
    #[inline(never)]
    fn allocate_by_call(
        &self,
        descriptor: Descriptor,
        kind: &Kind,
        class: Value,
        count: usize,
        fill: impl Fn(Object, Range<usize>, Value),
    ) -> Result<Handle<'h>, OutOfMemory> {
        let size = descriptor.size(count.min(MAX_HEAP_BYTES));
        if size > crate::BLOCK_BYTES {
            self.meter.interrupt();
        }
        let object = if size > crate::BLOCK_BYTES && self.can_never_fit(size) {
            None
        } else if self.meter.tick(size) {
            self.allocate_slow(descriptor, *kind, size)
        } else {
            let (collector, cx) = self.parts();
            collector.allocate(cx, descriptor, size)
        };
        let Some(object) = object else {
            self.release(if descriptor.has(Flags::MORTAL_CLASS) { class } else { Value::EMPTY });
            return Err(OutOfMemory);
        };
        blank(object, descriptor, class, count, size, fill);
        kind.stamp(object);
        // SAFETY: a new object has one count, which is ours.
        Ok(unsafe { self.adopt(object.value()) })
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
        blank(object, T::DESCRIPTOR, class.value(), count, size, fill_long);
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
pub(crate) fn blank(
    object: Object,
    descriptor: Descriptor,
    class: Value,
    count: usize,
    size: usize,
    fill: impl Fn(Object, Range<usize>, Value),
) {
    let bytes = if descriptor.items() == Items::Bytes { count.div_ceil(8) } else { 0 };
    let fields = descriptor.raw_end() + bytes;
    let has_items = descriptor.items() != Items::None;
    object.class().set(class);
    fill(object, 2 + usize::from(has_items)..fields, Value::from_bits(0));
    fill(object, fields..size / 8, Value::EMPTY);
    if has_items {
        object.word(2).set(Value::from_bits(count as u64));
    }
}

#[inline(always)]
fn fill_long(object: Object, words: Range<usize>, value: Value) {
    words.for_each(|index| object.word(index).set(value));
}

/// Sets `words` of a small `object`, with no call to `memset`.
#[inline(always)]
pub(crate) fn fill(object: Object, Range { start, end }: Range<usize>, value: Value) {
    let pair = |index| [index, index + 1].into_iter().for_each(|index| object.word(index).set(value));
    match end - start {
        0 => {}
        1..=2 => [start, end - 1].into_iter().for_each(|index| object.word(index).set(value)),
        3..=4 => [start, end - 2].into_iter().for_each(pair),
        5..=8 => [start, start + 2, end - 4, end - 2].into_iter().for_each(pair),
        _ => fill_many(object, start, end, value),
    }
}

#[inline(always)]
fn fill_many(object: Object, start: usize, end: usize, value: Value) {
    let four = |index: usize| (index..index + 4).for_each(|index| object.word(index).set(value));
    let mut index = start;
    while index < end - 4 {
        four(index);
        // SAFETY: the assembly is empty. It keeps the loop from becoming a call, for which registers would be saved.
        unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
        index += 4;
    }
    four(end - 4);
}
