//! The order in which an instance's inline attributes were set, which `__dict__` must show.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::instance::MAX_INLINE;
use crate::prelude::*;

/// The numbers from this one up stand for [`Order::Listed`]. It is past every word of an instance.
const FIRST_LISTED: i64 = 1 << 16;
/// Once so many orders are known, an instance that needs another gets a real dict.
const MAX_ORDERS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Order {
    /// That of their words, which all lie before `end`.
    Ascending {
        end: u16,
    },
    Listed(u16),
}

impl Order {
    /// What the word for `__dict__` says.
    #[inline]
    pub fn of(word: Ref<'_, '_>) -> Self {
        match word.as_int().unwrap_or(0) {
            end @ ..FIRST_LISTED => Self::Ascending { end: end as u16 },
            listed => Self::Listed((listed - FIRST_LISTED) as u16),
        }
    }

    #[inline]
    pub fn number<'a, 'h>(self) -> Ref<'a, 'h> {
        Ref::int(match self {
            Self::Ascending { end } => end.into(),
            Self::Listed(index) => FIRST_LISTED + i64::from(index),
        })
    }
}

/// Sequences of words, as a trie that all classes share.
#[derive(Default)]
pub struct Orders(RefCell<Trie>);

#[derive(Default)]
struct Trie {
    nodes: Vec<Node>,
    indices: FxHashMap<(Option<u16>, u16), u16>,
}

/// A sequence.
#[derive(Clone, Copy)]
struct Node {
    /// That of all its words but the last, unless there are none.
    parent: Option<u16>,
    word: u16,
    /// The word and index of the child that was asked for last, which is mostly the next too.
    recent: Option<(u16, u16)>,
}

impl Trie {
    #[inline]
    fn child(&mut self, parent: Option<u16>, word: u16) -> Option<u16> {
        match parent.and_then(|parent| self.nodes[usize::from(parent)].recent) {
            Some((recent, index)) if recent == word => Some(index),
            _ => self.find_or_add(parent, word),
        }
    }

    fn find_or_add(&mut self, parent: Option<u16>, word: u16) -> Option<u16> {
        let index = match self.indices.entry((parent, word)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(_) if self.nodes.len() == MAX_ORDERS => return None,
            Entry::Vacant(place) => {
                self.nodes.push(Node { parent, word, recent: None });
                *place.insert(self.nodes.len() as u16 - 1)
            }
        };
        if let Some(parent) = parent {
            self.nodes[usize::from(parent)].recent = Some((word, index));
        }
        Some(index)
    }
}

impl Orders {
    /// The order of `words`, if there is room for it.
    pub(super) fn of_words(&self, words: impl Iterator<Item = u16>) -> Option<Order> {
        let words: SmallVec<[_; MAX_INLINE]> = words.collect();
        if words.is_sorted() {
            return Some(Order::Ascending { end: words.last().map_or(0, |last| last + 1) });
        }
        let mut trie = self.0.borrow_mut();
        words.into_iter().try_fold(None, |parent, word| trie.child(parent, word).map(Some))?.map(Order::Listed)
    }

    /// The listed order at `index` with `word` after it, if there is room for that.
    pub(super) fn extended(&self, index: u16, word: u16) -> Option<Order> {
        self.0.borrow_mut().child(Some(index), word).map(Order::Listed)
    }

    /// The `listed` order less `word`, if there is room for that.
    pub(super) fn without(&self, listed: Order, word: u16) -> Option<Order> {
        self.of_words(self.words(listed, 0).into_iter().filter(|&other| other != word))
    }

    /// The words of `order`, from `first` up. Those of an ascending one may be empty.
    pub(super) fn words(&self, order: Order, first: u16) -> SmallVec<[u16; MAX_INLINE]> {
        match order {
            Order::Ascending { end } => (first..end).collect(),
            Order::Listed(index) => {
                let nodes = &self.0.borrow().nodes;
                let node = |index: u16| nodes[usize::from(index)];
                let path = std::iter::successors(Some(node(index)), |child| child.parent.map(node));
                let mut words: SmallVec<_> = path.map(|node| node.word).collect();
                words.reverse();
                words
            }
        }
    }
}
