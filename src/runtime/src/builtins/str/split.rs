//! Taking apart and putting together, for `str`, `bytes` and `bytearray`.

use std::ops::Range;

use super::string_like::{StringLike, find, occurrences, operand, rfind};
use crate::builtins::buffer::{BytesLike, contents};
use crate::builtins::bytes;
use crate::builtins::tuple::sequence::items_of;
use crate::prelude::*;

type Pieces<'h> = Res<'h, Handle<'h, List<'h>>>;

#[inline]
fn separator<'a, 'h>(vm: &mut Vm<'h>, this: &Obj<'h>, sep: &'a Obj<'h>, complaint: &str) -> Res<'h, BytesLike<'a, 'h>> {
    let sep = operand(vm, this, sep, complaint)?;
    if sep.get(vm).is_empty() { Err(vm.value_error("empty separator")) } else { Ok(sep) }
}

/// A list of parts of a string, in the making.
#[derive(Clone, Copy)]
struct Parts<'a, 'h> {
    vm: &'a Vm<'h>,
    string: StringLike<'a, 'h>,
    list: &'a List<'h>,
}

impl<'h> Parts<'_, 'h> {
    #[inline(always)]
    fn add(self, offsets: Range<usize>) -> Res<'h, ()> {
        self.list.push(self.vm, self.string.piece(self.vm, offsets)?)
    }
}

/// A list of the parts of `this` that `cut` adds.
#[inline]
fn pieces<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h>,
    cut: impl FnOnce(&Vm<'h>, StringLike<'_, 'h>, Parts<'_, 'h>) -> Res<'h, ()>,
) -> Pieces<'h> {
    vm.reserve(StringLike::of(vm, this).bytes.len())?;
    let (string, list) = (StringLike::of(vm, this), vm.alloc::<List>(0)?);
    // Most strings have only a few parts, for which the list then need not grow.
    list.get(vm).reserve(vm, (string.bytes.len() / 4).min(12))?;
    cut(vm, string, Parts { vm, string, list: list.get(vm) })?;
    Ok(list)
}

#[inline]
fn strip<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, chars: Nullable<&Obj<'h>>, method: &str) -> Res<'h> {
    #[inline]
    fn strip_where<'h>(
        vm: &Vm<'h>,
        string: StringLike<'_, 'h>,
        method: &str,
        accepts: impl Fn(u32) -> bool,
    ) -> Res<'h> {
        let start = if method == "rstrip" { 0 } else { string.skip(0..string.bytes.len(), &accepts) };
        let rest = start..string.bytes.len();
        string.piece(vm, if method == "lstrip" { rest } else { start..string.skip_back(rest, accepts) })
    }
    let Some(chars) = chars.0 else {
        let string = StringLike::of(vm, this);
        return strip_where(vm, string, method, |unit| string.is_space(unit));
    };
    if this.is::<Str>() && !chars.is::<Str>() {
        return Err(vm.type_error(format!("{method} arg must be None or str")));
    }
    let chars = operand(vm, this, chars, "")?;
    let set = StringLike::of(vm, chars.object());
    strip_where(vm, StringLike::of(vm, this), method, |unit| match set.wide() {
        Some(text) => text.code_points().any(|point| point.to_u32() == unit),
        None => u8::try_from(unit).is_ok_and(|byte| set.bytes.contains(&byte)),
    })
}

fn partition<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, sep: &Obj<'h>, is_from_right: bool) -> Res<'h> {
    let sep = separator(vm, this, sep, "must be str")?;
    let (string, sep) = (StringLike::of(vm, this), sep.get(vm));
    let (found, edge) =
        if is_from_right { (rfind(string.bytes, sep), 0) } else { (find(string.bytes, sep), string.bytes.len()) };
    let middle = found.map_or(edge..edge, |at| at..at + sep.len());
    let (before, after) = (0..middle.start, middle.end..string.bytes.len());
    (string.piece(vm, before), string.piece(vm, middle), string.piece(vm, after)).into_obj(vm)
}

/// The bytes and the units that joining `items` with `gap` makes, unless some item does not have its bytes at hand.
#[inline]
fn joined_size<'h>(gap: StringLike<'_, 'h>, items: Fields<'_, 'h>) -> Option<(usize, usize)> {
    let gaps = items.len().saturating_sub(1);
    let (size, units) = (gaps.saturating_mul(gap.bytes.len()), gaps.saturating_mul(gap.len()));
    if gap.text.is_none() {
        let size = items.iter().try_fold(size, |size, item| Some(size.saturating_add(contents(item)?.len())))?;
        return Some((size, size));
    }
    items.iter().try_fold((size, units), |(size, units), item| {
        let text = item.view::<Str>()?;
        Some((size.saturating_add(text.as_bytes().len()), units.wrapping_add(text.len())))
    })
}

/// A list of the `items` to join, each with its bytes at hand.
#[cold]
fn joinable<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, items: &Obj<'h>) -> Res<'h> {
    let mut items = vm.collect(items)?;
    for (index, item) in items.iter_mut().enumerate() {
        if !this.is::<Str>() && vm.is_bytes_like(item) {
            *item = bytes::from_buffer(vm, item)?.erase();
        } else if !(this.is::<Str>() && item.is::<Str>()) {
            let (expected, actual) =
                (if this.is::<Str>() { "str instance" } else { "a bytes-like object" }, vm.type_name(&*item));
            return Err(vm.type_error(format!("sequence item {index}: expected {expected}, {actual} found")));
        }
    }
    items.into_obj(vm)
}

pub struct Split;

#[natives(METHODS)]
impl<'h> Split {
    /// The parts between each `sep`, or between runs of whitespace; after `maxsplit` cuts, the rest.
    fn split(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] sep: Nullable<&Obj<'h>>,
        #[default = "-1"] maxsplit: Option<i64>,
    ) -> Pieces<'h> {
        let sep = sep.0.map(|sep| separator(vm, this, sep, "must be str or None")).transpose()?;
        let limit = maxsplit.map_or(usize::MAX, |limit| limit as usize);
        pieces(vm, this, |vm, string, parts| {
            let (mut start, end) = (0, string.bytes.len());
            if let Some(sep) = sep.as_ref().map(|sep| sep.get(vm)) {
                for at in occurrences(string.bytes, sep).take(limit) {
                    parts.add(std::mem::replace(&mut start, at + sep.len())..at)?;
                }
                return parts.add(start..end);
            }
            for cuts in 0.. {
                start = string.skip(start..end, |unit| string.is_space(unit));
                if start == end {
                    break;
                }
                let stop =
                    if cuts == limit { end } else { string.find_rare(start, b'!', |unit| string.is_space(unit)) };
                parts.add(std::mem::replace(&mut start, stop)..stop)?;
            }
            Ok(())
        })
    }

    /// As `split`, but that the cuts are counted from the right.
    fn rsplit(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] sep: Nullable<&Obj<'h>>,
        #[default = "-1"] maxsplit: Option<i64>,
    ) -> Pieces<'h> {
        let sep = sep.0.map(|sep| separator(vm, this, sep, "must be str or None")).transpose()?;
        let limit = maxsplit.map_or(usize::MAX, |limit| limit as usize);
        let list = pieces(vm, this, |vm, string, parts| {
            let mut end = string.bytes.len();
            if let Some(sep) = sep.as_ref().map(|sep| sep.get(vm)) {
                for _ in 0..limit {
                    let Some(at) = rfind(&string.bytes[..end], sep) else { break };
                    parts.add(at + sep.len()..std::mem::replace(&mut end, at))?;
                }
                return parts.add(0..end);
            }
            for cuts in 0.. {
                end = string.skip_back(0..end, |unit| string.is_space(unit));
                if end == 0 {
                    break;
                }
                let start = if cuts == limit { 0 } else { string.skip_back(0..end, |unit| !string.is_space(unit)) };
                parts.add(start..std::mem::replace(&mut end, start))?;
            }
            Ok(())
        })?;
        list.get(vm).items().reverse(vm);
        Ok(list)
    }

    /// The lines, with their endings if `keepends`.
    fn splitlines(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw]
        #[default = "False"]
        keepends: Option<bool>,
    ) -> Pieces<'h> {
        pieces(vm, this, |_, string, parts| {
            let is_break = |unit| match unit {
                0x0A | 0x0D => true,
                0x0B | 0x0C | 0x1C..=0x1E | 0x85 | 0x2028 | 0x2029 => string.text.is_some(),
                _ => false,
            };
            let (mut start, end) = (0, string.bytes.len());
            while start < end {
                let stop = string.find_rare(start, b' ', is_break);
                let next = match string.bytes[stop..] {
                    [] => end,
                    [b'\r', b'\n', ..] => stop + 2,
                    _ => string.after(stop),
                };
                parts.add(std::mem::replace(&mut start, next)..if keepends == Some(true) { next } else { stop })?;
            }
            Ok(())
        })
    }

    /// What comes before the first `sep`, that, and what comes after.
    fn partition(vm: &mut Vm<'h>, this: &Obj<'h>, sep: &Obj<'h>) -> Res<'h> {
        partition(vm, this, sep, false)
    }

    /// What comes before the last `sep`, that, and what comes after.
    fn rpartition(vm: &mut Vm<'h>, this: &Obj<'h>, sep: &Obj<'h>) -> Res<'h> {
        partition(vm, this, sep, true)
    }

    /// A copy without whitespace, or any of `chars`, at either end.
    fn strip(vm: &mut Vm<'h>, this: &Obj<'h>, chars: Nullable<&Obj<'h>>) -> Res<'h> {
        strip(vm, this, chars, "strip")
    }

    fn lstrip(vm: &mut Vm<'h>, this: &Obj<'h>, chars: Nullable<&Obj<'h>>) -> Res<'h> {
        strip(vm, this, chars, "lstrip")
    }

    fn rstrip(vm: &mut Vm<'h>, this: &Obj<'h>, chars: Nullable<&Obj<'h>>) -> Res<'h> {
        strip(vm, this, chars, "rstrip")
    }

    /// The items of `iterable`, with this between them.
    fn join(vm: &mut Vm<'h>, this: &Obj<'h>, iterable: &Obj<'h>) -> Res<'h> {
        let mut items = match vm.exact_items(iterable) {
            Some(_) => iterable.own(vm),
            None if vm.is_iterable(iterable) => vm.to_list(iterable)?.erase(),
            None => return Err(vm.type_error("can only join an iterable")),
        };
        let (size, units) = loop {
            let only = items_of(vm, &items).get(0).filter(|_| items_of(vm, &items).len() == 1);
            if let Some(only) =
                only.filter(|&only| only.kind() == this.kind() && StringLike::new(only).is_shareable(vm))
            {
                return Ok(only.root(vm));
            }
            let (size, units) = vm.reserve_measured(|vm| {
                joined_size(StringLike::of(vm, this), items_of(vm, &items))
                    .map_or((0, None), |(size, units)| (size, Some(units)))
            })?;
            match units {
                Some(units) => break (size, units),
                None => items = joinable(vm, this, &items)?,
            }
        };
        let gap = StringLike::of(vm, this);
        gap.assemble(vm, size, units, |mut room| {
            let mut before: &[u8] = &[];
            for item in items_of(vm, &items).iter() {
                room.put(std::mem::replace(&mut before, gap.bytes));
                room.put(StringLike::new(item).bytes);
            }
        })
    }
}
