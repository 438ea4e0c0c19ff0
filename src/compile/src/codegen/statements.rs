//! Simple statements, `if`, and the jumps out of blocks.

use ruff_python_ast::helpers::is_compound_statement;
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::displays::plain_prefix;
use super::{Block, Unit};
use crate::scope::ScopeKind;
use crate::{CodeFlags, Constant, Intrinsic, Mode, Op, Reg, Src};

const LEAVES_GROUP: &str = "'break', 'continue' and 'return' cannot appear in an except* block";

impl<'a> Unit<'a> {
    pub(super) fn body(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            if !self.has_failed() {
                let range =
                    if is_compound_statement(stmt) { self.module.origin.compound(stmt.range()) } else { stmt.range() };
                self.at(range, |this| this.statement(stmt));
            }
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Expr(stmt) if self.scope == 0 && self.module.mode == Mode::Single => {
                let value = self.operand(&stmt.value);
                self.intrinsic_for_effect(Intrinsic::Display, &[value]);
            }
            Stmt::Expr(stmt) if stmt.value.is_literal_expr() => self.mark_line(),
            Stmt::Expr(stmt) => {
                let value = self.operand(&stmt.value);
                if value.is_taken() {
                    self.artificially(|this| this.discard(value));
                } else {
                    self.mark_line();
                }
            }
            Stmt::Assign(assign) => self.assignment(&assign.targets, &assign.value),
            Stmt::AugAssign(assign) => self.augmented_assignment(assign),
            Stmt::AnnAssign(assign) => self.annotated_assignment(assign),
            Stmt::Delete(delete) => delete.targets.iter().for_each(|target| self.store(target, Src::ABSENT)),
            Stmt::If(stmt) => self.if_statement(stmt),
            Stmt::While(stmt) => self.while_loop(stmt),
            Stmt::For(stmt) => self.for_loop(stmt),
            Stmt::Break(_) => self.leave_loop(true),
            Stmt::Continue(_) => self.leave_loop(false),
            Stmt::Return(stmt) => self.return_statement(stmt.value.as_deref()),
            Stmt::Raise(raise) => {
                let (exception, cause) =
                    (self.optional_operand(raise.exc.as_deref()), self.optional_operand(raise.cause.as_deref()));
                self.emit(Op::Raise { exception, cause });
            }
            Stmt::Assert(_) if self.module.optimize > 0 => {}
            Stmt::Assert(assert) => self.assertion(assert),
            Stmt::Try(stmt) => self.try_statement(stmt),
            Stmt::With(stmt) => self.with_statement(stmt, &stmt.items),
            Stmt::Match(stmt) => self.match_statement(stmt),
            Stmt::FunctionDef(def) => self.function_definition(def),
            Stmt::ClassDef(def) => self.class_definition(def),
            Stmt::TypeAlias(alias) => self.type_alias(alias),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.scoped(|this| this.import(alias))),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Pass(_) => self.mark_line(),
            Stmt::Global(_) | Stmt::Nonlocal(_) => {}
            Stmt::IpyEscapeCommand(_) => self.fail("invalid syntax"),
        }
    }

    pub(super) fn assignment(&mut self, targets: &'a [Expr], value: &'a Expr) {
        let is_plain = |tuple: &ast::ExprTuple| plain_prefix(&tuple.elts) == tuple.elts.len();
        match (targets, value) {
            ([Expr::Tuple(left)], Expr::Tuple(right))
                if left.len() == right.len() && is_plain(left) && is_plain(right) =>
            {
                let (first, count) = self.in_temps(&right.elts);
                left.iter().zip(0..count).for_each(|(target, n)| self.store(target, first.plus(n).take()));
            }
            ([target], _) if self.target_register(target).is_some() => {
                self.produce_into(target, |this, dst| this.expression(value, dst));
            }
            ([target], _) => {
                let src = self.operand(value);
                self.store(target, src);
            }
            _ => {
                let value = self.in_temp(value);
                for (index, target) in targets.iter().enumerate() {
                    self.store(target, if index + 1 == targets.len() { value.take() } else { value.read() });
                }
            }
        }
    }

    fn augmented_assignment(&mut self, assign: &'a ast::StmtAugAssign) {
        let update =
            |this: &mut Self, dst: Reg, a: Src| this.scoped(|this| this.binary(assign.op, true, dst, a, &assign.value));
        match &*assign.target {
            Expr::Attribute(attribute) => {
                let (obj, name, dst) = (self.operand(&attribute.value), self.name(&attribute.attr), self.temp());
                let range = self.last_line_of(attribute.range, &attribute.attr);
                self.at(range, |this| {
                    this.emit(Op::LoadAttr { dst, obj: obj.reg().read(), index: 0, name, version: 0 })
                });
                update(self, dst, dst.take());
                self.range = range;
                self.emit(Op::StoreAttr { guard: 0, obj, src: dst.take(), index: 0, name, version: 0 });
            }
            Expr::Subscript(subscript) => {
                let (obj, key, dst) = (self.operand(&subscript.value), self.operand(&subscript.slice), self.temp());
                self.at(subscript.range, |this| {
                    this.emit(Op::GetItem { dst, obj: obj.reg().read(), key: key.reg().read() })
                });
                update(self, dst, dst.take());
                self.range = subscript.range;
                self.emit(Op::SetItem { obj, key, src: dst.take() });
            }
            target => {
                let a = self.operand(target);
                self.produce_into(target, |this, dst| update(this, dst, a));
            }
        }
    }

    fn if_statement(&mut self, stmt: &'a ast::StmtIf) {
        let end = self.label();
        let others = stmt.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let mut clauses = std::iter::once((Some(&*stmt.test), &stmt.body[..])).chain(others).peekable();
        while let Some((test, body)) = clauses.next() {
            let next = self.label();
            test.into_iter().for_each(|test| self.branch(test, false, next));
            self.body(body);
            if clauses.peek().is_some() {
                self.jump(end);
            }
            self.bind(next);
        }
        self.bind(end);
    }

    fn assertion(&mut self, assert: &'a ast::StmtAssert) {
        let holds = self.label();
        self.branch(&assert.test, true, holds);
        let callee = self.temps(2);
        self.intrinsic(Intrinsic::AssertionError, callee, &[]);
        let (_, count) = self.in_temps(assert.msg.as_deref());
        self.emit(Op::Call { dst: callee, callee, count });
        self.range = assert.test.range();
        self.emit(Op::Raise { exception: callee.take(), cause: Src::ABSENT });
        self.bind(holds);
    }

    fn return_statement(&mut self, value: Option<&'a Expr>) {
        if self.module.scopes[self.scope].kind != ScopeKind::Function {
            return self.fail("'return' outside function");
        }
        if value.is_some() && self.code.has(CodeFlags::ASYNC_GENERATOR) {
            return self.fail("'return' with value in async generator");
        }
        let Some(value) = value.filter(|value| !value.is_none_literal_expr()) else {
            self.mark_line();
            return self.unwind(0, None, |this| this.emit(Op::ReturnNone));
        };
        let may_run_code = self.blocks.iter().any(|block| matches!(block, Block::Finally(_) | Block::Handling { .. }));
        let src = if may_run_code { self.in_temp(value).take() } else { self.operand(value) };
        if !self.blocks.is_empty() && !src.is_taken() {
            self.mark_line();
        }
        self.unwind(0, src.is_taken().then_some(src.reg()), |this| this.emit(Op::Return { src }));
    }

    fn leave_loop(&mut self, is_break: bool) {
        let innermost = self.blocks.iter().enumerate().rev().find_map(|(depth, block)| match *block {
            Block::Loop { next, exit, .. } => Some(if is_break { (depth, exit) } else { (depth + 1, next) }),
            _ => None,
        });
        match innermost {
            Some((depth, target)) => {
                self.mark_line();
                self.unwind(depth, None, |this| this.jump(target));
            }
            None if self.blocks.iter().any(|block| matches!(block, Block::HandlingGroup)) => self.fail(LEAVES_GROUP),
            None => self.fail(if is_break { "'break' outside loop" } else { "'continue' not properly in loop" }),
        }
    }

    /// Emits the exits of the blocks from `depth` up, and then has `leave` emit the jump or return. `carried`
    /// is the temporary with the value to return.
    fn unwind(&mut self, depth: usize, carried: Option<Reg>, leave: impl FnOnce(&mut Self)) {
        let (blocks, handler) = (self.blocks.clone(), self.flow.handler);
        while self.blocks.len() > depth
            && let Some(block) = self.blocks.pop()
        {
            // What follows the code of another line does not come back to this one.
            self.is_artificial |= matches!(block, Block::Finally(_) | Block::With { .. });
            match block {
                Block::Loop { iter: None, .. } => {}
                Block::Loop { iter: Some(reg), .. } | Block::Temporary(reg) => self.emit(Op::Clear { reg }),
                Block::Try { outer } => self.flow.handler = outer,
                Block::Finally(body) => match carried {
                    Some(reg) => self.inside(Block::Temporary(reg), |this| this.body(body)),
                    None => self.body(body),
                },
                Block::Handling { exception, name } => self.leave_handler(exception, name),
                Block::HandlingGroup => self.fail(LEAVES_GROUP),
                Block::With { exit, is_async, range } => {
                    self.at(range, |this| this.call_exit_with_nones(exit, is_async))
                }
            }
        }
        leave(self);
        (self.blocks, self.flow.handler) = (blocks, handler);
    }

    fn load_module(&mut self, name: &str, from_list: Constant, level: u32) -> Reg {
        let dst = self.temp();
        self.scoped(|this| {
            let operands = [Constant::Name(name.into()), from_list, Constant::Int(level.into())]
                .map(|constant| this.constant_in_temp(constant));
            this.intrinsic(Intrinsic::Import, dst, &operands);
        });
        dst
    }

    fn import(&mut self, alias: &ast::Alias) {
        let module = self.load_module(&alias.name, Constant::None, 0);
        let mut parts = alias.name.split('.');
        let top = parts.next().unwrap_or_default();
        for part in parts.filter(|_| alias.asname.is_some()) {
            let name = self.constant_in_temp(Constant::Name(part.into()));
            self.intrinsic(Intrinsic::ImportFrom, module, &[module.take(), name]);
        }
        self.store_name(alias.asname.as_deref().unwrap_or(top), module.take());
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let scope = &self.module.scopes[self.scope];
        let constant = |alias: &ast::Alias| Constant::Name(scope.mangle(&alias.name).into());
        let from_list = Constant::Tuple(import.names.iter().map(constant).collect());
        let module = self.load_module(import.module.as_deref().unwrap_or_default(), from_list, import.level);
        for alias in &import.names {
            self.scoped(|this| {
                if &alias.name == "*" {
                    return this.intrinsic_for_effect(Intrinsic::ImportStar, &[module.read()]);
                }
                let name = this.constant_in_temp(constant(alias));
                let value = this.intrinsic_in_temp(Intrinsic::ImportFrom, &[module.read(), name]);
                this.store_name(alias.asname.as_ref().unwrap_or(&alias.name), value);
            });
        }
        self.emit(Op::Clear { reg: module });
    }
}
