//! Blocks of equal cells, and the size classes that choose between them.

use std::sync::atomic::{AtomicI32, Ordering};

use crate::shared::Shared;
use crate::{Arena, BLOCK_BYTES, Object, Run, Value};

pub(crate) const HEADER_BYTES: usize = 64;
/// The largest object that shares a block.
pub const MAX_CELL_BYTES: usize = (BLOCK_BYTES - HEADER_BYTES) / 2;
pub(super) const CLASSES: usize = 48;

/// The cell size of each class, and the class of each size in words. Sizes step by a word up to
/// 128 bytes; after that by a fifth or so, each as large as still fits that many to a block.
const TABLES: ([u16; CLASSES], [u8; MAX_CELL_BYTES / 8 + 1]) = {
    let (mut sizes, mut classes) = ([0; CLASSES], [0; MAX_CELL_BYTES / 8 + 1]);
    let (mut class, mut size, mut words) = (0, 16, 0);
    while words < classes.len() {
        if words * 8 > size {
            let wanted = if size < 128 { size + 8 } else { size + size / 6 };
            let cells = (BLOCK_BYTES - HEADER_BYTES) / wanted;
            size = if size < 128 { wanted } else { (BLOCK_BYTES - HEADER_BYTES) / cells / 8 * 8 };
            class += 1;
        }
        (sizes[class], classes[words]) = (size as u16, class as u8);
        words += 1;
    }
    (sizes, classes)
};

/// The class whose cells hold `size` bytes, which is at most [`MAX_CELL_BYTES`].
#[inline(always)]
pub(super) fn class_of(size: usize) -> usize {
    static CLASS_OF: [u8; MAX_CELL_BYTES / 8 + 1] = TABLES.1;
    if size <= 128 { (size / 8).wrapping_sub(2) & 15 } else { usize::from(CLASS_OF[size / 8]) }
}

/// What starts every block, and every large object's run.
#[repr(C)]
pub(crate) struct Header {
    shared: *const Shared,
    /// A free cell has a zero first word, and the next free cell in its second.
    pub(super) free: Option<Object>,
    run_bytes: usize,
    /// Cells in use or, in a swept space, marked. For a counted large object, see `LargeSpace::slices_done`.
    pub(super) used: i32,
    /// For a pool: when `used` falls to this, the block becomes reusable or is released.
    pub(super) notify_at: i32,
    /// Zero in a large object's run.
    pub(super) cell_bytes: u32,
    /// The offset up to which the block has been cut into cells.
    carved: u32,
    /// The block's place in each [`BlockList`] that it is on.
    places: [u32; 3],
    pub(super) class: u8,
    /// For a pool: collections survived by the block's youngest object.
    pub(super) age: u8,
}

/// A pointer to a [`Header`], valid until the block is released.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Block(*mut Header);

impl std::ops::Deref for Block {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: spaces forget a block when they release it, and borrow headers only briefly.
        unsafe { &*self.0 }
    }
}

impl std::ops::DerefMut for Block {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Header {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.0 }
    }
}

impl Block {
    /// A run with a header and room for `bytes` after it.
    pub(crate) fn acquire(arena: &mut Arena, bytes: usize) -> Option<Self> {
        const { assert!(size_of::<Header>() <= HEADER_BYTES) };
        let run = arena.acquire(HEADER_BYTES + bytes)?;
        let header = Header {
            shared: arena.shared(),
            free: None,
            run_bytes: run.bytes,
            used: 0,
            notify_at: -1,
            cell_bytes: 0,
            carved: HEADER_BYTES as u32,
            places: [ABSENT; 3],
            class: 0,
            age: 0,
        };
        // SAFETY: the run is ours, and aligned.
        unsafe { run.start.cast::<Header>().write(header) };
        Some(Self(run.start.cast()))
    }

    /// A block for cells of `class`, none of them carved yet.
    pub(super) fn for_class(arena: &mut Arena, class: usize) -> Option<Self> {
        let mut block = Self::acquire(arena, 0)?;
        (block.class, block.cell_bytes) = (class as u8, TABLES.0[class].into());
        Some(block)
    }

    /// A header that offers no cell, to stand in until a class has a block.
    pub(super) fn placeholder() -> Box<Header> {
        // SAFETY: zero is valid for every field.
        Box::new(unsafe { std::mem::zeroed() })
    }

    pub(super) fn from_header(header: &mut Header) -> Self {
        Self(header)
    }

    /// The block of an object in a pool, a swept space or a large-object space.
    #[inline(always)]
    pub(crate) fn of(object: Object) -> Self {
        Self((object.address() as usize & !(BLOCK_BYTES - 1)) as *mut Header)
    }

    /// Adds to a block's count of marked cells, while other threads may too.
    #[inline]
    pub(super) fn count_marked((block, marked): (Self, i32)) {
        // SAFETY: the block holds a live object, and markers touch nothing else of its header.
        unsafe { AtomicI32::from_ptr(&raw mut (*block.0).used) }.fetch_add(marked, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn run(self) -> Run {
        Run { start: self.0.cast(), bytes: self.run_bytes }
    }

    #[inline(always)]
    pub(crate) fn is_large(self) -> bool {
        self.cell_bytes == 0
    }

    pub(super) fn capacity(self) -> i32 {
        ((BLOCK_BYTES - HEADER_BYTES) / self.cell_bytes as usize) as i32
    }

    #[inline(always)]
    fn cell_at(self, offset: usize) -> Object {
        // SAFETY: callers pass the offset of a cell inside the run.
        unsafe { Object::at(self.0.cast::<u8>().add(offset)) }
    }

    pub(crate) fn first_cell(self) -> Object {
        self.cell_at(HEADER_BYTES)
    }

    /// The carved cells, free or not.
    #[inline(always)]
    pub(super) fn cells(self) -> impl DoubleEndedIterator<Item = Object> {
        let size = self.cell_bytes as usize;
        (0..(self.carved as usize - HEADER_BYTES) / size).map(move |index| self.cell_at(HEADER_BYTES + index * size))
    }

    /// The carved cell that starts at `address`, if there is one.
    pub(super) fn cell_starting_at(self, address: usize) -> Option<Object> {
        let offset = address - self.0 as usize;
        let is_cell = (HEADER_BYTES..self.carved as usize).contains(&offset)
            && (offset - HEADER_BYTES).is_multiple_of(self.cell_bytes as usize);
        is_cell.then(|| self.cell_at(offset))
    }

    /// Cuts about a page more into free cells, so that memory is touched only as it is needed.
    /// Returns whether there was any left.
    pub(super) fn carve(mut self) -> bool {
        let (size, start) = (self.cell_bytes as usize, self.carved as usize);
        let count = ((BLOCK_BYTES - start) / size).min(4096_usize.div_ceil(size));
        (0..count).rev().for_each(|index| self.push(self.cell_at(start + index * size)));
        self.carved += (count * size) as u32;
        count > 0
    }

    #[inline(always)]
    pub(super) fn push(mut self, cell: Object) {
        cell.word(0).set(Value::from_bits(0));
        cell.word(1).set(Value::from_bits(self.free.map_or(0, |next| next.value().bits())));
        self.free = Some(cell);
    }

    #[inline(always)]
    pub(super) fn pop(mut self) -> Option<Object> {
        let cell = self.free?;
        // SAFETY: `push` wrote an `Option<Object>` there.
        self.free = unsafe { cell.word(1).address().cast::<Option<Object>>().read() };
        Some(cell)
    }
}

/// Whether `cell` holds an object.
#[inline(always)]
pub(super) fn is_occupied(cell: Object) -> bool {
    cell.descriptor().fixed_words() != 0
}

const ABSENT: u32 = u32::MAX;

/// An unordered set of blocks. A block can be on one list for each `PLACE`.
#[derive(Default)]
pub(super) struct BlockList<const PLACE: usize>(Vec<Block>);

impl<const PLACE: usize> BlockList<PLACE> {
    pub(super) fn insert(&mut self, mut block: Block) {
        if block.places[PLACE] == ABSENT {
            block.places[PLACE] = self.0.len() as u32;
            self.0.push(block);
        }
    }

    pub(super) fn remove(&mut self, mut block: Block) {
        let place = std::mem::replace(&mut block.places[PLACE], ABSENT);
        if place != ABSENT {
            self.0.swap_remove(place as usize);
            if let Some(moved) = self.0.get_mut(place as usize) {
                moved.places[PLACE] = place;
            }
        }
    }

    pub(super) fn pop(&mut self) -> Option<Block> {
        self.0.last().copied().inspect(|&block| self.remove(block))
    }

    /// The member that `address` lies at the start of, or in the first [`BLOCK_BYTES`] of.
    pub(super) fn find(&self, arena: &Arena, address: usize) -> Option<Block> {
        let block = Block((address & !(BLOCK_BYTES - 1)) as *mut Header);
        // The memory may hold anything now, so the list has the last word.
        let place = arena.is_mapped(address).then(|| block.places[PLACE])?;
        self.0.get(place as usize).copied().filter(|&member| member == block)
    }

    pub(super) fn blocks(&self) -> &[Block] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_CELL_BYTES, TABLES, class_of};

    #[test]
    fn every_size_gets_the_smallest_cell_that_holds_it() {
        for size in (24..=MAX_CELL_BYTES).step_by(8) {
            let class = class_of(size);
            assert!(usize::from(TABLES.0[class - 1]) < size && size <= usize::from(TABLES.0[class]), "{size}");
        }
    }
}
