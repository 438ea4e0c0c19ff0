//! Loading, storing and deleting variables and other targets.

use ruff_python_ast::Expr;
use ruff_python_ast::name::Name;
use ruff_text_size::Ranged;

use super::Unit;
use crate::scope::{CLASS_DICT_CELL, ScopeId, ScopeKind, Symbol};
use crate::{Capture, Constant, Intrinsic, Op, Reg, Src};

/// The register of a class body's or module's namespace.
pub(super) const NAMESPACE: Reg = Reg(0);

/// Where a variable lives.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(Reg, Symbol),
    Cell(Reg),
    Free(u16),
    Global,
    Namespace,
}

impl<'a> Unit<'a> {
    pub(super) fn place(&self, name: &str) -> Place {
        let scope = &self.module.scopes[self.scope];
        let name = scope.mangle(name);
        let (symbol, has_namespace) = (scope.symbol(&name), matches!(scope.kind, ScopeKind::Module | ScopeKind::Class));
        let owner = match symbol {
            _ if symbol.is_global => return Place::Global,
            _ if symbol.is_local() && !has_namespace => return self.place_of(self.scope, &name, symbol),
            _ if symbol.is_local() || symbol.is_implicit_global => None,
            _ => self.module.scopes.owner(self.scope, &name),
        };
        match owner {
            Some(owner) => self.place_in(owner, &name),
            None if has_namespace => Place::Namespace,
            // A comprehension at module level sees the module's namespace. One in a class skips the class's.
            None if self.module.scopes.frame_of(self.scope) == 0 && !self.module.scopes[0].symbol(&name).is_global => {
                Place::Namespace
            }
            None => Place::Global,
        }
    }

    fn place_in(&self, owner: ScopeId, name: &str) -> Place {
        self.place_of(owner, name, self.module.scopes[owner].symbol(name))
    }

    fn place_of(&self, owner: ScopeId, name: &str, symbol: Symbol) -> Place {
        let scopes = &self.module.scopes;
        match self.registers.get(&(owner, Name::new(name))) {
            Some(&register) if scopes[owner].kind == ScopeKind::Class || symbol.is_cell => Place::Cell(register),
            Some(&register) => Place::Register(register, symbol),
            None => {
                let index = scopes[scopes.frame_of(self.scope)].free.iter().position(|free| free == name);
                Place::Free(index.expect("scope analysis passes every outer variable down") as u16)
            }
        }
    }

    /// Where this frame has the cell `name` that the inner scope `child` needs.
    pub(super) fn capture(&self, child: ScopeId, name: &str) -> Capture {
        match self.module.scopes.owner(child, name).map(|owner| self.place_in(owner, name)) {
            Some(Place::Cell(register)) => Capture::Register(register),
            Some(Place::Free(index)) => Capture::Free(index),
            _ => unreachable!("scope analysis makes a cell of every captured variable"),
        }
    }

    /// The register of `name`, checked to be bound, if an instruction can read it in place.
    pub(super) fn variable_operand(&mut self, name: &str) -> Option<Src> {
        let Place::Register(reg, symbol) = self.place(name) else { return None };
        (!symbol.is_walrus_target).then(|| self.checked(reg, symbol))
    }

    fn checked(&mut self, reg: Reg, symbol: Symbol) -> Src {
        if !self.is_bound(reg) {
            self.emit(Op::CheckBound { reg });
            self.set_bound(reg, !symbol.is_deleted);
        }
        reg.read()
    }

    pub(super) fn load_name(&mut self, name: &str, dst: Reg) {
        let (scopes, place) = (self.module.scopes, self.place(name));
        let mangled = scopes[self.scope].mangle(name);
        let in_class = scopes[self.scope].kind == ScopeKind::Class;
        let class = scopes.visible_class(self.scope).map(|class| scopes[class].symbol(&mangled));
        let is_own = matches!(place, Place::Register(..) | Place::Cell(_));
        let looks_in_class = match place {
            _ if is_own || name == CLASS_DICT_CELL || name.starts_with('.') => false,
            Place::Free(_) if in_class => true,
            _ => class.is_some_and(|symbol| !symbol.is_global),
        };
        if looks_in_class {
            return self.scoped(|this| {
                let namespace = if in_class { NAMESPACE.read() } else { this.name_in_temp(CLASS_DICT_CELL) };
                let mut operands = vec![namespace, this.constant_in_temp(Constant::Name(mangled.into()))];
                if let (Place::Free(cell), false) = (place, class.is_some_and(Symbol::is_local)) {
                    let dst = this.temp();
                    this.emit(Op::LoadClosure { dst, cell });
                    operands.push(dst.take());
                }
                this.intrinsic(Intrinsic::LookUpInClass, dst, &operands);
            });
        }
        let is_global_in_class = !is_own && class.is_some_and(|symbol| symbol.is_global);
        let op = match if is_global_in_class { Place::Global } else { place } {
            Place::Register(reg, symbol) => {
                let src = self.checked(reg, symbol);
                return self.move_to(dst, src);
            }
            Place::Cell(cell) => Op::LoadCell { dst, cell },
            Place::Free(cell) => Op::LoadFree { dst, cell },
            Place::Global => Op::LoadGlobal { guard: 0, dst, index: 0, name: self.name(name), version: 0 },
            Place::Namespace => Op::LoadName { guard: 0, dst, index: 0, name: self.name(name), version: 0 },
        };
        self.emit(op);
    }

    pub(super) fn name_in_temp(&mut self, name: &str) -> Src {
        let dst = self.temp();
        self.load_name(name, dst);
        dst.take()
    }

    /// Stores `src` in `name`, or deletes it if `src` is absent.
    pub(super) fn store_name(&mut self, name: &str, src: Src) {
        let op = match self.place(name) {
            Place::Register(reg, symbol) if src == Src::ABSENT => {
                self.checked(reg, symbol);
                Op::Clear { reg }
            }
            Place::Register(reg, symbol) => {
                self.set_bound(reg, !symbol.is_deleted);
                return if src.reg() == reg { self.mark_line() } else { self.move_to(reg, src) };
            }
            Place::Cell(cell) => Op::StoreCell { cell, src },
            Place::Free(cell) => Op::StoreFree { cell, src },
            Place::Global => Op::StoreGlobal { src, index: 0, name: self.name(name), version: 0 },
            Place::Namespace => return self.store_in_namespace(name, src),
        };
        self.emit(op);
    }

    pub(super) fn store_in_namespace(&mut self, name: &str, src: Src) {
        let name = self.name(name);
        self.emit(Op::StoreName { src, index: 0, name, version: 0 });
    }

    /// The register that `target` is, if it is a plain variable.
    pub(super) fn target_register(&self, target: &Expr) -> Option<Reg> {
        match self.place(&target.as_name_expr()?.id) {
            Place::Register(reg, _) => Some(reg),
            _ => None,
        }
    }

    /// Has `produce` put a value straight into `target`, or into a temporary on its way there.
    pub(super) fn produce_into(&mut self, target: &'a Expr, produce: impl FnOnce(&mut Self, Reg)) {
        self.scoped(|this| {
            let dst = this.target_register(target).unwrap_or_else(|| this.temp());
            produce(this, dst);
            this.store(target, dst.take());
        });
    }

    /// Stores `src` in `target`, or deletes the target if `src` is absent.
    pub(super) fn store(&mut self, target: &'a Expr, src: Src) {
        self.at(target.range(), |this| match target {
            Expr::Name(name) => this.store_name(&name.id, src),
            Expr::Attribute(attribute) => {
                let (obj, name) = (this.operand(&attribute.value), this.name(&attribute.attr));
                this.range = this.last_line_of(attribute.range, &attribute.attr);
                this.emit(match src {
                    Src::ABSENT => Op::DeleteAttr { obj, name },
                    src => Op::StoreAttr { guard: 0, obj, src, index: 0, name, version: 0 },
                });
            }
            Expr::Subscript(subscript)
                if let Expr::Slice(slice) = &*subscript.slice
                    && src != Src::ABSENT =>
            {
                let (obj, [start, stop, step]) = (this.operand(&subscript.value), this.bounds(slice));
                this.emit(Op::SetSlice { obj, start, stop, step, src });
            }
            Expr::Subscript(subscript) => {
                let (obj, key) = (this.operand(&subscript.value), this.operand(&subscript.slice));
                this.emit(if src == Src::ABSENT { Op::DeleteItem { obj, key } } else { Op::SetItem { obj, key, src } });
            }
            Expr::Tuple(tuple) => this.unpack(&tuple.elts, src),
            Expr::List(list) => this.unpack(&list.elts, src),
            Expr::Starred(_) => this.fail("starred assignment target must be in a list or tuple"),
            _ => this.fail("cannot assign to expression"),
        });
    }

    fn unpack(&mut self, targets: &'a [Expr], src: Src) {
        if src == Src::ABSENT {
            return targets.iter().for_each(|target| self.store(target, src));
        }
        let count = targets.len() as u16;
        let are_consecutive = |first: &Reg| {
            targets.iter().zip(0..).all(|(target, n)| self.target_register(target) == Some(first.plus(n)))
        };
        let in_place = targets.first().and_then(|target| self.target_register(target)).filter(are_consecutive);
        let first = in_place.unwrap_or_else(|| self.temps(targets.len()));
        match targets.iter().position(Expr::is_starred_expr).map(|star| star as u16) {
            Some(_) if targets.iter().filter(|target| target.is_starred_expr()).count() > 1 => {
                self.fail("multiple starred expressions in assignment");
            }
            Some(before) => self.emit(Op::UnpackStar { first, before, after: count - before - 1, src }),
            None => self.emit(Op::Unpack { first, count, src }),
        }
        for (target, n) in targets.iter().zip(0..count) {
            self.store(target.as_starred_expr().map_or(target, |starred| &starred.value), first.plus(n).take());
        }
    }
}
