//! Reading JSON's strings and numbers.

use super::{ESCAPES, plain_length};
use tenure_runtime::prelude::*;

/// What is wrong with a document, and at which offset.
pub struct Flaw(pub &'static str, pub usize);

fn hex_unit(bytes: &[u8]) -> Option<u16> {
    bytes.get(..4)?.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// The string whose opening quote is just before `at`, which moves past its closing one. If it has escapes, it is
/// put together in `scratch`.
#[inline(always)]
pub fn string<'a>(text: &'a Wtf8, at: &mut usize, is_strict: bool, scratch: &'a mut Wtf8Buf) -> Result<&'a Wtf8, Flaw> {
    let (start, bytes) = (*at, text.as_bytes());
    let end = start + plain_length(&bytes[start..], false);
    if bytes.get(end) == Some(&b'"') {
        *at = end + 1;
        return Ok(&text[start..end]);
    }
    scratch.clear();
    *at = unescape(text, start, is_strict, scratch)?;
    Ok(scratch)
}

/// Returns the offset after the closing quote.
fn unescape(text: &Wtf8, mut start: usize, is_strict: bool, out: &mut Wtf8Buf) -> Result<usize, Flaw> {
    let (bytes, quote) = (text.as_bytes(), start.saturating_sub(1));
    loop {
        let at = start + plain_length(&bytes[start..], false);
        out.push_wtf8(&text[start..at]);
        let (point, length) = match &bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [] | [b'\\'] => return Err(Flaw("Unterminated string starting at", quote)),
            [b'\\', b'u', digits @ ..] => {
                let unit = hex_unit(digits).ok_or(Flaw("Invalid \\uXXXX escape", at + 1))?;
                let low = digits[4..].strip_prefix(b"\\u").filter(|_| unit >= 0xD800).and_then(hex_unit);
                let pair = low.and_then(|low| char::decode_utf16([unit, low]).next()?.ok());
                pair.filter(|c| c.len_utf16() == 2).map_or((unit.into(), 6), |c| (CodePoint::from(c), 12))
            }
            [b'\\', letter, ..] => {
                let index = ESCAPES[0].iter().position(|known| known == letter).ok_or(Flaw("Invalid \\escape", at))?;
                (ESCAPES[1][index].into(), 2)
            }
            _ if is_strict => return Err(Flaw("Invalid control character at", at)),
            [control, ..] => ((*control).into(), 1),
        };
        out.push(point);
        start = at + length;
    }
}

pub enum Numeral {
    Small(i64),
    Integer,
    Real,
}

/// The number that `rest` starts with, if there is one, and its length.
#[inline(always)]
pub fn number(rest: &[u8]) -> Option<(Numeral, usize)> {
    /// Any so many digits fit in an `i64`.
    const SMALL_DIGITS: usize = 18;
    let start = usize::from(rest.first() == Some(&b'-'));
    let (mut whole, mut value) = (start, 0_i64);
    while let Some(&digit @ b'0'..=b'9') = rest.get(whole) {
        (whole, value) = (whole + 1, value.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    }
    if whole == start {
        return None;
    }
    if rest[start] == b'0' {
        (whole, value) = (start + 1, 0);
    }
    let extend = |end: usize, marks: usize| match rest[end + marks..].iter().take_while(|b| b.is_ascii_digit()).count()
    {
        0 => end,
        digits => end + marks + digits,
    };
    let end = if rest.get(whole) == Some(&b'.') { extend(whole, 1) } else { whole };
    let end = match rest[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => extend(end, 2),
        [b'e' | b'E', ..] => extend(end, 1),
        _ => end,
    };
    let numeral = match whole - start {
        _ if end > whole => Numeral::Real,
        ..=SMALL_DIGITS => Numeral::Small(if start == 0 { value } else { -value }),
        _ => Numeral::Integer,
    };
    Some((numeral, end))
}
