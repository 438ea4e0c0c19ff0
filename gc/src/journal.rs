//! A record of each birth and death, for profiling a program under a counting collector.

use rustc_hash::FxHashSet;

use crate::{Context, Flags, Heap, Kind, Object, Ref};

/// An entry as it is stored. Its object may have been freed since.
#[derive(Clone, Copy)]
pub(crate) enum Record {
    /// With its kind and size.
    Born(Object, Kind, usize),
    Died(Object),
}

/// The birth or death of an object, as [`Heap::read_journal`] reports it.
pub enum JournalEntry<'a, 'h> {
    /// It was allocated.
    Born {
        /// What [`Heap::identity`] gives while it lives.
        identity: u64,
        /// What its layout is.
        kind: Kind,
        /// Its bytes.
        size: usize,
        /// The object, unless it has died since.
        object: Option<Ref<'a, 'h>>,
    },
    /// It was freed.
    Died {
        /// The identity that it was born with.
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

    /// Whether an object that is freed must be poisoned or recorded.
    #[inline(always)]
    pub(crate) fn has_slow_frees(&self) -> bool {
        self.has_slow_frees
    }

    /// Tells whoever is measuring that `object`, whose fields are still as it left them, is being freed.
    #[inline]
    pub fn record_death(&mut self, object: Object) {
        if self.counts_releases {
            let references = object.fields().filter(|slot| slot.get().is_object()).count();
            self.count_releases_by_dead(references + usize::from(object.has(Flags::MORTAL_CLASS)));
        }
        if let Some(journal) = &mut self.journal {
            journal.push(Record::Died(object));
        }
    }
}

impl<'h> Heap<'h> {
    /// Starts the journal. While it is kept each allocation asks for a safe point, and under counting cyclic
    /// garbage waits in [`garbage`](Self::garbage) until its collection is concluded.
    ///
    /// A tracing collector records no deaths, and the births that have not been read are lost when it collects.
    pub fn start_journal(&mut self) {
        let cx = self.parts().1;
        (cx.journal, cx.has_slow_frees) = (Some(Vec::new()), true);
        self.restart_meter();
    }

    /// Stops the journal, and drops what has not been read.
    pub fn stop_journal(&mut self) {
        let cx = self.parts().1;
        (cx.journal, cx.has_slow_frees) = (None, cx.poison || cx.counts_releases);
    }

    /// Visits, in order, what has happened since the last call.
    pub fn read_journal<'a>(&'a self, mut visit: impl FnMut(JournalEntry<'a, 'h>)) {
        let Some(mut records) = self.parts().1.journal.as_mut().map(std::mem::take) else { return };
        let (mut freed, mut dead_births) = (FxHashSet::default(), Vec::new());
        let first_birth = records.iter().position(|record| matches!(record, Record::Born(..))).unwrap_or(records.len());
        for (index, record) in records.iter().enumerate().skip(first_birth).rev() {
            match *record {
                Record::Died(object) => _ = freed.insert(object),
                Record::Born(object, ..) => dead_births.extend(freed.remove(&object).then_some(index)),
            }
        }
        for (index, record) in records.drain(..).enumerate() {
            visit(match record {
                Record::Died(object) => JournalEntry::Died { identity: object.value().bits() },
                Record::Born(object, kind, size) => {
                    let is_alive = dead_births.pop_if(|dead| *dead == index).is_none();
                    // SAFETY: no later record tells of its death, and no tracing collection has run since.
                    let alive = is_alive.then(|| unsafe { Ref::new(object.value()) });
                    let identity = alive.map_or(object.value().bits(), |object| self.identity(object));
                    JournalEntry::Born { identity, kind, size, object: alive }
                }
            });
        }
        // Reuse the buffer, unless `visit` has allocated and so started another.
        self.parts()
            .1
            .journal
            .iter_mut()
            .filter(|journal| journal.is_empty())
            .for_each(|journal| *journal = std::mem::take(&mut records));
    }

    /// The garbage that a collection has found, and holds until it is concluded.
    pub fn garbage(&self) -> Vec<Ref<'_, 'h>> {
        // SAFETY: the collector keeps these whole for their finalizers.
        self.parts().0.garbage().iter().map(|object| unsafe { Ref::new(object.value()) }).collect()
    }
}
