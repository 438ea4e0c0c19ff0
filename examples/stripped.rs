//! Tenure with `stripped`: `marksweep`, less the parts that a collector for an existing C runtime may lack.
//!
//!     cargo run --release --example stripped -- compare a.py --gc marksweep,stripped --sweep without=inlining,laziness,precision
//!
//! It is for the study in `papers/`. Each value of `without` takes away one more part:
//!
//! | `without=` | |
//! | --- | --- |
//! | `inlining` | Every allocation is a call, which also adds up the bytes |
//! | `laziness` | The pause sweeps the whole heap, and gives each dead object back to the allocator by a call of its own |
//! | `precision` | A collection first reads the header of every cell, and then asks the allocator whether each reference is to an object, as a conservative one must |

use std::marker::PhantomData;
use std::process::ExitCode;

use tenure::{Collectors, Python};
use tenure_gc::space::{FreeListSpace, Growth, LargeSpace, MarkSpace};
use tenure_gc::trace::{Trace, Visitor};
use tenure_gc::{
    Arena, Choices, Collector, Context, Depth, Descriptor, Flags, Language, Object, Outcome, Request, Scope, Setting,
    Settings, Slot, Unit, Volume,
};

const WITHOUT: Setting = Setting {
    name: "without",
    unit: Unit::Choice(&Choices { names: &["inlining", "laziness", "precision"], refused: &[] }),
    default: 2,
    least: 0,
    help: "the last part that is taken away",
};

const MARKED: Flags = Flags::PRIVATE_A;

enum Space {
    Lazy(MarkSpace),
    Eager { cells: FreeListSpace, is_precise: bool },
}

struct Stripped<L> {
    space: Space,
    growth: Growth,
    /// The bytes of the objects that have not been found dead, and those acquired outside the heap since a collection.
    bytes: usize,
    external_bytes: usize,
    language: PhantomData<L>,
}

struct Marker<'a> {
    /// Where references are looked up, if they are.
    cells: Option<(&'a FreeListSpace, &'a Arena)>,
    marked: Volume,
}

impl Marker<'_> {
    fn mark(&mut self, object: Object) -> Option<Object> {
        let object = self.cells.map_or(Some(object), |(cells, arena)| cells.successor(arena, object))?;
        if is_live(object) {
            return None;
        }
        object.change_flags(Flags::NONE, MARKED);
        self.marked += Volume::of(object);
        object.descriptor().holds_references().then_some(object)
    }
}

impl Visitor for Marker<'_> {
    fn reach(&mut self, _slot: Slot, object: Object) -> Option<Object> {
        self.mark(object)
    }
}

fn is_live(object: Object) -> bool {
    object.has(MARKED | Flags::IMMORTAL)
}

#[inline(never)]
fn free(cx: &mut Context, cells: &mut FreeListSpace, object: Object) {
    cells.free(cx, object, LargeSpace::holds(object));
}

fn mark_and_sweep<L: Language>(
    cx: &mut Context,
    cells: &mut FreeListSpace,
    is_precise: bool,
    request: Request,
) -> Outcome {
    if !is_precise {
        cx.phase("map");
        cells.for_each(|object| object.change_flags(MARKED, Flags::NONE));
    }
    cx.phase("mark");
    let (roots, mut trace) = (cx.roots(), Trace::default());
    let mut marker = Marker { cells: (!is_precise).then_some((cells, &cx.arena)), marked: Volume::default() };
    roots.into_iter().for_each(|root| trace.visit(&mut marker, root));
    trace.run::<L>(&mut marker);
    let reachable = marker.marked.objects;
    for object in cx.lifetimes.find_dead(is_live, Scope::All, request.is_thorough()) {
        marker.mark(object).into_iter().for_each(|object| trace.push(object));
        trace.run::<L>(&mut marker);
    }
    let kept = marker.marked;
    cx.lifetimes.update(&mut cx.arena, |object| is_live(object).then_some(object), |_| false, Scope::All);

    cx.phase("sweep");
    let mut dead = Vec::new();
    cells.for_each(
        |object| if object.has(MARKED) { object.change_flags(MARKED, Flags::NONE) } else { dead.push(object) },
    );
    dead.into_iter().rev().for_each(|object| free(cx, cells, object));
    Outcome { kind: "full", ..cx.survived(reachable, kept.objects, kept.bytes) }
}

impl<L> Stripped<L> {
    fn request_if_due(&self, cx: &mut Context) {
        if self.growth.is_due(self.bytes + self.external_bytes) {
            cx.request(Depth::Full);
        }
    }
}

// SAFETY: either space frees only what marking from the roots did not reach, and nothing moves.
unsafe impl<L: Language> Collector for Stripped<L> {
    type Language = L;
    const NAME: &'static str = "stripped";
    const SUMMARY: &'static str = "whole-heap marking, less some of what makes it quick";
    const SETTINGS: &'static [Setting] = &[WITHOUT, Growth::PERCENT, Growth::FLOOR];

    fn new(settings: &Settings, _cx: &mut Context) -> Self {
        let space = match settings.of(&WITHOUT) {
            0 => Space::Lazy(MarkSpace::new(settings)),
            last => Space::Eager { cells: FreeListSpace::default(), is_precise: last == 1 },
        };
        Self { space, growth: Growth::new(settings), bytes: 0, external_bytes: 0, language: PhantomData }
    }

    #[inline(never)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let object = match &mut self.space {
            Space::Lazy(space) => {
                let cell = space.ready_cell(size).or_else(|| space.cell(&mut cx.arena, size))?;
                space.occupy(cell, descriptor)
            }
            Space::Eager { cells, .. } => {
                cells.allocate(&mut cx.arena, size).inspect(|cell| cell.initialize(descriptor, 1))?
            }
        };
        self.bytes += size;
        self.request_if_due(cx);
        Some(object)
    }

    fn note_external(&mut self, cx: &mut Context, bytes: usize) {
        self.external_bytes += bytes;
        self.request_if_due(cx);
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        let outcome = match &mut self.space {
            Space::Lazy(space) => space.collect::<L>(cx, request),
            Space::Eager { cells, is_precise } => mark_and_sweep::<L>(cx, cells, *is_precise, request),
        };
        (self.bytes, self.external_bytes) = (self.bytes.saturating_sub(outcome.freed_bytes), 0);
        self.growth.restart(self.bytes);
        Some(outcome)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        match &self.space {
            Space::Lazy(space) => space.objects().for_each(visit),
            Space::Eager { cells, .. } => cells.for_each(visit),
        }
    }
}

fn main() -> ExitCode {
    tenure::cli::main(&Collectors::built_in().with::<Stripped<Python>>())
}

#[test]
fn has_the_heap_properties() {
    tenure_gc::properties::check::<Stripped<tenure_gc::Uniform>>(500, 1).unwrap();
}
