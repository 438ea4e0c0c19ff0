//! Tenure with one more collector, written against the public API alone.
//!
//!     cargo run --release --example semispace -- compare benches/workloads/binary_trees.py --gc gen,semispace
//!
//! It is Cheney's copying collector. Objects are allocated end to end. A collection copies those that
//! the roots reach into new memory, and scans the copies in order, so the new memory is its own work
//! list. Then all the old memory goes back at once. `docs/writing-a-collector.md` walks through it.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::process::ExitCode;

use tenure::{Collectors, Python};
use tenure_gc::space::Growth;
use tenure_gc::{
    Arena, Collector, Context, Depth, Descriptor, Flags, Language, Object, Outcome, Request, Run, Scope, Setting,
    Settings, Slot, Tracer,
};

/// The object has been copied, and its class word points to the copy.
const FORWARDED: Flags = Flags::PRIVATE_A;
/// Memory is taken from the arena this much at a time.
const CHUNK_BYTES: usize = 64 << 10;

struct Chunk {
    run: Run,
    used: usize,
}

impl Chunk {
    fn object_at(&self, offset: usize) -> Object {
        // SAFETY: callers pass the offset of an object, or of room for one, in the run.
        unsafe { Object::at(self.run.start.add(offset)) }
    }
}

/// Objects end to end, in order of allocation.
#[derive(Default)]
struct Space {
    chunks: Vec<Chunk>,
}

impl Space {
    /// A cell at the end of the last chunk, if that has room.
    #[inline(always)]
    fn bump(&mut self, size: usize) -> Option<Object> {
        let chunk = self.chunks.last_mut().filter(|chunk| size <= chunk.run.bytes - chunk.used)?;
        chunk.used += size;
        Some(chunk.object_at(chunk.used - size))
    }

    /// A cell at the start of a new chunk.
    #[cold]
    fn extend(&mut self, arena: &mut Arena, size: usize) -> Option<Object> {
        self.chunks.push(Chunk { run: arena.acquire(size.max(CHUNK_BYTES))?, used: 0 });
        self.bump(size)
    }

    fn release(self, arena: &mut Arena, poison: bool) {
        for chunk in self.chunks {
            if poison {
                chunk.object_at(0).poison(chunk.used);
            }
            arena.release(chunk.run);
        }
    }
}

/// One collection in progress.
struct Copier<L> {
    to: Space,
    /// The state that copies get.
    epoch: u32,
    /// The chunk and offset of the first copy whose fields still point to the old space.
    scan: (usize, usize),
    objects: usize,
    bytes: usize,
    language: PhantomData<L>,
}

impl<L: Language> Copier<L> {
    /// Where `object` is after this collection, copying it if that is not yet settled.
    fn forward(&mut self, arena: &mut Arena, object: Object) -> Object {
        if let Some(survivor) = self.survivor(object) {
            return survivor;
        }
        let size = object.size();
        let copy = self
            .to
            .bump(size)
            .or_else(|| self.to.extend(arena, size))
            .expect("the system had granted the copy reserve");
        object.copy_to(copy, size);
        copy.set_state(self.epoch);
        object.change_flags(Flags::NONE, FORWARDED);
        object.class().set(copy.value());
        (self.objects, self.bytes) = (self.objects + 1, self.bytes + size);
        copy
    }

    fn update(&mut self, arena: &mut Arena, slot: Slot) {
        if let Some(object) = slot.object() {
            slot.set(self.forward(arena, object).value());
        }
    }

    /// Updates the fields of the copies, which makes more copies, until the scan catches up.
    fn scan(&mut self, arena: &mut Arena) {
        while let Some(chunk) = self.to.chunks.get(self.scan.0) {
            if self.scan.1 < chunk.used {
                let object = chunk.object_at(self.scan.1);
                self.scan.1 += object.size();
                L::traverse(object, |slot| self.update(arena, slot));
            } else if self.scan.0 + 1 < self.to.chunks.len() {
                self.scan = (self.scan.0 + 1, 0);
            } else {
                return;
            }
        }
    }
}

/// Lets the heap ask who has survived, and keep those whose finalizers have yet to run.
impl<L: Language> Tracer for Copier<L> {
    fn survivor(&self, object: Object) -> Option<Object> {
        match object.has(FORWARDED) {
            true => object.class().object(),
            // An object's state is the collection that last copied it; an immortal's is later than all.
            false => (object.state() >= self.epoch).then_some(object),
        }
    }

    fn keep(&mut self, arena: &mut Arena, object: Object) -> Object {
        let survivor = self.forward(arena, object);
        self.scan(arena);
        survivor
    }
}

/// The collector.
struct Semispace<L> {
    space: Space,
    /// How many collections there have been.
    epoch: u32,
    growth: Growth,
    /// Addresses change, so an object that is asked for its identity gets a number.
    identities: HashMap<Object, usize>,
    last_identity: usize,
    language: PhantomData<L>,
}

// SAFETY: every object that the roots reach is copied, and every slot that points to one is updated,
// before the old space is released. Immortals are never copied.
unsafe impl<L: Language> Collector for Semispace<L> {
    type Language = L;
    const NAME: &'static str = "semispace";
    const SUMMARY: &'static str = "Cheney's copying collector";
    const SETTINGS: &'static [Setting] = &[Growth::PERCENT, Growth::FLOOR];

    fn new(settings: &Settings, _cx: &mut Context) -> Self {
        Self {
            space: Space::default(),
            epoch: 0,
            growth: Growth::new(settings),
            identities: HashMap::new(),
            last_identity: 0,
            language: PhantomData,
        }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let object = self.space.bump(size).or_else(|| {
            if self.growth.is_due(cx.arena.used() + size) {
                cx.request(Depth::Full);
            }
            cx.arena.set_copy_reserve(cx.arena.used() + size);
            self.space.extend(&mut cx.arena, size)
        })?;
        object.initialize(descriptor, self.epoch);
        Some(object)
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        self.epoch += 1;
        let mut copier = Copier::<L> {
            to: Space::default(),
            epoch: self.epoch,
            scan: (0, 0),
            objects: 0,
            bytes: 0,
            language: PhantomData,
        };
        for root in cx.roots() {
            copier.update(&mut cx.arena, root);
        }
        copier.scan(&mut cx.arena);
        let reachable = copier.objects;
        cx.lifetimes.settle(&mut cx.arena, &mut copier, Scope::All, request.is_thorough());
        self.identities = self
            .identities
            .drain()
            .filter_map(|(object, identity)| Some((copier.survivor(object)?, identity)))
            .collect();

        std::mem::replace(&mut self.space, copier.to).release(&mut cx.arena, cx.poison);
        self.growth.restart(cx.arena.used());
        cx.work.copied_bytes += copier.bytes as u64;
        Some(Outcome { kind: "full", ..cx.survived(reachable, copier.objects, copier.bytes) })
    }

    fn identity(&mut self, _cx: &mut Context, object: Object) -> usize {
        // These count up from zero, far below the addresses that immortals go by.
        *self.identities.entry(object).or_insert_with(|| {
            self.last_identity += 8;
            self.last_identity
        })
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        // SAFETY: the used part of a chunk is whole objects.
        self.space.chunks.iter().for_each(|chunk| unsafe { Object::walk(chunk.run.start, chunk.used, visit) });
    }
}

fn main() -> ExitCode {
    tenure::cli::main(&Collectors::built_in().with::<Semispace<Python>>())
}

#[test]
fn has_the_heap_properties() {
    tenure_gc::properties::check::<Semispace<tenure_gc::Uniform>>(500, 1).unwrap();
}
