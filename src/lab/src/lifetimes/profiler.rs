//! The half of `tenure lifetimes` that runs inside the program.
//!
//! Under counting it follows each object from its allocation line to its death, which is exact for
//! acyclic garbage; a cycle dies when the detector finds it. Under any collector it notes how much
//! garbage each collection finds waiting. Time is counted in bytes allocated.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tenure_compile::Source;
use tenure_gc::{JournalEntry, Kind, Outcome};

use super::paths::Search;
use tenure_runtime::prelude::*;

/// A search for a sample cycle looks at so many objects, and is tried so many times for a site.
const CYCLE_BUDGET: usize = 5000;
const CYCLE_ATTEMPTS: u8 = 8;
/// The series of waiting garbage is thinned to stay under this length.
const MAX_POINTS: usize = 512;

/// The objects of one type from one line.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    pub file: String,
    pub line: u32,
    #[serde(rename = "type")]
    pub type_name: String,
    pub objects: u64,
    pub bytes: u64,
    /// Entry `n` has the bytes of those that died within 2^n bytes of allocation, and no earlier entry.
    pub died_within: Vec<u64>,
    /// Those that died in a collection: in a cycle, or held by one.
    pub cyclic_objects: u64,
    pub cyclic_bytes: u64,
    pub sample_cycle: Option<String>,
    /// Those that were reachable when the program ended.
    pub surviving_objects: u64,
    pub surviving_bytes: u64,
    pub held_by: Option<String>,
    /// How often each sort of clean-up ran because a count ran out.
    pub prompt: std::collections::BTreeMap<String, u64>,
    #[serde(skip)]
    pub attempts: u8,
}

/// What one run found.
#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    pub sites: Vec<Site>,
    /// Bytes allocated, each with the garbage that a collection then found.
    pub waiting: Vec<(u64, u64)>,
}

struct Birth {
    site: u32,
    size: u32,
    clock: u64,
}

#[derive(Default)]
pub struct Profiler {
    profile: Profile,
    /// By source file, line, and the address of the class or else the layout. A class may die and
    /// another take its address, so the name is checked too.
    sites: FxHashMap<(*const Source, u32, u64), u32>,
    named_sites: FxHashMap<(String, u32, String), u32>,
    /// Held, so that no other takes the address of one.
    sources: Vec<Rc<Source>>,
    alive: FxHashMap<u64, Birth>,
    clock: u64,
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
        let (mut place, mut died) = (None, 0);
        vm.read_journal(|entry| match entry {
            JournalEntry::Born { identity, kind, size, object } => {
                let Some((source, line)) = *place.get_or_insert_with(|| vm.allocation_place()) else { return };
                let class = object
                    .and_then(|object| object.class_word().filled())
                    .map_or(kind.id() as u64, |class| class.value().bits());
                let site = self.site(source, line, class, type_name(vm, kind, object));
                let counts = &mut self.profile.sites[site as usize];
                (counts.objects, counts.bytes, self.clock) =
                    (counts.objects + 1, counts.bytes + size as u64, self.clock + size as u64);
                self.alive
                    .insert(identity, Birth { site, size: size.try_into().unwrap_or(u32::MAX), clock: self.clock });
            }
            JournalEntry::Died { identity } => {
                let Some(birth) = self.alive.remove(&identity) else { return };
                let (site, size) = (&mut self.profile.sites[birth.site as usize], u64::from(birth.size));
                let bucket = (self.clock - birth.clock).next_power_of_two().ilog2() as usize;
                site.died_within.resize(site.died_within.len().max(bucket + 1), 0);
                site.died_within[bucket] += size;
                site.cyclic_objects += u64::from(in_collection);
                site.cyclic_bytes += if in_collection { size } else { 0 };
                died += size;
            }
        });
        died
    }

    fn site(&mut self, source: &Rc<Source>, line: u32, class: u64, name: &[u8]) -> u32 {
        let key = (Rc::as_ptr(source), line, class);
        if let Some(&site) =
            self.sites.get(&key).filter(|&&site| self.profile.sites[site as usize].type_name.as_bytes() == name)
        {
            return site;
        }
        let (file, type_name, sites) =
            (source.filename.clone(), String::from_utf8_lossy(name).into_owned(), &mut self.profile.sites);
        let site = *self.named_sites.entry((file.clone(), line, type_name.clone())).or_insert_with(|| {
            sites.push(Site { file, line, type_name, ..Site::default() });
            sites.len() as u32 - 1
        });
        if self.sites.len() >= 1 << 16 {
            (self.sites, self.sources) = Default::default();
        }
        self.sites.insert(key, site);
        self.sources.push(Rc::clone(source));
        site
    }

    fn site_of<'h>(&mut self, object: impl AsValue<'h>) -> Option<&mut Site> {
        Some(&mut self.profile.sites[self.alive.get(&object.value().bits())?.site as usize])
    }

    /// Looks among the garbage that a collection has found for the sites that have no sample yet.
    pub fn sample_cycles<'h>(&mut self, vm: &Vm<'h>) {
        let garbage = vm.garbage();
        let members = std::cell::LazyCell::new(|| garbage.iter().map(Ref::value).collect::<FxHashSet<_>>());
        for &object in garbage.iter().filter(|object| object.class_word().filled().is_some()) {
            if let Some(site) =
                self.site_of(object).filter(|site| site.sample_cycle.is_none() && site.attempts < CYCLE_ATTEMPTS)
            {
                let mut search = Search::from(vm, object);
                site.attempts += 1;
                site.sample_cycle = search
                    .find(|next| members.contains(&next.value()), |next| next.same(object), CYCLE_BUDGET)
                    .map(|_| search.describe(object, object));
            }
        }
    }

    pub fn end_collection(&mut self, vm: &Vm<'_>, outcome: Option<Outcome>) {
        let died = self.catch_up(vm, true);
        let waiting = &mut self.profile.waiting;
        waiting.extend(
            outcome.map(|outcome| {
                (vm.totals().allocated_bytes, if vm.counts() { died } else { outcome.freed_bytes as u64 })
            }),
        );
        if waiting.len() >= MAX_POINTS {
            // Of the points close together, the highest stays.
            let spacing = vm.totals().allocated_bytes / (MAX_POINTS as u64 / 4) + 1;
            *waiting = waiting
                .chunk_by(|a, b| a.0 / spacing == b.0 / spacing)
                .filter_map(|close| close.iter().copied().max_by_key(|point| point.1))
                .collect();
        }
    }

    /// Notes clean-up that runs for `object` because a count ran out.
    pub fn note_prompt<'h>(&mut self, vm: &Vm<'h>, object: &Obj<'h>, what: &str) {
        self.catch_up(vm, false);
        self.site_of(object).into_iter().for_each(|site| *site.prompt.entry(what.into()).or_default() += 1);
    }

    /// Counts what is left after a full collection, and finds a path to each site's nearest object.
    pub fn finish<'h>(mut self, vm: &Vm<'h>) -> Profile {
        for birth in self.alive.values() {
            let site = &mut self.profile.sites[birth.site as usize];
            (site.surviving_objects, site.surviving_bytes) =
                (site.surviving_objects + 1, site.surviving_bytes + u64::from(birth.size));
        }
        let main = vm.modules.get(vm).get_name(vm.name("__main__").get(vm));
        for root in main.into_iter().chain([vm.modules.peek(vm)]).filter(|_| vm.counts()) {
            let (mut search, mut nearest) = (Search::from(vm, root), FxHashMap::default());
            let note = |object: Ref<'_, 'h>| self.alive.get(&object.value().bits()).map(|birth| birth.site);
            let remember = |next| {
                note(next).map(|site| nearest.entry(site).or_insert(next));
                false
            };
            search.find(|next| vm.immortal(next).is_none(), remember, usize::MAX);
            for (site, object) in nearest {
                self.profile.sites[site as usize].held_by.get_or_insert_with(|| search.describe(root, object));
            }
        }
        self.profile
    }
}
