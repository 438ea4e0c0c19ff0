//! `SyntaxError`.

use super::plain;
use crate::object::Exception;
use crate::prelude::*;

/// The message, then what a tuple of details may hold, then the rest.
const MEMBERS: &[&str] =
    &["msg", "filename", "lineno", "offset", "text", "end_lineno", "end_offset", "_metadata", "print_file_and_line"];

pub const SYNTAX_ERROR: TypeSpec = plain("SyntaxError", Builtin::Exception).members(MEMBERS).defs(&[&METHODS]);

#[natives(METHODS)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_syntax_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: &[Obj<'h>]) -> Res<'h, ()> {
        if let [_, details] = args {
            let details = vm.collect(details)?;
            if !matches!(details.len(), 4 | 6 | 7) {
                return Err(vm.type_error(format!("a SyntaxError takes 4, 6 or 7 details ({} given)", details.len())));
            }
            MEMBERS[1..].iter().zip(details).for_each(|(name, value)| this.get(vm).member(vm, name).set(vm, value));
        }
        this.get(vm).store(vm, args, &[("msg", args.first())])
    }

    #[slot(Str)]
    fn show_syntax_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let view = this.get(vm);
        let file = view
            .member(vm, "filename")
            .view::<Str>()
            .map(|path| path.to_string().rsplit('/').next().unwrap_or_default().to_owned());
        let line = view.member(vm, "lineno").get().as_int().map(|line| format!("line {line}"));
        let place: Vec<_> = file.into_iter().chain(line).collect();
        let message = view.member(vm, "msg").filled().or(view.arguments().get(0)).into_obj(vm)?;
        let message = vm.to_string(&message)?;
        Ok(if place.is_empty() { message } else { format!("{message} ({})", place.join(", ")) })
    }
}
