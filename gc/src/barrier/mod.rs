//! What a write barrier records: the slots that were written, or what they held before.

mod log;
mod remembered;

pub use log::ModifiedLog;
pub use remembered::RememberedSet;
