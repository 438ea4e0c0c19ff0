//! Slices and sums of short strings, tuples and lists.

use std::ops::Range;

use tenure_gc::{Collector, Object, Value};

use super::containers::{FIRST_ITEM, SHORT};
use super::machine::{Machine, OrSlow, Step, opaque, require};
use crate::builtins::slice::Slice;
use crate::object::Array;
use crate::prelude::*;

/// What `slice` takes of `length` items, if it has no step and its bounds are plain.
#[inline(always)]
fn window(slice: &Slice<'_>, length: usize) -> Option<Range<usize>> {
    let place = |bound: Ref<'_, '_>, default| match bound.as_int() {
        Some(index) => Some((if index < 0 { index + length as i64 } else { index }).clamp(0, length as i64) as usize),
        None => bound.is_none().then_some(default),
    };
    let start = place(slice.start().get(), 0).filter(|_| slice.step().get().is_none())?;
    Some(start..place(slice.stop().get(), length)?.max(start))
}

/// The same, if its step is -1.
#[inline(always)]
fn backward_window(slice: &Slice<'_>, length: usize) -> Option<Range<usize>> {
    let past = |bound: Ref<'_, '_>, default| match bound.as_int() {
        Some(index) => {
            Some((if index < 0 { index + length as i64 } else { index } + 1).clamp(0, length as i64) as usize)
        }
        None => bound.is_none().then_some(default),
    };
    let start = past(slice.stop().get(), 0).filter(|_| slice.step().get().as_int() == Some(-1))?;
    Some(start..past(slice.start().get(), length)?.max(start))
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// `sequence[slice]`, as a new reference.
    #[inline(always)]
    pub unsafe fn cut(&mut self, sequence: Value, slice: &Slice<'h>) -> Step<Value> {
        if let Some(text) = self.ascii(sequence) {
            let window = window(slice, text.len()).filter(|window| window.len() < text.len()).or_slow()?;
            return self.join_ascii(std::iter::once(&text[window]));
        }
        let (holder, length) = self.exact_sequence(sequence).or_slow()?;
        if let Some(window) = window(slice, length) {
            return self.splice(sequence, [(holder, window)]);
        }
        require(self.view::<List>(sequence).is_some())?;
        let window = backward_window(slice, length).filter(|window| window.len() <= SHORT).or_slow()?;
        let (list, items) = self.allocate_list(window.len())?;
        for (to, from) in window.rev().enumerate() {
            items.word(FIRST_ITEM + opaque(to)).set(self.retain(holder.word(FIRST_ITEM + from).get()));
        }
        Ok(list.value())
    }

    /// `a + b` as a new reference, where both are of one type.
    #[inline(always)]
    pub unsafe fn concatenate(&mut self, a: Value, b: Value) -> Step<Value> {
        if let Some((a, b)) = self.ascii(a).zip(self.ascii(b)) {
            return self.join_ascii([a, b].iter().copied());
        }
        let (first, second) = self.exact_sequence(a).zip(self.exact_sequence(b)).or_slow()?;
        require(self.peek(a).kind() == self.peek(b).kind())?;
        self.splice(a, [first, second].map(|(holder, length)| (holder, 0..length)))
    }

    /// A new sequence of the type of `model`. Each of `parts` is an array of items, and a range of them to copy.
    #[inline(always)]
    unsafe fn splice<const N: usize>(&mut self, model: Value, parts: [(Object, Range<usize>); N]) -> Step<Value> {
        let count = parts.iter().map(|(_, items)| items.len()).sum();
        require(count <= SHORT)?;
        let (sequence, holder) = match self.view::<Tuple>(model) {
            Some(_) if count == 0 => return Ok(self.retain(self.vm.empty_tuple.value())),
            // A whole tuple is its own copy.
            Some(tuple) if count == tuple.len() => return Ok(self.retain(model)),
            Some(_) => self.allocate_builtin::<Tuple>(Some(count)).map(|tuple| (tuple, tuple))?,
            None => self.allocate_list(count)?,
        };
        let items = parts.into_iter().flat_map(|(source, items)| items.map(move |n| source.word(FIRST_ITEM + n).get()));
        items.enumerate().for_each(|(n, item)| holder.word(FIRST_ITEM + opaque(n)).set(self.retain(item)));
        Ok(sequence.value())
    }

    /// A list of `count` items, and what holds them. The handler must write each.
    #[inline(always)]
    pub unsafe fn allocate_list(&mut self, count: usize) -> Step<(Object, Object)> {
        let list = self.allocate_builtin::<List>(Some(0))?;
        list.word(3).set(Value::EMPTY);
        if count == 0 {
            return Ok((list, list));
        }
        let array = self.allocate_builtin::<Array>(Some(count)).inspect_err(|_| self.release(list.value()))?;
        list.word(3).set(array.value());
        list.word(2).set(Value::from_bits(count as u64));
        Ok((list, array))
    }
}
