//! `Task`: a future that runs a coroutine, one step for each turn of its loop.

use super::future::{FUTURE, Future, assigned, call_soon, invalid_state, loop_of};
use super::{Loops, State, complaint, exception_class};
use crate::_contextvars::copy_current;
use tenure_runtime::object::Def;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Generator, Resumed};

pub static TASK: TypeSpec = TypeSpec::derived("_asyncio.Task", Builtin::Object)
    .extends(&FUTURE)
    .doc("A coroutine that an event loop runs, and the future of its result.")
    .subclassable()
    .defs(&[&METHODS]);

type Task<'h> = Future<'h>;

/// The one of [`CALLBACKS`] that has this name, as a method of `task`.
fn callback<'h>(vm: &Vm<'h>, task: &Obj<'h>, name: &str) -> Res<'h> {
    let def: &'static Def = CALLBACKS.iter().find(|def| def.name == name).expect("it is one of them");
    vm.bind_native_method(def, task)
}

/// Has the loop run the next step, perhaps by throwing `exception`.
fn schedule<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Task<'h>>, exception: Option<&Obj<'h>>) -> Res<'h, ()> {
    let (step, view) = (callback(vm, task, "task_step")?, task.get(vm));
    let call: smallvec::SmallVec<[_; 2]> = [&*step].into_iter().chain(exception).collect();
    call_soon(vm, &*view.own_loop(vm)?, &call, &view.context().root(vm))
}

fn is_cancellation<'h>(vm: &mut Vm<'h>, exception: &Obj<'h>) -> Res<'h, bool> {
    exception_class(vm, "CancelledError").and_then(|class| vm.exception_matches(exception.peek(vm), &class))
}

/// Runs the coroutine until it waits or ends.
fn advance<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Task<'h>>, mut exception: Option<Handle<'h>>) -> Res<'h, ()> {
    if task.get(vm).done(vm) {
        let message = format!("__step(): already done: {}", vm.repr_string(task)?);
        return Err(invalid_state(vm, &message));
    }
    if task.get(vm).must_cancel.take() && !exception.as_ref().map_or(Ok(false), |thrown| is_cancellation(vm, thrown))? {
        exception = Some(Task::_make_cancelled_error(vm, task)?);
    }
    task.get(vm).awaited().clear(vm);
    let coroutine = task
        .get(vm)
        .coroutine()
        .load(vm)
        .ok_or_else(|| vm.error(Builtin::RuntimeError, "uninitialized Task object"))?;
    let outcome = match exception {
        None => vm.send(&coroutine, &Handle::none()),
        Some(exception) => {
            let answer = vm.call_method(&coroutine, "throw", &[&exception]);
            vm.interpret_answer(answer)
        }
    };
    match outcome {
        Ok(Resumed::Yielded(request)) => match wait_for(vm, task, &request)? {
            Some(refusal) => schedule(vm, task, Some(&refusal.into_exception(vm))),
            None => Ok(()),
        },
        Ok(Resumed::Returned(_)) if task.get(vm).must_cancel.take() => {
            Task::abandon(vm, task, Some(&task.get(vm).cancel_message().root(vm))).map(drop)
        }
        Ok(Resumed::Returned(result)) => Task::finish(vm, task, &result),
        Err(error) => {
            let ends_program = error.is(vm, Builtin::KeyboardInterrupt) || error.is(vm, Builtin::SystemExit);
            let exception = error.into_exception(vm);
            if is_cancellation(vm, &exception)? && !task.get(vm).done(vm) {
                task.get(vm).outcome().set(vm, exception);
                return Task::abandon(vm, task, None).map(drop);
            }
            Task::fail(vm, task, &exception)?;
            if ends_program { Err(Raised::new(exception)) } else { Ok(()) }
        }
    }
}

/// Arranges for the next step, after the coroutine has yielded `request`. Returns the error to throw into it, if that
/// is nothing to wait for.
fn wait_for<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Task<'h>>, request: &Obj<'h>) -> Res<'h, Option<Raised<'h>>> {
    const BLOCKING: &str = "_asyncio_future_blocking";
    if request.is_none() {
        return schedule(vm, task, None).map(|()| None);
    }
    let plain = Future::plain(vm, request);
    let (is_blocking, its_loop) = match plain {
        Some(future) => (Some(future.get(vm).is_blocking.get()), future.get(vm).event_loop().load(vm)),
        None => match vm.get_optional_attr(request, vm.name(BLOCKING))?.filter(|flag| !flag.is_none()) {
            Some(flag) => (Some(vm.is_true(&flag)?), Some(loop_of(vm, request)?)),
            None => (None, None),
        },
    };
    let (problem, objects): (_, &[&Obj<'h>]) = match is_blocking {
        None if request.is::<Generator>() => {
            ("yield was used instead of yield from for generator in task {} with {}", &[task, request])
        }
        None => ("Task got bad yield: {}", &[request]),
        _ if !its_loop.is_some_and(|its| its.same(task.get(vm).event_loop().get())) => {
            ("Task {} got Future {} attached to a different loop", &[task, request])
        }
        Some(false) => ("yield was used instead of yield from in task {} with {}", &[task, request]),
        _ if request.same(task) => ("Task cannot await on itself: {}", &[task]),
        _ => ("", &[]),
    };
    if !problem.is_empty() {
        return Ok(Some(complaint(vm, Builtin::RuntimeError, problem, objects)));
    }
    Loops::future_add_to_awaited_by(vm, request, task)?;
    let (wakeup, context) = (callback(vm, task, "task_wakeup")?, task.get(vm).context().root(vm));
    if let Some(future) = plain {
        future.get(vm).is_blocking.set(false);
        Future::add_done_callback(vm, future, &wakeup, Nullable(Some(&context)))?;
    } else {
        vm.set_attr(request, vm.name(BLOCKING), &Handle::bool(false))?;
        let add = vm.get_attr(request, vm.name("add_done_callback"))?;
        vm.call_keywords(&add, &[&wakeup], &[("context", &context)])?;
    }
    task.get(vm).awaited().set(vm, request);
    if task.get(vm).must_cancel.get() && cancel_awaited(vm, task, &task.get(vm).cancel_message().root(vm))? {
        task.get(vm).must_cancel.set(false);
    }
    Ok(None)
}

/// Returns whether the task waits for something that has agreed to be cancelled.
fn cancel_awaited<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Task<'h>>, message: &Obj<'h>) -> Res<'h, bool> {
    let Some(awaited) = task.get(vm).awaited().load(vm) else { return Ok(false) };
    vm.call_method(&awaited, "cancel", &[message]).and_then(|agreed| vm.is_true(&agreed))
}

struct Callbacks;

#[natives(CALLBACKS)]
impl<'h> Callbacks {
    fn task_step(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>, exception: Option<&Obj<'h>>) -> Res<'h, ()> {
        let event_loop = this.get(vm).own_loop(vm)?;
        Loops::_enter_task(vm, &event_loop, this)?;
        let outcome = advance(vm, this, exception.map(|exception| exception.own(vm)));
        Loops::_leave_task(vm, &event_loop, this).and(outcome)
    }

    fn task_wakeup(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>, future: &Obj<'h>) -> Res<'h, ()> {
        Loops::future_discard_from_awaited_by(vm, future, this)?;
        let result = match Future::plain(vm, future) {
            Some(future) => Future::result(vm, future),
            None => vm.call_method(future, "result", &[]),
        };
        Self::task_step(vm, this, result.err().map(|error| error.into_exception(vm).erase()).as_deref())
    }

    /// The first step of a task that starts at once, inside the one that makes it.
    fn task_start(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>) -> Res<'h, ()> {
        let event_loop = this.get(vm).own_loop(vm)?;
        let outer = Loops::_swap_current_task(vm, &event_loop, this)?.unwrap_or(Handle::none());
        let outcome = advance(vm, this, None);
        if this.get(vm).done(vm) {
            this.get(vm).coroutine().clear(vm);
        }
        Loops::_swap_current_task(vm, &event_loop, &outer).and(outcome)
    }
}

struct Methods;

#[natives(METHODS)]
impl<'h> Methods {
    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Task<'h>>,
        #[kw] coro: &Obj<'h>,
        #[kw_only] r#loop: Nullable<&Obj<'h>>,
        name: Nullable<&Obj<'h>>,
        context: Nullable<&Obj<'h>>,
        #[default = "False"] eager_start: Option<bool>,
    ) -> Res<'h, ()> {
        Task::initialize(vm, this, r#loop.0)?;
        if !vm.is_exact(coro, Builtin::Coroutine)
            && !vm.call_library("asyncio.coroutines", "iscoroutine", &[coro]).and_then(|is_one| vm.is_true(&is_one))?
        {
            return Err(complaint(vm, Builtin::TypeError, "a coroutine was expected, got {}", &[coro]));
        }
        let label = match name.0 {
            Some(name) => vm.str(name)?.erase(),
            None => {
                vm.state_mut::<State>().last_number += 1;
                vm.new_int(vm.state::<State>().last_number)?
            }
        };
        let context = context.0.map_or_else(|| copy_current(vm).map(Handle::erase), |context| Ok(context.own(vm)))?;
        let view = this.get(vm);
        view.label().set(vm, label);
        view.context().set(vm, &context);
        view.coroutine().set(vm, coro);
        view.logs_if_pending.set(true);
        vm.arm_finalizer(this);
        let event_loop = view.own_loop(vm)?;
        super::register(vm, this)?;
        if eager_start == Some(true)
            && vm.call_method(&event_loop, "is_running", &[]).and_then(|runs| vm.is_true(&runs))?
        {
            return vm.call_method(&context, "run", &[&*callback(vm, this, "task_start")?]).map(drop);
        }
        schedule(vm, this, None).inspect_err(|_| super::unregister(vm, this))
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>) -> Res<'h, ()> {
        super::unregister(vm, this);
        if !this.get(vm).done(vm) && this.get(vm).logs_if_pending.get() {
            return Task::report(vm, this, "Task was destroyed but it is pending!", "task", None);
        }
        Future::__del__(vm, this)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>) -> Res<'h> {
        this.get(vm).own_loop(vm)?;
        vm.call_library("asyncio.base_tasks", "_task_repr", &[this])
    }

    /// Asks for CancelledError to be raised in the coroutine, and returns whether the task was pending.
    fn cancel(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>, #[kw] msg: Nullable<&Obj<'h>>) -> Res<'h, bool> {
        let (view, message) = (this.get(vm), msg.0.into_obj(vm)?);
        view.is_unheard.set(false);
        if view.done(vm) {
            return Ok(false);
        }
        view.cancel_requests.update(|count| count.saturating_add(1));
        if !cancel_awaited(vm, this, &message)? {
            this.get(vm).must_cancel.set(true);
            this.get(vm).cancel_message().set(vm, message);
        }
        Ok(true)
    }

    /// How many calls of cancel() have not been taken back.
    fn cancelling(_vm: &Vm<'h>, this: &Task<'h>) -> u32 {
        this.cancel_requests.get()
    }

    /// Takes back one call of cancel(), and returns how many are left.
    fn uncancel(_vm: &Vm<'h>, this: &Task<'h>) -> u32 {
        if this.cancel_requests.get() == 1 {
            this.must_cancel.set(false);
        }
        this.cancel_requests.update(|count| count.saturating_sub(1));
        this.cancel_requests.get()
    }

    fn set_result(vm: &Vm<'h>, _this: &Obj<'h>, _result: &Obj<'h>) -> Res<'h> {
        Err(vm.error(Builtin::RuntimeError, "Task does not support set_result operation"))
    }

    fn set_exception(vm: &Vm<'h>, _this: &Obj<'h>, _exception: &Obj<'h>) -> Res<'h> {
        Err(vm.error(Builtin::RuntimeError, "Task does not support set_exception operation"))
    }

    /// The frames in which it waits, or those of its exception.
    fn get_stack(vm: &mut Vm<'h>, this: &Obj<'h>, #[kw_only] limit: Nullable<&Obj<'h>>) -> Res<'h> {
        vm.call_library("asyncio.base_tasks", "_task_get_stack", &[this, &*limit.0.into_obj(vm)?])
    }

    /// Prints what get_stack() gives.
    fn print_stack(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw_only] limit: Nullable<&Obj<'h>>,
        file: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        vm.call_library(
            "asyncio.base_tasks",
            "_task_print_stack",
            &[this, &*limit.0.into_obj(vm)?, &*file.0.into_obj(vm)?],
        )
    }

    /// The coroutine that it runs.
    fn get_coro<'a>(_vm: &Vm<'h>, this: &'a Task<'h>) -> Field<'a, 'h> {
        this.coroutine()
    }

    /// The context that the coroutine runs in.
    fn get_context<'a>(_vm: &Vm<'h>, this: &'a Task<'h>) -> Field<'a, 'h> {
        this.context()
    }

    /// Its name.
    fn get_name(vm: &Vm<'h>, this: &Task<'h>) -> Res<'h> {
        this.label()
            .get()
            .as_int()
            .map_or_else(|| this.label().into_obj(vm), |number| format!("Task-{number}").into_obj(vm))
    }

    /// Gives it a name.
    fn set_name(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.str(value).map(|name| this.get(vm).label().set(vm, name))
    }

    #[getter]
    fn _coro<'a>(_vm: &Vm<'h>, this: &'a Task<'h>) -> Field<'a, 'h> {
        this.coroutine()
    }

    #[getter]
    fn _fut_waiter<'a>(_vm: &Vm<'h>, this: &'a Task<'h>) -> Field<'a, 'h> {
        this.awaited()
    }

    #[getter]
    fn _must_cancel(_vm: &Vm<'h>, this: &Task<'h>) -> bool {
        this.must_cancel.get()
    }

    #[getter]
    fn _log_destroy_pending(_vm: &Vm<'h>, this: &Task<'h>) -> bool {
        this.logs_if_pending.get()
    }

    #[setter]
    #[name = "_log_destroy_pending"]
    fn set_log_destroy_pending(vm: &mut Vm<'h>, this: &Obj<'h, Task<'h>>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        vm.is_true(assigned(vm, value)?).map(|is_on| this.get(vm).logs_if_pending.set(is_on))
    }
}
