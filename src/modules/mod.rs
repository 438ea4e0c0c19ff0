//! Modules written in Rust.

pub mod data;
pub mod runtime;
pub mod system;

use crate::object::Module;
use crate::prelude::*;

/// Fills a new module.
pub type Initializer = for<'h> fn(&mut Vm<'h>, &Obj<'h, Module<'h>>) -> Res<'h, ()>;

/// Each module that is made on first import.
pub fn native() -> impl Iterator<Item = (&'static str, Initializer)> {
    [runtime::MODULES, system::MODULES, data::MODULES].into_iter().flatten().copied()
}

pub fn is_native(name: &str) -> bool {
    matches!(name, "builtins" | "sys") || native().any(|(native, _)| native == name)
}
