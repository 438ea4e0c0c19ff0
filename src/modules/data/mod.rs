//! Modules for numbers, text and binary data.

pub mod array;
mod binascii;
pub mod bz2;
mod cmath;
mod codecs;
mod csv;
pub mod hashes;
mod json;
pub mod locale;
mod math;
mod pickle;
pub mod random;
pub mod sre;
mod string;
pub mod structs;
pub mod unicodedata;
mod xml;
pub mod zlib;

use super::Initializer;
use crate::object::Module;
use crate::prelude::*;

pub static MODULES: &[(&str, Initializer)] = &[
    ("_blake2", hashes::initialize),
    ("_bz2", bz2::initialize),
    ("_json", json::initialize),
    ("_locale", locale::initialize),
    ("_md5", hashes::initialize),
    ("_random", random::initialize),
    ("_sha1", hashes::initialize),
    ("_sha2", hashes::initialize),
    ("_sha3", hashes::initialize),
    ("_sre", sre::initialize),
    ("_string", string::initialize),
    ("_struct", structs::initialize),
    ("_tenure_codecs", codecs::initialize),
    ("_tenure_csv", csv::initialize),
    ("_tenure_pickle", pickle::initialize),
    ("_tenure_xml", xml::initialize),
    ("array", array::initialize),
    ("binascii", binascii::initialize),
    ("cmath", cmath::initialize),
    ("math", math::initialize),
    ("unicodedata", unicodedata::initialize),
    ("zlib", zlib::initialize),
];

/// A result that becomes a `bytes`.
struct Output(Vec<u8>);

impl<'h> IntoObj<'h> for Output {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        vm.new_bytes(&self.0).map(Handle::erase)
    }
}

/// Adds to an error a note that says where in the data it arose.
fn locate<'h>(vm: &mut Vm<'h>, error: Raised<'h>, container: &Obj<'h>, key: Option<&Obj<'h>>) -> Raised<'h> {
    let place = key.map_or(Ok("object".into()), |key| vm.repr_string(key).map(|key| format!("item {key}")));
    let note =
        place.and_then(|place| vm.new_str(format!("when serializing {} {place}", vm.type_of(container).full_name(vm))));
    drop(note.and_then(|note| vm.call_method(error.exception(), "add_note", &[&note])));
    error
}

/// An exception class that a module defines for itself.
struct Failure {
    module: &'static str,
    name: &'static str,
}

impl Failure {
    /// Adds the class to `module`. It says that it is from the module `public`.
    fn define<'h>(&self, vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>, base: Builtin, public: &str) -> Res<'h, ()> {
        let (bases, namespace) = (vm.new_tuple([vm.class(base)])?, vm.new_dict()?);
        namespace.get(vm).set_name(vm, vm.names.module.get(vm), vm.name(public))?;
        let class = vm.call(vm.class(Builtin::Type), &[vm.name(self.name), &bases, &namespace])?;
        module.get(vm).add(vm, self.name, class)
    }

    #[cold]
    fn raise<'h>(&self, vm: &mut Vm<'h>, message: impl Text) -> Raised<'h> {
        let class = vm.import(self.module).and_then(|module| vm.get_attr(&module, vm.name(self.name)));
        match class.and_then(|class| Ok((class, vm.new_str(message)?))) {
            Ok((class, message)) => vm.construct_error(&class, &[&message]),
            Err(error) => error,
        }
    }
}
