//! The errors of codecs.

use super::plain;
use crate::builtins::bytes::Bytes;
use crate::object::{Exception, as_i64};
use crate::prelude::*;

const MEMBERS: &[&str] = &["encoding", "object", "start", "end", "reason"];

pub const UNICODE_ENCODE_ERROR: TypeSpec =
    plain("UnicodeEncodeError", Builtin::UnicodeError).members(MEMBERS).defs(&[&METHODS]);
pub const UNICODE_DECODE_ERROR: TypeSpec =
    plain("UnicodeDecodeError", Builtin::UnicodeError).members(MEMBERS).defs(&[&METHODS]);
pub const UNICODE_TRANSLATE_ERROR: TypeSpec =
    plain("UnicodeTranslateError", Builtin::UnicodeError).members(MEMBERS).defs(&[&METHODS]);

#[natives(METHODS)]
impl<'h> Exception<'h> {
    #[slot(Init)]
    #[name = "__init__"]
    fn init_unicode_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: &[Obj<'h>]) -> Res<'h, ()> {
        let names = &MEMBERS[usize::from(vm.is_a(this, Builtin::UnicodeTranslateError))..];
        if args.len() != names.len() {
            return Err(vm.type_error(format!(
                "function takes exactly {} arguments ({} given)",
                names.len(),
                args.len()
            )));
        }
        for ((&name, arg), position) in names.iter().zip(args).zip(1..) {
            let value = match name {
                "start" | "end" => vm.index(arg)?,
                "object" if vm.is_a(this, Builtin::UnicodeDecodeError) && !arg.is::<Bytes>() => {
                    vm.with_buffer(arg, |vm, bytes| vm.new_bytes(bytes))??.erase()
                }
                _ if arg.is::<Str>() || name == "object" && vm.is_a(this, Builtin::UnicodeDecodeError) => arg.own(vm),
                _ => return Err(vm.type_error(format!("argument {position} must be str, not {}", vm.type_name(arg)))),
            };
            this.get(vm).member(vm, name).set(vm, value);
        }
        this.get(vm).store(vm, args, &[])
    }

    #[slot(Str)]
    fn show_unicode_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let Some(object) = this.get(vm).known(vm, "object") else { return Ok(String::new()) };
        let [start, end] = ["start", "end"].map(|name| as_i64(this.get(vm).member(vm, name).get()).unwrap_or(0));
        let only = usize::try_from(start).ok().filter(|_| start.checked_add(1) == Some(end));
        let culprit = match (object.view::<Bytes>(vm), object.view::<Str>(vm)) {
            (Some(bytes), _) => {
                only.and_then(|at| bytes.bytes().get(at)).map(|byte| format!("byte {byte:#04x}")).ok_or("bytes")
            }
            (_, text) => {
                let point = only.and_then(|at| text?.char_at(at));
                point
                    .map(|point| format!("character '{}'", crate::object::escape_code_point(point)))
                    .ok_or("characters")
            }
        };
        let place = match culprit {
            Ok(one) => format!("{one} in position {start}"),
            Err(many) => format!("{many} in position {start}-{}", end.saturating_sub(1)),
        };
        let [encoding, reason] = ["encoding", "reason"].map(|name| this.get(vm).member(vm, name).root(vm));
        let (encoding, reason) = (vm.to_string(&encoding)?, vm.to_string(&reason)?);
        Ok(match vm.type_of(this) {
            class if class.is_subtype(vm.class(Builtin::UnicodeTranslateError).get(vm)) => {
                format!("can't translate {place}: {reason}")
            }
            _ => format!(
                "'{encoding}' codec can't {} {place}: {reason}",
                if object.is::<Bytes>() { "decode" } else { "encode" }
            ),
        })
    }
}
