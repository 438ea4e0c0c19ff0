//! A pattern's code, turned into steps for the matcher, each with the bytes that it can start at.
//!
//! There is one plan for subjects whose units are bytes, and one for *wide* ones: UTF-8 that is not all ASCII.

use rustpython_sre_engine::string::{lower_ascii, lower_unicode};
use rustpython_sre_engine::{MAXREPEAT, SreAtCode as At, SreOpcode as Op};

use super::bytes::{ByteSet, Few};
use super::code::Code;

/// The index of a step.
pub type Pc = u32;

/// The most bytes in a [`Step::Literal`].
const LITERAL_BYTES: usize = 8;

/// What an operation that consumes one unit takes.
pub struct Class {
    /// The bytes that it takes as they are.
    pub bytes: ByteSet,
    /// The other bytes, if they are few and it takes no unit that starts with one.
    pub stops: Option<Few>,
    /// Where the operation is in the code, if that must be asked about units of more than one byte.
    pub asks: Option<usize>,
}

impl Class {
    fn new(code: &Code, at: usize, is_wide: bool) -> Self {
        let (op, is_ascii) = (code.op(at), code.word(at + 1) < 0x80);
        let mut bytes = match (op, u8::try_from(code.word(at + 1))) {
            (Op::LITERAL, byte) => ByteSet::of(byte.ok().filter(|_| is_ascii || !is_wide)),
            _ => ByteSet::of((0..=if is_wide { 0x7F } else { 0xFF }).filter(|&byte| code.accepts(at, byte.into()))),
        };
        let takes_all_wide = matches!(op, Op::ANY | Op::ANY_ALL) || op == Op::NOT_LITERAL && is_ascii;
        if is_wide && takes_all_wide {
            bytes = bytes | ByteSet::NOT_ASCII;
        }
        let asks = (is_wide && !takes_all_wide && !code.is_only_ascii(at)).then_some(at);
        Self { bytes, stops: (!bytes).as_few().filter(|_| asks.is_none()), asks }
    }

    /// The bytes that a unit which it takes may start with.
    pub fn first_bytes(&self) -> ByteSet {
        if self.asks.is_some() { self.bytes | ByteSet::LEADING } else { self.bytes }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Appetite {
    Greedy,
    Lazy,
    Possessive,
}

/// The least and the most rounds of a repeat.
#[derive(Clone, Copy)]
pub struct Rounds {
    pub least: u32,
    most: u32,
}

impl Rounds {
    #[inline(always)]
    pub fn most(self) -> usize {
        if self.most as usize == MAXREPEAT { usize::MAX } else { self.most as usize }
    }
}

/// Unless it says otherwise, the next step follows. A *part* comes next, ends in `Success`, and is never
/// backtracked into.
#[derive(Clone, Copy)]
pub enum Step {
    Success,
    Failure,
    Literal {
        bytes: [u8; LITERAL_BYTES],
        length: u8,
    },
    /// One unit of a class.
    One(u32),
    /// A repeat of one unit.
    Run {
        class: u32,
        rounds: Rounds,
        appetite: Appetite,
    },
    Jump(Pc),
    /// Tries the next step, and then this one.
    Either(Pc),
    At(At),
    Mark(u32),
    /// Starts to count the rounds of a repeat, and goes to its `Until`.
    Repeat(Pc),
    /// Ends a round of the repeat that starts at `body`.
    Until {
        body: Pc,
        rounds: Rounds,
        is_greedy: bool,
    },
    /// Repeats a part.
    Atomic {
        rounds: Rounds,
        after: Pc,
    },
    /// Tests a part, so many units back.
    Look {
        back: u32,
        is_wanted: bool,
        after: Pc,
    },
    /// What a group matched, compared through `fold`.
    Recall {
        group: u32,
        fold: fn(u32) -> u32,
    },
    IfGroup {
        group: u32,
        otherwise: Pc,
    },
}

/// Where a step may succeed. It is sure to fail elsewhere.
#[derive(Clone, Copy, Default)]
pub struct Starts {
    pub bytes: ByteSet,
    /// The same, if they are few and the end is not among the places.
    pub few: Option<Few>,
    pub at_end: bool,
}

impl Starts {
    const ANYWHERE: Self = Self { bytes: ByteSet::ALL, few: None, at_end: true };

    fn at(bytes: ByteSet) -> Self {
        Self { bytes, few: None, at_end: false }
    }

    fn or(self, other: Self) -> Self {
        Self { bytes: self.bytes | other.bytes, few: None, at_end: self.at_end || other.at_end }
    }

    #[inline(always)]
    pub fn admits(&self, bytes: &[u8], at: usize) -> bool {
        bytes.get(at).map_or(self.at_end, |&byte| self.bytes.has(byte))
    }
}

/// Every step leads to a later one, except that an `Until` leads back. The last is a `Failure`.
pub struct Plan {
    pub steps: Vec<Step>,
    pub starts: Vec<Starts>,
    pub classes: Vec<Class>,
}

/// What is known of a word of the code before it is reached.
#[derive(Clone, Copy, Default)]
struct Note {
    is_target: bool,
    /// It is no operation, but the distance to a branch's next alternative.
    is_link: bool,
    /// It ends the repeat with this body.
    repeat: Option<(Pc, Rounds)>,
    step: Option<Pc>,
}

/// Makes steps whose targets are still places in the code.
struct Translator<'a> {
    code: &'a Code,
    is_wide: bool,
    notes: Vec<Note>,
    steps: Vec<Step>,
    classes: Vec<Class>,
}

impl Translator<'_> {
    /// Notes that a step leads to `at`. Any place past the end is the word after it.
    fn target(&mut self, at: usize) -> Pc {
        let at = at.min(self.notes.len() - 1);
        self.notes[at].is_target = true;
        at as Pc
    }

    fn link(&mut self, at: usize) -> Pc {
        let at = self.target(at);
        self.notes[at as usize].is_link = true;
        at
    }

    fn class(&mut self, at: usize) -> u32 {
        self.classes.push(Class::new(self.code, at, self.is_wide));
        self.classes.len() as u32 - 1
    }

    /// The literals from `at` on that are a byte each, up to one that another step leads to.
    fn literal(&self, at: usize) -> Option<(Step, usize)> {
        let (mut bytes, mut length) = ([0; LITERAL_BYTES], 0);
        while let here = at + 2 * length
            && length < LITERAL_BYTES
            && self.code.op(here) == Op::LITERAL
            && (length == 0 || !self.notes[here].is_target)
            && let Ok(byte) = u8::try_from(self.code.word(here + 1))
            && (byte.is_ascii() || !self.is_wide)
        {
            (bytes[length], length) = (byte, length + 1);
        }
        (length > 0).then_some((Step::Literal { bytes, length: length as u8 }, at + 2 * length))
    }

    /// The step for the word at `at`, if it needs one, and the place of the next.
    fn translate(&mut self, at: usize) -> (Option<Step>, usize) {
        let (code, note) = (self.code, self.notes[at]);
        let (operand, tail) = (code.word(at + 1) as u32, code.target(at + 1));
        let rounds = Rounds { least: code.word(at + 2) as u32, most: code.word(at + 3) as u32 };
        let recall = |fold| (Step::Recall { group: operand, fold }, at + 2);
        let (step, next) = match code.op(at) {
            _ if note.is_link && code.word(at) == 0 => (Step::Failure, at + 1),
            _ if note.is_link => {
                let next = self.link(code.target(at));
                return ((code.word(next as usize) != 0).then_some(Step::Either(next)), at + 1);
            }
            Op::INFO => return (None, tail),
            Op::BRANCH => return (None, self.link(at + 1) as usize),
            Op::SUCCESS => (Step::Success, at + 1),
            Op::JUMP => (Step::Jump(self.target(tail)), at + 2),
            Op::AT => (At::try_from(operand).map_or(Step::Failure, Step::At), at + 2),
            Op::MARK => (Step::Mark(operand), at + 2),
            op @ (Op::REPEAT_ONE | Op::MIN_REPEAT_ONE | Op::POSSESSIVE_REPEAT_ONE) => {
                let appetite = match op {
                    Op::REPEAT_ONE => Appetite::Greedy,
                    Op::MIN_REPEAT_ONE => Appetite::Lazy,
                    _ => Appetite::Possessive,
                };
                (Step::Run { class: self.class(at + 4), rounds, appetite }, tail)
            }
            Op::REPEAT => {
                let until = self.target(tail);
                self.notes[until as usize].repeat = Some((self.steps.len() as Pc + 1, rounds));
                (Step::Repeat(until), at + 4)
            }
            op @ (Op::MAX_UNTIL | Op::MIN_UNTIL) => {
                let until = |(body, rounds)| Step::Until { body, rounds, is_greedy: op == Op::MAX_UNTIL };
                (note.repeat.map_or(Step::Failure, until), at + 1)
            }
            Op::POSSESSIVE_REPEAT => (Step::Atomic { rounds, after: self.target(tail + 1) }, at + 4),
            Op::ATOMIC_GROUP => {
                (Step::Atomic { rounds: Rounds { least: 1, most: 1 }, after: self.target(tail) }, at + 2)
            }
            op @ (Op::ASSERT | Op::ASSERT_NOT) => {
                let back = code.word(at + 2) as u32;
                (Step::Look { back, is_wanted: op == Op::ASSERT, after: self.target(tail) }, at + 3)
            }
            Op::GROUPREF => recall((|unit| unit) as fn(u32) -> u32),
            Op::GROUPREF_IGNORE | Op::GROUPREF_LOC_IGNORE => recall(lower_ascii),
            Op::GROUPREF_UNI_IGNORE => recall(lower_unicode),
            Op::GROUPREF_EXISTS => {
                (Step::IfGroup { group: operand, otherwise: self.target(at + 1 + code.word(at + 2)) }, at + 3)
            }
            _ if let Some(literal) = self.literal(at) => literal,
            _ => code.after_single(at).map_or((Step::Failure, at + 1), |next| (Step::One(self.class(at)), next)),
        };
        (Some(step), next)
    }
}

impl Plan {
    pub fn new(code: &Code, is_wide: bool) -> Self {
        let notes = vec![Note::default(); code.words.len() + 1];
        let mut translator = Translator { code, is_wide, notes, steps: Vec::new(), classes: Vec::new() };
        let mut at = 0;
        while at < code.words.len() {
            translator.notes[at].step = Some(translator.steps.len() as Pc);
            let step;
            (step, at) = translator.translate(at);
            translator.steps.extend(step);
        }
        let Translator { notes, mut steps, classes, .. } = translator;
        let failure = steps.len() as Pc;
        for (pc, step) in (0..).zip(&mut steps) {
            if let Step::Jump(target)
            | Step::Either(target)
            | Step::Repeat(target)
            | Step::Atomic { after: target, .. }
            | Step::Look { after: target, .. }
            | Step::IfGroup { otherwise: target, .. } = step
            {
                *target = notes[*target as usize].step.filter(|&step| step > pc).unwrap_or(failure);
            }
        }
        steps.push(Step::Failure);
        let mut plan = Self { starts: vec![Starts::ANYWHERE; steps.len()], steps, classes };
        plan.find_starts();
        plan.spare_backtracking();
        plan
    }

    /// Goes from the last step to the first. An `Until` depends on its body, so a second pass tells more of it.
    fn find_starts(&mut self) {
        let has_loops = self.steps.iter().any(|step| matches!(step, Step::Until { .. }));
        for _ in 0..=usize::from(has_loops) {
            (0..self.steps.len()).rev().for_each(|pc| self.starts[pc] = self.starts_of(pc));
        }
        self.starts.iter_mut().filter(|starts| !starts.at_end).for_each(|starts| starts.few = starts.bytes.as_few());
    }

    fn starts_of(&self, pc: usize) -> Starts {
        let (of, next) = (|pc: Pc| self.starts[pc as usize], pc as Pc + 1);
        let first = |class: u32| Starts::at(self.classes[class as usize].first_bytes());
        match self.steps[pc] {
            Step::Failure => Starts::default(),
            Step::Success | Step::Recall { .. } => Starts::ANYWHERE,
            Step::Literal { bytes, .. } => Starts::at(ByteSet::of([bytes[0]])),
            Step::One(class) | Step::Run { class, rounds: Rounds { least: 1.., .. }, .. } => first(class),
            Step::Run { class, .. } => first(class).or(of(next)),
            Step::At(At::END | At::END_LINE) => Starts { bytes: of(next).bytes & ByteSet::of(*b"\n"), ..of(next) },
            Step::At(At::END_STRING) => Starts { bytes: ByteSet::default(), ..of(next) },
            Step::At(_) | Step::Mark(_) | Step::Atomic { rounds: Rounds { least: 1.., .. }, .. } => of(next),
            Step::Repeat(until) if self.is_entered(until) => of(next),
            Step::Jump(target) | Step::Repeat(target) | Step::Look { after: target, .. } => of(target),
            Step::Either(other)
            | Step::Until { body: other, .. }
            | Step::Atomic { after: other, .. }
            | Step::IfGroup { otherwise: other, .. } => of(next).or(of(other)),
        }
    }

    /// Whether the repeat that ends at `until` has at least one round.
    pub fn is_entered(&self, until: Pc) -> bool {
        matches!(self.steps[until as usize], Step::Until { rounds: Rounds { least: 1.., .. }, .. })
    }

    /// A run gains nothing by leaving a unit that what follows cannot start with.
    fn spare_backtracking(&mut self) {
        for (step, next) in self.steps.iter_mut().zip(&self.starts[1..]) {
            if let Step::Run { class, rounds, appetite } = step
                && (rounds.least == rounds.most
                    || (self.classes[*class as usize].first_bytes() & next.bytes).len() == 0)
            {
                *appetite = Appetite::Possessive;
            }
        }
    }
}
