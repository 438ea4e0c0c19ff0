//! `_posixshmem`.

use std::os::fd::IntoRawFd;

use rustix::fs::Mode;
use rustix::shm;

use crate::support::descriptor::FsPath;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule =
    NativeModule::new("_posixshmem", |vm, module| module.get(vm).add_functions(vm, FUNCTIONS));

struct SharedMemory;

#[natives(FUNCTIONS)]
impl<'h> SharedMemory {
    /// Opens shared memory by its name, and returns a descriptor.
    fn shm_open(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        flags: u32,
        #[default = "511"] mode: Option<u32>,
    ) -> Res<'h, i32> {
        let (flags, mode) = (shm::OFlags::from_bits_retain(flags), Mode::from_bits_retain(mode.unwrap_or(0o777)));
        path.call(vm, |name| shm::open(name, flags, mode)).map(IntoRawFd::into_raw_fd)
    }

    /// Removes the name of shared memory, which lasts while any process uses it.
    fn shm_unlink(vm: &mut Vm<'h>, path: FsPath<'h>) -> Res<'h, ()> {
        path.call(vm, |name| shm::unlink(name))
    }
}
