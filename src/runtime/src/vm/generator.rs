//! Suspended frames. A generator's registers move to the stack while it runs, and back after.

use std::cell::Cell;

use tenure_compile::{CodeFlags, Op};

use super::stack::{Destination, Exit, Owner};
use super::unwind::Thrown;
use super::{CodeObject, FrameObject};
use crate::builtins::async_generator::AsyncStep;
use crate::object::{Exception, Function};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GeneratorState {
    Created,
    Suspended,
    Running,
    Finished,
}

layout! {
    /// A generator, coroutine or asynchronous generator. Its items are its registers.
    pub struct Generator<'h> {
        kind: Builtin::Generator as u8,
        items: values,
        plain: {
            /// The next instruction.
            pub index: Cell<u32>,
            pub state: Cell<u8>,
        },
        refs: {
            function,
            code,
            /// The exception that it was handling when it was suspended.
            handled,
            frame,
            /// `__name__` and its kin, as in [`Function::details`].
            details,
        },
    }
}

/// How a generator, or any iterator that is delegated to, answers.
pub enum Resumed<'h> {
    Yielded(Handle<'h>),
    Returned(Handle<'h>),
}

/// Takes what a generator yields, so that it runs on; or refuses, and so suspends it.
pub(super) type Absorber<'a, 'h> = &'a mut dyn FnMut(&Vm<'h>, Ref<'_, 'h>) -> bool;

impl<'h> Generator<'h> {
    #[inline(always)]
    pub fn current_state(&self) -> GeneratorState {
        use GeneratorState::{Created, Finished, Running, Suspended};
        [Created, Suspended, Running, Finished][usize::from(self.state.get() & 3)]
    }

    /// Whether it is waiting, and can be sent `None` or, if not `is_none`, something else.
    #[inline(always)]
    pub(super) fn accepts(&self, is_none: bool) -> bool {
        self.state.get() == GeneratorState::Suspended as u8
            || self.state.get() == GeneratorState::Created as u8 && is_none
    }

    /// Notes that its frame is now at `depth`. Gives the frame's object, for the frame to hold.
    #[inline(always)]
    pub(super) fn mark_running(&self, depth: impl FnOnce() -> usize) -> Option<&FrameObject<'h>> {
        self.state.set(GeneratorState::Running as u8);
        self.frame().view::<FrameObject>().inspect(|object| object.set_place(depth(), 0))
    }

    /// Notes that it has yielded, and goes on at the instruction `next`.
    #[inline(always)]
    pub(super) fn mark_suspended(&self, next: u32) {
        self.index.set(next);
        self.state.set(GeneratorState::Suspended as u8);
    }

    /// What messages call it.
    pub fn noun(&self, vm: &Vm<'h>) -> &'static str {
        match vm.type_of(self).nearest_builtin() {
            Some(Builtin::Coroutine) => "coroutine",
            Some(Builtin::AsyncGenerator) => "async generator",
            _ => "generator",
        }
    }

    #[inline(always)]
    pub fn is_async(&self, vm: &Vm<'h>) -> bool {
        vm.is_exact(self, Builtin::AsyncGenerator)
    }

    /// `gi_running`. An asynchronous generator also counts as running while it awaits.
    pub fn is_running(&self, vm: &Vm<'h>) -> bool {
        self.current_state() == GeneratorState::Running || self.is_async(vm) && self.delegate().is_some()
    }

    /// The [delegate](Self::delegate), as a program may see it.
    pub fn awaited(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        self.delegate().map(|delegate| AsyncStep::restore(vm, delegate.root(vm))).transpose()
    }

    /// The iterator that it is suspended in, through `yield from` or `await`; or the generator of an `async for`.
    #[inline]
    pub fn delegate(&self) -> Option<Ref<'_, 'h>> {
        let code = (self.current_state() == GeneratorState::Suspended).then(|| self.code().expect::<CodeObject>())?;
        match code.if_linked()?.ops.get(self.index.get() as usize - 1..)? {
            [first, second, ..]
                if let (Op::Yield { delegated: true, .. }, Op::Send { iter, .. }) =
                    (first.op.get(), second.op.get()) =>
            {
                self.items().get(iter.index())
            }
            _ => None,
        }
    }

    /// `gi_frame`.
    pub fn frame_object(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h, FrameObject<'h>>>> {
        match (self.current_state(), self.frame().view::<FrameObject>()) {
            (GeneratorState::Finished, _) => Ok(None),
            (_, Some(frame)) => Ok(Some(frame.root(vm))),
            (GeneratorState::Running, None)
                if let Some(activation) = vm
                    .all_activations()
                    .find(|activation| activation.generator(vm).is_some_and(|running| running.same(self))) =>
            {
                vm.object_of(activation).map(Some)
            }
            _ => {
                let frame = vm.new_frame_object(self.function().expect(), Some(self))?;
                frame.get(vm).set_place(0, self.index.get() as usize - 1);
                Ok(Some(frame))
            }
        }
    }

    /// Ends it for good, and lets go of all that its frame held.
    pub fn finish(&self, vm: &Vm<'h>) {
        if self.state.replace(GeneratorState::Finished as u8) != GeneratorState::Running as u8 {
            self.items().fill(vm, Ref::EMPTY);
        }
        vm.cancel_cleanup(self);
        [self.function(), self.handled(), self.frame()].into_iter().for_each(|field| field.clear(vm));
    }
}

impl<'h> Vm<'h> {
    /// Moves the innermost frame, which has just started, into a generator, and returns that.
    pub(super) fn make_generator(&mut self) -> Res<'h, Option<Handle<'h>>> {
        let activation = self.activation();
        let (function, linked, registers) =
            (activation.function(self), activation.linked(self), activation.registers(self));
        let class = linked.generator_class();
        let generator = self.allocate::<Generator>(self.class(class), registers.len(), 0).map_err(Raised::from)?;
        let view = generator.get(self);
        view.index.set(activation.next_index(self) as u32);
        view.function().set(self, function);
        view.code().set(self, function.code().get());
        view.details().set(self, function.details().get());
        registers.swap_with(self, view.items());
        if linked.has_cleanup {
            self.register_cleanup(view);
        }
        if activation.has(self, Exit::INSTANCE | Exit::OBSERVED) {
            return self.return_value(generator.erase());
        }
        Ok(self.pop_frame().deliver(self, generator.erase()))
    }

    /// Pushes the frame of a `generator` that is waiting, with `sent` as the value of its `yield`.
    #[inline]
    pub(super) fn push_generator(
        &mut self,
        generator: &Obj<'h, Generator<'h>>,
        sent: &Obj<'h>,
        mut destination: Destination,
    ) -> Res<'h, ()> {
        let view = generator.get(self);
        let function = view.function().expect::<Function>();
        if !function.code().get().same(view.code().get()) {
            view.function().set(self, function.twin(self, view.code().expect())?);
        } else if function.linked().is_none() {
            function.link(self)?;
        }
        let (top, count) = (self.top(), view.items().len());
        if self.thread.handled.is_some() {
            destination = destination.with(Exit::COVERS_HANDLED);
        }
        let registers = self.push_registers(count)?;
        let activation = self
            .push_frame(Owner::Generator(generator), registers, top, destination)
            .inspect_err(|_| self.restore_top(top))?;
        let own = generator.get(self).handled().filled().and_then(|_| generator.get(self).handled().take(self));
        if let Some(outer) = std::mem::replace(&mut self.thread.handled, own) {
            self.thread.handled_below.push(outer);
        }

        let view = generator.get(self);
        let index = view.index.get() as usize;
        registers.swap_with(self, view.items());
        activation.go_to(self, index);
        if let Op::Yield { dst, .. } = activation.linked(self).ops[index - 1].op.get() {
            registers.set(self, dst.index(), sent);
        }
        if let Some(object) = view.mark_running(|| self.depth()) {
            activation.observe(self, object.as_any().root(self));
        }
        Ok(())
    }

    /// Suspends the innermost frame, a generator's. Gives `value` back if native code waits for it.
    #[inline]
    pub(super) fn yield_value(&mut self, value: Handle<'h>) -> Option<Handle<'h>> {
        let activation = self.activation();
        let outer = if activation.has(self, Exit::COVERS_HANDLED) { self.thread.handled_below.pop() } else { None };
        let own = std::mem::replace(&mut self.thread.handled, outer);
        let generator = activation.generator(self).expect("only a generator yields");
        own.into_iter().for_each(|exception| generator.handled().set(self, exception));
        generator.mark_suspended(activation.next_index(self) as u32);
        activation.registers(self).swap_with(self, generator.items());
        let ends_step = generator.is_async(self) && generator.delegate().is_none();
        if let Some(object) = activation.take_object(self) {
            object.peek(self).expect::<FrameObject>().set_place(0, activation.index(self));
        }
        let waiting = self.pop_frame().deliver(self, value);
        if waiting.is_none()
            && !ends_step
            && let Op::ForIter { to, .. } | Op::Send { to, .. } = self.current_op()
        {
            self.activation().jump(self, to);
        }
        waiting
    }

    /// The instruction that the innermost frame is in.
    #[inline(always)]
    pub(super) fn current_op(&self) -> Op {
        self.activation().instruction(self).op.get()
    }

    pub(super) fn is_in_for_loop(&self) -> bool {
        matches!(self.current_op(), Op::ForIter { .. })
    }

    /// Checks that `generator` can take `sent`. Returns false if it has finished.
    #[inline]
    pub(super) fn can_resume(&self, generator: &Generator<'h>, sent: &Obj<'h>) -> Res<'h, bool> {
        match generator.current_state() {
            _ if generator.accepts(sent.is_none()) => Ok(true),
            GeneratorState::Created | GeneratorState::Suspended => {
                Err(self.type_error(format!("can't send non-None value to a just-started {}", generator.noun(self))))
            }
            GeneratorState::Running => Err(self.value_error(format!("{} already executing", generator.noun(self)))),
            GeneratorState::Finished if self.is_exact(generator, Builtin::Coroutine) => {
                Err(self.error(Builtin::RuntimeError, "cannot reuse already awaited coroutine"))
            }
            GeneratorState::Finished => Ok(false),
        }
    }

    /// `generator.send(sent)`.
    #[inline]
    pub fn resume(&mut self, generator: &Obj<'h, Generator<'h>>, sent: &Obj<'h>) -> Res<'h, Resumed<'h>> {
        self.check_stack("")?;
        if !(sent.is_none() && self.try_wake(generator, None)) {
            if !self.can_resume(generator.get(self), sent)? {
                return Ok(Resumed::Returned(Handle::none()));
            }
            self.push_generator(generator, sent, Destination::NATIVE)?;
        }
        self.run_generator(generator)
    }

    /// The next item of `generator` that `absorber` does not take, or is not offered. This is a safe point.
    pub(crate) fn resume_absorbing(
        &mut self,
        generator: &Obj<'h, Generator<'h>>,
        mut absorber: Absorber<'_, 'h>,
    ) -> Res<'h, Option<Handle<'h>>> {
        self.poll()?;
        self.check_stack("")?;
        if !self.try_wake(generator, Some(&mut absorber)) {
            return self.next(generator);
        }
        Ok(if let Resumed::Yielded(item) = self.run_generator(generator)? { Some(item) } else { None })
    }

    #[inline]
    fn run_generator(&mut self, generator: &Obj<'h, Generator<'h>>) -> Res<'h, Resumed<'h>> {
        let value = (self.run)(self)?;
        Ok(if generator.get(self).current_state() == GeneratorState::Finished {
            Resumed::Returned(value)
        } else {
            Resumed::Yielded(value)
        })
    }

    /// `generator.throw(exception)`. If `closes`, a `GeneratorExit` closes what it delegates to.
    pub fn throw(
        &mut self,
        generator: &Obj<'h, Generator<'h>>,
        exception: Handle<'h, Exception<'h>>,
        closes: bool,
    ) -> Res<'h, Resumed<'h>> {
        self.check_stack("")?;
        if !self.can_resume(generator.get(self), &Handle::none())? {
            return Err(Raised::new(exception));
        }
        let mut outcome = Err(Raised::new(exception.clone()));
        if let Some(delegate) = generator.get(self).awaited(self)? {
            generator.get(self).state.set(GeneratorState::Running as u8);
            outcome = match closes && self.is_a(&exception, Builtin::GeneratorExit) {
                true => self.close_iterator(&delegate).and(outcome),
                false => self.throw_into(&delegate, exception, closes),
            };
            generator.get(self).state.set(GeneratorState::Suspended as u8);
        }
        match outcome {
            Ok(Resumed::Yielded(value)) => return Ok(Resumed::Yielded(value)),
            Ok(Resumed::Returned(value)) => {
                self.push_generator(generator, &value, Destination::NATIVE)?;
                self.activation().jump(self, 1);
            }
            Err(error) => {
                self.push_generator(generator, &Handle::none(), Destination::NATIVE)?;
                let error = if self.thread.handled.is_some() { self.raise(error.into_exception(self)) } else { error };
                self.unwind(Thrown::Fresh(error))?;
            }
        }
        self.run_generator(generator)
    }

    fn throw_into(
        &mut self,
        iterator: &Obj<'h>,
        exception: Handle<'h, Exception<'h>>,
        closes: bool,
    ) -> Res<'h, Resumed<'h>> {
        if let Some(generator) = iterator.cast() {
            return self.throw(generator, exception, closes);
        }
        let Some(throw) = self.get_optional_attr(iterator, self.name("throw"))? else {
            return Err(Raised::new(exception));
        };
        let answer = self.call(&throw, &[&exception]);
        self.interpret_answer(answer)
    }

    fn close_iterator(&mut self, iterator: &Obj<'h>) -> Res<'h> {
        match iterator.cast() {
            Some(generator) => self.close_generator(generator),
            None => self
                .get_optional_attr(iterator, self.name("close"))?
                .map_or(Ok(Handle::none()), |close| self.call(&close, &[])),
        }
    }

    /// `generator.close()`.
    pub fn close_generator(&mut self, generator: &Obj<'h, Generator<'h>>) -> Res<'h> {
        let view = generator.get(self);
        if matches!(view.current_state(), GeneratorState::Created | GeneratorState::Finished) {
            view.finish(self);
            return Ok(Handle::none());
        }
        let exit = self.instantiate(self.class(Builtin::GeneratorExit), 0)?;
        let outcome = self.throw(generator, exit, true);
        match self.catch(outcome, Builtin::GeneratorExit)? {
            Some(Resumed::Yielded(_)) => {
                Err(self
                    .error(Builtin::RuntimeError, format!("{} ignored GeneratorExit", generator.get(self).noun(self))))
            }
            Some(Resumed::Returned(value)) => Ok(value),
            None => Ok(Handle::none()),
        }
    }

    /// Sends `value` to any iterator, as `yield from` does.
    pub fn send(&mut self, iterator: &Obj<'h>, value: &Obj<'h>) -> Res<'h, Resumed<'h>> {
        let answer = match (iterator.cast(), self.slot(iterator, TypeSlot::Next).map(|def| def.body)) {
            (Some(generator), _) => return self.resume(generator, value),
            _ if let Some(send) = self.type_of(iterator).nearest_native().send => return send(self, iterator, value),
            (_, Some(crate::object::Body::Next(next))) if value.is_none() => match next(self, iterator).transpose() {
                Some(answer) => answer,
                None => return Ok(Resumed::Returned(Handle::none())),
            },
            (_, Some(_)) if value.is_none() => self.dispatch(TypeSlot::Next, iterator, &[]),
            _ => self.call_method(iterator, "send", &[value]),
        };
        self.interpret_answer(answer)
    }

    /// What a `send` or `throw` method's outcome means.
    pub fn interpret_answer(&self, answer: Res<'h>) -> Res<'h, Resumed<'h>> {
        match answer {
            Err(stop) if stop.is(self, Builtin::StopIteration) => {
                Ok(Resumed::Returned(stop.into_exception(self).get(self).member(self, "value").root(self)))
            }
            answer => answer.map(Resumed::Yielded),
        }
    }

    /// The `StopIteration` that carries `value`.
    pub fn stop_iteration(&self, value: &Obj<'h>) -> Raised<'h> {
        self.error_with(Builtin::StopIteration, if value.is_none() { &[] } else { std::slice::from_ref(&value) })
            .with(self, "value", value)
    }

    /// The iterator that `await value` delegates to.
    pub fn awaitable(&mut self, value: &Obj<'h>) -> Res<'h> {
        let is_coroutine = |vm: &Self, value: &Obj<'h>| {
            let flags = CodeFlags::COROUTINE | CodeFlags::ITERABLE_COROUTINE;
            value
                .view::<Generator>(vm)
                .is_some_and(|generator| generator.code().expect::<CodeObject>().source().has(flags))
        };
        if is_coroutine(self, value) {
            if self.is_exact(value, Builtin::Coroutine) && value.peek(self).expect::<Generator>().delegate().is_some() {
                return Err(self.error(Builtin::RuntimeError, "coroutine is being awaited already"));
            }
            return Ok(value.own(self));
        }
        match self.try_unary(TypeSlot::Await, value)? {
            None => Err(self.type_error(format!("'{}' object can't be awaited", self.type_name(value)))),
            Some(iterator) if is_coroutine(self, &iterator) => Err(self.type_error("__await__() returned a coroutine")),
            Some(iterator) if self.slot(&iterator, TypeSlot::Next).is_some() => Ok(iterator),
            Some(other) => {
                Err(self.type_error(format!("__await__() returned non-iterator of type '{}'", self.type_name(&other))))
            }
        }
    }
}
