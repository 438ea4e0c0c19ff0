//! Python files that are compiled by a build script and packed into the executable.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs, io, thread};

use walkdir::WalkDir;

use crate::{Code, Mode};

/// A tree of files, each as source and as an image. [`include_pack!`](crate::include_pack!) makes one.
pub struct Pack {
    pub sources: &'static [u8],
    pub images: &'static [u8],
    /// Each file's path, in order, and where its source and its image are.
    pub index: &'static [(&'static str, [Range<usize>; 2])],
}

/// The [`Pack`] that this crate's build script has written.
#[macro_export]
macro_rules! include_pack {
    () => {
        $crate::pack::Pack {
            sources: include_bytes!(concat!(env!("OUT_DIR"), "/sources")),
            images: include_bytes!(concat!(env!("OUT_DIR"), "/images")),
            index: include!(concat!(env!("OUT_DIR"), "/index.rs")),
        }
    };
}

/// One file of a [`Pack`].
pub struct PackedFile {
    source: &'static [u8],
    image: &'static [u8],
}

impl PackedFile {
    pub fn bytes(&self) -> &'static [u8] {
        self.source
    }

    /// Its text, unless that is not UTF-8.
    pub fn source(&self) -> Option<&'static str> {
        str::from_utf8(self.source).ok()
    }

    /// Its code, as if from `filename`, unless it does not compile.
    pub fn code(&self, filename: &str) -> Option<Rc<Code>> {
        crate::from_image(self.image, filename)
    }
}

impl Pack {
    pub fn file(&self, path: &str) -> Option<PackedFile> {
        let [source, image] = self.index[self.index.binary_search_by_key(&path, |(name, _)| name).ok()?].1.clone();
        Some(PackedFile { source: &self.sources[source], image: &self.images[image] })
    }

    /// What is in `folder`, which is empty for the root. A folder comes once for each file under it.
    pub fn children(&self, folder: &str) -> impl Iterator<Item = &'static str> + use<> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.index.partition_point(|(name, _)| **name < *prefix);
        self.index[first..].iter().map_while(move |(name, _)| name.strip_prefix(&prefix)?.split('/').next())
    }
}

/// The Python files under `root`, by their paths from there.
pub fn python_files(root: &Path) -> io::Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(root) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "py") {
            files.insert(path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned(), path);
        }
    }
    Ok(files)
}

/// Packs the Python files among the Rust under `root`. A folder counts towards a file's name only if it is
/// a package: the others just keep a module's parts together.
pub fn write_beside_rust(root: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", root.display());
    let name = |(name, path): (String, PathBuf)| match name.split_once('/') {
        Some((folder, rest)) if !root.join(folder).join("__init__.py").exists() => (rest.into(), path),
        _ => (name, path),
    };
    write(&python_files(root)?.into_iter().map(name).collect())
}

/// Packs `files` under their keys. Only a build script can call it.
pub fn write(files: &BTreeMap<String, PathBuf>) -> io::Result<()> {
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
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it for build scripts"));
    fs::write(output.join("sources"), &packs[0])?;
    fs::write(output.join("images"), &packs[1])?;
    fs::write(output.join("index.rs"), format!("&[{index}]"))
}

/// A file's source and its image. One that does not compile has no image, and says why when imported.
fn compile(path: &Path) -> io::Result<[Vec<u8>; 2]> {
    let source = fs::read(path)?;
    let code = str::from_utf8(&source).ok().and_then(|text| crate::compile(text, "", Mode::Exec.into()).result.ok());
    Ok([source, code.map(|code| crate::to_image(&code)).unwrap_or_default()])
}
