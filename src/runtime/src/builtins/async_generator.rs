//! Asynchronous generators.

use std::cell::Cell;

use super::generator::{AG, FINALIZER, SHARED, suspendable, thrown};
use crate::object::Exception;
use crate::prelude::*;
use crate::vm::{Generator, GeneratorState, Resumed};

pub const ASYNC_GENERATOR: TypeSpec = suspendable("async_generator").defs(&[&SHARED, &ASYNC_ITERATED, &AG]);
pub const ASEND: TypeSpec = TypeSpec::new::<AsyncStep>("async_generator_asend").defs(&[&STEP]).sends(send_to_step);
pub const ATHROW: TypeSpec = TypeSpec::new::<AsyncStep>("async_generator_athrow").defs(&[&STEP]).sends(send_to_step);

layout! {
    /// The awaitable that runs an asynchronous generator to its next `yield`.
    pub struct AsyncStep<'h> {
        kind: Builtin::AsyncStep as u8,
        plain: { is_started: Cell<bool>, is_spent: Cell<bool>, is_close: Cell<bool> },
        refs: {
            generator,
            /// The value to send first, or the exception to throw.
            payload,
        },
    }
}

/// Tells an event loop of `generator`, as `sys.set_asyncgen_hooks` has asked.
fn apply_hooks<'h>(vm: &mut Vm<'h>, generator: &Obj<'h, Generator<'h>>) -> Res<'h, ()> {
    let [first, last] = vm.thread.async_generator_hooks.clone();
    if let Some(last) = last {
        generator.get(vm).set_detail(vm, FINALIZER, last.peek(vm))?;
    }
    first.map_or(Ok(()), |first| vm.call(&first, &[generator]).map(drop))
}

fn send_to_step<'h>(vm: &mut Vm<'h>, step: &Obj<'h>, value: &Obj<'h>) -> Res<'h, Resumed<'h>> {
    AsyncStep::advance(vm, step.cast().expect("the type has this layout"), Ok(value.own(vm)))
}

impl<'h> AsyncStep<'h> {
    /// One that warns if it dies before it is awaited.
    fn new(vm: &Vm<'h>, class: Builtin, generator: &Obj<'h>, payload: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        Self::awaited_at_once(vm, class, generator, payload).inspect(|step| vm.register_cleanup(step))
    }

    pub(crate) fn awaited_at_once(
        vm: &Vm<'h>,
        class: Builtin,
        generator: &Obj<'h>,
        payload: &Obj<'h>,
    ) -> Res<'h, Handle<'h, Self>> {
        let step = vm.allocate::<Self>(vm.class(class), 0, 0)?;
        step.get(vm).generator().set(vm, generator);
        step.get(vm).payload().set(vm, payload);
        Ok(step)
    }

    /// The fast handlers run an `async for` with no steps: the generator stands in for its own. If `delegate` is such a
    /// generator, this gives the step, and otherwise `delegate`.
    pub(crate) fn restore(vm: &Vm<'h>, delegate: Handle<'h>) -> Res<'h> {
        if !vm.is_exact(&delegate, Builtin::AsyncGenerator) {
            return Ok(delegate);
        }
        let step = Self::awaited_at_once(vm, Builtin::AsyncStep, &delegate, &Handle::none())?;
        step.get(vm).is_started.set(true);
        Ok(step.erase())
    }

    /// Resumes the generator with a value or an exception. What it awaits passes through; what it
    /// yields ends this awaitable.
    fn advance(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        mut input: Result<Handle<'h>, Handle<'h, Exception<'h>>>,
    ) -> Res<'h, Resumed<'h>> {
        let (step, throws) = (this.get(vm), vm.is_exact(this, Builtin::AsyncThrow));
        let (generator, is_close) = (step.generator().expect::<Generator>().root(vm), step.is_close.get());
        let methods = if throws { "aclose()/athrow()" } else { "__anext__()/asend()" };
        vm.cancel_cleanup(step);
        if step.is_spent.replace(true) {
            return Err(vm.error(Builtin::RuntimeError, format!("cannot reuse already awaited {methods}")));
        }
        if throws && generator.get(vm).current_state() == GeneratorState::Finished {
            return Ok(Resumed::Returned(Handle::none()));
        }
        if !step.is_started.replace(true) {
            if generator.get(vm).is_running(vm) {
                let method = if is_close {
                    "aclose"
                } else if throws {
                    "athrow"
                } else {
                    "anext"
                };
                return Err(
                    vm.error(Builtin::RuntimeError, format!("{method}(): asynchronous generator is already running"))
                );
            }
            if input.as_ref().is_ok_and(|sent| sent.is_none()) {
                let payload = step.payload().root(vm);
                input = if throws { payload.downcast().map_or_else(Ok, Err) } else { Ok(payload) };
            }
        }
        if generator.get(vm).current_state() == GeneratorState::Created {
            apply_hooks(vm, &generator)?;
        }
        let outcome = match input {
            Ok(value) => vm.resume(&generator, &value),
            Err(exception) => vm.throw(&generator, exception, false),
        };
        let is_waiting = outcome.is_ok() && generator.get(vm).delegate().is_some();
        this.get(vm).is_spent.set(!is_waiting);
        match outcome {
            Ok(Resumed::Yielded(request)) if is_waiting => Ok(Resumed::Yielded(request)),
            Ok(Resumed::Yielded(_)) if is_close => {
                Err(vm.error(Builtin::RuntimeError, "async generator ignored GeneratorExit"))
            }
            Ok(Resumed::Yielded(item)) => Ok(Resumed::Returned(item)),
            Ok(Resumed::Returned(_)) if !is_close => Err(vm.error_with(Builtin::StopAsyncIteration, &[])),
            Err(error) if !is_close || !error.is(vm, Builtin::GeneratorExit) => Err(error),
            _ => Ok(Resumed::Returned(Handle::none())),
        }
    }
}

#[natives(STEP)]
impl<'h> AsyncStep<'h> {
    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let step = this.get(vm);
        let method = match vm.is_exact(this, Builtin::AsyncThrow) {
            _ if step.is_started.get() || step.is_spent.get() => return Ok(()),
            _ if step.is_close.get() => "aclose",
            true => "athrow",
            false => "asend",
        };
        let name = vm.repr_string(&*step.generator().expect::<Generator>().title(vm, "__qualname__")?)?;
        vm.warn(Builtin::RuntimeWarning, format!("coroutine method '{method}' of {name} was never awaited"))
    }

    #[slot]
    fn __await__(&self, _vm: &Vm<'h>) -> Ref<'_, 'h> {
        self.as_any()
    }

    #[slot]
    fn __iter__(&self, _vm: &Vm<'h>) -> Ref<'_, 'h> {
        self.as_any()
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        Self::send(vm, this, &Handle::none()).map(Some)
    }

    fn send(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h> {
        Self::advance(vm, this, Ok(value.own(vm)))?.into_item(vm)
    }

    fn throw(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        kind: &Obj<'h>,
        value: Nullable<&Obj<'h>>,
        traceback: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let exception = thrown(vm, kind, value.0, traceback.0)?;
        Self::advance(vm, this, Err(exception))?.into_item(vm)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if this.get(vm).is_spent.get() {
            return Ok(());
        }
        let endings = [Builtin::StopAsyncIteration, Builtin::GeneratorExit];
        match Self::advance(vm, this, Err(vm.instantiate(vm.class(Builtin::GeneratorExit), 0)?)) {
            Ok(Resumed::Returned(_)) => Ok(()),
            Ok(Resumed::Yielded(_)) => Err(vm.error(Builtin::RuntimeError, "coroutine ignored GeneratorExit")),
            Err(error) if endings.into_iter().any(|ending| error.is(vm, ending)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

#[natives(ASYNC_ITERATED)]
impl<'h> Generator<'h> {
    #[slot]
    fn __aiter__(&self, _vm: &Vm<'h>) -> Ref<'_, 'h> {
        self.as_any()
    }

    #[slot]
    fn __anext__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, AsyncStep<'h>>> {
        Self::asend(vm, this, &Handle::none())
    }

    fn asend(vm: &Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, Handle<'h, AsyncStep<'h>>> {
        AsyncStep::new(vm, Builtin::AsyncStep, this, value)
    }

    fn athrow(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        kind: &Obj<'h>,
        value: Nullable<&Obj<'h>>,
        traceback: Nullable<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, AsyncStep<'h>>> {
        let exception = thrown(vm, kind, value.0, traceback.0)?;
        AsyncStep::new(vm, Builtin::AsyncThrow, this, &exception)
    }

    fn aclose(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, AsyncStep<'h>>> {
        let exit = vm.instantiate::<Exception>(vm.class(Builtin::GeneratorExit), 0)?;
        AsyncStep::new(vm, Builtin::AsyncThrow, this, &exit).inspect(|step| step.get(vm).is_close.set(true))
    }
}
