//! Running a compiled pattern over a `str` or a buffer.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use rustpython_sre_engine::{Request, SreAtCode, SreOpcode, State, StrDrive, StringCursor};
use smallvec::SmallVec;

use super::opening::Opening;
use crate::builtins::str::strand::Strand;
use crate::prelude::*;

/// Text that is not ASCII. The string's own index finds a position in constant time.
#[derive(Clone, Copy)]
struct Wide<'a, 'h>(&'a Str<'h>);

macro_rules! as_for_wtf8 {
    ($($method:ident($($name:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        fn $method($($name: $type),*) $(-> $result)? {
            <&Wtf8>::$method($($name),*)
        }
    )*};
}

impl StrDrive for Wide<'_, '_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn create_cursor(&self, n: usize) -> StringCursor {
        let mut cursor = (&self.0.text()[self.0.byte_offset(n)..]).create_cursor(0);
        cursor.position = n;
        cursor
    }

    fn adjust_cursor(&self, cursor: &mut StringCursor, n: usize) {
        *cursor = self.create_cursor(n);
    }

    as_for_wtf8! {
        advance(cursor: &mut StringCursor) -> u32;
        peek(cursor: &StringCursor) -> u32;
        skip(cursor: &mut StringCursor, n: usize);
        back_advance(cursor: &mut StringCursor) -> u32;
        back_peek(cursor: &StringCursor) -> u32;
        back_skip(cursor: &mut StringCursor, n: usize);
    }
}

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
    pub fn new(subject: Strand<'_, '_>, start: Option<i64>, end: Option<i64>) -> Self {
        let clamp = |index: i64| (index.max(0) as usize).min(subject.len());
        Self { start: start.map_or(0, clamp), end: end.map_or(subject.len(), clamp), must_advance: false }
    }
}

/// A match.
pub struct Found {
    /// The start and the end of the whole, then of each group; -1 for a group that took no part.
    pub bounds: SmallVec<[i64; 16]>,
    pub last_group: i64,
}

impl Found {
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        span(*self.bounds.get(2 * group)?, self.bounds[2 * group + 1])
    }
}

pub fn span(start: i64, end: i64) -> Option<Range<usize>> {
    (start >= 0).then_some(start as usize..end as usize)
}

/// The offsets of the units in `span`, within a subject that may have shrunk.
pub fn offsets(subject: Strand<'_, '_>, span: Range<usize>) -> Range<usize> {
    subject.offset(span.start.min(subject.len()))..subject.offset(span.end.min(subject.len()))
}

/// The part of the subject in `span`, as `str` or `bytes`.
pub fn excerpt<'h>(vm: &Vm<'h>, subject: Strand<'_, 'h>, span: Range<usize>) -> Res<'h> {
    let range = offsets(subject, span);
    if subject.text.is_some() {
        subject.piece(vm, range)
    } else {
        vm.new_bytes(&subject.bytes[range]).map(Handle::erase)
    }
}

/// A pattern's [`Opening`] is worth finding after so many attempts, or for a subject this long.
const WARM_ATTEMPTS: u32 = 64;
const LONG_SUBJECT: usize = 1000;

pub struct Program {
    pub code: Vec<u32>,
    pub flags: i64,
    pub groups: usize,
    attempts: Cell<u32>,
    opening: OnceCell<Option<Opening>>,
    /// Kept from one attempt to the next for its allocations.
    state: RefCell<State>,
}

impl Program {
    pub fn new(code: Vec<u32>, flags: i64, groups: usize) -> Self {
        Self { code, flags, groups, attempts: Cell::new(0), opening: OnceCell::new(), state: RefCell::default() }
    }

    #[inline]
    fn opening(&self, subject: Strand<'_, '_>) -> Option<&Opening> {
        if self.attempts.get() < WARM_ATTEMPTS && subject.bytes.len() < LONG_SUBJECT {
            self.attempts.set(self.attempts.get() + 1);
            return None;
        }
        self.opening.get_or_init(|| Opening::of(&self.code)).as_ref()
    }

    /// Whether the pattern starts with `\A`, or with a `^` that means the same.
    fn is_anchored(&self) -> bool {
        const AT: u32 = SreOpcode::AT as u32;
        let body = self.code.get(1).and_then(|&length| self.code.get(1 + length as usize..));
        matches!(body, Some(&[AT, at, ..]) if at == SreAtCode::BEGINNING as u32 || at == SreAtCode::BEGINNING_STRING as u32)
    }

    /// Makes an attempt at `place`, and moves that past any match.
    pub fn run(&self, subject: Strand<'_, '_>, mode: Mode, place: &mut Place) -> Option<Found> {
        let attempt = |code, mode, place| match subject.text.filter(|text| !text.is_ascii()) {
            Some(text) => self.attempt(code, Wide(text), mode, place),
            None => self.attempt(code, subject.bytes, mode, place),
        };
        let found = match self.opening(subject) {
            None => attempt(&self.code, mode, *place),
            Some(opening) => {
                let (mut at, end) = (subject.offset(place.start.min(subject.len())), place.end.min(subject.len()));
                let (last, mode) = match mode {
                    Mode::Search if !self.is_anchored() => (end, Mode::Match),
                    _ => (end.min(place.start + 1), mode),
                };
                (place.start..last).find_map(|start| {
                    let byte = subject.bytes[at];
                    at = subject.after(at);
                    attempt(opening.code_for(byte, &self.code)?, mode, Place { start, end, must_advance: false })
                })
            }
        }?;
        (place.start, place.must_advance) = (found.bounds[1] as usize, found.bounds[0] == found.bounds[1]);
        Some(found)
    }

    fn attempt<S: StrDrive>(&self, code: &[u32], subject: S, mode: Mode, place: Place) -> Option<Found> {
        let mut request = Request::new(subject, place.start, place.end, code, mode == Mode::FullMatch);
        if request.start < place.start {
            return None;
        }
        request.must_advance = place.must_advance;
        let state = &mut *self.state.borrow_mut();
        state.reset(&request, request.start);
        if !if mode == Mode::Search { state.search(request) } else { state.py_match(&request) } {
            return None;
        }
        let mut bounds = SmallVec::from_slice(&[state.start as i64, state.cursor.position as i64]);
        for group in 0..self.groups {
            let (start, end) = state.marks.get(group);
            let span = start.into_option().zip(end.into_option()).filter(|(start, end)| start <= end);
            bounds.extend(span.map_or([-1; 2], |(start, end)| [start as i64, end as i64]));
        }
        Some(Found { bounds, last_group: state.marks.last_index() as i64 })
    }
}
