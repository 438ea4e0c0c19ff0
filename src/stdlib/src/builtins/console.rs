//! The built-in functions that talk to the user.

use crate::_io::write_to;
use tenure_runtime::prelude::*;

fn standard_stream<'h>(vm: &Vm<'h>, name: &str) -> Res<'h> {
    vm.sys_attribute(name).ok_or_else(|| vm.error(Builtin::RuntimeError, format!("lost sys.{name}")))
}

fn text_option<'a, 'h>(vm: &Vm<'h>, name: &str, value: Option<&'a Obj<'h>>) -> Res<'h, Option<&'a Obj<'h, Str<'h>>>> {
    let complain = |value| vm.type_error(format!("{name} must be None or a string, not {}", vm.type_name(value)));
    value.map(|value| value.cast().ok_or_else(|| complain(value))).transpose()
}

fn leave<'h>(vm: &mut Vm<'h>, code: Option<&Obj<'h>>) -> Res<'h> {
    Err(vm.construct_error(vm.class(Builtin::SystemExit), &[code.unwrap_or(&Handle::none())]))
}

struct Console;

#[natives(FUNCTIONS)]
impl<'h> Console {
    /// Writes the values as text to a file, by default sys.stdout.
    fn print(
        vm: &mut Vm<'h>,
        values: &[Obj<'h>],
        #[kw_only]
        #[default = "' '"]
        sep: Nullable<&Obj<'h>>,
        #[default = r"'\n'"] end: Nullable<&Obj<'h>>,
        file: Nullable<&Obj<'h>>,
        #[default = "False"] flush: Option<bool>,
    ) -> Res<'h, ()> {
        let file = file.0.map_or_else(|| standard_stream(vm, "stdout"), |file| Ok(file.own(vm)))?;
        if file.is_none() {
            return Ok(());
        }
        let (space, newline) = (vm.new_char(' '.into())?, vm.new_char('\n'.into())?);
        let (sep, end) = (text_option(vm, "sep", sep.0)?, text_option(vm, "end", end.0)?);
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                write_to(vm, &file, sep.unwrap_or(&space))?;
            }
            let text = vm.str(value)?;
            write_to(vm, &file, &text)?;
        }
        write_to(vm, &file, end.unwrap_or(&newline))?;
        if flush == Some(true) { vm.call_method(&file, "flush", &[]).map(drop) } else { Ok(()) }
    }

    /// Shows the prompt, and reads a line from sys.stdin without its newline.
    fn input(vm: &mut Vm<'h>, #[default = "''"] prompt: Option<&Obj<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        let (input, output) = (standard_stream(vm, "stdin")?, standard_stream(vm, "stdout")?);
        if let Some(prompt) = prompt {
            let prompt = vm.str(prompt)?;
            write_to(vm, &output, &prompt)?;
        }
        drop(vm.call_method(&output, "flush", &[]));
        let line = vm.call_method(&input, "readline", &[])?;
        let line = line.view::<Str>(vm).ok_or_else(|| vm.type_error("object.readline() returned non-string"))?;
        match line.as_bytes().last() {
            None => Err(vm.error(Builtin::EOFError, "EOF when reading a line")),
            Some(b'\n') => vm.new_str(line.slice(0..line.len() - 1)),
            Some(_) => Ok(line.root(vm)),
        }
    }

    /// Ends the program, by raising SystemExit.
    fn exit(
        vm: &mut Vm<'h>,
        #[kw]
        #[default = "None"]
        code: Option<&Obj<'h>>,
    ) -> Res<'h> {
        leave(vm, code)
    }

    /// Ends the program, by raising SystemExit.
    fn quit(
        vm: &mut Vm<'h>,
        #[kw]
        #[default = "None"]
        code: Option<&Obj<'h>>,
    ) -> Res<'h> {
        leave(vm, code)
    }

    /// Shows the documentation of an object.
    fn help(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        let pydoc = vm.import("pydoc")?;
        let help = vm.get_attr(&pydoc, vm.name("help"))?;
        vm.call_args(&help, args)
    }

    /// Calls sys.breakpointhook.
    fn breakpoint(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        vm.call_args(&*standard_stream(vm, "breakpointhook")?, args)
    }
}
