//! Objects that live as long as the heap: built-in classes, interned names.

use crate::space::Block;
use crate::{Arena, Descriptor, Flags, Object};

#[derive(Default)]
pub(crate) struct Immortals {
    cursor: usize,
    end: usize,
    all: Vec<Object>,
    /// Those with fields, which are roots.
    holders: Vec<Object>,
}

impl Immortals {
    /// The word before each object points to it, and serves as a root that never changes.
    pub(crate) fn allocate(&mut self, arena: &mut Arena, descriptor: Descriptor, size: usize) -> Option<Object> {
        if self.cursor + 8 + size > self.end {
            let block = arena.with_reserves(|arena| Block::acquire(arena, 8 + size))?;
            self.cursor = block.first_cell().address() as usize;
            // An object's header is found by masking its address, so only the first block of a run is used.
            self.end = block.run().start as usize + crate::BLOCK_BYTES;
        }
        // SAFETY: the word at the cursor and the `size` bytes after it are unused arena memory.
        let (root, object) = unsafe { (Object::at(self.cursor as *mut u8), Object::at((self.cursor + 8) as *mut u8)) };
        self.cursor += 8 + size;
        root.word(0).set(object.value());
        // Watched, because generational collectors take that flag to mean "not young".
        object.initialize(descriptor.with(Flags::IMMORTAL | Flags::WATCHED), Object::IMMORTAL_STATE);
        self.all.push(object);
        if descriptor.holds_references() {
            self.holders.push(object);
        }
        Some(object)
    }

    pub(crate) fn all(&self) -> &[Object] {
        &self.all
    }

    pub(crate) fn holders(&self) -> &[Object] {
        &self.holders
    }
}
