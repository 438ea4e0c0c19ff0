//! The interactive prompt.

use std::io::IsTerminal;

use rustyline::error::ReadlineError;
use tenure_compile::Mode;
use tenure_runtime::prelude::*;
use tenure_stdlib::Config;

use super::editor::{Editor, INDENT};

const PROMPTS: [(&str, &str); 2] = [("ps1", ">>> "), ("ps2", "... ")];

/// Opens a session that has no program.
pub(super) fn greet<'h>(vm: &mut Vm<'h>, config: &Config, globals: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
    if config.flag("quiet") == 0 {
        vm.write_error(&format!(
            "Tenure {} (Python 3.14, collector {})\n",
            env!("CARGO_PKG_VERSION"),
            vm.collector_name()
        ));
    }
    let Some(path) = &config.startup_file else { return Ok(()) };
    let name = vm.new_str(&*path.to_string_lossy())?;
    let source = std::fs::read(path).map_err(|error| vm.os_error(&error, &[&name]));
    let code = source.and_then(|source| vm.compile_bytes(&source, &path.to_string_lossy(), Mode::Exec));
    let outcome = code.and_then(|code| vm.run_code(&code, globals, globals));
    go_on_after(vm, outcome)
}

pub(super) fn run<'h>(vm: &mut Vm<'h>, globals: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
    let editor = std::io::stdin().is_terminal().then(Editor::new).transpose();
    let mut editor = editor.map_err(|error| vm.error(Builtin::OSError, error.to_string()))?;
    for (name, prompt) in PROMPTS.into_iter().filter(|(name, _)| vm.sys_attribute(name).is_none()) {
        vm.sys.get(vm).set_name(vm, vm.name(name).get(vm), vm.name(prompt))?;
    }
    let mut text = String::new();
    loop {
        drop(vm.flush_stream("stdout"));
        let line = match read_line(vm, editor.as_mut(), &text) {
            Err(error) if error.is(vm, Builtin::KeyboardInterrupt) => {
                vm.write_error("KeyboardInterrupt\n");
                text.clear();
                continue;
            }
            line => line?,
        };
        if line.is_none() && text.is_empty() {
            return Ok(());
        }
        // A line that has only its indentation ends a block.
        text = text + line.as_deref().filter(|line| !line.trim().is_empty() || editor.is_none()).unwrap_or("") + "\n";
        if line.is_some() && tenure_compile::is_unfinished(&text) {
            continue;
        }
        let statement = std::mem::take(&mut text);
        let command = Some(statement.trim()).filter(|word| editor.is_some() && matches!(*word, "exit" | "quit"));
        if command.is_some_and(|word| globals.get(vm).get_name(vm.name(word).get(vm)).is_none()) {
            return Ok(());
        }
        let outcome =
            vm.compile(&statement, "<stdin>", Mode::Single).and_then(|code| vm.run_code(&code, globals, globals));
        go_on_after(vm, outcome)?;
    }
}

/// Shows any error but a request to exit.
fn go_on_after<'h>(vm: &mut Vm<'h>, outcome: Res<'h>) -> Res<'h, ()> {
    match outcome {
        Err(error) if !error.is(vm, Builtin::SystemExit) => super::show(vm, &error.into_exception(vm)),
        outcome => outcome.map(drop),
    }
}

/// The line that follows `text`, or `None` at the end of the input.
fn read_line<'h>(vm: &mut Vm<'h>, editor: Option<&mut Editor>, text: &str) -> Res<'h, Option<String>> {
    let prompt = vm.sys_attribute(PROMPTS[usize::from(!text.is_empty())].0);
    let prompt = prompt.and_then(|prompt| vm.to_string(&prompt).ok()).unwrap_or_default();
    let Some(editor) = editor else {
        vm.write_error(&prompt);
        let input = vm.sys_attribute("__stdin__").into_obj(vm)?;
        let line = vm.call_method(&input, "readline", &[]).and_then(|line| vm.to_string(&line))?;
        if line.is_empty() {
            vm.write_error("\n");
        }
        return Ok((!line.is_empty()).then(|| line.trim_end_matches('\n').into()));
    };
    match editor.read(vm, &prompt, &indentation_after(text)) {
        Err(ReadlineError::Interrupted) => Err(vm.error_with(Builtin::KeyboardInterrupt, &[])),
        line => Ok(line.ok()),
    }
}

/// That of the last line, and one level more if that opens a block. Input that is waiting already has been pasted, and
/// brings its own.
fn indentation_after(text: &str) -> String {
    let last = text.lines().next_back().filter(|_| rustix::io::ioctl_fionread(std::io::stdin()) == Ok(0)).unwrap_or("");
    last[..last.len() - last.trim_start().len()].to_owned() + if last.trim_end().ends_with(':') { INDENT } else { "" }
}
