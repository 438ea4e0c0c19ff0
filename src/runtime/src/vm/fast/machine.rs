//! The state of the dispatch loop, and the operations that handlers are written in.

use std::cell::Cell;
use std::marker::PhantomData;

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Descriptor, Direct, Object, Slot, Value};

use super::{Form, Instruction};
use crate::object::{DictEntries, Function};
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::{Frame, Row};

/// Why a handler does not just go on to the next instruction.
#[derive(Clone, Copy)]
pub(in crate::vm) enum Stop {
    /// The next instruction is to be started afresh.
    Next,
    /// The fuel is spent, and the instruction has yet to run.
    Refuel,
    /// The instruction is for the next tier.
    Slow,
    /// The instruction is for the warm tier, now and from now on.
    Warm,
    /// The instruction is a call whose arguments must be matched to parameters.
    Bind,
    /// The instruction is done, and a safe point is due.
    Poll,
    /// As `Poll`, but the instruction has jumped, so an exception would seem to come from elsewhere.
    PollAfterJump,
    /// The instruction has raised `Vm::in_flight`.
    Raised,
    /// A frame has returned this value, with a count, to native code.
    Exit(Value),
}

pub(super) type Step<T = ()> = Result<T, Stop>;

/// Leaves the instruction to `reference` unless `condition` holds.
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

pub(super) trait InFrame {
    /// As [`Reg::plus`]. That it does not wrap lets the sum be part of an address.
    ///
    /// # Safety
    /// That register is in the frame.
    unsafe fn after(self, count: u16) -> Self;
}

impl InFrame for Reg {
    #[inline(always)]
    unsafe fn after(self, count: u16) -> Self {
        Self(self.0.unchecked_add(count))
    }
}

/// The word of a field of `object`.
#[inline(always)]
pub(super) fn word_of<'h, T: Layout<'h>>(object: &T, field: Field<'_, 'h>) -> usize {
    (field.address() - object.value().bits() as usize) / 8
}

/// The value of an entry of the dict of a class in the MRO of `class`, at indices that a lookup gave
/// for its present version.
#[inline(always)]
pub(super) fn class_attribute(class: &Type<'_>, (ancestor, entry): (usize, usize)) -> Value {
    // SAFETY: the version vouches for the MRO, and every class has a dict.
    let dict = unsafe {
        let mro = Object::at(class.mro().get().value().bits() as *mut u8);
        let owner = &*(mro.word(Tuple::DESCRIPTOR.fixed_words() + ancestor).get().bits() as *const Type<'_>);
        &*(owner.dict().get().value().bits() as *const Dict<'_>)
    };
    entry_word(dict, entry * Dict::ENTRY_WORDS + 2)
}

/// As [`Dict::word`]. The index is checked, since a determined program can change a dict unseen.
#[inline(always)]
pub(super) fn entry_word(dict: &Dict<'_>, index: usize) -> Value {
    // SAFETY: the field is empty or holds the entries.
    match unsafe { dict.entries().get().value().object() } {
        Some(entries) if index < entries.item_count() => {
            entries.word(DictEntries::DESCRIPTOR.fixed_words() + index).get()
        }
        _ => Value::EMPTY,
    }
}

/// The tier in which handlers do all that they can. In those below, bit `n` of the number says whether
/// the `n`th operand that the table names is taken. Those above are the [`Form`]s.
pub(super) const WARM: u8 = 4;

/// The items of a tuple, or of the array of a list.
#[derive(Clone, Copy)]
pub(super) struct Places(*mut Value);

impl Places {
    /// Those of `holder`, a `T`. If it is nothing, there are none.
    #[inline(always)]
    pub fn of<'h, T: Layout<'h>>(holder: Value) -> Self {
        Self((holder.bits() as *mut Value).wrapping_add(T::DESCRIPTOR.fixed_words()))
    }

    /// # Safety
    /// There are more than `index`.
    #[inline(always)]
    pub unsafe fn at(self, index: usize) -> Slot {
        Slot::at(self.0.add(index))
    }
}

/// One instruction in progress.
///
/// # Safety
/// Every method is `unsafe`, and rests on this:
/// - The collector is `C`, and `pc` and `base` are those of the innermost frame.
/// - The bytecode is the compiler's, so each register and jump is in range and each operand is bound.
/// - A `Value` that is passed in has been read during this instruction, and no Python code or collection has
///   run since. A reference that is given out has any lifetime, and is good for just as long.
///
/// Development builds check what `known` and `item` are told.
pub(super) struct Machine<'v, 'h, C, const TIER: u8> {
    pub vm: &'v mut Vm<'h>,
    /// The next instruction.
    pub pc: *const Instruction,
    pub base: *mut Value,
    pub fuel: usize,
    pub has_dying: bool,
    collector: PhantomData<C>,
}

impl<'v, 'h, C: Collector, const TIER: u8> Machine<'v, 'h, C, TIER> {
    /// Whether this tier is that of a [`Form`].
    pub const HAS_FORM: bool = TIER > WARM;
    /// Whether this tier runs the write barrier, and so need not leave any store to another.
    const RUNS_BARRIER: bool = TIER >= WARM;

    /// Whether this tier handles the case of `form`.
    #[inline(always)]
    pub const fn does(form: Form) -> bool {
        TIER == WARM || TIER == form.tier()
    }

    /// Notes, in the warm tier, that this is a case of `form`.
    #[inline(always)]
    pub unsafe fn expect(&self, form: Form) {
        if TIER == WARM {
            self.instruction().expect(self.vm, form);
        }
    }

    /// As [`expect`](Self::expect) if `condition` holds, and otherwise leaves the instruction to the next tier.
    #[inline(always)]
    pub unsafe fn expect_if(&self, condition: bool, form: Form) -> Step {
        require(condition).map(|()| self.expect(form))
    }

    /// The state in which the instruction at `pc` starts.
    #[inline(always)]
    pub unsafe fn new(vm: &'v mut Vm<'h>, pc: *const Instruction, base: *mut Value, fuel: usize) -> Self {
        Self { vm, pc: pc.wrapping_add(1), base, fuel, has_dying: false, collector: PhantomData }
    }

    /// Leaves the instruction to the warm tier. It must come before any change and any call.
    #[inline(always)]
    pub unsafe fn warm(&self) -> Step {
        require(TIER == WARM)
    }

    /// As [`warm`](Self::warm), for a case that the instruction is likely to meet every time.
    #[inline(always)]
    pub unsafe fn stay_warm(&self) -> Step {
        if TIER == WARM {
            Ok(())
        } else {
            std::hint::cold_path();
            Err(if Self::HAS_FORM { Stop::Slow } else { Stop::Warm })
        }
    }

    /// What to stop for when a call's arguments are not simply its callee's first parameters.
    #[inline(always)]
    pub unsafe fn needs_binding(&self) -> Stop {
        if TIER == WARM { Stop::Bind } else { Stop::Slow }
    }

    /// `src`, with what this tier knows of it made plain to the optimizer.
    #[inline(always)]
    pub unsafe fn fixed(&self, src: Src, bit: u8) -> Src {
        // `select` chose this tier by whether `src` is taken.
        std::hint::assert_unchecked(TIER >= WARM || src.is_taken() == (TIER & bit != 0));
        src
    }

    /// Spends a unit of fuel. Call it before changing anything, for the instruction may be restarted.
    #[inline(always)]
    pub unsafe fn burn(&mut self) -> Step {
        self.fuel -= 1;
        if self.fuel == 0 {
            std::hint::cold_path();
            return Err(Stop::Refuel);
        }
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn frame<'a>(&self) -> &'a mut Frame {
        // A frame is running, and handlers borrow it only briefly.
        &mut *self.vm.thread.stack.memory.frame
    }

    #[inline(always)]
    pub unsafe fn load_frame(&mut self) {
        (self.pc, self.base) = (self.frame().pc, self.frame().base);
    }

    #[inline(always)]
    pub unsafe fn save_pc(&mut self) {
        self.frame().pc = self.pc;
    }

    /// The index of the next instruction in `linked`, the running code.
    #[inline(always)]
    pub unsafe fn index_in(&self, linked: &Linked) -> u32 {
        ((self.pc as usize - linked.ops.as_ptr() as usize) / size_of::<Instruction>()) as u32
    }

    /// Whether the stack can take a frame of `linked` from `base`.
    #[inline(always)]
    pub unsafe fn has_room_for(&self, linked: &Linked, base: *mut Value) -> bool {
        self.vm.thread.stack.memory.has_room_for(linked, base)
    }

    /// Goes into a new frame, for which there is room. Its result is for `dst`.
    #[inline(always)]
    pub unsafe fn push_frame<'a>(
        &mut self,
        function: Value,
        linked: &Linked,
        base: *mut Value,
        dst: Reg,
        exit: u8,
    ) -> &'a mut Frame {
        self.save_pc();
        let dst = self.slot(dst).address();
        let frame = self.vm.thread.stack.memory.push_frame(function, linked, base, dst, exit);
        (self.pc, self.base) = (linked.ops.as_ptr(), base);
        frame
    }

    /// Goes back to the caller. Returns its register for the result, unless the caller is native.
    #[inline(always)]
    pub unsafe fn pop_frame(&mut self) -> Slot {
        let (frame, memory) = (self.frame(), &mut self.vm.thread.stack.memory);
        (memory.top, memory.frame) = (frame.callers_top, memory.frame.wrapping_sub(1));
        self.load_frame();
        // It is a register of the caller.
        Slot::at(frame.dst)
    }

    /// The instruction in progress, whose caches a handler may fill.
    #[inline(always)]
    pub unsafe fn instruction<'a>(&self) -> &'a Instruction {
        // The frame keeps its code alive.
        &*self.pc.sub(1)
    }

    #[inline(always)]
    pub unsafe fn site<'a>(&self) -> &'a Cell<Op> {
        &self.instruction().op
    }

    /// The instruction that follows this one, which falls through.
    #[inline(always)]
    pub unsafe fn next_op(&self) -> Op {
        (*self.pc).op.get()
    }

    #[inline(always)]
    pub unsafe fn jump_if(&mut self, condition: bool, to: i32) -> Step {
        if condition {
            // A branch that the processor can predict beats a conditional move that it must wait for.
            self.pc = opaque(self.pc.wrapping_offset(to as isize));
        }
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn peek<'a>(&self, value: Value) -> Ref<'a, 'h> {
        Ref::new(value)
    }

    #[inline(always)]
    pub unsafe fn view<T: Layout<'h>>(&self, value: Value) -> Option<&'h T> {
        self.peek(value).view()
    }

    /// `value`, if its type is the built-in one whose layout is `T`.
    #[inline(always)]
    pub unsafe fn view_builtin<T: Layout<'h>>(&self, value: Value) -> Option<&'h T> {
        self.view(value).filter(|_| !self.object(value).has(tenure_gc::Flags::MORTAL_CLASS))
    }

    #[inline(always)]
    pub unsafe fn is_interned(&self, value: Value) -> bool {
        self.view::<Str>(value).is_some() && self.object(value).has(tenure_gc::Flags::IMMORTAL)
    }

    /// `value`, which an invariant of the interpreter makes a `T`.
    #[inline(always)]
    pub unsafe fn known<'a, T: Layout<'h>>(&self, value: impl AsValue<'h>) -> &'a T {
        debug_assert!(value.is::<T>());
        // The caller's invariant.
        &*(value.value().bits() as *const T)
    }

    /// `value`, which is known to be a pointer.
    #[inline(always)]
    pub unsafe fn object(&self, value: Value) -> Object {
        Object::at(value.bits() as *mut u8)
    }

    /// The class of `object`, which programs can see.
    #[inline(always)]
    pub unsafe fn class_of<'a>(&self, object: Object) -> &'a Type<'h> {
        self.known(self.peek(object.class().get()))
    }

    /// Item `index` of `holder`, which is known to be a `T` that has it.
    #[inline(always)]
    pub unsafe fn item<T: Layout<'h>>(&self, holder: impl AsValue<'h>, index: usize) -> Slot {
        debug_assert!(holder.is::<T>() && index < self.object(holder.value()).item_count());
        self.object(holder.value()).word(T::DESCRIPTOR.fixed_words() + index)
    }

    #[inline(always)]
    pub unsafe fn function<'a>(&self) -> &'a Function<'h> {
        self.known(self.peek(self.frame().function))
    }

    /// The linked code of `function`, once it has been called.
    #[inline(always)]
    pub unsafe fn linked<'a>(&self, function: &Function<'h>) -> Option<&'a Linked> {
        function.linked().map(|linked| &*std::ptr::from_ref(linked))
    }

    /// A constant of the running code.
    #[inline(always)]
    pub unsafe fn constant(&self, index: u32) -> Value {
        let constants = self.known::<crate::vm::CodeObject>(self.function().code().get()).constants().get();
        self.item::<crate::object::Array>(constants, index as usize).get()
    }

    #[inline(always)]
    pub unsafe fn name(&self, index: u32) -> Name<'h> {
        Obj::of_immortal(*self.linked(self.function()).unwrap_unchecked().names.get_unchecked(index as usize))
    }

    #[inline(always)]
    pub unsafe fn slot(&self, reg: Reg) -> Slot {
        // The register is in the frame.
        Slot::at(self.base.add(reg.index()))
    }

    #[inline(always)]
    pub unsafe fn get(&self, reg: Reg) -> Value {
        self.slot(reg).get()
    }

    #[inline(always)]
    pub unsafe fn read(&self, src: Src) -> Value {
        self.get(src.reg())
    }

    /// Empties `reg`, and gives its value with its count.
    #[inline(always)]
    pub unsafe fn take(&self, reg: Reg) -> Value {
        let value = self.get(reg);
        self.slot(reg).set(Value::EMPTY);
        value
    }

    /// The value of `src`, as a reference that the caller owns.
    #[inline(always)]
    pub unsafe fn own(&self, src: Src) -> Value {
        if src.is_taken() { self.take(src.reg()) } else { self.retain(self.read(src)) }
    }

    /// Empties and releases the operand `src`, if this is its last use.
    #[inline(always)]
    pub unsafe fn consume(&mut self, src: Src) {
        if src.is_taken() {
            self.clear(src.reg());
        }
    }

    #[inline(always)]
    pub unsafe fn consume_if_present(&mut self, src: Src) {
        if src != Src::ABSENT {
            self.consume(src);
        }
    }

    /// Consumes each of `operands`, in order.
    #[inline(always)]
    pub unsafe fn consume_all<const N: usize>(&mut self, operands: [Src; N]) {
        let mut index = 0;
        // An iterator's closure may not be inlined, and would then put the whole machine on the stack.
        while index < N {
            self.consume(operands[index]);
            index += 1;
        }
    }

    /// Empties and releases `reg`.
    #[inline(always)]
    pub unsafe fn clear(&mut self, reg: Reg) {
        let value = self.take(reg);
        self.release(value);
    }

    #[inline(always)]
    pub unsafe fn retain(&self, value: Value) -> Value {
        Direct::<C>::retain(value)
    }

    #[inline(always)]
    pub unsafe fn release(&mut self, value: Value) {
        if let Some(object) = Direct::<C>::release(self.vm, value) {
            self.vm.dying.push(object);
            self.has_dying = true;
        }
    }

    /// Moves `value` into `dst`, and ends the instruction.
    #[inline(always)]
    pub unsafe fn finish(&mut self, dst: Reg, value: Value) -> Step {
        self.assign(self.slot(dst), value);
        Ok(())
    }

    /// As [`finish`](Self::finish), for a bool. If the next instruction only branches on it, that is done too.
    #[inline(always)]
    pub unsafe fn finish_truth(&mut self, dst: Reg, truth: bool) -> Step {
        self.finish(dst, Value::bool(truth))?;
        match self.next_op() {
            Op::JumpIf { when, src, to } if src.reg() == dst => {
                self.pc = self.pc.add(1);
                self.jump_if(truth == when, to)
            }
            _ => Ok(()),
        }
    }

    /// As [`finish`](Self::finish), for a value whose count belongs to something else.
    #[inline(always)]
    pub unsafe fn finish_shared(&mut self, dst: Reg, value: Value) -> Step {
        self.finish(dst, self.retain(value))
    }

    /// Moves `value` into a register.
    #[inline(always)]
    pub unsafe fn assign(&mut self, register: Slot, value: Value) {
        let old = register.get();
        register.set(value);
        self.release(old);
    }

    /// Moves `value` into `slot` of `holder`, and gives the old value with its count. In a hot tier,
    /// [`before_store`](Self::before_store) must have allowed it.
    #[inline(always)]
    pub unsafe fn replace(&self, holder: Object, slot: Slot, value: Value) -> Value {
        if Self::RUNS_BARRIER {
            Direct::<C>::barrier(self.vm, holder, slot, value);
        }
        let old = slot.get();
        slot.set(value);
        old
    }

    /// Moves `value` into `field` of `holder`, and gives the old value with its count.
    #[inline(always)]
    pub unsafe fn replace_field<T: Layout<'h>>(&self, holder: &T, field: Field<'_, 'h>, value: Value) -> Value {
        let object = self.object(holder.value());
        self.replace(object, object.word(word_of(holder, field)), value)
    }

    /// Moves `value` into an `entry` that `dict` has, and gives the old value with its count.
    #[inline(always)]
    pub unsafe fn replace_entry(&self, dict: &Dict<'h>, entry: usize, value: Value) -> Value {
        let entries = dict.entries().get();
        self.replace(
            self.object(entries.value()),
            self.item::<DictEntries>(entries, entry * Dict::ENTRY_WORDS + 2),
            value,
        )
    }

    /// A small object with only its first two words written. The handler writes the rest, and ends
    /// with [`poll`](Self::poll).
    #[inline(always)]
    pub unsafe fn allocate(&mut self, descriptor: Descriptor, class: Value, size: usize) -> Step<Object> {
        let Some(object) = Direct::<C>::allocate(self.vm, descriptor, size) else {
            return Err(self.fail(tenure_gc::OutOfMemory.into()));
        };
        object.class().set(class);
        Ok(object)
    }

    /// As [`allocate`](Self::allocate), for the built-in type whose layout is `T`, with `count` items.
    #[inline(always)]
    pub unsafe fn allocate_builtin<T: Layout<'h>>(&mut self, count: Option<usize>) -> Step<Object> {
        let class =
            self.vm.classes.get(usize::from(T::DESCRIPTOR.kind())).map_or(Value::EMPTY, |class| class.obj().value());
        let object = self.allocate(T::DESCRIPTOR, class, T::DESCRIPTOR.size(count.unwrap_or(0)))?;
        count.into_iter().for_each(|count| object.word(2).set(Value::from_bits(count as u64)));
        Ok(object)
    }

    /// Ends an instruction that may have allocated or called out.
    #[inline(always)]
    pub unsafe fn poll(&mut self) -> Step {
        if self.vm.is_safe_point_requested() {
            std::hint::cold_path();
            return Err(Stop::Poll);
        }
        self.has_dying |= C::COUNTS && self.vm.has_pending_releases();
        Ok(())
    }

    /// As [`poll`](Self::poll), for an instruction that has only stored. The barrier may have asked for a collection.
    #[inline(always)]
    pub unsafe fn poll_after_barrier(&mut self) -> Step {
        if Self::RUNS_BARRIER && C::WATCHES { self.poll() } else { Ok(()) }
    }

    /// Leaves to the warm tier a store of `src` over `old` in `holder` that the barrier must hear of.
    #[inline(always)]
    pub unsafe fn before_store(&self, holder: Object, old: Value, src: Src) -> Step {
        let is_notable = || Direct::<C>::is_notable(self.vm, old, self.read(src));
        require(Self::RUNS_BARRIER || !C::WATCHES || !holder.has(tenure_gc::Flags::WATCHED) || !is_notable())
    }

    #[inline(always)]
    pub unsafe fn bulk_barrier(&self, holder: Object, words: std::ops::Range<usize>) {
        Direct::<C>::bulk_barrier(self.vm, holder, words)
    }

    /// Moves `value` into `field` of the new object `holder`.
    #[inline(always)]
    pub unsafe fn initialize<T: Layout<'h>>(&self, holder: &T, field: Field<'_, 'h>, value: Value) {
        self.object(holder.value()).word(word_of(holder, field)).set(value);
    }

    #[inline(always)]
    pub unsafe fn fail(&mut self, error: Raised<'h>) -> Stop {
        std::hint::cold_path();
        self.vm.thread.in_flight = Some(error);
        Stop::Raised
    }

    /// The result of a library call as an owned reference; or else its exception is raised.
    #[inline(always)]
    pub unsafe fn outcome(&mut self, result: Res<'h>) -> Step<Value> {
        match result {
            Ok(handle) => Ok(Direct::<C>::surrender(handle)),
            Err(error) => Err(self.fail(error)),
        }
    }

    /// Ends an instruction whose `result` the library has made of `operands`.
    #[inline(always)]
    pub unsafe fn deliver_result<const N: usize>(&mut self, dst: Reg, result: Res<'h>, operands: [Src; N]) -> Step {
        let value = self.outcome(result)?;
        self.deliver(dst, value, operands)
    }

    /// Ends an instruction that has made `value` of `operands`.
    #[inline(always)]
    pub unsafe fn deliver<const N: usize>(&mut self, dst: Reg, value: Value, operands: [Src; N]) -> Step {
        self.consume_all(operands);
        self.finish(dst, value)?;
        self.poll()
    }

    /// Whether `step`, the attempt of the warm tier, has left the operation to the library. A handler that calls that
    /// itself lends it the registers, where `reference` would root them and put off releasing them.
    #[inline(always)]
    pub unsafe fn is_for_library<T>(&mut self, step: &Step<T>) -> bool {
        let is_left = TIER == WARM && matches!(step, Err(Stop::Slow));
        if is_left {
            self.save_pc();
        }
        is_left
    }

    /// Ends an instruction that has no value, and that the library has carried out on `operands`.
    #[inline(always)]
    pub unsafe fn conclude<const N: usize>(&mut self, result: Res<'h, ()>, operands: [Src; N]) -> Step {
        result.map_err(|error| self.fail(error))?;
        self.consume_all(operands);
        self.poll()
    }

    /// Ends an instruction that is to jump if the library's `verdict` on `operands` is `when`.
    #[inline(always)]
    pub unsafe fn branch<const N: usize>(
        &mut self,
        verdict: Res<'h, bool>,
        when: bool,
        to: i32,
        operands: [Src; N],
    ) -> Step {
        let verdict = verdict.map_err(|error| self.fail(error))?;
        self.consume_all(operands);
        self.jump_if(verdict == when, to)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }

    /// `count` registers from `first`.
    #[inline(always)]
    pub unsafe fn row(&self, first: Reg, count: usize) -> Row<'h> {
        // The registers are in the frame.
        Row::new(self.slot(first).address(), count)
    }

    /// A register as a root, for a library call during which it does not change.
    #[inline(always)]
    pub unsafe fn rooted<'a>(&self, reg: Reg) -> &'a Obj<'h> {
        // Registers are roots.
        Obj::at(self.slot(reg).address())
    }
}
