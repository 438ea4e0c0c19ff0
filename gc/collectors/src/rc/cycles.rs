//! The cycle detector: trial deletion.
//!
//! Take away, from the count of each suspect, the references that other suspects hold. One with a
//! count left is held from outside, and all that it reaches is alive. The rest is garbage. The
//! counts are changed in place, and put back as each object's fate is settled.

use tenure_gc::space::{LargeSpace, push_work};
use tenure_gc::{Context, Depth, Flags, Language, Object, Outcome, Slot, Value};

use super::{MIDDLE, OLD, RefCount, SUSPECT, TRACKING, UNTRACKED};

/// Both generation bits at once mark an object whose count trial deletion has changed. It also has
/// `SUSPECT` until it is known to be reachable.
const EXAMINED: Flags = MIDDLE.and(OLD);

#[inline(always)]
fn is_examined(object: Object) -> bool {
    object.flags(EXAMINED) == EXAMINED
}

/// Immortals carry the bit that means `SUSPECT`, but are never examined.
#[inline(always)]
fn is_suspect(object: Object) -> bool {
    object.flags(EXAMINED | SUSPECT) == EXAMINED | SUSPECT
}

impl<L: Language> RefCount<L> {
    pub(super) fn detect_cycles(&mut self, cx: &mut Context, depth: Depth) -> Outcome {
        self.nested_starts.extend(Some(self.unreachable.len()).filter(|&held| held > 0));
        cx.phase("gather");
        let (suspects, candidates) = self.gather_suspects(depth);
        cx.phase("trial deletion");
        let visited = suspects.len();
        let (garbage, promoted_bytes) = Self::find_garbage(suspects, if depth == Depth::Young { MIDDLE } else { OLD });
        self.pools.age(depth.min(Depth::Middle) as u8, Depth::Middle as u8);
        let dead = garbage.iter().filter(|object| L::is_container(object.descriptor())).count();
        self.policy.note_collection(depth, candidates - dead);

        cx.phase("free");
        let floor = cx.lifetimes.floor();
        cx.lifetimes.announce_deaths(&garbage, is_suspect);
        let mut freed_bytes = 0;
        if cx.lifetimes.floor() == floor && !cx.is_journaling() {
            freed_bytes = self.free_garbage(cx, &garbage);
        } else {
            for &object in &garbage {
                object.retain();
                object.change_flags(EXAMINED | SUSPECT, OLD);
            }
            match self.unreachable.is_empty() {
                true => self.unreachable = garbage,
                false => self.unreachable.extend(garbage),
            }
        }
        let kind = ["young", "middle", "full"][depth as usize];
        Outcome { kind, visited, candidates: Some(candidates), dead, freed_bytes, promoted_bytes }
    }

    /// Frees what the finalizers did not revive.
    pub(super) fn free_unrevived(&mut self, cx: &mut Context) -> Option<Outcome> {
        let suspects = match self.nested_starts.pop() {
            Some(start) => self.unreachable.split_off(start),
            None => std::mem::take(&mut self.unreachable),
        };
        let visited = (!suspects.is_empty()).then_some(suspects.len())?;
        for &object in &suspects {
            object.set_state(object.state() - 1);
            object.change_flags(Flags::NONE, EXAMINED | SUSPECT);
        }
        let (garbage, _) = Self::find_garbage(suspects, OLD);
        Some(Outcome {
            kind: "after finalizers",
            visited,
            freed_bytes: self.free_garbage(cx, &garbage),
            ..Outcome::default()
        })
    }

    /// The objects down to `depth` that hold references, flagged as suspects, and how many of them are
    /// containers.
    fn gather_suspects(&mut self, depth: Depth) -> (Vec<Object>, usize) {
        let exempt = [TRACKING, OLD | SUSPECT, SUSPECT][depth as usize];
        let (mut suspects, mut containers) = (Vec::with_capacity(4096), 0);
        let mut consider = |object: Object| {
            if !object.has(exempt) && object.descriptor().holds_references() {
                object.change_flags(Flags::NONE, EXAMINED | SUSPECT);
                containers += usize::from(L::is_container(object.descriptor()));
                push_work(&mut suspects, object);
            }
        };
        let young_large = self.large.take_recent();
        if depth == Depth::Young {
            young_large.into_iter().for_each(&mut consider);
        } else {
            self.large.objects().for_each(&mut consider);
        }
        if depth == Depth::Full {
            self.pools.for_each(consider);
        } else {
            self.pools.for_each_recent(depth as u8, consider);
        }
        (suspects, containers)
    }

    /// Whether every field of `object` is filled, and with nothing that can be in a cycle.
    #[inline(never)]
    fn holds_only_atoms(object: Object) -> bool {
        let is_atom = |slot: Slot| match slot.object() {
            Some(item) => item.flags(TRACKING) == UNTRACKED || item.is_visible() && !L::is_container(item.descriptor()),
            None => slot.get() != Value::EMPTY,
        };
        object.fields().all(is_atom)
    }

    /// Returns the garbage among `suspects`, still flagged, and the bytes of the others, which join
    /// `generation`.
    fn find_garbage(mut suspects: Vec<Object>, generation: Flags) -> (Vec<Object>, usize) {
        let examined_children = |object: Object, visit: &mut dyn FnMut(Object)| {
            L::traverse(object, |slot| {
                slot.object().filter(|&child| is_examined(child)).into_iter().for_each(&mut *visit)
            });
        };
        for &object in &suspects {
            L::traverse(object, |slot| {
                if let Some(child) = slot.object().filter(|&child| is_examined(child)) {
                    child.set_state(child.state().wrapping_sub(1));
                }
            });
        }

        // Mark what is reachable, restoring counts on the way. An object loses `SUSPECT` as soon as a
        // count is restored to it, so a suspect with a count is held from outside.
        let mut alive = Vec::new();
        for &root in &suspects {
            if root.has(SUSPECT) && root.state() > 0 {
                root.change_flags(SUSPECT, Flags::NONE);
                alive.push(root);
            }
            while let Some(object) = alive.pop() {
                L::traverse(object, |slot| {
                    if let Some(child) = slot.object().filter(|&child| is_examined(child)) {
                        child.retain();
                        if child.has(SUSPECT) {
                            child.change_flags(SUSPECT, Flags::NONE);
                            push_work(&mut alive, child);
                        }
                    }
                });
            }
        }

        for &object in suspects.iter().filter(|object| object.has(SUSPECT)) {
            examined_children(object, &mut Object::retain);
        }
        let mut surviving_bytes = 0;
        suspects.retain(|&object| {
            let is_garbage = object.has(SUSPECT);
            if !is_garbage {
                let can_untrack = L::is_immutable(object.descriptor()) && Self::holds_only_atoms(object);
                object.change_flags(EXAMINED, if can_untrack { UNTRACKED } else { generation });
                surviving_bytes += object.size();
            }
            is_garbage
        });
        (suspects, surviving_bytes)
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
        garbage.iter().for_each(|&object| self.free(cx, object, LargeSpace::holds(object)));
        bytes
    }
}
