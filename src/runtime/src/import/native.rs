//! Modules written in Rust.

use std::any::TypeId;

use rustc_hash::FxHashMap;
use rustix::fs::Stat;

use crate::object::Module;
use crate::prelude::*;

/// Fills a new module.
pub type Initializer = for<'h> fn(&mut Vm<'h>, &Obj<'h, Module<'h>>) -> Res<'h, ()>;
type SignalHook = for<'h> fn(&mut Vm<'h>, i32) -> Res<'h, ()>;
type FileHook = for<'h> fn(&mut Vm<'h>, &dyn Fn() -> rustix::io::Result<Stat>) -> Res<'h, ()>;

/// All that a module written in Rust brings to an interpreter.
pub struct NativeModule {
    name: &'static str,
    aliases: &'static [&'static str],
    pub(crate) initialize: Initializer,
    pub(crate) types: &'static [&'static TypeSpec],
    pub(crate) add_state: Option<fn(&mut ModuleStates<'_>)>,
    pub(crate) on_signal: Option<SignalHook>,
    pub(crate) before_file_use: Option<FileHook>,
}

impl NativeModule {
    /// A module that `initialize` fills when it is first imported.
    pub const fn new(name: &'static str, initialize: Initializer) -> Self {
        Self { name, aliases: &[], initialize, types: &[], add_state: None, on_signal: None, before_file_use: None }
    }

    /// Further modules that are filled in the same way.
    #[must_use]
    pub const fn also_named(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Its types, each after its base. They exist from the start, so other modules can use them with no
    /// import. The first that has a layout is the one that [`Vm::alloc`] makes of it.
    #[must_use]
    pub const fn types(self, types: &'static [&'static TypeSpec]) -> Self {
        Self { types, ..self }
    }

    /// What it keeps for each interpreter, which [`Vm::state`] finds.
    #[must_use]
    pub const fn state<S: ModuleState>(self) -> Self {
        Self { add_state: Some(|states| states.add::<S>()), ..self }
    }

    /// Has `hook` called, at a safe point, with the number of each signal that has come.
    #[must_use]
    pub const fn on_signal(self, hook: SignalHook) -> Self {
        Self { on_signal: Some(hook), ..self }
    }

    /// Has `hook` called before the runtime itself reads a file, with a way to get that file's status.
    #[must_use]
    pub const fn before_file_use(self, hook: FileHook) -> Self {
        Self { before_file_use: Some(hook), ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// Names what a native module keeps for each interpreter.
pub trait ModuleState: 'static {
    /// The data, which may hold handles into the heap `'h`.
    type Data<'h>: Default + 'h;
}

trait Erased {}
impl<T> Erased for T {}

/// The states of one interpreter.
#[derive(Default)]
pub(crate) struct ModuleStates<'h>(FxHashMap<TypeId, Box<dyn Erased + 'h>>, std::marker::PhantomData<Handle<'h>>);

const UNDECLARED: &str = "a module of the library declares this state";

impl<'h> ModuleStates<'h> {
    fn add<S: ModuleState>(&mut self) {
        self.0.insert(TypeId::of::<S>(), Box::<S::Data<'h>>::default());
    }
}

#[expect(unsafe_code, reason = "`Any` cannot hold a type that has a lifetime")]
impl<'h> Vm<'h> {
    /// # Panics
    /// Unless a module of the library has declared `S`.
    #[inline]
    pub fn state<S: ModuleState>(&self) -> &S::Data<'h> {
        // SAFETY: `add` stores only an `S::Data<'h>` under this key, and `'h` is invariant.
        unsafe { &*std::ptr::from_ref(&**self.states.0.get(&TypeId::of::<S>()).expect(UNDECLARED)).cast() }
    }

    /// # Panics
    /// As [`state`](Self::state).
    #[inline]
    pub fn state_mut<S: ModuleState>(&mut self) -> &mut S::Data<'h> {
        let state = self.states.0.get_mut(&TypeId::of::<S>()).expect(UNDECLARED);
        // SAFETY: as in `state`.
        unsafe { &mut *std::ptr::from_mut(&mut **state).cast() }
    }
}
