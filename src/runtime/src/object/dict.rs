//! The storage of dicts: entries in insertion order and, past eight of them, a hashed index.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;
use tenure_gc::{OutOfMemory, PlainItems};

use super::quick_eq;
use crate::prelude::*;

/// Up to so many entries are searched one by one.
const LINEAR: usize = 8;
const _: () = assert!(tenure_compile::Op::MAX_RECORD <= LINEAR, "a record is built with no index");
const SPARE_IN_COPY: usize = 4;
const SPARE_FOR_MOVES: usize = 16;
const MAX_ENTRIES: usize = 1 << 30;
/// In the index: a place whose entry has been deleted. A search goes past it, and a new key may take it.
const VACATED: u32 = u32::MAX;

layout! {
    /// Hash, key and value of each entry. One that has been deleted has no hash.
    pub struct DictEntries<'h> { kind: Builtin::DictEntries as u8, items: values }
}

layout! {
    /// An open-addressed table of entry numbers, counted from one.
    pub struct Index<'h> { kind: Builtin::DictIndex as u8, items: cells }
}

layout! {
    /// A `dict`.
    pub struct Dict<'h> {
        kind: Builtin::Dict as u8,
        plain: {
            length: Cell<u32>,
            /// The entries in use, deleted ones included.
            used: Cell<u32>,
            /// The insertions left before the tables must be rebuilt.
            room: Cell<u32>,
            /// What caches of entry numbers check. It is zero after a key comes or goes.
            pub version: Cell<u32>,
        },
        refs: { entries, index },
    }
}

/// A key and its value.
#[derive(Clone, Copy)]
pub struct Entry<'a, 'h> {
    /// All but the top bit of the key's hash.
    pub hash: i64,
    pub key: Ref<'a, 'h>,
    pub value: Ref<'a, 'h>,
}

/// The outcome of a search that runs no Python code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    Found(usize),
    Missing,
    /// Only a call of `__eq__` can tell whether the keys are equal.
    Undecided,
}

/// The places of an index to try for `hash`. Its high bits join in, as in CPython.
#[inline(always)]
fn places(hash: Ref<'_, '_>, size: usize) -> impl Iterator<Item = usize> {
    let mut perturb = (hash.value().bits() >> 1) as usize;
    let mut next = perturb;
    std::iter::repeat_with(move || {
        let place = next & (size - 1);
        perturb >>= 5;
        next = place * 5 + perturb + 1;
        place
    })
}

/// Puts `new` in the first place of `index`, of those for `hash`, that `is_target`.
#[inline(always)]
fn rewrite(index: &[Cell<u32>], hash: Ref<'_, '_>, is_target: impl Fn(u32) -> bool, new: u32) {
    let mut cells = places(hash, index.len()).map(|place| &index[place]);
    cells.find(|cell| is_target(cell.get())).into_iter().for_each(|cell| cell.set(new));
}

impl<'h> Index<'h> {
    /// An empty one for `capacity` entries, unless they are so few as to need none.
    #[inline]
    fn new(vm: &Vm<'h>, capacity: usize) -> Res<'h, Option<Handle<'h, Self>>> {
        let size = (capacity > LINEAR).then(|| (capacity * 3).div_ceil(2).next_power_of_two());
        Ok(size.map(|size| vm.allocate(Ref::EMPTY, size * 4, 0)).transpose()?)
    }
}

impl<'h> Dict<'h> {
    /// The words of one entry; the value is the last.
    pub const ENTRY_WORDS: usize = 3;

    /// Counts the entries of a new dict, whose maker has written `count` and left no room for more.
    #[inline(always)]
    pub fn count_entries(&self, count: u32) {
        [(&self.length, count), (&self.used, count), (&self.room, 0), (&self.version, 0)]
            .into_iter()
            .for_each(|(cell, value)| cell.set(value));
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get() as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number past that of the last entry.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.used.get() as usize
    }

    #[inline(always)]
    fn words(&self) -> Fields<'_, 'h> {
        self.entries().view::<DictEntries>().map_or(Fields::NONE, DictEntries::items)
    }

    /// One word of the entries; empty past their end.
    #[inline(always)]
    pub fn word(&self, index: usize) -> Ref<'_, 'h> {
        self.words().get(index).unwrap_or(Ref::EMPTY)
    }

    /// How many new keys would fit without new tables.
    #[inline(always)]
    pub fn spare_room(&self) -> usize {
        self.room.get() as usize
    }

    /// Whether a new key would fit without new tables.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.room.get() > 0
    }

    /// Entry `number`, unless it has been deleted or is past the end.
    #[inline(always)]
    pub fn entry(&self, number: usize) -> Option<Entry<'_, 'h>> {
        let [hash, key, value] = self.words().chunk(number * 3)?;
        Some(Entry { hash: hash.as_int()?, key, value })
    }

    /// The number of the oldest entry, or the end. If entry 0 has been deleted, its value's word
    /// remembers the answer, so that a dict can serve as a queue.
    #[inline]
    pub fn first(&self, vm: &Vm<'h>) -> usize {
        if self.is_empty() || self.entry(0).is_some() {
            return 0;
        }
        let known = self.value_at(0).get().as_int().unwrap_or(0) as usize;
        let first = self.next_entry(known).map_or(self.end(), |(number, _)| number);
        self.value_at(0).set(vm, Ref::int(first as i64));
        first
    }

    /// Makes an entry that exists the newest.
    pub fn move_to_end(&self, vm: &Vm<'h>, number: usize) -> Res<'h, ()> {
        let Some(entry) = self.entry(number).filter(|_| number + 1 < self.end()) else { return Ok(()) };
        if !self.has_room() {
            // Each move uses up an entry, and a dict that is reordered once will be again.
            let number =
                if self.len() == self.end() { number } else { (0..number).filter_map(|at| self.entry(at)).count() };
            self.rebuild(vm, 0, self.len() * 2 + SPARE_FOR_MOVES)?;
            return self.move_to_end(vm, number);
        }
        let (words, end) = (self.words(), self.end());
        if let Some(index) = self.index().view::<Index>() {
            rewrite(index.cells(), Ref::int(entry.hash), |held| held == number as u32 + 1, end as u32 + 1);
        }
        words.slice(end * 3..end * 3 + 3).swap_with(vm, words.slice(number * 3..number * 3 + 3));
        self.used.update(|used| used + 1);
        self.room.update(|room| room - 1);
        self.version.set(0);
        Ok(())
    }

    /// Makes an entry that exists the oldest. It leaves a gap in front for the next time.
    pub fn move_to_front(&self, vm: &Vm<'h>, number: usize) -> Res<'h, ()> {
        let Some(entry) = self.entry(number).filter(|_| number > self.first(vm)) else { return Ok(()) };
        let (key, value) = (entry.key.root(vm), self.remove_at(vm, number));
        if self.first(vm) == 0 || !self.has_room() {
            self.rebuild(vm, self.len(), self.len() * 3)?;
        }
        let front = self.first(vm) - 1;
        self.value_at(0).set(vm, Ref::int(front as i64));
        self.occupy(vm, front, Entry { hash: entry.hash, key: key.peek(vm), value: value.peek(vm) });
        Ok(())
    }

    /// The first entry from `number` on, with its number.
    #[inline]
    pub fn next_entry(&self, number: usize) -> Option<(usize, Entry<'_, 'h>)> {
        (number..self.end()).find_map(|number| Some((number, self.entry(number)?)))
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_, 'h>> + Clone {
        (0..self.end()).filter_map(|number| self.entry(number))
    }

    /// The value of an entry that exists.
    #[inline(always)]
    pub fn value_at(&self, number: usize) -> Field<'_, 'h> {
        self.words().at(number * 3 + 2)
    }

    /// Offers `visit` each entry with this hash, by number and key, until it gives an answer.
    #[inline(always)]
    fn search<R>(&self, hash: i64, mut visit: impl FnMut(usize, Ref<'_, 'h>) -> Option<R>) -> Option<R> {
        let (words, hash) = (self.words(), Ref::int(hash));
        let Some(index) = self.index().view::<Index>().map(Index::cells) else {
            for (number, [stored, key, _]) in words.rows(self.end()).enumerate() {
                if stored.same(hash)
                    && let Some(answer) = visit(number, key)
                {
                    return Some(answer);
                }
            }
            return None;
        };
        for place in places(hash, index.len()) {
            let number = index.get(place)?.get().checked_sub(1)? as usize;
            if let Some([stored, key]) = words.chunk(number * 3)
                && stored.same(hash)
                && let Some(answer) = visit(number, key)
            {
                return Some(answer);
            }
        }
        None
    }

    #[inline(always)]
    pub fn probe(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>) -> Probe {
        // The first entry with this hash nearly always has this very key.
        match self.probe_by_identity(hash, key) {
            Probe::Undecided => self.probe_by_value(vm, hash, key),
            decided => decided,
        }
    }

    /// As [`probe`](Self::probe), but undecided unless the first entry with this hash has this very key.
    #[inline(always)]
    pub fn probe_by_identity(&self, hash: i64, key: Ref<'_, 'h>) -> Probe {
        let decide = |number, candidate: Ref<'_, 'h>| {
            Some(if candidate.same(key) { Probe::Found(number) } else { Probe::Undecided })
        };
        self.search(hash, decide).unwrap_or(Probe::Missing)
    }

    /// The number of the first entry with this hash, if it has this very key.
    #[inline(always)]
    pub fn find_identical(&self, hash: i64, key: Ref<'_, 'h>) -> Option<usize> {
        if let Probe::Found(number) = self.probe_by_identity(hash, key) { Some(number) } else { None }
    }

    #[inline(never)]
    fn probe_by_value(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>) -> Probe {
        let decide = |number, candidate: Ref<'_, 'h>| match quick_eq(vm, candidate, key) {
            Some(equal) => equal.then_some(Probe::Found(number)),
            None => Some(Probe::Undecided),
        };
        self.search(hash, decide).unwrap_or(Probe::Missing)
    }

    /// The number of the entry whose key is a string with the text of `name`.
    #[inline]
    pub fn find_name(&self, name: &Str<'h>) -> Option<usize> {
        match self.search(name.hash().into(), |number, key| Some((number, key.same(name))))? {
            (number, true) => Some(number),
            _ => self.find_text(name),
        }
    }

    #[inline(never)]
    fn find_text(&self, name: &Str<'h>) -> Option<usize> {
        self.search(name.hash().into(), |number, key| key.view::<Str>()?.has_text_of(name).then_some(number))
    }

    #[inline]
    pub fn get_name(&self, name: &Str<'h>) -> Option<Ref<'_, 'h>> {
        self.find_name(name).map(|number| self.value_at(number).get())
    }

    pub fn set_name(&self, vm: &Vm<'h>, name: &Str<'h>, value: impl AsValue<'h>) -> Res<'h, ()> {
        self.put(vm, self.find_name(name), name.hash().into(), name.as_any(), vm.peek(value))
    }

    pub fn remove_name(&self, vm: &Vm<'h>, name: &Str<'h>) -> Option<Handle<'h>> {
        self.find_name(name).map(|number| self.remove_at(vm, number))
    }

    /// Sets the value of entry `found`, or else adds an entry, whose key must be new.
    #[inline]
    pub fn put(
        &self,
        vm: &Vm<'h>,
        found: Option<usize>,
        hash: i64,
        key: Ref<'_, 'h>,
        value: Ref<'_, 'h>,
    ) -> Res<'h, ()> {
        let Some(number) = found else { return self.add(vm, hash, key, value) };
        self.value_at(number).set(vm, value);
        Ok(())
    }

    /// Adds an entry, whose key must be new.
    #[inline(never)]
    pub fn add(&self, vm: &Vm<'h>, hash: i64, key: Ref<'_, 'h>, value: Ref<'_, 'h>) -> Res<'h, ()> {
        if self.room.get() == 0 {
            self.rebuild(vm, 0, (self.len() * 2).max(4))?;
        }
        self.used.update(|used| used + 1);
        self.occupy(vm, self.end() - 1, Entry { hash, key, value });
        Ok(())
    }

    /// Writes `entry` over an unused one. There must be room.
    #[inline(always)]
    fn occupy(&self, vm: &Vm<'h>, number: usize, entry: Entry<'_, 'h>) {
        let hash = Ref::int(entry.hash);
        self.words().set_chunk(vm, number * 3, [hash, entry.key, entry.value]);
        if let Some(index) = self.index().view::<Index>() {
            rewrite(index.cells(), hash, |held| held == 0 || held == VACATED, number as u32 + 1);
        }
        self.length.update(|length| length + 1);
        self.room.update(|room| room - 1);
        self.version.set(0);
    }

    #[inline]
    fn link_all(&self, numbers: Range<usize>) {
        let Some(index) = self.index().view::<Index>().map(Index::cells) else { return };
        let words = self.words();
        for ([hash, _, _], number) in words.slice(numbers.start * 3..numbers.end * 3).chunks().zip(numbers) {
            rewrite(index, hash, |held| held == 0 || held == VACATED, number as u32 + 1);
        }
    }

    /// Makes room for `more` new keys.
    pub fn reserve(&self, vm: &Vm<'h>, more: usize) -> Res<'h, ()> {
        if more <= self.room.get() as usize {
            Ok(())
        } else {
            self.rebuild(vm, 0, (self.len() + more).max(self.len() * 2))
        }
    }

    /// Moves the entries to new tables of this `capacity`, from number `start` on, closing the gaps.
    fn rebuild(&self, vm: &Vm<'h>, start: usize, capacity: usize) -> Res<'h, ()> {
        if capacity > MAX_ENTRIES {
            return Err(OutOfMemory.into());
        }
        let (entries, index) = (vm.allocate::<DictEntries>(Ref::EMPTY, capacity * 3, 0)?, Index::new(vm, capacity)?);

        let (old, new) = (self.words(), entries.get(vm).items().slice(start * 3..));
        if self.len() == self.end() {
            new.slice(..self.end() * 3).swap_with(vm, old.slice(..self.end() * 3));
        } else {
            let live = (0..self.end() * 3).step_by(3).filter(|&at| old.at(at).filled().is_some());
            live.zip((0..).step_by(3))
                .for_each(|(from, to)| new.slice(to..to + 3).swap_with(vm, old.slice(from..from + 3)));
        }
        self.replace_tables(vm, entries, index);
        self.used.set((start + self.len()) as u32);
        self.room.set((capacity - self.end()) as u32);
        self.version.set(0);
        self.link_all(start..self.end());
        Ok(())
    }

    #[inline(always)]
    fn replace_tables(&self, vm: &Vm<'h>, entries: Handle<'h, DictEntries<'h>>, index: Option<Handle<'h, Index<'h>>>) {
        self.entries().set(vm, entries);
        match index {
            Some(index) => self.index().set(vm, index),
            None => self.index().clear(vm),
        }
    }

    /// Deletes an entry that exists, and returns its value.
    pub fn remove_at(&self, vm: &Vm<'h>, number: usize) -> Handle<'h> {
        let (words, value) = (self.words(), self.value_at(number).root(vm));
        if let Some(index) = self.index().view::<Index>() {
            rewrite(index.cells(), words.at(number * 3).get(), |held| held == number as u32 + 1, VACATED);
        }
        words.set_chunk(vm, number * 3, [Ref::EMPTY; 3]);
        self.length.update(|length| length - 1);
        self.version.set(0);
        value
    }

    /// The newest entry, with its number. It forgets the deleted ones after that, so that a dict can
    /// serve as a stack.
    pub fn last(&self) -> Option<(usize, Entry<'_, 'h>)> {
        let (number, entry) = (0..if self.is_empty() { 0 } else { self.end() })
            .rev()
            .find_map(|number| Some((number, self.entry(number)?)))?;
        self.used.set(number as u32 + 1);
        Some((number, entry))
    }

    pub fn clear(&self, vm: &Vm<'h>) {
        [&self.length, &self.used, &self.room, &self.version].into_iter().for_each(|cell| cell.set(0));
        self.entries().clear(vm);
        self.index().clear(vm);
    }

    /// A plain dict with the same items.
    pub fn copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let copy = vm.new_dict()?;
        copy.get(vm).fill_from(vm, self).map(|()| copy)
    }

    /// Adds the items of `other` with the hashes that they have. Returns false if it has had to stop at a key that only
    /// `__eq__` can tell from another.
    pub fn merge_quickly(&self, vm: &Vm<'h>, other: &Self) -> Res<'h, bool> {
        if self.end() == 0 {
            return self.fill_from(vm, other).map(|()| true);
        }
        for entry in other.iter() {
            let found = match self.probe(vm, entry.hash, entry.key) {
                Probe::Found(number) => Some(number),
                Probe::Missing => None,
                Probe::Undecided => return Ok(false),
            };
            self.put(vm, found, entry.hash, entry.key, entry.value)?;
        }
        Ok(true)
    }

    /// Whether no key has gone since the tables were made, so that the index has no vacated place.
    fn is_pristine(&self) -> bool {
        (self.len() + self.room.get() as usize) * 3 == self.words().len()
    }

    /// Gives this dict, which is empty, the items of `other`.
    pub fn fill_from(&self, vm: &Vm<'h>, other: &Self) -> Res<'h, ()> {
        // A copy often gets a few more keys, which should not take new tables.
        let spare = if other.len() > LINEAR { other.spare_room().min(SPARE_IN_COPY) } else { 0 };
        let capacity = other.len() + spare;
        if other.len() < other.end() {
            self.reserve(vm, capacity)?;
            return other.iter().try_for_each(|entry| self.add(vm, entry.hash, entry.key, entry.value));
        }
        let words = other.words().slice(..other.len() * 3);
        if other.len() <= self.spare_room() {
            self.words().slice(..words.len()).copy_from(vm, words);
        } else {
            let entries = vm.allocate_copy::<DictEntries>(Ref::EMPTY, capacity * 3, words)?;
            self.replace_tables(vm, entries, Index::new(vm, capacity)?);
            self.room.set(capacity as u32);
        }
        match self.index().view::<Index>().zip(other.index().view::<Index>()).map(|(a, b)| (a.cells(), b.cells())) {
            Some((mine, theirs)) if mine.len() == theirs.len() && other.is_pristine() => {
                mine.iter().zip(theirs).for_each(|(mine, theirs)| mine.set(theirs.get()));
            }
            _ => self.link_all(0..other.len()),
        }
        self.length.set(other.length.get());
        self.used.set(other.length.get());
        self.room.update(|room| room - other.length.get());
        self.version.set(0);
        Ok(())
    }
}

/// These ignore a subclass's overrides, as CPython's concrete `PyDict` functions do.
impl<'h> Vm<'h> {
    pub fn new_dict(&self) -> Res<'h, Handle<'h, Dict<'h>>> {
        self.alloc(0)
    }

    /// An empty dict with room for `count` keys.
    pub fn new_dict_for(&self, count: usize) -> Res<'h, Handle<'h, Dict<'h>>> {
        let dict = self.new_dict()?;
        dict.get(self).reserve(self, count)?;
        Ok(dict)
    }

    /// The number of the entry for `key`, whose hash is `hash`.
    #[inline]
    pub fn dict_find_hashed(&mut self, dict: &Obj<'h, Dict<'h>>, hash: i64, key: &Obj<'h>) -> Res<'h, Option<usize>> {
        match dict.get(self).probe(self, hash, key.peek(self)) {
            Probe::Found(number) => Ok(Some(number)),
            Probe::Missing => Ok(None),
            Probe::Undecided => self.dict_find_by_eq(dict, hash, key),
        }
    }

    /// `__eq__` may change the dict, and then the search starts again.
    fn dict_find_by_eq(&mut self, dict: &Obj<'h, Dict<'h>>, hash: i64, key: &Obj<'h>) -> Res<'h, Option<usize>> {
        let candidates = |vm: &Self| {
            let mut found = SmallVec::<[(usize, Handle<'h>); 2]>::new();
            dict.get(vm).search(hash, |number, candidate| {
                found.push((number, candidate.root(vm)));
                None::<()>
            });
            found
        };
        loop {
            let (before, mut equal) = (candidates(self), None);
            for (number, candidate) in &before {
                if self.equals(candidate, key)? {
                    equal = Some((*number, candidate));
                    break;
                }
            }
            let is_unchanged = match equal {
                Some((number, candidate)) => {
                    dict.get(self).entry(number).is_some_and(|entry| entry.key.same(candidate))
                }
                None => candidates(self).iter().all(|(_, now)| before.iter().any(|(_, earlier)| earlier.same(now))),
            };
            if is_unchanged {
                return Ok(equal.map(|(number, _)| number));
            }
            self.poll()?;
        }
    }

    /// The number of the entry for `key`.
    #[inline]
    pub fn dict_find(&mut self, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>) -> Res<'h, Option<usize>> {
        let hash = self.exact::<Str>(key).and_then(Str::known_hash).map(i64::from);
        let hash = hash.map_or_else(|| self.hash_as(key, "dict key"), Ok)?;
        self.dict_find_hashed(dict, hash, key)
    }

    #[inline(always)]
    pub fn dict_get(&mut self, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        Ok(self.dict_find(dict, key)?.map(|number| dict.get(self).value_at(number).root(self)))
    }

    pub fn dict_set(&mut self, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let hash = self.hash_as(key, "dict key")?;
        self.dict_set_hashed(dict, hash, key, value)
    }

    pub fn dict_set_hashed(
        &mut self,
        dict: &Obj<'h, Dict<'h>>,
        hash: i64,
        key: &Obj<'h>,
        value: &Obj<'h>,
    ) -> Res<'h, ()> {
        self.make_room_for_key(dict)?;
        let found = self.dict_find_hashed(dict, hash, key)?;
        dict.get(self).put(self, found, hash, key.peek(self), value.peek(self))
    }

    /// Collects, if one more key would take new tables and the heap is short of room for them.
    #[inline]
    pub fn make_room_for_key(&mut self, dict: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
        if dict.get(self).has_room() { Ok(()) } else { self.reserve_in_heap(dict.get(self).len() * 64) }
    }

    /// Deletes `key`, and returns its value.
    pub fn dict_remove(&mut self, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        Ok(self.dict_find(dict, key)?.map(|number| dict.get(self).remove_at(self, number)))
    }

    /// Visits the keys and values of anything with `keys()`. Returns false if it has none.
    pub fn for_each_item(
        &mut self,
        mapping: &Obj<'h>,
        mut visit: impl FnMut(&mut Self, Handle<'h>, Handle<'h>) -> Res<'h, ()>,
    ) -> Res<'h, bool> {
        if let Some(dict) =
            mapping.cast::<Dict>().filter(|_| self.inherits_slot(self.type_of(mapping), TypeSlot::Iter, Builtin::Dict))
        {
            let (mut next, length) = (0, dict.get(self).len());
            while let Some((number, entry)) = dict.get(self).next_entry(next) {
                let (key, value) = (entry.key.root(self), entry.value.root(self));
                visit(self, key, value)?;
                if dict.get(self).len() != length {
                    return Err(self.error(Builtin::RuntimeError, "dict mutated during update"));
                }
                next = number + 1;
            }
            return Ok(true);
        }
        let Some(keys) = self.get_optional_attr(mapping, self.name("keys"))? else { return Ok(false) };
        let keys = self.call(&keys, &[])?;
        for key in self.collect(&keys)? {
            let value = self.get_item(mapping, &key)?;
            visit(self, key, value)?;
        }
        Ok(true)
    }
}
