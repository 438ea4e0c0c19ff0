//! Numbers under a format specification.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Spec;
use crate::builtins::complex::{Complex, Pair};
use crate::builtins::float::text::{Style, is_negative};
use crate::builtins::int::text::digits;
use crate::object::as_i64;
use crate::prelude::*;

/// What stands between the digits of a number.
pub struct Punctuation {
    pub point: String,
    pub separator: String,
    /// Those of the groups, from the point leftwards. The last repeats.
    pub sizes: Vec<usize>,
}

/// `digits` in groups of these `sizes`, after enough zeros to make them `width` long.
fn grouped(digits: &str, separator: &str, sizes: &[usize], width: usize) -> String {
    let mut sizes = sizes.iter().chain(sizes.last().into_iter().cycle()).copied();
    let (mut digits, mut backwards, mut room) = (digits.chars(), SmallVec::<[char; 32]>::new(), sizes.next());
    while !digits.as_str().is_empty() || backwards.len() < width {
        if room == Some(0) {
            backwards.extend(separator.chars().rev());
            room = sizes.next();
        }
        backwards.push(digits.next_back().unwrap_or('0'));
        room = room.map(|room| room - 1);
    }
    backwards.iter().rev().collect()
}

impl Spec {
    /// Appends a number whose `body` starts with `whole` digits.
    pub(super) fn write_number(
        &self,
        out: &mut Wtf8Buf,
        is_negative: bool,
        prefix: &str,
        mut body: String,
        whole: usize,
    ) {
        let sign = match self.sign {
            _ if is_negative => "-",
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        };
        let head: Cow<'_, str> = if prefix.is_empty() { sign.into() } else { [sign, prefix].concat().into() };
        let align = self.align.unwrap_or(if self.zero { '=' } else { '>' });
        if let Some(separator) = self.fraction_grouping.filter(|_| body[whole..].starts_with('.')) {
            let fraction = whole + 1..whole + 1 + leading_digits(&body[whole + 1..]);
            let backwards = grouped(
                &body[fraction.clone()].chars().rev().collect::<String>(),
                separator.encode_utf8(&mut [0]),
                &[3],
                0,
            );
            body.replace_range(fraction, &backwards.chars().rev().collect::<String>());
        }
        let group = |body: &mut String, separator: &str, sizes: &[usize]| {
            let width = if align == '=' && self.filler() == '0' && whole > 0 { self.width } else { 0 };
            if let (0, &[size @ 1..=4], ..=32) = (width, sizes, whole) {
                body.reserve(whole / size * separator.len());
                return (1..whole.div_ceil(size)).for_each(|groups| body.insert_str(whole - groups * size, separator));
            }
            let width = width.saturating_sub(head.len() + body[whole..].chars().count());
            body.replace_range(..whole, &grouped(&body[..whole], separator, sizes, width));
        };
        let length = if self.kind == Some('n') {
            let local = super::locale::punctuation();
            body = body.replacen('.', &local.point, 1);
            group(&mut body, &local.separator, &local.sizes);
            body.chars().count()
        } else {
            if let Some(separator) = self.grouping {
                let size = if matches!(self.kind, Some('b' | 'o' | 'x' | 'X')) { 4 } else { 3 };
                group(&mut body, separator.encode_utf8(&mut [0]), &[size]);
            }
            body.len()
        };
        self.pad(out, align, &head, body.as_text(), head.len() + length);
    }

    /// The radix that the type asks for, and the prefix to show.
    pub(super) fn radix(&self) -> (u32, &'static str) {
        let (radix, prefix) = match self.kind {
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x') => (16, "0x"),
            Some('X') => (16, "0X"),
            _ => (10, ""),
        };
        (radix, if self.alternate { prefix } else { "" })
    }

    fn float_style<'h>(&self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Style> {
        let notation = match self.kind {
            None if self.precision.is_none() => b'r',
            None | Some('g' | 'G' | 'n') => b'g',
            Some('e' | 'E') => b'e',
            Some('f' | 'F') => b'f',
            Some('%') if !value.is::<Complex>() => b'f',
            _ => return Err(self.unknown_code(vm, value)),
        };
        let precision = self.precision.unwrap_or(6);
        if precision > i32::MAX as usize {
            return Err(vm.value_error("precision too big"));
        }
        vm.reserve(precision)?;
        Ok(Style { notation, precision, alternate: self.alternate, point_zero: self.kind.is_none() })
    }

    fn write_float(&self, out: &mut Wtf8Buf, style: Style, x: f64) {
        let mut body = style.magnitude(if self.kind == Some('%') { x * 100.0 } else { x });
        let is_zero = || body.bytes().take_while(|&byte| byte != b'e').all(|byte| matches!(byte, b'0' | b'.'));
        let is_negative = is_negative(x) && !(self.no_negative_zero && is_zero());
        match self.kind {
            Some('%') => body.push('%'),
            Some('A'..='Z') => body.make_ascii_uppercase(),
            _ => {}
        }
        let whole = leading_digits(&body);
        self.write_number(out, is_negative, "", body, whole);
    }
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The code point of an `int`, for the `c` format.
pub(super) fn character<'h>(vm: &Vm<'h>, int: &Obj<'h>) -> Res<'h, CodePoint> {
    let point = as_i64(int.peek(vm)).and_then(|code| CodePoint::from_u32(code.try_into().ok()?));
    point.ok_or_else(|| vm.error(Builtin::OverflowError, "%c arg not in range(0x110000)"))
}

pub fn int<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, out: &mut Wtf8Buf) -> Res<'h, ()> {
    let complaint = match (spec.kind.unwrap_or('d'), *spec) {
        ('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%', _) => return float(vm, value, spec, out),
        (kind, _) if !matches!(kind, 'b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X') => {
            return Err(spec.unknown_code(vm, value));
        }
        (_, Spec { precision: Some(_), .. }) => "Precision not allowed in integer format specifier",
        (_, Spec { no_negative_zero: true, .. }) => {
            "Negative zero coercion (z) not allowed in integer format specifier"
        }
        ('c', Spec { sign: Some(_), .. }) => "Sign not allowed with integer format specifier 'c'",
        ('c', Spec { alternate: true, .. }) => "Alternate form (#) not allowed with integer format specifier 'c'",
        ('c', _) => {
            spec.pad(out, spec.align.unwrap_or('>'), "", &Wtf8Buf::from(character(vm, value)?), 1);
            return Ok(());
        }
        (kind, _) => {
            let (radix, prefix) = spec.radix();
            let (is_negative, mut body) = digits(vm, value, radix)?;
            if kind == 'X' {
                body.make_ascii_uppercase();
            }
            let whole = body.len();
            spec.write_number(out, is_negative, prefix, body, whole);
            return Ok(());
        }
    };
    Err(vm.value_error(complaint))
}

pub fn float<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, out: &mut Wtf8Buf) -> Res<'h, ()> {
    spec.write_float(out, spec.float_style(vm, value)?, vm.to_f64(value)?);
    Ok(())
}

pub fn complex<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, spec: &Spec, out: &mut Wtf8Buf) -> Res<'h, ()> {
    let style = Style { point_zero: false, ..spec.float_style(vm, value)? };
    if spec.filler() == '0' {
        return Err(vm.value_error("Zero padding is not allowed in complex format specifier"));
    }
    if spec.align == Some('=') {
        return Err(vm.value_error("'=' alignment flag is not allowed in complex format specifier"));
    }
    let Pair(real, imag) = value.peek(vm).expect::<Complex>().pair();
    let (mut part, mut body) = (Spec { width: 0, ..*spec }, Wtf8Buf::new());
    let has_real = spec.kind.is_some() || real.to_bits() != 0;
    let has_parentheses = has_real && spec.kind.is_none();
    body.extend(has_parentheses.then_some('('));
    if has_real {
        part.write_float(&mut body, style, real);
        part.sign = Some('+');
    }
    part.write_float(&mut body, style, imag);
    body.push_str(if has_parentheses { "j)" } else { "j" });
    spec.pad(out, spec.align.unwrap_or('>'), "", &body, body.code_points().count());
    Ok(())
}
