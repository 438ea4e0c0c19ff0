//! `_tenure_cjk`: the characters of the East Asian encodings, as the WHATWG's Encoding Standard has them. The Python
//! beside this makes CPython's codecs of those.

use encoding_rs::Encoding;

use crate::support::Output;
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_tenure_cjk", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The one character that the bytes stand for in the encoding with this label, if there is one.
    fn decode(vm: &Vm<'h>, label: &Str<'h>, unit: BytesLike<'_, 'h>) -> Option<String> {
        let unit = Some(unit.get(vm)).filter(|unit| unit.len() <= 4)?;
        let text = Encoding::for_label(label.as_bytes())?.decode_without_bom_handling_and_without_replacement(unit)?;
        (text.chars().count() == 1).then(|| text.into())
    }

    /// The bytes for one character, if the encoding has any.
    fn encode(_vm: &Vm<'h>, label: &Str<'h>, character: &Str<'h>) -> Option<Output> {
        let character = character.as_str().filter(|_| character.len() == 1)?;
        let (bytes, _, is_unmappable) = Encoding::for_label(label.as_bytes())?.encode(character);
        (!is_unmappable).then(|| Output(bytes.into()))
    }
}
