//! Finding the places where a match may start, much sooner than the matcher could rule out the others.

use memchr::memmem::Finder;
use rustpython_sre_engine::SreAtCode as At;

use super::bytes::{ByteSet, Few};
use super::plan::{Pc, Plan, Step};

/// The most bytes of a match that are looked at.
const DEPTH: usize = 8;
/// A call of `memchr` pays if it skips so many bytes.
const WORTHWHILE_SKIP: isize = 12;
/// By how many bytes the skips may fall short of that, in all, before they are given up.
const SKIP_CREDIT: isize = 64;

/// The bytes that a match can have at each of its first few offsets.
struct Survey<'a> {
    plan: &'a Plan,
    is_wide: bool,
    sets: [ByteSet; DEPTH],
    /// Nothing is known from this offset on.
    length: usize,
    pending: Vec<(Pc, usize)>,
}

impl Survey<'_> {
    /// Adds `bytes` at `offset`, and returns the next offset. After a unit of several bytes none is known.
    fn add(&mut self, offset: usize, bytes: ByteSet) -> usize {
        if offset < self.length {
            self.sets[offset] = self.sets[offset] | bytes;
            if self.is_wide && (bytes & ByteSet::NOT_ASCII).len() > 0 {
                self.length = offset + 1;
            }
        }
        offset + 1
    }

    /// Follows a path no further than the byte at which the step `pc` starts.
    fn stop(&mut self, pc: Pc, offset: usize) {
        let starts = self.plan.starts[pc as usize];
        let known = if starts.at_end { offset } else { self.add(offset, starts.bytes) };
        self.length = self.length.min(known);
    }

    fn visit(&mut self, pc: Pc, offset: usize) {
        let first = |class: u32| self.plan.classes[class as usize].first_bytes();
        let next = match self.plan.steps[pc as usize] {
            Step::Failure => return,
            Step::Literal { bytes, length } => {
                let bytes = &bytes[..length.into()];
                (pc + 1, bytes.iter().fold(offset, |offset, &byte| self.add(offset, ByteSet::of([byte]))))
            }
            Step::One(class) => (pc + 1, self.add(offset, first(class))),
            Step::Run { class, rounds, .. } => {
                // Each number of rounds is a path of its own.
                let (bytes, least) = (first(class), rounds.least as usize);
                for count in 0..=rounds.most().min(DEPTH) {
                    self.pending.extend((count >= least).then_some((pc + 1, offset + count)));
                    if count < rounds.most() {
                        self.add(offset + count, bytes);
                    }
                }
                return;
            }
            Step::At(At::END | At::END_LINE | At::END_STRING) => return self.stop(pc, offset),
            Step::At(_) | Step::Mark(_) => (pc + 1, offset),
            Step::Repeat(until) if self.plan.is_entered(until) => (pc + 1, offset),
            Step::Jump(target) | Step::Repeat(target) | Step::Look { after: target, .. } => (target, offset),
            Step::Either(other) | Step::Until { body: other, .. } | Step::IfGroup { otherwise: other, .. } => {
                self.pending.push((other, offset));
                (pc + 1, offset)
            }
            Step::Success | Step::Recall { .. } | Step::Atomic { .. } => return self.stop(pc, offset),
        };
        self.pending.push(next);
    }

    fn sets(plan: &Plan, is_wide: bool) -> Vec<ByteSet> {
        let sets = [ByteSet::default(); DEPTH];
        let mut survey = Survey { plan, is_wide, sets, length: DEPTH, pending: vec![(0, 0)] };
        // For each step, a bit for each offset at which it has been visited.
        let mut visited = vec![0_u8; plan.steps.len()];
        while let Some((pc, offset)) = survey.pending.pop() {
            if offset < survey.length && visited[pc as usize] & 1 << offset == 0 {
                visited[pc as usize] |= 1 << offset;
                survey.visit(pc, offset);
            }
        }
        let mut sets = survey.sets[..survey.length].to_vec();
        if let Some(first) = sets.first_mut().filter(|_| is_wide) {
            *first = *first & (!ByteSet::NOT_ASCII | ByteSet::LEADING);
        }
        sets
    }
}

/// The shift-or algorithm, over the sets of a survey.
pub struct Sieve {
    /// For each byte, a bit for each offset at which it cannot be.
    misses: [u8; 256],
    length: usize,
    /// An offset at which there can be only a few bytes.
    landmark: Option<(usize, Few)>,
}

impl Sieve {
    #[inline]
    fn find(&self, bytes: &[u8], mut at: usize) -> Option<usize> {
        let mut credit = SKIP_CREDIT;
        while let Some((offset, few)) = self.landmark.filter(|_| credit > 0) {
            let skip = few.find(bytes.get(at + offset..)?)?;
            let window = bytes.get(at + skip..at + skip + self.length)?;
            if window.iter().enumerate().all(|(offset, &byte)| self.misses[usize::from(byte)] >> offset & 1 == 0) {
                return Some(at + skip);
            }
            (at, credit) = (at + skip + 1, credit + skip as isize - WORTHWHILE_SKIP);
        }
        // Bit `n` of the state is clear if the last `n + 1` bytes can start a match.
        let (mut state, goal) = (u32::MAX, 1 << (self.length - 1));
        let last = bytes.get(at..)?.iter().position(|&byte| {
            state = state << 1 | u32::from(self.misses[usize::from(byte)]);
            state & goal == 0
        })?;
        Some(at + last + 1 - self.length)
    }
}

pub enum Prefix {
    /// A match may start anywhere.
    Unknown,
    /// Only at the start of the subject.
    Anchored,
    Literal(Box<Finder<'static>>),
    Sieve(Box<Sieve>),
}

impl Prefix {
    pub fn new(plan: &Plan, is_wide: bool) -> Self {
        if let Some(Step::At(At::BEGINNING | At::BEGINNING_STRING)) = plan.steps.iter().find(|step| !is_mark(step)) {
            return Self::Anchored;
        }
        let sets = Survey::sets(plan, is_wide);
        let literal: Vec<_> = sets.iter().take_while(|set| set.len() == 1).flat_map(|set| set.iter()).collect();
        if literal.len() >= 3 {
            return Self::Literal(Box::new(Finder::new(&literal).into_owned()));
        }
        if sets.is_empty() {
            return Self::Unknown;
        }
        let mut misses = [u8::MAX >> (DEPTH - sets.len()); 256];
        for (offset, set) in sets.iter().enumerate() {
            set.iter().for_each(|byte| misses[usize::from(byte)] &= !(1 << offset));
        }
        // Small letters and spaces are the commonest bytes in most subjects.
        let common = ByteSet::of((b'a'..=b'z').chain(*b" "));
        let rarest = sets.iter().enumerate().min_by_key(|&(_, &set)| set.len() + 2 * (set & common).len());
        let landmark = rarest.and_then(|(offset, set)| Some((offset, set.as_few()?)));
        Self::Sieve(Box::new(Sieve { misses, length: sets.len(), landmark }))
    }

    /// The first offset from `at` on at which a match may start.
    #[inline]
    pub fn find(&self, bytes: &[u8], at: usize) -> Option<usize> {
        match self {
            Self::Unknown => Some(at),
            Self::Anchored => (at == 0).then_some(0),
            Self::Literal(finder) => finder.find(&bytes[at..]).map(|skip| at + skip),
            Self::Sieve(sieve) => sieve.find(bytes, at),
        }
    }
}

fn is_mark(step: &Step) -> bool {
    matches!(step, Step::Mark(_))
}

/// The class of the run that the pattern starts with, if that has no limit. An attempt tries what follows at every
/// place in the run, so if it fails, so would those from later in the run. A reference to a group would spoil that.
pub fn leading_run(plan: &Plan) -> Option<u32> {
    let has_references = plan.steps.iter().any(|step| matches!(step, Step::Recall { .. } | Step::IfGroup { .. }));
    match *plan.steps.iter().find(|step| !is_mark(step))? {
        Step::Run { class, rounds, .. } if rounds.most() == usize::MAX && !has_references => Some(class),
        _ => None,
    }
}
