//! `tuple`.

use crate::prelude::*;

pub static TUPLE: TypeSpec = TypeSpec::new::<Tuple>("tuple").subclassable();
