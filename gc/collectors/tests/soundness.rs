//! What safe code can try and must not get away with. The misuses that do not compile are in `misuse.md`.

use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use tenure_collectors::generational::Generational;
use tenure_collectors::marksweep::MarkSweep;
use tenure_collectors::rc::RefCount;
use tenure_gc::counting::PromptSpace;
use tenure_gc::{
    AsValue, ByteItems, Cause, Collector, Config, Context, Depth, Descriptor, Event, External, Flags, Handle, Heap,
    Items, JournalEntry, Layout, Object, Observer, OutOfMemory, Outcome, Ref, Request, Settings, Slot, Uniform, Value,
    ValueItems, WeakKind, WeakLink, layout, with_heap,
};

layout! { struct Blob<'h> { items: bytes } }
layout! { struct Array<'h> { items: values } }
layout! { struct Weak<'h> { plain: { link: WeakLink } } }
layout! { struct Owner<'h> { plain: { owned: External<Panicker> } } }

type Rc = RefCount<Uniform>;
type Gen = Generational<Uniform>;

fn run<C: Collector>(body: impl FnOnce(Heap<'_>)) {
    with_heap::<C, _>(Config::default(), body);
}

fn array<'h>(heap: &Heap<'h>, length: usize) -> Handle<'h, Array<'h>> {
    heap.allocate(Ref::EMPTY, length, 0).unwrap()
}

fn collect(heap: &mut Heap<'_>, depth: Depth) {
    heap.collect(Request { depth, cause: Cause::Explicit }, &());
}

fn assert_one_unfilled_object(heap: &Heap<'_>) {
    let [object] = heap.objects()[..] else { panic!("the heap has one object") };
    assert_eq!(object.kind(), Some(Descriptor::UNFILLED_KIND));
    assert!(object.view::<Blob>().is_none());
    assert!(object.root(heap).downcast::<Blob>().is_err());
}

#[test]
fn bytes_being_filled_cannot_be_viewed() {
    let check = |heap: Heap<'_>| {
        let blob = heap.allocate_bytes::<Blob>(Ref::EMPTY, 3, 0, |bytes| {
            assert_one_unfilled_object(&heap);
            assert!(heap.survey(&(), Depth::Full, |_, _| true).unwrap()[0].view::<Blob>().is_none());
            bytes.copy_from_slice(b"abc");
        });
        assert_eq!(blob.unwrap().view::<Blob>(&heap).unwrap().bytes(), b"abc");
    };
    run::<Rc>(check);
    run::<Gen>(check);
}

#[test]
fn immortal_bytes_being_filled_cannot_be_viewed() {
    run::<Rc>(|heap| {
        let blob = heap.allocate_immortal_bytes::<Blob>(Ref::EMPTY, 3, |bytes| {
            assert_one_unfilled_object(&heap);
            bytes.copy_from_slice(b"abc");
        });
        assert_eq!(blob.unwrap().view::<Blob>(&heap).unwrap().bytes(), b"abc");
    });
}

#[test]
fn the_journal_has_the_true_kind_of_bytes_being_filled_but_no_view() {
    run::<Rc>(|mut heap| {
        heap.start_journal();
        let mut births = Vec::new();
        let read_journal = |_: &mut [u8]| {
            heap.read_journal(|entry| {
                if let JournalEntry::Born { kind, object, .. } = entry {
                    births.push((kind.id(), object.unwrap().is::<Blob>()));
                }
            });
        };
        heap.allocate_bytes::<Blob>(Ref::EMPTY, 3, 0, read_journal).unwrap();
        assert_eq!(births, [(Blob::KIND.id(), false)]);
    });
}

#[test]
fn a_panic_while_filling_leaves_an_ordinary_object() {
    run::<Gen>(|heap| {
        let fail = || heap.allocate_bytes::<Blob>(Ref::EMPTY, 3, 0, |_| panic!("no bytes"));
        assert!(catch_unwind(AssertUnwindSafe(fail)).is_err());
        assert!(heap.objects()[0].is::<Blob>());
    });
}

#[test]
#[should_panic(expected = "this kind is reserved")]
fn no_layout_has_the_unfilled_kind() {
    Descriptor::new(Descriptor::UNFILLED_KIND, Items::Bytes, 1, 3);
}

#[test]
fn an_immortal_is_never_smaller_than_its_item_count() {
    run::<Rc>(|heap| {
        assert_eq!(heap.allocate_immortal::<Blob>(Ref::EMPTY, usize::MAX).err(), Some(OutOfMemory));
        assert_eq!(heap.totals().peak_heap_bytes, 0);
    });
}

/// Raises the count that `handle` holds to the most it can be, as four billion `mem::forget(handle.clone())`
/// would. Returns the object or root slot that has the count.
fn leak_all_counts<T>(handle: &Handle<'_, T>) -> Object {
    // SAFETY: a handle is a tagged pointer to that cell, and too high a count only leaks it.
    let counter = unsafe { Object::at((std::mem::transmute_copy::<_, usize>(handle) & !7) as *mut u8) };
    counter.set_state(u32::MAX);
    counter
}

#[track_caller]
fn assert_overflows<R>(counter: Object, retain: impl FnOnce() -> R) {
    let panic = catch_unwind(AssertUnwindSafe(retain)).err().expect("the count wrapped");
    assert_eq!(panic.downcast_ref(), Some(&"too many references to one object"));
    assert_eq!(counter.state(), u32::MAX);
}

#[test]
fn the_count_of_an_object_cannot_wrap() {
    run::<Rc>(|mut heap| {
        let (object, holder, copy) = (array(&heap, 0), array(&heap, 1), array(&heap, 1));
        let (held, copied) = (holder.get(&heap).items(), copy.get(&heap).items());
        held.at(0).set(&heap, &object);
        let counter = leak_all_counts(&object);
        assert_overflows(counter, || object.clone());
        assert_overflows(counter, || heap.surrender(heap.root(&object)));
        assert_overflows(counter, || copied.at(0).set(&heap, &object));
        assert_overflows(counter, || copied.copy_from(&heap, held));
        assert_overflows(counter, || heap.allocate::<Array>(&object, 1, 0));
        assert_eq!(heap.objects().len(), 3);
        assert_eq!(heap.verify(&()), Ok(()));
    });
}

#[test]
fn the_count_of_a_root_slot_cannot_wrap() {
    run::<Gen>(|heap| {
        let object = array(&heap, 0);
        assert_overflows(leak_all_counts(&object), || object.clone());
    });
}

#[test]
fn an_immortal_outlives_the_wrapping_of_its_count() {
    run::<Rc>(|mut heap| {
        let immortal = heap.allocate_immortal_bytes::<Blob>(Ref::EMPTY, 1, |bytes| bytes[0] = 7).unwrap();
        let handle = immortal.own(&heap);
        leak_all_counts(&handle);
        drop([handle.clone(), handle.clone()]);
        assert!(heap.next_notice(heap.floor()).is_none());
        assert_eq!(immortal.get(&heap).bytes(), [7]);
    });
}

#[test]
fn a_failed_allocation_keeps_no_count_of_its_class() {
    with_heap::<Rc, _>(Config { limit: Some(2 << 20), ..Config::default() }, |heap| {
        let class = array(&heap, 0);
        let instances: Vec<_> = std::iter::from_fn(|| heap.allocate::<Array>(&class, 0, 0).ok()).collect();
        assert_eq!(heap.count_of(class.peek(&heap)), Some(1 + instances.len() as u32));
    });
}

#[test]
fn queueing_all_finalizers_leaves_no_stale_registration() {
    run::<Gen>(|mut heap| {
        let (old, floor) = (array(&heap, 0), heap.floor());
        heap.register_cleanup(&old);
        collect(&mut heap, Depth::Young);
        heap.cancel_cleanup(&old);
        heap.register_finalizer(array(&heap, 0));
        heap.queue_all_finalizers();
        collect(&mut heap, Depth::Young);
        assert_eq!(heap.verify(&()), Ok(()));
        assert_eq!(std::iter::from_fn(|| heap.next_notice(floor)).count(), 1);
    });
}

/// Runs the present test again in a child process, where `body` must panic with `message` and abort.
fn assert_aborts(message: &str, body: impl FnOnce()) {
    const IN_CHILD: &str = "TENURE_TEST_IN_CHILD";
    if std::env::var_os(IN_CHILD).is_some() {
        return body();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env(IN_CHILD, "1");
    let output = child.current_dir(env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.signal() == Some(libc::SIGABRT) && stderr.contains(message), "{}: {stderr}", output.status);
}

struct Panicker;

impl Drop for Panicker {
    fn drop(&mut self) {
        panic!("in a destructor");
    }
}

struct PanickingObserver;

impl Observer for PanickingObserver {
    fn paused(&mut self, _event: &Event<'_>) {
        panic!("after a pause");
    }

    fn resized(&mut self, _before: usize, _after: usize) {
        panic!("while resizing");
    }
}

#[test]
fn a_destructor_cannot_unwind_out_of_a_collection() {
    assert_aborts("in a destructor", || {
        run::<Gen>(|mut heap| {
            let owner = heap.allocate::<Owner>(Ref::EMPTY, 0, 0).unwrap();
            heap.attach(owner.get(&heap), &owner.get(&heap).owned, Panicker, 0);
            drop(owner);
            collect(&mut heap, Depth::Young);
        });
    });
}

#[test]
fn an_observer_cannot_unwind_out_of_an_allocation() {
    assert_aborts("while resizing", || {
        run::<Gen>(|mut heap| {
            heap.observe(Box::new(PanickingObserver));
            array(&heap, 0);
        });
    });
}

#[test]
fn an_observer_cannot_unwind_out_of_a_pause() {
    assert_aborts("after a pause", || {
        run::<MarkSweep<Uniform>>(|mut heap| {
            heap.observe(Box::new(PanickingObserver));
            collect(&mut heap, Depth::Full);
        });
    });
}

#[test]
fn queueing_a_callback_cannot_wrap_a_count() {
    assert_aborts("too many references", || {
        run::<Rc>(|mut heap| {
            let (weak, target) = (heap.allocate::<Weak>(Ref::EMPTY, 0, 0).unwrap(), array(&heap, 0));
            heap.link_weak(weak.get(&heap), &weak.get(&heap).link, target.peek(&heap), WeakKind::Callback);
            leak_all_counts(&weak);
            drop(target);
            heap.next_notice(heap.floor());
        });
    });
}

layout! { struct Twin<'h> { items: values } }

#[test]
fn layouts_with_no_number_are_told_apart_though_alike() {
    run::<Rc>(|heap| {
        let array = heap.allocate::<Array>(Ref::EMPTY, 2, 1).unwrap();
        let twin = heap.allocate_immortal::<Twin>(Ref::EMPTY, 2).unwrap();
        assert_eq!(Array::DESCRIPTOR, Twin::DESCRIPTOR);
        assert!(array.is::<Array>() && !array.is::<Twin>() && !array.is::<Blob>());
        assert!(twin.is::<Twin>() && !twin.is::<Array>());
    });
}

/// Counts at once, and watches the objects that have two items.
struct CountsAndWatches(PromptSpace<Uniform>, usize);

// SAFETY: the space frees only what has no count left, and never uses the flag without a cycle detector.
unsafe impl Collector for CountsAndWatches {
    type Language = Uniform;
    const NAME: &'static str = "both";
    const SUMMARY: &'static str = "has counts and a barrier";
    const COUNTS: bool = true;
    const WATCHES: bool = true;

    fn new(_settings: &Settings, _cx: &mut Context) -> Self {
        Self(PromptSpace::default(), 0)
    }

    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let flags = if size == Array::DESCRIPTOR.size(2) { Flags::WATCHED } else { Flags::NONE };
        self.0.allocate(cx, descriptor.with(flags), size, usize::MAX)
    }

    fn barrier(&mut self, _cx: &mut Context, _holder: Object, _slot: Slot, _new: Value) {
        self.1 += 1;
    }

    fn reclaim(&mut self, cx: &mut Context, object: Object) {
        self.0.reclaim(cx, object);
    }

    fn collect(&mut self, _cx: &mut Context, _request: Request) -> Option<Outcome> {
        None
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.0.cells.for_each(visit);
    }

    fn progress(&self) -> [usize; 3] {
        [self.1, 0, 0]
    }
}

#[test]
fn a_collector_can_have_both_counts_and_a_barrier() {
    run::<CountsAndWatches>(|heap| {
        let (watched, unwatched, item) = (array(&heap, 2), array(&heap, 1), array(&heap, 0));
        [&watched, &unwatched].into_iter().for_each(|holder| holder.get(&heap).items().at(0).set(&heap, &item));
        assert_eq!((heap.count_of(item.peek(&heap)), heap.progress()[0]), (Some(3), 1));
    });
}
