//! Frame objects and tracebacks. A frame gets an object only when something asks for one, and
//! leaves its variables to that object when it ends.

use std::cell::Cell;

use tenure_gc::{WeakKind, WeakLink};

use super::stack::Activation;
use super::{CodeObject, Generator};
use crate::object::{CellObject, Function};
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
            /// A trace function is hearing of its call.
            pub is_starting: Cell<bool>,
            pub skips_lines: Cell<bool>,
            pub traces_opcodes: Cell<bool>,
        },
        refs: {
            function,
            code,
            /// The caller's frame object and an array of the variables, once the frame has ended.
            back,
            variables,
            trace,
            /// What has been stored through `f_locals` under keys that name no variable.
            extra_locals,
        },
    }
}

layout! {
    /// A `traceback`.
    pub struct Traceback<'h> {
        kind: Builtin::Traceback as u8,
        plain: {
            pub index: Cell<u32>,
            /// Zero if it follows from the index. Otherwise a program made this, and gave `index` as an offset.
            pub line: Cell<u32>,
        },
        refs: { next, frame },
    }
}

impl<'h> Traceback<'h> {
    pub fn line_number(&self) -> u32 {
        let code = self.frame().expect::<FrameObject>().code().expect::<CodeObject>();
        Some(self.line.get()).filter(|&line| line != 0).unwrap_or_else(|| code.source().line(self.index.get() as usize))
    }
}

impl<'h> FrameObject<'h> {
    pub(super) fn activation(&self, vm: &Vm<'h>) -> Option<Activation<'h>> {
        let depth = self.is_running().then(|| self.depth.get() as usize)?;
        let mut candidates = vm.stacks().filter_map(|stack| Activation::at(stack, depth));
        candidates.find(|activation| activation.object(vm).is_some_and(|object| object.same(self)))
    }

    pub fn is_running(&self) -> bool {
        self.depth.get() != 0
    }

    /// The instruction in progress.
    pub fn instruction(&self, vm: &Vm<'h>) -> usize {
        self.activation(vm).map_or(self.index.get() as usize, |activation| activation.index(vm))
    }

    /// The same, or one on the line that a tracer is hearing of.
    pub fn apparent_instruction(&self, vm: &Vm<'h>) -> usize {
        let (code, index) = (self.code().expect::<CodeObject>().source(), self.instruction(vm));
        vm.traced_line(self.depth.get() as usize, index).map_or(index, |line| code.index_on_line(index, line))
    }

    pub fn line_number(&self, vm: &Vm<'h>) -> u32 {
        let code = self.code().expect::<CodeObject>().source();
        match self.is_starting.get() {
            true if &*code.name == "<module>" => 0,
            true => code.first_line,
            false => {
                let index = self.instruction(vm);
                vm.traced_line(self.depth.get() as usize, index).unwrap_or_else(|| code.line(index))
            }
        }
    }

    pub fn generator<'a>(&self, vm: &'a Vm<'h>) -> Option<&'a Generator<'h>> {
        vm.load_weak(&self.generator)?.view()
    }

    /// `f_back`.
    pub fn caller(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h, Self>>> {
        match self.activation(vm) {
            None => Ok(self.back().view::<Self>().map(|back| back.root(vm))),
            Some(activation) => activation.caller(vm).map(|caller| vm.object_of(caller)).transpose(),
        }
    }

    pub(super) fn set_place(&self, depth: usize, index: usize) {
        self.depth.set(depth as u32);
        self.index.set(index as u32);
    }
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

    /// The code and instruction that what has just been allocated is charged to, and then each call that has led there.
    /// A frame that has yet to start is charged to its caller, which made its instance and its arguments.
    pub fn allocation_places(&self) -> impl Iterator<Item = (&std::rc::Rc<tenure_compile::Code>, usize)> {
        let started = self.activations().filter(|activation| activation.next_index(self) > 0);
        started.map(|activation| (&activation.linked(self).source, activation.index(self)))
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

    /// The object of the frame that is `below` the innermost, if the stack is that deep.
    pub fn frame_object(&self, below: usize) -> Res<'h, Option<Handle<'h, FrameObject<'h>>>> {
        let activation = Activation::at(&self.thread.stack.memory, self.depth().saturating_sub(below));
        activation.map(|activation| self.object_of(activation)).transpose()
    }

    pub(super) fn object_of(&self, activation: Activation<'h>) -> Res<'h, Handle<'h, FrameObject<'h>>> {
        if let Some(object) = activation.object(self) {
            return Ok(object.root(self));
        }
        let object = self.new_frame_object(activation.function(self), activation.generator(self))?;
        object.get(self).set_place(activation.depth(self), 0);
        activation.observe(self, object.clone().erase());
        Ok(object)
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
            self.link_weak(view, &view.generator, generator.as_any(), WeakKind::Plain);
            generator.frame().set(self, view);
            // Closing it is what hands its variables to the frame, which may live longer.
            self.register_cleanup(generator);
        }
        Ok(object)
    }

    /// Hands the variables of the innermost frame, which is ending, to its object, if it has one
    /// that may outlive it. With no memory for them, the object does without.
    pub(super) fn move_variables_to_object(&self) {
        self.make_deferred_stores();
        let activation = self.activation();
        let Some(object) = activation.take_object(self) else { return };
        let (object, locals) = (object.peek(self).expect::<FrameObject>(), activation.linked(self).locals.into());
        object.set_place(0, activation.index(self));
        if self.count_of(object.as_any()) == Some(1) {
            return;
        }
        let caller = if activation.generator(self).is_some() { Ok(None) } else { self.frame_object(1) };
        if let (Ok(variables), Ok(caller)) = (self.new_array(locals), caller) {
            activation.registers(self).slice(0..locals).swap_with(self, variables.get(self).items());
            object.variables().set(self, variables);
            caller.into_iter().for_each(|caller| object.back().set(self, caller));
        }
    }
}
