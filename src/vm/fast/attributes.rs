//! Attributes. A site remembers an index for each of two class versions. On a miss it asks the
//! lookup cache that all sites share, so a site that sees many classes is still quick.

use tenure_compile::{Holder, Op, Reg, Src};
use tenure_gc::{Collector, Items, Object, Value};

use super::Instruction;
use super::machine::{Machine, OrSlow, Step, Stop, WARM, class_attribute, entry_word, require};
use crate::builtins::namespace::TupleGetter;
use crate::object::{Access, Array, Body, Function, Lookup, Method, NativeDescriptor, Property, Wrapper};
use crate::prelude::*;
use crate::vm::code::UNFILLED;
use crate::vm::stack::Exit;

/// A site that knows two classes takes on another at one miss in so many.
const PATIENCE: u8 = 8;

/// What a site knows of one version of a class.
#[derive(Clone, Copy)]
pub(super) struct Remembered {
    pub version: u32,
    index: u16,
    guard: u8,
    /// How often the site has met a third class, wrapping.
    misses: u8,
}

impl Remembered {
    pub fn version(version: u32) -> Self {
        Self { version, index: 0, guard: 0, misses: 0 }
    }
}

impl Default for Remembered {
    fn default() -> Self {
        Self::version(UNFILLED)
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
        let (object, class) = (self.object(receiver), self.class_of(self.object(receiver)));
        let value = self.recall(class, version, 0, index).map_or(Value::EMPTY, |(_, index)| field(object, index));
        if value == Value::EMPTY {
            if version == UNFILLED { self.stay_warm() } else { self.warm() }?;
            return self.look_up(dst, obj, name);
        }
        self.give(dst, obj, value)
    }

    #[inline(always)]
    fn give(&mut self, dst: Reg, obj: Src, value: Value) -> Step {
        self.retain(value);
        self.consume(obj);
        self.finish(dst, value)
    }

    /// Loads an attribute with no help from the site's cache, and fills that.
    #[inline(always)]
    fn look_up(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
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
        match find(self.vm, self.instruction(), receiver, name).or_slow()? {
            Found::Value(value) => self.give(dst, obj, value),
            Found::Method { function, first } => self.bind_method(dst, obj, function, first),
            Found::Property(getter) => self.call_special(dst, getter, [obj], Exit::PLAIN),
            Found::Native(getter) => {
                self.save_pc();
                let object = self.rooted(obj.reg());
                let result = getter(self.vm, object);
                self.conclude(dst, result, [obj])
            }
        }
    }

    /// The attribute at `place` in the MRO of the class `obj`, if getting that still binds
    /// nothing. The metaclass has the second version.
    #[inline(always)]
    pub fn held_by_class(&self, obj: Src, place: u16, version: u32) -> Option<Value> {
        let class = self.view::<Type>(self.read(obj)).filter(|class| class.version.get() == version)?;
        let metaclass = self.class_of(self.object(class.value()));
        let value = self.peek(class_attribute(class, Lookup::unpack(place))).filled()?;
        unbound(self.vm, value).filter(|_| metaclass.version.get() == self.instruction().second.get().version)
    }

    /// The value of `entry` in the real `__dict__` of `obj`, if that has the `name`.
    #[inline(always)]
    pub fn held_in_dict(&self, obj: Src, entry: u16, name: u32, version: u32) -> Option<Value> {
        let object = self.object(Some(self.read(obj)).filter(|receiver| receiver.is_object())?);
        let class = Some(self.class_of(object)).filter(|class| class.version.get() == version)?;
        let (dict, key) = (
            self.view::<Dict>(object.word(class.dict_word.get().into()).get())?,
            usize::from(entry) * Dict::ENTRY_WORDS + 1,
        );
        (entry_word(dict, key) == self.name(name).value()).then(|| entry_word(dict, key + 1))
    }

    #[inline(always)]
    pub fn load_held(&mut self, held: Option<Value>, is_callee: bool, dst: Reg, obj: Src, name: u32) -> Step {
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
    pub fn load_bound(&mut self, dst: Reg, obj: Src, place: u16, name: u32, version: u32) -> Step {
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
    fn bind_method(&mut self, dst: Reg, obj: Src, function: Value, first: Value) -> Step {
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
    pub fn store_attr(&mut self, guard: u8, obj: Src, src: Src, index: u16, name: u32, version: u32) -> Step {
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
        if guard != 0 && slot.get() == Value::EMPTY && !take_turn(object, guard, index) {
            return self.store_elsewhere(obj, src, name);
        }
        let old = self.replace(object, slot, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    /// Replaces an attribute in a real `__dict__`.
    #[inline(always)]
    fn store_elsewhere(&mut self, obj: Src, src: Src, name: u32) -> Step {
        std::hint::cold_path();
        self.warm()?;
        let (dict, entry) = find_replaceable(self.vm, self.peek(self.read(obj)), self.name(name)).or_slow()?;
        let old = self.replace_entry(dict, entry, self.own(src));
        self.release(old);
        self.consume(obj);
        Ok(())
    }

    /// `guard` is the word for `__dict__`, or zero if there is none.
    #[inline(always)]
    pub fn load_method(&mut self, guard: u8, dst: Reg, obj: Src, index: u16, name: u32, version: u32) -> Step {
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
    fn look_up_method(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
        let (callee, first) = find_method(self.vm, self.instruction(), self.peek(self.read(obj)), self.name(name));
        require(callee != Value::EMPTY)?;
        self.give_callee(dst, obj, callee, first)
    }

    #[inline(always)]
    fn give_callee(&mut self, dst: Reg, obj: Src, callee: Value, first: Value) -> Step {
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
    pub fn load_super_method(&mut self, dst: Reg, this: Src, index: u16, name: u32, version: u32) -> Step {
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
    pub fn load_special(&mut self, dst: Reg, obj: Src, name: u32) -> Step {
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

enum Found<'h> {
    Value(Value),
    /// What to call, and its first argument.
    Method {
        function: Value,
        first: Value,
    },
    /// A property's function to call.
    Property(Value),
    Native(fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>),
}

/// Whether the inline attribute at `index` would be the last that `object` has, so that their words
/// stay in the order in which they were set. If so, the word `guard` says that it is.
#[inline(always)]
fn take_turn(object: Object, guard: u8, index: u16) -> bool {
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

/// Has `site` expect a value at `index` of `holder`, unless it has come to expect something else.
fn hold(vm: &Vm<'_>, site: &Instruction, holder: Holder, index: u16, versions: [u32; 2]) {
    let for_call = match holder {
        Holder::Class => Some(Holder::ClassForCall),
        Holder::Dict => Some(Holder::DictForCall),
        _ => None,
    };
    let held = |holder, dst, obj, name| Op::LoadHeld { holder, dst, obj, index, name, version: versions[0] };
    match site.op.get() {
        _ if versions.contains(&0) => return,
        Op::LoadAttr { dst, obj, name, version: UNFILLED, .. } => site.rewrite(vm, held(holder, dst, obj, name)),
        Op::LoadMethod { dst, obj, name, version: UNFILLED, .. } if let Some(for_call) = for_call => {
            site.rewrite(vm, held(for_call, dst, obj, name))
        }
        Op::LoadHeld { holder: kept, dst, obj, name, .. } if kept == holder || Some(kept) == for_call => {
            site.op.set(held(kept, dst, obj, name))
        }
        _ => return,
    }
    site.second.set(Remembered::version(versions[1]));
}

/// Whether `site`, which has missed, is to remember `class`. One that meets many classes would gain
/// nothing by changing its mind each time.
#[inline(always)]
fn is_receptive(site: &Instruction, class: &Type<'_>) -> bool {
    let mut second = site.second.get();
    if second.version != UNFILLED {
        second.misses = second.misses.wrapping_add(1);
        site.second.set(second);
    }
    second.misses.is_multiple_of(PATIENCE) && class.version.get() != 0
}

/// Has a [receptive](is_receptive) `site` remember `class`.
#[inline(never)]
fn fill(vm: &Vm<'_>, site: &Instruction, class: &Type<'_>, new_guard: u8, new_index: u16) {
    let (mut op, mut no_guard) = (site.op.get(), 0);
    if let Op::LoadHeld { holder: Holder::Dict, dst, obj, name, .. } = op {
        // A class's first instance often has a real dict, and the later ones none.
        op = Op::LoadAttr { dst, obj, index: 0, name, version: UNFILLED };
    }
    let (version, index, guard) = match &mut op {
        Op::LoadAttr { version, index, .. } | Op::LoadSuper { version, index, .. } => (version, index, &mut no_guard),
        Op::StoreAttr { version, index, guard, .. } | Op::LoadMethod { version, index, guard, .. } => {
            (version, index, guard)
        }
        _ => return,
    };
    if class.version.get() != *version {
        let was_empty = *version == UNFILLED;
        site.second.set(Remembered { version: *version, index: *index, guard: *guard, misses: 0 });
        (*version, *index, *guard) = (class.version.get(), new_index, new_guard);
        if was_empty { site.rewrite(vm, op) } else { site.op.set(op) }
    }
}

#[inline(always)]
fn has_items(object: Ref<'_, '_>) -> bool {
    object.descriptor().is_some_and(|descriptor| descriptor.items() != Items::None)
}

/// The `__dict__` of `object`, if it has a real one.
#[inline(always)]
fn real_dict<'a, 'h>(vm: &Vm<'h>, object: Ref<'a, 'h>, class: &Type<'h>) -> Option<&'a Dict<'h>> {
    let word = Some(usize::from(class.dict_word.get())).filter(|&word| word != 0)?;
    if has_items(object) {
        return vm.dict_field(object)?.view();
    }
    // SAFETY: with no items before it, the field is at the word that the class gives.
    unsafe { Ref::new(*(object.value().bits() as *const Value).add(word)) }.view()
}

/// What `found` is when got from a class that has it, if that is the same for every class.
#[inline(always)]
fn unbound<'h>(vm: &Vm<'h>, found: Ref<'_, 'h>) -> Option<Value> {
    let is_plain = !found.value().is_object()
        || found.is::<Function>()
        || !vm.type_of(found).has(TypeFlags::DESCRIPTOR)
        || found.view::<NativeDescriptor>().is_some_and(|native| !matches!(native.def().body, Body::ClassMethod(_)));
    if is_plain {
        return Some(found.value());
    }
    let wrapper = found.view::<Wrapper>().filter(|_| found.class_word().same(vm.class(Builtin::StaticMethod)))?;
    wrapper.wrapped().filled().map(|wrapped| wrapped.value())
}

/// What `found`, an attribute of `class`, is when got from `instance` or from the class itself, if
/// no `__get__` of the program's has a say.
#[inline(always)]
fn bind<'h>(vm: &Vm<'h>, found: Ref<'_, 'h>, instance: Option<Ref<'_, 'h>>, class: &Type<'h>) -> Option<Found<'h>> {
    let kind = vm.type_of(found.filled()?);
    if !kind.has(TypeFlags::DESCRIPTOR) {
        return Some(Found::Value(found.value()));
    }
    if found.is::<Function>() || vm.is_method_of(found, class) {
        let method = |instance: Ref<'_, 'h>| Found::Method { function: found.value(), first: instance.value() };
        return Some(instance.map_or(Found::Value(found.value()), method));
    }
    let wrapped = found.view::<Wrapper>()?.wrapped().filled()?;
    if kind.same(vm.class(Builtin::StaticMethod)) {
        return Some(Found::Value(wrapped.value()));
    }
    (kind.same(vm.class(Builtin::ClassMethod)) && wrapped.is::<Function>())
        .then(|| Found::Method { function: wrapped.value(), first: class.value() })
}

#[inline(always)]
fn class_ref<'a, 'h>(class: &'a Type<'h>, lookup: Lookup) -> Option<Ref<'a, 'h>> {
    // SAFETY: the class holds the value.
    (lookup.position != 0).then(|| unsafe { Ref::new(class_attribute(class, lookup.indices())) })?.filled()
}

/// `object.name`, unless that takes the general path.
#[inline(never)]
fn find<'h>(vm: &Vm<'h>, site: &Instruction, object: Ref<'_, 'h>, name: Name<'h>) -> Option<Found<'h>> {
    let class = vm.type_of(object);
    let lookup = vm.resolve(class, name);
    match lookup.access() {
        Access::General => None,
        Access::Field if lookup.word() < class.basic_words.get() => None,
        Access::Unsure if vm.is_data_descriptor(class_ref(class, lookup)?) => None,
        Access::Field | Access::Method | Access::Plain | Access::Unsure => {
            let own = match real_dict(vm, object, class) {
                Some(dict) => dict.find_name(name.get(vm)).map(|entry| {
                    if let (Ok(entry), false) =
                        (entry.try_into(), lookup.access() == Access::Unsure || has_items(object))
                    {
                        hold(vm, site, Holder::Dict, entry, [class.version.get(), UNFILLED]);
                    }
                    dict.value_at(entry).get()
                }),
                None if lookup.word() != 0 => vm.own_attribute(object, name.get(vm), lookup),
                None => {
                    let is_function = || class_ref(class, lookup).is_some_and(|found| found.is::<Function>());
                    if lookup.access() == Access::Method
                        && !has_items(object)
                        && is_function()
                        && let Some(place) = lookup.place()
                    {
                        hold(vm, site, Holder::ClassOfInstance, place, [class.version.get(), UNFILLED]);
                    }
                    None
                }
            };
            own.map(|own| Found::Value(own.value()))
                .or_else(|| bind(vm, class_ref(class, lookup)?, Some(object), class))
        }
        Access::OfClass => {
            let target = object.view::<Type>()?;
            let lookup = vm.resolve(target, name);
            let value = class_ref(target, lookup)?;
            let Some(value) = unbound(vm, value) else { return bind(vm, value, None, target) };
            if let Some(place) = lookup.place() {
                hold(vm, site, Holder::Class, place, [target.version.get(), class.version.get()]);
            }
            Some(Found::Value(value))
        }
        Access::Item => {
            let index = class_ref(class, lookup)?.view::<TupleGetter>()?.index.get();
            Some(Found::Value(object.view::<Tuple>()?.items().get(index)?.value()))
        }
        Access::Property => Some(Found::Property(class_ref(class, lookup)?.view::<Property>()?.getter().get().value())),
        Access::Getter => match class_ref(class, lookup)?.view::<NativeDescriptor>()?.def().body {
            Body::Getter(getter) => Some(Found::Native(getter)),
            _ => None,
        },
    }
}

#[inline(never)]
fn find_settable<'h>(vm: &Vm<'h>, site: &Instruction, class: &Type<'h>, name: Name<'h>) -> Option<(u8, u16)> {
    let word = Some(vm.resolve(class, name)).filter(|lookup| lookup.is_settable() && lookup.word() != 0)?.word();
    let guard = if word < class.basic_words.get() { 0 } else { class.dict_word.get().try_into().ok()? };
    if is_receptive(site, class) {
        fill(vm, site, class, guard, word);
    }
    Some((guard, word))
}

/// The real `__dict__` of `object` and its entry for `name`, if setting the attribute only replaces that.
#[inline(never)]
fn find_replaceable<'a, 'h>(vm: &Vm<'h>, object: Ref<'a, 'h>, name: Name<'h>) -> Option<(&'a Dict<'h>, usize)> {
    let class = vm.type_of(object);
    let lookup = vm.resolve(class, name);
    let is_slot = lookup.word() != 0 && lookup.word() < class.basic_words.get();
    let dict = real_dict(vm, object, class).filter(|_| lookup.is_settable() && !is_slot)?;
    Some((dict, dict.find_name(name.get(vm))?))
}

/// What to call and its first argument, either of which may be empty.
#[inline(never)]
fn find_method<'h>(vm: &Vm<'h>, site: &Instruction, object: Ref<'_, 'h>, name: Name<'h>) -> (Value, Value) {
    let class = vm.type_of(object);
    let lookup = vm.resolve(class, name);
    let dict = real_dict(vm, object, class);
    if lookup.access() == Access::Method && dict.is_none_or(|dict| dict.find_name(name.get(vm)).is_none()) {
        let Some(method) = class_ref(class, lookup) else { return (Value::EMPTY, Value::EMPTY) };
        if let Ok(guard) = class.dict_word.get().try_into()
            && (guard == 0 || !has_items(object) && dict.is_none())
            && is_receptive(site, class)
            && matches!(site.op.get(), Op::LoadMethod { .. })
            && let Some(index) = vm.index_method(class, method)
        {
            fill(vm, site, class, guard, index);
        }
        return (method.value(), object.value());
    }
    match find(vm, site, object, name) {
        Some(Found::Value(callee)) => (callee, Value::EMPTY),
        Some(Found::Method { function, first }) => (function, first),
        _ => (Value::EMPTY, Value::EMPTY),
    }
}

/// Only an instance's method in the very next class is cached, so that one position says both where
/// to start and where it is.
#[inline(never)]
fn find_super_method<'h>(
    vm: &Vm<'h>,
    site: &Instruction,
    receiver: Ref<'_, 'h>,
    start: Ref<'_, 'h>,
    name: Name<'h>,
) -> Option<(Value, Value)> {
    let as_class = receiver.view::<Type>().filter(|class| class.ancestors().any(|ancestor| ancestor.same(start)));
    let (class, instance) = as_class.map_or((vm.type_of(receiver), Some(receiver)), |class| (class, None));
    let next = class.ancestors().position(|ancestor| ancestor.same(start))? + 1;
    let (position, entry) = (class.ancestors().zip(1..u16::MAX).skip(next))
        .find_map(|(owner, position)| Some((position, owner.namespace().find_name(name.get(vm))?)))?;
    let lookup = Lookup::at(position, entry as u32);
    let found = class_ref(class, lookup)?;
    match bind(vm, found, instance, class)? {
        Found::Method { function, first } => {
            if let Some(place) =
                lookup.place().filter(|_| usize::from(position) == next + 1 && function == found.value())
            {
                vm.resolve(class, name);
                if is_receptive(site, class) {
                    fill(vm, site, class, 0, place);
                }
            }
            Some((function, first))
        }
        Found::Value(callee) => Some((callee, Value::EMPTY)),
        _ => None,
    }
}
