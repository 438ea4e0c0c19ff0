//! A collector's commonest cases as data, for code that is compiled once for all collectors.

use std::ptr::NonNull;

use crate::counting::{ContainerCount, PromptSpace};
use crate::space::{BumpPointer, MarkSpace, Pools};
use crate::{Descriptor, Flags, Language, Object, Value};

/// The largest object that is allocated without a call. The call is a small part of the cost of a larger one.
pub const MAX_INLINE_BYTES: usize = 512;

/// What the heap may do for a [`Collector`](crate::Collector) without calling it. Each part that is named must lie
/// inside the collector itself, not behind a pointer. By default the collector is called for everything.
#[derive(Clone, Copy, Default)]
pub struct FastPaths {
    allocation: Allocation,
    /// See [`Self::barrier_from`].
    least_notable_state: Option<u32>,
    /// See [`Self::addresses_below`].
    least_moving_state: u64,
}

#[derive(Clone, Copy, Default)]
enum Allocation {
    #[default]
    ByCall,
    Bump {
        pointer: NonNull<BumpPointer>,
        gap: u32,
        state: u32,
    },
    Counted {
        pools: NonNull<Pools>,
        containers: NonNull<ContainerCount>,
        threshold: NonNull<usize>,
        atoms: &'static [bool; 256],
    },
    Swept(NonNull<MarkSpace>),
}

impl FastPaths {
    /// While `pointer` has room, an object takes its size and `gap` more bytes from there, and starts with `state`.
    pub fn bump(pointer: &mut BumpPointer, gap: u32, state: u32) -> Self {
        Self { allocation: Allocation::Bump { pointer: pointer.into(), gap, state }, ..Self::default() }
    }

    /// Objects come from `space`, as from [`PromptSpace::allocate`] with `threshold`, and are identified by address.
    pub fn counted<L: Language>(space: &mut PromptSpace<L>, threshold: &usize) -> Self {
        let (pools, containers) = ((&mut space.cells.pools).into(), (&mut space.containers).into());
        let allocation = Allocation::Counted { pools, containers, threshold: threshold.into(), atoms: L::ATOMS };
        Self { allocation, ..Self::default() }.addresses_below(1 << u32::BITS)
    }

    /// Objects take the cells that `space` has ready, and are identified by address.
    pub fn swept(space: &mut MarkSpace) -> Self {
        Self { allocation: Allocation::Swept(space.into()), ..Self::default() }.addresses_below(1 << u32::BITS)
    }

    /// The barrier never cares about a store, unless that is of an object with at least this `state`.
    #[must_use]
    pub fn barrier_from(self, state: u32) -> Self {
        Self { least_notable_state: Some(state), ..self }
    }

    /// The identity of an object with less than this `state` is its address.
    #[must_use]
    pub fn addresses_below(self, state: u64) -> Self {
        Self { least_moving_state: state, ..self }
    }

    /// The same paths, reached through `collector`, which stays valid as the collector is borrowed again.
    pub(crate) fn through<C>(mut self, collector: NonNull<C>) -> Self {
        fn rebase<C, T>(collector: NonNull<C>, part: &mut NonNull<T>) {
            let offset = part.addr().get().wrapping_sub(collector.addr().get());
            assert!(offset < size_of::<C>(), "a fast path leads outside its collector");
            *part = collector.with_addr(part.addr()).cast();
        }
        match &mut self.allocation {
            Allocation::ByCall => {}
            Allocation::Bump { pointer, .. } => rebase(collector, pointer),
            Allocation::Counted { pools, containers, threshold, .. } => {
                rebase(collector, pools);
                rebase(collector, containers);
                rebase(collector, threshold);
            }
            Allocation::Swept(space) => rebase(collector, space),
        }
        self
    }

    /// An object with its first word written, if that takes no call.
    ///
    /// # Safety
    /// The paths go [through](Self::through) a collector that is alive and is not borrowed, and `size` is at most
    /// [`MAX_INLINE_BYTES`].
    #[inline(always)]
    pub(crate) unsafe fn allocate(&self, descriptor: Descriptor, size: usize) -> Option<Object> {
        // SAFETY: the caller's promise.
        let (cell, state) = unsafe {
            if let Allocation::Counted { mut pools, mut containers, threshold, atoms } = self.allocation {
                let (is_container, containers) = (is_container(atoms, descriptor), containers.as_mut());
                if is_container && containers.net_new >= threshold.read() {
                    return None;
                }
                let cell = pools.as_mut().ready_cell(size)?;
                containers.net_new += usize::from(is_container);
                (cell, 1)
            } else if let Allocation::Bump { mut pointer, gap, state } = self.allocation {
                (pointer.as_mut().bump(size + gap as usize)?, state)
            } else {
                std::hint::cold_path();
                let Allocation::Swept(mut space) = self.allocation else { return None };
                (space.as_mut().ready_cell(size)?, space.as_ref().epoch())
            }
        };
        cell.initialize(descriptor, state);
        Some(cell)
    }

    /// Whether the barrier must hear that `new`, a live value, is stored over `old` in a watched object.
    #[inline(always)]
    pub(crate) fn is_notable(&self, old: Value, new: Value) -> bool {
        match self.least_notable_state {
            // SAFETY: the value is live.
            Some(least) => unsafe { new.object() }.is_some_and(|new| new.state() >= least),
            None => new.is_object() || old.is_object(),
        }
    }

    #[inline(always)]
    pub(crate) fn is_identified_by_address(&self, object: Object) -> bool {
        u64::from(object.state()) < self.least_moving_state || object.has(Flags::IMMORTAL)
    }
}

/// See [`Language::is_container`].
#[inline(always)]
pub(crate) fn is_container(atoms: &[bool; 256], descriptor: Descriptor) -> bool {
    descriptor.has(Flags::MORTAL_CLASS) || descriptor.holds_references() && !atoms[usize::from(descriptor.kind())]
}
