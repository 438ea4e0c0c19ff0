//! Size-class blocks that are swept lazily, as allocation reaches them.

use super::block::{Block, CLASSES, Header, class_of, is_occupied};
use crate::{Arena, BLOCK_BYTES, Object};

/// A cell is live if its state is the current epoch, so marks need no clearing, and a block left
/// unswept from one collection to the next comes to no harm.
pub(super) struct SweptSpace {
    current: [Block; CLASSES],
    unswept: [Vec<Block>; CLASSES],
    all: Vec<Block>,
    placeholder: Box<Header>,
}

impl SweptSpace {
    pub(super) fn new() -> Self {
        let mut placeholder = Block::placeholder();
        let current = [Block::from_header(&mut placeholder); CLASSES];
        Self { current, unswept: std::array::from_fn(|_| Vec::new()), all: Vec::new(), placeholder }
    }

    /// A cell that is ready now.
    #[inline(always)]
    pub(super) fn pop(&mut self, size: usize) -> Option<Object> {
        self.current[class_of(size)].pop()
    }

    /// A cell from the rest of the block, from the next unswept block, or from a new one.
    pub(super) fn refill(&mut self, arena: &mut Arena, size: usize, epoch: u32) -> Option<Object> {
        let class = class_of(size);
        loop {
            let block = self.current[class];
            if block.free.is_some() || block != Block::from_header(&mut self.placeholder) && block.carve() {
                return block.pop();
            }
            self.current[class] = match self.unswept[class].pop() {
                Some(block) => sweep(block, epoch),
                None => Block::for_class(arena, class).inspect(|&block| self.all.push(block))?,
            };
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.all.len() * BLOCK_BYTES
    }

    pub(super) fn begin_marking(&mut self) {
        self.all.iter_mut().for_each(|block| block.used = 0);
    }

    /// Releases the blocks with no marked cell, without reading them, and queues the others for sweeping.
    pub(super) fn end_marking(&mut self, arena: &mut Arena, epoch: u32, poison: bool) {
        self.current.fill(Block::from_header(&mut self.placeholder));
        self.unswept.iter_mut().for_each(Vec::clear);
        self.all.retain(|&block| {
            if poison {
                block.cells().filter(|cell| cell.state() != epoch).for_each(|cell| {
                    cell.poison(block.cell_bytes as usize);
                    cell.set_state(0);
                });
            }
            if block.used == 0 {
                arena.release(block.run());
                return false;
            }
            if block.used < block.capacity() {
                self.unswept[usize::from(block.class)].push(block);
            }
            true
        });
    }

    pub(super) fn objects(&self, epoch: u32) -> impl Iterator<Item = Object> {
        self.all.iter().flat_map(|block| block.cells()).filter(move |&cell| cell.state() == epoch && is_occupied(cell))
    }
}

fn sweep(mut block: Block, epoch: u32) -> Block {
    block.free = None;
    block.cells().rev().filter(|cell| cell.state() != epoch).for_each(|cell| block.push(cell));
    block
}
