//! Sets of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Address ranges, merged with their neighbours and taken by best fit.
#[derive(Default)]
pub(crate) struct RangeSet {
    by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    bytes: usize,
}

impl RangeSet {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.by_start.range(..=address).next_back().is_some_and(|(start, length)| address - start < *length)
    }

    /// Adds `range`, of which no part is in the set.
    pub(crate) fn insert(&mut self, Range { mut start, mut end }: Range<usize>) {
        if start == end {
            return;
        }
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            start = self.remove_whole(before, length).start;
        }
        if let Some(&length) = self.by_start.get(&end) {
            end = self.remove_whole(end, length).end;
        }
        self.by_start.insert(start, end - start);
        self.by_size.insert((end - start, start));
        self.bytes += end - start;
    }

    /// Removes `range`, all of which is in the set.
    pub(crate) fn remove(&mut self, range: Range<usize>) {
        let (&start, &length) = self.by_start.range(..=range.start).next_back().expect("the range is in the set");
        let whole = self.remove_whole(start, length);
        self.insert(whole.start..range.start);
        self.insert(range.end..whole.end);
    }

    /// Removes `bytes` from the start of the shortest range that has them, and returns where they are.
    pub(crate) fn take(&mut self, bytes: usize) -> Option<usize> {
        let &(length, start) = self.by_size.range((bytes, 0)..).next()?;
        let whole = self.remove_whole(start, length);
        self.insert(start + bytes..whole.end);
        Some(start)
    }

    pub(crate) fn pop_longest(&mut self) -> Option<Range<usize>> {
        self.by_size.last().copied().map(|(length, start)| self.remove_whole(start, length))
    }

    fn remove_whole(&mut self, start: usize, length: usize) -> Range<usize> {
        self.by_start.remove(&start);
        self.by_size.remove(&(length, start));
        self.bytes -= length;
        start..start + length
    }
}
