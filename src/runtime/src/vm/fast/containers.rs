//! Building and unpacking the built-in containers.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Flags, Object, Value};

use super::Form;
use super::machine::{InFrame, Machine, OrSlow, Places, Step, WARM, opaque, require};
use crate::object::{Array, Body, DictEntries, SHORT};
use crate::prelude::*;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// The items of a list or tuple, and how many there are.
    #[inline(always)]
    pub unsafe fn sequence(&self, value: Value) -> Option<(Places, usize)> {
        match self.view::<List>(value) {
            Some(list) => Some((Places::of::<Array>(list.array().get().value()), list.len())),
            None => self.view::<Tuple>(value).map(|tuple| (Places::of::<Tuple>(value), tuple.len())),
        }
    }

    /// The same, but not for an instance of a class.
    #[inline(always)]
    pub unsafe fn exact_sequence(&self, value: Value) -> Option<(Places, usize)> {
        self.sequence(value).filter(|_| !self.object(value).has(Flags::MORTAL_CLASS))
    }

    /// The same, for any instance whose class has not replaced `slot`.
    #[inline(always)]
    pub unsafe fn sequence_for(&self, value: Value, slot: TypeSlot) -> Option<(Places, usize)> {
        let is_native =
            || self.vm.slot(self.peek(value), slot).is_some_and(|def| !matches!(def.body, Body::Dispatcher));
        self.sequence(value).filter(|_| !self.object(value).has(Flags::MORTAL_CLASS) || TIER == WARM && is_native())
    }

    /// The `len` of the object `value`, if that takes no call.
    #[inline(always)]
    pub unsafe fn length(&self, value: Value) -> Option<usize> {
        self.vm.quick_len(self.peek(value))
    }

    /// Moves the `count` registers from `first` into the `items` of the new `sequence`, and that into `dst`.
    #[inline(always)]
    unsafe fn gather(&mut self, dst: Reg, (sequence, items): (Object, Places), first: Reg, count: u16) -> Step {
        for n in 0..count {
            // Short rows are the rule, and are quicker without the vector code of a long copy.
            items.at(opaque(n).into()).set(self.take(first.after(n)));
        }
        self.deliver(dst, sequence.value(), [])
    }

    #[inline(always)]
    pub unsafe fn build_tuple(&mut self, dst: Reg, first: Reg, count: u16) -> Step {
        require(count > 0)?;
        let tuple = self.allocate_tuple(count.into())?;
        self.gather(dst, tuple, first, count)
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
                self.write_entry(dict, n.into(), key, self.take(first.after(n)));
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
        let (words, start) = (Places::of::<DictEntries>(dict.entries().get().value()), entry * Dict::ENTRY_WORDS);
        let hash = self.known::<Str>(self.peek(name)).known_hash().unwrap_or_default();
        words.at(start).set(Value::wrapping_int(hash.into()));
        words.at(start + 1).set(self.retain(name));
        words.at(start + 2).set(value);
    }

    /// Appends to the list that a display or a comprehension is building.
    #[inline(always)]
    pub unsafe fn append_to_display(&mut self, list: Reg, src: Src) -> Step {
        self.list_append(self.known(self.peek(self.get(list))), src)?;
        self.expect(Form::Append);
        if Self::does(Form::Append) { self.poll() } else { Ok(()) }
    }

    /// Adds to the set that a display or a comprehension is building.
    #[inline(always)]
    pub unsafe fn add_to_display(&mut self, set: Reg, src: Src) -> Step {
        self.save_pc();
        let (set, item) = (self.rooted(set), self.rooted(src.reg()));
        let added = crate::builtins::set::add(self.vm, set, item);
        self.conclude(added, [src])
    }

    /// Has the library `make` something of the `count` registers from `first`, and empties them.
    #[inline(always)]
    pub unsafe fn build(
        &mut self,
        dst: Reg,
        first: Reg,
        count: usize,
        make: impl FnOnce(&mut Vm<'h>, &[Obj<'h>]) -> Res<'h>,
    ) -> Step {
        require(count > 0)?;
        self.save_pc();
        let items = self.row(first, count);
        let made = make(self.vm, items.objects());
        let made = self.outcome(made)?;
        self.end_call(dst, first, count - 1, made)
    }

    /// In the tiers that do [`Form::Append`] it may allocate.
    #[inline(always)]
    pub unsafe fn list_append(&mut self, list: &List<'h>, src: Src) -> Step {
        if list.len() == list.capacity() {
            require(Self::does(Form::Append) && list.len() < SHORT)?;
            self.grow(list)?;
        }
        let array = list.array().get();
        self.before_store(self.object(array.value()), Value::EMPTY, src)?;
        self.replace(self.object(array.value()), self.item::<Array>(array, list.len()), self.own(src));
        list.count_appended();
        Ok(())
    }

    /// Makes room for another item. A list's first array is made here, since most lists get no other.
    #[inline(always)]
    unsafe fn grow(&mut self, list: &List<'h>) -> Step {
        if list.array().filled().is_some() {
            return list.reserve(self.vm, 1).map_err(|error| self.fail(error));
        }
        let array = self.allocate_builtin::<Array>(Some(List::FIRST_CAPACITY))?;
        (0..List::FIRST_CAPACITY).for_each(|n| Places::of::<Array>(array.value()).at(n).set(Value::EMPTY));
        self.replace_field(list, list.array(), array.value());
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn unpack(&mut self, first: Reg, count: u16, src: Src) -> Step {
        let sequence = self.read(src);
        let (items, _) = self
            .sequence_for(sequence, TypeSlot::Iter)
            .filter(|&(_, length)| length == usize::from(count))
            .or_slow()?;
        let sequence = self.own(src);
        for n in 0..count {
            self.finish_shared(first.after(n), items.at(opaque(n).into()).get())?;
        }
        self.release(sequence);
        Ok(())
    }

    /// Unpacks a short list or tuple into so many targets `before` and `after` a starred one.
    #[inline(always)]
    pub unsafe fn unpack_star(&mut self, first: Reg, before: u16, after: u16, src: Src) -> Step {
        let (items, length) = self.exact_sequence(self.read(src)).or_slow()?;
        let starred = length.checked_sub(usize::from(before + after)).filter(|&count| count <= SHORT).or_slow()?;
        let (list, rest) = self.allocate_list(starred)?;
        for n in 0..starred {
            rest.at(opaque(n)).set(self.retain(items.at(usize::from(before) + n).get()));
        }
        let sequence = self.own(src);
        for n in 0..before {
            self.finish_shared(first.after(n), items.at(n.into()).get())?;
        }
        self.finish(first.after(before), list.value())?;
        for n in before..before + after {
            self.finish_shared(first.after(n + 1), items.at(usize::from(n) + starred).get())?;
        }
        self.release(sequence);
        self.poll()
    }
}
