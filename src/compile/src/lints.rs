//! `SyntaxWarning`s about code that compiles, but is surely not what was meant.

use ruff_python_ast::{CmpOp, Expr, Number, Stmt};
use ruff_text_size::Ranged;

use crate::CompileError;

/// The type of the value of `expr`, if that is evident.
fn evident_type(expr: &Expr) -> Option<&'static str> {
    Some(match expr {
        Expr::Tuple(_) => "tuple",
        Expr::List(_) | Expr::ListComp(_) => "list",
        Expr::Dict(_) | Expr::DictComp(_) => "dict",
        Expr::Set(_) | Expr::SetComp(_) => "set",
        Expr::Generator(_) => "generator",
        Expr::Lambda(_) => "function",
        Expr::TString(_) => "string.templatelib.Template",
        Expr::FString(_) | Expr::StringLiteral(_) => "str",
        Expr::BytesLiteral(_) => "bytes",
        Expr::BooleanLiteral(_) => "bool",
        Expr::NoneLiteral(_) => "NoneType",
        Expr::EllipsisLiteral(_) => "ellipsis",
        Expr::NumberLiteral(literal) => match literal.value {
            Number::Int(_) => "int",
            Number::Float(_) => "float",
            Number::Complex { .. } => "complex",
        },
        _ => return None,
    })
}

/// The type of `expr`, if it is a literal of which there may be several equal objects.
fn type_without_identity(expr: &Expr) -> Option<&'static str> {
    let is_literal = match expr {
        Expr::Tuple(tuple) => tuple.iter().all(Expr::is_literal_expr),
        _ => matches!(expr, Expr::NumberLiteral(_) | Expr::StringLiteral(_) | Expr::BytesLiteral(_)),
    };
    evident_type(expr).filter(|_| is_literal)
}

pub(crate) fn of_expression(expr: &Expr) -> Option<CompileError> {
    let (problem, range) = match expr {
        Expr::Call(call) => {
            let callee = evident_type(&call.func).filter(|&callee| callee != "function")?;
            (format!("'{callee}' object is not callable"), call.func.range())
        }
        Expr::Subscript(subscript) if subscript.ctx.is_load() => {
            let problem = match evident_type(&subscript.value)? {
                "dict" => return None,
                container @ ("str" | "bytes" | "tuple" | "list") => {
                    let index = evident_type(&subscript.slice).filter(|index| !matches!(*index, "int" | "bool"))?;
                    format!("{container} indices must be integers or slices, not {index}")
                }
                other => format!("'{other}' object is not subscriptable"),
            };
            (problem, subscript.value.range())
        }
        Expr::Compare(compare) => {
            let lefts = std::iter::once(&*compare.left).chain(&compare.comparators);
            return lefts.zip(&compare.ops).zip(&compare.comparators).find_map(|((left, &op), right)| {
                let meant = [(CmpOp::Is, "=="), (CmpOp::IsNot, "!=")].into_iter().find(|&(is, _)| is == op)?.1;
                let class = type_without_identity(left).or_else(|| type_without_identity(right))?;
                Some(CompileError::new(
                    format!("\"{op}\" with '{class}' literal. Did you mean \"{meant}\"?"),
                    compare.range,
                ))
            });
        }
        _ => return None,
    };
    Some(CompileError::new(problem + "; perhaps you missed a comma?", range))
}

/// Which jumps would leave a `finally` block from the statement in hand, and so swallow its exception (PEP 765).
#[derive(Clone, Copy, Default)]
pub(crate) struct Exits {
    pub by_return: bool,
    pub by_loop_jump: bool,
}

pub(crate) fn of_statement(stmt: &Stmt, exits: Exits) -> Option<CompileError> {
    let message = match stmt {
        Stmt::Assert(assert) if assert.test.as_tuple_expr().is_some_and(|tuple| !tuple.is_empty()) => {
            "assertion is always true, perhaps remove parentheses?"
        }
        Stmt::Return(_) if exits.by_return => "'return' in a 'finally' block",
        Stmt::Break(_) if exits.by_loop_jump => "'break' in a 'finally' block",
        Stmt::Continue(_) if exits.by_loop_jump => "'continue' in a 'finally' block",
        _ => return None,
    };
    Some(CompileError::new(message, stmt.range()))
}
