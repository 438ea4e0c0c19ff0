//! `_string`: the parser of `str.format`, for `string.Formatter`.

use tenure_runtime::builtins::format::template::{key, next_accessor, next_name, next_part};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_string", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct Formatter;

#[natives(FUNCTIONS)]
impl<'h> Formatter {
    /// Each literal, with the name, specification and conversion of the field after it.
    fn formatter_parser(vm: &mut Vm<'h>, template: &Obj<'h, Str<'h>>) -> Res<'h> {
        let (mut rest, mut parts) = (template.get(vm).text(), Vec::new());
        while !rest.is_empty() {
            let (literal, field) = next_part(&mut rest).map_err(|complaint| vm.value_error(complaint))?;
            let field = field.as_ref();
            let conversion = field.and_then(|field| field.conversion).map(Wtf8Buf::from);
            parts.push((literal, field.map(|field| field.name), field.map(|field| field.spec), conversion));
        }
        vm.iter(&*parts.into_obj(vm)?)
    }

    /// The argument that a field names, and the attributes and keys that follow.
    fn formatter_field_name_split(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h, (Handle<'h>, Handle<'h>)> {
        let (mut rest, mut accessors) = (name.get(vm).text(), Vec::new());
        let first = key(vm, next_name(&mut rest))?;
        while !rest.is_empty() {
            accessors.push(next_accessor(vm, &mut rest)?);
        }
        Ok((first, vm.iter(&*accessors.into_obj(vm)?)?))
    }
}
