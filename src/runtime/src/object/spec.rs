//! Static descriptions of built-in types and functions.

use tenure_gc::{Descriptor, Kind};

use super::TypeSlot;
use crate::prelude::*;
use crate::vm::Resumed;

/// Takes the parts of an [`Args`](super::Args), which so travel in machine registers.
pub type NativeFn = for<'h> fn(&mut Vm<'h>, &[Obj<'h>], Option<&Obj<'h, Tuple<'h>>>) -> Res<'h>;

pub type BinaryFn = for<'h> fn(&mut Vm<'h>, &Obj<'h>, &Obj<'h>) -> Res<'h>;

/// Gives an iterator's next item, or `None` at its end.
pub type NextFn = for<'h> fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h, Option<Handle<'h>>>;

/// Resumes an iterator with a value, as CPython's `am_send` does: its return needs no `StopIteration`.
pub type SendFn = for<'h> fn(&mut Vm<'h>, &Obj<'h>, &Obj<'h>) -> Res<'h, Resumed<'h>>;

/// Calls the first object with the second as its only argument.
pub type ApplyFn = for<'h> fn(&mut Vm<'h>, &Obj<'h>, &Obj<'h>) -> Res<'h>;

/// Takes an iterator's next item, if that calls nothing, allocates nothing and lets go of nothing. `None` leaves the
/// iterator as it was, for its `__next__`.
pub type StepFn = for<'a, 'h> fn(&'a Vm<'h>, Ref<'a, 'h>) -> Option<Ref<'a, 'h>>;

/// How an iterator of a module's type gives the items that it has ready.
#[derive(Clone, Copy)]
pub enum Steps {
    /// From a container or a counter of its own.
    Source(StepFn),
    /// From another iterator, through [`step_of_source`](crate::builtins::iterators::step_of_source).
    Relay(StepFn),
}

/// The Rust side of a [`Def`].
#[derive(Clone, Copy)]
pub enum Body {
    /// A function, a method that gets its receiver first, or a slot that takes any arguments.
    Function(NativeFn),
    ClassMethod(NativeFn),
    StaticMethod(NativeFn),
    Getter(for<'h> fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>),
    Setter(for<'h> fn(&mut Vm<'h>, &Obj<'h>, Option<&Obj<'h>>) -> Res<'h>),
    Unary(for<'h> fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>),
    Binary(BinaryFn),
    Ternary(for<'h> fn(&mut Vm<'h>, &Obj<'h>, &Obj<'h>, &Obj<'h>) -> Res<'h>),
    Next(NextFn),
    /// In a slot table: look up the special method, and call that.
    Dispatcher,
}

/// A built-in function, method, attribute or slot, as `#[natives]` makes it.
pub struct Def {
    pub name: &'static str,
    pub doc: &'static str,
    /// As Python writes them, a receiver included. A default that no value stands for is `<unrepresentable>`.
    pub parameters: &'static str,
    pub slot: Option<TypeSlot>,
    pub body: Body,
}

impl Def {
    /// `__text_signature__`, in which `$` marks a receiver.
    pub fn text_signature(&self, has_receiver: bool) -> Option<String> {
        if self.slot == Some(TypeSlot::Get) {
            return Some("($self, instance, owner=None, /)".into());
        }
        let receiver = match self.parameters {
            _ if matches!(self.body, Body::Getter(_) | Body::Setter(_)) => return None,
            _ if !has_receiver => "",
            parameters if parameters.starts_with('*') => "$self, /, ",
            _ => "$",
        };
        Some(format!("({receiver}{})", self.parameters))
    }
}

/// A type written in Rust: a [`Builtin`], or the address of a module's [`TypeSpec`].
pub trait NativeType: Copy {
    fn spec(self) -> &'static TypeSpec;

    #[inline(always)]
    fn builtin(self) -> Option<Builtin> {
        self.spec().builtin
    }
}

impl NativeType for &'static TypeSpec {
    #[inline(always)]
    fn spec(self) -> &'static TypeSpec {
        self
    }
}

/// Specs are the same only if they are one static.
impl PartialEq for TypeSpec {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Clone, Copy)]
enum Base {
    Builtin(Builtin),
    Module(&'static TypeSpec),
}

/// A type written in Rust. A module keeps each of its own in a `static`, and lists it in its [`NativeModule`].
pub struct TypeSpec {
    /// Its number, unless it is a module's.
    builtin: Option<Builtin>,
    /// With its module, unless that is `builtins`.
    pub name: &'static str,
    pub doc: &'static str,
    base: Base,
    /// A second base, which adds nothing to the layout or the slots.
    pub mixin: Option<Builtin>,
    /// The layout of its instances, if it is not the base's.
    pub layout: Option<(Descriptor, Kind)>,
    pub flags: TypeFlags,
    /// Attributes that get a field each, after the base's, and read as `None` until they are set.
    pub members: &'static [&'static str],
    pub defs: &'static [&'static &'static [Def]],
    /// What `await` and `yield from` call in place of `send`. The type must not be subclassable.
    pub send: Option<SendFn>,
    /// What `map` and `sorted` call in place of `__call__`.
    pub apply: Option<ApplyFn>,
    /// What loops and `list` try before `__next__`.
    pub steps: Option<Steps>,
}

impl TypeSpec {
    /// A type whose instances have the layout `T`.
    pub const fn new<T: Layout<'static>>(name: &'static str) -> Self {
        Self { layout: Some((T::DESCRIPTOR, T::KIND)), ..Self::derived(name, Builtin::Object) }
    }

    /// A type that keeps the layout of `base`.
    pub const fn derived(name: &'static str, base: Builtin) -> Self {
        Self {
            builtin: None,
            name,
            doc: "",
            base: Base::Builtin(base),
            mixin: None,
            layout: None,
            flags: TypeFlags::NONE,
            members: &[],
            defs: &[],
            send: None,
            apply: None,
            steps: None,
        }
    }

    #[must_use]
    pub const fn base(self, base: Builtin) -> Self {
        Self { base: Base::Builtin(base), ..self }
    }

    /// As [`base`](Self::base), for a module's type.
    #[must_use]
    pub const fn extends(self, base: &'static Self) -> Self {
        Self { base: Base::Module(base), ..self }
    }

    pub(super) const fn numbered(self, builtin: Builtin) -> Self {
        Self { builtin: Some(builtin), ..self }
    }

    /// `None` for `object`.
    pub(super) fn base_spec(&self) -> Option<&'static Self> {
        match self.base {
            _ if self.builtin == Some(Builtin::Object) => None,
            Base::Builtin(base) => Some(base.spec()),
            Base::Module(base) => Some(base),
        }
    }

    #[must_use]
    pub const fn also(self, mixin: Builtin) -> Self {
        Self { mixin: Some(mixin), ..self }
    }

    #[must_use]
    pub const fn doc(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    #[must_use]
    pub const fn flags(self, flags: TypeFlags) -> Self {
        Self { flags: self.flags.and(flags), ..self }
    }

    #[must_use]
    pub const fn subclassable(self) -> Self {
        self.flags(TypeFlags::BASE_TYPE)
    }

    #[must_use]
    pub const fn members(self, members: &'static [&'static str]) -> Self {
        Self { members, ..self }
    }

    #[must_use]
    pub const fn defs(self, defs: &'static [&'static &'static [Def]]) -> Self {
        Self { defs, ..self }
    }

    #[must_use]
    pub const fn sends(self, send: SendFn) -> Self {
        Self { send: Some(send), ..self }
    }

    #[must_use]
    pub const fn applies(self, apply: ApplyFn) -> Self {
        Self { apply: Some(apply), ..self }
    }

    #[must_use]
    pub const fn steps(self, steps: Steps) -> Self {
        Self { steps: Some(steps), ..self }
    }

    pub fn all_defs(&self) -> impl Iterator<Item = &'static Def> + Clone {
        self.defs.iter().flat_map(|defs| defs.iter())
    }

    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }
}
