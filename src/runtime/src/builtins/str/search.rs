//! Finding and replacing, for `str`, `bytes` and `bytearray`.

use smallvec::SmallVec;

use super::string_like::{StringLike, find, occurrences, operand, rfind};
use crate::builtins::buffer::BytesLike;
use crate::builtins::bytes::byte_value;
use crate::builtins::slice::Bound;
use crate::prelude::*;

type End = Nullable<Bound>;

/// What to look for, which among bytes may be given as a number.
#[inline]
fn needle<'a, 'h>(vm: &mut Vm<'h>, this: &Obj<'h>, sub: &'a Obj<'h>, method: &str) -> Res<'h, BytesLike<'a, 'h>> {
    match (this.is::<Str>(), sub.is::<Str>()) {
        (true, true) => Ok(BytesLike::Direct(sub)),
        (true, false) => Err(vm.type_error(format!("{method}() argument 1 must be str, not {}", vm.type_name(sub)))),
        _ if vm.is_bytes_like(sub) || vm.slot(sub, TypeSlot::Index).is_none() && method == "in" => vm.bytes_like(sub),
        _ if vm.slot(sub, TypeSlot::Index).is_some() => {
            let byte = byte_value(vm, sub)?;
            Ok(BytesLike::Copied(vm.new_bytes(&[byte])?))
        }
        _ => {
            Err(vm.type_error(format!("argument should be integer or bytes-like object, not '{}'", vm.type_name(sub))))
        }
    }
}

#[inline]
fn locate<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, sub: &Obj<'h>, ends: (End, End), method: &str) -> Res<'h, i64> {
    let sub = needle(vm, this, sub, method)?;
    let (string, search) = (StringLike::of(vm, this), if method.starts_with('r') { rfind } else { find });
    let found = string
        .window(ends.0, ends.1)
        .and_then(|window| Some(window.start + search(&string.bytes[window], sub.get(vm))?));
    match found {
        Some(offset) => Ok(string.index(offset) as i64),
        None if method.ends_with("find") => Ok(-1),
        None => Err(vm.value_error(if this.is::<Str>() { "substring not found" } else { "subsection not found" })),
    }
}

#[inline(always)]
fn is_affix(text: &[u8], affix: &[u8], is_prefix: bool) -> bool {
    let Some(spare) = text.len().checked_sub(affix.len()) else { return false };
    let part = &text[if is_prefix { 0 } else { spare }..][..affix.len()];
    part.first() == affix.first() && (part.len() < 2 || part == affix)
}

#[inline(always)]
fn has_affix<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, affixes: &Obj<'h>, ends: (End, End), method: &str) -> Res<'h, bool> {
    let is_prefix = method == "startswith";
    if let (Some(text), Some(affix), (Nullable(None), Nullable(None))) =
        (this.view::<Str>(vm), affixes.view::<Str>(vm), &ends)
    {
        return Ok(is_affix(text.as_bytes(), affix.as_bytes(), is_prefix));
    }
    has_any_affix(vm, this, affixes, ends, method)
}

#[inline(never)]
fn has_any_affix<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h>,
    affixes: &Obj<'h>,
    ends: (End, End),
    method: &str,
) -> Res<'h, bool> {
    let is_prefix = method == "startswith";
    let window = StringLike::of(vm, this).window(ends.0, ends.1);
    let matches = |vm: &Vm<'h>, affix: &[u8]| {
        let bytes = window.clone().and_then(|window| StringLike::of(vm, this).bytes.get(window));
        bytes.is_some_and(|bytes| is_affix(bytes, affix, is_prefix))
    };
    let Some(tuple) = affixes.cast::<Tuple>() else {
        if if this.is::<Str>() { !affixes.is::<Str>() } else { !vm.is_bytes_like(affixes) } {
            let (kind, actual) = (if this.is::<Str>() { "str" } else { "bytes" }, vm.type_name(affixes));
            return Err(vm.type_error(format!("{method} first arg must be {kind} or a tuple of {kind}, not {actual}")));
        }
        return operand(vm, this, affixes, "").map(|affix| matches(vm, affix.get(vm)));
    };
    for index in 0..tuple.get(vm).len() {
        let affix = tuple.get(vm).items().at(index).get();
        if let Some(affix) = affix.view::<Str>().filter(|_| this.is::<Str>()) {
            if matches(vm, affix.as_bytes()) {
                return Ok(true);
            }
            continue;
        }
        let affix = affix.root(vm);
        if this.is::<Str>() {
            return Err(
                vm.type_error(format!("tuple for {method} must only contain str, not {}", vm.type_name(&affix)))
            );
        }
        if operand(vm, this, &affix, "").map(|affix| matches(vm, affix.get(vm)))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn count<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, sub: &Obj<'h>, ends: (End, End), method: &str) -> Res<'h, usize> {
    let sub = needle(vm, this, sub, method)?;
    let string = StringLike::of(vm, this);
    Ok(string.window(ends.0, ends.1).map_or(0, |window| match sub.get(vm) {
        [] => string.index(window.end) - string.index(window.start) + 1,
        &[byte] => memchr::memchr_iter(byte, &string.bytes[window]).count(),
        sub => occurrences(&string.bytes[window], sub).count(),
    }))
}

#[inline(never)]
fn replace<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, old: &Obj<'h>, new: &Obj<'h>, limit: usize) -> Res<'h> {
    /// So many places are remembered from counting them. The rest are searched for again.
    const REMEMBERED: usize = 1024;
    let (size, (found, known)) = vm.reserve_measured(|vm| {
        let mut known = SmallVec::<[usize; 8]>::new();
        let (string, old, new) =
            (StringLike::of(vm, this), StringLike::of(vm, old).bytes, StringLike::of(vm, new).bytes);
        let found = match *old {
            _ if old == new => 0,
            [] => string.len().saturating_add(1).min(limit),
            [byte] if new.len() == 1 || string.bytes.len() > REMEMBERED => {
                memchr::memchr_iter(byte, string.bytes).count().min(limit)
            }
            _ => occurrences(string.bytes, old)
                .take(limit)
                .inspect(|&at| {
                    if known.len() < REMEMBERED {
                        known.push(at)
                    }
                })
                .count(),
        };
        let size = found.saturating_mul(new.len()).saturating_add(string.bytes.len() - found * old.len());
        (if found == 0 { 0 } else { size }, (found, known))
    })?;
    let (string, old, new) = (StringLike::of(vm, this), StringLike::of(vm, old), StringLike::of(vm, new));
    if found == 0 {
        return string.whole(vm);
    }
    let units = found.saturating_mul(new.len()).saturating_add(string.len() - found * old.len());
    string.assemble(vm, size, units, |mut room| {
        if let (&[old], &[new], true) = (old.bytes, new.bytes, found < limit) {
            return room
                .0
                .iter_mut()
                .zip(string.bytes)
                .for_each(|(to, &from)| *to = if from == old { new } else { from });
        }
        let (searched, mut copied) = (known.last().map_or(0, |last| last + old.bytes.len()), 0);
        let rest = if known.len() == found { &[] } else { &string.bytes[searched..] };
        let mut places = known.iter().copied().chain(occurrences(rest, old.bytes).map(|at| searched + at));
        for number in 0..found {
            let at = match (old.bytes, number) {
                ([], 0) => 0,
                ([], _) => string.after(copied),
                _ => places.next().expect("they have been counted"),
            };
            room.put(&string.bytes[copied..at]);
            room.put(new.bytes);
            copied = at + old.bytes.len();
        }
        room.put(&string.bytes[copied..]);
    })
}

pub struct Search;

/// Defines methods that look for `sub` between `start` and `end`. Each passes its name to the function that does so.
macro_rules! windowed {
    ($($method:ident => $function:ident, $doc:tt;)*) => {
        #[natives(WINDOWED)]
        impl<'h> Search {$(
            #[doc = $doc]
            fn $method(
                vm: &mut Vm<'h>,
                this: &Obj<'h>,
                sub: &Obj<'h>,
                start: Nullable<Bound>,
                end: Nullable<Bound>,
            ) -> Res<'h> {
                $function(vm, this, sub, (start, end), stringify!($method)).into_obj(vm)
            }
        )*}
    };
}

windowed! {
    find => locate, "The index of the first `sub` between `start` and `end`, or -1.";
    rfind => locate, "The index of the last `sub` between `start` and `end`, or -1.";
    index => locate, "As `find`, with a ValueError for -1.";
    rindex => locate, "As `rfind`, with a ValueError for -1.";
    count => count, "How many times `sub` occurs between `start` and `end`, without overlapping.";
    startswith => has_affix, "Whether the part between `start` and `end` begins with `sub`, or one of a tuple.";
    endswith => has_affix, "Whether the part between `start` and `end` ends with `sub`, or one of a tuple.";
}

#[natives(METHODS)]
impl<'h> Search {
    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h>, sub: &Obj<'h>) -> Res<'h, bool> {
        let sub = if this.is::<Str>() {
            operand(vm, this, sub, "'in <string>' requires string as left operand")?
        } else {
            needle(vm, this, sub, "in")?
        };
        Ok(find(StringLike::of(vm, this).bytes, sub.get(vm)).is_some())
    }

    fn removeprefix(vm: &mut Vm<'h>, this: &Obj<'h>, prefix: &Obj<'h>) -> Res<'h> {
        let prefix = operand(vm, this, prefix, "removeprefix() argument must be str")?;
        let (string, prefix) = (StringLike::of(vm, this), prefix.get(vm));
        string.piece(vm, if string.bytes.starts_with(prefix) { prefix.len() } else { 0 }..string.bytes.len())
    }

    fn removesuffix(vm: &mut Vm<'h>, this: &Obj<'h>, suffix: &Obj<'h>) -> Res<'h> {
        let suffix = operand(vm, this, suffix, "removesuffix() argument must be str")?;
        let string = StringLike::of(vm, this);
        string.piece(vm, 0..string.bytes.strip_suffix(suffix.get(vm)).unwrap_or(string.bytes).len())
    }

    /// A copy with `new` for each `old`, or for the first `count` of them.
    fn replace(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        old: &Obj<'h>,
        new: &Obj<'h>,
        #[kw]
        #[default = "-1"]
        count: Option<i64>,
    ) -> Res<'h> {
        if let (Some(text), Some(old), true) = (vm.exact::<Str>(this), old.view::<Str>(vm), new.is::<Str>())
            && find(text.as_bytes(), old.as_bytes()).is_none()
        {
            return Ok(this.own(vm));
        }
        let old = operand(vm, this, old, "replace() argument 1 must be str")?;
        let new = operand(vm, this, new, "replace() argument 2 must be str")?;
        replace(vm, this, old.object(), new.object(), count.map_or(usize::MAX, |count| count as usize))
    }
}
