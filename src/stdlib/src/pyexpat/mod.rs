//! `_tenure_xml`: the base of `pyexpat`'s parser. It cuts as much of a document as has arrived into tokens, and
//! reports those of the content. The Python beside it does the encodings, the prolog and the DTD.

mod content;
mod names;
mod reader;
mod tokens;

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
    module.get(vm).add_types(vm, &[&READER])
}
