//! The parts of a collector that counts references.
//!
//! [`PromptSpace`] is for a collector that sets [`COUNTS`](crate::Collector::COUNTS): the heap keeps every count
//! exact, and the space frees each object as its last one goes. A cycle detector is a policy that picks
//! [`Suspects`] for its trial deletion.
//!
//! [`DeferredSpace`] is for one that does not. It counts roots when it collects, and fields when it likes.

mod cycles;
mod deferred;
mod group;
mod prompt;

pub use cycles::{Examined, Suspects};
pub use deferred::DeferredSpace;
pub use group::Group;
pub use prompt::{ContainerCount, PromptSpace};
