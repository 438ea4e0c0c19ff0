//! From lines to rows.

use std::cell::Cell;

use tenure_runtime::builtins::float;
use tenure_runtime::builtins::iterators::{ITERATOR, Next};
use tenure_runtime::prelude::*;

use super::dialect::{Dialect, Quoting, Rules};
use super::{ERROR, Settings};

pub static READER: TypeSpec =
    TypeSpec::new::<Reader>("_csv.reader").doc("An iterator over the rows in some lines.").defs(&[&ITERATOR, &METHODS]);

layout! {
    /// `lines` is an iterator, and `options` a [`Dialect`].
    pub struct Reader<'h> { plain: { lines_read: Cell<usize> }, refs: { lines, options } }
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

/// A row in the making.
struct Parser<'h> {
    rules: Rules,
    limit: i64,
    row: Handle<'h, List<'h>>,
    field: Wtf8Buf,
    place: Place,
    was_quoted: bool,
    is_escaped: bool,
}

impl<'h> Parser<'h> {
    fn end_field(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let text = vm.new_str(&self.field)?;
        if text.get(vm).len() as i64 > self.limit {
            return Err(ERROR.raise(vm, format!("field larger than field limit ({})", self.limit)));
        }
        let value = match (std::mem::take(&mut self.was_quoted), self.field.is_empty(), self.rules.quoting) {
            (false, true, Quoting::Strings | Quoting::NotNull) => Handle::none(),
            (false, false, Quoting::Strings | Quoting::NonNumeric) => float::convert(vm, &text).into_obj(vm)?,
            _ => text.erase(),
        };
        self.field.clear();
        vm.list_append(&self.row, &value)
    }

    /// Reads a line, and tells whether the row goes on in the next.
    fn read(&mut self, vm: &mut Vm<'h>, line: &Wtf8) -> Res<'h, bool> {
        let Rules { delimiter, escape, is_doubling, .. } = self.rules;
        let (quote, mut has_escaped_end) = (self.rules.quote.filter(|_| self.rules.quoting != Quoting::Never), false);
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
                Place::Start if point == ' ' && self.rules.skips_space => (Place::Start, false),
                _ if is_end => (Place::Finished, false),
                _ if point == delimiter => self.end_field(vm).map(|()| (Place::Start, false))?,
                Place::Closed if self.rules.is_strict => {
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

impl<'h> Reader<'h> {
    /// A copy of the next line.
    fn fetch(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Wtf8Buf>> {
        let Some(line) = vm.next_of(this, Self::lines)? else { return Ok(None) };
        let Some(line) = line.cast::<Str>() else {
            let actual = vm.type_name(&line);
            let complaint =
                format!("iterator should return strings, not {actual} (the file should be opened in text mode)");
            return Err(ERROR.raise(vm, complaint));
        };
        this.get(vm).lines_read.update(|count| count + 1);
        vm.reserve(line.get(vm).as_bytes().len()).map(|()| Some(line.get(vm).text().to_owned()))
    }
}

#[natives(METHODS)]
impl<'h> Reader<'h> {
    /// Quotes and escapes can carry a row on to further lines.
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let Some(mut line) = Self::fetch(vm, this)? else { return Ok(None) };
        let row = vm.alloc::<List>(0)?;
        if line.as_bytes().iter().all(|byte| matches!(byte, b'\r' | b'\n')) {
            return Ok(Some(row.erase()));
        }
        let (rules, limit) = (this.get(vm).options().expect::<Dialect>().rules(), vm.state::<Settings>().field_limit);
        let field = Wtf8Buf::with_capacity(64);
        let mut parser = Parser { rules, limit, row, field, place: Place::Start, was_quoted: false, is_escaped: false };
        // A code point takes at most four bytes, so a longer field is over the limit already.
        while parser.read(vm, &line)? && parser.field.len() as i64 / 4 <= limit {
            vm.reserve(parser.field.len())?;
            match Self::fetch(vm, this)? {
                Some(next) => line = next,
                None if rules.is_strict => return Err(ERROR.raise(vm, "unexpected end of data")),
                None => break,
            }
        }
        parser.end_field(vm).map(|()| Some(parser.row.erase()))
    }

    #[getter]
    fn dialect(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.options()
    }

    /// How many lines have been read.
    #[getter]
    fn line_num(&self, _vm: &Vm<'h>) -> usize {
        self.lines_read.get()
    }
}
