//! `_tenure_xml`: the base of `pyexpat`'s parser. It cuts as much of a document as has arrived into tokens, and
//! reports those of the content. The Python beside it does the encodings, the prolog and the DTD.

mod content;
mod names;
mod reader;
mod tokens;

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use reader::{READER, Stage};

pub static MODULE: NativeModule = NativeModule::new("_tenure_xml", initialize).types(&[&READER]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let stages = [
        ("PROLOG", Stage::Prolog),
        ("SUBSET", Stage::Subset),
        ("AFTER_DOCTYPE", Stage::AfterDoctype),
        ("CONTENT", Stage::Content),
        ("EPILOG", Stage::Epilog),
    ];
    stages.into_iter().try_for_each(|(name, stage)| module.get(vm).add(vm, name, stage as usize))?;
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    module.get(vm).add_types(vm, &[&READER])
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The line and the column at `end` in the UTF-8 `data`, given those at `start`.
    fn advance(_vm: &Vm<'h>, data: &Bytes<'h>, start: usize, end: usize, line: usize, column: usize) -> (usize, usize) {
        let passed = data.bytes().get(start..end.min(data.bytes().len())).unwrap_or_default();
        let characters = |line: &[u8]| line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        let Some(last) = memchr::memrchr2(b'\n', b'\r', passed) else { return (line, column + characters(passed)) };
        let lone_returns = memchr::memchr_iter(b'\r', passed).filter(|at| passed.get(at + 1) != Some(&b'\n'));
        (line + memchr::memchr_iter(b'\n', passed).count() + lone_returns.count(), characters(&passed[last + 1..]))
    }
}
