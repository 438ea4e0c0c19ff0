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
    counted: Option<Counted>,
    bump: Option<Bump>,
    swept: Option<NonNull<MarkSpace>>,
    /// See [`Self::barrier_from`].
    least_notable_state: Option<u32>,
    /// See [`Self::addresses_below`].
    least_moving_state: u64,
}

#[derive(Clone, Copy)]
struct Counted {
    pools: NonNull<Pools>,
    containers: NonNull<ContainerCount>,
    threshold: NonNull<usize>,
    atoms: &'static [bool; 256],
}

#[derive(Clone, Copy)]
struct Bump {
    pointer: NonNull<BumpPointer>,
    gap: usize,
    state: u32,
}

impl FastPaths {
    /// While `pointer` has room, an object takes its size and `gap` more bytes from there, and starts with `state`.
    pub fn bump(pointer: &mut BumpPointer, gap: usize, state: u32) -> Self {
        Self { bump: Some(Bump { pointer: pointer.into(), gap, state }), ..Self::default() }
    }

    /// Objects come from `space`, as from [`PromptSpace::allocate`] with `threshold`, and are identified by address.
    pub fn counted<L: Language>(space: &mut PromptSpace<L>, threshold: &usize) -> Self {
        let (pools, containers) = ((&mut space.cells.pools).into(), (&mut space.containers).into());
        let counted = Some(Counted { pools, containers, threshold: threshold.into(), atoms: L::ATOMS });
        Self { counted, ..Self::default() }.addresses_below(1 << u32::BITS)
    }

    /// Objects take the cells that `space` has ready, and are identified by address.
    pub fn swept(space: &mut MarkSpace) -> Self {
        Self { swept: Some(space.into()), ..Self::default() }.addresses_below(1 << u32::BITS)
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
        if let Some(Counted { pools, containers, threshold, .. }) = &mut self.counted {
            rebase(collector, pools);
            rebase(collector, containers);
            rebase(collector, threshold);
        }
        self.bump.iter_mut().for_each(|bump| rebase(collector, &mut bump.pointer));
        self.swept.iter_mut().for_each(|space| rebase(collector, space));
        self
    }

    /// For a collector that counts: an object with its first word written, if that takes no call.
    ///
    /// # Safety
    /// The paths go [through](Self::through) a collector that is alive and is not borrowed, and `size` is at most
    /// [`MAX_INLINE_BYTES`].
    #[inline(always)]
    pub(crate) unsafe fn allocate_counted(&self, descriptor: Descriptor, size: usize) -> Option<Object> {
        let Counted { mut pools, mut containers, threshold, atoms } = self.counted?;
        // SAFETY: the caller's promise.
        let (pools, net_new) = unsafe { (pools.as_mut(), &mut containers.as_mut().net_new) };
        let cell = match is_container(atoms, descriptor) {
            // SAFETY: likewise.
            true if *net_new >= unsafe { threshold.read() } => return None,
            true => pools.ready_cell(size).inspect(|_| *net_new += 1)?,
            false => pools.ready_cell(size)?,
        };
        cell.initialize(descriptor, 1);
        Some(cell)
    }

    /// The same for any other collector.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub(crate) unsafe fn allocate_traced(&self, descriptor: Descriptor, size: usize) -> Option<Object> {
        // SAFETY: the caller's promise.
        let (cell, state) = unsafe {
            match self.bump {
                Some(Bump { mut pointer, gap, state }) => (pointer.as_mut().bump(size + gap)?, state),
                None => (self.swept?.as_mut().ready_cell(size)?, self.swept?.as_ref().epoch()),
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
