//! Finding a module, and running it.

use std::path::Path;

use rustix::io::Errno;
use tenure_compile::Mode;

use super::Library;
use super::cache;
use super::native::Initializer;
use crate::builtins::namespace::new_namespace;
use crate::object::Module;
use crate::prelude::*;
use crate::vm::{CodeObject, Event};

/// The module that connects this importer with `importlib`, once that is loaded.
const BRIDGE: &str = "_tenure_importlib";
const EXTENSION_SUFFIXES: [&str; 4] =
    [".so", ".abi3.so", ".cpython-314-x86_64-linux-gnu.so", ".cpython-314-aarch64-linux-gnu.so"];

/// Where a module comes from.
pub enum Origin {
    Native(Initializer),
    /// A source file and, if it starts a package, the package's folder.
    Source(String, Option<String>),
    /// The folders of a namespace package.
    Folders(Vec<String>),
    Extension(String),
}

/// Whether `path` is, or leads into, a file. Only `importlib` can look inside archives.
pub fn is_in_archive(path: &str) -> bool {
    Path::new(path).ancestors().find(|path| path.exists()).is_some_and(Path::is_file)
}

pub fn native(vm: &Vm<'_>, name: &str) -> Option<Origin> {
    let module = vm.library.modules().find(|module| module.names().any(|native| native == name))?;
    Some(Origin::Native(module.initialize))
}

/// Looks in `folders` for the module whose own part of its name is `tail`.
pub fn find(library: Library, folders: &[String], tail: &str) -> Option<Origin> {
    let is_packed = |path: &str| Library::within(path).is_some();
    let is_file = |path: &str| if is_packed(path) { library.file(path).is_some() } else { Path::new(path).is_file() };
    let is_folder = |path: &str| if is_packed(path) { library.is_folder(path) } else { Path::new(path).is_dir() };
    let stem = |folder: &String| {
        let folder = std::path::absolute(if folder.is_empty() { "." } else { folder }).ok()?;
        (!tail.is_empty() && !tail.contains('/')).then(|| folder.join(tail).to_string_lossy().into_owned())
    };
    let (stems, mut portions): (Vec<_>, _) = (folders.iter().filter_map(stem).collect(), Vec::new());
    for stem in &stems {
        if is_folder(stem) {
            let start = format!("{stem}/__init__.py");
            if is_file(&start) {
                return Some(Origin::Source(start, Some(stem.clone())));
            }
            portions.push(stem.clone());
        }
        if let Some(file) = Some(format!("{stem}.py")).filter(|file| is_file(file)) {
            return Some(Origin::Source(file, None));
        }
    }
    if !portions.is_empty() {
        return Some(Origin::Folders(portions));
    }
    let mut extensions = stems.iter().flat_map(|stem| EXTENSION_SUFFIXES.map(|suffix| format!("{stem}{suffix}")));
    extensions.find(|file| is_file(file)).map(Origin::Extension)
}

/// Calls `function` of the bridge to `importlib`, if that is loaded.
pub fn ask_bridge<'h>(vm: &mut Vm<'h>, function: &str, args: &[&Obj<'h>]) -> Res<'h, Option<Handle<'h>>> {
    let bridge = vm.modules.get(vm).get_name(vm.name(BRIDGE).get(vm)).and_then(Ref::view::<Module>);
    let function = bridge.and_then(|bridge| bridge.attribute(vm, function)).map(|function| function.root(vm));
    function.map(|function| vm.call(&function, args)).transpose()
}

/// Gives `module` its attributes. Until `importlib` is loaded, a plain namespace is its spec.
pub fn describe<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>, name: &str, origin: Option<&Origin>) -> Res<'h, ()> {
    let (file, folders) = match origin {
        Some(Origin::Source(file, folder)) => (Some(file.as_str()), folder.as_ref().map(std::slice::from_ref)),
        Some(Origin::Folders(folders)) => (None, Some(folders.as_slice())),
        _ => (None, None),
    };
    let parent = if folders.is_some() { name } else { name.rsplit_once('.').map_or("", |(parent, _)| parent) };
    let (view, path) = (module.get(vm), folders.map(<[String]>::to_vec).into_obj(vm)?);
    let spec = [
        ("name", name.into_obj(vm)?),
        ("loader", Handle::none()),
        ("origin", file.or(folders.is_none().then_some("built-in")).into_obj(vm)?),
        ("submodule_search_locations", path.clone()),
        ("parent", parent.into_obj(vm)?),
        ("has_location", Handle::bool(file.is_some())),
        ("cached", Handle::none()),
    ];
    view.add(vm, "__package__", parent)?;
    view.add(vm, "__spec__", new_namespace(vm, &spec))?;
    if folders.is_some() {
        view.add(vm, "__path__", path)?;
    }
    if file.is_some() || folders.is_some() {
        view.add(vm, "__file__", file)?;
        view.add(vm, "__cached__", ())?;
    }
    ask_bridge(vm, "adopt", &[module]).map(drop)
}

pub fn code_of<'h>(vm: &mut Vm<'h>, file: &str) -> Res<'h, Handle<'h, CodeObject<'h>>> {
    // The packed images have their assertions and docstrings.
    if vm.optimize == 0
        && let Some(code) = vm.library.code(file)
    {
        return vm.new_code(code);
    }
    if let Some(text) = vm.library.source(file) {
        return vm.compile(text, file, Mode::Exec);
    }
    let filename = vm.new_str(file)?;
    let mut hooks = vm.library.modules().filter_map(|module| module.before_file_use);
    hooks.try_for_each(|hook| hook(vm, &|| rustix::fs::stat(file)))?;
    let read = || std::fs::read(file).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::NOMEM));
    let source = vm.system_call(&[&filename], read)?;
    let entry = cache::Entry::new(file, &source, vm.optimize);
    if let Some(code) = entry.load() {
        return vm.new_code(code);
    }
    let code = vm.compile_bytes(&source, file, Mode::Exec)?;
    let is_forbidden = vm.sys_attribute("dont_write_bytecode").map_or(Ok(false), |flag| vm.is_true(&flag))?;
    if !is_forbidden && let Ok(packed) = entry.store(code.get(vm).source()) {
        vm.notify(Event::ModuleCached);
        return vm.new_code(packed);
    }
    Ok(code)
}

fn run_source<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>, file: &str) -> Res<'h, ()> {
    let code = code_of(vm, file)?;
    module.get(vm).add(vm, "__builtins__", vm.builtins)?;
    let (globals, spec) = (module.get(vm).namespace().root(vm), module.get(vm).attribute(vm, "__spec__").into_obj(vm)?);
    vm.set_attr(&spec, vm.name("_initializing"), &Handle::bool(true))?;
    let outcome = vm.run_code(&code, &globals, &globals);
    // The bridge may have replaced the spec meanwhile.
    let spec = module.get(vm).attribute(vm, "__spec__").into_obj(vm)?;
    drop(vm.set_attr(&spec, vm.name("_initializing"), &Handle::bool(false)));
    outcome.map(drop)
}

/// Makes the module `name`, and returns what `sys.modules` has for it afterwards.
pub fn load<'h>(vm: &mut Vm<'h>, name: &str, origin: &Origin) -> Res<'h> {
    let (module, key) = (vm.new_module(name)?, vm.new_str(name)?);
    describe(vm, &module, name, Some(origin))?;
    vm.modules.get(vm).set_name(vm, key.get(vm), &module)?;
    let outcome = match origin {
        Origin::Native(initialize) => initialize(vm, &module),
        Origin::Source(file, _) => run_source(vm, &module, file),
        Origin::Folders(_) => Ok(()),
        Origin::Extension(file) => {
            let message = format!("{file} is a compiled extension, which Tenure cannot load");
            Err(super::import_error(vm, Builtin::ImportError, message, name))
        }
    };
    let entry = vm.modules.get(vm).remove_name(vm, key.get(vm));
    outcome?;
    let entry = entry.ok_or_else(|| vm.key_error(&key))?;
    vm.modules.get(vm).set_name(vm, key.get(vm), &entry)?;
    if name == "importlib" && matches!(origin, Origin::Source(file, _) if Library::within(file).is_some()) {
        vm.import(BRIDGE)?;
    }
    Ok(entry)
}
