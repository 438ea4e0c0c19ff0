//! Cuts UTF-8 into the tokens of XML. All offsets count from the start of the token.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use xmlparser::{Reference, Stream, XmlCharExt};

/// Why there is no token.
pub enum Stop {
    /// Its end has yet to arrive.
    Incomplete,
    /// The name of one of Expat's errors, and its offset.
    Fault(&'static str, usize),
}

pub type Scan<T> = Result<T, Stop>;

pub fn invalid(at: usize) -> Stop {
    Stop::Fault("INVALID_TOKEN", at)
}

pub enum Token {
    Text {
        has_line_ends: bool,
    },
    /// A reference to a character.
    Character(char),
    /// A reference to a general entity.
    Entity,
    /// A start tag, whose attributes are given separately.
    Start {
        name: Range<usize>,
        is_empty: bool,
    },
    End {
        name: Range<usize>,
    },
    Comment,
    Instruction {
        target: Range<usize>,
        data: Range<usize>,
    },
    Cdata,
    /// Up to the `>` or the `[` that ends it.
    Declaration,
    /// In a DTD: the start of a conditional section.
    Section,
    /// In a DTD: a reference to a parameter entity.
    Parameter,
    /// In a DTD: the `]>` or `]]>` that ends a subset or a section.
    Close,
}

pub struct Attribute {
    pub name: Range<usize>,
    pub value: Range<usize>,
    /// Whether the value has no reference, and no blank but the space.
    pub is_plain: bool,
}

// The classes of bytes, as bits.
const NAME_START: u8 = 1;
const NAME: u8 = 1 << 1;
const LINE_END: u8 = 1 << 2;
const TAB: u8 = 1 << 3;
const LESS: u8 = 1 << 4;
const AMPERSAND: u8 = 1 << 5;
const BRACKET: u8 = 1 << 6;
/// It may be a part of a character that XML forbids, or of none.
const DOUBTFUL: u8 = 1 << 7;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b':' => NAME_START | NAME,
            b'0'..=b'9' | b'.' | b'-' => NAME,
            b'\n' | b'\r' => LINE_END,
            b'\t' => TAB,
            b'<' => LESS,
            b'&' => AMPERSAND,
            b']' => BRACKET,
            ..b' ' | 0x80.. => DOUBTFUL,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn class(byte: u8) -> u8 {
    CLASSES[usize::from(byte)]
}

#[inline(always)]
fn byte_at(rest: &[u8], at: usize) -> Scan<u8> {
    rest.get(at).copied().ok_or(Stop::Incomplete)
}

/// The offset after the `expected` byte, which must be at `at`.
#[inline(always)]
fn expect(rest: &[u8], at: usize, expected: u8) -> Scan<usize> {
    if byte_at(rest, at)? == expected { Ok(at + 1) } else { Err(invalid(at)) }
}

#[inline(always)]
fn skip_blanks(rest: &[u8], mut at: usize) -> usize {
    while matches!(rest.get(at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
        at += 1;
    }
    at
}

/// The offset of the first byte from `at` on that `is_end` accepts, or else the length, and the classes before it.
#[inline(always)]
fn run(rest: &[u8], mut at: usize, is_end: impl Fn(u8) -> bool) -> (usize, u8) {
    let mut classes = 0;
    while let Some(&byte) = rest.get(at).filter(|&&byte| !is_end(byte)) {
        (at, classes) = (at + 1, classes | class(byte));
    }
    (at, classes)
}

/// The offset after the first `end` from `at` on.
fn through(rest: &[u8], at: usize, end: &[u8]) -> Scan<usize> {
    rest.get(at..).and_then(|rest| memmem::find(rest, end)).map(|found| at + found + end.len()).ok_or(Stop::Incomplete)
}

/// The text in `span`, if XML allows all its characters.
fn checked(rest: &[u8], span: Range<usize>) -> Scan<&str> {
    let bytes = &rest[span.clone()];
    let text = str::from_utf8(bytes).map_err(|error| invalid(span.start + error.valid_up_to()))?;
    // All the characters that XML forbids start with one of these bytes.
    let is_doubtful = |byte: u8| (byte < b' ') & !matches!(byte, b'\t' | b'\n' | b'\r') | (byte == 0xEF);
    let has_any = bytes.iter().fold(false, |has_any, &byte| has_any | is_doubtful(byte));
    let forbidden = has_any.then(|| text.find(|c: char| !c.is_xml_char())).flatten();
    forbidden.map_or(Ok(text), |at| Err(invalid(span.start + at)))
}

/// The character at `at`.
fn character(rest: &[u8], at: usize) -> Scan<char> {
    let length = byte_at(rest, at)?.leading_ones().clamp(1, 4) as usize;
    let bytes = rest.get(at..at + length).ok_or(Stop::Incomplete)?;
    str::from_utf8(bytes).ok().and_then(|text| text.chars().next()).ok_or(invalid(at))
}

/// The name that starts at `start`. Something follows it.
#[inline(always)]
fn name(rest: &[u8], start: usize) -> Scan<Range<usize>> {
    if class(byte_at(rest, start)?) & NAME_START == 0 && !character(rest, start)?.is_xml_name_start() {
        return Err(invalid(start));
    }
    let mut at = start;
    loop {
        at = run(rest, at, |byte| class(byte) & NAME == 0).0;
        if byte_at(rest, at)?.is_ascii() {
            return Ok(start..at);
        }
        match character(rest, at)? {
            next if next.is_xml_name() => at += next.len_utf8(),
            _ => return Ok(start..at),
        }
    }
}

/// The attribute at `start`. Its closing quote follows its value.
fn attribute(rest: &[u8], start: usize) -> Scan<Attribute> {
    let name = name(rest, start)?;
    let opening = skip_blanks(rest, expect(rest, skip_blanks(rest, name.end), b'=')?);
    let quote @ (b'"' | b'\'') = byte_at(rest, opening)? else { return Err(invalid(opening)) };
    let (end, classes) = run(rest, opening + 1, |byte| byte == quote || byte == b'<');
    expect(rest, end, quote)?;
    if classes & DOUBTFUL != 0 {
        checked(rest, opening + 1..end)?;
    }
    Ok(Attribute { name, value: opening + 1..end, is_plain: classes & (AMPERSAND | LINE_END | TAB) == 0 })
}

fn check_distinct(rest: &[u8], attributes: &[Attribute]) -> Scan<()> {
    /// Up to so many, comparing each pair beats a set.
    const FEW: usize = 12;
    let name = |attribute: &Attribute| &rest[attribute.name.clone()];
    let repeated = if attributes.len() <= FEW {
        (1..attributes.len()).find(|&at| attributes[..at].iter().any(|other| name(other) == name(&attributes[at])))
    } else {
        let mut seen = std::collections::HashSet::new();
        attributes.iter().position(|attribute| !seen.insert(name(attribute)))
    };
    repeated.map_or(Ok(()), |at| Err(Stop::Fault("DUPLICATE_ATTRIBUTE", attributes[at].name.start)))
}

#[inline]
fn start_tag(rest: &[u8], attributes: &mut Vec<Attribute>) -> Scan<(Token, usize)> {
    let name = name(rest, 1)?;
    let mut end = name.end;
    attributes.clear();
    let (is_empty, length) = loop {
        let at = skip_blanks(rest, end);
        match byte_at(rest, at)? {
            b'>' => break (false, at + 1),
            b'/' => break (true, expect(rest, at + 1, b'>')?),
            _ if at == end => return Err(invalid(at)),
            _ => {
                let attribute = attribute(rest, at)?;
                end = attribute.value.end + 1;
                attributes.push(attribute);
            }
        }
    };
    if attributes.len() > 1 {
        check_distinct(rest, attributes)?;
    }
    Ok((Token::Start { name, is_empty }, length))
}

fn instruction(rest: &[u8]) -> Scan<(Token, usize)> {
    let target = name(rest, 2)?;
    let (start, end) = (skip_blanks(rest, target.end), through(rest, target.end, b"?>")?);
    match &rest[target.clone()] {
        _ if start == target.end && start + 2 != end => Err(invalid(start)),
        b"xml" => Err(Stop::Fault("MISPLACED_XML_PI", 0)),
        other if other.eq_ignore_ascii_case(b"xml") => Err(invalid(target.end)),
        _ => Ok((Token::Instruction { target, data: start..end - 2 }, end)),
    }
}

fn declaration_length(rest: &[u8]) -> Scan<usize> {
    let mut at = 2;
    loop {
        at = run(rest, at, |byte| b"\"'>[<".contains(&byte)).0;
        match byte_at(rest, at)? {
            quote @ (b'"' | b'\'') => at = through(rest, at + 1, &[quote])?,
            _ => return Ok(at + 1),
        }
    }
}

/// The markup that is neither a tag nor a reference.
fn other_markup(rest: &[u8], is_in_dtd: bool) -> Scan<(Token, usize)> {
    let opened_by = |opening: &[u8]| (3..opening.len()).try_for_each(|at| expect(rest, at, opening[at]).map(drop));
    let (token, length) = match rest {
        [b']', ..] => (Token::Close, through(rest, 1, b">")?),
        [_, b'?', ..] => instruction(rest)?,
        [_, _, b'-', ..] => {
            opened_by(b"<!--")?;
            (Token::Comment, expect(rest, through(rest, 4, b"--")?, b'>')?)
        }
        [_, _, b'[', ..] if is_in_dtd => (Token::Section, through(rest, 3, b"[")?),
        [_, _, b'[', ..] => {
            opened_by(b"<![CDATA[")?;
            (Token::Cdata, through(rest, 9, b"]]>")?)
        }
        _ if byte_at(rest, 2)?.is_ascii_alphabetic() => (Token::Declaration, declaration_length(rest)?),
        _ => return Err(invalid(2)),
    };
    checked(rest, 0..length).map(|_| (token, length))
}

/// The reference that `rest` starts with: its character unless it is to an entity, and its length.
fn reference(rest: &[u8]) -> Scan<(Option<char>, usize)> {
    if byte_at(rest, 1)? != b'#' {
        let length = expect(rest, name(rest, 1)?.end, b';')?;
        return match Stream::from(checked(rest, 0..length)?).consume_reference() {
            Ok(Reference::Char(predefined)) => Ok((Some(predefined), length)),
            _ => Ok((None, length)),
        };
    }
    let (start, radix) = if byte_at(rest, 2)? == b'x' { (3, 16) } else { (2, 10) };
    let end = run(rest, start, |byte| !char::from(byte).is_digit(radix)).0;
    let length =
        expect(rest, end, b';').and_then(|length| if end == start { Err(invalid(end)) } else { Ok(length) })?;
    let code = u32::from_str_radix(checked(rest, start..end)?, radix).ok();
    let found = code.and_then(char::from_u32).filter(XmlCharExt::is_xml_char);
    found.map(|found| (Some(found), length)).ok_or(Stop::Fault("BAD_CHAR_REF", 0))
}

/// The length of the text that is all of `rest`, less an end that the next bytes may give another meaning.
fn settled_length(rest: &[u8], is_final: bool) -> usize {
    match (str::from_utf8(rest), rest) {
        (Err(error), _) if error.error_len().is_none() => error.valid_up_to(),
        _ if is_final => rest.len(),
        (_, [.., b']', b']']) => rest.len() - 2,
        (_, [.., b']' | b'\r']) => rest.len() - 1,
        _ => rest.len(),
    }
}

#[inline]
fn text(rest: &[u8], is_in_dtd: bool, is_final: bool) -> Scan<(Token, usize)> {
    let (mut length, classes) = if is_in_dtd {
        run(rest, 0, |byte| b"<&%]".contains(&byte))
    } else {
        run(rest, 0, |byte| class(byte) & (LESS | AMPERSAND) != 0)
    };
    if length == rest.len() {
        length = Some(settled_length(rest, is_final)).filter(|&length| length > 0).ok_or(Stop::Incomplete)?;
    }
    if classes & (DOUBTFUL | BRACKET) != 0
        && let Some(at) = checked(rest, 0..length)?.find("]]>")
    {
        return Err(invalid(at + 2));
    }
    Ok((Token::Text { has_line_ends: classes & LINE_END != 0 }, length))
}

/// The token that `rest` starts with, and its length. It is valid UTF-8. A start tag fills `attributes`.
#[inline]
pub fn next(rest: &[u8], is_in_dtd: bool, is_final: bool, attributes: &mut Vec<Attribute>) -> Scan<(Token, usize)> {
    match rest {
        [b'<', b'/', ..] => {
            let name = name(rest, 2)?;
            expect(rest, skip_blanks(rest, name.end), b'>').map(|length| (Token::End { name }, length))
        }
        [b'<', b'?' | b'!', ..] => other_markup(rest, is_in_dtd),
        [b'<', ..] => start_tag(rest, attributes),
        [b'&', ..] => reference(rest).map(|(found, length)| (found.map_or(Token::Entity, Token::Character), length)),
        [b']', ..] if is_in_dtd => other_markup(rest, true),
        [b'%', ..] if is_in_dtd => Ok((Token::Parameter, expect(rest, name(rest, 1)?.end, b';')?)),
        _ => text(rest, is_in_dtd, is_final),
    }
}

/// A part of a token.
#[inline]
pub fn as_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("a token has been checked")
}

pub fn with_plain_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// The value in `span` with its references replaced and its blanks made spaces, unless it refers to an entity.
pub fn attribute_value(rest: &[u8], span: Range<usize>) -> Scan<Option<String>> {
    let (mut value, mut at) = (Some(String::with_capacity(span.len())), span.start);
    loop {
        let end = run(&rest[..span.end], at, |byte| class(byte) & (AMPERSAND | LINE_END | TAB) != 0).0;
        value.iter_mut().for_each(|value| value.push_str(as_text(&rest[at..end])));
        let (replacement, length) = match &rest[end..span.end] {
            [] => return Ok(value),
            [b'&', ..] => reference(&rest[end..]).map_err(|stop| match stop {
                Stop::Fault(name, offset) => Stop::Fault(name, end + offset),
                Stop::Incomplete => invalid(span.end),
            })?,
            [b'\r', b'\n', ..] => (Some(' '), 2),
            _ => (Some(' '), 1),
        };
        match (&mut value, replacement) {
            (Some(value), Some(replacement)) => value.push(replacement),
            _ => value = None,
        }
        at = end + length;
    }
}
