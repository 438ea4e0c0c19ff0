//! Objects end to end, in order of allocation.

use crate::{Arena, Object, Run};

/// Memory that is handed out from one end.
#[derive(Default)]
pub struct BumpPointer {
    cursor: usize,
    limit: usize,
}

impl BumpPointer {
    /// # Safety
    /// The bytes from `cursor` up to `limit` are unused heap memory, and the start is aligned to a word.
    pub unsafe fn new(cursor: usize, limit: usize) -> Self {
        Self { cursor, limit }
    }

    /// Where the next cell goes.
    #[inline(always)]
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// A cell for `size` bytes, if there is room.
    #[inline(always)]
    pub fn bump(&mut self, size: usize) -> Option<Object> {
        let (start, next) = (self.cursor, self.cursor + size);
        (next <= self.limit).then(|| {
            self.cursor = next;
            // SAFETY: the bytes up to the limit are unused.
            unsafe { Object::at(start as *mut u8) }
        })
    }
}

/// Runs that are filled by bumping a pointer, and emptied all at once.
#[derive(Default)]
pub struct BumpSpace {
    pub(super) pointer: BumpPointer,
    /// Each run, with the bytes used in it; for the last, the pointer tells.
    runs: Vec<(Run, usize)>,
    bytes: usize,
}

impl BumpSpace {
    /// A cell for `size` bytes, if the present run has room.
    #[inline(always)]
    pub fn bump(&mut self, size: usize) -> Option<Object> {
        self.pointer.bump(size)
    }

    /// A cell for `size` bytes, at the start of a new run of which `room` bytes may be used, if that is more.
    #[cold]
    pub fn extend(&mut self, arena: &mut Arena, size: usize, room: usize) -> Option<Object> {
        let run = arena.acquire(size.max(room))?;
        if let Some((last, used)) = self.runs.last_mut() {
            *used = self.pointer.cursor - last.start as usize;
        }
        self.runs.push((run, 0));
        self.bytes += run.bytes;
        self.pointer = BumpPointer { cursor: run.start as usize, limit: run.start as usize + size.max(room) };
        self.bump(size)
    }

    /// The bytes taken from the arena.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it has no object.
    pub fn is_empty(&self) -> bool {
        self.used_ranges().all(|(_, bytes)| bytes == 0)
    }

    /// The start of each run, and the bytes used in it.
    pub(super) fn used_ranges(&self) -> impl Iterator<Item = (*mut u8, usize)> {
        self.runs.iter().enumerate().map(|(index, &(run, used))| {
            (run.start, if index + 1 == self.runs.len() { self.pointer.cursor - run.start as usize } else { used })
        })
    }

    /// Visits every object.
    pub fn walk(&self, visit: &mut dyn FnMut(Object)) {
        // SAFETY: bumping leaves no gaps.
        self.used_ranges().for_each(|(start, bytes)| unsafe { Object::walk(start, bytes, visit) });
    }

    /// Forgets every object, and gives back all the memory.
    pub fn release(&mut self, arena: &mut Arena, poison: bool) {
        self.reset(arena, poison, 0);
    }

    /// As [`release`](Self::release), but keeps the first run if it has the size for `room` bytes.
    pub fn reset(&mut self, arena: &mut Arena, poison: bool, room: usize) {
        if poison {
            // SAFETY: each range is the start of a run.
            self.used_ranges().for_each(|(start, bytes)| unsafe { Object::at(start) }.poison(bytes));
        }
        let kept =
            self.runs.first().map(|&(run, _)| run).filter(|run| run.bytes == room.next_multiple_of(crate::BLOCK_BYTES));
        self.runs.drain(usize::from(kept.is_some())..).for_each(|(run, _)| arena.release(run));
        (self.pointer.cursor, self.pointer.limit, self.bytes) =
            kept.map_or((0, 0, 0), |run| (run.start as usize, run.start as usize + room, run.bytes));
    }
}
