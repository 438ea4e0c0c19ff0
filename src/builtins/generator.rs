//! Generators.

use crate::prelude::*;

pub static GENERATOR: TypeSpec = TypeSpec::new::<crate::vm::Generator>("generator");
pub static COROUTINE: TypeSpec = TypeSpec::new::<crate::vm::Generator>("coroutine");
pub static ASYNC_GENERATOR: TypeSpec = TypeSpec::new::<crate::vm::Generator>("async_generator");
