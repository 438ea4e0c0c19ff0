//! Compiled patterns, and the scanners that walk a subject with one.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::time::Duration;

use tenure_gc::{External, OutOfMemory};

use super::engine::{Found, Mode, Place, Program, excerpt, within};
use super::matcher::{Budget, Halt};
use super::matches::{Match, Template, finish, tuple_of};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::prelude::*;

pub static PATTERN: TypeSpec = TypeSpec::new::<Pattern>("re.Pattern")
    .doc("A compiled regular expression.")
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &super::IMMUTABLE]);
pub static SCANNER: TypeSpec = TypeSpec::new::<Scanner>("_sre.SRE_Scanner").defs(&[&SCANNER_METHODS]);

const FLAG_NAMES: [(i64, &str); 8] = [
    (2, "IGNORECASE"),
    (4, "LOCALE"),
    (8, "MULTILINE"),
    (16, "DOTALL"),
    (UNICODE, "UNICODE"),
    (64, "VERBOSE"),
    (128, "DEBUG"),
    (256, "ASCII"),
];
const UNICODE: i64 = 32;
/// The result of `sub` starts with room for the subject, up to so much of it.
const FIRST_OUTPUT_BYTES: usize = 16 << 10;

layout! {
    /// An `re.Pattern`.
    pub struct Pattern<'h> {
        plain: { pub(super) program: External<Program> },
        refs: {
            source,
            /// A dict of the number of each named group.
            numbers,
            /// A tuple of the name of each group, or `None`.
            names,
        },
    }
}

layout! {
    /// Successive matches in one subject.
    pub struct Scanner<'h> {
        plain: { first: Cell<usize>, start: Cell<usize>, end: Cell<usize>, must_advance: Cell<bool> },
        refs: {
            pattern,
            /// Empty after an attempt has failed.
            subject,
        },
    }
}

type Attempt<'h> = Res<'h, Option<Handle<'h, Match<'h>>>>;

/// `string`, if it is of the pattern's kind.
#[inline]
fn subject<'a, 'h>(vm: &mut Vm<'h>, this: &Obj<'h, Pattern<'h>>, string: &'a Obj<'h>) -> Res<'h, BytesLike<'a, 'h>> {
    let source = this.get(vm).source().get();
    match (string.is::<Str>(), source.is::<Str>()) {
        (true, false) if !source.is_none() => Err(vm.type_error("cannot use a bytes pattern on a string-like object")),
        (true, _) => Ok(BytesLike::Direct(string)),
        _ if !vm.is_bytes_like(string) => {
            Err(vm.type_error(format!("expected string or bytes-like object, got '{}'", vm.type_name(string))))
        }
        (_, true) => Err(vm.type_error("cannot use a string pattern on a bytes-like object")),
        _ => vm.bytes_like(string),
    }
}

/// One attempt, which stops for signal handlers or a collection and then starts again. Each start is twice as
/// patient, so that a repeating timer cannot keep it from finishing.
#[inline]
fn find<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Pattern<'h>>,
    string: &Obj<'h>,
    mode: Mode,
    place: &mut Place,
    found: &mut Found,
) -> Res<'h, bool> {
    let (mut patience, mut granted) = (Duration::from_millis(10), 0);
    loop {
        let budget = Budget { patience, has_room: &|bytes| bytes <= granted || vm.has_room(bytes) };
        match this.get(vm).compiled().run(StringLike::of(vm, string), mode, place, &budget, found) {
            Ok(is_found) => return Ok(is_found),
            Err(Halt::Signal) => vm.handle_signals().map(|()| patience *= 2)?,
            Err(Halt::Limit(bytes)) => vm.reserve(bytes).map(|()| granted = bytes)?,
            Err(Halt::Refused) => return Err(OutOfMemory.into()),
        }
    }
}

#[inline]
fn attempt<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Pattern<'h>>,
    string: &Obj<'h>,
    ends: [Option<i64>; 2],
    mode: Mode,
) -> Attempt<'h> {
    let string = subject(vm, this, string)?;
    let place = Place::new(StringLike::of(vm, string.object()), ends[0], ends[1]);
    let mut found = Found::default();
    if !find(vm, this, string.object(), mode, &mut { place }, &mut found)? {
        return Ok(None);
    }
    Match::new(vm, this.get(vm), StringLike::of(vm, string.object()), place, &found).map(Some)
}

fn substitute<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Pattern<'h>>,
    replacement: &Obj<'h>,
    string: &Obj<'h>,
    limit: Option<i64>,
) -> Res<'h, (Handle<'h>, i64)> {
    let template = (!vm.is_callable(replacement)).then(|| Template::new(vm, this, replacement)).transpose()?;
    let string = subject(vm, this, string)?;
    let whole = Place::new(StringLike::of(vm, string.object()), None, None);
    let (mut place, mut found, mut out, mut count) = (whole, Found::default(), Vec::new(), 0);
    while limit.is_none_or(|limit| limit == 0 || count < limit) {
        let copied = place.start;
        if !find(vm, this, string.object(), Mode::Search, &mut place, &mut found)? {
            break;
        }
        let (pattern, subject) = (this.get(vm), StringLike::of(vm, string.object()));
        if count == 0 {
            out.reserve(subject.bytes.len().min(FIRST_OUTPUT_BYTES) + 32);
        }
        out.extend_from_slice(&subject.bytes[within(subject, copied..found.bounds[0] as usize)]);
        match &template {
            Some(template) => template.expand(vm, subject, |group| found.span(group), &mut out)?,
            None => {
                let matched = Match::new(vm, pattern, subject, whole, &found)?;
                let piece = vm.call(replacement, &[&matched])?;
                if !piece.is_none() {
                    super::matches::append(vm, StringLike::of(vm, string.object()), piece.peek(vm), &mut out)?;
                }
            }
        }
        count += 1;
        vm.reserve(out.len())?;
    }
    let subject = StringLike::of(vm, string.object());
    if count == 0 {
        return Ok((excerpt(vm, subject, 0..whole.end)?, 0));
    }
    out.extend_from_slice(&subject.bytes[within(subject, place.start..whole.end)]);
    Ok((finish(vm, subject, &out)?, count))
}

impl Pattern<'_> {
    pub(super) fn compiled(&self) -> &Program {
        self.program.get().expect("only `compile` makes patterns")
    }
}

#[natives(METHODS)]
impl<'h> Pattern<'h> {
    /// The match at the start of `string`, if there is one.
    fn r#match(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Attempt<'h> {
        attempt(vm, this, string, [pos, endpos], Mode::Match)
    }

    /// The match of all of `string`, if there is one.
    fn fullmatch(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Attempt<'h> {
        attempt(vm, this, string, [pos, endpos], Mode::FullMatch)
    }

    /// The first match anywhere in `string`, if there is one.
    fn search(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Attempt<'h> {
        attempt(vm, this, string, [pos, endpos], Mode::Search)
    }

    /// The text of every match, or of its groups if the pattern has any.
    fn findall(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Res<'h> {
        let (string, list) = (subject(vm, this, string)?, vm.alloc::<List>(0)?);
        let mut place = Place::new(StringLike::of(vm, string.object()), pos, endpos);
        let mut found = Found::default();
        while find(vm, this, string.object(), Mode::Search, &mut place, &mut found)? {
            let (program, subject) = (this.get(vm).compiled(), StringLike::of(vm, string.object()));
            let text = |group| excerpt(vm, subject, found.span(group).unwrap_or(0..0));
            let item = match program.groups {
                group @ (0 | 1) => text(group)?,
                groups => tuple_of(vm, 1..groups + 1, text)?.erase(),
            };
            vm.list_append(&list, &item)?;
            vm.poll()?;
        }
        Ok(list.erase())
    }

    /// An iterator over every match.
    fn finditer(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Res<'h> {
        let (string, scanner) = (subject(vm, this, string)?, vm.alloc::<Scanner>(0)?);
        let (view, place) = (scanner.get(vm), Place::new(StringLike::of(vm, string.object()), pos, endpos));
        view.first.set(place.start);
        view.start.set(place.start);
        view.end.set(place.end);
        view.pattern().set(vm, this);
        view.subject().set(vm, string.object());
        Ok(scanner.erase())
    }

    fn scanner(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] pos: Option<i64>,
        #[default = "sys.maxsize"] endpos: Option<i64>,
    ) -> Res<'h> {
        Self::finditer(vm, this, string, pos, endpos)
    }

    /// The parts of `string` between matches, with the groups of each match in its place.
    fn split(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h>,
        #[default = "0"] maxsplit: Option<i64>,
    ) -> Res<'h> {
        let string = subject(vm, this, string)?;
        vm.reserve(string.get(vm).len())?;
        let (groups, list) = (this.get(vm).compiled().groups, vm.alloc::<List>(0)?);
        let push = |vm: &Vm<'h>, span: Option<_>| {
            list.get(vm).push(vm, span.map(|span| excerpt(vm, StringLike::of(vm, string.object()), span)).into_obj(vm)?)
        };
        let mut place = Place::new(StringLike::of(vm, string.object()), None, None);
        let mut found = Found::default();
        for _ in 0..maxsplit.filter(|&limit| limit != 0).unwrap_or(i64::MAX) {
            let start = place.start;
            if !find(vm, this, string.object(), Mode::Search, &mut place, &mut found)? {
                break;
            }
            push(vm, Some(start..found.bounds[0] as usize))?;
            (1..=groups).try_for_each(|group| push(vm, found.span(group)))?;
        }
        push(vm, Some(place.start..place.end))?;
        Ok(list.erase())
    }

    /// `string` with each match replaced: by the template `repl`, or by what that function returns for it.
    fn sub(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] repl: &Obj<'h>,
        string: &Obj<'h>,
        #[default = "0"] count: Option<i64>,
    ) -> Res<'h> {
        Ok(substitute(vm, this, repl, string, count)?.0)
    }

    /// What `sub` gives, and the number of replacements.
    fn subn(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] repl: &Obj<'h>,
        string: &Obj<'h>,
        #[default = "0"] count: Option<i64>,
    ) -> Res<'h> {
        substitute(vm, this, repl, string, count).into_obj(vm)
    }

    #[getter]
    fn pattern(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.source().root(vm)
    }

    #[getter]
    fn flags(&self, _vm: &Vm<'h>) -> i64 {
        self.compiled().flags
    }

    #[getter]
    fn groups(&self, _vm: &Vm<'h>) -> usize {
        self.compiled().groups
    }

    #[getter]
    fn groupindex(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.call(vm.class(Builtin::MappingProxy), &[&this.get(vm).numbers().root(vm)])
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (source, flags) = (this.get(vm).source().root(vm), this.get(vm).compiled().flags);
        let flags = if source.is::<Str>() { flags & !UNICODE } else { flags };
        let mut names: Vec<_> =
            FLAG_NAMES.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, name)| format!("re.{name}")).collect();
        let unknown = FLAG_NAMES.iter().fold(flags, |flags, (bit, _)| flags & !bit);
        names.extend((unknown != 0).then(|| format!("{unknown:#x}")));
        Ok(format!(
            "re.compile({:.200}{}{})",
            vm.repr_string(&source)?,
            if flags == 0 { "" } else { ", " },
            names.join("|")
        ))
    }

    #[slot]
    fn __hash__(&self, _vm: &Vm<'h>) -> u32 {
        rustc_hash::FxBuildHasher.hash_one(&self.compiled().code.words) as u32
    }

    #[slot]
    fn __eq__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Answer<bool> {
        fn key<'a>(pattern: &'a Pattern<'_>) -> (bool, &'a [u8], i64, &'a [u32]) {
            let (source, program) = (StringLike::new(pattern.source().get()), pattern.compiled());
            (source.text.is_some(), source.bytes, program.flags, &program.code.words)
        }
        Answer(other.view::<Self>(vm).map(|other| key(self) == key(other)))
    }
}

impl<'h> Scanner<'h> {
    fn advance(vm: &mut Vm<'h>, this: &Obj<'h, Self>, mode: Mode) -> Attempt<'h> {
        let view = this.get(vm);
        let Some(subject) = view.subject().load(vm) else { return Ok(None) };
        let pattern = view.pattern().expect::<Pattern>().root(vm);
        let mut place = Place { start: view.start.get(), end: view.end.get(), must_advance: view.must_advance.get() };
        let mut found = Found::default();
        let (is_found, view) = (find(vm, &pattern, &subject, mode, &mut place, &mut found)?, this.get(vm));
        if !is_found {
            view.subject().clear(vm);
            return Ok(None);
        }
        view.start.set(place.start);
        view.must_advance.set(place.must_advance);
        let whole = Place { start: view.first.get(), ..place };
        Match::new(vm, pattern.get(vm), StringLike::of(vm, &subject), whole, &found).map(Some)
    }
}

#[natives(SCANNER_METHODS)]
impl<'h> Scanner<'h> {
    fn r#match(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Attempt<'h> {
        Self::advance(vm, this, Mode::Match)
    }

    fn search(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Attempt<'h> {
        Self::advance(vm, this, Mode::Search)
    }

    #[getter]
    #[name = "pattern"]
    fn get_pattern(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.pattern().root(vm)
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.root(self)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        Ok(Self::search(vm, this)?.map(Handle::erase))
    }
}
