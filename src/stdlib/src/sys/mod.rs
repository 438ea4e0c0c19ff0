//! `sys`.

pub mod config;
mod facts;
pub mod monitoring;
mod threads;
mod tracing;

use std::path::PathBuf;

use config::{Config, os_string, os_strings};
use tenure_runtime::Library;
use tenure_runtime::object::{Exception, Probe, WeakRef};
use tenure_runtime::prelude::*;

/// The attribute that holds them, once there are any.
const AUDIT_HOOKS: &str = "_audit_hooks";

/// What `getrefcount` says of an immediate, or where the collector does not count.
const UNCOUNTED: u32 = 0xC000_0000;

/// Makes the module, with the standard streams.
pub fn start<'h>(vm: &mut Vm<'h>, config: &Config) -> Res<'h, ()> {
    *vm.state_mut::<config::State>() = config.clone();
    vm.warns_of_bytes = config.flag("bytes_warning") > 0;
    let module = vm.adopt_namespace("sys", &vm.sys)?;
    tenure_runtime::import::describe(vm, &module, "sys", None)?;
    let streams = crate::_io::standard_streams(vm, config.is_unbuffered)?;
    let path = os_strings(vm, config.path.iter().map(PathBuf::as_path).chain([Library::ROOT.as_ref()]))?;
    let argv = os_strings(vm, &config.argv)?;
    let prefix = os_string(vm, config::virtual_environment().unwrap_or(Library::ROOT.into()))?;
    let module = module.get(vm);
    module.add_functions(vm, FUNCTIONS)?;
    module.add_functions(vm, facts::FUNCTIONS)?;
    module.add_functions(vm, threads::FUNCTIONS)?;
    module.add_functions(vm, tracing::FUNCTIONS)?;
    module.add_functions(vm, tenure_runtime::import::LOCK_FUNCTIONS)?;
    module.add_functions(vm, tenure_runtime::import::SYS_FUNCTIONS)?;
    let hooks = ["displayhook", "excepthook", "unraisablehook", "breakpointhook"];
    let hooks = hooks.map(|name| (name, vm.sys_attribute(name).unwrap_or(Handle::none())));
    for (name, value) in ["stdin", "stdout", "stderr"].into_iter().zip(streams).chain(hooks) {
        module.add(vm, name, &value)?;
        module.add(vm, &format!("__{name}__"), value)?;
    }
    [("path", &path), ("argv", &argv), ("prefix", &prefix), ("exec_prefix", &prefix)]
        .into_iter()
        .try_for_each(|(name, value)| module.add(vm, name, value))?;
    module.add(vm, "modules", &vm.modules)?;
    facts::add_constants(vm, module, config)?;
    vm.set_int_max_str_digits(config.flag("int_max_str_digits").into())
}

/// Does what must precede the program, and needs Python code. Most runs need none of it.
pub fn prepare<'h>(vm: &mut Vm<'h>, is_interactive: bool) -> Res<'h, ()> {
    let config = vm.state::<config::State>().clone();
    if !config.io_encoding.is_empty() {
        vm.call_library("_tenure_startup", "set_io_encoding", &[&*vm.new_str(&*config.io_encoding)?])?;
    }
    for &(module, function, argument) in &config.first_calls {
        vm.call_library(module, function, argument.map(Handle::small).as_deref().as_slice())?;
    }
    if !config.warn_options.is_empty() {
        vm.import("warnings")?;
    }
    if config.flag("no_site") == 0 && (is_interactive || has_site(vm, &config)) {
        vm.call_library("_tenure_startup", "add_sites", &[])?;
    }
    Ok(())
}

/// Whether the module `site` would find anything. It takes longer to import than all else does to start.
fn has_site(vm: &Vm<'_>, config: &Config) -> bool {
    let base =
        || std::env::var_os("PYTHONUSERBASE").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".local")));
    let hooks = ["sitecustomize.py", "sitecustomize", "usercustomize.py"];
    vm.sys_attribute("prefix").is_some_and(|prefix| prefix.view::<Str>(vm).and_then(Str::as_str) != Some(Library::ROOT))
        || std::env::var_os("VIRTUAL_ENV").is_some()
        || base().is_some_and(|base| base.join("lib/python3.14/site-packages").is_dir())
        || config.path.iter().any(|folder| hooks.iter().any(|hook| folder.join(hook).exists()))
}

fn frame<'h>(vm: &Vm<'h>, depth: Option<i64>) -> Res<'h, Option<Handle<'h, tenure_runtime::vm::FrameObject<'h>>>> {
    vm.frame_object(depth.unwrap_or(0).max(0) as usize)
}

struct Sys;

#[natives(FUNCTIONS)]
impl<'h> Sys {
    /// Ends the program, by raising SystemExit.
    fn exit(vm: &mut Vm<'h>, status: Nullable<&Obj<'h>>) -> Res<'h> {
        Err(vm.construct_error(vm.class(Builtin::SystemExit), status.0.as_slice()))
    }

    /// The exception being handled, or None.
    fn exception(vm: &Vm<'h>) -> Option<Handle<'h, Exception<'h>>> {
        vm.handled_exception().map(|exception| exception.root(vm))
    }

    /// The type, value and traceback of the exception being handled.
    fn exc_info(vm: &Vm<'h>) -> Res<'h> {
        let handled = vm.handled_exception();
        let class = handled.map(|exception| vm.class_of(exception));
        (class, handled.map(Layout::as_any), handled.map(Exception::traceback)).into_obj(vm)
    }

    /// The frame that is so many calls below the caller's.
    fn _getframe(vm: &Vm<'h>, #[default = "0"] depth: Option<i64>) -> Res<'h> {
        frame(vm, depth)?.ok_or_else(|| vm.value_error("call stack is not deep enough")).into_obj(vm)
    }

    /// The name of the module of the frame that is so many calls below the caller's.
    fn _getframemodulename(
        vm: &mut Vm<'h>,
        #[kw]
        #[default = "0"]
        depth: Option<i64>,
    ) -> Res<'h> {
        let Some(frame) = frame(vm, depth)? else { return Ok(Handle::none()) };
        let globals = vm.get_attr(&frame, vm.name("f_globals"))?;
        globals.view::<Dict>(vm).and_then(|globals| globals.get_name(vm.names.name.get(vm))).into_obj(vm)
    }

    /// Takes the descriptors of `__dict__` and `__weakref__` from a class that `dataclasses` replaces.
    fn _clear_type_descriptors(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, ()> {
        if !class.get(vm).is_heap_type() {
            return Err(vm.type_error("argument is immutable"));
        }
        for name in [vm.names.dict, vm.names.weakref] {
            class.get(vm).namespace().remove_name(vm, name.get(vm));
        }
        vm.type_modified(class.get(vm));
        Ok(())
    }

    /// The number of objects in the heap.
    fn getallocatedblocks(vm: &Vm<'h>) -> usize {
        vm.object_count()
    }

    /// The number of references to the object, or a large constant if they are not counted.
    fn getrefcount(vm: &Vm<'h>, object: &Obj<'h>) -> u32 {
        vm.count_of(object.peek(vm)).unwrap_or(UNCOUNTED)
    }

    /// Up to `max` of the objects in the heap, or with 0 all; only those of the type, if one is given.
    fn getobjects(vm: &Vm<'h>, max: usize, r#type: Option<&Obj<'h>>) -> Res<'h, Handle<'h, List<'h>>> {
        let is_wanted = |class: Ref<'_, 'h>| r#type.is_none_or(|wanted| class.same(wanted));
        let mut objects = vm.visible_objects(|object| is_wanted(object.class_word()))?;
        objects.truncate(if max == 0 { usize::MAX } else { max });
        vm.new_list(objects)
    }

    /// The bytes that the object takes.
    fn getsizeof(vm: &mut Vm<'h>, #[kw] object: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        let size = vm.call_special(object, vm.name("__sizeof__"), &[]);
        match (size, default) {
            (Err(error), Some(default)) if error.is(vm, Builtin::TypeError) => Ok(default.own(vm)),
            (size, _) => size.into_obj(vm),
        }
    }

    /// The one string that stands for all those equal to this.
    fn intern(vm: &Vm<'h>, string: &Obj<'h>) -> Res<'h> {
        let text = vm.exact::<Str>(string).ok_or_else(|| match string.is::<Str>() {
            true => vm.type_error("can't intern subclass of string"),
            false => vm.type_error(format!("intern() argument must be str, not {}", vm.type_name(string))),
        })?;
        vm.interned(text).map_or_else(|| share(vm, text), |name| Ok(vm.root(name)))
    }

    /// How deep calls may nest.
    fn getrecursionlimit(vm: &Vm<'h>) -> usize {
        vm.recursion_limit()
    }

    /// Sets how deep calls may nest.
    fn setrecursionlimit(vm: &mut Vm<'h>, limit: i32) -> Res<'h, ()> {
        let depth = vm.depth();
        match usize::try_from(limit) {
            Err(_) | Ok(0) => Err(vm.value_error("recursion limit must be greater or equal than 1")),
            Ok(limit) if limit <= depth => Err(vm.error(
                Builtin::RecursionError,
                format!(
                    "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
                ),
            )),
            Ok(limit) => {
                vm.set_recursion_limit(limit);
                Ok(())
            }
        }
    }

    /// The most digits that int() reads and str() writes; 0 for no limit.
    fn get_int_max_str_digits(vm: &Vm<'h>) -> usize {
        vm.int_max_str_digits()
    }

    /// Sets the most digits that int() reads and str() writes.
    fn set_int_max_str_digits(vm: &Vm<'h>, #[kw] maxdigits: i64) -> Res<'h, ()> {
        vm.set_int_max_str_digits(maxdigits)
    }

    /// Prints the value of an expression at the prompt, and keeps it as `_`.
    fn displayhook(vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h, ()> {
        if object.is_none() {
            return Ok(());
        }
        let text = vm.repr(object)?;
        let printed = vm.call_library("builtins", "print", &[&text]);
        if vm.catch(printed, Builtin::UnicodeEncodeError)?.is_none() {
            vm.call_library("_tenure_sys", "print_escaped", &[&text])?;
        }
        vm.builtins.get(vm).set_name(vm, vm.name("_").get(vm), object)
    }

    /// Prints an exception that nothing has caught.
    fn excepthook(vm: &mut Vm<'h>, _type: &Obj<'h>, value: &Obj<'h>, _traceback: &Obj<'h>) {
        vm.print_exception(value);
    }

    /// Prints an exception that has no caller to go to.
    fn unraisablehook(vm: &mut Vm<'h>, unraisable: &Obj<'h>) -> Res<'h, ()> {
        let message = vm.get_attr(unraisable, vm.name("err_msg"))?;
        let message = if message.is_none() { "Exception ignored".into() } else { vm.to_string(&message)? };
        vm.write_error(&format!("{message}:\n"));
        vm.get_attr(unraisable, vm.name("exc_value")).map(|exception| vm.print_plainly(&exception))
    }

    /// What breakpoint() calls: it starts pdb.
    fn breakpointhook(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        // The debugger stops in its caller, so no frame of ours may lie between.
        let hook = vm.call_library("_tenure_sys", "find_debugger", &[])?;
        if hook.is_none() { Ok(hook) } else { vm.call_args(&hook, args) }
    }

    /// Tells the audit hooks of an event. The interpreter itself raises none.
    fn audit(vm: &mut Vm<'h>, event: &Obj<'h, Str<'h>>, args: &[Obj<'h>]) -> Res<'h, ()> {
        let Some(hooks) = vm.sys_attribute(AUDIT_HOOKS) else { return Ok(()) };
        let args = vm.new_tuple(args)?;
        vm.for_each(&hooks, |vm, hook| vm.call(&hook, &[event, &args]).map(drop))
    }

    /// Has the hook called for each event that Python code raises with audit().
    fn addaudithook(vm: &mut Vm<'h>, #[kw] hook: &Obj<'h>) -> Res<'h, ()> {
        let permitted = Self::audit(vm, vm.name("sys.addaudithook"), &[]);
        if vm.catch(permitted, Builtin::Exception)?.is_none() {
            return Ok(());
        }
        let mut hooks = vm.sys_attribute(AUDIT_HOOKS).map_or(Ok(Vec::new()), |hooks| vm.collect(&hooks))?;
        hooks.push(hook.own(vm));
        vm.sys.get(vm).set_name(vm, vm.name(AUDIT_HOOKS).get(vm), vm.new_tuple(hooks)?)
    }

    /// The number of processors that `-X cpu_count` has set, or -1.
    fn _get_cpu_count_config(vm: &Vm<'h>) -> i32 {
        chosen_cpu_count(vm).unwrap_or(-1)
    }

    /// The encoding that str.encode() uses by default.
    fn getdefaultencoding(_vm: &Vm<'h>) -> &'static str {
        "utf-8"
    }

    /// The encoding of file names.
    fn getfilesystemencoding(_vm: &Vm<'h>) -> &'static str {
        "utf-8"
    }

    /// The error handler for file names.
    fn getfilesystemencodeerrors(_vm: &Vm<'h>) -> &'static str {
        "surrogateescape"
    }

    /// Whether the program has ended, and its exit callbacks have run.
    fn is_finalizing(vm: &Vm<'h>) -> bool {
        vm.is_finalizing()
    }
}

/// The first string that was interned with this text. The table holds it weakly, by its hash.
fn share<'h>(vm: &Vm<'h>, text: &Str<'h>) -> Res<'h> {
    let name = vm.name("_interned").get(vm);
    if !vm.sys.get(vm).get_name(name).is_some_and(|table| table.is::<Dict>()) {
        vm.sys.get(vm).set_name(vm, name, vm.new_dict()?)?;
    }
    let table = vm.sys.get(vm).get_name(name).map_or_else(|| unreachable!("just set"), Ref::expect::<Dict>);
    let target = |reference: Ref<'_, 'h>| reference.view::<WeakRef>()?.target(vm)?.view::<Str>();
    if !table.has_room() {
        let dead = (0..table.end()).filter(|&at| table.entry(at).is_some_and(|entry| target(entry.value).is_none()));
        dead.for_each(|at| drop(table.remove_at(vm, at)));
    }
    // Texts whose hashes collide take the keys above that of the first.
    let mut key = i64::from(text.hash());
    while let Probe::Found(at) = table.probe(vm, key, Ref::int(key)) {
        match target(table.value_at(at).get()) {
            Some(shared) if shared.as_bytes() == text.as_bytes() => return Ok(vm.root(shared)),
            Some(_) => key += 1 << 32,
            None => drop(table.remove_at(vm, at)),
        }
    }
    table.put(vm, None, key, Ref::int(key), vm.new_weak_reference(text.as_any())?.peek(vm))?;
    Ok(vm.root(text))
}

/// The number of processors that `-X cpu_count` has set.
pub fn chosen_cpu_count(vm: &Vm<'_>) -> Option<i32> {
    let options = vm.sys.get(vm).get_name(vm.name("_xoptions").get(vm))?.view::<Dict>()?;
    options.get_name(vm.name("cpu_count").get(vm))?.view::<Str>()?.as_str()?.parse().ok().filter(|&count| count > 0)
}
