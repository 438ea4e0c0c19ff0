//! `BaseException`, and the exceptions that add a member or two.

mod os;
mod syntax;
mod unicode;

pub use os::OS_ERROR;
pub use syntax::SYNTAX_ERROR;
pub use unicode::{UNICODE_DECODE_ERROR, UNICODE_ENCODE_ERROR, UNICODE_TRANSLATE_ERROR};

use super::descriptors::INSTANCE_DICT;
use crate::object::Exception;
use crate::prelude::*;
use crate::vm::Traceback;

/// An exception that adds nothing to its base.
pub const fn plain(name: &'static str, base: Builtin) -> TypeSpec {
    TypeSpec::derived(name, base).subclassable()
}

pub const BASE_EXCEPTION: TypeSpec = TypeSpec::new::<Exception>("BaseException")
    .doc("The base class of all exceptions.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT)
    .defs(&[&METHODS, &INSTANCE_DICT]);
pub const SYSTEM_EXIT: TypeSpec = plain("SystemExit", Builtin::BaseException).members(&["code"]).defs(&[&EXIT]);
pub const STOP_ITERATION: TypeSpec = plain("StopIteration", Builtin::Exception).members(&["value"]).defs(&[&STOP]);
pub const KEY_ERROR: TypeSpec = plain("KeyError", Builtin::LookupError).defs(&[&KEY]);
pub const ATTRIBUTE_ERROR: TypeSpec =
    plain("AttributeError", Builtin::Exception).members(&["name", "obj"]).defs(&[&ATTRIBUTE]);
pub const NAME_ERROR: TypeSpec = plain("NameError", Builtin::Exception).members(&["name"]).defs(&[&NAME]);
pub const IMPORT_ERROR: TypeSpec =
    plain("ImportError", Builtin::Exception).members(&["msg", "name", "path", "name_from"]).defs(&[&IMPORT]);

impl<'h> Exception<'h> {
    /// Sets `args`, and the members named in `members`, of which `None` clears one.
    fn store(&self, vm: &Vm<'h>, args: &[Obj<'h>], members: &[(&str, Option<&Obj<'h>>)]) -> Res<'h, ()> {
        self.args().set(vm, vm.new_tuple(args)?);
        members
            .iter()
            .for_each(|(name, value)| self.member(vm, name).set(vm, value.map_or(Ref::EMPTY, |value| value.peek(vm))));
        Ok(())
    }

    fn argument_tuple(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.args().load(vm).unwrap_or_else(|| vm.root(vm.empty_tuple))
    }

    /// A member, unless it is unset or `None`.
    pub fn known(&self, vm: &Vm<'h>, name: &str) -> Option<Handle<'h>> {
        self.member(vm, name).load(vm).filter(|value| !value.is_none())
    }
}

fn set_link<'h>(vm: &Vm<'h>, field: Field<'_, 'h>, name: &str, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    match value {
        None => Err(vm.type_error(format!("__{name}__ may not be deleted"))),
        Some(value) if value.is_none() || value.is::<Exception>() => {
            field.set(vm, value);
            Ok(())
        }
        Some(_) => Err(vm.type_error(format!("exception {name} must be None or derive from BaseException"))),
    }
}

#[natives(METHODS)]
impl<'h> Exception<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let exception = vm.instantiate::<Self>(cls, 0)?;
        exception.get(vm).store(vm, args.positional(), &[])?;
        Ok(exception)
    }

    #[slot]
    fn __init__(&self, vm: &Vm<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        if args.has_keywords() {
            return Err(vm.type_error(format!("{}() takes no keyword arguments", vm.type_name(self))));
        }
        let is_stored = self.arguments().iter().map(|arg| arg.value()).eq(args.values.iter().map(Obj::value));
        if is_stored { Ok(()) } else { self.store(vm, args.values, &[]) }
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Str<'h>>> {
        match this.get(vm).arguments() {
            args if args.is_empty() => vm.new_str(""),
            args if args.len() == 1 => vm.str(&args.at(0).root(vm)),
            _ => vm.str(&this.get(vm).argument_tuple(vm)),
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let args = match this.get(vm).arguments() {
            args if args.len() == 1 => format!("({})", vm.repr_string(&args.at(0).root(vm))?),
            _ => vm.repr_string(&this.get(vm).argument_tuple(vm))?,
        };
        Ok(format!("{}{args}", vm.type_of(this).name().expect::<Str>()))
    }

    #[getter]
    #[name = "args"]
    fn get_args(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.argument_tuple(vm)
    }

    #[setter]
    fn set_args(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let args = vm.to_tuple(value.ok_or_else(|| vm.type_error("args may not be deleted"))?)?;
        this.get(vm).args().set(vm, args);
        Ok(())
    }

    #[getter]
    fn __traceback__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.traceback()
    }

    #[setter]
    #[name = "__traceback__"]
    fn set_traceback(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        match value {
            None => Err(vm.type_error("__traceback__ may not be deleted")),
            Some(value) if value.is_none() || value.is::<Traceback>() => {
                self.traceback().set(vm, value);
                Ok(())
            }
            Some(_) => Err(vm.type_error("__traceback__ must be a traceback or None")),
        }
    }

    #[getter]
    fn __context__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.context()
    }

    #[setter]
    #[name = "__context__"]
    fn set_context(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        set_link(vm, self.context(), "context", value)
    }

    #[getter]
    fn __cause__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.cause()
    }

    #[setter]
    #[name = "__cause__"]
    fn set_cause(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        set_link(vm, self.cause(), "cause", value).map(|()| self.suppress_context.set(true))
    }

    #[getter]
    fn __suppress_context__(&self, _vm: &Vm<'h>) -> bool {
        self.suppress_context.get()
    }

    #[setter]
    #[name = "__suppress_context__"]
    fn set_suppress_context(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let flag = value.and_then(Obj::as_bool).ok_or_else(|| vm.type_error("attribute value type must be bool"))?;
        self.suppress_context.set(flag);
        Ok(())
    }

    /// Sets `__traceback__`, and returns the exception.
    pub fn with_traceback(&self, vm: &Vm<'h>, traceback: &Obj<'h>) -> Res<'h, Ref<'_, 'h>> {
        self.set_traceback(vm, Some(traceback)).map(|()| self.as_any())
    }

    /// Adds a line to `__notes__`, which tracebacks show.
    fn add_note(vm: &mut Vm<'h>, this: &Obj<'h, Self>, note: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let name = vm.name("__notes__");
        match vm.get_optional_attr(this, name)? {
            Some(notes) => vm.list_append(
                notes.cast().ok_or_else(|| vm.type_error("Cannot add note: __notes__ is not a list"))?,
                note,
            ),
            None => vm.set_attr(this, name, &*vm.new_list([note])?),
        }
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.reduce_with(vm, self.argument_tuple(vm), &[])
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h>, state: Nullable<&Obj<'h, Dict<'h>>>) -> Res<'h, ()> {
        let Some(state) = state.0 else { return Ok(()) };
        vm.for_each_item(state, |vm, name, value| vm.set_attr(this, vm.attribute_name(&name)?, &value)).map(drop)
    }
}

impl<'h> Exception<'h> {
    /// The class, `args`, and the attributes with those `members` that are set.
    fn reduce_with(&self, vm: &Vm<'h>, args: Handle<'h>, members: &[&str]) -> Res<'h> {
        let state = self.dict().view::<Dict>().map_or_else(|| vm.new_dict(), |dict| dict.copy(vm))?;
        for name in members {
            self.known(vm, name).map_or(Ok(()), |value| state.get(vm).set_name(vm, vm.name(name).get(vm), value))?;
        }
        if state.get(vm).is_empty() {
            (vm.class_of(self), args).into_obj(vm)
        } else {
            (vm.class_of(self), args, state).into_obj(vm)
        }
    }
}

#[natives(EXIT)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_system_exit(&self, vm: &Vm<'h>, args: &[Obj<'h>]) -> Res<'h, ()> {
        let all = vm.new_tuple(args)?;
        self.store(vm, args, &[("code", if args.len() > 1 { Some(&all) } else { args.first() })])
    }
}

#[natives(STOP)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_stop_iteration(&self, vm: &Vm<'h>, args: &[Obj<'h>]) -> Res<'h, ()> {
        self.store(vm, args, &[("value", args.first())])
    }
}

#[natives(KEY)]
impl<'h> Exception<'h> {
    #[slot(Str)]
    fn show_key(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Str<'h>>> {
        let args = this.get(vm).arguments();
        if args.len() == 1 { vm.repr(&args.at(0).root(vm)) } else { Self::__str__(vm, this) }
    }
}

#[natives(ATTRIBUTE)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_attribute_error(
        &self,
        vm: &Vm<'h>,
        args: &[Obj<'h>],
        #[kw_only] name: Option<&Obj<'h>>,
        obj: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        self.store(vm, args, &[("name", name), ("obj", obj)])
    }

    #[name = "__reduce__"]
    fn reduce_attribute_error(&self, vm: &Vm<'h>) -> Res<'h> {
        self.reduce_with(vm, self.argument_tuple(vm), &["name"])
    }
}

#[natives(NAME)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_name_error(&self, vm: &Vm<'h>, args: &[Obj<'h>], #[kw_only] name: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.store(vm, args, &[("name", name)])
    }
}

#[natives(IMPORT)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_import_error(
        &self,
        vm: &Vm<'h>,
        args: &[Obj<'h>],
        #[kw_only] name: Option<&Obj<'h>>,
        path: Option<&Obj<'h>>,
        name_from: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        self.store(
            vm,
            args,
            &[
                ("msg", args.first().filter(|_| args.len() == 1)),
                ("name", name),
                ("path", path),
                ("name_from", name_from),
            ],
        )
    }

    #[slot(Str)]
    fn show_import_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Str<'h>>> {
        this.get(vm)
            .known(vm, "msg")
            .and_then(|message| message.downcast().ok())
            .map_or_else(|| Self::__str__(vm, this), Ok)
    }

    #[name = "__reduce__"]
    fn reduce_import_error(&self, vm: &Vm<'h>) -> Res<'h> {
        self.reduce_with(vm, self.argument_tuple(vm), &["name", "path", "name_from"])
    }
}
