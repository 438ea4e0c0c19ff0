//! Objects too large to share a block.

use std::ops::Range;

use super::block::{Block, BlockList};
use crate::{Arena, Object};

/// The words that one card covers.
const CARD_WORDS: usize = 16;

/// Gives each object a run of its own, which never moves, and a card table at the run's end.
#[derive(Default)]
pub struct LargeSpace {
    all: BlockList<0>,
    /// Those allocated since the last [`take_recent`](Self::take_recent).
    recent: BlockList<1>,
    bytes: usize,
}

impl LargeSpace {
    /// A cell of `size` bytes, with clean cards.
    #[cold]
    pub fn allocate(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        let _showing = arena.show(crate::Activity::Allocation);
        let cards = (size / 8).div_ceil(CARD_WORDS);
        let block = Block::acquire(arena, size + cards)?;
        Self::clean(block.first_cell(), 0..size / 8);
        self.all.insert(block);
        self.recent.insert(block);
        self.bytes += block.run().bytes;
        Some(block.first_cell())
    }

    /// Takes back a cell.
    #[cold]
    pub fn free(&mut self, arena: &mut Arena, object: Object) {
        let block = Block::of(object);
        self.all.remove(block);
        self.recent.remove(block);
        self.bytes -= block.run().bytes;
        arena.release(block.run());
    }

    /// Hands `object` over to the space `to`, where it is.
    pub fn transfer(&mut self, object: Object, to: &mut Self) {
        let block = Block::of(object);
        self.all.remove(block);
        self.recent.remove(block);
        to.all.insert(block);
        self.bytes -= block.run().bytes;
        to.bytes += block.run().bytes;
    }

    /// The object at `address`, if there is one now.
    pub fn object_at(&self, arena: &Arena, address: usize) -> Option<Object> {
        self.all.find(arena, address).map(Block::first_cell).filter(|object| object.address() as usize == address)
    }

    /// Whether `object`, which is in a pool, a swept space or a large-object space, is in the last.
    #[inline(always)]
    pub fn holds(object: Object) -> bool {
        Block::of(object).is_large()
    }

    /// The bytes taken from the arena.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Every object.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.all.blocks().iter().map(|block| block.first_cell())
    }

    /// The objects allocated since the last [`take_recent`](Self::take_recent).
    pub fn recent(&self) -> impl Iterator<Item = Object> {
        self.recent.blocks().iter().map(|block| block.first_cell())
    }

    /// The objects allocated since the last call.
    pub fn take_recent(&mut self) -> Vec<Object> {
        std::iter::from_fn(|| self.recent.pop()).map(Block::first_cell).collect()
    }

    /// For a collector that works through a large object a slice at a time: how often it has called
    /// [`finish_slice`](Self::finish_slice) for `object`. Not for the objects of a
    /// [`MarkSpace`](super::MarkSpace), which keeps its own count in the same place.
    #[inline]
    pub fn slices_done(object: Object) -> usize {
        Block::of(object).used as usize
    }

    /// Adds one to [`slices_done`](Self::slices_done).
    #[inline]
    pub fn finish_slice(object: Object) {
        Block::of(object).used += 1;
    }

    /// The cards that cover `words` of an object.
    #[inline]
    pub fn cards_over(words: Range<usize>) -> Range<usize> {
        words.start / CARD_WORDS..words.end.div_ceil(CARD_WORDS)
    }

    /// The words that `card` covers.
    #[inline]
    pub fn words_under(card: usize) -> Range<usize> {
        card * CARD_WORDS..(card + 1) * CARD_WORDS
    }

    /// Marks the cards over `words` of `object` dirty. Gives `found` the words under each stretch of them that was clean.
    #[inline]
    pub fn dirty(object: Object, words: Range<usize>, mut found: impl FnMut(Range<usize>)) {
        let mut cards = Self::cards_over(words);
        while let Some(first) = cards.find(|&card| !Self::set_card(object, card, true)) {
            let end = cards.find(|&card| Self::set_card(object, card, true)).unwrap_or(cards.end);
            found(first * CARD_WORDS..end * CARD_WORDS);
        }
    }

    /// Marks the cards over `words` of `object` clean.
    #[inline]
    pub fn clean(object: Object, words: Range<usize>) {
        Self::cards_over(words).for_each(|card| _ = Self::set_card(object, card, false));
    }

    /// Marks a card of `object` dirty or clean. Returns whether it was dirty.
    #[inline]
    pub fn set_card(object: Object, card: usize, dirty: bool) -> bool {
        let run = Block::of(object).run();
        // SAFETY: `allocate` left a byte for each card, counted back from the end of the run.
        unsafe { run.start.add(run.bytes - 1 - card).replace(dirty.into()) != 0 }
    }
}
