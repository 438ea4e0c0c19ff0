//! The reference interpreter: what each instruction means, for any operands.
//!
//! It has no caches and rewrites nothing. The fast handlers come here when they give up, and under
//! `--reference` it runs alone, so that `tenure stress` can check them against it.

mod exceptions;
pub(super) mod intrinsics;
mod loops;
mod patterns;
pub(super) mod variables;

use tenure_compile::{Capture, Conversion, Op, Reg, Src};

use super::Resumed;
use super::stack::{Destination, Row};
use super::unwind::Thrown;
use crate::builtins::async_generator::AsyncStep;
use crate::builtins::{set, slice};
use crate::object::{Array, CellObject};
use crate::prelude::*;

/// Where control goes after an instruction.
pub(super) enum Flow<'h> {
    /// To the next one, after a safe point.
    Next,
    /// Wherever the innermost frame now is. No exception may come in between.
    Moved,
    /// Back to native code, with this value.
    Exit(Handle<'h>),
}

impl<'h> From<Option<Handle<'h>>> for Flow<'h> {
    fn from(waiting: Option<Handle<'h>>) -> Self {
        waiting.map_or(Self::Moved, Self::Exit)
    }
}

/// Runs the innermost frame, and those that it calls, until one returns to native code.
pub(super) fn run<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    vm.release_pending();
    loop {
        vm.activation().advance(vm);
        let flow = execute_among_threads(vm, vm.activation().compiled_op(vm));
        if let Some(result) = proceed(vm, flow).or_else(|| super::trace::run(vm)) {
            return result;
        }
    }
}

/// As [`execute`], but another thread may first get its turn.
#[inline]
pub(super) fn execute_among_threads<'h>(vm: &mut Vm<'h>, op: Op) -> Result<Flow<'h>, Thrown<'h>> {
    if matches!(op, Op::Loop { .. } | Op::ForIter { .. } | Op::Return { .. } | Op::ReturnNone) {
        vm.switch_if_wanted();
    }
    execute(vm, op)
}

/// Does what lies between one instruction and the next. Gives a result if control goes back to native code.
#[inline]
pub(super) fn proceed<'h>(vm: &mut Vm<'h>, flow: Result<Flow<'h>, Thrown<'h>>) -> Option<Res<'h>> {
    let outcome = match flow {
        Ok(Flow::Next) => vm.poll().or_else(|error| vm.unwind(Thrown::Fresh(error))),
        Ok(Flow::Moved) => Ok(()),
        Ok(Flow::Exit(value)) => return Some(Ok(value)),
        Err(thrown) => vm.unwind(thrown),
    };
    if outcome.is_ok() && vm.needs_safe_point() {
        vm.report_progress();
        vm.release_pending();
        vm.make_deferred_stores();
    }
    outcome.err().map(Err)
}

/// Executes `op` in the innermost frame, whose `pc` is already past it.
#[inline(never)]
pub(super) fn execute<'h>(vm: &mut Vm<'h>, op: Op) -> Result<Flow<'h>, Thrown<'h>> {
    let regs = vm.activation().registers(vm);
    let (dst, value) = match op {
        Op::LoadConst { dst, constant } => (dst, constant_at(vm, constant).root(vm)),
        Op::LoadWord { .. } => return execute(vm, vm.activation().compiled_op(vm)),
        Op::LoadCell { dst, cell } => (
            dst,
            variables::load_cell(vm, regs.get(vm, cell.index())).ok_or_else(|| variables::unbound_local(vm, cell))?,
        ),
        Op::LoadFree { dst, cell } => {
            (dst, variables::load_cell(vm, free_cell(vm, cell)).ok_or_else(|| variables::unbound_free(vm, cell))?)
        }
        Op::LoadGlobal { dst, name, .. } => (dst, variables::load_global(vm, name_at(vm, name))?),
        Op::LoadName { dst, name, .. } => {
            (dst, variables::load_name(vm, &regs.operand(vm, Reg(0).read()), name_at(vm, name))?)
        }
        Op::LoadAttr { dst, obj, name, .. } | Op::LoadHeld { method: false, dst, obj, name, .. } => {
            (dst, vm.get_attr(&regs.operand(vm, obj), name_at(vm, name))?)
        }
        Op::GetItem { dst, obj, key } => (dst, vm.get_item(&regs.operand(vm, obj), &regs.operand(vm, key))?),
        Op::GetSlice { dst, obj, start, stop, step } => {
            let (container, key) = (regs.operand(vm, obj), build_slice(vm, regs, [start, stop, step])?);
            (dst, vm.get_item(&container, &key)?)
        }
        Op::GetItemInt { dst, obj, key } => (dst, vm.get_item(&regs.operand(vm, obj), &Handle::small(key))?),

        Op::Add { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::Add, in_place, &regs.operand(vm, a), &regs.operand(vm, b))?)
        }
        Op::Sub { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::Sub, in_place, &regs.operand(vm, a), &regs.operand(vm, b))?)
        }
        Op::Mul { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::Mul, in_place, &regs.operand(vm, a), &regs.operand(vm, b))?)
        }
        Op::Binary { in_place, op, dst, a, b } => {
            (dst, arithmetic(vm, op, in_place, &regs.operand(vm, a), &regs.operand(vm, b))?)
        }
        Op::AddInt { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::Add, in_place, &regs.operand(vm, a), &Handle::small(b))?)
        }
        Op::SubInt { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::Sub, in_place, &regs.operand(vm, a), &Handle::small(b))?)
        }
        Op::AndInt { in_place, dst, a, b } => {
            (dst, arithmetic(vm, BinaryOp::And, in_place, &regs.operand(vm, a), &Handle::small(b))?)
        }
        Op::BinaryInt { in_place, op, dst, a, b } => {
            (dst, arithmetic(vm, op, in_place, &regs.operand(vm, a), &Handle::small(b))?)
        }
        Op::Unary { op, dst, src } => (dst, vm.unary(op, &regs.operand(vm, src))?),
        Op::Not { dst, src } => (dst, Handle::bool(!vm.is_true(&regs.operand(vm, src))?)),
        Op::Compare { op, dst, a, b } => (dst, vm.compare(op, &regs.operand(vm, a), &regs.operand(vm, b))?),
        Op::Is { negate, dst, a, b } => (dst, Handle::bool(regs.operand(vm, a).same(regs.operand(vm, b)) != negate)),
        Op::Contains { negate, dst, item, container } => {
            let (item, container) = (regs.operand(vm, item), regs.operand(vm, container));
            (dst, Handle::bool(vm.contains(&container, &item)? != negate))
        }

        Op::BuildTuple { dst, first, count } => {
            (dst, build(vm, regs.span(first, count.into()), |vm, items| vm.new_tuple(items).into_obj(vm))?)
        }
        Op::BuildList { dst, first, count } => {
            (dst, build(vm, regs.span(first, count.into()), |vm, items| vm.new_list(items).into_obj(vm))?)
        }
        Op::BuildSet { dst, first, count } => (dst, build(vm, regs.span(first, count.into()), set::from_items)?),
        Op::BuildDict { dst, first, count } => (dst, build(vm, regs.span(first, usize::from(count) * 2), build_dict)?),
        Op::BuildRecord { dst, first, count, constant } => {
            let record = |vm: &mut Vm<'h>, values: &[Obj<'h>]| build_record(vm, constant, values);
            (dst, build(vm, regs.span(first, count.into()), record)?)
        }
        Op::BuildSlice { dst, start, stop, step } => (dst, build_slice(vm, regs, [start, stop, step])?),
        Op::BuildString { dst, first, count } => {
            let join = |vm: &mut Vm<'h>, parts: &[Obj<'h>]| {
                vm.concat_strs(parts.iter().map(|part| part.peek(vm).expect())).into_obj(vm)
            };
            (dst, build(vm, regs.span(first, count.into()), join)?)
        }
        Op::Format { conversion, dst, src, spec } => {
            (dst, format(vm, conversion, regs.operand(vm, src), regs.optional(vm, spec))?)
        }
        Op::MakeFunction { dst, child } => (dst, make_function(vm, regs, child as usize)?),
        Op::Intrinsic { which, dst, a, b, c } => {
            let [a, b, c] = [a, b, c].map(|src| or_none(vm, regs, src));
            (dst, intrinsics::execute(vm, which, [&a, &b, &c])?)
        }
        _ => return execute_effect(vm, regs, op),
    };
    regs.replace(vm, dst.index(), Some(value));
    Ok(Flow::Next)
}

/// The instructions that do not just compute one value.
#[inline(always)]
fn execute_effect<'h>(vm: &mut Vm<'h>, regs: Row<'h>, op: Op) -> Result<Flow<'h>, Thrown<'h>> {
    match op {
        Op::CheckBound { reg } => {
            regs.get(vm, reg.index()).filled().ok_or_else(|| variables::unbound_local(vm, reg))?;
        }
        Op::StoreCell { cell, src } => {
            variables::store_cell(vm, regs.get(vm, cell.index()), regs.optional(vm, src))
                .ok_or_else(|| variables::unbound_local(vm, cell))?;
        }
        Op::StoreFree { cell, src } => {
            let free = free_cell(vm, cell);
            variables::store_cell(vm, free, regs.optional(vm, src)).ok_or_else(|| variables::unbound_free(vm, cell))?;
        }
        Op::LoadClosure { dst, cell } => regs.set(vm, dst.index(), free_cell(vm, cell)),
        Op::StoreGlobal { src, name, .. } => variables::store_global(vm, name_at(vm, name), regs.optional(vm, src))?,
        Op::StoreName { src, name, .. } => {
            variables::store_name(vm, &regs.operand(vm, Reg(0).read()), name_at(vm, name), regs.optional(vm, src))?
        }

        Op::StoreAttr { obj, src, name, .. } => {
            vm.set_attr(&regs.operand(vm, obj), name_at(vm, name), &regs.operand(vm, src))?
        }
        Op::DeleteAttr { obj, name } => vm.delete_attr(&regs.operand(vm, obj), name_at(vm, name))?,
        Op::LoadMethod { dst, obj, name, .. } | Op::LoadHeld { dst, obj, name, .. } => {
            let object = regs.operand(vm, obj);
            let (callee, is_unbound) = vm.get_method(&object, name_at(vm, name))?;
            load_callee(vm, regs.span(dst, 2), callee, is_unbound.then_some(object));
        }
        Op::LoadSpecial { dst, obj, name } => {
            load_special(vm, regs.span(dst, 2), regs.operand(vm, obj), name_at(vm, name))?
        }
        Op::LoadSuper { dst, this, name, .. } => {
            let (start, receiver) = (regs.operand(vm, dst.plus(1).take()), regs.operand(vm, this));
            let arguments: &[&Obj<'h>] = if this.is_taken() { &[&start, &receiver] } else { &[] };
            let proxy = vm.call(&regs.operand(vm, dst.take()), arguments)?;
            let attribute = vm.get_attr(&proxy, name_at(vm, name))?;
            load_callee(vm, regs.span(dst, 2), attribute, None);
        }
        Op::SetItem { obj, key, src } => {
            vm.set_item(&regs.operand(vm, obj), &regs.operand(vm, key), &regs.operand(vm, src))?
        }
        Op::SetSlice { obj, start, stop, step, src } => {
            let (container, key) = (regs.operand(vm, obj), build_slice(vm, regs, [start, stop, step])?);
            vm.set_item(&container, &key, &regs.operand(vm, src))?
        }
        Op::DeleteItem { obj, key } => vm.delete_item(&regs.operand(vm, obj), &regs.operand(vm, key))?,
        Op::ListAppend { list, src } => {
            vm.list_append(&regs.get(vm, list.index()).expect::<List>().root(vm), &regs.operand(vm, src))?
        }
        Op::SetAdd { set, src } => set::add(vm, &regs.operand(vm, set.read()), &regs.operand(vm, src))?,
        Op::GetIter { iter, src, is_prepared } => {
            let source = regs.operand(vm, src);
            let is_iterator = is_prepared && vm.slot(&source, TypeSlot::Next).is_some();
            let iterator = if is_iterator { source } else { vm.iter(&source)? };
            regs.set(vm, iter.plus(1).index(), Ref::EMPTY);
            regs.replace(vm, iter.index(), Some(iterator));
        }
        Op::Unpack { first, count, src } => loops::unpack(vm, &regs.operand(vm, src), regs.span(first, count.into()))?,
        Op::UnpackStar { first, before, after, src } => {
            loops::unpack_star(
                vm,
                &regs.operand(vm, src),
                regs.span(first, usize::from(before + after) + 1),
                before.into(),
            )?;
        }
        _ => return execute_move(vm, regs, op),
    }
    Ok(Flow::Next)
}

/// The instructions that set up or restore a frame's state, in runs that no signal may break into.
#[inline(always)]
fn execute_move<'h>(vm: &mut Vm<'h>, regs: Row<'h>, op: Op) -> Result<Flow<'h>, Thrown<'h>> {
    match op {
        Op::Move { dst, src } => copy(vm, regs, dst, src),
        Op::MovePair { dst, a, b } => {
            [(dst, a), (dst.plus(1), b)].into_iter().for_each(|(dst, src)| copy(vm, regs, dst, src))
        }
        Op::Clear { reg } => regs.set(vm, reg.index(), Ref::EMPTY),
        Op::MakeCell { reg } => {
            let cell = vm.alloc::<CellObject>(0)?;
            cell.get(vm).contents().set(vm, regs.get(vm, reg.index()));
            regs.set(vm, reg.index(), cell);
        }
        Op::EnterExcept { exception } => {
            let handled = regs.optional(vm, exception.read());
            let previous = std::mem::replace(&mut vm.thread.handled, handled);
            regs.replace(vm, exception.plus(1).index(), previous);
        }
        Op::LeaveExcept { exception } => {
            vm.thread.handled = regs.take(vm, exception.plus(1).index());
            regs.set(vm, exception.index(), Ref::EMPTY);
        }
        _ => return execute_control(vm, regs, op),
    }
    Ok(Flow::Moved)
}

#[inline(always)]
fn execute_control<'h>(vm: &mut Vm<'h>, regs: Row<'h>, op: Op) -> Result<Flow<'h>, Thrown<'h>> {
    let (jumps, to) = match op {
        Op::Jump { to } => (true, to),
        Op::Loop { to } => (vm.poll().map(|()| true)?, to),
        Op::JumpIfNone { when, src, to } => (regs.operand(vm, src).is_none() == when, to),
        Op::JumpIfIs { when, a, b, to } => (regs.operand(vm, a).same(regs.operand(vm, b)) == when, to),
        Op::JumpIf { when, src, to } => (vm.is_true(&regs.operand(vm, src))? == when, to),
        Op::JumpIfCompare { when, op, a, b, to } => {
            (vm.compare_bool(op, &regs.operand(vm, a), &regs.operand(vm, b))? == when, to)
        }
        Op::JumpIfCompareInt { when, op, a, b, to } => {
            (vm.compare_bool(op, &regs.operand(vm, a), &Handle::small(b))? == when, to)
        }
        Op::JumpUnlessMatch { exception, class, to } => {
            (!vm.exception_matches(regs.get(vm, exception.index()), &regs.operand(vm, class))?, to)
        }
        Op::ForIter { dst, iter, to } => {
            // Every turn of a `for` loop comes here and to no `Loop`.
            vm.poll()?;
            let iterator = loops::iterator_in(vm, regs, iter)?;
            if loops::resume_inline(vm, &iterator, &Handle::none(), Destination::register(regs, dst))? {
                return Ok(Flow::Moved);
            }
            (vm.next(&iterator)?.map(|item| regs.replace(vm, dst.index(), Some(item))).is_some(), to)
        }
        Op::Send { value, iter, to } => {
            let iterator = AsyncStep::restore(vm, regs.operand(vm, iter.read()))?;
            let sent = regs.operand(vm, value.take());
            if loops::resume_inline(vm, &iterator, &sent, Destination::register(regs, value))? {
                return Ok(Flow::Moved);
            }
            let answer = vm.send(&iterator, &sent)?;
            let (Resumed::Yielded(item) | Resumed::Returned(item)) = &answer;
            regs.set(vm, value.index(), item);
            (matches!(answer, Resumed::Yielded(_)), to)
        }

        Op::Call { dst, callee, count } | Op::CallMethod { dst, callee, count } => {
            let method = matches!(op, Op::CallMethod { .. });
            return call(vm, regs, dst, regs.span(callee, usize::from(count) + 2), method, None);
        }
        Op::CallKeywords { method, dst, callee, count, constant } => {
            let names = constant_at(vm, constant).expect::<Tuple>().root(vm);
            return call(vm, regs, dst, regs.span(callee, usize::from(count) + 2), method, Some(&names));
        }
        Op::CallUnpacked { dst, callee, args, keywords } => {
            return call_unpacked(vm, regs, dst, [callee, args, keywords]);
        }
        Op::Return { src } => return Ok(vm.return_value(regs.operand(vm, src))?.into()),
        Op::ReturnNone => return Ok(vm.return_value(Handle::none())?.into()),
        Op::MakeGenerator => return Ok(vm.make_generator()?.into()),
        Op::Yield { src, .. } => return Ok(vm.yield_value(regs.operand(vm, src)).into()),

        Op::Raise { exception, cause } => {
            return Err(exceptions::raise(vm, regs.optional(vm, exception), regs.optional(vm, cause)));
        }
        Op::Reraise { exception } => return Err(exceptions::reraise(regs.operand(vm, exception))),
        _ => unreachable!("{op:?} is no control flow"),
    };
    if jumps {
        vm.activation().jump(vm, to);
    }
    Ok(Flow::Moved)
}

#[inline(always)]
fn name_at<'h>(vm: &Vm<'h>, index: u32) -> Name<'h> {
    vm.activation().linked(vm).name(index)
}

fn constant_at<'a, 'h>(vm: &'a Vm<'h>, index: u32) -> Ref<'a, 'h> {
    vm.activation().function(vm).code_object().constants().expect::<Array>().items().at(index as usize).get()
}

fn free_cell<'a, 'h>(vm: &'a Vm<'h>, index: u16) -> Ref<'a, 'h> {
    vm.activation().function(vm).items().at(index.into()).get()
}

/// An empty register moves as any value does.
fn copy<'h>(vm: &Vm<'h>, regs: Row<'h>, dst: Reg, src: Src) {
    regs.replace(vm, dst.index(), regs.optional(vm, src));
}

#[inline(always)]
fn or_none<'h>(vm: &Vm<'h>, regs: Row<'h>, src: Src) -> Handle<'h> {
    regs.optional(vm, src).unwrap_or(Handle::none())
}

#[inline]
fn arithmetic<'h>(vm: &mut Vm<'h>, op: BinaryOp, in_place: bool, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
    if in_place { vm.in_place(op, a, b) } else { vm.binary(op, a, b) }
}

/// Makes something of `items`, and empties them.
#[inline]
#[expect(unsafe_code, reason = "lends registers")]
fn build<'h>(vm: &mut Vm<'h>, items: Row<'h>, make: impl FnOnce(&mut Vm<'h>, &[Obj<'h>]) -> Res<'h>) -> Res<'h> {
    // SAFETY: they are temporaries of the innermost frame, which only its own instructions write.
    make(vm, unsafe { items.objects() }).inspect(|_| items.clear(vm))
}

fn build_slice<'h>(vm: &Vm<'h>, regs: Row<'h>, bounds: [Src; 3]) -> Res<'h> {
    let [start, stop, step] = bounds.map(|bound| or_none(vm, regs, bound));
    slice::new(vm, &start, &stop, &step)
}

pub(super) fn build_dict<'h>(vm: &mut Vm<'h>, items: &[Obj<'h>]) -> Res<'h> {
    let dict = vm.new_dict_for(items.len() / 2)?;
    items.as_chunks().0.iter().try_for_each(|[key, value]| vm.dict_set(&dict, key, value))?;
    Ok(dict.erase())
}

fn build_record<'h>(vm: &Vm<'h>, keys: u32, values: &[Obj<'h>]) -> Res<'h> {
    let (dict, keys) = (vm.new_dict_for(values.len())?, constant_at(vm, keys).expect::<Tuple>().items());
    keys.iter().zip(values).try_for_each(|(key, value)| dict.get(vm).set_name(vm, key.expect(), value))?;
    Ok(dict.erase())
}

fn format<'h>(vm: &mut Vm<'h>, conversion: Conversion, value: Handle<'h>, spec: Option<Handle<'h>>) -> Res<'h> {
    let value = match conversion {
        Conversion::None => value,
        Conversion::Str => vm.str(&value)?.erase(),
        Conversion::Repr => vm.repr(&value)?.erase(),
        Conversion::Ascii => vm.ascii(&value)?.erase(),
    };
    vm.format(&value, spec.as_deref().and_then(Obj::cast).unwrap_or(vm.names.empty)).map(Handle::erase)
}

fn make_function<'h>(vm: &Vm<'h>, regs: Row<'h>, child: usize) -> Res<'h> {
    let outer = vm.activation().function(vm);
    let code = outer.code_object().children().expect::<Array>().items().at(child).expect::<super::CodeObject>();
    let cells = code.source().free.iter().map(|(_, capture)| match *capture {
        Capture::Register(reg) => regs.get(vm, reg.index()).expect(),
        Capture::Free(index) => outer.items().at(index.into()).expect(),
    });
    vm.new_function(code, outer.namespace(), cells).map(Handle::erase)
}

#[inline]
fn load_callee<'h>(vm: &Vm<'h>, pair: Row<'h>, callee: Handle<'h>, receiver: Option<Handle<'h>>) {
    pair.replace(vm, 0, Some(callee));
    pair.replace(vm, 1, receiver);
}

fn load_special<'h>(vm: &mut Vm<'h>, pair: Row<'h>, manager: Handle<'h>, name: Name<'h>) -> Res<'h, ()> {
    let class = vm.type_of(&manager);
    if let Some(method) = vm.type_lookup(class, name).filter(|&found| vm.is_method_of(found, class)) {
        load_callee(vm, pair, method.root(vm), Some(manager));
        return Ok(());
    }
    let method = vm.lookup_special(&manager, name)?.ok_or_else(|| {
        let (name, class) = (name.get(vm), vm.type_of(&manager));
        let (manner, others, meant) = match name.as_bytes().starts_with(b"__a") {
            true => {
                ("asynchronous ", ["__enter__", "__exit__"], "context manager protocol. Did you mean to use 'with'?")
            }
            false => (
                "",
                ["__aenter__", "__aexit__"],
                "asynchronous context manager protocol. Did you mean to use 'async with'?",
            ),
        };
        let has_others = others.into_iter().all(|other| vm.type_lookup(class, vm.name(other)).is_some());
        let hint = if has_others { format!(" but it supports the {meant}") } else { String::new() };
        vm.type_error(format!(
            "'{}' object does not support the {manner}context manager protocol (missed {name} method){hint}",
            class.full_name(vm)
        ))
    })?;
    load_callee(vm, pair, method, None);
    Ok(())
}

#[inline]
fn call<'h>(
    vm: &mut Vm<'h>,
    regs: Row<'h>,
    dst: Reg,
    row: Row<'h>,
    method: bool,
    names: Option<&Obj<'h, Tuple<'h>>>,
) -> Result<Flow<'h>, Thrown<'h>> {
    if !method {
        row.set(vm, 1, Ref::EMPTY);
    }
    let Some(result) = vm.start_call(row, names, Destination::register(regs, dst))? else { return Ok(Flow::Moved) };
    regs.replace(vm, dst.index(), Some(result));
    Ok(Flow::Next)
}

fn call_unpacked<'h>(vm: &mut Vm<'h>, regs: Row<'h>, dst: Reg, operands: [Src; 3]) -> Result<Flow<'h>, Thrown<'h>> {
    let (callee, mut args) = (regs.operand(vm, operands[0]), regs.operand(vm, operands[1]));
    let keywords = match regs.optional(vm, operands[2]) {
        Some(mapping) if vm.exact::<Dict>(&mapping).is_none() => {
            let keywords = vm.new_dict()?;
            intrinsics::merge_keywords(vm, &keywords, &mapping, &callee).map(|()| Some(keywords))?
        }
        keywords => keywords.and_then(|keywords| keywords.downcast::<Dict>().ok()),
    };
    if vm.exact_items(&args).is_none() && !vm.is_iterable(&args) {
        let message = format!(
            "{} argument after * must be an iterable, not {}",
            intrinsics::callee_name(vm, &callee)?,
            vm.type_name(&args)
        );
        return Err(vm.type_error(message).into());
    }
    if vm.exact_items(&args).is_none() {
        args = vm.to_list(&args)?.erase();
    }
    let top = vm.top();
    let started = vm.push_unpacked(&callee, &args, keywords.as_deref()).map_err(Thrown::from);
    let flow = started.and_then(|(row, names)| call(vm, regs, dst, row, true, names.as_deref()));
    match flow {
        Ok(Flow::Moved) => vm.activation().set_callers_top(vm, top),
        _ => vm.restore_top(top),
    }
    flow
}
