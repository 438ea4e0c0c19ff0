//! A trace of the heap's own, with no help from the collector and no effect on it.
//!
//! It tells the garbage that counting would have freed by now from the garbage that waits in cycles.
//! So a program that looks at the heap sees the same objects under every collector.

use crate::lifetimes::Task;
use crate::side_table::SideTable;
use crate::{Context, Depth, Flags, Heap, Object, Ref, Roots, Scope};

/// Whether the program can reach an object, and if not, why it still exists.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reachability {
    /// Reachable, and held by a field or by one of the runtime's own roots.
    Stored,
    /// Held only by handles. The code that has those may still be building it.
    Handled,
    /// Unreachable, and on or below a cycle of garbage.
    Cyclic,
    /// Found dead, and kept only until finalizers and callbacks have run.
    Dying,
    /// Unreachable, and held by no cycle.
    Dead,
}

const REACHED: u32 = 1 << 31;
const DYING: u32 = 1 << 30;
const STORED: u32 = 1 << 29;
/// The rest of an object's entry counts the references to it, up to this many.
const REFERENCES: u32 = STORED - 1;

/// An entry for each object. One for every 16 bytes is enough, since no object is smaller.
#[derive(Default)]
struct Marks(SideTable<16>);

fn children(object: Object) -> impl Iterator<Item = Object> {
    let slots = std::iter::once(object.class()).chain(object.fields());
    slots.filter_map(|slot| slot.object()).filter(|child| !child.has(Flags::IMMORTAL))
}

impl Marks {
    fn add_reference(&mut self, object: Object, flags: u32) {
        let entry = self.0.entry(object);
        *entry = (*entry + u32::from(*entry & REFERENCES != REFERENCES)) | flags;
    }

    fn trace(&mut self, mut grey: Vec<Object>, mark: u32) {
        while let Some(object) = grey.pop() {
            let entry = self.0.entry(object);
            if *entry & (REACHED | DYING) == 0 {
                *entry |= mark;
                grey.extend(children(object));
            }
        }
    }

    /// Takes away the references of the unmarked `objects` that have none left, as counting would.
    fn release_acyclic(&mut self, objects: &[Object]) {
        let mut dead: Vec<_> = objects.iter().copied().filter(|&object| *self.0.entry(object) & !STORED == 0).collect();
        while let Some(object) = dead.pop() {
            for child in children(object) {
                let entry = self.0.entry(child);
                if *entry & (REACHED | DYING) == 0 && *entry & REFERENCES != REFERENCES {
                    *entry -= 1;
                    dead.extend((*entry & REFERENCES == 0).then_some(child));
                }
            }
        }
    }

    fn reachability(&mut self, object: Object) -> Reachability {
        match *self.0.entry(object) {
            entry if entry & (REACHED | STORED) == REACHED | STORED => Reachability::Stored,
            entry if entry & REACHED != 0 => Reachability::Handled,
            entry if entry & DYING != 0 => Reachability::Dying,
            entry if entry & REFERENCES != 0 => Reachability::Cyclic,
            _ => Reachability::Dead,
        }
    }
}

impl<'h> Heap<'h> {
    /// Every mortal object, and how a collection to `depth` would find it. Older ones count as roots.
    pub fn survey(&self, roots: &dyn Roots, depth: Depth) -> Vec<(Ref<'_, 'h>, Reachability)> {
        let ((collector, cx), mut marks, mut objects) = (self.parts(), Marks::default(), Vec::new());
        collector.walk(&mut |object| objects.push(object));
        objects.iter().flat_map(|&object| children(object)).for_each(|child| marks.add_reference(child, STORED));

        let mut grey = Vec::new();
        cx.with_roots(roots, |cx: &mut Context| {
            cx.for_each_stored_root(Scope::All, &mut |slot| grey.extend(slot.object()));
        });
        grey.retain(|root| !root.has(Flags::IMMORTAL));
        grey.iter().for_each(|&root| marks.add_reference(root, STORED));

        let mut dying = collector.garbage().to_vec();
        for (task, object) in cx.lifetimes.queued_tasks() {
            // A weak reference is alive when its callback is due.
            if task == Task::Callback { grey.push(object) } else { dying.push(object) }
        }
        dying.extend(self.shared.pending_releases());
        dying.retain(|object| !object.has(Flags::IMMORTAL));
        dying.iter().for_each(|&object| marks.add_reference(object, 0));

        if self.counts() {
            // A handle shows only as a count that nothing else accounts for.
            grey.extend(objects.iter().filter(|&&object| object.state() > *marks.0.entry(object) & REFERENCES));
        } else {
            self.shared.for_each_root(Scope::All, &mut |slot| grey.extend(slot.object()));
        }
        let is_exempt = |object| collector.is_frozen(object) || collector.generation(object) > Some(depth);
        grey.extend(objects.iter().filter(|&&object| is_exempt(object)));
        grey.retain(|root| !root.has(Flags::IMMORTAL));
        marks.trace(grey, REACHED);
        marks.trace(dying, DYING);
        marks.release_acyclic(&objects);
        // SAFETY: an object not yet freed is intact, and so is all that it refers to.
        objects.into_iter().map(|object| (unsafe { Ref::new(object.value()) }, marks.reachability(object))).collect()
    }
}
