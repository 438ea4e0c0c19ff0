//! No collection at all.
//!
//! Objects come from a `bumpalo` arena and stay. No finalizer runs before exit, and no weak reference
//! is cleared. It is the baseline: the cost of the program with no collector, but with all the cache
//! misses and page faults of a heap that only grows.

use std::alloc::Layout;
use std::marker::PhantomData;

use bumpalo::Bump;
use tenure_gc::{Collector, Context, Descriptor, Language, Object, Outcome, Request, Settings};

/// How many bytes are charged to the arena at a time.
const CHARGE_BYTES: usize = 256 << 10;

/// The `nogc` collector.
pub struct NoGc<L> {
    bump: Bump<8>,
    /// Bytes charged and not yet allocated.
    credit: usize,
    language: PhantomData<L>,
}

// SAFETY: nothing is ever freed or moved.
unsafe impl<L: Language> Collector for NoGc<L> {
    type Language = L;
    const NAME: &'static str = "nogc";
    const SUMMARY: &'static str = "allocates and never frees: the baseline";
    const KINDS: &'static [&'static str] = &[];

    fn new(_settings: &Settings, _cx: &mut Context) -> Self {
        Self { bump: Bump::with_min_align(), credit: 0, language: PhantomData }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        if size > self.credit {
            cx.arena.charge(size.max(CHARGE_BYTES));
            self.credit += size.max(CHARGE_BYTES);
        }
        self.credit -= size;
        let cell = self.bump.try_alloc_layout(Layout::from_size_align(size, 8).ok()?).ok()?;
        // SAFETY: the cell is new, aligned, and has room for a header.
        let object = unsafe { Object::at(cell.as_ptr()) };
        object.initialize(descriptor, 0);
        Some(object)
    }

    fn collect(&mut self, _cx: &mut Context, _request: Request) -> Option<Outcome> {
        None
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        // SAFETY: nothing allocates meanwhile, and objects of whole words lie end to end.
        unsafe { self.bump.iter_allocated_chunks_raw().for_each(|(start, bytes)| Object::walk(start, bytes, visit)) }
    }
}
