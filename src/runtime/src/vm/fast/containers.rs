//! Building, indexing and unpacking the built-in containers.

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Flags, Object, Value};

use super::machine::{Machine, OrSlow, Step, Stop, WARM, entry_word, opaque, require};
use crate::builtins::bytes::Bytes;
use crate::builtins::set;
use crate::builtins::slice::Slice;
use crate::builtins::str::string_like;
use crate::object::hash::MODULUS;
use crate::object::{Array, Body, DictEntries, Probe};
use crate::prelude::*;
use crate::vm::stack::Exit;

/// A larger list or dict grows on the slow path, which first checks that the heap has room.
pub const SHORT: usize = 100;

/// Tuples, arrays and the entries of dicts keep their items after the header and the count.
pub const FIRST_ITEM: usize = 3;
const _: () = assert!(DictEntries::DESCRIPTOR.fixed_words() == FIRST_ITEM);
const _: () = assert!(Tuple::DESCRIPTOR.fixed_words() == FIRST_ITEM && Array::DESCRIPTOR.fixed_words() == FIRST_ITEM);

/// A position counted from either end.
#[inline(always)]
fn position(index: i64, length: usize) -> Step<usize> {
    let index = (if index < 0 { index + length as i64 } else { index }) as usize;
    require(index < length).map(|()| index)
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// What holds the items of a list or tuple, and how many there are. With none, the holder must
    /// not be used.
    #[inline(always)]
    pub unsafe fn sequence(&self, value: Value) -> Option<(Object, usize)> {
        match self.view::<List>(value) {
            Some(list) => Some((self.object(list.array().get().value()), list.len())),
            None => self.view::<Tuple>(value).map(|tuple| (self.object(value), tuple.len())),
        }
    }

    /// The same, but not for an instance of a class.
    #[inline(always)]
    pub unsafe fn exact_sequence(&self, value: Value) -> Option<(Object, usize)> {
        self.sequence(value).filter(|_| !self.object(value).has(Flags::MORTAL_CLASS))
    }

    /// The same, for any instance whose class has not replaced `slot`.
    #[inline(always)]
    pub unsafe fn sequence_for(&self, value: Value, slot: TypeSlot) -> Option<(Object, usize)> {
        let is_native =
            || self.vm.slot(self.peek(value), slot).is_some_and(|def| !matches!(def.body, Body::Dispatcher));
        self.sequence(value).filter(|_| !self.object(value).has(Flags::MORTAL_CLASS) || TIER == WARM && is_native())
    }

    /// The `len` of the object `value`, if that takes no call.
    #[inline(always)]
    pub unsafe fn length(&self, value: Value) -> Option<usize> {
        self.vm.quick_len(self.peek(value))
    }

    #[inline(always)]
    pub unsafe fn get_item(
        &mut self,
        dst: Reg,
        obj: Src,
        key: Value,
        key_src: Option<Src>,
        expects_dict: bool,
    ) -> Step {
        let step = self.get_plain_item(dst, obj, key, key_src, expects_dict);
        if !self.is_for_library(&step) {
            return step;
        }
        let container = self.rooted(obj.reg());
        let Some(key_src) = key_src else {
            let item = self.vm.get_item(container, &*Handle::immediate(key).or_slow()?);
            return self.deliver_result(dst, item, [obj]);
        };
        let key = self.rooted(key_src.reg());
        let item = self.vm.get_item(container, key);
        self.deliver_result(dst, item, [key_src, obj])
    }

    /// The hot tier searches a dict only for a `GetEntry`, which spares sequences the machine registers.
    #[inline(always)]
    unsafe fn get_plain_item(
        &mut self,
        dst: Reg,
        obj: Src,
        key: Value,
        key_src: Option<Src>,
        expects_dict: bool,
    ) -> Step {
        let container = self.read(obj);
        let item = match (self.sequence_for(container, TypeSlot::GetItem), key.as_int()) {
            (Some((holder, length)), Some(index)) => holder.word(FIRST_ITEM + position(index, length)?).get(),
            _ if (expects_dict || TIER == WARM)
                && let Some(item) = self.entry_for(container, key) =>
            {
                if let Some(key) = key_src.filter(|_| !expects_dict) {
                    self.instruction().rewrite(self.vm, Op::GetEntry { dst, obj, key });
                }
                item
            }
            _ if let Some((slice, key)) = self.view::<Slice>(key).zip(key_src)
                && (self.view_builtin::<Str>(container).is_some() || self.exact_sequence(container).is_some()) =>
            {
                self.stay_warm()?;
                let part = self.cut(container, slice)?;
                return self.deliver(dst, part, [obj, key]);
            }
            _ => match self.stay_warm().map(|()| find_item(self.vm, self.peek(container), self.peek(key)))? {
                Some(item) => item,
                None => {
                    return self.call_special(
                        dst,
                        self.special_method(container, TypeSlot::GetItem)?,
                        [obj, key_src.or_slow()?],
                        Exit::PLAIN,
                    );
                }
            },
        };
        self.retain(item);
        self.consume(obj);
        key_src.into_iter().for_each(|key| self.consume(key));
        self.finish(dst, item)
    }

    /// The value for `key` in a plain dict, if the first entry with its hash has that very key.
    #[inline(always)]
    pub unsafe fn entry_for(&self, dict: Value, key: Value) -> Option<Value> {
        let dict = self.view_builtin::<Dict>(dict)?;
        let hash = match key.as_int() {
            Some(n) => Some(n).filter(|&n| (n as u64) < MODULUS)?,
            None => self.view_builtin::<Str>(key)?.known_hash()?.into(),
        };
        Some(entry_word(dict, dict.find_identical(hash, self.peek(key))? * Dict::ENTRY_WORDS + 2))
    }

    #[inline(always)]
    pub unsafe fn set_item(&mut self, obj: Src, key: Src, src: Src) -> Step {
        let step = self.set_plain_item(obj, key, src);
        if !self.is_for_library(&step) {
            return step;
        }
        let [container, place, value] = [obj, key, src].map(|operand| self.rooted(operand.reg()));
        let result = self.vm.set_item(container, place, value);
        self.conclude(result, [src, key, obj])
    }

    #[inline(always)]
    unsafe fn set_plain_item(&mut self, obj: Src, key: Src, src: Src) -> Step {
        let container = self.read(obj);
        let (holder, slot) =
            if let (Some(list), Some(index)) = (self.view_builtin::<List>(container), self.read(key).as_int()) {
                let index = position(index, list.len())?;
                (list.array().get(), self.item::<Array>(list.array().get(), index))
            } else {
                self.stay_warm()?;
                let inherits = |_: &&Dict<'h>| {
                    self.vm.inherits_slot(self.vm.type_of(self.peek(container)), TypeSlot::SetItem, Builtin::Dict)
                };
                let dict = self.view_builtin(container).or_else(|| self.view(container).filter(inherits)).or_slow()?;
                let Some(entry) = find_or_add(self.vm, dict, self.peek(self.read(key))) else { return Err(Stop::Slow) };
                (dict.entries().get(), self.item::<DictEntries>(dict.entries().get(), entry * Dict::ENTRY_WORDS + 2))
            };
        self.before_store(self.object(holder.value()), slot.get(), src)?;
        let old = self.replace(self.object(holder.value()), slot, self.own(src));
        self.release(old);
        self.consume(obj);
        self.consume(key);
        self.poll_if_warm()
    }

    #[inline(always)]
    pub unsafe fn delete_item(&mut self, obj: Src, key: Src) -> Step {
        let (dict, wanted) = (self.view_builtin::<Dict>(self.read(obj)).or_slow()?, self.peek(self.read(key)));
        let Probe::Found(entry) = dict.probe(self.vm, self.vm.quick_hash(wanted).or_slow()?, wanted) else {
            return Err(Stop::Slow);
        };
        dict.remove_at(self.vm, entry);
        self.consume(obj);
        self.consume(key);
        self.poll()
    }

    #[inline(always)]
    pub unsafe fn contains(&mut self, negate: bool, dst: Reg, item: Src, container: Src) -> Step {
        let found = quick_contains(self.vm, self.peek(self.read(container)), self.peek(self.read(item))).or_slow();
        if self.is_for_library(&found) {
            let (searched, wanted) = (self.rooted(container.reg()), self.rooted(item.reg()));
            let result = self.vm.contains(searched, wanted).map(|found| Handle::bool(found != negate));
            return self.deliver_result(dst, result, [container, item]);
        }
        let found = found?;
        self.consume(item);
        self.consume(container);
        self.finish(dst, Value::bool(found != negate))
    }

    /// Moves the `count` registers from `first` into the new `holder`, and `sequence` into `dst`.
    #[inline(always)]
    unsafe fn gather(&mut self, dst: Reg, (sequence, holder): (Object, Object), first: Reg, count: u16) -> Step {
        for n in 0..count {
            // Short rows are the rule, and are quicker without the vector code of a long copy.
            holder.word(FIRST_ITEM + usize::from(opaque(n))).set(self.take(first.plus(n)));
        }
        self.deliver(dst, sequence.value(), [])
    }

    #[inline(always)]
    pub unsafe fn build_tuple(&mut self, dst: Reg, first: Reg, count: u16) -> Step {
        require(count > 0)?;
        let tuple = self.allocate_builtin::<Tuple>(Some(count.into()))?;
        self.gather(dst, (tuple, tuple), first, count)
    }

    #[inline(always)]
    pub unsafe fn build_list(&mut self, dst: Reg, first: Reg, count: u16) -> Step {
        let list = self.allocate_list(count.into())?;
        self.gather(dst, list, first, count)
    }

    /// A dict of the `count` registers from `first`, under the names in the constant `keys`.
    #[inline(always)]
    pub unsafe fn build_record(&mut self, dst: Reg, first: Reg, count: u16, keys: Option<u32>) -> Step {
        let dict = self.allocate_record(count.into())?;
        if let Some(keys) = keys.map(|keys| self.peek(self.constant(keys))) {
            for n in 0..count {
                let key = self.item::<Tuple>(keys, opaque(n).into()).get();
                self.write_entry(dict, n.into(), key, self.take(first.plus(n)));
            }
        }
        self.finish(dst, dict.value())?;
        self.poll()
    }

    /// A dict of `count` entries, too few for an index. The handler must write each.
    #[inline(always)]
    pub unsafe fn allocate_record(&mut self, count: usize) -> Step<&'h Dict<'h>> {
        let object = self.allocate_builtin::<Dict>(None)?;
        let dict: &Dict<'h> = self.known(self.peek(object.value()));
        dict.count_entries(count as u32);
        self.initialize(dict, dict.entries(), Value::EMPTY);
        self.initialize(dict, dict.index(), Value::EMPTY);
        if count > 0 {
            let entries = self.allocate_builtin::<DictEntries>(Some(count * Dict::ENTRY_WORDS));
            let entries = entries.inspect_err(|_| self.release(object.value()))?;
            self.initialize(dict, dict.entries(), entries.value());
        }
        Ok(dict)
    }

    /// Moves `value` into an entry of the new `dict`, under the interned `name`.
    #[inline(always)]
    pub unsafe fn write_entry(&self, dict: &Dict<'h>, entry: usize, name: Value, value: Value) {
        let (entries, start) = (self.object(dict.entries().get().value()), FIRST_ITEM + entry * Dict::ENTRY_WORDS);
        let hash = self.known::<Str>(self.peek(name)).known_hash().unwrap_or_default();
        entries.word(start).set(Value::wrapping_int(hash.into()));
        entries.word(start + 1).set(self.retain(name));
        entries.word(start + 2).set(value);
    }

    #[inline(always)]
    pub unsafe fn build_slice(&mut self, dst: Reg, parts: [Src; 3]) -> Step {
        let slice = self.allocate_builtin::<Slice>(None)?;
        for (src, word) in parts.into_iter().zip(2..) {
            slice.word(word).set(if src == Src::ABSENT { Value::NONE } else { self.own(src) });
        }
        self.finish(dst, slice.value())?;
        self.poll()
    }

    /// In the warm tier it may allocate.
    #[inline(always)]
    pub unsafe fn list_append(&mut self, list: &List<'h>, src: Src) -> Step {
        if list.len() == list.capacity() {
            self.warm()?;
            require(list.len() < SHORT)?;
            list.reserve(self.vm, 1).map_err(|error| self.fail(error))?;
        }
        let array = list.array().get();
        self.before_store(self.object(array.value()), Value::EMPTY, src)?;
        self.replace(self.object(array.value()), self.item::<Array>(array, list.len()), self.own(src));
        list.count_appended();
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn unpack(&mut self, first: Reg, count: u16, src: Src) -> Step {
        let sequence = self.read(src);
        let (holder, _) = self
            .sequence_for(sequence, TypeSlot::Iter)
            .filter(|&(_, length)| length == usize::from(count))
            .or_slow()?;
        let sequence = self.own(src);
        for n in 0..count {
            self.finish_shared(first.plus(n), holder.word(FIRST_ITEM + usize::from(opaque(n))).get())?;
        }
        self.release(sequence);
        Ok(())
    }
}

#[inline(never)]
fn find_item<'h>(vm: &Vm<'h>, container: Ref<'_, 'h>, key: Ref<'_, 'h>) -> Option<Value> {
    let inherits = |_: &&Dict<'h>| vm.inherits_slot(vm.type_of(container), TypeSlot::GetItem, Builtin::Dict);
    if let Some(dict) = vm.exact::<Dict>(container).or_else(|| container.view().filter(inherits)) {
        let Probe::Found(entry) = dict.probe(vm, vm.quick_hash(key)?, key) else { return None };
        return Some(dict.value_at(entry).get().value());
    }
    if let Some(bytes) = vm.exact::<Bytes>(container).map(Bytes::bytes) {
        return Some(Value::wrapping_int(bytes[position(key.as_int()?, bytes.len()).ok()?].into()));
    }
    let text = vm.exact::<Str>(container)?;
    let point = text.char_at(position(key.as_int()?, text.len()).ok()?)?;
    vm.shared_char(point).map(|character| character.value())
}

/// The entry for `key`, added with no value yet if it is new.
#[inline(never)]
fn find_or_add<'h>(vm: &Vm<'h>, dict: &Dict<'h>, key: Ref<'_, 'h>) -> Option<usize> {
    let hash = vm.quick_hash(key)?;
    match dict.probe(vm, hash, key) {
        Probe::Found(entry) => Some(entry),
        Probe::Missing if dict.has_room() || dict.len() < SHORT => {
            dict.put(vm, None, hash, key, Ref::NONE).ok().map(|()| dict.end() - 1)
        }
        _ => None,
    }
}

#[inline(never)]
fn quick_contains<'h>(vm: &Vm<'h>, container: Ref<'_, 'h>, item: Ref<'_, 'h>) -> Option<bool> {
    if let Some(dict) = vm.exact::<Dict>(container) {
        return Some(dict.probe(vm, vm.quick_hash(item)?, item))
            .filter(|&probe| probe != Probe::Undecided)
            .map(|probe| probe != Probe::Missing);
    }
    if let (Some(text), Some(part)) = (vm.exact::<Str>(container), vm.exact::<Str>(item)) {
        return Some(match (text.as_bytes(), part.as_bytes()) {
            (text, &[byte]) => text.contains(&byte),
            (text, part) => string_like::find(text, part).is_some(),
        });
    }
    let Some(items) = vm.exact_items(container) else { return set::quick_contains(vm, container, item) };
    items
        .iter()
        .map(|candidate| crate::object::quick_eq(vm, candidate, item))
        .find(|&equal| equal != Some(false))
        .unwrap_or(Some(false))
}
