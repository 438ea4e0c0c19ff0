//! Compiles Python 3.14 source and syntax trees to register bytecode. It knows nothing of the heap.
#![forbid(unsafe_code)]

mod arithmetic;
mod code;
mod codegen;
mod dis;
mod image;
mod lints;
mod literals;
mod op;
mod origin;
pub mod pack;
mod parse;
mod positions;
mod scope;
mod source;
pub mod tree;

use std::borrow::Cow;
use std::rc::Rc;

use ruff_python_ast::Mod;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::TextRange;

pub use code::{Body, Capture, Code, CodeFlags, Constant, Handler, InlinedLocal, Variable};
pub use image::{from_image, to_image};
pub use op::{BinaryOp, Comparison, Conversion, Intrinsic, Op, Reg, Src, UnaryOp};
use origin::Origin;
pub use positions::Positions;
pub use source::{Position, Source, Span};
use tree::Tree;

/// What tells this compiler from any other, whose instructions may mean something else.
pub const DIGEST: &[u8; 32] = include_bytes!(concat!(env!("OUT_DIR"), "/digest"));

/// The deepest nesting or chaining of expressions and statements that compiles.
pub const MAX_NESTING: usize = 5000;

/// Enough native stack for [`MAX_NESTING`].
const STACK_BYTES: usize = 24 << 20;

/// About what compiling takes for each token or node, in the tree, the scopes and the code.
pub const BYTES_PER_NODE: usize = 160;
/// The same for each byte of source, in copies of the text.
const BYTES_PER_BYTE: usize = 4;

/// What the source is, as for the built-in `compile`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Exec,
    Eval,
    /// One statement, in which expression statements print their values.
    Single,
    /// The `(int, str) -> bool` of a type comment. It has a tree, but no code.
    FunctionType,
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    /// As the built-in `compile` takes it: 1 leaves out assertions, and 2 docstrings too.
    pub optimize: u8,
    /// As if the source began with `from __future__ import annotations`.
    pub annotations_are_text: bool,
    /// A module may use `await`, which makes its code a coroutine's.
    pub allows_top_level_await: bool,
    /// Source that more lines could finish is an error of the kind [`ErrorKind::Incomplete`].
    pub reports_incomplete: bool,
    /// In [`Mode::Single`], only a line end finishes a compound statement.
    pub keeps_blocks_open: bool,
    /// A tree gets the `# type:` comments.
    pub keeps_type_comments: bool,
    /// Syntax that is newer than Python 3 of this minor version is an error.
    pub minor_version: u8,
    /// The most digits of a decimal literal, or zero for any number.
    pub max_int_digits: usize,
}

impl From<Mode> for Options {
    fn from(mode: Mode) -> Self {
        Self {
            mode,
            optimize: 0,
            annotations_are_text: false,
            allows_top_level_await: false,
            reports_incomplete: false,
            keeps_blocks_open: false,
            keeps_type_comments: false,
            minor_version: 14,
            max_int_digits: 0,
        }
    }
}

/// Which exception a [`SyntaxError`] is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    Incomplete,
}

/// What is wrong with source, or, in a warning, doubtful.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub message: String,
    pub start: Position,
    pub end: Position,
    /// The lines at `start` and at `end`, unless a tree was compiled.
    pub lines: Option<Box<[String; 2]>>,
}

/// A [`SyntaxError`] whose range has yet to be turned into lines and columns.
struct CompileError {
    kind: ErrorKind,
    message: String,
    range: TextRange,
}

impl CompileError {
    fn new(message: impl Into<String>, range: TextRange) -> Self {
        Self { kind: ErrorKind::Syntax, message: message.into(), range }
    }

    fn too_deep(range: TextRange) -> Self {
        Self::new(format!("too complex to compile: nested or chained more than {MAX_NESTING} deep"), range)
    }

    fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    fn locate(self, origin: &Origin<'_>) -> SyntaxError {
        let (start, end) = origin.span(self.range);
        let lines = origin.line_text(start.line).zip(origin.line_text(end.line));
        let lines = lines.map(|(first, last)| Box::new([first.into(), last.into()]));
        SyntaxError { kind: self.kind, message: self.message, start, end, lines }
    }
}

/// A result, and the warnings that come before it.
pub struct Outcome<T> {
    pub warnings: Vec<SyntaxError>,
    pub result: Result<T, SyntaxError>,
}

impl<T> Outcome<T> {
    /// Each warning holds a copy of its line, which may be long.
    const MAX_WARNINGS: usize = 1000;

    fn of(origin: &Origin<'_>, work: impl FnOnce(&mut Vec<CompileError>) -> Result<T, CompileError>) -> Self {
        let mut warnings = Vec::new();
        let result = work(&mut warnings).map_err(|error| error.locate(origin));
        let located = warnings.into_iter().take(Self::MAX_WARNINGS).map(|warning| warning.locate(origin));
        Self { warnings: located.collect(), result }
    }
}

/// Compiles `text`, whose lines may end in any of the usual ways.
pub fn compile(text: &str, filename: &str, options: Options) -> Outcome<Rc<Code>> {
    with_source(text, |origin, warnings| {
        parse::with_tree(origin, options, warnings, |parsed, warnings| {
            generate(parsed.syntax(), origin, filename, options, warnings)
        })
    })
}

/// The syntax tree of `text`.
pub fn parse(text: &str, options: Options) -> Outcome<Tree> {
    with_source(text, |origin, warnings| match options.mode {
        Mode::FunctionType => tree::function_type(origin, options),
        _ => parse::with_tree(origin, options, warnings, |parsed, _| tree::export(parsed, origin, options)),
    })
}

/// Compiles a tree that has passed [`Tree::validate`], and whose root suits the mode.
pub fn compile_tree(tree: &Tree, filename: &str, options: Options) -> Outcome<Rc<Code>> {
    with_stack(|| {
        let (module, origin) = tree::import(tree);
        Outcome::of(&origin, |warnings| generate(&module, &origin, filename, options, warnings))
    })
}

/// Whether a prompt should ask for another line: `text` breaks off, or is a block that no blank line
/// has ended.
pub fn is_unfinished(text: &str) -> bool {
    let options = Options { reports_incomplete: true, keeps_blocks_open: true, ..Mode::Single.into() };
    let failure = |text| parse(text, options).result.err().map(|error| error.kind);
    let is_blank = text.lines().all(|line| line.trim_start().chars().next().is_none_or(|first| first == '#'));
    // The last line end is the key that was just pressed, and so does not yet end a block.
    !is_blank
        && failure(text.strip_suffix('\n').unwrap_or(text)).is_some()
        && failure(text).is_none_or(|kind| kind == ErrorKind::Incomplete)
}

/// An upper bound on [`working_bytes`] that does not read the text.
pub fn max_working_bytes(text: &str) -> usize {
    text.len() * (BYTES_PER_NODE + BYTES_PER_BYTE)
}

/// About how much memory it takes to [`compile`] `text`.
pub fn working_bytes(text: &str) -> usize {
    // The lexer stores every error, so stop at the first: text that is not Python would fill memory with them.
    let count = parse::token_kinds(text).try_fold(0, |count, token| (token != TokenKind::Unknown).then_some(count + 1));
    // The lexer may add a final newline, and so give more tokens than there are bytes.
    count.map_or(max_working_bytes(text), |count| count.min(text.len()) * BYTES_PER_NODE + text.len() * BYTES_PER_BYTE)
}

fn with_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, work)
}

fn with_source<T>(
    text: &str,
    work: impl FnOnce(&Origin<'_>, &mut Vec<CompileError>) -> Result<T, CompileError>,
) -> Outcome<T> {
    let text: Cow<'_, str> =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() };
    let origin = Origin::of_text(&text);
    with_stack(|| Outcome::of(&origin, |warnings| work(&origin, warnings)))
}

fn generate(
    module: &Mod,
    origin: &Origin<'_>,
    filename: &str,
    options: Options,
    warnings: &mut Vec<CompileError>,
) -> Result<Rc<Code>, CompileError> {
    let scopes = scope::analyze(module, origin, options, warnings)?;
    codegen::generate(module, &scopes, origin, &Rc::new(Source::new(filename)), options)
}
