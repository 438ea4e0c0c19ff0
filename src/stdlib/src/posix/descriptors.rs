//! The functions of `posix` that make, configure and close file descriptors.

use std::os::fd::IntoRawFd;

use rustix::fs::OFlags;
use rustix::io::FdFlags;
use rustix::pipe::PipeFlags;

use crate::_io::DroppedWriters;
use crate::support::descriptor::{Fd, FsPath};
use crate::support::system::{OrRaise, check_code, numeric_call};
use tenure_runtime::prelude::*;

/// Closes the descriptors from `first` to `last` that are open. It is safe between a fork and an exec.
pub fn close_range(first: i32, last: i32) {
    // Linux has had the call since 5.9.
    if first <= last && numeric_call!(syscall(libc::SYS_close_range, first, last, 0)).is_err() {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        (first..=last.min(limit.map_or(i32::MAX, |limit| limit as i32))).for_each(|fd| _ = Fd(fd).close());
    }
}

struct Descriptors;

#[natives(FUNCTIONS)]
impl<'h> Descriptors {
    /// Opens a file, and returns its descriptor.
    fn open(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        flags: u32,
        #[default = "511"] mode: Option<u32>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, i32> {
        let flags = OFlags::from_bits_retain(flags);
        let fd = path.open(vm, flags, mode.unwrap_or(0o777), &dir_fd)?;
        vm.list_descriptor(fd, flags);
        Ok(fd.0)
    }

    fn close(vm: &mut Vm<'h>, #[kw] fd: Fd) -> Res<'h, ()> {
        vm.flush_dropped_on(fd)?;
        vm.unlist_descriptor(fd);
        vm.unlocked(|| fd.close()).or_raise(vm)
    }

    /// Closes the descriptors from the first up to the second, ignoring errors.
    fn closerange(vm: &mut Vm<'h>, fd_low: i32, fd_high: i32) {
        vm.flush_all_dropped();
        vm.unlocked(|| close_range(fd_low.max(0), fd_high.saturating_sub(1)));
    }

    fn lseek(vm: &mut Vm<'h>, fd: Fd, position: i64, whence: i32) -> Res<'h, i64> {
        fd.call(vm, |_| numeric_call!(lseek(fd.0, position, whence)))
    }

    fn dup(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, i32> {
        Ok(fd.duplicate(vm)?.0)
    }

    /// Makes the second descriptor a copy of the first.
    fn dup2(vm: &mut Vm<'h>, #[kw] fd: Fd, fd2: Fd, #[default = "True"] inheritable: Option<bool>) -> Res<'h, i32> {
        vm.flush_dropped_on(fd2)?;
        vm.unlist_descriptor(fd2);
        vm.system_call(&[], || match inheritable {
            Some(false) => numeric_call!(dup3(fd.0, fd2.0, libc::O_CLOEXEC)),
            _ => numeric_call!(dup2(fd.0, fd2.0)),
        })
    }

    /// The descriptors for reading and for writing a new pipe.
    fn pipe(vm: &mut Vm<'h>) -> Res<'h, (i32, i32)> {
        Self::pipe2(vm, libc::O_CLOEXEC)
    }

    /// As pipe(), with just these flags.
    fn pipe2(vm: &mut Vm<'h>, flags: i32) -> Res<'h, (i32, i32)> {
        let (reader, writer) =
            vm.system_call(&[], || rustix::pipe::pipe_with(PipeFlags::from_bits_retain(flags as u32)))?;
        Ok((reader.into_raw_fd(), writer.into_raw_fd()))
    }

    fn get_inheritable(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, bool> {
        Ok(!fd.borrow().and_then(rustix::io::fcntl_getfd).or_raise(vm)?.contains(FdFlags::CLOEXEC))
    }

    fn set_inheritable(vm: &mut Vm<'h>, fd: Fd, inheritable: bool) -> Res<'h, ()> {
        fd.set_inheritable(inheritable).or_raise(vm)
    }

    fn get_blocking(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, bool> {
        fd.is_blocking().or_raise(vm)
    }

    fn set_blocking(vm: &mut Vm<'h>, fd: Fd, blocking: bool) -> Res<'h, ()> {
        fd.borrow().and_then(|fd| rustix::io::ioctl_fionbio(fd, !blocking)).or_raise(vm)
    }

    /// Takes, tests or releases a lock on so many bytes from the file's position.
    fn lockf(vm: &mut Vm<'h>, fd: Fd, command: i32, length: i64) -> Res<'h, ()> {
        fd.call(vm, |_| numeric_call!(lockf(fd.0, command, length))).map(drop)
    }

    /// Makes sure that the disk has room for a part of a file.
    #[expect(unsafe_code, reason = "the C library also serves file systems that lack the system call")]
    fn posix_fallocate(vm: &mut Vm<'h>, fd: Fd, offset: i64, length: i64) -> Res<'h, ()> {
        // SAFETY: it is given no pointer.
        fd.call(vm, |_| check_code(unsafe { libc::posix_fallocate(fd.0, offset, length) }))
    }

    /// Says how a part of a file will be read.
    #[expect(unsafe_code, reason = "the system is to judge the advice")]
    fn posix_fadvise(vm: &mut Vm<'h>, fd: Fd, offset: i64, length: i64, advice: i32) -> Res<'h, ()> {
        // SAFETY: it is given no pointer.
        fd.call(vm, |_| check_code(unsafe { libc::posix_fadvise(fd.0, offset, length, advice) }))
    }
}
