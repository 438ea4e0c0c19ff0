//! File descriptors and paths, as programs give them to system calls.

use std::cell::Cell;
use std::ffi::{CString, OsStr};
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{AtFlags, FileType, MemfdFlags, Mode, OFlags, SeekFrom};
use rustix::io::{Errno, FdFlags};
use tenure_gc::OutOfMemory;

use super::system::numeric_call;
use crate::_io::DroppedWriters;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::object::{FromArg, Site, is_int};
use tenure_runtime::prelude::*;

/// A read of more bytes than this first finds out how many there can be.
const LARGE_READ: usize = 1 << 20;

/// Makes room in `bytes` for `more`, where the program chose how many.
pub fn grow<'h>(vm: &mut Vm<'h>, bytes: &mut Vec<u8>, more: usize) -> Res<'h, ()> {
    vm.reserve(bytes.len().saturating_add(more))?;
    Ok(bytes.try_reserve(more).map_err(|_| OutOfMemory)?)
}

/// The bytes of a bytes-like object, where a signal's handler cannot move or change them.
pub fn copy_of<'h>(vm: &mut Vm<'h>, buffer: &Obj<'h>) -> Res<'h, Vec<u8>> {
    let (buffer, mut copy) = (vm.bytes_like(buffer)?, Vec::new());
    grow(vm, &mut copy, buffer.get(vm).len())?;
    copy.extend_from_slice(buffer.get(vm));
    Ok(copy)
}

/// The size of a writable bytes-like object.
pub fn room_in<'h>(vm: &mut Vm<'h>, buffer: &Obj<'h>) -> Res<'h, usize> {
    vm.with_buffer_mut(buffer, |room| room.len())
}

/// Copies `bytes` into writable `buffers`, filling one after another.
pub fn scatter<'a, 'h: 'a>(
    vm: &mut Vm<'h>,
    mut bytes: &[u8],
    buffers: impl IntoIterator<Item = &'a Obj<'h>>,
) -> Res<'h, ()> {
    for buffer in buffers {
        bytes = vm.with_buffer_mut(buffer, |room| {
            let (part, rest) = bytes.split_at(bytes.len().min(room.len()));
            room[..part.len()].copy_from_slice(part);
            rest
        })?;
    }
    if bytes.is_empty() { Ok(()) } else { Err(vm.error(Builtin::BufferError, "the buffer shrank during the read")) }
}

/// The number of a file descriptor, which need not be open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fd(pub i32);

impl Fd {
    #[expect(unsafe_code, reason = "Python programs name descriptors by number")]
    pub fn borrow(self) -> rustix::io::Result<BorrowedFd<'static>> {
        // SAFETY: it is only passed to the kernel, which rejects a number that is not open.
        if self.0 < 0 { Err(Errno::BADF) } else { Ok(unsafe { BorrowedFd::borrow_raw(self.0) }) }
    }

    /// The descriptor that `file` is, or that its `fileno()` returns.
    pub fn of_file<'h>(vm: &mut Vm<'h>, file: &Obj<'h>) -> Res<'h, Self> {
        let number = if is_int(file) {
            file.own(vm)
        } else {
            let method = vm.get_optional_attr(file, vm.name("fileno"))?;
            vm.call(&*method.ok_or_else(|| vm.type_error("argument must be an int, or have a fileno() method."))?, &[])?
        };
        if !is_int(&number) {
            return Err(vm.type_error("fileno() returned a non-integer"));
        }
        let number = if is_int(file) { Self::read_number(vm, &number)? } else { Self::fit(vm, &number)? };
        if number.0 < 0 {
            return Err(vm.value_error(format!("file descriptor cannot be a negative integer ({})", number.0)));
        }
        Ok(number)
    }

    /// The descriptor that an integer is. A bool is likely to be a mistake.
    pub fn read_number<'h>(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h, Self> {
        if vm.is_exact(number, Builtin::Bool) {
            vm.warn(Builtin::RuntimeWarning, "bool is used as a file descriptor")?;
        }
        Self::fit(vm, number)
    }

    fn fit<'h>(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h, Self> {
        let number = vm.to_i64_clamped(number)?;
        let complaint = if number < 0 { "fd is less than minimum" } else { "fd is greater than maximum" };
        number.try_into().map(Self).map_err(|_| vm.error(Builtin::OverflowError, complaint))
    }

    pub fn close(self) -> rustix::io::Result<()> {
        numeric_call!(close(self.0)).map(drop)
    }

    /// A copy that child processes do not inherit.
    pub fn duplicate<'h>(self, vm: &mut Vm<'h>) -> Res<'h, Self> {
        vm.system_call(&[], || rustix::io::fcntl_dupfd_cloexec(self.borrow()?, 0)).map(|copy| Self(copy.into_raw_fd()))
    }

    pub fn set_inheritable(self, inheritable: bool) -> rustix::io::Result<()> {
        rustix::io::fcntl_setfd(self.borrow()?, if inheritable { FdFlags::empty() } else { FdFlags::CLOEXEC })
    }

    pub fn is_blocking(self) -> rustix::io::Result<bool> {
        Ok(!rustix::fs::fcntl_getfl(self.borrow()?)?.contains(OFlags::NONBLOCK))
    }

    pub fn is_terminal(self) -> bool {
        self.borrow().is_ok_and(rustix::termios::isatty)
    }

    /// Up to `count` bytes, and none at the end; `None` if the read would block.
    #[expect(unsafe_code, reason = "zeroing the room would cost more than most reads")]
    pub fn read<'h>(self, vm: &mut Vm<'h>, count: usize) -> Res<'h, Option<Vec<u8>>> {
        let count = if count > LARGE_READ { count.min(self.most_readable().max(LARGE_READ)) } else { count };
        let mut bytes = Vec::new();
        grow(vm, &mut bytes, count)?;
        let room = &mut bytes.spare_capacity_mut()[..count];
        let read = || unless_blocked(rustix::io::read(self.borrow()?, &mut *room).map(|(filled, _)| filled.len()));
        let Some(filled) = vm.system_call(&[], read)? else { return Ok(None) };
        // SAFETY: the system has written so many.
        unsafe { bytes.set_len(filled) };
        Ok(Some(bytes))
    }

    /// The size of a regular file, and nothing for a pipe or terminal, whose reads are short anyway.
    fn most_readable(self) -> usize {
        let Ok(status) = self.borrow().and_then(rustix::fs::fstat) else { return 0 };
        match FileType::from_raw_mode(status.st_mode) {
            FileType::CharacterDevice | FileType::BlockDevice if !self.is_terminal() => usize::MAX,
            _ => status.st_size as usize,
        }
    }

    /// Runs a system call on the contents of the file.
    pub fn call<'h, T: Send>(
        self,
        vm: &mut Vm<'h>,
        mut call: impl FnMut(BorrowedFd) -> rustix::io::Result<T> + Send,
    ) -> Res<'h, T> {
        vm.flush_dropped_on(self)?;
        vm.system_call(&[], || call(self.borrow()?))
    }

    pub fn seek(self, offset: i64, whence: i32) -> rustix::io::Result<u64> {
        let target = match whence {
            libc::SEEK_SET => SeekFrom::Start(offset as u64),
            libc::SEEK_CUR => SeekFrom::Current(offset),
            libc::SEEK_END => SeekFrom::End(offset),
            _ => return Err(Errno::INVAL),
        };
        rustix::fs::seek(self.borrow()?, target)
    }

    /// The folder that a `dir_fd` argument stands for.
    pub fn folder(dir_fd: &Nullable<Self>) -> rustix::io::Result<BorrowedFd<'static>> {
        dir_fd.0.map_or(Ok(rustix::fs::CWD), Self::borrow)
    }
}

/// Turns "would block" into `None`.
pub fn unless_blocked<T>(result: rustix::io::Result<T>) -> rustix::io::Result<Option<T>> {
    if matches!(result, Err(Errno::AGAIN)) { Ok(None) } else { result.map(Some) }
}

impl<'h> FromArg<'_, 'h> for Fd {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        match site.parameter {
            name if !name.ends_with("dir_fd") => i32::from_arg(vm, arg, site).map(Self),
            _ if vm.slot(arg, TypeSlot::Index).is_some() => Self::read_number(vm, arg),
            _ => Err(vm.type_error(format!("argument should be integer or None, not {}", vm.type_name(arg)))),
        }
    }
}

/// A descriptor that is given as a number, or as an object with a `fileno` method.
#[derive(Clone, Copy)]
pub struct File(pub Fd);

impl<'h> FromArg<'_, 'h> for File {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        Fd::of_file(vm, arg).map(Self)
    }
}

/// Closes a descriptor when it is dropped, unless that has been done.
pub struct Owner(Cell<Option<Fd>>);

impl Owner {
    pub fn new(fd: Fd) -> Self {
        Self(Some(fd).into())
    }

    pub fn get(&self) -> Option<Fd> {
        self.0.get()
    }

    pub fn close(&self) -> rustix::io::Result<()> {
        self.0.take().map_or(Ok(()), Fd::close)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        _ = self.close();
    }
}

/// `os.fsencode` of an argument that need not name a file.
pub struct FsBytes(pub CString);

impl FsBytes {
    pub fn new<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Self> {
        let plain = fspath(vm, value)?;
        Ok(Self(FsPath::new(vm, plain)?.bytes))
    }
}

impl<'h> FromArg<'_, 'h> for FsBytes {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        Self::new(vm, arg)
    }
}

/// A string, bytes or path-like object that names a file.
pub struct FsPath<'h> {
    /// The string or bytes.
    pub object: Handle<'h>,
    pub bytes: CString,
}

/// `os.fspath(path)`, unless it is no kind of path.
pub fn try_fspath<'h>(vm: &mut Vm<'h>, path: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
    let is_plain = |path: &Obj<'h>| path.is::<Str>() || path.is::<Bytes>();
    if is_plain(path) {
        return Ok(Some(path.own(vm)));
    }
    let name = vm.name("__fspath__");
    if vm.type_lookup(vm.type_of(path), name).is_none_or(|method| method.is_none()) {
        return Ok(None);
    }
    match vm.call_special(path, name, &[])? {
        Some(other) if !is_plain(&other) => {
            let (owner, other) = (vm.type_name(path), vm.type_name(&other));
            Err(vm.type_error(format!("expected {owner}.__fspath__() to return str or bytes, not {other}")))
        }
        plain => Ok(plain),
    }
}

pub fn fspath<'h>(vm: &mut Vm<'h>, path: &Obj<'h>) -> Res<'h> {
    try_fspath(vm, path)?
        .ok_or_else(|| vm.type_error(format!("expected str, bytes or os.PathLike object, not {}", vm.type_name(path))))
}

impl<'h> FromArg<'_, 'h> for FsPath<'h> {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        let object = try_fspath(vm, arg)?.ok_or_else(|| {
            let (function, parameter, actual) = (site.function, site.parameter, vm.type_name(arg));
            vm.type_error(format!("{function}: {parameter} should be string, bytes or os.PathLike, not {actual}"))
        })?;
        if object.view::<Str>(vm).is_some_and(|text| text.as_bytes().contains(&0)) {
            return Err(vm.value_error(format!("{}: embedded null character in {}", site.function, site.parameter)));
        }
        Self::new(vm, object)
    }
}

impl<'h> FsPath<'h> {
    /// `object` is a string or bytes.
    pub fn new(vm: &mut Vm<'h>, object: Handle<'h>) -> Res<'h, Self> {
        let bytes = match object.cast::<Str>() {
            Some(text) if text.get(vm).is_ascii() => CString::new(text.get(vm).as_bytes()),
            Some(text) => CString::new(vm.encode(text, "utf-8", "surrogateescape")?.get(vm).bytes()),
            None => vm.with_buffer(&object, |_, bytes| CString::new(bytes))?,
        };
        Ok(Self { object, bytes: bytes.map_err(|_| vm.value_error("embedded null byte"))? })
    }

    pub fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(self.bytes.as_bytes())
    }

    /// The path as text; empty if it is not UTF-8.
    pub fn as_str(&self) -> &str {
        self.bytes.to_str().unwrap_or_default()
    }

    /// A name from the system, as a string or bytes as this path is.
    pub fn same_kind(&self, vm: &mut Vm<'h>, name: &[u8]) -> Res<'h> {
        if self.object.is::<Str>() { decode_name(vm, name) } else { vm.new_bytes(name).map(Handle::erase) }
    }

    /// Runs a system call on the path.
    pub fn call<T: Send>(
        &self,
        vm: &mut Vm<'h>,
        mut call: impl FnMut(&CString) -> rustix::io::Result<T> + Send,
    ) -> Res<'h, T> {
        let bytes = &self.bytes;
        vm.system_call(&[&self.object], || call(bytes))
    }

    /// Call it before anything that depends on the file's contents or times.
    pub fn flush_dropped(&self, vm: &mut Vm<'h>, dir_fd: &Nullable<Fd>) -> Res<'h, ()> {
        vm.flush_dropped_at(|| rustix::fs::statat(Fd::folder(dir_fd)?, &self.bytes, AtFlags::empty()))
    }

    pub fn open(&self, vm: &mut Vm<'h>, flags: OFlags, mode: u32, dir_fd: &Nullable<Fd>) -> Res<'h, Fd> {
        self.flush_dropped(vm, dir_fd)?;
        let packed = vm
            .library
            .file(self.as_str())
            .map(|file| file.bytes())
            .filter(|_| !flags.intersects(OFlags::WRONLY | OFlags::RDWR));
        let opened = self.call(vm, |path| match packed {
            None => {
                rustix::fs::openat(Fd::folder(dir_fd)?, path, flags | OFlags::CLOEXEC, Mode::from_bits_retain(mode))
            }
            Some(source) => {
                let copy = rustix::fs::memfd_create("stdlib", MemfdFlags::CLOEXEC)?;
                rustix::io::pwrite(&copy, source, 0).map(|_| copy)
            }
        });
        opened.map(|file| Fd(file.into_raw_fd()))
    }
}

/// `os.fsdecode(name)`.
pub fn decode_name<'h>(vm: &mut Vm<'h>, name: &[u8]) -> Res<'h> {
    vm.str_from_utf8(name).unwrap_or_else(|| vm.decode(name, "utf-8", "surrogateescape")).map(Handle::erase)
}
