//! Checks that a heap is sound, without trusting its collector.

use rustc_hash::FxHashMap;

use crate::{Context, Flags, Heap, Object, Roots, Slot};

impl Heap<'_> {
    /// Checks that every reference leads to an object that the collector knows, that no count is
    /// below the references to its object, and the collector's own invariants.
    pub fn verify(&mut self, roots: &dyn Roots) -> Result<(), String> {
        let (collector, cx) = self.parts();
        collector.verify()?;
        let mut objects = cx.immortals.all().to_vec();
        collector.walk(&mut |object| objects.push(object));
        let mut references: FxHashMap<Object, u32> = objects.iter().map(|&object| (object, 0)).collect();

        let mut follow =
            |slot: Slot, holder: Option<Object>| match slot.object().map(|target| references.get_mut(&target)) {
                Some(None) => {
                    let holder = holder.map_or("a root".into(), describe);
                    Err(format!("{holder} points to {:#x}, where no object is", slot.get().bits()))
                }
                Some(Some(count)) => {
                    *count += 1;
                    Ok(())
                }
                None => Ok(()),
            };
        cx.with_roots(roots, Context::roots).into_iter().try_for_each(|slot| follow(slot, None))?;
        for &object in objects.iter().filter(|object| !object.has(Flags::IMMORTAL)) {
            if object.descriptor().fixed_words() < object.descriptor().raw_end() {
                return Err(format!("{} has a broken header", describe(object)));
            }
            std::iter::once(object.class()).chain(object.fields()).try_for_each(|slot| follow(slot, Some(object)))?;
        }

        if let Some(object) = cx.lifetimes.registered().find(|object| !references.contains_key(object)) {
            return Err(format!(
                "a weak reference or finalizer is registered for {:?}, where no object is",
                object.address()
            ));
        }
        match objects.iter().find(|object| self.counts() && object.state() < references[object].max(1)) {
            Some(&object) => Err(format!(
                "{} has {} references and a count of {}",
                describe(object),
                references[&object],
                object.state()
            )),
            None => Ok(()),
        }
    }
}

fn describe(object: Object) -> String {
    format!("the object of kind {} at {:?}", object.descriptor().kind(), object.address())
}
