//! Code objects.

use crate::prelude::*;

pub static CODE: TypeSpec = TypeSpec::new::<crate::vm::CodeObject>("code");
