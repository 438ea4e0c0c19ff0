//! `posix`.

mod descriptors;
mod files;
pub mod fork;
mod process;

use std::os::unix::ffi::OsStrExt;

use crate::support::c_constants;
pub use process::send_signal;
use tenure_runtime::builtins::namespace::{RecordSpec, new_record};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const RECORDS: [RecordSpec; 4] = [
    RecordSpec {
        module: "os",
        name: "stat_result",
        items: "st_mode st_ino st_dev st_nlink st_uid st_gid st_size st_atime st_mtime st_ctime",
        extras: "st_atime st_mtime st_ctime st_atime_ns st_mtime_ns st_ctime_ns st_blksize st_blocks st_rdev",
    },
    RecordSpec { module: "os", name: "terminal_size", items: "columns lines", extras: "" },
    RecordSpec { module: "posix", name: "uname_result", items: "sysname nodename release version machine", extras: "" },
    RecordSpec {
        module: "posix",
        name: "times_result",
        items: "user system children_user children_system elapsed",
        extras: "",
    },
];

pub static MODULE: NativeModule = NativeModule::new("posix", initialize).state::<fork::Hooks>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    for record in RECORDS {
        let class = record.create(vm)?;
        module.get(vm).add(vm, record.name, class)?;
    }
    let environment = vm.new_dict()?;
    for (name, value) in std::env::vars_os() {
        vm.dict_set(&environment, &*vm.new_bytes(name.as_bytes())?, &*vm.new_bytes(value.as_bytes())?)?;
    }
    let constants = c_constants!(
        O_RDONLY O_WRONLY O_RDWR O_APPEND O_CREAT O_EXCL O_TRUNC O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_NOCTTY
        O_SYNC O_ACCMODE F_OK R_OK W_OK X_OK WNOHANG
    );
    let view = module.get(vm);
    constants.into_iter().try_for_each(|(name, value)| view.add(vm, name, value))?;
    [descriptors::FUNCTIONS, files::FUNCTIONS, process::FUNCTIONS]
        .into_iter()
        .try_for_each(|defs| view.add_functions(vm, defs))?;
    view.add_functions(vm, fork::FUNCTIONS)?;
    view.add(vm, "environ", environment)?;
    view.add(vm, "error", vm.class(Builtin::OSError))?;
    vm.complete_from(module, "_tenure_posix")
}

/// An instance of the one of [`RECORDS`] that has this name.
fn record<'h>(vm: &mut Vm<'h>, name: &str, values: impl IntoObj<'h>) -> Res<'h> {
    let module = vm.import("posix")?;
    let class = vm.get_attr(&module, vm.name(name))?;
    new_record(vm, &class, values)
}
