//! What the `newline` argument of a text stream means.

use std::borrow::Cow;
use std::cell::Cell;

use tenure_runtime::builtins::str::string_like::find_byte;
use tenure_runtime::prelude::*;

const ENDINGS: [&str; 3] = ["\r", "\n", "\r\n"];

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Newline {
    /// Any ending ends a line, and is read as `\n`.
    #[default]
    Translated,
    /// Any ending ends a line, and is read as it is.
    Any,
    /// Only this ending ends a line, and `\n` is written as it.
    Only(&'static str),
}

impl Newline {
    pub fn parse<'h>(vm: &Vm<'h>, newline: Option<&str>) -> Res<'h, Self> {
        match newline {
            None => Ok(Self::Translated),
            Some("") => Ok(Self::Any),
            Some(other) => (ENDINGS.into_iter().find(|ending| *ending == other).map(Self::Only))
                .ok_or_else(|| vm.value_error(format!("illegal newline value: {other}"))),
        }
    }

    /// The argument that it came from.
    pub fn argument(self) -> Option<&'static str> {
        match self {
            Self::Translated => None,
            Self::Any => Some(""),
            Self::Only(ending) => Some(ending),
        }
    }

    /// The length of the first line of `text`, if its end is certain whatever may follow.
    #[inline(always)]
    pub fn line_length(self, text: &[u8]) -> Option<usize> {
        if let Self::Only(ending) = self {
            let (first, last) = (ending.as_bytes()[0], ending.as_bytes()[ending.len() - 1]);
            if ending.len() == 1 {
                return find_byte(text, last).map(|at| at + 1);
            }
            let mut ends = memchr::memchr_iter(last, text).map(|at| at + 1);
            return ends.find(|&end| end >= ending.len() && text[end - ending.len()] == first);
        }
        let end = memchr::memchr2(b'\n', b'\r', text)?;
        if text[end] == b'\n' {
            Some(end + 1)
        } else {
            text.get(end + 1).map(|&next| end + 1 + usize::from(next == b'\n'))
        }
    }

    /// `text` as it is read. The kinds of ending in it are noted in `seen`.
    #[inline(always)]
    pub fn on_input<'a>(self, text: &'a [u8], seen: &Cell<u8>) -> Cow<'a, [u8]> {
        if matches!(self, Self::Only(_)) { text.into() } else { self.with_any_ending(text, seen) }
    }

    /// Notes in `seen` that a `\n` has been read.
    #[inline]
    pub fn note_line_feed(self, seen: &Cell<u8>) {
        seen.update(|seen| seen | u8::from(!matches!(self, Self::Only(_))) << 1);
    }

    fn with_any_ending<'a>(self, text: &'a [u8], seen: &Cell<u8>) -> Cow<'a, [u8]> {
        if memchr::memchr(b'\r', text).is_none() {
            if text.contains(&b'\n') {
                self.note_line_feed(seen);
            }
            return text.into();
        }
        let (mut translated, mut rest) = (Vec::with_capacity(text.len()), text);
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest) {
            let kind = ENDINGS.iter().rposition(|ending| rest[end..].starts_with(ending.as_bytes())).unwrap_or(0);
            seen.update(|seen| seen | 1 << kind);
            translated.extend(rest[..end].iter().chain(b"\n"));
            rest = &rest[end + ENDINGS[kind].len()..];
        }
        translated.extend(rest);
        if self == Self::Translated { translated.into() } else { text.into() }
    }

    /// What `\n` is written as, unless that is itself.
    #[inline]
    pub fn on_output(self) -> Option<&'static str> {
        self.argument().filter(|ending| ending.starts_with('\r'))
    }
}

/// The `newlines` attribute, from what [`Newline::on_input`] has noted.
pub fn endings_seen<'h>(vm: &Vm<'h>, seen: u8) -> Res<'h> {
    let endings: Vec<_> = (0..3).filter(|kind| seen >> kind & 1 != 0).map(|kind| vm.name(ENDINGS[kind])).collect();
    if endings.len() > 1 { vm.new_tuple(endings).into_obj(vm) } else { endings.first().copied().into_obj(vm) }
}
