//! The dispatch loop, compiled once for each collector.
//!
//! A handler either finishes its instruction or, having changed nothing, leaves it to `slow`. It
//! works on bare words, which is sound because nothing moves between safe points. Under counting,
//! any release may run a finalizer, so a handler releases last, when its work is whole.

mod attributes;
mod calls;
mod containers;
mod machine;
mod numbers;
mod variables;

use tenure_compile::Op;
use tenure_gc::{Collector, Value};

use super::slow::{self, Flow};
use super::unwind::Thrown;
use crate::prelude::*;
use machine::{Machine, Step, Stop};

/// Runs the innermost frame, and those that it calls, until one returns to native code.
pub(super) fn run<'h, C: Collector>(vm: &mut Vm<'h>) -> Res<'h> {
    if C::COUNTS && vm.needs_attention() {
        vm.settle();
    }
    // SAFETY: `C` is this heap's collector, and the frame's code comes from the compiler.
    let mut m = unsafe { Machine::<C>::new(vm) };
    loop {
        let stop = match dispatch(&mut m) {
            Ok(()) => continue,
            Err(Stop::Exit(value)) => return Ok(m.adopt(value)),
            Err(stop) => stop,
        };
        m.save_pc();
        if let Some(result) = recover(m.vm, stop) {
            return result;
        }
        m.load_frame();
    }
}

/// Does what a handler has stopped for. Gives a result if control goes back to native code.
#[inline(never)]
fn recover<'h>(vm: &mut Vm<'h>, stop: Stop) -> Option<Res<'h>> {
    let flow = match stop {
        Stop::Slow => slow::execute(vm, vm.current_op()),
        Stop::Raised => Err(Thrown::Fresh(vm.in_flight.take().expect("the handler left it there"))),
        Stop::Poll | Stop::Exit(_) => Ok(Flow::Next),
    };
    let outcome = match flow {
        Ok(Flow::Next) => vm.poll().or_else(|error| vm.unwind(Thrown::Fresh(error))),
        Ok(Flow::Moved) => Ok(()),
        Ok(Flow::Exit(value)) => return Some(Ok(value)),
        Err(thrown) => vm.unwind(thrown),
    };
    if outcome.is_ok() && vm.needs_attention() {
        vm.settle();
    }
    outcome.err().map(Err)
}

#[inline(always)]
fn dispatch<C: Collector>(m: &mut Machine<'_, '_, C>) -> Step {
    let op = m.fetch();
    // SAFETY: `op` is an instruction of the running code. Matching in place reads only the
    // operands that the arm uses.
    match *unsafe { &*op } {
        Op::Move { dst, src } => m.mov(dst, src),
        Op::MovePair { dst, a, b } => m.mov(dst, a).and_then(|()| m.mov(dst.plus(1), b)),
        Op::Clear { reg } => m.finish(reg, Value::EMPTY),
        Op::CheckBound { reg } => m.check_bound(reg),
        Op::LoadConst { dst, constant } => m.load_const(dst, constant),
        Op::LoadWord { dst, word } => m.finish_shared(dst, Value::from_bits(word)),
        Op::MakeCell { reg } => m.make_cell(reg),
        Op::LoadCell { dst, cell } => m.load_cell(dst, m.get(cell)),
        Op::StoreCell { cell, src } => m.store_cell(m.get(cell), src),
        Op::LoadFree { dst, cell } => m.load_cell(dst, m.free_cell(cell)),
        Op::StoreFree { cell, src } => m.store_cell(m.free_cell(cell), src),
        Op::LoadGlobal { guard, dst, index, name, version } => m.load_global(guard, dst, index, name, version),
        Op::StoreGlobal { src, index, name, version } => m.store_global(src, index, name, version),
        Op::LoadName { guard, dst, index, name, version } => {
            m.at_module_level().and_then(|()| m.load_global(guard, dst, index, name, version))
        }
        Op::StoreName { src, index, name, version } => {
            m.at_module_level().and_then(|()| m.store_global(src, index, name, version))
        }

        Op::LoadAttr { dst, obj, index, name, version } => m.load_attr(dst, obj, index, name, version),
        Op::StoreAttr { guard, obj, src, index, name, version } => m.store_attr(guard, obj, src, index, name, version),
        Op::LoadMethod { guard, dst, obj, index, name, version } => {
            m.load_method(guard, dst, obj, index, name, version)
        }
        Op::LoadSuper { method: true, dst, this, index, name, version } => {
            m.load_super_method(dst, this, index, name, version)
        }
        Op::GetItem { dst, obj, key } => m.get_item(dst, obj, m.read(key), Some(key)),
        Op::GetItemInt { dst, obj, key } => m.get_item(dst, obj, Value::wrapping_int(key.into()), None),
        Op::SetItem { obj, key, src } => m.set_item(obj, key, src),

        Op::Add { dst, a, b, .. } => m.arithmetic(BinaryOp::Add, dst, m.read(a), m.read(b)),
        Op::Sub { dst, a, b, .. } => m.arithmetic(BinaryOp::Sub, dst, m.read(a), m.read(b)),
        Op::Mul { dst, a, b, .. } => m.arithmetic(BinaryOp::Mul, dst, m.read(a), m.read(b)),
        Op::Binary { op, dst, a, b, .. } => m.arithmetic(op, dst, m.read(a), m.read(b)),
        Op::AddInt { dst, a, b, .. } => m.arithmetic(BinaryOp::Add, dst, m.read(a), Value::wrapping_int(b.into())),
        Op::SubInt { dst, a, b, .. } => m.arithmetic(BinaryOp::Sub, dst, m.read(a), Value::wrapping_int(b.into())),
        Op::AndInt { dst, a, b, .. } => m.arithmetic(BinaryOp::And, dst, m.read(a), Value::wrapping_int(b.into())),
        Op::BinaryInt { op, dst, a, b, .. } => m.arithmetic(op, dst, m.read(a), Value::wrapping_int(b.into())),
        Op::Unary { op, dst, src } => m.unary(op, dst, src),
        Op::Not { dst, src } => m.truth(src).and_then(|truth| m.finish(dst, Value::bool(!truth))),
        Op::Compare { op, dst, a, b } => m.compare(op, a, b).and_then(|holds| m.finish(dst, Value::bool(holds))),
        Op::Is { negate, dst, a, b } => {
            let same = m.identical(a, b);
            m.finish(dst, Value::bool(same != negate))
        }
        Op::Contains { negate, dst, item, container } => {
            m.contains(item, container).and_then(|found| m.finish(dst, Value::bool(found != negate)))
        }

        Op::Jump { to } => m.jump_if(true, to),
        Op::Loop { to } => m.attend().and_then(|()| m.jump_if(true, to)),
        Op::JumpIf { when, src, to } => m.truth(src).and_then(|truth| m.jump_if(truth == when, to)),
        Op::JumpIfNone { when, src, to } => {
            let is_none = m.read(src) == Value::NONE;
            m.consume(src);
            m.jump_if(is_none == when, to)
        }
        Op::JumpIfIs { when, a, b, to } => {
            let same = m.identical(a, b);
            m.jump_if(same == when, to)
        }
        Op::JumpIfCompare { when, op, a, b, to } => m.compare(op, a, b).and_then(|holds| m.jump_if(holds == when, to)),
        Op::JumpIfCompareInt { when, op, a, b, to } => {
            m.compare_int(op, a, b).and_then(|holds| m.jump_if(holds == when, to))
        }
        Op::GetIter { iter, src } => m.get_iter(iter, src),
        Op::ForIter { dst, iter, to } => m.for_iter(dst, iter, to),

        Op::BuildTuple { dst, first, count } => m.build_tuple(dst, first, count),
        Op::BuildList { dst, first, count } => m.build_list(dst, first, count),
        Op::ListAppend { list, src } => m.list_append(m.get(list), src),
        Op::Unpack { first, count, src } => m.unpack(first, count, src),

        Op::MakeFunction { dst, child } => m.make_function(dst, child),
        Op::Call { dst, callee, count } => m.call(dst, callee, count),
        Op::CallMethod { dst, callee, count } => m.call_method(dst, callee, count),
        Op::Return { src } => m.ret(Some(src)),
        Op::ReturnNone => m.ret(None),

        Op::LoadClosure { .. }
        | Op::DeleteAttr { .. }
        | Op::LoadSpecial { .. }
        | Op::LoadSuper { .. }
        | Op::DeleteItem { .. }
        | Op::BuildSet { .. }
        | Op::BuildDict { .. }
        | Op::BuildString { .. }
        | Op::BuildSlice { .. }
        | Op::Format { .. }
        | Op::SetAdd { .. }
        | Op::UnpackStar { .. }
        | Op::CallKeywords { .. }
        | Op::CallUnpacked { .. }
        | Op::Intrinsic { .. }
        | Op::MakeGenerator
        | Op::Yield { .. }
        | Op::Send { .. }
        | Op::Raise { .. }
        | Op::Reraise { .. }
        | Op::EnterExcept { .. }
        | Op::LeaveExcept { .. }
        | Op::JumpUnlessMatch { .. } => Err(Stop::Slow),
    }
}
