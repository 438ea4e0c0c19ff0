//! `_posixsubprocess`.
//!
//! Unless it has Python code to run or another user to become, the child borrows this process's memory until it starts
//! its program, as after `vfork`. So starting one takes no longer with a large heap. Meanwhile it makes only system
//! calls: it neither allocates nor takes a lock.
#![expect(unsafe_code, reason = "rustix cannot start programs")]

use std::convert::Infallible;
use std::ffi::{CString, c_int, c_void};
use std::io::Write;

use rustix::io::Errno;

use crate::_io::DroppedWriters;
use crate::_signal::SignalSet;
use crate::posix::fork::fork_with;
use crate::posix::{CStrings, Id, close_range};
use crate::support::descriptor::{Fd, FsBytes};
use crate::support::system::{check, last_errno, numeric_call};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::signals::{Disposition, is_ignored, set_disposition};

const CHILD_STACK_BYTES: usize = 128 << 10;

pub static MODULE: NativeModule = NativeModule::new("_posixsubprocess", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// All that the child is to do. A descriptor is -1 if there is none.
struct Plan {
    /// The places to try for the program.
    programs: CStrings,
    arguments: CStrings,
    environment: Option<CStrings>,
    folder: Option<CString>,
    /// What become standard input, output and error.
    streams: [i32; 3],
    /// The parent's ends of the pipes.
    unwanted: [i32; 4],
    /// In order.
    kept: Vec<i32>,
    closes_others: bool,
    /// Where the child reports a failure. It closes when the program starts.
    report: i32,
    restores_signals: bool,
    starts_session: bool,
    process_group: i32,
    groups: Option<Vec<u32>>,
    gid: Option<u32>,
    uid: Option<u32>,
    umask: i32,
    /// The signals that the parent's thread was blocking.
    mask: SignalSet,
}

/// An error, and the step at which it came in the words that `subprocess` expects.
type Setback = (Errno, &'static str);

impl Plan {
    fn connect_streams(&self) -> rustix::io::Result<()> {
        self.kept.iter().filter(|&&fd| fd != self.report).try_for_each(|&fd| Fd(fd).set_inheritable(true))?;
        self.unwanted.into_iter().filter(|&fd| fd != -1).try_for_each(|fd| Fd(fd).close())?;
        let mut sources = self.streams;
        // A source below its own place could be overwritten before its turn.
        for (_, source) in (0..).zip(&mut sources).filter(|(place, source)| (0..*place).contains(&**source)) {
            *source = numeric_call!(fcntl(*source, libc::F_DUPFD_CLOEXEC, 3))?;
        }
        (0..).zip(sources).filter(|&(_, source)| source != -1).try_for_each(|(place, source)| {
            if source == place { Fd(place).set_inheritable(true) } else { numeric_call!(dup2(source, place)).map(drop) }
        })
    }

    /// The raw calls change only this thread, which is all that the child has.
    fn take_identity(&self) -> rustix::io::Result<()> {
        if self.umask >= 0 {
            rustix::process::umask(rustix::fs::Mode::from_bits_retain(self.umask as u32));
        }
        self.starts_session.then(rustix::process::setsid).transpose()?;
        (self.process_group >= 0).then(|| numeric_call!(setpgid(0, self.process_group))).transpose()?;
        if let Some(groups) = &self.groups {
            // SAFETY: the length is the array's.
            check(unsafe { libc::syscall(libc::SYS_setgroups, groups.len(), groups.as_ptr()) })?;
        }
        self.gid.map(|gid| numeric_call!(syscall(libc::SYS_setregid, gid, gid))).transpose()?;
        self.uid.map(|uid| numeric_call!(syscall(libc::SYS_setreuid, uid, uid))).transpose().map(drop)
    }

    fn prepare(&self) -> Result<(), Setback> {
        self.connect_streams().map_err(|errno| (errno, "noexec"))?;
        self.folder.as_ref().map_or(Ok(()), rustix::process::chdir).map_err(|errno| (errno, "noexec:chdir"))?;
        if self.restores_signals {
            [libc::SIGPIPE, libc::SIGXFSZ].into_iter().for_each(|it| drop(set_disposition(it, Disposition::Default)));
        }
        self.take_identity().map_err(|errno| (errno, "noexec"))
    }

    fn exec(&self) -> Result<Infallible, Setback> {
        if self.closes_others {
            let mut first = 3;
            for &fd in self.kept.iter().filter(|&&fd| fd >= 3) {
                close_range(first, fd - 1);
                first = fd.saturating_add(1);
            }
            close_range(first, i32::MAX);
        }
        // A program that is there but cannot be run says more than the places that lack one.
        let is_missing = |errno| matches!(errno, Errno::NOENT | Errno::NOTDIR);
        let mut reason = Errno::NOENT;
        for program in &self.programs.strings {
            let environment = CStrings::or_environment(self.environment.as_ref());
            // SAFETY: both arrays are of C strings, and end with a null pointer.
            unsafe { libc::execve(program.as_ptr(), self.arguments.as_ptr(), environment) };
            reason = if is_missing(reason) { last_errno() } else { reason };
        }
        Err((reason, ""))
    }

    fn give_up(&self, message: std::fmt::Arguments) -> ! {
        let mut text = std::io::Cursor::new([0; 80]);
        _ = text.write_fmt(message);
        _ = Fd(self.report).borrow().and_then(|fd| rustix::io::write(fd, &text.get_ref()[..text.position() as usize]));
        // SAFETY: it is given no pointer.
        unsafe { libc::_exit(255) }
    }

    /// The child's whole life. `hook` comes just before the program starts.
    fn follow(&self, hook: impl FnOnce()) -> ! {
        let Err((errno, step)) = self.prepare().map(|()| hook()).and_then(|()| self.exec());
        self.give_up(format_args!("OSError:{:X}:{step}", errno.raw_os_error()))
    }

    /// Starts a child that runs no Python code, and returns its number.
    fn start(&mut self) -> rustix::io::Result<i32> {
        extern "C" fn child(plan: *mut c_void) -> c_int {
            // SAFETY: the parent's thread waits while the child shares its memory.
            let plan = unsafe { &*plan.cast::<Plan>() };
            // A handler would note its signal in the parent's memory.
            let handled = (1..=libc::SIGRTMAX()).filter(|&signal| !is_ignored(signal));
            handled.for_each(|signal| drop(set_disposition(signal, Disposition::Default)));
            _ = plan.mask.apply(libc::SIG_SETMASK);
            plan.follow(|| ())
        }
        // Another user must not be able to reach this process's memory.
        let keeps_identity = self.uid.is_none() && self.gid.is_none() && self.groups.is_none();
        let sharing = if keeps_identity { libc::CLONE_VM | libc::CLONE_VFORK } else { 0 };
        let mut stack = Vec::<u128>::with_capacity(CHILD_STACK_BYTES / size_of::<u128>());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        self.mask = SignalSet::full().apply(libc::SIG_SETMASK)?;
        // SAFETY: the stack is aligned and grows down from its top. The child either has a copy of it and of the plan,
        // or is done with both when the call returns.
        let pid = check(unsafe { libc::clone(child, top.cast(), sharing | libc::SIGCHLD, (&raw mut *self).cast()) });
        self.mask.apply(libc::SIG_SETMASK).and(pid)
    }
}

fn read_kept<'h>(vm: &Vm<'h>, fds: &Obj<'h, Tuple<'h>>) -> Res<'h, Vec<i32>> {
    let numbers = fds.get(vm).items().iter().map(|fd| i32::try_from(fd.as_int()?).ok().filter(|&fd| fd >= 0));
    let kept = numbers.collect::<Option<Vec<_>>>().filter(|kept| kept.is_sorted_by(|a, b| a < b));
    kept.ok_or_else(|| vm.value_error("bad value(s) in fds_to_keep"))
}

struct Subprocess;

#[natives(FUNCTIONS)]
impl<'h> Subprocess {
    /// Starts a program in a new process, and returns the number of that. It is meant for `subprocess` alone.
    fn fork_exec(
        vm: &mut Vm<'h>,
        args: &Obj<'h>,
        executable_list: &Obj<'h>,
        close_fds: bool,
        pass_fds: &Obj<'h, Tuple<'h>>,
        cwd: Nullable<FsBytes>,
        env: Nullable<&Obj<'h>>,
        p2cread: i32,
        p2cwrite: i32,
        c2pread: i32,
        c2pwrite: i32,
        errread: i32,
        errwrite: i32,
        errpipe_read: i32,
        errpipe_write: i32,
        restore_signals: bool,
        call_setsid: bool,
        pgid_to_set: i32,
        gid: Nullable<Id>,
        extra_groups: Nullable<&Obj<'h>>,
        uid: Nullable<Id>,
        child_umask: i32,
        preexec_fn: &Obj<'h>,
    ) -> Res<'h, i32> {
        if close_fds && errpipe_write < 3 {
            return Err(vm.value_error("errpipe_write must be >= 3"));
        }
        let read_groups = |vm: &mut Vm<'h>, groups| {
            let groups = Id::read_groups(vm, groups);
            vm.catch(groups, Builtin::OverflowError)?.ok_or_else(|| vm.value_error("invalid group id"))
        };
        let mut plan = Plan {
            kept: read_kept(vm, pass_fds)?,
            programs: CStrings::read(vm, executable_list)?,
            arguments: CStrings::read(vm, args)?,
            environment: env.0.map(|env| CStrings::read(vm, env)).transpose()?,
            folder: cwd.0.map(|cwd| cwd.0),
            streams: [p2cread, c2pwrite, errwrite],
            unwanted: [p2cwrite, c2pread, errread, errpipe_read],
            closes_others: close_fds,
            report: errpipe_write,
            restores_signals: restore_signals,
            starts_session: call_setsid,
            process_group: pgid_to_set,
            groups: extra_groups.0.map(|groups| read_groups(vm, groups)).transpose()?,
            gid: gid.0.and_then(Id::unless_none),
            uid: uid.0.and_then(Id::unless_none),
            umask: child_umask,
            mask: SignalSet::default(),
        };
        if preexec_fn.is_none() {
            vm.flush_dropped_for_child()?;
            return vm.system_call(&[], || plan.start());
        }
        if vm.is_finalizing() {
            return Err(vm.error(Builtin::PythonFinalizationError, "preexec_fn not supported at interpreter shutdown"));
        }
        match fork_with(vm, || numeric_call!(fork()).unwrap_or(-1))? {
            0 => plan.follow(|| {
                if vm.call(preexec_fn, &[]).is_err() {
                    plan.give_up(format_args!("SubprocessError:0:Exception occurred in preexec_fn."));
                }
            }),
            child => Ok(child),
        }
    }
}
