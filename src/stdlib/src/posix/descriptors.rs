//! The functions of `posix` that work on file descriptors.

use std::os::fd::IntoRawFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};

use super::record;
use crate::_io::DroppedWriters;
use crate::support::descriptor::{Fd, FsPath, copy_of};
use tenure_runtime::prelude::*;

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
        fd.close().map_err(|errno| vm.os_error(&errno.into(), &[]))
    }

    /// Up to so many bytes from one read.
    fn read(vm: &mut Vm<'h>, fd: Fd, length: i64) -> Res<'h> {
        let length = length.try_into().map_err(|_| vm.os_error(&Errno::INVAL.into(), &[]))?;
        vm.flush_dropped_for_reader(vm.writers().identify(fd), fd)?;
        let bytes = fd.read(vm, length)?.ok_or_else(|| vm.os_error(&Errno::AGAIN.into(), &[]))?;
        vm.new_bytes(&bytes).into_obj(vm)
    }

    /// Writes some of the bytes, and returns how many.
    fn write(vm: &mut Vm<'h>, fd: Fd, data: &Obj<'h>) -> Res<'h, usize> {
        let bytes = copy_of(vm, data)?;
        fd.call(vm, |fd| rustix::io::write(fd, &bytes))
    }

    fn lseek(vm: &mut Vm<'h>, fd: Fd, position: i64, whence: i32) -> Res<'h, u64> {
        fd.call(vm, |_| fd.seek(position, whence))
    }

    fn dup(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, i32> {
        vm.system_call(&[], || rustix::io::fcntl_dupfd_cloexec(fd.borrow()?, 0)).map(IntoRawFd::into_raw_fd)
    }

    /// Makes the second descriptor a copy of the first.
    #[expect(unsafe_code, reason = "rustix can only replace a descriptor that Rust owns")]
    fn dup2(vm: &mut Vm<'h>, #[kw] fd: Fd, fd2: Fd, #[default = "True"] inheritable: Option<bool>) -> Res<'h, i32> {
        vm.flush_dropped_on(fd2)?;
        vm.unlist_descriptor(fd2);
        // SAFETY: no Rust value owns a descriptor while Python code runs.
        if unsafe { libc::dup2(fd.0, fd2.0) } < 0 {
            return Err(vm.os_error(&std::io::Error::last_os_error(), &[]));
        }
        Self::set_inheritable(vm, fd2, inheritable != Some(false)).map(|()| fd2.0)
    }

    /// The descriptors for reading and for writing a new pipe.
    fn pipe(vm: &mut Vm<'h>) -> Res<'h, (i32, i32)> {
        let (reader, writer) = vm.system_call(&[], || rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC))?;
        Ok((reader.into_raw_fd(), writer.into_raw_fd()))
    }

    fn isatty(_vm: &Vm<'h>, fd: Fd) -> bool {
        fd.is_terminal()
    }

    fn fsync(vm: &mut Vm<'h>, #[kw] fd: &Obj<'h>) -> Res<'h, ()> {
        let number = if fd.as_int().is_some() { fd.own(vm) } else { vm.call_method(fd, "fileno", &[])? };
        let fd = Fd(vm.to_i64(&number)?.try_into().unwrap_or(-1));
        fd.call(vm, |fd| rustix::fs::fsync(fd))
    }

    fn ftruncate(vm: &mut Vm<'h>, fd: Fd, length: i64) -> Res<'h, ()> {
        fd.call(vm, |fd| rustix::fs::ftruncate(fd, length as u64))
    }

    fn fchmod(vm: &mut Vm<'h>, #[kw] fd: Fd, mode: u32) -> Res<'h, ()> {
        vm.system_call(&[], || rustix::fs::fchmod(fd.borrow()?, Mode::from_bits_retain(mode)))
    }

    fn get_inheritable(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, bool> {
        Ok(!vm.system_call(&[], || rustix::io::fcntl_getfd(fd.borrow()?))?.contains(FdFlags::CLOEXEC))
    }

    fn set_inheritable(vm: &mut Vm<'h>, fd: Fd, inheritable: bool) -> Res<'h, ()> {
        let flags = if inheritable { FdFlags::empty() } else { FdFlags::CLOEXEC };
        vm.system_call(&[], || rustix::io::fcntl_setfd(fd.borrow()?, flags))
    }

    fn get_blocking(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, bool> {
        Ok(!vm.system_call(&[], || rustix::fs::fcntl_getfl(fd.borrow()?))?.contains(OFlags::NONBLOCK))
    }

    fn set_blocking(vm: &mut Vm<'h>, fd: Fd, blocking: bool) -> Res<'h, ()> {
        vm.system_call(&[], || rustix::io::ioctl_fionbio(fd.borrow()?, !blocking))
    }

    /// The columns and lines of a terminal, by default that of standard output.
    fn get_terminal_size(vm: &mut Vm<'h>, fd: Option<Fd>) -> Res<'h> {
        let size =
            vm.system_call(&[], || rustix::termios::tcgetwinsize(fd.unwrap_or(Fd(libc::STDOUT_FILENO)).borrow()?))?;
        record(vm, "terminal_size", (size.ws_col, size.ws_row))
    }
}
