//! Which executable the tests run.

use std::path::PathBuf;

/// The one that `TENURE_BINARY` names, such as an optimized build; or else the one that Cargo has built for them.
pub fn binary() -> PathBuf {
    std::env::var_os("TENURE_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_tenure").into()).into()
}
