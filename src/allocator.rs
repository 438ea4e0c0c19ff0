//! The allocator for what lies outside the managed heap: syntax trees, compiled code, scratch text.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

use libmimalloc_sys::{mi_free, mi_malloc, mi_zalloc};
use tenure_gc::system::address_space_limit;

/// mimalloc reserves a gigabyte of address space, so it gets no requests where that is limited.
static SMALL_BYTES: LazyLock<usize> = LazyLock::new(|| if address_space_limit().is_some() { 0 } else { 1024 });

/// mimalloc for small requests, of which compiling a package makes millions. Larger ones go to the
/// system's allocator, which keeps less resident and gives a collector's work lists back at once.
pub struct Allocator;

/// glibc gives the top of its heap back once that is twice the largest mapping yet freed. Left at the size of one file's
/// buffer, that has a loop which opens files move the top down and up for each.
pub fn raise_trim_threshold() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(384 << 10)));
}

/// Whether mimalloc serves `layout`. Its blocks are aligned to a word, and to ask it for more is slow.
#[inline]
fn is_small(layout: Layout) -> bool {
    layout.size() <= *SMALL_BYTES && layout.align() <= align_of::<usize>()
}

// SAFETY: a block's layout says which of the two made it.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { if is_small(layout) { mi_malloc(layout.size()).cast() } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { if is_small(layout) { mi_zalloc(layout.size()).cast() } else { System.alloc_zeroed(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { if is_small(layout) { mi_free(block.cast()) } else { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise, which includes that `size` suits the alignment.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            if !is_small(layout) && !is_small(wanted) {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
