//! `_sre`: the engine under `re`.

mod bytes;
mod code;
mod engine;
mod matcher;
pub mod matches;
pub mod pattern;
mod plan;
mod prefix;

use rustpython_sre_engine::string::{lower_ascii, lower_unicode};
use rustpython_sre_engine::{CODESIZE, MAXGROUPS, MAXREPEAT, SRE_MAGIC};

use self::engine::Program;
use self::pattern::Pattern;
use tenure_runtime::object::{Module, as_i64};
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule =
    NativeModule::new("_sre", initialize).types(&[&pattern::PATTERN, &pattern::SCANNER, &matches::MATCH]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let constants =
        [("MAGIC", SRE_MAGIC), ("CODESIZE", CODESIZE), ("MAXREPEAT", MAXREPEAT), ("MAXGROUPS", MAXGROUPS / 2)];
    constants.into_iter().try_for_each(|(name, value)| module.get(vm).add(vm, name, value))?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct Sre;

#[natives(FUNCTIONS)]
impl<'h> Sre {
    fn compile(
        vm: &mut Vm<'h>,
        pattern: &Obj<'h>,
        flags: i64,
        code: &Obj<'h, List<'h>>,
        groups: u32,
        groupindex: &Obj<'h, Dict<'h>>,
        indexgroup: &Obj<'h, Tuple<'h>>,
    ) -> Res<'h, Handle<'h, Pattern<'h>>> {
        let code: Option<Vec<u32>> = code.get(vm).items().iter().map(|word| as_i64(word)?.try_into().ok()).collect();
        let code =
            code.ok_or_else(|| vm.error(Builtin::OverflowError, "regular expression code size limit exceeded"))?;
        if groups as usize > indexgroup.get(vm).len() {
            return Err(vm.error(Builtin::RuntimeError, "invalid SRE code"));
        }
        let (compiled, size) = (vm.alloc::<Pattern>(0)?, Program::footprint(code.len()));
        let view = compiled.get(vm);
        vm.attach(view, &view.program, Program::new(code, flags, groups as usize), size);
        view.source().set(vm, pattern);
        view.numbers().set(vm, groupindex);
        view.names().set(vm, indexgroup);
        Ok(compiled)
    }

    /// A replacement: literals, with a group's number between each two.
    fn template(vm: &mut Vm<'h>, _pattern: &Obj<'h>, items: &Obj<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        vm.to_tuple(items)
    }

    fn getcodesize(_vm: &Vm<'h>) -> usize {
        CODESIZE
    }

    fn ascii_iscased(_vm: &Vm<'h>, character: u32) -> bool {
        u8::try_from(character).is_ok_and(|byte| byte.is_ascii_alphabetic())
    }

    fn unicode_iscased(_vm: &Vm<'h>, character: u32) -> bool {
        character != lower_unicode(character) || char::from_u32(character).is_some_and(|c| c.to_uppercase().ne([c]))
    }

    fn ascii_tolower(_vm: &Vm<'h>, character: u32) -> u32 {
        lower_ascii(character)
    }

    fn unicode_tolower(_vm: &Vm<'h>, character: u32) -> u32 {
        lower_unicode(character)
    }
}

#[natives(IMMUTABLE)]
impl<'h> Sre {
    fn __copy__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    fn __deepcopy__(vm: &Vm<'h>, this: &Obj<'h>, _memo: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, item)
    }
}
