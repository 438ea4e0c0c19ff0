//! The interactive prompt.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tenure_compile::Mode;

use tenure_runtime::prelude::*;

pub(super) fn run<'h>(vm: &mut Vm<'h>, globals: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
    let mut editor = DefaultEditor::new().map_err(|error| vm.error(Builtin::OSError, error.to_string()))?;
    let history = std::env::home_dir().map(|home| home.join(".tenure_history"));
    // A prompt is of use even with no history to read or write.
    history.iter().for_each(|path| _ = editor.load_history(path));
    vm.write_error(&format!("Tenure {} (Python 3.14, collector {})\n", env!("CARGO_PKG_VERSION"), vm.collector_name()));
    let mut text = String::new();
    loop {
        vm.flush_stream("stdout")?;
        let line = match editor.readline(if text.is_empty() { ">>> " } else { "... " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                vm.write_error("KeyboardInterrupt\n");
                text.clear();
                continue;
            }
            Err(_) => return Ok(()),
        };
        _ = editor.add_history_entry(&line);
        history.iter().for_each(|path| _ = editor.append_history(path));
        text = text + &line + "\n";
        if tenure_compile::is_unfinished(&text) {
            continue;
        }
        let statement = std::mem::take(&mut text);
        let outcome =
            vm.compile(&statement, "<stdin>", Mode::Single).and_then(|code| vm.run_code(&code, globals, globals));
        match outcome {
            Err(exit) if exit.is(vm, Builtin::SystemExit) => return Err(exit),
            Err(error) => _ = super::end_with(vm, error),
            Ok(_) => {}
        }
    }
}
