//! Which handler each instruction gets.

use tenure_compile::{Conversion, Op, Src};
use tenure_gc::{Collector, Value};

use super::dispatch::{Onward, Work, apart, handler};
use super::machine::{InFrame, Machine, Step, Stop, WARM};
use super::{Form, Handler, Instruction};
use crate::prelude::*;

/// Each arm becomes a [`Work`]. `[a, b]` names the operands whose being taken or not picks among
/// hot tiers; `warm` means that there is no hot tier, and `apart` also that it lends its stack. Its other forms follow.
macro_rules! handlers {
    ($op:ident, $wanted:ident, |$m:ident| { $(Op::$name:ident $fields:tt, $tiers:tt $(| $form:ident)* => $body:expr,)* }) => {
        match $op {
            $(#[allow(unused_variables)] Op::$name $fields => {
                struct $name;
                impl Work for $name {
                    const LENDS_STACK: bool = handlers!(@lends $tiers);

                    #[inline(always)]
                    unsafe fn run<C: Collector, const TIER: u8>($m: &mut Machine<'_, '_, C, TIER>, op: Op) -> Step {
                        // The instruction matched when it was linked, and only its cache changes.
                        #[allow(irrefutable_let_patterns)]
                        let Op::$name $fields = op else { std::hint::unreachable_unchecked() };
                        handlers!(@fix $m $tiers);
                        $body
                    }

                    #[inline(never)]
                    unsafe fn handle<C: Collector, const TIER: u8>(
                        vm: &mut Vm<'_>, pc: *const Instruction, base: *mut Value, fuel: usize,
                    ) -> Stop {
                        // SAFETY: the caller's promise.
                        unsafe { handler::<C, Self, TIER>(vm, pc, base, fuel) }
                    }

                    #[inline(never)]
                    unsafe fn handle_apart<C: Collector>(
                        vm: &mut Vm<'_>, pc: *const Instruction, base: *mut Value, fuel: usize,
                    ) -> Onward {
                        // SAFETY: the caller's promise.
                        unsafe { apart::<C, Self>(vm, pc, base, fuel) }
                    }
                }
                match $wanted {
                    $(Form::$form => $name::handle::<C, { Form::$form.tier() }>,)*
                    _ => handlers!(@pick $name $tiers),
                }
            })*
            _ => |vm, pc, _, _| {
                // SAFETY: handlers run in a frame.
                unsafe { (*vm.thread.stack.memory.frame).pc = pc.add(1) };
                Stop::Slow
            },
        }
    };
    (@fix $m:ident [$a:ident $(, $b:ident)?]) => { let $a = $m.fixed($a, 1); $(let $b = $m.fixed($b, 2);)? };
    (@fix $m:ident $none:tt) => {};
    (@lends warm) => { false };
    (@lends $other:tt) => { true };
    (@pick $work:ident apart) => { $work::handle::<C, WARM> };
    (@pick $work:ident warm) => { $work::handle::<C, WARM> };
    (@pick $work:ident []) => { $work::handle::<C, 0> };
    (@pick $work:ident [$a:ident]) => { [$work::handle::<C, 0>, $work::handle::<C, 1>][usize::from($a.is_taken())] };
    (@pick $work:ident [$a:ident, $b:ident]) => {
        [$work::handle::<C, 0>, $work::handle::<C, 1>, $work::handle::<C, 2>, $work::handle::<C, 3>]
            [usize::from($a.is_taken()) + 2 * usize::from($b.is_taken())]
    };
}

fn int(n: i32) -> Value {
    Value::wrapping_int(n.into())
}

/// The handler for `op` in `form`, under the collector `C`.
#[rustfmt::skip]
pub(in crate::vm) fn select<C: Collector>(op: Op, form: Form) -> Handler {
    use BinaryOp::{Add, And, FloorDiv, Mod, Mul, RShift, Sub, TrueDiv};
    use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
    use tenure_compile::Intrinsic::{AsyncNext, Awaitable, Iterable, MatchClass, SequenceLength, YieldFromIter};

    handlers!(op, form, |m| {
        Op::Move { dst, src }, [src] => m.mov(dst, src),
        Op::MovePair { dst, a, b }, [a, b] => m.mov(dst, a).and_then(|()| m.mov(dst.after(1), b)),
        Op::Clear { reg }, [] => m.finish(reg, Value::EMPTY),
        Op::CheckBound { reg }, warm => m.check_bound(reg),
        Op::LoadConst { dst, constant }, warm => m.load_const(dst, constant),
        Op::LoadWord { dst, word }, warm => m.finish_shared(dst, Value::from_bits(word)),
        Op::MakeCell { reg }, warm => m.make_cell(reg),
        Op::LoadCell { dst, cell }, warm => m.load_cell(dst, m.get(cell)),
        Op::StoreCell { cell, src }, [] => m.store_cell(m.get(cell), src),
        Op::LoadFree { dst, cell }, warm => m.load_cell(dst, m.free_cell(cell)),
        Op::StoreFree { cell, src }, [] => m.store_cell(m.free_cell(cell), src),
        Op::LoadGlobal { guard, dst, index, name, version }, [] | Builtin => m.load_variable(true, guard, dst, index, name, version),
        Op::StoreGlobal { src, index, name, version }, [] => m.store_global(src, index, name, version),
        Op::LoadName { guard, dst, index, name, version }, [] | Builtin => m.load_variable(false, guard, dst, index, name, version),
        Op::StoreName { src, index, name, version }, [] => m.store_name(src, index, name, version),

        Op::LoadAttr { dst, obj, index, name, version }, [obj] | Lookup | Polymorphic => m.load_attr(dst, obj, index, name, version),
        Op::StoreAttr { guard, obj, src, index, name, version }, [obj, src] | OfDict => m.store_attr(guard, obj, src, index, name, version),
        Op::DeleteAttr { obj, name }, apart => m.delete_attr(obj, name),
        Op::LoadMethod { guard, dst, obj, index, name, version }, [obj] | Lookup | Polymorphic => m.load_method(guard, dst, obj, index, name, version),
        Op::LoadSuper { method: true, dst, this, index, name, version }, [this] => m.load_super_method(dst, this, index, name, version),
        Op::LoadHeld { method: false, dst, obj, index, name, version }, apart | OfClass | OfDict | Shared | Unsure | Property | Item | Getter | Bound | Native =>
            m.load_held(false, dst, obj, index, name, version),
        Op::LoadHeld { dst, obj, index, name, version, .. }, apart | OfClass | OfDict | Shared | Unsure | PastDict | Field => m.load_held(true, dst, obj, index, name, version),
        Op::LoadSpecial { dst, obj, name }, apart => m.load_special(dst, obj, name),
        Op::GetItem { dst, obj, key }, [obj] | Entry | Dict | Text | Special | Native => m.get_item(dst, obj, m.read(key), Some(key)),
        Op::GetItemInt { dst, obj, key }, [obj] | Entry | Dict | Text => m.get_item(dst, obj, int(key), None),
        Op::GetSlice { dst, obj, start, stop, step }, [] => m.get_slice(dst, obj, [start, stop, step]),
        Op::SetItem { obj, key, src }, [obj, src] | Entry | Dict | Native => m.set_item(obj, key, src),
        Op::SetSlice { obj, start, stop, step, src }, apart => m.set_slice(obj, [start, stop, step], src),
        Op::DeleteItem { obj, key }, apart => m.delete_item(obj, key),

        Op::Add { in_place, dst, a, b }, [] | Sequence | Special | Native => m.binary(BinaryOp::Add, in_place, dst, a, b),
        Op::Sub { in_place, dst, a, b }, [] | Special | Native => m.binary(BinaryOp::Sub, in_place, dst, a, b),
        Op::Mul { in_place, dst, a, b }, [] | Special | Native => m.binary(BinaryOp::Mul, in_place, dst, a, b),
        Op::Binary { op: TrueDiv, in_place, dst, a, b }, [] | Native => m.binary(TrueDiv, in_place, dst, a, b),
        Op::Binary { op, in_place, dst, a, b }, [] | Special | Native => m.binary(op, in_place, dst, a, b),
        Op::AddInt { in_place, dst, a, b }, [] => m.binary_int(Add, in_place, dst, a, b),
        Op::SubInt { in_place, dst, a, b }, [] => m.binary_int(Sub, in_place, dst, a, b),
        Op::AndInt { in_place, dst, a, b }, [] => m.binary_int(And, in_place, dst, a, b),
        Op::BinaryInt { op: Mul, in_place, dst, a, b }, [] => m.binary_int(Mul, in_place, dst, a, b),
        Op::BinaryInt { op: Mod, in_place, dst, a, b }, [] => m.binary_int(Mod, in_place, dst, a, b),
        Op::BinaryInt { op: FloorDiv, in_place, dst, a, b }, [] => m.binary_int(FloorDiv, in_place, dst, a, b),
        Op::BinaryInt { op: RShift, in_place, dst, a, b }, [] => m.binary_int(RShift, in_place, dst, a, b),
        Op::BinaryInt { op, in_place, dst, a, b }, [] => m.binary_int(op, in_place, dst, a, b),
        Op::Unary { op, dst, src }, [] => m.unary(op, dst, src),
        Op::Not { dst, src }, [] => m.truth(src).and_then(|truth| m.finish(dst, Value::bool(!truth))),
        Op::Compare { op, dst, a, b }, [] | Text => m.compare_into(op, dst, a, b),
        Op::Is { negate, dst, a, b }, warm => m.identical(a, b).and_then(|same| m.finish(dst, Value::bool(same != negate))),
        Op::Contains { negate, dst, item, container }, [] | Lookup => m.contains(negate, dst, item, container),

        Op::Jump { to }, warm => m.jump_if(true, to),
        Op::Loop { to }, warm => m.burn().and_then(|()| m.jump_if(true, to)),
        Op::JumpIf { when: true, src, to }, [src] => m.jump_on_truth(true, src, to),
        Op::JumpIf { src, to, .. }, [src] => m.jump_on_truth(false, src, to),
        Op::JumpIfNone { when, src, to }, [src] => m.is_none(src).and_then(|is_none| m.jump_if(is_none == when, to)),
        Op::JumpIfIs { when, a, b, to }, [a, b] => m.identical(a, b).and_then(|same| m.jump_if(same == when, to)),
        Op::JumpIfCompare { when: false, op: Eq, a, b, to }, [] | Text => m.jump_on_comparison(false, Eq, a, b, to),
        Op::JumpIfCompare { when: false, op: Lt, a, b, to }, [] => m.jump_on_comparison(false, Lt, a, b, to),
        Op::JumpIfCompare { when: false, op: Gt, a, b, to }, [] => m.jump_on_comparison(false, Gt, a, b, to),
        Op::JumpIfCompare { when, op, a, b, to }, [] | Text => m.jump_on_comparison(when, op, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Eq, a, b, to }, [] => m.jump_on_int(false, Eq, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Ne, a, b, to }, [] => m.jump_on_int(false, Ne, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Lt, a, b, to }, [] => m.jump_on_int(false, Lt, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Le, a, b, to }, [] => m.jump_on_int(false, Le, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Gt, a, b, to }, [] => m.jump_on_int(false, Gt, a, b, to),
        Op::JumpIfCompareInt { when: false, op: Ge, a, b, to }, [] => m.jump_on_int(false, Ge, a, b, to),
        Op::JumpIfCompareInt { when, op, a, b, to }, [] => m.jump_on_int(when, op, a, b, to),
        Op::GetIter { iter, src, is_prepared }, [] => m.get_iter(iter, src, is_prepared),
        Op::ForIter { dst, iter, to }, [] | Dict | Text | Steps | Generator => m.for_iter(dst, iter, to),

        Op::BuildTuple { dst, first, count }, warm => m.build_tuple(dst, first, count),
        Op::BuildList { dst, first, count }, warm => m.build_list(dst, first, count),
        Op::BuildDict { dst, count: 0, .. }, warm => m.build_record(dst, dst, 0, None),
        Op::BuildRecord { dst, first, count, constant }, warm => m.build_record(dst, first, count, Some(constant)),
        Op::BuildSlice { dst, start, stop, step }, warm => m.new_slice([start, stop, step]).and_then(|slice| m.deliver(dst, slice, [])),
        Op::BuildString { dst, first, count }, apart => m.build_string(dst, first, count),
        Op::Format { conversion: Conversion::None | Conversion::Str, spec: Src::ABSENT, dst, src }, apart => m.format(dst, src),
        Op::Format { conversion: Conversion::Repr, spec: Src::ABSENT, dst, src }, apart => m.format_repr(dst, src),
        Op::Format { conversion: Conversion::None, dst, src, spec }, apart => m.format_by_spec(dst, src, spec),
        Op::ListAppend { list, src }, [src] | Append => m.append_to_display(list, src),
        Op::SetAdd { set, src }, apart => m.add_to_display(set, src),
        Op::BuildSet { dst, first, count }, apart => m.build(dst, first, count.into(), crate::builtins::set::from_items),
        Op::BuildDict { dst, first, count }, apart => m.build(dst, first, usize::from(count) * 2, crate::vm::reference::build_dict),
        Op::Unpack { first, count, src }, warm => m.unpack(first, count, src),
        Op::UnpackStar { first, before, after, src }, apart => m.unpack_star(first, before, after, src),

        Op::MakeFunction { dst, child }, warm => m.make_function(dst, child),
        Op::Call { dst, callee, count },
            [] | Defaults | BoundMethod | Class | Native | NativeClass | NativeInstance | Append | Len | IsInstance | TypeOf | Str | Looped =>
            m.call(dst, callee, count, false),
        Op::CallMethod { dst, callee, count },
            [] | Defaults | BoundMethod | Class | Native | NativeClass | NativeInstance | NativeMethod | Append | Get | GetEntry | Looped =>
            m.call(dst, callee, count, true),
        Op::CallKeywords { .. }, apart => m.burn().and(Err(Stop::Bind)),
        Op::CallUnpacked { .. }, apart => m.burn().and(Err(Stop::Bind)),
        Op::Return { src }, [src] => m.ret(Some(src)),
        Op::ReturnNone {}, [] => m.ret(None),
        Op::MakeGenerator {}, warm => m.make_generator(),
        Op::Yield { dst, src, live, .. }, [] | Absorbed => m.yield_value(dst, src, live),
        Op::Intrinsic { which: YieldFromIter, dst, a, .. }, [] => m.pass_on(YieldFromIter, dst, a, Builtin::Generator),
        Op::Intrinsic { which: Awaitable, dst, a, .. }, [] => m.pass_on(Awaitable, dst, a, Builtin::Coroutine),
        Op::Intrinsic { which: AsyncNext, dst, a, .. }, [] => m.pass_on(AsyncNext, dst, a, Builtin::AsyncGenerator),
        Op::Intrinsic { which: Iterable, dst, a, .. }, [] => match m.exact_sequence(m.read(a)) {
            Some(_) => m.mov(dst, a),
            None => m.intrinsic(Iterable, dst, [a, Src::ABSENT, Src::ABSENT]),
        },
        Op::Intrinsic { which: SequenceLength, dst, a, b, .. }, [] => m.sequence_length(dst, a, b),
        Op::Intrinsic { which: MatchClass, dst, a, b, c }, [] => m.match_class(dst, a, b, c),
        Op::Intrinsic { which, dst, a, b, c }, apart => m.intrinsic(which, dst, [a, b, c]),
        Op::Send { value, iter, to }, [] => m.send(value, iter, to),

        Op::EnterExcept { exception }, apart => m.enter_except(exception),
        Op::LeaveExcept { exception }, apart => m.leave_except(exception),
        Op::JumpUnlessMatch { exception, class, to }, warm => m.catches(exception, class).and_then(|caught| m.jump_if(!caught, to)),
    })
}
