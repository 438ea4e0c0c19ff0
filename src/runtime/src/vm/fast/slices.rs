//! Slices and sums of short strings, tuples and lists.

use std::ops::Range;

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Object, Value};

use super::machine::{Machine, OrSlow, Places, Step, Stop, opaque, require};
use crate::builtins::slice::{Bounds, Slice, Stride};
use crate::builtins::str::sequence::{self, is_plain_string};
use crate::object::{Array, SHORT};
use crate::prelude::*;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// The items that the operands pick out of `length`, if those are plain and the step is 1 or -1.
    #[inline(always)]
    unsafe fn stride(&self, [start, stop, step]: [Src; 3], length: usize) -> Step<Stride> {
        let (start, stop) = (self.bound(start)?, self.bound(stop)?);
        match self.bound(step)? {
            None | Some(1) => Ok(Bounds { start, stop, step: 1 }.fit(length)),
            Some(-1) => Ok(Bounds { start, stop, step: -1 }.fit(length)),
            _ => Err(Stop::Slow),
        }
    }

    /// The operands, if they are plain and so need no `slice` object.
    #[inline(always)]
    unsafe fn plain_bounds(&self, [start, stop, step]: [Src; 3]) -> Option<Bounds> {
        let step = Some(self.bound(step).ok()?.unwrap_or(1)).filter(|&step| step != 0)?;
        Some(Bounds { start: self.bound(start).ok()?, stop: self.bound(stop).ok()?, step })
    }

    #[inline(always)]
    unsafe fn bound(&self, src: Src) -> Step<Option<i64>> {
        if src == Src::ABSENT || self.read(src) == Value::NONE {
            Ok(None)
        } else {
            self.read(src).as_int().or_slow().map(Some)
        }
    }

    #[inline(always)]
    pub unsafe fn get_slice(&mut self, dst: Reg, obj: Src, bounds: [Src; 3]) -> Step {
        let part = self.cut(self.read(obj), bounds);
        if !self.is_for_library(&part) {
            return self.deliver(dst, part?, [obj]);
        }
        if let Some(bounds) = self.plain_bounds(bounds).filter(|_| is_plain_string(self.vm, self.peek(self.read(obj))))
        {
            let string = self.rooted(obj.reg());
            let part = sequence::slice(self.vm, string, bounds);
            return self.deliver_result(dst, part, [obj]);
        }
        let key = self.new_slice(bounds)?;
        let (container, key) = (self.rooted(obj.reg()), self.vm.adopt(key));
        let part = self.vm.get_item(container, &key);
        drop(key);
        self.deliver_result(dst, part, [obj])
    }

    /// A part of `sequence`, as a new reference.
    #[inline(always)]
    unsafe fn cut(&mut self, sequence: Value, bounds: [Src; 3]) -> Step<Value> {
        if let Some(text) = self.ascii(sequence) {
            return match &text[self.stride(bounds, text.len())?.range().or_slow()?] {
                part if part.len() == text.len() => Ok(self.retain(sequence)),
                [] => Ok(self.retain(self.vm.names.empty.value())),
                &[byte] => Ok(self.retain(self.vm.latin1_char(byte).value())),
                part => self.join_ascii(std::iter::once(part)),
            };
        }
        let (source, length) = self.exact_sequence(sequence).or_slow()?;
        let stride = self.stride(bounds, length)?;
        if let Some(window) = stride.range() {
            return self.splice(sequence, [(source, window)]);
        }
        require(self.view::<List>(sequence).is_some() && stride.count <= SHORT)?;
        let (list, items) = self.allocate_list(stride.count)?;
        (0..stride.count).for_each(|n| items.at(opaque(n)).set(self.retain(source.at(stride.start - n).get())));
        Ok(list.value())
    }

    #[inline(always)]
    pub unsafe fn set_slice(&mut self, obj: Src, bounds: [Src; 3], src: Src) -> Step {
        if let Some((list, new)) =
            self.view_builtin::<List>(self.read(obj)).zip(self.vm.exact_items(self.peek(self.read(src))))
            && let Ok(Some(window)) = self.stride(bounds, list.len()).map(Stride::range)
            && window.len() == new.len()
        {
            list.items().slice(window).copy_from(self.vm, new);
            return self.conclude(Ok(()), [src, obj]);
        }
        if let Some(bounds) = self.plain_bounds(bounds).filter(|_| self.view_builtin::<List>(self.read(obj)).is_some())
            && let (Some(list), items) = (self.rooted(obj.reg()).cast(), self.rooted(src.reg()))
        {
            self.save_pc();
            let result = List::assign_slice(self.vm, list, bounds, items);
            return self.conclude(result, [src, obj]);
        }
        let key = self.new_slice(bounds)?;
        self.save_pc();
        let (container, key, value) = (self.rooted(obj.reg()), self.vm.adopt(key), self.rooted(src.reg()));
        let result = self.vm.set_item(container, &key, value);
        drop(key);
        self.conclude(result, [src, obj])
    }

    /// A `slice` of the operands, which it takes, as a new reference.
    #[inline(always)]
    pub unsafe fn new_slice(&mut self, bounds: [Src; 3]) -> Step<Value> {
        let slice = self.allocate_builtin::<Slice>(None)?;
        for (src, word) in bounds.into_iter().zip(2..) {
            slice.word(word).set(if src == Src::ABSENT { Value::NONE } else { self.own(src) });
        }
        Ok(slice.value())
    }

    /// `a + b` as a new reference, where both are of one type.
    #[inline(always)]
    pub unsafe fn concatenate(&mut self, a: Value, b: Value) -> Step<Value> {
        if let Some((a, b)) = self.ascii(a).zip(self.ascii(b)) {
            return self.join_ascii([a, b].iter().copied());
        }
        let (first, second) = self.exact_sequence(a).zip(self.exact_sequence(b)).or_slow()?;
        require(self.peek(a).kind() == self.peek(b).kind())?;
        self.splice(a, [first, second].map(|(items, length)| (items, 0..length)))
    }

    /// A new sequence of the type of `model`. Each of `parts` is some items, and a range of them to copy.
    #[inline(always)]
    unsafe fn splice<const N: usize>(&mut self, model: Value, parts: [(Places, Range<usize>); N]) -> Step<Value> {
        let count = parts.iter().map(|(_, range)| range.len()).sum();
        require(count <= SHORT)?;
        let (sequence, items) = match self.view::<Tuple>(model) {
            Some(_) if count == 0 => return Ok(self.retain(self.vm.empty_tuple.value())),
            // A whole tuple is its own copy.
            Some(tuple) if count == tuple.len() => return Ok(self.retain(model)),
            Some(_) => self.allocate_tuple(count)?,
            None => self.allocate_list(count)?,
        };
        let mut filled = 0;
        for (source, range) in parts {
            for n in range {
                items.at(opaque(filled)).set(self.retain(source.at(n).get()));
                filled += 1;
            }
        }
        Ok(sequence.value())
    }

    /// A tuple of `count` items, and their places. The handler must write each.
    #[inline(always)]
    pub unsafe fn allocate_tuple(&mut self, count: usize) -> Step<(Object, Places)> {
        let tuple = self.allocate_builtin::<Tuple>(Some(count))?;
        // Its hash is not known.
        tuple.word(3).set(Value::from_bits(0));
        Ok((tuple, Places::of::<Tuple>(tuple.value())))
    }

    /// The same for a list.
    #[inline(always)]
    pub unsafe fn allocate_list(&mut self, count: usize) -> Step<(Object, Places)> {
        let list = self.allocate_builtin::<List>(Some(0))?;
        list.word(3).set(Value::EMPTY);
        if count > 0 {
            let array = self.allocate_builtin::<Array>(Some(count)).inspect_err(|_| self.release(list.value()))?;
            list.word(3).set(array.value());
            list.word(2).set(Value::from_bits(count as u64));
        }
        Ok((list, Places::of::<Array>(list.word(3).get())))
    }
}
