//! Trial deletion, which finds the dead cycles in any set of objects.
//!
//! Take away, from the count of each suspect, the references that other suspects hold. One with a
//! count left is held from outside, and all that it reaches is alive. The rest is garbage. The
//! counts are changed in place, and put back as each object's fate is settled.

use std::marker::PhantomData;

use super::group::{EXAMINED, SUSPECT};
use super::{Group, PromptSpace};
use crate::space::{LargeSpace, push_work};
use crate::{Context, Flags, Language, Object, Outcome};

#[inline(always)]
fn is_examined(object: Object) -> bool {
    object.flags(EXAMINED) == EXAMINED
}

#[inline(always)]
fn is_suspect(object: Object) -> bool {
    Group::of(object) == Group::SUSPECTED
}

/// Visits the objects under examination that `object` refers to.
#[inline(always)]
fn for_each_examined<L: Language>(object: Object, mut visit: impl FnMut(Object)) {
    L::traverse(
        object,
        #[inline(always)]
        |slot| {
            if let Some(child) = slot.object().filter(|&child| is_examined(child)) {
                visit(child);
            }
        },
    );
}

/// A set of objects to [examine](PromptSpace::examine). That must follow before the program runs again.
pub struct Suspects<L> {
    objects: Vec<Object>,
    containers: usize,
    language: PhantomData<L>,
}

impl<L> Default for Suspects<L> {
    fn default() -> Self {
        Self { objects: Vec::new(), containers: 0, language: PhantomData }
    }
}

impl<L: Language> Suspects<L> {
    /// Adds `object`, which is not yet in the set, unless it holds no references.
    #[inline(always)]
    pub fn add(&mut self, object: Object) {
        if object.descriptor().holds_references() {
            Group::SUSPECTED.add(object);
            self.containers += usize::from(L::is_container(object.descriptor()));
            push_work(&mut self.objects, object);
        }
    }

    /// Adds `seed`, and all that it leads to through objects that are `wanted`.
    #[inline]
    pub fn add_closure(&mut self, seed: Object, wanted: impl Fn(Object) -> bool) {
        let mut next = self.objects.len();
        self.add(seed);
        while let Some(&object) = self.objects.get(next) {
            L::traverse(object, |slot| {
                slot.object().filter(|&child| wanted(child)).into_iter().for_each(|child| self.add(child))
            });
            next += 1;
        }
    }

    /// How many are containers.
    pub fn containers(&self) -> usize {
        self.containers
    }

    /// Clears `SUSPECT` from those that are reachable, and leaves every count as it was.
    #[inline(never)]
    fn try_deleting(&self) {
        for &object in &self.objects {
            for_each_examined::<L>(object, |child| child.set_state(child.state().wrapping_sub(1)));
        }
        // Go through them in order, which is that of memory, and restore the counts of what each one with a count
        // holds. Only an object that has been passed over by then is followed out of turn.
        const PASSED_OVER: u32 = u32::MAX;
        let mut alive = Vec::new();
        for &next in &self.objects {
            if next.state() == 0 {
                next.set_state(PASSED_OVER);
                continue;
            }
            let mut reached = Some(next);
            while let Some(object) = reached {
                object.change_flags(SUSPECT, Flags::NONE);
                for_each_examined::<L>(
                    object,
                    #[inline(always)]
                    |child| {
                        child.retain();
                        if child.state() == 0 {
                            child.retain();
                            push_work(&mut alive, child);
                        }
                    },
                );
                reached = alive.pop();
            }
        }
        for &object in self.objects.iter().filter(|object| object.has(SUSPECT)) {
            // This undoes `PASSED_OVER`.
            object.retain();
            for_each_examined::<L>(object, Object::retain);
        }
    }
}

/// What one or more trial deletions have found. It must be [disposed of](PromptSpace::dispose) before the
/// program runs again.
#[derive(Default)]
#[must_use]
pub struct Examined {
    garbage: Vec<Object>,
    visited: usize,
    surviving_bytes: usize,
    /// The containers examined.
    pub candidates: usize,
    /// The containers found dead.
    pub dead: usize,
}

impl<L: Language> PromptSpace<L> {
    /// Adds what it finds of `suspects` to `examined`. Each survivor goes to `survives`, which must put it in a
    /// [`Group`], unless it can be untracked.
    #[inline]
    pub fn examine(&mut self, suspects: Suspects<L>, examined: &mut Examined, mut survives: impl FnMut(Object)) {
        suspects.try_deleting();
        let (Suspects { mut objects, containers, .. }, mut dead, mut surviving_bytes) = (suspects, 0, 0);
        examined.visited += objects.len();
        objects.retain(
            #[inline(always)]
            |&object| {
                if object.has(SUSPECT) {
                    dead += usize::from(L::is_container(object.descriptor()));
                    return true;
                }
                surviving_bytes += object.size();
                if Group::can_untrack::<L>(object) {
                    self.untrack(object)
                } else {
                    survives(object)
                }
                false
            },
        );
        examined.surviving_bytes += surviving_bytes;
        (examined.candidates, examined.dead) = (examined.candidates + containers, examined.dead + dead);
        append(&mut examined.garbage, objects);
    }

    /// Puts the container `object` in [`Group::UNTRACKED`].
    #[inline]
    pub fn untrack(&mut self, object: Object) {
        Group::UNTRACKED.add(object);
        if self.containers.skips_untracked {
            self.containers.remove();
        }
    }

    /// Ends a collection: frees the garbage or, if it has finalizers or callbacks, queues those and holds it in
    /// `group` for [`free_unrevived`](Self::free_unrevived).
    pub fn dispose(&mut self, cx: &mut Context, examined: Examined, group: Group) -> Outcome {
        let Examined { garbage, visited, surviving_bytes, candidates, dead } = examined;
        self.nested_starts.extend(Some(self.held.len()).filter(|&held| held > 0));
        cx.phase("free");
        let floor = cx.lifetimes.floor();
        cx.lifetimes.announce_deaths(&garbage, is_suspect);
        let mut freed_bytes = 0;
        if cx.lifetimes.floor() == floor && !cx.is_journaling() {
            freed_bytes = self.free_garbage(cx, &garbage);
        } else {
            for &object in &garbage {
                object.retain();
                group.add(object);
            }
            append(&mut self.held, garbage);
        }
        Outcome {
            kind: "full",
            visited,
            candidates: Some(candidates),
            dead,
            revived: 0,
            freed_bytes,
            promoted_bytes: surviving_bytes,
        }
    }

    /// For [`Collector::garbage`](crate::Collector::garbage).
    pub fn held_garbage(&self) -> &[Object] {
        &self.held
    }

    /// For [`Collector::conclude`](crate::Collector::conclude): frees what the finalizers did not revive.
    /// The rest goes to `survives`, as in [`examine`](Self::examine).
    pub fn free_unrevived(&mut self, cx: &mut Context, survives: impl FnMut(Object)) -> Option<Outcome> {
        let objects = match self.nested_starts.pop() {
            Some(start) => self.held.split_off(start),
            None => std::mem::take(&mut self.held),
        };
        let visited = (!objects.is_empty()).then_some(objects.len())?;
        for &object in &objects {
            // A nested collection may have untracked it, and it is about to be counted out again.
            self.containers.net_new +=
                usize::from(self.containers.skips_untracked && Group::of(object) == Group::UNTRACKED);
            object.set_state(object.state() - 1);
            Group::SUSPECTED.add(object);
        }
        let containers = objects.iter().filter(|object| L::is_container(object.descriptor())).count();
        let mut examined = Examined::default();
        self.examine(Suspects { objects, ..Suspects::default() }, &mut examined, survives);
        let freed_bytes = self.free_garbage(cx, &examined.garbage);
        let revived = containers - examined.dead;
        Some(Outcome { kind: "after finalizers", visited, revived, freed_bytes, ..Outcome::default() })
    }

    /// Frees `garbage` all at once, so that no program can meet a half-cleared object. What it
    /// held outside itself is released after. Returns the bytes freed.
    fn free_garbage(&mut self, cx: &mut Context, garbage: &[Object]) -> usize {
        let floor = cx.lifetimes.floor();
        for &object in garbage {
            cx.lifetimes.unregister_garbage(&mut cx.arena, object, is_suspect);
            L::dealloc(object, |child| {
                if !is_suspect(child) && !child.release_unless_last() {
                    cx.lifetimes.queue_release(child);
                }
            });
        }
        cx.lifetimes.order_queue(floor);
        let bytes = garbage.iter().map(|object| object.size()).sum();
        garbage.iter().for_each(|&object| self.free(cx, object, object.descriptor(), LargeSpace::holds(object)));
        bytes
    }
}

/// Joins two lists, of which the first is nearly always empty and the second may be huge.
fn append(list: &mut Vec<Object>, more: Vec<Object>) {
    if list.is_empty() { *list = more } else { list.extend(more) }
}
