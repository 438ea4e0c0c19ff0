//! Weak references.

use crate::prelude::*;

pub static REFERENCE: TypeSpec = TypeSpec::new::<crate::object::WeakRef>("weakref.ReferenceType");
pub fn references_to<'a, 'h>(vm: &'a Vm<'h>, target: Ref<'_, 'h>) -> Vec<Ref<'a, 'h>> {
    vm.weak_references(target).collect()
}
