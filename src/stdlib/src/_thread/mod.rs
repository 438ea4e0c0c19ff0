//! `_thread`.

mod local;
mod locks;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::time::Instant;

use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::ThreadId;

pub use locks::Timeout;
use locks::{LOCK, RLOCK};

static HANDLE: TypeSpec = TypeSpec::new::<ThreadHandle>("_thread._ThreadHandle").defs(&[&HANDLE_METHODS]);
const TYPES: &[&TypeSpec] = &[&LOCK, &RLOCK, &HANDLE, &local::LOCAL];

/// What Linux keeps of a thread's name.
const NAME_BYTES: usize = 15;
const MIN_STACK_BYTES: usize = 32 << 10;

pub static MODULE: NativeModule = NativeModule::new("_thread", initialize).state::<State>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(TYPES)?;
    let items = "exc_type exc_value exc_traceback thread";
    let arguments = RecordSpec { module: "_thread", name: "_ExceptHookArgs", items, extras: "" }.create(vm)?;
    let module = module.get(vm);
    module.add_functions(vm, FUNCTIONS)?;
    module.add_types(vm, TYPES)?;
    module.add(vm, "_ExceptHookArgs", arguments)?;
    module.add(vm, "LockType", vm.class(&LOCK))?;
    module.add(vm, "error", vm.class(Builtin::RuntimeError))?;
    module.add(vm, "TIMEOUT_MAX", Timeout::MAX_SECONDS)?;
    module.add(vm, "_NAME_MAXLEN", NAME_BYTES)?;
    [("start_new", "start_new_thread"), ("allocate", "allocate_lock"), ("exit_thread", "exit")]
        .into_iter()
        .try_for_each(|(alias, name)| module.add(vm, alias, module.attribute(vm, name)))
}

struct State;

#[derive(Default)]
struct Threads<'h> {
    stack_bytes: usize,
    /// The running threads that are no daemons.
    awaited: BTreeMap<ThreadId, Handle<'h, ThreadHandle<'h>>>,
}

impl ModuleState for State {
    type Data<'h> = Threads<'h>;
}

layout! {
    /// What a thread is joined by.
    pub struct ThreadHandle<'h> {
        plain: {
            /// Zero until it starts.
            id: Cell<u64>,
            system_id: Cell<u64>,
            has_finished: Cell<bool>,
        }
    }
}

impl<'h> ThreadHandle<'h> {
    fn finish(&self, vm: &Vm<'h>) {
        self.has_finished.set(true);
        vm.wake_all(vm.identity(self));
    }

    fn check_started(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        if self.id.get() == 0 { Err(vm.error(Builtin::RuntimeError, "thread not started")) } else { Ok(()) }
    }

    /// Starts its thread on `function(*args, **keywords)`, and returns that thread's identifier.
    fn start(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        (function, args, keywords): (Handle<'h>, Handle<'h>, Option<Handle<'h, Dict<'h>>>),
        is_daemon: bool,
    ) -> Res<'h, u64> {
        if vm.is_finalizing() {
            return Err(vm.error(Builtin::PythonFinalizationError, "can't create new thread at interpreter shutdown"));
        }
        let handle = this.own(vm);
        let body = move |vm: &mut Vm<'h>| {
            let outcome = vm.call_unpacked(&function, &args, keywords.as_deref());
            if let Err(error) = vm.catch(outcome, Builtin::SystemExit) {
                vm.report_unraisable(error, "in thread started by", &function);
            }
            drop((function, args, keywords));
            local::clear_thread(vm);
            let id = vm.thread.id();
            vm.state_mut::<State>().awaited.remove(&id);
            handle.get(vm).finish(vm);
        };
        let started = vm.spawn(vm.state::<State>().stack_bytes, body).map(|thread| (thread.id(), thread.ident()));
        let (id, ident) = started.map_err(|_| vm.error(Builtin::RuntimeError, "can't start new thread"))?;
        this.get(vm).id.set(id.0);
        this.get(vm).system_id.set(ident);
        if !is_daemon {
            let handle = this.own(vm);
            vm.state_mut::<State>().awaited.insert(id, handle);
        }
        Ok(ident)
    }
}

#[natives(HANDLE_METHODS)]
impl<'h> ThreadHandle<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> String {
        format!("<_thread._ThreadHandle object: ident={}>", self.system_id.get())
    }

    #[getter]
    fn ident(&self, _vm: &Vm<'h>) -> u64 {
        self.system_id.get()
    }

    /// Whether the thread has finished, or was left behind by a fork.
    fn is_done(&self, vm: &Vm<'h>) -> bool {
        self.has_finished.get() || self.id.get() != 0 && !vm.is_alive(ThreadId(self.id.get()))
    }

    fn _set_done(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        self.check_started(vm).map(|()| self.finish(vm))
    }

    /// Waits until the thread has finished, or for so many seconds.
    fn join(vm: &mut Vm<'h>, this: &Obj<'h, Self>, timeout: Nullable<Timeout>) -> Res<'h, ()> {
        let deadline = timeout.0.and_then(Timeout::deadline);
        this.get(vm).check_started(vm)?;
        while !this.get(vm).is_done(vm) {
            if this.get(vm).id.get() == vm.thread.id().0 {
                return Err(vm.error(Builtin::RuntimeError, "Cannot join current thread"));
            }
            if vm.is_finalizing() {
                return Err(vm.error(Builtin::PythonFinalizationError, "cannot join thread at interpreter shutdown"));
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break;
            }
            vm.wait(vm.identity(this), deadline)?;
        }
        Ok(())
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Calls the function in a new thread, which nothing waits for, and returns the thread's identifier.
    fn start_new_thread(vm: &mut Vm<'h>, function: &Obj<'h>, args: &Obj<'h>, kwargs: Option<&Obj<'h>>) -> Res<'h, u64> {
        let problem = match kwargs {
            _ if !vm.is_callable(function) => "first arg must be callable",
            _ if !args.is::<Tuple>() => "2nd arg must be a tuple",
            Some(keywords) if !keywords.is::<Dict>() => "optional 3rd arg must be a dictionary",
            _ => {
                let call =
                    (function.own(vm), args.own(vm), kwargs.and_then(Obj::cast).map(|keywords| keywords.own(vm)));
                return ThreadHandle::start(vm, &*vm.alloc(0)?, call, true);
            }
        };
        Err(vm.type_error(problem))
    }

    /// Calls the function in a new thread, and returns a handle to join that by.
    fn start_joinable_thread(
        vm: &mut Vm<'h>,
        #[kw] function: &Obj<'h>,
        handle: Nullable<&Obj<'h, ThreadHandle<'h>>>,
        #[default = "True"] daemon: Option<bool>,
    ) -> Res<'h, Handle<'h, ThreadHandle<'h>>> {
        if !vm.is_callable(function) {
            return Err(vm.type_error("thread function must be callable"));
        }
        let handle = handle.0.map_or_else(|| vm.alloc(0), |handle| Ok(handle.own(vm)))?;
        if handle.get(vm).id.get() != 0 {
            return Err(vm.error(Builtin::RuntimeError, "thread already started"));
        }
        let call = (function.own(vm), vm.root(vm.empty_tuple), None);
        ThreadHandle::start(vm, &handle, call, daemon.unwrap_or(true)).map(|_| handle)
    }

    /// A handle for a thread that is running already.
    fn _make_thread_handle(vm: &Vm<'h>, ident: usize) -> Res<'h, Handle<'h, ThreadHandle<'h>>> {
        let handle = vm.alloc::<ThreadHandle>(0)?;
        let thread = vm.threads().find(|thread| thread.ident() == ident as u64);
        handle.get(vm).id.set(thread.map_or(u64::MAX, |thread| thread.id().0));
        handle.get(vm).system_id.set(ident as u64);
        Ok(handle)
    }

    /// Waits for every other thread that is no daemon.
    fn _shutdown(vm: &mut Vm<'h>) -> Res<'h, ()> {
        while let Some((id, handle)) = vm.state_mut::<State>().awaited.pop_first() {
            if id != vm.thread.id() {
                ThreadHandle::join(vm, &handle, Nullable(None))?;
            }
        }
        Ok(())
    }

    /// A new lock.
    fn allocate_lock(vm: &Vm<'h>) -> Res<'h, Handle<'h, locks::Lock<'h>>> {
        vm.alloc(0)
    }

    /// A number that no other running thread has.
    fn get_ident(vm: &Vm<'h>) -> u64 {
        vm.thread.ident()
    }

    fn _get_main_thread_ident(vm: &Vm<'h>) -> u64 {
        vm.main_thread().ident()
    }

    /// The kernel's number for this thread.
    fn get_native_id(_vm: &Vm<'h>) -> i32 {
        rustix::thread::gettid().as_raw_nonzero().get()
    }

    /// Gives this thread a name that the system shows.
    fn set_name(vm: &mut Vm<'h>, #[kw] name: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let name = name.get(vm).text().code_points().map(|point| point.to_char().unwrap_or('?'));
        let name: String = name.take_while(|&character| character != '\0').collect();
        let name = CString::new(&name[..name.floor_char_boundary(NAME_BYTES)]).unwrap_or_default();
        rustix::thread::set_name(&name).map_err(|errno| vm.os_error(&errno.into(), &[]))
    }

    fn _get_name(vm: &mut Vm<'h>) -> Res<'h, String> {
        Ok(vm.system_call(&[], rustix::thread::name)?.to_string_lossy().into_owned())
    }

    /// The number of threads beside the main one.
    fn _count(vm: &Vm<'h>) -> usize {
        vm.thread_count() - 1
    }

    /// Sets the least stack that new threads get, or with 0 the default, and returns the setting before.
    fn stack_size(vm: &mut Vm<'h>, #[default = "0"] size: Option<i64>) -> Res<'h, usize> {
        match usize::try_from(size.unwrap_or(0)) {
            Err(_) => Err(vm.value_error("size must be 0 or a positive value")),
            Ok(size @ 1..MIN_STACK_BYTES) => Err(vm.value_error(format!("size not valid: {size} bytes"))),
            Ok(size) => Ok(std::mem::replace(&mut vm.state_mut::<State>().stack_bytes, size)),
        }
    }

    /// Has the main thread act as if a signal had come, by default SIGINT.
    fn interrupt_main(vm: &mut Vm<'h>, #[default = "2"] signum: Option<i32>) -> Res<'h, ()> {
        let signal = signum.unwrap_or(libc::SIGINT);
        let handler = vm.call_library("_signal", "getsignal", &[&Handle::small(signal)])?;
        if vm.is_callable(&handler) {
            tenure_runtime::vm::signals::simulate(signal);
        }
        vm.handle_signals()
    }

    /// Ends this thread, by raising SystemExit.
    fn exit(vm: &Vm<'h>) -> Res<'h> {
        Err(vm.error_with(Builtin::SystemExit, &[]))
    }

    fn _is_main_interpreter(_vm: &Vm<'h>) -> bool {
        true
    }

    fn daemon_threads_allowed(_vm: &Vm<'h>) -> bool {
        true
    }
}
