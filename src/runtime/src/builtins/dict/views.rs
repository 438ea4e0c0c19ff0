//! The views of a dict, and the iterators over them.

use crate::builtins::iterators::{ITERATOR, Next, TABLE_CURSOR, TableCursor};
use crate::builtins::set::{self, Set};
use crate::builtins::tuple::sequence::{comparisons, join_reprs, repr_once};
use crate::object::Probe;
use crate::prelude::*;

pub const KEYS: TypeSpec =
    TypeSpec::new::<View>("dict_keys").flags(TypeFlags::UNHASHABLE).defs(&[&VIEW, &SET_LIKE, &INCLUSION]);
pub const VALUES: TypeSpec = TypeSpec::new::<View>("dict_values").defs(&[&VIEW]);
pub const ITEMS: TypeSpec =
    TypeSpec::new::<View>("dict_items").flags(TypeFlags::UNHASHABLE).defs(&[&VIEW, &SET_LIKE, &INCLUSION]);

pub const fn iterator_spec(name: &'static str) -> TypeSpec {
    static DEFS: [&&[crate::object::Def]; 3] = [&ITERATOR, &ENTRIES, &TABLE_CURSOR];
    TypeSpec::new::<TableCursor>(name).defs(&DEFS)
}

layout! {
    /// What `keys()`, `values()` or `items()` gives.
    pub struct View<'h> { kind: Builtin::DictKeys as u8, refs: { dict } }
}

/// A view of `class`, which may be a module's subtype.
pub fn new<'h>(vm: &Vm<'h>, class: impl NativeType, dict: &Dict<'h>) -> Res<'h> {
    let view = vm.allocate::<View>(vm.class(class), 0, 0)?;
    view.get(vm).dict().set(vm, dict);
    Ok(view.erase())
}

fn is_reverse(class: Builtin) -> bool {
    use Builtin::{DictReverseItemIterator, DictReverseKeyIterator, DictReverseValueIterator};
    matches!(class, DictReverseKeyIterator | DictReverseValueIterator | DictReverseItemIterator)
}

/// An iterator of `class` over `dict`.
pub fn iterate<'h>(vm: &Vm<'h>, class: Builtin, dict: &Dict<'h>) -> Res<'h> {
    let cursor = TableCursor::start(vm, class, dict.as_any(), dict.len())?;
    cursor.get(vm).position.set(if is_reverse(class) {
        dict.last().map_or(0, |(number, _)| number + 1)
    } else {
        dict.first(vm)
    });
    Ok(cursor.erase())
}

/// What of an entry a loop over a dict gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Key,
    Value,
    Item,
}

/// How far a loop over a dict has come. A handler keeps that in two registers, and so needs no iterator.
#[derive(Clone, Copy)]
pub struct DictLoop {
    pub part: Part,
    pub position: usize,
    /// The length that the dict must keep.
    pub length: usize,
    pub remaining: usize,
}

impl DictLoop {
    const COUNT_BITS: u32 = 31;

    #[inline(always)]
    pub fn from_words([place, counts]: [i64; 2]) -> Self {
        let part = match place & 3 {
            0 => Part::Key,
            1 => Part::Value,
            _ => Part::Item,
        };
        let (length, remaining) = (counts >> Self::COUNT_BITS, counts & ((1 << Self::COUNT_BITS) - 1));
        Self { part, position: (place >> 2) as usize, length: length as usize, remaining: remaining as usize }
    }

    #[inline(always)]
    pub fn words(self) -> [i64; 2] {
        [self.position << 2 | self.part as usize, self.length << Self::COUNT_BITS | self.remaining].map(|n| n as i64)
    }

    /// An iterator that has come as far.
    pub fn into_iterator<'h>(self, vm: &Vm<'h>, dict: &Dict<'h>) -> Res<'h> {
        let class =
            [Builtin::DictKeyIterator, Builtin::DictValueIterator, Builtin::DictItemIterator][self.part as usize];
        let cursor = TableCursor::start(vm, class, dict.as_any(), self.length)?;
        cursor.get(vm).position.set(self.position);
        cursor.get(vm).remaining.set(self.remaining);
        Ok(cursor.erase())
    }
}

struct Entries;

#[natives(ENTRIES)]
impl<'h> Entries {
    #[slot]
    fn __next__(vm: &Vm<'h>, this: &TableCursor<'h>) -> Next<'h> {
        let Some(dict) = this.source().view::<Dict>() else { return Ok(None) };
        this.check(vm, dict.len(), "dictionary changed size during iteration")?;
        let (class, position) = (vm.type_of(this).nearest_builtin().expect("it is built in"), this.position.get());
        let found = match is_reverse(class) {
            true => (0..position.min(dict.end())).rev().find_map(|number| Some((number, dict.entry(number)?))),
            false => dict.next_entry(position).map(|(number, entry)| (number + 1, entry)),
        };
        let Some((position, entry)) = found else { return this.finish(vm) };
        if this.remaining.get() == 0 {
            this.source().clear(vm);
            return Err(vm.error(Builtin::RuntimeError, "dictionary keys changed during iteration"));
        }
        this.advance(position);
        Ok(Some(match class {
            Builtin::DictKeyIterator | Builtin::DictReverseKeyIterator => entry.key.root(vm),
            Builtin::DictValueIterator | Builtin::DictReverseValueIterator => entry.value.root(vm),
            _ => vm.new_tuple([entry.key, entry.value])?.erase(),
        }))
    }
}

impl<'h> View<'h> {
    /// The types of its forward and backward iterators.
    fn iterator_classes(&self, vm: &Vm<'h>) -> [Builtin; 2] {
        match vm.type_of(self).base_chain().find_map(Type::nearest_builtin) {
            Some(Builtin::DictKeys) => [Builtin::DictKeyIterator, Builtin::DictReverseKeyIterator],
            Some(Builtin::DictValues) => [Builtin::DictValueIterator, Builtin::DictReverseValueIterator],
            _ => [Builtin::DictItemIterator, Builtin::DictReverseItemIterator],
        }
    }
}

#[natives(VIEW)]
impl<'h> View<'h> {
    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.dict().expect::<Dict>().len()
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h> {
        iterate(vm, self.iterator_classes(vm)[0], self.dict().expect())
    }

    fn __reversed__(&self, vm: &Vm<'h>) -> Res<'h> {
        iterate(vm, self.iterator_classes(vm)[1], self.dict().expect())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        let start = format!("{}([", vm.type_name(this));
        repr_once(vm, this, "...", |vm| join_reprs(vm, this, [&start, "])"]))
    }

    /// A read-only proxy of the dict.
    #[getter]
    fn mapping(&self, vm: &Vm<'h>) -> Res<'h> {
        crate::builtins::mapping_proxy::new(vm, &self.dict().root(vm))
    }
}

fn is_set_like<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> bool {
    value.is::<Set>() || value.is::<View>() && !vm.is_a(value, Builtin::DictValues)
}

/// `item in container`, if that is a plain set or the keys of a dict, and no Python code is needed.
#[inline]
fn quick_contains<'h>(vm: &Vm<'h>, container: &Obj<'h>, item: Ref<'_, 'h>) -> Option<bool> {
    if let Some(set) = vm.exact::<Set>(container) {
        return set.has(vm, vm.quick_hash(item)?, item);
    }
    let probe = vm.exact::<View>(container)?.dict().expect::<Dict>().probe(vm, vm.quick_hash(item)?, item);
    (probe != Probe::Undecided).then_some(probe != Probe::Missing)
}

/// Whether any item of `iterable` is in `container`, or with `wanted` false, is not in it.
fn any_membership<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>, container: &Obj<'h>, wanted: bool) -> Res<'h, bool> {
    if let (Some(walked), Some(searched)) = (dict_of_keys(vm, iterable), dict_of_keys(vm, container)) {
        let mut probes = walked.iter().map(|entry| searched.probe(vm, entry.hash, entry.key));
        match probes.find(|&probe| probe == Probe::Undecided || (probe != Probe::Missing) == wanted) {
            Some(Probe::Undecided) => {}
            found => return Ok(found.is_some()),
        }
    }
    let mut items = vm.iterate(iterable)?;
    while let Some(item) = items.next_unabsorbed(vm, |vm, item| quick_contains(vm, container, item) == Some(!wanted))? {
        if vm.contains(container, &item)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

fn inclusion<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    if !is_set_like(vm, other) {
        return Ok(Answer(None));
    }
    if matches!(op, Comparison::Eq | Comparison::Ne)
        && [this, other].iter().all(|view| vm.is_exact(view, Builtin::DictItems))
    {
        let [a, b] = [this, other].map(|view| view.peek(vm).expect::<View>().dict().expect::<Dict>().root(vm));
        return Ok(Answer(Some(super::are_equal(vm, &a, &b)? == (op == Comparison::Eq))));
    }
    let lengths = [vm.len(this)?, vm.len(other)?];
    set::compare_by_inclusion(op, [this, other], lengths, |part, whole| Ok(!any_membership(vm, part, whole, false)?))
}

comparisons!(INCLUSION, Inclusion, inclusion);

/// The dict of `view`, if that is a plain view of its keys.
fn dict_of_keys<'a, 'h>(vm: &'a Vm<'h>, view: &Obj<'h>) -> Option<&'a Dict<'h>> {
    view.view::<View>(vm).filter(|_| vm.is_exact(view, Builtin::DictKeys))?.dict().view()
}

/// A set of the items of `left`, after `change` with those of `right`.
fn combine<'h>(vm: &mut Vm<'h>, left: &Obj<'h>, right: &Obj<'h>, change: set::Change<'h>) -> Res<'h> {
    let source = dict_of_keys(vm, left).map_or_else(|| left.own(vm), |dict| vm.root(dict));
    let result = vm.alloc::<Set>(0)?;
    set::update(vm, &result, &source)?;
    change(vm, &result, right).map(|()| result.erase())
}

/// Which of the two to walk, and which to search.
fn shorter_first<'a, 'h>(
    vm: &mut Vm<'h>,
    view: &'a Obj<'h>,
    other: &'a Obj<'h>,
) -> Res<'h, (&'a Obj<'h>, &'a Obj<'h>)> {
    let is_longer = is_set_like(vm, other) && vm.len(other)? > vm.len(view)?;
    Ok(if is_longer { (view, other) } else { (other, view) })
}

fn intersection<'h>(vm: &mut Vm<'h>, view: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
    let ((walked, searched), result) = (shorter_first(vm, view, other)?, vm.alloc::<Set>(0)?);
    if let (Some(walked), Some(searched)) = (dict_of_keys(vm, walked), dict_of_keys(vm, searched))
        && walked.len() < set::QUICK_KEYS
    {
        let common = walked.iter().filter_map(|entry| match searched.probe(vm, entry.hash, entry.key) {
            Probe::Missing => None,
            probe => Some((probe != Probe::Undecided).then_some((entry.hash, entry.key))),
        });
        if result.get(vm).add_all(vm, common) {
            return Ok(result.erase());
        }
    }
    let absorb = |vm: &Vm<'h>, item: Ref<'_, 'h>| {
        quick_contains(vm, searched, item)
            .is_some_and(|is_common| !is_common || set::add_quickly(vm, result.get(vm), item))
    };
    let mut items = vm.iterate(walked)?;
    while let Some(item) = items.next_unabsorbed(vm, absorb)? {
        if vm.contains(searched, &item)? {
            set::add(vm, &result, &item)?;
        }
    }
    Ok(result.erase())
}

#[natives(SET_LIKE)]
impl<'h> View<'h> {
    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, item: &Obj<'h>) -> Res<'h, bool> {
        let dict = this.get(vm).dict().expect::<Dict>().root(vm);
        if vm.is_a(this, Builtin::DictKeys) {
            return Ok(vm.dict_find(&dict, item)?.is_some());
        }
        let Some(pair) = item.view::<Tuple>(vm).filter(|pair| pair.len() == 2) else { return Ok(false) };
        let [key, value] = [0, 1].map(|index| pair.items().at(index).root(vm));
        vm.dict_get(&dict, &key)?.map_or(Ok(false), |found| vm.equals(&found, &value))
    }

    /// Whether the iterable has none of the view's items.
    fn isdisjoint(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, bool> {
        let (walked, searched) = shorter_first(vm, this, other)?;
        Ok(!any_membership(vm, walked, searched, true)?)
    }

    #[slot]
    fn __and__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        intersection(vm, this, other)
    }

    #[slot]
    fn __rand__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        intersection(vm, this, other)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, this, other, set::include)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, other, this, set::include)
    }

    #[slot]
    fn __sub__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, this, other, set::exclude)
    }

    #[slot]
    fn __rsub__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, other, this, set::exclude)
    }

    #[slot]
    fn __xor__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, this, other, set::toggle)
    }

    #[slot]
    fn __rxor__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        combine(vm, other, this, set::toggle)
    }
}
