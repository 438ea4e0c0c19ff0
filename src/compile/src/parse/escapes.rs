//! Backslashes in strings: those that mean nothing, and those that are cut short.

use ruff_python_ast::StringFlags;
use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::CompileError;

/// What the backslashes of a string's `token` are read in: its text, and where that starts.
fn contents<'a>(token: &Token, text: &'a str) -> (&'a str, TextSize) {
    if token.kind() != TokenKind::String {
        // The brace after the text of an f-string counts, since a backslash may stand before it.
        return (&text[token.start().to_usize()..text.ceil_char_boundary(token.end().to_usize() + 1)], token.start());
    }
    let flags = token.unwrap_string_flags();
    let start = token.start() + flags.opener_len();
    (&text[TextRange::new(start, (token.end() - flags.closer_len()).max(start))], start)
}

/// The offset of each escape in `contents`, and what follows its backslash.
fn escapes(contents: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    let starts = memchr::memchr_iter(b'\\', contents.as_bytes()).filter(move |&at| {
        let is_escape = at >= next;
        next = if is_escape { at + 2 } else { next };
        is_escape
    });
    starts.map(|at| (at, &contents[at + 1..]))
}

/// A warning about the first escape of `token` that stands for nothing.
pub(super) fn first_invalid(token: &Token, text: &str) -> Option<CompileError> {
    let flags = token.string_flags().filter(|flags| !flags.is_raw_string())?;
    let known: &[u8] = if flags.is_byte_string() { b"\n\\'\"abfnrtvx01234567" } else { b"\n\\'\"abfnrtvx01234567NuU" };
    let (contents, start) = contents(token, text);
    let (at, escape, kind) = escapes(contents).find_map(|(at, rest)| match rest.as_bytes() {
        [b'4'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] => Some((at, &rest[..3], "octal escape")),
        [first, ..] if first.is_ascii() && !known.contains(first) => Some((at, &rest[..1], "escape")),
        _ => None,
    })?;
    let message = format!(
        "\"\\{escape}\" is an invalid {kind} sequence. Such sequences will not work in the future. \
         Did you mean \"\\\\{escape}\"? A raw string is also an option."
    );
    Some(CompileError::new(message, TextRange::at(start + TextSize::new(at as u32), TextSize::new(2))))
}

/// The message for the escape of `token` that the parser refused at `offset`.
pub(super) fn explain(token: &Token, text: &str, offset: TextSize) -> Option<String> {
    let is_bytes = token.string_flags()?.is_byte_string();
    let (contents, start) = contents(token, text);
    let contents = &contents[..contents.floor_char_boundary((token.end() - start).to_usize())];
    let before = escapes(contents).take_while(|&(at, _)| start.to_usize() + at < offset.to_usize());
    let (at, rest) = before.last().or_else(|| escapes(contents).next())?;
    let digits = |most| rest.bytes().skip(1).take(most).take_while(u8::is_ascii_hexdigit).count();
    let (length, problem) = match rest.as_bytes() {
        _ if is_bytes => return Some(format!("(value error) invalid \\x escape at position {at}")),
        [b'x', ..] => (digits(2), "truncated \\xXX escape"),
        [b'u', ..] => (digits(4), "truncated \\uXXXX escape"),
        [b'U', ..] if digits(8) == 8 => (8, "illegal Unicode character"),
        [b'U', ..] => (digits(8), "truncated \\UXXXXXXXX escape"),
        [b'N', b'{', ..] if let Some(end) = rest.find('}').filter(|&end| end > 2) => {
            (end, "unknown Unicode character name")
        }
        [b'N', b'{', ..] => (rest.find('}').unwrap_or(rest.len()) - 1, "malformed \\N character escape"),
        _ => (0, "malformed \\N character escape"),
    };
    let end = at + 1 + length;
    Some(format!("(unicode error) 'unicodeescape' codec can't decode bytes in position {at}-{end}: {problem}"))
}
