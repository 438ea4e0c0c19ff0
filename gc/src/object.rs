//! Objects as a collector sees them.
//!
//! ```text
//! word 0   descriptor (32 bits) | collector's state (32 bits)
//! word 1   class
//! raw      plain data; the first word is the item count if the object has items
//! bytes    items, if they are bytes
//! fields   values: declared fields, then items if they are values, then a subclass's additions
//! ```
//!
//! The descriptor gives the size and the place of every reference, so no collector reads a class.

use std::ops::BitOr;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;

use crate::Value;

/// Bits of an object's [`Descriptor`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Flags(u32);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// Lives as long as the heap, outside every collector's spaces.
    pub const IMMORTAL: Self = Self(1 << 8);
    /// The class word is a reference like any other, and not to an immortal.
    pub const MORTAL_CLASS: Self = Self(1 << 9);
    /// Has a finalizer that has yet to run.
    pub const FINALIZABLE: Self = Self(1 << 10);
    /// Its finalizer has been called.
    pub const FINALIZED: Self = Self(1 << 11);
    /// Has been the target of a weak reference.
    pub const WEAKLY_HELD: Self = Self(1 << 12);
    /// Has an entry in a table of the heap: it is a weak reference, or owns an [`External`](crate::External).
    pub const HAS_TABLE_ENTRY: Self = Self(1 << 13);
    /// Stores into this object go to [`Collector::barrier`](crate::Collector::barrier).
    /// A collector that has no barrier may use the bit as it likes.
    pub const WATCHED: Self = Self(1 << 14);
    /// Free for the collector.
    pub const PRIVATE_A: Self = Self(1 << 15);
    /// Free for the collector.
    pub const PRIVATE_B: Self = Self(1 << 16);
    /// Bits of which every object has one, since none has a size of zero.
    pub(crate) const ANY_OBJECT: Self = Self(u32::MAX);

    /// Both sets of flags.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}

/// What makes up the variable part of an object.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Items {
    /// The object has a fixed size.
    None = 0,
    /// Bytes that hold no references.
    Bytes = 1 << 17,
    /// Values.
    Values = 1 << 18,
}

/// An object's kind, flags and shape: the first half of its first word.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Descriptor(u32);

impl Descriptor {
    /// The most words that an object can have besides its items.
    pub const MAX_FIXED_WORDS: usize = 1023;
    /// The kind of an object while [`Heap::allocate_bytes`](crate::Heap::allocate_bytes) is filling it.
    /// No layout may have it.
    pub const UNFILLED_KIND: u8 = 254;
    /// The kind of every layout that is told by a [`Tag`](crate::Tag).
    pub const TAGGED_KIND: u8 = 255;
    /// That of a cell which holds no object.
    pub const FREE: Self = Self(0);
    const RAW_SHIFT: u32 = 19;
    const FIXED_SHIFT: u32 = 22;

    /// A shape of `fixed` words, header included, of which `raw` follow the header as plain data.
    pub const fn new(kind: u8, items: Items, raw: usize, fixed: usize) -> Self {
        assert!(kind != Self::UNFILLED_KIND, "this kind is reserved");
        assert!(raw < 8 && 2 + raw <= fixed && fixed <= Self::MAX_FIXED_WORDS);
        Self(kind as u32 | items as u32 | (raw as u32) << Self::RAW_SHIFT | (fixed as u32) << Self::FIXED_SHIFT)
    }

    /// The same shape with `fields` more values at its end.
    #[must_use]
    #[inline(always)]
    pub const fn extended(self, fields: usize) -> Self {
        assert!(fields <= Self::MAX_FIXED_WORDS - self.fixed_words());
        Self(self.0 + ((fields as u32) << Self::FIXED_SHIFT))
    }

    /// The same shape with `flags` set.
    #[must_use]
    #[inline(always)]
    pub const fn with(self, flags: Flags) -> Self {
        Self(self.0 | flags.0)
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub const fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 != 0
    }

    /// Whether this has the kind and layout of `shape`, and none of the flags `without`. If `shape` has a
    /// [mortal class](Flags::MORTAL_CLASS), this may have any number of added fields.
    #[inline(always)]
    pub(crate) const fn has_shape(self, shape: Self, without: Flags) -> bool {
        let size = if shape.has(Flags::MORTAL_CLASS) { 0 } else { u32::MAX << Self::FIXED_SHIFT };
        let layout = Items::Bytes as u32 | Items::Values as u32 | 7 << Self::RAW_SHIFT | size;
        let mask = u8::MAX as u32 | Flags::MORTAL_CLASS.0 | layout | without.0;
        self.0 & mask == shape.0 & mask
    }

    /// The language's number for this layout.
    #[inline(always)]
    pub const fn kind(self) -> u8 {
        self.0 as u8
    }

    /// What the variable part holds.
    #[inline(always)]
    pub const fn items(self) -> Items {
        if self.0 & (Items::Bytes as u32 | Items::Values as u32) == 0 {
            Items::None
        } else if self.0 & Items::Bytes as u32 != 0 {
            Items::Bytes
        } else {
            Items::Values
        }
    }

    /// The words besides the items, header included.
    #[inline(always)]
    pub const fn fixed_words(self) -> usize {
        (self.0 >> Self::FIXED_SHIFT) as usize
    }

    /// The words of header and plain data.
    #[inline(always)]
    pub const fn raw_end(self) -> usize {
        2 + (self.0 >> Self::RAW_SHIFT & 7) as usize
    }

    /// The size in bytes of an object with `count` items.
    #[inline(always)]
    pub const fn size(self, count: usize) -> usize {
        self.fixed_words() * 8
            + match self.items() {
                Items::None => 0,
                Items::Bytes => count.next_multiple_of(8),
                Items::Values => count * 8,
            }
    }

    /// Whether an object of this shape can lead to a mortal one.
    #[inline(always)]
    pub const fn holds_references(self) -> bool {
        self.0 & (Items::Values as u32 | Flags::MORTAL_CLASS.0) != 0 || self.raw_end() != self.fixed_words()
    }
}

/// A pointer to an object.
///
/// Only implementers of this crate's `unsafe` traits, and callers of its `unsafe` functions, get
/// one. They promise not to use it once the object is gone, and that promise is what makes every
/// access below sound. A collector that shares one between threads also promises that they do not race.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
#[repr(transparent)]
pub struct Object(NonNull<u64>);

// SAFETY: see the type's documentation.
unsafe impl Send for Object {}
// SAFETY: likewise.
unsafe impl Sync for Object {}

impl Object {
    /// The state of an immortal: as a count it is far from zero, and as a mark it is later than every epoch.
    pub const IMMORTAL_STATE: u32 = 1 << 31;

    /// The object or cell at `address`.
    ///
    /// # Safety
    /// `address` is 8-aligned heap memory of at least two words.
    #[inline(always)]
    pub unsafe fn at(address: *mut u8) -> Self {
        // SAFETY: heap memory is not at address zero.
        Self(unsafe { NonNull::new_unchecked(address.cast()) })
    }

    /// Visits objects that lie end to end.
    ///
    /// # Safety
    /// The `bytes` from `start` are whole objects.
    pub unsafe fn walk(start: *mut u8, bytes: usize, visit: &mut dyn FnMut(Self)) {
        let mut offset = 0;
        while offset < bytes {
            // SAFETY: the caller's promise.
            let object = unsafe { Self::at(start.add(offset)) };
            offset += object.size();
            visit(object);
        }
    }

    /// Where the object starts.
    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    /// A value that points here.
    #[inline(always)]
    pub fn value(self) -> Value {
        Value::from_bits(self.address() as u64)
    }

    /// The word at `index`, which must lie inside the object.
    #[inline(always)]
    pub fn word(self, index: usize) -> Slot {
        Slot(self.0.as_ptr().wrapping_add(index).cast())
    }

    /// Writes the first word.
    #[inline(always)]
    pub fn initialize(self, descriptor: Descriptor, state: u32) {
        self.word(0).set(Value::from_bits(u64::from(descriptor.0) | u64::from(state) << 32));
    }

    /// The kind, flags and shape.
    #[inline(always)]
    pub fn descriptor(self) -> Descriptor {
        // SAFETY: see the type's documentation.
        unsafe { self.0.cast().read() }
    }

    /// The collector's 32 bits: the count, if it counts.
    #[inline(always)]
    pub fn state(self) -> u32 {
        // SAFETY: see the type's documentation.
        unsafe { self.0.cast::<u32>().add(1).read() }
    }

    /// Replaces the collector's 32 bits.
    #[inline(always)]
    pub fn set_state(self, state: u32) {
        // SAFETY: see the type's documentation.
        unsafe { self.0.cast::<u32>().add(1).write(state) }
    }

    /// The collector's 32 bits, for threads that share the object.
    #[inline(always)]
    pub fn shared_state(&self) -> &AtomicU32 {
        // SAFETY: see the type's documentation. Those threads make no plain access meanwhile.
        unsafe { AtomicU32::from_ptr(self.0.cast::<u32>().add(1).as_ptr()) }
    }

    /// Adds a count, which may wrap.
    #[inline(always)]
    pub fn retain(self) {
        self.set_state(self.state().wrapping_add(1));
    }

    /// Adds a count on behalf of safe code, which can leak any number of them.
    ///
    /// # Panics
    /// If the count would wrap, unless the object is immortal and so is never freed.
    #[inline(always)]
    pub(crate) fn checked_retain(self) {
        self.retain();
        if self.state() == 0 && !self.has(Flags::IMMORTAL) {
            self.count_overflowed();
        }
    }

    #[cold]
    #[inline(never)]
    fn count_overflowed(self) -> ! {
        self.set_state(u32::MAX);
        panic!("too many references to one object");
    }

    /// Takes a count away, unless it is the last. Returns whether it did.
    #[inline(always)]
    #[must_use]
    pub fn release_unless_last(self) -> bool {
        let count = self.state();
        if count != 1 {
            self.set_state(count.wrapping_sub(1));
        }
        count != 1
    }

    /// Takes a count away if there are more than `bound`, which is at least one. Returns whether it did.
    #[inline(always)]
    #[must_use]
    pub(crate) fn release_above(self, bound: u32) -> bool {
        let count = self.state();
        if count > bound {
            self.set_state(count - 1);
        }
        count > bound
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn has(self, flags: Flags) -> bool {
        self.descriptor().has(flags)
    }

    /// Those of `mask` that are set.
    #[inline(always)]
    pub fn flags(self, mask: Flags) -> Flags {
        Flags(self.descriptor().0 & mask.0)
    }

    /// Clears the flags of `clear`, then sets those of `set`.
    #[inline(always)]
    pub fn change_flags(self, clear: Flags, set: Flags) {
        let descriptor = Descriptor(self.descriptor().0 & !clear.0 | set.0);
        // SAFETY: see the type's documentation.
        unsafe { self.0.cast().write(descriptor) }
    }

    /// Replaces the kind, and leaves the flags and the shape.
    #[inline(always)]
    pub(crate) fn set_kind(self, kind: u8) {
        let descriptor = Descriptor(self.descriptor().0 & !0xFF | u32::from(kind));
        // SAFETY: see the type's documentation.
        unsafe { self.0.cast().write(descriptor) }
    }

    /// The word that leads to the class. It is empty in an object that is only a part of another.
    #[inline(always)]
    pub fn class(self) -> Slot {
        self.word(1)
    }

    /// Whether programs can see this object, as they cannot see the array behind a list.
    #[inline(always)]
    pub fn is_visible(self) -> bool {
        self.class().get().is_object()
    }

    /// The number of items, if the object has items.
    #[inline(always)]
    pub fn item_count(self) -> usize {
        self.word(2).get().bits() as usize
    }

    /// The size in bytes: `basicsize + n * itemsize`.
    #[inline(always)]
    pub fn size(self) -> usize {
        let descriptor = self.descriptor();
        descriptor.size(if descriptor.items() == Items::None { 0 } else { self.item_count() })
    }

    /// The indices of the words that hold values, the class aside.
    #[inline(always)]
    pub fn field_words(self) -> std::ops::Range<usize> {
        let descriptor = self.descriptor();
        let (start, end) = (descriptor.raw_end(), descriptor.fixed_words());
        match descriptor.items() {
            Items::None => start..end,
            Items::Values => start..end + self.item_count(),
            Items::Bytes => start + self.item_count().div_ceil(8)..end + self.item_count().div_ceil(8),
        }
    }

    /// Whether any of its [fields](Self::fields) refers to an object.
    #[inline(never)]
    pub fn has_children(self) -> bool {
        let words = self.field_words();
        // SAFETY: these words of the object hold values.
        Value::any_is_object(unsafe {
            std::slice::from_raw_parts(self.word(words.start).address().cast(), words.len())
        })
    }

    /// The words that hold values, the class aside.
    #[inline(always)]
    pub fn fields(self) -> impl DoubleEndedIterator<Item = Slot> {
        self.field_words().map(move |index| self.word(index))
    }

    /// Those of `words` that hold values, the class included.
    #[inline(always)]
    pub fn slots_in(self, words: std::ops::Range<usize>) -> impl Iterator<Item = Slot> {
        let fields = self.field_words();
        let class = words.contains(&1).then_some(1);
        class
            .into_iter()
            .chain(fields.start.max(words.start)..fields.end.min(words.end))
            .map(move |word| self.word(word))
    }

    /// The index of the word `slot`, which is one of this object's.
    #[inline(always)]
    pub fn word_of(self, slot: Slot) -> usize {
        (slot.address() as usize - self.address() as usize) / 8
    }

    /// The mortal objects that this one refers to, by its descriptor alone.
    #[inline]
    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.slots_in(0..usize::MAX).filter_map(Slot::object).filter(|child| !child.has(Flags::IMMORTAL))
    }

    /// Copies the object's `size` bytes into the cell `to`.
    #[inline(always)]
    pub fn copy_to(self, to: Self, size: usize) {
        let (from, to) = (self.address(), to.address());
        // SAFETY: both cells have `size` bytes, and a collector copies between spaces. Two
        // overlapping moves of a constant length copy a small object without calling `memcpy`.
        unsafe {
            match size {
                ..=32 => {
                    to.copy_from_nonoverlapping(from, 16);
                    to.add(size - 16).copy_from_nonoverlapping(from.add(size - 16), 16);
                }
                33..=64 => {
                    to.copy_from_nonoverlapping(from, 32);
                    to.add(size - 32).copy_from_nonoverlapping(from.add(size - 32), 32);
                }
                _ => to.copy_from_nonoverlapping(from, size),
            }
        }
    }

    /// Overwrites `size` bytes with a pattern that is neither a header nor a usable pointer.
    pub fn poison(self, size: usize) {
        (0..size / 8).for_each(|index| self.word(index).set(Value::from_bits(0xDEAD_DEAD_0000_0000)));
    }
}

/// A place that holds a [`Value`], and that a collector may update. Valid as an [`Object`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Slot(*mut Value);

// SAFETY: as for `Object`.
unsafe impl Send for Slot {}
// SAFETY: likewise.
unsafe impl Sync for Slot {}

impl Slot {
    /// The slot at `address`.
    ///
    /// # Safety
    /// While the slot is in use, `address` is writable and holds an immediate or a live object.
    #[inline(always)]
    pub unsafe fn at(address: *mut Value) -> Self {
        Self(address)
    }

    /// Where the slot is.
    #[inline(always)]
    pub fn address(self) -> *mut Value {
        self.0
    }

    /// The content.
    #[inline(always)]
    pub fn get(self) -> Value {
        // SAFETY: see the type's documentation.
        unsafe { self.0.read() }
    }

    /// Replaces the content, with no count and no barrier.
    #[inline(always)]
    pub fn set(self, value: Value) {
        // SAFETY: see the type's documentation.
        unsafe { self.0.write(value) }
    }

    /// The object that the slot points to, if any.
    #[inline(always)]
    pub fn object(self) -> Option<Object> {
        // SAFETY: see the type's documentation.
        unsafe { self.get().object() }
    }
}
