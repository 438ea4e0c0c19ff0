//! Attributes. A site remembers an index for each of two class versions. On a miss it asks the
//! lookup cache that all sites share, so a site that sees many classes is still quick.

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Value};

use super::Instruction;
use super::machine::{Machine, OrSlow, Step, require};
use crate::object::{Access, Function, Lookup, Property};
use crate::prelude::*;

/// What a site knows of one version of a class.
#[derive(Clone, Copy)]
pub(super) struct Remembered {
    version: u32,
    index: u16,
    guard: u8,
}

impl Default for Remembered {
    fn default() -> Self {
        Self { version: u32::MAX, index: 0, guard: 0 }
    }
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// The guard and index for `class`: those given, if they are for its version, or the site's others.
    #[inline(always)]
    fn recall(&self, class: &Type<'h>, version: u32, guard: u8, index: u16) -> Option<(u8, u16)> {
        if class.version.get() == version {
            return Some((guard, index));
        }
        std::hint::cold_path();
        let second = self.instruction().second.get();
        (class.version.get() == second.version).then_some((second.guard, second.index))
    }

    #[inline(always)]
    pub fn load_attr(&mut self, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        require(receiver.is_object())?;
        let object = self.object(receiver);
        let mut value = match self.recall(self.class_of(object), version, 0, index) {
            Some((_, index)) if usize::from(index) < object.descriptor().fixed_words() => {
                object.word(index.into()).get()
            }
            _ => Value::EMPTY,
        };
        if value == Value::EMPTY {
            self.warm()?;
            match find_attribute(self.vm, self.instruction(), self.peek(receiver), self.name(name)).or_slow()? {
                Found::Value(found) => value = found,
                Found::Method(function) => return self.bind_method(dst, obj, function),
                Found::Getter(getter) => return self.call_special(dst, getter, [obj], crate::vm::stack::Exit::PLAIN),
            }
        }
        self.retain(value);
        self.consume(obj);
        self.finish(dst, value)
    }

    #[inline(always)]
    fn bind_method(&mut self, dst: Reg, obj: Src, function: Value) -> Step {
        let method = self.allocate_builtin::<crate::object::Method>(None)?;
        method.word(2).set(self.retain(function));
        method.word(3).set(self.own(obj));
        self.finish(dst, method.value())?;
        self.poll()
    }

    /// `guard` is the word for `__dict__` if the attribute is an inline one, and zero for a slot.
    #[inline(always)]
    pub fn store_attr(&mut self, guard: u8, obj: Src, src: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        require(receiver.is_object())?;
        let object = self.object(receiver);
        let (guard, index) = match self.recall(self.class_of(object), version, guard, index) {
            Some(place) => place,
            None => {
                self.warm()?;
                find_settable(self.vm, self.instruction(), self.class_of(object), self.name(name)).or_slow()?
            }
        };
        require(usize::from(index) < object.descriptor().fixed_words())?;
        self.before_store(object, src)?;
        let slot = object.word(index.into());
        if guard != 0 && slot.get() == Value::EMPTY {
            // Emptiness is below every number of a word, and a dict's address above.
            let order = object.word(guard.into());
            require(order.get().bits() <= Value::wrapping_int(index.into()).bits())?;
            order.set(Value::wrapping_int(i64::from(index) + 1));
        }
        let old = self.replace(object, slot, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    /// `guard` is the word for `__dict__`, or zero if there is none.
    #[inline(always)]
    pub fn load_method(&mut self, guard: u8, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
        let receiver = self.read(obj);
        require(receiver.is_object())?;
        let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)));
        let (callee, first) = if let Some((guard, index)) = self.recall(class, version, guard, index)
            && (guard == 0 || !object.word(guard.into()).get().is_object())
        {
            (self.class_attribute(class, index), receiver)
        } else {
            self.warm()?;
            find_method(self.vm, self.instruction(), self.peek(receiver), self.name(name)).or_slow()?
        };
        require(callee != Value::EMPTY)?;
        self.slot(dst).set(self.retain(callee));
        if first == receiver {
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
    pub fn load_super_method(&mut self, dst: Reg, this: Src, index: u16, name: u32, version: u32) -> Step {
        let (receiver, start) = (self.read(this), self.get(dst.plus(1)));
        require(receiver.is_object() && self.get(dst) == self.vm.class(Builtin::Super).value())?;
        let class = self.class_of(self.object(receiver));
        let method = if let Some((_, index)) = self.recall(class, version, 0, index)
            && self.item::<Tuple>(class.mro().get(), usize::from(index >> 12) - 1).get() == start
        {
            self.class_attribute(class, index)
        } else {
            self.warm()?;
            find_super_method(self.vm, self.instruction(), class, self.peek(start), self.name(name)).or_slow()?
        };
        require(method != Value::EMPTY)?;
        self.finish_shared(dst, method)?;
        self.finish_shared(dst.plus(1), receiver)
    }
}

enum Found {
    Value(Value),
    /// A function to bind.
    Method(Value),
    /// A property's function to call.
    Getter(Value),
}

fn fill(site: &Instruction, class: &Type<'_>, new_guard: u8, new_index: u16) {
    let (mut op, mut no_guard) = (site.op.get(), 0);
    let (version, index, guard) = match &mut op {
        _ if class.version.get() == 0 => return,
        Op::LoadAttr { version, index, .. } | Op::LoadSuper { version, index, .. } => (version, index, &mut no_guard),
        Op::StoreAttr { version, index, guard, .. } | Op::LoadMethod { version, index, guard, .. } => {
            (version, index, guard)
        }
        _ => return,
    };
    if *version != class.version.get() {
        site.second.set(Remembered { version: *version, index: *index, guard: *guard });
    }
    (*version, *index, *guard) = (class.version.get(), new_index, new_guard);
    site.op.set(op);
}

/// Whether `object` has a real `__dict__` with `name` in it.
#[inline(always)]
fn is_shadowed<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>, name: Name<'h>) -> bool {
    vm.dict_field(object).and_then(Field::view::<Dict>).is_some_and(|dict| dict.find_name(name.get(vm)).is_some())
}

#[inline(never)]
fn find_attribute<'h>(vm: &Vm<'h>, site: &Instruction, object: Ref<'_, 'h>, name: Name<'h>) -> Option<Found> {
    let class = vm.type_of(object);
    let lookup = vm.resolve(class, name);
    match lookup.access {
        Access::Method => {
            return lookup
                .found(class)
                .filter(|found| found.is::<Function>() && !is_shadowed(vm, object, name))
                .map(|found| Found::Method(found.value()));
        }
        // A getter's `AttributeError` would have to reach `__getattr__`.
        Access::Property if vm.slot_of(class, Slot::GetAttr).is_none() => {
            return Some(Found::Getter(lookup.found(class)?.view::<Property>()?.getter().get().value()));
        }
        Access::Field => fill(site, class, 0, lookup.word),
        _ => {}
    }
    vm.quick_getattr(object, name, lookup).map(|value| Found::Value(value.value()))
}

#[inline(never)]
fn find_settable<'h>(vm: &Vm<'h>, site: &Instruction, class: &Type<'h>, name: Name<'h>) -> Option<(u8, u16)> {
    let Lookup { word, .. } = Some(vm.resolve(class, name)).filter(|lookup| lookup.is_settable && lookup.word != 0)?;
    let guard = if word < class.basic_words.get() { 0 } else { class.dict_word.get().try_into().ok()? };
    fill(site, class, guard, word);
    Some((guard, word))
}

/// What to call, and its first argument or nothing.
#[inline(never)]
fn find_method<'h>(vm: &Vm<'h>, site: &Instruction, object: Ref<'_, 'h>, name: Name<'h>) -> Option<(Value, Value)> {
    let class = vm.type_of(object);
    let lookup = vm.resolve(class, name);
    if lookup.access != Access::Method || is_shadowed(vm, object, name) {
        return vm
            .quick_getattr(object, name, lookup)
            .map(|callee| (callee.value(), Value::EMPTY))
            .or_else(|| unwrap_method(vm, object, name, lookup));
    }
    if let (Some(place), Ok(guard)) = (lookup.place(), class.dict_word.get().try_into())
        && (guard == 0 || class.item_size() == 0)
    {
        fill(site, class, guard, place);
    }
    Some((lookup.found(class)?.value(), object.value()))
}

/// The function inside a class method or static method, and the class for the former.
fn unwrap_method<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>, name: Name<'h>, lookup: Lookup) -> Option<(Value, Value)> {
    let kind = vm.type_of(object);
    let class = match object.view::<Type>() {
        Some(class) => {
            (lookup.position == 0 && vm.inherits_slot(kind, Slot::GetAttribute, Builtin::Type)).then_some(class)?
        }
        None => (lookup.word == 0
            && vm.inherits_slot(kind, Slot::GetAttribute, Builtin::Object)
            && !is_shadowed(vm, object, name))
        .then_some(kind)?,
    };
    let wrapper = vm.type_lookup(class, name)?.view::<crate::object::Wrapper>()?;
    let first = if vm.is_exact(wrapper, Builtin::ClassMethod) {
        class.value()
    } else {
        vm.is_exact(wrapper, Builtin::StaticMethod).then_some(Value::EMPTY)?
    };
    Some((wrapper.wrapped().get().value(), first))
}

/// Only a method of the very next class is cached, so that one position says both where to start
/// and where it is.
#[inline(never)]
fn find_super_method<'h>(
    vm: &Vm<'h>,
    site: &Instruction,
    class: &Type<'h>,
    start: Ref<'_, 'h>,
    name: Name<'h>,
) -> Option<Value> {
    let mut later =
        class.ancestors().zip(1..u16::MAX).skip_while(|(ancestor, _)| !ancestor.same(start)).skip(1).enumerate();
    let (skipped, position, entry) = later.find_map(|(skipped, (owner, position))| {
        Some((skipped, position, owner.namespace().find_name(name.get(vm))?))
    })?;
    let lookup = Lookup { position, entry: entry as u32, ..Lookup::default() };
    let method = lookup.found(class).filter(|&found| vm.is_method_of(found, class))?;
    if let Some(place) = lookup.place().filter(|_| skipped == 0) {
        vm.resolve(class, name);
        fill(site, class, 0, place);
    }
    Some(method.value())
}
