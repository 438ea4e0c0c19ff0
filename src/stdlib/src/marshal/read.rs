//! From bytes to values.

use num_bigint::{BigInt, Sign};
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::set::{self, Set};
use tenure_runtime::builtins::{float, slice};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::CodeObject;

use super::{DIGIT_BITS, MAX_DEPTH, NUMBERED, tag};
use crate::support::str_from_bytes;

/// All of the data, or if there is a `file`, the piece that was last read from it.
pub struct Source<'h> {
    pub bytes: Vec<u8>,
    pub position: usize,
    pub file: Option<Handle<'h>>,
}

impl<'h> Source<'h> {
    #[inline]
    fn take(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, &[u8]> {
        if self.bytes.len() - self.position < count {
            self.refill(vm, count)?;
        }
        self.position += count;
        Ok(&self.bytes[self.position - count..self.position])
    }

    /// Reads exactly `count` bytes, since what follows the value must stay in the file.
    fn refill(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, ()> {
        let Some(file) = &self.file else { return Err(vm.error(Builtin::EOFError, "marshal data too short")) };
        vm.reserve(count)?;
        let buffer = vm.new_padded_bytearray(&[], count)?;
        let read = vm.call_method(file, "readinto", &[&buffer])?;
        let read = vm.to_i64_or(&read, Builtin::ValueError)?;
        if read > count as i64 {
            return Err(
                vm.value_error(format!("read() returned too much data: {count} bytes requested, {read} returned"))
            );
        }
        let piece = ByteArray::contents(buffer.get(vm)).get(..count).filter(|_| read == count as i64);
        self.bytes = piece.ok_or_else(|| vm.error(Builtin::EOFError, "EOF read where not expected"))?.into();
        self.position = 0;
        Ok(())
    }

    #[inline]
    fn array<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h, [u8; N]> {
        self.take(vm, N).map(|bytes| bytes.first_chunk().copied().unwrap_or([0; N]))
    }

    /// The number of the items of a `kind` of object, each of which takes at least a byte.
    fn count(&mut self, vm: &mut Vm<'h>, is_short: bool, kind: &str) -> Res<'h, usize> {
        if is_short {
            return self.array(vm).map(|[count]| count.into());
        }
        let count = usize::try_from(i32::from_le_bytes(self.array(vm)?));
        let count = count.map_err(|_| bad(vm, &format!("{kind} size out of range")))?;
        if self.file.is_none() && count > self.bytes.len() - self.position {
            self.refill(vm, count)?;
        }
        Ok(count)
    }

    fn string(&mut self, vm: &mut Vm<'h>, is_short: bool) -> Res<'h, &[u8]> {
        let count = self.count(vm, is_short, "string")?;
        vm.reserve_in_heap(count)?;
        self.take(vm, count)
    }

    fn float(&mut self, vm: &mut Vm<'h>, is_text: bool) -> Res<'h, f64> {
        if !is_text {
            return self.array(vm).map(f64::from_le_bytes);
        }
        float::text::parse(self.string(vm, true)?).ok_or_else(|| bad(vm, "not a float"))
    }

    fn long(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        let count = i32::from_le_bytes(self.array(vm)?);
        let digits = self.take(vm, count.unsigned_abs() as usize * 2)?.as_chunks().0;
        if digits.last() == Some(&[0, 0]) {
            return Err(bad(vm, "unnormalized long data"));
        }
        vm.reserve(digits.len() * 2)?;
        let (mut words, mut held, mut bits) = (Vec::with_capacity(digits.len() / 2 + 1), 0_u64, 0);
        for digit in digits.iter().map(|&digit| u16::from_le_bytes(digit)) {
            if digit >> DIGIT_BITS != 0 {
                return Err(bad(vm, "digit out of range in long"));
            }
            (held, bits) = (held | u64::from(digit) << bits, bits + DIGIT_BITS);
            if bits >= 32 {
                words.push(held as u32);
                (held, bits) = (held >> 32, bits - 32);
            }
        }
        words.push(held as u32);
        vm.new_bigint(&BigInt::new(if count < 0 { Sign::Minus } else { Sign::Plus }, words))
    }
}

#[cold]
fn bad<'h>(vm: &Vm<'h>, problem: &str) -> Raised<'h> {
    vm.value_error(format!("bad marshal data ({problem})"))
}

struct Reader<'h> {
    source: Source<'h>,
    allows_code: bool,
    depth: usize,
    /// The objects that may be referred to. One that cannot exist before its parts is `None` until then.
    numbered: Vec<Option<Handle<'h>>>,
    /// Stands for the items of a tuple that are yet to be read. As a list, it keeps the tuple from being hashed, and
    /// from being taken for one that can be in no cycle.
    placeholder: Handle<'h, List<'h>>,
}

pub fn load<'h>(vm: &mut Vm<'h>, source: Source<'h>, allows_code: bool) -> Res<'h> {
    Reader { source, allows_code, depth: 0, numbered: Vec::with_capacity(64), placeholder: vm.alloc(0)? }.object(vm)
}

impl<'h> Reader<'h> {
    fn object(&mut self, vm: &mut Vm<'h>) -> Res<'h> {
        self.object_or_end(vm)?.ok_or_else(|| vm.type_error("NULL object in marshal data for object"))
    }

    fn object_or_end(&mut self, vm: &mut Vm<'h>) -> Res<'h, Option<Handle<'h>>> {
        let [first] = self.source.array(vm).map_err(|error| match error.is(vm, Builtin::EOFError) {
            true => vm.error(Builtin::EOFError, "EOF read where object expected"),
            false => error,
        })?;
        let value = match first & !NUMBERED {
            tag::END_OF_DICT => return Ok(None),
            tag::NONE => Handle::none(),
            kind @ (tag::FALSE | tag::TRUE) => Handle::bool(kind == tag::TRUE),
            tag::ELLIPSIS => vm.root(vm.ellipsis),
            tag::STOP_ITERATION => vm.root(vm.class(Builtin::StopIteration)),
            tag::REFERENCE => {
                let number = u32::from_le_bytes(self.source.array(vm)?) as usize;
                self.numbered.get(number).cloned().flatten().ok_or_else(|| bad(vm, "invalid reference"))?
            }
            kind => {
                let number = (first & NUMBERED != 0).then_some(self.numbered.len());
                self.numbered.extend(number.map(|_| None));
                let value = match self.atom(vm, kind)? {
                    Some(atom) => atom,
                    None => self.nested(vm, kind, number)?,
                };
                self.remember(number, value)
            }
        };
        Ok(Some(value))
    }

    fn remember<T>(&mut self, number: Option<usize>, value: Handle<'h, T>) -> Handle<'h, T> {
        if let Some(place) = number.map(|number| &mut self.numbered[number]).filter(|place| place.is_none()) {
            *place = Some(value.clone().erase());
        }
        value
    }

    /// The object of this `kind`, if that has no others within it.
    #[inline]
    fn atom(&mut self, vm: &mut Vm<'h>, kind: u8) -> Res<'h, Option<Handle<'h>>> {
        let source = &mut self.source;
        Ok(Some(match kind {
            tag::INT => Handle::small(i32::from_le_bytes(source.array(vm)?)),
            tag::INT64 => i64::from_le_bytes(source.array(vm)?).into_obj(vm)?,
            tag::LONG => source.long(vm)?,
            tag::FLOAT | tag::FLOAT_AS_TEXT => source.float(vm, kind != tag::FLOAT).into_obj(vm)?,
            tag::COMPLEX | tag::COMPLEX_AS_TEXT => {
                let (real, imaginary) =
                    (source.float(vm, kind != tag::COMPLEX)?, source.float(vm, kind != tag::COMPLEX)?);
                vm.new_complex(real, imaginary)?.erase()
            }
            tag::BYTES => {
                let bytes = source.string(vm, false)?;
                vm.new_bytes(bytes)?.erase()
            }
            tag::TEXT | tag::NAME | tag::ASCII | tag::ASCII_NAME | tag::SHORT_ASCII | tag::SHORT_ASCII_NAME => {
                let bytes = source.string(vm, matches!(kind, tag::SHORT_ASCII | tag::SHORT_ASCII_NAME))?;
                let Some(text) = str_from_bytes(vm, bytes) else {
                    // For the codec's own complaint.
                    return vm.call_method(&*vm.new_bytes(bytes)?, "decode", &[]).map(Some);
                };
                let text = text?;
                let is_name = matches!(kind, tag::NAME | tag::ASCII_NAME | tag::SHORT_ASCII_NAME);
                let name = if is_name { vm.interned(text.get(vm)) } else { None };
                name.map_or(text.erase(), |name| vm.root(name))
            }
            tag::CODE if !self.allows_code => return Err(vm.value_error("unmarshalling code objects is disallowed")),
            tag::CODE => {
                let sealed = source.string(vm, false)?.to_vec();
                let filename = String::from_utf8_lossy(source.string(vm, false)?);
                CodeObject::unseal(vm, &sealed, &filename)?.erase()
            }
            _ => return Ok(None),
        }))
    }

    fn nested(&mut self, vm: &mut Vm<'h>, kind: u8, number: Option<usize>) -> Res<'h> {
        if self.depth == MAX_DEPTH || vm.check_stack("").is_err() {
            return Err(vm.value_error("recursion limit exceeded"));
        }
        vm.poll()?;
        self.depth += 1;
        let container = self.container(vm, kind, number);
        self.depth -= 1;
        container
    }

    fn container(&mut self, vm: &mut Vm<'h>, kind: u8, number: Option<usize>) -> Res<'h> {
        match kind {
            tag::TUPLE | tag::SHORT_TUPLE => {
                let count = self.source.count(vm, kind == tag::SHORT_TUPLE, "tuple")?;
                vm.reserve_in_heap(count * 8)?;
                let tuple = vm.new_tuple(std::iter::repeat_n(&self.placeholder, count))?;
                let tuple = self.remember(number, tuple);
                for index in 0..count {
                    let item = self.object(vm)?;
                    if item.same(&tuple) {
                        return Err(bad(vm, "invalid reference"));
                    }
                    tuple.get(vm).items().at(index).set(vm, item);
                }
                Ok(tuple.erase())
            }
            tag::LIST => {
                let (count, list) =
                    (self.source.count(vm, false, "list")?, self.remember(number, vm.alloc::<List>(0)?));
                list.get(vm).reserve(vm, count.min(1024))?;
                (0..count).try_for_each(|_| self.object(vm).and_then(|item| vm.list_append(&list, &item)))?;
                Ok(list.erase())
            }
            tag::DICT => {
                let dict = self.remember(number, vm.new_dict()?);
                while let Some(key) = self.object_or_end(vm)? {
                    let Some(value) = self.object_or_end(vm)? else { break };
                    vm.dict_set(&dict, &key, &value)?;
                }
                Ok(dict.erase())
            }
            tag::SET | tag::FROZEN_SET => {
                let class = if kind == tag::SET { Builtin::Set } else { Builtin::FrozenSet };
                let members =
                    self.remember(number.filter(|_| kind == tag::SET), vm.instantiate::<Set>(vm.class(class), 0)?);
                for _ in 0..self.source.count(vm, false, "set")? {
                    self.object(vm).and_then(|member| set::add(vm, &members, &member))?;
                }
                Ok(members.erase())
            }
            tag::SLICE => {
                let [start, stop, step] = [self.object(vm)?, self.object(vm)?, self.object(vm)?];
                slice::new(vm, &start, &stop, &step)
            }
            _ => Err(bad(vm, "unknown type code")),
        }
    }
}
