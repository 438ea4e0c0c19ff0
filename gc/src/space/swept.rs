//! Size-class blocks that are swept lazily, as allocation reaches them.

use super::block::{Block, CLASSES, Header, class_of, is_occupied};
use crate::{Arena, BLOCK_BYTES, Object};

/// A cell is live if its state is no earlier than the *live epoch*, so a block left unswept from one
/// collection to the next comes to no harm. A block's count of marked cells is zero when marking begins.
pub(super) struct SweptSpace {
    current: [Block; CLASSES],
    /// Each with the bytes of its unmarked cells.
    unswept: [Vec<(Block, usize)>; CLASSES],
    /// The sum of those bytes.
    pub(super) free_bytes: usize,
    /// The blocks whose counts have not been looked at since marking ended.
    unsorted: Vec<Block>,
    /// All the others.
    sorted: Vec<Block>,
    placeholder: Box<Header>,
}

impl SweptSpace {
    pub(super) fn new() -> Self {
        let mut placeholder = Block::placeholder();
        let current = [Block::from_header(&mut placeholder); CLASSES];
        Self {
            current,
            unswept: std::array::from_fn(|_| Vec::new()),
            free_bytes: 0,
            unsorted: Vec::new(),
            sorted: Vec::new(),
            placeholder,
        }
    }

    /// A cell that is ready now.
    #[inline(always)]
    pub(super) fn pop(&mut self, size: usize) -> Option<Object> {
        self.current[class_of(size)].pop()
    }

    /// A cell from the rest of the block, from the next unswept block, or from a new one.
    pub(super) fn refill(
        &mut self,
        arena: &mut Arena,
        size: usize,
        live_epoch: u32,
        is_marking: bool,
    ) -> Option<Object> {
        let class = class_of(size);
        loop {
            let block = self.current[class];
            if block.free.is_some() || block != Block::from_header(&mut self.placeholder) && block.carve() {
                return block.pop();
            }
            self.current[class] = match self.unswept[class].pop() {
                Some((block, free_bytes)) => {
                    self.free_bytes -= free_bytes;
                    sweep(block, live_epoch)
                }
                None => Block::for_class(arena, class).inspect(|&block| self.sorted.push(block))?,
            };
            // Objects that are born black are not counted one by one. One count keeps their block.
            self.current[class].used += i32::from(is_marking);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        (self.sorted.len() + self.unsorted.len()) * BLOCK_BYTES
    }

    pub(super) fn begin_marking(&mut self, abandons_cycle: bool) {
        if abandons_cycle {
            self.sorted.iter_mut().for_each(|block| block.used = 0);
        }
        // Their free cells wait for the next sweep.
        self.current.fill(Block::from_header(&mut self.placeholder));
    }

    pub(super) fn end_marking(&mut self) {
        self.current.fill(Block::from_header(&mut self.placeholder));
        self.unswept.iter_mut().for_each(Vec::clear);
        self.free_bytes = 0;
        std::mem::swap(&mut self.sorted, &mut self.unsorted);
    }

    pub(super) fn has_unsorted(&self) -> bool {
        !self.unsorted.is_empty()
    }

    /// Of up to `count` blocks, releases those with no marked cell, without reading them, and queues for
    /// sweeping those with room.
    pub(super) fn sort_blocks(&mut self, arena: &mut Arena, count: usize, live_epoch: u32, poison: bool) {
        for mut block in self.unsorted.drain(self.unsorted.len().saturating_sub(count)..) {
            if poison {
                block.cells().filter(|cell| cell.state() < live_epoch).for_each(|cell| {
                    cell.poison(block.cell_bytes as usize);
                    cell.set_state(0);
                });
            }
            match std::mem::take(&mut block.used) {
                0 => arena.release(block.run()),
                marked => {
                    self.sorted.push(block);
                    let free_bytes = (block.capacity() - marked).max(0) as usize * block.cell_bytes as usize;
                    self.unswept[usize::from(block.class)].extend((free_bytes > 0).then_some((block, free_bytes)));
                    self.free_bytes += free_bytes;
                }
            }
        }
    }

    /// Every object, the dead included.
    pub(super) fn objects(&self) -> impl Iterator<Item = Object> {
        self.sorted.iter().chain(&self.unsorted).flat_map(|block| block.cells()).filter(|&cell| is_occupied(cell))
    }
}

fn sweep(mut block: Block, live_epoch: u32) -> Block {
    block.free = None;
    block.cells().rev().filter(|cell| cell.state() < live_epoch).for_each(|cell| block.push(cell));
    block
}
