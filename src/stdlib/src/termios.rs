//! `termios`.

use rustix::io::Errno;
use rustix::termios::{self, Winsize};

use crate::support::Failure;
use crate::support::descriptor::{Fd, File};
use crate::support::system::{Constants, check, constants, describe, numeric_call};
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::object::{Module, is_int};
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: "termios", name: "error" };
const CONSTANTS: Constants = constants!(libc:
    B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600 B115200 B230400 B460800
    B500000 B576000 B921600 B1000000 B1152000 B1500000 B2000000 B2500000 B3000000 B3500000 B4000000 EXTA EXTB
    TCSANOW TCSADRAIN TCSAFLUSH TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION
    IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IUCLC = 0o1000 IXON IXANY IXOFF IMAXBEL IUTF8
    OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL NLDLY NL0 NL1 CRDLY CR0 CR1 CR2 CR3 TABDLY TAB0 TAB1 TAB2 TAB3 XTABS
    BSDLY BS0 BS1 VTDLY VT0 VT1 FFDLY FF0 FF1
    CBAUD CBAUDEX CIBAUD CSIZE CS5 CS6 CS7 CS8 CSTOPB CREAD PARENB PARODD HUPCL CLOCAL CRTSCTS
    ISIG ICANON XCASE = 4 ECHO ECHOE ECHOK ECHONL ECHOCTL ECHOPRT ECHOKE FLUSHO NOFLSH TOSTOP PENDIN IEXTEN EXTPROC
    NCCS VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSWTC VSWTCH = 7 VSTART VSTOP VSUSP VEOL VREPRINT VDISCARD VWERASE
    VLNEXT VEOL2 _POSIX_VDISABLE
    CEOL = 0 CINTR = 3 CEOF = 4 CEOT = 4 CFLUSH = 15 CSTART = 17 CRPRNT = 18 CSTOP = 19 CKILL = 21 CLNEXT = 22
    CWERASE = 23 CDSUSP = 25 CSUSP = 26 CQUIT = 28 CERASE = 127
    FIOASYNC FIOCLEX FIONBIO FIONCLEX FIONREAD TCFLSH TCGETA TCGETS TCSBRK TCSBRKP TCSETA TCSETAF TCSETAW TCSETS TCSETSF
    TCSETSW TCXONC TIOCCONS TIOCEXCL TIOCGETD TIOCGICOUNT TIOCGLCKTRMIOS TIOCGPGRP TIOCGSERIAL TIOCGSOFTCAR TIOCGWINSZ
    TIOCINQ TIOCLINUX TIOCMBIC TIOCMBIS TIOCMGET TIOCMIWAIT TIOCMSET TIOCM_CAR TIOCM_CD TIOCM_CTS TIOCM_DSR TIOCM_DTR
    TIOCM_LE TIOCM_RI TIOCM_RNG TIOCM_RTS TIOCM_SR TIOCM_ST TIOCNOTTY TIOCNXCL TIOCOUTQ TIOCPKT TIOCSCTTY TIOCSETD
    TIOCSLCKTRMIOS TIOCSPGRP TIOCSSERIAL TIOCSSOFTCAR TIOCSTI TIOCSWINSZ TIOCPKT_DATA = 0 TIOCPKT_FLUSHREAD = 1
    TIOCPKT_FLUSHWRITE = 2 TIOCPKT_STOP = 4 TIOCPKT_START = 8 TIOCPKT_NOSTOP = 16 TIOCPKT_DOSTOP = 32
);

pub static MODULE: NativeModule = NativeModule::new("termios", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    ERROR.define(vm, module, Builtin::Exception, "termios")?;
    CONSTANTS.add_to(vm, module)?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// As [`Vm::system_call`], with this module's error.
fn call<'h, T: Send>(vm: &mut Vm<'h>, mut call: impl FnMut() -> rustix::io::Result<T> + Send) -> Res<'h, T> {
    let outcome = vm.system_call(&[], || match call() {
        Err(Errno::INTR) => Err(Errno::INTR),
        outcome => Ok(outcome.map_err(Errno::raw_os_error)),
    })?;
    outcome.map_err(|code| ERROR.raise_numbered(vm, code, &describe(code)))
}

#[expect(unsafe_code, reason = "programs expect the C library's structure, not the kernel's")]
fn attributes<'h>(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, libc::termios> {
    // SAFETY: the structure is all numbers, and the call only writes it.
    call(vm, || unsafe {
        let mut modes = std::mem::zeroed();
        check(libc::tcgetattr(fd.0, &mut modes)).map(|_| modes)
    })
}

fn read_characters<'h>(vm: &mut Vm<'h>, characters: &Obj<'h>) -> Res<'h, Vec<u8>> {
    if characters.view::<List>(vm).is_none_or(|list| list.len() != libc::NCCS) {
        return Err(vm.type_error(format!("tcsetattr: attributes[6] must be {} element list", libc::NCCS)));
    }
    let items = vm.collect(characters)?;
    let read = |character: Handle<'h>| match character.view::<Bytes>(vm).map(Bytes::bytes) {
        Some(&[byte]) => Ok(byte),
        _ if is_int(&character) => Ok(vm.to_i64(&character)? as u8),
        _ => Err(vm.type_error("tcsetattr: elements of attributes must be characters or integers")),
    };
    items.into_iter().map(read).collect()
}

struct Terminal;

#[natives(FUNCTIONS)]
#[expect(unsafe_code, reason = "programs expect the C library's structure, not the kernel's")]
impl<'h> Terminal {
    /// A list of a terminal's input, output, control and local flags, its two speeds, and its special characters.
    fn tcgetattr(vm: &mut Vm<'h>, fd: File) -> Res<'h, Vec<Res<'h>>> {
        let modes = attributes(vm, fd.0)?;
        // SAFETY: they only read the structure.
        let (input, output) = unsafe { (libc::cfgetispeed(&modes), libc::cfgetospeed(&modes)) };
        let is_count = |index| modes.c_lflag & libc::ICANON == 0 && [libc::VMIN, libc::VTIME].contains(&index);
        let show = |(index, byte): (usize, u8)| {
            if is_count(index) { byte.into_obj(vm) } else { vm.new_bytes(&[byte]).into_obj(vm) }
        };
        let characters: Vec<_> = modes.c_cc.into_iter().enumerate().map(show).collect();
        let numbers = [modes.c_iflag, modes.c_oflag, modes.c_cflag, modes.c_lflag, input, output];
        Ok(numbers.into_iter().map(|number| number.into_obj(vm)).chain([characters.into_obj(vm)]).collect())
    }

    /// Sets what tcgetattr() gives: now, once output has drained, or then and with input discarded.
    fn tcsetattr(vm: &mut Vm<'h>, fd: File, when: i32, attributes: &Obj<'h>) -> Res<'h, ()> {
        let items = if attributes.is::<List>() { vm.collect(attributes)? } else { Vec::new() };
        let Some((characters, numbers)) = items.split_last().filter(|_| items.len() == 7) else {
            return Err(vm.type_error("tcsetattr, arg 3: must be 7 element list"));
        };
        let mut modes = self::attributes(vm, fd.0)?;
        let numbers = numbers.iter().map(|number| Ok(vm.to_i64(number)? as u32)).collect::<Res<'h, Vec<_>>>()?;
        [modes.c_iflag, modes.c_oflag, modes.c_cflag, modes.c_lflag] = std::array::from_fn(|index| numbers[index]);
        modes.c_cc.iter_mut().zip(read_characters(vm, characters)?).for_each(|(place, byte)| *place = byte);
        // SAFETY: they use only the structure.
        call(vm, || unsafe {
            check(libc::cfsetispeed(&mut modes, numbers[4]))?;
            check(libc::cfsetospeed(&mut modes, numbers[5]))?;
            check(libc::tcsetattr(fd.0.0, when, &modes)).map(drop)
        })
    }

    /// Sends a break; zero stands for the usual duration.
    fn tcsendbreak(vm: &mut Vm<'h>, fd: File, duration: i32) -> Res<'h, ()> {
        call(vm, || numeric_call!(tcsendbreak(fd.0.0, duration))).map(drop)
    }

    /// Waits until all output has been sent.
    fn tcdrain(vm: &mut Vm<'h>, fd: File) -> Res<'h, ()> {
        call(vm, || termios::tcdrain(fd.0.borrow()?))
    }

    /// Discards the input or output that is queued.
    fn tcflush(vm: &mut Vm<'h>, fd: File, queue: i32) -> Res<'h, ()> {
        call(vm, || numeric_call!(tcflush(fd.0.0, queue))).map(drop)
    }

    /// Suspends or resumes input or output.
    fn tcflow(vm: &mut Vm<'h>, fd: File, action: i32) -> Res<'h, ()> {
        call(vm, || numeric_call!(tcflow(fd.0.0, action))).map(drop)
    }

    /// The rows and columns of a terminal.
    fn tcgetwinsize(vm: &mut Vm<'h>, fd: File) -> Res<'h, (u16, u16)> {
        call(vm, || termios::tcgetwinsize(fd.0.borrow()?)).map(|size| (size.ws_row, size.ws_col))
    }

    fn tcsetwinsize(vm: &mut Vm<'h>, fd: File, winsize: &Obj<'h>) -> Res<'h, ()> {
        let pair = if vm.slot(winsize, TypeSlot::GetItem).is_some() { vm.collect(winsize)? } else { Vec::new() };
        let [rows, columns] = &pair[..] else {
            return Err(vm.type_error("tcsetwinsize, arg 2: must be a two-item sequence"));
        };
        let [Ok(ws_row), Ok(ws_col)] = [vm.to_i64(rows)?, vm.to_i64(columns)?].map(u16::try_from) else {
            return Err(vm.error(Builtin::OverflowError, "winsize value(s) out of range."));
        };
        call(vm, || {
            termios::tcsetwinsize(fd.0.borrow()?, Winsize { ws_row, ws_col, ..termios::tcgetwinsize(fd.0.borrow()?)? })
        })
    }
}
