//! A backtracking matcher, over the bytes of the subject as they are stored.
//!
//! One stack holds both the choices that are left to try and what to undo on the way back to them.
//! The engine of `rustpython-sre_engine` would not do: it never ends on `(a?)+?b`, and it confuses a
//! lazy repeat with a repeat inside it.

use std::time::{Duration, Instant};

use rustpython_sre_engine::string::{lower_ascii, lower_unicode};
use rustpython_sre_engine::{MAXREPEAT, SreAtCode as At, SreCatCode, SreOpcode as Op};

use super::code::{Code, in_category};
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::vm::signals;

/// A mark that is not set, or a repeat that does not exist.
pub const NONE: usize = usize::MAX;

/// A stack of up to so many frames needs no leave to grow, and is kept for the next attempt.
const SMALL_STACK: usize = 256;
/// Further back than so many units of wide text, the string's index finds a place sooner than a walk.
const LONG_LOOK_BEHIND: usize = 32;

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

/// A place in the code and in the subject, and the innermost repeat around it.
#[derive(Clone, Copy)]
struct Thread {
    pc: usize,
    at: usize,
    repeat: usize,
}

#[derive(Clone, Copy)]
struct Repeat {
    pc: usize,
    count: usize,
    /// Where the last optional round began. One that consumed nothing is the last.
    round_start: usize,
    outer: usize,
}

#[derive(Clone, Copy)]
enum Frame {
    UndoMark {
        slot: usize,
        old: usize,
        last_group: usize,
    },
    UndoRound {
        repeat: usize,
        round_start: usize,
    },
    UndoRepeat,
    Resume(Thread),
    /// Try the alternatives from this link on.
    Branch(Thread),
    /// Give back a unit, but none before this offset.
    Greedy(Thread, usize),
    /// Take a unit more, with so many left to take.
    Lazy(Thread, usize),
    /// Run another round of a lazy repeat.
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
    pub fn reset(&mut self, groups: usize) {
        self.marks.clear();
        self.marks.resize(2 * groups, NONE);
        self.last_group = 0;
    }

    /// Ends an attempt.
    pub fn release(&mut self) {
        self.repeats.clear();
        self.repeats.shrink_to(SMALL_STACK);
        self.stack.clear();
        self.stack.shrink_to(SMALL_STACK);
    }
}

pub struct Matcher<'a, 'h> {
    pub code: &'a mut Code,
    pub state: &'a mut State,
    /// The subject, up to where matches must end.
    pub bytes: &'a [u8],
    /// The bytes are UTF-8, and not all ASCII.
    pub is_wide: bool,
    pub subject: StringLike<'a, 'h>,
    pub budget: &'a Budget<'a>,
    /// When it first saw that a signal waits.
    pub signalled: Option<Instant>,
    pub halt: Option<Halt>,
}

impl Matcher<'_, '_> {
    /// The unit at `at`, and the offset of the next.
    #[inline(always)]
    pub fn unit(&self, at: usize) -> Option<(u32, usize)> {
        let first = *self.bytes.get(at)?;
        if first.is_ascii() || !self.is_wide {
            return Some((first.into(), at + 1));
        }
        let end = at + first.leading_ones() as usize;
        let append = |unit: u32, &byte| unit << 6 | u32::from(byte & 0x3F);
        Some((self.bytes.get(at + 1..end)?.iter().fold(u32::from(first) & 0x7F >> first.leading_ones(), append), end))
    }

    #[inline(always)]
    fn before(&self, at: usize) -> Option<usize> {
        if self.is_wide { self.bytes[..at].iter().rposition(|byte| byte & 0xC0 != 0x80) } else { at.checked_sub(1) }
    }

    /// False if code with these [`Code::starts`] is sure to fail at `at`.
    #[inline(always)]
    pub fn admits(&self, starts: Option<u128>, at: usize) -> bool {
        starts.is_none_or(|set| self.bytes.get(at).is_some_and(|&byte| !byte.is_ascii() || set >> byte & 1 != 0))
    }

    /// Consumes up to `most` units with the operation at `pc`. Gives the offset after them, and their number.
    #[inline(always)]
    fn consume(&mut self, pc: usize, mut at: usize, most: usize) -> (usize, usize) {
        let (ascii, mut count) = (self.code.starts(pc).unwrap_or(0), 0);
        while count < most
            && let Some((unit, next)) = self.unit(at)
            && if unit < 0x80 { ascii >> unit & 1 != 0 } else { self.code.accepts(pc, unit) }
        {
            (at, count) = (next, count + 1);
        }
        (at, count)
    }

    /// The least and the most rounds of the repeat at `pc`.
    #[inline(always)]
    fn bounds(&self, pc: usize) -> (usize, usize) {
        (self.code.word(pc + 2), Some(self.code.word(pc + 3)).filter(|&most| most != MAXREPEAT).unwrap_or(usize::MAX))
    }

    fn is_at(&self, place: At, at: usize) -> bool {
        let is_boundary = |word: SreCatCode| {
            let is_word = |at: Option<usize>| {
                at.and_then(|at| self.unit(at)).is_some_and(|(unit, _)| in_category(word as usize, unit))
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

    /// Where the first match of the code from `pc` on ends, among those whose end `is_wanted`. A failure leaves
    /// the state as it was.
    pub fn run(&mut self, pc: usize, at: usize, is_wanted: &dyn Fn(usize) -> bool) -> Option<usize> {
        let (base, mut thread) = (self.state.stack.len(), Thread { pc, at, repeat: NONE });
        loop {
            match self.advance(thread).filter(|&end| is_wanted(end)) {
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
        // A round pushes fewer frames than the pattern has words.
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
        if !(self.budget.has_room)(bytes) {
            self.halt = Some(Halt::Limit(bytes));
        } else if stack.try_reserve_exact(more_frames).and(repeats.try_reserve_exact(more_repeats)).is_err() {
            self.halt = Some(Halt::Refused);
        }
    }

    /// Runs a part of the pattern that is never backtracked into. Only its marks stay.
    fn run_atomic(&mut self, pc: usize, at: usize) -> Option<usize> {
        self.begin_round()?;
        let (base, repeats) = (self.state.stack.len(), self.state.repeats.len());
        let end = stacker::maybe_grow(32 << 10, 1 << 20, || self.run(pc, at, &|_| true))?;
        self.state.stack.extract_if(base.., |frame| !matches!(frame, Frame::UndoMark { .. })).for_each(drop);
        self.state.repeats.truncate(repeats);
        Some(end)
    }

    fn look_around(&mut self, pc: usize, at: usize) -> bool {
        let start = match self.code.word(pc + 2) {
            count if !self.is_wide => at.checked_sub(count),
            count @ ..LONG_LOOK_BEHIND => (0..count).try_fold(at, |at, _| self.before(at)),
            count => self.subject.index(at).checked_sub(count).map(|index| self.subject.offset(index)),
        };
        start.and_then(|start| self.run_atomic(pc + 3, start)).is_some()
    }

    /// Follows one thread to its end, leaving its choices on the stack.
    #[inline(always)]
    fn advance(&mut self, mut thread: Thread) -> Option<usize> {
        loop {
            let Thread { pc, at, .. } = thread;
            let (operand, to) = (self.code.word(pc + 1), |pc, at| Thread { pc, at, ..thread });
            let tail = pc + 1 + operand;
            thread = match self.code.op(pc) {
                Op::SUCCESS => return Some(at),
                Op::LITERAL => to(pc + 2, self.unit(at).filter(|&(unit, _)| unit as usize == operand)?.1),
                Op::INFO | Op::JUMP => to(tail, at),
                Op::AT => self.is_at(At::try_from(operand as u32).ok()?, at).then(|| to(pc + 2, at))?,
                Op::MARK => {
                    let (old, last_group) =
                        (std::mem::replace(self.state.marks.get_mut(operand)?, at), self.state.last_group);
                    self.state.stack.push(Frame::UndoMark { slot: operand, old, last_group });
                    self.state.last_group = if operand % 2 == 1 { operand / 2 + 1 } else { last_group };
                    to(pc + 2, at)
                }
                Op::BRANCH => self.branch(to(pc + 1, at))?,
                op @ (Op::REPEAT_ONE | Op::POSSESSIVE_REPEAT_ONE | Op::MIN_REPEAT_ONE) => {
                    let (least, most) = self.bounds(pc);
                    let (floor, _) = Some(self.consume(pc + 4, at, least)).filter(|&(_, count)| count == least)?;
                    match (op, most.saturating_sub(least)) {
                        (Op::MIN_REPEAT_ONE, spare) => self.lazy(to(pc, floor), spare)?,
                        (Op::REPEAT_ONE, spare) => {
                            let (end, _) = self.consume(pc + 4, floor, spare);
                            self.greedy(to(tail, end), floor)?
                        }
                        (_, spare) => to(tail, self.consume(pc + 4, floor, spare).0),
                    }
                }
                Op::REPEAT => {
                    self.state.stack.push(Frame::UndoRepeat);
                    self.state.repeats.push(Repeat { pc, count: 0, round_start: NONE, outer: thread.repeat });
                    Thread { pc: tail, at, repeat: self.state.repeats.len() - 1 }
                }
                op @ (Op::MAX_UNTIL | Op::MIN_UNTIL) => self.until(thread, matches!(op, Op::MAX_UNTIL))?,
                Op::POSSESSIVE_REPEAT => to(tail + 1, self.possessive(pc, at)?),
                Op::ATOMIC_GROUP => to(tail, self.run_atomic(pc + 2, at)?),
                op @ (Op::ASSERT | Op::ASSERT_NOT) => {
                    (self.look_around(pc, at) == matches!(op, Op::ASSERT)).then(|| to(tail, at))?
                }
                Op::GROUPREF => to(pc + 2, self.recall(operand, at, |unit| unit)?),
                Op::GROUPREF_IGNORE | Op::GROUPREF_LOC_IGNORE => to(pc + 2, self.recall(operand, at, lower_ascii)?),
                Op::GROUPREF_UNI_IGNORE => to(pc + 2, self.recall(operand, at, lower_unicode)?),
                Op::GROUPREF_EXISTS if self.group(operand).is_some() => to(pc + 3, at),
                Op::GROUPREF_EXISTS => to(pc + 1 + self.code.word(pc + 2), at),
                _ => to(self.code.after_single(pc)?, Some(self.consume(pc, at, 1).0).filter(|&next| next > at)?),
            };
        }
    }

    /// The first of the alternatives, from the link at `thread` on, that can start here.
    #[inline(always)]
    fn branch(&mut self, mut thread: Thread) -> Option<Thread> {
        while self.code.word(thread.pc) != 0 {
            let (body, starts) = (thread.pc + 1, self.code.starts(thread.pc + 1));
            thread.pc = self.code.target(thread.pc);
            if self.admits(starts, thread.at) {
                self.state.stack.push(Frame::Branch(thread));
                return Some(Thread { pc: body, ..thread });
            }
        }
        None
    }

    /// The last offset, from that of `thread` back to `floor`, at which it can start.
    #[inline(always)]
    fn greedy(&mut self, mut thread: Thread, floor: usize) -> Option<Thread> {
        let starts = self.code.starts(thread.pc);
        while !self.admits(starts, thread.at) {
            thread.at = self.before(thread.at).filter(|&at| at >= floor)?;
        }
        if thread.at > floor {
            self.state.stack.push(Frame::Greedy(thread, floor));
        }
        Some(thread)
    }

    /// What follows the lazy repeat at `thread`, after as few of `spare` more units as let it start.
    fn lazy(&mut self, mut thread: Thread, mut spare: usize) -> Option<Thread> {
        let tail = self.code.target(thread.pc + 1);
        let starts = self.code.starts(tail);
        while !self.admits(starts, thread.at) {
            (thread, spare) = self.take_one(thread, spare)?;
        }
        self.state.stack.push(Frame::Lazy(thread, spare));
        Some(Thread { pc: tail, ..thread })
    }

    #[inline(always)]
    fn take_one(&mut self, thread: Thread, spare: usize) -> Option<(Thread, usize)> {
        let (at, taken) = self.consume(thread.pc + 4, thread.at, spare.min(1));
        (taken == 1).then(|| (Thread { at, ..thread }, spare - 1))
    }

    /// Decides, between two rounds of a repeat, whether another comes first or what follows does.
    fn until(&mut self, thread: Thread, is_greedy: bool) -> Option<Thread> {
        self.begin_round()?;
        let repeat = *self.state.repeats.get(thread.repeat)?;
        let ((least, most), after) =
            (self.bounds(repeat.pc), Thread { pc: thread.pc + 1, at: thread.at, repeat: repeat.outer });
        if repeat.count < least {
            return Some(self.round(thread, repeat.round_start));
        }
        if repeat.count >= most || thread.at == repeat.round_start {
            return Some(after);
        }
        self.state.stack.push(if is_greedy { Frame::Resume(after) } else { Frame::Round(thread) });
        Some(if is_greedy { self.round(thread, thread.at) } else { after })
    }

    fn round(&mut self, thread: Thread, round_start: usize) -> Thread {
        let repeat = &mut self.state.repeats[thread.repeat];
        self.state.stack.push(Frame::UndoRound { repeat: thread.repeat, round_start: repeat.round_start });
        (repeat.count, repeat.round_start) = (repeat.count + 1, round_start);
        Thread { pc: repeat.pc + 4, ..thread }
    }

    fn possessive(&mut self, pc: usize, at: usize) -> Option<usize> {
        let (least, most) = self.bounds(pc);
        let mut at = (0..least).try_fold(at, |at, _| self.run_atomic(pc + 4, at))?;
        for _ in least..most {
            match self.run_atomic(pc + 4, at) {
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
            let mut next = None;
            match self.state.stack.pop()? {
                Frame::UndoMark { slot, old, last_group } => {
                    (self.state.marks[slot], self.state.last_group) = (old, last_group)
                }
                Frame::UndoRound { repeat, round_start } => {
                    let repeat = &mut self.state.repeats[repeat];
                    (repeat.count, repeat.round_start) = (repeat.count - 1, round_start);
                }
                Frame::UndoRepeat => _ = self.state.repeats.pop(),
                Frame::Resume(thread) => next = Some(thread),
                Frame::Branch(thread) => next = self.branch(thread),
                Frame::Greedy(thread, floor) => {
                    next = self.before(thread.at).and_then(|at| self.greedy(Thread { at, ..thread }, floor))
                }
                Frame::Lazy(thread, spare) => {
                    next = self.take_one(thread, spare).and_then(|(thread, spare)| self.lazy(thread, spare))
                }
                Frame::Round(thread) => next = Some(self.round(thread, thread.at)),
            }
            if next.is_some() {
                return next;
            }
        }
        None
    }
}
