//! The files that we write: checked before the work starts, and replaced whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::Serialize;

/// Files with these extensions are someone's work. Only content of the same kind may replace one,
/// which catches a forgotten file name: `--json a.py b.py`, or `--html *.json`.
const PRECIOUS: [&str; 2] = ["py", "json"];

/// The files that a command reads or writes, so that it writes over none of them.
pub struct Claims(Vec<PathBuf>);

impl Claims {
    pub fn new<'p>(inputs: impl IntoIterator<Item = &'p Path>) -> Self {
        Self(inputs.into_iter().flat_map(Path::canonicalize).collect())
    }

    /// Checks that content of the kind `extension` may go to `name`, and changes nothing there.
    pub fn output(&mut self, name: &Path, extension: &str) -> Result<Output, String> {
        let output = Output::check(name).map_err(|error| unwritable(name, error))?;
        if output.is_stream {
            return Ok(output);
        }
        if self.0.contains(&output.path) {
            return Err(unwritable(name, "this command already reads or writes that file"));
        }
        let present = output.path.extension().filter(|_| output.path.exists());
        if let Some(kind) = PRECIOUS.into_iter().find(|&kind| kind != extension && present == Some(kind.as_ref())) {
            return Err(unwritable(name, format!("it would replace a .{kind} file. Is the output's name missing?")));
        }
        self.0.push(output.path.clone());
        Ok(output)
    }
}

fn unwritable(name: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot write '{}': {reason}", name.display())
}

/// A place to write to.
pub struct Output {
    /// As the user gave it.
    name: PathBuf,
    /// Absolute, since a program may change directory, and with links followed, so that they stay links.
    path: PathBuf,
    is_stream: bool,
}

impl Output {
    fn check(name: &Path) -> io::Result<Self> {
        let present = match name.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => Some(metadata?),
        };
        if present.as_ref().is_some_and(|metadata| metadata.is_dir()) {
            return Err(ErrorKind::IsADirectory.into());
        }
        if present.is_some() {
            access(name, Access::WRITE_OK)?;
        }
        let path = follow_links(&std::path::absolute(name)?)?;
        let is_stream = present.is_some_and(|metadata| !metadata.is_file() || path.starts_with("/proc"));
        if !is_stream {
            access(folder_of(&path), Access::WRITE_OK)?;
        }
        Ok(Self { name: name.into(), path, is_stream })
    }

    /// Whether it is a pipe, a device or an open descriptor, which can only be added to.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// A message for a failure to write here.
    pub fn describe(&self, error: io::Error) -> String {
        unwritable(&self.name, error)
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), String> {
        self.start(content).map(drop)
    }

    pub fn write_json(&self, content: &impl Serialize) -> Result<(), String> {
        self.write(|writer| {
            serde_json::to_writer(&mut *writer, content).map_err(io::Error::from).and_then(|()| writeln!(writer))
        })
    }

    /// As [`write`](Self::write), and returns the file, to write more.
    pub fn start(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<File, String> {
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            content(&mut writer).and_then(|()| writer.flush())
        };
        let file = if self.is_stream {
            File::options().append(true).open(&self.path).and_then(|file| fill(&file).map(|()| file))
        } else {
            self.replace(fill)
        };
        file.map_err(|error| self.describe(error))
    }

    fn replace(&self, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<File> {
        // The umask narrows this, as for any new file.
        let draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(&self.path))?;
        fill(draft.as_file())?;
        if let Ok(old) = self.path.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
            // Else a power cut could leave neither. With nothing to lose, a timed run does not wait for the disk.
            draft.as_file().sync_all()?;
        }
        Ok(draft.persist(&self.path)?)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// As `canonicalize`, but the file need not exist, and a link such as `/dev/stdout` is followed only
/// as far as the descriptor that it names.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let folder = folder_of(path).canonicalize()?;
    let path = folder.join(path.file_name().ok_or(ErrorKind::IsADirectory)?);
    match path.read_link() {
        Ok(target) if !path.starts_with("/proc") => follow_links(&folder.join(target)),
        _ => Ok(path),
    }
}
