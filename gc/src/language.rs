//! What a collector asks of the language.

use crate::{Descriptor, Flags, Object, Slot};

/// How a language's objects refer to others.
///
/// # Safety
/// Both methods report every reference to a mortal object, once.
pub unsafe trait Language: 'static {
    /// By kind: whether such objects are only parts of others, or have references that can lead to no cycle.
    const ATOMS: &'static [bool; 256] = &[false; 256];

    /// The shapes that die most often, at most 20 and each of another kind. Counting has code for each.
    const COMMON_SHAPES: &'static [Descriptor] = &[];

    /// Visits the slots of `object` that may hold a reference.
    fn traverse(object: Object, visit: impl FnMut(Slot));

    /// Gives up the references of the dead `object`, in the order that programs should observe.
    #[inline(always)]
    fn dealloc(object: Object, mut release: impl FnMut(Object)) {
        Self::traverse(object, |slot| slot.object().into_iter().for_each(&mut release));
    }

    /// Whether [`dealloc`](Self::dealloc) starts with the last field of such an object.
    #[inline(always)]
    fn releases_backwards(_descriptor: Descriptor) -> bool {
        false
    }

    /// Whether such an object is a container in CPython's sense: one that programs can see, and that can be
    /// in a cycle. The array behind a list is not one, but part of one. It follows from [`ATOMS`](Self::ATOMS).
    #[inline(always)]
    fn is_container(descriptor: Descriptor) -> bool {
        crate::fast_paths::is_container(Self::ATOMS, descriptor)
    }

    /// Whether the fields of such a container never change once they are filled.
    #[inline(always)]
    fn is_immutable(_descriptor: Descriptor) -> bool {
        false
    }
}

/// The language that the descriptors alone define.
pub struct Uniform;

// SAFETY: an object's references are its class and its fields.
unsafe impl Language for Uniform {
    #[inline(always)]
    fn traverse(object: Object, mut visit: impl FnMut(Slot)) {
        if object.has(Flags::MORTAL_CLASS) {
            visit(object.class());
        }
        object.fields().for_each(visit);
    }
}

/// Roots that the runtime keeps for itself, such as a stack of registers.
///
/// # Safety
/// Every slot visited holds an immediate or a live object, and is visited once. A collector may call these
/// methods from a thread of its own, while the heap's thread waits.
pub unsafe trait Roots {
    /// Visits each root.
    fn for_each(&self, visit: &mut dyn FnMut(Slot));

    /// Visits at least the roots that have been written since the last call of this method.
    fn for_each_changed(&self, visit: &mut dyn FnMut(Slot)) {
        self.for_each(visit);
    }
}

// SAFETY: there are none.
unsafe impl Roots for () {
    fn for_each(&self, _visit: &mut dyn FnMut(Slot)) {}
}
