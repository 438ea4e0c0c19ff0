//! What a tree of Ruff's nodes was made from, which has what the nodes leave out: lines and columns, and the
//! exact values of literals.

use std::cell::Cell;

use foldhash::HashMap;
use ruff_python_ast::{Decorator, ExprGenerator};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::{Constant, Position, Span};

pub(crate) enum Origin<'a> {
    /// Source, in which a node's range is its bytes.
    Text {
        text: &'a str,
        line_starts: Vec<u32>,
        /// The index of the line that was last looked up. The next is usually the same.
        latest: Cell<usize>,
    },
    /// A tree of the `ast` module. The ends of a node's range index `positions`, and no two nodes share one.
    Tree {
        positions: Vec<Position>,
        /// The values of strings, and of the constants that no literal can spell.
        constants: HashMap<TextRange, Constant>,
    },
}

impl<'a> Origin<'a> {
    pub fn of_text(text: &'a str) -> Self {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        Self::Text { text, line_starts: starts.collect(), latest: Cell::new(0) }
    }

    /// The source, or nothing for a tree.
    pub fn text(&self) -> &'a str {
        if let Self::Text { text, .. } = self { text } else { "" }
    }

    pub fn position(&self, offset: TextSize) -> Position {
        let offset = offset.to_u32();
        match self {
            Self::Tree { positions, .. } => positions[offset as usize],
            Self::Text { line_starts, latest, .. } => {
                if offset < line_starts[latest.get()] || line_starts.get(latest.get() + 1).is_some_and(|&n| n <= offset)
                {
                    latest.set(line_starts.partition_point(|&start| start <= offset) - 1);
                }
                Position { line: latest.get() as u32 + 1, column: offset - line_starts[latest.get()] }
            }
        }
    }

    pub fn span(&self, range: TextRange) -> Span {
        (self.position(range.start()), self.position(range.end()))
    }

    pub fn line(&self, offset: TextSize) -> u32 {
        self.position(offset).line
    }

    /// The text of line `number`, without its end.
    pub fn line_text(&self, number: u32) -> Option<&'a str> {
        let Self::Text { text, line_starts, .. } = self else { return None };
        text[*line_starts.get(number.checked_sub(1)? as usize)? as usize..].split('\n').next()
    }

    /// The value that a tree gave the node at `range`.
    pub fn constant(&self, range: TextRange) -> Option<&Constant> {
        if let Self::Tree { constants, .. } = self { constants.get(&range) } else { None }
    }

    /// The offset of the first byte from `offset` on that is no blank, no comment, and none of `skipped`.
    pub fn skip_blanks(&self, offset: TextSize, skipped: &[u8]) -> TextSize {
        let (text, mut at) = (self.text().as_bytes(), offset.to_usize());
        while let Some(byte) = text.get(at) {
            at += match byte {
                b'#' => memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at),
                _ if b" \t\n\x0C\\".contains(byte) || skipped.contains(byte) => 1,
                _ => break,
            };
        }
        TextSize::new(at as u32)
    }

    /// The range of a compound statement, with the semicolon that may follow its last simple one.
    pub fn compound(&self, range: TextRange) -> TextRange {
        let rest = self.text().get(range.end().to_usize()..).unwrap_or_default();
        let after = rest.trim_start_matches([' ', '\t']).strip_prefix(';').unwrap_or(rest);
        range.add_end(TextSize::new((rest.len() - after.len()) as u32))
    }

    /// The range of a generator expression with its parentheses. Ruff leaves out those that it shares with a call.
    pub fn parenthesized(&self, generator: &ExprGenerator) -> TextRange {
        let opener =
            (!generator.parenthesized).then(|| self.text()[..generator.start().to_usize()].rfind('(')).flatten();
        let around = |opener| {
            TextRange::new(TextSize::new(opener as u32), self.skip_blanks(generator.end(), b"") + TextSize::new(1))
        };
        opener.map_or(generator.range, around)
    }

    /// The range of a definition from its keyword on. Ruff's includes the decorators.
    pub fn undecorated(&self, range: TextRange, decorators: &[Decorator]) -> TextRange {
        match (self, decorators.last()) {
            (Self::Text { .. }, Some(last)) => TextRange::new(self.skip_blanks(last.end(), b""), range.end()),
            _ => range,
        }
    }
}
