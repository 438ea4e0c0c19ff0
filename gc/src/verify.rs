//! Checks that a heap is sound, without trusting its collector.

use crate::side_table::SideTable;
use crate::{Context, Flags, Heap, Object, Roots, Slot};

/// What the verifier keeps between checks, so that each costs only a walk of the mortal objects.
#[derive(Default)]
pub(crate) struct Verifier {
    /// For each address: zero if no object is there, or else one plus the references seen to it.
    references: SideTable<8>,
    /// How many immortals are already in `references`. They stay there between checks.
    immortals: usize,
    mortals: Vec<Object>,
}

impl Verifier {
    #[inline(always)]
    fn entry(&mut self, object: Object) -> &mut u32 {
        self.references.entry(object)
    }

    /// Counts the reference in `slot`. Returns false if it leads nowhere.
    #[inline(always)]
    fn follow(&mut self, slot: Slot) -> bool {
        let Some(count) = slot.object().map(|target| self.entry(target)) else { return true };
        *count = count.saturating_add(u32::from(*count != 0));
        *count != 0
    }

    fn check(&mut self, cx: &Context, roots: &[Slot], objects: &[Object], counts: bool) -> Result<(), String> {
        let dangling =
            |holder: &str, slot: Slot| format!("{holder} points to {:#x}, where no object is", slot.get().bits());
        if let Some(&slot) = roots.iter().find(|&&slot| !self.follow(slot)) {
            return Err(dangling("a root", slot));
        }
        for &object in objects {
            if object.descriptor().fixed_words() < object.descriptor().raw_end() {
                return Err(format!("{} has a broken header", describe(object)));
            }
            if !self.follow(object.class()) {
                return Err(dangling(&describe(object), object.class()));
            }
            if let Some(slot) = object.fields().find(|&slot| !self.follow(slot)) {
                return Err(dangling(&describe(object), slot));
            }
        }
        if let Some(object) = cx.lifetimes.registered().find(|&object| *self.entry(object) == 0) {
            let address = object.address();
            return Err(format!("a weak reference or finalizer is registered for {address:?}, where no object is"));
        }
        for &object in objects.iter().filter(|_| counts) {
            let references = *self.entry(object) - 1;
            if object.state() < references.max(1) {
                return Err(format!(
                    "{} has {references} references and a count of {}",
                    describe(object),
                    object.state()
                ));
            }
        }
        Ok(())
    }
}

impl Heap<'_> {
    /// Checks that every reference leads to an object that the collector knows, that no count is
    /// below the references to its object, and the collector's own invariants.
    pub fn verify(&mut self, roots: &dyn Roots) -> Result<(), String> {
        self.parts().0.verify()?;
        let mut verifier = std::mem::take(&mut self.verifier);
        let ((collector, cx), mut mortals) = (self.parts(), std::mem::take(&mut verifier.mortals));
        collector.walk(&mut |object| mortals.extend(Some(object).filter(|object| !object.has(Flags::IMMORTAL))));
        let newly_immortal =
            &cx.immortals.all()[std::mem::replace(&mut verifier.immortals, cx.immortals.all().len())..];
        mortals.iter().chain(newly_immortal).for_each(|&object| *verifier.entry(object) = 1);

        let roots = cx.with_roots(roots, Context::roots);
        let verdict = verifier.check(cx, &roots, &mortals, self.counts());
        let verdict = verdict.and_then(|()| collector.verify_roots(&roots));
        mortals.drain(..).for_each(|object| *verifier.entry(object) = 0);
        self.verifier = Verifier { mortals, ..verifier };
        verdict
    }
}

fn describe(object: Object) -> String {
    format!("the object of kind {} at {:?}", object.descriptor().kind(), object.address())
}
