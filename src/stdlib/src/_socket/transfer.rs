//! Sending and receiving, all of it through `sendmsg` and `recvmsg`.
//!
//! A socket with a timeout never blocks in these calls, so it keeps the lock and sends straight from the heap. Only a
//! blocking socket gives up the lock, and sends a copy.

use std::io::IoSlice;

use rustix::event::PollFlags;
use rustix::io::Errno;
use smallvec::SmallVec;

use super::address::Address;
use super::ancillary;
use super::socket::{Socket, timed_out};
use super::stall::outwait_dropped_peer;
use crate::support::Output;
use crate::support::descriptor::{Fd, grow, room_in, scatter, unless_blocked};
use crate::support::system::{Deadline, OrRaise, check};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::prelude::*;

/// How much of its data `sendall` copies at a time. A datagram is never as long.
const PIECE: usize = 4 << 20;
/// The flags with which a blocking call does not simply wait until the socket is readable.
const UNUSUAL_WAITS: i32 = libc::MSG_DONTWAIT | libc::MSG_WAITALL | libc::MSG_OOB | libc::MSG_ERRQUEUE;

/// What goes with the data that is sent.
#[derive(Default)]
struct Envelope {
    address: Option<Address>,
    control: Vec<u8>,
    flags: i32,
}

struct Message {
    data: Vec<u8>,
    /// What the call returned. With `MSG_TRUNC`, that can be more than the room.
    length: usize,
    sender: Address,
    control: Vec<u8>,
    flags: i32,
}

#[expect(unsafe_code, reason = "rustix knows only some families and control messages")]
impl Envelope {
    fn plain(flags: Option<i32>) -> Self {
        Self { flags: flags.unwrap_or(0), ..Self::default() }
    }

    fn send(&self, fd: Fd, pieces: &[IoSlice], flags: i32) -> rustix::io::Result<Option<usize>> {
        // SAFETY: zero is a valid `msghdr`, an `IoSlice` is an `iovec`, and each length goes with its pointer.
        let sent = unsafe {
            let mut header: libc::msghdr = std::mem::zeroed();
            if let Some(address) = &self.address {
                (header.msg_name, header.msg_namelen) = (address.as_ptr().cast_mut().cast(), address.length);
            }
            (header.msg_iov, header.msg_iovlen) = (pieces.as_ptr().cast_mut().cast(), pieces.len());
            (header.msg_control, header.msg_controllen) = (self.control.as_ptr().cast_mut().cast(), self.control.len());
            libc::sendmsg(fd.0, &header, self.flags | flags)
        };
        unless_blocked(check(sent).map(|count| count as usize))
    }
}

#[expect(unsafe_code, reason = "as for sending; and zeroing the room would cost more than most calls")]
impl Message {
    /// `data` is empty, with a capacity of at least `room`.
    fn receive(&mut self, fd: Fd, room: usize, flags: i32) -> rustix::io::Result<Option<()>> {
        let room = &mut self.data.spare_capacity_mut()[..room];
        // With this flag, a stream counts the bytes without writing them.
        if flags & libc::MSG_TRUNC != 0 {
            room.fill(std::mem::MaybeUninit::new(0));
        }
        let mut piece = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
        // SAFETY: zero is a valid `msghdr`.
        let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
        (header.msg_iov, header.msg_iovlen) = (&raw mut piece, 1);
        (header.msg_control, header.msg_controllen) = (self.control.as_mut_ptr().cast(), self.control.len());
        let received = self.sender.fill(|name, length| {
            (header.msg_name, header.msg_namelen) = (name.cast(), *length);
            // SAFETY: each length goes with its pointer.
            let received = check(unsafe { libc::recvmsg(fd.0, &mut header, flags) });
            *length = header.msg_namelen;
            received
        });
        Ok(unless_blocked(received)?.map(|length| {
            (self.length, self.flags) = (length as usize, header.msg_flags);
            self.control.truncate(header.msg_controllen);
            // SAFETY: so many have been written.
            unsafe { self.data.set_len(self.length.min(piece.iov_len)) };
        }))
    }
}

/// Sends some of the bytes in `pieces`, leaving out the first `skipped` of each and all past `most`.
fn send<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Socket<'h>>,
    pieces: &[BytesLike<'_, 'h>],
    (skipped, most): (usize, usize),
    envelope: &Envelope,
    deadline: Deadline,
) -> Res<'h, usize> {
    fn part<'v, 'h>(vm: &'v Vm<'h>, piece: &BytesLike<'_, 'h>, skipped: usize, most: usize) -> &'v [u8] {
        let rest = piece.get(vm).get(skipped..).unwrap_or_default();
        &rest[..rest.len().min(most)]
    }
    Socket::persist(vm, this, PollFlags::OUT, deadline, |vm, fd| {
        if this.get(vm).patience().is_some() {
            let parts = pieces.iter().map(|piece| IoSlice::new(part(vm, piece, skipped, most)));
            let sent = envelope.send(fd, &parts.collect::<SmallVec<[_; 4]>>(), libc::MSG_DONTWAIT);
            return sent.or_raise(vm);
        }
        let mut copy = Vec::new();
        for piece in pieces {
            grow(vm, &mut copy, part(vm, piece, skipped, most).len())?;
            copy.extend_from_slice(part(vm, piece, skipped, most));
        }
        vm.system_call(&[], || envelope.send(fd, &[IoSlice::new(&copy)], 0))
    })
}

fn send_once<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Socket<'h>>,
    pieces: &[BytesLike<'_, 'h>],
    envelope: &Envelope,
) -> Res<'h, usize> {
    send(vm, this, pieces, (0, usize::MAX), envelope, this.get(vm).deadline())
}

fn receive<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h, Socket<'h>>,
    room: usize,
    control_room: usize,
    flags: Option<i32>,
) -> Res<'h, Message> {
    let mut message = Message { data: Vec::new(), length: 0, sender: Address::BLANK, control: Vec::new(), flags: 0 };
    grow(vm, &mut message.data, room)?;
    grow(vm, &mut message.control, control_room)?;
    message.control.resize(control_room, 0);
    let (flags, deadline) = (flags.unwrap_or(0), this.get(vm).deadline());
    Socket::persist(vm, this, PollFlags::IN, deadline, |vm, fd| match this.get(vm).patience() {
        Some(_) => message.receive(fd, room, flags | libc::MSG_DONTWAIT).or_raise(vm),
        None => {
            if !vm.counts() && flags & UNUSUAL_WAITS == 0 {
                if vm.system_call(&[], || message.receive(fd, room, flags | libc::MSG_DONTWAIT))?.is_some() {
                    return Ok(Some(()));
                } else if fd.is_blocking() == Ok(true) {
                    outwait_dropped_peer(vm, fd, deadline)?;
                }
            }
            vm.system_call(&[], || message.receive(fd, room, flags))
        }
    })?;
    Ok(message)
}

fn size<'h>(vm: &Vm<'h>, size: i64, caller: &str) -> Res<'h, usize> {
    size.try_into().map_err(|_| vm.value_error(format!("negative buffersize in {caller}")))
}

fn control_size<'h>(vm: &Vm<'h>, size: Option<i64>) -> Res<'h, usize> {
    match size.unwrap_or(0) {
        size @ 0..=0x7fff_ffff => Ok(size as usize),
        _ => Err(vm.value_error("invalid ancillary data buffer length")),
    }
}

/// How much of `buffer` is to be filled: `wanted` bytes, or all if that is zero.
fn room_for<'h>(vm: &mut Vm<'h>, buffer: &Obj<'h>, wanted: Option<i64>, caller: &str) -> Res<'h, usize> {
    match (room_in(vm, buffer)?, size(vm, wanted.unwrap_or(0), caller)?) {
        (room, 0) => Ok(room),
        (room, wanted) if wanted <= room => Ok(wanted),
        _ => Err(vm.value_error("buffer too small for requested bytes")),
    }
}

fn items_of<'h>(vm: &mut Vm<'h>, buffers: &Obj<'h>, caller: &str) -> Res<'h, Vec<Handle<'h>>> {
    if vm.is_iterable(buffers) {
        vm.collect(buffers)
    } else {
        Err(vm.type_error(format!("{caller}() argument 1 must be an iterable")))
    }
}

struct Transfer;

#[natives(METHODS)]
impl<'h> Transfer {
    /// Sends some of the bytes, and returns how many.
    fn send(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        data: BytesLike<'_, 'h>,
        flags: Option<i32>,
    ) -> Res<'h, usize> {
        send_once(vm, this, &[data], &Envelope::plain(flags))
    }

    /// Sends all of the bytes. The timeout is for the whole.
    fn sendall(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        data: BytesLike<'_, 'h>,
        flags: Option<i32>,
    ) -> Res<'h, ()> {
        let (pieces, envelope, deadline, mut sent) = ([data], Envelope::plain(flags), this.get(vm).deadline(), 0);
        loop {
            sent += send(vm, this, &pieces, (sent, PIECE), &envelope, deadline)?;
            // A signal shortens a blocking call that has sent anything, rather than making it fail.
            vm.handle_signals()?;
            if sent >= pieces[0].get(vm).len() {
                return Ok(());
            } else if deadline.has_passed() {
                return Err(timed_out(vm));
            }
        }
    }

    /// sendto(data[, flags], address): as send(), to an address.
    fn sendto(vm: &mut Vm<'h>, this: &Obj<'h, Socket<'h>>, args: &[Obj<'h>]) -> Res<'h, usize> {
        let ([data, address] | [data, _, address]) = args else {
            return Err(vm.type_error(format!("sendto() takes 2 or 3 arguments ({} given)", args.len())));
        };
        let (data, site) =
            (vm.bytes_like(data)?, tenure_runtime::object::Site { function: "sendto", parameter: "flags" });
        let flags = tenure_runtime::object::optional_arg(vm, args.get(1).filter(|_| args.len() == 3), &site)?;
        let address = Some(Socket::read_address(vm, this, address, "sendto")?);
        send_once(vm, this, &[data], &Envelope { address, ..Envelope::plain(flags) })
    }

    /// Sends the bytes of several buffers as one message, with control messages, and returns how many were sent.
    fn sendmsg(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        buffers: &Obj<'h>,
        ancdata: Option<&Obj<'h>>,
        #[default = "0"] flags: Option<i32>,
        address: Nullable<&Obj<'h>>,
    ) -> Res<'h, usize> {
        let address = address.0.map(|address| Socket::read_address(vm, this, address, "sendmsg")).transpose()?;
        let buffers = items_of(vm, buffers, "sendmsg")?;
        if buffers.len() > libc::UIO_MAXIOV as usize {
            return Err(vm.os_error(&Errno::MSGSIZE.into(), &[]));
        }
        let pieces = buffers.iter().map(|buffer| vm.bytes_like(buffer)).collect::<Res<'h, Vec<_>>>()?;
        let control = ancdata.map_or(Ok(Vec::new()), |messages| ancillary::pack(vm, messages))?;
        send_once(vm, this, &pieces, &Envelope { address, control, flags: flags.unwrap_or(0) })
    }

    /// Up to so many bytes; none once the other end has closed.
    fn recv(vm: &mut Vm<'h>, this: &Obj<'h, Socket<'h>>, bufsize: i64, flags: Option<i32>) -> Res<'h, Output> {
        match size(vm, bufsize, "recv")? {
            0 => Ok(Output(Vec::new())),
            room => Ok(Output(receive(vm, this, room, 0, flags)?.data)),
        }
    }

    /// As recv(), with the sender's address.
    fn recvfrom(vm: &mut Vm<'h>, this: &Obj<'h, Socket<'h>>, bufsize: i64, flags: Option<i32>) -> Res<'h> {
        let message = receive(vm, this, size(vm, bufsize, "recvfrom")?, 0, flags)?;
        (Output(message.data), message.sender.show(vm)).into_obj(vm)
    }

    /// Receives into a buffer, up to so many bytes or its size, and returns how many came.
    fn recv_into(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        #[kw] buffer: &Obj<'h>,
        #[default = "0"] nbytes: Option<i64>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h, usize> {
        let room @ 1.. = room_for(vm, buffer, nbytes, "recv_into")? else { return Ok(0) };
        let message = receive(vm, this, room, 0, flags)?;
        scatter(vm, &message.data, [buffer]).map(|()| message.length)
    }

    /// As recv_into(), with the sender's address.
    fn recvfrom_into(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        #[kw] buffer: &Obj<'h>,
        #[default = "0"] nbytes: Option<i64>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h> {
        let room = room_for(vm, buffer, nbytes, "recvfrom_into")?;
        let message = receive(vm, this, room, 0, flags)?;
        scatter(vm, &message.data, [buffer])?;
        (message.length, message.sender.show(vm)).into_obj(vm)
    }

    /// A message's data, control messages, flags and sender.
    fn recvmsg(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        bufsize: i64,
        #[default = "0"] ancbufsize: Option<i64>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h> {
        let message = receive(vm, this, size(vm, bufsize, "recvmsg")?, control_size(vm, ancbufsize)?, flags)?;
        (Output(message.data), ancillary::unpack(&message.control), message.flags, message.sender.show(vm)).into_obj(vm)
    }

    /// As recvmsg(), but the data fills buffers, one after another, and its length is returned.
    fn recvmsg_into(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Socket<'h>>,
        buffers: &Obj<'h>,
        #[default = "0"] ancbufsize: Option<i64>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h> {
        let buffers = items_of(vm, buffers, "recvmsg_into")?;
        let room = buffers.iter().map(|buffer| room_in(vm, buffer)).sum::<Res<'h, usize>>()?;
        let message = receive(vm, this, room, control_size(vm, ancbufsize)?, flags)?;
        scatter(vm, &message.data, buffers.iter().map(|buffer| &**buffer))?;
        (message.length, ancillary::unpack(&message.control), message.flags, message.sender.show(vm)).into_obj(vm)
    }
}
