//! Calls and returns. A Python function's frame starts where its arguments already are.

use tenure_compile::{Callee, Capture, Op, Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{Machine, OrSlow, Step, Stop, WARM, class_attribute, opaque, require};
use crate::object::{Array, Body, Function, Method, NativeDescriptor, NativeFn, NativeFunction};
use crate::prelude::*;
use crate::vm::CodeObject;
use crate::vm::code::Linked;
use crate::vm::stack::Exit;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn make_function(&mut self, dst: Reg, child: u32) -> Step {
        let outer = self.function();
        let children = self.known::<CodeObject>(outer.code().get()).children().get();
        let code: &CodeObject<'h> = self.known(self.peek(self.item::<Array>(children, child as usize).get()));
        let linked = code.if_linked().or_slow()?;
        let free = &linked.source.free;
        require(free.len() <= 64)?;
        let object = self.allocate_builtin::<Function>(Some(free.len()))?;
        let fixed = Function::DESCRIPTOR.raw_end()..Function::DESCRIPTOR.fixed_words();
        fixed.for_each(|word| object.word(word).set(Value::EMPTY));
        let function: &Function<'h> = self.known(self.peek(object.value()));
        function.set_linked(linked);
        self.initialize(function, function.code(), self.retain(code.value()));
        self.initialize(function, function.globals(), self.retain(outer.globals().get().value()));
        for (index, (_, capture)) in free.iter().enumerate() {
            let cell = match *capture {
                Capture::Register(reg) => self.get(reg),
                Capture::Free(index) => self.free_cell(index),
            };
            self.item::<Function>(function, index).set(self.retain(cell));
        }
        self.finish(dst, object.value())?;
        self.poll()
    }

    /// The code of `callee`, if it is a function that takes just `count` arguments, or has defaults
    /// for the rest, and the stack has room for its frame from `base`.
    #[inline(always)]
    pub unsafe fn admit<'a>(&self, callee: Value, base: *mut Value, count: usize) -> Step<&'a Linked> {
        let function = self.view::<Function>(callee).or_slow()?;
        let linked = self.linked(function).or_slow()?;
        require(linked.arity as usize == count || TIER == WARM && function.defaults_after(linked, count).is_some())?;
        require(self.has_room_for(linked, base))?;
        Ok(linked)
    }

    /// Pushes a frame that `admit` has allowed. It takes over the count of `function`.
    #[inline(always)]
    pub unsafe fn enter(
        &mut self,
        function: Value,
        linked: &Linked,
        base: *mut Value,
        count: usize,
        dst: Reg,
        exit: u8,
    ) -> Step {
        self.push_frame(function, linked, base, dst, exit);
        for index in count..linked.locals.into() {
            self.slot(Reg(opaque(index) as u16)).set(Value::EMPTY);
        }
        if TIER == WARM && count != linked.arity as usize {
            for (default, index) in
                self.function().defaults_after(linked, count).unwrap_or(Fields::NONE).iter().zip(count..)
            {
                self.slot(Reg(index as u16)).set(self.retain(default.value()));
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn call_method(&mut self, dst: Reg, callee: Reg, count: u16) -> Step {
        if self.get(callee.plus(1)) == Value::EMPTY {
            return self.call(dst, callee, count);
        }
        self.burn()?;
        let (target, count) = (self.get(callee), usize::from(count) + 1);
        if self.view::<Function>(target).is_some() {
            return self.call_function(dst, callee, 1, count);
        }
        self.stay_warm()?;
        if self.has_method_shortcut(self.view::<NativeDescriptor>(target).or_slow()?.def()) {
            self.expect(Callee::MethodShortcut);
            match self.call_method_shortcut(dst, callee, count) {
                Err(Stop::Slow) => {}
                done => return done,
            }
        }
        self.expect(Callee::NativeMethod);
        self.call_native_method(dst, callee, 1, count)
    }

    #[inline(always)]
    pub unsafe fn call(&mut self, dst: Reg, callee: Reg, count: u16) -> Step {
        self.burn()?;
        let (target, spare, count) = (self.get(callee), self.slot(callee.plus(1)), usize::from(count));
        if self.view::<Function>(target).is_some() {
            return self.call_function(dst, callee, 2, count);
        }
        self.stay_warm()?;
        if self.has_shortcut(target) {
            self.expect(Callee::Shortcut);
            if let Some(result) = self.shortcut(callee, count) {
                return self.end_call(dst, callee, count + 1, result);
            }
        }
        if let Some(class) = self.view::<Type>(target).filter(|class| self.vm.has_plain_metaclass(class)) {
            if class.is_heap_type() && self.vm.inherits_slot(class, TypeSlot::New, Builtin::Object) {
                self.expect(Callee::Class);
                return self.construct(dst, callee, count);
            }
            require(!class.same(self.vm.class(Builtin::Type)))?;
            if count == 1 && class.same(self.vm.class(Builtin::Str)) {
                match self.text_of(self.get(callee.plus(2))) {
                    Err(Stop::Slow) => {}
                    text => return self.end_call(dst, callee, 2, text?),
                }
            }
            spare.set(self.take(callee));
            self.save_pc();
            let row = self.row(callee.plus(1), count + 1);
            let instance = self.vm.call_type(row.objects());
            let instance = self.outcome(instance)?;
            self.end_call(dst, callee.plus(1), count, instance)
        } else if self.view::<Method>(target).is_some() {
            self.expect(Callee::BoundMethod);
            self.call_bound(dst, callee, count)
        } else if self.view::<NativeFunction>(target).is_some() {
            self.expect(Callee::Native);
            self.call_native_function(dst, callee, count)
        } else if self.view::<NativeDescriptor>(target).is_some() {
            require(count > 0).and_then(|()| self.call_native_method(dst, callee, 2, count))
        } else {
            let Body::Function(function) = self.vm.slot(self.peek(target), TypeSlot::Call).or_slow()?.body else {
                return Err(self.needs_binding());
            };
            spare.set(self.take(callee));
            self.call_native(dst, callee, 1, count + 1, function)
        }
    }

    /// Gives this call a handler for callees of one `sort`, unless it has one.
    #[inline(always)]
    unsafe fn expect(&self, sort: Callee) {
        match (self.site().get(), sort) {
            (Op::Call { dst, callee, count }, _) if !sort.is_method() => {
                self.instruction().rewrite(self.vm, Op::CallKnown { sort, dst, callee, count });
            }
            (Op::CallMethod { dst, callee, count }, Callee::Native) => {
                self.instruction().rewrite(self.vm, Op::CallKnown { sort: Callee::NativeMember, dst, callee, count });
            }
            (Op::CallMethod { dst, callee, count }, _) if sort.is_method() => {
                self.instruction().rewrite(self.vm, Op::CallKnown { sort, dst, callee, count });
            }
            _ => {}
        }
    }

    /// The hot tier handles one `sort` of callee, and the warm tier all.
    #[inline(always)]
    pub unsafe fn call_known(&mut self, sort: Callee, dst: Reg, callee: Reg, count: u16) -> Step {
        if TIER == WARM {
            return if sort.is_method() { self.call_method(dst, callee, count) } else { self.call(dst, callee, count) };
        }
        self.burn()?;
        let (count, has_self) = (usize::from(count), self.get(callee.plus(1)) != Value::EMPTY);
        match sort {
            Callee::Class => self.construct(dst, callee, count),
            // A site that calls callbacks meets both.
            Callee::BoundMethod if self.view::<Function>(self.get(callee)).is_some() => {
                self.call_function(dst, callee, 2, count)
            }
            Callee::BoundMethod => self.call_bound(dst, callee, count),
            Callee::Shortcut => {
                let result = self.shortcut(callee, count).or_slow()?;
                self.end_call(dst, callee, count + 1, result)
            }
            Callee::Native => self.call_native_function(dst, callee, count),
            Callee::NativeMember => require(!has_self).and_then(|()| self.call_native_function(dst, callee, count)),
            Callee::MethodShortcut => self.call_method_shortcut(dst, callee, count + 1),
            Callee::NativeMethod => require(has_self).and_then(|()| self.call_native_method(dst, callee, 1, count + 1)),
        }
    }

    /// Calls a Python function with `count` registers, from the one that is `first` after `callee`.
    #[inline(always)]
    unsafe fn call_function(&mut self, dst: Reg, callee: Reg, first: u16, count: usize) -> Step {
        let base = self.slot(callee.plus(first)).address();
        let linked = self.admit(self.get(callee), base, count).map_err(|_| self.needs_binding())?;
        self.enter(self.take(callee), linked, base, count, dst, Exit::PLAIN)
    }

    #[inline(always)]
    unsafe fn call_native_function(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let native = self.view::<NativeFunction>(self.get(callee)).or_slow()?;
        let (Body::Function(function) | Body::ClassMethod(function) | Body::StaticMethod(function)) = native.def().body
        else {
            return Err(Stop::Slow);
        };
        if let Some(slot) = native.def().slot {
            // The commonest by far is a `__new__` that a subclass's own has come to.
            let class = self.view::<Type>(self.get(callee.plus(2))).filter(|_| slot == TypeSlot::New && count > 0);
            require(class.zip(native.receiver().view()).is_some_and(|(class, owner)| self.vm.can_make(owner, class)))?;
        }
        let has_receiver = native.takes_receiver.get() && native.def().slot.is_none();
        if has_receiver {
            self.slot(callee.plus(1)).set(self.retain(native.receiver().get().value()));
        }
        self.call_native(dst, callee, 2 - u16::from(has_receiver), count + usize::from(has_receiver), function)
    }

    /// The receiver is the first of `count` arguments, from the register that is `first` after `callee`.
    #[inline(always)]
    unsafe fn call_native_method(&mut self, dst: Reg, callee: Reg, first: u16, count: usize) -> Step {
        let descriptor = self.view::<NativeDescriptor>(self.get(callee)).or_slow()?;
        let Body::Function(function) = descriptor.def().body else { return Err(Stop::Slow) };
        let class = self.vm.type_of(self.peek(self.get(callee.plus(first))));
        if class.nearest_native() != descriptor.owner() {
            self.warm()?;
            require(self.vm.is_method_of(descriptor.as_any(), class))?;
        }
        self.call_native(dst, callee, first, count, function)
    }

    #[inline(always)]
    unsafe fn call_bound(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let (method, spare) = (self.view::<Method>(self.get(callee)).or_slow()?, self.slot(callee.plus(1)));
        let function = method.function().get().value();
        let linked = self.admit(function, spare.address(), count + 1).map_err(|_| self.needs_binding())?;
        spare.set(self.retain(method.receiver().get().value()));
        self.retain(function);
        let method = self.take(callee);
        self.enter(function, linked, spare.address(), count + 1, dst, Exit::PLAIN)?;
        self.release(method);
        Ok(())
    }

    /// Calls `function` with `count` registers, from the one that is `first` after `callee`.
    #[inline(always)]
    unsafe fn call_native(&mut self, dst: Reg, callee: Reg, first: u16, count: usize, function: NativeFn) -> Step {
        self.save_pc();
        let row = self.row(callee.plus(first), count);
        let result = function(self.vm, row.objects(), None);
        let result = self.outcome(result)?;
        self.end_call(dst, callee, usize::from(first) + count - 1, result)
    }

    /// Empties `callee` and the `count` registers after it, and moves `result` into `dst`.
    #[inline(always)]
    pub unsafe fn end_call(&mut self, dst: Reg, callee: Reg, count: usize, result: Value) -> Step {
        let mut register = self.slot(callee).address().wrapping_add(count);
        while register >= self.slot(callee).address() {
            // It is one of the call's registers.
            self.assign(tenure_gc::Slot::at(opaque(register)), Value::EMPTY);
            register = register.wrapping_sub(1);
        }
        self.finish(dst, result)?;
        self.poll()
    }

    /// The function behind `slot` of the type of `value`.
    #[inline(always)]
    pub unsafe fn special_method(&self, value: Value, slot: TypeSlot) -> Step<Value> {
        let class = self.vm.type_of(self.peek(value));
        require(matches!(self.vm.slot_of(class, slot).or_slow()?.body, Body::Dispatcher))?;
        let lookup = self.vm.resolve(class, self.vm.names.slots[slot as usize]);
        require(lookup.position != 0)?;
        Some(class_attribute(class, lookup.indices())).filter(|&method| method != Value::EMPTY).or_slow()
    }

    /// Calls `function` with the `operands` of this instruction, in a frame above this one.
    #[inline(always)]
    pub unsafe fn call_special<const N: usize>(
        &mut self,
        dst: Reg,
        function: Value,
        operands: [Src; N],
        exit: u8,
    ) -> Step {
        self.burn()?;
        let base = self.vm.thread.stack.memory.top;
        let linked = self.admit(function, base, N)?;
        for (index, src) in operands.into_iter().enumerate() {
            // SAFETY: `admit` has checked that the new frame's registers exist.
            base.add(index).write(self.own(src));
        }
        self.enter(self.retain(function), linked, base, N, dst, exit)
    }

    #[inline(always)]
    pub unsafe fn ret(&mut self, src: Option<Src>) -> Step {
        self.burn()?;
        let frame = self.frame();
        let (exit, function) = (frame.exit, frame.function);
        let value = match (exit, src) {
            (Exit::PLAIN | Exit::TO_NATIVE, src) => src.map_or(Value::NONE, |src| self.own(src)),
            (Exit::OPERATOR, Some(src)) if self.read(src) != self.vm.not_implemented.value() => self.own(src),
            (Exit::INSTANCE, None) => {
                // The register below those of an `__init__` holds the instance.
                self.base.sub(1).replace(Value::EMPTY)
            }
            _ if exit & !Exit::TO_NATIVE == Exit::GENERATOR => return self.exhaust(src),
            _ => return Err(Stop::Slow),
        };
        for n in (0..frame.locals).rev() {
            self.assign(self.slot(Reg(opaque(n))), Value::EMPTY);
        }
        self.release(function);
        let dst = self.pop_frame();
        if exit == Exit::TO_NATIVE {
            return Err(Stop::Exit(value));
        }
        self.assign(dst, value);
        Ok(())
    }
}
