//! Weak references. They live in a table, so an object pays nothing for being able to have them.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::Scope;
use crate::layout::object_of;
use crate::{Flags, Heap, Layout, Object, Plain, Ref, Value};

/// Makes an object a weak reference. It must be the first plain field of a fixed-size layout.
#[repr(transparent)]
pub struct WeakLink(Cell<u64>);

// SAFETY: zero means "not linked".
unsafe impl Plain for WeakLink {}

/// What kind of weak reference a link is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WeakKind {
    /// It has no callback, and the runtime will look for it again. A target has only a few of these.
    Shared,
    /// It has no callback.
    Plain,
    /// The target's death brings a [`Notice::Callback`](crate::Notice::Callback) for it.
    Callback,
}

const END: u32 = u32::MAX;

/// One weak reference, in a doubly linked list of those to the same target. Shared ones come first,
/// as if they were the newest.
#[derive(Clone, Copy)]
struct Link {
    /// The weak reference object; `None` in a free entry.
    holder: Option<Object>,
    target: Option<Object>,
    kind: WeakKind,
    newer: u32,
    older: u32,
    /// The target was found dead, and has been kept for the finalizers of that collection.
    is_reprieved: bool,
}

impl Link {
    fn has_callback(&self) -> bool {
        self.kind == WeakKind::Callback
    }
}

pub(super) struct WeakTable {
    links: Vec<Link>,
    free: Vec<u32>,
    /// Each target's newest link.
    newest: FxHashMap<Object, u32>,
    /// The links in [`Scope::Young`], if the collector traces.
    young: Option<Vec<u32>>,
}

impl WeakTable {
    pub(super) fn new(traced: bool) -> Self {
        Self { links: Vec::new(), free: Vec::new(), newest: FxHashMap::default(), young: traced.then(Vec::new) }
    }

    fn add(&mut self, holder: Object, target: Object, kind: WeakKind) -> u32 {
        let index = self.free.pop().unwrap_or(self.links.len() as u32);
        let first = self.newest.entry(target).or_insert(END);
        let (mut newer, mut older) = (END, *first);
        while let Some(shared) = self.links.get(older as usize).filter(|link| link.kind == WeakKind::Shared) {
            (newer, older) = (older, shared.older);
        }
        *self.links.get_mut(newer as usize).map_or(first, |newer| &mut newer.older) = index;
        let link = Link { holder: Some(holder), target: Some(target), kind, newer, older, is_reprieved: false };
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

    /// Clears the links to `target` that `select` picks by whether they have a callback.
    pub(super) fn clear_where(
        &mut self,
        target: Object,
        select: impl Fn(bool) -> bool,
        mut call_back: impl FnMut(Object),
    ) {
        let mut index = self.newest.get(&target).copied().unwrap_or(END);
        while let Some(&link) = self.links.get(index as usize) {
            if let Some(holder) = link.holder.filter(|_| select(link.has_callback())) {
                if self.young.is_some() {
                    self.clear(index);
                } else {
                    // Under counting no later collection sweeps the table, so the entry is freed now.
                    self.remove(index);
                    holder.word(2).set(Value::from_bits(0));
                    holder.change_flags(Flags::HAS_TABLE_ENTRY, Flags::NONE);
                }
                if link.has_callback() {
                    call_back(holder);
                }
            }
            index = link.older;
        }
    }

    pub(super) fn table_bytes(&self) -> usize {
        (self.links.len() - self.free.len()) * size_of::<Link>() + 2 * self.newest.len() * size_of::<(Object, u32)>()
    }

    /// Moves the last links into free entries, if most are free. No link may be young.
    pub(super) fn shrink(&mut self) {
        let used = self.links.len() - self.free.len();
        if self.free.len() <= 2 * used + super::KEPT_ENTRIES
            || self.young.as_ref().is_some_and(|young| !young.is_empty())
        {
            return;
        }
        let mut places = std::mem::take(&mut self.free).into_iter().filter(|&index| (index as usize) < used);
        for from in used..self.links.len() {
            let link = self.links[from];
            let Some((holder, to)) = link.holder.and_then(|holder| Some((holder, places.next()?))) else { continue };
            self.links[to as usize] = link;
            holder.word(2).set(Value::wrapping_int(to.into()));
            let Some(target) = link.target else { continue };
            self.links.get_mut(link.older as usize).into_iter().for_each(|older| older.newer = to);
            match self.links.get_mut(link.newer as usize) {
                Some(newer) => newer.older = to,
                None => _ = self.newest.insert(target, to),
            }
        }
        self.links.truncate(used);
        self.links.shrink_to_fit();
        self.newest.shrink_to_fit();
        self.young.iter_mut().for_each(Vec::shrink_to_fit);
    }

    pub(super) fn pending_callbacks(&self) -> usize {
        self.links.iter().filter(|link| link.has_callback() && link.target.is_some()).count()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Object> {
        self.links.iter().flat_map(|link| [link.holder, link.target]).flatten()
    }

    /// The entries in `scope`, and perhaps free ones.
    fn indices(&self, scope: Scope) -> impl Iterator<Item = u32> + use<> {
        match (scope, &self.young) {
            (Scope::Young, Some(young)) => (0..0).chain(young.clone()),
            _ => (0..self.links.len() as u32).chain(Vec::new()),
        }
    }

    /// Clears the links with callbacks whose targets are dead. Returns their surviving holders.
    pub(super) fn clear_callbacks_of_dead(&mut self, is_live: impl Fn(Object) -> bool, scope: Scope) -> Vec<Object> {
        let mut holders = Vec::new();
        for index in self.indices(scope) {
            let link = self.links[index as usize];
            if link.is_reprieved && link.target.is_some_and(&is_live) {
                self.links[index as usize].is_reprieved = false;
            }
            if link.has_callback() && link.target.is_some_and(|target| !is_live(target)) {
                self.clear(index);
                holders.extend(link.holder.filter(|&holder| is_live(holder)));
            }
        }
        holders
    }

    pub(super) fn targets(&self, scope: Scope) -> impl Iterator<Item = Object> {
        self.indices(scope).filter_map(|index| self.links[index as usize].target)
    }

    /// The dead targets that are to outlast one round of finalizers. None outlasts two running, or finalizers that
    /// always leave more could keep it for ever.
    pub(super) fn reprieve(&mut self, is_live: impl Fn(Object) -> bool, scope: Scope) -> Vec<Object> {
        let indices = self.indices(scope);
        let reprieve = |index: u32| {
            let link = &mut self.links[index as usize];
            let target = link.target.filter(|&target| !link.is_reprieved && !is_live(target));
            link.is_reprieved = target.is_some();
            target
        };
        indices.filter_map(reprieve).collect()
    }

    /// Drops the links of dead holders, clears those to dead targets, and follows the moves.
    pub(super) fn update(
        &mut self,
        survivor: impl Fn(Object) -> Option<Object>,
        is_young: impl Fn(Object) -> bool,
        scope: Scope,
    ) {
        let (mut moved, mut young) = (Vec::new(), Vec::new());
        for index in self.indices(scope) {
            let link = &mut self.links[index as usize];
            let Some(holder) = link.holder else { continue };
            let Some(holder) = survivor(holder) else {
                self.remove(index);
                continue;
            };
            link.holder = Some(holder);
            let target = link.target.and_then(&survivor);
            match (link.target, target) {
                (Some(_), None) => self.clear(index),
                (Some(old), Some(new)) if new != old => moved.push((index, new)),
                _ => {}
            }
            young.extend((is_young(holder) || target.is_some_and(&is_young)).then_some(index));
        }
        self.young.iter_mut().for_each(|list| *list = std::mem::take(&mut young));
        // Remove every old key before inserting any new one: an object may move to where another was.
        moved.retain(|&(index, new)| {
            let link = &mut self.links[index as usize];
            link.target.replace(new).is_some_and(|old| link.newer == END && self.newest.remove(&old).is_some())
        });
        self.newest.extend(moved.into_iter().map(|(index, new)| (new, index)));
    }
}

impl<'h> Heap<'h> {
    /// Makes `holder`, through its `link`, a weak reference to `target`.
    ///
    /// # Panics
    /// If the link is in use or misplaced, or the target is an immediate.
    pub fn link_weak<T: Layout<'h>>(&self, holder: &T, link: &WeakLink, target: Ref<'_, 'h>, kind: WeakKind) {
        let (holder, target) = (object_of(holder), target.object().expect("an immediate never dies"));
        super::flag_table_entry(holder, link.0.as_ptr());
        target.change_flags(Flags::NONE, Flags::WEAKLY_HELD);
        let index = self.parts().1.lifetimes.weak.add(holder, target, kind);
        link.0.set(Value::wrapping_int(index.into()).bits());
    }

    /// The target of `link`, unless it has been cleared.
    #[inline]
    pub fn load_weak(&self, link: &WeakLink) -> Option<Ref<'_, 'h>> {
        let index = Value::from_bits(link.0.get()).as_int()?;
        let target = self.parts().1.lifetimes.weak.links.get(index as usize)?.target?;
        // SAFETY: links are cleared before their targets are freed, and follow their moves.
        Some(unsafe { self.expose(target) })
    }

    /// The weak references to `target`: the shared ones, then the others, newest first.
    pub fn weak_references(&self, target: Ref<'_, 'h>) -> impl Iterator<Item = Ref<'_, 'h>> {
        let target = target.object().filter(|target| target.has(Flags::WEAKLY_HELD));
        let mut index =
            target.and_then(|target| self.parts().1.lifetimes.weak.newest.get(&target).copied()).unwrap_or(END);
        std::iter::from_fn(move || {
            let link = *self.parts().1.lifetimes.weak.links.get(index as usize)?;
            index = link.older;
            // SAFETY: a link goes before its holder is freed, and follows its moves.
            link.holder.map(|holder| unsafe { self.expose(holder) })
        })
    }
}
