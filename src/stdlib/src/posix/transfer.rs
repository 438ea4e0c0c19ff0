//! The functions of `posix` that read and write through file descriptors.

use std::io::{IoSlice, IoSliceMut};
use std::os::fd::BorrowedFd;

use rustix::io::{self, Errno, ReadWriteFlags};
use rustix::pipe::SpliceFlags;

use super::arguments::Count;
use crate::_io::DroppedWriters;
use crate::support::Output;
use crate::support::descriptor::{Fd, copy_of, grow, room_in, scatter};
use crate::support::system::OrRaise;
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::prelude::*;

/// Before more bytes than this are copied for a write, it is worth asking whether the write can block at all.
const LARGE_WRITE: usize = 64 << 10;

fn read<'h>(vm: &mut Vm<'h>, fd: Fd, count: usize) -> Res<'h, Vec<u8>> {
    vm.flush_dropped_for_reader(vm.writers().identify(fd), fd)?;
    fd.read(vm, count)?.ok_or(Errno::AGAIN).or_raise(vm)
}

fn read_at<'h>(vm: &mut Vm<'h>, fd: Fd, count: usize, offset: i64, flags: u32) -> Res<'h, Vec<u8>> {
    let mut bytes = Vec::new();
    grow(vm, &mut bytes, count)?;
    bytes.resize(count, 0);
    let filled = fd.call(vm, |fd| match flags {
        0 if offset >= 0 => io::pread(fd, &mut bytes[..], offset as u64),
        _ => {
            io::preadv2(fd, &mut [IoSliceMut::new(&mut bytes)], offset as u64, ReadWriteFlags::from_bits_retain(flags))
        }
    })?;
    bytes.truncate(filled);
    Ok(bytes)
}

fn buffers_in<'h>(vm: &mut Vm<'h>, buffers: &Obj<'h>, function: &str) -> Res<'h, Vec<Handle<'h>>> {
    if vm.slot(buffers, TypeSlot::GetItem).is_none() || buffers.is::<Dict>() {
        return Err(vm.type_error(format!("{function}() arg 2 must be a sequence")));
    }
    vm.collect(buffers)
}

/// Fills `buffers` with what `read` gives when told their total size, and returns how much.
fn read_into<'h>(
    vm: &mut Vm<'h>,
    buffers: &[Handle<'h>],
    read: impl FnOnce(&mut Vm<'h>, usize) -> Res<'h, Vec<u8>>,
) -> Res<'h, usize> {
    let room = buffers.iter().map(|buffer| room_in(vm, buffer)).sum::<Res<'h, usize>>()?;
    let bytes = read(vm, room)?;
    scatter(vm, &bytes, buffers.iter().map(|buffer| &**buffer)).map(|()| bytes.len())
}

fn gather<'h>(vm: &mut Vm<'h>, buffers: &Obj<'h>, function: &str) -> Res<'h, Vec<u8>> {
    let mut bytes = Vec::new();
    for buffer in buffers_in(vm, buffers, function)? {
        let buffer = vm.bytes_like(&buffer)?;
        grow(vm, &mut bytes, buffer.get(vm).len())?;
        bytes.extend_from_slice(buffer.get(vm));
    }
    Ok(bytes)
}

/// Runs a system call that moves up to `count` bytes between two files, each at an offset or at its position.
fn move_bytes<'h>(
    vm: &mut Vm<'h>,
    [src, dst]: [Fd; 2],
    offsets: [Nullable<i64>; 2],
    count: i64,
    call: impl Fn(BorrowedFd, Option<&mut u64>, BorrowedFd, Option<&mut u64>, usize) -> io::Result<usize> + Sync,
) -> Res<'h, usize> {
    let count = count.try_into().map_err(|_| vm.value_error("negative value for 'count' parameter"))?;
    let [mut from, mut to] = offsets.map(|offset| offset.0.map(|offset| offset as u64));
    vm.flush_dropped_on(src)?;
    dst.call(vm, |dst| call(src.borrow()?, from.as_mut(), dst, to.as_mut(), count))
}

struct Transfer;

#[natives(FUNCTIONS)]
impl<'h> Transfer {
    /// Up to so many bytes from one read.
    fn read(vm: &mut Vm<'h>, fd: Fd, length: Count) -> Res<'h, Output> {
        read(vm, fd, length.0).map(Output)
    }

    /// Reads into a buffer, and returns how many bytes came.
    fn readinto(vm: &mut Vm<'h>, fd: Fd, buffer: &Obj<'h>) -> Res<'h, usize> {
        read_into(vm, &[buffer.own(vm)], |vm, room| read(vm, fd, room))
    }

    /// Reads into several buffers, one after another, and returns how many bytes came.
    fn readv(vm: &mut Vm<'h>, fd: Fd, buffers: &Obj<'h>) -> Res<'h, usize> {
        let buffers = buffers_in(vm, buffers, "readv")?;
        read_into(vm, &buffers, |vm, room| read(vm, fd, room))
    }

    /// As read(), at an offset. The file's position stays.
    fn pread(vm: &mut Vm<'h>, fd: Fd, length: Count, offset: Count) -> Res<'h, Output> {
        read_at(vm, fd, length.0, offset.0 as i64, 0).map(Output)
    }

    /// As readv(), at an offset.
    fn preadv(
        vm: &mut Vm<'h>,
        fd: Fd,
        buffers: &Obj<'h>,
        offset: i64,
        #[default = "0"] flags: Option<u32>,
    ) -> Res<'h, usize> {
        let buffers = buffers_in(vm, buffers, "preadv")?;
        read_into(vm, &buffers, |vm, room| read_at(vm, fd, room, offset, flags.unwrap_or(0)))
    }

    /// Writes some of the bytes, and returns how many.
    fn write(vm: &mut Vm<'h>, fd: Fd, data: BytesLike<'_, 'h>) -> Res<'h, usize> {
        // A non-blocking pipe takes a little at a time, so copying all that is left would take quadratic time.
        if data.get(vm).len() > LARGE_WRITE && fd.is_blocking() == Ok(false) {
            vm.flush_dropped_on(fd)?;
            return fd.borrow().and_then(|fd| io::write(fd, data.get(vm))).or_raise(vm);
        }
        let bytes = copy_of(vm, data.object())?;
        fd.call(vm, |fd| io::write(fd, &bytes))
    }

    /// As write(), with the bytes of several buffers.
    fn writev(vm: &mut Vm<'h>, fd: Fd, buffers: &Obj<'h>) -> Res<'h, usize> {
        let bytes = gather(vm, buffers, "writev")?;
        fd.call(vm, |fd| io::write(fd, &bytes))
    }

    /// As write(), at an offset. The file's position stays.
    fn pwrite(vm: &mut Vm<'h>, fd: Fd, data: &Obj<'h>, offset: i64) -> Res<'h, usize> {
        let bytes = copy_of(vm, data)?;
        fd.call(vm, |fd| io::pwrite(fd, &bytes, offset as u64))
    }

    /// As writev(), at an offset.
    fn pwritev(
        vm: &mut Vm<'h>,
        fd: Fd,
        buffers: &Obj<'h>,
        offset: i64,
        #[default = "0"] flags: Option<u32>,
    ) -> Res<'h, usize> {
        let (bytes, flags) = (gather(vm, buffers, "pwritev")?, ReadWriteFlags::from_bits_retain(flags.unwrap_or(0)));
        fd.call(vm, |fd| io::pwritev2(fd, &[IoSlice::new(&bytes)], offset as u64, flags))
    }

    /// Copies up to so many bytes inside the kernel, from an offset or else the position, and returns how many.
    fn sendfile(vm: &mut Vm<'h>, #[kw] out_fd: Fd, in_fd: Fd, offset: &Obj<'h>, count: Count) -> Res<'h, usize> {
        let offsets = [(!offset.is_none()).then(|| vm.to_i64(offset)).transpose()?, None].map(Nullable);
        move_bytes(vm, [in_fd, out_fd], offsets, count.0 as i64, |src, from, dst, _, count| {
            rustix::fs::sendfile(dst, src, from, count)
        })
    }

    /// Copies up to so many bytes between regular files, and returns how many.
    fn copy_file_range(
        vm: &mut Vm<'h>,
        #[kw] src: Fd,
        dst: Fd,
        count: i64,
        offset_src: Nullable<i64>,
        offset_dst: Nullable<i64>,
    ) -> Res<'h, usize> {
        move_bytes(vm, [src, dst], [offset_src, offset_dst], count, |src, from, dst, to, count| {
            rustix::fs::copy_file_range(src, from, dst, to, count)
        })
    }

    /// Moves up to so many bytes to or from a pipe, and returns how many.
    fn splice(
        vm: &mut Vm<'h>,
        #[kw] src: Fd,
        dst: Fd,
        count: i64,
        offset_src: Nullable<i64>,
        offset_dst: Nullable<i64>,
        #[default = "0"] flags: Option<u32>,
    ) -> Res<'h, usize> {
        move_bytes(vm, [src, dst], [offset_src, offset_dst], count, |src, from, dst, to, count| {
            rustix::pipe::splice(src, from, dst, to, count, SpliceFlags::from_bits_retain(flags.unwrap_or(0)))
        })
    }
}
