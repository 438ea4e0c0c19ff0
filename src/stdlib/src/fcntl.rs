//! `fcntl`.
#![expect(unsafe_code, reason = "programs name these calls' commands by number, and lay out their structures")]

use crate::support::Output;
use crate::support::descriptor::{Fd, File, copy_of, grow, room_in, scatter};
use crate::support::system::{Constants, check, constants, numeric_call};
use tenure_runtime::object::{Module, to_bigint};
use tenure_runtime::prelude::*;

/// The most bytes that an argument may have, unless it is to be changed in place.
const LONGEST_ARGUMENT: usize = 1024;
/// What follows an argument. The system changes it only if the argument was too short.
const GUARD: [u8; 8] = *b"\0Tenure!";
/// The room after that: as much as the number of an `ioctl` can ask for.
const SLACK: usize = 1 << 14;
const CONSTANTS: Constants = constants!(libc:
    F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL FD_CLOEXEC FASYNC = 0x2000
    F_GETLK F_SETLK F_SETLKW F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_RDLCK F_WRLCK F_UNLCK F_EXLCK = 4 F_SHLCK = 8
    F_GETLK64 = 5 F_SETLK64 = 6 F_SETLKW64 = 7 F_GETOWN F_SETOWN F_SETSIG = 10 F_GETSIG = 11
    F_SETOWN_EX = 15 F_GETOWN_EX = 16 F_OWNER_TID = 0 F_OWNER_PID = 1 F_OWNER_PGRP = 2
    F_GETLEASE F_SETLEASE F_NOTIFY F_GETPIPE_SZ F_SETPIPE_SZ FICLONE FICLONERANGE
    F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK F_SEAL_GROW F_SEAL_WRITE F_SEAL_FUTURE_WRITE
    DN_ACCESS = 1 DN_MODIFY = 2 DN_CREATE = 4 DN_DELETE = 8 DN_RENAME = 16 DN_ATTRIB = 32 DN_MULTISHOT = 0x8000_0000
    LOCK_SH LOCK_EX LOCK_NB LOCK_UN LOCK_MAND = 32 LOCK_READ = 64 LOCK_WRITE = 128 LOCK_RW = 192
);

pub static MODULE: NativeModule = NativeModule::new("fcntl", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    CONSTANTS.add_to(vm, module)?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The low bits of any integer.
fn low_bits<'h>(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h, usize> {
    let number = to_bigint(vm.index(number)?.peek(vm)).unwrap_or_default();
    Ok(usize::try_from(number & num_bigint::BigInt::from(usize::MAX)).unwrap_or(0))
}

/// Gives `call` the address of a copy of `bytes`, and returns its result with what the copy has become.
fn call_on_copy<'h>(
    vm: &mut Vm<'h>,
    fd: Fd,
    mut bytes: Vec<u8>,
    call: impl Fn(usize) -> i32 + Sync,
) -> Res<'h, (i32, Vec<u8>)> {
    let length = bytes.len();
    grow(vm, &mut bytes, GUARD.len() + SLACK)?;
    bytes.extend(GUARD.into_iter().chain([0; SLACK]));
    let result = fd.call(vm, |_| check(call(bytes.as_mut_ptr().expose_provenance())))?;
    if !bytes[length..].starts_with(&GUARD) {
        return Err(vm.error(Builtin::SystemError, "buffer overflow"));
    }
    bytes.truncate(length);
    Ok((result, bytes))
}

/// With a number, the result of `call`. With bytes or a string, what it makes of a copy of those.
fn control<'h>(
    vm: &mut Vm<'h>,
    function: &str,
    fd: Fd,
    arg: Option<&Obj<'h>>,
    call: impl Fn(usize) -> i32 + Sync,
) -> Res<'h> {
    let Some(arg) = arg.filter(|&arg| vm.slot(arg, TypeSlot::Index).is_none()) else {
        // A C int is all that the calls take by value.
        let number = arg.map_or(Ok(0), |arg| low_bits(vm, arg))? as u32;
        return fd.call(vm, |_| check(call(number as usize))).into_obj(vm);
    };
    let encoded = arg.cast().map(|text| vm.encode(text, "utf-8", "strict")).transpose()?;
    let source = encoded.as_deref().map_or(arg, Obj::any);
    if !vm.is_bytes_like(source) {
        let actual = vm.type_name(arg);
        let expected = "an integer, a bytes-like object, or a string";
        return Err(vm.type_error(format!("{function}() argument 3 must be {expected}, not {actual}")));
    }
    match copy_of(vm, source)? {
        bytes if bytes.len() > LONGEST_ARGUMENT => Err(vm.value_error(format!("{function} argument 3 is too long"))),
        bytes => Output(call_on_copy(vm, fd, bytes, call)?.1).into_obj(vm),
    }
}

struct Fcntl;

#[natives(FUNCTIONS)]
impl<'h> Fcntl {
    /// Runs a command on a descriptor. Given bytes, it returns what the system has made of them.
    fn fcntl(vm: &mut Vm<'h>, fd: File, cmd: i32, #[default = "0"] arg: Option<&Obj<'h>>) -> Res<'h> {
        // SAFETY: the argument is a small number, or the address of more room than any command uses.
        control(vm, "fcntl", fd.0, arg, |arg| unsafe { libc::fcntl(fd.0.0, cmd, arg) })
    }

    /// As fcntl(), for a device. A writable buffer is changed in place, unless the flag is false.
    fn ioctl(
        vm: &mut Vm<'h>,
        fd: File,
        request: &Obj<'h>,
        #[default = "0"] arg: Option<&Obj<'h>>,
        #[default = "True"] mutate_flag: Option<bool>,
    ) -> Res<'h> {
        let request = low_bits(vm, request)?;
        // SAFETY: as in `fcntl`.
        let call = |arg: usize| unsafe { libc::ioctl(fd.0.0, request as _, arg) };
        match arg.filter(|&arg| mutate_flag != Some(false) && room_in(vm, arg).is_ok()) {
            None => control(vm, "ioctl", fd.0, arg, call),
            Some(buffer) => {
                let bytes = copy_of(vm, buffer)?;
                let (result, bytes) = call_on_copy(vm, fd.0, bytes, call)?;
                scatter(vm, &bytes, [buffer]).map(|()| Handle::small(result))
            }
        }
    }

    /// Takes or releases a lock on a whole file.
    fn flock(vm: &mut Vm<'h>, fd: File, operation: i32) -> Res<'h, ()> {
        // Under a tracing collector, the lock may be held by a file that has been dropped.
        if !vm.counts() && operation & libc::LOCK_UN == 0 {
            match fd.0.call(vm, |_| Ok(numeric_call!(flock(fd.0.0, operation | libc::LOCK_NB))))? {
                Ok(_) => return Ok(()),
                Err(rustix::io::Errno::WOULDBLOCK) => vm.finalize_dropped(),
                Err(_) => {}
            }
        }
        fd.0.call(vm, |_| numeric_call!(flock(fd.0.0, operation))).map(drop)
    }

    /// Takes or releases a lock on so many bytes of a file; with zero, up to its end.
    fn lockf(
        vm: &mut Vm<'h>,
        fd: File,
        cmd: i32,
        #[default = "0"] len: Option<i64>,
        #[default = "0"] start: Option<i64>,
        #[default = "0"] whence: Option<i32>,
    ) -> Res<'h, ()> {
        let kind = match cmd {
            libc::LOCK_UN => libc::F_UNLCK,
            _ if cmd & libc::LOCK_SH != 0 => libc::F_RDLCK,
            _ if cmd & libc::LOCK_EX != 0 => libc::F_WRLCK,
            _ => return Err(vm.value_error("unrecognized lockf argument")),
        };
        let (l_len, l_start, l_whence) = (len.unwrap_or(0), start.unwrap_or(0), whence.unwrap_or(0) as i16);
        let lock = libc::flock { l_type: kind as i16, l_whence, l_start, l_len, l_pid: 0 };
        let command = if cmd & libc::LOCK_NB != 0 { libc::F_SETLK } else { libc::F_SETLKW };
        // SAFETY: it only reads the structure.
        fd.0.call(vm, |_| check(unsafe { libc::fcntl(fd.0.0, command, &raw const lock) })).map(drop)
    }
}
