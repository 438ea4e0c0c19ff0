//! `select.epoll`.

use std::os::fd::{BorrowedFd, IntoRawFd};

use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use tenure_gc::External;

use super::short_deadline;
use crate::support::descriptor::{Fd, File, Owner};
use crate::support::system::{OrRaise, SECOND};
use tenure_runtime::prelude::*;

pub static EPOLL: TypeSpec = TypeSpec::new::<Epoll>("select.epoll")
    .doc("A set of files, kept by the kernel, on which to wait for events.")
    .defs(&[&METHODS]);

const DEFAULT_MOST_EVENTS: usize = libc::FD_SETSIZE - 1;

layout! {
    /// An `epoll` object.
    pub struct Epoll<'h> { plain: { owner: External<Owner> } }
}

impl<'h> Epoll<'h> {
    fn adopt(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, owner: Owner) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(class, 0)?;
        vm.attach(this.get(vm), &this.get(vm).owner, owner, 0);
        Ok(this)
    }

    fn fd(&self) -> Option<Fd> {
        self.owner.get()?.get()
    }

    fn open_fd(&self, vm: &Vm<'h>) -> Res<'h, Fd> {
        self.fd().ok_or_else(|| vm.value_error("I/O operation on closed epoll object"))
    }

    fn control(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        File(fd): File,
        mask: i64,
        change: impl FnOnce(BorrowedFd, BorrowedFd, EventData, EventFlags) -> rustix::io::Result<()>,
    ) -> Res<'h, ()> {
        let (data, mask) = (EventData::new_u64(fd.0 as u64), EventFlags::from_bits_retain(mask as u32));
        this.get(vm).open_fd(vm)?.borrow().and_then(|set| change(set, fd.borrow()?, data, mask)).or_raise(vm)
    }
}

#[natives(METHODS)]
impl<'h> Epoll<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] sizehint: Option<i32>,
        flags: Option<i32>,
    ) -> Res<'h, Handle<'h, Self>> {
        if sizehint.is_some_and(|hint| hint <= 0 && hint != -1) {
            return Err(vm.value_error("negative sizehint"));
        }
        if !matches!(flags, None | Some(0 | libc::EPOLL_CLOEXEC)) {
            return Err(vm.error(Builtin::OSError, "invalid flags"));
        }
        let fd = vm.system_call(&[], || epoll::create(CreateFlags::CLOEXEC))?;
        Self::adopt(vm, cls, Owner::new(Fd(fd.into_raw_fd())))
    }

    /// An epoll object that takes over a descriptor.
    #[classmethod]
    fn fromfd(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, fd: Fd) -> Res<'h, Handle<'h, Self>> {
        Self::adopt(vm, cls, Owner::new(fd))
    }

    /// Adds a file, and the events to wait for: by default that it can be read or written.
    fn register(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] fd: File,
        #[default = "7"] eventmask: Option<i64>,
    ) -> Res<'h, ()> {
        let mask = eventmask.unwrap_or((libc::EPOLLIN | libc::EPOLLPRI | libc::EPOLLOUT).into());
        Self::control(vm, this, fd, mask, |set, fd, data, mask| epoll::add(set, fd, data, mask))
    }

    /// Changes the events to wait for on a registered file.
    fn modify(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] fd: File, eventmask: i64) -> Res<'h, ()> {
        Self::control(vm, this, fd, eventmask, |set, fd, data, mask| epoll::modify(set, fd, data, mask))
    }

    fn unregister(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] fd: File) -> Res<'h, ()> {
        Self::control(vm, this, fd, 0, |set, fd, _, _| epoll::delete(set, fd))
    }

    /// Waits for up to so many seconds, and returns the descriptors that have events, each with those.
    fn poll(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] timeout: Nullable<&Obj<'h>>,
        #[default = "-1"] maxevents: Option<i32>,
    ) -> Res<'h, Vec<(u64, u32)>> {
        let (set, deadline) = (this.get(vm).open_fd(vm)?, short_deadline(vm, timeout.0, SECOND)?);
        let most = match maxevents {
            None | Some(-1) => DEFAULT_MOST_EVENTS,
            Some(most @ 1..) => most as usize,
            Some(most) => return Err(vm.value_error(format!("maxevents must be greater than 0, got {most}"))),
        };
        vm.reserve(most * size_of::<Event>())?;
        vm.system_call(&[], || {
            let mut room = Vec::<Event>::with_capacity(most);
            let (events, _) =
                epoll::wait(set.borrow()?, &mut room.spare_capacity_mut()[..most], deadline.left().as_ref())?;
            Ok(events.iter().map(|&Event { data, flags, .. }| (data.u64(), flags.bits())).collect())
        })
    }

    fn close(&self, _vm: &Vm<'h>) {
        _ = self.owner.get().map(Owner::close);
    }

    fn fileno(&self, vm: &Vm<'h>) -> Res<'h, i32> {
        Ok(self.open_fd(vm)?.0)
    }

    #[getter]
    fn closed(&self, _vm: &Vm<'h>) -> bool {
        self.fd().is_none()
    }

    fn __enter__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.open_fd(vm).map(|_| vm.root(self))
    }

    fn __exit__(&self, vm: &Vm<'h>, _exception: &[Obj<'h>]) {
        self.close(vm);
    }
}
