//! Runs Ruff's parser, and says what is wrong in the words and at the places that CPython would.

mod brackets;
mod diagnosis;
mod escapes;
mod lexical;
mod tokens;

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{Mod, PythonVersion, Stmt};
use ruff_python_parser::{ParseOptions, Parsed, lexer, parse_unchecked};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::origin::Origin;
use crate::{CompileError, ErrorKind, Mode, Options, STACK_BYTES};
use tokens::Tokens;

pub(crate) fn token_kinds(text: &str) -> impl Iterator<Item = TokenKind> {
    let mut lexer = lexer::lex(text, ruff_python_parser::Mode::Module);
    std::iter::from_fn(move || Some(lexer.next_token()).filter(|&token| token != TokenKind::EndOfFile))
}

/// The tokens of `text`, which need not parse.
pub(crate) fn tokens(text: &str) -> Result<Vec<Token>, CompileError> {
    brackets::check(text)?;
    let parsed = parse_unchecked(text, ruff_python_parser::Mode::Module.into());
    let tokens = parsed.tokens().to_vec();
    drop_deep(parsed);
    Ok(tokens)
}

/// Parses the text of `origin`, and has `work` make something of its tree. If that succeeds, it must have
/// checked the tree's depth.
pub(crate) fn with_tree<T>(
    origin: &Origin<'_>,
    options: Options,
    warnings: &mut Vec<CompileError>,
    work: impl FnOnce(&Parsed<Mod>, &mut Vec<CompileError>) -> Result<T, CompileError>,
) -> Result<T, CompileError> {
    let text = origin.text();
    if u32::try_from(text.len()).is_err() {
        return Err(CompileError::new("source code cannot be longer than 4 GiB", TextRange::default()));
    }
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        return Err(CompileError::new(
            "source code cannot contain null bytes",
            TextRange::empty(TextSize::new(at as u32)),
        ));
    }
    brackets::check(text)?;
    let mode = if options.mode == Mode::Eval {
        ruff_python_parser::Mode::Expression
    } else {
        ruff_python_parser::Mode::Module
    };
    let version = PythonVersion { major: 3, minor: options.minor_version.min(14) };
    let parsed = parse_unchecked(text, ParseOptions::from(mode).with_target_version(version));
    let result = check(&parsed, origin, options, warnings).and_then(|()| work(&parsed, warnings));
    if result.is_err() {
        drop_deep(parsed);
    }
    result
}

fn check(
    parsed: &Parsed<Mod>,
    origin: &Origin<'_>,
    options: Options,
    warnings: &mut Vec<CompileError>,
) -> Result<(), CompileError> {
    let (text, literals) = (origin.text(), lexical::check_literals(parsed.tokens(), origin.text(), options, warnings));
    if let Some(first) = parsed.errors().first() {
        let error = diagnosis::explain(&Tokens::new(parsed.tokens(), origin), first, parsed.errors(), literals.err());
        return Err(match error.kind {
            ErrorKind::Incomplete if options.reports_incomplete => incomplete(text),
            ErrorKind::Incomplete => CompileError { kind: diagnosis::kind_of(&error.message), ..error },
            _ => error,
        });
    }
    literals?;
    if let Some(error) = parsed.unsupported_syntax_errors().iter().find_map(|error| diagnosis::too_new(error, options))
    {
        return Err(error);
    }
    match parsed.syntax() {
        Mod::Module(module) if options.mode == Mode::Single => {
            check_single(&module.body, parsed.tokens(), text, options)
        }
        _ => Ok(()),
    }
}

fn incomplete(text: &str) -> CompileError {
    CompileError::new("incomplete input", TextRange::empty(TextSize::of(text.trim_end())))
        .of_kind(ErrorKind::Incomplete)
}

/// A prompt takes one compound statement, or one line of simple ones.
fn check_single(body: &[Stmt], tokens: &[Token], text: &str, options: Options) -> Result<(), CompileError> {
    let (Some(first), Some(last)) = (body.first(), body.last()) else { return Ok(()) };
    let line_end = tokens.iter().find(|token| token.kind() == TokenKind::Newline && token.start() >= first.end());
    if let Some(end) = line_end.filter(|end| end.start() < last.start()) {
        return Err(CompileError::new("multiple statements found while compiling a single statement", end.range()));
    }
    let is_compound = ruff_python_ast::helpers::is_compound_statement(first);
    let is_block = tokens.last().is_some_and(|token| token.kind() == TokenKind::Dedent);
    if is_compound && (options.keeps_blocks_open || !is_block) && !text.ends_with('\n') {
        let plain = || CompileError::new("invalid syntax", TextRange::empty(first.end()));
        return Err(if options.reports_incomplete { incomplete(text) } else { plain() });
    }
    Ok(())
}

/// Drops a tree whose depth has not been checked. That recurses, perhaps once for each token.
fn drop_deep(tree: Parsed<Mod>) {
    let bytes = tree.tokens().len() * 256;
    stacker::maybe_grow(bytes, STACK_BYTES + bytes, || drop(tree));
}
