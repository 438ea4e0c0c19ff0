//! Getting and setting attributes.

use super::{Access, Body, Function, Method, Module, NativeDescriptor, Wrapper};
use crate::prelude::*;

impl<'h> Vm<'h> {
    /// `object.name`.
    pub fn get_attr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
        let found = self.find_attr(object, name).map_err(|error| self.with_subject(error, object, name))?;
        found.ok_or_else(|| self.no_attribute(object, name))
    }

    /// Has an `AttributeError` say which attribute it is about, unless it does.
    #[cold]
    fn with_subject(&self, error: Raised<'h>, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Raised<'h> {
        let is_unset = |member| {
            self.builtin_member(error.exception().peek(self), member).filled().is_none_or(|value| value.is_none())
        };
        match error.is(self, Builtin::AttributeError) && is_unset("name") && is_unset("obj") {
            true => error.with(self, "name", name).with(self, "obj", object),
            false => error,
        }
    }

    /// `object.name`, or `None` where that would raise `AttributeError`.
    pub fn get_optional_attr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let found = match object.view::<Method>(self) {
            // A method passes on to its function what its type lacks. That spares an exception too.
            Some(method) if method.function().get().is::<Function>() && self.lacks(self.type_of(object), name) => {
                self.find_attr(&method.function().root(self), name)
            }
            _ => self.find_attr(object, name),
        };
        Ok(self.catch(found, Builtin::AttributeError)?.flatten())
    }

    fn lacks(&self, class: &Type<'h>, name: &Obj<'h, Str<'h>>) -> bool {
        self.resolve_str(class, name.get(self)).position == 0
    }

    /// The attribute; `None` if plain lookup finds nothing, which spares making the exception.
    fn find_attr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let class = self.type_of(object);
        let lookup = self.resolve_str(class, name.get(self));
        if let Access::Plain | Access::Field | Access::Method = lookup.access()
            && (lookup.word() == 0 || lookup.word() >= class.basic_words.get())
        {
            if let Some(own) = self.own_attribute(object.peek(self), name.get(self), lookup) {
                return Ok(Some(own.root(self)));
            }
            match lookup.found(class) {
                Some(function) if function.is::<Function>() => {
                    return self.new_method(&function.root(self), object).map(|method| Some(method.erase()));
                }
                Some(shared) if lookup.access() == Access::Plain => return Ok(Some(shared.root(self))),
                None if self.slot_of(class, TypeSlot::GetAttr).is_none() && !object.is::<Module>() => return Ok(None),
                _ => {}
            }
        }
        if lookup.access() == Access::OfClass
            && let Some(target) = object.view::<Type>(self)
        {
            match self.resolve_str(target, name.get(self)).found(target) {
                Some(own) if let Some(value) = self.unbound(own) => return Ok(Some(value.root(self))),
                None if lookup.position == 0 && self.slot_of(class, TypeSlot::GetAttr).is_none() => return Ok(None),
                _ => {}
            }
        }
        if lookup.access() == Access::Getter
            && let Some(Body::Getter(getter)) =
                lookup.found(class).and_then(Ref::view::<NativeDescriptor>).map(|found| found.def().body)
        {
            return getter(self, object).map(Some);
        }
        self.find_attr_by_slot(object, name)
    }

    #[inline(never)]
    fn find_attr_by_slot(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let class = self.type_of(object);
        let has_hook = self.slot_of(class, TypeSlot::GetAttr).is_some();
        let found = if self.inherits_slot(class, TypeSlot::GetAttribute, Builtin::Object) {
            self.generic_getattr(object, name)
        } else if let Some(class) =
            object.cast().filter(|_| self.inherits_slot(class, TypeSlot::GetAttribute, Builtin::Type))
        {
            self.type_getattr(class, name)
        } else {
            self.check_stack("").and_then(|()| self.try_binary(TypeSlot::GetAttribute, object, name))
        };
        match found {
            Ok(None)
                if object.is::<Module>()
                    && let Some(hook) = self.module_getattr_hook(object) =>
            {
                self.call(&hook, &[name]).map(Some)
            }
            Ok(None) if has_hook => self.try_binary(TypeSlot::GetAttr, object, name),
            Err(error) if has_hook && error.is(self, Builtin::AttributeError) => {
                self.try_binary(TypeSlot::GetAttr, object, name)
            }
            found => found,
        }
    }

    /// `object.__getattribute__`: a data descriptor, then the instance, then whatever else the class has.
    pub fn generic_getattr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let (class, text) = (self.type_of(object), name.get(self));
        let lookup = self.resolve_str(class, text);
        let found = lookup.found(class);
        if !found.is_some_and(|found| self.is_data_descriptor(found) && self.slot(found, TypeSlot::Get).is_some())
            && let Some(own) = self.own_attribute(object.peek(self), text, lookup)
        {
            return Ok(Some(own.root(self)));
        }
        let Some(found) = found else { return Ok(None) };
        self.bind_descriptor(found.root(self), Some(object), &class.root(self)).map(Some)
    }

    /// `type.__getattribute__`: as for instances, but what the class has is bound too.
    pub fn type_getattr(&mut self, class: &Obj<'h, Type<'h>>, name: &Obj<'h, Str<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let (metaclass, view, text) = (self.type_of(class), class.get(self), name.get(self));
        let meta = self.resolve_str(metaclass, text).found(metaclass);
        if !meta.is_some_and(|meta| self.is_data_descriptor(meta) && self.slot(meta, TypeSlot::Get).is_some())
            && let Some(own) = self.resolve_str(view, text).found(view)
        {
            return self.bind_descriptor(own.root(self), None, class).map(Some);
        }
        let Some(meta) = meta else { return Ok(None) };
        self.bind_descriptor(meta.root(self), Some(class), &metaclass.root(self)).map(Some)
    }

    #[inline]
    pub fn is_data_descriptor(&self, value: Ref<'_, 'h>) -> bool {
        let class = self.type_of(value);
        class.has(TypeFlags::DESCRIPTOR)
            && (self.slot_of(class, TypeSlot::Set).is_some() || self.slot_of(class, TypeSlot::Delete).is_some())
    }

    /// What `found` is when got from a class that has it, if that is the same for every class.
    #[inline(always)]
    pub(crate) fn unbound<'a>(&self, found: Ref<'a, 'h>) -> Option<Ref<'a, 'h>> {
        let is_plain = !found.value().is_object()
            || found.is::<Function>()
            || !self.type_of(found).has(TypeFlags::DESCRIPTOR)
            || found
                .view::<NativeDescriptor>()
                .is_some_and(|native| !matches!(native.def().body, Body::ClassMethod(_)));
        if is_plain {
            return Some(found);
        }
        found
            .view::<Wrapper>()
            .filter(|_| found.class_word().same(self.class(Builtin::StaticMethod)))?
            .wrapped()
            .filled()
    }

    /// What `found`, an attribute of `class`, is when got from `instance` or from the class itself.
    pub fn bind_descriptor(
        &mut self,
        found: Handle<'h>,
        instance: Option<&Obj<'h>>,
        class: &Obj<'h, Type<'h>>,
    ) -> Res<'h> {
        let Some(def) = self.slot(&found, TypeSlot::Get) else { return Ok(found) };
        match (instance, found.cast()) {
            (Some(instance), _) if found.is::<Function>() => self.new_method(&found, instance).map(Handle::erase),
            // These must tell an instance that is `None` from no instance, as `__get__` cannot.
            (_, Some(descriptor)) => self.bind_native_descriptor(descriptor, instance, class),
            _ => self.call_ternary(def, TypeSlot::Get, &found, instance.unwrap_or(&Handle::none()), class),
        }
    }

    /// `object.name = value`.
    pub fn set_attr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>, value: &Obj<'h>) -> Res<'h, ()> {
        match self.slot(object, TypeSlot::SetAttr) {
            Some(def) if !self.inherits_slot(self.type_of(object), TypeSlot::SetAttr, Builtin::Object) => {
                self.call_ternary(def, TypeSlot::SetAttr, object, name, value).map(drop)
            }
            _ => self.generic_setattr(object, name, Some(value)),
        }
    }

    /// `del object.name`.
    pub fn delete_attr(&mut self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        self.try_binary(TypeSlot::DelAttr, object, name).map(drop)
    }

    /// Sets or deletes through the data descriptor that the type of `object` has for `name`.
    /// Returns false if it has none.
    pub(crate) fn set_through_descriptor(
        &mut self,
        object: &Obj<'h>,
        name: &Obj<'h, Str<'h>>,
        value: Option<&Obj<'h>>,
    ) -> Res<'h, bool> {
        let class = self.type_of(object);
        let lookup = self.resolve_str(class, name.get(self));
        if let (Access::PastItems, Some(value)) = (lookup.access(), value)
            && let Some(field) = super::field_at(object.peek(self), lookup.word())
        {
            field.set(self, value);
            return Ok(true);
        }
        let found = lookup.found(class).filter(|&found| self.is_data_descriptor(found));
        let Some(descriptor) = found.map(|found| found.root(self)) else { return Ok(false) };
        let slot = if value.is_some() { TypeSlot::Set } else { TypeSlot::Delete };
        match (self.slot(&descriptor, slot), value) {
            (Some(def), Some(value)) => self.call_ternary(def, slot, &descriptor, object, value)?,
            (Some(def), None) => self.call_binary(def, slot, &descriptor, object)?,
            (None, _) => return Err(self.error(Builtin::AttributeError, slot.name())),
        };
        Ok(true)
    }

    /// `object.__setattr__`, or with no value `object.__delattr__`.
    pub fn generic_setattr(
        &mut self,
        object: &Obj<'h>,
        name: &Obj<'h, Str<'h>>,
        value: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        if self.set_through_descriptor(object, name, value)? {
            return Ok(());
        }
        let (view, class, text) = (object.peek(self), self.type_of(object), name.get(self));
        let lookup = self.resolve_str(class, text);
        let is_done = match value {
            Some(value) => self.set_own_attribute(view, text, lookup, value.peek(self))?,
            None => self.delete_own_attribute(view, text, lookup)?,
        };
        if is_done {
            return Ok(());
        }
        let start = format!("'{}' object", class.display_name());
        let message = match class.dict_word.get() {
            0 if lookup.position != 0 => format!("{start} attribute '{text}' is read-only"),
            0 if lookup.is_settable() => {
                format!("{start} has no attribute '{text}' and no __dict__ for setting new attributes")
            }
            _ => format!("{start} has no attribute '{text}'"),
        };
        Err(self.attribute_error(object, name, message))
    }

    #[cold]
    pub fn no_attribute(&self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Raised<'h> {
        let is_loading = || {
            let spec = object.view::<Module>(self)?.attribute(self, "__spec__")?;
            let flag = self.name("_initializing");
            self.own_attribute(spec, flag.get(self), self.resolve(self.type_of(spec), flag))?.as_bool()
        };
        let owner = match (object.view::<Type>(self), object.view::<Module>(self).map(|module| module.name(self))) {
            (Some(class), _) => format!("type object '{}'", class.display_name()),
            (_, Some(Some(module))) if is_loading() == Some(true) => {
                let problem = format!("partially initialized module '{module}' has no attribute '{}'", name.get(self));
                return self.attribute_error(object, name, problem + " (most likely due to a circular import)");
            }
            (_, Some(Some(module))) => format!("module '{module}'"),
            (_, Some(None)) => "module".into(),
            _ => ["'", &self.type_name(object), "' object"].concat(),
        };
        let message = [&owner, " has no attribute '", &name.get(self).text().to_string_lossy(), "'"].concat();
        self.attribute_error(object, name, message)
    }

    #[cold]
    pub fn attribute_error(&self, object: &Obj<'h>, name: &Obj<'h, Str<'h>>, message: String) -> Raised<'h> {
        self.error(Builtin::AttributeError, message).with(self, "name", name).with(self, "obj", object)
    }

    /// The special method `name` of `object`, bound. It comes from the type alone.
    pub fn lookup_special(&mut self, object: &Obj<'h>, name: Name<'h>) -> Res<'h, Option<Handle<'h>>> {
        let Some(found) = self.type_lookup(self.type_of(object), name).map(|found| found.root(self)) else {
            return Ok(None);
        };
        self.bind_descriptor(found, Some(object), &self.class_of(object)).map(Some)
    }

    /// Calls the special method `name` of `object`, if its type has one.
    #[inline]
    pub fn call_special(&mut self, object: &Obj<'h>, name: Name<'h>, args: &[&Obj<'h>]) -> Res<'h, Option<Handle<'h>>> {
        let class = self.type_of(object);
        match self.type_lookup(class, name) {
            Some(found) if self.is_method_of(found, class) => self.call_on(&found.root(self), object, args).map(Some),
            Some(_) => self.lookup_special(object, name)?.map(|method| self.call(&method, args)).transpose(),
            None => Ok(None),
        }
    }

    /// What to call for `object.name(...)`, and whether `object` must go first among the arguments.
    #[inline]
    pub fn get_method(&mut self, object: &Obj<'h>, name: Name<'h>) -> Res<'h, (Handle<'h>, bool)> {
        let class = self.type_of(object);
        let lookup = self.resolve(class, name);
        match lookup.found(class) {
            Some(found)
                if lookup.access() == Access::Method
                    && self.own_attribute(object.peek(self), name.get(self), lookup).is_none() =>
            {
                Ok((found.root(self), true))
            }
            _ => Ok((self.get_attr(object, name)?, false)),
        }
    }

    /// `object.name(*args)`.
    pub fn call_method(&mut self, object: &Obj<'h>, name: &str, args: &[&Obj<'h>]) -> Res<'h> {
        let (method, is_unbound) = self.get_method(object, self.name(name))?;
        if is_unbound { self.call_on(&method, object, args) } else { self.call(&method, args) }
    }

    /// `type.__setattr__`, or with no value `type.__delattr__`.
    pub fn type_setattr(
        &mut self,
        class: &Obj<'h, Type<'h>>,
        name: &Obj<'h, Str<'h>>,
        value: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        if class.get(self).has(TypeFlags::IMMUTABLE) {
            let (name, class) = (name.get(self), class.get(self).display_name());
            return Err(self.type_error(format!("cannot set '{name}' attribute of immutable type '{class}'")));
        }
        if self.set_through_descriptor(class, name, value)? {
            Ok(())
        } else {
            self.set_class_attribute(class, name, value)
        }
    }

    /// Changes the dict of `class`, and everything that depends on it.
    pub fn set_class_attribute(
        &mut self,
        class: &Obj<'h, Type<'h>>,
        name: &Obj<'h, Str<'h>>,
        value: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (view, text) = (class.get(self), name.get(self));
        let text = self.interned(text).map_or(text, |name| name.get(self));
        // Caches know where a value is and what sort it is, so a counter can change under them.
        let is_data =
            |value: Ref<'_, 'h>| !self.type_of(value).is_heap_type() && self.slot(value, TypeSlot::Get).is_none();
        let old = view.namespace().get_name(text);
        if !(old.is_some_and(is_data) && value.is_some_and(|value| is_data(value.peek(self)))) {
            self.type_modified(view);
        }
        match value {
            Some(value) => view.namespace().set_name(self, text, value)?,
            None => drop(view.namespace().remove_name(self, text).ok_or_else(|| self.no_attribute(class, name))?),
        }
        let slots = self.slots_named(text).to_vec();
        if !slots.is_empty() {
            self.update_slots(class, &slots);
        }
        Ok(())
    }

    /// The slots that the special method `name` fills.
    #[inline]
    pub(super) fn slots_named(&self, name: &Str<'h>) -> &[TypeSlot] {
        let name = name.as_bytes().starts_with(b"__").then(|| self.interned(name)).flatten();
        name.and_then(|name| self.names.slots_by_name.get(&name.value())).map_or(&[], Vec::as_slice)
    }

    /// Sets `slots` anew in `class` and all its subclasses.
    pub(crate) fn update_slots(&mut self, class: &Obj<'h, Type<'h>>, slots: &[TypeSlot]) {
        let (mut waiting, mut seen) = (vec![class.own(self)], rustc_hash::FxHashSet::default());
        let mut gained_finalizer = false;
        while let Some(class) = waiting.pop() {
            let had_finalizer = self.slot_of(class.get(self), TypeSlot::Del).is_some();
            self.fixup_slot_dispatchers(&class, slots);
            let class = class.get(self);
            gained_finalizer |= !had_finalizer && self.slot_of(class, TypeSlot::Del).is_some();
            waiting.extend(
                class
                    .live_subclasses(self)
                    .filter(|subclass| seen.insert(subclass.value()))
                    .map(|subclass| subclass.root(self)),
            );
        }
        if gained_finalizer {
            let has_method = |object: &Ref<'_, 'h>| {
                self.slot(object, TypeSlot::Del).is_some_and(|def| matches!(def.body, Body::Dispatcher))
            };
            self.objects().into_iter().filter(has_method).for_each(|object| self.register_finalizer(object));
        }
    }
}
