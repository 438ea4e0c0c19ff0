//! Logging an object at its first change, after Levanoni and Petrank.

use std::ops::Range;

use crate::space::LargeSpace;
use crate::{Context, Depth, Flags, Object, Slot, Value};

/// This many logged words call for a young collection, even if the program allocates nothing.
const MAX_WORDS: usize = 1 << 19;

/// What the changed objects held at the last collection. However often a slot is written in between, the
/// collector sees one change.
///
/// A small object is copied whole, and then is no longer [`WATCHED`](Flags::WATCHED), so its next stores cost
/// nothing. A large one is copied a card at a time. Immortals are passed over, since their fields are roots.
#[derive(Default)]
pub struct ModifiedLog {
    logged: Vec<(Object, Range<usize>)>,
    /// The former contents of those words, end to end.
    before: Vec<Value>,
}

impl ModifiedLog {
    /// Hears that `slot` of the watched `holder` is about to be written.
    #[inline(always)]
    pub fn add_slot(&mut self, cx: &mut Context, holder: Object, slot: Slot) {
        self.add_words(cx, holder, holder.word_of(slot)..holder.word_of(slot) + 1);
    }

    /// Hears that `words` of the watched `holder` are about to be written.
    #[inline(never)]
    pub fn add_words(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
        let mut log = |words: Range<usize>| {
            holder.slots_in(words.clone()).for_each(|slot| self.before.push(slot.get()));
            self.logged.push((holder, words));
        };
        if holder.has(Flags::IMMORTAL) {
        } else if LargeSpace::holds(holder) {
            LargeSpace::dirty(holder, words, log);
        } else {
            holder.change_flags(Flags::WATCHED, Flags::NONE);
            log(0..usize::MAX);
        }
        if self.before.len() >= MAX_WORDS {
            cx.request(Depth::Young);
        }
    }

    /// How many slots it has copied.
    pub fn slots(&self) -> usize {
        self.before.len()
    }

    /// Visits, once, each slot whose content has changed, with the object that it led to before. Then forgets
    /// them, and watches the objects again.
    #[inline]
    pub fn drain(&mut self, mut changed: impl FnMut(Slot, Option<Object>)) {
        let mut before = self.before.iter();
        for (holder, words) in self.logged.drain(..) {
            holder.slots_in(words.clone()).for_each(|slot| {
                if let Some(&old) = before.next().filter(|&&old| old != slot.get()) {
                    // SAFETY: the collector has yet to hear that this reference is gone, so it has kept the object.
                    changed(slot, unsafe { old.object() });
                }
            });
            if holder.has(Flags::WATCHED) {
                LargeSpace::clean(holder, words);
            } else {
                holder.change_flags(Flags::NONE, Flags::WATCHED);
            }
        }
        self.before.clear();
        self.before.shrink_to(2 * MAX_WORDS);
    }

    /// Each logged slot, with the object that it led to.
    pub fn entries(&self) -> impl Iterator<Item = (Slot, Option<Object>)> {
        let slots = self.logged.iter().flat_map(|(holder, words)| holder.slots_in(words.clone()));
        // SAFETY: as in `drain`.
        slots.zip(self.before.iter().map(|before| unsafe { before.object() }))
    }
}
