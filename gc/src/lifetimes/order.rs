//! The order of finalizers among objects that a trace has found dead together.
//!
//! It is the order that counting would have given: an object comes before those that it refers to, so a
//! wrapper can still flush into its file. Those on or below a cycle come last, the oldest first.

use rustc_hash::FxHashMap;

use crate::{Flags, Object};

/// How many other dead objects are looked at, besides [`STEPS_PER_FINALIZER`] for each finalizer. The search is
/// breadth first, so it passes over only objects that are far from every finalizer.
const LEAST_STEPS: usize = 1 << 14;
const STEPS_PER_FINALIZER: usize = 8;

/// A reference to itself does not put an object after any other.
fn children(object: Object) -> impl Iterator<Item = Object> {
    object.children().filter(move |&child| child != object)
}

/// Reorders the finalizable `dead`, which are given oldest first.
pub(super) fn referrers_first(dead: Vec<Object>, is_live: impl Fn(Object) -> bool) -> Vec<Object> {
    let is_finalizable = |object: Object| object.has(Flags::FINALIZABLE);
    let can_matter =
        |child: &Object| !is_live(*child) && (child.descriptor().holds_references() || is_finalizable(*child));
    if dead.len() < 2 {
        return dead;
    }

    let (mut references, mut others) = (FxHashMap::<Object, usize>::default(), Vec::new());
    let most_others = LEAST_STEPS + STEPS_PER_FINALIZER * dead.len();
    let mut next = 0;
    while let Some(&object) = dead.get(next).or_else(|| others.get(next - dead.len())) {
        for child in children(object).filter(can_matter) {
            if let Some(count) = references.get_mut(&child) {
                *count += 1;
            } else if is_finalizable(child) || others.len() < most_others {
                references.insert(child, 1);
                others.extend((!is_finalizable(child)).then_some(child));
            }
        }
        next += 1;
    }
    if references.len() == others.len() {
        // No finalizable object hangs from another.
        return dead;
    }

    let mut ordered = Vec::with_capacity(dead.len());
    let mut unreferenced: Vec<_> =
        dead.iter().rev().copied().filter(|object| !references.contains_key(object)).collect();
    while let Some(object) = unreferenced.pop() {
        ordered.extend(is_finalizable(object).then_some(object));
        for child in children(object) {
            if let Some(count) = references.get_mut(&child) {
                *count -= 1;
                unreferenced.extend((*count == 0).then_some(child));
            }
        }
    }
    ordered.extend(dead.into_iter().filter(|object| references.get(object).is_some_and(|&count| count > 0)));
    ordered
}
