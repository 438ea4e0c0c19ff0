//! Where the heap's bytes are, with the same meaning under every collector.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Context, Flags, Heap, Object, Roots};

/// The heap's bytes. The fields add up to [`Totals::heap_bytes`](crate::Totals::heap_bytes).
#[derive(Clone, Copy, Debug)]
pub struct Census {
    /// Objects that the program can reach.
    pub live: usize,
    /// Objects that it cannot, and that the collector has yet to find dead.
    pub garbage: usize,
    /// What objects own outside the heap, such as compiled code.
    pub external: usize,
    /// The headers of the arena's blocks.
    pub metadata: usize,
    /// Free cells, the unused part of a nursery, and what is lost to rounding.
    pub free: usize,
}

impl Heap<'_> {
    /// Traces the heap on its own, with no help from the collector and no effect on it.
    pub fn census(&mut self, roots: &dyn Roots) -> Census {
        let (collector, cx) = self.parts();
        let mut objects = Vec::new();
        collector.walk(&mut |object| objects.push(object));
        let children =
            |object: Object| std::iter::once(object.class()).chain(object.fields()).filter_map(|slot| slot.object());
        let mut waiting: Vec<_> =
            cx.with_roots(roots, Context::roots).into_iter().filter_map(|slot| slot.object()).collect();
        if self.counts() {
            // A handle shows only as a count that no field accounts for.
            let mut references = FxHashMap::<Object, u32>::default();
            objects
                .iter()
                .flat_map(|&object| children(object))
                .for_each(|child| *references.entry(child).or_default() += 1);
            waiting
                .extend(objects.iter().filter(|object| object.state() > references.get(object).copied().unwrap_or(0)));
        }
        let mut reached = FxHashSet::default();
        while let Some(object) = waiting.pop() {
            if !object.has(Flags::IMMORTAL) && reached.insert(object) {
                waiting.extend(children(object));
            }
        }
        let [all, reached, immortal] = [bytes(&objects), bytes(&reached), bytes(cx.immortals.all())];
        let (external, metadata) = (cx.lifetimes.external_bytes(), cx.arena.header_bytes());
        let free = cx.arena.used().saturating_sub(all + immortal + external + metadata);
        Census { live: reached + immortal, garbage: all - reached, external, metadata, free }
    }
}

fn bytes<'a>(objects: impl IntoIterator<Item = &'a Object>) -> usize {
    objects.into_iter().map(|object| object.size()).sum()
}
