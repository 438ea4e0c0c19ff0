//! What is held equal for all the runs that a command compares.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Once;

use clap::Args;
use tempfile::NamedTempFile;

use super::child::Child;
use super::invocation::Invocation;
use super::output::Claims;
use crate::console;

/// The same for every command, so that the parts of a split sweep agree, and a result can be repeated.
/// It is not zero, which would turn the keying of hashes off.
const DEFAULT_HASH_SEED: u32 = 1;

#[derive(Args)]
#[group(id = "conditions")]
pub struct Options {
    /// Give every run this as its standard input; `-` stands for our own
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
}

impl Options {
    /// The files that runs of `programs` start from.
    pub fn claims(&self, programs: &[Invocation]) -> Claims {
        Claims::new(programs.iter().filter_map(Invocation::file).chain(self.input.as_deref()))
    }
}

pub struct Conditions {
    pub hash_seed: u32,
    /// A copy, since a pipe can be read only once.
    input: Option<NamedTempFile>,
    warning: Once,
}

impl Conditions {
    pub fn new(options: &Options) -> Result<Self, String> {
        let input = options
            .input
            .as_deref()
            .map(|path| copy(path).map_err(|error| format!("cannot read the input '{}': {error}", path.display())));
        Ok(Self { hash_seed: hash_seed()?, input: input.transpose()?, warning: Once::new() })
    }

    /// Has `child` run `program` under these conditions.
    pub fn apply(&self, child: Child, program: &Invocation) -> Child {
        // Unasked, we do not read it: it may never end, or be meant for a loop around this command.
        if self.input.is_none() && is_input_waiting() {
            self.warning.call_once(|| {
                console::complain("the runs do not get this standard input; with `--input -` each would")
            });
        }
        child.program(program).hash_seed(self.hash_seed).input(self.input.as_ref().map(NamedTempFile::path))
    }
}

fn hash_seed() -> Result<u32, String> {
    match &*std::env::var_os("PYTHONHASHSEED").unwrap_or_default().to_string_lossy() {
        "" | "random" => Ok(DEFAULT_HASH_SEED),
        text => {
            text.parse().map_err(|_| format!("PYTHONHASHSEED must be 'random' or from 0 to {}, not '{text}'", u32::MAX))
        }
    }
}

fn copy(path: &Path) -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    if path.as_os_str() == "-" {
        io::copy(&mut io::stdin(), &mut copy)?;
    } else {
        io::copy(&mut File::open(path)?, &mut copy)?;
    }
    Ok(copy)
}

fn is_input_waiting() -> bool {
    !io::stdin().is_terminal() && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}
