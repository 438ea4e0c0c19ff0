//! `lock` and `RLock`.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::{Guarded, Mutex};

pub static LOCK: TypeSpec = TypeSpec::new::<Lock>("_thread.lock")
    .doc("A lock that cannot be taken again until some thread releases it.")
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&LOCK_METHODS]);
pub static RLOCK: TypeSpec = TypeSpec::new::<ReentrantLock>("_thread.RLock")
    .doc("A lock that the thread which holds it can take any number of times.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&RLOCK_METHODS]);

/// A number of seconds to wait, which may be negative.
#[derive(Clone, Copy)]
pub struct Timeout(pub f64);

impl Timeout {
    /// As many as a 64-bit count of nanoseconds holds.
    pub const MAX_SECONDS: f64 = 9_223_372_036.0;

    /// `None` if it is negative.
    pub fn length(self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.0).ok()
    }

    pub fn deadline(self) -> Option<Instant> {
        Instant::now().checked_add(self.length()?)
    }
}

impl<'h> FromArg<'_, 'h> for Timeout {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        match f64::from_arg(vm, arg, site)? {
            seconds if seconds.is_nan() => Err(vm.value_error("Invalid value NaN (not a number)")),
            seconds if seconds.abs() > Self::MAX_SECONDS => {
                Err(vm.error(Builtin::OverflowError, "timeout value is too large"))
            }
            seconds => Ok(Self(seconds)),
        }
    }
}

/// How long the arguments of `acquire` say to wait.
#[inline]
fn patience<'h>(vm: &Vm<'h>, blocking: Option<bool>, timeout: Option<Timeout>) -> Res<'h, Option<Duration>> {
    match (blocking, timeout.filter(|timeout| timeout.0 != -1.0).map(Timeout::length)) {
        (Some(false), None) => Ok(Some(Duration::ZERO)),
        (Some(false), Some(_)) => Err(vm.value_error("can't specify a timeout for a non-blocking call")),
        (_, Some(None)) => Err(vm.value_error("timeout value must be a non-negative number")),
        (_, length) => Ok(length.flatten()),
    }
}

fn describe<'h>(vm: &Vm<'h>, lock: &impl Guarded<'h>, details: &str) -> String {
    let state = if lock.mutex().owner.get() == 0 { "unlocked" } else { "locked" };
    format!("<{state} {} object{details} at {:#x}>", vm.type_name(lock.as_any()), vm.identity(lock.as_any()))
}

layout! {
    /// A `lock`.
    pub struct Lock<'h> { plain: { mutex: Mutex } }
}

impl<'h> Guarded<'h> for Lock<'h> {
    fn mutex(&self) -> &Mutex {
        &self.mutex
    }
}

#[natives(LOCK_METHODS)]
impl<'h> Lock<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        describe(vm, self, "")
    }

    /// Takes the lock, waiting for it as the arguments say. Returns whether it did.
    fn acquire(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "True"]
        blocking: Option<bool>,
        #[default = "-1"] timeout: Option<Timeout>,
    ) -> Res<'h, bool> {
        vm.acquire(this, patience(vm, blocking, timeout)?)
    }

    /// Releases the lock, whichever thread took it.
    fn release(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        self.locked(vm)
            .then(|| vm.release_mutex(self))
            .ok_or_else(|| vm.error(Builtin::RuntimeError, "release unlocked lock"))
    }

    /// Whether some thread holds it.
    fn locked(&self, _vm: &Vm<'h>) -> bool {
        self.mutex.owner.get() != 0
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        vm.acquire(this, None)
    }

    fn __exit__(&self, vm: &Vm<'h>, _details: &[Obj<'h>]) -> Res<'h, ()> {
        self.release(vm)
    }

    fn _at_fork_reinit(&self, _vm: &Vm<'h>) {
        self.mutex.owner.set(0);
    }
}

layout! {
    /// An `RLock`.
    pub struct ReentrantLock<'h> { plain: { mutex: Mutex, depth: Cell<u64> } }
}

impl<'h> Guarded<'h> for ReentrantLock<'h> {
    fn mutex(&self) -> &Mutex {
        &self.mutex
    }
}

impl<'h> ReentrantLock<'h> {
    #[inline]
    fn take(vm: &mut Vm<'h>, this: &Obj<'h, Self>, patience: Option<Duration>) -> Res<'h, bool> {
        let is_taken = this.get(vm)._is_owned(vm) || vm.acquire(this, patience)?;
        this.get(vm).depth.update(|depth| depth.saturating_add(is_taken.into()));
        Ok(is_taken)
    }

    fn check_owned(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        if self._is_owned(vm) {
            Ok(())
        } else {
            Err(vm.error(Builtin::RuntimeError, "cannot release un-acquired lock"))
        }
    }
}

#[natives(RLOCK_METHODS)]
impl<'h> ReentrantLock<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        describe(vm, self, &format!(" owner={} count={}", self.mutex.owner.get(), self.depth.get()))
    }

    /// Takes the lock once more, waiting for another thread as the arguments say. Returns whether it did.
    fn acquire(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "True"]
        blocking: Option<bool>,
        #[default = "-1"] timeout: Option<Timeout>,
    ) -> Res<'h, bool> {
        Self::take(vm, this, patience(vm, blocking, timeout)?)
    }

    /// Undoes one acquire() of this thread's.
    fn release(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        self.check_owned(vm)?;
        self.depth.update(|depth| depth.saturating_sub(1));
        if self.depth.get() == 0 {
            vm.release_mutex(self);
        }
        Ok(())
    }

    /// Whether some thread holds it.
    fn locked(&self, _vm: &Vm<'h>) -> bool {
        self.mutex.owner.get() != 0
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        Self::take(vm, this, None)
    }

    fn __exit__(&self, vm: &Vm<'h>, _details: &[Obj<'h>]) -> Res<'h, ()> {
        self.release(vm)
    }

    fn _is_owned(&self, vm: &Vm<'h>) -> bool {
        self.mutex.owner.get() == vm.thread.ident()
    }

    fn _recursion_count(&self, vm: &Vm<'h>) -> u64 {
        if self._is_owned(vm) { self.depth.get() } else { 0 }
    }

    /// Releases it wholly, for a condition variable, and returns what restores it.
    fn _release_save(&self, vm: &Vm<'h>) -> Res<'h, (u64, u64)> {
        self.check_owned(vm)?;
        vm.release_mutex(self);
        Ok((self.depth.take(), vm.thread.ident()))
    }

    fn _acquire_restore(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
        let depth = state.get(vm).items().get(0).and_then(|depth| u64::try_from(depth.as_int()?).ok());
        let depth = depth.ok_or_else(|| vm.type_error("the state must be one from _release_save()"))?;
        // The caller goes on as if it held the lock, so even an interrupted wait must end with it.
        let mut outcome = Ok(());
        while let Err(error) = Self::take(vm, this, None) {
            outcome = Err(error);
        }
        this.get(vm).depth.set(depth);
        outcome
    }

    fn _at_fork_reinit(&self, _vm: &Vm<'h>) {
        self.mutex.owner.set(0);
        self.depth.set(0);
    }
}
