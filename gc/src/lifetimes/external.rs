//! Rust values that an object owns, such as compiled code or an open file.

use std::any::Any;
use std::cell::Cell;

use super::Scope;
use crate::layout::object_of;
use crate::unwind::abort_on_panic;
use crate::{Arena, Heap, Layout, Object, Plain};

/// Owns a `T` outside the heap, which is dropped when the object is freed. It must be the first
/// plain field of a fixed-size layout. Being `'static`, a `T` can hold no handle. If its
/// destructor panics, the process aborts.
#[repr(transparent)]
pub struct External<T>(Cell<*const Boxed<T>>);

// SAFETY: zero means "nothing attached", and the table does the dropping.
unsafe impl<T: 'static> Plain for External<T> {}

#[repr(C)]
struct Boxed<T> {
    index: usize,
    value: T,
}

impl<T> External<T> {
    /// The value, if one has been attached.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the box lives as long as the object that `self` is borrowed from.
        unsafe { self.0.get().as_ref() }.map(|boxed| &boxed.value)
    }
}

struct Entry {
    owner: Object,
    bytes: usize,
    boxed: Box<dyn Any>,
}

pub(super) struct Externals {
    entries: Vec<Option<Entry>>,
    free: Vec<usize>,
    /// The entries in [`Scope::Young`], if the collector traces.
    young: Option<Vec<usize>>,
    /// What a collection has found dead. It may have run on another thread, so the dropping waits.
    dead: Vec<Box<dyn Any>>,
}

impl Externals {
    pub(super) fn new(traced: bool) -> Self {
        Self { entries: Vec::new(), free: Vec::new(), young: traced.then(Vec::new), dead: Vec::new() }
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = Object> {
        self.entries.iter().flatten().map(|entry| entry.owner)
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.iter().flatten().map(|entry| entry.bytes).sum()
    }

    pub(super) fn table_bytes(&self) -> usize {
        (self.entries.len() - self.free.len()) * size_of::<Option<Entry>>()
    }

    pub(super) fn remove_at(&mut self, arena: &mut Arena, boxed: *const usize) {
        // SAFETY: the pointer comes from the `External` of an owner, and a `Boxed` starts with its index.
        self.remove(arena, unsafe { *boxed });
        if !arena.is_collecting {
            self.drop_dead();
        }
    }

    fn remove(&mut self, arena: &mut Arena, index: usize) {
        if let Some(entry) = self.entries[index].take() {
            arena.refund(entry.bytes);
            self.free.push(index);
            self.dead.push(entry.boxed);
        }
    }

    pub(super) fn drop_dead(&mut self) {
        abort_on_panic(|| self.dead.clear());
        self.dead.shrink_to(super::KEPT_ENTRIES);
    }

    pub(super) fn update(
        &mut self,
        arena: &mut Arena,
        survivor: impl Fn(Object) -> Option<Object>,
        is_young: impl Fn(Object) -> bool,
        scope: Scope,
    ) {
        let young = self.young.as_mut().map(std::mem::take).unwrap_or_default();
        let indices = if scope == Scope::Young { young } else { (0..self.entries.len()).collect() };
        for index in indices {
            let Some(entry) = &mut self.entries[index] else { continue };
            match survivor(entry.owner) {
                Some(owner) => {
                    entry.owner = owner;
                    self.young.iter_mut().filter(|_| is_young(owner)).for_each(|young| young.push(index));
                }
                None => self.remove(arena, index),
            }
        }
    }
}

impl<'h> Heap<'h> {
    /// Gives `value` to `owner`, through its `field`. It and the `bytes` that it points to count
    /// against the heap limit, and bring a collection nearer.
    ///
    /// # Panics
    /// If the field is in use or misplaced.
    pub fn attach<L: Layout<'h>, T: 'static>(&self, owner: &L, field: &External<T>, value: T, bytes: usize) {
        let (owner, cx) = (object_of(owner), self.parts().1);
        super::flag_table_entry(owner, field.0.as_ptr().cast());
        let table = &mut cx.lifetimes.externals;
        let index = table.free.pop().unwrap_or_else(|| {
            table.entries.push(None);
            table.entries.len() - 1
        });
        let entry = table.entries[index].insert(Entry { owner, bytes: 0, boxed: Box::new(Boxed { index, value }) });
        field.0.set(std::ptr::from_ref::<dyn Any>(&*entry.boxed).cast());
        table.young.iter_mut().for_each(|young| young.push(index));
        self.recharge(field, bytes);
    }

    /// Notes that the value in `field`, if there is one, now points to `bytes`.
    pub fn recharge<T>(&self, field: &External<T>, bytes: usize) {
        // SAFETY: as in `External::get`.
        let Some(index) = (unsafe { field.0.get().as_ref() }).map(|boxed| boxed.index) else { return };
        let ((collector, cx), bytes) = (self.parts(), bytes + size_of::<Boxed<T>>());
        let entry = cx.lifetimes.externals.entries[index].as_mut().expect("an entry lives as long as its owner");
        let old = std::mem::replace(&mut entry.bytes, bytes);
        cx.arena.recharge(old, bytes);
        if bytes > old {
            cx.external_allocated += (bytes - old) as u64;
            collector.note_external(cx, bytes - old);
        }
        if bytes > old + crate::BLOCK_BYTES {
            self.meter.interrupt();
        }
    }
}
