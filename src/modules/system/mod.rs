//! Modules for containers, files and the process.

pub mod builtins;
pub mod signal;

use super::Initializer;

pub static MODULES: &[(&str, Initializer)] = &[];
