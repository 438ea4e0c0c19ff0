//! A number for each object, kept beside the heap.

use rustc_hash::FxHashMap;

use crate::{Object, OutOfMemory};

/// The addresses that one page of a table covers.
const PAGE_BYTES: usize = 1 << 20;

/// A number, at first zero, for every `GRAIN` bytes of address space. It is far quicker than a hash
/// table, since neighbours in the heap are neighbours here.
#[derive(Default)]
pub(crate) struct SideTable<const GRAIN: usize> {
    pages: Vec<Box<[u32]>>,
    page_numbers: FxHashMap<usize, usize>,
    /// Recent entries of `page_numbers`, by the low bits of the key.
    recent: [(usize, usize); 32],
}

impl<const GRAIN: usize> SideTable<GRAIN> {
    #[inline(always)]
    pub(crate) fn entry(&mut self, object: Object) -> &mut u32 {
        let address = object.address() as usize;
        let (key, place) = (address / PAGE_BYTES + 1, address / PAGE_BYTES % self.recent.len());
        if self.recent[place].0 != key {
            self.recent[place] = (key, self.page_number(key));
        }
        &mut self.pages[self.recent[place].1][address % PAGE_BYTES / GRAIN]
    }

    /// Makes the page for `object` now, so that [`entry`](Self::entry) need not, which cannot fail.
    #[inline]
    pub(crate) fn reserve(&mut self, object: Object) -> Result<(), OutOfMemory> {
        let page = object.address() as usize / PAGE_BYTES;
        if self.recent[page % self.recent.len()].0 != page + 1 {
            if !self.page_numbers.contains_key(&(page + 1)) {
                let mut entries = Vec::new();
                entries.try_reserve_exact(PAGE_BYTES / GRAIN).map_err(|_| OutOfMemory)?;
                entries.resize(PAGE_BYTES / GRAIN, 0);
                self.page_numbers.insert(page + 1, self.pages.len());
                self.pages.push(entries.into());
            }
            self.entry(object);
        }
        Ok(())
    }

    #[inline(never)]
    fn page_number(&mut self, key: usize) -> usize {
        *self.page_numbers.entry(key).or_insert_with(|| {
            self.pages.push(vec![0; PAGE_BYTES / GRAIN].into());
            self.pages.len() - 1
        })
    }
}
