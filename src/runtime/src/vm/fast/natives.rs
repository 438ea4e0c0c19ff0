//! Calls of functions, methods and classes that are written in Rust. They borrow their arguments where those lie.

use tenure_compile::Reg;
use tenure_gc::{Collector, Value};

use super::machine::{InFrame, Machine, OrSlow, Step, Stop, opaque, require};
use crate::object::{Body, Def, NativeDescriptor, NativeFn, NativeFunction};
use crate::prelude::*;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn call_native_function(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let native = self.view::<NativeFunction>(self.get(callee)).or_slow()?;
        let def = native.def();
        if def.slot == Some(TypeSlot::New) {
            // It is what a subclass's own has come to.
            let class = self.view::<Type>(self.get(callee.after(2))).filter(|_| count > 0);
            require(class.zip(native.receiver().view()).is_some_and(|(class, owner)| self.vm.can_make(owner, class)))?;
        }
        let function = match def.body {
            Body::Function(function) | Body::ClassMethod(function) | Body::StaticMethod(function) => Some(function),
            _ => self.warm().map(|()| None)?,
        };
        let has_receiver = native.takes_receiver.get() && def.slot != Some(TypeSlot::New);
        if has_receiver {
            self.slot(callee.after(1)).set(self.retain(native.receiver().get().value()));
        }
        let (first, count) = (2 - u16::from(has_receiver), count + usize::from(has_receiver));
        match function {
            Some(function) => self.call_native(dst, callee, first, count, function),
            None => self.call_slot(dst, callee, first, count, def),
        }
    }

    /// The receiver is the first of `count` arguments, from the register that is `first` after `callee`.
    #[inline(always)]
    pub unsafe fn call_native_method(&mut self, dst: Reg, callee: Reg, first: u16, count: usize) -> Step {
        let descriptor = self.view::<NativeDescriptor>(self.get(callee)).or_slow()?;
        let (def, class) = (descriptor.def(), self.vm.type_of(self.peek(self.get(callee.after(first)))));
        if let Body::ClassMethod(function) = def.body {
            let class = self.view::<Type>(self.get(callee.after(first))).or_slow()?;
            require(class.nearest_native() == descriptor.owner())?;
            return self.call_native(dst, callee, first, count, function);
        }
        require(class.nearest_native() == descriptor.owner() || self.vm.is_method_of(descriptor.as_any(), class))?;
        match def.body {
            Body::Function(function) => self.call_native(dst, callee, first, count, function),
            _ if def.slot.is_some() => self.warm().and_then(|()| self.call_slot(dst, callee, first, count, def)),
            _ => Err(Stop::Slow),
        }
    }

    /// Calls a class whose metaclass has no say, but which is not simply allocated and initialized.
    #[inline(always)]
    pub unsafe fn call_native_class(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        require(self.vm.is_native_class(self.view(self.get(callee)).or_slow()?))?;
        self.slot(callee.after(1)).set(self.take(callee));
        self.save_pc();
        let row = self.row(callee.after(1), count + 1);
        let instance = self.vm.call_type(row.objects());
        let instance = self.outcome(instance)?;
        self.end_call(dst, callee.after(1), count, instance)
    }

    /// Calls `function` with `count` registers, from the one that is `first` after `callee`.
    #[inline(always)]
    pub unsafe fn call_native(&mut self, dst: Reg, callee: Reg, first: u16, count: usize, function: NativeFn) -> Step {
        self.save_pc();
        let row = self.row(callee.after(first), count);
        let result = function(self.vm, row.objects(), None);
        let result = self.outcome(result)?;
        self.end_call(dst, callee, usize::from(first) + count - 1, result)
    }

    /// As [`call_native`](Self::call_native), for a slot that is called as a method.
    #[inline(always)]
    unsafe fn call_slot(&mut self, dst: Reg, callee: Reg, first: u16, count: usize, def: &Def) -> Step {
        self.save_pc();
        let row = self.row(callee.after(first), count);
        let result = self.vm.call_slot_wrapper(def, Args::positional_only(row.objects()));
        let result = self.outcome(result)?;
        self.end_call(dst, callee, usize::from(first) + count - 1, result)
    }

    /// Empties `callee` and the `count` registers after it, and moves `result` into `dst`.
    #[inline(always)]
    pub unsafe fn end_call(&mut self, dst: Reg, callee: Reg, count: usize, result: Value) -> Step {
        let mut register = self.slot(callee).address().wrapping_add(count);
        loop {
            // It is one of the call's registers.
            self.assign(tenure_gc::Slot::at(opaque(register)), Value::EMPTY);
            if register == self.slot(callee).address() {
                break;
            }
            register = register.wrapping_sub(1);
        }
        self.finish(dst, result)?;
        self.poll()
    }
}
