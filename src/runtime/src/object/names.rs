//! Interned strings. They are immortal, so code and caches can refer to them by address.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenure_gc::{Heap, Value};

use super::hash::hash_bytes;
use crate::prelude::*;

/// An interned string.
pub type Name<'h> = &'h Obj<'h, Str<'h>>;

const RECENT_NAMES: usize = 512;

pub struct Interner<'h> {
    class: &'h Obj<'h, Type<'h>>,
    table: RefCell<HashTable<Name<'h>>>,
    /// Spares the library's lookups by name the keyed hash. Texts that collide here only miss.
    recent: Box<[Cell<Option<Name<'h>>>]>,
    /// The strings of one code point below 256.
    chars: [Name<'h>; 256],
}

/// Spreads a string's 32-bit hash over the bits that the table looks at.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<'h> Interner<'h> {
    pub(crate) fn new(heap: &Heap<'h>, class: &'h Obj<'h, Type<'h>>) -> Self {
        let table = RefCell::new(HashTable::with_capacity(1024));
        let character =
            |code: usize| Self::add(heap, class, &table, (*char::from(code as u8).encode_utf8(&mut [0; 4])).as_ref());
        let chars = std::array::from_fn(character);
        Self { class, recent: vec![Cell::new(None); RECENT_NAMES].into(), chars, table }
    }

    #[inline]
    fn find(&self, heap: &Heap<'h>, text: &[u8], hash: u32) -> Option<Name<'h>> {
        self.table.borrow().find(spread(hash), |name| name.get(heap).as_bytes() == text).copied()
    }

    #[inline(never)]
    fn find_equal(&self, heap: &Heap<'h>, text: &Str<'h>) -> Option<Name<'h>> {
        self.find(heap, text.as_bytes(), text.hash())
    }

    fn intern(&self, heap: &Heap<'h>, text: &Wtf8) -> Name<'h> {
        let recent = &self.recent[FxBuildHasher.hash_one(text.as_bytes()) as usize % RECENT_NAMES];
        let name = recent.get().filter(|name| name.get(heap).as_bytes() == text.as_bytes());
        name.unwrap_or_else(|| {
            let name = self.find_or_add(heap, text);
            recent.set(Some(name));
            name
        })
    }

    fn find_or_add(&self, heap: &Heap<'h>, text: &Wtf8) -> Name<'h> {
        let found = self.find(heap, text.as_bytes(), hash_bytes(text.as_bytes()));
        found.unwrap_or_else(|| Self::add(heap, self.class, &self.table, text))
    }

    fn add(heap: &Heap<'h>, class: &Obj<'h, Type<'h>>, table: &RefCell<HashTable<Name<'h>>>, text: &Wtf8) -> Name<'h> {
        let name = Str::immortal(heap, class, text).expect("the system has no memory left for a name");
        let place = |name: &Name<'h>| spread(name.get(heap).hash());
        table.borrow_mut().insert_unique(place(&name), name, place);
        name
    }
}

macro_rules! names {
    ($($field:ident $text:literal)*) => {
        /// The names that hot paths need. [`Vm::name`] gives any other.
        pub struct Names<'h> {
            /// The special method of each slot.
            pub slots: [Name<'h>; TypeSlot::COUNT],
            pub(super) slots_by_name: FxHashMap<Value, Vec<TypeSlot>>,
            $(pub $field: Name<'h>,)*
        }

        impl<'h> Names<'h> {
            pub(crate) fn new(heap: &Heap<'h>, interner: &Interner<'h>) -> Self {
                let name = |text: &str| interner.intern(heap, text.as_ref());
                let slots = std::array::from_fn(|index| name(TypeSlot::ALL[index].name()));
                let mut slots_by_name = FxHashMap::<_, Vec<_>>::default();
                TypeSlot::ALL.iter().zip(slots).for_each(|(&slot, name)| slots_by_name.entry(name.value()).or_default().push(slot));
                Self { slots, slots_by_name, $($field: name($text),)* }
            }
        }
    };
}

names! {
    empty "" abc_impl "_abc_impl" build_class "__build_class__" builtins "__builtins__"
    class "__class__" class_cell "__classcell__" class_dict_cell "__classdictcell__"
    class_getitem "__class_getitem__" dict "__dict__" doc "__doc__" format "__format__"
    import "__import__" init_subclass "__init_subclass__"
    instancecheck "__instancecheck__" match_args "__match_args__" missing "__missing__"
    module "__module__" metaclass "metaclass" mro "mro" name "__name__"
    prepare "__prepare__" qualname "__qualname__" set_name "__set_name__" slots_attribute "__slots__"
    static_attributes "__static_attributes__" subclasscheck "__subclasscheck__" weakref "__weakref__"
}

impl<'h> Vm<'h> {
    /// Interns `text`, for good: use it for names, not for data.
    #[inline]
    pub fn name(&self, text: impl Text) -> Name<'h> {
        self.interner.intern(self, text.as_text())
    }

    /// The interned string that equals `text`, if there is one.
    #[inline(always)]
    pub fn interned(&self, text: &Str<'h>) -> Option<Name<'h>> {
        match self.immortal(text) {
            Some(name) => name.cast(),
            None => self.interner.find_equal(self, text),
        }
    }

    /// As [`interned`](Self::interned), for text that is not yet a string.
    pub fn interned_text(&self, text: &[u8]) -> Option<Name<'h>> {
        self.interner.find(self, text, hash_bytes(text))
    }

    /// The immortal string of one code point, if that is below 256.
    #[inline]
    pub fn shared_char(&self, point: CodePoint) -> Option<Name<'h>> {
        self.interner.chars.get(point.to_u32() as usize).copied()
    }

    #[inline(always)]
    pub fn latin1_char(&self, code: u8) -> Name<'h> {
        self.interner.chars[usize::from(code)]
    }

    /// As [`shared_char`](Self::shared_char), for the code point at `index` of `text`.
    #[inline(never)]
    pub(crate) fn shared_char_at(&self, text: &Str<'h>, index: usize) -> Option<Name<'h>> {
        self.shared_char(text.char_at(index)?)
    }

    /// The string of one code point.
    #[inline]
    pub fn new_char(&self, point: CodePoint) -> Res<'h, Handle<'h, Str<'h>>> {
        self.shared_char(point)
            .map_or_else(|| self.new_str(&*point.encode_wtf8(&mut [0; 4])), |name| Ok(name.own(self)))
    }
}
