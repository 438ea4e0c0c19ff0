//! Exception handling: `try` and `with`.

use ruff_python_ast::{self as ast, ExceptHandler, WithItem};
use ruff_text_size::Ranged;

use super::builder::Label;
use super::{Block, Unit};
use crate::{Constant, Intrinsic, Op, Reg, Src};

/// The limit on nested [`Block`]s. Each level of `try` or `with` takes a few.
const MAX_BLOCKS: usize = 300;

impl<'a> Unit<'a> {
    pub(super) fn try_statement(&mut self, stmt: &'a ast::StmtTry) {
        if self.blocks.len() > MAX_BLOCKS {
            return self.fail("too many statically nested blocks");
        }
        self.mark_line();
        // Whatever is not part of a clause's own line or body is the compiler's doing.
        self.is_artificial = true;
        if stmt.finalbody.is_empty() {
            return self.try_except(stmt);
        }
        let (failed, end, exception) = (self.label(), self.label(), self.top);
        self.inside(Block::Finally(&stmt.finalbody), |this| {
            this.with_handler(failed, exception, |this| this.scoped(|this| this.try_except(stmt)));
        });
        self.body(&stmt.finalbody);
        self.jump(end);
        self.handler(failed, |this| {
            this.body(&stmt.finalbody);
            this.emit(Op::Reraise { exception: exception.read() });
        });
        self.bind(end);
    }

    /// Emits code at `label` that runs while the exception in the next temporary is being handled.
    /// It must not fall through.
    fn handler(&mut self, label: Label, emit: impl FnOnce(&mut Self)) {
        self.bind(label);
        let (exception, failed, nested) = (self.temps(2), self.label(), self.top);
        self.emit_artificial(Op::EnterExcept { exception });
        self.inside(Block::Handling { exception, name: None }, |this| {
            this.with_handler(failed, nested, |this| this.scoped(emit))
        });
        self.bind(failed);
        self.emit_artificial(Op::LeaveExcept { exception });
        self.emit_artificial(Op::Reraise { exception: nested.take() });
    }

    pub(super) fn leave_handler(&mut self, exception: Reg, name: Option<&str>) {
        match name {
            Some(name) => self.unbind(name),
            None => self.emit(Op::LeaveExcept { exception }),
        }
    }

    fn unbind(&mut self, name: &str) {
        self.scoped(|this| {
            let none = this.constant_in_temp(Constant::None);
            this.store_name(name, none);
            this.store_name(name, Src::ABSENT);
        });
    }

    fn try_except(&mut self, stmt: &'a ast::StmtTry) {
        if stmt.handlers.is_empty() {
            return self.body(&stmt.body);
        }
        let [failed, handled, end] = [(); 3].map(|()| self.label());
        let exception = self.top;
        self.with_handler(failed, exception, |this| this.body(&stmt.body));
        self.body(&stmt.orelse);
        self.jump(end);
        self.handler(failed, |this| {
            if stmt.is_star {
                this.group_clauses(&stmt.handlers, exception, handled)
            } else {
                this.except_clauses(&stmt.handlers, exception, handled)
            }
        });
        self.bind(handled);
        self.emit(Op::LeaveExcept { exception });
        self.bind(end);
    }

    fn except_clauses(&mut self, clauses: &'a [ExceptHandler], exception: Reg, handled: Label) {
        for (index, ExceptHandler::ExceptHandler(clause)) in clauses.iter().enumerate() {
            let next = self.label();
            self.at(clause.range, |this| {
                match &clause.type_ {
                    Some(class) => {
                        let (class, to) = (this.operand(class), this.jump_target(next));
                        this.emit(Op::JumpUnlessMatch { exception, class, to });
                    }
                    None if index + 1 < clauses.len() => this.fail("default 'except:' must be last"),
                    None => this.mark_line(),
                }
                this.clause_body(clause, exception, handled);
            });
            self.bind(next);
        }
        self.emit(Op::Reraise { exception: exception.read() });
    }

    /// Runs a clause with its name bound to `exception`, and goes on at `done`.
    fn clause_body(&mut self, clause: &'a ast::ExceptHandlerExceptHandler, exception: Reg, done: Label) {
        let Some(name) = clause.name.as_deref() else {
            self.body(&clause.body);
            return self.jump(done);
        };
        let (failed, nested) = (self.label(), self.top);
        self.store_name(name, exception.read());
        self.is_artificial = true;
        self.inside(Block::Handling { exception, name: Some(name) }, |this| {
            this.with_handler(failed, nested, |this| this.body(&clause.body))
        });
        self.unbind(name);
        self.jump(done);
        self.bind(failed);
        self.temp();
        self.unbind(name);
        self.emit(Op::Reraise { exception: nested.take() });
    }

    fn group_clauses(&mut self, clauses: &'a [ExceptHandler], exception: Reg, handled: Label) {
        let (raised, matched) = (self.temp(), self.temps(2));
        let rest = matched.plus(1);
        self.emit(Op::BuildList { dst: raised, first: raised, count: 0 });
        self.move_to(rest, exception.read());
        for ExceptHandler::ExceptHandler(clause) in clauses {
            let (failed, next) = (self.label(), self.label());
            self.at(clause.range, |this| {
                this.scoped(|this| {
                    let class = this.optional_operand(clause.type_.as_deref());
                    let src = this.intrinsic_in_temp(Intrinsic::SplitGroup, &[rest.take(), class]);
                    this.emit(Op::Unpack { first: matched, count: 2, src });
                });
                this.jump_if_none(matched.read(), next);
                this.intrinsic_for_effect(Intrinsic::SetHandled, &[matched.read()]);
                let nested = this.top;
                this.inside(Block::HandlingGroup, |this| {
                    this.with_handler(failed, nested, |this| this.clause_body(clause, matched, next))
                });
                this.bind(failed);
                this.emit_artificial(Op::ListAppend { list: raised, src: nested.take() });
            });
            self.bind(next);
            self.emit(Op::Clear { reg: matched });
        }
        self.emit(Op::ListAppend { list: raised, src: rest.take() });
        self.intrinsic(Intrinsic::MergeGroups, raised, &[exception.read(), raised.take()]);
        self.jump_if_none(raised.read(), handled);
        self.emit(Op::Reraise { exception: raised.take() });
    }

    pub(super) fn with_statement(&mut self, stmt: &'a ast::StmtWith, items: &'a [WithItem]) {
        let Some((item, inner)) = items.split_first() else { return self.body(&stmt.body) };
        if self.blocks.len() > MAX_BLOCKS {
            return self.fail("too many statically nested blocks");
        }
        let (is_async, range) = (stmt.is_async, item.context_expr.range());
        self.range = range;
        let (exit, entered) = (self.temps(2), self.top);
        self.scoped(|this| {
            let callee = this.temps(2);
            let manager = this.operand(&item.context_expr);
            let [enter_name, exit_name] =
                if is_async { ["__aenter__", "__aexit__"] } else { ["__enter__", "__exit__"] }
                    .map(|name| this.name(name));
            this.emit(Op::LoadSpecial { dst: exit, obj: manager.reg().read(), name: exit_name });
            this.emit(Op::LoadSpecial { dst: callee, obj: manager, name: enter_name });
            this.emit(Op::CallMethod { dst: entered, callee, count: 0 });
            if is_async {
                this.delegate(Intrinsic::Awaitable, entered.take(), entered);
            }
        });

        let [failed, suppressed, end] = [(); 3].map(|()| self.label());
        let exception = entered;
        self.inside(Block::With { exit, is_async, range }, |this| {
            this.with_handler(failed, exception, |this| {
                this.scoped(|this| match (this.temp(), &item.optional_vars) {
                    (entered, Some(target)) => this.store(target, entered.take()),
                    (entered, None) => this.discard(entered.take()),
                });
                this.scoped(|this| this.with_statement(stmt, inner));
            });
        });
        self.call_exit_with_nones(exit, is_async);
        self.jump(end);
        self.handler(failed, |this| {
            let suppresses = this.call_exit(exit, is_async, |this| {
                this.intrinsic_in_temp(Intrinsic::TypeOf, &[exception.read()]);
                let copy = this.temp();
                this.move_to(copy, exception.read());
                this.intrinsic_in_temp(Intrinsic::TracebackOf, &[exception.read()]);
            });
            this.jump_if(suppresses, true, suppressed);
            this.emit(Op::Reraise { exception: exception.read() });
        });
        self.bind(suppressed);
        self.emit(Op::LeaveExcept { exception });
        self.bind(end);
    }

    pub(super) fn call_exit_with_nones(&mut self, exit: Reg, is_async: bool) {
        self.scoped(|this| {
            let result =
                this.call_exit(exit, is_async, |this| (0..3).for_each(|_| _ = this.constant_in_temp(Constant::None)));
            this.discard(result);
        });
    }

    fn call_exit(&mut self, exit: Reg, is_async: bool, load_arguments: impl FnOnce(&mut Self)) -> Src {
        let callee = self.temps(2);
        self.emit(Op::MovePair { dst: callee, a: exit.take(), b: exit.plus(1).take() });
        load_arguments(self);
        self.emit(Op::CallMethod { dst: callee, callee, count: 3 });
        if is_async {
            self.delegate(Intrinsic::Awaitable, callee.take(), callee);
        }
        callee.take()
    }
}
