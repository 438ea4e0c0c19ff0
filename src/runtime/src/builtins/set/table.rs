//! The storage of sets. It probes and grows as CPython's does, so sets of numbers have its order.

use std::cell::Cell;

use crate::object::{DictEntries, quick_eq};
use crate::prelude::*;

const MIN_SIZE: usize = 8;
/// The neighbours that are tried before a jump.
const LINEAR_PROBES: usize = 9;

layout! {
    /// A `set` or `frozenset`.
    pub struct Set<'h> {
        kind: Builtin::Set as u8,
        plain: {
            length: Cell<usize>,
            /// The places that hold a key, or have held one.
            filled: Cell<usize>,
            /// Where `pop` looks first.
            finger: Cell<usize>,
            /// The hash of a frozenset; zero until it is needed.
            pub hash: Cell<i64>,
        },
        refs: {
            /// A hash and a key for each place. `None` for a hash marks a key that has gone.
            table,
        },
    }
}

/// Whether a table of `size` must grow once so many places are `filled`.
#[inline(always)]
fn is_crowded(filled: usize, size: usize) -> bool {
    filled * 5 + 3 >= size * 3
}

fn table_size(more_than: usize) -> usize {
    (more_than + 1).next_power_of_two().max(MIN_SIZE)
}

/// A key after its hash, or `None` for one whose hash takes Python code.
pub type Hashed<'a, 'h> = Option<(i64, Ref<'a, 'h>)>;

/// Where a search ended.
#[derive(Clone, Copy)]
pub enum Place {
    Found(usize),
    /// The key is absent, and would go here.
    Vacant(usize),
}

/// The places to try for `hash` in a table of `size`.
#[derive(Clone, Copy)]
struct Probes {
    base: usize,
    offset: usize,
    perturb: usize,
    mask: usize,
    reusable: Option<usize>,
}

impl Probes {
    #[inline(always)]
    fn new(hash: i64, size: usize) -> Self {
        let perturb = (hash << 1 >> 1) as usize;
        Self { base: perturb & (size - 1), offset: 0, perturb, mask: size - 1, reusable: None }
    }

    #[inline(always)]
    fn advance(&mut self) -> usize {
        if self.offset > if self.base + LINEAR_PROBES <= self.mask { LINEAR_PROBES } else { 0 } {
            self.perturb >>= 5;
            (self.base, self.offset) = ((self.base * 5 + 1 + self.perturb) & self.mask, 0);
        }
        self.offset += 1;
        self.base + self.offset - 1
    }

    /// The next place in `words` that has this hash, or else where such a key would go.
    #[inline(always)]
    fn candidate(&mut self, words: Fields<'_, '_>, hash: i64) -> Place {
        loop {
            let place = self.advance();
            match words.get(place * 2).and_then(Ref::filled) {
                None => return Place::Vacant(self.reusable.unwrap_or(place)),
                Some(word) if word.same(Ref::int(hash)) => return Place::Found(place),
                Some(word) if word.is_none() => self.reusable = Some(place),
                Some(_) => {}
            }
        }
    }
}

/// The first table of a set that is being filled, kept on the stack. Most sets outgrow it at once, but where their keys
/// were in it decides their order.
#[derive(Default)]
struct FirstTable<'a, 'h> {
    places: [Hashed<'a, 'h>; MIN_SIZE],
    length: usize,
}

impl<'a, 'h> FirstTable<'a, 'h> {
    /// Adds `key`, unless that takes Python code.
    #[inline(always)]
    fn add(&mut self, vm: &Vm<'h>, hash: i64, key: Ref<'a, 'h>) -> Option<()> {
        let mut probes = Probes::new(hash, MIN_SIZE);
        loop {
            match &mut self.places[probes.advance() % MIN_SIZE] {
                Some((known, held)) if Ref::int(*known).same(Ref::int(hash)) && quick_eq(vm, *held, key)? => {
                    return Some(());
                }
                Some(_) => {}
                vacant => {
                    *vacant = Some((hash, key));
                    self.length += 1;
                    return Some(());
                }
            }
        }
    }
}

impl<'h> Set<'h> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn words(&self) -> Fields<'_, 'h> {
        self.table().view::<DictEntries>().map_or(Fields::NONE, DictEntries::items)
    }

    #[inline(always)]
    fn size(&self) -> usize {
        (self.words().len() / 2).max(MIN_SIZE)
    }

    #[inline(always)]
    fn entry(&self, place: usize) -> Option<(i64, Ref<'_, 'h>)> {
        Some((self.words().get(place * 2)?.as_int()?, self.words().at(place * 2 + 1).get()))
    }

    /// The first key from `place` on, after its place and hash.
    #[inline(always)]
    pub fn next_entry(&self, place: usize) -> Option<(usize, i64, Ref<'_, 'h>)> {
        let words = self.words();
        let mut rest = words.slice(words.len().min(place * 2)..).chunks().zip(place..);
        rest.find_map(|([hash, key], place)| Some((place, hash.as_int()?, key)))
    }

    /// The hashes and keys.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (i64, Ref<'_, 'h>)> {
        self.words().chunks().filter_map(|[hash, key]| Some((hash.as_int()?, key)))
    }

    /// Searches with `equal` for the keys that have this hash, unless that cannot tell.
    #[inline(always)]
    pub fn search(&self, hash: i64, equal: impl Fn(Ref<'_, 'h>) -> Option<bool>) -> Option<Place> {
        let words = self.words();
        let mut probes = Probes::new(hash, (words.len() / 2).max(MIN_SIZE));
        // Most searches end at the first place, and need nothing set up for the rest.
        match words.chunk(probes.base * 2) {
            Some([word, _]) if word.filled().is_none() => return Some(Place::Vacant(probes.base)),
            Some([word, key]) if word.same(Ref::int(hash)) && equal(key)? => return Some(Place::Found(probes.base)),
            Some([word, _]) if !word.is_none() => probes.offset = 1,
            _ => {}
        }
        loop {
            match probes.candidate(words, hash) {
                Place::Found(place) if !equal(words.at(place * 2 + 1).get())? => {}
                place => return Some(place),
            }
        }
    }

    /// Searches for `key`, unless that takes Python code.
    #[inline(always)]
    pub fn probe(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>) -> Option<Place> {
        self.search(hash, |candidate| if candidate.same(key) { Some(true) } else { quick_eq(vm, candidate, key) })
    }

    /// Whether it has `key`, unless that takes Python code.
    #[inline(always)]
    pub fn has(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>) -> Option<bool> {
        Some(matches!(self.probe(vm, hash, key)?, Place::Found(_)))
    }

    #[inline]
    pub fn find(vm: &mut Vm<'h>, this: &Obj<'h, Self>, hash: i64, key: &Obj<'h>) -> Res<'h, Place> {
        this.get(vm).probe(vm, hash, key.peek(vm)).map_or_else(|| Self::find_by_eq(vm, this, hash, key), Ok)
    }

    /// `__eq__` may change the set, and then the search starts again.
    fn find_by_eq(vm: &mut Vm<'h>, this: &Obj<'h, Self>, hash: i64, key: &Obj<'h>) -> Res<'h, Place> {
        loop {
            let (table, mut probes) = (this.get(vm).table().root(vm), Probes::new(hash, this.get(vm).size()));
            loop {
                let words = this.get(vm).words();
                let place = match probes.candidate(words, hash) {
                    Place::Found(place) => place,
                    Place::Vacant(place) if this.get(vm).entry(place).is_some() => break,
                    vacant => return Ok(vacant),
                };
                let candidate = words.at(place * 2 + 1).root(vm);
                let is_equal = vm.equals(&candidate, key)?;
                let set = this.get(vm);
                if !set.table().get().same(&table) || !set.words().at(place * 2 + 1).get().same(&candidate) {
                    break;
                }
                if is_equal {
                    return Ok(Place::Found(place));
                }
            }
            vm.poll()?;
        }
    }

    #[inline]
    pub fn insert(vm: &mut Vm<'h>, this: &Obj<'h, Self>, hash: i64, key: &Obj<'h>) -> Res<'h, ()> {
        if this.get(vm).is_crowded(1) {
            vm.reserve_in_heap(this.get(vm).size() * 32)?;
        }
        match Self::find(vm, this, hash, key)? {
            Place::Found(_) => Ok(()),
            Place::Vacant(place) => this.get(vm).occupy(vm, place, hash, key.peek(vm)),
        }
    }

    #[inline(always)]
    pub fn is_crowded(&self, more: usize) -> bool {
        is_crowded(self.filled.get() + more, self.size())
    }

    /// Puts `key` in the vacant `place` that a search for it has just given.
    #[inline(always)]
    pub fn occupy(&self, vm: &Vm<'h>, place: usize, hash: i64, key: Ref<'_, 'h>) -> Res<'h, ()> {
        let words = self.words();
        if is_crowded(self.filled.get() + 1, words.len() / 2)
            || words.get(place * 2).is_none_or(|word| word.filled().is_some())
        {
            return self.occupy_any(vm, place, hash, key);
        }
        words.set_chunk(vm, place * 2, [Ref::int(hash), key]);
        self.length.update(|length| length + 1);
        self.filled.update(|filled| filled + 1);
        Ok(())
    }

    /// The same, where the set may have no table or too small a one, or the place may have had a key.
    #[inline(never)]
    fn occupy_any(&self, vm: &Vm<'h>, place: usize, hash: i64, key: Ref<'_, 'h>) -> Res<'h, ()> {
        if self.words().is_empty() {
            self.table().set(vm, Self::new_table(vm, 0)?);
        }
        let is_fresh = self.words().at(place * 2).filled().is_none();
        let must_grow = is_fresh && self.is_crowded(1);
        // The new table comes first, so that a failure leaves no table without an empty place.
        let grown = must_grow.then(|| Self::new_table(vm, Self::growth(self.len() + 1))).transpose()?;
        self.write(vm, place, hash, key);
        self.length.update(|length| length + 1);
        self.filled.update(|filled| filled + usize::from(is_fresh));
        grown.into_iter().for_each(|table| self.move_to(vm, &table));
        Ok(())
    }

    /// Adds `keys`, unless one needs Python code or finds no memory: then it may have added some of those before it.
    /// Most go to their first place, so what that takes to know is kept at hand.
    #[inline(never)]
    pub fn add_all<'a>(&self, vm: &Vm<'h>, keys: impl Iterator<Item = Hashed<'a, 'h>>) -> bool
    where
        'h: 'a,
    {
        let (mut words, mut start) = (self.words(), FirstTable::default());
        for entry in keys {
            let Some((hash, key)) = entry else { return false };
            if words.is_empty() {
                if start.add(vm, hash, key).is_none()
                    || is_crowded(start.length, MIN_SIZE) && !self.start_with(vm, &start)
                {
                    return false;
                }
                words = self.words();
                continue;
            }
            let (size, filled) = (words.len() / 2, self.filled.get() + 1);
            let first = (hash as usize & size.wrapping_sub(1)).wrapping_mul(2);
            match words.chunk(first) {
                Some([word, _]) if word.filled().is_none() && !is_crowded(filled, size) => {
                    words.set_chunk(vm, first, [Ref::int(hash), key]);
                    self.length.update(|length| length + 1);
                    self.filled.set(filled);
                }
                Some([_, held]) if held.same(key) => {}
                _ if self.add_anywhere(vm, hash, key) => words = self.words(),
                _ => return false,
            }
        }
        !words.is_empty() || start.length == 0 || self.start_with(vm, &start)
    }

    /// Gives a set that has no table the one that `first` is, or would grow into. Returns whether there is memory.
    #[inline(never)]
    fn start_with(&self, vm: &Vm<'h>, first: &FirstTable<'_, 'h>) -> bool {
        let must_grow = is_crowded(first.length, MIN_SIZE);
        let Ok(table) = Self::new_table(vm, if must_grow { Self::growth(first.length) } else { 0 }) else {
            return false;
        };
        self.table().set(vm, table);
        if must_grow {
            self.scatter(vm, first.places.iter().filter_map(|&entry| entry));
        } else {
            let entries = first.places.iter().enumerate().filter_map(|(place, &entry)| Some((place, entry?)));
            entries.for_each(|(place, (hash, key))| self.write(vm, place, hash, key));
        }
        self.length.set(first.length);
        self.filled.set(first.length);
        true
    }

    #[inline(never)]
    fn add_anywhere(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>) -> bool {
        match self.probe(vm, hash, key) {
            Some(Place::Vacant(place)) => self.occupy(vm, place, hash, key).is_ok(),
            found => found.is_some(),
        }
    }

    fn growth(length: usize) -> usize {
        length * if length > 50_000 { 2 } else { 4 }
    }

    #[inline(always)]
    fn write(&self, vm: &Vm<'h>, place: usize, hash: i64, key: Ref<'_, 'h>) {
        self.words().set_chunk(vm, place * 2, [Ref::int(hash), key]);
    }

    fn new_table(vm: &Vm<'h>, more_than: usize) -> Res<'h, Handle<'h, DictEntries<'h>>> {
        Ok(vm.allocate(Ref::EMPTY, table_size(more_than) * 2, 0)?)
    }

    fn resize(&self, vm: &Vm<'h>, more_than: usize) -> Res<'h, ()> {
        Self::new_table(vm, more_than).map(|table| self.move_to(vm, &table))
    }

    fn move_to(&self, vm: &Vm<'h>, table: &Obj<'h, DictEntries<'h>>) {
        let (old, new) = (self.words(), table.get(vm).items());
        for (from, [hash, _]) in (0..).step_by(2).zip(old.chunks()) {
            if let Some(hash) = hash.as_int() {
                let to = Self::empty_place(new, hash) * 2;
                new.slice(to..to + 2).swap_with(vm, old.slice(from..from + 2));
            }
        }
        self.table().set(vm, table);
        self.filled.set(self.len());
    }

    #[inline(always)]
    fn empty_place(words: Fields<'_, 'h>, hash: i64) -> usize {
        let mut probes = Probes::new(hash, words.len() / 2);
        if words.at(probes.base * 2).filled().is_none() {
            return probes.base;
        }
        loop {
            let place = probes.advance();
            if words.at(place * 2).filled().is_none() {
                return place;
            }
        }
    }

    /// Makes room for `more` keys at once.
    pub fn reserve(&self, vm: &Vm<'h>, more: usize) -> Res<'h, ()> {
        if self.is_crowded(more) {
            self.resize(vm, (self.len() + more) * 2)
        } else if self.words().is_empty() {
            self.resize(vm, 0)
        } else {
            Ok(())
        }
    }

    /// Copies the keys of `other`, unless this set has ever had any.
    pub fn adopt(&self, vm: &Vm<'h>, other: &Self) -> Res<'h, bool> {
        if self.filled.get() > 0 {
            return Ok(false);
        }
        let size = if self.is_crowded(other.len()) { table_size(other.len() * 2) } else { self.size() };
        if size * 2 == other.words().len() && other.filled.get() == other.len() {
            self.table().set(vm, vm.allocate_copy::<DictEntries>(Ref::EMPTY, size * 2, other.words())?);
        } else {
            self.reserve(vm, other.len())?;
            self.scatter(vm, other.entries());
        }
        self.length.set(other.len());
        self.filled.set(other.len());
        Ok(true)
    }

    /// Writes distinct `entries` into a table that has room for them and has had no others. It does not count them.
    #[inline(always)]
    fn scatter<'a>(&self, vm: &Vm<'h>, entries: impl Iterator<Item = (i64, Ref<'a, 'h>)>)
    where
        'h: 'a,
    {
        let words = self.words();
        for (hash, key) in entries {
            words.set_chunk(vm, Self::empty_place(words, hash) * 2, [Ref::int(hash), key]);
        }
    }

    /// Lets go of the key in `place`.
    #[inline(always)]
    pub fn vacate(&self, vm: &Vm<'h>, place: usize) {
        self.words().set_chunk(vm, place * 2, [Ref::NONE, Ref::EMPTY]);
        self.length.update(|length| length - 1);
    }

    /// Takes out the first key after the last one that this took.
    pub fn remove_any(&self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        let start = (!self.is_empty()).then(|| self.finger.get() & (self.size() - 1))?;
        let (place, _, key) = self.next_entry(start).or_else(|| self.next_entry(0))?;
        let key = key.root(vm);
        self.finger.set(place + 1);
        self.vacate(vm, place);
        Some(key)
    }

    /// Rebuilds the table if many of its keys have gone.
    pub fn tidy(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        let is_littered = self.filled.get() - self.len() > (self.size() - 1) / 4;
        if is_littered { self.resize(vm, Self::growth(self.len())) } else { Ok(()) }
    }

    pub fn clear(&self, vm: &Vm<'h>) {
        self.length.set(0);
        self.filled.set(0);
        self.table().clear(vm);
    }

    /// Takes over the keys of `other`, in place of its own.
    pub fn replace_with(&self, vm: &Vm<'h>, other: &Self) {
        self.length.set(other.len());
        self.filled.set(other.filled.get());
        self.table().set(vm, other.table().get());
        other.clear(vm);
    }
}
