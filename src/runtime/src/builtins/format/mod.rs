//! Format specifications, `str.format` and `%` formatting.

pub mod locale;
pub mod number;
pub mod percent;
pub mod template;

use std::iter::{Peekable, repeat_n};

use rustpython_unicode::Ucd;

use crate::prelude::*;

/// `[[fill]align][sign][z][#][0][width][grouping][.precision[grouping]][type]`.
#[derive(Clone, Copy, Default)]
pub struct Spec {
    fill: Option<CodePoint>,
    align: Option<char>,
    sign: Option<char>,
    no_negative_zero: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    fraction_grouping: Option<char>,
    kind: Option<char>,
}

struct Reader<I: Iterator<Item = CodePoint>>(Peekable<I>);

impl<I: Iterator<Item = CodePoint>> Reader<I> {
    fn take(&mut self, accepts: impl Fn(char) -> bool) -> Option<char> {
        self.0.next_if(|point| point.is_char_and(accepts))?.to_char()
    }

    fn number<'h>(&mut self, vm: &Vm<'h>) -> Res<'h, Option<usize>> {
        let mut number = None;
        while let Some(digit) = self.0.peek().copied().and_then(decimal) {
            self.0.next();
            number = Some(append_digit(vm, number.unwrap_or(0), digit)?);
        }
        Ok(number)
    }

    fn grouping<'h>(&mut self, vm: &Vm<'h>) -> Res<'h, Option<char>> {
        let separator = self.take(|c| matches!(c, ',' | '_'));
        match self.take(|c| matches!(c, ',' | '_')) {
            None => Ok(separator),
            Some(c) if Some(c) == separator => Err(vm.value_error(format!("Cannot specify '{c}' with '{c}'."))),
            Some(_) => Err(vm.value_error("Cannot specify both ',' and '_'.")),
        }
    }
}

fn decimal(point: CodePoint) -> Option<usize> {
    let digit = if point.is_ascii() { point.to_char()?.to_digit(10)?.into() } else { Ucd::new(true).decimal(point)? };
    Some(digit as usize)
}

fn append_digit<'h>(vm: &Vm<'h>, number: usize, digit: usize) -> Res<'h, usize> {
    let longer = (number as i64).checked_mul(10).and_then(|n| n.checked_add(digit as i64));
    longer.map(|n| n as usize).ok_or_else(|| vm.value_error("Too many decimal digits in format string"))
}

/// A format code as a message shows it.
fn shown(code: char) -> String {
    if code.is_ascii_graphic() { code.into() } else { format!("\\x{:x}", u32::from(code)) }
}

impl Spec {
    fn parse<'h>(vm: &Vm<'h>, text: &Wtf8, value: &Obj<'h>) -> Res<'h, Self> {
        let is_align = |c| matches!(c, '<' | '>' | '=' | '^');
        let has_fill = text.code_points().nth(1).is_some_and(|point| point.is_char_and(is_align));
        let mut reader = Reader(text.code_points().peekable());
        let mut spec = Self {
            fill: reader.0.next_if(|_| has_fill),
            align: reader.take(is_align),
            sign: reader.take(|c| matches!(c, '+' | '-' | ' ')),
            no_negative_zero: reader.take(|c| c == 'z').is_some(),
            alternate: reader.take(|c| c == '#').is_some(),
            zero: reader.take(|c| c == '0' && !has_fill).is_some(),
            width: reader.number(vm)?.unwrap_or(0),
            grouping: reader.grouping(vm)?,
            ..Self::default()
        };
        if reader.take(|c| c == '.').is_some() {
            (spec.precision, spec.fraction_grouping) = (reader.number(vm)?, reader.grouping(vm)?);
            if spec.precision.is_none() && spec.fraction_grouping.is_none() {
                return Err(vm.value_error("Format specifier missing precision"));
            }
        }
        spec.kind = reader.0.next().map(CodePoint::to_char_lossy);
        if reader.0.next().is_some() {
            let name = vm.type_name(value);
            return Err(vm.value_error(format!("Invalid format specifier '{text}' for object of type '{name}'")));
        }
        match (spec.grouping, spec.fraction_grouping, spec.kind.or(value.is::<Str>().then_some('s'))) {
            (None, Some(separator), Some(kind @ 'n')) => Err((separator, kind)),
            (None, ..) | (_, _, None | Some('d' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => Ok(spec),
            (Some('_'), _, Some('b' | 'o' | 'x' | 'X')) => Ok(spec),
            (Some(separator), _, Some(kind)) => Err((separator, kind)),
        }
        .map_err(|(separator, kind)| vm.value_error(format!("Cannot specify '{separator}' with '{}'.", shown(kind))))
    }

    fn filler(&self) -> CodePoint {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' }.into())
    }

    /// Appends `head` and `body`, which have `length` code points together, filled to the width.
    fn pad(&self, out: &mut Wtf8Buf, align: char, head: &str, body: &Wtf8, length: usize) {
        let missing = self.width.saturating_sub(length);
        let (before, between) = match align {
            '>' => (missing, 0),
            '^' => (missing / 2, 0),
            '=' => (0, missing),
            _ => (0, 0),
        };
        out.reserve(missing + head.len() + body.len());
        self.push_filler(out, before);
        if !head.is_empty() {
            out.push_str(head);
        }
        self.push_filler(out, between);
        out.push_wtf8(body);
        self.push_filler(out, missing - before - between);
    }

    #[inline(always)]
    fn push_filler(&self, out: &mut Wtf8Buf, count: usize) {
        const SPACES: &str = "                                ";
        match SPACES.get(..count) {
            Some("") => {}
            Some(spaces) if self.filler() == ' ' => out.push_str(spaces),
            _ => out.extend(repeat_n(self.filler(), count)),
        }
    }

    fn unknown_code<'h>(&self, vm: &Vm<'h>, value: &Obj<'h>) -> Raised<'h> {
        let (code, name) = (shown(self.kind.unwrap_or_default()), vm.type_name(value));
        vm.value_error(format!("Unknown format code '{code}' for object of type '{name}'"))
    }
}

/// Appends a value of one built-in type, as a specification asks.
pub type Writer = for<'h> fn(&mut Vm<'h>, &Obj<'h>, &Spec, &mut Wtf8Buf) -> Res<'h, ()>;

/// What `__format__` does for `value`, if that is a small integer, or a plain float or string.
#[inline]
pub fn plain_writer<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Option<Writer> {
    match () {
        () if value.as_int().is_some() => Some(number::int),
        () if vm.is_exact(value, Builtin::Str) => Some(string),
        () => vm.is_exact(value, Builtin::Float).then_some(number::float),
    }
}

fn write<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, writer: Writer, out: &mut Wtf8Buf) -> Res<'h, ()> {
    vm.reserve(spec.width.saturating_mul(spec.filler().len_wtf8()).saturating_add(out.len()))?;
    writer(vm, value, spec, out)
}

/// The `__format__` of a built-in type.
pub fn apply<'h>(
    vm: &mut Vm<'h>,
    value: &Obj<'h>,
    spec: &Obj<'h, Str<'h>>,
    writer: Writer,
) -> Res<'h, Handle<'h, Str<'h>>> {
    if spec.get(vm).is_empty() {
        return vm.str(value);
    }
    let (spec, mut out) = (Spec::parse(vm, spec.get(vm).text(), value)?, Wtf8Buf::with_capacity(32));
    write(vm, value, &spec, writer, &mut out)?;
    vm.new_str(out)
}

pub fn string<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, out: &mut Wtf8Buf) -> Res<'h, ()> {
    let forbidden = match *spec {
        Spec { kind: Some(kind), .. } if kind != 's' => return Err(spec.unknown_code(vm, value)),
        Spec { sign: Some(' '), .. } => "Space",
        Spec { sign: Some(_), .. } => "Sign",
        Spec { no_negative_zero: true, .. } => "Negative zero coercion (z)",
        Spec { alternate: true, .. } => "Alternate form (#)",
        Spec { align: Some('='), .. } => "'=' alignment",
        _ => {
            let text = value.peek(vm).expect::<Str>();
            let length = text.len().min(spec.precision.unwrap_or(usize::MAX));
            spec.pad(out, spec.align.unwrap_or('<'), "", text.slice(0..length), length);
            return Ok(());
        }
    };
    Err(vm.value_error(format!("{forbidden} not allowed in string format specifier")))
}
