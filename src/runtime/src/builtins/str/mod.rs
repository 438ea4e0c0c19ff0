//! `str`, with the methods that `bytes` and `bytearray` share with it.

pub mod case;
pub mod codec;
pub mod padding;
pub mod search;
pub mod sequence;
pub mod split;
pub mod string_like;

use std::fmt::Write;

use rustpython_unicode::{classify, identifier};

use super::bytes::Bytes;
use super::format::{self, template::Source};
use crate::object::{Probe, is_int};
use crate::prelude::*;

pub const STR: TypeSpec = TypeSpec::new::<Str>("str")
    .doc("A string of Unicode code points: the text of an object, or bytes decoded.")
    .subclassable()
    .flags(TypeFlags::MATCH_SELF)
    .defs(&[
        &METHODS,
        &sequence::METHODS,
        &sequence::COMPARISONS,
        &search::METHODS,
        &search::WINDOWED,
        &split::METHODS,
        &padding::METHODS,
        &case::METHODS,
    ]);

pub fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first.is_ascii_alphabetic() || identifier::is_start(first))
        && chars.all(|next| next.is_ascii_alphanumeric() || identifier::is_continue(next))
}

/// Appends the backslash escape of a code point or byte.
pub fn push_escape(out: &mut String, code: u32) {
    let _ = match code {
        0x09 => write!(out, "\\t"),
        0x0A => write!(out, "\\n"),
        0x0D => write!(out, "\\r"),
        ..0x100 => write!(out, "\\x{code:02x}"),
        0x100..0x1_0000 => write!(out, "\\u{code:04x}"),
        _ => write!(out, "\\U{code:08x}"),
    };
}

/// Whether single quotes around `text` make its repr.
#[inline]
pub fn is_own_literal(text: &Str<'_>) -> bool {
    // No branch inside a stretch, so that the compiler can test several bytes at once.
    let is_special = |byte: u8| (byte < b' ') | (byte == 0x7F) | (byte == b'\'') | (byte == b'\\');
    let has_special = |stretch: &[u8]| stretch.iter().fold(false, |found, &byte| found | is_special(byte));
    let is_hidden =
        |unit| !(0xAE..0x378).contains(&unit) && !char::from_u32(unit).is_some_and(classify::is_repr_printable);
    !text.as_bytes().chunks(256).any(has_special)
        && (text.is_ascii()
            || string_like::StringLike::new(text.as_any()).find_rare(0, 0, is_hidden) == text.as_bytes().len())
}

/// A literal for `units`, which are those of `bytes`. Beyond ASCII, `is_shown` picks those to leave unescaped.
pub fn literal(prefix: &str, bytes: &[u8], units: impl Iterator<Item = u32>, is_shown: fn(char) -> bool) -> String {
    let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { '"' } else { '\'' };
    let mut out = String::with_capacity(bytes.len() + 3);
    out.push_str(prefix);
    out.push(quote);
    for unit in units {
        if (u32::from(b'(')..0x7F).contains(&unit) && unit != u32::from(b'\\') {
            out.push(char::from(unit as u8 & 0x7F));
            continue;
        }
        match char::from_u32(unit) {
            Some(c) if c == quote || c == '\\' => out.extend(['\\', c]),
            Some(c @ ' '..='~') => out.push(c),
            Some(c @ '\u{80}'..) if is_shown(c) => out.push(c),
            _ => push_escape(&mut out, unit),
        }
    }
    out.push(quote);
    out
}

/// Appends what `table` maps `point` to.
fn translate_point<'h>(vm: &mut Vm<'h>, table: &Obj<'h>, point: CodePoint, out: &mut Wtf8Buf) -> Res<'h, ()> {
    let code = Handle::small(point.to_u32() as i32);
    let found = match table.cast::<Dict>().filter(|_| vm.is_exact(table, Builtin::Dict)) {
        Some(dict) => vm.dict_get(dict, &code)?,
        None => {
            let found = vm.get_item(table, &code);
            vm.catch(found, Builtin::LookupError)?
        }
    };
    let Some(found) = found else {
        out.push(point);
        return Ok(());
    };
    if let Some(text) = found.view::<Str>(vm) {
        out.push_wtf8(text.text());
    } else if is_int(&found) {
        let point = u32::try_from(vm.to_i64_clamped(&found)?).ok().and_then(CodePoint::from_u32);
        out.push(point.ok_or_else(|| vm.value_error("character mapping must be in range(0x110000)"))?);
    } else if !found.is_none() {
        return Err(vm.type_error("character mapping must return integer, None or str"));
    }
    Ok(())
}

/// `text.translate(table)`, if the text is ASCII and the table turns each of its letters into one such, or into none.
fn translate_ascii<'h>(vm: &Vm<'h>, text: &Str<'h>, table: &Dict<'h>) -> Option<Vec<u8>> {
    const UNKNOWN: u8 = 0xFF;
    const DELETED: u8 = 0xFE;
    let look_up = |letter: u8| match table.probe(vm, letter.into(), Ref::int(letter.into())) {
        Probe::Missing => Some(letter),
        Probe::Undecided => None,
        Probe::Found(number) => match table.value_at(number).get() {
            none if none.is_none() => Some(DELETED),
            found if let Some(&[letter]) = found.view::<Str>().map(Str::as_bytes) => Some(letter),
            found => u8::try_from(found.as_int()?).ok().filter(u8::is_ascii),
        },
    };
    let (mut known, mut out, mut has_gaps) =
        ([UNKNOWN; 128], text.is_ascii().then(|| text.as_bytes().to_vec())?, false);
    for letter in &mut out {
        let new = &mut known[usize::from(*letter & 0x7F)];
        if *new == UNKNOWN {
            *new = look_up(*letter)?;
            has_gaps |= *new == DELETED;
        }
        *letter = *new;
    }
    if has_gaps {
        out.retain(|&letter| letter != DELETED);
    }
    Some(out)
}

fn table_from_dict<'h>(vm: &mut Vm<'h>, source: &Obj<'h>, table: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
    if !vm.is_exact(source, Builtin::Dict) {
        return Err(vm.type_error("if you give only one argument to maketrans it must be a dict"));
    }
    let copy = |vm: &mut Vm<'h>, key: Handle<'h>, value: Handle<'h>| {
        let key = match key.view::<Str>(vm) {
            Some(text) if text.len() == 1 => text.char_at(0).map(CodePoint::to_u32).into_obj(vm)?,
            Some(_) => return Err(vm.value_error("string keys in translate table must be of length 1")),
            None if is_int(&key) => key,
            None => return Err(vm.type_error("keys in translate table must be strings or integers")),
        };
        vm.dict_set(table, &key, &value)
    };
    vm.for_each_item(source, copy).map(drop)
}

#[natives(METHODS)]
impl<'h> Str<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] object: Option<&Obj<'h>>,
        encoding: Option<&Obj<'h, Self>>,
        errors: Option<&Obj<'h, Self>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let text = match object {
            None => vm.names.empty.own(vm),
            Some(object) if encoding.is_none() && errors.is_none() => vm.str(object)?,
            Some(object) if object.is::<Self>() => return Err(vm.type_error("decoding str is not supported")),
            Some(object) if vm.is_bytes_like(object) => codec::decode_object(vm, object, encoding, errors)?,
            Some(other) => {
                let actual = vm.type_name(other);
                return Err(vm.type_error(format!("decoding to str: need a bytes-like object, {actual} found")));
            }
        };
        if cls.same(vm.class(Builtin::Str)) { Ok(text) } else { vm.new_str_of(cls, text.get(vm).text()) }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        if is_own_literal(this.get(vm)) {
            let size = this.get(vm).as_bytes().len() + 2;
            vm.reserve_in_heap(size)?;
            return vm.fill_str(size, this.get(vm).len() + 2, |room| {
                let mut room = string_like::Room(room);
                room.put(b"'");
                room.put(this.get(vm).as_bytes());
                room.put(b"'");
            });
        }
        vm.reserve_escaped(this)?;
        let (bytes, points) = (this.get(vm).as_bytes(), this.get(vm).text().code_points());
        vm.new_str(literal("", bytes, points.map(CodePoint::to_u32), classify::is_repr_printable))
    }

    #[slot]
    fn __str__(&self, vm: &Vm<'h>) -> Res<'h> {
        string_like::StringLike::new(self.as_any()).whole(vm)
    }

    #[slot]
    fn __hash__(&self, _vm: &Vm<'h>) -> u32 {
        self.hash()
    }

    #[slot(Concat)]
    fn __add__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let complaint = || format!("can only concatenate str (not \"{}\") to str", vm.type_name(other));
        let other = other.cast::<Self>().ok_or_else(|| vm.type_error(complaint()))?;
        vm.add_strs(this, other)
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, spec: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        format::apply(vm, this, spec, format::string)
    }

    fn __getnewargs__(&self, vm: &Vm<'h>) -> Res<'h> {
        (self.text(),).into_obj(vm)
    }

    /// The text with each `{field}` replaced by an argument, formatted.
    fn format(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        match (this.get(vm).as_bytes(), args.positional()) {
            (b"{}" | b"{0}", [text]) if vm.is_exact(text, Builtin::Str) => Ok(text.own(vm)),
            _ => format::template::render(vm, this, Source::Arguments(args)).into_obj(vm),
        }
    }

    /// The text with each `{field}` replaced by an item of `mapping`, formatted.
    fn format_map(vm: &mut Vm<'h>, this: &Obj<'h, Self>, mapping: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        format::template::render(vm, this, Source::Mapping(mapping))
    }

    /// The text as bytes, in UTF-8 unless `encoding` says otherwise.
    fn encode(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "'utf-8'"]
        encoding: Option<&Obj<'h, Self>>,
        #[default = "'strict'"] errors: Option<&Obj<'h, Self>>,
    ) -> Res<'h, Handle<'h, Bytes<'h>>> {
        codec::encode_object(vm, this, encoding, errors)
    }

    /// A copy for comparisons that ignore case.
    fn casefold(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        case::fold(vm, this)
    }

    fn isdecimal(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        case::all_are(vm, this, u8::is_ascii_digit, classify::is_decimal)
    }

    fn isnumeric(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        case::all_are(vm, this, u8::is_ascii_digit, classify::is_numeric)
    }

    fn isprintable(&self, vm: &Vm<'h>) -> bool {
        self.is_empty()
            || case::all_are(vm, &vm.root(self), |byte| (b' '..=b'~').contains(byte), classify::is_printable)
    }

    fn isidentifier(&self, _vm: &Vm<'h>) -> bool {
        self.as_str().is_some_and(is_identifier)
    }

    /// A copy with each code point replaced by what `table` maps it to, if anything.
    fn translate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, table: &Obj<'h>) -> Res<'h> {
        vm.reserve(this.get(vm).as_bytes().len())?;
        if let Some(letters) = vm.exact::<Dict>(table).and_then(|table| translate_ascii(vm, this.get(vm), table)) {
            return string_like::StringLike::of(vm, this).build(vm, &letters);
        }
        let text = this.get(vm).text().to_owned();
        let (mut out, mut copied) = (Wtf8Buf::with_capacity(text.len()), 0);
        // Which ASCII characters are known to stay as they are, and what the others become.
        let (mut stays, mut known) = ([false; 256], Vec::<(CodePoint, Wtf8Buf)>::new());
        while let Some(run) = text.as_bytes()[copied..].iter().position(|&byte| !stays[usize::from(byte)]) {
            let Some(point) = text[copied + run..].code_points().next() else { break };
            out.push_wtf8(&text[copied..copied + run]);
            copied += run + point.len_wtf8();
            let start = out.len();
            match known.binary_search_by_key(&point, |(point, _)| *point) {
                Ok(index) => out.push_wtf8(&known[index].1),
                Err(index) => {
                    translate_point(vm, table, point, &mut out)?;
                    match out.as_bytes()[start..] {
                        [byte] if point == char::from(byte) => stays[usize::from(byte)] = true,
                        _ if point.is_ascii() => known.insert(index, (point, out[start..].to_owned())),
                        _ => {}
                    }
                }
            }
            vm.reserve(out.len())?;
        }
        out.push_wtf8(&text[copied..]);
        out.into_obj(vm)
    }

    /// A table for `translate`: from a dict, or mapping each of `x` to the same of `y` and each of `z` to None.
    #[staticmethod]
    fn maketrans(
        vm: &mut Vm<'h>,
        x: &Obj<'h>,
        y: Option<&Obj<'h, Self>>,
        z: Option<&Obj<'h, Self>>,
    ) -> Res<'h, Handle<'h, Dict<'h>>> {
        let table = vm.new_dict()?;
        let Some(y) = y else { return table_from_dict(vm, x, &table).map(|()| table) };
        let complaint = "first maketrans argument must be a string if there is a second argument";
        let x = x.cast::<Self>().ok_or_else(|| vm.type_error(complaint))?;
        if x.get(vm).len() != y.get(vm).len() {
            return Err(vm.value_error("the first two maketrans arguments must have equal length"));
        }
        let codes =
            |text: &Obj<'h, Self>| text.get(vm).text().code_points().map(|point| Handle::small(point.to_u32() as i32));
        let deleted = z.into_iter().flat_map(codes).map(|code| (code, Handle::none()));
        for (key, value) in codes(x).zip(codes(y)).chain(deleted).collect::<Vec<_>>() {
            vm.dict_set(&table, &key, &value)?;
        }
        Ok(table)
    }
}
