//! Memory outside the heap, as the storage of a [`ByteArray`]. A type with that layout, such as `mmap`, is then a
//! buffer like any other, and has its views counted in the same way.
#![expect(unsafe_code, reason = "the memory is a module's")]

use std::cell::Cell;

use crate::builtins::bytearray::ByteArray;
use crate::prelude::*;

layout! {
    /// Where the memory is. An address of zero says that it has been withdrawn.
    pub struct Region<'h> {
        plain: { address: Cell<usize>, length: Cell<usize>, is_writable: Cell<bool> },
        refs: { owner },
    }
}

impl<'h> Region<'h> {
    /// Makes `memory` the contents of `array`, which has no views. A null pointer leaves it with none.
    ///
    /// # Safety
    /// The memory can be read, and written if `is_writable`, until `owner` is freed or this is called again.
    /// Nothing else in the process holds a reference to it.
    pub unsafe fn lend(
        vm: &mut Vm<'h>,
        array: &Obj<'h, ByteArray<'h>>,
        memory: *mut [u8],
        is_writable: bool,
        owner: &Obj<'h>,
    ) -> Res<'h, ()> {
        let array = array.get(vm);
        if array.region().is_none() {
            array.storage().set(vm, vm.alloc_part::<Self>()?);
        }
        let this = array.storage().expect::<Self>();
        this.address.set(memory.expose_provenance());
        this.length.set(if memory.is_null() { 0 } else { memory.len() });
        this.is_writable.set(is_writable);
        this.owner().set(vm, owner);
        array.cover(this.length.get());
        Ok(())
    }

    pub fn keeper(&self) -> Ref<'_, 'h> {
        self.owner().get()
    }

    pub(crate) fn is_withdrawn(&self) -> bool {
        self.address.get() == 0
    }

    pub(crate) fn is_readonly(&self) -> bool {
        !self.is_writable.get()
    }

    fn memory(&self) -> *mut [u8] {
        let start = std::ptr::with_exposed_provenance_mut(self.address.get());
        std::ptr::slice_from_raw_parts_mut(start, self.length.get())
    }

    #[cold]
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the promise of `lend`, which cannot be called while the heap is borrowed.
        unsafe { self.memory().as_ref() }.unwrap_or_default()
    }

    /// The storage of `array`, if it is a writable region; else nothing.
    #[cold]
    pub(crate) fn bytes_mut<'v>(vm: &'v mut Vm<'h>, array: &Obj<'h, ByteArray<'h>>) -> &'v mut [u8] {
        let memory = array.get(vm).region().filter(|region| region.is_writable.get()).map(Self::memory);
        // SAFETY: as in `bytes`, and no other borrow of the heap is alive.
        memory.and_then(|memory| unsafe { memory.as_mut() }).unwrap_or_default()
    }
}
