//! Leaving frames: by `return`, or by an exception in search of a handler.

use tenure_compile::Op;

use super::stack::{Destination, Exit};
use super::{Generator, Traceback};
use crate::object::Exception;
use crate::prelude::*;

const ALWAYS_TRACED_FRAMES: usize = 1000;
/// About what a frame takes in a traceback, with its variables.
const TRACED_FRAME_BYTES: usize = 256;

/// An exception in a frame.
pub(super) enum Thrown<'h> {
    /// It has just been raised here, or has come from a callee.
    Fresh(Raised<'h>),
    /// This frame is already on its traceback.
    Again(Raised<'h>),
}

impl<'h> From<Raised<'h>> for Thrown<'h> {
    fn from(raised: Raised<'h>) -> Self {
        Self::Fresh(raised)
    }
}

impl<'h> Vm<'h> {
    /// Ends the innermost frame. Returns where its result goes.
    pub(super) fn leave_frame(&mut self) -> Destination {
        let activation = self.activation();
        if activation.has(self, Exit::OBSERVED) {
            self.move_variables_to_object();
        }
        activation.registers(self).clear(self);
        if activation.has(self, Exit::INSTANCE) {
            activation.instance_register(self).clear(self);
        }
        let generator = activation.generator(self).map(|generator| generator.root(self));
        let covers_handled = activation.has(self, Exit::COVERS_HANDLED);
        let destination = self.pop_frame();
        if let Some(generator) = generator {
            self.thread.handled = if covers_handled { self.thread.handled_below.pop() } else { None };
            generator.get(self).finish(self);
        }
        destination
    }

    /// Returns `value` from the innermost frame. Gives it back if native code waits for it.
    pub(super) fn return_value(&mut self, value: Handle<'h>) -> Res<'h, Option<Handle<'h>>> {
        let activation = self.activation();
        let (is_generator, is_inline) = (activation.has(self, Exit::GENERATOR), !activation.has(self, Exit::TO_NATIVE));
        let value = if activation.has(self, Exit::INSTANCE) {
            self.check_init_result(&value)?;
            activation.instance_register(self).take(self, 0).unwrap_or(value)
        } else {
            value
        };
        let declined = activation.has(self, Exit::OPERATOR) && self.is_not_implemented(&value);
        let operands = declined.then(|| [0, 1].map(|index| activation.registers(self).get(self, index).root(self)));
        let ends_async_for = is_inline && activation.generator(self).is_some_and(|generator| generator.is_async(self));
        let destination = self.leave_frame();
        if ends_async_for {
            // The loop's own handler takes this, so nothing can see its traceback.
            return self.unwind(Thrown::Again(self.error_with(Builtin::StopAsyncIteration, &[]))).map(|()| None);
        }
        let value = operands.map_or(Ok(value), |[a, b]| self.ask_after_declining(&a, &b))?;
        if is_generator && is_inline && self.is_in_for_loop() {
            return Ok(None);
        }
        Ok(destination.deliver(self, value))
    }

    /// Finishes the binary operator in progress, which the left operand has declined.
    fn ask_after_declining(&mut self, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        let (op, in_place) = match self.current_op() {
            Op::Add { in_place, .. } => (BinaryOp::Add, in_place),
            Op::Sub { in_place, .. } => (BinaryOp::Sub, in_place),
            Op::Mul { in_place, .. } => (BinaryOp::Mul, in_place),
            Op::Binary { op, in_place, .. } => (op, in_place),
            other => unreachable!("{other:?} is no operator"),
        };
        self.ask_reflected(op, in_place, a, b)
    }

    /// Goes to the handler for `thrown`. An error means that it has reached native code.
    pub(super) fn unwind(&mut self, thrown: Thrown<'h>) -> Res<'h, ()> {
        let (mut exception, mut is_fresh) = match thrown {
            Thrown::Fresh(raised) => (raised.into_exception(self), true),
            Thrown::Again(raised) => (raised.into_exception(self), false),
        };
        let traced_frames = self.traced_frames(exception.get(self));
        loop {
            let activation = self.activation();
            let index = activation.index(self);
            let was_fresh = std::mem::replace(&mut is_fresh, true);
            if was_fresh && self.depth() <= traced_frames {
                // With no memory for it, the traceback does without this frame.
                _ = self.add_traceback(exception.get(self), index);
            }
            if self.thread.tracing.is_on {
                exception = self.report_exception(exception, was_fresh);
                exception =
                    self.report_fate(exception, activation.linked(self).source.handler_at(index as u32).is_some());
            }
            if let Some(handler) = activation.linked(self).source.handler_at(index as u32) {
                let temporaries = activation.registers(self).skip(handler.exception.index());
                temporaries.clear(self);
                temporaries.set(self, 0, exception);
                activation.go_to(self, handler.target as usize);
                return Ok(());
            }
            if let Some(generator) = activation.generator(self) {
                exception = self.forbid_stop(generator, exception);
            }
            // A frame that only passes the exception on ends at the line that raised it.
            let is_here = |traceback: &&Traceback<'h>| {
                activation.object(self).is_some_and(|frame| frame.same(traceback.frame().get()))
            };
            if !was_fresh
                && let Op::Reraise { .. } = self.current_op()
                && let Some(traceback) = exception.get(self).traceback().view::<Traceback>().filter(is_here)
                && (traceback.index.get() as usize) < index
            {
                activation.go_to(self, traceback.index.get() as usize + 1);
            }
            let is_entry = activation.has(self, Exit::TO_NATIVE);
            self.leave_frame();
            if is_entry {
                return Err(Raised::new(exception));
            }
        }
    }

    /// How many frames, from the outermost, the traceback of `exception` is to record. If the stack has
    /// taken the last of the memory, a record of all of it would leave none for the handler.
    fn traced_frames(&self, exception: &Exception<'h>) -> usize {
        let is_exhaustion =
            || [Builtin::MemoryError, Builtin::RecursionError].iter().any(|&class| self.is_a(exception, class));
        let fits = |bytes| self.has_room(bytes) && self.system_has(2 * bytes);
        match self.depth() {
            depth if depth > ALWAYS_TRACED_FRAMES && is_exhaustion() && !fits(depth * TRACED_FRAME_BYTES) => {
                ALWAYS_TRACED_FRAMES
            }
            depth => depth,
        }
    }

    fn add_traceback(&self, exception: &Exception<'h>, index: usize) -> Res<'h, ()> {
        let traceback = self.alloc::<Traceback>(0)?;
        let view = traceback.get(self);
        view.index.set(index as u32);
        view.frame().set(self, self.frame_object(0).into_obj(self)?);
        view.next().set(self, exception.traceback().get());
        exception.traceback().set(self, view);
        Ok(())
    }

    /// A `StopIteration` that left a generator would look like its end.
    fn forbid_stop(
        &self,
        generator: &Generator<'h>,
        exception: Handle<'h, Exception<'h>>,
    ) -> Handle<'h, Exception<'h>> {
        let is_async_stop =
            self.is_exact(generator, Builtin::AsyncGenerator) && self.is_a(&exception, Builtin::StopAsyncIteration);
        if !is_async_stop && !self.is_a(&exception, Builtin::StopIteration) {
            return exception;
        }
        let message =
            format!("{} raised Stop{}Iteration", generator.noun(self), if is_async_stop { "Async" } else { "" });
        self.error(Builtin::RuntimeError, message).caused_by(self, Raised::new(exception)).into_exception(self)
    }
}
