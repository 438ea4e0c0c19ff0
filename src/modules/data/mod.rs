//! Modules for numbers, text and binary data.

use super::Initializer;

pub static MODULES: &[(&str, Initializer)] = &[];
