//! One run of a program, from its source to its exit status.

mod editor;
mod prompt;
mod shutdown;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use tenure_compile::Mode;

use tenure_runtime::object::{Exception, Module};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::Event;
use tenure_stdlib::Config;

/// What to run.
pub enum Program {
    File {
        path: PathBuf,
        source: Vec<u8>,
    },
    Command(String),
    Module(String),
    /// A folder or archive that has a `__main__.py`.
    Package(PathBuf),
    /// All of standard input.
    Piped(Vec<u8>),
    Prompt,
}

/// How a run ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ending {
    Status(u8),
    /// By a `KeyboardInterrupt` that nothing caught.
    Interrupted,
}

/// Runs `program` as `__main__`. Then calls `inspect`, while all that the program left is still there, and shuts down.
pub fn run<'h>(vm: &mut Vm<'h>, program: &Program, config: &Config, inspect: impl FnOnce(&mut Vm<'h>)) -> Ending {
    if let Err(complaint) = tenure_runtime::object::hash::hash_seed() {
        vm.write_error(&format!("Fatal Python error: {complaint}\n"));
        return Ending::Status(1);
    }
    let started = tenure_stdlib::start(vm, config);
    vm.find_shortcuts();
    // What the interpreter has made for itself belongs to no line of the program.
    vm.report_progress();
    let baseline = shutdown::Baseline::take(vm);
    let ending = started.and_then(|()| run_and_prompt(vm, program, config));
    let ending = ending.unwrap_or_else(|error| {
        vm.notify(Event::Reporting(true));
        let ending = end_with(vm, error);
        vm.notify(Event::Reporting(false));
        ending
    });
    tenure_stdlib::await_threads(vm);
    inspect(vm);
    shutdown::shut_down(vm, &baseline, ending)
}

fn run_and_prompt<'h>(vm: &mut Vm<'h>, program: &Program, config: &Config) -> Res<'h, Ending> {
    let globals = vm.new_dict()?;
    let main = vm.adopt_namespace("__main__", &globals)?;
    let builtins = vm.import("builtins")?;
    main.get(vm).add(vm, "__builtins__", builtins)?;
    let can_prompt = config.flag("interactive") > 0 || std::io::stdin().is_terminal();
    let prompts_after = config.flag("inspect") > 0 && can_prompt && !matches!(program, Program::Prompt);
    tenure_stdlib::prepare(vm, prompts_after || matches!(program, Program::Prompt))?;
    let outcome = run_main(vm, program, config, &main);
    // `sys.modules` may be the last to hold it.
    drop(main);
    if !prompts_after {
        return outcome.map(|()| Ending::Status(0));
    }
    outcome.or_else(|error| show(vm, &error.into_exception(vm)))?;
    prompt::run(vm, &globals).map(|()| Ending::Status(0))
}

fn run_main<'h>(vm: &mut Vm<'h>, program: &Program, config: &Config, main: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let globals = main.get(vm).namespace().root(vm);
    let first_on_path = match program {
        Program::Package(path) => std::path::absolute(path).ok(),
        _ if config.flag("safe_path") > 0 => None,
        Program::File { path, .. } => {
            Some(path.canonicalize().ok().as_deref().and_then(Path::parent).map(Path::to_owned).unwrap_or_default())
        }
        Program::Module(_) => std::env::current_dir().ok(),
        _ => Some(PathBuf::new()),
    };
    if let Some((first, path)) = first_on_path.zip(vm.sys_attribute("path")) {
        let first = vm.decode(first.as_os_str().as_encoded_bytes(), "utf-8", "surrogateescape")?;
        vm.call_method(&path, "insert", &[&Handle::small(0), &first])?;
    }

    let code = match program {
        Program::File { path, source } => {
            let filename = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            main.get(vm).add(vm, "__file__", &*filename.to_string_lossy())?;
            main.get(vm).add(vm, "__cached__", ())?;
            vm.compile_bytes(source, &filename.to_string_lossy(), Mode::Exec)?
        }
        Program::Command(text) => {
            let text = &match text.trim_start_matches('\n').starts_with([' ', '\t']) {
                true => vm
                    .call_library("textwrap", "dedent", &[&*vm.new_str(text)?])
                    .and_then(|text| vm.to_string(&text))?,
                false => text.clone(),
            };
            let code = vm.compile(text, "<string>", Mode::Exec)?;
            code.get(vm).source().source.unsaved_text.get_or_init(|| text.clone());
            code
        }
        Program::Piped(source) => vm.compile_bytes(source, "<stdin>", Mode::Exec)?,
        Program::Module(name) => {
            return vm.call_library("runpy", "_run_module_as_main", &[&*vm.new_str(name)?]).map(drop);
        }
        Program::Package(_) => {
            return vm
                .call_library("runpy", "_run_module_as_main", &[vm.name("__main__"), &Handle::bool(false)])
                .map(drop);
        }
        Program::Prompt => return prompt::greet(vm, config, &globals).and_then(|()| prompt::run(vm, &globals)),
    };
    vm.run_code(&code, &globals, &globals).map(drop)
}

/// Reports an exception that nothing caught.
fn end_with<'h>(vm: &mut Vm<'h>, error: Raised<'h>) -> Ending {
    let exception = error.into_exception(vm);
    if vm.is_a(&exception, Builtin::SystemExit) {
        return Ending::Status(exit_status(vm, &exception));
    }
    if let Err(exit) = show(vm, &exception) {
        return end_with(vm, exit);
    }
    if vm.is_a(&exception, Builtin::KeyboardInterrupt) { Ending::Interrupted } else { Ending::Status(1) }
}

/// Prints `exception` through `sys.excepthook`, and keeps it for `pdb.pm`. It fails only if the hook asks to exit.
fn show<'h>(vm: &mut Vm<'h>, exception: &Obj<'h, Exception<'h>>) -> Res<'h, ()> {
    let (class, traceback) = (vm.class_of(exception), exception.get(vm).traceback().root(vm));
    for (name, value) in [
        ("last_exc", exception.any()),
        ("last_value", exception),
        ("last_type", &class),
        ("last_traceback", &traceback),
    ] {
        // With no memory for them, a debugger does without.
        drop(vm.sys.get(vm).set_name(vm, vm.name(name).get(vm), value));
    }
    match call_excepthook(vm, exception) {
        Err(error) if error.is(vm, Builtin::SystemExit) => return Err(error),
        Err(error) => {
            vm.write_error("Error in sys.excepthook:\n");
            vm.print_exception(&error.into_exception(vm));
            vm.write_error("\nOriginal exception was:\n");
            vm.print_exception(exception);
        }
        Ok(()) => {}
    }
    Ok(())
}

fn call_excepthook<'h>(vm: &mut Vm<'h>, exception: &Obj<'h, Exception<'h>>) -> Res<'h, ()> {
    let Some(hook) = vm.sys_attribute("excepthook") else {
        vm.print_exception(exception);
        return Ok(());
    };
    vm.call(&hook, &[&vm.class_of(exception), exception, &exception.get(vm).traceback().root(vm)]).map(drop)
}

fn exit_status<'h>(vm: &mut Vm<'h>, exit: &Obj<'h, Exception<'h>>) -> u8 {
    let code =
        exit.get(vm).member(vm, "code").filled().or(exit.get(vm).arguments().get(0)).filter(|code| !code.is_none());
    let Some(code) = code.map(|code| code.root(vm)) else { return 0 };
    let status = tenure_runtime::object::as_i64(code.peek(vm)).or(vm.is_a(&code, Builtin::Int).then_some(-1));
    status.map(|status| status as u8).unwrap_or_else(|| {
        let message = vm.to_string(&code).unwrap_or_default();
        vm.write_error(&format!("{message}\n"));
        1
    })
}
