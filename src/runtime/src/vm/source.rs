//! From source text, or the bytes of a file, to a code object.

use tenure_compile::tree::Tree;
use tenure_compile::{ErrorKind, Mode, Options, Outcome, Position, SyntaxError};

use super::CodeObject;
use crate::prelude::*;

/// The encoding that a comment on one of the first two lines names, as PEP 263 has it.
fn declared_encoding(source: &[u8]) -> Option<&str> {
    let lines = source.split(|&byte| byte == b'\n').take(2).map(<[u8]>::trim_ascii);
    lines.take_while(|line| line.is_empty() || line.starts_with(b"#")).find_map(|line| {
        let keyword = line.windows(7).position(|word| word == b"coding:" || word == b"coding=")?;
        let mut words = line[keyword + 7..]
            .trim_ascii_start()
            .split(|&byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(&byte));
        str::from_utf8(words.next()?).ok().filter(|name| !name.is_empty())
    })
}

/// Editors add suffixes, as in `utf-8-unix`.
fn is_utf8(encoding: &str) -> bool {
    let name = encoding.to_ascii_lowercase().replace('_', "-");
    name == "utf-8" || name.starts_with("utf-8-")
}

/// The line from which `traceback` is to compile `text` again, as it looks for a mistyped keyword on `line`: that of
/// the statement before, or around.
fn context_start(text: &str, line: u32) -> usize {
    let lines: Vec<_> = text.lines().take(line as usize).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some((faulty, earlier)) = lines.split_last() else { return 0 };
    let goes_on = |code: &str| {
        ["else", "elif", "except", "finally", "#", ")", "]", "}"].iter().any(|start| code.starts_with(start))
    };
    let starts = |line: &&str| indent(line) <= indent(faulty) && !line.trim().is_empty() && !goes_on(line.trim_start());
    earlier.iter().rposition(starts).map_or(0, |index| index + 1)
}

impl<'h> Vm<'h> {
    /// How code is compiled unless the program asks otherwise.
    pub fn options(&self, mode: Mode) -> Options {
        Options { optimize: self.optimize, max_int_digits: self.int_max_str_digits(), ..mode.into() }
    }

    /// Compiles `text`, or raises `SyntaxError`.
    pub fn compile(&mut self, text: &str, filename: &str, mode: Mode) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        self.compile_with(text, filename, self.options(mode))
    }

    pub fn compile_with(
        &mut self,
        text: &str,
        filename: &str,
        options: Options,
    ) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        self.reserve_for_source(text)?;
        let code = self.conclude(tenure_compile::compile(text, filename, options), filename, text)?;
        self.new_code(code)
    }

    /// Compiles the bytes of a source file.
    pub fn compile_bytes(&mut self, source: &[u8], filename: &str, mode: Mode) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let text = self.decode_source(source, filename)?;
        self.compile(&text, filename, mode)
    }

    /// Compiles a tree that has been validated.
    pub fn compile_tree(
        &mut self,
        tree: &Tree,
        filename: &str,
        options: Options,
    ) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let code = self.conclude(tenure_compile::compile_tree(tree, filename, options), filename, "")?;
        self.new_code(code)
    }

    /// The syntax tree of `text`.
    pub fn parse(&mut self, text: &str, filename: &str, options: Options) -> Res<'h, Tree> {
        self.reserve_for_source(text)?;
        self.conclude(tenure_compile::parse(text, options), filename, text)
    }

    fn reserve_for_source(&mut self, text: &str) -> Res<'h, ()> {
        let most = tenure_compile::max_working_bytes(text);
        if self.has_room(most) && self.system_has(2 * most) {
            Ok(())
        } else {
            self.reserve(tenure_compile::working_bytes(text))
        }
    }

    /// Issues the compiler's warnings, and raises its error. A warning that a filter makes an error is a
    /// `SyntaxError`.
    fn conclude<T>(&mut self, Outcome { warnings, result }: Outcome<T>, filename: &str, text: &str) -> Res<'h, T> {
        for mut warning in warnings {
            let (message, file, line) =
                (self.new_str(&warning.message)?, self.new_str(filename)?, warning.start.line.into_obj(self)?);
            let issued = self.call_library(
                "warnings",
                "warn_explicit",
                &[&message, self.class(Builtin::SyntaxWarning), &file, &line],
            );
            if self.catch(issued, Builtin::SyntaxWarning)?.is_none() {
                warning.message = warning.message.replace(" Such sequences will not work in the future.", "");
                return Err(self.syntax_error(&warning, filename)?);
            }
        }
        result.or_else(|error| {
            let raised = self.syntax_error(&error, filename)?;
            if !error.message.starts_with("invalid syntax") || text.is_empty() {
                return Err(raised);
            }
            let context = (context_start(text, error.start.line), 0, text).into_obj(self)?;
            Err(raised.with(self, "_metadata", &context))
        })
    }

    /// The text of a source file: UTF-8, unless a coding line says otherwise.
    pub fn decode_source<'s>(&mut self, source: &'s [u8], filename: &str) -> Res<'h, std::borrow::Cow<'s, str>> {
        let (has_mark, source) =
            source.strip_prefix("\u{FEFF}".as_bytes()).map_or((false, source), |rest| (true, rest));
        if let Some(at) = memchr::memchr(0, source).filter(|_| !filename.starts_with('<')) {
            let line = source[..at].split(|&byte| byte == b'\n').count() as u32;
            return Err(self.error_on_line("source code cannot contain null bytes".into(), filename, line)?);
        }
        let (message, line) = match declared_encoding(source).filter(|name| !is_utf8(name)) {
            Some(encoding) if has_mark => (format!("encoding problem: {encoding} with BOM"), 1),
            Some(encoding) => match self.decode(source, encoding, "strict") {
                Ok(text) => return Ok(text.get(self).to_string().into()),
                Err(error) if error.is(self, Builtin::MemoryError) => return Err(error),
                Err(error) => (self.to_string(error.exception())?, 1),
            },
            None => match str::from_utf8(source) {
                Ok(text) => return Ok(text.into()),
                Err(error) => {
                    let (before, after) = source.split_at(error.valid_up_to());
                    let message = format!(
                        "the byte {:#04x} is not UTF-8: save the file as UTF-8, or name its encoding in a coding line",
                        after[0]
                    );
                    (message, before.split(|&byte| byte == b'\n').count() as u32)
                }
            },
        };
        Err(self.error_on_line(message, filename, line)?)
    }

    fn error_on_line(&mut self, message: String, filename: &str, line: u32) -> Res<'h, Raised<'h>> {
        let start = Position { line, column: 0 };
        self.syntax_error(&SyntaxError { kind: ErrorKind::Syntax, message, start, end: start, lines: None }, filename)
    }

    fn syntax_error(&mut self, error: &SyntaxError, filename: &str) -> Res<'h, Raised<'h>> {
        let SyntaxError { kind, message, start, end, lines } = error;
        // An offset counts characters from one.
        let offset = |position: &Position, which: usize| match lines {
            Some(lines) => {
                let line = &lines[which];
                line[..line.floor_char_boundary(position.column as usize)].chars().count() + 1
            }
            None => position.column as usize + 1,
        };
        let details = [
            filename.into_obj(self)?,
            start.line.into_obj(self)?,
            offset(start, 0).into_obj(self)?,
            lines.as_ref().map(|lines| format!("{}\n", lines[0])).into_obj(self)?,
            end.line.into_obj(self)?,
            offset(end, 1).into_obj(self)?,
        ];
        let class = match kind {
            ErrorKind::Syntax => Builtin::SyntaxError,
            ErrorKind::Indentation => Builtin::IndentationError,
            ErrorKind::Tab => Builtin::TabError,
            ErrorKind::Incomplete => Builtin::IncompleteInputError,
        };
        Ok(self.construct_error(self.class(class), &[&*self.new_str(message)?, &*self.new_tuple(details)?]))
    }
}
