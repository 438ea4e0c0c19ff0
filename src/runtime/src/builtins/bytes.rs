//! `bytes`, with the methods that it shares with `bytearray` alone.

use std::cell::Cell;

use super::buffer::{self, BytesLike, contents};
use super::str::string_like::StringLike;
use super::str::{case, codec, literal, padding, search, sequence, split};
use crate::object::hash::hash_bytes;
use crate::prelude::*;

pub const BYTES: TypeSpec = TypeSpec::new::<Bytes>("bytes")
    .doc("An immutable sequence of bytes, made from numbers, a buffer, a length or encoded text.")
    .subclassable()
    .flags(TypeFlags::MATCH_SELF)
    .defs(&[
        &METHODS,
        &BINARY_METHODS,
        &HEX,
        &buffer::EXPORT,
        &sequence::METHODS,
        &sequence::COMPARISONS,
        &search::METHODS,
        &search::WINDOWED,
        &split::METHODS,
        &padding::METHODS,
        &case::METHODS,
    ]);

/// Under `-b`: `a` and `b` can never be equal, which may be a mistake.
#[cold]
pub(crate) fn warn_of_comparison<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, ()> {
    let (bytes, other) = if is_byte_string(vm, a) { (a, b) } else { (b, a) };
    let kinds = match (vm.is_a(other, Builtin::Str), vm.is_a(other, Builtin::Int)) {
        (true, _) if bytes.is::<Bytes>() => "bytes and string",
        (true, _) if is_byte_string(vm, bytes) => "bytearray and string",
        (_, true) if bytes.is::<Bytes>() => "bytes and int",
        _ => return Ok(()),
    };
    vm.warn(Builtin::BytesWarning, format!("Comparison between {kinds}"))
}

layout! {
    /// A `bytes`.
    pub struct Bytes<'h> {
        kind: Builtin::Bytes as u8,
        items: bytes,
        plain: {
            /// Zero until it is needed.
            hash: Cell<u32>,
        },
    }
}

impl Bytes<'_> {
    #[inline]
    pub fn hash(&self) -> u32 {
        if self.hash.get() == 0 {
            self.hash.set(hash_bytes(self.bytes()));
        }
        self.hash.get()
    }
}

impl<'h> Vm<'h> {
    #[inline]
    pub fn new_bytes(&self, bytes: &[u8]) -> Res<'h, Handle<'h, Bytes<'h>>> {
        self.new_joined(Builtin::Bytes, bytes.len(), [bytes])
    }
}

/// Whether `value` is a `bytes` or a `bytearray`, and no other kind of buffer.
pub fn is_byte_string<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> bool {
    value.is::<Bytes>() || vm.is_a(value, Builtin::ByteArray)
}

/// The index of `value`, as a byte.
#[inline]
pub fn byte_value<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, u8> {
    let n = value.as_int().map_or_else(|| vm.to_i64_clamped(value), Ok)?;
    n.try_into().map_err(|_| vm.value_error("byte must be in range(0, 256)"))
}

/// A copy of a bytes-like object.
pub fn from_buffer<'h>(vm: &mut Vm<'h>, source: &Obj<'h>) -> Res<'h, Handle<'h, Bytes<'h>>> {
    if let Some(bytes) = vm.exact::<Bytes>(source) {
        return Ok(bytes.root(vm));
    }
    let source = vm.bytes_like(source)?;
    vm.reserve(source.get(vm).len())?;
    vm.new_bytes(source.get(vm))
}

/// The bytes of a buffer or of an iterable of numbers, for an object of the type `kind`.
pub fn gather<'h>(vm: &mut Vm<'h>, source: &Obj<'h>, kind: &str) -> Res<'h, Vec<u8>> {
    if vm.is_bytes_like(source) {
        return vm.with_buffer(source, |_, bytes| bytes.to_vec());
    }
    if source.is::<Str>() || !vm.is_iterable(source) {
        return Err(vm.type_error(format!("cannot convert '{}' object to {kind}", vm.type_name(source))));
    }
    vm.reserve(vm.exact_items(source).map_or(0, Fields::len))?;
    if let Some(items) = vm.exact_items(source) {
        let mut bytes = Vec::with_capacity(items.len());
        bytes.extend(items.iter().map_while(|item| u8::try_from(item.as_int()?).ok()));
        if bytes.len() == items.len() {
            return Ok(bytes);
        }
    }
    let mut bytes = Vec::new();
    vm.for_each(source, |vm, item| {
        let complaint =
            if kind == "bytes" { "bytes must be in range(0, 256)" } else { "byte must be in range(0, 256)" };
        bytes.push(vm.to_i64_clamped(&item)?.try_into().map_err(|_| vm.value_error(complaint))?);
        vm.reserve(bytes.len())
    })?;
    Ok(bytes)
}

/// What `__bytes__` gives, or would for a built-in buffer.
fn by_hook<'h>(vm: &mut Vm<'h>, source: &Obj<'h>) -> Res<'h, Option<Handle<'h, Bytes<'h>>>> {
    if vm.exact_items(source).is_some() {
        return Ok(None);
    }
    if [Builtin::Bytes, Builtin::ByteArray, Builtin::MemoryView].into_iter().any(|class| vm.is_exact(source, class)) {
        return from_buffer(vm, source).map(Some);
    }
    let result = vm.call_special(source, vm.name("__bytes__"), &[])?.map(Handle::downcast).transpose();
    result.map_err(|other| vm.type_error(format!("__bytes__ returned non-bytes (type {})", vm.type_name(&other))))
}

/// `bytes(source)`, but that a number is no length.
pub fn convert<'h>(vm: &mut Vm<'h>, source: &Obj<'h>) -> Res<'h, Handle<'h, Bytes<'h>>> {
    by_hook(vm, source)?.map_or_else(|| gather(vm, source, "bytes").and_then(|bytes| vm.new_bytes(&bytes)), Ok)
}

/// The bytes that the arguments of the constructor of `kind` stand for.
pub fn initial<'h>(
    vm: &mut Vm<'h>,
    source: Option<&Obj<'h>>,
    encoding: Option<&Obj<'h, Str<'h>>>,
    errors: Option<&Obj<'h, Str<'h>>>,
    kind: &str,
) -> Res<'h, Vec<u8>> {
    match (source, source.and_then(Obj::cast::<Str>), encoding) {
        (_, Some(text), Some(_)) => Ok(codec::encode_object(vm, text, encoding, errors)?.get(vm).bytes().to_vec()),
        (_, Some(_), None) => Err(vm.type_error("string argument without an encoding")),
        (_, _, Some(_)) => Err(vm.type_error("encoding without a string argument")),
        _ if errors.is_some() => Err(vm.type_error("errors without a string argument")),
        (None, ..) => Ok(Vec::new()),
        (Some(source), ..) if vm.slot(source, TypeSlot::Index).is_some() => {
            let count = vm.to_i64(source);
            let Some(count) = vm.catch(count, Builtin::TypeError)? else { return gather(vm, source, kind) };
            let count = usize::try_from(count).map_err(|_| vm.value_error("negative count"))?;
            vm.reserve(count).map(|()| vec![0; count])
        }
        (Some(source), ..) => gather(vm, source, kind),
    }
}

/// The literal for the contents of a `bytes` or `bytearray`.
pub fn repr<'h>(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, String> {
    vm.reserve_escaped(this)?;
    let bytes = StringLike::of(vm, this).bytes;
    Ok(literal("b", bytes, bytes.iter().map(|&byte| byte.into()), |_| false))
}

/// Two digits for each byte, with `sep` between groups of `size`, counted from the right if that is positive.
pub fn hex<'h>(vm: &mut Vm<'h>, source: &Obj<'h>, sep: Option<&Obj<'h>>, size: Option<i32>) -> Res<'h, String> {
    let sep = match sep.map(|sep| (sep, StringLike::of(vm, sep))) {
        None => None,
        Some((sep, _)) if !sep.is::<Str>() && !sep.is::<Bytes>() => {
            return Err(vm.type_error("sep must be str or bytes."));
        }
        Some((_, string)) if string.len() != 1 => return Err(vm.value_error("sep must be length 1.")),
        Some((_, string)) if !string.bytes.is_ascii() => return Err(vm.value_error("sep must be ASCII.")),
        Some((_, string)) => Some(char::from(string.bytes[0])),
    };
    let (source, size) = (vm.bytes_like(source)?, size.unwrap_or(1));
    vm.reserve(source.get(vm).len() * 2)?;
    let bytes = source.get(vm);
    if sep.is_none() {
        return Ok(const_hex::encode(bytes));
    }
    let mut out = String::with_capacity(bytes.len() * 2);
    for (at, &byte) in bytes.iter().enumerate() {
        let counted = if size > 0 { bytes.len() - at } else { at };
        out.extend(sep.filter(|_| at > 0 && counted.is_multiple_of(size.unsigned_abs() as usize)));
        out.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    }
    Ok(out)
}

fn from_hex<'h>(vm: &Vm<'h>, text: StringLike<'_, 'h>) -> Res<'h, Vec<u8>> {
    let digit = |at: usize| match text.bytes.get(at).map(|&byte| char::from(byte).to_digit(16)) {
        Some(Some(digit)) => Ok(digit as u8),
        Some(None) => Err(vm.value_error(format!("non-hexadecimal number found in fromhex() arg at position {at}"))),
        None => Err(vm.value_error("fromhex() arg must contain an even number of hexadecimal digits")),
    };
    let (mut out, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.bytes.get(at) {
        let is_space = matches!(byte, b' ' | b'\t'..=b'\r');
        if !is_space {
            out.push(digit(at)? << 4 | digit(at + 1)?);
        }
        at += if is_space { 1 } else { 2 };
    }
    Ok(out)
}

/// `other`, as the right operand of `this + other`.
pub fn addend<'a, 'h>(vm: &mut Vm<'h>, this: &Obj<'h>, other: &'a Obj<'h>) -> Res<'h, BytesLike<'a, 'h>> {
    if !vm.is_bytes_like(other) {
        return Err(vm.type_error(format!("can't concat {} to {}", vm.type_name(other), vm.type_name(this))));
    }
    vm.bytes_like(other)
}

#[natives(METHODS)]
impl<'h> Bytes<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] source: Option<&Obj<'h>>,
        encoding: Option<&Obj<'h, Str<'h>>>,
        errors: Option<&Obj<'h, Str<'h>>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let only = source.filter(|_| encoding.is_none() && errors.is_none());
        if let Some(count) = only.and_then(|source| usize::try_from(source.as_int()?).ok()) {
            vm.reserve(count)?;
            return vm.instantiate_bytes(cls, count, |storage| storage.fill(0));
        }
        if let (Some(text), Some(_), true) = (source.and_then(Obj::cast), encoding, cls.same(vm.class(Builtin::Bytes)))
        {
            return codec::encode_object(vm, text, encoding, errors);
        }
        let bytes = match only.map(|source| by_hook(vm, source)).transpose()?.flatten() {
            Some(bytes) if cls.same(vm.class(Builtin::Bytes)) => return Ok(bytes),
            Some(bytes) => bytes.get(vm).bytes().to_vec(),
            None => initial(vm, source, encoding, errors, "bytes")?,
        };
        vm.reserve(bytes.len())?;
        vm.instantiate_bytes(cls, bytes.len(), |storage| storage.copy_from_slice(&bytes))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        repr(vm, this)
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        if vm.warns_of_bytes {
            vm.warn(Builtin::BytesWarning, "str() on a bytes instance")?;
        }
        repr(vm, this)
    }

    #[slot]
    fn __hash__(&self, _vm: &Vm<'h>) -> u32 {
        self.hash()
    }

    fn __bytes__(&self, vm: &Vm<'h>) -> Res<'h> {
        StringLike::new(self.as_any()).whole(vm)
    }

    fn __getnewargs__(&self, vm: &Vm<'h>) -> (Res<'h>,) {
        (self.__bytes__(vm),)
    }
}

fn identity_table() -> [u8; 256] {
    std::array::from_fn(|byte| byte as u8)
}

struct Binary;

#[natives(HEX)]
impl<'h> Binary {
    /// Two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
    fn hex(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] sep: Option<&Obj<'h>>,
        bytes_per_sep: Option<i32>,
    ) -> Res<'h, String> {
        hex(vm, this, sep, bytes_per_sep)
    }
}

#[natives(BINARY_METHODS)]
impl<'h> Binary {
    #[slot(Concat)]
    fn __add__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        let other = addend(vm, this, other)?;
        match (vm.exact::<Bytes>(this), vm.exact::<Bytes>(other.object())) {
            (Some(whole), _) if other.get(vm).is_empty() => return Ok(vm.root(whole)),
            (Some(empty), Some(whole)) if empty.bytes().is_empty() => return Ok(vm.root(whole)),
            _ => {}
        }
        vm.reserve_in_heap(StringLike::of(vm, this).len() + other.get(vm).len())?;
        let (string, other) = (StringLike::of(vm, this), other.get(vm));
        string.binary_over(vm, vm.new_joined(Builtin::Bytes, string.len() + other.len(), [string.bytes, other])?)
    }

    /// The bytes as text, from UTF-8 unless `encoding` says otherwise.
    fn decode(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw]
        #[default = "'utf-8'"]
        encoding: Option<&Obj<'h, Str<'h>>>,
        #[default = "'strict'"] errors: Option<&Obj<'h, Str<'h>>>,
    ) -> Res<'h, Handle<'h, Str<'h>>> {
        codec::decode_object(vm, this, encoding, errors)
    }

    /// The bytes that pairs of hexadecimal digits stand for.
    #[classmethod]
    fn fromhex(vm: &mut Vm<'h>, cls: &Obj<'h>, string: &Obj<'h>) -> Res<'h> {
        if !string.is::<Str>() && contents(string.peek(vm)).is_none() {
            let actual = vm.type_name(string);
            return Err(vm.type_error(format!("fromhex() argument must be str or bytes-like, not {actual}")));
        }
        let bytes = vm.new_bytes(&from_hex(vm, StringLike::of(vm, string))?)?.erase();
        if cls.same(vm.class(Builtin::Bytes)) { Ok(bytes) } else { vm.call(cls, &[&bytes]) }
    }

    /// A copy without the bytes in `delete`, and with the others looked up in `table`.
    fn translate(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        table: &Obj<'h>,
        #[kw]
        #[default = "b''"]
        delete: Option<BytesLike<'_, 'h>>,
    ) -> Res<'h> {
        let table = (!table.is_none()).then(|| vm.bytes_like(table)).transpose()?;
        let table = table.map(|table| table.get(vm).try_into()).transpose();
        let table = table.map_err(|_| vm.value_error("translation table must be 256 characters long"))?;
        let (table, string) = (table.unwrap_or_else(identity_table), StringLike::of(vm, this));
        let Some(delete) = delete else {
            let translated = string.bytes.iter().map(|&byte| table[usize::from(byte)]);
            let size = string.len();
            return string
                .assemble(vm, size, size, |room| room.0.iter_mut().zip(translated).for_each(|(to, byte)| *to = byte));
        };
        let mut table = table.map(Some);
        delete.get(vm).iter().for_each(|&byte| table[usize::from(byte)] = None);
        string.build(vm, &string.bytes.iter().filter_map(|&byte| table[usize::from(byte)]).collect::<Vec<_>>())
    }

    /// A table for `translate` that maps each of `frm` to the same of `to`.
    #[staticmethod]
    fn maketrans(vm: &Vm<'h>, frm: BytesLike<'_, 'h>, to: BytesLike<'_, 'h>) -> Res<'h, Handle<'h, Bytes<'h>>> {
        let (from, to, mut table) = (frm.get(vm), to.get(vm), identity_table());
        if from.len() != to.len() {
            return Err(vm.value_error("maketrans arguments must have same length"));
        }
        from.iter().zip(to).for_each(|(&from, &to)| table[usize::from(from)] = to);
        vm.new_bytes(&table)
    }
}
