//! Weak references. They live in a table, so an object pays nothing for being able to have them.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{Scope, Tracer};
use crate::layout::object_of;
use crate::{Arena, Flags, Heap, Layout, Object, Plain, Ref, Value};

/// Makes an object a weak reference. It must be the first plain field of a fixed-size layout.
#[repr(transparent)]
pub struct WeakLink(Cell<u64>);

// SAFETY: zero means "not linked".
unsafe impl Plain for WeakLink {}

const END: u32 = u32::MAX;

/// One weak reference, in a doubly linked list of those to the same target.
#[derive(Clone, Copy)]
struct Link {
    /// The weak reference object; `None` in a free entry.
    holder: Option<Object>,
    target: Option<Object>,
    has_callback: bool,
    newer: u32,
    older: u32,
}

pub(super) struct WeakTable {
    links: Vec<Link>,
    free: Vec<u32>,
    /// Each target's newest link.
    newest: FxHashMap<Object, u32>,
    /// The links made since the last collection, if the collector traces.
    young: Option<Vec<u32>>,
}

impl WeakTable {
    pub(super) fn new(traced: bool) -> Self {
        Self { links: Vec::new(), free: Vec::new(), newest: FxHashMap::default(), young: traced.then(Vec::new) }
    }

    fn add(&mut self, holder: Object, target: Object, has_callback: bool) -> u32 {
        let index = self.free.pop().unwrap_or(self.links.len() as u32);
        let older = self.newest.insert(target, index).unwrap_or(END);
        let link = Link { holder: Some(holder), target: Some(target), has_callback, newer: END, older };
        match self.links.get_mut(index as usize) {
            Some(entry) => *entry = link,
            None => self.links.push(link),
        }
        if let Some(older) = self.links.get_mut(older as usize) {
            older.newer = index;
        }
        self.young.iter_mut().for_each(|young| young.push(index));
        index
    }

    fn clear(&mut self, index: u32) {
        let Link { newer, older, .. } = self.links[index as usize];
        let Some(target) = self.links[index as usize].target.take() else { return };
        if let Some(link) = self.links.get_mut(older as usize) {
            link.newer = newer;
        }
        match (self.links.get_mut(newer as usize), older) {
            (Some(link), _) => link.older = older,
            (None, END) => _ = self.newest.remove(&target),
            (None, _) => _ = self.newest.insert(target, older),
        }
    }

    pub(super) fn remove(&mut self, index: u32) {
        self.clear(index);
        self.links[index as usize].holder = None;
        self.free.push(index);
    }

    /// For counting, under which holders stay in place: each that is cleared gives its entry back.
    pub(super) fn clear_where(
        &mut self,
        target: Object,
        select: impl Fn(bool) -> bool,
        mut call_back: impl FnMut(Object),
    ) {
        let mut index = self.newest.get(&target).copied().unwrap_or(END);
        while let Some(&link) = self.links.get(index as usize) {
            if let Some(holder) = link.holder.filter(|_| select(link.has_callback)) {
                self.remove(index);
                holder.word(2).set(Value::from_bits(0));
                holder.change_flags(Flags::ANNEXED, Flags::NONE);
                if link.has_callback {
                    call_back(holder);
                }
            }
            index = link.older;
        }
    }

    pub(super) fn pending_callbacks(&self) -> usize {
        self.links.iter().filter(|link| link.has_callback && link.target.is_some()).count()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Object> {
        self.links.iter().flat_map(|link| [link.holder, link.target]).flatten()
    }

    /// The entries in `scope`, and perhaps free ones.
    fn indices(&self, scope: Scope) -> Vec<u32> {
        match (scope, &self.young) {
            (Scope::Young, Some(young)) => young.clone(),
            _ => (0..self.links.len() as u32).collect(),
        }
    }

    /// Clears the links with callbacks whose targets are dead. Returns their surviving holders.
    pub(super) fn clear_callbacks_of_dead(&mut self, tracer: &impl Tracer, scope: Scope) -> Vec<Object> {
        let mut holders = Vec::new();
        for index in self.indices(scope) {
            let link = self.links[index as usize];
            if link.has_callback && link.target.is_some_and(|target| tracer.survivor(target).is_none()) {
                self.clear(index);
                holders.extend(link.holder.and_then(|holder| tracer.survivor(holder)));
            }
        }
        holders
    }

    pub(super) fn keep_targets(&self, arena: &mut Arena, tracer: &mut impl Tracer, scope: Scope) {
        for target in self.indices(scope).into_iter().filter_map(|index| self.links[index as usize].target) {
            tracer.keep(arena, target);
        }
    }

    /// Drops the links of dead holders, clears those to dead targets, and follows the moves.
    pub(super) fn update(&mut self, tracer: &impl Tracer, scope: Scope) {
        let indices = self.indices(scope);
        self.young.iter_mut().for_each(Vec::clear);
        for &index in &indices {
            let link = &mut self.links[index as usize];
            let Some(holder) = link.holder else { continue };
            link.holder = tracer.survivor(holder);
            if link.holder.is_none() {
                self.remove(index);
            } else if link.target.is_some_and(|target| tracer.survivor(target).is_none()) {
                self.clear(index);
            }
        }
        // Old keys all go before new ones come, for one object may move to where another was.
        let mut moved = Vec::new();
        for &index in &indices {
            let link = &mut self.links[index as usize];
            let Some(old) = link.target else { continue };
            link.target = tracer.survivor(old);
            if let Some(new) = link.target.filter(|&new| new != old && link.newer == END) {
                self.newest.remove(&old);
                moved.push((new, index));
            }
        }
        self.newest.extend(moved);
    }
}

impl<'h> Heap<'h> {
    /// Makes `holder`, through its `link`, a weak reference to `target`. With a callback, the
    /// target's death brings a [`Notice::Callback`](crate::Notice::Callback) for the holder.
    ///
    /// # Panics
    /// If the link is in use or misplaced, or the target is an immediate.
    pub fn link_weak<T: Layout<'h>>(&self, holder: &T, link: &WeakLink, target: Ref<'_, 'h>, has_callback: bool) {
        let (holder, target) = (object_of(holder), target.object().expect("an immediate never dies"));
        super::annex(holder, link.0.as_ptr());
        target.change_flags(Flags::NONE, Flags::WEAKLY_HELD);
        let index = self.parts().1.lifetimes.weak.add(holder, target, has_callback);
        link.0.set(Value::wrapping_int(index.into()).bits());
    }

    /// The target of `link`, unless it has been cleared.
    #[inline]
    pub fn load_weak(&self, link: &WeakLink) -> Option<Ref<'_, 'h>> {
        let index = Value::from_bits(link.0.get()).as_int()?;
        let target = self.parts().1.lifetimes.weak.links.get(index as usize)?.target?;
        // SAFETY: links are cleared before their targets are freed, and follow their moves.
        Some(unsafe { Ref::new(target.value()) })
    }

    /// The weak references to `target`, newest first.
    pub fn weak_references(&self, target: Ref<'_, 'h>) -> impl Iterator<Item = Ref<'_, 'h>> {
        let target = target.object().filter(|target| target.has(Flags::WEAKLY_HELD));
        let mut index =
            target.and_then(|target| self.parts().1.lifetimes.weak.newest.get(&target).copied()).unwrap_or(END);
        std::iter::from_fn(move || {
            let link = *self.parts().1.lifetimes.weak.links.get(index as usize)?;
            index = link.older;
            // SAFETY: a link goes before its holder is freed, and follows its moves.
            link.holder.map(|holder| unsafe { Ref::new(holder.value()) })
        })
    }
}
