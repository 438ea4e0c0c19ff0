//! Packs CPython's standard library.

use std::path::Path;

use tenure_compile::pack;

/// Folders that no program on Tenure can use.
const LEFT_OUT: &[&str] = &["ensurepip", "idlelib", "lib2to3", "pydoc_data", "test", "tkinter", "turtledemo"];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut files = pack::python_files(Path::new(rustpython_pylib::LIB_PATH))?;
    files.retain(|name, _| !name.split('/').any(|part| LEFT_OUT.contains(&part)));
    pack::write(&files)
}
