//! Type objects.

use std::cell::Cell;

use tenure_gc::{Descriptor, Items};

use super::{Array, WeakRef};
use crate::prelude::*;

/// What `__flags__` shows, in CPython's bits, and a few facts of our own above those.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeFlags(pub u64);

impl TypeFlags {
    pub const NONE: Self = Self(0);
    pub const WEAKREFABLE: Self = Self(1 << 3);
    /// A sequence to `match`.
    pub const SEQUENCE: Self = Self(1 << 5);
    /// A mapping to `match`.
    pub const MAPPING: Self = Self(1 << 6);
    pub const IMMUTABLE: Self = Self(1 << 8);
    pub const HEAP_TYPE: Self = Self(1 << 9);
    pub const BASE_TYPE: Self = Self(1 << 10);
    pub const ABSTRACT: Self = Self(1 << 20);
    /// A class pattern with one argument matches the whole subject.
    pub const MATCH_SELF: Self = Self(1 << 22);
    /// `__hash__` is `None`.
    pub const UNHASHABLE: Self = Self(1 << 32);
    /// The layout's first field is the instance's `__dict__`.
    pub const DECLARES_DICT: Self = Self(1 << 33);
    /// The MRO has a class that is no ancestor, whose changes would not reach this one's caches.
    pub const UNCACHEABLE: Self = Self(1 << 34);
    /// Instances keep attributes inline until their `__dict__` is asked for.
    pub const INLINE_ATTRIBUTES: Self = Self(1 << 35);

    /// It fills the slot of `__get__`, `__set__` or `__delete__`.
    pub const DESCRIPTOR: Self = Self(1 << 36);
    /// It fills the slot of `__del__`.
    pub const FINALIZES: Self = Self(1 << 37);
    /// It has neither `__bool__` nor `__len__`.
    pub const ALWAYS_TRUE: Self = Self(1 << 38);
    /// It has no `__bool__`, and the `__len__` of the type that gave it its layout.
    pub const PLAIN_LENGTH: Self = Self(1 << 39);

    pub(super) const INHERITED: Self =
        Self(Self::WEAKREFABLE.0 | Self::SEQUENCE.0 | Self::MAPPING.0 | Self::MATCH_SELF.0);

    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

layout! {
    /// A class.
    ///
    /// An instance is the layout of the nearest built-in base, then the fields that subclasses have
    /// added for `__slots__` and `__dict__`, then room for inline attributes.
    pub struct Type<'h> {
        kind: Builtin::Type as u8,
        plain: {
            /// What caches check. It is zero after any change, until a lookup assigns a new one.
            pub version: Cell<u32>,
            /// The index of the slot table.
            pub table: Cell<u32>,
            pub flags: Cell<u64>,
            /// The words of an instance, less its items and inline attributes.
            pub basic_words: Cell<u16>,
            /// The inline attributes that a new instance has room for.
            pub inline_capacity: Cell<u16>,
            /// The word that holds an instance's `__dict__`; zero if it has none.
            pub dict_word: Cell<u16>,
            /// The nearest built-in type: this one, or an ancestor.
            pub builtin: Cell<u8>,
            /// The built-in type that gave instances their layout.
            pub layout: Cell<u8>,
            /// While there is a `constructor`: the word for each of its opening stores, up to a zero;
            /// the last of those that is inline, or zero; and the serial of the code that has them.
            pub opening_words: Cell<u64>,
            pub opening_last_inline: Cell<u8>,
            pub opening_serial: Cell<u32>,
        },
        refs: {
            dict,
            mro,
            name,
            qualname,
            base,
            bases,
            /// A list of weak references, some perhaps cleared.
            subclasses,
            /// An array of the names of the inline attributes.
            keys,
            /// A sorted tuple of the names for which this class added a field.
            slot_names,
            /// The function `__init__`, or `None` for `object`'s, while calling the class is known to
            /// mean no more than to allocate and run that. Any change to the class empties it.
            constructor,
            /// An array of the methods that instructions have found on its instances, which spares
            /// them the way through the MRO. Any change to the class empties it too.
            methods,
        },
    }
}

impl<'h> Type<'h> {
    #[inline(always)]
    pub fn has(&self, flags: TypeFlags) -> bool {
        self.flags.get() & flags.0 != 0
    }

    pub fn set_flags(&self, flags: TypeFlags, on: bool) {
        self.flags.set(if on { self.flags.get() | flags.0 } else { self.flags.get() & !flags.0 });
    }

    #[inline(always)]
    pub fn is_heap_type(&self) -> bool {
        self.has(TypeFlags::HEAP_TYPE)
    }

    pub fn nearest_builtin(&self) -> Builtin {
        Builtin::ALL[usize::from(self.builtin.get())]
    }

    /// The built-in part of an instance.
    pub fn instance_layout(&self) -> Descriptor {
        Builtin::ALL[usize::from(self.layout.get())].spec().layout.expect("that type has a layout")
    }

    pub fn basic_size(&self) -> usize {
        usize::from(self.basic_words.get()) * 8
    }

    pub fn item_size(&self) -> usize {
        match self.instance_layout().items() {
            Items::None => 0,
            Items::Bytes => 1,
            Items::Values => 8,
        }
    }

    #[inline(always)]
    pub fn namespace(&self) -> &Dict<'h> {
        self.dict().expect()
    }

    /// The MRO, which is empty while the class is being made.
    #[inline(always)]
    pub fn ancestors(&self) -> impl Iterator<Item = &Self> + Clone {
        self.mro().view::<Tuple>().map_or(Fields::NONE, Tuple::items).iter().map(Ref::expect)
    }

    pub fn direct_bases(&self) -> impl Iterator<Item = &Self> + Clone {
        self.bases().expect::<Tuple>().items().iter().map(Ref::expect)
    }

    /// This class, its `__base__`, and so on.
    pub fn base_chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |class| class.base().view())
    }

    #[inline]
    pub fn is_subtype(&self, other: &Self) -> bool {
        self.same(other)
            || match self.mro().view::<Tuple>() {
                Some(mro) => mro.items().iter().any(|class| class.same(other)),
                None => self.base_chain().any(|class| class.same(other)),
            }
    }

    /// The name that messages use: with its module for a built-in type, bare for a class.
    pub fn display_name(&self) -> String {
        if self.is_heap_type() {
            self.name().expect::<Str>().to_string()
        } else {
            self.nearest_builtin().spec().name.into()
        }
    }

    /// The qualified name, after the module's unless that is `builtins` or `__main__`.
    pub fn full_name(&self, vm: &Vm<'h>) -> String {
        match self.module_name(vm) {
            Some(module) if module != "builtins" && module != "__main__" => {
                format!("{module}.{}", self.qualname().expect::<Str>())
            }
            _ => self.qualname().expect::<Str>().to_string(),
        }
    }

    /// `__module__`, if that is a string.
    pub fn module_name(&self, vm: &Vm<'h>) -> Option<String> {
        if self.is_heap_type() {
            return self.namespace().get_name(vm.names.module.get(vm))?.view::<Str>().map(Str::to_string);
        }
        Some(self.nearest_builtin().spec().name.rsplit_once('.').map_or("builtins", |(module, _)| module).into())
    }

    /// The names of the inline attributes.
    #[inline]
    pub fn inline_names(&self) -> impl Iterator<Item = Ref<'_, 'h>> {
        self.keys().view::<Array>().map_or(Fields::NONE, Array::items).iter().map_while(Ref::filled)
    }

    pub fn live_subclasses<'a>(&'a self, vm: &'a Vm<'h>) -> impl Iterator<Item = &'a Self> {
        let references = self.subclasses().view::<List>().map_or(Fields::NONE, List::items);
        references.iter().filter_map(|reference| reference.expect::<WeakRef>().target(vm)).map(Ref::expect)
    }

    pub(crate) fn add_subclass(&self, vm: &Vm<'h>, subclass: &Self) -> Res<'h, ()> {
        if self.subclasses().filled().is_none() {
            self.subclasses().set(vm, vm.alloc_part::<List>()?);
        }
        let list = self.subclasses().expect::<List>();
        if list.len() == list.capacity() {
            list.retain(vm, |reference| reference.expect::<WeakRef>().target(vm).is_some());
            list.reserve(vm, list.len())?;
        }
        list.push(vm, vm.new_weak_reference(subclass.as_any())?)
    }

    pub(crate) fn remove_subclass(&self, vm: &Vm<'h>, subclass: &Self) {
        if let Some(list) = self.subclasses().view::<List>() {
            list.retain(vm, |reference| {
                reference.expect::<WeakRef>().target(vm).is_some_and(|class| !class.same(subclass))
            });
        }
    }
}

impl<'h> Vm<'h> {
    #[inline(always)]
    pub fn class(&self, builtin: Builtin) -> &'h Obj<'h, Type<'h>> {
        self.classes[builtin as usize]
    }

    #[inline(always)]
    pub fn type_of(&self, value: impl AsValue<'h>) -> &Type<'h> {
        let value = self.peek(value);
        match value.class_word().view() {
            Some(class) => class,
            None => self.type_of_immediate(value),
        }
    }

    #[inline]
    fn type_of_immediate(&self, value: Ref<'_, 'h>) -> &Type<'h> {
        let builtin = match value.value() {
            value if value.as_int().is_some() => Builtin::Int,
            value if value.as_float().is_some() => Builtin::Float,
            value if value.as_bool().is_some() => Builtin::Bool,
            _ => Builtin::NoneType,
        };
        self.class(builtin).get(self)
    }

    /// A root for the type of `value`.
    pub fn class_of(&self, value: impl AsValue<'h>) -> Handle<'h, Type<'h>> {
        self.type_of(value).root(self)
    }

    pub fn type_name(&self, value: impl AsValue<'h>) -> String {
        self.type_of(value).display_name()
    }

    /// Whether the type of `value` is `builtin` itself.
    #[inline(always)]
    pub fn is_exact(&self, value: impl AsValue<'h>, builtin: Builtin) -> bool {
        self.type_of(value).same(self.class(builtin))
    }

    /// `value`, if its type is the built-in one whose layout is `T`, and no subclass.
    #[inline(always)]
    pub fn exact<T: Layout<'h>>(&self, value: impl AsValue<'h>) -> Option<&T> {
        let value = self.peek(value);
        value.view().filter(|_| value.class_word().same(self.classes[usize::from(T::DESCRIPTOR.kind())]))
    }

    /// Whether the type of `value` is `builtin` or a subclass of it.
    #[inline]
    pub fn is_a(&self, value: impl AsValue<'h>, builtin: Builtin) -> bool {
        self.type_of(value).is_subtype(self.class(builtin).get(self))
    }

    /// A blank instance, with `count` items, of the built-in type whose layout is `T`.
    #[inline]
    pub fn alloc<T: Layout<'h>>(&self, count: usize) -> Res<'h, Handle<'h, T>> {
        Ok(self.allocate(self.classes[usize::from(T::DESCRIPTOR.kind())], count, 0)?)
    }

    /// An empty list or dict that serves as a part of another object. Having no class, it is never handed
    /// to the program, so native code can trust what it holds.
    pub fn alloc_part<T: Layout<'h>>(&self) -> Res<'h, Handle<'h, T>> {
        Ok(self.allocate(Ref::EMPTY, 0, 0)?)
    }

    /// A blank instance of `class`, which has the layout `T`, with `count` items. This is the way to
    /// make an instance of a subclass, or of a type with a `__del__`.
    pub fn instantiate<T: Layout<'h>>(&self, class: &Obj<'h, Type<'h>>, count: usize) -> Res<'h, Handle<'h, T>> {
        let instance = self.allocate(class, count, self.added_fields::<T>(class)?)?;
        self.arm_finalizer(&instance);
        Ok(instance)
    }

    /// As [`instantiate`](Self::instantiate), with the `count` bytes written by `fill`.
    pub fn instantiate_bytes<T: ByteItems<'h>>(
        &self,
        class: &Obj<'h, Type<'h>>,
        count: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Res<'h, Handle<'h, T>> {
        let instance = self.allocate_bytes(class, count, self.added_fields::<T>(class)?, fill)?;
        self.arm_finalizer(&instance);
        Ok(instance)
    }

    fn added_fields<T: Layout<'h>>(&self, class: &Obj<'h, Type<'h>>) -> Res<'h, usize> {
        let class = class.get(self);
        if class.layout.get() != T::DESCRIPTOR.kind() && class.instance_layout() != T::DESCRIPTOR {
            return Err(self.type_error(format!("cannot create '{}' instances here", class.display_name())));
        }
        Ok(usize::from(class.basic_words.get() + class.inline_capacity.get()) - T::DESCRIPTOR.fixed_words())
    }

    /// Has the `__del__` of `value` run when it dies, if its type has one.
    #[inline]
    pub(crate) fn arm_finalizer(&self, value: impl AsValue<'h>) {
        if self.type_of(&value).has(TypeFlags::FINALIZES) {
            self.register_finalizer(value);
        }
    }
}
