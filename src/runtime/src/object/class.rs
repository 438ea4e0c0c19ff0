//! Type objects.

use std::cell::Cell;

use tenure_gc::{Descriptor, Immortal, Items, Kind};

use super::instance::SPARE_INLINE;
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
    /// The first field that the type adds is the instance's `__dict__`.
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
    /// It has the `__hash__` of `object`.
    pub const HASHES_BY_IDENTITY: Self = Self(1 << 40);
    /// The `__class__` of its instances has been found to be itself, and its version is what it was then.
    pub const TRUE_CLASS: Self = Self(1 << 41);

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
    /// added for `__slots__` and `__dict__`, then room for inline attributes. The handlers trust those sizes,
    /// so they can be read and not set:
    ///
    /// ```
    /// fn read(class: &tenure_runtime::object::Type<'_>) { class.basic_words(); }
    /// ```
    /// ```compile_fail,E0616
    /// fn forge(class: &tenure_runtime::object::Type<'_>) { class.basic_words.set(99); }
    /// ```
    pub struct Type<'h> {
        kind: Builtin::Type as u8,
        plain: {
            /// What caches check. It is zero after any change, until a lookup assigns a new one.
            pub(crate) version: Cell<u32>,
            /// The index of the slot table.
            pub(crate) table: Cell<u32>,
            pub(crate) flags: Cell<u64>,
            /// The words of an instance, less its items and inline attributes.
            pub(super) basic_words: Cell<u16>,
            /// The inline attributes that a new instance has room for.
            pub(super) inline_capacity: Cell<u16>,
            /// The word that holds an instance's `__dict__`; zero if it has none.
            pub(crate) dict_word: Cell<u16>,
            /// Its instances may yet be given attributes of new names, so the next gets spare room.
            pub(super) is_learning_names: Cell<bool>,
            /// The nearest type that is written in Rust: this one, or an ancestor.
            pub(super) native: Cell<Option<&'static TypeSpec>>,
            /// The one that gave instances their layout.
            pub(super) layout: Cell<Option<&'static TypeSpec>>,
            /// While there is a `constructor`: the word for each of its opening stores, up to a zero;
            /// the last of those that is inline, or zero; and the serial of the code that has them.
            pub(crate) opening_words: Cell<u64>,
            pub(crate) opening_last_inline: Cell<u8>,
            pub(crate) opening_serial: Cell<u32>,
        },
        refs: {
            dict in crate,
            mro in crate,
            name,
            qualname,
            base,
            bases,
            /// A list of weak references, some perhaps cleared.
            subclasses,
            /// An array of the names of the inline attributes.
            keys in crate,
            /// A sorted tuple of the names for which this class added a field.
            slot_names,
            /// The function `__init__`, or `None` for `object`'s, while calling the class is known to
            /// mean no more than to allocate and run that. Any change to the class empties it.
            constructor in crate,
            /// An array of the methods that instructions have found on its instances, which spares
            /// them the way through the MRO. Any change to the class empties it too.
            methods in crate,
        },
    }
}

impl<'h> Type<'h> {
    #[inline(always)]
    pub fn has(&self, flags: TypeFlags) -> bool {
        self.flags.get() & flags.0 != 0
    }

    pub fn flag_bits(&self) -> u64 {
        self.flags.get()
    }

    /// Makes it a sequence or a mapping to `match`, as those two of `bits` say.
    pub fn set_collection_flags(&self, bits: u64) {
        [TypeFlags::SEQUENCE, TypeFlags::MAPPING].into_iter().for_each(|flag| self.set_flags(flag, bits & flag.0 != 0));
    }

    pub(crate) fn set_flags(&self, flags: TypeFlags, on: bool) {
        self.flags.set(if on { self.flags.get() | flags.0 } else { self.flags.get() & !flags.0 });
    }

    #[inline(always)]
    pub fn is_heap_type(&self) -> bool {
        self.has(TypeFlags::HEAP_TYPE)
    }

    /// The nearest type that is written in Rust: this one, or an ancestor.
    #[inline(always)]
    pub fn nearest_native(&self) -> &'static TypeSpec {
        self.native.get().expect("set on creation")
    }

    /// The same, unless it is a module's.
    #[inline(always)]
    pub fn nearest_builtin(&self) -> Option<Builtin> {
        self.nearest_native().builtin()
    }

    /// The type that gave instances their layout.
    #[inline(always)]
    pub fn layout_owner(&self) -> &'static TypeSpec {
        self.layout.get().expect("set on creation")
    }

    /// The native part of an instance.
    pub fn instance_layout(&self) -> Descriptor {
        self.layout_owner().layout.expect("that type has a layout").0
    }

    /// The words of an instance, less its items and inline attributes.
    #[inline(always)]
    pub fn basic_words(&self) -> u16 {
        self.basic_words.get()
    }

    /// The words of a new instance, less its items.
    #[inline(always)]
    pub fn instance_words(&self) -> usize {
        usize::from(self.basic_words.get() + self.inline_capacity.get())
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

    /// `__mro__`, or nothing while the class is being made.
    pub fn mro_tuple(&self) -> Ref<'_, 'h> {
        self.mro().get()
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
        if self.is_heap_type() { self.name().expect::<Str>().to_string() } else { self.nearest_native().name.into() }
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
        Some(self.nearest_native().name.rsplit_once('.').map_or("builtins", |(module, _)| module).into())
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
    pub fn class(&self, native: impl NativeType) -> &'h Obj<'h, Type<'h>> {
        match native.builtin() {
            Some(builtin) => self.classes[builtin as usize].obj(),
            None => self.module_class(std::ptr::from_ref(native.spec()).addr()).expect("its module lists the type"),
        }
    }

    /// The native type whose instances have this layout, unless they are only parts of other objects.
    #[inline(always)]
    pub fn class_with_layout(&self, kind: Kind) -> Option<&'h Obj<'h, Type<'h>>> {
        match kind {
            Kind::Fixed(number) => self.classes.get(usize::from(number)).map(Immortal::obj),
            Kind::Tagged(_) => self.module_class(kind.id()),
        }
    }

    fn module_class(&self, key: usize) -> Option<&'h Obj<'h, Type<'h>>> {
        self.module_classes.get(&key).copied()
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

    /// Whether the type of `value` is `native` itself.
    #[inline(always)]
    pub fn is_exact(&self, value: impl AsValue<'h>, native: impl NativeType) -> bool {
        self.type_of(value).same(self.class(native))
    }

    /// `value`, if its type is the built-in one whose layout is `T`, and no subclass.
    #[inline(always)]
    pub fn exact<T: Layout<'h>>(&self, value: impl AsValue<'h>) -> Option<&T> {
        let value = self.peek(value);
        value.view().filter(|_| self.class_with_layout(T::KIND).is_some_and(|class| value.class_word().same(class)))
    }

    /// Whether the type of `value` is `native` or a subclass of it.
    #[inline]
    pub fn is_a(&self, value: impl AsValue<'h>, native: impl NativeType) -> bool {
        self.type_of(value).is_subtype(self.class(native).get(self))
    }

    /// A blank instance, with `count` items, of the built-in type whose layout is `T`.
    #[inline]
    pub fn alloc<T: Layout<'h>>(&self, count: usize) -> Res<'h, Handle<'h, T>> {
        Ok(self.allocate(self.class_with_layout(T::KIND).expect("a type has this layout"), count, 0)?)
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
        if class.layout_owner().layout.is_none_or(|(_, kind)| kind.id() != T::KIND.id()) {
            return Err(self.type_error(format!("cannot create '{}' instances here", class.display_name())));
        }
        let spare = if class.is_learning_names.take() { SPARE_INLINE } else { 0 };
        Ok((class.instance_words() + spare).min(Descriptor::MAX_FIXED_WORDS) - T::DESCRIPTOR.fixed_words())
    }

    /// Whether calling `class` means `type.__call__`.
    #[inline(always)]
    pub(crate) fn has_plain_metaclass(&self, class: &Type<'h>) -> bool {
        let metaclass = self.type_of(class);
        !metaclass.is_heap_type() || self.inherits_slot(metaclass, TypeSlot::Call, Builtin::Type)
    }

    /// Has the `__del__` of `value` run when it dies, if its type has one.
    #[inline]
    pub fn arm_finalizer(&self, value: impl AsValue<'h>) {
        if self.type_of(&value).has(TypeFlags::FINALIZES) {
            self.register_finalizer(value);
        }
    }
}
