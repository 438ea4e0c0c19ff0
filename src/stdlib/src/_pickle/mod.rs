//! `_tenure_pickle`: pickles in memory, in the recent protocols. `_pickle.py` leaves all others to
//! the library's Python code.

mod read;
mod write;

use crate::support::Output;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

/// The module with the exception classes, and with the steps that are rare enough for Python.
const HELPER: &str = "_pickle";

/// The opcodes, under the names that `pickletools` gives them.
mod op {
    pub const MARK: u8 = b'(';
    pub const STOP: u8 = b'.';
    pub const POP: u8 = b'0';
    pub const POP_MARK: u8 = b'1';
    pub const BINFLOAT: u8 = b'G';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const NONE: u8 = b'N';
    pub const REDUCE: u8 = b'R';
    pub const BINUNICODE: u8 = b'X';
    pub const BINBYTES: u8 = b'B';
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const APPEND: u8 = b'a';
    pub const APPENDS: u8 = b'e';
    pub const BUILD: u8 = b'b';
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
    pub const SETITEM: u8 = b's';
    pub const SETITEMS: u8 = b'u';
    pub const TUPLE: u8 = b't';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const EMPTY_LIST: u8 = b']';
    pub const EMPTY_DICT: u8 = b'}';
    pub const PROTO: u8 = 0x80;
    pub const NEWOBJ: u8 = 0x81;
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE3: u8 = 0x87;
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const LONG1: u8 = 0x8A;
    pub const LONG4: u8 = 0x8B;
    pub const SHORT_BINUNICODE: u8 = 0x8C;
    pub const BINUNICODE8: u8 = 0x8D;
    pub const BINBYTES8: u8 = 0x8E;
    pub const EMPTY_SET: u8 = 0x8F;
    pub const ADDITEMS: u8 = 0x90;
    pub const FROZENSET: u8 = 0x91;
    pub const NEWOBJ_EX: u8 = 0x92;
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const MEMOIZE: u8 = 0x94;
    pub const FRAME: u8 = 0x95;
    pub const BYTEARRAY8: u8 = 0x96;
}

pub static MODULE: NativeModule = NativeModule::new("_tenure_pickle", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The pickle of `value`, in protocol 4 or 5.
    fn dumps(vm: &mut Vm<'h>, value: &Obj<'h>, protocol: i32) -> Res<'h, Output> {
        write::pickle(vm, value, protocol).map(Output)
    }

    /// A tuple of the value in `data`; `None`, with nothing run, if that is not a whole pickle of
    /// the opcodes that `dumps` writes.
    fn loads(vm: &mut Vm<'h>, data: &Obj<'h>) -> Res<'h, Option<(Handle<'h>,)>> {
        let data = vm.with_buffer(data, |_, bytes| bytes.to_vec())?;
        Ok(read::unpickle(vm, &data)?.map(|value| (value,)))
    }
}
