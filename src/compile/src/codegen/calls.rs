//! Calls, and the attribute loads that prepare them.

use ruff_python_ast::{self as ast, Expr, Keyword};
use ruff_text_size::{Ranged, TextRange};

use super::Unit;
use super::displays::{MAX_ITEMS_IN_REGISTERS, plain_prefix};
use super::names::Place;
use crate::scope::CLASS_CELL;
use crate::{Constant, Intrinsic, Op, Reg, Src};

impl<'a> Unit<'a> {
    /// Loads an attribute into `dst`; for a `method` call, into `dst` and the next register.
    pub(super) fn attribute(&mut self, attribute: &'a ast::ExprAttribute, dst: Reg, method: bool) {
        let name = self.name(&attribute.attr);
        if let Some(this) = self.implicit_super_receiver(&attribute.value) {
            let pair = if method { dst } else { self.temps(2) };
            self.load_name("super", pair);
            self.load_name(CLASS_CELL, pair.plus(1));
            self.emit(Op::LoadSuper { method, dst: pair, this, index: 0, name, version: 0 });
            return self.move_to(dst, pair.take());
        }
        if let Some([start, this]) = self.super_arguments(&attribute.value).filter(|_| method) {
            self.load_name("super", dst);
            self.expression(start, dst.plus(1));
            let this = self.in_temp(this).take();
            return self.emit(Op::LoadSuper { method, dst, this, index: 0, name, version: 0 });
        }
        let obj = self.operand(&attribute.value);
        self.range = self.last_line_of(attribute.range, &attribute.attr);
        self.emit(match method {
            true => Op::LoadMethod { guard: 0, dst, obj, index: 0, name, version: 0 },
            false => Op::LoadAttr { dst, obj, index: 0, name, version: 0 },
        });
    }

    /// In a chain that spans lines, an exception is reported on the line of the attribute's name.
    pub(super) fn last_line_of(&self, range: TextRange, name: &ast::Identifier) -> TextRange {
        let is_one_line = self.module.origin.line(name.start()) == self.module.origin.line(range.start());
        if is_one_line { range } else { TextRange::new(name.start(), range.end()) }
    }

    /// The `N` plain arguments, if `expr` calls the global `super` with exactly that many.
    fn super_arguments<const N: usize>(&self, expr: &'a Expr) -> Option<&'a [Expr; N]> {
        let call = expr.as_call_expr().filter(|call| call.arguments.keywords.is_empty())?;
        let is_super = call.func.as_name_expr()?.id == "super" && matches!(self.place("super"), Place::Global);
        (*call.arguments.args).try_into().ok().filter(|_| is_super && plain_prefix(&call.arguments.args) == N)
    }

    /// The first parameter, if `expr` is a plain `super()` in a method.
    fn implicit_super_receiver(&mut self, expr: &'a Expr) -> Option<Src> {
        let [] = self.super_arguments(expr)?;
        let has_receiver = self.code.positional > 0 && !self.code.locals[0].is_cell && self.is_bound(Reg(0));
        (has_receiver && matches!(self.place(CLASS_CELL), Place::Free(_))).then_some(Reg(0).read())
    }

    pub(super) fn call(&mut self, call: &'a ast::ExprCall, dst: Reg) {
        let (callee, arguments) = (self.temps(2), &call.arguments);
        match &*call.func {
            Expr::Attribute(attribute) if fits_in_registers(&arguments.args, &arguments.keywords) => {
                self.at(attribute.range, |this| this.attribute(attribute, callee, true));
                self.range = self.last_line_of(call.range(), &attribute.attr);
                self.call_in_registers(callee, true, &arguments.args, None, &arguments.keywords, dst);
            }
            func => {
                self.expression(func, callee);
                self.finish_call(callee, &arguments.args, None, &arguments.keywords, dst);
            }
        }
    }

    /// Calls `callee` with the arguments already in the temporaries above its spare register, then
    /// `args`, `last` and `keywords`.
    pub(super) fn finish_call(
        &mut self,
        callee: Reg,
        args: &'a [Expr],
        last: Option<Src>,
        keywords: &'a [Keyword],
        dst: Reg,
    ) {
        if fits_in_registers(args, keywords) {
            return self.call_in_registers(callee, false, args, last, keywords, dst);
        }
        let (first, count) = (callee.plus(2), self.top.0.saturating_sub(callee.0 + 2));
        let positional = match args {
            [Expr::Starred(only)] if count == 0 && last.is_none() => self.operand(&only.value),
            _ if count == 0 && last.is_none() => {
                let list = self.temp();
                self.scoped(|this| this.list(args, list));
                list.take()
            }
            _ => {
                let (list, rest) = (self.temp(), self.temp());
                self.emit(Op::BuildList { dst: list, first, count });
                self.scoped(|this| this.list(args, rest));
                self.intrinsic_for_effect(Intrinsic::ListExtend, &[list.read(), rest.take()]);
                last.into_iter().for_each(|src| self.emit(Op::ListAppend { list, src }));
                list.take()
            }
        };
        let keywords = match keywords {
            [] => Src::ABSENT,
            [Keyword { arg: None, value, .. }] => self.operand(value),
            _ => self.keyword_dict(callee, keywords),
        };
        self.emit(Op::CallUnpacked { dst, callee: callee.take(), args: positional, keywords });
    }

    fn keyword_dict(&mut self, callee: Reg, keywords: &'a [Keyword]) -> Src {
        let dict = self.temp();
        self.emit(Op::BuildDict { dst: dict, first: dict, count: 0 });
        for keyword in keywords {
            self.scoped(|this| {
                let mapping = match &keyword.arg {
                    Some(name) => {
                        let first = this.constant_in_temp(Constant::Name(name.as_str().into())).reg();
                        this.in_temp(&keyword.value);
                        this.emit(Op::BuildDict { dst: first, first, count: 1 });
                        first.take()
                    }
                    None => this.operand(&keyword.value),
                };
                this.intrinsic_for_effect(Intrinsic::MergeKeywords, &[dict.read(), mapping, callee.read()]);
            });
        }
        dict.take()
    }

    fn call_in_registers(
        &mut self,
        callee: Reg,
        method: bool,
        args: &'a [Expr],
        last: Option<Src>,
        keywords: &'a [Keyword],
        dst: Reg,
    ) {
        self.in_temps(args);
        if let Some(src) = last {
            let dst = self.temp();
            self.move_to(dst, src);
        }
        self.in_temps(keywords.iter().map(|keyword| &keyword.value));
        let count = self.top.0.saturating_sub(callee.0 + 2);
        let names =
            keywords.iter().filter_map(|keyword| keyword.arg.as_ref()).map(|name| Constant::Name(name.as_str().into()));
        let op = match (keywords.is_empty(), method) {
            (true, false) => Op::Call { dst, callee, count },
            (true, true) => Op::CallMethod { dst, callee, count },
            (false, _) => Op::CallKeywords {
                method,
                dst,
                callee,
                count,
                constant: self.constant(Constant::Tuple(names.collect())),
            },
        };
        self.emit(op);
    }

    /// Calls the value that `load` puts in its register, with `args`.
    pub(super) fn call_with(&mut self, dst: Reg, args: &[Src], load: impl FnOnce(&mut Self, Reg)) {
        self.scoped(|this| {
            let callee = this.temps(2 + args.len());
            load(this, callee);
            args.iter().zip(2..).for_each(|(&src, n)| this.move_to(callee.plus(n), src));
            this.emit(Op::Call { dst, callee, count: args.len() as u16 });
        });
    }
}

fn fits_in_registers(args: &[Expr], keywords: &[Keyword]) -> bool {
    plain_prefix(args) == args.len()
        && keywords.len() <= MAX_ITEMS_IN_REGISTERS
        && keywords.iter().all(|keyword| keyword.arg.is_some())
}
