//! Match objects and replacement templates.

use std::cell::Cell;
use std::ops::Range;

use super::engine::{Found, Place, excerpt, span, within};
use super::pattern::Pattern;
use tenure_runtime::builtins::buffer::contents;
use tenure_runtime::builtins::bytes;
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::prelude::*;

pub static MATCH: TypeSpec = TypeSpec::new::<Match>("re.Match")
    .doc("Where a pattern and its groups matched.")
    .defs(&[&METHODS, &super::IMMUTABLE]);

layout! {
    /// An `re.Match`. The items are the bounds that were [`Found`].
    pub struct Match<'h> {
        items: values,
        plain: { from: Cell<usize>, to: Cell<usize>, last_group: Cell<usize> },
        refs: { pattern, subject },
    }
}

/// Appends `piece`, if it is of the subject's kind.
pub fn append<'h>(vm: &Vm<'h>, subject: StringLike<'_, 'h>, piece: Ref<'_, 'h>, out: &mut Vec<u8>) -> Res<'h, ()> {
    let (bytes, expected) = match subject.text {
        Some(_) => (piece.view::<Str>().map(Str::as_bytes), "str instance"),
        None => (contents(piece), "a bytes-like object"),
    };
    let complaint = || {
        format!("sequence item {}: expected {expected}, {} found", usize::from(!out.is_empty()), vm.type_name(piece))
    };
    let bytes = bytes.ok_or_else(|| vm.type_error(complaint()))?;
    out.extend_from_slice(bytes);
    Ok(())
}

/// A `str` or `bytes`, as the subject is.
pub fn finish<'h>(vm: &Vm<'h>, subject: StringLike<'_, 'h>, out: &[u8]) -> Res<'h> {
    if subject.text.is_some() { subject.build(vm, out) } else { vm.new_bytes(out).map(Handle::erase) }
}

/// A tuple with an item for each of `groups`.
#[inline]
pub fn tuple_of<'h>(
    vm: &Vm<'h>,
    groups: Range<usize>,
    item: impl Fn(usize) -> Res<'h>,
) -> Res<'h, Handle<'h, Tuple<'h>>> {
    if groups.is_empty() {
        return Ok(vm.empty_tuple.own(vm));
    }
    let tuple = vm.alloc::<Tuple>(groups.len())?;
    groups
        .enumerate()
        .try_for_each(|(at, group)| item(group).map(|item| tuple.get(vm).items().at(at).set(vm, item)))?;
    Ok(tuple)
}

/// A literal, or a tuple of literals and the numbers of groups.
pub struct Template<'h>(Handle<'h>);

impl<'h> Template<'h> {
    pub fn new(vm: &mut Vm<'h>, pattern: &Obj<'h>, source: &Obj<'h>) -> Res<'h, Self> {
        let source = if source.is::<Str>() {
            StringLike::of(vm, source).whole(vm)?
        } else {
            bytes::from_buffer(vm, source)?.erase()
        };
        let has_escapes = StringLike::of(vm, &source).bytes.contains(&b'\\');
        if has_escapes {
            vm.call_library("re", "_compile_template", &[pattern, &source]).map(Self)
        } else {
            Ok(Self(source))
        }
    }

    pub fn expand(
        &self,
        vm: &Vm<'h>,
        subject: StringLike<'_, 'h>,
        span_of: impl Fn(usize) -> Option<Range<usize>>,
        out: &mut Vec<u8>,
    ) -> Res<'h, ()> {
        let Some(parts) = self.0.view::<Tuple>(vm) else { return append(vm, subject, self.0.peek(vm), out) };
        let size =
            |part: Ref<'_, 'h>| part.as_int().and_then(|group| span_of(group as usize)).map_or(0, |span| span.len());
        if parts.items().iter().map(size).sum::<usize>() > vm.limit() {
            return Err(tenure_gc::OutOfMemory.into());
        }
        for part in parts.items().iter() {
            match part.as_int() {
                Some(group) => {
                    out.extend_from_slice(&subject.bytes[within(subject, span_of(group as usize).unwrap_or(0..0))])
                }
                None => append(vm, subject, part, out)?,
            }
        }
        Ok(())
    }
}

impl<'h> Match<'h> {
    pub(super) fn new(
        vm: &Vm<'h>,
        pattern: &Pattern<'h>,
        subject: StringLike<'_, 'h>,
        place: Place,
        found: &Found,
    ) -> Res<'h, Handle<'h, Self>> {
        let matched = vm.allocate::<Self>(vm.class(&MATCH), found.bounds.len(), 0)?;
        let view = matched.get(vm);
        found.bounds.iter().enumerate().for_each(|(index, &bound)| view.items().at(index).set(vm, Ref::int(bound)));
        view.from.set(place.start);
        view.to.set(place.end);
        view.last_group.set(found.last_group);
        view.pattern().set(vm, pattern);
        view.subject().set(vm, subject.object);
        Ok(matched)
    }

    fn count(&self) -> usize {
        self.items().len() / 2
    }

    fn bounds(&self, group: usize) -> (i64, i64) {
        let bound = |index| self.items().get(index).and_then(|bound| bound.as_int()).unwrap_or(-1);
        (bound(2 * group), bound(2 * group + 1))
    }

    /// The index of the unit at `offset`, unless that is -1.
    fn index(&self, offset: i64) -> i64 {
        usize::try_from(offset).map_or(offset, |offset| StringLike::new(self.subject().get()).index(offset) as i64)
    }

    fn indices(&self, group: usize) -> (i64, i64) {
        let (start, end) = self.bounds(group);
        (self.index(start), self.index(end))
    }

    fn span_of(&self, group: usize) -> Option<Range<usize>> {
        let (start, end) = self.bounds(group.min(self.count()));
        span(start, end)
    }

    fn text(&self, vm: &Vm<'h>, group: usize, default: Option<&Obj<'h>>) -> Res<'h> {
        self.span_of(group)
            .map_or_else(|| default.into_obj(vm), |span| excerpt(vm, StringLike::new(self.subject().get()), span))
    }

    /// The number of the group that `key` names; with no key, of the whole.
    #[inline]
    fn resolve(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: Option<&Obj<'h>>) -> Res<'h, usize> {
        let Some(key) = key else { return Ok(0) };
        let numbers = this.get(vm).pattern().expect::<Pattern>().numbers().expect::<Dict>();
        let number = match key.view::<Str>(vm) {
            Some(name) => numbers.get_name(name).and_then(|number| number.as_int()),
            None if key.as_int().is_some() => key.as_int(),
            None => vm.slot(key, TypeSlot::Index).map(|_| vm.to_i64_clamped(key)).transpose()?,
        };
        let group =
            number.and_then(|number| usize::try_from(number).ok()).filter(|&group| group < this.get(vm).count());
        group.ok_or_else(|| vm.error(Builtin::IndexError, "no such group"))
    }
}

#[natives(METHODS)]
impl<'h> Match<'h> {
    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, group: &Obj<'h>) -> Res<'h> {
        Self::resolve(vm, this, Some(group)).and_then(|group| this.get(vm).text(vm, group, None))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let text = vm.repr_string(&*this.get(vm).text(vm, 0, None)?)?;
        Ok(format!("<re.Match object; span={:?}, match={text:.50}>", this.get(vm).indices(0)))
    }

    /// The text of the whole match or of a group; for several groups, a tuple.
    fn group(vm: &mut Vm<'h>, this: &Obj<'h, Self>, groups: &[Obj<'h>]) -> Res<'h> {
        match groups {
            [] => this.get(vm).text(vm, 0, None),
            [group] => Self::__getitem__(vm, this, group),
            _ => {
                let texts =
                    groups.iter().map(|group| Self::__getitem__(vm, this, group)).collect::<Res<'h, Vec<_>>>()?;
                vm.new_tuple(texts).map(Handle::erase)
            }
        }
    }

    /// The text of every group, with `default` for those that took no part.
    fn groups(
        &self,
        vm: &Vm<'h>,
        #[kw]
        #[default = "None"]
        default: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Tuple<'h>>> {
        tuple_of(vm, 1..self.count(), |group| self.text(vm, group, default))
    }

    /// The text of every named group, with `default` for those that took no part.
    fn groupdict(
        &self,
        vm: &Vm<'h>,
        #[kw]
        #[default = "None"]
        default: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Dict<'h>>> {
        let numbers = self.pattern().expect::<Pattern>().numbers().expect::<Dict>();
        let texts = vm.new_dict_for(numbers.len())?;
        for (name, group) in numbers.iter().filter_map(|entry| entry.key.view().zip(entry.value.as_int())) {
            texts.get(vm).set_name(vm, name, self.text(vm, group as usize, default)?)?;
        }
        Ok(texts)
    }

    fn span(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "0"] group: Option<&Obj<'h>>) -> Res<'h, (i64, i64)> {
        Self::resolve(vm, this, group).map(|group| this.get(vm).indices(group))
    }

    fn start(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "0"] group: Option<&Obj<'h>>) -> Res<'h, i64> {
        Self::resolve(vm, this, group).map(|group| this.get(vm).index(this.get(vm).bounds(group).0))
    }

    fn end(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "0"] group: Option<&Obj<'h>>) -> Res<'h, i64> {
        Self::resolve(vm, this, group).map(|group| this.get(vm).index(this.get(vm).bounds(group).1))
    }

    /// `template` with its references to groups filled in, as by `sub`.
    fn expand(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] template: &Obj<'h>) -> Res<'h> {
        let template = Template::new(vm, &this.get(vm).pattern().root(vm), template)?;
        let (subject, mut out) = (StringLike::new(this.get(vm).subject().get()), Vec::new());
        template.expand(vm, subject, |group| this.get(vm).span_of(group), &mut out)?;
        finish(vm, subject, &out)
    }

    #[getter]
    fn string(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.subject().root(vm)
    }

    #[getter]
    fn re(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.pattern().root(vm)
    }

    #[getter]
    fn pos(&self, _vm: &Vm<'h>) -> i64 {
        self.index(self.from.get() as i64)
    }

    #[getter]
    fn endpos(&self, _vm: &Vm<'h>) -> i64 {
        self.index(self.to.get() as i64)
    }

    #[getter]
    fn lastindex(&self, _vm: &Vm<'h>) -> Option<usize> {
        Some(self.last_group.get()).filter(|&group| group != 0)
    }

    #[getter]
    fn lastgroup(&self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        Some(self.pattern().expect::<Pattern>().names().expect::<Tuple>().items().get(self.lastindex(vm)?)?.root(vm))
    }

    #[getter]
    fn regs(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        tuple_of(vm, 0..self.count(), |group| self.indices(group).into_obj(vm))
    }
}
