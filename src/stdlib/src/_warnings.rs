//! `_warnings`: deciding whether to show a warning. The module `warnings` is imported only to show one, and once it is
//! there its attributes are what counts.

use std::cell::OnceCell;

use crate::_contextvars::Variable;
use tenure_runtime::builtins::tuple::sequence::items_of;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{Exception, Module, Name};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{CodeObject, FrameObject};

pub static MODULE: NativeModule = NativeModule::new("_warnings", initialize).state::<State>();

const FILTERS: &str = "filters";
/// The other attributes that both modules have, by their names in `warnings` and here.
const ONCE: [&str; 2] = ["onceregistry", "_onceregistry"];
const DEFAULT: [&str; 2] = ["defaultaction", "_defaultaction"];
const CONTEXT: &str = "_warnings_context";
const LOCK: &str = "_lock";

struct State;

#[derive(Default)]
struct Settings<'h> {
    /// Each of the module's own attributes, as it was last seen.
    values: Option<Handle<'h, Dict<'h>>>,
    names: OnceCell<Names<'h>>,
    /// A registry that has another is out of date.
    version: i64,
}

/// The names that every warning looks up, even one that is ignored.
#[derive(Clone, Copy)]
struct Names<'h> {
    module: Name<'h>,
    filters: Name<'h>,
    context: Name<'h>,
    registry: Name<'h>,
    version: Name<'h>,
}

#[inline]
fn names<'h>(vm: &Vm<'h>) -> Names<'h> {
    *vm.state::<State>().names.get_or_init(|| Names {
        module: vm.name("warnings"),
        filters: vm.name(FILTERS),
        context: vm.name(CONTEXT),
        registry: vm.name("__warningregistry__"),
        version: vm.name("version"),
    })
}

impl ModuleState for State {
    type Data<'h> = Settings<'h>;
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let values = settings(vm)?;
    values
        .get(vm)
        .iter()
        .try_for_each(|entry| module.get(vm).namespace().set_name(vm, entry.key.expect(), entry.value))?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

fn settings<'h>(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
    if let Some(values) = &vm.state::<State>().values {
        return Ok(values.clone());
    }
    let ignored = [
        Builtin::DeprecationWarning,
        Builtin::PendingDeprecationWarning,
        Builtin::ImportWarning,
        Builtin::ResourceWarning,
    ];
    let filters = [("default", (), vm.class(Builtin::DeprecationWarning), Some("__main__"), 0)].into_iter();
    let filters =
        Vec::from_iter(filters.chain(ignored.map(|class| ("ignore", (), vm.class(class), None, 0)))).into_obj(vm)?;
    let context = vm.call_library("_contextvars", "ContextVar", &[vm.name(CONTEXT)])?;
    let (lock, values) = (vm.call_library("_thread", "RLock", &[])?, vm.new_dict()?);
    let (once, default) = (vm.new_dict()?.erase(), "default".into_obj(vm)?);
    for (name, value) in [(FILTERS, filters), (ONCE[1], once), (DEFAULT[1], default), (CONTEXT, context), (LOCK, lock)]
    {
        values.get(vm).set_name(vm, vm.name(name).get(vm), value)?;
    }
    Ok(vm.state_mut::<State>().values.insert(values).clone())
}

fn own_setting<'h>(vm: &mut Vm<'h>, name: Name<'h>) -> Res<'h> {
    settings(vm)?.get(vm).get_name(name.get(vm)).into_obj(vm)
}

fn public_attribute<'h>(vm: &Vm<'h>, name: Name<'h>) -> Option<Handle<'h>> {
    let module = vm.modules.get(vm).get_name(names(vm).module.get(vm))?.view::<Module>()?;
    module.namespace().get_name(name.get(vm)).map(|value| value.root(vm))
}

fn setting<'h>(vm: &mut Vm<'h>, [public, own]: [Name<'h>; 2]) -> Res<'h> {
    let Some(value) = public_attribute(vm, public) else { return own_setting(vm, own) };
    settings(vm)?.get(vm).set_name(vm, own.get(vm), &value).map(|()| value)
}

/// Those of the innermost `catch_warnings` in this context, or else the global ones.
fn filters<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    let names = names(vm);
    let variable = own_setting(vm, names.context)?;
    let context = variable.view::<Variable>(vm).and_then(|variable| variable.value_here(vm)).into_obj(vm)?;
    let filters =
        if context.is_none() { setting(vm, [names.filters; 2])? } else { vm.get_attr(&context, vm.name("_filters"))? };
    if filters.is::<List>() { Ok(filters) } else { Err(vm.value_error("_warnings.filters must be a list")) }
}

/// A filter's pattern is absent, a plain name or a regular expression.
fn matches<'h>(vm: &mut Vm<'h>, pattern: &Obj<'h>, text: &Obj<'h>) -> Res<'h, bool> {
    if pattern.is_none() || pattern.is::<Str>() {
        return Ok(pattern.is_none() || vm.equals(pattern, text)?);
    }
    vm.call_method(pattern, "match", &[text]).and_then(|found| vm.is_true(&found))
}

/// Where a warning is from.
struct Origin<'h> {
    filename: Handle<'h>,
    line: Handle<'h>,
    module: Handle<'h>,
    /// What has been shown from there already.
    registry: Option<Handle<'h, Dict<'h>>>,
}

impl<'h> Origin<'h> {
    /// The frame that is `level` up, not counting those of `importlib` or of files with the `skipped` prefixes.
    fn on_stack(vm: &mut Vm<'h>, level: i64, skipped: &[Wtf8Buf]) -> Res<'h, Self> {
        let filename = |frame: &Obj<'h, FrameObject<'h>>| {
            frame.get(vm).code().expect::<CodeObject>().source().source.filename.clone()
        };
        let is_internal = |name: &str| name.contains("importlib") && name.contains("_bootstrap");
        let is_skipped = |name: &str| {
            is_internal(name) || skipped.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
        };
        let mut frame = vm.frame_object(0)?;
        let skips = level > 1 && !frame.as_ref().is_some_and(|frame| is_internal(&filename(frame)));
        let mut left = level - 1;
        while let Some(callee) = frame.take_if(|_| left > 0) {
            frame = callee.get(vm).caller(vm)?;
            left -= i64::from(!(skips && frame.as_ref().is_some_and(|frame| is_skipped(&filename(frame)))));
        }
        let (name, line) =
            frame.as_ref().map_or(("<sys>".into(), 0), |frame| (filename(frame), frame.get(vm).line_number(vm)));
        let globals = frame.map(|frame| frame.get(vm).f_globals(vm).root(vm));
        let globals = globals.and_then(|globals| globals.downcast::<Dict>().ok()).unwrap_or_else(|| vm.sys.clone());
        let (globals, key) = (globals.get(vm), names(vm).registry.get(vm));
        let found = match globals.get_name(key) {
            Some(found) => found.root(vm),
            None => vm.new_dict().and_then(|new| globals.set_name(vm, key, &new).map(|()| new.erase()))?,
        };
        let module = globals.get_name(vm.names.name.get(vm)).filter(|name| name.is::<Str>() || name.is_none());
        let module = module.map_or_else(|| "<string>".into_obj(vm), |name| name.into_obj(vm))?;
        let registry = registry(vm, found)?;
        Ok(Self { filename: name.into_obj(vm)?, line: line.into_obj(vm)?, module, registry })
    }
}

fn registry<'h>(vm: &Vm<'h>, value: Handle<'h>) -> Res<'h, Option<Handle<'h, Dict<'h>>>> {
    let dict = (!value.is_none()).then(|| value.downcast()).transpose();
    dict.map_err(|_| vm.type_error("'registry' must be a dict or None"))
}

/// Whether `registry` has `key` since the filters last changed. If it `records`, it has afterwards.
fn has_warned<'h>(vm: &mut Vm<'h>, registry: &Obj<'h, Dict<'h>>, key: &Obj<'h>, records: bool) -> Res<'h, bool> {
    let (version, name) = (vm.state::<State>().version, names(vm).version.get(vm));
    if registry.get(vm).get_name(name).and_then(|known| known.as_int()) != Some(version) {
        registry.get(vm).clear(vm);
        registry.get(vm).set_name(vm, name, Ref::int(version))?;
    }
    let is_known = vm.dict_get(registry, key)?.map_or(Ok(false), |mark| vm.is_true(&mark))?;
    if records && !is_known {
        vm.dict_set(registry, key, &Handle::bool(true))?;
    }
    Ok(is_known)
}

fn action<'h>(
    vm: &mut Vm<'h>,
    text: &Obj<'h>,
    category: &Obj<'h>,
    origin: &Origin<'h>,
) -> Res<'h, Handle<'h, Str<'h>>> {
    let (filters, mut chosen) = (filters(vm)?, None);
    for index in 0.. {
        let Some(filter) = items_of(vm, &filters).get(index) else { break };
        let parts =
            filter.view::<Tuple>().filter(|parts| parts.len() == 5).and_then(|parts| parts.items().chunk::<5>(0));
        let parts = parts.ok_or_else(|| vm.value_error(format!("_warnings.filters item {index} isn't a 5-tuple")))?;
        let classes =
            category.view::<Type>(vm).zip(parts[2].view::<Type>()).filter(|_| vm.is_exact(parts[2], Builtin::Type));
        let is_covered = classes.map(|(category, class)| category.is_subtype(class));
        if is_covered == Some(false) {
            continue;
        }
        let [action, message, class, module, line] = parts.map(|part| part.root(vm));
        if is_covered.map_or_else(|| vm.is_subclass(category, &class), Ok)?
            && matches(vm, &message, text)?
            && matches(vm, &module, &origin.module)?
            && (line.as_int() == Some(0) || vm.equals(&line, &origin.line)?)
        {
            chosen = Some(action);
            break;
        }
    }
    let action = chosen.map_or_else(|| setting(vm, DEFAULT.map(|name| vm.name(name))), Ok)?;
    action.downcast().map_err(|other| vm.type_error(format!("action must be a string, not '{}'", vm.type_name(&other))))
}

fn issue<'h>(
    vm: &mut Vm<'h>,
    message: &Obj<'h>,
    category: &Obj<'h>,
    origin: &Origin<'h>,
    source: Option<&Obj<'h>>,
) -> Res<'h, ()> {
    // The module is being torn down.
    if origin.module.is_none() {
        return Ok(());
    }
    let (text, category, warning) = match vm.is_a(message, Builtin::Warning) {
        true => (vm.str(message)?.erase(), vm.class_of(message).erase(), message.own(vm)),
        false => (message.own(vm), category.own(vm), vm.call(category, &[message])?),
    };
    let key = (&text, &category, &origin.line).into_obj(vm)?;
    if origin.registry.as_ref().map_or(Ok(false), |registry| has_warned(vm, registry, &key, false))? {
        return Ok(());
    }
    let action = action(vm, &text, &category, origin)?;
    if action.get(vm).text() == "ignore" {
        return Ok(());
    }
    let action = action.get(vm).to_string();
    let wider = match &*action {
        "error" => {
            let warning = warning.downcast::<Exception>();
            return Err(
                warning.map_or_else(|_| vm.type_error("a warning must be an exception"), |warning| vm.raise(warning))
            );
        }
        "always" | "all" | "default" => None,
        "module" => origin.registry.clone().zip(Some((&text, &category, 0).into_obj(vm)?)),
        "once" => {
            let once = setting(vm, ONCE.map(|name| vm.name(name)))?;
            registry(vm, once)?.zip(Some((&text, &category).into_obj(vm)?))
        }
        _ => {
            return Err(
                vm.error(Builtin::RuntimeError, format!("Unrecognized action ('{action}') in warnings.filters"))
            );
        }
    };
    if let Some(registry) = origin.registry.as_ref().filter(|_| !matches!(&*action, "always" | "all")) {
        vm.dict_set(registry, &key, &Handle::bool(true))?;
    }
    match wider {
        Some((registry, key)) if has_warned(vm, &registry, &key, true)? => Ok(()),
        _ => show(vm, &warning, &category, origin, source),
    }
}

fn show<'h>(
    vm: &mut Vm<'h>,
    warning: &Obj<'h>,
    category: &Obj<'h>,
    origin: &Origin<'h>,
    source: Option<&Obj<'h>>,
) -> Res<'h, ()> {
    if !vm.is_finalizing() {
        let imported = vm.import("warnings");
        vm.catch(imported, Builtin::ImportError)?;
    }
    let Some((show, class)) =
        public_attribute(vm, vm.name("_showwarnmsg")).zip(public_attribute(vm, vm.name("WarningMessage")))
    else {
        let name = vm.get_attr(category, vm.names.name)?;
        let parts = [&*origin.filename, &origin.line, &name, warning].into_iter().map(|part| vm.to_string(part));
        let parts = parts.collect::<Res<'h, Vec<_>>>()?;
        vm.write_error(&format!("{}:{}\n", parts[0], parts[1..].join(": ")));
        return Ok(());
    };
    let none = Handle::none();
    let details =
        vm.call(&class, &[warning, category, &origin.filename, &origin.line, &none, &none, source.unwrap_or(&none)])?;
    vm.call(&show, &[&details]).map(drop)
}

struct Warnings;

#[natives(FUNCTIONS)]
impl<'h> Warnings {
    /// Issues a warning from the frame that is `stacklevel` up, or ignores it, or raises it, as the filters say.
    fn warn(
        vm: &mut Vm<'h>,
        #[kw] message: &Obj<'h>,
        category: Nullable<&Obj<'h>>,
        #[default = "1"] stacklevel: Option<i64>,
        source: Nullable<&Obj<'h>>,
        #[kw_only]
        #[default = "()"]
        skip_file_prefixes: Option<&Obj<'h, Tuple<'h>>>,
    ) -> Res<'h, ()> {
        let category =
            category.0.filter(|_| !vm.is_a(message, Builtin::Warning)).unwrap_or(vm.class(Builtin::UserWarning));
        let problem = match category.view::<Type>(vm) {
            None => Some(format!("'{}'", vm.type_name(category))),
            Some(class) => (!class.is_subtype(vm.class(Builtin::Warning).get(vm)))
                .then(|| format!("class '{}'", class.display_name())),
        };
        if let Some(problem) = problem {
            return Err(vm.type_error(format!("category must be a Warning subclass, not {problem}")));
        }
        let prefixes =
            skip_file_prefixes.map_or(Fields::NONE, |prefixes| prefixes.get(vm).items()).iter().map(|prefix| {
                let complaint =
                    || vm.type_error(format!("Found non-str '{}' in skip_file_prefixes.", vm.type_name(prefix)));
                prefix.view::<Str>().map(|prefix| prefix.text().to_owned()).ok_or_else(complaint)
            });
        let prefixes = prefixes.collect::<Res<'h, Vec<_>>>()?;
        let origin =
            Origin::on_stack(vm, stacklevel.unwrap_or(1).max(if prefixes.is_empty() { 1 } else { 2 }), &prefixes)?;
        issue(vm, message, category, &origin, source.0)
    }

    /// As warn(), from a place that is given.
    fn warn_explicit(
        vm: &mut Vm<'h>,
        #[kw] message: &Obj<'h>,
        category: &Obj<'h>,
        filename: &Obj<'h, Str<'h>>,
        lineno: i64,
        module: Option<&Obj<'h>>,
        #[default = "None"] registry: Option<&Obj<'h>>,
        module_globals: Nullable<&Obj<'h>>,
        source: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        if let Some(globals) = module_globals.0 {
            if !globals.is::<Dict>() {
                return Err(vm.type_error(format!("module_globals must be a dict, not '{}'", vm.type_name(globals))));
            }
            let is_main = globals
                .peek(vm)
                .expect::<Dict>()
                .get_name(vm.names.name.get(vm))
                .is_some_and(|name| name.same(vm.name("__main__")));
            if !is_main {
                vm.call_library("importlib._bootstrap_external", "_bless_my_loader", &[globals])?;
            }
            vm.call_library("linecache", "lazycache", &[filename, globals])?;
        }
        let name = filename.get(vm).to_string();
        let stem = Some(name.strip_suffix(".py").unwrap_or(&name)).filter(|_| !name.is_empty()).unwrap_or("<unknown>");
        let (module, line) =
            (module.map_or_else(|| stem.into_obj(vm), |module| module.into_obj(vm))?, lineno.into_obj(vm)?);
        let origin =
            Origin { filename: vm.root(filename), line, module, registry: self::registry(vm, registry.into_obj(vm)?)? };
        issue(vm, message, category, &origin, source.0)
    }

    fn _filters_mutated_lock_held(vm: &mut Vm<'h>) {
        vm.state_mut::<State>().version += 1;
    }

    fn _acquire_lock(vm: &mut Vm<'h>) -> Res<'h, ()> {
        own_setting(vm, vm.name(LOCK)).and_then(|lock| vm.call_method(&lock, "acquire", &[])).map(drop)
    }

    fn _release_lock(vm: &mut Vm<'h>) -> Res<'h, ()> {
        own_setting(vm, vm.name(LOCK)).and_then(|lock| vm.call_method(&lock, "release", &[])).map(drop)
    }
}
