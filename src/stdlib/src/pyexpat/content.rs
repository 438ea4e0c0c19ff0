//! Turns tokens into calls of the handlers. What belongs to the prolog or needs the DTD goes to a method of the
//! subclass.

use std::ops::Range;

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

use super::names::{Role, Written};
use super::reader::{OPEN_WORDS, Pick, Reader, Stage, given, malformed};
use super::tokens::{self, Attribute, Stop, Token, as_text, with_plain_newlines};

/// Room is made for the strings of a token that is longer.
const LONG_TOKEN: usize = 4096;

/// One pass over some input, or over the text of an entity.
pub struct Pass<'a, 'h> {
    reader: &'a Obj<'h, Reader<'h>>,
    data: &'a Obj<'h, Bytes<'h>>,
    is_input: bool,
    /// Where the token in hand starts in `data`, and its length.
    start: usize,
    length: usize,
    attributes: Vec<Attribute>,
}

impl<'a, 'h> Pass<'a, 'h> {
    pub fn new(reader: &'a Obj<'h, Reader<'h>>, data: &'a Obj<'h, Bytes<'h>>, start: usize, is_input: bool) -> Self {
        Self { reader, data, is_input, start, length: 0, attributes: Vec::new() }
    }

    /// Returns where the first token that is not whole starts.
    pub fn run(mut self, vm: &mut Vm<'h>, is_final: bool) -> Res<'h, usize> {
        loop {
            self.advance(vm);
            vm.poll()?;
            let rest = self.data.get(vm).bytes().get(self.start..).unwrap_or_default();
            let token;
            (token, self.length) =
                match tokens::next(rest, self.reader.get(vm).is_in(Stage::Subset), is_final, &mut self.attributes) {
                    Ok(found) => found,
                    Err(Stop::Incomplete) => return Ok(self.start),
                    Err(fault) => return Err(self.refuse(vm, &fault)),
                };
            if self.length > LONG_TOKEN {
                vm.reserve(2 * self.length)?;
            }
            if !self.report(vm, token)? {
                return Ok(self.start);
            }
        }
    }

    /// Moves past the token in hand.
    #[inline]
    fn advance(&mut self, vm: &Vm<'h>) {
        self.start += std::mem::take(&mut self.length);
        if self.is_input {
            self.reader.get(vm).at.set(self.start);
        }
    }

    fn refuse(&self, vm: &mut Vm<'h>, stop: &Stop) -> Raised<'h> {
        match *stop {
            Stop::Fault(name, offset) => malformed(vm, name, if self.is_input { offset } else { 0 }),
            Stop::Incomplete => malformed(vm, "UNCLOSED_TOKEN", 0),
        }
    }

    #[inline]
    fn token<'v>(&self, vm: &'v Vm<'h>) -> &'v [u8] {
        &self.data.get(vm).bytes()[self.start..][..self.length]
    }

    /// A part of the token, as it is written.
    #[inline]
    fn verbatim(&self, vm: &Vm<'h>, span: Range<usize>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.str_from_utf8(&self.token(vm)[span]).expect("a token has been checked")
    }

    /// A part of the token, with its line ends made `\n`.
    fn text(&self, vm: &Vm<'h>, span: Range<usize>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.new_str(&*with_plain_newlines(as_text(&self.token(vm)[span])))
    }

    #[inline]
    fn has(&self, vm: &Vm<'h>, pick: impl Pick<'h>) -> bool {
        given(pick(self.reader.get(vm))).is_some()
    }

    #[inline]
    fn emit(&self, vm: &mut Vm<'h>, pick: impl Pick<'h>, args: &[&Obj<'h>]) -> Res<'h, bool> {
        Reader::emit(vm, self.reader, pick, args)
    }

    /// Gives a part of the token to the default handler.
    fn pass_on(&self, vm: &mut Vm<'h>, span: Range<usize>) -> Res<'h, ()> {
        if self.has(vm, Reader::on_default) && !span.is_empty() {
            self.emit(vm, Reader::on_default, &[&*self.verbatim(vm, span)?])?;
        }
        Ok(())
    }

    /// Calls a method of the subclass with a part of the token.
    fn delegate(&self, vm: &mut Vm<'h>, method: &str, span: Range<usize>) -> Res<'h> {
        vm.call_method(self.reader, method, &[&*self.text(vm, span)?])
    }

    /// Returns false if more must arrive first.
    #[inline]
    fn report(&mut self, vm: &mut Vm<'h>, token: Token) -> Res<'h, bool> {
        let (length, is_content) = (self.length, self.reader.get(vm).is_in(Stage::Content));
        let is_handled = match token {
            Token::Start { name, is_empty } => {
                if !is_content {
                    self.check_place(vm, &Token::Start { name: name.clone(), is_empty })?;
                }
                self.start_element(vm, name)?;
                if is_empty {
                    self.advance(vm);
                    self.end_element(vm, None)?;
                }
                true
            }
            Token::End { name } => self.end_element(vm, Some(name)).map(|()| true)?,
            Token::Text { .. } | Token::Character(_) | Token::Entity | Token::Cdata if !is_content => {
                self.check_place(vm, &token).map(|()| false)?
            }
            Token::Text { .. } | Token::Character(_) if !self.has(vm, Reader::on_text) => false,
            Token::Text { has_line_ends: true } => self.lines(vm, 0..length).map(|()| true)?,
            Token::Text { .. } => {
                Reader::characters(vm, self.reader, &*self.verbatim(vm, 0..length)?).map(|()| true)?
            }
            Token::Character(found) => {
                Reader::characters(vm, self.reader, &*vm.new_char(found.into())?).map(|()| true)?
            }
            Token::Entity => self.delegate(vm, "_general_entity", 1..length - 1)?.as_bool() == Some(true),
            Token::Cdata => self.cdata(vm).map(|()| true)?,
            Token::Comment => self.emit(vm, Reader::on_comment, &[&*self.text(vm, 4..length - 3)?])?,
            Token::Instruction { target, data } => {
                self.emit(vm, Reader::on_instruction, &[&*self.verbatim(vm, target)?, &*self.text(vm, data)?])?
            }
            Token::Declaration => self.delegate(vm, "_declaration", 0..length).map(|_| true)?,
            Token::Parameter => self.delegate(vm, "_parameter", 1..length - 1).map(|_| true)?,
            Token::Close => self.delegate(vm, "_close", 0..length).map(|_| true)?,
            Token::Section => return self.section(vm),
        };
        if is_handled { Ok(true) } else { self.pass_on(vm, 0..length).map(|()| true) }
    }

    /// Outside the content there may only be blanks, and the tag that starts it.
    fn check_place(&self, vm: &mut Vm<'h>, token: &Token) -> Res<'h, ()> {
        let (reader, blanks) = (self.reader.get(vm), self.length - self.token(vm).trim_ascii_start().len());
        let error = match token {
            Token::Text { .. } if blanks == self.length => return Ok(()),
            Token::Character(_) | Token::Entity => "INVALID_TOKEN",
            _ if reader.is_in(Stage::Epilog) => "JUNK_AFTER_DOC_ELEMENT",
            Token::Start { .. } if !reader.is_in(Stage::Subset) => {
                if reader.is_in(Stage::Prolog) {
                    vm.call_method(self.reader, "_read_external_subset", &[])?;
                }
                self.reader.get(vm).stage.set(Stage::Content as usize);
                return Ok(());
            }
            _ => "SYNTAX",
        };
        Err(malformed(vm, error, blanks))
    }

    fn section(&mut self, vm: &mut Vm<'h>) -> Res<'h, bool> {
        let (opening, end) = (self.verbatim(vm, 0..self.length)?, (self.start + self.length).into_obj(vm)?);
        let after = vm.call_method(self.reader, "_section", &[&opening, self.data, &end])?.as_int();
        let after = after.and_then(|after| usize::try_from(after).ok());
        self.length = after.map_or(0, |after| after.saturating_sub(self.start).max(self.length));
        Ok(after.is_some())
    }

    /// Reports text that is not empty. Unless it is buffered, each line end goes by itself.
    fn lines(&self, vm: &mut Vm<'h>, span: Range<usize>) -> Res<'h, ()> {
        if self.reader.get(vm).buffers.get() {
            return Reader::characters(vm, self.reader, &*self.text(vm, span)?);
        }
        let mut at = span.start;
        while at < span.end {
            let rest = &self.token(vm)[at..span.end];
            let (piece, length) = match rest {
                [b'\r', b'\n', ..] => ("\n", 2),
                [b'\r' | b'\n', ..] => ("\n", 1),
                _ => {
                    let length = memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len());
                    (as_text(&rest[..length]), length)
                }
            };
            let piece = vm.new_str(piece)?;
            if self.is_input {
                self.reader.get(vm).at.set(self.start + at);
            }
            Reader::characters(vm, self.reader, &piece)?;
            at += length;
        }
        Ok(())
    }

    fn cdata(&self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let text = "<![CDATA[".len()..self.length - "]]>".len();
        if !self.emit(vm, Reader::on_cdata, &[])? {
            self.pass_on(vm, 0..text.start)?;
        }
        if self.has(vm, Reader::on_text) && !text.is_empty() {
            self.lines(vm, text.clone())?;
        } else {
            self.pass_on(vm, text.clone())?;
        }
        if self.emit(vm, Reader::on_cdata_end, &[])? { Ok(()) } else { self.pass_on(vm, text.end..self.length) }
    }

    /// The value of an attribute. If that refers to an entity, it is a tuple of its text.
    fn value(&self, vm: &mut Vm<'h>, attribute: &Attribute) -> Res<'h> {
        if attribute.is_plain {
            return self.verbatim(vm, attribute.value.clone()).map(Handle::erase);
        }
        match tokens::attribute_value(self.token(vm), attribute.value.clone()) {
            Ok(Some(value)) => value.into_obj(vm),
            Ok(None) => (self.text(vm, attribute.value.clone())?,).into_obj(vm),
            Err(fault) => Err(self.refuse(vm, &fault)),
        }
    }

    /// The attributes by their reported names, unless the tag declares a namespace or needs the DTD.
    fn plain_attributes(&self, vm: &mut Vm<'h>) -> Res<'h, Option<Handle<'h, Dict<'h>>>> {
        let is_declaration = |attribute: &Attribute| self.token(vm)[attribute.name.clone()].starts_with(b"xmlns");
        if self.has(vm, Reader::separator) && self.attributes.iter().any(is_declaration) {
            return Ok(None);
        }
        let values = vm.new_dict_for(self.attributes.len())?;
        for attribute in &self.attributes {
            let value = self.value(vm, attribute)?;
            if !value.is::<Str>() {
                return Ok(None);
            }
            let name = self.reader.get(vm).written(vm, &self.token(vm)[attribute.name.clone()], Role::Attribute)?;
            let name = Reader::reported(vm, self.reader, &name, Role::Attribute)?;
            vm.dict_set(&values, &name, &value)?;
        }
        Self::distinct(vm, values, self.attributes.len()).map(Some)
    }

    /// Two prefixes may stand for one URI.
    fn distinct(vm: &mut Vm<'h>, values: Handle<'h, Dict<'h>>, count: usize) -> Res<'h, Handle<'h, Dict<'h>>> {
        if values.get(vm).len() == count { Ok(values) } else { Err(malformed(vm, "DUPLICATE_ATTRIBUTE", 0)) }
    }

    /// The attributes by their reported names, and what the subclass needs to undo the tag's declarations.
    fn completed_attributes(&self, vm: &mut Vm<'h>, tag: &Written<'h>) -> Res<'h, (Handle<'h, Dict<'h>>, Handle<'h>)> {
        let (written, values) = (vm.new_dict_for(self.attributes.len())?, vm.new_dict()?);
        for attribute in &self.attributes {
            let (name, value) = (self.verbatim(vm, attribute.name.clone())?, self.value(vm, attribute)?);
            vm.dict_set(&written, &name, &value)?;
        }
        let outer = vm.call_method(self.reader, "_complete", &[&tag.text, &written])?;
        let pairs = written.get(vm).iter().filter_map(|entry| Some((entry.key.view::<Str>()?, entry.value)));
        let pairs: Vec<_> = pairs.map(|(name, value)| (name.root(vm), value.root(vm))).collect();
        for (name, value) in &pairs {
            let name = Reader::resolve(vm, self.reader, name, Role::Attribute)?;
            vm.dict_set(&values, &name, value)?;
        }
        Ok((Self::distinct(vm, values, pairs.len())?, outer))
    }

    #[inline]
    fn start_element(&self, vm: &mut Vm<'h>, name: Range<usize>) -> Res<'h, ()> {
        let reader = self.reader.get(vm);
        let tag = reader.written(vm, &self.token(vm)[name], Role::Element)?;
        let declared = reader.declared().view::<Dict>().filter(|declared| !declared.is_empty());
        let is_declared = declared.is_some_and(|declared| declared.find_name(tag.text.get(vm)).is_some());
        let (values, outer) = if !is_declared && self.attributes.is_empty() {
            (None, Handle::none())
        } else if !is_declared && let Some(values) = self.plain_attributes(vm)? {
            (Some(values), Handle::none())
        } else {
            self.completed_attributes(vm, &tag).map(|(values, outer)| (Some(values), outer))?
        };
        let (name, reader) = (Reader::reported(vm, self.reader, &tag, Role::Element)?, self.reader.get(vm));
        reader.open_elements().push::<OPEN_WORDS>(vm, [tag.text.peek(vm), name.peek(vm), outer.peek(vm)])?;
        if !self.has(vm, Reader::on_start) {
            return self.pass_on(vm, 0..self.length);
        }
        let attributes = match values {
            _ if reader.is_ordered.get() => {
                let list = vm.alloc::<List>(0)?;
                let entries = values.iter().flat_map(|values| values.get(vm).iter());
                entries.flat_map(|entry| [entry.key, entry.value]).try_for_each(|part| list.get(vm).push(vm, part))?;
                list.erase()
            }
            Some(values) => values.erase(),
            None if reader.omits_empty.get() => Handle::none(),
            None => vm.new_dict()?.erase(),
        };
        self.emit(vm, Reader::on_start, &[&name, &attributes]).map(drop)
    }

    /// An empty element has no `name` here.
    #[inline]
    fn end_element(&self, vm: &mut Vm<'h>, name: Option<Range<usize>>) -> Res<'h, ()> {
        let (reader, open) = (self.reader.get(vm), self.reader.get(vm).open_elements());
        let Some(top) = open.top(OPEN_WORDS).filter(|_| open.len() / OPEN_WORDS > reader.floor.get()) else {
            let (error, offset) = if reader.is_in(Stage::Content) { ("ASYNC_ENTITY", 0) } else { ("INVALID_TOKEN", 1) };
            return Err(malformed(vm, error, offset));
        };
        if name.is_some_and(|name| self.token(vm)[name] != *top.at(0).expect::<Str>().as_bytes()) {
            return Err(malformed(vm, "TAG_MISMATCH", 2));
        }
        let (name, outer) = (top.at(1).root(vm), top.at(2).root(vm));
        open.discard(vm, OPEN_WORDS);
        if open.is_empty() && !reader.is_entity.get() {
            reader.stage.set(Stage::Epilog as usize);
        }
        if !self.emit(vm, Reader::on_end, &[&name])? {
            self.pass_on(vm, 0..self.length)?;
        }
        if outer.is_none() { Ok(()) } else { vm.call_method(self.reader, "_end_namespaces", &[&outer]).map(drop) }
    }
}
