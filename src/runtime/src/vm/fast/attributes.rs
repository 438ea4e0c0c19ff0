//! Getting and setting attributes, and loading methods.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Items, Object, Value};

use super::machine::{InFrame, Machine, OrSlow, Step, Stop, WARM, class_attribute, require};
use super::search::{
    Found, find, find_method, find_replaceable, find_settable, find_super_method, got_from_class, settable_dict, unwrap,
};
use super::{Form, Instruction};
use crate::object::{Access, Array, Body, DictEntries, Function, Lookup, Method, NativeDescriptor, Probe, Property};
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
        let second = &self.instruction().second;
        (class.version.get() == second.version.get()).then(|| second.place())
    }

    #[inline(always)]
    pub unsafe fn load_attr(&mut self, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        if TIER == Form::Polymorphic.tier() {
            let receiver = self.read(obj);
            let class = self.class_of(receiver.object().or_slow()?);
            let lookup = self.vm.resolved(class, self.name(name)).or_slow()?;
            let value = self.filled_field(receiver, lookup).or_slow()?;
            require(self.instruction().keeps_looking_up())?;
            return self.give(dst, obj, value);
        }
        if TIER < WARM
            && let Some(object) = self.read(obj).object()
            && let Some((_, index)) = self.recall(self.class_of(object), version, 0, index)
            && field(object, index) != Value::EMPTY
        {
            return self.give(dst, obj, field(object, index));
        }
        self.look_up(dst, obj, name)
    }

    /// The attribute of `receiver` that its class has `lookup` for, if that is in a word of its own.
    #[inline(always)]
    unsafe fn filled_field(&self, receiver: Value, lookup: Lookup) -> Option<Value> {
        (lookup.access() == Access::Field)
            .then(|| field(self.object(receiver), lookup.word()))
            .filter(|&value| value != Value::EMPTY)
    }

    /// The method that `class` has `lookup` for, unless a real `__dict__` of its instance `receiver` might hide it.
    #[inline(always)]
    unsafe fn plain_method(&self, receiver: Value, class: &Type<'h>, lookup: Lookup) -> Option<Value> {
        (lookup.access() == Access::Method && self.has_no_dict(receiver, class))
            .then(|| class_attribute(class, lookup.indices()))
            .filter(|&method| method != Value::EMPTY)
    }

    /// Whether it is plain to see that `receiver`, an instance of `class`, has no real `__dict__`.
    #[inline(always)]
    unsafe fn has_no_dict(&self, receiver: Value, class: &Type<'h>) -> bool {
        let word = usize::from(class.dict_word.get());
        word == 0
            || self.object(receiver).descriptor().items() == Items::None
                && !self.object(receiver).word(word).get().is_object()
    }

    /// Counts a miss on an instance of `class`, and gives the site if that is to learn from it. Only the warm tier and
    /// [`Form::Lookup`] go on. `is_plain` says whether [`Form::Polymorphic`] would do.
    #[inline(always)]
    unsafe fn miss<'a>(&self, class: &Type<'h>, is_plain: bool) -> Step<Option<&'a Instruction>> {
        require(Self::does(Form::Lookup) && (TIER == WARM || self.instruction().keeps_looking_up()))?;
        let general = if is_plain { Form::Polymorphic } else { Form::Lookup };
        let is_receptive = TIER == WARM && self.instruction().is_load_receptive(self.vm, class, general);
        Ok(is_receptive.then_some(self.instruction()))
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
        require(Self::does(Form::Lookup))?;
        let (receiver, name) = (self.peek(self.read(obj)), self.name(name));
        let class = self.vm.type_of(receiver);
        let lookup = self.vm.resolve(class, name);
        let value = self.filled_field(receiver.value(), lookup);
        let site = self.miss(class, value.is_some())?;
        if let Some(value) = value {
            if let Some(site) = site {
                site.fill(self.vm, class, 0, lookup.word());
            }
            return self.give(dst, obj, value);
        }
        let Some(found) = find(self.vm, site, receiver, name, lookup) else {
            self.save_pc();
            let object = self.rooted(obj.reg());
            let result = self.vm.get_attr(object, name);
            return self.deliver_result(dst, result, [obj]);
        };
        match found {
            Found::Value(value) => self.give(dst, obj, value),
            Found::Method { function, first } => self.bind_method(dst, obj, function, first),
            Found::Property(getter) => self.call_special(dst, getter, [obj], Exit::PLAIN),
            Found::Native(getter) => self.call_getter(dst, obj, getter),
        }
    }

    /// The attribute at `place` in the MRO of the class `obj`, unless a `__get__` has a say. The metaclass has the second
    /// version.
    #[inline(always)]
    unsafe fn held_by_class(&self, obj: Src, place: u16, version: u32) -> Option<Found<'h>> {
        let class = self.view::<Type>(self.read(obj)).filter(|class| class.version.get() == version)?;
        let metaclass = self.class_of(self.object(class.value()));
        let value = self.peek(class_attribute(class, Lookup::unpack(place))).filled()?;
        got_from_class(self.vm, value, class)
            .filter(|_| metaclass.version.get() == self.instruction().second.version.get())
    }

    /// Ends a load that has `found` a value, or a method to call.
    #[inline(always)]
    unsafe fn give_found(&mut self, is_callee: bool, dst: Reg, obj: Src, found: Option<Found<'h>>) -> Step {
        match found {
            Some(Found::Value(value)) if is_callee => self.give_callee(dst, obj, value, Value::EMPTY),
            Some(Found::Value(value)) => self.give(dst, obj, value),
            Some(Found::Method { function, first }) if is_callee => self.give_callee(dst, obj, function, first),
            _ => None.or_slow(),
        }
    }

    /// The value of `entry` in the real `__dict__` of `obj`, if that has the `name`.
    #[inline(always)]
    unsafe fn held_in_dict(&self, obj: Src, entry: u16, name: u32, version: u32) -> Option<Value> {
        let (object, class) = self.instance_of(obj, version).ok()?;
        let dict = self.view::<Dict>(object.word(class.dict_word.get().into()).get())?;
        let (entries, key) = (dict.entries().get(), usize::from(entry) * Dict::ENTRY_WORDS + 1);
        let word = |index| self.item::<DictEntries>(entries, index).get();
        (usize::from(entry) < dict.end() && word(key) == self.name(name).value()).then(|| word(key + 1))
    }

    /// The form says what `index` and `version` stand for.
    #[inline(always)]
    pub unsafe fn load_held(
        &mut self,
        is_callee: bool,
        dst: Reg,
        obj: Src,
        index: u16,
        name: u32,
        version: u32,
    ) -> Step {
        let held = match TIER {
            WARM if is_callee => return self.look_up_method(dst, obj, name),
            WARM => return self.look_up(dst, obj, name),
            _ if Self::does(Form::OfClass) => {
                return self.give_found(is_callee, dst, obj, self.held_by_class(obj, index, version));
            }
            _ if Self::does(Form::Unsure) => {
                let (value, class) =
                    (self.peek(self.inherited(obj, index, version)?), self.instance_of(obj, version)?.1);
                let is_plain = !self.vm.type_of(value).has(TypeFlags::DESCRIPTOR);
                let found = if is_plain { Some(Found::Value(value.value())) } else { unwrap(self.vm, value, class) };
                return self.give_found(is_callee, dst, obj, found);
            }
            _ if Self::does(Form::Item) => {
                let tuple = self.view::<Tuple>(self.instance_of(obj, version)?.0.value()).or_slow()?;
                tuple.items().get(index.into()).or_slow()?.value()
            }
            _ if Self::does(Form::OfDict) => self.held_in_dict(obj, index, name, version).or_slow()?,
            _ if Self::does(Form::Shared) => self.inherited(obj, index, version)?,
            _ if Self::does(Form::Field) => Some(field(self.instance_of(obj, version)?.0, index))
                .filter(|&value| value != Value::EMPTY)
                .or_slow()?,
            _ if Self::does(Form::Property) => {
                let property = self.view::<Property>(self.of_class(obj, index, version)?).or_slow()?;
                return self.call_special(dst, property.getter().get().value(), [obj], Exit::PLAIN);
            }
            _ if Self::does(Form::Getter) => {
                let descriptor = self.view::<NativeDescriptor>(self.of_class(obj, index, version)?).or_slow()?;
                let Body::Getter(getter) = descriptor.def().body else { return Err(Stop::Slow) };
                return self.call_getter(dst, obj, getter);
            }
            _ if Self::does(Form::PastDict) => {
                let (object, class) = self.instance_of(obj, version)?;
                let dict = self.view::<Dict>(object.word(class.dict_word.get().into()).get()).or_slow()?;
                require(dict.version.get() == self.instruction().second.version.get())?;
                let method = self.item::<Array>(class.methods().get(), index.into()).get();
                return self.give_callee(dst, obj, method, object.value());
            }
            _ => return self.bind_method(dst, obj, self.inherited(obj, index, version)?, self.read(obj)),
        };
        self.give_found(is_callee, dst, obj, Some(Found::Value(held)))
    }

    /// `obj` and its class, if that has this `version`.
    #[inline(always)]
    unsafe fn instance_of<'a>(&self, obj: Src, version: u32) -> Step<(Object, &'a Type<'h>)> {
        let object = self.read(obj).object().or_slow()?;
        require(self.class_of(object).version.get() == version).map(|()| (object, self.class_of(object)))
    }

    /// What is at `place` in the MRO of the class of `obj`.
    #[inline(always)]
    unsafe fn of_class(&self, obj: Src, place: u16, version: u32) -> Step<Value> {
        let value = class_attribute(self.instance_of(obj, version)?.1, Lookup::unpack(place));
        require(value != Value::EMPTY).map(|()| value)
    }

    /// The same, unless a real `__dict__` might hide it.
    #[inline(always)]
    unsafe fn inherited(&self, obj: Src, place: u16, version: u32) -> Step<Value> {
        require(self.has_no_dict(self.read(obj), self.instance_of(obj, version)?.1))?;
        self.of_class(obj, place, version)
    }

    #[inline(always)]
    unsafe fn call_getter(&mut self, dst: Reg, obj: Src, getter: fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>) -> Step {
        self.save_pc();
        let object = self.rooted(obj.reg());
        let result = getter(self.vm, object);
        self.deliver_result(dst, result, [obj])
    }

    #[inline(always)]
    unsafe fn bind_method(&mut self, dst: Reg, obj: Src, function: Value, first: Value) -> Step {
        if self.view::<Function>(function).is_none() {
            require(Self::does(Form::Lookup) || Self::does(Form::Native))?;
            let def = self.view::<NativeDescriptor>(function).or_slow()?.def();
            let method = self.vm.bind_native_method(def, self.peek(first));
            return self.deliver_result(dst, method, [obj]);
        }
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
        if TIER == Form::OfDict.tier()
            && let Some(lookup) = self.vm.resolved(class, self.name(name))
            && let Some(dict) = settable_dict(self.vm, self.peek(receiver), class, lookup)
            && let Probe::Found(entry) = self.probe_at_once(dict, self.name(name).value())
        {
            return self.store_entry(obj, src, dict, entry);
        }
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
            self.warm()?;
            if !self.vm.note_inline_attribute(self.peek(receiver), index) {
                return self.store_elsewhere(obj, src, name);
            }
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
        self.instruction().set_form(self.vm, Form::OfDict);
        self.store_entry(obj, src, dict, entry)
    }

    #[inline(always)]
    unsafe fn store_entry(&mut self, obj: Src, src: Src, dict: &Dict<'h>, entry: usize) -> Step {
        let old = self.replace_entry(dict, entry, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn delete_attr(&mut self, obj: Src, name: u32) -> Step {
        self.save_pc();
        let (object, name) = (self.rooted(obj.reg()), self.name(name));
        let result = self.vm.delete_attr(object, name);
        self.conclude(result, [obj])
    }

    /// `guard` is the word for `__dict__`, or zero if there is none.
    #[inline(always)]
    pub unsafe fn load_method(&mut self, guard: u8, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        if TIER == Form::Polymorphic.tier() {
            let class = self.vm.type_of(self.peek(receiver));
            let lookup = self.vm.resolved(class, self.name(name)).or_slow()?;
            let method = self.plain_method(receiver, class, lookup).or_slow()?;
            require(self.instruction().keeps_looking_up())?;
            return self.give_callee(dst, obj, method, receiver);
        }
        if TIER < WARM
            && receiver.is_object()
            && let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)))
            && let Some((guard, index)) = self.recall(class, version, guard, index)
            && (guard == 0 || !object.word(guard.into()).get().is_object())
        {
            let method = self.item::<Array>(class.methods().get(), index.into()).get();
            return self.give_callee(dst, obj, method, receiver);
        }
        self.look_up_method(dst, obj, name)
    }

    #[inline(always)]
    unsafe fn look_up_method(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
        require(Self::does(Form::Lookup))?;
        let receiver = self.peek(self.read(obj));
        let class = self.vm.type_of(receiver);
        let lookup = self.vm.resolve(class, self.name(name));
        let site = self.miss(class, TIER == WARM && self.plain_method(receiver.value(), class, lookup).is_some())?;
        if let Some(callee) = self.filled_field(receiver.value(), lookup) {
            if let Some(site) = site {
                site.hold(self.vm, Form::Field, lookup.word(), [class.version.get(), UNFILLED]);
            }
            return self.give_callee(dst, obj, callee, Value::EMPTY);
        }
        let (callee, first) = find_method(self.vm, site, receiver, self.name(name), lookup);
        if callee != Value::EMPTY {
            return self.give_callee(dst, obj, callee, first);
        }
        self.save_pc();
        let (object, name) = (self.rooted(obj.reg()), self.name(name));
        let callee = self.vm.get_attr(object, name);
        let callee = self.outcome(callee)?;
        self.consume(obj);
        self.finish(dst.after(1), Value::EMPTY)?;
        self.deliver(dst, callee, [])
    }

    #[inline(always)]
    unsafe fn give_callee(&mut self, dst: Reg, obj: Src, callee: Value, first: Value) -> Step {
        let is_receiver = first == self.read(obj);
        self.slot(dst).set(self.retain(callee));
        if is_receiver {
            let first = self.own(obj);
            self.slot(dst.after(1)).set(first);
        } else {
            self.slot(dst.after(1)).set(self.retain(first));
            self.consume(obj);
        }
        Ok(())
    }

    /// `index` holds the place of `__class__` in the MRO, of the class that has the method, and of the method.
    #[inline(always)]
    pub unsafe fn load_super_method(&mut self, dst: Reg, this: Src, index: u16, name: u32, version: u32) -> Step {
        let (receiver, start) = (self.read(this), self.get(dst.after(1)));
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
        self.finish_shared(dst.after(1), first)?;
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
        self.finish(dst.after(1), first)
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
