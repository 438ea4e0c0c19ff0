//! A space whose objects are freed one at a time.

use super::{LargeSpace, MAX_CELL_BYTES, Pools};
use crate::{Arena, Context, Object};

/// Pools for small objects, and runs for large ones. Nothing in it moves.
#[derive(Default)]
pub struct FreeListSpace {
    /// The small objects.
    pub pools: Pools,
    /// The large objects.
    pub large: LargeSpace,
}

impl FreeListSpace {
    /// A cell for `size` bytes.
    #[inline(always)]
    pub fn allocate(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        if size <= MAX_CELL_BYTES { self.pools.allocate(arena, size) } else { self.large.allocate(arena, size) }
    }

    /// Frees `object`, which is large if `is_large`, and records its death.
    #[inline(always)]
    pub fn free(&mut self, cx: &mut Context, object: Object, is_large: bool) {
        if cx.has_slow_frees() | is_large {
            self.free_slow(cx, object, is_large);
        } else {
            self.pools.free(&mut cx.arena, object);
        }
    }

    #[cold]
    fn free_slow(&mut self, cx: &mut Context, object: Object, is_large: bool) {
        cx.record_death(object);
        if cx.poison {
            object.poison(object.size());
        }
        if is_large { self.large.free(&mut cx.arena, object) } else { self.pools.free(&mut cx.arena, object) }
    }

    /// Frees every object that `keep` rejects.
    #[inline]
    pub fn retain(&mut self, cx: &mut Context, mut keep: impl FnMut(Object) -> bool) {
        let dead: Vec<_> = self.large.objects().filter(|&object| !keep(object)).collect();
        dead.into_iter().for_each(|object| self.free(cx, object, true));
        let poison = cx.poison;
        self.pools.retain(&mut cx.arena, |object| {
            let is_kept = keep(object);
            if poison && !is_kept {
                object.poison(object.size());
            }
            is_kept
        });
    }

    /// The object that is now where `former` was, if any. With this, a list of objects needs no upkeep as
    /// they are freed, provided that taking a successor for one of them does no harm.
    pub fn successor(&self, arena: &Arena, former: Object) -> Option<Object> {
        let address = former.address() as usize;
        self.pools.object_at(arena, address).or_else(|| self.large.object_at(arena, address))
    }

    /// Visits every object.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(Object)) {
        self.large.objects().for_each(&mut visit);
        self.pools.for_each(visit);
    }
}
