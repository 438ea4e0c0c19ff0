//! One run of a program, from its source to its exit status.

mod prompt;
mod shutdown;

use std::path::{Path, PathBuf};

use tenure_compile::Mode;

use tenure_runtime::object::Exception;
use tenure_runtime::prelude::*;

/// What to run.
pub enum Program {
    File {
        path: PathBuf,
        source: Vec<u8>,
    },
    Command(String),
    Module(String),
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

/// Runs `program` as `__main__`, with `arguments` after its name in `sys.argv`. Then calls
/// `inspect`, while all that the program left is still there, and shuts down.
pub fn run<'h>(vm: &mut Vm<'h>, program: &Program, arguments: &[String], inspect: impl FnOnce(&mut Vm<'h>)) -> Ending {
    if let Err(complaint) = tenure_runtime::object::hash::hash_seed() {
        vm.write_error(&format!("Fatal Python error: {complaint}\n"));
        return Ending::Status(1);
    }
    let name = match program {
        Program::File { path, .. } => path.to_string_lossy().into_owned(),
        Program::Command(_) => "-c".into(),
        Program::Module(_) => "-m".into(),
        Program::Piped(_) => "-".into(),
        Program::Prompt => String::new(),
    };
    let argv: Vec<_> = std::iter::once(name).chain(arguments.iter().cloned()).collect();
    let started = tenure_stdlib::start(vm, &argv);
    vm.find_shortcuts();
    // What the interpreter has made for itself belongs to no line of the program.
    vm.report_progress();
    let baseline = shutdown::Baseline::take(vm);
    let ending =
        started.and_then(|()| run_main(vm, program)).map_or_else(|error| end_with(vm, error), |()| Ending::Status(0));
    inspect(vm);
    shutdown::shut_down(vm, &baseline, ending)
}

fn run_main<'h>(vm: &mut Vm<'h>, program: &Program) -> Res<'h, ()> {
    let globals = vm.new_dict()?;
    let main = vm.adopt_namespace("__main__", &globals)?;
    let builtins = vm.import("builtins")?;
    main.get(vm).add(vm, "__builtins__", builtins)?;
    let first_on_path = match program {
        Program::File { path, .. } => path.canonicalize().ok().as_deref().and_then(Path::parent).map(Path::to_owned),
        Program::Module(_) => std::env::current_dir().ok(),
        _ => None,
    };
    if let Some(path) = vm.sys_attribute("path") {
        vm.call_method(
            &path,
            "insert",
            &[&Handle::small(0), &*vm.new_str(&*first_on_path.unwrap_or_default().to_string_lossy())?],
        )?;
    }

    let code = match program {
        Program::File { path, source } => {
            let filename = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            main.get(vm).add(vm, "__file__", &*filename.to_string_lossy())?;
            main.get(vm).add(vm, "__cached__", ())?;
            vm.compile_bytes(source, &filename.to_string_lossy(), Mode::Exec)?
        }
        Program::Command(text) => {
            vm.unsaved_source = Some(("<string>", text.clone()));
            vm.compile(text, "<string>", Mode::Exec)?
        }
        Program::Piped(source) => vm.compile_bytes(source, "<stdin>", Mode::Exec)?,
        Program::Module(name) => {
            return vm.call_library("runpy", "_run_module_as_main", &[&*vm.new_str(name)?]).map(drop);
        }
        Program::Prompt => return prompt::run(vm, &globals),
    };
    vm.run_code(&code, &globals, &globals).map(drop)
}

/// Reports an exception that nothing caught.
fn end_with<'h>(vm: &mut Vm<'h>, error: Raised<'h>) -> Ending {
    let exception = error.into_exception(vm);
    if vm.is_a(&exception, Builtin::SystemExit) {
        return Ending::Status(exit_status(vm, &exception));
    }
    match call_excepthook(vm, &exception) {
        Err(error) if error.is(vm, Builtin::SystemExit) => return end_with(vm, error),
        Err(error) => {
            vm.write_error("Error in sys.excepthook:\n");
            vm.print_exception(&error.into_exception(vm));
            vm.write_error("\nOriginal exception was:\n");
            vm.print_exception(&exception);
        }
        Ok(()) => {}
    }
    if vm.is_a(&exception, Builtin::KeyboardInterrupt) { Ending::Interrupted } else { Ending::Status(1) }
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
    tenure_runtime::object::as_i64(code.peek(vm)).map(|status| status as u8).unwrap_or_else(|| {
        let message = vm.to_string(&code).unwrap_or_default();
        vm.write_error(&format!("{message}\n"));
        1
    })
}
