//! The tracing loop. A [`Visitor`] says what happens to each object reached: it is marked, copied or counted.

mod parallel;

use std::ops::Range;

use crate::space::{MAX_CELL_BYTES, push_work};
use crate::{Language, Object, Slot};

/// What a slice's budget is charged for each object, besides the bytes of its fields.
const OBJECT_COST: usize = 16;

/// What a trace does.
pub trait Visitor {
    /// Deals with `object`, which `slot` points to, and updates the slot if it moves. Returns the object
    /// if it is to be scanned in turn.
    fn reach(&mut self, slot: Slot, object: Object) -> Option<Object>;

    /// Hears that `object` is about to be scanned, and may refuse, as when it has been already.
    #[inline(always)]
    fn enter(&mut self, _object: Object) -> bool {
        true
    }
}

/// The grey objects of a trace: reached, and yet to be scanned.
#[derive(Default)]
pub struct Trace {
    grey: Vec<Object>,
    /// A large object at which a slice ended, with the words that are left.
    unfinished: Option<(Object, Range<usize>)>,
}

impl Trace {
    /// Adds an object to be scanned.
    #[inline(always)]
    pub fn push(&mut self, object: Object) {
        push_work(&mut self.grey, object);
    }

    /// Has `visitor` reach what `slot` points to, if anything.
    #[inline(always)]
    pub fn visit(&mut self, visitor: &mut impl Visitor, slot: Slot) {
        if let Some(object) = slot.object().and_then(|object| visitor.reach(slot, object)) {
            self.push(object);
        }
    }

    /// Whether nothing is left to scan.
    pub fn is_done(&self) -> bool {
        self.grey.is_empty() && self.unfinished.is_none()
    }

    /// The objects that are yet to be scanned, in whole or in part.
    pub fn grey(&self) -> impl Iterator<Item = Object> {
        self.grey.iter().copied().chain(self.unfinished())
    }

    /// The object that has been entered, and scanned only in part.
    pub fn unfinished(&self) -> Option<Object> {
        self.unfinished.as_ref().map(|&(object, _)| object)
    }

    /// Leaves the rest of `object` unscanned, if it is the [unfinished](Self::unfinished) one.
    pub fn forget_unfinished(&mut self, object: Object) {
        self.unfinished.take_if(|(unfinished, _)| *unfinished == object);
    }

    #[inline(always)]
    fn scan<L: Language>(&mut self, visitor: &mut impl Visitor, object: Object) {
        L::traverse(
            object,
            #[inline(always)]
            |slot| self.visit(visitor, slot),
        );
    }

    /// Scans up to `budget` bytes more of the unfinished object, and returns what is left of the budget.
    fn resume(&mut self, visitor: &mut impl Visitor, budget: usize) -> usize {
        let Some((object, words)) = self.unfinished.take() else { return budget };
        let end = words.end.min(words.start + budget.div_ceil(8));
        object.slots_in(words.start..end).for_each(|slot| self.visit(visitor, slot));
        self.unfinished = (end < words.end).then_some((object, end..words.end));
        budget.saturating_sub((end - words.start) * 8)
    }

    /// Scans until nothing is left.
    #[inline]
    pub fn run<L: Language>(&mut self, visitor: &mut impl Visitor) {
        self.resume(visitor, usize::MAX);
        while let Some(object) = self.grey.pop() {
            if visitor.enter(object) {
                self.scan::<L>(visitor, object);
            }
        }
    }

    /// Scans about `budget` bytes, and stops within a large object if need be. The program may run between
    /// slices, if a barrier makes up for what it changes and no grey object moves.
    pub fn run_slice<L: Language>(&mut self, visitor: &mut impl Visitor, mut budget: usize) {
        budget = self.resume(visitor, budget);
        while budget > 0
            && let Some(object) = self.grey.pop()
        {
            budget = budget.saturating_sub(OBJECT_COST);
            if visitor.enter(object) {
                let fields = object.field_words();
                if fields.len() * 8 > MAX_CELL_BYTES {
                    self.unfinished = Some((object, 0..fields.end));
                    budget = self.resume(visitor, budget);
                } else {
                    self.scan::<L>(visitor, object);
                    budget = budget.saturating_sub(fields.len() * 8);
                }
            }
        }
    }
}
