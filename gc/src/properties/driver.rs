//! The mock language, and the comparison of its heap with the model.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::model::{Id, Model, Node};
use super::{Case, ROOTS, Step};
use crate::{
    AsValue, ByteItems, Cause, Collector, Config, Depth, Fields, Handle, Heap, Notice, Ref, Request, WeakLink, layout,
    with_heap,
};

layout! {
    /// Has fields as its items.
    struct Branch<'h> { items: values, plain: { id: Cell<usize> } }
}

layout! {
    /// Has bytes, then fields.
    struct Blob<'h> { items: bytes, plain: { id: Cell<usize> } }
}

layout! {
    /// Has a weak reference, then fields.
    struct Weak<'h> { plain: { link: WeakLink, id: Cell<usize> } }
}

/// An object that is no `Branch` has at most so many fields.
const MAX_ADDED_FIELDS: usize = 80;

type Checked<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

fn id_of(value: Ref<'_, '_>) -> Option<Id> {
    let id = value.view::<Branch>().map(|object| &object.id).or(value.view::<Blob>().map(|object| &object.id));
    id.or(value.view::<Weak>().map(|object| &object.id)).map(Cell::get)
}

fn pattern(id: Id) -> impl Iterator<Item = u8> {
    (id..).map(|n| (n * 31) as u8)
}

pub(super) fn run<C: Collector>(case: &Case) -> Checked {
    let config =
        Config { settings: Some(case.settings::<C>()), limit: case.limit, stress: case.stress, ..Config::default() };
    with_heap::<C, _>(config, |heap| {
        let mut world = World { roots: Default::default(), model: Model::default(), heap };
        for &step in case.steps.iter().chain(&[Step::Full]) {
            world.perform(step)?;
            world.safe_point()?;
            world.compare()?;
        }
        Ok(())
    })
}

struct World<'h> {
    roots: [Option<Handle<'h>>; ROOTS],
    model: Model,
    heap: Heap<'h>,
}

impl<'h> World<'h> {
    fn object(&self, root: usize) -> Ref<'_, 'h> {
        self.roots[root].as_ref().map_or(Ref::EMPTY, |handle| handle.peek(&self.heap))
    }

    fn fields(&self, root: usize) -> Fields<'_, 'h> {
        self.object(root).fields().unwrap_or(Fields::NONE)
    }

    fn set_root(&mut self, root: usize, handle: Option<Handle<'h>>) {
        self.model.roots[root] = handle.as_ref().and_then(|handle| id_of(handle.peek(&self.heap)));
        self.roots[root] = handle;
        self.model.note_garbage();
    }

    fn perform(&mut self, step: Step) -> Checked {
        let (id, ids, heap) = (self.model.nodes.len(), self.model.roots, &self.heap);
        match step {
            Step::Allocate { root, fields, bytes, class } => {
                let (class_word, fields) = (
                    class.map_or(Ref::EMPTY, |class| self.object(class)),
                    if bytes > 0 { fields % MAX_ADDED_FIELDS } else { fields },
                );
                let fill =
                    |storage: &mut [u8]| storage.iter_mut().zip(pattern(id)).for_each(|(byte, wanted)| *byte = wanted);
                let made = match bytes {
                    0 => heap
                        .allocate::<Branch>(class_word, fields, 0)
                        .inspect(|object| object.get(heap).id.set(id))
                        .map(Handle::erase),
                    _ => heap
                        .allocate_bytes::<Blob>(class_word, bytes, fields, fill)
                        .inspect(|object| object.get(heap).id.set(id))
                        .map(Handle::erase),
                };
                let Ok(object) = made else { return Ok(()) };
                self.model.nodes.push(Node {
                    class: class.and_then(|class| ids[class]),
                    fields: vec![None; fields],
                    bytes,
                    ..Node::default()
                });
                self.set_root(root, Some(object));
            }
            Step::Store { holder, field, value } => {
                let (Some(id), Some(field)) = (ids[holder], field.checked_rem(self.fields(holder).len())) else {
                    return Ok(());
                };
                self.fields(holder).at(field).set(heap, value.map_or(Ref::EMPTY, |value| self.object(value)));
                self.model.nodes[id].fields[field] = value.and_then(|value| ids[value]);
            }
            Step::Copy { to, from, start, count } => {
                let (Some(target), Some(source)) = (ids[to], ids[from]) else { return Ok(()) };
                let count = count % (self.fields(to).len().min(self.fields(from).len()) + 1);
                let start = start % (self.fields(to).len() - count + 1);
                self.fields(to).slice(start..start + count).copy_from(heap, self.fields(from).slice(..count));
                let copied = self.model.nodes[source].fields[..count].to_vec();
                self.model.nodes[target].fields[start..start + count].copy_from_slice(&copied);
            }
            Step::Load { root, holder, field } => {
                let filled: Vec<_> = self.fields(holder).iter().filter_map(Ref::filled).collect();
                self.set_root(root, field.checked_rem(filled.len()).map(|field| filled[field].root(heap)));
            }
            Step::Unroot { root } => self.set_root(root, None),
            Step::Weak { root, target, has_callback } => {
                let Some(target_id) = ids[target] else { return Ok(()) };
                let Ok(weak) = heap.allocate::<Weak>(Ref::EMPTY, 0, 1) else { return Ok(()) };
                weak.get(heap).id.set(id);
                let kind = match has_callback {
                    true => crate::WeakKind::Callback,
                    false if target % 2 == 0 => crate::WeakKind::Shared,
                    false => crate::WeakKind::Plain,
                };
                heap.link_weak(weak.get(heap), &weak.get(heap).link, self.object(target), kind);
                self.model.nodes.push(Node {
                    fields: vec![None],
                    weak: Some((target_id, has_callback)),
                    ..Node::default()
                });
                self.set_root(root, Some(weak.erase()));
            }
            Step::Strengthen { root, weak } => {
                let target = self.object(weak).view::<Weak>().and_then(|weak| heap.load_weak(&weak.link));
                self.set_root(root, target.map(|target| target.root(heap)));
            }
            Step::Finalize { root, revives_into } => {
                heap.register_finalizer(self.object(root));
                ids[root]
                    .map(|id| &mut self.model.nodes[id])
                    .filter(|node| !node.is_finalized)
                    .into_iter()
                    .for_each(|node| node.finalizer = Some(revives_into));
            }
            Step::Identify { root } => {
                let identity = heap.identity(self.object(root));
                ids[root].into_iter().for_each(|id| _ = self.model.nodes[id].identity.get_or_insert(identity));
            }
            Step::Young => self.collect(Request { depth: Depth::Young, cause: Cause::Stress })?,
            Step::Full => self.collect_everything()?,
        }
        self.model.note_garbage();
        Ok(())
    }

    fn safe_point(&mut self) -> Checked {
        self.run_notices(self.heap.floor())?;
        self.heap.due().map_or(Ok(()), |request| self.collect(request).map(|()| _ = self.heap.check_room(0)))?;
        self.run_notices(self.heap.floor())
    }

    fn collect(&mut self, request: Request) -> Checked {
        let Some(request) = self.heap.plan(request) else { return Ok(()) };
        let floor = self.heap.floor();
        self.heap.collect(request, &());
        self.heap.verify(&())?;
        if self.heap.needs_conclusion(floor) {
            self.run_notices(floor)?;
            self.heap.conclude(request, &());
        }
        self.run_notices(floor)
    }

    fn run_notices(&mut self, floor: crate::Floor) -> Checked {
        while let Some(notice) = self.heap.next_notice(floor) {
            let (Notice::Finalize(object) | Notice::Callback(object)) = &notice;
            let id = id_of(object.peek(&self.heap)).ok_or("a notice is for no object")?;
            self.compare_node(id, object.peek(&self.heap))?;
            let target_was_garbage = self.model.nodes[id]
                .weak
                .is_some_and(|(target, has_callback)| has_callback && self.model.nodes[target].was_garbage);
            let node = &mut self.model.nodes[id];
            match notice {
                Notice::Finalize(object) => {
                    ensure!(node.was_garbage, "object {id} was finalized, though it has always been reachable");
                    node.is_finalized = true;
                    let revives_into =
                        node.finalizer.take().ok_or(format!("object {id} was finalized twice, or unasked"))?;
                    revives_into.into_iter().for_each(|root| self.set_root(root, Some(object.clone())));
                }
                Notice::Callback(_) => {
                    ensure!(target_was_garbage, "weak reference {id} was called back for no death");
                    ensure!(
                        !std::mem::replace(&mut node.is_called_back, true),
                        "weak reference {id} was called back twice"
                    );
                }
            }
        }
        Ok(())
    }

    fn present(&self) -> BTreeSet<Id> {
        self.heap.objects().into_iter().filter_map(id_of).collect()
    }

    /// A full collection must deal with all that was garbage when it began.
    fn collect_everything(&mut self) -> Checked {
        let (before, roots_before) = (self.model.reachable(), self.model.roots);
        let garbage: BTreeSet<_> = self.present().difference(&before).copied().collect();
        let has_revivals = garbage.iter().any(|&id| self.model.nodes[id].finalizer.flatten().is_some());
        self.collect(Request { depth: Depth::Full, cause: Cause::Explicit })?;
        if self.heap.collection_kinds().is_empty() {
            return Ok(());
        }
        ensure!(
            garbage.iter().all(|&id| self.model.nodes[id].finalizer.is_none()),
            "a full collection left a finalizer of {garbage:?} to run"
        );
        for &id in before.intersection(&self.model.reachable()) {
            let is_owed = self.model.nodes[id]
                .weak
                .is_some_and(|(target, has_callback)| has_callback && garbage.contains(&target));
            let is_certain = !self.model.nodes[id].was_garbage;
            ensure!(
                !is_owed || !is_certain || self.model.nodes[id].is_called_back,
                "weak reference {id} was not called back"
            );
        }
        // A revival takes a root, and so makes new garbage, which may wait.
        ensure!(has_revivals || roots_before == self.model.roots, "a root changed");
        let (present, reachable) = (self.present(), self.model.reachable());
        ensure!(has_revivals || present == reachable, "a full collection left {present:?}, not {reachable:?}");
        Ok(())
    }

    fn compare_node(&self, id: Id, object: Ref<'_, 'h>) -> Checked {
        let node = &self.model.nodes[id];
        let fields: Vec<_> = object.fields().unwrap_or(Fields::NONE).iter().map(id_of).collect();
        ensure!(
            fields == node.fields && id_of(object.class_word()) == node.class,
            "the references of object {id} have changed"
        );
        let bytes = object.view::<Blob>().map_or(&[][..], Blob::bytes);
        ensure!(bytes.iter().copied().eq(pattern(id).take(node.bytes)), "the bytes of object {id} have changed");
        ensure!(
            node.identity.is_none_or(|identity| identity == self.heap.identity(object)),
            "the identity of object {id} has changed"
        );
        if let (Some(weak), Some((target, _))) = (object.view::<Weak>(), node.weak) {
            match self.heap.load_weak(&weak.link) {
                Some(found) => {
                    ensure!(id_of(found) == Some(target) && !node.is_called_back, "weak reference {id} leads astray")
                }
                None => {
                    ensure!(self.model.nodes[target].was_garbage, "weak reference {id} was cut from a reachable object")
                }
            }
        }
        Ok(())
    }

    fn compare(&mut self) -> Checked {
        self.heap.verify(&())?;
        let (mut seen, mut waiting) = (BTreeMap::new(), Vec::from_iter((0..ROOTS).map(|root| self.object(root))));
        ensure!(waiting.iter().map(|&root| id_of(root)).eq(self.model.roots), "a root leads astray");
        while let Some(object) = waiting.pop() {
            let Some(id) = id_of(object) else { continue };
            match seen.insert(id, object.value()) {
                Some(twin) => ensure!(twin == object.value(), "object {id} has been duplicated"),
                None => {
                    self.compare_node(id, object)?;
                    waiting.extend(object.fields().unwrap_or(Fields::NONE).iter().chain([object.class_word()]));
                }
            }
        }
        let identities: Vec<_> = seen.keys().filter_map(|&id| self.model.nodes[id].identity).collect();
        ensure!(BTreeSet::from_iter(&identities).len() == identities.len(), "two live objects share an identity");
        match self.model.unreferenced(&self.present()).filter(|_| self.heap.counts()) {
            Some(id) => Err(format!("object {id} has no reference left, and has not been freed")),
            None => Ok(()),
        }
    }
}
