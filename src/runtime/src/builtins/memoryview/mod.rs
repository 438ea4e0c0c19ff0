//! `memoryview`.

mod methods;

use std::borrow::Cow;
use std::cell::Cell;

use super::buffer::region::Region;
use super::buffer::scalar::{Kind, Scalar};
use super::buffer::{self, contents};
use super::bytearray::ByteArray;
use super::bytes;
use super::slice::{Bounds, Slice, Subscript, position};
use crate::object::sequence_items;
use crate::prelude::*;

pub const MEMORYVIEW: TypeSpec = TypeSpec::new::<MemoryView>("memoryview")
    .doc("A view of the memory of a bytes-like object.")
    .flags(TypeFlags::SEQUENCE.and(TypeFlags::WEAKREFABLE))
    .defs(&[&methods::METHODS, &methods::ATTRIBUTES, &bytes::HEX, &buffer::EXPORT, &buffer::RELEASE]);

/// `PyBUF_FULL_RO`: what a view asks of `__buffer__`.
const ANY_BUFFER: i32 = 284;

layout! {
    /// Evenly spaced rows of the bytes of another object. In one dimension, a row is an item.
    pub struct MemoryView<'h> {
        kind: Builtin::MemoryView as u8,
        plain: {
            start: Cell<usize>,
            rows: Cell<usize>,
            stride: Cell<i64>,
            row_size: Cell<usize>,
            /// Zero until it is asked for. It outlasts the view's release.
            hash: Cell<u32>,
            /// In a lease: how many of its views have not been released.
            tenants: Cell<usize>,
            code: Cell<u8>,
            readonly: Cell<bool>,
            /// It has no dimensions, and one item.
            is_scalar: Cell<bool>,
        },
        refs: {
            /// The `Bytes` or `ByteArray`, which cannot shrink meanwhile; empty once released.
            base,
            exporter,
            /// A tuple of the dimensions after the first, if there are any.
            inner_shape,
            /// If the exporter has a `__buffer__` of its own: the lease that this shares with its slices and copies.
            /// A lease is a view with no base, which only holds the loan.
            lease,
            /// In a lease: what `__buffer__` returned, to be given back when the last view is released or dies.
            loan,
        },
    }
}

type View<'h> = Handle<'h, MemoryView<'h>>;

/// A view of the buffer that the built-in type of `object` has.
pub fn of_native<'h>(vm: &Vm<'h>, object: &Obj<'h>) -> Res<'h, View<'h>> {
    if let Some(view) = object.view::<MemoryView>(vm) {
        return view.duplicate(vm);
    }
    let array = object.view::<ByteArray>(vm);
    if array.and_then(ByteArray::region).is_some_and(Region::is_withdrawn) {
        return Err(vm.value_error(format!("cannot view a closed {}", vm.type_name(object))));
    }
    let handle = MemoryView::over(vm, object.peek(vm))?;
    let view = handle.get(vm);
    view.exporter().set(vm, object);
    view.readonly.set(array.is_none_or(ByteArray::is_readonly));
    let code = array.map(|array| array.code.get()).filter(|&code| code != 0);
    view.code.set(code.unwrap_or(b'B'));
    view.divide(contents(object.peek(vm)).map_or(0, <[u8]>::len), view.scalar().size);
    Ok(handle)
}

/// `memoryview(object)`, for a bytes-like object.
pub fn acquire<'h>(vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h, View<'h>> {
    if vm.has_native_buffer(object) {
        return of_native(vm, object);
    }
    let loan = vm.try_binary(TypeSlot::Buffer, object, &Handle::small(ANY_BUFFER))?.unwrap_or(Handle::none());
    let lent = loan.view::<MemoryView>(vm).ok_or_else(|| vm.type_error("__buffer__ returned non-memoryview object"))?;
    let (view, lease) = (lent.copy(vm)?, vm.alloc::<MemoryView>(0)?);
    lease.get(vm).exporter().set(vm, object);
    lease.get(vm).loan().set(vm, &loan);
    vm.register_cleanup(&lease);
    view.get(vm).exporter().set(vm, object);
    view.get(vm).join(vm, lease.get(vm));
    Ok(view)
}

pub fn release<'h>(vm: &mut Vm<'h>, this: &Obj<'h, MemoryView<'h>>) -> Res<'h, ()> {
    let view = this.get(vm);
    view.base().clear(vm);
    if let (Some(exporter), Some(loan)) = (view.exporter().take(vm), view.loan().take(vm)) {
        vm.cancel_cleanup(this);
        return vm.try_binary(TypeSlot::ReleaseBuffer, &exporter, &loan).map(drop);
    }
    let Some(Ok(lease)) = view.lease().take(vm).map(Handle::downcast::<MemoryView>) else { return Ok(()) };
    lease.get(vm).tenants.update(|tenants| tenants - 1);
    if lease.get(vm).tenants.get() == 0 { release(vm, &lease) } else { Ok(()) }
}

impl<'h> MemoryView<'h> {
    fn over(vm: &Vm<'h>, base: Ref<'_, 'h>) -> Res<'h, View<'h>> {
        let view = vm.alloc::<Self>(0)?;
        view.get(vm).base().set(vm, base);
        base.view::<ByteArray>().map_or(Ok(()), |array| array.add_view(vm, view.get(vm)))?;
        Ok(view)
    }

    fn join(&self, vm: &Vm<'h>, lease: &Self) {
        self.lease().set(vm, lease);
        lease.tenants.update(|tenants| tenants + 1);
    }

    fn duplicate(&self, vm: &Vm<'h>) -> Res<'h, View<'h>> {
        self.copy(vm).inspect(|copy| self.lease().view().into_iter().for_each(|lease| copy.get(vm).join(vm, lease)))
    }

    /// The same memory, outside any lease.
    fn copy(&self, vm: &Vm<'h>) -> Res<'h, View<'h>> {
        let handle = Self::over(vm, self.live(vm)?.base().get())?;
        let copy = handle.get(vm);
        copy.start.set(self.start.get());
        copy.rows.set(self.rows.get());
        copy.stride.set(self.stride.get());
        copy.row_size.set(self.row_size.get());
        copy.code.set(self.code.get());
        copy.readonly.set(self.readonly.get());
        copy.is_scalar.set(self.is_scalar.get());
        copy.exporter().set(vm, self.exporter().get());
        copy.inner_shape().set(vm, self.inner_shape().get());
        Ok(handle)
    }

    /// Lays `size` bytes out as adjacent rows.
    pub fn divide(&self, size: usize, row_size: usize) {
        self.rows.set(size / row_size);
        self.row_size.set(row_size);
        self.stride.set(row_size as i64);
    }

    pub fn is_released(&self) -> bool {
        self.base().filled().is_none()
    }

    pub fn is_readonly(&self) -> bool {
        self.readonly.get()
    }

    /// A view that only a finalizer can reach no longer holds its base's size, so this checks that too.
    fn live(&self, vm: &Vm<'h>) -> Res<'h, &Self> {
        let last = self.start.get() + self.rows.get().saturating_sub(1) * self.stride.get().max(0) as usize;
        if self.is_released() || self.rows.get() > 0 && last + self.row_size.get() > self.memory().len() {
            return Err(vm.value_error("operation forbidden on released memoryview object"));
        }
        Ok(self)
    }

    fn scalar(&self) -> Scalar {
        Scalar::native(self.code.get()).unwrap_or(Scalar::BYTE)
    }

    fn size(&self) -> usize {
        self.rows.get() * self.row_size.get()
    }

    fn is_contiguous(&self) -> bool {
        self.rows.get() <= 1 || self.stride.get() == self.row_size.get() as i64
    }

    fn dimensions(&self) -> Vec<usize> {
        let inner = self.inner_shape().view::<Tuple>().map_or(Fields::NONE, Tuple::items);
        let inner = inner.iter().filter_map(|length| length.as_int()).map(|length| length as usize);
        (!self.is_scalar.get()).then_some(self.rows.get()).into_iter().chain(inner).collect()
    }

    /// The bytes from one item to the next in each dimension.
    fn steps(&self) -> Vec<i64> {
        let mut size = self.row_size.get();
        let step = |(dimension, length): (usize, usize)| {
            size /= if dimension == 0 { 1 } else { length };
            if dimension == 0 { self.stride.get() } else { size as i64 }
        };
        self.dimensions().into_iter().enumerate().map(step).collect()
    }

    fn row_offsets(&self) -> impl Iterator<Item = usize> + use<> {
        let (start, stride) = (self.start.get() as i64, self.stride.get());
        (0..self.rows.get() as i64).map(move |row| (start + row * stride) as usize)
    }

    fn memory(&self) -> &[u8] {
        contents(self.base().get()).unwrap_or_default()
    }

    /// The bytes, unless the view is released or has gaps.
    pub fn contents(&self) -> Option<&[u8]> {
        contents(self.base().get())?.get(self.start.get()..)?.get(..self.size()).filter(|_| self.is_contiguous())
    }

    /// As [`contents`](Self::contents), unless the view is read-only.
    pub fn contents_mut<'v>(vm: &'v mut Vm<'h>, this: &Obj<'h, Self>) -> Option<&'v mut [u8]> {
        let (start, size) = (this.get(vm).start.get(), this.get(vm).contents()?.len());
        Self::memory_mut(vm, this).ok().map(|memory| &mut memory[start..][..size])
    }

    fn memory_mut<'v>(vm: &'v mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, &'v mut [u8]> {
        let view = this.get(vm).live(vm)?;
        let array = view.base().view::<ByteArray>().filter(|_| !view.is_readonly());
        let array = array.ok_or_else(|| vm.type_error("cannot modify read-only memory"))?.root(vm);
        Ok(ByteArray::contents_mut(vm, &array))
    }

    /// The bytes of every row, in order.
    pub fn gather(&self, vm: &Vm<'h>) -> Res<'h, Cow<'_, [u8]>> {
        let rows =
            || self.row_offsets().flat_map(|offset| &self.memory()[offset..][..self.row_size.get()]).copied().collect();
        Ok(self.live(vm)?.contents().map_or_else(rows, Cow::from))
    }

    fn slice(&self, vm: &Vm<'h>, bounds: Bounds) -> Res<'h, View<'h>> {
        if self.is_scalar.get() {
            return Err(vm.type_error("invalid indexing of 0-dim memory"));
        }
        let (part, picked) = (self.duplicate(vm)?, bounds.fit(self.rows.get()));
        let skipped = if picked.count == 0 { 0 } else { picked.start as i64 * self.stride.get() };
        part.get(vm).start.set((self.start.get() as i64 + skipped) as usize);
        part.get(vm).rows.set(picked.count);
        part.get(vm).stride.set(self.stride.get().saturating_mul(picked.step));
        Ok(part)
    }

    /// The offset of the item with these indices.
    fn locate(&self, vm: &Vm<'h>, indices: &[i64]) -> Res<'h, usize> {
        let bound = |index, length, dimension: usize| {
            let complaint = || format!("index out of bounds on dimension {}", dimension + 1);
            position(index, length).map(|index| index as i64).ok_or_else(|| vm.error(Builtin::IndexError, complaint()))
        };
        let mut offset = self.live(vm)?.start.get() as i64;
        if let (&[index], None, false) = (indices, self.inner_shape().filled(), self.is_scalar.get()) {
            return Ok((offset + bound(index, self.rows.get(), 0)? * self.stride.get()) as usize);
        }
        let dimensions = self.dimensions();
        match (dimensions.len(), indices.len()) {
            (0, 1..) => return Err(vm.type_error("invalid indexing of 0-dim memory")),
            (have, given) if given < have => {
                return Err(vm.error(Builtin::NotImplementedError, "multi-dimensional sub-views are not implemented"));
            }
            (have, given) if given > have => {
                return Err(vm.type_error(format!("cannot index {have}-dimension view with {given}-element tuple")));
            }
            _ => {}
        }
        for (dimension, step) in self.steps().into_iter().enumerate() {
            offset += bound(indices[dimension], dimensions[dimension], dimension)? * step;
        }
        Ok(offset as usize)
    }

    /// The offset of the item that `key` names, or else a view of the slice that it is.
    fn select(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, Result<usize, View<'h>>> {
        match Subscript::read(vm, key)? {
            Some(Subscript::Index(index)) => this.get(vm).locate(vm, &[index]).map(Ok),
            Some(Subscript::Slice(bounds)) => this.get(vm).slice(vm, bounds).map(Err),
            None if key
                .view::<Tuple>(vm)
                .is_some_and(|key| key.items().iter().all(|index| vm.slot(index, TypeSlot::Index).is_some())) =>
            {
                let indices = vm
                    .collect(key)?
                    .iter()
                    .map(|index| vm.to_i64_or(index, Builtin::IndexError))
                    .collect::<Res<'h, Vec<_>>>()?;
                this.get(vm).locate(vm, &indices).map(Ok)
            }
            None if key.view::<Tuple>(vm).is_some_and(|key| key.items().iter().all(|part| part.is::<Slice>())) => {
                Err(vm.error(Builtin::NotImplementedError, "multi-dimensional slicing is not implemented"))
            }
            None => Err(vm.type_error("memoryview: invalid slice key")),
        }
    }

    fn copy_from(vm: &mut Vm<'h>, this: &Obj<'h, Self>, source: &Obj<'h>) -> Res<'h, ()> {
        vm.with_view(source, |vm, source| {
            let (target, source) = (this.get(vm), source.get(vm));
            if (target.code.get(), target.dimensions()) != (source.code.get(), source.dimensions()) {
                return Err(vm.value_error("memoryview assignment: lvalue and rvalue have different structures"));
            }
            let (bytes, offsets, size) = (source.gather(vm)?.into_owned(), target.row_offsets(), target.row_size.get());
            if let Some(contents) = Self::contents_mut(vm, this) {
                contents.copy_from_slice(&bytes);
            } else {
                let memory = Self::memory_mut(vm, this)?;
                offsets.zip(bytes.chunks(size)).for_each(|(offset, row)| memory[offset..][..size].copy_from_slice(row));
            }
            Ok(())
        })
    }

    fn nest(&self, vm: &Vm<'h>, bytes: &[u8], dimensions: &[usize]) -> Res<'h> {
        let Some((&length, inner)) = dimensions.split_first() else { return self.scalar().read(vm, bytes) };
        if let (Scalar { kind: Kind::Unsigned, size: 1, .. }, []) = (self.scalar(), inner) {
            return vm.new_list(bytes.iter().map(|&byte| Ref::int(byte.into()))).into_obj(vm);
        }
        let (list, scalar) = (vm.alloc::<List>(0)?, self.scalar());
        let rows = bytes.chunks((bytes.len() / length.max(1)).max(1));
        list.get(vm).reserve(vm, rows.len())?;
        for row in rows {
            list.get(vm).push(vm, if inner.is_empty() { scalar.read(vm, row) } else { self.nest(vm, row, inner) }?)?;
        }
        Ok(list.erase())
    }

    fn equals(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Option<bool>> {
        if this.get(vm).is_released() || other.view::<Self>(vm).is_some_and(Self::is_released) {
            return Ok(Some(this.same(other)));
        }
        let compare = |vm: &mut Vm<'h>, other: &Obj<'h, Self>| {
            let (a, b) = (this.get(vm), other.get(vm));
            if a.code.get() == b.code.get() && a.scalar().kind != Kind::Float {
                return Ok(a.dimensions() == b.dimensions() && a.gather(vm)? == b.gather(vm)?);
            }
            let (a, b) = (a.tolist(vm)?, b.tolist(vm)?);
            vm.compare_bool(Comparison::Eq, &a, &b)
        };
        vm.is_bytes_like(other).then(|| vm.with_view(other, compare)).transpose()
    }

    fn has_bytes(&self) -> bool {
        b"Bbc".contains(&self.code.get())
    }

    fn reshape(&self, vm: &Vm<'h>, shape: &Obj<'h>) -> Res<'h, ()> {
        let lengths = sequence_items(shape.peek(vm)).ok_or_else(|| vm.type_error("shape must be a list or a tuple"))?;
        if lengths.len() > 64 {
            return Err(vm.value_error("memoryview: number of dimensions must not exceed 64"));
        }
        let product = lengths.iter().try_fold(self.scalar().size, |product, length| match length.as_int() {
            Some(length @ 1..) => Ok(product.saturating_mul(length as usize)),
            Some(_) => Err(vm.value_error("memoryview.cast(): elements of shape must be integers > 0")),
            None => Err(vm.type_error("memoryview.cast(): elements of shape must be integers")),
        })?;
        if product != self.size() {
            return Err(vm.type_error("memoryview: product(shape) * itemsize != buffer size"));
        }
        self.divide(product, product / lengths.get(0).and_then(|rows| rows.as_int()).unwrap_or(1) as usize);
        self.is_scalar.set(lengths.is_empty());
        if lengths.len() > 1 {
            self.inner_shape().set(vm, vm.new_tuple(lengths.iter().skip(1))?);
        }
        Ok(())
    }
}
