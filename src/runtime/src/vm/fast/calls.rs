//! Calls and returns. A Python function's frame starts where its arguments already are.

use tenure_compile::{Capture, Intrinsic, Reg, Src};
use tenure_gc::{Collector, Value};

use super::Form;
use super::machine::{InFrame, Machine, OrSlow, Places, Step, Stop, WARM, class_attribute, opaque, require};
use crate::object::{Array, Body, Function, Method, NativeDescriptor, NativeFunction};
use crate::prelude::*;
use crate::vm::CodeObject;
use crate::vm::code::Linked;
use crate::vm::reference::intrinsics;
use crate::vm::stack::{Exit, blank_registers};

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    const FILLS_DEFAULTS: bool = Self::does(Form::Defaults) || Self::does(Form::BoundMethod);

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
        require(
            linked.arity as usize == count || Self::FILLS_DEFAULTS && function.defaults_after(linked, count).is_some(),
        )?;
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
        let (arity, mut next) = (linked.arity as usize, base.add(count));
        let end = base.add(linked.locals.into());
        if Self::FILLS_DEFAULTS && count != arity {
            let defaults = self.known::<Function>(self.peek(function)).defaults().get().value();
            let (items, length) = (Places::of::<Tuple>(defaults), self.object(defaults).item_count());
            for index in length - (arity - count)..length {
                next.write(self.retain(items.at(opaque(index)).get()));
                next = next.add(1);
            }
        }
        blank_registers(next, end);
        self.push_frame(function, linked, base, dst, exit);
        Ok(())
    }

    /// The warm tier tries each sort of callee in turn, and any other only its own.
    #[inline(always)]
    pub unsafe fn call(&mut self, dst: Reg, callee: Reg, count: u16, is_method: bool) -> Step {
        self.burn()?;
        let (target, count) = (self.get(callee), usize::from(count));
        let has_self = is_method && self.get(callee.after(1)) != Value::EMPTY;
        // A site that calls callbacks meets both functions and bound methods.
        let does_functions = !Self::HAS_FORM || Self::does(Form::Defaults) || Self::does(Form::BoundMethod);
        if does_functions && self.view::<Function>(target).is_some() {
            return if has_self {
                self.call_function(dst, callee, 1, count + 1)
            } else {
                self.call_function(dst, callee, 2, count)
            };
        }
        require(TIER >= WARM)?;
        let shortcut = match (has_self, is_method) {
            (true, _) => self.call_method_shortcut(dst, callee, count),
            (false, true) => Err(Stop::Slow),
            (false, false) => self.call_shortcut(dst, callee, count),
        };
        if !matches!(shortcut, Err(Stop::Slow)) {
            return shortcut;
        }
        if has_self {
            self.expect_if(Self::does(Form::NativeMethod), Form::NativeMethod)?;
            return self.call_native_method(dst, callee, 1, count + 1);
        }
        let class = self.view::<Type>(target);
        if Self::does(Form::Class)
            && let Some(class) = class
            && (TIER != WARM || self.is_plain_class(class))
        {
            self.expect(Form::Class);
            self.construct(dst, callee, count)
        } else if Self::does(Form::NativeClass)
            && let Some(class) = class
            && self.vm.has_plain_metaclass(class)
        {
            self.expect(Form::NativeClass);
            self.call_native_class(dst, callee, count)
        } else if Self::does(Form::BoundMethod) && self.view::<Method>(target).is_some() {
            self.expect(Form::BoundMethod);
            self.call_bound(dst, callee, count)
        } else if Self::does(Form::Native) && self.view::<NativeFunction>(target).is_some() {
            self.expect(Form::Native);
            self.call_native_function(dst, callee, count)
        } else {
            require(Self::does(Form::NativeInstance))?;
            self.call_other(dst, callee, count)
        }
    }

    /// Whether `class` is the program's, has the `__new__` of `object`, and has a metaclass that has no say.
    #[inline(always)]
    pub unsafe fn is_plain_class(&self, class: &Type<'h>) -> bool {
        class.is_heap_type()
            && self.vm.inherits_slot(class, TypeSlot::New, Builtin::Object)
            && self.vm.has_plain_metaclass(class)
    }

    #[inline(always)]
    unsafe fn call_other(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let target = self.get(callee);
        if self.view::<NativeDescriptor>(target).is_some() {
            require(TIER == WARM && count > 0)?;
            return self.call_native_method(dst, callee, 2, count);
        }
        // These have other forms, and a `__call__` that is only the slow way to the same.
        let kind = self.peek(target);
        require(
            TIER == WARM
                || !(kind.is::<Function>() || kind.is::<Method>() || kind.is::<Type>() || kind.is::<NativeFunction>()),
        )?;
        let Body::Function(function) = self.vm.slot(self.peek(target), TypeSlot::Call).or_slow()?.body else {
            return Err(self.needs_binding());
        };
        self.expect(Form::NativeInstance);
        self.slot(callee.after(1)).set(self.take(callee));
        self.call_native(dst, callee, 1, count + 1, function)
    }

    /// Calls a Python function with `count` registers, from the one that is `first` after `callee`.
    #[inline(always)]
    unsafe fn call_function(&mut self, dst: Reg, callee: Reg, first: u16, count: usize) -> Step {
        let base = self.slot(callee.after(first)).address();
        let linked = self.admit(self.get(callee), base, count).map_err(|_| self.needs_binding())?;
        if linked.arity as usize != count {
            self.expect(Form::Defaults);
        }
        self.enter(self.take(callee), linked, base, count, dst, Exit::PLAIN)
    }

    #[inline(always)]
    unsafe fn call_bound(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let (method, spare) = (self.view::<Method>(self.get(callee)).or_slow()?, self.slot(callee.after(1)));
        let function = method.function().get().value();
        let linked = self.admit(function, spare.address(), count + 1).map_err(|_| self.needs_binding())?;
        spare.set(self.retain(method.receiver().get().value()));
        self.retain(function);
        let method = self.take(callee);
        self.enter(function, linked, spare.address(), count + 1, dst, Exit::PLAIN)?;
        self.release(method);
        Ok(())
    }

    /// Has the reference interpreter's own code do `which`.
    #[inline(always)]
    pub unsafe fn intrinsic(&mut self, which: Intrinsic, dst: Reg, operands: [Src; 3]) -> Step {
        self.stay_warm()?;
        self.save_pc();
        let ([a, b, c], none) = (operands, Handle::none());
        let lent = [self.lent_or(a, &none), self.lent_or(b, &none), self.lent_or(c, &none)];
        let result = intrinsics::execute(self.vm, which, lent);
        let value = self.outcome(result)?;
        self.consume_if_present(a);
        self.consume_if_present(b);
        self.consume_if_present(c);
        self.deliver(dst, value, [])
    }

    #[inline(always)]
    unsafe fn lent_or<'a>(&self, src: Src, absent: &'a Obj<'h>) -> &'a Obj<'h> {
        if src == Src::ABSENT || self.read(src) == Value::EMPTY { absent } else { self.rooted(src.reg()) }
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

    /// Lets go of the variables of a frame that is ending, the last first. An immediate may stay in its register.
    #[inline(always)]
    pub unsafe fn clear_variables(&mut self) {
        let mut register = self.base.add(self.frame().locals.into());
        if !C::COUNTS {
            // Its temporaries are dead too.
            return blank_registers(self.base, register);
        }
        while register != self.base {
            register = opaque(register.sub(1));
            if register.read().is_object() {
                self.release(register.replace(Value::EMPTY));
            }
        }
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
        self.clear_variables();
        self.release(function);
        let dst = self.pop_frame();
        if exit == Exit::TO_NATIVE {
            return Err(Stop::Exit(value));
        }
        self.assign(dst, value);
        Ok(())
    }
}
