//! `select`.

mod epoll;
mod poll;

use smallvec::SmallVec;

use crate::support::descriptor::Fd;
use crate::support::system::{Constants, Deadline, SECOND, check, constants, nanoseconds, pointer_to};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const CONSTANTS: Constants = constants!(libc:
    PIPE_BUF POLLIN POLLPRI POLLOUT POLLERR POLLHUP POLLNVAL POLLRDNORM POLLRDBAND POLLWRNORM POLLWRBAND POLLRDHUP
    POLLMSG = 0x400 EPOLLIN EPOLLOUT EPOLLPRI EPOLLERR EPOLLHUP EPOLLRDHUP EPOLLET = 0x8000_0000 EPOLLONESHOT
    EPOLLEXCLUSIVE EPOLLWAKEUP EPOLLRDNORM EPOLLRDBAND EPOLLWRNORM EPOLLWRBAND EPOLLMSG EPOLL_CLOEXEC
);

pub static MODULE: NativeModule = NativeModule::new("select", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&poll::POLL, &epoll::EPOLL])?;
    CONSTANTS.add_to(vm, module)?;
    module.get(vm).add(vm, "error", vm.class(Builtin::OSError))?;
    module.get(vm).add_types(vm, &[&epoll::EPOLL])?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The nanoseconds of a timeout that counts in `unit`s; negative if it is, or if there is none.
fn read_timeout<'h>(vm: &mut Vm<'h>, timeout: Option<&Obj<'h>>, unit: i64, complaint: &str) -> Res<'h, i64> {
    let wait = timeout.map_or(Ok(-1), |timeout| nanoseconds(vm, timeout, unit));
    vm.catch(wait, Builtin::TypeError)?.ok_or_else(|| vm.type_error(complaint))
}

/// The deadline for a call that counts milliseconds in 32 bits.
fn short_deadline<'h>(vm: &mut Vm<'h>, timeout: Option<&Obj<'h>>, unit: i64) -> Res<'h, Deadline> {
    let wait = read_timeout(vm, timeout, unit, "timeout must be an integer or None")?;
    i32::try_from(wait / 1_000_000).map_err(|_| vm.error(Builtin::OverflowError, "timeout is too large"))?;
    Ok(Deadline::after(wait))
}

/// An `fd_set`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct FdSet([u64; libc::FD_SETSIZE / 64]);

impl FdSet {
    fn of(files: &[(usize, Handle<'_>)]) -> Self {
        let mut set = Self::default();
        files.iter().for_each(|(fd, _)| set.0[fd / 64] |= 1 << (fd % 64));
        set
    }

    fn has(&self, fd: usize) -> bool {
        self.0[fd / 64] >> (fd % 64) & 1 != 0
    }
}

/// The objects in `files`, each after its descriptor.
fn numbered<'h>(vm: &mut Vm<'h>, files: &Obj<'h>) -> Res<'h, SmallVec<[(usize, Handle<'h>); 4]>> {
    if !vm.is_iterable(files) {
        return Err(vm.type_error("arguments 1-3 must be sequences"));
    }
    let (mut found, mut files) = (SmallVec::new(), vm.iterate(files)?);
    while let Some(file) = files.next(vm)? {
        match Fd::of_file(vm, &file)?.0 as usize {
            libc::FD_SETSIZE.. => return Err(vm.value_error("filedescriptor out of range in select()")),
            _ if found.len() == libc::FD_SETSIZE => return Err(vm.value_error("too many file descriptors in select()")),
            fd => found.push((fd, file)),
        }
    }
    Ok(found)
}

struct Select;

#[natives(FUNCTIONS)]
impl<'h> Select {
    /// Waits until a file is ready for reading, for writing or with urgent data, and returns a list of each kind.
    #[expect(unsafe_code, reason = "rustix's select is unsafe too")]
    fn select(
        vm: &mut Vm<'h>,
        rlist: &Obj<'h>,
        wlist: &Obj<'h>,
        xlist: &Obj<'h>,
        timeout: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let wait = read_timeout(vm, timeout.0, SECOND, "timeout must be a float or None")?;
        if wait < 0 && timeout.0.is_some() {
            return Err(vm.value_error("timeout must be non-negative"));
        }
        let lists = [numbered(vm, rlist)?, numbered(vm, wlist)?, numbered(vm, xlist)?];
        let end = lists.iter().flatten().map(|(fd, _)| *fd as i32 + 1).max().unwrap_or(0);
        let (wanted, deadline) = (lists.each_ref().map(|files| FdSet::of(files)), Deadline::after(wait));
        let ready = vm.system_call(&[], || {
            let (mut sets, left) = (wanted, deadline.c_left());
            let [read, write, urgent] = sets.each_mut().map(|set| std::ptr::from_mut(set).cast());
            // SAFETY: each set has the layout of an `fd_set`, and `end` is within it.
            check(unsafe { libc::pselect(end, read, write, urgent, pointer_to(left.as_ref()), std::ptr::null()) })?;
            Ok(sets)
        })?;
        let list = |kind: usize| {
            let files = lists[kind].iter().filter(|(fd, _)| ready[kind].has(*fd)).map(|(_, file)| file);
            vm.new_list(files.collect::<SmallVec<[_; 4]>>())
        };
        (list(0), list(1), list(2)).into_obj(vm)
    }

    /// An object with which files are registered, and which then waits for events on them.
    fn poll(vm: &Vm<'h>) -> Res<'h, Handle<'h, poll::Poll<'h>>> {
        poll::Poll::new(vm)
    }
}
