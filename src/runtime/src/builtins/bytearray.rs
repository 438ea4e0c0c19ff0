//! `bytearray`.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;
use tenure_gc::Depth;

use super::buffer::region::Region;
use super::buffer::{self, BytesLike};
use super::bytes::{self, Bytes, byte_value};
use super::memoryview::MemoryView;
use super::slice::{Stride, Subscript, position};
use super::str::sequence::{bad_index, repeated};
use super::str::string_like::Room;
use super::str::{case, padding, search, sequence, split};
use crate::object::WeakRef;
use crate::prelude::*;

pub const BYTEARRAY: TypeSpec = TypeSpec::new::<ByteArray>("bytearray")
    .doc("A mutable sequence of bytes, made from numbers, a buffer, a length or encoded text.")
    .subclassable()
    .flags(TypeFlags::MATCH_SELF.and(TypeFlags::UNHASHABLE))
    .defs(&[
        &METHODS,
        &bytes::BINARY_METHODS,
        &bytes::HEX,
        &buffer::EXPORT,
        &buffer::RELEASE,
        &sequence::METHODS,
        &sequence::COMPARISONS,
        &search::METHODS,
        &search::WINDOWED,
        &split::METHODS,
        &padding::METHODS,
        &case::METHODS,
    ]);

layout! {
    /// A `bytearray`, an `array.array` or an `mmap`.
    pub struct ByteArray<'h> {
        kind: Builtin::ByteArray as u8,
        plain: {
            /// Where the contents begin in the storage, so that deleting from the front moves nothing.
            start: Cell<usize>,
            length: Cell<usize>,
            /// The letter for the items of an `array.array`; zero for a `bytearray`.
            pub code: Cell<u8>,
        },
        refs: {
            /// A `Bytes` that nothing else holds, or a [`Region`].
            storage,
            /// A list of weak references to the views that forbid resizing.
            views,
        },
    }
}

impl<'h> Vm<'h> {
    pub fn new_bytearray(&self, bytes: &[u8]) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        self.bytearray_over(self.new_bytes(bytes)?)
    }

    /// `bytes`, and then zeros up to `size`.
    pub fn new_padded_bytearray(&self, bytes: &[u8], size: usize) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        self.bytearray_over(self.new_joined(Builtin::Bytes, size.max(bytes.len()), [bytes])?)
    }

    /// A `bytearray` that takes over `storage`, which nothing else may hold.
    pub(super) fn bytearray_over(&self, storage: Handle<'h, Bytes<'h>>) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        let array = self.alloc::<ByteArray>(0)?;
        array.get(self).length.set(storage.get(self).bytes().len());
        array.get(self).storage().set(self, storage);
        Ok(array)
    }
}

impl<'h> ByteArray<'h> {
    /// Gives contents to a new array.
    pub fn adopt(&self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h, ()> {
        self.storage().set(vm, vm.new_bytes(bytes)?);
        self.length.set(bytes.len());
        Ok(())
    }

    fn is_fresh(&self) -> bool {
        self.storage().filled().is_none() && self.views().filled().is_none()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.length.get()
    }

    #[inline]
    fn room(&self) -> &[u8] {
        match self.storage().view::<Bytes>() {
            Some(storage) => &storage.bytes()[self.start.get()..],
            None => self.region().map_or(&[], Region::bytes),
        }
    }

    /// The storage, if that is outside the heap.
    #[inline]
    pub fn region(&self) -> Option<&Region<'h>> {
        self.storage().view()
    }

    /// Call it when the storage has been replaced by one that starts with the `length` bytes of the contents.
    pub(super) fn cover(&self, length: usize) {
        self.start.set(0);
        self.length.set(length);
    }

    #[inline]
    pub fn is_readonly(&self) -> bool {
        self.region().is_some_and(Region::is_readonly)
    }

    #[inline]
    pub fn contents(&self) -> &[u8] {
        &self.room()[..self.size()]
    }

    #[inline]
    pub fn contents_mut<'v>(vm: &'v mut Vm<'h>, this: &Obj<'h, Self>) -> &'v mut [u8] {
        let size = this.get(vm).size();
        &mut Self::room_mut(vm, this)[..size]
    }

    #[inline]
    fn room_mut<'v>(vm: &'v mut Vm<'h>, this: &Obj<'h, Self>) -> &'v mut [u8] {
        let (start, storage) =
            (this.get(vm).start.get(), this.get(vm).storage().view::<Bytes>().map(|storage| storage.root(vm)));
        match storage {
            Some(storage) => &mut vm.bytes_mut(&storage)[start..],
            None => Region::bytes_mut(vm, this),
        }
    }

    pub(super) fn add_view(&self, vm: &Vm<'h>, view: &MemoryView<'h>) -> Res<'h, ()> {
        if self.views().view::<List>().is_some_and(|views| views.len() == views.capacity()) {
            self.is_viewed(vm);
        }
        if self.views().filled().is_none() {
            self.views().set(vm, vm.alloc_part::<List>()?);
        }
        let views = self.views().expect::<List>();
        views.reserve(vm, if views.len() == views.capacity() { views.len() } else { 0 })?;
        views.push(vm, vm.new_weak_reference(view.as_any())?)
    }

    /// Forgets the views that are dead or released, and tells whether any other is left.
    pub fn is_viewed(&self, vm: &Vm<'h>) -> bool {
        let Some(views) = self.views().view::<List>() else { return false };
        views.retain(vm, |view| {
            view.expect::<WeakRef>().target(vm).is_some_and(|view| !view.expect::<MemoryView>().is_released())
        });
        !views.is_empty()
    }

    /// A view that the program can no longer reach must not forbid resizing, so this collects before it refuses.
    #[cold]
    pub fn require_no_views(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        vm.release_pending();
        for depth in [Depth::Young, Depth::Full] {
            if this.get(vm).is_viewed(vm) {
                vm.collect_garbage(depth);
            }
        }
        match (this.get(vm).is_viewed(vm), this.get(vm).code.get()) {
            (false, _) => {
                this.get(vm).views().clear(vm);
                Ok(())
            }
            (_, 0) => Err(vm.error(Builtin::BufferError, "Existing exports of data: object cannot be re-sized")),
            _ => Err(vm.error(Builtin::BufferError, "cannot resize an array that is exporting buffers")),
        }
    }

    /// Replaces the bytes in `range`, or what a finalizer leaves of it, with `bytes`.
    pub fn splice(vm: &mut Vm<'h>, this: &Obj<'h, Self>, range: Range<usize>, bytes: &[u8]) -> Res<'h, ()> {
        if range.len() != bytes.len() && this.get(vm).views().filled().is_some() {
            Self::require_no_views(vm, this)?;
        }
        let wanted = (this.get(vm).size() + bytes.len()).saturating_sub(range.len());
        if wanted > this.get(vm).room().len() {
            vm.reserve(wanted)?;
        }
        let array = this.get(vm);
        let (old, range) = (array.size(), range.start.min(array.size())..range.end.min(array.size()));
        let (size, end) = (old - range.len() + bytes.len(), range.start + bytes.len());
        let held = array.start.get() + array.room().len();
        if size > array.room().len() || size < held / 4 && held > 256 {
            let contents = array.contents();
            return array.move_to_new_storage(vm, [&contents[..range.start], bytes, &contents[range.end..]]);
        }
        if range.start == 0 && size < old {
            array.start.set(array.start.get() + old - size);
        } else if size != old && range.end < old {
            Self::room_mut(vm, this).copy_within(range.end..old, end);
        }
        this.get(vm).length.set(size);
        Self::room_mut(vm, this)[range.start..end].copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub fn push(vm: &mut Vm<'h>, this: &Obj<'h, Self>, bytes: &[u8]) -> Res<'h, ()> {
        let (array, end) = (this.get(vm), this.get(vm).size());
        if array.views().filled().is_some() || array.region().is_some() || end + bytes.len() > array.room().len() {
            return Self::splice(vm, this, end..end, bytes);
        }
        array.length.set(end + bytes.len());
        Room(&mut Self::room_mut(vm, this)[end..]).put(bytes);
        Ok(())
    }

    /// Appends `other`. If the array must grow, that goes straight into the new storage.
    fn push_buffer(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &BytesLike<'_, 'h>) -> Res<'h, ()> {
        let (array, added) = (this.get(vm), other.get(vm));
        if array.size() + added.len() > array.room().len() {
            vm.reserve(array.size() + added.len())?;
        }
        let (array, added) = (this.get(vm), other.get(vm));
        if array.size() + added.len() <= array.room().len()
            || array.views().filled().is_some()
            || array.region().is_some()
        {
            return Self::push(vm, this, &SmallVec::<[u8; 128]>::from_slice(added));
        }
        array.move_to_new_storage(vm, [array.contents(), added, &[]])
    }

    /// Makes `parts` the contents. An array that is small, or grows by little, gets room to go on doing so.
    fn move_to_new_storage(&self, vm: &Vm<'h>, parts: [&[u8]; 3]) -> Res<'h, ()> {
        const SMALL: usize = 32 << 10;
        let size = parts.iter().map(|part| part.len()).sum::<usize>();
        let spare = match self.size() {
            old @ 1.. if old < size && size < SMALL => size / 2 + 32,
            old if size > old + old / 2 => 0,
            _ => size / 4 + 8,
        };
        self.storage().set(vm, vm.new_joined::<Bytes, _>(Builtin::Bytes, size + spare, parts)?);
        self.cover(size);
        Ok(())
    }

    pub fn assign(vm: &mut Vm<'h>, this: &Obj<'h, Self>, bytes: &[u8]) -> Res<'h, ()> {
        Self::splice(vm, this, 0..this.get(vm).size(), bytes)
    }

    /// Replaces the items of `size` bytes that `stride` picks. With no `bytes` it deletes them, and
    /// otherwise an extended slice needs as many as it has.
    pub fn assign_slice(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        stride: Stride,
        size: usize,
        bytes: &[u8],
    ) -> Res<'h, ()> {
        if let Some(range) = stride.range() {
            return Self::splice(vm, this, range.start * size..range.end * size, bytes);
        }
        if bytes.is_empty() {
            let contents = this.get(vm).contents();
            let mut is_kept = vec![true; contents.len() / size];
            stride.positions().for_each(|index| is_kept[index] = false);
            let kept: Vec<_> =
                contents.chunks(size).zip(is_kept).filter(|item| item.1).flat_map(|item| item.0).copied().collect();
            return Self::assign(vm, this, &kept);
        }
        if bytes.len() != stride.count * size {
            let (kind, given) = (if this.get(vm).code.get() == 0 { "bytes" } else { "array" }, bytes.len() / size);
            return Err(vm.value_error(format!(
                "attempt to assign {kind} of size {given} to extended slice of size {}",
                stride.count
            )));
        }
        let contents = Self::contents_mut(vm, this);
        stride
            .positions()
            .zip(bytes.chunks(size))
            .for_each(|(index, item)| contents[index * size..][..size].copy_from_slice(item));
        Ok(())
    }

    /// The place among `length` items at which `insert` puts one.
    pub fn insertion_point(index: i64, length: usize) -> usize {
        if index < 0 { length.saturating_sub(index.unsigned_abs() as usize) } else { length.min(index as usize) }
    }

    /// `this[key] = value`, or with no value `del this[key]`.
    fn store(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        match Subscript::read(vm, key)?.ok_or_else(|| bad_index(vm, this, Some(key)))? {
            Subscript::Index(index) => {
                let byte = value.map(|value| byte_value(vm, value)).transpose()?;
                let index = position(index, this.get(vm).size()).ok_or_else(|| bad_index(vm, this, None))?;
                let Some(byte) = byte else { return Self::splice(vm, this, index..index + 1, &[]) };
                Self::contents_mut(vm, this)[index] = byte;
                Ok(())
            }
            Subscript::Slice(bounds) => {
                if value.is_some_and(|value| value.is::<Str>() || vm.slot(value, TypeSlot::Float).is_some()) {
                    return Err(vm.type_error("can assign only bytes, buffers, or iterables of ints in range(0, 256)"));
                }
                let bytes = value.map_or(Ok(Vec::new()), |value| bytes::gather(vm, value, "bytearray"))?;
                Self::assign_slice(vm, this, bounds.fit(this.get(vm).size()), 1, &bytes)
            }
        }
    }
}

#[natives(METHODS)]
impl<'h> ByteArray<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] source: Option<&Obj<'h>>,
        encoding: Option<&Obj<'h, Str<'h>>>,
        errors: Option<&Obj<'h, Str<'h>>>,
    ) -> Res<'h, ()> {
        if let (Some(source), None, None) =
            (source.filter(|source| vm.is_exact(source, Builtin::Bytes)), encoding, errors)
        {
            vm.reserve_in_heap(source.peek(vm).size())?;
            if this.get(vm).is_fresh() {
                return this.get(vm).adopt(vm, source.peek(vm).expect::<Bytes>().bytes());
            }
        }
        if let (Some(count @ 1..), None, None) = (source.and_then(|source| source.as_int()), encoding, errors) {
            vm.reserve_in_heap(count as usize)?;
            if this.get(vm).is_fresh() {
                let zeros = vm.allocate::<Bytes>(vm.class(Builtin::Bytes), count as usize, 0)?;
                this.get(vm).storage().set(vm, zeros);
                this.get(vm).cover(count as usize);
                return Ok(());
            }
        }
        let bytes = bytes::initial(vm, source, encoding, errors, "bytearray")?;
        Self::assign(vm, this, &bytes)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let literal = bytes::repr(vm, this)?;
        vm.reserve(literal.len())?;
        let literal = if literal.ends_with('"') { literal.replace('\'', "\\'") } else { literal };
        Ok(format!("{}({literal})", vm.type_name(this)))
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        Self::store(vm, this, key, Some(value))
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        Self::store(vm, this, key, None)
    }

    #[slot(InPlaceConcat)]
    fn __iadd__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let other = bytes::addend(vm, this, other)?;
        Self::push_buffer(vm, this, &other).map(|()| this.own(vm))
    }

    #[slot(InPlaceRepeat)]
    fn __imul__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: i64) -> Res<'h, Handle<'h, Self>> {
        let bytes = repeated(vm, this, count)?;
        Self::assign(vm, this, &bytes).map(|()| this.own(vm))
    }

    fn __alloc__(&self, _vm: &Vm<'h>) -> usize {
        self.room().len() + usize::from(self.size() > 0)
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::__reduce_ex__(vm, this, None)
    }

    fn __reduce_ex__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "0"] proto: Option<i64>) -> Res<'h> {
        let state = vm.call_method(this, "__getstate__", &[])?;
        let arguments = match this.get(vm).contents() {
            [] => vm.empty_tuple.into_obj(vm),
            bytes if proto >= Some(3) => (vm.new_bytes(bytes),).into_obj(vm),
            bytes => (bytes.iter().copied().map(char::from).collect::<String>(), "latin-1").into_obj(vm),
        };
        (vm.class_of(this), arguments, state).into_obj(vm)
    }

    fn append(vm: &mut Vm<'h>, this: &Obj<'h, Self>, item: &Obj<'h>) -> Res<'h, ()> {
        let byte = byte_value(vm, item)?;
        Self::push(vm, this, &[byte])
    }

    fn extend(vm: &mut Vm<'h>, this: &Obj<'h, Self>, iterable: &Obj<'h>) -> Res<'h, ()> {
        match iterable.view::<Str>(vm) {
            Some(text) if text.is_empty() => Ok(()),
            Some(_) => Err(vm.type_error("expected iterable of integers; got: 'str'")),
            None if vm.is_bytes_like(iterable) => {
                vm.bytes_like(iterable).and_then(|other| Self::push_buffer(vm, this, &other))
            }
            None if !vm.is_iterable(iterable) => {
                Err(vm.type_error(format!("can't extend bytearray with {}", vm.type_name(iterable))))
            }
            None => bytes::gather(vm, iterable, "bytearray").and_then(|bytes| Self::push(vm, this, &bytes)),
        }
    }

    fn insert(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: i64, item: &Obj<'h>) -> Res<'h, ()> {
        let (byte, at) = (byte_value(vm, item)?, Self::insertion_point(index, this.get(vm).size()));
        Self::splice(vm, this, at..at, &[byte])
    }

    fn pop(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "-1"] index: Option<i64>) -> Res<'h, u8> {
        let contents = this.get(vm).contents();
        let complaint = if contents.is_empty() { "pop from empty bytearray" } else { "pop index out of range" };
        let at =
            position(index.unwrap_or(-1), contents.len()).ok_or_else(|| vm.error(Builtin::IndexError, complaint))?;
        let byte = contents[at];
        Self::splice(vm, this, at..at + 1, &[]).map(|()| byte)
    }

    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, ()> {
        let at = memchr::memchr(byte_value(vm, value)?, this.get(vm).contents());
        let at = at.ok_or_else(|| vm.value_error("value not found in bytearray"))?;
        Self::splice(vm, this, at..at + 1, &[])
    }

    fn clear(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::assign(vm, this, &[])
    }

    fn copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        vm.new_bytearray(self.contents())
    }

    fn reverse(vm: &mut Vm<'h>, this: &Obj<'h, Self>) {
        Self::contents_mut(vm, this).reverse();
    }

    /// Cuts the array to `size`, or fills it up to that with zeros.
    fn resize(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: i64) -> Res<'h, ()> {
        let size = usize::try_from(size)
            .map_err(|_| vm.value_error(format!("Can only resize to positive sizes, got {size}")))?;
        vm.reserve(size)?;
        let old = this.get(vm).size();
        Self::splice(vm, this, size.min(old)..old, &vec![0; size.saturating_sub(old)])
    }
}
