//! Reusable ways to lay objects out in the arena. A collector is a plan composed of these.

mod block;
mod bump;
mod free_list;
mod growth;
mod large;
mod mark;
mod nursery;
mod pools;
mod scavenge;
mod swept;

pub use block::MAX_CELL_BYTES;
pub(crate) use block::{Block, HEADER_BYTES};
pub use bump::{BumpPointer, BumpSpace};
pub use free_list::FreeListSpace;
pub use growth::Growth;
pub use large::LargeSpace;
pub use mark::{MarkSpace, Marked};
pub use nursery::Nursery;
pub use pools::Pools;
pub use scavenge::{OldSpace, Scavenger, Survivors};

/// Pushes onto a work list, such as a mark stack. A long list grows by an eighth, where `Vec::push`
/// would double it: it may have an entry for most objects of the heap.
#[inline(always)]
pub fn push_work<T>(list: &mut Vec<T>, entry: T) {
    #[cold]
    fn grow<T>(list: &mut Vec<T>) {
        list.reserve_exact(list.len().clamp(16, 1 << 16).max(list.len() / 8));
    }
    if list.len() == list.capacity() {
        grow(list);
    }
    list.push(entry);
}
