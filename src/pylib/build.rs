//! Packs CPython's standard library, with our amendments.
//!
//! `amendments/amend_NAME.py` goes into the library's module `NAME`, in which `__` stands for a dot. There it runs
//! among the module's own names, and can replace or wrap them.
//!
//! Only what follows its line `# Inserted ...` is taken: above that, it says what it is for
//! and imports the names that it uses, for the linters. The line says where the rest goes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tenure_compile::pack;

/// Folders and files that no program on Tenure can use.
const LEFT_OUT: &[&str] =
    &["_dummy_os.py", "_dummy_thread.py", "dummy_threading.py", "idlelib", "lib2to3", "test", "tkinter", "turtledemo"];

/// Folders whose files are packed although they are not Python: what `venv` copies, and pip.
const DATA: &[&str] = &["venv/scripts/common", "venv/scripts/posix", "ensurepip/_bundled"];

/// `source` with `amendment` in it, unless that names no place or one that is not there.
fn amend(source: &str, amendment: &str) -> Option<String> {
    let (place, code) = amendment.split_once("\n# Inserted ")?.1.split_once('\n')?;
    let offset = match place {
        "at the end." => source.len(),
        _ => source.rfind(&format!("\n{}", place.strip_prefix("before: ")?))? + 1,
    };
    Some(format!("{}\n# Tenure's amendments.\n{code}\n{}", &source[..offset], &source[offset..]))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=amendments");
    let mut files = pack::python_files(Path::new(rustpython_pylib::LIB_PATH))?;
    files.retain(|name, _| !name.split('/').any(|part| LEFT_OUT.contains(&part)));
    for folder in DATA {
        for entry in fs::read_dir(Path::new(rustpython_pylib::LIB_PATH).join(folder))? {
            let entry = entry?;
            files.insert(format!("{folder}/{}", entry.file_name().display()), entry.path());
        }
    }
    for (name, amendment) in pack::python_files(Path::new("amendments"))? {
        let stem = name.trim_end_matches(".py").trim_start_matches("amend_").replace("__", "/");
        let module =
            [format!("{stem}.py"), format!("{stem}/__init__.py")].into_iter().find(|path| files.contains_key(path));
        let misplaced = || io::Error::other(format!("the library has no place for amendments/{name}"));
        let path = module.and_then(|module| files.get_mut(&module)).ok_or_else(misplaced)?;
        let amended = amend(&fs::read_to_string(&*path)?, &fs::read_to_string(amendment)?).ok_or_else(misplaced)?;
        *path = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join(&name);
        fs::write(path, amended)?;
    }
    pack::write(&files)
}
