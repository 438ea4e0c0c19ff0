//! The cache of compiled modules never changes what a program does.

#[expect(dead_code, reason = "these tests need only the command")]
mod common;

use std::fs;
use std::path::PathBuf;

struct Project(tempfile::TempDir);

impl Project {
    fn with(module: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::write(project.path("module.py"), module).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn entry(&self) -> PathBuf {
        self.path("__pycache__/module.tenure")
    }

    /// What the import prints, and how many modules it added to the cache.
    fn import_with(&self, dont_write: &str) -> (String, u64) {
        let mut tenure = common::command();
        tenure.current_dir(&self.0).env("PYTHONDONTWRITEBYTECODE", dont_write);
        let output = tenure.args(["--gc-stats", "stats.json", "-c", "import module"]).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let stats: serde_json::Value = serde_json::from_slice(&fs::read(self.path("stats.json")).unwrap()).unwrap();
        (String::from_utf8(output.stdout).unwrap(), stats["modules_cached"].as_u64().unwrap())
    }

    fn import(&self) -> (String, u64) {
        self.import_with("")
    }
}

#[test]
fn a_module_is_compiled_once_and_again_after_any_edit() {
    let project = Project::with("print(1)");
    assert_eq!([project.import(), project.import()], [("1\n".into(), 1), ("1\n".into(), 0)]);

    let modified = fs::metadata(project.path("module.py")).unwrap().modified().unwrap();
    fs::write(project.path("module.py"), "print(2)").unwrap();
    fs::File::open(project.path("module.py")).unwrap().set_modified(modified).unwrap();
    assert_eq!(project.import(), ("2\n".into(), 1));
}

#[test]
fn a_damaged_entry_is_replaced() {
    let project = Project::with("print('whole')");
    project.import();
    let whole = fs::read(project.entry()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 8] ^= 1;
    for damaged in [&[], &whole[..whole.len() - 1], &flipped] {
        fs::write(project.entry(), damaged).unwrap();
        assert_eq!(project.import(), ("whole\n".into(), 1));
    }
}

#[test]
fn a_folder_that_cannot_hold_a_cache_goes_without() {
    let project = Project::with("print(1)");
    fs::write(project.path("__pycache__"), "not a folder").unwrap();
    assert_eq!(project.import(), ("1\n".into(), 0));
}

#[test]
fn nothing_is_written_if_the_user_says_so() {
    let project = Project::with("print(1)");
    assert_eq!(project.import_with("1"), ("1\n".into(), 0));
    assert!(!project.path("__pycache__").exists());
}

#[test]
fn a_moved_module_reports_its_new_place() {
    let (old, new) = (Project::with("print((lambda: 0).__code__.co_filename == __file__)"), Project::with(""));
    old.import();
    for name in ["module.py", "__pycache__"] {
        fs::rename(old.path(name), new.path(name)).unwrap();
    }
    assert_eq!(new.import(), ("True\n".into(), 0));
}
