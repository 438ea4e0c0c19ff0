//! Where the heap's bytes are, with the same meaning under every collector.

use crate::{Depth, Heap, OutOfMemory, Reachability, Roots};

/// The heap's bytes. The fields add up to [`Totals::heap_bytes`](crate::Totals::heap_bytes).
#[derive(Clone, Copy, Debug)]
pub struct Census {
    /// Objects that the program can reach.
    pub live: usize,
    /// Objects that it cannot, and that the collector has yet to find dead.
    pub garbage: usize,
    /// What objects and the runtime own outside the heap, such as compiled code and the stack.
    pub external: usize,
    /// The headers of the arena's blocks, and the tables of roots, weak references and finalizers.
    pub metadata: usize,
    /// Free cells, the unused part of a nursery, and what is lost to rounding.
    pub free: usize,
}

impl Heap<'_> {
    /// Takes a [`survey`](Self::survey), and adds it up.
    pub fn census(&mut self, roots: &dyn Roots) -> Result<Census, OutOfMemory> {
        self.charge_tables();
        let (mut live, mut garbage) = (0, 0);
        self.survey(roots, Depth::Full, |object, reachability| {
            let is_live = matches!(reachability, Reachability::Stored | Reachability::Handled);
            *(if is_live { &mut live } else { &mut garbage }) += object.size();
            false
        })?;
        let cx = self.parts().1;
        live += cx.immortals.all().iter().map(|object| object.size()).sum::<usize>();
        let (external, metadata) =
            (cx.lifetimes.external_bytes() + cx.charged, cx.arena.header_bytes() + cx.table_bytes);
        Ok(Census {
            live,
            garbage,
            external,
            metadata,
            free: cx.arena.used().saturating_sub(live + garbage + external + metadata),
        })
    }
}
