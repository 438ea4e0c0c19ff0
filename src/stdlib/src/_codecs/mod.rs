//! `_tenure_codecs`: the native encoders and decoders that `_codecs` exports.

mod whole;

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::str::codec::Codec;
use tenure_runtime::builtins::str::codec::recovery::{Step, decode_with, encode_with};
use tenure_runtime::builtins::str::push_escape;
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_tenure_codecs", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    [FIXED, MARKED, FUNCTIONS].into_iter().try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

/// The output, and how much input it took.
type Encoded<'h> = Res<'h, (Handle<'h, Bytes<'h>>, usize)>;
type Decoded<'h> = Res<'h, (Handle<'h, Str<'h>>, usize)>;

fn policy(errors: &Nullable<String>) -> &str {
    errors.0.as_deref().unwrap_or("strict")
}

/// A copy of a buffer, which no error handler can change.
struct Input(Vec<u8>);

impl<'h> FromArg<'_, 'h> for Input {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        vm.with_buffer(arg, |_, bytes| Self(bytes.to_vec()))
    }
}

/// A buffer, or the UTF-8 of a `str`.
fn escaped_input<'h>(vm: &mut Vm<'h>, data: &Obj<'h>) -> Res<'h, Vec<u8>> {
    if data.is::<Str>() {
        Ok(StringLike::of(vm, data).bytes.to_vec())
    } else {
        vm.with_buffer(data, |_, bytes| bytes.to_vec())
    }
}

fn decode<'h>(vm: &mut Vm<'h>, codec: Codec, bytes: &[u8], errors: &str, is_final: Option<bool>) -> Decoded<'h> {
    vm.reserve(bytes.len())?;
    match whole::decode_wide(codec, bytes) {
        Some(text) => Ok((vm.new_str(&*text)?, bytes.len())),
        None => codec.decode(vm, bytes, errors, is_final == Some(true)),
    }
}

struct Codecs;

macro_rules! fixed_codecs {
    ($($encode:ident $decode:ident => $codec:expr,)*) => {
        #[natives(FIXED)]
        impl<'h> Codecs {$(
            fn $encode(vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, errors: Nullable<String>) -> Encoded<'h> {
                Ok(($codec.encode(vm, text, policy(&errors))?, text.get(vm).len()))
            }

            fn $decode(vm: &mut Vm<'h>, data: Input, errors: Nullable<String>, is_final: Option<bool>) -> Decoded<'h> {
                decode(vm, $codec, &data.0, policy(&errors), is_final)
            }
        )*}
    };
}

fixed_codecs! {
    utf_8_encode utf_8_decode => Codec::Utf8,
    ascii_encode ascii_decode => Codec::Ascii,
    latin_1_encode latin_1_decode => Codec::Latin1,
    utf_16_le_encode utf_16_le_decode => Codec::Utf16 { is_big: false },
    utf_16_be_encode utf_16_be_decode => Codec::Utf16 { is_big: true },
    utf_32_le_encode utf_32_le_decode => Codec::Utf32 { is_big: false },
    utf_32_be_encode utf_32_be_decode => Codec::Utf32 { is_big: true },
}

/// Whether a byte order, which is zero for the machine's, is big-endian.
fn is_big(order: i32) -> bool {
    order > 0 || order == 0 && cfg!(target_endian = "big")
}

fn byte_order_mark(codec: Codec) -> &'static [u8] {
    match codec {
        Codec::Utf16 { is_big: true } => b"\xFE\xFF",
        Codec::Utf16 { is_big: false } => b"\xFF\xFE",
        Codec::Utf32 { is_big: true } => b"\0\0\xFE\xFF",
        Codec::Utf32 { is_big: false } => b"\xFF\xFE\0\0",
        _ => b"",
    }
}

/// Defines the codecs that write and read a byte order mark when the order is zero.
macro_rules! marked_codecs {
    ($($encode:ident $decode:ident $decode_with_order:ident => $codec:ident,)*) => {
        #[natives(MARKED)]
        impl<'h> Codecs {$(
            fn $encode(vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, errors: Nullable<String>, order: Option<i32>) -> Encoded<'h> {
                let order = order.unwrap_or(0);
                let codec = Codec::$codec { is_big: is_big(order) };
                let (mark, body) = (byte_order_mark(codec), codec.encode(vm, text, policy(&errors))?);
                let bytes = if order == 0 { vm.new_bytes(&[mark, body.get(vm).bytes()].concat())? } else { body };
                Ok((bytes, text.get(vm).len()))
            }

            fn $decode(vm: &mut Vm<'h>, data: Input, errors: Nullable<String>, is_final: Option<bool>) -> Decoded<'h> {
                Self::$decode_with_order(vm, data, errors, None, is_final).map(|(text, taken, _)| (text, taken))
            }

            fn $decode_with_order(
                vm: &mut Vm<'h>,
                data: Input,
                errors: Nullable<String>,
                order: Option<i32>,
                is_final: Option<bool>,
            ) -> Res<'h, (Handle<'h, Str<'h>>, usize, i32)> {
                let (mut order, mut skipped) = (order.unwrap_or(0), 0);
                for candidate in [-1, 1] {
                    let mark = byte_order_mark(Codec::$codec { is_big: is_big(candidate) });
                    if order == 0 && data.0.starts_with(mark) {
                        (order, skipped) = (candidate, mark.len());
                    }
                }
                let codec = Codec::$codec { is_big: is_big(order) };
                let (text, taken) = decode(vm, codec, &data.0[skipped..], policy(&errors), is_final)?;
                Ok((text, skipped + taken, order))
            }
        )*}
    };
}

marked_codecs! {
    utf_16_encode utf_16_decode utf_16_ex_decode => Utf16,
    utf_32_encode utf_32_decode utf_32_ex_decode => Utf32,
}

/// What a character map has for `code`, unless that is nothing or `None`.
fn mapped<'h>(vm: &mut Vm<'h>, mapping: &Obj<'h>, code: u32) -> Res<'h, Option<Handle<'h>>> {
    let found = vm.get_item(mapping, &Handle::small(code as i32));
    Ok(vm.catch(found, Builtin::LookupError)?.filter(|found| !found.is_none()))
}

/// The most bytes without an escape that are decoded between two checks for room.
const LONGEST_STEP: usize = 256;

/// Which escapes a codec knows.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Bytes,
    Text,
    Raw,
}

impl Escapes {
    fn take(self, bytes: &[u8], out: &mut Wtf8Buf) -> Step {
        let plain = bytes.iter().take(LONGEST_STEP).take_while(|&&byte| byte != b'\\' && byte.is_ascii()).count();
        if let Ok(text) = str::from_utf8(&bytes[..plain])
            && plain > 0
        {
            out.push_str(text);
            return Step::Took(plain);
        }
        let (code, length) = match (bytes, self) {
            ([b'\\'], _) => return Step::Incomplete("\\ at end of string"),
            ([b'\\', b'u', ..], Self::Text | Self::Raw) => return take_hex(bytes, 4, "truncated \\uXXXX escape", out),
            ([b'\\', b'U', ..], Self::Text | Self::Raw) => {
                return take_hex(bytes, 8, "truncated \\UXXXXXXXX escape", out);
            }
            ([b'\\', b'\\', ..], Self::Raw) => {
                out.push_char('\\');
                (u16::from(b'\\'), 2)
            }
            (_, Self::Raw) => (bytes[0].into(), 1),
            ([b'\\', b'N', ..], Self::Text) => return take_name(bytes, out),
            ([b'\\', b'x', ..], _) => return take_hex(bytes, 2, "truncated \\xXX escape", out),
            ([b'\\', b'\n', ..], _) => return Step::Took(2),
            ([b'\\', b'0'..=b'7', ..], _) => {
                let digits = bytes[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
                digits.fold((0, 1), |(code, length), digit| (code * 8 + u16::from(digit - b'0'), length + 1))
            }
            ([b'\\', letter, ..], _) if let Some(at) = memchr::memchr(*letter, b"\\'\"abfnrtv") => {
                (b"\\'\"\x07\x08\x0C\n\r\t\x0B"[at].into(), 2)
            }
            _ => (bytes[0].into(), 1),
        };
        out.push(code.into());
        Step::Took(length)
    }

    /// As [`take`](Self::take), and keeps the first escape that is accepted only for old programs' sake.
    fn take_noting(self, bytes: &[u8], out: &mut Wtf8Buf, invalid: &mut Option<String>) -> Step {
        let step = self.take(bytes, out);
        let length = match (bytes, &step) {
            ([b'\\', ..], Step::Took(1)) => 2,
            ([b'\\', b'4'..=b'7', ..], Step::Took(4)) => 4,
            _ => return step,
        };
        invalid.get_or_insert_with(|| bytes[..length].iter().copied().map(char::from).collect());
        step
    }

    fn warn<'h>(self, vm: &mut Vm<'h>, invalid: Option<String>) -> Res<'h, ()> {
        let Some(escape) = invalid else { return Ok(()) };
        let (prefix, kind) =
            (if self == Self::Bytes { "b" } else { "" }, if escape.len() == 4 { "octal " } else { "" });
        vm.warn(Builtin::DeprecationWarning, format!("{prefix}\"{escape}\" is an invalid {kind}escape sequence"))
    }

    fn encode<'h>(self, vm: &Vm<'h>, units: impl Iterator<Item = u32>) -> Encoded<'h> {
        let (mut out, mut count) = (String::new(), 0);
        for unit in units {
            match (u8::try_from(unit), self) {
                (Ok(byte), Self::Raw) => out.push(byte.into()),
                (Ok(byte @ b'\\'), _) | (Ok(byte @ b'\''), Self::Bytes) => out.extend(['\\', byte.into()]),
                (Ok(byte @ b' '..=b'~'), _) => out.push(byte.into()),
                _ => push_escape(&mut out, unit),
            }
            count += 1;
        }
        let bytes = if out.is_ascii() { out.into_bytes() } else { out.chars().map(|c| c as u8).collect() };
        Ok((vm.new_bytes(&bytes)?, count))
    }
}

fn take_hex(bytes: &[u8], count: usize, reason: &'static str, out: &mut Wtf8Buf) -> Step {
    let digits = bytes[2..].iter().take(count).map_while(|&digit| char::from(digit).to_digit(16));
    let (code, length) = digits.fold((0, 2), |(code, length), digit| (code << 4 | digit, length + 1));
    match CodePoint::from_u32(code) {
        _ if length < count + 2 && length == bytes.len() => Step::Incomplete(reason),
        _ if length < count + 2 => Step::Invalid(length, reason),
        None => Step::Invalid(length, "illegal Unicode character"),
        Some(point) => {
            out.push(point);
            Step::Took(length)
        }
    }
}

fn take_name(bytes: &[u8], out: &mut Wtf8Buf) -> Step {
    const MALFORMED: &str = "malformed \\N character escape";
    match (bytes.get(2), memchr::memchr(b'}', bytes)) {
        (None, _) | (Some(b'{'), None) => Step::Incomplete(MALFORMED),
        (Some(b'{'), Some(3)) => Step::Invalid(3, MALFORMED),
        (Some(b'{'), Some(end)) => {
            match str::from_utf8(&bytes[3..end]).ok().and_then(rustpython_unicode::lookup_character) {
                Some(c) => {
                    out.push_char(c);
                    Step::Took(end + 1)
                }
                None => Step::Invalid(end + 1, "unknown Unicode character name"),
            }
        }
        _ => Step::Invalid(2, MALFORMED),
    }
}

#[natives(FUNCTIONS)]
impl<'h> Codecs {
    fn charmap_build(vm: &mut Vm<'h>, table: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let (codes, mapping): (Vec<_>, _) =
            (table.get(vm).text().code_points().map(CodePoint::to_u32).collect(), vm.new_dict()?);
        for (code, byte) in codes.into_iter().zip(0..256).filter(|&(code, _)| code != 0xFFFE) {
            vm.dict_set(&mapping, &Handle::small(code as i32), &Handle::small(byte))?;
        }
        Ok(mapping)
    }

    fn charmap_encode(
        vm: &mut Vm<'h>,
        text: &Obj<'h, Str<'h>>,
        errors: Nullable<String>,
        mapping: Nullable<&Obj<'h>>,
    ) -> Encoded<'h> {
        let Some(mapping) = mapping.0 else { return Self::latin_1_encode(vm, text, errors) };
        vm.reserve(text.get(vm).len())?;
        if let Some(bytes) = vm.exact::<Dict>(mapping).and_then(|table| whole::encode_mapped(table, text.get(vm))) {
            return Ok((vm.new_bytes(&bytes)?, bytes.len()));
        }
        let bytes = encode_with(
            vm,
            text,
            ("charmap", "character maps to <undefined>"),
            policy(&errors),
            &mut |vm, point, out| {
                let Some(found) = mapped(vm, mapping, point.to_u32())? else { return Ok(false) };
                match (found.as_int(), found.view::<Bytes>(vm)) {
                    (Some(byte), _) => {
                        out.push(byte.try_into().map_err(|_| vm.type_error("character mapping must be in range(256)"))?)
                    }
                    (_, Some(bytes)) => out.extend(bytes.bytes()),
                    _ => {
                        let actual = vm.type_name(&found);
                        return Err(vm.type_error(format!(
                            "character mapping must return integer, bytes or None, not {actual}"
                        )));
                    }
                }
                Ok(true)
            },
        )?;
        Ok((bytes, text.get(vm).len()))
    }

    fn charmap_decode(
        vm: &mut Vm<'h>,
        data: Input,
        errors: Nullable<String>,
        mapping: Nullable<&Obj<'h>>,
    ) -> Decoded<'h> {
        let Some(mapping) = mapping.0 else { return Self::latin_1_decode(vm, data, errors, None) };
        vm.reserve(data.0.len() * 3)?;
        if let Some(text) = vm.exact::<Str>(mapping).and_then(|table| whole::decode_mapped(table, &data.0)) {
            return Ok((vm.new_str(&*text)?, data.0.len()));
        }
        decode_with(vm, &data.0, "charmap", policy(&errors), true, &mut |vm, bytes, out| {
            let found = mapped(vm, mapping, bytes[0].into())?;
            match found.as_ref().map(|found| (found.as_int(), found.view::<Str>(vm))) {
                None | Some((Some(0xFFFE), _)) => return Ok(Step::Invalid(1, "character maps to <undefined>")),
                Some((_, Some(text))) if text.text() == "\u{FFFE}" => {
                    return Ok(Step::Invalid(1, "character maps to <undefined>"));
                }
                Some((_, Some(text))) => out.push_wtf8(text.text()),
                Some((Some(code), _)) => {
                    let point = code.try_into().ok().and_then(CodePoint::from_u32);
                    out.push(point.ok_or_else(|| vm.type_error("character mapping must be in range(0x110000)"))?);
                }
                Some(_) => return Err(vm.type_error("character mapping must return integer, None or str")),
            }
            Ok(Step::Took(1))
        })
    }

    fn unicode_escape_encode(vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, _errors: Nullable<String>) -> Encoded<'h> {
        vm.reserve_escaped(text)?;
        Escapes::Text.encode(vm, text.get(vm).text().code_points().map(CodePoint::to_u32))
    }

    fn raw_unicode_escape_encode(vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, _errors: Nullable<String>) -> Encoded<'h> {
        vm.reserve_escaped(text)?;
        Escapes::Raw.encode(vm, text.get(vm).text().code_points().map(CodePoint::to_u32))
    }

    fn escape_encode(vm: &mut Vm<'h>, data: &Obj<'h, Bytes<'h>>, _errors: Nullable<String>) -> Encoded<'h> {
        vm.reserve_escaped(data)?;
        Escapes::Bytes.encode(vm, data.get(vm).bytes().iter().map(|&byte| byte.into()))
    }

    fn unicode_escape_decode(
        vm: &mut Vm<'h>,
        data: &Obj<'h>,
        errors: Nullable<String>,
        #[default = "True"] is_final: Option<bool>,
    ) -> Decoded<'h> {
        let (bytes, is_final) = (escaped_input(vm, data)?, is_final != Some(false));
        let mut invalid = None;
        let decoded = decode_with(vm, &bytes, "unicodeescape", policy(&errors), is_final, &mut |_, bytes, out| {
            Ok(Escapes::Text.take_noting(bytes, out, &mut invalid))
        })?;
        Escapes::Text.warn(vm, invalid).map(|()| decoded)
    }

    fn raw_unicode_escape_decode(
        vm: &mut Vm<'h>,
        data: &Obj<'h>,
        errors: Nullable<String>,
        #[default = "True"] is_final: Option<bool>,
    ) -> Decoded<'h> {
        let (bytes, is_final) = (escaped_input(vm, data)?, is_final != Some(false));
        decode_with(vm, &bytes, "rawunicodeescape", policy(&errors), is_final, &mut |_, bytes, out| match bytes {
            [b'\\'] if is_final => Ok(Escapes::Raw.take(b"\\ ", out)),
            _ => Ok(Escapes::Raw.take(bytes, out)),
        })
    }

    fn escape_decode(vm: &mut Vm<'h>, data: &Obj<'h>, errors: Nullable<String>) -> Encoded<'h> {
        let (bytes, mut out, mut at) = (escaped_input(vm, data)?, Wtf8Buf::new(), 0);
        vm.reserve(2 * bytes.len())?;
        let mut invalid = None;
        while at < bytes.len() {
            at += match (Escapes::Bytes.take_noting(&bytes[at..], &mut out, &mut invalid), policy(&errors)) {
                (Step::Took(length), _) => length,
                _ if at + 1 == bytes.len() => return Err(vm.value_error("Trailing \\ in string")),
                (step, policy @ ("ignore" | "replace")) => {
                    out.extend((policy == "replace").then_some('?'));
                    if let Step::Invalid(length, _) = step { length } else { bytes.len() - at }
                }
                _ => return Err(vm.value_error(format!("invalid \\x escape at position {at}"))),
            };
        }
        Escapes::Bytes.warn(vm, invalid)?;
        Ok((vm.new_bytes(&out.code_points().map(|point| point.to_u32() as u8).collect::<Vec<_>>())?, at))
    }

    fn readbuffer_encode(vm: &mut Vm<'h>, data: &Obj<'h>, _errors: Nullable<String>) -> Encoded<'h> {
        escaped_input(vm, data).and_then(|bytes| Ok((vm.new_bytes(&bytes)?, bytes.len())))
    }
}
