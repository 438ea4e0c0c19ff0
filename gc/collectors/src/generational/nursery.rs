//! The space in which small objects are born.

use tenure_gc::{Arena, Object, Run};

/// One run that is reused after every collection, and overflow runs for the allocations between
/// its filling up and the next safe point.
pub(super) struct Nursery {
    cursor: usize,
    end: usize,
    budget: usize,
    /// Each run, with the bytes used in it; for the last, the cursor tells.
    runs: Vec<(Run, usize)>,
    /// Bytes of young large objects, which have a budget of the same size.
    large_bytes: usize,
    /// What objects have come to own outside the heap, which shares that budget.
    external_bytes: usize,
    /// The bytes of all the runs.
    run_bytes: usize,
}

impl Nursery {
    pub(super) fn new(budget: usize) -> Self {
        Self { cursor: 0, end: 0, budget, runs: Vec::new(), large_bytes: 0, external_bytes: 0, run_bytes: 0 }
    }

    #[inline(always)]
    pub(super) fn bump(&mut self, size: usize) -> Option<Object> {
        let (start, next) = (self.cursor, self.cursor + size);
        (next <= self.end).then(|| {
            self.cursor = next;
            // SAFETY: the bytes up to `end` are the unused part of a run.
            unsafe { Object::at(start as *mut u8) }
        })
    }

    pub(super) fn is_started(&self) -> bool {
        !self.runs.is_empty()
    }

    /// Starts a new run, and allocates a cell of `size` bytes from it.
    pub(super) fn extend(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        let first = !self.is_started();
        let bytes = if first { self.budget.max(size) } else { size };
        arena.set_copy_reserve(copy_reserve(self.run_bytes + bytes));
        let run = arena.acquire(bytes)?;
        self.run_bytes += run.bytes;
        if let Some((last, used)) = self.runs.last_mut() {
            *used = self.cursor - last.start as usize;
        }
        self.runs.push((run, 0));
        self.cursor = run.start as usize;
        self.end = self.cursor + if first { self.budget.max(size) } else { run.bytes };
        self.bump(size)
    }

    pub(super) fn count_large(&mut self, size: usize) {
        self.large_bytes += size;
    }

    pub(super) fn count_external(&mut self, bytes: usize) {
        self.external_bytes += bytes;
    }

    pub(super) fn external_bytes(&self) -> usize {
        self.external_bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.large_bytes == 0 && self.used_ranges().all(|(_, bytes)| bytes == 0)
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.large_bytes + self.external_bytes > self.budget
    }

    /// The bytes that young objects take from the arena.
    pub(super) fn bytes(&self) -> usize {
        self.run_bytes + self.large_bytes
    }

    fn used_ranges(&self) -> impl Iterator<Item = (*mut u8, usize)> {
        self.runs.iter().enumerate().map(|(index, &(run, used))| {
            (run.start, if index + 1 == self.runs.len() { self.cursor - run.start as usize } else { used })
        })
    }

    pub(super) fn walk(&self, visit: &mut dyn FnMut(Object)) {
        // SAFETY: bumping leaves no gaps.
        self.used_ranges().for_each(|(start, bytes)| unsafe { Object::walk(start, bytes, visit) });
    }

    /// Forgets every object.
    pub(super) fn reset(&mut self, arena: &mut Arena, poison: bool) {
        if poison {
            // SAFETY: each range is the start of a run.
            self.used_ranges().for_each(|(start, bytes)| unsafe { Object::at(start) }.poison(bytes));
        }
        (self.large_bytes, self.external_bytes) = (0, 0);
        let Some(&(first, _)) = self.runs.first() else { return };
        self.runs.drain(1..).for_each(|(run, _)| arena.release(run));
        self.run_bytes = first.bytes;
        arena.set_copy_reserve(copy_reserve(first.bytes));
        self.cursor = first.start as usize;
        self.end = self.cursor + self.budget;
    }
}

/// The most old space that promoting `bytes` of objects can take: up to a third of a cell is wasted.
fn copy_reserve(bytes: usize) -> usize {
    bytes + bytes / 2
}
