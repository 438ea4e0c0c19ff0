//! What several modules share.

pub mod descriptor;

use rustc_hash::FxHashMap;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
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

/// Adds to an error a note that says where in the data it arose.
pub fn locate<'h>(vm: &mut Vm<'h>, error: Raised<'h>, container: &Obj<'h>, key: Option<&Obj<'h>>) -> Raised<'h> {
    let place = key.map_or(Ok("object".into()), |key| vm.repr_string(key).map(|key| format!("item {key}")));
    let note =
        place.and_then(|place| vm.new_str(format!("when serializing {} {place}", vm.type_of(container).full_name(vm))));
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
        if let Some(class) = vm.state::<Failures>().get(&(self.module, self.name)) {
            return module.get(vm).add(vm, self.name, class);
        }
        let (bases, namespace) = (vm.new_tuple([vm.class(base)])?, vm.new_dict()?);
        namespace.get(vm).set_name(vm, vm.names.module.get(vm), vm.name(public))?;
        let class = vm.call(vm.class(Builtin::Type), &[vm.name(self.name), &bases, &namespace])?;
        vm.state_mut::<Failures>().insert((self.module, self.name), class.clone());
        module.get(vm).add(vm, self.name, class)
    }

    #[cold]
    pub fn raise<'h>(&self, vm: &mut Vm<'h>, message: impl Text) -> Raised<'h> {
        vm.new_str(message).map_or_else(|error| error, |message| self.raise_with(vm, &[&message]))
    }

    #[cold]
    pub fn raise_with<'h>(&self, vm: &mut Vm<'h>, args: &[&Obj<'h>]) -> Raised<'h> {
        let class = vm.state::<Failures>().get(&(self.module, self.name)).cloned();
        let class = class
            .map_or_else(|| vm.import(self.module).and_then(|module| vm.get_attr(&module, vm.name(self.name))), Ok);
        class.map_or_else(|error| error, |class| vm.construct_error(&class, args))
    }
}
