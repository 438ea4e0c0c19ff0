//! Tracebacks, as they go to standard error. The library's `traceback` writes those of uncaught exceptions. The
//! plainer ones here are for when that cannot be relied on.

use std::fmt::Write as _;
use std::io::Write as _;

use rustc_hash::FxHashSet;

use crate::builtins::exception_group;
use crate::object::Exception;
use crate::prelude::*;
use crate::vm::{CodeObject, FrameObject, Traceback};

/// A line is shown so many times in a row before the rest are counted.
const MAX_REPEATS: usize = 3;
/// A generated line can be megabytes long, so only this many characters of a faulty one are shown.
const MAX_LINE: usize = 240;
const MAX_GROUP_DEPTH: usize = 10;
const MAX_GROUP_WIDTH: usize = 15;

impl<'h> Vm<'h> {
    /// Flushes the `stream` of `sys`, unless it is missing or closed.
    pub fn flush_stream(&mut self, stream: &str) -> Res<'h, ()> {
        let Some(stream) = self.sys_attribute(stream).filter(|stream| !stream.is_none()) else { return Ok(()) };
        let closed = self.get_optional_attr(&stream, self.name("closed"))?.into_obj(self)?;
        if self.is_true(&closed)? { Ok(()) } else { self.call_method(&stream, "flush", &[]).map(drop) }
    }

    /// Writes to `sys.stderr` or, if that fails, to the process's own.
    pub fn write_error(&mut self, text: &str) {
        drop(self.flush_stream("stdout"));
        let stream = self.sys_attribute("stderr");
        let written = stream.map(|stream| {
            self.call_method(&stream, "write", &[&*self.new_str(text)?]).and_then(|_| self.flush_stream("stderr"))
        });
        if !matches!(written, Some(Ok(()))) {
            // There is nowhere left to complain.
            _ = std::io::stderr().write_all(text.as_bytes());
        }
    }

    /// Prints `exception` with its traceback, and those that led to it.
    pub fn print_exception(&mut self, exception: &Obj<'h>) {
        match self.describe_in_full(exception) {
            Some(text) => self.write_error(&text),
            None => self.print_plainly(exception),
        }
    }

    /// As [`print_exception`](Self::print_exception), with no carets and no import.
    pub fn print_plainly(&mut self, exception: &Obj<'h>) {
        let text = self.describe_chain(exception, &mut FxHashSet::default(), 0);
        self.write_error(&text);
    }

    fn describe_in_full(&mut self, exception: &Obj<'h>) -> Option<String> {
        let view = exception.view::<Exception>(self)?;
        let line =
            self.is_a(exception, Builtin::SyntaxError).then(|| view.member(self, "text").view::<Str>()).flatten();
        if self.is_a(exception, Builtin::MemoryError) || line.is_some_and(|line| line.len() > MAX_LINE) {
            return None;
        }
        let text = self.call_library("_tenure_builtins", "describe_exception", &[exception]).ok()?;
        let text = self.encode(text.cast()?, "utf-8", "backslashreplace").ok()?;
        String::from_utf8(text.get(self).bytes().into()).ok()
    }

    /// Reports an error that has no caller to go to, such as a finalizer's, through `sys.unraisablehook`.
    pub fn report_unraisable(&mut self, error: Raised<'h>, activity: &str, object: &Obj<'h>) {
        let exception = error.into_exception(self);
        let subject = if object.is_none() {
            String::new()
        } else {
            format!(" {}", self.repr_string(object).unwrap_or_else(|_| "<object>".into()))
        };
        let message = format!("Exception ignored {activity}{subject}");
        let default = self.sys_attribute("__unraisablehook__");
        let hook = self
            .sys_attribute("unraisablehook")
            .filter(|hook| !default.is_some_and(|default| default.same(hook)) && !hook.is_none());
        if hook.is_none_or(|hook| self.call_unraisablehook(&hook, &exception, &message).is_err()) {
            self.write_error(&format!("{message}:\n"));
            self.print_plainly(&exception);
        }
    }

    fn call_unraisablehook(&mut self, hook: &Obj<'h>, exception: &Obj<'h, Exception<'h>>, message: &str) -> Res<'h> {
        let (class, traceback, message) =
            (self.class_of(exception), exception.get(self).traceback().root(self), self.new_str(message)?);
        let fields = [
            ("exc_type", class.any()),
            ("exc_value", exception),
            ("exc_traceback", &traceback),
            ("err_msg", &message),
            ("object", &Handle::none()),
        ];
        let types = self.import("types")?;
        let namespace = self.get_attr(&types, self.name("SimpleNamespace"))?;
        let details = self.call_keywords(&namespace, &[], &fields)?;
        self.call(hook, &[&details])
    }

    fn describe_chain(&mut self, last: &Obj<'h>, seen: &mut FxHashSet<u64>, depth: usize) -> String {
        let (mut pieces, mut next) = (Vec::new(), last.cast::<Exception>().map(|last| last.own(self)));
        seen.insert(self.identity(last));
        while let Some(exception) = next {
            pieces.push(self.describe_one(&exception, seen, depth));
            let view = exception.get(self);
            let cause = view
                .cause()
                .view::<Exception>()
                .map(|cause| (cause, "The above exception was the direct cause of the following exception"));
            let context = view.context().view().filter(|_| !view.suppress_context.get());
            let earlier = cause
                .or(context
                    .map(|context| (context, "During handling of the above exception, another exception occurred")));
            let earlier = earlier.filter(|(earlier, _)| seen.insert(self.identity(earlier)));
            pieces.extend(earlier.map(|(_, link)| format!("\n{link}:\n\n")));
            next = earlier.map(|(earlier, _)| earlier.root(self));
        }
        pieces.into_iter().rev().collect()
    }

    fn describe_one(&mut self, exception: &Obj<'h, Exception<'h>>, seen: &mut FxHashSet<u64>, depth: usize) -> String {
        let mut text = self.describe_traceback(exception);
        let syntax = self
            .is_a(exception, Builtin::SyntaxError)
            .then(|| self.describe_syntax_error(exception.get(self)))
            .flatten();
        let subject = match syntax {
            Some(place) => {
                text += &place;
                exception.get(self).member(self, "msg").root(self)
            }
            None => self.root(exception),
        };
        let message = self.to_string(&subject).unwrap_or_else(|_| "<exception str() failed>".into());
        _ = writeln!(
            text,
            "{}{}{message}",
            self.type_of(exception).full_name(self),
            if message.is_empty() { "" } else { ": " }
        );
        let notes = self.get_optional_attr(exception, self.name("__notes__")).ok().flatten();
        for note in notes.and_then(|notes| self.collect(&notes).ok()).unwrap_or_default() {
            _ = writeln!(text, "{}", self.to_string(&note).unwrap_or_else(|_| "<note str() failed>".into()));
        }
        let members = exception_group::members(self, exception).filter(|_| depth < MAX_GROUP_DEPTH).unwrap_or_default();
        for (member, number) in members.iter().zip(1..=MAX_GROUP_WIDTH) {
            _ = writeln!(text, "  +---------------- {number} ----------------");
            self.describe_chain(member, seen, depth + 1).lines().for_each(|line| _ = writeln!(text, "  | {line}"));
        }
        if members.len() > MAX_GROUP_WIDTH {
            _ = writeln!(text, "  + and {} more exceptions", members.len() - MAX_GROUP_WIDTH);
        }
        text
    }

    fn describe_traceback(&mut self, exception: &Obj<'h, Exception<'h>>) -> String {
        let entries =
            std::iter::successors(exception.get(self).traceback().view::<Traceback>(), |entry| entry.next().view());
        let code = |entry: &Traceback<'h>| {
            std::rc::Rc::clone(entry.frame().expect::<FrameObject>().code().expect::<CodeObject>().source())
        };
        let entries: Vec<_> = entries.map(|entry| (code(entry), entry.line_number())).collect();
        let mut text = String::from(if entries.is_empty() { "" } else { "Traceback (most recent call last):\n" });
        for run in entries.chunk_by(|a, b| std::rc::Rc::ptr_eq(&a.0, &b.0) && a.1 == b.1) {
            let (code, line) = &run[0];
            let mut entry = format!("  File \"{}\", line {line}, in {}\n", code.source.filename, code.name);
            self.source_line(&code.source, *line).into_iter().for_each(|source| _ = writeln!(entry, "    {source}"));
            text += &entry.repeat(run.len().min(MAX_REPEATS));
            if let more @ 1.. = run.len().saturating_sub(MAX_REPEATS) {
                _ = writeln!(text, "  [Previous line repeated {more} more time{}]", if more == 1 { "" } else { "s" });
            }
        }
        text
    }

    fn source_line(&mut self, source: &tenure_compile::Source, line: u32) -> Option<String> {
        let (filename, unsaved) = (&source.filename, source.unsaved_text.get().map(String::as_str));
        let bytes = unsaved
            .or_else(|| self.library.source(filename))
            .map(|text| text.into())
            .or_else(|| std::fs::read(filename).ok())?;
        let text = self.decode_source(&bytes, filename).ok()?;
        text.lines()
            .nth((line as usize).checked_sub(1)?)
            .map(|line| line.trim().to_owned())
            .filter(|line| !line.is_empty())
    }

    /// The file, the line, and carets under the fault.
    fn describe_syntax_error(&self, error: &Exception<'h>) -> Option<String> {
        let number = |name| error.member(self, name).get().as_int().and_then(|n| usize::try_from(n).ok());
        let string = |name| error.member(self, name).view::<Str>().map(Str::to_string);
        let mut text =
            format!("  File \"{}\", line {}\n", string("filename").unwrap_or("<string>".into()), number("lineno")?);
        let Some(line) = string("text").filter(|line| !line.trim().is_empty()) else { return Some(text) };
        let (indent, length) = (line.chars().take_while(|c| c.is_whitespace()).count(), line.trim().chars().count());
        let column = |offset: usize| offset.saturating_sub(1 + indent).min(length);
        let start = column(number("offset").unwrap_or(1));
        let end = number("end_offset").filter(|_| number("end_lineno") == number("lineno")).map_or(length, column);
        let skipped = start.saturating_sub(MAX_LINE / 2);
        let shown: String = line.trim().chars().skip(skipped).take(MAX_LINE).collect();
        _ = writeln!(
            text,
            "    {shown}\n    {}{}",
            " ".repeat(start - skipped),
            "^".repeat(end.saturating_sub(start).clamp(1, MAX_LINE / 2))
        );
        Some(text)
    }
}
