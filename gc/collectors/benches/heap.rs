//! The collectors on their own: allocation, the barrier, and collections against live size.

use std::alloc::{GlobalAlloc, Layout as CellLayout};
use std::hint::black_box;
use std::time::Instant;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use tenure_collectors::generational::Generational;
use tenure_collectors::marksweep::MarkSweep;
use tenure_collectors::nogc::NoGc;
use tenure_collectors::rc::RefCount;
use tenure_gc::{
    AsValue, Cause, Collector, Config, Depth, Direct, Handle, Heap, Layout, Ref, Request, Settings, Uniform, Value,
    layout, with_heap,
};

#[expect(dead_code, reason = "only its implementations matter")]
enum Kinds {}
// SAFETY: the benchmarks' heaps hold no other crate's layouts.
unsafe impl tenure_gc::FixedKinds for Kinds {}

layout! {
    /// Forty bytes.
    pub struct Node<'h> { kind: 1, refs: { left, right, value } }
}

/// So many objects fill `gen`'s nursery.
const BATCH: usize = (1 << 20) / 40;

#[inline(always)]
fn safe_point(heap: &mut Heap<'_>) {
    if heap.needs_safe_point() {
        assert!(heap.next_notice(heap.floor()).is_none());
        heap.due().and_then(|request| heap.plan(request)).map(|request| heap.collect(request, &()));
    }
}

fn tree<'h>(heap: &Heap<'h>, depth: u32) -> Handle<'h, Node<'h>> {
    let node = heap.allocate::<Node>(Ref::EMPTY, 0, 0).unwrap();
    if depth > 1 {
        node.get(heap).left().set(heap, tree(heap, depth - 1));
        node.get(heap).right().set(heap, tree(heap, depth - 1));
    }
    node
}

/// Objects that die at once, as an interpreter's handlers make them and as its library does. Collections are included.
fn allocation<C: Collector>(criterion: &mut Criterion) {
    time_batches::<C>(criterion, C::NAME, |heap| {
        // SAFETY: the heap is `C`'s, and the object is filled before anything can look at it.
        unsafe {
            let object = Direct::<C>::allocate(heap, Node::DESCRIPTOR, 40).unwrap();
            (1..5).for_each(|word| object.word(word).set(Value::EMPTY));
            Direct::<C>::release(heap, black_box(object).value()).map(|last| Direct::<C>::reclaim(heap, &[last]));
        }
    });
    time_batches::<C>(criterion, &format!("{}, by a handle", C::NAME), |heap| {
        drop(black_box(heap.allocate::<Node>(Ref::EMPTY, 0, 0).unwrap()));
        if C::COUNTS {
            // SAFETY: the heap is `C`'s. A handler does this once the library has returned.
            unsafe { Direct::<C>::reclaim(heap, &[]) };
        }
    });
}

fn time_batches<C: Collector>(criterion: &mut Criterion, name: &str, make: impl Fn(&mut Heap<'_>)) {
    let batch = |heap: &mut Heap<'_>| {
        for _ in 0..BATCH {
            make(heap);
            safe_point(heap);
        }
    };
    criterion.bench_function(&format!("allocate 1 MiB/{name}"), |bencher| {
        bencher.iter_custom(|batches| {
            // `nogc` needs a new heap now and then.
            let life = if C::KINDS.is_empty() { 1 } else { batches };
            let start = Instant::now();
            for _ in 0..batches / life {
                with_heap::<C, _>(Config::default(), |mut heap| (0..life).for_each(|_| batch(&mut heap)));
            }
            start.elapsed()
        });
    });
}

fn peers(criterion: &mut Criterion) {
    let mut bump = bumpalo::Bump::new();
    criterion.bench_function("allocate 1 MiB/bumpalo", |bencher| {
        bencher.iter(|| {
            (0..BATCH).for_each(|_| _ = black_box(bump.alloc([6_u64; 5])));
            bump.reset();
        });
    });
    criterion.bench_function("allocate 1 MiB/mimalloc", |bencher| {
        // SAFETY: the cell has the layout of what is written, and is freed once.
        let one = |layout| unsafe {
            let cell = mimalloc::MiMalloc.alloc(layout);
            cell.cast::<[u64; 5]>().write([6; 5]);
            mimalloc::MiMalloc.dealloc(black_box(cell), layout);
        };
        bencher.iter(|| (0..BATCH).for_each(|_| one(CellLayout::new::<[u64; 5]>())));
    });
    criterion.bench_function("allocate 1 MiB/std::rc::Rc", |bencher| {
        bencher.iter(|| (0..BATCH).for_each(|_| drop(black_box(std::rc::Rc::new([6_u64; 3])))));
    });
}

/// A young object stored into an old one, over another.
fn barrier<C: Collector>(criterion: &mut Criterion) {
    with_heap::<C, _>(Config::default(), |mut heap| {
        let old = tree(&heap, 1);
        heap.collect(Request { depth: Depth::Full, cause: Cause::Explicit }, &());
        let young = tree(&heap, 1);
        criterion.bench_function(&format!("store/{}", C::NAME), |bencher| {
            // SAFETY: the heap is `C`'s, both objects are rooted, and so no count is the last.
            bencher.iter(|| unsafe {
                let (holder, new) =
                    black_box((AsValue::value(&old).object().unwrap_unchecked(), AsValue::value(&young)));
                let slot = holder.word(4);
                Direct::<C>::barrier(&heap, holder, slot, Direct::<C>::retain(new));
                Direct::<C>::release(&heap, slot.get());
                slot.set(new);
            });
        });
        criterion.bench_function(&format!("store/{}, by a field", C::NAME), |bencher| {
            bencher.iter(|| {
                let (heap, holder, new) = black_box((&heap, &old, &young));
                holder.get(heap).value().set(heap, new);
            });
        });
    });
}

fn collections<C: Collector>(criterion: &mut Criterion, name: &str, settings: Settings) {
    let mut group = criterion.benchmark_group("collect");
    group.sample_size(10);
    for tree_depth in [12, 17, 22] {
        with_heap::<C, _>(Config { settings: Some(settings.clone()), ..Config::default() }, |mut heap| {
            let _live = tree(&heap, tree_depth);
            heap.collect(Request { depth: Depth::Full, cause: Cause::Explicit }, &());
            for (kind, depth) in [("young", Depth::Young), ("full", Depth::Full)] {
                if C::KINDS.contains(&kind) {
                    let id =
                        BenchmarkId::new(format!("{kind}/{name}"), format!("{} KiB live", (40 << tree_depth) >> 10));
                    let request = Request { depth, cause: Cause::Explicit };
                    group.bench_function(id, |bencher| bencher.iter(|| heap.collect(request, &())));
                }
            }
        });
    }
}

fn collector<C: Collector>(criterion: &mut Criterion) {
    allocation::<C>(criterion);
    barrier::<C>(criterion);
    let mut settings = Settings::new(C::SETTINGS);
    collections::<C>(criterion, C::NAME, settings.clone());
    if settings.set("threads", "1").is_ok() {
        collections::<C>(criterion, &format!("{} threads=1", C::NAME), settings);
    }
}

criterion_group!(
    benches,
    peers,
    collector::<RefCount<Uniform>>,
    collector::<Generational<Uniform>>,
    collector::<MarkSweep<Uniform>>,
    collector::<NoGc<Uniform>>
);
criterion_main!(benches);
