//! Getting, setting and deleting items, and `in`.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Flags, Value};

use super::Form;
use super::machine::{Machine, OrSlow, Step, Stop, WARM, entry_word, require};
use crate::builtins::bytes::Bytes;
use crate::builtins::set::{Place, Set};
use crate::builtins::str::string_like;
use crate::object::hash::MODULUS;
use crate::object::{Array, Body, Probe, SHORT, quick_eq};
use crate::prelude::*;
use crate::vm::stack::Exit;

/// A position counted from either end.
#[inline(always)]
fn position(index: i64, length: usize) -> Step<usize> {
    let index = (if index < 0 { index + length as i64 } else { index }) as usize;
    require(index < length).map(|()| index)
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// `key_src` is the operand that `key` comes from, if it is no part of the instruction.
    #[inline(always)]
    pub unsafe fn get_item(&mut self, dst: Reg, obj: Src, key: Value, key_src: Option<Src>) -> Step {
        let container = self.read(obj);
        let item = self.find_item(container, key);
        if !matches!(item, Err(Stop::Slow)) {
            let item = self.retain(item?);
            self.consume(obj);
            if let Some(key) = key_src {
                self.consume(key);
            }
            return self.finish(dst, item);
        }
        if let Some(key_src) = key_src.filter(|_| Self::does(Form::Special))
            && let Ok(method) = self.special_method(container, TypeSlot::GetItem)
        {
            self.expect(Form::Special);
            match self.call_special(dst, method, [obj, key_src], Exit::PLAIN) {
                Err(Stop::Slow) => {}
                called => return called,
            }
        }
        let container = self.rooted(obj.reg());
        // These have forms of their own, and come here only for an item that they lack.
        let has_form = container.is::<Dict>() || container.is::<Str>() || container.is::<Bytes>();
        require(TIER == WARM || Self::does(Form::Native) && !has_form)?;
        self.save_pc();
        let Some(key_src) = key_src else {
            self.warm()?;
            let item = self.vm.get_item(container, &*Handle::immediate(key).or_slow()?);
            return self.deliver_result(dst, item, [obj]);
        };
        let key = self.rooted(key_src.reg());
        let item = match self.vm.slot(container, TypeSlot::GetItem).map(|def| def.body) {
            Some(Body::Binary(get)) if !has_form => {
                self.expect(Form::Native);
                get(self.vm, container, key)
            }
            _ => self.vm.get_item(container, key),
        };
        self.deliver_result(dst, item, [key_src, obj])
    }

    /// An item that `container` has ready, of those that this tier looks for.
    #[inline(always)]
    unsafe fn find_item(&self, container: Value, key: Value) -> Step<Value> {
        if let (Some((items, length)), Some(index)) = (self.sequence_for(container, TypeSlot::GetItem), key.as_int()) {
            return Ok(items.at(position(index, length)?).get());
        }
        if Self::does(Form::Entry)
            && let Some(dict) = self.view_builtin::<Dict>(container)
            && let Probe::Found(entry) = self.probe_at_once(dict, key)
        {
            self.expect(Form::Entry);
            return Ok(entry_word(dict, entry * Dict::ENTRY_WORDS + 2));
        }
        if Self::does(Form::Dict)
            && let Some(dict) = self.dict_for(container, TypeSlot::GetItem)
        {
            let key = self.peek(key);
            self.expect(Form::Dict);
            let Probe::Found(entry) = dict.probe(self.vm, self.vm.quick_hash(key).or_slow()?, key) else {
                return Err(Stop::Slow);
            };
            return Ok(entry_word(dict, entry * Dict::ENTRY_WORDS + 2));
        }
        let index = key.as_int().filter(|_| Self::does(Form::Text)).or_slow()?;
        let item = if let Some(text) = self.ascii(container) {
            self.vm.latin1_char(text[position(index, text.len())?]).value()
        } else if let Some(bytes) = self.view_builtin::<Bytes>(container).map(Bytes::bytes) {
            Value::wrapping_int(bytes[position(index, bytes.len())?].into())
        } else {
            let text = self.view_builtin::<Str>(container).or_slow()?;
            self.vm.shared_char_at(text, position(index, text.len())?).or_slow()?.value()
        };
        self.expect(Form::Text);
        Ok(item)
    }

    /// The hash of `key`, if that takes no call.
    #[inline(always)]
    unsafe fn ready_hash(&self, key: Value) -> Option<i64> {
        match key.as_int() {
            Some(n) => Some(n).filter(|&n| (n as u64) < MODULUS),
            None => self.view_builtin::<Str>(key)?.known_hash().map(i64::from),
        }
    }

    /// Searches `dict` for `key`, as far as that takes no call.
    #[inline(always)]
    pub unsafe fn probe_at_once(&self, dict: &Dict<'h>, key: Value) -> Probe {
        match self.ready_hash(key) {
            Some(hash) => dict.probe_by_identity(hash, self.peek(key)),
            None => Probe::Undecided,
        }
    }

    /// `value`, if it is a dict whose class has not replaced `slot`.
    #[inline(always)]
    unsafe fn dict_for(&self, value: Value, slot: TypeSlot) -> Option<&'h Dict<'h>> {
        let inherits = || self.vm.inherits_slot(self.class_of(self.object(value)), slot, Builtin::Dict);
        self.view::<Dict>(value).filter(|_| self.vm.exact::<Dict>(self.peek(value)).is_some() || inherits())
    }

    #[inline(always)]
    pub unsafe fn set_item(&mut self, obj: Src, key: Src, src: Src) -> Step {
        let step = self.set_plain_item(obj, key, src);
        if !matches!(step, Err(Stop::Slow)) || !Self::does(Form::Native) {
            return step;
        }
        self.save_pc();
        let [container, place, value] = [obj, key, src].map(|operand| self.rooted(operand.reg()));
        let result = match self.vm.slot(container, TypeSlot::SetItem).map(|def| def.body) {
            Some(Body::Ternary(set)) if !container.is::<Dict>() => {
                self.expect(Form::Native);
                set(self.vm, container, place, value).map(drop)
            }
            _ => self.vm.set_item(container, place, value),
        };
        self.conclude(result, [src, key, obj])
    }

    #[inline(always)]
    unsafe fn set_plain_item(&mut self, obj: Src, key: Src, src: Src) -> Step {
        let container = self.read(obj);
        let old = if let (Some(list), Some(index)) = (self.view_builtin::<List>(container), self.read(key).as_int()) {
            let array = list.array().get();
            let (holder, slot) = (self.object(array.value()), self.item::<Array>(array, position(index, list.len())?));
            self.before_store(holder, slot.get(), src)?;
            self.replace(holder, slot, self.own(src))
        } else if Self::does(Form::Entry)
            && let Some(dict) = self.view_builtin::<Dict>(container)
            && let Probe::Found(entry) = self.probe_at_once(dict, self.read(key))
        {
            self.expect(Form::Entry);
            self.replace_entry(dict, entry, self.own(src))
        } else {
            require(Self::does(Form::Dict))?;
            let (dict, wanted) = (self.dict_for(container, TypeSlot::SetItem).or_slow()?, self.peek(self.read(key)));
            let hash = self.vm.quick_hash(wanted).or_slow()?;
            self.expect(Form::Dict);
            match dict.probe(self.vm, hash, wanted) {
                Probe::Found(entry) => self.replace_entry(dict, entry, self.own(src)),
                Probe::Missing if dict.has_room() || dict.len() < SHORT => {
                    let added = dict.add(self.vm, hash, wanted, self.peek(self.read(src)));
                    return self.conclude(added, [src, key, obj]);
                }
                _ => return Err(Stop::Slow),
            }
        };
        self.release(old);
        self.consume(obj);
        self.consume(key);
        self.poll_after_barrier()
    }

    #[inline(always)]
    pub unsafe fn delete_item(&mut self, obj: Src, key: Src) -> Step {
        let wanted = self.peek(self.read(key));
        if let Some(dict) = self.dict_for(self.read(obj), TypeSlot::DelItem)
            && let Some(Probe::Found(entry)) = self.vm.quick_hash(wanted).map(|hash| dict.probe(self.vm, hash, wanted))
        {
            dict.remove_at(self.vm, entry);
            return self.conclude(Ok(()), [obj, key]);
        }
        self.save_pc();
        let (container, place) = (self.rooted(obj.reg()), self.rooted(key.reg()));
        let result = self.vm.delete_item(container, place);
        self.conclude(result, [key, obj])
    }

    #[inline(always)]
    pub unsafe fn contains(&mut self, negate: bool, dst: Reg, item: Src, container: Src) -> Step {
        let (searched, wanted) = (self.read(container), self.read(item));
        let found = match (TIER <= WARM).then(|| self.contains_at_once(searched, wanted)).flatten() {
            Some(found) => Ok(found),
            None => {
                self.expect_if(Self::does(Form::Lookup), Form::Lookup)?;
                self.quick_contains(searched, self.peek(wanted)).or_slow()
            }
        };
        if self.is_for_library(&found) {
            let (searched, wanted) = (self.rooted(container.reg()), self.rooted(item.reg()));
            let result = self.vm.contains(searched, wanted).map(|found| Handle::bool(found != negate));
            return self.deliver_result(dst, result, [container, item]);
        }
        let found = found?;
        self.consume(item);
        self.consume(container);
        self.finish_truth(dst, found != negate)
    }

    /// Whether the dict or set `container` has `item`, if that takes no call.
    #[inline(always)]
    unsafe fn contains_at_once(&self, container: Value, item: Value) -> Option<bool> {
        if let Some(dict) = self.view_builtin::<Dict>(container) {
            let probe = self.probe_at_once(dict, item);
            return (probe != Probe::Undecided).then_some(probe != Probe::Missing);
        }
        let is_item = |candidate: Ref<'_, 'h>| (candidate.value() == item).then_some(true);
        let place = self.view_builtin::<Set>(container)?.search(self.ready_hash(item)?, is_item)?;
        Some(matches!(place, Place::Found(_)))
    }

    #[inline(always)]
    unsafe fn quick_contains(&self, container: Value, item: Ref<'_, 'h>) -> Option<bool> {
        let vm = &*self.vm;
        if let Some(dict) = self.dict_for(container, TypeSlot::Contains) {
            let probe = dict.probe(vm, vm.quick_hash(item)?, item);
            return (probe != Probe::Undecided).then_some(probe != Probe::Missing);
        }
        container.object().filter(|object| !object.has(Flags::MORTAL_CLASS))?;
        match self.view::<Set>(container) {
            Some(set) => set.has(vm, vm.quick_hash(item)?, item),
            None => search(vm, self.peek(container), item),
        }
    }
}

/// `item in sequence`, if no Python code is needed.
#[inline(never)]
fn search<'h>(vm: &Vm<'h>, sequence: Ref<'_, 'h>, item: Ref<'_, 'h>) -> Option<bool> {
    if let (Some(text), Some(part)) = (sequence.view::<Str>(), item.view::<Str>()) {
        return Some(string_like::find(text.as_bytes(), part.as_bytes()).is_some());
    }
    let mut verdicts = vm.exact_items(sequence)?.iter().map(|candidate| quick_eq(vm, candidate, item));
    verdicts.find(|&equal| equal != Some(false)).unwrap_or(Some(false))
}
