//! One lock for each module that is being imported, so that no thread gets a module which another is still running.
//!
//! Where waiting would close a circle of threads, one gets the partial module, as it would in a circular import.

use crate::prelude::*;
use crate::vm::thread::ThreadId;

/// What importers wait by. No object has this identity.
const KEY: u64 = 0;

#[derive(Default)]
pub(crate) struct ModuleLocks {
    /// A thread may hold one more than once.
    held: Vec<(String, ThreadId)>,
    wanted: Vec<(String, ThreadId)>,
}

impl Vm<'_> {
    /// Whether some module in `sys.modules` may be one that another thread is still running.
    #[inline]
    pub(super) fn may_be_importing_elsewhere(&self) -> bool {
        self.has_other_threads() && !self.module_locks.held.is_empty()
    }

    /// Whether this thread is inside an import.
    #[inline]
    pub fn is_importing(&self) -> bool {
        self.module_locks.held.iter().any(|(_, owner)| *owner == self.thread.id())
    }

    fn module_owner(&self, name: &str) -> Option<ThreadId> {
        self.module_locks
            .held
            .iter()
            .find(|(held, owner)| held == name && self.is_alive(*owner))
            .map(|(_, owner)| *owner)
    }

    /// Whether another thread holds the lock of `name`, and is not itself waiting for this one.
    fn must_wait_for(&self, name: &str) -> bool {
        let wanted = &self.module_locks.wanted;
        let next = |thread: &ThreadId| self.module_owner(&wanted.iter().rfind(|(_, waiter)| waiter == thread)?.0);
        let mut chain = std::iter::successors(self.module_owner(name), next).take(wanted.len() + 1).peekable();
        self.has_other_threads() && chain.peek().is_some() && chain.all(|thread| thread != self.thread.id())
    }

    /// Returns whether this thread held it.
    pub(super) fn unlock_module(&mut self, name: &str) -> bool {
        let released = remove(&mut self.module_locks.held, name, self.thread.id());
        self.wake_all(KEY);
        released
    }
}

impl<'h> Vm<'h> {
    /// Waits until no other thread is importing `name`.
    pub(super) fn await_module(&mut self, name: &str) -> Res<'h, ()> {
        while self.must_wait_for(name) {
            self.module_locks.wanted.push((name.into(), self.thread.id()));
            let waited = self.wait(KEY, None);
            remove(&mut self.module_locks.wanted, name, self.thread.id());
            waited?;
        }
        Ok(())
    }

    pub(super) fn lock_module(&mut self, name: &str) -> Res<'h, ()> {
        self.await_module(name).map(|()| self.module_locks.held.push((name.into(), self.thread.id())))
    }
}

fn remove(entries: &mut Vec<(String, ThreadId)>, name: &str, thread: ThreadId) -> bool {
    entries.iter().rposition(|entry| entry.0 == name && entry.1 == thread).map(|index| entries.remove(index)).is_some()
}

struct ForImportlib;

#[natives(FUNCTIONS)]
impl<'h> ForImportlib {
    /// Takes the import lock of this name.
    fn _lock_module(vm: &mut Vm<'h>, name: String) -> Res<'h, ()> {
        vm.lock_module(&name)
    }

    /// Releases it, and returns whether this thread held it.
    fn _unlock_module(vm: &mut Vm<'h>, name: String) -> bool {
        vm.unlock_module(&name)
    }

    /// Whether any thread holds it.
    fn _is_module_locked(vm: &Vm<'h>, name: String) -> bool {
        vm.module_owner(&name).is_some()
    }
}
