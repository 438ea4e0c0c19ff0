//! Packs the Python standard library and this project's own modules, as source and compiled, for
//! `src/import/packed.rs`.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io, thread};

use sha2::{Digest, Sha256};
use tenure_compile::Mode;

/// Folders that no program on Tenure can use.
const LEFT_OUT: &[&str] = &["ensurepip", "idlelib", "lib2to3", "pydoc_data", "test", "tkinter", "turtledemo"];

/// Adds the files under `folder` that end in `suffix` to `files`, by their paths after `prefix`.
fn gather(folder: &Path, prefix: &str, suffix: &str, files: &mut BTreeMap<String, PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if path.is_dir() && !LEFT_OUT.contains(&name.as_str()) {
            gather(&path, &format!("{prefix}{name}/"), suffix, files)?;
        } else if name.ends_with(suffix) {
            files.insert(format!("{prefix}{name}"), path);
        }
    }
    Ok(())
}

/// A file's source and its image. One that does not compile has no image, and says why when imported.
fn compile(path: &Path) -> io::Result<[Vec<u8>; 2]> {
    let source = fs::read(path)?;
    let code = str::from_utf8(&source).ok().and_then(|text| tenure_compile::compile(text, "", Mode::Exec.into()).ok());
    Ok([source, code.map(|code| tenure_compile::to_image(&code)).unwrap_or_default()])
}

/// What tells this compiler from any other.
fn compiler_digest() -> io::Result<[u8; 32]> {
    let (mut files, mut digest) = (BTreeMap::new(), Sha256::new());
    gather(Path::new("src/compile"), "", ".rs", &mut files)?;
    for path in files.values().map(PathBuf::as_path).chain([Path::new("src/compile/Cargo.toml")]) {
        digest.update(fs::read(path)?);
    }
    Ok(digest.finalize().into())
}

/// Unpacked relocations are half a megabyte of every run's memory. glibc reads packed ones from 2.36.
#[cfg(target_env = "gnu")]
fn pack_relocations() {
    // SAFETY: it returns a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    if env::var("HOST") == env::var("TARGET") && version.split('.').flat_map(str::parse::<u32>).ge([2, 36]) {
        println!("cargo::rustc-link-arg=-Wl,-z,pack-relative-relocs");
    }
}

fn main() -> io::Result<()> {
    #[cfg(target_env = "gnu")]
    pack_relocations();
    println!("cargo::rerun-if-changed=lib");
    let mut files = BTreeMap::new();
    gather(Path::new(rustpython_pylib::LIB_PATH), "", ".py", &mut files)?;
    for entry in fs::read_dir("lib")? {
        let folder = entry?.path();
        if folder.is_dir() {
            gather(&folder, "", ".py", &mut files)?;
        }
    }

    let paths: Vec<_> = files.values().collect();
    let compiled: Vec<_> = thread::scope(|scope| {
        let shares =
            paths.chunks(64).map(|share| scope.spawn(|| Vec::from_iter(share.iter().map(|path| compile(path)))));
        Vec::from_iter(shares)
            .into_iter()
            .flat_map(|share| share.join().expect("the compiler does not panic"))
            .collect()
    });
    let (mut packs, mut index) = ([Vec::new(), Vec::new()], String::new());
    for (name, parts) in files.keys().zip(compiled) {
        let ranges = packs.iter_mut().zip(parts?).map(|(pack, part)| {
            pack.extend(&part);
            pack.len() - part.len()..pack.len()
        });
        _ = writeln!(index, "({name:?}, {:?}),", Vec::from_iter(ranges));
    }
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(output.join("library_sources"), &packs[0])?;
    fs::write(output.join("library_images"), &packs[1])?;
    fs::write(output.join("compiler_digest"), compiler_digest()?)?;
    fs::write(output.join("library_index.rs"), format!("&[{index}]"))
}
