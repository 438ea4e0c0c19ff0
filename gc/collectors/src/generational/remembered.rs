//! The old slots that may point to young objects.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tenure_gc::space::LargeSpace;
use tenure_gc::{Context, Depth, Flags, Object, Slot};

/// This many entries call for a young collection, even if the program allocates nothing.
const MAX_ENTRIES: usize = 1 << 17;

/// Single slots for small objects; cards for large ones, so that moving a long array's contents
/// costs one mark for each card, and a store into it costs the next collection one card.
#[derive(Default)]
pub(super) struct RememberedSet {
    slots: Vec<Slot>,
    /// Ranges of small objects that were written in bulk.
    ranges: Vec<(Object, Range<usize>)>,
    dirty_cards: Vec<(Object, usize)>,
}

impl RememberedSet {
    #[inline(never)]
    pub(super) fn add_slot(&mut self, cx: &mut Context, holder: Object, slot: Slot) {
        if holder.has(Flags::IMMORTAL) {
            // Its fields are roots.
        } else if LargeSpace::holds(holder) && slot != holder.class() {
            let word = (slot.address() as usize - holder.address() as usize) / 8;
            self.add_words(cx, holder, word..word + 1);
        } else {
            self.slots.push(slot);
            if self.slots.len() == MAX_ENTRIES {
                cx.request(Depth::Young);
            }
        }
    }

    pub(super) fn add_words(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        if holder.has(Flags::IMMORTAL) {
            // Its fields are roots.
        } else if LargeSpace::holds(holder) {
            let clean = LargeSpace::cards_over(words).filter(|&card| !LargeSpace::set_card(holder, card, true));
            self.dirty_cards.extend(clean.map(|card| (holder, card)));
        } else if let Some((_, last)) = self.ranges.iter_mut().rev().take(4).find(|(object, _)| *object == holder) {
            *last = last.start.min(words.start)..last.end.max(words.end);
        } else {
            self.ranges.push((holder, words));
            if self.ranges.len() == MAX_ENTRIES / 16 {
                cx.request(Depth::Young);
            }
        }
    }

    fn for_each(&self, mut visit: impl FnMut(Slot)) {
        self.slots.iter().copied().for_each(&mut visit);
        for (holder, words) in &self.ranges {
            words.clone().for_each(|word| visit(holder.word(word)));
        }
        for &(holder, card) in &self.dirty_cards {
            let (fields, under) = (holder.field_words(), LargeSpace::words_under(card));
            (fields.start.max(under.start)..fields.end.min(under.end)).for_each(|word| visit(holder.word(word)));
        }
    }

    /// Visits every slot, some perhaps twice, and forgets them.
    pub(super) fn drain(&mut self, visit: impl FnMut(Slot)) {
        self.for_each(visit);
        self.slots.clear();
        self.ranges.clear();
        self.dirty_cards.drain(..).for_each(|(holder, card)| _ = LargeSpace::set_card(holder, card, false));
    }

    pub(super) fn slots(&self) -> FxHashSet<Slot> {
        let mut slots = FxHashSet::default();
        self.for_each(|slot| _ = slots.insert(slot));
        slots
    }
}
