//! CPython's object model on the managed heap, its built-in types, and the interpreter.
//!
//! It knows no collector, no module of the standard library and nothing of the lab. An [`Engine`] joins it
//! to a collector, a [`Library`] gives it modules, and an [`Observer`](vm::Observer) hears what it does.
#![deny(unsafe_code)]

// What `#[natives]` writes names this crate, here as elsewhere.
extern crate self as tenure_runtime;

pub mod builtins;
mod engine;
pub mod import;
pub mod object;
mod report;
pub mod vm;

pub use engine::{Engine, MIN_HEAP_BYTES};
pub use import::Library;
pub use object::Python;

/// The built-in types' layouts are numbered by [`Builtin`](object::Builtin).
#[expect(dead_code, reason = "only its implementations matter")]
enum Kinds {}

#[expect(unsafe_code, reason = "the promise that layouts rest on")]
// SAFETY: the heap of an interpreter is made here, and a crate that numbered layouts for it would need `unsafe`.
unsafe impl tenure_gc::FixedKinds for Kinds {}

/// What nearly every built-in type and native module needs.
pub mod prelude {
    pub use rustpython_wtf8::{CodePoint, Wtf8, Wtf8Buf};
    pub use tenure_compile::{BinaryOp, Comparison};
    pub use tenure_gc::{AsValue, ByteItems, Field, Fields, Handle, Layout, Obj, Ref, ValueItems, layout};
    pub use tenure_macros::natives;

    pub use crate::import::NativeModule;
    pub use crate::object::{
        Answer, Args, Builtin, Dict, IntoObj, List, Name, NativeType, Nullable, Raised, Res, Str, Text, Tuple, Type,
        TypeFlags, TypeSlot, TypeSpec,
    };
    pub use crate::vm::Vm;
}
