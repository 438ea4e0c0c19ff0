//! Calls.
//!
//! Every call is a row of registers: the callee, then `self` or an empty register, then the
//! arguments. The spare register lets a bound method or a class put its first argument in front of
//! the others without moving them.

use tenure_compile::CodeFlags;

use super::CodeObject;
use super::stack::{Destination, Exit, Row};
use crate::object::{Body, Def, Function, Instance, Method, NativeDescriptor, NativeFn, NativeFunction, Wrapper};
use crate::prelude::*;

/// So many arguments of a native function may lie on the native stack.
const LENT_ARGUMENTS: usize = 4;

impl<'h> Vm<'h> {
    /// `callee(*args)`.
    pub fn call(&mut self, callee: &Obj<'h>, args: &[&Obj<'h>]) -> Res<'h> {
        self.invoke(callee, None, args.iter().copied(), None)
    }

    /// `callee(first, *args)`.
    pub fn call_on(&mut self, callee: &Obj<'h>, first: &Obj<'h>, args: &[&Obj<'h>]) -> Res<'h> {
        self.invoke(callee, Some(first), args.iter().copied(), None)
    }

    /// Passes `args` on to `callee`.
    pub fn call_args(&mut self, callee: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        self.invoke(callee, None, args.values.iter(), args.names)
    }

    /// Passes `args` on to `callee`, after `first`.
    pub fn call_args_on(&mut self, callee: &Obj<'h>, first: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        self.invoke(callee, Some(first), args.values.iter(), args.names)
    }

    /// `callee(*args, name=value, ...)`.
    pub fn call_keywords(&mut self, callee: &Obj<'h>, args: &[&Obj<'h>], keywords: &[(&str, &Obj<'h>)]) -> Res<'h> {
        let names = self.new_tuple(keywords.iter().map(|(name, _)| self.name(*name)))?;
        let values: Vec<_> = args.iter().copied().chain(keywords.iter().map(|(_, value)| *value)).collect();
        self.invoke(callee, None, values.into_iter(), Some(&*names).filter(|_| !keywords.is_empty()))
    }

    /// `callee(*args, **keywords)`, where `args` is a list or tuple.
    pub fn call_unpacked(&mut self, callee: &Obj<'h>, args: &Obj<'h>, keywords: Option<&Obj<'h, Dict<'h>>>) -> Res<'h> {
        self.check_stack("")?;
        let top = self.top();
        let called =
            self.push_unpacked(callee, args, keywords).and_then(|(row, names)| self.finish_call(row, names.as_deref()));
        self.restore_top(top);
        called
    }

    /// The row for `callee(*args, **keywords)`, and the names of the keywords.
    pub(super) fn push_unpacked(
        &mut self,
        callee: &Obj<'h>,
        args: &Obj<'h>,
        keywords: Option<&Obj<'h, Dict<'h>>>,
    ) -> Res<'h, (Row<'h>, Option<Handle<'h, Tuple<'h>>>)> {
        let count = crate::object::sequence_items(args.peek(self)).map_or(0, Fields::len)
            + keywords.map_or(0, |keywords| keywords.get(self).len());
        let row = self.push_registers(2 + count)?;
        let keywords = keywords.map(|keywords| keywords.get(self)).filter(|keywords| !keywords.is_empty());
        let mut names = None;
        if let Some(keywords) = keywords {
            if !keywords.iter().all(|entry| entry.key.is::<Str>()) {
                return Err(self.type_error("keywords must be strings"));
            }
            let tuple = names.insert(self.alloc::<Tuple>(keywords.len())?).get(self);
            for (index, entry) in keywords.iter().enumerate() {
                tuple.items().at(index).set(self, entry.key);
                row.fill(self, row.len() - keywords.len() + index, entry.value);
            }
        }
        row.fill(self, 0, callee);
        row.fill(self, 1, Ref::EMPTY);
        let positional = crate::object::sequence_items(args.peek(self)).unwrap_or(Fields::NONE);
        positional.iter().zip(2..).for_each(|(value, index)| row.fill(self, index, value));
        Ok((row, names))
    }

    #[inline]
    fn invoke<'a>(
        &mut self,
        callee: &Obj<'h>,
        first: Option<&Obj<'h>>,
        mut args: impl ExactSizeIterator<Item = &'a Obj<'h>>,
        names: Option<&Obj<'h, Tuple<'h>>>,
    ) -> Res<'h>
    where
        'h: 'a,
    {
        self.check_stack("")?;
        if names.is_none() && self.push_plain_frame(callee, first, &mut args).is_some() {
            return (self.run)(self);
        }
        self.invoke_other(callee, first, args, names)
    }

    /// The slot dispatcher: calls the special method for `slot`.
    #[inline(never)]
    pub fn dispatch<const N: usize>(&mut self, slot: TypeSlot, this: &Obj<'h>, args: &[&Obj<'h>; N]) -> Res<'h> {
        let name = self.names.slots[slot as usize];
        self.check_stack("")?;
        if self.push_special_frame(name, this, args).is_some() {
            return (self.run)(self);
        }
        self.call_special(this, name, args)?.ok_or_else(|| self.no_attribute(this, name))
    }

    #[inline(never)]
    fn invoke_other<'a>(
        &mut self,
        callee: &Obj<'h>,
        first: Option<&Obj<'h>>,
        mut args: impl ExactSizeIterator<Item = &'a Obj<'h>>,
        names: Option<&Obj<'h, Tuple<'h>>>,
    ) -> Res<'h>
    where
        'h: 'a,
    {
        if let Some(native) = callee.view::<NativeFunction>(self).filter(|_| names.is_none())
            && let (Body::Function(function), None, false) =
                (native.def().body, native.def().slot, native.takes_receiver.get())
            && let Some(first) = first.or_else(|| args.next())
        {
            return self.call_native_on(function, first, args, None);
        }
        if let Some(method) = callee.view::<NativeFunction>(self).filter(|method| method.takes_receiver.get())
            && let (Body::Function(function), None, None) = (method.def().body, method.def().slot, first)
        {
            return self.call_native_on(function, &method.receiver().root(self), args, names);
        }
        if let Some((first, method)) = first.zip(callee.view::<NativeDescriptor>(self))
            && let Body::Function(function) = method.def().body
            && self.type_of(first).nearest_native() == method.owner()
        {
            return self.call_native_on(function, first, args, names);
        }
        if first.is_none()
            && !(callee.is::<Function>() || callee.is::<Method>() || callee.is::<Type>())
            && !(callee.is::<NativeFunction>() || callee.is::<NativeDescriptor>())
            && let Some(Body::Function(function)) = self.slot(callee, TypeSlot::Call).map(|def| def.body)
        {
            return self.call_native_on(function, callee, args, names);
        }
        if first.is_none() && names.is_none() && callee.view(self).is_some_and(|class| self.is_native_class(class)) {
            return self.call_native_on(|vm, args, _| vm.call_type(args), callee, args, None);
        }
        let top = self.top();
        let row = self.push_registers(2 + args.len())?;
        row.fill(self, 0, callee);
        row.fill(self, 1, first.map_or(Ref::EMPTY, |first| first.peek(self)));
        args.zip(2..).for_each(|(arg, index)| row.fill(self, index, arg));
        let called = self.finish_call(row, names);
        self.restore_top(top);
        called
    }

    fn finish_call(&mut self, row: Row<'h>, names: Option<&Obj<'h, Tuple<'h>>>) -> Res<'h> {
        self.start_call(row, names, Destination::NATIVE)?.map_or_else(|| (self.run)(self), Ok)
    }

    /// Makes the call in `row`, and empties that. Gives the result, or `None` if a frame has been
    /// pushed that will put the result in `destination`.
    pub(super) fn start_call(
        &mut self,
        row: Row<'h>,
        names: Option<&Obj<'h, Tuple<'h>>>,
        destination: Destination,
    ) -> Res<'h, Option<Handle<'h>>> {
        let mut has_self = row.get(self, 1).filled().is_some();
        if !has_self {
            has_self = self.unwrap_callee(row);
        }
        let args = row.skip(if has_self { 1 } else { 2 });
        // SAFETY: binding writes only the registers after it.
        if let Some(function) = unsafe { row.slice(0..1).objects() }[0].cast() {
            let entered = self.enter(function, args, names, destination);
            row.set(self, 0, Ref::EMPTY);
            return entered.map(|()| None);
        }
        if let Some(init) =
            row.get(self, 0).view::<Type>().filter(|_| !has_self).and_then(|class| self.plain_constructor(class))
        {
            let (init, class) = (init.root(self), row.get(self, 0).expect::<Type>().root(self));
            let entered = self.instantiate::<Instance>(&class, 0).and_then(|instance| {
                (0..2).for_each(|index| row.set(self, index, &instance));
                self.enter(&init, row.skip(1), names, destination.with(Exit::INSTANCE))
            });
            return entered.map(|()| None).inspect_err(|_| row.clear(self));
        }
        if !has_self {
            row.swap(self, 0, 1);
        }
        let called = self.call_native(row.skip(usize::from(!has_self)), names);
        row.clear(self);
        called.map(Some)
    }

    /// Replaces a bound method, or an object with a `__call__` in Python, by a function and its
    /// first argument. Returns whether it did.
    #[inline]
    fn unwrap_callee(&self, row: Row<'h>) -> bool {
        let callee = row.get(self, 0);
        let (function, receiver) = match callee.view::<Method>() {
            Some(method) => (method.function().get(), method.receiver().get()),
            None if callee.is::<Function>() || !self.type_of(callee).is_heap_type() => return false,
            None => match self.lookup_slot_method(callee, TypeSlot::Call) {
                Some(function) if function.is::<Function>() => (function, callee),
                _ => return false,
            },
        };
        row.set(self, 1, receiver);
        row.set(self, 0, function);
        true
    }

    /// The `__init__` of `class`, if calling the class means no more than to allocate and run that.
    fn plain_constructor<'a>(&self, class: &'a Type<'h>) -> Option<&'a Function<'h>> {
        let is_plain = self.inherits_slot(class, TypeSlot::New, Builtin::Object)
            && class.layout_owner() == Builtin::Object.spec()
            && !class.has(TypeFlags::ABSTRACT)
            && self.has_plain_metaclass(class);
        let lookup = is_plain.then(|| self.resolve(class, self.names.slots[TypeSlot::Init as usize]))?;
        let init = lookup.found(class)?.view::<Function>();
        let inherited = self.inherits_slot(class, TypeSlot::Init, Builtin::Object).then_some(Ref::NONE);
        let is_new = class.version.get() != 0 && class.constructor().filled().is_none();
        if let Some(constructor) = init.map(Function::as_any).or(inherited).filter(|_| is_new) {
            if let Some(init) = init {
                self.plan_opening(class, init.link(self).ok()?);
            }
            class.constructor().set(self, constructor);
        }
        init
    }

    /// Calls the first of `row` with the rest. It is no Python function.
    #[inline]
    fn call_native(&mut self, row: Row<'h>, names: Option<&Obj<'h, Tuple<'h>>>) -> Res<'h> {
        // SAFETY: the arguments are the caller's temporaries, and the first is not lent until it is set.
        let args_from = |vm: &Self, first| Args::new(vm, unsafe { row.skip(first).objects() }, names);
        let callee = row.get(self, 0);
        let (def, skip) = if let Some(function) = callee.view::<NativeFunction>() {
            let (def, receiver) = (function.def(), function.receiver().get());
            if def.slot == Some(TypeSlot::New) {
                self.check_safe_new(receiver.expect(), args_from(self, 1))?;
            } else if function.takes_receiver.get() {
                row.set(self, 0, receiver);
            }
            (def, usize::from(!function.takes_receiver.get()))
        } else if let Some(descriptor) =
            callee.view::<NativeDescriptor>().filter(|descriptor| !matches!(descriptor.def().body, Body::Getter(_)))
        {
            let complaint = || {
                format!(
                    "unbound method {}.{}() needs an argument",
                    descriptor.owner().short_name(),
                    descriptor.def().name
                )
            };
            let receiver = args_from(self, 1).positional().first();
            self.check_receiver(descriptor, receiver.ok_or_else(|| self.type_error(complaint()))?)?;
            (descriptor.def(), 1)
        } else {
            let def = self.slot(callee, TypeSlot::Call);
            (def.ok_or_else(|| self.type_error(format!("'{}' object is not callable", self.type_name(callee))))?, 0)
        };
        self.call_def(def, TypeSlot::Call, args_from(self, skip))
    }

    /// Calls `def`; if it is a dispatcher, the special method for `slot` of the first argument.
    #[inline]
    fn call_def(&mut self, def: &Def, slot: TypeSlot, args: Args<'_, 'h>) -> Res<'h> {
        match def.body {
            Body::Function(function) | Body::ClassMethod(function) | Body::StaticMethod(function) => {
                function(self, args.values, args.names)
            }
            Body::Dispatcher => {
                let (this, name) = (&args.values[0], self.names.slots[slot as usize]);
                let method = self.lookup_special(this, name)?.ok_or_else(|| self.no_attribute(this, name))?;
                self.call_args(&method, args.skip(1))
            }
            _ => self.call_slot_wrapper(def, args),
        }
    }

    /// `owner.__new__(class, ...)` is safe only if `owner` knows the layout of `class`.
    #[inline]
    pub(super) fn can_make(&self, owner: &Type<'h>, class: &Type<'h>) -> bool {
        class.is_subtype(owner) && self.inherits_slot(owner, TypeSlot::New, class.nearest_native())
    }

    fn check_safe_new(&self, owner: &Type<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let name = || owner.display_name();
        let problem = match args.positional().first().map(|first| (first, first.view::<Type>(self))) {
            None => format!("{}.__new__(): not enough arguments", name()),
            Some((other, None)) => format!("{}.__new__(X): X is not a type object ({})", name(), self.type_name(other)),
            Some((_, Some(class))) if !class.is_subtype(owner) => {
                format!("{0}.__new__({1}): {1} is not a subtype of {0}", name(), class.display_name())
            }
            Some((_, Some(class))) if self.slot_of(class, TypeSlot::New).is_none() => {
                format!("cannot create '{}' instances", class.display_name())
            }
            Some((_, Some(class))) if !self.can_make(owner, class) => {
                format!(
                    "{}.__new__({}) is not safe, use {}.__new__()",
                    name(),
                    class.display_name(),
                    class.nearest_native().name
                )
            }
            Some(_) => return Ok(()),
        };
        Err(self.type_error(problem))
    }

    /// `class.__new__(class, *args)`.
    pub fn call_new(&mut self, class: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let name = self.names.slots[TypeSlot::New as usize];
        let is_plain = |_: &Ref<'_, 'h>| self.inherits_slot(self.type_of(class), TypeSlot::GetAttribute, Builtin::Type);
        let method =
            self.type_lookup(class.get(self), name).filter(is_plain).and_then(|new| self.exact::<Wrapper>(new));
        let new =
            method.and_then(|method| method.wrapped().load(self)).map_or_else(|| self.get_attr(class, name), Ok)?;
        self.call_args_on(&new, class, args)
    }

    /// Whether `class` is not `type`, has a metaclass that has no say, and takes more than to allocate and initialize.
    #[inline(always)]
    pub(super) fn is_native_class(&self, class: &Type<'h>) -> bool {
        self.has_plain_metaclass(class)
            && !class.same(self.class(Builtin::Type))
            && !(class.is_heap_type() && self.inherits_slot(class, TypeSlot::New, Builtin::Object))
    }

    /// Calls the class that `args` starts with, which [is native](Self::is_native_class).
    #[inline(never)]
    pub(super) fn call_type(&mut self, args: &[Obj<'h>]) -> Res<'h> {
        match args {
            [class, value] if class.same(self.class(Builtin::Str)) => self.str(value).map(Handle::erase),
            [class, items] if class.same(self.class(Builtin::List)) && !self.type_of(items).is_heap_type() => {
                self.to_list(items).map(Handle::erase)
            }
            [class, items] if class.same(self.class(Builtin::Tuple)) => self.to_tuple(items).map(Handle::erase),
            [class, target] if class.same(self.class(Builtin::WeakRef)) => {
                crate::builtins::weakref::refer(self, self.class(Builtin::WeakRef), target, None).map(Handle::erase)
            }
            _ => self
                .type_call(args[0].cast().expect("the caller has seen that it is a type"), Args::positional_only(args)),
        }
    }

    /// Calls `function` with `first` in front of `args`.
    #[inline]
    pub(crate) fn call_native_on<'a>(
        &mut self,
        function: NativeFn,
        first: &Obj<'h>,
        args: impl ExactSizeIterator<Item = &'a Obj<'h>>,
        names: Option<&Obj<'h, Tuple<'h>>>,
    ) -> Res<'h>
    where
        'h: 'a,
    {
        if args.len() == 0 {
            return function(self, std::slice::from_ref(first), None);
        }
        if self.counts() && args.len() < LENT_ARGUMENTS {
            let (mut values, count) = ([first.value(); LENT_ARGUMENTS], 1 + args.len());
            values[1..].iter_mut().zip(args).for_each(|(value, arg)| *value = arg.value());
            // SAFETY: under counting nothing moves, and the caller's roots outlive these copies of them.
            return function(self, unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), count) }, names);
        }
        let top = self.top();
        let row = self.push_registers(1 + args.len())?;
        row.fill(self, 0, first);
        args.zip(1..).for_each(|(arg, index)| row.fill(self, index, arg));
        // SAFETY: nothing else has these registers.
        let result = function(self, unsafe { row.objects() }, names);
        self.pop_registers(row, top);
        result
    }

    /// `type.__call__`: `__new__`, then `__init__` if that made an instance. `args` starts with `class`.
    pub fn type_call(&mut self, class: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let instance = match self.slot_of(class.get(self), TypeSlot::New).map(|def| def.body) {
            Some(Body::Function(new))
                if !class.get(self).is_heap_type()
                    || self.inherits_slot(class.get(self), TypeSlot::New, class.get(self).nearest_native()) =>
            {
                new(self, args.values, args.names)?
            }
            Some(_) => self.call_new(class, args.skip(1))?,
            None => {
                return Err(self.type_error(format!("cannot create '{}' instances", class.get(self).display_name())));
            }
        };
        let actual = self.type_of(&instance);
        // `object.__init__` does nothing, and `object.__new__` has made the complaints that it would.
        if !actual.is_subtype(class.get(self)) || self.inherits_slot(actual, TypeSlot::Init, Builtin::Object) {
            return Ok(instance);
        }
        if let Some(Body::Function(init)) = self.slot_of(actual, TypeSlot::Init).map(|def| def.body) {
            return self.call_native_on(init, &instance, args.skip(1).values.iter(), args.names).map(|_| instance);
        }
        let name = self.names.slots[TypeSlot::Init as usize];
        let result = match self.type_lookup(actual, name).filter(|&init| self.is_method_of(init, actual)) {
            Some(init) => self.call_args_on(&init.root(self), &instance, args.skip(1))?,
            None => {
                let init = self.lookup_special(&instance, name)?.ok_or_else(|| self.no_attribute(&instance, name))?;
                self.call_args(&init, args.skip(1))?
            }
        };
        self.check_init_result(&result).map(|()| instance)
    }

    pub(super) fn check_init_result(&self, result: &Obj<'h>) -> Res<'h, ()> {
        if result.is_none() {
            Ok(())
        } else {
            Err(self.type_error(format!("__init__() should return None, not '{}'", self.type_name(result))))
        }
    }

    /// Calls `function`, a class body or a module's code, with its names in `namespace`.
    pub fn run_in_namespace(&mut self, function: &Obj<'h, Function<'h>>, namespace: &Obj<'h>) -> Res<'h> {
        self.check_stack("")?;
        let nothing = self.push_registers(0)?;
        self.enter(function, nothing, None, Destination::NATIVE)?;
        if !function.get(self).code_object().source().has(CodeFlags::OPTIMIZED) {
            self.activation().registers(self).set(self, 0, namespace);
        }
        (self.run)(self)
    }

    /// Runs `code` as `exec` does.
    pub fn run_code(
        &mut self,
        code: &Obj<'h, CodeObject<'h>>,
        globals: &Obj<'h, Dict<'h>>,
        locals: &Obj<'h>,
    ) -> Res<'h> {
        let function = self.new_function(code.get(self), globals.get(self), [])?;
        self.run_in_namespace(&function, locals)
    }
}
