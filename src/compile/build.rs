//! Takes a digest of the compiler's own source, which tells its bytecode from any other compiler's.

use std::path::PathBuf;
use std::{env, fs, io};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

fn main() -> io::Result<()> {
    let mut digest = Sha256::new();
    for root in ["src", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                digest.update(fs::read(entry.path())?);
            }
        }
    }
    fs::write(PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("digest"), digest.finalize())
}
