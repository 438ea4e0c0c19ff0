//! The functions of `posix` that read and change the status of files.

use std::ffi::CString;

use rustix::fs::{self, Access, AtFlags, Gid, Mode, Stat, StatVfs, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::arguments::{Id, Target, link_flags};
use super::record;
use crate::support::descriptor::{Fd, File, FsPath};
use crate::support::system::{SECOND, check};
use tenure_runtime::Library;
use tenure_runtime::object::{as_f64, to_bigint};
use tenure_runtime::prelude::*;

/// The status of `path`. In the packed library it is the executable's, with another mode and size.
fn status(library: Library, path: &CString, dir_fd: &Nullable<Fd>, flags: AtFlags) -> rustix::io::Result<Stat> {
    let Some(packed) = path.to_str().ok().filter(|path| Library::within(path).is_some()) else {
        return fs::statat(Fd::folder(dir_fd)?, path, flags);
    };
    let mut status = fs::stat(std::env::current_exe().unwrap_or_else(|_| "/".into()))?;
    status.st_ino = crc32fast::hash(path.as_bytes()).into();
    (status.st_mode, status.st_size) = match library.file(packed) {
        Some(file) => (libc::S_IFREG | 0o444, file.bytes().len() as i64),
        None if library.is_folder(packed) => (libc::S_IFDIR | 0o555, 0),
        None => return Err(Errno::NOENT),
    };
    Ok(status)
}

/// `os.stat`.
pub fn stat<'h>(vm: &mut Vm<'h>, target: &Target<'h>, dir_fd: &Nullable<Fd>, flags: AtFlags) -> Res<'h> {
    target.flush_dropped(vm, dir_fd)?;
    let library = vm.library;
    let status = target.call(vm, |path| status(library, path, dir_fd, flags), |fd| fs::fstat(fd))?;
    stat_result(vm, &status)
}

fn stat_result<'h>(vm: &mut Vm<'h>, status: &Stat) -> Res<'h> {
    let Stat { st_mode, st_ino, st_dev, st_nlink, st_uid, st_gid, st_size, st_blksize, st_blocks, st_rdev, .. } =
        *status;
    let times = [
        (status.st_atime, status.st_atime_nsec),
        (status.st_mtime, status.st_mtime_nsec),
        (status.st_ctime, status.st_ctime_nsec),
    ];
    let (whole, real) =
        (|n: i128| n.into_obj(vm), |(seconds, rest): (i64, _)| vm.new_float(seconds as f64 + rest as f64 * 1e-9));
    let exact = |(seconds, rest): (i64, _)| whole(i128::from(seconds) * i128::from(SECOND) + i128::from(rest));
    let [accessed, modified, changed] = times;
    #[rustfmt::skip]
    let values = vm.new_tuple([
        whole(st_mode.into())?, whole(st_ino.into())?, whole(st_dev.into())?, whole(st_nlink.into())?,
        whole(st_uid.into())?, whole(st_gid.into())?, whole(st_size.into())?,
        vm.new_int(accessed.0)?, vm.new_int(modified.0)?, vm.new_int(changed.0)?,
        real(accessed)?, real(modified)?, real(changed)?,
        exact(accessed)?, exact(modified)?, exact(changed)?,
        whole(st_blksize.into())?, whole(st_blocks.into())?, whole(st_rdev.into())?,
    ])?;
    record(vm, "stat_result", values)
}

fn statvfs_result<'h>(vm: &mut Vm<'h>, it: &StatVfs) -> Res<'h> {
    let counts = [it.f_bsize, it.f_frsize, it.f_blocks, it.f_bfree, it.f_bavail, it.f_files, it.f_ffree, it.f_favail];
    // The kernel marks its flags as valid with one more.
    let flags = it.f_flag.bits() & !0x20;
    record(vm, "statvfs_result", [&counts[..], &[flags, it.f_namemax, it.f_fsid]].concat())
}

/// One time of a `utime` argument, which counts in units of so many nanoseconds.
fn read_time<'h>(vm: &mut Vm<'h>, time: &Obj<'h>, unit: i128) -> Res<'h, Timespec> {
    let nanoseconds = match as_f64(time.peek(vm)).filter(|_| unit > 1) {
        Some(time) if time.is_nan() => return Err(vm.value_error("Invalid value NaN (not a number)")),
        Some(time) => {
            (time.floor() as i128).checked_mul(unit).map(|whole| whole + (time.rem_euclid(1.0) * 1e9) as i128)
        }
        None => {
            let whole = to_bigint(vm.index(time)?.peek(vm)).and_then(|whole| i128::try_from(whole).ok());
            whole.and_then(|whole| whole.checked_mul(unit))
        }
    };
    let split = |total: i128| {
        let (seconds, rest) = (total.div_euclid(SECOND.into()), total.rem_euclid(SECOND.into()));
        Some(Timespec { tv_sec: seconds.try_into().ok()?, tv_nsec: rest as _ })
    };
    nanoseconds
        .and_then(split)
        .ok_or_else(|| vm.error(Builtin::OverflowError, "timestamp out of range for platform time_t"))
}

fn read_times<'h>(vm: &mut Vm<'h>, pair: &Obj<'h>, unit: i128, complaint: &str) -> Res<'h, [Timespec; 2]> {
    if pair.view::<Tuple>(vm).is_none_or(|pair| pair.len() != 2) {
        return Err(vm.type_error(complaint));
    }
    let times = [0, 1].map(|index| pair.view::<Tuple>(vm).and_then(|pair| pair.items().get(index)).into_obj(vm));
    let [accessed, modified] = times.map(|time| read_time(vm, &*time?, unit));
    Ok([accessed?, modified?])
}

/// A device's number or a part of one. Programs write -1 for the one that stands for none.
fn read_device<'h>(vm: &mut Vm<'h>, number: &Obj<'h>, most: u64) -> Res<'h, Option<u64>> {
    match to_bigint(vm.index(number)?.peek(vm)).and_then(|number| i128::try_from(number).ok()) {
        Some(-1) => Ok(None),
        Some(number @ 0..) if number <= most.into() => Ok(Some(number as u64)),
        _ => Err(vm.error(Builtin::OverflowError, "the number is out of range for a device")),
    }
}

struct Status;

#[natives(FUNCTIONS)]
impl<'h> Status {
    /// The status of a file, which is given by its path or its descriptor.
    fn stat(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h> {
        path.check_options(vm, "stat", &dir_fd, follow_symlinks)?;
        stat(vm, &path, &dir_fd, link_flags(follow_symlinks))
    }

    /// As stat(), but of a symbolic link itself.
    fn lstat(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, #[kw_only] dir_fd: Nullable<Fd>) -> Res<'h> {
        stat(vm, &Target::Path(path), &dir_fd, AtFlags::SYMLINK_NOFOLLOW)
    }

    fn fstat(vm: &mut Vm<'h>, #[kw] fd: Fd) -> Res<'h> {
        let status = fd.call(vm, |fd| fs::fstat(fd))?;
        stat_result(vm, &status)
    }

    /// The status of the file system that holds a file.
    fn statvfs(vm: &mut Vm<'h>, #[kw] path: Target<'h>) -> Res<'h> {
        let status = path.call(vm, |path| fs::statvfs(path), |fd| fs::fstatvfs(fd))?;
        statvfs_result(vm, &status)
    }

    fn fstatvfs(vm: &mut Vm<'h>, fd: Fd) -> Res<'h> {
        Self::statvfs(vm, Target::Open(fd))
    }

    /// Whether the user may use a file in the ways that the mode says.
    fn access(
        vm: &mut Vm<'h>,
        #[kw] path: FsPath<'h>,
        mode: i32,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "False"] effective_ids: Option<bool>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> bool {
        let whose = if effective_ids == Some(true) { AtFlags::EACCESS } else { AtFlags::empty() };
        let (mode, flags) = (Access::from_bits_retain(mode as u32), link_flags(follow_symlinks) | whose);
        let name = &path.bytes;
        match Library::within(path.as_str()) {
            Some(_) => !mode.contains(Access::WRITE_OK) && status(vm.library, name, &dir_fd, flags).is_ok(),
            None => {
                vm.unlocked(|| Fd::folder(&dir_fd).and_then(|folder| fs::accessat(folder, name, mode, flags)).is_ok())
            }
        }
    }

    /// Sets a file's permissions.
    #[expect(unsafe_code, reason = "rustix never accepts the flag, even for a file that is no link")]
    fn chmod(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        mode: u32,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let (folder, flags) = (dir_fd.0.map_or(libc::AT_FDCWD, |fd| fd.0), link_flags(follow_symlinks).bits() as i32);
        // SAFETY: it only reads the path.
        let on_path = |path: &CString| match check(unsafe { libc::fchmodat(folder, path.as_ptr(), mode, flags) }) {
            Err(Errno::OPNOTSUPP) if flags != 0 => Ok(false),
            changed => changed.map(|_| true),
        };
        if path.call(vm, on_path, |fd| fs::fchmod(fd, Mode::from_bits_retain(mode)).map(|()| true))? {
            return Ok(());
        }
        Err(vm.error(Builtin::NotImplementedError, "chmod: follow_symlinks unavailable on this platform"))
    }

    fn fchmod(vm: &mut Vm<'h>, #[kw] fd: Fd, mode: u32) -> Res<'h, ()> {
        Self::chmod(vm, Target::Open(fd), mode, Nullable(None), None)
    }

    /// Sets a file's owner and group; -1 leaves one as it is.
    fn chown(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        uid: Id,
        gid: Id,
        #[kw_only] dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        path.check_options(vm, "chown", &dir_fd, follow_symlinks)?;
        let (owner, group) = (uid.unless_none().map(Uid::from_raw), gid.unless_none().map(Gid::from_raw));
        let on_path =
            |path: &CString| fs::chownat(Fd::folder(&dir_fd)?, path, owner, group, link_flags(follow_symlinks));
        path.call(vm, on_path, |fd| fs::fchown(fd, owner, group))
    }

    fn fchown(vm: &mut Vm<'h>, #[kw] fd: Fd, uid: Id, gid: Id) -> Res<'h, ()> {
        Self::chown(vm, Target::Open(fd), uid, gid, Nullable(None), None)
    }

    fn lchown(vm: &mut Vm<'h>, #[kw] path: FsPath<'h>, uid: Id, gid: Id) -> Res<'h, ()> {
        Self::chown(vm, Target::Path(path), uid, gid, Nullable(None), Some(false))
    }

    /// Sets when a file was last read and written, by default to now.
    fn utime(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        times: Nullable<&Obj<'h>>,
        #[kw_only] ns: Option<&Obj<'h>>,
        dir_fd: Nullable<Fd>,
        #[default = "True"] follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let [last_access, last_modification] = match (times.0, ns) {
            (Some(_), Some(_)) => {
                return Err(vm.value_error("utime: you may specify either 'times' or 'ns' but not both"));
            }
            (Some(seconds), None) => {
                read_times(vm, seconds, SECOND.into(), "utime: 'times' must be either a tuple of two ints or None")?
            }
            (None, Some(nanoseconds)) => read_times(vm, nanoseconds, 1, "utime: 'ns' must be a tuple of two ints")?,
            (None, None) => [Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }; 2],
        };
        path.check_options(vm, "utime", &dir_fd, follow_symlinks)?;
        path.flush_dropped(vm, &dir_fd)?;
        let times = Timestamps { last_access, last_modification };
        let on_path = |path: &CString| fs::utimensat(Fd::folder(&dir_fd)?, path, &times, link_flags(follow_symlinks));
        path.call(vm, on_path, |fd| fs::futimens(fd, &times))
    }

    /// Cuts or extends a file to a size.
    #[expect(unsafe_code, reason = "rustix can only truncate a file that is open")]
    fn truncate(vm: &mut Vm<'h>, #[kw] path: Target<'h>, length: i64) -> Res<'h, ()> {
        path.flush_dropped(vm, &Nullable(None))?;
        // SAFETY: it only reads the path.
        let on_path = |path: &CString| check(unsafe { libc::truncate(path.as_ptr(), length) }).map(drop);
        path.call(vm, on_path, |fd| fs::ftruncate(fd, length as u64))
    }

    fn ftruncate(vm: &mut Vm<'h>, fd: Fd, length: i64) -> Res<'h, ()> {
        Self::truncate(vm, Target::Open(fd), length)
    }

    /// Has a file written to the disk.
    fn fsync(vm: &mut Vm<'h>, #[kw] fd: File) -> Res<'h, ()> {
        fd.0.call(vm, |fd| fs::fsync(fd))
    }

    /// As fsync(), but for the times of the file.
    fn fdatasync(vm: &mut Vm<'h>, #[kw] fd: File) -> Res<'h, ()> {
        fd.0.call(vm, |fd| fs::fdatasync(fd))
    }

    /// Has every file written to the disk.
    fn sync(vm: &mut Vm<'h>) {
        vm.unlocked(fs::sync);
    }

    /// The major part of a device's number.
    fn major(vm: &mut Vm<'h>, device: &Obj<'h>) -> Res<'h, i64> {
        Ok(read_device(vm, device, u64::MAX)?.map_or(-1, |device| fs::major(device).into()))
    }

    /// The minor part of a device's number.
    fn minor(vm: &mut Vm<'h>, device: &Obj<'h>) -> Res<'h, i64> {
        Ok(read_device(vm, device, u64::MAX)?.map_or(-1, |device| fs::minor(device).into()))
    }

    /// A device's number, from its parts.
    fn makedev(vm: &mut Vm<'h>, major: &Obj<'h>, minor: &Obj<'h>) -> Res<'h, i128> {
        let [major, minor] = [major, minor].map(|part| read_device(vm, part, u32::MAX.into()));
        let [major, minor] = [major?, minor?].map(|part| part.map_or(u32::MAX, |part| part as u32));
        Ok(Some(fs::makedev(major, minor)).filter(|&device| device != u64::MAX).map_or(-1, i128::from))
    }
}
