//! The interpreter: frames, dispatch, calls and inline caches.
//!
//! `fast` is generic over the collector and handles the common cases of the common instructions.
//! All else goes to `reference`, which is compiled once, in safe Rust, and defines what they mean.

mod bind;
#[expect(unsafe_code, reason = "lends registers to native functions")]
mod call;
mod code;
mod collection;
#[expect(unsafe_code, reason = "works on bare registers and objects")]
mod fast;
mod frame;
mod generator;
mod introspection;
mod observer;
mod opening;
mod reference;
mod safepoint;
#[expect(unsafe_code, reason = "installs a signal handler")]
pub mod signals;
mod source;
#[expect(unsafe_code, reason = "holds the registers, which are roots")]
mod stack;
mod system_call;
pub mod thread;
pub mod trace;
mod unwind;
mod variables;

use std::cell::RefCell;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use tenure_compile::Op;
use tenure_gc::{Collector, Config, Heap, Immortal, OutOfMemory, system, with_heap};

use crate::import::{Library, ModuleLocks, ModuleStates};
use crate::object::{
    Exception, Instance, Interner, LookupCache, Module, Names, Orders, SlotTables, create_classes, fill_classes,
};
use crate::prelude::*;
pub use code::CodeObject;
pub(crate) use code::Linked;
pub use collection::{DebugFlags, Tally};
pub use frame::{FrameObject, Traceback};
use generator::Absorber;
pub use generator::{Generator, GeneratorState, Resumed};
pub use observer::{Event, Observer};
pub use safepoint::Collections;
use thread::{Thread, Threads};

/// Native recursion may use so much stack before it is a `RecursionError`.
const NATIVE_STACK_BYTES: usize = 24 << 20;
/// The stack beyond that, for the compiler and for reporting the error.
const STACK_RESERVE_BYTES: usize = 32 << 20;
/// More than an interpreter needs to start, besides its stacks.
const START_BYTES: usize = 24 << 20;

/// Which of the two interpreters runs the instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    /// The specialized handlers, which leave to the reference interpreter only what they do not cover.
    Fast,
    /// The reference interpreter alone.
    Reference,
}

/// An interpreter. It dereferences to its heap, and under `&Vm`, as under `&Heap`, nothing dies or
/// moves. Only `&mut Vm` can run Python code.
pub struct Vm<'h> {
    heap: Heap<'h>,
    /// What belongs to the running thread.
    pub thread: Thread<'h>,
    /// How native code runs the frame that it has pushed: `dispatch`, or [`run_watched`](Self::run_watched).
    run: fn(&mut Self) -> Res<'h>,
    /// The dispatch loop, compiled for this heap's collector.
    dispatch: fn(&mut Self) -> Res<'h>,
    /// Picks each instruction's handler for this heap's collector.
    select: fn(Op, fast::Form) -> fast::Handler,
    /// The fast way to resume a generator, compiled for this heap's collector.
    wake: unsafe fn(&mut Self, &Obj<'h, Generator<'h>>, *mut Absorber<'_, 'h>) -> bool,
    dying: fast::Dying,
    /// Why the last handler that ran apart did not go on.
    stop: fast::Stop,
    shortcuts: fast::Shortcuts,
    threads: Threads<'h>,
    deferred_stores: RefCell<Vec<variables::DeferredStore<'h>>>,
    pub collections: Collections<'h>,
    observers: observer::Observers,
    monitor: Option<trace::Monitor>,
    pub library: Library,
    pub(crate) states: ModuleStates<'h>,
    pub(crate) module_locks: ModuleLocks,

    pub(crate) classes: [Immortal<'h, Type<'h>>; Builtin::ALL.len()],
    /// The types of native modules, by the address of a spec or the [id](tenure_gc::Kind::id) of a layout.
    pub(crate) module_classes: FxHashMap<usize, &'h Obj<'h, Type<'h>>>,
    pub(crate) slot_tables: SlotTables<'h>,
    pub(crate) lookup_cache: LookupCache,
    pub(crate) orders: Orders,
    pub(crate) interner: Interner<'h>,
    pub(crate) spare_memory_error: Handle<'h, Exception<'h>>,
    pub names: Names<'h>,
    pub not_implemented: &'h Obj<'h>,
    pub ellipsis: &'h Obj<'h>,
    pub empty_tuple: &'h Obj<'h, Tuple<'h>>,

    /// The namespace of the module `builtins`.
    pub builtins: &'h Obj<'h, Dict<'h>>,
    /// The namespace of the module `sys`.
    pub sys: Handle<'h, Dict<'h>>,
    /// The dict that `sys.modules` starts as.
    pub modules: Handle<'h, Dict<'h>>,
    /// Whether mixing bytes with text gives a `BytesWarning`.
    pub warns_of_bytes: bool,
    /// The level of `-O`.
    pub optimize: u8,
}

impl<'h> Deref for Vm<'h> {
    type Target = Heap<'h>;

    #[inline(always)]
    fn deref(&self) -> &Heap<'h> {
        &self.heap
    }
}

/// Makes an interpreter on a new heap under the collector `C`, and lends it to `body`.
pub fn with_vm<C: Collector>(
    config: Config,
    library: Library,
    dispatch: Dispatch,
    body: &mut dyn for<'h> FnMut(&mut Vm<'h>),
) -> Result<(), OutOfMemory> {
    let native_stack_bytes = native_stack_bytes() + STACK_RESERVE_BYTES;
    if !system::would_grant(native_stack_bytes + stack::reserved_bytes() + START_BYTES) {
        return Err(OutOfMemory);
    }
    stacker::grow(native_stack_bytes, || {
        with_heap::<C, _>(config, |heap| {
            let mut vm = match dispatch {
                Dispatch::Fast => Vm::new(heap, library, fast::run::<C>, fast::select::<C>, fast::wake::<C>)?,
                Dispatch::Reference => Vm::new(heap, library, reference::run, fast::select::<C>, |_, _, _| false)?,
            };
            body(&mut vm);
            vm.begin_finalizing();
            Ok(())
        })
    })
}

/// `bytes`, or one part in `parts` of the address space if that is limited and smaller.
fn share_of_address_space(bytes: usize, parts: usize) -> usize {
    system::address_space_limit().map_or(bytes, |limit| bytes.min(limit / parts))
}

fn native_stack_bytes() -> usize {
    share_of_address_space(NATIVE_STACK_BYTES, 32)
}

#[inline(always)]
fn native_stack_address() -> usize {
    let marker = 0_u8;
    &raw const marker as usize
}

impl<'h> Vm<'h> {
    fn new(
        heap: Heap<'h>,
        library: Library,
        run: fn(&mut Self) -> Res<'h>,
        select: fn(Op, fast::Form) -> fast::Handler,
        wake: unsafe fn(&mut Self, &Obj<'h, Generator<'h>>, *mut Absorber<'_, 'h>) -> bool,
    ) -> Result<Self, OutOfMemory> {
        let classes = create_classes(&heap)?;
        let class = |builtin: Builtin| classes[builtin as usize];
        let interner = Interner::new(&heap, class(Builtin::Str));
        let new_dict = || heap.allocate(class(Builtin::Dict), 0, 0);
        let new_list = || heap.allocate(class(Builtin::List), 0, 0);
        let mut vm = Self {
            thread: Thread::first(&heap)?,
            threads: Threads::new(&heap),
            run,
            dispatch: run,
            select,
            wake,
            dying: fast::Dying::default(),
            stop: fast::Stop::Next,
            shortcuts: fast::Shortcuts::default(),
            collections: Collections::new([new_list()?, new_list()?]),
            deferred_stores: RefCell::default(),
            observers: Default::default(),
            monitor: None,
            library,
            states: ModuleStates::default(),
            module_locks: ModuleLocks::default(),
            module_classes: FxHashMap::default(),
            classes: classes.map(|class| Immortal::new(&heap, class).expect("built-in types are immortal")),
            slot_tables: SlotTables::new(&heap),
            lookup_cache: LookupCache::default(),
            orders: Orders::default(),
            spare_memory_error: heap.allocate(class(Builtin::MemoryError), 0, 0)?,
            names: Names::new(&heap, &interner),
            interner,
            not_implemented: heap.allocate_immortal::<Instance>(class(Builtin::NotImplementedType), 0)?,
            ellipsis: heap.allocate_immortal::<Instance>(class(Builtin::EllipsisType), 0)?,
            empty_tuple: heap.allocate_immortal(class(Builtin::Tuple), 0)?,
            builtins: heap.allocate_immortal(class(Builtin::Dict), 0)?,
            sys: new_dict()?,
            modules: new_dict()?,
            warns_of_bytes: false,
            optimize: 0,
            heap,
        };
        library.modules().filter_map(|module| module.add_state).for_each(|add| add(&mut vm.states));
        fill_classes(&mut vm).map_err(|_| OutOfMemory)?;
        Ok(vm)
    }

    /// Call it when threads have come or gone, or tracing has changed. With neither, a call pays for neither.
    fn choose_runner(&mut self) {
        let is_traced = self.thread.tracing.is_on;
        self.run = if is_traced || self.has_other_threads() { Self::run_watched } else { self.dispatch };
        if is_traced {
            self.request_safe_point();
        }
    }

    fn run_watched(&mut self) -> Res<'h> {
        // Native code may call short functions for ever, and each gets fresh fuel.
        self.switch_if_wanted();
        if self.thread.tracing.is_on {
            self.release_pending();
        }
        trace::run(self).unwrap_or_else(|| (self.dispatch)(self))
    }

    /// Guards native recursion. `activity` goes into the message.
    #[inline(always)]
    pub fn check_stack(&self, activity: &str) -> Res<'h, ()> {
        if native_stack_address() > self.thread.native_stack_limit {
            Ok(())
        } else {
            Err(self.recursion_error(activity))
        }
    }

    #[cold]
    fn recursion_error(&self, activity: &str) -> Raised<'h> {
        self.error(Builtin::RecursionError, format!("maximum recursion depth exceeded{activity}"))
    }

    /// The bytes of `object`, for writing.
    #[inline]
    pub fn bytes_mut<T: ByteItems<'h>>(&mut self, object: &Obj<'h, T>) -> &mut [u8] {
        object.bytes_mut(&mut self.heap)
    }

    /// The exception being handled: `sys.exception()`.
    #[inline]
    pub fn handled_exception(&self) -> Option<&Exception<'h>> {
        self.thread.handled.as_ref().or(self.thread.handled_below.last())?.view(self)
    }

    /// An attribute of the module `sys`.
    pub fn sys_attribute(&self, name: &str) -> Option<Handle<'h>> {
        self.sys.get(self).get_name(self.name(name).get(self)).map(|value| value.root(self))
    }

    /// A dict of named numbers.
    pub fn record(&self, fields: &[(&str, usize)]) -> Res<'h> {
        let dict = self.new_dict_for(fields.len())?;
        fields
            .iter()
            .try_for_each(|(name, n)| dict.get(self).set_name(self, self.name(name).get(self), n.into_obj(self)?))?;
        Ok(dict.erase())
    }

    /// Calls `function` of the library's `module`.
    pub fn call_library(&mut self, module: &str, function: &str, args: &[&Obj<'h>]) -> Res<'h> {
        let module = self.import(module)?;
        self.call_method(&module, function, args)
    }

    /// The module `name` around an existing `namespace`, entered in `sys.modules`.
    pub fn adopt_namespace(&self, name: &str, namespace: &Obj<'h, Dict<'h>>) -> Res<'h, Handle<'h, Module<'h>>> {
        let (module, name) = (self.alloc::<Module>(0)?, self.name(name).get(self));
        module.get(self).dict().set(self, namespace);
        module.get(self).initialize(self, name)?;
        self.modules.get(self).set_name(self, name, &module)?;
        Ok(module)
    }
}
