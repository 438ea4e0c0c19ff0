//! A Python 3.14 interpreter whose memory manager is a plug-in.
#![deny(unsafe_code)]

mod builtins;
pub mod cli;
mod collectors;
mod import;
mod lab;
mod modules;
mod object;
mod session;
mod vm;

pub use collectors::Collectors;
pub use object::Python;

tenure_gc::layout_kinds!();

/// What nearly every file of the library needs.
mod prelude {
    pub use rustpython_wtf8::{CodePoint, Wtf8, Wtf8Buf};
    pub use tenure_compile::{BinaryOp, Comparison};
    pub use tenure_gc::{AsValue, ByteItems, Field, Fields, Handle, Layout, Obj, Ref, ValueItems, layout};
    pub use tenure_macros::natives;

    pub use crate::object::{
        Answer, Args, Builtin, Dict, IntoObj, List, Name, Nullable, Raised, Res, Slot, Str, Text, Tuple, Type,
        TypeFlags, TypeSpec,
    };
    pub use crate::vm::Vm;
}
