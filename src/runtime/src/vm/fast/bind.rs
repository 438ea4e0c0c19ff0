//! Calls of Python functions that have keywords or unpacking, or that collect `*args` or `**kwargs`.
//!
//! A call is planned before anything changes. One that would fail is left to `reference`, which says why.

use std::mem::MaybeUninit;

use tenure_compile::{CodeFlags, Op, Reg, Src};
use tenure_gc::{Collector, Descriptor, Direct, Value};

use super::machine::{InFrame, Machine, OrSlow, Places, Step, Stop, WARM, opaque, require};
use crate::object::{Body, DictEntries, Function, Method, NativeDescriptor, NativeFn, NativeFunction};
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::{Exit, Row, blank_registers};

/// The dict of so many needs no index.
const MAX_KEYWORDS: usize = Op::MAX_RECORD;
/// The tuple of so many is a small object.
const MAX_POSITIONAL: usize = 256;
/// The place of a keyword that goes into `**kwargs`.
const SURPLUS: u8 = u8::MAX;

/// What goes in front of the arguments.
#[derive(Clone, Copy)]
enum First<'h> {
    Nothing,
    /// It is in the call's spare register already.
    Loaded,
    Receiver(Value),
    InstanceOf(&'h Type<'h>),
}

struct Plan<'h> {
    function: &'h Function<'h>,
    linked: &'h Linked,
    first: First<'h>,
    /// The positional arguments, with the first.
    given: usize,
    /// How many keywords go into `**kwargs`.
    surplus: usize,
    /// A bit for each parameter that gets its default.
    missing: u64,
}

/// What a call allocates. Each is empty if the call has no use for it.
struct Made {
    varargs: Value,
    surplus: Value,
    instance: Value,
}

/// Takes the lowest bit out of `set`, and gives its index.
#[inline(always)]
fn take_bit(set: &mut u64) -> Option<usize> {
    let index = (*set != 0).then(|| set.trailing_zeros() as usize)?;
    *set &= *set - 1;
    Some(index)
}

/// Calls the class that `args` starts with, which [is native](Vm::is_native_class).
fn call_class<'h>(vm: &mut Vm<'h>, args: &[Obj<'h>], names: Option<&Obj<'h, Tuple<'h>>>) -> Res<'h> {
    vm.type_call(args[0].cast().expect("the caller has seen that it is a type"), Args::new(vm, args, names))
}

/// The keyword arguments of a call. Only the first `count` of each array are set.
struct Keywords {
    count: usize,
    names: [MaybeUninit<Value>; MAX_KEYWORDS],
    values: [MaybeUninit<Value>; MAX_KEYWORDS],
    /// The parameter for each.
    places: [MaybeUninit<u8>; MAX_KEYWORDS],
}

impl<'h, C: Collector> Machine<'_, 'h, C, WARM> {
    #[inline(always)]
    pub unsafe fn bind_and_call(&mut self) -> Step {
        let mut keywords = Keywords {
            count: 0,
            names: [MaybeUninit::uninit(); _],
            values: [MaybeUninit::uninit(); _],
            places: [MaybeUninit::uninit(); _],
        };
        let op = self.site().get();
        let (dst, row, target, has_self, positional) = match op {
            Op::Call { dst, callee, count }
            | Op::CallMethod { dst, callee, count }
            | Op::CallKeywords { dst, callee, count, .. } => {
                let is_method = matches!(op, Op::CallMethod { .. } | Op::CallKeywords { method: true, .. });
                let has_self = is_method && self.get(callee.after(1)) != Value::EMPTY;
                if let Op::CallKeywords { constant, .. } = op {
                    let names = self.known::<Tuple>(self.peek(self.constant(constant)));
                    if let Some(function) = self.native_body(callee, has_self) {
                        return self.call_native_with(dst, callee, has_self, count.into(), function, names);
                    }
                    if !has_self && self.view(self.get(callee)).is_some_and(|class| self.vm.is_native_class(class)) {
                        self.slot(callee.after(1)).set(self.take(callee));
                        return self.call_native_with(dst, callee, true, count.into(), call_class, names);
                    }
                    require(names.len() <= MAX_KEYWORDS)?;
                    while keywords.count < names.len() {
                        keywords.names[keywords.count].write(self.item::<Tuple>(names, keywords.count).get());
                        keywords.count = opaque(keywords.count + 1);
                    }
                }
                (dst, self.slot(callee).address(), self.get(callee), has_self, usize::from(count) - keywords.count)
            }
            Op::CallUnpacked { dst, callee, args, keywords: mapping } => {
                let (_, count) = self.exact_sequence(self.read(args)).or_slow()?;
                if mapping != Src::ABSENT {
                    let dict = self.view_builtin::<Dict>(self.read(mapping)).or_slow()?;
                    require(dict.end() <= MAX_KEYWORDS)?;
                    for number in 0..dict.end() {
                        let Some(entry) = dict.entry(number) else { continue };
                        require(self.is_interned(entry.key.value()))?;
                        keywords.names[keywords.count].write(entry.key.value());
                        keywords.values[keywords.count].write(entry.value.value());
                        keywords.count += 1;
                    }
                }
                let row = self.vm.thread.stack.memory.top;
                require(row.wrapping_add(2 + count + keywords.count) <= self.vm.thread.stack.memory.limit)?;
                if keywords.count == 0
                    && let Some((function, first)) = self.native_target(self.read(callee))
                {
                    return self.call_native_unpacked(dst, function, first, [mapping, args, callee]);
                }
                (dst, row, self.read(callee), false, count)
            }
            _ => return Err(Stop::Slow),
        };
        let (function, first) = if has_self { (target, First::Loaded) } else { self.unwrap(target)? };
        let plan = self.plan(function, first, positional, &mut keywords, row)?;
        let made = self.allocate_for(&plan, &keywords)?;
        if let Op::CallUnpacked { callee, args, keywords: mapping, .. } = op {
            // The arguments are laid out above this frame, as any other call has them.
            register(row, 0).set(self.own(callee));
            self.spread(args, row.add(2));
            for n in 0..keywords.count {
                self.retain(keywords.values[opaque(n)].assume_init());
            }
            self.consume_all([mapping, args]);
        } else {
            for n in 0..keywords.count {
                keywords.values[n].write(row.add(2 + positional + opaque(n)).replace(Value::EMPTY));
            }
        }
        self.launch(&plan, &made, &keywords, row, dst)
    }

    /// Copies the items of the plain sequence in `src` to the free registers from `first`. Returns how many they are.
    #[inline(always)]
    unsafe fn spread(&self, src: Src, first: *mut Value) -> usize {
        let (items, count) = self.sequence(self.read(src)).unwrap_unchecked();
        for n in 0..count {
            first.add(opaque(n)).write(self.retain(items.at(n).get()));
        }
        count
    }

    /// Calls `function` with the `count` arguments of a call, the last of which have these `names`.
    #[inline(always)]
    unsafe fn call_native_with(
        &mut self,
        dst: Reg,
        callee: Reg,
        has_self: bool,
        count: usize,
        function: NativeFn,
        names: &Tuple<'h>,
    ) -> Step {
        let (first, count, names) = (2 - u16::from(has_self), count + usize::from(has_self), names.root(self.vm));
        self.save_pc();
        let row = self.row(callee.after(first), count);
        let result = function(self.vm, row.objects(), Some(&names));
        let result = self.outcome(result)?;
        self.end_call(dst, callee, usize::from(first) + count - 1, result)
    }

    /// The native function that calling `callee` comes to, and its first argument or nothing.
    #[inline(always)]
    unsafe fn native_target(&self, callee: Value) -> Option<(NativeFn, Value)> {
        let (def, first) = match self.view::<NativeFunction>(callee) {
            Some(native) if native.def().slot.is_some() => return None,
            Some(native) if native.takes_receiver.get() => (native.def(), native.receiver().get().value()),
            Some(native) => (native.def(), Value::EMPTY),
            None if self.peek(callee).kind() == Some(Descriptor::TAGGED_KIND) => {
                (self.vm.slot(self.peek(callee), TypeSlot::Call)?, callee)
            }
            None if self.view(callee).is_some_and(|class| self.vm.is_native_class(class)) => {
                return Some((call_class, callee));
            }
            None => return None,
        };
        if let Body::Function(function) = def.body { Some((function, first)) } else { None }
    }

    /// Calls `function` with `first`, if any, and the items of `args`, for which the stack has room.
    #[inline(always)]
    unsafe fn call_native_unpacked(
        &mut self,
        dst: Reg,
        function: NativeFn,
        first: Value,
        operands @ [_, args, _]: [Src; 3],
    ) -> Step {
        let (row, skip) = (self.vm.thread.stack.memory.top, usize::from(first != Value::EMPTY));
        row.write(self.retain(first));
        let count = skip + self.spread(args, row.add(skip));
        self.vm.thread.stack.memory.top = row.add(count);
        self.save_pc();
        let result = function(self.vm, Row::new(row, count).objects(), None);
        Row::new(row, count).clear(self.vm);
        self.vm.thread.stack.memory.top = row;
        self.deliver_result(dst, result, operands)
    }

    /// What to call with the arguments as they lie, if `callee` holds a native function, or a method of its receiver.
    #[inline(always)]
    unsafe fn native_body(&self, callee: Reg, has_self: bool) -> Option<NativeFn> {
        let def = if has_self {
            let class = self.vm.type_of(self.peek(self.get(callee.after(1))));
            self.view::<NativeDescriptor>(self.get(callee))
                .filter(|method| method.owner() == class.nearest_native())?
                .def()
        } else {
            self.view::<NativeFunction>(self.get(callee)).filter(|function| !function.takes_receiver.get())?.def()
        };
        if let (Body::Function(function), None) = (def.body, def.slot) { Some(function) } else { None }
    }

    /// The function that calling `callee` comes to, if it is one.
    #[inline(always)]
    unsafe fn unwrap(&self, callee: Value) -> Step<(Value, First<'h>)> {
        if self.view::<Function>(callee).is_some() {
            Ok((callee, First::Nothing))
        } else if let Some(method) = self.view::<Method>(callee) {
            Ok((method.function().get().value(), First::Receiver(method.receiver().get().value())))
        } else if let Some(class) = self.view::<Type>(callee).filter(|class| self.vm.has_plain_metaclass(class)) {
            Ok((class.constructor().get().value(), First::InstanceOf(class)))
        } else {
            Ok((self.special_method(callee, TypeSlot::Call)?, First::Receiver(callee)))
        }
    }

    /// Matches `count` positional arguments and the interned names of `keywords`, in a call that starts at `row`.
    #[inline(always)]
    unsafe fn plan(
        &self,
        function: Value,
        first: First<'h>,
        count: usize,
        keywords: &mut Keywords,
        row: *mut Value,
    ) -> Step<Plan<'h>> {
        let function = self.view::<Function>(function).or_slow()?;
        let linked = self.linked(function).or_slow()?;
        let (code, given) = (&*linked.source, count + usize::from(!matches!(first, First::Nothing)));
        let (parameters, positional) = (&*linked.parameters, usize::from(code.positional));
        require(code.has(CodeFlags::OPTIMIZED) && parameters.len() < 64)?;
        require(given <= if code.has(CodeFlags::VARARGS) { MAX_POSITIONAL } else { positional })?;
        require(self.has_room_for(linked, row.wrapping_add(2)))?;

        let (mut missing, mut surplus) = ((1_u64 << parameters.len()) - (1 << given.min(positional)), 0);
        for n in 0..keywords.count {
            let (name, mut index) = (keywords.names.get_unchecked(n).assume_init(), usize::from(code.positional_only));
            while index < parameters.len() && parameters[index] != name {
                index = opaque(index + 1);
            }
            if index < parameters.len() {
                require(missing & 1 << index != 0)?;
                missing ^= 1 << index;
            } else {
                require(code.has(CodeFlags::VARKEYWORDS))?;
                (index, surplus) = (SURPLUS.into(), surplus + 1);
            }
            keywords.places.get_unchecked_mut(n).write(index as u8);
        }
        // The lowest of them has a default only if all the positional ones have.
        require(positional.saturating_sub(missing.trailing_zeros() as usize) <= function.positional_defaults().len())?;
        let mut keyword_only = missing >> positional << positional;
        while let Some(index) = take_bit(&mut keyword_only) {
            function.default_of(self.vm, linked, index).or_slow()?;
        }
        Ok(Plan { function, linked, first, given, surplus, missing })
    }

    /// The objects that the call needs, with no argument in them yet.
    #[inline(always)]
    unsafe fn allocate_for(&mut self, plan: &Plan<'h>, keywords: &Keywords) -> Step<Made> {
        let code = &*plan.linked.source;
        let mut made = Made { varargs: Value::EMPTY, surplus: Value::EMPTY, instance: Value::EMPTY };
        if code.has(CodeFlags::VARKEYWORDS) {
            let (dict, mut entry) = (self.allocate_record(plan.surplus)?, 0);
            for n in 0..keywords.count {
                if keywords.places.get_unchecked(n).assume_init() == SURPLUS {
                    self.write_entry(dict, entry, keywords.names.get_unchecked(n).assume_init(), Value::EMPTY);
                    entry += 1;
                }
            }
            made.surplus = dict.value();
        }
        match plan.given.saturating_sub(code.positional.into()) {
            0 if code.has(CodeFlags::VARARGS) => made.varargs = self.retain(self.vm.empty_tuple.value()),
            0 => {}
            count => {
                let Ok((tuple, _)) = self.allocate_tuple(count) else { return Err(self.abandon(made)) };
                Direct::<C>::blank(tuple, Tuple::DESCRIPTOR.fixed_words()..Tuple::DESCRIPTOR.fixed_words() + count);
                made.varargs = tuple.value();
            }
        }
        if let First::InstanceOf(class) = plan.first {
            let Ok(instance) = self.allocate_instance(class) else { return Err(self.abandon(made)) };
            made.instance = instance.value();
        }
        Ok(made)
    }

    /// Lets go of what has been made, once an allocation has raised.
    #[inline(always)]
    unsafe fn abandon(&mut self, made: Made) -> Stop {
        self.release(made.surplus);
        self.release(made.varargs);
        Stop::Raised
    }

    /// Moves the arguments of the call at `row`, and the values of `keywords`, to their parameters, and goes into the
    /// function.
    #[inline(always)]
    unsafe fn launch(&mut self, plan: &Plan<'h>, made: &Made, keywords: &Keywords, row: *mut Value, dst: Reg) -> Step {
        let Plan { function, linked, first, given, mut missing, .. } = *plan;
        let (callee, spare, mut exit) = (register(row, 0), register(row, 1), Exit::PLAIN);
        self.retain(function.value());
        match first {
            First::Nothing | First::Loaded => {}
            First::Receiver(receiver) => spare.set(self.retain(receiver)),
            First::InstanceOf(_) => spare.set(self.retain(made.instance)),
        }
        if let First::InstanceOf(_) = first {
            callee.set(made.instance);
            exit = Exit::INSTANCE;
        } else {
            self.assign(callee, Value::EMPTY);
        }

        let (base, positional) =
            (row.add(if let First::Nothing = first { 2 } else { 1 }), usize::from(linked.source.positional));
        for n in positional..given {
            Places::of::<Tuple>(made.varargs).at(n - positional).set(base.add(opaque(n)).replace(Value::EMPTY));
        }
        blank_registers(base.add(given.min(positional)), base.add(linked.locals.into()));
        let mut word = 2;
        for n in 0..keywords.count {
            let value = keywords.values.get_unchecked(n).assume_init();
            match keywords.places.get_unchecked(opaque(n)).assume_init() {
                SURPLUS => {
                    self.item::<DictEntries>(self.known::<Dict>(self.peek(made.surplus)).entries().get(), word)
                        .set(value);
                    word += Dict::ENTRY_WORDS;
                }
                place => register(base, place.into()).set(value),
            }
        }
        while let Some(index) = take_bit(&mut missing) {
            register(base, index)
                .set(self.retain(function.default_of(self.vm, linked, index).unwrap_unchecked().value()));
        }
        let mut next = base.add(linked.parameters.len());
        if made.varargs != Value::EMPTY {
            next.write(made.varargs);
            next = next.add(1);
        }
        if made.surplus != Value::EMPTY {
            next.write(made.surplus);
        }
        self.push_frame(function.value(), linked, base, dst, exit);
        self.poll().map_err(|_| Stop::PollAfterJump)
    }
}

/// A register of a call, or of the frame that it has room for.
#[inline(always)]
fn register(first: *mut Value, index: usize) -> tenure_gc::Slot {
    // SAFETY: callers have checked that the stack reaches so far.
    unsafe { tenure_gc::Slot::at(first.add(index)) }
}
