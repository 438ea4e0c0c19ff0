//! Variables that closures share.

use crate::prelude::*;

layout! {
    /// A `cell`.
    pub struct CellObject<'h> { kind: Builtin::Cell as u8, refs: { contents } }
}
