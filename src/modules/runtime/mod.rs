//! Modules that show the interpreter's own objects.

use super::Initializer;

pub static MODULES: &[(&str, Initializer)] = &[];
