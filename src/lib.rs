//! A Python 3.14 interpreter whose memory manager is a plug-in.
#![forbid(unsafe_code)]

pub mod cli;
mod session;

use tenure_gc::Collector;
pub use tenure_runtime::Python;
use tenure_runtime::{Engine, Library};

static LIBRARY: Library = Library(&[&tenure_stdlib::NATIVE, &tenure_lab::PACKAGE, &tenure_stdlib::CPYTHON]);

#[cfg(doctest)]
#[doc = include_str!("../docs/writing-a-collector.md")]
struct Manual;

/// The collectors to choose from. The first is the default.
pub struct Collectors(Vec<Engine>);

impl Collectors {
    /// Those that come with Tenure.
    pub fn built_in() -> Self {
        Self(tenure_engines::built_in())
    }

    /// Adds `C`, whose language is [`Python`].
    #[must_use]
    pub fn with<C: Collector>(mut self) -> Self {
        self.0.push(Engine::of::<C>());
        self
    }
}
