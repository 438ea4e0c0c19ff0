//! The state of the dispatch loop, and the few unsafe operations that handlers are written in.
//!
//! All of them rest on what `Machine::new` requires: the collector is `C`, and the bytecode is the
//! compiler's, so every register and jump is in range and every operand is bound. A `Value` that a
//! handler passes is one that it has read during the same instruction.

use std::cell::Cell;
use std::marker::PhantomData;

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Descriptor, Direct, Object, Slot, Value};

use crate::object::{Function, Lookup};
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::Frame;

/// Why a handler does not just go on to the next instruction.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The instruction is for `slow`.
    Slow,
    /// The instruction is done, and a safe point is due.
    Poll,
    /// The instruction has raised `Vm::in_flight`.
    Raised,
    /// A frame has returned this value, with a count, to native code.
    Exit(Value),
}

pub(super) type Step<T = ()> = Result<T, Stop>;

/// Leaves the instruction to `slow` unless `condition` holds.
#[inline(always)]
pub(super) fn require(condition: bool) -> Step {
    if condition {
        Ok(())
    } else {
        std::hint::cold_path();
        Err(Stop::Slow)
    }
}

/// Keeps the optimizer from turning the code around it into a conditional move, or a short loop
/// into a call to `memset`. It emits no instruction.
#[inline(always)]
pub(super) fn opaque<T>(value: T) -> T {
    // SAFETY: the assembly is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
    value
}

pub(super) trait OrSlow<T> {
    fn or_slow(self) -> Step<T>;
}

impl<T> OrSlow<T> for Option<T> {
    #[inline(always)]
    fn or_slow(self) -> Step<T> {
        self.ok_or_else(|| {
            std::hint::cold_path();
            Stop::Slow
        })
    }
}

/// The word of a field of `object`.
#[inline(always)]
pub(super) fn word_of<'h, T: Layout<'h>>(object: &T, field: Field<'_, 'h>) -> usize {
    (field.address() - object.value().bits() as usize) / 8
}

pub(super) struct Machine<'v, 'h, C> {
    pub vm: &'v mut Vm<'h>,
    pub pc: *const Cell<Op>,
    pub base: *mut Value,
    collector: PhantomData<C>,
}

impl<'v, 'h, C: Collector> Machine<'v, 'h, C> {
    /// # Safety
    /// `C` is the collector of `vm`, and a frame is running.
    #[inline(always)]
    pub unsafe fn new(vm: &'v mut Vm<'h>) -> Self {
        let mut machine = Self { vm, pc: std::ptr::null(), base: std::ptr::null_mut(), collector: PhantomData };
        machine.load_frame();
        machine
    }

    #[inline(always)]
    pub fn frame<'a>(&self) -> &'a mut Frame {
        // SAFETY: a frame is running, and handlers borrow it only briefly.
        unsafe { &mut *self.vm.stack.memory.frame }
    }

    #[inline(always)]
    pub fn load_frame(&mut self) {
        (self.pc, self.base) = (self.frame().pc, self.frame().base);
    }

    #[inline(always)]
    pub fn save_pc(&mut self) {
        self.frame().pc = self.pc;
    }

    #[inline(always)]
    pub fn fetch(&mut self) -> *const Op {
        let op = self.pc.cast();
        self.pc = self.pc.wrapping_add(1);
        op
    }

    /// The instruction in progress, whose cache a handler may fill.
    #[inline(always)]
    pub fn site<'a>(&self) -> &'a Cell<Op> {
        // SAFETY: the frame keeps its code alive.
        unsafe { &*self.pc.sub(1) }
    }

    #[inline(always)]
    pub fn jump_if(&mut self, condition: bool, to: i32) -> Step {
        if condition {
            // A branch that the processor can predict beats a conditional move that it must wait for.
            self.pc = opaque(self.pc.wrapping_offset(to as isize));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn peek<'a>(&self, value: Value) -> Ref<'a, 'h> {
        // SAFETY: see the top of this file.
        unsafe { Ref::new(value) }
    }

    #[inline(always)]
    pub fn view<T: Layout<'h>>(&self, value: Value) -> Option<&'h T> {
        self.peek(value).view()
    }

    /// `value`, if its type is the built-in one whose layout is `T`.
    #[inline(always)]
    pub fn exact<T: Layout<'h>>(&self, value: Value) -> Option<&'h T> {
        self.view(value).filter(|_| !self.object(value).has(tenure_gc::Flags::MORTAL_CLASS))
    }

    /// `value`, which an invariant of the interpreter makes a `T`.
    #[inline(always)]
    pub fn known<'a, T: Layout<'h>>(&self, value: impl AsValue<'h>) -> &'a T {
        debug_assert!(value.is::<T>());
        // SAFETY: the caller's invariant.
        unsafe { &*(value.value().bits() as *const T) }
    }

    /// `value`, which is known to be a pointer.
    #[inline(always)]
    pub fn object(&self, value: Value) -> Object {
        // SAFETY: see the top of this file.
        unsafe { Object::at(value.bits() as *mut u8) }
    }

    /// The class of `object`, which programs can see.
    #[inline(always)]
    pub fn class_of<'a>(&self, object: Object) -> &'a Type<'h> {
        self.known(self.peek(object.class().get()))
    }

    /// Item `index` of `holder`, which is known to be a `T` that has it.
    #[inline(always)]
    pub fn item<T: Layout<'h>>(&self, holder: impl AsValue<'h>, index: usize) -> Slot {
        self.object(holder.value()).word(T::DESCRIPTOR.fixed_words() + index)
    }

    /// What `class` has at a place that [`Lookup::place`] gave for its present version.
    #[inline(always)]
    pub fn class_attribute(&self, class: &Type<'h>, place: u16) -> Value {
        let (position, entry) = Lookup::unpack(place);
        let owner: &Type<'h> = self.known(self.peek(self.item::<Tuple>(class.mro().get(), position).get()));
        // The entry is checked, since a determined program can reach the dict and change it unseen.
        self.known::<Dict>(owner.dict().get()).word(entry * Dict::ENTRY_WORDS + 2).value()
    }

    #[inline(always)]
    pub fn function<'a>(&self) -> &'a Function<'h> {
        self.known(self.peek(self.frame().function))
    }

    /// The linked code of `function`, once it has been called.
    #[inline(always)]
    pub fn linked<'a>(&self, function: &Function<'h>) -> Option<&'a Linked> {
        // SAFETY: the word is zero, or points into the code that the function keeps alive.
        unsafe { (function.linked.get() as *const Linked).as_ref() }
    }

    #[inline(always)]
    pub fn name(&self, index: u32) -> Name<'h> {
        // SAFETY: the running function is linked, and the compiler gave the index.
        self.vm.linked_name(unsafe {
            *self.linked(self.function()).unwrap_unchecked().names.get_unchecked(index as usize)
        })
    }

    #[inline(always)]
    pub fn slot(&self, reg: Reg) -> Slot {
        // SAFETY: the register is in the frame.
        unsafe { Slot::at(self.base.add(reg.index())) }
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg) -> Value {
        self.slot(reg).get()
    }

    #[inline(always)]
    pub fn read(&self, src: Src) -> Value {
        self.get(src.reg())
    }

    /// Empties `reg`, and gives its value with its count.
    #[inline(always)]
    pub fn take(&self, reg: Reg) -> Value {
        let value = self.get(reg);
        self.slot(reg).set(Value::EMPTY);
        value
    }

    /// The value of `src`, with a count.
    #[inline(always)]
    pub fn own(&self, src: Src) -> Value {
        if src.is_taken() { self.take(src.reg()) } else { self.retain(self.read(src)) }
    }

    /// Is done with `src`.
    #[inline(always)]
    pub fn consume(&mut self, src: Src) {
        if src.is_taken() {
            let value = self.take(src.reg());
            self.release(value);
        }
    }

    #[inline(always)]
    pub fn retain(&self, value: Value) -> Value {
        // SAFETY: see the top of this file.
        unsafe { Direct::<C>::retain(value) }
    }

    #[inline(always)]
    pub fn release(&mut self, value: Value) {
        // SAFETY: see the top of this file; the caller owns the count.
        if let Some(object) = unsafe { Direct::<C>::release(value) } {
            self.save_pc();
            reclaim::<C>(self.vm, object);
        }
    }

    /// Moves `value` into `dst`, and ends the instruction.
    #[inline(always)]
    pub fn finish(&mut self, dst: Reg, value: Value) -> Step {
        self.assign(self.slot(dst), value);
        Ok(())
    }

    /// As [`finish`](Self::finish), for a value whose count belongs to something else.
    #[inline(always)]
    pub fn finish_shared(&mut self, dst: Reg, value: Value) -> Step {
        self.finish(dst, self.retain(value))
    }

    /// Moves `value` into a register.
    #[inline(always)]
    pub fn assign(&mut self, register: Slot, value: Value) {
        let old = register.get();
        register.set(value);
        self.release(old);
    }

    /// Moves `value` into `slot` of `holder`, and gives the old value with its count.
    #[inline(always)]
    pub fn replace(&self, holder: Object, slot: Slot, value: Value) -> Value {
        // SAFETY: see the top of this file.
        unsafe { Direct::<C>::replace(self.vm, holder, slot, value) }
    }

    /// Moves `value` into `field` of `holder`, and gives the old value with its count.
    #[inline(always)]
    pub fn replace_field<T: Layout<'h>>(&self, holder: &T, field: Field<'_, 'h>, value: Value) -> Value {
        let object = self.object(holder.value());
        self.replace(object, object.word(word_of(holder, field)), value)
    }

    /// A small object with only its first two words written. The handler writes the rest, and ends
    /// with [`poll`](Self::poll).
    #[inline(always)]
    pub fn allocate(&mut self, descriptor: Descriptor, class: Value, size: usize) -> Step<Object> {
        // SAFETY: see the top of this file.
        let Some(object) = (unsafe { Direct::<C>::allocate(self.vm, descriptor, size) }) else {
            return Err(self.fail(tenure_gc::OutOfMemory.into()));
        };
        object.class().set(class);
        Ok(object)
    }

    /// As [`allocate`](Self::allocate), for the built-in type whose layout is `T`, with `count` items.
    #[inline(always)]
    pub fn allocate_builtin<T: Layout<'h>>(&mut self, count: Option<usize>) -> Step<Object> {
        let class = self.vm.classes.get(usize::from(T::DESCRIPTOR.kind())).map_or(Value::EMPTY, |class| class.value());
        let object = self.allocate(T::DESCRIPTOR, class, T::DESCRIPTOR.size(count.unwrap_or(0)))?;
        count.into_iter().for_each(|count| object.word(2).set(Value::from_bits(count as u64)));
        Ok(object)
    }

    /// Ends an instruction that may have allocated or called out.
    #[inline(always)]
    pub fn poll(&self) -> Step {
        if self.vm.needs_attention() {
            std::hint::cold_path();
            return Err(Stop::Poll);
        }
        Ok(())
    }

    /// A safe point at the start of an instruction, which then reads its operands afresh.
    #[inline(always)]
    pub fn attend(&mut self) -> Step {
        if self.vm.needs_attention() {
            std::hint::cold_path();
            self.save_pc();
            self.vm.attend().map_err(|error| self.fail(error))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn fail(&mut self, error: Raised<'h>) -> Stop {
        std::hint::cold_path();
        self.vm.in_flight = Some(error);
        Stop::Raised
    }

    /// The value of a library call, with a count.
    #[inline(always)]
    pub fn outcome(&mut self, result: Res<'h>) -> Step<Value> {
        result.map(|handle| self.vm.surrender(handle)).map_err(|error| self.fail(error))
    }

    /// A handle that takes over the count of `value`.
    #[inline(always)]
    pub fn adopt(&self, value: Value) -> Handle<'h> {
        // SAFETY: see the top of this file; the caller owns the count.
        unsafe { self.vm.adopt(value) }
    }

    /// A register as a root, for a library call during which it does not change.
    #[inline(always)]
    pub fn rooted<'a>(&self, reg: Reg) -> &'a Obj<'h> {
        // SAFETY: registers are roots.
        unsafe { Obj::at(self.slot(reg).address()) }
    }
}

#[inline(never)]
fn reclaim<C: Collector>(vm: &mut Vm<'_>, object: Object) {
    // SAFETY: the machine owned the last count, and holds no borrow of the heap.
    if let Some(floor) = unsafe { Direct::<C>::reclaim(&mut vm.heap, object) } {
        vm.run_notices(floor);
    }
}
