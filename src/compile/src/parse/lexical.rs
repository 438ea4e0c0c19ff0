//! Faults in single tokens and in the pairing of brackets, which CPython's tokenizer reports.

use ruff_python_ast::token::{Token, TokenKind as T};
use ruff_python_parser::{InterpolatedStringErrorType as InString, LexicalErrorType as Lexical};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::escapes;
use super::tokens::{Tokens, is_closer, is_opener};
use crate::{CompileError, ErrorKind, Options};

/// The keywords that may follow a number with no space between, at the price of a warning.
const KEYWORDS_AFTER_NUMBERS: [&str; 8] = ["and", "else", "for", "if", "in", "is", "not", "or"];

fn point(message: impl Into<String>, offset: usize) -> CompileError {
    CompileError::new(message, TextRange::empty(TextSize::new(offset as u32)))
}

/// Looks at every string and number for what the parser lets pass, or reports as something else.
pub(super) fn check_literals(
    tokens: &[Token],
    text: &str,
    options: Options,
    warnings: &mut Vec<CompileError>,
) -> Result<(), CompileError> {
    for token in tokens {
        match token.kind() {
            T::Int | T::Float | T::Complex => check_number(token, text, options, warnings)?,
            T::String | T::FStringMiddle | T::TStringMiddle => warnings.extend(escapes::first_invalid(token, text)),
            _ => {}
        }
    }
    Ok(())
}

fn radix_name(literal: &str) -> &'static str {
    match literal.as_bytes() {
        [b'0', b'x' | b'X', ..] => "hexadecimal",
        [b'0', b'o' | b'O', ..] => "octal",
        [b'0', b'b' | b'B', ..] => "binary",
        [.., b'j' | b'J'] => "imaginary",
        _ => "decimal",
    }
}

fn check_number(
    token: &Token,
    text: &str,
    options: Options,
    warnings: &mut Vec<CompileError>,
) -> Result<(), CompileError> {
    let (literal, rest) = (&text[token.range()], &text[token.end().to_usize()..]);
    if rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_') {
        let error = malformed_number(literal, rest, token.end().to_usize());
        if !KEYWORDS_AFTER_NUMBERS.iter().any(|keyword| rest.starts_with(keyword)) {
            return Err(error);
        }
        warnings.push(error);
    }
    let limit = options.max_int_digits;
    if limit > 0 && literal.len() > limit && token.kind() == T::Int && radix_name(literal) == "decimal" {
        let digits = literal.bytes().filter(u8::is_ascii_digit).count();
        if digits > limit {
            let message = format!(
                "Exceeds the limit ({limit} digits) for integer string conversion: value has {digits} digits; use \
                 sys.set_int_max_str_digits() to increase the limit - Consider hexadecimal for huge integer literals \
                 to avoid decimal conversion limits."
            );
            return Err(CompileError::new(message, token.range()));
        }
    }
    Ok(())
}

/// The error for a `literal` that ends at `end`, and runs into `rest`.
fn malformed_number(literal: &str, rest: &str, end: usize) -> CompileError {
    let (radix, skipped) = (radix_name(literal), usize::from(rest.starts_with('_')));
    match rest[skipped..].chars().next() {
        Some(digit @ '0'..='9') if matches!(radix, "octal" | "binary") => {
            point(format!("invalid digit '{digit}' in {radix} literal"), end + skipped)
        }
        _ => point(format!("invalid {radix} literal"), end + skipped - 1),
    }
}

/// The error for what the lexer refused at `range`, unless the fault is inside a string that it did make.
pub(super) fn explain(tokens: &Tokens<'_>, error: &Lexical, range: TextRange) -> Option<CompileError> {
    let (text, start) = (tokens.origin.text(), range.start().to_usize());
    Some(match error {
        Lexical::UnrecognizedToken { tok } if tok.is_ascii_graphic() => return None,
        Lexical::UnrecognizedToken { tok } if tok.is_whitespace() || tok.escape_debug().len() > 1 => {
            point(format!("invalid non-printable character U+{:04X}", u32::from(*tok)), start)
        }
        Lexical::UnrecognizedToken { tok } => {
            point(format!("invalid character '{tok}' (U+{:04X})", u32::from(*tok)), start)
        }
        Lexical::UnclosedStringError => unterminated_string(tokens, range),
        Lexical::FStringError(inner) | Lexical::TStringError(inner) => {
            let letter = if matches!(error, Lexical::FStringError(_)) { 'f' } else { 't' };
            match inner {
                InString::UnterminatedString | InString::UnterminatedTripleQuotedString => {
                    let (opening, _) = open_strings(tokens, tokens.at(range.start())).next()?;
                    // With a field open, the fault is in that.
                    if tokens.opener(tokens.at(range.start())).is_some_and(|opener| opener > opening) {
                        return None;
                    }
                    unterminated(tokens, tokens.range(opening).cover(range), &format!("{letter}-string"))
                }
                InString::SingleRbrace => point(format!("{letter}-string: single '}}' is not allowed"), start),
                InString::NewlineInFormatSpec => point(
                    format!(
                        "{letter}-string: newlines are not allowed in format specifiers \
                         for single quoted {letter}-strings"
                    ),
                    range.end().to_usize(),
                ),
                _ => return None,
            }
        }
        Lexical::OtherError(message) if message.contains("decimal integer") => CompileError::new(
            "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers",
            TextRange::at(
                range.start(),
                TextSize::new(text[range].bytes().take_while(|byte| b"0_".contains(byte)).count() as u32),
            ),
        ),
        Lexical::OtherError(_) if text[start..].starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
            let end = range.end().to_usize().max(start + 1);
            malformed_number(&text[start..end], &text[end..], end)
        }
        _ => return None,
    })
}

/// The tokens that start the f-strings and t-strings around `index`, innermost first, each with its letter.
pub(super) fn open_strings<'a>(tokens: &'a Tokens<'_>, index: usize) -> impl Iterator<Item = (usize, char)> + 'a {
    let mut closed = 0_usize;
    (0..index.min(tokens.len())).rev().filter_map(move |at| {
        let letter = match tokens.kind(at) {
            T::FStringStart => 'f',
            T::TStringStart => 't',
            kind => {
                closed += usize::from(matches!(kind, T::FStringEnd | T::TStringEnd));
                return None;
            }
        };
        let is_open = closed == 0;
        closed = closed.saturating_sub(1);
        is_open.then_some((at, letter))
    })
}

fn quotes(literal: &str) -> &str {
    let from_quote = literal.trim_start_matches(char::is_alphabetic);
    ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| from_quote.starts_with(quotes)).unwrap_or_default()
}

fn unterminated_string(tokens: &Tokens<'_>, range: TextRange) -> CompileError {
    match open_strings(tokens, tokens.at(range.start())).next() {
        Some((opening, letter)) if quotes(tokens.text(opening)) == quotes(&tokens.origin.text()[range]) => {
            point(format!("{letter}-string: expecting '}}'"), range.start().into())
        }
        _ => unterminated(tokens, range, "string"),
    }
}

fn unterminated(tokens: &Tokens<'_>, range: TextRange, noun: &str) -> CompileError {
    let (text, quotes) = (tokens.origin.text(), quotes(&tokens.origin.text()[range]));
    let is_at_end = range.end() == TextSize::of(text);
    let line = tokens.origin.line(range.end() - TextSize::new(u32::from(is_at_end && text.ends_with('\n'))));
    let manner = if quotes.len() == 3 { "triple-quoted " } else { "" };
    let has_escaped_quote = quotes.len() == 1 && text[range].contains(&format!("\\{quotes}"));
    let hint = if has_escaped_quote && noun == "string" { "; perhaps you escaped the end quote?" } else { "" };
    let error =
        point(format!("unterminated {manner}{noun} literal (detected at line {line}){hint}"), range.start().into());
    if is_at_end { error.of_kind(ErrorKind::Incomplete) } else { error }
}

/// The first bracket that closes the wrong one or none, or string that has prefixes which exclude each other.
pub(super) fn first_mismatch(tokens: &Tokens<'_>) -> Option<CompileError> {
    let mut open = Vec::new();
    (0..tokens.len()).find_map(|index| {
        let (kind, closer) = (tokens.kind(index), tokens.text(index));
        if is_opener(kind) {
            open.push(index);
        }
        if !is_closer(kind) {
            return incompatible_prefixes(tokens, index);
        }
        let message = match open.pop().map(|opener| (opener, tokens.text(opener))) {
            Some((_, opener)) if matches!((opener, closer), ("(", ")") | ("[", "]") | ("{", "}")) => return None,
            Some((opener, _)) if let Some(letter) = field_letter(tokens, opener) => {
                format!("{letter}-string: unmatched '{closer}'")
            }
            Some((opener, text)) => {
                let place = Some(tokens.line(opener)).filter(|&line| line != tokens.line(index));
                let place = place.map(|line| format!(" on line {line}")).unwrap_or_default();
                format!("closing parenthesis '{closer}' does not match opening parenthesis '{text}'{place}")
            }
            None => format!("unmatched '{closer}'"),
        };
        Some(point(message, tokens.range(index).start().into()))
    })
}

/// The letter of the string in which the brace at `opener` opens a field, if it does.
pub(super) fn field_letter(tokens: &Tokens<'_>, opener: usize) -> Option<char> {
    let (start, letter) = open_strings(tokens, opener).next().filter(|_| tokens.kind(opener) == T::Lbrace)?;
    let is_outermost = tokens.opener(opener).is_none_or(|outer| outer < start);
    let is_in_spec = || matches!(tokens.before(opener), T::Colon | T::FStringMiddle | T::TStringMiddle | T::Rbrace);
    (is_outermost || is_in_spec()).then_some(letter)
}

fn incompatible_prefixes(tokens: &Tokens<'_>, index: usize) -> Option<CompileError> {
    let is_before_quote = tokens.origin.text()[tokens.range(index).end().to_usize()..].starts_with(['"', '\'']);
    let name = (tokens.kind(index) == T::Name && is_before_quote).then(|| tokens.text(index).to_ascii_lowercase())?;
    if name.len() > 5 || name.chars().any(|letter| !"bfrtu".contains(letter) || name.matches(letter).count() > 1) {
        return None;
    }
    let pairs = [['u', 'b'], ['u', 'r'], ['u', 'f'], ['u', 't'], ['b', 'f'], ['b', 't'], ['f', 't']];
    let [a, b] = pairs.into_iter().find(|pair| pair.iter().all(|&letter| name.contains(letter)))?;
    Some(CompileError::new(format!("'{a}' and '{b}' prefixes are incompatible"), tokens.range(index)))
}
