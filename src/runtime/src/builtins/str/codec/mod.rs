//! Encoding and decoding. The Unicode encodings, ASCII and Latin-1 are native, and the registry in
//! `_codecs` has the others.

pub mod recovery;

use std::borrow::Cow;

use self::recovery::{Step, decode_with, encode_with};
use super::string_like::{Room, wide_code, wide_starts};
use crate::builtins::bytes::Bytes;
use crate::prelude::*;

/// A native encoding, with no byte order mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Utf8,
    Ascii,
    Latin1,
    Utf16 { is_big: bool },
    Utf32 { is_big: bool },
}

impl Codec {
    /// The commonest spellings, which need no registry.
    fn named(name: &[u8]) -> Option<Self> {
        let is_any = |names: &[&str]| names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name));
        match () {
            () if name == b"utf-8" => Some(Self::Utf8),
            () if name == b"ascii" => Some(Self::Ascii),
            () if name == b"latin-1" => Some(Self::Latin1),
            () if is_any(&["utf-8", "utf8", "utf_8"]) => Some(Self::Utf8),
            () if is_any(&["utf-16-le", "utf-16le"]) => Some(Self::Utf16 { is_big: false }),
            () if is_any(&["utf-16-be", "utf-16be"]) => Some(Self::Utf16 { is_big: true }),
            () if is_any(&["ascii", "us-ascii"]) => Some(Self::Ascii),
            () => is_any(&["latin-1", "latin1", "latin_1", "iso-8859-1", "iso8859-1"]).then_some(Self::Latin1),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Ascii => "ascii",
            Self::Latin1 => "latin-1",
            Self::Utf16 { is_big } => ["utf-16-le", "utf-16-be"][usize::from(is_big)],
            Self::Utf32 { is_big } => ["utf-32-le", "utf-32-be"][usize::from(is_big)],
        }
    }

    /// Appends the bytes of `point`, if it has any.
    fn put(self, point: CodePoint, allows_surrogates: bool, out: &mut Vec<u8>) -> bool {
        let code = point.to_u32();
        match self {
            Self::Ascii if code >= 0x80 => return false,
            Self::Latin1 if code >= 0x100 => return false,
            Self::Ascii | Self::Latin1 => out.push(code as u8),
            _ if point.to_char().is_none() && !allows_surrogates => return false,
            Self::Utf8 => out.extend_from_slice(point.encode_wtf8(&mut [0; 4]).as_bytes()),
            Self::Utf16 { is_big } => {
                let order = if is_big { u16::to_be_bytes } else { u16::to_le_bytes };
                out.extend(point.encode_wtf8(&mut [0; 4]).encode_wide().flat_map(order));
            }
            Self::Utf32 { is_big } => out.extend(if is_big { code.to_be_bytes() } else { code.to_le_bytes() }),
        }
        true
    }

    /// Decodes some of `bytes`, which are not empty.
    fn take(self, bytes: &[u8], allows_surrogates: bool, out: &mut Wtf8Buf) -> Step {
        let (code, length) = match self {
            Self::Utf8 => return take_utf8(bytes, allows_surrogates, out),
            Self::Ascii if !bytes[0].is_ascii() => return Step::Invalid(1, "ordinal not in range(128)"),
            Self::Ascii | Self::Latin1 => (bytes[0].into(), 1),
            Self::Utf16 { is_big } => {
                let order = if is_big { u16::from_be_bytes } else { u16::from_le_bytes };
                let mut units = bytes.as_chunks().0.iter().map(|&unit| u32::from(order(unit)));
                match (units.next(), units.next()) {
                    (None, _) => return Step::Incomplete("truncated data"),
                    (Some(high @ 0xD800..0xDC00), Some(low @ 0xDC00..0xE000)) => {
                        (0x1_0000 + ((high & 0x3FF) << 10 | low & 0x3FF), 4)
                    }
                    (Some(unit), _) if allows_surrogates || !(0xD800..0xE000).contains(&unit) => (unit, 2),
                    (Some(0xDC00..), _) => return Step::Invalid(2, "illegal encoding"),
                    (_, None) => return Step::Incomplete("unexpected end of data"),
                    _ => return Step::Invalid(2, "illegal UTF-16 surrogate"),
                }
            }
            Self::Utf32 { is_big } => match bytes
                .first_chunk()
                .map(|&unit| if is_big { u32::from_be_bytes(unit) } else { u32::from_le_bytes(unit) })
            {
                None => return Step::Incomplete("truncated data"),
                Some(0xD800..0xE000) if !allows_surrogates => {
                    return Step::Invalid(4, "code point in surrogate code point range(0xd800, 0xe000)");
                }
                Some(code) => (code, 4),
            },
        };
        let Some(point) = CodePoint::from_u32(code) else {
            return Step::Invalid(4, "code point not in range(0x110000)");
        };
        out.push(point);
        Step::Took(length)
    }

    /// The codec for an `encoding` argument, if it is native.
    #[inline]
    fn of_argument<'h>(vm: &Vm<'h>, encoding: Option<&Obj<'h, Str<'h>>>) -> Option<Self> {
        encoding.map_or(Some(Self::Utf8), |name| Self::named(name.get(vm).as_bytes()))
    }

    /// `bytes` as a string, if they need no converting.
    #[inline]
    fn decode_verbatim<'h>(self, vm: &Vm<'h>, bytes: &[u8]) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
        let may_be = self == Self::Utf8 || matches!(self, Self::Ascii | Self::Latin1) && bytes.is_ascii();
        may_be.then(|| vm.str_from_utf8(bytes))?
    }

    /// Whether the bytes of `text` need no converting.
    #[inline]
    fn encodes_verbatim(self, text: &Str<'_>) -> bool {
        match self {
            Self::Utf8 => text.is_ascii() || text.as_str().is_some(),
            Self::Ascii | Self::Latin1 => text.is_ascii(),
            _ => false,
        }
    }

    /// The bytes of `text`, if every code point has some. Those of UTF-16 come after `mark`.
    fn encode_whole<'h>(self, vm: &Vm<'h>, text: &Str<'h>, mark: &[u8]) -> Option<Res<'h, Handle<'h, Bytes<'h>>>> {
        let class = vm.class(Builtin::Bytes);
        let encoded = match self {
            Self::Latin1 if text.as_bytes().iter().fold(0, |most, &byte| byte.max(most)) <= 0xC3 => {
                let points = text.as_str()?.chars();
                vm.allocate_bytes(class, text.len(), 0, |room| {
                    room.iter_mut().zip(points).for_each(|(to, c)| *to = c as u8)
                })
            }
            Self::Utf16 { is_big } => {
                let (bytes, mut pairs) = (text.as_bytes(), 0);
                // No lesser byte starts a surrogate, or a code point that takes two units.
                if bytes.iter().fold(0, |most, &byte| byte.max(most)) >= 0xED {
                    pairs = text.as_str()?.bytes().filter(|&byte| byte >= 0xF0).count();
                }
                vm.allocate_bytes(class, mark.len() + 2 * (text.len() + pairs), 0, |room| {
                    let mut room = Room(room);
                    room.put(mark);
                    let units = room.0.as_chunks_mut().0;
                    if is_big {
                        write_utf16(bytes, u16::to_be_bytes, units)
                    } else {
                        write_utf16(bytes, u16::to_le_bytes, units)
                    }
                })
            }
            _ => return None,
        };
        Some(encoded.map_err(Into::into))
    }

    pub fn encode<'h>(self, vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, errors: &str) -> Res<'h, Handle<'h, Bytes<'h>>> {
        vm.reserve(text.get(vm).as_bytes().len())?;
        if self.encodes_verbatim(text.get(vm)) {
            return vm.new_bytes(text.get(vm).as_bytes());
        }
        if matches!(self, Self::Utf16 { .. }) {
            vm.reserve_in_heap(2 * text.get(vm).as_bytes().len())?;
        }
        if let Some(bytes) = self.encode_whole(vm, text.get(vm), &[]) {
            return bytes;
        }
        let reason = match self {
            Self::Ascii => "ordinal not in range(128)",
            Self::Latin1 => "ordinal not in range(256)",
            _ => "surrogates not allowed",
        };
        let allows_surrogates = errors == "surrogatepass";
        encode_with(vm, text, (self.name(), reason), errors, &mut |_, point, out| {
            Ok(self.put(point, allows_surrogates, out))
        })
    }

    /// The text, and how many bytes it took: all of them if `is_final`.
    pub fn decode<'h>(
        self,
        vm: &mut Vm<'h>,
        bytes: &[u8],
        errors: &str,
        is_final: bool,
    ) -> Res<'h, (Handle<'h, Str<'h>>, usize)> {
        vm.reserve(bytes.len())?;
        if let Some(text) = self.decode_verbatim(vm, bytes) {
            return Ok((text?, bytes.len()));
        }
        if self == Self::Latin1 {
            vm.reserve(2 * bytes.len())?;
            return Ok((vm.new_str(bytes.iter().copied().map(char::from).collect::<String>())?, bytes.len()));
        }
        if let Self::Utf16 { is_big } = self {
            vm.reserve(2 * bytes.len())?;
            if let Some(text) = read_utf16(vm, bytes, is_big) {
                return Ok((text?, bytes.len()));
            }
        }
        let allows_surrogates = errors == "surrogatepass";
        decode_with(vm, bytes, self.name(), errors, is_final, &mut |_, bytes, out| {
            Ok(self.take(bytes, allows_surrogates, out))
        })
    }
}

/// Fills `units` with those of the UTF-8 `text`, each `in_order`.
fn write_utf16(text: &[u8], in_order: impl Fn(u16) -> [u8; 2], units: &mut [[u8; 2]]) {
    const BLOCK: usize = 32;
    let widen = |units: &mut [[u8; 2]], ascii: &[u8]| {
        units.iter_mut().zip(ascii).for_each(|(to, &byte)| *to = in_order(byte.into()));
    };
    let (mut from, mut to) = (0, 0);
    for at in wide_starts(text) {
        // It is quicker to widen a whole block than a part. What comes after the run will be written again.
        match (text[from..].first_chunk::<BLOCK>().copied(), units[to..].first_chunk_mut::<BLOCK>()) {
            _ if at == from => {}
            (Some(block), Some(room)) if at - from <= BLOCK => widen(room, &block),
            _ => widen(&mut units[to..], &text[from..at]),
        }
        let (mut code, length) = wide_code(&text[at..]);
        to += at - from;
        if code > 0xFFFF {
            units[to] = in_order(0xD7C0 + (code >> 10) as u16);
            (to, code) = (to + 1, 0xDC00 | code & 0x3FF);
        }
        units[to] = in_order(code as u16);
        (from, to) = (at + length, to + 1);
    }
    widen(&mut units[to..], &text[from..]);
}

/// The text of `bytes`, if they are whole code points of UTF-16.
fn read_utf16<'h>(vm: &Vm<'h>, bytes: &[u8], is_big: bool) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
    let (pairs, []) = bytes.as_chunks::<2>() else { return None };
    let units = pairs.iter().map(|&pair| if is_big { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) });
    if units.clone().fold(0, |all, unit| all | unit) < 0x80 {
        let narrow = |room: &mut [u8]| room.iter_mut().zip(units).for_each(|(to, unit)| *to = unit as u8);
        return Some(vm.fill_str(pairs.len(), pairs.len(), narrow));
    }
    let mut text = String::with_capacity(bytes.len());
    char::decode_utf16(units).try_for_each(|c| c.map(|c| text.push(c))).ok()?;
    Some(vm.new_str(text))
}

/// Whether `encoding` is the UTF-16 whose text starts with a byte order mark.
fn is_marked_utf16<'h>(vm: &Vm<'h>, encoding: Option<&Obj<'h, Str<'h>>>) -> bool {
    encoding.is_some_and(|name| name.get(vm).as_bytes().eq_ignore_ascii_case(b"utf-16"))
}

fn take_utf8(bytes: &[u8], allows_surrogates: bool, out: &mut Wtf8Buf) -> Step {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if !valid.is_empty() {
        out.push_str(valid);
        return Step::Took(valid.len());
    }
    match (bytes, str::from_utf8(bytes).err().and_then(|error| error.error_len())) {
        (&[0xED, high @ 0xA0..0xC0, low @ 0x80..0xC0, ..], _) if allows_surrogates => {
            out.push((0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F)).into());
            Step::Took(3)
        }
        ([0xED, 0xA0..0xC0], _) if allows_surrogates => Step::Incomplete("invalid continuation byte"),
        (_, None) => Step::Incomplete("unexpected end of data"),
        ([0xC2..=0xF4, ..], Some(length)) => Step::Invalid(length, "invalid continuation byte"),
        _ => Step::Invalid(1, "invalid start byte"),
    }
}

/// The `encoding` and `errors` arguments, copied out of the heap.
fn names<'h>(
    vm: &Vm<'h>,
    encoding: Option<&Obj<'h, Str<'h>>>,
    errors: Option<&Obj<'h, Str<'h>>>,
) -> [Cow<'static, str>; 2] {
    [(encoding, "utf-8"), (errors, "strict")].map(|(name, default)| {
        name.map_or_else(
            || default.into(),
            |name| name.get(vm).as_str().map_or_else(|| name.get(vm).to_string(), String::from).into(),
        )
    })
}

/// `text.encode(encoding, errors)`.
#[inline]
pub fn encode_object<'h>(
    vm: &mut Vm<'h>,
    text: &Obj<'h, Str<'h>>,
    encoding: Option<&Obj<'h, Str<'h>>>,
    errors: Option<&Obj<'h, Str<'h>>>,
) -> Res<'h, Handle<'h, Bytes<'h>>> {
    let size = text.get(vm).as_bytes().len();
    let (codec, mark) = match Codec::of_argument(vm, encoding) {
        Some(codec) if codec.encodes_verbatim(text.get(vm)) => {
            vm.reserve_in_heap(size)?;
            return vm.new_bytes(text.get(vm).as_bytes());
        }
        None if is_marked_utf16(vm, encoding) => {
            (Some(Codec::Utf16 { is_big: cfg!(target_endian = "big") }), &const { 0xFEFF_u16.to_ne_bytes() }[..])
        }
        codec => (codec, &[][..]),
    };
    if let Some(codec) = codec {
        vm.reserve_in_heap(if matches!(codec, Codec::Utf16 { .. }) { 2 * size } else { size })?;
        if let Some(bytes) = codec.encode_whole(vm, text.get(vm), mark) {
            return bytes;
        }
    }
    if let Some(encoding) = encoding.filter(|_| Codec::of_argument(vm, encoding).is_none()) {
        return vm.run_codec(text, encoding, errors, "encode");
    }
    let [encoding, errors] = names(vm, encoding, errors);
    vm.encode(text, &encoding, &errors)
}

/// `str(object, encoding, errors)` for a bytes-like object.
pub fn decode_object<'h>(
    vm: &mut Vm<'h>,
    object: &Obj<'h>,
    encoding: Option<&Obj<'h, Str<'h>>>,
    errors: Option<&Obj<'h, Str<'h>>>,
) -> Res<'h, Handle<'h, Str<'h>>> {
    let bytes = vm.bytes_like(object)?;
    vm.reserve(bytes.get(vm).len())?;
    if is_marked_utf16(vm, encoding) {
        vm.reserve(2 * bytes.get(vm).len())?;
        if let [mark @ 0xFE, 0xFF, rest @ ..] | [mark @ 0xFF, 0xFE, rest @ ..] = bytes.get(vm)
            && let Some(text) = read_utf16(vm, rest, *mark == 0xFE)
        {
            return text;
        }
    }
    let codec = Codec::of_argument(vm, encoding);
    if let (None, Some(encoding)) = (codec, encoding)
        && vm.exact::<Bytes>(object).is_some_and(|bytes| !bytes.bytes().is_empty())
    {
        return vm.run_codec(object, encoding, errors, "decode");
    }
    codec.and_then(|codec| codec.decode_verbatim(vm, bytes.get(vm))).unwrap_or_else(|| {
        let (copy, [encoding, errors]) = (bytes.get(vm).to_vec(), names(vm, encoding, errors));
        vm.decode(&copy, &encoding, &errors)
    })
}

impl<'h> Vm<'h> {
    /// `text.encode(encoding, errors)`.
    pub fn encode(&mut self, text: &Obj<'h, Str<'h>>, encoding: &str, errors: &str) -> Res<'h, Handle<'h, Bytes<'h>>> {
        match Codec::named(encoding.as_bytes()) {
            Some(codec) => codec.encode(self, text, errors),
            None => self.run_codec(text, &*self.new_str(encoding)?, Some(&*self.new_str(errors)?), "encode"),
        }
    }

    /// `bytes.decode(encoding, errors)`.
    pub fn decode(&mut self, bytes: &[u8], encoding: &str, errors: &str) -> Res<'h, Handle<'h, Str<'h>>> {
        match Codec::named(encoding.as_bytes()) {
            Some(codec) => Ok(codec.decode(self, bytes, errors, true)?.0),
            None if bytes.is_empty() => self.new_str(""),
            None => {
                let (encoding, errors) = (self.new_str(encoding)?, self.new_str(errors)?);
                self.run_codec(&*self.new_bytes(bytes)?, &encoding, Some(&errors), "decode")
            }
        }
    }

    fn run_codec<T: Layout<'h>>(
        &mut self,
        input: &Obj<'h>,
        encoding: &Obj<'h, Str<'h>>,
        errors: Option<&Obj<'h, Str<'h>>>,
        verb: &str,
    ) -> Res<'h, Handle<'h, T>> {
        let (errors, direction) = (errors.unwrap_or_else(|| self.name("strict")), self.name(verb));
        self.call_library("_codecs", "_convert", &[input, encoding, errors, direction, &Handle::bool(true)])?.downcast().map_err(|other| {
            let encoding = encoding.get(self);
            let (actual, expected) = (self.type_name(&other), if verb == "encode" { "bytes" } else { "str" });
            self.type_error(format!(
                "'{encoding}' {verb}r returned '{actual}' instead of '{expected}'; use codecs.{verb}() to {verb} to arbitrary types"
            ))
        })
    }
}
