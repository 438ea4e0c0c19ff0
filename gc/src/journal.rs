//! A record of each birth and death, for profiling a program under a counting collector.

use rustc_hash::FxHashSet;

use crate::{Context, Heap, Object, Ref};

#[derive(Clone, Copy)]
pub(crate) enum Line {
    Born(Object, u8, usize),
    Died(Object),
}

/// Something that has happened to the object with this `identity`.
pub enum Vital<'a, 'h> {
    /// It was allocated.
    Born {
        /// What [`Heap::identity`] gives while it lives.
        identity: u64,
        /// The number of its layout.
        kind: u8,
        /// Its bytes.
        size: usize,
        /// The object, unless it has died since.
        object: Option<Ref<'a, 'h>>,
    },
    /// It was freed.
    Died {
        /// As for its birth.
        identity: u64,
    },
}

impl Context {
    /// Whether a profiler has [started the journal](Heap::start_journal). If so, a counting collector records
    /// each death, and holds all cyclic garbage until [`conclude`](crate::Collector::conclude).
    #[inline(always)]
    pub fn is_journaling(&self) -> bool {
        self.journal.is_some()
    }

    /// Notes in the journal, if there is one, that `object` is being freed.
    #[inline]
    pub fn record_death(&mut self, object: Object) {
        if let Some(journal) = &mut self.journal {
            journal.push(Line::Died(object));
        }
    }
}

impl<'h> Heap<'h> {
    /// Starts the journal, if the collector counts. From then on each allocation asks for a safe
    /// point, and cyclic garbage waits in [`garbage`](Self::garbage) until its collection is concluded.
    pub fn start_journal(&mut self) {
        if self.counts() {
            self.parts().1.journal = Some(Vec::new());
            self.restart_meter();
        }
    }

    /// Visits, in order, what has happened since the last call.
    pub fn read_journal<'a>(&'a self, mut visit: impl FnMut(Vital<'a, 'h>)) {
        let Some(mut lines) = self.parts().1.journal.as_mut().map(std::mem::take) else { return };
        let (mut freed, mut dead_births) = (FxHashSet::default(), Vec::new());
        let first_birth = lines.iter().position(|line| matches!(line, Line::Born(..))).unwrap_or(lines.len());
        for (index, line) in lines.iter().enumerate().skip(first_birth).rev() {
            match *line {
                Line::Died(object) => _ = freed.insert(object),
                Line::Born(object, ..) => dead_births.extend(freed.remove(&object).then_some(index)),
            }
        }
        for (index, line) in lines.drain(..).enumerate() {
            visit(match line {
                Line::Died(object) => Vital::Died { identity: object.value().bits() },
                Line::Born(object, kind, size) => {
                    let is_alive = dead_births.pop_if(|dead| *dead == index).is_none();
                    // SAFETY: no later line tells of its death, and counting moves nothing.
                    let alive = is_alive.then(|| unsafe { Ref::new(object.value()) });
                    Vital::Born { identity: object.value().bits(), kind, size, object: alive }
                }
            });
        }
        self.parts()
            .1
            .journal
            .iter_mut()
            .filter(|journal| journal.is_empty())
            .for_each(|journal| *journal = std::mem::take(&mut lines));
    }

    /// The garbage that a collection has found, and holds until it is concluded.
    pub fn garbage(&self) -> Vec<Ref<'_, 'h>> {
        // SAFETY: the collector keeps these whole for their finalizers.
        self.parts().0.garbage().iter().map(|object| unsafe { Ref::new(object.value()) }).collect()
    }
}
