//! From opcodes to objects.

use num_bigint::BigInt;

use super::{HELPER, op};
use crate::support::Failure;
use tenure_runtime::builtins::set;
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: HELPER, name: "UnpicklingError" };

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte))
}

/// Each opcode with its operand, up to one that is unknown or cut short.
fn instructions(mut data: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let opcode = *data.split_off_first()?;
        let mut count = |width: usize| data.split_off(..width).map(little_endian);
        let length = match opcode {
            op::PROTO | op::BININT1 | op::BINGET => 1,
            op::BININT2 => 2,
            op::BININT | op::LONG_BINGET => 4,
            op::BINFLOAT | op::FRAME => 8,
            op::LONG1 | op::SHORT_BINUNICODE | op::SHORT_BINBYTES => count(1)?,
            op::LONG4 | op::BINUNICODE | op::BINBYTES => count(4)?,
            op::BINUNICODE8 | op::BINBYTES8 | op::BYTEARRAY8 => count(8)?,
            op::MARK | op::STOP | op::POP | op::POP_MARK | op::NONE | op::REDUCE | op::BUILD | op::NEWOBJ => 0,
            op::APPEND | op::APPENDS | op::SETITEM | op::SETITEMS | op::TUPLE => 0,
            op::EMPTY_TUPLE
            | op::EMPTY_LIST
            | op::EMPTY_DICT
            | op::TUPLE1..=op::NEWFALSE
            | op::EMPTY_SET..=op::MEMOIZE => 0,
            _ => return None,
        };
        let operand = data.split_off(..length)?;
        (opcode != op::FRAME || little_endian(operand) <= data.len()).then_some((opcode, operand))
    })
}

struct Reader<'h> {
    stack: Vec<Handle<'h>>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    memo: Handle<'h, List<'h>>,
}

pub(super) fn unpickle<'h>(vm: &mut Vm<'h>, data: &[u8]) -> Res<'h, Option<Handle<'h>>> {
    let is_known = |&(opcode, operand): &(u8, &[u8])| opcode != op::PROTO || matches!(operand, [4 | 5]);
    if data.first() != Some(&op::PROTO)
        || !instructions(data).take_while(is_known).any(|(opcode, _)| opcode == op::STOP)
    {
        return Ok(None);
    }
    let mut reader = Reader { stack: Vec::new(), marks: Vec::new(), memo: vm.alloc(0)? };
    for (opcode, operand) in instructions(data).take_while(|&(opcode, _)| opcode != op::STOP) {
        if let Some(value) = reader.execute(vm, opcode, operand)? {
            reader.stack.push(value);
        }
        vm.poll()?;
    }
    reader.pop(vm).map(|[value]| Some(value))
}

impl<'h> Reader<'h> {
    fn take(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, std::vec::Drain<'_, Handle<'h>>> {
        match self.stack.len().checked_sub(count).filter(|start| self.marks.last().is_none_or(|mark| mark <= start)) {
            Some(start) => Ok(self.stack.drain(start..)),
            None => Err(ERROR.raise(vm, "unpickling stack underflow")),
        }
    }

    fn pop<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h, [Handle<'h>; N]> {
        self.take(vm, N).map(|mut values| std::array::from_fn(|_| values.next().unwrap_or(Handle::none())))
    }

    fn pop_marked(&mut self, vm: &mut Vm<'h>) -> Res<'h, Vec<Handle<'h>>> {
        let mark = self.marks.pop().ok_or_else(|| ERROR.raise(vm, "could not find MARK"))?;
        Ok(self.stack.split_off(mark))
    }

    /// Returns what is to be pushed.
    fn execute(&mut self, vm: &mut Vm<'h>, opcode: u8, operand: &[u8]) -> Res<'h, Option<Handle<'h>>> {
        vm.reserve(operand.len())?;
        Ok(Some(match opcode {
            op::PROTO | op::FRAME => return Ok(None),
            op::MARK => {
                self.marks.push(self.stack.len());
                return Ok(None);
            }
            op::POP if self.marks.last() != Some(&self.stack.len()) => return self.pop::<1>(vm).map(|_| None),
            op::POP | op::POP_MARK => return self.pop_marked(vm).map(|_| None),

            op::NONE => Handle::none(),
            op::NEWTRUE | op::NEWFALSE => Handle::bool(opcode == op::NEWTRUE),
            op::BININT | op::BININT1 | op::BININT2 => Handle::small(little_endian(operand) as i32),
            op::LONG1 | op::LONG4 => vm.new_bigint(&BigInt::from_signed_bytes_le(operand))?,
            op::BINFLOAT => vm.new_float(f64::from_bits((little_endian(operand) as u64).swap_bytes()))?,
            op::SHORT_BINUNICODE | op::BINUNICODE | op::BINUNICODE8 => match str::from_utf8(operand) {
                Ok(text) => vm.new_str(text)?.erase(),
                Err(_) => vm.decode(operand, "utf-8", "surrogatepass")?.erase(),
            },
            op::SHORT_BINBYTES | op::BINBYTES | op::BINBYTES8 => vm.new_bytes(operand)?.erase(),
            op::BYTEARRAY8 => vm.new_bytearray(operand)?.erase(),

            op::EMPTY_TUPLE => vm.root(vm.empty_tuple),
            op::EMPTY_LIST => vm.alloc::<List>(0)?.erase(),
            op::EMPTY_DICT => vm.new_dict()?.erase(),
            op::EMPTY_SET => set::from_items(vm, &[])?,
            op::TUPLE1..=op::TUPLE3 => {
                let items = self.take(vm, usize::from(opcode - op::TUPLE1) + 1)?;
                vm.new_tuple(items)?.erase()
            }
            op::TUPLE | op::FROZENSET => {
                let items = self.pop_marked(vm).and_then(|items| vm.new_tuple(items))?.erase();
                if opcode == op::TUPLE { items } else { vm.call(vm.class(Builtin::FrozenSet), &[&items])? }
            }
            op::APPEND | op::SETITEM | op::APPENDS | op::SETITEMS | op::ADDITEMS => {
                let parts = match opcode {
                    op::APPEND => self.pop::<1>(vm)?.into(),
                    op::SETITEM => self.pop::<2>(vm)?.into(),
                    _ => self.pop_marked(vm)?,
                };
                let [container] = self.pop(vm)?;
                fill(vm, opcode, &container, &parts).map(|()| container)?
            }

            op::MEMOIZE => self.pop(vm).and_then(|[value]| vm.list_append(&self.memo, &value).map(|()| value))?,
            op::BINGET | op::LONG_BINGET => match self.memo.get(vm).items().get(little_endian(operand)) {
                Some(value) => value.root(vm),
                None => {
                    return Err(ERROR.raise(vm, format!("Memo value not found at index {}", little_endian(operand))));
                }
            },

            op::STACK_GLOBAL => {
                self.pop(vm).and_then(|[module, name]| vm.call_library(HELPER, "_find", &[&module, &name]))?
            }
            op::BUILD => self.pop(vm).and_then(|[object, state]| restore(vm, &object, &state).map(|()| object))?,
            _ => self.call(vm, opcode)?,
        }))
    }

    fn call(&mut self, vm: &mut Vm<'h>, opcode: u8) -> Res<'h> {
        let keywords = (opcode == op::NEWOBJ_EX).then(|| self.pop::<1>(vm)).transpose()?;
        let keywords = keywords.map(|[keywords]| keywords.downcast::<Dict>()).transpose();
        let [callee, arguments] = self.pop(vm)?;
        match (arguments.view::<Tuple>(vm), keywords) {
            (Some(_), _) if opcode == op::REDUCE => vm.call_unpacked(&callee, &arguments, None),
            (Some(arguments), Ok(keywords)) if callee.is::<Type>() => {
                let arguments =
                    vm.new_tuple(Vec::from_iter([callee.peek(vm)].into_iter().chain(arguments.items().iter())))?;
                let new = vm.get_attr(&callee, vm.names.slots[TypeSlot::New as usize])?;
                vm.call_unpacked(&new, &arguments, keywords.as_deref())
            }
            _ => Err(ERROR.raise(vm, "a call needs a tuple of arguments, and NEWOBJ a class and a dict of keywords")),
        }
    }
}

fn fill<'h>(vm: &mut Vm<'h>, opcode: u8, container: &Obj<'h>, parts: &[Handle<'h>]) -> Res<'h, ()> {
    match (opcode, parts.as_chunks()) {
        (op::SETITEM | op::SETITEMS, (pairs, [])) => {
            pairs.iter().try_for_each(|[key, value]| vm.set_item(container, key, value))
        }
        (op::SETITEMS, _) => Err(ERROR.raise(vm, "odd number of items for SETITEMS")),
        (op::ADDITEMS, _) if vm.is_exact(container, Builtin::Set) => {
            parts.iter().try_for_each(|item| set::add(vm, container, item))
        }
        (op::ADDITEMS, _) => parts.iter().try_for_each(|item| vm.call_method(container, "add", &[item]).map(drop)),
        _ if let Some(list) = container.cast().filter(|_| vm.is_exact(container, Builtin::List)) => {
            parts.iter().try_for_each(|item| vm.list_append(list, item))
        }
        _ => match vm.get_optional_attr(container, vm.name("extend"))? {
            Some(extend) => vm.call(&extend, &[&*vm.new_list(parts)?]).map(drop),
            None => parts.iter().try_for_each(|item| vm.call_method(container, "append", &[item]).map(drop)),
        },
    }
}

/// Gives `object` its `state`.
fn restore<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, state: &Obj<'h>) -> Res<'h, ()> {
    if let Some(restorer) = vm.get_optional_attr(object, vm.name("__setstate__"))? {
        return vm.call(&restorer, &[state]).map(drop);
    }
    let pair = state.view::<Tuple>(vm).and_then(|pair| pair.items().chunk(0).filter(|_| pair.len() == 2));
    let [attributes, slots] = pair.unwrap_or([state.peek(vm), Ref::NONE]).map(|part| part.root(vm));
    if ![&attributes, &slots].iter().all(|part| part.is_none() || part.is::<Dict>()) {
        return Err(ERROR.raise(vm, "state is not a dictionary"));
    }
    if !attributes.is_none() {
        let namespace = vm.get_attr(object, vm.names.dict)?;
        vm.for_each_item(&attributes, |vm, name, value| {
            let interned = vm.exact::<Str>(&name).and_then(|name| vm.interned(name));
            vm.set_item(&namespace, interned.map_or(&name, Obj::any), &value)
        })?;
    }
    if !slots.is_none() {
        vm.for_each_item(&slots, |vm, name, value| vm.set_attr(object, vm.attribute_name(&name)?, &value))?;
    }
    Ok(())
}
