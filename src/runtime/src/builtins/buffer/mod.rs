//! The buffer protocol.
//!
//! A buffer is no pointer here, since objects move: it is an object whose [`contents`] can be
//! looked up whenever the heap is borrowed.

pub mod region;
pub mod scalar;

use super::bytearray::ByteArray;
use super::bytes::Bytes;
use super::memoryview::{self, MemoryView};
use super::str::string_like::StringLike;
use crate::object::{FromArg, Site};
use crate::prelude::*;

/// The bytes of a built-in buffer, if they lie side by side.
#[inline(always)]
pub fn contents<'a>(object: Ref<'a, '_>) -> Option<&'a [u8]> {
    object.view::<Bytes>().map(Bytes::bytes).or_else(|| changing_contents(object))
}

fn changing_contents<'a>(object: Ref<'a, '_>) -> Option<&'a [u8]> {
    object.view::<ByteArray>().map(ByteArray::contents).or_else(|| object.view::<MemoryView>()?.contents())
}

/// An argument whose bytes are at hand.
pub enum BytesLike<'a, 'h> {
    Direct(&'a Obj<'h>),
    Copied(Handle<'h, Bytes<'h>>),
}

impl<'h> BytesLike<'_, 'h> {
    #[inline]
    pub fn object(&self) -> &Obj<'h> {
        match self {
            Self::Direct(object) => object,
            Self::Copied(copy) => copy,
        }
    }

    #[inline]
    pub fn get<'v>(&self, vm: &'v Vm<'h>) -> &'v [u8] {
        StringLike::of(vm, self.object()).bytes
    }
}

impl<'a, 'h> FromArg<'a, 'h> for BytesLike<'a, 'h> {
    #[inline]
    fn from_arg(vm: &mut Vm<'h>, arg: &'a Obj<'h>, _: &Site) -> Res<'h, Self> {
        vm.bytes_like(arg)
    }
}

impl<'h> Vm<'h> {
    #[inline]
    pub fn is_bytes_like(&self, object: &Obj<'h>) -> bool {
        self.slot(object, TypeSlot::Buffer).is_some()
    }

    /// Whether the buffer of `object` is a built-in type's own.
    #[inline]
    pub(super) fn has_native_buffer(&self, object: &Obj<'h>) -> bool {
        self.slot(object, TypeSlot::Buffer).is_some_and(|def| def.slot.is_some())
    }

    /// A `TypeError` unless `object` is bytes-like.
    #[inline]
    pub fn bytes_like<'a>(&mut self, object: &'a Obj<'h>) -> Res<'h, BytesLike<'a, 'h>> {
        if self.exact::<Bytes>(object).is_some()
            || self.has_native_buffer(object) && contents(object.peek(self)).is_some()
        {
            return Ok(BytesLike::Direct(object));
        }
        self.copy_of_view(object)
    }

    #[inline(never)]
    fn copy_of_view<'a>(&mut self, object: &Obj<'h>) -> Res<'h, BytesLike<'a, 'h>> {
        self.with_view(object, |vm, view| vm.new_bytes(&view.get(vm).gather(vm)?)).map(BytesLike::Copied)
    }

    /// Lends `read` the bytes of `object`; a `TypeError` unless it is bytes-like.
    pub fn with_buffer<R>(&mut self, object: &Obj<'h>, read: impl FnOnce(&Self, &[u8]) -> R) -> Res<'h, R> {
        self.bytes_like(object).map(|bytes| read(self, bytes.get(self)))
    }

    /// Lends `write` the bytes of `object`; a `TypeError` unless it is a writable bytes-like object.
    pub fn with_buffer_mut<R>(&mut self, object: &Obj<'h>, write: impl FnOnce(&mut [u8]) -> R) -> Res<'h, R> {
        let refuse = |vm: &Self| {
            vm.type_error(format!("argument must be read-write bytes-like object, not {}", vm.type_name(object)))
        };
        match object.cast::<ByteArray>() {
            Some(array) if self.has_native_buffer(object) && !array.get(self).is_readonly() => {
                Ok(write(ByteArray::contents_mut(self, array)))
            }
            _ if !self.is_bytes_like(object) => Err(refuse(self)),
            _ => self
                .with_view(object, |vm, view| MemoryView::contents_mut(vm, view).map(write).ok_or_else(|| refuse(vm))),
        }
    }

    /// Lends `visit` a view of `object`, which is released afterwards.
    pub fn with_view<R>(
        &mut self,
        object: &Obj<'h>,
        visit: impl FnOnce(&mut Self, &Obj<'h, MemoryView<'h>>) -> Res<'h, R>,
    ) -> Res<'h, R> {
        if !self.is_bytes_like(object) {
            return Err(self.type_error(format!("a bytes-like object is required, not '{}'", self.type_name(object))));
        }
        let view = memoryview::acquire(self, object)?;
        let result = visit(self, &view);
        memoryview::release(self, &view).and(result)
    }
}

struct Exporter;

#[natives(EXPORT)]
impl<'h> Exporter {
    #[slot]
    fn __buffer__(vm: &Vm<'h>, this: &Obj<'h>, flags: i64) -> Res<'h, Handle<'h, MemoryView<'h>>> {
        let view = memoryview::of_native(vm, this)?;
        let wants_to_write = flags & 1 != 0;
        if wants_to_write && view.get(vm).is_readonly() {
            return Err(vm.error(Builtin::BufferError, "Object is not writable."));
        }
        Ok(view)
    }
}

#[natives(RELEASE)]
impl<'h> Exporter {
    #[slot]
    fn __release_buffer__(vm: &mut Vm<'h>, _this: &Obj<'h>, buffer: &Obj<'h, MemoryView<'h>>) -> Res<'h, ()> {
        memoryview::release(vm, buffer)
    }
}
