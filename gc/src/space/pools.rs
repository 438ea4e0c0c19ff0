//! Size-class pools whose cells are freed one at a time.

use super::block::{Block, BlockList, CLASSES, Header, class_of, is_occupied};
use crate::{Arena, Object};

/// The `notify_at` of a block that is being allocated from. Its `used` is not kept up meanwhile: it stays
/// current until it is full, and then the count is known.
const CURRENT: i32 = -1;

/// Cells with a free list for each block, so that a block goes back to the arena when it empties.
///
/// The pools also remember which blocks have been allocated from lately. That lets a collector
/// find its young objects without keeping them on a list.
pub struct Pools {
    current: [Block; CLASSES],
    /// Blocks with at least an eighth free. Waiting for that much bounds the cells that a search
    /// for young objects reads for each one allocated.
    partial: [BlockList<0>; CLASSES],
    all: BlockList<1>,
    recent: BlockList<2>,
    placeholder: Box<Header>,
}

impl Default for Pools {
    fn default() -> Self {
        let mut placeholder = Block::placeholder();
        let (all, recent) = Default::default();
        let current = [Block::from_header(&mut placeholder); CLASSES];
        Self { current, partial: std::array::from_fn(|_| BlockList::default()), all, recent, placeholder }
    }
}

impl Pools {
    /// A cell for `size` bytes, at most [`MAX_CELL_BYTES`](super::MAX_CELL_BYTES).
    #[inline(always)]
    pub fn allocate(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        let class = class_of(size);
        self.current[class].pop().or_else(|| self.refill(arena, class))
    }

    /// As [`allocate`](Self::allocate), if a cell is ready.
    #[inline(always)]
    pub fn ready_cell(&mut self, size: usize) -> Option<Object> {
        self.current[class_of(size)].pop()
    }

    #[cold]
    fn refill(&mut self, arena: &mut Arena, class: usize) -> Option<Object> {
        let _showing = arena.show(crate::Activity::Allocation);
        let mut block = self.current[class];
        let is_real = block != Block::from_header(&mut self.placeholder);
        if !is_real || !block.carve() {
            let next = self.partial[class].pop().or_else(|| Block::for_class(arena, class))?;
            if is_real {
                block.used = block.capacity();
                block.notify_at = block.capacity() - (block.capacity() / 8).max(1);
            }
            block = next;
            (block.notify_at, block.age) = (CURRENT, 0);
            self.current[class] = block;
            self.all.insert(block);
            self.recent.insert(block);
            if block.free.is_none() {
                block.carve();
            }
        }
        block.pop()
    }

    /// Takes back a cell.
    #[inline(always)]
    pub fn free(&mut self, arena: &mut Arena, cell: Object) {
        let mut block = Block::of(cell);
        block.push(cell);
        if block.notify_at != CURRENT {
            block.used -= 1;
            if block.used <= block.notify_at {
                self.relist(arena, block);
            }
        }
    }

    /// Offers `block` for allocation again, or releases it if it is empty.
    #[cold]
    fn relist(&mut self, arena: &mut Arena, mut block: Block) {
        let partial = &mut self.partial[usize::from(block.class)];
        if block.used > 0 {
            block.notify_at = 0;
            partial.insert(block);
        } else {
            partial.remove(block);
            self.all.remove(block);
            self.recent.remove(block);
            arena.release(block.run());
        }
    }

    /// The object at `address`, if there is one now.
    pub fn object_at(&self, arena: &Arena, address: usize) -> Option<Object> {
        self.all.find(arena, address)?.cell_starting_at(address).filter(|&cell| is_occupied(cell))
    }

    /// Takes back the cell of every object that `keep` rejects.
    #[inline]
    pub fn retain(&mut self, arena: &mut Arena, mut keep: impl FnMut(Object) -> bool) {
        let mut dead = Vec::new();
        for block in self.all.blocks().to_vec() {
            // The last cell to go may take the block with it.
            dead.extend(block.cells().rev().filter(|&cell| is_occupied(cell) && !keep(cell)));
            dead.drain(..).for_each(|cell| self.free(arena, cell));
        }
    }

    /// Visits every object.
    #[inline(always)]
    pub fn for_each(&self, visit: impl FnMut(Object)) {
        self.all.blocks().iter().flat_map(|block| block.cells()).filter(|&cell| is_occupied(cell)).for_each(visit);
    }

    /// Visits the objects of every block whose age is at most `age`. A block's age is zero while it
    /// is allocated from.
    #[inline(always)]
    pub fn for_each_recent(&self, age: u8, visit: impl FnMut(Object)) {
        let blocks = self.recent.blocks().iter().filter(|block| block.age <= age);
        blocks.flat_map(|block| block.cells()).filter(|&cell| is_occupied(cell)).for_each(visit);
    }

    /// Sets the age of each block of at most `age` to `age + 1`. A block older than `oldest` is no longer recent.
    pub fn age(&mut self, age: u8, oldest: u8) {
        for mut block in self.recent.blocks().to_vec() {
            if block.age <= age && self.current[usize::from(block.class)] != block {
                block.age = age + 1;
                if block.age > oldest {
                    self.recent.remove(block);
                }
            }
        }
    }
}
