//! The part of CPython's standard library that is written in Python, packed into the executable.
#![forbid(unsafe_code)]

use tenure_compile::pack::Pack;

/// Its files, as source and compiled.
pub static FILES: Pack = tenure_compile::include_pack!();
