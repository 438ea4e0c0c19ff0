//! Converting a whole input at once. Each function gives `None` unless all is in order, and leaves the errors and
//! their handlers to the codec that goes step by step.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE};
use tenure_runtime::builtins::str::codec::Codec;
use tenure_runtime::prelude::*;

/// The text of `bytes`, which are in UTF-16 or UTF-32.
pub fn decode_wide(codec: Codec, bytes: &[u8]) -> Option<Cow<'_, str>> {
    match (codec, bytes.as_chunks()) {
        (Codec::Utf16 { is_big }, _) => {
            if is_big { UTF_16BE } else { UTF_16LE }.decode_without_bom_handling_and_without_replacement(bytes)
        }
        (Codec::Utf32 { is_big }, (units, [])) => {
            let order = |&unit| if is_big { u32::from_be_bytes(unit) } else { u32::from_le_bytes(unit) };
            units.iter().map(order).map(char::from_u32).collect::<Option<String>>().map(Cow::Owned)
        }
        _ => None,
    }
}

/// `text` under a `table` of a byte for each code point.
pub fn encode_mapped<'h>(table: &Dict<'h>, text: &Str<'h>) -> Option<Vec<u8>> {
    let (mut bytes, mut ascii) = (Vec::with_capacity(text.len()), [None; 128]);
    for code in text.text().code_points().map(CodePoint::to_u32) {
        let known = ascii.get_mut(code as usize);
        let look_up = || {
            let number = table.find_identical(code.into(), Ref::int(code.into()))?;
            u8::try_from(table.value_at(number).get().as_int()?).ok()
        };
        bytes.push(match known {
            Some(Some(byte)) => *byte,
            Some(unknown) => *unknown.insert(look_up()?),
            None => look_up()?,
        });
    }
    Some(bytes)
}

/// The text of `bytes` under a `table` of a character for each.
pub fn decode_mapped<'a>(table: &Str<'_>, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
    let ascii: [u8; 128] = std::array::from_fn(|code| code as u8);
    if bytes.is_ascii() && table.as_bytes().starts_with(&ascii) {
        return str::from_utf8(bytes).ok().map(Cow::Borrowed);
    }
    let (mut characters, mut text) = ([None; 256], String::with_capacity(bytes.len()));
    for &byte in bytes {
        text.push(match &mut characters[usize::from(byte)] {
            Some(c) => *c,
            unknown => *unknown.insert(table.char_at(byte.into())?.to_char().filter(|&c| c != '\u{FFFE}')?),
        });
    }
    Some(text.into())
}
