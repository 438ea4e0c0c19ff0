//! Reusable ways to lay objects out in the arena. A collector is a plan composed of these.

mod block;
mod large;
mod mark;
mod parallel;
mod pools;
mod swept;

pub use block::MAX_CELL_BYTES;
pub(crate) use block::{Block, HEADER_BYTES};
pub use large::LargeSpace;
pub use mark::{Growth, MarkSpace};
pub use pools::Pools;
