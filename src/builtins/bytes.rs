//! `bytes`.

use crate::prelude::*;

pub static BYTES: TypeSpec = TypeSpec::new::<Bytes>("bytes").subclassable();
layout! {
    /// A `bytes`.
    pub struct Bytes<'h> { kind: Builtin::Bytes as u8, items: bytes }
}
impl<'h> Vm<'h> {
    pub fn new_bytes(&self, bytes: &[u8]) -> Res<'h, Handle<'h, Bytes<'h>>> {
        Ok(self.allocate_bytes(self.class(Builtin::Bytes), bytes.len(), 0, |storage| storage.copy_from_slice(bytes))?)
    }
}
