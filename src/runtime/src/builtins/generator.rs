//! Generators and coroutines.

use super::function::typed_value;
use crate::object::{Cursor, Exception};
use crate::prelude::*;
use crate::vm::{CodeObject, FrameObject, Generator, GeneratorState, Resumed, Traceback};

pub(super) const fn suspendable(name: &'static str) -> TypeSpec {
    TypeSpec::new::<Generator>(name).flags(TypeFlags::WEAKREFABLE)
}

/// Among the details of an asynchronous generator: the hook that is to close it, if it is abandoned.
pub(super) const FINALIZER: &str = "finalizer";

pub const GENERATOR: TypeSpec = suspendable("generator").defs(&[&SHARED, &DRIVEN, &ITERATED, &GI]);
pub const COROUTINE: TypeSpec = suspendable("coroutine").defs(&[&SHARED, &DRIVEN, &AWAITED, &CR]);
pub const COROUTINE_WRAPPER: TypeSpec = TypeSpec::new::<Cursor>("coroutine_wrapper").defs(&[&WRAPPER]);

impl<'h> Resumed<'h> {
    /// What was yielded; a return is a `StopIteration`.
    pub fn into_item(self, vm: &Vm<'h>) -> Res<'h> {
        match self {
            Self::Yielded(item) => Ok(item),
            Self::Returned(value) => Err(vm.stop_iteration(&value)),
        }
    }
}

/// The exception that the arguments of `throw` stand for.
pub fn thrown<'h>(
    vm: &mut Vm<'h>,
    kind: &Obj<'h>,
    value: Option<&Obj<'h>>,
    traceback: Option<&Obj<'h>>,
) -> Res<'h, Handle<'h, Exception<'h>>> {
    if value.or(traceback).is_some() {
        let message = "the (type, exc, tb) signature of throw() is deprecated, use the single-arg signature instead.";
        vm.warn(Builtin::DeprecationWarning, message)?;
    }
    let made = match value {
        Some(_) if kind.is::<Exception>() => {
            return Err(vm.type_error("instance exception may not have a separate value"));
        }
        Some(value) if vm.exception_matches(value.peek(vm), kind)? => value.own(vm),
        Some(value) if value.is::<Tuple>() => vm.call_unpacked(kind, value, None)?,
        Some(value) => vm.call(kind, &[value])?,
        None => kind.own(vm),
    };
    let exception = vm.normalize_exception(made)?.ok_or_else(|| {
        vm.type_error(format!(
            "exceptions must be classes or instances deriving from BaseException, not {}",
            vm.type_name(kind)
        ))
    })?;
    match traceback {
        Some(other) if !other.is::<Traceback>() => {
            return Err(vm.type_error("throw() third argument must be a traceback object"));
        }
        traceback => traceback.into_iter().for_each(|traceback| exception.get(vm).traceback().set(vm, traceback)),
    }
    Ok(exception)
}

impl<'h> Generator<'h> {
    pub(super) fn title(&self, vm: &Vm<'h>, attribute: &str) -> Res<'h> {
        let source = self.code().expect::<CodeObject>().source();
        match self.details().view::<Dict>().and_then(|details| details.get_name(vm.name(attribute).get(vm))) {
            Some(set) => set.into_obj(vm),
            None => (if attribute == "__name__" { &*source.name } else { &source.qualname }).into_obj(vm),
        }
    }

    fn retitle(&self, vm: &Vm<'h>, attribute: &str, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, attribute, typed_value::<Str>(vm, attribute, "string", value)?)
    }

    /// The details are the function's until they change.
    pub(super) fn set_detail(&self, vm: &Vm<'h>, attribute: &str, value: impl AsValue<'h>) -> Res<'h, ()> {
        let details = vm.alloc_part::<Dict>()?;
        self.details().view().map_or(Ok(()), |shared| details.get(vm).fill_from(vm, shared))?;
        self.details().set(vm, &details);
        details.get(vm).set_name(vm, vm.name(attribute).get(vm), value)
    }
}

#[natives(SHARED)]
impl<'h> Generator<'h> {
    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let view = this.get(vm);
        let finalizer = view.details().view::<Dict>().and_then(|details| details.get_name(vm.name(FINALIZER).get(vm)));
        match (view.current_state(), finalizer) {
            (GeneratorState::Suspended, Some(finalizer)) => vm.call(&finalizer.root(vm), &[this]),
            (GeneratorState::Created, _) if vm.is_exact(this, Builtin::Coroutine) => {
                let name = view.title(vm, "__qualname__")?;
                let message = vm.new_str(format!("coroutine '{}' was never awaited", name.peek(vm).expect::<Str>()))?;
                let category = vm.class(Builtin::RuntimeWarning);
                vm.call_library("_warnings", "warn", &[&message, category, &Handle::small(1), this])
            }
            _ => vm.close_generator(this),
        }
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> Res<'h, String> {
        Ok(format!(
            "<{} object {} at {:#x}>",
            vm.type_name(self),
            self.__qualname__(vm)?.peek(vm).expect::<Str>(),
            vm.identity(self)
        ))
    }

    #[getter]
    fn __name__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.title(vm, "__name__")
    }

    #[setter]
    #[name = "__name__"]
    fn set_name(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.retitle(vm, "__name__", value)
    }

    #[getter]
    fn __qualname__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.title(vm, "__qualname__")
    }

    #[setter]
    #[name = "__qualname__"]
    fn set_qualname(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.retitle(vm, "__qualname__", value)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, arguments)
    }
}

/// The attributes that each of the three types has under its own prefix.
macro_rules! introspection {
    ($defs:ident: $code:ident $frame:ident $running:ident $suspended:ident $delegate:ident) => {
        #[natives($defs)]
        impl<'h> Generator<'h> {
            #[getter]
            fn $code(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
                self.code()
            }

            #[getter]
            fn $frame(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h, FrameObject<'h>>>> {
                self.frame_object(vm)
            }

            #[getter]
            fn $running(&self, vm: &Vm<'h>) -> bool {
                self.is_running(vm)
            }

            #[getter]
            fn $suspended(&self, _vm: &Vm<'h>) -> bool {
                self.current_state() == GeneratorState::Suspended
            }

            #[getter]
            fn $delegate(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
                self.awaited(vm)
            }
        }
    };
}
introspection!(GI: gi_code gi_frame gi_running gi_suspended gi_yieldfrom);
introspection!(CR: cr_code cr_frame cr_running cr_suspended cr_await);
introspection!(AG: ag_code ag_frame ag_running ag_suspended ag_await);

#[natives(DRIVEN)]
impl<'h> Generator<'h> {
    /// Resumes with `value`, and returns what is yielded next.
    fn send(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h> {
        vm.resume(this, value)?.into_item(vm)
    }

    /// Resumes by raising an exception, and returns what is yielded next.
    fn throw(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        kind: &Obj<'h>,
        value: Nullable<&Obj<'h>>,
        traceback: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let exception = thrown(vm, kind, value.0, traceback.0)?;
        vm.throw(this, exception, true)?.into_item(vm)
    }

    /// Resumes by raising `GeneratorExit`.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.close_generator(this)
    }
}

#[natives(ITERATED)]
impl<'h> Generator<'h> {
    #[slot]
    fn __iter__(&self, _vm: &Vm<'h>) -> Ref<'_, 'h> {
        self.as_any()
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        match vm.resume(this, &Handle::none())? {
            Resumed::Returned(value) if value.is_none() => Ok(None),
            resumed => resumed.into_item(vm).map(Some),
        }
    }
}

#[natives(AWAITED)]
impl<'h> Generator<'h> {
    #[slot]
    fn __await__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        vm.new_cursor(Builtin::CoroutineWrapper, self)
    }

    #[getter]
    fn cr_origin(_vm: &Vm<'h>, _this: &Obj<'h>) {}
}

struct CoroutineWrapper;

fn wrapped<'h>(vm: &Vm<'h>, wrapper: &Obj<'h, Cursor<'h>>) -> Handle<'h, Generator<'h>> {
    wrapper.get(vm).source().expect::<Generator>().root(vm)
}

#[natives(WRAPPER)]
impl<'h> CoroutineWrapper {
    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Res<'h, Option<Handle<'h>>> {
        Generator::__next__(vm, &wrapped(vm, this))
    }

    fn send(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>, value: &Obj<'h>) -> Res<'h> {
        Generator::send(vm, &wrapped(vm, this), value)
    }

    fn throw(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Cursor<'h>>,
        kind: &Obj<'h>,
        value: Nullable<&Obj<'h>>,
        traceback: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        Generator::throw(vm, &wrapped(vm, this), kind, value, traceback)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Cursor<'h>>) -> Res<'h> {
        vm.close_generator(&wrapped(vm, this))
    }
}
