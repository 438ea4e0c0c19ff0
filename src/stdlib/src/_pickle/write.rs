//! From the built-in types to opcodes.

use rustc_hash::FxHashMap;

use super::output::Sink;
use super::plain::PlainClasses;
use super::{HELPER, PICKLING_ERROR, op};
use crate::support::{add_note, locate};
use tenure_runtime::builtins::{buffer, float, int};
use tenure_runtime::object::{as_f64, as_i64};
use tenure_runtime::prelude::*;

/// The most items that one opcode adds to a container.
const BATCH: usize = 1000;
const TEXT: [(u8, usize); 3] = [(op::SHORT_BINUNICODE, 1), (op::BINUNICODE, 4), (op::BINUNICODE8, 8)];
const BYTES: [(u8, usize); 3] = [(op::SHORT_BINBYTES, 1), (op::BINBYTES, 4), (op::BINBYTES8, 8)];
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

/// Which batches of one item go without a mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Singles {
    Any,
    /// Only one that is all there is.
    Sole,
    /// None, because the container is a set.
    Never,
}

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
    #[inline]
    fn numbered(&mut self, [text, short, long]: [u8; 3], number: u32) {
        match u8::try_from(number) {
            _ if !self.is_binary() => self.out.line(text, itoa::Buffer::new().format(number).as_bytes()),
            Ok(number) => self.out.emit(short, &[number]),
            Err(_) => self.out.emit(long, &number.to_le_bytes()),
        }
    }

    #[inline]
    pub fn remember(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.settings.fast != 0 {
            return Ok(());
        }
        let number = self.numbers.len() as u32;
        self.numbers.insert(vm.identity(value), number);
        if self.settings.protocol >= 4 {
            self.out.push(op::MEMOIZE);
        } else {
            self.numbered([op::PUT, op::BINPUT, op::LONG_BINPUT], number);
        }
        vm.list_append(&self.kept, value)
    }

    /// Writes `before` and a reference to `value`, if that has been written.
    #[inline]
    pub fn recall(&mut self, vm: &Vm<'h>, before: &[u8], value: &Obj<'h>) -> bool {
        let Some(&number) = self.numbers.get(&vm.identity(value)) else { return false };
        self.out.extend(before);
        self.numbered([op::GET, op::BINGET, op::LONG_BINGET], number);
        true
    }

    pub fn save(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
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

    #[inline]
    fn save_itself(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let class = vm.type_of(value);
        let builtin = Some(class).filter(|class| !class.is_heap_type()).and_then(Type::nearest_builtin);
        match (builtin.unwrap_or(Builtin::Object), value.as_bool()) {
            (Builtin::NoneType, _) => self.out.push(op::NONE),
            (_, Some(truth)) if self.settings.protocol < 2 => self.out.line(op::INT, if truth { b"01" } else { b"00" }),
            (_, Some(truth)) => self.out.push(if truth { op::NEWTRUE } else { op::NEWFALSE }),
            (Builtin::Int, _) => return self.integer(vm, value),
            (Builtin::Float, _) => match as_f64(value.peek(vm)).unwrap_or_default() {
                x if self.is_binary() => self.out.emit(op::BINFLOAT, &x.to_be_bytes()),
                x => self.out.line(op::FLOAT, float::text::repr(x).as_bytes()),
            },
            _ if self.recall(vm, &[], value) => {}
            (Builtin::Str, _) => return self.text(vm, value),
            (builtin, _) => return self.object(vm, builtin, value),
        }
        Ok(())
    }

    #[inline]
    fn integer(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        match as_i64(value.peek(vm)).map(|n| i32::try_from(n).map_err(|_| n)) {
            Some(Ok(n)) if !self.is_binary() => self.out.line(op::INT, itoa::Buffer::new().format(n).as_bytes()),
            Some(Ok(n @ 0..0x100)) => self.out.emit(op::BININT1, &[n as u8]),
            Some(Ok(n @ 0..0x1_0000)) => self.out.emit(op::BININT2, &(n as u16).to_le_bytes()),
            Some(Ok(n)) => self.out.emit(op::BININT, &n.to_le_bytes()),
            _ if self.settings.protocol < 2 => self.out.line(op::LONG, (vm.repr_string(value)? + "L").as_bytes()),
            Some(Err(n)) => {
                let length = (72 - (n ^ n >> 63).leading_zeros() as usize) / 8;
                self.out.emit(op::LONG1, &[length as u8]);
                self.out.extend(&n.to_le_bytes()[..length]);
            }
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

    #[inline]
    fn text(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.is_binary() {
            self.out.counted(vm, if self.settings.protocol >= 4 { &TEXT } else { &TEXT[1..2] }, value)?;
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
        let mut next = 0;
        if let Some(list) = value.cast::<List>() {
            return self.fill(vm, value, Singles::Sole, |vm| {
                next += 1;
                Ok(list.get(vm).items().get(next - 1).map(|item| (None, item.root(vm))))
            });
        }
        let Some(dict) = value.cast::<Dict>() else {
            let mut items = vm.iterate(value)?;
            return self.fill(vm, value, Singles::Never, |vm| Ok(items.next(vm)?.map(|item| (None, item))));
        };
        let size = dict.get(vm).len();
        self.fill(vm, value, Singles::Sole, |vm| {
            let entry = dict.get(vm).next_entry(next).inspect(|(number, _)| next = number + 1);
            Ok(entry.map(|(_, entry)| (Some(entry.key.root(vm)), entry.value.root(vm))))
        })?;
        if dict.get(vm).len() != size {
            return Err(vm.error(Builtin::RuntimeError, "dictionary changed size during iteration"));
        }
        Ok(())
    }

    /// Adds the items that `next` gives to `container`, which is on the stack, in batches.
    #[inline]
    pub fn fill(
        &mut self,
        vm: &mut Vm<'h>,
        container: &Obj<'h>,
        singles: Singles,
        mut next: impl FnMut(&mut Vm<'h>) -> Res<'h, Option<Item<'h>>>,
    ) -> Res<'h, ()> {
        let (mut ahead, mut index) = (next(vm)?, 0);
        while let Some((key, item)) = ahead {
            ahead = next(vm)?;
            let (is_first, is_last) = (index % BATCH == 0, ahead.is_none() || index % BATCH == BATCH - 1);
            let may_be_single = singles == Singles::Any || singles == Singles::Sole && index == 0;
            let is_single = is_first && is_last && may_be_single || self.settings.protocol == 0;
            if is_first && !is_single {
                self.out.push(op::MARK);
            }
            key.as_ref().map_or(Ok(()), |key| self.save(vm, key))?;
            let position = (singles != Singles::Never).then_some(index);
            self.save(vm, &item).map_err(|error| note_item(vm, error, container, key.as_deref(), position))?;
            if is_single || is_last {
                self.out.push(match (key.is_some(), is_single) {
                    _ if singles == Singles::Never => op::ADDITEMS,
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
