//! The interpreter, compiled for each built-in collector.
//!
//! That is the slowest step of a build. In a crate of its own it runs beside the compilation of the
//! standard library and the lab, and no edit of those repeats it.
#![forbid(unsafe_code)]

use tenure_collectors::deferred::Deferred;
use tenure_collectors::generational::Generational;
use tenure_collectors::incremental::Incremental;
use tenure_collectors::marksweep::MarkSweep;
use tenure_collectors::nogc::NoGc;
use tenure_collectors::rc::RefCount;
use tenure_mmtk::Mmtk;
use tenure_runtime::{Engine, Python};

/// The first is the default.
#[inline(never)]
pub fn built_in() -> Vec<Engine> {
    vec![
        Engine::of::<RefCount<Python>>(),
        Engine::of::<Deferred<Python>>(),
        Engine::of::<Generational<Python>>(),
        Engine::of::<Incremental<Python>>(),
        Engine::of::<MarkSweep<Python>>(),
        Engine::of::<Mmtk<Python>>(),
        Engine::of::<NoGc<Python>>(),
    ]
}
