//! Places in a source file.

use std::cell::OnceCell;
use std::rc::Rc;

/// A place in a source file.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Position {
    /// From one.
    pub line: u32,
    /// In bytes, from zero.
    pub column: u32,
}

/// Where something starts and ends.
pub type Span = (Position, Position);

/// What all the code from one file shares.
#[derive(Clone, Default)]
pub struct Source {
    pub filename: String,
    /// For tracebacks, if the program is in no file.
    pub unsaved_text: OnceCell<String>,
    /// What the code was loaded from, if it was not compiled.
    pub(crate) image: Rc<[u8]>,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("filename", &self.filename).finish_non_exhaustive()
    }
}

impl Source {
    pub(crate) fn new(filename: &str) -> Self {
        Self { filename: filename.into(), unsaved_text: OnceCell::new(), image: Rc::default() }
    }

    /// The memory that it points to.
    pub fn bytes(&self) -> usize {
        self.filename.len() + self.image.len()
    }
}
