//! Tuple, list, set and dict displays.

use ruff_python_ast::{DictItem, Expr};

use super::Unit;
use crate::{Constant, Intrinsic, Op, Reg, Src};

/// Longer displays and argument lists are built an item at a time, to keep frames small.
pub(super) const MAX_ITEMS_IN_REGISTERS: usize = 64;

impl<'a> Unit<'a> {
    /// Evaluates `exprs` into consecutive temporaries. Returns the first, and how many there are.
    pub(super) fn in_temps(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> (Reg, u16) {
        let first = self.top;
        exprs.into_iter().for_each(|expr| _ = self.in_temp(expr));
        (first, self.top.0 - first.0)
    }

    pub(super) fn tuple(&mut self, items: &'a [Expr], dst: Reg) {
        if plain_prefix(items) == items.len() {
            let (first, count) = self.in_temps(items);
            return self.emit(Op::BuildTuple { dst, first, count });
        }
        let list = self.temp();
        self.list(items, list);
        self.intrinsic(Intrinsic::ListToTuple, dst, &[list.take()]);
    }

    pub(super) fn list(&mut self, items: &'a [Expr], dst: Reg) {
        let build = |dst, first, count| Op::BuildList { dst, first, count };
        self.collection(
            items,
            dst,
            build,
            |list, src| Op::ListAppend { list, src },
            Intrinsic::ListExtend,
            Constant::Tuple,
        );
    }

    pub(super) fn set(&mut self, items: &'a [Expr], dst: Reg) {
        let build = |dst, first, count| Op::BuildSet { dst, first, count };
        self.collection(
            items,
            dst,
            build,
            |set, src| Op::SetAdd { set, src },
            Intrinsic::SetUpdate,
            Constant::FrozenSet,
        );
    }

    fn collection(
        &mut self,
        items: &'a [Expr],
        dst: Reg,
        build: fn(Reg, Reg, u16) -> Op,
        add: fn(Reg, Src) -> Op,
        extend: Intrinsic,
        frozen: fn(Box<[Constant]>) -> Constant,
    ) {
        // A set of three constants or more goes through a frozenset, as in CPython, because that
        // decides its order.
        let least = if extend == Intrinsic::SetUpdate { 3 } else { 8 };
        if let Some(constants) = (items.len() >= least).then(|| self.fold_all(items)).flatten() {
            return self.build_in_steps(dst, |this, dst| {
                this.emit(build(dst, dst, 0));
                let constants = this.constant_in_temp(frozen(constants));
                this.intrinsic_for_effect(extend, &[dst.read(), constants]);
            });
        }
        let (leading, rest) = items.split_at(plain_prefix(items));
        let fill = |this: &mut Self, dst: Reg| {
            this.scoped(|this| {
                let (first, count) = this.in_temps(leading);
                this.emit(build(dst, first, count));
            });
            for item in rest {
                this.scoped(|this| {
                    let src = this.operand(item.as_starred_expr().map_or(item, |starred| &starred.value));
                    if item.is_starred_expr() {
                        this.intrinsic_for_effect(extend, &[dst.read(), src])
                    } else {
                        this.emit(add(dst, src))
                    }
                });
            }
        };
        if rest.is_empty() { fill(self, dst) } else { self.build_in_steps(dst, fill) }
    }

    pub(super) fn dict(&mut self, items: &'a [DictItem], dst: Reg) {
        if let Some(keys) = self.record_keys(items) {
            let (first, count) = self.in_temps(items.iter().map(|item| &item.value));
            let constant = self.constant(Constant::Tuple(keys.into()));
            return self.emit(Op::BuildRecord { dst, first, count, constant });
        }
        let (leading, rest) =
            items.split_at(items.iter().take(MAX_ITEMS_IN_REGISTERS / 2).take_while(|item| item.key.is_some()).count());
        let fill = |this: &mut Self, dst: Reg| {
            this.scoped(|this| {
                let (first, count) =
                    this.in_temps(leading.iter().flat_map(|item| item.key.iter().chain([&item.value])));
                this.emit(Op::BuildDict { dst, first, count: count / 2 });
            });
            for item in rest {
                this.scoped(|this| match (this.optional_operand(item.key.as_ref()), this.operand(&item.value)) {
                    (Src::ABSENT, src) => this.intrinsic_for_effect(Intrinsic::DictUpdate, &[dst.read(), src]),
                    (key, src) => this.emit(Op::SetItem { obj: dst.read(), key, src }),
                });
            }
        };
        if rest.is_empty() { fill(self, dst) } else { self.build_in_steps(dst, fill) }
    }

    /// The keys of `items`, if they are a few distinct names.
    fn record_keys(&self, items: &[DictItem]) -> Option<Vec<Constant>> {
        let mut keys = Vec::new();
        for item in Some(items).filter(|items| (1..=Op::MAX_RECORD).contains(&items.len()))? {
            keys.push(
                self.fold(item.key.as_ref()?).filter(|key| matches!(key, Constant::Name(_)) && !keys.contains(key))?,
            );
        }
        Some(keys)
    }
}

/// How many of the first `items` can go in consecutive temporaries: they are not starred, nor too many.
pub(super) fn plain_prefix(items: &[Expr]) -> usize {
    items.iter().take(MAX_ITEMS_IN_REGISTERS).take_while(|item| !item.is_starred_expr()).count()
}
