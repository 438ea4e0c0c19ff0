//! Calling a class whose `__new__` is `object`'s: allocate, and go straight into `__init__`.

use tenure_compile::{Op, Reg};
use tenure_gc::{Collector, Direct, Flags, Object, Value};

use super::Instruction;
use super::machine::{InFrame, Machine, OrSlow, Step, opaque, require};
use crate::object::Instance;
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::Exit;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn construct(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let class = self.view::<Type>(self.get(callee)).or_slow()?;
        require(self.vm.has_plain_metaclass(class))?;
        let (init, this) = (class.constructor().get().value(), self.slot(callee.after(1)));
        let linked = match init {
            Value::NONE if count == 0 => None,
            _ => Some(self.admit(init, this.address(), count + 1).map_err(|_| self.needs_binding())?),
        };
        let instance = self.allocate_instance(class)?;
        self.slot(callee).set(instance.value());
        if let Some(linked) = linked {
            this.set(instance.value());
            let rest = self.do_opening_stores(instance, class, linked, callee.after(1), count + 1);
            // `rest` is in range, for the last instruction of any code is not a store.
            if !matches!((*rest).op.get(), Op::ReturnNone) {
                self.retain(instance.value());
                self.enter(self.retain(init), linked, this.address(), count + 1, dst, Exit::INSTANCE)?;
                self.pc = rest;
                return self.poll();
            }
            this.set(Value::EMPTY);
            for n in (0..count).rev() {
                self.clear(callee.after(2 + opaque(n) as u16));
            }
        }
        self.finish(dst, self.take(callee))?;
        self.poll()
    }

    /// A blank instance. It takes over the count of `class` that the call has.
    #[inline(always)]
    pub unsafe fn allocate_instance(&mut self, class: &Type<'h>) -> Step<Object> {
        let words = class.instance_words();
        let descriptor = Instance::DESCRIPTOR.with(Flags::MORTAL_CLASS).extended(words - 2);
        let instance = self.allocate(descriptor, class.value(), words * 8)?;
        Direct::<C>::blank(instance, 2..words);
        if class.has(TypeFlags::FINALIZES) {
            arm(self.vm, self.peek(instance.value()));
        }
        Ok(instance)
    }

    /// Does the [opening stores](crate::vm::opening) of an `__init__` that has `count` arguments from
    /// `first`. Returns the first instruction that is left.
    #[inline(always)]
    unsafe fn do_opening_stores(
        &self,
        instance: Object,
        class: &Type<'h>,
        init: &Linked,
        first: Reg,
        count: usize,
    ) -> *const Instruction {
        let (mut words, mut next) = (class.opening_words.get(), 0);
        if class.opening_serial.get() == init.serial && init.arity as usize == count {
            let mut stores = init.opening.iter();
            while words != 0
                && let Some(store) = stores.next()
            {
                let is_argument = store.constant == Value::EMPTY;
                let value = if is_argument { opaque(self.get(first.after(store.argument.0))) } else { store.constant };
                instance.word((words as u8).into()).set(self.retain(value));
                (words, next) = (words >> u8::BITS, store.next);
            }
            if let last @ 1.. = class.opening_last_inline.get() {
                instance.word(class.dict_word.get().into()).set(Value::wrapping_int(i64::from(last) + 1));
            }
        }
        init.ops.as_ptr().wrapping_add(next.into())
    }
}

#[inline(never)]
fn arm<'h>(vm: &Vm<'h>, instance: Ref<'_, 'h>) {
    vm.register_finalizer(instance);
}
