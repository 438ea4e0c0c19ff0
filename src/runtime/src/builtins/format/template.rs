//! The replacement fields of `str.format`.

use super::{Spec, append_digit, decimal, plain_writer, shown, string, write};
use crate::prelude::*;

/// A field's specification may have fields, but theirs may not.
const MAX_DEPTH: u32 = 2;

/// `{name!conversion:spec}`.
pub struct Replacement<'t> {
    pub name: &'t Wtf8,
    pub conversion: Option<CodePoint>,
    pub spec: &'t Wtf8,
}

/// Takes from `rest` some literal text, and the field that follows it.
pub fn next_part<'t>(rest: &mut &'t Wtf8) -> Result<(&'t Wtf8, Option<Replacement<'t>>), &'static str> {
    let (text, bytes) = (*rest, rest.as_bytes());
    let Some(at) = bytes.iter().position(|byte| matches!(byte, b'{' | b'}')) else {
        return Ok((std::mem::take(rest), None));
    };
    match (bytes[at], bytes.get(at + 1)) {
        (brace, Some(&next)) if brace == next => {
            *rest = &text[at + 2..];
            Ok((&text[..at + 1], None))
        }
        (b'}', _) => Err("Single '}' encountered in format string"),
        (_, None) => Err("Single '{' encountered in format string"),
        _ => {
            *rest = &text[at + 1..];
            Ok((&text[..at], Some(next_field(rest)?)))
        }
    }
}

fn next_field<'t>(rest: &mut &'t Wtf8) -> Result<Replacement<'t>, &'static str> {
    const UNMATCHED: &str = "unmatched '{' in format spec";
    let (text, bytes, mut at) = (*rest, rest.as_bytes(), 0);
    loop {
        match bytes.get(at) {
            None => return Err("expected '}' before end of string"),
            Some(b'{') => return Err("unexpected '{' in field name"),
            Some(b'[') => at += memchr::memchr(b']', &bytes[at..]).unwrap_or(bytes.len()),
            Some(b'}' | b':' | b'!') => break,
            Some(_) => at += 1,
        }
    }
    let (name, mut conversion) = (&text[..at], None);
    if bytes[at] == b'!' {
        let point =
            text[at + 1..].code_points().next().ok_or("end of string while looking for conversion specifier")?;
        (at, conversion) = (at + 1 + point.len_wtf8(), Some(point));
    }
    let start = match bytes.get(at).ok_or(UNMATCHED)? {
        b':' => at + 1,
        b'}' => at,
        _ => return Err("expected ':' after conversion specifier"),
    };
    let mut depth = 1;
    let closes = |&at: &usize| {
        depth += i32::from(bytes[at] == b'{') - i32::from(bytes[at] == b'}');
        depth == 0
    };
    let end = (start..bytes.len()).find(closes).ok_or(UNMATCHED)?;
    *rest = &text[end + 1..];
    Ok(Replacement { name, conversion, spec: &text[start..end] })
}

/// Takes from `rest` all that comes before a `.` or `[`.
pub fn next_name<'t>(rest: &mut &'t Wtf8) -> &'t Wtf8 {
    let text = *rest;
    let end = text.as_bytes().iter().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(text.len());
    *rest = &text[end..];
    &text[..end]
}

/// Takes `.attribute` or `[key]` from `rest`, and gives whether it was the former.
pub fn next_accessor<'h>(vm: &Vm<'h>, rest: &mut &Wtf8) -> Res<'h, (bool, Handle<'h>)> {
    let text = *rest;
    let is_attribute = text.starts_with(".");
    let name = if is_attribute {
        *rest = &text[1..];
        next_name(rest)
    } else if text.starts_with("[") {
        let end =
            memchr::memchr(b']', text.as_bytes()).ok_or_else(|| vm.value_error("Missing ']' in format string"))?;
        *rest = &text[end + 1..];
        &text[1..end]
    } else {
        return Err(vm.value_error("Only '.' or '[' may follow ']' in format field specifier"));
    };
    if name.is_empty() {
        return Err(vm.value_error("Empty attribute in format string"));
    }
    Ok((is_attribute, if is_attribute { name.into_obj(vm)? } else { key(vm, name)? }))
}

fn as_index<'h>(vm: &Vm<'h>, name: &Wtf8) -> Res<'h, Option<usize>> {
    let is_number = !name.is_empty() && name.code_points().all(|point| decimal(point).is_some());
    is_number
        .then(|| name.code_points().filter_map(decimal).try_fold(0, |n, digit| append_digit(vm, n, digit)))
        .transpose()
}

/// The number that `name` spells, or else the name.
pub fn key<'h>(vm: &Vm<'h>, name: &Wtf8) -> Res<'h> {
    as_index(vm, name)?.map_or_else(|| name.into_obj(vm), |index| index.into_obj(vm))
}

/// What the fields name.
#[derive(Clone, Copy)]
pub enum Source<'a, 'h> {
    Arguments(Args<'a, 'h>),
    Mapping(&'a Obj<'h>),
}

struct Renderer<'a, 'h> {
    source: Source<'a, 'h>,
    /// The number of the next field that has none.
    next_index: usize,
    has_manual_index: bool,
}

pub fn render<'h>(vm: &mut Vm<'h>, template: &Obj<'h, Str<'h>>, source: Source<'_, 'h>) -> Res<'h, Wtf8Buf> {
    let template = template.get(vm).text().to_owned();
    Renderer { source, next_index: 0, has_manual_index: false }.render(vm, &template, MAX_DEPTH)
}

impl<'h> Renderer<'_, 'h> {
    fn render(&mut self, vm: &mut Vm<'h>, mut rest: &Wtf8, depth: u32) -> Res<'h, Wtf8Buf> {
        let depth = depth.checked_sub(1).ok_or_else(|| vm.value_error("Max string recursion exceeded"))?;
        let mut out = Wtf8Buf::with_capacity(rest.len() + 32);
        while !rest.is_empty() {
            let (literal, field) = next_part(&mut rest).map_err(|complaint| vm.value_error(complaint))?;
            out.push_wtf8(literal);
            let Some(field) = field else { continue };
            let value = self.evaluate(vm, field.name)?;
            let value = match field.conversion.map(CodePoint::to_char_lossy) {
                None => value,
                Some('s') => vm.str(&value)?.erase(),
                Some('r') => vm.repr(&value)?.erase(),
                Some('a') => vm.ascii(&value)?.erase(),
                Some(other) => return Err(vm.value_error(format!("Unknown conversion specifier {}", shown(other)))),
            };
            let nested =
                field.spec.as_bytes().contains(&b'{').then(|| self.render(vm, field.spec, depth)).transpose()?;
            append(vm, &value, nested.as_deref().unwrap_or(field.spec), &mut out)?;
        }
        Ok(out)
    }

    fn evaluate(&mut self, vm: &mut Vm<'h>, mut rest: &Wtf8) -> Res<'h> {
        let mut value = self.argument(vm, next_name(&mut rest))?;
        while !rest.is_empty() {
            let (is_attribute, key) = next_accessor(vm, &mut rest)?;
            value = match key.cast().filter(|_| is_attribute) {
                Some(name) => vm.get_attr(&value, name)?,
                None => vm.get_item(&value, &key)?,
            };
        }
        Ok(value)
    }

    fn argument(&mut self, vm: &mut Vm<'h>, name: &Wtf8) -> Res<'h> {
        const MANUAL: &str = "manual field specification";
        const AUTOMATIC: &str = "automatic field numbering";
        let mut index = as_index(vm, name)?;
        self.has_manual_index |= index.is_some();
        if name.is_empty() {
            index = Some(self.next_index);
            self.next_index += 1;
        }
        if self.has_manual_index && self.next_index > 0 {
            let (from, to) = if name.is_empty() { (MANUAL, AUTOMATIC) } else { (AUTOMATIC, MANUAL) };
            return Err(vm.value_error(format!("cannot switch from {from} to {to}")));
        }
        match (self.source, index) {
            (Source::Arguments(args), Some(index)) => {
                args.positional().get(index).map(|arg| arg.own(vm)).ok_or_else(|| {
                    vm.error(
                        Builtin::IndexError,
                        format!("Replacement index {index} out of range for positional args tuple"),
                    )
                })
            }
            (Source::Arguments(args), None) => match args.keywords(vm).find(|(keyword, _)| keyword.text() == name) {
                Some((_, value)) => Ok(value.own(vm)),
                None => Err(vm.key_error(&*vm.new_str(name)?)),
            },
            (Source::Mapping(_), Some(_)) => Err(vm.value_error("Format string contains positional fields")),
            (Source::Mapping(mapping), None) => vm.get_item(mapping, &*vm.new_str(name)?),
        }
    }
}

/// Appends `format(value, spec)`, with no object in between for the commonest types.
fn append<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Wtf8, out: &mut Wtf8Buf) -> Res<'h, ()> {
    if let Some(n) = value.as_int().filter(|_| spec.is_empty()) {
        out.push_str(itoa::Buffer::new().format(n));
        return Ok(());
    }
    let Some(writer) = plain_writer(vm, value) else {
        let text = vm.format(value, &*vm.new_str(spec)?)?;
        return write(vm, &text, &Spec::default(), string, out);
    };
    let spec = if spec.is_empty() { Spec::default() } else { Spec::parse(vm, spec, value)? };
    write(vm, value, &spec, writer, out)
}
