//! Exceptions on their way up the native stack.

use std::cell::Cell;

use tenure_gc::OutOfMemory;

use crate::prelude::*;

/// The result of anything that can raise.
pub type Res<'h, T = Handle<'h>> = Result<T, Raised<'h>>;

layout! {
    /// Any exception. Attributes such as `errno` are members that its type adds.
    pub struct Exception<'h> {
        kind: Builtin::BaseException as u8,
        plain: { pub suppress_context: Cell<bool> },
        refs: { dict, args, traceback, context, cause },
    }
}

/// An exception that has been raised. To drop it is to catch it.
#[must_use]
pub struct Raised<'h>(Handle<'h>);

/// The `MemoryError` is made later, when there may be room for it.
impl From<OutOfMemory> for Raised<'_> {
    fn from(_: OutOfMemory) -> Self {
        Self(Handle::none())
    }
}

impl<'h> Raised<'h> {
    /// Raises `exception` as it is, with no change to its context.
    pub fn new(exception: Handle<'h, Exception<'h>>) -> Self {
        Self(exception.erase())
    }

    /// The exception; `None`, as an object, for a `MemoryError` that has yet to be made.
    pub fn exception(&self) -> &Obj<'h> {
        &self.0
    }

    pub fn is(&self, vm: &Vm<'h>, class: Builtin) -> bool {
        let actual = if self.0.is_none() { vm.class(Builtin::MemoryError).get(vm) } else { vm.type_of(&self.0) };
        actual.is_subtype(vm.class(class).get(vm))
    }

    pub fn into_exception(self, vm: &Vm<'h>) -> Handle<'h, Exception<'h>> {
        let made = self.0.downcast().or_else(|_| vm.error_with(Builtin::MemoryError, &[]).0.downcast());
        made.unwrap_or_else(|_| vm.spare_memory_error.clone())
    }

    /// Sets a member that the built-in type of the exception declares.
    pub fn with(self, vm: &Vm<'h>, member: &str, value: impl AsValue<'h>) -> Self {
        self.0.view::<Exception>(vm).into_iter().for_each(|exception| exception.member(vm, member).set(vm, &value));
        self
    }

    /// As `raise self from cause`.
    pub fn caused_by(self, vm: &Vm<'h>, cause: Self) -> Self {
        if let Some(exception) = self.0.view::<Exception>(vm) {
            let cause = cause.into_exception(vm);
            exception.cause().set(vm, &cause);
            exception.context().set(vm, &cause);
            exception.suppress_context.set(true);
        }
        self
    }
}

impl<'h> Exception<'h> {
    /// A member that a built-in ancestor of the exception's type declares.
    pub fn member<'a>(&'a self, vm: &'a Vm<'h>, name: &str) -> Field<'a, 'h> {
        vm.builtin_member(self.as_any(), name)
    }

    pub fn arguments(&self) -> Fields<'_, 'h> {
        self.args().view::<Tuple>().map_or(Fields::NONE, Tuple::items)
    }
}

impl<'h> Vm<'h> {
    /// An exception of `class` with these `args`. Its `__init__` does not run.
    #[cold]
    pub fn error_with(&self, class: Builtin, args: &[&Obj<'h>]) -> Raised<'h> {
        let make = || {
            let exception = self.instantiate::<Exception>(self.class(class), 0)?;
            exception.get(self).args().set(self, self.new_tuple(args)?);
            Ok(self.raise(exception))
        };
        make().unwrap_or_else(|failure| failure)
    }

    #[cold]
    pub fn error(&self, class: Builtin, message: impl Text) -> Raised<'h> {
        self.new_str(message).map_or_else(|failure| failure, |message| self.error_with(class, &[&message]))
    }

    #[cold]
    pub fn type_error(&self, message: impl Text) -> Raised<'h> {
        self.error(Builtin::TypeError, message)
    }

    #[cold]
    pub fn value_error(&self, message: impl Text) -> Raised<'h> {
        self.error(Builtin::ValueError, message)
    }

    #[cold]
    pub fn key_error(&self, key: &Obj<'h>) -> Raised<'h> {
        self.error_with(Builtin::KeyError, &[key])
    }

    /// The exception that calling `class` with `args` makes, or what that raises.
    #[cold]
    pub fn construct_error(&mut self, class: &Obj<'h>, args: &[&Obj<'h>]) -> Raised<'h> {
        match self.call(class, args).map(Handle::downcast) {
            Ok(Ok(exception)) => self.raise(exception),
            Ok(Err(other)) => {
                let (class, made) = (self.repr_string(class).unwrap_or_default(), self.type_name(&other));
                self.type_error(format!(
                    "calling {class} should have returned an instance of BaseException, not {made}"
                ))
            }
            Err(failure) => failure,
        }
    }

    /// Raises `exception`, with the one being handled as its context. That makes no cycle.
    pub fn raise(&self, exception: Handle<'h, Exception<'h>>) -> Raised<'h> {
        let new = exception.get(self);
        if let Some(handled) = self.handled_exception().filter(|handled| !handled.same(new)) {
            let chain = || std::iter::successors(Some(handled), |link| link.context().view::<Exception>());
            // The chain may already be a ring; a walker at half speed finds out.
            let links =
                chain().skip(1).zip(chain().flat_map(|link| [link, link])).take_while(|(fast, slow)| !fast.same(slow));
            let mut links = std::iter::once(handled).chain(links.map(|(fast, _)| fast));
            links.find(|link| link.context().get().same(new)).into_iter().for_each(|link| link.context().clear(self));
            new.context().set(self, handled);
        }
        Raised::new(exception)
    }

    /// `warnings.warn`, from the innermost Python frame.
    #[cold]
    pub fn warn(&mut self, category: Builtin, message: impl Text) -> Res<'h, ()> {
        self.call_library("_warnings", "warn", &[&*self.new_str(message)?, self.class(category)]).map(drop)
    }

    /// Turns an error of `class` into `None`.
    #[inline]
    pub fn catch<T>(&self, result: Res<'h, T>, class: Builtin) -> Res<'h, Option<T>> {
        match result {
            Err(error) if error.is(self, class) => Ok(None),
            result => result.map(Some),
        }
    }
}
