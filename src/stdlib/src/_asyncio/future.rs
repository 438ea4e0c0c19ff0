//! `Future`.
//!
//! One of an exact type gets a finalizer only while it has something to complain of, so most cost a tracing collector
//! nothing when they die.

use std::cell::Cell;

use super::{Loops, exception_class, task::TASK};
use crate::_contextvars::copy_current;
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::builtins::iterators::{ITERATOR, Next};
use tenure_runtime::builtins::set::{self, Set};
use tenure_runtime::builtins::tuple::sequence::GENERIC;
use tenure_runtime::object::{Cursor, Exception};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::Resumed;

pub static FUTURE: TypeSpec = TypeSpec::new::<Future>("_asyncio.Future")
    .doc("A result that an event loop's tasks can wait for.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS, &ATTRIBUTES, &INSTANCE_DICT, &GENERIC]);
pub static FUTURE_ITERATOR: TypeSpec =
    TypeSpec::new::<Cursor>("_asyncio.FutureIter").defs(&[&ITERATOR, &AWAITING]).sends(resume_awaiting);

layout! {
    /// A future, or a task.
    pub struct Future<'h> {
        plain: {
            /// A task's place among the pending ones, from one.
            pub place: Cell<usize>,
            pub cancel_requests: Cell<u32>,
            is_finished: Cell<bool>,
            is_cancelled: Cell<bool>,
            pub is_blocking: Cell<bool>,
            /// It has an exception that nothing has asked for.
            pub is_unheard: Cell<bool>,
            pub must_cancel: Cell<bool>,
            pub logs_if_pending: Cell<bool>,
        },
        refs: {
            dict,
            event_loop,
            /// The first callback and its context, which take no list.
            callback,
            callback_context,
            /// A list of pairs.
            more_callbacks,
            /// The result; or the exception, also one by which a task was cancelled.
            outcome,
            /// The exception's traceback as it was set, or `None`. It is empty unless there is an exception.
            traceback,
            cancel_message,
            source_traceback,
            /// One future, or a set of them.
            waiters,
            coroutine,
            context,
            /// A task's name, or the number in its default one.
            label,
            awaited,
        },
    }
}

/// The loop of anything that acts as a future.
pub fn loop_of<'h>(vm: &mut Vm<'h>, future: &Obj<'h>) -> Res<'h> {
    match vm.get_optional_attr(future, vm.name("get_loop"))? {
        Some(method) => vm.call(&method, &[]),
        None => vm.get_attr(future, vm.name("_loop")),
    }
}

/// `loop.call_soon(*call, context=context)`, for a callback and at most one argument.
pub fn call_soon<'h>(vm: &mut Vm<'h>, event_loop: &Obj<'h>, call: &[&Obj<'h>], context: &Obj<'h>) -> Res<'h, ()> {
    let (method, is_unbound) = vm.get_method(event_loop, vm.name("call_soon"))?;
    let mut args = [event_loop; 3];
    args[1..=call.len()].copy_from_slice(call);
    vm.call_keywords(&method, &args[usize::from(!is_unbound)..=call.len()], &[("context", context)]).map(drop)
}

#[cold]
pub fn invalid_state<'h>(vm: &mut Vm<'h>, message: &str) -> Raised<'h> {
    let parts = exception_class(vm, "InvalidStateError").and_then(|class| Ok((class, vm.new_str(message)?)));
    parts.map_or_else(|error| error, |(class, message)| vm.construct_error(&class, &[&message]))
}

impl<'h> Future<'h> {
    /// `value`, unless its class may have changed how a future acts.
    pub fn plain<'a>(vm: &Vm<'h>, value: &'a Obj<'h>) -> Option<&'a Obj<'h, Self>> {
        value.cast().filter(|_| vm.is_exact(value, &FUTURE) || vm.is_exact(value, &TASK))
    }

    pub fn own_loop(&self, vm: &Vm<'h>) -> Res<'h> {
        self.event_loop().load(vm).ok_or_else(|| vm.error(Builtin::RuntimeError, "Future object is not initialized."))
    }

    pub fn initialize(vm: &mut Vm<'h>, this: &Obj<'h, Self>, event_loop: Option<&Obj<'h>>) -> Res<'h, ()> {
        let event_loop = event_loop.map(|given| given.own(vm)).map_or_else(|| Loops::get_event_loop(vm), Ok)?;
        let view = this.get(vm);
        [&view.is_finished, &view.is_cancelled, &view.is_blocking, &view.is_unheard]
            .into_iter()
            .for_each(|flag| flag.set(false));
        [view.callback(), view.more_callbacks(), view.outcome(), view.traceback()]
            .into_iter()
            .for_each(|field| field.clear(vm));
        view.event_loop().set(vm, &event_loop);
        if vm.call_method(&event_loop, "get_debug", &[]).and_then(|debugs| vm.is_true(&debugs))? && !vm.is_finalizing()
        {
            let stack = vm.call_library("traceback", "extract_stack", &[])?;
            this.get(vm).source_traceback().set(vm, stack);
        }
        Ok(())
    }

    fn check_pending(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        this.get(vm).own_loop(vm)?;
        if this.get(vm).done(vm) { Err(invalid_state(vm, "invalid state")) } else { Ok(()) }
    }

    /// Has the loop run the callbacks, now that it is done.
    fn announce(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        super::unregister(vm, this);
        let (view, event_loop) = (this.get(vm), this.get(vm).own_loop(vm)?);
        if view.is_unheard.get() {
            vm.arm_finalizer(this);
        } else if Self::plain(vm, this).is_some() {
            vm.cancel_finalizer(this.peek(vm));
        }
        Self::take_callbacks(vm, this)
            .iter()
            .try_for_each(|(callback, context)| call_soon(vm, &event_loop, &[callback, this], context))
    }

    fn take_callbacks(vm: &Vm<'h>, this: &Obj<'h, Self>) -> smallvec::SmallVec<[(Handle<'h>, Handle<'h>); 1]> {
        let (view, all) = (this.get(vm), this.get(vm).callbacks(vm));
        [view.callback(), view.callback_context(), view.more_callbacks()].into_iter().for_each(|field| field.clear(vm));
        all
    }

    fn callbacks(&self, vm: &Vm<'h>) -> smallvec::SmallVec<[(Handle<'h>, Handle<'h>); 1]> {
        let more = self.more_callbacks().view::<List>().map_or(Fields::NONE, List::items).chunks();
        let first = self.callback().filled().map(|callback| [callback, self.callback_context().get()]);
        first.into_iter().chain(more).map(|[callback, context]| (callback.root(vm), context.root(vm))).collect()
    }

    fn push_callback(&self, vm: &Vm<'h>, callback: &Obj<'h>, context: &Obj<'h>) -> Res<'h, ()> {
        if self.callback().filled().is_none() {
            self.callback().set(vm, callback);
            self.callback_context().set(vm, context);
            return Ok(());
        }
        if self.more_callbacks().filled().is_none() {
            self.more_callbacks().set(vm, vm.alloc::<List>(0)?);
        }
        let more = self.more_callbacks().expect::<List>();
        more.reserve(vm, 2)?;
        [callback, context].into_iter().try_for_each(|item| more.push(vm, item))
    }

    pub fn finish(vm: &mut Vm<'h>, this: &Obj<'h, Self>, result: &Obj<'h>) -> Res<'h, ()> {
        Self::check_pending(vm, this)?;
        this.get(vm).outcome().set(vm, result);
        this.get(vm).is_finished.set(true);
        Self::announce(vm, this)
    }

    pub fn fail(vm: &mut Vm<'h>, this: &Obj<'h, Self>, exception: &Obj<'h>) -> Res<'h, ()> {
        Self::check_pending(vm, this)?;
        let exception = vm.normalize_exception(exception.own(vm))?;
        let mut exception = exception.ok_or_else(|| vm.type_error("invalid exception object"))?;
        Self::check_pending(vm, this)?;
        if vm.is_a(&exception, Builtin::StopIteration) {
            let message = "StopIteration interacts badly with generators and cannot be raised into a Future";
            exception =
                vm.error(Builtin::RuntimeError, message).caused_by(vm, Raised::new(exception)).into_exception(vm);
        }
        let view = this.get(vm);
        view.traceback().set(vm, exception.get(vm).traceback().root(vm));
        view.outcome().set(vm, exception);
        view.is_finished.set(true);
        view.is_unheard.set(true);
        Self::announce(vm, this)
    }

    /// Returns whether it was pending.
    pub fn abandon(vm: &mut Vm<'h>, this: &Obj<'h, Self>, message: Option<&Obj<'h>>) -> Res<'h, bool> {
        let view = this.get(vm);
        view.own_loop(vm)?;
        view.is_unheard.set(false);
        if view.done(vm) {
            return Ok(false);
        }
        view.is_cancelled.set(true);
        view.cancel_message().set(vm, message.unwrap_or(&Handle::none()));
        Self::announce(vm, this).map(|()| true)
    }

    pub fn add_waiter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, waiter: &Obj<'h>) -> Res<'h, ()> {
        let waiters = match this.get(vm).waiters().load(vm) {
            None => waiter.own(vm),
            Some(all) if all.is::<Set>() => return set::add(vm, &all, waiter),
            Some(first) => vm.call(vm.class(Builtin::Set), &[&*vm.new_tuple([&*first, waiter])?])?,
        };
        this.get(vm).waiters().set(vm, waiters);
        Ok(())
    }

    pub fn remove_waiter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, waiter: &Obj<'h>) -> Res<'h, ()> {
        match this.get(vm).waiters().load(vm) {
            Some(all) if all.is::<Set>() => drop(vm.call_method(&all, "discard", &[waiter])?),
            Some(only) if only.same(waiter) => this.get(vm).waiters().clear(vm),
            _ => {}
        }
        Ok(())
    }

    /// Tells the loop's handler of `message`, about this future under the key `role`.
    pub fn report(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        message: &str,
        role: &str,
        exception: Option<Handle<'h>>,
    ) -> Res<'h, ()> {
        let (view, details) = (this.get(vm), vm.new_dict()?);
        let parts = [("message", Some(message.into_obj(vm)?)), ("exception", exception), (role, Some(vm.root(this)))];
        for (key, value) in parts.into_iter().chain([("source_traceback", view.source_traceback().load(vm))]) {
            value.map_or(Ok(()), |value| details.get(vm).set_name(vm, vm.name(key).get(vm), value))?;
        }
        vm.call_method(&*view.own_loop(vm)?, "call_exception_handler", &[&details]).map(drop)
    }

    fn cancellation(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Raised<'h> {
        match Self::_make_cancelled_error(vm, this).map(Handle::downcast) {
            Ok(Ok(exception)) => vm.raise(exception),
            Ok(Err(_)) => vm.type_error("invalid exception object"),
            Err(error) => error,
        }
    }
}

#[natives(METHODS)]
impl<'h> Future<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        if cls.get(vm).is_heap_type() { vm.instantiate(cls, 0) } else { Ok(vm.allocate(cls, 0, 0)?) }
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw_only] r#loop: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        Self::initialize(vm, this, r#loop.0)
    }

    #[slot]
    pub fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if !this.get(vm).is_unheard.take() {
            return Ok(());
        }
        let message = format!("{} exception was never retrieved", vm.type_of(this).name().expect::<Str>());
        Self::report(vm, this, &message, "future", this.get(vm).outcome().load(vm))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        this.get(vm).own_loop(vm)?;
        vm.call_library("asyncio.base_futures", "_future_repr", &[this])
    }

    #[slot]
    fn __await__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        self.own_loop(vm).and_then(|_| vm.new_cursor(&FUTURE_ITERATOR, self))
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        self.__await__(vm)
    }

    /// Its result. It raises its exception, or one that says that it is cancelled or pending.
    pub fn result(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let view = this.get(vm);
        view.is_unheard.set(false);
        match (view.is_finished.get(), view.traceback().filled()) {
            (true, None) => Ok(view.outcome().root(vm)),
            (true, Some(traceback)) => {
                let exception = view.outcome().expect::<Exception>();
                // Each raise would otherwise lengthen the traceback.
                exception.traceback().set(vm, if traceback.is_none() { Ref::EMPTY } else { traceback });
                Err(vm.raise(exception.root(vm)))
            }
            _ if view.is_cancelled.get() => Err(Self::cancellation(vm, this)),
            _ => Err(invalid_state(vm, "Result is not set.")),
        }
    }

    /// Its exception, or None. It raises one if it is cancelled or pending.
    fn exception(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        match this.get(vm) {
            view if view.is_finished.get() => {
                view.is_unheard.set(false);
                view._exception(vm).into_obj(vm)
            }
            view if view.is_cancelled.get() => Err(Self::cancellation(vm, this)),
            _ => Err(invalid_state(vm, "Exception is not set.")),
        }
    }

    /// Makes it done, with this result.
    fn set_result(vm: &mut Vm<'h>, this: &Obj<'h, Self>, result: &Obj<'h>) -> Res<'h, ()> {
        Self::finish(vm, this, result)
    }

    /// Makes it done, with this exception.
    fn set_exception(vm: &mut Vm<'h>, this: &Obj<'h, Self>, exception: &Obj<'h>) -> Res<'h, ()> {
        Self::fail(vm, this, exception)
    }

    /// Cancels it, and returns whether it was pending.
    fn cancel(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] msg: Nullable<&Obj<'h>>) -> Res<'h, bool> {
        Self::abandon(vm, this, msg.0)
    }

    /// Has the loop call the function with this future, once that is done.
    pub fn add_done_callback(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        r#fn: &Obj<'h>,
        #[kw_only] context: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let event_loop = this.get(vm).own_loop(vm)?;
        let context = context.0.map_or_else(|| copy_current(vm).map(Handle::erase), |context| Ok(context.own(vm)))?;
        if this.get(vm).done(vm) {
            call_soon(vm, &event_loop, &[r#fn, this], &context)
        } else {
            this.get(vm).push_callback(vm, r#fn, &context)
        }
    }

    /// Removes the callbacks that equal the function, and returns how many they were.
    fn remove_done_callback(vm: &mut Vm<'h>, this: &Obj<'h, Self>, r#fn: &Obj<'h>) -> Res<'h, usize> {
        this.get(vm).own_loop(vm)?;
        let mut equal = Vec::new();
        for (callback, _) in this.get(vm).callbacks(vm) {
            equal.extend(vm.equals(&callback, r#fn)?.then_some(callback));
        }
        // The comparisons may have changed the callbacks.
        let all = Self::take_callbacks(vm, this);
        let kept: Vec<_> = all.iter().filter(|(callback, _)| !equal.iter().any(|other| other.same(callback))).collect();
        kept.iter().try_for_each(|(callback, context)| this.get(vm).push_callback(vm, callback, context))?;
        Ok(all.len() - kept.len())
    }

    /// Whether it has been cancelled.
    fn cancelled(&self, _vm: &Vm<'h>) -> bool {
        self.is_cancelled.get()
    }

    /// Whether it has a result or an exception, or has been cancelled.
    pub fn done(&self, _vm: &Vm<'h>) -> bool {
        self.is_finished.get() || self.is_cancelled.get()
    }

    /// The loop that it belongs to.
    fn get_loop(&self, vm: &Vm<'h>) -> Res<'h> {
        self.own_loop(vm)
    }

    pub fn _make_cancelled_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let view = this.get(vm);
        if let Some(original) = view.is_cancelled.get().then(|| view.outcome().take(vm)).flatten() {
            return Ok(original);
        }
        let message = view.cancel_message().load(vm).filter(|message| !message.is_none());
        let class = exception_class(vm, "CancelledError")?;
        vm.call(&class, message.as_deref().as_slice())
    }
}

pub fn assigned<'a, 'h>(vm: &Vm<'h>, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    value.ok_or_else(|| vm.error(Builtin::AttributeError, "cannot delete attribute"))
}

#[natives(ATTRIBUTES)]
impl<'h> Future<'h> {
    #[getter]
    fn _state(&self, vm: &Vm<'h>) -> Res<'h, &'static str> {
        let state = if self.is_finished.get() {
            "FINISHED"
        } else if self.is_cancelled.get() {
            "CANCELLED"
        } else {
            "PENDING"
        };
        self.own_loop(vm).map(|_| state)
    }

    #[getter]
    fn _loop(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.event_loop()
    }

    #[getter]
    fn _callbacks(&self, vm: &Vm<'h>) -> Res<'h, Option<Vec<(Handle<'h>, Handle<'h>)>>> {
        self.own_loop(vm).map(|_| Some(self.callbacks(vm).into_vec()).filter(|all| !all.is_empty()))
    }

    #[getter]
    fn _result(&self, _vm: &Vm<'h>) -> Option<Field<'_, 'h>> {
        (self.is_finished.get() && self.traceback().filled().is_none()).then(|| self.outcome())
    }

    #[getter]
    fn _exception(&self, _vm: &Vm<'h>) -> Option<Field<'_, 'h>> {
        self.traceback().filled().map(|_| self.outcome())
    }

    #[getter]
    fn _source_traceback(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.source_traceback()
    }

    #[getter]
    fn _asyncio_awaited_by(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let Some(waiters) = this.get(vm).waiters().load(vm) else { return Ok(Handle::none()) };
        let waiters = if waiters.is::<Set>() { waiters } else { vm.new_tuple([waiters])?.erase() };
        vm.call(vm.class(Builtin::FrozenSet), &[&waiters])
    }

    #[getter]
    fn _asyncio_future_blocking(&self, _vm: &Vm<'h>) -> bool {
        self.is_blocking.get()
    }

    #[setter]
    #[name = "_asyncio_future_blocking"]
    fn set_asyncio_future_blocking(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        vm.is_true(assigned(vm, value)?).map(|is_on| this.get(vm).is_blocking.set(is_on))
    }

    #[getter]
    fn _log_traceback(&self, _vm: &Vm<'h>) -> bool {
        self.is_unheard.get()
    }

    #[setter]
    #[name = "_log_traceback"]
    fn set_log_traceback(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        if vm.is_true(assigned(vm, value)?)? {
            return Err(vm.value_error("_log_traceback can only be set to False"));
        }
        this.get(vm).is_unheard.set(false);
        Ok(())
    }

    #[getter]
    fn _cancel_message(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.cancel_message()
    }

    #[setter]
    #[name = "_cancel_message"]
    fn set_cancel_message(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        assigned(vm, value).map(|message| self.cancel_message().set(vm, message))
    }
}

/// Yields the future to its task until it is done, and then returns its result.
fn resume_awaiting<'h>(vm: &mut Vm<'h>, iterator: &Obj<'h>, _sent: &Obj<'h>) -> Res<'h, Resumed<'h>> {
    match iterator.peek(vm).expect::<Cursor>().source().view::<Future>() {
        None => Ok(Resumed::Returned(Handle::none())),
        Some(future) if future.done(vm) => Future::result(vm, &future.root(vm)).map(Resumed::Returned),
        Some(future) if !future.is_blocking.replace(true) => Ok(Resumed::Yielded(vm.root(future))),
        Some(_) => Err(vm.error(Builtin::RuntimeError, "await wasn't used with future")),
    }
}

struct Awaiting;

#[natives(AWAITING)]
impl<'h> Awaiting {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Next<'h> {
        Self::send(vm, this, &Handle::none()).map(Some)
    }

    fn send(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>, value: &Obj<'h>) -> Res<'h> {
        resume_awaiting(vm, this, value)?.into_item(vm)
    }

    fn throw(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Cursor<'h>>,
        kind: &Obj<'h>,
        value: Nullable<&Obj<'h>>,
        traceback: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let exception = tenure_runtime::builtins::generator::thrown(vm, kind, value.0, traceback.0)?;
        Self::close(vm, this.get(vm));
        Err(Raised::new(exception))
    }

    fn close(vm: &Vm<'h>, this: &Cursor<'h>) {
        this.source().clear(vm);
    }
}
