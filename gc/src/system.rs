//! What the heap asks of the operating system: address space, and pages.

use std::ops::Range;

fn sysconf(name: libc::c_int) -> Option<usize> {
    // SAFETY: `sysconf` only reads.
    usize::try_from(unsafe { libc::sysconf(name) }).ok()
}

pub(crate) fn page_bytes() -> usize {
    sysconf(libc::_SC_PAGESIZE).expect("POSIX requires a page size")
}

pub(crate) fn physical_memory() -> Option<usize> {
    sysconf(libc::_SC_PHYS_PAGES).map(|pages| pages * page_bytes())
}

/// The most memory that the process may map, if `ulimit -v` or `ulimit -d` has set a limit.
pub fn address_space_limit() -> Option<usize> {
    let limit_of = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: it writes only `limit`.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        usize::try_from(limit.rlim_cur).ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
    };
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter_map(limit_of).min()
}

/// Runs `spawn` with every signal blocked. A thread that it starts inherits that, and so never takes a signal that
/// the program has blocked in its own threads.
pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    let [mut all, mut before] = [std::mem::MaybeUninit::uninit(); 2];
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = spawn();
    // SAFETY: likewise.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned
}

/// New address space, whose pages become resident as they are touched.
pub(crate) fn map(bytes: usize) -> Option<Range<usize>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs no other memory.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start as usize..start as usize + bytes)
}

/// Gives back the address space of `pages`. Returns whether the system took it.
///
/// # Safety
/// They come from [`map`], and nothing uses them.
pub(crate) unsafe fn unmap(pages: Range<usize>) -> bool {
    // SAFETY: the caller's promise.
    !pages.is_empty() && unsafe { libc::munmap(pages.start as *mut libc::c_void, pages.len()) } == 0
}

/// Address space that starts as zeros, and is given back when this is dropped. Only the pages that are touched
/// count as used, also when the process forks.
pub struct Mapping(Range<usize>);

impl Mapping {
    /// `None` if the system refuses.
    pub fn new(bytes: usize) -> Option<Self> {
        map(bytes).map(Self)
    }

    /// Its start, which is aligned to a page, and the end of the last `T` that fits.
    #[inline(always)]
    pub fn as_ptr_range<T>(&self) -> Range<*mut T> {
        self.0.start as *mut T..(self.0.start as *mut T).wrapping_add(self.0.len() / size_of::<T>())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own.
        unsafe { unmap(self.0.clone()) };
    }
}

/// Whether the system would give `bytes` more now. Asking is the one test that allows for every
/// limit, and for all that the rest of the process has mapped.
pub fn would_grant(bytes: usize) -> bool {
    Mapping::new(bytes).is_some()
}

pub(crate) fn prefer_huge_pages(pages: Range<usize>) {
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no content.
    unsafe {
        libc::madvise(pages.start as *mut libc::c_void, pages.len(), libc::MADV_HUGEPAGE);
    }
}

/// The pages that lie wholly inside `range`. A page may be larger than a block, and the system
/// rounds a length up, so that any other range would take a neighbour's bytes with it.
pub(crate) fn whole_pages(range: Range<usize>, page_bytes: usize) -> Range<usize> {
    let start = range.start.next_multiple_of(page_bytes);
    start..start.max(range.end - range.end % page_bytes)
}

/// Lets the system take the memory behind the addresses in `range`. They stay valid.
///
/// # Safety
/// The range is private memory whose content nothing will read, or is mapped from a file and was never written.
pub unsafe fn discard(range: Range<usize>) {
    let pages = whole_pages(range, page_bytes());
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(pages.start as *mut libc::c_void, pages.len(), libc::MADV_DONTNEED) };
}

/// Has the C library give back what the collectors' work lists took at a peak.
pub(crate) fn trim_work_lists() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Keeps the C library from reserving 64 MiB for each marking thread, and from leaving holes as a work
/// list grows.
pub(crate) fn conserve_address_space() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

#[cfg(test)]
mod tests {
    use super::whole_pages;
    use crate::BLOCK_BYTES;

    #[test]
    fn a_page_shared_with_a_neighbour_is_kept() {
        let blocks = |first: usize, end: usize| first * BLOCK_BYTES..end * BLOCK_BYTES;
        assert_eq!(whole_pages(blocks(1, 4), 4 << 10), blocks(1, 4));
        assert_eq!(whole_pages(blocks(1, 5), 64 << 10), blocks(2, 4));
        assert!(whole_pages(blocks(2, 3), 64 << 10).is_empty());
        assert!(whole_pages(blocks(1, 2), 256 << 10).is_empty());
    }
}
