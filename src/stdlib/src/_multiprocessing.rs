//! `_multiprocessing`.
#![expect(unsafe_code, reason = "named semaphores are the C library's")]

use std::cell::Cell;
use std::ffi::CStr;

use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};
use tenure_gc::External;

use crate::support::CText;
use crate::support::system::{OrRaise, SECOND, check, last_errno};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

static SEM_LOCK: TypeSpec = TypeSpec::new::<SemLock>("_multiprocessing.SemLock")
    .doc("A semaphore or recursive lock that processes can share.")
    .subclassable()
    .defs(&[&METHODS]);

const RECURSIVE_LOCK: i32 = 0;
const SEMAPHORE: i32 = 1;
/// Each open semaphore maps a page.
const SEMAPHORE_BYTES: usize = 4096;

pub static MODULE: NativeModule = NativeModule::new("_multiprocessing", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&SEM_LOCK])?;
    let (class, module) = (vm.class(&SEM_LOCK).get(vm), module.get(vm));
    class.namespace().set_name(vm, vm.name("SEM_VALUE_MAX").get(vm), Ref::int(i32::MAX.into()))?;
    module.add(vm, "flags", vm.new_dict()?)?;
    module.add_types(vm, &[&SEM_LOCK])?;
    module.add_functions(vm, FUNCTIONS)
}

/// The address of a semaphore that stays open while the object that owns it lives.
#[derive(Clone, Copy)]
struct Semaphore(*mut libc::sem_t);

// SAFETY: semaphores are made for use by many threads.
unsafe impl Send for Semaphore {}

impl Semaphore {
    /// Makes one if there is a `value` for it to start with.
    fn open(name: &CStr, value: Option<u32>) -> rustix::io::Result<Self> {
        let flags = if value.is_some() { libc::O_CREAT | libc::O_EXCL } else { 0 };
        // SAFETY: it only reads the name.
        let address = unsafe { libc::sem_open(name.as_ptr(), flags, 0o600, value.unwrap_or(0)) };
        if address == libc::SEM_FAILED { Err(last_errno()) } else { Ok(Self(address)) }
    }

    fn value(self) -> i32 {
        let mut value = 0;
        // SAFETY: it is open, so the call cannot fail.
        unsafe { libc::sem_getvalue(self.0, &mut value) };
        value
    }

    fn try_take(self) -> bool {
        // SAFETY: it is open.
        unsafe { libc::sem_trywait(self.0) == 0 }
    }

    /// Waits until the clock shows `end`, if there is one.
    fn take(self, end: Option<&libc::timespec>) -> rustix::io::Result<bool> {
        // SAFETY: it is open, and the call only reads the time.
        match check(unsafe { end.map_or_else(|| libc::sem_wait(self.0), |end| libc::sem_timedwait(self.0, end)) }) {
            Err(Errno::TIMEDOUT) => Ok(false),
            taken => taken.map(|_| true),
        }
    }

    fn give(self) -> rustix::io::Result<()> {
        // SAFETY: it is open.
        check(unsafe { libc::sem_post(self.0) }).map(drop)
    }
}

struct Opened(Semaphore);

impl Drop for Opened {
    fn drop(&mut self) {
        // SAFETY: its owner is dead, so no thread is using it.
        unsafe { libc::sem_close(self.0.0) };
    }
}

layout! {
    /// A `SemLock`.
    pub struct SemLock<'h> {
        plain: {
            opened: External<Opened>,
            /// The thread that took it last.
            taker: Cell<u64>,
            /// How often this process has taken it, less how often it has given it back.
            held: Cell<i64>,
            style: Cell<i32>,
            most: Cell<i32>,
        },
        refs: {
            /// The name, unless that was removed at once.
            label,
        },
    }
}

impl<'h> SemLock<'h> {
    fn adopt(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, opened: Opened, kind: i32, most: i32, name: &Obj<'h>) -> Res<'h> {
        let this = vm.instantiate::<Self>(class, 0)?;
        let view = this.get(vm);
        vm.attach(view, &view.opened, opened, SEMAPHORE_BYTES);
        view.style.set(kind);
        view.most.set(most);
        view.label().set(vm, name);
        Ok(this.erase())
    }

    fn semaphore(&self) -> Semaphore {
        self.opened.get().expect("it is made with a semaphore").0
    }
}

/// The time that the clock will show in so many seconds.
fn clock_after(seconds: f64) -> libc::timespec {
    let now = clock_gettime(ClockId::Realtime);
    let nanoseconds = ((seconds.max(0.0) * 1e9).ceil() as i64).saturating_add(now.tv_nsec);
    libc::timespec { tv_sec: now.tv_sec + nanoseconds / SECOND, tv_nsec: nanoseconds % SECOND }
}

#[natives(METHODS)]
impl<'h> SemLock<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] kind: i32,
        value: i32,
        maxvalue: i32,
        name: &Obj<'h>,
        unlink: bool,
    ) -> Res<'h> {
        if kind != RECURSIVE_LOCK && kind != SEMAPHORE {
            return Err(vm.value_error("unrecognized kind"));
        }
        let path = CText::new(vm, name)?;
        let opened = Opened(vm.system_call(&[], || Semaphore::open(&path.0, Some(value as u32)))?);
        if unlink {
            Functions::sem_unlink(vm, path)?;
        }
        let name = if unlink { Handle::none() } else { name.own(vm) };
        Self::adopt(vm, cls, opened, kind, maxvalue, &name)
    }

    /// Opens again, in another process, the one that has a name.
    #[classmethod]
    fn _rebuild(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        _handle: &Obj<'h>,
        kind: i32,
        maxvalue: i32,
        name: &Obj<'h>,
    ) -> Res<'h> {
        if name.is_none() {
            return Err(vm.value_error("a SemLock that has no name cannot be rebuilt"));
        }
        let path = CText::new(vm, name)?;
        let opened = Opened(vm.system_call(&[], || Semaphore::open(&path.0, None))?);
        Self::adopt(vm, cls, opened, kind, maxvalue, name)
    }

    /// Takes it, waiting for up to so many seconds if it may block, and returns whether that succeeded.
    fn acquire(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "True"]
        block: Option<bool>,
        timeout: Nullable<f64>,
    ) -> Res<'h, bool> {
        let (view, semaphore) = (this.get(vm), this.get(vm).semaphore());
        let mut is_taken = view.style.get() == RECURSIVE_LOCK && view._is_mine(vm) || semaphore.try_take();
        if !is_taken && block != Some(false) {
            let end = timeout.0.map(clock_after);
            is_taken = vm.system_call(&[], move || semaphore.take(end.as_ref()))?;
        }
        if is_taken {
            this.get(vm).held.update(|held| held + 1);
            this.get(vm).taker.set(vm.thread.ident());
        }
        Ok(is_taken)
    }

    fn release(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let (view, semaphore) = (this.get(vm), this.get(vm).semaphore());
        let is_recursive = view.style.get() == RECURSIVE_LOCK;
        if is_recursive && !view._is_mine(vm) {
            return Err(vm.error(Builtin::AssertionError, "attempt to release recursive lock not owned by thread"));
        }
        if !is_recursive && semaphore.value() >= view.most.get() {
            return Err(vm.value_error("semaphore or lock released too many times"));
        }
        if !is_recursive || view.held.get() == 1 {
            semaphore.give().or_raise(vm)?;
        }
        this.get(vm).held.update(|held| held - 1);
        Ok(())
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        Self::acquire(vm, this, None, Nullable(None))
    }

    fn __exit__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _exception: &[Obj<'h>]) -> Res<'h, ()> {
        Self::release(vm, this)
    }

    /// How often this process has taken it, less how often it has released it.
    fn _count(&self, _vm: &Vm<'h>) -> i64 {
        self.held.get()
    }

    /// Whether this thread holds it.
    fn _is_mine(&self, vm: &Vm<'h>) -> bool {
        self.held.get() > 0 && self.taker.get() == vm.thread.ident()
    }

    fn _get_value(&self, _vm: &Vm<'h>) -> i32 {
        self.semaphore().value()
    }

    fn _is_zero(&self, _vm: &Vm<'h>) -> bool {
        self.semaphore().value() == 0
    }

    /// Forgets that the parent of this process held it.
    fn _after_fork(&self, _vm: &Vm<'h>) {
        self.held.set(0);
    }

    #[getter]
    fn handle(&self, _vm: &Vm<'h>) -> usize {
        self.semaphore().0.addr()
    }

    #[getter]
    fn kind(&self, _vm: &Vm<'h>) -> i32 {
        self.style.get()
    }

    #[getter]
    fn maxvalue(&self, _vm: &Vm<'h>) -> i32 {
        self.most.get()
    }

    #[getter]
    fn name(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.label().root(vm)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Removes the name of a semaphore.
    fn sem_unlink(vm: &mut Vm<'h>, name: CText) -> Res<'h, ()> {
        // SAFETY: it only reads the name.
        vm.system_call(&[], || check(unsafe { libc::sem_unlink(name.0.as_ptr()) })).map(drop)
    }
}
