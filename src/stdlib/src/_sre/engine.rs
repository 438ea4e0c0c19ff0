//! Running a compiled pattern over a `str` or a buffer.

use std::cell::RefCell;
use std::ops::Range;

use rustpython_sre_engine::{SreAtCode, SreOpcode};
use smallvec::SmallVec;

use super::code::Code;
use super::matcher::{Budget, Halt, Matcher, State};
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Match,
    FullMatch,
    Search,
}

/// Where the next attempt happens.
#[derive(Clone, Copy)]
pub struct Place {
    pub start: usize,
    pub end: usize,
    /// An empty match has just been found here.
    pub must_advance: bool,
}

impl Place {
    pub fn new(subject: StringLike<'_, '_>, start: Option<i64>, end: Option<i64>) -> Self {
        let clamp = |index: i64| (index.max(0) as usize).min(subject.len());
        Self { start: start.map_or(0, clamp), end: end.map_or(subject.len(), clamp), must_advance: false }
    }
}

/// A match.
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

/// The offsets of the units in `span`, within a subject that may have shrunk.
pub fn offsets(subject: StringLike<'_, '_>, span: Range<usize>) -> Range<usize> {
    let offset = |index| if index < subject.len() { subject.offset(index) } else { subject.bytes.len() };
    offset(span.start)..offset(span.end)
}

/// The part of the subject in `span`, as `str` or `bytes`.
pub fn excerpt<'h>(vm: &Vm<'h>, subject: StringLike<'_, 'h>, span: Range<usize>) -> Res<'h> {
    let range = offsets(subject, span);
    if subject.text.is_some() {
        subject.piece(vm, range)
    } else {
        vm.new_bytes(&subject.bytes[range]).map(Handle::erase)
    }
}

pub struct Program {
    pub code: RefCell<Code>,
    pub flags: i64,
    pub groups: usize,
    state: RefCell<State>,
}

/// Whether the code from `pc` on starts with `\A`, or with a `^` that means the same.
fn is_anchored(code: &Code, pc: usize) -> bool {
    let beginnings = [SreAtCode::BEGINNING as usize, SreAtCode::BEGINNING_STRING as usize];
    code.op(pc) == SreOpcode::AT && beginnings.contains(&code.word(pc + 1))
}

impl Program {
    pub fn new(code: Vec<u32>, flags: i64, groups: usize) -> Self {
        Self { code: Code::new(code).into(), flags, groups, state: RefCell::default() }
    }

    /// Makes an attempt at `place`, and moves that past any match.
    #[inline]
    pub fn run(
        &self,
        subject: StringLike<'_, '_>,
        mode: Mode,
        place: &mut Place,
        budget: &Budget,
    ) -> Result<Option<Found>, Halt> {
        let mut halt = None;
        let found = self.search(subject, mode, place, budget, &mut halt);
        self.state.borrow_mut().release();
        halt.map_or(Ok(found), Err)
    }

    fn search(
        &self,
        subject: StringLike<'_, '_>,
        mode: Mode,
        place: &mut Place,
        budget: &Budget,
        halt: &mut Option<Halt>,
    ) -> Option<Found> {
        let window = (place.start <= place.end.min(subject.len())).then(|| offsets(subject, place.start..place.end))?;
        let (code, state) = (&mut *self.code.borrow_mut(), &mut *self.state.borrow_mut());
        // The header, if there is one, has the least length of a match.
        let (pc, least) = if code.op(0) == SreOpcode::INFO { (code.target(1), code.word(3)) } else { (0, 0) };
        let last = window.end.checked_sub(least).filter(|&last| last >= window.start)?;
        let (last, starts) =
            (if mode == Mode::Search && !is_anchored(code, pc) { last } else { window.start }, code.starts(pc));
        state.reset(self.groups);
        let (bytes, is_wide) = (&subject.bytes[..window.end], subject.wide().is_some());
        let mut matcher = Matcher { code, state, bytes, is_wide, subject, budget, signalled: None, halt: None };
        let is_wanted =
            |end| (mode != Mode::FullMatch || end == window.end) && !(place.must_advance && end == window.start);
        let mut start = window.start;
        let end = loop {
            if matcher.admits(starts, start) {
                match matcher.run(pc, start, &is_wanted) {
                    _ if matcher.halt.is_some() => {
                        *halt = matcher.halt;
                        return None;
                    }
                    Some(end) => break end,
                    None => {}
                }
            }
            start = matcher.unit(start).filter(|&(_, next)| next <= last)?.1;
        };
        let mut bounds = SmallVec::with_capacity(2 * self.groups + 2);
        for span in std::iter::once(Some([start, end])).chain((0..self.groups).map(|group| matcher.group(group))) {
            span.map_or([-1; 2], |span| span.map(|offset| subject.index(offset) as i64))
                .into_iter()
                .for_each(|bound| bounds.push(bound));
        }
        (place.start, place.must_advance) = (bounds[1] as usize, start == end);
        Some(Found { bounds, last_group: state.last_group })
    }
}
