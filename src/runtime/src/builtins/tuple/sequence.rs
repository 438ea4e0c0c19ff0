//! What tuples, lists and the other containers have in common.

use crate::builtins::slice::{Bound, Stride, Subscript, position};
use crate::builtins::str::is_own_literal;
use crate::object::{FEW, SHORT, quick_eq, sequence_items};
use crate::prelude::*;

/// Defines the six comparison slots from one `fn(vm, op, this, other)`.
#[macro_export]
macro_rules! comparisons {
    ($defs:ident, $owner:ident, $compare:path) => {
        comparisons!($defs, $owner, $compare, __lt__ Lt __le__ Le __eq__ Eq __ne__ Ne __gt__ Gt __ge__ Ge);
    };
    ($defs:ident, $owner:ident, $compare:path, $($method:ident $op:ident)*) => {
        struct $owner;

        #[natives($defs)]
        impl<'h> $owner {$(
            #[slot]
            fn $method(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
                $compare(vm, Comparison::$op, this, other).into_obj(vm)
            }
        )*}
    };
}
pub use comparisons;

struct Generic;

#[natives(GENERIC)]
impl<'h> Generic {
    /// The class with type arguments, for annotations.
    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, arguments)
    }
}

/// The one optional argument of the constructor of the built-in ancestor of `class`. Keywords are
/// for a subclass that has its own `other_half`: `__init__` or `__new__`.
#[inline]
pub fn sole_argument<'a, 'h>(
    vm: &Vm<'h>,
    class: &Type<'h>,
    other_half: TypeSlot,
    args: Args<'a, 'h>,
) -> Res<'h, Option<&'a Obj<'h>>> {
    let name = || class.nearest_native().short_name();
    if args.has_keywords() && vm.inherits_slot(class, other_half, class.nearest_native()) {
        return Err(vm.type_error(format!("{}() takes no keyword arguments", name())));
    }
    match args.positional() {
        all @ [_, _, ..] => Err(vm.type_error(format!("{} expected at most 1 argument, got {}", name(), all.len()))),
        all => Ok(all.first()),
    }
}

/// The reprs of the items of `iterable`, with commas between them, inside `brackets`.
pub fn join_reprs<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>, brackets: [&str; 2]) -> Res<'h, Wtf8Buf> {
    let mut items = match sequence_items(iterable.peek(vm)) {
        Some(_) => crate::object::Iter::Sequence(iterable.own(vm), 0),
        None => vm.iterate(iterable)?,
    };
    let (mut text, mut separator) = (Wtf8Buf::with_capacity(96), "");
    text.push_str(brackets[0]);
    while let Some(item) = items.next(vm)? {
        text.push_str(std::mem::replace(&mut separator, ", "));
        push_repr(vm, &mut text, &item)?;
    }
    text.push_str(brackets[1]);
    Ok(text)
}

pub fn push_repr<'h>(vm: &mut Vm<'h>, text: &mut Wtf8Buf, value: &Obj<'h>) -> Res<'h, ()> {
    match value.as_int() {
        Some(n) => text.push_str(itoa::Buffer::new().format(n)),
        None if let Some(plain) =
            vm.exact::<Str>(value).filter(|plain| plain.len() < SHORT && is_own_literal(plain)) =>
        {
            text.reserve(plain.as_bytes().len() + 4);
            text.push_str("'");
            text.push_wtf8(plain.text());
            text.push_str("'");
        }
        None => text.push_wtf8(vm.repr(value)?.get(vm).text()),
    }
    vm.reserve(text.len())
}

/// What `write` makes, or `ellipsis` if `container` has come up inside its own repr.
pub fn repr_once<'h>(
    vm: &mut Vm<'h>,
    container: &Obj<'h>,
    ellipsis: &str,
    write: impl FnOnce(&mut Vm<'h>) -> Res<'h, Wtf8Buf>,
) -> Res<'h, Wtf8Buf> {
    Ok(vm.guard_repr(container, write)?.unwrap_or_else(|| ellipsis.into()))
}

impl<'h> Vm<'h> {
    /// The `__name__` of the type of `value`, for a repr.
    pub fn short_type_name(&self, value: &Obj<'h>) -> String {
        self.type_of(value).name().expect::<Str>().to_string()
    }
}

/// The items of `sequence`, which is a list or tuple, as they are now.
#[inline(always)]
pub fn items_of<'a, 'h>(vm: &'a Vm<'h>, sequence: &Obj<'h>) -> Fields<'a, 'h> {
    sequence_items(sequence.peek(vm)).unwrap_or(Fields::NONE)
}

fn noun(sequence: &Obj<'_>) -> &'static str {
    if sequence.is::<List>() { "list" } else { "tuple" }
}

/// A new list or tuple, as `model` is, with `count` places that `fill` must fill.
fn build<'h>(
    vm: &mut Vm<'h>,
    model: &Obj<'h>,
    count: impl Fn(&Vm<'h>) -> usize,
    fill: impl FnOnce(&Vm<'h>, Fields<'_, 'h>),
) -> Res<'h> {
    // Making room may run a finalizer that changes a list, so the places are counted again.
    vm.reserve_in_heap(count(vm).saturating_mul(8))?;
    let count = count(vm);
    let built = match model.is::<List>() {
        true => vm.new_unfilled_list(count)?.erase(),
        false if count == 0 => vm.root(vm.empty_tuple),
        false => vm.alloc::<Tuple>(count)?.erase(),
    };
    fill(vm, items_of(vm, &built));
    Ok(built)
}

/// A new list or tuple, as `model` is, of `items` that are too few to need room made for them.
#[inline]
fn build_small<'a, 'h: 'a>(vm: &Vm<'h>, model: &Obj<'h>, items: impl ExactSizeIterator<Item = Ref<'a, 'h>>) -> Res<'h> {
    if model.is::<List>() { vm.new_list(items).into_obj(vm) } else { vm.new_tuple(items).into_obj(vm) }
}

pub fn read_subscript<'h>(vm: &mut Vm<'h>, sequence: &Obj<'h>, key: &Obj<'h>) -> Res<'h, Subscript> {
    Subscript::read(vm, key)?.ok_or_else(|| {
        vm.type_error(format!("{} indices must be integers or slices, not {}", noun(sequence), vm.type_name(key)))
    })
}

/// How often a sequence is to be repeated.
pub fn repetitions<'h>(vm: &mut Vm<'h>, count: &Obj<'h>) -> Res<'h, usize> {
    Ok(vm.to_i64(count)?.max(0) as usize)
}

/// Fills `places` with as many copies of its first `period` items as fit.
pub fn tile<'h>(vm: &Vm<'h>, places: Fields<'_, 'h>, period: usize) {
    let mut done = period;
    while done < places.len() {
        let count = done.min(places.len() - done);
        places.slice(done..done + count).copy_from(vm, places.slice(..count));
        done += count;
    }
}

/// The first place from `start` and before `stop` that holds something equal to `value`.
pub fn find<'h>(
    vm: &mut Vm<'h>,
    sequence: &Obj<'h>,
    value: &Obj<'h>,
    mut start: usize,
    stop: usize,
) -> Res<'h, Option<usize>> {
    loop {
        let (items, wanted) = (items_of(vm, sequence), value.peek(vm));
        let mut verdicts = (start..stop.min(items.len())).map(|at| (at, quick_eq(vm, items.at(at).get(), wanted)));
        let Some((at, verdict)) = verdicts.find(|(_, verdict)| *verdict != Some(false)) else { return Ok(None) };
        if verdict.is_some() || vm.equals(&items.at(at).root(vm), value)? {
            return Ok(Some(at));
        }
        start = at + 1;
    }
}

/// Where `bound` falls among `length` items, as the `start` or `stop` of a search.
pub fn search_limit(bound: i64, length: usize) -> usize {
    if bound < 0 { bound.saturating_add(length as i64).max(0) as usize } else { bound as usize }
}

/// Orders two lists, or two tuples, by the first items that differ.
pub fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if this.kind() != other.kind() {
        return Ok(Answer(None));
    }
    let is_equality = matches!(op, Comparison::Eq | Comparison::Ne);
    let unequal = || Ok(Answer(Some(Handle::bool(op == Comparison::Ne))));
    if is_equality && this.is::<List>() && items_of(vm, this).len() != items_of(vm, other).len() {
        return unequal();
    }
    let mut at = 0;
    loop {
        let (mine, theirs) = (items_of(vm, this), items_of(vm, other));
        let (mine, theirs) = (mine.slice(at.min(mine.len())..), theirs.slice(at.min(theirs.len())..));
        let distinct = mine.iter().zip(theirs.iter()).enumerate().filter(|(_, (a, b))| !a.same(b));
        let unsettled =
            distinct.map(|(offset, (a, b))| (offset, quick_eq(vm, a, b))).find(|(_, verdict)| *verdict != Some(true));
        let Some((offset, verdict)) = unsettled else { break };
        if is_equality && verdict.is_some() {
            return unequal();
        }
        let (a, b) = (mine.at(offset).root(vm), theirs.at(offset).root(vm));
        at += offset + 1;
        if verdict.is_some() || !vm.equals(&a, &b)? {
            return if is_equality { unequal() } else { Ok(Answer(Some(vm.compare(op, &a, &b)?))) };
        }
    }
    Ok(Answer(Some(Handle::bool(op.holds(items_of(vm, this).len().cmp(&items_of(vm, other).len()))))))
}

comparisons!(ORDER, Order, compare);

fn copy_stride<'h>(vm: &Vm<'h>, places: Fields<'_, 'h>, items: Fields<'_, 'h>, stride: Stride) {
    if stride.step == -1 && stride.count > 0 {
        places.copy_from(vm, items.slice(stride.start + 1 - stride.count..=stride.start));
        places.reverse(vm);
    } else {
        stride.positions().enumerate().for_each(|(to, from)| places.at(to).set(vm, items.at(from).get()));
    }
}

struct Sequence;

#[natives(SEQUENCE)]
impl<'h> Sequence {
    #[slot]
    fn __len__(vm: &Vm<'h>, this: &Obj<'h>) -> usize {
        items_of(vm, this).len()
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h> {
        match read_subscript(vm, this, key)? {
            Subscript::Index(index) => {
                let items = items_of(vm, this);
                let item = position(index, items.len()).map(|at| items.at(at).root(vm));
                item.ok_or_else(|| vm.error(Builtin::IndexError, format!("{} index out of range", noun(this))))
            }
            Subscript::Slice(bounds) => {
                let stride = |vm: &Vm<'h>| bounds.fit(items_of(vm, this).len());
                if vm.exact::<Tuple>(this).is_some_and(|tuple| stride(vm).range() == Some(0..tuple.len())) {
                    return Ok(this.own(vm));
                }
                if let (items, few @ Stride { count: ..FEW, .. }) = (items_of(vm, this), stride(vm)) {
                    return build_small(vm, this, few.positions().map(|at| items.at(at).get()));
                }
                if stride(vm).step == 1 {
                    vm.reserve_in_heap(stride(vm).count * 8)?;
                    let part = items_of(vm, this).slice(stride(vm).range().unwrap_or_default());
                    return if this.is::<List>() {
                        vm.list_of(part).into_obj(vm)
                    } else {
                        vm.tuple_of(part).into_obj(vm)
                    };
                }
                build(
                    vm,
                    this,
                    |vm| stride(vm).count,
                    |vm, places| copy_stride(vm, places, items_of(vm, this), stride(vm)),
                )
            }
        }
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h>, value: &Obj<'h>) -> Res<'h, bool> {
        Ok(find(vm, this, value, 0, usize::MAX)?.is_some())
    }

    #[slot(Concat)]
    fn concat(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        if this.kind() != other.kind() {
            let (noun, other) = (noun(this), vm.type_name(other));
            return Err(vm.type_error(format!("can only concatenate {noun} (not \"{other}\") to {noun}")));
        }
        for (whole, nothing) in [(this, other), (other, this)] {
            if vm.exact::<Tuple>(whole).is_some() && items_of(vm, nothing).is_empty() {
                return Ok(whole.own(vm));
            }
        }
        let count = |vm: &Vm<'h>| items_of(vm, this).len() + items_of(vm, other).len();
        build(vm, this, count, |vm, places| {
            let first = items_of(vm, this);
            places.slice(..first.len()).copy_from(vm, first);
            places.slice(first.len()..).copy_from(vm, items_of(vm, other));
        })
    }

    #[slot(Repeat)]
    fn repeat(vm: &mut Vm<'h>, this: &Obj<'h>, count: &Obj<'h>) -> Res<'h> {
        let times = repetitions(vm, count)?;
        if times == 1 && vm.exact::<Tuple>(this).is_some() {
            return Ok(this.own(vm));
        }
        if let Some(only) = items_of(vm, this).get(0).filter(|_| items_of(vm, this).len() == 1 && times < SHORT) {
            return build_small(vm, this, std::iter::repeat_n(only, times));
        }
        if let count @ ..FEW = items_of(vm, this).len().saturating_mul(times) {
            let (items, mut end) = (items_of(vm, this), 0);
            let cycle = (0..count).map(move |_| {
                end = if end < items.len() { end + 1 } else { 1 };
                items.at(end - 1).get()
            });
            return build_small(vm, this, cycle);
        }
        let count = |vm: &Vm<'h>| items_of(vm, this).len().saturating_mul(times);
        build(vm, this, count, |vm, places| {
            let items = items_of(vm, this);
            if items.len() == 1 {
                places.fill(vm, items.at(0).get());
            } else if !places.is_empty() {
                places.slice(..items.len()).copy_from(vm, items);
                tile(vm, places, items.len());
            }
        })
    }

    /// The place of the first item that equals the value.
    fn index(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        value: &Obj<'h>,
        #[default = "0"] start: Option<Bound>,
        #[default = "sys.maxsize"] stop: Option<Bound>,
    ) -> Res<'h, usize> {
        let limit = |Bound(bound)| search_limit(bound, items_of(vm, this).len());
        let (start, stop) = (start.map_or(0, limit), stop.map_or(usize::MAX, limit));
        find(vm, this, value, start, stop)?
            .ok_or_else(|| vm.value_error(format!("{0}.index(x): x not in {0}", noun(this))))
    }

    /// How many items equal the value.
    fn count(vm: &mut Vm<'h>, this: &Obj<'h>, value: &Obj<'h>) -> Res<'h, usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(at) = find(vm, this, value, start, usize::MAX)? {
            (count, start) = (count + 1, at + 1);
        }
        Ok(count)
    }
}
