//! `_contextvars`.

mod trie;

use std::cell::Cell;

use tenure_runtime::builtins::tuple::sequence::GENERIC;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

static CONTEXT: TypeSpec = TypeSpec::new::<Context>("_contextvars.Context")
    .doc("A mapping of context variables to their values.")
    .flags(TypeFlags::WEAKREFABLE.and(TypeFlags::UNHASHABLE))
    .defs(&[&CONTEXT_METHODS]);
static VARIABLE: TypeSpec = TypeSpec::new::<Variable>("_contextvars.ContextVar")
    .doc("A variable that each context has its own value for.")
    .defs(&[&VARIABLE_METHODS, &GENERIC]);
static TOKEN: TypeSpec = TypeSpec::new::<Token>("_contextvars.Token")
    .doc("The value that a variable had before it was set.")
    .flags(TypeFlags::UNHASHABLE)
    .defs(&[&TOKEN_METHODS, &GENERIC]);
static MISSING: TypeSpec = TypeSpec::new::<Missing>("Token.MISSING").defs(&[&MISSING_METHODS]);

pub static MODULE: NativeModule = NativeModule::new("_contextvars", initialize).state::<LastSerial>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&CONTEXT, &VARIABLE, &TOKEN, &MISSING])?;
    let (token, name) = (vm.class(&TOKEN).get(vm), vm.name("MISSING").get(vm));
    if token.namespace().get_name(name).is_none() {
        token.namespace().set_name(vm, name, vm.alloc::<Missing>(0)?)?;
        vm.type_modified(vm.class(&TOKEN).get(vm));
    }
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    module.get(vm).add_types(vm, &[&CONTEXT, &VARIABLE, &TOKEN])
}

struct LastSerial;

impl ModuleState for LastSerial {
    type Data<'h> = Cell<u64>;
}

layout! {
    /// A `Context`.
    pub struct Context<'h> { plain: { is_entered: Cell<bool> }, refs: { trie } }
}

layout! {
    /// A `ContextVar`.
    pub struct Variable<'h> { plain: { serial: Cell<u64> }, refs: { label, default } }
}

layout! {
    /// A `Token`.
    pub struct Token<'h> { plain: { is_used: Cell<bool> }, refs: { variable, context, before } }
}

layout! {
    /// `Token.MISSING`.
    pub struct Missing<'h> {}
}

fn current<'a, 'h>(vm: &'a Vm<'h>) -> Option<&'a Context<'h>> {
    vm.thread.context.as_ref()?.view(vm)
}

fn key<'a, 'h>(vm: &'a Vm<'h>, key: &Obj<'h>) -> Res<'h, &'a Variable<'h>> {
    let complaint = || vm.type_error(format!("a ContextVar key was expected, got {}", vm.type_name(key)));
    key.peek(vm).view().ok_or_else(complaint)
}

impl<'h> Context<'h> {
    fn assign(&self, vm: &Vm<'h>, variable: &Variable<'h>, value: Option<Ref<'_, 'h>>) -> Res<'h, ()> {
        trie::with(vm, self.trie().get(), variable, value).map(|trie| self.trie().set(vm, trie))
    }

    fn to_dict(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let entries = trie::entries(this.get(vm).trie().get()).into_obj(vm)?;
        vm.call(vm.class(Builtin::Dict), &[&entries])
    }

    fn view_of(vm: &mut Vm<'h>, this: &Obj<'h, Self>, method: &str) -> Res<'h> {
        Self::to_dict(vm, this).and_then(|dict| vm.call_method(&dict, method, &[]))
    }
}

#[natives(CONTEXT_METHODS)]
impl<'h> Context<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        if args.is_empty() { vm.alloc(0) } else { Err(vm.type_error("Context() does not accept any arguments")) }
    }

    /// Calls a function with this as the current context.
    fn run(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        let callable =
            args.positional().first().ok_or_else(|| vm.type_error("run() missing 1 required positional argument"))?;
        if this.get(vm).is_entered.replace(true) {
            let message = format!("cannot enter context: {} is already entered", vm.repr_string(this)?);
            return Err(vm.error(Builtin::RuntimeError, message));
        }
        let entered = vm.root(this);
        let outer = vm.thread.context.replace(entered);
        let result = vm.call_args(callable, args.skip(1));
        vm.thread.context = outer;
        this.get(vm).is_entered.set(false);
        result
    }

    /// A new context with the same values.
    fn copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        vm.alloc::<Self>(0).inspect(|copy| copy.get(vm).trie().set(vm, self.trie().get()))
    }

    /// The variable's value here, or the default.
    fn get(&self, vm: &Vm<'h>, variable: &Obj<'h>, #[default = "None"] default: Option<&Obj<'h>>) -> Res<'h> {
        trie::find(self.trie().get(), key(vm, variable)?).or(default.map(|default| default.peek(vm))).into_obj(vm)
    }

    #[slot]
    fn __getitem__(&self, vm: &Vm<'h>, variable: &Obj<'h>) -> Res<'h> {
        trie::find(self.trie().get(), key(vm, variable)?).ok_or_else(|| vm.key_error(variable)).into_obj(vm)
    }

    #[slot]
    fn __contains__(&self, vm: &Vm<'h>, variable: &Obj<'h>) -> Res<'h, bool> {
        Ok(trie::find(self.trie().get(), key(vm, variable)?).is_some())
    }

    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        trie::entries(self.trie().get()).len()
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::view_of(vm, this, "__iter__")
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        let Some(other) = other.cast() else { return Ok(Answer(None)) };
        let (these, others) = (Self::to_dict(vm, this)?, Self::to_dict(vm, other)?);
        vm.equals(&these, &others).map(|is_equal| Answer(Some(is_equal)))
    }

    /// The variables.
    fn keys(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::view_of(vm, this, "keys")
    }

    /// Their values.
    fn values(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::view_of(vm, this, "values")
    }

    /// Pairs of a variable and its value.
    fn items(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::view_of(vm, this, "items")
    }
}

impl<'h> Variable<'h> {
    /// What it has been set to in the current context.
    #[inline]
    pub fn value_here<'a>(&self, vm: &'a Vm<'h>) -> Option<Ref<'a, 'h>> {
        trie::find(current(vm)?.trie().get(), self)
    }
}

#[natives(VARIABLE_METHODS)]
impl<'h> Variable<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        _cls: &Obj<'h>,
        name: &Obj<'h>,
        #[kw_only] default: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        if !name.is::<Str>() {
            return Err(vm.type_error("context variable name must be a str"));
        }
        vm.hash(name)?;
        let (this, last) = (vm.alloc::<Self>(0)?, vm.state::<LastSerial>());
        let view = this.get(vm);
        view.serial.set(last.replace(last.get() + 1));
        view.label().set(vm, name);
        default.into_iter().for_each(|default| view.default().set(vm, default));
        Ok(this)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let name = vm.repr_string(&this.get(vm).label().root(vm))?;
        let default = this.get(vm).default().load(vm).map(|default| vm.repr_string(&default)).transpose()?;
        let default = default.map(|default| format!(" default={default}")).unwrap_or_default();
        Ok(format!("<ContextVar name={name}{default} at {:#x}>", vm.identity(this)))
    }

    #[getter]
    fn name(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.label()
    }

    /// The value in the current context, or else this default, or else the variable's own.
    fn get(&self, vm: &Vm<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        let value = self.value_here(vm).or(default.map(|default| default.peek(vm))).or(self.default().filled());
        value.ok_or_else(|| vm.error_with(Builtin::LookupError, &[&vm.root(self)])).into_obj(vm)
    }

    /// Sets the value in the current context, and returns a token for going back to the old one.
    fn set(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h, Handle<'h, Token<'h>>> {
        if vm.thread.context.is_none() {
            vm.thread.context = Some(vm.alloc::<Context>(0)?.erase());
        }
        let (context, token) = (current(vm).expect("it has just been made"), vm.alloc::<Token>(0)?);
        let view = token.get(vm);
        view.variable().set(vm, this);
        view.context().set(vm, context);
        view.before().set(vm, trie::find(context.trie().get(), this.get(vm)).unwrap_or(Ref::EMPTY));
        context.assign(vm, this.get(vm), Some(value.peek(vm))).map(|()| token)
    }

    /// Goes back to the value from before the set() that gave the token.
    fn reset(vm: &mut Vm<'h>, this: &Obj<'h, Self>, token: &Obj<'h>) -> Res<'h, ()> {
        let Some(view) = token.view::<Token>(vm) else {
            let message = format!("expected an instance of Token, got {}", vm.repr_string(token)?);
            return Err(vm.type_error(message));
        };
        let (class, problem) = match current(vm).filter(|context| context.same(view.context().get())) {
            _ if view.is_used.get() => (Builtin::RuntimeError, "has already been used once"),
            _ if !this.same(view.variable().get()) => (Builtin::ValueError, "was created by a different ContextVar"),
            None => (Builtin::ValueError, "was created in a different Context"),
            Some(context) => {
                return context.assign(vm, this.get(vm), view.before().filled()).map(|()| view.is_used.set(true));
            }
        };
        let message = format!("{} {problem}", vm.repr_string(token)?);
        Err(vm.error(class, message))
    }
}

#[natives(TOKEN_METHODS)]
impl<'h> Token<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, _args: Args<'_, 'h>) -> Res<'h> {
        Err(vm.error(Builtin::RuntimeError, "Tokens can only be created by ContextVars"))
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let variable = vm.repr_string(&this.get(vm).variable().root(vm))?;
        let used = if this.get(vm).is_used.get() { " used" } else { "" };
        Ok(format!("<Token{used} var={variable} at {:#x}>", vm.identity(this)))
    }

    #[getter]
    fn var(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.variable()
    }

    #[getter]
    fn old_value(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        this.get(vm).before().load(vm).map_or_else(|| vm.get_attr(vm.class(&TOKEN), vm.name("MISSING")), Ok)
    }

    fn __enter__(&self, _vm: &Vm<'h>) -> Ref<'_, 'h> {
        self.as_any()
    }

    fn __exit__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        _type: &Obj<'h>,
        _value: &Obj<'h>,
        _traceback: &Obj<'h>,
    ) -> Res<'h, ()> {
        Variable::reset(vm, &this.get(vm).variable().expect::<Variable>().root(vm), this)
    }
}

#[natives(MISSING_METHODS)]
impl<'h> Missing<'h> {
    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> &'static str {
        "<Token.MISSING>"
    }
}

/// `copy_context()`. The module must have been imported.
pub fn copy_current<'h>(vm: &Vm<'h>) -> Res<'h, Handle<'h, Context<'h>>> {
    current(vm).map_or_else(|| vm.alloc(0), |context| context.copy(vm))
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// A copy of the current context.
    fn copy_context(vm: &Vm<'h>) -> Res<'h, Handle<'h, Context<'h>>> {
        copy_current(vm)
    }
}
