//! Long computations on bytes, which let other threads run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::prelude::*;

/// Less takes about as long as handing over the lock.
const LEAST_BYTES: usize = 16 << 10;

/// Runs `work` on `data`. If that is long and other threads exist, they run meanwhile, and `work` gets a copy.
pub fn crunch<'h, R: Send>(
    vm: &mut Vm<'h>,
    data: &BytesLike<'_, 'h>,
    work: impl FnOnce(&[u8]) -> R + Send,
) -> Res<'h, R> {
    if data.get(vm).len() < LEAST_BYTES || !vm.has_other_threads() {
        return Ok(work(data.get(vm)));
    }
    vm.reserve(data.get(vm).len())?;
    let copy = data.get(vm).to_vec();
    Ok(vm.unlocked(|| work(&copy)))
}

/// The state of a digest or a compressor, for [`crunch`] to work on. No thread may wait for the interpreter's lock
/// while it holds this one.
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> From<T> for Shared<T> {
    fn from(state: T) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
