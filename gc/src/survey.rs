//! A trace of the heap's own, with no help from the collector and no effect on it.
//!
//! It tells the garbage that counting would have freed by now from the garbage that waits in cycles.
//! So a program that looks at the heap sees the same objects under every collector.
//!
//! It takes four bytes for every 16 of the heap, and a word for each object. That is about the headroom
//! kept for the work lists of a collection, so it mostly succeeds even when the heap is full.

use crate::lifetimes::Task;
use crate::side_table::SideTable;
use crate::{Context, Depth, Flags, Heap, Object, OutOfMemory, Ref, Roots, Scope};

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

impl Marks {
    fn add_reference(&mut self, object: Object, flags: u32) {
        let entry = self.0.entry(object);
        *entry = (*entry + u32::from(*entry & REFERENCES != REFERENCES)) | flags;
    }

    /// Marks an object as it joins `grey`, so that none joins twice.
    fn shade(&mut self, object: Object, mark: u32, grey: &mut Vec<Object>) {
        if !object.has(Flags::IMMORTAL) && *self.0.entry(object) & (REACHED | DYING) == 0 {
            *self.0.entry(object) |= mark;
            grey.push(object);
        }
    }

    fn trace(&mut self, grey: &mut Vec<Object>, mark: u32) {
        while let Some(object) = grey.pop() {
            object.children().for_each(|child| self.shade(child, mark, grey));
        }
    }

    /// Takes away the references of the `dead`, and of the objects that this leaves with none, as counting would.
    fn release_acyclic(&mut self, dead: &mut Vec<Object>) {
        while let Some(object) = dead.pop() {
            for child in object.children() {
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
    /// The mortal objects that `select` picks, given how a collection to `depth` would find each. Older ones
    /// count as roots. It fails if the system refuses the memory for the work.
    pub fn survey<'a>(
        &'a self,
        roots: &dyn Roots,
        depth: Depth,
        mut select: impl FnMut(Ref<'a, 'h>, Reachability) -> bool,
    ) -> Result<Vec<Ref<'a, 'h>>, OutOfMemory> {
        let ((collector, cx), mut marks) = (self.parts(), Marks::default());
        let mut count = Ok(0);
        collector.walk(&mut |object| count = count.and_then(|count| marks.0.reserve(object).map(|()| count + 1)));
        // Each phase uses this list in turn, and puts no object in it twice.
        let mut work = Vec::new();
        work.try_reserve_exact(count?).map_err(|_| OutOfMemory)?;
        collector.walk(&mut |object| object.children().for_each(|child| marks.add_reference(child, STORED)));

        cx.with_roots(roots, |cx: &mut Context| {
            cx.for_each_stored_root(Scope::All, &mut |slot| {
                if let Some(root) = slot.object().filter(|root| !root.has(Flags::IMMORTAL)) {
                    marks.add_reference(root, STORED);
                    marks.shade(root, REACHED, &mut work);
                }
            });
        });

        let mut dying = collector.garbage().to_vec();
        for (task, object) in cx.lifetimes.queued_tasks() {
            // A weak reference is alive when its callback is due.
            if task == Task::Callback { marks.shade(object, REACHED, &mut work) } else { dying.push(object) }
        }
        dying.extend(self.shared.pending_releases());
        dying.retain(|object| !object.has(Flags::IMMORTAL));
        dying.iter().for_each(|&object| marks.add_reference(object, 0));

        if !self.counts() {
            self.shared.for_each_root(Scope::All, &mut |slot| {
                slot.object().into_iter().for_each(|root| marks.shade(root, REACHED, &mut work));
            });
        }
        collector.walk(&mut |object| {
            // Under counting, a handle shows only as a count that nothing else accounts for.
            let is_handled = self.counts() && object.state() > *marks.0.entry(object) & REFERENCES;
            if is_handled || collector.is_frozen(object) || collector.generation(object) > Some(depth) {
                marks.shade(object, REACHED, &mut work);
            }
        });
        marks.trace(&mut work, REACHED);
        dying.into_iter().for_each(|object| marks.shade(object, DYING, &mut work));
        marks.trace(&mut work, DYING);
        collector.walk(&mut |object| work.extend((*marks.0.entry(object) & !STORED == 0).then_some(object)));
        marks.release_acyclic(&mut work);

        collector.walk(&mut |object| work.push(object));
        // SAFETY: a walk gives no object that has been found dead.
        let view = |object: Object| unsafe { self.expose(object) };
        work.retain(|&object| select(view(object), marks.reachability(object)));
        // The elements keep their size, so the list is reused.
        Ok(work.into_iter().map(view).collect())
    }
}
