//! From values to bytes. No Python code runs and nothing moves meanwhile, so an address tells an object from others.

use std::collections::hash_map::Entry;

use num_bigint::{BigInt, Sign};
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenure_runtime::builtins::buffer::contents;
use tenure_runtime::builtins::complex::{Complex, Pair};
use tenure_runtime::builtins::float;
use tenure_runtime::builtins::set::Set;
use tenure_runtime::builtins::slice::Slice;
use tenure_runtime::object::{as_f64, to_bigint};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::CodeObject;

use super::{DIGIT_BITS, MAX_DEPTH, NUMBERED, tag};

enum Stop<'h> {
    Failed(Raised<'h>),
    /// The heap has no room for so many bytes, unless a collection makes it.
    Full(usize),
}

type Step<'h> = Result<(), Stop<'h>>;

struct Writer<'a, 'h> {
    vm: &'a Vm<'h>,
    out: Vec<u8>,
    /// How long `out` may grow before the heap is asked again.
    allowance: usize,
    version: i32,
    allows_code: bool,
    depth: usize,
    /// The addresses of the slices that are being written. A reader makes one only once it has its parts.
    open_slices: Vec<u64>,
    /// The number of each object so far, by its address, unless references are not to be written.
    numbers: Option<FxHashMap<u64, u32>>,
}

pub fn dump<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, version: i32, allows_code: bool) -> Res<'h, Vec<u8>> {
    let mut allowance = 1 << 16;
    loop {
        let (out, numbers) =
            (Vec::with_capacity(1024), (version >= 3).then(|| FxHashMap::with_capacity_and_hasher(56, FxBuildHasher)));
        let mut writer =
            Writer { vm, out, allowance, version, allows_code, depth: 0, open_slices: Vec::new(), numbers };
        match writer.object(value.peek(vm)) {
            Ok(()) => return Ok(writer.out),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Full(size)) => allowance = size,
        }
        drop(writer);
        vm.reserve(allowance)?;
    }
}

impl<'h> Writer<'_, 'h> {
    #[cold]
    fn refuse(&self, complaint: &str) -> Stop<'h> {
        Stop::Failed(self.vm.value_error(complaint))
    }

    #[inline]
    fn make_room(&mut self, more: usize) -> Step<'h> {
        if self.out.len() + more > self.allowance {
            self.allowance = self.out.len() * 2 + more;
            if !self.vm.has_room(self.allowance) || !self.vm.system_has(self.allowance * 2) {
                return Err(Stop::Full(self.allowance));
            }
        }
        Ok(())
    }

    fn count(&mut self, count: usize) -> Step<'h> {
        let count = i32::try_from(count).map_err(|_| self.refuse("unmarshallable object"))?;
        self.out.extend(count.to_le_bytes());
        Ok(())
    }

    /// Writes a tag and a count. The count takes one byte if it can and there is a `short` tag for that.
    fn header(&mut self, tag: u8, short: Option<u8>, count: usize) -> Step<'h> {
        if let Some((short, count)) = short.filter(|_| self.version >= 4).zip(u8::try_from(count).ok()) {
            self.out.extend([short, count]);
            return Ok(());
        }
        self.out.push(tag);
        self.count(count)
    }

    fn string(&mut self, tag: u8, short: Option<u8>, bytes: &[u8]) -> Step<'h> {
        self.make_room(bytes.len())?;
        self.header(tag, short, bytes.len()).map(|()| self.out.extend_from_slice(bytes))
    }

    fn floats(&mut self, [as_text, as_bits]: [u8; 2], parts: &[f64]) {
        self.out.push(if self.version >= 2 { as_bits } else { as_text });
        for &part in parts {
            if self.version >= 2 {
                self.out.extend(part.to_le_bytes());
            } else {
                let text = float::text::repr(part);
                self.out.push(text.len() as u8);
                self.out.extend(text.bytes());
            }
        }
    }

    fn long(&mut self, n: &BigInt) -> Step<'h> {
        let count = (n.bits() as usize).div_ceil(DIGIT_BITS);
        self.make_room(count * 2)?;
        let signed = i32::try_from(count).map_err(|_| self.refuse("unmarshallable object"))?;
        self.out.push(tag::LONG);
        self.out.extend(if n.sign() == Sign::Minus { -signed } else { signed }.to_le_bytes());
        let (mut words, mut held, mut bits) = (n.iter_u32_digits(), 0_u64, 0);
        for _ in 0..count {
            if bits < DIGIT_BITS {
                (held, bits) = (held | u64::from(words.next().unwrap_or(0)) << bits, bits + 32);
            }
            self.out.extend((held as u16 & ((1 << DIGIT_BITS) - 1)).to_le_bytes());
            (held, bits) = (held >> DIGIT_BITS, bits - DIGIT_BITS);
        }
        Ok(())
    }

    fn objects<'v>(&mut self, values: impl IntoIterator<Item = Ref<'v, 'h>>) -> Step<'h>
    where
        'h: 'v,
    {
        values.into_iter().try_for_each(|value| self.object(value))
    }

    /// Writes the members in the order of their bytes, so that the output does not depend on their hashes.
    fn set(&mut self, tag: u8, set: &Set<'h>) -> Step<'h> {
        self.header(tag, None, set.len())?;
        let (start, numbers, mut members) = (self.out.len(), self.numbers.take(), Vec::with_capacity(set.len()));
        for (_, member) in set.entries() {
            let from = self.out.len() - start;
            self.object(member)?;
            members.push((from..self.out.len() - start, member));
        }
        let unsorted = self.out.split_off(start);
        members.sort_by_key(|(range, _)| &unsorted[range.clone()]);
        self.numbers = numbers;
        if self.numbers.is_some() {
            return self.objects(members.into_iter().map(|(_, member)| member));
        }
        members.into_iter().for_each(|(range, _)| self.out.extend_from_slice(&unsorted[range]));
        Ok(())
    }

    fn object(&mut self, value: Ref<'_, 'h>) -> Step<'h> {
        if self.depth == MAX_DEPTH || self.vm.check_stack("").is_err() {
            return Err(self.refuse("object too deeply nested to marshal"));
        }
        self.make_room(64)?;
        if let Some(n) = value.as_int().and_then(|n| i32::try_from(n).ok()) {
            self.out.push(tag::INT);
            self.out.extend(n.to_le_bytes());
            return Ok(());
        }
        let (vm, class) = (self.vm, self.vm.type_of(value));
        let class = class.nearest_builtin().filter(|_| !class.is_heap_type());
        let constant = match class {
            Some(Builtin::NoneType) => Some(tag::NONE),
            Some(Builtin::Bool) => Some(if value.as_bool() == Some(true) { tag::TRUE } else { tag::FALSE }),
            Some(Builtin::EllipsisType) => Some(tag::ELLIPSIS),
            Some(Builtin::Type) if value.same(vm.class(Builtin::StopIteration)) => Some(tag::STOP_ITERATION),
            _ => None,
        };
        if let Some(constant) = constant {
            self.out.push(constant);
            return Ok(());
        }
        let (start, mut mark) = (self.out.len(), 0);
        if let Some(numbers) = self.numbers.as_mut().filter(|_| value.value().is_object()) {
            let (next, address) = (numbers.len() as u32, value.value().bits());
            match numbers.entry(address) {
                Entry::Occupied(_) if value.is::<Slice>() && self.open_slices.contains(&address) => {
                    return Err(self.refuse("cannot marshal recursion slice objects"));
                }
                Entry::Occupied(known) => {
                    let number = *known.get();
                    return self.header(tag::REFERENCE, None, number as usize);
                }
                Entry::Vacant(place) => drop(place.insert(next)),
            }
            mark = NUMBERED;
        }
        self.depth += 1;
        self.body(class, value)?;
        self.depth -= 1;
        self.out[start] |= mark;
        Ok(())
    }

    fn body(&mut self, class: Option<Builtin>, value: Ref<'_, 'h>) -> Step<'h> {
        match class {
            Some(Builtin::Int) => self.long(&to_bigint(value).unwrap_or_default())?,
            Some(Builtin::Float) => self.floats([tag::FLOAT_AS_TEXT, tag::FLOAT], as_f64(value).as_slice()),
            Some(Builtin::Complex) => {
                let Pair(real, imaginary) = value.expect::<Complex>().pair();
                self.floats([tag::COMPLEX_AS_TEXT, tag::COMPLEX], &[real, imaginary]);
            }
            Some(Builtin::Str) => {
                let text = value.expect::<Str>();
                let is_name = self.version >= 3 && self.vm.immortal(text).is_some();
                let (tag, short) = match (text.is_ascii() && self.version >= 4, is_name) {
                    (true, true) => (tag::ASCII_NAME, Some(tag::SHORT_ASCII_NAME)),
                    (true, false) => (tag::ASCII, Some(tag::SHORT_ASCII)),
                    (false, true) => (tag::NAME, None),
                    (false, false) => (tag::TEXT, None),
                };
                self.string(tag, short, text.as_bytes())?;
            }
            Some(Builtin::Tuple) => {
                let items = value.expect::<Tuple>().items();
                self.header(tag::TUPLE, Some(tag::SHORT_TUPLE), items.len())?;
                self.objects(items.iter())?;
            }
            Some(Builtin::List) => {
                let items = value.expect::<List>().items();
                self.header(tag::LIST, None, items.len())?;
                self.objects(items.iter())?;
            }
            Some(Builtin::Dict) => {
                self.out.push(tag::DICT);
                value.expect::<Dict>().iter().try_for_each(|entry| self.objects([entry.key, entry.value]))?;
                self.out.push(tag::END_OF_DICT);
            }
            Some(Builtin::Set) => self.set(tag::SET, value.expect())?,
            Some(Builtin::FrozenSet) => self.set(tag::FROZEN_SET, value.expect())?,
            Some(Builtin::Slice) if self.version >= 5 => {
                let slice = value.expect::<Slice>();
                self.out.push(tag::SLICE);
                self.open_slices.push(value.value().bits());
                self.objects(
                    [slice.start(), slice.stop(), slice.step()].map(|part| part.filled().unwrap_or(Ref::NONE)),
                )?;
                self.open_slices.pop();
            }
            Some(Builtin::Code) if !self.allows_code => {
                return Err(self.refuse("unmarshalling code objects is disallowed"));
            }
            Some(Builtin::Code) => {
                let code = value.expect::<CodeObject>();
                self.string(tag::CODE, None, &code.seal())?;
                let filename = code.source().source.filename.as_bytes();
                self.count(filename.len())?;
                self.out.extend_from_slice(filename);
            }
            _ => self.string(tag::BYTES, None, contents(value).ok_or_else(|| self.refuse("unmarshallable object"))?)?,
        }
        Ok(())
    }
}
