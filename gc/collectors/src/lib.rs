//! The collectors that come with Tenure.
//!
//! Each implements [`tenure_gc::Collector`] with the heap's public API alone, so a copy of one can be
//! the start of your own. Each module opens with its collector's invariants.
#![warn(missing_docs)]

pub mod deferred;
pub mod generational;
pub mod incremental;
pub mod marksweep;
pub mod nogc;
pub mod rc;

#[cfg(doctest)]
#[doc = include_str!("../tests/misuse.md")]
struct Misuse;
