//! The import system. Ordinary imports run no Python code but the module's own; `importlib` takes
//! over once a program has changed `sys.meta_path` or `sys.path_hooks`.

pub mod cache;
mod library;
mod load;
mod locks;
mod native;

use crate::object::{Module, NativeFunction};
use crate::prelude::*;
pub use library::{Library, Package};
pub use load::describe;
pub use locks::FUNCTIONS as LOCK_FUNCTIONS;
pub(crate) use locks::ModuleLocks;
pub(crate) use native::ModuleStates;
pub use native::{ModuleState, NativeModule};

fn import_error<'h>(vm: &Vm<'h>, class: Builtin, message: String, name: &str) -> Raised<'h> {
    match (vm.new_str(message), vm.new_str(name)) {
        (Ok(message), Ok(name)) => vm.error_with(class, &[&message]).with(vm, "msg", message).with(vm, "name", name),
        (Err(failure), _) | (_, Err(failure)) => failure,
    }
}

/// The attribute `name` of `object`, if it has one that is a string.
fn text_attribute<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, name: &str) -> Res<'h, Option<String>> {
    Ok(vm.get_optional_attr(object, vm.name(name))?.and_then(|text| text.view::<Str>(vm).map(Str::to_string)))
}

/// The entry of `sys.modules` for `name`, once no other thread is importing it.
fn loaded<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h, Option<Handle<'h>>> {
    if vm.may_be_importing_elsewhere() {
        vm.await_module(name)?;
    }
    match vm.modules.get(vm).get_name(vm.new_str(name)?.get(vm)) {
        Some(blocked) if blocked.is_none() => {
            let message = format!("import of {name} halted; None in sys.modules");
            Err(import_error(vm, Builtin::ModuleNotFoundError, message, name))
        }
        found => Ok(found.map(|module| module.root(vm))),
    }
}

/// Leaves the import to `importlib`.
fn import_with_hooks<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h, Option<Handle<'h>>> {
    vm.import("importlib")?;
    Ok(load::ask_bridge(vm, "import_with_hooks", &[&*vm.new_str(name)?])?.filter(|found| !found.is_none()))
}

/// The module of this absolute name, or `None` if there is none such.
fn import_optional<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h, Option<Handle<'h>>> {
    if let Some(module) = loaded(vm, name)? {
        return Ok(Some(module));
    }
    vm.check_stack("")?;
    let (parent, path, tail) = match name.rsplit_once('.') {
        None => (None, vm.sys_attribute("path"), name),
        Some((parent_name, tail)) => {
            let parent = vm.import(parent_name)?;
            if let Some(module) = loaded(vm, name)? {
                return Ok(Some(module));
            }
            let path = vm.get_optional_attr(&parent, vm.name("__path__"))?.ok_or_else(|| {
                let message = format!("No module named '{name}'; '{parent_name}' is not a package");
                import_error(vm, Builtin::ModuleNotFoundError, message, name)
            })?;
            (Some(parent), Some(path), tail)
        }
    };
    if load::ask_bridge(vm, "is_customized", &[])?.is_some_and(|answer| answer.as_bool() == Some(true)) {
        return import_with_hooks(vm, name);
    }
    let entries = path.map(|path| vm.collect(&path)).transpose()?.unwrap_or_default();
    let mut folders: Vec<_> = entries.iter().filter_map(|entry| entry.view::<Str>(vm)).map(Str::to_string).collect();
    // The interpreter needs its library whatever has become of `sys.path`.
    folders.extend(parent.is_none().then(|| Library::ROOT.into()));
    let Some(origin) = load::native(vm, name).or_else(|| load::find(vm.library, &folders, tail)) else {
        return if folders.iter().any(|folder| load::is_in_archive(folder)) {
            import_with_hooks(vm, name)
        } else {
            Ok(None)
        };
    };
    vm.lock_module(name)?;
    let module = load_once(vm, name, &origin, parent.as_deref().map(|parent| (parent, tail)));
    vm.unlock_module(name);
    module.map(Some)
}

/// Loads the module and binds it in its `parent`, unless another thread has done so during the search.
fn load_once<'h>(vm: &mut Vm<'h>, name: &str, origin: &load::Origin, parent: Option<(&Obj<'h>, &str)>) -> Res<'h> {
    if let Some(module) = loaded(vm, name)? {
        return Ok(module);
    }
    let module = load::load(vm, name, origin)?;
    if let Some((parent, tail)) = parent {
        let bound = vm.set_attr(parent, vm.name(tail), &module);
        vm.catch(bound, Builtin::AttributeError)?;
    }
    Ok(module)
}

impl<'h> Vm<'h> {
    /// The module of this absolute name, imported if need be.
    pub fn import(&mut self, name: &str) -> Res<'h> {
        import_optional(self, name)?
            .ok_or_else(|| import_error(self, Builtin::ModuleNotFoundError, format!("No module named '{name}'"), name))
    }

    /// Adds to the native `module` the parts of it that the library's `source` writes in Python.
    pub fn complete_from(&mut self, module: &Obj<'h, Module<'h>>, source: &str) -> Res<'h, ()> {
        let source = self.import(source)?;
        star(self, &source, &module.get(self).dict().root(self))
    }
}

/// The package that a relative import of this `level` starts from, in code with these `globals`.
fn anchor<'h>(vm: &mut Vm<'h>, globals: Option<&Obj<'h>>, level: usize) -> Res<'h, String> {
    let globals = globals.and_then(Obj::cast::<Dict>).ok_or_else(|| vm.type_error("globals must be a dict"))?;
    let [package, spec, name, path] = ["__package__", "__spec__", "__name__", "__path__"].map(|name| {
        globals.get(vm).get_name(vm.name(name).get(vm)).filter(|value| !value.is_none()).map(|value| value.root(vm))
    });
    let package = match (package, spec, name) {
        (Some(package), ..) => vm.to_string(&package)?,
        (_, Some(spec), _) => text_attribute(vm, &spec, "parent")?.unwrap_or_default(),
        (.., Some(name)) if path.is_some() => vm.to_string(&name)?,
        (.., Some(name)) => vm.to_string(&name)?.rsplit_once('.').map_or("", |(parent, _)| parent).into(),
        _ => return Err(vm.error(Builtin::KeyError, "'__name__' not in globals")),
    };
    let problem = match package.rsplitn(level, '.').nth(level - 1) {
        Some("") => "with no known parent package",
        Some(base) => return Ok(base.into()),
        None if package.is_empty() => "with no known parent package",
        None => "beyond top-level package",
    };
    let message = vm.new_str(format!("attempted relative import {problem}"))?;
    Err(vm.construct_error(vm.class(Builtin::ImportError), &[&message]))
}

/// Imports the submodules that `names` asks of `package`, which it does not have as attributes.
fn import_members<'h>(vm: &mut Vm<'h>, package: &Obj<'h>, names: &Obj<'h>, expands_star: bool) -> Res<'h, ()> {
    vm.for_each(names, |vm, name| {
        let name = name.downcast::<Str>().map_err(|other| {
            vm.type_error(format!("Item in ``from list'' must be str, not {}", vm.type_name(&other)))
        })?;
        if name.get(vm).as_bytes() == b"*" {
            let all = vm.get_optional_attr(package, vm.name("__all__"))?.filter(|_| expands_star);
            all.map_or(Ok(()), |all| import_members(vm, package, &all, false))
        } else if vm.get_optional_attr(package, &name)?.is_none() {
            let package = text_attribute(vm, package, "__name__")?.unwrap_or_default();
            import_optional(vm, &format!("{package}.{}", name.get(vm))).map(drop)
        } else {
            Ok(())
        }
    })
}

struct Importer;

#[natives(FUNCTIONS)]
impl<'h> Importer {
    /// What an import statement calls. With no fromlist, it returns the first package of the name.
    fn __import__(
        vm: &mut Vm<'h>,
        #[kw] name: &Obj<'h>,
        #[default = "None"] globals: Option<&Obj<'h>>,
        #[default = "None"] _locals: Option<&Obj<'h>>,
        #[default = "()"] fromlist: Option<&Obj<'h>>,
        #[default = "0"] level: Option<i64>,
    ) -> Res<'h> {
        let name = name.view::<Str>(vm).ok_or_else(|| vm.type_error("module name must be a string"))?.to_string();
        let full_name = match level.unwrap_or(0) {
            ..0 => return Err(vm.value_error("level must be >= 0")),
            0 if name.is_empty() => return Err(vm.value_error("Empty module name")),
            0 => name.clone(),
            level if name.is_empty() => anchor(vm, globals, level as usize)?,
            level => format!("{}.{name}", anchor(vm, globals, level as usize)?),
        };
        let module = vm.import(&full_name)?;
        match (fromlist, name.find('.')) {
            (Some(names), _) if vm.is_true(names)? => {
                if vm.get_optional_attr(&module, vm.name("__path__"))?.is_some() {
                    import_members(vm, &module, names, true)?;
                }
                Ok(module)
            }
            (_, Some(dot)) => vm.import(&full_name[..full_name.len() - (name.len() - dot)]),
            (_, None) => Ok(module),
        }
    }
}

struct ForImportlib;

#[natives(SYS_FUNCTIONS)]
impl<'h> ForImportlib {
    /// The code of the module in this file, from the cache if it is there.
    fn _code_of(vm: &mut Vm<'h>, file: String) -> Res<'h> {
        load::code_of(vm, &file).map(Handle::erase)
    }

    /// The built-in module of this name, made now if need be.
    fn _load_builtin(vm: &mut Vm<'h>, name: String) -> Res<'h, Option<Handle<'h>>> {
        match loaded(vm, &name)? {
            None => load::native(vm, &name).map(|origin| load::load(vm, &name, &origin)).transpose(),
            module => Ok(module),
        }
    }
}

/// The module for an absolute import that has nothing left to load, as in a function's later calls.
fn imported_already<'h>(vm: &Vm<'h>, name: &Obj<'h, Str<'h>>, from_list: &Obj<'h>) -> Option<Handle<'h>> {
    let module = vm.exact::<Module>(vm.modules.get(vm).get_name(name.get(vm))?)?;
    let has = |member: Ref<'_, 'h>| member.view().is_some_and(|member| module.namespace().get_name(member).is_some());
    let is_ready = match from_list.view::<Tuple>(vm).filter(|members| !members.is_empty()) {
        Some(members) => members.items().iter().all(has),
        None => !name.get(vm).as_bytes().contains(&b'.'),
    };
    (is_ready && !vm.may_be_importing_elsewhere()).then(|| vm.root(module))
}

/// The `import` statement, through `builtins.__import__`.
pub fn statement<'h>(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>, from_list: &Obj<'h>, level: &Obj<'h>) -> Res<'h> {
    let hook = vm.get_item(&vm.current_builtins(), vm.names.import);
    let hook =
        vm.catch(hook, Builtin::KeyError)?.ok_or_else(|| vm.error(Builtin::ImportError, "__import__ not found"))?;
    let globals = vm.current_globals().map_or(Handle::none(), |globals| vm.root(globals));
    if hook.view::<NativeFunction>(vm).is_some_and(|hook| std::ptr::eq(hook.def(), &FUNCTIONS[0])) {
        let ready = level.as_int().filter(|&level| level == 0).and_then(|_| imported_already(vm, name, from_list));
        return ready
            .map_or_else(|| Importer::__import__(vm, name, Some(&globals), None, Some(from_list), level.as_int()), Ok);
    }
    let locals = if vm.current_flags() & tenure_compile::CodeFlags::OPTIMIZED == 0 {
        vm.current_locals()?
    } else {
        Handle::none()
    };
    vm.call(&hook, &[name, &globals, &locals, from_list, level])
}

/// One name of `from module import name`.
pub fn attribute<'h>(vm: &mut Vm<'h>, module: &Obj<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
    if let Some(value) = vm.get_optional_attr(module, name)? {
        return Ok(value);
    }
    let owner = text_attribute(vm, module, "__name__")?.unwrap_or_else(|| "<unknown module name>".into());
    // A submodule that is still running is not yet an attribute of its package.
    if let Ok(Some(submodule)) = loaded(vm, &format!("{owner}.{}", name.get(vm))) {
        return Ok(submodule);
    }
    let (file, spec) = (text_attribute(vm, module, "__file__")?, vm.get_optional_attr(module, vm.name("__spec__"))?);
    let flag = spec.map(|spec| vm.get_optional_attr(&spec, vm.name("_initializing"))).transpose()?.flatten();
    let source = match flag.is_some_and(|flag| flag.as_bool() == Some(true)) {
        true => format!("partially initialized module '{owner}' (most likely due to a circular import)"),
        false => format!("'{owner}'"),
    };
    let place = file.as_deref().unwrap_or("unknown location");
    let message = format!("cannot import name '{}' from {source} ({place})", name.get(vm));
    let error = import_error(vm, Builtin::ImportError, message, &owner);
    Err(error.with(vm, "path", file.into_obj(vm)?).with(vm, "name_from", name))
}

/// `from module import *`.
pub fn star<'h>(vm: &mut Vm<'h>, module: &Obj<'h>, namespace: &Obj<'h>) -> Res<'h, ()> {
    let (names, is_listed) = match vm.get_optional_attr(module, vm.name("__all__"))? {
        Some(all) => (all, true),
        None => (vm.get_attr(module, vm.names.dict)?, false),
    };
    for name in vm.collect(&names)? {
        let Some(name) = name.cast::<Str>() else {
            let owner = text_attribute(vm, module, "__name__")?.unwrap_or_default();
            let (part, source) = if is_listed { ("Item", "__all__") } else { ("Key", "__dict__") };
            return Err(vm.type_error(format!("{part} in {owner}.{source} must be str, not {}", vm.type_name(&name))));
        };
        if is_listed || !name.get(vm).as_bytes().starts_with(b"_") {
            let value = vm.get_attr(module, name)?;
            vm.set_item(namespace, name, &value)?;
        }
    }
    Ok(())
}
