//! Emitting: registers, labels, handlers and tables.

use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use super::{Block, Lines, Module, Unit};
use crate::image::LazyBody;
use crate::scope::{ScopeId, ScopeKind};
use crate::{Body, Code, CodeFlags, Constant, Handler, Intrinsic, Op, Reg, Src, Variable};

const MAX_REGISTERS: u16 = 32_000;
/// `finally` bodies are copied to each way out, so nesting them can multiply code.
const MAX_OPS: usize = 1 << 23;

/// The initial capacity of the tables of instructions. Most functions have fewer.
const USUAL_OPS: usize = 48;

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct HandlerId(usize);

/// A bit for each of the first 128 registers, set if its variable is certainly bound. Reading any other
/// variable needs a `CheckBound`.
type BoundRegisters = u128;

/// Where a label is.
#[derive(Default)]
struct Target {
    op: u32,
    /// How many lines had been marked before it.
    marks: usize,
    /// What is bound on every jump to it.
    bound: Option<BoundRegisters>,
}

/// The control flow emitted so far: labels, exception handlers, and which variables are bound.
#[derive(Default)]
pub(super) struct Flow {
    labels: Vec<Target>,
    /// What is bound at the next instruction; `None` if that is unreachable.
    bound: Option<BoundRegisters>,
    /// The instruction at the latest label. Two moves are not merged across it.
    last_label: usize,
    handlers: Vec<(Label, Reg)>,
    pub(super) handler: Option<HandlerId>,
    /// The handler of each instruction.
    op_handlers: Vec<Option<HandlerId>>,
}

/// What is bound where two paths join.
fn meet(a: Option<BoundRegisters>, b: Option<BoundRegisters>) -> Option<BoundRegisters> {
    a.zip(b).map(|(a, b)| a & b).or(a).or(b)
}

fn bit(register: Reg) -> BoundRegisters {
    BoundRegisters::checked_shl(1, register.0.into()).unwrap_or(0)
}

impl<'a> Unit<'a> {
    /// A unit for the frame of `id`, with its variables laid out and its cells made.
    pub(super) fn new(module: &'a Module<'a>, id: ScopeId, name: &str, qualname: String, range: TextRange) -> Self {
        let scope = &module.scopes[id];
        let has_namespace = matches!(scope.kind, ScopeKind::Module | ScopeKind::Class);
        let future = if module.scopes.annotations_are_text { CodeFlags::FUTURE_ANNOTATIONS } else { 0 };
        let code = Code {
            name: name.into(),
            qualname: qualname.into(),
            source: Rc::clone(module.source),
            first_line: if id == 0 { 1 } else { module.origin.line(range.start()) },
            flags: future | if has_namespace { 0 } else { CodeFlags::OPTIMIZED | CodeFlags::NEW_LOCALS },
            positional: 0,
            positional_only: 0,
            keyword_only: 0,
            keeps_parameters: !scope
                .symbols
                .iter()
                .any(|(_, symbol)| symbol.is_parameter && (symbol.is_rebound || symbol.is_cell)),
            registers: 0,
            free: Vec::new(),
            body: LazyBody::new(Body { ops: Vec::with_capacity(USUAL_OPS), ..Body::default() }),
        };
        let mut unit = Self {
            module,
            code,
            scope: id,
            registers: HashMap::with_capacity_and_hasher(7, RandomState::default()),
            constants: IndexSet::with_capacity_and_hasher(7, RandomState::default()),
            names: IndexSet::with_capacity_and_hasher(14, RandomState::default()),
            top: Reg(0),
            range: TextRange::empty(range.start()),
            is_artificial: false,
            lines: Lines::with_capacity(USUAL_OPS),
            flow: Flow { bound: Some(0), op_handlers: Vec::with_capacity(USUAL_OPS), ..Flow::default() },
            blocks: Vec::new(),
            annotations: Vec::new(),
        };
        if has_namespace {
            unit.add_local(&Name::new_static(".namespace"), false);
            scope.implicit_cells.iter().for_each(|name| _ = unit.add_local(name, true));
        } else {
            // As in CPython, cells come last and by name. That decides the order in which variables die.
            let mut locals: Vec<_> = scope.symbols.iter().filter(|(_, symbol)| symbol.is_local()).collect();
            locals.sort_by_key(|&(name, symbol)| (symbol.is_cell && !symbol.is_parameter).then_some(name));
            for (name, symbol) in locals {
                let register = unit.add_local(name, symbol.is_cell);
                unit.set_bound(register, symbol.is_parameter && !symbol.is_deleted);
            }
        }
        unit
    }

    fn add_local(&mut self, name: &Name, is_cell: bool) -> Reg {
        let reg = self.temp();
        self.code.locals.push(Variable { name: name.as_str().into(), is_cell });
        self.registers.insert((self.scope, name.clone()), reg);
        if is_cell {
            self.emit_artificial(Op::MakeCell { reg });
        }
        reg
    }

    pub(super) fn finish(mut self) -> Rc<Code> {
        let Flow { labels, handlers, op_handlers, .. } = &self.flow;
        let mut jumps = Vec::new();
        for (index, op) in self.code.ops.iter_mut().enumerate() {
            if let Some(to) = op.jump_mut() {
                let target = &labels[*to as usize];
                *to = target.op as i32 - (index as i32 + 1);
                jumps.push((index as u32, target.op, target.marks));
            }
        }
        self.code.positions = self.lines.finish(self.module.origin, &self.code.ops, &jumps);
        let mut start = 0;
        for run in op_handlers.chunk_by(PartialEq::eq) {
            let ops = start..start + run.len() as u32;
            start = ops.end;
            if let Some(HandlerId(id)) = run[0] {
                self.code.handlers.push(Handler {
                    ops,
                    target: labels[handlers[id].0.0].op,
                    exception: handlers[id].1,
                });
            }
        }
        self.code.ops.shrink_to_fit();
        self.code.constants = self.constants.into_iter().collect();
        self.code.names = self.names.into_iter().collect();
        Rc::new(self.code)
    }

    pub(super) fn temp(&mut self) -> Reg {
        self.temps(1)
    }

    /// The first of `count` consecutive temporaries.
    pub(super) fn temps(&mut self, count: usize) -> Reg {
        let first = self.top;
        if first.index() + count > MAX_REGISTERS.into() {
            self.fail(format!(
                "too complex to compile: a function has at most {MAX_REGISTERS} variables and temporaries"
            ));
            return first;
        }
        self.top = first.plus(count as u16);
        self.code.registers = self.code.registers.max(self.top.0);
        first
    }

    /// Adds `op`, unless nothing could reach it.
    pub(super) fn emit(&mut self, op: Op) {
        if !self.is_reachable() {
            return;
        }
        let can_merge = self.flow.last_label < self.code.ops.len();
        if let (Op::Move { dst: second, src: b }, Some(last)) = (op, self.code.ops.last_mut())
            && let Op::Move { dst, src: a } = *last
            && can_merge
            && dst.plus(1) == second
        {
            *last = Op::MovePair { dst, a, b };
            return self.mark_line();
        }
        if self.code.ops.len() == MAX_OPS {
            self.fail(format!("too complex to compile: a function has at most {MAX_OPS} instructions"));
        }
        self.code.ops.push(op);
        self.lines.add_op(self.range, self.is_artificial);
        self.flow.op_handlers.push(self.flow.handler);
        if !op.falls_through() {
            self.flow.bound = None;
        }
    }

    pub(super) fn suspend(&mut self, delegated: bool, dst: Reg, src: Src) {
        self.emit(Op::Yield { delegated, dst, src, live: self.top.0 });
    }

    pub(super) fn intrinsic(&mut self, which: Intrinsic, dst: Reg, operands: &[Src]) {
        let [a, b, c] = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Src::ABSENT));
        self.emit(Op::Intrinsic { which, dst, a, b, c });
    }

    /// An intrinsic whose result goes to a new temporary.
    pub(super) fn intrinsic_in_temp(&mut self, which: Intrinsic, operands: &[Src]) -> Src {
        let dst = self.temp();
        self.intrinsic(which, dst, operands);
        dst.take()
    }

    /// An intrinsic that returns `None`, so that its result needs no `Clear`.
    pub(super) fn intrinsic_for_effect(&mut self, which: Intrinsic, operands: &[Src]) {
        self.scoped(|this| this.intrinsic_in_temp(which, operands));
    }

    pub(super) fn move_to(&mut self, dst: Reg, src: Src) {
        if src.reg() != dst {
            self.emit(Op::Move { dst, src });
        }
    }

    /// Clears an operand that no instruction will read, if it is a temporary.
    pub(super) fn discard(&mut self, src: Src) {
        if src.is_taken() {
            self.emit(Op::Clear { reg: src.reg() });
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) -> u32 {
        self.constants.insert_full(constant).0 as u32
    }

    pub(super) fn load_constant(&mut self, dst: Reg, constant: Constant) {
        let constant = self.constant(constant);
        self.emit(Op::LoadConst { dst, constant });
    }

    /// A constant in a new temporary.
    pub(super) fn constant_in_temp(&mut self, constant: Constant) -> Src {
        let dst = self.temp();
        self.load_constant(dst, constant);
        dst.take()
    }

    /// The index of `name`, mangled if it is private.
    pub(super) fn name(&mut self, name: &str) -> u32 {
        let name = self.module.scopes[self.scope].mangle(name);
        self.names.get_index_of(&*name).unwrap_or_else(|| self.names.insert_full(name.into()).0) as u32
    }

    pub(super) fn label(&mut self) -> Label {
        self.flow.labels.push(Target::default());
        Label(self.flow.labels.len() - 1)
    }

    /// Notes that control can go from here to `label`. Returns the `to` operand for that jump, which is the
    /// number of the label until `finish` makes it an offset.
    pub(super) fn jump_target(&mut self, label: Label) -> i32 {
        let arriving = &mut self.flow.labels[label.0].bound;
        *arriving = meet(*arriving, self.flow.bound);
        label.0 as i32
    }

    pub(super) fn jump(&mut self, label: Label) {
        if self.is_reachable() {
            let to = self.jump_target(label);
            self.emit_artificial(Op::Jump { to });
        }
    }

    pub(super) fn bind(&mut self, label: Label) {
        // A tracer sees only where control comes from and goes to. If a branch leads here whether or not it is
        // taken, the lines that it skips need an instruction.
        let skips_nothing = self.code.ops.last_mut().and_then(Op::jump_mut).is_some_and(|to| *to as usize == label.0);
        if skips_nothing && self.lines.has_trailing_marks() {
            self.jump(label);
        }
        self.flow.last_label = self.code.ops.len();
        let target = &mut self.flow.labels[label.0];
        (target.op, target.marks) = (self.code.ops.len() as u32, self.lines.mark_count());
        self.flow.bound = meet(self.flow.bound, target.bound);
    }

    pub(super) fn is_reachable(&self) -> bool {
        self.flow.bound.is_some()
    }

    pub(super) fn is_bound(&self, register: Reg) -> bool {
        self.flow.bound.is_none_or(|bound| bound & bit(register) != 0)
    }

    pub(super) fn set_bound(&mut self, register: Reg, is_bound: bool) {
        if let Some(bound) = &mut self.flow.bound {
            *bound = if is_bound { *bound | bit(register) } else { *bound & !bit(register) };
        }
    }

    /// Runs `emit`. An exception in the code that it emits jumps to `handler`, in the register `exception`.
    pub(super) fn with_handler(&mut self, handler: Label, exception: Reg, emit: impl FnOnce(&mut Self)) {
        self.code.registers = self.code.registers.max(exception.0 + 1);
        self.jump_target(handler);
        self.flow.handlers.push((handler, exception));
        let outer = self.flow.handler.replace(HandlerId(self.flow.handlers.len() - 1));
        self.inside(Block::Try { outer }, emit);
        self.flow.handler = outer;
    }

    pub(super) fn inside(&mut self, block: Block<'a>, emit: impl FnOnce(&mut Self)) {
        self.blocks.push(block);
        emit(self);
        self.blocks.pop();
    }
}
