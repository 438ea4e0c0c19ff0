//! The buffer protocol.

use super::bytes::Bytes;
use crate::prelude::*;

impl<'h> Vm<'h> {
    /// Lends `read` the bytes of `object`; a `TypeError` unless it is bytes-like.
    pub fn with_buffer<R>(&mut self, object: &Obj<'h>, read: impl FnOnce(&Self, &[u8]) -> R) -> Res<'h, R> {
        let complaint = || format!("a bytes-like object is required, not '{}'", self.type_name(object));
        Ok(read(self, object.view::<Bytes>(self).ok_or_else(|| self.type_error(complaint()))?.bytes()))
    }

    /// Lends `write` the bytes of `object`; a `TypeError` unless it is a writable bytes-like object.
    pub fn with_buffer_mut<R>(&mut self, _object: &Obj<'h>, _write: impl FnOnce(&mut [u8]) -> R) -> Res<'h, R> {
        todo!()
    }
}
