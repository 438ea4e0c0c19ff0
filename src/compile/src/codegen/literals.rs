//! Constants, and the strings that are built from them.

use std::borrow::Cow;
use std::mem::replace;

use num_bigint::BigInt;
use ruff_python_ast::{
    self as ast, ConversionFlag, Expr, FStringPart, InterpolatedStringElement, Number, Operator, StringFlags,
};
use ruff_text_size::{Ranged, TextRange};

use super::Unit;
use super::displays::MAX_ITEMS_IN_REGISTERS;
use crate::{Constant, Conversion, Intrinsic, Op, Reg, Src};

/// How deep folding looks. It is tried at every node, so without a limit a long chain takes quadratic time.
const FOLD_DEPTH: usize = 6;

/// A part of an f-string or t-string.
enum Piece<'a> {
    Text(Vec<u8>),
    Field(&'a ast::InterpolatedElement),
}

impl<'a> Unit<'a> {
    /// The value of `expr`, if the compiler can tell it.
    pub(super) fn fold(&self, expr: &Expr) -> Option<Constant> {
        self.fold_within(expr, FOLD_DEPTH)
    }

    pub(super) fn fold_all(&self, exprs: &[Expr]) -> Option<Box<[Constant]>> {
        exprs.iter().map(|expr| self.fold(expr)).collect()
    }

    /// The value of `expr`, if it is a constant that fits in an instruction.
    pub(super) fn small_int(&self, expr: &Expr) -> Option<i32> {
        match expr {
            Expr::NumberLiteral(_) | Expr::UnaryOp(_) | Expr::BinOp(_) => match self.fold(expr)? {
                Constant::Int(n) => n.try_into().ok(),
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_within(&self, expr: &Expr, depth: usize) -> Option<Constant> {
        let fold = |expr| self.fold_within(expr, depth.checked_sub(1)?);
        Some(match expr {
            Expr::NoneLiteral(_) => Constant::None,
            Expr::EllipsisLiteral(_) => Constant::Ellipsis,
            Expr::BooleanLiteral(literal) => Constant::Bool(literal.value),
            Expr::NumberLiteral(literal) => match &literal.value {
                Number::Int(n) => n.as_i64().map_or_else(|| Constant::BigInt(Box::new(big_int(n))), Constant::Int),
                Number::Float(x) => Constant::Float(x.to_bits()),
                Number::Complex { imag, .. } => Constant::Imaginary(imag.to_bits()),
            },
            Expr::StringLiteral(literal) => {
                let parts =
                    literal.value.iter().map(|part| self.text(&part.value, part.range, part.flags.prefix().is_raw()));
                self.string(
                    parts
                        .reduce(|mut text, part| {
                            text.extend(part);
                            text
                        })
                        .unwrap_or_default(),
                )
            }
            Expr::BytesLiteral(literal) => Constant::Bytes(literal.value.bytes().collect()),
            Expr::Tuple(tuple) => Constant::Tuple(tuple.elts.iter().map(fold).collect::<Option<_>>()?),
            Expr::UnaryOp(unary) => match (unary.op, fold(&unary.operand)?) {
                (ast::UnaryOp::USub, Constant::Int(n)) => Constant::Int(n.checked_neg()?),
                (ast::UnaryOp::USub, Constant::Float(bits)) => Constant::Float((-f64::from_bits(bits)).to_bits()),
                (ast::UnaryOp::Invert, Constant::Int(n)) => Constant::Int(!n),
                _ => return None,
            },
            Expr::BinOp(binary) => {
                let Constant::Int(a) = fold(&binary.left)? else { return None };
                let Constant::Int(b) = fold(&binary.right)? else { return None };
                Constant::Int(match binary.op {
                    Operator::Add => a.checked_add(b)?,
                    Operator::Sub => a.checked_sub(b)?,
                    Operator::Mult => a.checked_mul(b)?,
                    Operator::Pow => a.checked_pow(b.try_into().ok()?)?,
                    Operator::LShift => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?)?,
                    _ => return None,
                })
            }
            _ => return None,
        })
    }

    /// A string that looks like an identifier becomes a name, to be interned. Interned strings are never
    /// freed, so code from no real file, such as `<string>`, has none: a program may generate it without end.
    fn string(&self, text: Vec<u8>) -> Constant {
        let is_name = text.len() <= 64 && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match is_name && !self.module.source.filename.starts_with('<') {
            true => Constant::Name(String::from_utf8(text).expect("it is ASCII").into()),
            false => Constant::Str(text.into()),
        }
    }

    /// The parser turns an escaped surrogate into U+FFFD. This puts it back from the source.
    fn text(&self, value: &str, range: TextRange, is_raw: bool) -> Vec<u8> {
        if is_raw || !value.contains(char::REPLACEMENT_CHARACTER) {
            return value.into();
        }
        let mut originals = Vec::new();
        let mut source = self.module.text[range].chars();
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

    fn add_pieces(&self, pieces: &mut Vec<Piece<'a>>, elements: &'a [InterpolatedStringElement], is_raw: bool) {
        for element in elements {
            match element {
                InterpolatedStringElement::Literal(literal) => {
                    add_text(pieces, self.text(&literal.value, literal.range, is_raw))
                }
                InterpolatedStringElement::Interpolation(field) => {
                    field.debug_text.iter().for_each(|debug| add_text(pieces, debug.as_str().into()));
                    pieces.push(Piece::Field(field));
                }
            }
        }
    }

    pub(super) fn formatted_string(&mut self, string: &'a ast::ExprFString, dst: Reg) {
        let mut pieces = Vec::new();
        for part in &string.value {
            match part {
                FStringPart::Literal(part) => {
                    add_text(&mut pieces, self.text(&part.value, part.range, part.flags.prefix().is_raw()))
                }
                FStringPart::FString(part) => {
                    self.add_pieces(&mut pieces, &part.elements, StringFlags::prefix(part.flags).is_raw())
                }
            }
        }
        self.concatenate(pieces, dst);
    }

    fn concatenate(&mut self, mut pieces: Vec<Piece<'a>>, dst: Reg) {
        if pieces.len() > MAX_ITEMS_IN_REGISTERS {
            let (first, second_half) = (self.temps(2), pieces.split_off(pieces.len() / 2));
            self.scoped(|this| this.concatenate(pieces, first));
            self.scoped(|this| this.concatenate(second_half, first.plus(1)));
            return self.emit(Op::BuildString { dst, first, count: 2 });
        }
        let count = pieces.len();
        let first = if count == 1 { dst } else { self.temps(count) };
        for (piece, n) in pieces.into_iter().zip(0..u16::MAX) {
            match piece {
                Piece::Text(text) => self.load_constant(first.plus(n), Constant::Str(text.into())),
                Piece::Field(field) => self.scoped(|this| {
                    let (src, spec) = (this.operand(&field.expression), this.format_spec(field).unwrap_or(Src::ABSENT));
                    this.emit(Op::Format { conversion: conversion(field), dst: first.plus(n), src, spec });
                }),
            }
        }
        if count != 1 {
            self.emit(Op::BuildString { dst, first, count: count as u16 });
        }
    }

    fn format_spec(&mut self, field: &'a ast::InterpolatedElement) -> Option<Src> {
        let mut pieces = Vec::new();
        self.add_pieces(&mut pieces, &field.format_spec.as_ref()?.elements, false);
        let dst = self.temp();
        self.scoped(|this| this.concatenate(pieces, dst));
        Some(dst.take())
    }

    pub(super) fn template_string(&mut self, string: &'a ast::ExprTString, dst: Reg) {
        let mut pieces = Vec::new();
        string
            .value
            .iter()
            .for_each(|part| self.add_pieces(&mut pieces, &part.elements, StringFlags::prefix(part.flags).is_raw()));
        let (mut strings, first) = (vec![Constant::Str(Box::default())], self.top);
        for piece in pieces {
            match piece {
                Piece::Text(text) => {
                    strings.last_mut().into_iter().for_each(|last| *last = Constant::Str(text.as_slice().into()))
                }
                Piece::Field(field) => {
                    strings.push(Constant::Str(Box::default()));
                    let dst = self.temp();
                    self.scoped(|this| this.interpolation(field, dst));
                }
            }
        }
        let interpolations = self.temp();
        self.emit(Op::BuildTuple { dst: interpolations, first, count: strings.len() as u16 - 1 });
        let strings = self.constant_in_temp(Constant::Tuple(strings.into()));
        self.intrinsic(Intrinsic::Template, dst, &[strings, interpolations.take()]);
    }

    fn interpolation(&mut self, field: &'a ast::InterpolatedElement, dst: Reg) {
        let first = self.in_temp(&field.expression);
        self.constant_in_temp(Constant::Str(self.module.text[field.expression.range()].as_bytes().into()));
        self.constant_in_temp(match conversion(field) {
            Conversion::None => Constant::None,
            Conversion::Str => Constant::Name("s".into()),
            Conversion::Repr => Constant::Name("r".into()),
            Conversion::Ascii => Constant::Name("a".into()),
        });
        self.format_spec(field).unwrap_or_else(|| self.constant_in_temp(Constant::Str(Box::default())));
        self.emit(Op::BuildTuple { dst, first, count: 4 });
        self.intrinsic(Intrinsic::Interpolation, dst, &[dst.take()]);
    }

    /// The docstring of `body`, less the indentation that its later lines share.
    pub(super) fn docstring(&self, body: &[ast::Stmt]) -> Option<Constant> {
        let literal = body
            .first()
            .filter(|_| self.module.optimize < 2)?
            .as_expr_stmt()
            .map(|stmt| &*stmt.value)
            .filter(|value| value.is_string_literal_expr())?;
        let constant = self.fold(literal)?;
        let Constant::Str(text) = &constant else { return Some(constant) };
        let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
        let lines: Vec<_> = ends.scan(0, |start, end| Some(expand_tabs(&text[replace(start, end + 1)..end]))).collect();
        let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
        let margin =
            lines[1..].iter().filter(|line| indent(line) < line.len()).map(|line| indent(line)).min().unwrap_or(0);
        let trimmed = lines
            .iter()
            .enumerate()
            .map(|(n, line)| &line[if n == 0 { indent(line) } else { indent(line).min(margin) }..]);
        Some(Constant::Str(trimmed.collect::<Vec<_>>().join(&b'\n').into()))
    }
}

fn expand_tabs(line: &[u8]) -> Cow<'_, [u8]> {
    if !line.contains(&b'\t') {
        return line.into();
    }
    let mut stretches = line.split(|&byte| byte == b'\t');
    let mut expanded = stretches.next().unwrap_or_default().to_vec();
    for stretch in stretches {
        expanded.resize((expanded.len() + 1).next_multiple_of(8), b' ');
        expanded.extend(stretch);
    }
    expanded.into()
}

fn add_text(pieces: &mut Vec<Piece<'_>>, text: Vec<u8>) {
    match pieces.last_mut() {
        Some(Piece::Text(last)) => last.extend(text),
        _ => pieces.push(Piece::Text(text)),
    }
}

fn conversion(field: &ast::InterpolatedElement) -> Conversion {
    match field.conversion {
        ConversionFlag::None if field.debug_text.is_some() && field.format_spec.is_none() => Conversion::Repr,
        ConversionFlag::None => Conversion::None,
        ConversionFlag::Str => Conversion::Str,
        ConversionFlag::Repr => Conversion::Repr,
        ConversionFlag::Ascii => Conversion::Ascii,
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
