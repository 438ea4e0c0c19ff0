//! The container, text and class-membership protocols.

use super::{Access, Int, NativeDescriptor, as_i64};
use crate::builtins::alias::union::Union;
use crate::builtins::bytes::Bytes;
use crate::builtins::format;
use crate::builtins::set::Set;
use crate::builtins::tuple::sequence::GENERIC;
use crate::prelude::*;

impl<'h> Vm<'h> {
    /// `len(value)`, if it is a built-in container with its own `__len__`.
    #[inline(always)]
    pub fn quick_len(&self, value: Ref<'_, 'h>) -> Option<usize> {
        value.class_word().view::<Type>().filter(|class| class.has(TypeFlags::PLAIN_LENGTH))?;
        (value.view().map(List::len))
            .or_else(|| value.view().map(Tuple::len))
            .or_else(|| value.view().map(Str::len))
            .or_else(|| value.view().map(Dict::len))
            .or_else(|| value.view().map(Set::len))
            .or_else(|| value.view::<Bytes>().map(|bytes| bytes.bytes().len()))
    }

    /// `len(value)`.
    pub fn len(&mut self, value: &Obj<'h>) -> Res<'h, usize> {
        if let Some(length) = self.quick_len(value.peek(self)) {
            return Ok(length);
        }
        let length = self.try_unary(TypeSlot::Len, value)?;
        let length = self
            .index(&*length.ok_or_else(|| {
                self.type_error(format!("object of type '{}' has no len()", self.type_name(value)))
            })?)?;
        match as_i64(length.peek(self)) {
            Some(length @ 0..) => Ok(length as usize),
            None if !length.view::<Int>(self).is_some_and(Int::is_negative) => {
                self.to_i64(&length).map(|length| length as usize)
            }
            _ => Err(self.value_error("__len__() should return >= 0")),
        }
    }

    /// `container[key]`.
    pub fn get_item(&mut self, container: &Obj<'h>, key: &Obj<'h>) -> Res<'h> {
        if let Some(item) = self.try_binary(TypeSlot::GetItem, container, key)? {
            return Ok(item);
        }
        let Some(class) = container.cast::<Type>() else {
            return Err(self.type_error(format!("'{}' object is not subscriptable", self.type_name(container))));
        };
        if class.same(self.class(Builtin::Type)) || self.has_plain_class_getitem(class.get(self)) {
            return self.generic_alias(class, key);
        }
        match self.get_optional_attr(class, self.names.class_getitem)?.filter(|method| !method.is_none()) {
            Some(method) => self.call(&method, &[key]),
            None => Err(self.type_error(format!("type '{}' is not subscriptable", class.get(self).display_name()))),
        }
    }

    /// Whether `class` has the `__class_getitem__` of the built-in containers, which then need not be bound and called.
    fn has_plain_class_getitem(&self, class: &Type<'h>) -> bool {
        let method = self.type_lookup(class, self.names.class_getitem).and_then(Ref::view::<NativeDescriptor>);
        self.is_exact(class, Builtin::Type) && method.is_some_and(|method| std::ptr::eq(method.def(), &GENERIC[0]))
    }

    /// `container[key] = value`.
    pub fn set_item(&mut self, container: &Obj<'h>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let complaint = || format!("'{}' object does not support item assignment", self.type_name(container));
        let def = self.slot(container, TypeSlot::SetItem).ok_or_else(|| self.type_error(complaint()))?;
        self.call_ternary(def, TypeSlot::SetItem, container, key, value).map(drop)
    }

    /// `del container[key]`.
    pub fn delete_item(&mut self, container: &Obj<'h>, key: &Obj<'h>) -> Res<'h, ()> {
        let deleted = self.try_binary(TypeSlot::DelItem, container, key)?;
        deleted.map(drop).ok_or_else(|| {
            let is_position = key.as_int().is_some() && self.slot(container, TypeSlot::Len).is_some();
            let verb = if is_position { "doesn't" } else { "does not" };
            self.type_error(format!("'{}' object {verb} support item deletion", self.type_name(container)))
        })
    }

    /// `item in container`.
    pub fn contains(&mut self, container: &Obj<'h>, item: &Obj<'h>) -> Res<'h, bool> {
        if self.is_switched_off(container, TypeSlot::Contains) {
            return Err(self.type_error(format!("'{}' object is not a container", self.type_name(container))));
        }
        if let Some(answer) = self.try_binary(TypeSlot::Contains, container, item)? {
            return self.is_true(&answer);
        }
        if !self.is_iterable(container) {
            return Err(self.type_error(format!(
                "argument of type '{}' is not a container or iterable",
                self.type_name(container)
            )));
        }
        let mut candidates = self.iterate(container)?;
        while let Some(candidate) = candidates.next(self)? {
            if self.equals(&candidate, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `repr(value)`.
    pub fn repr(&mut self, value: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        self.text_by_slot(TypeSlot::Repr, value, " while getting the repr of an object")
    }

    /// `str(value)`.
    #[inline]
    pub fn str(&mut self, value: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        if let Some(n) = value.as_int() {
            return self.int_to_str(n);
        }
        let text = self.exact::<Str>(value).map(|text| text.root(self));
        text.map_or_else(|| self.text_by_slot(TypeSlot::Str, value, " while getting the str of an object"), Ok)
    }

    fn text_by_slot(&mut self, slot: TypeSlot, value: &Obj<'h>, activity: &str) -> Res<'h, Handle<'h, Str<'h>>> {
        self.check_stack(activity)?;
        let text = self.try_unary(slot, value)?.unwrap_or(Handle::none());
        text.downcast().map_err(|other| {
            self.type_error(format!("{} returned non-string (type {})", slot.name(), self.type_name(&other)))
        })
    }

    /// `repr(value)`, for a message.
    pub fn repr_string(&mut self, value: &Obj<'h>) -> Res<'h, String> {
        let text = self.repr(value)?;
        self.copy_out(&text)
    }

    /// A copy of `text`, with room for the message that it is to be copied into.
    fn copy_out(&mut self, text: &Obj<'h, Str<'h>>) -> Res<'h, String> {
        self.reserve(2 * text.get(self).as_bytes().len())?;
        Ok(text.get(self).to_string())
    }

    /// `str(value)`, for a message.
    pub fn to_string(&mut self, value: &Obj<'h>) -> Res<'h, String> {
        let text = self.str(value)?;
        self.copy_out(&text)
    }

    /// `ascii(value)`.
    pub fn ascii(&mut self, value: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        let repr = self.repr(value)?;
        let escape =
            |point: CodePoint| if point.is_ascii() { point.to_char_lossy().into() } else { escape_code_point(point) };
        if repr.get(self).is_ascii() {
            Ok(repr)
        } else {
            self.reserve_escaped(&repr)?;
            self.new_str(repr.get(self).text().code_points().map(escape).collect::<String>())
        }
    }

    /// `format(value, spec)`.
    pub fn format(&mut self, value: &Obj<'h>, spec: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        if spec.get(self).is_empty() && (!value.value().is_object() || self.is_exact(value, Builtin::Str)) {
            return self.str(value);
        }
        if let Some(writer) = format::plain_writer(self, value) {
            return format::apply(self, value, spec, writer);
        }
        let text = self.call_special(value, self.names.format, &[spec])?.unwrap_or(Handle::none());
        text.downcast()
            .map_err(|other| self.type_error(format!("__format__ must return a str, not {}", self.type_name(&other))))
    }

    /// Runs `write` unless the repr of `container` is already being made; then gives `None`.
    pub fn guard_repr<T>(
        &mut self,
        container: &Obj<'h>,
        write: impl FnOnce(&mut Self) -> Res<'h, T>,
    ) -> Res<'h, Option<T>> {
        let identity = self.identity(container);
        if !self.thread.reprs_in_progress.insert(identity) {
            return Ok(None);
        }
        let result = write(self);
        self.thread.reprs_in_progress.remove(&identity);
        result.map(Some)
    }

    pub fn is_callable(&self, value: impl AsValue<'h>) -> bool {
        self.slot(value, TypeSlot::Call).is_some()
    }

    /// `isinstance(value, classes)`.
    pub fn is_instance(&mut self, value: &Obj<'h>, classes: &Obj<'h>) -> Res<'h, bool> {
        if self.type_of(value).same(classes) {
            return Ok(true);
        }
        self.check_membership(value, classes, self.names.instancecheck, Self::is_instance, Self::is_real_instance)
    }

    /// `issubclass(class, classes)`.
    pub fn is_subclass(&mut self, class: &Obj<'h>, classes: &Obj<'h>) -> Res<'h, bool> {
        self.check_membership(class, classes, self.names.subclasscheck, Self::is_subclass, Self::is_real_subclass)
    }

    #[inline]
    fn check_membership(
        &mut self,
        value: &Obj<'h>,
        classes: &Obj<'h>,
        hook: Name<'h>,
        again: Check<'h>,
        real: Check<'h>,
    ) -> Res<'h, bool> {
        if self.is_exact(classes, Builtin::Type) {
            return real(self, value, classes);
        }
        self.check_stack(" in __instancecheck__")?;
        if let Some(union) = classes.view::<Union>(self) {
            return again(self, value, &union.args().root(self));
        }
        if let Some(tuple) = classes.cast::<Tuple>() {
            self.handle_signals()?;
            for index in 0..tuple.get(self).len() {
                if again(self, value, &tuple.get(self).items().at(index).root(self))? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        match self.call_special(classes, hook, &[value])? {
            Some(answer) => self.is_true(&answer),
            None => real(self, value, classes),
        }
    }

    /// `type.__instancecheck__`, which also believes an object's `__class__`.
    pub fn is_real_instance(&mut self, value: &Obj<'h>, class: &Obj<'h>) -> Res<'h, bool> {
        let Some(class) = class.cast::<Type>() else {
            self.check_class(class, "isinstance() arg 2 must be a type, a tuple of types, or a union")?;
            let claimed = self.get_optional_attr(value, self.names.class)?;
            return claimed.map_or(Ok(false), |claimed| self.descends_from(claimed, class));
        };
        if let Some(answer) = self.quick_is_real_instance(value.peek(self), class.get(self)) {
            return Ok(answer);
        }
        let claimed = self.get_optional_attr(value, self.names.class)?;
        Ok(claimed
            .and_then(|claimed| claimed.view::<Type>(self))
            .is_some_and(|claimed| claimed.is_subtype(class.get(self))))
    }

    /// As [`is_real_instance`](Self::is_real_instance), unless `value` may claim another class.
    #[inline(always)]
    pub(crate) fn quick_is_real_instance(&self, value: Ref<'_, 'h>, class: &Type<'h>) -> Option<bool> {
        let actual = self.type_of(value);
        if actual.is_subtype(class) {
            return Some(true);
        }
        self.has_true_class(actual).then_some(false)
    }

    /// `isinstance(value, classes)`, if no metaclass and no `__class__` has a say.
    #[inline(always)]
    pub fn quick_is_instance(&self, value: Ref<'_, 'h>, classes: Ref<'_, 'h>) -> Option<bool> {
        match self.exact::<Type>(classes) {
            Some(class) => self.quick_is_real_instance(value, class),
            None => self.quick_is_instance_of_any(value, classes),
        }
    }

    #[inline(never)]
    fn quick_is_instance_of_any(&self, value: Ref<'_, 'h>, classes: Ref<'_, 'h>) -> Option<bool> {
        let (actual, root) = (self.type_of(value), self.class(Builtin::Type).get(self));
        let inherits_hook = |metaclass: &Type<'h>| {
            let position = self.resolve(metaclass, self.names.instancecheck).position;
            let mro = metaclass.mro_tuple().view::<Tuple>().map_or(Fields::NONE, Tuple::items);
            mro.get(usize::from(position).wrapping_sub(1)).is_some_and(|owner| owner.same(root))
        };
        let is_among_ancestors = |class: Ref<'_, 'h>| {
            let is_plain = || class.class_word().same(root) || inherits_hook(self.type_of(class));
            if actual.same(class) {
                Some(true)
            } else {
                class.view().filter(|_| is_plain()).map(|class| actual.is_subtype(class))
            }
        };
        let found = match classes.view::<Tuple>().or_else(|| classes.view::<Union>()?.args().view()) {
            Some(tuple) => {
                tuple.items().iter().map(is_among_ancestors).find(|&found| found != Some(false)).unwrap_or(Some(false))
            }
            None => is_among_ancestors(classes),
        }?;
        (actual.same(classes) || self.has_true_class(actual)).then_some(found)
    }

    /// Whether the `__class__` of an instance of `class` is that.
    #[inline(always)]
    fn has_true_class(&self, class: &Type<'h>) -> bool {
        class.has(TypeFlags::TRUE_CLASS) || self.look_for_true_class(class)
    }

    #[cold]
    #[inline(never)]
    fn look_for_true_class(&self, class: &Type<'h>) -> bool {
        let is_true = self.resolve(class, self.names.class).access() == Access::Getter;
        class.set_flags(TypeFlags::TRUE_CLASS, is_true && class.version.get() != 0);
        is_true
    }

    /// `type.__subclasscheck__`.
    pub fn is_real_subclass(&mut self, class: &Obj<'h>, other: &Obj<'h>) -> Res<'h, bool> {
        if let (Some(class), Some(other)) = (class.view::<Type>(self), other.view::<Type>(self)) {
            return Ok(class.is_subtype(other));
        }
        self.check_class(class, "issubclass() arg 1 must be a class")?;
        self.check_class(other, "issubclass() arg 2 must be a class, a tuple of classes, or a union")?;
        self.descends_from(class.own(self), other)
    }

    /// Anything with a tuple of `__bases__` passes for a class.
    fn claimed_bases(&mut self, class: &Obj<'h>) -> Res<'h, Option<Handle<'h, Tuple<'h>>>> {
        Ok(self.get_optional_attr(class, self.name("__bases__"))?.and_then(|bases| bases.downcast().ok()))
    }

    fn check_class(&mut self, class: &Obj<'h>, complaint: &str) -> Res<'h, ()> {
        self.claimed_bases(class)?.map(drop).ok_or_else(|| self.type_error(complaint))
    }

    fn descends_from(&mut self, class: Handle<'h>, ancestor: &Obj<'h>) -> Res<'h, bool> {
        self.check_stack(" in __issubclass__")?;
        if class.same(ancestor) {
            return Ok(true);
        }
        let Some(bases) = self.claimed_bases(&class)? else { return Ok(false) };
        for base in self.collect(&bases)? {
            if self.descends_from(base, ancestor)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

type Check<'h> = fn(&mut Vm<'h>, &Obj<'h>, &Obj<'h>) -> Res<'h, bool>;

/// The shortest of `\xNN`, `\uNNNN` and `\UNNNNNNNN` for `point`.
pub fn escape_code_point(point: CodePoint) -> String {
    match point.to_u32() {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}
