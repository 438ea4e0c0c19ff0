//! From opcodes to objects.

use std::borrow::Cow;
use std::ops::Range;

use num_bigint::BigInt;

use super::common::Pause;
use super::globals::quick_find;
use super::input::{Input, truncated};
use super::instances::{blank, restore};
use super::{HELPER, HIGHEST_PROTOCOL, UNPICKLING_ERROR as ERROR, op};
use crate::support::keys;
use tenure_runtime::builtins::set;
use tenure_runtime::object::{Array, Probe};
use tenure_runtime::prelude::*;

pub(super) const NO_PERSISTENT_LOAD: &str =
    "A load persistent id instruction was encountered, but no persistent_load function was specified.";

/// The memo starts with an entry for every so many bytes of input, up to a limit.
const BYTES_PER_MEMO: usize = 12;
const FIRST_MEMO_ENTRIES: usize = 1024;

/// How the names and the strings of Python 2 are read.
#[derive(Clone)]
pub(super) struct Dialect {
    pub fixes_imports: bool,
    pub encoding: Cow<'static, str>,
    pub errors: Cow<'static, str>,
}

/// What a program has set to take part in unpickling.
#[derive(Default)]
pub(super) struct Hooks<'h> {
    pub find_class: Option<Handle<'h>>,
    pub persistent_load: Option<Handle<'h>>,
    /// An iterator.
    pub buffers: Option<Handle<'h>>,
}

/// Objects by their numbers. Those that count up from zero, as nearly all do, are in the list.
pub(super) struct Memo<'h> {
    pub dense: Handle<'h, List<'h>>,
    pub sparse: Handle<'h, Dict<'h>>,
}

impl<'h> Memo<'h> {
    pub fn new(vm: &Vm<'h>) -> Res<'h, Self> {
        Ok(Self { dense: vm.alloc(0)?, sparse: vm.new_dict()? })
    }

    fn len(&self, vm: &Vm<'h>) -> usize {
        self.dense.get(vm).len() + self.sparse.get(vm).len()
    }

    pub fn put(&self, vm: &mut Vm<'h>, number: usize, value: &Obj<'h>) -> Res<'h, ()> {
        let dense = self.dense.get(vm).items();
        if number < dense.len() {
            dense.at(number).set(vm, value);
            return Ok(());
        }
        if number == dense.len() && self.sparse.get(vm).is_empty() {
            return vm.list_append(&self.dense, value);
        }
        vm.dict_set(&self.sparse, &*number.into_obj(vm)?, value)
    }

    fn get(&self, vm: &mut Vm<'h>, number: i64) -> Res<'h> {
        if let Some(value) = self.dense.get(vm).items().get(number as usize) {
            return Ok(value.root(vm));
        }
        let found = vm.dict_get(&self.sparse, &*vm.new_int(number)?)?;
        found.ok_or_else(|| ERROR.raise(vm, format!("Memo value not found at index {number}")))
    }
}

pub(super) struct Reader<'a, 'h> {
    pub input: Input<'h>,
    dialect: &'a Dialect,
    hooks: Hooks<'h>,
    pub memo: Memo<'h>,
    pub keys: Handle<'h, Array<'h>>,
    /// It is shared, because a `find_class` that is overridden may call the one that needs it.
    protocol: &'a std::cell::Cell<u8>,
    pub stack: Vec<Handle<'h>>,
    /// The height of the stack at each open mark.
    pub marks: Vec<usize>,
    /// The name `__setstate__`, once it has been needed.
    restorer: Option<Name<'h>>,
}

pub(super) fn find_class<'h>(
    vm: &mut Vm<'h>,
    [module, name]: [&Obj<'h>; 2],
    protocol: u8,
    fixes_imports: bool,
) -> Res<'h> {
    match quick_find(vm, module, name).filter(|_| protocol >= 3 || !fixes_imports) {
        Some(found) => Ok(found.root(vm)),
        None => vm.call_library(
            HELPER,
            "find_class",
            &[module, name, &Handle::small(protocol.into()), &Handle::bool(fixes_imports)],
        ),
    }
}

impl<'a, 'h> Reader<'a, 'h> {
    /// Reads one pickle.
    pub fn load(
        vm: &mut Vm<'h>,
        input: Input<'h>,
        dialect: &'a Dialect,
        hooks: Hooks<'h>,
        memo: Memo<'h>,
        protocol: &'a std::cell::Cell<u8>,
    ) -> Res<'h> {
        protocol.set(0);
        memo.dense.get(vm).reserve(vm, (input.bytes.len() / BYTES_PER_MEMO).min(FIRST_MEMO_ENTRIES))?;
        let (keys, stack, marks) = (keys::cache(vm)?, Vec::with_capacity(128), Vec::with_capacity(8));
        let mut this = Self { input, dialect, hooks, memo, keys, protocol, stack, marks, restorer: None };
        loop {
            match this.run_common(vm)? {
                Pause::SafePoint => {}
                Pause::Short(count) => this.input.require(vm, count)?,
                Pause::Other if !this.input.has_opcode() => this.input.await_opcode(vm)?,
                Pause::Other => match this.input.number::<1>(vm)? as u8 {
                    op::STOP => return this.input.settle(vm).and_then(|()| this.pop(vm)),
                    opcode => this.execute(vm, opcode)?,
                },
            }
            vm.poll()?;
        }
    }

    /// Where the top `count` values start, if no mark is among them.
    #[inline]
    fn start_of(&self, vm: &mut Vm<'h>, count: usize) -> Res<'h, usize> {
        let start =
            self.stack.len().checked_sub(count).filter(|start| self.marks.last().is_none_or(|mark| mark <= start));
        start.ok_or_else(|| {
            ERROR.raise(vm, if self.marks.is_empty() { "unpickling stack underflow" } else { "unexpected MARK found" })
        })
    }

    #[inline]
    fn pop(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        self.start_of(vm, 1).map(|_| self.stack.pop().unwrap_or(Handle::none()))
    }

    #[inline]
    fn pop_mark(&mut self, vm: &mut Vm<'h>) -> Res<'h, usize> {
        self.marks.pop().ok_or_else(|| ERROR.raise(vm, "could not find MARK"))
    }

    fn pop_marked(&mut self, vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        self.pop_mark(vm).and_then(|start| vm.new_tuple(self.stack.drain(start..)))
    }

    #[inline]
    fn put(&mut self, vm: &mut Vm<'h>, number: usize) -> Res<'h, ()> {
        let top = self.start_of(vm, 1)?;
        self.memo.put(vm, number, &self.stack[top])
    }

    /// Consumes a length of `N` bytes, and returns it.
    #[inline(always)]
    fn length<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h, usize> {
        let length = isize::try_from(self.input.number::<N>(vm)?).map(isize::cast_unsigned);
        length.map_err(|_| {
            vm.error(Builtin::OverflowError, format!("a length exceeds system's maximum size of {} bytes", isize::MAX))
        })
    }

    /// Consumes an operand after its length of `N` bytes, and makes room for a copy.
    #[inline(always)]
    fn counted<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h, Range<usize>> {
        let length = self.length::<N>(vm)?;
        let place = self.input.take(vm, length)?;
        vm.reserve(length).map(|()| place)
    }

    /// As [`counted`](Self::counted), for a length that has a sign.
    fn counted_signed(&mut self, vm: &mut Vm<'h>, name: &str) -> Res<'h, Range<usize>> {
        match usize::try_from(self.input.number::<4>(vm)? as i32) {
            Ok(length) => self.input.take(vm, length).and_then(|place| vm.reserve(length).map(|()| place)),
            Err(_) => Err(ERROR.raise(vm, format!("{name} pickle has negative byte count"))),
        }
    }

    #[inline(always)]
    fn text<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        let place = self.counted::<N>(vm)?;
        let bytes = &self.input.bytes[place];
        vm.str_from_utf8(bytes).unwrap_or_else(|| vm.decode(bytes, "utf-8", "surrogatepass")).map(Handle::erase)
    }

    fn bytes<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        self.counted::<N>(vm).and_then(|place| vm.new_bytes(&self.input.bytes[place]).map(Handle::erase))
    }

    fn long(&self, vm: &Vm<'h>, place: Range<usize>) -> Res<'h> {
        match self.input.bytes[place] {
            ref bytes @ [.., last] if bytes.len() <= 8 => vm.new_int(
                bytes.iter().rev().fold(i64::from(last as i8 >> 7), |high, &byte| high << 8 | i64::from(byte)),
            ),
            ref bytes => vm.new_bigint(&BigInt::from_signed_bytes_le(bytes)),
        }
    }

    /// The opcodes that [`run_common`](Self::run_common) has left.
    #[inline(always)]
    fn execute(&mut self, vm: &mut Vm<'h>, opcode: u8) -> Res<'h, ()> {
        let value = match opcode {
            op::MEMOIZE => return self.put(vm, self.memo.len(vm)),
            op::BINPUT => return self.length::<1>(vm).and_then(|number| self.put(vm, number)),
            op::LONG_BINPUT => return self.length::<4>(vm).and_then(|number| self.put(vm, number)),
            op::BINGET => self.input.number::<1>(vm).and_then(|number| self.memo.get(vm, number as i64))?,
            op::LONG_BINGET => self.input.number::<4>(vm).and_then(|number| self.memo.get(vm, number as i64))?,

            op::LONG1 => self.counted::<1>(vm).and_then(|place| self.long(vm, place))?,
            op::SHORT_BINUNICODE => self.text::<1>(vm)?,
            op::BINUNICODE => self.text::<4>(vm)?,
            op::SHORT_BINBYTES => self.bytes::<1>(vm)?,

            op::TUPLE => self.pop_marked(vm)?.erase(),
            op::TUPLE1..=op::TUPLE3 => {
                let start = self.start_of(vm, usize::from(opcode - op::TUPLE1) + 1)?;
                vm.new_tuple(self.stack.drain(start..))?.erase()
            }
            op::APPEND => return self.start_of(vm, 1).and_then(|start| self.fill(vm, opcode, start)),
            op::SETITEM => return self.start_of(vm, 2).and_then(|start| self.fill(vm, opcode, start)),
            op::APPENDS | op::SETITEMS | op::ADDITEMS => {
                return self.pop_mark(vm).and_then(|start| self.fill(vm, opcode, start));
            }
            _ => match self.execute_rare(vm, opcode)? {
                Some(value) => value,
                None => return Ok(()),
            },
        };
        self.stack.push(value);
        Ok(())
    }

    /// Returns what is to be pushed.
    #[inline(never)]
    fn execute_rare(&mut self, vm: &mut Vm<'h>, opcode: u8) -> Res<'h, Option<Handle<'h>>> {
        Ok(Some(match opcode {
            op::PROTO => {
                let protocol = self.input.number::<1>(vm)? as u8;
                if protocol > HIGHEST_PROTOCOL {
                    return Err(vm.value_error(format!("unsupported pickle protocol: {protocol}")));
                }
                self.protocol.set(protocol);
                return Ok(None);
            }
            op::FRAME => return self.length::<8>(vm).and_then(|length| self.input.require(vm, length)).map(|()| None),
            op::POP if self.marks.last() != Some(&self.stack.len()) => return self.pop(vm).map(|_| None),
            op::POP | op::POP_MARK => return self.pop_marked(vm).map(|_| None),
            op::DUP => self.stack[self.start_of(vm, 1)?].clone(),

            op::LONG4 => self.counted_signed(vm, "LONG").and_then(|place| self.long(vm, place))?,
            op::BINUNICODE8 => self.text::<8>(vm)?,
            op::BINBYTES => self.bytes::<4>(vm)?,
            op::BINBYTES8 => self.bytes::<8>(vm)?,
            op::BYTEARRAY8 => {
                self.counted::<8>(vm).and_then(|place| vm.new_bytearray(&self.input.bytes[place]))?.erase()
            }
            op::SHORT_BINSTRING => {
                self.counted::<1>(vm).and_then(|place| self.old_string(vm, &self.input.bytes[place]))?
            }
            op::BINSTRING => {
                self.counted_signed(vm, "BINSTRING").and_then(|place| self.old_string(vm, &self.input.bytes[place]))?
            }
            op::INT | op::LONG | op::FLOAT | op::STRING | op::UNICODE | op::GET | op::PUT | op::PERSID => {
                return self.execute_textual(vm, opcode);
            }

            op::EMPTY_SET => set::from_items(vm, &[])?,
            op::FROZENSET => self.pop_marked(vm).and_then(|items| vm.call(vm.class(Builtin::FrozenSet), &[&items]))?,
            op::LIST => self.pop_mark(vm).and_then(|start| vm.new_list(self.stack.drain(start..)))?.erase(),
            op::DICT => {
                let start = self.pop_mark(vm)?;
                self.stack.insert(start, vm.new_dict()?.erase());
                return self.fill(vm, op::SETITEMS, start + 1).map(|()| None);
            }

            op::NEXT_BUFFER => {
                let Some(buffers) = &self.hooks.buffers else {
                    return Err(
                        ERROR.raise(vm, "pickle stream refers to out-of-band data but no *buffers* argument was given")
                    );
                };
                vm.next(buffers)?.ok_or_else(|| ERROR.raise(vm, "not enough out-of-band buffers"))?
            }
            op::READONLY_BUFFER => self.pop(vm).and_then(|buffer| vm.call_library(HELPER, "read_only", &[&buffer]))?,
            op::BINPERSID => self.pop(vm).and_then(|id| self.persistent(vm, &id))?,

            op::GLOBAL => self.global(vm, "utf-8")?,
            op::STACK_GLOBAL => match [self.pop(vm)?, self.pop(vm)?] {
                [name, module] if [&name, &module].iter().all(|part| vm.is_exact(*part, Builtin::Str)) => {
                    self.find(vm, &module, &name)?
                }
                _ => return Err(ERROR.raise(vm, "STACK_GLOBAL requires str")),
            },
            op::EXT1 => self.input.number::<1>(vm).and_then(|code| self.extension(vm, code))?,
            op::EXT2 => self.input.number::<2>(vm).and_then(|code| self.extension(vm, code))?,
            op::EXT4 => self.input.number::<4>(vm).and_then(|code| self.extension(vm, code))?,
            op::INST => {
                let (arguments, class) = (self.pop_marked(vm)?, self.global(vm, "ascii")?);
                vm.call_library(HELPER, "instantiate", &[&class, &arguments])?
            }
            op::OBJ => {
                let start = self.pop_mark(vm)?;
                let rest = (start + 1).min(self.stack.len());
                let arguments = vm.new_tuple(self.stack.drain(rest..))?;
                let class =
                    self.stack.drain(start..).next().ok_or_else(|| ERROR.raise(vm, "unpickling stack underflow"))?;
                vm.call_library(HELPER, "instantiate", &[&class, &arguments])?
            }
            op::REDUCE | op::NEWOBJ | op::NEWOBJ_EX => self.call(vm, opcode)?,
            op::BUILD => {
                let (state, object) = (self.pop(vm)?, self.pop(vm)?);
                let method = *self.restorer.get_or_insert_with(|| vm.name("__setstate__"));
                restore(vm, &object, &state, method).map(|()| object)?
            }
            b' '..=b'~' if opcode != b'\'' && opcode != b'\\' => {
                return Err(ERROR.raise(vm, format!("invalid load key, '{}'.", char::from(opcode))));
            }
            _ => return Err(ERROR.raise(vm, format!("invalid load key, '\\x{opcode:02x}'."))),
        }))
    }

    /// The opcodes whose operand is a line.
    fn execute_textual(&mut self, vm: &mut Vm<'h>, opcode: u8) -> Res<'h, Option<Handle<'h>>> {
        let line = self.input.line(vm)?;
        let convert = |vm: &mut Vm<'h>, class, text: &[u8]| vm.call(vm.class(class), &[&*vm.new_bytes(text)?]);
        let number = |vm: &mut Vm<'h>| convert(vm, Builtin::Int, &line).and_then(|number| vm.to_i64(&number));
        Ok(Some(match (opcode, &line[..]) {
            (op::INT | op::LONG | op::FLOAT | op::GET | op::PUT, []) => return Err(truncated(vm)),
            (op::INT, [b'0', digit @ (b'0' | b'1')]) => Handle::bool(*digit == b'1'),
            (op::LONG, [digits @ .., b'L']) | (op::INT | op::LONG, digits) => convert(vm, Builtin::Int, digits)?,
            (op::FLOAT, _) => convert(vm, Builtin::Float, &line)?,
            (op::UNICODE, _) if line.is_ascii() && !line.contains(&b'\\') => Wtf8::from_bytes(&line).into_obj(vm)?,
            (op::UNICODE, _) => vm.decode(&line, "raw-unicode-escape", "strict")?.erase(),
            (op::STRING, [first @ (b'"' | b'\''), inner @ .., last]) if first == last => {
                let decoded = vm.call_library("codecs", "escape_decode", &[&*vm.new_bytes(inner)?])?;
                let bytes = vm
                    .get_item(&decoded, &Handle::small(0))
                    .and_then(|bytes| vm.with_buffer(&bytes, |_, bytes| bytes.to_vec()))?;
                self.old_string(vm, &bytes)?
            }
            (op::STRING, _) => return Err(ERROR.raise(vm, "the STRING opcode argument must be quoted")),
            (op::GET, _) => number(vm).and_then(|number| self.memo.get(vm, number))?,
            (op::PUT, _) => {
                let number = usize::try_from(number(vm)?).map_err(|_| vm.value_error("negative PUT argument"))?;
                return self.put(vm, number).map(|()| None);
            }
            _ if line.is_ascii() => vm.decode(&line, "ascii", "strict").and_then(|id| self.persistent(vm, &id))?,
            _ => return Err(ERROR.raise(vm, "persistent IDs in protocol 0 must be ASCII strings")),
        }))
    }

    /// What a `str` of Python 2 becomes.
    fn old_string(&self, vm: &mut Vm<'h>, bytes: &[u8]) -> Res<'h> {
        match self.dialect.encoding.as_ref() {
            "bytes" => vm.new_bytes(bytes).map(Handle::erase),
            encoding => vm.decode(bytes, encoding, &self.dialect.errors).map(Handle::erase),
        }
    }

    fn persistent(&self, vm: &mut Vm<'h>, id: &Obj<'h>) -> Res<'h> {
        match &self.hooks.persistent_load {
            Some(hook) => vm.call(hook, &[id]),
            None => Err(ERROR.raise(vm, NO_PERSISTENT_LOAD)),
        }
    }

    fn find(&self, vm: &mut Vm<'h>, module: &Obj<'h>, name: &Obj<'h>) -> Res<'h> {
        match &self.hooks.find_class {
            Some(hook) => vm.call(hook, &[module, name]),
            None => find_class(vm, [module, name], self.protocol.get(), self.dialect.fixes_imports),
        }
    }

    /// Finds what the next two lines name.
    fn global(&mut self, vm: &mut Vm<'h>, encoding: &str) -> Res<'h> {
        let mut name = |vm: &mut Vm<'h>| match self.input.line(vm)? {
            line if line.is_empty() => Err(truncated(vm)),
            line => vm.decode(&line, encoding, "strict"),
        };
        let (module, name) = (name(vm)?, name(vm)?);
        self.find(vm, &module, &name)
    }

    fn extension(&self, vm: &mut Vm<'h>, code: u64) -> Res<'h> {
        let code = Handle::small(code as i32);
        let found = vm.call_library(HELPER, "look_up_extension", &[&code])?;
        match &vm.collect(&found)?[..] {
            [module, name] => {
                let value = self.find(vm, module, name)?;
                let cache = super::globals::copyreg(vm, "_extension_cache")?;
                vm.set_item(&cache, &code, &value).map(|()| value)
            }
            cached => cached.first().into_obj(vm),
        }
    }

    fn call(&mut self, vm: &mut Vm<'h>, opcode: u8) -> Res<'h> {
        let keywords = (opcode == op::NEWOBJ_EX).then(|| self.pop(vm)).transpose()?;
        let (arguments, callee) = (self.pop(vm)?, self.pop(vm)?);
        if opcode == op::REDUCE {
            return match arguments.is::<Tuple>() {
                true => vm.call_unpacked(&callee, &arguments, None),
                false => Err(vm.type_error("argument list must be a tuple")),
            };
        }
        let (part, wanted, found) =
            match (arguments.view::<Tuple>(vm), keywords.map(Handle::downcast::<Dict>).transpose()) {
                _ if !callee.is::<Type>() => ("class", "type", vm.type_name(&callee)),
                (None, _) => ("args", "tuple", vm.type_name(&arguments)),
                (_, Err(keywords)) => ("kwargs", "dict", vm.type_name(&keywords)),
                (Some(arguments), Ok(None))
                    if arguments.is_empty()
                        && let Some(class) = callee.cast::<Type>() =>
                {
                    return blank(vm, class);
                }
                (Some(arguments), Ok(keywords)) => {
                    let all: smallvec::SmallVec<[_; 4]> =
                        [callee.peek(vm)].into_iter().chain(arguments.items().iter()).collect();
                    let arguments = vm.new_tuple(all)?;
                    let new = vm.get_attr(&callee, vm.names.slots[TypeSlot::New as usize])?;
                    return vm.call_unpacked(&new, &arguments, keywords.as_deref());
                }
            };
        let name = if opcode == op::NEWOBJ { "NEWOBJ" } else { "NEWOBJ_EX" };
        Err(ERROR.raise(vm, format!("{name} {part} argument must be a {wanted}, not {found}")))
    }

    /// Moves the values from `start` up into the container below them.
    fn fill(&mut self, vm: &mut Vm<'h>, opcode: u8, start: usize) -> Res<'h, ()> {
        let below = self.start_of(vm, self.stack.len() - start + 1)?;
        let (container, parts) = (&self.stack[below], &self.stack[start..]);
        match (opcode, parts.as_chunks()) {
            _ if parts.is_empty() => {}
            (op::SETITEM | op::SETITEMS, (pairs, [])) => {
                match container.cast::<Dict>().filter(|_| vm.is_exact(container, Builtin::Dict)) {
                    Some(dict) => {
                        dict.get(vm).reserve(vm, pairs.len())?;
                        for [key, value] in pairs {
                            set_entry(vm, dict, key, value)?;
                        }
                    }
                    None => pairs.iter().try_for_each(|[key, value]| vm.set_item(container, key, value))?,
                }
            }
            (op::SETITEMS, _) => return Err(ERROR.raise(vm, "odd number of items for SETITEMS")),
            (op::ADDITEMS, _) if vm.is_exact(container, Builtin::Set) => {
                parts.iter().try_for_each(|item| set::add(vm, container, item))?;
            }
            (op::ADDITEMS, _) => {
                parts.iter().try_for_each(|item| vm.call_method(container, "add", &[item]).map(drop))?
            }
            _ if let Some(list) = container.cast::<List>().filter(|_| vm.is_exact(container, Builtin::List)) => {
                if list.get(vm).len() + parts.len() > list.get(vm).capacity() {
                    vm.reserve_in_heap(list.get(vm).len() * 12)?;
                }
                let list = list.get(vm);
                list.reserve(vm, parts.len())?;
                parts.iter().try_for_each(|item| list.push(vm, item))?;
            }
            _ => match vm.get_optional_attr(container, vm.name("extend"))? {
                Some(extend) => drop(vm.call(&extend, &[&*vm.new_list(parts)?])?),
                None => parts.iter().try_for_each(|item| vm.call_method(container, "append", &[item]).map(drop))?,
            },
        }
        self.stack.truncate(start);
        Ok(())
    }
}

#[inline(always)]
fn set_entry<'h>(vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
    let (view, hash) = (dict.get(vm), vm.exact::<Str>(key).map(|key| i64::from(key.hash())));
    match hash.filter(|&hash| matches!(view.probe(vm, hash, key.peek(vm)), Probe::Missing)) {
        Some(hash) => view.add(vm, hash, key.peek(vm), value.peek(vm)),
        None => vm.dict_set(dict, key, value),
    }
}
