//! The values of literals, and the parts of f-strings and t-strings.

use num_bigint::BigInt;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ast, ConversionFlag, Expr, FStringPart, InterpolatedStringElement, Number, StringFlags};
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};

use crate::origin::Origin;
use crate::{Constant, parse};

/// A part of an f-string or t-string.
pub(crate) enum Piece<'a> {
    /// Text that is not empty.
    Text(Vec<u8>, TextRange),
    Field(&'a ast::InterpolatedElement),
}

impl Origin<'_> {
    /// The value of `expr`, if it is a literal.
    pub fn literal(&self, expr: &Expr) -> Option<Constant> {
        Some(match expr {
            Expr::NoneLiteral(_) => Constant::None,
            Expr::EllipsisLiteral(literal) => self.constant(literal.range).cloned().unwrap_or(Constant::Ellipsis),
            Expr::BooleanLiteral(literal) => Constant::Bool(literal.value),
            Expr::NumberLiteral(literal) => match &literal.value {
                Number::Int(n) => n.as_i64().map_or_else(|| Constant::BigInt(Box::new(big_int(n))), Constant::Int),
                Number::Float(x) => Constant::Float(x.to_bits()),
                Number::Complex { real, imag } => Constant::Complex(real.to_bits(), imag.to_bits()),
            },
            Expr::StringLiteral(literal) => {
                let mut parts = literal.value.iter().map(|part| self.plain_string(part));
                let mut text = parts.next().unwrap_or_default();
                parts.for_each(|part| text.extend(part));
                Constant::Str(text.into())
            }
            Expr::BytesLiteral(literal) => Constant::Bytes(literal.value.bytes().collect()),
            _ => return None,
        })
    }

    fn plain_string(&self, part: &ast::StringLiteral) -> Vec<u8> {
        self.string(&part.value, part.range, part.flags.prefix().is_raw())
    }

    /// A node holds U+FFFD for a surrogate. This puts the surrogate back.
    fn string(&self, value: &str, range: TextRange, is_raw: bool) -> Vec<u8> {
        if is_raw || !value.contains(char::REPLACEMENT_CHARACTER) {
            return value.into();
        }
        if let Some(Constant::Str(text)) = self.constant(range) {
            return text.to_vec();
        }
        let mut originals = Vec::new();
        let mut source = self.text()[range].chars();
        while let Some(c) = source.next() {
            let digits = match (c, if c == '\\' { source.next() } else { None }) {
                (char::REPLACEMENT_CHARACTER, _) => Some("FFFD"),
                (_, Some('u')) => source.as_str().get(..4),
                (_, Some('U')) => source.as_str().get(..8),
                _ => None,
            };
            let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            originals.extend(code.filter(|code| matches!(code, 0xD800..=0xDFFF | 0xFFFD)));
        }
        let mut pieces = value.split(char::REPLACEMENT_CHARACTER);
        let mut text: Vec<u8> = pieces.next().unwrap_or_default().into();
        for (piece, code) in pieces.zip(originals.into_iter().chain(std::iter::repeat(0xFFFD))) {
            text.extend([0xE0 | (code >> 12) as u8, 0x80 | (code >> 6 & 0x3F) as u8, 0x80 | (code & 0x3F) as u8]);
            text.extend(piece.as_bytes());
        }
        text
    }

    fn add_pieces<'a>(&self, pieces: &mut Vec<Piece<'a>>, elements: &'a [InterpolatedStringElement], is_raw: bool) {
        for element in elements {
            match element {
                InterpolatedStringElement::Literal(literal) => {
                    add_text(pieces, self.string(&literal.value, literal.range, is_raw), literal.range);
                }
                InterpolatedStringElement::Interpolation(field) => {
                    if let Some(debug) = &field.debug_text {
                        let range = TextRange::at(field.start() + TextSize::new(1), debug.as_str().text_len());
                        add_text(pieces, self.without_comments(range, field).into(), range);
                    }
                    pieces.push(Piece::Field(field));
                }
            }
        }
    }

    pub fn fstring_pieces<'a>(&self, string: &'a ast::ExprFString) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for part in &string.value {
            match part {
                FStringPart::Literal(part) => add_text(&mut pieces, self.plain_string(part), part.range),
                FStringPart::FString(part) => {
                    self.add_pieces(&mut pieces, &part.elements, StringFlags::prefix(part.flags).is_raw());
                }
            }
        }
        pieces
    }

    pub fn tstring_pieces<'a>(&self, string: &'a ast::ExprTString) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for part in &string.value {
            self.add_pieces(&mut pieces, &part.elements, StringFlags::prefix(part.flags).is_raw());
        }
        pieces
    }

    pub fn spec_pieces<'a>(&self, spec: &'a ast::InterpolatedStringFormatSpec) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        self.add_pieces(&mut pieces, &spec.elements, false);
        pieces
    }

    /// The expression of a t-string's `field`, as it was written.
    pub fn field_source(&self, field: &ast::InterpolatedElement) -> Constant {
        self.constant(field.range).cloned().unwrap_or_else(|| {
            let range =
                TextRange::new(field.start() + TextSize::new(1), self.skip_blanks(field.expression.end(), b")"));
            Constant::Str(self.without_comments(range, field).into_bytes().into())
        })
    }

    /// The text at `range`, which is inside `field`, less its comments.
    fn without_comments(&self, range: TextRange, field: &ast::InterpolatedElement) -> String {
        let mut text = self.text()[range].to_owned();
        let source = &self.text()[field.range];
        // Only the lexer can tell a comment from a string, and a field up to its format reads as a set.
        let tokens = if text.contains('#') { parse::tokens(source).unwrap_or_default() } else { Vec::new() };
        for comment in tokens.iter().rev().filter(|token| token.kind() == TokenKind::Comment) {
            let comment = comment.range() + field.start();
            if range.contains_range(comment) {
                text.replace_range(std::ops::Range::<usize>::from(comment - range.start()), "");
            }
        }
        text
    }
}

fn add_text(pieces: &mut Vec<Piece<'_>>, text: Vec<u8>, range: TextRange) {
    match pieces.last_mut() {
        Some(Piece::Text(last, covered)) => {
            last.extend(text);
            *covered = covered.cover(range);
        }
        _ if text.is_empty() => {}
        _ => pieces.push(Piece::Text(text, range)),
    }
}

/// The conversion of `field`, which for a bare `{x=}` is `!r`.
pub(crate) fn conversion(field: &ast::InterpolatedElement) -> ConversionFlag {
    match field.conversion {
        ConversionFlag::None if field.debug_text.is_some() && field.format_spec.is_none() => ConversionFlag::Repr,
        written => written,
    }
}

fn big_int(literal: &ast::Int) -> BigInt {
    let text = literal.to_string().replace('_', "").to_ascii_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((&text, 10));
    BigInt::parse_bytes(digits.as_bytes(), radix).expect("the lexer accepted these digits")
}
