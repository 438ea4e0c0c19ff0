//! `raise` and `except`.

use crate::object::Exception;
use crate::prelude::*;
use crate::vm::unwind::Thrown;

fn is_exception_class<'h>(vm: &Vm<'h>, value: Ref<'_, 'h>) -> bool {
    value.view::<Type>().is_some_and(|class| class.is_subtype(vm.class(Builtin::BaseException).get(vm)))
}

impl<'h> Vm<'h> {
    /// Whether an `except` clause for `classes` catches `exception`.
    pub fn exception_matches(&self, exception: Ref<'_, 'h>, classes: &Obj<'h>) -> Res<'h, bool> {
        let single = Some(classes.peek(self)).filter(|classes| !classes.is::<Tuple>());
        let mut classes = classes.view::<Tuple>(self).map_or(Fields::NONE, Tuple::items).iter().chain(single);
        if !classes.clone().all(|class| is_exception_class(self, class)) {
            return Err(self.type_error("catching classes that do not inherit from BaseException is not allowed"));
        }
        Ok(classes.any(|class| self.type_of(exception).is_subtype(class.expect())))
    }

    /// `value` if it is an exception, or an instance if it is a class of them; else `None`.
    pub fn normalize_exception(&mut self, value: Handle<'h>) -> Res<'h, Option<Handle<'h, Exception<'h>>>> {
        if !is_exception_class(self, value.peek(self)) {
            return Ok(value.downcast().ok());
        }
        match self.call(&value, &[])?.downcast() {
            Ok(exception) => Ok(Some(exception)),
            Err(other) => {
                let (class, made) = (self.repr_string(&value)?, self.repr_string(&self.class_of(&other))?);
                Err(self.type_error(format!(
                    "calling {class} should have returned an instance of BaseException, not {made}"
                )))
            }
        }
    }
}

pub(super) fn raise<'h>(vm: &mut Vm<'h>, exception: Option<Handle<'h>>, cause: Option<Handle<'h>>) -> Thrown<'h> {
    match (exception, vm.handled_exception()) {
        (Some(exception), _) => {
            Thrown::Fresh(prepare(vm, exception, cause).map_or_else(|failure| failure, |exception| vm.raise(exception)))
        }
        (None, Some(handled)) => Thrown::Again(Raised::new(handled.root(vm))),
        (None, None) => vm.error(Builtin::RuntimeError, "No active exception to reraise").into(),
    }
}

fn prepare<'h>(
    vm: &mut Vm<'h>,
    exception: Handle<'h>,
    cause: Option<Handle<'h>>,
) -> Res<'h, Handle<'h, Exception<'h>>> {
    let exception =
        vm.normalize_exception(exception)?.ok_or_else(|| vm.type_error("exceptions must derive from BaseException"))?;
    if let Some(mut cause) = cause {
        if !cause.is_none() {
            cause = vm
                .normalize_exception(cause)?
                .ok_or_else(|| vm.type_error("exception causes must derive from BaseException"))?
                .erase();
        }
        exception.get(vm).cause().set(vm, cause);
        exception.get(vm).suppress_context.set(true);
    }
    Ok(exception)
}

pub(super) fn reraise(exception: Handle<'_>) -> Thrown<'_> {
    Thrown::Again(Raised::new(
        exception.downcast().unwrap_or_else(|_| unreachable!("a handler's register holds an exception")),
    ))
}
