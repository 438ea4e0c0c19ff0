//! From byte offsets to lines and columns.

/// A place in a source file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Position {
    /// From one.
    pub line: u32,
    /// In bytes, from zero.
    pub column: u32,
}

/// What all the code from one file shares.
#[derive(Clone, Default, Debug)]
pub struct Source {
    pub filename: String,
    pub(crate) line_starts: Box<[u32]>,
}

impl Source {
    pub(crate) fn new(filename: &str, text: &str) -> Self {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        Self { filename: filename.to_owned(), line_starts: starts.collect() }
    }

    /// The memory that it points to.
    pub fn bytes(&self) -> usize {
        self.filename.len() + size_of_val(&*self.line_starts)
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position { line: line as u32, column: offset - self.line_starts[line - 1] }
    }
}
