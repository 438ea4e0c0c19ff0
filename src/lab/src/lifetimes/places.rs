//! Which line an allocation is charged to, and whether that is the user's own or a library's.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tenure_compile::{Code, Source};
use tenure_runtime::prelude::*;

use super::findings::Place;

/// Callers are looked for in so many of the innermost frames.
pub const MAX_FRAMES: usize = 200;
/// The sources that are known by their addresses are forgotten past this many, since `exec` can make any number.
const MAX_SOURCES: usize = 1 << 14;

/// A [`Place`], with its file by number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line {
    file: u32,
    number: u32,
    pub is_library: bool,
}

/// As [`Origin`](super::findings::Origin), less the type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charge {
    pub line: Line,
    pub caller: Option<Line>,
    pub is_import: bool,
}

#[derive(Default)]
pub struct Places {
    /// Whether the last charge was made while `asyncio.run` was cancelling the tasks that its program had left.
    pub is_shutting_down: bool,
    files: Vec<String>,
    /// The number of each file, and whether it is a library's.
    by_name: FxHashMap<String, (u32, bool)>,
    by_address: FxHashMap<*const Source, (u32, bool)>,
    /// Held, so that no other takes the address of one.
    sources: Vec<Rc<Source>>,
    /// Whether packages have been installed in each folder.
    has_packages: FxHashMap<PathBuf, bool>,
}

impl Places {
    pub fn place(&self, line: Line) -> Place {
        Place { file: self.files[line.file as usize].clone(), line: line.number }
    }

    pub fn line(&mut self, code: &Code, index: usize) -> Line {
        let (file, is_library) = self.file(&code.source);
        Line { file, number: code.line(index), is_library }
    }

    /// That of what has just been allocated, if any Python code is running.
    pub fn charge(&mut self, vm: &Vm<'_>) -> Option<Charge> {
        let (code, index) = vm.allocation_places().next()?;
        let line = self.line(code, index);
        let is_shutdown = |code: &Code| &*code.name == "_cancel_all_tasks";
        self.is_shutting_down = line.is_library && is_shutdown(code)
            || self.is_shutting_down && vm.allocation_places().take(MAX_FRAMES).any(|(code, _)| is_shutdown(code));
        if !line.is_library {
            return Some(Charge { line, caller: None, is_import: false });
        }
        let users = vm.allocation_places().take(MAX_FRAMES).find(|(code, _)| !self.file(&code.source).1);
        let caller = users.map(|(code, index)| self.line(code, index));
        // The top level of a user's module may do the whole work of the program, through libraries.
        let is_import = vm.is_importing() && {
            let mut libraries =
                vm.allocation_places().take(MAX_FRAMES).take_while(|(code, _)| self.file(&code.source).1);
            libraries.any(|(code, _)| &*code.name == "<module>") || caller.is_none()
        };
        Some(Charge {
            line: caller.filter(|_| is_import).unwrap_or(line),
            caller: caller.filter(|_| !is_import),
            is_import,
        })
    }

    #[inline]
    fn file(&mut self, source: &Rc<Source>) -> (u32, bool) {
        self.by_address.get(&Rc::as_ptr(source)).copied().unwrap_or_else(|| self.add_source(source))
    }

    #[cold]
    fn add_source(&mut self, source: &Rc<Source>) -> (u32, bool) {
        if self.sources.len() >= MAX_SOURCES {
            (self.by_address, self.sources) = Default::default();
        }
        let name = &source.filename;
        let (file, is_library) = self.by_name.get(name).copied().unwrap_or_else(|| {
            let known = (self.files.len() as u32, self.is_library(name));
            self.files.push(name.clone());
            *self.by_name.entry(name.clone()).or_insert(known)
        });
        // The code after `-c` has the same name as what `exec` makes.
        let known = (file, is_library && source.unsaved_text.get().is_none());
        self.sources.push(Rc::clone(source));
        *self.by_address.entry(Rc::as_ptr(source)).or_insert(known)
    }

    /// Generated code, such as that of a dataclass, has a name in angle brackets. So has the standard library's folder.
    fn is_library(&mut self, filename: &str) -> bool {
        let is_installed =
            |folder: &Path| *self.has_packages.entry(folder.into()).or_insert_with(|| has_packages(folder));
        filename.trim_start_matches('/').starts_with('<') || Path::new(filename).ancestors().skip(1).any(is_installed)
    }
}

/// An installer leaves a `.dist-info` folder beside each package.
fn has_packages(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    ["site-packages", "dist-packages"].iter().any(|name| folder.ends_with(name))
        || entries.any(|entry| entry.path().extension().is_some_and(|extension| extension == "dist-info"))
}
