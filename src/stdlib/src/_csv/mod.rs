//! `_tenure_csv`: one row to or from text, for `_csv`.

use crate::support::Failure;
use tenure_runtime::builtins::float;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: "_csv", name: "Error" };

pub static MODULE: NativeModule = NativeModule::new("_tenure_csv", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// Which fields get quotes, in the order of the `QUOTE_` constants.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

struct Dialect {
    delimiter: CodePoint,
    is_doubling: bool,
    escape: Option<CodePoint>,
    terminator: Wtf8Buf,
    quote: Option<CodePoint>,
    quoting: Quoting,
    skips_space: bool,
    is_strict: bool,
}

/// A tuple of the options, in alphabetical order of their Python names.
impl<'h> FromArg<'_, 'h> for Dialect {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        use Quoting::{All, Minimal, Never, NonNumeric, NotNull, Strings};
        let read = |options: Fields<'_, 'h>| {
            let character = |at| options.get(at)?.view::<Str>()?.char_at(0);
            Some(Self {
                delimiter: character(0)?,
                is_doubling: options.get(1)?.as_bool()?,
                escape: character(2),
                terminator: options.get(3)?.view::<Str>()?.text().to_owned(),
                quote: character(4),
                quoting: *[Minimal, All, NonNumeric, Never, Strings, NotNull].get(options.get(5)?.as_int()? as usize)?,
                skips_space: options.get(6)?.as_bool()?,
                is_strict: options.get(7)?.as_bool()?,
            })
        };
        vm.exact_items(arg).and_then(read).ok_or_else(|| site.mismatch(vm, "the options of a dialect", arg))
    }
}

/// Where a reader is within a field.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Bare,
    Quoted,
    /// After a quote that either ends the quoted part or is doubled.
    Closed,
    /// After the end of the line.
    Finished,
}

struct Reader<'a, 'h> {
    dialect: &'a Dialect,
    limit: i64,
    row: Handle<'h, List<'h>>,
    field: Wtf8Buf,
    place: Place,
    was_quoted: bool,
    is_escaped: bool,
}

impl<'h> Reader<'_, 'h> {
    fn end_field(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let text = vm.new_str(&self.field)?;
        if text.get(vm).len() as i64 > self.limit {
            return Err(ERROR.raise(vm, format!("field larger than field limit ({})", self.limit)));
        }
        let value = match (std::mem::take(&mut self.was_quoted), self.field.is_empty(), self.dialect.quoting) {
            (false, true, Quoting::Strings | Quoting::NotNull) => Handle::none(),
            (false, false, Quoting::Strings | Quoting::NonNumeric) => float::convert(vm, &text).into_obj(vm)?,
            _ => text.erase(),
        };
        self.field.clear();
        vm.list_append(&self.row, &value)
    }

    /// Reads a line, and tells whether the row goes on in the next.
    fn read(&mut self, vm: &mut Vm<'h>, line: &Wtf8) -> Res<'h, bool> {
        let Dialect { delimiter, escape, is_doubling, .. } = *self.dialect;
        let (quote, mut has_escaped_end) =
            (self.dialect.quote.filter(|_| self.dialect.quoting != Quoting::Never), false);
        for point in line.code_points() {
            let (is_end, is_quote) = (point == '\r' || point == '\n', Some(point) == quote);
            has_escaped_end = self.is_escaped && is_end;
            let (place, is_kept) = match self.place {
                place if std::mem::take(&mut self.is_escaped) => (place, true),
                Place::Finished if !is_end => {
                    let complaint =
                        "new-line character seen in unquoted field - do you need to open the file with newline=''?";
                    return Err(ERROR.raise(vm, complaint));
                }
                Place::Start | Place::Bare | Place::Quoted if Some(point) == escape => {
                    self.is_escaped = true;
                    (if self.place == Place::Quoted { Place::Quoted } else { Place::Bare }, false)
                }
                Place::Quoted if is_quote => (if is_doubling { Place::Closed } else { Place::Bare }, false),
                Place::Quoted => (Place::Quoted, true),
                Place::Start | Place::Closed if is_quote => {
                    (Place::Quoted, std::mem::replace(&mut self.was_quoted, true))
                }
                Place::Start if point == ' ' && self.dialect.skips_space => (Place::Start, false),
                _ if is_end => (Place::Finished, false),
                _ if point == delimiter => self.end_field(vm).map(|()| (Place::Start, false))?,
                Place::Closed if self.dialect.is_strict => {
                    return Err(ERROR.raise(vm, format!("'{delimiter}' expected after '{}'", quote.unwrap_or(point))));
                }
                _ => (Place::Bare, true),
            };
            self.place = place;
            if is_kept {
                self.field.push(point);
            }
        }
        let is_escaped = std::mem::take(&mut self.is_escaped);
        self.field.extend(is_escaped.then_some('\n'));
        Ok(is_escaped || has_escaped_end || self.place == Place::Quoted)
    }
}

impl Dialect {
    fn wants_quotes<'h>(&self, vm: &Vm<'h>, value: &Obj<'h>) -> bool {
        let is_number =
            || [TypeSlot::Index, TypeSlot::Int, TypeSlot::Float].iter().any(|&slot| vm.slot(value, slot).is_some());
        match self.quoting {
            Quoting::Minimal | Quoting::Never => false,
            Quoting::All => true,
            Quoting::NonNumeric => !is_number() && !vm.is_a(value, Builtin::Complex),
            Quoting::Strings => value.is::<Str>(),
            Quoting::NotNull => !value.is_none(),
        }
    }

    /// Appends a field, which may be `None` or the only one of its row.
    fn write(
        &self,
        text: Option<&Wtf8>,
        mut is_quoted: bool,
        is_alone: bool,
        out: &mut Wtf8Buf,
    ) -> Result<(), &'static str> {
        let is_among_spaces = self.delimiter == ' ' && self.skips_space;
        if text.is_none_or(Wtf8::is_empty) && !is_quoted && (is_alone || is_among_spaces) {
            if self.quoting == Quoting::Never
                || text.is_none() && matches!(self.quoting, Quoting::Strings | Quoting::NotNull)
            {
                return Err(match is_among_spaces {
                    true => "empty field must be quoted if delimiter is a space and skipinitialspace is true",
                    false => "single empty field record must be quoted",
                });
            }
            is_quoted = true;
        }
        let start = out.len();
        for point in text.unwrap_or_default().code_points() {
            let (is_quote, is_escape) = (Some(point) == self.quote, Some(point) == self.escape);
            let is_break = point == '\r' || point == '\n' || self.terminator.contains_code_point(point);
            if is_quote || is_escape || is_break || point == self.delimiter {
                if self.quoting == Quoting::Never || is_escape || is_quote && !self.is_doubling {
                    out.push(self.escape.ok_or("need to escape, but no escapechar set")?);
                } else {
                    is_quoted = true;
                    out.extend(is_quote.then_some(point));
                }
            }
            out.push(point);
        }
        if let Some(quote) = self.quote.filter(|_| is_quoted) {
            out.insert(start, quote);
            out.push(quote);
        }
        Ok(())
    }
}

#[natives(FUNCTIONS)]
impl<'h> Dialect {
    /// The fields of the row on the line that `next_line` returns. Quotes and escapes can carry it on to further lines.
    fn read_row(vm: &mut Vm<'h>, dialect: Dialect, next_line: &Obj<'h>, limit: i64) -> Res<'h, Handle<'h, List<'h>>> {
        let fetch = |vm: &mut Vm<'h>| match vm.call(next_line, &[])?.downcast::<Str>() {
            Ok(line) => Ok(line.get(vm).text().to_owned()),
            Err(other) => {
                let actual = vm.type_name(&other);
                Err(ERROR.raise(
                    vm,
                    format!("iterator should return strings, not {actual} (the file should be opened in text mode)"),
                ))
            }
        };
        let (mut line, row) = (fetch(vm)?, vm.alloc::<List>(0)?);
        if line.as_bytes().iter().all(|byte| matches!(byte, b'\r' | b'\n')) {
            return Ok(row);
        }
        let mut reader = Reader {
            dialect: &dialect,
            limit,
            row,
            field: Wtf8Buf::new(),
            place: Place::Start,
            was_quoted: false,
            is_escaped: false,
        };
        // A code point takes at most four bytes, so a longer field is over the limit already.
        while reader.read(vm, &line)? && reader.field.len() as i64 / 4 <= limit {
            let next = fetch(vm);
            match vm.catch(next, Builtin::StopIteration)? {
                Some(next) => line = next,
                None if dialect.is_strict => return Err(ERROR.raise(vm, "unexpected end of data")),
                None => break,
            }
        }
        reader.end_field(vm).map(|()| reader.row)
    }

    /// The line for `row`, with its terminator.
    fn write_row(vm: &mut Vm<'h>, dialect: Dialect, row: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        if !vm.is_iterable(row) {
            return Err(ERROR.raise(vm, format!("iterable expected, not {}", vm.type_name(row))));
        }
        let (values, mut out) = (vm.collect(row)?, Wtf8Buf::with_capacity(64));
        for (index, value) in values.iter().enumerate() {
            out.extend((index > 0).then_some(dialect.delimiter));
            let text = if value.is_none() || value.is::<Str>() { value.clone() } else { vm.str(value)?.erase() };
            let written = dialect.write(
                text.view(vm).map(Str::text),
                dialect.wants_quotes(vm, value),
                values.len() == 1,
                &mut out,
            );
            written.map_err(|complaint| ERROR.raise(vm, complaint))?;
            vm.reserve(out.len())?;
        }
        out.push_wtf8(&dialect.terminator);
        Ok(out)
    }
}
