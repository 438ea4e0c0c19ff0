//! Tracing and profiling: the reference interpreter, with a report before each step.
//!
//! The fast handlers know nothing of it. While a thread is traced it keeps asking for a safe point, so they stop at
//! their next call or loop, and leave the rest of their frames to [`run`].

mod hooks;

use tenure_compile::{CodeFlags, Op};

use super::reference::{self, Flow};
use super::stack::{Activation, Exit};
use super::unwind::Thrown;
use super::{Generator, GeneratorState};
use crate::object::{Body, Exception, Method};
use crate::prelude::*;
pub use hooks::Hook;

/// What is about to happen in the innermost frame.
#[derive(Clone, Copy)]
pub enum Step<'a, 'h> {
    Start,
    Resume,
    /// It is resumed with this exception.
    Throw(&'a Obj<'h>),
    /// Another line begins.
    Line(u32),
    /// A loop that lies on one line begins another turn.
    SameLine,
    Instruction,
    /// An unconditional jump has been made, from this instruction.
    Jump(usize),
    /// The same for a conditional one, and whether it was taken.
    Branch(usize, bool),
    /// A callee and its first argument.
    Call(&'a Obj<'h>, Option<&'a Obj<'h>>),
    /// The same, once one that is not a Python function has returned, or with `true` has failed.
    NativeEnd(&'a Obj<'h>, Option<&'a Obj<'h>>, bool),
    Return(&'a Obj<'h>),
    Yield(&'a Obj<'h>),
    Raise(&'a Obj<'h, Exception<'h>>),
    Reraise(&'a Obj<'h>),
    /// An iterator that it waited for has ended, as if with this `StopIteration`.
    Exhausted(&'a Obj<'h, Exception<'h>>),
    Handle(&'a Obj<'h>),
    /// This exception ends it.
    Unwind(&'a Obj<'h>),
}

/// Hears of the steps of every thread.
pub type Monitor = for<'h> fn(&mut Vm<'h>, Step<'_, 'h>) -> Res<'h, ()>;

/// One thread's tracing.
#[derive(Default)]
pub(super) struct Tracing<'h> {
    /// Whether something listens, and is not itself running.
    pub is_on: bool,
    is_in_hook: bool,
    hooks: [Option<Handle<'h>>; 2],
    /// For each frame whose start has been reported, or was too early for that: its last instruction, and
    /// the last line that it came to.
    last_ops: Vec<Option<(usize, u32)>>,
}

/// Runs the innermost frame, and those that it calls, until one returns to native code or tracing is switched off.
#[inline(never)]
pub(super) fn run<'h>(vm: &mut Vm<'h>) -> Option<Res<'h>> {
    while vm.thread.tracing.is_on {
        let flow = step(vm);
        let depth = vm.depth();
        vm.thread.tracing.last_ops.truncate(depth);
        if let Some(result) = reference::proceed(vm, flow) {
            return Some(result);
        }
    }
    None
}

fn step<'h>(vm: &mut Vm<'h>) -> Result<Flow<'h>, Thrown<'h>> {
    let activation = vm.activation();
    let kinds = CodeFlags::GENERATOR | CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR;
    // The call that only makes a generator is no part of that generator's run.
    let is_prologue = activation.linked(vm).source.has(kinds) && !activation.has(vm, Exit::GENERATOR);
    if !is_prologue {
        vm.report_entry(None)?;
    }
    activation.advance(vm);
    let op = activation.compiled_op(vm);
    if is_prologue {
        return reference::execute(vm, op);
    }
    report_lines(vm, activation)?;
    vm.report(Step::Instruction)?;
    let (registers, index) = (activation.registers(vm), activation.index(vm));
    let operand = |vm: &Vm<'h>, src: tenure_compile::Src| registers.operand(vm, src.reg().read());
    match op {
        Op::Return { src } => return leave(vm, op, &operand(vm, src)),
        Op::ReturnNone => return leave(vm, op, &Handle::none()),
        Op::Yield { src, .. } => vm.report(Step::Yield(&operand(vm, src)))?,
        Op::Call { callee, count, .. }
        | Op::CallMethod { callee, count, .. }
        | Op::CallKeywords { callee, count, .. } => {
            let row = registers.span(callee, usize::from(count) + 2);
            let is_method = matches!(op, Op::CallMethod { .. } | Op::CallKeywords { method: true, .. });
            let first =
                row.skip(if is_method { 1 } else { 2 }).iter(vm).find_map(Ref::filled).map(|first| first.root(vm));
            return call(vm, op, &row.get(vm, 0).root(vm), first.as_deref());
        }
        Op::CallUnpacked { callee, args, .. } => {
            let first = vm.exact_items(operand(vm, args)).and_then(|items| items.get(0)).map(|first| first.root(vm));
            return call(vm, op, &operand(vm, callee), first.as_deref());
        }
        _ => {}
    }
    let flow = reference::execute_among_threads(vm, op)?;
    if matches!(flow, Flow::Moved) && vm.depth() == vm.thread.tracing.last_ops.len() {
        report_jump(vm, activation, op, index)?;
    }
    Ok(flow)
}

fn report_lines<'h>(vm: &mut Vm<'h>, activation: Activation<'h>) -> Res<'h, ()> {
    let (index, last) = (activation.index(vm), vm.thread.tracing.last_ops.last().copied().flatten());
    let code = std::rc::Rc::clone(&activation.linked(vm).source);
    let (from, mut current) = last.map_or((index.checked_sub(1), 0), |(from, line)| (Some(from), line));
    let mut is_another_turn = last.is_some_and(|(from, _)| code.begins_turn(from, index));
    let arrive = |vm: &mut Vm<'h>, line| {
        vm.thread.tracing.last_ops.last_mut().into_iter().for_each(|last| *last = Some((index, line)));
    };
    arrive(vm, current);
    // A debugger waits for a line before it takes commands, even in a module that has none.
    if last.is_none()
        && code.ops.len() == 1
        && &*code.name == "<module>"
        && code.lines_reached(from, index).all(|line| line == 0)
    {
        return vm.report(Step::Line(0));
    }
    for line in code.lines_reached(from, index).filter(|&line| line != 0) {
        arrive(vm, line);
        match (std::mem::replace(&mut current, line) == line, std::mem::take(&mut is_another_turn)) {
            (false, _) => vm.report(Step::Line(line))?,
            (true, true) => vm.report(Step::SameLine)?,
            (true, false) => {}
        }
    }
    Ok(())
}

fn report_jump<'h>(vm: &mut Vm<'h>, activation: Activation<'h>, op: Op, index: usize) -> Res<'h, ()> {
    let is_taken = activation.next_index(vm) != index + 1;
    match op {
        Op::Jump { .. } | Op::Loop { .. } => vm.report(Step::Jump(index)),
        Op::ForIter { iter, .. } => {
            let next = vm.slot(activation.registers(vm).get(vm, iter.index()), TypeSlot::Next);
            if !is_taken && next.is_some_and(|next| matches!(next.body, Body::Dispatcher)) {
                vm.report(Step::Raise(&vm.stop_iteration(&Handle::none()).into_exception(vm)))?;
            }
            vm.report(Step::Branch(index, !is_taken))
        }
        Op::JumpIf { .. }
        | Op::JumpIfNone { .. }
        | Op::JumpIfIs { .. }
        | Op::JumpIfCompare { .. }
        | Op::JumpIfCompareInt { .. }
        | Op::JumpUnlessMatch { .. } => vm.report(Step::Branch(index, is_taken)),
        _ => Ok(()),
    }
}

/// Executes `op`, which returns `value`.
fn leave<'h>(vm: &mut Vm<'h>, op: Op, value: &Obj<'h>) -> Result<Flow<'h>, Thrown<'h>> {
    let activation = vm.activation();
    let ends_iterator = activation.has(vm, Exit::GENERATOR) && !activation.has(vm, Exit::TO_NATIVE);
    vm.report(Step::Return(value))?;
    let flow = reference::execute_among_threads(vm, op)?;
    if ends_iterator {
        vm.report(Step::Exhausted(&vm.stop_iteration(value).into_exception(vm)))?;
    }
    Ok(flow)
}

/// Executes `op`, which calls `callee`.
fn call<'h>(vm: &mut Vm<'h>, op: Op, callee: &Obj<'h>, first: Option<&Obj<'h>>) -> Result<Flow<'h>, Thrown<'h>> {
    vm.report(Step::Call(callee, first))?;
    let flow = reference::execute(vm, op);
    if !matches!(flow, Ok(Flow::Moved)) {
        vm.report(Step::NativeEnd(callee, first, flow.is_err()))?;
    }
    flow
}

impl<'h> Vm<'h> {
    /// Has `monitor` hear of the steps of every thread, or none.
    pub fn set_monitor(&mut self, monitor: Option<Monitor>) {
        self.monitor = monitor;
        self.update_tracing();
    }

    fn last_op(&self, activation: Activation<'h>) -> Option<(usize, u32)> {
        activation.next_index(self).checked_sub(1).map(|last| (last, activation.linked(self).source.line(last)))
    }

    /// The line that was last reported for the frame at `depth`, if that is being traced at instruction `index`. The
    /// instruction may have no line of its own, or come after one that has no instruction.
    pub(super) fn traced_line(&self, depth: usize, index: usize) -> Option<u32> {
        let tracing = &self.thread.tracing;
        let (last, line) = (*tracing.last_ops.get(depth.checked_sub(1)?)?)?;
        (tracing.is_in_hook && last == index && line != 0).then_some(line)
    }

    /// Call it when any hook has changed.
    fn update_tracing(&mut self) {
        for thread in self.threads.parked.keys().copied().chain([self.thread.id()]).collect::<Vec<_>>() {
            let stack = &self.threads.parked.get(&thread).unwrap_or(&self.thread).stack.memory;
            let activations = (1..=stack.depth()).filter_map(|depth| Activation::at(stack, depth));
            let last_ops = activations.map(|activation| self.last_op(activation)).collect();
            let tracing = &mut self.threads.parked.get_mut(&thread).unwrap_or(&mut self.thread).tracing;
            if !tracing.is_on && !tracing.is_in_hook {
                tracing.last_ops = last_ops;
            }
            tracing.update(self.monitor);
        }
        self.choose_runner();
    }

    /// Reports that the innermost frame starts or is resumed, perhaps with an exception, unless that has been done.
    fn report_entry(&mut self, thrown: Option<&Obj<'h>>) -> Res<'h, ()> {
        let (activation, depth) = (self.activation(), self.depth());
        if self.thread.tracing.last_ops.len() >= depth {
            return Ok(());
        }
        let last = self
            .last_op(activation)
            .filter(|&(last, _)| !matches!(activation.linked(self).source.ops[last], Op::MakeGenerator));
        self.thread.tracing.last_ops.resize(depth, last);
        if thrown.is_some() || last.is_some() {
            return self.report(thrown.map_or(Step::Resume, Step::Throw));
        }
        // Until its first line, a frame is at its definition.
        let frame = self.object_of(activation)?;
        frame.get(self).is_starting.set(true);
        let reported = self.report(Step::Start);
        frame.get(self).is_starting.set(false);
        reported
    }

    /// Reports that `exception` has come to the innermost frame. Returns the one to go on with, which is a hook's if
    /// that fails.
    #[cold]
    pub(super) fn report_exception(
        &mut self,
        exception: Handle<'h, Exception<'h>>,
        is_fresh: bool,
    ) -> Handle<'h, Exception<'h>> {
        let activation = self.activation();
        let is_running = |generator: &Generator<'h>| generator.current_state() == GeneratorState::Running;
        let entered = if activation.generator(self).is_some_and(is_running) {
            self.report_entry(Some(&exception))
        } else {
            Ok(())
        };
        let reported = entered
            .and_then(|()| self.report(if is_fresh { Step::Raise(&exception) } else { Step::Reraise(&exception) }));
        reported.err().map_or(exception, |error| error.into_exception(self))
    }

    /// As [`report_exception`](Self::report_exception), once it is known whether the frame handles it.
    #[cold]
    pub(super) fn report_fate(
        &mut self,
        exception: Handle<'h, Exception<'h>>,
        is_handled: bool,
    ) -> Handle<'h, Exception<'h>> {
        let reported = self.report(if is_handled { Step::Handle(&exception) } else { Step::Unwind(&exception) });
        let depth = self.depth() - usize::from(!is_handled);
        self.thread.tracing.last_ops.truncate(depth);
        reported.err().map_or(exception, |error| error.into_exception(self))
    }

    fn report(&mut self, step: Step<'_, 'h>) -> Res<'h, ()> {
        if !self.thread.tracing.is_on {
            return Ok(());
        }
        (self.thread.tracing.is_in_hook, self.thread.tracing.is_on) = (true, false);
        let reported = self.monitor.map_or(Ok(()), |monitor| monitor(self, step)).and_then(|()| self.call_hooks(step));
        self.thread.tracing.is_in_hook = false;
        self.thread.tracing.update(self.monitor);
        self.choose_runner();
        // A debugger's stores to variables take effect before the instruction.
        self.make_deferred_stores();
        reported
    }

    /// Runs `work` traced, even inside a hook: `sys.call_tracing`.
    pub fn with_tracing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.thread.tracing.is_in_hook);
        let last_ops = outer.then(|| std::mem::take(&mut self.thread.tracing.last_ops));
        self.update_tracing();
        let result = work(self);
        let tracing = &mut self.thread.tracing;
        tracing.is_in_hook = outer;
        tracing.last_ops = last_ops.unwrap_or_else(|| std::mem::take(&mut tracing.last_ops));
        self.update_tracing();
        result
    }

    /// `callee` as a built-in function that is bound to its receiver, if it is one.
    fn as_built_in(&mut self, callee: &Obj<'h>, first: Option<&Obj<'h>>) -> Option<Handle<'h>> {
        let function = callee.view::<Method>(self).map(|method| method.function().root(self));
        let callee = function.as_deref().unwrap_or(callee);
        match first.filter(|_| self.is_exact(callee, Builtin::NativeDescriptor)) {
            Some(receiver) => self.call_method(callee, "__get__", &[receiver]).ok(),
            None => self.is_exact(callee, Builtin::NativeFunction).then(|| callee.own(self)),
        }
    }
}

impl Tracing<'_> {
    fn update(&mut self, monitor: Option<Monitor>) {
        self.is_on = !self.is_in_hook && (monitor.is_some() || self.hooks.iter().any(Option::is_some));
    }
}
