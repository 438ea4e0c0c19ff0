//! Running a compiled pattern over a `str` or a buffer.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use rustpython_sre_engine::SreOpcode;
use smallvec::SmallVec;

use super::code::Code;
use super::matcher::{Budget, Halt, Matcher, State};
use super::plan::Plan;
use super::prefix::{Prefix, leading_run};
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Match,
    FullMatch,
    Search,
}

/// Where the next attempt happens. Here and in a match, places are offsets in bytes, which cost no counting.
#[derive(Clone, Copy)]
pub struct Place {
    pub start: usize,
    pub end: usize,
    /// An empty match has just been found here.
    pub must_advance: bool,
}

impl Place {
    #[inline]
    pub fn new(subject: StringLike<'_, '_>, start: Option<i64>, end: Option<i64>) -> Self {
        let offset = |index: i64| match index.max(0) as usize {
            index if index < subject.len() => subject.offset(index),
            _ => subject.bytes.len(),
        };
        Self { start: start.map_or(0, offset), end: end.map_or(subject.bytes.len(), offset), must_advance: false }
    }
}

/// A match.
#[derive(Default)]
pub struct Found {
    /// The start and the end of the whole, then of each group; -1 for a group that took no part.
    pub bounds: SmallVec<[i64; 16]>,
    /// Zero if no group matched.
    pub last_group: usize,
}

impl Found {
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        span(*self.bounds.get(group.checked_mul(2)?)?, self.bounds[2 * group + 1])
    }
}

pub fn span(start: i64, end: i64) -> Option<Range<usize>> {
    (start >= 0).then_some(start as usize..end as usize)
}

/// What is left of `span`, in a subject that may have shrunk.
#[inline]
pub fn within(subject: StringLike<'_, '_>, span: Range<usize>) -> Range<usize> {
    span.start.min(subject.bytes.len())..span.end.min(subject.bytes.len())
}

/// The part of the subject in `span`, as `str` or `bytes`.
#[inline]
pub fn excerpt<'h>(vm: &Vm<'h>, subject: StringLike<'_, 'h>, span: Range<usize>) -> Res<'h> {
    let range = within(subject, span);
    if subject.text.is_some() {
        subject.piece(vm, range)
    } else {
        vm.new_bytes(&subject.bytes[range]).map(Handle::erase)
    }
}

/// What is worked out from the code for one sort of subject.
struct Prepared {
    plan: Plan,
    /// Only a search needs it.
    prefix: OnceCell<(Prefix, Option<u32>)>,
}

pub struct Program {
    pub code: Code,
    pub flags: i64,
    pub groups: usize,
    /// The least number of units in a match.
    least: usize,
    /// For narrow and for wide subjects, once there has been one.
    prepared: [OnceCell<Box<Prepared>>; 2],
    state: RefCell<State>,
}

impl Program {
    pub fn new(words: Vec<u32>, flags: i64, groups: usize) -> Self {
        let code = Code { words };
        let least = if code.op(0) == SreOpcode::INFO { code.word(3) } else { 0 };
        Self { code, flags, groups, least, prepared: Default::default(), state: RefCell::default() }
    }

    /// About how many bytes a program of so many words takes once it has been used.
    pub fn footprint(words: usize) -> usize {
        512 + 24 * words
    }

    /// Makes an attempt at `place`. If there is a match, it goes to `found`, and `place` moves past it.
    #[inline]
    pub fn run(
        &self,
        subject: StringLike<'_, '_>,
        mode: Mode,
        place: &mut Place,
        budget: &Budget,
        found: &mut Found,
    ) -> Result<bool, Halt> {
        if subject.len() == subject.bytes.len() {
            self.attempt::<false>(subject, mode, place, budget, found)
        } else {
            self.attempt::<true>(subject, mode, place, budget, found)
        }
    }

    fn attempt<const WIDE: bool>(
        &self,
        subject: StringLike<'_, '_>,
        mode: Mode,
        place: &mut Place,
        budget: &Budget,
        found: &mut Found,
    ) -> Result<bool, Halt> {
        let window = place.start..place.end.min(subject.bytes.len());
        if window.start + self.least > window.end {
            return Ok(false);
        }
        let prepare = || Box::new(Prepared { plan: Plan::new(&self.code, WIDE), prefix: OnceCell::new() });
        let Prepared { plan, prefix } = &**self.prepared[usize::from(WIDE)].get_or_init(prepare);
        let (state, bytes) = (&mut *self.state.borrow_mut(), &subject.bytes[..window.end]);
        state.reset(self.groups);
        let mut matcher =
            Matcher::<WIDE> { code: &self.code, plan, state, bytes, subject, budget, signalled: None, halt: None };
        let past_start = window.start + usize::from(place.must_advance);
        let span = match mode {
            Mode::Match => matcher.run(0, window.start, past_start).map(|end| [window.start, end]),
            Mode::FullMatch => matcher.run(0, window.start, past_start.max(window.end)).map(|end| [window.start, end]),
            Mode::Search => {
                let (prefix, run) = prefix.get_or_init(|| (Prefix::new(plan, WIDE), leading_run(plan)));
                search(&mut matcher, prefix, *run, window.start..window.end - self.least, past_start)
            }
        };
        matcher.state.release();
        let Some(span) = matcher.halt.map_or(Ok(span), Err)? else { return Ok(false) };
        found.bounds.clear();
        for span in std::iter::once(Some(span)).chain((0..self.groups).map(|group| matcher.group(group))) {
            let [start, end] = span.map_or([-1; 2], |span| span.map(|offset| offset as i64));
            found.bounds.push(start);
            found.bounds.push(end);
        }
        found.last_group = matcher.state.last_group;
        (place.start, place.must_advance) = (span[1], span[0] == span[1]);
        Ok(true)
    }
}

/// The offsets of the first match that starts in `starts`, or at its end, and reaches `least_end`.
#[inline]
fn search<const WIDE: bool>(
    matcher: &mut Matcher<'_, '_, WIDE>,
    prefix: &Prefix,
    leading_run: Option<u32>,
    starts: Range<usize>,
    least_end: usize,
) -> Option<[usize; 2]> {
    let mut start = starts.start;
    loop {
        start = prefix.find(matcher.bytes, start).filter(|&start| start <= starts.end)?;
        if matcher.admits(0, start) {
            match matcher.run(0, start, least_end) {
                _ if matcher.halt.is_some() => return None,
                Some(end) => return Some([start, end]),
                None => {}
            }
            if let Some(class) = leading_run {
                start = matcher.take_many(&matcher.plan.classes[class as usize], start, usize::MAX);
            }
        }
        start = matcher.unit(start)?.1;
    }
}
