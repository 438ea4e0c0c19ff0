//! Finding a name in a class's MRO, and the cache that spares the search.
//!
//! The cache holds versions and indices, never references, so it keeps nothing alive and no
//! collector needs to know of it.

use std::cell::Cell;

use super::{Array, Body, Function, Member, NativeDescriptor, Property, Wrapper};
use crate::builtins::namespace::TupleGetter;
use crate::prelude::*;

const CACHE_ENTRIES: usize = 4096;
/// A power of two. Calls of a class's further methods go through the shared cache.
const MAX_METHODS: usize = 512;

/// What it takes to get an attribute from an instance, as far as its class can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Read `word` of the instance, if it has that word and it is filled.
    Field = 0,
    /// The class has a function or built-in method, and no inline attribute of this name.
    Method = 1,
    /// The class has a `property`, and no `__getattr__` that its errors would have to reach.
    Property = 2,
    /// The same for an attribute that a built-in ancestor computes.
    Getter = 3,
    /// The same for a field of a named tuple.
    Item = 4,
    /// The class has a static or class method; or an instance of a class, which may become a
    /// descriptor, or cease to be one.
    Unsure = 5,
    /// The class is a metaclass that has no data descriptor, so its instance's own MRO comes first.
    OfClass = 6,
    /// The class has nothing, or something that is no descriptor; and no such inline attribute.
    Plain = 7,
    /// As `Field`, for a slot of an instance whose items come first and are not counted in `word`.
    PastItems = 8,
    /// Anything else, a class with its own `__getattribute__` included.
    General = 9,
}

/// What a class has for a name. It fits in a machine register.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Lookup {
    /// The number of the entry in a class's dict, and that class's place in the MRO, from one; or zeros.
    pub entry: u32,
    pub position: u16,
    /// From the low bits up: the access, whether it is settable, and the word.
    details: u16,
}

impl Lookup {
    /// Something that takes the general path.
    pub const fn at(position: u16, entry: u32) -> Self {
        Self { entry, position, details: Access::General as u16 }
    }

    #[inline(always)]
    pub fn access(self) -> Access {
        match self.details & 0xF {
            0 => Access::Field,
            1 => Access::Method,
            2 => Access::Property,
            3 => Access::Getter,
            4 => Access::Item,
            5 => Access::Unsure,
            6 => Access::OfClass,
            7 => Access::Plain,
            8 => Access::PastItems,
            _ => Access::General,
        }
    }

    /// Whether setting the attribute is nothing but a write to its word or to the instance's dict.
    #[inline(always)]
    pub fn is_settable(self) -> bool {
        self.details & 0x10 != 0
    }

    /// The instance's word for the name, from `__slots__` or as an inline attribute; or zero.
    #[inline(always)]
    pub fn word(self) -> u16 {
        self.details >> 5
    }

    /// The position and the entry in 16 bits, for an instruction's cache, if they fit.
    pub fn place(self) -> Option<u16> {
        (matches!(self.position, 1..=16) && self.entry < 1 << 12).then(|| (self.position - 1) << 12 | self.entry as u16)
    }

    /// The index in the MRO, and the entry, of something that has been found.
    #[inline(always)]
    pub fn indices(self) -> (usize, usize) {
        (usize::from(self.position) - 1, self.entry as usize)
    }

    /// The same of a [`place`](Self::place).
    #[inline(always)]
    pub fn unpack(place: u16) -> (usize, usize) {
        (usize::from(place >> 12), usize::from(place & 0xFFF))
    }

    /// What the MRO of `class`, for which this was looked up, holds.
    #[inline(always)]
    pub fn found<'a, 'h>(self, class: &'a Type<'h>) -> Option<Ref<'a, 'h>> {
        let owner = class.mro().view::<Tuple>()?.items().get(usize::from(self.position).checked_sub(1)?)?;
        owner.view::<Type>()?.namespace().word(self.entry as usize * Dict::ENTRY_WORDS + 2).filled()
    }
}

pub struct LookupCache {
    /// Keyed by the class's version and the name's address.
    entries: Box<[Cell<(u32, u64, Lookup)>; CACHE_ENTRIES]>,
    last_version: Cell<u32>,
}

impl Default for LookupCache {
    fn default() -> Self {
        let entries = vec![Cell::new((0, 0, Lookup::at(0, 0))); CACHE_ENTRIES].into_boxed_slice();
        Self { entries: entries.try_into().unwrap_or_else(|_| unreachable!()), last_version: Cell::new(0) }
    }
}

impl LookupCache {
    /// Whether a cache that a program can do without may take one. Classes and modules must not run out.
    pub fn has_spare_versions(&self) -> bool {
        self.last_version.get() < u32::MAX / 16
    }

    /// A version that nothing has had; zero once they have run out, which turns caching off.
    pub fn new_version(&self) -> u32 {
        if self.last_version.get() == u32::MAX - 1 {
            return 0;
        }
        self.last_version.update(|version| version + 1);
        self.last_version.get()
    }
}

impl<'h> Vm<'h> {
    /// What `class` has for the interned `name`.
    #[inline(always)]
    pub fn resolve(&self, class: &Type<'h>, name: Name<'h>) -> Lookup {
        self.resolved(class, name).unwrap_or_else(|| self.resolve_and_cache(class, name))
    }

    /// As [`resolve`](Self::resolve), if the cache has the answer.
    #[inline(always)]
    pub fn resolved(&self, class: &Type<'h>, name: Name<'h>) -> Option<Lookup> {
        let (version, key) = (class.version.get(), name.value().bits());
        let (cached_version, cached_key, lookup) = self.lookup_cache.entries[Self::cache_index(version, key)].get();
        ((cached_version, cached_key) == (version, key)).then_some(lookup)
    }

    #[inline(always)]
    fn cache_index(version: u32, key: u64) -> usize {
        (version.wrapping_mul(0x9E5) ^ (key >> 3) as u32) as usize % CACHE_ENTRIES
    }

    #[inline(never)]
    fn resolve_and_cache(&self, class: &Type<'h>, name: Name<'h>) -> Lookup {
        let (lookup, key) = (self.resolve_uncached(class, name.get(self)), name.value().bits());
        if !class.has(TypeFlags::UNCACHEABLE) && class.mro().filled().is_some() {
            // Every ancestor gets a version too, so invalidation can stop at a class with none.
            for ancestor in class.ancestors().filter(|ancestor| ancestor.version.get() == 0) {
                ancestor.version.set(if ancestor.has(TypeFlags::UNCACHEABLE) {
                    0
                } else {
                    self.lookup_cache.new_version()
                });
            }
        }
        let version = class.version.get();
        if version != 0 {
            self.lookup_cache.entries[Self::cache_index(version, key)].set((version, key, lookup));
        }
        lookup
    }

    /// As [`resolve`](Self::resolve), for any string.
    #[inline]
    pub fn resolve_str(&self, class: &Type<'h>, name: &Str<'h>) -> Lookup {
        match self.interned(name) {
            Some(name) => self.resolve(class, name),
            None => self.resolve_uncached(class, name),
        }
    }

    fn resolve_uncached(&self, class: &Type<'h>, name: &Str<'h>) -> Lookup {
        let place = class
            .ancestors()
            .zip(1..u16::MAX)
            .find_map(|(owner, position)| Some((position, owner.namespace().find_name(name)? as u32)));
        let (position, entry) = place.unwrap_or_default();
        let inline = class
            .inline_names()
            .position(|key| key.same(name))
            .map_or(0, |index| class.basic_words.get() + index as u16);
        let (lookup, mut word) = (Lookup::at(position, entry), inline);

        let found = lookup.found(class);
        let is_fixed_size = class.item_size() == 0;
        let slot = found
            .and_then(Ref::view::<Member>)
            .filter(|member| member.is_slot() && class.is_subtype(member.owner().expect()));
        // A class, unlike a built-in type, could become a descriptor later.
        let lacks = |slot| {
            found
                .map(|found| self.type_of(found))
                .is_none_or(|kind| !kind.is_heap_type() && self.slot_of(kind, slot).is_none())
        };
        let has_no_hook =
            self.slot_of(class, TypeSlot::GetAttr).is_none() && class.nearest_builtin() != Some(Builtin::Module);
        let is_getter = |descriptor: &NativeDescriptor<'h>| {
            matches!(descriptor.def().body, Body::Getter(_))
                && class.is_subtype(self.class(descriptor.owner()).get(self))
        };
        let access = match found {
            Some(_) if let Some(member) = slot => {
                word = member.word.get();
                if is_fixed_size { Access::Field } else { Access::PastItems }
            }
            Some(found) if self.exact::<Property>(found).is_some() && has_no_hook => Access::Property,
            Some(found) if found.view().is_some_and(is_getter) && has_no_hook => Access::Getter,
            Some(found) if found.is::<TupleGetter>() && has_no_hook => Access::Item,
            Some(found) if self.type_of(found).is_heap_type() => Access::Unsure,
            _ if !lacks(TypeSlot::Set) => Access::General,
            _ if inline != 0 => Access::Field,
            Some(found) if self.is_method_of(found, class) => Access::Method,
            _ if lacks(TypeSlot::Get) => Access::Plain,
            Some(found) if found.is::<Wrapper>() => Access::Unsure,
            _ => Access::General,
        };
        let is_settable = (access == Access::Field || lacks(TypeSlot::Set))
            && self.inherits_slot(class, TypeSlot::SetAttr, Builtin::Object);
        let access = match access {
            _ if self.inherits_slot(class, TypeSlot::GetAttribute, Builtin::Object) => access,
            _ if !self.inherits_slot(class, TypeSlot::GetAttribute, Builtin::Type) => Access::General,
            Access::Property | Access::Getter => access,
            _ if lacks(TypeSlot::Set) => Access::OfClass,
            _ => Access::General,
        };
        Lookup { details: word << 5 | u16::from(is_settable) << 4 | access as u16, ..lookup }
    }

    /// Whether binding `found` to an instance of `class` only puts the instance first among the
    /// arguments, so that a call can do without the bound method.
    #[inline]
    pub fn is_method_of(&self, found: Ref<'_, 'h>, class: &Type<'h>) -> bool {
        found.is::<Function>()
            || found.view::<NativeDescriptor>().is_some_and(|descriptor| {
                !matches!(descriptor.def().body, Body::Getter(_) | Body::ClassMethod(_))
                    && (class.nearest_native() == descriptor.owner()
                        || class.is_subtype(self.class(descriptor.owner()).get(self)))
            })
    }

    /// The index of `method` in the [`methods`](Type::methods) of `class`, for as long as it keeps its version.
    pub fn index_method(&self, class: &Type<'h>, method: Ref<'_, 'h>) -> Option<u16> {
        let known = class.methods().view::<Array>().map_or(Fields::NONE, Array::items);
        let index = known.iter().position(|other| other.same(method) || other.filled().is_none());
        let index = index.unwrap_or(known.len());
        if index == MAX_METHODS {
            return None;
        }
        if index == known.len() {
            let longer = self.new_array((index * 2).max(4)).ok()?;
            longer.get(self).items().slice(..index).swap_with(self, known);
            class.methods().set(self, longer);
        }
        class.methods().expect::<Array>().items().at(index).set(self, method);
        Some(index as u16)
    }

    /// `name` as the MRO of `class` has it, with no cache.
    pub fn find_in_mro<'a>(&self, class: &'a Type<'h>, name: &Str<'h>) -> Option<Ref<'a, 'h>> {
        class.ancestors().find_map(|owner| owner.namespace().get_name(name))
    }

    /// `name` as the MRO of `class` has it: CPython's `_PyType_Lookup`.
    #[inline]
    pub fn type_lookup<'a>(&self, class: &'a Type<'h>, name: Name<'h>) -> Option<Ref<'a, 'h>> {
        self.resolve(class, name).found(class)
    }

    /// The special method behind `slot` of the type of `value`, if a dispatcher fills it.
    #[inline(always)]
    pub fn lookup_slot_method(&self, value: impl AsValue<'h>, slot: TypeSlot) -> Option<Ref<'_, 'h>> {
        let class = self.type_of(value);
        matches!(self.slot_of(class, slot)?.body, Body::Dispatcher)
            .then(|| self.type_lookup(class, self.names.slots[slot as usize]))?
    }

    /// Whether the special method for `slot` is `None`, which means that the type refuses the operation.
    #[inline]
    pub fn is_switched_off(&self, value: impl AsValue<'h>, slot: TypeSlot) -> bool {
        self.lookup_slot_method(value, slot).is_some_and(|method| method.is_none())
    }

    /// Voids every cache of `class` and its subclasses: CPython's `PyType_Modified`.
    pub fn type_modified(&self, class: &Type<'h>) {
        let mut changed = smallvec::SmallVec::<[_; 8]>::from_slice(&[class]);
        while let Some(class) = changed.pop() {
            if class.version.replace(0) != 0 {
                class.set_flags(TypeFlags::TRUE_CLASS, false);
                class.constructor().clear(self);
                class.methods().clear(self);
                changed.extend(class.live_subclasses(self));
            }
        }
    }
}
