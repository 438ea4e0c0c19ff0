//! From source text, or the bytes of a file, to a code object.

use tenure_compile::{Options, Position, SyntaxError};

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

impl<'h> Vm<'h> {
    /// Compiles `text`, or raises `SyntaxError`.
    pub fn compile(
        &mut self,
        text: &str,
        filename: &str,
        options: impl Into<Options>,
    ) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let most = tenure_compile::max_working_bytes(text);
        if !self.has_room(most) || !self.system_has(2 * most) {
            self.reserve(tenure_compile::working_bytes(text))?;
        }
        match tenure_compile::compile(text, filename, options.into()) {
            Ok(code) => self.new_code(code),
            Err(error) => Err(self.syntax_error(&error, filename)?),
        }
    }

    /// Compiles the bytes of a source file.
    pub fn compile_bytes(
        &mut self,
        source: &[u8],
        filename: &str,
        options: impl Into<Options>,
    ) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let text = self.decode_source(source, filename)?;
        self.compile(&text, filename, options)
    }

    /// The text of a source file: UTF-8, unless a coding line says otherwise.
    pub fn decode_source<'s>(&mut self, source: &'s [u8], filename: &str) -> Res<'h, std::borrow::Cow<'s, str>> {
        let source = source.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(source);
        let (message, line) = match declared_encoding(source).filter(|name| !name.eq_ignore_ascii_case("utf-8")) {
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
        let start = Position { line, column: 0 };
        Err(self.syntax_error(&SyntaxError { message, start, end: start, text: String::new() }, filename)?)
    }

    fn syntax_error(&mut self, error: &SyntaxError, filename: &str) -> Res<'h, Raised<'h>> {
        let SyntaxError { message, start, end, text } = error;
        let offset =
            |position: &Position| text.char_indices().take_while(|&(at, _)| at < position.column as usize).count() + 1;
        let place = [
            filename.into_obj(self)?,
            start.line.into_obj(self)?,
            offset(start).into_obj(self)?,
            format!("{text}\n").into_obj(self)?,
        ];
        let details = self.new_tuple(Vec::from_iter(
            place.into_iter().chain([end.line.into_obj(self)?, offset(end).into_obj(self)?]),
        ))?;
        let class = match message {
            _ if message.contains("tabs and spaces") => Builtin::TabError,
            _ if message.contains("indent") => Builtin::IndentationError,
            _ => Builtin::SyntaxError,
        };
        Ok(self.construct_error(self.class(class), &[&*self.new_str(message)?, &details]))
    }
}
