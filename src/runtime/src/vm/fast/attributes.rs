//! Getting and setting attributes, and loading methods.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Object, Value};

use super::machine::{Machine, OrSlow, Step, Stop, WARM, class_attribute, entry_word, require};
use super::search::{
    Found, class_ref, find, find_method, find_replaceable, find_settable, find_super_method, real_dict, unbound,
};
use super::sites::{fill, is_receptive};
use crate::object::{Access, Array, Function, Lookup, Method};
use crate::prelude::*;
use crate::vm::code::UNFILLED;
use crate::vm::stack::Exit;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// The guard and index for `class`: those given, if they are for its version, or the site's others.
    #[inline(always)]
    unsafe fn recall(&self, class: &Type<'h>, version: u32, guard: u8, index: u16) -> Option<(u8, u16)> {
        if class.version.get() == version {
            return Some((guard, index));
        }
        std::hint::cold_path();
        let second = self.instruction().second.get();
        (class.version.get() == second.version).then_some((second.guard, second.index))
    }

    #[inline(always)]
    pub unsafe fn load_attr(&mut self, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        require(receiver.is_object())?;
        let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)));
        let value = self.recall(class, version, 0, index).map_or(Value::EMPTY, |(_, index)| field(object, index));
        if value == Value::EMPTY {
            if version == UNFILLED { self.stay_warm() } else { self.warm() }?;
            return self.look_up(dst, obj, name);
        }
        self.give(dst, obj, value)
    }

    #[inline(always)]
    unsafe fn give(&mut self, dst: Reg, obj: Src, value: Value) -> Step {
        self.retain(value);
        self.consume(obj);
        self.finish(dst, value)
    }

    /// Loads an attribute with no help from the site's cache, and fills that.
    #[inline(always)]
    unsafe fn look_up(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
        let (receiver, name) = (self.peek(self.read(obj)), self.name(name));
        let class = self.vm.type_of(receiver);
        let lookup = self.vm.resolve(class, name);
        let (access, word) = (lookup.access(), lookup.word());
        if access == Access::Field
            && let Some(value) = Some(field(self.object(receiver.value()), word)).filter(|&value| value != Value::EMPTY)
        {
            if is_receptive(self.instruction(), class) {
                fill(self.vm, self.instruction(), class, 0, word);
            }
            return self.give(dst, obj, value);
        }
        if access == Access::Plain
            && real_dict(self.vm, receiver, class).is_none()
            && let Some(shared) = class_ref(class, lookup)
        {
            return self.give(dst, obj, shared.value());
        }
        let found = find(self.vm, self.instruction(), receiver, name).or_slow();
        if self.is_for_library(&found) {
            let object = self.rooted(obj.reg());
            let result = self.vm.get_attr(object, name);
            return self.deliver_result(dst, result, [obj]);
        }
        match found? {
            Found::Value(value) => self.give(dst, obj, value),
            Found::Method { function, first } => self.bind_method(dst, obj, function, first),
            Found::Property(getter) => self.call_special(dst, getter, [obj], Exit::PLAIN),
            Found::Native(getter) => {
                self.save_pc();
                let object = self.rooted(obj.reg());
                let result = getter(self.vm, object);
                self.deliver_result(dst, result, [obj])
            }
        }
    }

    /// The attribute at `place` in the MRO of the class `obj`, if getting that still binds
    /// nothing. The metaclass has the second version.
    #[inline(always)]
    pub unsafe fn held_by_class(&self, obj: Src, place: u16, version: u32) -> Option<Value> {
        let class = self.view::<Type>(self.read(obj)).filter(|class| class.version.get() == version)?;
        let metaclass = self.class_of(self.object(class.value()));
        let value = self.peek(class_attribute(class, Lookup::unpack(place))).filled()?;
        unbound(self.vm, value).filter(|_| metaclass.version.get() == self.instruction().second.get().version)
    }

    /// The value of `entry` in the real `__dict__` of `obj`, if that has the `name`.
    #[inline(always)]
    pub unsafe fn held_in_dict(&self, obj: Src, entry: u16, name: u32, version: u32) -> Option<Value> {
        let object = self.object(Some(self.read(obj)).filter(|receiver| receiver.is_object())?);
        let class = Some(self.class_of(object)).filter(|class| class.version.get() == version)?;
        let (dict, key) = (
            self.view::<Dict>(object.word(class.dict_word.get().into()).get())?,
            usize::from(entry) * Dict::ENTRY_WORDS + 1,
        );
        (entry_word(dict, key) == self.name(name).value()).then(|| entry_word(dict, key + 1))
    }

    #[inline(always)]
    pub unsafe fn load_held(&mut self, held: Option<Value>, is_callee: bool, dst: Reg, obj: Src, name: u32) -> Step {
        match held {
            Some(value) if is_callee => self.give_callee(dst, obj, value, Value::EMPTY),
            Some(value) => self.give(dst, obj, value),
            None if TIER != WARM => Err(Stop::Slow),
            None if is_callee => self.look_up_method(dst, obj, name),
            None => self.look_up(dst, obj, name),
        }
    }

    /// Binds the method at `place` in the MRO to `obj`, unless a real `__dict__` might hide it.
    #[inline(always)]
    pub unsafe fn load_bound(&mut self, dst: Reg, obj: Src, place: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        if receiver.is_object()
            && let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)))
            && class.version.get() == version
            && (class.dict_word.get() == 0 || !object.word(class.dict_word.get().into()).get().is_object())
        {
            return self.bind_method(dst, obj, class_attribute(class, Lookup::unpack(place)), receiver);
        }
        self.load_held(None, false, dst, obj, name)
    }

    #[inline(always)]
    unsafe fn bind_method(&mut self, dst: Reg, obj: Src, function: Value, first: Value) -> Step {
        require(self.view::<Function>(function).is_some())?;
        let method = self.allocate_builtin::<Method>(None)?;
        method.word(2).set(self.retain(function));
        method.word(3).set(self.retain(first));
        self.consume(obj);
        self.finish(dst, method.value())?;
        self.poll()
    }

    /// `guard` is the word for `__dict__` if the attribute is an inline one, and zero for a slot.
    #[inline(always)]
    pub unsafe fn store_attr(&mut self, guard: u8, obj: Src, src: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        require(receiver.is_object())?;
        let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)));
        let place = match self.recall(class, version, guard, index) {
            None if TIER == WARM => find_settable(self.vm, self.instruction(), class, self.name(name)),
            place => place,
        };
        let Some((guard, index)) = place.filter(|&(_, index)| usize::from(index) < object.descriptor().fixed_words())
        else {
            return self.store_elsewhere(obj, src, name);
        };
        let slot = object.word(index.into());
        self.before_store(object, slot.get(), src)?;
        if guard != 0 && slot.get() == Value::EMPTY && !claim_last_inline(object, guard, index) {
            return self.store_elsewhere(obj, src, name);
        }
        let old = self.replace(object, slot, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    /// Sets an attribute that has no word in the instance.
    #[inline(always)]
    unsafe fn store_elsewhere(&mut self, obj: Src, src: Src, name: u32) -> Step {
        std::hint::cold_path();
        self.warm()?;
        let name = self.name(name);
        let found = find_replaceable(self.vm, self.peek(self.read(obj)), name).or_slow();
        if self.is_for_library(&found) {
            let (object, value) = (self.rooted(obj.reg()), self.rooted(src.reg()));
            let result = self.vm.set_attr(object, name, value);
            return self.conclude(result, [src, obj]);
        }
        let (dict, entry) = found?;
        let old = self.replace_entry(dict, entry, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    /// `guard` is the word for `__dict__`, or zero if there is none.
    #[inline(always)]
    pub unsafe fn load_method(&mut self, guard: u8, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        if receiver.is_object()
            && let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)))
            && let Some((guard, index)) = self.recall(class, version, guard, index)
            && (guard == 0 || !object.word(guard.into()).get().is_object())
        {
            let method = self.item::<Array>(class.methods().get(), index.into()).get();
            return self.give_callee(dst, obj, method, receiver);
        }
        self.warm()?;
        self.look_up_method(dst, obj, name)
    }

    #[inline(always)]
    unsafe fn look_up_method(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
        let (callee, first) = find_method(self.vm, self.instruction(), self.peek(self.read(obj)), self.name(name));
        require(callee != Value::EMPTY)?;
        self.give_callee(dst, obj, callee, first)
    }

    #[inline(always)]
    unsafe fn give_callee(&mut self, dst: Reg, obj: Src, callee: Value, first: Value) -> Step {
        let is_receiver = first == self.read(obj);
        self.slot(dst).set(self.retain(callee));
        if is_receiver {
            let first = self.own(obj);
            self.slot(dst.plus(1)).set(first);
        } else {
            self.slot(dst.plus(1)).set(self.retain(first));
            self.consume(obj);
        }
        Ok(())
    }

    /// `index` holds the place of `__class__` in the MRO, of the class that has the method, and of the method.
    #[inline(always)]
    pub unsafe fn load_super_method(&mut self, dst: Reg, this: Src, index: u16, name: u32, version: u32) -> Step {
        let (receiver, start) = (self.read(this), self.get(dst.plus(1)));
        require(receiver.is_object() && self.get(dst) == self.vm.class(Builtin::Super).value())?;
        let class = self.class_of(self.object(receiver));
        let (method, first) = if let Some((_, index)) = self.recall(class, version, 0, index)
            && self.item::<Tuple>(class.mro().get(), usize::from(index >> 12) - 1).get() == start
        {
            (class_attribute(class, Lookup::unpack(index)), receiver)
        } else {
            self.warm()?;
            find_super_method(self.vm, self.instruction(), self.peek(receiver), self.peek(start), self.name(name))
                .or_slow()?
        };
        require(method != Value::EMPTY)?;
        self.finish_shared(dst, method)?;
        self.finish_shared(dst.plus(1), first)?;
        self.consume(this);
        Ok(())
    }

    /// `__enter__` and its kin, where they are plain methods.
    #[inline(always)]
    pub unsafe fn load_special(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
        let class = self.vm.type_of(self.peek(self.read(obj)));
        let lookup = self.vm.resolve(class, self.name(name));
        let method = class_attribute(
            class,
            Some(lookup).filter(|lookup| lookup.access() == Access::Method).or_slow()?.indices(),
        );
        if method == Value::EMPTY {
            return Err(Stop::Slow);
        }
        let first = self.own(obj);
        self.finish_shared(dst, method)?;
        self.finish(dst.plus(1), first)
    }
}

/// Whether the inline attribute at `index` would be the last that `object` has, so that their words
/// stay in the order in which they were set. If so, the word `guard` says that it is.
#[inline(always)]
fn claim_last_inline(object: Object, guard: u8, index: u16) -> bool {
    // Emptiness is below every number of a word, and a dict's address above.
    let order = object.word(guard.into());
    let is_next = order.get().bits() <= Value::wrapping_int(index.into()).bits();
    if is_next {
        order.set(Value::wrapping_int(i64::from(index) + 1));
    }
    is_next
}

/// A word of `object`, or nothing if it has no room for it.
#[inline(always)]
fn field(object: Object, word: u16) -> Value {
    if usize::from(word) < object.descriptor().fixed_words() { object.word(word.into()).get() } else { Value::EMPTY }
}
