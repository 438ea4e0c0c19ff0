//! Expressions. Only an expression's last instruction writes its destination, so that may be a
//! variable which the expression reads.

use ruff_python_ast::{self as ast, Expr, Operator};
use ruff_text_size::Ranged;

use super::Unit;
use crate::{BinaryOp, Constant, Intrinsic, Op, Reg, Src, UnaryOp};

impl<'a> Unit<'a> {
    /// `expr` as an operand: a variable in place, or a new temporary.
    pub(super) fn operand(&mut self, expr: &'a Expr) -> Src {
        let variable = expr.as_name_expr().and_then(|name| self.at(name.range, |this| this.variable_operand(&name.id)));
        variable.unwrap_or_else(|| self.in_temp(expr).take())
    }

    pub(super) fn optional_operand(&mut self, expr: Option<&'a Expr>) -> Src {
        expr.map_or(Src::ABSENT, |expr| self.operand(expr))
    }

    pub(super) fn bounds(&mut self, slice: &'a ast::ExprSlice) -> [Src; 3] {
        [&slice.lower, &slice.upper, &slice.step].map(|part| self.optional_operand(part.as_deref()))
    }

    pub(super) fn in_temp(&mut self, expr: &'a Expr) -> Reg {
        let dst = self.temp();
        self.expression(expr, dst);
        dst
    }

    /// Has `build` make a value in several instructions, and leaves it in `dst`. If `dst` is a variable, the
    /// work is done in a temporary, so that the variable never holds an unfinished value.
    pub(super) fn build_in_steps(&mut self, dst: Reg, build: impl FnOnce(&mut Self, Reg)) {
        let is_variable =
            dst.index() < self.code.locals.len() || self.code.inlined_locals.iter().any(|local| local.register == dst);
        let stage = if is_variable { self.temp() } else { dst };
        build(self, stage);
        self.move_to(dst, stage.take());
    }

    pub(super) fn expression(&mut self, expr: &'a Expr, dst: Reg) {
        self.at(expr.range(), |this| match this.fold(expr) {
            Some(constant) => this.load_constant(dst, constant),
            None => this.compute(expr, dst),
        });
    }

    fn compute(&mut self, expr: &'a Expr, dst: Reg) {
        match expr {
            Expr::Name(name) => self.load_name(&name.id, dst),
            Expr::Attribute(attribute) => self.attribute(attribute, dst, false),
            Expr::Subscript(subscript) => {
                let obj = self.operand(&subscript.value);
                let op = match (self.small_int(&subscript.slice), &*subscript.slice) {
                    (Some(key), _) => Op::GetItemInt { dst, obj, key },
                    (None, Expr::Slice(slice)) => {
                        let [start, stop, step] = self.bounds(slice);
                        Op::GetSlice { dst, obj, start, stop, step }
                    }
                    (None, key) => Op::GetItem { dst, obj, key: self.operand(key) },
                };
                self.emit(op);
            }
            Expr::Slice(slice) => {
                let [start, stop, step] = self.bounds(slice);
                self.emit(Op::BuildSlice { dst, start, stop, step });
            }
            Expr::Call(call) => self.call(call, dst),
            Expr::BinOp(binary) => {
                let a = self.operand(&binary.left);
                self.binary(binary.op, false, dst, a, &binary.right);
            }
            Expr::UnaryOp(unary) => {
                let src = self.operand(&unary.operand);
                self.emit(match unary.op {
                    ast::UnaryOp::Not => Op::Not { dst, src },
                    ast::UnaryOp::USub => Op::Unary { op: UnaryOp::Neg, dst, src },
                    ast::UnaryOp::UAdd => Op::Unary { op: UnaryOp::Pos, dst, src },
                    ast::UnaryOp::Invert => Op::Unary { op: UnaryOp::Invert, dst, src },
                });
            }
            Expr::BoolOp(operation) => self.build_in_steps(dst, |this, dst| this.short_circuit(operation, dst)),
            Expr::Compare(compare) => self.comparison(compare, dst),
            Expr::If(choice) => {
                let (otherwise, end) = (self.label(), self.label());
                self.branch(&choice.test, false, otherwise);
                self.expression(&choice.body, dst);
                self.jump(end);
                self.bind(otherwise);
                self.expression(&choice.orelse, dst);
                self.bind(end);
            }
            Expr::Named(named) => self.build_in_steps(dst, |this, dst| {
                this.expression(&named.value, dst);
                this.store(&named.target, dst.read());
            }),
            Expr::Tuple(tuple) => self.tuple(&tuple.elts, dst),
            Expr::List(list) => self.list(&list.elts, dst),
            Expr::Set(set) => self.set(&set.elts, dst),
            Expr::Dict(dict) => self.dict(&dict.items, dst),
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) => self.comprehension(expr, dst),
            Expr::Generator(generator) => self.generator_expression(generator, dst),
            Expr::Lambda(lambda) => self.lambda(lambda, dst),
            Expr::FString(string) => self.formatted_string(string, dst),
            Expr::TString(string) => self.template_string(string, dst),
            Expr::Yield(value) => {
                let src = match &value.value {
                    Some(value) => self.operand(value),
                    None => self.constant_in_temp(Constant::None),
                };
                self.suspend(false, dst, src);
            }
            Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) | Expr::Await(ast::ExprAwait { value, .. }) => {
                let src = self.operand(value);
                self.delegate(
                    if expr.is_await_expr() { Intrinsic::Awaitable } else { Intrinsic::YieldFromIter },
                    src,
                    dst,
                );
            }
            Expr::Starred(_) => self.fail("can't use starred expression here"),
            _ => self.fail("invalid syntax"),
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, in_place: bool, dst: Reg, a: Src, right: &'a Expr) {
        let op = match operator {
            Operator::Add => BinaryOp::Add,
            Operator::Sub => BinaryOp::Sub,
            Operator::Mult => BinaryOp::Mul,
            Operator::MatMult => BinaryOp::MatMul,
            Operator::Div => BinaryOp::TrueDiv,
            Operator::FloorDiv => BinaryOp::FloorDiv,
            Operator::Mod => BinaryOp::Mod,
            Operator::Pow => BinaryOp::Pow,
            Operator::LShift => BinaryOp::LShift,
            Operator::RShift => BinaryOp::RShift,
            Operator::BitAnd => BinaryOp::And,
            Operator::BitOr => BinaryOp::Or,
            Operator::BitXor => BinaryOp::Xor,
        };
        let op = match (op, self.small_int(right).ok_or_else(|| self.operand(right))) {
            (BinaryOp::Add, Ok(b)) => Op::AddInt { in_place, dst, a, b },
            (BinaryOp::Sub, Ok(b)) => Op::SubInt { in_place, dst, a, b },
            (BinaryOp::And, Ok(b)) => Op::AndInt { in_place, dst, a, b },
            (op, Ok(b)) => Op::BinaryInt { in_place, op, dst, a, b },
            (BinaryOp::Add, Err(b)) => Op::Add { in_place, dst, a, b },
            (BinaryOp::Sub, Err(b)) => Op::Sub { in_place, dst, a, b },
            (BinaryOp::Mul, Err(b)) => Op::Mul { in_place, dst, a, b },
            (op, Err(b)) => Op::Binary { in_place, op, dst, a, b },
        };
        self.emit(op);
    }

    /// The loop of `yield from` and `await`: passes values to and from the iterator that `prepare` makes of
    /// `src`, until it returns.
    pub(super) fn delegate(&mut self, prepare: Intrinsic, src: Src, dst: Reg) {
        self.scoped(|this| {
            let iter = if src == Reg(this.top.0.saturating_sub(1)).take() && src.reg() != dst {
                src.reg()
            } else {
                this.temp()
            };
            this.intrinsic(prepare, iter, &[src]);
            let value = this.constant_in_temp(Constant::None).reg();
            let (suspend, send) = (this.label(), this.label());
            this.jump_target(suspend);
            this.jump(send);
            this.bind(suspend);
            this.suspend(true, value, value.take());
            this.bind(send);
            let to = this.jump_target(suspend);
            this.emit(Op::Send { value, iter, to });
            this.emit(Op::Clear { reg: iter });
            this.move_to(dst, value.take());
        });
    }
}
