//! `marshal`. Plain values are in CPython's format. Code has a format of its own, and loads only in the same build.

mod read;
mod write;

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use crate::support::Output;
use crate::support::descriptor::copy_of;
use read::Source;

const VERSION: i32 = 5;
const MAX_DEPTH: usize = 2000;
/// In a tag: later data may refer to this object, by the order of those that are so marked.
const NUMBERED: u8 = 0x80;
const DIGIT_BITS: usize = 15;

/// The byte that starts each object.
mod tag {
    pub const END_OF_DICT: u8 = b'0';
    pub const NONE: u8 = b'N';
    pub const FALSE: u8 = b'F';
    pub const TRUE: u8 = b'T';
    pub const STOP_ITERATION: u8 = b'S';
    pub const ELLIPSIS: u8 = b'.';
    pub const INT: u8 = b'i';
    pub const INT64: u8 = b'I';
    pub const LONG: u8 = b'l';
    pub const FLOAT_AS_TEXT: u8 = b'f';
    pub const FLOAT: u8 = b'g';
    pub const COMPLEX_AS_TEXT: u8 = b'x';
    pub const COMPLEX: u8 = b'y';
    pub const BYTES: u8 = b's';
    pub const TEXT: u8 = b'u';
    pub const NAME: u8 = b't';
    pub const ASCII: u8 = b'a';
    pub const ASCII_NAME: u8 = b'A';
    pub const SHORT_ASCII: u8 = b'z';
    pub const SHORT_ASCII_NAME: u8 = b'Z';
    pub const TUPLE: u8 = b'(';
    pub const SHORT_TUPLE: u8 = b')';
    pub const LIST: u8 = b'[';
    pub const DICT: u8 = b'{';
    pub const SET: u8 = b'<';
    pub const FROZEN_SET: u8 = b'>';
    pub const SLICE: u8 = b':';
    pub const REFERENCE: u8 = b'r';
    /// CPython's is `c`. Each refuses the other's code.
    pub const CODE: u8 = b'C';
}

pub static MODULE: NativeModule = NativeModule::new("marshal", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add(vm, "version", VERSION)?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The bytes for a value that is made of built-in types.
    fn dumps(
        vm: &mut Vm<'h>,
        value: &Obj<'h>,
        #[default = "5"] version: Option<i32>,
        #[kw_only]
        #[default = "True"]
        allow_code: Option<bool>,
    ) -> Res<'h, Output> {
        write::dump(vm, value, version.unwrap_or(VERSION), allow_code != Some(false)).map(Output)
    }

    /// Writes what dumps() gives to a binary file.
    fn dump(
        vm: &mut Vm<'h>,
        value: &Obj<'h>,
        file: &Obj<'h>,
        #[default = "5"] version: Option<i32>,
        #[kw_only]
        #[default = "True"]
        allow_code: Option<bool>,
    ) -> Res<'h> {
        let bytes = Self::dumps(vm, value, version, allow_code).into_obj(vm)?;
        vm.call_method(file, "write", &[&bytes])
    }

    /// The first value in some bytes.
    fn loads(
        vm: &mut Vm<'h>,
        bytes: &Obj<'h>,
        #[kw_only]
        #[default = "True"]
        allow_code: Option<bool>,
    ) -> Res<'h> {
        let bytes = copy_of(vm, bytes)?;
        read::load(vm, Source { bytes, position: 0, file: None }, allow_code != Some(false))
    }

    /// The next value in a binary file.
    fn load(
        vm: &mut Vm<'h>,
        file: &Obj<'h>,
        #[kw_only]
        #[default = "True"]
        allow_code: Option<bool>,
    ) -> Res<'h> {
        let nothing = vm.call_method(file, "read", &[&Handle::small(0)])?;
        if !vm.is_a(&nothing, Builtin::Bytes) {
            return Err(vm.type_error(format!("file.read() returned not bytes but {}", vm.type_name(&nothing))));
        }
        read::load(vm, Source { bytes: Vec::new(), position: 0, file: Some(file.own(vm)) }, allow_code != Some(false))
    }
}
