//! Comparisons and boolean operators, as values and as jumps.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr};
use ruff_text_size::Ranged;

use super::Unit;
use super::builder::Label;
use crate::{Comparison, Constant, Op, Reg, Src};

fn rich(op: CmpOp) -> Option<Comparison> {
    Some(match op {
        CmpOp::Eq => Comparison::Eq,
        CmpOp::NotEq => Comparison::Ne,
        CmpOp::Lt => Comparison::Lt,
        CmpOp::LtE => Comparison::Le,
        CmpOp::Gt => Comparison::Gt,
        CmpOp::GtE => Comparison::Ge,
        _ => return None,
    })
}

impl<'a> Unit<'a> {
    /// Jumps to `target` if the truth of `test` is `when`.
    pub(super) fn branch(&mut self, test: &'a Expr, when: bool, target: Label) {
        self.at(test.range(), |this| match test {
            _ if let Some(truth) = this.evident_truth(test) => {
                this.mark_line();
                if truth == when {
                    this.jump(target);
                }
            }
            Expr::UnaryOp(unary) if unary.op == ast::UnaryOp::Not => this.branch(&unary.operand, !when, target),
            Expr::BoolOp(operation) => {
                let (decisive, past) = (operation.op == BoolOp::Or, this.label());
                let Some((last, others)) = operation.values.split_last() else { return };
                others
                    .iter()
                    .for_each(|value| this.branch(value, decisive, if decisive == when { target } else { past }));
                this.branch(last, when, target);
                this.bind(past);
            }
            Expr::Compare(compare) if compare.ops.len() == 1 && !matches!(compare.ops[0], CmpOp::In | CmpOp::NotIn) => {
                let (a, right) = (this.operand(&compare.left), &compare.comparators[0]);
                let is = when == (compare.ops[0] == CmpOp::Is);
                let op = match (rich(compare.ops[0]), this.small_int(right)) {
                    (Some(op), Some(b)) => Op::JumpIfCompareInt { when, op, a, b, to: this.jump_target(target) },
                    (Some(op), None) => {
                        Op::JumpIfCompare { when, op, a, b: this.operand(right), to: this.jump_target(target) }
                    }
                    (None, _) if right.is_none_literal_expr() => {
                        Op::JumpIfNone { when: is, src: a, to: this.jump_target(target) }
                    }
                    (None, _) => Op::JumpIfIs { when: is, a, b: this.operand(right), to: this.jump_target(target) },
                };
                this.emit(op);
            }
            _ => {
                let src = this.operand(test);
                this.jump_if(src, when, target);
            }
        });
    }

    fn evident_truth(&self, test: &Expr) -> Option<bool> {
        match self.fold(Some(test).filter(|test| test.is_literal_expr() || test.is_name_expr())?)? {
            Constant::None => Some(false),
            Constant::Bool(truth) => Some(truth),
            Constant::Int(n) => Some(n != 0),
            _ => None,
        }
    }

    pub(super) fn jump_if(&mut self, src: Src, when: bool, target: Label) {
        let to = self.jump_target(target);
        self.emit(Op::JumpIf { when, src, to });
    }

    pub(super) fn jump_if_none(&mut self, src: Src, target: Label) {
        let to = self.jump_target(target);
        self.emit(Op::JumpIfNone { when: true, src, to });
    }

    pub(super) fn short_circuit(&mut self, operation: &'a ast::ExprBoolOp, dst: Reg) {
        let end = self.label();
        self.operands(operation, dst, [end; 2]);
        self.bind(end);
    }

    /// Leaves the value of `operation` in `dst`. Once that is known to be false or true it jumps to that one of
    /// `exits`, so that an enclosing operation does not test it again.
    fn operands(&mut self, operation: &'a ast::ExprBoolOp, dst: Reg, exits: [Label; 2]) {
        let decisive = operation.op == BoolOp::Or;
        for (index, value) in operation.values.iter().enumerate() {
            let (next, mut inner) = ((index + 1 < operation.values.len()).then(|| self.label()), exits);
            next.into_iter().for_each(|next| inner[usize::from(!decisive)] = next);
            match value {
                Expr::BoolOp(nested) => self.at(nested.range, |this| this.operands(nested, dst, inner)),
                _ => self.expression(value, dst),
            }
            if let Some(next) = next {
                self.jump_if(dst.read(), decisive, exits[usize::from(decisive)]);
                self.bind(next);
                self.emit_artificial(Op::Clear { reg: dst });
            }
        }
    }

    pub(super) fn comparison(&mut self, compare: &'a ast::ExprCompare, dst: Reg) {
        let mut a = self.operand(&compare.left);
        if let ([op], [right]) = (&*compare.ops, &*compare.comparators) {
            let b =
                if matches!(op, CmpOp::In | CmpOp::NotIn) { self.iterable_operand(right) } else { self.operand(right) };
            return self.compare(*op, dst, a, b);
        }
        self.build_in_steps(dst, |this, dst| {
            let (end, shared) = (this.label(), this.temps(2));
            for (index, (&op, right)) in compare.ops.iter().zip(&compare.comparators).enumerate() {
                if index > 0 {
                    this.jump_if(dst.read(), false, end);
                }
                let b = shared.plus(index as u16 & 1);
                this.expression(right, b);
                this.compare(op, dst, a, b.read());
                a = b.take();
            }
            this.bind(end);
            [shared, shared.plus(1)].into_iter().for_each(|reg| this.emit(Op::Clear { reg }));
        });
    }

    /// An operand that is only searched or iterated. So a list or set of constants need not be built, and
    /// becomes a constant tuple or frozenset.
    pub(super) fn iterable_operand(&mut self, expr: &'a Expr) -> Src {
        let constant = match expr {
            Expr::List(list) => self.fold_all(&list.elts).map(Constant::Tuple),
            Expr::Set(set) => self.fold_all(&set.elts).map(Constant::FrozenSet),
            _ => None,
        };
        match constant {
            Some(constant) => self.constant_in_temp(constant),
            None => self.operand(expr),
        }
    }

    fn compare(&mut self, op: CmpOp, dst: Reg, a: Src, b: Src) {
        self.emit(match (rich(op), op) {
            (Some(op), _) => Op::Compare { op, dst, a, b },
            (_, CmpOp::Is | CmpOp::IsNot) => Op::Is { negate: op == CmpOp::IsNot, dst, a, b },
            _ => Op::Contains { negate: op == CmpOp::NotIn, dst, item: a, container: b },
        });
    }
}
