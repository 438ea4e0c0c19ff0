//! Unpacking, and resuming generators without native recursion.

use tenure_compile::Reg;

use crate::builtins::dict::views::DictLoop;
use crate::builtins::range;
use crate::object::{Cursor, Iter};
use crate::prelude::*;
use crate::vm::Generator;
use crate::vm::stack::{Destination, Row};

/// The iterator of the loop whose registers start at `iter`. If the fast handlers began the loop, before tracing did,
/// they may have kept its state in those registers instead.
#[inline]
pub(super) fn iterator_in<'h>(vm: &mut Vm<'h>, regs: Row<'h>, iter: Reg) -> Res<'h> {
    let number = |register: u16| regs.get(vm, iter.plus(register).index()).as_int();
    let iterator = match (number(0), number(1)) {
        (_, None) => return Ok(regs.operand(vm, iter.read())),
        (Some(next), Some(length)) => range::small_iterator(vm, [next, length, number(2).unwrap_or(1)])?,
        (None, Some(place)) if let Some(dict) = regs.get(vm, iter.index()).view() => {
            DictLoop::from_words([place, number(2).unwrap_or_default()]).into_iterator(vm, dict)?
        }
        (None, Some(index)) => {
            let source = regs.operand(vm, iter.read());
            let class = vm.class(vm.type_of(&source).nearest_native());
            let cursor = vm.call_method(class, "__iter__", &[&source])?;
            cursor.peek(vm).expect::<Cursor>().position.set(index as usize);
            cursor
        }
    };
    regs.set(vm, iter.index(), &iterator);
    regs.set(vm, iter.plus(1).index(), Ref::EMPTY);
    Ok(iterator)
}

/// Pushes the frame of `iterator`, if it is a generator that has not finished.
#[inline]
pub(super) fn resume_inline<'h>(
    vm: &mut Vm<'h>,
    iterator: &Obj<'h>,
    sent: &Obj<'h>,
    destination: Destination,
) -> Res<'h, bool> {
    match iterator.cast::<Generator>() {
        Some(generator) if vm.can_resume(generator.get(vm), sent)? => {
            vm.push_generator(generator, sent, destination).map(|()| true)
        }
        _ => Ok(false),
    }
}

fn start<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h, Iter<'h>> {
    if !vm.is_iterable(iterable) {
        return Err(vm.type_error(format!("cannot unpack non-iterable {} object", vm.type_name(iterable))));
    }
    vm.iterate(iterable)
}

/// The targets may be variables, so none is written until all the values are known.
pub(super) fn unpack<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>, targets: Row<'h>) -> Res<'h, ()> {
    let (mut items, mut values, expected) = (start(vm, iterable)?, smallvec::SmallVec::<[_; 4]>::new(), targets.len());
    while let Some(item) = items.next(vm)? {
        if values.len() == expected {
            let length =
                vm.exact_items(iterable).map(Fields::len).or_else(|| vm.exact::<Dict>(iterable).map(Dict::len));
            let got = length.map(|length| format!(", got {length}")).unwrap_or_default();
            return Err(vm.value_error(format!("too many values to unpack (expected {expected}{got})")));
        }
        values.push(item);
    }
    if values.len() < expected {
        return Err(vm.value_error(format!("not enough values to unpack (expected {expected}, got {})", values.len())));
    }
    values.into_iter().enumerate().for_each(|(index, value)| _ = targets.replace(vm, index, Some(value)));
    Ok(())
}

pub(super) fn unpack_star<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>, targets: Row<'h>, star: usize) -> Res<'h, ()> {
    let (Iter::Sequence(source, _) | Iter::Iterator(source)) = start(vm, iterable)?;
    let all = vm.to_list(&source)?;
    let (items, least) = (all.get(vm).items(), targets.len() - 1);
    let starred = items.len().checked_sub(least);
    let starred = starred.ok_or_else(|| {
        vm.value_error(format!("not enough values to unpack (expected at least {least}, got {})", items.len()))
    })?;
    let list = vm.new_list(items.slice(star..star + starred).iter())?;
    let values = items.slice(..star).iter().chain([list.peek(vm)]).chain(items.slice(star + starred..).iter());
    values.enumerate().for_each(|(index, value)| targets.set(vm, index, value));
    Ok(())
}
