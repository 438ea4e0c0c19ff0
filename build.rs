//! Packs the Python standard library, and this project's own modules, for `src/import/packed.rs`.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Folders that no program on Tenure can use.
const LEFT_OUT: &[&str] = &["ensurepip", "idlelib", "lib2to3", "pydoc_data", "test", "tkinter", "turtledemo"];

/// Adds the Python files under `folder` to `files`, by their paths after `prefix`.
fn gather(folder: &Path, prefix: &str, files: &mut BTreeMap<String, PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if path.is_dir() && !LEFT_OUT.contains(&name.as_str()) {
            gather(&path, &format!("{prefix}{name}/"), files)?;
        } else if name.ends_with(".py") {
            files.insert(format!("{prefix}{name}"), path);
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=lib");
    let mut files = BTreeMap::new();
    gather(Path::new(rustpython_pylib::LIB_PATH), "", &mut files)?;
    for entry in fs::read_dir("lib")? {
        let folder = entry?.path();
        if folder.is_dir() {
            gather(&folder, "", &mut files)?;
        }
    }

    let (mut sources, mut index) = (Vec::new(), String::new());
    for (name, path) in files {
        let start = sources.len();
        sources.extend(fs::read(path)?);
        _ = writeln!(index, "({name:?}, {start}..{}),", sources.len());
    }
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(output.join("library.txt"), sources)?;
    fs::write(output.join("library_index.rs"), format!("&[{index}]"))
}
