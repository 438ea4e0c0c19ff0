//! MMTk's bump pointer, copied to where the interpreter can use it inline.
//!
//! MMTk lists objects by a *valid-object bit* that is meant to be set at each allocation. No other collector pays
//! for such a thing, and a trace sets the bits of its survivors anyway. So new objects are only noted as stretches
//! of memory, and get their bits when something needs them.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use mmtk::util::Address;
use mmtk::util::alloc::{AllocationOptions, AllocatorInfo, AllocatorSelector, BumpPointer};
use mmtk::{AllocationSemantics, MMTK, Mutator, memory_manager};
use tenure_gc::{Descriptor, FastPaths, Items, Object, Slot, Value, space};

use crate::binding::{Tenure, object};
use crate::instance::{self, Instance};

/// No plan takes an object of this size for a large one.
const INLINE_BYTES: usize = 4096;
const _: () = assert!(tenure_gc::MAX_INLINE_BYTES <= INLINE_BYTES);

pub(crate) struct Allocator {
    /// Where the next object goes, and the most that this may become. Both are past the gap.
    pointer: space::BumpPointer,
    /// The bytes before each object that the plan keeps for itself.
    gap: usize,
    /// MMTk's own pointer, if the plan has one.
    original: Option<*mut BumpPointer>,
    /// Objects with no valid-object bit: those from here to the cursor, and in these earlier stretches.
    unlisted_from: Cell<usize>,
    unlisted: RefCell<Vec<Range<usize>>>,
    mmtk: &'static MMTK<Tenure>,
}

impl Allocator {
    pub(crate) fn new(instance: &Instance) -> Self {
        let selector = memory_manager::get_allocator_mapping(instance.mmtk, AllocationSemantics::Default);
        let mut allocator = Self {
            pointer: space::BumpPointer::default(),
            // Lisp 2 compaction has a word there for the forwarding address.
            gap: if matches!(selector, AllocatorSelector::MarkCompact(_)) { 8 } else { 0 },
            original: None,
            unlisted_from: Cell::new(0),
            unlisted: RefCell::default(),
            mmtk: instance.mmtk,
        };
        if let AllocatorInfo::BumpPointer { bump_pointer_offset } = AllocatorInfo::new::<Tenure>(selector) {
            allocator.original =
                Some(std::ptr::from_mut(allocator.mutator()).wrapping_byte_add(bump_pointer_offset).cast());
        }
        allocator.take_pointer();
        if allocator.gap > 0 && instance::anchor().is_none() {
            let anchor =
                allocator.allocate_slow(Descriptor::new(0, Items::None, 0, 2), 16).expect("MMTk has just started");
            anchor.class().set(Value::EMPTY);
            instance::set_anchor(anchor);
        }
        allocator
    }

    /// No caller keeps it across a call that fetches it again.
    pub(crate) fn mutator(&self) -> &'static mut Mutator<Tenure> {
        // SAFETY: an allocator lives beside the instance.
        unsafe { instance::mutator() }
    }

    #[inline(always)]
    pub(crate) fn bump(&mut self, descriptor: Descriptor, size: usize) -> Option<Object> {
        let object = (size <= INLINE_BYTES).then(|| self.pointer.bump(size + self.gap))??;
        object.initialize(descriptor, 0);
        Some(object)
    }

    pub(crate) fn fast_paths(&mut self) -> FastPaths {
        FastPaths::bump(&mut self.pointer, self.gap, 0)
    }

    pub(crate) fn allocate_slow(&mut self, descriptor: Descriptor, size: usize) -> Option<Object> {
        let is_large = size + self.gap > self.mmtk.get_plan().constraints().max_non_los_default_alloc_bytes;
        let semantics = if is_large { AllocationSemantics::Los } else { AllocationSemantics::Default };
        let options = AllocationOptions { allow_overcommit: true, at_safepoint: false, allow_oom_call: false };
        self.return_pointer();
        let address = memory_manager::alloc_with_options(self.mutator(), size, 8, 0, semantics, options);
        self.take_pointer();
        // SAFETY: the cell is new, and has the size.
        let object = (!address.is_zero()).then(|| unsafe { Object::at(address.to_mut_ptr()) })?;
        object.initialize(descriptor, 0);
        memory_manager::post_alloc(self.mutator(), crate::binding::reference(object), size, semantics);
        Some(object)
    }

    /// Gives MMTk its pointer back for the length of a `collection`.
    pub(crate) fn lend<R>(&mut self, collection: impl FnOnce() -> R) -> R {
        self.return_pointer();
        // A compacting plan finds objects by their bits, and MMTk's assertions check them.
        if self.mmtk.get_plan().constraints().needs_forward_after_liveness || cfg!(debug_assertions) {
            self.list_new_objects();
        }
        self.unlisted.get_mut().clear();
        let result = collection();
        self.take_pointer();
        result
    }

    /// Visits every object.
    pub(crate) fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.list_new_objects();
        let anchor = instance::anchor().and_then(Slot::object);
        self.mmtk.enumerate_objects(|found| {
            Some(object(found)).filter(|&found| Some(found) != anchor).into_iter().for_each(&mut *visit)
        });
    }

    fn list_new_objects(&self) {
        for stretch in self
            .unlisted
            .take()
            .into_iter()
            .chain(Some(self.unlisted_from.replace(self.pointer.cursor())..self.pointer.cursor()))
        {
            let mut address = stretch.start;
            while address < stretch.end {
                // SAFETY: `bump` has put whole objects there, a gap apart.
                let new = unsafe { Object::at(address as *mut u8) };
                memory_manager::post_alloc(
                    self.mutator(),
                    crate::binding::reference(new),
                    new.size(),
                    AllocationSemantics::Default,
                );
                address += new.size() + self.gap;
            }
        }
    }

    fn return_pointer(&mut self) {
        let stretch = self.unlisted_from.replace(self.pointer.cursor())..self.pointer.cursor();
        self.unlisted.get_mut().extend((!stretch.is_empty()).then_some(stretch));
        if let Some(original) = self.original {
            // SAFETY: it lies in the mutator, which is not borrowed now.
            unsafe { (*original).cursor = Address::from_usize(self.pointer.cursor() - self.gap) };
        }
    }

    fn take_pointer(&mut self) {
        if let Some(original) = self.original {
            // SAFETY: as in `return_pointer`.
            let BumpPointer { cursor, limit } = unsafe { *original };
            // SAFETY: MMTk has lent the memory up to the limit.
            self.pointer =
                unsafe { space::BumpPointer::new(cursor.as_usize() + self.gap, limit.as_usize() + self.gap) };
            self.unlisted_from.set(self.pointer.cursor());
        }
    }
}

impl Drop for Allocator {
    /// The next heap starts from MMTk's own pointer.
    fn drop(&mut self) {
        self.return_pointer();
    }
}
