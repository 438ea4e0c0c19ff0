//! Case and classes of characters, for `str`, `bytes` and `bytearray`. Bytes know only ASCII's.

use rustpython_unicode::{case, classify};

use super::string_like::{Room, StringLike};
use crate::prelude::*;

/// The first byte of the letters of Latin-1. The case of most is one bit of the second, the same bit as in ASCII.
const LATIN1_LEAD: u8 = 0xC3;

/// Whether each code point of `text` is ASCII, such a letter, or in one of the commonest blocks that have no cases.
fn has_simple_cases(text: &[u8]) -> bool {
    // These are µ, ª, º, ß and ÿ, and all beyond Latin-1 but punctuation and East Asian scripts.
    let is_special = |lead: u8, next: u8| {
        (lead == 0xC2) & ((next == 0xB5) | (next == 0xAA) | (next == 0xBA))
            | (lead == LATIN1_LEAD) & ((next == 0x9F) | (next == 0xBF))
            | (lead > LATIN1_LEAD) & !(0xE3..=0xE9).contains(&lead) & ((lead != 0xE2) | (next != 0x80))
    };
    let has_special = |(leads, nexts): (&[u8], &[u8])| {
        leads.iter().zip(nexts).fold(false, |found, (&lead, &next)| found | is_special(lead, next))
    };
    !text.chunks(256).zip(text[1..].chunks(256)).any(has_special)
}

/// Copies `text`, which [`has_simple_cases`]. To `is_upper`, a letter of Latin-1 is an `a` of its case.
#[inline]
fn recase_latin1(text: &[u8], out: &mut [u8], is_upper: impl Fn(Option<u8>, u8) -> bool) {
    let (mut previous, mut lead) = (None, 0);
    for (to, &byte) in out.iter_mut().zip(text) {
        let is_latin1 = (std::mem::replace(&mut lead, byte) == LATIN1_LEAD) & !matches!(byte, 0x97 | 0xB7);
        let letter = if is_latin1 { b'A' | byte & 0x20 } else { byte };
        let changes = letter.is_ascii_alphabetic() & (is_upper(previous, letter) == letter.is_ascii_lowercase());
        *to = byte ^ u8::from(changes) << 5;
        previous = if byte == LATIN1_LEAD { previous } else { Some(letter) };
    }
}

/// Maps wide text with `wide`. Elsewhere `is_upper(previous, byte)` says which case a letter gets.
#[inline]
fn recase<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h>,
    wide: fn(&Wtf8) -> Wtf8Buf,
    is_upper: impl Fn(Option<u8>, u8) -> bool,
) -> Res<'h> {
    vm.reserve(StringLike::of(vm, this).bytes.len())?;
    let (string, mut previous) = (StringLike::of(vm, this), None);
    match string.wide() {
        Some(_) if has_simple_cases(string.bytes) => {
            let fill = |room: Room<'_>| recase_latin1(string.bytes, room.0, is_upper);
            return string.assemble(vm, string.bytes.len(), string.len(), fill);
        }
        Some(text) => return wide(text).into_obj(vm),
        None => {}
    }
    let convert = |&byte: &u8| {
        if is_upper(previous.replace(byte), byte) { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }
    };
    let fill =
        |room: Room<'_>| room.0.iter_mut().zip(string.bytes.iter().map(convert)).for_each(|(to, byte)| *to = byte);
    string.assemble(vm, string.len(), string.len(), fill)
}

/// Whether there is a unit, and all are of a class.
#[inline]
pub(super) fn all_are<'h>(vm: &Vm<'h>, this: &Obj<'h>, ascii: impl Fn(&u8) -> bool, wide: fn(char) -> bool) -> bool {
    let string = StringLike::of(vm, this);
    match string.wide() {
        Some(text) => text.code_points().all(|point| point.is_char_and(wide)),
        None => !string.bytes.is_empty() && string.bytes.iter().all(ascii),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Lower,
    Upper,
    Title,
}

/// Whether there is a cased unit, and `fits(case, follows_cased)` holds for each.
#[inline]
fn cases_fit<'h>(vm: &Vm<'h>, this: &Obj<'h>, fits: impl Fn(Case, bool) -> bool) -> bool {
    let string = StringLike::of(vm, this);
    let case_of = |unit| match char::from_u32(unit)? {
        'a'..='z' => Some(Case::Lower),
        'A'..='Z' => Some(Case::Upper),
        c if c.is_ascii() || string.text.is_none() => None,
        c if case::is_lowercase(c) => Some(Case::Lower),
        c if case::is_uppercase(c) => Some(Case::Upper),
        c => case::is_titlecase(c).then_some(Case::Title),
    };
    let (end, follows_cased) = (string.bytes.len(), std::cell::Cell::new(false));
    let first = string.skip(0..end, |unit| case_of(unit).is_none());
    let accepts = |unit| {
        let case = case_of(unit);
        let follows_cased = follows_cased.replace(case.is_some());
        case.is_none_or(|case| fits(case, follows_cased))
    };
    first < end && string.skip(first..end, accepts) == end
}

pub(super) fn fold<'h>(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
    recase(vm, this, case::casefold_wtf8, |_, _| false)
}

pub struct Cases;

#[natives(METHODS)]
impl<'h> Cases {
    fn lower(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        recase(vm, this, Wtf8::to_lowercase, |_, _| false)
    }

    fn upper(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        recase(vm, this, Wtf8::to_uppercase, |_, _| true)
    }

    fn swapcase(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        recase(vm, this, case::swapcase_wtf8, |_, byte| byte.is_ascii_lowercase())
    }

    fn capitalize(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        recase(vm, this, case::capitalize_wtf8, |previous, _| previous.is_none())
    }

    fn title(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        recase(vm, this, case::title_wtf8, |previous, _| previous.is_none_or(|byte| !byte.is_ascii_alphabetic()))
    }

    fn islower(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        cases_fit(vm, this, |case, _| case == Case::Lower)
    }

    fn isupper(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        cases_fit(vm, this, |case, _| case == Case::Upper)
    }

    fn istitle(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        cases_fit(vm, this, |case, follows_cased| (case == Case::Lower) == follows_cased)
    }

    fn isalpha(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        all_are(vm, this, u8::is_ascii_alphabetic, classify::is_alpha)
    }

    fn isalnum(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        all_are(vm, this, u8::is_ascii_alphanumeric, classify::is_alnum)
    }

    fn isdigit(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        all_are(vm, this, u8::is_ascii_digit, classify::is_digit)
    }

    fn isspace(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        let string = StringLike::of(vm, this);
        all_are(vm, this, |&byte| string.is_space(byte.into()), classify::is_space)
    }

    fn isascii(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        let string = StringLike::of(vm, this);
        string.text.map_or_else(|| string.bytes.is_ascii(), Str::is_ascii)
    }
}
