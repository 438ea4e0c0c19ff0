//! CPython's object model on the managed heap: layouts, types, slots and the protocols over them.
//!
//! What Python programs see of each built-in type, its methods, is in `builtins`.

mod args;
mod attributes;
mod bootstrap;
mod cell;
mod class;
mod compare;
mod convert;
mod descriptors;
mod dict;
mod error;
mod function;
pub mod hash;
mod instance;
mod iterate;
mod kinds;
mod list;
mod lookup;
mod module;
pub mod mro;
mod names;
mod number;
mod numbers;
mod protocols;
mod slots;
mod spec;
mod str;
mod subtype;
pub mod text_buffer;
pub mod type_new;
mod weakref;

pub use args::{Args, FromArg, Nullable, Signature, Site, layout_arg, nullable_arg, optional_arg};
pub(crate) use bootstrap::{create_classes, fill_classes};
pub use cell::CellObject;
pub use class::{Type, TypeFlags};
pub use compare::quick_eq;
pub use convert::{Answer, IntoObj};
pub use descriptors::{Member, Method, NativeDescriptor, NativeFunction, Property, Wrapper};
pub use dict::{Dict, DictEntries, Probe};
pub use error::{Exception, Raised, Res};
pub use function::Function;
pub use instance::Instance;
pub use iterate::{Cursor, Iter};
pub use kinds::Builtin;
pub use list::{Array, List, Tuple, sequence_items};
pub use lookup::{Access, Lookup, LookupCache};
pub use module::Module;
pub use names::{Interner, Name, Names};
pub use numbers::{Float, Int, as_f64, as_i64, is_int, to_bigint};
pub use protocols::escape_code_point;
pub use slots::{Slot, SlotTables};
pub use spec::{Body, Def, NativeFn, TypeSpec};
pub use str::{Str, Text};
pub use subtype::Python;
pub use weakref::WeakRef;
