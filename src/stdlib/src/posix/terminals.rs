//! The functions of `posix` for terminals and pseudo-terminals.

use std::os::fd::{IntoRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use super::fork::{fork_with, warn_of_threads};
use super::record;
use crate::support::descriptor::{Fd, File, decode_name};
use crate::support::system::{OrRaise, numeric_call};
use tenure_runtime::prelude::*;

/// The master and the slave of a new pseudo-terminal.
fn open_pair() -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&master)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(pty::ptsname(&master, [])?, flags, Mode::empty())?;
    Ok((master, slave))
}

struct Terminals;

#[natives(FUNCTIONS)]
impl<'h> Terminals {
    fn isatty(_vm: &Vm<'h>, fd: Fd) -> bool {
        fd.is_terminal()
    }

    /// The encoding of a terminal; None for any other file.
    fn device_encoding(_vm: &Vm<'h>, #[kw] fd: Fd) -> Option<&'static str> {
        fd.is_terminal().then_some("utf-8")
    }

    /// The columns and lines of a terminal, by default that of standard output.
    fn get_terminal_size(vm: &mut Vm<'h>, fd: Option<Fd>) -> Res<'h> {
        let size = fd.unwrap_or(Fd(libc::STDOUT_FILENO)).borrow().and_then(termios::tcgetwinsize).or_raise(vm)?;
        record(vm, "terminal_size", (size.ws_col, size.ws_row))
    }

    /// The path of a terminal.
    fn ttyname(vm: &mut Vm<'h>, fd: Fd) -> Res<'h> {
        let name = fd.borrow().and_then(|fd| termios::ttyname(fd, [])).or_raise(vm)?;
        decode_name(vm, name.as_bytes())
    }

    /// The path that stands for the terminal that controls the process.
    fn ctermid(_vm: &Vm<'h>) -> &'static str {
        "/dev/tty"
    }

    /// The group of processes that is in a terminal's foreground.
    fn tcgetpgrp(vm: &mut Vm<'h>, fd: Fd) -> Res<'h, i32> {
        numeric_call!(tcgetpgrp(fd.0)).or_raise(vm)
    }

    fn tcsetpgrp(vm: &mut Vm<'h>, fd: Fd, pgid: i32) -> Res<'h, ()> {
        vm.system_call(&[], || numeric_call!(tcsetpgrp(fd.0, pgid))).map(drop)
    }

    /// The descriptors of the master and the slave of a new pseudo-terminal.
    fn openpty(vm: &mut Vm<'h>) -> Res<'h, (i32, i32)> {
        vm.system_call(&[], open_pair).map(|(master, slave)| (master.into_raw_fd(), slave.into_raw_fd()))
    }

    /// Forks, with a new pseudo-terminal for the child. Returns what fork() does, and the master in the parent.
    fn forkpty(vm: &mut Vm<'h>) -> Res<'h, (i32, i32)> {
        let (master, slave) = Self::openpty(vm)?;
        let child = fork_with(vm, || numeric_call!(fork()).unwrap_or(-1));
        if matches!(child, Ok(0)) {
            _ = Fd(master).close();
            return Self::login_tty(vm, File(Fd(slave))).map(|()| (0, -1));
        }
        _ = Fd(slave).close();
        let child = child.inspect_err(|_| _ = Fd(master).close())?;
        warn_of_threads(vm, "forkpty").map(|()| (child, master))
    }

    /// Starts a session that a terminal controls, and moves that to standard input, output and error.
    fn login_tty(vm: &mut Vm<'h>, fd: File) -> Res<'h, ()> {
        numeric_call!(login_tty(fd.0.0)).map(drop).or_raise(vm)
    }

    /// The descriptor of the master of a new pseudo-terminal.
    fn posix_openpt(vm: &mut Vm<'h>, oflag: i32) -> Res<'h, i32> {
        vm.system_call(&[], || numeric_call!(posix_openpt(oflag | libc::O_CLOEXEC)))
    }

    /// Gives the user the slave of a master.
    fn grantpt(vm: &mut Vm<'h>, fd: File) -> Res<'h, ()> {
        numeric_call!(grantpt(fd.0.0)).map(drop).or_raise(vm)
    }

    /// Allows the slave of a master to be opened.
    fn unlockpt(vm: &mut Vm<'h>, fd: File) -> Res<'h, ()> {
        numeric_call!(unlockpt(fd.0.0)).map(drop).or_raise(vm)
    }

    /// The path of the slave of a master.
    fn ptsname(vm: &mut Vm<'h>, fd: File) -> Res<'h> {
        let name = fd.0.borrow().and_then(|fd| pty::ptsname(fd, [])).or_raise(vm)?;
        decode_name(vm, name.as_bytes())
    }
}
