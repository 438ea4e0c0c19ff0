//! A backtracking matcher, over the bytes of the subject as they are stored.
//!
//! One stack holds both the choices that are left to try and what to undo on the way back to them.
//! The engine of `rustpython-sre_engine` would not do: it never ends on `(a?)+?b`, and it confuses a
//! lazy repeat with a repeat inside it.

use std::time::{Duration, Instant};

use rustpython_sre_engine::{SreAtCode as At, SreCatCode};

use super::code::{Code, in_category};
use super::plan::{Appetite, Class, Pc, Plan, Rounds, Step};
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::vm::signals;

/// A mark that is not set, or a round that has not begun.
const NONE: usize = usize::MAX;
const NO_REPEAT: u32 = u32::MAX;

/// A stack of up to so many frames needs no leave to grow, and is kept for the next attempt.
const SMALL_STACK: usize = 256;
/// Further back than so many units of wide text, the string's index finds a place sooner than a walk.
const LONG_LOOK_BEHIND: usize = 32;

/// So many bytes are looked at one by one before `memchr` is called.
const SHORT_SCAN: usize = 8;

/// Why an attempt was given up. No result of it counts.
#[derive(Clone, Copy)]
pub enum Halt {
    Signal,
    /// The stack needs so many bytes, which the heap's limit does not leave.
    Limit(usize),
    /// The system has no memory for the stack.
    Refused,
}

/// What an attempt may use.
pub struct Budget<'a> {
    /// How long it may go on while a signal waits.
    pub patience: Duration,
    /// Whether its stack may take so many bytes.
    pub has_room: &'a dyn Fn(usize) -> bool,
}

/// A place in the plan and in the subject, and the innermost repeat around it.
#[derive(Clone, Copy)]
struct Thread {
    pc: Pc,
    repeat: u32,
    at: usize,
}

#[derive(Clone, Copy)]
struct Repeat {
    count: usize,
    /// Where the last optional round began. One that consumed nothing is the last.
    round_start: usize,
    outer: u32,
}

#[derive(Clone, Copy)]
enum Frame {
    UndoMark {
        slot: u32,
        old: usize,
        last_group: usize,
    },
    UndoRound {
        repeat: u32,
        round_start: usize,
    },
    UndoRepeat,
    Resume(Thread),
    /// Give back a unit, but none before this offset.
    Greedy(Thread, usize),
    /// Take a unit more, with so many left to take.
    Lazy(Thread, usize),
    /// Run another round of a lazy repeat, whose body is here.
    Round(Thread),
}

/// What is kept from one attempt to the next, for its allocations.
#[derive(Default)]
pub struct State {
    /// The offsets of the start and the end of each group.
    pub marks: Vec<usize>,
    /// The group that ended last; zero for none.
    pub last_group: usize,
    repeats: Vec<Repeat>,
    stack: Vec<Frame>,
}

impl State {
    #[inline]
    pub fn reset(&mut self, groups: usize) {
        self.marks.clear();
        self.marks.resize(2 * groups, NONE);
        self.last_group = 0;
    }

    /// Ends an attempt.
    #[inline]
    pub fn release(&mut self) {
        self.repeats.clear();
        self.stack.clear();
        if self.stack.capacity() > SMALL_STACK {
            self.repeats.shrink_to(SMALL_STACK);
            self.stack.shrink_to(SMALL_STACK);
        }
    }
}

/// If `WIDE`, the subject is UTF-8 and not all ASCII.
pub struct Matcher<'a, 'h, const WIDE: bool> {
    pub code: &'a Code,
    pub plan: &'a Plan,
    pub state: &'a mut State,
    /// The subject, up to where matches must end.
    pub bytes: &'a [u8],
    pub subject: StringLike<'a, 'h>,
    pub budget: &'a Budget<'a>,
    /// When it first saw that a signal waits.
    pub signalled: Option<Instant>,
    pub halt: Option<Halt>,
}

impl<const WIDE: bool> Matcher<'_, '_, WIDE> {
    /// The unit at `at`, and the offset of the next.
    #[inline(always)]
    pub fn unit(&self, at: usize) -> Option<(u32, usize)> {
        let first = *self.bytes.get(at)?;
        if !WIDE || first.is_ascii() {
            return Some((first.into(), at + 1));
        }
        let end = at + first.leading_ones() as usize;
        let append = |unit: u32, &byte| unit << 6 | u32::from(byte & 0x3F);
        Some((self.bytes.get(at + 1..end)?.iter().fold(u32::from(first) & 0x7F >> first.leading_ones(), append), end))
    }

    #[inline(always)]
    fn before(&self, at: usize) -> Option<usize> {
        if WIDE { self.bytes[..at].iter().rposition(|byte| byte & 0xC0 != 0x80) } else { at.checked_sub(1) }
    }

    /// False if the step `pc` is sure to fail at `at`.
    #[inline(always)]
    pub fn admits(&self, pc: Pc, at: usize) -> bool {
        self.plan.starts[pc as usize].admits(self.bytes, at)
    }

    /// The offset after the unit at `at`, if that is of `class`.
    #[inline(always)]
    fn take(&self, class: &Class, at: usize) -> Option<usize> {
        let first = *self.bytes.get(at)?;
        if !WIDE || first.is_ascii() {
            return class.bytes.has(first).then_some(at + 1);
        }
        let (unit, next) = self.unit(at)?;
        class.asks.map_or(class.bytes.has(first), |op| self.code.accepts(op, unit)).then_some(next)
    }

    /// The offset after as many units of `class` as there are, up to `most`.
    #[inline(always)]
    pub fn take_many(&self, class: &Class, mut at: usize, most: usize) -> usize {
        if WIDE && (most < self.bytes.len() || class.asks.is_some()) {
            for _ in 0..most {
                let Some(next) = self.take(class, at) else { break };
                at = next;
            }
            return at;
        }
        let rest = &self.bytes[at..];
        let rest = &rest[..rest.len().min(most)];
        let length = match class.stops {
            Some(stops) if rest.len() > SHORT_SCAN => stops.find(rest),
            _ => rest.iter().position(|&byte| !class.bytes.has(byte)),
        };
        at + length.unwrap_or(rest.len())
    }

    /// Runs a repeat of one unit, and gives the first place to try for what follows it.
    #[inline(always)]
    fn run_of(&mut self, thread: Thread, class: &Class, rounds: Rounds, appetite: Appetite) -> Option<usize> {
        let floor = (0..rounds.least).try_fold(thread.at, |at, _| self.take(class, at))?;
        let spare = rounds.most().saturating_sub(rounds.least as usize);
        if appetite == Appetite::Lazy {
            return self.lazy(Thread { at: floor, ..thread }, spare, false);
        }
        let end = self.take_many(class, floor, spare);
        if appetite == Appetite::Possessive {
            return Some(end);
        }
        self.greedy(Thread { pc: thread.pc + 1, at: end, ..thread }, floor)
    }

    fn is_at(&self, place: At, at: usize) -> bool {
        let is_boundary = |word: SreCatCode| {
            let is_word = |at: Option<usize>| {
                at.and_then(|at| self.unit(at)).is_some_and(|(unit, _)| match u8::try_from(unit) {
                    Ok(byte @ ..0x80) => byte.is_ascii_alphanumeric() || byte == b'_',
                    _ => in_category(word as usize, unit),
                })
            };
            is_word(self.before(at)) != is_word(Some(at))
        };
        match place {
            At::BEGINNING | At::BEGINNING_STRING => at == 0,
            At::BEGINNING_LINE => matches!(self.bytes[..at], [] | [.., b'\n']),
            At::END => matches!(self.bytes[at..], [] | [b'\n']),
            At::END_LINE => matches!(self.bytes[at..], [] | [b'\n', ..]),
            At::END_STRING => at == self.bytes.len(),
            At::BOUNDARY | At::LOC_BOUNDARY => is_boundary(SreCatCode::WORD),
            At::NON_BOUNDARY | At::LOC_NON_BOUNDARY => !is_boundary(SreCatCode::WORD),
            At::UNI_BOUNDARY => is_boundary(SreCatCode::UNI_WORD),
            At::UNI_NON_BOUNDARY => !is_boundary(SreCatCode::UNI_WORD),
        }
    }

    /// The offsets of a group, counted from zero, if it has matched.
    pub fn group(&self, group: usize) -> Option<[usize; 2]> {
        self.state.marks.as_chunks().0.get(group).copied().filter(|&[start, end]| start <= end && end != NONE)
    }

    /// Consumes what a group matched, comparing units through `fold`.
    fn recall(&self, group: usize, mut at: usize, fold: fn(u32) -> u32) -> Option<usize> {
        let [mut from, end] = self.group(group)?;
        while from < end {
            let (earlier, later) = (self.unit(from)?, self.unit(at)?);
            (from, at) = (fold(earlier.0) == fold(later.0)).then_some((earlier.1, later.1))?;
        }
        Some(at)
    }

    /// Where the first match of the steps from `pc` on ends, among those that reach `least_end`. A failure leaves
    /// the state as it was.
    pub fn run(&mut self, pc: Pc, at: usize, least_end: usize) -> Option<usize> {
        let (base, mut thread) = (self.state.stack.len(), Thread { pc, at, repeat: NO_REPEAT });
        loop {
            match self.advance(thread).filter(|&end| end >= least_end) {
                Some(end) => return Some(end),
                None if self.must_halt() => return None,
                None => thread = self.backtrack(base)?,
            }
        }
    }

    #[inline(always)]
    fn must_halt(&mut self) -> bool {
        if signals::is_any_pending() {
            self.weigh_signal();
        }
        self.halt.is_some()
    }

    #[cold]
    fn weigh_signal(&mut self) {
        if self.signalled.get_or_insert_with(Instant::now).elapsed() > self.budget.patience {
            self.halt = Some(Halt::Signal);
        }
    }

    /// Starts a round of a repeat, the only thing that lets the stack outgrow the pattern. `None` is a halt.
    #[inline(always)]
    fn begin_round(&mut self) -> Option<()> {
        // A round pushes fewer frames than the code has words.
        let stack = &self.state.stack;
        if stack.len() > SMALL_STACK && stack.len() + self.code.words.len() > stack.capacity() {
            self.grow_stack();
        }
        (!self.must_halt()).then_some(())
    }

    #[cold]
    fn grow_stack(&mut self) {
        let State { stack, repeats, .. } = &mut *self.state;
        let [more_frames, more_repeats] = [stack.len(), repeats.len()].map(|held| held / 2 + self.code.words.len());
        let bytes =
            (stack.len() + more_frames) * size_of::<Frame>() + (repeats.len() + more_repeats) * size_of::<Repeat>();
        if repeats.len() + more_repeats >= NO_REPEAT as usize {
            self.halt = Some(Halt::Refused);
        } else if !(self.budget.has_room)(bytes) {
            self.halt = Some(Halt::Limit(bytes));
        } else if stack.try_reserve_exact(more_frames).and(repeats.try_reserve_exact(more_repeats)).is_err() {
            self.halt = Some(Halt::Refused);
        }
    }

    /// Runs a part of the pattern that is never backtracked into. Only its marks stay.
    fn run_atomic(&mut self, pc: Pc, at: usize) -> Option<usize> {
        self.admits(pc, at).then(|| self.begin_round())??;
        let (base, repeats) = (self.state.stack.len(), self.state.repeats.len());
        let end = stacker::maybe_grow(32 << 10, 1 << 20, || self.run(pc, at, 0))?;
        self.state.stack.extract_if(base.., |frame| !matches!(frame, Frame::UndoMark { .. })).for_each(drop);
        self.state.repeats.truncate(repeats);
        Some(end)
    }

    /// Whether the part at `pc` matches, so many units `back`.
    fn look_around(&mut self, pc: Pc, at: usize, back: usize) -> bool {
        let start = match back {
            _ if !WIDE => at.checked_sub(back),
            ..LONG_LOOK_BEHIND => (0..back).try_fold(at, |at, _| self.before(at)),
            _ => self.subject.index(at).checked_sub(back).map(|index| self.subject.offset(index)),
        };
        start.and_then(|start| self.run_atomic(pc, start)).is_some()
    }

    /// Follows one thread to its end, leaving its choices on the stack.
    #[inline(always)]
    fn advance(&mut self, mut thread: Thread) -> Option<usize> {
        let (plan, subject) = (self.plan, self.bytes);
        loop {
            let (at, next) = (thread.at, thread.pc + 1);
            let to = |pc, at| Thread { pc, at, ..thread };
            thread = match plan.steps[thread.pc as usize] {
                Step::Success => return Some(at),
                Step::Failure => return None,
                Step::Literal { bytes, length } => {
                    let (rest, length) = (subject.get(at..)?, usize::from(length));
                    let is_there = match rest.first_chunk() {
                        Some(&word) => (u64::from_le_bytes(word) ^ u64::from_le_bytes(bytes)) << (64 - 8 * length) == 0,
                        None => rest.len() >= length && rest.iter().zip(&bytes[..length]).all(|(a, b)| a == b),
                    };
                    is_there.then(|| to(next, at + length))?
                }
                Step::One(class) => to(next, self.take(&plan.classes[class as usize], at)?),
                Step::Run { class, rounds, appetite } => {
                    to(next, self.run_of(thread, &plan.classes[class as usize], rounds, appetite)?)
                }
                Step::Jump(target) => to(target, at),
                Step::Either(other) if !self.admits(next, at) => self.admits(other, at).then(|| to(other, at))?,
                Step::Either(other) => {
                    self.keep_choice(to(other, at));
                    to(next, at)
                }
                Step::At(place) => self.is_at(place, at).then(|| to(next, at))?,
                Step::Mark(slot) => {
                    let state = &mut *self.state;
                    let old = std::mem::replace(state.marks.get_mut(slot as usize)?, at);
                    state.stack.push(Frame::UndoMark { slot, old, last_group: state.last_group });
                    state.last_group = if slot % 2 == 1 { slot as usize / 2 + 1 } else { state.last_group };
                    to(next, at)
                }
                Step::Repeat(until) => {
                    self.state.stack.push(Frame::UndoRepeat);
                    self.state.repeats.push(Repeat { count: 0, round_start: NONE, outer: thread.repeat });
                    Thread { pc: until, at, repeat: self.state.repeats.len() as u32 - 1 }
                }
                Step::Until { body, rounds, is_greedy } => self.until(thread, body, rounds, is_greedy)?,
                Step::Atomic { rounds, after } => to(after, self.possessive(next, at, rounds)?),
                Step::Look { back, is_wanted, after } => {
                    (self.look_around(next, at, back as usize) == is_wanted).then(|| to(after, at))?
                }
                Step::Recall { group, fold } => to(next, self.recall(group as usize, at, fold)?),
                Step::IfGroup { group, otherwise } => to(self.group(group as usize).map_or(otherwise, |_| next), at),
            };
        }
    }

    /// Leaves `thread` to be tried later, if it can start.
    #[inline(always)]
    fn keep_choice(&mut self, thread: Thread) {
        if self.admits(thread.pc, thread.at) {
            self.state.stack.push(Frame::Resume(thread));
        }
    }

    /// The last offset, from that of `thread` back to `floor`, at which it can start.
    #[inline(always)]
    fn greedy(&mut self, mut thread: Thread, floor: usize) -> Option<usize> {
        let starts = &self.plan.starts[thread.pc as usize];
        while !starts.admits(self.bytes, thread.at) {
            thread.at = match starts.few {
                Some(few) if thread.at - floor > SHORT_SCAN => floor + few.find_last(&self.bytes[floor..thread.at])?,
                _ => self.before(thread.at).filter(|&at| at >= floor)?,
            };
        }
        if thread.at > floor {
            self.state.stack.push(Frame::Greedy(thread, floor));
        }
        Some(thread.at)
    }

    /// Where what follows the lazy run at `thread` can start, after as few of `spare` more units as will do.
    fn lazy(&mut self, mut thread: Thread, mut spare: usize, mut must_take: bool) -> Option<usize> {
        let Step::Run { class, .. } = self.plan.steps[thread.pc as usize] else { return None };
        let (class, starts) = (&self.plan.classes[class as usize], &self.plan.starts[thread.pc as usize + 1]);
        while std::mem::take(&mut must_take) || !starts.admits(self.bytes, thread.at) {
            (thread.at, spare) = (self.take(class, thread.at)?, spare.checked_sub(1)?);
        }
        self.state.stack.push(Frame::Lazy(thread, spare));
        Some(thread.at)
    }

    /// Decides, between two rounds of a repeat, whether another comes first or what follows does.
    #[inline(always)]
    fn until(&mut self, thread: Thread, body: Pc, rounds: Rounds, is_greedy: bool) -> Option<Thread> {
        self.begin_round()?;
        let repeat = *self.state.repeats.get(thread.repeat as usize)?;
        let (again, after) =
            (Thread { pc: body, ..thread }, Thread { pc: thread.pc + 1, repeat: repeat.outer, ..thread });
        if repeat.count < rounds.least as usize {
            return Some(self.round(again, repeat.round_start));
        }
        if repeat.count >= rounds.most() || thread.at == repeat.round_start || !self.admits(body, thread.at) {
            return Some(after);
        }
        if is_greedy {
            self.keep_choice(after);
            return Some(self.round(again, thread.at));
        }
        self.state.stack.push(Frame::Round(again));
        Some(after)
    }

    #[inline(always)]
    fn round(&mut self, thread: Thread, round_start: usize) -> Thread {
        let repeat = &mut self.state.repeats[thread.repeat as usize];
        self.state.stack.push(Frame::UndoRound { repeat: thread.repeat, round_start: repeat.round_start });
        (repeat.count, repeat.round_start) = (repeat.count + 1, round_start);
        thread
    }

    fn possessive(&mut self, part: Pc, at: usize, rounds: Rounds) -> Option<usize> {
        let mut at = (0..rounds.least).try_fold(at, |at, _| self.run_atomic(part, at))?;
        for _ in rounds.least as usize..rounds.most() {
            match self.run_atomic(part, at) {
                Some(next) if next != at => at = next,
                _ => break,
            }
        }
        Some(at)
    }

    /// Undoes everything back to the latest choice above `base`, and takes that.
    #[inline(always)]
    fn backtrack(&mut self, base: usize) -> Option<Thread> {
        while self.state.stack.len() > base {
            match self.state.stack.pop()? {
                Frame::UndoMark { slot, old, last_group } => {
                    (self.state.marks[slot as usize], self.state.last_group) = (old, last_group)
                }
                Frame::UndoRound { repeat, round_start } => {
                    let repeat = &mut self.state.repeats[repeat as usize];
                    (repeat.count, repeat.round_start) = (repeat.count - 1, round_start);
                }
                Frame::UndoRepeat => _ = self.state.repeats.pop(),
                Frame::Resume(thread) => return Some(thread),
                Frame::Greedy(thread, floor) => {
                    if let Some(at) = self.before(thread.at).and_then(|at| self.greedy(Thread { at, ..thread }, floor))
                    {
                        return Some(Thread { at, ..thread });
                    }
                }
                Frame::Lazy(thread, spare) => {
                    if let Some(at) = self.lazy(thread, spare, true) {
                        return Some(Thread { pc: thread.pc + 1, at, ..thread });
                    }
                }
                Frame::Round(thread) => return Some(self.round(thread, thread.at)),
            }
        }
        None
    }
}
