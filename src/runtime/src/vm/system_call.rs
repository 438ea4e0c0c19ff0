//! Calls to the operating system, as Python makes them.

use rustix::io::Errno;
use tenure_gc::Depth;

use crate::prelude::*;

impl<'h> Vm<'h> {
    /// Runs `call` [unlocked](Self::unlocked), again after a signal. Its failure is an `OSError` that names `files`.
    pub fn system_call<T: Send>(
        &mut self,
        files: &[&Obj<'h>],
        mut call: impl FnMut() -> rustix::io::Result<T> + Send,
    ) -> Res<'h, T> {
        let mut has_collected = false;
        loop {
            match self.unlocked(&mut call) {
                Ok(result) => return Ok(result),
                Err(Errno::INTR) => self.handle_signals()?,
                // Under a tracing collector, dead files may be holding the descriptors.
                Err(Errno::MFILE | Errno::NFILE) if !std::mem::replace(&mut has_collected, true) => {
                    self.collect_garbage(Depth::Full);
                }
                Err(errno) => return Err(self.os_error(&errno.into(), files)),
            }
        }
    }
}
