//! What several modules share.

pub mod accounts;
pub mod crunch;
pub mod descriptor;
pub mod keys;
pub mod spread;
pub mod stack;
pub mod system;

use std::ffi::CString;

use num_traits::Signed;
use rustc_hash::FxHashMap;
use tenure_runtime::builtins::namespace;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{FromArg, Module, Site, layout_arg, to_bigint};
use tenure_runtime::prelude::*;

/// The names and values of constants of the C library.
macro_rules! c_constants {
    ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
}
pub(crate) use c_constants;

/// A result that becomes a `bytes`.
pub struct Output(pub Vec<u8>);

impl<'h> IntoObj<'h> for Output {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        vm.new_bytes(&self.0).map(Handle::erase)
    }
}

/// The string that has these `bytes`, which may encode surrogates.
#[inline]
pub fn str_from_bytes<'h>(vm: &Vm<'h>, bytes: &[u8]) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
    vm.str_from_utf8(bytes).or_else(|| Wtf8::from_bytes(bytes).map(|text| vm.new_str(text)))
}

/// A `str` argument, in UTF-8 for C code.
pub struct CText(pub CString);

impl CText {
    pub fn new<'h>(vm: &mut Vm<'h>, text: &Obj<'h>) -> Res<'h, Self> {
        let text = text.cast().ok_or_else(|| vm.type_error(format!("expected str, not {}", vm.type_name(text))))?;
        let bytes = CString::new(vm.encode(text, "utf-8", "strict")?.get(vm).bytes());
        bytes.map(Self).map_err(|_| vm.value_error("embedded null character"))
    }
}

impl<'h> FromArg<'_, 'h> for CText {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        Self::new(vm, layout_arg::<Str>(vm, arg, site)?)
    }
}

/// An integer that must fit a `T`, which has no sign.
pub fn unsigned<'h, T: TryFrom<num_bigint::BigInt>>(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h, T> {
    let number = to_bigint(vm.index(number)?.peek(vm)).filter(|number| !number.is_negative());
    let number = number.ok_or_else(|| vm.value_error("value must be positive"))?.try_into().ok();
    let complaint = || format!("the number does not fit {} unsigned bits", 8 * size_of::<T>());
    number.ok_or_else(|| vm.error(Builtin::OverflowError, complaint()))
}

/// An instance of the class `name` of `module`, which a [`RecordSpec`](namespace::RecordSpec) made.
pub fn record<'h>(vm: &mut Vm<'h>, module: &str, name: &str, values: impl IntoObj<'h>) -> Res<'h> {
    let loaded = vm.modules.get(vm).get_name(vm.name(module).get(vm)).map(|module| module.root(vm));
    let module = loaded.map_or_else(|| vm.import(module), Ok)?;
    let class = vm.get_attr(&module, vm.name(name))?;
    namespace::new_record(vm, &class, values)
}

/// Says that `resource` was never closed. Until `warnings` is loaded, the default filter ignores that.
pub fn warn_unclosed<'h>(vm: &mut Vm<'h>, kind: &str, resource: &Obj<'h>) -> Res<'h, ()> {
    let warnings = vm.modules.get(vm).get_name(vm.name("warnings").get(vm)).filter(|found| !found.is_none());
    let Some(warnings) = warnings.map(|warnings| warnings.root(vm)) else { return Ok(()) };
    let message = format!("unclosed {kind}{}", vm.repr_string(resource)?).into_obj(vm)?;
    vm.call_method(&warnings, "warn", &[&message, vm.class(Builtin::ResourceWarning), &Handle::small(1), resource])
        .map(drop)
}

/// Adds to an error a note that says where in the data it arose.
pub fn locate<'h>(vm: &mut Vm<'h>, error: Raised<'h>, container: &Obj<'h>, key: Option<&Obj<'h>>) -> Raised<'h> {
    let place = key.map_or(Ok("object".into()), |key| vm.repr_string(key).map(|key| format!("item {key}")));
    match place {
        Ok(place) => add_note(vm, error, container, &place),
        Err(_) => error,
    }
}

/// As [`locate`], for any `part` of `container`.
pub fn add_note<'h>(vm: &mut Vm<'h>, error: Raised<'h>, container: &Obj<'h>, part: &str) -> Raised<'h> {
    let note = vm.new_str(format!("when serializing {} {part}", vm.type_of(container).full_name(vm)));
    drop(note.and_then(|note| vm.call_method(error.exception(), "add_note", &[&note])));
    error
}

/// Names the class of each [`Failure`]. A module that is imported afresh has the same types, and so the same errors.
pub struct Failures;

impl ModuleState for Failures {
    type Data<'h> = FxHashMap<(&'static str, &'static str), Handle<'h>>;
}

/// An exception class that a module defines for itself.
pub struct Failure {
    pub module: &'static str,
    pub name: &'static str,
}

impl Failure {
    /// Adds the class to `module`. It says that it is from the module `public`.
    pub fn define<'h>(
        &self,
        vm: &mut Vm<'h>,
        module: &Obj<'h, Module<'h>>,
        base: Builtin,
        public: &str,
    ) -> Res<'h, ()> {
        self.define_below(vm, module, vm.class(base), public)
    }

    /// As [`define`](Self::define), for any base.
    pub fn define_below<'h>(
        &self,
        vm: &mut Vm<'h>,
        module: &Obj<'h, Module<'h>>,
        base: &Obj<'h>,
        public: &str,
    ) -> Res<'h, ()> {
        if let Some(class) = vm.state::<Failures>().get(&(self.module, self.name)) {
            return module.get(vm).add(vm, self.name, class);
        }
        let (bases, namespace) = (vm.new_tuple([base])?, vm.new_dict()?);
        namespace.get(vm).set_name(vm, vm.names.module.get(vm), vm.name(public))?;
        let class = vm.call(vm.class(Builtin::Type), &[vm.name(self.name), &bases, &namespace])?;
        vm.state_mut::<Failures>().insert((self.module, self.name), class.clone());
        module.get(vm).add(vm, self.name, class)
    }

    #[cold]
    pub fn raise<'h>(&self, vm: &mut Vm<'h>, message: impl Text) -> Raised<'h> {
        vm.new_str(message).map_or_else(|error| error, |message| self.raise_with(vm, &[&message]))
    }

    /// With a number before the message, as an `OSError` has.
    #[cold]
    pub fn raise_numbered<'h>(&self, vm: &mut Vm<'h>, code: i32, message: &str) -> Raised<'h> {
        vm.new_str(message).map_or_else(|error| error, |message| self.raise_with(vm, &[&Handle::small(code), &message]))
    }

    #[cold]
    pub fn raise_with<'h>(&self, vm: &mut Vm<'h>, args: &[&Obj<'h>]) -> Raised<'h> {
        self.class(vm).map_or_else(|error| error, |class| vm.construct_error(&class, args))
    }

    pub fn class<'h>(&self, vm: &mut Vm<'h>) -> Res<'h> {
        let class = vm.state::<Failures>().get(&(self.module, self.name)).cloned();
        class.map_or_else(|| vm.import(self.module).and_then(|module| vm.get_attr(&module, vm.name(self.name))), Ok)
    }
}
