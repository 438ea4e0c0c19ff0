//! `template % values`, for text and for bytes.

use std::iter::repeat_n;

use smallvec::SmallVec;

use super::{Spec, number};
use crate::builtins::buffer::contents;
use crate::builtins::bytes::{Bytes, is_byte_string};
use crate::builtins::int;
use crate::builtins::str::string_like::{StringLike, find_byte};
use crate::object::is_int;
use crate::prelude::*;

struct Interpolation<'a, 'h> {
    template: &'a [u8],
    at: usize,
    is_text: bool,
    values: &'a Obj<'h>,
    /// What the last `(key)` named, which stands for the values from then on.
    named: Option<Handle<'h>>,
    used: usize,
    out: Vec<u8>,
}

pub fn interpolate<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, values: &Obj<'h>) -> Res<'h> {
    if this.view::<Str>(vm).is_some_and(|template| template.as_bytes() == b"%s") {
        let sole = values.view::<Tuple>(vm).filter(|all| all.len() == 1).and_then(|all| all.items().get(0));
        if let Some(text) = vm.exact::<Str>(sole.unwrap_or(values.peek(vm))) {
            return Ok(vm.root(text));
        }
    }
    let template = SmallVec::<[u8; 128]>::from_slice(StringLike::of(vm, this).bytes);
    let (is_text, out) = (this.is::<Str>(), Vec::with_capacity(template.len() + 32));
    let mut state = Interpolation { template: &template, at: 0, is_text, values, named: None, used: 0, out };
    while let Some(length) = find_byte(&template[state.at..], b'%') {
        state.out.extend_from_slice(&template[state.at..][..length]);
        state.at += length + 1;
        if state.take(b'%') {
            state.out.push(b'%');
            continue;
        }
        if state.take(b'(') {
            state.read_key(vm)?;
        }
        if state.convert_plainly(vm).is_none() {
            state.convert(vm)?;
        }
    }
    state.out.extend_from_slice(&template[state.at..]);
    if state.used < values.view::<Tuple>(vm).map_or(1, Tuple::len) && !state.has_mapping(vm) {
        let kind = if is_text { "string" } else { "bytes" };
        return Err(vm.type_error(format!("not all arguments converted during {kind} formatting")));
    }
    StringLike::of(vm, this).build(vm, &state.out)
}

impl<'h> Interpolation<'_, 'h> {
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.template.get(self.at) == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn has_mapping(&self, vm: &Vm<'h>) -> bool {
        let is_string = self.values.is::<Str>() || !self.is_text && is_byte_string(vm, self.values);
        !self.values.is::<Tuple>() && !is_string && vm.slot(self.values, TypeSlot::GetItem).is_some()
    }

    fn next_value(&mut self, vm: &Vm<'h>) -> Res<'h> {
        let value = match (&self.named, self.values.view::<Tuple>(vm)) {
            (None, Some(tuple)) => tuple.items().get(self.used).map(|item| item.root(vm)),
            (named, _) => (self.used == 0).then(|| named.clone().unwrap_or_else(|| self.values.own(vm))),
        };
        self.used += 1;
        value.ok_or_else(|| vm.type_error("not enough arguments for format string"))
    }

    fn read_key(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        if !self.has_mapping(vm) {
            return Err(vm.type_error("format requires a mapping"));
        }
        let (rest, mut depth) = (&self.template[self.at..], 1);
        let length = rest.iter().position(|&byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        let key = &rest[..length.ok_or_else(|| vm.value_error("incomplete format key"))?];
        self.at += key.len() + 1;
        let key = if self.is_text { Wtf8::from_bytes(key).into_obj(vm)? } else { vm.new_bytes(key)?.erase() };
        (self.named, self.used) = (Some(vm.get_item(self.values, &key)?), 0);
        Ok(())
    }

    fn read_count(&mut self, vm: &mut Vm<'h>, role: &str) -> Res<'h, i64> {
        if self.take(b'*') {
            let count = self.next_value(vm)?;
            return if is_int(&count) { vm.to_i64(&count) } else { Err(vm.type_error("* wants int")) };
        }
        let mut count = 0_i64;
        while let Some(&digit @ b'0'..=b'9') = self.template.get(self.at) {
            let longer = count.checked_mul(10).and_then(|count| count.checked_add((digit - b'0').into()));
            (count, self.at) = (longer.ok_or_else(|| vm.value_error(format!("{role} too big")))?, self.at + 1);
        }
        Ok(count)
    }

    fn read_spec(&mut self, vm: &mut Vm<'h>) -> Res<'h, Spec> {
        let mut spec = Spec::default();
        loop {
            match self.template.get(self.at) {
                Some(b'-') => spec.align = Some('<'),
                Some(b'+') => spec.sign = Some('+'),
                Some(b' ') => spec.sign = spec.sign.or(Some(' ')),
                Some(b'#') => spec.alternate = true,
                Some(b'0') => spec.zero = true,
                _ => break,
            }
            self.at += 1;
        }
        let width = self.read_count(vm, "width")?;
        (spec.width, spec.align) = (width.unsigned_abs() as usize, spec.align.or((width < 0).then_some('<')));
        spec.zero &= spec.align.is_none();
        if self.take(b'.') {
            let precision = i32::try_from(self.read_count(vm, "precision")?.max(0));
            spec.precision = Some(precision.map_err(|_| vm.value_error("precision too big"))? as usize);
        }
        let _ = self.take(b'h') || self.take(b'l') || self.take(b'L');
        spec.kind = Some((*self.template.get(self.at).ok_or_else(|| vm.value_error("incomplete format"))?).into());
        self.at += 1;
        Ok(spec)
    }

    /// Converts the next value, if it is a small integer or a string, the output stays short, and the field is only a letter.
    #[inline]
    fn convert_plainly(&mut self, vm: &Vm<'h>) -> Option<()> {
        const SHORT_BYTES: usize = 4096;
        let value = match self.values.view::<Tuple>(vm) {
            _ if self.out.len() > SHORT_BYTES => None,
            _ if let Some(named) = &self.named => (self.used == 0).then(|| named.peek(vm)),
            Some(tuple) => tuple.items().get(self.used),
            None => (self.used == 0).then(|| self.values.peek(vm)),
        }?;
        match (self.template.get(self.at)?, self.is_text, value.as_int()) {
            (b'd', _, Some(n)) | (b's', true, Some(n)) => {
                self.out.extend_from_slice(itoa::Buffer::new().format(n).as_bytes())
            }
            (b's', true, None) => {
                self.out.extend_from_slice(vm.exact::<Str>(value).filter(|text| text.len() < SHORT_BYTES)?.as_bytes());
            }
            _ => return None,
        }
        (self.at, self.used) = (self.at + 1, self.used + 1);
        Some(())
    }

    #[inline(never)]
    fn convert(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let mut spec = self.read_spec(vm)?;
        let value = self.next_value(vm)?;
        vm.reserve(spec.width.saturating_add(self.out.len()))?;
        let mut digits = Wtf8Buf::new();
        let piece = match (spec.kind.unwrap_or_default(), self.is_text) {
            ('d', _) | ('s', true)
                if let (Some(n), None, None, false) = (value.as_int(), spec.precision, spec.sign, spec.zero) =>
            {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(n).as_bytes();
                push_padded(&mut self.out, &spec, digits, digits.len());
                None
            }
            ('s', true) => Some(vm.str(&value)?.erase()),
            ('r', true) => Some(vm.repr(&value)?.erase()),
            ('a' | 'r', _) => Some(vm.ascii(&value)?.erase()),
            ('s' | 'b', false) => Some(as_bytes(vm, &value)?),
            ('c', _) => {
                spec.precision = None;
                Some(if self.is_text { as_character(vm, value)? } else { as_byte(vm, value)? })
            }
            ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => write_int(vm, &value, &spec, &mut digits).map(|()| None)?,
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => number::float(vm, &value, &spec, &mut digits).map(|()| None)?,
            _ => return Err(self.unsupported(vm)),
        };
        self.out.extend_from_slice(digits.as_bytes());
        if let Some(piece) = piece {
            let piece = StringLike::of(vm, &piece);
            let length = piece.len().min(spec.precision.unwrap_or(usize::MAX));
            push_padded(&mut self.out, &spec, &piece.bytes[..piece.offset(length)], length);
        }
        Ok(())
    }

    fn unsupported(&self, vm: &Vm<'h>) -> Raised<'h> {
        let at = self.at - 1;
        let (index, code) = match Wtf8::from_bytes(self.template).filter(|_| self.is_text) {
            Some(text) => {
                (text[..at].code_points().count(), text[at..].code_points().next().map_or(0, CodePoint::to_u32))
            }
            None => (at, self.template[at].into()),
        };
        let shown = if (31..127).contains(&code) { char::from(code as u8) } else { '?' };
        vm.value_error(format!("unsupported format character '{shown}' (0x{code:x}) at index {index}"))
    }
}

/// Appends `bytes`, which are `length` units, with spaces up to the width.
fn push_padded(out: &mut Vec<u8>, spec: &Spec, bytes: &[u8], length: usize) {
    let (missing, is_left) = (spec.width.saturating_sub(length), spec.align.is_some());
    out.extend(repeat_n(b' ', if is_left { 0 } else { missing }));
    out.extend_from_slice(bytes);
    out.extend(repeat_n(b' ', if is_left { missing } else { 0 }));
}

fn write_int<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, out: &mut Wtf8Buf) -> Res<'h, ()> {
    let ((radix, prefix), kind) = (spec.radix(), spec.kind.unwrap_or_default());
    let int = if is_int(value) {
        value.own(vm)
    } else if radix == 10 && vm.slot(value, TypeSlot::Int).is_some() {
        int::convert(vm, value)?
    } else if vm.slot(value, TypeSlot::Index).is_some() {
        vm.index(value)?
    } else {
        let needed = if radix == 10 { "a real number" } else { "an integer" };
        return Err(vm.type_error(format!("%{kind} format: {needed} is required, not {}", vm.type_name(value))));
    };
    let (is_negative, mut body) = int::text::digits(vm, &int, radix)?;
    if let Some(missing) = spec.precision.and_then(|precision| precision.checked_sub(body.len())) {
        vm.reserve(missing)?;
        body.insert_str(0, &"0".repeat(missing));
    }
    if kind == 'X' {
        body.make_ascii_uppercase();
    }
    spec.write_number(out, is_negative, prefix, body, 0);
    Ok(())
}

fn as_bytes<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h> {
    if vm.is_bytes_like(value) || vm.type_lookup(vm.type_of(value), vm.name("__bytes__")).is_some() {
        return crate::builtins::bytes::convert(vm, value).map(Handle::erase);
    }
    let name = vm.type_name(value);
    Err(vm.type_error(format!("%b requires a bytes-like object, or an object that implements __bytes__, not '{name}'")))
}

fn as_character<'h>(vm: &mut Vm<'h>, value: Handle<'h>) -> Res<'h> {
    let actual = match value.view::<Str>(vm).map(Str::len) {
        Some(1) => return Ok(value),
        Some(length) => format!("a string of length {length}"),
        None if vm.slot(&value, TypeSlot::Index).is_some() => {
            let code = vm.index(&value)?;
            return vm.new_char(number::character(vm, &code)?).into_obj(vm);
        }
        None => vm.type_of(&value).full_name(vm),
    };
    Err(vm.type_error(format!("%c requires an int or a unicode character, not {actual}")))
}

fn as_byte<'h>(vm: &mut Vm<'h>, value: Handle<'h>) -> Res<'h> {
    let is_string = is_byte_string(vm, &value);
    let actual = match contents(value.peek(vm)).filter(|_| is_string).map(<[u8]>::len) {
        Some(1) => return Ok(value),
        Some(length) => {
            format!("a {} object of length {length}", if value.is::<Bytes>() { "bytes" } else { "bytearray" })
        }
        None if vm.slot(&value, TypeSlot::Index).is_some() => {
            let byte = u8::try_from(vm.to_i64_clamped(&value)?);
            let byte = byte.map_err(|_| vm.error(Builtin::OverflowError, "%c arg not in range(256)"))?;
            return vm.new_bytes(&[byte]).into_obj(vm);
        }
        None => vm.type_of(&value).full_name(vm),
    };
    Err(vm.type_error(format!("%c requires an integer in range(256) or a single byte, not {actual}")))
}
