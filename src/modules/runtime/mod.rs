//! Modules that show the interpreter's own objects.

mod abc;
mod gc;
mod tenure;
mod weakref;

pub use abc::ABC_DATA;

use super::Initializer;

pub static MODULES: &[(&str, Initializer)] = &[
    ("_abc", abc::initialize),
    ("_tenure", tenure::initialize),
    ("_weakref", weakref::initialize),
    ("gc", gc::initialize),
];
