//! Frame objects and tracebacks. A frame gets an object only when something asks for one, and
//! leaves its variables to that object when it ends.

use std::cell::Cell;

use tenure_compile::{CodeFlags, Reg};
use tenure_gc::WeakLink;

use super::stack::Activation;
use super::{CodeObject, Generator};
use crate::object::{Array, CellObject, Function};
use crate::prelude::*;

layout! {
    /// A `frame`.
    pub struct FrameObject<'h> {
        kind: Builtin::Frame as u8,
        plain: {
            /// Weak, or a generator that had caught an exception would be in a cycle.
            generator: WeakLink,
            /// The frame's place on the stack, from one; zero if it is not running.
            depth: Cell<u32>,
            /// The last instruction, when it is not running.
            index: Cell<u32>,
        },
        refs: {
            function,
            code,
            /// The caller's frame object and an array of the variables, once the frame has ended.
            back,
            variables,
            trace,
        },
    }
}

layout! {
    /// A `traceback`.
    pub struct Traceback<'h> {
        kind: Builtin::Traceback as u8,
        plain: {
            pub index: Cell<u32>,
            /// Zero if it follows from the index.
            pub line: Cell<u32>,
        },
        refs: { next, frame },
    }
}

impl<'h> Traceback<'h> {
    pub fn line_number(&self) -> u32 {
        let code = self.frame().expect::<FrameObject>().code().expect::<CodeObject>();
        Some(self.line.get())
            .filter(|&line| line != 0)
            .unwrap_or_else(|| code.source().span(self.index.get() as usize).0.line)
    }
}

impl<'h> FrameObject<'h> {
    fn activation(&self, vm: &Vm<'h>) -> Option<Activation<'h>> {
        (self.depth.get() != 0).then(|| vm.activation_at(self.depth.get() as usize))
    }

    pub fn is_running(&self) -> bool {
        self.depth.get() != 0
    }

    /// The instruction in progress.
    pub fn instruction(&self, vm: &Vm<'h>) -> usize {
        self.activation(vm).map_or(self.index.get() as usize, |activation| activation.index(vm))
    }

    pub fn line_number(&self, vm: &Vm<'h>) -> u32 {
        self.code().expect::<CodeObject>().source().span(self.instruction(vm)).0.line
    }

    pub fn generator<'a>(&self, vm: &'a Vm<'h>) -> Option<&'a Generator<'h>> {
        vm.load_weak(&self.generator)?.view()
    }

    /// `f_back`.
    pub fn caller(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h, Self>>> {
        match self.depth.get() as usize {
            0 => Ok(self.back().view::<Self>().map(|back| back.root(vm))),
            depth => vm.frame_object(vm.depth() - depth + 1),
        }
    }

    /// The namespace of a class body or module, or else a new dict of the variables.
    pub fn locals(&self, vm: &Vm<'h>) -> Res<'h> {
        let saved =
            self.variables().view::<Array>().map(Array::items).or_else(|| self.generator(vm).map(Generator::items));
        let registers: Vec<_> = match self.activation(vm) {
            Some(activation) => activation.registers(vm).objects().iter().map(|value| value.peek(vm)).collect(),
            None => saved.unwrap_or(Fields::NONE).iter().collect(),
        };
        variables(vm, self.function().expect(), self.code().expect(), self.instruction(vm), &registers)
    }

    pub(super) fn set_place(&self, depth: usize, index: usize) {
        self.depth.set(depth as u32);
        self.index.set(index as u32);
    }
}

fn variables<'h>(
    vm: &Vm<'h>,
    function: &Function<'h>,
    code: &CodeObject<'h>,
    index: usize,
    registers: &[Ref<'_, 'h>],
) -> Res<'h> {
    let (source, dict) = (code.source(), vm.new_dict()?);
    let named =
        registers.iter().zip(0..).filter_map(|(&value, n)| Some((source.variable(Reg(n), index as u32)?, value)));
    let own = named.map(|(variable, value)| (&*variable.name, variable.is_cell, value));
    let free = source.free.iter().zip(function.items().iter()).map(|((name, _), cell)| (&**name, true, cell));
    let namespace =
        registers.first().and_then(|namespace| namespace.filled()).filter(|_| !source.has(CodeFlags::OPTIMIZED));
    match namespace {
        Some(namespace) if own.clone().count() == source.locals.len() => return namespace.into_obj(vm),
        // Inside a comprehension, its variables join a copy of the namespace.
        Some(namespace) => namespace
            .view::<Dict>()
            .into_iter()
            .flat_map(Dict::iter)
            .try_for_each(|entry| dict.get(vm).put(vm, None, entry.hash, entry.key, entry.value))?,
        None => {}
    }
    for (name, is_cell, value) in own.chain(free).filter(|(name, ..)| !name.starts_with('.')) {
        let value = value.view::<CellObject>().filter(|_| is_cell).map_or(value, |cell| cell.contents().get());
        value.filled().map_or(Ok(()), |value| dict.get(vm).set_name(vm, vm.name(name).get(vm), value))?;
    }
    Ok(dict.erase())
}

impl<'h> Vm<'h> {
    /// The globals of the innermost Python frame.
    pub fn current_globals(&self) -> Option<&Dict<'h>> {
        self.activations().next().map(|activation| activation.function(self).namespace())
    }

    /// The `co_flags` of the innermost Python frame.
    pub fn current_flags(&self) -> u32 {
        self.activations().next().map_or(0, |activation| activation.linked(self).source.flags)
    }

    /// The file and line that what has just been allocated is charged to. A frame that has yet to
    /// start is charged to its caller, which made its instance and its arguments.
    pub fn allocation_place(&self) -> Option<(&std::rc::Rc<tenure_compile::Source>, u32)> {
        let activation = self.activations().find(|activation| activation.next_index(self) > 0)?;
        let code = &activation.linked(self).source;
        Some((&code.source, code.line(activation.index(self))))
    }

    /// `locals()` of the innermost Python frame.
    pub fn current_locals(&self) -> Res<'h> {
        let Some(activation) = self.activations().next() else { return self.new_dict().map(Handle::erase) };
        let (function, registers) = (activation.function(self), activation.registers(self));
        let registers: Vec<_> = registers.objects().iter().map(|value| value.peek(self)).collect();
        variables(self, function, function.code_object(), activation.index(self), &registers)
    }

    /// What `super()` with no arguments stands for: `__class__`, and the first argument.
    pub fn implicit_super_arguments(&self) -> Res<'h, (Handle<'h>, Handle<'h>)> {
        let fail = |problem: &str| self.error(Builtin::RuntimeError, format!("super(): {problem}"));
        let activation = self.activations().next().filter(|activation| activation.linked(self).source.positional > 0);
        let activation = activation.ok_or_else(|| fail("no arguments"))?;
        let (source, first) = (&activation.linked(self).source, activation.registers(self).get(self, 0));
        let first =
            first.view::<CellObject>().filter(|_| source.locals[0].is_cell).map_or(first, |cell| cell.contents().get());
        let first = first.filled().ok_or_else(|| fail("arg[0] deleted"))?;
        let index = source
            .free
            .iter()
            .position(|(name, _)| &**name == "__class__")
            .ok_or_else(|| fail("__class__ cell not found"))?;
        let class = activation.function(self).items().at(index).expect::<CellObject>().contents().load(self);
        Ok((class.ok_or_else(|| fail("empty __class__ cell"))?, first.root(self)))
    }

    fn activation_at(&self, depth: usize) -> Activation<'h> {
        self.activations().nth(self.depth() - depth).expect("a running frame is on the stack")
    }

    /// The object of the frame that is `below` the innermost, if the stack is that deep.
    pub fn frame_object(&self, below: usize) -> Res<'h, Option<Handle<'h, FrameObject<'h>>>> {
        let Some(activation) = self.activations().nth(below) else { return Ok(None) };
        if let Some(object) = activation.object(self) {
            return Ok(Some(object.root(self)));
        }
        let object = self.new_frame_object(activation.function(self), activation.generator(self))?;
        object.get(self).set_place(self.depth() - below, 0);
        activation.observe(self, object.clone().erase());
        Ok(Some(object))
    }

    pub(super) fn new_frame_object(
        &self,
        function: &Function<'h>,
        generator: Option<&Generator<'h>>,
    ) -> Res<'h, Handle<'h, FrameObject<'h>>> {
        let object = self.alloc::<FrameObject>(0)?;
        let view = object.get(self);
        view.function().set(self, function);
        view.code().set(self, generator.map_or(function.code(), Generator::code).get());
        if let Some(generator) = generator {
            self.link_weak(view, &view.generator, generator.as_any(), false);
            generator.frame().set(self, view);
        }
        Ok(object)
    }

    /// Hands the variables of the innermost frame, which is ending, to its object, if it has one
    /// that may outlive it. With no memory for them, the object does without.
    pub(super) fn bequeath_variables(&self) {
        let activation = self.activation();
        let Some(object) = activation.take_object(self) else { return };
        let (object, locals) = (object.peek(self).expect::<FrameObject>(), activation.linked(self).locals.into());
        object.set_place(0, activation.index(self));
        if self.count_of(object.as_any()) == Some(1) {
            return;
        }
        if let (Ok(variables), Ok(caller)) = (self.new_array(locals), self.frame_object(1)) {
            activation.registers(self).slice(0..locals).swap_with(self, variables.get(self).items());
            object.variables().set(self, variables);
            caller.into_iter().for_each(|caller| object.back().set(self, caller));
        }
    }
}
