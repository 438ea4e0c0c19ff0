//! The lines that a tracer hears of.
//!
//! CPython spends an instruction on each line that does nothing, such as that of a `pass` or a `try:`. Here
//! such a line is only marked between two instructions, and so costs a running program nothing.

use ruff_text_size::TextRange;

use super::Unit;
use crate::origin::Origin;
use crate::positions::{Entry, Passage};
use crate::{Op, Positions, Span};

/// The places of the instructions emitted so far, and the marks between them.
pub(super) struct Lines {
    /// The range of each instruction, and whether it is artificial.
    ops: Vec<(TextRange, bool)>,
    /// The instruction that each stands before.
    marks: Vec<(u32, TextRange)>,
}

impl Lines {
    pub fn with_capacity(ops: usize) -> Self {
        Self { ops: Vec::with_capacity(ops), marks: Vec::new() }
    }

    pub fn add_op(&mut self, range: TextRange, is_artificial: bool) {
        self.ops.push((range, is_artificial));
    }

    pub fn mark_count(&self) -> usize {
        self.marks.len()
    }

    pub fn has_trailing_marks(&self) -> bool {
        self.marks.last().is_some_and(|&(op, _)| op as usize == self.ops.len())
    }

    /// `jumps` has the instruction that each is from and to, and how many marks come before its label.
    pub fn finish(&self, origin: &Origin<'_>, ops: &[Op], jumps: &[(u32, u32, usize)]) -> Positions {
        let mut latest = (None, Span::default());
        let entry = |&(range, is_artificial)| {
            if latest.0 != Some(range) {
                latest = (Some(range), origin.span(range));
            }
            Entry { span: latest.1, is_artificial }
        };
        let entries: Vec<_> = self.ops.iter().map(entry).collect();
        let own_line =
            |op: u32| entries.get(op as usize).filter(|entry| !entry.is_artificial).map(|entry| entry.span.0.line);

        let firsts = (0..self.marks.len()).filter(|&mark| mark == 0 || self.marks[mark - 1].0 != self.marks[mark].0);
        let falls = firsts.map(|mark| (self.marks[mark].0.checked_sub(1), self.marks[mark].0, mark));
        let falls = falls.filter(|(from, ..)| from.is_none_or(|from| ops[from as usize].falls_through()));
        let mut passages = Vec::new();
        for (from, to, first) in falls.chain(jumps.iter().map(|&(from, to, first)| (Some(from), to, first))) {
            let (mut before, start) = (from.and_then(own_line), passages.len());
            for (_, range) in self.marks[first..].iter().take_while(|&&(op, _)| op == to) {
                let line = origin.line(range.start());
                if before.replace(line) != Some(line) {
                    passages.push(Passage { from, to, line });
                }
            }
            if passages.len() > start && before == own_line(to) {
                passages.pop();
            }
        }
        passages.sort_by_key(|passage| passage.from);
        Positions::new(&entries, passages)
    }
}

impl Unit<'_> {
    /// Notes that control passes the current line here, though it may have no instruction.
    pub(super) fn mark_line(&mut self) {
        if self.is_reachable() && !self.is_artificial {
            self.lines.marks.push((self.code.ops.len() as u32, self.range));
        }
    }

    /// Runs `emit`, whose instructions stand for nothing in the source.
    pub(super) fn artificially(&mut self, emit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_artificial, true);
        emit(self);
        self.is_artificial = outer;
    }

    pub(super) fn emit_artificial(&mut self, op: Op) {
        self.artificially(|this| this.emit(op));
    }

    /// Has what follows the last statement of a body stand at the last place in that.
    pub(super) fn leave_source(&mut self) {
        let marked = self.lines.marks.last().filter(|_| self.lines.has_trailing_marks()).map(|&(_, range)| range);
        let emitted = || self.lines.ops.iter().rfind(|(_, is_artificial)| !is_artificial).map(|&(range, _)| range);
        (self.range, self.is_artificial) = (marked.or_else(emitted).unwrap_or(self.range), true);
    }

    pub(super) fn end_body(&mut self) {
        self.leave_source();
        self.emit(Op::ReturnNone);
    }
}
