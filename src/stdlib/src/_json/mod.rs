//! `_json`: the inner loops of `json`.

mod decode;
mod encode;

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_json", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    [decode::FUNCTIONS, encode::FUNCTIONS].into_iter().try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

/// The letters that may follow a backslash, and what each stands for.
const ESCAPES: [&[u8; 8]; 2] = [b"\"\\bfnrt/", b"\"\\\x08\x0C\n\r\t/"];
