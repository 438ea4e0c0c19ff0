//! How the interpreter was asked to run, and where it is installed.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::support::descriptor::decode_name;
use tenure_runtime::import::ModuleState;
use tenure_runtime::prelude::*;

/// What the command line and the environment say, as far as Python code can see it.
#[derive(Clone, Default)]
pub struct Config {
    pub argv: Vec<OsString>,
    /// What goes before the standard library.
    pub path: Vec<PathBuf>,
    /// Members of `sys.flags`. The others are zero.
    pub flags: Vec<(&'static str, i32)>,
    pub warn_options: Vec<String>,
    pub x_options: Vec<String>,
    pub is_unbuffered: bool,
    /// Of the standard streams: `ENCODING:ERRORS`, of which either may be left out.
    pub io_encoding: String,
    /// What the prompt runs first.
    pub startup_file: Option<PathBuf>,
    /// What to call before the program: a module, its function, and perhaps an argument.
    pub first_calls: Vec<(&'static str, &'static str, Option<i32>)>,
}

impl Config {
    pub fn flag(&self, name: &str) -> i32 {
        self.flags.iter().find(|(flag, _)| *flag == name).map_or(0, |(_, value)| *value)
    }
}

/// `sys` is made before any import, so this only declares its state.
pub static MODULE: NativeModule = NativeModule::new("sys", |_, _| Ok(())).state::<State>();

pub struct State;

impl ModuleState for State {
    type Data<'h> = Config;
}

/// The program by the name that it was started with, which in a virtual environment is a link.
pub fn executable() -> PathBuf {
    let real = std::env::current_exe().unwrap_or_default();
    // The first is a script's name if that starts with `#!`, and the second may have been found on the `PATH`.
    let names = [OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()).to_owned()]
        .into_iter()
        .chain(std::env::args_os().take(1));
    let mut paths = names.filter_map(|name| std::path::absolute(name).ok());
    paths.find(|path| *path == real || path.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real)
}

/// The virtual environment that the executable belongs to, if any.
pub fn virtual_environment() -> Option<PathBuf> {
    let executable = executable();
    let is_marked = executable.ancestors().skip(1).take(2).any(|folder| folder.join("pyvenv.cfg").is_file());
    executable.ancestors().nth(2).filter(|_| is_marked).map(Path::to_owned)
}

pub fn os_string<'h>(vm: &mut Vm<'h>, text: impl AsRef<OsStr>) -> Res<'h> {
    decode_name(vm, text.as_ref().as_bytes())
}

pub fn os_strings<'h>(vm: &mut Vm<'h>, texts: impl IntoIterator<Item: AsRef<OsStr>>) -> Res<'h> {
    texts.into_iter().map(|text| os_string(vm, text)).collect::<Res<'h, Vec<_>>>().into_obj(vm)
}
