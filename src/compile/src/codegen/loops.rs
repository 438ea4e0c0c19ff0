//! Loops and comprehensions.

use ruff_python_ast::{self as ast, Comprehension, Expr};
use ruff_text_size::Ranged;

use super::builder::Label;
use super::{Block, Unit};
use crate::scope::ScopeKind;
use crate::{InlinedLocal, Intrinsic, Op, Reg, Src, Variable};

impl<'a> Unit<'a> {
    pub(super) fn while_loop(&mut self, stmt: &'a ast::StmtWhile) {
        let [top, next, otherwise, exit] = [(); 4].map(|()| self.label());
        self.bind(top);
        self.branch(&stmt.test, false, otherwise);
        self.inside(Block::Loop { next, exit, iter: None }, |this| this.body(&stmt.body));
        self.bind(next);
        let to = self.jump_target(top);
        self.emit_artificial(Op::Loop { to });
        self.bind(otherwise);
        self.body(&stmt.orelse);
        self.bind(exit);
    }

    pub(super) fn for_loop(&mut self, stmt: &'a ast::StmtFor) {
        let exit = self.label();
        self.at(stmt.iter.range(), |this| {
            let iter = this.start_loop(&stmt.iter, stmt.is_async);
            this.loop_over(iter, &stmt.target, stmt.is_async, |this, next| {
                this.inside(Block::Loop { next, exit, iter: Some(iter) }, |this| this.body(&stmt.body));
            });
        });
        self.body(&stmt.orelse);
        self.bind(exit);
    }

    /// Starts a loop over `iterable`. Returns the first of the three registers of its state.
    fn start_loop(&mut self, iterable: &'a Expr, is_async: bool) -> Reg {
        let iter = self.temps(3);
        self.at(iterable.range(), |this| {
            let src = this.iterable_operand(iterable);
            if is_async {
                this.intrinsic(Intrinsic::AsyncIter, iter, &[src])
            } else {
                this.emit(Op::GetIter { iter, src, is_prepared: false })
            }
        });
        iter
    }

    /// Runs `body` for each item, and gives it the label that goes on to the next. The test stands
    /// at the bottom, so that an iteration takes one jump.
    fn loop_over(&mut self, iter: Reg, target: &'a Expr, is_async: bool, body: impl FnOnce(&mut Self, Label)) {
        let (top, next) = (self.label(), self.label());
        let dst = self.target_register(target).unwrap_or_else(|| self.temp());
        self.jump_target(top);
        self.jump(next);
        self.bind(top);
        self.store(target, dst.take());
        self.scoped(|this| body(this, next));
        self.bind(next);
        if is_async {
            let (stopped, done, exception) = (self.label(), self.label(), self.top);
            self.with_handler(stopped, exception, |this| this.delegate(Intrinsic::AsyncNext, iter.read(), dst));
            let to = self.jump_target(top);
            self.emit(Op::Loop { to });
            self.bind(stopped);
            self.temp();
            let is_end = self.intrinsic_in_temp(Intrinsic::IsStopAsyncIteration, &[exception.read()]);
            self.jump_if(is_end, true, done);
            self.emit(Op::Reraise { exception: exception.take() });
            self.bind(done);
            self.emit(Op::Clear { reg: exception });
        } else {
            let to = self.jump_target(top);
            self.emit(Op::ForIter { dst, iter, to });
        }
        self.emit(Op::Clear { reg: iter });
    }

    /// The nested loops of a comprehension, of which the first has been started.
    fn clauses(&mut self, iter: Reg, clauses: &'a [Comprehension], produce: &dyn Fn(&mut Self)) {
        let Some((clause, inner)) = clauses.split_first() else { return };
        let outer = std::mem::replace(&mut self.range, clause.iter.range());
        self.loop_over(iter, &clause.target, clause.is_async, |this, next| {
            clause.ifs.iter().for_each(|condition| this.branch(condition, false, next));
            match inner.first() {
                Some(_) if this.has_failed() => {}
                Some(following) => {
                    let iter = this.start_loop(&following.iter, following.is_async);
                    this.clauses(iter, inner, produce);
                }
                None => produce(this),
            }
        });
        self.range = outer;
    }

    pub(super) fn comprehension(&mut self, expr: &'a Expr, dst: Reg) {
        let result = self.temp();
        let (first, count) = (result, 0);
        let (clauses, key, value, build) = match expr {
            Expr::ListComp(comp) => (&comp.generators, None, &*comp.elt, Op::BuildList { dst: result, first, count }),
            Expr::SetComp(comp) => (&comp.generators, None, &*comp.elt, Op::BuildSet { dst: result, first, count }),
            Expr::DictComp(comp) => {
                (&comp.generators, comp.key.as_deref(), &*comp.value, Op::BuildDict { dst: result, first, count })
            }
            _ => unreachable!("not a comprehension"),
        };
        let iter = self.start_loop(&clauses[0].iter, clauses[0].is_async);
        self.emit(build);

        let id = self.module.scopes.of(expr.range(), ScopeKind::Comprehension);
        let (outer, start) = (std::mem::replace(&mut self.scope, id), self.code.inlined_locals.len());
        for (name, symbol) in self.module.scopes[id].symbols.iter().filter(|(_, symbol)| symbol.is_local()) {
            let (reg, here) = (self.temp(), self.code.ops.len() as u32);
            self.registers.insert((id, name.clone()), reg);
            let variable = Variable { name: name.as_str().into(), is_cell: symbol.is_cell };
            self.code.inlined_locals.push(InlinedLocal { variable, register: reg, ops: here..here });
            self.emit(Op::Clear { reg });
            self.set_bound(reg, false);
            if symbol.is_cell {
                self.emit(Op::MakeCell { reg });
            }
        }
        let variables = start..self.code.inlined_locals.len();

        self.clauses(iter, clauses, &|this| {
            this.range = key.map_or(value.range(), |key| key.range().cover(value.range()));
            let (key, src) = (this.optional_operand(key), this.operand(value));
            this.emit(match build {
                Op::BuildList { .. } => Op::ListAppend { list: result, src },
                Op::BuildSet { .. } => Op::SetAdd { set: result, src },
                _ => Op::SetItem { obj: result.read(), key, src },
            });
        });

        for index in variables {
            self.code.inlined_locals[index].ops.end = self.code.ops.len() as u32;
            self.emit_artificial(Op::Clear { reg: self.code.inlined_locals[index].register });
        }
        self.scope = outer;
        self.move_to(dst, result.take());
    }

    pub(super) fn generator_expression(&mut self, generator: &'a ast::ExprGenerator, dst: Reg) {
        self.range = self.module.origin.parenthesized(generator);
        let (first, callee) = (&generator.generators[0], self.temps(3));
        self.closure(generator.range, ScopeKind::GeneratorExpression, "<genexpr>", callee, |unit| {
            unit.code.positional = 1;
            unit.begin_function();
            unit.range = first.iter.range();
            let (iter, src) = (unit.temps(3), Reg(0).take());
            if first.is_async {
                unit.move_to(iter, src)
            } else {
                unit.emit(Op::GetIter { iter, src, is_prepared: true })
            }
            unit.clauses(iter, &generator.generators, &|unit| {
                unit.range = generator.elt.range();
                let (src, dst) = (unit.operand(&generator.elt), unit.temp());
                unit.suspend(false, dst, src);
                unit.discard(dst.take());
            });
            unit.end_body();
        });
        let iterable: Src = self.iterable_operand(&first.iter);
        let prepare = if first.is_async { Intrinsic::AsyncIter } else { Intrinsic::Iterable };
        self.at(first.iter.range(), |this| this.intrinsic(prepare, callee.plus(2), &[iterable]));
        self.emit(Op::Call { dst, callee, count: 1 });
    }
}
