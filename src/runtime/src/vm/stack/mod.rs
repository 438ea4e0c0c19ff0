//! The registers and frames of all running functions.

mod memory;

use std::marker::PhantomData;
use std::ops::Range;

use tenure_compile::{Op, Reg, Src};
use tenure_gc::Value;

use super::code::Linked;
use super::fast::Instruction;
use super::{FrameObject, Generator};
use crate::object::{Function, Method};
use crate::prelude::*;
pub(super) use memory::{Exit, Frame, Memory, Stack, blank_registers, reserved_bytes};

/// Consecutive registers. They stay readable once they are popped, for they then hold no pointers, and
/// to store one there panics.
#[derive(Clone, Copy)]
pub(super) struct Row<'h> {
    first: *mut Value,
    len: usize,
    brand: PhantomData<Handle<'h>>,
}

impl<'h> Row<'h> {
    /// # Safety
    /// The `len` words from `first` are registers that have been initialized.
    #[inline(always)]
    pub unsafe fn new(first: *mut Value, len: usize) -> Self {
        Self { first, len, brand: PhantomData }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    fn slot(self, index: usize) -> *mut Value {
        assert!(index < self.len);
        self.first.wrapping_add(index)
    }

    /// The register at `index`, for `value` to be put in.
    #[inline(always)]
    fn slot_for(self, vm: &Vm<'h>, index: usize, value: Value) -> *mut Value {
        let slot = self.slot(index);
        assert!(slot < vm.thread.stack.memory.top || !value.is_object(), "the register has been popped");
        slot
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { first: self.first.wrapping_add(range.start), len: range.end - range.start, ..self }
    }

    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        self.slice(count..self.len)
    }

    /// The registers as roots.
    ///
    /// # Safety
    /// None is empty, or is written while the borrow lasts.
    #[inline(always)]
    pub unsafe fn objects<'a>(self) -> &'a [Obj<'h>] {
        // SAFETY: they are roots, and `Obj` is a transparent cell.
        unsafe { std::slice::from_raw_parts(self.first.cast(), self.len) }
    }

    #[inline(always)]
    pub fn get<'a>(self, _vm: &'a Vm<'h>, index: usize) -> Ref<'a, 'h> {
        // SAFETY: a register holds an immediate or a live object.
        unsafe { Ref::new(*self.slot(index)) }
    }

    pub fn iter<'a>(self, vm: &'a Vm<'h>) -> impl ExactSizeIterator<Item = Ref<'a, 'h>> + Clone {
        (0..self.len).map(move |index| self.get(vm, index))
    }

    /// Puts `value`, or nothing, in a register, and returns what that held.
    #[inline(always)]
    pub fn replace(self, vm: &Vm<'h>, index: usize, value: Option<Handle<'h>>) -> Option<Handle<'h>> {
        // SAFETY: the register is a root that owns a count of its value, before and after.
        unsafe {
            let value = value.map_or(Value::EMPTY, |value| vm.surrender(value));
            let old = self.slot_for(vm, index, value).replace(value);
            (old != Value::EMPTY).then(|| vm.adopt(old))
        }
    }

    #[inline(always)]
    pub fn take(self, vm: &Vm<'h>, index: usize) -> Option<Handle<'h>> {
        self.replace(vm, index, None)
    }

    /// Stores `value`, which may be [`Ref::EMPTY`].
    #[inline(always)]
    pub fn set(self, vm: &Vm<'h>, index: usize, value: impl AsValue<'h>) {
        // SAFETY: the register is a root that owns a count of its value.
        unsafe { vm.store_root(self.slot_for(vm, index, value.value()), value) }
    }

    #[inline(always)]
    pub fn swap(self, vm: &Vm<'h>, a: usize, b: usize) {
        self.check_below_top(vm);
        // SAFETY: both are registers, and no count changes.
        unsafe { std::ptr::swap(self.slot(a), self.slot(b)) }
    }

    #[inline(always)]
    fn check_below_top(self, vm: &Vm<'h>) {
        assert!(self.first.wrapping_add(self.len) <= vm.thread.stack.memory.top, "the registers have been popped");
    }

    /// Empties the registers, the last first, as CPython does.
    #[inline]
    pub fn clear(self, vm: &Vm<'h>) {
        // SAFETY: the registers are roots that own their counts, or have been popped and hold no pointers.
        unsafe { vm.clear_roots(self.first, self.len) }
    }

    /// Exchanges contents with as many `fields`.
    #[inline(always)]
    pub fn swap_with(self, vm: &Vm<'h>, fields: Fields<'_, 'h>) {
        assert_eq!(self.len, fields.len());
        self.check_below_top(vm);
        // SAFETY: the registers are roots that own their counts.
        unsafe { fields.swap_with_roots(vm, self.first) }
    }

    /// An instruction's operand, unless it is absent.
    #[inline(always)]
    pub fn optional(self, vm: &Vm<'h>, src: Src) -> Option<Handle<'h>> {
        match src {
            Src::ABSENT => None,
            src if src.is_taken() => self.take(vm, src.reg().index()),
            src => self.get(vm, src.reg().index()).filled().map(|value| value.root(vm)),
        }
    }

    #[inline]
    pub fn operand(self, vm: &Vm<'h>, src: Src) -> Handle<'h> {
        self.optional(vm, src).expect("the compiler checks that operands are bound")
    }

    /// Stores `value` in a register that holds no pointer.
    #[inline(always)]
    pub fn fill(self, vm: &Vm<'h>, index: usize, value: impl AsValue<'h>) {
        // SAFETY: the register is a root, and what it held needs no releasing.
        unsafe { vm.fill_root(self.slot_for(vm, index, value.value()), value) }
    }

    #[inline(always)]
    pub fn span(self, first: Reg, count: usize) -> Self {
        self.slice(first.index()..first.index() + count)
    }
}

/// Where the result of a new frame goes.
#[derive(Clone, Copy)]
pub(super) struct Destination(*mut Value, u8);

impl Destination {
    pub const NATIVE: Self = Self(std::ptr::null_mut(), Exit::TO_NATIVE);

    #[inline(always)]
    pub fn register(row: Row<'_>, reg: Reg) -> Self {
        Self(row.slot(reg.index()), Exit::PLAIN)
    }

    #[inline(always)]
    pub fn with(self, exit: u8) -> Self {
        Self(self.0, self.1 | exit)
    }

    /// Stores `value` there; or, if native code waits for it, returns it.
    #[inline]
    pub fn deliver<'h>(self, vm: &Vm<'h>, value: Handle<'h>) -> Option<Handle<'h>> {
        if self.1 & Exit::TO_NATIVE != 0 {
            return Some(value);
        }
        // SAFETY: it is a register of the caller, whose frame is still there.
        unsafe { Row::new(self.0, 1) }.replace(vm, 0, Some(value));
        None
    }
}

/// A depth of a frame stack. To use it while no frame is there panics. That of a thread which is not running may
/// only be read, and only until the next safe point.
#[derive(Clone, Copy)]
pub(super) struct Activation<'h>(*mut Frame, PhantomData<Handle<'h>>);

impl<'h> Activation<'h> {
    /// The frame at `depth` of `stack`, from one, if that is so deep.
    #[inline]
    pub fn at(stack: &Memory, depth: usize) -> Option<Self> {
        (1..=stack.depth()).contains(&depth).then(|| Self(stack.placeholder().wrapping_add(depth), PhantomData))
    }

    #[cold]
    fn parked_stack<'a>(self, vm: &'a Vm<'h>) -> &'a Memory {
        vm.threads.stacks().find(|stack| stack.holds(self.0)).expect("the frame has been popped")
    }

    /// Whether it belongs to the running thread.
    #[inline]
    pub fn is_ours(self, vm: &Vm<'h>) -> bool {
        vm.thread.stack.memory.holds(self.0)
    }

    #[inline]
    fn stack<'a>(self, vm: &'a Vm<'h>) -> &'a Memory {
        if self.is_ours(vm) { &vm.thread.stack.memory } else { self.parked_stack(vm) }
    }

    pub fn depth(self, vm: &Vm<'h>) -> usize {
        self.stack(vm).depth_of(self.0)
    }

    /// The frame that lies below this one.
    pub fn caller(self, vm: &Vm<'h>) -> Option<Self> {
        Self::at(self.stack(vm), self.depth(vm) - 1)
    }

    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "each borrow ends within one expression")]
    fn frame<'a>(self, vm: &'a Vm<'h>) -> &'a mut Frame {
        if self.0 > vm.thread.stack.memory.frame {
            self.parked_stack(vm);
        }
        // SAFETY: the frame is on the stack.
        unsafe { &mut *self.0 }
    }

    #[inline(always)]
    fn reference<'a, T: Layout<'h>>(_vm: &'a Vm<'h>, value: Value) -> &'a T {
        // SAFETY: a frame's references are roots, or are borrowed from roots.
        unsafe { Ref::new(value) }.expect()
    }

    #[inline(always)]
    pub fn has(self, vm: &Vm<'h>, exit: u8) -> bool {
        self.frame(vm).exit & exit != 0
    }

    #[inline(always)]
    pub fn function<'a>(self, vm: &'a Vm<'h>) -> &'a Function<'h> {
        // SAFETY: the frame's function is a root, or is borrowed from one.
        unsafe { &*(self.frame(vm).function.bits() as *const Function<'h>) }
    }

    /// The instruction in progress, with its caches. The frame must have started one.
    #[inline(always)]
    pub fn instruction<'a>(self, vm: &'a Vm<'h>) -> &'a Instruction {
        &self.linked(vm).ops[self.next_index(vm) - 1]
    }

    /// The same, as the compiler wrote it.
    #[inline]
    pub fn compiled_op(self, vm: &Vm<'h>) -> Op {
        self.linked(vm).source.ops[self.next_index(vm) - 1]
    }

    /// Starts the next instruction.
    #[inline]
    pub fn advance(self, vm: &Vm<'h>) {
        self.frame(vm).pc = self.linked(vm).ops[..=self.next_index(vm)].as_ptr_range().end;
    }

    #[inline(always)]
    pub fn linked<'a>(self, vm: &'a Vm<'h>) -> &'a Linked {
        self.function(vm).linked().expect("a running function has been linked")
    }

    #[inline(always)]
    pub fn generator<'a>(self, vm: &'a Vm<'h>) -> Option<&'a Generator<'h>> {
        self.has(vm, Exit::GENERATOR).then(|| Self::reference(vm, self.frame(vm).generator))
    }

    #[inline(always)]
    pub fn object<'a>(self, vm: &'a Vm<'h>) -> Option<&'a FrameObject<'h>> {
        self.has(vm, Exit::OBSERVED).then(|| Self::reference(vm, self.frame(vm).object))
    }

    /// The frame that lies above this one.
    pub fn callee(self, vm: &Vm<'h>) -> Option<Self> {
        (self.0 != self.stack(vm).frame).then(|| Self(self.0.wrapping_add(1), PhantomData))
    }

    /// Has the next collection look at this frame, although it is not running.
    fn note_change(self, vm: &Vm<'h>) {
        let above = std::iter::successors(self.callee(vm), |activation| activation.callee(vm));
        above.take_while(|above| above.frame(vm).is_scanned).for_each(|above| above.frame(vm).is_scanned = false);
    }

    /// Stores into a register of a frame that need not be the innermost. No native code may be borrowing it.
    pub fn set_register(self, vm: &Vm<'h>, index: usize, value: &Obj<'h>) {
        self.note_change(vm);
        self.registers(vm).set(vm, index, value);
    }

    /// Moves the registers of an [unloaded](Exit::UNLOADED) frame to the stack.
    #[inline]
    fn load(self, vm: &Vm<'h>) {
        if self.has(vm, Exit::UNLOADED) {
            self.frame(vm).exit &= !Exit::UNLOADED;
            let generator: &Generator<'h> = Self::reference(vm, self.frame(vm).generator);
            // SAFETY: the frame has a register for each item, and they are roots that hold no pointers.
            unsafe { generator.items().swap_with_roots(vm, self.frame(vm).base) };
        }
    }

    /// Sets the frame object, which the frame must not have yet.
    pub fn observe(self, vm: &Vm<'h>, object: Handle<'h>) {
        self.note_change(vm);
        self.load(vm);
        self.frame(vm).object = vm.surrender(object);
        self.frame(vm).exit |= Exit::OBSERVED;
    }

    pub fn take_object(self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        // SAFETY: the frame owned that count.
        let object = self.has(vm, Exit::OBSERVED).then(|| unsafe { vm.adopt(self.frame(vm).object) });
        self.frame(vm).exit &= !Exit::OBSERVED;
        object
    }

    /// Goes on with `function`, which must have the same code.
    pub fn swap_function(self, vm: &Vm<'h>, function: &Function<'h>) {
        assert!(function.linked().is_some_and(|linked| std::ptr::eq(linked, self.linked(vm))));
        self.note_change(vm);
        match self.generator(vm) {
            Some(generator) => {
                generator.function().set(vm, function);
                self.frame(vm).function = function.value();
            }
            // SAFETY: the frame owns a count of its function.
            None => unsafe { vm.store_root(&raw mut self.frame(vm).function, function) },
        }
    }

    #[inline(always)]
    pub fn registers(self, vm: &Vm<'h>) -> Row<'h> {
        // SAFETY: `push_frame` put the top past these.
        unsafe { Row::new(self.frame(vm).base, self.linked(vm).registers.into()) }
    }

    /// The register below the first, which holds the instance that an `__init__` is for.
    pub fn instance_register(self, vm: &Vm<'h>) -> Row<'h> {
        assert!(self.has(vm, Exit::INSTANCE));
        // SAFETY: such a frame starts at the second register of a call.
        unsafe { Row::new(self.frame(vm).base.sub(1), 1) }
    }

    /// Has the frame's end also pop registers that were pushed for its arguments.
    pub fn set_callers_top(self, vm: &Vm<'h>, top: Top) {
        self.frame(vm).callers_top = top.0;
    }

    /// The index of the next instruction.
    #[inline(always)]
    pub fn next_index(self, vm: &Vm<'h>) -> usize {
        (self.frame(vm).pc as usize - self.linked(vm).ops.as_ptr() as usize) / size_of::<Instruction>()
    }

    /// The index of the instruction in progress.
    pub fn index(self, vm: &Vm<'h>) -> usize {
        self.next_index(vm).saturating_sub(1)
    }

    #[inline(always)]
    pub fn go_to(self, vm: &Vm<'h>, index: usize) {
        self.frame(vm).pc = &self.linked(vm).ops[index];
    }

    #[inline(always)]
    pub fn jump(self, vm: &Vm<'h>, offset: i32) {
        self.go_to(vm, self.next_index(vm).wrapping_add_signed(offset as isize));
    }
}

/// What keeps the code of a new frame alive.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a, 'h> {
    Function(&'a Obj<'h, Function<'h>>),
    Generator(&'a Obj<'h, Generator<'h>>),
}

/// A height of the register stack.
#[derive(Clone, Copy)]
pub(super) struct Top(*mut Value);

impl<'h> Vm<'h> {
    /// The number of running frames.
    #[inline]
    pub fn depth(&self) -> usize {
        self.thread.stack.memory.depth()
    }

    /// The running frames, the innermost first.
    #[inline]
    pub(super) fn activations(&self) -> impl Iterator<Item = Activation<'h>> + use<'h> {
        self.thread.stack.memory.frames().map(|frame| Activation(frame, PhantomData))
    }

    /// The same of every thread, this one first.
    pub(super) fn all_activations(&self) -> impl Iterator<Item = Activation<'h>> {
        self.stacks().flat_map(Memory::frames).map(|frame| Activation(frame, PhantomData))
    }

    /// The stack of every thread, this one first.
    pub(super) fn stacks(&self) -> impl Iterator<Item = &Memory> {
        std::iter::once(&self.thread.stack.memory).chain(self.threads.stacks())
    }

    /// The innermost frame.
    #[inline(always)]
    pub(super) fn activation(&self) -> Activation<'h> {
        assert!(self.thread.stack.memory.frame != self.thread.stack.memory.placeholder(), "Python code is running");
        Activation(self.thread.stack.memory.frame, PhantomData)
    }

    pub fn recursion_limit(&self) -> usize {
        self.thread.stack.memory.recursion_limit
    }

    /// Sets the most frames of every thread. The stack may hold fewer.
    pub fn set_recursion_limit(&mut self, limit: usize) {
        self.thread.stack.set_recursion_limit(limit);
        self.threads.parked.values_mut().for_each(|thread| thread.stack.set_recursion_limit(limit));
    }

    #[inline(always)]
    pub(super) fn top(&self) -> Top {
        Top(self.thread.stack.memory.top)
    }

    /// Lowers the top to `top`. The registers above must have been emptied.
    #[inline(always)]
    pub(super) fn restore_top(&mut self, top: Top) {
        let old = std::mem::replace(&mut self.thread.stack.memory.top, top.0);
        let popped = Row { first: top.0, len: old.addr().saturating_sub(top.0.addr()) / 8, brand: PhantomData };
        let has_pointer = popped.iter(self).fold(false, |found, value| found | value.value().is_object());
        assert!(!has_pointer, "a popped register holds a pointer");
    }

    /// Empties `row`, which is all that lies above `top`, and lowers the top to that.
    #[inline(always)]
    pub(super) fn pop_registers(&mut self, row: Row<'h>, top: Top) {
        assert!(row.first == top.0 && row.first.wrapping_add(row.len) == self.thread.stack.memory.top);
        row.clear(self);
        self.thread.stack.memory.top = top.0;
    }

    /// Makes `row`, whose end nothing lives above, at least `len` long.
    #[inline(always)]
    pub(super) fn widen(&mut self, row: Row<'h>, len: usize) -> Res<'h, Row<'h>> {
        let end = row.first.wrapping_add(len.max(row.len));
        if end > self.thread.stack.memory.limit && !self.thread.stack.add_registers(end) {
            return Err(self.recursion_error(""));
        }
        self.thread.stack.memory.top = self.thread.stack.memory.top.max(end);
        Ok(Row { len: len.max(row.len), ..row })
    }

    /// `len` new registers on top. They hold no pointers, but need not be empty.
    #[inline(always)]
    pub(super) fn push_registers(&mut self, len: usize) -> Res<'h, Row<'h>> {
        self.widen(Row { first: self.thread.stack.memory.top, len: 0, brand: PhantomData }, len)
    }

    /// Starts a frame on `registers`. The function must have been linked.
    #[inline(always)]
    pub(super) fn push_frame(
        &mut self,
        owner: Owner<'_, 'h>,
        registers: Row<'h>,
        callers_top: Top,
        destination: Destination,
    ) -> Res<'h, Activation<'h>> {
        if self.thread.stack.memory.frame >= self.thread.stack.memory.frame_limit && !self.thread.stack.add_frames() {
            return Err(self.recursion_error(""));
        }
        let (function, generator, exit) = match owner {
            Owner::Function(function) => (function.get(&self.heap), Value::EMPTY, Exit::PLAIN),
            Owner::Generator(generator) => {
                (generator.get(&self.heap).function().expect(), generator.value(), Exit::GENERATOR)
            }
        };
        let (linked, top) = (function.linked().expect("the function has been linked"), self.thread.stack.memory.top);
        assert!(registers.len >= linked.registers.into());
        // SAFETY: the frame is ready, as are the registers, and a generator's frame borrows its function.
        unsafe {
            let (memory, Destination(dst, how)) = (&mut self.thread.stack.memory, destination);
            let borrowed = if exit == Exit::GENERATOR { function.value() } else { Value::EMPTY };
            let frame = memory.push_frame(borrowed, linked, registers.first, dst, how | exit);
            (frame.pc, frame.callers_top, frame.generator) = (linked.ops.as_ptr(), callers_top.0, generator);
            // The registers above may hold what the caller has yet to let go of.
            memory.top = memory.top.max(top);
            if exit == Exit::PLAIN {
                self.heap.store_root(&raw mut frame.function, function);
            }
        }
        Ok(self.activation())
    }

    /// Starts a frame for native code, if `callee` is or binds a function that takes just these arguments, or has
    /// defaults for the rest, and the stack has room. Only then does it take the `args`.
    #[inline(always)]
    pub(super) fn push_plain_frame<'a>(
        &mut self,
        callee: &Obj<'h>,
        first: Option<&Obj<'h>>,
        args: &mut impl ExactSizeIterator<Item = &'a Obj<'h>>,
    ) -> Option<()>
    where
        'h: 'a,
    {
        let (function, first) = match callee.view::<Method>(self).filter(|_| first.is_none()) {
            Some(method) => (method.function().get().value(), Some(method.receiver().get().value())),
            None => (callee.value(), first.map(AsValue::value)),
        };
        // SAFETY: `callee` and `first` keep them alive.
        unsafe { self.push_function_frame(function, first, args) }
    }

    /// The same for a call of the special method `name` that the type of `this` has.
    #[inline(always)]
    pub(super) fn push_special_frame(&mut self, name: Name<'h>, this: &Obj<'h>, args: &[&Obj<'h>]) -> Option<()> {
        let method = self.type_lookup(self.type_of(this), name)?.value();
        // SAFETY: `this` keeps both alive.
        unsafe { self.push_function_frame(method, Some(this.value()), &mut args.iter().copied()) }
    }

    /// # Safety
    /// `function` and `first` are immediates or live objects.
    #[inline(always)]
    unsafe fn push_function_frame<'a>(
        &mut self,
        function: Value,
        first: Option<Value>,
        args: &mut impl ExactSizeIterator<Item = &'a Obj<'h>>,
    ) -> Option<()>
    where
        'h: 'a,
    {
        let (heap, memory) = (&self.heap, &mut self.thread.stack.memory);
        // SAFETY: the caller's promise.
        let (function, first) = unsafe { (Ref::new(function).view::<Function>()?, first.map(|first| Ref::new(first))) };
        let (linked, base, count) = (function.linked()?, memory.top, usize::from(first.is_some()) + args.len());
        let defaults = function.defaults_after(linked, count).filter(|_| memory.has_room_for(linked, base))?;
        let (mut register, end) = (base, base.wrapping_add(linked.locals.into()));
        // SAFETY: there is room for the frame, and its variables are the parameters and more.
        unsafe {
            let frame = memory.push_frame(Value::EMPTY, linked, base, std::ptr::null_mut(), Exit::TO_NATIVE);
            frame.pc = linked.ops.as_ptr();
            heap.fill_root(&raw mut frame.function, function);
            let mut push = |value: Ref<'_, 'h>| {
                heap.fill_root(register, value);
                register = register.add(1);
            };
            first.into_iter().for_each(&mut push);
            args.take(count).for_each(|arg| push(arg.peek(heap)));
            defaults.iter().for_each(&mut push);
            blank_registers(register, end);
        }
        Some(())
    }

    /// Removes the top frame, whose registers have been emptied and whose object has been taken.
    #[inline(always)]
    pub(super) fn pop_frame(&mut self) -> Destination {
        let activation = self.activation();
        if !activation.has(self, Exit::GENERATOR) {
            // SAFETY: the frame owns a count of its function.
            unsafe { self.store_root(&raw mut (*activation.0).function, Ref::EMPTY) };
        }
        let Frame { callers_top, dst, exit, .. } = *activation.frame(self);
        self.restore_top(Top(callers_top));
        self.thread.stack.memory.frame = activation.0.wrapping_sub(1);
        Activation(self.thread.stack.memory.frame, PhantomData).load(self);
        Destination(dst, exit)
    }
}

#[cfg(test)]
mod tests;
