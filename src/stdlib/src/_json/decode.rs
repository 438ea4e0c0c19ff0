//! From JSON to objects.

use hashbrown::HashTable;

use super::ESCAPES;
use tenure_runtime::builtins::{float, int};
use tenure_runtime::prelude::*;

/// What a `JSONDecoder` asks for; `None` where that is the default.
#[derive(Default)]
struct Hooks<'h> {
    object: Option<Handle<'h>>,
    pairs: Option<Handle<'h>>,
    float: Option<Handle<'h>>,
    int: Option<Handle<'h>>,
    constant: Option<Handle<'h>>,
}

struct Parser<'a, 'h> {
    document: &'a Obj<'h, Str<'h>>,
    /// An offset in bytes.
    at: usize,
    is_strict: bool,
    hooks: Hooks<'h>,
    /// The keys so far, so that equal ones are one object.
    keys: HashTable<Handle<'h, Str<'h>>>,
}

fn hex_unit(bytes: &[u8]) -> Option<u16> {
    bytes.get(..4)?.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

impl<'a, 'h> Parser<'a, 'h> {
    fn new(vm: &Vm<'h>, document: &'a Obj<'h, Str<'h>>, index: usize, is_strict: bool, hooks: Hooks<'h>) -> Self {
        let at = document.get(vm).byte_offset(index.min(document.get(vm).len()));
        Self { document, at, is_strict, hooks, keys: HashTable::new() }
    }

    #[inline]
    fn rest<'v>(&self, vm: &'v Vm<'h>) -> &'v [u8] {
        &self.document.get(vm).as_bytes()[self.at..]
    }

    fn index(&self, vm: &Vm<'h>) -> usize {
        self.document.get(vm).char_index(self.at)
    }

    #[cold]
    fn fail(&mut self, vm: &mut Vm<'h>, message: &str, at: usize) -> Raised<'h> {
        self.at = at;
        let class = vm.import("json.decoder").and_then(|module| vm.get_attr(&module, vm.name("JSONDecodeError")));
        match class.and_then(|class| Ok((class, vm.new_str(message)?, self.index(vm).into_obj(vm)?))) {
            Ok((class, message, index)) => vm.construct_error(&class, &[&message, self.document, &index]),
            Err(error) => error,
        }
    }

    /// Skips whitespace, and then `byte` if that is next.
    #[inline]
    fn take(&mut self, vm: &Vm<'h>, byte: u8) -> bool {
        self.skip_space(vm);
        let is_next = self.rest(vm).first() == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn skip_space(&mut self, vm: &Vm<'h>) {
        self.at += self.rest(vm).iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
    }

    /// The string whose opening quote has been read.
    fn string(&mut self, vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        let (text, quote, mut out) = (self.document.get(vm).text(), self.at.saturating_sub(1), Wtf8Buf::new());
        let (message, at) = loop {
            let stops = |&byte: &u8| byte == b'"' || byte == b'\\' || byte < b' ' && self.is_strict;
            let Some(length) = self.rest(vm).iter().position(stops) else {
                break ("Unterminated string starting at", quote);
            };
            let (run, at) = (&text[self.at..self.at + length], self.at + length);
            self.at = at + 1;
            if text.as_bytes()[at] == b'"' && out.is_empty() {
                return vm.new_str(run);
            }
            out.push_wtf8(run);
            match &text.as_bytes()[at..] {
                [b'"', ..] => return vm.new_str(out),
                [b'\\'] => break ("Unterminated string starting at", quote),
                [b'\\', b'u', digits @ ..] => {
                    let Some(unit) = hex_unit(digits) else { break ("Invalid \\uXXXX escape", at + 1) };
                    let low = digits[4..].strip_prefix(b"\\u").and_then(hex_unit);
                    let pair =
                        low.and_then(|low| char::decode_utf16([unit, low]).next()?.ok()).filter(|c| c.len_utf16() == 2);
                    out.push(pair.map_or(unit.into(), CodePoint::from));
                    self.at += if pair.is_some() { 11 } else { 5 };
                }
                [b'\\', letter, ..] => {
                    let Some(index) = memchr::memchr(*letter, ESCAPES[0]) else { break ("Invalid \\escape", at) };
                    out.push(ESCAPES[1][index].into());
                    self.at += 1;
                }
                _ => break ("Invalid control character at", at),
            }
        };
        Err(self.fail(vm, message, at))
    }

    fn key(&mut self, vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        let key = self.string(vm)?;
        let hash = |key: &Handle<'h, Str<'h>>| u64::from(key.get(vm).hash()) * 0x1_0000_0001;
        let is_same = |other: &Handle<'h, Str<'h>>| other.get(vm).as_bytes() == key.get(vm).as_bytes();
        Ok(self.keys.entry(hash(&key), is_same, hash).or_insert_with(|| key.clone()).get().clone())
    }

    /// Reads items separated by commas, up to `closer`.
    fn items(
        &mut self,
        vm: &mut Vm<'h>,
        closer: u8,
        kind: &str,
        mut read: impl FnMut(&mut Self, &mut Vm<'h>) -> Res<'h, ()>,
    ) -> Res<'h, ()> {
        vm.check_stack(if closer == b'}' {
            " while decoding a JSON object from a unicode string"
        } else {
            " while decoding a JSON array from a unicode string"
        })?;
        let mut is_closed = self.take(vm, closer);
        while !is_closed {
            vm.poll()?;
            read(self, vm)?;
            is_closed = self.take(vm, closer);
            let comma = self.at;
            if !is_closed && !self.take(vm, b',') {
                return Err(self.fail(vm, "Expecting ',' delimiter", comma));
            }
            if !is_closed && self.take(vm, closer) {
                return Err(self.fail(vm, &format!("Illegal trailing comma before end of {kind}"), comma));
            }
        }
        Ok(())
    }

    fn object(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        let object = if self.hooks.pairs.is_some() { vm.alloc::<List>(0)?.erase() } else { vm.new_dict()?.erase() };
        self.items(vm, b'}', "object", |this, vm| {
            if !this.take(vm, b'"') {
                return Err(this.fail(vm, "Expecting property name enclosed in double quotes", this.at));
            }
            let key = this.key(vm)?;
            if !this.take(vm, b':') {
                return Err(this.fail(vm, "Expecting ':' delimiter", this.at));
            }
            this.skip_space(vm);
            let value = this.value(vm)?;
            match object.view::<Dict>(vm) {
                Some(dict) => dict.set_name(vm, key.get(vm), value),
                None => object.peek(vm).expect::<List>().push(vm, (key, value).into_obj(vm)?),
            }
        })?;
        match self.hooks.pairs.as_ref().or(self.hooks.object.as_ref()) {
            Some(hook) => vm.call(hook, &[&object]),
            None => Ok(object),
        }
    }

    /// Reads `length` bytes, and gives them to `hook`.
    fn through(&mut self, vm: &mut Vm<'h>, hook: Option<Handle<'h>>, length: usize) -> Res<'h> {
        self.at += length;
        let text = vm.new_str(&self.document.get(vm).text()[self.at - length..self.at])?;
        vm.call(&hook.unwrap_or(Handle::none()), &[&text])
    }

    fn number(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        let rest = self.rest(vm);
        let digits = |at: usize| rest.iter().skip(at).take_while(|byte| byte.is_ascii_digit()).count();
        let start = usize::from(rest.starts_with(b"-"));
        let whole = start + if rest.get(start) == Some(&b'0') { 1 } else { digits(start) };
        if whole == start {
            return Err(vm.construct_error(vm.class(Builtin::StopIteration), &[&*self.index(vm).into_obj(vm)?]));
        }
        let extend =
            |end: usize, marks: usize| if digits(end + marks) > 0 { end + marks + digits(end + marks) } else { end };
        let end = if rest.get(whole) == Some(&b'.') { extend(whole, 1) } else { whole };
        let end = match rest[end..] {
            [b'e' | b'E', b'+' | b'-', ..] => extend(end, 2),
            [b'e' | b'E', ..] => extend(end, 1),
            _ => end,
        };
        match if end == whole { &self.hooks.int } else { &self.hooks.float } {
            Some(hook) => self.through(vm, Some(hook.clone()), end),
            None => {
                self.at += end;
                if end == whole {
                    let digits = smallvec::SmallVec::<[u8; 32]>::from_slice(&rest[..end]);
                    int::text::parse(vm, &digits, 10).into_obj(vm)
                } else {
                    float::text::parse(&rest[..end]).into_obj(vm)
                }
            }
        }
    }

    fn value(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        let (value, length) = match self.rest(vm) {
            [opener @ (b'"' | b'{' | b'['), ..] => {
                self.at += 1;
                return match opener {
                    b'"' => self.string(vm).map(Handle::erase),
                    b'{' => self.object(vm),
                    _ => {
                        let list = vm.alloc::<List>(0)?;
                        self.items(vm, b']', "array", |this, vm| {
                            this.value(vm).and_then(|item| vm.list_append(&list, &item))
                        })?;
                        Ok(list.erase())
                    }
                };
            }
            [b'n', b'u', b'l', b'l', ..] => (Handle::none(), 4),
            [b't', b'r', b'u', b'e', ..] => (Handle::bool(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Handle::bool(false), 5),
            rest => {
                return match ["NaN", "Infinity", "-Infinity"].into_iter().find(|name| rest.starts_with(name.as_bytes()))
                {
                    Some(name) => self.through(vm, self.hooks.constant.clone(), name.len()),
                    None => self.number(vm),
                };
            }
        };
        self.at += length;
        Ok(value)
    }
}

struct Decoder;

#[natives(SCAN)]
impl<'h> Decoder {
    /// The value that starts at `idx`, and where it ends; a StopIteration if none does.
    fn scan_once(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw] string: &Obj<'h, Str<'h>>,
        idx: i64,
    ) -> Res<'h, (Handle<'h>, usize)> {
        let index = usize::try_from(idx).map_err(|_| vm.value_error("idx cannot be negative"))?;
        let mut hook = |name: &str, default: Option<Builtin>| {
            let hook = vm.get_attr(this, vm.name(name))?;
            Ok::<_, Raised<'h>>(
                Some(hook).filter(|hook| !hook.is_none() && default.is_none_or(|class| !hook.same(vm.class(class)))),
            )
        };
        let hooks = Hooks {
            object: hook("object_hook", None)?,
            pairs: hook("object_pairs_hook", None)?,
            float: hook("parse_float", Some(Builtin::Float))?,
            int: hook("parse_int", Some(Builtin::Int))?,
            constant: hook("parse_constant", None)?,
        };
        let is_strict = hook("strict", None)?.map_or(Ok(false), |strict| vm.is_true(&strict))?;
        let mut parser = Parser::new(vm, string, index, is_strict, hooks);
        Ok((parser.value(vm)?, parser.index(vm)))
    }
}

#[natives(FUNCTIONS)]
impl<'h> Decoder {
    fn make_scanner(vm: &Vm<'h>, #[kw] context: &Obj<'h>) -> Res<'h> {
        vm.bind_native_method(&SCAN[0], context)
    }

    /// The string whose opening quote is just before `end`, and where it ends.
    fn scanstring(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>, end: i64, strict: Option<bool>) -> Res<'h> {
        let index = usize::try_from(end).ok().filter(|&index| index <= string.get(vm).len());
        let index = index.ok_or_else(|| vm.value_error("end is out of bounds"))?;
        let mut parser = Parser::new(vm, string, index, strict != Some(false), Hooks::default());
        (parser.string(vm)?, parser.index(vm)).into_obj(vm)
    }
}
