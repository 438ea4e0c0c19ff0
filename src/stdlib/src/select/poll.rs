//! `select.poll`.

use std::cell::Cell;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::short_deadline;
use crate::support::descriptor::{Fd, File};
use crate::support::system::MILLISECOND;
use tenure_runtime::prelude::*;

pub static POLL: TypeSpec = TypeSpec::new::<Poll>("select.poll").defs(&[&METHODS]);

layout! {
    /// What `select.poll()` returns.
    pub struct Poll<'h> {
        plain: { is_waiting: Cell<bool> },
        refs: {
            /// A dict of the events to wait for, by descriptor.
            masks,
        },
    }
}

impl<'h> Poll<'h> {
    pub fn new(vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.alloc::<Self>(0)?;
        this.get(vm).masks().set(vm, vm.alloc_part::<Dict>()?);
        Ok(this)
    }

    fn table(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Handle<'h, Dict<'h>> {
        this.get(vm).masks().expect::<Dict>().root(vm)
    }
}

fn read_mask<'h>(vm: &Vm<'h>, mask: i64) -> Res<'h, Handle<'h>> {
    match u16::try_from(mask) {
        Ok(mask) => Ok(Handle::small(mask.into())),
        Err(_) if mask < 0 => Err(vm.value_error("value must be positive")),
        Err(_) => Err(vm.error(Builtin::OverflowError, "Python int too large for C unsigned short")),
    }
}

#[natives(METHODS)]
impl<'h> Poll<'h> {
    /// Adds a file, and the events to wait for: by default that it can be read or written.
    fn register(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        fd: File,
        #[default = "7"] eventmask: Option<i64>,
    ) -> Res<'h, ()> {
        let mask = read_mask(vm, eventmask.unwrap_or((libc::POLLIN | libc::POLLPRI | libc::POLLOUT).into()))?;
        vm.dict_set(&Self::table(vm, this), &Handle::small(fd.0.0), &mask)
    }

    /// Changes the events to wait for on a registered file.
    fn modify(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fd: File, eventmask: i64) -> Res<'h, ()> {
        if vm.dict_find(&Self::table(vm, this), &Handle::small(fd.0.0))?.is_none() {
            return Err(vm.os_error(&Errno::NOENT.into(), &[]));
        }
        Self::register(vm, this, fd, Some(eventmask))
    }

    fn unregister(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fd: File) -> Res<'h, ()> {
        let key = Handle::small(fd.0.0);
        vm.dict_remove(&Self::table(vm, this), &key)?.map(drop).ok_or_else(|| vm.key_error(&key))
    }

    /// Waits for up to so many milliseconds, and returns the descriptors that have events, each with those.
    fn poll(vm: &mut Vm<'h>, this: &Obj<'h, Self>, timeout: Nullable<&Obj<'h>>) -> Res<'h, Vec<(i32, u16)>> {
        let deadline = short_deadline(vm, timeout.0, MILLISECOND)?;
        if this.get(vm).is_waiting.replace(true) {
            return Err(vm.error(Builtin::RuntimeError, "concurrent poll() invocation"));
        }
        let entries = this.get(vm).masks().expect::<Dict>().iter().filter_map(|entry| {
            let (fd, mask) = (entry.key.as_int()? as i32, PollFlags::from_bits_retain(entry.value.as_int()? as u16));
            Some((fd, PollFd::from_borrowed_fd(Fd(fd).borrow().ok()?, mask)))
        });
        let (numbers, mut files): (Vec<_>, Vec<_>) = entries.unzip();
        let waited = vm.system_call(&[], || rustix::event::poll(&mut files, deadline.left().as_ref()));
        this.get(vm).is_waiting.set(false);
        let events = numbers.into_iter().zip(files.iter().map(|file| file.revents().bits()));
        waited.map(|_| events.filter(|&(_, events)| events != 0).collect())
    }
}
