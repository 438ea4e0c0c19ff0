//! The type `socket`: making, connecting and configuring one, and waiting for it.

use std::cell::Cell;
use std::ffi::c_int;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::address::Address;
use super::stall::outwait_dropped_peer;
use super::{Shared, Timeout, in_seconds, read_timeout};
use crate::support::descriptor::{Fd, copy_of};
use crate::support::system::{Deadline, OrRaise, check, numeric_call};
use crate::support::{Output, warn_unclosed};
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

pub static SOCKET: TypeSpec = TypeSpec::new::<Socket>("_socket.socket")
    .doc("One end of a connection, or a place to send and receive datagrams.")
    .subclassable()
    .defs(&[&METHODS, &super::transfer::METHODS]);

const CLOSED: i32 = -1;
const DEFAULT_BACKLOG: i32 = 128;
const LONGEST_OPTION: i32 = 1024;

layout! {
    /// A socket. Its finalizer closes the descriptor.
    pub struct Socket<'h> {
        plain: {
            /// In nanoseconds; negative if there is none.
            wait: Cell<i64>,
            descriptor: Cell<i32>,
            domain: Cell<i32>,
            style: Cell<i32>,
            protocol: Cell<i32>,
        }
    }
}

/// Closes a socket's descriptor, which with `SO_LINGER` may block.
pub fn close(vm: &mut Vm<'_>, fd: Fd) -> rustix::io::Result<()> {
    vm.unlocked(|| fd.close()).or_else(|errno| if errno == Errno::CONNRESET { Ok(()) } else { Err(errno) })
}

#[expect(unsafe_code, reason = "programs name options by number")]
fn read_option(fd: Fd, level: i32, option: i32, room: &mut [u8]) -> rustix::io::Result<usize> {
    let mut length = room.len() as libc::socklen_t;
    // SAFETY: the length is the room's.
    check(unsafe { libc::getsockopt(fd.0, level, option, room.as_mut_ptr().cast(), &mut length) })?;
    Ok(length as usize)
}

fn integer_option(fd: Fd, level: i32, option: i32) -> rustix::io::Result<i32> {
    let mut room = [0; size_of::<c_int>()];
    read_option(fd, level, option, &mut room).map(|_| i32::from_ne_bytes(room))
}

type NameCall = unsafe extern "C" fn(c_int, *mut libc::sockaddr, *mut libc::socklen_t) -> c_int;

#[expect(unsafe_code, reason = "rustix knows only some families")]
pub fn name_of(fd: Fd, call: NameCall) -> rustix::io::Result<Address> {
    let mut address = Address::BLANK;
    // SAFETY: `call` is `getsockname` or `getpeername`, and the length is the room's.
    check(address.fill(|room, length| unsafe { call(fd.0, room, length) })).map(|_| address)
}

/// Waits for one of the `events`, and says whether it came in time.
pub fn wait_for<'h>(vm: &mut Vm<'h>, fd: Fd, events: PollFlags, deadline: Deadline) -> Res<'h, bool> {
    let poll = || rustix::event::poll(&mut [PollFd::from_borrowed_fd(fd.borrow()?, events)], deadline.left().as_ref());
    Ok(vm.system_call(&[], poll)? > 0)
}

pub fn timed_out<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.error(Builtin::TimeoutError, "timed out")
}

impl<'h> Socket<'h> {
    /// A closed socket.
    pub fn blank(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(class, 0)?;
        this.get(vm).descriptor.set(CLOSED);
        this.get(vm).wait.set(-1);
        Ok(this)
    }

    /// Takes over `fd`, which has this family, type and protocol.
    pub fn adopt(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fd: Fd, [family, style, protocol]: [i32; 3]) -> Res<'h, ()> {
        let view = this.get(vm);
        view.descriptor.set(fd.0);
        view.domain.set(family);
        view.style.set(style & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC));
        view.protocol.set(protocol);
        view.wait.set(-1);
        match if style & libc::SOCK_NONBLOCK != 0 { Some(0) } else { vm.state::<Shared>().timeout.get() } {
            None => Ok(()),
            timeout => Self::set_wait(vm, this, timeout),
        }
    }

    pub fn fd(&self) -> Fd {
        Fd(self.descriptor.get())
    }

    pub fn patience(&self) -> Timeout {
        Some(self.wait.get()).filter(|&wait| wait >= 0)
    }

    pub fn deadline(&self) -> Deadline {
        Deadline::after(if self.wait.get() > 0 { self.wait.get() } else { -1 })
    }

    fn set_wait(vm: &mut Vm<'h>, this: &Obj<'h, Self>, timeout: Timeout) -> Res<'h, ()> {
        this.get(vm).wait.set(timeout.unwrap_or(-1));
        this.get(vm).fd().borrow().and_then(|fd| rustix::io::ioctl_fionbio(fd, timeout.is_some())).or_raise(vm)
    }

    pub fn read_address(vm: &mut Vm<'h>, this: &Obj<'h, Self>, address: &Obj<'h>, caller: &str) -> Res<'h, Address> {
        let family = this.get(vm).domain.get();
        Address::read(vm, family, address, caller)
    }

    /// Repeats `attempt`, which gives `None` if it would block, for as long as the socket's timeout allows.
    pub fn persist<T>(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        events: PollFlags,
        deadline: Deadline,
        mut attempt: impl FnMut(&mut Vm<'h>, Fd) -> Res<'h, Option<T>>,
    ) -> Res<'h, T> {
        loop {
            let fd = this.get(vm).fd();
            match attempt(vm, fd)? {
                Some(result) => return Ok(result),
                None if this.get(vm).wait.get() <= 0 => return Err(vm.os_error(&Errno::AGAIN.into(), &[])),
                None if deadline.has_passed() => return Err(timed_out(vm)),
                None if events == PollFlags::IN && !vm.counts() && outwait_dropped_peer(vm, fd, deadline)? => {}
                None if wait_for(vm, fd, events, deadline)? => {}
                None => return Err(timed_out(vm)),
            }
        }
    }

    /// The outcome of connecting; `None` if the time ran out.
    #[expect(unsafe_code, reason = "rustix knows only some families")]
    fn try_connect(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        address: &Obj<'h>,
        caller: &str,
    ) -> Res<'h, Option<rustix::io::Result<()>>> {
        let address = Self::read_address(vm, this, address, caller)?;
        let (fd, timeout, deadline) = (this.get(vm).fd(), this.get(vm).patience(), this.get(vm).deadline());
        // SAFETY: the length is the address's.
        let started = vm.unlocked(|| check(unsafe { libc::connect(fd.0, address.as_ptr(), address.length) }));
        // A signal does not stop the connection from being made, so the call is not repeated.
        match (started, timeout) {
            (Err(Errno::INTR), None | Some(1..)) => vm.handle_signals()?,
            (Err(Errno::INPROGRESS), Some(1..)) => {}
            _ => return Ok(Some(started.map(drop))),
        }
        Ok(wait_for(vm, fd, PollFlags::OUT, deadline)?.then(|| {
            match integer_option(fd, libc::SOL_SOCKET, libc::SO_ERROR)? {
                0 | libc::EISCONN => Ok(()),
                code => Err(Errno::from_raw_os_error(code)),
            }
        }))
    }
}

#[natives(METHODS)]
impl<'h> Socket<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        Self::blank(vm, cls)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] family: Option<i32>,
        r#type: Option<i32>,
        proto: Option<i32>,
        fileno: Nullable<Fd>,
    ) -> Res<'h, ()> {
        let given = [family, r#type, proto].map(|part| part.filter(|&part| part != -1));
        let Some(fd) = fileno.0 else {
            let kind =
                [given[0].unwrap_or(libc::AF_INET), given[1].unwrap_or(libc::SOCK_STREAM), given[2].unwrap_or(0)];
            let fd = vm.system_call(&[], || numeric_call!(socket(kind[0], kind[1] | libc::SOCK_CLOEXEC, kind[2])))?;
            return Self::adopt(vm, this, Fd(fd), kind);
        };
        if fd.0 < 0 {
            return Err(vm.value_error("negative file descriptor"));
        }
        let mut ask = |option| integer_option(fd, libc::SOL_SOCKET, option).or_raise(vm);
        // The first question also shows that it is a socket.
        let family = given[0].unwrap_or(ask(libc::SO_DOMAIN)?);
        let style = given[1].map_or_else(|| ask(libc::SO_TYPE), Ok)?;
        let protocol = given[2].map_or_else(|| ask(libc::SO_PROTOCOL), Ok)?;
        Self::adopt(vm, this, fd, [family, style, protocol])
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if this.get(vm).descriptor.get() == CLOSED {
            return Ok(());
        }
        let warned = warn_unclosed(vm, "", this);
        drop(Self::close(vm, this));
        warned
    }

    #[slot]
    fn __repr__(&self, _vm: &Vm<'h>) -> String {
        let [fd, family, style, protocol] =
            [&self.descriptor, &self.domain, &self.style, &self.protocol].map(Cell::get);
        format!("<socket object, fd={fd}, family={family}, type={style}, proto={protocol}>")
    }

    /// Waits for a connection, and returns its descriptor and the address of the other end.
    #[expect(unsafe_code, reason = "rustix knows only some families")]
    fn _accept(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, (i32, Handle<'h>)> {
        let (mut peer, deadline) = (Address::BLANK, this.get(vm).deadline());
        let accepted = Self::persist(vm, this, PollFlags::IN, deadline, |vm, fd| {
            vm.system_call(&[], || {
                // SAFETY: the length is the room's.
                let accepted =
                    peer.fill(|room, length| unsafe { libc::accept4(fd.0, room, length, libc::SOCK_CLOEXEC) });
                crate::support::descriptor::unless_blocked(check(accepted))
            })
        })?;
        Ok((accepted, peer.show(vm).inspect_err(|_| _ = Fd(accepted).close())?))
    }

    /// Gives the socket its own address.
    #[expect(unsafe_code, reason = "rustix knows only some families")]
    fn bind(vm: &mut Vm<'h>, this: &Obj<'h, Self>, address: &Obj<'h>) -> Res<'h, ()> {
        let address = Self::read_address(vm, this, address, "bind")?;
        let bind = |vm: &mut Vm<'h>| {
            let fd = this.get(vm).fd();
            // SAFETY: the length is the address's.
            vm.unlocked(|| check(unsafe { libc::bind(fd.0, address.as_ptr(), address.length) }).map(drop))
        };
        match bind(vm) {
            // Under a tracing collector, a dead socket may still have the address.
            Err(Errno::ADDRINUSE) if !vm.counts() => {
                vm.finalize_dropped();
                bind(vm).or_raise(vm)
            }
            bound => bound.or_raise(vm),
        }
    }

    /// Lets the socket accept connections, of which so many may be kept waiting.
    fn listen(vm: &mut Vm<'h>, this: &Obj<'h, Self>, backlog: Option<i32>) -> Res<'h, ()> {
        let backlog = backlog.unwrap_or(DEFAULT_BACKLOG).max(0);
        this.get(vm).fd().borrow().and_then(|fd| rustix::net::listen(fd, backlog)).or_raise(vm)
    }

    fn connect(vm: &mut Vm<'h>, this: &Obj<'h, Self>, address: &Obj<'h>) -> Res<'h, ()> {
        Self::try_connect(vm, this, address, "connect")?.ok_or_else(|| timed_out(vm))?.or_raise(vm)
    }

    /// As connect(), but returns the number of an error, or zero.
    fn connect_ex(vm: &mut Vm<'h>, this: &Obj<'h, Self>, address: &Obj<'h>) -> Res<'h, i32> {
        let outcome = Self::try_connect(vm, this, address, "connect_ex")?.unwrap_or(Err(Errno::WOULDBLOCK));
        Ok(outcome.err().map_or(0, Errno::raw_os_error))
    }

    /// Ends reading, writing or both.
    fn shutdown(vm: &mut Vm<'h>, this: &Obj<'h, Self>, flag: i32) -> Res<'h, ()> {
        let fd = this.get(vm).fd();
        vm.system_call(&[], || numeric_call!(shutdown(fd.0, flag))).map(drop)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        match this.get(vm).detach(vm) {
            CLOSED => Ok(()),
            fd => close(vm, Fd(fd)).or_raise(vm),
        }
    }

    /// Gives up the descriptor without closing it, and returns it.
    fn detach(&self, _vm: &Vm<'h>) -> i32 {
        self.descriptor.replace(CLOSED)
    }

    fn fileno(&self, _vm: &Vm<'h>) -> i32 {
        self.descriptor.get()
    }

    /// The socket's own address.
    fn getsockname(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        name_of(this.get(vm).fd(), libc::getsockname).or_raise(vm)?.show(vm)
    }

    /// The address of the other end.
    fn getpeername(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        name_of(this.get(vm).fd(), libc::getpeername).or_raise(vm)?.show(vm)
    }

    /// An option, as a number or else as up to so many bytes.
    fn getsockopt(vm: &mut Vm<'h>, this: &Obj<'h, Self>, level: i32, option: i32, buflen: Option<i32>) -> Res<'h> {
        let fd = this.get(vm).fd();
        match buflen.unwrap_or(0) {
            0 => integer_option(fd, level, option).or_raise(vm).into_obj(vm),
            size @ 1..=LONGEST_OPTION => {
                let mut room = vec![0; size as usize];
                let length = read_option(fd, level, option, &mut room).or_raise(vm)?;
                room.truncate(length);
                Output(room).into_obj(vm)
            }
            _ => Err(vm.error(Builtin::OSError, "getsockopt buflen out of range")),
        }
    }

    /// Sets an option to a number, to bytes, or to None and a length.
    #[expect(unsafe_code, reason = "programs name options by number")]
    fn setsockopt(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        level: i32,
        option: i32,
        value: &Obj<'h>,
        optlen: Option<u32>,
    ) -> Res<'h, ()> {
        let bytes = match (value.is_none(), optlen) {
            (true, Some(_)) => None,
            (true, None) => {
                return Err(vm.type_error("setsockopt() requires 4 arguments when the third argument is None"));
            }
            (false, Some(_)) => {
                return Err(vm.type_error("setsockopt() only takes 4 arguments when the third argument is None"));
            }
            _ if vm.slot(value, TypeSlot::Index).is_some() => {
                let number = i32::from_arg(vm, value, &Site { function: "setsockopt", parameter: "value" });
                let number = vm.catch(number, Builtin::OverflowError)?;
                Some(
                    number
                        .ok_or_else(|| vm.type_error("the value of the option does not fit a C int"))?
                        .to_ne_bytes()
                        .into(),
                )
            }
            _ => Some(copy_of(vm, value)?),
        };
        let length = bytes.as_ref().map_or(optlen.unwrap_or(0), |bytes| bytes.len().min(u32::MAX as usize) as u32);
        let start = bytes.as_ref().map_or(std::ptr::null(), |bytes| bytes.as_ptr().cast());
        // SAFETY: the length is that of the bytes. The kernel refuses to read through a null pointer.
        check(unsafe { libc::setsockopt(this.get(vm).fd().0, level, option, start, length) }).map(drop).or_raise(vm)
    }

    /// Sets how many seconds an operation may wait: with None for ever, and with zero not at all.
    fn settimeout(vm: &mut Vm<'h>, this: &Obj<'h, Self>, timeout: &Obj<'h>) -> Res<'h, ()> {
        read_timeout(vm, timeout).and_then(|timeout| Self::set_wait(vm, this, timeout))
    }

    fn gettimeout(&self, _vm: &Vm<'h>) -> Option<f64> {
        in_seconds(self.patience())
    }

    /// Sets the timeout to None if the flag is true, and else to zero.
    fn setblocking(vm: &mut Vm<'h>, this: &Obj<'h, Self>, flag: bool) -> Res<'h, ()> {
        Self::set_wait(vm, this, (!flag).then_some(0))
    }

    fn getblocking(&self, _vm: &Vm<'h>) -> bool {
        self.wait.get() != 0
    }

    #[getter]
    fn timeout(&self, vm: &Vm<'h>) -> Option<f64> {
        self.gettimeout(vm)
    }

    #[getter]
    fn family(&self, _vm: &Vm<'h>) -> i32 {
        self.domain.get()
    }

    #[getter]
    fn r#type(&self, _vm: &Vm<'h>) -> i32 {
        self.style.get()
    }

    #[getter]
    fn proto(&self, _vm: &Vm<'h>) -> i32 {
        self.protocol.get()
    }
}
