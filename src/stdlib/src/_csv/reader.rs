//! From lines to rows.

use std::cell::Cell;
use std::ops::Range;

use tenure_runtime::builtins::float;
use tenure_runtime::builtins::iterators::{ITERATOR, Next};
use tenure_runtime::prelude::*;

use super::dialect::{Dialect, Quoting, Rules};
use super::{ERROR, Settings};

pub static READER: TypeSpec =
    TypeSpec::new::<Reader>("_csv.reader").doc("An iterator over the rows in some lines.").defs(&[&ITERATOR, &METHODS]);

layout! {
    /// `lines` is an iterator, and `options` a [`Dialect`]. A row is expected to have as many fields as the last.
    pub struct Reader<'h> { plain: { lines_read: Cell<usize>, last_width: Cell<usize> }, refs: { lines, options } }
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

/// A row in the making. No Python code runs while it reads a line.
struct Parser<'h> {
    rules: Rules,
    limit: i64,
    row: Handle<'h, List<'h>>,
    /// The indices in `row` of the fields that are yet to be made floats.
    numbers: Vec<usize>,
    /// The field so far is `pieces`, and then this stretch of the line. Most fields are just one stretch.
    stretch: Range<usize>,
    pieces: Wtf8Buf,
    place: Place,
    was_quoted: bool,
    is_escaped: bool,
}

enum Fault<'h> {
    Raised(Raised<'h>),
    /// The message of a `csv.Error`.
    Malformed(String),
}

impl<'h> Parser<'h> {
    /// Adds a `stretch` of `line` to the field.
    #[inline(always)]
    fn keep(&mut self, line: &Wtf8, stretch: Range<usize>) {
        if self.stretch.end != stretch.start {
            if !self.stretch.is_empty() {
                self.pieces.push_wtf8(&line[self.stretch.clone()]);
            }
            self.stretch.start = stretch.start;
        }
        self.stretch.end = stretch.end;
    }

    #[inline(always)]
    fn end_field(&mut self, vm: &Vm<'h>, line: &Wtf8) -> Result<(), Fault<'h>> {
        let mut field = &line[std::mem::take(&mut self.stretch)];
        if !self.pieces.is_empty() {
            self.pieces.push_wtf8(field);
            field = &self.pieces;
        }
        let (text, row) = (vm.new_str(field).map_err(Fault::Raised)?, self.row.get(vm));
        if text.get(vm).len() as i64 > self.limit {
            return Err(Fault::Malformed(format!("field larger than field limit ({})", self.limit)));
        }
        let mut value = text.peek(vm);
        match (std::mem::take(&mut self.was_quoted), field.is_empty(), self.rules.quoting) {
            (false, true, Quoting::Strings | Quoting::NotNull) => value = Ref::NONE,
            (false, false, Quoting::Strings | Quoting::NonNumeric) => self.numbers.push(row.len()),
            _ => {}
        }
        self.pieces.clear();
        row.push(vm, value).map_err(Fault::Raised)
    }

    /// Reads a line, and tells whether the row goes on in the next.
    #[inline(always)]
    fn read(&mut self, vm: &Vm<'h>, line: &Wtf8) -> Result<bool, Fault<'h>> {
        let (Rules { delimiter, escape, is_doubling, .. }, specials) = (self.rules, self.rules.specials());
        let quote = self.rules.quote.filter(|_| self.rules.quoting != Quoting::Never);
        let (mut at, mut has_escaped_end) = (0, false);
        while let Some(point) = line[at..].code_points().next() {
            let (is_end, is_quote) = (point == '\r' || point == '\n', Some(point) == quote);
            let (place, is_kept) = match self.place {
                place if self.is_escaped => (place, true),
                Place::Finished if !is_end => {
                    let complaint =
                        "new-line character seen in unquoted field - do you need to open the file with newline=''?";
                    return Err(Fault::Malformed(complaint.into()));
                }
                Place::Start | Place::Bare | Place::Quoted if Some(point) == escape => {
                    self.place = if self.place == Place::Quoted { Place::Quoted } else { Place::Bare };
                    (self.is_escaped, has_escaped_end, at) = (true, false, at + point.len_wtf8());
                    continue;
                }
                Place::Quoted if is_quote => (if is_doubling { Place::Closed } else { Place::Bare }, false),
                Place::Quoted => (Place::Quoted, true),
                Place::Start | Place::Closed if is_quote => {
                    (Place::Quoted, std::mem::replace(&mut self.was_quoted, true))
                }
                Place::Start if point == ' ' && self.rules.skips_space => (Place::Start, false),
                _ if is_end => (Place::Finished, false),
                _ if point == delimiter => self.end_field(vm, line).map(|()| (Place::Start, false))?,
                Place::Closed if self.rules.is_strict => {
                    return Err(Fault::Malformed(format!("'{delimiter}' expected after '{}'", quote.unwrap_or(point))));
                }
                _ => (Place::Bare, true),
            };
            let start = at;
            at += point.len_wtf8();
            has_escaped_end = std::mem::take(&mut self.is_escaped) && is_end && at == line.len();
            self.place = place;
            if is_kept {
                at += specials.plain_length(&line.as_bytes()[at..]);
                self.keep(line, start..at);
            }
        }
        let is_escaped = std::mem::take(&mut self.is_escaped);
        if !is_escaped && !has_escaped_end && self.place != Place::Quoted {
            return self.end_field(vm, line).map(|()| false);
        }
        self.pieces.push_wtf8(&line[std::mem::take(&mut self.stretch)]);
        self.pieces.extend(is_escaped.then_some('\n'));
        Ok(true)
    }

    /// Reads `line`, and as many more as quotes and escapes carry the row on to.
    fn read_row(&mut self, vm: &mut Vm<'h>, reader: &Obj<'h, Reader<'h>>, mut line: Line<'h>) -> Result<(), Fault<'h>> {
        while self.read(vm, line.get(vm).text())? {
            vm.reserve(self.pieces.len()).map_err(Fault::Raised)?;
            // A code point takes at most four bytes, so a longer field is over the limit already.
            if self.pieces.len() as i64 / 4 <= self.limit {
                if let Some(next) = Reader::fetch(vm, reader).map_err(Fault::Raised)? {
                    line = next;
                    continue;
                } else if self.rules.is_strict {
                    return Err(Fault::Malformed("unexpected end of data".into()));
                }
            }
            return self.end_field(vm, Default::default());
        }
        Ok(())
    }
}

type Line<'h> = Handle<'h, Str<'h>>;

impl<'h> Reader<'h> {
    #[inline]
    fn fetch(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Line<'h>>> {
        let Some(line) = vm.next_of(this, Self::lines)? else { return Ok(None) };
        let line = line.downcast::<Str>().map_err(|other| {
            let actual = vm.type_name(&other);
            ERROR.raise(
                vm,
                format!("iterator should return strings, not {actual} (the file should be opened in text mode)"),
            )
        })?;
        this.get(vm).lines_read.update(|count| count + 1);
        vm.reserve(line.get(vm).as_bytes().len()).map(|()| Some(line))
    }
}

#[natives(METHODS)]
impl<'h> Reader<'h> {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let Some(line) = Self::fetch(vm, this)? else { return Ok(None) };
        let row = vm.alloc::<List>(0)?;
        if line.get(vm).as_bytes().iter().all(|byte| matches!(byte, b'\r' | b'\n')) {
            return Ok(Some(row.erase()));
        }
        row.get(vm).reserve(vm, this.get(vm).last_width.get())?;
        let mut parser = Parser {
            rules: this.get(vm).options().expect::<Dialect>().rules(),
            limit: vm.state::<Settings>().field_limit,
            row,
            numbers: Vec::new(),
            stretch: 0..0,
            pieces: Wtf8Buf::new(),
            place: Place::Start,
            was_quoted: false,
            is_escaped: false,
        };
        parser.read_row(vm, this, line).map_err(|fault| match fault {
            Fault::Raised(error) => error,
            Fault::Malformed(complaint) => ERROR.raise(vm, complaint),
        })?;
        let Parser { row, numbers, .. } = parser;
        for index in numbers {
            // The program can reach the row through `gc`.
            let Some(text) = row.get(vm).items().get(index).map(|text| text.root(vm)) else { break };
            let number = float::convert(vm, &text).into_obj(vm)?;
            vm.set_item(&row, &*index.into_obj(vm)?, &number)?;
        }
        this.get(vm).last_width.set(row.get(vm).len());
        Ok(Some(row.erase()))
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
