//! Tenure's objects, as MMTk sees them.

use std::ops::Range;

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference, VMWorkerThread};
use mmtk::vm::slot::MemorySlice;
use mmtk::vm::{
    ObjectModel, ReferenceGlue, VMBinding, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec, VMLocalForwardingPointerSpec,
    VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
};
use tenure_gc::{Object, Slot, Value};

use crate::instance::LAYOUT;

/// The binding. The traits that run a collection are implemented in [`pause`](crate::pause).
#[derive(Default)]
pub(crate) struct Tenure;

impl VMBinding for Tenure {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = Edge;
    type VMMemorySlice = Words;

    const ALIGNMENT_VALUE: u8 = 0;
    const MIN_ALIGNMENT: usize = 8;
    const MAX_ALIGNMENT: usize = 8;
    const USE_ALLOCATION_OFFSET: bool = false;
    const ALLOC_END_ALIGNMENT: usize = 8;
}

#[inline(always)]
pub(crate) fn reference(object: Object) -> ObjectReference {
    // SAFETY: an object's address is aligned, and not zero.
    unsafe { ObjectReference::from_raw_address_unchecked(Address::from_mut_ptr(object.address())) }
}

#[inline(always)]
pub(crate) fn object(reference: ObjectReference) -> Object {
    // SAFETY: MMTk refers only to objects.
    unsafe { Object::at(reference.to_raw_address().to_mut_ptr()) }
}

/// Whether `object` is MMTk's, and not an immortal. It goes by the address, so that a trace need not read the header.
#[inline(always)]
pub(crate) fn is_mortal(object: Object) -> bool {
    (LAYOUT.heap_start..LAYOUT.heap_end).contains(&Address::from_mut_ptr(object.address()))
}

/// A slot, which is empty to MMTk unless it leads to a mortal object.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Edge(pub(crate) Slot);

impl mmtk::vm::slot::Slot for Edge {
    #[inline(always)]
    fn load(&self) -> Option<ObjectReference> {
        self.0.object().filter(|&object| is_mortal(object)).map(reference)
    }

    #[inline(always)]
    fn store(&self, new: ObjectReference) {
        self.0.set(object(new).value());
    }
}

/// Some words of an object, all of which hold values.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Words {
    pub(crate) holder: Object,
    pub(crate) words: Range<usize>,
}

impl Iterator for Words {
    type Item = Edge;

    fn next(&mut self) -> Option<Edge> {
        self.words.next().map(|word| Edge(self.holder.word(word)))
    }
}

impl MemorySlice for Words {
    type SlotType = Edge;
    type SlotIterator = Self;

    fn iter_slots(&self) -> Self {
        self.clone()
    }

    fn object(&self) -> Option<ObjectReference> {
        Some(reference(self.holder))
    }

    fn start(&self) -> Address {
        Address::from_mut_ptr(self.holder.word(self.words.start).address())
    }

    fn bytes(&self) -> usize {
        self.words.len() * size_of::<Value>()
    }

    fn copy(from: &Self, to: &Self) {
        // SAFETY: MMTk passes slices of one length.
        unsafe { to.start().to_mut_ptr::<u8>().copy_from(from.start().to_ptr(), to.bytes()) }
    }
}

impl ObjectModel<Self> for Tenure {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    /// The class word.
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec = VMLocalForwardingPointerSpec::in_header(64);
    /// The lowest bits of the state.
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec = VMLocalForwardingBitsSpec::in_header(32);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    #[inline(always)]
    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Self>,
    ) -> ObjectReference {
        let size = object(from).size();
        let to = Self::get_reference_when_copied_to(from, context.alloc_copy(from, size, 8, 0, semantics));
        object(from).copy_to(object(to), size);
        crate::pause::note_copy(size);
        context.post_copy(to, size, semantics);
        to
    }

    fn copy_to(from: ObjectReference, to: ObjectReference, _region: Address) -> Address {
        let size = object(from).size();
        crate::pause::note_copy(if from == to { 0 } else { size });
        // SAFETY: compaction slides an object to a place that has room, and may overlap it.
        unsafe { object(to).address().copy_from(object(from).address(), size) };
        to.to_raw_address() + size
    }

    #[inline(always)]
    fn get_reference_when_copied_to(_from: ObjectReference, to: Address) -> ObjectReference {
        // SAFETY: it is the address of a cell.
        unsafe { ObjectReference::from_raw_address_unchecked(to) }
    }

    #[inline(always)]
    fn get_current_size(reference: ObjectReference) -> usize {
        object(reference).size()
    }

    #[inline(always)]
    fn get_size_when_copied(reference: ObjectReference) -> usize {
        object(reference).size()
    }

    fn get_align_when_copied(_reference: ObjectReference) -> usize {
        8
    }

    fn get_align_offset_when_copied(_reference: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_reference: ObjectReference) -> &'static [i8] {
        &[]
    }

    #[inline(always)]
    fn ref_to_object_start(reference: ObjectReference) -> Address {
        reference.to_raw_address()
    }

    #[inline(always)]
    fn ref_to_header(reference: ObjectReference) -> Address {
        reference.to_raw_address()
    }

    fn dump_object(reference: ObjectReference) {
        eprintln!("{reference}: {:?}", object(reference).descriptor());
    }
}

/// Java's kinds of reference are switched off, and none is ever registered.
impl ReferenceGlue<Self> for Tenure {
    type FinalizableType = ObjectReference;

    fn clear_referent(_reference: ObjectReference) {
        unreachable!()
    }

    fn get_referent(_reference: ObjectReference) -> Option<ObjectReference> {
        unreachable!()
    }

    fn set_referent(_reference: ObjectReference, _referent: ObjectReference) {
        unreachable!()
    }

    fn enqueue_references(_references: &[ObjectReference], _thread: VMWorkerThread) {
        unreachable!()
    }
}
