//! `str`.

use crate::prelude::*;

pub static STR: TypeSpec = TypeSpec::new::<Str>("str").subclassable();
pub fn is_identifier(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl<'h> Vm<'h> {
    /// `text.encode(encoding, errors)`.
    pub fn encode(
        &mut self,
        text: &Obj<'h, Str<'h>>,
        _encoding: &str,
        _errors: &str,
    ) -> Res<'h, Handle<'h, super::bytes::Bytes<'h>>> {
        self.new_bytes(text.get(self).as_bytes())
    }

    /// `bytes.decode(encoding, errors)`.
    pub fn decode(&mut self, bytes: &[u8], _encoding: &str, _errors: &str) -> Res<'h, Handle<'h, Str<'h>>> {
        self.new_str(&*String::from_utf8_lossy(bytes))
    }
}
