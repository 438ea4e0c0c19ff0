//! Running the `tenure` binary.

mod binary;

use std::path::Path;
use std::process::{Command, Output};

pub use binary::binary;

pub const COLLECTORS: [&str; 5] = ["rc", "gen", "marksweep", "drc", "incgen"];

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Run {
    /// What a run that had no complaint printed.
    #[track_caller]
    pub fn printed(self) -> String {
        assert!(self.status == Some(0) && self.err.is_empty(), "{self:#?}");
        self.out
    }
}

pub fn command() -> Command {
    let mut command = Command::new(binary());
    command.env_remove("TENURE_GC").env_remove("PYTHONPATH");
    // A shell ignores Ctrl-C in what it runs in the background, and the interpreter would inherit that.
    let hear_interrupts = || {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, hear_interrupts) };
    command
}

pub fn tenure_in(folder: impl AsRef<Path>, arguments: &[&str]) -> Run {
    command().current_dir(&folder).args(arguments).output().unwrap().into()
}

pub fn tenure(arguments: &[&str]) -> Run {
    tenure_in(env!("CARGO_MANIFEST_DIR"), arguments)
}
