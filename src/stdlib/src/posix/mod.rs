//! `posix`.

mod arguments;
mod attributes;
mod children;
mod configuration;
mod descriptors;
mod events;
mod files;
mod folders;
pub mod fork;
mod paths;
mod process;
mod programs;
mod scheduling;
mod status;
mod terminals;
mod transfer;
mod users;

use crate::support::system::{Constants, constants};
pub use arguments::Id;
pub use descriptors::close_range;
pub use programs::CStrings;
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const RECORDS: [RecordSpec; 6] = [
    RecordSpec {
        module: "os",
        name: "stat_result",
        items: "st_mode st_ino st_dev st_nlink st_uid st_gid st_size st_atime st_mtime st_ctime",
        extras: "st_atime st_mtime st_ctime st_atime_ns st_mtime_ns st_ctime_ns st_blksize st_blocks st_rdev",
    },
    RecordSpec {
        module: "os",
        name: "statvfs_result",
        items: "f_bsize f_frsize f_blocks f_bfree f_bavail f_files f_ffree f_favail f_flag f_namemax",
        extras: "f_fsid",
    },
    RecordSpec { module: "os", name: "terminal_size", items: "columns lines", extras: "" },
    RecordSpec { module: "posix", name: "uname_result", items: "sysname nodename release version machine", extras: "" },
    RecordSpec {
        module: "posix",
        name: "times_result",
        items: "user system children_user children_system elapsed",
        extras: "",
    },
    RecordSpec {
        module: "posix",
        name: "waitid_result",
        items: "si_pid si_uid si_signo si_status si_code",
        extras: "",
    },
];

const CONSTANTS: Constants = constants!(libc:
    O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_APPEND O_ASYNC O_CLOEXEC O_CREAT O_DIRECT O_DIRECTORY O_DSYNC O_EXCL O_FSYNC
    O_LARGEFILE O_NDELAY O_NOATIME O_NOCTTY O_NOFOLLOW O_NONBLOCK O_PATH O_RSYNC O_SYNC O_TMPFILE O_TRUNC
    F_OK R_OK W_OK X_OK F_LOCK F_TEST F_TLOCK F_ULOCK SEEK_DATA SEEK_HOLE NGROUPS_MAX = 65536 TMP_MAX
    POSIX_FADV_DONTNEED POSIX_FADV_NOREUSE POSIX_FADV_NORMAL POSIX_FADV_RANDOM POSIX_FADV_SEQUENTIAL POSIX_FADV_WILLNEED
    RWF_APPEND RWF_DSYNC RWF_HIPRI RWF_NOWAIT RWF_SYNC SPLICE_F_MORE SPLICE_F_MOVE SPLICE_F_NONBLOCK
    ST_APPEND ST_MANDLOCK ST_NOATIME ST_NODEV ST_NODIRATIME ST_NOEXEC ST_NOSUID ST_RDONLY ST_RELATIME ST_SYNCHRONOUS
    ST_WRITE XATTR_CREATE XATTR_REPLACE XATTR_SIZE_MAX = 65536 GRND_NONBLOCK GRND_RANDOM
    EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE MFD_ALLOW_SEALING MFD_CLOEXEC MFD_HUGETLB PIDFD_NONBLOCK
    TFD_CLOEXEC TFD_NONBLOCK TFD_TIMER_ABSTIME TFD_TIMER_CANCEL_ON_SET
    WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED P_ALL P_PGID P_PID P_PIDFD
    CLD_CONTINUED CLD_DUMPED CLD_EXITED CLD_KILLED CLD_STOPPED CLD_TRAPPED
    CLONE_FILES CLONE_FS CLONE_NEWCGROUP CLONE_NEWIPC CLONE_NEWNET CLONE_NEWNS CLONE_NEWPID CLONE_NEWTIME CLONE_NEWUSER
    CLONE_NEWUTS CLONE_SIGHAND CLONE_SYSVSEM CLONE_THREAD CLONE_VM
    PRIO_PGRP PRIO_PROCESS PRIO_USER SCHED_BATCH SCHED_DEADLINE SCHED_FIFO SCHED_IDLE SCHED_NORMAL SCHED_OTHER
    SCHED_RESET_ON_FORK SCHED_RR RTLD_DEEPBIND RTLD_GLOBAL RTLD_LAZY RTLD_LOCAL RTLD_NODELETE RTLD_NOLOAD RTLD_NOW
    EX_OK = 0 EX_USAGE = 64 EX_DATAERR = 65 EX_NOINPUT = 66 EX_NOUSER = 67 EX_NOHOST = 68 EX_UNAVAILABLE = 69
    EX_SOFTWARE = 70 EX_OSERR = 71 EX_OSFILE = 72 EX_CANTCREAT = 73 EX_IOERR = 74 EX_TEMPFAIL = 75 EX_PROTOCOL = 76
    EX_NOPERM = 77 EX_CONFIG = 78
);

/// From these, `os` works out which functions take a descriptor, `dir_fd` or `follow_symlinks`.
const ABILITIES: &str = "EVENTFD FACCESSAT FCHDIR FCHMOD FCHMODAT FCHOWN FCHOWNAT FDOPENDIR FEXECVE FPATHCONF FSTATAT \
    FSTATVFS FTRUNCATE FUTIMENS LCHOWN LINKAT LSTAT MEMFD_CREATE MKDIRAT MKFIFOAT MKNODAT OPENAT PTSNAME_R READLINKAT \
    RENAMEAT SYMLINKAT TIMERFD_CREATE UNLINKAT UTIMENSAT";

pub static MODULE: NativeModule = NativeModule::new("posix", initialize).state::<fork::Hooks>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&folders::DIR_ENTRY, &folders::SCANDIR, &scheduling::SCHED_PARAM])?;
    for record in RECORDS {
        let class = record.create(vm)?;
        module.get(vm).add(vm, record.name, class)?;
    }
    let environment = configuration::environment(vm)?;
    [CONSTANTS, programs::FILE_ACTIONS].iter().try_for_each(|constants| constants.add_to(vm, module))?;
    configuration::add_names(vm, module)?;
    let view = module.get(vm);
    let functions = [
        attributes::FUNCTIONS,
        children::FUNCTIONS,
        children::STATUS_TESTS,
        configuration::FUNCTIONS,
        descriptors::FUNCTIONS,
        events::FUNCTIONS,
        files::FUNCTIONS,
        folders::FUNCTIONS,
        fork::FUNCTIONS,
        paths::FUNCTIONS,
        process::FUNCTIONS,
        programs::FUNCTIONS,
        programs::SPAWNERS,
        scheduling::FUNCTIONS,
        status::FUNCTIONS,
        terminals::FUNCTIONS,
        transfer::FUNCTIONS,
        users::FUNCTIONS,
    ];
    functions.into_iter().try_for_each(|defs| view.add_functions(vm, defs))?;
    view.add_types(vm, &[&folders::DIR_ENTRY, &scheduling::SCHED_PARAM])?;
    view.add(vm, "_have_functions", ABILITIES.split(' ').map(|name| format!("HAVE_{name}")).collect::<Vec<_>>())?;
    view.add(vm, "environ", environment)?;
    view.add(vm, "error", vm.class(Builtin::OSError))
}

/// An instance of the one of [`RECORDS`] that has this name.
fn record<'h>(vm: &mut Vm<'h>, name: &str, values: impl IntoObj<'h>) -> Res<'h> {
    crate::support::record(vm, "posix", name, values)
}
