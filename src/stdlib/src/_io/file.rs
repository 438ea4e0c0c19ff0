//! `FileIO`.

use std::cell::Cell;

use rustix::fs::{FileType, OFlags, Stat};
use rustix::io::Errno;
use tenure_gc::External;

use super::base::{disarm, stream, without_finalizer};
use super::writers::FileId;
use super::{read_into, unsupported};
use crate::_io::DroppedWriters;
use crate::support::descriptor::{Fd, FsPath, copy_of, fspath, unless_blocked};
use tenure_runtime::prelude::*;

pub static FILE_IO: TypeSpec = stream::<FileIo>("_io.FileIO")
    .extends(&super::RAW_BASE)
    .doc("An unbuffered stream on a file descriptor.")
    .members(&["name"])
    .defs(&[&METHODS]);

/// What a mode string asks for.
#[derive(Clone, Copy)]
pub struct Access {
    /// One of `rwxa`.
    pub purpose: char,
    pub updates: bool,
}

impl Access {
    /// `None` unless `mode` has just one of `rwxa`, and at most one plus.
    pub fn parse(mode: &str) -> Option<Self> {
        let mut purposes = mode.chars().filter(|letter| "rwxa".contains(*letter));
        let access = Self { purpose: purposes.next()?, updates: mode.contains('+') };
        (purposes.next().is_none() && mode.matches('+').count() < 2).then_some(access)
    }

    pub fn reads(self) -> bool {
        self.purpose == 'r' || self.updates
    }

    pub fn writes(self) -> bool {
        self.purpose != 'r' || self.updates
    }

    fn flags(self) -> OFlags {
        let direction =
            [OFlags::RDONLY, OFlags::WRONLY, OFlags::RDWR][usize::from(self.writes()) + usize::from(self.updates)];
        match self.purpose {
            'w' => direction | OFlags::CREATE | OFlags::TRUNC,
            'x' => direction | OFlags::CREATE | OFlags::EXCL,
            'a' => direction | OFlags::CREATE | OFlags::APPEND,
            _ => direction,
        }
    }
}

pub struct OpenFile {
    fd: Cell<Option<Fd>>,
    is_owned: Cell<bool>,
    access: Cell<Access>,
    /// Known only where dropped files may linger.
    id: Cell<Option<FileId>>,
    /// It is among the [`Writers`](super::Writers).
    is_listed: Cell<bool>,
    has_warned: Cell<bool>,
}

impl OpenFile {
    fn close(&self) -> rustix::io::Result<()> {
        self.fd.take().filter(|_| self.is_owned.get()).map_or(Ok(()), Fd::close)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        _ = self.close();
    }
}

layout! {
    /// A `FileIO`.
    pub struct FileIo<'h> {
        plain: { file: External<OpenFile>, pub is_wrapped: Cell<bool> },
        refs: { dict },
    }
}

impl<'h> FileIo<'h> {
    /// A closed file of `class`.
    pub fn new(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Self>> {
        let this = without_finalizer::<Self>(vm, class)?;
        let access = Access { purpose: 'r', updates: false };
        let file = OpenFile {
            fd: None.into(),
            is_owned: true.into(),
            access: access.into(),
            id: None.into(),
            is_listed: false.into(),
            has_warned: false.into(),
        };
        vm.attach(this.get(vm), &this.get(vm).file, file, size_of::<OpenFile>());
        Ok(this)
    }

    fn state(&self) -> &OpenFile {
        self.file.get().expect("attached on creation")
    }

    #[inline]
    pub fn fd(&self) -> Option<Fd> {
        self.state().fd.get()
    }

    #[inline]
    pub fn id(&self) -> Option<FileId> {
        self.state().id.get()
    }

    pub fn identify(&self, vm: &Vm<'h>, status: &Stat) {
        self.state().id.set(FileId::of(status).filter(|_| !vm.counts()));
    }

    pub fn owns_descriptor(&self) -> bool {
        self.state().is_owned.get()
    }

    /// Whether to say that the file was never closed, which is said once.
    pub fn take_warning(&self) -> bool {
        self.owns_descriptor() && !self.state().has_warned.replace(true)
    }

    /// How many streams besides this one are listed for its file.
    #[inline]
    pub fn other_writers(&self, vm: &Vm<'h>) -> usize {
        self.id().map_or(0, |id| vm.writers().count(id)).saturating_sub(self.state().is_listed.get().into())
    }

    /// Call it before the program uses the file's contents.
    pub fn flush_dropped(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let view = this.get(vm);
        vm.flush_dropped(view.id().filter(|_| view.other_writers(vm) > 0), view.fd())
    }

    pub fn adopt(&self, vm: &Vm<'h>, fd: Fd, access: Access, is_owned: bool, name: &Obj<'h>) {
        _ = self.state().close();
        self.state().is_listed.set(false);
        self.state().fd.set(Some(fd));
        self.state().is_owned.set(is_owned);
        self.state().access.set(access);
        vm.builtin_member(self.as_any(), "name").set(vm, name);
    }

    /// Opens `file`, which is a path or a descriptor.
    pub fn open(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        file: &Obj<'h>,
        access: Access,
        closefd: bool,
        opener: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let checked = |vm: &Vm<'h>, number: i64, complaint: &str| {
            number.try_into().ok().filter(|&number| number >= 0).map(Fd).ok_or_else(|| vm.value_error(complaint))
        };
        if file.as_bool().is_some() {
            vm.warn(Builtin::RuntimeWarning, "bool is used as a file descriptor")?;
        }
        let is_number = vm.slot(file, TypeSlot::Index).is_some();
        let fd = if is_number {
            vm.to_i64(file).and_then(|number| checked(vm, number, "negative file descriptor"))?
        } else if !closefd {
            return Err(vm.value_error("Cannot use closefd=False with file name"));
        } else if let Some(opener) = opener {
            let number = vm.call(opener, &[file, &*(access.flags() | OFlags::CLOEXEC).bits().into_obj(vm)?])?;
            let number = number.as_int().ok_or_else(|| vm.type_error("expected integer from opener"))?;
            checked(vm, number, &format!("opener returned {number}"))?
        } else {
            let path = fspath(vm, file)?;
            FsPath::new(vm, path)?.open(vm, access.flags(), 0o666, &Nullable(None))?
        };
        // A descriptor that the caller gave stays theirs if it turns out to be of no use.
        this.get(vm).adopt(vm, fd, access, !is_number, file);
        let status = vm.system_call(&[], || rustix::fs::fstat(fd.borrow()?))?;
        if FileType::from_raw_mode(status.st_mode) == FileType::Directory {
            return Err(vm.os_error(&Errno::ISDIR.into(), &[file]));
        }
        this.get(vm).state().is_owned.set(closefd);
        this.get(vm).identify(vm, &status);
        if closefd && (is_number || opener.is_some()) {
            vm.unlist_descriptor(fd);
        }
        if access.purpose == 'a' {
            if is_number {
                Self::flush_dropped(vm, this)?;
            }
            _ = fd.seek(0, libc::SEEK_END);
        }
        // A wrapper may write nothing until it is finalized, and a pipe's reader waits even for an idle writer.
        if let Some(id) = this.get(vm).id().filter(|_| access.writes()) {
            vm.list_writer(id, this)?;
            this.get(vm).state().is_listed.set(true);
        }
        Ok(())
    }

    fn open_fd(&self, vm: &Vm<'h>) -> Res<'h, Fd> {
        self.fd().ok_or_else(|| vm.value_error("I/O operation on closed file"))
    }

    fn fd_for(vm: &mut Vm<'h>, this: &Obj<'h, Self>, allows: fn(Access) -> bool, purpose: &str) -> Res<'h, Fd> {
        let (fd, access) = (this.get(vm).open_fd(vm)?, this.get(vm).state().access.get());
        if allows(access) { Ok(fd) } else { Err(unsupported(vm, &format!("File not open for {purpose}"))) }
    }

    /// One read; `None` if it would block.
    pub fn fetch(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: usize) -> Res<'h, Option<Vec<u8>>> {
        if let Some(fd) = this.get(vm).fd() {
            vm.flush_dropped_for_reader(this.get(vm).id(), fd)?;
        }
        Self::fd_for(vm, this, Access::reads, "reading")?.read(vm, count)
    }

    /// One write; `None` if it would block.
    pub fn send(vm: &mut Vm<'h>, this: &Obj<'h, Self>, bytes: &[u8]) -> Res<'h, Option<usize>> {
        let fd = Self::fd_for(vm, this, Access::writes, "writing")?;
        let count = vm.system_call(&[], || unless_blocked(rustix::io::write(fd.borrow()?, bytes)))?;
        let id = this.get(vm).id();
        vm.writers_mut().note_written(id, count.unwrap_or(0));
        Ok(count)
    }
}

#[natives(METHODS)]
impl<'h> FileIo<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        Self::new(vm, cls).inspect(|this| vm.arm_finalizer(this))
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] file: &Obj<'h>,
        mode: Option<String>,
        closefd: Option<bool>,
        opener: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let mode = mode.as_deref().unwrap_or("r");
        if !mode.chars().all(|letter| "rwxab+".contains(letter)) {
            return Err(vm.value_error(format!("invalid mode: {mode}")));
        }
        Self::open(vm, this, file, super::open::read_access(vm, mode)?, closefd != Some(false), opener.0)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (class, view) = (vm.type_name(this), this.get(vm));
        if view.fd().is_none() {
            return Ok(format!("<{class} [closed]>"));
        }
        let (mode, closefd) = (view.mode(vm), if view.closefd(vm) { "True" } else { "False" });
        let name = vm.repr_string(&vm.builtin_member(view.as_any(), "name").root(vm))?;
        Ok(format!("<{class} name={name} mode='{mode}' closefd={closefd}>"))
    }

    /// Fills a writable buffer from one read, and returns how many bytes that took.
    fn readinto(vm: &mut Vm<'h>, this: &Obj<'h, Self>, buffer: &Obj<'h>) -> Res<'h, Option<usize>> {
        read_into(vm, buffer, |vm, room| Self::fetch(vm, this, room))
    }

    /// Writes some of the bytes, and returns how many.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Self>, b: &Obj<'h>) -> Res<'h, Option<usize>> {
        let bytes = copy_of(vm, b)?;
        Self::flush_dropped(vm, this)?;
        Self::send(vm, this, &bytes)
    }

    /// Moves to a position, and returns it.
    fn seek(vm: &mut Vm<'h>, this: &Obj<'h, Self>, pos: i64, #[default = "0"] whence: Option<i32>) -> Res<'h, u64> {
        if whence == Some(libc::SEEK_END) {
            Self::flush_dropped(vm, this)?;
        }
        let fd = this.get(vm).open_fd(vm)?;
        vm.system_call(&[], || fd.seek(pos, whence.unwrap_or(0)))
    }

    /// Cuts or extends the file to a size, by default the position.
    fn truncate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h, u64> {
        Self::flush_dropped(vm, this)?;
        let fd = Self::fd_for(vm, this, Access::writes, "writing")?;
        vm.system_call(&[], || {
            let size = size.0.map_or_else(|| fd.seek(0, libc::SEEK_CUR), |size| Ok(size as u64))?;
            rustix::fs::ftruncate(fd.borrow()?, size).map(|()| size)
        })
    }

    /// Closes the descriptor, unless closefd is false.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let is_custom = vm.type_of(this).is_heap_type() && this.get(vm).fd().is_some();
        let flushed = is_custom.then(|| vm.call_method(this, "flush", &[])).transpose();
        // A dropped stream may have been lent this descriptor.
        let is_lent = |file: &Self| file.id().is_some_and(|id| vm.has_borrower(id, file.fd()));
        if this.get(vm).owns_descriptor() && is_lent(this.get(vm)) {
            Self::flush_dropped(vm, this)?;
        }
        let (closed, id) = (this.get(vm).state().close(), this.get(vm).id());
        id.into_iter().for_each(|id| vm.forget_closed_writers(id));
        disarm(vm, this);
        closed.map_err(|errno| vm.os_error(&errno.into(), &[]))?;
        flushed.map(drop)
    }

    fn fileno(&self, vm: &Vm<'h>) -> Res<'h, i32> {
        Ok(self.open_fd(vm)?.0)
    }

    fn isatty(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.open_fd(vm).map(Fd::is_terminal)
    }

    fn readable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.open_fd(vm).map(|_| self.state().access.get().reads())
    }

    fn writable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.open_fd(vm).map(|_| self.state().access.get().writes())
    }

    fn seekable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        Ok(self.open_fd(vm)?.seek(0, libc::SEEK_CUR).is_ok())
    }

    #[getter]
    fn closed(&self, _vm: &Vm<'h>) -> bool {
        self.fd().is_none()
    }

    #[getter]
    fn closefd(&self, _vm: &Vm<'h>) -> bool {
        self.owns_descriptor()
    }

    #[getter]
    fn mode(&self, _vm: &Vm<'h>) -> String {
        match self.state().access.get() {
            Access { purpose: 'w', updates: true } => "rb+".into(),
            Access { purpose, updates } => format!("{purpose}b{}", if updates { "+" } else { "" }),
        }
    }
}
