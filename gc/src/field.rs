//! The only safe way to write into an object. Every write counts, or runs the barrier.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use crate::{AsValue, Handle, Heap, Layout, Object, RawSlot, Ref, Slot, Value};

/// One field of an object.
#[derive(Clone, Copy)]
pub struct Field<'a, 'h> {
    holder: Object,
    slot: &'a Cell<Value>,
    heap: PhantomData<&'a Heap<'h>>,
}

impl<'a, 'h> Field<'a, 'h> {
    /// # Safety
    /// `slot` is a field of `holder`.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new<T: Layout<'h>>(holder: &'a T, slot: &'a RawSlot) -> Self {
        Self { holder: crate::layout::object_of(holder), slot: &slot.0, heap: PhantomData }
    }

    /// The content, which may be [`Ref::EMPTY`].
    #[inline(always)]
    pub fn get(self) -> Ref<'a, 'h> {
        // SAFETY: a field holds a live value, and the heap is borrowed for `'a`.
        unsafe { Ref::new(self.slot.get()) }
    }

    /// Where the field is now.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.slot.as_ptr() as usize
    }

    /// The content, unless the field is empty.
    #[inline(always)]
    pub fn filled(self) -> Option<Ref<'a, 'h>> {
        self.get().filled()
    }

    /// The content, if it has the layout `T`.
    #[inline(always)]
    pub fn view<T: Layout<'h>>(self) -> Option<&'a T> {
        self.get().view()
    }

    /// The content, which the caller knows to have the layout `T`.
    #[inline(always)]
    #[track_caller]
    pub fn expect<T: Layout<'h>>(self) -> &'a T {
        self.get().expect()
    }

    /// A root for the content, unless the field is empty.
    #[inline(always)]
    pub fn load(self, heap: &Heap<'h>) -> Option<Handle<'h>> {
        self.filled().map(|value| heap.root(value))
    }

    /// A root for the content; the null value if the field is empty.
    #[inline]
    pub fn root(self, heap: &Heap<'h>) -> Handle<'h> {
        self.load(heap).unwrap_or(Handle::none())
    }

    /// Replaces the content.
    #[inline(always)]
    pub fn set(self, heap: &Heap<'h>, value: impl AsValue<'h>) {
        // SAFETY: the slot is a field of the holder.
        heap.store(self.holder, unsafe { Slot::at(self.slot.as_ptr()) }, value);
    }

    /// Empties the field.
    #[inline]
    pub fn clear(self, heap: &Heap<'h>) {
        self.set(heap, Ref::EMPTY);
    }

    /// Empties the field and returns what it held.
    #[inline]
    pub fn take(self, heap: &Heap<'h>) -> Option<Handle<'h>> {
        if !heap.only_counts {
            let content = self.load(heap);
            self.clear(heap);
            return content;
        }
        // SAFETY: the heap counts, and the field's count passes to the handle.
        self.filled().map(|_| unsafe { Handle::from_count(self.slot.replace(Value::EMPTY)) })
    }
}

/// Consecutive fields of an object. Methods panic on an index out of range, as a slice's do.
#[derive(Clone, Copy)]
pub struct Fields<'a, 'h> {
    holder: Option<Object>,
    slots: &'a [Cell<Value>],
    heap: PhantomData<&'a Heap<'h>>,
}

impl<'a, 'h> Fields<'a, 'h> {
    /// No fields.
    pub const NONE: Self = Self { holder: None, slots: &[], heap: PhantomData };

    /// # Safety
    /// `words` are fields of `holder`, which stays in place for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn new(holder: Object, words: Range<usize>) -> Self {
        let first = holder.word(words.start).address().cast();
        // SAFETY: the caller's promise.
        let slots = unsafe { std::slice::from_raw_parts(first, words.end - words.start) };
        Self { holder: Some(holder), slots, heap: PhantomData }
    }

    /// How many there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.slots.len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.slots.is_empty()
    }

    /// The field at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: usize) -> Field<'a, 'h> {
        let slot = &self.slots[index];
        // SAFETY: only `NONE` has no holder, and it has no slot to index.
        Field { holder: unsafe { self.holder.unwrap_unchecked() }, slot, heap: PhantomData }
    }

    /// The content at `index`, if that is in range.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Ref<'a, 'h>> {
        (index < self.len()).then(|| self.at(index).get())
    }

    /// The contents of `N` fields from `start`, if those are in range.
    #[inline(always)]
    pub fn chunk<const N: usize>(self, start: usize) -> Option<[Ref<'a, 'h>; N]> {
        // SAFETY: as in `Field::get`.
        Some(self.slots.get(start..)?.first_chunk()?.each_ref().map(|slot| unsafe { Ref::new(slot.get()) }))
    }

    /// The first `count` of the [`chunks`](Self::chunks), which must be there. It takes no division.
    #[inline(always)]
    pub fn rows<const N: usize>(self, count: usize) -> impl Iterator<Item = [Ref<'a, 'h>; N]> {
        let slots = &self.slots[..count.saturating_mul(N)];
        // SAFETY: those are `count` arrays.
        let rows: &[[Cell<Value>; N]] = unsafe { std::slice::from_raw_parts(slots.as_ptr().cast(), count) };
        // SAFETY: as in `Field::get`.
        rows.iter().map(|row| row.each_ref().map(|slot| unsafe { Ref::new(slot.get()) }))
    }

    /// The contents, `N` at a time, less any left over.
    #[inline(always)]
    pub fn chunks<const N: usize>(self) -> impl Iterator<Item = [Ref<'a, 'h>; N]> {
        // SAFETY: as in `Field::get`.
        self.slots.as_chunks().0.iter().map(|chunk| chunk.each_ref().map(|slot| unsafe { Ref::new(slot.get()) }))
    }

    /// Stores `values` in the fields from `start`.
    #[inline(always)]
    #[track_caller]
    pub fn set_chunk<const N: usize>(self, heap: &Heap<'h>, start: usize, values: [Ref<'_, 'h>; N]) {
        let fields = self.slice(start..).slice(..N);
        if heap.only_counts {
            // A count that would overflow panics, so nothing is released until all are taken.
            values.iter().for_each(|value| heap.retain_count(value.value()));
            fields.slots.iter().zip(values).for_each(|(slot, value)| heap.release_count(slot.replace(value.value())));
        } else if fields.holder.is_some_and(|holder| heap.has_slow_stores(holder)) {
            values.into_iter().enumerate().for_each(
                #[inline(always)]
                |(index, value)| fields.at(index).set(heap, value),
            );
        } else {
            fields.slots.iter().zip(values).for_each(|(slot, value)| slot.set(value.value()));
        }
    }

    /// A part of the fields.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn slice(self, range: impl std::slice::SliceIndex<[Cell<Value>], Output = [Cell<Value>]>) -> Self {
        Self { slots: &self.slots[range], ..self }
    }

    /// The contents, in order.
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Ref<'a, 'h>> + ExactSizeIterator + Clone {
        // SAFETY: as in `Field::get`.
        self.slots.iter().map(|slot| unsafe { Ref::new(slot.get()) })
    }

    /// Stores `value` in every field, from the last to the first.
    #[inline]
    pub fn fill(self, heap: &Heap<'h>, value: impl AsValue<'h>) {
        let value = value.value();
        if heap.counts() {
            // A count that would overflow panics, so nothing is released until all are taken.
            if value.is_object() {
                self.iter().for_each(|_| heap.retain_count(value));
            }
            if self.has_objects() {
                self.iter().rev().for_each(|old| heap.release_count(old.value()));
            }
        }
        self.overwrite(heap, |_| self.slots.iter().for_each(|slot| slot.set(value)));
    }

    #[inline(always)]
    pub(crate) fn as_ptr(self) -> *const Value {
        self.slots.as_ptr().cast()
    }

    #[inline]
    pub(crate) fn has_objects(self) -> bool {
        Value::any_is_object(self.slots)
    }

    /// Stores the contents of `source`, which is as long and may overlap.
    #[inline]
    pub fn copy_from(self, heap: &Heap<'h>, source: Fields<'_, 'h>) {
        assert_eq!(self.len(), source.len());
        if heap.counts() {
            if source.has_objects() {
                source.iter().filter_map(Ref::object).for_each(Object::checked_retain);
            }
            if self.has_objects() {
                self.iter().rev().for_each(|old| heap.release_count(old.value()));
            }
        }
        self.overwrite(heap, |first| {
            // SAFETY: both ranges are cells of the same length, and `copy` allows overlap.
            unsafe { std::ptr::copy(source.slots.as_ptr().cast(), first, source.len()) }
        });
    }

    /// Exchanges contents with `other`, which is as long. No count changes, so this is how
    /// values move to a new, empty array.
    #[inline]
    pub fn swap_with(self, heap: &Heap<'h>, other: Fields<'_, 'h>) {
        assert_eq!(self.len(), other.len());
        if self.is_empty() {
            return;
        }
        other.overwrite(heap, |_| {});
        self.overwrite(heap, |_| self.slots.iter().zip(other.slots).for_each(|(a, b)| b.set(a.replace(b.get()))));
    }

    /// Exchanges contents with as many slots outside the heap. No count changes.
    ///
    /// # Safety
    /// The slots from `first` are roots of this heap, and own the counts of what they hold.
    #[inline(always)]
    pub unsafe fn swap_with_roots(self, heap: &Heap<'h>, first: *mut Value) {
        // SAFETY: the caller's promise.
        let swap = |(index, slot): (usize, &Cell<Value>)| unsafe { slot.set(first.add(index).replace(slot.get())) };
        self.overwrite(heap, |_| self.slots.iter().enumerate().for_each(swap));
    }

    /// Rotates the contents so that the one at `middle` comes first.
    pub fn rotate_left(self, heap: &Heap<'h>, middle: usize) {
        self.permute(heap, |values| values.rotate_left(middle));
    }

    /// Reverses the contents.
    pub fn reverse(self, heap: &Heap<'h>) {
        self.permute(heap, <[Value]>::reverse);
    }

    fn permute(self, heap: &Heap<'h>, reorder: impl FnOnce(&mut [Value])) {
        // SAFETY: the slots are cells, and `reorder` reaches them through this slice alone.
        self.overwrite(heap, |first| reorder(unsafe { std::slice::from_raw_parts_mut(first, self.len()) }));
    }

    #[inline(always)]
    fn overwrite(self, heap: &Heap<'h>, write: impl FnOnce(*mut Value)) {
        let first = self.slots.as_ptr().cast::<Value>().cast_mut();
        if let Some(holder) = self.holder {
            let start = (first as usize - holder.address() as usize) / 8;
            heap.before_bulk_store(holder, start..start + self.len());
        }
        write(first);
    }
}
