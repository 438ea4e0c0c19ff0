//! The state that a handle reaches without a heap: root slots and the pending list.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{BLOCK_BYTES, Object, Scope, Slot, Value};

/// The low bits of a handle that points to a root slot.
pub(crate) const ROOT_TAG: u64 = 4;

/// Root slots come in chunks that, like blocks, start with a pointer to the `Shared`. The word after
/// that says whether a slot has been filled since the last young collection.
const CHUNK: Layout = match Layout::from_size_align(BLOCK_BYTES, BLOCK_BYTES) {
    Ok(layout) => layout,
    Err(_) => panic!("the block size is a power of two"),
};

/// A root slot looks like a bare header: its state counts the handles that share it, so a handle
/// is cloned and dropped by the same instructions under every collector. Its descriptor is zero.
/// The class word holds the value, or, tagged as an integer, the next free slot.
const ROOT_BYTES: usize = 16;

#[derive(Default)]
pub(crate) struct Shared {
    /// Asks for a safe point. Atomic, so that a signal handler can set it.
    pub(crate) safe_point_requested: AtomicBool,
    free_root: Cell<Option<Object>>,
    root_chunks: RefCell<Vec<*mut u8>>,
    /// Objects whose last count was given up under `&Heap`, oldest first. The list owns that count.
    pending: UnsafeCell<Vec<Object>>,
}

impl Shared {
    /// The state of the heap that `cell`, a counted object or a root slot, belongs to.
    #[inline(always)]
    pub(crate) fn of<'a>(cell: Object) -> &'a Self {
        let chunk = cell.address() as usize & !(BLOCK_BYTES - 1);
        // SAFETY: blocks and root chunks start with this pointer, and the heap outlives its cells.
        unsafe { &**(chunk as *const *const Self) }
    }

    #[inline(always)]
    pub(crate) fn request_safe_point(&self) {
        self.safe_point_requested.store(true, Ordering::Relaxed);
    }

    #[inline(never)]
    pub(crate) fn defer_release(&self, object: Object) {
        // SAFETY: the list is borrowed only in the functions of this file, and none calls out.
        crate::space::push_work(unsafe { &mut *self.pending.get() }, object);
    }

    #[inline(always)]
    pub(crate) fn has_pending(&self) -> bool {
        // SAFETY: as in `defer_release`.
        unsafe { !(*self.pending.get()).is_empty() }
    }

    /// Removes the object released last.
    #[inline]
    pub(crate) fn take_pending(&self) -> Option<Object> {
        // SAFETY: as in `defer_release`.
        unsafe { (*self.pending.get()).pop() }
    }

    /// The list, with `more` added. The caller takes over its counts, and then [clears](Self::clear_pending) it.
    ///
    /// # Safety
    /// Nothing is added while the result is in use.
    #[inline(always)]
    pub(crate) unsafe fn pending_followed_by(&self, more: &[Object]) -> &[Object] {
        more.iter().for_each(|&object| self.defer_release(object));
        // SAFETY: the caller's promise.
        unsafe { &*self.pending.get() }
    }

    #[inline(always)]
    pub(crate) fn clear_pending(&self) {
        // SAFETY: as in `defer_release`.
        unsafe { (*self.pending.get()).clear() }
    }

    #[inline(always)]
    pub(crate) fn pending_count(&self) -> usize {
        // SAFETY: as in `defer_release`.
        unsafe { (*self.pending.get()).len() }
    }

    pub(crate) fn pending_releases(&self) -> Vec<Object> {
        // SAFETY: as in `defer_release`.
        unsafe { (*self.pending.get()).clone() }
    }

    /// The root slot that is to be filled next, unless a chunk must first be added.
    #[inline(always)]
    pub(crate) fn next_root(&self) -> Option<Object> {
        self.free_root.get()
    }

    /// A tagged pointer to a new root slot that holds `value`.
    #[inline]
    pub(crate) fn new_root(&self, value: Value) -> Value {
        self.fill_root(self.next_root().unwrap_or_else(|| self.add_root_chunk()), value)
    }

    /// As [`new_root`](Self::new_root), given the [next](Self::next_root) `root`.
    #[inline(always)]
    pub(crate) fn fill_root(&self, root: Object, value: Value) -> Value {
        let next = root.class().get().bits() & !1;
        // SAFETY: a free slot links to another slot, or to zero.
        self.free_root.set((next != 0).then(|| unsafe { Object::at(next as *mut u8) }));
        root.set_state(1);
        root.class().set(value);
        set_changed(root.address(), true);
        Value::from_bits(root.value().bits() | ROOT_TAG)
    }

    #[inline]
    pub(crate) fn free_root(&self, root: Object) {
        let next = self.free_root.replace(Some(root)).map_or(0, |next| next.value().bits());
        root.class().set(Value::from_bits(next | 1));
    }

    #[cold]
    fn add_root_chunk(&self) -> Object {
        // SAFETY: the layout is not empty.
        let chunk = unsafe { alloc::alloc_zeroed(CHUNK) };
        if chunk.is_null() {
            alloc::handle_alloc_error(CHUNK);
        }
        // SAFETY: the chunk is ours, and its first slot is set aside for this pointer.
        unsafe { chunk.cast::<[*const Self; 2]>().write([self, std::ptr::null()]) };
        self.root_chunks.borrow_mut().push(chunk);
        roots_in(chunk).rev().for_each(|root| self.free_root(root));
        self.free_root.get().expect("a chunk has slots")
    }

    pub(crate) fn root_bytes(&self) -> usize {
        self.root_chunks.borrow().len() * BLOCK_BYTES
    }

    pub(crate) fn for_each_root(&self, scope: Scope, visit: &mut dyn FnMut(Slot)) {
        for &chunk in
            self.root_chunks.borrow().iter().filter(|&&chunk| scope == Scope::All || set_changed(chunk, false))
        {
            roots_in(chunk).map(Object::class).filter(|slot| slot.get().is_object()).for_each(&mut *visit);
        }
    }

    /// Frees unused chunks, so that a past peak in the number of handles does not slow every later collection.
    pub(crate) fn shrink_roots(&self) {
        let mut chunks = self.root_chunks.borrow_mut();
        if chunks.len() <= 1 {
            return;
        }
        let is_free = |root: &Object| !root.class().get().is_object();
        self.free_root.set(None);
        chunks.retain(|&chunk| {
            let unused = roots_in(chunk).all(|root| is_free(&root));
            if unused {
                // SAFETY: no handle points into the chunk.
                unsafe { alloc::dealloc(chunk, CHUNK) };
            } else {
                roots_in(chunk).rev().filter(is_free).for_each(|root| self.free_root(root));
            }
            !unused
        });
    }
}

/// Sets the flag of the chunk that `address` lies in, and returns what it was.
#[inline(always)]
fn set_changed(address: *mut u8, is_changed: bool) -> bool {
    // SAFETY: the word is the chunk's second.
    unsafe {
        address.map_addr(|address| address & !(BLOCK_BYTES - 1)).cast::<usize>().add(1).replace(is_changed.into()) != 0
    }
}

fn roots_in(chunk: *mut u8) -> impl DoubleEndedIterator<Item = Object> {
    // SAFETY: each slot lies inside the chunk and has two words.
    (1..BLOCK_BYTES / ROOT_BYTES).map(move |index| unsafe { Object::at(chunk.add(index * ROOT_BYTES)) })
}

impl Drop for Shared {
    fn drop(&mut self) {
        for &chunk in self.root_chunks.get_mut().iter() {
            // SAFETY: the brand keeps every handle from outliving the heap.
            unsafe { alloc::dealloc(chunk, CHUNK) };
        }
    }
}
