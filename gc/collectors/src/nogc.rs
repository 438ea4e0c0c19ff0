//! No collection at all.
//!
//! Objects come from a `bumpalo` arena and stay. No finalizer runs before exit, and no weak reference
//! is cleared. It is the baseline: the cost of the program with no collector, but with all the cache
//! misses and page faults of a heap that only grows.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::Range;

use bumpalo::Bump;
use tenure_gc::space::BumpPointer;
use tenure_gc::{Collector, Context, Descriptor, FastPaths, Language, Object, Outcome, Request, Settings};

/// How many bytes are taken, and charged to the arena, at a time.
const CHUNK_BYTES: usize = 256 << 10;
/// A larger object that does not fit gets a chunk of its own.
const SMALL_BYTES: usize = 4 << 10;

/// The `nogc` collector.
pub struct NoGc<L> {
    memory: Bump<8>,
    /// The chunk that is being filled.
    start: usize,
    pointer: BumpPointer,
    /// Where the objects of each other chunk lie.
    full: Vec<Range<usize>>,
    language: PhantomData<L>,
}

impl<L> NoGc<L> {
    /// A cell at the start of a new chunk.
    #[cold]
    fn extend(&mut self, cx: &mut Context, size: usize) -> Option<Object> {
        let bytes = if size > SMALL_BYTES { size } else { CHUNK_BYTES };
        let start = self.memory.try_alloc_layout(Layout::from_size_align(bytes, 8).ok()?).ok()?.as_ptr() as usize;
        cx.arena.charge(bytes);
        // SAFETY: the chunk is new, and aligned.
        let mut pointer = unsafe { BumpPointer::new(start, start + bytes) };
        let cell = pointer.bump(size);
        if size > SMALL_BYTES {
            self.full.push(start..start + size);
        } else {
            self.full.push(self.start..self.pointer.cursor());
            (self.start, self.pointer) = (start, pointer);
        }
        cell
    }
}

// SAFETY: nothing is ever freed or moved.
unsafe impl<L: Language> Collector for NoGc<L> {
    type Language = L;
    const NAME: &'static str = "nogc";
    const SUMMARY: &'static str = "allocates and never frees: the baseline";
    const KINDS: &'static [&'static str] = &[];

    fn new(_settings: &Settings, _cx: &mut Context) -> Self {
        Self {
            memory: Bump::with_min_align(),
            start: 0,
            pointer: BumpPointer::default(),
            full: Vec::new(),
            language: PhantomData,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let object = self.pointer.bump(size).or_else(|| self.extend(cx, size))?;
        object.initialize(descriptor, 0);
        Some(object)
    }

    fn fast_paths(&mut self) -> FastPaths {
        FastPaths::bump(&mut self.pointer, 0, 0).addresses_below(1)
    }

    fn collect(&mut self, _cx: &mut Context, _request: Request) -> Option<Outcome> {
        None
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        for chunk in self.full.iter().cloned().chain(std::iter::once(self.start..self.pointer.cursor())) {
            // SAFETY: objects of whole words lie end to end.
            unsafe { Object::walk(chunk.start as *mut u8, chunk.len(), visit) }
        }
    }
}
