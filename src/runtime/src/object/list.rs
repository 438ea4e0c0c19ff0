//! The storage of tuples and lists.

use std::cell::Cell;
use std::ops::Range;

use super::hash::TupleHasher;
use super::{Body, Iter};
use crate::builtins::bytes::Bytes;
use crate::builtins::dict::views::View;
use crate::builtins::iterators::{Item, expected_length, steps_in_place};
use crate::builtins::range;
use crate::builtins::set::Set;
use crate::prelude::*;

/// A longer list or dict grows only after a check that the heap has room.
pub const SHORT: usize = 100;

/// Fewer items than this are copied sooner one by one than in bulk.
pub const FEW: usize = 32;

/// The room that a list gets for the items of an iterator that cannot say how many it has.
const FIRST_GUESS: usize = 12;

layout! {
    /// Values with no type: the inside of a list, or of any object that needs to grow.
    pub struct Array<'h> { kind: Builtin::Array as u8, items: values }
}

layout! {
    /// A `tuple`.
    pub struct Tuple<'h> {
        kind: Builtin::Tuple as u8,
        items: values,
        plain: {
            /// Zero until it is needed.
            hash: Cell<i64>,
        },
    }
}

layout! {
    /// A `list`. The array is empty past the length, and absent until there is an item.
    ///
    /// The handlers trust the length, so only the list's own methods change it:
    ///
    /// ```
    /// fn read(list: &tenure_runtime::object::List<'_>) { list.len(); }
    /// ```
    /// ```compile_fail,E0616
    /// fn forge(list: &tenure_runtime::object::List<'_>) { list.length.set(99); }
    /// ```
    pub struct List<'h> { kind: Builtin::List as u8, plain: { length: Cell<usize> }, refs: { array in crate } }
}

/// The items of a list or tuple, or of an instance of a subclass.
#[inline(always)]
pub fn sequence_items<'a, 'h>(value: Ref<'a, 'h>) -> Option<Fields<'a, 'h>> {
    match value.view::<Tuple>() {
        Some(tuple) => Some(tuple.items()),
        None => value.view::<List>().map(List::items),
    }
}

impl<'h> Tuple<'h> {
    #[inline(always)]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|&hash| hash != 0)
    }

    /// Keeps, and gives, the hash that `hasher` has made of its items.
    #[inline]
    pub(crate) fn remember_hash(&self, hasher: TupleHasher) -> i64 {
        self.hash.set(hasher.finish());
        self.hash.get()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.items().len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<'h> List<'h> {
    /// The room that appending to an empty list makes.
    pub const FIRST_CAPACITY: usize = 4;

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn storage(&self) -> Fields<'_, 'h> {
        self.array().view::<Array>().map_or(Fields::NONE, Array::items)
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.storage().len()
    }

    /// The items as they are now. Growing or shrinking the list may leave the view behind, empty.
    #[inline(always)]
    pub fn items(&self) -> Fields<'_, 'h> {
        self.storage().slice(..self.len())
    }

    /// Whether one more item needs no more room than any small object does.
    #[inline(always)]
    pub fn grows_freely(&self) -> bool {
        self.len() < SHORT || self.len() < self.capacity()
    }

    /// Makes room for `more` items.
    #[inline]
    pub fn reserve(&self, vm: &Vm<'h>, more: usize) -> Res<'h, ()> {
        let needed = self.len().saturating_add(more);
        if needed <= self.capacity() {
            Ok(())
        } else {
            self.reallocate(vm, needed.max(self.len() + self.len() / 2 + Self::FIRST_CAPACITY))
        }
    }

    /// Gives an empty list its `items`. A new array takes them with no barrier, and has nothing to release.
    #[inline]
    fn adopt(&self, vm: &Vm<'h>, items: impl ExactSizeIterator<Item: AsValue<'h>>) -> Res<'h, ()> {
        if items.len() > 0 {
            let array = vm.allocate_values::<Array, _>(Ref::EMPTY, items)?;
            self.length.set(array.get(vm).items().len());
            self.array().set(vm, array);
        }
        Ok(())
    }

    fn reallocate(&self, vm: &Vm<'h>, capacity: usize) -> Res<'h, ()> {
        let array = vm.new_array(capacity)?;
        array.get(vm).items().slice(..self.len()).swap_with(vm, self.items());
        self.array().set(vm, array);
        Ok(())
    }

    /// # Safety
    /// The item after the last has been written.
    #[inline(always)]
    #[expect(unsafe_code, reason = "for the handler that appends")]
    pub(crate) unsafe fn count_appended(&self) {
        self.length.set(self.len() + 1);
    }

    #[inline(always)]
    pub fn push(&self, vm: &Vm<'h>, item: impl AsValue<'h>) -> Res<'h, ()> {
        let mut storage = self.storage();
        if self.len() >= storage.len() {
            self.grow(vm)?;
            storage = self.storage();
        }
        storage.at(self.len()).set(vm, item);
        self.length.set(self.len() + 1);
        Ok(())
    }

    #[inline(never)]
    fn grow(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        self.reserve(vm, 1)
    }

    /// Appends the items that `iterator` has ready, while there is room. Returns how many.
    #[inline(never)]
    fn append_ready(&self, vm: &Vm<'h>, iterator: Ref<'_, 'h>) -> Res<'h, usize> {
        /// So many pairs may be allocated between two safe points.
        const STRETCH: usize = 256;
        let (room, mut count) = (self.storage().slice(self.len()..self.capacity().min(self.len() + STRETCH)), 0);
        if room.is_empty() {
            return Ok(0);
        }
        let outcome = steps_in_place(
            vm,
            vm.peek(iterator),
            #[inline(always)]
            |item| {
                match item {
                    Item::One(item) => room.at(count).set(vm, item),
                    pair => match pair.into_obj(vm) {
                        Ok(pair) => room.at(count).set(vm, pair),
                        Err(error) => return Some(Err(error)),
                    },
                }
                count += 1;
                (count == room.len()).then_some(Ok(()))
            },
        );
        self.length.set(self.len() + count);
        outcome.transpose().map(|_| count)
    }

    /// Replaces the items in `range` with `count` empty places, which the caller must fill.
    pub fn splice(&self, vm: &Vm<'h>, range: Range<usize>, count: usize) -> Res<'h, Fields<'_, 'h>> {
        self.reserve(vm, count.saturating_sub(range.len()))?;
        if !range.is_empty() {
            self.items().slice(range.clone()).fill(vm, Ref::EMPTY);
        }
        let (old_length, length) = (self.len(), self.len() - range.len() + count);
        if range.end < old_length && length != old_length {
            let moved = self.storage().slice(range.start + count.min(range.len())..length.max(old_length));
            moved.rotate_left(vm, if length < old_length { old_length - length } else { old_length - range.end });
        }
        self.length.set(length);
        if length < self.capacity() / 4 && self.capacity() > 16 {
            self.reallocate(vm, length * 2)?;
        }
        Ok(self.items().slice(range.start..range.start + count))
    }

    /// Takes out the item at `index`, which is in range.
    #[inline]
    pub fn remove_at(&self, vm: &Vm<'h>, index: usize) -> Res<'h> {
        let item = self.items().at(index).take(vm).unwrap_or(Handle::none());
        if index + 1 == self.len() && index >= self.capacity() / 4 {
            self.length.set(index);
        } else {
            self.splice(vm, index..index + 1, 0)?;
        }
        Ok(item)
    }

    /// Exchanges all items with `other`.
    pub fn swap(&self, vm: &Vm<'h>, other: &Self) {
        let (mine, theirs) = (self.array().get(), other.array().get());
        let _kept = self.array().load(vm);
        self.array().set(vm, theirs);
        other.array().set(vm, mine);
        self.length.swap(&other.length);
    }

    /// Appends copies of `items`, which may be the list's own.
    pub fn extend_from(&self, vm: &Vm<'h>, items: Fields<'_, 'h>) -> Res<'h, ()> {
        let (start, end) = (self.len(), self.len() + items.len());
        if self.capacity() == 0 && end < FEW {
            return self.adopt(vm, items.iter());
        }
        if start == 0 && end > self.capacity() {
            self.array().set(vm, vm.allocate_copy::<Array>(Ref::EMPTY, end, items)?);
        } else if end > self.capacity() {
            let array = vm.new_array(end.max(start + start / 2))?;
            array.get(vm).items().slice(start..end).copy_from(vm, items);
            array.get(vm).items().slice(..start).swap_with(vm, self.items());
            self.array().set(vm, array);
        } else {
            self.storage().slice(start..end).copy_from(vm, items);
        }
        self.length.set(end);
        Ok(())
    }

    /// Drops the items that `keep` rejects.
    pub fn retain(&self, vm: &Vm<'h>, mut keep: impl FnMut(Ref<'_, 'h>) -> bool) {
        let (items, mut length) = (self.items(), 0);
        for item in items.iter().filter(|&item| keep(item)) {
            items.at(length).set(vm, item);
            length += 1;
        }
        items.slice(length..).fill(vm, Ref::EMPTY);
        self.length.set(length);
    }

    pub fn clear(&self, vm: &Vm<'h>) {
        self.length.set(0);
        self.array().clear(vm);
    }
}

impl<'h> Vm<'h> {
    /// An array of `length` empty places.
    #[inline]
    pub fn new_array(&self, length: usize) -> Res<'h, Handle<'h, Array<'h>>> {
        Ok(self.allocate(Ref::EMPTY, length, 0)?)
    }

    #[inline]
    pub fn new_tuple<I>(&self, items: I) -> Res<'h, Handle<'h, Tuple<'h>>>
    where
        I: IntoIterator<Item: AsValue<'h>, IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        if items.len() == 0 {
            return Ok(self.empty_tuple.own(self));
        }
        Ok(self.allocate_values(self.class(Builtin::Tuple), items)?)
    }

    pub fn new_list<I>(&self, items: I) -> Res<'h, Handle<'h, List<'h>>>
    where
        I: IntoIterator<Item: AsValue<'h>, IntoIter: ExactSizeIterator>,
    {
        let list = self.alloc::<List>(0)?;
        list.get(self).adopt(self, items.into_iter())?;
        Ok(list)
    }

    /// A tuple of copies of `items`.
    #[inline]
    pub fn tuple_of(&self, items: Fields<'_, 'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        if items.len() < FEW {
            return self.new_tuple(items.iter());
        }
        Ok(self.allocate_copy(self.class(Builtin::Tuple), items.len(), items)?)
    }

    /// A list of copies of `items`.
    pub fn list_of(&self, items: Fields<'_, 'h>) -> Res<'h, Handle<'h, List<'h>>> {
        let list = self.alloc::<List>(0)?;
        list.get(self).extend_from(self, items).map(|()| list)
    }

    /// A list of `length` empty places, which the caller must fill.
    #[inline]
    pub fn new_unfilled_list(&self, length: usize) -> Res<'h, Handle<'h, List<'h>>> {
        let list = self.alloc::<List>(0)?;
        if length > 0 {
            list.get(self).array().set(self, self.new_array(length)?);
            list.get(self).length.set(length);
        }
        Ok(list)
    }

    /// Appends `item`, after a collection if the list must grow and the heap is short of room.
    #[inline]
    pub fn list_append(&mut self, list: &Obj<'h, List<'h>>, item: &Obj<'h>) -> Res<'h, ()> {
        let view = list.get(self);
        if view.len() == view.capacity() {
            self.reserve_in_heap(view.len() * 12)?;
        }
        list.get(self).push(self, item)
    }

    /// `list.extend(iterable)`.
    pub fn list_extend(&mut self, list: &Obj<'h, List<'h>>, iterable: &Obj<'h>) -> Res<'h, ()> {
        let Some(count) =
            self.exact_items(iterable).or_else(|| list.same(iterable).then(|| list.get(self).items())).map(Fields::len)
        else {
            return self.extend_by_iterating(list, iterable);
        };
        let (length, capacity) = (list.get(self).len() + count, list.get(self).capacity());
        self.reserve_in_heap(if length > capacity { length * 8 } else { 0 })?;
        sequence_items(iterable.peek(self)).map_or(Ok(()), |items| list.get(self).extend_from(self, items))
    }

    fn extend_by_iterating(&mut self, list: &Obj<'h, List<'h>>, iterable: &Obj<'h>) -> Res<'h, ()> {
        if let Some([first, count, step]) = range::small_steps(iterable.peek(self)) {
            self.reserve_in_heap((count as usize).saturating_mul(8))?;
            let end = list.get(self).len();
            let places = list.get(self).splice(self, end..end, count as usize)?;
            (0..count).for_each(|n| places.at(n as usize).set(self, Ref::int(first + n * step)));
            return Ok(());
        }
        if let Some(count) = self.quick_len(self.viewed_dict(iterable).map_or(iterable.peek(self), Dict::as_any)) {
            self.reserve_in_heap(count * 8)?;
            if list.get(self).capacity() == 0 && self.fill_from_container(list.get(self), iterable)? {
                return Ok(());
            }
        }
        let iterator = self.iter(iterable)?;
        if let Some(count) = expected_length(self, iterator.peek(self)) {
            self.reserve_in_heap(count * 8)?;
            list.get(self).reserve(self, count)?;
        }
        if !self.is_exact(&iterator, Builtin::Generator) && !self.is_exact(&iterator, Builtin::Map) {
            return self.extend_from_iterator(list, &iterator);
        }
        let mut items = Iter::Iterator(iterator);
        while let Some(item) = items.next_unabsorbed(
            self,
            #[inline(always)]
            |vm, item| list.get(vm).grows_freely() && list.get(vm).push(vm, item).is_ok(),
        )? {
            self.list_append(list, &item)?;
        }
        Ok(())
    }

    /// The dict of `value`, if that is a plain view of keys or values.
    fn viewed_dict(&self, value: &Obj<'h>) -> Option<&Dict<'h>> {
        let view = value.view::<View>(self)?;
        (self.is_exact(view, Builtin::DictKeys) || self.is_exact(view, Builtin::DictValues))
            .then(|| view.dict().view())?
    }

    /// Gives an empty `list` the items of `source`, if that is a built-in container whose items all exist already.
    fn fill_from_container(&self, list: &List<'h>, source: &Obj<'h>) -> Res<'h, bool> {
        fn counted<'a, 'h: 'a>(
            count: usize,
            mut items: impl Iterator<Item = Ref<'a, 'h>>,
        ) -> impl ExactSizeIterator<Item = Ref<'a, 'h>> {
            (0..count).map(move |_| items.next().unwrap_or(Ref::NONE))
        }
        if let Some(dict) = self.exact::<Dict>(source).or_else(|| self.viewed_dict(source)) {
            let gives_values = self.is_exact(source, Builtin::DictValues);
            let items = dict.iter().map(|entry| if gives_values { entry.value } else { entry.key });
            list.adopt(self, counted(dict.len(), items))?;
        } else if let Some(set) = source.view::<Set>(self).filter(|&set| !self.type_of(set).is_heap_type()) {
            list.adopt(self, counted(set.len(), set.entries().map(|(_, key)| key)))?;
        } else if let Some(text) = self.exact::<Str>(source).filter(|text| text.is_ascii()) {
            list.adopt(self, text.as_bytes().iter().map(|&letter| self.latin1_char(letter)))?;
        } else if let Some(bytes) = self.exact::<Bytes>(source) {
            list.adopt(self, bytes.bytes().iter().map(|&byte| Ref::int(byte.into())))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn extend_from_iterator(&mut self, list: &Obj<'h, List<'h>>, iterator: &Obj<'h>) -> Res<'h, ()> {
        // An iterator that twice in a row has next to nothing ready is most likely of a sort that never has.
        let mut misses = 0;
        // A native type's slots never change, so one is looked up for all the items.
        self.check_stack("")?;
        let native = match self.slot(iterator, TypeSlot::Next).map(|def| def.body) {
            Some(Body::Next(next)) if !self.type_of(iterator).is_heap_type() => Some(next),
            _ => None,
        };
        loop {
            let view = list.get(self);
            let mut room = view.capacity() - view.len();
            if misses < 2 && room > 0 {
                let count = view.append_ready(self, iterator.peek(self))?;
                (misses, room) = (if count < room.min(4) { misses + 1 } else { 0 }, room - count);
            }
            for _ in 0..if misses < 2 { 1 } else { room + 1 } {
                let item = match native {
                    Some(next) if !self.needs_safe_point() => next(self, iterator),
                    _ => self.next(iterator),
                };
                let item = match item {
                    Ok(Some(item)) => item,
                    end => return self.catch(end, Builtin::StopIteration).map(drop),
                };
                let view = list.get(self);
                if view.len() < view.storage().len() {
                    view.push(self, item)?;
                } else {
                    self.reserve_in_heap(view.len() * 12)?;
                    let view = list.get(self);
                    view.reserve(self, view.len().clamp(FIRST_GUESS, SHORT)).and_then(|()| view.push(self, item))?;
                    // One that was slow to start gets another chance.
                    misses = misses.min(1);
                }
            }
        }
    }

    /// The items of `value`, if it is a list or tuple and no subclass.
    #[inline(always)]
    pub fn exact_items(&self, value: impl AsValue<'h>) -> Option<Fields<'_, 'h>> {
        match self.exact::<Tuple>(&value) {
            Some(tuple) => Some(tuple.items()),
            None => self.exact::<List>(&value).map(List::items),
        }
    }

    /// `list(iterable)`.
    pub fn to_list(&mut self, iterable: &Obj<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        let list = self.alloc::<List>(0)?;
        self.list_extend(&list, iterable)?;
        Ok(list)
    }

    /// `tuple(iterable)`.
    pub fn to_tuple(&mut self, iterable: &Obj<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        if let Some(tuple) = self.exact::<Tuple>(iterable) {
            return Ok(tuple.root(self));
        }
        let list =
            self.exact::<List>(iterable).map(|list| list.root(self)).map_or_else(|| self.to_list(iterable), Ok)?;
        self.reserve_in_heap(list.get(self).len() * 8)?;
        self.tuple_of(list.get(self).items())
    }
}
