//! From JSON to objects.

use std::cell::Cell;

use hashbrown::HashTable;

use super::scalars::{self, Flaw, Numeral};
use crate::support::keys;
use tenure_runtime::builtins::{float, int};
use tenure_runtime::prelude::*;

pub static SCANNER: TypeSpec = TypeSpec::new::<Scanner>("_json.Scanner").defs(&[&SCAN]);

/// The members of an object wait until there are so many, so that a small dict is sized once.
const BATCH: usize = 64;

layout! {
    /// What a `JSONDecoder` asks for. A hook is empty where that is the default.
    pub struct Scanner<'h> {
        plain: { is_strict: Cell<bool> },
        refs: { object_hook, pairs_hook, float_hook, int_hook, constant_hook, recent_keys },
    }
}

enum Stop<'h> {
    Flaw(Flaw),
    Raised(Raised<'h>),
}

impl From<Flaw> for Stop<'_> {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(flaw)
    }
}

impl<'h> From<Raised<'h>> for Stop<'h> {
    fn from(error: Raised<'h>) -> Self {
        Self::Raised(error)
    }
}

type Parsed<'h, T = Handle<'h>> = Result<T, Stop<'h>>;

#[cold]
fn decode_error<'h>(vm: &mut Vm<'h>, document: &Obj<'h, Str<'h>>, Flaw(message, at): Flaw) -> Raised<'h> {
    let class = vm.import("json.decoder").and_then(|module| vm.get_attr(&module, vm.name("JSONDecodeError")));
    match class.and_then(|class| Ok((class, vm.new_str(message)?, document.get(vm).char_index(at).into_obj(vm)?))) {
        Ok((class, message, index)) => vm.construct_error(&class, &[&message, document, &index]),
        Err(error) => error,
    }
}

fn share<'h>(vm: &Vm<'h>, keys: &mut HashTable<Handle<'h, Str<'h>>>, text: &Wtf8) -> Res<'h, Handle<'h, Str<'h>>> {
    let key = vm.new_str(text)?;
    let hash = |key: &Handle<'h, Str<'h>>| u64::from(key.get(vm).hash()) * 0x1_0000_0001;
    let is_same = |other: &Handle<'h, Str<'h>>| other.get(vm).as_bytes() == text.as_bytes();
    Ok(keys.entry(hash(&key), is_same, hash).or_insert_with(|| key.clone()).get().clone())
}

struct Parser<'a, 'h> {
    scanner: &'a Obj<'h, Scanner<'h>>,
    document: &'a Obj<'h, Str<'h>>,
    /// An offset in bytes.
    at: usize,
    /// The keys so far that were not in the cache, so that equal ones are one object.
    keys: HashTable<Handle<'h, Str<'h>>>,
    scratch: Wtf8Buf,
    /// Those of the open objects that are not yet in their dicts.
    members: Vec<(Handle<'h, Str<'h>>, Handle<'h>)>,
}

impl<'h> Parser<'_, 'h> {
    /// Skips whitespace, and gives the byte after it.
    #[inline(always)]
    fn peek(&mut self, text: &Wtf8) -> Option<u8> {
        loop {
            match *text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Skips whitespace, and then `byte` if that is next.
    #[inline(always)]
    fn take(&mut self, text: &Wtf8, byte: u8) -> bool {
        let is_next = self.peek(text) == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Reads what follows an item, and says whether that was the last.
    #[inline(always)]
    fn is_closed(&mut self, text: &Wtf8, closer: u8) -> Result<bool, Flaw> {
        let (next, comma) = (self.peek(text), self.at);
        self.at += 1;
        match next {
            _ if next == Some(closer) => Ok(true),
            Some(b',') if self.peek(text) != Some(closer) => Ok(false),
            Some(b',') if closer == b'}' => Err(Flaw("Illegal trailing comma before end of object", comma)),
            Some(b',') => Err(Flaw("Illegal trailing comma before end of array", comma)),
            _ => Err(Flaw("Expecting ',' delimiter", comma)),
        }
    }

    /// Reads up to the value of a member.
    #[inline(always)]
    fn key(&mut self, vm: &Vm<'h>, text: &Wtf8) -> Parsed<'h, Handle<'h, Str<'h>>> {
        if !self.take(text, b'"') {
            return Err(Flaw("Expecting property name enclosed in double quotes", self.at).into());
        }
        let scanner = self.scanner.get(vm);
        let key = scalars::string(text, &mut self.at, scanner.is_strict.get(), &mut self.scratch)?;
        let key = keys::recall(vm, scanner.recent_keys().expect(), key.as_bytes(), || share(vm, &mut self.keys, key))?;
        if !self.take(text, b':') {
            return Err(Flaw("Expecting ':' delimiter", self.at).into());
        }
        self.peek(text);
        Ok(key)
    }

    /// Moves the members from `first` on into `object`, a dict or a list of pairs.
    fn settle(&mut self, vm: &Vm<'h>, object: &Obj<'h>, first: usize) -> Res<'h, ()> {
        let mut members = self.members.drain(first..);
        let Some(dict) = object.view::<Dict>(vm) else {
            return members.try_for_each(|pair| object.peek(vm).expect::<List>().push(vm, pair.into_obj(vm)?));
        };
        dict.reserve(vm, members.len())?;
        members.try_for_each(|(key, value)| dict.set_name(vm, key.get(vm), value))
    }

    fn object(&mut self, vm: &mut Vm<'h>) -> Parsed<'h> {
        vm.check_stack(" while decoding a JSON object from a unicode string")?;
        let (pairs_hook, first) = (self.scanner.get(vm).pairs_hook().load(vm), self.members.len());
        let object = if pairs_hook.is_some() { vm.alloc::<List>(0)?.erase() } else { vm.new_dict()?.erase() };
        let mut text = self.document.get(vm).text();
        let mut is_closed = self.take(text, b'}');
        while !is_closed {
            let key = self.key(vm, text)?;
            let value = match self.scalar(vm, text)? {
                Some(value) => value,
                None => {
                    let value = self.other(vm)?;
                    text = self.document.get(vm).text();
                    value
                }
            };
            self.members.push((key, value));
            is_closed = self.is_closed(text, b'}')?;
            if is_closed || self.members.len() - first == BATCH {
                self.settle(vm, &object, first)?;
                vm.poll()?;
                text = self.document.get(vm).text();
            }
        }
        match pairs_hook.or_else(|| self.scanner.get(vm).object_hook().load(vm)) {
            Some(hook) => Ok(vm.call(&hook, &[&object])?),
            None => Ok(object),
        }
    }

    fn array(&mut self, vm: &mut Vm<'h>) -> Parsed<'h> {
        vm.check_stack(" while decoding a JSON array from a unicode string")?;
        let list = vm.alloc::<List>(0)?;
        let mut is_closed = self.take(self.document.get(vm).text(), b']');
        while !is_closed {
            vm.poll()?;
            let item = self.value(vm)?;
            vm.list_append(&list, &item)?;
            is_closed = self.is_closed(self.document.get(vm).text(), b']')?;
        }
        Ok(list.erase())
    }

    /// Reads the next value, if that takes no hook and has no parts.
    #[inline(always)]
    fn scalar(&mut self, vm: &Vm<'h>, text: &Wtf8) -> Parsed<'h, Option<Handle<'h>>> {
        let scanner = self.scanner.get(vm);
        let (value, length) = match &text.as_bytes()[self.at..] {
            [b'"', ..] => {
                self.at += 1;
                let string = scalars::string(text, &mut self.at, scanner.is_strict.get(), &mut self.scratch)?;
                return Ok(Some(vm.new_str(string)?.erase()));
            }
            [b'n', b'u', b'l', b'l', ..] => (Handle::none(), 4),
            [b't', b'r', b'u', b'e', ..] => (Handle::bool(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Handle::bool(false), 5),
            rest => match scalars::number(rest) {
                Some((Numeral::Small(n), length)) if scanner.int_hook().filled().is_none() => (vm.new_int(n)?, length),
                Some((Numeral::Real, length)) if scanner.float_hook().filled().is_none() => {
                    (float::text::parse(&rest[..length]).into_obj(vm)?, length)
                }
                _ => return Ok(None),
            },
        };
        self.at += length;
        Ok(Some(value))
    }

    /// Reads a value that [`scalar`](Self::scalar) does not.
    fn other(&mut self, vm: &mut Vm<'h>) -> Parsed<'h> {
        let (scanner, start) = (self.scanner.get(vm), self.at);
        let rest = &self.document.get(vm).as_bytes()[start..];
        if let [opener @ (b'{' | b'['), ..] = *rest {
            self.at += 1;
            return if opener == b'{' { self.object(vm) } else { self.array(vm) };
        }
        let constant = ["NaN", "Infinity", "-Infinity"].into_iter().find(|name| rest.starts_with(name.as_bytes()));
        let (hook, length) = match (constant, scalars::number(rest)) {
            (Some(name), _) => (Some(scanner.constant_hook().root(vm)), name.len()),
            (_, Some((Numeral::Real, length))) => (scanner.float_hook().load(vm), length),
            (_, Some((_, length))) => (scanner.int_hook().load(vm), length),
            _ => {
                let index = self.document.get(vm).char_index(start).into_obj(vm)?;
                return Err(vm.construct_error(vm.class(Builtin::StopIteration), &[&index]).into());
            }
        };
        self.at += length;
        let Some(hook) = hook else {
            let digits = smallvec::SmallVec::<[u8; 32]>::from_slice(&rest[..length]);
            return Ok(int::text::parse(vm, &digits, 10).into_obj(vm)?);
        };
        let text = vm.new_str(&self.document.get(vm).text()[start..self.at])?;
        Ok(vm.call(&hook, &[&text])?)
    }

    #[inline(always)]
    fn value(&mut self, vm: &mut Vm<'h>) -> Parsed<'h> {
        self.scalar(vm, self.document.get(vm).text())?.map_or_else(|| self.other(vm), Ok)
    }
}

#[natives(SCAN)]
impl<'h> Scanner<'h> {
    /// Takes its settings from a `JSONDecoder`.
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, #[kw] context: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(cls, 0)?;
        let is_strict = vm.get_attr(context, vm.name("strict")).and_then(|strict| vm.is_true(&strict))?;
        this.get(vm).is_strict.set(is_strict);
        let (float, int, none) = (vm.class(Builtin::Float).any(), vm.class(Builtin::Int).any(), Handle::none());
        for (name, field, default) in [
            ("object_hook", Self::object_hook as for<'a> fn(&'a Self) -> Field<'a, 'h>, &*none),
            ("object_pairs_hook", Self::pairs_hook, &none),
            ("parse_float", Self::float_hook, float),
            ("parse_int", Self::int_hook, int),
            ("parse_constant", Self::constant_hook, &none),
        ] {
            let hook = vm.get_attr(context, vm.name(name))?;
            if !hook.same(default) {
                field(this.get(vm)).set(vm, hook);
            }
        }
        keys::cache(vm).map(|cache| this.get(vm).recent_keys().set(vm, cache)).map(|()| this)
    }

    /// The value that starts at `idx`, and where it ends; a StopIteration if none does.
    #[slot]
    fn __call__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] string: &Obj<'h, Str<'h>>,
        idx: i64,
    ) -> Res<'h, (Handle<'h>, usize)> {
        let index = usize::try_from(idx).map_err(|_| vm.value_error("idx cannot be negative"))?;
        let at = string.get(vm).byte_offset(index.min(string.get(vm).len()));
        let (keys, scratch, members) = (HashTable::new(), Wtf8Buf::new(), Vec::with_capacity(BATCH));
        let mut parser = Parser { scanner: this, document: string, at, keys, scratch, members };
        match parser.value(vm) {
            Ok(value) => Ok((value, string.get(vm).char_index(parser.at))),
            Err(Stop::Flaw(flaw)) => Err(decode_error(vm, string, flaw)),
            Err(Stop::Raised(error)) => Err(error),
        }
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The string whose opening quote is just before `end`, and where it ends.
    fn scanstring(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>, end: i64, strict: Option<bool>) -> Res<'h> {
        let (document, mut scratch) = (string.get(vm), Wtf8Buf::new());
        let index = usize::try_from(end).ok().filter(|&index| index <= document.len());
        let mut at = document.byte_offset(index.ok_or_else(|| vm.value_error("end is out of bounds"))?);
        match scalars::string(document.text(), &mut at, strict != Some(false), &mut scratch) {
            Ok(found) => (found, document.char_index(at)).into_obj(vm),
            Err(flaw) => Err(decode_error(vm, string, flaw)),
        }
    }
}
