//! The functions of `sys.settrace` and `sys.setprofile`.

use super::Step;
use crate::prelude::*;
use crate::vm::{CodeObject, FrameObject};

/// Which of the two.
#[derive(Clone, Copy)]
pub enum Hook {
    Trace,
    Profile,
}

impl<'h> Vm<'h> {
    /// This thread's.
    pub fn hook(&self, hook: Hook) -> Option<Handle<'h>> {
        self.thread.tracing.hooks[hook as usize].clone()
    }

    /// Sets or removes it, for this thread or for all.
    pub fn set_hook(&mut self, hook: Hook, function: Option<&Obj<'h>>, is_for_all: bool) {
        let function = function.filter(|function| !function.is_none()).map(|function| function.own(self));
        let threads = self.threads.parked.values_mut().filter(|_| is_for_all).chain([&mut self.thread]);
        threads.for_each(|thread| thread.tracing.hooks[hook as usize].clone_from(&function));
        self.update_tracing();
    }

    pub(super) fn call_hooks(&mut self, step: Step<'_, 'h>) -> Res<'h, ()> {
        let none = Handle::none();
        match step {
            Step::Start | Step::Resume | Step::Throw(_) => self.call_both("call", &none),
            Step::Return(value) | Step::Yield(value) => self.call_both("return", value),
            Step::Unwind(_) => self.call_both("return", &none),
            Step::Line(_) | Step::SameLine if self.frame_wants(|frame| !frame.skips_lines.get()) => {
                self.call_trace("line", &none)
            }
            Step::Instruction if self.frame_wants(|frame| frame.traces_opcodes.get()) => {
                self.call_trace("opcode", &none)
            }
            Step::Raise(exception) | Step::Exhausted(exception) if self.frame_wants(|_| true) => {
                let details = (self.class_of(exception), exception, exception.get(self).traceback()).into_obj(self)?;
                self.call_trace("exception", &details)
            }
            Step::Call(callee, first) => self.profile_built_in("c_call", callee, first),
            Step::NativeEnd(callee, first, false) => self.profile_built_in("c_return", callee, first),
            Step::NativeEnd(callee, first, true) => self.profile_built_in("c_exception", callee, first),
            _ => Ok(()),
        }
    }

    fn frame_wants(&self, wants: impl FnOnce(&FrameObject<'h>) -> bool) -> bool {
        self.activation().object(self).is_some_and(|frame| frame.tracer().is_some() && wants(frame))
    }

    fn call_both(&mut self, event: &str, argument: &Obj<'h>) -> Res<'h, ()> {
        self.call_trace(event, argument)?;
        self.call_profile(event, argument)
    }

    /// A hook that fails is removed.
    fn call_hook(&mut self, hook: Hook, function: &Obj<'h>, event: &str, argument: &Obj<'h>) -> Res<'h> {
        let frame = self.object_of(self.activation())?;
        self.call(function, &[&frame, self.name(event), argument]).inspect_err(|_| self.set_hook(hook, None, false))
    }

    /// The thread's function hears of a call, and returns the one that hears of the rest of that frame.
    fn call_trace(&mut self, event: &str, argument: &Obj<'h>) -> Res<'h, ()> {
        let Some(global) = self.hook(Hook::Trace) else { return Ok(()) };
        let local = || Some(self.activation().object(self)?.tracer()?.root(self));
        let Some(function) = (if event == "call" { Some(global) } else { local() }) else { return Ok(()) };
        let next = self.call_hook(Hook::Trace, &function, event, argument);
        match (&next, self.activation().object(self)) {
            (Ok(next), Some(frame)) if !next.is_none() => frame.trace().set(self, next),
            (Err(_), Some(frame)) => frame.trace().clear(self),
            _ => {}
        }
        next.map(drop)
    }

    fn call_profile(&mut self, event: &str, argument: &Obj<'h>) -> Res<'h, ()> {
        self.hook(Hook::Profile)
            .map_or(Ok(()), |function| self.call_hook(Hook::Profile, &function, event, argument).map(drop))
    }

    fn profile_built_in(&mut self, event: &str, callee: &Obj<'h>, first: Option<&Obj<'h>>) -> Res<'h, ()> {
        let function = self.hook(Hook::Profile).and_then(|_| self.as_built_in(callee, first));
        function.map_or(Ok(()), |function| self.call_profile(event, &function))
    }

    /// The code of the innermost frame, and the instruction that it is in and the one that comes next.
    pub fn current_place(&self) -> (&CodeObject<'h>, usize, usize) {
        let activation = self.activation();
        (activation.function(self).code_object(), activation.index(self), activation.next_index(self))
    }
}

impl<'h> FrameObject<'h> {
    fn tracer(&self) -> Option<Ref<'_, 'h>> {
        self.trace().filled().filter(|function| !function.is_none())
    }
}
