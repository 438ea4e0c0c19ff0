//! Following each object from its line to its death, under a collector that counts.
//!
//! That is exact for acyclic garbage; a cycle dies when the detector finds it. Time is counted in bytes allocated.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tenure_gc::{JournalEntry, Kind};
use tenure_runtime::prelude::*;

use super::cycles::{self, Cycles};
use super::findings::{Cycle, Holding, Leak, Objects, Origin, Site};
use super::growth::{Histories, History};
use super::holders::{self, Holder};
use super::peak::PeakFinder;
use super::places::{Charge, Places};
use super::schedule::Schedule;
use super::stacks::Stacks;
use crate::stats::usage::own_cpu_seconds;

pub struct Birth {
    pub site: u32,
    /// Whether it has been the head of a holder.
    is_head: bool,
    pub size: u64,
    /// The bytes that had been allocated, itself included: all of them, and those that count as [work](super::growth).
    pub clock: u64,
    pub work: u64,
}

/// The objects that are alive, by identity.
pub type Births = FxHashMap<u64, Birth>;

#[derive(Default)]
pub struct Profiler {
    /// Printing a traceback imports much, and the last finalizers may log much. Either would pass for the end of the
    /// program's work.
    ignores_births: bool,
    sites: Vec<Site>,
    /// By the address of the class, or else the layout. A class may die and another take its address, so the name is
    /// checked too.
    by_class: FxHashMap<(Charge, u64), u32>,
    by_name: FxHashMap<(Charge, String), u32>,
    places: Places,
    births: Births,
    clock: u64,
    work: u64,
    peak: PeakFinder,
    histories: Histories,
    cycles: Cycles,
    stacks: Stacks,
    schedule: Schedule,
    /// By site, what the last survey found: the objects, their bytes, and the holder of most with its share.
    survivors: FxHashMap<u32, (u64, u64, (u64, usize))>,
    survivors_paths: Vec<String>,
}

fn type_name<'a, 'h>(vm: &'a Vm<'h>, kind: Kind, object: Option<Ref<'a, 'h>>) -> &'a [u8] {
    let class = object.and_then(|object| object.class_word().view::<Type>());
    match (class.or_else(|| Some(vm.class_with_layout(kind)?.get(vm))), kind) {
        (Some(class), _) => class.name().expect::<Str>().as_bytes(),
        (None, Kind::Tagged(tag)) => tag.name.as_bytes(),
        (None, Kind::Fixed(kind)) if kind == Builtin::Array as u8 => b"(items)",
        (None, Kind::Fixed(kind)) if kind == Builtin::TextBuffer as u8 => b"(text)",
        (None, Kind::Fixed(_)) => b"(dict table)",
    }
}

impl Profiler {
    /// Catches up with the heap's journal. Returns the bytes that have died.
    pub fn catch_up(&mut self, vm: &Vm<'_>, in_collection: bool) -> u64 {
        let (mut charge, mut died) = (None, 0);
        vm.read_journal(|entry| match entry {
            JournalEntry::Born { .. } if self.ignores_births => {}
            JournalEntry::Born { identity, kind, size, object } => {
                let Some(charge) = *charge.get_or_insert_with(|| self.places.charge(vm)) else { return };
                let class = object
                    .and_then(|object| object.class_word().filled())
                    .map_or(kind.id() as u64, |class| class.value().bits());
                let (site, size) = (self.site(charge, class, type_name(vm, kind, object)), size as u64);
                self.sites[site as usize].objects += 1;
                self.sites[site as usize].bytes += size;
                self.clock += size;
                self.work += if charge.is_import || self.places.is_shutting_down { 0 } else { size };
                self.schedule.allocations_since += 1;
                self.births.insert(identity, Birth { site, is_head: false, size, clock: self.clock, work: self.work });
                self.peak.note_birth(site, size);
                self.stacks.note(vm, &mut self.places, self.clock, charge.is_import);
            }
            JournalEntry::Died { identity } => {
                let Some(Birth { site, is_head, size, clock, .. }) = self.births.remove(&identity) else { return };
                self.peak.note_death(site, size, clock);
                if is_head {
                    self.histories.note_death(identity, self.work);
                }
                let (site, bucket) =
                    (&mut self.sites[site as usize], (self.clock - clock).next_power_of_two().ilog2() as usize);
                site.died_within.resize(site.died_within.len().max(bucket + 1), 0);
                site.died_within[bucket] += size;
                site.cyclic_objects += u64::from(in_collection);
                site.cyclic_bytes += if in_collection { size } else { 0 };
                died += size;
            }
        });
        died
    }

    /// Hears that the main program has ended.
    pub fn stop(&mut self, vm: &Vm<'_>, ignores_births: bool) {
        self.catch_up(vm, false);
        self.schedule.stop();
        (self.ignores_births, self.places.is_shutting_down) = (ignores_births, false);
    }

    fn site(&mut self, charge: Charge, class: u64, name: &[u8]) -> u32 {
        let known = self.by_class.get(&(charge, class));
        if let Some(&site) = known.filter(|&&site| self.sites[site as usize].origin.type_name.as_bytes() == name) {
            return site;
        }
        let type_name = String::from_utf8_lossy(name).into_owned();
        let site = *self.by_name.entry((charge, type_name.clone())).or_insert_with(|| {
            let (place, caller) = (self.places.place(charge.line), charge.caller.map(|line| self.places.place(line)));
            let origin =
                Origin { place, type_name, is_library: charge.line.is_library, caller, is_import: charge.is_import };
            self.sites.push(Site { origin, ..Site::default() });
            self.sites.len() as u32 - 1
        });
        // A program may make any number of classes with one name.
        if self.by_class.len() > 2 * self.sites.len() + (1 << 16) {
            self.by_class.clear();
        }
        self.by_class.insert((charge, class), site);
        site
    }

    /// Hears that a collection has found garbage.
    pub fn note_garbage(&mut self, vm: &Vm<'_>) {
        cycles::add_garbage(vm, &self.births, &mut self.cycles);
    }

    /// Notes clean-up that runs for `object` because a count ran out.
    pub fn note_prompt<'h>(&mut self, vm: &Vm<'h>, object: &Obj<'h>, what: &str) {
        self.catch_up(vm, false);
        if let Some(birth) = self.births.get(&object.value().bits()) {
            *self.sites[birth.site as usize].prompt.entry(what.into()).or_default() += 1;
        }
    }

    #[inline]
    pub fn wants_survey(&mut self) -> bool {
        self.schedule.is_due(self.work, self.births.len()) || self.peak.wants_survey()
    }

    /// With no memory for the work, the survey finds nothing.
    pub fn survey(&mut self, vm: &Vm<'_>) {
        let start = own_cpu_seconds();
        let holders = holders::survey(vm, &self.births, self.work).unwrap_or_default();
        for (identity, _) in holders.iter().filter_map(|holder| holder.head) {
            self.births.entry(identity).and_modify(|birth| birth.is_head = true);
        }
        self.peak.offer(self.clock, &holders);
        self.note_survivors(&holders);
        if !self.places.is_shutting_down {
            self.histories.add(self.work, holders);
        }
        self.schedule.note_survey(self.work, own_cpu_seconds() - start);
    }

    fn note_survivors(&mut self, holders: &[Holder]) {
        self.survivors.clear();
        self.survivors_paths = holders.iter().map(|holder| holder.path.clone()).collect();
        for (index, holder) in holders.iter().enumerate() {
            for (&site, &(objects, bytes)) in &holder.sites {
                let sums = self.survivors.entry(site).or_default();
                *sums = (sums.0 + objects, sums.1 + bytes, sums.2.max((bytes, index)));
            }
        }
    }

    /// What has been found, as of the last survey.
    pub fn summarize(&self) -> Objects {
        let origin = |site: u32| self.sites[site as usize].origin.clone();
        let mut sites = self.sites.clone();
        for (&site, &(objects, bytes, (_, holder))) in &self.survivors {
            let site = &mut sites[site as usize];
            (site.surviving_objects, site.surviving_bytes) = (objects, bytes);
            site.held_by = Some(self.survivors_paths[holder].clone());
        }
        self.cycles.iter().for_each(|(&site, cycle)| sites[site as usize].sample_cycle.clone_from(&cycle.sample));
        sites.sort_by_key(|site| Reverse(site.bytes));
        let mut cycles: Vec<_> =
            self.cycles.iter().map(|(&site, cycle)| Cycle { origin: origin(site), ..cycle.clone() }).collect();
        cycles.sort_by_key(|cycle| Reverse(cycle.bytes));

        let peak = self.peak.peak(origin);
        let current = self.histories.leaks().filter(|(history, _)| !self.schedule.is_long_ago(history.latest.newest));
        let leak = |(history, kept_share): (&History, f64)| {
            let surveyed = Holding { origin: history.latest.main_site().map(origin), ..history.latest.holding() };
            let at_peak = peak.holdings.iter().find(|each| each.path == surveyed.path && each.bytes > surveyed.bytes);
            let at_peak = at_peak.filter(|_| history.has_died());
            let holding = Holding { path: history.path.clone(), ..at_peak.cloned().unwrap_or(surveyed) };
            Leak {
                holding,
                added_at: history.latest.enlarger.map(origin).filter(Origin::has_users_line),
                series: history.series.clone(),
                kept_share,
            }
        };
        let mut leaks: Vec<_> = current.map(leak).collect();
        leaks.sort_by(|a, b| b.kept_share.total_cmp(&a.kept_share));
        Objects { sites, peak: Some(peak), leaks, cycles, stacks: self.stacks.calls(&self.places) }
    }
}
