//! What the heap asks of a collector.

use std::ops::Range;

use crate::{
    Context, Depth, Descriptor, FastPaths, Language, Object, Outcome, Request, Setting, Settings, Slot, Value,
};

/// The default [`Collector::note_external`] treats a smaller heap as having this size.
const LEAST_GROWTH_BYTES: usize = 2 << 20;

/// A memory-management strategy.
///
/// The heap does the part of each operation that is the same for all collectors, and tells a collector
/// only what its constants ask for. They are independent of each other:
///
/// | Constant | The heap then |
/// | --- | --- |
/// | [`COUNTS`](Self::COUNTS) | Retains and releases at once for every root and field, and calls [`reclaim`](Self::reclaim) for a last count |
/// | [`WATCHES`](Self::WATCHES) | Calls the barriers for holders that are flagged [`WATCHED`](crate::Flags::WATCHED) |
/// | [`WATCHES_WEAK_LOADS`](Self::WATCHES_WEAK_LOADS) | Calls [`weak_barrier`](Self::weak_barrier) |
///
/// A collector that defers counts does not set `COUNTS`. It counts roots when it collects, and fields from its
/// barrier, with the parts in [`counting`](crate::counting); and it may move objects.
///
/// # Safety
/// A collector keeps every reachable object intact, frees and moves objects only in `reclaim`,
/// `collect` and `conclude`, and updates every slot when it moves one. It leaves objects flagged
/// [`IMMORTAL`](crate::Flags::IMMORTAL) alone. If it `COUNTS`, handles are plain pointers, so it never moves an
/// object; it allocates from a [`FreeListSpace`](crate::space::FreeListSpace) or its parts, and calls
/// [`Context::record_death`] for each object that it frees. Its fast paths do just what its methods would.
pub unsafe trait Collector: Sized + 'static {
    /// The language whose objects it manages.
    type Language: Language;
    /// The name by which users choose it.
    const NAME: &'static str;
    /// One line on what it is.
    const SUMMARY: &'static str;
    /// What users may tune.
    const SETTINGS: &'static [Setting] = &[];
    /// The names of its kinds of collection, from the cheapest to the full one.
    const KINDS: &'static [&'static str] = &["full"];
    /// Whether an object's state is a reference count that is exact at every moment.
    const COUNTS: bool = false;
    /// Whether it ever flags an object [`WATCHED`](crate::Flags::WATCHED) to hear of stores.
    const WATCHES: bool = false;
    /// Whether it must hear of references that the program gets from no root or field.
    const WATCHES_WEAK_LOADS: bool = false;

    /// Whether it can run in this process with these settings. The error is a message for the user.
    fn check(_settings: &Settings) -> Result<(), String> {
        Ok(())
    }

    /// A collector with no objects.
    fn new(settings: &Settings, cx: &mut Context) -> Self;

    /// Finds `size` bytes and writes their first word. It cannot collect; it calls
    /// [`Context::request`] and finds room anyway. `None` means that the system has no more.
    /// Until the next safe point, stores into the new object may skip the barrier.
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object>;

    /// What the heap may do without calling `allocate`, `barrier` or `identity`. It is asked once, when the collector has
    /// come to its place. The library, which is compiled once for all collectors, then allocates as handlers do.
    fn fast_paths(&mut self) -> FastPaths {
        FastPaths::default()
    }

    /// Whether [`barrier`](Self::barrier) could care about a store of `new`, which is `None` for an
    /// immediate. If not, hot paths skip the call.
    #[inline(always)]
    fn is_notable(_new: Option<Object>) -> bool {
        true
    }

    /// Whether [`barrier`](Self::barrier) can be skipped for any store over a reference to `old`.
    #[inline(always)]
    fn is_remembered(_old: Object) -> bool {
        false
    }

    /// Whether [`barrier`](Self::barrier) must now hear of every store over a reference, whatever the two
    /// functions above say. The answer may change with each collection, as when marking from a snapshot begins.
    #[inline(always)]
    fn watches_deletions(&self) -> bool {
        false
    }

    /// Hears that `slot` of the watched `holder` is about to get `new`.
    #[inline(always)]
    fn barrier(&mut self, _cx: &mut Context, _holder: Object, _slot: Slot, _new: Value) {}

    /// Hears that the `words` of the watched `holder` are about to be overwritten.
    fn bulk_barrier(&mut self, _cx: &mut Context, _holder: Object, _words: Range<usize>) {}

    /// Hears that the program is getting `object` from a weak reference, or from a walk of the heap. It may
    /// have been unreachable until now.
    fn weak_barrier(&mut self, _object: Object) {}

    /// Takes the last count of `object`, and frees it and what only it held. It may stop at a
    /// finalizer, leaving the rest queued in [`Context::lifetimes`].
    fn reclaim(&mut self, _cx: &mut Context, _object: Object) {}

    /// Hears that an object has come to own `bytes` more outside the heap. Only its death frees those,
    /// so they should bring a collection nearer, as if they had been allocated.
    fn note_external(&mut self, cx: &mut Context, _bytes: usize) {
        if !Self::COUNTS && !cx.is_heap_fixed && cx.arena.used() > 2 * cx.survived_bytes.max(LEAST_GROWTH_BYTES) {
            cx.request(Depth::Full);
        }
    }

    /// For a policy that goes by the gross bytes allocated, in the heap and outside it: after how many the heap
    /// is to ask for each young collection.
    fn period_bytes(&self) -> Option<u64> {
        None
    }

    /// How deep it wants to collect for `request`, which is at least as deep as that asks; `None` if it
    /// declines. It is a step of its own, so that the program can be told before the collection starts.
    fn choose_depth(&mut self, _cx: &Context, request: Request) -> Option<Depth> {
        match Self::KINDS.len() {
            0 => None,
            1 => Some(Depth::Full),
            _ => Some(request.depth),
        }
    }

    /// Collects, and queues the finalizers and callbacks of the dead. `None` if it declines. A
    /// finalizer may cause another collection, which is concluded before this one is.
    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome>;

    /// Runs after the finalizers and callbacks that `collect` queued, to free what they did not
    /// revive.
    fn conclude(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        if request.is_thorough() { self.collect(cx, request) } else { None }
    }

    /// The garbage that it holds whole between `collect` and `conclude`, if it keeps a list of that.
    fn garbage(&self) -> &[Object] {
        &[]
    }

    /// A multiple of eight that is the object's alone while it lives, and never changes.
    fn identity(&mut self, _cx: &mut Context, object: Object) -> usize {
        object.address() as usize
    }

    /// Visits every object not yet found dead.
    fn walk(&self, visit: &mut dyn FnMut(Object));

    /// Checks the collector's own invariants.
    fn verify(&self) -> Result<(), String> {
        Ok(())
    }

    /// Checks those of its invariants that involve the `roots`.
    fn verify_roots(&self, _roots: &[Slot]) -> Result<(), String> {
        Ok(())
    }

    /// Applies settings that have changed.
    fn configure(&mut self, _settings: &Settings) {}

    /// Whether it can go on once the process has been given a limit on its address space.
    fn allows_address_limit(&self) -> bool {
        true
    }

    /// Ends any threads that it keeps between collections, since a forked process would not have them.
    fn before_fork(&mut self) {}

    /// Starts them again, in the parent and in the child.
    fn after_fork(&mut self) {}

    /// How far each generation is on its way to a collection, the youngest first.
    fn progress(&self) -> [usize; 3] {
        [0; 3]
    }

    /// The shallowest collection that examines `object`; `None` if it can be in no cycle, and none does.
    fn generation(&self, _object: Object) -> Option<Depth> {
        Some(Depth::Full)
    }

    /// Exempts every present object from collections, or none, as `gc.freeze` asks. If it returns false,
    /// the language holds them as roots instead, which would keep a counting collector from freeing them.
    fn set_frozen(&mut self, _frozen: bool) -> bool {
        false
    }

    /// Whether [`set_frozen`](Self::set_frozen) has exempted `object`.
    fn is_frozen(&self, _object: Object) -> bool {
        false
    }
}
