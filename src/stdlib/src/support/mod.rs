//! What several modules share.

pub mod descriptor;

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
        let (bases, namespace) = (vm.new_tuple([vm.class(base)])?, vm.new_dict()?);
        namespace.get(vm).set_name(vm, vm.names.module.get(vm), vm.name(public))?;
        let class = vm.call(vm.class(Builtin::Type), &[vm.name(self.name), &bases, &namespace])?;
        module.get(vm).add(vm, self.name, class)
    }

    #[cold]
    pub fn raise<'h>(&self, vm: &mut Vm<'h>, message: impl Text) -> Raised<'h> {
        vm.new_str(message).map_or_else(|error| error, |message| self.raise_with(vm, &[&message]))
    }

    #[cold]
    pub fn raise_with<'h>(&self, vm: &mut Vm<'h>, args: &[&Obj<'h>]) -> Raised<'h> {
        let class = vm.import(self.module).and_then(|module| vm.get_attr(&module, vm.name(self.name)));
        class.map_or_else(|error| error, |class| vm.construct_error(&class, args))
    }
}
