//! The functions of `posix` that start programs: `exec`, `posix_spawn` and `system`.
#![expect(unsafe_code, reason = "rustix cannot start programs")]

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use super::arguments::Target;
use super::scheduling::Parameters;
use crate::_io::DroppedWriters;
use crate::_signal::SignalSet;
use crate::support::descriptor::{FsBytes, FsPath};
use crate::support::system::{Constants, OrRaise, check_code, last_errno};
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

/// The kinds of file action.
pub const FILE_ACTIONS: Constants = Constants {
    names: "POSIX_SPAWN_OPEN POSIX_SPAWN_CLOSE POSIX_SPAWN_DUP2",
    values: &[OPEN as i64, CLOSE as i64, DUP2 as i64],
};
const OPEN: i32 = 0;
const CLOSE: i32 = 1;
const DUP2: i32 = 2;

/// An array of C strings that ends with a null pointer.
pub struct CStrings {
    pub strings: Vec<CString>,
    /// As numbers, so that another thread can be given them.
    addresses: Vec<usize>,
}

impl CStrings {
    fn new(strings: Vec<CString>) -> Self {
        Self { addresses: strings.iter().map(|it| it.as_ptr().expose_provenance()).chain([0]).collect(), strings }
    }

    /// From an iterable of strings, bytes or paths.
    pub fn read<'h>(vm: &mut Vm<'h>, items: &Obj<'h>) -> Res<'h, Self> {
        let mut strings = Vec::new();
        vm.for_each(items, |vm, item| FsBytes::new(vm, &item).map(|string| strings.push(string.0)))?;
        Ok(Self::new(strings))
    }

    pub fn as_ptr(&self) -> *const *const c_char {
        self.addresses.as_ptr().cast()
    }

    /// The array for an environment; by default that of this process.
    pub fn or_environment(this: Option<&Self>) -> *const *const c_char {
        // SAFETY: it only reads the pointer.
        this.map_or_else(|| unsafe { libc::environ }.cast_const().cast(), Self::as_ptr)
    }
}

fn read_arguments<'h>(vm: &mut Vm<'h>, argv: &Obj<'h>, function: &str) -> Res<'h, CStrings> {
    if !argv.is::<List>() && !argv.is::<Tuple>() {
        return Err(vm.type_error(format!("{function}: argv must be a tuple or list")));
    }
    let arguments = CStrings::read(vm, argv)?;
    match arguments.strings.first() {
        None => Err(vm.value_error(format!("{function}: argv must not be empty"))),
        Some(name) if name.is_empty() => Err(vm.value_error(format!("{function}: argv first element cannot be empty"))),
        Some(_) => Ok(arguments),
    }
}

fn read_environment<'h>(vm: &mut Vm<'h>, env: &Obj<'h>, function: &str) -> Res<'h, CStrings> {
    if vm.slot(env, TypeSlot::GetItem).is_none() {
        return Err(vm.type_error(format!("{function}: environment must be a mapping object")));
    }
    let [names, values] = ["keys", "values"].map(|part| vm.call_method(env, part, &[]));
    let (names, values) = (CStrings::read(vm, &*names?)?, CStrings::read(vm, &*values?)?);
    let join = |(name, value): (CString, CString)| {
        let is_legal = name.as_bytes().get(1..).is_some_and(|rest| !rest.contains(&b'='));
        let entry = CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok().filter(|_| is_legal);
        entry.ok_or_else(|| vm.value_error("illegal environment variable name"))
    };
    names.strings.into_iter().zip(values.strings).map(join).collect::<Res<'h, _>>().map(CStrings::new)
}

/// Returns only with an error.
fn exec<'h>(
    vm: &mut Vm<'h>,
    program: &Target<'h>,
    arguments: &CStrings,
    environment: Option<&CStrings>,
) -> Res<'h, ()> {
    vm.flush_all_dropped();
    let (arguments, environment) = (arguments.as_ptr(), CStrings::or_environment(environment));
    // SAFETY: both arrays are of C strings, and end with a null pointer.
    unsafe {
        match program {
            Target::Path(path) => libc::execve(path.bytes.as_ptr(), arguments, environment),
            Target::Open(fd) => libc::fexecve(fd.0, arguments, environment),
        }
    };
    let name = if let Target::Path(path) = program { Some(&*path.object) } else { None };
    Err(vm.os_error(&last_errno().into(), name.as_slice()))
}

/// What `posix_spawn` does in the child before it starts the program.
struct Preparation {
    actions: Box<libc::posix_spawn_file_actions_t>,
    attributes: Box<libc::posix_spawnattr_t>,
}

// SAFETY: the structures own what they point to.
unsafe impl Sync for Preparation {}

impl Drop for Preparation {
    fn drop(&mut self) {
        // SAFETY: `new` has initialized both.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut *self.actions);
            libc::posix_spawnattr_destroy(&mut *self.attributes);
        }
    }
}

impl Preparation {
    fn new() -> Self {
        let (mut actions, mut attributes) = (Box::new(MaybeUninit::zeroed()), Box::new(MaybeUninit::zeroed()));
        // SAFETY: the calls initialize the structures, which on Linux cannot fail.
        unsafe {
            libc::posix_spawn_file_actions_init(actions.as_mut_ptr());
            libc::posix_spawnattr_init(attributes.as_mut_ptr());
            Self { actions: actions.assume_init(), attributes: attributes.assume_init() }
        }
    }

    fn add_action<'h>(&mut self, vm: &mut Vm<'h>, action: &Obj<'h>) -> Res<'h, ()> {
        if action.view::<Tuple>(vm).is_none_or(Tuple::is_empty) {
            return Err(vm.type_error("Each file_actions element must be a non-empty tuple"));
        }
        let (parts, site) = (vm.collect(action)?, Site { function: "posix_spawn", parameter: "file_actions" });
        let (actions, int) = (&mut *self.actions, |vm: &mut Vm<'h>, part: &Obj<'h>| i32::from_arg(vm, part, &site));
        // SAFETY: the actions are initialized, and a path is copied.
        let code = unsafe {
            match (int(vm, &parts[0])?, &parts[1..]) {
                (OPEN, [fd, path, flags, mode]) => {
                    let (fd, path, flags, mode) =
                        (int(vm, fd)?, FsBytes::new(vm, path)?, int(vm, flags)?, int(vm, mode)?);
                    libc::posix_spawn_file_actions_addopen(actions, fd, path.0.as_ptr(), flags, mode as u32)
                }
                (CLOSE, [fd]) => libc::posix_spawn_file_actions_addclose(actions, int(vm, fd)?),
                (DUP2, [fd, copy]) => libc::posix_spawn_file_actions_adddup2(actions, int(vm, fd)?, int(vm, copy)?),
                (OPEN | CLOSE | DUP2, _) => return Err(vm.type_error("a file action has the wrong number of elements")),
                _ => return Err(vm.type_error("Unknown file_actions identifier")),
            }
        };
        check_code(code).or_raise(vm)
    }

    /// Sets the policy, which may be `None`, and the parameters in `scheduler`. Returns the flags that ask for them.
    fn schedule<'h>(&mut self, vm: &mut Vm<'h>, scheduler: &Obj<'h>, site: &Site) -> Res<'h, i32> {
        if !scheduler.is::<Tuple>() {
            return Err(vm.type_error(format!("{}: scheduler must be a tuple or None", site.function)));
        }
        let [policy, parameters] = &vm.collect(scheduler)?[..] else {
            return Err(vm.type_error(format!("{}: scheduler tuple must have two elements", site.function)));
        };
        let parameters = Parameters::from_arg(vm, parameters, site)?;
        // SAFETY: the attributes are initialized, and the parameters are copied.
        check_code(unsafe { libc::posix_spawnattr_setschedparam(&mut *self.attributes, &parameters.0) })
            .or_raise(vm)?;
        if policy.is_none() {
            return Ok(libc::POSIX_SPAWN_SETSCHEDPARAM);
        }
        let policy = i32::from_arg(vm, policy, site)?;
        // SAFETY: the attributes are initialized.
        check_code(unsafe { libc::posix_spawnattr_setschedpolicy(&mut *self.attributes, policy) }).or_raise(vm)?;
        Ok(libc::POSIX_SPAWN_SETSCHEDPARAM | libc::POSIX_SPAWN_SETSCHEDULER)
    }
}

/// Defines `posix_spawn` and `posix_spawnp`, which differ only in the function that they call.
macro_rules! spawners {
    ($($name:ident $doc:literal)*) => {
        #[natives(SPAWNERS)]
        impl<'h> Programs {$(
            #[doc = $doc]
            fn $name(
                vm: &mut Vm<'h>,
                path: FsPath<'h>,
                argv: &Obj<'h>,
                env: &Obj<'h>,
                #[kw_only] file_actions: Nullable<&Obj<'h>>,
                setpgroup: Nullable<i32>,
                #[default = "False"] resetids: Option<bool>,
                #[default = "False"] setsid: Option<bool>,
                setsigmask: Option<SignalSet>,
                setsigdef: Option<SignalSet>,
                scheduler: Nullable<&Obj<'h>>,
            ) -> Res<'h, i32> {
                let options = Options { file_actions, setpgroup, resetids, setsid, setsigmask, setsigdef, scheduler };
                spawn(vm, stringify!($name), libc::$name, &path, [argv, env], options)
            }
        )*}
    };
}

spawners! {
    posix_spawn "Starts a program in a new process, and returns the number of that."
    posix_spawnp "As posix_spawn(), but it looks for the program along PATH."
}

struct Options<'a, 'h> {
    file_actions: Nullable<&'a Obj<'h>>,
    setpgroup: Nullable<i32>,
    resetids: Option<bool>,
    setsid: Option<bool>,
    setsigmask: Option<SignalSet>,
    setsigdef: Option<SignalSet>,
    scheduler: Nullable<&'a Obj<'h>>,
}

type Spawn = unsafe extern "C" fn(
    *mut libc::pid_t,
    *const c_char,
    *const libc::posix_spawn_file_actions_t,
    *const libc::posix_spawnattr_t,
    *const *mut c_char,
    *const *mut c_char,
) -> i32;

fn spawn<'h>(
    vm: &mut Vm<'h>,
    function: &'static str,
    start: Spawn,
    path: &FsPath<'h>,
    [argv, env]: [&Obj<'h>; 2],
    options: Options<'_, 'h>,
) -> Res<'h, i32> {
    let (arguments, mut preparation) = (read_arguments(vm, argv, function)?, Preparation::new());
    let environment = (!env.is_none()).then(|| read_environment(vm, env, function)).transpose()?;
    if let Some(actions) = options.file_actions.0 {
        vm.for_each(actions, |vm, action| preparation.add_action(vm, &action))?;
    }
    let site = Site { function, parameter: "scheduler" };
    let mut flags = options.scheduler.0.map_or(Ok(0), |scheduler| preparation.schedule(vm, scheduler, &site))?;
    let wishes = [
        (options.setpgroup.0.is_some(), libc::POSIX_SPAWN_SETPGROUP),
        (options.resetids == Some(true), libc::POSIX_SPAWN_RESETIDS),
        (options.setsid == Some(true), libc::POSIX_SPAWN_SETSID.into()),
        (options.setsigmask.is_some(), libc::POSIX_SPAWN_SETSIGMASK),
        (options.setsigdef.is_some(), libc::POSIX_SPAWN_SETSIGDEF),
    ];
    wishes.into_iter().filter(|(is_wanted, _)| *is_wanted).for_each(|(_, flag)| flags |= flag);
    let attributes = &mut *preparation.attributes;
    // SAFETY: the attributes are initialized, and the sets are copied. With known flags, none of these can fail.
    unsafe {
        libc::posix_spawnattr_setpgroup(attributes, options.setpgroup.0.unwrap_or(0));
        libc::posix_spawnattr_setsigmask(attributes, &options.setsigmask.unwrap_or_default().0);
        libc::posix_spawnattr_setsigdefault(attributes, &options.setsigdef.unwrap_or_default().0);
        libc::posix_spawnattr_setflags(attributes, flags as i16);
    }
    vm.flush_dropped_for_child()?;
    let preparation = &preparation;
    path.call(vm, |path| {
        let (Preparation { actions, attributes }, mut pid) = (preparation, 0);
        let (arguments, environment) =
            (arguments.as_ptr().cast(), CStrings::or_environment(environment.as_ref()).cast());
        // SAFETY: the structures are initialized, and both arrays are of C strings and end with a null pointer.
        check_code(unsafe { start(&mut pid, path.as_ptr(), &**actions, &**attributes, arguments, environment) })?;
        Ok(pid)
    })
}

struct Programs;

#[natives(FUNCTIONS)]
impl<'h> Programs {
    /// Replaces this process's program with another.
    fn execv(vm: &mut Vm<'h>, path: FsPath<'h>, argv: &Obj<'h>) -> Res<'h, ()> {
        let arguments = read_arguments(vm, argv, "execv")?;
        exec(vm, &Target::Path(path), &arguments, None)
    }

    /// As execv(), with another environment.
    fn execve(vm: &mut Vm<'h>, #[kw] path: Target<'h>, argv: &Obj<'h>, env: &Obj<'h>) -> Res<'h, ()> {
        let (arguments, environment) = (read_arguments(vm, argv, "execve")?, read_environment(vm, env, "execve")?);
        exec(vm, &path, &arguments, Some(&environment))
    }

    /// Runs a command in the shell, and returns its status.
    fn system(vm: &mut Vm<'h>, #[kw] command: FsBytes) -> Res<'h, i32> {
        vm.flush_dropped_for_child()?;
        // SAFETY: it only reads the command.
        Ok(vm.unlocked(|| unsafe { libc::system(command.0.as_ptr()) }))
    }
}
