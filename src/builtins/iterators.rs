//! Iterators.

use crate::prelude::*;

pub static SEQUENCE_ITERATOR: TypeSpec = TypeSpec::new::<crate::object::Cursor>("iterator");
