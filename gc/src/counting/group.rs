//! The sets into which a cycle detector sorts objects.

use crate::{Flags, Language, Object, Slot, Value};

const A: Flags = Flags::PRIVATE_A;
const B: Flags = Flags::PRIVATE_B;
/// While an object is examined: it is not yet known to be reachable.
pub(super) const SUSPECT: Flags = Flags::WATCHED;
/// Trial deletion has changed the object's count.
pub(super) const EXAMINED: Flags = A.and(B);

/// Which set an object of a [`PromptSpace`](super::PromptSpace) is in. It takes the three flags that a collector has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Group(Flags);

impl Group {
    /// Where every object starts.
    pub const NEW: Self = Self(Flags::NONE);
    /// Three for the detector to use as it likes.
    pub const FREE: [Self; 3] = [Self(A), Self(B), Self(A.and(SUSPECT))];
    /// Exempted by `gc.freeze`.
    pub const FROZEN: Self = Self(B.and(SUSPECT));
    /// Can be in no cycle. Immortals are here too.
    pub const UNTRACKED: Self = Self(SUSPECT);
    /// Among the [`Suspects`](super::Suspects), or found to be garbage.
    pub const SUSPECTED: Self = Self(EXAMINED.and(SUSPECT));

    /// That of `object`.
    #[inline(always)]
    pub fn of(object: Object) -> Self {
        Self(object.flags(Self::SUSPECTED.0))
    }

    /// Moves `object` to this group.
    #[inline(always)]
    pub fn add(self, object: Object) {
        object.change_flags(Self::SUSPECTED.0, self.0);
    }

    /// Whether `object` is an immutable container that has been filled, and with nothing that can be in a cycle.
    #[inline(always)]
    pub fn can_untrack<L: Language>(object: Object) -> bool {
        L::is_immutable(object.descriptor()) && holds_only_atoms::<L>(object)
    }
}

#[inline(never)]
fn holds_only_atoms<L: Language>(object: Object) -> bool {
    let is_atom = |slot: Slot| match slot.object() {
        Some(item) => Group::of(item) == Group::UNTRACKED || item.is_visible() && !L::is_container(item.descriptor()),
        None => slot.get() != Value::EMPTY,
    };
    object.fields().all(is_atom)
}
