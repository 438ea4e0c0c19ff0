//! Typed objects. [`layout!`](crate::layout!) derives an object's descriptor from its struct, so
//! no field can be left out of tracing.

use std::cell::Cell;

use crate::handle::Brand;
use crate::{AsValue, Descriptor, Fields, Handle, Heap, Items, Obj, Object, Ref, Value};

/// The header at the start of every layout. Only a heap makes one.
#[repr(C)]
pub struct Head<'h>(Cell<[u64; 2]>, Brand<'h>);

/// A field's storage. It has no methods: access goes through a [`Field`](crate::Field).
#[repr(transparent)]
pub struct RawSlot(pub(crate) Cell<Value>);

/// Data that an object can hold beside its fields.
///
/// # Safety
/// All zeros is a valid value, it can be moved by copying, and it needs no `Drop`.
pub unsafe trait Plain: 'static {}

macro_rules! plain {
    // SAFETY: zero is a number, or `false`.
    ($($type:ty),*) => { $(unsafe impl Plain for $type {})* };
}
plain!(bool, u8, u16, u32, u64, usize, i32, i64, isize, f64);
// SAFETY: zero is `None`.
unsafe impl<T> Plain for Option<&'static T> {}
// SAFETY: a cell has its content's representation.
unsafe impl<T: Plain> Plain for Cell<T> {}

/// Stands, by its address, for one layout that has no number of its own.
#[derive(Debug)]
pub struct Tag {
    /// The name of the layout's struct.
    pub name: &'static str,
}

/// What tells one layout from every other.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A number in the object's header. There are few, and one crate hands them out: see [`FixedKinds`].
    Fixed(u8),
    /// A tag in the object's last word of plain data. Any crate can make any number of them.
    Tagged(&'static Tag),
}

impl Kind {
    /// That of an object which is not being filled.
    #[inline(always)]
    pub(crate) fn of(object: Object) -> Self {
        match object.descriptor().kind() {
            // SAFETY: only a tagged layout has this number, and its tag is written on allocation.
            Descriptor::TAGGED_KIND => Self::Tagged(unsafe { tag_word(object).read() }),
            kind => Self::Fixed(kind),
        }
    }

    /// Completes a new object of this kind.
    #[inline(always)]
    pub(crate) fn stamp(self, object: Object) {
        if let Self::Tagged(tag) = self {
            // SAFETY: a tagged layout has a word for it.
            unsafe { tag_word(object).write(tag) };
        }
    }

    /// A number that no other kind has.
    #[inline(always)]
    pub fn id(self) -> usize {
        match self {
            Self::Fixed(kind) => kind.into(),
            Self::Tagged(tag) => std::ptr::from_ref(tag).addr(),
        }
    }
}

#[inline(always)]
fn tag_word(object: Object) -> *mut &'static Tag {
    object.word(object.descriptor().raw_end() - 1).address().cast()
}

/// Lets a crate number its layouts. It goes on a type called `Kinds` in the crate's root.
///
/// # Safety
/// No other crate numbers a layout that is used with the same heap.
pub unsafe trait FixedKinds {}

/// Implemented once for each numbered layout, so that a second with that number does not compile.
#[doc(hidden)]
pub trait UniqueKind<const KIND: u8>: FixedKinds {}

/// A struct that lives in the heap `'h`. Implement it with [`layout!`](crate::layout!).
///
/// # Safety
/// The descriptor matches the struct and the kind, and no other layout in the heap has that kind.
pub unsafe trait Layout<'h>: AsValue<'h> + Sized {
    /// The shape of an object with nothing added.
    const DESCRIPTOR: Descriptor;
    /// What tells its objects from others.
    const KIND: Kind;

    /// The object with its layout forgotten.
    #[inline(always)]
    fn as_any(&self) -> Ref<'_, 'h> {
        // SAFETY: a `&Self` only ever comes from a borrow of the heap.
        unsafe { Ref::new(self.value()) }
    }

    /// A root for the object.
    #[inline(always)]
    fn root(&self, heap: &Heap<'h>) -> Handle<'h, Self> {
        heap.root(self).retype()
    }
}

#[inline(always)]
pub(crate) fn object_of<'h, T: Layout<'h>>(layout: &T) -> Object {
    // SAFETY: as in `Layout::as_any`.
    unsafe { Object::at(layout.value().bits() as *mut u8) }
}

/// A layout whose items are values.
pub trait ValueItems<'h>: Layout<'h> {
    /// The items.
    #[inline(always)]
    fn items(&self) -> Fields<'_, 'h> {
        const { assert!(matches!(Self::DESCRIPTOR.items(), Items::Values)) };
        let (object, start) = (object_of(self), Self::DESCRIPTOR.fixed_words());
        // SAFETY: the items follow the struct.
        unsafe { Fields::new(object, start..start + object.item_count()) }
    }
}

/// A layout whose items are bytes that change only under `&mut Heap`.
///
/// # Safety
/// The layout does not also implement [`PlainItems`].
pub unsafe trait ByteItems<'h>: Layout<'h> {
    /// The items.
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: no `&mut Heap` exists while the object is borrowed.
        unsafe { &*byte_items(self) }
    }
}

/// A layout whose items are 32-bit numbers that can change under `&Heap`. Its count is in bytes.
///
/// # Safety
/// The layout does not also implement [`ByteItems`].
pub unsafe trait PlainItems<'h>: Layout<'h> {
    /// The items.
    #[inline(always)]
    fn cells(&self) -> &[Cell<u32>] {
        let bytes = byte_items(self);
        // SAFETY: the items are 8-aligned, and never seen as anything but cells.
        unsafe { std::slice::from_raw_parts(bytes.cast(), bytes.len() / 4) }
    }
}

#[inline(always)]
pub(crate) fn byte_items<'h, T: Layout<'h>>(layout: &T) -> *mut [u8] {
    const { assert!(matches!(T::DESCRIPTOR.items(), Items::Bytes)) };
    let object = object_of(layout);
    std::ptr::slice_from_raw_parts_mut(object.word(T::DESCRIPTOR.fixed_words()).address().cast(), object.item_count())
}

impl<'h, T: ByteItems<'h>> Obj<'h, T> {
    /// The items, for writing.
    #[inline]
    pub fn bytes_mut<'a>(&self, heap: &'a mut Heap<'h>) -> &'a mut [u8] {
        // SAFETY: every other view of the bytes borrows the heap.
        unsafe { &mut *byte_items(self.get(heap)) }
    }
}

/// Declares a struct that lives in a heap.
///
/// `plain` data comes first, as [`Plain`] fields that start at zero. Each name under `refs`
/// starts empty and becomes a method that returns a [`Field`](crate::Field), as visible as the struct
/// unless `in crate` follows. `items` is `values`, `bytes` or `cells`. The brand is called `'h`.
///
/// ```
/// use std::cell::Cell;
/// tenure_gc::layout! {
///     /// A node with a name and any number of children.
///     pub struct Node<'h> { items: values, plain: { weight: Cell<u32> }, refs: { name } }
/// }
/// ```
///
/// Each object then spends a word on a [`Tag`]. The crate that has [`FixedKinds`] can save that word,
/// by opening with `kind:` and a number under 254.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "the crate that declares a layout vouches for its number")]
macro_rules! layout {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident<$h:lifetime> {
            $(kind: $kind:expr,)?
            $(items: $items:ident $(,)?)?
            $(plain: { $($(#[$plain_meta:meta])* $plain_vis:vis $plain:ident: $type:ty),* $(,)? } $(,)?)?
            $(refs: { $($(#[$ref_meta:meta])* $ref:ident $(in $scope:tt)?),* $(,)? } $(,)?)?
        }
    ) => {
        $(#[$meta])*
        #[repr(C)]
        $vis struct $name<$h> {
            _head: $crate::Head<$h>,
            _count: [usize; !matches!($crate::layout!(@shape $($items)?), $crate::Items::None) as usize],
            $($($(#[$plain_meta])* $plain_vis $plain: $type,)*)?
            _tag: [$crate::RawSlot; ($crate::layout!(@number $($kind)?) == $crate::Descriptor::TAGGED_KIND) as usize],
            $($($ref: $crate::RawSlot,)*)?
        }

        // The macro upholds what these blocks need, so a caller that denies `unsafe` may use it.
        #[allow(unsafe_code)]
        const _: () = {
            $(
                impl $crate::UniqueKind<{ $kind }> for crate::Kinds {}
                assert!($kind < $crate::Descriptor::UNFILLED_KIND, "this kind is reserved");
            )?
            assert!(align_of::<$name<'_>>() == 8, "the heap aligns objects to a word");
            const fn is_plain<T: $crate::Plain>() {}
            $($(is_plain::<$type>();)*)?

            impl<$h> $name<$h> {$($(
                $crate::layout!(@field $h $ref [$(#[$ref_meta])*] $([pub($scope)])? [$vis]);
            )*)?}

            // SAFETY: the struct is only ever seen in place, through a borrow of the heap.
            unsafe impl<$h> $crate::AsValue<$h> for $name<$h> {
                #[inline(always)]
                fn value(&self) -> $crate::Value {
                    $crate::Value::from_bits(::std::ptr::from_ref(self) as u64)
                }
            }

            // SAFETY: the descriptor is computed from the struct. A number has one `impl` of `UniqueKind`,
            // and a tag is a static of its own.
            unsafe impl<$h> $crate::Layout<$h> for $name<$h> {
                const KIND: $crate::Kind = $crate::layout!(@kind $name $($kind)?);
                const DESCRIPTOR: $crate::Descriptor = {
                    let refs = <[&str]>::len(&[$($(stringify!($ref)),*)?]);
                    let (words, items) = (size_of::<Self>() / 8, $crate::layout!(@shape $($items)?));
                    assert!(refs == 0 || !matches!(items, $crate::Items::Bytes), "bytes come before every field");
                    $crate::Descriptor::new($crate::layout!(@number $($kind)?), items, words - 2 - refs, words)
                };
            }

            $($crate::layout!(@items $items $name $h);)?
        };
    };
    ($(#[$meta:meta])* $vis:vis struct $name:ident<$h:lifetime> { kind: $kind:expr }) => {
        $crate::layout! { $(#[$meta])* $vis struct $name<$h> { kind: $kind, } }
    };
    (@field $h:lifetime $ref:ident [$($meta:tt)*] [$vis:vis] $([$overridden:vis])?) => {
        $($meta)*
        #[inline(always)]
        $vis fn $ref(&self) -> $crate::Field<'_, $h> {
            // SAFETY: the slot is a field of `self`.
            unsafe { $crate::Field::new(self, &self.$ref) }
        }
    };
    (@number) => { $crate::Descriptor::TAGGED_KIND };
    (@number $kind:expr) => { $kind };
    (@kind $name:ident) => {{
        static TAG: $crate::Tag = $crate::Tag { name: stringify!($name) };
        $crate::Kind::Tagged(&TAG)
    }};
    (@kind $name:ident $kind:expr) => { $crate::Kind::Fixed($kind) };
    (@shape) => { $crate::Items::None };
    (@shape values) => { $crate::Items::Values };
    (@shape $bytes:ident) => { $crate::Items::Bytes };
    (@items values $name:ident $h:lifetime) => { impl<$h> $crate::ValueItems<$h> for $name<$h> {} };
    // SAFETY: a layout has one kind of item.
    (@items bytes $name:ident $h:lifetime) => { unsafe impl<$h> $crate::ByteItems<$h> for $name<$h> {} };
    // SAFETY: a layout has one kind of item.
    (@items cells $name:ident $h:lifetime) => { unsafe impl<$h> $crate::PlainItems<$h> for $name<$h> {} };
}
