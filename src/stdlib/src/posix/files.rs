//! The functions of `posix` that work on paths.

use std::ffi::CString;

use rustix::fs::{self, Access, AtFlags, CWD, Mode, OFlags, Stat, Timespec, Timestamps};
use rustix::io::Errno;

use super::record;
use crate::support::descriptor::{Fd, FsPath, decode_name, fspath};
use tenure_runtime::Library;
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

fn link_flags(follow_symlinks: Option<bool>) -> AtFlags {
    if follow_symlinks == Some(false) { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() }
}

/// The status of `path`. In the packed library it is the executable's, with another mode and size.
fn status(library: Library, path: &CString, dir_fd: &Nullable<Fd>, flags: AtFlags) -> rustix::io::Result<Stat> {
    let Some(packed) = path.to_str().ok().filter(|path| Library::within(path).is_some()) else {
        return fs::statat(Fd::folder(dir_fd)?, path, flags);
    };
    let mut status = fs::stat(std::env::current_exe().unwrap_or_else(|_| "/".into()))?;
    status.st_ino = crc32fast::hash(path.as_bytes()).into();
    (status.st_mode, status.st_size) = match library.source(packed) {
        Some(source) => (libc::S_IFREG | 0o444, source.len() as i64),
        None if library.is_folder(packed) => (libc::S_IFDIR | 0o555, 0),
        None => return Err(Errno::NOENT),
    };
    Ok(status)
}

fn stat_result<'h>(vm: &mut Vm<'h>, status: &Stat) -> Res<'h> {
    let Stat { st_mode, st_ino, st_dev, st_nlink, st_uid, st_gid, st_size, st_blksize, st_blocks, st_rdev, .. } =
        *status;
    let times = [
        (status.st_atime, status.st_atime_nsec),
        (status.st_mtime, status.st_mtime_nsec),
        (status.st_ctime, status.st_ctime_nsec),
    ];
    let int = |n: i128| n.into_obj(vm);
    let identity =
        [st_mode.into(), st_ino.into(), st_dev.into(), st_nlink.into(), st_uid.into(), st_gid.into(), st_size.into()];
    let mut values = Vec::from(identity.map(int));
    values.extend(times.map(|(seconds, _)| int(seconds.into())));
    values.extend(times.map(|(seconds, nanoseconds)| vm.new_float(seconds as f64 + nanoseconds as f64 * 1e-9)));
    values
        .extend(times.map(|(seconds, nanoseconds)| int(i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds))));
    values.extend([st_blksize.into(), st_blocks.into(), st_rdev.into()].map(int));
    record(vm, "stat_result", values)
}

fn names_in(library: Library, folder: &CString) -> rustix::io::Result<Vec<Vec<u8>>> {
    let mut names: Vec<_> = library.children(folder.to_str().unwrap_or_default()).into_iter().map(Vec::from).collect();
    if names.is_empty() {
        let folder = fs::open(folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        names = fs::Dir::new(folder)?
            .map(|entry| Ok(entry?.file_name().to_bytes().into()))
            .collect::<Result<_, Errno>>()?;
        names.retain(|name| name != b"." && name != b"..");
    }
    Ok(names)
}

/// The two times of a `utime` argument, which counts in units of so many nanoseconds.
fn read_times<'h>(vm: &mut Vm<'h>, pair: &Obj<'h>, unit: i128) -> Res<'h, [Timespec; 2]> {
    let Ok(times) = <[_; 2]>::try_from(vm.collect(pair)?) else {
        return Err(vm.type_error("utime: 'times' must be either a tuple of two ints or None"));
    };
    let mut read = |time: &Obj<'h>| -> Res<'h, Timespec> {
        let nanoseconds = match tenure_runtime::object::as_f64(time.peek(vm)) {
            Some(time) => (time.floor() as i64 as i128) * unit + ((time - time.floor()) * unit as f64) as i128,
            None => i128::from(vm.to_i64(time)?) * unit,
        };
        Ok(Timespec {
            tv_sec: nanoseconds.div_euclid(1_000_000_000) as i64,
            tv_nsec: nanoseconds.rem_euclid(1_000_000_000) as _,
        })
    };
    Ok([read(&times[0])?, read(&times[1])?])
}

struct Files;

#[natives(FUNCTIONS)]
impl<'h> Files {
    /// The string or bytes that a path-like object stands for.
    fn fspath(vm: &mut Vm<'h>, #[kw] path: &Obj<'h>) -> Res<'h> {
        fspath(vm, path)
    }

    /// The status of a file, which is given by its path or its descriptor.
    fn stat(
        vm: &mut Vm<'h>,
        #[kw] path: &Obj<'h>,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h> {
        let site = Site { function: "stat", parameter: "path" };
        if vm.slot(path, TypeSlot::Index).is_some() {
            return Fd::from_arg(vm, path, &site).and_then(|fd| Self::fstat(vm, fd));
        }
        let path = FsPath::from_arg(vm, path, &site)?;
        path.flush_dropped(vm, &dir_fd)?;
        let library = vm.library;
        let status = path.call(vm, |path| status(library, path, &dir_fd, link_flags(follow_symlinks)))?;
        stat_result(vm, &status)
    }

    /// As stat(), but of a symbolic link itself.
    fn lstat(vm: &mut Vm<'h>, #[kw] path: &Obj<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h> {
        Self::stat(vm, path, dir_fd, Some(false))
    }

    fn fstat(vm: &mut Vm<'h>, #[kw] fd: Fd) -> Res<'h> {
        let status = fd.call(vm, |fd| fs::fstat(fd))?;
        stat_result(vm, &status)
    }

    /// Whether the user may use a file in the ways that the mode says.
    fn access(
        vm: &Vm<'h>,
        #[kw] path: FsPath<'h>,
        mode: u32,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> bool {
        let (mode, flags) = (Access::from_bits_retain(mode), link_flags(follow_symlinks));
        match Library::within(path.as_str()) {
            Some(_) => !mode.contains(Access::WRITE_OK) && status(vm.library, &path.bytes, &dir_fd, flags).is_ok(),
            None => Fd::folder(&dir_fd).and_then(|folder| fs::accessat(folder, &path.bytes, mode, flags)).is_ok(),
        }
    }

    /// The names in a folder, by default the current one.
    fn listdir(vm: &mut Vm<'h>, #[kw] path: Nullable<FsPath<'h>>) -> Res<'h, Vec<Handle<'h>>> {
        let path = path.0.map_or_else(|| FsPath::new(vm, vm.root(vm.name("."))), Ok)?;
        let library = vm.library;
        path.call(vm, |folder| names_in(library, folder))?.iter().map(|name| path.same_kind(vm, name)).collect()
    }

    fn getcwd(vm: &mut Vm<'h>) -> Res<'h> {
        let folder = vm.system_call(&[], || rustix::process::getcwd([]))?;
        decode_name(vm, folder.as_bytes())
    }

    fn chdir(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>) -> Res<'h, ()> {
        path.call(vm, |path| rustix::process::chdir(path))
    }

    fn mkdir(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        #[default = "511"] mode: Option<u32>,
        #[kw_only] dir_fd: Nullable<Fd>,
    ) -> Res<'h, ()> {
        path.call(vm, |path| fs::mkdirat(Fd::folder(&dir_fd)?, path, Mode::from_bits_retain(mode.unwrap_or(0o777))))
    }

    fn rmdir(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h, ()> {
        path.call(vm, |path| fs::unlinkat(Fd::folder(&dir_fd)?, path, AtFlags::REMOVEDIR))
    }

    fn unlink(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h, ()> {
        path.call(vm, |path| fs::unlinkat(Fd::folder(&dir_fd)?, path, AtFlags::empty()))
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

    fn link(vm: &mut Vm<'h>, #[kw] src: FsPath<'h>, dst: FsPath<'h>) -> Res<'h, ()> {
        src.flush_dropped(vm, &Nullable(None))?;
        vm.system_call(&[&src.object, &dst.object], || {
            fs::linkat(CWD, &src.bytes, CWD, &dst.bytes, AtFlags::SYMLINK_FOLLOW)
        })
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

    fn chmod(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        mode: u32,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        if follow_symlinks == Some(false) {
            return Err(vm.error(Builtin::NotImplementedError, "chmod: follow_symlinks unavailable on this platform"));
        }
        path.call(vm, |path| fs::chmodat(Fd::folder(&dir_fd)?, path, Mode::from_bits_retain(mode), AtFlags::empty()))
    }

    /// Sets a file's owner and group; -1 leaves one as it is.
    fn chown(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        uid: i64,
        gid: i64,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let id = |id| match u32::try_from(id) {
            Ok(id) if id != u32::MAX => Ok(Some(id)),
            _ if id == -1 => Ok(None),
            _ => Err(vm.error(Builtin::OverflowError, format!("{id} is not the number of a user or group"))),
        };
        let (owner, group) = (id(uid)?.map(fs::Uid::from_raw), id(gid)?.map(fs::Gid::from_raw));
        let flags = if follow_symlinks == Some(false) { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() };
        path.call(vm, |path| fs::chownat(Fd::folder(&dir_fd)?, path, owner, group, flags))
    }

    fn lchown(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, uid: i64, gid: i64) -> Res<'h, ()> {
        Self::chown(vm, path, uid, gid, Nullable(None), Some(false))
    }

    /// Sets when a file was last read and written, by default to now.
    fn utime(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        times: Nullable<&Obj<'h>>,
        #[kw_only] ns: Option<&Obj<'h>>,
        dir_fd: Nullable<Fd>,
        follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let [last_access, last_modification] = match (times.0, ns) {
            (Some(_), Some(_)) => {
                return Err(vm.value_error("utime: you may specify either 'times' or 'ns' but not both"));
            }
            (Some(seconds), None) => read_times(vm, seconds, 1_000_000_000)?,
            (None, Some(nanoseconds)) => read_times(vm, nanoseconds, 1)?,
            (None, None) => [Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }; 2],
        };
        path.flush_dropped(vm, &dir_fd)?;
        let times = Timestamps { last_access, last_modification };
        path.call(vm, |path| fs::utimensat(Fd::folder(&dir_fd)?, path, &times, link_flags(follow_symlinks)))
    }
}
