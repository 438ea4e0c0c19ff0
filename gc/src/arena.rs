//! Memory from the system, handed out in runs of aligned blocks.

use std::collections::{BTreeMap, BTreeSet};

use crate::meter::Probe;
use crate::shared::Shared;

/// The size and alignment of a block.
pub const BLOCK_BYTES: usize = 32 << 10;

const HUGE_PAGE_BYTES: usize = 2 << 20;
/// A small heap stays within this first region, and so on ordinary pages.
const FIRST_REGION_BYTES: usize = 8 << 20;
const REGION_BYTES: usize = 64 << 20;
/// Free memory that is kept resident however small the heap is.
const SPARE_BYTES: usize = 16 << 20;

/// Consecutive blocks.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The first byte.
    pub start: *mut u8,
    /// The length, a multiple of [`BLOCK_BYTES`].
    pub bytes: usize,
}

/// Free address ranges, merged with their neighbours and taken by best fit.
#[derive(Default)]
struct FreeRuns {
    by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    bytes: usize,
}

impl FreeRuns {
    fn put(&mut self, mut start: usize, mut bytes: usize) {
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, bytes) = (before, bytes + length);
        }
        if let Some(&length) = self.by_start.get(&(start + bytes)) {
            self.remove(start + bytes, length);
            bytes += length;
        }
        self.by_start.insert(start, bytes);
        self.by_size.insert((bytes, start));
        self.bytes += bytes;
    }

    fn remove(&mut self, start: usize, bytes: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(bytes, start));
        self.bytes -= bytes;
    }

    fn take(&mut self, bytes: usize) -> Option<usize> {
        let &(length, start) = self.by_size.range((bytes, 0)..).next()?;
        self.remove(start, length);
        if length > bytes {
            self.put(start + bytes, length - bytes);
        }
        Some(start)
    }
}

/// Maps memory, lends it to spaces, and holds the heap to its limit.
pub struct Arena {
    shared: *const Shared,
    mappings: Vec<(usize, usize)>,
    /// Free and still resident.
    warm: FreeRuns,
    /// Free, and never touched or given back to the system.
    cold: FreeRuns,
    used: usize,
    /// How many runs are lent.
    runs: usize,
    peak: usize,
    limit: usize,
    /// The use above which a full collection is due.
    alarm: usize,
    pub(crate) probe: Option<Probe>,
}

impl Arena {
    pub(crate) fn new(shared: *const Shared, limit: usize) -> Self {
        let (warm, cold, probe) = Default::default();
        let mut arena =
            Self { shared, mappings: Vec::new(), warm, cold, used: 0, runs: 0, peak: 0, limit, alarm: 0, probe };
        arena.rearm();
        arena
    }

    /// Lends at least `bytes`. Passing the limit only asks for a full collection, since none can
    /// run here; `None` means that the system has no more.
    pub fn acquire(&mut self, bytes: usize) -> Option<Run> {
        let bytes = bytes.next_multiple_of(BLOCK_BYTES);
        let start = match self.warm.take(bytes).or_else(|| self.cold.take(bytes)) {
            Some(start) => start,
            None => self.map(bytes).and_then(|()| self.cold.take(bytes))?,
        };
        self.charge(bytes);
        self.runs += 1;
        Some(Run { start: start as *mut u8, bytes })
    }

    /// Takes a run back.
    pub fn release(&mut self, run: Run) {
        self.refund(run.bytes);
        self.runs -= 1;
        self.warm.put(run.start as usize, run.bytes);
        if self.warm.bytes > 2 * SPARE_BYTES.max(self.used) {
            self.trim();
        }
    }

    /// Counts memory from elsewhere against the limit.
    pub fn charge(&mut self, bytes: usize) {
        self.used += bytes;
        self.peak = self.peak.max(self.used);
        self.probe.iter_mut().for_each(|probe| probe.note_size(self.used - bytes, self.used));
        if self.is_tight() {
            self.shared().call_attention();
        }
    }

    /// Undoes a [`charge`](Self::charge).
    pub fn refund(&mut self, bytes: usize) {
        self.used -= bytes;
        self.probe.iter_mut().for_each(|probe| probe.note_size(self.used + bytes, self.used));
    }

    /// The bytes lent or charged.
    pub fn used(&self) -> usize {
        self.used
    }

    /// The most that [`used`](Self::used) has been.
    pub fn peak(&self) -> usize {
        self.peak
    }

    /// The heap limit.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// What the lent runs set aside for their headers.
    pub(crate) fn header_bytes(&self) -> usize {
        self.runs * crate::space::HEADER_BYTES
    }

    pub(crate) fn shared(&self) -> &Shared {
        // SAFETY: `with_heap` drops the arena first.
        unsafe { &*self.shared }
    }

    pub(crate) fn is_tight(&self) -> bool {
        self.used > self.alarm
    }

    /// Whether `bytes` more would stay clear of the alarm.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.alarm.saturating_sub(self.used)
    }

    /// The use that a full collection must get under. The rest is for the allocations between
    /// the alarm and the next safe point.
    pub(crate) fn capacity(&self) -> usize {
        self.limit - self.limit / 32
    }

    /// Sets the alarm after a full collection. If that failed to make room, the alarm moves a
    /// little past the present use, so that the program can handle the error.
    pub(crate) fn rearm(&mut self) {
        self.alarm = if self.used > self.capacity() { self.used + 8 * BLOCK_BYTES } else { self.capacity() };
    }

    fn map(&mut self, bytes: usize) -> Option<()> {
        let first = self.mappings.is_empty() && bytes <= FIRST_REGION_BYTES;
        let bytes = if first { FIRST_REGION_BYTES } else { bytes.max(REGION_BYTES) };
        let length = bytes + HUGE_PAGE_BYTES;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs no other memory.
        let base =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return None;
        }
        #[cfg(target_os = "linux")]
        if !first {
            // SAFETY: advice on our own mapping, which changes no content.
            unsafe { libc::madvise(base, length, libc::MADV_HUGEPAGE) };
        }
        self.mappings.push((base as usize, length));
        self.cold.put((base as usize).next_multiple_of(HUGE_PAGE_BYTES), bytes);
        Some(())
    }

    /// Gives the longest free runs back to the system.
    fn trim(&mut self) {
        while self.warm.bytes > SPARE_BYTES.max(self.used / 2)
            && let Some(&(bytes, start)) = self.warm.by_size.last()
        {
            self.warm.remove(start, bytes);
            // SAFETY: the run is free, so nothing reads what it held.
            unsafe { libc::madvise(start as *mut libc::c_void, bytes, libc::MADV_DONTNEED) };
            self.cold.put(start, bytes);
        }
        trim_work_lists();
    }
}

/// Has the C library give back what the collectors' work lists took at a peak.
pub(crate) fn trim_work_lists() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for &(base, length) in &self.mappings {
            // SAFETY: the brand keeps every handle and borrow from outliving the heap.
            unsafe { libc::munmap(base as *mut libc::c_void, length) };
        }
    }
}
