//! The old slots that may point to young objects.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::space::{LargeSpace, Nursery};
use crate::{Context, Flags, Object, Slot};

/// This many entries call for a young collection, even if the program allocates nothing.
const MAX_ENTRIES: usize = 1 << 17;

/// Single slots for small objects; cards for large ones, so that moving a long array's contents
/// costs one mark for each card, and a store into it costs the next collection one card.
///
/// Holders are in a space of blocks, or a [`LargeSpace`]. Immortals are passed over, since their fields are roots.
#[derive(Default)]
pub struct RememberedSet {
    slots: Vec<Slot>,
    /// Words of small objects that were written in bulk.
    ranges: Vec<(Object, Range<usize>)>,
    /// The words under the dirty cards of large objects.
    cards: Vec<(Object, Range<usize>)>,
}

impl RememberedSet {
    /// Remembers `slot` of `holder`.
    #[inline(never)]
    pub fn add_slot(&mut self, cx: &mut Context, holder: Object, slot: Slot) {
        if !holder.has(Flags::IMMORTAL) {
            self.push(holder, slot);
            if self.slots.len() >= MAX_ENTRIES {
                cx.request_for_barrier(self.slots.len(), MAX_ENTRIES);
            }
        }
    }

    /// Remembers `words` of `holder`.
    pub fn add_words(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        if holder.has(Flags::IMMORTAL) {
        } else if LargeSpace::holds(holder) {
            self.push_cards(holder, words);
        } else if let Some((_, last)) = self.ranges.iter_mut().rev().take(4).find(|(object, _)| *object == holder) {
            *last = last.start.min(words.start)..last.end.max(words.end);
        } else {
            self.ranges.push((holder, words));
            if self.ranges.len() >= MAX_ENTRIES / 16 {
                cx.request_for_barrier(self.ranges.len(), MAX_ENTRIES / 16);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, holder: Object, slot: Slot) {
        if LargeSpace::holds(holder) {
            self.push_cards(holder, holder.word_of(slot)..holder.word_of(slot) + 1);
        } else {
            self.push_slot(slot);
        }
    }

    #[inline(always)]
    pub(crate) fn push_slot(&mut self, slot: Slot) {
        self.slots.push(slot);
    }

    #[inline]
    fn push_cards(&mut self, holder: Object, words: Range<usize>) {
        LargeSpace::dirty(holder, words, |under| match self.cards.last_mut() {
            Some((object, last)) if *object == holder && last.end == under.start => last.end = under.end,
            _ => self.cards.push((holder, under)),
        });
    }

    /// Cleans the cards, and gives the single slots and the words of objects. A slot may be among them twice.
    pub fn into_parts(self) -> (Vec<Slot>, impl Iterator<Item = (Object, Range<usize>)>) {
        self.cards.iter().for_each(|(holder, words)| LargeSpace::clean(*holder, words.clone()));
        (self.slots, self.ranges.into_iter().chain(self.cards))
    }

    /// Checks that every slot of the `old` objects that points into a [`Nursery`] is remembered.
    pub fn verify(&self, old: impl Iterator<Item = Object>) -> Result<(), String> {
        let ranges = self.ranges.iter().chain(&self.cards).flat_map(|(holder, words)| holder.slots_in(words.clone()));
        let remembered: FxHashSet<_> = self.slots.iter().copied().chain(ranges).collect();
        let is_lost = |slot: &Slot| slot.object().is_some_and(Nursery::holds) && !remembered.contains(slot);
        match old.flat_map(|holder| holder.slots_in(0..usize::MAX)).find(is_lost) {
            Some(slot) => {
                Err(format!("the old slot at {:?} points to a young object and is not remembered", slot.address()))
            }
            None => Ok(()),
        }
    }
}
