//! `float`.

use crate::prelude::*;

pub static FLOAT: TypeSpec = TypeSpec::new::<crate::object::Float>("float").subclassable();
