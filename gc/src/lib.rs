//! A managed heap whose collector is a plug-in.
//!
//! The crate has two faces. A language runtime sees [`Heap`], [`Handle`], [`Obj`], [`Ref`] and
//! [`layout!`], all safe. A collector sees [`Collector`], [`Context`] and [`Object`], and builds
//! on the toolkit: [`space`], [`trace`], [`barrier`] and [`counting`]. The built-in collectors are in the crate `tenure-collectors`.
//!
//! One rule joins them: **objects die or move only under `&mut Heap`**. Allocating and storing
//! take `&Heap`; when they find that work is due they raise a flag, and the runtime answers it at
//! its next safe point. So a plain borrow of the heap is proof that a pointer is good.
#![warn(missing_docs)]

mod allocation;
mod arena;
pub mod barrier;
mod census;
mod charge;
mod collector;
mod context;
pub mod counting;
mod direct;
mod dynamic;
mod fast_paths;
mod field;
mod handle;
mod heap;
mod immortal;
mod journal;
mod language;
mod layout;
mod lifetimes;
mod meter;
mod object;
mod probe;
#[cfg(feature = "properties")]
pub mod properties;
mod range_set;
mod request;
mod safepoint;
mod settings;
mod shared;
mod side_table;
pub mod space;
mod survey;
pub mod system;
pub mod trace;
mod unwind;
mod value;
mod verify;

pub use arena::{Arena, BLOCK_BYTES, Overdraft, Run};
pub use census::Census;
pub use charge::Charge;
pub use collector::Collector;
pub use context::Context;
pub use direct::Direct;
pub use fast_paths::{FastPaths, MAX_INLINE_BYTES};
pub use field::{Field, Fields};
pub use handle::{Any, AsValue, Handle, Immortal, Obj, Ref, Shape};
pub use heap::{Config, Heap, MAX_HEAP_BYTES, OutOfMemory, with_heap};
pub use journal::JournalEntry;
pub use language::{Language, Roots, Uniform};
pub use layout::{ByteItems, FixedKinds, Head, Kind, Layout, Plain, PlainItems, RawSlot, Tag, UniqueKind, ValueItems};
pub use lifetimes::{External, Floor, Lifetimes, ParkedWork, Scope, Tracer, WeakKind, WeakLink};
pub use meter::{CASCADE, Event, Observer, Totals};
pub use object::{Descriptor, Flags, Items, Object, Slot};
pub use probe::{Activity, ActivityFlag, Showing, UnitCosts, Work};
pub use request::{Cause, Depth, Outcome, Request, Volume};
pub use safepoint::Notice;
pub use settings::{Choices, Setting, Settings, Unit, parse_size};
pub use survey::Reachability;
pub use value::Value;
