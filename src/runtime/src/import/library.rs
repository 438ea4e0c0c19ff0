//! The modules that come with the executable: native ones, and packed Python files.
//!
//! To `os` and `open` the packed files are a read-only folder, so `importlib`, `linecache` and `inspect`
//! find them as they would any others.

use std::rc::Rc;

use tenure_compile::Code;
use tenure_compile::pack::{Pack, PackedFile};
use tenure_gc::system;

use super::NativeModule;

/// The modules of one crate.
pub struct Package {
    pub modules: &'static [&'static NativeModule],
    pub files: &'static Pack,
}

/// All that an interpreter can import with no file system. Where two packages have a file, the first wins.
#[derive(Clone, Copy)]
pub struct Library(pub &'static [&'static Package]);

impl Library {
    /// The folder that the packed files appear in.
    pub const ROOT: &str = "/<stdlib>";

    /// `path` from the root on, if it leads there.
    pub fn within(path: &str) -> Option<&str> {
        let rest = path.strip_prefix(Self::ROOT)?;
        (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_matches('/'))
    }

    pub fn modules(self) -> impl Iterator<Item = &'static NativeModule> {
        self.0.iter().flat_map(|package| package.modules).copied()
    }

    /// `sys.builtin_module_names`, in no order.
    pub fn native_names(self) -> impl Iterator<Item = &'static str> {
        self.modules().flat_map(NativeModule::names)
    }

    pub fn file(self, path: &str) -> Option<PackedFile> {
        let path = Self::within(path)?;
        self.0.iter().find_map(|package| package.files.file(path))
    }

    /// The code of the packed file at `path`.
    #[expect(unsafe_code, reason = "the system maps a module's neighbours with it, and each image is read once")]
    pub fn code(self, path: &str) -> Option<Rc<Code>> {
        let code = self.file(path)?.code(path);
        for package in self.0 {
            let images = package.files.images.as_ptr_range();
            // SAFETY: they are constants of the executable, which the system maps again when they are next read.
            unsafe { system::discard(images.start.addr()..images.end.addr()) };
        }
        code
    }

    /// The text of the packed file at `path`.
    pub fn source(self, path: &str) -> Option<&'static str> {
        self.file(path)?.source()
    }

    pub fn is_folder(self, path: &str) -> bool {
        self.entries(path).next().is_some()
    }

    /// The names in the packed folder `path`, in order.
    pub fn children(self, path: &str) -> Vec<&'static str> {
        let mut names: Vec<_> = self.entries(path).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn entries(self, path: &str) -> impl Iterator<Item = &'static str> {
        let folder = Self::within(path).into_iter();
        folder.flat_map(move |folder| self.0.iter().flat_map(move |package| package.files.children(folder)))
    }
}
