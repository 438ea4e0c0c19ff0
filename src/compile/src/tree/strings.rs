//! Constants, f-strings and t-strings, whose nodes have little in common with Ruff's.

use num_bigint::Sign;
use ruff_python_ast::{self as ast, ConversionFlag, Expr, InterpolatedStringElement, Number};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::export::{Export, Exporter};
use super::import::{Importer, NO_INDEX};
use super::{Kind, Value};
use crate::Constant;
use crate::literals::{Piece, conversion};

pub(super) fn export(expr: &Expr, to: &mut Exporter<'_>) -> Value {
    match expr {
        Expr::FString(string) => export_pieces(Kind::JoinedStr, string.range, to.origin.fstring_pieces(string), to),
        Expr::TString(string) => export_pieces(Kind::TemplateStr, string.range, to.origin.tstring_pieces(string), to),
        _ => {
            let constant = to.origin.literal(expr).expect("only IPython has other expressions");
            export_constant(constant, expr.range(), expr.is_string_literal_expr(), to)
        }
    }
}

fn export_constant(constant: Constant, range: TextRange, may_have_prefix: bool, to: &mut Exporter<'_>) -> Value {
    let has_prefix = may_have_prefix && matches!(to.origin.text()[range].as_bytes(), [b'u', b'"' | b'\'', ..]);
    let kind = if has_prefix { Constant::Str(b"u"[..].into()).into() } else { Value::None };
    to.node(Kind::Constant, range, [constant.into(), kind])
}

fn export_pieces(kind: Kind, range: TextRange, pieces: Vec<Piece<'_>>, to: &mut Exporter<'_>) -> Value {
    let values = to.list(pieces, |piece, to| match piece {
        Piece::Text(text, place) => {
            export_constant(Constant::Str(text.into()), place, place.start() == range.start(), to)
        }
        Piece::Field(field) => to.nested(field.range, |to| {
            let (value, conversion) = (field.expression.export(to), Value::Int(conversion(field) as i32));
            let spec = field.format_spec.as_ref().map_or(Value::None, |spec| {
                let with_colon = spec.range.sub_start(TextSize::new(1));
                export_pieces(Kind::JoinedStr, with_colon, to.origin.spec_pieces(spec), to)
            });
            if kind == Kind::JoinedStr {
                return to.node(Kind::FormattedValue, field.range, [value, conversion, spec]);
            }
            to.node(Kind::Interpolation, field.range, [value, to.origin.field_source(field).into(), conversion, spec])
        }),
    });
    to.node(kind, range, [values])
}

pub(super) fn import(value: &Value, from: &mut Importer<'_>) -> Expr {
    let (tree, kind) = (from.tree, from.node(value).kind);
    if let Some(constant) = tree.constant(value) {
        return from.inside(value, |from, []| import_constant(constant, from)).0;
    }
    let ((elements, inner), range) = from.inside(value, |from, []| (import_elements(value, from), from.range()));
    let node_index = NO_INDEX();
    if matches!(kind, Kind::JoinedStr | Kind::FormattedValue) {
        let string = ast::FString { range, node_index: NO_INDEX(), elements, flags: ast::FStringFlags::empty() };
        return ast::ExprFString { node_index, range, value: ast::FStringValue::single(string) }.into();
    }
    let string = ast::TString { range, node_index: NO_INDEX(), elements, flags: ast::TStringFlags::empty() };
    let template = ast::ExprTString { node_index, range: inner, value: ast::TStringValue::single(string) }.into();
    if kind == Kind::TemplateStr {
        return template;
    }
    // No source has an interpolation by itself, so this is `t"{...}".interpolations[0]`.
    let (attr, ctx) = (ast::Identifier::new("interpolations", inner), ast::ExprContext::Load);
    let all = ast::ExprAttribute { node_index: NO_INDEX(), range, value: Box::new(template), attr, ctx };
    let slice = Box::new(import_constant(&Constant::Int(0), from));
    ast::ExprSubscript { node_index: NO_INDEX(), range, value: Box::new(all.into()), slice, ctx }.into()
}

/// The values of a joined string, or any other node as the only one.
fn import_elements(value: &Value, from: &mut Importer<'_>) -> ast::InterpolatedStringElements {
    let (tree, node) = (from.tree, from.node(value));
    let is_joined = matches!(node.kind, Kind::JoinedStr | Kind::TemplateStr);
    let values = if is_joined { tree.items(&tree.fields(node)[0]) } else { std::slice::from_ref(value) };
    values.iter().map(|value| import_element(value, from)).collect::<Vec<_>>().into()
}

fn import_element(value: &Value, from: &mut Importer<'_>) -> InterpolatedStringElement {
    let (tree, node) = (from.tree, from.node(value));
    if let Some(Constant::Str(text)) = tree.constant(value) {
        let ((), range) = from.inside(value, |_, []| ());
        let value = lossy_text(text, range, from);
        return ast::InterpolatedStringLiteralElement { range, node_index: NO_INDEX(), value }.into();
    }
    let is_field = matches!(node.kind, Kind::FormattedValue | Kind::Interpolation);
    let ((expression, format_spec), range) = from.inside(value, |from, []| {
        let expression = from.part(if is_field { &tree.fields(node)[0] } else { value });
        let spec = Some(tree.field(node, "format_spec")).filter(|spec| !matches!(spec, Value::None)).map(|spec| {
            let (range, elements) = (from.range(), import_elements(spec, from));
            Box::new(ast::InterpolatedStringFormatSpec { range, node_index: NO_INDEX(), elements })
        });
        (expression, spec)
    });
    let conversion = [ConversionFlag::Str, ConversionFlag::Repr, ConversionFlag::Ascii]
        .into_iter()
        .find(|&flag| matches!(tree.field(node, "conversion"), &Value::Int(code) if code == flag as i32))
        .unwrap_or(ConversionFlag::None);
    let source = if let Value::Constant(source) = tree.field(node, "str") {
        Constant::clone(source)
    } else {
        Constant::Str(Box::default())
    };
    from.constants.insert(range, source);
    ast::InterpolatedElement { range, node_index: NO_INDEX(), expression, debug_text: None, conversion, format_spec }
        .into()
}

/// `text` with U+FFFD for its surrogates. If that character is there, the true text is noted for `range`.
fn lossy_text(text: &[u8], range: TextRange, from: &mut Importer<'_>) -> Box<str> {
    let lossy = String::from_utf8_lossy(text);
    if lossy.contains(char::REPLACEMENT_CHARACTER) {
        from.constants.insert(range, Constant::Str(text.into()));
    }
    lossy.into()
}

fn import_constant(constant: &Constant, from: &mut Importer<'_>) -> Expr {
    let (range, node_index) = (from.range(), NO_INDEX());
    let number = |value| ast::ExprNumberLiteral { node_index: NO_INDEX(), range, value }.into();
    match *constant {
        Constant::None => ast::ExprNoneLiteral { node_index, range }.into(),
        Constant::Bool(value) => ast::ExprBooleanLiteral { node_index, range, value }.into(),
        Constant::Int(n @ 0..) => number(Number::Int(n.unsigned_abs().into())),
        Constant::Int(n) if n != i64::MIN => {
            let operand = Box::new(import_constant(&Constant::Int(-n), from));
            ast::ExprUnaryOp { node_index, range, op: ast::UnaryOp::USub, operand }.into()
        }
        Constant::BigInt(ref n) if n.sign() == Sign::Plus => {
            let digits = n.to_str_radix(16);
            number(Number::Int(ast::Int::from_str_radix(&digits, 16, &format!("0x{digits}")).expect("they are digits")))
        }
        Constant::Float(bits) => number(Number::Float(f64::from_bits(bits))),
        Constant::Complex(real, imag) => {
            number(Number::Complex { real: f64::from_bits(real), imag: f64::from_bits(imag) })
        }
        Constant::Str(ref text) => {
            let (value, flags) = (lossy_text(text, range, from), ast::StringLiteralFlags::empty());
            ast::StringLiteral { range, node_index, value, flags }.into()
        }
        Constant::Bytes(ref bytes) => {
            ast::BytesLiteral { range, node_index, value: bytes.clone(), flags: ast::BytesLiteralFlags::empty() }.into()
        }
        // An ellipsis stands in for whatever no literal can spell.
        _ => {
            from.constants.insert(range, constant.clone());
            ast::ExprEllipsisLiteral { node_index, range }.into()
        }
    }
}
