//! Constants, and the strings that are built from them.

use std::borrow::Cow;
use std::mem::replace;

use ruff_python_ast::{self as ast, ConversionFlag, Expr};

use super::Unit;
use super::displays::MAX_ITEMS_IN_REGISTERS;
use crate::literals::{self, Piece};
use crate::{Constant, Conversion, Intrinsic, Op, Reg, Src};

/// How deep folding looks. It is tried at every node, so without a limit a long chain takes quadratic time.
const FOLD_DEPTH: usize = 6;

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
            Expr::Name(name) if name.id == "__debug__" => Constant::Bool(self.module.optimize == 0),
            Expr::Tuple(tuple) => Constant::Tuple(tuple.elts.iter().map(fold).collect::<Option<_>>()?),
            Expr::UnaryOp(unary) => match (unary.op, fold(&unary.operand)?) {
                (ast::UnaryOp::USub, operand) => operand.negated()?,
                (ast::UnaryOp::Invert, Constant::Int(n)) => Constant::Int(!n),
                _ => return None,
            },
            Expr::BinOp(binary) => match fold(&binary.left)? {
                left @ (Constant::Int(_) | Constant::Float(_)) => left.combined(binary.op, &fold(&binary.right)?)?,
                _ => return None,
            },
            _ => match self.module.origin.literal(expr)? {
                Constant::Str(text) => self.string(text.into()),
                other => other,
            },
        })
    }

    /// A string that looks like an identifier becomes a name, to be interned. Interned strings are never
    /// freed, so code from no real file, such as `<string>`, has none: a program may generate it without end.
    fn string(&self, text: Vec<u8>) -> Constant {
        let is_name = text.len() <= Constant::MAX_NAME_BYTES
            && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match is_name && !self.module.source.filename.starts_with('<') {
            true => Constant::Name(String::from_utf8(text).expect("it is ASCII").into()),
            false => Constant::Str(text.into()),
        }
    }

    pub(super) fn formatted_string(&mut self, string: &'a ast::ExprFString, dst: Reg) {
        self.concatenate(self.module.origin.fstring_pieces(string), dst);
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
                Piece::Text(text, _) => self.load_constant(first.plus(n), Constant::Str(text.into())),
                Piece::Field(field) => self.at(field.range, |this| {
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
        let pieces = self.module.origin.spec_pieces(field.format_spec.as_ref()?);
        let dst = self.temp();
        self.scoped(|this| this.concatenate(pieces, dst));
        Some(dst.take())
    }

    pub(super) fn template_string(&mut self, string: &'a ast::ExprTString, dst: Reg) {
        let pieces = self.module.origin.tstring_pieces(string);
        let (mut strings, first) = (vec![Constant::Str(Box::default())], self.top);
        for piece in pieces {
            match piece {
                Piece::Text(text, _) => {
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
        self.constant_in_temp(self.module.origin.field_source(field));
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

fn conversion(field: &ast::InterpolatedElement) -> Conversion {
    match literals::conversion(field) {
        ConversionFlag::None => Conversion::None,
        ConversionFlag::Str => Conversion::Str,
        ConversionFlag::Repr => Conversion::Repr,
        ConversionFlag::Ascii => Conversion::Ascii,
    }
}
