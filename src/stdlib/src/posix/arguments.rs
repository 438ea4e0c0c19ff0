//! The kinds of argument that many functions of `posix` take.

use std::ffi::CString;
use std::os::fd::BorrowedFd;

use rustix::fs::AtFlags;

use crate::_io::DroppedWriters;
use crate::support::descriptor::{Fd, FsPath, try_fspath};
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

const MOST_GROUPS: usize = 65536;

pub fn link_flags(follow_symlinks: Option<bool>) -> AtFlags {
    if follow_symlinks == Some(false) { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() }
}

/// A file that is given by its path or its descriptor.
pub enum Target<'h> {
    Path(FsPath<'h>),
    Open(Fd),
}

impl<'h> FromArg<'_, 'h> for Target<'h> {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        if vm.slot(arg, TypeSlot::Index).is_some() {
            return Fd::read_number(vm, arg).map(Self::Open);
        }
        let path = try_fspath(vm, arg)?.ok_or_else(|| {
            let (Site { function, parameter }, actual) = (site, vm.type_name(arg));
            vm.type_error(format!(
                "{function}: {parameter} should be string, bytes, os.PathLike or integer, not {actual}"
            ))
        })?;
        FsPath::from_arg(vm, &path, site).map(Self::Path)
    }
}

impl<'h> Target<'h> {
    /// The argument, or else the current folder.
    pub fn or_here(vm: &mut Vm<'h>, target: Nullable<Self>) -> Res<'h, Self> {
        target.0.map_or_else(|| FsPath::new(vm, vm.root(vm.name("."))).map(Self::Path), Ok)
    }

    /// Refuses the options that make sense only with a path.
    pub fn check_options(
        &self,
        vm: &Vm<'h>,
        function: &str,
        dir_fd: &Nullable<Fd>,
        follow: Option<bool>,
    ) -> Res<'h, ()> {
        match self {
            Self::Open(_) if dir_fd.0.is_some() => {
                Err(vm.value_error(format!("{function}: can't specify dir_fd without matching path")))
            }
            Self::Open(_) if follow == Some(false) => {
                Err(vm.value_error(format!("{function}: cannot use fd and follow_symlinks together")))
            }
            _ => Ok(()),
        }
    }

    /// Call it before anything that depends on the file's contents or times.
    pub fn flush_dropped(&self, vm: &mut Vm<'h>, dir_fd: &Nullable<Fd>) -> Res<'h, ()> {
        match self {
            Self::Path(path) => path.flush_dropped(vm, dir_fd),
            Self::Open(fd) => vm.flush_dropped_on(*fd),
        }
    }

    /// Runs whichever system call suits.
    pub fn call<T: Send>(
        &self,
        vm: &mut Vm<'h>,
        on_path: impl FnMut(&CString) -> rustix::io::Result<T> + Send,
        mut on_descriptor: impl FnMut(BorrowedFd) -> rustix::io::Result<T> + Send,
    ) -> Res<'h, T> {
        match *self {
            Self::Path(ref path) => path.call(vm, on_path),
            Self::Open(fd) => vm.system_call(&[&Handle::small(fd.0)], || on_descriptor(fd.borrow()?)),
        }
    }
}

/// The number of a user or group. Programs write -1 for the one that stands for none.
#[derive(Clone, Copy)]
pub struct Id(pub u32);

impl Id {
    pub fn unless_none(self) -> Option<u32> {
        Some(self.0).filter(|&id| id != u32::MAX)
    }

    /// `role` is "uid" or "gid".
    pub fn read<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, role: &str) -> Res<'h, Self> {
        if vm.slot(value, TypeSlot::Index).is_none() {
            return Err(vm.type_error(format!("{role} should be integer, not {}", vm.type_name(value))));
        }
        match vm.to_i64_clamped(value)? {
            id @ -1..0xffff_ffff => Ok(Self(id as u32)),
            ..-1 => Err(vm.error(Builtin::OverflowError, format!("{role} is less than minimum"))),
            _ => Err(vm.error(Builtin::OverflowError, format!("{role} is greater than maximum"))),
        }
    }

    pub fn read_groups<'h>(vm: &mut Vm<'h>, groups: &Obj<'h>) -> Res<'h, Vec<u32>> {
        if vm.len(groups)? > MOST_GROUPS {
            return Err(vm.value_error("too many groups"));
        }
        vm.collect(groups)?.iter().map(|group| Ok(Self::read(vm, group, "gid")?.0)).collect()
    }
}

impl<'h> FromArg<'_, 'h> for Id {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        Self::read(vm, arg, if site.parameter.ends_with("uid") { "uid" } else { "gid" })
    }
}

impl<'h> IntoObj<'h> for Id {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        self.unless_none().map_or(-1, i64::from).into_obj(vm)
    }
}

/// A count of bytes, which the system would refuse if it were negative.
pub struct Count(pub usize);

impl<'h> FromArg<'_, 'h> for Count {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        vm.to_i64(arg)?.try_into().map(Self).map_err(|_| vm.os_error(&rustix::io::Errno::INVAL.into(), &[]))
    }
}
