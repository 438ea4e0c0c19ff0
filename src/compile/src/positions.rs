//! Where each instruction is in the source, and the lines that a tracer hears of between two.
//!
//! The table takes about three bytes for an instruction, and is read only for a traceback or a tracer.
//! An entry is a number with three flags below the change of line. Unless the span is that of the entry
//! before, the two columns follow, and then how many lines further it ends, if any.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Code, Op, Position, Span};

const IS_NEW: u64 = 1;
const IS_MULTILINE: u64 = 2;
const IS_ARTIFICIAL: u64 = 4;
const FLAG_BITS: u32 = 3;

/// Instructions, and the line that they are on.
type Run = (Range<usize>, u32);

/// The place of one instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub span: Span,
    /// It stands for nothing that the source spells out, such as the jump over an `else`. So it begins no line.
    pub is_artificial: bool,
}

/// A line that has no instruction of its own, such as that of a `pass`, and a step of control that passes it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Passage {
    /// The instruction before the step, or `None` on entry.
    pub from: Option<u32>,
    pub to: u32,
    pub line: u32,
}

/// The places of the instructions of one [`Code`].
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct Positions {
    #[serde(with = "as_bytes")]
    table: Box<[u8]>,
    /// By `from`, and then in the order in which they are passed.
    passages: Box<[Passage]>,
    /// The line of each instruction, and whether it is artificial, once one has been asked for.
    #[serde(skip)]
    lines: OnceCell<Box<[(u32, bool)]>>,
    #[serde(skip)]
    runs: OnceCell<Box<[Run]>>,
    /// What [`Positions::shift`] has added to every line.
    shift: u32,
}

/// Has a slice copied whole, where Serde would go byte by byte.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<[u8]>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Box::from)
    }
}

fn write_number(table: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        table.push(number as u8 | 0x80);
        number >>= 7;
    }
    table.push(number as u8);
}

fn read_number(table: &mut &[u8]) -> Option<u64> {
    let digits = table.split_off(..=table.iter().position(|&byte| byte < 0x80)?)?;
    Some(digits.iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F)))
}

impl Positions {
    pub(crate) fn new(entries: &[Entry], passages: Vec<Passage>) -> Self {
        let (mut table, mut before) = (Vec::with_capacity(entries.len() * 4), Span::default());
        for &Entry { span: span @ (start, end), is_artificial } in entries {
            let flags = if is_artificial { IS_ARTIFICIAL } else { 0 };
            if span == before {
                table.push(flags as u8);
                continue;
            }
            let (step, height) = (start.line.wrapping_sub(before.0.line) as i32, end.line.wrapping_sub(start.line));
            let step = u64::from((step << 1 ^ step >> 31) as u32);
            write_number(&mut table, step << FLAG_BITS | flags | IS_NEW | if height == 0 { 0 } else { IS_MULTILINE });
            write_number(&mut table, start.column.into());
            write_number(&mut table, end.column.into());
            if height != 0 {
                write_number(&mut table, height.into());
            }
            before = span;
        }
        Self { table: table.into(), passages: passages.into(), ..Self::default() }
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let (mut table, mut span) = (&*self.table, (Position { line: self.shift, column: 0 }, Position::default()));
        std::iter::from_fn(move || {
            let head = read_number(&mut table)?;
            if head & IS_NEW != 0 {
                let step = (head >> FLAG_BITS) as u32;
                let line = span.0.line.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
                let (start, end) = (read_number(&mut table)? as u32, read_number(&mut table)? as u32);
                let height = if head & IS_MULTILINE == 0 { 0 } else { read_number(&mut table)? as u32 };
                span = (Position { line, column: start }, Position { line: line.wrapping_add(height), column: end });
            }
            Some(Entry { span, is_artificial: head & IS_ARTIFICIAL != 0 })
        })
    }

    fn lines(&self) -> &[(u32, bool)] {
        self.lines.get_or_init(|| self.entries().map(|entry| (entry.span.0.line, entry.is_artificial)).collect())
    }

    /// Moves everything down by `lines`, modulo 2³².
    pub fn shift(&mut self, lines: u32) {
        self.shift = self.shift.wrapping_add(lines);
        self.passages.iter_mut().for_each(|passage| passage.line = passage.line.wrapping_add(lines));
        self.lines.take();
        self.runs.take();
    }

    /// The memory that it points to, before any line has been asked for.
    pub(crate) fn bytes(&self) -> usize {
        self.table.len() + size_of_val(&*self.passages)
    }
}

impl Code {
    /// Where each instruction starts and ends in the source.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.positions.entries().map(|entry| entry.span)
    }

    /// Where instruction `index` starts and ends in the source.
    pub fn span(&self, index: usize) -> Span {
        self.spans().take(index.saturating_add(1)).last().unwrap_or_default()
    }

    /// The line on which instruction `index` starts.
    pub fn line(&self, index: usize) -> u32 {
        let lines = self.positions.lines();
        lines.get(index).or(lines.last()).map_or(self.first_line, |&(line, _)| line)
    }

    /// The lines that have no instruction. To a program, each seems to have one after all the real ones.
    pub fn bare_lines(&self) -> Vec<u32> {
        let mut lines: BTreeSet<_> = self.positions.passages.iter().map(|passage| passage.line).collect();
        self.positions
            .lines()
            .iter()
            .filter(|(_, is_artificial)| !is_artificial)
            .for_each(|(line, _)| _ = lines.remove(line));
        lines.into_iter().collect()
    }

    /// The runs of instructions that are on one line, as PEP 626 has them, up to the last of the
    /// [`bare_lines`](Self::bare_lines). The first is that of the definition, and may be empty.
    pub fn line_runs(&self) -> &[Run] {
        self.positions.runs.get_or_init(|| {
            let mut runs = vec![(0..0, if &*self.name == "<module>" { 0 } else { self.first_line })];
            let bare = self.bare_lines().into_iter().map(|line| (line, false));
            for (index, (line, is_artificial)) in self.positions.lines().iter().copied().chain(bare).enumerate() {
                match runs.last_mut() {
                    Some((run, last)) if is_artificial || line == *last => run.end = index + 1,
                    _ => runs.push((index..index + 1, line)),
                }
            }
            runs.into()
        })
    }

    /// An instruction that [`line_runs`](Self::line_runs) puts on `line`: `index` itself, if it is one.
    pub fn index_on_line(&self, index: usize, line: u32) -> usize {
        let runs = self.line_runs();
        if runs.get(runs.partition_point(|(run, _)| run.end <= index)).is_some_and(|&(_, own)| own == line) {
            return index;
        }
        runs.iter().rfind(|(run, own)| *own == line && !run.is_empty()).map_or(index, |(run, _)| run.end - 1)
    }

    /// Whether the step between two instructions begins another turn of a loop. A `while` loop ends in an artificial jump.
    /// A `for` loop has its test at
    /// the bottom, and is entered by a jump from just above its body.
    pub fn begins_turn(&self, from: usize, to: usize) -> bool {
        matches!(self.ops[from], Op::Loop { .. }) && self.positions.lines()[from].1
            || matches!(self.ops[to], Op::ForIter { to: back, .. } if to.wrapping_add_signed(back as isize) != from)
    }

    /// The lines that control comes to, in order, when it steps to instruction `to`. `from` is `None` on entry.
    pub fn lines_reached(&self, from: Option<usize>, to: usize) -> impl Iterator<Item = u32> {
        let (passages, from) = (&self.positions.passages, from.map(|from| from as u32));
        let passed = passages[passages.partition_point(|step| step.from < from)..].iter();
        let passed = passed.take_while(move |step| step.from == from).filter(move |step| step.to as usize == to);
        let own = self.positions.lines().get(to).filter(|(_, is_artificial)| !is_artificial);
        passed.map(|step| step.line).chain(own.map(|&(line, _)| line))
    }
}
