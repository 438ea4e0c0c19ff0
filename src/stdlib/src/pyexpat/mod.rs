//! `_tenure_xml`: cuts as much of an XML document as has arrived into tokens, which the Python beside this turns
//! into Expat's events.
//!
//! `xmlparser` wants its input whole. So this finds where each piece of markup ends, and hands it one at a time.

use xmlparser::{ElementEnd, Reference, Stream, StreamError, TextPos, Token, Tokenizer, XmlCharExt};

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_tenure_xml", initialize);

/// So many tokens are made at once.
const BATCH: usize = 256;

/// Expat's codes for what can be wrong inside a token.
const INVALID_TOKEN: i32 = 4;
const DUPLICATE_ATTRIBUTE: i32 = 8;
const BAD_CHAR_REF: i32 = 14;
const MISPLACED_XML_PI: i32 = 17;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// The kinds of tokens. The comments give their two parts.
        #[derive(Clone, Copy, PartialEq)]
        enum Kind { $($(#[$doc])* $kind),* }

        const KINDS: &[(&str, Kind)] = &[$(($name, Kind::$kind)),*];
    };
}

kinds! {
    /// The text, with its line ends made `\n`.
    Text = "TEXT",
    /// The name, and a list of the attributes' names and values.
    Start = "START",
    /// The same, if an attribute has a prefix or declares one, or has a value that refers to an entity. Such a
    /// value is a tuple of its text.
    SpecialStart = "SPECIAL_START",
    /// The name. That of an empty element has no length.
    End = "END",
    /// The character that a reference stands for.
    Character = "CHARACTER",
    /// The name of a general entity.
    Entity = "ENTITY",
    Comment = "COMMENT",
    /// The target and the data.
    Instruction = "INSTRUCTION",
    Cdata = "CDATA",
    /// The text of a declaration, up to the `>` or the `[` that ends it.
    Declaration = "DECLARATION",
    /// In a DTD: the name of a parameter entity.
    Parameter = "PARAMETER",
    /// In a DTD: the `]>` or `]]>` that ends a subset or a section.
    Close = "CLOSE",
    /// The code of the error.
    Fault = "FAULT",
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    KINDS.iter().try_for_each(|&(name, kind)| module.get(vm).add(vm, name, kind as i32))?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// An error's code, and its offset in the token.
struct Fault(i32, usize);

/// The length of the markup that `rest` starts with, once its end has arrived.
fn markup_length(rest: &[u8], is_in_dtd: bool) -> Option<usize> {
    let through = |from: usize, end: &[u8]| Some(from + memchr::memmem::find(rest.get(from..)?, end)? + end.len());
    let through_unquoted = |from: usize, ends: &[u8]| {
        let mut at = from;
        loop {
            at += rest.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\'') || ends.contains(byte))?;
            if ends.contains(&rest[at]) {
                return Some(at + 1);
            }
            at = through(at + 1, &rest[at..=at])?;
        }
    };
    match rest {
        [b'<', b'?', ..] => through(2, b"?>"),
        [b'<', b'!', b'-', b'-', ..] => through(4, b"-->"),
        [b'<', b'!', b'[', ..] if is_in_dtd => through(3, b"["),
        [b'<', b'!', b'[', ..] => through(3, b"]]>"),
        [b'<', b'!', ..] => through_unquoted(2, b">[<"),
        [b'<', ..] => through_unquoted(1, b"><"),
        [b']', ..] => through(1, b">"),
        _ => rest[1..]
            .iter()
            .position(|&byte| byte.is_ascii() && !char::from(byte).is_xml_name() && byte != b'#')
            .map(|at| at + 2),
    }
}

/// The length of the text that `rest` starts with, less an end that the next bytes may give another meaning.
fn text_length(rest: &[u8], is_in_dtd: bool, is_final: bool) -> usize {
    let end =
        if is_in_dtd { rest.iter().position(|byte| b"<&%]".contains(byte)) } else { memchr::memchr2(b'<', b'&', rest) };
    end.unwrap_or_else(|| match (str::from_utf8(rest), rest) {
        (Err(error), _) if error.error_len().is_none() => error.valid_up_to(),
        _ if is_final => rest.len(),
        (_, [.., b']', b']']) => rest.len() - 2,
        (_, [.., b']' | b'\r']) => rest.len() - 1,
        _ => rest.len(),
    })
}

fn as_text(bytes: &[u8]) -> Result<&str, Fault> {
    let text = str::from_utf8(bytes).map_err(|error| Fault(INVALID_TOKEN, error.valid_up_to()))?;
    // All the characters that XML forbids start with one of these bytes.
    let is_doubtful = |byte: &u8| *byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r') || *byte == 0xEF;
    let forbidden = bytes.iter().any(is_doubtful).then(|| text.find(|c: char| !c.is_xml_char())).flatten();
    forbidden.map_or(Ok(text), |at| Err(Fault(INVALID_TOKEN, at)))
}

fn with_plain_newlines<'h>(vm: &Vm<'h>, text: &str) -> Res<'h> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into_obj(vm) } else { text.into_obj(vm) }
}

/// The reference that `text` starts with, and its length.
fn reference(text: &str) -> Result<(Reference<'_>, usize), Fault> {
    let mut stream = Stream::from(text);
    let digits = text.strip_prefix("&#").and_then(|rest| Some(rest.split_once(';')?.0));
    let code = digits.map(|digits| digits.strip_prefix('x').map_or((digits, 10), |digits| (digits, 16)));
    if let Some((digits, radix)) =
        code.filter(|&(digits, radix)| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)))
        && !u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).is_some_and(|c| c.is_xml_char())
    {
        return Err(Fault(BAD_CHAR_REF, 0));
    }
    let name_end = || 1 + text[1..].find(|c: char| !c.is_xml_name() && c != '#').unwrap_or(text.len() - 1);
    stream.consume_reference().map(|found| (found, stream.pos())).map_err(|_| Fault(INVALID_TOKEN, name_end()))
}

/// The value of an attribute with its references replaced and its blanks made spaces, unless it refers to an entity.
fn attribute_value(mut raw: &str) -> Result<Option<String>, Fault> {
    let (mut value, length) = (Some(String::new()), raw.len());
    while let Some(at) = raw.find(['&', '\t', '\n', '\r']) {
        let (replacement, taken) = match raw.as_bytes()[at..] {
            [b'&', ..] => {
                reference(&raw[at..]).map_err(|Fault(code, more)| Fault(code, length - raw.len() + at + more))?
            }
            [b'\r', b'\n', ..] => (Reference::Char(' '), 2),
            _ => (Reference::Char(' '), 1),
        };
        match (&mut value, replacement) {
            (Some(value), Reference::Char(character)) => value.extend([&raw[..at], character.encode_utf8(&mut [0; 4])]),
            _ => value = None,
        }
        raw = &raw[at + taken..];
    }
    Ok(value.map(|value| value + raw))
}

fn fault_of(error: xmlparser::Error, markup: &str) -> Fault {
    use xmlparser::Error::{InvalidAttribute, InvalidElement, InvalidPI};
    let TextPos { row, col } = match error {
        InvalidAttribute(cause, _) | InvalidElement(cause, _) | InvalidPI(cause, _) => match cause {
            StreamError::InvalidChar(.., at) | StreamError::InvalidCharMultiple(.., at) => at,
            StreamError::InvalidQuote(_, at) | StreamError::InvalidSpace(_, at) | StreamError::NonXmlChar(_, at) => at,
            _ => TextPos { col: error.pos().col + 1, ..error.pos() },
        },
        _ => error.pos(),
    };
    let line_start: usize = markup.split_inclusive('\n').take(row as usize - 1).map(str::len).sum();
    Fault(
        INVALID_TOKEN,
        markup[line_start..].char_indices().nth(col as usize - 1).map_or(markup.len(), |(at, _)| line_start + at),
    )
}

/// The tokens so far.
struct Batch<'a, 'h> {
    vm: &'a Vm<'h>,
    tokens: &'a List<'h>,
    /// Where the token in hand starts and ends.
    place: (usize, usize),
}

/// A token was made, is not well formed, or could not be allocated.
type Outcome<'h> = Res<'h, Result<(), Fault>>;

macro_rules! well_formed {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(fault) => return Ok(Err(fault)),
        }
    };
}

impl<'h> Batch<'_, 'h> {
    fn add(&self, kind: Kind, first: impl IntoObj<'h>, second: impl IntoObj<'h>) -> Outcome<'h> {
        let (vm, (start, end)) = (self.vm, self.place);
        let parts = [
            (kind as i32).into_obj(vm)?,
            start.into_obj(vm)?,
            end.into_obj(vm)?,
            first.into_obj(vm)?,
            second.into_obj(vm)?,
        ];
        self.tokens.push(vm, vm.new_tuple(parts)?).map(Ok)
    }

    fn piece(&mut self, bytes: &[u8], is_in_dtd: bool) -> Outcome<'h> {
        let text = well_formed!(as_text(bytes));
        match bytes {
            [b'&', ..] => match well_formed!(reference(text)).0 {
                Reference::Char(character) => self.add(Kind::Character, self.vm.new_char(character.into()), ()),
                Reference::Entity(name) => self.add(Kind::Entity, name, ()),
            },
            [b'%', _, .., b';'] if is_in_dtd => self.add(Kind::Parameter, &text[1..text.len() - 1], ()),
            [b']', ..] if is_in_dtd => self.add(Kind::Close, text, ()),
            [b'<', b'!', b'[', ..] if is_in_dtd => self.add(Kind::Declaration, text, ()),
            [b'<', b'!', first, ..] if first.is_ascii_alphabetic() => {
                self.add(Kind::Declaration, with_plain_newlines(self.vm, text), ())
            }
            [b'<', b'?', b'x', b'm', b'l', b' ' | b'\t' | b'\r' | b'\n' | b'?', ..] => {
                Ok(Err(Fault(MISPLACED_XML_PI, 0)))
            }
            [b'<', ..] => self.markup(text),
            _ => match text.find("]]>") {
                Some(at) => Ok(Err(Fault(INVALID_TOKEN, at + 2))),
                None => self.add(Kind::Text, with_plain_newlines(self.vm, text), ()),
            },
        }
    }

    fn markup(&mut self, markup: &str) -> Outcome<'h> {
        let (vm, mut tokens) = (self.vm, Tokenizer::from_fragment(markup, 0..markup.len()));
        let mut next = || {
            tokens
                .next()
                .map_or(Err(Fault(INVALID_TOKEN, markup.len())), |token| token.map_err(|error| fault_of(error, markup)))
        };
        let name = match well_formed!(next()) {
            Token::ElementStart { span, .. } => vm.new_str(&span[1..])?,
            Token::ElementEnd { span, .. } => return self.add(Kind::End, span[2..span.len() - 1].trim_ascii_end(), ()),
            Token::Comment { text, .. } => return self.add(Kind::Comment, with_plain_newlines(vm, &text), ()),
            Token::Cdata { text, .. } => return self.add(Kind::Cdata, with_plain_newlines(vm, &text), ()),
            Token::ProcessingInstruction { target, content, .. } => {
                if content.is_some_and(|content| content.start() == target.end()) {
                    return Ok(Err(Fault(INVALID_TOKEN, target.end())));
                }
                return self.add(
                    Kind::Instruction,
                    target.as_str(),
                    with_plain_newlines(vm, content.as_deref().unwrap_or_default()),
                );
            }
            _ => return Ok(Err(Fault(INVALID_TOKEN, 0))),
        };
        let (attributes, mut kind, mut names) = (vm.alloc::<List>(0)?, Kind::Start, std::collections::BTreeSet::new());
        let end = loop {
            let (prefix, local, raw, span) = match well_formed!(next()) {
                Token::Attribute { prefix, local, value, span } => (prefix, local, value, span),
                Token::ElementEnd { end, .. } => break end,
                _ => return Ok(Err(Fault(INVALID_TOKEN, 0))),
            };
            let name = &markup[span.start()..local.end()];
            if !names.insert(name) {
                return Ok(Err(Fault(DUPLICATE_ATTRIBUTE, span.start())));
            }
            let value = well_formed!(attribute_value(&raw).map_err(|Fault(code, at)| Fault(code, raw.start() + at)));
            if value.is_none() || !prefix.is_empty() || name == "xmlns" {
                kind = Kind::SpecialStart;
            }
            attributes.get(vm).push(vm, vm.new_str(name)?)?;
            attributes.get(vm).push(
                vm,
                value.map_or_else(|| (with_plain_newlines(vm, &raw),).into_obj(vm), |value| value.into_obj(vm))?,
            )?;
        };
        well_formed!(self.add(kind, &name, attributes)?);
        self.place.0 = self.place.1;
        if end == ElementEnd::Empty { self.add(Kind::End, name, ()) } else { Ok(Ok(())) }
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The next whole tokens of the UTF-8 `data` from `start` on. Each is a tuple of its kind, its start, its end
    /// and two parts. They stop after any that may change whether what follows is in a DTD.
    fn scan(
        vm: &mut Vm<'h>,
        data: &Obj<'h, Bytes<'h>>,
        start: i64,
        is_in_dtd: bool,
        is_final: bool,
    ) -> Res<'h, Handle<'h, List<'h>>> {
        let (tokens, mut at) = (vm.alloc::<List>(0)?, start.max(0) as usize);
        while tokens.get(vm).len() < BATCH {
            let rest = data.get(vm).bytes().get(at..).unwrap_or_default();
            let (length, is_last) = match rest {
                [] => break,
                [b'<' | b'&', ..] => {
                    (markup_length(rest, is_in_dtd), rest.starts_with(b"<!") && !rest.starts_with(b"<!--"))
                }
                [b'%' | b']', ..] if is_in_dtd => (markup_length(rest, true), true),
                _ => (Some(text_length(rest, is_in_dtd, is_final)), false),
            };
            let Some(length @ 1..) = length else { break };
            vm.reserve(2 * length)?;
            let mut batch = Batch { vm, tokens: tokens.get(vm), place: (at, at + length) };
            if let Err(Fault(code, offset)) = batch.piece(&data.get(vm).bytes()[at..at + length], is_in_dtd)? {
                batch.place = (at + offset, at + offset);
                return batch.add(Kind::Fault, code, ()).map(|_| tokens.clone());
            }
            if is_last {
                break;
            }
            at += length;
        }
        Ok(tokens)
    }
}
