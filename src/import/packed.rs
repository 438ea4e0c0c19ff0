//! The library that is packed into the executable. To `os` and `open` it is a read-only folder,
//! so `importlib`, `linecache` and `inspect` find it as they would any other.

use std::ops::Range;
use std::rc::Rc;

use tenure_compile::Code;

/// The folder that it appears as.
pub const ROOT: &str = "/<stdlib>";

static SOURCES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library_sources"));
static IMAGES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library_images"));
/// Each file's path under the root, in order, and where its source and its image are.
static INDEX: &[(&str, [Range<usize>; 2])] = include!(concat!(env!("OUT_DIR"), "/library_index.rs"));

/// `path` from the root on, if it leads into the library.
pub fn within(path: &str) -> Option<&str> {
    path.strip_prefix(ROOT).filter(|rest| rest.is_empty() || rest.starts_with('/')).map(|rest| rest.trim_matches('/'))
}

/// The text of the packed file that has this name.
pub fn packed_source(filename: &str) -> Option<&'static str> {
    std::str::from_utf8(&SOURCES[ranges(filename)?[0].clone()]).ok()
}

/// The same, compiled.
pub fn packed_code(filename: &str) -> Option<Rc<Code>> {
    tenure_compile::from_image(&IMAGES[ranges(filename)?[1].clone()], filename)
}

pub fn is_file(path: &str) -> bool {
    ranges(path).is_some()
}

fn ranges(filename: &str) -> Option<&'static [Range<usize>; 2]> {
    INDEX.binary_search_by_key(&within(filename)?, |(name, _)| name).ok().map(|found| &INDEX[found].1)
}

/// What is in the packed folder `path`. A folder comes once for each file under it.
pub fn children(path: &str) -> impl Iterator<Item = &'static str> + use<> {
    let prefix = within(path).map(|path| if path.is_empty() { String::new() } else { format!("{path}/") });
    prefix.into_iter().flat_map(|prefix| {
        let first = INDEX.partition_point(|(name, _)| **name < *prefix);
        INDEX[first..].iter().map_while(move |(name, _)| name.strip_prefix(&prefix)?.split('/').next())
    })
}

pub fn is_folder(path: &str) -> bool {
    children(path).next().is_some()
}
