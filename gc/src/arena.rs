//! Memory from the system, handed out in runs of aligned blocks.
//!
//! Two things can refuse memory: the heap limit, and the system. A refusal by the system is fatal to
//! whatever cannot fail, such as a collector's work list or a promotion. So the arena keeps asking
//! whether the system would still grant some *headroom*, and treats a lack of that as it treats the
//! limit: first a full collection, then an error for the program.

use std::collections::BTreeSet;

use crate::meter::ObserverState;
use crate::range_set::RangeSet;
use crate::shared::Shared;
use crate::system;

/// The size and alignment of a block.
pub const BLOCK_BYTES: usize = 32 << 10;

const HUGE_PAGE_BYTES: usize = 2 << 20;
/// A small heap stays within this first region, and so on ordinary pages.
const FIRST_REGION_BYTES: usize = 8 << 20;
const REGION_BYTES: usize = 64 << 20;
/// Free memory that is kept resident however small the heap is.
const SPARE_BYTES: usize = 16 << 20;
/// The system is asked for headroom each time this many bytes have been lent or charged.
const CHECK_PERIOD_BYTES: usize = 2 << 20;
const LEAST_HEADROOM_BYTES: usize = 16 << 20;

/// Consecutive blocks.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The first byte.
    pub start: *mut u8,
    /// The length, a multiple of [`BLOCK_BYTES`].
    pub bytes: usize,
}

/// Permission to pass the limit; see [`Heap::begin_overdraft`](crate::Heap::begin_overdraft).
#[must_use]
pub struct Overdraft {
    outer: usize,
    trigger: usize,
}

/// Maps memory, lends it to spaces, and holds the heap to its limit.
pub struct Arena {
    shared: *const Shared,
    mapped: RangeSet,
    /// Free and still resident.
    warm: RangeSet,
    /// Free, and never touched or given back to the system.
    cold: RangeSet,
    used: usize,
    /// How many runs are lent.
    runs: usize,
    /// The length and start of each lent run that is long enough to matter to the headroom.
    huge_runs: BTreeSet<(usize, usize)>,
    peak: usize,
    limit: usize,
    /// The use above which a full collection is due.
    trigger: usize,
    pub(crate) observer: Option<ObserverState>,
    pub(crate) activity: Option<&'static crate::ActivityFlag>,
    copy_reserve: usize,
    /// The part of the headroom that the heap's tables call for.
    pub(crate) table_reserve: usize,
    /// The bytes lent or charged since the system was last asked for headroom.
    unchecked: usize,
    /// What the system would then have granted besides the headroom, as far as is known.
    granted: usize,
    /// The system has refused the headroom since the last full collection.
    lacks_headroom: bool,
    /// What running finalizers may add to the capacity, since their garbage cannot be freed yet.
    overdraft: usize,
    /// A collection is in progress, and may use up the headroom.
    pub(crate) is_collecting: bool,
}

impl Arena {
    pub(crate) fn new(shared: *const Shared, limit: usize) -> Self {
        if system::address_space_limit().is_some() {
            system::conserve_address_space();
        }
        let (mapped, warm, cold) = Default::default();
        let mut arena = Self {
            shared,
            mapped,
            warm,
            cold,
            used: 0,
            runs: 0,
            huge_runs: BTreeSet::new(),
            peak: 0,
            limit,
            trigger: 0,
            observer: None,
            activity: None,
            copy_reserve: 0,
            table_reserve: 0,
            unchecked: 0,
            granted: 0,
            lacks_headroom: false,
            overdraft: 0,
            is_collecting: false,
        };
        arena.lower_trigger();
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
        if bytes >= CHECK_PERIOD_BYTES {
            self.huge_runs.insert((bytes, start));
        }
        self.charge(bytes);
        self.runs += 1;
        let run = Run { start: start as *mut u8, bytes };
        // The program may have a quarter of the headroom, to reach a safe point and handle the error.
        if self.lacks_headroom && !self.is_collecting && !self.can_get(self.headroom() / 4 * 3 + self.copy_reserve) {
            self.release(run);
            return None;
        }
        Some(run)
    }

    /// Takes a run back.
    pub fn release(&mut self, run: Run) {
        self.refund(run.bytes);
        self.runs -= 1;
        if run.bytes >= CHECK_PERIOD_BYTES {
            self.huge_runs.remove(&(run.bytes, run.start as usize));
        }
        self.warm.insert(run.start as usize..run.start as usize + run.bytes);
        if self.warm.bytes() > 2 * SPARE_BYTES.max(self.used) {
            self.trim();
        }
    }

    /// Counts memory from elsewhere against the limit.
    pub fn charge(&mut self, bytes: usize) {
        self.used += bytes;
        self.peak = self.peak.max(self.used);
        self.observer.iter_mut().for_each(|observer| observer.note_size(self.used - bytes, self.used));
        self.unchecked += bytes;
        if self.unchecked >= CHECK_PERIOD_BYTES {
            self.check_headroom();
        }
        if self.needs_full_collection() {
            self.shared().request_safe_point();
        }
    }

    /// Undoes a [`charge`](Self::charge).
    pub fn refund(&mut self, bytes: usize) {
        self.used -= bytes;
        self.observer.iter_mut().for_each(|observer| observer.note_size(self.used + bytes, self.used));
    }

    /// Turns a charge of `old` bytes into one of `new`.
    pub(crate) fn recharge(&mut self, old: usize, new: usize) {
        if new > old { self.charge(new - old) } else { self.refund(old - new) }
    }

    /// For a collector that copies: how many `bytes` its next collection may have to acquire. The
    /// arena refuses the program sooner, so that the system will not refuse the collector.
    pub fn set_copy_reserve(&mut self, bytes: usize) {
        self.copy_reserve = bytes;
    }

    /// Runs `work`, which may use up the headroom and the copy reserve, as a collection may. It is for
    /// an allocation that must not fail, such as a promotion.
    pub fn with_reserves<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let was_collecting = std::mem::replace(&mut self.is_collecting, true);
        let result = work(self);
        self.is_collecting = was_collecting;
        result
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

    /// Whether `address` can be read, though it may be free.
    pub(crate) fn is_mapped(&self, address: usize) -> bool {
        self.mapped.contains(address)
    }

    pub(crate) fn shared(&self) -> &Shared {
        // SAFETY: `with_heap` drops the arena first.
        unsafe { &*self.shared }
    }

    pub(crate) fn needs_full_collection(&self) -> bool {
        self.used > self.trigger || self.lacks_headroom
    }

    /// Whether `bytes` more would stay below the trigger of a full collection.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.trigger.saturating_sub(self.used)
    }

    /// Whether the system would grant `bytes`, and the headroom too.
    pub fn system_has(&mut self, bytes: usize) -> bool {
        if bytes <= self.granted.max(CHECK_PERIOD_BYTES) {
            return true;
        }
        // Ask for a quarter more first, so that a growing buffer does not cause a system call at each step.
        let spare = self.headroom() + self.copy_reserve;
        let mut amounts = [bytes.saturating_add(bytes / 4), bytes].into_iter();
        self.granted = amounts.find(|amount| self.can_get(amount.saturating_add(spare))).unwrap_or(0);
        self.granted != 0
    }

    /// The use that a full collection must get under. The rest is for the allocations between
    /// the trigger and the next safe point.
    pub fn capacity(&self) -> usize {
        self.limit - self.limit / 32 + self.overdraft
    }

    /// Sets the trigger after a full collection, and tells whether that made room. If not, the trigger
    /// moves a little past the present use, so that the program can handle the error.
    pub(crate) fn reset_trigger(&mut self) -> bool {
        let is_within_limit = self.used <= self.capacity();
        // A collector may take a new block for the very next object, which must not start another collection.
        let least_trigger = self.used + (8 * BLOCK_BYTES).min(self.limit / 64);
        self.trigger = if is_within_limit { self.capacity().max(least_trigger) } else { self.used + 8 * BLOCK_BYTES };
        (self.unchecked, self.lacks_headroom) = (0, false);
        // Require a margin, or the next check of the headroom would fail and cause another full collection.
        is_within_limit && self.can_get(self.headroom() + self.copy_reserve + 2 * CHECK_PERIOD_BYTES)
    }

    /// Raises the capacity for a collection's finalizers. Returns the state to restore afterwards.
    pub(crate) fn begin_overdraft(&mut self) -> Overdraft {
        let before = Overdraft { outer: self.overdraft, trigger: self.trigger };
        // A nested collection has less to add, so that all together stay under a quarter of the limit.
        self.overdraft += (self.limit / 4 - self.overdraft) / 2;
        (self.trigger, self.unchecked, self.lacks_headroom) = (self.trigger.max(self.capacity()), 0, false);
        before
    }

    pub(crate) fn end_overdraft(&mut self, before: Overdraft) {
        // Another thread may have ended an earlier overdraft, and this one with it.
        if before.outer <= self.overdraft {
            (self.overdraft, self.trigger) = (before.outer, before.trigger);
        }
        self.lower_trigger();
    }

    /// Lowers the trigger to the capacity, if the use is below that again.
    pub(crate) fn lower_trigger(&mut self) {
        if self.used <= self.capacity() {
            self.trigger = self.capacity();
        }
    }

    /// Room for the work lists of a collection, which have a word or two for each object; or for the
    /// runtime to copy the largest object into a growing vector.
    fn headroom(&self) -> usize {
        let largest = self.huge_runs.last().map_or(0, |&(bytes, _)| bytes);
        LEAST_HEADROOM_BYTES + (self.used / 2).max(2 * largest) + self.table_reserve
    }

    #[cold]
    fn check_headroom(&mut self) {
        (self.unchecked, self.granted) = (0, 0);
        self.lacks_headroom |= !self.can_get(self.headroom() + self.copy_reserve);
    }

    /// Whether the system would grant `bytes`, if need be in exchange for the free runs.
    fn can_get(&mut self, bytes: usize) -> bool {
        system::would_grant(bytes) || {
            self.unmap_free_runs();
            system::would_grant(bytes)
        }
    }

    fn map(&mut self, bytes: usize) -> Option<()> {
        let is_first = self.mapped.bytes() == 0 && bytes <= FIRST_REGION_BYTES;
        let region = if is_first { FIRST_REGION_BYTES } else { bytes.max(REGION_BYTES) };
        let is_affordable = system::would_grant(region + self.headroom() + self.copy_reserve);
        let mapped = is_affordable.then(|| map_aligned(region, HUGE_PAGE_BYTES)).flatten().or_else(|| {
            self.unmap_free_runs();
            map_aligned(bytes.max(CHECK_PERIOD_BYTES), BLOCK_BYTES)
        });
        let Some(pages) = mapped else {
            self.lacks_headroom = true;
            self.shared().request_safe_point();
            return None;
        };
        if !is_first {
            system::prefer_huge_pages(pages.clone());
        }
        self.mapped.insert(pages.clone());
        self.cold.insert(pages);
        Some(())
    }

    /// Gives back the memory behind the longest free runs.
    fn trim(&mut self) {
        while self.warm.bytes() > SPARE_BYTES.max(self.used / 2)
            && let Some(run) = self.warm.pop_longest()
        {
            // SAFETY: the run is free, so nothing reads what it held.
            unsafe { system::discard(run.clone()) };
            self.cold.insert(run);
        }
        system::trim_work_lists();
    }

    /// Gives back the address space of every free run, and of past work lists.
    #[cold]
    fn unmap_free_runs(&mut self) {
        system::trim_work_lists();
        let mut free = std::mem::take(&mut self.cold);
        std::iter::from_fn(|| self.warm.pop_longest()).for_each(|run| free.insert(run));
        while let Some(run) = free.pop_longest() {
            let pages = system::whole_pages(run.clone(), system::page_bytes());
            self.cold.insert(run);
            // SAFETY: the run is free.
            if unsafe { system::unmap(pages.clone()) } {
                self.cold.remove(pages.clone());
                self.mapped.remove(pages);
            }
        }
    }
}

fn map_aligned(bytes: usize, alignment: usize) -> Option<std::ops::Range<usize>> {
    let bytes = bytes.next_multiple_of(system::page_bytes());
    let pages = system::map(bytes + alignment.max(system::page_bytes()))?;
    let start = pages.start.next_multiple_of(alignment);
    for end in [pages.start..start, start + bytes..pages.end] {
        // SAFETY: the mapping is new, and the alignment leaves this over.
        unsafe { system::unmap(end) };
    }
    Some(start..start + bytes)
}

impl Drop for Arena {
    fn drop(&mut self) {
        while let Some(pages) = self.mapped.pop_longest() {
            // SAFETY: the brand keeps every handle and borrow from outliving the heap.
            unsafe { system::unmap(pages) };
        }
    }
}
