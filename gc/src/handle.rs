//! The three ways to hold a value: [`Handle`] owns a root, [`Obj`] borrows one, [`Ref`] has none.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Deref;

use crate::shared::{ROOT_TAG, Shared};
use crate::{Descriptor, Fields, Heap, Kind, Layout, Object, Value};

/// Ties a type to one heap. Invariant, so that two heaps never share a brand; not `Send`.
pub(crate) type Brand<'h> = PhantomData<*mut &'h ()>;

/// A [`Value`] that the compiler knows is not zero, so that an `Option` or `Result` of it stays in registers.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Word(NonZeroU64);

impl Word {
    #[inline(always)]
    const fn new(value: Value) -> Self {
        // SAFETY: this file passes only immediates and pointers.
        Self(unsafe { NonZeroU64::new_unchecked(value.bits()) })
    }

    #[inline(always)]
    const fn get(self) -> Value {
        Value::from_bits(self.0.get())
    }
}

/// The layout parameter of a value that may be anything.
pub enum Any {}

/// What an [`Obj`] can be known to be: [`Any`], or a [`Layout`].
pub trait Shape<'h>: Sized {
    /// The same place, if its value is of this shape; or else the kind that it should have had.
    fn check<'a>(obj: &'a Obj<'h>) -> Result<&'a Obj<'h, Self>, Kind>;
}

impl<'h> Shape<'h> for Any {
    #[inline(always)]
    fn check<'a>(obj: &'a Obj<'h>) -> Result<&'a Obj<'h>, Kind> {
        Ok(obj)
    }
}

impl<'h, T: Layout<'h>> Shape<'h> for T {
    #[inline(always)]
    fn check<'a>(obj: &'a Obj<'h>) -> Result<&'a Obj<'h, T>, Kind> {
        obj.cast().ok_or(T::KIND)
    }
}

/// Anything that stands for a value of the heap `'h`.
///
/// # Safety
/// `value` gives an immediate, or an object of that heap that is alive and at that address.
pub unsafe trait AsValue<'h> {
    /// Whether, in a heap that counts, to forget this is to be left with a count of the value.
    #[doc(hidden)]
    const OWNS_COUNT: bool = false;

    /// The word as it is now.
    fn value(&self) -> Value;

    /// Whether both are the same object, or equal immediates.
    #[inline(always)]
    fn same(&self, other: impl AsValue<'h>) -> bool {
        self.value() == other.value()
    }

    /// Whether this is the null value.
    #[inline(always)]
    fn is_none(&self) -> bool {
        self.value() == Value::NONE
    }

    /// The integer, if this is an immediate one.
    #[inline(always)]
    fn as_int(&self) -> Option<i64> {
        self.value().as_int()
    }

    /// The boolean, if this is one.
    #[inline(always)]
    fn as_bool(&self) -> Option<bool> {
        self.value().as_bool()
    }

    /// The number of the object's layout; `None` for an immediate.
    #[inline(always)]
    fn kind(&self) -> Option<u8> {
        // SAFETY: the trait's contract.
        unsafe { self.value().object() }.map(|object| object.descriptor().kind())
    }

    /// Whether this is an object with the layout `T`.
    #[inline(always)]
    fn is<T: Layout<'h>>(&self) -> bool {
        // SAFETY: the trait's contract.
        unsafe { self.value().object() }.is_some_and(|object| {
            object.descriptor().kind() == T::DESCRIPTOR.kind()
                && (matches!(T::KIND, Kind::Fixed(_)) || Kind::of(object).id() == T::KIND.id())
        })
    }
}

// SAFETY: defers to a sound implementation.
unsafe impl<'h, V: AsValue<'h>> AsValue<'h> for &V {
    #[inline(always)]
    fn value(&self) -> Value {
        (**self).value()
    }
}

/// A value with no root. It borrows the heap for `'a`, so nothing can collect while it exists.
///
/// Its typed counterpart is a plain `&'a T`, for a [`Layout`] `T`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ref<'a, 'h>(Word, PhantomData<&'a Heap<'h>>);

// SAFETY: the heap is borrowed, so the object has neither died nor moved.
unsafe impl<'h> AsValue<'h> for Ref<'_, 'h> {
    #[inline(always)]
    fn value(&self) -> Value {
        self.0.get()
    }
}

impl<'a, 'h> Ref<'a, 'h> {
    /// The content of a slot that holds nothing.
    pub const EMPTY: Self = Self(Word::new(Value::EMPTY), PhantomData);
    /// The null value.
    pub const NONE: Self = Self(Word::new(Value::NONE), PhantomData);

    /// # Safety
    /// `value` is an immediate, or an object of the heap `'h` that stays in place for `'a`.
    #[inline(always)]
    pub unsafe fn new(value: Value) -> Self {
        Self(Word::new(value), PhantomData)
    }

    /// The low 63 bits of `n`.
    #[inline(always)]
    pub fn int(n: i64) -> Self {
        Self(Word::new(Value::wrapping_int(n)), PhantomData)
    }

    /// A boolean.
    #[inline(always)]
    pub fn bool(b: bool) -> Self {
        Self(Word::new(Value::bool(b)), PhantomData)
    }

    /// The value, unless it is [`EMPTY`](Self::EMPTY).
    #[inline(always)]
    pub fn filled(self) -> Option<Self> {
        (self.0.get() != Value::EMPTY).then_some(self)
    }

    /// The object, if it has the layout `T`.
    #[inline(always)]
    pub fn view<T: Layout<'h>>(self) -> Option<&'a T> {
        // SAFETY: a kind belongs to one layout, and the object stays in place for `'a`.
        self.is::<T>().then(|| unsafe { &*(self.0.get().bits() as *const T) })
    }

    /// The object, which the caller knows to have the layout `T`.
    ///
    /// # Panics
    /// If it has another.
    #[inline(always)]
    #[track_caller]
    pub fn expect<T: Layout<'h>>(self) -> &'a T {
        self.view().expect("the value has another layout")
    }

    /// A root for the value.
    #[inline(always)]
    pub fn root(self, heap: &Heap<'h>) -> Handle<'h> {
        heap.root(self)
    }

    /// What the class word holds; empty for an immediate.
    #[inline(always)]
    pub fn class_word(self) -> Self {
        Self(Word::new(self.object().map_or(Value::EMPTY, |object| object.class().get())), PhantomData)
    }

    /// Every field of the object, those that a subclass added included; `None` for an immediate.
    #[inline(always)]
    pub fn fields(self) -> Option<Fields<'a, 'h>> {
        // SAFETY: these are the object's value words, and it stays in place for `'a`.
        self.object().map(|object| unsafe { Fields::new(object, object.field_words()) })
    }

    /// The object's kind and shape; `None` for an immediate.
    #[inline(always)]
    pub fn descriptor(self) -> Option<Descriptor> {
        self.object().map(Object::descriptor)
    }

    /// The bytes that the object takes; zero for an immediate.
    pub fn size(self) -> usize {
        self.object().map_or(0, Object::size)
    }

    #[inline(always)]
    pub(crate) fn object(self) -> Option<Object> {
        // SAFETY: this crate uses the pointer only while the heap is borrowed.
        unsafe { self.0.get().object() }
    }
}

/// A rooted place that holds a value, always met as `&Obj`: the inside of a [`Handle`], an
/// interpreter's register, or the name of an immortal. It stays good across collections.
#[repr(transparent)]
pub struct Obj<'h, T = Any>(Cell<Value>, Brand<'h>, PhantomData<*const T>);

// SAFETY: the place is a root, which collectors keep alive and up to date.
unsafe impl<'h, T> AsValue<'h> for Obj<'h, T> {
    #[inline(always)]
    fn value(&self) -> Value {
        self.0.get()
    }
}

impl<'h, T> Obj<'h, T> {
    /// # Safety
    /// For `'a`, `slot` is a root of the heap `'h` that holds one value, of the layout `T`.
    #[inline(always)]
    pub unsafe fn at<'a>(slot: *const Value) -> &'a Self {
        // SAFETY: `Obj` is a transparent `Cell<Value>`.
        unsafe { &*slot.cast() }
    }

    /// The permanent root of an immortal, which is the word before it.
    ///
    /// # Safety
    /// `value` is an immortal of the heap `'h`, with the layout `T`.
    #[inline(always)]
    pub unsafe fn of_immortal(value: Value) -> &'h Self {
        let slot = (value.bits() as *const Value).wrapping_sub(1);
        // SAFETY: that word points to the object permanently. The hint saves loading it again.
        unsafe {
            std::hint::assert_unchecked(*slot == value);
            Self::at(slot)
        }
    }

    /// The same place, with its layout forgotten.
    #[inline(always)]
    pub fn any(&self) -> &Obj<'h> {
        // SAFETY: the same root.
        unsafe { Obj::at(self.0.as_ptr()) }
    }

    /// The same place, if its object has the layout `U`.
    #[inline(always)]
    pub fn cast<U: Layout<'h>>(&self) -> Option<&Obj<'h, U>> {
        // SAFETY: the same root, and an object never changes its kind.
        self.is::<U>().then(|| unsafe { Obj::at(self.0.as_ptr()) })
    }

    /// The value, for as long as the heap is borrowed.
    #[inline(always)]
    pub fn peek<'a>(&self, _heap: &'a Heap<'h>) -> Ref<'a, 'h> {
        // SAFETY: even if the root goes, nothing is freed or moved under `&Heap`.
        unsafe { Ref::new(self.value()) }
    }

    /// The object, if it has the layout `U`.
    #[inline(always)]
    pub fn view<'a, U: Layout<'h>>(&self, heap: &'a Heap<'h>) -> Option<&'a U> {
        self.peek(heap).view()
    }

    /// A new, owned root for the same value.
    #[inline(always)]
    pub fn own(&self, heap: &Heap<'h>) -> Handle<'h, T> {
        heap.root(self).retype()
    }
}

impl<'h, T: Layout<'h>> Obj<'h, T> {
    /// The object, for as long as the heap is borrowed.
    #[inline(always)]
    pub fn get<'a>(&self, _heap: &'a Heap<'h>) -> &'a T {
        // SAFETY: the layout is `T`, and nothing is freed or moved under `&Heap`.
        unsafe { &*(self.value().bits() as *const T) }
    }
}

impl<'h, T: Layout<'h>> Deref for Obj<'h, T> {
    type Target = Obj<'h>;

    #[inline(always)]
    fn deref(&self) -> &Obj<'h> {
        self.any()
    }
}

/// An immortal object. It gives the object's permanent root without a load.
pub struct Immortal<'h, T = Any>(Word, PhantomData<&'h Obj<'h, T>>);

impl<'h, T> Immortal<'h, T> {
    /// That of `object`, if it is immortal.
    pub fn new(heap: &Heap<'h>, object: &Obj<'h, T>) -> Option<Self> {
        heap.immortal(object).map(|_| Self(Word::new(object.value()), PhantomData))
    }

    /// Its permanent root.
    #[inline(always)]
    pub fn obj(&self) -> &'h Obj<'h, T> {
        // SAFETY: it was checked to be one.
        unsafe { Obj::of_immortal(self.0.get()) }
    }
}

/// An owned root, in one word: an immediate, a counted pointer, or a pointer to a root slot.
///
/// Dropping a handle never frees. The last count goes to a list that only `&mut Heap` drains.
/// A count has 32 bits: cloning a handle, rooting or storing panics rather than overflow it.
#[repr(transparent)]
pub struct Handle<'h, T = Any>(Word, PhantomData<Obj<'h, T>>);

// SAFETY: defers to the root inside.
unsafe impl<'h, T> AsValue<'h> for Handle<'h, T> {
    const OWNS_COUNT: bool = true;

    #[inline(always)]
    fn value(&self) -> Value {
        (**self).value()
    }
}

impl<'h> Handle<'h> {
    /// The null value.
    #[inline(always)]
    pub const fn none() -> Self {
        Self::from_word(Value::NONE)
    }

    /// A boolean.
    #[inline(always)]
    pub const fn bool(b: bool) -> Self {
        Self::from_word(Value::bool(b))
    }

    /// An integer that always has an immediate.
    #[inline(always)]
    pub const fn small(n: i32) -> Self {
        Self::from_word(Value::wrapping_int(n as i64))
    }

    /// A handle for `value`, unless it is a pointer.
    #[inline(always)]
    pub fn immediate(value: Value) -> Option<Self> {
        (value.bits() & 3 != 0).then(|| Self::from_word(value))
    }

    /// Takes over a count of `value`, as [`Heap::adopt`] does, with no heap at hand.
    ///
    /// # Safety
    /// The heap `'h` counts, and the caller owns a count of `value`.
    #[inline(always)]
    pub unsafe fn from_count(value: Value) -> Self {
        Self::from_word(value)
    }

    /// The same handle with the layout `T`, or, if the object has another, unchanged.
    #[inline(always)]
    pub fn downcast<T: Layout<'h>>(self) -> Result<Handle<'h, T>, Self> {
        if self.is::<T>() { Ok(self.retype()) } else { Err(self) }
    }
}

impl<'h, T> Handle<'h, T> {
    /// Takes over the count or root slot that `word` stands for.
    #[inline(always)]
    pub(crate) const fn from_word(word: Value) -> Self {
        Self(Word::new(word), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn into_word(self) -> Value {
        std::mem::ManuallyDrop::new(self).0.get()
    }

    /// Drops a handle of a heap that does not count, and gives its value.
    #[inline(always)]
    pub(crate) fn into_rooted_value(self) -> Value {
        let Some(root) = self.counter() else { return self.into_word() };
        let value = root.class().get();
        std::mem::forget(self);
        if !root.release_unless_last() {
            Shared::of(root).free_root(root);
        }
        value
    }

    #[inline(always)]
    pub(crate) fn retype<U>(self) -> Handle<'h, U> {
        Handle::from_word(self.into_word())
    }

    /// The same handle, with its layout forgotten.
    #[inline(always)]
    pub fn erase(self) -> Handle<'h> {
        self.retype()
    }

    /// The object or root slot whose count this handle holds.
    #[inline(always)]
    fn counter(&self) -> Option<Object> {
        let bits = self.0.get().bits();
        // SAFETY: the handle's count keeps the cell.
        (bits & 3 == 0).then(|| unsafe { Object::at((bits & !7) as *mut u8) })
    }
}

impl<'h, T> Deref for Handle<'h, T> {
    type Target = Obj<'h, T>;

    #[inline(always)]
    fn deref(&self) -> &Obj<'h, T> {
        let bits = self.0.get().bits();
        let slot =
            if bits & 7 == ROOT_TAG { (bits - ROOT_TAG + 8) as *const Value } else { (&raw const self.0).cast() };
        // SAFETY: a root slot holds its value in its second word while a handle points to it. Any
        // other handle is its value, which no collector changes.
        unsafe { Obj::at(slot) }
    }
}

impl<T> Clone for Handle<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Some(counter) = self.counter() {
            counter.checked_retain();
        }
        Self::from_word(self.0.get())
    }
}

impl<T> Drop for Handle<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.counter().is_some() {
            release_word(self.0.get());
        }
    }
}

/// Out of line, because every early return in the library drops handles.
#[inline(never)]
fn release_word(word: Value) {
    // SAFETY: the dropped handle's count kept the cell until now.
    let counter = unsafe { Object::at((word.bits() & !7) as *mut u8) };
    if counter.release_above(crate::probe::HANDLES_RELEASE_BOUND.load(std::sync::atomic::Ordering::Relaxed)) {
    } else if word.is_object() {
        Shared::of(counter).defer_release(counter);
    } else if !counter.release_unless_last() {
        Shared::of(counter).free_root(counter);
    }
}
