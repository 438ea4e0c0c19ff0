//! Calling a class whose `__new__` is `object`'s: allocate, and go straight into `__init__`.

use tenure_compile::{Op, Reg};
use tenure_gc::{Collector, Direct, Flags, Object, Value};

use super::Instruction;
use super::machine::{Machine, OrSlow, Step, opaque, require};
use crate::object::Instance;
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::Exit;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub fn construct(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let class = self.view::<Type>(self.get(callee)).or_slow()?;
        require(self.has_plain_metaclass(class))?;
        let (init, this) = (class.constructor().get().value(), self.slot(callee.plus(1)));
        let linked = match init {
            Value::NONE if count == 0 => None,
            _ => Some(self.admit(init, this.address(), count + 1).map_err(|_| self.needs_binding())?),
        };
        let instance = self.allocate_instance(class)?;
        self.slot(callee).set(instance.value());
        if let Some(linked) = linked {
            this.set(instance.value());
            let rest = self.do_opening_stores(instance, class.version.get(), linked, callee.plus(1), count + 1);
            // SAFETY: code ends with an instruction that is no store.
            if !matches!(unsafe { (*rest).op.get() }, Op::ReturnNone) {
                self.retain(instance.value());
                self.enter(self.retain(init), linked, this.address(), count + 1, dst, Exit::INSTANCE)?;
                self.pc = rest;
                return self.poll();
            }
            this.set(Value::EMPTY);
            (0..count).for_each(|n| self.assign(self.slot(callee.plus(2 + opaque(n) as u16)), Value::EMPTY));
        }
        self.finish(dst, self.take(callee))?;
        self.poll()
    }

    /// Whether calling `class` means `type.__call__`.
    #[inline(always)]
    pub fn has_plain_metaclass(&self, class: &Type<'h>) -> bool {
        let metaclass = self.class_of(self.object(class.value()));
        !metaclass.is_heap_type() || self.vm.inherits_slot(metaclass, Slot::Call, Builtin::Type)
    }

    /// A blank instance. It takes over the count of `class` that the call has.
    #[inline(always)]
    pub fn allocate_instance(&mut self, class: &Type<'h>) -> Step<Object> {
        let words = usize::from(class.basic_words.get() + class.inline_capacity.get());
        let descriptor = Instance::DESCRIPTOR.with(Flags::MORTAL_CLASS).extended(words - 2);
        let instance = self.allocate(descriptor, class.value(), words * 8)?;
        Direct::<C>::blank(instance, 2..words);
        if class.has(TypeFlags::FINALIZES) {
            arm(self.vm, self.peek(instance.value()));
        }
        Ok(instance)
    }

    /// Does the [opening stores](Linked::opening_stores) of an `__init__` that has `count` arguments
    /// from `first`, as far as their caches hold. They need no frame and, into a new object, no
    /// barrier. Returns the first instruction that is left.
    #[inline(always)]
    fn do_opening_stores(
        &self,
        instance: Object,
        class_version: u32,
        linked: &Linked,
        first: Reg,
        count: usize,
    ) -> *const Instruction {
        let (mut pc, words) = (linked.ops.as_ptr(), instance.descriptor().fixed_words().min(64));
        // A bit for each word that is filled; and the word for `__dict__`, with the last inline one.
        let (mut filled, mut order) = (0_u64, (0, 0));
        for _ in 0..if linked.arity as usize == count { linked.opening_stores } else { 0 } {
            // SAFETY: each of so many stores is one instruction, or a `LoadWord` and one.
            let (store, value) = match unsafe { (*pc).op.get() } {
                Op::StoreAttr { src, .. } => (pc, self.get(first.plus(src.reg().0))),
                Op::LoadWord { word, .. } => (pc.wrapping_add(1), Value::from_bits(word)),
                _ => break,
            };
            // SAFETY: likewise.
            let Op::StoreAttr { guard, index, version, .. } = (unsafe { (*store).op.get() }) else { break };
            if version != class_version
                || usize::from(index) >= words
                || filled & 1 << index != 0
                || guard != 0 && index < order.1
            {
                break;
            }
            instance.word(index.into()).set(self.retain(value));
            (filled, order) = (filled | 1 << index, if guard == 0 { order } else { (guard, index) });
            pc = store.wrapping_add(1);
        }
        if order.0 != 0 {
            instance.word(order.0.into()).set(Value::wrapping_int(i64::from(order.1) + 1));
        }
        pc
    }
}

#[inline(never)]
fn arm<'h>(vm: &Vm<'h>, instance: Ref<'_, 'h>) {
    vm.register_finalizer(instance);
}
