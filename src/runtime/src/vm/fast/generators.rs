//! Generators that a loop, a `yield from` or an `await` drives, with no exception being handled.

use tenure_compile::{Intrinsic, Op, Reg, Src};
use tenure_gc::{Collector, Direct, Flags, Object, Slot, Value};

use super::Form;
use super::machine::{Machine, OrSlow, Step, Stop, WARM, opaque, require};
use crate::object::Function;
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::Exit;
use crate::vm::{Absorber, FrameObject, Generator, GeneratorState, Resumed};

/// A larger frame is left to the general allocator.
const MAX_REGISTERS: u16 = 256;

/// Pushes the frame of `generator` for native code to run, with `None` sent. Returns whether it could.
///
/// # Safety
/// `C` is the collector of `vm`, and `absorber` is null or outlives the frame.
pub(in crate::vm) unsafe fn wake<'h, C: Collector>(
    vm: &mut Vm<'h>,
    generator: &Obj<'h, Generator<'h>>,
    absorber: *mut Absorber<'_, 'h>,
) -> bool {
    // There is always a top frame, if only the placeholder.
    let (pc, base) = ((*vm.thread.stack.memory.frame).pc, (*vm.thread.stack.memory.frame).base);
    let mut m = Machine::<C, WARM>::new(vm, pc.wrapping_sub(1), base, 0);
    let entered = m.enter_generator(m.known(generator), Reg(0), Exit::GENERATOR | Exit::TO_NATIVE);
    if entered.is_ok() {
        m.frame().dst = absorber.cast();
    }
    m.save_pc();
    if m.has_dying {
        super::dispatch::free_dying::<C>(vm);
    }
    entered.is_ok()
}

#[inline(always)]
fn registers_of(generator: &Generator<'_>) -> *mut Value {
    (generator.value().bits() as *mut Value).wrapping_add(Generator::DESCRIPTOR.fixed_words())
}

/// Moves `count` values with their counts, and leaves their old places empty.
///
/// # Safety
/// Both stretches have so many places, and they do not overlap.
#[inline(always)]
unsafe fn move_values(from: *mut Value, to: *mut Value, count: u16) {
    const WIDE: usize = 4;
    let (count, mut index) = (usize::from(count), 0);
    // A wide load must wait for stores that have just written its words, as they have in a small frame.
    while count >= 2 * WIDE && index + WIDE <= count {
        to.add(index).copy_from_nonoverlapping(from.add(index), WIDE);
        from.add(index).cast::<[Value; WIDE]>().write([Value::EMPTY; WIDE]);
        index = opaque(index + WIDE);
    }
    for index in index..count {
        to.add(index).write(from.add(opaque(index)).replace(Value::EMPTY));
    }
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn make_generator(&mut self) -> Step {
        let (frame, function) = (self.frame(), self.function());
        let linked = self.linked(function).or_slow()?;
        require(matches!(frame.exit, Exit::PLAIN | Exit::TO_NATIVE) && linked.registers < MAX_REGISTERS)?;
        let object = self.allocate_builtin::<Generator>(Some(linked.registers.into()))?;
        object.class().set(self.vm.class(linked.generator_class()).value());
        let generator: &Generator<'h> = self.known(self.peek(object.value()));
        object.word(3).set(Value::from_bits(0));
        generator.index.set(self.index_in(linked));
        let (code, details) =
            (self.retain(function.code().get().value()), self.retain(function.details().get().value()));
        self.initialize(generator, generator.function(), frame.function);
        self.initialize(generator, generator.code(), code);
        self.initialize(generator, generator.details(), details);
        self.initialize(generator, generator.handled(), Value::EMPTY);
        self.initialize(generator, generator.frame(), Value::EMPTY);
        let first = Generator::DESCRIPTOR.fixed_words();
        Direct::<C>::blank(object, first + usize::from(linked.locals)..first + usize::from(linked.registers));
        move_values(self.base, registers_of(generator), linked.locals);
        if linked.has_cleanup {
            self.vm.register_cleanup(generator);
        }
        let (exit, dst) = (frame.exit, self.pop_frame());
        if exit == Exit::TO_NATIVE {
            return Err(Stop::Exit(object.value()));
        }
        self.assign(dst, object.value());
        self.poll()
    }

    /// What `yield from`, `await` or `async for` delegates to, where that is the generator in `src` itself. An asynchronous
    /// one that is between two items stands in for its own [step](crate::builtins::async_generator::AsyncStep::restore).
    #[inline(always)]
    pub unsafe fn pass_on(&mut self, which: Intrinsic, dst: Reg, src: Src, class: Builtin) -> Step {
        let is_ready = |generator: &Generator<'h>| match class {
            Builtin::AsyncGenerator => generator.accepts(false) && generator.delegate().is_none(),
            _ => generator.state.get() == GeneratorState::Created as u8,
        };
        match self.view::<Generator>(self.read(src)) {
            Some(generator) if self.vm.is_exact(generator, class) && is_ready(generator) => self.mov(dst, src),
            _ => self.intrinsic(which, dst, [src, Src::ABSENT, Src::ABSENT]),
        }
    }

    #[inline(always)]
    pub unsafe fn send(&mut self, value: Reg, iter: Reg, to: i32) -> Step {
        self.burn()?;
        if let Some(generator) = self.view(self.get(iter)) {
            return self.send_down(generator, value);
        }
        self.warm()?;
        self.save_pc();
        let (iterator, sent) = (self.rooted(iter), self.rooted(value));
        let (answer, jumps) = match self.vm.send(iterator, sent).map_err(|error| self.fail(error))? {
            Resumed::Yielded(item) => (item, true),
            Resumed::Returned(result) => (result, false),
        };
        self.finish(value, Direct::<C>::surrender(answer))?;
        self.jump_if(jumps, to)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }

    /// Sends what `value` holds to `generator`. Those that would only pass it on get [unloaded](Exit::UNLOADED) frames.
    #[inline(always)]
    unsafe fn send_down(&mut self, mut generator: &'h Generator<'h>, mut value: Reg) -> Step {
        let is_none = self.get(value) == Value::NONE;
        let mut linked = self.admit_generator(generator, is_none)?;
        let sent = self.take(value);
        loop {
            self.push_generator(generator, linked, value, Exit::GENERATOR);
            if let (Op::Yield { delegated: true, .. }, Op::Send { value: next, iter, .. }) =
                (self.site().get(), self.next_op())
                && (TIER != WARM || self.frame().exit & Exit::OBSERVED == 0)
                && let Some(delegate) = self.view(registers_of(generator).add(iter.index()).read())
                && let Ok(its_code) = self.admit_generator(delegate, is_none)
            {
                self.frame().exit = Exit::GENERATOR | Exit::UNLOADED;
                self.pc = self.pc.add(1);
                (generator, linked, value) = (delegate, its_code, next);
            } else {
                return self.load_generator(generator, linked, sent);
            }
        }
    }

    /// Resumes the generator in `iter` with `None`. What it yields goes to `dst`.
    #[inline(always)]
    pub unsafe fn resume(&mut self, dst: Reg, iter: Reg) -> Step {
        self.enter_generator(self.view(self.get(iter)).or_slow()?, dst, Exit::GENERATOR)
    }

    #[inline(always)]
    unsafe fn enter_generator(&mut self, generator: &Generator<'h>, dst: Reg, exit: u8) -> Step {
        let linked = self.admit_generator(generator, true)?;
        self.push_generator(generator, linked, dst, exit);
        self.load_generator(generator, linked, Value::NONE)
    }

    /// The code of `generator`, if this tier can send it `None` or, if not `is_none`, something else.
    #[inline(always)]
    unsafe fn admit_generator<'a>(&self, generator: &Generator<'h>, is_none: bool) -> Step<&'a Linked> {
        require(generator.accepts(is_none))?;
        require(self.vm.thread.handled.is_none() && generator.handled().filled().is_none())?;
        require(TIER == WARM || generator.frame().filled().is_none())?;
        let function: &Function<'h> = self.known(generator.function().get());
        let (linked, base) = (self.linked(function).or_slow()?, self.vm.thread.stack.memory.top);
        require(function.code().get().same(generator.code().get()) && self.has_room_for(linked, base)).map(|()| linked)
    }

    /// Goes into the frame of a `generator` that has been admitted, with its registers yet to be loaded.
    #[inline(always)]
    unsafe fn push_generator(&mut self, generator: &Generator<'h>, linked: &Linked, dst: Reg, exit: u8) {
        let (function, base) = (generator.function().get().value(), self.vm.thread.stack.memory.top);
        self.push_frame(function, linked, base, dst, exit).generator = generator.value();
        if let Some(object) = generator.mark_running(|| self.vm.depth()).filter(|_| TIER == WARM) {
            (self.frame().object, self.frame().exit) = (self.retain(object.value()), exit | Exit::OBSERVED);
        }
        self.pc = self.pc.wrapping_add(generator.index.get() as usize);
    }

    /// Loads the frame that has just been pushed. `sent` is the value of its `yield`, or `None` if it is new.
    #[inline(always)]
    unsafe fn load_generator(&mut self, generator: &Generator<'h>, linked: &Linked, sent: Value) -> Step {
        let (live, dst) =
            if let Op::Yield { live, dst, .. } = self.site().get() { (live, Some(dst)) } else { (linked.locals, None) };
        self.load_registers(generator, live);
        dst.map_or(Ok(()), |dst| self.finish(dst, sent))
    }

    #[inline(always)]
    unsafe fn load_registers(&self, generator: &Generator<'h>, live: u16) {
        if Direct::<C>::is_emptying_notable(self.vm) {
            self.before_bulk_store(generator, live);
        }
        move_values(registers_of(generator), self.base, live);
    }

    /// The generator of the innermost frame.
    #[inline(always)]
    unsafe fn generator<'a>(&self) -> &'a Generator<'h> {
        self.known(self.peek(self.frame().generator))
    }

    /// If native code has resumed the generator, the frame has its absorber, or null, for a destination.
    #[inline(always)]
    pub unsafe fn yield_value(&mut self, dst: Reg, src: Src, live: u16) -> Step {
        let frame = self.frame();
        if frame.exit & Exit::TO_NATIVE != 0
            && let Some(absorber) = frame.dst.cast::<Absorber<'_, 'h>>().as_mut()
        {
            self.expect_if(Self::does(Form::Absorbed), Form::Absorbed)?;
            self.burn()?;
            self.save_pc();
            if absorber(self.vm, self.peek(self.read(src))) {
                return self.deliver(dst, Value::NONE, [src]);
            }
        }
        self.suspend(src, live)
    }

    #[inline(always)]
    unsafe fn suspend(&mut self, src: Src, live: u16) -> Step {
        let optional = Exit::TO_NATIVE | if TIER == WARM { Exit::OBSERVED } else { 0 };
        require(self.frame().exit & !optional == Exit::GENERATOR && self.vm.thread.handled.is_none())?;
        let (generator, exit) = (self.generator(), self.frame().exit);
        let is_notable = |n| Direct::<C>::is_notable(self.vm, Value::EMPTY, self.get(Reg(n)));
        if C::WATCHES && self.object(generator.value()).has(Flags::WATCHED) && (0..live).any(is_notable) {
            self.before_bulk_store(generator, live);
        }
        let (value, linked, site) = (self.own(src), self.linked(self.function()).or_slow()?, self.site());
        generator.mark_suspended(self.index_in(linked));
        move_values(self.base, registers_of(generator), live);
        if exit & optional & Exit::OBSERVED != 0 {
            let object = self.frame().object;
            self.known::<FrameObject>(self.peek(object)).set_place(0, generator.index.get() as usize - 1);
            self.release(object);
        }
        let mut dst = self.pop_frame();
        if exit & Exit::TO_NATIVE != 0 {
            return Err(Stop::Exit(value));
        }
        if let Op::ForIter { to, .. } = self.site().get() {
            self.assign(dst, value);
            return self.jump_if(true, to);
        }
        if generator.is_async(self.vm) && matches!(site.get(), Op::Yield { delegated: false, .. }) {
            self.end_delegation(dst, value);
            return Ok(());
        }
        while self.frame().exit & Exit::UNLOADED != 0 {
            self.generator().state.set(GeneratorState::Suspended as u8);
            dst = self.pop_frame();
        }
        self.assign(dst, value);
        let (Op::ForIter { to, .. } | Op::Send { to, .. }) = self.site().get() else { return Ok(()) };
        self.jump_if(true, to)
    }

    /// Ends the generator of the innermost frame, which returns `src` or `None` to a loop, a `Send`
    /// or native code.
    #[inline(always)]
    pub unsafe fn exhaust(&mut self, src: Option<Src>) -> Step {
        self.stay_warm()?;
        let generator = self.generator();
        require(self.vm.thread.handled.is_none() && generator.frame().filled().is_none())?;
        require(self.frame().exit & Exit::TO_NATIVE != 0 || !generator.is_async(self.vm))?;
        let value = src.map_or(Value::NONE, |src| self.own(src));
        self.vm.cancel_cleanup(generator);
        self.clear_variables();
        generator.state.set(GeneratorState::Finished as u8);
        let function = self.replace_field(generator, generator.function(), Value::EMPTY);
        self.release(function);
        let (exit, dst) = (self.frame().exit, self.pop_frame());
        if exit & Exit::TO_NATIVE != 0 {
            return Err(Stop::Exit(value));
        }
        if let Op::Send { .. } = self.site().get() {
            self.end_delegation(dst, value);
        } else {
            self.release(value);
        }
        Ok(())
    }

    /// Goes on past the `Send` that the innermost frame is in, with `value` as its result.
    #[inline(always)]
    unsafe fn end_delegation(&mut self, dst: Slot, value: Value) {
        if self.frame().exit & Exit::UNLOADED != 0
            && let Op::Send { to, .. } = self.site().get()
            && let Op::Yield { live, .. } = (*self.pc.offset(to as isize)).op.get()
        {
            self.frame().exit = Exit::GENERATOR;
            self.load_registers(self.generator(), live);
        }
        self.assign(dst, value);
    }

    #[inline(always)]
    unsafe fn before_bulk_store(&self, generator: &Generator<'h>, count: u16) {
        let object: Object = self.object(generator.value());
        if C::WATCHES && object.has(Flags::WATCHED) {
            let first = Generator::DESCRIPTOR.fixed_words();
            self.bulk_barrier(object, first..first + usize::from(count));
        }
    }
}
