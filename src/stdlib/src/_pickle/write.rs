//! From the built-in types to opcodes.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::output::{FRAME_BYTES, Sink};
use super::plain::PlainClasses;
use super::{HELPER, PICKLING_ERROR, op};
use crate::support::{add_note, locate};
use tenure_runtime::builtins::{buffer, float, int};
use tenure_runtime::object::{as_f64, as_i64};
use tenure_runtime::prelude::*;

/// The most items that one opcode adds to a container.
const BATCH: usize = 1000;
const QUICKLY_GROWN: usize = 1 << 16;
const TEXT: [(u8, usize); 3] = [(op::SHORT_BINUNICODE, 1), (op::BINUNICODE, 4), (op::BINUNICODE8, 8)];
const BYTES: [(u8, usize); 3] = [(op::SHORT_BINBYTES, 1), (op::BINBYTES, 4), (op::BINBYTES8, 8)];
const GET: [u8; 3] = [op::GET, op::BINGET, op::LONG_BINGET];
const BYTE_ARRAY: [(u8, usize); 1] = [(op::BYTEARRAY8, 8)];

#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub protocol: u8,
    pub fixes_imports: bool,
    /// Whether the opcodes are binary ones.
    pub bin: i64,
    /// Whether nothing is remembered.
    pub fast: i64,
}

/// What a program has set to take part in pickling.
#[derive(Default)]
pub(super) struct Hooks<'h> {
    pub persistent_id: Option<Handle<'h>>,
    pub reducer_override: Option<Handle<'h>>,
    pub dispatch_table: Option<Handle<'h>>,
    pub buffer_callback: Option<Handle<'h>>,
}

/// The number of each object that has been written, by its identity.
pub(super) type Numbers = FxHashMap<u64, u32>;

pub(super) struct Writer<'h> {
    pub settings: Settings,
    pub hooks: Hooks<'h>,
    pub out: Sink<'h>,
    pub numbers: Numbers,
    /// The objects in `numbers`, held so that their identities stay unique.
    pub kept: Handle<'h, List<'h>>,
    pub plain_classes: PlainClasses<'h>,
}

/// An item, with its key if it is a mapping's.
pub(super) type Item<'h> = (Option<Handle<'h>>, Handle<'h>);

impl<'h> Writer<'h> {
    /// The pickle of `value`, unless it goes to a file.
    pub fn dump(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Vec<u8>> {
        self.save(vm, value).and_then(|()| self.out.finish(vm))
    }

    #[inline]
    fn is_binary(&self) -> bool {
        self.settings.bin != 0
    }

    /// An opcode with a number from the memo: as text, in one byte, or in four.
    #[inline(always)]
    fn numbered(&mut self, [text, short, long]: [u8; 3], number: u32) {
        match u8::try_from(number) {
            _ if !self.is_binary() => self.out.decimal(text, number.into()),
            Ok(number) => self.out.emit_fixed(short, [number]),
            Err(_) => self.out.emit_fixed(long, number.to_le_bytes()),
        }
    }

    /// Writes that the object on top is `value`, which has this `number` in the memo.
    #[inline(always)]
    fn memoize(&mut self, vm: &Vm<'h>, value: Ref<'_, 'h>, number: u32) -> Res<'h, ()> {
        if self.settings.protocol >= 4 {
            self.out.push(op::MEMOIZE);
        } else {
            self.numbered([op::PUT, op::BINPUT, op::LONG_BINPUT], number);
        }
        self.kept.get(vm).push(vm, value)
    }

    pub fn remember(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.settings.fast != 0 {
            return Ok(());
        }
        let (number, kept) = (self.numbers.len() as u32, self.kept.get(vm));
        if kept.len() == kept.capacity() {
            vm.reserve_in_heap(kept.len() * 12)?;
        }
        // Moving the entries is most of a large memo's cost, so it grows in long steps while that takes little room.
        if self.numbers.len() == self.numbers.capacity() && self.numbers.len() < QUICKLY_GROWN {
            self.numbers.reserve(3 * self.numbers.len());
        }
        self.numbers.insert(vm.identity(value), number);
        self.memoize(vm, value.peek(vm), number)
    }

    /// Writes `before` and a reference to `value`, if that has been written.
    #[inline]
    pub fn recall(&mut self, vm: &Vm<'h>, before: &[u8], value: &Obj<'h>) -> bool {
        let Some(&number) = self.numbers.get(&vm.identity(value)) else { return false };
        self.out.extend(before);
        self.numbered(GET, number);
        true
    }

    /// Writes `value` if it is a constant, a small number or a short string, and that takes no call. Most values are.
    #[inline(always)]
    fn save_atom(&mut self, vm: &Vm<'h>, value: Ref<'_, 'h>) -> Res<'h, bool> {
        if self.hooks.persistent_id.is_some() || self.out.is_frame_full() {
            return Ok(false);
        }
        let Some(text) = vm.exact::<Str>(value) else { return Ok(self.immediate(value)) };
        let (contents, number) = (text.as_bytes(), self.numbers.len() as u32);
        let is_memo_full = self.numbers.len() == self.numbers.capacity();
        if contents.len() >= FRAME_BYTES || !self.is_binary() || self.settings.fast != 0 || is_memo_full {
            return Ok(false);
        }
        match self.numbers.entry(vm.identity(value)) {
            Entry::Occupied(known) => {
                let number = *known.get();
                self.numbered(GET, number);
            }
            Entry::Vacant(place) => {
                place.insert(number);
                self.out.counted_in_frame(self.text_forms(), contents);
                self.memoize(vm, value, number)?;
            }
        }
        Ok(true)
    }

    pub fn save(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.save_atom(vm, value.peek(vm))? { Ok(()) } else { self.save_other(vm, value) }
    }

    fn save_other(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        self.out.boundary(vm)?;
        if self.hooks.persistent_id.is_some() && self.save_persistent(vm, value)? {
            return Ok(());
        }
        self.save_itself(vm, value)
    }

    fn save_persistent(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, bool> {
        let id = self.hooks.persistent_id.as_ref().map(|hook| vm.call(hook, &[value])).transpose()?;
        let Some(id) = id.filter(|id| !id.is_none()) else { return Ok(false) };
        if self.is_binary() {
            self.save_itself(vm, &id)?;
            self.out.push(op::BINPERSID);
            return Ok(true);
        }
        let text = vm.str(&id)?;
        if !text.get(vm).is_ascii() {
            return Err(PICKLING_ERROR.raise(vm, "persistent IDs in protocol 0 must be ASCII strings"));
        }
        self.out.line(op::PERSID, text.get(vm).as_bytes());
        Ok(true)
    }

    /// Writes `value` if it is a constant, or a number that is no object.
    #[inline(always)]
    fn immediate(&mut self, value: Ref<'_, 'h>) -> bool {
        match (value.as_int(), value.value().as_float(), value.as_bool()) {
            (Some(n), ..) => self.small_integer(n),
            (_, Some(x), _) => self.float(x),
            (.., Some(truth)) if self.settings.protocol < 2 => {
                self.out.line(op::INT, if truth { b"01" } else { b"00" })
            }
            (.., Some(truth)) => self.out.push(if truth { op::NEWTRUE } else { op::NEWFALSE }),
            _ if value.is_none() => self.out.push(op::NONE),
            _ => return false,
        }
        true
    }

    fn save_itself(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let builtin = Some(vm.type_of(value)).filter(|class| !class.is_heap_type()).and_then(Type::nearest_builtin);
        match builtin.unwrap_or(Builtin::Object) {
            _ if self.immediate(value.peek(vm)) => {}
            Builtin::Int => return self.integer(vm, value),
            Builtin::Float => self.float(as_f64(value.peek(vm)).unwrap_or_default()),
            _ if self.recall(vm, &[], value) => {}
            Builtin::Str => return self.text(vm, value),
            builtin => return self.object(vm, builtin, value),
        }
        Ok(())
    }

    #[inline]
    fn float(&mut self, x: f64) {
        if self.is_binary() {
            self.out.emit_fixed(op::BINFLOAT, x.to_be_bytes());
        } else {
            self.out.line(op::FLOAT, float::text::repr(x).as_bytes());
        }
    }

    #[inline(always)]
    fn small_integer(&mut self, n: i64) {
        match i32::try_from(n) {
            Ok(n) if !self.is_binary() => self.out.decimal(op::INT, n.into()),
            Ok(n @ 0..0x100) => self.out.extend(&[op::BININT1, n as u8]),
            Ok(n @ 0..0x1_0000) => self.out.emit_fixed(op::BININT2, (n as u16).to_le_bytes()),
            Ok(n) => self.out.emit_fixed(op::BININT, n.to_le_bytes()),
            Err(_) if self.settings.protocol < 2 => self.out.line(op::LONG, format!("{n}L").as_bytes()),
            Err(_) => {
                let length = (72 - (n ^ n >> 63).leading_zeros() as usize) / 8;
                self.out.extend(&[op::LONG1, length as u8]);
                self.out.extend(&n.to_le_bytes()[..length]);
            }
        }
    }

    fn integer(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        match as_i64(value.peek(vm)) {
            Some(n) => self.small_integer(n),
            None if self.settings.protocol < 2 => self.out.line(op::LONG, (vm.repr_string(value)? + "L").as_bytes()),
            None => {
                let bytes = int::big(vm, value).to_signed_bytes_le();
                if !self.out.length(&[(op::LONG1, 1), (op::LONG4, 4)], bytes.len()) {
                    return Err(vm.error(Builtin::OverflowError, "int too large to pickle"));
                }
                self.out.extend(&bytes);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn text_forms(&self) -> &'static [(u8, usize)] {
        if self.settings.protocol >= 4 { &TEXT } else { &TEXT[1..2] }
    }

    fn text(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.is_binary() {
            self.out.counted(vm, self.text_forms(), value)?;
            return self.remember(vm, value);
        }
        vm.reserve(value.peek(vm).expect::<Str>().as_bytes().len() * 6)?;
        self.out.push(op::UNICODE);
        for point in value.peek(vm).expect::<Str>().text().code_points().map(CodePoint::to_u32) {
            match point {
                0x1_0000.. => self.out.extend(format!("\\U{point:08x}").as_bytes()),
                0x100.. | 0 | 0x0A | 0x0D | 0x1A | 0x5C => self.out.extend(format!("\\u{point:04x}").as_bytes()),
                _ => self.out.push(point as u8),
            }
        }
        self.out.push(b'\n');
        self.remember(vm, value)
    }

    fn object(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        vm.check_stack(" while pickling an object")?;
        let protocol = self.settings.protocol;
        match builtin {
            Builtin::Bytes if protocol >= 3 => {
                self.out.counted(vm, &BYTES[..if protocol >= 4 { 3 } else { 2 }], value)?
            }
            Builtin::ByteArray if protocol >= 5 => self.out.counted(vm, &BYTE_ARRAY, value)?,
            Builtin::Set | Builtin::FrozenSet if protocol < 4 => {
                let items = (vm.to_list(value)?,).into_obj(vm)?;
                return self.call_to_make(vm, value, vm.class(builtin), &items);
            }
            Builtin::Bytes | Builtin::ByteArray => return self.bytes_by_call(vm, builtin, value),
            Builtin::Tuple | Builtin::FrozenSet => return self.immutable(vm, builtin, value),
            Builtin::List | Builtin::Dict | Builtin::Set => return self.container(vm, builtin, value),
            _ => return self.instance(vm, value),
        }
        self.remember(vm, value)
    }

    /// Writes `bytes` or a `bytearray` in a protocol that has no opcode for it.
    fn bytes_by_call(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        vm.reserve(2 * buffer::contents(value.peek(vm)).unwrap_or_default().len())?;
        let (contents, class) = (buffer::contents(value.peek(vm)).unwrap_or_default(), vm.root(vm.class(builtin)));
        let (maker, arguments) = match builtin {
            _ if contents.is_empty() => (class, vm.root(vm.empty_tuple)),
            Builtin::ByteArray => (class, (vm.new_bytes(contents)?,).into_obj(vm)?),
            _ => {
                let text: String = contents.iter().copied().map(char::from).collect();
                let codecs = vm.import("codecs")?;
                (vm.get_attr(&codecs, vm.name("encode"))?, (text, vm.name("latin1")).into_obj(vm)?)
            }
        };
        self.call_to_make(vm, value, &maker, &arguments)
    }

    /// Writes a `PickleBuffer`, or that the next buffer from outside stands for it.
    pub fn buffer(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let (protocol, callback) =
            (self.settings.protocol.into_obj(vm)?, self.hooks.buffer_callback.as_ref().into_obj(vm)?);
        let placed = vm.call_library(HELPER, "place_buffer", &[value, &protocol, &callback])?;
        let [view, is_read_only] = [0, 1].map(|index| vm.get_item(&placed, &Handle::small(index)));
        let (view, is_read_only) = (view?, is_read_only?.as_bool() == Some(true));
        if view.is_none() {
            self.out.extend(&[op::NEXT_BUFFER, op::READONLY_BUFFER][..1 + usize::from(is_read_only)]);
            return Ok(());
        }
        self.out.counted(vm, if is_read_only { &BYTES } else { &BYTE_ARRAY }, &view)?;
        self.remember(vm, value)
    }

    /// It may turn out, once its items are written, that one of them has led back to it.
    fn immutable(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        let items = vm.to_tuple(value)?;
        let count = items.get(vm).len();
        let (opcode, is_marked) = match (builtin, count) {
            (Builtin::Tuple, 0) => {
                self.out.extend(if self.settings.protocol > 0 { &[op::EMPTY_TUPLE] } else { &[op::MARK, op::TUPLE] });
                return Ok(());
            }
            (Builtin::Tuple, 1..=3) if self.settings.protocol >= 2 => (op::TUPLE1 + count as u8 - 1, false),
            (Builtin::Tuple, _) => (op::TUPLE, true),
            _ => (op::FROZENSET, true),
        };
        if is_marked {
            self.out.push(op::MARK);
        }
        for index in 0..count {
            let item = items.get(vm).items().at(index).root(vm);
            self.save(vm, &item)
                .map_err(|error| note_item(vm, error, value, None, (builtin == Builtin::Tuple).then_some(index)))?;
        }
        if !self.numbers.contains_key(&vm.identity(value)) {
            self.out.push(opcode);
            return self.remember(vm, value);
        }
        let undo = if is_marked && self.is_binary() {
            vec![op::POP_MARK]
        } else {
            vec![op::POP; count + usize::from(is_marked)]
        };
        self.recall(vm, &undo, value);
        Ok(())
    }

    fn container(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        self.out.extend(match (builtin, self.is_binary()) {
            (Builtin::List, true) => &[op::EMPTY_LIST],
            (Builtin::List, false) => &[op::MARK, op::LIST],
            (Builtin::Dict, true) => &[op::EMPTY_DICT],
            (Builtin::Dict, false) => &[op::MARK, op::DICT],
            _ => &[op::EMPTY_SET],
        });
        self.remember(vm, value)?;
        match (value.cast::<List>(), value.cast::<Dict>()) {
            (Some(list), _) => self.list_items(vm, list),
            (_, Some(dict)) => self.dict_items(vm, dict),
            _ => {
                let mut items = vm.iterate(value)?;
                self.fill(vm, value, true, |vm| Ok(items.next(vm)?.map(|item| (None, item))))
            }
        }
    }

    /// Adds the items of a list or dict in batches. `item` writes the next one, and says whether more follow.
    #[inline(always)]
    fn batches(
        &mut self,
        length: usize,
        [one, many]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Res<'h, bool>,
    ) -> Res<'h, ()> {
        let (is_single, mut has_more) = (length == 1 || self.settings.protocol == 0, length > 0);
        while has_more {
            if !is_single {
                self.out.push(op::MARK);
            }
            for _ in 0..if is_single { 1 } else { BATCH } {
                has_more = item(self)?;
                if !has_more {
                    break;
                }
            }
            self.out.push(if is_single { one } else { many });
        }
        Ok(())
    }

    fn list_items(&mut self, vm: &mut Vm<'h>, list: &Obj<'h, List<'h>>) -> Res<'h, ()> {
        let mut index = 0;
        self.batches(list.get(vm).len(), [op::APPEND, op::APPENDS], |this| {
            let item = list.get(vm).items().at(index).get();
            if !this.save_atom(vm, item)? {
                let item = item.root(vm);
                this.save_other(vm, &item).map_err(|error| note_item(vm, error, list, None, Some(index)))?;
            }
            index += 1;
            Ok(index < list.get(vm).len())
        })
    }

    fn dict_items(&mut self, vm: &mut Vm<'h>, dict: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
        let (size, mut next, mut count) = (dict.get(vm).len(), 0, 0);
        let changed = |vm: &Vm<'h>| vm.error(Builtin::RuntimeError, "dictionary changed size during iteration");
        self.batches(size, [op::SETITEM, op::SETITEMS], |this| {
            let (number, entry) = dict.get(vm).next_entry(next).ok_or_else(|| changed(vm))?;
            let has_key = this.save_atom(vm, entry.key)?;
            if !has_key || !this.save_atom(vm, entry.value)? {
                let (key, value) = (entry.key.root(vm), entry.value.root(vm));
                if !has_key {
                    this.save_other(vm, &key)?;
                }
                this.save(vm, &value).map_err(|error| note_item(vm, error, dict, Some(&key), None))?;
                if dict.get(vm).len() != size {
                    return Err(changed(vm));
                }
            }
            (next, count) = (number + 1, count + 1);
            Ok(count < size)
        })
    }

    /// Adds the items that `next` gives to `container`, which is on the stack, in batches. Unless that `is_set`, a
    /// batch of one goes without a mark.
    pub fn fill(
        &mut self,
        vm: &mut Vm<'h>,
        container: &Obj<'h>,
        is_set: bool,
        mut next: impl FnMut(&mut Vm<'h>) -> Res<'h, Option<Item<'h>>>,
    ) -> Res<'h, ()> {
        let (mut ahead, mut index) = (next(vm)?, 0);
        while let Some((key, item)) = ahead {
            ahead = next(vm)?;
            let (is_first, is_last) = (index % BATCH == 0, ahead.is_none() || index % BATCH == BATCH - 1);
            let is_single = is_first && is_last && !is_set || self.settings.protocol == 0;
            if is_first && !is_single {
                self.out.push(op::MARK);
            }
            key.as_ref().map_or(Ok(()), |key| self.save(vm, key))?;
            let position = (!is_set).then_some(index);
            self.save(vm, &item).map_err(|error| note_item(vm, error, container, key.as_deref(), position))?;
            if is_single || is_last {
                self.out.push(match (key.is_some(), is_single) {
                    _ if is_set => op::ADDITEMS,
                    (true, true) => op::SETITEM,
                    (true, false) => op::SETITEMS,
                    (false, true) => op::APPEND,
                    (false, false) => op::APPENDS,
                });
            }
            index += 1;
        }
        Ok(())
    }
}

#[cold]
fn note_item<'h>(
    vm: &mut Vm<'h>,
    error: Raised<'h>,
    container: &Obj<'h>,
    key: Option<&Obj<'h>>,
    index: Option<usize>,
) -> Raised<'h> {
    match (key, index) {
        (Some(key), _) => locate(vm, error, container, Some(key)),
        (None, Some(index)) => add_note(vm, error, container, &format!("item {index}")),
        (None, None) => add_note(vm, error, container, "element"),
    }
}
