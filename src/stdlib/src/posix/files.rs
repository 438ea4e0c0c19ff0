//! The functions of `posix` that make, move and remove names.

use rustix::fs::{self, AtFlags, FileType, Mode};
use rustix::process;

use super::arguments::Target;
use crate::support::Output;
use crate::support::descriptor::{Fd, File, FsPath, decode_name, fspath};
use tenure_runtime::prelude::*;

struct Files;

#[natives(FUNCTIONS)]
impl<'h> Files {
    /// The string or bytes that a path-like object stands for.
    fn fspath(vm: &mut Vm<'h>, #[kw] path: &Obj<'h>) -> Res<'h> {
        fspath(vm, path)
    }

    fn getcwd(vm: &mut Vm<'h>) -> Res<'h> {
        let folder = Self::getcwdb(vm)?;
        decode_name(vm, &folder.0)
    }

    fn getcwdb(vm: &mut Vm<'h>) -> Res<'h, Output> {
        // Unlike the kernel, the C library copes with a path of more than a page.
        let find = || {
            std::env::current_dir()
                .map_err(|error| rustix::io::Errno::from_io_error(&error).unwrap_or(rustix::io::Errno::IO))
        };
        Ok(Output(vm.system_call(&[], find)?.into_os_string().into_encoded_bytes()))
    }

    fn chdir(vm: &mut Vm<'h>, #[kw] path: Target<'h>) -> Res<'h, ()> {
        path.call(vm, |path| process::chdir(path), |fd| process::fchdir(fd))
    }

    fn fchdir(vm: &mut Vm<'h>, #[kw] fd: File) -> Res<'h, ()> {
        Self::chdir(vm, Target::Open(fd.0))
    }

    fn chroot(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>) -> Res<'h, ()> {
        path.call(vm, |path| process::chroot(path))
    }

    fn mkdir(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        #[default = "511"] mode: Option<u32>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        path.call(vm, |path| fs::mkdirat(Fd::folder(&dir_fd)?, path, Mode::from_bits_retain(mode.unwrap_or(0o777))))
    }

    /// Makes a named pipe.
    fn mkfifo(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        #[default = "438"] mode: Option<u32>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        Self::mknod(vm, path, Some(mode.unwrap_or(0o666) | libc::S_IFIFO), None, dir_fd)
    }

    /// Makes a file of the kind that the mode says.
    fn mknod(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        #[default = "384"] mode: Option<u32>,
        #[default = "0"] device: Option<usize>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        let (mode, device) = (mode.unwrap_or(0o600), device.unwrap_or(0) as u64);
        let kind = if mode & libc::S_IFMT == 0 { FileType::RegularFile } else { FileType::from_raw_mode(mode) };
        path.call(vm, |path| fs::mknodat(Fd::folder(&dir_fd)?, path, kind, Mode::from_raw_mode(mode), device))
    }

    fn rmdir(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h, ()> {
        path.call(vm, |path| fs::unlinkat(Fd::folder(&dir_fd)?, path, AtFlags::REMOVEDIR))
    }

    fn unlink(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h, ()> {
        path.call(vm, |path| fs::unlinkat(Fd::folder(&dir_fd)?, path, AtFlags::empty()))
    }

    /// The same as unlink().
    fn remove(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h, ()> {
        Self::unlink(vm, path, dir_fd)
    }

    fn rename(
        vm: &mut Vm<'h>,
        #[kw] src: FsPath<'h>,
        dst: FsPath<'h>,
        #[kw_only] src_dir_fd: Nullable<Fd>,
        dst_dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        src.flush_dropped(vm, &src_dir_fd)?;
        let rename = || fs::renameat(Fd::folder(&src_dir_fd)?, &src.bytes, Fd::folder(&dst_dir_fd)?, &dst.bytes);
        vm.system_call(&[&src.object, &dst.object], rename)
    }

    /// The same as rename().
    fn replace(
        vm: &mut Vm<'h>,
        #[kw] src: FsPath<'h>,
        dst: FsPath<'h>,
        #[kw_only] src_dir_fd: Nullable<Fd>,
        dst_dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        Self::rename(vm, src, dst, src_dir_fd, dst_dir_fd)
    }

    /// Gives a file a second name.
    fn link(
        vm: &mut Vm<'h>,
        #[kw] src: FsPath<'h>,
        dst: FsPath<'h>,
        #[kw_only] src_dir_fd: Nullable<Fd>,
        dst_dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        src.flush_dropped(vm, &src_dir_fd)?;
        let flags = if follow_symlinks == Some(false) { AtFlags::empty() } else { AtFlags::SYMLINK_FOLLOW };
        let link = || fs::linkat(Fd::folder(&src_dir_fd)?, &src.bytes, Fd::folder(&dst_dir_fd)?, &dst.bytes, flags);
        vm.system_call(&[&src.object, &dst.object], link)
    }

    fn symlink(
        vm: &mut Vm<'h>,
        #[kw] src: FsPath<'h>,
        dst: FsPath<'h>,
        #[default = "False"] _target_is_directory: Option<bool>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        vm.system_call(&[&src.object, &dst.object], || fs::symlinkat(&src.bytes, Fd::folder(&dir_fd)?, &dst.bytes))
    }

    fn readlink(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h> {
        let target = path.call(vm, |path| fs::readlinkat(Fd::folder(&dir_fd)?, path, []))?;
        path.same_kind(vm, target.as_bytes())
    }
}
