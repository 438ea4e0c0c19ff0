//! Calls of Python functions that have keywords or unpacking, or that collect `*args` or `**kwargs`.
//!
//! A call is planned before anything changes. One that would fail is left to `reference`, which says why.

use tenure_compile::{CodeFlags, Op, Reg, Src};
use tenure_gc::{Collector, Direct, Value};

use super::machine::{Machine, OrSlow, Step, Stop, WARM, opaque, require};
use crate::object::{Body, DictEntries, Function, Method, NativeDescriptor, NativeFn, NativeFunction};
use crate::prelude::*;
use crate::vm::code::Linked;
use crate::vm::stack::Exit;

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
    /// The parameter for each keyword.
    places: [u8; MAX_KEYWORDS],
    /// A bit for each parameter that gets its default.
    missing: u64,
}

/// What a call allocates. Each is empty if the call has no use for it.
struct Made {
    varargs: Value,
    surplus: Value,
    instance: Value,
}

/// The indices of the bits that are set.
#[inline(always)]
fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(index)
    })
}

impl<'h, C: Collector> Machine<'_, 'h, C, WARM> {
    #[inline(always)]
    pub unsafe fn bind_and_call(&mut self) -> Step {
        let (mut names, mut keywords) = ([Value::EMPTY; MAX_KEYWORDS], 0);
        let (dst, callee, count, is_method) = match self.site().get() {
            Op::Call { dst, callee, count } => (dst, callee, count, false),
            Op::CallMethod { dst, callee, count } => (dst, callee, count, true),
            Op::CallKeywords { method, dst, callee, count, constant } => {
                let tuple = self.known::<Tuple>(self.peek(self.constant(constant)));
                keywords = Some(tuple.len()).filter(|&count| count <= MAX_KEYWORDS).or_slow()?;
                (0..keywords).for_each(|n| names[opaque(n)] = self.item::<Tuple>(tuple, n).get());
                (dst, callee, count, method)
            }
            Op::CallUnpacked { dst, callee, args, keywords } => return self.call_unpacked(dst, callee, args, keywords),
            _ => return Err(Stop::Slow),
        };
        let (row, names) = (self.slot(callee).address(), &names[..keywords]);
        let has_self = is_method && self.get(callee.plus(1)) != Value::EMPTY;
        if let Op::CallKeywords { constant, .. } = self.site().get()
            && let Some(function) = self.native_body(callee, has_self)
        {
            let (first, names) = (2 - u16::from(has_self), self.vm.root(self.peek(self.constant(constant))));
            let count = usize::from(count) + usize::from(has_self);
            self.save_pc();
            let row = self.row(callee.plus(first), count);
            let result = function(self.vm, row.objects(), names.cast());
            let result = self.outcome(result)?;
            return self.end_call(dst, callee, usize::from(first) + count - 1, result);
        }
        let (function, first) =
            if has_self { (self.get(callee), First::Loaded) } else { self.unwrap(self.get(callee))? };
        let plan = self.plan(function, first, usize::from(count) - keywords, names, row)?;
        let made = self.allocate_for(&plan, names)?;
        self.launch(&plan, &made, keywords, row, dst)
    }

    /// What to call with the arguments as they lie, if `callee` holds a native function, or a method of its receiver.
    #[inline(always)]
    unsafe fn native_body(&self, callee: Reg, has_self: bool) -> Option<NativeFn> {
        let def = if has_self {
            let class = self.vm.type_of(self.peek(self.get(callee.plus(1))));
            self.view::<NativeDescriptor>(self.get(callee))
                .filter(|method| method.owner() == class.nearest_native())?
                .def()
        } else {
            self.view::<NativeFunction>(self.get(callee)).filter(|function| !function.takes_receiver.get())?.def()
        };
        if let (Body::Function(function), None) = (def.body, def.slot) { Some(function) } else { None }
    }

    /// Lays the arguments out above this frame, as any other call has them.
    #[inline(always)]
    unsafe fn call_unpacked(&mut self, dst: Reg, callee: Src, args: Src, keywords: Src) -> Step {
        let (function, first) = self.unwrap(self.read(callee))?;
        let items = self.vm.exact_items(self.peek(self.read(args))).or_slow()?.len();
        let (mut names, mut values, mut count) = ([Value::EMPTY; MAX_KEYWORDS], [Value::EMPTY; MAX_KEYWORDS], 0);
        if keywords != Src::ABSENT {
            let dict =
                self.view_builtin::<Dict>(self.read(keywords)).filter(|dict| dict.len() <= MAX_KEYWORDS).or_slow()?;
            for entry in dict.iter() {
                require(self.is_interned(entry.key.value()))?;
                (names[count], values[count], count) = (entry.key.value(), entry.value.value(), count + 1);
            }
        }
        let row = self.vm.thread.stack.memory.top;
        require(row.wrapping_add(2 + items + count) <= self.vm.thread.stack.memory.limit)?;
        let plan = self.plan(function, first, items, &names[..count], row)?;
        let made = self.allocate_for(&plan, &names[..count])?;

        let positional = self.vm.exact_items(self.peek(self.read(args))).unwrap_or(Fields::NONE).iter();
        register(row, 0).set(self.own(callee));
        positional.zip(2..).for_each(|(item, n)| register(row, opaque(n)).set(self.retain(item.value())));
        (0..count).for_each(|n| register(row, 2 + items + opaque(n)).set(self.retain(values[n])));
        self.consume(keywords);
        self.consume(args);
        self.launch(&plan, &made, count, row, dst)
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

    /// Matches `count` positional arguments and the interned `names`, in a call that starts at `row`.
    #[inline(always)]
    unsafe fn plan(
        &self,
        function: Value,
        first: First<'h>,
        count: usize,
        names: &[Value],
        row: *mut Value,
    ) -> Step<Plan<'h>> {
        let function = self.view::<Function>(function).or_slow()?;
        let linked = self.linked(function).or_slow()?;
        let (code, given) = (&*linked.source, count + usize::from(!matches!(first, First::Nothing)));
        require(code.has(CodeFlags::OPTIMIZED) && linked.parameters.len() < 64)?;
        require(given <= if code.has(CodeFlags::VARARGS) { MAX_POSITIONAL } else { code.positional.into() })?;
        require(self.has_room_for(linked, row.wrapping_add(2)))?;

        let mut missing = (1 << linked.parameters.len()) - (1 << given.min(code.positional.into()));
        let mut places = [SURPLUS; MAX_KEYWORDS];
        for (name, place) in names.iter().zip(&mut places) {
            match (code.positional_only.into()..linked.parameters.len()).find(|&n| linked.parameters[n] == *name) {
                Some(index) => {
                    require(missing & 1 << index != 0)?;
                    (missing, *place) = (missing ^ 1 << index, index as u8);
                }
                None => require(code.has(CodeFlags::VARKEYWORDS))?,
            }
        }
        let plan = Plan { function, linked, first, given, places, missing };
        require(bits(missing).all(|index| self.default(&plan, index) != Value::EMPTY)).map(|()| plan)
    }

    /// The default of the parameter at `index`, or nothing.
    #[inline(always)]
    unsafe fn default(&self, Plan { function, linked, .. }: &Plan<'h>, index: usize) -> Value {
        function.default_of(self.vm, linked, index).map_or(Value::EMPTY, |default| default.value())
    }

    /// The objects that the call needs, with no argument in them yet.
    #[inline(always)]
    unsafe fn allocate_for(&mut self, plan: &Plan<'h>, names: &[Value]) -> Step<Made> {
        let code = &*plan.linked.source;
        let mut made = Made { varargs: Value::EMPTY, surplus: Value::EMPTY, instance: Value::EMPTY };
        if code.has(CodeFlags::VARKEYWORDS) {
            let surplus = names.iter().zip(plan.places).filter(|&(_, place)| place == SURPLUS);
            let dict = self.allocate_record(surplus.clone().count())?;
            surplus.enumerate().for_each(|(n, (&name, _))| self.write_entry(dict, n, name, Value::EMPTY));
            made.surplus = dict.value();
        }
        match plan.given.saturating_sub(code.positional.into()) {
            0 if code.has(CodeFlags::VARARGS) => made.varargs = self.retain(self.vm.empty_tuple.value()),
            0 => {}
            count => {
                let (tuple, _) = self.allocate_tuple(count).inspect_err(|_| self.release(made.surplus))?;
                Direct::<C>::blank(tuple, Tuple::DESCRIPTOR.fixed_words()..Tuple::DESCRIPTOR.fixed_words() + count);
                made.varargs = tuple.value();
            }
        }
        if let First::InstanceOf(class) = plan.first {
            let instance = self.allocate_instance(class);
            let instance =
                instance.inspect_err(|_| [made.surplus, made.varargs].into_iter().for_each(|v| self.release(v)));
            made.instance = instance?.value();
        }
        Ok(made)
    }

    /// Moves the arguments of the call at `row` to their parameters, and goes into the function.
    #[inline(always)]
    unsafe fn launch(&mut self, plan: &Plan<'h>, made: &Made, keywords: usize, row: *mut Value, dst: Reg) -> Step {
        let Plan { function, linked, first, given, places, missing } = *plan;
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

        let base = row.wrapping_add(if let First::Nothing = first { 2 } else { 1 });
        let take = |index: usize| {
            let value = register(base, opaque(index)).get();
            register(base, index).set(Value::EMPTY);
            value
        };
        let (positional, mut values) = (usize::from(linked.source.positional), [Value::EMPTY; MAX_KEYWORDS]);
        (0..keywords).for_each(|n| values[n] = take(given + n));
        (positional..given).for_each(|n| self.item::<Tuple>(self.peek(made.varargs), n - positional).set(take(n)));
        (given + keywords..linked.locals.into()).for_each(|n| register(base, opaque(n)).set(Value::EMPTY));
        let mut word = 2;
        for (&value, place) in values[..keywords].iter().zip(places) {
            if place == SURPLUS {
                let entries = self.known::<Dict>(self.peek(made.surplus)).entries().get();
                self.item::<DictEntries>(entries, word).set(value);
                word += Dict::ENTRY_WORDS;
            } else {
                register(base, place.into()).set(value);
            }
        }
        bits(missing).for_each(|index| register(base, index).set(self.retain(self.default(plan, index))));
        let collectors = [made.varargs, made.surplus].into_iter().filter(|&collector| collector != Value::EMPTY);
        collectors.zip(linked.parameters.len()..).for_each(|(collector, n)| register(base, n).set(collector));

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
