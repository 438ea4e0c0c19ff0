//! The everyday format specifications of a `Decimal`, all of which ask for a fixed point. It knows no Python.

use std::iter::repeat_n;

use super::finite::{Finite, Rounding};

/// `[[fill]align][sign][width][,][.places]f`, in ASCII and with short numbers.
pub struct Fixed {
    fill: u8,
    align: u8,
    sign: Option<u8>,
    width: usize,
    has_commas: bool,
    places: Option<usize>,
}

/// The number that `text` starts with, and the rest. `None` if it is long, or has a leading zero.
fn number(text: &[u8]) -> Option<(Option<usize>, &[u8])> {
    match text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count()) {
        ([], rest) => Some((None, rest)),
        ([b'0', _, ..] | [_, _, _, _, ..], _) => None,
        (digits, rest) => Some((Some(digits.iter().fold(0, |n, digit| n * 10 + usize::from(digit - b'0'))), rest)),
    }
}

impl Fixed {
    pub fn parse(spec: &[u8]) -> Option<Self> {
        let (fill, align, rest) = match spec.strip_suffix(b"f").or_else(|| spec.strip_suffix(b"F"))? {
            [fill @ b' '..=b'~', align @ (b'<' | b'>' | b'^'), rest @ ..] => (*fill, *align, rest),
            [align @ (b'<' | b'>' | b'^'), rest @ ..] => (b' ', *align, rest),
            rest => (b' ', b'>', rest),
        };
        let (sign, rest) = match rest {
            [sign @ (b'+' | b' '), rest @ ..] => (Some(*sign), rest),
            _ => (None, rest.strip_prefix(b"-").unwrap_or(rest)),
        };
        let (width, rest) = number(rest).filter(|(width, _)| *width != Some(0))?;
        let (has_commas, rest) = rest.strip_prefix(b",").map_or((false, rest), |rest| (true, rest));
        let places = match rest {
            [] => None,
            [b'.', rest @ ..] => Some(number(rest).filter(|(_, rest)| rest.is_empty())?.0?),
            _ => return None,
        };
        Some(Self { fill, align, sign, width: width.unwrap_or(0), has_commas, places })
    }

    pub fn apply(&self, value: Finite<u128>, rounding: Rounding) -> Option<String> {
        let places = self.places.or_else(|| u8::try_from(-value.exponent.min(0)).ok().map(usize::from))?;
        let (value, _) = value.rescale(-(places as i64), rounding)?;
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value.coefficient);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        let (whole, sign) =
            (if whole.is_empty() { "0" } else { whole }, value.is_negative.then_some(b'-').or(self.sign));
        let commas = if self.has_commas { (whole.len() - 1) / 3 } else { 0 };
        let length = usize::from(sign.is_some()) + whole.len() + commas + usize::from(places > 0) + places;
        let missing = self.width.saturating_sub(length);
        let before = match self.align {
            b'<' => 0,
            b'^' => missing / 2,
            _ => missing,
        };
        let (mut text, fill) = (String::with_capacity(length + missing), char::from(self.fill));
        text.extend(repeat_n(fill, before).chain(sign.map(char::from)));
        let (first, groups) = whole.split_at(whole.len() - 3 * commas);
        text.push_str(first);
        (0..commas).for_each(|group| text.extend([",", &groups[3 * group..][..3]]));
        if places > 0 {
            text.push('.');
            text.extend(repeat_n('0', places - fraction.len()));
            text.push_str(fraction);
        }
        text.extend(repeat_n(fill, missing - before));
        Some(text)
    }
}
