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
    #[inline(never)]
    fn look_up(table: &Dict<'_>, code: u32) -> Option<u8> {
        let key = Ref::int(code.into());
        // Most tables start with ASCII in order, so such a code is the number of its entry.
        let value = match table.entry(code as usize) {
            Some(entry) if entry.key.same(key) => entry.value,
            _ => table.value_at(table.find_identical(code.into(), key)?).get(),
        };
        u8::try_from(value.as_int()?).ok()
    }
    // A zero is looked up each time.
    let (mut known, mut bytes) = ([0; 256], vec![0; text.len()]);
    for (byte, code) in bytes.iter_mut().zip(text.text().code_points().map(CodePoint::to_u32)) {
        *byte = match known.get_mut(code as usize) {
            Some(byte @ 1..) => *byte,
            Some(unknown) => look_up(table, code).inspect(|&byte| *unknown = byte)?,
            None => look_up(table, code)?,
        };
    }
    Some(bytes)
}

/// The text of `bytes` under a `table` of a character for each.
pub fn decode_mapped<'a>(table: &Str<'_>, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
    const ASCII: [u8; 128] = {
        let (mut codes, mut code) = ([0; 128], 0);
        while code < codes.len() {
            codes[code] = code as u8;
            code += 1;
        }
        codes
    };
    let keeps_ascii = table.as_bytes().starts_with(&ASCII);
    if keeps_ascii && bytes.is_ascii() {
        return str::from_utf8(bytes).ok().map(Cow::Borrowed);
    }
    // A zero is looked up each time.
    let (mut known, mut text) = (['\0'; 256], String::with_capacity(bytes.len() + bytes.len() / 4));
    for &byte in bytes {
        if keeps_ascii && byte.is_ascii() {
            text.push(byte.into());
            continue;
        }
        let c = &mut known[usize::from(byte)];
        if *c == '\0' {
            *c = table.char_at(byte.into())?.to_char().filter(|&c| c != '\u{FFFE}')?;
        }
        text.push(*c);
    }
    Some(text.into())
}
