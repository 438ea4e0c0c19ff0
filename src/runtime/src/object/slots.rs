//! TypeSlot tables: how a type answers each operation, with no lookup by name.
//!
//! Special methods fill slots: a class that defines one gets the dispatcher there. Slots appear as
//! methods: a built-in type's dict has a wrapper descriptor for each.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenure_gc::{Charge, Heap};

use super::{Body, Def, NativeDescriptor};
use crate::prelude::*;

macro_rules! slots {
    ($($protocol:ident { $($slot:ident $name:literal)* })*) => {
        /// A section of a slot table.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Protocol { $($protocol,)* }

        /// An entry of a slot table.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum TypeSlot { $($($slot,)*)* }

        impl TypeSlot {
            pub const ALL: &[Self] = &[$($(Self::$slot,)*)*];

            /// The protocol that it is part of.
            pub const fn protocol(self) -> Protocol {
                match self { $($(Self::$slot)|* => Protocol::$protocol,)* }
            }

            /// The special method that stands for it.
            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($($name,)*)*];
                NAMES[self as usize]
            }
        }
    };
}

slots! {
    Object {
        New "__new__" Init "__init__" Del "__del__" Call "__call__" Repr "__repr__" Str "__str__" Hash "__hash__"
        GetAttribute "__getattribute__" GetAttr "__getattr__" SetAttr "__setattr__" DelAttr "__delattr__"
        Get "__get__" Set "__set__" Delete "__delete__" Iter "__iter__" Next "__next__"
        Lt "__lt__" Le "__le__" Eq "__eq__" Ne "__ne__" Gt "__gt__" Ge "__ge__"
    }
    Number {
        Add "__add__" RAdd "__radd__" IAdd "__iadd__"
        Sub "__sub__" RSub "__rsub__" ISub "__isub__"
        Mul "__mul__" RMul "__rmul__" IMul "__imul__"
        MatMul "__matmul__" RMatMul "__rmatmul__" IMatMul "__imatmul__"
        TrueDiv "__truediv__" RTrueDiv "__rtruediv__" ITrueDiv "__itruediv__"
        FloorDiv "__floordiv__" RFloorDiv "__rfloordiv__" IFloorDiv "__ifloordiv__"
        Mod "__mod__" RMod "__rmod__" IMod "__imod__"
        Pow "__pow__" RPow "__rpow__" IPow "__ipow__"
        LShift "__lshift__" RLShift "__rlshift__" ILShift "__ilshift__"
        RShift "__rshift__" RRShift "__rrshift__" IRShift "__irshift__"
        And "__and__" RAnd "__rand__" IAnd "__iand__"
        Or "__or__" ROr "__ror__" IOr "__ior__"
        Xor "__xor__" RXor "__rxor__" IXor "__ixor__"
        DivMod "__divmod__" RDivMod "__rdivmod__"
        Neg "__neg__" Pos "__pos__" Invert "__invert__" Abs "__abs__"
        Bool "__bool__" Int "__int__" Float "__float__" Index "__index__"
    }
    Mapping { Len "__len__" GetItem "__getitem__" SetItem "__setitem__" DelItem "__delitem__" }
    Sequence { Contains "__contains__" Concat "__add__" Repeat "__mul__" InPlaceConcat "__iadd__" InPlaceRepeat "__imul__" }
    Async { Await "__await__" AIter "__aiter__" ANext "__anext__" }
    Buffer { Buffer "__buffer__" ReleaseBuffer "__release_buffer__" }
}

impl TypeSlot {
    pub const COUNT: usize = Self::ALL.len();

    /// The first slot for the special method `name`. It is for constants, where a wrong name is a
    /// compile error.
    pub const fn named(name: &str) -> Self {
        let mut index = 0;
        while !Self::ALL[index].name().eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self::ALL[index]
    }

    /// Whether only built-in sequences fill it. They are asked after both operands' number slots.
    fn is_sequence_arithmetic(self) -> bool {
        self.protocol() == Protocol::Sequence && self != Self::Contains
    }
}

pub(super) static DISPATCHER: Def = Def { name: "", doc: "", parameters: "", slot: None, body: Body::Dispatcher };

pub(super) type Table = [Option<&'static Def>; TypeSlot::COUNT];

/// The tables of dead classes are not looked for until there are so many more, and one for each
/// so many bytes of the heap, which must be walked.
const SWEEP_FROM_TABLES: usize = 256;
const HEAP_BYTES_PER_TABLE: usize = 16 << 10;

/// Every table in use. Types that fill their slots alike share one.
pub struct SlotTables<'h> {
    pub(super) tables: Vec<Table>,
    /// The index of each, by its content.
    indices: HashTable<u32>,
    /// How many tables the last sweep left.
    survivors: usize,
    charge: Charge<'h>,
}

fn address(def: Option<&Def>) -> usize {
    def.map_or(0, |def| std::ptr::from_ref(def) as usize)
}

impl<'h> SlotTables<'h> {
    pub(crate) fn new(heap: &Heap<'h>) -> Self {
        let (tables, indices) = Default::default();
        Self { tables, indices, survivors: 0, charge: heap.charge(0) }
    }

    pub(super) fn intern(&mut self, table: &Table) -> u32 {
        // A sum of products, unlike a hasher's chain of them, is taken several slots at a time.
        let weigh = |(def, slot): (&Option<&Def>, u32)| (address(*def) as u32).wrapping_mul(2 * slot + 1);
        let hash = |table: &Table| FxBuildHasher.hash_one(table.iter().zip(0..).map(weigh).fold(0, u32::wrapping_add));
        let tables = &mut self.tables;
        let is_equal = |&index: &u32| tables[index as usize].map(address) == table.map(address);
        let entry = self.indices.entry(hash(table), is_equal, |&index| hash(&tables[index as usize]));
        let index = *entry.or_insert(tables.len() as u32).get();
        if index as usize == tables.len() {
            tables.push(*table);
            self.charge.set(size_of_val(&**tables));
        }
        index
    }
}

impl<'h> Vm<'h> {
    /// What fills `slot` of `class`.
    #[inline(always)]
    pub fn slot_of(&self, class: &Type<'h>, slot: TypeSlot) -> Option<&'static Def> {
        self.slot_tables.tables[class.table.get() as usize][slot as usize]
    }

    /// What fills `slot` of the type of `value`.
    #[inline(always)]
    pub fn slot(&self, value: impl AsValue<'h>, slot: TypeSlot) -> Option<&'static Def> {
        self.slot_of(self.type_of(value), slot)
    }

    /// Whether `class` fills `slot` just as the native `other` does.
    #[inline(always)]
    pub fn inherits_slot(&self, class: &Type<'h>, slot: TypeSlot, other: impl NativeType) -> bool {
        self.slot_of(class, slot).map(std::ptr::from_ref)
            == self.slot_of(self.class(other).get(self), slot).map(std::ptr::from_ref)
    }

    /// Sets the `slots` of `class` from what its MRO defines.
    pub(crate) fn fixup_slot_dispatchers(&mut self, class: &Obj<'h, Type<'h>>, slots: &[TypeSlot]) {
        let SlotTables { tables, survivors, .. } = &self.slot_tables;
        let surplus = tables.len().saturating_sub(2 * survivors);
        if surplus > SWEEP_FROM_TABLES && surplus > self.totals().heap_bytes / HEAP_BYTES_PER_TABLE {
            self.sweep_slot_tables();
        }
        let mut table = self.slot_tables.tables[class.get(self).table.get() as usize];
        slots.iter().for_each(|&slot| table[slot as usize] = self.resolve_slot(class.get(self), slot));
        let index = self.slot_tables.intern(&table);
        self.set_table(class.get(self), index);
    }

    /// Keeps only the tables that some class has.
    #[cold]
    fn sweep_slot_tables(&mut self) {
        let (mut kept, mut renumbered) = (SlotTables::new(self), FxHashMap::default());
        for class in self.objects().into_iter().filter_map(Ref::view::<Type>) {
            let keep = |&old: &u32| kept.intern(&self.slot_tables.tables[old as usize]);
            class.table.set(*renumbered.entry(class.table.get()).or_insert_with_key(keep));
        }
        self.slot_tables = SlotTables { survivors: kept.tables.len(), ..kept };
    }

    /// Gives `class` the slot table of this index, and the flags that sum it up.
    pub(super) fn set_table(&self, class: &Type<'h>, index: u32) {
        class.table.set(index);
        let fills = |slot| self.slot_of(class, slot).is_some();
        class.set_flags(TypeFlags::DESCRIPTOR, fills(TypeSlot::Get) || fills(TypeSlot::Set) || fills(TypeSlot::Delete));
        class.set_flags(TypeFlags::FINALIZES, fills(TypeSlot::Del));
        class.set_flags(TypeFlags::ALWAYS_TRUE, !fills(TypeSlot::Bool) && !fills(TypeSlot::Len));
        let inherits_hash = fills(TypeSlot::Hash) && self.inherits_slot(class, TypeSlot::Hash, Builtin::Object);
        class.set_flags(TypeFlags::HASHES_BY_IDENTITY, inherits_hash);
        let owner = Builtin::ALL.get(usize::from(class.instance_layout().kind()));
        let keeps_length =
            owner.is_some_and(|&owner| fills(TypeSlot::Len) && self.inherits_slot(class, TypeSlot::Len, owner));
        class.set_flags(TypeFlags::PLAIN_LENGTH, keeps_length && !fills(TypeSlot::Bool));
    }

    fn resolve_slot(&self, class: &Type<'h>, slot: TypeSlot) -> Option<&'static Def> {
        let found = self.find_in_mro(class, self.names.slots[slot as usize].get(self))?;
        let native = match slot {
            TypeSlot::New => {
                found.view::<super::NativeFunction>().and_then(|new| Some((new.def(), new.receiver().view::<Type>()?)))
            }
            _ => found.view::<NativeDescriptor>().map(|wrapper| (wrapper.def(), self.class(wrapper.owner()).get(self))),
        };
        let is_alias =
            |native: TypeSlot| native.name() == slot.name() || (native, slot) == (TypeSlot::Repeat, TypeSlot::RMul);
        match native.filter(|(_, owner)| class.is_subtype(owner)).and_then(|(def, _)| Some((def, def.slot?))) {
            Some((def, native)) if native == slot => Some(def),
            Some((_, native)) if is_alias(native) => None,
            _ if slot.is_sequence_arithmetic() => None,
            _ => Some(&DISPATCHER),
        }
    }

    /// Calls `def`, which fills `slot` of the type of `this`, with no other operand.
    #[inline]
    pub fn call_unary(&mut self, def: &Def, slot: TypeSlot, this: &Obj<'h>) -> Res<'h> {
        match def.body {
            Body::Unary(function) => function(self, this),
            _ => self.dispatch(slot, this, &[]),
        }
    }

    /// As [`call_unary`](Self::call_unary), with one more operand.
    #[inline]
    pub fn call_binary(&mut self, def: &Def, slot: TypeSlot, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        match def.body {
            Body::Binary(function) => function(self, this, other),
            Body::Ternary(function) => function(self, this, other, &Handle::none()),
            _ => self.dispatch(slot, this, &[other]),
        }
    }

    /// As [`call_unary`](Self::call_unary), with two more operands.
    #[inline]
    pub fn call_ternary(&mut self, def: &Def, slot: TypeSlot, this: &Obj<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        match def.body {
            Body::Ternary(function) => function(self, this, a, b),
            _ => self.dispatch(slot, this, &[a, b]),
        }
    }

    /// The result of the unary `slot` of `this`, if its type fills it.
    #[inline]
    pub fn try_unary(&mut self, slot: TypeSlot, this: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        self.slot(this, slot).map(|def| self.call_unary(def, slot, this)).transpose()
    }

    /// The result of the binary `slot` of `this`, if its type fills it.
    #[inline]
    pub fn try_binary(&mut self, slot: TypeSlot, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        self.slot(this, slot).map(|def| self.call_binary(def, slot, this, other)).transpose()
    }

    /// Calls a slot as the method that it appears as; `args` starts with the receiver.
    pub(crate) fn call_slot_wrapper(&mut self, def: &Def, args: Args<'_, 'h>) -> Res<'h> {
        let third_is_optional =
            matches!(def.slot, Some(TypeSlot::Get | TypeSlot::Pow | TypeSlot::RPow | TypeSlot::IPow));
        match (def.body, args.positional()) {
            (Body::Function(function), _) => function(self, args.values, args.names),
            _ if args.has_keywords() => {
                Err(self.type_error(format!("wrapper {}() takes no keyword arguments", def.name)))
            }
            (Body::Unary(function), [this]) => function(self, this),
            (Body::Next(function), [this]) => {
                function(self, this)?.ok_or_else(|| self.error_with(Builtin::StopIteration, &[]))
            }
            (Body::Binary(function), [this, other]) => function(self, this, other),
            (Body::Ternary(function), [this, a]) if third_is_optional => function(self, this, a, &Handle::none()),
            (Body::Ternary(function), [this, a, b]) => function(self, this, a, b),
            (body, given) => {
                let expected = match body {
                    Body::Ternary(_) if third_is_optional => "1 or 2 arguments",
                    Body::Ternary(_) => "2 arguments",
                    Body::Binary(_) => "1 argument",
                    _ => "0 arguments",
                };
                Err(self.type_error(format!("expected {expected}, got {}", given.len().saturating_sub(1))))
            }
        }
    }
}
