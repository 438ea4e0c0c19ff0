//! Compiles Python 3.14 source to register bytecode. It knows nothing of the heap.
#![forbid(unsafe_code)]

mod brackets;
mod code;
mod codegen;
mod dis;
mod image;
mod op;
pub mod pack;
mod relocate;
mod scope;
mod source;

use std::rc::Rc;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Mod, PythonVersion};
use ruff_python_parser::{ParseOptions, Parsed, lexer, parse_unchecked};
use ruff_text_size::{Ranged, TextRange};

pub use code::{Capture, Code, CodeFlags, Constant, Handler, InlinedLocal, Variable};
pub use image::{from_image, to_image};
pub use op::{BinaryOp, Callee, Comparison, Conversion, Holder, Intrinsic, Op, Reg, Src, UnaryOp};
pub use relocate::{Node, relocate};
pub use source::{Position, Source};

/// What tells this compiler from any other, whose instructions may mean something else.
pub const DIGEST: &[u8; 32] = include_bytes!(concat!(env!("OUT_DIR"), "/digest"));

/// The deepest nesting or chaining of expressions and statements that compiles.
pub const MAX_NESTING: usize = 5000;

/// Enough native stack for [`MAX_NESTING`].
const STACK_BYTES: usize = 24 << 20;

/// About what compiling takes for each token, in the tree, the scopes and the code; and for each byte,
/// in copies of the text.
const BYTES_PER_TOKEN: usize = 160;
const BYTES_PER_BYTE: usize = 4;

/// What the source is, as for the built-in `compile`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Exec,
    Eval,
    /// As `Exec`, but expression statements print their values.
    Single,
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    /// As the built-in `compile` takes it: 1 leaves out assertions, and 2 docstrings too.
    pub optimize: u8,
    /// As if the source began with `from __future__ import annotations`.
    pub annotations_are_text: bool,
}

impl From<Mode> for Options {
    fn from(mode: Mode) -> Self {
        Self { mode, optimize: 0, annotations_are_text: false }
    }
}

/// Source that does not compile.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub message: String,
    pub start: Position,
    pub end: Position,
    /// The line at `start`.
    pub text: String,
}

/// A [`SyntaxError`] whose byte range has yet to be turned into lines and columns.
struct CompileError(String, TextRange);

/// Compiles `text`, whose lines may end in any of the usual ways.
pub fn compile(text: &str, filename: &str, options: Options) -> Result<Rc<Code>, SyntaxError> {
    let normalized = text.contains('\r').then(|| text.replace("\r\n", "\n").replace('\r', "\n"));
    let text = normalized.as_deref().unwrap_or(text);
    let source = Rc::new(Source::new(filename, text));
    with_stack(|| translate(text, &source, options)).map_err(|CompileError(message, range)| {
        let (start, end) = (source.position(range.start().into()), source.position(range.end().into()));
        let line_start = usize::from(range.start()).min(text.len()) - start.column as usize;
        let is_about_tabs = message.contains("indent") && mixes_tabs(&text[..line_start], &text[line_start..]);
        let message = if is_about_tabs { "inconsistent use of tabs and spaces in indentation".into() } else { message };
        let text = text[line_start..].lines().next().unwrap_or_default().to_owned();
        SyntaxError { message, start, end, text }
    })
}

/// An upper bound on [`working_bytes`] that does not read the text.
pub fn max_working_bytes(text: &str) -> usize {
    text.len() * (BYTES_PER_TOKEN + BYTES_PER_BYTE)
}

/// About how much memory it takes to [`compile`] `text`.
pub fn working_bytes(text: &str) -> usize {
    // The lexer stores every error, so stop at the first: text that is not Python would fill memory with them.
    let count = tokens(text).try_fold(0, |count, token| (token != TokenKind::Unknown).then_some(count + 1));
    // The lexer may add a final newline, and so give more tokens than there are bytes.
    count.map_or(max_working_bytes(text), |count| count.min(text.len()) * BYTES_PER_TOKEN + text.len() * BYTES_PER_BYTE)
}

fn tokens(text: &str) -> impl Iterator<Item = TokenKind> {
    let mut lexer = lexer::lex(text, ruff_python_parser::Mode::Module);
    std::iter::from_fn(move || Some(lexer.next_token()).filter(|&token| token != TokenKind::EndOfFile))
}

/// Whether the indentation of `line` and that of the last line of code `before` it can be compared
/// only by knowing how wide a tab is.
fn mixes_tabs(before: &str, line: &str) -> bool {
    let indent = |line| str::len(line) - str::trim_start_matches(line, [' ', '\t']).len();
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    before
        .lines()
        .rfind(is_code)
        .is_some_and(|last| last.bytes().zip(line.bytes()).take(indent(last).min(indent(line))).any(|(a, b)| a != b))
}

fn with_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, work)
}

/// Whether a prompt should ask for another line: `text` breaks off, or is a block that no blank line
/// has ended.
pub fn is_unfinished(text: &str) -> bool {
    use ruff_python_parser::{LexicalErrorType, ParseErrorType};
    if brackets::check(text).is_err() {
        return false;
    }
    let parsed = parse_unchecked(text, ParseOptions::from(ruff_python_parser::Mode::Module));
    let is_open = |error: &ruff_python_parser::ParseError| match error.error {
        ParseErrorType::Lexical(LexicalErrorType::Eof) => true,
        ParseErrorType::Lexical(LexicalErrorType::UnclosedStringError) => error.end().to_usize() == text.len(),
        _ => false,
    };
    let starts_block = |line: &str| line.trim_end().ends_with(':') || line.starts_with('@');
    let breaks_off = parsed.errors().iter().any(is_open);
    drop_deep(parsed);
    breaks_off || text.ends_with("\\\n") || text.lines().any(starts_block) && !text.ends_with("\n\n")
}

fn translate(text: &str, source: &Rc<Source>, options: Options) -> Result<Rc<Code>, CompileError> {
    brackets::check(text)?;
    let parser_mode = if options.mode == Mode::Eval {
        ruff_python_parser::Mode::Expression
    } else {
        ruff_python_parser::Mode::Module
    };
    let parsed = parse_unchecked(text, ParseOptions::from(parser_mode).with_target_version(PythonVersion::PY314));
    let invalid = parsed.errors().first().map(|error| CompileError(error.error.to_string(), error.range()));
    let too_new =
        || parsed.unsupported_syntax_errors().first().map(|error| CompileError(error.to_string(), error.range()));
    let result = invalid.or_else(too_new).map_or_else(|| generate(parsed.syntax(), text, source, options), Err);
    if result.is_err() {
        drop_deep(parsed);
    }
    result
}

/// Drops a tree whose depth has not been checked. That recurses, perhaps once for each token.
fn drop_deep(tree: Parsed<Mod>) {
    let bytes = tree.tokens().len() * 256;
    stacker::maybe_grow(bytes, STACK_BYTES + bytes, || drop(tree));
}

fn generate(tree: &Mod, text: &str, source: &Rc<Source>, options: Options) -> Result<Rc<Code>, CompileError> {
    codegen::generate(tree, &scope::analyze(tree, options.annotations_are_text)?, text, source, options)
}
